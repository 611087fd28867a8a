"""Each measurement's noise, as the residuals show it. Weighing by that maximises the likelihood."""

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.autocorrelation import rows_per_square
from powervars.analysis.fit.losses import Loss
from powervars.analysis.fit.objective import Jacobian, Objective
from powervars.analysis.fit.transforms import ScaledPoint

# No signal weighs more than this many times another, so that one without noise does not drown the rest.
WEIGHT_RATIO = 1e3
# Noise is taken to be uneven only if that adds this much to the logarithm of the likelihood.
EVIDENCE = 3.0
WIDEST_RANGE = 1e8
# A table needs this many degrees of freedom to have a level of noise of its own.
LEAST_FREEDOM = 4
# Tables with equal noise are taken to differ this rarely.
SIGNIFICANCE = 0.01


def noise_of_rows(
    objective: Objective, point: ScaledPoint, jacobian: Jacobian, loss: Loss, sigma: Array | None
) -> tuple[Array, Array]:
    """Each row's noise, and the number of the table whose level it has, or 0 if its signal has one level.

    `sigma` gives the ratios between the signals' noises, which are then even along each signal.
    """
    pool_of = np.zeros(len(objective.data))
    residuals = objective.residuals(point.values, point.sizes)
    least = 1e3 * objective.precision * max(objective.peak, 1.0)
    if sigma is not None:
        shape = objective.by_row(sigma)
        return shape * max(loss.noise(residuals / shape), least / float(sigma.max())), pool_of
    shape, growth = np.ones(len(residuals)), objective.growth(point.values)
    for rows in objective.rows_of:
        if (some := rows & (growth > growth[rows].max() / WIDEST_RANGE)).any():
            shape[some] = _shape(residuals[some], growth[some], loss)
            shape[rows & ~some] = shape[some].min()
        if np.ptp(tables := objective.table_of[rows]):
            slopes, even = jacobian.matrix[rows] / shape[rows, None], residuals[rows] / shape[rows]
            levels, pool_of[rows] = _levels(even, jacobian._replace(matrix=slopes), tables, loss, least)
            shape[rows] *= levels
    # The worst pool sets a signal's scale, so that a robust loss never takes a whole table for outliers.
    pools = [[rows & (pool_of == pool) for pool in np.unique(pool_of[rows])] for rows in objective.rows_of]
    noise = np.array([max(loss.noise(residuals[rows] / shape[rows]) for rows in each) for each in pools])
    noise = objective.by_row(np.maximum(noise, noise.max() / WEIGHT_RATIO))
    return np.maximum(noise * shape, least), pool_of


def _levels(
    residuals: Array, jacobian: Jacobian, tables: Array, loss: Loss, least: float
) -> tuple[Array | float, Array | float]:
    """The relative noise of one signal's rows, and their pools. One pool, unless Bartlett's test rejects it.

    A table's noise is what it would leave if fitted alone, so it loses no weight by disagreeing with the
    rest. A table that is too short to tell joins the noisiest.
    """
    from scipy.special import chdtrc

    found = []
    for table in np.unique(tables):
        own, slopes = residuals[tables == table], jacobian.matrix[tables == table]
        root = np.ones(len(own))
        for _ in range(5 if loss.robust else 1):
            step, _, rank, _ = np.linalg.lstsq(slopes * root[:, None], own * root, jacobian.truncation)
            noise = max(loss.noise(left := own - slopes @ step), least)
            root = np.sqrt(loss.weight((left / (noise * loss.threshold)) ** 2))
        if (freedom := len(own) - int(rank)) >= LEAST_FREEDOM:
            # A median says as much as a mean square of 37% as many rows.
            worth = (0.37 if loss.robust else 1) / rows_per_square(left * root**2)
            found.append((table, noise**2 * len(own) / freedom, freedom * worth))
    if len(found) < 2:
        return 1.0, 0.0
    numbers, variances, freedoms = np.array(found).T
    score = freedoms @ np.log(np.average(variances, weights=freedoms) / variances)
    score /= 1 + (np.sum(1 / freedoms) - 1 / freedoms.sum()) / (3 * (len(found) - 1))
    if not chdtrc(len(found) - 1, score) < SIGNIFICANCE:
        return 1.0, 0.0
    places = np.where(np.isin(tables, numbers), np.searchsorted(numbers, tables), variances.argmax())
    return np.sqrt(variances / variances.max()).clip(1 / WEIGHT_RATIO)[places], numbers[places]


def _shape(residuals: Array, growth: Array, loss: Loss) -> Array:
    """Noise with a constant part and a part in proportion to `growth`, scaled to a geometric mean of 1.

    That is the two-component model of Rocke and Lorenzato (Technometrics 37, 1995). At such a scale, the
    likeliest shape is the one that leaves the least noise.
    """
    best, least = np.ones(len(growth)), loss.noise(residuals) * np.exp(-EVIDENCE / len(growth))
    for knee in np.geomspace(growth.min() / 3, growth.max(), 40):
        shape = np.hypot(knee, growth)
        shape /= np.exp(np.log(shape).mean())
        if (noise := loss.noise(residuals / shape)) < least:
            best, least = shape, noise
    return best
