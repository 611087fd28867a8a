"""Finding the first time in a step at which a condition changes.

A zero-crossing function's clearance is its distance from zero on the side that its relation stands for. The
step is scanned in windows, each short enough for a quartic to follow every clearance.
"""

import numpy as np

from powervars.codegen.jit import Pointer, inlined, internal, row
from powervars.solve.integrate.accuracy import DUST
from powervars.solve.integrate.dense_output import interpolate
from powervars.solve.integrate.workspace import (
    EPS,
    Run,
    copy,
    evaluate,
)

_ROOT_HALF = 0.5**0.5
_LOBATTO = (0.0, (1 - _ROOT_HALF) / 2, 0.5, (1 + _ROOT_HALF) / 2, 1.0)
_GOLDEN = (5**0.5 - 1) / 2
_MOST_WINDOWS = 256
# A true jump makes one window rough, and so this many of the finest are round-off.
_MOST_ROUGH = 16
# A blur this small limits no step, so the larger scale that the end may give is not needed.
_SHARP = 1e-5


@internal
def clearances(run: Run, t: float, out: Pointer) -> None:
    interpolate(run, t, run.trial)
    evaluate(run, run.crossings_function, t, run.trial, out)
    held = run.held
    for j in range(run.conditions):
        out[j] *= 2 * held[j] - 1


@internal
def _blur(run: Run, tolerance: float, later: Pointer) -> float:
    g, blurred, band, worst = run.nodes, row(run.nodes, 1, run.relation_count), run.band, 0.0
    for j in range(run.conditions):
        allowed = tolerance * max(abs(g[j]), abs(later[j])) + 4 * band[j] + DUST
        if abs(blurred[j] - g[j]) > worst * allowed:
            worst = abs(blurred[j] - g[j]) / allowed
    return worst


@internal
def crossing_error(run: Run, t: float, end: float, tolerance: float) -> float:
    """How much `run.error` at `run.trial` blurs any zero-crossing function, relative to what is allowed.

    That of a closed switch is a tiny difference of states, so it can need more digits than they do.
    """
    trial, count, g = run.trial, run.relation_count, run.nodes
    evaluate(run, run.crossings_function, t, trial, g)
    for i in range(run.n):
        trial[i] += run.error[i]
    evaluate(run, run.crossings_function, t, trial, row(g, 1, count))
    blur = _blur(run, tolerance, g)
    if blur < _SHARP:
        return blur
    evaluate(run, run.crossings_function, end, run.new, row(g, 2, count))
    return _blur(run, tolerance, row(g, 2, count))


@internal
def _crossed(run: Run, j: int, clearance: float) -> bool:
    return bool(clearance < 0 or (clearance == 0 and run.held[j] == run.strict[j]))


@internal
def any_crossed(run: Run, clearance: Pointer, slack: Pointer) -> bool:
    for j in range(run.conditions):  # noqa: SIM110 (numba has no generator expressions)
        if _crossed(run, j, clearance[j] + slack[j]):
            return True
    return False


@internal
def _quartic(run: Run, j: int) -> tuple[float, float, float, float, float]:
    """The Chebyshev coefficients of one clearance over the window."""
    g, f = run.nodes, run.relation_count
    outer, inner, middle = (g[j] + g[4 * f + j]) / 2, (g[f + j] + g[3 * f + j]) / 2, g[2 * f + j]
    rise, inner_rise = (g[4 * f + j] - g[j]) / 2, (g[3 * f + j] - g[f + j]) * _ROOT_HALF
    even = (outer + middle) / 2
    return (
        (even + inner) / 2,
        (rise + inner_rise) / 2,
        (outer - middle) / 2,
        (rise - inner_rise) / 2,
        (even - inner) / 2,
    )


@internal
def _misfit(run: Run) -> float:
    """Above 1 if some clearance varies too much for the window."""
    worst, band = 0.0, run.band
    for j in range(run.conditions):
        c0, c1, c2, c3, c4 = _quartic(run, j)
        allowed = 0.1 * (abs(c1) + abs(c2)) + 1e-4 * abs(c0) + 4 * band[j] + DUST
        if abs(c3) + abs(c4) > worst * allowed:
            worst = (abs(c3) + abs(c4)) / allowed
    return worst


