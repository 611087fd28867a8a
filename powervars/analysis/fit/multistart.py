"""Minimise a mismatch, in rounds that renew the weights and check the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, unknown
from elements.inputs.pieces import Array
from powervars.analysis.fit.least_squares import NEAR, Descent, descend
from powervars.analysis.fit.losses import LOSSES, Loss
from powervars.analysis.fit.residuals import Mismatch, Slopes
from powervars.analysis.fit.transforms import Point, first_point, scattered

MOST_ROUNDS = 12
# No signal weighs more than this many times another, so that one without noise does not drown the rest.
WEIGHT_RATIO = 1e3
# A direction along which the standard error spans this many coordinates is as good as unknown.
HOPELESS = 10.0
SETTLED = (2 * NEAR) ** 2
# A step this short is taken on trust. It changes the last digits of the values, and not their slopes.
LAST_STEP = 1e-4


@dataclass(frozen=True)
class FitOptions:
    """The arguments of `Model.fit` that steer the minimisation."""

    bounds: Mapping[str, Any] | None = None
    sigma: Mapping[str, float] | None = None
    loss: str = "linear"
    starts: int = 1
    seed: int = 0
    max_steps: int = 400

    def __post_init__(self) -> None:
        if not isinstance(self.loss, str) or self.loss not in LOSSES:
            raise unknown("loss", self.loss, LOSSES)
        for name, least, most in (("starts", 1, 10_000), ("seed", 0, 2**63), ("max_steps", 1, 10**6)):
            if not isinstance(number := getattr(self, name), Integral) or not least <= int(number) <= most:
                raise PowervarsError(f"{name} is {number!r}. Give a whole number from {least} to {most:,}.")


class Directions(NamedTuple):
    """The singular value decomposition of weighted slopes. Gains up to `floor` cannot be told from zero."""

    left: Array
    gains: Array
    right: Array
    floor: float

    @classmethod
    def of(cls, matrix: Array, bias: float, noise: float) -> "Directions":
        rows, count = matrix.shape
        if count == 1 and (length := math.sqrt(np.vdot(matrix, matrix))):
            return cls(matrix * (1 / length), np.array([length]), np.ones((1, 1)), bias * length + noise)
        padded = np.vstack([matrix, np.zeros((count - rows, count))]) if rows < count else matrix
        left, gains, right = np.linalg.svd(padded, full_matrices=False)
        return cls(left[:rows], gains, right, float(bias * gains.max(initial=0) + noise))

    @property
    def lengths(self) -> Array:
        """Of the matrix's columns."""
        lengths: Array = np.sqrt((self.gains**2).dot(self.right**2))
        return lengths

    @property
    def rank(self) -> int:
        """The number of directions that are determined."""
        return sum(gain > max(self.floor, 1 / HOPELESS) for gain in self.gains.tolist())


@dataclass
class Solution:
    """`misses` and `directions` are weighted. `pinned` marks the values that a bound holds back."""

    point: Point
    weights: Array
    misses: Array
    directions: Directions
    pinned: Any
    # The fall in the sum of squares that another step promises, in variances of one measurement.
    promise: float
    # That step, in the coordinates.
    step: Array
    out_of_steps: bool = False

    @property
    def converged(self) -> bool:
        """Slopes promise too much at a kink, so a search that has come to rest gets more leeway."""
        return self.promise < (0.01 if self.out_of_steps else max(1.0, 0.01 * len(self.misses)))


