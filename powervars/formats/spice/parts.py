"""Element cards as elements: one function for each letter."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import accumulate
from typing import Any

from elements.any_domain import Law
from elements.base import Element
from elements.core.errors import PowervarsError
from elements.electrical import Capacitor, Inductor, Resistor, VoltageSource
from elements.spice import CurrentSink
from powervars.formats.spice import functions
from powervars.formats.spice.cards import Card, fields, options
from powervars.formats.spice.formulas import Value, folded, translate
from powervars.formats.spice.models import NOTES, read_model, require_honoured
from powervars.formats.spice.names import NOMINAL_TEMPERATURE, Namespace, element_name
from powervars.network.network import NetlistLine

_NODES = re.compile(r"[\s(]*+([^\s(),=]++)[\s,]++([^\s(),=]++)\)?+(.*)")
_FORMULA = re.compile(r"(?:value|vol|cur)\s*+(?:=|(?=[{']))(.*)", re.I)
_TABLE = re.compile(r"table\s*+(\{[^{}]*+\}|'[^']*+')(.*)", re.I)
PARASITICS = ("rser", "rpar", "cpar")
_THERMAL = ("tc", "tc1", "tc2", "tce", "temp", "dtemp")
_VARIES = re.compile(r"\bt\b|\b[vi]\(")
_STORES = {
    "c": (Capacitor, "*", "voltage", "current", "q"),
    "l": (Inductor, "/", "current", "voltage", "flux"),
}
_MODEL_KINDS = {"r": ("R", "RES"), "c": ("C", "CAP"), "l": ("L", "IND")}


class Branch:
    """A card that starts with two nodes, and what is made of it. `dc` and `ac` are a source's values."""

    def __init__(self, card: Card, names: Namespace) -> None:
        if not (match := _NODES.fullmatch(card.rest)):
            raise PowervarsError("an element needs two nodes after its name, as in R1 a b 4.7k.")
        self.card, self.names = card, names
        self.first, self.second = names.node(match[1]), names.node(match[2])
        self.rest, self.nodes = match[3].strip(" ,"), [self.first, self.second]
        self.elements: list[Element] = []
        self.dc: str | None = None
        self.ac: list[str] = []
        # A resistor's value for small signals, if it has one of its own.
        self.small: str | None = None
        # The ends of a transistor's leak to its substrate.
        self.leak: tuple[str, str] | None = None
        self.is_random = False

    def add(self, kind: Callable[..., Element], *values: Any, **named: Any) -> None:
        self.elements.append(kind(element_name(self.card), self.first, self.second, *values, **named))

    def line(self) -> NetlistLine:
        """What a schematic shows of the card."""
        text = re.sub(rf"^(?:[\s(,]*+[^\s(),=]++){{{len(self.nodes)}}}[\s),]*+", "", self.card.rest)
        return NetlistLine(
            element_name(self.card), tuple(self.nodes), " ".join(text.split()), tuple(self.elements)
        )

    def constant(self, text: str) -> str:
        return translate(text, self.card, self.names)

    def varying(self, text: str) -> str:
        return translate(text, self.card, self.names, varying=True)

    def split(self, text: str, allowed: Collection[str]) -> tuple[str, dict[str, str]]:
        head, named = options(text)
        require_honoured(named, allowed)
        return head, named

    def temperatures(self, model: Mapping[str, str], named: Mapping[str, str]) -> dict[str, str]:
        """TEMP and TNOM in degC, unless both are SPICE's nominal temperature."""
        own = self.constant(named["temp"]) if "temp" in named else model.get("TEMP", self.constant("temper"))
        if "dtemp" in named and "temp" not in named:
            own = f"({own} + {self.constant(named['dtemp'])})"
        nominal = model.get("TNOM", self.names.context.nominal or NOMINAL_TEMPERATURE)
        return {} if own == nominal == NOMINAL_TEMPERATURE else {"TEMP": own, "TNOM": nominal}

    def initial(self, named: dict[str, str]) -> Value | None:
        if "ic" not in named:
            return None
        if self.names.context.tran.stop and not self.names.context.tran.uic:
            if self.card.ltspice:
                raise PowervarsError("IC= needs uic here. Add uic to .tran, or set the node with .ic.")
            self.card.warn(
                "IC= has no effect, since the run starts at the operating point. Add uic to .tran."
            )
        return folded(self.constant(named["ic"]))

    def times_m(self, value: str, named: dict[str, str], operator: str = "*") -> str:
        """The value for `m` of the element in parallel."""
        return f"{value}{operator}{self.constant(named['m'])}" if "m" in named else value

    def add_parasitics(self, named: dict[str, str]) -> None:
        """LTspice's resistance in series, and its resistance and capacitance across the whole."""
        name, ends = element_name(self.card), (self.first, self.second)
        rser, rpar, cpar = (folded(self.constant(named.get(key, "0"))) for key in PARASITICS)
        if "m" in named and (rser or rpar or cpar):
            raise PowervarsError("m cannot go with Rser, Rpar or Cpar. Scale the values instead.")
        if rser:
            self.second = f"{name}#inner"
            self.elements.append(Resistor(f"{name}_Rser", self.second, ends[1], rser))
        if rpar:
            self.elements.append(Resistor(f"{name}_Rpar", *ends, rpar))
        if cpar:
            self.elements.append(Capacitor(f"{name}_Cpar", *ends, cpar))


