"""The period that a model's sources and clocks share, and the sources as they are in a periodic state."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.expressions import symbol_names, t
from elements.core.switching import lowered
from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sources import Input
from powervars.solve.evaluator import Evaluator
from powervars.solve.periodic.structure import TURNS
from powervars.solve.problem import Problem

# The most cycles of the longest period that a common one may hold.
MOST_CYCLES = 100
# Shares of a period that are spread evenly, and fall on no edge.
_PROBES = np.arange(1, 201) * (math.sqrt(5) - 1) / 2 % 1


def periods_in(
    formulas: Iterable[sp.Expr], numbers: Mapping[str, float], functions: Collection[type] = TURNS
) -> Iterator[float]:
    """Those of the functions whose arguments rise steadily with t."""
    for call in (call for each in formulas if each.has(t) for call in each.atoms(*functions)):
        slope = call.args[0].diff(t)
        if symbol_names(slope) <= numbers.keys() and (rate := abs(evaluate(slope, numbers))):
            yield TURNS[call.func] / rate


def source_periods(source: Input, numbers: Mapping[str, float]) -> list[float]:
    """Those that a waveform or a formula states. A Python function states none."""
    if hasattr(waveform := getattr(source, "waveform", None), "period"):
        period = getattr(waveform, "period", None)
        return (
            []
            if period is None
            else [period if isinstance(period, float) else evaluate(lowered(sp.S(period)), numbers)]
        )
    try:
        return list(periods_in([lowered(source.expression())], numbers))
    except PowervarsError:
        return []


def state_turns(problem: Problem, evaluator: Evaluator, t0: float, x: Array) -> dict[int, float]:
    """By their places, the states that sines read, with the least turn that brings all of those round."""
    calls = problem.variant.own.periodic.turning
    if not calls or not len(x):
        return {}
    slopes = evaluator.gradient([call.args[0] for call in calls], t0, x, evaluator.event_iteration(t0, x))
    turns = {}
    for place, column in enumerate(np.abs(slopes[:, : len(x)].T)):
        own = [TURNS[call.func] / slope for call, slope in zip(calls, column) if 1e-12 < slope < np.inf]
        if own and (turn := _common_multiple(own)):
            turns[place] = turn
    return turns


def is_multiple(span: float, period: float) -> bool:
    return math.isclose(span / period, round(span / period), rel_tol=1e-10)


def _common_multiple(periods: Collection[float]) -> float | None:
    if (longest := max(periods)) == min(periods):
        return longest
    cycles = math.lcm(
        *(Fraction(longest / each).limit_denominator(MOST_CYCLES).denominator for each in periods)
    )
    common = cycles * longest
    return common if cycles <= MOST_CYCLES and all(is_multiple(common, each) for each in periods) else None


def common_period(problem: Problem, clocks: Mapping[str, float], given: float | None) -> float:
    """The least common multiple of all the periods. One that is `given` must suit the clocks."""
    if given is not None:
        for name in (name for name, period in clocks.items() if not is_multiple(given, period)):
            raise PowervarsError(
                f"period = {given:g} s holds no whole number of the ticks of {name}, which are "
                f"{clocks[name]:g} s apart. Give a multiple of that."
            )
        return given
    numbers = problem.numbers
    found = {period: name for name, period in clocks.items()}
    for name in problem.system.sources:
        found |= dict.fromkeys(source_periods(problem.inputs[name], numbers), name)
    for origin, formula in problem.variant.own.periodic.timed:
        found |= dict.fromkeys(periods_in([formula], numbers), origin)
    if not found:
        raise PowervarsError(
            "start='periodic' needs a period, but no source or clock states one. If a source repeats, give "
            "its period, as in period=0.02. If the sources are constant, use start='steady'. A model "
            "that oscillates by itself must be run until it settles."
        )
    if (common := _common_multiple(found)) is None:
        named = listing(f"{name} ({period:.9g} s)" for period, name in found.items())
        raise PowervarsError(
            f"The periods of {named} have no common multiple within {MOST_CYCLES} cycles. Make their ratios "
            "simple, or give a longer one as period=."
        )
    return common


def _repeats(pieces: Pieces, t0: float, period: float) -> bool:
    """Whether the second period is like the first, at even times and between all the breakpoints."""
    edges = np.concatenate([[t0], pieces.breakpoints(t0, t0 + 2 * period), [t0 + 2 * period]])
    widths = edges[1:] - edges[:-1]
    middles = (edges[:-1] + widths / 2)[widths > 1e-9 * period]
    probes = t0 + np.concatenate([period * _PROBES, (middles - t0) % period])
    first, second = pieces.at(times := probes + [[0.0], [period]])
    if pieces.impulses:
        [areas] = np.diff(pieces.at(times, -1), axis=0)
        if np.ptp(areas) > 1e-7 * abs(areas[0]):
            return False
    return bool(abs(first - second).max() <= 1e-7 * abs(first).max())


def repeating_inputs(problem: Problem, t0: float, period: float) -> list[Pieces]:
    """The sources over two periods. One that settles, such as a later step, is held at its level at t0."""
    inputs = problem.pieces(t0, t0 + 2 * period)
    for k, (name, pieces) in enumerate(zip(problem.system.sources, inputs)):
        if pieces.is_constant(t0) and not pieces.impulses or _repeats(pieces, t0, period):
            continue
        inputs[k] = Pieces.constant(float(pieces.at(t0)))
        if problem.inputs[name].final(problem.numbers) is None:
            raise PowervarsError(
                f"{name} does not repeat {period:g} s after the start, so there is no periodic state. Give "
                "its period as period=, begin t_span once it repeats, or replace it with inputs=. A "
                "Pulse repeats from the start if its `at` is less than its period."
            )
    return [pieces.after(t0) for pieces in inputs]
