"""How much error each state may have, whatever its unit and size."""

import numpy as np

from powervars.codegen.jit import Pointer, add_in_any_order, inlined, njit
from powervars.solve.integrate.workspace import (
    ATOL,
    BAND,
    BORN,
    EPS,
    NEW,
    NODES,
    NOISE,
    PEAK,
    RTOL,
    STAGES,
    TRIAL,
    WEIGHT,
    Run,
    X,
    copy,
    doubles,
    evaluate,
    mark,
    vector,
)

# No error below DUST matters. A state below FLUSH becomes zero, well before its cube is a slow denormal.
DUST, FLUSH = 1e-40, 1e-60
# The first step, as a share of the run.
FIRST_STEP = 1e-6
# The share of the largest state by which a state is measured while a wave is only reaching it.
_FRONT = 1e-5
# The bounds of the error that is negligible in any state, as a share of the largest state.
_FLOORS = 1e-25, 1e-19
# Leverage tightens a state's tolerance by at most this factor, and never past this tolerance.
_MOST_LEVERAGE, _TIGHT = 1e3, 1e-9
_USUAL_EXPONENT = 10.0


@njit
def set_weights(run: Run, h: float, noise: Pointer) -> None:
    """Weigh each state by the reciprocal of its tolerance, for the step from X to NEW.

    A state is measured by its own size and its peak so far. One that is rising from zero faster than t**4
    has no scale of its own yet, and borrows one. Round-off is never chased, whether in the rates or in the
    time at which a state left zero.
    """
    x, new, weight = vector(run, X), vector(run, NEW), vector(run, WEIGHT)
    peak, born, atol = vector(run, PEAK), vector(run, BORN), vector(run, ATOL)
    t, rtol, share, largest, span = run.t, vector(run, RTOL), run.peak_share, run.largest, run.t1 - run.t0
    short = h <= 2 * FIRST_STEP * span
    if short:
        for i in range(run.n):
            largest = max(largest, abs(new[i]))
    front, floor = _FRONT * largest if share else 0.0, run.floor * largest + DUST
    blur = 8 * EPS * min(abs(t), t - run.t0)
    for i in range(run.n):
        size, age = abs(new[i]), t - born[i]
        before, after = age * age, (age + h) * (age + h)
        rising = (size * before * before >= peak[i] * after * after) & (short | (peak[i] > 0))
        size = max(max(size, abs(x[i])), max(share * peak[i], front if rising else 0.0))
        weight[i] = (age + h) / (
            (age + h) * (rtol[i] * size + atol[i] + 4 * h * noise[i] + floor) + blur * size
        )


@njit
def square_norm(run: Run, values: Pointer) -> float:
    """The weighted mean square, but not diluted by more than a few idle states."""
    weight, total = vector(run, WEIGHT), 0.0
    for i in range(run.n):
        total = add_in_any_order(total, (values[i] * weight[i]) ** 2)
    return float(total / max(1, min(run.n, 8)))


@njit
def take_new_state(run: Run) -> None:
    """Move NEW to X, and keep track of the peaks and of when each state was last at rest."""
    x, new, peak, born = vector(run, X), vector(run, NEW), vector(run, PEAK), vector(run, BORN)
    t, largest, records = run.t, run.largest, 0
    for i in range(run.n):
        x[i] = value = 0.0 if abs(new[i]) < FLUSH else new[i]
        peak[i] = top = max(peak[i], abs(value))
        born[i] = t if top == 0 else born[i]
        records += top > largest
    for i in range(run.n if records else 0):
        run.largest = max(run.largest, peak[i])


@njit
def _roughness(run: Run, function: int, count: int, scratch: int, noise: Pointer) -> None:
    """Update `noise` from fourth differences of a function, over points too close to show anything else.

    The smaller of two is taken, since a true jump can spoil one (after More and Wild, SIAM J. Sci.
    Comput. 33, 2011). `scratch` is the address of three rows.
    """
    x, trial, out = vector(run, X), vector(run, TRIAL), doubles(scratch)
    blur = _FLOORS[0] * run.largest + DUST if function == run.zero_crossings else 0.0
    # Points far apart show more kinds of round-off, but would take a fast input for it too.
    near = 5e-3 * run.usual if function == run.rates else 1e-3 * (run.longest or np.inf)
    gap = max(min(2e-9 * (run.t1 - run.t0), near), 4 * EPS * abs(run.t))
    for k in range(10):
        for i in range(run.n):
            jitter = ((i + 3) * (k + 5) * 40503 >> 7) % 5 - 2
            trial[i] = x[i] + jitter * (EPS * x[i] + blur)
        evaluate(run, function, run.t + k * gap, trial, out)
        total, weight = doubles(scratch + 8 * count * (1 + k // 5)), (1.0, -4.0, 6.0, -4.0, 1.0)[k % 5]
        for i in range(count):
            total[i] = (total[i] if k % 5 else 0.0) + weight * out[i]
    for i in range(count):
        first, second = abs(out[count + i]), abs(out[2 * count + i])
        noise[i] = max(0.75 * noise[i], min(first, second) if first + second < 1e300 else 0.0)


@inlined
def _measure_leverage(run: Run) -> None:
    """Tighten the tolerance of states that move an exponent by much, as a transistor's bias does.

    An error in an exponent is a relative error in a flow. A large model's states take turns.
    """
    trial, rtol, before, after = vector(run, TRIAL), vector(run, RTOL), mark(run, NODES), mark(run, NODES + 1)
    copy(vector(run, X), trial, run.n)
    evaluate(run, run.zero_crossings, run.t, trial, before)
    for k in range(min(run.n, 64)):
        i = (run.steps + k) % run.n
        trial[i] += 1e-6 * vector(run, PEAK)[i]
        evaluate(run, run.zero_crossings, run.t, trial, after)
        trial[i] = vector(run, X)[i]
        for j in range(run.conditions - run.lookouts, run.conditions):
            leverage = min(abs(after[j] - before[j]) / (1e-6 * _USUAL_EXPONENT), _MOST_LEVERAGE)
            if leverage > 1:
                rtol[i] = min(rtol[i], max(run.rtol / leverage, _TIGHT))


@njit
def measure_noise(run: Run) -> None:
    """Measure the round-off in the rates and the zero-crossing functions, ever less often."""
    _roughness(run, run.rates, run.n, run.vectors + 8 * (STAGES + 16) * run.n, vector(run, NOISE))
    if run.conditions:
        scratch = run.marks + 8 * NODES * run.relation_count
        _roughness(run, run.zero_crossings, run.relation_count, scratch, mark(run, BAND))
    if run.lookouts and run.rtol > _TIGHT:
        _measure_leverage(run)
    # Some round-off hides from that, like the steps in exp(v) - 1 for tiny v. It shows by making a run crawl.
    crawling = run.steps > 64 and run.t - run.probed < 1e-4 * (run.t1 - run.t0)
    run.floor = min(max(run.floor * (100 if crawling else 0.1), _FLOORS[0]), _FLOORS[1])
    run.probed = run.t
    run.probe_at = run.steps + min(3 * run.steps + 1, 64)
