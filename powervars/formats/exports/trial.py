"""What only a run of the model can tell: its scales, how large its states get, and what its loops do."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, SimulationError, listing
from elements.core.expressions import symbol_names
from elements.inputs.pieces import Array
from powervars.derive.system import System
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.branches import is_bistable
from powervars.solve.initial.states import initial_state
from powervars.solve.integrate.segments import HIGHEST_GUESS
from powervars.solve.options import Options, read_options
from powervars.solve.problem import Problem
from powervars.solve.run import run
from powervars.solve.samples import Samples
from powervars.solve.simulate import Simulation

_POINTS_TRIED, _FAR = 24, 100
_ENOUGH_STEPS = 10_000


def trial_run(problem: Problem, options: Options, timed: bool) -> tuple[Problem, Samples | None]:
    """The problem as `simulate` leaves it, with friction's speed scale and any switch that it smooths.

    A model that does not say how long it runs may fail, and is left as it is unless it has friction.
    """
    if not (timed or problem.derivation.dry_contacts):
        return problem, _affordable_run(problem, options)
    try:
        result = Simulation(problem, options).finish()
    except SimulationError as error:
        if timed:
            raise PowervarsError(f"The model cannot be exported, since its own run fails. {error}") from None
        return problem, None
    return result._problem, result._samples


def _affordable_run(problem: Problem, options: Options) -> Samples | None:
    """Ever longer runs, up to the whole span, which may hold millions of a fast model's cycles."""
    samples = None
    for share in np.logspace(-6, 0, 7):
        part = replace(options, t1=options.t0 + share * (options.t1 - options.t0))
        try:
            samples = Simulation(problem, part).finish()._samples
        except PowervarsError:
            break
        if len(samples.t) > _ENOUGH_STEPS:
            break
    return samples


def first_solution(
    problem: Problem, unknowns: Mapping[str, sp.Expr], span: tuple[float, float], start: str | None
) -> tuple[dict[str, float], dict[str, float]]:
    """The values of some unknowns at the start, and of the modes that choose a loop's solution."""
    own, evaluator, t0 = problem.system, problem.evaluator(*span), span[0]
    x = initial_state(problem, evaluator, t0, start)
    relations = evaluator.event_iteration(t0, x)
    looped = {law.origin for each in own.feedback for law in each.lags}
    modes = {m.name: float(relations[own.relations.index(m.name)]) for m in own.modes if m.origin in looped}
    known = {"t", *own.parameters, *own.knowns, *(name for block in own.blocks for name in block.unknowns)}
    formulas = {name: formula for name, formula in unknowns.items() if symbol_names(formula) <= known}
    with np.errstate(all="ignore"):
        values = evaluator.at(list(formulas.values()), t0, x, relations)
    guesses = np.nan_to_num(values).clip(-HIGHEST_GUESS, HIGHEST_GUESS)
    return dict.fromkeys(unknowns, 0.0) | dict(zip(formulas, map(float, guesses))), modes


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
    # The run may have added integrals, and the cells of tables.
    evaluator = samples.evaluator
    lags = np.nan_to_num(samples.signals(list(map(sp.Symbol, evaluator.compiled.lagged[1])))).T
    for row in range(0, len(lags), len(lags) // _POINTS_TRIED + 1):
        extremes = lags[np.unique([lags.argmin(axis=0), lags.argmax(axis=0)])]
        if is_bistable(evaluator, samples.t[row], samples.x[row], samples.relations[row], extremes):
            raise _bistable(evaluator)


def nominal_sizes(system: System, samples: Samples) -> dict[str, float]:
    """A power of ten for each state that stays below 1. Other tools scale errors by it."""
    peaks = abs(samples.x).max(axis=0)
    # A state that holds only round-off must not be followed closely.
    sizes = np.maximum(peaks, 1e-9 * peaks.max(initial=0))
    return {
        name: 10.0 ** math.floor(math.log10(size)) for name, size in zip(system.states, sizes) if 0 < size < 1
    }
