"""Minimise a mismatch with scipy's least squares, in rounds that renew the weights and check the result."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from elements.errors import PowervarsError
from elements.pieces import Array
from powervars.analysis.losses import LOSSES, Loss
from powervars.analysis.mismatch import Mismatch, Slopes
from powervars.analysis.scaling import Point

MOST_ROUNDS = 12
# No signal weighs more than this many times another, so that one without noise does not drown the rest.
WEIGHT_RATIO = 1e3
# A direction along which the standard error spans this many coordinates is as good as unknown.
HOPELESS = 10.0


class Descent(NamedTuple):
    point: Point
    cost: float
    steps: int


class Directions(NamedTuple):
    """The singular value decomposition of weighted slopes. Gains up to `floor` cannot be told from zero."""

    left: Array
    gains: Array
    right: Array
    floor: float

    @classmethod
    def of(cls, matrix: Array, bias: float, noise: float) -> "Directions":
        rows, count = matrix.shape
        padded = np.vstack([matrix, np.zeros((count - rows, count))]) if rows < count else matrix
        left, gains, right = np.linalg.svd(padded, full_matrices=False)
        return cls(left[:rows], gains, right, bias * gains.max(initial=0) + noise)

    @property
    def rank(self) -> int:
        """The number of directions that are determined."""
        return int((self.gains > max(self.floor, 1 / HOPELESS)).sum())


@dataclass
class Solution:
    """`misses` and `slopes` are weighted. `pinned` marks the values that a bound holds back."""

    point: Point
    weights: Array
    misses: Array
    slopes: Array
    directions: Directions
    pinned: Any
    # The fall in the sum of squares that another step promises, in variances of one measurement.
    promise: float
    out_of_steps: bool = False

    @property
    def converged(self) -> bool:
        """Slopes promise too much at a kink, so a search that has come to rest gets more leeway."""
        return self.promise < (0.01 if self.out_of_steps else max(1.0, 0.01 * len(self.misses)))


def descend(
    mismatch: Mismatch,
    start: Point,
    weights: Array,
    steps: int,
    loss: Loss = LOSSES["linear"],
    accurate: bool = False,
) -> Descent:
    """One run of scipy's trust region method."""
    from scipy.optimize import least_squares

    count = len(start.values)
    # The start's distance from the origin is scipy's first trust radius, which is to be 1.
    origin = np.full(count, count**-0.5)

    def point_at(z: Array) -> Point:
        point = start.shifted(z - origin)
        return replace(point, values=np.clip(point.values, mismatch.low, mismatch.high))

    def residuals(z: Array) -> Array:
        misses = mismatch.trial(point_at(z).values)
        return np.concatenate([weights * (np.inf if misses is None else misses), np.zeros(count)])

    def jacobian(z: Array) -> Array:
        point = point_at(z)
        slopes = mismatch.slopes(point.values, point.sizes, accurate)
        matrix = slopes.matrix * weights[:, None]
        return np.vstack([matrix, _anchors(matrix, slopes.bias)])

    least, most = start.room(mismatch.low, mismatch.high)
    mismatch.at(start.values)
    with np.errstate(all="ignore"):
        found = least_squares(
            residuals, origin, jacobian, (origin + least, origin + most), x_scale=1.0, loss=loss.name,
            f_scale=loss.knee, max_nfev=steps + 1, ftol=1e-8 if accurate else 0.1 / len(weights),
            xtol=mismatch.precision**0.7, gtol=1e-14,
        )  # fmt: skip
    return Descent(point_at(found.x), found.cost, found.nfev - 1)


def _anchors(matrix: Array, bias: float) -> Array:
    """Rows that forbid a step along any direction that changes nothing, so that values do not wander."""
    squares, ways = np.linalg.eigh(matrix.T @ matrix)
    rows: Array = ways.T * (np.sqrt(squares[-1]) * (squares <= bias**2 * squares[-1]))[:, None]
    return rows


