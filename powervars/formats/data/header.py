"""Which of the lines above a table hold its columns' names and units."""

import re
from itertools import pairwise, takewhile, zip_longest
from typing import NamedTuple

from elements.core.errors import PowervarsError
from powervars.formats.data.cells import (
    COMMENT,
    Row,
    cell_at,
    is_clock,
    is_number,
    is_text,
    is_value,
    is_words,
    split,
)
from powervars.formats.data.labels import (
    count_units,
    is_units_row,
    mentions_a_clock,
    read_label,
    time_unit,
)

_HEADINGS_LABEL = re.compile(
    r"(?i)^\s*(?:data|columns|fields|variables):\s+(?=\S)|(?<=\t)data: (?=\S)|^Definition="
)
# Brackets round all the headings, as Fluent and PerfectFlite write them.
_LISTED = re.compile(r'^\((?=".*"\)|[^()]*,)((?:[^()]|\([^()]*+\))*+)\)\s*$')
_SECTION = re.compile(r"\s*+\[[^\[\],;|\t]++\]\s*+")  # a title, as in an INI file
_SETTING = re.compile(r"[#\s]*+([^\W\d][\w ]*+)=\s*+\S.*")
# Before or after each heading, as in "1:time 2:speed" or "V [m/s] 1 P [kW] 2".
_COLUMN_NUMBER = re.compile(r"(?<!\S)[(\[]?(\d{1,4})(?:[)\]:]|\.?(?!\S))")
_GRACE = re.compile(r'@\s*+([xy])axis\s++label\s++"(.*)"|@\s*+s(\d{1,4})\s++legend\s++"(.*)"')


class Headings(NamedTuple):
    """Any of these may be empty."""

    names: Row
    units: Row
    further: tuple[Row, ...] = ()
    lines: tuple[int, ...] = ()  # where they stand, from 0


def mentions_time(row: Row) -> bool:
    return any(read_label(cell).names_time for cell in row)


