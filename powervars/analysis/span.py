"""How long to run a model that does not say."""

import math
from dataclasses import replace

import numpy as np

from elements.base import as_expression
from elements.core.values import evaluate
from elements.inputs.noise import Noise
from elements.inputs.sources import Input, as_input
from powervars.analysis.linear.poles import Complex
from powervars.solve.problem import Problem
from powervars.solve.steady.transient import inputs_end

TIME_CONSTANTS = 6
FEW_CYCLES, MOST_CYCLES = 5, 30


def natural_span(problem: Problem, poles: Complex, settling: float) -> float:
    """Long enough for the slowest mode and the sources' changes, and short enough to tell cycles apart."""
    span = max(_settling_time(poles) + _last_change(problem), 1.5 * settling)
    if period := max((_period(source, problem.numbers) for source in problem.inputs.values()), default=0):
        span = min(max(span, FEW_CYCLES * period), MOST_CYCLES * period)
    return float(f"{span or 1:.2g}")


def _settling_time(poles: Complex) -> float:
    moving = poles[poles != 0]
    if (growth := moving.real.max(initial=0)) > 1e-9 * np.abs(moving).max(initial=0):
        return float(TIME_CONSTANTS / 2 / growth)
    with np.errstate(divide="ignore"):
        lives, periods = TIME_CONSTANTS / np.abs(moving.real), math.tau / np.abs(moving.imag)
    return float(np.where(lives > MOST_CYCLES * periods, FEW_CYCLES * periods, lives).max(initial=0))


def _last_change(problem: Problem) -> float:
    """Of the sources that settle, with some time to see it."""
    inputs = {
        name: as_input(0.0, None, name) if source.final(problem.numbers) is None else source
        for name, source in problem.inputs.items()
    }
    held = replace(problem, inputs=inputs)
    return 1.2 * (inputs_end(held.lagged() if problem.system.delays else held) + sum(problem.delay_times()))


def _period(source: Input, numbers: dict[str, float]) -> float:
    """Of a train of pulses or of the slowest sine. Anything else has none, which is 0."""
    if source.final(numbers) is not None:
        return 0.0
    if isinstance(waveform := getattr(source, "waveform", None), Noise):
        return 0.0
    if period := getattr(waveform, "period", None):
        return evaluate(as_expression(period), numbers)
    rates = np.abs(source.pieces(0.0, 1.0, numbers).exponents.imag)
    return float(math.tau / rates[rates > 0].min(initial=np.inf))
