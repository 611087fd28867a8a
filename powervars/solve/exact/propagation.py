"""The way in: reduce a problem to x' = A x + B u, and pass it to the dense or the sparse methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elements.pieces import Array, Pieces
from powervars.derive.matrices import LinearModel, by_order
from powervars.solve.exact.dense import propagate_dense
from powervars.solve.exact.forcing import Forcing
from powervars.solve.exact.grading import grading, hides_slow_modes

_MOST_GRADED_STATES = 500


def respond(model: LinearModel, drives: Sequence[Pieces], x0: Array, t0: float, times: Array) -> Array | None:
    """The states of a model, as `propagate` gives them, or None if that would lose a slow mode."""
    A, span, states = model.A, times.item(-1) - t0, len(x0)
    if not hides_slow_modes(A, span):
        return propagate(A, model.B, drives, x0, t0, times)
    if states > _MOST_GRADED_STATES:
        return None
    with np.errstate(over="ignore", invalid="ignore"):
        sums, parts = grading(A if isinstance(A, np.ndarray) else A.toarray(), span)
        rates = model.sums_of_rates(sums)
        B = by_order(model.system, rates[:, states:])
        return propagate(rates[:, :states] @ parts, B, drives, sums @ x0, t0, times) @ parts.T


@np.errstate(over="ignore", invalid="ignore")
def propagate(
    A: Any, B: Sequence[Array], drives: Sequence[Pieces], x0: Array, t0: float, times: Array
) -> Array:
    """The states of x' = A x + B[0] u + B[1] u' + ..., with one row for each of the sorted `times`.

    A is a numpy array or a scipy sparse matrix. x0 holds just after t0, and a sample at a jump takes the
    value after it. A response that overflows comes back as inf or NaN.
    """
    if not len(x0) or not len(times) or (end := times.item(-1)) == t0:
        return np.tile(x0, (len(times), 1))
    # x - sum_k gains[k] u^(k) is continuous, and no derivative of an input drives it.
    direct = B[-1]
    gains: list[Array] = []
    for matrix in B[-2::-1]:
        gains.insert(0, direct)
        direct = matrix + A @ direct
    method = propagate_dense
    if not isinstance(A, np.ndarray):
        from powervars.solve.exact.sparse import propagate_sparse as method
    forcing = Forcing.of(direct, drives, t0, end)
    if not gains:
        return method(A, forcing, x0, times)
    start = x0 - _following(gains, drives, np.array([t0]))[0]
    return method(A, forcing, start, times) + _following(gains, drives, times)


def _following(gains: list[Array], drives: Sequence[Pieces], times: Array) -> Array:
    """The part of the state that follows the inputs at once."""
    total = np.zeros((len(times), len(gains[0])))
    for order, gain in enumerate(gains):
        for column, pieces in zip(gain.T, drives):
            if column.any():
                total += np.outer(pieces.at(times, order), column)
    return total
