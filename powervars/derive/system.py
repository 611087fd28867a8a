"""The one intermediate form. Every way in ends here, and everything after reads only this.

Variables are named by strings, and stand in expressions as plain symbols of the same name. Expressions
are lowered (see `elements.core.switching`). Besides variables they may hold parameters, relations and `t`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.expressions import all_names, parts_of_kind, symbol_names
from elements.core.switching import Above, AtLeast
from elements.core.triggers import Trigger
from elements.core.values import evaluate
from powervars.derive.features import Gauge, bumps, divisors, gauges, is_broad
from powervars.derive.variables import Role, Variable, rate

Terms = dict[str, sp.Expr]
Feature = TypeVar("Feature")
# The input that is read in place of a signal at which a loop is cut.
CUT = "the cut"


class Variant(NamedTuple):
    """What a model's structure depends on, besides its wiring."""

    zeros: frozenset[str] = frozenset()
    # The deflections and gears that differ from their nodes' positions by a constant.
    shifted: frozenset[str] = frozenset()
    # The conditions that are replaced by a steep, smooth step.
    regularised: frozenset[str] = frozenset()
    # The parts that follow their massless law.
    massless: frozenset[str] = frozenset()
    # The stores from the least to the greatest, if their sizes must decide which of them are states.
    by_size: tuple[str, ...] = ()
    # Whether every spring of a loop is a state, so that the start can find the loop's preload.
    open_loops: bool = False
    # Whether each delay is a lag with that time constant, which has the same steady states.
    lagged: bool = False
    # The signal at which a loop is cut, if any, and the element that senses it at a port, as an op-amp does.
    cut: str = ""
    cut_in: str = ""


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

    @property
    def guesses(self) -> list[str]:
        """The names under which a run keeps its last solution, and then that solution's orientation."""
        return [*(f"last {name}" for name in self.unknowns), f"orientation of {self.unknowns[0]}"]


Block = Assignment | Loop


class Feedback(NamedTuple):
    """A loop, before tearing, that may have several solutions."""

    unknowns: list[str]
    rows: list[Row]
    # Each law that is not monotone, with the variable that would lag behind it, and that variable's rate.
    lags: dict[Row, tuple[str, sp.Expr]]
    # The continuity of those laws' nodes.
    balances: list[Row]


@dataclass(frozen=True, slots=True)
class Condition:
    """A relation that is 1 while `zero_crossing` > 0 (or >= 0, if not strict). It changes only at events."""

    name: str
    zero_crossing: sp.Expr
    strict: bool
    origin: str

    @property
    def comparison(self) -> type[Above]:
        """The function that makes a flag of the zero-crossing function."""
        return Above if self.strict else AtLeast

    @property
    def flag(self) -> sp.Expr:
        return self.comparison(self.zero_crossing)


@dataclass(frozen=True, slots=True)
class Mode:
    """A discrete state. It starts at 0, and at an event takes the value of `update`, which may read it."""

    name: str
    update: sp.Expr
    origin: str
    # Whether it settles before the other modes, as the counter that stands for a floor() does.
    inner: bool = False


@dataclass(frozen=True, slots=True)
class Radicand:
    """An expression under a root or a logarithm. It may not be negative where the flag `guard` is 1."""

    value: sp.Expr
    guard: sp.Expr
    logarithm: bool
    origin: str
    # For a formula that an element `requires` to stay positive, what has gone wrong if it does not.
    complaint: str = ""


class Delay(NamedTuple):
    """`name` is the variable `signal` as it was `time` ago. Before the start that was `before`, if given."""

    name: str
    signal: str
    time: sp.Expr
    before: sp.Expr | None
    origin: str = ""

    def seconds(self, numbers: Mapping[str, float]) -> float:
        if not 0 < (time := evaluate(self.time, numbers)) < math.inf:
            raise PowervarsError(f"{self.origin}: its delay is {time:g} s. Give a positive time.")
        return float(time)


def relation_names(conditions: Iterable[Condition], modes: Iterable[Mode]) -> tuple[str, ...]:
    return (*(condition.name for condition in conditions), *(mode.name for mode in modes))


