"""The times inside a step at which the solution is held against the equations.

Where a law can hide a narrow feature, they are an even grid over the run, a point on each bump that the
step has leapt over, and points ever closer to an event or a tick, where a feature may rise from zero.
A step needs none if the laws' arguments move too little in it for any feature to be narrow.
"""

import numpy as np

from powervars.codegen.jit import Pointer, inlined, internal, row
from powervars.solve.integrate.dense_output import interpolate
from powervars.solve.integrate.workspace import Run, copy, evaluate

CHECKS = 1000
# A point is on a bump while the argument of its function is below this.
_WIDTH = 4.0
# A step that goes from a bump to beyond this may have no stage on its flank.
_FAR = 16.0
_MOST_BISECTIONS = 50
# The number of checks after an event, and the ratio of their delays. A feature shows over a wider range.
_RUNGS, _RATIO = 5, 47.0


@internal
def start_gauges(run: Run, h: float) -> None:
    """A step is taken as resolved until a gauge says not. A short one's few checks cost less than asking."""
    run.resolved = run.gauge_count > 0 and h * CHECKS > run.t1 - run.t0
    if run.resolved:
        evaluate(run, run.gauges_function, run.t, run.x, run.gauges)


@internal
def read_gauges(run: Run, t: float, point: Pointer) -> None:
    """Each must still be within its distance of where it began the step."""
    count, within = run.gauge_count, 0
    first, later = run.gauges, row(run.gauges, 1, 2 * count)
    evaluate(run, run.gauges_function, t, point, later)
    for k in range(count):
        moved = later[k] - first[k]
        within += moved * moved < first[count + k]
    run.resolved = within == count


@internal
def _bumps_at(run: Run, t: float, place: int) -> None:
    interpolate(run, t, run.trial)
    evaluate(run, run.bumps_function, t, run.trial, row(run.bumps, place, 2 * run.bump_count))


@inlined
def _bisect(run: Run, k: int, low: float, high: float, side: float) -> float:
    """A time on the bump whose centre lies between these two. `low` is on this side of it, or for 0 on it."""
    middle, t = row(run.bumps, 2, 2 * run.bump_count), low
    for _ in range(_MOST_BISECTIONS):
        # Off the middle, since an odd bump is zero at a centre that symmetry puts there.
        t = low + 0.47 * (high - low)
        _bumps_at(run, t, 2)
        if not abs(middle[2 * k + 1]) > _WIDTH:
            break
        low, high = (t, high) if middle[2 * k] * side > 0 else (low, t)
    return t


@internal
def find_bumps(run: Run, end: float) -> bool:
    """Whether the step leaps over a centre, from far on one side to far on the other. The first is noted.

    So is the flank of a bump at an event. The stage there sees nothing of one that rises from zero.
    """
    if not run.bump_count:
        return False
    first, last, low, found = run.bumps, row(run.bumps, 1, 2 * run.bump_count), run.t, False
    for k in range(run.bump_count):
        run.bump_times[k] = np.inf
    _bumps_at(run, low, 0)
    at_event = low in (run.segment_start, run.last_event)
    for left in range(run.bump_cuts, -1, -1):
        high = end - (end - low) * left / (left + 1)
        _bumps_at(run, high, 1)
        for k in range(run.bump_count):
            if run.bump_times[k] < np.inf:
                continue
            before, after = abs(first[2 * k + 1]), abs(last[2 * k + 1])
            far = (low > run.t or before > _WIDTH) and (left > 0 or after > _WIDTH)
            if first[2 * k] * last[2 * k] < 0 and far:
                run.bump_times[k], found = _bisect(run, k, low, high, first[2 * k]), True
            elif at_event and low == run.t and before <= _WIDTH and after > _FAR:
                run.bump_times[k], found = _bisect(run, k, low, high, 0.0), True
            elif high == run.segment_end and after <= _WIDTH and before > _FAR:
                run.bump_times[k], found = _bisect(run, k, high, low, 0.0), True
        low = high
        copy(last, first, 2 * run.bump_count)
    run.bumps_found = found
    return found


@internal
def next_check(run: Run, after: float) -> float:
    if not run.hides_features:
        return np.inf
    spacing = (run.t1 - run.t0) / CHECKS
    t = run.t0 + spacing * (np.floor((after - run.t0) / spacing + 1e-6) + 1)
    if t <= after:
        # Far from time zero, round-off can give the last check again, and so it would for ever.
        t = after + max(spacing, 1e-15 * abs(after))
    edge = max(run.last_event, run.segment_start) if run.trigger_count else run.last_event
    for k in range(_RUNGS):
        near = edge + 0.43 * spacing / _RATIO**k
        t = near if after < near < t else t
    for k in range(run.bump_count if run.bumps_found else 0):
        t = run.bump_times[k] if after < run.bump_times[k] < t else t
    return float(t)
