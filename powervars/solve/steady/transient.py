"""Runs that choose their own span: long enough for the inputs, and then the model, to come to rest."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

from elements.core.expressions import all_names, symbol_names
from elements.core.switching import raised
from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sources import as_input
from powervars.derive.rows import linear_parts
from powervars.derive.variables import width
from powervars.solve.evaluator import Evaluator
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.regularisation import run_through_chatter
from powervars.solve.roots import check_roots
from powervars.solve.samples import Samples

# Inputs are searched for changes up to this time.
HORIZON = 1e9
RTOL = 1e-10
AT_REST = 1e-7
# A law that was regularised to get through its chatter lets the states creep.
AT_REST_SLIDING = 1e-5
MAX_RUNS = 24
# In seconds. A quicker start is an impulse, as through a diode into a capacitor, and no measure of the rest.
SHORTEST_RUN = 1e-12
MAX_SAMPLES, MAX_NUMBERS = 120_000, 1e7
PATIENCE = 8
# A run is cut short after this many attempts at a step. One that closes in on a rest may last this long.
MOST_STEPS, LONGEST = 400_000, 1e6 * HORIZON


def inputs_end(problem: Problem) -> float:
    """The time from which inputs stay at their final values, and no law changes by the clock.

    It allows for the last change to pass through every delay.
    """
    end = _last_timed_switch(problem)
    for pieces in [*problem.pieces(0.0, HORIZON), *_timed_laws(problem)]:
        end = float(pieces.breakpoints(0.0, HORIZON).max(initial=end))
        if pieces.impulse_at(0.0):
            end = max(end, SHORTEST_RUN)
        if pieces.exponents.size or not pieces.breaks[1:].all():
            times = np.union1d(pieces.starts[pieces.starts > 0], np.geomspace(1e-15, HORIZON, 500))
            values = pieces.at(times)
            away = np.abs(values - values[-1]) > 1e-11 * np.abs(values).max()
            end = float(times[1:][away[:-1]].max(initial=end))
    return end + sum(problem.delay_times())


def _timed_laws(problem: Problem) -> Iterator[Pieces]:
    """The parts of laws that read only the time, and that settle."""
    waiting = list(problem.variant.own.periodic.timed)
    while waiting:
        origin, formula = waiting.pop()
        if (others := symbol_names(formula) - problem.numbers.keys()) == {"t"}:
            if (part := as_input(raised(formula), None, origin)).final(problem.numbers) is not None:
                yield part.pieces(0.0, HORIZON, problem.numbers)
        elif "t" in others:
            waiting += [(origin, each) for each in formula.args]


def late_time(problem: Problem) -> float:
    """A time at which laws that read t have stopped changing."""
    system = problem.system
    switching = all_names(condition.zero_crossing for condition in system.conditions)
    return HORIZON if "t" in switching or any("t" in row.names() for row in system.rows()) else 0.0


def _last_timed_switch(problem: Problem) -> float:
    times = [0.0]
    for condition in problem.system.conditions:
        if symbol_names(condition.zero_crossing) - problem.numbers.keys() == {"t"}:
            now, later = (
                evaluate(condition.zero_crossing, problem.numbers | {"t": t}) for t in (0.0, HORIZON)
            )
            times += (
                [HORIZON * now / (now - later)]
                if now * later < 0 and linear_parts(condition.zero_crossing, ["t"])
                else []
            )
    return max(times)


def own_rates(jacobian: Any) -> Array:
    """How fast each state decays, or swings with its neighbours. The states' units do not change that."""
    return np.asarray(np.sqrt(abs(jacobian * jacobian.T).sum(axis=1)))


def fastest_rate(jacobian: Any) -> float:
    """About the largest eigenvalue."""
    rate = float(own_rates(jacobian).max(initial=0))
    return rate if 0 < rate < np.inf else 1.0


def shortest_time(evaluator: Evaluator, t: float, x: Array) -> float:
    return 1 / fastest_rate(evaluator.jacobian(t, x, evaluator.event_iteration(t, x)))


