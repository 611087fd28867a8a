"""Numbers that only our own solvers can give: where states start, how large they get, and what loops do."""

import math

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.derive.system import System
from powervars.formats.exports.jumps import shifted
from powervars.formats.exports.steps import Solve, Step
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.branches import is_bistable
from powervars.solve.initial.states import initial_state
from powervars.solve.options import read_options
from powervars.solve.problem import Problem
from powervars.solve.run import run

_POINTS_TRIED, _FAR = 24, 100


def starting_values(
    problem: Problem, system: System, steps: list[Step], span: tuple[float, float], start: str | None
) -> tuple[dict[str, float], dict[str, float], dict[str, float]]:
    """The states of `system` at the start, the unknowns of its nonlinear loops, and the modes in loops."""
    own, evaluator, t0 = problem.system, problem.evaluator(*span), span[0]
    x = initial_state(problem, evaluator, t0, start)
    relations = evaluator.event_iteration(t0, x)
    unknowns = [name for s in steps if isinstance(s, Solve) and not s.linear for name in s.unknowns]
    looped = {law.origin for each in own.feedback for law in each.lags}
    modes = {m.name: float(relations[own.relations.index(m.name)]) for m in own.modes if m.origin in looped}
    guesses = np.nan_to_num(evaluator.at(list(map(sp.Symbol, unknowns)), t0, x, relations))
    if any(shifted(state) in system.state_places for state in own.states):
        inputs, seeds = dict(zip(own.inputs, evaluator.levels(t0))), np.zeros((len(own.knowns), 1))
        for name, (source, _) in own.input_rates.items():
            seeds[own.knowns.index(name)] = inputs[source]
        jump = evaluator.response(own.rates, t0, x, relations, seeds)[:, 0]
        x = np.where(np.isclose(x, jump, rtol=1e-13, atol=0), 0.0, x - jump)
    integrals = problem.variant.extended().system.states[len(x) :]
    values = [*x, *map(problem.integral_start, integrals)]
    return dict(zip(system.states, map(float, values))), dict(zip(unknowns, map(float, guesses))), modes


def _untracked(evaluator: Evaluator) -> list[str]:
    """The elements in loops that may have several solutions. One with a mode keeps track of its own."""
    system = evaluator.system
    origins = {law.origin for each in system.feedback for law in each.lags} - {m.origin for m in system.modes}
    return sorted(origins) if origins and evaluator.compiled.lagged[1] else []


def _bistable(evaluator: Evaluator) -> PowervarsError:
    return PowervarsError(
        f"Positive feedback gives the loop of {listing(_untracked(evaluator))} more than one stable "
        "solution, as in a Schmitt trigger or a latch, and an export cannot follow the right one. Add a "
        "small store to that loop, such as a capacitor, or use an OpAmp with both rails."
    )


def check_idle_loops(evaluator: Evaluator, t: float, x: Array) -> None:
    """Another tool may set the inputs, so try the loops with those at zero, from far above and below."""
    if not _untracked(evaluator):
        return
    idle, count = evaluator.with_inputs(np.zeros(len(evaluator.inputs))), len(evaluator.compiled.lagged[1])
    # Two stages that invert each other part ways only if they start unlike.
    far = _FAR * np.linspace(1, 2, count) * (-1.0) ** np.arange(count)
    if is_bistable(
        idle, t, x, idle.event_iteration(t, x), np.unique([far, -far, abs(far), -abs(far)], axis=0)
    ):
        raise _bistable(evaluator)


def check_loops(problem: Problem, span: tuple[float, float], start: str | None) -> None:
    """Also try them all along a rough run, from the extremes that they reach in it."""
    if not problem.system.feedback or not _untracked(evaluator := problem.evaluator(*span)):
        return
    x0 = initial_state(problem, evaluator, span[0], start)
    check_idle_loops(evaluator, span[0], x0)
    samples = run(problem, read_options(span, rtol=1e-3), evaluator, x0)
    lags = np.nan_to_num(samples.signals(list(map(sp.Symbol, evaluator.compiled.lagged[1])))).T
    for row in range(0, len(lags), len(lags) // _POINTS_TRIED + 1):
        extremes = lags[np.unique([lags.argmin(axis=0), lags.argmax(axis=0)])]
        if is_bistable(evaluator, samples.t[row], samples.x[row], samples.relations[row], extremes):
            raise _bistable(evaluator)


def nominal_sizes(
    problem: Problem, system: System, span: tuple[float, float], start: str | None
) -> dict[str, float]:
    """A power of ten for each state that stays below 1, from a rough run. Other tools scale errors by it."""
    evaluator = problem.evaluator(*span)
    x0 = initial_state(problem, evaluator, span[0], start)
    samples = run(problem, read_options(span, rtol=1e-3), evaluator, x0)
    if samples.failure:
        return {}
    peaks = abs(samples.x).max(axis=0)
    # A state that holds only round-off must not be followed closely.
    sizes = np.maximum(peaks, 1e-9 * peaks.max(initial=0))
    return {
        name: 10.0 ** math.floor(math.log10(size)) for name, size in zip(system.states, sizes) if 0 < size < 1
    }
