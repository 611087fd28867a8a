"""Exact pieces for expressions built from polynomials, exponentials, sinusoids and switches linear in t.

An expression is evaluated in an algebra of sums of terms c tau**power exp(exponent tau), one piece at a time.
"""

import cmath
import math
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import sympy as sp

from elements.core.expressions import t
from elements.core.functions import BY_NODE
from elements.core.grouping import Grouped
from elements.core.switching import Above, Floor, Select
from elements.core.values import evaluate
from elements.inputs.pieces import EPSILON, Pieces, as_typed, check_count

Terms = dict[tuple[complex, int], complex]

_CONSTANT, _LINEAR = (0j, 0), (0j, 1)
_MOST_TERMS = 256
_HIGHEST_POWER = 8
_MOST_PIECES = 50_000
# Each of these is a sum of weight * exp(factor * argument).
_EXPONENTIALS: dict[Any, list[tuple[complex, complex]]] = {
    sp.exp: [(1, 1)],
    sp.cos: [(0.5, 1j), (0.5, -1j)],
    sp.sin: [(-0.5j, 1j), (0.5j, -1j)],
    sp.cosh: [(0.5, 1), (0.5, -1)],
    sp.sinh: [(0.5, 1), (-0.5, -1)],
}


class NotClosed(Exception):
    """The expression is not of the form that pieces hold exactly."""


def _sum(first: Terms, second: Terms) -> Terms:
    total = first | {key: first.get(key, 0) + value for key, value in second.items()}
    # A term that grows may have underflowed, and still come to matter.
    return {key: value for key, value in total.items() if value or key[0].real > 0}


def _product(first: Terms, second: Terms) -> Terms:
    total: Terms = {}
    for (rate, power), value in first.items():
        for (other_rate, other_power), other in second.items():
            key = rate + other_rate, power + other_power
            total[key] = total.get(key, 0) + value * other
    if len(total) > _MOST_TERMS:
        raise NotClosed
    return total


def _constant(value: complex) -> Terms:
    if not cmath.isfinite(value):
        raise NotClosed
    return {_CONSTANT: value} if value else {}


class _Piece:
    """Finds the terms that hold just after the time `now`, and the time `end` at which they stop holding."""

    def __init__(self, now: float, span: float, values: Mapping[str, float]) -> None:
        self.now, self.span, self.values = now, span, values
        self.end = math.inf

    def terms(self, node: Any, origin: float) -> Terms:
        """The terms of a lowered expression, with tau = t - origin."""
        if node.is_Symbol and node.name == t.name and node == t:
            return _constant(origin) | {_LINEAR: 1}
        if not node.args:
            return _constant(evaluate(node, self.values))
        if node.is_Add or isinstance(node, Grouped):
            return reduce(_sum, [self.terms(part, origin) for part in node.args])
        if node.is_Mul:
            return self.product(node.args, origin)
        if node.is_Pow:
            return self.power(node.base, node.exp, origin)
        if isinstance(node, Select):
            flag, chosen, otherwise = node.args
            return self.terms(chosen if self.level(flag) else otherwise, origin)
        if isinstance(node, Above):
            return _constant(self.flag(node))
        if isinstance(node, Floor):
            return _constant(self.floor(*self.line(node.args[0], 0.0)))
        if node.func in _EXPONENTIALS:
            start, rate = self.line(node.args[0], origin)
            parts = _EXPONENTIALS[node.func]
            return reduce(_sum, [{(k * rate + 0j, 0): weight * cmath.exp(k * start)} for weight, k in parts])
        if node.func not in BY_NODE:
            raise NotClosed
        return _constant(BY_NODE[node.func].scalar(*map(self.level, node.args)))

    def product(self, factors: tuple[Any, ...], origin: float) -> Terms:
        # Switches go first, since a factor that is switched off may have no value.
        first, *others = sorted(factors, key=lambda factor: not isinstance(factor, Select))
        total = self.terms(first, origin)
        for factor in others:
            total = total and _product(total, self.terms(factor, origin))
        return total

    def power(self, base: Any, exponent: Any, origin: float) -> Terms:
        start, rate = self.line(exponent, origin)
        if rate:
            number = self.level(base)
            return {(rate * math.log(number) + 0j, 0): math.pow(number, start)}
        terms = self.terms(base, origin)
        if terms.keys() <= {_CONSTANT}:
            return _constant(math.pow(terms.get(_CONSTANT, 0).real, start))
        if start not in range(_HIGHEST_POWER + 1):
            raise NotClosed
        return reduce(_product, [terms] * int(start), _constant(1))

    def line(self, node: Any, origin: float) -> tuple[float, float]:
        """The value at `origin` and the slope of an expression that has to be linear in t."""
        terms = self.terms(node, origin)
        if not terms.keys() <= {_CONSTANT, _LINEAR}:
            raise NotClosed
        return float(terms.get(_CONSTANT, 0).real), float(terms.get(_LINEAR, 0).real)

    def level(self, node: Any) -> float:
        value, slope = self.line(node, self.now)
        if slope:
            raise NotClosed
        return value

    def passed(self, time: float) -> bool:
        """Whether a switching time is behind us. If not, the piece ends there at the latest."""
        if abs(time - self.now) < 1e-9 * abs(time) or self.now < time < self.end:
            time = float(as_typed(time))
        if time <= self.now + 2 * EPSILON * abs(self.now):
            return True
        self.end = min(self.end, time)
        return False

    def flag(self, node: Any) -> float:
        start, slope = self.line(node.args[0], 0.0)
        if not slope:
            return float(start > 0 if type(node) is Above else start >= 0)
        return float(self.passed(-start / slope) == (slope > 0))

    def floor(self, start: float, slope: float) -> float:
        if not slope:
            return math.floor(start)
        if slope < 0:
            return -1 - self.floor(-start, -slope)
        if math.isfinite(self.span):
            check_count(slope * self.span)
        if slope * self.span > _MOST_PIECES or abs(start + slope * self.now) > 1e14:
            raise NotClosed
        step = math.floor(start + slope * self.now) - 1
        while self.passed((step + 1 - start) / slope):
            step += 1
        return step


