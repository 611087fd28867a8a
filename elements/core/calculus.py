"""Derivatives of long formulas."""

from functools import lru_cache

import sympy as sp

from elements.core.expressions import symbol_names
from elements.core.functions import BY_NODE
from elements.core.grouping import Grouped
from elements.core.switching import Floor


@lru_cache(maxsize=4096)
def partial(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """A partial derivative. sympy's own tests each part for zero, which takes seconds on a long law."""
    if symbol.name not in symbol_names(expression):
        return sp.S.Zero
    parts = expression.args
    if expression.is_Add or isinstance(expression, Grouped):
        return sp.Add(*(partial(part, symbol) for part in parts))
    if expression.is_Mul:
        slopes = [(k, partial(part, symbol)) for k, part in enumerate(parts)]
        return sp.Add(*(sp.Mul(*parts[:k], slope, *parts[k + 1 :]) for k, slope in slopes if slope != 0))
    if expression.is_Pow and symbol.name not in symbol_names(expression.exp):
        return sp.Mul(expression, expression.exp, partial(expression.base, symbol), 1 / expression.base)
    if type(expression) in BY_NODE and len(parts) == 1 and not isinstance(expression, Floor):
        return sp.Mul(expression.fdiff(), partial(parts[0], symbol))
    return expression.diff(symbol)