def closely(
    problem: Problem,
    evaluator: Evaluator,
    x0: Array,
    span: tuple[float, float],
    integrals: tuple[str, ...] = (),
    times: Array | None = None,
    most_steps: int | None = None,
) -> Samples:
    """A run at a tight tolerance."""
    options = Options(*span, times, rtol=RTOL, most_steps=most_steps)
    samples = run_through_chatter(problem, options, evaluator, x0, integrals)[2]
    if problem.derivation.radicands:
        check_roots(problem.derivation.radicands, samples)
    return samples


def sliding(problem: Problem, samples: Samples) -> list[str]:
    """The elements whose laws were regularised for a run. Each brings a number of its own: its width."""
    added = samples.evaluator.numbers.keys() - problem.numbers.keys()
    return [each.origin for each in problem.system.conditions if width(each.name) in added]


def longer_runs(
    problem: Problem,
    evaluator: Evaluator,
    x0: Array,
    t0: float,
    after: float,
    integrals: tuple[str, ...] = (),
    worth_more: Callable[[Samples], bool] = lambda _: False,
    quickest: float | None = None,
    most_steps: int | None = None,
) -> Iterator[Samples]:
    """Runs from t0 to well beyond `after`, each four times as long, until one fails or is too long.

    Runs may be several times longer still while they are `worth_more`. A shut valve or a blocked diode makes
    the first absurdly short, so a model that still moves after the usual number is followed to the horizon.
    """
    quickest = quickest or shortest_time(evaluator, t0, x0)
    span = max(
        4 * (after - t0),
        16 * min([quickest, *problem.delay_times()]),
        1e-9 * t0,
        SHORTEST_RUN,
    )
    most_steps = most_steps or MOST_STEPS
    for number in count(1):
        samples = closely(problem, evaluator, x0, (t0, t0 + span), integrals, most_steps=most_steps)
        if samples.failure and _only_too_long(samples):
            samples.failure, samples.stopped = None, True
        if samples.stopped and samples.t[-1] < after:
            # The time that the inputs take is the user's choice, and is run whatever it costs.
            samples = closely(problem, evaluator, x0, (t0, t0 + span), integrals)
        if samples.failure and number > MAX_RUNS:
            return
        yield samples
        if samples.failure or samples.y.size > MAX_NUMBERS or len(samples.t) > PATIENCE * MAX_SAMPLES:
            return
        if samples.stopped or len(samples.t) > MAX_SAMPLES:
            if most_steps > MOST_STEPS and samples.stopped or not worth_more(samples):
                return
            most_steps = PATIENCE * MOST_STEPS
        if number >= MAX_RUNS and at_rest(problem, samples, samples.x).all():
            return
        if number >= MAX_RUNS and span > HORIZON and (span > LONGEST or not worth_more(samples)):
            return
        span *= 4


def _only_too_long(samples: Samples) -> bool:
    """Whether a run was given up at the pace that it had kept all along, and not where it got stuck."""
    t = samples.t
    return len(t) > MAX_SAMPLES and bool(0.3 < (t[len(t) // 2] - t[0]) / np.ptp(t) < 0.7)


def at_rest(problem: Problem, samples: Samples, values: Array) -> Any:
    """Whether each column has stayed put over the second half of a run."""
    t, share = samples.t, AT_REST_SLIDING if sliding(problem, samples) else AT_REST
    late = values[t >= (t[0] + t[-1]) / 2]
    return np.ptp(late, axis=0) <= share * np.ptp(values, axis=0) + 10 * RTOL * np.abs(values[-1])


def quarters(t: Array, values: Array) -> tuple[Array, Array]:
    """The values in the third quarter of a run, and in the fourth. Each has at least one."""
    half, last = t.searchsorted(t[0] + np.ptp(t) * np.array([0.5, 0.75]))
    return values[half : max(last, half + 1)], values[last:]


def fades(t: Array, values: Array) -> Any:
    """Whether each column moves clearly less in the last quarter of a run than in the one before."""
    earlier, late = quarters(t, values)
    return np.ptp(late, axis=0) < 0.995 * np.ptp(earlier, axis=0)


def dies_away(first: Array, second: Array, third: Array) -> Any:
    """Which states fall by a constant ratio, at times that grow by one.

    Those decay as a power of time, as by radiation to 0 K, and so would take for ever to show their limit.
    """
    before, after = second / first, third / second
    return (after > 0) & (after < 0.9) & (np.abs(after - before) < 0.02 * after)
