"""Notice a state that escapes from an unstable balance, whatever the others do, for `solve.magnification`.

Its pace over its mean pace since a lull is at most 2 after a turning point, but in an escape it counts the
e-foldings. An input or another state may drive it as hard, so each suspect is tried for feedback.
"""

import numpy as np

from powervars.codegen.jit import internal
from powervars.solve.integrate.accuracy import DUST, LEAST_SWING
from powervars.solve.integrate.jacobian import REAL, factorize_real, solve_real, update_jacobian
from powervars.solve.integrate.workspace import NO_JACOBIAN, RUNNING, Run, copy, evaluate

# A lull lasts until the pace is this many times its mean.
_LULL_ENDS = 2.3
# A state is suspect once its pace has grown this many times, and is this many times its mean,
_SUSPECT, _FOLDINGS = 6.0, 3.4
# if it has moved by this share of its swing. One that has come to rest still wavers within its tolerance.
_WAVERING = 1e-6
# A lull that lasts for this many e-foldings, or less, counts in full.
_LONG = 10.0
_UNTRIED, _CONFIRMED, _CLEARED = 0.0, 1.0, 2.0
# A trial costs about a step, so after the first few there is one in this many steps at most.
_STEPS_PER_TRIAL, _CREDIT = 32, 96
# The explicit method has no other use for the Jacobian, which may be dense. Lanes have none.
_MOST_EXPLICIT = 50


@internal
def _feeds_itself(run: Run, i: int, rate: float) -> bool:
    """Whether state i takes part in a mode that grows at about this rate.

    Inverse iteration magnifies only unstable modes. The state's own entry does not depend on units, and
    never passes 1 in a passive network.
    """
    shift, v = 2.5 * rate, run.error
    run.factored[0] = 0.0
    if not factorize_real(run, shift, REAL):
        return True
    copy(run.zero, v, run.n)
    v[i] = 1.0
    for _ in range(12):
        for j in range(run.n):
            v[j] = shift * v[j] if j < run.states else 0.0
        solve_real(run, v, REAL)
        if abs(v[i]) > 3:
            return True
    return False


@internal
def _feeds_itself_directly(run: Run, i: int, rate: float) -> bool:
    """The same with no Jacobian, by two terms of the response to a nudge. That sees loops of two states."""
    x, point, base, rates = run.x, run.trial, run.error, run.spare
    nudge = _WAVERING * max(run.swing[i], LEAST_SWING * run.peak[i])
    evaluate(run, run.rates_function, run.t, x, base)
    copy(x, point, run.n)
    point[i] += nudge
    evaluate(run, run.rates_function, run.t, point, rates)
    for j in range(run.n):
        point[j] = x[j] + (rates[j] - base[j]) / rate
    evaluate(run, run.rates_function, run.t, point, rates)
    return bool(point[i] - x[i] + (rates[i] - base[i]) / (2 * rate) > 0.1 * nudge)


@internal
def _follow_paces(run: Run, h: float) -> int:
    """Count the suspects. A lull begins wherever a pace falls to its mean since the last."""
    x, seen, swing, peak, paces = run.x, run.seen, run.swing, run.peak, run.own_pace
    lull, since, travel, verdict = run.own_lull, run.since_lull, run.travel, run.verdict
    for i in range(run.states):
        change = abs(x[i] - seen[i])
        paces[i] = change / (h * (max(swing[i], LEAST_SWING * peak[i]) + DUST))
    copy(x, seen, run.states)
    # Each loop has few enough arrays to work in vectors.
    for i in range(run.states):
        pace, time, far, found = paces[i], since[i], travel[i], verdict[i]
        quickens = pace * time > far
        since[i] = time + h if quickens else h / 2
        travel[i] = far + h * pace if quickens else h / 2 * pace
        verdict[i] = found if quickens else _UNTRIED
    suspects = 0
    for i in range(run.states):
        pace, mean, least = paces[i], travel[i] / since[i], lull[i]
        # Twice the mean, which a turning point cannot make small, is about the least pace of a close pass.
        lull[i] = least = least if pace > _LULL_ENDS * mean else 2 * mean
        suspects += (pace > _SUSPECT * least) & (pace > _FOLDINGS * mean)
    return suspects


@internal
def watch_escapes(run: Run, explicit: bool) -> None:
    """After an attempt at a step."""
    h = run.t - run.seen_at
    if not (run.watched and h > 0):
        return
    run.seen_at = run.t
    if not _follow_paces(run, h):
        return
    oldest, longest = -1, 0.0
    for i in range(run.states):
        pace, time, far = run.own_pace[i], run.since_lull[i], run.travel[i]
        if far < _WAVERING or pace * time < _FOLDINGS * far or run.verdict[i] == _CLEARED:
            continue
        # A surge that ends a slow drift has only its time to get wrong, and a pause has few e-foldings.
        growth = min(pace, _LONG / time) / (run.own_lull[i] + DUST)
        growth = min(growth, np.exp(min(pace * time / far, 40.0)) / 2)
        if growth < _SUSPECT:
            continue
        if run.verdict[i] == _UNTRIED and explicit and (run.lanes > 1 or run.n > _MOST_EXPLICIT):
            run.verdict[i] = _CONFIRMED if _feeds_itself_directly(run, i, pace / far) else _CLEARED
        if run.verdict[i] == _CONFIRMED:
            run.escape = max(run.escape, growth if far > LEAST_SWING else 0.0)
        elif run.verdict[i] == _UNTRIED and time > longest:
            oldest, longest = i, time
    if oldest < 0 or run.status != RUNNING or run.trials_paid > run.steps + _CREDIT:
        return
    if not run.jacobian_function:
        run.status = NO_JACOBIAN
        return
    if explicit:
        update_jacobian(run, run.t, run.x)
    run.trials_paid = max(run.trials_paid, run.steps) + _STEPS_PER_TRIAL
    unstable = _feeds_itself(run, oldest, run.own_pace[oldest] / run.travel[oldest])
    if run.status == RUNNING:
        run.verdict[oldest] = _CONFIRMED if unstable else _CLEARED
