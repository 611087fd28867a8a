"""A System bound to parameter values and inputs, ready to run as machine code."""

import ctypes
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import ArrayLike

from elements.core.expressions import all_names
from elements.inputs.pieces import Array, Pieces
from powervars.codegen import diagnosis
from powervars.codegen.kernels import Kernel, MachineCode, switching
from powervars.codegen.lowering import CLOCK_AT, RELATIONS_AT
from powervars.codegen.routines import input_table, routine
from powervars.derive.sparsity import Indices
from powervars.derive.system import Block, Loop

_PADDING = np.zeros(1)
_first_byte = ctypes.c_char.from_buffer
_P, _N = ctypes.c_void_p, ctypes.c_int64
Repeat = ctypes.CFUNCTYPE(None, _P, _P, _N, _P, _P, _N, _P, _N, _P, _N)


def address_of(array: Any) -> int:
    """Several times quicker than `array.ctypes.data`, but only for a writable array."""
    return ctypes.addressof(_first_byte(array)) if array.size else 0


def _shaped(values: ArrayLike, *shape: int) -> Array:
    """Machine code checks no bounds, so a wrong size must fail here."""
    return np.array(values, float, order="C").reshape(shape)


class Instance:
    """One binding with its own memory, for one thread. Keep it alive while its addresses are in use.

    The kernels read the relations and the clock in `work`. The clock chooses each input's piece.
    It begins as NaN, which leaves the choice to t.
    """

    clock_at, relations_at, lanes = CLOCK_AT, RELATIONS_AT, 1

    def __init__(self, code: MachineCode, values: Mapping[str, float], inputs: Sequence[Pieces]) -> None:
        system, layout = code.system, code.layout
        # Holding these keeps the tables' memory alive.
        self._values = [values[name] for name in system.parameters]
        head = [np.nan, *[0.0] * len(system.relations)]
        head += [
            value if type(value) is float else getattr(value, "address", value) for value in self._values
        ]
        tables, offset = [], layout.tables_at
        for index, order in layout.inputs:
            table = input_table(inputs[index], order)
            head.append(offset)
            tables += table
            offset += sum(map(len, table))
        head += [0.0] * (layout.tables_at - layout.addresses_at)
        # The search for a piece may read one number past a table.
        self.system, self.code, self.work = system, code, np.concatenate([np.array(head), *tables, _PADDING])
        self._work_address, self._slots = address_of(self.work), self.work.view(np.int64)
        self._memory: dict[Kernel | Loop, Array] = {}

    def _point(self, slot: int, memory: Array) -> None:
        self._slots[slot] = address_of(memory)

    def _ready(self, kind: str, items: tuple[Any, ...] = ()) -> Kernel:
        kernel, layout = self.code.kernel(kind, items), self.code.layout
        fresh = kernel not in self._memory
        if fresh:
            self._memory[kernel] = kernel.memory.copy()
            for loop in kernel.loops:
                if loop not in self._memory:
                    self._memory[loop] = layout.loops[loop].memory()
                    self._point(layout.loop_slots[loop], self._memory[loop])
        self._point(kernel.slot, self._memory[kernel])
        if fresh:
            kernel.setup(0.0, None, None, self._work_address)
        return kernel

    def address(self, name: str, *items: Any) -> int:
        """Of a kernel, as `void f(double t, double *x, double *out, double *work)`."""
        return self._ready(name, items).address

    @property
    def pattern(self) -> tuple[Indices, Indices]:
        """The indptr and indices of the Jacobian, in CSC form and with the whole diagonal."""
        return self.code.pattern

    def hold(self, t: float, relations: ArrayLike) -> None:
        """Let later calls read these relations, and the inputs' pieces at this time."""
        self.work[CLOCK_AT] = t
        self.work[RELATIONS_AT : RELATIONS_AT + len(self.system.relations)] = relations

    def _run(self, name: str, t: float, x: ArrayLike, size: int) -> Array:
        states, out = _shaped(x, len(self.system.states)), np.empty(size)
        self._ready(name).run(t, address_of(states), address_of(out), self._work_address)
        return out

    def rates(self, t: float, x: ArrayLike) -> Array:
        return self._run("rates", t, x, len(self.system.states))

    def zero_crossings(self, t: float, x: ArrayLike) -> Array:
        """Each condition's zero-crossing function, then each mode's update."""
        return self._run("zero_crossings", t, x, len(self.system.relations))

    def jacobian(self, t: float, x: ArrayLike) -> Array:
        """The values of d rates / dx, in the order of `pattern`."""
        return self._run("jacobian", t, x, len(self.pattern[1]))

    def observe(
        self, names: Sequence[str | sp.Expr], t: ArrayLike, x: ArrayLike, relations: ArrayLike
    ) -> Array:
        """Variables, or lowered expressions in them, with a row for each time."""
        return self.repeat("values", len(names), t, x, relations, tuple(names))

    def repeat(
        self,
        kind: str,
        count: int,
        t: ArrayLike,
        x: ArrayLike,
        relations: ArrayLike,
        items: tuple[Any, ...] = (),
    ) -> Array:
        """The `count` values that a kernel gives, with a row for each time."""
        times = _shaped(t, -1)
        rows, size, width = len(times), len(self.system.states), RELATIONS_AT + len(self.system.relations)
        states = np.require(x, float, ("C", "A", "W")).reshape(rows, size)
        settings, out = np.empty((rows, width)), np.empty((rows, count))
        settings[:, CLOCK_AT], settings[:, RELATIONS_AT:] = times, relations
        kernel, before = self._ready(kind, items), self.work[:width].copy()
        arrays = (
            address_of(times),
            address_of(settings),
            width,
            address_of(states),
            size,
            address_of(out),
            count,
        )
        Repeat(routine("repeat"))(kernel.address, self._work_address, rows, *arrays)
        self.work[:width] = before
        return out

    def tangents(
        self, names: Sequence[str], t: float, x: ArrayLike, relations: ArrayLike, seeds: ArrayLike
    ) -> Array:
        """The derivatives of variables along each column of `seeds`, which has a row for each known."""
        kernel, directions = self._ready("tangents", tuple(names)), np.asarray(seeds, float).T
        states, out = _shaped(x, len(self.system.states)), np.empty((len(directions), len(names)))
        width = RELATIONS_AT + len(self.system.relations)
        before = self.work[:width].copy()
        self.hold(t, relations)
        kernel.run(t, address_of(states), None, self._work_address)
        for direction, row in zip(directions, out):
            self._memory[kernel][: len(self.system.knowns)] = direction
            kernel.tangent(t, address_of(states), address_of(row), self._work_address)
        self.work[:width] = before
        return out.T

    def blame(self, t: float, x: ArrayLike, relations: ArrayLike) -> tuple[str, str] | None:
        """The origin of the first value that is not finite, and why. What a run needs is tried first."""
        system = self.system

        def values(items: Sequence[str | sp.Expr]) -> Array:
            return self.observe(items, t, x, relations).ravel()

        read = all_names(switching(system))
        blocks: list[Block] = [*system.blocks_for([*system.rates, *read]), *system.blocks]
        names = [*system.knowns, *(name for block in system.blocks for name in block.unknowns)]
        failed = {name for name, value in zip(names, values(names)) if not np.isfinite(value)}
        for name in system.knowns:
            if name in failed:
                return name, "its value is not a finite number"
        for block in blocks:
            if not failed.isdisjoint(block.unknowns):
                if isinstance(block, Loop):
                    return diagnosis.loop_fault(block, self._memory.get(block))
                return block.row.origin or block.target, diagnosis.reason(block.row.expression(), values)
        for origin, expression, value in zip(system.origins, switching(system), values(switching(system))):
            if not np.isfinite(value):
                return origin, diagnosis.reason(expression, values)
        return None
