"""Finding the first time in a step at which a condition changes.

A zero-crossing function's clearance is its distance from zero on the side that its relation stands for. The
step is scanned in windows, each short enough for a quartic to follow every clearance.
"""

import numpy as np

from powervars.codegen.jit import Pointer, inlined, njit
from powervars.solve.integrate.accuracy import DUST
from powervars.solve.integrate.dense_output import interpolate
from powervars.solve.integrate.workspace import (
    BAND,
    EPS,
    HELD,
    HIGH,
    LOW,
    NODES,
    SLACK,
    STRICT,
    TRIAL,
    ZERO_CROSSINGS,
    Run,
    copy,
    evaluate,
    mark,
    vector,
)

_ROOT_HALF = 0.5**0.5
_LOBATTO = (0.0, (1 - _ROOT_HALF) / 2, 0.5, (1 + _ROOT_HALF) / 2, 1.0)
_GOLDEN = (5**0.5 - 1) / 2
_MOST_WINDOWS = 256


@njit
def clearances(run: Run, t: float, out: Pointer) -> None:
    interpolate(run, t, vector(run, TRIAL))
    evaluate(run, run.zero_crossings, t, vector(run, TRIAL), out)
    held = mark(run, HELD)
    for j in range(run.conditions):
        out[j] *= 2 * held[j] - 1


@njit
def _crossed(run: Run, j: int, clearance: float) -> bool:
    return bool(clearance < 0 or (clearance == 0 and mark(run, HELD)[j] == mark(run, STRICT)[j]))


@njit
def any_crossed(run: Run, clearance: Pointer, slack: Pointer) -> bool:
    for j in range(run.conditions):  # noqa: SIM110 (numba has no generator expressions)
        if _crossed(run, j, clearance[j] + slack[j]):
            return True
    return False


@njit
def _quartic(run: Run, j: int) -> tuple[float, float, float, float, float]:
    """The Chebyshev coefficients of one clearance over the window."""
    g, f = mark(run, NODES), run.relation_count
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


@njit
def _misfit(run: Run) -> float:
    """Above 1 if some clearance varies too much for the window."""
    worst, band = 0.0, mark(run, BAND)
    for j in range(run.conditions):
        c0, c1, c2, c3, c4 = _quartic(run, j)
        misfit = (abs(c3) + abs(c4)) / (0.1 * (abs(c1) + abs(c2)) + 1e-4 * abs(c0) + 4 * band[j] + DUST)
        if misfit > worst:
            worst = misfit
    return worst


@inlined
def _widen_bands(run: Run) -> None:
    """In a very short window, slight roughness is round-off that came in stairs and so went unmeasured."""
    band = mark(run, BAND)
    for j in range(run.conditions):
        c0, _, _, c3, c4 = _quartic(run, j)
        if band[j] < abs(c3) + abs(c4) < 0.1 * abs(c0):
            band[j] = abs(c3) + abs(c4)


@njit
def _search_dip(run: Run, j: int, low: float, high: float) -> float:
    """Descend to a clearance's minimum by golden sections. Return a time at which it has crossed, or inf."""
    best, least, out = low, np.inf, mark(run, ZERO_CROSSINGS)
    for _ in range(36):
        t = best + (1 - _GOLDEN) * ((high if high - best > best - low else low) - best)
        clearances(run, t, out)
        if _crossed(run, j, out[j] + mark(run, BAND)[j]):
            return t
        if out[j] < least:
            best, least, t = t, out[j], best
        low, high = (t, high) if t < best else (low, t)
    return np.inf


@njit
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
            if value - slope / 8 - doubt < -mark(run, BAND)[j]:
                t = _search_dip(run, j, start + max(k - 2, 0) * cell, min(start + (k + 1) * cell, end))
                if t < np.inf:
                    return t
        falling = slope < 0
    return np.inf


@njit
def _node(start: float, end: float, k: int) -> float:
    return end if k == 4 else start + _LOBATTO[k] * (end - start)


@njit
def _first_beyond(run: Run, start: float, end: float) -> float:
    """A time in the window that is past the first crossing but not the second, or inf."""
    first = np.inf
    for k in range(4, 0, -1):
        if any_crossed(run, mark(run, NODES + k), mark(run, BAND)):
            first = _node(start, end, k)
    for j in range(run.conditions):
        first = min(first, _first_dip(run, j, start, end))
    return first


@njit
def _secant(run: Run, bias: float) -> float:
    """How far through the bracket the earliest crossing seems to be. Its relation becomes the culprit."""
    low, high, slack, share = mark(run, LOW), mark(run, HIGH), mark(run, SLACK), np.inf
    for j in range(run.conditions):
        before, after = bias * (low[j] + slack[j]), high[j] + slack[j]
        if _crossed(run, j, after):
            guess = before / (before - after) if before > 0 else 0.0
            if not guess >= share:
                share, run.culprit = guess, j
    return share


@njit
def _locate(run: Run, start: float, end: float) -> float:
    """Close in on the first time past the crossing, by the Illinois method with bisection as a safeguard."""
    low, high, out, count = mark(run, LOW), mark(run, HIGH), mark(run, ZERO_CROSSINGS), run.conditions
    slack, band = mark(run, SLACK), mark(run, BAND)
    copy(mark(run, NODES), low, count)
    clearances(run, end, high)
    for j in range(count):
        clear = _crossed(run, j, high[j] + band[j]) and not _crossed(run, j, low[j])
        slack[j] = 0.0 if clear else band[j]
    # A lookout changes no equation, so its time need not be exact.
    finest = (end - start) * (1e-3 * EPS if count > run.lookouts else 1e-4)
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


@inlined
def _in_plain_sight(run: Run, step_end: float) -> bool:
    """Whether the only conditions are lookouts whose exponentials are steep at both ends of the step."""
    steep = run.conditions == run.lookouts
    for j in range(run.conditions):
        steep &= mark(run, HELD)[j] == mark(run, STRICT)[j] == 1
    if steep:
        clearances(run, step_end, mark(run, NODES))
    return bool(steep and not any_crossed(run, mark(run, NODES), mark(run, BAND)))


@njit
def scan(run: Run, step_end: float) -> tuple[float, bool]:
    """How far the step may go, and whether a condition changes there."""
    if _in_plain_sight(run, step_end):
        return step_end, False
    start, span = run.t, run.t1 - run.t0
    clearances(run, start, mark(run, NODES))
    for _ in range(_MOST_WINDOWS):
        run.budget -= 1
        finest = max(1e-10 * run.width, 64 * EPS * abs(start))
        run.stride = max(min(run.stride, span / 64), finest)
        end = min(start + run.stride, step_end)
        for k in range(1, 5):
            clearances(run, _node(start, end, k), mark(run, NODES + k))
        misfit = _misfit(run)
        if misfit > 1 and run.stride > finest:
            if run.stride < 1e-6 * run.width:
                _widen_bands(run)
            run.stride = (end - start) / 3
            continue
        if misfit < 0.25:
            run.stride = max(run.stride, (end - start) * (4 if misfit < 0.01 else 1.6))
        beyond = _first_beyond(run, start, end)
        if beyond < np.inf:
            return _locate(run, start, beyond), True
        if end == step_end:
            return end, False
        start = end
        copy(mark(run, NODES + 4), mark(run, NODES), run.conditions)
    run.probe_at = run.steps
    return start, False
