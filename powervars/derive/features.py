"""Where a law can hide a narrow feature between the stages of a step."""

from collections.abc import Iterator

import sympy as sp

from elements.core.expressions import parts_of_kind, symbol_names
from elements.core.grouping import Grouped
from elements.core.switching import Select

_EXPONENTIAL_TAILS = sp.exp, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.erf
# The singularities of these lie off the real axis near zero, so each is smoother the further out it is.
_SIGMOIDS = sp.tanh, sp.atan, sp.asinh

# An argument, and the square of a distance over which the function of it is as smooth as a low power.
Gauge = tuple[sp.Expr, sp.Expr]


def is_broad(expression: sp.Expr, constants: set[str]) -> bool:
    """Whether it is built of sums, products, low powers, sines and switches, which events locate."""
    if not expression.args or symbol_names(expression) <= constants:
        return True
    return _is_plain(expression) and all(is_broad(part, constants) for part in expression.args)


def _is_plain(call: sp.Expr) -> bool:
    if call.is_Pow:
        return bool(call.exp.is_Integer and 0 < call.exp <= 8)
    return isinstance(call, sp.Add | sp.Mul | sp.sin | sp.cos | Select | Grouped)


def _squared(argument: sp.Expr, factor: sp.Expr) -> sp.Expr:
    """Left as it is written, which is quicker and lets the code reuse the argument."""
    return sp.Mul(factor, sp.Pow(argument, 2, evaluate=False), evaluate=False)


def gauges(expression: sp.Expr, constants: set[str]) -> Iterator[Gauge]:
    """For each function that is not broad. The distance is 0 if none is known, as for a table.

    It stops short of the nearest singularity, and an exponential or a power grows at most e-fold over it.
    """
    for call in parts_of_kind(expression, (sp.Pow, sp.Function)):
        if _is_plain(call) or symbol_names(call) <= constants:
            continue
        argument = call.args[0]
        if isinstance(call, _SIGMOIDS):
            yield argument, sp.Add(sp.S.Half, _squared(argument, sp.Rational(1, 16)), evaluate=False)
        elif isinstance(call, _EXPONENTIAL_TAILS):
            yield argument, sp.S.One
        elif isinstance(call, sp.log):
            yield argument, _squared(argument, sp.Rational(1, 4))
        elif not call.is_Pow:
            yield argument, sp.S.Zero
        else:
            if not symbol_names(argument) <= constants:
                yield argument, _squared(argument, 1 / (4 + 2 * call.exp**2))
            if not symbol_names(call.exp) <= constants:
                yield call.exp * sp.log(argument), sp.S.One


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
