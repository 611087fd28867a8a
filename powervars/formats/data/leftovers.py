"""The check that every table passes, whatever its layout: no unit that the file states is lost in silence."""

import re

from elements.core.errors import listing
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.cells import GAPS, is_number
from powervars.formats.data.labels import SECONDS, may_be_unit, mentions_a_clock, spell_unit
from powervars.formats.data.timebase import is_index

_CELL_END = re.compile(r"[\t,;|=\"]|\B'|'\B|:\s|\s{2,}")
# In brackets, but for the plural of "CHANNEL(S)", or after "in".
_SET_OFF = re.compile(r"(?!(?<=[A-Z]{3})\(S\))(?=[(\[]([^()\[\]]{1,20})[)\]]|\bin ([^\s,;()\[\]\"]{1,20}))")
_UNIT_KEY = re.compile(r"(?i:units?|einheit(?:en)?)\b(.*)")


def unread_text(
    signals: list[Column], unheaded: list[Column], block: ColumnBlock, is_named: bool
) -> tuple[dict[str, str], list[str]]:
    """For each column that has no unit, the unused text that may state one, and the warnings that say so."""
    lines = [line[:300].strip() for line in block.preamble.split("\n") if re.search(r"[^\W\d]", line)]
    bare = [c for c in signals if not (c.label.unit or c.is_clock) and c.values.count() and not _counts(c)]
    stating = [line for line in (*reversed(lines), *block.dropped) if _states_unit(line)] if bare else []
    named = {column: _naming(stating, column.label.name) for column in signals[:200]}
    claimed = {line for own in named.values() for line in own}
    loose = [line for line in stating if not (line in claimed or _is_setting(line))]
    loose.sort(key=lambda line: not _UNIT_KEY.search(line))
    has_units = any(column.label.unit for column in signals if not column.is_clock)
    found = {}
    for column in bare:
        name, unread = column.label.name, column.label.unread
        texts = [cell for cell in (unread, *column.label.further) if _states_unit(cell, name)]
        if not unread:  # or else it has a cell of its own in the unit's place
            texts += named.get(column, []) + ([] if loose and has_units and _is_flag(column) else loose)
        if texts:
            found[name] = " ".join(texts[0].split())[:80]
    doubts = [
        f"No unit was read for {_some([name for name in found if found[name] == text])}, but the file's text "
        f"{text!r} may state one. Give the units that apply in units=."
        for text in dict.fromkeys(found.values())
    ]
    nameless = [column.label.name for column in unheaded if lines and column in bare]
    if nameless and not (is_named or block.misfit):
        doubts.append(
            f"No heading was found for {_some(nameless)}, so any names or units in the text above or beside "
            "them were not read. attrs['preamble'] holds that text. Give them in names= and units=."
        )
    return {name: found.get(name) or lines[-1][:80] for name in nameless} | found, doubts


def _is_flag(column: Column) -> bool:
    """Whether it holds a few whole numbers, as a status or the number of a cycle does."""
    values = column.values.dropna()
    return bool(values.dtype == float and values.eq(values.round()).all() and values.nunique() < 10)


def _counts(column: Column) -> bool:
    return column.label.names_index or is_index(column)


def _some(names: list[str]) -> str:
    shown = names if len(names) < 7 else [*names[:5], f"{len(names) - 5} more"]
    return f"the column{'s' * (len(names) > 1)} {listing(shown)}"


def _naming(lines: list[str], name: str) -> list[str]:
    """The lines in which a unit follows this name."""
    after = re.compile(rf"(?i)(?<!\w){re.escape(name)}(?:\s*[(\[]|\s+in\s|\W+units?\W+)")
    return [line for line in lines if name.lower() in line.lower() and after.search(line)]


def _states_unit(text: str, name: str = "") -> bool:
    """Whether a known unit stands in brackets, after "in", after a key with "unit", or in a cell alone."""
    words = [bracketed or plain.rstrip(".") for bracketed, plain in _SET_OFF.findall(text)]
    if key := _UNIT_KEY.search(text):
        words += re.findall(r'[^\s,;:=()\[\]"]+', key[1])
    cells = [cell.strip("#*! ") for cell in _CELL_END.split(text)]
    # Among other cells, a lone letter is more likely a label or a flag, unless there are several.
    letters = [cell for cell in cells if len(cell) == 1]
    words += [cell for cell in cells if 1 < len(cell) < 20] + letters * bool(name or len(letters) > 1)
    units = {spell_unit(word, name) for word in words if word not in GAPS} - {None}
    units |= {*filter(may_be_unit, words)}
    # A unit of time above the table is held against the time column.
    return bool(units if name and mentions_a_clock(name) else units.difference(SECONDS))


def _is_setting(line: str) -> bool:
    """Whether its unit belongs to a number of its own, as in "Gauge length (mm): 50"."""
    numbers = [is_number(cell.strip()) for cell in _CELL_END.split(line) if cell.strip()]
    is_quantity = re.search(r"[:=\t]\s*+[-+]?\.?\d|\d ?[(\[]", line)
    return bool(is_quantity or any(numbers[1:])) and not _UNIT_KEY.search(line)
