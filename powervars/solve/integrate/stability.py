"""Whether a fixed step is stable for the model, as linearised at its start."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array

Modes = NDArray[np.complex128]

# Each method multiplies a mode by this polynomial in dt * eigenvalue, highest power first.
_GAINS: dict[str, list[float]] = {
    "euler": [1, 1],
    "midpoint": [1 / 2, 1, 1],
    "rk4": [1 / 24, 1 / 6, 1 / 2, 1, 1],
}
_DENSE_UP_TO, _KRYLOV = 200, 60
_ROUNDING = 1e-9


def _modes(operator: Any, size: int) -> Modes:
    """The eigenvalues of a small operator. For a large one, Arnoldi's estimates of the outermost."""
    if size <= _DENSE_UP_TO:
        return np.linalg.eigvals(operator(np.eye(size))).astype(complex)
    basis, reduced = np.zeros((_KRYLOV + 1, size)), np.zeros((_KRYLOV + 1, _KRYLOV))
    v = np.random.default_rng(0).standard_normal(size)
    basis[0] = v / np.linalg.norm(v)
    for k in range(_KRYLOV):
        v = operator(basis[k, :, None])[:, 0]
        for _ in range(2):
            overlap = basis[: k + 1] @ v
            v, reduced[: k + 1, k] = v - overlap @ basis[: k + 1], reduced[: k + 1, k] + overlap
        reduced[k + 1, k] = np.linalg.norm(v)
        if reduced[k + 1, k] <= 1e-12 * abs(reduced).max():
            break
        basis[k + 1] = v / reduced[k + 1, k]
    return np.linalg.eigvals(reduced[: k + 1, : k + 1]).astype(complex)


def _balanced(jacobian: Any) -> Any:
    """Rescale the states so that couplings are as strong one way as the other, as in energy variables.

    Without this, Arnoldi's estimates would depend on the units and could stray far from the eigenvalues.
    """
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    matrix = sparse.csr_array(jacobian)
    both = sparse.coo_array(matrix.multiply(matrix.T))
    both.eliminate_zeros()
    if not both.nnz:
        return matrix
    rows, columns, size = both.row, both.col, matrix.shape[0]
    skew = np.log(abs(matrix[rows, columns] / matrix[columns, rows])) / 2
    links = sparse.csc_array((np.ones(len(rows)), (rows, columns)), shape=matrix.shape)
    laplacian = sparse.diags_array(links.sum(axis=1) + 1e-12) - links
    level = spsolve(laplacian.tocsc(), np.bincount(rows, skew, size))
    entries = matrix.tocoo()
    scaled = entries.data * np.exp(np.clip(level[entries.col] - level[entries.row], -200, 200))
    return sparse.csr_array((scaled, (entries.row, entries.col)), shape=matrix.shape)


def _implicit(block: Any, h: float) -> Callable[[Array], Any]:
    """Solves (I - h block) y = x."""
    if isinstance(block, np.ndarray):
        return lambda x: np.linalg.solve(np.eye(len(block)) - h * block, x)
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    return splu((eye_array(block.shape[0]) - h * block).tocsc()).solve  # type: ignore[no-any-return]


def _split_gain(method: str, dt: float, jacobian: Any, kicked: Array) -> float:
    """The largest factor by which a step of a kick-and-drift method multiplies any mode."""
    kick, drift = jacobian * kicked[:, None], jacobian * (1 - kicked[:, None])
    if method == "leapfrog":
        half_kick, half_drift = _implicit(kick, dt / 2), _implicit(drift, dt / 2)

    def step(x: Array) -> Any:
        if method == "symplectic_euler":
            x = x + dt * (kick @ x)
            return x + dt * (drift @ x)
        x = half_kick(x)
        x = half_drift(x + dt / 2 * (drift @ x))
        return x + dt / 2 * (kick @ x)

    return float(abs(_modes(step, len(kicked))).max())


def _refuse(method: str, dt: float, stable: Callable[[float], bool]) -> PowervarsError:
    low = dt / 2
    while not stable(low) and low > 1e-30 * dt:
        low /= 2
    high = 2 * low
    for _ in range(14):
        low, high = (middle, high) if stable(middle := (low + high) / 2) else (low, middle)
    unit = 10 ** (np.floor(np.log10(high)) - 2)
    return PowervarsError(
        f"The method {method!r} is unstable for this model at dt = {dt:g} s, although the model is stable. "
        f"Use a dt below {np.floor(high / unit + 1e-6) * unit:.3g} s or the default method, "
        "or pass allow_unstable=True to see it diverge."
    )


def check_step(method: str, dt: float, jacobian: Any, kicked_mask: Any) -> str | None:
    """Refuse a step that would make a stable model diverge. Return a remark if the method gains energy."""
    size, dense = jacobian.shape[0], isinstance(jacobian, np.ndarray)
    if method == "backward_euler" or not size or not np.isfinite(jacobian if dense else jacobian.data).all():
        return None
    small = size <= _DENSE_UP_TO
    jacobian = (jacobian if dense else jacobian.toarray()) if small else _balanced(jacobian)
    modes = _modes(jacobian.__matmul__, size)
    fastest = abs(modes).max()
    neutral = _ROUNDING * abs(modes) + 1e-14 * fastest
    if method not in _GAINS:
        kicked, growth = np.asarray(kicked_mask, float), max(modes.real.max(), 0.0)

        def bounded(h: float) -> bool:
            # Repeated eigenvalues (a free mass) and Arnoldi's estimates are both only roughly known.
            allowed = 2 * growth * h + (1e-6 if small else 2e-2)
            return growth * h > 0.5 or bool(
                np.log(_split_gain(method, h, jacobian, kicked) + 1e-300) <= allowed
            )

        if not bounded(dt):
            raise _refuse(method, dt, bounded)
        return None
    undamped = (abs(modes.real) <= neutral) & (abs(modes.imag) > 1e-7 * fastest)
    judged = modes[(modes.real < -neutral) | (undamped & (method == "rk4"))]

    def stable(h: float) -> bool:
        return bool((abs(np.polyval(_GAINS[method], h * judged)) <= 1 + 1e-12).all())

    if not stable(dt):
        raise _refuse(method, dt, stable)
    if method == "rk4" or not undamped.any():
        return None
    angle = dt * abs(modes[undamped]).max()
    gain = angle**2 if method == "euler" else angle**4 / 4
    return (
        f"The method {method!r} gains energy on an undamped oscillation, whatever the step: "
        f"here by a factor of 1 + {gain:.3g} in each step."
    )
