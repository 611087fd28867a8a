"""A model at one point, and the point at which it ends up."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialValue
from powervars.solve.initial.states import initial_state
from powervars.solve.problem import Problem
from powervars.solve.ranges import require_in_range
from powervars.solve.roots import check_steady_roots
from powervars.solve.steady.approach import NoSteadyState, require_reached
from powervars.solve.steady.delayed import keeps_swinging, run_that_misses
from powervars.solve.steady.leaks import hold
from powervars.solve.steady.netlist import operating_point
from powervars.solve.steady.search import steady_point
from powervars.solve.steady.transient import HORIZON, closely, inputs_end, late_time
from powervars.solve.vapour import boiling_notes

TRIAL_TEMPERATURES = (293.15, 313.15)
ROUND_OFF = 1e-13


@dataclass(frozen=True)
class OperatingPoint:
    """The states and relations at one time, with an evaluator whose inputs are constant."""

    evaluator: Evaluator
    t: float
    x: Array
    relations: Array

    def variables(self, names: Sequence[str]) -> dict[str, float]:
        """One that is only the round-off of the terms that make it is zero."""
        evaluator, t, x, relations = self.evaluator, self.t, self.x, self.relations
        if not names:
            return {}
        values = evaluator.at(list(map(sp.Symbol, names)), t, x, relations)
        knowns = np.zeros(len(evaluator.system.knowns))
        knowns[: len(x) + len(evaluator.inputs)] = [*x, *evaluator.levels(t)]
        perturbations = knowns[:, None] * np.random.default_rng(0).uniform(-1, 1, (len(knowns), 3))
        sizes = np.abs(evaluator.response(names, t, x, relations, perturbations)).max(axis=1)
        noise = np.abs(values) <= ROUND_OFF * np.nan_to_num(sizes, posinf=0)
        return dict(zip(names, np.where(noise, 0.0, values).tolist()))

    def everything(self) -> dict[str, float]:
        """Every variable and relation, and `t`."""
        system = self.evaluator.system
        names = [*system.states, *system.inputs, *(name for b in system.blocks for name in b.unknowns)]
        switches = self.relations[: len(system.origins)].tolist()
        return self.variables(names) | dict(zip(system.relations, switches), t=self.t)

    def value(self, expression: sp.Expr, known: Mapping[str, float] = {}) -> float:
        values = {**self.evaluator.numbers, **known, "t": self.t}
        names = sorted(symbol.name for symbol in expression.free_symbols if symbol.name not in values)
        found = self.variables(names)
        self.evaluator.check_defined(
            np.c_[list(found.values())], np.r_[self.t], self.x[None], self.relations[None]
        )
        return float(evaluate(expression, values | found))


def final_inputs(problem: Problem) -> list[float]:
    levels = {name: problem.inputs[name].final(problem.numbers) for name in problem.system.inputs}
    if unsettled := [name for name, level in levels.items() if level is None]:
        raise unsettled_error(unsettled)
    return [level or 0.0 for level in levels.values()]


def unsettled_error(sources: list[str]) -> PowervarsError:
    return PowervarsError(
        f"{listing(sources)} does not settle at a final value, so neither does the model. "
        f"Give it a level, as in inputs={{{sources[0]!r}: 0}}, or use frequency_response()."
    )


def final_point(problem: Problem, reached: bool = False) -> OperatingPoint:
    """A heat capacity needs no initial temperature, unless the steady state depends on it.

    If the point must be `reached`, a run that keeps to a limit cycle is refused.
    """
    point = _final_point(problem.lagged(), reached)
    if problem.delay_times() and not (point.evaluator.system.affine or problem.is_netlist):
        return _with_true_delays(problem, point, reached)
    return point


def _with_true_delays(problem: Problem, point: OperatingPoint, reached: bool) -> OperatingPoint:
    """Where a run misses the point that lags lead to, search again from its end."""
    lagged, late = problem.lagged(), point.evaluator
    try:
        missed = run_that_misses(problem, late.system.states, point.x)
    except PowervarsError:
        # No run can start, as without the temperatures that the point was found not to depend on.
        return point
    if missed is None:
        return point
    samples, values = missed
    if samples.failure or keeps_swinging(samples.t, values):
        if not reached:
            return point
        require_stable(lagged, point)
        raise NoSteadyState(
            "The model has a rest, but its delay keeps a run from this start from reaching it. Simulate it "
            "to see what it does. linearize() and start='steady' still take that point."
        )
    x = values[len(values) * 3 // 4 :].mean(axis=0)
    late = Evaluator(late.compiled, late.numbers, late.inputs, samples.last_relations())
    rest = steady_point(lagged, late, point.t, x, [], reached=reached)
    return _checked(lagged, OperatingPoint(late, point.t, *rest), values[0])


def _final_point(problem: Problem, reached: bool) -> OperatingPoint:
    final_inputs(problem)
    try:
        start = starting_states(problem)
    except PowervarsError:
        if not problem.derivation.without_rest:
            raise
        trials = [_with_temperatures(problem, value) for value in TRIAL_TEMPERATURES]
        first, second = (steady_from(trial, starting_states(trial), reached=reached) for trial in trials)
        if not np.allclose(first.x, second.x, rtol=1e-7, atol=0):
            raise
        return first
    if problem.is_netlist and not inputs_end(problem):
        evaluator, t = problem.evaluator(0.0, HORIZON).with_inputs(final_inputs(problem)), late_time(problem)
        start = operating_point(problem, evaluator, t, start, {}, [])
        # With modes, that may be only the start of an oscillator.
        return steady_from(problem, start, at_rest=not problem.system.modes, reached=reached)
    return steady_from(problem, start, reached=reached)


def starting_states(problem: Problem) -> Array:
    return initial_state(problem, problem.evaluator(0.0, HORIZON), 0.0, None)


def _with_temperatures(problem: Problem, value: float) -> Problem:
    stores = {
        s.variable: InitialValue(s.shown, sp.Symbol(s.variable), value, True)
        for s in problem.derivation.without_rest
    }
    return replace(problem, conditions=replace(problem.conditions, stores=stores | problem.conditions.stores))


def steady_from(
    problem: Problem, x: Array, integrals: tuple[str, ...] = (), at_rest: bool = False, reached: bool = False
) -> OperatingPoint:
    """The model is run while its inputs change, since a conserved quantity remembers what they did."""
    evaluator, end = problem.evaluator(0.0, HORIZON), inputs_end(problem)
    extended = problem.variant.extended(integrals) if integrals else problem.variant.own
    system = extended.system
    relations = dict(problem.relations)
    late = Evaluator(extended, problem.numbers, evaluator.inputs, relations).with_inputs(
        final_inputs(problem)
    )
    t, history = late_time(problem), None
    start = np.append(x, [problem.integral_start(name) for name in system.states[len(x) :]])
    if not (integrals or problem.is_netlist) and (held := hold(problem, evaluator, x, end)):
        if reached and not held.arrived:
            require_reached(held.flow, held.samples, held.rest)
        late, rest = held.flow.evaluator, (held.rest.x, held.rest.relations)
    else:
        if end and (system.states or system.relations):
            history = closely(problem, evaluator, x, (0.0, end), integrals, np.array([end]))
        if history and not history.failure:
            relations.update(history.last_relations())
            # An unstable model ends up far away, so this only brings it near.
            x, near = steady_point(problem, late, t, history.x[-1, : len(system.states)], [], reached=reached)
            relations.update(zip(system.relations, near))
        else:
            x = start
        rest = (
            (x, late.event_iteration(t, x))
            if at_rest
            else steady_point(problem, late, t, x, [], reached=reached)
        )
    return _checked(problem, OperatingPoint(late, t, *rest), start)


def _checked(problem: Problem, point: OperatingPoint, start: Array) -> OperatingPoint:
    late, t = point.evaluator, point.t
    if radicands := problem.derivation.radicands:
        check_steady_roots(radicands, late, t, start, point.x, point.relations)
    for note in boiling_notes(
        problem.derivation, lambda each: late.at(each, t, point.x, point.relations), None
    ):
        warnings.warn(note, stacklevel=2)
    if problem.derivation.parameters.tables:
        require_in_range(late, t, point.x, point.relations, "In the steady state")
    if point.t:
        _require_timeless(point)
    return point


def require_stable(problem: Problem, point: OperatingPoint, only_warn: bool = False) -> None:
    from scipy.linalg import block_diag

    from powervars.solve.steady.stability import (
        growing_fast_modes,
        growing_modes,
        pade_reach,
        with_pade_states,
    )

    evaluator, at = point.evaluator, (point.t, point.x, point.relations)
    system, jacobian = evaluator.system, evaluator.jacobian(*at)
    if system.lags:
        times = {system.state_places[lag.name]: lag.seconds(problem.numbers) for lag in system.lags}
        lagged, jacobian = jacobian, with_pade_states(jacobian, times)
    if gaps := list(map(sp.Symbol, evaluator.system.gaps)):
        # Only the motions that the constraints allow count. The last right singular vectors span them.
        allowed = np.linalg.svd(evaluator.gradient(gaps, *at)[:, : len(point.x)])[2][len(gaps) :].T
        allowed = block_diag(allowed, np.eye(jacobian.shape[0] - len(point.x)))
        rates, shapes = growing_modes(allowed.T @ (jacobian @ allowed))
        shapes = allowed @ shapes
    else:
        rates, shapes = growing_modes(jacobian)
    if system.lags and not gaps:
        known = abs(rates.imag) <= pade_reach(times)
        rates, shapes = (rates[known], shapes[:, known]) if known.any() else growing_fast_modes(lagged, times)
    if rates.size:
        worst, stores = rates.real.argmax(), problem.derivation.states
        name = stores[int(np.abs(shapes[: len(stores), worst] * problem.energy_roots(stores)).argmax())].shown
        cause = (
            f"is unstable, and {name} leaves it at a rate of {rates[worst].real:.3g} 1/s. "
            "Check the signs and gains, or simulate to see what it does."
        )
        if not only_warn:
            raise NoSteadyState(
                f"The model has no steady state: its point of balance {cause} "
                "linearize() and start='steady' still take that point."
            )
        warnings.warn(f"This operating point {cause}", stacklevel=4)


def _require_timeless(point: OperatingPoint) -> None:
    evaluator, rows = point.evaluator, list(point.evaluator.system.rows())
    names = [sp.Symbol(name) for block in evaluator.system.blocks for name in block.unknowns]
    now = evaluator.at(names, point.t, point.x, point.relations)
    for t in point.t * np.sqrt([2, 3, 5, 7, 11, 13]):
        later = evaluator.at(names, t, point.x, evaluator.event_iteration(t, point.x, point.relations))
        if changed := [
            row.origin for row, same in zip(rows, np.isclose(now, later, 1e-7, 1e-15)) if not same
        ]:
            raise NoSteadyState(
                f"The model has no steady state: the law of {changed[0]} goes on changing with t. "
                "Put what varies in a source of its own, whose level can then be set with inputs=."
            )
