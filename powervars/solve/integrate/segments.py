"""A run by steps of machine code. It is cut into legs wherever a jump of an input makes the states jump."""

from typing import TYPE_CHECKING

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import across_input_jump, jump_times
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.trajectory import Crossings, Trajectory
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.samples import Jump, Samples, chosen_times

if TYPE_CHECKING:
    from powervars.solve.integrate.driver import Driver


class Stepping:
    """`first` is the first leg, ready to go."""

    def __init__(self, problem: Problem, request: Options, probe: Evaluator, x0: Array) -> None:
        self._request, self._probe = request, probe
        t0, t1, chosen = request.t0, request.t1, chosen_times(request, len(x0))
        self._keep_steps = chosen is None
        self._times = (
            chosen if chosen is not None else np.zeros(0) if request.method in FIXED else grid.even(t0, t1)
        )
        self._corners = grid.corners(list(probe.inputs), t0, t1)
        own = len(problem.system.conditions)
        self._stops = [(own + n, event.trigger()[1]) for n, event in enumerate(request.events) if event.stop]
        self._cuts = [t0, *jump_times(probe, t0, t1)]
        self.first = self._leg(0, x0, np.array([problem.flags.get(name, 0.0) for name in probe.system.flags]))

    def _leg(self, number: int, x: Array, flags: Array) -> "Driver":
        from powervars.solve.integrate.driver import prepare

        request, probe, cuts, times, corners = (
            self._request,
            self._probe,
            self._cuts,
            self._times,
            self._corners,
        )
        # A leg ends just short of its jump, so that its last sample still has the old inputs.
        start, last = cuts[number], number == len(cuts) - 1
        end = request.t1 if last else float(np.nextafter(cuts[number + 1], request.t0))
        if len(cuts) > 1:
            times = times[times.searchsorted(start) : times.searchsorted(end, "right")]
            corners = corners[corners.searchsorted(start, "right") : corners.searchsorted(end)]
        return prepare(
            probe.instance, x, flags, start, end, t_eval=times, keep_steps=self._keep_steps, corners=corners,
            method=request.method, dt=request.dt, rtol=request.rtol, atol=request.atol, stops=self._stops,
            longest=grid.longest_step(probe.inputs) if probe.system.abrupt else 0.0,
        )  # fmt: skip

    def finish(self) -> Samples:
        legs, jumps = [self.first.finish()], list[Jump]()
        for number, start in enumerate(self._cuts[1:], 1):
            if legs[-1].failure or legs[-1].stopped:
                break
            _, x, flags = legs[-1].end
            jumps.append(Jump(start, x, across_input_jump(self._probe, start, x, flags), flags))
            legs.append(self._leg(number, jumps[-1].after, flags).finish())
        return _joined(self._probe, legs, jumps)


def _joined(probe: Evaluator, legs: list[Trajectory], jumps: list[Jump]) -> Samples:
    last = legs[-1]
    t, x, flags, crossings = last.t, last.x, last.flags, last.crossings
    if len(legs) > 1:
        t, x, flags = map(np.concatenate, zip(*((leg.t, leg.x, leg.flags) for leg in legs)))
        crossings = Crossings(*map(np.concatenate, zip(*(leg.crossings for leg in legs))))
    return Samples(
        probe, t, x, flags, last.method, crossings, jumps, last.stopped, last.failure, last.chatter
    )
