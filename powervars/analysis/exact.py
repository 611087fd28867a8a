"""A linear model's polynomials in exact fractions, in which what should cancel does cancel."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from elements.expressions import s
from elements.values import evaluate
from powervars.analysis.linear import LinearView, rate_rows
from powervars.derive.loops import rational
from powervars.derive.system import Assignment, Row

# A variable, as its coefficient on each of the system's knowns.
Combination = dict[int, Any]
MAX_STATES = 24
# Of the cubes of the loops' sizes. Fractions lengthen as a loop is solved, so a large one takes minutes.
MAX_LOOP_WORK = 60**3


def is_small(view: LinearView) -> bool:
    """Whether exact fractions are quick."""
    work = sum(len(block.rows) ** 3 for block in view.system.blocks if not isinstance(block, Assignment))
    return len(view.states) <= MAX_STATES and work <= MAX_LOOP_WORK


def _fractions(view: LinearView) -> Callable[[sp.Expr], Any]:
    """A function that gives a coefficient's value, with each parameter as the decimal that was typed."""
    numbers, definitions = view.numbers or {}, view.derivation.flat.parameters.definitions

    @cache
    def value(expression: sp.Expr) -> sp.Rational:
        if expression.is_Symbol and expression.name in definitions:
            defined = value(definitions[expression.name])
            if abs(defined - numbers[expression.name]) <= 1e-12 * abs(defined):
                return defined
        if expression.is_Add or expression.is_Mul or (expression.is_Pow and expression.exp.is_Integer):
            return expression.func(*map(value, expression.args))
        return expression if expression.is_Rational else rational(sp.Float(evaluate(expression, numbers)))

    return lambda expression: sp.QQ.from_sympy(value(expression))


def exact_matrices(view: LinearView) -> tuple[DomainMatrix, DomainMatrix]:
    """The rates and the outputs, with a column for each of the system's knowns."""
    system, fraction = view.system, _fractions(view)
    known: dict[str, Combination] = {name: {place: sp.QQ.one} for place, name in enumerate(system.knowns)}

    def combined(rows: list[Row]) -> DomainMatrix:
        """The part of each row that is known so far."""
        entries: dict[tuple[int, int], Any] = {}
        for index, row in enumerate(rows):
            for name, coefficient in row.terms.items():
                factor = fraction(coefficient)
                for place, value in known.get(name, {}).items():
                    entries[index, place] = entries.get((index, place), 0) + factor * value
        return DomainMatrix.from_dok(entries, (len(rows), len(system.knowns)), sp.QQ)

    for block in system.blocks_for([*system.rates, *(name for row in view.rows for name in row.terms)]):
        values, size = combined(block.rows), len(block.rows)
        if not isinstance(block, Assignment):
            places = {name: place for place, name in enumerate(block.unknowns)}
            left = {
                (index, places[name]): fraction(coefficient)
                for index, row in enumerate(block.rows)
                for name, coefficient in row.terms.items()
                if name in places
            }
            values = DomainMatrix.from_dok(left, (size, size), sp.QQ).hstack(-values).rref()[0][:, size:]
        solved = values.to_dod()
        known.update({name: solved.get(index, {}) for index, name in enumerate(block.unknowns)})
    return combined(rate_rows(system)), combined(view.rows)


def characteristic(view: LinearView) -> sp.Poly:
    return sp.Poly(exact_matrices(view)[0][:, : len(view.system.states)].charpoly(), s, domain=sp.QQ)


def resolvent(A: DomainMatrix, C: DomainMatrix, columns: DomainMatrix) -> tuple[list[sp.Poly], sp.Poly]:
    """C (sI - A)^-1 column, for each column: the numerators, and det(sI - A). By Faddeev's recurrence."""
    coefficients, vectors, rows = A.charpoly(), columns, []
    for coefficient in coefficients[1:]:
        rows.append((C * vectors).to_list()[0])
        vectors = A * vectors + columns * coefficient
    above = [sp.Poly([row[k] for row in rows] or [0], s, domain=sp.QQ) for k in range(columns.shape[1])]
    return above, sp.Poly(coefficients, s, domain=sp.QQ)


def exact_transfer(view: LinearView, source: str) -> tuple[sp.Poly, sp.Poly]:
    """The numerator and the monic denominator, with no common factor."""
    system, count = view.system, len(view.system.states)
    rates, outputs = exact_matrices(view)
    orders = {source: 0} | {name: order for name, (of, order) in system.input_rates.items() if of == source}
    columns = [system.knowns.index(name) for name in orders]
    parts, below = resolvent(rates[:, :count], outputs[:, :count], rates.extract(range(count), columns))
    above = sp.Poly(0, s, domain=sp.QQ)
    for part, column, order in zip(parts, columns, orders.values()):
        above += (part + below * outputs.getitem_sympy(0, column)) * sp.Poly(s**order, s)
    _, above, below = above.cofactors(below)
    return above.quo_ground(below.LC()), below.monic()
