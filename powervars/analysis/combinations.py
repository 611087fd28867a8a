"""Readable combinations, such as R*C, that the data determines although their members are undetermined."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sympy as sp

from elements.errors import PowervarsError
from elements.pieces import Array
from powervars.analysis.mismatch import Mismatch
from powervars.analysis.search import Solution, directions_of
from powervars.analysis.uncertainty import Uncertainty

TOLERANCE = 2e-3
MOST_MEMBERS = 40


class Estimate(NamedTuple):
    value: float
    stderr: float


class _Blind(NamedTuple):
    """The values of the undetermined unknowns, and rows of changes in them that the data cannot see."""

    values: Array
    changes: Array


def combinations(mismatch: Mismatch, solution: Solution, uncertainty: Uncertainty) -> dict[str, Estimate]:
    """Independent products of powers, sums and sums of reciprocals, as far as there are any."""
    members, point = uncertainty.undetermined, solution.point
    wanted = uncertainty.rank - int((~members).sum())
    if wanted <= 0 or members.sum() > MOST_MEMBERS:
        return {}
    symbols = [sp.Symbol(each.name) for each, member in zip(mismatch.unknowns, members) if member]
    blind = _blind_spots(mismatch, solution, uncertainty)
    at = dict(zip(symbols, point.values[members]))
    covariance = uncertainty.covariance[np.ix_(members, members)]
    found: dict[str, Estimate] = {}
    kept: list[Array] = []
    for formula in _candidates(symbols, blind) if len(blind) > 1 else ():
        slopes = (
            np.array([float(formula.diff(symbol).xreplace(at)) for symbol in symbols]) * point.sizes[members]
        )
        direction = slopes / np.linalg.norm(slopes)
        if len(kept) < wanted and np.linalg.matrix_rank(np.array([*kept, direction]), TOLERANCE) > len(kept):
            kept.append(direction)
            error = float(np.sqrt(abs(slopes @ covariance @ slopes)))
            found[str(formula)] = Estimate(float(formula.xreplace(at)), error)
    return found


def _blind_spots(mismatch: Mismatch, solution: Solution, uncertainty: Uncertainty) -> list[_Blind]:
    """At the solution and at a point nearby. At one point alone, R1 + R2 would pass for a product."""
    members, point, rank = uncertainty.undetermined, solution.point, uncertainty.rank
    least, most = point.room(mismatch.low, mismatch.high)
    steps = np.linspace(0.05, 0.3, len(members)) * np.where(most > -least, 1, -1) * members
    nearby = point.shifted(np.clip(steps, least / 2, most / 2))
    seen = [(point, solution.directions)]
    try:
        slopes = mismatch.slopes(nearby.values, nearby.sizes, accurate=True)
        seen.append((nearby, directions_of(mismatch, slopes, solution.weights)))
    except PowervarsError:
        return []
    return [_Blind(at.values[members], (ways.right[rank:] * at.sizes)[:, members]) for at, ways in seen]


def _candidates(symbols: list[sp.Symbol], blind: list[_Blind]) -> Iterator[sp.Expr]:
    """Each is a sum of whole multiples of log(p), of p or of 1/p, which no blind change alters."""
    if not all(spot.values.all() for spot in blind):
        return
    for power in (0, 1, -1):
        units = np.abs(blind[0].values) ** power
        changes = np.vstack([spot.changes * spot.values ** (power - 1.0) / units for spot in blind])
        for row in _reduced_kernel(changes):
            if (whole := _whole_numbers(row / units)) is not None and np.count_nonzero(whole) > 1:
                pairs = zip(symbols, whole)
                yield (
                    sp.Add(*(n * p**power for p, n in pairs)) if power else sp.Mul(*(p**n for p, n in pairs))
                )


def _reduced_kernel(matrix: Array) -> Array:
    """The rows at right angles to those of a matrix, in reduced echelon form, which has the fewest terms."""
    _, gains, right = np.linalg.svd(matrix)
    kernel = right[int((gains > TOLERANCE * gains[0]).sum()) :]
    pivots: list[int] = []
    for column in range(kernel.shape[1] if len(kernel) else 0):
        if np.linalg.matrix_rank(kernel[:, [*pivots, column]], 10 * TOLERANCE) > len(pivots):
            pivots.append(column)
    reduced = np.linalg.lstsq(kernel[:, pivots], kernel)[0] if pivots else kernel
    return np.where(np.abs(reduced) > TOLERANCE, reduced, 0)


def _whole_numbers(row: Array) -> list[int] | None:
    """The smallest whole numbers in these ratios, if they are small."""
    for largest in range(1, 7):
        scaled = row * largest / np.abs(row).max()
        if (np.abs(scaled - scaled.round()) <= 2 * TOLERANCE * np.abs(scaled)).all():
            return [int(number) for number in scaled.round()]
    return None
