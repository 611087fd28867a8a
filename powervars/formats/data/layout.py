"""Where a file's table is: its first row and its columns, with their labels and the settings around it."""

import re
from collections import Counter
from contextlib import suppress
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
    is_text,
    is_value,
    is_words,
    split,
)
from powervars.formats.data.families import listed_headings
from powervars.formats.data.header import (
    Headings,
    find_headings,
    find_misfit,
    heads_bins,
    mentions_time,
)
from powervars.formats.data.labels import (
    ColumnLabel,
    count_units,
    is_units_row,
    read_label,
    read_labels,
    setting_key,
    spell_unit,
    with_further,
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

HEAD_LINES = 1000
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
    core = _value_columns(rows)
    traces = trace_header(rows)
    start = traces[0] if traces else _below_settings(lines, rows, mark, core)
    _check_one_table(lines, rows, start, skip)
    start, passed = (start, []) if traces else _account_for_numbers(rows, start, core)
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
    later = _later_headings(lines, rows, start, headings)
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


def _check_one_table(lines: list[str], rows: list[Row], start: int, skip: int) -> None:
    """Rows of numbers above the table are another table, and are not passed over as settings are."""
    filled = ([cell for cell in row if cell] for row in rows[:start])
    above = [i for i, row in enumerate(filled) if row and is_number(row[0]) and sum(map(is_number, row)) > 1]
    if len(above) > 4:
        found = _later_headings(lines, rows[: start + 1], above[-1], frozenset()) or above[-1] + 1
        raise CurableError(
            f"it holds one table from line {skip + above[0] + 1} and another from line {skip + found + 1}.",
            Cure("skip", skip + found, "to read the second, or save each in a file of its own"),
        )


def _account_for_numbers(rows: list[Row], start: int, core: list[int]) -> tuple[int, list[int]]:
    """The first row, and the lines above it that are passed over though they hold numbers as rows do.

    Such a line has values in most of the table's columns. If it begins as the rows do, and no words part it
    from them, it is a row, so that its flaws are reported.
    """
    words = max((i for i in range(start) if is_words(rows[i])), default=-1)
    passed: list[int] = []
    for i, row in enumerate(rows[:start]):
        values = [is_value(cell_at(row, column)) for column in core]
        if 2 * sum(values) <= max(len(core), 2):
            continue
        is_alike = values[0] and is_clock(row[core[0]]) == is_clock(cell_at(rows[start], core[0]))
        if is_alike and i > words:
            return i, passed
        if is_alike or (i > words >= 0 and len(rows[words]) > core[-1]):
            passed.append(i)
    return start, passed


def _typical(cells: Row) -> str:
    values = sorted(filter(is_value, cells), key=is_number)
    return values[len(values) // 2]


def _later_headings(lines: list[str], rows: list[Row], start: int, known: frozenset[str]) -> int | None:
    """Where the last headings among the rows begin, if they are new and have a word for each column."""
    last_row = max(i for i, row in enumerate(rows) if any(map(is_value, row)))

    def could_head(i: int) -> bool:
        words = len(" ".join(rows[i]).split())
        return (
            is_words(rows[i])
            and words >= max(sum(map(is_value, rows[last_row])), 2)
            and lines[i].strip() not in known
            and not (len(rows[i]) == 1 and re.search(r"[a-z]{3}[.!]+$", rows[i][0]))  # a message
        )

    found = next(filter(could_head, range(last_row, start, -1)), None)
    return found - 1 if found and could_head(found - 1) else found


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


def _value_columns(rows: list[Row]) -> list[int]:
    """The columns that hold values in a typical row. Settings start with a word, so they count for little."""
    patterns: Counter[tuple[int, ...]] = Counter()
    for row in [row for row in rows if any(map(is_value, row))][:-51:-1]:
        pattern = tuple(column for column, cell in enumerate(row) if is_value(cell))
        patterns[pattern] += len(pattern) * (1 if is_text(row[0]) else 50)
    if not patterns:
        raise PowervarsError(
            f"there is no row of numbers in the first {HEAD_LINES} lines. If the numbers come later, pass "
            "skip= with the number of lines to pass over; if an unusual character divides them, separator=."
        )
    first, *rest = patterns.most_common(1)[0][0]
    # Settings at the left, beyond an empty column, have a value even in the row of headings.
    is_apart = first and len(rest) > 1 and not any(cell_at(row, first + 1) for row in rows)
    beside = (row for row in rows if is_text(cell_at(row, first - 1)) and is_value(cell_at(row, first)))
    is_setting = is_apart and any(all(is_text(cell_at(row, column)) for column in rest[:3]) for row in beside)
    return rest if is_setting else [first, *rest]


def _below_settings(lines: list[str], rows: list[Row], mark: str, core: list[int]) -> int:
    """The first row. A few lines of numbers above the headings are settings, if none is like a row."""
    start = _first_row(rows, core)
    valued = [i for i in range(start, len(rows)) if any(map(is_value, rows[i]))]
    full = [row for row in rows if all(is_value(cell_at(row, column)) for column in core)]
    typical = full[len(full) * 2 // 3]
    first = next((i for i in valued[:5] if _is_like(rows[i], typical, core)), start)
    if first <= valued[0]:
        return start
    below, width = valued[valued.index(first) - 1] + 1, len(typical)
    if not any(map(is_words, rows[below:first])):
        return start
    has_gaps = any(_is_like(rows[i], typical, core, gaps=True) for i in valued if i < first)
    with suppress(PowervarsError):  # headings of another width belong to the settings
        names = find_headings(lines[:start], mark, core, width).names
        if names and (has_gaps or mentions_time(names)):
            return start
    return first if find_headings(lines[below:first], mark, core, width).names else start


def _is_like(row: Row, typical: Row, core: list[int], gaps: bool = False) -> bool:
    """Whether it has values where the typical row does, and its label if each row starts with one."""
    values = {column for column, cell in enumerate(row) if is_value(cell)}
    fits = values <= {*core} if gaps else values >= {*core} and len(row) == len(typical)
    return fits and (not is_text(typical[0]) or row[0] == typical[0])


def _first_row(rows: list[Row], core: list[int]) -> int:
    """The first full row, or the flawed rows just above it: those must be reported, not passed over."""
    full = next(row for row in rows if all(is_value(cell_at(row, column)) for column in core))
    start = _first_bare_numbers(rows[: rows.index(full)], core[0])
    filled = [i for i in range(start) if any(rows[i])]
    while filled:
        candidate = filled.pop()
        above = rows[filled[-1]] if filled else []
        if not _is_flawed_row(rows[candidate], above, full, core, adjacent=candidate + 1 == start):
            break
        start = candidate
    return start


def _first_bare_numbers(rows: list[Row], column: int) -> int:
    """The first row of nothing but numbers, or the end. A lone number counts only below the headings."""
    is_headed = False
    for i, row in enumerate(rows):
        if any(map(is_text, row)):
            is_headed = is_headed or (not any(map(is_value, row)) and mentions_time(row))
        elif is_value(cell_at(row, column)) and (is_headed or sum(map(is_number, row)) > 1):
            return i
    return len(rows)


def _is_flawed_row(row: Row, above: Row, below: Row, core: list[int], adjacent: bool) -> bool:
    """Whether this is a row of the table with gaps or stray text, rather than a title, heading or setting."""
    cells = [cell_at(row, column) for column in core]
    values = [cell for cell in cells if is_value(cell)]
    if not any(map(is_text, cells)):
        lone_date = len(values) == 1 and is_clock(values[0]) and not is_clock(below[core[0]])
        rule = not values and all(set(cell) <= {"-"} for cell in cells)
        return not (lone_date or rule)
    if is_value(cells[0]):
        return len(row) <= len(below) and is_clock(cells[0]) == is_clock(below[core[0]])
    if 2 * len(values) < len(cells) and values and not any(is_number(v) or is_clock(v) for v in values):
        return False  # among words, "25C" is a heading too
    if read_label(cells[0]).names_time or _names_a_setting(cells[0]) or heads_bins(cells):
        return False
    if len(above) >= len(cells) and not any(map(is_value, above)) and mentions_time(above):
        return bool(values) or (len(core) == 1 and not is_units_row(cells))
    whole_among_fractions = all(map(str.isdigit, values)) and not all(below[i].isdigit() for i in core[1:])
    among_settings = bool(above) and is_text(above[0]) and any(map(is_value, above))
    return (
        bool(values) and adjacent and len(row) == len(below) and not (whole_among_fractions or among_settings)
    )


def _names_a_setting(cell: str) -> bool:
    return cell.endswith((":", "=")) or cell.lower() in ("dt", "delta t", "increment", "sample interval")


def _check_commas_separate(above: Row, body: list[Row]) -> None:
    if len(above) == 1 and above[0] and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in body):
        raise CurableError(
            f"under the one heading {above[0][:40]!r}, {','.join(body[-1])[:40]!r} could be one number "
            "or two.",
            Cure("decimal", ",", "for one"),
            Cure("separator", ",", "for two"),
        )
