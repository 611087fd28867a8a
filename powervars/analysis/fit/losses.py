"""What a residual costs. The robust losses are scipy's, which let outliers count for less."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array

# The median size of a normal deviate.
_MEDIAN_DEVIATE = 0.6744897501960817


class Loss(NamedTuple):
    """`weight` is the loss's derivative by (residual / threshold)**2, both in standard deviations."""

    name: str
    threshold: float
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
        mean_derivative = np.mean(self.influence(residuals + 1e-3) - self.influence(residuals - 1e-3)) / 2e-3
        return float(np.sum(self.influence(residuals) ** 2) / mean_derivative**2)


# With these thresholds, each loses about 5% of the efficiency of plain least squares on normal noise.
LOSSES = {
    loss.name: loss
    for loss in (
        Loss("linear", 1.0, np.ones_like),
        Loss("soft_l1", 1.287, lambda z: 1 / np.sqrt(1 + z)),
        Loss("huber", 1.345, lambda z: 1 / np.sqrt(np.maximum(z, 1))),
        Loss("cauchy", 2.385, lambda z: 1 / (1 + z)),
    )
}
