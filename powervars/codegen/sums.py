"""Cancels the terms that a chain of sums adds and then takes away again.

Node by node, a blocked diode's current can come out as a + (b - a), which a large a robs of all its digits.
"""

import sympy as sp

from powervars.derive.system import Assignment, Row

# A longer sum is not looked into, so that the work stays in proportion to the model.
_MOST_TERMS = 12


class Sums:
    """Remembers each variable that is a sum of whole multiples of others."""

    def __init__(self) -> None:
        self._known: dict[str, dict[str, int]] = {}

    def _opened(self, row: Row) -> dict[str, int]:
        """The terms with whole factors, each known sum replaced by its parts."""
        total: dict[str, int] = {}
        for name, factor in row.terms.items():
            if factor.is_Integer:
                for part, count in self._known.get(name, {name: 1}).items():
                    total[part] = total.get(part, 0) + factor.p * count
        return total

    def remember(self, assignment: Assignment) -> None:
        row = assignment.row
        if row.rest is sp.S.Zero and all(factor.is_Integer for factor in row.terms.values()):
            parts = {name: count for name, count in self._opened(row).items() if count}
            if len(parts) <= _MOST_TERMS:
                self._known[assignment.target] = parts

    def terms(self, row: Row) -> list[tuple[str, sp.Expr]]:
        """The row's own terms or, if some of their parts cancel, the parts that are left."""
        if len(row.terms) < 2 or all((total := self._opened(row)).values()):
            return list(row.terms.items())
        others = [(name, factor) for name, factor in row.terms.items() if not factor.is_Integer]
        return others + [(name, sp.Integer(count)) for name, count in total.items() if count]