@dataclass(frozen=True, eq=False)
class System:
    """Blocks that, taken in order, give every variable and `rate(state)` from what is known."""

    states: tuple[str, ...]
    inputs: tuple[str, ...]
    parameters: tuple[str, ...]
    blocks: tuple[Block, ...]
    conditions: tuple[Condition, ...] = ()
    # The inner ones come first.
    modes: tuple[Mode, ...] = ()
    # The derivatives of inputs that the blocks read: name -> (input, order).
    input_rates: dict[str, tuple[str, int]] = field(default_factory=dict)
    # Dependent store -> its slip: the rate at which it parts from its constraint. A slip is zero
    # during a run. The response to one tells how charge and momentum are shared out at the start.
    slips: dict[str, str] = field(default_factory=dict)
    # The states that a symplectic method kicks. The others drift.
    kicked: frozenset[str] = frozenset()
    # How far the states are from each constraint that removes none of them. Each gap has a slip too.
    gaps: tuple[str, ...] = ()
    # The dependent stores whose constraints are linear and read no relation, however they are solved.
    plainly_tied: frozenset[str] = frozenset()
    # In an unreduced system, the last of `states` are algebraic unknowns, and these variables must be zero.
    residuals: tuple[str, ...] = ()
    # The very last are junctions, each with the coefficient that makes a flow of its exponential. Their
    # `residuals` are the exponentials' arguments.
    junctions: tuple[sp.Expr, ...] = ()
    feedback: tuple[Feedback, ...] = ()
    # The nonlinear loops in `feedback`. Each is solved from its solution at the end of the last step.
    followed: tuple[Loop, ...] = ()
    # The force of each contact that can stick, with the acceleration that it then holds at zero.
    contacts: dict[str, str] = field(default_factory=dict)
    # The places of the conditions that end a run as a failure, since a signal has left a table.
    limits: range = range(0)
    # In the order in which those that are due together fire.
    triggers: tuple[Trigger, ...] = ()
    # The last of `inputs`. In a lagged variant they are states, and are in `lags` instead.
    delays: tuple[Delay, ...] = ()
    lags: tuple[Delay, ...] = ()
    variables: dict[str, Variable] = field(default_factory=dict, repr=False)

    @cached_property
    def knowns(self) -> tuple[str, ...]:
        """The continuous variables that no block computes."""
        return (*self.states, *self.inputs, *self.input_rates, *self.slips.values())

    @cached_property
    def sources(self) -> tuple[str, ...]:
        """The inputs that are known before a run."""
        return self.inputs[: len(self.inputs) - len(self.delays)]

    @cached_property
    def state_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.states)}

    @cached_property
    def rates(self) -> tuple[str, ...]:
        return (*map(rate, self.states[: len(self.states) - len(self.residuals)]), *self.residuals)

    @cached_property
    def guesses(self) -> dict[str, str]:
        """The guesses of the followed loops, each with its unknown. An orientation has none."""
        return {a: b for loop in self.followed for a, b in zip(loop.guesses, [*loop.unknowns, ""])}

    @cached_property
    def relations(self) -> tuple[str, ...]:
        """All that a point needs besides its time and its states: conditions, modes and guesses."""
        return (*relation_names(self.conditions, self.modes), *self.guesses)

    @cached_property
    def origins(self) -> tuple[str, ...]:
        """The element of each relation."""
        return (*(each.origin for each in self.conditions), *(each.origin for each in self.modes))

    @cached_property
    def discrete(self) -> frozenset[str]:
        """The modes that only statements change."""
        return frozenset(mode.name for mode in self.modes if mode.update == sp.Symbol(mode.name))

    @cached_property
    def contact_modes(self) -> list[int]:
        """The places among the relations of the modes that hold a contact while they are 0."""
        owners = {self.variables[force].owner for force in self.contacts}
        modes = enumerate(self.modes, len(self.conditions))
        return [k for k, mode in modes if mode.origin in owners and mode.name not in self.discrete]

    @cached_property
    def switched_stores(self) -> list[str]:
        """The dependent stores that a relation can make jump, and whose jump the states would feel."""
        if not (self.slips and self.relations):
            return []
        moved, felt = self.downstream(self.relations) - self.plainly_tied, self.reads(self.rates)
        return [name for name, slip in self.slips.items() if slip in felt and name in moved]

    def refuse_triggers(self, what: str) -> None:
        """For all that knows only differential equations."""
        if self.triggers:
            raise PowervarsError(
                f"{what} needs differential equations alone, but {self.triggers[0].origin} acts at instants. "
                "Simulate the model, or put a continuous element in the place of "
                f"{listing(trigger.origin for trigger in self.triggers)}."
            )

    def refuse_delays(self, what: str) -> None:
        if self.delays:
            raise PowervarsError(
                f"{what} needs a finite number of states, but {self.delays[0].origin} has a delay. Use "
                "simulate(), steady_state() or frequency_response(), or put a Block with a Pade approximant "
                "in its place, such as '(2 - T*s)/(2 + T*s)'."
            )

    @cached_property
    def linear(self) -> bool:
        """Whether the system is linear and time-invariant."""
        return not (self.relations or self.delays) and all(row.rest is sp.S.Zero for row in self.rows())

    @cached_property
    def affine(self) -> bool:
        """Whether it is linear and time-invariant but for constant terms."""
        constants = set(self.parameters)
        rests = (symbol_names(row.rest) for row in self.rows())
        return not (self.relations or self.delays) and all(names <= constants for names in rests)

    @cached_property
    def hides_features(self) -> bool:
        """Whether the rates can have a narrow feature, as an exponential or a quotient can."""
        constants = {*self.parameters, *self.relations}
        blocks = self.blocks_for(self.rates)
        return any(isinstance(block, Loop) and not block.linear for block in blocks) or not all(
            is_broad(row.rest, constants) for block in blocks for row in block.rows
        )

    @cached_property
    def bumps(self) -> list[tuple[sp.Expr, sp.Expr]]:
        """The centre and the argument of each such feature that can be sought."""
        return self._in_rates(bumps)

    @cached_property
    def gauges(self) -> list[Gauge]:
        """While each of these stays within its distance, the rates have no narrow feature. It may be empty.

        A few samples must show how far each moves. So a sine's angle is gauged too, and none reads an input.
        """
        found, constants = self._in_rates(gauges), {*self.parameters, *self.relations}
        names = all_names(arguments := [argument for argument, _ in found])
        solved = any(isinstance(block, Loop) and not block.linear for block in self.blocks_for(self.rates))
        driven = not self.reads(names).isdisjoint([*self.inputs, *self.input_rates])
        if solved or driven or any(distance is sp.S.Zero for _, distance in found):
            return []
        arguments += [row.rest for block in self.blocks_for(names) for row in block.rows]
        angles = {call.args[0] for each in arguments for call in parts_of_kind(each, (sp.sin, sp.cos))}
        return found + [(a, sp.S.One) for a in sp.ordered(angles) if not symbol_names(a) <= constants]

    @cached_property
    def divisors(self) -> list[sp.Expr]:
        """What the rates divide by, apart from constants."""
        return self._in_rates(divisors)

    def _in_rates(self, find: Callable[[sp.Expr, set[str]], Iterable[Feature]]) -> list[Feature]:
        """The features that `find` yields from the rates' rows, each once."""
        constants = {*self.parameters, *self.relations}
        rows = (row for block in self.blocks_for(self.rates) for row in block.rows if self.hides_features)
        return list(dict.fromkeys(each for row in rows for each in find(row.rest, constants)))

    @cached_property
    def bump_cuts(self) -> int:
        """How often to cut a step in the search for bumps that recur. A step grows tenfold at most."""
        return 15 if any(centre.has(sp.sin, sp.cos) for centre, _ in self.bumps) else 0

    @cached_property
    def impelled(self) -> frozenset[str]:
        """The states that an impulse in some constraint can move. A body's position is not one."""
        reached = self.downstream(self.slips.values())
        return frozenset(name for name in self.states if rate(name) in reached)

    def is_rate(self, name: str) -> bool:
        return name in self.variables and self.variables[name].role is Role.RATE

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

    def downstream(self, names: Iterable[str]) -> set[str]:
        """These names, and every variable that the blocks compute from them."""
        reached = set(names)
        for block in self.blocks:
            if any(name in reached for row in block.rows for name in row.names()):
                reached.update(block.unknowns)
        return reached

    def upstream(self, names: Iterable[str], instant: bool = False) -> set[str]:
        """Every name that can affect these variables, through relations too: ever, or within an `instant`."""
        causes = {name: block for block in self.blocks for name in block.unknowns}
        switches = {c.name: c.zero_crossing for c in self.conditions} | {m.name: m.update for m in self.modes}
        found, pending = set[str](), list(names)
        while pending:
            if (name := pending.pop()) in found:
                continue
            found.add(name)
            if not instant:
                setters = [trigger for trigger in self.triggers if name in trigger.targets]
                pending += all_names(formula for trigger in setters for formula in trigger.reads())
                pending += [each.signal for each in self.delays if each.name == name]
            if name in self.state_places:
                pending += [] if instant else [rate(name)]
            elif name in switches:
                pending += symbol_names(switches[name])
            elif name in causes:
                block = causes[name]
                found.update(block.unknowns)
                pending += [read for row in block.rows for read in row.names()]
        return found

    def with_integrals(self, integrands: dict[str, Row]) -> "System":
        """This system with further states, each the integral of a row."""
        added = (Assignment(rate(name), row) for name, row in integrands.items())
        return replace(self, states=(*self.states, *integrands), blocks=(*self.blocks, *added))

    def reading(self, parameters: Iterable[str]) -> "System":
        """This system with further parameters."""
        return replace(self, parameters=tuple(dict.fromkeys([*self.parameters, *sorted(parameters)])))

    def homogeneous(self, unit_input: str | None = None) -> "System":
        """An affine system as a linear one. Its constant terms are dropped, or multiply an input of 1."""

        def linear(row: Row) -> Row:
            constant = {unit_input: row.rest} if unit_input and row.rest is not sp.S.Zero else {}
            return Row(row.terms | constant, sp.S.Zero, row.origin)

        blocks = [
            Assignment(block.target, linear(block.row))
            if isinstance(block, Assignment)
            else Loop(block.unknowns, [linear(row) for row in block.rows], True)
            for block in self.blocks
        ]
        inputs = (*self.inputs, unit_input) if unit_input else self.inputs
        return replace(self, inputs=inputs, blocks=tuple(blocks))
