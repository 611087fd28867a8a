"""The units that instruments write. pint knows many more, and would take lambda for a microlitre."""

import re

from elements.core.units import is_unit

# Each symbol, with the prefixes that it is met with.
_PREFIXES = {
    **dict.fromkeys(("V", "A", "W", "J", "N", "ohm", "Ohm", "Ω"), "pnumkM"),
    **dict.fromkeys(("H", "S", "T", "C", "Wb", "s", "mol", "rad", "L", "l"), "num"),
    **dict.fromkeys(("Ah", "Wh", "VA", "Nm", "eV"), "umkM"),
    "m": "numcdk",
    "g": "umk",
    "Pa": "umhkMG",
    "Hz": "mkMG",
    "bar": "md",
    "K": "m",
    "F": "fpnum",
    "cal": "k",
    "Torr": "m",
    "P": "c",
    "St": "c",
}
_PLAIN = """
    min h hr day sec deg degC degF rpm rps rev dB dBm ppm percent in ft yd mi nmi mph kph kn lb lbs lbf kgf oz
    psi ksi kip atm torr mmHg inHg mmH2O cmH2O inH2O hp Btu BTU gal gpm lpm cc lx lux lm sr Nms Ns As Vs amu
"""
SYMBOLS = {prefix + symbol for symbol, prefixes in _PREFIXES.items() for prefix in ("", *prefixes)}
SYMBOLS = (SYMBOLS | {*_PLAIN.split()}) - {"P", "St"}
_WORD = re.compile(
    r"(?:pico|nano|micro|milli|centi|deci|hecto|kilo|mega|giga)?"
    r"(?:volt|amp(?:ere)?|watt|joule|newton|[kM]?[oO]hm|farad|henry|siemens|tesla|coulomb|met(?:er|re)|gram|second"
    r"|lit(?:er|re)|pascal|hertz|bar|kelvin|mole|radian|degree|minute|hour|inch(?:es)?|f(?:oo|ee)t|mile|knot"
    r"|pound|gallon|gauss|celsius|fahrenheit|revolution|decibel)s?|per|squared?|cubic"
)


def is_known_unit(text: str) -> bool:
    """Whether it is a unit, and built only from those of the lists."""
    words = re.findall(r"[^\W\d_⁰¹²³⁴]+(?:2O)?", re.sub("[µμ]", "u", text).replace("\u2126", "Ω"))
    return all(word in SYMBOLS or _WORD.fullmatch(word) for word in words) and is_unit(text)
