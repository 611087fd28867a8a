"""A text as blocks: one for each table, or for each run that a line of the file announces."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import SKIP_STRAY, CurableError, Cure
from powervars.formats.data.block import Column, ColumnBlock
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
    without_row_quotes,
)
from powervars.formats.data.columns import read_columns
from powervars.formats.data.labels import read_label
from powervars.formats.data.layout import HEAD_CHARACTERS, TableLayout, find_layout, line_offset
from powervars.formats.data.options import Reading
from powervars.formats.data.sections import MIN_ROWS, find_sections
from powervars.formats.data.serial import log_as_table

_STEP = "Step Information:"  # LTspice's .step
_MARKER = re.compile(r"-\d\.0++\s")  # TA Instruments marks an event by a row with a negative time
_END_OF_HEADER = re.compile(r"(?im)^\W{0,3}end of header\W{0,3}$")
_MOST_NOTES = 10_000  # characters
_GAP_KEYS = {"badflag", "missingvalue", "nodatavalue", "fillvalue", "pad"}
# M is left out, since it is milli in a netlist and mega on a plot.
_POWERS = {"f": -15, "p": -12, "n": -9, "u": -6, "µ": -6, "m": -3, "": 0, "k": 3, "K": 3, "Meg": 6, "G": 9}


def read_delimited(text: str, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    """The blocks of each table in the text. One that can't be read keeps its place, and holds its error."""
    text = re.sub(r"\r(?!\n)", "\n", text) if "\r" in text else text
    text = without_padding(without_row_quotes(text))
    if log := log_as_table(text, options):
        text, headings = log
        skip = len(text) - len(text.lstrip("\n"))
        options = replace(options, separator="\t", decimal=options.decimal or ".", skip=skip)
        return _read_table(text, options, wants_runs, headings)
    if mark := _END_OF_HEADER.search(text, 0, HEAD_CHARACTERS):  # no numbers above it are a table
        text = re.sub(r"(?m)^(?= +\d)", "#", text[: mark.start()]) + text[mark.start() :]
    sections = find_sections(text, start := line_offset(text, options.skip), options)
    if not sections or (len(sections) == 1 and not options.skip_stray):
        try:
            return _read_table(text, options, wants_runs)
        except PowervarsError:
            if not sections or text.rstrip().count("\n", sections[0].end) < MIN_ROWS:
                raise
        line = text.count("\n", 0, sections[0].end) + 1
        raise CurableError(
            f"it goes on after its table, from line {line}.", SKIP_STRAY._replace(is_last_resort=True)
        )
    blocks: list[ColumnBlock] = []
    skip = options.skip
    for section, end in zip(sections, [*(later.start for later in sections[1:]), len(text)]):
        own, rest = text[start : section.end], LINE_END.split(text[section.end : end])
        below = skip + own.count("\n")
        left = [number for number, line in enumerate(rest, below + 1) if line.strip()]
        try:
            for block in _read_table("\n" * skip + own, replace(options, skip=skip), wants_runs):
                # Settings such as the period may be stated once for tables with the same headings.
                shared = blocks[-1].settings if blocks and blocks[-1].headings == block.headings else {}
                settings = {**shared, **block.settings}
                # The top of the file may state the units of every table.
                dropped = [*block.dropped, *(blocks[0].preamble.splitlines() if blocks else ())]
                skipped = [*block.skipped, *left]
                blocks.append(replace(block, settings=settings, dropped=dropped, skipped=skipped))
        except PowervarsError as error:
            blocks.append(ColumnBlock([], fault=error))
        start, skip = end, below + len(rest) - 1
    return blocks


def _read_table(
    text: str, options: Reading, wants_runs: bool, headings: list[str] | None = None
) -> list[ColumnBlock]:
    separator, decimal, skip = options.separator, options.decimal, options.skip
    markers: dict[int, str] = {}
    if "\nStartOfData" in text[:20_000]:
        text, markers = blank_lines(text, skip, lambda line: bool(_MARKER.match(line)))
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
    elif ending := _ending(text, layout):
        kept = text[: -len(ending)]
        strays = {n: line for n, line in enumerate(ending.split("\n"), kept.count("\n") + 1) if line.strip()}
        text, layout = kept, find_layout(kept, separator, decimal, skip)
        first = min(strays)
        warnings.warn(
            f"The table ends above line {first} ({strays[first].strip()[:40]!r}), which is no whole row. "
            "The rest is left out, and attrs['skipped'] lists its lines.",
            stacklevel=2,
        )
    if headings is not None:
        layout = replace(layout, labels=[read_label(cell_at(headings, i)) for i in range(len(layout.labels))])
    dropped: list[str] = []
    try:
        columns = read_columns(text, layout, bool(decimal), strays if options.skip_stray else None, dropped)
    except PowervarsError:
        if not (line := layout.later_headings):
            raise
        below = Cure("skip", line - 1, f"to read from the headings in line {line}")
        if min(layout.example) and not layout.ignored and not layout.labels[0].name:
            raise CurableError(
                "its first column is empty. If that held the time or the names of settings, export the "
                "file again.",
                below,
            ) from None
        # A few numbers with no headings are settings, and the table is the one below them.
        is_table = line - layout.start > MIN_ROWS or any(label.name for label in layout.labels)
        raise CurableError(
            f"line {line} looks like the headings of another table than the numbers from line "
            f"{layout.start + 1}.",
            *([below, Cure("skip_stray", True, "if it is a stray line")] if is_table else [below]),
        ) from None
    skipped = [*layout.skipped, *markers, *strays]
    block = ColumnBlock(
        [_with_gaps(column, layout.settings) for column in columns],
        layout.settings,
        skipped=skipped,
        time_lines=layout.time_lines,
        preamble=layout.preamble,
        dropped=[*dropped, *layout.loose_units],
        misfit=layout.misfit,
    )
    return list(map(_with_step, block.cut(titles)))


def _ending(text: str, layout: TableLayout) -> str:
    """The closing notes below the last row, or a last line that was cut short. Neither moves any row."""
    lines = text[-_MOST_NOTES:].split("\n")
    found = ""
    for count, line in enumerate(reversed(lines[1:])):
        cells = split(line, layout.separator)
        if not any(cells) or COMMENT.match(line):
            continue
        # A line that was ended may only lack its last readings, unless most of them are missing.
        is_last = not count or (count == 1 and not lines[-1] and 2 * len(cells) < layout.usual_width - 2)
        is_cut = is_last and len(cells) < layout.usual_width
        if not is_stray(line, layout):
            return found if is_value(cell_at(cells, min(layout.example))) else ""
        values = [is_value(cell_at(cells, column)) for column in layout.example]
        is_row = values[0] or (len(cells) == layout.usual_width and any(values))
        if is_row and not is_cut:
            break
        found = "\n".join(lines[-count - 1 :])
    return ""


def _with_gaps(column: Column, settings: dict[str, str]) -> Column:
    """The settings may state a number that stands for a missing reading."""
    marks = [settings[key] for key in _GAP_KEYS & settings.keys()]
    gaps = [
        float(mark)
        for mark in marks
        if re.fullmatch(r"-?\d++\.?\d*+(?:[eE][-+]?\d++)?", mark) and float(mark)
    ]
    return Column(column.label, column.values.mask(column.values.isin(gaps))) if gaps else column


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
