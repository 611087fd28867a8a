"""One run as Python sees it: the arrays behind the workspace, and the trajectory that they hold."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.instance import Instance, address_of
from powervars.solve.actions import Host
from powervars.solve.integrate import thinning
from powervars.solve.integrate.fields import Fields, model_fields, trigger_fields
from powervars.solve.integrate.step_control import begin, resume
from powervars.solve.integrate.trajectory import Crossings, Point, Trajectory
from powervars.solve.integrate.workspace import ROWS, RUNNING, STOPPED, Run

if TYPE_CHECKING:
    from powervars.solve.integrate.history import History

# Where each vector begins, and where the last ends, in rows of unknowns and rows of relations.
_STARTS = np.cumsum([(0, 0), *ROWS.values()], axis=0)
_SPANS = dict(zip(ROWS, pairwise(_STARTS.tolist())))
_BYTES = 8 * _STARTS[:-1]
# The fields that lay out the exact stepper's pool, whose propagators hold for any start.
_POOLED = slice(cast(Any, Run).size.offset, cast(Any, Run).products.offset)


def _doubled(table: Array, used: int) -> Array:
    larger = np.empty((2 * len(table), *table.shape[1:]))
    larger[:used] = table[:used]
    return larger


class Job:
    """Owns every array whose address is in `run`."""

    def __init__(
        self,
        instance: Instance,
        start: Point,
        t1: float,
        t_eval: Array,
        breakpoints: Array,
        stops: Iterable[tuple[int, int]],
        rtol: float,
        atol: float | Array | None,
    ) -> None:
        system = instance.system
        self.instance, self.run = instance, (run := Run())
        fields = model_fields(
            unknowns=len(system.states),
            algebraic=len(system.residuals),
            junctions=len(system.junctions),
            relations=len(system.relations),
            strict=[each.strict for each in system.conditions],
            inner=len(system.conditions) + sum(mode.inner for mode in system.modes),
            bumps=len(system.bumps) if t1 > start.time else 0,
            bump_cuts=system.bump_cuts,
            breakpoints=np.ascontiguousarray(breakpoints, float),
            lanes=instance.lanes,
        )
        self._allocate(fields["n"], len(system.relations))
        self._arrays: Fields = {}
        self._set(fields | {"t_eval": np.ascontiguousarray(t_eval, float)})
        self.vector("new")[:] = start.x
        if atol is not None:
            self.vector("atol")[: run.states], run.peak_share = atol, 0.0
        if system.relations:
            self.vector("held")[:], run.crossings_function = (
                start.relations,
                instance.address("zero_crossings"),
            )
        if system.guesses:
            run.guess_count, run.guesses_function = len(system.guesses), instance.address("guesses")
        if run.bump_count:
            run.bumps_function = instance.address("bumps")
        for index, value in stops:
            self.vector("stops")[index] = 3 if value < 0 else 1 << int(value)
        run.rates_function, run.work = instance.address("rates"), address_of(instance.work)
        run.relations, run.clock = run.work + 8 * instance.relations_at, run.work + 8 * instance.clock_at
        run.t0, run.t1, run.rtol, run.eval_count = start.time, t1, rtol, len(t_eval)
        self.matrices: object = None
        self.crossings: Array
        self.history: History
        # If the output may be thinned, the relations whose crossings must stay in the log.
        self.watched: range | None = None
        self.thinned, self.unlogged = False, 0
        # Whether `begin` keeps a copy of the workspace for `restart`.
        self.repeats = False

    def attach_triggers(self, hosts: Mapping[int, Host], closes: bool) -> None:
        """Without this, no trigger fires. `hosts` has what Python does for the trigger at each place."""
        run, instance, triggers = self.run, self.instance, self.instance.system.triggers
        rows = [
            (instance.address("statements", k), each.targets, each.logged, k in hosts)
            for k, each in enumerate(triggers)
        ]
        names = *instance.system.states, *instance.system.relations
        self._set(trigger_fields(names, rows, sum(len(each.arguments) for each in triggers)))
        self.values, run.due_function, run.closes = self._arrays["values"], instance.address("due"), closes
        relations = instance.work[instance.relations_at :][: run.relation_count]
        self._hosts, self._hosted = hosts, (self.vector("new")[: run.states], relations, self.values)

    def attach_gauges(self) -> None:
        """Without this, every step of the explicit method is checked for narrow features."""
        if count := len(self.instance.system.gauges) * self.instance.lanes:
            address = self.instance.address("gauges")
            self._set({"gauge_count": count, "gauges_function": address, "gauges": np.zeros(4 * count)})

    def resume(self) -> None:
        """Do what a trigger has paused for, and go on firing."""
        run = self.run
        if run.crossing_count + 2 * run.relation_count + 2 > run.crossing_room:
            self._make_room_to_log()
        if host := self._hosts.get(run.firing):
            host(run.t, *self._hosted)
        resume(run)

    def _set(self, fields: Fields) -> None:
        for name in [name for name, value in fields.items() if type(value) is np.ndarray]:
            if name in ROWS:
                value = fields.pop(name)
                self.vector(name)[: len(value)] = value
            else:
                self._arrays[name] = array = (
                    fields[name] if fields[name].flags.writeable else fields[name].copy()
                )
                fields[name] = address_of(array)
        Run.__init__(self.run, **fields)

    def _allocate(self, unknowns: int, relations: int) -> None:
        """Long rows are read a cache line at a time, so the block begins on one."""
        self._widths = unknowns, relations
        memory = np.zeros(_STARTS.item(-1, 0) * unknowns + _STARTS.item(-1, 1) * relations + 8)
        address = address_of(memory)
        self._memory = memory[-address % 64 // 8 :]
        pointers = np.frombuffer(cast(Any, self.run), np.int64, len(ROWS))
        np.add(_BYTES.dot(self._widths), address + -address % 64, pointers)

    def vector(self, name: str) -> Array:
        """A view of one of the workspace's vectors, with its rows end to end."""
        (first, last), (n, m) = _SPANS[name], self._widths
        return self._memory[first[0] * n + first[1] * m : last[0] * n + last[1] * m]

    def begin(self, kept_steps: int) -> None:
        """Start the run, with room at first for this many steps. With 0, steps are not kept."""
        run = self.run
        rows = run.eval_count + kept_steps + 8
        self.samples = np.empty(rows), np.empty((rows, run.n)), np.empty((rows, run.relation_count))
        logged = 2 * run.relation_count + 16 + min(2 * run.breakpoint_count, 10_000) * (run.conditions > 0)
        self.crossings = np.empty((logged, 3 + run.n + run.relation_count))
        run.keep_steps = kept_steps > 0
        self._attach_output()
        if self.repeats:
            self._bytes = memoryview(run).cast("B")
            (written,) = (self._memory != 0).nonzero()
            self._blank = bytearray(run), written, self._memory[written], self.samples, self.crossings
        begin(run)

    def restart(self, start: Point) -> None:
        """Begin again from other unknowns and relations. Only the propagators are kept of the last run."""
        fields, written, values, self.samples, self.crossings = self._blank
        self._memory.view(np.uint8).fill(0)
        self._memory[written] = values
        fields[_POOLED] = self._bytes[_POOLED]
        self._bytes[:], self.thinned, self.unlogged = fields, False, 0
        self.vector("new")[:], self.vector("held")[:] = start.x, start.relations
        begin(self.run)

    def enlarge_output(self) -> None:
        run = self.run
        if run.crossing_count + 2 * run.relation_count > run.crossing_room:
            self._make_room_to_log()
        else:
            self._make_room_to_sample()

    def _make_room_to_log(self) -> None:
        run, log = self.run, self.crossings[: self.run.crossing_count]
        if self.watched is not None and log.size > thinning.MOST_LOGGED:
            kept = (log[:, 1] < 0) | np.isin(log[:, 1], self.watched)
            instants = len(np.setdiff1d(log[:, 0], log[kept, 0]))
            run.crossing_count = thinning.compacted((log,), kept)
            self.unlogged += instants if run.crossing_count < len(log) else 0
        if run.crossing_count == len(log):
            self.crossings = _doubled(self.crossings, len(log))
        self._attach_output()

    def _make_room_to_sample(self) -> None:
        run, used = self.run, self.run.samples
        t, x, relations = (table[:used] for table in self.samples)
        if self.watched is not None and x.size + relations.size > thinning.MOST_SAMPLED:
            kept = thinning.envelope(t, x, self._arrays["t_eval"], run.t0, run.t1)
            run.samples = thinning.compacted(self.samples, kept)
            self.thinned |= run.samples < used
        if run.samples == used:
            t, x, relations = (_doubled(table, used) for table in self.samples)
            self.samples = t, x, relations
        self._attach_output()

    def enlarge_history(self) -> None:
        self.history.enlarge(self.run.t)
        self.run.history_full, self.run.status = False, RUNNING

    def _attach_output(self) -> None:
        run = self.run
        run.sample_t, run.sample_x, run.sample_relations = map(address_of, self.samples)
        run.sample_room, run.crossing_room = len(self.samples[0]), len(self.crossings)
        run.crossings = address_of(self.crossings)

    def release_clock(self) -> None:
        """Let the time of each later call choose the inputs' pieces again."""
        self.instance.work[self.instance.clock_at] = np.nan

    def point(self) -> Point:
        return Point(self.run.t, self.vector("x").copy(), self.vector("held").copy())

    def trajectory(self, method: str) -> Trajectory:
        run, split, log = self.run, 3 + self.run.n, self.crossings[: self.run.crossing_count]
        (t, x, relations), used = self.samples, run.samples
        crossings = Crossings(
            log[:, 0], log[:, 1].astype(np.intp), log[:, 2], log[:, 3:split], log[:, split:]
        )
        counts = run.steps, run.rejections, run.evaluations
        found = Trajectory(
            t[:used],
            x[:used],
            relations[:used],
            crossings,
            self.point(),
            run.status == STOPPED,
            *counts,
            method,
        )
        found.thinned, found.unlogged, found.magnification = self.thinned, self.unlogged, run.magnification
        found.escape = run.escape
        return found
