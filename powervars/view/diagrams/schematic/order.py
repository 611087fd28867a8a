"""The order in which a schematic is drawn: outward from a source, as one would read it."""

from collections import Counter, defaultdict
from typing import NamedTuple

import networkx as nx

from elements.domains import ELECTRICAL
from powervars.view.diagrams.schematic.art import DOWN, UP
from powervars.view.diagrams.schematic.groups import DIODES, Group
from powervars.view.diagrams.schematic.items import BODIES
from powervars.view.diagrams.schematic.symbols import MECHANICAL

TRANSISTORS = ("NPN", "PNP", *(p + kind for p in "NP" for kind in ("MOS", "JFET", "MESFET", "VDMOS", "VBIC")))
TRANSISTORS += ("NMESA", "NDeltaMESA", "NHFET")
FORCES = ("ForceSource", "Gravity")
MOTIONS = ("VelocitySource", "PositionSource", "SpeedSource", "AngleSource")


class Visit(NamedTuple):
    """`entry` is the node from which a group is reached. One that `hangs` is on a branch to a rail."""

    group: Group
    entry: str | None = None
    hangs: bool = False
    closes: bool = False
    # The summing junction that it brings an input to. It then lies level, before that node.
    feeds: str | None = None


def rails_of(groups: list[Group]) -> dict[str, complex]:
    """The nodes that run along the top or the bottom: the reference, and the supplies of semiconductors."""
    items = [group.first for group in groups if not (group.corners or group.legs)]
    items = [item for item in items if item.domain is ELECTRICAL]
    rails = {"0": DOWN}
    for end, way in (1, UP), (0, DOWN):
        joined = Counter(item.terminals[end].node for item in items if item.kind in DIODES)
        rails |= {node: way for node, count in joined.items() if count > 2 and node != "0"}
    amplifies = any(item.kind in TRANSISTORS for item in items)
    controls = {item.terminals[1].node for item in items if item.kind in TRANSISTORS}
    for item in items:
        if "0" in item.ends and (item.kind == "Battery" or (item.kind == "VoltageSource" and item.level)):
            [node] = item.nodes
            if amplifies and node not in controls:
                rails[node] = UP if ((item.level or 1) > 0) == (item.terminals[0].node == node) else DOWN
    return rails | {
        node: way for group in groups for node, way in zip(group.rails, (UP, DOWN)) if node != "0"
    }


def islands(groups: list[Group]) -> list[list[Group]]:
    """The sets that no wire joins."""
    graph = nx.Graph([(group, node) for group in groups for node in group.nodes])
    graph.add_nodes_from(groups)
    found = [[group for group in groups if group in each] for each in nx.connected_components(graph)]
    return sorted(found, key=lambda island: groups.index(island[0]))


