"""Numbers with SPICE's scale suffixes."""

import math
import re

from elements.core.errors import PowervarsError
from powervars.formats.spice.cards import Card

NUMBER = r"(\d++\.?\d*+|\.\d++)(?:[eEdD]([-+]?\d{1,4}+))?+([^\W\d_]*+)(\d*+)"
_SIGNED = re.compile(rf"([-+]?){NUMBER}")
_POWERS = {"t": 12, "g": 9, "k": 3, "m": -3, "u": -6, "µ": -6, "μ": -6, "n": -9, "p": -12, "f": -15, "a": -18}
# The cards on which a value may well be a current.
_WITH_CURRENTS = ("i", "l", ".model")


def read_number(text: str, card: Card) -> float | None:
    """The value of text such as "4.7kOhm", or None if it is no number. A doubtful suffix brings a warning."""
    if not (match := _SIGNED.fullmatch(text)):
        return None
    sign, digits, exponent, letters, tail = match.groups()
    suffix = letters.lower()
    amperes = suffix in ("a", "amp", "amps")
    power = 6 if suffix.startswith("meg") else _POWERS.get(suffix[:1], 0)
    if amperes and (card.ltspice or card.word.startswith(_WITH_CURRENTS)):
        power = 0
    if tail and card.ltspice and digits.isdigit():
        digits, tail = f"{digits}.{tail}", ""
    scale = 0.0254 if suffix.startswith("mil") and not suffix.startswith("milli") else 1
    value = float(f"{sign}{digits}e{int(exponent or 0) + power}") * scale
    if not math.isfinite(value):
        raise PowervarsError(f"{text[:40]} is too large. Give a finite number.")
    if value and (doubt := _doubt(letters, tail, amperes)):
        card.warn(f"{text[:40]} is read as {value:g}. {doubt}")
    return value


def _doubt(letters: str, tail: str, amperes: bool) -> str | None:
    if tail:
        return "ngspice drops the digits after a suffix, though LTspice keeps them: write 3.3k for 3k3."
    if amperes:
        return "A means atto to newer ngspice, and amperes to others: leave it out, or write e-18."
    if letters == "F":
        return "F means femto: for farads leave it out, and for femto write f."
    if letters.startswith("M") and not letters.lower().startswith(("meg", "mil")):
        return "M means milli: write Meg for mega, and m for milli."
    return None
