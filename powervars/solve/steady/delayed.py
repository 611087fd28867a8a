"""The search for a rest has a lag in the place of each delay. Only a true run shows if that is reached."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.solve.initial.histories import consistent_start
from powervars.solve.problem import Problem
from powervars.solve.samples import Samples
from powervars.solve.steady.approach import swings
from powervars.solve.steady.transient import HORIZON, at_rest, fades, inputs_end, longer_runs

# A run has reached a rest once it stays this near, as a share of each state's range.
_NEAR = 1e-3


def runs_from_start(problem: Problem, integrals: tuple[str, ...] = ()) -> Iterator[Samples]:
    """Ever longer runs from the model's own start."""
    problem = replace(problem)
    evaluator, x0 = consistent_start(problem, 0.0, HORIZON, None)
    return longer_runs(problem, evaluator, x0, 0.0, inputs_end(problem), integrals)


def run_that_misses(problem: Problem, names: tuple[str, ...], rest: Array) -> tuple[Samples, Array] | None:
    """The longest run and its values of these variables, unless it comes to their values at `rest`."""
    for samples in runs_from_start(problem):
        values = np.transpose(samples.signals(list(map(sp.Symbol, names))))
        if samples.failure:
            break
        late = values[samples.t >= samples.t[-1] / 2]
        if (abs(late - rest) <= _NEAR * np.ptp(values, axis=0) + 1e-9 * abs(rest)).all():
            return None
        if at_rest(problem, samples, values).all():
            break
    return samples, values


def keeps_swinging(t: Array, values: Array) -> bool:
    late = values[t >= t[-1] / 2]
    wide = np.ptp(late, axis=0) > _NEAR * np.ptp(values, axis=0) + 1e-9 * abs(values).max()
    return bool((wide & swings(late) & ~fades(t, values)).any())
