"""The one owner of all that is derived and compiled for a model. Each part is made on first use.

A `CompiledModel` holds a `CompiledVariant` for each structure that its values have selected, and that holds a
`CompiledSystem` for each set of integrals and events that a run has added. Nothing here depends on the
values, times or inputs of one call, so nothing can go stale. A copy in another process starts empty.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import sympy as sp

from elements.core.expressions import t
from elements.electrical import VoltageSource
from elements.inputs.pieces import Array
from elements.inputs.waveforms import Step
from elements.magnetic import PermanentMagnet
from powervars.derive.derivation import Derivation, derive
from powervars.derive.feedback import with_lags
from powervars.derive.lookups import watching_tables
from powervars.derive.shapes import Shaped, with_shapes
from powervars.derive.switched import SwitchedLinear, switched_linear
from powervars.derive.system import Row, System, Variant
from powervars.derive.unreduced import has_junctions, unreduced
from powervars.derive.variables import Priority
from powervars.network.flat import Flat
from powervars.network.network import Network
from powervars.solve.events import Event
from powervars.solve.extension import extended
from powervars.solve.linear.factors import MatrixLayout
from powervars.solve.time_zero import laws_at_time_zero

if TYPE_CHECKING:
    from powervars.codegen.kernels import MachineCode
    from powervars.solve.periodic.structure import PeriodicStructure

Key = TypeVar("Key", bound=Hashable)
Kept = TypeVar("Kept")
MOST_KEPT = 64
UNIT_INPUT = "1"


def _kept(table: dict[Key, Kept], key: Key, make: Callable[[], Kept]) -> Kept:
    if (found := table.get(key)) is None:
        if len(table) >= MOST_KEPT:
            table.clear()
        found = table.setdefault(key, make())
    return found


class CompiledSystem:
    """A System, with the layout of its matrices if it is linear, and its machine code if it is stepped."""

    def __init__(self, system: System, laws: Sequence[Row] = ()) -> None:
        self.system, self._laws = system, laws
        self._watching: dict[bool, CompiledSystem] = {}
        self._shaped: dict[tuple[tuple[str, Shaped], ...], CompiledSystem] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledSystem, (self.system, self._laws)

    @cached_property
    def layout(self) -> MatrixLayout:
        return MatrixLayout(self.system)

    @cached_property
    def code(self) -> "MachineCode":
        from powervars.codegen.kernels import MachineCode  # Linear models never need LLVM.

        return MachineCode(self.system)

    @cached_property
    def has_junctions(self) -> bool:
        return has_junctions(self.system)

    @cached_property
    def switched(self) -> "tuple[CompiledSystem, SwitchedLinear] | None":
        """What takes exact steps, if the system is linear between its events."""
        found = switched_linear(self.system)
        return found and (CompiledSystem(found.system) if found.sinusoids else self, found)

    @cached_property
    def unreduced(self) -> "tuple[CompiledSystem, list[sp.Expr]] | None":
        """What the stiff method solves, if that is not the system itself, with its algebraic unknowns."""
        found = unreduced(self.system, self._laws)
        return found and (CompiledSystem(found[0]), found[1])

    @cached_property
    def periodic(self) -> "PeriodicStructure":
        from powervars.solve.periodic.structure import PeriodicStructure

        return PeriodicStructure(self.system)

    def watching_tables(self, cells: bool) -> "CompiledSystem":
        """What a stepper takes: the system with its tables' ranges, and if `cells`, their kinks as events."""

        def watch() -> CompiledSystem:
            system = watching_tables(self.system, cells)
            return self if system is self.system else CompiledSystem(system, self._laws)

        return _kept(self._watching, cells, watch)

    def with_shapes(self, inputs: Mapping[str, Shaped]) -> "CompiledSystem":
        """What lanes take: the system in which these inputs may differ from run to run."""
        if not inputs:
            return self
        key = tuple(inputs.items())
        return _kept(self._shaped, key, lambda: CompiledSystem(with_shapes(self.system, inputs)))

    @cached_property
    def lagged(self) -> "tuple[CompiledSystem, list[str]]":
        """The system with a trace of lag in its feedback, and the variable that each new state follows."""
        system, names = with_lags(self.system)
        return CompiledSystem(system), names

    @cached_property
    def with_unit_input(self) -> "CompiledSystem":
        """An affine system as a linear one, whose last input is always 1."""
        return CompiledSystem(self.system.homogeneous(UNIT_INPUT))

    @cached_property
    def homogeneous(self) -> "CompiledSystem":
        """An affine system without its constant terms."""
        return CompiledSystem(self.system.homogeneous())


