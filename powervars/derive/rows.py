"""Algebra on sparse rows. It touches only what must change, and never expands or simplifies."""

from collections.abc import Callable, Collection

import sympy as sp

from elements.core.expressions import negated, symbol_names
from elements.core.grouping import Grouped
from elements.core.switching import Select
from powervars.derive.system import Row, Terms

ONE, MINUS_ONE, ZERO = sp.S.One, sp.S.NegativeOne, sp.S.Zero


def times(a: sp.Expr, b: sp.Expr) -> sp.Expr:
    if a is ONE or b is ZERO:
        return b
    if b is ONE:
        return a
    if a is MINUS_ONE:
        return negated(b)
    return negated(a) if b is MINUS_ONE else sp.Mul(a, b)


def add_to(terms: Terms, name: str, coefficient: sp.Expr) -> None:
    total = sp.Add(terms[name], coefficient) if name in terms else coefficient
    if total.is_Number and not total:
        terms.pop(name, None)
    else:
        terms[name] = total


def add_multiple(row: Row, factor: sp.Expr, other: Row) -> None:
    """row += factor * other"""
    for name, coefficient in other.terms.items():
        add_to(row.terms, name, times(factor, coefficient))
    if other.rest is not ZERO:
        row.rest = row.rest + times(factor, other.rest)


def combination(multiples: list[tuple[sp.Expr, Row]], origin: str) -> Row:
    """The sum of factor * row. Adding the rows one by one would rebuild each coefficient every time."""
    parts: dict[str, list[sp.Expr]] = {}
    for factor, row in multiples:
        for name, coefficient in row.terms.items():
            parts.setdefault(name, []).append(times(factor, coefficient))
    total = Row(
        {}, sp.Add(*(times(factor, row.rest) for factor, row in multiples if row.rest is not ZERO)), origin
    )
    for name, addends in parts.items():
        add_to(total.terms, name, sp.Add(*addends) if addends[1:] else addends[0])
    return total


def as_row(
    expression: sp.Expr, is_constant: Callable[[str], bool], relations: Collection[str], origin: str
) -> Row:
    """Split an expression into the terms with constant coefficients and the rest."""
    terms: Terms = {}
    rest = []
    pending = [(ONE, expression)]
    while pending:
        factor, part = pending.pop()
        if part.is_Add:
            pending += [(factor, term) for term in reversed(part.args)]
            continue
        fixed, moving = [factor], list[sp.Expr]()
        for piece in sp.Mul.make_args(part):
            constant = all(map(is_constant, symbol_names(piece)))
            (fixed if constant else moving).append(piece)
        only = moving[0] if len(moving) == 1 else ZERO
        if only.is_Add:
            pending.append((sp.Mul(*fixed), only))
        elif only.is_Symbol and only.name != "t" and only.name not in relations:
            add_to(terms, only.name, sp.Mul(*fixed))
        else:
            rest.append(times(factor, part))
    total = sp.Add(*rest)
    return Row(terms, ZERO if total.is_Number and not total else total, origin)


def linear_parts(expression: sp.Expr, names: Collection[str]) -> dict[str, sp.Expr] | None:
    """An expression as the coefficient of each of `names`, with the remainder under "". None if nonlinear."""
    if not any(name in names for name in symbol_names(expression)):
        return {"": expression}
    if expression.is_Symbol:
        return {expression.name: ONE}
    if isinstance(expression, Grouped):
        return linear_parts(expression.args[0], names)
    if not (expression.is_Add or expression.is_Mul or isinstance(expression, Select)):
        return None
    parts = []
    for argument in expression.args:
        if (part := linear_parts(argument, names)) is None:
            return None
        parts.append(part)
    keys = dict.fromkeys(key for part in parts for key in part)
    if expression.is_Add:
        return {key: sp.Add(*(part.get(key, ZERO) for part in parts)) for key in keys}
    moving = [part for part in parts if part.keys() != {""}]
    if expression.is_Mul:
        if len(moving) > 1:
            return None
        # The other factors are in order already, and sympy is slow to find that out.
        fixed = sp.Mul._from_args([part[""] for part in parts if part is not moving[0]], True)
        return {key: times(fixed, value) for key, value in moving[0].items()}
    relation, chosen, otherwise = parts
    if relation.keys() != {""}:
        return None
    return {key: Select(relation[""], chosen.get(key, ZERO), otherwise.get(key, ZERO)) for key in keys}


def isolated(row: Row, target: str) -> Row:
    """The value of a variable that stands only among the terms, from 0 = row."""
    pivot = row.terms[target]
    factor = MINUS_ONE if pivot is ONE else ONE if pivot is MINUS_ONE else _minus_reciprocal(pivot)
    terms = {name: times(factor, coefficient) for name, coefficient in row.terms.items() if name != target}
    return Row(terms, times(factor, row.rest), row.origin)


def looks_negative(value: sp.Expr) -> bool:
    """Whether most of its terms carry a minus sign."""
    terms = sp.Add.make_args(value)
    return 2 * sum(bool(term.as_coeff_Mul()[0].is_negative) for term in terms) > len(terms)


def _minus_reciprocal(value: sp.Expr) -> sp.Expr:
    negative = looks_negative(value)
    size = negated(value) if negative else value
    reciprocal = sp.Pow(size, MINUS_ONE, evaluate=not size.is_Symbol)
    return reciprocal if negative else negated(reciprocal)


def solved(row: Row, target: str) -> Row | None:
    """The value of `target` from 0 = row, if the row is linear in it."""
    parts = {"": ZERO} if row.rest is ZERO else linear_parts(row.rest, (target,))
    if parts is None:
        return None
    if target not in parts:
        return isolated(row, target) if target in row.terms else None
    others = Row({name: value for name, value in row.terms.items() if name != target}, parts.get("", ZERO))
    above, below = others.expression(), parts[target] + row.terms.get(target, ZERO)
    return Row({}, above / -below if looks_negative(below) else -above / below, row.origin)
