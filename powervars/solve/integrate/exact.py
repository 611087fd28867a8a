"""Exact steps for a model that is linear between switches, with propagators for each pattern of conditions.

The end of a whole step is exact, however stiff the pattern is. The step is as long as a polynomial can follow
to 1e-12, since samples and events are read from that. The zero-crossing functions are polynomials too, so
bounds mostly show where they cross, and the usual scan takes any step that leaves a doubt.
"""

import numpy as np

from powervars.codegen.jit import Pointer, entry_point, inlined, internal, pointer, row
from powervars.solve.integrate.accuracy import DUST, measure_bands
from powervars.solve.integrate.augmented import load_state
from powervars.solve.integrate.dense_output import fit_line, interpolate, ready, sample_due
from powervars.solve.integrate.patterns import (
    HIGHEST,
    LEAST,
    LEVELS,
    LOWEST,
    POWERS,
    SLOWEST,
    TO_ALIGNED,
    apply,
    find_pattern,
    part,
)
from powervars.solve.integrate.propagators import (
    TERMS,
    leap_of,
    scales_of,
    table_at,
    terms_of,
)
from powervars.solve.integrate.step_control import EARLY, accept_until, retry_shorter, shortest_step
from powervars.solve.integrate.workspace import EPS, RUNNING, SWAP, Run, copy
from powervars.solve.integrate.zero_crossing import any_crossed, clearances, scan

NAME = "switched matrix exponential"
# A state that has died away is still measured by a share of its peak.
_TOLERANCE, _PEAK_SHARE = 1e-12, 1e-5
# Beyond this many patterns, they must recur.
_FEW_PATTERNS = 100
# In multiplications: what a step of another method costs, and what making propagators may always cost.
_STEP_COST, _FREE_COST = 2e4, 3e7
_MOST_UNTESTED = 20
# A leap hides no turn in a state that is more than this share of its size.
_WIGGLE = 1e-3
# In this share of a step, what rises as a power of time can cross unseen within the polynomial's error.
_HIDDEN = 1e-2
# The rows of `run.augmented`.
_STATE, _ALIGNED, _SIZES, _ERRORS, _ALLOWED, _VALUES = range(6)
ROWS = _VALUES + LEVELS


@inlined
def _vector(run: Run, which: int) -> Pointer:
    return row(run.augmented, which, run.size + run.conditions)


@internal
def _align(run: Run, pattern: Pointer) -> None:
    """The aligned state, and the error that each entry may cause: that of a difference includes round-off."""
    z, y, sizes = _vector(run, _STATE), _vector(run, _ALIGNED), _vector(run, _SIZES)
    size, aligned = run.size, part(run, pattern, TO_ALIGNED)
    for i in range(run.n):
        total = terms = 0.0
        for j in range(size):
            term = aligned[j * size + i] * z[j]
            total, terms = total + term, terms + abs(term)
        y[i], sizes[i] = total, _TOLERANCE * (abs(total) + _PEAK_SHARE * run.peak[i]) + EPS * terms + DUST
    for i in range(run.n, size):
        y[i], sizes[i] = z[i], _TOLERANCE * abs(z[i]) + DUST


@internal
def _is_followed(run: Run, table: Pointer) -> bool:
    """Whether the table's polynomial follows the solution from here."""
    size, errors, allowed, followed = run.size, _vector(run, _ERRORS), _vector(run, _ALLOWED), True
    apply(table, size, size, _vector(run, _ALIGNED), errors)
    apply(scales_of(run, table), size + run.conditions, size, _vector(run, _SIZES), allowed)
    for i in range(size):
        followed &= abs(errors[i]) <= allowed[i] < np.inf
    return followed


@internal
def _leap(run: Run, pattern: Pointer, until: float) -> bool:
    """Cross a brief transient in one step, if all moves one way in it, and no condition changes."""
    leap, n, seen = leap_of(run, pattern), run.n, run.n + run.conditions
    end, count, values = run.t + leap[0], int(leap[1]), _vector(run, _VALUES)
    if run.status != RUNNING or end >= until or sample_due(run, end):
        return False
    apply(pointer(leap, 2), (count + 1) * seen, run.size, _vector(run, _ALIGNED), values)
    for i in range(seen):
        side = 2 * run.held[i - n] - 1 if i >= n else 0.0
        rise = travel = 0.0
        for k in range(1, count + 1):
            rise, travel = values[k * seen + i], travel + abs(values[k * seen + i] - rise)
            if side and travel and not side * (values[i] + rise) > 2 * (travel - abs(rise)):
                return False
        if not travel - abs(rise) <= _WIGGLE * max(abs(values[i]), abs(rise)):
            return False
    for i in range(n):
        run.new[i] = run.x[i] + values[count * seen + i]
    fit_line(run, end - run.t)
    accept_until(run, end, end, False)
    run.fresh = True
    return True


@internal
def _value(terms: Pointer, stride: int, s: float) -> float:
    """Of one polynomial in the form of the dense output."""
    total = terms[TERMS * stride]
    for k in range(TERMS - 1, 0, -2):
        total = terms[(k - 1) * stride] + (1 - s) * (terms[k * stride] + s * total)
    return float(terms[0] + s * total)


@internal
def _root(terms: Pointer, stride: int, high: float) -> float:
    """Of a polynomial that is close to a line, by the secant method."""
    low, before, after = 0.0, terms[0], _value(terms, stride, high)
    for _ in range(12):
        if abs(high - low) < 1e-11 * high or after == before:
            break
        low, high = high, high - after * (high - low) / (after - before)
        before, after = after, _value(terms, stride, high)
    return high


