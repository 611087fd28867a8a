"""The normal tree: across sources first, then across stores, two-ports, dissipators and through stores."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from powervars.derive.derivation import Derivation
from powervars.derive.variables import ACROSS, POSITION, THROUGH, Priority, port_variable
from powervars.network.parts import Part
from powervars.network.wiring import Groups


class EdgeKind(IntEnum):
    """In the order in which edges are offered to the tree."""

    ACROSS_SOURCE, ACROSS_STORE, TWO_PORT, DISSIPATOR, THROUGH_STORE, THROUGH_SOURCE = range(6)


class Edge(NamedTuple):
    part: Part
    port: int
    role: EdgeKind
    # A store that is no state, because others fix it.
    dependent: bool

    @property
    def nodes(self) -> tuple[str, str]:
        return self.part.nodes[self.port]

    @property
    def name(self) -> str:
        return self.part.name if len(self.part.nodes) == 1 else f"{self.part.name}.{self.port + 1}"

    def variable(self, role: int) -> str:
        return port_variable(self.part, self.port, role)


def edges(derivation: Derivation) -> list[Edge]:
    """An edge for each port, in declared order."""
    dependent = {store.origin for store in derivation.dependent}
    return [
        Edge(part, port, _role(derivation, part), part.name in dependent and len(part.nodes) == 1)
        for part in derivation.parts.values()
        for port in range(len(part.nodes))
    ]


def _role(derivation: Derivation, part: Part) -> EdgeKind:
    law, names = derivation.assembly.placed[part.name]
    if len(part.nodes) > 1:
        return EdgeKind.TWO_PORT
    stores = [derivation.stores[names[local]] for local in law.stores]
    if held := [store for store in stores if store.priority is not Priority.WEIGHTLESS]:
        return EdgeKind.ACROSS_STORE if held[0].kicked else EdgeKind.THROUGH_STORE
    if law.integrated:
        return EdgeKind.THROUGH_STORE if law.integrated[0][1] == POSITION else EdgeKind.ACROSS_STORE
    reads_across, reads_through = (part.vocabulary.word[0, role] in law.names for role in (ACROSS, THROUGH))
    if not reads_across:
        return EdgeKind.THROUGH_SOURCE
    return EdgeKind.DISSIPATOR if reads_through else EdgeKind.ACROSS_SOURCE


def _turn(edge: Edge) -> float:
    """A dependent across store must close a loop, and a dependent through store must be a branch."""
    if not edge.dependent:
        return edge.role
    return 0.5 + (EdgeKind.THROUGH_STORE if edge.role is EdgeKind.ACROSS_STORE else EdgeKind.ACROSS_STORE)


def normal_tree(derivation: Derivation) -> tuple[list[Edge], list[Edge]]:
    """The tree's branches and its links.

    A transformer has one port in the tree, and a gyrator both or none.
    """
    declared = edges(derivation)
    ordered = sorted(declared, key=_turn)
    groups, chosen = Groups(), set[str]()

    def take(offered: list[Edge]) -> None:
        chosen.update(edge.name for edge in offered if groups.join(*edge.nodes))

    take([edge for edge in ordered if _turn(edge) < EdgeKind.TWO_PORT])
    later = [edge for edge in ordered if _turn(edge) > EdgeKind.TWO_PORT]
    multiports: dict[str, list[Edge]] = {}
    for edge in ordered:
        if edge.role is EdgeKind.TWO_PORT:
            multiports.setdefault(edge.part.name, []).append(edge)
    reached = {node for edge in later if edge.role is EdgeKind.DISSIPATOR for node in edge.nodes}
    for ports in _settled_in_turn(list(multiports.values()), groups):
        take(_in_tree(derivation, ports, groups, reached))
    take([edge for edge in later if edge.role is EdgeKind.DISSIPATOR])
    take([edge for ports in multiports.values() for edge in ports])
    take(later)
    return [e for e in declared if e.name in chosen], [e for e in declared if e.name not in chosen]


def _closes_loop(edge: Edge, groups: Groups) -> bool:
    return groups.find(edge.nodes[0]) == groups.find(edge.nodes[1])


def _settled_in_turn(waiting: list[list[Edge]], groups: Groups) -> Iterator[list[Edge]]:
    """Those with a port that the tree so far has fixed come first, since they have no choice."""
    while waiting:
        fixed = (ports for ports in waiting[:64] if any(_closes_loop(edge, groups) for edge in ports))
        ports = next(fixed, waiting[0])
        waiting.remove(ports)
        yield ports


def _in_tree(derivation: Derivation, ports: list[Edge], groups: Groups, reached: set[str]) -> list[Edge]:
    """The ports whose across variable the element sets. `reached` are the nodes that a dissipator touches."""
    part = ports[0].part
    law, _ = derivation.assembly.placed[part.name]
    rows, words = [set(row.names()) for row in law.rows], part.vocabulary.word
    free = [e for e in ports if not _closes_loop(e, groups) and {words[e.port, THROUGH]} not in rows]
    if len(ports) != 2 or law.stores:
        stores = [derivation.stores.get(f"{part.name}.{local}") for local in law.stores]
        return free if any(store and store.kicked for store in stores) else []
    if any({words[0, ACROSS], words[1, ACROSS]} <= names for names in rows):
        return sorted(free, key=lambda edge: edge.nodes[0] in reached)[:1]
    return free if len(free) == 2 else []
