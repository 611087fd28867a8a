"""Overshoot, rise time and settling time, from a run that chooses its own span and is then refined."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, SimulationError
from elements.core.values import read_number
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sources import as_input
from powervars.analysis.linear.operating_point import OperatingPoint, final_point
from powervars.analysis.linear.poles import Complex, poles
from powervars.analysis.linear.view import chosen_output, chosen_source
from powervars.analysis.tables import table
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import across_input_jump
from powervars.solve.initial.states import initial_state
from powervars.solve.model import CompiledModel
from powervars.solve.problem import Overrides, Problem, bind
from powervars.solve.samples import Samples
from powervars.solve.steady.transient import (
    AT_REST,
    AT_REST_SLIDING,
    HORIZON,
    at_rest,
    closely,
    inputs_end,
    longer_runs,
    sliding,
)

RISE = (0.1, 0.9)
# A mode has died away after this many time constants.
LIFETIMES = 20
SAMPLES_PER_RADIAN = 4
MAX_SAMPLES = 2_000_000
REFINEMENTS, SUBDIVISIONS = 3, 16
MOST_PEAKS = 4


@dataclass(frozen=True, repr=False)
class StepMetrics:
    """`overshoot` is a percentage of the step, and `rise_time` runs from 10 % of it to 90 %.

    Times are in seconds from the start, and values are in `unit`. With no overshoot, `peak` is the steady
    value and `peak_time` is infinite. An output that returns to where it began has no overshoot or rise time
    (NaN), and its band is a share of its peak.
    """

    overshoot: float
    rise_time: float
    settling_time: float
    peak: float
    peak_time: float
    steady_value: float
    unit: str | None

    def __repr__(self) -> str:
        units = {"overshoot": "%", "peak": self.unit or "", "steady_value": self.unit or ""}
        numbers = {name: value for name, value in vars(self).items() if name != "unit"}
        return table(
            [[n.replace("_", " "), f"{value:.6g}", units.get(n, "s")] for n, value in numbers.items()]
        )


@dataclass
class _StepRun:
    """A start and inputs, with the time at which the inputs stop changing."""

    problem: Problem
    evaluator: Evaluator
    x0: Array
    inputs_end: float
    output: str
    # What the output was before the step of a source. Values are then changes from it.
    before: float | None = None

    def __post_init__(self) -> None:
        self.expression = self.problem.derivation.reported(self.output)
        self.integrals = self.problem.derivation.integrals_in([self.expression])

    def values(self, samples: Samples) -> Array:
        if samples.failure:
            raise SimulationError(f"{self.output} has no step metrics. {samples.failure}")
        values = samples.signals([self.expression])[0]
        return values - (self.before or 0.0)

    def run(self, end: float, times: Array) -> Samples:
        return closely(self.problem, self.evaluator, self.x0, (0.0, end), self.integrals, times)


def step_metrics(
    compiled: CompiledModel,
    output: str | None = None,
    source: str | None = None,
    *,
    band: float = 0.02,
    params: Overrides = None,
    known_poles: Complex | None = None,
) -> StepMetrics:
    """With no `source`, of the model's own run, which starts as `simulate` would start it.

    With one, of the change that a step of it alone makes: from zero to its final value, or to 1 if it has
    none but zero. The output has settled once it stays within `band` of the step from its steady value.
    """
    band = read_number(band, "", "band")
    if not 1e-5 <= band < 1:
        raise PowervarsError(
            f"band = {band:g} is out of range. Give a share from 1e-5 to 1, such as 0.02 for 2 %."
        )
    problem = bind(compiled, params, driven=source is None)
    output = chosen_output(problem.derivation, output)
    step = _own_run(problem, output) if source is None else _step_of(problem, output, source)
    if known_poles is None and problem.system.linear:
        known_poles = poles(compiled, params)
    samples, y = _until_settled(step, known_poles)
    t, noise = samples.t, AT_REST_SLIDING if sliding(problem, samples) else 1e-9
    curve = _Curve(t, y, y[0] if source is None else 0.0, band, noise)
    for _ in range(REFINEMENTS):
        if len(times := curve.refinement()):
            curve.add(times, step.values(step.run(t[-1], times)))
    return curve.metrics(problem.derivation.unit(output)[0])


def _own_run(problem: Problem, output: str) -> _StepRun:
    if unsettled := [name for name, each in problem.inputs.items() if each.final(problem.numbers) is None]:
        raise PowervarsError(
            f"{unsettled[0]} does not settle at a final value, so the model's own run is no step. "
            f"Name a source to step, as in source={unsettled[0]!r}."
        )
    evaluator = problem.evaluator(0.0, HORIZON)
    x0 = initial_state(problem, evaluator, 0.0, problem.model.network.defaults.get("start"))
    return _StepRun(problem, evaluator, x0, inputs_end(problem), output)


def _step_of(problem: Problem, output: str, source: str) -> _StepRun:
    """The model first comes to rest with the source at zero. Others stay at their starting levels."""
    system, numbers, expression = problem.system, problem.numbers, problem.derivation.reported(output)
    own = problem.inputs.get(chosen_source(problem.derivation, source))
    height = (own and own.final(numbers)) or 1.0
    others = {} if system.linear else {name: each for name, each in problem.inputs.items() if name != source}
    levels = {name: float(each.pieces(0.0, 1.0, numbers).at(0.0)) for name, each in others.items()}
    problem.inputs = {name: as_input(levels.get(name, 0.0), None, name) for name in system.inputs}
    if system.linear:
        rest = OperatingPoint(problem.evaluator(0.0, 1.0), 0.0, np.zeros(len(system.states)), np.zeros(0))
    else:
        rest = final_point(problem)
    starts = {name: problem.integral_start(name) for name in problem.derivation.integrals_in([expression])}
    inputs = list(rest.evaluator.inputs)
    inputs[system.inputs.index(source)] = Pieces.through([0, 0], [0, height])
    evaluator = Evaluator(problem.variant.own, numbers, inputs)
    x0 = across_input_jump(evaluator, 0.0, rest.x, rest.relations) if system.input_rates else rest.x
    return _StepRun(problem, evaluator, x0, 0.0, output, rest.value(expression, starts))


def _until_settled(step: _StepRun, modes: Complex | None) -> tuple[Samples, Array]:
    """In a nonlinear model, states that still move can wake an output, so it is watched for longer."""
    quiet, linear = 0, modes is not None
    if modes is None:
        runs = longer_runs(step.problem, step.evaluator, step.x0, 0.0, step.inputs_end, step.integrals)
    else:
        runs = _linear_runs(step, modes)
    for samples in runs:
        y = step.values(samples)
        still = at_rest(step.problem, samples, y)
        if still and quiet == 0:
            first = samples, y
        quiet = quiet + 1 if still else 0
        if still and (
            linear
            or at_rest(step.problem, samples, samples.x[:, : len(step.x0)]).all()
            or (quiet > 2 and np.ptp(y))
        ):
            break
    if not quiet:
        raise PowervarsError(
            f"{step.output} does not settle: it drifts, grows or swings for ever, so it has no step metrics. "
            "Check the damping with modes(), or choose another output."
        )
    if np.ptp(y) <= 1e-12 * abs(y[-1]) and not (step.before is not None and y[-1]):
        raise PowervarsError(
            f"{step.output} never moves, so it has no step metrics. Check the sources and the output."
        )
    return first


def _linear_runs(step: _StepRun, modes: Complex) -> Iterator[Samples]:
    """Each mode is sampled for as long as it lives, after each breakpoint of the inputs."""
    modes = np.concatenate([modes, *(pieces.exponents for pieces in step.evaluator.inputs)])
    modes = modes[modes.real < -1e-9 * np.abs(modes)]
    lives, speeds = LIFETIMES / -modes.real, np.abs(modes)
    after, longest = step.inputs_end, lives.max(initial=0) or 1.0
    breakpoints = np.unique(
        np.concatenate([[0.0], *(p.breakpoints(0.0, HORIZON) for p in step.evaluator.inputs)])
    )
    for stretch in (2, 8):
        end = 2.01 * after + stretch * longest
        times = [np.linspace(0, end, 129), breakpoints, np.nextafter(breakpoints[1:], 0)]
        for begin, finish in zip(breakpoints, [*breakpoints[1:], end]):
            times += [begin + part for part in _sampled(lives, speeds, finish - begin)]
            if sum(map(len, times)) > MAX_SAMPLES:
                raise _rings()
        yield step.run(end, np.unique(np.concatenate(times)).clip(0, end))


def _sampled(lives: Array, speeds: Array, span: float) -> Iterator[Array]:
    """Even stretches, each as dense as the fastest mode that is still alive needs."""
    begin = 0.0
    while begin < span and (alive := lives > begin).any():
        speed = speeds[alive].max()
        end = min(lives[speeds > speed / 4].max(), span)
        if (count := (end - begin) * speed * SAMPLES_PER_RADIAN) > MAX_SAMPLES:
            raise _rings()
        yield np.linspace(begin, end, int(count) + 2)
        begin = end


def _rings() -> PowervarsError:
    return PowervarsError("The model rings for too many cycles to be measured. Add damping, or use modes().")


class _Curve:
    """A response as `share`: 0 at its start, and 1 at its steady value or, if it returns, at its peak."""

    def __init__(self, t: Array, y: Array, start: float, band: float, noise: float) -> None:
        self.t, self.y, self.start, self.final, self.band = t, y, start, float(y[-1]), band
        if abs(self.final) <= noise * np.abs(y).max():
            self.final = 0.0
        self.returns = abs(self.final - start) <= 10 * AT_REST * np.ptp(y)
        if self.returns:
            self.final = float(start)
        self.add(t[:0], y[:0])

    def add(self, times: Array, values: Array) -> None:
        self.t, places = np.unique(np.append(self.t, times), return_index=True)
        self.y = np.append(self.y, values)[places]
        change = self.y - self.start
        self.height = change[np.abs(change).argmax()] if self.returns else self.final - self.start
        self.share = change / self.height
        self.error = np.abs((self.y - self.final) / self.height)

    def _last_outside(self) -> int:
        return int(np.flatnonzero(self.error > self.band).max(initial=-1))

    def refinement(self) -> Array:
        """More times around each crossing, and each maximum that may be the peak or leave the band."""
        last, highest = self._last_outside(), self.share.max()
        tops, near = _local_maxima(self.share), _local_maxima(self.error)
        floor = 0.0 if self.returns else 1 + AT_REST
        tops = tops[self.share[tops] > max(floor, highest - 0.05 * (highest - floor))]
        tops = tops[np.argsort(-self.share[tops])[:MOST_PEAKS]]
        near = near[(near > last) & (self.error[near] > 0.95 * self.band)][:MOST_PEAKS]
        rising = [int((self.share >= level).argmax()) - 1 for level in RISE]
        starts = np.unique([last, *rising, *tops, *(tops - 1), *near, *(near - 1)])
        starts = starts[(starts >= 0) & (starts < len(self.t) - 1)]
        times = np.linspace(self.t[starts], self.t[starts + 1], SUBDIVISIONS + 1)[1:-1]
        return np.setdiff1d(times, self.t)

    def _crossing(self, values: Array, before: int, level: float) -> float:
        if before < 0:
            return 0.0
        (t0, t1), (y0, y1) = self.t[before : before + 2], values[before : before + 2]
        return float(t0 + (t1 - t0) * (level - y0) / (y1 - y0))

    def _peak(self) -> tuple[float, float]:
        """The time and the share. A smooth maximum is the vertex of a parabola through three samples."""
        top = int(self.share.argmax())
        if not self.returns and self.share[top] <= 1 + AT_REST:
            return np.inf, 1.0
        if not 0 < top < len(self.t) - 1:
            return float(self.t[top]), float(self.share[top])
        t, y = self.t[top - 1 : top + 2], self.share[top - 1 : top + 2]
        (rise, fall), middles = np.diff(y) / np.diff(t), (t[1:] + t[:-1]) / 2
        return float(middles[0] + (middles[1] - middles[0]) * rise / (rise - fall)), float(y[1])

    def metrics(self, unit: str | None) -> StepMetrics:
        low, high = (self._crossing(self.share, int((self.share >= v).argmax()) - 1, v) for v in RISE)
        settling, (when, peak) = self._crossing(self.error, self._last_outside(), self.band), self._peak()
        overshoot, rise = (np.nan, np.nan) if self.returns else (100 * (peak - 1), high - low)
        return StepMetrics(
            overshoot, rise, settling, float(self.start + peak * self.height), when, self.final, unit
        )


def _local_maxima(values: Array) -> Any:
    padded = np.concatenate([[-np.inf], values, [np.inf]])
    return np.flatnonzero((values > padded[:-2]) & (values >= padded[2:]))
