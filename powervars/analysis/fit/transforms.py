"""Coordinates in which every unknown has a size near 1, be it picofarads or megapascals."""

import math
from typing import Any, NamedTuple

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.residuals import Mismatch
from powervars.analysis.fit.unknowns import Kind

# A fit moves a logarithm at most this far in one round.
FARTHEST = 100.0
# Changes in the response, as shares of the spread of the data.
FAINT, NOTICEABLE = 1e-4, 3e-3


class Point(NamedTuple):
    """Values, and the coordinates around them: logarithms, or else steps in units of `scales`."""

    values: Array
    scales: Array
    logarithmic: Any

    @property
    def sizes(self) -> Array:
        """The change of each value with its coordinate."""
        return np.where(self.logarithmic, self.values, self.scales)

    def shifted(self, steps: Array, low: Array | None = None, high: Array | None = None) -> "Point":
        values, scales, logarithmic = self
        rows = zip(values.tolist(), scales.tolist(), logarithmic.tolist(), steps.tolist())
        moved = [_moved(*row) for row in rows]
        if low is not None and high is not None:
            moved = list(map(min, map(max, moved, low.tolist()), high.tolist()))
        return Point(np.array(moved), scales, logarithmic)

    def room(self, low: Array, high: Array) -> Array:
        """A row of the least steps that stay within the bounds, and a row of the greatest."""
        rows = zip(*(each.tolist() for each in (*self, low, high)))
        return np.array([_room(*row) for row in rows]).T


def _moved(value: float, scale: float, logarithmic: bool, step: float) -> float:
    return value * math.exp(min(max(step, -FARTHEST), FARTHEST)) if logarithmic else value + scale * step


def _room(value: float, scale: float, logarithmic: bool, *ends: float) -> tuple[float, float]:
    if logarithmic:
        steps = [math.log(end / value) if value and end / value > 0 else -math.inf for end in ends]
    else:
        steps = [(end - value) / scale for end in ends]
    return min(*steps, 0.0), max(*steps, 0.0)


def first_point(mismatch: Mismatch, thorough: bool = True) -> Point:
    """Parameters are logarithmic. One that starts at zero and cannot be negative is first moved off it.

    If `thorough`, so is a guess that is too small or too large to matter, which takes many more runs.
    """
    guesses = np.array([each.guess for each in mismatch.unknowns])
    here = mismatch.at(guesses)
    values, scales, logarithmic = guesses.copy(), np.abs(guesses), np.zeros(len(guesses), bool)
    for place, each in enumerate(mismatch.unknowns):
        logarithmic[place] = each.kind is Kind.PARAMETER and (each.guess != 0 or each.low == 0)
        if not (logarithmic[place] and each.guess):
            step = _telling_step(mismatch, guesses, here, place)
            scales[place] = 10 * step
            values[place] += step * logarithmic[place]
    moved_off_zero = Point(values, scales, logarithmic)
    if not thorough:
        return moved_off_zero
    slopes = mismatch.slopes(values, moved_off_zero.sizes, accurate=False).matrix
    for place in np.flatnonzero(logarithmic & (np.abs(slopes).max(axis=0) < FAINT)).tolist():
        values[place] = _off_plateau(mismatch, values, place)
        scales[place] = abs(values[place])
    return Point(values, scales, logarithmic)


def _off_plateau(mismatch: Mismatch, values: Array, place: int) -> float:
    """For a guess too small or large to matter, the nearest value that does, if that fits better."""
    here, guess = mismatch.at(values), float(values[place])
    for factor in (100.0, 0.01):
        for value in guess * factor ** np.arange(1, 8):
            if (there := mismatch.moved(values.tolist(), place, float(value - guess))) is None:
                break
            if _change(here, there) > NOTICEABLE:
                if there @ there < here @ here:
                    return float(guess + (value - guess))
                break
    return guess


def _change(here: Array, there: Array | None) -> float:
    return np.inf if there is None else float(np.sqrt(np.mean((there - here) ** 2)))


def _telling_step(mismatch: Mismatch, values: Array, here: Array, place: int) -> float:
    """A change in one value that moves the response noticeably, but not wholly."""
    most = (mismatch.high[place] - mismatch.low[place]) / 2
    step = first = float(min(abs(values[place]) / 10 or 1.0, most))
    small, large = 0.0, np.inf
    for _ in range(16):
        there = mismatch.moved(values.tolist(), place, step)
        there = mismatch.moved(values.tolist(), place, -step) if there is None else there
        change = _change(here, there)
        if NOTICEABLE < change < 0.3:
            return step
        small, large = (step, large) if change < 0.03 else (small, step)
        aim = step * (1e-3 if change > 0.3 else 0.03 / max(change, 3e-5))
        step = float(min(aim if small < aim < large else np.sqrt(small * large), most))
    return first


def scattered(point: Point, low: Array, high: Array, count: int, seed: int) -> list[Point]:
    """A Latin hypercube of further starts: within the bounds, or else within a factor of ten of the guess."""
    random, least, most = np.random.default_rng(seed), *point.room(low, high)
    reach = np.where(point.logarithmic, np.log(10), 1.0)
    least, most = (np.where(np.isinf(least), -reach, least), np.where(np.isinf(most), reach, most))
    strata = np.array([random.permutation(count) for _ in reach]).T
    shares = (strata + random.random(strata.shape)) / max(count, 1)
    return [point.shifted(least + share * (most - least)) for share in shares]
