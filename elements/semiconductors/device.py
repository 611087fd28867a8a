"""What SPICE's devices share: a law with only the terms in use, a temperature, and terminals."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from elements.base import Element, Parameter, Port, checked_node
from elements.core.errors import PowervarsError, listing
from elements.semiconductors.formulas import BOLTZMANN_OVER_CHARGE, ROOM_TEMPERATURE

_WORD = re.compile(r"\b[A-Za-z]\w*")


def amount(unit: str, default: float | None, meaning: str, most: float | None = None) -> Parameter:
    """A parameter that is never negative."""
    return Parameter(unit, default, minimum=0, maximum=most, meaning=meaning)


SHARED = {
    "GMIN": amount("S", 1e-12, "The conductance across each junction"),
    "TEMP": amount("K", ROOM_TEMPERATURE, "The temperature, which may be a signal"),
    "TNOM": amount("K", ROOM_TEMPERATURE, "The temperature at which the other values were measured"),
}
SATURATION = {
    "EG": amount("V", 1.11, "The band gap over the electron's charge"),
    "XTI": Parameter("", 3, meaning="The saturation current's exponent of temperature"),
}
FORWARD_BIAS = {"FC": amount("", 0.5, "The forward-bias coefficient", 0.9999)}


@dataclass
class Physics:
    """A device's law as it is put together."""

    law: list[str] = field(default_factory=list)
    # The variables that have formulas, each in those before it.
    definitions: dict[str, str] = field(default_factory=dict)
    # The internal variables, each with its unit.
    variables: dict[str, str] = field(default_factory=dict)
    energies: list[str] = field(default_factory=list)
    # The parameters that change with temperature, each with its value at TEMP. The law reads that as NAME_T.
    heated: dict[str, str] = field(default_factory=dict)
    # Further constants, each with its unit and formula.
    constants: dict[str, tuple[str, str]] = field(default_factory=dict)

    def define(self, name: str, unit: str, formula: str) -> None:
        self.variables[name], self.definitions[name] = unit, formula


class _Device(Element):
    """A term is left out of the law if its parameter is, and so is temperature without TEMP or TNOM."""

    # The voltages that hold its charges, each with the terminals that it lies between, by their places.
    charged: ClassVar[Mapping[str, tuple[int, int]]] = {}
    # 1 for the n type. The internal variables of the p type are negated, so that one law serves both.
    polarity: ClassVar[int] = 1

    def __init__(self, name: str, *nodes_and_values: Any, initial: Any = None, **values: Any) -> None:
        super().__init__(name, *nodes_and_values, initial=initial, **values)
        used = {key for key, value in self.values.items() if value not in (0, None)}
        physics = self._in_use(self.physics(used))
        warm = bool(self.given.keys() & {"TEMP", "TNOM"})
        heated = physics.heated if warm else {}

        def at_temperature(formula: str) -> str:
            return _WORD.sub(lambda word: word[0] + "_T" if word[0] in heated else word[0], formula)

        self.definitions = {name: at_temperature(text) for name, text in physics.definitions.items()}
        self.law = (*map(" = ".join, self.definitions.items()), *map(at_temperature, physics.law))
        # A charge with no stated energy would have all that the device absorbs counted as stored.
        unstated = "0" if "der" in _words(self.law) else None
        self.energy = at_temperature(" + ".join(physics.energies)) or unstated
        self.variables = tuple(physics.variables)
        temperature = "TEMP" if warm else repr(ROOM_TEMPERATURE)
        constants = {key: (unit, at_temperature(text)) for key, (unit, text) in physics.constants.items()}
        constants |= {f"{key}_T": (self.specs[key].unit or "", text) for key, text in heated.items()}
        constants["Vt"] = "V", f"{BOLTZMANN_OVER_CHARGE!r}*{temperature}"
        read, self.derived = _words(self.law), {}
        for key, (_, formula) in constants.items():
            if key in read:
                self.derived[key] = formula
                read |= _words([formula])
        self.units = {**self.units, **physics.variables, **{key: constants[key][0] for key in self.derived}}
        # Setting the parameter of a term that is left out must be an error, and not do nothing.
        self.specs = {key: spec for key, spec in self.specs.items() if key in read}

    def physics(self, used: set[str]) -> Physics:
        """The law, given the parameters that are not zero."""
        raise NotImplementedError

    def _in_use(self, physics: Physics) -> Physics:
        return physics

    def charged_voltages(self) -> dict[str, tuple[int, int]]:
        """Those of `charged` that its law has a charge on."""
        holding = _words([str(self.energy), *re.findall(r"der\((\w+)\)", " ".join(self.law))])
        ends = {word: pair for word, pair in self.charged.items() if word in holding}
        return {word: (a, b) if self.polarity > 0 else (b, a) for word, (a, b) in ends.items()}


