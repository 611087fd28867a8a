"""One output of a large linear model as a sum of decaying exponentials, without the modes that it lacks.

The model is projected on a rational Krylov space, which grows until the output stops changing. A long chain
needs a small part of its modes, and a sample then costs nothing for each state.
"""

import math
from collections.abc import Iterator
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from elements.inputs.pieces import Array
from powervars.analysis.linear.poles import MAX_STATES, Complex
from powervars.solve.linear.conditioning import SAFE_STIFFNESS
from powervars.solve.linear.rational_krylov import KrylovSpace, Solver
from powervars.solve.linear.sparse import fastest_rate

# The space is large enough once the output's error is this share of its range.
_TOLERANCE = 1e-7
# A change in the output shows the error of the space before. That of the new one is less by as much as the
# change has just fallen, since Krylov methods converge ever faster, but it is credited with at most this.
_MOST_GAIN = 30.0
# A term is dropped below this share of the largest.
_NEGLIGIBLE = 1e-12
# Terms that outweigh their sum by more than this, as those of nearly equal cascaded lags, lose its digits.
_MOST_CANCELLATION = 1e7
_BLOCK = 512


class Exponentials(NamedTuple):
    """The real part of the sum of residue * exp(pole * t). A conjugate pair has one term."""

    poles: Complex
    residues: Complex

    @property
    def lives(self) -> Array:
        """How long each term takes to become negligible."""
        sizes = np.abs(self.residues)
        return np.asarray(np.log(np.maximum(sizes / (_NEGLIGIBLE * sizes.max()), 1)) / -self.poles.real)

    def at(self, times: Array) -> Array:
        """The values at sorted times."""
        values, lives = np.empty(len(times)), self.lives
        for first in range(0, len(times), _BLOCK):
            block, alive = slice(first, first + _BLOCK), lives > times[first]
            values[block] = (np.exp(np.outer(times[block], self.poles[alive])) @ self.residues[alive]).real
        return values

    def evenly(self, times: Array) -> Array:
        """At even times, by one product of matrices, since exp(p (a + b)) = exp(p a) exp(p b)."""
        width, alive = math.isqrt(len(times)) + 1, self.lives > times[0]
        poles, offsets = self.poles[alive], np.arange(width) * (times[-1] - times[0]) / (len(times) - 1)
        coarse = np.exp(np.outer(times[::width], poles)) * self.residues[alive]
        return np.asarray((coarse @ np.exp(np.outer(poles, offsets))).real.ravel()[: len(times)])


@np.errstate(all="ignore")
def settling(A: Any, rates: Array, output: Array, scales: Array) -> tuple[Array, Exponentials] | None:
    """For x' = A x + rates from x = 0: the state of rest, and how `output @ x` differs from its value there.

    The states over `scales` are roots of energies. It is None if the model is not passive or has no single
    rest, if the output stays put, or if round-off would spoil the sum.
    """
    balanced = (sparse.diags_array(1 / scales) @ A @ sparse.diags_array(scales)).tocsc()

    def resolvent(shift: float) -> Any:
        return splu((shift * sparse.eye_array(len(rates)) - balanced).tocsc()).solve

    try:
        static, fastest = resolvent(0.0), fastest_rate(balanced)
        slowest = _slowest_rate(static, len(rates))
        if not (fastest < SAFE_STIFFNESS * slowest and _is_passive(balanced, 1e-13 * fastest)):
            return None
        shifts = np.geomspace(slowest, fastest, 2 + math.ceil(math.log10(fastest / slowest) / 2))
        # In the resolvent at this shift, the slowest and the fastest modes lose equally few digits.
        middle = math.sqrt(slowest * fastest)
        solvers, solve = [static, *map(resolvent, shifts[1:])], resolvent(middle)
    except RuntimeError:  # A is singular.
        return None
    rest, output, previous = static(rates / scales), output * scales, None
    change = 0.0
    if not rest.any():
        return None
    for basis in _bases(solvers, rest):
        values, vectors = np.linalg.eig(basis @ solve(basis.T))
        try:
            poles, weights = middle - 1 / values, -np.linalg.solve(vectors, basis @ rest)
        except np.linalg.LinAlgError:  # A repeated pole has too few eigenvectors.
            return None
        if not (poles.real < -1e-9 * np.abs(poles)).all():
            continue
        residues = (basis @ output) @ vectors * weights * (1 + (poles.imag > 0))
        if not residues.any():
            continue
        found = Exponentials(poles[poles.imag >= 0], residues[poles.imag >= 0])
        times = np.geomspace(0.01 / fastest, found.lives.max(), _BLOCK)
        span = np.abs(y := found.at(times)).max()
        before, change = change, np.abs(y - previous.at(times)).max() if previous else np.inf
        gain = np.clip(before / change, 1, _MOST_GAIN) if 0 < before < np.inf else 1
        if len(basis) == len(rest) or change <= gain * _TOLERANCE * span:
            sound = np.linalg.norm(weights) * np.linalg.norm(output) <= _MOST_CANCELLATION * span
            return (rest * scales, found) if sound else None
        previous = found
    return None


def _is_passive(A: Any, slack: float) -> bool:
    """Whether no motion gains energy at more than this rate, by the signs of a symmetric matrix's pivots.

    A projection can miss a mode that starts small, so it must be known beforehand that none grows.
    """
    loss = (slack * sparse.eye_array(A.shape[0]) - A - A.T).tocsc()
    factors = splu(loss, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return bool((factors.perm_r == factors.perm_c).all() and (factors.U.diagonal() > 0).all())


def _slowest_rate(static: Solver, size: int) -> float:
    """About the size of the least eigenvalue, by inverse iteration."""
    vector = np.random.default_rng(0).normal(size=size)
    for _ in range(6):
        vector = static(vector / np.linalg.norm(vector))
    return float(1 / np.linalg.norm(vector))


def _bases(solvers: list[Solver], start: Array) -> Iterator[Array]:
    """Ever larger orthonormal bases. Past half of the states, the whole space is the cheaper next try."""
    space, turns, goal = KrylovSpace(len(start), min(len(start), MAX_STATES) // 2), cycle(solvers), 16.0
    newest = space.extended(start[None])
    while goal < len(space.store):
        while len(newest) and space.size < goal:
            newest = space.extended(next(turns)(newest.T).T)
        yield space.basis
        if not len(newest):  # The space is invariant, so the next is the same.
            yield space.basis
            return
        goal *= 1.4
    if len(start) <= MAX_STATES:
        yield np.eye(len(start))
