"""What a linear model makes of each switch: the slope on which all sides agree, or else a refusal."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import sympy as sp

from elements.core.errors import PowervarsError, unknown
from elements.core.expressions import all_names, lookups_in, symbol_names
from elements.core.values import evaluate
from elements.domains import ACROSS, THROUGH
from powervars.derive.derivation import Derivation
from powervars.derive.kinks import BiasPoint, Break, Relations, Sides
from powervars.derive.system import Row, System
from powervars.derive.variables import Role, port_variable


def require_no_holds(system: System) -> None:
    """A mode that takes the value of a signal passes it on in a run, but a linear model would cut it off."""
    fixed = {"t", *system.parameters, *system.relations}
    for mode in system.modes:
        for name in sorted(symbol_names(mode.update) - fixed):
            if mode.update.diff(sp.Symbol(name)) != 0:
                raise PowervarsError(
                    f"{mode.name} holds samples of {name}, and a linear model in continuous time has no "
                    f"place for that. Replace {mode.origin} by a continuous law, such as a short lag."
                )


def require_unswitched(derivation: Derivation, unsettled: Collection[str]) -> None:
    """The mean of a source that works a switch does not give the mean of what the switch does."""
    system = derivation.system
    for origin, (rows, relations) in _by_origin(derivation).items() if unsettled else ():
        read = {name for row in rows for name in row.names()}
        controls = relations.reads() - read - set(relations.names)
        direct, upstream = system.reads(controls), system.upstream(controls)
        # Within a feedback loop, a source that acts through stores may never move the switch.
        drivers = upstream if upstream.isdisjoint(relations.names) else direct
        for source in sorted(drivers.intersection(unsettled)):
            raise PowervarsError(
                f"The input {source} never settles, and it works the switch in {origin}, so no one linear "
                f"model holds. Choose a position with a level, as in inputs={{{source!r}: 1}}, or replace "
                "the switch by its average, such as a source of the duty ratio times the supply."
            )


def _by_origin(derivation: Derivation) -> dict[str, tuple[list[Row], Relations]]:
    """The laws and relations of each element or value that switches."""
    system = derivation.system
    found: dict[str, tuple[list[Row], Relations]] = {origin: ([], Relations()) for origin in system.origins}
    for condition in system.conditions:
        found[condition.origin][1].conditions.append(condition)
    for mode in system.modes:
        found[mode.origin][1].modes.append(mode)
    for row in derivation.laws:
        if row.origin in found or lookups_in(row.rest):
            found.setdefault(row.origin, ([], Relations()))[0].append(row)
    return found


def on_chosen_sides(
    derivation: Derivation,
    values: Mapping[str, float | str],
    numbers: Mapping[str, float],
    contacts: Mapping[str, str],
) -> dict[str, float | str]:
    """The operating point, with the relations of each switch that lies on it set to one side."""
    point = _above_ceilings(derivation, BiasPoint(values, numbers, derivation.is_constant))
    frictions = [part.name for part in derivation.dry_contacts]
    for name, choice in contacts.items():
        if name not in frictions:
            raise unknown("Friction", name, frictions)
        if choice not in ("stuck", "sliding"):
            raise unknown("state of a contact", choice, ["stuck", "sliding"])
    chosen: dict[str, float] = {}
    for origin, (rows, relations) in _by_origin(derivation).items():
        if origin in frictions:
            chosen |= _contact(derivation, origin, relations, point, contacts.get(origin))
            # A gear that turns has a kink besides, where its load changes sides.
            if len(derivation.parts[origin].nodes) == 1 or not values.get(f"{origin}.mode"):
                continue
        for row in rows:
            sides = Sides(row.rest, point, relations)
            fault = sides.disagreement()
            if fault is Break.JUMP or (fault and not _of_second_order(derivation, row, point)):
                raise PowervarsError(
                    f"The law of {origin} has a {fault.value} at this operating point, so its slope depends "
                    "on the side. Choose a side: give linearize() a point a little to one side of it, with "
                    "at={signal: value} or inputs={source: level}."
                )
            chosen |= {flag.name: value for flag, value in sides.ties.items() if flag.is_Symbol}
    return {name: value for name, value in {**values, **chosen}.items() if value}


def _above_ceilings(derivation: Derivation, point: BiasPoint) -> BiasPoint:
    """What is pressed against its ceiling, as an overflowing tank's level is, has only that side."""
    raised = {}
    for variable, ceiling in derivation.ceilings:
        value, most = (evaluate(each, point.numeric(symbol_names(each))) for each in (variable, ceiling))
        if variable.is_Symbol and math.isclose(value, most):
            raised[variable.name] = most + 1e-5 * abs(most)
    return replace(point, values={**point.values, **raised})


def _of_second_order(derivation: Derivation, row: Row, point: BiasPoint, *before: Row) -> bool:
    """Whether a row only gives a value that is multiplied by zero, as b = abs(v) is in force = b v.

    The value may pass through other rows on its way, and `before` are those that it has passed.
    """
    shown = all_names(map(derivation.exact, derivation.own_outputs))
    earlier = {name for each in before for name in each.names()}

    def unmoved(reader: Row, name: str) -> bool:
        slope = reader.expression().diff(sp.Symbol(name))
        moved = evaluate(slope, point.numeric(symbol_names(slope)))
        return not moved or _of_second_order(derivation, reader, point, row, *before)

    for name in row.terms.keys() - shown - earlier - derivation.stores.keys():
        if name in derivation.system.variables and derivation.system.variables[name].role is Role.INTERNAL:
            readers = [other for other in derivation.laws if other is not row and name in other.names()]
            if (readers or before) and all(unmoved(reader, name) for reader in readers):
                return True
    return False


def _contact(
    derivation: Derivation, name: str, relations: Relations, point: BiasPoint, choice: str | None
) -> dict[str, float]:
    """A stuck contact passes no small signal, which is seldom the model that was wanted."""
    part, mode = derivation.parts[name], f"{name}.mode"
    across, through = (port_variable(part, 0, role) for role in (ACROSS, THROUGH))
    limit = derivation.exact(f"{name}.limit")
    values = point.numeric({across, *relations.names, *relations.reads(), *symbol_names(limit)})
    stuck = not values[mode]
    if choice == "stuck" and not stuck:
        raise PowervarsError(f"{name} slides at this operating point. Choose a point at which it is at rest.")
    if choice == "stuck" or not stuck:
        return {}
    if choice is None and (evaluate(limit, values) or len(part.nodes) > 1):
        raise PowervarsError(
            f"{name} is stuck at this operating point, so no small signal would move it. Choose with "
            f"contacts={{{name!r}: 'sliding'}} or 'stuck', or linearise about a point at which it moves."
        )
    values |= {across: 1.0, through: 2 * evaluate(limit, values) + 1}
    return {key: value for key, value in relations.updated(values).items() if key in relations.names}
