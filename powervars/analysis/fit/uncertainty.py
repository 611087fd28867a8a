"""How well the data fixes a fit's values, from the Jacobian at the solution."""

from typing import Any, NamedTuple

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.autocorrelation import absorbed_directions, projected_covariance
from powervars.analysis.fit.envelope import envelope
from powervars.analysis.fit.multistart import Solution

# A smaller share of a gradient in the null space is put down to the error of the differences.
NULL_SHARE = 1e-3


class NoiseEstimate(NamedTuple):
    """The covariance of left.T @ noise, and the same if the noise were white and even."""

    covariance: Array
    white: Array
    # The signals with correlated noise.
    correlated: list[str]
    # The residuals, brought to one size along each record.
    evened: Array


def noise_along(solution: Solution, rows: Any, left: Array, residuals: Array) -> NoiseEstimate:
    """With a model of the noise for each pool of each signal. `left` and `residuals` hold only `rows`."""
    objective, loss, pool_of = solution.objective, solution.loss, solution.pool_of[rows]
    covariance, white = np.zeros((2, left.shape[1], left.shape[1]))
    correlated, evened = [], residuals.copy()
    for name, of_signal in zip(objective.signals, objective.rows_of):
        for pool in (pools := np.unique(pool_of[of_signal[rows]])):
            chosen = of_signal[rows] & (pool_of == pool)
            own, joined = left[chosen], np.diff(objective.table_of[rows][chosen]) == 0
            freedom, scatter = len(own) - (own**2).sum(), loss.scatter(residuals[chosen])
            freedom = freedom if freedom > 1e-6 else np.nan
            white += scatter * own.T @ own / freedom
            noise, absorbed = loss.influence(residuals[chosen]), absorbed_directions(own)
            if (size := envelope(noise, joined)) is not None:
                absorbed = np.linalg.qr(absorbed / size[:, None])[0]
                evened[chosen] = noise = noise / size - absorbed @ (absorbed.T @ (noise / size))
                scatter = float(noise @ noise) / loss.curvature(residuals[chosen]) ** 2
                # Where a few rows decide a value, their size is uncertain too. Leverage allows for that.
                own = own * (size / np.sqrt(1 - (own**2).sum(axis=1).clip(max=0.5)))[:, None]
            if (share := projected_covariance(noise, own, absorbed, joined)) is not None:
                correlated.append(name)
            # A level that rests on one table's rows gives the variance of Student's t.
            scatter *= freedom / max(freedom - 2, 1) if len(pools) > 1 else 1
            covariance += scatter * (own.T @ own / freedom if share is None else share)
    return NoiseEstimate(covariance, white, correlated, evened)


def timing_covariance(left: Array, changes: list[Array]) -> Array:
    """From the change in the residuals for each extreme timing of the inputs' jumps.

    The extremes come in opposite pairs. Each counts as a whole standard error, not as the end of a uniform
    distribution, since a trigger or a shared clock puts jumps right at the samples.
    """
    shifts = np.reshape(changes, (len(changes), len(left))) @ left
    return np.asarray(shifts.T @ shifts / 2)


class Uncertainty:
    """`covariance` is that of the coordinates, and means something only along the determined directions.

    It is the sandwich estimate, with a noise model for each signal. `jumping` names the measured inputs that
    jump between samples. The times of those jumps are unknown, and add a systematic error.
    """

    def __init__(self, solution: Solution) -> None:
        objective = solution.objective
        left, singular_values, right, floor = solution.svd
        self.rank, seen = solution.svd.rank, int((singular_values > floor).sum())
        self.freedom = len(solution.residuals) - seen
        left, inverse = left[:, :seen], right[:seen].T / singular_values[:seen]
        noise = noise_along(solution, slice(None), left, solution.residuals)
        self._inner, white, self.correlated, self.evened = noise
        timings = list(objective.timing_errors(solution.point.values))
        self.jumping = list(dict.fromkeys(name for name, _ in timings))
        self.timings = [change * solution.weights for _, change in timings]
        self._inner += timing_covariance(left, self.timings)
        self._outer = left * (objective.by_row(objective.spreads) / solution.weights)[:, None]
        self._unseen = right[seen:]
        self.unscaled = inverse @ inverse.T  # The covariance if the weighted noise were white, and of size 1.
        self.covariance = inverse @ self._inner @ inverse.T
        # Even with singular values as high as the floor, the null space would dominate these values' errors.
        null = (right[seen:] ** 2).sum(axis=0) > floor**2 * (inverse**2).sum(axis=1)
        self.undetermined = null | ((inverse[:, self.rank :] ** 2).sum(axis=1) > 1)
        variances = np.diag(self.covariance), np.diag(inverse @ white @ inverse.T)
        self.errors, self.white_errors = np.where(self.undetermined, np.inf, np.sqrt(np.abs(variances)))

    def t_quantile(self, level: float) -> float:
        """How many standard errors an interval at this level of confidence reaches to each side."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2))

    def correlation(self) -> Array:
        errors = np.where(self.undetermined | (self.errors == 0), np.nan, self.errors)
        matrix: Array = self.covariance / np.outer(errors, errors)
        return matrix

    def propagated(self, jacobian: Array) -> Array:
        """The standard error of each value whose gradient is a row. Infinite if the data leaves it free."""
        errors = np.sqrt(np.abs(((jacobian @ self.covariance) * jacobian).sum(axis=1)))
        free = np.linalg.norm(jacobian @ self._unseen.T, axis=1)
        return np.where(free > NULL_SHARE * np.linalg.norm(jacobian, axis=1).max(), np.inf, errors)

    def of_response(self) -> Array:
        """The standard error of the model's value for each measurement, in the data's unit."""
        errors: Array = np.sqrt(np.abs(((self._outer @ self._inner) * self._outer).sum(axis=1)))
        return errors
