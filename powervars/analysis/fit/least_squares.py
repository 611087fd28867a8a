"""One descent from a start, by scipy's least squares."""

import math
from typing import Any, NamedTuple

import numpy as np

from elements.core.memo import remembering_last
from elements.inputs.pieces import Array
from powervars.analysis.fit.losses import LOSSES, Loss
from powervars.analysis.fit.residuals import Mismatch
from powervars.analysis.fit.transforms import Point

# A first descent ends this near the bottom, in standard errors.
NEAR = 0.01
LONGEST_STRIDE = 100.0


class Descent(NamedTuple):
    point: Point
    cost: float
    steps: int


class _Surface:
    """The weighted misses and their slopes, in coordinates around a point."""

    def __init__(self, mismatch: Mismatch, start: Point, weights: Array | None, accurate: bool) -> None:
        self.mismatch, self.start, self.weights, self.accurate = mismatch, start, weights, accurate
        # The start's distance from the origin is scipy's first trust radius, which is to be 1.
        self.origin = np.full(len(start.values), len(start.values) ** -0.5)
        # The descent ends once a step changes the cost, or the coordinates, by less than these shares.
        self.ftol, self.xtol = 1e-8 if accurate else 0.1 / len(mismatch.data), mismatch.precision**0.7

    def point(self, z: Array) -> Point:
        return self.start.shifted(z - self.origin, self.mismatch.low, self.mismatch.high)

    def misses(self, point: Point) -> Array:
        misses = self.mismatch.trial(tuple(point.values.tolist()))
        return np.full(len(self.mismatch.data), np.inf) if misses is None else self._weighted(misses)

    def _weighted(self, rows: Array) -> Array:
        return rows if self.weights is None else rows * self.weights

    def slopes(self, point: Point) -> tuple[Array, Array]:
        """With rows that forbid a step along any direction that changes nothing, so values do not wander."""
        found = self.mismatch.slopes(point.values, point.sizes, self.accurate)
        matrix = self._weighted(found.matrix.T).T
        if len(self.origin) == 1:
            return matrix, np.zeros((1, 1))
        squares, ways = np.linalg.eigh(matrix.T.dot(matrix))
        return matrix, ways.T * (np.sqrt(squares[-1]) * (squares <= found.bias**2 * squares[-1]))[:, None]

    def products(self, point: Point) -> Array:
        """Of each pair among the misses and their slopes. A slight ridge keeps this positive definite."""
        misses, (matrix, anchors), size = self.misses(point), self.slopes(point), len(self.origin) + 1
        products = np.empty((size, size))
        products[0, 0], products[1:, 1:] = misses.dot(misses), matrix.T.dot(matrix) + anchors.T.dot(anchors)
        products[0, 1:] = products[1:, 0] = misses.dot(matrix)
        for place in range(size):
            products[place, place] = products.item(place, place) * (1 + 1e-11) + 1e-290
        return products


@np.errstate(all="ignore")
def descend(
    mismatch: Mismatch,
    start: Point,
    weights: Array | None,
    steps: int,
    loss: Loss = LOSSES["linear"],
    accurate: bool = False,
) -> Descent:
    """By a trust region method. The quick one serves for a first descent with no bounds or robust loss.

    With no `weights`, all misses count alike.
    """
    mismatch.at(start.values)
    surface = _Surface(mismatch, start, weights, accurate)
    if accurate or loss.robust or not steps:
        return _reflective(surface, steps, loss)
    surface.start = _after_stride(surface)
    bounded = np.isfinite(start.room(mismatch.low, mismatch.high)).any()
    return _reflective(surface, steps, loss) if bounded else _quick(surface, steps)


def _reflective(surface: _Surface, steps: int, loss: Loss) -> Descent:
    from scipy.optimize import least_squares

    origin, (least, most) = surface.origin, surface.start.room(surface.mismatch.low, surface.mismatch.high)
    found = least_squares(
        lambda z: np.append(surface.misses(surface.point(z)), 0 * origin), origin,
        lambda z: np.vstack(surface.slopes(surface.point(z))), (origin + least, origin + most), x_scale=1.0,
        loss=loss.name, f_scale=loss.knee, max_nfev=steps + 1, ftol=surface.ftol, xtol=surface.xtol,
        gtol=1e-14,
    )  # fmt: skip
    return Descent(surface.point(found.x), found.cost, found.nfev - 1)


def _quick(surface: _Surface, steps: int) -> Descent:
    """By MINPACK. It is shown the problem rotated into a few rows, of which the first holds all the miss."""
    from scipy.optimize import leastsq

    count, point = len(surface.origin), remembering_last(surface.point)

    @remembering_last
    def misses(z: Array) -> Array:
        vector = surface.misses(point(z))
        return np.array([math.sqrt(vector.dot(vector))] + [0.0] * count)

    @remembering_last
    def slopes(z: Array) -> Any:
        return np.linalg.cholesky(surface.products(point(z)))[1:]

    z, _, report, *_ = leastsq(
        misses, surface.origin, Dfun=slopes, col_deriv=True, full_output=True, maxfev=steps + 1, factor=1,
        diag=np.ones(count), ftol=surface.ftol, xtol=surface.xtol,
        gtol=NEAR / math.sqrt(len(surface.mismatch.data)),
    )  # fmt: skip
    return Descent(point(z), report["fvec"][0] ** 2 / 2, report["nfev"] - 1)


def _after_stride(surface: _Surface) -> Point:
    """One long Gauss-Newton step in the values themselves, kept if the model is nearly linear in them.

    A friction that is a tenth of the truth gets there at once, where steps in its logarithm would creep.
    """
    start, mismatch = surface.start, surface.mismatch
    products = surface.products(start)
    step = np.linalg.solve(products[1:, 1:], -products[0, 1:])
    if not 1 < abs(step).max() < LONGEST_STRIDE:
        return start
    there = start.shifted(np.where(start.logarithmic, np.copysign(np.log1p(abs(step)), step), step))
    if not ((mismatch.low < there.values) & (there.values < mismatch.high)).all():
        return start
    left = surface.misses(there)
    return there if products[0, 0] - left.dot(left) > -0.9 * step.dot(products[0, 1:]) else start
