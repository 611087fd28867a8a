"""The residuals of a fit, model minus data, and their Jacobian, for any values of the unknowns."""

from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, SimulationError
from elements.inputs.pieces import Array
from powervars.analysis.fit.experiments import EXACT_NOISE, Experiment
from powervars.analysis.fit.shared_steps import SharedSteps
from powervars.analysis.fit.transient import STEPPED_NOISE, TimeSeries
from powervars.analysis.fit.unknowns import Unknown, UnknownKind, applied, cleared

HUGE = 1e200
# The relative step between runs that share their steps, whose differences have only round-off for noise.
_SHARED_STEP = 2e-7
# The most by which a difference's change in the residuals may exceed its relative step.
_MOST_GAIN = 100


class Jacobian(NamedTuple):
    """The error of `matrix`: `truncation` relative to its own norm, and `noise` relative to the data's."""

    matrix: Array
    truncation: float
    noise: float


class _WithJacobian(NamedTuple):
    residuals: Array
    jacobian: Jacobian


class Objective:
    """There is a residual for each measurement, table by table, in units of its signal's spread.

    `rows_of` picks each signal's residuals. `precision` is the relative noise of the simulations.
    Differences between lanes keep that at any tolerance, and `looseness` is the one that they were given.
    """

    def __init__(self, experiments: Sequence[Experiment], unknowns: Sequence[Unknown]) -> None:
        varied = [each.target for each in unknowns if each.kind.in_model]
        prepared = [cleared(each, n, unknowns).prepare(varied) for n, each in enumerate(experiments)]
        self.experiments = [each.precise() for each in prepared]
        timed = [
            SharedSteps(each, n, unknowns) for n, each in enumerate(prepared) if isinstance(each, TimeSeries)
        ]
        self._shared = timed if len(timed) == len(prepared) else []
        self._linearised: deque[tuple[bytes, _WithJacobian | None]] = deque(maxlen=2)
        self.unknowns, self.signals = list(unknowns), list(experiments[0].scales)
        self.low, self.high = np.array([(each.low, each.high) for each in unknowns]).T
        columns = [(name, values) for each in experiments for name, values in each.measured.items()]
        data = np.concatenate([values for _, values in columns])
        signal_of = np.repeat([self.signals.index(name) for name, _ in columns], [len(c) for _, c in columns])
        self.known = ~np.isnan(data)
        data, self._signal_of = data[self.known], signal_of[self.known]
        sizes = [len(each.x) * len(each.measured) for each in experiments]
        self.table_of = np.repeat(range(len(sizes)), sizes)[self.known]
        masks = np.split(self.known, np.cumsum(sizes[:-1], dtype=int))
        self._known_in = [slice(None) if mask.all() else mask for mask in masks]
        self.rows_of = [self._signal_of == number for number in range(len(self.signals))]
        self.spreads = np.array([_spread(data[rows]) for rows in self.rows_of])
        self.data = data / self.by_row(self.spreads)
        self.peak, self.precision, self.looseness = float(np.abs(self.data).max()), EXACT_NOISE, 0.0
        self._recent: OrderedDict[tuple[int, tuple[float, ...]], Array] = OrderedDict()

    def by_row(self, values: Array) -> Array:
        """A value for each signal, repeated for each of its residuals."""
        repeated: Array = values[self._signal_of]
        return repeated

    def experiment(self, table: int, values: Array) -> Experiment:
        return applied(self.experiments[table], table, self.unknowns, values.tolist())

    @np.errstate(all="ignore")
    def residuals(self, values: Array, sizes: Array | None = None) -> Array:
        """With `sizes`, the Jacobian is likely to be wanted next, so lanes find both in one run.

        Without, they come from separate runs, whose differences with other such runs are precise.
        """
        if sizes is not None and (shared := self._in_lanes(values, sizes)):
            residuals = shared.residuals
        else:
            residuals = _joined([self._of_table(n, values) for n in range(len(self.experiments))])
        if not residuals @ residuals < HUGE:
            raise SimulationError(
                "The model's response is not finite, or is far too large. Check its values."
            )
        return residuals

    def _of_table(self, table: int, values: Array) -> Array:
        """The runs of one central difference are kept, by the values that each depends on.

        So a forward difference is reused in a central one, and a table's own unknown reruns no other table.
        """
        own = zip(self.unknowns, values.tolist())
        key = table, tuple(value for each, value in own if each.table in (None, table))
        if key not in self._recent:
            self._recent[key] = self._run(table, self.experiment(table, values))
        self._recent.move_to_end(key)
        if len(self._recent) > (2 * len(values) + 2) * len(self.experiments):
            self._recent.popitem(last=False)
        return self._recent[key]

    def timing_errors(self, values: Array) -> Iterator[tuple[str, Array]]:
        """A measured input, and the change in the residuals, for each extreme timing of its jumps."""
        for table in range(len(self.experiments)):
            for name, others in self.experiment(table, values).retimed().items():
                for other in others:
                    change = np.zeros(len(self.data))
                    change[self.table_of == table] = self._run(table, other) - self._of_table(table, values)
                    yield name, change

    def _run(self, table: int, experiment: Experiment) -> Array:
        run, columns = experiment.run(), []
        self.precision = max(self.precision, run.precision)
        for name, residuals in run.values.items():
            residuals -= experiment.measured[name]
            residuals *= 1 / self.spreads[self.signals.index(name)]
            columns.append(residuals)
        return _joined(columns)[self._known_in[table]]

    def _in_lanes(self, values: Array, sizes: Array) -> _WithJacobian | None:
        key = values.tobytes() + sizes.tobytes()
        if key not in dict(self._linearised):
            served = self._shared and all(shared.serves for shared in self._shared)
            self._linearised.append((key, self._forward_differences(values, sizes) if served else None))
        return dict(self._linearised)[key]

    @np.errstate(all="ignore")
    def _forward_differences(self, values: Array, sizes: Array) -> _WithJacobian | None:
        steps = self._steps(values, sizes, _SHARED_STEP)
        steps = np.where((self.low <= values + steps) & (values + steps <= self.high), steps, -steps)
        points = values[:, None] + np.column_stack([np.zeros(len(steps)), np.diag(steps)])
        here, matrix, first = np.empty(len(self.data)), np.zeros((len(self.data), len(values)), order="F"), 0
        for table, shared in enumerate(self._shared):
            own = shared.own
            if (signals := shared.run(points[own][:, [0, *(place + 1 for place in own)]])) is None:
                return None
            for name, signal in signals.items():
                measured, spread = (
                    self.experiments[table].measured[name],
                    self.spreads[self.signals.index(name)],
                )
                known = ~np.isnan(measured) if np.isnan(measured).any() else slice(None)
                runs = signal[:, known]
                rows = slice(first, first := first + runs.shape[1])
                here[rows] = (runs[0] - measured[known]) / spread
                for run, place in zip(runs[1:], own):
                    column = np.subtract(run, runs[0], matrix[rows, place])
                    column *= sizes[place] / (steps[place] * spread)
        self.precision = max(self.precision, STEPPED_NOISE)
        self.looseness = max(shared.rtol for shared in self._shared)
        return _WithJacobian(here, Jacobian(matrix, 100 * _SHARED_STEP, EXACT_NOISE / _SHARED_STEP))

    def _steps(self, values: Array, sizes: Array, share: float) -> Array:
        """Those that survive rounding."""
        steps = np.copysign(np.minimum(share * abs(sizes), (self.high - self.low) / 8), sizes)
        steps = (values + steps) - values
        return np.where(steps, steps, abs(np.spacing(values)))

    def growth(self, values: Array) -> Array:
        """For each residual, what a part of its noise may be proportional to. It is 0 where noise is even."""
        columns = []
        for table, each in enumerate(self.experiments):
            growth = self.experiment(table, values).run().growth if each.uneven_noise else {}
            columns += [growth.get(name, np.zeros(len(each.x))) for name in each.measured]
        return np.asarray(np.concatenate(columns)[self.known])

    def attempt(self, values: Array, sizes: Array | None = None) -> Array | None:
        """The residuals, or None where the model cannot be run."""
        try:
            return self.residuals(values, sizes)
        except PowervarsError:
            return None

    def perturbed(self, values: Array, place: int, step: float) -> Array | None:
        """The attempt with one value changed, or None if that leaves its bounds."""
        changed = _with_step(values, place, step)
        return self.attempt(changed) if self.low[place] <= changed[place] <= self.high[place] else None

    def jacobian(self, values: Array, sizes: Array, central: bool) -> Jacobian:
        """By forward or central differences, with each column scaled by its entry of `sizes`.

        Between separate runs, the relative step is near the cube root of the noise, which balances that
        against the truncation error of a central difference. The solver locates every event, so the shift of
        its time is included.
        """
        if shared := self._in_lanes(values, sizes):
            return shared.jacobian
        here = self.residuals(values)
        share = 0.1 * self.precision ** (1 / 3)
        matrix = np.empty((len(here), len(values)), order="F")
        for place, (size, step) in enumerate(zip(sizes.tolist(), self._steps(values, sizes, share).tolist())):
            step = self._resolving(values, here, place, step, share)
            matrix[:, place] = self._difference(values, here, place, step, central) * (size / step)
        return Jacobian(matrix, 3000 * share**2 if central else 3 * share, self.precision / share)

    def _resolving(self, values: Array, here: Array, place: int, step: float, share: float) -> float:
        """The step, shortened where the response would bend within it, as at a sharp resonance."""
        for _ in range(3):
            ahead = self.perturbed(values, place, step)
            if ahead is None or (gain := float(np.abs(ahead - here).max()) / share) < _MOST_GAIN:
                break
            value = float(values[place])
            step = (value + step * _MOST_GAIN / (4 * gain)) - value or step
        return step

    def _difference(self, values: Array, here: Array, place: int, step: float, central: bool) -> Array:
        ahead = self.perturbed(values, place, step)
        if ahead is not None and not central:
            return ahead - here
        behind = self.perturbed(values, place, -step)
        if ahead is not None and behind is not None:
            return _central_difference(ahead - here, here - behind)
        # Beside a bound, or values that cannot be run, the difference is one-sided and of second order.
        for near, sign in ((ahead, 1), (behind, -1)):
            if near is not None:
                far = self.perturbed(values, place, 2 * sign * step)
                return sign * (near - here if far is None else 2 * near - 1.5 * here - far / 2)
        raise self._immovable(values, place, step)

    def _immovable(self, values: Array, place: int, step: float) -> PowervarsError:
        each, reason = self.unknowns[place], "Check its bounds."
        try:
            self.residuals(_with_step(values, place, step))
        except PowervarsError as error:
            reason = str(error)
        what = f"The initial value of {each.target}" if each.kind is UnknownKind.INITIAL else each.name
        return PowervarsError(f"{what} cannot be varied from {values[place]:g}. {reason}")


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _with_step(values: Array, place: int, step: float) -> Array:
    changed = values.copy()
    changed[place] += step
    return changed


def _spread(values: Array) -> float:
    """The standard deviation, or else the size of a constant. The shift makes a constant's exactly zero."""
    return float(np.std(values - values[0])) or abs(values.item(0)) or 1.0


def _central_difference(forward: Array, backward: Array) -> Array:
    """The mean of two differences, or the smaller where a jump of the signal has moved across a sample."""
    ahead, behind = np.abs(forward), np.abs(backward)
    smaller = np.minimum(ahead, behind)
    jumped = np.abs(ahead - behind) > smaller + smaller.max()
    return np.where(jumped, np.where(ahead < behind, forward, backward), (forward + backward) / 2)
