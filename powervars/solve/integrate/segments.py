"""An integration in legs, which end wherever a jump of an input makes the states jump."""

from typing import TYPE_CHECKING

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import across_input_jump, jump_times
from powervars.solve.integrate import ADAPTIVE, FIXED, SCIPY
from powervars.solve.integrate.trajectory import Crossings, Trajectory
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.samples import Jump, Samples, Stats, chosen_times

if TYPE_CHECKING:
    from powervars.solve.integrate.driver import Driver


class Integration:
    """`first` is the first leg, ready to go."""

    def __init__(self, problem: Problem, options: Options, evaluator: Evaluator, x0: Array) -> None:
        self._options, self._evaluator = options, evaluator
        t0, t1, chosen = options.t0, options.t1, chosen_times(options, len(x0))
        self._keep_steps = chosen is None
        self._times = (
            chosen if chosen is not None else np.zeros(0) if options.method in FIXED else grid.even(t0, t1)
        )
        self._breakpoints = grid.breakpoints(list(evaluator.inputs), t0, t1)
        own = len(problem.system.conditions)
        self._stops = [(own + n, event.trigger()[1]) for n, event in enumerate(options.events) if event.stop]
        self._cuts = [t0, *jump_times(evaluator, t0, t1)]
        self.first = self._leg(
            0, x0, np.array([problem.relations.get(name, 0.0) for name in evaluator.system.relations])
        )

    def _leg(self, number: int, x: Array, relations: Array) -> "Driver":
        from powervars.solve.integrate.driver import prepare

        options, evaluator, cuts, times, breakpoints = (
            self._options,
            self._evaluator,
            self._cuts,
            self._times,
            self._breakpoints,
        )
        # A leg ends just short of its jump, so that its last sample still has the old inputs.
        start, last = cuts[number], number == len(cuts) - 1
        end = options.t1 if last else float(np.nextafter(cuts[number + 1], options.t0))
        if len(cuts) > 1:
            times = times[times.searchsorted(start) : times.searchsorted(end, "right")]
            breakpoints = breakpoints[
                breakpoints.searchsorted(start, "right") : breakpoints.searchsorted(end)
            ]
        return prepare(
            evaluator.instance, x, relations, start, end, t_eval=times, keep_steps=self._keep_steps,
            breakpoints=breakpoints, method=options.method, dt=options.dt, rtol=options.rtol,
            atol=options.atol, stops=self._stops,
            longest=grid.longest_step(evaluator.inputs) if evaluator.system.abrupt else 0.0,
        )  # fmt: skip

    def finish(self) -> Samples:
        legs, jumps = [self.first.finish()], list[Jump]()
        for number, start in enumerate(self._cuts[1:], 1):
            if legs[-1].failure or legs[-1].stopped:
                break
            _, x, relations = legs[-1].end
            jumps.append(Jump(start, x, across_input_jump(self._evaluator, start, x, relations), relations))
            legs.append(self._leg(number, jumps[-1].after, relations).finish())
        return _joined(self._evaluator, self._options.method or ADAPTIVE, legs, jumps)


def _joined(evaluator: Evaluator, method: str, legs: list[Trajectory], jumps: list[Jump]) -> Samples:
    last = legs[-1]
    t, x, relations, crossings = last.t, last.x, last.relations, last.crossings
    if len(legs) > 1:
        t, x, relations = map(np.concatenate, zip(*((leg.t, leg.x, leg.relations) for leg in legs)))
        crossings = Crossings(*map(np.concatenate, zip(*(leg.crossings for leg in legs))))
    conditions = len(evaluator.system.conditions)
    lookouts = (conditions - evaluator.system.lookouts <= crossings.relation) & (
        crossings.relation < conditions
    )
    stats = Stats(
        max((leg.method for leg in legs), key=len),
        sum(leg.steps for leg in legs),
        None if method in SCIPY else sum(leg.rejections for leg in legs),
        sum(leg.evaluations for leg in legs),
        len(np.unique(crossings.time[~lookouts])),
    )
    return Samples(
        evaluator, t, x, relations, method, stats, crossings, jumps, last.stopped, last.failure, last.chatter
    )
