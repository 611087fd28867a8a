"""Match rows to unknowns, and sort them into blocks that can be solved one after another."""

import heapq
from collections.abc import Callable, Collection, Iterator
from graphlib import TopologicalSorter

import sympy as sp

from elements.core.expressions import all_names
from powervars.derive.rows import ZERO, add_multiple, isolated, linear_parts, solved
from powervars.derive.system import Assignment, Block, Loop, Row, is_slip

# A linear model's larger loops go to a sparse solver as they are, which is quicker than shrinking them.
SHRINK_UP_TO = 80
MAX_FILL = 60
# How deeply substitution may nest sums inside products.
MAX_NESTING = 12

Group = tuple[list[str], list[Row]]


def peel(
    rows: list[Row], is_unknown: Callable[[str], bool]
) -> tuple[list[Group], list[tuple[Row, list[str]]]]:
    """Solve each row that has one unknown left.

    Return those in order, and the other rows with their unknowns.
    """
    # Numbers stand for the names, since looking those up grows slow in a large model.
    numbers: dict[str, int] = {}
    read = [[numbers.setdefault(name, len(numbers)) for name in row.names()] for row in rows]
    names = list(numbers)
    is_open = list(map(is_unknown, names))
    readers: list[list[int]] = [[] for _ in names]
    counts = [0] * len(rows)
    for index, each in enumerate(read):
        for number in each:
            if is_open[number]:
                readers[number].append(index)
                counts[index] += 1
    ready = [index for index, count in enumerate(counts) if count == 1]
    order: list[Group] = []
    for index in ready:
        if counts[index] != 1:
            continue
        target = next(filter(is_open.__getitem__, read[index]))
        order.append(([names[target]], [rows[index]]))
        counts[index], is_open[target] = -1, False
        for reader in readers[target]:
            counts[reader] -= 1
            if counts[reader] == 1:
                ready.append(reader)
    left = [
        (row, [names[number] for number in each if is_open[number]])
        for row, each, count in zip(rows, read, counts)
        if count >= 0
    ]
    return order, left


def strong_components(left: list[tuple[Row, list[str]]]) -> list[Group]:
    """The smallest groups of rows that must be solved together, each after those that it needs."""
    from scipy.sparse import csgraph, csr_array

    columns = {name: index for index, name in enumerate(dict.fromkeys(n for _, names in left for n in names))}
    entries = [(index, columns[name]) for index, (_, names) in enumerate(left) for name in names]
    incidence = csr_array(([True] * len(entries), tuple(zip(*entries))), shape=(len(left), len(left)))
    row_of = csgraph.maximum_bipartite_matching(incidence, perm_type="row")
    _, labels = csgraph.connected_components(incidence[row_of], connection="strong")
    label_of = dict(zip(columns, labels.tolist()))
    groups: dict[int, Group] = {}
    needs: dict[int, set[int]] = {}
    for name, index in zip(columns, row_of.tolist()):
        row, names = left[index]
        unknowns, rows = groups.setdefault(label_of[name], ([], []))
        unknowns.append(name)
        rows.append(row)
        needs.setdefault(label_of[name], set()).update(map(label_of.__getitem__, names))
    order = TopologicalSorter({label: others - {label} for label, others in needs.items()}).static_order()
    return [groups[label] for label in order]


