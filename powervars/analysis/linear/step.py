"""Overshoot, rise time and settling time, from a run that chooses its own span and is then refined."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, SimulationError
from elements.core.expressions import all_names, symbol_names
from elements.core.values import read_number
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sources import as_input
from powervars.analysis.linear.operating_point import OperatingPoint, final_point, require_stable
from powervars.analysis.linear.poles import Complex, eigenvalues, poles
from powervars.analysis.linear.view import chosen_output, chosen_source
from powervars.analysis.tables import table
from powervars.derive.rows import as_row
from powervars.solve.checks import check_start
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.histories import consistent_start, from_steady
from powervars.solve.initial.jumps import across_input_jump
from powervars.solve.linear.factors import DENSE_STATES
from powervars.solve.model import CompiledModel
from powervars.solve.problem import Overrides, Problem, bind
from powervars.solve.samples import Samples
from powervars.solve.steady.approach import NoSteadyState, swings
from powervars.solve.steady.leaks import Hold, hold
from powervars.solve.steady.search import steady_point
from powervars.solve.steady.transient import (
    AT_REST,
    AT_REST_SLIDING,
    HORIZON,
    at_rest,
    closely,
    fades,
    inputs_end,
    longer_runs,
    sliding,
)

RISE = (0.1, 0.9)
# A mode has died away after this many time constants.
LIFETIMES = 20
SAMPLES_PER_RADIAN = 4
MAX_SAMPLES = 2_000_000
# The most values of states that are held at once.
BATCH = 20_000_000
# A state is near its rest within this share of its greatest distance from it.
NEAR = 0.02
# In steps. A shorter run is cheap to repeat until it is at rest.
LONG_RUN = 30_000
REFINEMENTS, SUBDIVISIONS = 3, 16


@dataclass(frozen=True, repr=False)
class StepMetrics:
    """How quickly an output follows a step, and how far it overshoots.

    `overshoot` is a percentage of the step, and `rise_time` runs from 10 % of it to 90 %.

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


