"""The unreduced equations x' = f(x, z), 0 = g(x, z), which the stiff method solves for x and z together.

Solving for z inside f would leave a kink of 1e-12 A wherever a diode blocks a coil, and would make the
Jacobian of a ladder dense. So z holds the unknowns of the loops that junctions are in, the junctions'
exponentials, and whatever keeps a large Jacobian sparse. Other loops are still solved inside f.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import combinations, permutations

import sympy as sp

from elements.core.calculus import partial
from elements.core.collector import collector_paused
from elements.core.expressions import symbol_names
from elements.core.grouping import contains, dividing_exponentials, exponential, ungrouped
from elements.core.switching import Select
from powervars.derive.rows import ONE, ZERO, add_multiple, as_row, linear_parts
from powervars.derive.sparsity import Incidence, matched_rows
from powervars.derive.system import Assignment, Block, Loop, Row, System

# A Jacobian is worth thinning if it has over this many entries for each state.
_DENSE = 12
# A variable that several rows read becomes an unknown once it depends on more than this many.
_WIDEST = 4


@collector_paused()
def unreduced(system: System, laws: Iterable[Row]) -> tuple[System, list[sp.Expr]] | None:
    """The unreduced system, with each algebraic unknown in the system's own variables, if it has any."""
    plain, entries = _Opening(system, laws, sparse=False).result(), _entries(system)
    if entries > _DENSE * len(system.states):
        sparse = _Opening(system, laws, sparse=True).result()
        if sparse and 2 * _entries(sparse[0]) < (_entries(plain[0]) if plain else entries):
            return sparse
    return plain


def has_junctions(system: System) -> bool:
    constants = set(system.parameters)
    rows = (row for block in system.blocks_for(system.rates) for row in block.rows)
    return any(next(_exponentials(row.rest, system, constants), None) for row in rows)


def _entries(system: System) -> int:
    return len(Incidence(system).pattern(system.rates, len(system.states))[1])


def _is_junction(call: sp.Expr, system: System, constants: Collection[str]) -> bool:
    """An exponential whose argument grows in proportion to some variable, and so without bound."""
    if not isinstance(call, sp.exp) or contains(call, Select):
        return False
    if not symbol_names(call).isdisjoint(system.relations):
        return False
    names = symbol_names(call).difference(constants, system.inputs, ["t"])
    return any(linear_parts(call.args[0], [name]) is not None for name in names)


def _passes_growth(expression: sp.Expr, system: System, constants: Collection[str]) -> bool:
    """Whether it is a sum or a product that neither levels off as exp(x)/(1 + exp(x)) nor makes a bump.

    A bump's exponentials must not pass for junctions, which a step may jump over.
    """
    if expression.is_Add:
        return not _sum_is_bump(expression, constants)
    levels = any(_is_junction(call, system, constants) for _, call in dividing_exponentials(expression))
    return bool(expression.is_Mul and not levels and not _product_is_bump(expression, constants))


def _product_is_bump(product: sp.Expr, constants: Collection[str]) -> bool:
    """As x exp(-x) is."""
    return any(
        linear_parts(call.args[0], [name]) is not None
        for call, other in permutations(product.args, 2)
        if isinstance(call, sp.exp)
        for name in (symbol_names(call) & symbol_names(other)).difference(constants)
    )


def _sum_is_bump(total: sp.Expr, constants: Collection[str]) -> bool:
    """As exp(-x) - exp(-6 x) is: two exponentials die away on one side, with opposite signs.

    Parameters count as positive.
    """
    calls = [
        (names, term.could_extract_minus_sign(), call)
        for term in total.args
        for call in sp.Mul.make_args(term)
        if isinstance(call, sp.exp) and (names := symbol_names(call).difference(constants))
    ]

    def falls(call: sp.Expr, names: Collection[str]) -> bool:
        return bool(partial(call.args[0], sp.Symbol(min(names))).could_extract_minus_sign())

    return any(
        names == others and sign != other_sign and falls(call, names) == falls(other, names)
        for (names, sign, call), (others, other_sign, other) in combinations(calls, 2)
    )


def _exponentials(
    expression: sp.Expr, system: System, constants: Collection[str], scale: sp.Expr = ONE
) -> Iterator[tuple[sp.Expr, sp.Expr]]:
    """Each junction that an expression grows with, and the constant factors before it."""
    if not contains(expression, sp.exp):
        return
    if _is_junction(expression, system, constants):
        yield expression, scale
    elif _passes_growth(expression, system, constants) or isinstance(expression, Select):
        if expression.is_Mul:
            scale *= sp.Mul(*(part for part in expression.args if symbol_names(part).issubset(constants)))
        for part in expression.args:
            yield from _exponentials(part, system, constants, scale)


