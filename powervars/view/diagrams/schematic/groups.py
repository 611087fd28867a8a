"""Parts that textbooks draw as one figure: a bridge, a spring with its damper, a switch with its diode."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations
from typing import NamedTuple

import networkx as nx

from elements.domains import ELECTRICAL
from powervars.view.diagrams.schematic.items import Item
from powervars.view.diagrams.schematic.symbols import MECHANICAL

DIODES = ("Diode", "IdealDiode", "JunctionDiode", "Thyristor")
SWITCHES = ("Switch", "RelaySwitch")


class Leg(NamedTuple):
    """Of a converter: the valves above and below a node, and its phase's parts from there to a star point."""

    node: str
    upper: list[Item]
    lower: list[Item]
    phase: list[Item]


@dataclass(eq=False)
class Group:
    """What is placed at once. A bridge has `corners`: its nodes at the top, right, bottom and left.

    A converter has `legs`, between its `rails` at the top and the bottom.
    """

    members: list[Item]
    corners: tuple[str, ...] = ()
    legs: tuple[Leg, ...] = ()
    rails: tuple[str, ...] = ()

    @property
    def first(self) -> Item:
        return self.members[0]

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys(node for member in self.members for node in member.nodes))

    @property
    def ends(self) -> frozenset[str]:
        return frozenset() if self.corners or self.legs else self.first.ends


def grouped(items: list[Item]) -> list[Group]:
    groups = list(_converters(items))
    taken = {member for group in groups for member in group.members}
    groups += _bridges([item for item in items if item not in taken])
    taken = {member for group in groups for member in group.members}
    together = defaultdict[object, list[Item]](list)
    # Stops that face opposite ways cannot lie between the same two bars.
    behind = {item.ends: item.behind for item in reversed(items) if item.behind}
    switched = {
        item.ends for item in items if item.kind in SWITCHES and item.domain is ELECTRICAL and item.ends
    }
    for item in items:
        if item not in taken:
            drives = item.is_source and "0" in item.ends
            joins = item.ends and item.domain in MECHANICAL and not drives
            joins = joins or item.ends in switched and item.kind in (*SWITCHES, *DIODES)
            side = item.behind or behind.get(item.ends)
            together[(item.ends, item.domain, side) if joins else item].append(item)
    groups += (Group(sorted(each, key=lambda item: item.kind in DIODES)) for each in together.values())
    return sorted(groups, key=lambda group: items.index(group.first))


def _converters(items: list[Item]) -> Iterator[Group]:
    """Legs of valves between two rails. Those of an H bridge are placed singly, with its load between."""
    graph = nx.Graph()
    for item in sorted(items, key=lambda item: item.kind in DIODES):
        if item.kind in (*SWITCHES, *DIODES) and item.domain is ELECTRICAL and len(item.ends) == 2:
            graph.add_edge(*(node for node, _ in item.terminals))
            graph.edges[tuple(item.ends)].setdefault("valves", []).append(item)
    fed = {tuple(node for node, _ in item.terminals) for item in items if item.is_source}
    pairs = permutations([node for node in graph if graph.degree(node) > 1], 2)
    # The rails have the most legs between them. Where that and the diodes leave a choice, the supply decides.
    ranks = {(a, b): (-len(graph[a].keys() & graph[b].keys()), (a, b) not in fed, b != "0") for a, b in pairs}
    for top, bottom in sorted(ranks, key=ranks.__getitem__):
        legs = [
            Leg(node, graph.edges[top, node]["valves"], graph.edges[node, bottom]["valves"], [])
            for node in graph[top]
            if node in graph[bottom] and node != "0"
        ]
        legs = [leg for leg in legs if _block(leg.upper, top) and _block(leg.lower, leg.node)]
        valves = [item for leg in legs for item in leg.upper + leg.lower]
        if len(legs) > 2:
            legs = _with_phases(legs, [item for item in items if item not in valves], {top, bottom})
            items = [item for item in items if all(item not in leg.phase for leg in legs)]
            yield Group(valves + [i for leg in legs for i in leg.phase], (), tuple(legs), (top, bottom))
        elif len(legs) == 2 and all(leg.upper[0].kind in SWITCHES for leg in legs):
            yield from (Group(leg.upper + leg.lower, (), (leg,), (top, bottom)) for leg in legs)
        else:
            continue
        graph.remove_edges_from(tuple(item.ends) for item in valves)


def _block(valves: list[Item], upper: str) -> bool:
    """Whether every diode among them has its cathode on the upper node."""
    return all(item.terminals[1].node == upper for item in valves if item.kind in DIODES)


def _with_phases(legs: list[Leg], items: list[Item], rails: set[str]) -> list[Leg]:
    """If each leg leads through one-ports in series to the same star point, those belong to the figure."""
    found, stars = [], set()
    for leg in legs:
        node, phase = leg.node, list[Item]()
        while node != "0" and node not in rails:
            onward = [item for item in items if node in item.nodes and item not in phase]
            if len(onward) != 1 or len(onward[0].ends) != 2 or onward[0].domain is not ELECTRICAL:
                break
            phase += onward
            [node] = onward[0].ends - {node}
        found.append(leg._replace(phase=phase))
        stars.add(node)
    return found if len(stars) == 1 and all(leg.phase for leg in found) and not stars & rails else legs


def _bridges(items: list[Item]) -> Iterator[Group]:
    """Rings of four arms, which rectify, or which are fed at two opposite corners and loaded at no other."""
    graph, arms = nx.Graph(), [i for i in items if i.ends and i.domain is ELECTRICAL and not i.is_source]
    # A diode across a switch belongs to that switch, as in an H bridge, and is no arm of a rectifier.
    switched = {item.ends for item in arms if item.kind in SWITCHES}
    arms = [item for item in arms if item.ends not in switched]
    for item in sorted(arms, key=lambda item: item.kind in DIODES):
        graph.add_edge(*(node for node, _ in item.terminals), item=item)
    fed = [[node for node, _ in item.terminals] for item in items if item.is_source and item.ends]
    fed += [
        [n, far]
        for ends in fed
        for near, far in (ends, ends[::-1])
        if graph.degree(near) == 1
        for n in graph[near]
    ]
    branches = Counter(node for item in items if item.ends for node in item.ends)
    for top, bottom in [*fed, *combinations([n for n in graph if _diodes_at(graph, n) > 1], 2)]:
        if top == bottom or top not in graph or bottom not in graph:
            continue
        for left, right in combinations([node for node in graph[top] if node in graph[bottom]], 2):
            ring = [(top, right), (right, bottom), (bottom, left), (left, top)]
            if not all(graph.has_edge(*edge) for edge in ring):
                continue
            members = [graph.edges[edge]["item"] for edge in ring]
            middle = [graph.edges[left, right]["item"]] if graph.has_edge(left, right) else []
            if all(member.kind in DIODES for member in members):
                cathodes = Counter(member.terminals[1].node for member in members)
                if sorted([cathodes[left], cathodes[right]]) != [0, 2] or _diodes_at(graph, left) > 2:
                    continue
                left, right, middle = *sorted([left, right], key=cathodes.__getitem__), []
            elif (
                [top, bottom] not in fed
                or {branches[left], branches[right]} != {2 + len(middle)}
                or not middle
                and len({member.kind for member in members}) > 1
            ):
                continue
            graph.remove_edges_from([*ring, (left, right)])
            corners = (bottom, right, top, left) if top == "0" else (top, right, bottom, left)
            yield Group(members + middle, corners)


def _diodes_at(graph: nx.Graph, node: str) -> int:
    return sum(item.kind in DIODES for _, _, item in graph.edges(node, data="item"))
