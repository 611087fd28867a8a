"""Shapes in time for a source's value."""

import cmath
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import t
from elements.core.grouping import exponential
from elements.inputs.noise import Noise, TransientNoise
from elements.inputs.pieces import Pieces, as_typed, check_count
from elements.inputs.shapes import Waveform, joined_lines
from elements.inputs.tables import Table


def _before(time: float) -> float:
    """A start for the first piece, which covers all earlier times too."""
    return time - max(1.0, abs(time))


@dataclass(frozen=True, repr=False, eq=False)
class Step(Waveform):
    """`offset` until the time `at`, and `offset + height` from then on.

    Args:
        height: The size of the jump, in the source's unit.
        at: The time of the jump, in s.
        offset: The value before it, in the source's unit.

    >>> Step("5 V", at="10 ms")
    Step(height='5 V', at='10 ms')
    """

    height: Any
    at: Any = 0
    offset: Any = 0

    def _pieces(self, t0: float, t1: float) -> Pieces:
        starts = np.array([_before(self.at), self.at])
        levels = np.array([[self.offset], [self._final()]])
        return Pieces.polynomials(starts, levels, np.array([False, True]))

    def _expression(self) -> sp.Expr:
        return sp.Piecewise((self.offset, t < self.at), (self._final(), True))

    def _final(self) -> Any:
        return self.offset + self.height


@dataclass(frozen=True, repr=False, eq=False)
class Impulse(Waveform):
    """offset + area delta(t - at): a pulse so short that only its area counts, as of a hammer's blow.

    Args:
        area: The integral of the pulse, in the source's unit times s.
        at: The time of the impulse, in s.
        offset: The value at all other times, in the source's unit.

    >>> Impulse("3 N*s", at=2)
    Impulse(area='3 N*s', at=2)
    """

    area: Any
    at: Any = 0
    offset: Any = 0

    def _pieces(self, t0: float, t1: float) -> Pieces:
        level = Step(0.0, self.at, self.offset)._pieces(t0, t1)
        return replace(level, impulses=Pieces.staircase([self.at], [self.area]))

    def _expression(self) -> sp.Expr:
        return self.offset + self.area * sp.DiracDelta(t - self.at)

    def _final(self) -> Any:
        return self.offset


@dataclass(frozen=True, repr=False, eq=False)
class Ramp(Waveform):
    """`offset` until the time `at`, then changing by `slope` each second. It levels off at the time `until`.

    Args:
        slope: The rate of change, in the source's unit per s.
        at: The time at which it starts, in s.
        until: The time at which it levels off, in s. Without one it goes on.
        offset: The value before it starts, in the source's unit.

    >>> Ramp("2 N/s", until=5)
    Ramp(slope='2 N/s', until=5)
    """

    slope: Any
    at: Any = 0
    until: Any = None
    offset: Any = 0

    def _check(self, known: dict[str, float]) -> None:
        if known.get("until", math.inf) < known.get("at", -math.inf):
            raise PowervarsError(
                f"Ramp: it ends (until = {known['until']:g} s) before it starts (at = {known['at']:g} s). "
                "Both are times on the clock: make 'until' the later one."
            )

    def _pieces(self, t0: float, t1: float) -> Pieces:
        starts = [_before(self.at), self.at, self.until]
        rows = [[self.offset, 0.0], [self.offset, self.slope], [self._final(), 0.0]]
        count = 2 if self.until is None else 1 if self.until == self.at else 3
        return Pieces.polynomials(np.array(starts[:count]), np.array(rows[:count]), np.arange(count) > 0)

    def _expression(self) -> sp.Expr:
        rising = self.offset + self.slope * (t - self.at)
        rest = [(rising, True)] if self.until is None else [(rising, t < self.until), (self._final(), True)]
        return sp.Piecewise((self.offset, t < self.at), *rest)

    def _final(self) -> Any:
        if self.until is None:
            return None if self.slope else self.offset
        return self.offset + self.slope * (self.until - self.at)


