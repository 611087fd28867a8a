"""The one form in which solvers meet an input: polynomial and exponential pieces."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elements.core.errors import PowervarsError

Array = NDArray[np.float64]
Indices = NDArray[np.intp]

MAX_PIECES = 4_000_000
EPSILON = 2.0**-52
# The powers of ten that bring 13 digits of a time before the point, and the times at which they change.
_SCALES, _DECADES = 10.0 ** np.arange(22, -1, -1), 10.0 ** np.arange(-9, 13)


@dataclass(frozen=True, slots=True, eq=False)
class Pieces:
    """From starts[k] until starts[k + 1], with tau = t - starts[k], the value is

    sum_i polynomial[k, i] tau**i + Re sum_j amplitudes[k, j] exp(exponents[j] tau).

    `starts` rises strictly, and the first piece also covers all earlier times. Where `breaks[k]` is
    false, piece k carries on smoothly from the one before, so a solver need not restart there.
    Any impulses are the jumps of `impulses`, a staircase. No feature is narrower than `reach` pieces.
    """

    starts: Array
    polynomial: Array
    exponents: NDArray[np.complex128]
    amplitudes: NDArray[np.complex128]
    breaks: NDArray[np.bool_]
    impulses: "Pieces | None" = None
    reach: int = 1

    @classmethod
    def polynomials(cls, starts: Array, polynomial: Array, breaks: NDArray[np.bool_]) -> "Pieces":
        """Pieces with no exponential part."""
        return cls(starts, polynomial, np.empty(0, complex), np.empty((len(starts), 0), complex), breaks)

    @classmethod
    def constant(cls, value: float) -> "Pieces":
        """The same value at all times."""
        return cls.polynomials(np.zeros(1), np.array([[value]], float), np.zeros(1, bool))

    @classmethod
    def through(cls, times: ArrayLike, values: ArrayLike, hold: bool = False) -> "Pieces":
        """Straight lines through points, or steps if `hold`. The ends are held; a repeated time is a jump."""
        x, y = np.asarray(times, float), np.asarray(values, float)
        x = np.concatenate([[x.item(0) - max(1, abs(x.item(0)))], x, [np.inf]])
        y = np.concatenate([y[:1], y, y[-1:]])
        [kept] = (x[1:] > x[:-1]).nonzero()
        starts, levels, breaks = x[kept], y[kept], np.zeros(len(kept), bool)
        breaks[1:] = levels[1:] != levels[:-1]
        if hold or not np.count_nonzero(rises := y[1:][kept] - levels):
            return cls.polynomials(starts, levels[:, None], breaks)
        slopes = rises / (x[1:][kept] - starts)
        breaks[1:] |= (slopes[1:] != 0) | (slopes[:-1] != 0)
        return cls.polynomials(starts, np.column_stack([levels, slopes]), breaks)

    @classmethod
    def staircase(cls, times: ArrayLike, steps: ArrayLike) -> "Pieces":
        """The running total of some steps, at times that do not fall."""
        times = np.asarray(times, float)
        return cls.through(np.append(times[0], times), np.append(0.0, np.cumsum(steps)), hold=True)

    @property
    def is_stepwise(self) -> bool:
        return self.polynomial.shape[1] == 1 and not self.exponents.size

    def is_constant(self, since: float) -> bool:
        return self.is_stepwise and self.starts.item(-1) <= since

    def index(self, times: ArrayLike, before: bool = False) -> Indices:
        """The piece that holds at each time, or just before it."""
        return self.starts[1:].searchsorted(np.asarray(times, float), "left" if before else "right")

    def at(self, times: ArrayLike, order: int = 0, before: bool = False) -> Array:
        """The value, or its derivative of some order. `before` takes the limit from the left.

        The order -1 stands for the total of the impulses.
        """
        times = np.asarray(times, float)
        if order < 0:
            return self.impulses.at(times, 0, before) if self.impulses else np.zeros(times.shape)
        if self.polynomial.size == 1 and not self.exponents.size:
            return np.full(times.shape, 0.0 if order else self.polynomial[0, 0])
        piece = self.index(times, before)
        return self._value(piece, times - self.starts[piece], order)

    def phasors(self, piece: Indices, tau: Array) -> NDArray[np.complex128]:
        """The complex value of each exponential term, `tau` into each piece."""
        amplitudes = self.amplitudes[piece]
        # A term that is absent from a piece must not overflow there.
        return np.asarray(amplitudes * np.exp(np.multiply.outer(tau, self.exponents) * (amplitudes != 0)))

    def breakpoints(self, t0: float, t1: float) -> Array:
        """The jumps and kinks strictly between t0 and t1, at which a solver should restart."""
        inside = slice(self.index(t0) + 1, self.index(t1, before=True) + 1)
        return self.starts[inside][self.breaks[inside]]

    def jumps(self, t0: float, t1: float, order: int = 0) -> tuple[Array, Array]:
        """The times in (t0, t1] at which the value, or a derivative, jumps beyond round-off, and how far."""
        if order < 0:
            return self.impulses.jumps(t0, t1) if self.impulses else (np.zeros(0), np.zeros(0))
        after = np.arange(int(self.index(t0)), int(self.index(t1))) + 1
        after = after[self.breaks[after]]
        times = self.starts[after]
        if not len(times):
            return times, times
        sides = (after, np.zeros(len(after))), (after - 1, times - self.starts[after - 1])
        sizes = self._value(*sides[0], order) - self._value(*sides[1], order)
        noise = sum(
            1e-10 * self._bound(k, tau, order) + 32 * EPSILON * abs(times) * self._bound(k, tau, order + 1)
            for k, tau in sides
        )
        real = abs(sizes) > noise
        return times[real], sizes[real]

    def impulse_at(self, t: float) -> float:
        return float(self.at(t, -1) - self.at(t, -1, before=True)) if self.impulses else 0.0

    def after(self, t: float) -> "Pieces":
        """The same input, without the impulses that it has had by the time t."""
        if not self.impulses:
            return self
        times, areas = self.impulses.jumps(t, math.inf)
        return replace(self, impulses=Pieces.staircase(times, areas) if len(times) else None)

    def _value(self, piece: Indices, tau: Array, order: int) -> Array:
        total = np.zeros(np.shape(tau))
        for power in range(self.polynomial.shape[1] - 1, order - 1, -1):
            total *= tau
            total += math.perm(power, order) * self.polynomial[piece, power]
        if self.exponents.size:
            total += (self.phasors(piece, tau) * self.exponents**order).real.sum(-1)
        return total

    def _bound(self, piece: Indices, tau: Array, order: int) -> Array:
        """The sum of the sizes of the terms in `_value`, which sets the scale of its round-off."""
        total: Array = abs(self.phasors(piece, tau) * self.exponents**order).sum(-1)
        for power in range(order, self.polynomial.shape[1]):
            total += math.perm(power, order) * abs(self.polynomial[piece, power]) * tau ** (power - order)
        return total


def with_common_edges(inputs: list[Pieces]) -> list[Pieces]:
    """Edges within a few ulps are one instant, or a pair of switches would both be open for that long."""
    edges = [pieces.starts[1:] for pieces in inputs if len(pieces.starts) > 1]
    if len(edges) < 2:
        return inputs
    times = np.unique(np.concatenate(edges))
    last = np.append(np.diff(times) > 16 * EPSILON * abs(times[1:]), True)
    if last.all():
        return inputs
    instants, moved = times[last], list(inputs)
    for k, pieces in enumerate(inputs):
        starts = np.append(pieces.starts[0], instants[instants.searchsorted(pieces.starts[1:])])
        if not pieces.impulses and (np.diff(starts) > 0).all():
            moved[k] = replace(pieces, starts=starts)
    return moved


def check_count(count: float) -> None:
    """Refuse an input with more pieces than memory should hold."""
    if count > MAX_PIECES:
        raise PowervarsError(
            f"the input needs more than {MAX_PIECES:,} pieces over this run. "
            "Shorten the run, or make the input change less often."
        )


def as_typed(times: ArrayLike) -> Array:
    """Move times that round-off has pushed off a short decimal back on to it, so that 3 * 0.1 is 0.3."""
    times = np.asarray(times, float)
    sizes = abs(times)
    scale = _SCALES[_DECADES.searchsorted(sizes, "right")]
    rounded = np.rint(times * scale) / scale
    return np.where(abs(rounded - times) <= 2 * EPSILON * sizes, rounded, times)
