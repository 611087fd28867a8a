"""Building a large model makes many objects and no garbage, so Python's collector only slows it down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_MANY = 50_000
# About 150 MB of objects may pass unseen, before a full collection frees the models that have been dropped.
_MOST_UNSEEN = 1_000_000
_unseen = 0


@contextmanager
def collector_paused() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            if (count := gc.get_count()[0]) > _MANY and not gc.get_freeze_count():
                _make_old(count)
            gc.enable()


def _make_old(count: int) -> None:
    """Move the new objects to the oldest generation, without the search that each younger one would get."""
    global _unseen
    _unseen += count
    if _unseen > _MOST_UNSEEN:
        _unseen = 0
        gc.collect()
    else:
        gc.freeze()
        gc.unfreeze()