def _walk(expression: sp.Expr, t0: float, t1: float, values: Mapping[str, float]) -> dict[float, Terms]:
    """The terms of each piece, by its start."""
    found: dict[float, Terms] = {}
    now = t0
    while now <= t1 and now < math.inf:
        piece = _Piece(now, t1 - t0, values)
        try:
            terms = piece.terms(expression, now)
        except (OverflowError, ValueError):
            raise NotClosed from None
        if not all(map(cmath.isfinite, terms.values())):
            raise NotClosed
        found[now], now = terms, piece.end
    return found


def closed_pieces(expression: sp.Expr, t0: float, t1: float, values: Mapping[str, float]) -> Pieces:
    """The exact pieces of a lowered expression from t0 to t1. Raises NotClosed if it has none."""
    found = _walk(expression, t0, t1, values)
    keys = dict.fromkeys(key for terms in found.values() for key in terms)
    if any(power > (0 if rate else _HIGHEST_POWER) or rate.real * (t1 - t0) > 600 for rate, power in keys):
        raise NotClosed
    # The sum is real, so a term that turns backwards is the conjugate of one that turns forwards.
    rates = [rate for rate, _ in keys if rate and rate.imag >= 0]
    powers = range(1 + max((power for _, power in keys), default=0))
    polynomial = [[terms.get((0j, power), 0).real for power in powers] for terms in found.values()]
    amplitudes = [[terms.get((r, 0), 0) * (2 if r.imag else 1) for r in rates] for terms in found.values()]
    return Pieces(
        np.array(list(found)),
        np.array(polynomial, float),
        np.array(rates, complex),
        np.array(amplitudes, complex),
        np.array([start > t0 for start in found], bool),
    )


def closed_final(expression: sp.Expr, values: Mapping[str, float]) -> float | None:
    """The limit of a lowered expression as time goes on, or None. Raises NotClosed if this cannot tell."""
    *_, last = _walk(expression, 0.0, math.inf, values).values()
    if any(value and rate.real >= 0 and (rate or power) for (rate, power), value in last.items()):
        return None
    return float(last.get(_CONSTANT, 0).real)
