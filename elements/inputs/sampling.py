"""The values of an expression or of a Python function at many times."""

import math
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import t
from elements.core.switching import Above, lowered
from elements.core.values import read_number
from elements.inputs.pieces import Array

Sampler = Callable[[Array], Array]

_UFUNCS = "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log"
_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _UFUNCS.split()},
    "erf": np.vectorize(math.erf, otypes=[float]),
    "Add": lambda *terms: reduce(np.add, terms),
    "Mul": lambda *factors: reduce(np.multiply, factors),
    "Pow": np.float_power,
    "Above": lambda margin: np.heaviside(margin, 0),
    "AtLeast": lambda margin: np.heaviside(margin, 1),
    "Floor": np.floor,
    "Select": lambda flag, chosen, otherwise: np.where(flag, chosen, otherwise) + 0 * flag,
}
_SPELT_OUT: dict[Any, Callable[..., sp.Expr]] = {
    sp.Heaviside: lambda x, *_: sp.Piecewise((1, x >= 0), (0, True)),
    sp.Mod: lambda a, b: a - b * sp.floor(a / b),
    sp.ceiling: lambda x: -sp.floor(-x, evaluate=False),
}


@lru_cache(maxsize=1024)
def sampleable(expression: sp.Expr) -> sp.Expr:
    """An expression in the lowered form that `sample` reads."""
    if expression.has(*_SPELT_OUT):
        expression = expression.replace(lambda n: n.func in _SPELT_OUT, lambda n: _SPELT_OUT[n.func](*n.args))
    expression = lowered(expression)
    for node in sp.preorder_traversal(expression):
        if node.args and type(node).__name__ not in _OPERATIONS:
            raise PowervarsError(
                f"an input cannot use {type(node).__name__}. Rewrite it, or give a Python function of t."
            )
    return expression


def sample(expression: sp.Expr, times: Array, values: Mapping[str, Any]) -> Array:
    """The values of a `sampleable` expression, as a new array, with NaN where it has none."""
    result = np.empty(times.shape)
    with np.errstate(all="ignore"):
        result[...] = _formula(expression)(times, values)
    return result


@lru_cache(maxsize=4096)
def _formula(node: Any) -> Callable[[Array, Mapping[str, Any]], Any]:
    if node.is_Symbol:
        name = node.name
        return (lambda times, values: times) if node == t else (lambda times, values: values[name])
    if not node.args:
        number = np.float64(node if node.is_extended_real else math.nan)
        return lambda times, values: number
    switched = node.is_Mul and node.has(Above)
    operation, parts = (
        _switched_product if switched else _OPERATIONS[type(node).__name__],
        [*map(_formula, node.args)],
    )
    return lambda times, values: operation(*[part(times, values) for part in parts])


def _switched_product(*factors: Any) -> Any:
    """A factor that is switched off silences one that has no value there."""
    return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b), factors)


def function_sampler(function: Callable[[Any], Any], si_unit: str | None) -> Sampler:
    """Sample a function of t. It is given whole arrays only if it proves to treat each time separately."""
    takes_arrays = True

    def one(time: float) -> float:
        try:
            value = function(time)
        except Exception as error:
            raise PowervarsError(
                f"its function raised {type(error).__name__} ({error}) at t = {time:.9g}. "
                "It has to take a time and return a number, throughout the run."
            ) from error
        if isinstance(value, float | int):
            return value
        if isinstance(value, np.ndarray | np.generic) and value.size == 1:
            value = value.item()
            if isinstance(value, float):
                return value
        return read_number(value, si_unit, f"its function at t = {time:.9g}")

    def together(times: Array) -> Array | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                values = function(times.copy())
        except Exception:  # Any function that is written for one time at once may fail here.
            return None
        if (
            not isinstance(values, np.ndarray)
            or values.shape != times.shape
            or values.dtype.kind not in "biuf"
        ):
            return None
        values = values.astype(float)
        spots = [0, len(times) // 3, len(times) - 1]
        alike = all(math.isclose(values[k], one(float(times[k])), rel_tol=1e-9) for k in spots)
        return values if alike else None

    def sampler(times: Array) -> Array:
        nonlocal takes_arrays
        with np.errstate(all="ignore"):
            if takes_arrays and len(times) > 8:
                if (values := together(times)) is not None:
                    return values
                takes_arrays = False
            return np.array([one(time) for time in times.tolist()], float)

    return sampler
