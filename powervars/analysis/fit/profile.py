"""Confidence intervals from the profile likelihood, for values that the data fixes only loosely.

A value's profile is the least cost with that value held and the others refitted (Bates and Watts, Nonlinear
Regression Analysis, 1988, 6.1). An interval ends where the profile has risen as far as the Jacobian's
parabola does at the end of the linearised interval. That carries over the allowance for correlated noise
(Chandler and Bate, Biometrika 94, 2007).
"""

import numpy as np

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array
from powervars.analysis.fit.least_squares import local_fit
from powervars.analysis.fit.multistart import Solution
from powervars.analysis.fit.transforms import ScaledPoint
from powervars.analysis.fit.uncertainty import Uncertainty

# An interval that reaches further than this, in the coordinates, is checked against the cost.
WIDE = 0.1
# An end is found to this share of its standard errors.
TOLERANCE = 0.03
# A profile that is still low this far off is open: in a logarithm, or else in linearised half-widths.
FAR_LOG, FAR_LINEAR = 20.0, 1e4
MOST_TRIALS, MOST_STEPS = 30, 40


def intervals(solution: Solution, uncertainty: Uncertainty, quantile: float) -> Array:
    """A row of the lower ends and a row of the upper ends, within the bounds."""
    point, low, high = solution.point, solution.objective.low, solution.objective.high
    lost = uncertainty.undetermined
    reach = quantile * np.where(lost, 0, uncertainty.errors)
    ends = np.array([point.shifted(-reach).values, point.shifted(reach).values])
    # A loose value also bends the intervals of those that go with it.
    doubtful = (abs(uncertainty.correlation()[reach > WIDE]) > 0.5).any(axis=0) & solution.converged
    for place in np.flatnonzero(doubtful).tolist():
        ends[:, place] = [
            _Profile(solution, uncertainty, place, side * reach[place]).end() for side in (-1, 1)
        ]
    return np.where(lost, [low, high], np.clip(np.sort(ends, axis=0), low, high))


class _Profile:
    """One side of one value's profile. A distance along it counts in linearised half-widths."""

    def __init__(self, solution: Solution, uncertainty: Uncertainty, place: int, reach: float) -> None:
        self.solution, self.objective, self.place = solution, solution.objective, place
        origin, objective = solution.point, solution.objective
        self.bound = float((objective.high if reach * origin.sizes[place] > 0 else objective.low)[place])
        if origin.logarithmic[place] and self.bound * np.sign(origin.values[place]) < 0:
            # It may pass zero, which a logarithm cannot.
            own = np.arange(len(origin.values)) == place
            origin = ScaledPoint(origin.values, origin.sizes, origin.logarithmic & ~own)
        self.origin, self.reach = origin, reach
        column = uncertainty.unscaled[place]
        self.direction = np.where(solution.active, 0, reach * column / column[place])
        self.direction[place] = reach
        self.least = self._cost(origin)
        self.rise = reach**2 / column[place] * solution.loss.curvature(solution.residuals)

    def _cost(self, point: ScaledPoint) -> float:
        found = self.objective.attempt(point.values, point.sizes)
        return np.inf if found is None else self.solution.loss.cost(found * self.solution.weights)

    def _height(self, point: ScaledPoint) -> float:
        """It is 1 at the interval's end, and equals the distance if the fit is linear."""
        return float(np.sqrt(max(self._cost(point) - self.least, 0) / self.rise))

    def _at(self, distance: float, near: ScaledPoint) -> tuple[float, ScaledPoint]:
        """The profile's height and its point. `near` is a point of it that is known."""
        straight = self.origin.shifted(distance * self.direction, self.objective.low, self.objective.high)
        held = np.arange(len(near.values)) == self.place
        if abs((height := self._height(straight)) - distance) < TOLERANCE * distance or held.all():
            return height, straight
        moved = near._replace(values=np.where(held, straight.values, near.values))
        start = straight if height < self._height(moved) else moved
        try:
            weights, loss = self.solution.weights, self.solution.loss
            found = local_fit(self.objective, start, weights, MOST_STEPS, loss, held=held).point
        except PowervarsError:
            return np.inf, start
        return self._height(found), found

    def end(self) -> float:
        """Go out in growing steps, each from the last, and then close in by regula falsi."""
        origin, place = self.origin, self.place
        room = abs(origin.step_bounds(self.objective.low, self.objective.high)[int(self.reach > 0), place])
        is_log = origin.logarithmic[place]
        farthest = min(room / abs(self.reach), FAR_LOG / abs(self.reach) if is_log else FAR_LINEAR)
        inner, lower, outer, upper, near = 0.0, 0.0, np.inf, np.inf, origin
        distance = min(1.0, 1 / abs(self.reach) if is_log else 1.0, farthest)
        for _ in range(MOST_TRIALS):
            height, point = self._at(distance, near)
            if abs(height - 1) < TOLERANCE and distance < farthest:
                return float(point.values[place])
            if height >= 1:
                outer, upper = distance, height
            elif distance >= farthest:
                return self.bound
            else:
                inner, lower, near = distance, height, point
            if np.isinf(outer):
                distance = min(distance / max(height - TOLERANCE, 1 / 3), farthest)
            elif outer - inner < 1e-3 * outer:
                break
            else:
                distance = inner + (outer - inner) * np.clip((1 - lower) / (upper - lower), 0.2, 0.8)
        # Values at which the model cannot be run are not ruled out by the data.
        return self.bound if np.isinf(upper) else float(origin.shifted(outer * self.direction).values[place])
