"""Plain words for why a value is not a finite number."""

import math
from collections.abc import Callable, Sequence

import sympy as sp

from elements.core.errors import listing
from elements.core.functions import BY_NODE
from elements.core.switching import Select
from elements.inputs.pieces import Array
from powervars.derive.system import Loop


def reason(expression: sp.Expr, evaluate: Callable[[Sequence[sp.Expr]], Array]) -> str:
    """Follow the expression down to the operation that made something not finite out of finite numbers."""
    parts = list(dict.fromkeys(sp.preorder_traversal(expression)))
    values = dict(zip(parts, evaluate(parts).tolist()))
    while True:
        arguments = expression.args
        if isinstance(expression, Select):
            arguments = [arguments[1] if values[arguments[0]] else arguments[2]]
        failed = [argument for argument in arguments if not math.isfinite(values[argument])]
        if not failed:
            return _cause(expression, [values[argument] for argument in arguments])
        expression = failed[0]


def _cause(operation: sp.Expr, arguments: list[float]) -> str:
    if not arguments:
        return f"{operation} is not a finite number" if operation.is_Symbol else "its law gives no value here"
    inner, value = operation.args[0], arguments[0]
    if operation.is_Pow and value == 0:
        return f"it divides by {inner}, which is zero"
    if operation.is_Pow and value < 0 and not arguments[1].is_integer():
        return f"it takes a root of {inner}, which is negative ({value:.6g})"
    if operation.func in BY_NODE and (outside := BY_NODE[operation.func].outside):
        return outside.format(inner, f"{value:.6g}")
    return f"{operation} is too large to compute"


def loop_fault(loop: Loop, memory: Array | None) -> tuple[str, str]:
    """`memory` is None for a loop that is solved in closed form."""
    origins = [row.origin for row in sorted(loop.rows, key=lambda row: row.rest is sp.S.Zero) if row.origin]
    subject = f"the equations of {listing(origins)}" if len(set(origins)) > 1 else "its equations"
    unknowns = listing(loop.unknowns)
    fault = f"have no single solution for {unknowns}"
    if memory is not None:
        from powervars.codegen import lu, newton

        fault = {
            newton.DIVERGED: f"have no solution for {unknowns} that Newton's method can find",
            newton.NOT_FINITE: f"give a value that is not finite, whatever is tried for {unknowns}",
        }.get(int(memory[newton.OUTCOME]), fault)
        if memory[newton.STATUS] == lu.FULL:
            fault = "form a loop that is too large for the solver. Put a small store in it"
    return (origins or loop.unknowns)[0], f"{subject} {fault}"
