"""The unit of a paired column, where only the dimension of its signal says what the heading means."""

import re
from typing import NamedTuple

from elements.core.errors import PowervarsError
from elements.core.units import conversion
from powervars.analysis.fit.headings import read_heading
from powervars.analysis.fit.known_units import is_known_unit

_UNITS = """
    Pa hPa kPa mPa MPa GPa bar mbar psi ksi atm torr mmHg inHg mmH2O cmH2O inH2O V uV mV kV A uA mA kA
    W mW kW MW hp J kJ Wh kWh N mN kN MN lbf kgf Nm mNm kNm m um mm cm km in ft m/s mm/s km/h mph m/s^2 m/s2
    rad mrad deg rad/s deg/s rpm Hz kHz K degC degF g kg L mL L/s L/min L/h mL/min lpm gpm ohm kohm %
    s ms us min h
"""
# What people write, in lower case, for units that have another name.
_ALIASES = {
    **{unit.lower() + datum: unit for unit in ("psi", "bar", "kPa", "MPa") for datum in "gad"},
    "g": "g0",
    "mg": "mg0",
    "mil": "thou",
    "mils": "thou",
    "lb": "lbf",
    "lbs": "lbf",
    "sec": "s",
    "seconds": "s",
    "msec": "ms",
    "minutes": "min",
    "hours": "h",
    "c": "degC",
    "°c": "degC",
    "f": "degF",
    "°f": "degF",
    "°": "deg",
    "u/min": "rpm",
    "cfm": "ft^3/min",
}
_BRACKET = re.compile(r"(\s?)[(\[]((?:[^()\[\]]|\([^()]*\))+)[)\]]")
# A standard flow, such as sccm, is an amount of gas, and its volume depends on pressure and temperature.
_RATE = re.compile(r"(?: [^\W_]{1,3}/(?:s|min|h|day)|[ _/](?i:sccm|slp?m|scf[mh]))$")
# An index, the argument of x(t), the mark of a plain number, or a part of a complex one.
_NO_UNIT = re.compile(r"[-\d\s,.:]*|t|(?i:real|imag)")
_FUNCTION = re.compile(r"(?i)-?(?:[vi][a-z]?|der|ln|log|log10|sqrt)\([^()]*\)")


class UnitMark(NamedTuple):
    """A `text` that stands where a unit would, after a `name`. `is_firm` if it must be a unit."""

    name: str
    text: str
    is_firm: bool


def unit_marks(heading: str) -> list[UnitMark]:
    """What a heading has in brackets, as a last word or after a slash, with the likeliest unit first."""
    heading = heading[:200]
    marks: list[UnitMark] = []
    for found in _BRACKET.finditer(heading):
        text = found[2].strip()
        is_call = found[0][0] == "(" and (_FUNCTION.fullmatch(heading) or read_heading(heading).part)
        if found.start() and not _NO_UNIT.fullmatch(text) and (not is_call or _spellings(text, 2)):
            # One word, set apart from the name, is most likely a unit. A phrase or der(x) is not.
            is_firm = bool(found[1]) and len(text) > 1 and " " not in text
            marks.insert(0, UnitMark(heading[: found.start()], text, is_firm))
    if rate := _RATE.search(heading):
        return [UnitMark(heading[: rate.start()], rate[0][1:], True), *marks]
    # A shorter last word may be a subscript, as in x_in.
    if (last := re.search(r"[\s_,]([^\s_,()\[\]]+)$", heading)) and _spellings(last[1], 3):
        marks.append(UnitMark(heading[: last.start()], last[1], False))
    # A quantity over its unit, as in Q/mA.h. The slash of "charge/discharge" is part of the name.
    if over := re.search(r"/(?![^\W\d]{6,}/|dt$)([^()\[\]]+)$", heading):
        marks.append(UnitMark(heading[: over.start()].strip(), over[1].strip(), False))
    return marks


