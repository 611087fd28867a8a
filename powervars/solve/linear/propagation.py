"""The way in: reduce a problem to x' = A x + B u, and pass it to the dense or the sparse methods."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import localcontext
from typing import Any

import numpy as np

from elements.core.errors import SimulationError
from elements.inputs.pieces import Array, Pieces
from powervars.solve.linear.conditioning import agree, hides_slow_modes, nudged
from powervars.solve.linear.dense import propagate_dense
from powervars.solve.linear.forcing import Forcing, entries
from powervars.solve.linear.matrices import LinearModel
from powervars.solve.linear.precise import DIGITS

# With this many states and terms of inputs, Decimals take about a second.
_MOST_PRECISE = 44


def respond(
    model: LinearModel, drives: Sequence[Pieces], x0: Array, t0: float, times: Array, delicate: bool
) -> Array | None:
    """The states of a model, as `propagate` gives them, or None if rounding would lose a slow mode.

    If the model is `delicate`, digits may cancel as its matrices are formed.
    """
    hidden = hides_slow_modes(model.A, times.item(-1) - t0)
    if (hidden or delicate) and len(x0) + sum(map(entries, drives)) <= _MOST_PRECISE:
        with localcontext(DIGITS):
            return propagate(*model.precise(), drives, x0, t0, times)
    if not hidden:
        return propagate(model.A, model.B, drives, x0, t0, times)
    with suppress(SimulationError):
        first = propagate(model.A, model.B, drives, x0, t0, times)
        if agree(first, propagate(nudged(model.A), model.B, drives, x0, t0, times)):
            return first
    return None


@np.errstate(over="ignore", invalid="ignore")
def propagate(
    A: Any, B: Sequence[Array], drives: Sequence[Pieces], x0: Array, t0: float, times: Array
) -> Array:
    """The states of x' = A x + B[0] u + B[1] u' + ..., with one row for each of the sorted `times`.

    A is a scipy sparse matrix, or an array of floats or of Decimals. x0 holds just after t0, and a sample
    at a jump takes the value after it. A response that overflows comes back as inf or NaN.
    """
    if not len(x0) or not len(times) or (end := times.item(-1)) == t0:
        return np.tile(x0, (len(times), 1))
    # x - sum_k gains[k] u^(k) is continuous, and no derivative of an input drives it.
    direct = B[-1]
    gains: list[Array] = []
    for matrix in B[-2::-1]:
        gains.insert(0, direct.astype(float))
        direct = matrix + A @ direct
    method = propagate_dense
    if not isinstance(A, np.ndarray):
        from powervars.solve.linear.sparse import propagate_sparse as method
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
