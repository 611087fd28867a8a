"""A nonlinear loop as a subroutine, which every kernel of a system calls.

Its residuals, their slopes and their error bounds are most of a circuit's code. The subroutine names no
variable and no address, so alike loops share one too, as the junctions of alike transistors do.
"""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from elements.core.expressions import all_names, lookups_in
from powervars.codegen import newton
from powervars.codegen.derivatives import sizes
from powervars.codegen.emit import assemble
from powervars.codegen.engine import Code
from powervars.codegen.graph import CALL, SETUP, TRIAL, Graph, Place
from powervars.codegen.loops import LoopLayout
from powervars.codegen.scope import NodeScope
from powervars.derive.system import Loop

_MEMORY = Place("work", 0)


class Subroutine(NamedTuple):
    """It takes the loop's memory as its work. Its x is a frame, of its arguments and then its own values."""

    code: Code
    frame_size: int


class Subroutines:
    def __init__(self, parameters: Iterable[str]) -> None:
        self._parameters = set(parameters)
        self._by_loop: dict[Hashable, Subroutine] = {}
        self._by_graph: dict[Hashable, Subroutine] = {}

    def call(
        self, scope: NodeScope, loop: Loop, shape: LoopLayout, memory: Place, frame: Place, after: list[int]
    ) -> tuple[int, int]:
        """The node that solves the loop, and the doubles that it uses from `frame` on."""
        graph, nodes = scope.graph, {name: scope.names[name] for name in _arguments(scope, loop)}
        # A variable may be constant in one kernel alone, which should not need a subroutine of its own.
        stages = {name: SETUP if name in self._parameters else CALL for name in nodes}
        if (key := (loop, *nodes)) not in self._by_loop:
            self._by_loop[key] = self._compiled(scope, loop, shape, stages)
        code, size = self._by_loop[key]
        stores = [graph.store(frame.plus(k), node) for k, node in enumerate(nodes.values())]
        operands = ("double %t", frame, "ptr %out", memory)
        constants = [store for store in stores if graph.stages[store] == SETUP]
        setup = graph.call(code.address(f"stage{SETUP}"), operands, SETUP, constants)
        return graph.call(code.address(f"stage{CALL}"), operands, CALL, [setup, *stores, *after]), size

    def _compiled(
        self, caller: NodeScope, loop: Loop, shape: LoopLayout, stages: Mapping[str, int]
    ) -> Subroutine:
        graph = Graph()
        arguments = {name: graph.load(Place("x", k), stage) for k, (name, stage) in enumerate(stages.items())}
        scope = NodeScope(graph, arguments, caller.sums)
        guesses, residuals, slopes = scope.linearise(
            loop.unknowns, shape.rows, shape.unknowns(_MEMORY), TRIAL
        )
        key = (*graph.nodes, *graph.stages, *residuals, *shape.entries)
        if key not in self._by_graph:
            stores = graph.stores(_MEMORY.plus(shape.vector(newton.RESIDUALS)), residuals, TRIAL)
            stores += graph.stores(_MEMORY.plus(shape.vector(newton.SIZES)), sizes(graph, guesses, residuals))
            stores += graph.stores(_MEMORY.plus(shape.matrix_at), shape.matrix(residuals, slopes))
            rows = (f"ptr @stage{TRIAL}", "double %t", "ptr %x", "ptr %work")
            operands = (_MEMORY, _MEMORY.plus(shape.plan_at), *rows)
            solve = graph.call(newton.nonlinear.load(), operands, CALL, stores)
            code, scratch = assemble(graph, [solve], (SETUP, CALL), Place("x", len(arguments)))
            self._by_graph[key] = Subroutine(code, len(arguments) + scratch)
        return self._by_graph[key]


def _arguments(scope: NodeScope, loop: Loop) -> list[str]:
    """What the rows read from outside the loop, with the cells that their tables are held to."""
    terms = [term for row in loop.rows for term in scope.sums.terms(row)]
    names = all_names([*(row.rest for row in loop.rows), *(factor for _, factor in terms)])
    cells = (str(cell) for row in loop.rows for call in lookups_in(row.rest) for cell in call.cells)
    names.update((name for name, _ in terms), (cell for cell in cells if cell in scope.names))
    return sorted(names.difference(loop.unknowns))
