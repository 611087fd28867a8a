"""Runs of a smooth model that share the steps of the explicit method."""

from collections.abc import Sequence
from dataclasses import replace
from threading import get_ident
from typing import Any, cast

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.lanes import Lanes
from powervars.codegen.vectors import vector_width
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.integrate import dop853
from powervars.solve.integrate.driver import RTOL, prepare
from powervars.solve.integrate.job import Job
from powervars.solve.integrate.trajectory import Point
from powervars.solve.integrate.watchdog import Watch
from powervars.solve.integrate.workspace import FINISHED, RUNNING
from powervars.solve.lanes.binding import Bound
from powervars.solve.magnification import TIGHTEST, excess, needed_rtol
from powervars.solve.options import Options

# The states of a batch, over all its lanes. More would push the stages out of the processor's cache.
_ENTRIES = 480
_MOST_SAMPLED = 4_000_000
# The sampled states that fit in that cache.
_MOST_HELD = 65_536
_NOTHING = np.empty(0)


class SteppedLanes:
    """`kinds` has, for each of the model's own states, the place of the first with its unit.

    `stepwise` says whether each run's own inputs are constant between their jumps.
    """

    def __init__(
        self, shared: Evaluator, options: Options, times: Array, kinds: Array, stepwise: bool
    ) -> None:
        compiled, inputs, self._stepwise = shared.compiled, shared.inputs, stepwise
        self._compiled, self._inputs, self._options, self._times = compiled, inputs, options, times
        system, self.vector = compiled.system, vector_width()
        self._kinds = np.append(kinds, np.full(len(system.states) - len(kinds), len(kinds)))
        # With no event to miss, a step may span as many pieces as any feature does.
        thinned = [
            replace(each, starts=each.starts[:: each.reach]) if each.reach > 1 else each for each in inputs
        ]
        span = options.t0, options.t1
        self._breakpoints = np.union1d(
            grid.breakpoints(thinned, *span, smooth=True), grid.breakpoints(inputs, *span)
        )
        self._longest = grid.longest_step(inputs) if system.hides_features else 0.0
        # The same on every processor, so that the same runs share their steps.
        self.batch = 8 * max(min(_ENTRIES, _MOST_SAMPLED // len(times)) // (8 * len(system.states)), 1)
        # Each thread's last job, with its instance's copy of the inputs, and its output serve its next batch.
        self._last: dict[int, tuple[Job, Array]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last": {}}

    def _new_job(self, instance: Lanes, x0: Array, rtol: float | None) -> Job:
        options, lanes = self._options, instance.lanes
        return prepare(
            instance,
            x0,
            np.zeros(0),
            options.t0,
            options.t1,
            t_eval=self._times,
            breakpoints=self._breakpoints,
            rtol=rtol,
            atol=options.atol,
            longest=self._longest,
            kinds=np.add.outer(self._kinds * lanes, np.arange(lanes)).ravel(),
            unpaced=bool(options.rtol or options.atol),
            watched=not (options.rtol or options.atol),
            repeats=True,
        ).job

    def _excess(self, job: Job) -> float:
        return excess(job.run.magnification, job.run.escape, self._stepwise)

    def variables(self, names: Sequence[str], bound: Bound, count: int) -> dict[str, Array] | None:
        """By time, for the first `count` lanes, or None if any run turns stiff or fails.

        They last until the thread's next call.
        """
        (job, found), x0 = self._last.pop(get_ident(), (None, _NOTHING)), bound.x0.ravel()
        instance = cast(Lanes, job.instance) if job else Lanes(self._compiled.code, self._inputs)
        instance.fill(bound.numbers, len(bound.usual))
        if job and job.run.n == len(x0):
            job.restart(Point(self._options.t0, x0, np.zeros(0)))
        else:
            job = self._new_job(instance, x0, self._options.rtol)
        if found.shape != (shape := (len(names), count, len(self._times))):
            found = np.empty(shape)
        self._last[get_ident()] = job, found
        if not _finished(job, names, found):
            return None
        # As for a single run, one that magnifies its errors is repeated. Only alone can it be in doubt.
        if self._excess(job) >= 1:
            rtol, steps = RTOL, job.run.steps
            while (needed := needed_rtol(self._excess(job), steps)) < rtol:
                if (rtol := needed / 3) <= TIGHTEST:
                    return None
                if not _finished(job := self._new_job(instance, x0, rtol), names, found):
                    return None
        return dict(zip(names, found.transpose(0, 2, 1)))


def _finished(job: Job, names: Sequence[str], found: Array) -> bool:
    """Step it, fill in the variables by name, lane and time, and say whether it reached its end.

    Each slice of a long record overwrites the samples of the last, so they never leave the processor's cache.
    """
    run, taken, most = job.run, 0, max(_MOST_HELD // job.run.n, 1)
    with Watch(run, 1 + 400_000 // run.n) as watch:
        fitting = watch.budget if run.eval_count <= most else 1
        while run.status == RUNNING and not watch.hopeless():
            run.budget = watch.budget = min(watch.next_budget(), fitting)
            dop853.advance(run)
            _collect(job, names, found[:, :, taken : taken + run.samples])
            fitting = 1 + watch.budget * most // (run.samples + 1)
            taken, run.samples = taken + run.samples, 0
    return bool(run.status == FINISHED)


def _collect(job: Job, names: Sequence[str], found: Array) -> None:
    instance = cast(Lanes, job.instance)
    times, x = (table[: job.run.samples] for table in job.samples[:2])
    places = instance.system.state_places
    states = x.reshape(len(x), len(places), instance.lanes)
    columns = {name: states[:, places[name]] for name in names if name in places}
    if others := [name for name in names if name not in places]:
        columns.update(zip(others, instance.variables(others, times, x).transpose(1, 0, 2)))
    for name, rows in zip(names, found):
        rows[:] = columns[name].T[: len(rows)]
