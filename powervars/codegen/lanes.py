"""A smooth system's functions for many sets of values at once, one in each lane of a vector.

Every array has a row for each variable, with an entry for each lane. The lanes share the time and the inputs.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from elements.inputs.pieces import Array, Pieces
from powervars.codegen.emit import DECLARATIONS, PARAMETERS
from powervars.codegen.engine import Code
from powervars.codegen.graph import SETUP, Graph
from powervars.codegen.instance import Instance, Repeat, address_of
from powervars.codegen.kernels import Function, MachineCode
from powervars.codegen.lowering import Lowering
from powervars.codegen.routines import routine
from powervars.codegen.vectors import VectorBody, vector_width

# A kernel's memory begins with the number of lanes, alone in a cache line.
_HEAD = 8


class _LaneLoop(VectorBody):
    """A function that goes over the lanes, a vector at a time. `rows` says what the kernel's memory holds."""

    def __init__(self, graph: Graph, slot: int, rows: dict[int, int]) -> None:
        super().__init__(vector_width())
        self.graph, self.rows, self.values = graph, rows, dict[int, str]()
        self.before = VectorBody(self.width, "u")
        memory = self.before.add(f"load ptr, ptr {self._work(slot)}")
        self.lanes = self.before.add(f"load i64, ptr {memory}")
        self.memory = self.before.add(f"getelementptr double, ptr {memory}, i64 {_HEAD}")

    def _work(self, offset: int) -> str:
        return self.before.add(f"getelementptr double, ptr %work, i64 {offset}")

    def _address(self, base: str, row: int, lane: str = "%lane") -> str:
        start = self.add(f"getelementptr double, ptr {base}, i64 {self.add(f'mul i64 {self.lanes}, {row}')}")
        return self.add(f"getelementptr double, ptr {start}, i64 {lane}")

    def _load(self, base: str, row: int) -> str:
        return self.add(f"load {self.kind}, ptr {self._address(base, row)}, align 8")

    def store(self, value: str, base: str, row: int) -> None:
        self.lines.append(f"store {self.kind} {value}, ptr {self._address(base, row)}, align 8")

    def store_pair(self, first: str, second: str, row: int) -> None:
        """Into two rows of the output, with each lane's two values side by side."""
        order = ", ".join(f"i32 {k // 2 + k % 2 * self.width}" for k in range(2 * self.width))
        both = self.add(
            f"shufflevector {self.kind} {first}, {self.kind} {second}, <{2 * self.width} x i32> <{order}>"
        )
        address = self._address("%out", row, self.add("shl i64 %lane, 1"))
        self.lines.append(f"store <{2 * self.width} x double> {both}, ptr {address}, align 8")

    def value(self, node: int) -> str:
        """A node that has been computed, or that only needs reading."""
        if node not in self.values:
            operation, _, detail = self.graph.nodes[node]
            if node in self.rows:
                self.values[node] = self._load(self.memory, self.rows[node])
            elif operation == "constant":
                self.values[node] = self.constant(detail)
            elif operation == "load":
                self.values[node] = self._load("%x", detail[0].offset)
            elif operation == "time":
                self.values[node] = self.before.splat("%t")
            else:
                address, (*operands, place) = detail
                listed = ", ".join([*operands, f"ptr {self._work(place.offset)}"])
                level = self.before.add(f"call double inttoptr (i64 {address} to ptr)({listed})")
                self.values[node] = self.before.splat(level)
        return self.values[node]

    def compute(self, node: int) -> str:
        operation, arguments, _ = self.graph.nodes[node]
        self.values[node] = self.apply(operation, *map(self.value, arguments))
        return self.values[node]

    def function(self, name: str) -> list[str]:
        return [
            f"define void @{name}{PARAMETERS} nounwind {{",
            "entry:", *self.before.lines, "br label %turn",
            "turn:", "%lane = phi i64 [0, %entry], [%next, %turn]", *self.lines,
            f"%next = add i64 %lane, {self.width}", f"%more = icmp ult i64 %next, {self.lanes}",
            "br i1 %more, label %turn, label %done",
            "done:", "ret void", "}",
        ]  # fmt: skip


class LaneKernel:
    """The rows of its memory are the `parameters`, and then what `setup` computes from them."""

    def __init__(self, lowering: Lowering, slot: int, outputs: list[int], paired: bool) -> None:
        graph, needed = lowering.graph, set(outputs)
        for node in range(len(graph.nodes) - 1, -1, -1):
            needed.update(graph.nodes[node][1] if node in needed else ())
        fixed = [node for node in sorted(needed) if graph.stages[node] == SETUP]
        read = [node for node in fixed if not graph.nodes[node][1]]
        computed = [node for node in fixed if graph.nodes[node][1]]
        rows = {node: row for row, node in enumerate(read + computed)}
        setup, run = _LaneLoop(graph, slot, rows), _LaneLoop(graph, slot, rows)
        for node in computed:
            setup.store(setup.compute(node), setup.memory, rows[node])
        for node in sorted(needed):
            if graph.stages[node] > SETUP and graph.nodes[node][1]:
                run.compute(node)
        for row, node in enumerate(outputs):
            if not paired:
                run.store(run.value(node), "%out", row)
            elif row % 2:
                run.store_pair(run.value(outputs[row - 1]), run.value(node), row - 1)
        self.slot, self.rows = slot, len(rows)
        self.parameters = [graph.nodes[node][2][0].offset - lowering.layout.parameters_at for node in read]
        self._code = Code(
            "\n".join([*DECLARATIONS, *run.declarations(), *setup.function("setup"), *run.function("run")])
        )
        self.setup, self.address = Function(self._code.address("setup")), self._code.address("run")


class Lanes(Instance):
    """An instance for a whole number of vectors. It serves one batch after another."""

    def __init__(self, code: MachineCode, inputs: Sequence[Pieces]) -> None:
        super().__init__(code, dict.fromkeys(code.system.parameters, 0.0), inputs)
        self._rows: dict[LaneKernel, Array] = {}

    def fill(self, values: Mapping[str, Any], lanes: int) -> None:
        """Each value is a number, or has one for each lane. A job's addresses hold while `lanes` does."""
        if lanes != self.lanes:
            self._rows = {}
        self.lanes, self._each = lanes, [values[name] for name in self.system.parameters]
        for kernel in self._rows:
            self._set_up(kernel)

    def _set_up(self, kernel: LaneKernel) -> None:
        for row, place in zip(self._rows[kernel], kernel.parameters):
            row[:] = self._each[place]
        kernel.setup(0.0, None, None, self._work_address)

    def address(self, name: str, *items: Any) -> int:
        """Only one set of values can be asked for, since they share a slot."""
        kernel = self.code.lane_kernel(name, items)
        if kernel not in self._rows:
            memory = np.zeros(2 * _HEAD + kernel.rows * self.lanes)
            memory = memory[-address_of(memory) // 8 % _HEAD :][: len(memory) - _HEAD]
            memory[:1].view(np.int64)[0] = self.lanes
            self._rows[kernel] = memory[_HEAD:].reshape(kernel.rows, self.lanes)
            self._point(kernel.slot, memory)
            self._set_up(kernel)
        return kernel.address

    def variables(self, names: Sequence[str], times: Array, x: Array) -> Array:
        """By time, name and lane, from a row of x for each time. Each time is also the clock."""
        out = np.empty((len(times), len(names), self.lanes))
        clocks = address_of(times)
        arrays = clocks, clocks, 1, address_of(x), x.shape[1], address_of(out), len(names) * self.lanes
        Repeat(routine("repeat"))(self.address("values", *names), self._work_address, len(times), *arrays)
        return out
