"""The unit at the end of a name such as `i_mA`, which must be told from a subscript, as in `v_C`."""

import re

from powervars.analysis.fit.known_units import SYMBOLS

_VOLTAGE, _CURRENT = r"[uv](?![a-z]{4})(?!el)|.*volt|.*_v[abc]$", r"i(?![a-z]{4})|.*curr"
_ANGLE = r".*(?:ang|theta|phi|phase|pos|roll|pitch|yaw)"
_LENGTH = r"[xyzh]\d*$|.*(?:pos|dis[pt]|height|level|depth|length|altitude|elevation|width|radius|diam)|alt$"
_NO_LENGTH = re.compile(r"(?i)volt|curr|temp|flow|press|power|torque|force|speed|omega|theta|phi")
_ABBREVIATIONS = {"min", "cal", "rev", "rad", "atm", "cm", "As", "Vs", "Ns"}
_PER_SECOND = re.compile(r"(?i)(.+?)[_ ]([mck]?m|deg|rad|m3|m?l)(?:_per_|_|/|p(?!h))(s|min|h)(?:\^?(2))?")
_PREFIXED = re.compile(r"[pnuµμmkM](?:[VANWJFH]|Nm|[AW]h|Pa|Hz|[Oo]hms?|Ω)|[nuµμmk]m|[mk]g|mL|mbar|hPa|GHz")
# Suffixes in lower case: the unit, and what the rest of the name must say for the suffix to be one.
_SUFFIXES = {
    **{unit.lower(): (unit, "") for unit in ("mV", "uV", "kV", "uA", "kW", "kPa", "hPa", "Pa", "Hz", "kHz")},
    **{unit.lower(): (unit, "") for unit in ("deg", "degC", "degF", "rpm", "ohm", "kohm", "dB", "mph")},
    "mbar": ("mbar", ""),
    "ohms": ("ohm", ""),
    "volts": ("V", ""),
    "amps": ("A", ""),
    "dps": ("deg/s", ""),
    "kmh": ("km/h", ""),
    "kph": ("km/h", ""),
    "lpm": ("l/min", ""),
    "pct": ("%", ""),
    "v": ("V", _VOLTAGE),
    "a": ("A", r"i$|.*curr"),
    "ma": ("mA", _CURRENT),
    "mw": ("mW", r"p$|.*power"),
    "w": ("W", r".*power"),
    "n": ("N", r".*(?:force|thrust|load)"),
    "nm": ("N*m", r".*(?:torque|tau|moment)"),
    "m": ("m", _LENGTH),
    "ft": ("ft", _LENGTH),
    "feet": ("ft", _LENGTH),
    "inch": ("in", _LENGTH),
    "inches": ("in", _LENGTH),
    "torr": ("torr", ""),
    "amu": ("amu", r"m$|.*mass"),
    "cm": ("cm", r"(?![uvai]$|.*(?:vel|acc|volt))"),  # or else common mode, or the centre of mass
    "rad": ("rad", _ANGLE),
    "bar": ("bar", r"p\d*$|.*press"),
    "psi": ("psi", r"p\d*$|.*press"),
    "c": ("degC", r"t\d*$|.*temp|.*(?-i:[a-z]T)$"),
    "f": ("degF", r".*temp"),
    "k": ("K", r"t\d*$|.*temp"),
    "g": ("standard_gravity", r"a_?[xyz]$|.*acc"),
}


def rate_suffix(heading: str) -> str | None:
    """The unit of `v_mm_s`, `w_rad/s` or `a_mps2`."""
    if not (match := _PER_SECOND.fullmatch(heading)):
        return None
    return f"{match[2].lower()}/{match[3].lower()}{'^2' if match[4] else ''}".replace("m3", "m^3")


def unit_suffix(heading: str) -> str | None:
    """The unit that the last word gives, if it can be no subscript."""
    if re.fullmatch(r"CH\dV", heading):  # Rigol's oscilloscopes
        return "V"
    if heading.lower() in ("volts", "amps", "ohms"):
        return _SUFFIXES[heading.lower()][0]
    if not (match := re.fullmatch(r"(.+?)[_ /]+([^\W_]+)", heading)):
        return None
    stem, suffix = match.groups()
    if re.search(r"(?:^|\d[-.])\d++ $", heading[: match.start(2)]):  # a quantity, as in "0.3-0.5 µm"
        return None
    if re.search(r"(?i)[_ ]per$", stem):  # only the denominator
        return None
    unit, quantity = _SUFFIXES.get(suffix.lower(), (None, ""))
    if suffix in ("MA", "MV", "MH", "MF") and heading.isupper():  # in capitals, this M is milli
        return unit if re.match(quantity, stem, re.IGNORECASE) else None
    if suffix == "Nm" or (_PREFIXED.fullmatch(suffix) and not (suffix == "nm" and re.match(quantity, stem))):
        return suffix
    is_subscript = len(stem) == 1 and len(suffix) == 1 and suffix.islower() and suffix != "m"
    return unit if re.match(quantity, stem, re.IGNORECASE) and not is_subscript else None


def doubtful_suffix(name: str) -> str:
    """A last word that may be a unit or a subscript, as in `stroke_in`. After a symbol, m and in are none."""
    if not (match := re.fullmatch(r"(.*[^\W\d].*?)[_ ]([^\W_]+)", name)) or re.search(
        r"\d $", name[: match.start(2)]
    ):
        return ""
    stem, suffix = match.groups()
    if suffix in ("m", "in"):
        return suffix if len(stem) > 2 and not _NO_LENGTH.search(stem) else ""
    return suffix if len(suffix) > 1 and suffix in SYMBOLS - _ABBREVIATIONS else ""
