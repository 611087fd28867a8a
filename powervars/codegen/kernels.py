"""The functions that can be compiled from a System, each on first use."""

import ctypes
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from elements.core.collector import collector_paused
from elements.core.expressions import all_names
from elements.core.switching import Select
from elements.core.triggers import Trigger
from elements.inputs.pieces import Array, Pieces
from powervars.codegen.derivatives import Gradients
from powervars.codegen.emit import assemble
from powervars.codegen.graph import CALL, ONE, SETUP, TANGENT, ZERO, Place
from powervars.codegen.lowering import KINDS, Lowering, WorkLayout
from powervars.codegen.routines import routine
from powervars.derive.sparsity import Incidence, Indices, colours
from powervars.derive.system import System

if TYPE_CHECKING:
    from powervars.codegen.instance import Instance
    from powervars.codegen.lanes import LaneKernel

# These calls are short, so they keep the GIL.
Function = ctypes.PYFUNCTYPE(None, ctypes.c_double, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)
# Up to this many entries for each state, each entry of a Jacobian has its own code.
_SPARSE = 12
_NO_DATA = np.zeros(0)
# One lock serves all systems, since LLVM compiles one module at a time anyway.
compiling = threading.RLock()


class Kernel:
    """Machine code with memory of its own, which holds `data` and whose address belongs in work[slot]."""

    def __init__(self, lowering: Lowering, effects: list[int], data: Array = _NO_DATA) -> None:
        free = lowering.free
        self._code, scratch = assemble(
            lowering.graph, effects, (SETUP, CALL, TANGENT), free.plus(len(data)), lowering.vectors
        )
        self.slot = int(free.base)
        self.memory = np.concatenate([np.zeros(free.offset), data, np.zeros(scratch + 1)])
        self.loops = [solved.loop for solved in lowering.solved]
        self.address = self._code.address(f"stage{CALL}")
        self.setup, self.run, self.tangent = (
            Function(self._code.address(f"stage{stage}")) for stage in (SETUP, CALL, TANGENT)
        )


def _outputs(lowering: Lowering, nodes: Iterable[int], stage: int = CALL) -> list[int]:
    return lowering.graph.stores(Place("out", 0), nodes, stage)


def switching(system: System) -> list[sp.Expr]:
    return [
        *(condition.zero_crossing for condition in system.conditions),
        *(mode.update for mode in system.modes),
        *map(sp.Symbol, system.guesses),
    ]


