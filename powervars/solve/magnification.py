"""A motion that lingers and then quickens, as a pendulum's does near the top, magnifies its errors.

Under constant inputs the rates themselves obey the variational equation. So an error grows as the pace does,
and one made before the lull may grow as its square. Such a run is repeated with a tolerance to match.
Two things are measured. The pace of the whole motion, in an explicit run, shows a growing oscillation too. A
varying input may be its cause instead, and the repeat then costs only time. The pace of each state counts
in any adaptive run, where its own feedback confirms an escape.
"""

from dataclasses import replace

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.run import run
from powervars.solve.samples import Samples

# The default tolerance leaves six digits up to this magnification, in a run of this many steps.
_HARMLESS, _STEPS = 15.0, 256
# A sine alone quickens most motions by about this many times as much.
_DRIVEN = 4.0
TIGHTEST = 3e-15
# The most that ten times the tightest tolerance may change a state, as a share of its peak.
_DOUBT = 2e-5


def excess(magnification: float, escape: float, stepwise: bool) -> float:
    """Above 1 if a run must be repeated. `stepwise` inputs are constant between their jumps."""
    return max(magnification / (1.0 if stepwise else _DRIVEN), escape, 1.0) / _HARMLESS


def needed_rtol(excess: float, steps: int) -> float:
    """For a run that took so many steps at the default tolerance."""
    from powervars.solve.integrate.driver import RTOL

    return RTOL * min(_STEPS / steps, 1.0) / excess**2


def tightened(
    problem: Problem, options: Options, evaluator: Evaluator, x0: Array, first: Samples
) -> tuple[float | None, Samples]:
    """The run that counts, after a first attempt, with the rtol that it took."""
    if max(first.magnification, first.escape) < _HARMLESS or options.rtol or options.atol or first.failure:
        return options.rtol, first
    stepwise = all(pieces.is_stepwise for pieces in evaluator.inputs)

    # A stiff motion quickens whenever a fast mode is stirred, so only an escape counts there.
    explicit, steps = first.stats.algorithm == "DOP853", first.stats.steps

    def measured(samples: Samples) -> tuple[float, float]:
        return excess(samples.magnification * explicit, 0.0, stepwise), excess(0.0, samples.escape, stepwise)

    if max(measured(first)) < 1:
        return None, first
    from powervars.solve.integrate.driver import RTOL

    def again(rtol: float) -> Samples:
        return run(problem, replace(options, rtol=rtol, tightened=True), evaluator, x0)

    rtol, samples = RTOL, first
    # Its own errors may have kept a run from lingering as long as it should.
    while (needed := needed_rtol(max(measured(samples)), steps)) < rtol > TIGHTEST:
        samples = again(rtol := max(needed / 3, TIGHTEST))
    whole, single = measured(samples)
    # The steps that other parts need cast no doubt on an escape.
    if min(needed_rtol(whole, steps), needed_rtol(single, _STEPS)) < TIGHTEST and not samples.failure:
        _require_agreement(samples, again(10 * rtol))
    return rtol, samples


def _require_agreement(samples: Samples, looser: Samples) -> None:
    times, rows, others = np.intersect1d(samples.t, looser.t, return_indices=True)
    apart = (abs(samples.x[rows] - looser.x[others]) > _DOUBT * abs(samples.x).max(axis=0)).any(axis=1)
    if apart.any():
        samples.fail(
            rows[apart.argmax()],
            f"From t = {times[apart.argmax()]:.6g} s, rounding decides the motion, since it has passed too "
            "close to an unstable balance. Shorten the run, or give rtol=1e-9 to see one way that it may go.",
        )