class Traversal:
    """Breadth first. At each node come the parts that close a loop, then short branches, then the way on."""

    def __init__(self, groups: list[Group], rails: dict[str, complex]) -> None:
        self.rails, self.left = rails, dict.fromkeys(groups)
        self.on = defaultdict[str, list[Group]](list)
        for group in groups:
            for node in group.nodes:
                self.on[node].append(group)
        self.steps: list[Visit] = []
        self.reached: list[str] = []
        first = min(groups, key=self._as_a_start)
        self._take(Visit(first))
        # A rail is followed last, unless the walk starts on it.
        visited: set[str] = set()
        while waiting := [node for node in self.reached if node not in visited]:
            node = min(waiting, key=lambda node: node in rails and bool(visited))
            visited.add(node)
            self._visit(node)
        for group in sorted(self.left, key=lambda group: group.first.is_source):
            self._take(Visit(group, group.nodes[0], hangs=True))

    def _as_a_start(self, group: Group) -> tuple[bool, ...]:
        """A source comes first, but a mass is drawn from its wall, and an amplifier from its input.

        A rectifier that holds its own sources comes before all.
        """
        item, is_shunt = group.first, len(group.nodes) == 1
        pushes = item.kind in (*FORCES, "_Heating")
        return (
            not any(each.is_source for leg in group.legs for each in leg.phase),
            not (item.is_source and any(item.ends == set(each.rails) for each in self.left if each.legs)),
            not item.is_source or pushes,
            any(node in self.rails for node in group.nodes),
            item.domain in MECHANICAL and item.is_source and item.kind not in (*MOTIONS, "TorqueSource"),
            is_shunt and any(each.behind in group.nodes for each in group.members),
            not item.is_source and not (is_shunt and bool(group.ends)),
            not item.is_source and all(each.kind != "Spring" for each in group.members),
        )

    def _take(self, step: Visit) -> None:
        del self.left[step.group]
        self.steps.append(step)
        self.reached += [node for node in step.group.nodes if node not in self.reached]

    def _at(self, node: str) -> list[Group]:
        return [group for group in self.on[node] if group in self.left]

    def _visit(self, node: str) -> None:
        for group in self._at(node):
            if group.first.kind in BODIES:
                self._take(Visit(group, node))
        self._close_loops(node)
        branches = {group: self._branch(group, node) for group in self._at(node)}
        onward = [group for group, branch in branches.items() if not branch]
        short = sorted(filter(None, branches.values()), key=len)
        if short and not onward and len(short[-1]) > 1 and (len(short) == 1 or len(short[-2]) == 1):
            onward.append(short.pop()[0].group)
        self._level_inputs(node, short)
        for branch in short:
            # What holds a mass back gives way to what it drives, and is fitted in at the end.
            if branch[0].group.first.domain not in MECHANICAL or len(branch) > 1:
                for step in branch:
                    self._take(step)
        onward.sort(key=lambda group: (bool(group.ends), -self._beyond(group, node)))
        # Two legs on a rail are drawn with their load between them. Three or more stand side by side.
        for group in onward[: 1 if node in self.rails and len(onward) == 2 else None]:
            if group in self.left:
                self._take(Visit(group, node))
                for other in group.nodes:
                    self._close_loops(other)
                    for lower in self._at(other) if node in self.rails and other != node else ():
                        if lower.nodes == [other]:
                            self._take(Visit(lower, other, hangs=True))

    def _level_inputs(self, node: str, branches: list[list[Visit]]) -> None:
        """At an amplifier's input, the branches from sources lie level, as does the one that led here."""
        amplifiers = [group.first for group in self.on[node] if group.first.kind == "OpAmp"]
        if all(end.node != node for item in amplifiers for end in item.terminals[:2]):
            return
        for branch in branches:
            if len(branch) > 1 and branch[-1].group.first.is_source:
                branch[0] = branch[0]._replace(feeds=node)
                first = next(k for k, step in enumerate(self.steps) if node in step.group.nodes)
                if len(self.steps[first].group.ends - {"0"}) == 2:
                    self.steps[first] = self.steps[first]._replace(feeds=node)

    def _close_loops(self, node: str) -> None:
        for group in self._at(node):
            live = [other for other in group.nodes if other not in self.rails]
            bodies = any(each.first.kind in BODIES for other in live for each in self._at(other))
            if len(live) > 1 and set(live) <= set(self.reached) and not bodies:
                self._take(Visit(group, node, closes=True))

    def _branch(self, group: Group, node: str) -> list[Visit]:
        """The one-ports in series that lead from a node to a rail, starting with this one, if they do."""
        steps: list[Visit] = []
        while group.ends or len(group.nodes) == 1:
            steps.append(Visit(group, node, hangs=True))
            beyond = [other for other in group.nodes if other != node and other not in self.rails]
            if not beyond:
                return steps
            [node] = beyond
            if len(self.on[node]) != 2 or node in self.reached or group.first.domain in MECHANICAL:
                break
            [group] = [other for other in self.on[node] if other is not group]
        return []

    def _beyond(self, group: Group, node: str) -> int:
        """How many new nodes a group leads to."""
        found = [other for other in group.nodes if other not in self.reached]
        for other in found:
            ahead = dict.fromkeys(n for each in self._at(other) for n in each.nodes)
            found += [n for n in ahead if n not in found and n not in self.reached and n not in self.rails]
        return len(found)
