"""Noise whose size changes along a record, in any way, as a moving average of the residuals shows it."""

from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.autocorrelation import rows_per_square

# The size counts as even unless a moving average adds this much to the logarithm of the likelihood.
EVIDENCE = 6.0
# The narrowest window reaches this many rows to each side, and this share of a long record.
LEAST_REACH, LEAST_SHARE = 8, 0.003
# No row's variance is below this share of the mean.
FLOOR = 1e-6


def envelope(residuals: Array, joined: Any) -> Array | None:
    """The size of each row's noise, or None if it is even. `joined` is as for `projected_covariance`.

    It is judged from differences between neighbours, which neither a drift nor the fit's own error moves
    much. The window is chosen by cross-validation, and then narrowed, since a standard error suffers more
    from the average's bias than from its scatter.
    """
    count, differences = len(residuals), np.diff(residuals)[joined]
    if len(differences) < 3 * LEAST_REACH or not (power := np.mean(differences**2)) > 0:
        return None
    squares = np.interp(np.arange(count), np.flatnonzero(joined), differences**2 / power) + FLOOR
    reaches = np.geomspace(max(LEAST_REACH, LEAST_SHARE * count), count / 3, 6).astype(int).tolist()
    # A difference shares its rows with the two beside it, so all three are left out.
    near, costs = _window(squares, 1), []
    for reach in reaches:
        total, rows = _window(squares, reach) - near
        variance = np.maximum(total / rows, FLOOR)
        costs.append(float(np.sum(np.log(variance) + squares / variance)))
    if (count - min(costs)) / 2 < EVIDENCE * rows_per_square(differences):
        return None
    reach = 2 * reaches[int(np.argmin(costs))] // 3
    total, rows = _window(squares, reach) - near
    fast = np.maximum(total / rows, FLOOR) * np.mean(residuals**2)
    total, rows = _window(residuals**2, reach)
    # Where the residuals are smooth but not small, the differences would understate them.
    return np.asarray(np.sqrt(np.maximum(fast, total / rows / 4)))


def _window(values: Array, reach: int) -> Array:
    """The sum of the values within reach of each row, and their number."""
    sums, places = np.append(0, values.cumsum()), np.arange(len(values))
    first, last = np.maximum(places - reach, 0), np.minimum(places + reach + 1, len(values))
    return np.array([sums[last] - sums[first], last - first])