def _value(branch: Branch, text: str, named: dict[str, str]) -> str:
    """That of an R, L or C, with its model and its temperature coefficients."""
    letter, words, factors = branch.card.word[0], text.split(), []
    model: dict[str, str] = {}
    for word in words[:1] + words[1:][-1:]:
        if word.lower() in branch.names.definition.models:
            kind, model, *_ = read_model(branch.names, word, *_MODEL_KINDS[letter])
            words.remove(word)
            # PSpice's model has a factor where ngspice's has a default.
            if "VALUE" in model and (len(kind) > 1 or not (words or letter in named)):
                factors.append(model["VALUE"])
            break
    if "RSH" in model and not (words or letter in named):
        factors = [_sheet(branch, model, named)]
    if (words and letter in named) or not (words or letter in named or factors):
        raise PowervarsError("give one value after the nodes, as in R1 a b 4.7k.")
    if words or letter in named:
        factors.insert(0, branch.varying(stated := named.get(letter, " ".join(words))))
        if not branch.card.ltspice and _has_bare_space(stated):
            raise PowervarsError("ngspice reads this value only as far as its first space. Put it in braces.")
    given = dict(zip(("tc1", "tc2"), fields(named.get("tc", "")))) | named
    first, second = (
        branch.constant(given[key]) if key in given else model.get(key.upper(), "0") for key in ("tc1", "tc2")
    )
    if temperatures := branch.temperatures(model, named):
        rise = "({TEMP} - {TNOM})".format(**temperatures)
        if percent := branch.constant(named["tce"]) if "tce" in named else model.get("TCE"):
            factors.append(f"exp(log(1.01)*{percent}*{rise})")
        elif (first, second) != ("0", "0"):
            factors.append(drift(rise, first, second))
    return "*".join(factors)


def _has_bare_space(text: str) -> bool:
    """Outside all brackets and quotes."""
    plain = re.sub(r"'[^']*'", "", text)
    depths = accumulate((letter in "({") - (letter in ")}") for letter in plain)
    return any(letter.isspace() and not depth for letter, depth in zip(plain, depths))


def _sheet(branch: Branch, model: Mapping[str, str], named: Mapping[str, str]) -> str:
    """The resistance of a strip, which is etched away from each edge."""
    length, width = (
        f"{branch.constant(named[key])}*{branch.names.context.scale}"
        if key in named
        else model.get(usual, 1e-5)
        for key, usual in (("l", "DEFL"), ("w", "DEFW"))
    )
    return f"{model['RSH']}*({length} - 2*{model.get('SHORT', 0)})/({width} - 2*{model.get('NARROW', 0)})"


def drift(rise: str, first: str, second: str) -> str:
    return f"(1 + {first}*{rise} + {second}*{rise}**2)"


def resistor(branch: Branch) -> None:
    head, named = branch.split(branch.rest, ("r", "m", "ac", "scale", "l", "w", *_THERMAL, *NOTES))

    def value(text: str, named: dict[str, str]) -> str:
        scale = f"*{branch.constant(named['scale'])}" if "scale" in named else ""
        return branch.times_m(_value(branch, text, named) + scale, named, "/")

    _add_varying(branch, Resistor, usual := value(head, named))
    if "ac" in named:
        models = [word for word in head.split() if word.lower() in branch.names.definition.models]
        branch.small = value(" ".join(models), named | {"r": named["ac"]})
        if _VARIES.search(usual + " " + branch.small):
            raise PowervarsError("ac cannot go with a value that varies. Remove it.")