class CompiledVariant:
    """One derivation, with its own system and the extensions of it."""

    def __init__(self, derivation: Derivation, own: CompiledSystem | None = None) -> None:
        """`own` is the same system, from a derivation under other inputs."""
        self.derivation, self.own = derivation, own or CompiledSystem(derivation.system, derivation.laws)
        derivation.system = self.own.system
        self._extensions: dict[tuple[tuple[str, ...], tuple[Event, ...]], CompiledSystem] = {}
        self._integrated: dict[tuple[str, ...], CompiledSystem] = {}

    @cached_property
    def kinds(self) -> Array:
        """For each state, the place of the first one that has its unit."""
        first: dict[str | None, int] = {}
        units = map(self.derivation.si_unit, self.own.system.states)
        return np.array([first.setdefault(unit, k) for k, unit in enumerate(units)], float)

    @cached_property
    def tied_weights(self) -> list[set[sp.Expr]]:
        """The weights of all the stores of each kind that has dependent ones."""
        stores, kinds = self.derivation.stores.values(), {each.priority for each in self.derivation.tied}
        return [{each.weight for each in stores if each.priority is kind} for kind in kinds]

    @cached_property
    def weightless(self) -> list[str]:
        """The states that are speeds of nodes with no inertia."""
        return [store.variable for store in self.derivation.states if store.priority is Priority.WEIGHTLESS]

    @cached_property
    def has_magnets(self) -> bool:
        return any(isinstance(part.element, PermanentMagnet) for part in self.derivation.parts.values())

    def extended(self, integrals: tuple[str, ...] = (), events: tuple[Event, ...] = ()) -> CompiledSystem:
        """The system that a run takes, with these integrals, those that the outputs read, and the events."""

        def extend() -> CompiledSystem:
            system = extended(self.derivation, integrals, events)
            return self.own if system is self.own.system else CompiledSystem(system, self.derivation.laws)

        return _kept(self._extensions, (integrals, events), extend)

    def integrated(self, integrals: tuple[str, ...]) -> CompiledSystem:
        """The system with these integrals as further states, and nothing else added."""
        if not integrals:
            return self.own
        return _kept(
            self._integrated, integrals, lambda: CompiledSystem(self.derivation.with_integrals(integrals))
        )


def _keep_level(network: Network, name: str, value: float | None) -> None:
    """A constant r of a linearised model becomes a deviation, so the operating point reads r_0 instead."""
    word, level = re.compile(rf"(?<![\w.]){re.escape(name)}(?![\w.])"), f"{name.replace('.', '_')}_0"
    while level in {*network.parameters, *network.elements, *network.outputs}:
        level += "_"
    old = network.operating_point or {}
    point = {key: word.sub(level, x) if isinstance(x, str) else x for key, x in old.items()}
    if point != old or value is None:
        network.declare(level, value, None)
    network.operating_point = point | {name: level if point != old or value is None else value}


