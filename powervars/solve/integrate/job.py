"""One run as Python sees it: the arrays behind the record, and the trajectory that they hold."""

from collections.abc import Iterable

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.instance import Instance
from powervars.solve.integrate.step_control import attach, attach_output, begin
from powervars.solve.integrate.trajectory import Crossings, Point, Trajectory
from powervars.solve.integrate.workspace import (
    ATOL,
    FLIPPED,
    HELD,
    MARKS,
    NEW,
    RECORD,
    STOPPED,
    STOPS,
    STRICT,
    VECTORS,
    X,
)

# With no atol given, a state that has died away is still measured by this share of its peak.
PEAK_SHARE = 1e-5


def _aligned_zeros(rows: int, width: int) -> Array:
    """Long rows are read a cache line at a time, which is slower if they start in the middle of one."""
    if width < 32:
        return np.zeros((rows, width))
    memory = np.zeros(rows * width + 7)
    return memory[-memory.ctypes.data // 8 % 8 :][: rows * width].reshape(rows, width)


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
        self.instance, self.boxed = instance, np.zeros(1, RECORD)
        self.run = self.boxed[0]
        self.vectors, self.marks = (
            _aligned_zeros(VECTORS, len(system.states)),
            np.zeros((MARKS, len(system.relations))),
        )
        self.vectors[NEW] = start.x
        if atol is not None:
            self.vectors[ATOL] = atol
        if system.relations:
            self.marks[HELD], self.marks[FLIPPED] = start.relations, -np.inf
            self.marks[STRICT, : len(system.conditions)] = [each.strict for each in system.conditions]
            self.run["lookouts"] = system.lookouts
        for index, value in stops:
            self.marks[STOPS, index] = int(self.marks[STOPS, index]) | (3 if value < 0 else 1 << int(value))
        # Copies, because numba would compile again for a strided or a read-only array.
        self.inputs = instance.work, np.array(t_eval, float), np.array(breakpoints, float)
        zero_crossings = instance.address("zero_crossings") if system.relations else 0
        model = (
            instance.address("rates"),
            zero_crossings,
            len(system.conditions),
            instance.relations_at,
            instance.clock_at,
        )
        settings = float(start.time), float(t1), float(rtol), PEAK_SHARE if atol is None else 0.0
        attach(self.boxed, (self.vectors, self.marks), self.inputs, model, settings)
        self.matrices: object = None

    def begin(self, kept_steps: int) -> None:
        """Start the run, with room at first for this many steps. With 0, steps are not kept."""
        n, relations, rows = self.vectors.shape[1], self.marks.shape[1], len(self.inputs[1]) + kept_steps + 4
        self.samples = np.empty(rows), np.empty((rows, n)), np.empty((rows, relations))
        self.crossings = np.empty((2 * relations + 16, 3 + n + relations))
        self.run["keep_steps"] = kept_steps > 0
        attach_output(self.boxed, *self.samples, self.crossings)
        begin(self.boxed)

    def enlarge_output(self) -> None:
        run = self.run
        if run["crossing_count"] + 2 * run["relation_count"] > run["crossing_room"]:
            self.crossings = _doubled(self.crossings, run["crossing_count"])
        else:
            t, x, relations = (_doubled(table, run["samples"]) for table in self.samples)
            self.samples = t, x, relations
        attach_output(self.boxed, *self.samples, self.crossings)

    def release_clock(self) -> None:
        """Let the time of each later call choose the inputs' pieces again."""
        self.instance.work[self.instance.clock_at] = np.nan

    def point(self) -> Point:
        return Point(float(self.run["t"]), self.vectors[X].copy(), self.marks[HELD].copy())

    def trajectory(self, method: str) -> Trajectory:
        run, (t, x, relations) = self.run, self.samples
        count, log, split = run["samples"], self.crossings[: run["crossing_count"]], 3 + x.shape[1]
        crossings = Crossings(
            log[:, 0], log[:, 1].astype(np.intp), log[:, 2], log[:, 3:split], log[:, split:]
        )
        stopped = int(run["status"]) == STOPPED
        steps, rejections, evaluations = (int(run[name]) for name in ("steps", "rejections", "evaluations"))
        return Trajectory(
            t[:count],
            x[:count],
            relations[:count],
            crossings,
            self.point(),
            stopped,
            steps,
            rejections,
            evaluations,
            method,
        )
