"""Whether an expression that switches has one slope at a point, judged by probes on every side of it."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

import numpy as np
import sympy as sp

from elements.base import as_expression
from elements.core.errors import PowervarsError
from elements.core.expressions import all_names, lookups_in
from elements.core.switching import Above, Floor, lowered
from elements.core.values import evaluate
from powervars.derive.system import Condition, Mode, relation_names

# A switch this near to the point is taken to lie on it.
RELATIVE_STEP, ABSOLUTE_STEP = 1e-9, 1e-14
# Sides agree if their difference grows when the probes go this many times as far.
FARTHER = 1000.0


class Break(Enum):
    JUMP = "jump"
    KINK = "kink"


@dataclass(frozen=True)
class BiasPoint:
    """Values of variables, relations and `t`, as numbers or formulas. Those that are left out are zero."""

    values: Mapping[str, float | str]
    numbers: Mapping[str, float]
    is_constant: Callable[[str], bool]

    def numeric(self, names: Iterable[str]) -> dict[str, float]:
        """A parameter with no value takes one in general position."""
        return {
            name: self.numbers.get(name, _generic(name)) if self.is_constant(name) else self._value(name)
            for name in names
        }

    def _value(self, name: str) -> float:
        if not isinstance(value := self.values.get(name, 0.0), str):
            return value
        formula = lowered(as_expression(value))
        return evaluate(formula, {n: self.numbers.get(n, _generic(n)) for n in all_names([formula])})


def _generic(name: str) -> float:
    """A number from 1 to 2 that is the same whenever it is asked for, and unrelated to any other name's."""
    return 1 + zlib.crc32(name.encode()) / 2**32


@dataclass
class Relations:
    """The conditions and modes of one element."""

    conditions: list[Condition] = field(default_factory=list)
    modes: list[Mode] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        return relation_names(self.conditions, self.modes)

    def reads(self) -> set[str]:
        return all_names([*(c.zero_crossing for c in self.conditions), *(m.update for m in self.modes)])

    def updated(self, values: Mapping[str, float]) -> dict[str, float]:
        """The values after one round of event iteration."""
        new = dict(values)
        self._test(new)
        new |= {mode.name: evaluate(mode.update, new) for mode in self.modes}
        self._test(new)
        return new

    def _test(self, values: dict[str, float]) -> None:
        for condition in self.conditions:
            crossing = evaluate(condition.zero_crossing, values)
            values[condition.name] = float(crossing > 0 if condition.strict else crossing >= 0)


class Sides:
    """The neighbourhood of a point, for an expression and the conditions and modes that it reads."""

    def __init__(self, expression: sp.Expr, point: BiasPoint, relations: Relations | None = None) -> None:
        self.expression, self.relations = expression, relations or Relations()
        fixed = {"t", *self.relations.names}
        self.centre = point.numeric(fixed | all_names([expression]) | self.relations.reads())
        self.moving = sorted(n for n in self.centre if n not in fixed and not point.is_constant(n))
        self.near = self._probes(1.0)
        flags = [*expression.atoms(Above, Floor), *map(sp.Symbol, self.relations.names)]
        flags += [cell for call in lookups_in(expression) for cell in call.cells]
        seen = {flag: [evaluate(flag, probe) for probe in self.near] for flag in flags}
        # Each flag that differs between the sides, with its value on the first, which is always the same one.
        self.ties = {flag: values[0] for flag, values in seen.items() if np.ptp(values) > 0}

    def _probes(self, reach: float) -> list[dict[str, float]]:
        """Every variable up, then all but each one in turn, and the reverse of these."""
        start = np.array([self.centre[name] for name in self.moving])
        steps = reach * (RELATIVE_STEP * np.abs(start) + ABSOLUTE_STEP) * list(map(_generic, self.moving))
        signs = 1 - 2 * np.eye(len(start) + 1, len(start), -1)
        places = start + np.vstack([signs, -signs]) * steps
        probes = [self.centre | dict(zip(self.moving, each)) for each in places.tolist()]
        return [self.relations.updated(probe) for probe in list(filter(self._in_tables, probes)) or probes]

    def _in_tables(self, probe: Mapping[str, float]) -> bool:
        """At the end of a table, as with a full battery, there is only one side."""
        try:
            for call in lookups_in(self.expression):
                evaluate(call, probe)
        except PowervarsError:
            return False
        return True

    def disagreement(self) -> Break | None:
        if not self.ties:
            return None
        formulas = [self.expression, *(self.expression.diff(sp.Symbol(name)) for name in self.moving)]
        near, far = (
            np.array([[evaluate(formula, probe) for formula in formulas] for probe in probes])
            for probes in (self.near, self._probes(FARTHER))
        )
        differs = np.ptp(near, axis=0) > np.maximum(np.ptp(far, axis=0) / 2, 1e-7 * np.abs(near).max(axis=0))
        return Break.JUMP if differs[0] else Break.KINK if differs.any() else None
