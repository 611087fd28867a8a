"""Find the nearest values that meet some requirements. Distance is by ratios: double is as far as half."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from heapq import merge
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from powervars.analysis.tune.requirements import Requirement, StepTest, Trial

Point = tuple[float, ...]
Requirements = Sequence[Requirement]
# Without bounds, a value may change by this factor either way, and one that is zero may grow to its square.
REACH = 1e6
PRECISION = 1e-10
# A scan takes short steps up to a factor of 100, and longer ones beyond.
_FINE_STEP, _FINE_STEPS = math.log(10) / 8, 16
_STRIDE, _STAGES, _RESTARTS = math.log(10), 7, 4
_BLIND_STEPS, _ZOOMS, _RANDOM_STARTS = 3, 8, 4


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

    def __init__(self, test: StepTest, axes: Sequence[Axis]) -> None:
        self.test, self.axes = test, axes
        self.trials: dict[Point, Trial] = {}
        # A change from zero has no ratio, so it is nearly free: it must not drag the others down with it.
        self._weights = np.array([1.0 if axis.start else 0.02 for axis in axes])

    def __getitem__(self, point: Point) -> Trial:
        if point not in self.trials:
            params = {axis.name: axis.value(place) for axis, place in zip(self.axes, point)}
            self.trials[point] = Trial(self.test, params)
        return self.trials[point]

    def _distance(self, point: Point) -> float:
        return math.hypot(*self._weights * point)

    def _badness(self, point: Point, wanted: Requirements) -> float:
        """Of trials that differ only by noise, the least changed is the best."""
        return sum(each.shortfall(self[point]) for each in wanted) + 1e-9 * self._distance(point)

    def meets(self, point: Point, wanted: Requirements) -> bool:
        return not any(each.shortfall(self[point]) for each in wanted) and not self[point].unstable

    def best_effort(self, wanted: Requirements) -> Point:
        return min(self.trials, key=lambda point: self._badness(point, wanted))

    def nearest(self, wanted: Requirements) -> Point | None:
        origin = (0.0,) * len(self.axes)
        if self.meets(origin, wanted):
            return origin
        if len(origin) == 1:
            return self._along((1.0,), wanted)
        best = self._together(origin, wanted)
        for way in np.eye(len(origin)):
            within = self._distance(best) / (self._weights @ way) if best else math.inf
            if point := self._along(tuple(way), wanted, within):
                best = min(point, self._together(point, wanted) or point, key=self._distance)
        best = best or self._together(self._feel_around(self.best_effort(wanted), wanted), wanted)
        ends = np.array([axis.ends for axis in self.axes]).T
        for start in np.random.default_rng(0).normal(0, 2, (_RANDOM_STARTS, len(origin))).clip(*ends):
            best = best or self._together(tuple(start), wanted)
        return best

    def _along(self, way: Point, wanted: Requirements, within: float = math.inf) -> Point | None:
        """The nearest multiple of `way`. It lies where some requirement begins to be met."""

        def at(distance: float) -> Point:
            return tuple(float(distance * part) for part in way)

        reach = np.array([sorted(np.divide(axis.ends, part)) for axis, part in zip(self.axes, way) if part])
        ends = max(reach[:, 0].max(), -within), min(reach[:, 1].min(), within)
        stretches: Iterable[Sequence[float]] = merge(
            *(self._outward(at, end, wanted) for end in ends), key=lambda pair: abs(pair[0])
        )
        for _ in range(_ZOOMS):
            best, tried = math.inf, {0.0}
            for inner, outer in stretches:
                if abs(inner) >= abs(best):
                    break
                edges = [outer, *self._edges(at, inner, outer, wanted)]
                best = min([best, *(edge for edge in edges if self.meets(at(edge), wanted))], key=abs)
                tried |= {inner, outer}
            if best < math.inf:
                return at(best)
            # A narrow window may hide between two ticks, beside the one that came closest.
            ticks = sorted(tried)
            top = ticks.index(min(ticks, key=lambda tick: self._badness(at(tick), wanted)))
            halves = [
                (end, (a + b) / 2) for a, b in pairwise(ticks[max(top - 1, 0) : top + 2]) for end in (a, b)
            ]
            stretches = sorted((sorted(half, key=abs) for half in halves), key=lambda pair: abs(pair[0]))
        return None

    def _outward(
        self, at: Callable[[float], Point], end: float, wanted: Requirements
    ) -> Iterator[tuple[float, float]]:
        """Stretches from the start to `end`, or until the metrics cease to exist, as in an unstable model."""
        steps = [*range(_FINE_STEPS), *range(_FINE_STEPS, int(abs(end) / _FINE_STEP) + 1, 3)]
        ticks = [math.copysign(step * _FINE_STEP, end) for step in steps if step * _FINE_STEP < abs(end)]
        chances = math.inf
        for inner, outer in pairwise([*ticks, end]):
            chances = _BLIND_STEPS if self._badness(at(inner), wanted) < math.inf else chances - 1
            if not chances:
                return
            yield inner, outer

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

    def _together(self, start: Point, wanted: Requirements) -> Point | None:
        """A local search. Where a metric jumps, a descent can end badly, and restarts at its best trial."""
        best = None
        for _ in range(_RESTARTS):
            if self.meets(end := self._descend(start, wanted), wanted):
                best = min(end, best or end, key=self._distance)
            passed = min((p for p in self.trials if self.meets(p, wanted)), key=self._distance, default=None)
            if passed is None:
                return None
            way = min(passed, best or passed, key=self._distance)
            start = self._along(way, wanted, 1.0) or way
            if best and self._distance(best) < 1.01 * self._distance(start):
                break
            best = start
        return best

    def _feel_around(self, start: Point, wanted: Requirements) -> Point:
        """Get closer without slopes, which mislead where a metric jumps."""
        from scipy.optimize import minimize

        result = minimize(
            lambda point: min(self._badness(tuple(point), wanted), 1e9),
            start,
            method="Nelder-Mead",
            bounds=[axis.ends for axis in self.axes],
            options={"initial_simplex": start + np.eye(len(start) + 1, len(start), -1) / 2, "maxfev": 100},
        )
        return tuple(result.x.tolist())

    def _descend(self, start: Point, wanted: Requirements) -> Point:
        from scipy.optimize import minimize

        def margins(point: Sequence[float]) -> list[float]:
            """A value is a narrow band, because SLSQP fails on an equality that no parameter affects."""
            misses = [(each.sense, np.clip(each.miss(self[tuple(point)]), -1e3, 1e3)) for each in wanted]
            return [
                m for sense, miss in misses for m in ([-miss - 1e-8] if sense else [1e-7 - miss, 1e-7 + miss])
            ]

        # Each stage keeps near its start, since a wild trial can be slow to simulate and tells nothing.
        point, (least, most) = np.array(start), np.array([axis.ends for axis in self.axes]).T
        for _ in range(_STAGES):
            before = point
            point = minimize(
                lambda point: (self._distance(point) ** 2 / 2, self._weights**2 * point),
                point,
                jac=True,
                method="SLSQP",
                bounds=np.column_stack(
                    [np.maximum(least, point - _STRIDE), np.minimum(most, point + _STRIDE)]
                ),
                constraints={"type": "ineq", "fun": margins},
                options={"ftol": 1e-9, "eps": 1e-5, "maxiter": 25},
            ).x
            if np.abs(point - before).max() < 0.99 * _STRIDE:
                break
        return tuple(point.tolist())


def _crosses(requirement: Requirement, first: Trial, second: Trial) -> bool:
    return (requirement.miss(first) > 0) != (requirement.miss(second) > 0)
