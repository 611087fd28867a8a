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
from powervars.solve.magnification import HARMLESS, TIGHTEST, needed_rtol
from powervars.solve.options import Options

# The states of a batch, over all its lanes. More would push the stages out of the processor's cache.
_ENTRIES = 480
_MOST_SAMPLED = 4_000_000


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
        # Each thread's last job, and with it the instance and its copy of the inputs, serves its next batch.
        self._last: dict[int, Job] = {}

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
            unpaced=not self._stepwise or bool(options.rtol or options.atol),
            repeats=True,
        ).job

    def _tightened(self, job: Job, instance: Lanes, x0: Array) -> Job | None:
        """As for a single run, one that magnifies its errors is repeated. Only alone can it be in doubt."""
        if not _finished(job):
            return None
        if job.run.magnification >= HARMLESS:
            rtol, steps = RTOL, job.run.steps
            while (needed := needed_rtol(job.run.magnification, steps)) < rtol:
                if (rtol := needed / 3) <= TIGHTEST or not _finished(
                    job := self._new_job(instance, x0, rtol)
                ):
                    return None
        return job

    def variables(self, names: Sequence[str], bound: Bound) -> dict[str, Array] | None:
        """By time and lane, or None if any run turns stiff or fails.

        They last until the thread's next call.
        """
        job, x0 = self._last.pop(get_ident(), None), bound.x0.ravel()
        instance = cast(Lanes, job.instance) if job else Lanes(self._compiled.code, self._inputs)
        instance.fill(bound.numbers, len(bound.usual))
        if job and job.run.n == len(x0):
            job.restart(Point(self._options.t0, x0, np.zeros(0)))
        else:
            job = self._new_job(instance, x0, self._options.rtol)
        if job.samples[1].size <= 2 * _MOST_SAMPLED:
            self._last[get_ident()] = job
        if (job := self._tightened(job, instance, x0)) is None:
            return None
        times, x = (table[: job.run.samples] for table in job.samples[:2])
        places, states = instance.system.state_places, x.reshape(len(x), -1, instance.lanes)
        found = {name: states[:, places[name]] for name in names if name in places}
        if others := [name for name in names if name not in places]:
            found.update(zip(others, instance.variables(others, times, x).transpose(1, 0, 2)))
        return found


def _finished(job: Job) -> bool:
    """Step it, and say whether it reached its end."""
    run = job.run
    with Watch(run, 1 + 400_000 // run.n) as watch:
        while run.status == RUNNING and not watch.hopeless():
            run.budget = watch.next_budget()
            dop853.advance(run)
    return bool(run.status == FINISHED)
