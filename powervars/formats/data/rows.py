"""Which line is the first row of a table, and which of its columns hold values."""

import re
from collections import Counter
from contextlib import suppress

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.data.cells import (
    Row,
    cell_at,
    is_clock,
    is_number,
    is_text,
    is_value,
    is_words,
)
from powervars.formats.data.header import find_headings, heads_bins, mentions_time
from powervars.formats.data.labels import (
    is_units_row,
    read_label,
)

HEAD_LINES = 1000


def check_one_table(lines: list[str], rows: list[Row], start: int, skip: int) -> None:
    """Rows of numbers above the table are another table, and are not passed over as settings are."""
    filled = ([cell for cell in row if cell] for row in rows[:start])
    above = [i for i, row in enumerate(filled) if row and is_number(row[0]) and sum(map(is_number, row)) > 1]
    if len(above) > 4:
        found = later_headings(lines, rows[: start + 1], above[-1], frozenset()) or above[-1] + 1
        raise CurableError(
            f"it holds one table from line {skip + above[0] + 1} and another from line {skip + found + 1}.",
            Cure("skip", skip + found, "to read the second, or save each in a file of its own"),
        )


def account_for_numbers(rows: list[Row], start: int, core: list[int]) -> tuple[int, list[int]]:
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


def later_headings(lines: list[str], rows: list[Row], start: int, known: frozenset[str]) -> int | None:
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


def value_columns(rows: list[Row]) -> list[int]:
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


def below_settings(lines: list[str], rows: list[Row], mark: str, core: list[int]) -> int:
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