def find_headings(
    lines: list[str], separator: str, core: list[int], width: int, is_timed: bool = False
) -> Headings:
    """The rows of headings above the table. A comment may serve as one. `is_timed` if a clock comes first."""
    if labelled := _grace_headings(lines, width):
        return Headings(*labelled)
    plain: list[Row] = []
    commented: list[Row] = []
    parsed: list[Row] = []
    is_parted = False  # from the rows in `plain`, by a line of settings
    for number, line in enumerate(lines, 1):
        comment = COMMENT.match(line)
        bare = _HEADINGS_LABEL.sub("", comment[1].lstrip("#% ") if comment else line)
        bare = _LISTED.sub(r"\1", bare)
        row, whole = _split_headings(bare, separator, width), split(line, separator)
        if separator != " " and whole[:1] == ["#"] and len(whole) == width:
            row = whole  # this # heads a count of the rows
        elif len(row) == width + 1 and row[-1] and re.fullmatch(r"[;!*]\w*|\w+:", row[0]):
            row = row[1:]  # the line's own label
        elif len(row) == width > 2 and re.fullmatch(r"(?i)(?:title|name|label|header|unit)s:", row[0]):
            row = ["s" if row[0][0] in "uU" else "t", *row[1:]] if is_timed else row  # in the time's place
        elif separator == "\t" and len(whole) > 1 and number <= len(lines) - 4:
            row = split(bare, separator)  # this far above the table, a setting may have spaces in its value
        elif separator == " " and plain and len(row) != width:
            row = _aligned(line[:1000], lines[number - 2][:1000], width) or row
        if width > 1 and _SECTION.fullmatch(line) and not mentions_time(line.strip("[] ").split()[:1]):
            row = []
        parsed.append(row)
        if (
            comment
            and plain
            and len(whole) == len(plain[-1]) > 1
            and next(filter(None, whole)) in ("#", "%")
            and is_units_row(whole)
        ):
            plain.append(whole)  # this # or % is a unit
        elif _could_head(row, core) and (separator != " " or len(row) == width):
            if is_parted and not comment and 2 * count_units(row) <= sum(map(bool, row)):
                plain = [*filter(mentions_time, plain)]  # the others head settings, not the table
            (commented if comment else plain).append(row)
            is_parted = is_parted and bool(comment)
        elif not comment and any(map(is_value, row)):
            is_parted = True
            if plain and len(plain[-1]) == sum(map(bool, row)) > width and not mentions_time(plain[-1]):
                plain.pop()  # it fits this line of settings, and not the table
        elif len(core) == 2 and not comment and is_words(row):
            # Above a title such as "Waveform Data", two words are a setting and its value.
            plain = [row for row in plain if mentions_time(row) or any(read_label(cell).unit for cell in row)]
        if number == len(lines) and not (plain or commented) and _heads_other_columns(row, separator):
            raise PowervarsError(
                f"there are {len(row)} headings in {line[:80]!r}, but the rows have {width} cells. Give each "
                "column one heading, or pass separator= and decimal= if the cells are divided wrongly."
            )
    only_comments_name_time = any(map(mentions_time, commented)) and not any(map(mentions_time, plain))
    rows = commented if only_comments_name_time or not plain else plain
    rows = rows[-4:]
    if not rows:
        return Headings([], [])
    for upper, under in pairwise(rows[-3:]):
        if _interlock(upper, under):
            upper[:] = under[:] = _joined(upper, under)
            rows.remove(upper)
    top, lower, (names, units) = _names_and_units(rows, core)
    if not any(units) and top < len(rows) - 1 and _replaces(rows[-1], names, core):
        # The time's name may still take up both lines, as TIME over STAMP does.
        rows[-1][:] = [
            f"{above} {cell}".strip() if mentions_time([above]) and not mentions_time([cell]) else cell
            for above, cell in zip_longest(names, rows[-1], fillvalue="")
        ]
        top, lower, names = len(rows) - 1, None, rows[-1]
    if top and not units and _is_units_above(rows[top - 1], names):
        lower, units = top - 1, rows[top - 1]
    # Above the names of a narrow table, a row that does not speak of time is more likely a setting.
    full = (i for i, row in enumerate(rows[:top]) if len(row) == width > (2 if mentions_time(row) else 4))
    first = top if separator == " " else next(full, top)  # any sentence may have as many words
    further = [row for i, row in enumerate(rows) if i >= first and i not in (top, lower)]
    if lower != top + 1 < len(rows) and _is_wrapped(names, rows[top + 1]):
        names = _joined(names, rows[top + 1])
        further.remove(rows[top + 1])
    elif (
        first < top
        and all(upper := rows[top - 1])
        and _is_wrapped(names, upper)
        and not (units or mentions_time(names))
    ):
        names = _joined(upper, names)
        further.remove(upper)
    used = [*rows[first:], *([] if lower is None else [rows[lower]])]
    if not all(cell in name for cell, name in zip(rows[top], names)):
        used.remove(rows[top])  # its headings span columns, and gave way to those below them
    return Headings(names, units, tuple(further), tuple(i for i, row in enumerate(parsed) if row in used))


def _interlock(upper: Row, lower: Row) -> bool:
    """Whether one row names the time, and the row above it names the other columns."""
    is_apart = not any(above and below for above, below in zip(upper, lower))
    return is_apart and mentions_time(lower) and len(upper) == len(lower) and not is_units_row(upper)


def _replaces(last: Row, names: Row, core: list[int]) -> bool:
    """Whether the line just above the data names each column, where the names further up leave some out."""
    cells = {cell_at(last, column) for column in core} - {""}
    is_whole = len(cells) == len(core) and all(map(is_text, cells)) and not count_units(last)
    return is_whole and not all(cell_at(names, column) for column in core)


