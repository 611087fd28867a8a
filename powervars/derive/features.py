"""Where a law can hide a narrow feature between the stages of a step."""

from collections.abc import Iterator

import sympy as sp

from elements.core.expressions import parts_of_kind, symbol_names
from elements.core.switching import Select

_EXPONENTIAL_TAILS = sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.erf


def is_broad(expression: sp.Expr, constants: set[str]) -> bool:
    """Whether it is built of sums, products, low powers, sines and switches, which events locate."""
    if not expression.args or symbol_names(expression) <= constants:
        return True
    if expression.is_Pow:
        low = expression.exp.is_Integer and 0 < expression.exp <= 8
        return bool(low) and is_broad(expression.base, constants)
    plain = isinstance(expression, sp.Add | sp.Mul | sp.sin | sp.cos | Select)
    return plain and all(is_broad(part, constants) for part in expression.args)


def bumps(expression: sp.Expr, constants: set[str]) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """For each function whose thin tails give no warning: what is zero at its centre, and its argument.

    The centre of tanh(u) is at u = 0, and that of exp(-u**2) too.
    """

    def varies(part: sp.Expr) -> bool:
        return not symbol_names(part) <= constants

    for call in parts_of_kind(expression, (sp.Pow, *_EXPONENTIAL_TAILS)):
        if varies(argument := call.args[-1]):
            bases = [each.base for each in parts_of_kind(argument, sp.Pow) if each.exp.is_positive]
            yield from ((centre, argument) for centre in [*filter(varies, bases)] or [argument])


def divisors(expression: sp.Expr, constants: set[str]) -> Iterator[sp.Expr]:
    """Those whose zeros are poles. One inside a branch is left out, since the branch may guard its zero."""
    if isinstance(expression, Select) or symbol_names(expression) <= constants:
        return
    if expression.is_Pow and expression.exp.is_Integer and expression.exp < 0:
        yield expression.base
    for part in expression.args:
        yield from divisors(part, constants)
