"""The settings that an instrument writes above or beside its table."""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise

from elements.core.errors import PowervarsError
from powervars.formats.data.cells import (
    Row,
    is_number,
    is_text,
    split,
)
from powervars.formats.data.labels import (
    ColumnLabel,
    mentions_a_clock,
    setting_key,
    spell_unit,
    time_unit,
)

# A word that is no part of a quantity, as in "10 ms", of a setting's key, as in "Delay (ms): 10", or of a
# compound unit, as in "ms^-2", or of a file's name.
_LONE_WORD = re.compile(
    r"(?<![^\W_])(?<![\d*·])(?<!\w\.)(?<!\d[ \t,;])([^\W\d_]{1,12}+)"
    r"(?![\d^⁻*·/]|-\d|[)\]\"]*+[\s:=,;\"]++[-+.]?\d)"
)
# Before the unit of a setting's own number, as in "timebase=80(ps)".
_OWN_NUMBER = re.compile(r"[:=]\s*+[-+]?[\d.]++(?:[eE][-+]?\d++)?\s*+[(\[]$")
_UNIT_KEY = re.compile(r'(?i)[#%\s"]*+units? *+[:=]')
_BEFORE_A_UNIT = re.compile(r"(?i)(?:[(\[/]|\bin|\bt_|units?\W*+|time(?: ?(?:base|scale|axis))?[\s:=,_-]*+)$")


def channel_headings(beside: dict[int, list[tuple[str, ...]]], columns: list[Row], core: list[int]) -> Row:
    """Tektronix puts a block for each channel side by side: its settings, its times and its values."""
    headings = [""] * len(columns)
    for start, end in pairwise([*beside, len(columns)]):
        settings = {setting_key(key): value for key, value in beside[start]}
        own = [column for column in core if start < column < end]
        if len(own) == 2 and settings.keys() & {"sampleinterval", "horizontalunits"}:
            axis = settings.get("horizontalunits") or "s"
            is_raw = holds_counts(columns[own[1]], settings)
            unit = "" if is_raw else spell_unit(settings.get("verticalunits", "")) or ""
            headings[own[0]] = f"{'f' if axis == 'Hz' else 't'} [{axis}]"
            headings[own[1]] = f"{settings.get('source', '')} [{unit}]"
    return headings


def by_channel(key: str, lines: list[str], separator: str, labels: list[ColumnLabel]) -> dict[int, str]:
    """In Tektronix's "Vertical Units,V,A", the key stands above the time and each value above its channel."""
    values = {}
    for line in lines:
        is_aligned = False
        for column, (cell, label) in enumerate(zip(split(line[:1000].lstrip("#"), separator), labels)):
            if label.names_time:
                is_aligned = setting_key(cell) == key
            elif is_aligned and cell:
                values[column] = cell
    return values


def unit_settings(lines: list[str], separator: str) -> list[tuple[str, str]]:
    """Each name and unit in "Force unit: N", "Force Units" over "N", or "Force" over "UNIT: N"."""
    found = []
    # In an outline, the unit stands on a line of its own, further in than its key.
    lines = re.sub(r"(?im)^([ \t]++)(units?)[ \t]*+\n\1[ \t]++", r"\2: ", "\n".join(lines)).split("\n")
    for title, line in pairwise([*lines, ""]):
        if "unit" in title.lower():
            keys, values = (split(text[:5000].rstrip(separator), separator) for text in (title, line))
            is_over = len(keys) == len(values) > 2 and all(map(is_text, keys))
            for key, unit in zip(keys, values) if is_over else pairs_in(title, separator):
                named = re.fullmatch(r"(.*?)units?", setting_key(key))
                if named and (named[1] or is_over) and is_text(unit):
                    found.append((named[1], unit))
        if _UNIT_KEY.match(line) and (name := setting_key(title[:1000])):
            found += [(name, unit) for _, unit in pairs_in(line, separator)[:1]]
    return found


def with_units_above(labels: list[ColumnLabel], lines: list[str], separator: str) -> list[ColumnLabel]:
    """The units that settings give by name. In a .trc file, "Units" is that of the markers' coordinates."""
    stated = unit_settings(lines, separator)
    is_trc = "".join(lines[:1]).startswith("PathFileType")

    def completed(label: ColumnLabel) -> ColumnLabel:
        key = "" if is_trc and re.fullmatch(r"[XYZ]\d+", label.name) else setting_key(label.name) or None
        units = sorted({unit for name, unit in stated if name == key})
        if label.unit or not units:
            return label
        unit = spell_unit(units[0], label.name) if len(units) == 1 else None
        return label._replace(unit=unit) if unit else label._replace(unread=" or ".join(units))

    return [*map(completed, labels)]


