"""Causality, by the sequential assignment procedure: sources, stores, resistors, then the other bonds.

Passing strokes on from junction to junction misses a ring of stores. So whether an element is still free
to choose is decided by the rank of the junctions' equations, and the inner bonds follow afterwards.
"""

import heapq
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

from elements.core.errors import PowervarsError, listing
from powervars.network.bonds.kinds import FIELD, behaviour
from powervars.network.bonds.letters import SOURCES, STORES, TWO_PORTS, Letter, effort_role
from powervars.network.bonds.structure import Bond, Structure, Vertex
from powervars.network.parts import Part

PRIME = 2**61 - 1
Row = dict[int, int]
Setters = dict[Bond, str]


@dataclass
class Causality:
    # The element or junction that sets each bond's effort. The causal stroke stands at the other end.
    setters: Setters = field(default_factory=dict)
    derivative: list[str] = field(default_factory=list)
    in_loops: list[str] = field(default_factory=list)


class _JunctionEquations:
    """The junctions' and two-ports' equations, modulo a prime, with a random value for each two-port.

    Each variable that an element sets is tagged with a further column, which shows who has fixed what.
    """

    def __init__(self, structure: Structure) -> None:
        self.columns = {bond: 2 * index for index, bond in enumerate(structure.bonds)}
        self.size = 2 * len(structure.bonds)
        self.pivots: dict[int, Row] = {}
        self.setters: list[str] = []
        generator = random.Random(0)
        for vertex in structure.vertices.values():
            for row in self._rows(vertex, generator.randrange(2, PRIME)):
                self._add(row)

    def _rows(self, vertex: Vertex, modulus: int) -> Iterator[Row]:
        columns = [self.columns[bond] for bond in vertex.bonds]
        signs = [1 if vertex.end(bond).is_head else -1 for bond in vertex.bonds]
        if vertex.is_junction:
            shared = int(vertex.kind)
            yield from ({columns[0] + shared: 1, other + shared: -1} for other in columns[1:])
            yield {column + 1 - shared: sign for column, sign in zip(columns, signs)}
        elif vertex.kind in TWO_PORTS:
            (first, second), crossed = columns, int(vertex.kind == "GY")
            yield {first: 1, second + crossed: -modulus}
            yield {first + 1: modulus * signs[0], second + 1 - crossed: signs[1]}

    def _reduced(self, row: Row) -> Row:
        """What is left of a row when its first column is one that no equation fixes."""
        waiting = sorted(row)
        while waiting:
            if not (factor := row.get(column := heapq.heappop(waiting))):
                continue
            if column not in self.pivots:
                break
            for other, value in self.pivots[column].items():
                heapq.heappush(waiting, other)
                row[other] = (row.get(other, 0) - factor * value) % PRIME
        return {column: value for column, value in row.items() if value}

    def _add(self, row: Row) -> bool:
        row = self._reduced(row)
        first = min(row, default=self.size)
        if first < self.size:
            inverse = pow(row[first], -1, PRIME)
            self.pivots[first] = {column: value * inverse % PRIME for column, value in row.items()}
        return first < self.size

    def is_free(self, bond: Bond) -> bool:
        """Whether neither the bond's effort nor its flow is fixed yet."""
        left = (self._reduced({self.columns[bond] + offset: 1}) for offset in (0, 1))
        return all(min(row, default=self.size) < self.size for row in left)

    def fixed_by(self, bond: Bond, effort: bool) -> list[str]:
        left = self._reduced({self.columns[bond] + (not effort): 1})
        return [self.setters[column - self.size] for column in sorted(left)]

    def set(self, bond: Bond, effort: bool, tag: str | None = None) -> bool:
        """Fix a bond's effort or its flow, and say whether that was still free."""
        row = {self.columns[bond] + (not effort): 1}
        if tag is not None:
            row[self.size + len(self.setters)] = 1
            self.setters.append(tag)
        return self._add(row)