def shrink(unknowns: list[str], rows: list[Row], keep: Collection[str]) -> tuple[Group, list[Assignment]]:
    """Substitute unknowns out of a loop, where that divides by no sum and adds few terms.

    Return the loop that remains, and the assignments that then give the others. `keep` go last, if at all.
    """
    rows = [Row(dict(row.terms), row.rest, row.origin) for row in rows]
    holders: dict[str, set[int]] = {name: set() for name in unknowns}
    nonlinear = all_names(row.rest for row in rows)
    for index, row in enumerate(rows):
        for name in row.terms.keys() & holders.keys():
            holders[name].add(index)

    def best_pivot(index: int) -> tuple[int, int, str] | None:
        terms = rows[index].terms
        # Dividing by a parameter is safe where a row only says that two unknowns are in proportion.
        live = [name for name in terms if not is_slip(name)] if len(terms) <= 3 else []
        ratio = len(live) == 2 and rows[index].rest is ZERO and all(name in holders for name in live)
        # But a rate from a store's flow would divide by the store's size, which may be next to nothing.
        ratio = ratio and ("'" in live[0]) == ("'" in live[1])
        costs = [
            ((len(terms) - 1) * (len(holders[name]) - 1) + (MAX_FILL // 2) * (name in keep), index, name)
            for name, factor in terms.items()
            if name in holders and name not in nonlinear
            if factor.is_Rational or (ratio and not factor.has(sp.Add))
        ]
        return min(costs, default=None)

    queue = [pivot for index in range(len(rows)) if (pivot := best_pivot(index))]
    heapq.heapify(queue)
    left, assignments, nesting = dict.fromkeys(range(len(rows))), [], [0] * len(rows)
    while queue and len(left) > 1:
        cost, index, name = queued = heapq.heappop(queue)
        if index not in left or not (current := best_pivot(index)):
            continue
        if current != queued:
            heapq.heappush(queue, current)
        elif nesting[index] < MAX_NESTING and (cost <= MAX_FILL or len(holders[name]) <= 2):
            value = isolated(rows[index], name)
            assignments.append(Assignment(name, value))
            del left[index]
            for reader in holders[name]:
                symbolic = not (rows[reader].terms[name].is_Number and rows[index].terms[name].is_Number)
                nesting[reader] = max(nesting[reader], nesting[index] + (symbolic and reader != index))
            for reader in sorted(_substitute(name, value, index, rows, holders)):
                if pivot := best_pivot(reader):
                    heapq.heappush(queue, pivot)
    return (list(holders), [rows[index] for index in left]), assignments[::-1]


def _substitute(
    name: str, value: Row, source: int, rows: list[Row], holders: dict[str, set[int]]
) -> set[int]:
    readers = holders.pop(name) - {source}
    others = [other for other in value.terms if other in holders]
    for other in others:
        holders[other].discard(source)
    for index in readers:
        row = rows[index]
        add_multiple(row, row.terms.pop(name), value)
        if row.rest is not ZERO and value.rest is not ZERO:
            row.origin = value.origin
        for other in others:
            (holders[other].add if other in row.terms else holders[other].discard)(index)
    return readers


def _by_their_laws(rows: list[Row], following: list[Assignment], kept: Collection[str]) -> list[Assignment]:
    """Take from its law each flow that an exponential of the kept unknowns gives, and those equal to it.

    As a difference of large numbers, such as (V - vD - vC) / R, a blocked diode's current has few digits.
    """
    waiting = {assignment.target: assignment for assignment in following}
    equalities: dict[str, list[Row]] = {}
    pending = []
    for row in rows:
        if any(name in kept for name in all_names(row.rest.atoms(sp.exp))):
            pending.append(row)
        elif row.rest is ZERO and len(row.terms) == 2:
            for name in row.terms:
                equalities.setdefault(name, []).append(row)
    first = []
    for row in pending:
        missing = [name for name in row.terms if name in waiting]
        if len(missing) == 1 and row.terms[name := missing[0]].is_Rational:
            del waiting[name]
            first.append(Assignment(name, isolated(row, name)))
            pending += equalities.get(name, [])
    return [*first, *waiting.values()]


def as_blocks(groups: list[Group], rates: Collection[str]) -> Iterator[Block]:
    linear_model = all(row.rest is ZERO for _, rows in groups for row in rows)
    for unknowns, rows in groups:
        following: list[Assignment] = []
        if len(rows) > 1 and (len(rows) <= SHRINK_UP_TO or not linear_model):
            (unknowns, left), following = shrink(unknowns, rows, rates)
            rows, following = left, _by_their_laws(rows, following, set(unknowns))
        if len(rows) == 1 and (value := solved(rows[0], unknowns[0])) is not None:
            yield Assignment(unknowns[0], value)
        else:
            names = set(unknowns)
            yield Loop(unknowns, rows, all(linear_parts(row.rest, names) is not None for row in rows))
        yield from following
