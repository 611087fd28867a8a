"""Simulate a bound problem: find its start, run it, and see that the run can be trusted."""

import warnings
from dataclasses import replace
from typing import Any

from elements.core.errors import SimulationError
from elements.inputs.pieces import Array
from powervars.solve import checks
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.histories import check_delays, consistent_start
from powervars.solve.integrate import FIXED
from powervars.solve.magnification import tightened
from powervars.solve.options import PERIODIC, UNDER_WAY, Options
from powervars.solve.problem import Problem
from powervars.solve.regularisation import regularisation_notes, through_chatter
from powervars.solve.result import Result
from powervars.solve.ringing import ringing_notes
from powervars.solve.roots import check_roots
from powervars.solve.run import run
from powervars.solve.samples import chosen_times
from powervars.solve.speed_scale import at_own_speed
from powervars.solve.vapour import boiling_notes


def simulate(problem: Problem, options: Options, after: Result | None = None) -> Result:
    """With `after`, the run starts from the last sample of that result, whatever the parameters are now."""
    simulation = Simulation(problem, options, after)
    for note in simulation.notes:
        warnings.warn(note, stacklevel=3)
    result = simulation.finish()
    for note in simulation.boiling:
        warnings.warn(note, stacklevel=3)
    return result


class Simulation:
    """A run whose start has been found and checked. `finish` makes it."""

    def __init__(self, problem: Problem, options: Options, after: Result | None = None) -> None:
        check_delays(problem, options)
        t0 = options.t0
        if options.earlier:
            after, options = options.earlier, replace(options, earlier=None)
            after.bequeath(problem)
        if after or options.start == PERIODIC:
            if after:
                x0 = after.hand_over(problem, t0)
                evaluator = problem.evaluator(t0, options.t1)
            else:
                evaluator, x0 = _periodic(problem, options)
            evaluator.inputs = [pieces.after(t0) for pieces in evaluator.inputs]
            options = replace(options, start=UNDER_WAY)
        else:
            evaluator, x0 = consistent_start(problem, t0, options.t1, options.start)
            checks.check_start(problem, evaluator, t0, x0, options.start)
        self.problem, self.options, self.evaluator, self.x0 = problem, options, evaluator, x0
        self.notes: list[str] = []
        self.boiling: list[str] = []
        guarded = options.method in FIXED and not options.allow_unstable
        if guarded and (
            note := checks.step_note(options, evaluator, t0, x0, evaluator.event_iteration(t0, x0))
        ):
            self.notes.append(note)
        # The checks of a finished run see every step, whatever times are asked for.
        system = evaluator.system
        checked = problem.derivation.radicands or system.feedback or system.switched_stores
        watched = checked or problem.derivation.vapour_margins
        self.stepping = replace(options, keep_steps=True) if watched else options

    def finish(self) -> Result:
        options, x0, fixed = self.options, self.x0, self.options.method in FIXED
        first = run(self.problem, self.stepping, self.evaluator, x0)
        problem, evaluator, first = at_own_speed(self.problem, self.stepping, self.evaluator, x0, first)
        problem, evaluator, samples = through_chatter(problem, self.stepping, evaluator, x0, (), first)
        rtol, samples = tightened(problem, self.stepping, evaluator, x0, samples)
        if problem.derivation.radicands:
            check_roots(problem.derivation.radicands, samples)
        if fixed and not (options.allow_unstable or evaluator.system.linear):
            checks.check_later_steps(problem, options, samples)
        if evaluator.system.switched_stores:
            checks.check_switches(samples)
        if evaluator.system.feedback and len(samples.t) and not samples.failure:
            checks.check_feedback(samples)
        checks.check_resets(samples, options)
        self.boiling = boiling_notes(problem.derivation, samples.signals, samples.t)
        if self.stepping is not options and (times := chosen_times(options, len(x0))) is not None:
            samples.keep_only(times)
        elif samples.thinned:
            self.notes.append("Of this run's many steps, only the peaks are kept. For even samples, give dt.")
        notes = [*self.notes, *self.boiling, *regularisation_notes(problem)]
        notes += [] if fixed else ringing_notes(problem, samples)
        result = Result(
            problem,
            options if rtol == options.rtol else replace(options, rtol=rtol),
            evaluator,
            x0,
            samples,
            notes,
        )
        if samples.failure and problem.is_netlist and len(x0):
            from powervars.solve.steady.netlist import runaway_advice

            samples.failure += runaway_advice(problem, evaluator, options.t0, x0, options.t1 - options.t0)
        if samples.failure and not (fixed and options.allow_unstable and len(samples.t) > 1):
            raise _failure(samples.failure, result, samples.cause)
        if samples.failure:
            result.notes.append(samples.failure)
        return result


def _periodic(problem: Problem, options: Options) -> tuple[Evaluator, Array]:
    """If there is no periodic state, the error carries the first periods from rest."""
    from powervars.solve.periodic.period_map import NoPeriodicState
    from powervars.solve.periodic.shooting import periodic_start

    try:
        return periodic_start(problem, options)
    except NoPeriodicState as fault:
        reason, span = str(fault), fault.span
    try:
        shown = Simulation(problem, Options(options.t0, options.t0 + span)).finish()
    except SimulationError as error:
        raise _failure(reason, error.partial, None) from None
    raise _failure(reason, shown, None)


def _failure(reason: str, partial: Any, cause: BaseException | None) -> SimulationError:
    """Made apart from the frame that raises it, so that no cycle keeps the samples alive."""
    error = SimulationError(reason)
    error.partial, error.__cause__ = partial, cause
    return error
