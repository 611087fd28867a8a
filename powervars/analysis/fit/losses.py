"""What a residual costs. The robust losses are scipy's, which let outliers count for less."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array

# The median size of a normal deviate.
_MEDIAN_DEVIATE = 0.6744897501960817


class Loss(NamedTuple):
    """`rho` is the loss of (residual / threshold)**2, both in standard deviations, and `weight` its slope."""

    name: str
    threshold: float
    rho: Callable[[Array], Array]
    weight: Callable[[Array], Array]

    @property
    def robust(self) -> bool:
        return self.name != "linear"

    def influence(self, residuals: Array) -> Array:
        """The influence function, psi."""
        return residuals * self.weight((residuals / self.threshold) ** 2)

    def noise(self, residuals: Array) -> float:
        """The standard deviation of the residuals, without the outliers if the loss is robust."""
        if self.robust:
            return float(np.median(np.abs(residuals)) / _MEDIAN_DEVIATE)
        return math.sqrt(residuals.dot(residuals) / len(residuals))

    def scatter(self, residuals: Array) -> float:
        """The sum of squares that the estimates' variance follows from (Huber, Robust Statistics, 7.6)."""
        return float(np.sum(self.influence(residuals) ** 2) / self.curvature(residuals) ** 2)

    def cost(self, residuals: Array) -> float:
        """The sum of squares, with less for the outliers if the loss is robust."""
        return float(self.threshold**2 * self.rho((residuals / self.threshold) ** 2).sum())

    def curvature(self, residuals: Array) -> float:
        """The mean slope of the influence function."""
        return float(np.mean(self.influence(residuals + 1e-3) - self.influence(residuals - 1e-3)) / 2e-3)


# With these thresholds, each loses about 5% of the efficiency of plain least squares on normal noise.
LOSSES = {
    loss.name: loss
    for loss in (
        Loss("linear", 1.0, lambda z: z, np.ones_like),
        Loss("soft_l1", 1.287, lambda z: 2 * np.sqrt(1 + z) - 2, lambda z: 1 / np.sqrt(1 + z)),
        Loss(
            "huber",
            1.345,
            lambda z: np.where(z < 1, z, 2 * np.sqrt(z) - 1),
            lambda z: 1 / np.sqrt(np.maximum(z, 1)),
        ),
        Loss("cauchy", 2.385, np.log1p, lambda z: 1 / (1 + z)),
    )
}
