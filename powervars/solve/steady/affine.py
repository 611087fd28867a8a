"""The rest of a model whose rates are linear in its states."""

from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.linear.fractions import exact_rest, in_fractions
from powervars.solve.steady.dynamics import HeldDynamics
from powervars.solve.steady.relaxation import (
    ASKEW,
    SLOWEST,
    Iterate,
    polished,
    shifted_solver,
    still_moving,
    without_drift,
)
from powervars.solve.steady.transient import fastest_rate

# A motion slower than this share of the fastest loses digits.
RESOLVED = 1e-6


def is_stiff(point: Iterate) -> bool:
    """Where time constants lie far apart, round-off in the fast ones hides the slow ones."""
    sizes = np.abs(np.linalg.eigvals(point.jacobian))
    return bool(sizes.min() <= RESOLVED * sizes.max())


def rest_in_fractions(flow: HeldDynamics, start: Iterate) -> Array | None:
    system, problem = flow.evaluator.system, flow.problem
    rates = in_fractions(system, problem.numbers, problem.derivation.parameters.definitions, [])[0]
    return exact_rest(rates, start.x, flow.evaluator.levels(flow.t))


def settle_linear(flow: HeldDynamics, start: Iterate) -> tuple[Iterate, Any]:
    """The point, and which states still move there. The shorter steps find how large each state gets."""
    point, scales = start, np.maximum(np.abs(start.x), flow.least_sizes())
    for pace in ASKEW * fastest_rate(start.jacobian) * np.geomspace(1, SLOWEST, 17):
        if (solve := shifted_solver(point.jacobian, pace)) is None:
            continue
        step = without_drift(solve, pace, point.rates)
        point = flow.at(point.x + step, point.relations)
        scales = np.maximum(scales, np.abs(point.x))
        if not (moving := still_moving(point, scales)).any() and (np.abs(step) <= 1e-4 * scales).all():
            return polished(flow, point, pace, scales), moving
    return point, _drifting(start)


def _drifting(point: Iterate) -> Any:
    """The states of a linear model whose rates outlast several long steps."""
    fastest = fastest_rate(point.jacobian)
    pace, earlier, rates = ASKEW * 1e-10 * fastest, point.rates, point.rates
    if solve := shifted_solver(point.jacobian, pace):
        for _ in range(3):
            earlier, rates = rates, pace * solve(rates)
    noise = 1e-7 * (abs(point.jacobian) @ np.abs(rates)) / fastest
    lasting = np.abs(rates) > np.maximum(np.abs(earlier) / 2, noise)
    return lasting if lasting.any() else np.ones_like(lasting)
