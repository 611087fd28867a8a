"""A text table as blocks: one, or one for each run that a line of the file announces."""

import re
from collections.abc import Callable
from dataclasses import replace

from elements.core.errors import PowervarsError
from powervars.formats.data.block import ColumnBlock
from powervars.formats.data.cells import (
    COMMENT,
    GAPS,
    LINE_END,
    cell_at,
    is_complex,
    is_number,
    is_value,
    split,
    without_padding,
)
from powervars.formats.data.columns import read_columns
from powervars.formats.data.labels import read_label
from powervars.formats.data.layout import TableLayout, find_layout
from powervars.formats.data.options import Reading
from powervars.formats.data.sections import MAX_CHARACTERS, MIN_ROWS, TableSpan, find_sections
from powervars.formats.data.serial import log_as_table

_STEP = "Step Information:"  # LTspice's .step
# M is left out, since it is milli in a netlist and mega on a plot.
_POWERS = {"f": -15, "p": -12, "n": -9, "u": -6, "µ": -6, "m": -3, "": 0, "k": 3, "K": 3, "Meg": 6, "G": 9}


def read_delimited(text: str, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    """A text that is not one table may hold several, of which `skip` chooses one."""
    try:
        return _read_table(text, options, wants_runs)
    except PowervarsError:
        lines = LINE_END.split(text) if len(text) < MAX_CHARACTERS else []
        sections = find_sections(lines)
        # A few lines below the only table are stray lines, as are any below a table at the very top.
        is_followed = sections and sum(map(bool, lines[sections[0].end :])) >= MIN_ROWS
        if not (is_followed and sections[-1].top):
            raise
    for section in sections:
        if section.top == options.skip > 0:
            blocks = _read_table("\n".join(lines[: section.end]), options, wants_runs)
            rest = [number for number, line in enumerate(lines, 1) if number > section.end and line]
            return [replace(block, skipped=[*block.skipped, *rest]) for block in blocks]
    raise _choose_section(sections)


def _choose_section(sections: list[TableSpan]) -> PowervarsError:
    choices = [
        f"For lines {section.top + 1} to {section.end} ({', '.join(section.headings[:5])[:60]}), "
        + (f"pass skip={section.top}." if section.top else "save them in a file of their own.")
        for section in sections[:20]
    ]
    fault = f"it holds {len(sections)} tables" if len(sections) > 1 else "it goes on after its table"
    return PowervarsError(f"{fault}. {' '.join(choices)}")


def _read_table(text: str, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    separator, decimal, skip = options.separator, options.decimal, options.skip
    headings: list[str] = []
    text = without_padding(text)
    if log := log_as_table(text, options):
        (text, headings), separator, decimal = log, "\t", decimal or "."
        skip = len(text) - len(text.lstrip("\n"))
    titles: dict[int, str] = {}
    if _STEP in text:
        text, steps = blank_lines(text, skip, lambda line: line.startswith(_STEP))
        titles = {
            number: re.sub(r"\((?:Run|Step):.*", "", line[len(_STEP) :]).strip()
            for number, line in steps.items()
        }
    layout = find_layout(text, separator, decimal, skip)
    if wants_runs and layout.headings:
        text, repeats = blank_lines(text, layout.start, lambda line: line.strip() in layout.headings)
        titles = dict(sorted((dict.fromkeys(repeats, "") | titles).items()))
        layout = find_layout(text, separator, decimal, skip)
    strays: dict[int, str] = {}
    if options.skip_stray:
        text, strays = blank_lines(text, layout.start, lambda line: is_stray(line, layout))
        layout = find_layout(text, separator, decimal, skip)
    if log:
        layout = replace(layout, labels=[read_label(cell_at(headings, i)) for i in range(len(layout.labels))])
    try:
        columns = read_columns(text, layout, decimal is not None, strays if options.skip_stray else None)
    except PowervarsError:
        if line := layout.later_headings:
            if min(layout.example) and not layout.ignored and not layout.labels[0].name:
                raise PowervarsError(
                    "its first column is empty. If that held the time or the names of settings, export the "
                    f"file again. If not, pass skip={line - 1} to read from the headings in line {line}."
                ) from None
            # A few numbers with no headings are settings, and the table is the one below them.
            is_table = line - layout.start > MIN_ROWS or any(label.name for label in layout.labels)
            raise PowervarsError(
                f"line {line} looks like the headings of another table than the numbers from line "
                f"{layout.start + 1}. Pass skip={line - 1} to read that table"
                + (", or skip_stray=True if it is a stray line." if is_table else ".")
            ) from None
        raise
    block = ColumnBlock(
        columns, layout.settings, skipped=[*layout.skipped, *strays], time_units=layout.time_units
    )
    return list(map(_with_step, block.cut(titles)))


def _with_step(block: ColumnBlock) -> ColumnBlock:
    """The values in a title such as "R=1K C=2n", with None for one that is no plain number."""
    values: dict[str, float | None] = {}
    for name, word in re.findall(r"(?<!\S)([^\s=]++)=(\S++)", block.title):
        found = re.fullmatch(rf"([-+]?\d++\.?\d*+(?:e[-+]?\d++)?)({'|'.join(_POWERS)})", word)
        values[name] = float(found[1]) * 10.0 ** _POWERS[found[2]] if found else None
    return replace(block, step={"stepped": values}) if values else block


def blank_lines(text: str, start: int, test: Callable[[str], bool]) -> tuple[str, dict[int, str]]:
    """Empty the lines after the first `start` that pass the test, and return them by their numbers."""
    lines = LINE_END.split(text)
    found = {number: line for number, line in enumerate(lines[start:], start + 1) if line and test(line)}
    return "\n".join("" if number in found else line for number, line in enumerate(lines, 1)), found


def is_stray(line: str, layout: TableLayout) -> bool:
    """Whether the line is too short or too long for a row, or has text where the rows have numbers."""
    cells = split(line, layout.separator)
    if not any(cells) or COMMENT.match(line):
        return False
    if len(cells) <= max(layout.example) or line.count('"') % 2:
        return True
    named = max(
        (i + 1 for i, label in enumerate(layout.labels) if label.name or i in layout.ignored), default=0
    )
    return any(map(is_value, cells[max(layout.usual_width, named) :])) or any(
        cell not in GAPS and not (is_value(cell) and _is_numeric(cell) == _is_numeric(example))
        for cell, example in ((cell_at(cells, i), example) for i, example in layout.example.items())
    )


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or is_complex(cell)
