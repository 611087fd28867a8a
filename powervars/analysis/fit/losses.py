"""What a miss costs. The robust losses are scipy's, which let outliers count for less."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array

# The median size of a normal deviate.
_MEDIAN_DEVIATE = 0.6744897501960817


class Loss(NamedTuple):
    """`weight` is the slope of the cost against (miss / knee)**2, with the miss in standard deviations."""

    name: str
    knee: float
    weight: Callable[[Array], Array]

    @property
    def robust(self) -> bool:
        return self.name != "linear"

    def pull(self, misses: Array) -> Array:
        """How hard each miss pulls on the fit."""
        return misses * self.weight((misses / self.knee) ** 2) if self.robust else misses

    def noise(self, misses: Array) -> float:
        """The standard deviation of the misses, without the outliers if the loss is robust."""
        if self.robust:
            return float(np.median(np.abs(misses)) / _MEDIAN_DEVIATE)
        return math.sqrt(misses.dot(misses) / len(misses))

    def scatter(self, misses: Array) -> float:
        """The sum of squares that the estimates' variance follows from (Huber, Robust Statistics, 7.6)."""
        stiffness = np.mean(self.pull(misses + 1e-3) - self.pull(misses - 1e-3)) / 2e-3 if self.robust else 1
        return float(np.sum(self.pull(misses) ** 2) / stiffness**2)


# With these knees, each loses about 5% of the efficiency of plain least squares on normal noise.
LOSSES = {
    loss.name: loss
    for loss in (
        Loss("linear", 1.0, np.ones_like),
        Loss("soft_l1", 1.287, lambda z: 1 / np.sqrt(1 + z)),
        Loss("huber", 1.345, lambda z: 1 / np.sqrt(np.maximum(z, 1))),
        Loss("cauchy", 2.385, lambda z: 1 / (1 + z)),
    )
}
