"""A network with its subsystems opened, its wiring checked and its values sorted."""

import re
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import sympy as sp

from elements.core.collector import collector_paused
from elements.core.errors import PowervarsError, listing, unknown
from elements.core.expressions import parse
from elements.core.values import split_quantity
from powervars.network import wiring
from powervars.network.hanging import Hanging, hanging_parts
from powervars.network.network import Network
from powervars.network.parameters import Parameters, as_mapping, names_in
from powervars.network.parts import Part, Scope


class FlatOutput(NamedTuple):
    expression: sp.Expr
    unit: str | None


class Flat:
    """Nothing here changes after it is made, so results and threads can share it."""

    @collector_paused()
    def __init__(self, network: Network) -> None:
        if not network.elements:
            raise PowervarsError(f"The model {network.name!r} has no elements. Add some with model.add.")
        self.defaults = network.defaults
        self.operating_point = network.operating_point
        self.as_lags = network.as_lags
        top = Scope(network)
        scopes = list(top.nested())
        self.parts = {part.name: part for part in top.parts()}
        self.attached = wiring.attachments(self.parts.values())
        self.domains = wiring.settle_domains(self.parts.values(), self.attached)
        wiring.require_reference(self.parts.values(), self.attached)
        self.parameters = Parameters(scopes, self.parts)
        self.outputs = {
            scope.prefix + name: FlatOutput(output_formula(signal, scope), unit)
            for scope in scopes
            for name, (signal, unit) in scope.network.outputs.items()
        }
        self.own_outputs = list(network.outputs)
        # Starting values by signal, as the elements and the model give them. A bare `initial=` stands
        # under its part's name.
        self.element_initial: dict[str, Any] = {}
        self.initial: dict[str, Any] = {}
        if self.operating_point is None:
            for part in self.parts.values():
                self._gather_initial(part)
        # A linearised model takes only its own initial values, which are deviations.
        for scope in scopes if self.operating_point is None else [top]:
            self._add_initial(scope.network.initial, scope, scope)
            if scope.subsystem and scope.outer:
                self._add_initial(scope.subsystem.initial, scope, scope.outer)
        wiring.require_one_node(self.parts.values(), self.attached, self.parameters.given)
        self._hanging: list[Hanging] = []
        if not network.loose_ends:
            self._check_ends(bool(network.bonds))

    def _check_ends(self, from_bonds: bool) -> None:
        if any(len(parts) == 1 for parts in self.attached.values()):
            wiring.require_no_loose_ends(self.attached, self.names_read())
        if not from_bonds:
            wiring.require_walls_fixed(self.attached, self.domains)
            self._hanging = list(hanging_parts(self.attached))
        if self._hanging:
            # A node that is read is the probe of an open circuit.
            probes = {name for name in self.names_read() if name.startswith("v(")}
            meant = probes | _with_owners([*self.element_initial, *self.initial])
            self._hanging = [each for each in self._hanging if not each.is_named_in(meant)]

    def require_nothing_hanging(self, initial: Iterable[str] = ()) -> None:
        """A part that hangs from one node is a slip, unless a run's `initial` values give it energy."""
        for each in self._hanging:
            if not each.is_named_in(_with_owners(list(initial))):
                raise each.refusal()

    def _gather_initial(self, part: Part) -> None:
        given = part.element.initial
        if isinstance(given, Mapping):
            for word, value in given.items():
                self.element_initial[f"{part.name}.{word}"] = _scoped(value, part.scope)
        elif given is not None:
            self.element_initial[part.name] = _scoped(given, part.scope)

    def _add_initial(self, values: Mapping[str, Any], target: Scope, context: Scope) -> None:
        for name, value in values.items():
            if target.outer and "(" not in name and not target.name(name).startswith(target.prefix):
                known = [*target.network.elements, *target.network.outputs]
                raise unknown("element or output", name.partition(".")[0], known, target.prefix[:-1])
            self.initial[target.name(name)] = _scoped(value, context)

    def warn_of_unread(self, params: Mapping[str, Any] | None, *others: Mapping[str, Any] | None) -> None:
        """Warn of `params` that nothing reads: neither the model, nor the call's `others`, such as inputs."""
        if params is None:
            return
        if not (unread := as_mapping(params, "params").keys() & self._unread_parameters):
            return
        for values in (self.element_initial, self.initial, self.operating_point, params, *others):
            for value in as_mapping(values, "values").values():
                unread -= {*(re.findall(r"[\w.]+", value) if isinstance(value, str) else names_in(value))}
        if unread:
            warnings.warn(
                f"Nothing in the model reads {listing(sorted(unread))}, so changing it has no effect. "
                "Use it in an element's value, or change the parameter that you mean.",
                stacklevel=3,
            )

    @cached_property
    def _unread_parameters(self) -> set[str]:
        read = {name for part in self.parts.values() for name in part.parameters.values()}
        if not (unread := self.parameters.specs.keys() - read):
            return unread
        read = {name for value in self.parameters.given.values() for name in names_in(value)}
        return unread - read - self.names_read()

    def names_read(self) -> set[str]:
        """The node signals and the parts that a law, an output or a starting value names."""
        names = [*self.element_initial, *self.initial]
        names += [name for value in self.parameters.modulated.values() for name in names_in(value)]
        names += [name for output in self.outputs.values() for name in names_in(output.expression)]
        names += [part.scope.name(name) for part in self.parts.values() for name in part.foreign_names()]
        return _with_owners(names)


def _with_owners(names: list[str]) -> set[str]:
    """Signals, and the parts that they belong to."""
    return {*names, *(name[2:-1] if name.startswith("i(") else name.rpartition(".")[0] for name in names)}


def output_formula(text: str, scope: Scope) -> sp.Expr:
    head, _, word = text.partition(".")
    named = head in scope.network.elements and word.isidentifier()
    return scope.expression(sp.Symbol(text) if named else parse(text))


def _scoped(value: Any, scope: Scope) -> Any:
    if scope.outer and isinstance(value, str) and not split_quantity(value):
        return scope.expression(parse(value))
    return scope.expression(value) if isinstance(value, sp.Expr) else value
