"""The model minus the data as one vector, and its slopes, for any values of the unknowns."""

import math
import weakref
from collections.abc import Iterable, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, SimulationError
from elements.inputs.pieces import Array
from powervars.analysis.fit.experiments import Experiment
from powervars.analysis.fit.unknowns import Kind, Unknown, applied, cleared
from powervars.solve.options import EXACT

# The relative noise of a simulation that is exact, and of one that takes steps.
EXACT_NOISE, STEPPED_NOISE = 1e-13, 1e-9
HUGE = 1e200
Values = tuple[float, ...]


class Slopes(NamedTuple):
    """`matrix` is wrong by about `bias` of its own size, and `noise` of the size of the data."""

    matrix: Array
    bias: float
    noise: float


class Mismatch:
    """The vector has an entry for each measurement, table by table, in units of its signal's spread.

    `rows_of` picks each signal's entries.
    """

    def __init__(self, experiments: Sequence[Experiment], unknowns: Sequence[Unknown]) -> None:
        varied = [each.target for each in unknowns if each.kind in (Kind.PARAMETER, Kind.SOURCE)]
        self.experiments = [
            cleared(each, table, unknowns).prepare(varied) for table, each in enumerate(experiments)
        ]
        self.unknowns, self.signals = list(unknowns), list(experiments[0].scales)
        self.low, self.high = np.array([(each.low, each.high) for each in unknowns]).T
        columns = [(name, values) for each in experiments for name, values in each.measured.items()]
        self.known = ~np.isnan(data := _joined([values for _, values in columns]))
        self._gaps = not self.known.all()
        self._signal_of = np.zeros(1, int)
        self.rows_of: list[Any] = [slice(None)]
        if len(self.signals) > 1:
            numbers = [np.full(len(values), self.signals.index(name)) for name, values in columns]
            self._signal_of = np.concatenate(numbers)[self.known]
            self.rows_of = [self._signal_of == number for number in range(len(self.signals))]
        data = data[self.known] if self._gaps else data
        self.spreads = np.array([_spread(data[rows]) for rows in self.rows_of])
        self._gains = dict(zip(self.signals, (gains := 1 / self.spreads).tolist()))
        self.data = data * self.by_row(gains)
        self.peak, self.precision = float(np.abs(self.data).max()), EXACT_NOISE
        self._own = [[u.table in (None, table) for u in unknowns] for table in range(len(experiments))]
        self._start_caches()

    def _start_caches(self) -> None:
        # With no cycle of references, the runs' memory is freed along with this.
        own = weakref.proxy(self)
        # A value that is one table's own leaves the others' runs as they were.
        self._runs = lru_cache(maxsize=4 * len(self.experiments))(partial(Mismatch._run, own))
        # The points of a forward difference serve again for a central one.
        self._misses = lru_cache(maxsize=2 * len(self.unknowns) + 2)(partial(Mismatch._miss, own))
        self._slopes = lru_cache(maxsize=1)(partial(Mismatch._differences, own))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(["_runs", "_misses", "_slopes"])

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._start_caches()

    def by_row(self, values: Array) -> Array:
        """A value for each signal, repeated for each of its entries. A lone signal's is left to broadcast."""
        return values[self._signal_of]

    def _run(self, table: int, values: Values) -> Array:
        """The misses of one table, for the values of the unknowns that it has."""
        experiment = applied(
            self.experiments[table], table, compress(self.unknowns, self._own[table]), values
        )
        result = experiment.run()
        if result.method != EXACT:
            self.precision = max(experiment.options.rtol or STEPPED_NOISE, EXACT_NOISE)
        columns = experiment.predicted(result)
        for name, column in columns.items():
            column -= experiment.measured[name]
            column *= self._gains[name]
        return _joined(list(columns.values()))

    def at(self, values: Array) -> Array:
        return self._misses(tuple(values.tolist()))

    @np.errstate(all="ignore")
    def _miss(self, values: Values) -> Array:
        if len(self._own) == 1:
            misses = self._run(0, values)
        else:
            tables = enumerate(self._own)
            misses = np.concatenate([self._runs(n, tuple(compress(values, own))) for n, own in tables])
        misses = misses[self.known] if self._gaps else misses
        if not misses.dot(misses) < HUGE:
            raise SimulationError(
                "The model's response is not finite, or is far too large. Check its values."
            )
        return misses

    def trial(self, values: Values) -> Array | None:
        """None where the model cannot be run."""
        try:
            return self._misses(values)
        except PowervarsError:
            return None

    def moved(self, values: Iterable[float], place: int, step: float) -> Array | None:
        """The trial with one value changed, or None if that leaves its bounds."""
        each, changed = self.unknowns[place], list(values)
        changed[place] += step
        return self.trial(tuple(changed)) if each.low <= changed[place] <= each.high else None

    def slopes(self, values: Array, sizes: Array, accurate: bool) -> Slopes:
        """The change for a step of each size, by differences: central ones if `accurate`, else forward ones.

        The solver locates every event, so the differences include the shift of its time.
        """
        return self._slopes(tuple(values.tolist()), tuple(sizes.tolist()), accurate)

    def _differences(self, values: Values, sizes: Values, accurate: bool) -> Slopes:
        here = self._misses(values)
        share = 0.1 * self.precision ** (1 / 3)
        matrix = np.empty((len(here), len(values)), order="F")
        for place, (each, value, size) in enumerate(zip(self.unknowns, values, sizes)):
            step = math.copysign(min(share * abs(size), (each.high - each.low) / 8), size)
            # Far from zero, a small step is rounded.
            step = (value + step) - value or math.ulp(value)
            np.multiply(self._difference(values, here, place, step, accurate), size / step, matrix[:, place])
        return Slopes(matrix, 3000 * share**2 if accurate else 3 * share, self.precision / share)

    def _difference(self, values: Values, here: Array, place: int, step: float, accurate: bool) -> Array:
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

    def _immovable(self, values: Values, place: int, step: float) -> PowervarsError:
        each, reason = self.unknowns[place], "Check its bounds."
        try:
            self.at(np.array(values) + step * (np.arange(len(values)) == place))
        except PowervarsError as error:
            reason = str(error)
        what = f"The initial value of {each.target}" if each.kind is Kind.INITIAL else each.name
        return PowervarsError(f"{what} cannot be varied from {values[place]:g}. {reason}")


def _joined(columns: list[Array]) -> Array:
    return np.concatenate(columns) if len(columns) > 1 else columns[0]


def _spread(values: Array) -> float:
    """The standard deviation, or else the size of a constant."""
    changes = values - values[0]
    changes -= changes.sum() / len(values)
    return math.sqrt(changes.dot(changes) / len(values)) or abs(values.item(0)) or 1.0


def _smooth_side(forward: Array, backward: Array) -> Array:
    """The mean of two differences, or the smaller where a jump of the signal has moved across a sample."""
    gap, mean = forward - backward, forward + backward
    mean *= 0.5
    if 4 * len(gap) * gap.dot(gap) > forward.dot(forward):
        ahead, behind = np.abs(forward), np.abs(backward)
        smaller = np.minimum(ahead, behind)
        jumped = np.abs(ahead - behind) > smaller + smaller.max()
        mean[jumped] = np.where(ahead[jumped] < behind[jumped], forward[jumped], backward[jumped])
    return mean
