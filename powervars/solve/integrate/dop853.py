"""The explicit method of order 8, which hands over when the model turns stiff.

Several runs may share its steps, one in each lane. Each lane then passes every test by itself.
"""

import numpy as np

from powervars.codegen.jit import Pointer, entry_point, finite, inlined, internal, row
from powervars.solve.integrate.accuracy import (
    doubt_noise,
    measure_noise,
    set_weights,
    spread_noise,
    square_norm,
    tighten,
)
from powervars.solve.integrate.checks import find_bumps, next_check, read_gauges, start_gauges
from powervars.solve.integrate.combination import combination
from powervars.solve.integrate.dense_output import defect, fit_cubic, ready
from powervars.solve.integrate.dop853_tableau import DENSE, ERRORS, TIMES, WEIGHTS
from powervars.solve.integrate.escapes import watch_escapes
from powervars.solve.integrate.step_control import (
    accept_step,
    crawling,
    needs_polynomial,
    resize_step,
    restart,
    shortest_step,
    step_end,
    step_to_event,
    stuck,
)
from powervars.solve.integrate.workspace import EPS, RUNNING, SWAP, Run, copy, evaluate
from powervars.solve.integrate.zero_crossing import crossing_error

_TIMES = np.array(TIMES)
_stage = combination("dop853_stage", WEIGHTS)
_estimates = combination("dop853_estimates", [ERRORS])
_terms = combination("dop853_terms", [DENSE])
_FIRST, _LAST, _EXTRA, _ALL = np.array([1, 12, 13, 16])
# The late stages, and so the accurate ones, at 0.31, 0.6, 0.86 and 1 of the step.
_GAUGED = np.isin(np.arange(_ALL), [7, 9, 10, _LAST])
# In tolerances. On the test equation, the polynomial's last term is 800 times its error in a long step.
# It overstates that of a short one, so 25 tolerances are allowed.
_LAST_TERM = 800.0 * 25
# The dense output is of lower order than the step, so its defect may exceed the tolerance.
_LENIENCE = 100.0
# Steps that stay below this share of the run are left to the stiff method.
_SHORTEST = 1e-8
# A step of this share of the run is long.
_LONG = 1e-3
# Squared, and so a tenth of the tolerance.
_SMALL_ERROR = 0.01
# The estimate is of lower order too, and need only show that a zero-crossing function has the right sign.
_CROSSING_TOLERANCE = 0.1


@internal
def _stages(run: Run, h: float, first: int, last: int) -> None:
    x, rates, n, t = run.x, run.stages, run.n, run.t
    for k in range(first, last):
        point = run.new if k == _LAST else run.trial
        _stage(k, point, x, h, rates, n)
        evaluate(run, run.rates_function, t + _TIMES[k] * h, point, row(run.stages, k, run.n))
        if run.resolved and _GAUGED[k]:
            read_gauges(run, t + _TIMES[k] * h, point)


@internal
def _lane_norms(run: Run, values: Pointer, norms: Pointer) -> None:
    """What `square_norm` would give for each lane alone."""
    lanes = run.lanes
    if lanes == 1:
        norms[0] = square_norm(run, values)
        return
    states = run.n // lanes
    share = 1 / min(states, 8)
    copy(run.zero, norms, lanes)
    for i in range(states):
        value, weight = row(values, i, lanes), row(run.weight, i, lanes)
        for lane in range(lanes):
            scaled = value[lane] * weight[lane]
            norms[lane] += share * scaled * scaled


@internal
def _largest(values: Pointer, count: int) -> float:
    """Of values that are not negative. It is infinite if any is NaN."""
    largest = 0.0
    for i in range(count):
        if values[i] > largest:
            largest = values[i]
    return largest if finite(values, count) else np.inf


@internal
def _worst_norm(run: Run, values: Pointer) -> float:
    if not run.n:
        return 0.0
    _lane_norms(run, values, run.residual)
    return _largest(run.residual, run.lanes)


@internal
def _error(run: Run, h: float) -> float:
    """The square of the error, relative to the tolerance."""
    if not run.n:
        return 0.0
    set_weights(run, h, run.x, run.new, run.noise, 1.0)
    error, zero, rates, fifths, thirds = run.error, run.zero, run.stages, run.residual, run.correction
    _estimates(0, error, zero, h, rates, run.n)
    _lane_norms(run, error, fifths)
    _lane_norms(run, run.spare, thirds)
    if not (finite(thirds, run.lanes) and finite(row(run.stages, _LAST, run.n), run.n)):
        return np.inf
    rtol = run.rtol
    for lane in range(run.lanes):
        # The blend rewards a large third-order estimate, which a step that has gone wild also has.
        fifths[lane] *= max(fifths[lane] / (fifths[lane] + 0.01 * thirds[lane] + 1e-300), rtol)
    return _largest(fifths, run.lanes)


@inlined
def _crossing_error(run: Run, h: float, error: float) -> float:
    """A step may be unstable in a state that is far below its tolerance, and yet decides a switch."""
    _estimates(0, run.error, run.zero, h, run.stages, run.n)
    copy(run.x, run.trial, run.n)
    blur = crossing_error(run, run.t, run.t + h, _CROSSING_TOLERANCE)
    return float(min(blur**2, error * (run.rtol / (4 * EPS)) ** 2))