def with_multiplier(label: ColumnLabel, settings: Mapping[str, str]) -> ColumnLabel:
    """Numbers that "Force Multiplier: 0.001" has yet to scale are not in the stated unit."""
    keys = (setting_key(label.name) + word for word in ("multiplier", "scalefactor", "scalingfactor"))
    factor = next((settings[key] for key in keys if key in settings), "1")
    if not (label.name and label.unit and is_number(factor)) or re.fullmatch(
        r"1(?:[.,]0*)?(?:[eE].?0+)?", factor
    ):
        return label
    return label._replace(unit=None, unread=f"{factor} times [{label.unit}]")


def trace_header(rows: list[Row]) -> tuple[int, Row, Row] | None:
    """Yokogawa gives each setting a line: its key, then its value for each trace. The time may be blank.

    Return the number of these lines, and the columns' names and units.
    """
    start = next((i for i, row in enumerate(rows) if any(row) and not is_text(row[0])), 0)
    keyed = {setting_key(row[0]): row[1:] for row in rows[:start] if row}
    if not keyed.keys() >= {"tracename", "hresolution"}:
        return None
    unit = "".join(keyed.get("hunit", ["s"])[:1])
    if rows[start][0]:
        return start, ["f" if unit == "Hz" else "t", *keyed["tracename"]], [unit, *keyed.get("vunit", [])]
    for key in "hresolution", "hoffset", "hunit":
        if len(set(keyed.get(key, [])) - {""}) > 1:
            raise PowervarsError("its traces have different time bases. Save each in a file of its own.")
    return start, ["", *keyed["tracename"]], ["", *keyed.get("vunit", [])]


def holds_counts(cells: Iterable[object], settings: Mapping[str, str]) -> bool:
    """Whether a scope saved its converter's counts or logic levels, which are not in its screen's unit.

    A division has 25 levels, so from 25 to a division the readings themselves are whole numbers.
    """
    is_scope = bool(settings.keys() & {"verticalscale", "thresholdused"})
    scale = re.fullmatch(r"\d+\.?\d*(?:[eE][-+]?\d+)?", settings.get("verticalscale", ""))
    is_whole = (c.is_integer() if isinstance(c, float) else re.fullmatch(r"-?\d*", str(c)) for c in cells)
    return is_scope and not (scale and float(scale[0]) >= 25) and all(is_whole)


def settings_columns(columns: list[Row], core: list[int]) -> set[int]:
    """Beside the numbers, a short column of words and the column of their values."""
    found = set()
    for column, (keys, values) in enumerate(pairwise(columns)):
        after_a_gap = column > 0 and not any(columns[column - 1])
        before_a_gap = not keys[-1] or not any(map(any, columns[column + 2 : column + 3]))
        apart = before_a_gap if column < core[0] else after_a_gap
        if not (apart and any(keys) and all(is_text(key) for key in keys if key)):
            continue
        paired = any(values) and all(key or not value for key, value in zip(keys, values))
        if paired and column + 1 not in core:
            found |= {column, column + 1}
    return found


def pairs_in(line: str, separator: str) -> list[tuple[str, str]]:
    """The settings on a line above the table: "key: value", "key = value", or neighbouring cells."""
    line = line[:1000].lstrip("#% ")
    if match := re.fullmatch(r"([^:=,]++)[:=]\s*+(\d++,\d++[^,]*+)", line):  # this comma is the number's
        return [(match[1], match[2].strip())]
    if match := re.fullmatch(r"interval = (\w+): (\S+)\s*", line):  # Sea-Bird puts the unit first
        return [("sample interval", f"{match[2]} {match[1]}")]
    cells = [
        part.strip()
        for cell in split(line, separator.replace(" ", "\t"))
        for part in re.split(r"[:=;]|(?<!\d),", cell)
    ]
    return list(pairwise(filter(None, cells)))


def lines_with_time_units(lines: list[str], headings: list[Row]) -> list[str]:
    """The lines above the table in which a unit of time other than the second stands by itself."""
    found = []
    keys = [setting_key("".join(row)) for row in headings if sum(map(bool, row)) > 1]
    for line in (line[:1000].strip() for line in lines):
        if any(key in setting_key(line) for key in keys):
            continue
        is_about_time = mentions_a_clock(line) or "unit" in line.lower()
        for match in _LONE_WORD.finditer(line):
            word, before = match[1], line[: match.start()].rstrip()
            unit = time_unit(word)
            if unit in (None, "s") or (before.endswith("/") and not mentions_a_clock(before[-8:])):
                continue
            if _OWN_NUMBER.search(before):
                continue
            # Words such as "min", "day" and "us" have other meanings too.
            is_marked = _BEFORE_A_UNIT.search(before[-20:])
            is_plain = unit in ("ms", "us", "ns") and word not in ("us", "US", "MS", "Ms", "NS")
            if is_plain or (is_marked and (is_about_time or len(word) > 1) and _is_spelt(word)):
                found.append(line)
    return found


def _is_spelt(word: str) -> bool:
    """H, D and US are a henry, a label and a country."""
    return word.islower() or len(word) > 2
