"""A model as every format needs it: values, starting states, steps in order, relations and outputs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from elements.core.switching import Above
from powervars.formats.exports.discrete import Firing
from powervars.formats.exports.steps import Let, Step
from powervars.formats.exports.tangents import Tangents, tangents_of


@dataclass(frozen=True)
class ExportProgram:
    name: str
    span: tuple[float, float]
    # Constant sources, which another simulator may vary, and the constants that are given as numbers.
    inputs: dict[str, float]
    parameters: dict[str, float]
    # The constants that follow from those, or that must stay as they are.
    definitions: list[Let]
    states: dict[str, float]
    # Where there are junctions: the unknowns that the stepper solves for beside the states, and their flows.
    algebraic: dict[str, float]
    flow_scales: list[float]
    # Those of the states, and then the residuals of the algebraic unknowns.
    rates: list[str]
    # For each state, the place of the first with its unit.
    kinds: list[float]
    # The states and discrete variables whose starting values follow parameters.
    starts: list[Let]
    # Structural values must not change, since the start was worked out for them or a zero was taken out.
    structural: dict[str, float]
    # The "min" and the "max" of each value that has either.
    ranges: dict[str, dict[str, float]]
    # Where the search for the unknowns of nonlinear loops begins.
    guesses: dict[str, float]
    # The modes that choose among the solutions of a loop. The other relations start at 0.
    first_modes: dict[str, float]
    steps: list[Step]
    # These take their values only at events. A condition's value is one comparison.
    conditions: list[Let]
    modes: list[Let]
    # So many of the relations, from the first, settle before the rest.
    inner: int
    firings: list[Firing]
    # The centre and the argument of each narrow feature of a law, end to end.
    bumps: list[sp.Expr]
    bump_cuts: int
    tables: dict[str, list[float]]
    # The places of the conditions that say that a signal has left a table.
    limits: list[int]
    breakpoints: list[sp.Expr]
    # The times that resolve the sources' narrow features, and the time up to which none is missed.
    stops: list[float]
    horizon: float
    # Whether a law can hide a narrow feature or a brief event.
    hides_features: bool
    # Whether it is beyond the solvers of Model Exchange: they take no junctions or ticks, and let a
    # contact that is stuck to something moving drift out of its rest.
    steps_itself: bool
    outputs: list[str]
    units: dict[str, str | None]
    # Short enough that a solver cannot stride over the crest of a sinusoid.
    longest_step: float
    # The sizes of the small states, if the model says how long it runs.
    nominals: dict[str, float]

    @property
    def relations(self) -> list[Let]:
        return self.conditions + self.modes

    @property
    def crossings(self) -> list[tuple[sp.Expr, str]]:
        """Each condition's zero-crossing function and each mode's update, with its origin."""
        conditions = [(v.args[0] if isinstance(v, Above) else 2 * v - 1, o) for _, v, o in self.conditions]
        return conditions + [(value, origin) for _, value, origin in self.modes]

    @property
    def origins(self) -> list[str]:
        return [*(each.origin for each in self.relations), *(each.origin for each in self.firings)]

    @property
    def unknowns(self) -> dict[str, float]:
        return self.states | self.algebraic

    @cached_property
    def tangents(self) -> Tangents:
        return tangents_of(list(self.unknowns), self.rates, self.steps)

    @property
    def scratch(self) -> list[str]:
        """The names that only the stepper needs."""
        return [*self.tangents.names, *(step.name for firing in self.firings for step in firing.steps)]

    def requirements(self) -> Iterator[tuple[str, str, float, str]]:
        """What must hold at the start: a name, a comparison and a number, with the complaint if it fails."""
        for name, bounds in self.ranges.items():
            for side, bound in bounds.items():
                comparison, word = (">=", "more") if side == "min" else ("<=", "less")
                yield name, comparison, bound, f"{name} is out of its range. Give {bound:g} or {word}."
        for name, value in self.structural.items():
            complaint = (
                f"This export was worked out for {name} = {value:g}, and its start or its equations "
                "depend on that. Change the value in the model, and export it again."
            )
            yield name, "==", value, complaint

    @property
    def computed(self) -> list[str]:
        return [name for step in self.steps for name in step.unknowns]

    @property
    def names(self) -> list[str]:
        """Every name once, with those that users look for first."""
        others = [name for name, _, _ in (*self.definitions, *self.relations)]
        named = [*self.outputs, *self.inputs, *self.parameters, *self.unknowns, *others, *self.computed]
        return list(dict.fromkeys(named))