@inlined
def _fit_polynomial(run: Run, h: float) -> None:
    _stages(run, h, _EXTRA, _ALL)
    fit_cubic(run, h, run.stages, row(run.stages, _LAST, run.n))
    _terms(0, row(run.polynomial, 4, run.n), run.zero, h, run.stages, run.n)
    run.terms = 7


@inlined
def _error_within(run: Run, end: float) -> float:
    """The squared error of the dense output, from how far it misses the equations between the stages."""
    if run.resolved:
        return 0.0
    if find_bumps(run, end):
        # The round-off on a steep flank says nothing of the rest of the step.
        set_weights(run, end - run.t, run.x, run.new, run.zero, 1.0)
    worst, t = 0.0, next_check(run, run.t)
    while t < end:
        defect(run, t, run.error)
        error = _worst_norm(run, run.error) * ((end - run.t) / _LENIENCE) ** 2
        worst, t = max(worst, error), next_check(run, t)
    return worst


@internal
def _just_switched(run: Run) -> bool:
    """A stiff switch can cut every step short before the steps have grown enough to show the stiffness."""
    return bool(run.events and run.steps < run.event_step + 8)


@internal
def _detect_stiffness(run: Run, h: float) -> None:
    """The last two stages are at one time, so their difference shows the fastest mode.

    A step that a tightened tolerance has shortened is judged at about its full length.
    """
    apart, change = run.error, run.spare
    new, trial = run.new, run.trial
    last, previous = row(run.stages, _LAST, run.n), row(run.stages, _LAST - 1, run.n)
    for i in range(run.n):
        apart[i], change[i] = new[i] - trial[i], h * (last[i] - previous[i])
    stiff = _worst_norm(run, change) * run.tightening ** (-1 / 3) > 4 * _worst_norm(run, apart)
    # Round-off that comes in stairs, as at an operating point, also holds the steps down.
    if stiff or stuck(run) or run.usual < _SHORTEST * (run.t1 - run.t0):
        run.stiffness_count += 4
    elif not _just_switched(run):
        run.stiffness_count = max(run.stiffness_count - 2, 0)


@inlined
def _step_factor(run: Run, h: float, error: float) -> float:
    """Steps that grow while their error stays small, as in a start from rest, are likely to go on so.

    Half of that trend is followed (after Gustafsson, ACM Trans. Math. Softw. 20, 1994).
    """
    factor = 0.85 / np.sqrt(np.sqrt(np.sqrt(np.sqrt(error))))
    if h > run.usual and 0 < run.last_error < _SMALL_ERROR and error < _SMALL_ERROR:
        trend = h / run.usual * np.sqrt(np.sqrt(np.sqrt(np.sqrt(run.last_error / error))))
        factor *= np.sqrt(max(trend, 1.0))
    return float(factor)


@inlined
def _attempt(run: Run) -> None:
    tighten(run)
    measured_for, end = run.noise_step, step_end(run)
    h = end - run.t
    if run.noise_step != measured_for:
        spread_noise(run, h)
    start_gauges(run, h)
    _stages(run, h, _FIRST, _EXTRA)
    error = _error(run, h)
    if error <= 1:
        if run.stiffness_count or _just_switched(run) or run.steps % 7 == 0:
            _detect_stiffness(run, h)
        if needs_polynomial(run, end):
            _fit_polynomial(run, h)
            # Past the limit of stability, a fast mode grows far more inside a step than at its end. And the
            # extra stages may have met a steep law that the others passed by.
            error = max(error, _worst_norm(run, row(run.polynomial, 7, run.n)) / _LAST_TERM**2)
            error = max(error, _error_within(run, end)) if error <= 1 else error
        if run.conditions:
            error = max(error, _crossing_error(run, h, error))
    factor = _step_factor(run, h, error)
    if error <= 1:
        resize_step(run, h, min(factor, 1.0 if run.last_error > 1 else 10.0))
        began = run.t
        accept_step(run, end, True)
        if run.noise_time == began:
            spread_noise(run, h)
        copy(row(run.stages, _LAST, run.n), run.stages, run.n)
    elif run.h > shortest_step(run):
        run.rejections += 1
        # From rest, the first step's relative error hardly falls with its length.
        run.h = h * (factor if factor > 0.1 and run.steps else 0.1)
        # Such a run soon outgrows the round-off that was measured. Long steps can wait for the next measure.
        if run.t - run.t0 > 1.5 * (run.noise_time - run.t0) and h < _LONG * (run.t1 - run.t0):
            measure_noise(run, h)
            spread_noise(run, h)
        else:
            doubt_noise(run, h)
        # Steps that keep leaping across a narrow stiff range never see it, but many of them fail.
        run.stiffness_count += 8 * (run.last_error <= 1 and crawling(run, h))
    elif not step_to_event(run):
        run.status = SWAP
    run.last_error, run.resolved = error if error <= 1 else np.inf, False


@entry_point
def advance(run: Run) -> None:
    while ready(run) and (not run.fresh or restart(run)):
        _attempt(run)
        watch_escapes(run, True)
        stiff = run.stiffness_count > 60 << run.patience
        if stiff and run.status == RUNNING and run.t1 - run.t > 200 * run.h:
            run.status = SWAP
