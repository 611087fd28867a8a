"""Find the nearest values that meet some requirements. Distance is by ratios: double is as far as half."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from powervars.analysis.requirements import Experiment, Requirement, Trial

Point = tuple[float, ...]
Requirements = Sequence[Requirement]
# Without bounds, a value may change by this factor either way, and one that is zero may grow to its square.
REACH = 1e6
PRECISION = 1e-10
_FINE_STEP, _FINE_STEPS, _ZOOMS, _RANDOM_STARTS = math.log(10) / 8, 16, 8, 6


class Axis(NamedTuple):
    """A parameter's values along a coordinate that is zero at `start`, and logarithmic away from zero."""

    name: str
    start: float
    least: float
    most: float

    @property
    def _knee(self) -> float:
        """Where the scale turns linear, if it has to reach zero."""
        if self.least > 0 or self.most < 0:
            return 0.0
        return min(1e-3 * max(-self.least, self.most), 1e-3 * abs(self.start) or REACH**-2)

    def place(self, value: float) -> float:
        if knee := self._knee:
            return math.asinh(value / knee) - math.asinh(self.start / knee)
        return math.log(value / self.start)

    def value(self, place: float) -> float:
        knee = self._knee
        value = (
            knee * math.sinh(place + math.asinh(self.start / knee)) if knee else self.start * math.exp(place)
        )
        return min(max(value, self.least), self.most) if place else self.start

    @property
    def ends(self) -> list[float]:
        return sorted([self.place(self.least), self.place(self.most)])


class Space:
    """Some parameters that vary together, with every trial made so far."""

    def __init__(self, experiment: Experiment, axes: Sequence[Axis]) -> None:
        self.experiment, self.axes = experiment, axes
        self.trials: dict[Point, Trial] = {}

    def __getitem__(self, point: Point) -> Trial:
        if point not in self.trials:
            params = {axis.name: axis.value(place) for axis, place in zip(self.axes, point)}
            self.trials[point] = Trial(self.experiment, params)
        return self.trials[point]

    def shortfall(self, point: Point, wanted: Requirements) -> float:
        return sum(each.shortfall(self[point]) for each in wanted)

    def meets(self, point: Point, wanted: Requirements) -> bool:
        return not any(each.shortfall(self[point]) for each in wanted) and not self[point].unstable

    def best_effort(self, wanted: Requirements) -> Point:
        """The trial that came closest. Of those that differ only by noise, the least changed."""
        return min(self.trials, key=lambda point: self.shortfall(point, wanted) + 1e-9 * math.hypot(*point))

    def nearest(self, wanted: Requirements) -> Point | None:
        origin = (0.0,) * len(self.axes)
        if self.meets(origin, wanted):
            return origin
        found = [point for way in np.eye(len(origin)) if (point := self._along(tuple(way), wanted))]
        if len(origin) > 1:
            found += self._together(wanted, [origin, *found])
        return min(found, key=lambda point: math.hypot(*point), default=None)

    def _along(self, way: Point, wanted: Requirements) -> Point | None:
        """The nearest multiple of `way`. It lies where some requirement begins to be met."""

        def at(distance: float) -> Point:
            return tuple(float(distance * part) for part in way)

        reach = np.array([sorted(np.divide(axis.ends, part)) for axis, part in zip(self.axes, way) if part])
        ticks, best = _ticks(reach[:, 0].max(), reach[:, 1].min()), math.inf
        for _ in range(_ZOOMS):
            for inner, outer in sorted(
                (sorted(pair, key=abs) for pair in pairwise(ticks)), key=lambda p: abs(p[0])
            ):
                if abs(inner) < abs(best):
                    edges = [outer, *self._edges(at, inner, outer, wanted)]
                    best = min([best, *(edge for edge in edges if self.meets(at(edge), wanted))], key=abs)
            if best < math.inf:
                return at(best)
            # A narrow window may hide between two ticks, beside the one that came closest.
            top = min(range(len(ticks)), key=lambda k: self.shortfall(at(ticks[k]), wanted))
            around = ticks[max(top - 1, 0) : top + 2]
            ticks = sorted({*around, *((a + b) / 2 for a, b in pairwise(around))})
        return None

    def _edges(
        self, at: Callable[[float], Point], inner: float, outer: float, wanted: Requirements
    ) -> Iterator[float]:
        """Both sides of each crossing, by bisection, since a settling time jumps and may not exist."""
        ends = self[at(inner)], self[at(outer)]
        if any(all(each.shortfall(end) for end in ends) and not _crosses(each, *ends) for each in wanted):
            return
        for each in wanted:
            if _crosses(each, *ends) and (each.sense or each.shortfall(ends[0])):
                near, far = inner, outer
                while abs(far - near) > PRECISION:
                    middle = (near + far) / 2
                    near, far = (near, middle) if _crosses(each, ends[0], self[at(middle)]) else (middle, far)
                yield from (near, far)

    def _together(self, wanted: Requirements, starts: list[Point]) -> list[Point]:
        """Local searches from these starts, and then from random ones until one succeeds."""
        found = [end for start in starts if self.meets(end := self._descend(start, wanted), wanted)]
        ends = np.array([axis.ends for axis in self.axes]).T
        for start in np.random.default_rng(0).normal(0, 2, (_RANDOM_STARTS, len(self.axes))).clip(*ends):
            if not found and self.meets(end := self._descend(tuple(start), wanted), wanted):
                found.append(end)
        # Where a metric jumps, a descent can pass through good values and end on bad ones.
        passed = [point for point in self.trials if self.meets(point, wanted)]
        if passed and not found:
            way = min(passed, key=lambda point: math.hypot(*point))
            found.append(self._along(way, wanted) or way)
        return found

    def _descend(self, start: Point, wanted: Requirements) -> Point:
        from scipy.optimize import minimize

        def margins(point: Sequence[float]) -> list[float]:
            """A value is a narrow band, because SLSQP fails on an equality that no parameter affects."""
            misses = [(each.sense, np.clip(each.miss(self[tuple(point)]), -1e3, 1e3)) for each in wanted]
            return [
                m for sense, miss in misses for m in ([-miss - 1e-8] if sense else [1e-7 - miss, 1e-7 + miss])
            ]

        result = minimize(
            lambda point: (point @ point / 2, point),
            start,
            jac=True,
            method="SLSQP",
            bounds=[axis.ends for axis in self.axes],
            constraints={"type": "ineq", "fun": margins},
            options={"ftol": 1e-9, "eps": 1e-5, "maxiter": 30},
        )
        return tuple(result.x.tolist())


def _crosses(requirement: Requirement, first: Trial, second: Trial) -> bool:
    return (requirement.miss(first) > 0) != (requirement.miss(second) > 0)


def _ticks(least: float, most: float) -> list[float]:
    """Close together near the start, and three times as far apart beyond a factor of 100."""
    steps = [*range(_FINE_STEPS), *range(_FINE_STEPS, int(max(-least, most) / _FINE_STEP) + 1, 3)]
    ticks = (sign * step * _FINE_STEP for step in steps for sign in (-1, 1))
    return sorted({least, most, *(tick for tick in ticks if least < tick < most)})
