"""A linear model's polynomials in exact fractions, in which what should cancel does cancel."""

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from elements.core.expressions import s
from powervars.analysis.linear.view import LinearView
from powervars.solve.linear.fractions import in_fractions


def exact_matrices(view: LinearView) -> tuple[DomainMatrix, DomainMatrix]:
    return in_fractions(view.system, view.numbers or {}, view.derivation.parameters.definitions, view.rows)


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
