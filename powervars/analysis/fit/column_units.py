"""The unit of a paired column, where only the dimension of its signal says what the heading means."""

import re
from typing import NamedTuple

from elements.core.errors import PowervarsError
from elements.core.units import conversion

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
    "sccm": "mL/min",
    "slm": "L/min",
    "slpm": "L/min",
    "cfm": "ft^3/min",
}
_BRACKET = re.compile(r"(\s?)[(\[]((?:[^()\[\]]|\([^()]*\))+)[)\]]")
_RATE = re.compile(r"( )([^\W_]{1,3}/(?:s|min|h|day))$")
# An index, the argument of x(t), or the mark of a plain number.
_NO_UNIT = re.compile(r"[-\d\s,.:]*|t")
_SPICE_SIGNAL = re.compile(r"(?i)-?[vi][a-z]?\([^()]*\)")


class ColumnUnit(NamedTuple):
    """`note` tells the user of a reading that the heading did not spell out."""

    unit: str | None
    note: str | None = None


def settle_unit(column: str, unit: str | None, unread: str | None, si_unit: str | None) -> ColumnUnit:
    """`unit` is what the table states, and `unread` what its headings hold that may be a unit."""
    if unit:
        meant = [] if converts(unit, si_unit) else _meanings(unit, si_unit)
        return _read_as(column, unit, meant) if meant else ColumnUnit(unit)
    if si_unit is None and unread in ("dB", *_UNITS.split()):
        return ColumnUnit(unread)
    brackets = [(" ", unread)] if unread else _BRACKET.findall(column[:200]) or _RATE.findall(column[:200])
    brackets = [(space, text.strip()) for space, text in brackets if not _NO_UNIT.fullmatch(text)]
    # A shorter last word may be a subscript, as in x_in.
    last = re.findall(r"[\s_,]([^\s_,()\[\]]{3,})$", column[:200])
    for text in (*(text for _, text in brackets), *last):
        if meant := _meanings(text, si_unit):
            return _read_as(column, text, meant)
    # A quantity over its unit, as in Q/mA.h.
    if (
        si_unit
        and not _RATE.search(column)
        and (divisor := column[:200].partition("/")[2].strip().replace(".", "*"))
    ):
        is_unit = len(divisor) > 1 and converts(divisor, si_unit)
        if meant := _meanings(divisor, si_unit) or ([divisor] if is_unit else []):
            return _read_as(column, divisor, meant)
    if not brackets or (not unread and _SPICE_SIGNAL.fullmatch(column)):
        return ColumnUnit(None)
    space, text = brackets[0]
    fault = f"{text!r} is not known as a unit of the column {column!r}"
    # One word, set apart from the name, is most likely a unit. A phrase or der(x) is not.
    if si_unit and space and len(text) > 1 and (unread or " " not in text):
        raise PowervarsError(f"{fault}. {_cure(column, si_unit)}")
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
    if re.search("[/*^]", text) and converts(text, si_unit):
        return [text]
    word = re.sub(r"\s|\((?=[gad]\)$)|(?<=\([gad])\)$", "", text.lower())
    spelt = [unit for unit in _UNITS.split() if unit.lower() == word]
    meant = [unit for unit in (*spelt, _ALIASES.get(word)) if unit and converts(unit, si_unit)]
    # In mixed case, the first letter tells milli from mega.
    is_mixed = not (text.islower() or text.isupper())
    return [unit for unit in meant if text == unit or (is_mixed and unit[0] == text[0])] or meant


def _read_as(column: str, text: str, meant: list[str]) -> ColumnUnit:
    if len(meant) > 1:
        raise PowervarsError(
            f"{text!r} in the column {column!r} could be {' or '.join(meant)}. {_cure(column, meant[-1])}"
        )
    note = f"{text!r} in the column {column!r} is read as {meant[0]}."
    return ColumnUnit(meant[0], None if text == meant[0] else note)


def _cure(column: str, example: str) -> str:
    return f"Give its unit, as in pv.read_data(path, units={{{column!r}: {example!r}}}), or mend the heading."