class MachineCode:
    """The kernels of one system."""

    def __init__(self, system: System) -> None:
        self.system, self.layout = system, WorkLayout(system)
        self._kernels: dict[tuple[str, tuple[str | sp.Expr, ...]], Kernel] = {}
        self._lane_kernels: dict[tuple[str, tuple[str, ...]], LaneKernel] = {}
        self._factor_plans: dict[int, Indices] = {}

    def bind(self, values: Mapping[str, float], inputs: Sequence[Pieces]) -> "Instance":
        """`values` has every parameter, and `inputs` follows the order of `system.inputs`."""
        from powervars.codegen.instance import Instance

        return Instance(self, values, inputs)

    @cached_property
    def pattern(self) -> tuple[Indices, Indices]:
        """The indptr and indices of the Jacobian, in CSC form and with the whole diagonal."""
        return Incidence(self.system).pattern(self.system.rates, len(self.system.states), diagonal=True)

    def factor_plan(self, slack: int) -> Indices:
        """The plan for the LU factors of a matrix with the Jacobian's pattern."""
        if slack not in self._factor_plans:
            from powervars.codegen import lu

            self._factor_plans[slack] = lu.plan(*self.pattern, slack)
        return self._factor_plans[slack]

    def kernel(self, kind: str, items: tuple[Any, ...] = ()) -> Kernel:
        """One of `KINDS`, the "statements" of the trigger at a place, or items' "values" or "tangents"."""
        if (kind, items) not in self._kernels:
            with compiling, collector_paused():
                if (kind, items) not in self._kernels:
                    self._kernels[kind, items] = self._compile(self.system, kind, items)
        return self._kernels[kind, items]

    def lane_kernel(self, kind: str, names: tuple[str, ...] = ()) -> "LaneKernel":
        """The "rates", the "bumps", the "gauges" or some variables' "values", for many runs at once."""
        from powervars.codegen.lanes import LaneKernel

        with compiling:
            if (kind, names) not in self._lane_kernels:
                system, slot = self.system, self._slot(kind)
                items = names if kind == "values" else _items(system, kind)
                lowering, nodes = self._lowered(system, items, slot)
                self._lane_kernels[kind, names] = LaneKernel(lowering, slot, nodes, paired=kind == "bumps")
            return self._lane_kernels[kind, names]

    def _slot(self, kind: str) -> int:
        return self.layout.addresses_at + KINDS.index(kind if kind in KINDS else "other")

    def _compile(self, system: System, kind: str, items: tuple[Any, ...]) -> Kernel:
        slot = self._slot(kind)
        match kind:
            case "rates":
                return self._values(system, system.rates, slot, stepping=True)
            case "zero_crossings":
                return self._values(system, switching(system), slot)
            case "jacobian":
                return self._jacobian(system, slot)
            case "guesses":
                return self._guesses(system, slot)
            case "bumps" | "gauges":
                return self._values(system, _items(system, kind), slot)
            case "due":
                times = [Select(each.condition, each.due, sp.oo) for each in system.triggers]
                return self._values(system, times, slot)
            case "statements":
                return self._statements(system, system.triggers[items[0]], self.layout.triggers_at + items[0])
            case "delayed":
                return self._values(system, [each.signal for each in system.delays], slot, stepping=True)
            case "values":
                return self._values(system, items, slot)
        return self._tangents(system, items, slot)

    def _lowered(
        self, system: System, items: Sequence[str | sp.Expr], slot: int, stepping: bool = False
    ) -> tuple[Lowering, list[int]]:
        wanted = [item for item in items if isinstance(item, str)]
        wanted += all_names(item for item in items if not isinstance(item, str))
        lowering = Lowering(system, self.layout, wanted, Place(slot, 0), stepping=stepping)
        scope = lowering.scope
        return lowering, [scope.names[item] if isinstance(item, str) else scope.value(item) for item in items]

    def _values(
        self, system: System, items: Sequence[str | sp.Expr], slot: int, stepping: bool = False
    ) -> Kernel:
        lowering, nodes = self._lowered(system, items, slot, stepping)
        return Kernel(lowering, _outputs(lowering, nodes))

    def _statements(self, system: System, trigger: Trigger, slot: int) -> Kernel:
        """It gives the last value of each target, and then the arguments."""
        lowering = Lowering(system, self.layout, all_names(trigger.reads()), Place(slot, 0))
        scope, assigned = lowering.scope, dict[str, int]()
        for target, value in trigger.statements:
            assigned[target.name] = scope.given(assigned, assigned.values()).value(value)
        nodes = [*assigned.values(), *map(scope.value, trigger.arguments)]
        return Kernel(lowering, _outputs(lowering, nodes))

    def _guesses(self, system: System, slot: int) -> Kernel:
        lowering = Lowering(system, self.layout, filter(None, system.guesses.values()), Place(slot, 0))
        names = {**lowering.scope.names, **lowering.orientations}
        nodes = [names[unknown or guess] for guess, unknown in system.guesses.items()]
        return Kernel(lowering, _outputs(lowering, nodes))

    def _tangents(self, system: System, names: Sequence[str], slot: int) -> Kernel:
        """The seeds are read from the start of the kernel's memory."""
        lowering = Lowering(system, self.layout, names, Place(slot, len(system.knowns)), slipping=True)
        seeds = {name: lowering.graph.load(Place(slot, k), TANGENT) for k, name in enumerate(system.knowns)}
        effects = _outputs(lowering, lowering.tangents(seeds, names), TANGENT)
        return Kernel(lowering, effects)

    def _jacobian(self, system: System, slot: int) -> Kernel:
        indptr, indices = self.pattern
        columns = np.repeat(np.arange(len(system.states)), np.diff(indptr))
        lowering = Lowering(system, self.layout, system.rates, Place(slot, 0), stepping=True)
        if lowering.solved or len(indices) > _SPARSE * len(system.states):
            return _coloured_jacobian(system, lowering, colours(indptr, indices), columns, indices)
        names = lowering.scope.names
        slopes = Gradients(
            lowering.graph, {names[name]: {k: ONE} for k, name in enumerate(system.states)}, CALL
        )
        rows = [slopes.of(names[name]) for name in system.rates]
        entries = (rows[row].get(column, ZERO) for row, column in zip(indices.tolist(), columns.tolist()))
        return Kernel(lowering, _outputs(lowering, entries))


def _items(system: System, kind: str) -> Sequence[str | sp.Expr]:
    """The "rates", the "bumps" in pairs, or the arguments of the "gauges" before their distances."""
    if kind == "rates":
        return system.rates
    return [part for parts in (system.bumps if kind == "bumps" else zip(*system.gauges)) for part in parts]


def _coloured_jacobian(
    system: System, lowering: Lowering, colour_of: Indices, columns: Indices, rows: Indices
) -> Kernel:
    """One piece of code for the slopes in any direction, run for each colour of columns."""
    graph, count = lowering.graph, int(colour_of.max(initial=-1)) + 1
    moves = np.argsort(colour_of[columns], kind="stable")
    bounds = np.searchsorted(colour_of[columns][moves], np.arange(count + 1))
    tables = [np.zeros(1), np.zeros(len(colour_of)), bounds, moves, rows[moves]]
    places = [lowering.free.plus(int(offset)) for offset in np.cumsum([0, *map(len, tables[:-1])])]
    chosen = graph.load(places[0], TANGENT)
    seeds = {
        name: graph.select(graph.subtract(chosen, graph.constant(float(colour))), ZERO, ONE)
        for name, colour in zip(system.states, colour_of)
    }
    stores = _outputs(lowering, lowering.tangents(seeds, system.rates), TANGENT)
    operands: tuple[str | Place, ...] = (
        f"ptr @stage{TANGENT}",
        "double %t",
        "ptr %x",
        "ptr %out",
        "ptr %work",
        f"i64 {count}",
        *places,
    )
    sweep = graph.call(routine("sweep"), operands, CALL, stores)
    return Kernel(lowering, [sweep], np.concatenate(tables))