@dataclass(frozen=True, repr=False, eq=False)
class Sine(Waveform):
    """offset + amplitude exp(-decay tau) sin(2 pi frequency tau + phase), where tau = t - at.

    Before `at` it holds its first value, offset + amplitude sin(phase), as SPICE's SIN does.

    Args:
        amplitude: The peak above the offset, in the source's unit.
        frequency: The frequency, in Hz.
        phase: The phase at the time `at`, in rad.
        offset: The mean value, in the source's unit.
        at: The time at which it starts, in s.
        decay: The rate at which the amplitude dies away, in 1/s.

    >>> Sine("325 V", 50, phase="90 deg")
    Sine(amplitude='325 V', frequency=50, phase='90 deg')
    """

    amplitude: Any
    frequency: Any
    phase: Any = 0
    offset: Any = 0
    at: Any = 0
    decay: Any = 0

    def _pieces(self, t0: float, t1: float) -> Pieces:
        if max(-self.decay, 0) * (t1 - self.at) > 700:
            raise PowervarsError(
                "Sine: with a negative decay it overflows. Shorten the run or raise 'decay'."
            )
        phasor = -1j * cmath.rect(self.amplitude, self.phase)
        return Pieces(
            np.array([_before(self.at), self.at]),
            np.array([[self.offset + phasor.real], [self.offset]]),
            np.array([complex(-self.decay, math.tau * self.frequency)]),
            np.array([[0], [phasor]]),
            np.array([False, True]),
        )

    def _expression(self) -> sp.Expr:
        tau = t - self.at
        wave = exponential(-self.decay * tau) * sp.sin(2 * sp.pi * self.frequency * tau + self.phase)
        held = self.offset + self.amplitude * sp.sin(self.phase)
        return sp.Piecewise((held, t < self.at), (self.offset + self.amplitude * wave, True))

    def _final(self) -> Any:
        if self.decay > 0 or self.amplitude == 0:
            return self.offset
        if self.decay == self.frequency == 0:
            return self.offset + self.amplitude * math.sin(self.phase)
        return None


@dataclass(frozen=True, repr=False, eq=False)
class Pulse(Waveform):
    """From the time `at`, climb `height` above `offset` in `rise`, stay for `width` and return in `fall`.

    With a `period` it repeats, and each pulse cuts short the one before. With no `width` it stays up for
    half the period, or for ever if it has none. SPICE's PULSE(v1 v2 td tr tf pw per) is
    Pulse(v2 - v1, td, pw, per, tr, tf, v1).

    Args:
        height: The top above the offset, in the source's unit.
        at: The time at which the first rise begins, in s.
        width: The time spent at the top, in s.
        period: The time from one pulse to the next, in s.
        rise: The time taken to rise, in s.
        fall: The time taken to fall, in s.
        offset: The value between pulses, in the source's unit.

    >>> Pulse(100, at=5, width="10 ms")
    Pulse(height=100, at=5, width='10 ms')
    """

    height: Any
    at: Any = 0
    width: Any = None
    period: Any = None
    rise: Any = 0
    fall: Any = 0
    offset: Any = 0

    def _check(self, known: dict[str, float]) -> None:
        for name in ("width", "rise", "fall"):
            if known.get(name, 0) < 0:
                raise PowervarsError(f"Pulse: its {name} is {known[name]:g} s. Give zero or more.")
        period = known.get("period", math.inf)
        if period <= 0:
            raise PowervarsError(f"Pulse: its period is {period:g} s. Make it positive, or leave it out.")
        if known.get("width", 0) > period:
            raise PowervarsError(
                f"Pulse: its width ({known['width']:g} s) is longer than its period ({period:g} s). "
                "Shorten the width or lengthen the period."
            )

    def _outline(self) -> tuple[list[Any], list[Any]]:
        """The breakpoints of one pulse: times since it began, and fractions of its height."""
        if self.width is None and self.period is None:
            return [0, self.rise], [0, 1]
        top = self.rise + (self.period / 2 if self.width is None else self.width)
        return [0, self.rise, top, top + self.fall], [0, 1, 1, 0]

    def _pieces(self, t0: float, t1: float) -> Pieces:
        outline = self._outline()
        times, shape = np.array(outline, float) if self.period is None else self._train(*outline, t0, t1)
        times = np.maximum.accumulate(as_typed(self.at + times))
        return Pieces.through(times, self.offset + self.height * shape)

    def _train(self, times: list[float], shape: list[float], t0: float, t1: float) -> tuple[Any, Any]:
        """The breakpoints of all the pulses from t0 to t1. Their times count from the first pulse."""
        first, last = max((t0 - self.at) // self.period - 1, 0), max((t1 - self.at) // self.period + 1, 0)
        check_count((last - first) * len(set(times)))
        phases = [1.0 if abs(time / self.period - 1) < 1e-15 else time / self.period for time in times]
        if phases[-1] > 1:
            reached = sum(phase <= 1 for phase in phases)
            phases, shape = [*phases[:reached], 1.0], [*shape[:reached], float(np.interp(1, phases, shape))]
        cycles = np.arange(first, last + 1)[:, None]
        return (cycles + phases).ravel() * self.period, np.tile(np.array(shape, float), len(cycles))

    def _expression(self) -> sp.Expr:
        tau = t - self.at
        if self.period is not None:
            tau -= self.period * sp.floor(tau / self.period, evaluate=False)
        times, shape = self._outline()
        levels = [self.offset + self.height * fraction for fraction in shape]
        edges = joined_lines(tau, times, levels)
        return sp.Piecewise((self.offset, t < self.at), *edges, (levels[-1], True))

    def _final(self) -> Any:
        if self.period is not None and self.height:
            return None
        return self.offset + self.height * self._outline()[1][-1]


WAVEFORMS: dict[str, type[Waveform]] = {
    kind.__name__: kind for kind in (Step, Impulse, Ramp, Sine, Pulse, Table, Noise, TransientNoise)
}
