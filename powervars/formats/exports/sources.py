"""Waveforms as steps. Each breakpoint becomes a condition, so that a solver stops there as at an event."""

from collections.abc import Mapping
from functools import reduce

import sympy as sp

from elements.core.expressions import symbol_names, t
from elements.core.switching import Above, Floor, Select, lowered
from elements.core.values import evaluate
from powervars.formats.exports.steps import Let, with_safe_roots

# A long table is cut into formulas of this many rows, because compilers limit how deeply they nest.
_ROWS = 12


class Waveforms:
    """`breakpoints` are the times at which conditions change. Those of a periodic waveform read its count."""

    def __init__(self) -> None:
        self.steps: list[Let] = []
        self.conditions: list[Let] = []
        self.modes: list[Let] = []
        self.breakpoints: list[sp.Expr] = []
        # The names that are made up here, and so have no unit.
        self.auxiliary: set[str] = set()
        self._relations: dict[sp.Expr, sp.Symbol] = {}

    def add(self, source: str, formula: sp.Expr, orders: Mapping[str, int]) -> None:
        """`orders` names the source itself, as order 0, and each of its derivatives."""
        rows = formula.args if isinstance(formula, sp.Piecewise) else [(formula, sp.true)]
        values = [self._frozen(lowered(value), source) for value, _ in rows]
        relations = [self._frozen(_as_relation(truth), source) for _, truth in rows]
        radicands = {power.base for value in values for power in value.atoms(sp.Pow) if power.base.has(t)}
        values = [with_safe_roots(value, radicands) for value in values]
        for name, order in orders.items():
            branches = [(relation, value.diff(t, order)) for relation, value in zip(relations, values)]
            rest = sp.nan
            for first in reversed(range(0, len(branches), _ROWS)):
                chunk = reversed(branches[first : first + _ROWS])
                value = reduce(lambda later, branch: Select(*branch, later), chunk, rest)
                rest = sp.Symbol(f"{name}, from row {first}" if first else name)
                self.steps.append(Let(rest.name, value, source))
                if first:
                    self.auxiliary.add(rest.name)

    def last_breakpoint(self, numbers: Mapping[str, float]) -> float:
        """The latest breakpoint, within the first period of those that repeat."""
        values = {**numbers, **dict.fromkeys((relation.name for relation in self._relations.values()), 0.0)}
        return max((evaluate(time, values) for time in self.breakpoints), default=0.0)

    def _frozen(self, expression: sp.Expr, source: str) -> sp.Expr:
        if not expression.args or not expression.has(t):
            return expression
        expression = expression.func(*(self._frozen(part, source) for part in expression.args))
        if not isinstance(expression, Above | Floor):
            return expression
        if expression not in self._relations:
            self._relations[expression] = self._relation(expression, source)
        return self._relations[expression]

    def _relation(self, switch: sp.Expr, source: str) -> sp.Symbol:
        zero_crossing = switch.args[0]
        if isinstance(switch, Floor):
            relation = sp.Symbol(f"{source}, cycle{len(self.modes) + 1}")
            self.modes.append(Let(relation.name, switch, source))
            zero_crossing -= relation + 1
        else:
            relation = sp.Symbol(f"{source}, when{len(self.conditions) + 1}")
            self.conditions.append(Let(relation.name, switch, source))
        self.auxiliary.add(relation.name)
        if (slope := zero_crossing.diff(t)) != 0 and t.name not in symbol_names(slope):
            self.breakpoints.append(-zero_crossing.xreplace({t: sp.S.Zero}) / slope)
        return relation


def _as_relation(truth: sp.Basic) -> sp.Expr:
    choice = lowered(sp.Piecewise((1, truth), (0, True), evaluate=False))
    return choice.args[0] if isinstance(choice, Select) else choice