class _SampledStep(NamedTuple):
    """Samples that miss no swing, the steady value, and the values at any further times."""

    t: Array
    y: Array
    final: float
    at: Callable[[Array], Array]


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
            raise SimulationError(
                f"{self.output} has no step metrics, since its run fails. {samples.failure}"
            )
        values = samples.signals([self.expression])[0]
        return values - (self.before or 0.0)

    def run(self, end: float, times: Array) -> tuple[Samples, Array]:
        """With the output's values. A large linear model is run in batches, and its states are not kept."""
        run = partial(closely, self.problem, self.evaluator, self.x0, integrals=self.integrals)
        if not self.problem.system.linear or len(self.x0) <= DENSE_STATES:
            samples = run((0.0, end), times=times)
            return samples, self.values(samples)
        # Taylor steps suit a short run that rings, and Krylov a long one whose samples see no ringing.
        cuts = times.searchsorted(end / 8.0 ** np.arange(4, 0, -1))
        parts = []
        for batch in np.split(times, np.union1d(cuts, np.arange(0, len(times), BATCH // len(self.x0)))):
            if len(batch):
                samples = run((0.0, batch[-1] or end), times=batch)
                parts.append((samples.t, self.values(samples)))
        t, y = np.hstack(parts)
        return replace(samples, t=t, y=np.empty((len(t), 0)), relations=np.empty((len(t), 0))), y


def step_metrics(
    compiled: CompiledModel,
    output: str | None = None,
    source: str | None = None,
    *,
    band: float = 0.02,
    params: Overrides = None,
    inputs: Overrides = None,
    initial: Overrides = None,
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
    problem = bind(compiled, params, inputs, initial, driven=source is None)
    output = chosen_output(problem.derivation, output)
    step = _own_run(problem, output) if source is None else _step_of(problem, output, source)
    response = _by_residues(step) or _by_runs(step, problem.model, params, known_poles, band)
    y = response.y
    start = _level_before(step, y[0]) if source is None else 0.0
    if abs(y - start).max() <= 1e-12 * abs(y[-1]):
        raise PowervarsError(
            f"{output} never moves, so it has no step metrics. Check the sources and the output."
        )
    curve = _Curve(response.t, y, start, response.final, band)
    for _ in range(REFINEMENTS):
        if len(times := curve.refinement()):
            curve.add(times, response.at(times))
    return curve.metrics(problem.derivation.unit(output)[0])


def _by_runs(
    step: _StepRun, compiled: CompiledModel, params: Overrides, modes: Complex | None, band: float
) -> _SampledStep:
    if modes is None and step.problem.system.linear:
        modes = poles(compiled, params)
    # A long run of a large model is a projection, which can miss a growing mode that starts small.
    if modes is not None and len(step.x0) > DENSE_STATES and (modes.real > 1e-9 * np.abs(modes)).any():
        raise PowervarsError(f"{step.output} does not settle, as the model is unstable. Check its poles().")
    problem, evaluator = step.problem, step.evaluator
    held = None if problem.is_netlist else hold(problem, evaluator, step.x0, step.inputs_end, step.integrals)
    if held:
        tight = Evaluator(evaluator.compiled, held.flow.evaluator.numbers, evaluator.inputs, evaluator.start)
        step, modes = replace(step, problem=held.flow.problem, evaluator=tight), None
    if held and held.arrived and at_rest(problem, held.samples, y := step.values(held.samples)):
        samples, final = held.samples, None
    else:
        samples, y, final = _until_settled(step, modes, band, held)
    t, noise = samples.t, AT_REST_SLIDING if sliding(step.problem, samples) else 1e-9
    final = _last_level(t, y, noise) if final is None else final
    return _SampledStep(t, y, final, lambda times: step.run(t[-1], times)[1])


def _by_residues(step: _StepRun) -> _SampledStep | None:
    """For a linear output of a large passive model whose inputs stay put after the start."""
    evaluator, x0, none = step.evaluator, step.x0, np.zeros(0)
    if not evaluator.system.linear or len(x0) <= DENSE_STATES or step.integrals:
        return None
    bent = as_row(step.expression, evaluator.numbers.__contains__, (), step.output).rest
    held = all(each.is_constant(0.0) and not each.impulses for each in evaluator.inputs)
    if not held or symbol_names(bent) - evaluator.numbers.keys() or evaluator.matrices.matrix_free:
        return None
    from powervars.analysis.linear.residues import settling

    model, output = evaluator.matrices, evaluator.gradient([step.expression], 0.0, x0, none)[0, : len(x0)]
    scales = 1 / step.problem.energy_roots(step.problem.derivation.states)
    if not (found := settling(model.A, model.A @ x0 + model.B[0] @ evaluator.levels(0.0), output, scales)):
        return None
    change, transient = found
    final = OperatingPoint(evaluator, 0.0, x0 + change, none).value(step.expression) - (step.before or 0.0)
    lives = np.minimum(transient.lives, LIFETIMES / -transient.poles.real)
    parts = list(_sampled(lives, np.abs(transient.poles), np.inf))
    parts.append(np.linspace(lives.max(), transient.lives.max(), 129))
    t, y = np.concatenate(parts), final + np.concatenate([*map(transient.evenly, parts)])
    final = 0.0 if abs(final) <= 1e-9 * np.abs(y).max() else final
    return _SampledStep(t, y, final, lambda times: final + transient.at(times))


def _own_run(problem: Problem, output: str) -> _StepRun:
    if unsettled := [name for name, each in problem.inputs.items() if each.final(problem.numbers) is None]:
        raise PowervarsError(
            f"{unsettled[0]} does not settle at a final value, so the model's own run is no step. "
            f"Name a source to step, as in source={unsettled[0]!r}."
        )
    start = problem.model.network.defaults.get("start")
    evaluator, x0 = consistent_start(problem, 0.0, HORIZON, start)
    check_start(problem, evaluator, 0.0, x0, start)
    return _StepRun(problem, evaluator, x0, inputs_end(problem), output)


def _level_before(step: _StepRun, first: float) -> float:
    """The output before any jump at the start. A run from rest switches its sources on then."""
    problem, flat = step.problem, step.problem.model.flat
    # Zero is no level of rest for a temperature, so those stay as they are.
    kept = [flat.parameters.specs[name].unit == "K" for name in problem.system.sources]
    warm = np.array([problem.derivation.unit(name)[0] == "K" for name in problem.system.states], bool)
    levels, x = step.evaluator.levels(0.0, before=True), step.x0
    evaluator = step.evaluator.with_inputs(np.where(kept + [False] * len(problem.system.delays), levels, 0.0))
    if not (flat.defaults.get("start") or flat.initial or flat.element_initial or problem.initial):
        x = x * warm
    if flat.defaults.get("start") or not _at_rest(evaluator, x, warm):
        evaluator = step.evaluator.with_inputs(levels)
    starts = {name: problem.integral_start(name) for name in step.integrals}
    try:
        level = OperatingPoint(evaluator, 0.0, x, evaluator.event_iteration(0.0, x)).value(
            step.expression, starts
        )
    except PowervarsError:
        return first
    return level if np.isfinite(level) else first


def _at_rest(evaluator: Evaluator, x: Array, warm: Any) -> bool:
    """Whether the states, temperatures aside, are zero or stay put, as a cylinder's position does."""
    if not x[~warm].any():
        return True
    try:
        rates = evaluator.at(
            list(map(sp.Symbol, evaluator.system.rates)), 0.0, x, evaluator.event_iteration(0.0, x)
        )
    except PowervarsError:
        return False
    return not rates[~warm].any()


def _step_of(problem: Problem, output: str, source: str) -> _StepRun:
    """The model first comes to rest with the source at zero. Others stay at their starting levels."""
    system, numbers, expression = problem.system, problem.numbers, problem.derivation.reported(output)
    own = problem.inputs.get(chosen_source(problem.derivation, source))
    height = (own and own.final(numbers)) or 1.0
    others = {} if system.linear else {name: each for name, each in problem.inputs.items() if name != source}
    levels = {name: float(each.pieces(0.0, 1.0, numbers).at(0.0)) for name, each in others.items()}
    problem.inputs = {name: as_input(levels.get(name, 0.0), None, name) for name in system.sources}
    if system.linear:
        rest = OperatingPoint(problem.evaluator(0.0, 1.0), 0.0, np.zeros(len(system.states)), np.zeros(0))
    else:
        try:
            rest = final_point(problem)
        except NoSteadyState as error:
            raise NoSteadyState(
                f"A step of {source} starts from rest with {source} at zero. Leave out the source to measure "
                f"the model's own run instead. {error}"
            ) from None
    starts = {name: problem.integral_start(name) for name in problem.derivation.integrals_in([expression])}
    x = from_steady(problem, rest.evaluator, rest.t, rest.x, rest.relations) if system.delays else rest.x
    inputs = [*rest.evaluator.inputs, *problem.histories.values()]
    inputs[system.inputs.index(source)] = Pieces.through([0, 0], [0, height])
    evaluator = Evaluator(problem.variant.own, numbers, inputs)
    x0 = across_input_jump(evaluator, 0.0, x, rest.relations) if system.input_rates else x
    return _StepRun(
        problem, evaluator, x0, sum(problem.delay_times()), output, rest.value(expression, starts)
    )


def _until_settled(
    step: _StepRun, modes: Complex | None, band: float, held: Hold | None
) -> tuple[Samples, Array, float | None]:
    """The first run in which the output is at rest, and from which no longer one wakes it.

    Or else a long one that still rings, but too faintly to change a metric. That comes with its final value.
    """
    quiet = 0
    if modes is None:
        start = step.problem, step.evaluator, step.x0, 0.0, step.inputs_end, step.integrals
        longer = longer_runs(*start, worth_more=lambda each: fades(each.t, step.values(each)))
        runs: Iterator[tuple[Samples, Array]] = ((each, step.values(each)) for each in longer)
    else:
        runs = _linear_runs(step, modes)
    for samples, y in runs:
        still = at_rest(step.problem, samples, y) and _blocks_at_rest(step, samples)
        if still and quiet == 0:
            first = samples, y, None
        quiet = quiet + 1 if still else 0
        if still and (modes is not None or held or _cannot_wake(step, samples)):
            break
        if modes is None and not still and len(samples.t) > LONG_RUN:
            limit = _limit(step, samples, held)
            if limit and (final := _final_value(step, samples, y, limit, band)) is not None:
                return samples, y, final
    if not quiet and modes is None and fades(samples.t, y):
        if not swings(y[samples.t >= samples.t[-1] / 2]):
            raise PowervarsError(
                f"{step.output} still creeps after {samples.t[-1]:.3g} s, though less and less, so its step "
                "metrics are not known. Use simulate(), or look for a leak or a damper of a mistyped size."
            )
        raise PowervarsError(
            f"{step.output} still swings after {samples.t[-1]:.3g} s, though less and less. That is too many "
            "cycles to follow, so its step metrics are not known. Use simulate() or modes(), or add damping."
        )
    if not quiet and modes is None and samples.stopped:
        raise PowervarsError(
            f"{step.output} does not settle in {samples.t[-1]:.3g} s, and a longer run would take too many "
            "steps, so its step metrics are not known. Simulate it, and look for a cycle or a jerky creep."
        )
    if not quiet:
        raise PowervarsError(
            f"{step.output} does not settle: it drifts, grows or swings for ever, so it has no step metrics. "
            "Check the damping with modes(), or choose another output."
        )
    return first


def _limit(step: _StepRun, samples: Samples, held: Hold | None) -> OperatingPoint | None:
    """The stable rest about which a run's swings are fading, found from where the run ends.

    There is none with modes, clocks or delays, where the states do not say all: friction may yet stick.
    """
    problem, evaluator, t = step.problem, samples.evaluator, samples.t[-1]
    system = evaluator.system
    if system.modes or system.triggers or system.delays or sliding(problem, samples):
        return None
    if not fades(samples.t, step.values(samples)):
        return None
    if held and not step.integrals:
        return OperatingPoint(held.flow.evaluator, t, held.rest.x, held.rest.relations)
    late = evaluator.with_inputs(evaluator.levels(t))
    try:
        point = OperatingPoint(
            late, t, *steady_point(problem, late, t, samples.x[-1], [], any_point=True, near=True)
        )
        require_stable(problem, point)
    except NoSteadyState:
        return None
    return point


def _final_value(
    step: _StepRun, samples: Samples, y: Array, limit: OperatingPoint, band: float
) -> float | None:
    """The output at the limit, if the run has come so near that the rest of it can change no metric.

    Each state behind the output must be near too, which a slow one that has yet to move is not.
    """
    late = samples.t >= 0.75 * samples.t[-1]
    final = limit.value(step.expression) - (step.before or 0.0)
    away, error = np.abs(samples.x - limit.x)[:, _behind(step, samples)], y - final
    if (away[late].max(axis=0) > NEAR * away.max(axis=0)).any():
        return None
    returns = abs(error[0]) <= 10 * AT_REST * np.ptp(y)
    height = np.abs(error).max() if returns else abs(error[0])
    peak = height if returns else (-np.sign(error[0]) * error).max()
    # Swings about the final value show that no drift lies under them.
    swings = error[late].min() < 0 < error[late].max()
    return final if swings and np.abs(error[late]).max() <= min(band * height, peak) / 2 else None


def _behind(step: _StepRun, samples: Samples) -> list[int]:
    """The places of the states that affect the output."""
    system = samples.evaluator.system
    upstream = system.upstream(symbol_names(step.expression))
    return [place for place, name in enumerate(system.states) if name in upstream]


def _cannot_wake(step: _StepRun, samples: Samples) -> bool:
    """Whether the states that affect the output are at rest, in a run that outlasts their slowest mode."""
    evaluator, t = samples.evaluator, samples.t[-1]
    if not (places := _behind(step, samples)):
        return True
    if not at_rest(step.problem, samples, samples.x[:, places]).all():
        return False
    jacobian = evaluator.jacobian(t, samples.x[-1], samples.relations[-1])[places][:, places]
    dense = jacobian if isinstance(jacobian, np.ndarray) else jacobian.toarray()
    rates = np.abs(eigenvalues(np.nan_to_num(dense, posinf=0, neginf=0)))
    return bool(rates[rates > 0].min(initial=np.inf) * t > 0.5)


def _blocks_at_rest(step: _StepRun, samples: Samples) -> bool:
    """Whether the discrete variables behind the output stay put, over several ticks of each clock."""
    problem, system = step.problem, samples.evaluator.system
    if not system.triggers:
        return True
    upstream = system.upstream(symbol_names(step.expression))
    ticks = [each.time for each in system.triggers if each.time is not None]
    held = sorted((system.discrete & upstream) - all_names(ticks))
    values = samples.signals([*ticks, *map(sp.Symbol, held)])
    ticked = all(due[-1] >= 5 * due[0] for due in values[: len(ticks)])
    return ticked and all(at_rest(problem, samples, each) for each in values[len(ticks) :])


def _linear_runs(step: _StepRun, modes: Complex) -> Iterator[tuple[Samples, Array]]:
    """Each mode is sampled for as long as it lives, after each breakpoint of the inputs."""
    modes = np.concatenate([modes, *(pieces.exponents for pieces in step.evaluator.inputs)])
    modes = modes[modes.real < -1e-9 * np.abs(modes)]
    lives, speeds = LIFETIMES / -modes.real, np.abs(modes)
    after, longest = step.inputs_end, lives.max(initial=0) or 1.0
    breakpoints = np.unique(
        np.concatenate([[0.0], *(p.breakpoints(0.0, HORIZON) for p in step.evaluator.inputs)])
    )
    for stretch in (2, 8, 32):
        end = 2.01 * after + stretch * longest
        times = [np.linspace(0, end, 129), breakpoints, np.nextafter(breakpoints[1:], 0)]
        for begin, finish in zip(breakpoints, [*breakpoints[1:], end]):
            times += [begin + part for part in _sampled(lives, speeds, finish - begin)]
            if sum(map(len, times)) > MAX_SAMPLES:
                raise _rings()
        try:
            yield step.run(end, np.unique(np.concatenate(times)).clip(0, end))
        except SimulationError:  # A linear run fails only by growing past any number.
            return


def _sampled(lives: Array, speeds: Array, span: float) -> Iterator[Array]:
    """Even stretches, each as dense as the fastest mode that is still alive needs."""
    begin = 0.0
    while begin < span and (alive := lives > begin).any():
        speed = speeds[alive].max()
        end = min(lives[speeds > speed / 2].max(), span)
        if (count := (end - begin) * speed * SAMPLES_PER_RADIAN) > MAX_SAMPLES:
            raise _rings()
        yield np.linspace(begin, end, int(count) + 2)
        begin = end


def _rings() -> PowervarsError:
    return PowervarsError("The model rings for too many cycles to be measured. Add damping, or use modes().")


def _last_level(t: Array, y: Array, noise: float) -> float:
    """A slow decay, as under quadratic drag, ends no further from zero than it has lately moved."""
    return 0.0 if abs(y[-1]) <= max(noise * np.abs(y).max(), 4 * np.ptp(y[t >= t[-1] / 2])) else float(y[-1])


class _Curve:
    """A response as `share`: 0 at its start, and 1 at its steady value or, if it returns, at its peak."""

    def __init__(self, t: Array, y: Array, start: float, final: float, band: float) -> None:
        self.t, self.y, self.start, self.final, self.band = t, y, start, final, band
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
        """More times around each crossing, and each maximum that may hide a crossing or be the peak."""
        last, floor = self._last_outside(), 0.0 if self.returns else 1 + AT_REST
        rising = [int((self.share >= level).argmax()) - 1 for level in RISE]
        late = _may_reach(self.t, self.error, self.band)
        tops = [*_may_reach(self.t, self.share, max(floor, self.share.max())), *late[late >= last]]
        for level, crossing in zip(RISE, rising):
            tops += [top for top in _may_reach(self.t, self.share, level) if top <= crossing]
        starts = np.unique([0, last, *rising, *tops, *(top - 1 for top in tops)])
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
        if 2 < top < len(self.t) - 3:
            t, y = self.t[top - 3 : top + 4], self.share[top - 3 : top + 4]
            before, left, _, _, right, after = np.diff(y) / np.diff(t)
            if left > 0 > right and abs(before - left) + abs(after - right) < 0.01 * (left - right):
                # Straight flanks meet at a kink, as where a table has a corner.
                when = t[2] + (y[4] - y[2] - right * (t[4] - t[2])) / (left - right)
                if t[2] <= when <= t[4]:
                    return float(when), float(y[2] + left * (when - t[2]))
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


def _may_reach(t: Array, values: Array, level: float) -> Any:
    """The local maxima that may reach a level between samples. A peak lies below the chords beside it."""
    widths = np.diff(t)
    slopes = np.diff(values) / widths
    excess = np.maximum(slopes[:-1] * widths[1:], -slopes[1:] * widths[:-1])
    return 1 + np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0) & (values[1:-1] + excess >= level))
