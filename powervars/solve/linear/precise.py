"""A linear System's matrices to fifty digits, as arrays of Decimals."""

import math
from collections.abc import Mapping
from decimal import Context, Decimal
from typing import Any

import numpy as np

from elements.core.values import evaluate
from powervars.solve.linear.factors import Factors, MatrixLayout

# With no traps, an overflow gives an infinity, as it does in floats.
DIGITS = Context(prec=50, traps=[])
_REFINEMENTS = 5

decimals: Any = np.frompyfunc(Decimal, 1, 1)


def precise_rates(layout: MatrixLayout, factors: Factors, values: Mapping[str, float], knowns: int) -> Any:
    """The rates' coefficients on the first `knowns`. Call it within `DIGITS`.

    Each round solves in floats for what the rows still miss in Decimals.
    """
    entries = np.array([_evaluated(each, values) for each in layout.coefficients])[layout.slots]
    variables = decimals(np.eye(layout.width, knowns, -layout.size))
    for _ in range(_REFINEMENTS):
        residuals = np.zeros_like(variables[: layout.size])
        np.add.at(residuals, layout.rows, entries[:, None] * variables[layout.columns])
        variables[: layout.size] -= decimals(factors.solve(residuals.astype(float) * factors.scales[:, None]))
    return variables[layout.rates]


def _evaluated(expression: Any, values: Mapping[str, float]) -> Decimal:
    """Sums, products and whole powers are where digits cancel."""
    if expression.is_Add or expression.is_Mul:
        parts = [_evaluated(part, values) for part in expression.args]
        return Decimal(sum(parts) if expression.is_Add else math.prod(parts))
    if expression.is_Pow and expression.exp.is_Integer:
        return _evaluated(expression.base, values) ** int(expression.exp)
    if expression.is_Rational:
        return Decimal(expression.p) / Decimal(expression.q)
    return Decimal(evaluate(expression, values))
