"""The model minus the data as one vector, and its slopes, for any values of the unknowns."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from elements.errors import PowervarsError, SimulationError
from elements.pieces import Array
from powervars.analysis.experiments import Experiment
from powervars.analysis.unknowns import Kind, Unknown, applied, cleared
from powervars.solve.request import EXACT

# The relative noise of a simulation that is exact, and of one that takes steps.
EXACT_NOISE, STEPPED_NOISE = 1e-13, 1e-9
HUGE = 1e200


class Slopes(NamedTuple):
    """`matrix` is wrong by about `bias` of its own size, and `noise` of the size of the data."""

    matrix: Array
    bias: float
    noise: float


class Mismatch:
    """The vector has an entry for each measurement, table by table, in units of its signal's spread."""

    def __init__(self, experiments: Sequence[Experiment], unknowns: Sequence[Unknown]) -> None:
        self.experiments = [cleared(each, table, unknowns) for table, each in enumerate(experiments)]
        self.unknowns, self.signals = list(unknowns), list(experiments[0].scales)
        self.low, self.high = np.array([(each.low, each.high) for each in unknowns]).T
        columns = [
            (self.signals.index(name), values) for e in experiments for name, values in e.measured.items()
        ]
        data = np.concatenate([values for _, values in columns])
        self.known = ~np.isnan(data)
        self._rows = slice(None) if self.known.all() else self.known
        self.signal_of = np.concatenate([np.full(len(values), n) for n, values in columns])[self._rows]
        self.spreads = np.array(
            [_spread(data[self._rows][self.signal_of == n]) for n in range(len(self.signals))]
        )
        self._gain = 1 / self.spreads[self.signal_of]
        self.data = data[self._rows] * self._gain
        self.precision = EXACT_NOISE
        self._own = [[u for u in unknowns if u.table in (None, table)] for table in range(len(experiments))]
        # A value that is one table's own leaves the others' runs as they were.
        self._predicted = lru_cache(maxsize=4 * len(experiments))(self._predict)
        # The points of a forward difference serve again for a central one.
        self._misses = lru_cache(maxsize=2 * len(unknowns) + 2)(self._miss)

    def _predict(self, table: int, values: tuple[float, ...]) -> Array:
        experiment = applied(self.experiments[table], table, self._own[table], values)
        result = experiment.run()
        if result.method != EXACT:
            self.precision = max(experiment.options["rtol"] or STEPPED_NOISE, EXACT_NOISE)
        return np.concatenate(list(experiment.predicted(result).values()))

    def at(self, values: Array) -> Array:
        return self._misses(tuple(values.tolist()))

    def _miss(self, values: tuple[float, ...]) -> Array:
        pairs = list(zip(self.unknowns, values))
        with np.errstate(all="ignore"):
            tables = [
                self._predicted(table, tuple(value for each, value in pairs if each.table in (None, table)))
                for table in range(len(self.experiments))
            ]
            misses: Array = np.concatenate(tables)[self._rows]
            misses *= self._gain
            misses -= self.data
            size = misses @ misses
        if not size < HUGE:
            raise SimulationError(
                "The model's response is not finite, or is far too large. Check its values."
            )
        return misses

    def trial(self, values: Array) -> Array | None:
        """None where the model cannot be run."""
        try:
            return self.at(values)
        except PowervarsError:
            return None

    def moved(self, values: Array, place: int, step: float) -> Array | None:
        """The trial with one value changed, or None if that leaves its bounds."""
        changed = values.copy()
        changed[place] += step
        return self.trial(changed) if self.low[place] <= changed[place] <= self.high[place] else None

    def slopes(self, values: Array, sizes: Array, accurate: bool) -> Slopes:
        """The change for a step of each size, by differences: central ones if `accurate`, else forward ones.

        The solver locates every event, so the differences include the shift of its time.
        """
        here = self.at(values)
        share = 0.1 * self.precision ** (1 / 3)
        matrix = np.empty((len(here), len(values)), order="F")
        for place, size in enumerate(sizes):
            step = np.copysign(min(share * abs(size), (self.high[place] - self.low[place]) / 8), size)
            # Far from zero, a small step is rounded.
            step = (values[place] + step) - values[place] or np.spacing(values[place])
            matrix[:, place] = self._difference(values, here, place, step, accurate) * (size / step)
        return Slopes(matrix, 3000 * share**2 if accurate else 3 * share, self.precision / share)

    def _difference(self, values: Array, here: Array, place: int, step: float, accurate: bool) -> Array:
        ahead = self.moved(values, place, step)
        if ahead is not None and not accurate:
            return ahead - here
        behind = self.moved(values, place, -step)
        if ahead is not None and behind is not None:
            return _smooth_side(ahead - here, here - behind)
        for near, way in ((ahead, 1), (behind, -1)):
            if near is not None:
                far = self.moved(values, place, 2 * way * step)
                return way * (near - here if far is None else 2 * near - 1.5 * here - far / 2)
        raise self._immovable(values, place, step)

    def _immovable(self, values: Array, place: int, step: float) -> PowervarsError:
        each, reason = self.unknowns[place], "Check its bounds."
        try:
            self.at(values + step * (np.arange(len(values)) == place))
        except PowervarsError as error:
            reason = str(error)
        what = f"The initial value of {each.target}" if each.kind is Kind.INITIAL else each.name
        return PowervarsError(f"{what} cannot be varied from {values[place]:g}. {reason}")


def _spread(values: Array) -> float:
    return float(values.std() if np.ptp(values) else abs(values[0])) or 1.0


def _smooth_side(forward: Array, backward: Array) -> Array:
    """The mean of two differences, or the smaller where a jump of the signal has moved across a sample."""
    ahead, behind = np.abs(forward), np.abs(backward)
    smaller = np.minimum(ahead, behind)
    jumped = np.abs(ahead - behind) > smaller + smaller.max()
    mean: Array = (forward + backward) / 2
    mean[jumped] = np.where(ahead[jumped] < behind[jumped], forward[jumped], backward[jumped])
    return mean
