"""The state at which shut valves, open switches and blocked diodes hold a model.

Their default leaks only keep the equations regular, yet over years they would empty every store. So the
limits are taken in the other order: first the leaks vanish, and then time grows. The model is run with far
tighter leaks, and implicit Euler steps of growing length then look for any slower motion of its own.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.problem import Problem
from powervars.solve.samples import Samples
from powervars.solve.steady.approach import approach_of
from powervars.solve.steady.dynamics import LEAST_SHARE, HeldDynamics
from powervars.solve.steady.relaxation import Iterate, shifted_solver, stepped, still_moving
from powervars.solve.steady.transient import HORIZON, at_rest, late_time, longer_runs, shortest_time

# Factors on the leaks' resistances. The second is for a model that they stiffen, as in series with a coil.
TIGHTENINGS = 1e9, 1e4
# A state has moved once it changes by this share of its size.
MOVED = 1e-5
# In seconds, the longest step.
LONGEST = 1e20
MOST_STEPS, GROWTH = 150, 8


class Hold(NamedTuple):
    """The dynamics with tight leaks, their run and their rest. The run may not have `arrived` there."""

    flow: HeldDynamics
    samples: Samples
    rest: Iterate
    arrived: bool


def hold(
    problem: Problem, evaluator: Evaluator, x0: Array, after: float, integrals: tuple[str, ...] = ()
) -> Hold | None:
    """Where a run from x0 is held, if the default leaks alone would then carry it away.

    The inputs are constant from the time `after`.
    """
    if not problem.leaks or not len(x0) or evaluator.system.triggers or evaluator.system.delays:
        return None
    with np.errstate(all="ignore"):
        for factor in TIGHTENINGS:
            own, looser, tight = (_tightened(problem, evaluator, k) for k in (1.0, factor / 100, factor))
            driven = Evaluator(evaluator.compiled, tight.evaluator.numbers, evaluator.inputs, evaluator.start)
            quickest, tightest = (shortest_time(each, 0.0, x0) for each in (evaluator, driven))
            if factor > min(TIGHTENINGS) and tightest < quickest / 10:
                continue
            # Where a leak is all that moves at the start, the first run must end long before it tells.
            quickest *= MOVED if tightest > 10 * quickest else 1.0
            for samples in longer_runs(tight.problem, driven, x0, 0.0, after, integrals, quickest=quickest):
                if samples.failure:
                    break
                if _is_quiet(tight, samples) and (found := _rest(tight, looser, samples)) and found.arrived:
                    return found if _leaks_away(own, found) else None
            else:
                found = _rest(tight, looser, samples)
                return found if found and _leaks_away(own, found) else None
    return None


def _tightened(problem: Problem, evaluator: Evaluator, factor: float) -> HeldDynamics:
    """With the inputs at their final levels."""
    changes = {name: factor * problem.numbers[name] for name in problem.leaks}
    late = evaluator.with_inputs(evaluator.levels(HORIZON))
    late.set_numbers(changes)
    return HeldDynamics(
        replace(problem, numbers=problem.numbers | changes, leaks=()), late, late_time(problem), []
    )


def _sizes(flow: HeldDynamics, samples: Samples) -> Array:
    """For each state, the largest source or state that has its unit."""
    least, kinds = flow.least_sizes() / LEAST_SHARE, flow.problem.variant.kinds.astype(int)
    np.maximum.at(least, kinds, np.abs(samples.x[:, : len(least)]).max(axis=0))
    return np.take(least, kinds)


def _is_quiet(flow: HeldDynamics, samples: Samples) -> bool:
    """A state that only a leak feeds is never at rest by its own measure."""
    sizes = _sizes(flow, samples)
    states = samples.x[:, : len(sizes)]
    return bool((at_rest(flow.problem, samples, states) | (np.ptp(states, axis=0) <= 1e-9 * sizes)).all())


def _steps(flow: HeldDynamics, point: Iterate, span: float, sizes: Array) -> Iterator[tuple[Iterate, float]]:
    """Each point, with the pace of the next step. The first few are alike, and let quick motions end."""
    pace = 1 / span
    for number in range(MOST_STEPS):
        if pace < 1 / LONGEST:
            return
        if (trial := stepped(flow, point, pace, np.maximum(sizes, np.abs(point.x)))) is None:
            pace *= 2.3
            continue
        point = trial[0]
        if number >= 3:
            pace /= GROWTH
            yield point, pace


def _rest(tight: HeldDynamics, looser: HeldDynamics, samples: Samples) -> Hold | None:
    """Follow the model's own motion, up to the step at which a looser leak would begin to tell."""
    start, sizes = approach_of(tight, samples).point, _sizes(tight, samples)
    path, offset, finished = [start], None, False
    for point, pace in _steps(tight, start, float(np.ptp(samples.t)), sizes):
        path.append(point)
        sizes, step = np.maximum(sizes, np.abs(point.x)), _step(point, pace)
        leaked = _step(looser.at(point.x, point.relations), pace) - step
        # The current through a leak differs at once. Only a difference that grows is a drift.
        offset = leaked if offset is None else offset
        drifts = np.abs(leaked - offset) > MOVED / 10 * (sizes + np.abs(offset))
        if (still_moving(point, sizes) & (np.abs(leaked) < np.abs(step) / 10)).any():
            # A state that is all leak, as a coil's current behind a diode is, follows the model's own motion.
            drifts &= np.abs(leaked) < np.abs(point.x)
        if finished := bool(drifts.any() or pace < 1 / LONGEST):
            break
    if _is_quiet(tight, samples) and (np.abs(path[-1].x - start.x) <= MOVED * sizes).all():
        return Hold(tight, samples, path[:2][-1], True)
    if finished and (np.abs(path[-1].x - path[-2].x) <= MOVED * sizes).all():
        return Hold(tight, samples, path[-1], False)
    return None


def _step(point: Iterate, pace: float) -> Array:
    solve = shifted_solver(point.jacobian, pace)
    return solve(point.rates) if solve else np.full_like(point.x, np.nan)


def _leaks_away(own: HeldDynamics, held: Hold) -> bool:
    sizes, first = _sizes(own, held.samples), None
    start = own.at(held.rest.x, held.rest.relations)
    for point, _ in _steps(own, start, float(np.ptp(held.samples.t)), sizes):
        first = point.x if first is None else first
        if (np.abs(point.x - first) > MOVED * np.maximum(sizes, np.abs(first))).any():
            return True
    return False
