"""A graph compiled as an LLVM module, with a function `stageN` for each stage that has work to do."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from elements.core.functions import PRIMITIVES
from powervars.codegen.engine import Code, object_file
from powervars.codegen.graph import CALL, SETUP, TANGENT, Graph, Nodes, Place
from powervars.codegen.packing import Packs
from powervars.codegen.schedule import schedule
from powervars.codegen.vectors import FAMILIES, VectorBody, far_waves, literal, vector_width

PARAMETERS = "(double %t, ptr %x, ptr %out, ptr %work)"
_TO_DOUBLE = "\n%v{0} = select i1 %c{0}, double 1.0, double 0.0"
# Each operation that is a call: its symbol, and how many arguments it takes.
_LIBRARY = {name: (each.llvm or name, len(each.derivatives)) for name, each in PRIMITIVES.items()}
_LIBRARY |= {"pow": ("pow", 2)}
_OPERANDS = {1: "double {1}", 2: "double {1}, double {2}"}
# A table's addresses count doubles.
_ENTRY = (
    "{0}.k = fptosi double {1} to i64\n{0}.byte = shl i64 {0}.k, 3\n"
    "{0}.at = inttoptr i64 {0}.byte to ptr\n{0} = load double, ptr {0}.at"
)
# By bisection, the last address from `first` to before `end` whose entry is at most x, or else `first`.
_SEARCH = f"""
define private double @search(double %first, double %end, double %x) nounwind {{
entry:
br label %test
test:
%low = phi double [%first, %entry], [%new.low, %halve]
%high = phi double [%end, %entry], [%new.high, %halve]
%sum = fadd double %low, %high
%half = fmul double %sum, 0.5
%middle = call double @llvm.floor.f64(double %half)
%open = fcmp ogt double %middle, %low
br i1 %open, label %halve, label %done
halve:
{_ENTRY.format("%probe", "%middle")}
%later = fcmp oge double %x, %probe
%new.low = select i1 %later, double %middle, double %low
%new.high = select i1 %later, double %high, double %middle
br label %test
done:
ret double %low
}}"""
_INSTRUCTIONS = {
    **{name: f"%v{{0}} = {name} double {{1}}, {{2}}" for name in ("fadd", "fsub", "fmul", "fdiv")},
    **{name: f"%v{{0}} = call double @{symbol}({_OPERANDS[n]})" for name, (symbol, n) in _LIBRARY.items()},
    # The library is ten times slower to underflow.
    "exp": "%c{0} = fcmp olt double {1}, -746.0\n%a{0} = select i1 %c{0}, double 0.0, double {1}\n"
    f"%e{{0}} = call double @{_LIBRARY['exp'][0]}(double %a{{0}})\n"
    "%v{0} = select i1 %c{0}, double 0.0, double %e{0}",
    "entry": _ENTRY.format("%v{0}", "{1}"),
    "search": "%v{0} = call double @search(double {1}, double {2}, double {3})",
    "fneg": "%v{0} = fneg double {1}",
    # LLVM's quick instruction selector lacks the intrinsic, and would call the slow one for each use of it.
    "fabs": f"%b{{0}} = bitcast double {{1}} to i64\n%a{{0}} = and i64 %b{{0}}, {2**63 - 1}\n"
    "%v{0} = bitcast i64 %a{0} to double",
    "above": "%c{0} = fcmp ogt double {1}, 0.0" + _TO_DOUBLE,
    "at_least": "%c{0} = fcmp oge double {1}, 0.0" + _TO_DOUBLE,
    "select": "%c{0} = fcmp une double {1}, 0.0\n%v{0} = select i1 %c{0}, double {2}, double {3}",
}
DECLARATIONS = [
    f"declare double @{symbol}({', '.join(['double'] * n)}) nounwind" for symbol, n in _LIBRARY.values()
]


class _FunctionBody:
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
                self.values[node] = literal(detail)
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


class _PackedBody(_FunctionBody):
    """The body of a function that computes several nodes at once, each in a lane of a vector."""

    def __init__(self, graph: Graph, shared: dict[int, Place], packs: Packs) -> None:
        super().__init__(graph, shared)
        self._vectors = VectorBody(vector_width(), "u")
        self._vectors.lines = self.lines
        self._lanes: dict[int, tuple[str, int]] = {}
        self._loaded: dict[Place, str] = {}
        # Each array is read only as far as it is known to go.
        self._ends: dict[str | int, int] = defaultdict(int)
        for place in (self._place(k) for nodes in packs for node in nodes for k in graph.nodes[node][1]):
            if place:
                self._ends[place.base] = max(self._ends[place.base], place.offset + 1)
        for nodes in packs:
            self._compute_packed(nodes) if len(nodes) > 1 else self.compute(nodes[0])

    def _place(self, node: int) -> Place | None:
        operation, _, detail = self.graph.nodes[node]
        return detail[0] if operation == "load" else self.shared.get(node)

    def value(self, node: int) -> str:
        if node in self._lanes and node not in self.values:
            vector, lane = self._lanes[node]
            self.values[node] = self._vectors.add(f"extractelement {self._vectors.kind} {vector}, i32 {lane}")
        return super().value(node)

    def _lane(self, node: int) -> tuple[str, int] | None:
        """The vector that holds a value, and where. One from memory is loaded with its neighbours."""
        place, width = self._place(node), self._vectors.width
        if node in self._lanes or node in self.values or not place or self._ends[place.base] < width:
            return self._lanes.get(node)
        first = Place(place.base, min(place.offset // width * width, self._ends[place.base] - width))
        if first not in self._loaded:
            address = self.address(first)
            self._loaded[first] = self._vectors.add(f"load {self._vectors.kind}, ptr {address}, align 8")
        return self._loaded[first], place.offset - first.offset

    def _gathered(self, column: Nodes) -> str:
        vectors, nodes = self._vectors, self.graph.nodes
        if len(set(column)) == 1:
            return vectors.splat(self.value(column[0]))
        constants = (self.value(k) if nodes[k][0] == "constant" else "poison" for k in column)
        fixed = f"<{', '.join(f'double {each}' for each in constants)}>"
        return vectors.gathered([
            (fixed, lane) if nodes[k][0] == "constant" else self._lane(k) or (vectors.splat(self.value(k)), 0)
            for lane, k in enumerate(column)
        ])  # fmt: skip

    def _compute_packed(self, nodes: Nodes) -> None:
        """Spare lanes repeat the last node, so that they hold nothing slow, such as a denormal."""
        vectors, kind = self._vectors, self._vectors.kind
        padded = nodes + nodes[-1:] * (vectors.width - len(nodes))
        operations, arguments, details = zip(*(self.graph.nodes[node] for node in padded))
        operands = [self._gathered(list(column)) for column in zip(*arguments)]
        if operations[0] == "store":
            self.lines.append(f"store {kind} {operands[0]}, ptr {self.address(details[0])}, align 8")
            return
        if FAMILIES.get(operations[0]) == "waves":
            shifts = ", ".join(f"double {0.5 * (each == 'cos')}" for each in operations)
            result = vectors.waves(operands[0], f"<{shifts}>" if "cos" in operations else None)
        else:
            result = vectors.apply(operations[0], *operands)
        for lane, node in enumerate(nodes):
            self._lanes[node] = result, lane
            if node in self.shared:
                self.store(node, self.shared[node])


class _LoopBody(_FunctionBody):
    """The body of a function that computes alike trees, one in each turn. Tables say where each one reads."""

    def __init__(self, graph: Graph, shared: dict[int, Place], name: str, trees: list[Nodes]) -> None:
        super().__init__(graph, shared)
        self.name, self.tables = name, list[str]()
        self._entry: list[str] = []
        self._values: dict[tuple[int, ...], str] = {}
        for column in zip(*trees):
            self._compute_each(column)
        self.lines = [
            "entry:", *self._entry, "br label %turn",
            "turn:", "%i = phi i64 [0, %entry], [%next, %turn]", *self.lines, "%next = add i64 %i, 1",
            f"%more = icmp ult i64 %next, {len(trees)}", "br i1 %more, label %turn, label %done",
            "done:",
        ]  # fmt: skip

    def _address_each(self, places: list[Place]) -> str:
        (base, first), name = places[0], f"%p{len(self.lines)}"
        if base not in self.bases:
            self._entry += [
                f"%w{base} = getelementptr double, ptr %work, i64 {base}",
                f"%m{base} = load ptr, ptr %w{base}",
            ]
            self.bases[base] = f"%m{base}"
        offsets, stride = [place.offset for place in places], places[1].offset - first
        if offsets == [first + stride * k for k in range(len(offsets))]:
            self.lines += [f"{name}s = mul i64 %i, {stride}", f"{name}o = add i64 {name}s, {first}"]
        else:
            table, listed = f"@{self.name}.{len(self.tables)}", ", i32 ".join(map(str, offsets))
            self.tables.append(f"{table} = private constant [{len(offsets)} x i32] [i32 {listed}]")
            self.lines += [
                f"{name}t = getelementptr i32, ptr {table}, i64 %i",
                f"{name}s = load i32, ptr {name}t",
                f"{name}o = zext i32 {name}s to i64",
            ]
        self.lines.append(f"{name} = getelementptr double, ptr {self.bases[base]}, i64 {name}o")
        return name

    def _value_each(self, column: tuple[int, ...]) -> str:
        operation, nodes = self.graph.nodes[column[0]][0], self.graph.nodes
        if operation in ("constant", "time"):
            return self.value(column[0])
        if column not in self._values:
            address = self._address_each(
                [nodes[k][2][0] if operation == "load" else self.shared[k] for k in column]
            )
            self.lines.append(f"{address}v = load double, ptr {address}")
            self._values[column] = f"{address}v"
        return self._values[column]

    def _compute_each(self, column: tuple[int, ...]) -> None:
        operations, arguments, details = zip(*(self.graph.nodes[node] for node in column))
        values = [self._value_each(each) for each in zip(*arguments)]
        if operations[0] == "store":
            self.lines.append(f"store double {values[0]}, ptr {self._address_each(list(details))}")
            return
        self.lines.append(_INSTRUCTIONS[operations[0]].format(column[0], *values))
        self._values[column] = value = f"%v{column[0]}"
        if column[0] in self.shared:
            self.lines.append(
                f"store double {value}, ptr {self._address_each([self.shared[k] for k in column])}"
            )


def _shared(graph: Graph, parts: list[list[Nodes]], scratch: Place) -> dict[int, Place]:
    """A place for each value that is computed in one part and used in another."""
    crossing: set[int] = set()
    for part in parts:
        nodes = [node for tree in part for node in tree]
        used = {k for node in nodes if graph.nodes[node][0] != "call" for k in graph.nodes[node][1]}
        crossing |= used.difference(nodes)
    in_order = (node for part in parts for tree in part for node in tree if node in crossing)
    return {node: scratch.plus(k) for k, node in enumerate(in_order)}


def _function(name: str, lines: list[str], optimised: bool = False) -> str:
    # Values are numbered already, so optimising straight code doubles the compile time to gain a twentieth.
    attributes = "nounwind noinline" if optimised else "nounwind noinline optnone"
    return "\n".join([f"define void @{name}{PARAMETERS} {attributes} {{", *lines, "ret void", "}"])


def _part_text(graph: Graph, shared: dict[int, Place], name: str, trees: list[Nodes]) -> list[str]:
    if isinstance(trees, Packs):
        return [_function(name, _PackedBody(graph, shared, trees).lines, optimised=True)]
    if len(trees) > 1:
        loop = _LoopBody(graph, shared, name, trees)
        return [*loop.tables, _function(name, loop.lines, optimised=True)]
    part = _FunctionBody(graph, shared)
    for node in trees[0]:
        part.compute(node)
    return [_function(name, part.lines)]


@cache
def _idle() -> Code:
    """What has nothing to compute, as the rates of a model with no states, need not be compiled anew."""
    return Code("\n".join(_function(f"stage{stage}", []) for stage in (SETUP, CALL, TANGENT)))


def assemble(
    graph: Graph, effects: Iterable[int], entries: Iterable[int], scratch: Place, vectors: bool = True
) -> tuple[Code, int]:
    """The code, and how many doubles it uses from `scratch` on. Stages in `entries` exist even if empty."""
    if not (work := schedule(graph, effects, vectors)):
        return _idle(), 0
    stages: dict[int, list[list[Nodes]]] = {stage: [] for stage in entries} | work
    shared = _shared(graph, [part for parts in stages.values() for part in parts], scratch)
    text = list(DECLARATIONS)
    if any(operation == "search" for operation, _, _ in graph.nodes):
        text.append(_SEARCH)
    for stage, parts in stages.items():
        names = [f"stage{stage}"] if len(parts) == 1 else [f"part{stage}_{k}" for k in range(len(parts))]
        for name, trees in zip(names, parts):
            text += _part_text(graph, shared, name, trees)
        if len(parts) != 1:
            text.append(_function(f"stage{stage}", [f"call void @{name}{PARAMETERS}" for name in names]))
    # Straight scalar code runs as fast from LLVM's quickest passes, which take half the time.
    optimised = any(isinstance(part, Packs) or len(part) > 1 for parts in stages.values() for part in parts)
    text += VectorBody(vector_width()).declarations() if optimised else []
    text += far_waves() if any("@far_waves(" in each for each in text) else []
    return Code(object_file("\n".join(text), effort=int(optimised))), len(shared)
