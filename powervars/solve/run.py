"""One run of a posed problem: exactly where that is possible, and otherwise by stepping machine code."""

import math

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.extension import extended
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.segments import Stepping
from powervars.solve.linear.propagation import respond
from powervars.solve.options import EXACT, Options
from powervars.solve.problem import Problem
from powervars.solve.repeating import repeated_steps
from powervars.solve.samples import Samples, chosen_times

# Stores that are tied together lose 1e-16 times the ratio of their sizes, or more.
_UNLIKE = 1e6


def run(
    problem: Problem, request: Options, probe: Evaluator, x0: Array, integrals: tuple[str, ...] = ()
) -> Samples:
    """`probe` and `x0` are those of the model's own system. The samples also hold integrals, as states."""
    begun = begin_run(problem, request, probe, x0, integrals)
    return begun if isinstance(begun, Samples) else begun.finish()


def begin_run(
    problem: Problem, request: Options, probe: Evaluator, x0: Array, integrals: tuple[str, ...] = ()
) -> Samples | Stepping:
    """The samples, if they take no stepping."""
    system = extended(problem.derivation, integrals, request.events)
    if system is not probe.system:
        if absent := [name for name in system.parameters if name not in problem.numbers]:
            raise PowervarsError(
                f"No value is given for {listing(absent)}. Give one in the model, or with params=."
            )
        problem = problem.started(probe, request.t0, x0) if len(system.states) > len(x0) else problem
        probe = Evaluator(system, probe.numbers, probe.inputs)
        x0 = np.append(x0, [problem.integral_start(name) for name in system.states[len(x0) :]])
    if system.linear and request.method in (None, EXACT):
        if exact := _exactly(problem, probe, request, x0):
            return exact
        if request.method == EXACT:
            raise PowervarsError(
                f"The time constants of these {len(x0):,} states lie too far apart for the method 'exact', "
                "which would lose the slowest. Leave the method out, or make the smallest resistances 0."
            )
    if request.method == EXACT:
        raise PowervarsError("The method 'exact' needs a linear model and no events. Leave the method out.")
    if request.method in FIXED and (repeated := repeated_steps(probe, request, x0)):
        return Samples(probe, *repeated, np.empty((len(repeated[0]), 0)), request.method)
    return Stepping(problem, request, probe, x0)


def _ties_unlike_stores(problem: Problem) -> bool:
    """Whether stores of a kind that has dependent ones differ widely in size, as pF and F do."""
    derivation = problem.derivation
    for kind in {store.kind for store in derivation.dependent}:
        roots = problem.energy_roots([store for store in derivation.stores.values() if store.kind is kind])
        if roots.max() > math.sqrt(_UNLIKE) * roots.min():
            return True
    return False


def _exactly(problem: Problem, probe: Evaluator, request: Options, x0: Array) -> Samples | None:
    model, times = probe.linear, chosen_times(request, len(x0))
    if times is None:
        times = grid.for_linear(model, list(probe.inputs), request.t0, request.t1)
    x = None
    if model.crowded:
        from powervars.solve.linear.matrix_free import respond_crowded

        roots = problem.energy_roots(problem.derivation.states)
        roots = np.append(roots, np.ones(len(x0) - len(roots)))
        x = respond_crowded(model, roots, probe.inputs, x0, request.t0, times)
    if x is None:
        delicate = bool(probe.system.slips) and _ties_unlike_stores(problem)
        x = respond(model, probe.inputs, x0, request.t0, times, delicate)
    if x is None:
        return None
    samples = Samples(probe, times, x, np.empty((len(times), 0)), EXACT)
    if not all(map(math.isfinite, x[-1].tolist())):
        lost = ~np.isfinite(x)
        first = int(lost.any(axis=1).argmax())
        samples.t, samples.x, samples.flags = times[:first], x[:first], samples.flags[:first]
        samples.failure = (
            f"By t = {times[first]:.6g} s, {probe.system.states[lost[first].argmax()]} has grown "
            "past any number: the model is unstable. Check the signs of its values and gains, or shorten "
            "the run."
        )
    return samples
