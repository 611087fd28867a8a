"""Stepping over a kink that no condition marks, as where a diode cuts off the current of a coil.

The rates turn within a range of the states far narrower than their tolerance, and Radau's iteration leaps
over that range at any step. One step of backward Euler, by Newton's method with a line search, lands in it.
"""

import numpy as np

from powervars.codegen.jit import inlined, njit
from powervars.solve.integrate.accuracy import set_weights, square_norm
from powervars.solve.integrate.jacobian import REAL, factorize_real, imbalance, solve_real, update_jacobian
from powervars.solve.integrate.workspace import (
    ERROR,
    NEW,
    SPARE,
    STAGES,
    TRIAL,
    WEIGHT,
    ZERO,
    Run,
    X,
    copy,
    evaluate,
    vector,
)

_RESIDUAL, _STEP = STAGES + 1 + np.arange(2)
_MOST_ITERATIONS, _MOST_BISECTIONS = 40, 60


@njit
def _try(run: Run, h: float, share: float) -> float:
    """Move TRIAL this share of the way along Newton's step. Return how much of that step is left to go."""
    x, new, trial, step = vector(run, X), vector(run, NEW), vector(run, TRIAL), vector(run, _STEP)
    residual, left, weight = vector(run, _RESIDUAL), vector(run, SPARE), vector(run, WEIGHT)
    for i in range(run.n):
        trial[i] = new[i] + share * step[i]
    evaluate(run, run.rates, run.t + h, trial, residual)
    for i in range(run.n):
        left[i] = residual[i] = residual[i] - (trial[i] - x[i]) / h
    solve_real(run, left, REAL)
    along = whole = 0.0
    for i in range(run.n):
        along += left[i] * step[i] * weight[i] ** 2
        whole += (step[i] * weight[i]) ** 2
    return along / whole


@inlined
def _search(run: Run, h: float) -> None:
    """Take Newton's step, or bisect for the point at which it begins to overshoot."""
    low, high, share = 0.0, 1.0, 1.0
    for _ in range(_MOST_BISECTIONS):
        left = _try(run, h, share)
        if left > -0.1 and (share == 1 or left < 0.1):
            break
        low, high = (share, high) if left > 0 else (low, share)
        share = (low + high) / 2
    copy(vector(run, TRIAL), vector(run, NEW), run.n)


@njit
def backward_step(run: Run, h: float) -> float:
    """Put the end of the step in NEW, and return its error relative to the tolerance."""
    x, new, rate, error = vector(run, X), vector(run, NEW), vector(run, STAGES), vector(run, ERROR)
    residual, step = vector(run, _RESIDUAL), vector(run, _STEP)
    run.factored[0], run.stale = 0.0, True
    copy(x, new, run.n)
    evaluate(run, run.rates, run.t + h, new, residual)
    for _ in range(_MOST_ITERATIONS):
        update_jacobian(run, run.t + h, new)
        if not factorize_real(run, 1 / h, REAL):
            break
        copy(residual, step, run.n)
        solve_real(run, step, REAL)
        set_weights(run, h, vector(run, ZERO))
        size = square_norm(run, step)
        if size < 0.01 and imbalance(run, h, residual) < 1:
            for i in range(run.n):
                new[i] += step[i]
                error[i] = (rate[i] - (new[i] - x[i]) / h) / 2
            solve_real(run, error, REAL)
            return float(np.sqrt(square_norm(run, error)))
        if not 0 < size < np.inf:
            break
        _search(run, h)
    return np.inf
