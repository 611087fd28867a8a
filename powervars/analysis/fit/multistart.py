"""Multistart least squares, with the best start refined by iterative reweighting of the signals."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, unknown
from elements.inputs.pieces import Array
from powervars.analysis.fit.least_squares import NEGLIGIBLE_DECREASE, LocalFit, is_last_step, local_fit
from powervars.analysis.fit.losses import LOSSES, Loss
from powervars.analysis.fit.objective import Jacobian, Objective
from powervars.analysis.fit.transforms import ScaledPoint, latin_hypercube, starting_point
from powervars.analysis.fit.weights import noise_of_rows

MOST_ROUNDS = 12
# A direction along which the standard error spans this many coordinates is as good as unknown.
LARGEST_ERROR = 10.0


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


class Svd(NamedTuple):
    """Of a weighted Jacobian. Singular values up to `floor` are within its error, and may be zero."""

    left: Array
    singular_values: Array
    right: Array
    floor: float

    @property
    def column_norms(self) -> Array:
        norms: Array = np.sqrt((self.singular_values**2).dot(self.right**2))
        return norms

    @property
    def rank(self) -> int:
        """The number of directions that are determined."""
        return int(np.sum(self.singular_values > max(self.floor, 1 / LARGEST_ERROR)))


@dataclass
class Solution:
    """`residuals` and `svd` are weighted. `active` marks the values whose bound is active."""

    objective: Objective
    loss: Loss
    point: ScaledPoint
    weights: Array
    # Rows of one signal have one level of noise if they have the same number here.
    pool_of: Array
    residuals: Array
    svd: Svd
    active: Any
    # The fall in the sum of squares that a Gauss-Newton step predicts, in variances of one measurement.
    predicted_decrease: float
    # That step, in the coordinates.
    step: Array
    out_of_steps: bool = False

    @property
    def rounding(self) -> Array:
        """The size below which each weighted residual may be the solver's own error."""
        return 1e3 * self.objective.precision * self.objective.peak * self.weights

    @property
    def converged(self) -> bool:
        """At a kink the predicted decrease is too large, so a fit that stopped by itself gets more leeway."""
        return self.predicted_decrease < (0.01 if self.out_of_steps else max(1.0, 0.01 * len(self.residuals)))


def minimise(objective: Objective, sigma: Array | None, options: FitOptions) -> Solution:
    """Fit from each start, and refine the best. `sigma` is each signal's noise over its spread."""
    loss, steps, first = LOSSES[options.loss], options.max_steps, starting_point(objective)
    starts = [first, *latin_hypercube(first, objective.low, objective.high, options.starts - 1, options.seed)]
    weights = 1.0 if sigma is None else objective.by_row(sigma.max() / sigma)
    point, _, taken = _best_start(objective, starts, weights, steps, loss)
    for number in range(MOST_ROUNDS + 1):
        solution = _examine(objective, point, sigma, loss)
        is_near = is_last_step(objective, solution.step, solution.predicted_decrease)
        # With few rows, a small part of a standard error is still a visible part of the value.
        is_refined = number > 0 and solution.predicted_decrease < NEGLIGIBLE_DECREASE
        if (vanished := _vanished(solution)).any():
            point = point._replace(logarithmic=point.logarithmic & ~vanished)
        elif is_near or is_refined or taken >= steps or number == MOST_ROUNDS:
            break
        refined, _, more = local_fit(
            objective, point, solution.weights, max(steps - taken, 0), loss, accurate=True
        )
        if not vanished.any() and np.abs((refined.values - point.values) / point.sizes).max() < 1e-9:
            break
        point, taken = refined, taken + more
    solution.out_of_steps = taken >= steps
    if is_near:
        left, singular_values, right, _ = solution.svd
        solution.point = solution.point.shifted(solution.step, objective.low, objective.high)
        solution.residuals += left @ (singular_values * (right @ solution.step))
        solution.predicted_decrease = 0.0
    return solution


def _best_start(
    objective: Objective, starts: list[ScaledPoint], weights: Array | float, steps: int, loss: Loss
) -> LocalFit:
    fits, errors = [], []
    for start in starts:
        try:
            fits.append(local_fit(objective, start, weights, steps // 2, loss, stop_short=not loss.robust))
        except PowervarsError as error:
            errors.append(error)
    if not fits:
        raise errors[0]
    # Among equals, the earliest start wins, which is the caller's own guess.
    lowest = min(each.cost for each in fits)
    return next(each for each in fits if each.cost <= lowest * (1 + 0.1 / len(objective.data)) + 1e-18)


def weighted_svd(objective: Objective, jacobian: Jacobian, weights: Array, chosen: Any = slice(None)) -> Svd:
    matrix = jacobian.matrix[:, chosen] * weights[:, None]
    rows, count = matrix.shape
    padded = np.vstack([matrix, np.zeros((count - rows, count))]) if rows < count else matrix
    left, singular_values, right = np.linalg.svd(padded, full_matrices=False)
    noise = jacobian.noise * np.linalg.norm(objective.data * weights)
    floor = float(jacobian.truncation * singular_values.max(initial=0) + noise)
    return Svd(left[:rows], singular_values, right, floor)


def _examine(objective: Objective, point: ScaledPoint, sigma: Array | None, loss: Loss) -> Solution:
    residuals = objective.residuals(point.values, point.sizes)
    jacobian = objective.jacobian(point.values, point.sizes, central=True)
    noise, pool_of = noise_of_rows(objective, point, jacobian, loss, sigma)
    weights = 1 / noise
    residuals = residuals * weights
    svd, influence = weighted_svd(objective, jacobian, weights), loss.influence(residuals)
    free, projected = svd, influence.dot(svd.left)
    if (active := _active_bounds(objective, point, svd, projected)).any():
        free = weighted_svd(objective, jacobian, weights, ~active)
        projected = influence.dot(free.left)
    rank, step = free.rank, np.zeros(len(active))
    step[~active] = -(projected[:rank] / free.singular_values[:rank]).dot(free.right[:rank])
    decrease = float(projected[:rank].dot(projected[:rank]))
    return Solution(objective, loss, point, weights, pool_of, residuals, svd, active, decrease, step)


def _active_bounds(objective: Objective, point: ScaledPoint, svd: Svd, projected: Array) -> Any:
    """The values that are within 0.03 standard errors of their downhill bound, and within 0.1%."""
    below, above = abs(point.step_bounds(objective.low, objective.high))
    gradient = (projected * svd.singular_values).dot(svd.right)
    return np.where(gradient < 0, above, below) < 0.03 / np.maximum(svd.column_norms, 30)


def _vanished(solution: Solution) -> Any:
    """Logarithmic values that have sunk to nothing. They need a linear scale to reach or pass zero."""
    point = solution.point
    sunk = point.logarithmic & (abs(point.values) < point.scales / 10)
    return sunk & (solution.svd.column_norms < max(1.0, 10 * solution.svd.floor))
