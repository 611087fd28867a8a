"""The explicit method of order 8, which hands over when the model turns stiff."""

from itertools import accumulate
from operator import mul

import numpy as np
from numpy.polynomial import Polynomial

from elements.inputs.pieces import Array
from powervars.codegen.jit import inlined, njit
from powervars.solve.integrate.accuracy import set_weights, square_norm
from powervars.solve.integrate.combination import combination
from powervars.solve.integrate.dense_output import fit_cubic, ready
from powervars.solve.integrate.dop853_tableau import DENSE, ERRORS, TIMES, WEIGHTS
from powervars.solve.integrate.step_control import (
    accept_step,
    crawling,
    needs_polynomial,
    nudge,
    resize_step,
    restart,
    shortest_step,
    step_end,
    stuck,
    suspect_noise,
)
from powervars.solve.integrate.workspace import (
    ERROR,
    NEW,
    NOISE,
    POLYNOMIAL,
    RUNNING,
    SPARE,
    STAGES,
    SWAP,
    TRIAL,
    ZERO,
    Boxed,
    Row,
    Run,
    X,
    copy,
    evaluate,
    finite,
    vector,
)

_TIMES = np.array(TIMES)
_stage = combination("dop853_stage", WEIGHTS)
_estimate = combination("dop853_estimate", ERRORS)
_term = combination("dop853_term", DENSE)
_PROBED = 0.3


def _probe_weights() -> Array:
    """The weights of the stages in the polynomial's rise and in its slope, at one point within the step."""
    first, last = np.eye(16)[[0, 12]]
    rise = np.pad(WEIGHTS[12], (0, 16 - len(WEIGHTS[12])))
    terms = np.array([rise, first - rise, 2 * rise - first - last, *DENSE])
    shapes = list(accumulate((Polynomial([1, -1] if k % 2 else [0, 1]) for k in range(7)), mul))
    weights: Array = [[shape.deriv(order)(_PROBED) for shape in shapes] for order in (0, 1)] @ terms
    return weights


_probe = combination("dop853_probe", _probe_weights())
_FIRST, _LAST, _EXTRA, _ALL = np.array([1, 12, 13, 16])
# The polynomial's last term is absurd beyond this multiple of the states' sizes.
_WILD = 30.0


@njit
def _stages(run: Run, h: float, first: Row, last: Row) -> None:
    x, rates, n, t = vector(run, X), vector(run, STAGES), run.n, run.t
    for k in range(first, last):
        point = vector(run, NEW if k == _LAST else TRIAL)
        _stage(k, point, x, h, rates, n)
        evaluate(run, run.rates, t + _TIMES[k] * h, point, vector(run, STAGES + k))


@njit
def _error(run: Run, h: float) -> float:
    """The square of the error, relative to the tolerance."""
    set_weights(run, h, vector(run, NOISE))
    error, zero, rates = vector(run, ERROR), vector(run, ZERO), vector(run, STAGES)
    _estimate(0, error, zero, h, rates, run.n)
    fifth = square_norm(run, error)
    _estimate(1, error, zero, h, rates, run.n)
    third = square_norm(run, error)
    if not (third < np.inf and finite(vector(run, STAGES + _LAST), run.n)):
        return np.inf
    # The blend rewards a large third-order estimate, which a step that has gone wild also has.
    return max(fifth * (fifth / (fifth + 0.01 * third)), fifth * run.rtol) if fifth else 0.0


@inlined
def _fit_polynomial(run: Run, h: float) -> None:
    _stages(run, h, _EXTRA, _ALL)
    fit_cubic(run, h, vector(run, STAGES), vector(run, STAGES + _LAST))
    for k in range(4):
        _term(k, vector(run, POLYNOMIAL + 4 + k), vector(run, ZERO), h, vector(run, STAGES), run.n)
    run.terms = 7


@inlined
def _error_within(run: Run, h: float) -> float:
    """The squared error of the polynomial, from how far it misses the equations.

    Near the limit of stability it is many times that at the end of the step.
    """
    trial, rate, defect = vector(run, TRIAL), vector(run, SPARE), vector(run, ERROR)
    _probe(0, trial, vector(run, X), h, vector(run, STAGES), run.n)
    evaluate(run, run.rates, run.t + _PROBED * h, trial, rate)
    _probe(1, defect, rate, -1.0, vector(run, STAGES), run.n)
    return square_norm(run, defect) * (h / 2) ** 2


@njit
def _just_switched(run: Run) -> bool:
    """A stiff switch can cut every step short before the steps have grown enough to show the stiffness."""
    return bool(run.events and run.steps < run.event_step + 8)


@njit
def _detect_stiffness(run: Run, h: float) -> None:
    """The last two stages are at one time, so their difference shows the fastest mode."""
    apart, change = vector(run, ERROR), vector(run, SPARE)
    new, trial = vector(run, NEW), vector(run, TRIAL)
    last, previous = vector(run, STAGES + _LAST), vector(run, STAGES + _LAST - 1)
    for i in range(run.n):
        apart[i], change[i] = new[i] - trial[i], h * (last[i] - previous[i])
    stiff = square_norm(run, change) > 4 * square_norm(run, apart)
    if stiff or stuck(run):
        run.stiffness_count += 4
    elif not _just_switched(run):
        run.stiffness_count = max(run.stiffness_count - 2, 0)


@inlined
def _attempt(run: Run) -> None:
    end = step_end(run)
    h = end - run.t
    _stages(run, h, _FIRST, _EXTRA)
    error = _error(run, h)
    if error <= 1:
        if run.stiffness_count or _just_switched(run) or run.steps % 7 == 0:
            _detect_stiffness(run, h)
        if needs_polynomial(run, end):
            _fit_polynomial(run, h)
            # The extra stages may have met a steep law that the others passed by.
            tame = square_norm(run, vector(run, POLYNOMIAL + 7)) * run.rtol**2 < _WILD**2
            error = error if tame else np.inf
            if run.lookouts and tame:
                error = max(error, _error_within(run, h))
    factor = 0.85 / np.sqrt(np.sqrt(np.sqrt(np.sqrt(error))))
    if error <= 1:
        resize_step(run, h, min(factor, 1.0 if run.last_error > 1 else 10.0))
        accept_step(run, end)
        copy(vector(run, STAGES + _LAST), vector(run, STAGES), run.n)
    elif run.h > shortest_step(run):
        run.rejections += 1
        run.h = h * (factor if factor > 0.1 else 0.1)
        suspect_noise(run, h)
        # Steps that keep leaping across a narrow stiff range never see it, but many of them fail.
        run.stiffness_count += 8 * (run.last_error <= 1 and crawling(run, h))
    elif not nudge(run):
        run.status = SWAP
    run.last_error = error if error <= 1 else np.inf


@njit
def advance(boxed: Boxed) -> None:
    """There may be several runs in the box."""
    for number in range(len(boxed)):
        run = boxed[number]
        while ready(run):
            if run.fresh and not restart(run):
                break
            _attempt(run)
            if (
                run.stiffness_count > 60 << run.patience
                and run.status == RUNNING
                and run.t1 - run.t > 200 * run.h
            ):
                run.status = SWAP
