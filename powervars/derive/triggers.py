"""What the triggers' statements assign, and the order in which those that are due together fire."""

from collections.abc import Iterator
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.expressions import all_names, symbol_names
from elements.core.switching import Above, Select
from elements.core.triggers import Action, Statement, Trigger
from powervars.derive.assembly import Assembly
from powervars.derive.lookups import ranges
from powervars.derive.rows import ZERO, linear_parts
from powervars.derive.system import Assignment, System


def with_triggers(system: System, assembly: Assembly) -> System:
    if not assembly.triggers:
        return system
    triggers = []
    for trigger in sorted(assembly.triggers, key=lambda trigger: trigger.origin):
        _check(trigger, system, assembly)
        lines = list[Statement]()
        for statement in trigger.statements:
            lines += _range_checks(statement[1], len(lines))
            lines += _resolved(statement, trigger, system)
        triggers.append(replace(trigger, statements=tuple(lines)))
        _require_lone_positions(triggers[-1], assembly)
    return replace(system, triggers=_in_order(triggers, system))


def _check(trigger: Trigger, system: System, assembly: Assembly) -> None:
    origin, part = trigger.origin, assembly.flat.parts[trigger.origin]
    for formula in trigger.reads():
        assembly.flat.parameters.check_calls(formula, origin)
    if trigger.action is Action.IMPACT and origin in assembly.variant.massless:
        raise PowervarsError(
            f"{origin} has a restitution, but an end of it has no mass, so there is no impact. "
            "Put a mass or an inertia on that node, or give the stop a stiffness k instead."
        )
    if trigger.action is Action.IMPACT and not assembly.flat.parameters.is_constant(part.parameters["gap"]):
        raise PowervarsError(
            f"{origin} is rigid, so its gap must be constant. Move one of its nodes with a PositionSource or "
            "an AngleSource, or give the stop a stiffness k instead."
        )
    if trigger.time is not None:
        return
    for word in part.element.modes.keys() - part.element.units.keys():
        if part.scope.name(word) in assembly.flat.parameters.specs and not part.element.ports:
            raise PowervarsError(
                f"{origin} assigns to {word}, but a parameter of that name cannot change during a run. "
                f"Set a variable of another name, such as x, and give {word} the value '{origin}.x'."
            )
    limits = {each.zero_crossing for each in system.conditions if each.origin == origin and not each.strict}
    moving = {"t", *system.states}
    if any(-limit in limits and moving & system.reads(symbol_names(limit)) for limit in limits):
        raise PowervarsError(f"{origin} waits for an equality that holds only for an instant. Use >= or <=.")


def _range_checks(value: sp.Expr, line: int) -> Iterator[Statement]:
    """A passing value for each range of a table, which stops the run by being NaN if that is left."""
    for k, limit in enumerate(ranges(value)):
        yield sp.Symbol(f"range {line} {k}"), Select(Above(limit), sp.nan, ZERO)


def _resolved(statement: Statement, trigger: Trigger, system: System) -> Iterator[Statement]:
    """A signal that is a multiple of one state, as a spring's force is, resets that state."""
    yield statement
    target = formula = statement[0]
    own = {mode.name for mode in system.modes if mode.origin == trigger.origin}
    if target.name in {*own, *system.discrete, *system.states}:
        return
    for block in reversed(system.blocks_for([target.name])):
        if isinstance(block, Assignment):
            formula = formula.xreplace({sp.Symbol(block.target): block.row.expression()})
    moving = symbol_names(formula).difference(system.parameters, system.inputs)
    parts = linear_parts(formula, moving) if len(moving) == 1 and moving <= set(system.states) else None
    if parts is None:
        raise PowervarsError(
            f"{trigger.origin} cannot assign to {target}, which is neither a state nor a block's variable. "
            f"The states are {listing(system.states) or 'none'}."
        )
    [state] = moving
    yield sp.Symbol(state), (target - parts.get("", ZERO)) / parts[state]


def _require_lone_positions(trigger: Trigger, assembly: Assembly) -> None:
    """Each position is a state of its own, so to move one alone would part it from those of its nodes."""
    for name in assembly.deflections.keys() & trigger.targets:
        nodes = set(assembly.deflections[name]) - {"0"}
        others = [
            other
            for other, ends in assembly.deflections.items()
            if other in assembly.stores and other not in trigger.targets and nodes.intersection(ends)
        ]
        if others:
            raise PowervarsError(
                f"{trigger.origin} resets {name}, which would leave {listing(others)} behind. "
                "Reset each of them too, or only the velocity."
            )


def _in_order(triggers: list[Trigger], system: System) -> tuple[Trigger, ...]:
    """Each follows those whose targets it reads. A cycle among clocks has no such order, and is an error.

    A dependency by way of a switch or a When yields where it would close a cycle: a controller that drives a
    switch reads the circuit as it was before the switch moved.
    """
    sorter = {k: set[int]() for k, trigger in enumerate(triggers) if not trigger.leads}
    yielding = []
    for k in sorter:
        reader = triggers[k]
        direct = system.reads(all_names(reader.reads()))
        indirect = system.upstream(direct, instant=True)
        for j in sorter:
            writer = triggers[j]
            if writer.origin == reader.origin or indirect.isdisjoint(writer.targets):
                continue
            if reader.time is None or writer.time is None or direct.isdisjoint(writer.targets):
                yielding.append((writer.time is None, k, j))
            else:
                sorter[k].add(j)
    try:
        order = list(TopologicalSorter(sorter).static_order())
    except CycleError as error:
        raise PowervarsError(
            f"{listing(triggers[k].origin for k in error.args[1])} each need what another works out at the "
            "same tick, so none can run first. Give one of them delay=1, or join them into one block."
        ) from None
    for _, k, j in sorted(yielding):
        try:
            order = list(TopologicalSorter(sorter | {k: sorter[k] | {j}}).static_order())
            sorter[k].add(j)
        except CycleError:
            continue
    return (*(trigger for trigger in triggers if trigger.leads), *(triggers[k] for k in order))