def search(mismatch: Mismatch, starts: list[Point], loss: Loss, sigma: Array | None, steps: int) -> Solution:
    """Descend from each start, and refine the best. `sigma` is each signal's noise over its spread."""
    noise = np.ones(len(mismatch.signals)) if sigma is None else sigma / sigma.max()
    point, _, taken = _best_descent(mismatch, starts, 1 / noise[mismatch.signal_of], steps, loss)
    for number in range(MOST_ROUNDS + 1):
        noise = _noise(mismatch, mismatch.at(point.values), loss, sigma)
        solution = _examine(mismatch, point, 1 / noise[mismatch.signal_of], loss)
        if (released := _released(solution)).any():
            point = replace(point, logarithmic=point.logarithmic & ~released)
        elif solution.promise < 1e-4 or taken >= steps or number == MOST_ROUNDS:
            break
        moved, _, more = descend(
            mismatch, point, solution.weights, max(steps - taken, 0), loss, accurate=True
        )
        if not released.any() and np.abs((moved.values - point.values) / point.sizes).max() < 1e-9:
            break
        point, taken = moved, taken + more
    return replace(solution, out_of_steps=taken >= steps)


def _best_descent(mismatch: Mismatch, starts: list[Point], weights: Array, steps: int, loss: Loss) -> Descent:
    descents, errors = [], []
    for start in starts:
        try:
            descents.append(descend(mismatch, start, weights, steps // 2, loss))
        except PowervarsError as error:
            errors.append(error)
    if not descents:
        raise errors[0]
    # Among equals, the earliest start wins, which is the caller's own guess.
    lowest = min(descent.cost for descent in descents)
    return next(descent for descent in descents if descent.cost <= lowest * (1 + 0.1 / len(weights)) + 1e-18)


def _noise(mismatch: Mismatch, misses: Array, loss: Loss, sigma: Array | None) -> Array:
    """Each signal's noise as the misses show it. Weighing by that is the maximum likelihood estimate."""
    if sigma is None:
        noise = np.array([loss.noise(misses[mismatch.signal_of == n]) for n in range(len(mismatch.signals))])
        noise = np.maximum(noise, noise.max() / WEIGHT_RATIO)
    else:
        noise = sigma * loss.noise(misses / sigma[mismatch.signal_of])
    least = 1e3 * mismatch.precision * max(float(np.abs(mismatch.data).max()), 1.0)
    return np.maximum(noise, least if sigma is None else least * sigma / sigma.max())


def directions_of(
    mismatch: Mismatch, slopes: Slopes, weights: Array, chosen: Any = slice(None)
) -> Directions:
    noise = slopes.noise * float(np.linalg.norm(mismatch.data * weights))
    return Directions.of(slopes.matrix[:, chosen] * weights[:, None], slopes.bias, noise)


def _examine(mismatch: Mismatch, point: Point, weights: Array, loss: Loss) -> Solution:
    misses = mismatch.at(point.values) * weights
    slopes = mismatch.slopes(point.values, point.sizes, accurate=True)
    matrix, pull = slopes.matrix * weights[:, None], loss.pull(misses)
    directions = free = directions_of(mismatch, slopes, weights)
    least, most = point.room(mismatch.low, mismatch.high)
    downhill = -pull @ matrix
    room = np.where(downhill > 0, most, -least)
    pinned = room < np.minimum(1e-3, 0.03 / np.maximum(np.linalg.norm(matrix, axis=0), 1e-300))
    if pinned.any():
        free = directions_of(mismatch, slopes, weights, ~pinned)
    promise = float(np.sum((pull @ free.left[:, : free.rank]) ** 2))
    return Solution(point, weights, misses, matrix, directions, pinned, promise)


def _released(solution: Solution) -> Any:
    """Logarithmic values that have sunk to nothing. They need a linear scale to reach or pass zero."""
    point = solution.point
    faint = np.linalg.norm(solution.slopes, axis=0) < max(1.0, 10 * solution.directions.floor)
    return point.logarithmic & faint & (np.abs(point.values) < point.scales / 10)
