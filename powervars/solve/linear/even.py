"""Samples at even times, which are powers of one matrix.

For a few states, a numpy call costs more than its arithmetic, so the calls are few and are laid out once.
"""

import math
import weakref
from collections.abc import Callable
from functools import lru_cache
from threading import get_ident

import numpy as np

from elements.inputs.pieces import EPSILON, Array
from powervars.solve.linear.exponential import PLAIN_SQUARINGS, SERIES, TERMS, exponential

_TINY = 10
# The Taylor series is good to round-off over this many time constants.
_REACH = 0.75
# Each doubling doubles the error, so a fresh exponential is taken after this many.
_DOUBLINGS = 10
_measured: list[tuple[Callable[[], Array | None], float]] = [(lambda: None, 0.0)]


def even_step(times: Array) -> float:
    """The spacing of times that are even to round-off, and otherwise 0. Read-only times are measured once."""
    known, step = _measured[0]
    if known() is not times:
        step = _spacing(times)
        if not times.flags.writeable:
            _measured[0] = weakref.ref(times), step
    return step


def _spacing(times: Array) -> float:
    first, last = float(times[0]), float(times[-1])
    if len(times) == 1:
        return 1.0  # Any spacing describes one time.
    step = (last - first) / (len(times) - 1)
    errors = np.arange(len(times), dtype=float)
    errors *= step
    errors -= times
    errors += first
    return step if np.abs(errors, errors).max() <= 2 * EPSILON * max(-first, last) else 0.0


def evenly(M: Array, z: Array, step: float, count: int, kept: int) -> Array:
    """The first `kept` entries of exp(M k step) z, with a row for each k below `count`."""
    if len(z) <= _TINY and 2 < count <= 4**_DOUBLINGS:
        return _table(len(z), kept, count, get_ident()).rows(M, z, step)
    rows, done = np.empty((count, len(z))), 1
    rows[0] = z
    while done < count:
        leap = exponential(M.T, step * done)
        for _ in range(_DOUBLINGS):
            if 2 * done >= count:
                rows[: count - done].dot(leap, rows[done:])
                return rows[:, :kept]
            rows[:done].dot(leap, rows[done : 2 * done])
            leap, done = leap.dot(leap), 2 * done
    return rows[:, :kept]


def repeated(P: Array, z: Array, count: int, kept: int) -> Array:
    """The first `kept` entries of P**k z, with a row for each k below `count`, which is over 2."""
    return _Table(len(z), kept, count).repeated(P, z)


class _Powers:
    """The powers 0 to `highest` of `base`, one below the other. Each of `products` doubles their number."""

    def __init__(self, size: int, highest: int) -> None:
        self.stack = stack = np.eye((highest + 1) * size, size)
        self.base, self.products = stack[size : 2 * size], []
        for done in (size << level for level in range((highest - 1).bit_length())):
            out = stack[size + done : size + 2 * done]
            self.products.append((stack[size : size + len(out)].dot, stack[done : done + size], out))
        self._applied = np.empty((highest + 1, size))
        self._flat = self._applied.ravel()

    def applied(self, z: Array) -> Array:
        """Each power times z, as rows that last until the next call."""
        self.stack.dot(z, self._flat)
        return self._applied

    def fill(self) -> None:
        for product, right, out in self.products:
            product(right, out)


class _Table:
    """Sample k = i * width + j is far[i] near[j] z, so a single product gives them all."""

    def __init__(self, size: int, kept: int, count: int) -> None:
        self._kept, self._count, self._width = kept, count, math.isqrt(count - 1) + 1
        self._series, self._near = _Powers(size, TERMS), _Powers(size, self._width - 1)
        self._far = _Powers(size, (count - 1) // self._width)
        self._identity, self._terms = np.eye(size), self._series.stack[size:].reshape(TERMS, -1)
        self._last_term = self._terms[-1]
        self._weights = np.vander(np.arange(self._width, dtype=float), TERMS + 1, increasing=True)
        self._weights[:, 1:] *= SERIES
        # The rows of `far`, state by state, so that each state's samples come out side by side.
        self._order = np.arange(len(self._far.stack)).reshape(-1, size).T[:kept].flatten()

    def rows(self, M: Array, z: Array, step: float) -> Array:
        series, near, far, last = self._series, self._near, self._far, self._last_term
        np.multiply(M, step, series.base)
        series.fill()
        # So high a power shows the true rate, whatever the states' units (Al-Mohy and Higham, 2009).
        rate = float(last.dot(last)) ** (0.5 / TERMS)
        if rate * self._width < _REACH:
            firsts = self._weights.dot(series.applied(z))
        else:
            self._exponential(M, step, rate, 1, near.base)
            near.fill()
            firsts = near.applied(z)
        self._exponential(M, step, rate, self._width, far.base)
        return self._spread(firsts)

    def repeated(self, P: Array, z: Array) -> Array:
        self._near.base[...] = P
        self._near.fill()
        self._far.base[...] = P.dot(self._near.stack[-len(P) :])
        return self._spread(self._near.applied(z))

    def _spread(self, firsts: Array) -> Array:
        self._far.fill()
        blocks: Array = self._far.stack.take(self._order, 0).dot(firsts.T)
        return blocks.reshape(self._kept, -1)[:, : self._count].T

    def _exponential(self, M: Array, step: float, rate: float, steps: int, out: Array) -> None:
        """Over some steps, from the powers in `_series` unless that would take many squarings."""
        if not (reaches := rate * steps / _REACH) < 2**PLAIN_SQUARINGS:
            out[...] = exponential(M, step * steps)
            return
        squarings = math.frexp(reaches)[1] if reaches > 1 else 0
        E = _coefficients(steps / 2**squarings).dot(self._terms).reshape(M.shape)
        for _ in range(squarings):
            E = E.dot(E) + (E + E)
        np.add(E, self._identity, out)


@lru_cache(maxsize=256)
def _coefficients(share: float) -> Array:
    """Of the powers of X in exp(share X) - I."""
    coefficients: Array = SERIES * share ** np.arange(1.0, TERMS + 1)
    return coefficients


@lru_cache(maxsize=64)
def _table(size: int, kept: int, count: int, thread: int) -> _Table:
    """A table is scratch memory, so each thread has its own."""
    return _Table(size, kept, count)