class ColumnUnit(NamedTuple):
    """`note` tells the user of a reading that the heading did not spell out."""

    unit: str | None
    note: str | None = None


def settle_unit(column: str, unit: str | None, unread: str | None, si_unit: str | None) -> ColumnUnit:
    """`unit` is what the table states, and `unread` what its headings hold that may be a unit."""
    if unit:
        meant = [] if converts(unit, si_unit) else _meanings(unit, si_unit)
        return _read_as(column, unit, meant) if meant else ColumnUnit(unit)
    if unread and len(unread) < 3 and re.search(rf"[_ ]{re.escape(unread)}$", column):
        if unread == "in" and si_unit and converts(unread, si_unit):
            doubt = f"The column {column!r} is taken to be in {si_unit}, but 'in' may mean inches."
            return ColumnUnit(None, f"{doubt} {_cure(column)}")
        if unread in ("in", "m") or (si_unit and column[-3:-2] == "_" and not _meanings(unread, si_unit)):
            unread = None  # a subscript, or the SI unit itself
    if si_unit is None and unread in ("dB", *_UNITS.split()):
        return ColumnUnit(unread)
    marks = unit_marks(column)
    if unread and unread not in (mark.text for mark in marks):
        marks = [UnitMark(column, unread, len(unread) > 1), *marks]
    for mark in marks:
        if meant := _meanings(mark.text, si_unit):
            return _read_as(column, mark.text, meant)
    if not marks:
        return ColumnUnit(None)
    mark = max(marks, key=lambda mark: mark.is_firm)
    fault = f"{mark.text!r} is not known as a unit of the column {column!r}"
    if si_unit and (mark.is_firm or (len(mark.text) > 1 and converts(mark.text, si_unit))):
        raise PowervarsError(f"{fault}. {_cure(column)}")
    return ColumnUnit(None, f"{fault}, which is taken to be in {si_unit or 'SI units'}.")


def converts(unit: str, si_unit: str | None) -> bool:
    try:
        conversion(unit, si_unit)
    except PowervarsError:
        return False
    return True


def _meanings(text: str, si_unit: str | None) -> list[str]:
    """The units of this dimension that the text spells, in any letter case."""
    if si_unit is None and len(text) < 3:
        return []
    product = text.replace(".", "*")
    if re.search("[/*^]", product) and is_known_unit(product) and converts(product, si_unit):
        return [product]
    meant = [unit for unit in _spellings(text) if converts(unit, si_unit)]
    is_other = not meant and len(text) > 1 and not _RATE.search(f" {text}") and is_known_unit(text)
    if is_other and si_unit and converts(text, si_unit):
        return [text]
    # In mixed case, the first letter tells milli from mega.
    is_mixed = not (text.islower() or text.isupper())
    return [unit for unit in meant if text == unit or (is_mixed and unit[0] == text[0])] or meant


def is_unit_text(text: str) -> bool:
    return bool(_spellings(text)) or is_known_unit(text)


def _spellings(text: str, shortest: int = 1) -> list[str]:
    """The common units that a word of at least this length spells, in any letter case."""
    word = re.sub(r"\s|\((?=[gad]\)$)|(?<=\([gad])\)$", "", text.lower())
    spelt = [*(unit for unit in _UNITS.split() if unit.lower() == word), _ALIASES.get(word)]
    return [unit for unit in spelt if unit and len(text) >= shortest]


def _read_as(column: str, text: str, meant: list[str]) -> ColumnUnit:
    if len(meant) > 1:
        raise PowervarsError(
            f"{text!r} in the column {column!r} could be {' or '.join(meant)}. {_cure(column)}"
        )
    note = f"{text!r} in the column {column!r} is read as {meant[0]}."
    return ColumnUnit(meant[0], None if text == meant[0] else note)


def _cure(column: str) -> str:
    return f"Give its unit in pv.read_data(path, units={{{column!r}: ...}}), or mend the heading."
