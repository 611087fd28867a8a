"""A model as its user states it: elements, parameters, outputs and starting values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import sympy as sp

from elements.base import Element, Parameter, checked_name, checked_node
from elements.core.errors import PowervarsError, blaming, unknown
from elements.core.expressions import FUNCTIONS, parse
from elements.core.lookup_table import LookupTable
from elements.core.shorthand import split_joined
from elements.core.units import read_unit, si_equivalent
from elements.core.values import read_value, split_quantity, unit_of

MAX_ELEMENTS = 500_000
MAX_NESTING = 50


class Output(NamedTuple):
    signal: str
    unit: str | None = None


class NetlistLine(NamedTuple):
    """An element's line in a netlist: its nodes, the text after them, and the elements that it became."""

    name: str
    nodes: tuple[str, ...]
    text: str
    elements: tuple[Element, ...]


class Declared(NamedTuple):
    """A parameter of the model's own."""

    value: Any
    unit: str | None = None

    def spec(self) -> tuple[Parameter, Any]:
        """Its SI unit, and its value with the unit attached."""
        number, own_unit = split_quantity(self.value) or (None, None)
        if number is None and self.unit and isinstance(self.value, str | sp.Expr):
            read = read_value(self.value, None, "A parameter")
            number = read if isinstance(read, float) else None
        unit = own_unit if self.unit is None else self.unit
        value = f"{number!r} {unit}" if unit and number is not None and own_unit is None else self.value
        return Parameter(unit and si_equivalent(unit)), value


@dataclass(eq=False)
class Network:
    """Plain data. What is derived from it belongs to a `CompiledModel`, which takes a copy."""

    name: str = "model"
    elements: dict[str, "Element | Subsystem"] = field(default_factory=dict)
    parameters: dict[str, Declared] = field(default_factory=dict)
    outputs: dict[str, Output] = field(default_factory=dict)
    # Values that replace those which the elements were given, by parameter name.
    overrides: dict[str, Any] = field(default_factory=dict)
    initial: dict[str, Any] = field(default_factory=dict)
    # Default arguments of `simulate`.
    defaults: dict[str, Any] = field(default_factory=dict)
    # Default arguments of `sweep`, `steady_state` and the other studies, under those methods' names.
    studies: dict[str, dict[str, Any]] = field(default_factory=dict)
    loose_ends: bool = False
    # The bond graph that the elements were made from, if any.
    bonds: Any = None
    # The lines of the netlist that they were made from, by name.
    lines: dict[str, NetlistLine] = field(default_factory=dict, repr=False)
    # The files that it was read from.
    files: tuple[Path, ...] = field(default=(), repr=False)
    # If set, the model is the tangent at these values of its variables, and signals are deviations.
    operating_point: dict[str, float | str] | None = None
    # Whether each sampled block stands as lags that have its steady states, for the sake of a loop gain.
    as_lags: bool = False

    def copy(self) -> "Network":
        tables: dict[str, Any] = {
            key: dict(value) for key, value in vars(self).items() if isinstance(value, dict)
        }
        return replace(self, **tables)

    def with_values(self, overrides: Mapping[str, Any], initial: Mapping[str, Any] = {}) -> "Network":
        """A copy with these values of parameters and sources, and these initial values, over its own."""
        network = self.copy()
        network.overrides.update(overrides)
        network.initial.update(initial)
        return network

    def add(self, elements: Iterable["Element | Subsystem"]) -> None:
        """Add all of the elements, or none. Adding just what is there already changes nothing."""
        added: dict[str, Element | Subsystem] = {}
        for element in elements:
            if not isinstance(element, Element | Subsystem):
                raise PowervarsError(
                    f"{str(element)[:60]} is not an element. Add ones such as pv.Resistor('R', 'a', 'b', 4), "
                    "each as an argument of its own."
                )
            there = self.elements.get(element.name)
            if element.name in added or (there is not None and not _same(there, element)):
                raise PowervarsError(
                    f"Two elements are named {element.name!r}. Rename one. To change the first, "
                    "use model.with_params, or model.remove it."
                )
            self._require_free(element.name, "element")
            added[element.name] = element
        self.bonds = self.bonds if self.elements.keys() >= added.keys() else None
        self.elements.update(added)

    def remove(self, name: str) -> None:
        """Remove an element, a parameter or an output, with the values that were set on it."""
        tables = self._named().values()
        if not any(name in table for table in tables):
            raise unknown("element, parameter or output", name, [key for table in tables for key in table])
        self.bonds = None if name in self.elements else self.bonds
        for table in [*tables, self.overrides, self.initial]:
            for key in [key for key in table if key.partition(".")[0] == name]:
                del table[key]

    def declare(self, name: str, value: Any, unit: str | None) -> None:
        self._require_free(checked_name(name), "parameter")
        _check_unit(unit, name)
        if unit is None and split_joined(value):
            read_value(value, None, name)  # "2R" must not declare the unit R.
        _check_unit(unit_of(value), name)
        declared = Declared(value, unit)
        spec, quantity = declared.spec()
        spec.read(quantity, name)
        self.parameters[name] = declared
        self.overrides.pop(name, None)

    def table(self, name: str, table: LookupTable) -> None:
        """Declare a parameter whose value is a table."""
        if not checked_name(name).isidentifier() or name.lower() in (*FUNCTIONS, "v", "i"):
            raise PowervarsError(
                f"Expressions could not call a table {name!r}. Give it another name, such as 'ocv'."
            )
        self.declare(name, table, None)

    def output(self, name: str, signal: str, unit: str | None) -> None:
        self._require_free(checked_name(name), "output")
        _check_unit(unit, name)
        if not isinstance(signal, str):
            raise PowervarsError(f"Output {name}: give its signal as text, such as 'K.angle'.")
        if signal.partition(".")[0] not in self.elements:
            parse(signal)
        self.outputs[name] = Output(signal, unit)

    def _named(self) -> dict[str, dict[str, Any]]:
        return {"element": self.elements, "parameter": self.parameters, "output": self.outputs}

    def _require_free(self, name: str, purpose: str) -> None:
        for kind, table in self._named().items():
            if kind != purpose and name in table:
                raise PowervarsError(
                    f"The name {name!r} already belongs to one {kind}. Give the {purpose} another."
                )

    def node_names(self) -> list[str]:
        nodes: list[str] = []
        for part in self.elements.values():
            if isinstance(part, Subsystem):
                nodes += part.nodes.values()
            else:
                nodes += chain(*part.nodes, *(part.heating.nodes if part.heating else ()))
        return list(dict.fromkeys(nodes))


