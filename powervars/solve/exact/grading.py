"""Coordinates that keep a slow mode beside a fast one, such as a leak beside a wire.

An entry of A sums the wire's rate and the leak's, and rounding loses the leak. So each slow state is replaced
by what the fast flows conserve, such as a total charge, and the rate of that is found from the equations.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from elements.pieces import Array

# A state is fast if the run lasts this many of its time constants.
_FAST = 1e7
# Rounding costs a slow mode about 1e-16 times the ratio of its time constant to the fastest.
SAFE_STIFFNESS = 1e9
# What is left of a rate below this share of the fastest may be only rounding.
_TRUSTED = 1e-13
# Bunch and Parlett's balance between single pivots and pairs (SIAM J. Numer. Anal. 8, 1971), squared.
_PAIRED = 0.41


class Grading(NamedTuple):
    """y = sums x, and x = parts y."""

    sums: Array
    parts: Array


def hides_slow_modes(A: Any, span: float) -> bool:
    """Whether the rounding of A may show in a run. A sparse A is slow to grade, so it is looked into."""
    if isinstance(A, np.ndarray):
        entries = A.ravel()
        return math.sqrt(entries.dot(entries)) * span > _FAST and _fastest_rate(A) * span > _FAST
    slow = _fastest_rate(A) / SAFE_STIFFNESS
    return slow * span > 1 and _has_slow_mode(A, slow)


@np.errstate(over="ignore")
def _fastest_rate(A: Any) -> float:
    """The quickest that a state acts on itself, directly or through one other. Units have no effect on it."""
    return math.sqrt(abs(A * A.T).max())


def grading(A: Array, span: float) -> Grading:
    """Gaussian elimination of the fast states, the fastest first, and in pairs where they ring."""
    left, sums, parts, free = A.copy(), np.eye(len(A)), np.eye(len(A)), np.arange(len(A))
    floor = max(_FAST / span, _TRUSTED * _fastest_rate(A))
    while len(free) > 1 and (squares := abs(left * left.T)).max() > floor * floor:
        single = int(squares.diagonal().argmax())
        alone = squares[single, single] >= _PAIRED * squares.max()
        pivots = np.array([single] if alone else divmod(squares.argmax(), len(free)))
        others = np.delete(np.arange(len(free)), pivots)
        shares = left[:, pivots][others] @ np.linalg.inv(left[:, pivots][pivots])
        sums[free[others]] -= shares @ sums[free[pivots]]
        parts[np.ix_(free[others], free[pivots])] = shares
        left, free = (left[others] - shares @ left[pivots])[:, others], free[others]
    return Grading(sums, parts)


def _has_slow_mode(A: Any, rate: float) -> bool:
    """Whether a sparse matrix has an eigenvalue of about this size or less, by inverse iteration."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    shift = math.e / 2 * rate  # Irrational, to miss the poles of an unstable model.
    solve = splu((sparse.eye_array(A.shape[0]) - A / shift).tocsc()).solve
    vector = np.random.default_rng(0).normal(size=A.shape[0])
    for _ in range(12):
        vector = solve(vector / np.linalg.norm(vector))
    return bool(np.linalg.norm(vector) > 0.5)
