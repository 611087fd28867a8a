"""Brackets that sympy may not open.

sympy writes exp(x - 800.0) as 3.7e-348*exp(x), and (x/470)**120 as x**120/4.5e320. Both are true of real
numbers, but no double holds those factors.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import sympy as sp

# Scales up to 1e38 stay within the range of a double at this power.
_HIGHEST_OPEN_POWER = 8


class Grouped(sp.UnevaluatedExpr):  # type: ignore[misc]
    """Its argument, computed as a whole. It prints as its argument, and `doit` removes it."""

    is_commutative = True

    def __new__(cls, inside: sp.Expr, **_: Any) -> Any:
        inside = sp.sympify(inside)
        plain = inside.is_number or inside.is_Symbol or isinstance(inside, Grouped)
        return inside if plain else sp.Expr.__new__(cls, inside)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return self.args[0].diff(symbol)

    def as_real_imag(self, deep: bool = True, **_: Any) -> tuple[sp.Expr, sp.Expr]:
        return self, sp.S.Zero


@lru_cache(maxsize=4096)
def contains(expression: sp.Expr, kinds: type | tuple[type, ...]) -> bool:
    """As sympy's `has`, which walks a shared subexpression once for each use of it."""
    return isinstance(expression, kinds) or any(contains(part, kinds) for part in expression.args)


def exponential(exponent: sp.Expr) -> sp.Expr:
    """sympy splits a sum, and works out exp(n*log(2)) as a whole number, however long."""
    if exponent.is_number:
        return sp.exp(exponent.evalf() if exponent.has(sp.log) else exponent)
    return sp.exp(Grouped(exponent) if exponent.has(sp.Add, sp.log) else exponent)


def saturation(argument: sp.Expr) -> sp.Expr:
    """tanh. Whenever sympy asks if it is finite, it expands the argument into real and imaginary parts."""
    return sp.tanh(Grouped(argument) if argument.has(sp.Add, sp.Function) else argument)


def power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    """sympy raises each factor of a product by itself."""
    high = exponent.is_number and abs(exponent) > _HIGHEST_OPEN_POWER
    return (Grouped(base) if high and (base.is_Mul or base.is_Add) else base) ** exponent


def ungrouped(expression: sp.Expr) -> sp.Expr:
    """For exact algebra, whose numbers have no bounds."""
    return expression.replace(Grouped, lambda inside: inside)


def dividing_exponentials(product: sp.Expr) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each negative power of a sum in a product, with each exponential that is a term but for a factor."""
    for factor in sp.Mul.make_args(product):
        if factor.is_Pow and factor.exp.is_negative:
            for term in sp.Add.make_args(factor.base):
                yield from ((factor, e) for e in sp.Mul.make_args(term) if isinstance(e, sp.exp))


def divided_through(product: sp.Expr) -> sp.Expr:
    """exp(x)/(1 + exp(x)) as 1/(exp(-x) + 1), which is not infinity over infinity for large x."""
    for divisor, below in dividing_exponentials(product) if contains(product, sp.exp) else ():
        # A root is divided out whole, and a higher power once.
        total, order = divisor.base, sp.Min(-divisor.exp, 1)
        for above in (factor for factor in product.args if isinstance(factor, sp.exp)):
            ratio = sp.cancel(ungrouped(above.exp / below.exp))
            if ratio.is_number and ratio >= order:
                rest = product / above * total**order * sp.exp((ratio - order) * below.exp)
                return rest / sp.Add(*(term / below for term in sp.Add.make_args(total))) ** order
    return _in_tanh(product) if contains(product, (sp.sinh, sp.cosh)) else product


def _in_tanh(product: sp.Expr) -> sp.Expr:
    """A ratio of polynomials in sinh(x) and cosh(x), with each divided by its highest power of cosh(x)."""
    above, below = (
        {each.args[0] for each in side.atoms(sp.sinh, sp.cosh)} for side in sp.fraction(product, exact=True)
    )
    for x in sorted(above & below, key=sp.default_sort_key):
        cosh, factors = sp.Dummy(positive=True), []
        for factor in sp.Mul.make_args(product.xreplace({sp.sinh(x): sp.tanh(x) * cosh, sp.cosh(x): cosh})):
            base, exponent = factor.as_base_exp()
            terms = sp.Add.make_args(base)
            powers = (term.as_coeff_exponent(cosh)[1] for term in terms)
            highest = cosh ** max((n for n in powers if n.is_number), default=0)
            factors += [highest**exponent, sp.Add(*(term / highest for term in terms)) ** exponent]
        product = sp.Mul(*factors).xreplace({cosh: sp.cosh(x)})
    return product