def store(branch: Branch) -> None:
    letter = branch.card.word[0]
    kind, operator, state, other, content = _STORES[letter]
    head, named = branch.split(branch.rest, (letter, content, "m", "ic", *PARASITICS, *_THERMAL, *NOTES))
    branch.add_parasitics(named)
    initial = branch.initial(named)
    if content in named:
        if head or named.keys() & {letter, "m", *_THERMAL}:
            raise PowervarsError(f"{content}= gives its whole law. Remove its value and any factors.")
        # LTspice calls the element's own voltage or current x.
        formula = translate(named[content], branch.card, branch.names, varying=True, bound={"x": state})
        law = f"{other} = der({formula})"
    elif _VARIES.search(value := branch.times_m(_value(branch, head, named), named, operator)):
        law = f"{other} = {value}*der({state})"
    else:
        branch.add(kind, folded(value), initial=initial)
        return
    branch.add(Law, law, initial=None if initial is None else {state: initial})


def behavioural(branch: Branch) -> None:
    head, named = branch.split(branch.rest, ("v", "i", "m", "tc1", "tc2", "temp", "dtemp"))
    if head or len(named.keys() & {"v", "i"}) != 1 or named.keys() >= {"v", "m"}:
        raise PowervarsError("write B1 a b V=expression, or B1 a b I=expression.")
    formula = branch.varying(named["v" if "v" in named else "i"])
    if named.keys() & {"tc1", "tc2"} and (temperatures := branch.temperatures({}, named)):
        # ngspice measures this rise from 27 degC, whatever TNOM is.
        coefficients = (branch.constant(named.get(key, "0")) for key in ("tc1", "tc2"))
        formula += "*" + drift(f"({temperatures['TEMP']} - {NOMINAL_TEMPERATURE})", *coefficients)
    _add_driven(branch, "v" in named, branch.times_m(formula, named))


def controlled(branch: Branch) -> None:
    is_voltage = branch.card.word[0] in "eh"
    formula, table = _FORMULA.fullmatch(branch.rest), _TABLE.fullmatch(branch.rest)
    if table:
        control = branch.varying(table[1])
        value = functions.interpolation(control, list(map(branch.constant, fields(table[2]))), extend=False)
    else:
        head, named = branch.split(formula[1] if formula else branch.rest, () if is_voltage else ("m",))
        value = branch.times_m(branch.varying(head) if formula else _polynomial(branch, fields(head)), named)
    _add_driven(branch, is_voltage, value)


def _polynomial(branch: Branch, words: list[str]) -> str:
    width, count = 2 if branch.card.word[0] in "eg" else 1, 1
    is_poly = len(words) > 2 and words[0].lower() == "poly" and re.fullmatch("[1-9][0-9]?", words[1])
    if is_poly:
        count, words = int(words[1]), words[2:]
    inputs, coefficients = words[: width * count], words[width * count :]
    if not 1 <= len(coefficients) <= (200 if is_poly else 1):
        forms = (
            "two nodes and a gain, VALUE={...}, TABLE {...}" if width == 2 else "a source's name and a gain,"
        )
        raise PowervarsError(f"after its own nodes, give {forms} or POLY(n).")
    if width == 2:
        controls = [branch.names.voltage(list(pair), branch.card) for pair in zip(inputs[::2], inputs[1::2])]
    else:
        controls = list(map(branch.names.current, inputs))
    # A lone coefficient of POLY(1) is the gain in SPICE2 and LTspice, and the constant term in ngspice.
    if len(controls) == len(coefficients) == 1 and (branch.card.ltspice or not is_poly):
        return f"{branch.constant(coefficients[0])}*{controls[0]}"
    return functions.polynomial(controls, list(map(branch.constant, coefficients)))


def _add_driven(branch: Branch, is_voltage: bool, value: str) -> None:
    _add_varying(branch, VoltageSource if is_voltage else CurrentSink, value)


def _add_varying(branch: Branch, kind: Callable[..., Element], value: str) -> None:
    branch.add(kind, folded(value))
    # A formula in time alone is a waveform, whose DC value is that at time 0.
    if re.search(r"\bt\b", value) and not re.search(r"\b[vi]\(", value):
        branch.dc = re.sub(r"\bt\b", "0", value)
