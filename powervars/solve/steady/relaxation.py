"""Pseudo-transient continuation (Kelley and Keyes, SIAM J. Numer. Anal. 35, 1998).

Implicit Euler steps grow without limit. They keep every conserved quantity at its starting value, damp what
would swing for ever, and end as Newton's method. `pace` is the reciprocal of a step's length. It acts as
the conductance that SPICE steps down, beside each store.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.steady.stability import growing_modes
from powervars.solve.steady.transient import dies_away, fastest_rate, own_rates

MAX_STEPS = 600
# Rates are zero below this share of the terms that they are made of.
SETTLED = 1e-11
# The slowest motion that is followed, as a share of the fastest, or else of the slowest state's own rate.
SLOWEST, PAST_SLOWEST = 1e-24, 1e-6
# Keeps the pace off the round numbers at which an unstable pole is likely to lie.
ASKEW = 1.2345

Solver = Callable[[Array], Array]


class Iterate(NamedTuple):
    x: Array
    relations: Array
    rates: Array
    jacobian: Any


class Dynamics(Protocol):
    def at(self, x: Array, relations: Array) -> Iterate: ...


def shifted_solver(jacobian: Any, pace: float) -> Solver | None:
    """Solves (pace I - jacobian) step = rates, unless that is singular."""
    try:
        if isinstance(jacobian, np.ndarray):
            return np.linalg.inv(pace * np.eye(len(jacobian)) - jacobian).dot
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        solve: Solver = splu((pace * eye_array(jacobian.shape[0]) - jacobian).tocsc()).solve
        return solve
    except (np.linalg.LinAlgError, RuntimeError):
        return None


def without_drift(solve: Solver, pace: float, rates: Array) -> Array:
    """The step, less its part along conserved quantities, where a long step would magnify round-off."""
    step = solve(rates)
    for _ in range(2):
        step = step - pace * solve(step)
    return step


def still_moving(point: Iterate, scales: Array) -> Any:
    return ~(np.abs(point.rates) <= SETTLED * (abs(point.jacobian) @ scales))


def polished(flow: Dynamics, point: Iterate, pace: float, scales: Array) -> Iterate:
    """Newton's steps down to round-off, after which a state that is mere round-off is zero."""
    floor = min(pace, 1e-12 * fastest_rate(point.jacobian))
    for _ in range(4):
        pace = max(pace / 100, floor)
        if (solve := shifted_solver(point.jacobian, pace)) is None:
            break
        step = without_drift(solve, pace, point.rates)
        if pace == floor and (np.abs(step) <= 1e-15 * np.abs(point.x)).all():
            break
        trial = flow.at(point.x + step, point.relations)
        if still_moving(trial, scales).any():
            break
        point = trial
    return _zeroed(flow, point, np.abs(point.x) <= 1e-10 * scales)


def _zeroed(flow: Dynamics, point: Iterate, chosen: Any) -> Iterate:
    """The point with the chosen states at zero, if it balances as well."""
    if not point.x[chosen].any():
        return point
    cleaned = flow.at(np.where(chosen, 0.0, point.x), point.relations)
    allowed = np.abs(point.rates) + 1e-13 * (abs(point.jacobian) @ np.abs(point.x))
    return cleaned if (np.abs(cleaned.rates) <= allowed).all() else point


def relax(
    flow: Dynamics, point: Iterate, scales: Array, stable: bool, near: bool = False
) -> tuple[Iterate, Any]:
    """If `stable`, steps are kept short enough to fall away from a point of unstable balance.

    From a point that is `near` the end, the first step is already long.
    """
    pace = ASKEW * fastest_rate(point.jacobian)
    rates = own_rates(point.jacobian)
    slowest = (PAST_SLOWEST * rates).min(initial=SLOWEST * pace, where=rates > 0)
    drifting = point.rates != 0
    pace *= 1e-12 if near else 1.0
    earlier = point.x, point.x
    for _ in range(MAX_STEPS):
        moving = still_moving(point, scales)
        long = pace < 1e-3 * fastest_rate(point.jacobian) or not point.rates.any()
        if long and not moving.any() and _stays(point, pace, scales):
            return _zeroed(flow, polished(flow, point, pace, scales), dies_away(*earlier, point.x)), moving
        drifting = moving if moving.any() else drifting
        if stable:
            pace = max(pace, 1.5 * divergence(point.jacobian))
        # A decay that slows as it goes, as by radiation to 0 K, is measured by its present rate.
        if pace < min(slowest, SLOWEST * fastest_rate(point.jacobian)) or not (scales < 1e60).all():
            break
        if (trial := stepped(flow, point, pace, scales)) is None:
            pace *= 2.3
        else:
            earlier, (point, share) = (earlier[1], point.x), trial
            # Newton's steps that had to be cut show a curved valley, and not a drift.
            if share == 1 or pace > 1e-12 * fastest_rate(point.jacobian):
                pace /= 4
            scales = np.maximum(scales, np.abs(point.x))
    return point, drifting


def _stays(point: Iterate, pace: float, scales: Array) -> bool:
    """Whether a step leaves the states where they are. A drift can hide in rates made of huge terms."""
    solve = shifted_solver(point.jacobian, pace)
    return solve is None or bool((np.abs(solve(point.rates)) <= 1e-4 * scales).all())


def divergence(jacobian: Any) -> float:
    """The fastest growth that is not an oscillation. It is not sought in a sparse matrix."""
    rates = growing_modes(jacobian)[0] if isinstance(jacobian, np.ndarray) else np.zeros(0)
    return float(rates.real[rates.real > np.abs(rates.imag)].max(initial=0))


def stepped(flow: Dynamics, point: Iterate, pace: float, scales: Array) -> tuple[Iterate, float] | None:
    """A step over which the model stays near its tangent, and the share of it that was taken.

    Half a step lands on the cusp of a square root.
    """
    if (solve := shifted_solver(point.jacobian, pace)) is None:
        return None
    step = solve(point.rates)
    sizes = np.maximum(scales, np.abs(step)) + 1e-300
    # A state that symmetry keeps at zero is all round-off, so it is measured by the terms of its rate.
    sizes += 1e-3 * (abs(point.jacobian) @ sizes) / max(pace, fastest_rate(point.jacobian))
    for share in (1.0, 0.5):
        trial = flow.at(point.x + share * step, point.relations)
        error = np.abs(solve(trial.rates - point.rates - share * (point.jacobian @ step))) / sizes
        # An error below the last digit of the whole step is round-off, as in a junction that is shorted.
        error[((scales == 0) & (step == 0)) | (error * sizes <= 1e-16 * np.abs(step).max())] = 0.0
        slack = 1e-4 if (trial.relations != point.relations).any() and share < 1 else SETTLED
        if (
            np.isfinite(trial.rates).all()
            and error.max() <= 0.55 * (np.abs(step) / sizes).max() * share + slack
        ):
            return trial, share
    return None
