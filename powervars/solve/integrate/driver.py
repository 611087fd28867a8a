"""Integrate a compiled model, by any method."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from elements.core.errors import PowervarsError, SimulationError, unknown
from elements.inputs.pieces import Array
from powervars.codegen.instance import Instance
from powervars.derive.switched import SwitchedLinear
from powervars.solve.actions import Actions
from powervars.solve.integrate import ADAPTIVE, FIXED, METHODS, dop853, failures
from powervars.solve.integrate.accuracy import FIRST_STEP
from powervars.solve.integrate.job import Job
from powervars.solve.integrate.trajectory import Point, Trajectory
from powervars.solve.integrate.watchdog import MOST_STEPS, Watch
from powervars.solve.integrate.workspace import (
    CHATTER,
    EPS,
    FACTORS_FULL,
    FINISHED,
    HISTORY_FULL,
    NO_JACOBIAN,
    OUTPUT_FULL,
    PAUSED,
    RUNNING,
    STALLED,
    STOPPED,
    STUCK,
    SWAP,
    Run,
)
from powervars.solve.model import CompiledSystem
from powervars.solve.projection import ConstraintProjection

if TYPE_CHECKING:
    from powervars.solve.integrate.history import History
    from powervars.solve.integrate.pool import Pool

RTOL = 1e-9
# With junctions and delays, a state is measured by at least this share of the largest of its kind.
_BESIDE_DELAYS = 0.02
_EMPTY = np.empty(0)
# The most numbers that a fixed-step run may keep: 4 GB of them.
_MOST_KEPT = 5e8
# The attempts at a step between projections: too few to turn the corner at a singular position unseen.
_UNPROJECTED = 16


class Driver:
    """Runs a job in slices, and sees to whatever the compiled code returns for."""

    def __init__(self, job: Job, method: str, advance: Callable[[Run], None], systems: int = 0) -> None:
        self.job, self.method, self.advance = job, method, advance
        self.systems, self.slack = systems, 8 if job.run.states < job.run.n else 2
        # Why the run is not to be tried, or not to go on.
        self.refusal: str | None = None
        # What a user's function raised.
        self.cause: BaseException | None = None
        # If this has an unreduced form, the run ends where it turns stiff, for the caller to go on with that.
        self.compiled: CompiledSystem | None = None
        # Where constraints keep all the states: the projection, and the fewest steps between two.
        self.project: ConstraintProjection | None = None
        self.project_after, self._projected_at = 1, 0
        # The attempts at a step after which the run stops where it is.
        self.most_steps = sys.maxsize
        # What slows the run, from a point and the mean step so far.
        self.diagnose: Callable[[Point, float], str | None] = lambda *_: None
        self.pool: Pool | None = None
        self._as_made = method, self.slack
        if systems:
            self._make_matrices()

    def restart(self, start: Point) -> bool:
        """Begin the job again, unless its last run has left more behind than the workspace holds."""
        if not self.job.repeats or (self.method, self.slack) != self._as_made or self.project or self.refusal:
            return False
        self.job.restart(start)
        if self.pool:
            self.pool.rewind()
        return True

    def _make_matrices(self) -> None:
        from powervars.solve.integrate.jacobian import attach_matrices

        self.job.matrices = attach_matrices(self.job.run, self.job.instance, self.systems, self.slack)

    def _leave_exact_steps(self) -> None:
        run = self.job.run
        self.advance, self.method, self.pool = dop853.advance, f"{self.method} and DOP853", None
        run.fresh, run.untested, run.noise_due, run.h = True, 0, 0, FIRST_STEP * (run.t1 - run.t0)

    def _swap(self) -> None:
        """Change between the explicit and the stiff method. Each return makes the next change slower."""
        from powervars.solve.integrate import radau

        run = self.job.run
        run.stiffness_count, run.fresh, run.last_error = 0, True, 0.0
        if self.advance is radau.advance:
            self.advance = dop853.advance
            run.patience = min(run.patience + 1, 20)
            return
        self.advance = radau.advance
        if "Radau" not in self.method:
            self.method += " and Radau IIA"
            self.systems = radau.SYSTEMS
            self._make_matrices()

    def _slice(self, budget: int) -> int:
        if self.project is None:
            return self._steps(budget)
        run = self.job.run
        for _ in range(1 + budget // _UNPROJECTED):
            status = self._steps(_UNPROJECTED)
            if status != RUNNING or run.steps >= self._projected_at + self.project_after:
                t, y, relations = self.job.point()
                try:
                    self.job.vector("x")[: run.states] = self.project(t, y[: run.states], relations)
                except SimulationError as error:
                    self.refusal = str(error)
                    return FINISHED
                run.fresh, self._projected_at = True, run.steps
            if status != RUNNING:
                break
        return status

    def _steps(self, budget: int) -> int:
        run = self.job.run
        run.budget = budget
        while True:
            if (status := run.status) == RUNNING:
                self.advance(run)
                status = run.status
            if status in (PAUSED, HISTORY_FULL):
                try:
                    self.job.resume() if status == PAUSED else self.job.enlarge_history()
                except SimulationError as error:
                    self.refusal, self.cause = str(error), error.__cause__
                    return FINISHED
                continue
            if status == OUTPUT_FULL:
                self.job.enlarge_output()
            elif self.pool and status in (FACTORS_FULL, SWAP):
                if status == SWAP or not self.pool.enlarge():
                    self._leave_exact_steps()
            elif status == NO_JACOBIAN:
                self.systems = 1
                self._make_matrices()
            elif status == FACTORS_FULL:
                self.slack *= 4
                self._make_matrices()
            elif status == SWAP and not (self.compiled and self.compiled.unreduced):
                self._swap()
            else:
                return status
            run.status = RUNNING

    @property
    def first_budget(self) -> int:
        """The steps of about a millisecond."""
        return int(1 + 40_000 // (8 + self.job.run.n + self.job.run.relation_count))

    def _label(self) -> str:
        run = self.job.run
        cause = self.diagnose(self.job.point(), (run.t - run.t0) / max(run.steps, 1))
        return f"Following {cause}, which a snubber would damp" if cause else "Simulating"

    def finish(self) -> Trajectory:
        job, budget = self.job, self.first_budget
        if self.refusal:
            return replace(job.trajectory(self.method), failure=self.refusal)
        status, left = self._slice(budget), self.most_steps
        if status == RUNNING:
            with Watch(job.run, budget, self._label) as watch:
                while status == RUNNING and (self.method in FIXED or not watch.hopeless()):
                    budget = min(watch.next_budget(), left)
                    status, left = self._slice(budget), left - budget
                    status = STOPPED if status == RUNNING and left <= 0 else status
            if status == RUNNING and watch.events_ahead > watch.steps_ahead / 100:
                status = CHATTER
        trajectory = job.trajectory(self.method)
        trajectory.failure, trajectory.cause = self.refusal, self.cause
        if status == CHATTER:
            trajectory.failure, trajectory.chatter = failures.chatter(job), job.run.culprit
        elif status == STUCK:
            trajectory.failure = failures.stuck(job)
        elif status == STALLED:
            trajectory.failure = failures.stall(job, self.method)
        elif status == RUNNING:
            trajectory.failure = failures.too_long(job, watch.steps_ahead, self.method)
        trajectory.stopped |= status == STOPPED
        trajectory.stalled, trajectory.turned_stiff = status == STALLED, status == SWAP
        job.release_clock()
        return trajectory


def _unreduced(job: Job, keep_steps: bool, flow_scales: Sequence[float]) -> Driver:
    from powervars.solve.integrate import backward_euler, radau

    job.vector("flow_scale")[job.run.first_junction :] = flow_scales
    if flow_scales:
        # An exponential turns a small error in a voltage into a large one in a flow.
        job.run.rtol = max(job.run.rtol / 100, min(job.run.rtol, RTOL))
    if job.run.delay_count and job.run.peak_share:
        # A state at zero between two delayed signals must not follow the error in their records.
        sizes, kinds = np.abs(job.vector("new")[: job.run.states]), job.vector("kind")[: job.run.states]
        peers = np.array([sizes[kinds == kind].max() for kind in kinds])
        job.vector("atol")[: job.run.states] += _BESIDE_DELAYS * job.run.rtol * peers
    job.run.reconcile_function = backward_euler.reconcile.load()
    driver = Driver(job, "Radau IIA", radau.advance, radau.SYSTEMS)
    job.begin(256 * keep_steps)
    return driver


def _exact(job: Job, switched: SwitchedLinear) -> Driver | None:
    from powervars.solve.integrate import exact
    from powervars.solve.integrate.pool import Pool

    if not (pool := Pool(job.run, job.instance, switched)).enlarge():
        return None
    driver = Driver(job, exact.NAME, exact.advance)
    driver.pool = pool
    return driver


def _fixed(job: Job, method: str, dt: float | None, keep_steps: bool) -> Driver:
    from powervars.solve.integrate import explicit

    if dt is None or not 0 < dt < np.inf:
        raise PowervarsError(f"The method {method!r} needs a positive step, such as dt=0.01, but got {dt}.")
    run, system = job.run, job.instance.system
    steps = float(run.t1 - run.t0) / dt + run.breakpoint_count
    if (
        steps > MOST_STEPS
        or keep_steps * steps * (1 + len(system.states) + len(system.relations)) > _MOST_KEPT
    ):
        job.begin(1)
        driver = Driver(job, method, explicit.advance)
        driver.refusal = failures.too_long(job, steps, method)
        return driver
    job.begin(int(steps) + 2 if keep_steps else 0)
    run.h = dt
    job.vector("kicked")[:] = [state in system.kicked for state in system.states]
    if method in explicit.SCHEMES:
        run.scheme = explicit.SCHEMES.index(method)
        return Driver(job, method, explicit.advance)
    from powervars.solve.integrate import implicit

    run.scheme = implicit.SCHEMES.index(method)
    return Driver(job, method, implicit.advance, implicit.SYSTEMS)


def _scaled_atol(pilot: Job, rtol: float) -> Array:
    """scipy needs its absolute tolerances beforehand, so a rough run finds each state's size."""
    pilot.begin(0)
    rough = Driver(pilot, "DOP853", dop853.advance).finish()
    # The peak of a state that escapes says nothing of its size on the way.
    peak = abs(rough.x).max(axis=0) if rough.failure else pilot.vector("peak")
    # One that starts small and grows by decades needs its digits from the start.
    size = np.where(rough.x[0] == 0, peak, abs(rough.x[0]))
    only_noise = (pilot.vector("most_noise") > 1e-4 * peak) & (not rough.failure)
    atol: Array = np.where(only_noise, peak, 1e-3 * rtol * size) + 1e-30
    return atol