def _words(formulas: Iterable[str]) -> set[str]:
    return {word for formula in formulas for word in _WORD.findall(formula)}


class Slope(NamedTuple):
    """A term of a small-signal law: a part of `current` that is in proportion to `voltage`."""

    unit: str
    current: str
    voltage: str
    # The changes of the junctions' voltages that raise this voltage and no other. By default, its own.
    direction: Mapping[str, int] = {}

    def term(self, name: str) -> str:
        forms = {"S": "{0}*({1})", "ohm": "({1})/{0}", "F": "{0}*der({1})"}
        return forms[self.unit].format(name, self.voltage)


def slope_parameters(slopes: Mapping[str, Slope]) -> dict[str, Parameter]:
    kinds = {"S": "transconductance", "ohm": "resistance", "F": "capacitance"}
    return {
        name: Parameter(each.unit, meaning=f"The small-signal {kinds[each.unit]} on {each.voltage}")
        for name, each in slopes.items()
    }


class _Transistor(_Device):
    """Each port runs from a terminal to the emitter or source. With `gm`, its law is the small-signal one."""

    slopes: ClassVar[Mapping[str, Slope]] = {}
    _meanings = {
        word: f"The node of its {word}."
        for word in ["collector", "base", "emitter", "drain", "gate", "source", "bulk", "substrate"]
    }

    @classmethod
    def node_names(cls, ports: int) -> list[str]:
        """In SPICE's order, which has the common terminal third."""
        own = [node for node, _ in cls.terminals]
        return [*own[:2], *(common for _, common in cls.terminals[:1]), *own[2:]]

    @classmethod
    def usage(cls) -> str:
        first, second = list(cls.parameters)[:2]
        return f"{cls.__name__}(name, {', '.join(cls.node_names(0))}, {first}=..., {second}=...)"

    def _ports(self, nodes: Sequence[Any]) -> tuple[Port, ...]:
        """Terminals may share a node."""
        others = [checked_node(node, self.name) for node in nodes]
        common = others.pop(2)
        return tuple((node, common) for node in others)

    def signed(self, word: str) -> str:
        """A port's variable, as the n type has it."""
        return word if self.polarity > 0 else f"(-{word})"

    def _in_use(self, physics: Physics) -> Physics:
        given = {name: each for name, each in self.slopes.items() if self.given.get(name) is not None}
        if not given:
            return physics
        if "gm" not in given:
            raise PowervarsError(f"{self.name}: {listing(given)} is for small signals. Give gm as well.")
        for current in physics.definitions.keys() & {each.current for each in self.slopes.values()}:
            terms = [each.term(name) for name, each in given.items() if each.current == current]
            physics.definitions[current] = " + ".join(terms) or "0"
        physics.energies = [
            f"{name}*{each.voltage}**2/2" for name, each in given.items() if each.unit == "F" and name != "Cx"
        ]
        read = _words(physics.law)
        for name in reversed(list(physics.definitions)):
            if name in read:
                read |= _words([physics.definitions[name]])
            else:
                del physics.definitions[name], physics.variables[name]
        return physics
