"""The Jacobian of the period map. It is found by differences, so it includes each switching's shift."""

from functools import cached_property

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.periodic.period_map import Cycle, PeriodMap

# In shares of each unknown's size.
DIFFERENCE = 1e-6
# A multiplier this near to 1 belongs to a conserved quantity. So may one within the error of the differences.
CONSERVED, DOUBTFUL = 1e-8, 1e-4
# Entries up to this size need no balancing.
UNBALANCED = 10.0


class Monodromy:
    """The `matrix` M at one cycle, and the group `inverse` of I - M, in shares of the cycle's `scales`.

    That inverse's steps lie in the range of I - M, so a conserved quantity keeps its value, to first order.
    """

    def __init__(self, shoot: PeriodMap, cycle: Cycle) -> None:
        affine, self.scales = shoot.problem.system.affine, cycle.scales
        self.matrix = matrix = _differences(shoot, cycle, self.scales, 1.0 if affine else DIFFERENCE)
        self._factors = factors = _balancing(matrix)
        ratios = factors / factors[:, None]
        left, singular, right = np.linalg.svd(balanced := (np.eye(len(matrix)) - matrix) * ratios)
        kept = singular > (1e-13 if affine else CONSERVED)
        if not affine and (doubtful := kept & (singular < DOUBTFUL)).any():
            error = (_differences(shoot, cycle, self.scales, -3 * DIFFERENCE) - matrix) * ratios
            kept &= ~doubtful | (singular > 10 * abs(np.diag(left.T @ error @ right.T)))
        self.conserves, self.slowest = not kept.all(), singular[kept].min(initial=1.0)
        if self.conserves:
            basis = left[:, kept]
            self.inverse: Array = basis @ np.linalg.pinv(basis.T @ balanced @ basis, 1e-14) @ basis.T / ratios
        else:
            self.inverse = right.T / singular @ left.T / ratios

    @cached_property
    def lasting(self) -> Array:
        """The projector that gives the part of a change which never dies away."""
        identity = np.eye(len(self.matrix))
        return identity - (identity - self.matrix) @ self.inverse

    def size(self, shares: Array) -> float:
        """The largest entry, after balancing."""
        return float(abs(shares / self._factors).max(initial=0))


def _differences(shoot: PeriodMap, cycle: Cycle, scales: Array, share: float) -> Array:
    """The base run is repeated if its relations have changed since."""
    base = shoot(cycle.start, cycle.relations).end if shoot.flags else cycle.end
    ends = [shoot(cycle.start + change, cycle.relations).end for change in np.diag(share * scales)]
    return (np.reshape(ends, (len(scales), len(scales))) - base).T / (share * scales[:, None])


def _balancing(matrix: Array) -> Array:
    """Factors on the scales that shrink each large row, by Osborne's iteration. No eigenvalue changes.

    An error that an integrator removes has next to no size, although it is a difference of large values.
    Measured by that size, it would make a slow mode seem conserved.
    """
    factors, coupling = np.ones(len(matrix)), abs(matrix)
    np.fill_diagonal(coupling, 0.0)
    while coupling.max(initial=0) > UNBALANCED:
        rows, columns = coupling.max(axis=1), coupling.max(axis=0)
        gains = np.minimum(rows, np.sqrt(rows / np.maximum(columns, 1e-30)))
        if not (gain := gains[k := gains.argmax()]) > 2:
            break
        coupling[k] /= gain
        coupling[:, k] *= gain
        factors[k] *= gain
    return factors