@internal
def _first_crossing(run: Run, last: float) -> float:
    """The share of the polynomial, up to `last`, at which a condition changes. It is inf, or NaN in doubt."""
    seen, first = run.n + run.conditions, np.inf
    for j in range(run.conditions):
        terms, side = pointer(_vector(run, _VALUES), run.n + j), 2 * run.held[j] - 1
        start, rise, bend = side * terms[0], side * terms[seen], 0.0
        for k in range(2, TERMS + 1):
            bend += abs(terms[k * seen])
        # No term after the line's exceeds a quarter of its coefficient, nor its slope the whole of it.
        margin = _vector(run, _ALLOWED)[run.size + j]
        if not (rise or bend) or start + min(rise * last, 0.0) - bend / 4 > margin:
            continue
        final = side * _value(terms, seen, last)
        if abs(rise) > 2 * bend and final > margin and start > -margin:
            continue
        if not (-rise > 2 * bend and start > margin and final < -margin):
            return np.nan
        share = _root(terms, seen, last)
        if share < first:
            first, run.culprit = share, j
    return first


@internal
def _confirmed(run: Run, t: float, end: float) -> float:
    """The first time from about t at which the model's own functions have crossed, or else NaN."""
    gap = EPS * max(abs(t), run.width)
    for j in range(run.conditions):
        run.slack[j] = 0.0
    for _ in range(4):
        t, gap = t + gap, 4 * gap
        if not run.t < t <= end:
            break
        clearances(run, t, run.crossing_values)
        if any_crossed(run, run.crossing_values, run.slack):
            return t
    return np.nan


@internal
def _scan(run: Run, end: float, followed: bool) -> tuple[float, bool]:
    """The usual search, in which the polynomial's error counts as round-off."""
    run.usual, measured = max(end - run.t, 0.9 * run.usual), _vector(run, _ERRORS)
    if run.switched or run.steps >= run.noise_due:
        measure_bands(run)
        run.noise_due = run.steps + 8
    copy(run.band, measured, run.conditions)
    for j in range(run.conditions if followed else 0):
        run.band[j] = max(run.band[j], _vector(run, _ALLOWED)[run.size + j])
    found = scan(run, end)
    copy(measured, run.band, run.conditions)
    return found


@internal
def _step(run: Run, table: Pointer, width: float, until: float, followed: bool, lowest: bool) -> None:
    """The polynomial may reach past `until`. A line crosses what is too quick for the resolution of time."""
    n, seen, values = run.n, run.n + run.conditions, _vector(run, _VALUES)
    apply(terms_of(run, table), (TERMS + 1) * seen, run.size, _vector(run, _ALIGNED), values)
    for i in range(n):
        run.polynomial[i] = run.x[i]
        for k in range(1, TERMS + 1):
            run.polynomial[k * n + i] = values[k * seen + i]
    run.origin, run.width, run.terms, run.h = run.t, width, TERMS if followed else 1, 4 * width
    end = min(run.t + width, until)
    interpolate(run, end, run.new)
    share = _first_crossing(run, (end - run.t) / width) if followed or not run.conditions else np.nan
    reached = _confirmed(run, run.t + share * width, end) if share < np.inf else end if share > 0 else share
    crossed, early = share < np.inf, EARLY
    if np.isnan(reached):
        (reached, crossed), early = _scan(run, end, followed), _HIDDEN
    if lowest or not (crossed and retry_shorter(run, reached, early)):
        accept_until(run, end, reached, crossed)


@internal
def _attempt(run: Run) -> None:
    until = load_state(run, _vector(run, _STATE))
    pattern = find_pattern(run, _vector(run, _STATE))
    if run.status != RUNNING:
        return
    _align(run, pattern)
    least, shortest = pattern[LEAST], shortest_step(run)
    # After an event, a pattern tries the steps that it has taken before, unless a closer look was asked for.
    anew = run.fresh and run.h >= run.width
    longest = min(2 * (until - run.t), np.inf if anew and pattern[HIGHEST] else run.h)
    level = int(pattern[HIGHEST]) + 2 if pattern[HIGHEST] else LEVELS - 1
    while level > LOWEST and least * POWERS[level] > longest:
        level -= 1
    while least * POWERS[level] < shortest:
        level += 1
    may_leap = run.fresh and pattern[SLOWEST] < np.inf and run.terms != 1
    while True:
        table = table_at(run, pattern, level)
        if run.status != RUNNING:
            return
        followed = _is_followed(run, table) or level == LOWEST
        if followed:
            break
        if may_leap and _leap(run, pattern, until):
            run.h = np.inf
            return
        if least * POWERS[level - 1] < shortest:
            break
        level, may_leap = level - 1, False
    pattern[HIGHEST] = max(pattern[HIGHEST], level)
    run.untested = 0 if followed else run.untested + 1
    _step(run, table, least * POWERS[level], until, followed, level == LOWEST)


@internal
def _is_wasteful(run: Run) -> bool:
    """Where few patterns ever recur, their propagators cost more than they save."""
    cost = run.products * (run.size**3 + 500.0)
    foreseen = run.steps * min((run.t1 - run.t0) / (run.t - run.t0), 100.0)
    return bool(cost > _FREE_COST + _STEP_COST * foreseen or run.patterns > _FEW_PATTERNS + run.steps / 8)


@entry_point
def advance(run: Run) -> None:
    while ready(run):
        made = run.products
        _attempt(run)
        lost = run.untested > _MOST_UNTESTED or (run.products > made and _is_wasteful(run))
        if lost and run.status == RUNNING:
            run.status = SWAP
