"""Readable combinations, such as R*C, that the data determines although their members are undetermined."""

import re
from collections.abc import Iterator
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import s
from elements.inputs.pieces import Array
from powervars.analysis.fit.multistart import Solution, directions_of
from powervars.analysis.fit.residuals import Mismatch
from powervars.analysis.fit.uncertainty import Uncertainty
from powervars.analysis.fit.unknowns import applied
from powervars.analysis.linear.transfer import transfer_function

TOLERANCE = 2e-3
MOST_MEMBERS = 40
# The largest model whose transfer functions are worked out in symbols.
MOST_STATES, MOST_PARAMETERS = 3, 12


class Estimate(NamedTuple):
    value: float
    stderr: float


class _Blind(NamedTuple):
    """The values of the undetermined unknowns, and rows of changes in them that the data cannot see."""

    values: Array
    changes: Array


def combinations(mismatch: Mismatch, solution: Solution, uncertainty: Uncertainty) -> dict[str, Estimate]:
    """Independent formulas that no blind change alters, the simplest first, as far as any are found."""
    members, point, gains = uncertainty.undetermined, solution.point, solution.directions.gains
    wanted = uncertainty.rank - int((~members).sum())
    if wanted <= 0 or members.sum() > MOST_MEMBERS or not point.values[members].all():
        return {}
    symbols = [sp.Symbol(each.name) for each, member in zip(mismatch.unknowns, members) if member]
    blind, covariance = (
        _blind_spots(mismatch, solution, uncertainty),
        uncertainty.covariance[members][:, members],
    )
    # How far the blind directions may be off.
    blur = float(np.clip(30 * gains[uncertainty.rank] / gains[uncertainty.rank - 1], 1e-5, TOLERANCE))
    found: dict[str, Estimate] = {}
    kept: list[Array] = []
    candidates = chain(_simple(symbols, blind, blur), _coefficients(mismatch, solution, symbols))
    for name, formula in candidates if blind else ():
        slopes = _gradient(formula, symbols, point.values[members]) * point.sizes[members]
        if not slopes.any() or not all(_is_unchanged(formula, symbols, spot) for spot in blind):
            continue
        direction = slopes / np.linalg.norm(slopes)
        if np.linalg.matrix_rank(np.array([*kept, direction]), TOLERANCE) > len(kept):
            kept.append(direction)
            value = float(formula.xreplace(dict(zip(symbols, point.values[members]))))
            found[name] = Estimate(value, float(np.sqrt(abs(slopes @ covariance @ slopes))))
        if len(found) == wanted:
            break
    return found


def _gradient(formula: sp.Expr, symbols: list[sp.Symbol], values: Array) -> Array:
    return np.array([float(formula.diff(symbol).xreplace(dict(zip(symbols, values)))) for symbol in symbols])


def _is_unchanged(formula: sp.Expr, symbols: list[sp.Symbol], spot: _Blind) -> bool:
    slopes = _gradient(formula, symbols, spot.values)
    return bool(np.abs(spot.changes @ slopes).max() <= TOLERANCE * np.abs(spot.changes * slopes).max())


def _blind_spots(mismatch: Mismatch, solution: Solution, uncertainty: Uncertainty) -> list[_Blind]:
    """At the solution and at a point nearby. At one point alone, R1 + R2 would pass for a product."""
    members, point, rank = uncertainty.undetermined, solution.point, uncertainty.rank
    least, most = point.room(mismatch.low, mismatch.high)
    steps = np.linspace(0.1, 0.6, len(members)) * np.where(most > -least, 1, -1) * members
    nearby = point.shifted(np.clip(steps, least / 2, most / 2))
    seen = [(point, solution.directions)]
    try:
        slopes = mismatch.slopes(nearby.values, nearby.sizes, accurate=True)
        seen.append((nearby, directions_of(mismatch, slopes, solution.weights)))
    except PowervarsError:
        return []
    return [_Blind(at.values[members], (ways.right[rank:] * at.sizes)[:, members]) for at, ways in seen]


def _simple(symbols: list[sp.Symbol], blind: list[_Blind], blur: float) -> Iterator[tuple[str, sp.Expr]]:
    """Sums of whole multiples of log(p), which are products, then of p, then of 1/p."""
    for power in (0, 1, -1):
        units = np.abs(blind[0].values) ** power
        changes = np.vstack([spot.changes * spot.values ** (power - 1.0) / units for spot in blind])
        for row in _reduced_kernel(changes, blur):
            if (whole := _whole_numbers(row / units)) is not None and np.count_nonzero(whole) > 1:
                terms = [n * p**power if power else p**n for p, n in zip(symbols, whole)]
                formula = sp.Add(*terms) if power else sp.Mul(*terms)
                yield _written(formula, symbols), formula


def _written(formula: sp.Expr, symbols: list[sp.Symbol]) -> str:
    """With its names in the caller's order: R*C, where sympy would write C*R."""
    text = str(formula.xreplace({symbol: sp.Symbol(f"x{place:03}") for place, symbol in enumerate(symbols)}))
    return re.sub(r"x(\d{3})", lambda match: symbols[int(match[1])].name, text)


def _coefficients(
    mismatch: Mismatch, solution: Solution, symbols: list[sp.Symbol]
) -> Iterator[tuple[str, sp.Expr]]:
    """The coefficients of a small linear model's transfer functions, with the denominators made monic."""
    experiment = applied(mismatch.experiments[0], 0, mismatch.unknowns, solution.point.values.tolist())
    system, parameters = experiment.derivation.system, experiment.derivation.parameters
    if not system.linear or len(system.states) > MOST_STATES or len(system.parameters) > MOST_PARAMETERS:
        return
    free = {symbol.name for symbol in symbols}
    numbers = parameters.setting(experiment.params).numbers
    for output, source in product(experiment.measured, system.inputs):
        try:
            ratio = transfer_function(experiment.compiled, source, output)
        except PowervarsError:
            continue
        for name, definition in reversed(parameters.definitions.items()):
            ratio = ratio if name in experiment.params else ratio.xreplace({sp.Symbol(name): definition})
        above, below = (sp.Poly(side, s).coeffs() for side in sp.fraction(sp.together(ratio)))
        for formula in (sp.factor(coefficient / below[0]) for coefficient in (*below[:0:-1], *above)):
            if all(symbol.name in numbers for symbol in formula.free_symbols):
                fixed = {
                    symbol: numbers[symbol.name] for symbol in formula.free_symbols if symbol.name not in free
                }
                yield (
                    str(formula),
                    formula.xreplace({symbol: sp.Float(number) for symbol, number in fixed.items()}),
                )


def _reduced_kernel(matrix: Array, blur: float) -> Array:
    """The rows at right angles to those of a matrix, in reduced echelon form, which has the fewest terms."""
    _, gains, right = np.linalg.svd(matrix)
    kernel = right[int((gains > blur * gains[0]).sum()) :]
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
