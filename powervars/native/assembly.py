"""A graph as the text of an LLVM module, with a function `stageN` for each stage that has work to do."""

import struct
from collections import defaultdict
from collections.abc import Iterable

from powervars.native.derivatives import SLOPES
from powervars.native.graph import Graph, Place

PARAMETERS = "(double %t, ptr %x, ptr %out, ptr %work)"
# LLVM's time grows faster than the length of a function, so long ones are cut into parts.
_PART_LENGTH = 200
_READ_ANYWHERE = {"constant", "time", "load"}
_TO_DOUBLE = "\n%v{0} = select i1 %c{0}, double 1.0, double 0.0"
_LIBRARY = {name: name for name in SLOPES if name != "fneg"}
_LIBRARY |= {name: f"llvm.{name}.f64" for name in ("sqrt", "fabs", "floor")}
_INSTRUCTIONS = {
    **{name: f"%v{{0}} = {name} double {{1}}, {{2}}" for name in ("fadd", "fsub", "fmul", "fdiv")},
    **{name: f"%v{{0}} = call double @{symbol}(double {{1}})" for name, symbol in _LIBRARY.items()},
    **{name: f"%v{{0}} = call double @{name}(double {{1}}, double {{2}})" for name in ("pow", "atan2")},
    "fneg": "%v{0} = fneg double {1}",
    "above": "%c{0} = fcmp ogt double {1}, 0.0" + _TO_DOUBLE,
    "at_least": "%c{0} = fcmp oge double {1}, 0.0" + _TO_DOUBLE,
    "select": "%c{0} = fcmp une double {1}, 0.0\n%v{0} = select i1 %c{0}, double {2}, double {3}",
}
_DECLARATIONS = [
    *(f"declare double @{symbol}(double) nounwind" for symbol in _LIBRARY.values()),
    *(f"declare double @{name}(double, double) nounwind" for name in ("pow", "atan2")),
]


class _Part:
    """The body of one function. It reads what other parts computed from `shared`."""

    def __init__(self, graph: Graph, shared: dict[int, Place]) -> None:
        self.graph, self.shared = graph, shared
        self.lines: list[str] = []
        self.values: dict[int, str] = {}
        self.bases: dict[str | int, str] = {"x": "%x", "out": "%out", "work": "%work"}

    def address(self, place: Place) -> str:
        base, offset = place
        if base not in self.bases:
            self.lines.append(f"%m{base} = load ptr, ptr {self.address(Place('work', int(base)))}")
            self.bases[base] = f"%m{base}"
        name = f"%p{len(self.lines)}"
        self.lines.append(f"{name} = getelementptr double, ptr {self.bases[base]}, i64 {offset}")
        return name

    def value(self, node: int) -> str:
        if node not in self.values:
            operation, _, detail = self.graph.nodes[node]
            if operation == "constant":
                self.values[node] = "0x" + struct.pack(">d", detail).hex()
            elif operation == "time":
                self.values[node] = "%t"
            else:
                place = detail[0] if operation == "load" else self.shared[node]
                self.lines.append(f"%v{node} = load double, ptr {self.address(place)}")
                self.values[node] = f"%v{node}"
        return self.values[node]

    def store(self, node: int, place: Place) -> None:
        self.lines.append(f"store double {self.value(node)}, ptr {self.address(place)}")

    def call(self, address: int, operands: tuple[str | Place, ...]) -> str:
        listed = ", ".join(
            each if isinstance(each, str) else f"ptr {self.address(each)}" for each in operands
        )
        return f"inttoptr (i64 {address} to ptr)({listed})"

    def compute(self, node: int) -> None:
        operation, arguments, detail = self.graph.nodes[node]
        if operation == "store":
            self.store(arguments[0], detail)
        elif operation == "call":
            self.lines.append(f"call void {self.call(*detail)}")
        elif operation == "drive":
            self.lines.append(f"%v{node} = call double {self.call(*detail)}")
        else:
            self.lines.append(_INSTRUCTIONS[operation].format(node, *map(self.value, arguments)))
        self.values[node] = f"%v{node}"
        if node in self.shared:
            self.store(node, self.shared[node])


def _schedule(graph: Graph, effects: Iterable[int]) -> dict[int, list[int]]:
    """The nodes that the effects need, by stage. Each store comes straight after its value."""
    nodes, live = graph.nodes, set(effects)
    for node in range(len(nodes) - 1, -1, -1):
        if node in live:
            live.update(nodes[node][1])
    stages = defaultdict(list)
    for node in sorted(live, key=lambda k: (nodes[k][1][0] if nodes[k][0] == "store" else k, k)):
        if nodes[node][0] not in _READ_ANYWHERE:
            stages[graph.stages[node]].append(node)
    return stages


def _shared(graph: Graph, parts: Iterable[list[int]], scratch: Place) -> dict[int, Place]:
    """A place for each value that is computed in one part and used in another."""
    crossing: set[int] = set()
    for part in parts:
        used = {k for node in part if graph.nodes[node][0] != "call" for k in graph.nodes[node][1]}
        crossing |= used.difference(part)
    computed = sorted(node for node in crossing if graph.nodes[node][0] not in _READ_ANYWHERE)
    return {node: scratch.plus(k) for k, node in enumerate(computed)}


def _function(name: str, lines: list[str]) -> str:
    # Values are numbered already, so optimising would double the compile time to gain a twentieth at most.
    return "\n".join(
        [f"define void @{name}{PARAMETERS} nounwind noinline optnone {{", *lines, "ret void", "}"]
    )


def assemble(graph: Graph, effects: Iterable[int], entries: Iterable[int], scratch: Place) -> tuple[str, int]:
    """The module, and how many doubles it uses from `scratch` on. Stages in `entries` exist even if empty."""
    stages: dict[int, list[int]] = {stage: [] for stage in entries} | _schedule(graph, effects)
    parts = {
        stage: [nodes[k : k + _PART_LENGTH] for k in range(0, len(nodes), _PART_LENGTH)]
        for stage, nodes in stages.items()
    }
    shared = _shared(graph, (part for each in parts.values() for part in each), scratch)
    text = list(_DECLARATIONS)
    for stage, each in parts.items():
        names = [f"stage{stage}"] if len(each) == 1 else [f"part{stage}_{k}" for k in range(len(each))]
        for name, nodes in zip(names, each):
            part = _Part(graph, shared)
            for node in nodes:
                part.compute(node)
            text.append(_function(name, part.lines))
        if len(each) != 1:
            text.append(_function(f"stage{stage}", [f"call void @{name}{PARAMETERS}" for name in names]))
    return "\n".join(text), len(shared)
