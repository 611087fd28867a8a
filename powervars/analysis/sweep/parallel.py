"""Hand tasks to an executor, or to a thread for each core, with a progress bar and a prompt Ctrl-C."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from threading import Event
from typing import Any

from powervars.solve.integrate import HALT
from powervars.solve.progress import progress

_TURN_SECONDS, _QUIET_SECONDS = 0.1, 1.0


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def threads(count: int) -> Iterator[Executor]:
    """Threads need no main guard and no pickling, and the steppers run without the interpreter's lock."""
    halt = Event()
    with ThreadPoolExecutor(count, initializer=HALT.set, initargs=(halt,)) as pool:
        try:
            yield pool
        finally:
            halt.set()


def run_tasks(
    executor: Executor,
    tasks: Mapping[range, Callable[[], Any]],
    collect: Callable[[range, "Future[Any]"], None],
) -> None:
    """Each task does a range of runs. `collect` is called in this thread, as they finish."""
    pending: dict[Future[Any], range] = {}
    began, total, done, show = time.perf_counter(), sum(map(len, tasks)), 0, None
    with ExitStack() as stack:
        stack.callback(lambda: [future.cancel() for future in pending])
        for rows, task in tasks.items():
            pending[executor.submit(task)] = rows
        while pending:
            # On Windows, a wait with no timeout is deaf to Ctrl-C.
            for future in wait(pending, _TURN_SECONDS).done:
                done += len(pending[future])
                collect(pending.pop(future), future)
            if pending and time.perf_counter() - began > _QUIET_SECONDS:
                show = show or stack.enter_context(progress("Sweeping", total))
                show(done)