@inlined
def _widen_bands(run: Run, certain: bool) -> None:
    """Quantised round-off escapes measurement, and shows as roughness in a very short window.

    Where a condition changes, the roughness may be a true jump. Taken for round-off, it would hide crossings.
    """
    band, last = run.band, row(run.nodes, 4, run.relation_count)
    for j in range(run.conditions):
        if not certain and _crossed(run, j, last[j]) and not _crossed(run, j, run.nodes[j]):
            return
    for j in range(run.conditions):
        c0, _, _, c3, c4 = _quartic(run, j)
        if band[j] < abs(c3) + abs(c4) < (np.inf if certain else 0.1 * abs(c0)):
            band[j] = abs(c3) + abs(c4)


@internal
def _search_dip(run: Run, j: int, low: float, high: float) -> float:
    """Descend to a clearance's minimum by golden sections. Return a time at which it has crossed, or inf."""
    best, least, out = low, np.inf, run.crossing_values
    for _ in range(36):
        t = best + (1 - _GOLDEN) * ((high if high - best > best - low else low) - best)
        clearances(run, t, out)
        if _crossed(run, j, out[j] + run.band[j]):
            return t
        if out[j] < least:
            best, least, t = t, out[j], best
        low, high = (t, high) if t < best else (low, t)
    return np.inf


@internal
def _first_dip(run: Run, j: int, start: float, end: float) -> float:
    """A time at which a clearance has crossed zero between two nodes, or inf."""
    c0, c1, c2, c3, c4 = _quartic(run, j)
    doubt = abs(c3) + abs(c4)
    if not c0 - abs(c1) - abs(c2) < 2 * doubt or abs(c1) > 4 * abs(c2) + 20 * doubt:
        return np.inf
    falling, cell = False, (end - start) / 16
    for k in range(17):
        u = k / 8 - 1
        slope = c1 + 4 * c2 * u + c3 * (12 * u * u - 3) + 16 * c4 * u * (2 * u * u - 1)
        if falling and slope >= 0:
            t2 = 2 * u * u - 1
            value = c0 + c1 * u + c2 * t2 + c3 * u * (2 * t2 - 1) + c4 * (2 * t2 * t2 - 1)
            if value - slope / 8 - doubt < -run.band[j]:
                t = _search_dip(run, j, start + max(k - 2, 0) * cell, min(start + (k + 1) * cell, end))
                if t < np.inf:
                    return t
        falling = slope < 0
    return np.inf


@internal
def _node(start: float, end: float, k: int) -> float:
    return end if k == 4 else start + _LOBATTO[k] * (end - start)


@internal
def _first_beyond(run: Run, start: float, end: float) -> float:
    """A time in the window that is past the first crossing but not the second, or inf."""
    first = np.inf
    for j in range(run.conditions):
        c0, c1, c2, c3, c4 = _quartic(run, j)
        if 0.99 * c0 > abs(c1) + abs(c2) + 2 * (abs(c3) + abs(c4)):
            continue
        for k in range(1, 5):
            if _crossed(run, j, row(run.nodes, k, run.relation_count)[j] + run.band[j]):
                first = min(first, _node(start, end, k))
        first = min(first, _first_dip(run, j, start, end))
    return first


@internal
def _secant(run: Run, bias: float) -> float:
    """How far through the bracket the earliest crossing seems to be. Its relation becomes the culprit."""
    low, high, slack, share = run.low, run.high, run.slack, np.inf
    for j in range(run.conditions):
        before, after = bias * (low[j] + slack[j]), high[j] + slack[j]
        if _crossed(run, j, after):
            guess = before / (before - after) if before > 0 else 0.0
            if not guess >= share:
                share, run.culprit = guess, j
    return share


