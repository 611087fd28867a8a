"""Where a file's table is: its first row and its columns, with their labels and the settings around it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain, islice

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.data.block import check_shape
from powervars.formats.data.cells import (
    COMMENT,
    GAPS,
    LINE_END,
    Row,
    cell_at,
    find_decimal,
    find_separator,
    is_clock,
    is_number,
    is_value,
    is_words,
    split,
)
from powervars.formats.data.families import listed_headings
from powervars.formats.data.header import Headings, find_headings, mentions_time
from powervars.formats.data.labels import (
    ColumnLabel,
    count_units,
    read_label,
    read_labels,
    setting_key,
    spell_unit,
    with_further,
)
from powervars.formats.data.misfit import find_misfit
from powervars.formats.data.rows import (
    HEAD_LINES,
    account_for_numbers,
    below_settings,
    check_one_table,
    later_headings,
    value_columns,
)
from powervars.formats.data.settings import (
    by_channel,
    channel_headings,
    holds_counts,
    lines_with_time_units,
    pairs_in,
    settings_columns,
    trace_header,
    unit_settings,
    with_multiplier,
    with_units_above,
)

HEAD_CHARACTERS = 500_000

_ISO_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+)?Z?", re.ASCII)


@dataclass(frozen=True)
class TableLayout:
    separator: str
    decimal: str
    start: int  # the number of lines above the first row
    labels: list[ColumnLabel]  # one for each cell of the widest row, with no name where there is no heading
    usual_width: int
    example: dict[int, str]  # a typical row's values, by column
    ignored: set[int]  # the columns that hold settings
    text_columns: set[int]  # the columns that hold something other than plain numbers
    iso_columns: set[int] = field(default_factory=set)  # those of them that hold ISO dates with times
    settings: dict[str, str] = field(default_factory=dict)  # by `setting_key`
    skipped: list[int] = field(default_factory=list)  # lines above the table that look like part of it
    headings: frozenset[str] = frozenset()  # the lines above the first row that hold only words
    later_headings: int | None = None  # the line of other headings among the rows
    time_lines: list[str] = field(default_factory=list)  # those that name a unit of time
    preamble: str = ""  # the lines above the first row that gave no headings
    loose_units: tuple[str, ...] = ()  # those in a row of values, under a key that names no column
    misfit: str = ""  # why its headings were left out


def find_layout(text: str, separator: str | None, decimal: str | None, skip: int) -> TableLayout:
    """Work the layout out from the head of the text."""
    lines = head_lines(text, skip)
    mark = separator or find_separator(lines, decimal)
    rows = [[] if COMMENT.match(line) else split(line, mark) for line in lines]
    check_shape(0, max(map(len, rows)))
    core = value_columns(rows)
    traces = trace_header(rows)
    start = traces[0] if traces else below_settings(lines, rows, mark, core)
    check_one_table(lines, rows, start, skip)
    start, passed = (start, []) if traces else account_for_numbers(rows, start, core)
    body = [row for row in rows[start:] if any(row)]
    usual_width = Counter(map(len, body)).most_common(1)[0][0]
    found = (
        Headings(*traces[1:])
        if traces
        else find_headings(lines[:start], mark, core, usual_width, is_clock(body[0][0]))
    )
    listed = listed_headings(lines[:start], mark, body, usual_width)
    is_sure = found.units or mentions_time(found.names) or found.names in rows[start - 1 : start]
    if (
        listed
        and count_units(listed[1])
        and not (found.units or any(read_label(n).unit for n in found.names))
    ):
        is_sure = False
    if listed and (not (found.names and is_sure) or (usual_width == 2 and found.names[-1] in listed[0])):
        found = Headings(*listed)  # or a setting would pass for a row of headings
    misfit = ""
    filled = usual_width - (
        not any(cell_at(row, usual_width - 1) for row in body)
    )  # a separator may end a row
    if not traces and (unfit := find_misfit(lines[: start + 1], mark, found.names, filled)):
        found, passed = Headings([], []), [*passed, *unfit.lines]
        quoted = " and ".join(f"line {skip + i + 1} ({line[:60]!r})" for i, line in unfit.lines.items())
        misfit = f"{unfit.fault}, so no name or unit is taken from {quoted}."
    names, units = found.names, found.units
    if not names and mark != " " and start and is_words(rows[start - 1]) and all(rows[start - 1][1:] or [""]):
        passed.append(start - 1)  # headings that do not fit the columns
    if mark == "," and not (names or separator) and start:
        _check_commas_separate(rows[start - 1], body)
    columns = [[cell_at(row, column) for row in body] for column in range(max(map(len, body)))]
    ignored = settings_columns(columns, core)
    kept = [cells for column, cells in enumerate(columns) if column not in ignored]
    pairs = [pair for line in lines[:start] for pair in pairs_in(line, mark)]
    beside = {
        column: [*zip(*columns[column : column + 2])] for column in sorted(ignored) if column + 1 in ignored
    }
    pairs += chain(*beside.values())
    if len(beside) > 1 and not names:
        names = channel_headings(beside, columns, core)
    ignored |= {i for i, cells in enumerate(columns) if "=" in cell_at(names, i) and not any(cells)}
    pairs += zip(names[core[-1] + 1 :], units[core[-1] + 1 :])
    headings = frozenset(line.strip() for line, row in zip(lines[:start], rows) if is_words(row))
    later = later_headings(lines, rows, start, headings)
    labels = read_labels(*([cell_at(row, i) for i in range(len(columns))] for row in (names, units)))
    labels = [
        with_further(label, [cell_at(row, i) for row in found.further]) for i, label in enumerate(labels)
    ]
    labels = with_units_above(labels, lines[:start], mark)
    settings = {setting_key(key): value for key, value in pairs if value}
    labels = [with_multiplier(label, settings) for label in labels]
    scales = by_channel("verticalscale", lines[:start], mark, labels)
    for column, unit in by_channel("verticalunits", lines[:start], mark, labels).items():
        if not holds_counts(
            columns[column], {"verticalscale": scales[column]} if column in scales else settings
        ):
            labels[column] = labels[column]._replace(unit=labels[column].unit or spell_unit(unit))
    aside = [": ".join(pair) for pair in chain(*beside.values()) if any(pair)]
    unused = [line for i, line in enumerate(lines[:start]) if line.strip() and i not in found.lines]
    return TableLayout(
        separator=mark,
        decimal=decimal or find_decimal(cell for cells in kept for cell in cells),
        start=skip + start,
        labels=labels,
        usual_width=usual_width,
        example={column: _typical(columns[column]) for column in core},
        ignored=ignored
        | {column for column, cell in enumerate(units) if column > core[-1] and is_number(cell)},
        text_columns={i for i, cells in enumerate(columns) if not all(map(is_number, set(cells) - GAPS))},
        iso_columns={i for i, cells in enumerate(columns) if all(map(_ISO_TIMESTAMP.fullmatch, cells))},
        settings=settings,
        skipped=[skip + i + 1 for i in sorted({*passed}) if rows[i] not in (names, units)],
        headings=headings,
        preamble="\n".join([*unused, *aside]),
        loose_units=tuple(f"Units: {unit}" for name, unit in unit_settings(unused, mark) if not name),
        misfit=misfit,
        later_headings=None if later is None else skip + later + 1,
        time_lines=lines_with_time_units([*lines[:start], *aside], [names, units]),
    )


def _typical(cells: Row) -> str:
    values = sorted(filter(is_value, cells), key=is_number)
    return values[len(values) // 2]


def line_offset(text: str, count: int) -> int:
    """Where the text goes on after its first `count` lines."""
    if not count:
        return 0
    last = next(islice(LINE_END.finditer(text), count - 1, None), None)
    return last.end() if last else len(text)


def head_lines(text: str, skip: int) -> list[str]:
    offset = line_offset(text, skip)
    head = text[offset : offset + HEAD_CHARACTERS]
    lines = LINE_END.split(head)
    if len(head) == HEAD_CHARACTERS:
        lines.pop()
    if not lines:
        raise PowervarsError(f"line {skip + 1} is longer than the limit of {HEAD_CHARACTERS:,} characters.")
    return _join_wrapped_headings(lines[:HEAD_LINES])


def _join_wrapped_headings(lines: list[str]) -> list[str]:
    """Move a quoted heading of several lines to its last line, so that no line is renumbered."""
    for i in range(min(len(lines) - 1, 50)):
        if lines[i].count('"') % 2 and '"' in lines[i + 1] and not re.match(r'[\s"]*[-+.]?\d', lines[i + 1]):
            lines[i : i + 2] = "", f"{lines[i]} {lines[i + 1]}"
    return lines


def _check_commas_separate(above: Row, body: list[Row]) -> None:
    if len(above) == 1 and above[0] and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in body):
        raise CurableError(
            f"under the one heading {above[0][:40]!r}, {','.join(body[-1])[:40]!r} could be one number "
            "or two.",
            Cure("decimal", ",", "for one"),
            Cure("separator", ",", "for two"),
        )
