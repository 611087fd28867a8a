"""A model with everything that one call overrides: the System that those values select, and the values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import sympy as sp

from elements.core.values import evaluate
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sources import Input
from powervars.derive.assembly import Store, Variant
from powervars.derive.derivation import Derivation, derive
from powervars.derive.system import System
from powervars.network.flat import flatten, with_inputs
from powervars.network.network import Network
from powervars.network.parameters import Setting, as_mapping
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialConditions, read_initial_conditions
from powervars.solve.initial.placement import Placement, after_start, place_nodes

Overrides = Mapping[str, Any] | None
# Shared by many problems, so never changed.
_PLAIN, NOTHING_GIVEN, _UNPLACED = Variant(), InitialConditions(), Placement()


@dataclass(slots=True)
class Problem:
    derivation: Derivation
    numbers: dict[str, float]
    drives: dict[str, Input]
    givens: InitialConditions
    placement: Placement
    # The conditions and modes that a run takes over from the one before it.
    flags: dict[str, float] = field(default_factory=dict)

    @property
    def system(self) -> System:
        return self.derivation.system

    def pieces(self, t0: float, t1: float) -> list[Pieces]:
        return [self.drives[name].pieces(t0, t1, self.numbers) for name in self.derivation.system.inputs]

    def probe(self, t0: float, t1: float) -> Evaluator:
        """The system with its inputs over a span of time."""
        return Evaluator(self.derivation.system, self.numbers, self.pieces(t0, t1))

    def started(self, probe: Evaluator, t0: float, x0: Array) -> "Problem":
        """The same problem, with its nodes placed to agree with the springs just after the start."""
        springs = [name for name in self.derivation.assembly.deflections if name in self.derivation.stores]
        if not springs or self.derivation.assembly.geometry:
            return self
        values = probe.at(list(map(sp.Symbol, springs)), t0, x0, probe.settle(t0, x0))
        places = after_start(self.derivation, self.placement, self.givens, dict(zip(springs, values)))
        return replace(self, placement=replace(self.placement, places=places))

    def energy_roots(self, stores: list[Store]) -> Array:
        """The factors that give the stores' variables one unit, that of the root of an energy."""
        return np.sqrt([abs(evaluate(store.weight, self.numbers)) or 1.0 for store in stores])

    def integral_start(self, name: str) -> float:
        """The starting value of a signal that no state determines."""
        nodes = self.derivation.signals.integrals[name].nodes
        return self.givens.integrals.get(name, self.placement.places.difference(*nodes) if nodes else 0.0)


def bind_call(
    network: Network,
    params: Overrides = None,
    inputs: Overrides = None,
    initial: Overrides = None,
    *,
    driven: bool = True,
) -> Problem:
    """Every parameter that the equations read must have a value, and if `driven`, every input too."""
    flat = flatten(with_inputs(network, as_mapping(inputs, "inputs")) if inputs else network)
    setting = flat.parameters.setting(params, inputs)
    derivation = derive(flat, Variant(setting.zeros) if setting.zeros else _PLAIN)
    require_values(derivation, setting, driven)
    if setting.units:
        derivation.check_dimensions(setting.units)
    initial = None if initial is None else as_mapping(initial, "initial")
    if not (initial or flat.initial or flat.element_initial or derivation.assembly.geometry):
        return Problem(derivation, setting.numbers, setting.drives, NOTHING_GIVEN, _UNPLACED)
    givens = read_initial_conditions(derivation, setting.numbers, initial or {})
    placement = place_nodes(derivation, setting.numbers, givens)
    numbers = setting.numbers
    if placement.offsets:
        shifted = frozenset(name.rpartition(".")[0] for name in placement.offsets)
        derivation, numbers = derive(flat, Variant(setting.zeros, shifted)), numbers | placement.offsets
    return Problem(derivation, numbers, setting.drives, givens, placement)


def require_values(derivation: Derivation, setting: Setting, driven: bool) -> None:
    parameters, system = derivation.flat.parameters, derivation.system
    if len(setting.numbers) + len(setting.drives) + len(parameters.modulated) == len(parameters.specs):
        return
    needed = [name for name in system.parameters if name in parameters.specs]
    needed += [
        symbol.name
        for name in derivation.flat.outputs
        for symbol in derivation.signals.expression(name).free_symbols
        if parameters.is_constant(symbol.name)
    ]
    if driven:
        needed += [*system.inputs, *(name for drive in setting.drives.values() for name in drive.parameters)]
    if any(name not in setting.numbers and name not in setting.drives for name in needed):
        raise parameters.missing(needed, setting)


def for_views(network: Network, numeric: bool) -> tuple[Derivation, dict[str, float] | None]:
    """The derivation that equations are shown from, with the values if they are to be numeric."""
    flat = flatten(network)
    if numeric:
        problem = bind_call(network, driven=False)
        return problem.derivation, problem.numbers
    return derive(flat, Variant(flat.parameters.nominal.zeros)), None
