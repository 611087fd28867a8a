"""Backward Euler by a full Newton method: the short step over a jump or a commutation, and consistent starts.

The iteration limits the junctions' exponentials, and searches along each step for what else is nonlinear.
"""

import numpy as np

from powervars.codegen import lu
from powervars.codegen.jit import Doubles, Pointer, entry_point, finite, inlined, internal
from powervars.solve.integrate.accuracy import instant, set_weights, square_norm
from powervars.solve.integrate.jacobian import REAL, factorize_real, imbalance, solve_real, update_jacobian
from powervars.solve.integrate.junctions import drop_round_off, junctions_converge, limit_exponents
from powervars.solve.integrate.workspace import Run, copy, evaluate

_MOST_ITERATIONS, _MOST_BISECTIONS = 100, 60
# No flow is credible beyond this exponent, so no iteration starts there.
_HIGHEST_START = 40.0
# An instant takes several steps, so that a coil's current settles into the leak of the diode that blocks it.
_SETTLING_STEPS = 5
# The states drift in those steps while the inputs stand still, which could undo a switch. A larger change
# than this is a transient.
_DRIFT = 1e-5
# `_error_ahead` is a bound that nothing damps, so it may exceed the tolerance.
_LENIENCE = 10.0


@internal
def _evaluate_rows(run: Run, t: float, y: Pointer) -> None:
    evaluate(run, run.rates_function, t, y, run.rate)
    for i in range(run.states, run.n):
        run.rate[i] -= run.offset[i]


@internal
def _form_residual(run: Run, h: float, y: Pointer) -> None:
    """From the model's rows in `run.rate`, with each exponential on its tangent."""
    rate, residual = run.rate, run.residual
    for i in range(run.states):
        residual[i] = rate[i] - (y[i] - run.base[i]) / h
    for i in range(run.states, run.first_junction):
        residual[i] = rate[i]
    for i in range(run.first_junction, run.n):
        residual[i] = run.exponential[i] * (1 + (rate[i] - run.exponent[i])) - y[i]
    drop_round_off(run, residual)


@inlined
def _search(run: Run, t: float, h: float, y: Pointer) -> None:
    """Take Newton's step, or bisect for where it begins to overshoot (Deuflhard's natural monotonicity)."""
    start, step, left, weight = run.previous, run.correction, run.residual, run.weight
    copy(y, start, run.n)
    low, high, share = 0.0, 1.0, 1.0
    for _ in range(_MOST_BISECTIONS):
        for i in range(run.n):
            y[i] = start[i] + share * step[i]
        _evaluate_rows(run, t, y)
        _form_residual(run, h, y)
        solve_real(run, left, REAL)
        along = whole = 0.0
        for i in range(run.first_junction):
            along += left[i] * step[i] * weight[i] ** 2
            whole += (step[i] * weight[i]) ** 2
        if along >= -0.1 * whole - 1 and (share == 1 or along < 0.1 * whole):
            return
        low, high = (share, high) if along > 0 else (low, share)
        share = (low + high) / 2


@internal
def solve_from_base(run: Run, t: float, h: float, y: Pointer) -> bool:
    """Replace the guess y by the end, at time t, of a step of h from `run.base`.

    The junctions set out from `run.exponent`. The factors are left as at that end.
    """
    run.factored[0], run.stale = 0.0, True
    _evaluate_rows(run, t, y)
    for _ in range(_MOST_ITERATIONS):
        limited = limit_exponents(run, run.rate)
        update_jacobian(run, t, y)
        if not factorize_real(run, 1 / h, REAL):
            return False
        _form_residual(run, h, y)
        copy(run.residual, run.correction, run.n)
        solve_real(run, run.correction, REAL)
        if not finite(run.correction, run.n):
            return False
        sign = lu.determinant_sign(run.plans, run.factors) if run.guess_count else 0.0
        if sign * run.orientation < 0:
            # Past a fold, the reversed step leads on to the next stable solution, as in `codegen.newton`.
            for i in range(run.n):
                y[i] -= 2 * run.correction[i]
            _evaluate_rows(run, t, y)
            continue
        set_weights(run, h, run.base, y, run.zero, 1.0)
        small = not limited and square_norm(run, run.correction) < 0.01
        if (
            small
            and junctions_converge(run, y, run.residual, run.correction)
            and imbalance(run, h, run.residual) < 1
        ):
            for i in range(run.n):
                y[i] += run.correction[i]
            run.orientation = sign
            return True
        _search(run, t, h, y)
    return False


@internal
def solve_backward(run: Run, t: float, h: float, y: Pointer) -> bool:
    """Replace y by the end, at time t, of a step of h from it."""
    copy(y, run.base, run.n)
    _evaluate_rows(run, t, y)
    for i in range(run.first_junction, run.n):
        run.exponent[i] = min(run.rate[i], _HIGHEST_START)
    return solve_from_base(run, t, h, y)


