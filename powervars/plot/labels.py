"""Words for axes and table headings."""

import math
import re

_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SPELLING = {
    r"\*\*": "^", r"\*": "·", "degC": "°C", "degF": "°F", "ohm": "Ω", r"^u(?=[A-ZΩms])": "µ",
}  # fmt: skip


def raised(power: str) -> str:
    return power.translate(_RAISED)


def heading(name: str, unit: str | None) -> str:
    return f"{name} [{unit}]" if unit else name


def pretty_unit(unit: str | None) -> str | None:
    if not unit:
        return unit
    unit = re.sub(r"(?:\*\*|\^)(-?\d+)(?![\d.])", lambda power: raised(power[1]), unit)
    for pattern, sign in _SPELLING.items():
        unit = re.sub(pattern, sign, unit)
    return unit


def amount(value: float, unit: str | None = None, digits: int = 4) -> str:
    """A number as it is printed in a book, or a dash if there is none."""
    if not math.isfinite(value):
        return "–"
    mantissa, _, exponent = f"{float(f'{value + 0.0:.{digits}g}'):.{max(digits, 5)}g}".partition("e")
    power = f"×10{raised(str(int(exponent)))}" if exponent else ""
    return f"{mantissa.replace('-', '−')}{power} {pretty_unit(unit) or ''}".rstrip()


def literal(text: str) -> str:
    """Text that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    text = text.replace("$", r"\$")
    return "\u200b" + text if text.startswith("_") else text


def axis_label(name: str, unit: str | None) -> str:
    return literal(heading(name, pretty_unit(unit)))
