"""The states just after the start: given values hold, and other stores follow their constraints from rest."""

from functools import partial
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing, unknown
from elements.inputs.pieces import Array
from powervars.derive.sparsity import Indices
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialValue, conflict
from powervars.solve.initial.jumps import onto_constraints
from powervars.solve.initial.mechanisms import MechanismStart
from powervars.solve.problem import Problem

STARTS = ("rest", "steady", "conserve")
AGREEMENT = 1e-8
MAX_ITERATIONS = 60


def stores_before(problem: Problem) -> dict[str, float]:
    """The stores that do not start from zero, before any constraint acts."""
    return problem.placement.deflections | {
        name: given.value for name, given in problem.conditions.stores.items()
    }


def initial_state(problem: Problem, evaluator: Evaluator, t0: float, start: str | None) -> Array:
    if start is not None and start not in STARTS:
        raise unknown("start", start, STARTS)
    conditions, places = problem.conditions, evaluator.system.state_places
    x = np.zeros(len(places))
    before = stores_before(problem)
    for name in before.keys() & places.keys():
        x[places[name]] = before[name]
    held = [*conditions.stores.values(), *conditions.others.values()]
    mechanism = bool(problem.system.gaps or (problem.system.slips and problem.derivation.geometry))
    if mechanism:
        uphold = partial(_upholding, problem, evaluator, t0)
        x = MechanismStart(problem, evaluator, t0, uphold, start in ("steady", "conserve")).states(
            x, before, held
        )
    elif problem.system.slips:
        x = onto_constraints(evaluator, t0, x, before, problem.derivation.parameters.sources)
    if start == "steady":
        from powervars.solve.steady.continuation import steady_point

        firm = [(given.expression, given.value) for given in held if not given.weak]
        return steady_point(problem, evaluator.with_inputs(evaluator.levels(t0)), t0, x, firm)[0]
    if problem.derivation.without_rest:
        _require_temperatures(problem, evaluator, t0, x, held)
    if mechanism:
        return x
    if start == "conserve":
        settled = {given.name for given in conditions.stores.values()}
        held = [given for given in conditions.others.values() if given.name not in settled]
    if held and (problem.system.slips or conditions.others or not places.keys() >= conditions.stores.keys()):
        try:
            x = _upholding(problem, evaluator, t0, x, held)
        except PowervarsError:
            # An element's own value yields to another signal that fixes the same state.
            if all(given.weak for given in conditions.others.values()):
                raise
            x = _upholding(problem, evaluator, t0, x, [given for given in held if not given.weak])
    return x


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


def _upholding(
    problem: Problem, evaluator: Evaluator, t0: float, rest: Array, held: list[InitialValue]
) -> Array:
    """The states nearest to `rest`, as energy measures it, at which the given values hold.

    By Gauss-Newton.
    """
    places, derivation = problem.system.state_places, problem.derivation
    direct = {
        places[g.expression.name]: g for g in held if g.expression.is_Symbol and g.expression.name in places
    }
    indirect = [
        given for given in held if not (given.expression.is_Symbol and given.expression.name in places)
    ]
    for given in indirect:
        if any(symbol.name in derivation.integrals for symbol in given.expression.free_symbols):
            raise PowervarsError(
                f"{given.name} cannot be an initial value. Give the signals that it is made of."
            )
    expressions = [given.expression for given in indirect] + [
        sp.Symbol(s.variable) for s in derivation.dependent
    ]
    targets, count = np.array([given.value for given in indirect]), len(indirect)
    x = rest.copy()
    x[list(direct)] = [given.value for given in direct.values()]
    rounding = 1e-14 * np.abs(targets).max(initial=0)
    if (
        not derivation.dependent
        and (
            abs(targets - evaluator.at(expressions, t0, x, evaluator.event_iteration(t0, x))) <= rounding
        ).all()
    ):
        return x
    roots = problem.energy_roots([*derivation.states, *derivation.dependent])
    at_rest = evaluator.at(expressions, t0, rest, evaluator.event_iteration(t0, rest))[count:]
    for _ in range(MAX_ITERATIONS):
        relations = evaluator.event_iteration(t0, x)
        values, slopes = (
            evaluator.at(expressions, t0, x, relations),
            evaluator.gradient(expressions, t0, x, relations)[:, : len(x)],
        )
        residuals = targets - values[:count]
        if not (np.isfinite(values).all() and np.isfinite(slopes).all()):
            break
        free = np.setdiff1d(np.flatnonzero(slopes.any(axis=0)), list(direct))
        scaled = slopes[:, free] / roots[free]
        energy = np.vstack([np.eye(len(free)), roots[len(x) :, None] * scaled[count:]])
        strain = np.concatenate(
            [roots[free] * (x - rest)[free], roots[len(x) :] * (values[count:] - at_rest)]
        )
        step = _constrained_step(scaled[:count], residuals, energy, strain) / roots[free]
        if np.abs(step * roots[free]).max(initial=0) <= 1e-13 * np.abs(x * roots[: len(x)]).max(initial=0):
            break
        x = _damped(evaluator, t0, x, free, step, expressions[:count], targets, residuals)
    sizes = np.abs(targets) + np.abs(slopes[:count]) @ np.abs(x)
    if (wrong := ~(np.abs(residuals) <= AGREEMENT * sizes + rounding)).any():
        tied = [given.name for place, given in direct.items() if slopes[:count][wrong, place].any()]
        raise _unmet(
            tied + [given.name for given, bad in zip(indirect, wrong) if bad], evaluator.system.linear
        )
    return x


def _constrained_step(rows: Array, residuals: Array, energy: Array, strain: Array) -> Array:
    """Minimise |energy @ step + strain| among the steps that best meet rows @ step = misses."""
    norms = np.linalg.norm(rows, axis=1)
    norms[norms == 0] = 1.0
    left, singular, right = np.linalg.svd(rows / norms[:, None])
    rank = int((singular > 1e-13).sum())
    step = right[:rank].T @ (left[:, :rank].T @ (residuals / norms) / singular[:rank])
    open_ways = right[rank:].T
    result: Array = step + open_ways @ np.linalg.lstsq(energy @ open_ways, -(energy @ step + strain))[0]
    return result


def _damped(
    evaluator: Evaluator,
    t0: float,
    x: Array,
    free: Indices,
    step: Array,
    expressions: list[sp.Expr],
    targets: Array,
    residuals: Array,
) -> Array:
    """Shorten a step until it does not overshoot wildly, as one up a diode's exponential would."""
    for share in 0.5 ** np.arange(60):
        trial = x.copy()
        trial[free] += share * step
        if evaluator.system.linear:
            break
        after = targets - evaluator.at(expressions, t0, trial, evaluator.event_iteration(t0, trial))
        if np.abs(after).sum() <= np.abs(residuals).sum() + 1e-6 * np.abs(targets).sum():
            break
    return trial


def _unmet(names: list[str], linear: bool) -> PowervarsError:
    if linear or len(set(names)) > 1:
        return conflict(names)
    return PowervarsError(
        f"No start was found at which {names[0]} has its initial value. Check that the model can reach it, "
        "or give the initial values of the states themselves."
    )