def _is_wrapped(names: Row, other: Row) -> bool:
    """Names that repeat take up a second line, if that tells them apart."""
    is_apart = len({*names} - {""}) < sum(map(bool, names)) == len({*_joined(names, other)} - {""})
    return is_apart and not count_units(other)


def _joined(upper: Row, lower: Row) -> Row:
    return [" ".join(cells).strip() for cells in zip_longest(upper, lower, fillvalue="")]


def _is_units_above(row: Row, names: Row) -> bool:
    """Some programs, such as FDS, write the units first. A setting's line would start with its key."""
    is_full = len(row) == len(names) and (not mentions_time(names[:1]) or bool(time_unit(row[0])))
    return (
        is_full and count_units(row[:1]) == 1 and is_units_row(row) and count_units(row) > count_units(names)
    )


def _aligned(line: str, above: str, width: int) -> Row | None:
    """Between spaces, a column without a unit has no cell, so each unit goes to the heading nearest to it."""
    cells, names = list(re.finditer(r"\[[^\]]*\]|\([^()]*\)|\S+", line)), list(re.finditer(r"\S+", above))
    if len(names) > width:
        names = list(re.finditer(r"\S++(?: \S++)*+", above))
    if not len(cells) < len(names) == width or not is_units_row([cell[0] for cell in cells]):
        return None
    places = {
        min(range(width), key=lambda i: abs(sum(names[i].span()) - sum(cell.span()))): cell[0]
        for cell in cells
    }
    is_laid_out = len(places) == len(cells) and "  " in above and "\t" not in above + line
    return [places.get(i, "") for i in range(width)] if is_laid_out else None


def _names_and_units(rows: list[Row], core: list[int]) -> tuple[int, int | None, tuple[Row, Row]]:
    """The positions of the row of names and of any row of units, and their cells."""
    for top, (names, units) in list(enumerate(pairwise(rows)))[::-1][:3]:
        # Of two rows below the names, the one with more units holds the units.
        is_headed = top and not mentions_time(names) and any(map(mentions_time, rows[:top]))
        if is_headed and (count_units(names) > count_units(units) or is_units_row(names)):
            continue
        # Graphtec writes "Time" for the unit of "Date&Time", and LI-COR "time" for that of "TIME".
        below = [
            "" if cell.lower() == "time" and mentions_time(names[i : i + 1]) else cell
            for i, cell in enumerate(units)
        ]
        above, under = (count_units([cell for cell in row if len(cell) > 1]) for row in (names, below))
        has_some = under > 1 and not above and len({*names}) == len(names)
        # Settings may stand at the left of the table.
        spans = ([cell for cell in cells if not is_number(cell)] for cells in (below, below[core[0] :]))
        if has_some or any(map(is_units_row, spans)):
            return top, top + 1, _with_subheadings(names, below)
        if mentions_time(names) and not mentions_time(units) and count_units(units):
            return top, top + 1, _with_subheadings(names, below)
        if mentions_time(names) and not units[core[0]] and not mentions_time(units):
            return top, None, _with_subheadings(names, [""] * len(units), units)
        if mentions_time(units) or len(set(units) - {""}) == len(units):
            break  # only a row such as a logger's "Avg, Avg, Max" stands below the units
    timed = (i for i in range(len(rows))[::-1][:3] if len(core) > 1 and mentions_time(rows[i]))
    fullest = max(range(len(rows))[::-1][:2], key=lambda i: all(rows[i][column] for column in core))
    top = next(timed, fullest)
    return top, None, (rows[top], [])


def _grace_headings(lines: list[str], width: int) -> tuple[Row, Row] | None:
    """A plot for Grace, as in GROMACS's .xvg, labels its axes, and has a legend for each further column."""
    found = [match for line in lines if (match := _GRACE.match(line))]
    texts = {match[1] or match[3]: match[2] or match[4] or "" for match in found}
    if "x" not in texts:
        return None
    names = [texts["x"], *(texts.get(str(number), "") for number in range(width - 1))]
    # The y axis has one unit, or one for each column, as in "(K), (bar)".
    units = re.findall(r"\(((?:[^()]|\([^()]*\))*+)\)", texts.get("y", "")[:1000])
    if width == 2 and not names[1]:
        names[1] = texts.get("y", "")
    units = units * (width - 1) if len(units) == 1 else units
    return names, ["", *units] if len(units) == width - 1 else []