@internal
def _error(run: Run, h: float) -> float:
    """Of the step to `run.new`, against the states' peaks. What the last Jacobian damps does not count."""
    x, new, error = run.x, run.new, run.error
    evaluate(run, run.rates_function, run.t, x, error)
    for i in range(run.n):
        error[i] = (error[i] - (new[i] - x[i]) / h) / 2 if i < run.states else 0.0
    solve_real(run, error, REAL)
    total = 0.0
    for i in range(run.states):
        total += (error[i] / (1 / run.weight[i] + run.rtol * run.peak[i])) ** 2
    return float(np.sqrt(total)) if total < np.inf else 1e300


@inlined
def _error_ahead(run: Run, h: float) -> float:
    """A state that neither stops nor keeps its slope, as a current that reverses, may have lost time."""
    evaluate(run, run.rates_function, run.t + h, run.new, run.error)
    worst = 0.0
    for i in range(run.states):
        ahead = h * run.error[i]
        lost = min(abs(ahead), abs(ahead - (run.new[i] - run.x[i])))
        worst = max(worst, lost / (1 / run.weight[i] + _LENIENCE * run.rtol * run.peak[i]))
    return worst


@internal
def solve_instant(run: Run, t: float, y: Pointer, most_drift: float) -> None:
    """Solve for the algebraic unknowns that go with these states.

    Very short steps do that, since the equations alone cannot tell the voltage of a diode that blocks a coil.
    A steady drift in them is the states' own motion. Up to this share of a peak, it is taken back.
    """
    status, solution, drift = run.status, run.spare, run.error
    copy(y, solution, run.n)
    for step in range(1, _SETTLING_STEPS + 1):
        if not solve_backward(run, t, instant(run, t) / _SETTLING_STEPS, solution):
            run.orientation = 0.0
            break
        for i in range(run.states, run.n):
            moved = solution[i] - y[i]
            steady = step == _SETTLING_STEPS and abs(moved - drift[i]) < 0.1 * abs(moved)
            steady &= step * abs(moved) < most_drift * run.peak[i]
            y[i], drift[i] = solution[i] - (step * moved if steady else 0.0), moved
    run.status = status


@inlined
def backward_step(run: Run, h: float) -> float:
    """Put the end of the step in `run.new`, and return its error."""
    copy(run.x, run.new, run.n)
    if not solve_backward(run, run.t + h, h, run.new):
        return np.inf
    error = _error(run, h)
    if error <= 1 and h > instant(run, run.t + h):
        # The step gave the algebraic unknowns' means over the jump, and not their values after it. At those
        # means a junction may block that conducts after it, and so hide the error.
        solve_instant(run, run.t + h, run.new, 0.0)
        error = max(_error(run, h), _error_ahead(run, h)) if factorize_real(run, 1 / h, REAL) else np.inf
    return error


@inlined
def is_impulsive(run: Run, h: float) -> bool:
    """Whether a state jumps on the way to `run.new`: it moves, and not at its first rate."""
    evaluate(run, run.rates_function, run.t, run.x, run.error)
    found = False
    for i in range(run.states):
        moved, tolerance = run.new[i] - run.x[i], 1 / run.weight[i] + _LENIENCE * run.rtol * run.peak[i]
        found |= abs(moved - h * run.error[i]) > abs(moved) / 2 > tolerance
    return found


@internal
def _greatest_rate(run: Run, h: float, share: float) -> float:
    """At this share of the way to `run.new`, in tolerances."""
    for i in range(run.n):
        run.trial[i] = run.x[i] + share * (run.new[i] - run.x[i])
    evaluate(run, run.rates_function, run.t + share * h, run.trial, run.error)
    greatest = 0.0
    for i in range(run.states):
        greatest = max(greatest, abs(run.error[i]) * run.weight[i])
    return greatest


@inlined
def crosses_pole(run: Run, h: float) -> bool:
    """Whether a rate is unbounded on the way to `run.new`, as under an inverse square. No solution goes on.

    A ternary search closes in on the greatest rate, which at a pole towers over its near neighbours.
    """
    status, low, high = run.status, 0.0, 1.0
    while high - low > 1e-12:
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        rises = _greatest_rate(run, h, left) < _greatest_rate(run, h, right)
        low, high = (left, high) if rises else (low, right)
    beside = max(_greatest_rate(run, h, low - 1e-6), _greatest_rate(run, h, low + 1e-6))
    found = _greatest_rate(run, h, low) > 1e3 * beside
    run.status = status
    return found


@entry_point
def reconcile(run: Run, t: float, y: Doubles) -> None:
    """Solve for the algebraic unknowns again, if an event has changed their equations since `run.balance`."""
    evaluate(run, run.rates_function, t, y, run.rate)
    changed = False
    for i in range(run.states, run.n):
        size = run.term_sizes[i] if i < run.first_junction else 1 + abs(run.rate[i])
        changed |= not abs(run.rate[i] - run.balance[i]) <= 1e-10 * size
    if changed:
        solve_instant(run, t, y, _DRIFT)
        evaluate(run, run.rates_function, t, y, run.balance)
