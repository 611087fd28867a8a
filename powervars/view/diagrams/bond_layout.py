"""Lay out a bond graph: junctions and multiports on a grid, and each one-port in free room beside them."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from elements.pieces import Array
from powervars.network.bonds.letters import SOURCES
from powervars.network.bonds.structure import Structure, Vertex
from powervars.view.diagrams.grid import grid_places
from powervars.view.diagrams.sketch import Label, Occupied, unit

BOND, CLEARANCE, ROW = 0.58, 0.07, 1.05
SPREADS = (1.0, 1.25, 1.55, 2.0, 2.6)
UP, DOWN, LEFT, RIGHT = 90, 270, 180, 0


def to_edge(label: Label, direction: Array) -> float:
    """How far from a label's centre a bond starts."""
    return float(1 / np.max(np.abs(direction) / (label.reach + CLEARANCE)))


def bond_line(tail: Label, head: Label) -> Array:
    way = unit(head.at - tail.at)
    return np.array([tail.at + way * to_edge(tail, way), head.at - way * to_edge(head, way)])


def place_labels(structure: Structure, labels: Mapping[str, Label]) -> dict[str, Label]:
    """The grid is spread out until every one-port finds room."""
    vertices = [vertex for vertex in structure.vertices.values() if vertex.bonds]
    owners = {v.name: v.bonds[0].other(v.name).name for v in vertices if _is_leaf(v, structure)}
    leaves = sorted((structure.vertices[name] for name in owners), key=lambda v: v.kind not in SOURCES)
    inner = dict.fromkeys([*(owners[v.name] for v in leaves[:1]), *(v.name for v in vertices)])
    others = {n: [b.other(n).name for b in structure.vertices[n].bonds] for n in inner if n not in owners}
    cells = grid_places({name: [n for n in joined if n in others] for name, joined in others.items()})
    tried = []
    for spread in SPREADS:
        placed = _on_page(cells, labels, spread)
        tried.append((_add_leaves(structure, placed, labels, leaves, owners), placed))
        if not tried[-1][0]:
            break
    return min(tried, key=lambda entry: entry[0])[1]


def _is_leaf(vertex: Vertex, structure: Structure) -> bool:
    """Of two one-ports that are bonded to each other, only the one at the head."""
    other = structure.vertices[vertex.bonds[0].other(vertex.name).name]
    return len(vertex.bonds) == 1 and (len(other.bonds) > 1 or vertex.end(vertex.bonds[0]).is_head)


def _on_page(cells: Mapping[str, complex], labels: Mapping[str, Label], spread: float) -> dict[str, Label]:
    halves = np.zeros(round(max(cell.real for cell in cells.values())) + 1)
    for name, cell in cells.items():
        halves[round(cell.real)] = max(halves[round(cell.real)], labels[name].reach[0])
    xs = np.cumsum(2 * halves + (BOND + 0.2) * spread) - halves
    return {
        name: labels[name]._replace(at=np.array([xs[round(cell.real)], cell.imag * ROW * spread]))
        for name, cell in cells.items()
    }


def _add_leaves(
    structure: Structure,
    placed: dict[str, Label],
    labels: Mapping[str, Label],
    leaves: list[Vertex],
    owners: Mapping[str, str],
) -> int:
    """Returns the number of one-ports that found no good place."""
    page, crowded, counts = Occupied(), 0, Counter(owners.values())
    for label in placed.values():
        page.take(page.in_box(label.box))
    for bond in structure.bonds:
        if bond.tail.name in placed and bond.head.name in placed:
            page.take(_strip(page, bond_line(placed[bond.tail.name], placed[bond.head.name])))
    for leaf in leaves:
        owner, tried = structure.vertices[owners[leaf.name]], []
        for label in _places(leaf, labels[leaf.name], owner, placed[owner.name], counts[owner.name]):
            line = bond_line(placed[owner.name], label)
            clashes = page.clashes(page.in_box(label.box, 0.07)) + page.clashes(page.on_line(line))
            tried.append((clashes, label, line))
            if not clashes:
                break
        clashes, placed[leaf.name], line = min(tried, key=lambda entry: entry[0])
        page.take(page.in_box(placed[leaf.name].box) | _strip(page, line))
        crowded += bool(clashes) or len(tried) > 8 >= len(owner.bonds)
    return crowded


def _strip(page: Occupied, line: Array) -> set[complex]:
    """The room that a bond needs, without the ends where it meets other bonds."""
    way = unit(line[1] - line[0])
    core = line + np.outer([0.18, -0.18], way)
    return set().union(*(page.on_line(core + side * way[::-1] * [1, -1]) for side in (-0.05, 0, 0.05)))


def _places(leaf: Vertex, label: Label, owner: Vertex, at: Label, siblings: int) -> Iterator[Label]:
    """Square places come first, then slanted ones, and then ones further out."""
    square = [UP, DOWN, RIGHT, LEFT]
    if leaf.kind in SOURCES:
        square = [LEFT, UP, DOWN, RIGHT]
    elif not owner.is_junction or (siblings == 1 and len(owner.bonds) == 2):
        square = [RIGHT, UP, DOWN, LEFT]
    angles = [*square, 45, 135, 315, 225]
    rays = 8 * 2 ** int(np.log2(max(len(owner.bonds), 8) / 2))
    shortest = BOND * max(1, len(owner.bonds) / 7)
    for length in shortest * np.array([1, 1.6, 2.3]):
        for angle in np.radians([*angles, *np.linspace(0, 360, rays, endpoint=False)[1::2]]):
            way = np.array([np.cos(angle), np.sin(angle)]).round(12)
            yield label._replace(at=at.at + way * (to_edge(at, way) + length + to_edge(label, way)))
