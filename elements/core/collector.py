"""Building a large model makes many objects and no garbage, so Python's collector only slows it down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@contextmanager
def importing() -> Iterator[None]:
    """Libraries last until the exit, so what is made here goes to the oldest generation with no search."""
    with collector_paused():
        yield
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()
