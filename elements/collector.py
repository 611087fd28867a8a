"""Building a large model makes many objects and no garbage, so Python's collector only slows it down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 100_000


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            if gc.get_count()[0] > _MANY:
                # One look at the new objects, where the collector would take one for each young generation.
                gc.collect(1)
            gc.enable()