class CompiledModel:
    """It keeps a copy of the network, so later changes to a model do not reach a result or a fit."""

    def __init__(self, network: Network) -> None:
        self.network = network.copy()
        self._variants: dict[Variant, CompiledVariant] = {}
        # A model shares these with its twin for the operating point, whose inputs alone are different.
        self._systems: dict[Hashable, CompiledSystem] = {}
        # The small-signal model that its file's frequency response reads, once that has been asked for.
        self.at_bias: CompiledModel | None = None
        self._driven: dict[frozenset[str], CompiledModel] = {}
        self._rewired: dict[tuple[tuple[str, sp.Expr], ...], CompiledModel] = {}
        self._held: dict[tuple[str, ...], CompiledModel] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return CompiledModel, (self.network,)

    @cached_property
    def flat(self) -> Flat:
        return Flat(self.network)

    @property
    def nominal(self) -> CompiledVariant:
        """The variant that the model's own values select."""
        return self.variant(Variant(self.flat.parameters.nominal.zeros))

    @property
    def derivation(self) -> Derivation:
        return self.nominal.derivation

    def variant(self, variant: Variant) -> CompiledVariant:
        def compiled() -> CompiledVariant:
            system = (derivation := derive(self.flat, variant)).system
            laws = tuple(self.flat.parameters.modulated.items())
            key = variant, laws, system.states, system.inputs, system.parameters
            own = _kept(self._systems, key, lambda: CompiledSystem(system, derivation.laws))
            return CompiledVariant(derivation, own)

        return _kept(self._variants, variant, compiled)

    @cached_property
    def as_lags(self) -> "CompiledModel":
        """The model with lags in the place of its sampled blocks."""
        sampled = any(part.element.triggers for part in self.flat.parts.values())
        return CompiledModel(replace(self.network, as_lags=True)) if sampled else self

    @cached_property
    def for_operating_point(self) -> "CompiledModel":
        """The model, left free, at any levels that its file gives the sources for the operating point.

        As in SPICE, a value or a law that reads the time beside signals is taken at time 0.
        """
        study = dict(self.network.studies.get("steady_state", {}))
        if "inputs" not in study:
            return self
        laws = self.flat.parameters.modulated
        values = {name: law.subs(t, 0) for name, law in laws.items() if law.has(t)} | study.pop("inputs")
        timeless = laws_at_time_zero(self.network)
        if not (values or self.network.initial) and timeless is self.network:
            return self
        held = timeless.with_values(values)
        held.initial = {}
        held.studies["steady_state"] = study
        twin = CompiledModel(held)
        if timeless is self.network:
            twin._systems = self._systems
        return twin

    def holding(self, nodes: tuple[str, ...]) -> "tuple[CompiledModel, list[str]]":
        """The model with a source from each of these nodes to the reference, and the sources' names."""
        names = [f"the hold on {node}".replace(".", ":") for node in nodes]

        def held() -> CompiledModel:
            network = self.network.copy()
            network.initial = {}
            network.add(VoltageSource(name, node, "0", 0) for name, node in zip(names, nodes))
            return CompiledModel(network)

        return _kept(self._held, nodes, held), names

    def driven_by(self, inputs: Mapping[str, Any]) -> "tuple[CompiledModel, dict[str, Any]]":
        """The model with these inputs and the loops that they close or open, and the values still to give."""
        parameters, laws, left = self.flat.parameters, dict[str, sp.Expr](), dict(inputs)
        for name, given in inputs.items():
            stated = name in parameters.specs and isinstance(given, str | sp.Expr)
            value = parameters.specs[name].read(given, name) if stated else None
            if isinstance(value, sp.Expr) and parameters.reads_signals(value):
                laws[name] = value
                del left[name]
            elif name in parameters.modulated:
                laws[name] = t

        def rewired() -> CompiledModel:
            return CompiledModel(self.network.with_values(laws))

        model = _kept(self._rewired, tuple(laws.items()), rewired) if laws else self
        return model.with_inputs(left), left

    @property
    def with_setpoints(self) -> "CompiledModel":
        """The model in which each setpoint is an input, so that equations keep its derivatives.

        An offset drops out of a linearised model.
        """
        parameters = self.flat.parameters
        fixed = () if self.network.operating_point is None else parameters.offsets()
        return self.with_inputs(name for name in parameters.setpoints() if name not in fixed)

    def with_inputs(self, names: Iterable[object]) -> "CompiledModel":
        """The model in which these are inputs, if they are setpoints or have no value, as u in "0.03*u"."""
        parameters = self.flat.parameters
        chosen = frozenset(
            name
            for name in map(str, names)
            if parameters.is_constant(name)
            and (parameters.given[name] is None or name in parameters.setpoints())
        )

        def driven() -> CompiledModel:
            drives = {name: "t" if (x := parameters.given[name]) is None else Step(x) for name in chosen}
            network = self.network.with_values(drives)
            for name in sorted(chosen) if network.operating_point is not None else ():
                _keep_level(network, name, parameters.given[name])
            return CompiledModel(network)

        return _kept(self._driven, chosen, driven) if chosen else self
