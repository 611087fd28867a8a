"""Headings that stand above the table with a line for each column, as in "Column 1: time (s)"."""

import re
from itertools import pairwise

from powervars.formats.data.cells import Row, cell_at, is_clock, is_number, is_text, is_value, split
from powervars.formats.data.labels import count_units, read_label, setting_key

# A key, perhaps a number, the mark that ends them, and the value.
_ENTRY = re.compile(
    r'[\s#%*;/!"]*+([^\W\d_]++(?:[ _][^\W\d_]++)?(?=\s*+[:=\t,;(\[#\d])|[^\W\d_]++)'
    r'(?:[\s,;#(\[]*+(\d{1,4})[)\]]?(?=[\s:=,;"])|(?=\s*[:=\t,;"]))"?([\s:=,;]++)(\S.*)'
)
# The keys that name a column. The first kind counts every column, and the second may leave out the time.
_COLUMNS = "col(?:umn)?|field"
_NAMING = re.compile(
    rf"(?:{_COLUMNS}|sig(?:nal)?|ch(?:an(?:nel)?)?|series|var(?:iable)?|trace|curve)(?:name|label|title)?|name"
    r"|identification"
)


def listed_headings(lines: list[str], separator: str, body: list[Row], width: int) -> tuple[Row, Row] | None:
    """The names and units from a family of lines with one key, if it has a line for each column.

    The key must say that it names columns, or else most of its lines must have a unit.
    """
    if tabled := _tabled(lines, width):
        return tabled
    families = _families(lines, separator)
    is_closed = not any(cell_at(row, width - 1) for row in body)  # by a separator, or by a column of gaps
    if is_closed and not any(len(entries) == width - is_clock(body[0][0]) for entries in families.values()):
        width -= 1
    leading = _leading_axes(body, width)
    fitting = {}
    for key, entries in families.items():
        spare, names = width - len(entries), _without_codes([entry[0] for entry in entries])
        has_time = any(read_label(name).names_time for name in names[: leading + 1])
        may_skip = 0 < spare <= leading and not has_time and not re.match(_COLUMNS, key)
        fits = may_skip or (not spare and (has_time or not is_clock(body[0][0]) or re.match(_COLUMNS, key)))
        if fits and all(map(is_text, names)) and 2 * len({*names}) > len(names) and "unit" not in key:
            fitting[key] = names
    keys = [key for key in fitting if _NAMING.fullmatch(key)] or [
        key
        for key, names in fitting.items()
        if 2 * sum(bool(read_label(n).unit) for n in names) > max(width, 2)
    ]
    if not keys or any(fitting[key] != fitting[keys[0]] for key in keys):
        return None
    entries = families[keys[0]]
    units = [next((cell for cell in entry[1:2] if count_units([cell])), "") for entry in entries]
    for key, others in families.items():
        if re.search("units?$", key) and len(others) == len(entries):
            units = [entry[0] for entry in others]
    blank = [""] * (width - len(entries))
    return blank + fitting[keys[0]], blank + units


def _tabled(lines: list[str], width: int) -> tuple[Row, Row] | None:
    """A table headed "No Name Units", with a numbered row for each column."""
    for i, line in enumerate(lines):
        if re.match(r"(?i)\W*+(?:no|col(?:umn)?)\W++name\W++units?\b", line):
            rows = [
                re.findall(r"'[^']*'|[^\s,;]+", row[:300].lstrip("#")) for row in lines[i + 1 : i + width + 3]
            ]
            rows = [row for row in rows if len(row) > 2 and row[0].isdigit()]
            if [row[0] for row in rows] == [str(number + 1) for number in range(width)]:
                return [row[1].strip("'") for row in rows], [row[2].strip("'") for row in rows]
    return None


def _families(lines: list[str], separator: str) -> dict[str, list[Row]]:
    """The cells of the lines by their key. Numbered lines must count from 0 or 1, and others come twice."""
    found: dict[str, list[tuple[str | None, Row]]] = {}
    for line in lines:
        if match := _ENTRY.fullmatch(line[:300].strip().rstrip(",;\t")):
            key, number, mark, value = match.groups()
            is_divided = separator != " " and separator in mark
            value = value.removesuffix('"') if value.count('"') % 2 else value
            cells = split(value, separator if is_divided else "\t")
            found.setdefault(setting_key(key), []).append((number and str(int(number)), cells))
    return {
        key: _once([cells for _, cells in entries])
        if _NAMING.fullmatch(key)
        else [cells for _, cells in entries]
        for key, entries in found.items()
        if (numbers := [number for number, _ in entries]) == [None] * max(len(entries), 2)
        or any(numbers == [str(first + i) for i in range(len(entries))] for first in (0, 1))
    }


def _once(entries: list[Row]) -> list[Row]:
    """A logger may list its channels twice: as it is set now, and as it was for the record."""
    half = entries[: len(entries) // 2]
    return half if len(half) > 1 and entries == 2 * half else entries


def _without_codes(names: Row) -> Row:
    """Each may have a code before its description, as in "t090C: Temperature [deg C]"."""
    coded = [match for name in names if (match := re.fullmatch(r"(\S+): ++(.*)", name))]
    return [m[1] if is_value(m[2]) else m[2] for m in coded] if len(coded) == len(names) else names


def _leading_axes(body: list[Row], width: int) -> int:
    """How many columns at the left hold clock times or, in the first, numbers that rise."""
    first = [cell_at(row, 0).replace(",", ".") for row in body[:50]]
    is_plain = all(
        is_number(cell) and re.fullmatch(r"[-+]?\d*\.?\d+(?:[eE][-+]?\d+)?", cell) for cell in first
    )
    start = int(is_plain and len(first) > 2 and all(a < b for a, b in pairwise(map(float, first))))
    return next((i for i in range(start, width) if not is_clock(cell_at(body[0], i))), 0)
