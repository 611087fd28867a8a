"""One run of a posed problem: exactly where that is possible, and otherwise by stepping machine code."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from elements.errors import PowervarsError, listing
from elements.pieces import Array
from powervars.solve import grid
from powervars.solve.exact import respond
from powervars.solve.extension import extended
from powervars.solve.jumps import across_input_jump, jump_times
from powervars.solve.probe import Probe
from powervars.solve.problem import Problem
from powervars.solve.repeating import repeated_steps
from powervars.solve.request import EXACT, Request, check_size
from powervars.solve.steppers import FIXED
from powervars.solve.steppers.trajectory import Crossings, Trajectory


class Jump(NamedTuple):
    time: float
    before: Array
    after: Array
    flags: Array


@dataclass(slots=True)
class Samples:
    """A row of states and flags for each time. A run that failed holds those from before the failure."""

    probe: Probe
    t: Array
    x: Array
    flags: Array
    method: str
    crossings: Crossings | None = None
    jumps: list[Jump] = field(default_factory=list)
    stopped: bool = False
    failure: str | None = None
    chatter: int | None = None


def run(
    problem: Problem, request: Request, probe: Probe, x0: Array, integrals: tuple[str, ...] = ()
) -> Samples:
    """`probe` and `x0` are those of the model's own system. The samples also hold integrals, as states."""
    system = extended(problem.derivation, integrals, request.events)
    if system is not probe.system:
        if absent := [name for name in system.parameters if name not in problem.numbers]:
            raise PowervarsError(
                f"No value is given for {listing(absent)}. Give one in the model, or with params=."
            )
        problem = problem.started(probe, request.t0, x0) if len(system.states) > len(x0) else problem
        probe = Probe(system, probe.numbers, probe.inputs)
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
    return _by_steps(problem, request, probe, x0)


def _chosen_times(request: Request, states: int) -> Array | None:
    times = request.t_eval
    if times is None and request.dt is not None:
        check_size((request.t1 - request.t0) / request.dt, states, f"dt = {request.dt:g}")
        times = None if request.method in FIXED else grid.spaced(request.t0, request.t1, request.dt)
    elif times is not None:
        check_size(len(times), states, "t_eval")
    return times


def _exactly(problem: Problem, probe: Probe, request: Request, x0: Array) -> Samples | None:
    model, times = probe.linear, _chosen_times(request, len(x0))
    if times is None:
        times = grid.for_linear(model, list(probe.inputs), request.t0, request.t1)
    x = None
    if model.crowded:
        from powervars.solve.exact.crowded import respond_crowded

        roots = problem.energy_roots(problem.derivation.states)
        roots = np.append(roots, np.ones(len(x0) - len(roots)))
        x = respond_crowded(model, roots, probe.inputs, x0, request.t0, times)
    if x is None and (x := respond(model, probe.inputs, x0, request.t0, times)) is None:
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


def _by_steps(problem: Problem, request: Request, probe: Probe, x0: Array) -> Samples:
    """The run is cut wherever a jump of an input makes the states jump."""
    from powervars.solve.steppers.run import integrate

    t0, t1, chosen = request.t0, request.t1, _chosen_times(request, len(x0))
    times = chosen if chosen is not None else np.zeros(0) if request.method in FIXED else grid.even(t0, t1)
    corners = grid.corners(list(probe.inputs), t0, t1)
    own_conditions = len(problem.system.conditions)
    stops = [(own_conditions + n, event.trigger()[1]) for n, event in enumerate(request.events) if event.stop]
    cuts = [t0, *jump_times(probe, t0, t1)]
    x, flags = x0, np.array([problem.flags.get(name, 0.0) for name in probe.system.flags])
    cut = len(cuts) > 1
    legs: list[Trajectory] = []
    jumps: list[Jump] = []
    for start, end in zip(cuts, [*cuts[1:], t1]):
        if legs:
            jumps.append(Jump(start, x, across_input_jump(probe, start, x, flags), flags))
            x = jumps[-1].after
        last = len(legs) == len(cuts) - 1
        # A leg ends just short of its jump, so that its last sample still has the old inputs.
        end = end if last else float(np.nextafter(end, t0))
        leg = integrate(
            probe.instance,
            x,
            flags,
            start,
            end,
            t_eval=times[times.searchsorted(start) : times.searchsorted(end, "right")] if cut else times,
            keep_steps=chosen is None,
            corners=corners[corners.searchsorted(start, "right") : corners.searchsorted(end)]
            if cut
            else corners,
            method=request.method,
            dt=request.dt,
            rtol=request.rtol,
            atol=request.atol,
            stops=stops,
            longest=grid.longest_step(probe.inputs) if probe.system.abrupt else 0.0,
        )
        legs.append(leg)
        _, x, flags = leg.end
        if leg.failure or leg.stopped:
            break
    return _joined(probe, legs, jumps)


def _joined(probe: Probe, legs: list[Trajectory], jumps: list[Jump]) -> Samples:
    last = legs[-1]
    t, x, flags, crossings = last.t, last.x, last.flags, last.crossings
    if len(legs) > 1:
        t, x, flags = map(np.concatenate, zip(*((leg.t, leg.x, leg.flags) for leg in legs)))
        crossings = Crossings(*map(np.concatenate, zip(*(leg.crossings for leg in legs))))
    return Samples(
        probe, t, x, flags, last.method, crossings, jumps, last.stopped, last.failure, last.chatter
    )
