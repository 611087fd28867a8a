"""The states just after the start: given values hold, and other stores follow their constraints from rest."""

from contextlib import suppress
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing, unknown
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.agreement import require_given
from powervars.solve.initial.conditions import InitialValue
from powervars.solve.initial.contacts import balance_contacts
from powervars.solve.initial.jumps import ROUGH, RTOL, onto_constraints
from powervars.solve.initial.magnets import magnetised
from powervars.solve.initial.mechanisms import MechanismStart
from powervars.solve.initial.nearest import (
    nearest_states,
)
from powervars.solve.options import PERIODIC, STARTS
from powervars.solve.problem import Problem


def stores_before(problem: Problem) -> dict[str, float]:
    """The stores that do not start from zero, before any constraint acts."""
    return problem.placement.deflections | {
        name: given.value for name, given in problem.conditions.stores.items()
    }


def initial_state(problem: Problem, evaluator: Evaluator, t0: float, start: str | None) -> Array:
    x, binding = _stored(problem, evaluator, t0, start)
    x = balance_contacts(problem, evaluator, t0, x)
    require_given(evaluator, t0, x, [given for given in binding if not given.weak])
    return x


def _given_positions(problem: Problem) -> list[InitialValue]:
    """Those that are made of states, as a mass's is of the deflections between it and the ground."""
    derivation, conditions = problem.derivation, problem.conditions
    positions = [
        given._replace(expression=derivation.expression(name))
        for name, given in conditions.positions.items()
        if name not in conditions.stores and given.expression not in conditions.others
    ]
    return [given for given in positions if not derivation.integrals_in([given.expression])]


def _stored(
    problem: Problem, evaluator: Evaluator, t0: float, start: str | None
) -> tuple[Array, list[InitialValue]]:
    """The states, and the given values that this kind of start must keep."""
    if start not in (None, *STARTS):
        raise unknown("start", start, STARTS)
    if start == PERIODIC:
        raise PowervarsError("Only a run can have start='periodic'. Take that out of the model's defaults.")
    conditions, places = problem.conditions, evaluator.system.state_places
    x = np.zeros(len(places))
    before = stores_before(problem)
    before = magnetised(problem, evaluator, t0, before) | before
    for name in before.keys() & places.keys():
        x[places[name]] = before[name]
    held = [*conditions.stores.values(), *conditions.others.values()]
    mechanism = bool(problem.system.gaps or (problem.system.slips and problem.derivation.geometry))
    if mechanism:
        x = MechanismStart(problem, evaluator, t0, start in ("steady", "conserve")).states(x, before, held)
    elif problem.system.slips:
        rough = problem.is_netlist and (start or problem.model.flat.defaults.get("start")) == "steady"
        sources = problem.derivation.parameters.sources
        x = onto_constraints(evaluator, t0, x, before, sources, ROUGH if rough else RTOL)
    held += _given_positions(problem)
    if start == "steady":
        from powervars.solve.steady.netlist import netlist_start
        from powervars.solve.steady.search import steady_point

        named, another = _choose_solution(problem, evaluator, t0, x)
        if problem.is_netlist:
            return netlist_start(problem, evaluator, t0, x, [given for given in held if not given.weak]), []
        # A value that points at the usual solution is held like any other, if a state can move it.
        named = named if another else [given for given in named if not _movable(evaluator, t0, x, given)]
        held = [given for given in held if not given.weak and given not in named]
        firm = [(given.expression, given.value) for given in held]
        constant = evaluator.with_inputs(evaluator.levels(t0))
        x, relations = steady_point(problem, constant, t0, x, firm, any_point=True)
        if constant.numbers is not evaluator.numbers:
            problem.numbers = dict(constant.numbers)
            evaluator.set_numbers(constant.numbers)
        problem.relations.update(zip(evaluator.system.relations, relations))
        return x, held
    if problem.derivation.without_rest:
        _require_temperatures(problem, evaluator, t0, x, held)
    # What has been placed or settled moves only if the given values cannot be met otherwise.
    placed = set(problem.derivation.deflections)
    if start == "conserve":
        placed.update(conditions.stores)
        settled = {given.name for given in conditions.stores.values()}
        held = [given for given in conditions.others.values() if given.name not in settled]
    named, another = _choose_solution(problem, evaluator, t0, x)
    exact = [given for given in held if given not in named]
    if (
        mechanism
        or not held
        or not (problem.system.slips or conditions.others or conditions.stores.keys() - places.keys())
    ):
        return x, exact
    # An element's own value yields to another signal that fixes the same state. A value that names a loop's
    # solution need not be exact, and gives way first if that is another solution than the usual one.
    attempts = [held, exact] if named and another else [held]
    if not all(given.weak for given in conditions.others.values()):
        attempts.append([given for given in attempts[-1] if not given.weak])
    if named and not another:
        attempts += [[given for given in attempt if given not in named] for attempt in attempts]
    if conditions.others and (
        staying := [InitialValue(n, sp.Symbol(n), x[k], True) for n, k in places.items() if n in placed]
    ):
        attempts = [each for attempt in attempts for each in ([*staying, *attempt], attempt)]
    for attempt in attempts[:-1]:
        with suppress(PowervarsError):
            return nearest_states(problem, evaluator, t0, x, attempt), exact
    return nearest_states(problem, evaluator, t0, x, attempts[-1]), exact


def _movable(evaluator: Evaluator, t0: float, x: Array, given: InitialValue) -> bool:
    return bool(
        evaluator.gradient([given.expression], t0, x, evaluator.event_iteration(t0, x))[:, : len(x)].any()
    )


def _choose_solution(
    problem: Problem, evaluator: Evaluator, t0: float, x: Array
) -> tuple[list[InitialValue], bool]:
    """Put the relations of the start in the problem.

    Return the given values that name a solution, and whether it is another than the usual one.
    """
    system, integrals = evaluator.system, problem.derivation.integrals_in
    given = [each for each in problem.conditions.others.values() if not integrals([each.expression])]
    if not system.relations or not (given or system.feedback):
        return [], False
    from powervars.solve.initial.branches import given_solution, stable_solution

    usual = stable_solution(evaluator, t0, x)
    relations, named = given_solution(evaluator, t0, x, usual, given) if given else (usual, [])
    problem.relations.update(zip(system.relations, relations))
    return named, relations is not usual


def _require_temperatures(
    problem: Problem, evaluator: Evaluator, t0: float, x: Array, held: list[InitialValue]
) -> None:
    places = problem.system.state_places
    absent = [
        store for store in problem.derivation.without_rest if store.variable not in problem.conditions.stores
    ]
    if absent and held:
        fixed: Any = evaluator.gradient(
            [given.expression for given in held], t0, x, evaluator.event_iteration(t0, x)
        ).any(axis=0)
        absent = [store for store in absent if not fixed[places[store.variable]]]
    if absent:
        raise PowervarsError(
            f"{listing(store.origin for store in absent)} has no rest to start from, so it needs an initial "
            "temperature. Give it one, such as initial='20 degC', or use start='steady'."
        )
