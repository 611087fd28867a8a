"""Which operations of straight code share a vector.

This is superword-level parallelism (Larsen and Amarasinghe, PLDI 2000). Operations that are made alike, from
the states up, cannot depend on each other, and the elements of a row supply many such.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from elements.core.functions import PRIMITIVES
from powervars.codegen.graph import Graph, Nodes
from powervars.codegen.vectors import FAMILIES, vector_width

# These give the same bits in a vector as alone.
_ARITHMETIC = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "sqrt", "above", "at_least", "select"}
_COMMUTATIVE = {"fadd", "fmul"}
_FEWEST = 4
# A call of the library takes as long as this many other operations.
_CALL_COST = 40


class Packs(list[Nodes]):
    """Straight code in order. The nodes of each entry are computed at once."""


def cost(graph: Graph, node: int) -> int:
    operation = graph.nodes[node][0]
    return _CALL_COST if operation in PRIMITIVES or operation == "pow" else 1


class Packing:
    """The `packs` of some nodes, none of them a "call", and the operations that this is expected to save."""

    def __init__(self, graph: Graph, nodes: Nodes) -> None:
        self.graph, self.packs, self.saved = graph, Packs(), 0
        # For each node that is computed here, the first of its pack.
        self._homes: dict[int, int] = {}
        stores = [node for node in nodes if graph.nodes[node][0] == "store"]
        for alike in self._alike([node for node in nodes if graph.nodes[node][0] != "store"]):
            for first in range(0, len(alike), vector_width()):
                self._add(alike[first : first + vector_width()], len(alike) >= _FEWEST)
        self.packs += self._in_rows(stores)

    def _alike(self, nodes: Nodes) -> list[Nodes]:
        """In layers. Each begins with the functions of the one before, whatever their arguments' shapes."""
        numbers, shapes, layers = dict[Hashable, int](), dict[int, int](), dict[int, int]()
        groups = defaultdict(list)
        for node in nodes:
            operation, arguments, _ = self.graph.nodes[node]
            family = FAMILIES.get(operation)
            layers[node] = layer = max((layers.get(k, 0) for k in arguments), default=0) + bool(family)
            read = [shapes.get(k, -1 - self.graph.stages[k]) for k in arguments]
            read = sorted(read) if operation in _COMMUTATIVE else read
            shape = (family, layer) if family else (operation, *read)
            shapes[node] = numbers.setdefault(shape, len(numbers))
            groups[layer, not family, shapes[node]].append(node)
        return [groups[key] for key in sorted(groups)]

    def _source(self, node: int) -> Hashable:
        """What a value comes from. Each source of a vector's entries costs a shuffle."""
        operation, _, detail = self.graph.nodes[node]
        if operation == "load":
            return detail[0].base, detail[0].offset // vector_width()
        return self._homes.get(node, operation == "constant" or None)

    def _add(self, nodes: Nodes, many: bool) -> None:
        entries = [self.graph.nodes[node] for node in nodes]
        operation, columns = entries[0][0], zip(*(arguments for _, arguments, _ in entries))
        shuffles = sum(len(set(map(self._source, column))) - 1 for column in columns)
        saved = (len(nodes) - 1) * cost(self.graph, nodes[0]) - shuffles
        if many and (operation in FAMILIES or (operation in _ARITHMETIC and saved > 0)):
            # Even one function that is left over is quicker in a vector than in the library.
            self.packs.append(nodes if len(nodes) > 1 else 2 * nodes)
            self.saved += saved
            self._homes |= dict.fromkeys(nodes, nodes[0])
        else:
            self.packs += ([node] for node in nodes)
            self._homes.update(zip(nodes, nodes))

    def _in_rows(self, stores: Nodes) -> Iterator[Nodes]:
        """Neighbours are stored together, since a load waits long for several narrower stores."""
        places, width = {self.graph.nodes[node][2]: node for node in stores}, vector_width()
        while places:
            first = next(iter(places))
            row = [first.plus(k) for k in range(width)]
            yield [places.pop(place) for place in (row if all(map(places.__contains__, row)) else [first])]
