"""The fixed-step methods that solve equations: backward Euler and leapfrog."""

import numpy as np

from powervars.codegen.jit import Pointer, njit
from powervars.solve.integrate.dense_output import ready, sample_due
from powervars.solve.integrate.fixed_step import finish_step, plan_step, rates_at, rounding, sample_step
from powervars.solve.integrate.jacobian import factorize_real, solve_real, update_jacobian
from powervars.solve.integrate.workspace import (
    HELD,
    KICKED,
    NEW,
    PEAK,
    RUNNING,
    STAGES,
    STALLED,
    Boxed,
    Row,
    Run,
    X,
    copy,
    doubles,
    evaluate,
    integers,
    mark,
    vector,
)

SCHEMES = ("backward_euler", "leapfrog")
# The states that an equation is solved for, numbered as in the row KICKED. The first two have factors each.
_DRIFTING, _KICKED, _ALL = np.arange(3)
SYSTEMS = 2
_RATE, _BASE, _STEP, _LAST = STAGES + 1 + np.arange(4)
# After this many iterations the relations are frozen, because a law that jumps may leave no solution.
_FREE_ITERATIONS = 30


@njit
def _member(run: Run, i: int, group: Row) -> bool:
    return bool(group == _ALL or vector(run, KICKED)[i] == group)


@njit
def _refactor(run: Run, t: float, h: float, group: Row) -> bool:
    update_jacobian(run, t, vector(run, NEW))
    for p in range(integers(run.indptr)[run.n]):
        if not _member(run, integers(run.indices)[p], group):
            doubles(run.slopes)[p] = 0.0
    regular = factorize_real(run, 1 / h, group % 2)
    run.factored[group % 2] = h if regular else 0.0
    return regular


@njit
def _newton_step(run: Run, h: float, group: Row) -> float:
    """Put the correction in _STEP, and return its size relative to the states."""
    new, rate, base, step = vector(run, NEW), vector(run, _RATE), vector(run, _BASE), vector(run, _STEP)
    peak, size = vector(run, PEAK), 0.0
    for i in range(run.n):
        step[i] = rate[i] - (new[i] - base[i]) / h if _member(run, i, group) else 0.0
    solve_real(run, step, group % 2)
    for i in range(run.n):
        size += abs(step[i]) / (peak[i] + abs(new[i]) + abs(step[i]) + 1e-6 * run.largest + 1e-300)
    return size


@njit
def _solve_for(run: Run, t: float, h: float, group: Row) -> bool:
    """Solve y = NEW + h rates(t, y) for one group of states, in place, by a damped Newton method."""
    new, last, step, n = vector(run, NEW), vector(run, _LAST), vector(run, _STEP), run.n
    copy(new, vector(run, _BASE), n)
    previous, stale, exact, damping = np.inf, run.factored[group % 2] != h, False, 1.0
    for iteration in range(400):
        if iteration < _FREE_ITERATIONS:
            rates_at(run, t, new, vector(run, _RATE))
        else:
            evaluate(run, run.rates, t, new, vector(run, _RATE))
        size = np.inf if stale else _newton_step(run, h, group)
        if size < 1e-13 or (exact and previous / 2 < size < 1e-8):
            return True
        worse = not size < previous and previous < np.inf
        if worse and not (exact and damping < 1e-9 and size < np.inf):
            # Go back, for a better Jacobian or else for a shorter step.
            damping /= 2
            for i in range(n):
                new[i] = (new[i] + last[i]) / 2 if exact else last[i]
            if not exact:
                previous, stale = np.inf, True
            continue
        exact = stale or size > 0.01 * previous
        if exact:
            if not _refactor(run, t, h, group):
                return False
            size = _newton_step(run, h, group)
        if not size < np.inf:
            return False
        previous, stale, damping = size, False, 1.0
        for i in range(n):
            last[i] = new[i]
            new[i] += step[i]
    return False


@njit
def _push(run: Run, h: float, rate: Pointer, group: Row) -> None:
    for i in range(run.n):
        if _member(run, i, group):
            vector(run, NEW)[i] += h * rate[i]


@njit
def _leapfrog(run: Run, h: float) -> bool:
    """An implicit half kick, a trapezoidal drift and an explicit half kick. Each solve leaves its rates."""
    if not _solve_for(run, run.t, h / 2, _KICKED):
        return False
    _push(run, h / 2, vector(run, _RATE), _DRIFTING)
    if not _solve_for(run, run.t + h, h / 2, _DRIFTING):
        return False
    _push(run, h / 2, vector(run, _RATE), _KICKED)
    return True


@njit
def advance(boxed: Boxed) -> None:
    run = boxed[0]
    x, new, peak = vector(run, X), vector(run, NEW), vector(run, PEAK)
    while ready(run):
        end, h = plan_step(run)
        for i in range(run.n):
            new[i], peak[i] = x[i], max(peak[i], abs(x[i]))
            run.largest = max(run.largest, peak[i])
        if not (_leapfrog(run, h) if run.scheme else _solve_for(run, end, h, _ALL)):
            copy(mark(run, HELD), doubles(run.relations), run.relation_count)
            run.status = STALLED if run.status == RUNNING else run.status
            return
        if sample_due(run, end - rounding(run)):
            if run.scheme:
                rates_at(run, run.t, x, vector(run, STAGES))
            sample_step(run, end, run.scheme > 0)
        finish_step(run, end)
