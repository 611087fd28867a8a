"""Numbers that only our own solvers can give: where the states start, and how large they get."""

import math

import numpy as np
import sympy as sp

from powervars.derive.system import System
from powervars.formats.exports.jumps import shifted
from powervars.formats.exports.steps import Solve, Step
from powervars.solve.initial.states import initial_state
from powervars.solve.options import read_options
from powervars.solve.problem import Problem
from powervars.solve.run import run


def starting_values(
    problem: Problem, system: System, steps: list[Step], span: tuple[float, float], start: str | None
) -> tuple[dict[str, float], dict[str, float]]:
    """The states of `system` at the start, and the unknowns of its nonlinear loops."""
    own, evaluator, t0 = problem.system, problem.evaluator(*span), span[0]
    x = initial_state(problem, evaluator, t0, start)
    relations = evaluator.event_iteration(t0, x)
    unknowns = [name for s in steps if isinstance(s, Solve) and not s.linear for name in s.unknowns]
    guesses = np.nan_to_num(evaluator.at(list(map(sp.Symbol, unknowns)), t0, x, relations))
    if any(shifted(state) in system.state_places for state in own.states):
        inputs, seeds = dict(zip(own.inputs, evaluator.levels(t0))), np.zeros((len(own.knowns), 1))
        for name, (source, _) in own.input_rates.items():
            seeds[own.knowns.index(name)] = inputs[source]
        jump = evaluator.response(own.rates, t0, x, relations, seeds)[:, 0]
        x = np.where(np.isclose(x, jump, rtol=1e-13, atol=0), 0.0, x - jump)
    integrals = problem.variant.extended().system.states[len(x) :]
    values = [*x, *map(problem.integral_start, integrals)]
    return dict(zip(system.states, map(float, values))), dict(zip(unknowns, map(float, guesses)))


def nominal_sizes(
    problem: Problem, system: System, span: tuple[float, float], start: str | None
) -> dict[str, float]:
    """A power of ten for each state that stays below 1, from a rough run. Other tools scale errors by it."""
    evaluator = problem.evaluator(*span)
    x0 = initial_state(problem, evaluator, span[0], start)
    samples = run(problem, read_options(span, rtol=1e-3), evaluator, x0)
    if samples.failure:
        return {}
    peaks = abs(samples.x).max(axis=0)
    # A state that holds only round-off must not be followed closely.
    sizes = np.maximum(peaks, 1e-9 * peaks.max(initial=0))
    return {
        name: 10.0 ** math.floor(math.log10(size)) for name, size in zip(system.states, sizes) if 0 < size < 1
    }
