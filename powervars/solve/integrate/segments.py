"""An integration in legs, which end where an input makes the states jump or the equations change form.

A model with junctions is solved in its unreduced form throughout. Any other begins with the explicit method,
and takes its unreduced form only if it turns stiff and that form is sparser.
"""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import sympy as sp

from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces
from powervars.solve import grid
from powervars.solve.actions import Actions
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import across_first_impulses, across_input_jump, jump_times
from powervars.solve.integrate import ADAPTIVE, FIXED, SCIPY
from powervars.solve.integrate.trajectory import Crossings, Point, Trajectory, joined
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.projection import ConstraintProjection
from powervars.solve.ranges import check_limits
from powervars.solve.ringing import ringing
from powervars.solve.samples import Jump, Samples, Stats, chosen_times

if TYPE_CHECKING:
    from powervars.solve.integrate.driver import Driver
    from powervars.solve.integrate.history import History

# Fewer states have no use for a sparse Jacobian.
_FEWEST_SPARSE = 16
# No guess at a junction's exponential need be larger.
HIGHEST_GUESS = 1e17
# A constraint that is missed by more than this share of its terms has jumped.
_MOST_DRIFT = 1e-5
# scipy's solvers start again after each projection, and some at their lowest order.
_SCIPY_UNPROJECTED = 1000
# The longest step, as a share of the run, where a loop may have several solutions.
_FOLLOWING = 1e-3


def _sinusoid(amplitude: complex, speed: sp.Expr, phase: sp.Expr, numbers: Mapping[str, float]) -> Pieces:
    exponents, phasor = np.array([1j * evaluate(speed, numbers)]), np.exp(1j * evaluate(phase, numbers))
    return Pieces(
        np.zeros(1), np.zeros((1, 0)), exponents, np.array([[amplitude * phasor]]), np.zeros(1, bool)
    )


def _ringing(problem: Problem, evaluator: Evaluator, point: Point, step: float) -> str | None:
    x = point.x[: len(evaluator.system.states)]
    return ringing(problem, evaluator, point.time, x, point.relations, step)


