"""How well the data fixes a fit's values, from the Jacobian at the solution."""

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.multistart import Solution

LAGS = 10
# White noise is taken for structure this rarely.
FALSE_ALARMS = 1e-3


class Uncertainty:
    """`covariance` is that of the coordinates, and means something only along the determined directions.

    It is the sandwich estimate, with a variance for each signal and degrees of freedom from the leverages.
    """

    def __init__(self, solution: Solution) -> None:
        objective, loss = solution.objective, solution.loss
        left, singular_values, right, floor = solution.svd
        self.rank, seen = solution.svd.rank, int((singular_values > floor).sum())
        self.freedom = len(solution.residuals) - seen
        left, inverse = left[:, :seen], right[:seen].T / singular_values[:seen]
        leverage, variances = (left**2).sum(axis=1), np.empty(len(left))
        for rows in objective.rows_of:
            freedom = (1 - leverage[rows]).sum()
            variances[rows] = loss.scatter(solution.residuals[rows]) / freedom if freedom > 1e-6 else np.nan
        self._inner = left.T @ (left * variances[:, None])
        self._outer = left * (objective.by_row(objective.spreads) / solution.weights)[:, None]
        self.covariance = inverse @ self._inner @ inverse.T
        # Even with singular values as high as the floor, the null space would dominate these values' errors.
        null = (right[seen:] ** 2).sum(axis=0) > floor**2 * (inverse**2).sum(axis=1)
        self.undetermined = null | ((inverse[:, self.rank :] ** 2).sum(axis=1) > 1)
        self.errors = np.where(self.undetermined, np.inf, np.sqrt(np.abs(np.diag(self.covariance))))

    def t_quantile(self, level: float) -> float:
        """How many standard errors an interval at this level of confidence reaches to each side."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2))

    def correlation(self) -> Array:
        errors = np.where(self.undetermined | (self.errors == 0), np.nan, self.errors)
        matrix: Array = self.covariance / np.outer(errors, errors)
        return matrix

    def of_response(self) -> Array:
        """The standard error of the model's value for each measurement, in the data's unit."""
        errors: Array = np.sqrt(np.abs(((self._outer @ self._inner) * self._outer).sum(axis=1)))
        return errors


def has_structure(residuals: Array) -> bool:
    """Whether residuals, in order of time, are unlike white noise (Ljung and Box, Biometrika 65, 1978)."""
    from scipy.special import chdtrc

    count, power = len(residuals), float(residuals @ residuals)
    lags = range(1, min(LAGS, count // 5) + 1)
    if not lags or not power:
        return False
    score = sum((residuals[lag:] @ residuals[:-lag] / power) ** 2 / (count - lag) for lag in lags)
    return bool(chdtrc(len(lags), count * (count + 2) * score) < FALSE_ALARMS)
