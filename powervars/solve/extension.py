"""A System with what a run adds to it: integrals that were asked for, the user's events, and lookouts."""

from collections.abc import Collection
from dataclasses import replace

import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import all_names, symbol_names
from powervars.derive.derivation import Derivation
from powervars.derive.sorting import strong_components
from powervars.derive.system import Block, Condition, System
from powervars.derive.tearing import Group
from powervars.solve.events import Event


def extended(derivation: Derivation, integrals: tuple[str, ...], events: tuple[Event, ...]) -> System:
    """Integrals follow the states, and events the conditions. Outputs' integrals are always there."""
    functions = [_zero_crossing(derivation, event) for event in events]
    outputs = [derivation.expression(name) for name in derivation.outputs]
    names = dict.fromkeys([*derivation.integrals_in(functions + outputs), *integrals])
    lookouts = _lookouts(derivation.system, derivation.widths)
    if not (names or events or lookouts):
        return derivation.system
    watched = [
        Condition(f"event {n}", function, True, f"the event {events[n].name!r}")
        for n, function in enumerate(functions)
    ]
    system = derivation.with_integrals(names).reading(filter(derivation.is_constant, all_names(functions)))
    return replace(system, conditions=(*system.conditions, *watched, *lookouts), lookouts=len(lookouts))


def _parts(block: Block) -> list[Group]:
    """A loop can fall apart once its terms have cancelled, and an input may then reach only some of it."""
    if len(block.rows) == 1:
        return [(list(block.unknowns), list(block.rows))]
    unknowns = set(block.unknowns)
    return strong_components([(row, [n for n in row.names() if n in unknowns]) for row in block.rows])


def _lookouts(system: System, widths: Collection[str]) -> list[Condition]:
    """Conditions that stop a solver where an input takes an exponential or a tanh into its steep part.

    The states give no warning of that, so a long step could pass over the whole of a diode's conduction.
    The strict ones are the exponentials, which stay steep for as long as their conditions hold.
    """
    if system.linear:
        return []
    driven = {*system.inputs, "t"}
    found: dict[sp.Expr, str] = {}
    for unknowns, rows in (group for block in system.blocks for group in _parts(block)):
        if any(name in driven for row in rows for name in row.names()):
            driven.update(unknowns)
            for row in rows:
                found.update((call, row.origin) for call in row.rest.atoms(sp.exp, sp.tanh))
    read = system.reads(system.rates) if found else set()
    steep = [
        (call, origin)
        for call, origin in sorted(found.items(), key=str)
        if (names := symbol_names(call)) & driven & read
        if names.isdisjoint(widths)
    ]
    return [
        Condition(f"lookout {n}", call.args[0] - 2, isinstance(call, sp.exp), origin)
        for n, (call, origin) in enumerate(steep)
    ]


def _zero_crossing(derivation: Derivation, event: Event) -> sp.Expr:
    try:
        return derivation.as_reported(event.trigger()[0])
    except PowervarsError as error:
        raise type(error)(f"The event {event.when!r}: {error}") from None