@internal
def _locate(run: Run, start: float, end: float) -> float:
    """Close in on the first time past the crossing, by the Illinois method with bisection as a safeguard."""
    low, high, out, count = run.low, run.high, run.crossing_values, run.conditions
    slack, band = run.slack, run.band
    copy(run.nodes, low, count)
    clearances(run, end, high)
    for j in range(count):
        clear = _crossed(run, j, high[j] + band[j]) and not _crossed(run, j, low[j])
        slack[j] = 0.0 if clear else band[j]
    finest = (end - start) * 1e-3 * EPS
    bias, streak = 1.0, 0
    for _ in range(200):
        share = _secant(run, bias)
        middle = start + (end - start) / 2
        if not start < middle < end or end - start < finest:
            break
        # Just after an event the clearance is still round-off, and a secant would stay in it.
        unsure = start == run.origin and share < 1e-3
        nearest = max(0.6 * EPS * abs(middle), finest / 2)
        t = min(max(start + share * (end - start), start + nearest), end - nearest)
        if unsure or abs(streak) > 3 or not start < t < end:
            t = middle
        clearances(run, t, out)
        if any_crossed(run, out, slack):
            end, streak = t, max(streak, 0) + 1
            bias = bias / 2 if streak > 1 else 1.0
            copy(out, high, count)
        else:
            start, streak = t, min(streak, 0) - 1
            bias = bias * 2 if streak < -1 else 1.0
            copy(out, low, count)
    return end


@internal
def _stretch_matters(run: Run, t: float, back: float) -> bool:
    """Whether it would move a state that is passing through zero. Else round-off could hide the crossing."""
    width, here, there = run.width, run.differences, run.trial
    interpolate(run, t, here)
    run.width = width / (1 - min(back, 0.5))
    interpolate(run, t, there)
    run.width, moved = width, False
    for i in range(run.states):
        moved |= (abs(there[i] - here[i]) > 1e-9 * abs(here[i]) + 1e-18 * run.peak[i]) & (run.peak[i] > 0)
    return moved


@internal
def _stretch(run: Run, t: float, back: float) -> float:
    """One secant step on a stretch of at most the share `back`. Return the share still in doubt, or 0."""
    width, whole = run.width, back > 0.5 and _stretch_matters(run, t, back)
    clearances(run, t, run.high)
    run.width = width / (1 - back)
    clearances(run, t, run.low)
    if whole and any_crossed(run, run.low, run.slack):
        # The crossing is nearer still to the step's start.
        return 1.0
    share = _secant(run, 1.0)
    for margin in (1e-7, 1e-4, 1e-2):
        if 0 < share < 1 - margin:
            run.width = width / (1 - back * (1 - share - margin))
            clearances(run, t, run.crossing_values)
            if any_crossed(run, run.crossing_values, run.slack):
                return float(4 * margin * back * run.width / width)
    run.width = width
    return 0.0


@internal
def stretch_to(run: Run, t: float) -> None:
    """Stretch the polynomial by the round-off in time, so that at t the states have only just crossed.

    Otherwise a block that stops late in a run overshoots, and either creeps for ever or never sticks.
    """
    back = 4 * EPS * abs(t) / (t - run.origin)
    for _ in range(4):
        back = _stretch(run, t, min(back, 1 - 1e-9))
        if back < 64 * EPS or not _stretch_matters(run, t, back):
            return


@internal
def scan(run: Run, step_end: float) -> tuple[float, bool]:
    """How far the step may go, and whether a condition changes there."""
    start, span, rough = run.t, run.t1 - run.t0, 0
    clearances(run, start, run.nodes)
    for _ in range(_MOST_WINDOWS):
        run.budget -= 1
        finest = max(1e-10 * run.width, 64 * EPS * abs(start))
        run.stride = max(min(run.stride, span / 64), finest)
        end = min(start + run.stride, step_end)
        for k in range(1, 5):
            clearances(run, _node(start, end, k), row(run.nodes, k, run.relation_count))
        misfit = _misfit(run)
        if misfit > 1 and run.stride > finest:
            if run.stride < 1e-6 * run.width:
                _widen_bands(run, False)
            run.stride = (end - start) / 3
            continue
        if misfit > 1 and (rough := rough + 1) > _MOST_ROUGH:
            _widen_bands(run, True)
        if misfit < 0.25:
            run.stride = max(run.stride, (end - start) * (4 if misfit < 0.01 else 1.6))
        beyond = _first_beyond(run, start, end)
        if beyond < np.inf:
            return _locate(run, start, beyond), True
        if end == step_end:
            return end, False
        start = end
        copy(row(run.nodes, 4, run.relation_count), run.nodes, run.conditions)
    run.noise_due = run.steps
    return start, False
