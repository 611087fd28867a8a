"""Straight-line arithmetic as a graph, in which equal computations are one node.

A node is an integer, and comes after its arguments. Its stage says how often it must be computed.
Its operation is an LLVM instruction, a primitive from the table of functions, "pow", "fabs", a relation
("above", "at_least"), "constant", "time", "drive", which reads an input at that time, or "entry" and
"search", which read a table.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

# Once for each set of parameters, for each call, for each direction of a derivative, and for each guess at
# a loop's unknowns.
CONSTANT, SETUP, CALL, TANGENT, TRIAL = range(5)
ZERO, ONE, MINUS_ONE = range(3)
_MOST_MULTIPLIED = 1024
# Nodes in the order of computing them.
Nodes = list[int]


class Place(NamedTuple):
    """A double in "x", "out" or "work", or in the memory whose address is at an offset in work."""

    base: str | int
    offset: int

    def plus(self, offset: int) -> "Place":
        return Place(self.base, self.offset + offset)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[tuple[str, tuple[int, ...], Any]] = []
        self.stages: list[int] = []
        self._numbers: dict[tuple[str, tuple[int, ...], Any], int] = {}
        for value in (0.0, 1.0, -1.0):
            self.constant(value)

    def node(self, operation: str, arguments: tuple[int, ...], detail: Any, stage: int) -> int:
        key = (operation, arguments, detail)
        number = self._numbers.setdefault(key, len(self.nodes))
        if number == len(self.nodes):
            self.nodes.append(key)
            self.stages.append(stage)
        return number

    def constant(self, value: float) -> int:
        return self.node("constant", (), value, CONSTANT)

    def load(self, place: Place, stage: int, after: tuple[int, ...] = (), role: str = "") -> int:
        """Loads of one place are separate variables if their roles differ."""
        return self.node("load", after, (place, role), stage)

    def store(self, place: Place, value: int, stage: int = SETUP) -> int:
        return self.node("store", (value,), place, max(stage, self.stages[value]))

    def stores(self, first: Place, values: Iterable[int], stage: int = SETUP) -> list[int]:
        return [self.store(first.plus(k), value, stage) for k, value in enumerate(values)]

    def call(self, address: int, operands: tuple[str | Place, ...], stage: int, after: Iterable[int]) -> int:
        return self.node("call", tuple(after), (address, operands), stage)

    def apply(self, operation: str, *arguments: int) -> int:
        return self.node(operation, arguments, None, max(SETUP, *map(self.stages.__getitem__, arguments)))

    def _binary(self, operation: str, a: int, b: int) -> int:
        return self.node(operation, (a, b), None, max(SETUP, self.stages[a], self.stages[b]))

    def negative(self, a: int) -> int:
        operation, arguments, value = self.nodes[a]
        if operation == "constant":
            return self.constant(-value)
        return arguments[0] if operation == "fneg" else self.apply("fneg", a)

    def absolute(self, a: int) -> int:
        operation, _, value = self.nodes[a]
        return self.constant(abs(value)) if operation == "constant" else self.apply("fabs", a)

    def add(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a == ZERO:
            return b
        left, right = self.nodes[a], self.nodes[b]
        if left[0] == right[0] == "constant":
            return self.constant(left[2] + right[2])
        if right[0] == "fneg":
            return self._binary("fsub", a, right[1][0])
        if left[0] == "fneg":
            return self._binary("fsub", b, left[1][0])
        return self._binary("fadd", a, b)

    def subtract(self, a: int, b: int) -> int:
        return self.add(a, self.negative(b))

    def multiply(self, a: int, b: int) -> int:
        if a > b:
            a, b = b, a
        if a <= MINUS_ONE:
            return ZERO if a == ZERO else b if a == ONE else self.negative(b)
        if self.stages[a] == self.stages[b] == CONSTANT:
            return self.constant(self.nodes[a][2] * self.nodes[b][2])
        return self._binary("fmul", a, b)

    def divide(self, a: int, b: int) -> int:
        if b == ONE:
            return a
        if self.stages[b] <= SETUP < self.stages[a]:
            return self.multiply(a, self._binary("fdiv", ONE, b))
        return self._binary("fdiv", a, b)

    def select(self, flag: int, chosen: int, otherwise: int) -> int:
        return chosen if chosen == otherwise else self.apply("select", flag, chosen, otherwise)

    def total(self, terms: list[int]) -> int:
        """A sum, of the rarely computed terms first, and pairwise so that long ones stay shallow."""
        if len(terms) == 1:
            return terms[0]
        result = ZERO
        for stage in sorted({self.stages[term] for term in terms}):
            level = [term for term in terms if self.stages[term] == stage]
            while len(level) > 1:
                level = [*map(self.add, level[::2], level[1::2]), *level[len(level) & ~1 :]]
            result = self.add(result, level[0])
        return result

    def product(self, factors: Iterable[int]) -> int:
        result = ONE
        for factor in sorted(factors, key=self.stages.__getitem__):
            result = self.multiply(result, factor)
        return result

    def expm1(self, a: int) -> int:
        """exp(a) - 1 to twelve digits even near zero, in far less time than the library takes."""
        series = ONE
        for order in (4, 3, 2):
            series = self.add(ONE, self.multiply(self.multiply(a, self.constant(1 / order)), series))
        small = self.apply("above", self.subtract(self.constant(1e-6), self.multiply(a, a)))
        return self.select(small, self.multiply(a, series), self.subtract(self.apply("exp", a), ONE))

    def power(self, base: int, exponent: int) -> int:
        """A positive fractional power of a negative base is zero, so that a tank can run empty."""
        if self.stages[exponent] != CONSTANT:
            fractional = self.apply("above", self.subtract(exponent, self.apply("floor", exponent)))
            clamped = self.multiply(fractional, self.apply("above", exponent))
            empty = self.multiply(clamped, self.apply("at_least", self.negative(base)))
            return self.select(empty, ZERO, self.apply("pow", base, exponent))
        value = self.nodes[exponent][2]
        result = self._fixed_power(base, value)
        if value > 0 and not value.is_integer():
            return self.select(self.apply("at_least", self.negative(base)), ZERO, result)
        return result

    def _fixed_power(self, base: int, exponent: float) -> int:
        if not (4 * exponent).is_integer() or abs(exponent) > _MOST_MULTIPLIED:
            return self.apply("pow", base, self.constant(exponent))
        if exponent < 0:
            return self.divide(ONE, self._fixed_power(base, -exponent))
        if not exponent.is_integer():
            return self._fixed_power(self.apply("sqrt", base), 2 * exponent)
        if exponent == 0:
            return ONE
        half = self._fixed_power(base, exponent // 2)
        return self.multiply(self.multiply(half, half), base if exponent % 2 else ONE)
