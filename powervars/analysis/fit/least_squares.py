"""Local least squares from one start, by Gauss-Newton steps or scipy's trust-region reflective method."""

import math
from typing import Any, NamedTuple

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.losses import LOSSES, Loss
from powervars.analysis.fit.objective import Objective
from powervars.analysis.fit.transforms import ScaledPoint

LONGEST_FIRST_STEP = 100.0
# In variances of one measurement: the minimum is then within 0.02 standard errors.
NEGLIGIBLE_DECREASE = 0.02**2
# A last Gauss-Newton step this short needs no new run: it leaves the Jacobian as it is.
LAST_STEP = 1e-4
# Nor does one within this many loose tolerances, if it and the share of the cost that it gains are slight.
_TOLERANCES, _SLIGHT = 5.0, 0.03


def is_last_step(objective: Objective, step: Array, decrease: float) -> bool:
    """`decrease` is in variances of one measurement.

    A run's error changes with its steps, and hides what a step of about its tolerance gains.
    """
    length, slight = abs(step).max(), decrease < _SLIGHT * len(objective.data)
    hidden = slight and length < min(_TOLERANCES * objective.looseness, _SLIGHT)
    return bool(hidden or (length < LAST_STEP and decrease < NEGLIGIBLE_DECREASE))


class LocalFit(NamedTuple):
    """`cost` is scipy's: half the sum of the losses."""

    point: ScaledPoint
    cost: float
    steps: int


class _Weighted:
    """The weighted problem, with a further row for each unknown.

    Those rows penalise a step in the Jacobian's null space, so that undetermined values do not wander.
    A plain sum of squares is `condensed` to one row for the data, with the same sum, gradient and
    Gauss-Newton matrix, since scipy factorises all the rows at every step.
    """

    def __init__(
        self, objective: Objective, weights: Array | float, central: bool, condensed: bool, held: Any
    ) -> None:
        self.held, self._even = held, bool(np.all(weights == 1))
        self.objective, self.weights, self.central, self.condensed = objective, weights, central, condensed

    def of_data(self, point: ScaledPoint) -> Array:
        """Infinite where the model cannot be run, which shrinks the trust region."""
        found = self.objective.attempt(point.values, point.sizes)
        if found is None:
            return np.full(len(self.objective.data), np.inf)
        return found if self._even else self.weights * found

    def residuals(self, point: ScaledPoint) -> Array:
        rows = self.of_data(point)
        return np.append(math.sqrt(rows @ rows) if self.condensed else rows, np.zeros(len(point.values)))

    def linearised(self, point: ScaledPoint) -> tuple[Array, Array, Array]:
        """The data's Jacobian, its normal matrix, and the penalty on each eigenvector of that."""
        found = self.objective.jacobian(point.values, point.sizes, self.central)
        matrix = found.matrix if self._even else (found.matrix.T * self.weights).T
        matrix = matrix if self.held is None else matrix * ~self.held
        squares, self._vectors = np.linalg.eigh(normal := matrix.T @ matrix)
        penalties = squares[-1] * (squares <= found.truncation**2 * squares[-1])
        self._curvatures = squares + penalties
        return matrix, normal, penalties

    def jacobian(self, point: ScaledPoint) -> Array:
        matrix, normal, penalties = self.linearised(point)
        further = self._vectors.T * np.sqrt(penalties)[:, None]
        if self.condensed:
            rows = self.of_data(point)
            matrix = rows @ matrix / (math.sqrt(rows @ rows) or 1.0)
            squares, vectors = np.linalg.eigh(normal + further.T @ further - np.outer(matrix, matrix))
            further = vectors.T * np.sqrt(squares.clip(0))[:, None]
        self.latest = np.vstack([matrix, further])
        return self.latest

    def gauss_newton(self, gradient: Array) -> tuple[Array, float]:
        """The step from the latest linearisation, and the fall in the sum of squares that it predicts."""
        if not self._curvatures[-1]:
            return np.zeros(len(gradient)), 0.0
        step = self._vectors.dot(gradient.dot(self._vectors) / -self._curvatures)
        return step, -float(step.dot(gradient))


@np.errstate(all="ignore")
def local_fit(
    objective: Objective,
    start: ScaledPoint,
    weights: Array | float,
    steps: int,
    loss: Loss = LOSSES["linear"],
    accurate: bool = False,
    stop_short: bool = False,
    held: Any = None,
) -> LocalFit:
    """An `accurate` fit takes central differences, and goes on to the minimum.

    A rough one takes forward differences. It ends when a step gains less than a tenth of one residual's
    share of the cost. With `stop_short`, it also leaves a negligible last step to the caller. `held`
    marks values that must stay as they are.
    """
    objective.residuals(start.values, start.sizes)  # Raises the model's own error, if it cannot be run.
    low, high, count = objective.low, objective.high, len(objective.data)
    problem = _Weighted(objective, weights, accurate, not loss.robust, held)
    taken = 0
    if steps and not (accurate or loss.robust):
        (start, cost, taken), arrived = _gauss_newton(problem, start, steps if stop_short else 0)
        if arrived:
            return LocalFit(start, cost, taken)
    from scipy.optimize import least_squares

    # scipy's first trust radius is the norm of the start, which this shift of the coordinates makes 1.
    origin = np.full(len(start.values), len(start.values) ** -0.5)

    def point(z: Array) -> ScaledPoint:
        return start.shifted(z - origin if held is None else (z - origin) * ~held, low, high)

    def stop_if_negligible(intermediate_result: Any) -> None:
        step, decrease = problem.gauss_newton(intermediate_result.fun @ problem.latest)
        if is_last_step(objective, step, decrease * count / (2 * intermediate_result.cost or 1.0)):
            raise StopIteration

    found = least_squares(
        lambda z: problem.residuals(point(z)),
        origin,
        lambda z: problem.jacobian(point(z)),
        tuple(origin + start.step_bounds(low, high)),
        x_scale=1.0,
        loss=loss.name,
        f_scale=loss.threshold,
        max_nfev=steps - taken + 1,
        ftol=1e-8 if accurate else 0.1 / count,
        xtol=objective.precision**0.7,
        gtol=1e-14,
        callback=stop_if_negligible if stop_short else None,
    )
    return LocalFit(point(found.x), found.cost, taken + found.nfev - 1)


def _gauss_newton(problem: _Weighted, point: ScaledPoint, steps: int) -> tuple[LocalFit, bool]:
    """Whole steps, while each gives most of the decrease that it predicts, and whether only the last is left.

    They are within the first trust radius, but for one long step beforehand in the values themselves. A
    friction that is a tenth of the truth gets there at once, where steps in its logarithm would creep.
    """
    objective, residuals, taken, first = problem.objective, problem.of_data(point), 0, True
    while True:
        gradient = residuals @ problem.linearised(point)[0]
        (step, decrease), total = problem.gauss_newton(gradient), float(residuals @ residuals)
        here = LocalFit(point, total / 2, taken)
        if taken and is_last_step(objective, step, decrease * len(objective.data) / (total or 1.0)):
            return here, True
        if long := first and 1 < abs(step).max() < LONGEST_FIRST_STEP:
            step = np.where(point.logarithmic, np.copysign(np.log1p(abs(step)), step), step)
        elif taken == steps or not objective.precision**0.7 < np.linalg.norm(step) <= 1:
            return here, False
        point = point.shifted(step)
        if not ((objective.low < point.values) & (point.values < objective.high)).all():
            return here, False
        residuals, taken, first = problem.of_data(point), taken + (not long), False
        if not total - residuals @ residuals > (0.9 if long else 0.25) * decrease:
            return here, False