class Integration:
    """It sets up the first leg, and `finish` runs them all."""

    def __init__(self, problem: Problem, options: Options, evaluator: Evaluator, x0: Array) -> None:
        self._history: History | None = None
        if evaluator.system.delays:
            from powervars.solve.integrate import history

            self._history = history.History(evaluator, problem.delay_times())
            evaluator = self._history.reading(evaluator)
        self._problem = problem
        self._options, self._evaluator, self._states, self._x0 = options, evaluator, len(x0), x0
        self._method, self._kinds = options.method or ADAPTIVE, problem.variant.kinds
        t0, t1, chosen = options.t0, options.t1, chosen_times(options, len(x0))
        self._keep_steps = chosen is None or options.keep_steps
        self._times = (
            chosen if chosen is not None else np.zeros(0) if options.method in FIXED else grid.even(t0, t1)
        )
        self._breakpoints = grid.breakpoints(evaluator.inputs, t0, t1, smooth=options.method not in FIXED)
        self._first_event = own = len(problem.system.conditions)
        self._stops = [(own + n, event.trigger()[1]) for n, event in enumerate(options.events) if event.stop]
        self._stops += [(place, 1) for place in evaluator.system.limits]
        self._jumps = jump_times(evaluator, t0, t1)
        self._has_junctions = self._method == ADAPTIVE and evaluator.compiled.has_junctions
        self._actions = Actions(problem, options, evaluator) if evaluator.system.triggers else None
        self._unreduced: Evaluator | None = None
        self._stepped, self._switched = evaluator, None
        if self._has_junctions:
            self._open_equations()
        elif self._method == ADAPTIVE and evaluator.compiled.switched:
            compiled, self._switched = evaluator.compiled.switched
            if waves := [_sinusoid(*each, evaluator.numbers) for each in self._switched.sinusoids]:
                self._stepped = Evaluator(compiled, evaluator.numbers, [*evaluator.inputs, *waves])
        self._first = self._leg(self._start(x0, problem.relations))

    def _start(self, x0: Array, held: Mapping[str, float]) -> Point:
        """The point after any impulse at the start."""
        evaluator, t0 = self._evaluator, self._options.t0
        relations = np.array([held.get(name, 0.0) for name in evaluator.system.relations])
        self._first_jumps = []
        if any(pieces.impulse_at(t0) for pieces in evaluator.inputs):
            at = evaluator.event_iteration(t0, x0, relations)
            self._first_jumps.append(Jump(t0, x0, across_first_impulses(evaluator, t0, x0, at), at, at))
            x0 = self._first_jumps[0].after
        return Point(t0, x0, relations)

    def _again(self, x0: Array, relations: Mapping[str, float]) -> Samples:
        """Any integrals that follow these states start as they did before."""
        if not self._has_junctions:
            self._unreduced = None
        start = self._start(np.concatenate([x0, self._x0[len(x0) :]]), relations)
        if not self._first.restart(self._with_guesses(*start) if self._unreduced else start):
            self._first = self._leg(start)
        return self.finish()

    def _open_equations(self) -> None:
        evaluator = self._evaluator
        if found := evaluator.compiled.unreduced:
            self._unreduced, self._algebraic = (
                Evaluator(found[0], evaluator.numbers, evaluator.inputs),
                found[1],
            )
            if self._history:
                self._unreduced = self._history.reading(self._unreduced)

    def _with_guesses(self, t: float, x: Array, relations: Array) -> Point:
        """The states, with the algebraic unknowns as the reduced equations give them."""
        relations = self._evaluator.event_iteration(t, x, relations)
        z = np.nan_to_num(self._evaluator.at(self._algebraic, t, x, relations))
        return Point(t, np.append(x, z.clip(-HIGHEST_GUESS, HIGHEST_GUESS)), relations)

    def _leg(self, start: Point, sampled: bool = False) -> "Driver":
        """`sampled` says that the leg before has taken the sample at the start."""
        from powervars.solve.integrate.driver import prepare

        options, solved = self._options, self._unreduced or self._stepped
        t, x, relations = self._with_guesses(*start) if self._unreduced else start
        # A leg ends just short of its jump, so that its last sample still has the old inputs.
        jump = next((time for time in self._jumps if time > t), None)
        end = options.t1 if jump is None else float(np.nextafter(jump, t))
        times, breakpoints = self._times, self._breakpoints
        abrupt = self._has_junctions or self._evaluator.system.hides_features
        longest = grid.longest_step(solved.inputs) if abrupt else 0.0
        if any(loop in solved.system.blocks for loop in solved.system.followed):
            # No unknown need notice that a loop inside the equations has been carried over a fold and back.
            longest = min(grid.longest_step(solved.inputs) or np.inf, _FOLLOWING * (options.t1 - options.t0))
        driver = prepare(
            solved.instance,
            x,
            relations,
            t,
            end,
            t_eval=times[
                times.searchsorted(t, "right" if sampled else "left") : times.searchsorted(end, "right")
            ],
            keep_steps=self._keep_steps,
            breakpoints=breakpoints[breakpoints.searchsorted(t, "right") : breakpoints.searchsorted(end)],
            method=options.method,
            dt=options.dt,
            rtol=options.rtol,
            atol=options.atol,
            stops=self._stops,
            longest=longest,
            flow_scales=[abs(evaluate(scale, solved.numbers)) or 1.0 for scale in solved.system.junctions],
            kinds=self._kinds,
            actions=self._actions,
            closes=jump is None,
            history=self._history,
            switched=None if self._unreduced else self._switched,
            watched=options.tightened or not (options.rtol or options.atol is not None or options.repeats),
            repeats=options.repeats,
        )
        if self._actions and not (options.keep_all or self._method in FIXED):
            # The check of stores that a switch moves reads every crossing.
            first, every = self._first_event, self._evaluator.system.switched_stores
            driver.job.watched = range(len(relations)) if every else range(first, first + len(options.events))
        if self._method not in FIXED:
            driver.diagnose = partial(_ringing, self._problem, self._evaluator)
        driver.most_steps = options.most_steps or driver.most_steps
        if not self._unreduced and self._states >= _FEWEST_SPARSE:
            driver.compiled = self._evaluator.compiled
        if solved.system.gaps:
            # The stepper's own instance holds its clock and the guesses of its loops.
            apart = Evaluator(self._evaluator.compiled, solved.numbers, solved.inputs)
            apart = self._history.reading(apart) if self._history else apart
            drift = np.inf if self._method in FIXED else max(_MOST_DRIFT, 1e3 * (options.rtol or 0.0))
            driver.project = ConstraintProjection(apart, np.inf if options.atol is not None else drift)
            driver.project_after = _SCIPY_UNPROJECTED if self._method in SCIPY else 1
        return driver

    def finish(self) -> Samples:
        legs, jumps, began = [self._first.finish()], list[Jump](), self._options.t0
        while not (leg := legs[-1]).stopped:
            t, x, relations = leg.end.time, leg.end.x[: self._states], leg.end.relations
            if leg.turned_stiff:
                self._open_equations()
                following = self._leg(Point(t, x, relations), sampled=True)
            elif leg.stalled and self._unreduced and t - began > 1e-9 * (self._options.t1 - self._options.t0):
                # The branch of z that was followed has ended, as in a latch that flips, so another is sought.
                following = self._leg(Point(t, x, relations), sampled=True)
            elif not leg.failure and len(jumps) < len(self._jumps):
                t = self._jumps[len(jumps)]
                after = across_input_jump(self._evaluator, t, x, relations)
                jumps.append(Jump(t, x, after, relations, relations))
                following = self._leg(Point(t, after, relations))
            else:
                break
            began = t
            legs.append(following.finish())
        if self._options.events and not (leg.stopped or leg.failure):
            self._add_last_events(leg)
        whole = joined(legs, None if self._has_junctions else self._states) if legs[1:] else leg
        return check_limits(self._samples(whole, self._first_jumps + jumps))

    def _add_last_events(self, leg: Trajectory) -> None:
        """A stepper sees an event once it is past it, but `t >= 10` also happens in a run that ends at 10."""
        solved, (t, x, relations) = self._unreduced or self._evaluator, leg.end
        for j, event in enumerate(self._options.events, self._first_event):
            function = solved.system.conditions[j].zero_crossing
            if not (event.strict or relations[j]) and solved.at([function], t, x, relations)[0] >= 0:
                rows = zip(leg.crossings, (t, j, 1.0, x, relations))
                leg.crossings = Crossings(*(np.concatenate([log, [row]]) for log, row in rows))
                leg.stopped |= event.stop

    def _samples(self, whole: Trajectory, jumps: list[Jump]) -> Samples:
        crossings, rejections = whole.crossings, None if self._method in SCIPY else whole.rejections
        instants = len(times := crossings.time) and 1 + int(np.count_nonzero(times[1:] != times[:-1]))
        stats = Stats(whole.method, whole.steps, rejections, whole.evaluations, instants + whole.unlogged)
        samples = Samples(
            self._evaluator, whole.t, whole.x, whole.relations, self._method, stats, crossings, jumps,
            whole.stopped, whole.failure, whole.chatter, self._unreduced if self._has_junctions else None,
        )  # fmt: skip
        samples.magnification, samples.escape = whole.magnification, whole.escape
        if self._history:
            samples.evaluator = self._history.completed(samples.evaluator)
            samples.unreduced = samples.unreduced and self._history.completed(samples.unreduced)
        if self._actions:
            fired = crossings.relation < 0
            samples.crossings, samples.firings = crossings.rows(~fired), crossings.rows(fired)
            samples.recordings, samples.cause = self._actions.recordings, whole.cause
            samples.thinned, samples.whole_log = whole.thinned, not whole.unlogged
            samples.jumps += map(Jump._make, self._actions.jumps)
        # A history, and what Python does for a trigger, serve one run only.
        if self._options.repeats and not (self._history or self._actions and self._actions.hosts):
            samples.again = self._again
        return samples
