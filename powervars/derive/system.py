"""The one intermediate form. Every way in ends here, and everything after reads only this.

Variables are named by strings, and stand in expressions as plain symbols of the same name. Expressions
are lowered (see `elements.core.switching`). Besides variables they may hold parameters, flags and `t`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sympy as sp

from elements.core.expressions import symbol_names

Terms = dict[str, sp.Expr]


def rate(name: str) -> str:
    """The name of a variable's time derivative."""
    return name + "'"


def slip(store: str) -> str:
    return f"{store}.slip'"


def is_slip(name: str) -> bool:
    return name.endswith(".slip'")


@dataclass(slots=True, eq=False)
class Row:
    """The sum of coefficient * variable over `terms`, plus `rest`.

    Coefficients hold parameters only. `rest` is zero in a linear row. `origin` is an element or a node.
    """

    terms: Terms
    rest: sp.Expr = sp.S.Zero
    origin: str = ""

    def names(self) -> list[str]:
        """Every name that the row reads, except the parameters in its coefficients."""
        if self.rest is sp.S.Zero:
            return list(self.terms)
        return list(dict.fromkeys([*self.terms, *sorted(symbol_names(self.rest))]))

    def expression(self) -> sp.Expr:
        return sp.Add(*(factor * sp.Symbol(name) for name, factor in self.terms.items()), self.rest)


@dataclass(slots=True, eq=False)
class Assignment:
    """target = row"""

    target: str
    row: Row

    @property
    def unknowns(self) -> list[str]:
        return [self.target]

    @property
    def rows(self) -> list[Row]:
        return [self.row]


@dataclass(slots=True, eq=False)
class Loop:
    """Rows that must all be zero, solved together for as many unknowns.

    A `linear` loop is M z = r, where M and r may vary with anything that is known before it.
    """

    unknowns: list[str]
    rows: list[Row]
    linear: bool


Block = Assignment | Loop


@dataclass(frozen=True, slots=True)
class Condition:
    """A flag that is 1 while margin > 0 (or >= 0, if not strict). It changes only at events."""

    name: str
    margin: sp.Expr
    strict: bool
    origin: str


@dataclass(frozen=True, slots=True)
class Mode:
    """A discrete state. It starts at 0, and at an event takes the value of `update`, which may read it."""

    name: str
    update: sp.Expr
    origin: str


def flag_names(conditions: Iterable[Condition], modes: Iterable[Mode]) -> tuple[str, ...]:
    return (*(condition.name for condition in conditions), *(mode.name for mode in modes))


@dataclass(frozen=True, eq=False)
class System:
    """Blocks that, taken in order, give every variable and `rate(state)` from what is known."""

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    blocks: tuple[Block, ...]
    conditions: tuple[Condition, ...] = ()
    modes: tuple[Mode, ...] = ()
    # The derivatives of inputs that the blocks read: name -> (input, order).
    input_rates: dict[str, tuple[str, int]] = field(default_factory=dict)
    # Dependent store -> its slip: the rate at which it parts from its constraint. A slip is zero
    # during a run. The response to one tells how charge and momentum are shared out at the start.
    slips: dict[str, str] = field(default_factory=dict)
    # The states that a symplectic method kicks. The others drift.
    kicked: frozenset[str] = frozenset()
    # How many of the last conditions only mark where a law turns steep. No block reads them.
    lookouts: int = 0
    # What later layers have made from this system, such as its machine code.
    cache: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cache": {}}

    @cached_property
    def knowns(self) -> tuple[str, ...]:
        """The continuous variables that no block computes."""
        return (*self.states, *self.inputs, *self.input_rates, *self.slips.values())

    @cached_property
    def state_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.states)}

    @cached_property
    def rates(self) -> tuple[str, ...]:
        return tuple(map(rate, self.states))

    @cached_property
    def flags(self) -> tuple[str, ...]:
        return flag_names(self.conditions, self.modes)

    @cached_property
    def linear(self) -> bool:
        """Whether the system is linear and time-invariant."""
        return not self.flags and all(row.rest is sp.S.Zero for row in self.rows())

    @cached_property
    def abrupt(self) -> bool:
        """Whether a law switches, or is steep enough to act as if it did."""
        return bool(self.flags) or any(row.rest.has(sp.exp, sp.tanh) for row in self.rows())

    def rows(self) -> Iterator[Row]:
        return (row for block in self.blocks for row in block.rows)

    def blocks_for(self, names: Iterable[str]) -> list[Block]:
        """The blocks that these variables need, in order."""
        wanted = set(names)
        needed = []
        for block in reversed(self.blocks):
            if not wanted.isdisjoint(block.unknowns):
                needed.append(block)
                for row in block.rows:
                    wanted.update(row.names())
        return needed[::-1]

    def reads(self, names: Iterable[str]) -> set[str]:
        """Every name on which these variables depend, with themselves."""
        names = list(names)
        return {
            *names,
            *(name for block in self.blocks_for(names) for row in block.rows for name in row.names()),
        }

    def with_integrals(self, integrands: dict[str, Row]) -> "System":
        """This system with further states, each the integral of a row."""
        added = (Assignment(rate(name), row) for name, row in integrands.items())
        return replace(self, states=(*self.states, *integrands), blocks=(*self.blocks, *added))
