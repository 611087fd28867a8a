"""Where rounding A loses a slow mode: an entry sums a wire's rate and a leak's, and the leak drops out."""

import math
from typing import Any

import numpy as np

from elements.inputs.pieces import EPSILON, Array

# Rounding costs a slow mode about 1e-16 times the ratio of its time constant to the fastest.
SAFE_STIFFNESS = 1e9
# Rounding costs a run under 1e-6 if this many times as much moves it by under the tolerance.
_NUDGE, _TOLERANCE = 16, 1.6e-5


def hides_slow_modes(A: Any, span: float) -> bool:
    """Whether both the run and some mode last over SAFE_STIFFNESS times the fastest decay."""
    dense, diagonal = isinstance(A, np.ndarray), A.diagonal()
    slow = -(min(diagonal.tolist(), default=0.0) if dense else float(diagonal.min())) / SAFE_STIFFNESS
    if slow * span <= 1:
        return False
    return bool(abs(np.linalg.eigvals(A)).min() < slow) if dense else _has_slow_mode(A, slow)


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


def nudged(A: Any) -> Any:
    """A with every decay made slower, by more than rounding can have made it faster."""
    from scipy import sparse

    nudge = sparse.diags_array(_NUDGE * EPSILON * abs(A.diagonal()))
    return A + (nudge.toarray() if isinstance(A, np.ndarray) else nudge)


@np.errstate(invalid="ignore", over="ignore")
def agree(first: Array, second: Array | None) -> bool:
    """Whether two runs are alike in each state. One that is next to nothing beside the others is let off."""
    if second is None:
        return False
    peaks = abs(first).max(axis=0)
    return bool((abs(first - second).max(axis=0) <= _TOLERANCE * (peaks + 1e-6 * peaks.max())).all())
