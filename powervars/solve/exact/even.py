"""Samples at even times, which are powers of one exponential.

For a few states, a numpy call costs more than its arithmetic, so the calls are few and are laid out once.
"""

import math
from functools import lru_cache
from threading import get_ident

import numpy as np

from elements.memo import remembering_last
from elements.pieces import EPSILON, Array
from powervars.solve.exact.exponential import PLAIN_SQUARINGS, SERIES, exponential, halvings

_TINY = 10
# Each doubling doubles the error, so a fresh exponential is taken after this many.
_DOUBLINGS = 10


@remembering_last
def even_step(times: Array) -> float:
    """The spacing of times that are even to round-off, and otherwise 0."""
    first, last = float(times[0]), float(times[-1])
    if len(times) == 1:
        return 1.0  # Any spacing describes one time.
    step = (last - first) / (len(times) - 1)
    errors = np.arange(len(times), dtype=float)
    errors *= step
    errors -= times
    errors += first
    return step if np.abs(errors, errors).max() <= 2 * EPSILON * max(-first, last) else 0.0


def evenly(M: Array, z: Array, step: float, count: int) -> Array:
    """The rows exp(M k step) z, for each k below `count`."""
    if len(z) <= _TINY and 2 < count <= 4**_DOUBLINGS:
        return _table(len(z), count, get_ident()).rows(M, z, step)
    rows, done = np.empty((count, len(z))), 1
    rows[0] = z
    while done < count:
        leap = exponential(M.T, step * done)
        for _ in range(_DOUBLINGS):
            if 2 * done >= count:
                rows[: count - done].dot(leap, rows[done:])
                return rows
            rows[:done].dot(leap, rows[done : 2 * done])
            leap, done = leap.dot(leap), 2 * done
    return rows


class _Powers:
    """The powers 0 to `highest` of `base`, one below the other. Each of `products` doubles their number."""

    def __init__(self, size: int, highest: int) -> None:
        self.stack = stack = np.eye((highest + 1) * size, size)
        self.base, self.last = stack[size : 2 * size], stack[-size:]
        self.products = []
        for done in (size << level for level in range((highest - 1).bit_length())):
            out = stack[size + done : size + 2 * done]
            self.products.append((stack[size : size + len(out)].dot, stack[done : done + size], out))

    def fill(self) -> None:
        for product, right, out in self.products:
            product(right, out)


class _Table:
    """Sample k = i * width + j is near[j] far[i] z, so a single product gives them all."""

    def __init__(self, size: int, count: int) -> None:
        self._count, self._width = count, math.isqrt(count - 1) + 1
        self._series = _Powers(size, len(SERIES))
        self._terms = self._series.stack[size:].reshape(len(SERIES), -1)
        self._near, self._far = _Powers(size, self._width), _Powers(size, (count - 1) // self._width)
        self._identity, self._columns = self._near.stack[:size], self._near.stack[:-size].T
        self._change, self._starts = np.empty(size * size), np.empty(len(self._far.stack))
        self._square, self._start_rows = self._change.reshape(size, size), self._starts.reshape(-1, size)

    def rows(self, M: Array, z: Array, step: float) -> Array:
        self._exponential(M, step, self._near.base)
        self._near.fill()
        if self._count > 2**_DOUBLINGS:
            self._exponential(M, step * self._width, self._far.base)
        else:
            self._far.base[...] = self._near.last
        self._far.fill()
        self._far.stack.dot(z, self._starts)
        blocks: Array = self._start_rows.dot(self._columns)
        return blocks.reshape(-1, len(z))[: self._count]

    def _exponential(self, M: Array, step: float, out: Array) -> None:
        if (squarings := halvings(M, step)) > PLAIN_SQUARINGS:
            out[...] = exponential(M, step)
            return
        np.multiply(M, math.ldexp(step, -squarings), self._series.base)
        self._series.fill()
        SERIES.dot(self._terms, self._change)
        E = self._square
        for _ in range(squarings):
            E = E.dot(E) + (E + E)
        np.add(E, self._identity, out)


@lru_cache(maxsize=64)
def _table(size: int, count: int, thread: int) -> _Table:
    """A table is scratch memory, so each thread has its own."""
    return _Table(size, count)
