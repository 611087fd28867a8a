"""A text divided into its tables, each with its own headings and width, before any of them is read."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from elements.core.errors import PowervarsError
from powervars.formats.data.block import check_runs
from powervars.formats.data.cells import Row, find_separator, is_text, is_value, split
from powervars.formats.data.header import Headings, find_headings, mentions_time
from powervars.formats.data.labels import count_units, read_label
from powervars.formats.data.options import Reading

MIN_ROWS = 5
_OTHER_LINE = r'\n(?![0-9])(?![ \t",;]*+[-+−]?[.,]?\d)[^\n]*+'
_OTHER_LINES = re.compile(f"{_OTHER_LINE}(?:{_OTHER_LINE})*+")


@dataclass
class TableSpan:
    """Rows of one shape, and the lines above them. The offsets are those of the lines' first characters."""

    start: int
    end: int
    above: list[str]
    sample: list[str]  # some of its rows
    separator: str
    headings: Headings

    @cached_property
    def widths(self) -> set[int]:
        return {len(split(line, self.separator)) for line in self.sample}

    def fits(self, line: str) -> bool:
        """Whether the line is one of its rows, though perhaps a flawed one."""
        cells = split(line, self.separator)
        return len(cells) in self.widths and sum(map(is_value, cells)) >= max(1, sum(map(is_text, cells)))


def find_sections(text: str, start: int, options: Reading) -> list[TableSpan]:
    """The tables from an offset on. Stray lines, and lines that only repeat its top, don't divide a table."""
    sections: list[TableSpan] = []
    for top, first, end in _stretches(text, start):
        above = text[top:first].split("\n")[:-1]
        last = sections[-1] if sections else None
        while last and last.end == top and above and last.fits(above[0]):
            last.end = top = top + len(above.pop(0)) + 1
        above = [line.rstrip("\r") for line in above if line.strip()]
        section = _section(text, top, first, end, above, options)
        if section and (not last or _is_new(section, last)):
            sections.append(section)
            check_runs(len(sections))
        elif last and any(map(last.fits, text[first:end].splitlines())):
            last.end = end
    return sections


def _stretches(text: str, start: int) -> Iterator[tuple[int, int, int]]:
    """For each stretch of lines that begin with numbers: the lines above it, its first row, and its end."""
    top = first = start
    for gap in _OTHER_LINES.finditer("\n" + text, start):
        if not gap[0].isspace():
            if gap.start() > first:
                yield top, first, gap.start()
            top, first = gap.span()
    yield top, first, len(text)


def _section(
    text: str, top: int, first: int, end: int, above: list[str], options: Reading
) -> TableSpan | None:
    """None if these are no rows of numbers, or too few without headings to be more than settings."""
    lines = text[first : min(end, first + 20_000)].split("\n", 2 * MIN_ROWS)[: 2 * MIN_ROWS]
    sample = [line.rstrip("\r") for line in lines if line.strip()]
    if len(sample) < 2:
        return None
    separator = options.separator or find_separator(sample, options.decimal)
    row = split(sample[len(sample) // 2], separator)
    core = [i for i, cell in enumerate(row) if is_value(cell)]
    if len(core) < max(1, min(2, len(row)), sum(map(is_text, row))):
        return None
    headings = Headings([], [])
    with suppress(PowervarsError):  # headings that don't fit are reported when the table is read
        headings = find_headings(above[-4:], separator, core, len(row))
    if len(sample) < MIN_ROWS and not _has_quantities(headings.names[:2]):
        return None
    return TableSpan(top, end, above, sample, separator, headings)


def _is_new(section: TableSpan, last: TableSpan) -> bool:
    """Between rows of one width, words may be a logger's message, so they must be plainly headings."""
    if section.widths.isdisjoint(last.widths):
        return True
    if {*section.above} <= {*last.above}:
        return False
    names, units = section.headings[:2]
    is_alike = names[:1] == last.headings.names[:1]
    return bool(names) and (is_alike or _has_quantities(names) or count_units(units) > 0)


def _has_quantities(names: Row) -> bool:
    return mentions_time(names) or any(read_label(name).unit for name in names)
