"""Which of the lines above a table are its row of names and its row of units."""

import re

from elements.core.errors import PowervarsError
from powervars.formats.data.cells import COMMENT, Row, cell_at, is_clock, is_number, is_value, split
from powervars.formats.data.labels import is_units_row, read_label


def mentions_time(row: Row) -> bool:
    return any(read_label(cell).says_time for cell in row)


def find_headings(lines: list[str], separator: str, core: list[int], width: int) -> tuple[Row, Row]:
    """The row of names and the row of units, either of which may be empty. A comment may serve as one."""
    plain: list[Row] = []
    commented: list[Row] = []
    for number, line in enumerate(lines, 1):
        comment = COMMENT.match(line)
        row = _split_headings(comment[1].lstrip("#% ") if comment else line, separator, width)
        if _could_head(row, core) and (separator != " " or len(row) == width):
            (commented if comment else plain).append(row)
        elif number == len(lines) and not (plain or commented) and _heads_other_columns(row, separator):
            raise PowervarsError(
                f"there are {len(row)} headings in {line[:80]!r}, but the rows have {width} cells. Give each "
                "column one heading, or pass separator= and decimal= if the cells are divided wrongly."
            )
    rows = (
        plain
        if plain and (any(map(mentions_time, plain)) or not any(map(mentions_time, commented)))
        else commented
    )
    if len(rows) > 1 and is_units_row([cell for cell in rows[-1] if not is_number(cell)]):
        return rows[-2], rows[-1]
    return next((row for row in rows[::-1][:3] if mentions_time(row)), rows[-1] if rows else []), []


def _split_headings(line: str, separator: str, width: int) -> Row:
    """Between spaces, headings may hold spaces themselves, as "Time (s)  Shaft angle (deg)" does."""
    row = split(line, separator)
    if separator not in " \t" or len(row) == width:
        return row
    spaced = re.split(r"\s{2,}|\t", line.strip())
    bracketed = re.findall(r"[^\s(\[]++(?:\s?[(\[][^)\]]{0,80}[)\]])*", line)
    closed = re.split(r"(?<=[)\]])\s++(?![(\[])", line.strip())
    options = (spaced, bracketed, closed, split(line, ",")) if separator == " " or len(row) == 1 else ()
    return next((cells for cells in options if len(cells) == width), row)


def _could_head(row: Row, core: list[int]) -> bool:
    cells = [cell_at(row, column) for column in core]
    if len(row) <= core[-1] or not any(re.search(r"[^\W\d]|[°%]", cell) for cell in cells):
        return False
    if cells[0].endswith((":", "=")) or any(map(is_clock, cells)):
        return False
    if any(map(is_number, cells)):  # channels may be numbered
        return read_label(cells[0]).says_time or cells[0].lower() in ("x", "x-axis")
    return len(core) == 1 or any(row[1:]) or mentions_time(row)


def _heads_other_columns(row: Row, separator: str) -> bool:
    """Whether a row that does not fit the table is meant as its headings all the same."""
    if len(row) < 2 or any(map(is_value, row)) or not mentions_time(row[:1]):
        return False
    return separator != " " or row[0] == "t" or any("(" in cell or "[" in cell for cell in row)
