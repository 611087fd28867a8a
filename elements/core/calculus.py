"""Derivatives of long formulas."""

from functools import cache

import sympy as sp

from elements.core.expressions import symbol_names
from elements.core.functions import BY_NODE
from elements.core.grouping import Grouped
from elements.core.switching import Floor


def partial(expression: sp.Expr, symbol: sp.Symbol) -> sp.Expr:
    """A partial derivative. sympy's own tests each part for zero, which takes seconds on a long law."""

    @cache
    def slope(of: sp.Expr) -> sp.Expr:
        if symbol.name not in symbol_names(of):
            return sp.S.Zero
        parts = of.args
        if of.is_Add or isinstance(of, Grouped):
            return sp.Add(*map(slope, parts))
        if of.is_Mul:
            slopes = enumerate(map(slope, parts))
            return sp.Add(*(sp.Mul(*parts[:k], each, *parts[k + 1 :]) for k, each in slopes if each != 0))
        if of.is_Pow and symbol.name not in symbol_names(of.exp):
            return sp.Mul(of, of.exp, slope(of.base), 1 / of.base)
        if type(of) in BY_NODE and len(parts) == 1 and not isinstance(of, Floor):
            return sp.Mul(of.fdiff(), slope(parts[0]))
        return of.diff(symbol)

    return slope(expression)
