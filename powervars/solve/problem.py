"""Bind a model to the values of one call. Those select its variant, since a zero can remove a state."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, nearest
from elements.core.expressions import all_names
from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces, with_common_edges
from elements.inputs.sources import Input
from powervars.derive.derivation import Derivation
from powervars.derive.system import System, Variant
from powervars.derive.variables import Priority, Store, offset
from powervars.network.parameters import Setting, as_mapping
from powervars.solve.actions import Recording
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialConditions, read_initial_conditions
from powervars.solve.initial.placement import Placement, after_start, place_nodes
from powervars.solve.model import CompiledModel, CompiledVariant

Overrides = Mapping[str, Any] | None
# A store that depends on several far smaller ones costs them 1e-16 times the ratio of the sizes.
_OUTWEIGHS = 1e8


class Earlier(NamedTuple):
    """The run that another goes on from, with the last value of any signal that it has."""

    problem: "Problem"
    last: Callable[[str], float | None]


@dataclass(slots=True)
class Problem:
    model: CompiledModel
    variant: CompiledVariant
    numbers: dict[str, float]
    inputs: dict[str, Input]
    conditions: InitialConditions
    placement: Placement
    # The relations that a run starts from, once its start is found or taken over from the run before it.
    relations: dict[str, float] = field(default_factory=dict)
    # For each block with a function: a run to replay, or only the state that it starts from.
    recordings: dict[str, Recording] = field(default_factory=dict)
    # What each delay gives until the start has passed through it.
    histories: dict[str, Pieces] = field(default_factory=dict)
    # The signals that this call gave initial values.
    initial: tuple[str, ...] = ()
    earlier: Earlier | None = None
    # The leaks that neither the model nor this call gave a value.
    leaks: tuple[str, ...] = ()

    @property
    def derivation(self) -> Derivation:
        return self.variant.derivation

    @property
    def system(self) -> System:
        return self.derivation.system

    @property
    def is_netlist(self) -> bool:
        """Whether it rests at SPICE's operating point."""
        return "steady_state" in self.model.network.studies

    def pieces(self, t0: float, t1: float) -> list[Pieces]:
        system = self.system
        if not self.histories:
            system.refuse_delays("This analysis")
        sources = [self.inputs[name].pieces(t0, t1, self.numbers) for name in system.sources]
        return [*with_common_edges(sources), *(self.histories[delay.name] for delay in system.delays)]

    def lagged(self) -> "Problem":
        """The problem with a lag in the place of each delay."""
        if not self.delay_times():
            return self
        return replace(self, variant=self.model.variant(self.derivation.variant._replace(lagged=True)))

    def delay_times(self) -> list[float]:
        return [delay.seconds(self.numbers) for delay in self.system.delays]

    def evaluator(self, t0: float, t1: float) -> Evaluator:
        """The system with its inputs over a span of time."""
        return Evaluator(self.variant.own, self.numbers, self.pieces(t0, t1), self.relations)

    def started(self, evaluator: Evaluator, t0: float, x0: Array) -> "Problem":
        """The same problem, with its nodes placed to agree with the springs just after the start."""
        springs = [name for name in self.derivation.deflections if name in self.derivation.stores]
        if not springs or self.derivation.geometry:
            return self
        values = evaluator.at(list(map(sp.Symbol, springs)), t0, x0, evaluator.event_iteration(t0, x0))
        places = after_start(self.derivation, self.placement, self.conditions, dict(zip(springs, values)))
        return replace(self, placement=replace(self.placement, places=places))

    def energy_roots(self, stores: list[Store]) -> Array:
        """The factors that give the stores' variables one unit, that of the root of an energy."""
        return np.sqrt([store.size(self.numbers) for store in stores])

    def integral_start(self, name: str) -> float:
        """The starting value of a signal that no state determines."""
        chain, problem = [], self
        while problem.earlier and name not in problem.conditions.integrals:
            chain.append((problem.conditions.integrals, problem.earlier.last))
            problem = problem.earlier.problem
        # From the oldest run on, so that a long chain needs no deep recursion.
        for integrals, last in reversed(chain):
            if (value := last(name)) is not None:
                integrals[name] = value
        nodes = self.derivation.integrals[name].nodes
        return self.conditions.integrals.get(name, self.placement.places.difference(*nodes) if nodes else 0.0)


