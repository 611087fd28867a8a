"""Linearise an expression about an operating point."""

from collections.abc import Callable, Mapping

import sympy as sp

from elements.base import as_expression
from elements.errors import PowervarsError


def tangent(
    expression: sp.Expr, point: Mapping[str, float | str], is_constant: Callable[[str], bool]
) -> sp.Expr:
    """The first-order change of an expression, in which each variable now stands for its deviation.

    `point` gives the values of variables, flags and `t`. Those that it leaves out are zero.
    """
    moving = sorted((symbol for symbol in expression.free_symbols if not is_constant(symbol.name)), key=str)
    there = {symbol: _exactly(point.get(symbol.name, 0)) for symbol in moving}
    slopes = {symbol: expression.diff(symbol).xreplace(there) for symbol in moving if symbol.name != "t"}
    for symbol, slope in slopes.items():
        if slope.has(sp.zoo, sp.nan, sp.oo, sp.I):
            raise PowervarsError(
                f"The model has no finite slope with respect to {symbol} at this operating point. "
                "Linearise about another point."
            )
    return sp.Add(*(slope * symbol for symbol, slope in slopes.items()))


def _exactly(value: float | str) -> sp.Expr:
    if isinstance(value, str):
        return as_expression(value)
    return sp.Integer(int(value)) if abs(value) < 1e6 and value == int(value) else sp.Float(value)
