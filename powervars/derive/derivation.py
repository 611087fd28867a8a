"""From a network to its System, in named passes: assemble, remove dependent stores, order."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import sympy as sp

from elements.base import as_expression
from elements.core.collector import collector_paused
from elements.core.errors import PowervarsError, listing
from elements.core.expressions import all_names
from elements.core.switching import lowered
from elements.core.units import conversion
from powervars.derive.assembly import Assembly, Kind, Store, Variant
from powervars.derive.index_reduction import Equations, Redundant
from powervars.derive.linearisation import tangent
from powervars.derive.rows import ONE, ZERO, add_multiple, as_row
from powervars.derive.signals import Signals
from powervars.derive.sorting import as_blocks, peel, strong_components
from powervars.derive.system import Row, System, flag_names, rate
from powervars.network.dimensions import check_law, check_value
from powervars.network.flat import Flat

KEPT_VARIANTS = 64


class Derivation:
    """A System, with what it takes to speak of it in the user's terms."""

    @collector_paused()
    def __init__(self, flat: Flat, variant: Variant) -> None:
        self.flat, self.variant = flat, variant
        self.assembly = Assembly(flat, variant)
        self.signals = Signals(self.assembly)
        self._reported: dict[str, sp.Expr] = {}
        self._define_wanted_signals()
        self.check_dimensions({})
        self._check_outputs()
        if flat.operating_point is not None:
            self._linearise()
        # Every store, whether it is a state or depends on others.
        self.stores = self.assembly.stores
        self.system = self._ordered()

    @cached_property
    def states(self) -> list[Store]:
        return [self.stores[name] for name in self.system.states]

    @cached_property
    def dependent(self) -> list[Store]:
        states = set(self.system.states)
        return [s for s in self.stores.values() if s.variable not in states and s.kind is not Kind.WEIGHTLESS]

    @cached_property
    def by_shown_name(self) -> dict[str, Store]:
        return {store.shown: store for store in self.stores.values()}

    @cached_property
    def restless(self) -> list[Store]:
        """The states that cannot start from zero."""
        parts = self.flat.parts if self.flat.operating_point is None else {}
        return [s for s in self.states if s.origin in parts and parts[s.origin].element.needs_initial]

    def unit(self, name: str) -> tuple[str | None, float, float]:
        """The unit in which results give a signal, with the scale and offset from that unit to SI."""
        si_unit = self.signals.si_unit(name)
        chosen = self.flat.outputs[name].unit if name in self.flat.outputs else None
        try:
            scale, offset = (1.0, 0.0) if chosen is None else conversion(chosen, si_unit)
        except PowervarsError as error:
            raise PowervarsError(f"Output {name}: {error}") from None
        return (
            si_unit if chosen is None else chosen,
            scale,
            0.0 if offset and self.signals.is_difference(name) else offset,
        )

    def reported(self, name: str) -> sp.Expr:
        """What a result gives for a name, kept for the next time."""
        if not isinstance(name, str):
            raise PowervarsError(
                f"{str(name)[:60]} is not a signal. Name one with text, such as 'R.current'."
            )
        if name not in self._reported:
            self._reported[name] = self.as_reported(name)
        return self._reported[name]

    def as_reported(self, formula: str | sp.Expr) -> sp.Expr:
        """A signal, or an expression of signals, in which each output stands in its own unit."""
        if isinstance(formula, str) and self.signals.is_name(formula):
            _, scale, offset = self.unit(formula)
            si = self.signals.expression(formula)
            return si if (scale, offset) == (1, 0) else (si - offset) / scale
        expression = lowered(as_expression(formula))
        meanings = {symbol: self.as_reported(symbol.name) for symbol in expression.free_symbols}
        return self.signals.with_rates(expression.xreplace(meanings), str(formula))

    def _define_wanted_signals(self) -> None:
        """Give a row to each signal that a law reads. An integral that no state determines becomes one."""
        assembly, signals = self.assembly, self.signals
        while assembly.wanted:
            name, reader = assembly.wanted.popitem()
            if name in assembly.variables or name in self.flat.parameters.inputs:
                continue
            try:
                value = signals.exact(name)
            except PowervarsError as error:
                raise type(error)(f"{reader} reads {name}. {error}") from None
            for integral in [s.name for s in value.free_symbols if s.name in signals.integrals]:
                integrand, nodes = signals.integrals.pop(integral)
                assembly.integrate(integral, integrand, integral.rpartition(".")[0])
                if nodes:
                    assembly.deflections[integral] = nodes
                    signals.forget_positions()
            if name not in assembly.variables:
                assembly.define(name, value, reader)

    def check_dimensions(self, units: Mapping[str, str]) -> None:
        """Refuse a value or a law of the wrong dimension.

        `units` are those of names that have none of their own.
        """
        parameters = self.flat.parameters

        def si_unit(name: str) -> str | None:
            return units.get(name) or self.signals.si_unit(name)

        for name in (*parameters.definitions, *parameters.modulated, *parameters.inputs):
            if getattr(parameters.given[name], "free_symbols", None):
                check_value(
                    parameters.given[name], parameters.specs[name].unit, si_unit, parameters.is_constant, name
                )
        for part in self.flat.parts.values():
            if foreign := set(map(sp.Symbol, part.foreign_names())):
                for equation in part.element.equations():
                    if not foreign.isdisjoint(equation.free_symbols):
                        law = self.assembly.formula(part, equation)
                        check_law(law, si_unit, parameters.is_constant, part.name)

    def _check_outputs(self) -> None:
        for name in self.flat.outputs:
            try:
                self.signals.exact(name)
            except PowervarsError as error:
                raise type(error)(f"Output {name}: {error}") from None
            self.unit(name)

    def _linearise(self) -> None:
        assembly, point = self.assembly, self.flat.operating_point or {}
        flags = set(flag_names(assembly.conditions, assembly.modes))
        assembly.conditions, assembly.modes, assembly.radicands = [], [], []
        for row in assembly.laws:
            if row.rest is not ZERO:
                change = as_row(tangent(row.rest, point, assembly.is_constant), assembly.is_constant, (), "")
                row.rest = ZERO
                read = all_names(change.terms.values())
                assembly.constants.update(dict.fromkeys(sorted(read)))
                add_multiple(
                    row, ONE, Row({name: slope for name, slope in change.terms.items() if name not in flags})
                )

    def _ordered(self) -> System:
        assembly, inputs = self.assembly, self.flat.parameters.inputs
        flags = set(flag_names(assembly.conditions, assembly.modes))
        equations = Equations(
            [*assembly.laws, *assembly.compatibility, *assembly.continuity],
            dict.fromkeys(self._by_readiness_to_depend()),
            set(inputs),
            assembly.constants.__contains__,
            flags,
            {name for name, store in self.stores.items() if store.kind is Kind.WEIGHTLESS},
        )
        groups, left = peel(equations.rows, equations.is_unknown)
        if left:
            try:
                equations.remove_dependent_stores()
            except Redundant as redundant:
                raise self._ill_posed(redundant.rows) from None
            if equations.dependent:
                groups, left = peel(equations.rows, equations.is_unknown)
            groups += strong_components(left) if left else []
        states = tuple(name for name in self.stores if name in equations.states)
        return System(
            states,
            inputs,
            tuple(assembly.constants),
            tuple(as_blocks(groups, set(map(rate, states)))),
            tuple(assembly.conditions),
            tuple(assembly.modes),
            equations.input_rates,
            equations.slips,
            frozenset(name for name in states if self.stores[name].kicked),
        )

    def _by_readiness_to_depend(self) -> Iterator[str]:
        """As in a normal tree: the last across store of a loop, and the first through store of a cut set."""
        for kind in Kind:
            names = [name for name, store in self.stores.items() if store.kind is kind]
            yield from names if kind is Kind.THROUGH else reversed(names)

    def _ill_posed(self, rows: list[Row]) -> PowervarsError:
        balances = set(map(id, self.assembly.continuity))
        nodes = [repr(row.origin) for row in rows if id(row) in balances]
        names = list(dict.fromkeys(row.origin for row in rows if id(row) not in balances))
        parts = [self.flat.parts[name] for name in names if name in self.flat.parts]
        zeros = [name for part in parts for name in part.parameters.values() if name in self.variant.zeros]
        given = f" (with {listing(zeros)} at zero)" if zeros else ""
        if any(len(part.nodes) > 1 or part.foreign_names() for part in parts) or len(parts) < len(names):
            return PowervarsError(
                f"The equations of {listing(names)}{given} repeat or contradict each other, so the model has "
                "no single solution. Remove one of them, or add a resistance or a store between them."
            )
        if nodes:
            return PowervarsError(
                f"A cut set of through sources{given}: only {listing(names)} can carry anything to or from "
                f"node {listing(nodes)}, and each fixes what it carries. Remove one, or add an element in "
                "parallel."
            )
        return PowervarsError(
            f"A loop of across sources{given}: each of {listing(names)} fixes its own across variable, and "
            "together they close a loop. Remove one, or put an element in series."
        )


def derive(flat: Flat, variant: Variant) -> Derivation:
    """The derivation for one variant, which is made once and kept."""
    if (known := flat.derivations.get(variant)) is None:
        known = Derivation(flat, variant)
        if massless := _without_mass(known):
            known = Derivation(flat, variant._replace(massless=massless))
        if len(flat.derivations) >= KEPT_VARIANTS:
            flat.derivations.clear()
        flat.derivations[variant] = known
    return known


def _without_mass(derivation: Derivation) -> frozenset[str]:
    """The parts whose law reads a rate that no mass sets."""
    system = derivation.system
    weightless = [store for store in derivation.stores.values() if store.kind is Kind.WEIGHTLESS]
    if not weightless:
        return frozenset()
    moved = set(system.kicked) - {store.variable for store in weightless}
    for block in system.blocks:
        if any(name in moved for row in block.rows for name in row.names()):
            moved.update(block.unknowns)
    return frozenset(store.origin for store in weightless if store.variable not in moved)
