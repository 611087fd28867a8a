"""Noise that is correlated from row to row, as an AR(1) process plus white noise.

A fit absorbs the slow part of such noise, so the residuals understate it. The restricted likelihood (REML;
Patterson and Thompson, Biometrika 58, 1971) allows for that. A short record leaves the correlation time
uncertain, so the covariance is averaged over a grid of noise models, each weighed by that likelihood.
"""

from typing import Any

import numpy as np

from elements.inputs.pieces import Array

LAGS = 10
# White noise is taken for structure this rarely.
FALSE_ALARMS = 1e-3
# The correlated part's share of the variance.
SHARES = (0.15, 0.4, 0.7, 0.9, 0.98, 1.0)
# The log-likelihood has one peak over the share. Once it is this far down, larger shares have no weight.
FAR_BELOW = 10.0
TIMES_PER_DECADE = 6
# Noise counts as white unless the grid makes the residuals this many times as likely.
BAYES_FACTOR = 10.0
# A direction is absorbed by the fit if these rows hold this share of the information about it.
ABSORBED = 0.3


def has_structure(residuals: Array, false_alarms: float = FALSE_ALARMS) -> bool:
    """Whether residuals, in order of time, are unlike white noise (Ljung and Box, Biometrika 65, 1978)."""
    from scipy.special import chdtrc

    count, power = len(residuals), float(residuals @ residuals)
    lags = range(1, min(LAGS, count // 5) + 1)
    if not lags or not power:
        return False
    score = sum((residuals[lag:] @ residuals[:-lag] / power) ** 2 / (count - lag) for lag in lags)
    return bool(chdtrc(len(lags), count * (count + 2) * score) < false_alarms)


def rows_per_square(noise: Array) -> float:
    """How many rows of this noise say as much about its variance as one independent row does."""
    power, lags = float(noise @ noise) or 1.0, range(1, min(LAGS, len(noise) // 5) + 1)
    return 1 + 2 * sum(float(noise[lag:] @ noise[:-lag] / power) ** 2 for lag in lags)


def absorbed_directions(left: Array) -> Array:
    """The patterns that the fit takes out of these rows' noise, as orthonormal columns."""
    shares, directions = np.linalg.eigh(left.T @ left)
    return np.asarray(left @ (directions[:, shares > ABSORBED] / np.sqrt(shares[shares > ABSORBED])))


def projected_covariance(residuals: Array, left: Array, absorbed: Array, joined: Any) -> Array | None:
    """The covariance of left.T @ noise over the residuals' sum of squares, or None if the noise is white.

    The residuals say nothing of the noise along the orthonormal columns of `absorbed`. `joined[k]` says
    whether rows k and k + 1 are of one table.
    """
    from scipy.linalg.lapack import dpttrf, dpttrs

    count, power = len(residuals), float(residuals @ residuals)
    suspect = residuals[1:] @ residuals[:-1] > power / np.sqrt(count) or has_structure(residuals, 0.05)
    if not suspect or (freedom := count - absorbed.shape[1]) < 5:
        return None
    columns = np.asfortranarray(np.column_stack([absorbed, residuals / np.sqrt(power)]))
    unit, scores, covariances, priors = left.T @ left, [], [], []
    white, _ = _restricted(columns.T @ columns, 0.0, freedom)
    times = np.geomspace(0.5, count, int(TIMES_PER_DECADE * np.log10(2 * count)))
    # Jeffreys's prior for AR(1), on a grid that is even in the logarithm of the time.
    jeffreys = 1 / (times * np.sqrt(np.expm1(2 / times)))
    for time, prior in zip(times, jeffreys / (len(SHARES) * jeffreys.sum())):
        diagonal, beside = _precision(np.exp(-1 / time) * joined)
        factors = dpttrf(diagonal, beside)[:2]
        slow, product = left.T @ dpttrs(*factors, left)[0], columns * diagonal[:, None]
        product[1:] += beside[:, None] * columns[:-1]
        product[:-1] += beside[:, None] * columns[1:]
        best = white
        for share in SHARES:
            # With the precision Q, the inverse of share/Q + (1 - share) is Q/(share + (1 - share) Q).
            mixed = dpttrf(share + (1 - share) * diagonal, (1 - share) * beside)[:2]
            gram = columns.T @ dpttrs(*mixed, product)[0]
            score, variance = _restricted(gram, np.log(mixed[0] / factors[0]).sum(), freedom)
            scores.append(score)
            covariances.append(variance * (share * slow + (1 - share) * unit))
            priors.append(prior)
            if score < (best := max(best, score)) - FAR_BELOW:
                break
    weights = np.array(priors) * np.exp(np.array(scores) - max(scores))
    if not max(scores) + np.log(weights.sum()) - white > np.log(BAYES_FACTOR):
        return None
    return np.asarray(np.average(covariances, axis=0, weights=weights))


def _precision(links: Array) -> tuple[Array, Array]:
    """The tridiagonal inverse of an AR(1) correlation matrix, from each row's correlation with the next."""
    extra = links**2 / (1 - links**2)
    return 1 + np.append(extra, 0) + np.append(0, extra), -links / (1 - links**2)


def _restricted(gram: Array, log_determinant: float, freedom: int) -> tuple[float, float]:
    """The log of the restricted likelihood, and the variance. The residuals are the last column of `gram`."""
    inner, cross = gram[:-1, :-1], gram[:-1, -1]
    squares = max(gram[-1, -1] - cross @ np.linalg.solve(inner, cross), 1e-300)
    score = -(log_determinant + np.linalg.slogdet(inner)[1] + freedom * np.log(squares)) / 2
    return float(score), float(squares / freedom)
