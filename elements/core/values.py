"""What a user may give as a value, and how an expression of parameters becomes a number."""

import math
import re
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import der, parse
from elements.core.functions import BY_NODE, vanishes
from elements.core.grouping import Grouped
from elements.core.lookup import Cell, Interpolant, Lookup, looked_up
from elements.core.shorthand import NUMBER, PREFIXES, marking, prefixed, spelt_out, split_joined
from elements.core.switching import Above, AtLeast, Select, lowered
from elements.core.units import conversion

_QUANTITY = re.compile(rf"\s*({NUMBER})(?:(?:\s*/\s*({NUMBER}))?\s+(?!if\b)((?:[^\W\d]|[°%]|1/).*?))?\s*")


def split_quantity(value: object) -> tuple[float, str | None] | None:
    """The number and unit of a number, of text such as "4.7 kohm" or of a pint quantity. Otherwise None."""
    if isinstance(value, np.timedelta64):
        return float(value / np.timedelta64(1, "s")), "s"
    if isinstance(value, int) and value.bit_length() > 1023:
        return math.inf, None
    if isinstance(value, float | int | Real):
        return float(value), None
    if joined := split_joined(value):
        number, suffix = joined
        if suffix in PREFIXES:
            return prefixed(number, PREFIXES[suffix]), None
        if (marked := marking(number, suffix)) is not None:
            return marked, None
        # What "2m" means depends on its place.
        return None if suffix == "m" else (float(number), suffix)
    if isinstance(value, str):
        match = _QUANTITY.fullmatch(value) if len(value) < 200 else None
        if not match:
            return None
        divisor = float(match[2] or 1)
        return (float(match[1]) / divisor if divisor else math.nan), match[3]
    magnitude = getattr(value, "magnitude", None)
    if isinstance(magnitude, Real):
        return float(magnitude), format(getattr(value, "units", ""), "D")
    return None


def unit_of(value: object) -> str | None:
    """The unit that a value was given with, if any."""
    quantity = split_quantity(value)
    return quantity[1] if quantity else None


def read_value(value: object, si_unit: str | None, owner: str) -> float | sp.Expr:
    """A value as a finite number in SI, or as an expression if it names anything.

    `si_unit` is the unit that its place needs (None for any), and `owner` is who to blame.
    """
    if type(value) is float and math.isfinite(value):
        return value
    product = ""
    try:
        if joined := split_joined(value):
            value = spelt_out(*joined, si_unit)
            product = f" For a product, write {'*'.join(joined)!r}."
        if quantity := split_quantity(value):
            number, unit = quantity
            if unit is not None:
                scale, offset = conversion(unit, si_unit)
                number = number * scale + offset
        elif isinstance(value, str | sp.Expr):
            expression = parse(value) if isinstance(value, str) else plain(value)
            if expression.has(der):
                expression = expression.replace(der, lambda x: der(x) if x.free_symbols else sp.S.Zero)
            if expression.free_symbols:
                return expression
            number = evaluate(lowered(expression), {})
        else:
            raise PowervarsError(
                f"{str(value)[:60]} is not a value. Give a number, "
                "a quantity such as '4.7 kohm' or an expression."
                + (" For a source's samples, give pv.Table(times, values)." if np.iterable(value) else "")
            )
    except OverflowError:
        number = math.inf
    except PowervarsError as error:
        raise PowervarsError(f"{owner}: {error}{product}") from None
    if not math.isfinite(number):
        raise PowervarsError(f"{owner}: the value is {number}. Give a finite number.")
    return number


def read_number(value: object, si_unit: str | None, owner: str) -> float:
    """A value that may not name anything, in SI."""
    number = read_value(value, si_unit, owner)
    if not isinstance(number, float):
        raise PowervarsError(
            f"{owner}: {value!r} is not a number. Give one, with a unit if you like: '2 ms'."
        )
    return number


def plain(expression: sp.Expr) -> sp.Expr:
    """A caller's sympy expression without assumptions, so that one name is one symbol."""
    pairs = ((symbol, sp.Symbol(symbol.name)) for symbol in expression.free_symbols)
    return expression.xreplace({symbol: bare for symbol, bare in pairs if symbol != bare})


_OPERATIONS: dict[type, Callable[..., float]] = {
    **{node: function.scalar for node, function in BY_NODE.items()},
    sp.Add: lambda *terms: sum(terms),
    sp.Mul: lambda *factors: math.prod(factors),
    sp.Pow: math.pow,
    Grouped: float,
    Lookup: looked_up,
    Cell: Interpolant.cell,
    Above: lambda x: float(x > 0),
    AtLeast: lambda x: float(x >= 0),
}


def evaluate(expression: Any, values: Mapping[str, float]) -> float:
    """The value of a lowered expression, or NaN where it has none. This is far quicker than `subs`."""
    if expression.is_Symbol:
        return values[expression.name]
    if expression.is_Rational:
        return int(expression.p) / int(expression.q)
    if not (parts := expression.args):
        return float(expression) if expression.is_extended_real else math.nan
    kind = type(expression)
    if kind is Select:
        flag, chosen, otherwise = parts
        return evaluate(chosen if evaluate(flag, values) else otherwise, values)
    arguments = [evaluate(part, values) for part in parts]
    try:
        # sympy works out any other function that a caller's own expression holds.
        result = float(_OPERATIONS.get(kind, kind)(*arguments))
    except OverflowError:
        # As in compiled code, 1/cosh(1000) is 0.
        overflowing: Callable[..., Any] = np.float_power if expression.is_Pow else BY_NODE[kind].array
        with np.errstate(over="ignore"):
            return float(overflowing(*arguments))
    except (ValueError, TypeError):
        return math.nan
    lost = expression.is_Mul and math.isnan(result)
    return 0.0 if lost and vanishes(expression, lambda part: evaluate(part, values)) else result
