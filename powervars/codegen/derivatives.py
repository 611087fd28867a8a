"""Forward-mode differentiation of a graph, and bounds on its rounding errors."""

import math
from collections.abc import Callable

from powervars.codegen.graph import MINUS_ONE, ONE, ZERO, Graph

Gradient = dict[int, int]
_FLAT = {"constant", "time", "load", "call", "drive", "above", "at_least", "floor"}


def _one_plus_square(g: Graph, x: int) -> int:
    return g.add(ONE, g.multiply(x, x))


def _one_minus_square(g: Graph, x: int) -> int:
    return g.multiply(g.subtract(ONE, x), g.add(ONE, x))


def _over_root(g: Graph, x: int) -> int:
    return g.divide(ONE, g.apply("sqrt", x))


def _bell(g: Graph, x: int) -> int:
    return g.multiply(g.constant(2 / math.sqrt(math.pi)), g.apply("exp", g.negative(g.multiply(x, x))))


# The slope of y = f(x).
SLOPES: dict[str, Callable[[Graph, int, int], int]] = {
    "sin": lambda g, x, y: g.apply("cos", x),
    "cos": lambda g, x, y: g.negative(g.apply("sin", x)),
    "tan": lambda g, x, y: _one_plus_square(g, y),
    "asin": lambda g, x, y: _over_root(g, _one_minus_square(g, x)),
    "acos": lambda g, x, y: g.negative(_over_root(g, _one_minus_square(g, x))),
    "atan": lambda g, x, y: g.divide(ONE, _one_plus_square(g, x)),
    "sinh": lambda g, x, y: g.apply("cosh", x),
    "cosh": lambda g, x, y: g.apply("sinh", x),
    "tanh": lambda g, x, y: g.power(g.apply("cosh", x), g.constant(-2.0)),
    "asinh": lambda g, x, y: _over_root(g, _one_plus_square(g, x)),
    "acosh": lambda g, x, y: _over_root(g, g.negative(_one_minus_square(g, x))),
    "atanh": lambda g, x, y: g.divide(ONE, _one_minus_square(g, x)),
    "exp": lambda g, x, y: y,
    "log": lambda g, x, y: g.divide(ONE, x),
    "sqrt": lambda g, x, y: g.divide(g.constant(0.5), y),
    "erf": lambda g, x, y: _bell(g, x),
    "fneg": lambda g, x, y: MINUS_ONE,
}


def _partial(g: Graph, node: int, position: int) -> int:
    """The derivative of a node with respect to one of its arguments."""
    operation, arguments, _ = g.nodes[node]
    if operation in SLOPES:
        return SLOPES[operation](g, arguments[0], node)
    a, b = arguments
    match operation, position:
        case ("fadd", _) | ("fsub", 0):
            return ONE
        case "fsub", _:
            return MINUS_ONE
        case "fmul", _:
            return arguments[1 - position]
        case "fdiv", _:
            return g.divide(g.negative(node) if position else ONE, b)
        case "atan2", _:
            return g.divide(g.negative(a) if position else b, g.add(g.multiply(a, a), g.multiply(b, b)))
        case "pow", 0:
            return g.select(b, g.multiply(b, g.apply("pow", a, g.subtract(b, ONE))), ZERO)
    return g.select(node, g.multiply(node, g.apply("log", a)), ZERO)


class Gradients:
    """Sparse derivatives by direction, spreading from those put in `known`, which are of `stage`."""

    def __init__(self, graph: Graph, known: dict[int, Gradient], stage: int) -> None:
        self.graph, self.known, self.stage = graph, known, stage

    def of(self, wanted: int) -> Gradient:
        nodes, stages, known = self.graph.nodes, self.graph.stages, self.known
        pending = [wanted]
        while pending:
            node = pending.pop()
            if node in known:
                continue
            operation, arguments, _ = nodes[node]
            if stages[node] < self.stage or operation in _FLAT:
                known[node] = {}
            elif missing := [argument for argument in arguments if argument not in known]:
                pending += [node, *missing]
            else:
                known[node] = self._selected(*arguments) if operation == "select" else self._chained(node)
        return known[wanted]

    def _selected(self, flag: int, chosen: int, otherwise: int) -> Gradient:
        a, b = self.known[chosen], self.known[otherwise]
        return {key: self.graph.select(flag, a.get(key, ZERO), b.get(key, ZERO)) for key in a | b}

    def _chained(self, node: int) -> Gradient:
        graph = self.graph
        result: Gradient = {}
        for position, argument in enumerate(graph.nodes[node][1]):
            if inner := self.known[argument]:
                partial = _partial(graph, node, position)
                for key, slope in inner.items():
                    result[key] = graph.add(result.get(key, ZERO), graph.multiply(partial, slope))
        return result


def sizes(graph: Graph, unknowns: list[int], results: list[int]) -> list[int]:
    """For each result, how far rounding can move it, that of the unknowns too, in units of epsilon."""
    stage = graph.stages[unknowns[0]]
    found: dict[int, int] = {}

    def size(node: int) -> int:
        return found[node] if node in found else graph.absolute(node)

    for node in range(unknowns[0], max(results) + 1):
        operation, arguments, _ = graph.nodes[node]
        if graph.stages[node] != stage or operation in _FLAT:
            continue
        if operation == "select":
            found[node] = graph.select(arguments[0], size(arguments[1]), size(arguments[2]))
        elif operation in ("fadd", "fsub", "fneg"):
            found[node] = graph.total([size(argument) for argument in arguments])
        else:
            inherited = [
                graph.multiply(graph.absolute(_partial(graph, node, position)), size(argument))
                for position, argument in enumerate(arguments)
                if graph.stages[argument] == stage
            ]
            found[node] = graph.total(
                inherited if operation == "fmul" else [*inherited, graph.absolute(node)]
            )
    return [size(result) for result in results]
