"""Headings that can't be matched with the columns below them."""

import re
from typing import NamedTuple

from powervars.formats.data.cells import (
    Row,
    is_words,
    split,
)
from powervars.formats.data.labels import (
    count_units,
    is_units_row,
    read_label,
)


class Misfit(NamedTuple):
    fault: str
    lines: dict[int, str]  # by position from 0


def find_misfit(lines: list[str], separator: str, names: Row, width: int) -> Misfit | None:
    """Headings that can't be matched with the columns, in these lines, which end with the first row."""
    *above, first = lines
    filled = [i for i, line in enumerate(above) if line.strip()][-2:]
    rows = {i: _wide_cells(above[i], separator) for i in filled if is_words(split(above[i], separator))}
    if not filled or filled[-1] not in rows:
        return None
    last = rows[filled[-1]]
    top = min(rows) if is_units_row(last) else max(rows)
    if names:
        # The count fits by chance if a mark was counted as a heading, or the first column stands bare.
        indent = re.match(rf" *+(?={re.escape(names[0])})", above[top])
        second = re.match(r" *+\S++ {2,}+", first)
        is_shifted = indent and second and indent.end() >= second.end() and "\t" not in above[top] + first
        if separator != " " or not (is_shifted or {*names} & {"/", "-", "&", "|"}):
            return None
        fault = f"the headings do not line up with the {width} columns"
    elif 2 * sum(bool(count_units([cell]) or read_label(cell).unit) for cell in last) >= max(len(last), 4):
        fault = f"{len(rows[top])} headings stand over {width} columns"
    else:
        return None
    return Misfit(fault, {i: " ".join(above[i].split()) for i in rows if i >= top})


def _wide_cells(line: str, separator: str) -> Row:
    cells = re.split(r"\s{2,}|\t", line.strip())
    return cells if separator == " " and len(cells) > 1 else split(line, separator)
