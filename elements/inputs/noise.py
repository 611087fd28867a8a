"""Seeded random noise as a waveform."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array, Pieces, as_typed, check_count
from elements.inputs.shapes import Waveform


@dataclass(frozen=True, repr=False, eq=False)
class Noise(Waveform):
    """Gaussian noise: a new independent value at each multiple of `period`, held until the next.

    A seed gives the same values at the same times in every run, whatever its span.

    Args:
        rms: The standard deviation, in the source's unit.
        period: The time for which each value is held, in s.
        seed: A whole number that selects the sequence. Give independent sources different seeds.
        offset: The mean, in the source's unit.

    >>> Noise("2 mV", "1 ms", seed=3)
    Noise(rms='2 mV', period='1 ms', seed=3)
    """

    rms: Any
    period: Any
    seed: Any = 0
    offset: Any = 0

    def _check(self, known: dict[str, float]) -> None:
        if known.get("rms", 0) < 0:
            raise PowervarsError(f"Noise: its rms is {known['rms']:g}. Give zero or more.")
        if known.get("period", 1) <= 0:
            raise PowervarsError(f"Noise: its period is {known['period']:g} s. Make it positive.")
        if (seed := known.get("seed", 0)) % 1 or not 0 <= seed < 2**53:
            raise PowervarsError(f"Noise: its seed is {seed:g}. Give a whole number from 0 to 2**53.")

    def _pieces(self, t0: float, t1: float) -> Pieces:
        if not self.rms:
            return Pieces.constant(self.offset)
        check_count((t1 - t0) / self.period)
        first, end = int(t0 // self.period) - 1, int(t1 // self.period) + 2
        values = self.offset + self.rms * _normal(int(self.seed), first, end)
        return Pieces.through(as_typed(np.arange(first, end) * self.period), values, hold=True)

    def _expression(self) -> sp.Expr:
        raise PowervarsError("noise has no formula. Replace it by a constant, or by a Table of its values.")

    def _final(self) -> Any:
        return None if self.rms else self.offset


@dataclass(frozen=True, repr=False, eq=False)
class TransientNoise(Noise):
    """SPICE's noise in time: white, flicker and burst noise. It is at `offset` until time 0.

    Straight lines join values that are `period` apart. Flicker noise, whose power falls as 1/f**exponent, is
    white noise through Kasdin's filter. A burst comes and goes at random, as a trap does that captures and
    emits a carrier.

    Args:
        rms: The standard deviation of the white noise's values, in the source's unit.
        period: The time from one value to the next, in s.
        seed: A whole number that selects the sequence. Give independent sources different seeds.
        offset: The mean, in the source's unit.
        exponent: That of the flicker noise, from 0 to 2.
        flicker: The standard deviation of the values that enter its filter, in the source's unit.
        height: That of a burst, in the source's unit.
        capture: The mean time between bursts, in s.
        emission: The mean length of a burst, in s.
    """

    exponent: Any = 0
    flicker: Any = 0
    height: Any = 0
    capture: Any = 0
    emission: Any = 0

    def _check(self, known: dict[str, float]) -> None:
        super()._check(known)
        if not 0 <= known.get("exponent", 0) <= 2:
            raise PowervarsError(f"Noise: its exponent is {known['exponent']:g}. Give one from 0 to 2.")
        if known.get("height") and min(known.get("capture", 1), known.get("emission", 1)) <= 0:
            raise PowervarsError("Noise: bursts need times of capture and emission. Make both positive.")

    def _pieces(self, t0: float, t1: float) -> Pieces:
        from scipy.signal import fftconvolve

        times, values = np.zeros(1), np.zeros(1)
        if (self.rms or self.flicker) and t1 > 0:
            check_count(t1 / self.period)
            k = np.arange(1, int(t1 // self.period) + 3)
            response = np.cumprod(np.append(1.0, 1 + (self.exponent / 2 - 1) / k))
            white, filtered = _normal(int(self.seed), 0, 2 * len(k)).reshape(-1, 2).T
            noise = self.rms * white + self.flicker * fftconvolve(filtered, response)[: len(k)]
            times, values = as_typed(np.append(0, k) * self.period), np.append(0.0, noise)
        edges = self._edges(t1) if self.height else np.zeros(0)
        # Each edge comes twice, with the level before it and the level after.
        knots = np.sort(np.concatenate([times, edges, edges]))
        passed = edges.searchsorted(knots) + (np.diff(knots, prepend=-1.0) == 0)
        return Pieces.through(
            knots, self.offset + np.interp(knots, times, values) + self.height * (passed % 2)
        )

    def _edges(self, end: float) -> Array:
        """When bursts begin and end, up to this time and beyond."""
        means, rng = [self.capture, self.emission], np.random.default_rng(int(self.seed))
        check_count(cycles := max(end, 0) / sum(means))
        edges = np.cumsum(rng.standard_exponential((int(2 * cycles) + 100, 2)) * means)
        return edges[: edges.searchsorted(end) + 1]

    def _final(self) -> Any:
        return None if self.rms or self.flicker or self.height else self.offset


def _normal(seed: int, first: int, end: int) -> Array:
    """Part of an endless sequence. Philox can begin at any count, and gives four words for each."""
    from scipy.special import ndtri

    count, skipped = divmod(first + 2**128, 4)
    words = np.random.Philox(key=seed, counter=count).random_raw(skipped + end - first)[skipped:]
    return np.asarray(ndtri(((words >> np.uint64(12)) + 0.5) / 2.0**52))
