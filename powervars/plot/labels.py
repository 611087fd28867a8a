"""Words for axes and table headings."""

_SYMBOLS = {"**2": "²", "**3": "³", "**4": "⁴", "*": "·", "degC": "°C", "degF": "°F", "ohm": "Ω"}


def heading(name: str, unit: str | None) -> str:
    return f"{name} [{unit}]" if unit else name


def pretty_unit(unit: str | None) -> str | None:
    for typed, symbol in _SYMBOLS.items():
        unit = unit and unit.replace(typed, symbol)
    return unit


def literal(text: str) -> str:
    """Text that matplotlib shows as it is: not as mathematics, and not hidden from a legend."""
    text = text.replace("$", r"\$")
    return "\u200b" + text if text.startswith("_") else text


def axis_label(name: str, unit: str | None) -> str:
    return literal(heading(name, pretty_unit(unit)))
