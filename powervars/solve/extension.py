"""A System with what a run adds to it: integrals that were asked for, the user's events, and lookouts."""

from dataclasses import replace

import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import all_names, symbol_names
from powervars.derive.derivation import Derivation
from powervars.derive.rows import as_row
from powervars.derive.sorting import Group, strong_components
from powervars.derive.system import Block, Condition, System
from powervars.solve.events import Event

KEPT_EXTENSIONS = 32


def integrals_in(derivation: Derivation, expressions: list[sp.Expr]) -> tuple[str, ...]:
    """The signals in these expressions that no state determines."""
    names = all_names(expressions)
    return tuple(sorted(names & derivation.signals.integrals.keys()))


def extended(derivation: Derivation, integrals: tuple[str, ...], events: tuple[Event, ...]) -> System:
    """Integrals follow the states, and events the conditions. Outputs' integrals are always there."""
    kept = derivation.system.cache.setdefault("extensions", {})
    if (system := kept.get((integrals, events))) is None:
        if len(kept) >= KEPT_EXTENSIONS:
            kept.clear()
        system = kept[integrals, events] = _extend(derivation, integrals, events)
    return system  # type: ignore[no-any-return]


def _extend(derivation: Derivation, integrals: tuple[str, ...], events: tuple[Event, ...]) -> System:
    system, signals, is_constant = derivation.system, derivation.signals, derivation.assembly.is_constant
    margins = [_margin(derivation, event) for event in events]
    outputs = [signals.expression(name) for name in derivation.flat.outputs]
    names = dict.fromkeys([*integrals_in(derivation, margins + outputs), *integrals])
    lookouts = _lookouts(system)
    if not (names or events or lookouts):
        return system
    integrands = {name: signals.integrals[name].integrand for name in names}
    rows = {
        name: as_row(value, is_constant, (), name.rpartition(".")[0]) for name, value in integrands.items()
    }
    watched = [
        Condition(f"event {n}", margin, True, f"the event {events[n].name!r}")
        for n, margin in enumerate(margins)
    ]
    read = [
        s.name
        for value in (*margins, *integrands.values())
        for s in value.free_symbols
        if is_constant(s.name)
    ]
    return replace(
        system.with_integrals(rows),
        conditions=(*system.conditions, *watched, *lookouts),
        lookouts=len(lookouts),
        parameters=tuple(dict.fromkeys([*system.parameters, *sorted(read)])),
    )


def _parts(block: Block) -> list[Group]:
    """A loop can fall apart once its terms have cancelled, and an input may then reach only some of it."""
    if len(block.rows) == 1:
        return [(list(block.unknowns), list(block.rows))]
    unknowns = set(block.unknowns)
    return strong_components([(row, [n for n in row.names() if n in unknowns]) for row in block.rows])


def _lookouts(system: System) -> list[Condition]:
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
        if not any(name.endswith(".width") for name in names)
    ]
    return [
        Condition(f"lookout {n}", call.args[0] - 2, isinstance(call, sp.exp), origin)
        for n, (call, origin) in enumerate(steep)
    ]


def _margin(derivation: Derivation, event: Event) -> sp.Expr:
    try:
        return derivation.as_reported(event.trigger()[0])
    except PowervarsError as error:
        raise type(error)(f"The event {event.when!r}: {error}") from None
