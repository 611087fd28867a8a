"""Large systems: Taylor steps, a projection or dense exponentials, whichever should be quickest."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from elements.core.errors import SimulationError
from elements.inputs.pieces import Array
from powervars.solve.linear.dense import propagate_dense
from powervars.solve.linear.even import even_step
from powervars.solve.linear.forcing import Forcing

# A Taylor step spans this many of the shortest time constant. Longer ones lose digits to cancellation.
_REACH = 6.0
_MOST_TERMS = 56
_MOST_DENSE_BYTES = 8e8
_MOST_SECONDS = 120


def propagate_sparse(A: Any, forcing: Forcing, x0: Array, times: Array) -> Array:
    """The states at `times`, from x0 at the forcing's first start."""
    A = sparse.csr_array(A)
    span = times[-1] - forcing.starts[0]
    rate = max(_fastest_rate(A), _fastest_rate(forcing.dynamics), 1 / span)
    marching, squaring = (
        _marching_seconds(A, forcing, times, rate),
        _squaring_seconds(A, forcing, times, rate),
    )
    seconds = min(marching, squaring)
    if seconds > 0.05 + 4e-5 * len(x0) + 2e-8 * len(x0) * len(times):
        from powervars.solve.linear.rational_krylov import propagate_projected

        if (rows := propagate_projected(A, forcing, x0, times, rate, seconds)) is not None:
            return rows
    if seconds > _MOST_SECONDS:
        raise SimulationError(
            f"The run lasts {rate * span:.1e} times the shortest time scale of its {len(x0):,} states, "
            "and too many of their modes stay active to solve it exactly. Shorten the run, remove the "
            "smallest stores, or choose an implicit method such as 'Radau'."
        )
    if squaring < marching:
        return propagate_dense(A.toarray(), forcing, x0, times)
    return _marched(A, forcing, x0, times, rate)


def _fastest_rate(A: Any) -> float:
    """A bound on the eigenvalues, from a power of |A| so high that the states' units hardly affect it."""
    magnitudes, vector, rate = abs(A), np.ones(A.shape[0]), 1.0
    for _ in range(16):
        vector = magnitudes @ vector
        if not (growth := vector.max()):
            return 0.0
        vector /= growth
        rate *= growth ** (1 / 16)
    return rate


def _marching_seconds(A: Any, forcing: Forcing, times: Array, rate: float) -> float:
    products = 40 * rate * (times[-1] - forcing.starts[0]) / _REACH + 15 * len(forcing.starts)
    return float(1e-9 * (products * (A.nnz + A.shape[0]) + 8 * len(times) * A.shape[0]))


def _squaring_seconds(A: Any, forcing: Forcing, times: Array, rate: float) -> float:
    size = A.shape[0] + len(forcing.dynamics)
    rungs = 6 + math.log2(1 + rate * (times[-1] - forcing.starts[0]) / len(times))
    if 8 * (rungs + 10) * size**2 > _MOST_DENSE_BYTES:
        return math.inf
    even = even_step(times) and 8 * len(forcing.starts) < len(times)
    products = (len(times) + len(forcing.starts)) * (1 if even else 12 + rungs / 2)
    return float(6e-11 * (6 + rungs) * size**3 + 3e-10 * products * size**2)


def _marched(A: Any, forcing: Forcing, x0: Array, times: Array, rate: float) -> Array:
    from powervars.solve.linear.kernels import march

    M = sparse.block_array([[A, forcing.gain], [None, forcing.dynamics]], format="csr")
    terms = np.empty((_MOST_TERMS + 1, M.shape[0]))
    terms[0, : len(x0)] = x0
    rows = np.empty((len(times), len(x0)))
    pattern = M.indptr.astype(np.uint32), M.indices.astype(np.uint32)
    march(*pattern, M.data, rate, _REACH, terms, forcing.starts, forcing.states, times.copy(), rows)
    return rows
