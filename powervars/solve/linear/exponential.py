"""The matrix exponential, by scaling and squaring of exp(M) - I, from a Taylor series.

Leaving the identity out keeps a slow mode's digits through the squarings that a fast mode calls for. And
since only products are used, the units of the states have no effect on round-off: nothing needs balancing.
"""

import math
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.linear.precise import DIGITS, decimals
from powervars.solve.linear.thresholds import NEGLIGIBLE, TERMS, VECTOR

SMALL_NORM = 0.5
# Each squaring doubles the error in a conserved quantity, so more than these call for more digits.
PLAIN_SQUARINGS = 20

SERIES = np.array([1 / math.factorial(k) for k in range(1, TERMS + 1)])
_DECIMAL_SERIES = np.array([DIGITS.divide(1, math.factorial(k)) for k in range(1, TERMS + 1)])


def norm(M: Array) -> float:
    """A bound on how much M can stretch a vector."""
    return math.sqrt(np.vdot(M, M)) if len(M) < 32 and M.ndim == 2 else float(abs(M).sum(axis=1).max())


def _rate_of_lanes(M: Array) -> float:
    """Roots of the norms of two powers bound the series' tail too, and unlike units inflate them far less.

    See Al-Mohy and Higham, SIAM J. Matrix Anal. Appl. 31, 2009, theorem 4.2.
    """
    largest = abs(M).max(axis=2)
    fourth = np.linalg.matrix_power(largest, 4)
    return max(math.pow(norm(fourth), 1 / 4), math.pow(norm(fourth @ largest), 1 / 5))


def halvings(M: Array, step: float) -> int:
    """How often a step has to be halved for the Taylor series to reach round-off."""
    return max(0, math.frexp((norm(M) if M.ndim == 2 else _rate_of_lanes(M)) * step / SMALL_NORM)[1])


def increments(M: Array, step: float, squarings: int) -> Iterator[Array]:
    """exp(M step) - I for a small step, and then for twice the step, again and again."""
    n, dot = len(M), np.ndarray.dot
    if M.dtype == object:
        X, series = decimals(M) * Decimal(step), _DECIMAL_SERIES
    else:
        X, series = (M.astype(np.longdouble) if squarings > PLAIN_SQUARINGS and n <= 40 else M) * step, SERIES
    powers = np.empty((4, *M.shape), X.dtype)
    powers[0] = X
    square = dot(X, X, powers[1])
    dot(square, X, powers[2])
    fourth = dot(square, square, powers[3])
    groups = series.reshape(4, 4).dot(powers.reshape(4, -1)).reshape(powers.shape)
    E = groups[0] + dot(fourth, groups[1] + dot(fourth, groups[2] + dot(fourth, groups[3])))
    yield E
    for _ in range(squarings):
        if n > 32 and M.dtype != object:
            E[abs(E) < NEGLIGIBLE] = 0
        E = dot(E, E) + (E + E)
        yield E


def exponential(M: Array, step: float) -> Array:
    """exp(M step), for a step of zero or more."""
    count = halvings(M, step)
    E = next(islice(increments(M, math.ldexp(step, -count), count), count, None))
    E.flat[:: len(E) + 1] += 1
    return E.astype(float, copy=False)


def squarings_of(M: Array, usual: float, longest: float) -> tuple[Array, Array]:
    """Steps that double, through `usual`, to over half of `longest`, and exp(M step) - I for each.

    If M holds Decimals, so does the work, and only the answers are rounded. With a third axis, M holds a
    matrix in each lane.
    """
    count = halvings(M.astype(float, copy=False), usual)
    steps = np.ldexp(usual, np.arange(-count, max(1, math.frexp(longest / usual)[1])))
    if M.ndim == 2:
        return steps, np.fromiter(increments(M, steps[0], len(steps) - 1), (float, M.shape), len(steps))
    from powervars.solve.linear.kernels import increments_in_lanes

    found, spare = np.empty((len(steps), *M.shape)), np.empty((6, len(M), len(M), VECTOR))
    increments_in_lanes(M, steps[0], SERIES, found, len(steps), spare, *M.shape[1:])
    return steps, found