def prepare(
    instance: Instance,
    x0: Array,
    relations0: Array,
    t0: float,
    t1: float,
    *,
    t_eval: Array,
    keep_steps: bool = False,
    breakpoints: Array,
    method: str | None = None,
    dt: float | None = None,
    rtol: float | None = None,
    atol: float | Array | None = None,
    stops: Sequence[tuple[int, int]] = (),
    longest: float = 0.0,
    flow_scales: Sequence[float] = (),
    kinds: Array = _EMPTY,
    actions: Actions | None = None,
    closes: bool = True,
    history: "History | None" = None,
    switched: SwitchedLinear | None = None,
    unpaced: bool = False,
    watched: bool = False,
    repeats: bool = False,
) -> Driver:
    """A run from t0 to t1. If it fails, `finish` returns what it has, with `failure` set.

    `t_eval` holds the sorted times to sample, and `keep_steps` adds the ends of steps and both sides of
    events. `breakpoints` holds the sorted times inside the span at which an input jumps or kinks. Each of
    `stops` is a condition's index and the value (-1 for either) at which it ends the run. `longest`, unless
    it is 0, bounds the steps. `flow_scales` has the coefficient of each junction's exponential. `kinds` has,
    for each state, the place of the first with its unit; integrals come after them, and are of one kind.
    Triggers fire if there are `actions`, and at t1 only if that `closes` the run. Delayed signals go into
    `history`. A model that is `switched` is stepped exactly, for as long as that pays. An `unpaced` run does
    not measure how its motion quickens, and a `watched` one measures that of each state too. One that
    `repeats`, by the adaptive method, can be restarted.
    """
    if method not in (None, *METHODS):
        raise unknown("method", method, METHODS)
    start = Point(t0, x0, relations0)

    def new_job(times: Array, rtol: float, atol: float | Array | None, pilot: bool = False) -> Job:
        job = Job(instance, start, t1, times, breakpoints, stops, rtol, atol)
        kind = job.vector("kind")
        kind[: len(kinds)], kind[len(kinds) :] = kinds, len(kinds)
        job.run.unpaced, job.run.watched = unpaced, watched and not pilot
        if method not in FIXED:
            job.run.longest = longest
            job.run.hides_features = instance.system.hides_features or bool(instance.system.followed)
        if actions:
            job.attach_triggers((actions.anew() if pilot else actions).hosts, closes)
        if history:
            job.history = history
            history.attach(job.run, instance)
        return job

    if method in FIXED:
        return _fixed(new_job(t_eval, RTOL, None), method, dt, keep_steps)
    if method is None or method == ADAPTIVE or not len(x0):
        job = new_job(t_eval, max(rtol or RTOL, 10 * EPS), atol)
        job.repeats = repeats
        if instance.system.residuals:
            return _unreduced(job, keep_steps, flow_scales)
        job.run.tightens = rtol is None
        if job.run.hides_features and not instance.system.followed:
            job.attach_gauges()
        job.begin(256 * keep_steps)
        return (switched and _exact(job, switched)) or Driver(job, "DOP853", dop853.advance)
    from powervars.solve.integrate import scipy_methods

    rtol = rtol or scipy_methods.RTOL[method]
    if atol is None:
        atol = _scaled_atol(new_job(np.linspace(t0, t1, 20), 1e-6, None, pilot=True), rtol)
    job = new_job(t_eval, rtol, atol)
    job.begin(256 * keep_steps)
    return Driver(job, method, scipy_methods.ScipyStepper(job, method))


def event_iteration(instance: Instance, t: float, x: Array, relations: Array) -> Array:
    """The relations that agree with the zero-crossing functions at this point, starting from `relations`.

    If there is no fixed point, the last ones tried are returned, and a run from here reports chatter.
    """
    return _instant(instance, t, x, relations).point().relations


def chattering_relation(instance: Instance, t: float, x: Array, relations: Array) -> int | None:
    """The index of a relation that keeps changing, if event iteration has no fixed point here."""
    run = _instant(instance, t, x, relations).run
    return int(run.culprit) if run.status == CHATTER else None


def _instant(instance: Instance, t: float, x: Array, relations: Array) -> Job:
    job = Job(instance, Point(t, x, relations), t, _EMPTY, _EMPTY, (), RTOL, None)
    job.begin(0)
    job.release_clock()
    return job