def bind(
    model: CompiledModel,
    params: Overrides = None,
    inputs: Overrides = None,
    initial: Overrides = None,
    *,
    driven: bool = True,
) -> Problem:
    """Every parameter that the equations read must have a value, and if `driven`, every input too."""
    if inputs:
        model, inputs = model.driven_by(as_mapping(inputs, "inputs"))
    initial = as_mapping(initial, "initial")
    model.flat.require_nothing_hanging(initial)
    setting = model.flat.parameters.setting(params, inputs)
    variant = model.variant(Variant(setting.zeros))
    derivation, numbers = variant.derivation, setting.numbers
    require_values(derivation, setting, driven)
    if driven and derivation.tied and (by_size := _by_size(variant, numbers)):
        variant = model.variant(Variant(setting.zeros, by_size=by_size))
        derivation = variant.derivation
    if setting.units:
        derivation.check_dimensions(setting.units)
    conditions = read_initial_conditions(model.flat, derivation, numbers, initial)
    placement = place_nodes(derivation, numbers, setting.inputs, conditions)
    steady = bool(initial) or starts_steady(model)  # A run with values of its own may choose its start too.
    is_preloaded = conditions.stores or placement.offsets
    if (
        is_preloaded
        and (placed := as_placed(derivation, conditions, placement, steady)) != derivation.variant
    ):
        variant = model.variant(placed)
        numbers = numbers | {offset(name): gap for name, gap in placement.offsets.items()}
    discrete = {name: given.value for name, given in conditions.discrete.items()}
    given = tuple(initial)
    unset = model.flat.parameters.default_leaks
    leaks = tuple(unset.difference(as_mapping(params, "params"))) if unset else ()
    return Problem(
        model, variant, numbers, setting.inputs, conditions, placement, discrete, initial=given, leaks=leaks
    )


def starts_steady(model: CompiledModel) -> bool:
    return model.flat.defaults.get("start") == "steady"


def as_placed(
    derivation: Derivation, conditions: InitialConditions, placement: Placement, steady: bool
) -> Variant:
    """The variant with the preloads that initial values give, or leave to be found.

    The other springs of a loop may have to balance a given one: at a node with no mass, or in a steady
    start. The loop then stays open.
    """
    given = [each for name, each in conditions.stores.items() if name in derivation.deflections]
    balanced = any(derivation.dependent or (steady and not each.weak) for each in given)
    open_loops = balanced and any(store.looped for store in derivation.tied)
    return derivation.variant._replace(shifted=frozenset(placement.offsets), open_loops=open_loops)


def _by_size(variant: CompiledVariant, numbers: dict[str, float]) -> tuple[str, ...]:
    """The stores in order of size, if a dependent one would swamp the states, as a farad does picofarads."""
    kinds = ([abs(evaluate(weight, numbers)) or 1.0 for weight in each] for each in variant.tied_weights)
    if all(max(kind) <= _OUTWEIGHS * min(kind) for kind in kinds):
        return ()
    derivation = variant.derivation
    sizes = {name: store.size(numbers) for name, store in derivation.stores.items()}
    for priority in {store.priority for store in derivation.tied} & {Priority.ACROSS, Priority.THROUGH}:
        alike = {name for name in sizes if derivation.stores[name].priority is priority}
        threshold = _OUTWEIGHS * min(sizes[name] for name in alike)
        large = {s.variable for s in derivation.tied if sizes[s.variable] > threshold} & alike
        if not large:
            continue
        small = max(sizes[name] for name in large) / _OUTWEIGHS
        if sum(sizes[name] < small for name in derivation.system.reads(large) & alike) > 1:
            # Whole decades are enough, and let the runs of a sweep share a variant.
            return tuple(sorted(sizes, key=lambda name: round(math.log10(sizes[name]))))
    return ()


def require_values(derivation: Derivation, setting: Setting, driven: bool) -> None:
    parameters, system = derivation.parameters, derivation.system
    if len(setting.numbers) + len(setting.inputs) + len(parameters.modulated) == len(parameters.specs):
        return
    needed = [name for name in system.parameters if name in parameters.specs]
    needed += [
        symbol.name
        for name in derivation.outputs
        for symbol in derivation.expression(name).free_symbols
        if parameters.is_constant(symbol.name)
    ]
    if driven:
        needed += [*system.sources, *(name for drive in setting.inputs.values() for name in drive.parameters)]
    if any(name not in setting.numbers and name not in setting.inputs for name in needed):
        _require_statements_set(derivation, setting)
        raise parameters.missing(needed, setting)


def _require_statements_set(derivation: Derivation, setting: Setting) -> None:
    """A slip in a statement's name makes a parameter that has no value."""
    given = derivation.parameters.given
    for trigger in derivation.system.triggers:
        for name in sorted(all_names(trigger.reads()) - setting.numbers.keys() - setting.inputs.keys()):
            if name in given and given[name] is None:
                near = nearest(name, [*derivation.parts[trigger.origin].element.modes, *setting.numbers])
                raise PowervarsError(
                    f"{trigger.origin} reads {name}, which no statement sets and which has no value. "
                    f"Set it in a statement, or with params={{{name!r}: ...}}."
                    + (f" Or did you mean {near}?" if near else "")
                )