class Subsystem:
    """A copy of a model, used as one element of another.

    `nodes` maps the inner model's nodes to the outer nodes that they join. Its other nodes, elements,
    parameters and outputs take dotted names, such as `motor.R.current`. Node "0" is shared. `params` and
    `initial` override the inner values, and may name the outer model's parameters.
    """

    def __init__(
        self,
        name: str,
        model: Any,
        nodes: Mapping[str, str],
        params: Mapping[str, Any] | None = None,
        initial: Mapping[str, Any] | None = None,
    ) -> None:
        self.name = checked_name(name)
        inner = getattr(model, "network", model)
        tables = nodes, params or {}, initial or {}
        if not isinstance(inner, Network) or not all(isinstance(table, Mapping) for table in tables):
            raise PowervarsError(
                f"{name}: write Subsystem(name, model, {{inner node: outer node}}, params={{...}})."
            )
        if inner.operating_point is not None:
            raise PowervarsError(
                f"{name}: a linearised model cannot be a subsystem. Add the full one, then linearise."
            )
        self.network: Network = inner.copy()
        self.nodes = {checked_node(key, name): checked_node(node, name) for key, node in nodes.items()}
        self.params, self.initial = dict(params or {}), dict(initial or {})
        known = [node for node in inner.node_names() if node != "0"]
        for node in () if inner.loose_ends else self.nodes.keys() - known:
            raise unknown("node to join named", node, known, name)
        nested = [part for part in inner.elements.values() if isinstance(part, Subsystem)]
        self.size: int = len(inner.elements) - len(nested) + sum(part.size for part in nested)
        self.depth: int = 1 + max((part.depth for part in nested), default=0)
        if self.size > MAX_ELEMENTS or self.depth > MAX_NESTING:
            raise PowervarsError(
                f"{name} is too large: a model holds at most {MAX_ELEMENTS:,} elements, "
                f"nested {MAX_NESTING} deep."
            )

    def __repr__(self) -> str:
        return f"Subsystem{(self.name, self.network.name, self.nodes, self.params, self.initial)}"


def _same(first: Element | Subsystem, second: Element | Subsystem) -> bool:
    if isinstance(first, Subsystem) and isinstance(second, Subsystem):
        return repr((first, first.network)) == repr((second, second.network))
    return type(first) is type(second) and repr(first) == repr(second)


def _check_unit(unit: str | None, owner: str) -> None:
    with blaming(owner):
        if unit is not None:
            read_unit(unit if isinstance(unit, str) else repr(unit))
