"""The order in which a graph is computed, and which of its parts repeat and so become loops.

Unrolled, a large model's code outgrows the processor's cache, and is slow to compile.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from powervars.codegen.graph import SETUP, Graph, Nodes
from powervars.codegen.packing import Packing, Packs, cost

_READ_ANYWHERE = {"constant", "time", "load"}
# LLVM's time grows faster than the length of a function, so long ones are cut into parts. Those with vectors
# are optimised, and must be shorter.
_PART_LENGTH, _PACKED_LENGTH = 1000, 200
_TREE_SIZE = 50
_FEWEST_REPEATS = 64
_CALLS = {"call", "drive"}
# Loops and vectors need LLVM's optimiser, which triples the time to compile the whole module. So they are
# used only where they take over this share of the code, or of the time to run it.
_WORTHWHILE = 1 / 3


class _ExpressionTree(NamedTuple):
    """A tree of nodes. Trees of one `shape` differ only in what they read, and one `level` is independent."""

    nodes: Nodes
    shape: Hashable
    level: int


def schedule(graph: Graph, effects: Iterable[int], vectors: bool = True) -> dict[int, list[list[Nodes]]]:
    """The parts of each stage, in order. A part is one run of nodes, `Packs`, or many alike for a loop."""
    statements, stages = _statements(graph, effects), defaultdict(list)
    for statement in statements:
        stages[graph.stages[statement.nodes[-1]]].append(statement)
    alike = {stage: _alike(each) for stage, each in stages.items()}
    looped = (tree for groups in alike.values() for trees in filter(_repeats, groups) for tree in trees)
    has_loops = sum(map(len, looped)) > _WORTHWHILE * sum(len(each.nodes) for each in statements)
    return {
        stage: list(
            _with_loops(graph, groups, vectors)
            if has_loops and any(map(_repeats, groups))
            else _cut(graph, (each.nodes for each in stages[stage]), vectors)
        )
        for stage, groups in alike.items()
    }


def _statements(graph: Graph, effects: Iterable[int]) -> list[_ExpressionTree]:
    """What the effects need. A value that has one reader, in its own stage, joins the tree of that reader."""
    nodes, stages, readers = graph.nodes, graph.stages, Counter(effects)
    for node in range(len(nodes) - 1, -1, -1):
        if node in readers:
            readers.update(nodes[node][1])
    trees: dict[int, _ExpressionTree] = {}
    levels: dict[int, int] = {}
    for node in sorted(readers):
        operation, arguments, detail = nodes[node]
        if operation in _READ_ANYWHERE:
            levels[node] = max(map(levels.__getitem__, arguments), default=0)
            continue
        members: Nodes = []
        shape, level = [operation, detail.base if operation == "store" else detail], 0
        for argument in arguments:
            joins = readers[argument] == 1 and stages[argument] == stages[node] and operation not in _CALLS
            if joins and argument in trees and _is_open(graph, trees[argument]):
                inner = trees.pop(argument)
                members += inner.nodes
                shape.append(inner.shape)
                level = max(level, inner.level)
            else:
                shape.append(_source(graph, argument))
                level = max(level, levels[argument])
        trees[node], levels[node] = _ExpressionTree([*members, node], tuple(shape), level), level + 1
    return list(trees.values())


def _is_open(graph: Graph, statement: _ExpressionTree) -> bool:
    return len(statement.nodes) < _TREE_SIZE and graph.nodes[statement.nodes[-1]][0] not in _CALLS


def _source(graph: Graph, node: int) -> Hashable:
    """Where a value from outside a tree is found."""
    operation, _, detail = graph.nodes[node]
    if operation == "load":
        return "load", detail[0].base
    return node if operation in _READ_ANYWHERE else None


def _alike(statements: list[_ExpressionTree]) -> list[list[Nodes]]:
    """The trees of each shape, level by level."""
    alike = defaultdict(list)
    for each in statements:
        alike[each.level, each.shape].append(each.nodes)
    return [trees for _, trees in sorted(alike.items(), key=lambda pair: pair[0][0])]


def _repeats(trees: list[Nodes]) -> bool:
    return len(trees) >= _FEWEST_REPEATS


def _with_loops(graph: Graph, alike: list[list[Nodes]], vectors: bool) -> Iterator[list[Nodes]]:
    for repeats, groups in groupby(alike, _repeats):
        run = list(groups)
        yield from run if repeats else _cut(graph, (tree for trees in run for tree in trees), vectors)


def _cut(graph: Graph, trees: Iterable[Nodes], vectors: bool) -> list[list[Nodes]]:
    nodes = [node for tree in trees for node in tree]
    if vectors and graph.stages[nodes[-1]] > SETUP and all(graph.nodes[node][0] != "call" for node in nodes):
        packing = Packing(graph, nodes)
        if packing.saved > _WORTHWHILE * sum(cost(graph, node) for node in nodes):
            packs = packing.packs
            return [Packs(packs[k : k + _PACKED_LENGTH]) for k in range(0, len(packs), _PACKED_LENGTH)]
    return [[nodes[k : k + _PART_LENGTH]] for k in range(0, len(nodes), _PART_LENGTH)]