def check_sources(structure: Structure) -> None:
    """Refuse sources that fix each other's variable."""
    equations = _JunctionEquations(structure)
    for vertex in structure.vertices.values():
        if vertex.kind in SOURCES and isinstance(vertex.origin, Letter):
            bond, effort = vertex.bonds[0], vertex.kind == "Se"
            if not equations.set(bond, effort, vertex.name):
                others = listing(equations.fixed_by(bond, effort)) or "the junctions"
                raise PowervarsError(
                    f"Causal conflict: {vertex.name} sets the {'effort' if effort else 'flow'} of its bond "
                    f"with {bond.other(vertex.name).name}, which is already fixed by {others}. Remove a "
                    "source, put an R between them, or check which junctions are 0 and which are 1."
                )


def assign_causality(structure: Structure) -> Causality:
    equations, causality = _JunctionEquations(structure), Causality()

    def choose(vertex: Vertex, bond: Bond, effort: bool) -> bool:
        if bond not in causality.setters:
            granted = equations.set(bond, effort)
            if not granted:
                equations.set(bond, not effort)
            causality.setters[bond] = vertex.name if granted == effort else bond.other(vertex.name).name
        return (causality.setters[bond] == vertex.name) == effort

    for kinds in SOURCES, (FIELD,), STORES:
        for vertex in structure.vertices.values():
            for bond, effort, stores in _preferences(vertex) if vertex.kind in kinds else ():
                if not choose(vertex, bond, effort) and stores and vertex.name not in causality.derivative:
                    causality.derivative.append(vertex.name)
    rest = [(v, bond) for v in structure.vertices.values() if v.kind in ("R", FIELD) for bond in v.bonds]
    causality.in_loops = list(dict.fromkeys(v.name for v, bond in rest if equations.is_free(bond)))
    for vertex, bond in rest:
        choose(vertex, bond, True)
    _complete(structure, causality.setters)
    return causality


def _preferences(vertex: Vertex) -> Iterator[tuple[Bond, bool, bool]]:
    """Each bond that an element cares about, whether it would set the effort, and whether it stores."""
    if vertex.kind != FIELD:
        yield vertex.bonds[0], vertex.kind in ("Se", "C"), vertex.kind in STORES
    elif isinstance(vertex.origin, Part):
        for port, bond in enumerate(vertex.bonds):
            sets, stores = behaviour(vertex.origin, port)
            if sets is not None:
                yield bond, sets == effort_role(bond.domain), stores


def _complete(structure: Structure, setters: Setters) -> None:
    """Pass the strokes on. Where a ring of junctions leaves a choice, take one that brings no conflict."""
    _spread(structure, setters, list(structure.vertices))
    for bond in structure.bonds:
        if bond not in setters:
            known, names = len(setters), [end.name for end in bond.ends]
            for name in names:
                while len(setters) > known:
                    setters.popitem()
                setters[bond] = name
                if _spread(structure, setters, list(names)):
                    break


def _spread(structure: Structure, setters: Setters, waiting: list[str]) -> bool:
    """Assign all that follows at these vertices and beyond, and say whether that is free of conflict."""
    sound = True
    while waiting:
        vertex = structure.vertices[waiting.pop()]
        if not vertex.is_junction and vertex.kind not in TWO_PORTS:
            continue
        open_bonds = [bond for bond in vertex.bonds if bond not in setters]
        sets = [setters[bond] == vertex.name for bond in vertex.bonds if bond in setters]
        follows, fits = _implied(vertex.kind, sets, len(open_bonds))
        sound &= fits
        for bond in open_bonds if follows is not None else ():
            waiting.append(bond.other(vertex.name).name)
            setters[bond] = vertex.name if follows else waiting[-1]
    return sound


def _implied(kind: str, sets: list[bool], open_bonds: int) -> tuple[bool | None, bool]:
    """Whether a vertex sets its open bonds' effort, if that follows, and whether its rule can hold."""
    if kind == "GY":
        return (sets[0] if sets else None), len(set(sets)) < 2
    # A 1-junction sets the effort of just one bond. A 0-junction, like a TF, takes it from just one.
    odd_one = kind == "1"
    if count := sets.count(odd_one):
        return not odd_one, count == 1
    return (odd_one if open_bonds == 1 else None), open_bonds > 0
