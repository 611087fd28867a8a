"""The modes of a Jacobian that grow by more than round-off can explain."""

from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigs, splu

from powervars.solve.steady.transient import fastest_rate

_MOST_DENSE = 600
_LOWEST_PADE, _HIGHEST_PADE = 10, 200
# In radians of a delay's phase, on each side: a whole turn, so that it holds a mode.
_WINDOW = 7.0


def growing_modes(jacobian: Any) -> tuple[Any, Any]:
    """Their eigenvalues, and their eigenvectors as columns. Of a large matrix, only some are found."""
    size, diagonal = jacobian.shape[0], jacobian.diagonal()
    none = np.zeros(0), np.zeros((size, 0))
    # Gershgorin's discs clear most networks of one kind of store.
    if not (abs(jacobian).sum(axis=1) > -(2 + 1e-13) * diagonal).any():
        return none
    if size > _MOST_DENSE:
        return _by_cayley_transform(sparse.csc_array(jacobian)) or none
    return _growing(_dense(jacobian))


def _growing(matrix: Any) -> tuple[Any, Any]:
    if np.linalg.eigvals(matrix).real.max() <= 0:
        return np.zeros(0), np.zeros((len(matrix), 0))
    balanced, transform = linalg.matrix_balance(matrix)
    values, left, right = linalg.eig(balanced, left=True)
    # Round-off moves an eigenvalue in proportion to its condition number, as that of a free body shows.
    cosines = np.abs(np.sum(left.conj() * right, axis=0))
    doubt = 1e-14 * np.abs(values).max() / np.maximum(cosines, 1e-10) + 1e-9 * np.abs(values)
    return values[values.real > doubt], transform @ right[:, values.real > doubt]


def with_pade_states(jacobian: Any, delays: dict[int, float], centre: float = 0.0) -> Any:
    """A Jacobian in which the lag at each of these places has become a Pade approximant of its delay.

    The states are the Legendre coefficients of what is on its way (upwind Galerkin), and their sum comes
    out. A lag is the first of them alone. An order of omega T is right up to the frequency omega.
    With a `centre`, it is right within `_WINDOW` / T of that frequency instead.
    """
    matrix = _dense(jacobian)
    size, fastest = (
        len(matrix),
        _WINDOW / max(delays.values()) if centre else abs(np.linalg.eigvals(matrix)).max(),
    )
    orders = {k: int(min(_LOWEST_PADE + 2 * fastest * time, _HIGHEST_PADE)) for k, time in delays.items()}
    owners = np.array([*range(size), *(k for k, order in orders.items() for _ in range(order - 1))])
    extended = matrix[np.ix_(owners, owners)].astype(complex if centre else float)
    for k, time in delays.items():
        own, n = np.flatnonzero(owners == k), np.arange(orders[k])
        signal = time * matrix[k, owners] + (owners == k)
        extended[own] = np.outer((-1.0) ** n, signal) * (np.exp(-1j * centre * time) if centre else 1)
        extended[np.ix_(own, own)] -= np.where(n[:, None] < n, 1.0, (-1.0) ** np.add.outer(n, n))
        extended[own] *= (2 * n[:, None] + 1) / time
        if centre:
            extended[own, own] += 1j * centre
    return extended


def growing_fast_modes(jacobian: Any, delays: dict[int, float]) -> tuple[Any, Any]:
    """Those beyond `pade_reach`. Each needs a gain of 1 around the delays, or grows without them.

    That gain peaks at resonances and is smooth between them, so a window at each and a coarse grid find them.
    """
    matrix, lags, times = _dense(jacobian), np.array(list(delays)), np.array(list(delays.values()))
    others = np.setdiff1d(np.arange(len(matrix)), lags)
    A, B = matrix[np.ix_(others, others)], matrix[np.ix_(others, lags)]
    C, D = times[:, None] * matrix[np.ix_(lags, others)], times[:, None] * matrix[np.ix_(lags, lags)]
    poles, lowest, window = np.linalg.eigvals(A), pade_reach(delays), _WINDOW / times.max()
    highest = 2 * max(abs(np.linalg.eigvals(matrix)).max(), abs(poles).max(initial=0))
    grid = np.exp(np.arange(np.log(lowest), np.log(highest), 0.3))
    for centre in [*poles.imag[poles.imag > lowest - window], *grid]:
        s = 1j * centre + 1e-9 * centre
        gains = C @ np.linalg.solve(s * np.eye(len(A)) - A, B) + D + np.eye(len(lags))
        if abs(np.linalg.eigvals(abs(gains))).max() > 0.8 or poles.real.max(initial=0) > 0:
            values, shapes = _growing(with_pade_states(matrix, delays, centre))
            if (near := abs(values.imag - centre) < window).any():
                return values[near], shapes[: len(matrix), near]
    return np.zeros(0), np.zeros((len(matrix), 0))


def pade_reach(delays: dict[int, float]) -> float:
    """The frequency up to which `with_pade_states` can be right."""
    return (_HIGHEST_PADE - _LOWEST_PADE) / 2 / max(delays.values())


def _dense(jacobian: Any) -> Any:
    matrix = jacobian.toarray() if sparse.issparse(jacobian) else jacobian
    return np.where(np.isfinite(matrix), matrix, 0.0)


def _by_cayley_transform(jacobian: Any) -> tuple[Any, Any] | None:
    """(s - J)^-1 (s + J) has the growing modes outside the unit circle, where Arnoldi looks first."""
    size = jacobian.shape[0]
    start = np.random.default_rng(0).normal(size=size)
    for shift in fastest_rate(jacobian) * np.geomspace(2.7, 1e-9, 10):
        solve = splu((shift * sparse.eye_array(size) - jacobian).tocsc()).solve
        operator = LinearOperator((size, size), lambda x, s=shift, f=solve: 2 * s * f(x) - x, dtype=float)
        try:
            [factor], vector = eigs(operator, 1, v0=start, ncv=40, maxiter=3, tol=1e-10)
        except ArpackNoConvergence:
            continue
        if abs(factor) > 1.001:
            return np.array([shift * (factor - 1) / (factor + 1)]), vector
    return None
