"""Hand tasks to an executor, or to a thread for each core, with a progress bar and a prompt Ctrl-C."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from importlib import import_module
from threading import Event
from typing import Any

from powervars.solve.steppers import HALT

_TURN_SECONDS, _QUIET_SECONDS = 0.1, 1.0
_BLANK = {"text/plain": ""}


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


def carry_out(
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
                show = show or stack.enter_context(_progress(total))
                show(done)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True)
    # In a notebook, rich's own live display needs ipywidgets, and IPython's does not.
    cell = (
        import_module("IPython.display").display(_BLANK, raw=True, display_id=True)
        if console.is_jupyter
        else None
    )
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        disable=console.is_jupyter or not console.is_terminal,
    )
    task = bar.add_task("Sweeping", total=total)

    def show(done: int) -> None:
        bar.update(task, completed=done, refresh=True)
        if cell:
            cell.update(bar.make_tasks_table(bar.tasks))

    with bar:
        yield show
    if cell:
        cell.update(_BLANK, raw=True)