def _with_subheadings(names: Row, units: Row, lower: Row | None = None) -> tuple[Row, Row]:
    """Under a heading that spans columns, such as "Temperature", the lower row has the names."""
    names, units, lower = [*names], [*units], lower or [*units]
    for start, end in pairwise([*(i for i, name in enumerate(names) if name), len(names)]):
        span = [*takewhile(bool, lower[start:end])]
        if len(span) > 1 and all(map(is_text, span)) and not _is_unit(span[0]):
            units[start : start + len(span)] = [read_label(names[start]).unit or ""] * len(span)
            names[start : start + len(span)] = span
    return names, units


def _is_unit(cell: str) -> bool:
    return cell != "A" and is_units_row([cell])  # A may be the first of A, B and C


def _split_headings(line: str, separator: str, width: int) -> Row:
    """Between spaces, headings may hold spaces themselves, as "Time (s)  Shaft angle (deg)" does."""
    row = split(line, separator)
    parts = _COLUMN_NUMBER.split(line) if separator in " \t" and width > 1 else []
    cells = [cell.strip() for cell in parts[::2] if cell.strip()]
    is_spaced = separator == " " or len(row) == 1
    if is_spaced and len(cells) == width and parts[1::2] == [str(i + 1) for i in range(width)]:
        return cells
    if len(row) == width or (separator not in " \t" and len(row) > 1):
        return row
    line = row[0] if len(row) == 1 else line
    spaced = re.split(r"\s{2,}|\t", line.strip())
    bracketed = re.findall(r"[^\s(\[]++(?:\s?[(\[][^)\]]{0,80}[)\]])*", line)
    closed = re.split(r"(?<=[)\]])\s++(?![(\[])", line.strip())
    options = (
        (spaced, bracketed, closed, split(line, ","))
        if separator == " " or (separator == "\t" and len(row) == 1)
        else (spaced,)
    )
    return next((cells for cells in options if len(cells) == width), row)


def heads_bins(cells: Row) -> bool:
    """Whether names, one of them a time's, lead on to headings that are numbers, such as sizes."""
    names = [*takewhile(is_text, cells)]
    return len({*names}) > 1 and len(cells) > 7 and any(map(mentions_a_clock, names))


def _could_head(row: Row, core: list[int]) -> bool:
    cells = [cell_at(row, column) for column in core]
    if len(row) <= core[-1] or not any(re.search(r"[^\W\d]|[°%#]", cell) for cell in cells):
        return False
    if cells[0].endswith((":", "=")) or any(cell[:1] == "=" for cell in cells) or any(map(is_clock, cells)):
        return False
    # Settings have a key each. Headings such as "R=1k" and "R=2k" share one.
    settings = [_SETTING.fullmatch(cell) for cell in row if cell]
    if len({setting[1] for setting in settings if setting}) == len(settings):
        return False
    if any(map(is_number, cells)):  # channels may be numbered
        first = read_label(cells[0])
        is_counted = first.names_index and len(cells) > 3 and "1" in cells[1:3] and "2" in cells[2:4]
        return first.names_time or is_counted or cells[0].lower() in ("x", "x-axis") or heads_bins(cells)
    return len(core) == 1 or any(row[1:]) or mentions_time(row)


def _heads_other_columns(row: Row, separator: str) -> bool:
    """Whether a row that does not fit the table is meant as its headings all the same."""
    if len(row) < 2 or any(map(is_value, row)) or not mentions_time(row[:1]):
        return False
    return separator != " " or row[0] == "t" or any("(" in cell or "[" in cell for cell in row)