def search(mismatch: Mismatch, sigma: Array | None, options: FitOptions) -> Solution:
    """Descend from each start, and refine the best. `sigma` is each signal's noise over its spread."""
    loss, steps, first = LOSSES[options.loss], options.max_steps, first_point(mismatch)
    starts = [first, *scattered(first, mismatch.low, mismatch.high, options.starts - 1, options.seed)]
    weights = None if sigma is None else mismatch.by_row(sigma.max() / sigma)
    point, _, taken = _best_descent(mismatch, starts, weights, steps, loss)
    for number in range(MOST_ROUNDS + 1):
        noise = _noise(mismatch, mismatch.at(point.values), loss, sigma)
        solution = _examine(mismatch, point, mismatch.by_row(1 / noise), loss)
        if (released := _released(solution)).any():
            point = point._replace(logarithmic=point.logarithmic & ~released)
        elif solution.promise < SETTLED or taken >= steps or number == MOST_ROUNDS:
            break
        moved, _, more = descend(
            mismatch, point, solution.weights, max(steps - taken, 0), loss, accurate=True
        )
        if not released.any() and np.abs((moved.values - point.values) / point.sizes).max() < 1e-9:
            break
        point, taken = moved, taken + more
    solution.out_of_steps = taken >= steps
    if solution.promise < SETTLED and abs(solution.step).max() < LAST_STEP:
        solution.point = solution.point.shifted(solution.step, mismatch.low, mismatch.high)
    return solution


def _best_descent(
    mismatch: Mismatch, starts: list[Point], weights: Array | None, steps: int, loss: Loss
) -> Descent:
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
    return next(
        descent for descent in descents if descent.cost <= lowest * (1 + 0.1 / len(mismatch.data)) + 1e-18
    )


def _noise(mismatch: Mismatch, misses: Array, loss: Loss, sigma: Array | None) -> Array:
    """Each signal's noise as the misses show it. Weighing by that is the maximum likelihood estimate."""
    least = 1e3 * mismatch.precision * max(mismatch.peak, 1.0)
    if sigma is None:
        noise = [loss.noise(misses[rows]) for rows in mismatch.rows_of]
        return np.maximum(noise, max(least, max(noise) / WEIGHT_RATIO))
    return sigma * max(loss.noise(misses / mismatch.by_row(sigma)), least / float(sigma.max()))


def directions_of(
    mismatch: Mismatch, slopes: Slopes, weights: Array, chosen: Any = slice(None)
) -> Directions:
    data = mismatch.data * weights
    noise = slopes.noise * math.sqrt(data.dot(data))
    return Directions.of(slopes.matrix[:, chosen] * weights[:, None], slopes.bias, noise)


def _examine(mismatch: Mismatch, point: Point, weights: Array, loss: Loss) -> Solution:
    misses = mismatch.at(point.values) * weights
    slopes = mismatch.slopes(point.values, point.sizes, accurate=True)
    directions, pull = directions_of(mismatch, slopes, weights), loss.pull(misses)
    free, pulls = directions, pull.dot(directions.left)
    if (pinned := _pinned(mismatch, point, directions, pulls)).any():
        free = directions_of(mismatch, slopes, weights, ~pinned)
        pulls = pull.dot(free.left)
    rank, step = free.rank, np.zeros(len(pinned))
    step[~pinned] = -(pulls[:rank] / free.gains[:rank]).dot(free.right[:rank])
    return Solution(point, weights, misses, directions, pinned, float(pulls[:rank].dot(pulls[:rank])), step)


def _pinned(mismatch: Mismatch, point: Point, directions: Directions, pulls: Array) -> Any:
    """The values that have next to no room on their downhill side."""
    room = abs(point.room(mismatch.low, mismatch.high))
    if room.min() >= 1e-3:
        return np.zeros(len(point.values), bool)
    uphill = (pulls * directions.gains).dot(directions.right)
    return np.where(uphill < 0, room[1], room[0]) < 0.03 / np.maximum(directions.lengths, 30)


def _released(solution: Solution) -> Any:
    """Logarithmic values that have sunk to nothing. They need a linear scale to reach or pass zero."""
    point = solution.point
    if not (sunk := point.logarithmic & (abs(point.values) < point.scales / 10)).any():
        return sunk
    return sunk & (solution.directions.lengths < max(1.0, 10 * solution.directions.floor))
