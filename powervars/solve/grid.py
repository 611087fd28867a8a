"""The times that a run reports when the caller does not choose them."""

import math
from collections.abc import Sequence

import numpy as np

from elements.inputs.pieces import Array, Pieces
from powervars.solve.linear.factors import DENSE_STATES
from powervars.solve.linear.matrices import LinearModel

POINTS = 1001
POINTS_A_CYCLE = 24
STEPS_A_CYCLE = 12
MOST_NUMBERS = 2_000_000


def even(t0: float, t1: float, count: int = POINTS) -> Array:
    times = np.arange(count, dtype=float)
    times *= (t1 - t0) / (count - 1)
    if t0:
        times += t0
    times[-1] = t1
    return times


def spaced(t0: float, t1: float, dt: float) -> Array:
    """Every dt from t0, and then t1. Rounding neither adds a point nor loses one."""
    count = math.ceil((t1 - t0) / dt * (1 - 1e-12))
    return np.append(t0 + dt * np.arange(count), t1)


def breakpoints(inputs: Sequence[Pieces], t0: float, t1: float, smooth: bool = False) -> Array:
    """The inputs' jumps and kinks. With `smooth`, every piece's start, so that no step misses a pulse."""
    times = [
        pieces.starts[(t0 < pieces.starts) & (pieces.starts < t1)]
        if smooth and pieces.polynomial.shape[1] > 2
        else pieces.breakpoints(t0, t1)
        for pieces in inputs
        if len(pieces.starts) > 1
    ]
    return np.unique(np.concatenate(times)) if times else np.zeros(0)


def longest_step(inputs: Sequence[Pieces]) -> float:
    """A step short enough to resolve the inputs' sinusoids, or 0 if they have none.

    The states show nothing of an input while a diode blocks it.
    """
    speeds = [abs(rate.imag) for pieces in inputs for rate in pieces.exponents.tolist() if rate.imag]
    return math.tau / max(speeds) / STEPS_A_CYCLE if speeds else 0.0


def for_linear(model: LinearModel | None, inputs: Sequence[Pieces], t0: float, t1: float) -> Array:
    """An even grid fine enough to draw the lasting oscillations, with any breakpoints that it would hide."""
    span, states = t1 - t0, len(model.system.states) if model else 0
    matrix = model.A if model and states <= DENSE_STATES else None
    resolved = math.tau * POINTS / POINTS_A_CYCLE / span
    rates = [rate for pieces in inputs for rate in pieces.exponents.tolist()]
    # No mode turns faster than the root of the sum of these products, which is cheaper to find.
    if matrix is not None and abs(matrix.ravel()).dot(abs(matrix.T.ravel())) > resolved * resolved:
        rates += np.linalg.eigvals(matrix).tolist()
    fastest = max((abs(rate.imag) for rate in rates if -rate.real * span < POINTS), default=0.0)
    thousands = min(math.ceil(fastest / resolved), MOST_NUMBERS // (POINTS * max(states, 1)))
    times = even(t0, t1, (POINTS - 1) * max(thousands, 1) + 1)
    turns = breakpoints(inputs, t0, t1)
    if (
        len(turns) > 1
        and np.diff(turns).min() < 2 * (times[1] - times[0])
        and len(turns) * states < MOST_NUMBERS
    ):
        return np.unique(np.concatenate([times, turns, np.nextafter(turns, t0)]))
    return times
