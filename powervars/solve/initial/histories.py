"""The start of a model with delays: its states, and what each delayed signal was before the start."""

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces, as_typed
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.nearest import AGREEMENT, MAX_ITERATIONS
from powervars.solve.initial.states import initial_state
from powervars.solve.integrate import ADAPTIVE
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.samples import Samples

MOST_DELAYS_IN_A_RUN = 1e6


def check_delays(problem: Problem, options: Options) -> None:
    system, span = problem.system, options.t1 - options.t0
    if system.delays and options.method not in (None, ADAPTIVE):
        raise PowervarsError(
            f"The method {options.method!r} cannot follow the delay in {system.delays[0].origin}. "
            "Leave the method out."
        )
    for delay, time in zip(system.delays, problem.delay_times()):
        if span > MOST_DELAYS_IN_A_RUN * time:
            raise PowervarsError(
                f"{delay.origin}: no step may be longer than its delay of {time:g} s, so a run of {span:g} s "
                "would take over a million. Shorten the run, or replace so short a delay by 0 or by a lag."
            )
        for name in system.reads([delay.signal]).intersection(system.sources):
            if problem.inputs[name].pieces(options.t0, options.t1, problem.numbers).impulses:
                raise PowervarsError(
                    f"{delay.origin} cannot delay the impulse of {name}. Give the impulse a later time."
                )


def consistent_start(problem: Problem, t0: float, t1: float, start: str | None) -> tuple[Evaluator, Array]:
    """The evaluator for a span, and the states at its start. It fills in `problem.histories`."""
    delays = problem.system.delays
    if not delays:
        evaluator = problem.evaluator(t0, t1)
        return evaluator, initial_state(problem, evaluator, t0, start)
    if start == "steady":
        lagged, x = consistent_start(problem.lagged(), t0, t1, start)
        x = from_steady(problem, lagged, t0, x, lagged.event_iteration(t0, x))
        return problem.evaluator(t0, t1), x
    levels = np.array([0.0 if d.before is None else evaluate(d.before, problem.numbers) for d in delays])
    free = [k for k, delay in enumerate(delays) if delay.before is None]
    signals = [sp.Symbol(delays[k].signal) for k in free]
    columns = [problem.system.knowns.index(delays[k].name) for k in free]
    # A signal holds its first value, which may itself depend on what is held. By Newton's method.
    for _ in range(MAX_ITERATIONS):
        _hold(problem, levels)
        evaluator = problem.evaluator(t0, t1)
        x = initial_state(problem, evaluator, t0, start)
        if not free:
            return evaluator, x
        point = t0, x, evaluator.event_iteration(t0, x)
        residuals = evaluator.at(signals, *point) - levels[free]
        unmet = ~(abs(residuals) <= AGREEMENT * 1e-5 * abs(levels[free]).max())
        if not unmet.any():
            return evaluator, x
        slopes = np.nan_to_num(evaluator.gradient(signals, *point)[:, columns], posinf=0, neginf=0)
        levels[free] += np.linalg.lstsq(np.eye(len(free)) - slopes, np.nan_to_num(residuals, nan=1))[0]
    raise PowervarsError(
        f"{listing(delays[k].origin for k, bad in zip(free, unmet) if bad)}: a delayed signal holds its "
        "first value before the start, but no such value fits the laws. Give one, as in 'delay(x, 0.5, 0)'."
    )


def _hold(problem: Problem, levels: Array) -> None:
    names = (delay.name for delay in problem.system.delays)
    problem.histories = dict(zip(names, map(Pieces.constant, levels.tolist())))


def from_steady(problem: Problem, lagged: Evaluator, t: float, x: Array, relations: Array) -> Array:
    """The states at a steady point of the lagged problem. Each delay is filled with its signal there."""
    system = problem.system
    names = [*system.states, *(delay.name for delay in system.delays)]
    values = lagged.at(list(map(sp.Symbol, names)), t, x, relations)
    _hold(problem, values[len(system.states) :])
    return values[: len(system.states)]


def carry_histories(problem: Problem, t0: float, earlier: Problem, samples: Samples) -> None:
    """Go on at t0 from what an earlier run has recorded by its last sample."""
    system = earlier.system
    pasts = zip(samples.evaluator.inputs[len(system.sources) :], earlier.delay_times())
    recorded = dict(zip((delay.name for delay in system.delays), pasts))
    for delay, time in zip(problem.system.delays, problem.delay_times()):
        past, old_time = recorded.get(delay.name, (None, 0.0))
        if past is None:
            raise PowervarsError(
                f"{delay.origin} has a delay, but had none in the earlier run. Give that run one too."
            )
        end = samples.t[-1] + old_time
        kept = slice(past.index(end, before=True) + 1)
        starts = as_typed(past.starts[kept] + ((t0 - samples.t[-1]) + (time - old_time)))
        problem.histories[delay.name] = Pieces.polynomials(starts, past.polynomial[kept], past.breaks[kept])