class _Opening:
    def __init__(self, system: System, laws: Iterable[Row], sparse: bool) -> None:
        self.system, self.constants, self.sparse = system, set(system.parameters), sparse
        self.blocks: list[Block] = []
        # Each algebraic unknown with its equation, and each junction by its argument.
        self.equations: dict[str, Row] = {}
        self.junctions: dict[sp.Expr, tuple[str, sp.Expr, str]] = {}
        self.scales = dict(pair for row in laws for pair in _exponentials(row.rest, system, self.constants))
        needed = set(system.blocks_for([*system.rates, *(each.signal for each in system.delays)]))
        self.readers = Counter(name for block in needed for row in block.rows for name in row.names())
        self.depends = {name: frozenset([name]) for name in system.states}
        for block in system.blocks:
            if block in needed:
                self._open(block)
            else:
                self.blocks.append(block)
        # A signal that only a result reads takes its flow from the junction's unknown too.
        self.blocks = [block if block in needed else self._reading_junctions(block) for block in self.blocks]

    def _open(self, block: Block) -> None:
        inside = set(block.unknowns)
        calls = [
            call for row in block.rows for call, _ in _exponentials(row.rest, self.system, self.constants)
        ]
        if isinstance(block, Loop):
            constant = all(inside.isdisjoint(symbol_names(row.rest)) for row in block.rows)
            if not (any(inside & symbol_names(call) for call in calls) or (self.sparse and constant)):
                self.blocks.append(block)
                self.depends |= dict.fromkeys(block.unknowns, self._sources(block.rows))
                return
            place = {name: k for k, name in enumerate(block.unknowns)}
            order = matched_rows([[place[n] for n in row.names() if n in place] for row in block.rows])
            for name, index in zip(block.unknowns, order):
                self._add_unknown(name, self._replaced(block.rows[index], add=True))
            return
        row = self._replaced(block.row, add=True)
        sources = self.depends[block.target] = self._sources([row])
        if self.sparse and len(sources) > _WIDEST and self.readers[block.target] > 1:
            self._add_unknown(block.target, replace(row, terms=row.terms | {block.target: -ONE}))
        else:
            self.blocks.append(Assignment(block.target, row))

    def _add_unknown(self, name: str, equation: Row) -> None:
        self.equations[name], self.depends[name] = equation, frozenset([name])

    def _sources(self, rows: list[Row]) -> frozenset[str]:
        if not self.sparse:
            return frozenset()
        return frozenset().union(*(self.depends.get(name, ()) for row in rows for name in row.names()))

    def _reading_junctions(self, block: Block) -> Block:
        if isinstance(block, Loop):
            return block
        return Assignment(block.target, self._replaced(block.row, add=False))

    def _replaced(self, row: Row, add: bool) -> Row:
        """The row with an unknown for each junction. Unless `add`, only known junctions are replaced."""

        def walk(part: sp.Expr, guards: tuple[tuple[sp.Expr, bool], ...]) -> sp.Expr:
            if not contains(part, sp.exp):
                return part
            if _is_junction(part, self.system, self.constants):
                argument = ungrouped(part.args[0])
                # In a branch that is not taken, the exponential must not overflow.
                for flag, taken in guards:
                    argument = Select(flag, argument, ZERO) if taken else Select(flag, ZERO, argument)
                if add and argument not in self.junctions:
                    name = f"junction {len(self.junctions)}"
                    self.junctions[argument] = name, part, row.origin
                    self.depends[name] = frozenset([name])
                return sp.Symbol(self.junctions[argument][0]) if argument in self.junctions else part
            if isinstance(part, Select):
                flag, chosen, otherwise = part.args
                return Select(
                    flag, walk(chosen, (*guards, (flag, True))), walk(otherwise, (*guards, (flag, False)))
                )
            if _passes_growth(part, self.system, self.constants):
                return part.func(*(walk(each, guards) for each in part.args))
            return part

        if not contains(row.rest, sp.exp):
            return row
        result = Row(dict(row.terms), ZERO, row.origin)
        add_multiple(result, ONE, self._as_row(walk(row.rest, ()), row.origin))
        return result

    def _as_row(self, expression: sp.Expr, origin: str) -> Row:
        return as_row(expression, self.constants.__contains__, self.system.relations, origin)

    def result(self) -> tuple[System, list[sp.Expr]] | None:
        junctions = self.junctions.values()
        arguments = {name: self._as_row(a, origin) for a, (name, _, origin) in self.junctions.items()}
        if not (equations := self.equations | arguments):
            return None
        residuals = [Assignment(f"residual of {name}", row) for name, row in equations.items()]
        opened = replace(
            self.system,
            states=(*self.system.states, *equations),
            blocks=(*self.blocks, *residuals),
            residuals=tuple(each.target for each in residuals),
            junctions=tuple(self.scales.get(call, ONE) for _, call, _ in junctions),
        )
        return opened, [*map(sp.Symbol, self.equations), *map(exponential, self.junctions)]
