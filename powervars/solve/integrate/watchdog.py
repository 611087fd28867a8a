"""Python's turn between slices of a long run: pacing, the progress bar, and giving up in good time."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from powervars.solve.integrate import HALT
from powervars.solve.integrate.workspace import Run
from powervars.solve.progress import progress

MOST_STEPS, MOST_EVENTS = 1e9, 2e7
_SLICE_SECONDS, _QUIET_SECONDS = 0.05, 2.0


class Watch(ExitStack):
    """Made when the first slice has not finished the run."""

    def __init__(self, run: Run, budget: int, label: Callable[[], str] = lambda: "Simulating") -> None:
        super().__init__()
        self.run, self.budget, self.label = run, budget, label
        self.began = self.sliced = time.perf_counter()
        self.show: Callable[[float], None] | None = None
        self.last = run.t, run.events
        self.work = 0
        self.steps_ahead = self.events_ahead = 0.0

    def next_budget(self) -> int:
        """Size the next slice so that Ctrl-C is felt at once."""
        now, first = time.perf_counter(), self.sliced == self.began
        self.work += self.budget
        growth = 1 if first else min(4, _SLICE_SECONDS / max(now - self.sliced, 1e-6))
        self.budget, self.sliced = max(1, min(int(self.budget * growth), 500_000)), now + 1e-9
        if (halt := HALT.get()) is not None and halt.is_set():
            from concurrent.futures import CancelledError

            raise CancelledError
        if halt is None and now - self.began > _QUIET_SECONDS:
            self._show_progress()
        return self.budget

    def hopeless(self) -> bool:
        """Whether the rest of the run would take too long, at the pace of a good stretch of recent work."""
        run = self.run
        if self.work > max(20_000, 8_000_000 // (8 + run.n + run.relation_count)):
            t, events = run.t, run.events
            stretches = (run.t1 - t) / max(t - self.last[0], 1e-200)
            self.steps_ahead, self.events_ahead = stretches * self.work, stretches * (events - self.last[1])
            self.last, self.work = (t, events), 0
        return self.steps_ahead > MOST_STEPS or self.events_ahead > MOST_EVENTS

    def _show_progress(self) -> None:
        t0, t, t1 = self.run.t0, self.run.t, self.run.t1
        self.show = self.show or self.enter_context(progress(self.label(), t1 - t0))
        self.show(t - t0)
