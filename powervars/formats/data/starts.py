"""The rows at which runs start, where nothing but the axis tells. The first row is 0, and starts a run."""

from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.data.axis import restarts
from powervars.formats.data.block import check_runs


def simulated_starts(axis: Any, is_time: bool) -> list[int] | None:
    """A simulator visits its first point once in each run, however short. None if the axis belies that."""
    is_start = axis == axis[0]
    if is_time:
        is_start[1:] |= axis[1:] < axis[:-1]
    starts = np.flatnonzero(is_start)
    check_runs(len(starts))
    runs = np.split(axis, starts[1:])
    if len(runs) > 1 and all(np.array_equal(run, runs[0]) for run in runs):
        return list(starts)
    # A lone row that comes at regular intervals may be a point that each run visits twice.
    lone = np.flatnonzero([len(run) == 1 for run in runs])
    if len(lone) > 1 and set(np.diff(lone)) == {len(runs) / len(lone)}:
        return None
    goes_one_way = all((np.diff(run) > 0).all() or (np.diff(run) < 0).all() for run in runs)
    return list(starts) if is_time or goes_one_way else None


def measured_starts(values: Any, is_time: bool) -> list[int]:
    """A measurement may repeat a point or sweep back, so only a leap back starts a run."""
    axis = values.to_numpy()
    starts = [0, *values.index.get_indexer(restarts(values, is_time))]
    if not is_time:
        starts = _sawtooth(axis) or starts
    check_runs(len(starts))
    runs = np.split(axis, starts[1:])
    if len(runs) > 1 and min(map(len, runs)) < 2:
        raise CurableError(
            f"the rows are out of order from line {values.index[starts[1]]}, and do not make whole runs.",
            Cure("sort", True, "to put them in order"),
        )
    if is_time:
        return starts
    repeats = [(run != run[0]).argmax() for run in runs]
    alternates = values.nunique() == 2 and np.count_nonzero(np.diff(axis)) > 2
    if alternates or min(repeats) < max(repeats):
        start = starts[int(np.argmax(repeats))]
        line = values.index[start + 1 + (axis[start + 1 :] == axis[start]).argmax()]
        raise PowervarsError(
            f"{values.name!r} has its first value again in line {line}, which may repeat a point or start a "
            "run. Put the headings above each run. If it is all one run, read it with pv.read_data."
        )
    return starts


def _sawtooth(axis: Any) -> list[int]:
    """Sweeps of three rows or more that go the same way, with a leap back over half the range between."""
    steps = np.diff(axis)
    steps = steps * np.sign(np.sign(steps).sum())
    back = np.flatnonzero(steps <= 0)
    starts = [0, *(back + 1)]
    leaps = len(back) and (steps[back] < -np.ptp(axis) / 2).all()
    return starts if leaps and np.diff([*starts, len(axis)]).min() > 2 else []


def lone_rows(times: Any) -> Any:
    """The lines of a few single rows that are out of order, if all the others are in order without them."""
    values = times.to_numpy()
    lone = []
    for i in np.flatnonzero(values[1:] < values[:-1])[: len(values) // 20]:
        is_spike = (
            i + 2 < len(values) and values[i] > values[i + 2] and (not i or values[i - 1] <= values[i + 1])
        )
        lone.append(i if is_spike else i + 1)
    return times.index[lone if lone and (np.diff(np.delete(values, lone)) >= 0).all() else []]
