"""The values that stand under a part's name."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

import sympy as sp
from sympy.printing.str import StrPrinter

from elements.any_domain import Law
from elements.base import Element
from elements.core.errors import PowervarsError
from elements.core.lookup_table import LookupTable
from elements.core.values import read_value, split_quantity
from elements.inputs.shapes import Waveform
from elements.inputs.tables import Table
from elements.liquid import Fluid
from powervars.network.bonds.letters import LetterElement
from powervars.network.parts import Part
from powervars.plot.labels import pretty_unit
from powervars.view.diagrams.signals import reads_signals

LONGEST, MOST_VALUES, FIRST_FEW = 22, 6, 3
WIDEST, MOST_LINES = 32, 6
# The keys under which a controller holds what it acts on.
_OPERANDS = ("error", "input", "setpoint", "measured")
# The signals and parameters in a formula.
_NAMES = re.compile(r"(?<![\w.])(?:[vi]\([^()]*\)|[^\W\d][\w.]*+(?!\())")
_PREFIXES = dict(zip(range(-15, 12, 3), ["f", "p", "n", "µ", "m", "", "k", "M", "G"]))
_PREFIXED = ("V", "A", "ohm", "F", "H", "W", "Pa", "N", "Hz", "s", "Wb", "N/m", "J/K")
# For the units of elements of any domain, such as through/across/s.
_PLAINER = {
    # For a ramp's slope and an impulse's area.
    r"^\(s/s\)/s$": "1/s",
    r"^\(s/s\)\*s$": "s",
    r"^\((\w+)/s\)/s$": r"\1/s**2",
    r"^\(([\w*]+)\)([*/]s)$": r"\1\2",
    r"^\(?([N*m]+)\)?/\((m|rad)/s\)/s$": r"\1/\2",
    r"^\(?([N*m]+)\)?/\((m|rad)/s\)$": r"\1*s/\2",
    r"^\((m|rad)/s\)\*s$": r"\1",
    r"^(.+)/\1$": "",
    # For a bond graph's letters, whose units are ratios of efforts and flows.
    r"^V/A$": "ohm",
    r"^V\*s/A$": "H",
    r"^A\*s/V$": "F",
    r"^N\*s\*\*2/m$": "kg",
    r"^N\*m\*s\*\*2/rad$": "kg*m**2",
    r"^N/Pa$": "m**2",
}


class _FormulaPrinter(StrPrinter):  # type: ignore[misc]
    """Conditions and choices as they are typed."""

    def _print_Piecewise(self, choice: sp.Piecewise) -> str:
        if [value for value, _ in choice.args] == [1, 0]:
            text = self._print(choice.args[0].cond)
        else:
            cases = [[self._print(x) for x in case if x is not sp.true] for case in choice.args]
            text = " else ".join(" if ".join(case) for case in cases)
        return f"({text})" if self._print_level > 1 else str(text)

    def _print_Float(self, number: sp.Float) -> str:
        return f"{float(number):.4g}"

    def _print_And(self, both: sp.And) -> str:
        return " and ".join(
            f"({self._print(x)})" if isinstance(x, sp.Or) else self._print(x) for x in both.args
        )

    def _print_Or(self, either: sp.Or) -> str:
        return " or ".join(map(self._print, either.args))


def caption_of(part: Part, given: Mapping[str, Any], unsigned: str = "") -> list[str]:
    """Each value that was given, after any that read signals, or a sign that some are left out.

    A main value needs no key. Only the size is given of the negative value whose key is `unsigned`.
    """
    element, reading, lines = part.element, [], []
    required = [key for key, spec in element.specs.items() if spec.default is None]
    for key, spec in element.specs.items():
        value, unit = given.get(part.parameters[key]), part.unit(spec.unit)
        if not _is_chosen(element, key, value) or key in _OPERANDS and not part.nodes:
            continue
        name = element.letter.kind if isinstance(element, LetterElement) and len(part.nodes) > 1 else key
        if key == unsigned:
            value, name = -given[part.parameters[key]], f"|{name}|"
        typed = element.given.get(key)
        is_typed = isinstance(typed, str) and key != unsigned and is_as_given(part, key, given)
        if isinstance(value, sp.Expr) and is_typed:
            text = pretty_formula(_NAMES.sub(lambda name: part.scope.name(name[0]), str(typed).strip()))
        else:
            text = _value_text(value, element.values[key], typed, unit) or "…"
        is_plain = bool(unit and isinstance(value, float)) or key in ("value", "control")
        is_main = [name] in (required, list(element.specs)) and (is_plain or len(element.specs) == 1 and unit)
        # A ratio has no unit to say what it is.
        is_ratio = len(part.nodes) > 1 and isinstance(value, float) and text == _digits(value)
        line = text if text == name or part.nodes and is_main and not is_ratio else f"{name} = {text}"
        if reads_signals(value, given):
            reading.append(line)
        elif line != part.name:
            lines.append(line if len(text) <= WIDEST or isinstance(value, Waveform) else f"{name} = …")
    # An ideal value, such as an infinite gain, is no parameter of the model.
    lines += [f"{key} = ∞" for key, x in element.given.items() if isinstance(x, float) and x == math.inf]
    if len(lines) > MOST_VALUES:
        lines[FIRST_FEW:] = [f"and {len(lines) - FIRST_FEW} more"]
    if part.nodes:
        stated = element.letter.stated.get("law") if isinstance(element, LetterElement) else None
        stated = element.law if isinstance(element, Law) else stated
        law = [pretty_formula(stated)] if isinstance(stated, str) else []
        return [*law, *reading, *lines]
    pairs = (", ".join(lines[k : k + 2]) for k in range(0, len(lines), 2))
    return [*action_of(part, given), *reading, *pairs]


def is_as_given(part: Part, key: str, given: Mapping[str, Any]) -> bool:
    """Whether a value is still the one that the element was made with."""
    first = part.element.values[key]
    first = part.scope.expression(first) if isinstance(first, sp.Expr) else first
    return bool(given.get(part.parameters[key]) == first)


def _is_chosen(element: Element, key: str, value: Any) -> bool:
    """Whether it was given, or changed later. A formula for a liquid's property reads the model's Fluid."""
    first = element.values[key]
    is_own = isinstance(value, float) or isinstance(first, float) and key not in Fluid.parameters
    return key in element.given or value is not None and is_own and value != first


def action_of(part: Part, given: Mapping[str, Any]) -> list[str]:
    """What a controller reads, and what it does with that. Its lines alone do not show the signs."""
    element, texts = part.element, []
    for key in {"error", "input"} & element.given.keys():
        values = {each: given.get(part.parameters[each]) for each in _OPERANDS if each in element.specs}
        shown = {each: _value_text(value, None, None, None) for each, value in values.items()}
        if isinstance(typed := element.given[key], str) and all(
            is_as_given(part, each, given) for each in values
        ):
            texts.append(typed)
        else:
            texts.append(shown[key] if key in shown else f"{shown['setpoint']} - ({shown['measured']})")
    texts += [getattr(element, word, "") for word in ("transfer", "condition", "statements")]
    if callable(statements := texts[-1]):
        texts.append(f"{getattr(statements, '__name__', 'step')}({', '.join(getattr(element, 'reads', ()))})")
    return [pretty_formula(text) for text in texts if text and isinstance(text, str)]


def wrapped(caption: Iterable[str]) -> list[str]:
    """As lines that fit under a symbol. Dots stand for the end of a very long entry."""
    found = []
    for entry in caption:
        rows = re.split("[\n;]", entry) if len(entry) > WIDEST else entry.splitlines()
        # Spaces that do not break keep a comparison on one line.
        rows = [re.sub(r" ([<>]=?|[=!]=) ", "\xa0\\1\xa0", row.strip()) for row in rows]
        lines = [line.replace("\xa0", " ") for row in rows for line in _lines_of(row)]
        found += lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 1], "…"]
    return found


def _lines_of(row: str) -> list[str]:
    """A line ends at a space, or after an operator in a long term. Names and numbers stay whole."""
    lines = list[str]()
    for term in re.findall(r"[^ ]+ *", row):
        for piece in re.split(r"(?<=[·/(,+])(?=[^\d ])", term) if len(term) > WIDEST else [term]:
            if lines and len((lines[-1] + piece).rstrip()) <= WIDEST:
                lines[-1] += piece
            else:
                lines.append(piece)
    return [line.rstrip() for line in lines]


def pretty_formula(text: str) -> str:
    text = re.sub(r"(?<![\w.])\d+\.\d{7,}(e[-+]?\d+)?", lambda number: f"{float(number[0]):.5g}", text)
    return text.replace("**", "^").replace("*", "·").replace("-", "−")


def _value_text(value: Any, first: Any, typed: Any, unit: str | None) -> str:
    """`first` is the value that the element was made with, and `typed` is how that was written."""
    if isinstance(value, float):
        quantity = split_quantity(typed) if value == first else None
        if quantity and quantity[1]:
            return f"{_digits(quantity[0])} {pretty_unit(quantity[1])}"
        return _with_unit(value, unit)
    if isinstance(value, sp.Expr):
        return pretty_formula(_FormulaPrinter().doprint(value))
    if isinstance(value, LookupTable):
        return "table"
    return _waveform_text(value, unit) if isinstance(value, Waveform) else ""


def _waveform_text(waveform: Waveform, unit: str | None) -> str:
    """Its size and kind, and then each field that is not at its default."""
    keys = list(waveform.fields())
    if isinstance(waveform, Table):
        lines = [f"{len(waveform.times)}-row table" + (", held" if waveform.hold else "")]
        keys = [key for key in keys if key == "period"]
    else:
        size = _field_text(waveform, keys[0], unit) + (" rms" if keys[0] == "rms" else "")
        lines, keys = [f"{size} {type(waveform).__name__.lower()}"], keys[1:]
    for key in keys:
        text = _field_text(waveform, key, unit)
        if not (key in ("frequency", "phase") and text.endswith(("Hz", "°"))):
            text = f"{key} {text}"
        if len(lines) > 1 and len(joined := f"{lines[-1]}, {text}") <= LONGEST:
            lines[-1] = joined
        else:
            lines.append(text)
    return "\n".join(lines)


def _field_text(waveform: Waveform, key: str, unit: str | None) -> str:
    typed, unit = getattr(waveform, key), waveform.unit_of(key, unit)
    try:
        value = read_value(typed, unit, key)
    except PowervarsError:
        return pretty_formula(str(typed))
    if key == "seed" and isinstance(value, float):
        return f"{value:.0f}"
    if key == "phase" and isinstance(value, float):
        return f"{_digits(math.degrees(value))}°"
    return _value_text(value, value, typed, unit)


def _with_unit(value: float, unit: str | None) -> str:
    for pattern, plainer in _PLAINER.items():
        unit = re.sub(pattern, plainer, unit or "")
    power = 3 * math.floor(math.log10(abs(value)) / 3) if value and unit in _PREFIXED else 0
    if power not in _PREFIXES or 0.1 <= abs(value) < 1:
        power = 0
    return f"{_digits(value / 10.0**power)} {_PREFIXES[power]}{pretty_unit(unit) or ''}".strip().replace(
        " 1/", "/"
    )


def _digits(number: float) -> str:
    """Up to seven digits are written out, in SI's groups of three, so that like parts read alike."""
    text = f"{number:,.0f}".replace(",", "\u202f") if 1e4 <= abs(number) < 1e7 else f"{number:.4g}"
    return re.sub(r"e\+?(-?)0*", r"e\1", text).replace("-", "−")
