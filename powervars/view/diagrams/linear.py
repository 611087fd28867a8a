"""The linear graph: nodes in a row, edges between them as arches, and the reference as a line below."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise, product
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.domains import ACROSS
from elements.inputs.pieces import Array
from powervars.derive.symbolic.tree import Tree, normal_tree
from powervars.network.bonds.letters import JunctionElement
from powervars.network.parts import Part, Scope
from powervars.network.wiring import attachments, settle_domains
from powervars.solve.model import CompiledModel
from powervars.view.diagrams.coils import without_leads
from powervars.view.diagrams.couplings import draw_couplings
from powervars.view.diagrams.edges import HEIGHT, DrawnEdge
from powervars.view.diagrams.geometry import arrowhead, inked
from powervars.view.diagrams.notes import graph_notes
from powervars.view.diagrams.row import node_order
from powervars.view.diagrams.series import in_series, is_made_up
from powervars.view.diagrams.signals import controls_of, words_at
from powervars.view.diagrams.sketch import (
    GREY,
    INK,
    Annotation,
    Key,
    Mark,
    Sketch,
    Stroke,
    around,
    shortened,
    text_width,
)

STOREY, SHOULDER, GAP, LANE = 0.54, 0.7, 1.4, 0.3
LONGEST_ROW = 12
NAME_GAPS = (0.08, 0.14, 0.24, 0.36, 0.5)
_NO_TREE = Tree([], [], [])
_QUARTER = np.linspace(0, np.pi / 2, 16)


def sketch_linear_graph(
    compiled: CompiledModel, tree: bool, given: Mapping[str, Any], signalled: set[str]
) -> Sketch:
    """`signalled` are the parts that a signal line meets."""
    sketch = Sketch(f"{compiled.network.name}: linear graph")
    parts, found = _parts_and_tree(compiled, sketch) if tree else (_parts(compiled), _NO_TREE)
    links = {(edge.part.name, edge.port) for edge in found.links}
    controlled = {part.name for part in parts if controls_of(part, given)}
    parts = without_leads(parts, signalled)
    rows = _rows(parts, signalled)
    counts = Counter(node for row in rows for node in _nodes(_ports(row)))
    repeated = {node for node, count in counts.items() if count > 1}
    named = repeated | {node for node in counts if not is_made_up(node, compiled.network)}
    for row in rows:
        sketch.append_below(_sketch_row(_ports(row, controlled), links, repeated, named, signalled))
    if repeated:
        sketch.notes.append("A hollow node stands in more than one row.")
    if shorted := [edge.text for part in parts for edge in _edges(part) if edge.is_shorted]:
        sketch.notes.append(f"Not drawn, since both ends are on one node: {listing(shorted)}.")
    sketch.notes += graph_notes(parts, given, found)
    sketch.key_domains(domain for part in parts for domain in part.domains)
    return sketch


def _rows(parts: list[Part], signalled: set[str]) -> list[list[Part]]:
    """A long graph is folded, so that it need not shrink to fit a page."""
    if not (ports := _ports(parts)):
        raise PowervarsError("No port joins two different nodes, so there is no graph. Check the nodes.")
    places = _lay_out(ports, signalled)
    length = np.ptp(np.vstack([edge.points for group in ports for edge in group])[:, 0])
    count = max(1, math.ceil(length / LONGEST_ROW))
    rows = defaultdict[int, list[Part]](list)
    for group in ports:
        reach = max((places[node] for edge in group for node in edge.ends), default=0)
        rows[min(int(count * (reach - 0.5 * GAP) / max(places.values())), count - 1)].append(group[0].part)
    return [rows[row] for row in sorted(rows)]


def _edges(part: Part, is_controlled: bool = False) -> list[DrawnEdge]:
    return [DrawnEdge(part, port, is_controlled) for port in range(len(part.nodes))]


def _ports(parts: list[Part], controlled: Container[str] = ()) -> list[list[DrawnEdge]]:
    """Each part's edges, without those that join a node to itself."""
    every = (_edges(part, part.name in controlled) for part in parts)
    return [group for edges in every if (group := [edge for edge in edges if not edge.is_shorted])]


def _nodes(ports: list[list[DrawnEdge]]) -> set[str]:
    return {node for group in ports for edge in group for node in edge.ends}


def _sketch_row(
    ports: list[list[DrawnEdge]],
    links: set[tuple[str, int]],
    repeated: set[str],
    named: set[str],
    signalled: set[str],
) -> Sketch:
    sketch = Sketch("")
    edges, places = [edge for group in ports for edge in group], _lay_out(ports, signalled)
    draw_couplings(sketch, [group for group in ports if len(group) > 1], edges)
    _draw_reference(sketch, edges, places)
    arrows = [_draw_edge(sketch, edge, (edge.part.name, edge.port) in links) for edge in edges]
    lanes = [_add_anchors(sketch, edge) for edge in edges]
    kept = [lane for lane, edge in zip(lanes, edges) if edge.part.name in signalled]
    _draw_names(sketch, edges, arrows + kept, places, repeated, named)
    return sketch


def _parts(compiled: CompiledModel) -> list[Part]:
    parts = list(Scope(compiled.network).parts())
    with suppress(PowervarsError):
        settle_domains(parts, attachments(parts))
    return in_series(parts)


def _parts_and_tree(compiled: CompiledModel, sketch: Sketch) -> tuple[list[Part], Tree]:
    """A model that cannot be derived has no tree, and the picture says why."""
    try:
        derivation = compiled.derivation
    except PowervarsError as error:
        sketch.notes.append(f"No tree is marked. {error}")
        return _parts(compiled), _NO_TREE
    parts = in_series(list(derivation.parts.values()))
    if any(isinstance(part.element, JunctionElement) for part in parts):
        sketch.notes.append("Some junctions are no series chain, so they stand as elements, with no tree.")
        return parts, _NO_TREE
    sketch.keys += [Key("tree branch", INK, 2.2), Key("link", INK, 1.3, dashed=True)]
    return parts, normal_tree(derivation)


def _lay_out(ports: list[list[DrawnEdge]], signalled: set[str]) -> dict[str, float]:
    """Give each edge its points, and return each node's place along the row."""
    edges = [edge for group in ports for edge in group]
    sources_first = sorted(edges, key=lambda edge: not edge.part.element.source)
    nodes = list(dict.fromkeys(node for edge in [sources_first[0], *edges] for node in edge.ends))
    arches = [edge for edge in edges if not edge.hangs]
    coupled = [(a.ends[0], b.ends[0]) for group in ports for a, b in pairwise(group)]
    order = node_order(nodes, [edge.nodes for edge in arches], coupled)
    rank = {node: index for index, node in enumerate(order)}
    parallel = Counter(frozenset(edge.nodes) for edge in arches)
    hanging, room = defaultdict(list), dict.fromkeys(order, GAP)
    for edge in edges:
        if edge.hangs:
            hanging[edge.ends[0]].append(edge)
        else:
            later = max(edge.nodes, key=rank.__getitem__)
            names = max(text_width(shortened(node), 10) for node in edge.nodes)
            # A signal line needs room to pass the name.
            width = 2 * edge.width + 0.5 if edge.part.name in signalled else edge.width
            # Arches in parallel need flat tops, with a name on each.
            shoulders = 2 * SHOULDER if parallel[frozenset(edge.nodes)] > 2 else 0.6
            room[later] = max(room[later], width + max(shoulders, names + 0.2))
    places: dict[str, float] = {}
    x = free = 0.0
    for node in order:
        fan = sorted(hanging[node], key=lambda edge: _side(edge, rank))
        circles = [2 * edge.radius for edge in fan[1:]] + [0]
        offsets = np.cumsum([0, *(edge.width + circle for edge, circle in zip(fan, circles))])
        if fan and any("0" not in port for port in fan[0].part.nodes):
            free = max(free, x + 0.6) + 0.3  # Room for the band that comes down to it.
        middle = offsets[-2] / 2 if fan else 0.0
        x = places[node] = max(x + max(room[node], text_width(shortened(node), 10) + 0.5), free + middle)
        for edge, offset in zip(fan, offsets):
            edge.run_along(_drop(x, offset - middle), node)
        free = x - middle + offsets[-1] + 0.25
    _raise_arches(arches, places)
    return places


def _side(edge: DrawnEdge, rank: dict[str, int]) -> float:
    """A port hangs on the side of the ports that it is coupled to, and a source on the left."""
    others = [rank[node] for node in _nodes(_ports([edge.part]))]
    return 2 * float(np.sign(np.mean(others) - rank[edge.ends[0]])) - edge.part.element.source


def _drop(x: float, offset: float) -> Array:
    bend = np.column_stack([x + offset * np.sin(_QUARTER), HEIGHT - 0.85 * _QUARTER / _QUARTER[-1]])
    return np.vstack([bend, [x + offset, 0]])


def _raise_arches(arches: list[DrawnEdge], places: dict[str, float]) -> None:
    """Each arch passes above those that it overlaps. The first between two neighbours is straight."""
    row = np.array(list(places.values()))
    free = np.zeros(len(row))
    for edge in sorted(
        arches, key=lambda e: (abs(places[e.nodes[0]] - places[e.nodes[1]]), len(e.part.nodes))
    ):
        start, end = sorted(edge.nodes, key=places.__getitem__)
        left, right = places[start], places[end]
        spanned = (left <= row) & (row < right)
        height = max(free[spanned].max(), STOREY * (spanned.sum() > 1))
        height += edge.radius if height else 0
        free[spanned] = height + edge.radius + STOREY
        run, rise = SHOULDER * _QUARTER / _QUARTER[-1], HEIGHT + height * np.sin(_QUARTER)
        points = np.column_stack([[*(left + run), *(right - run[::-1])], [*rise, *rise[::-1]]])
        edge.run_along(points, start)


def _draw_reference(sketch: Sketch, edges: list[DrawnEdge], places: dict[str, float]) -> None:
    xs = [*places.values(), *(x for edge in edges for x in edge.points[[0, -1], 0])]
    left, right = min(xs) - 0.35, max(xs) + 0.35
    sketch.strokes.append(Stroke(np.array([[left, 0], [right, 0]]), INK, 2))
    for x in np.arange(left + 0.1, right, 0.12):
        sketch.strokes.append(Stroke(np.array([[x, 0], [x - 0.09, -0.1]]), GREY, 0.7))
    sketch.labels.append(Annotation(np.array([left - 0.14, 0]), "0", INK, 10, "italic"))


def _draw_edge(sketch: Sketch, edge: DrawnEdge, is_link: bool) -> Array:
    """Returns the box of its arrow. As in Rowell and Wormley's System Dynamics, that points the way that
    the across variable drops, except in a through source, where it points the way that the source drives.
    """
    at, way = edge.middle
    points = edge.points
    if edge.is_only_referred:
        # A mass is measured from the reference, but nothing joins the two.
        foot = points[points[:, 1].argmin()]
        gap = np.array([foot + [0, 0.25 * HEIGHT], foot])
        sketch.strokes.append(Stroke(gap, edge.colour, 0.8, dashed=True))
        points = points[points[:, 1] >= gap[0, 1]]
    sketch.strokes.append(Stroke(points, edge.colour, 1.3 if is_link else 2.2, is_link))
    reach = 0.06
    if edge.drive:
        role, sign = edge.drive
        way, reach = way * (sign if role == ACROSS else -sign), edge.radius
        turn = np.linspace(0, 2 * np.pi, 37)
        outline = np.column_stack([np.cos(turn), np.sin(turn)])
        if edge.is_controlled:
            outline /= np.abs(outline).sum(axis=1, keepdims=True)  # The 1-norm's unit circle is a diamond.
        sketch.shapes += [
            Stroke(at + reach * outline, edge.colour),
            Stroke(at + 0.87 * reach * outline, "white"),
        ]
    sketch.shapes.append(Stroke(arrowhead(at, way), edge.colour))
    return np.array([at - reach, at + reach])


def _add_anchors(sketch: Sketch, edge: DrawnEdge) -> Array:
    """A signal meets an edge squarely, and enters a source at its circle. Returns the way in, as a box."""
    name, across = edge.part.name, np.array([-1.0, 0.0] if edge.hangs else [0.0, 1.0])
    sketch.anchors.setdefault(name, edge.tap)
    if edge.port:
        sketch.anchors[anchor := f"{name}.{edge.port + 1}"] = edge.tap
        sketch.ports |= {(name, word): anchor for word in words_at(edge.part, edge.port)}
    at, along = edge.middle[0], 0.06 * np.abs(across[::-1])
    if edge.drive:
        at = at + edge.radius * across
        sketch.inlets[name] = np.array([at - along, at + along])
    elif edge.hangs:
        return edge.tap
    else:
        at = at - [0.2, 0]
    return np.sort([at - along, at + along + LANE * across], axis=0)


def _draw_names(
    sketch: Sketch,
    edges: list[DrawnEdge],
    kept_clear: list[Array],
    places: dict[str, float],
    repeated: set[str],
    named: set[str],
) -> None:
    marks = [np.array([mark.at - 0.05, mark.at + 0.05]) for mark in sketch.marks]
    ink = inked((stroke.points for stroke in sketch.strokes), kept_clear + marks)
    for edge in edges:
        sketch.label(_edge_labels(edge), ink)
    colours = {node: edge.colour for edge in edges for node in edge.ends}
    for node, x in places.items():
        at = np.array([x, HEIGHT])
        sketch.marks.append(Mark(at, colours[node], filled=node not in repeated))
        sketch.anchors[f"v({node})"] = np.array([at - 0.06, at + 0.06])
        if node in named:
            sketch.label(around(Annotation(at, shortened(node), INK, 10, "italic"), NAME_GAPS), ink)


def _edge_labels(edge: DrawnEdge) -> Iterator[Annotation]:
    gap = max(0.12, edge.radius + 0.07)
    if edge.hangs:
        places = list(product((0.45, 0.35, 0.55, 0.25), (1, -1)))
    else:
        # Above its arch if it can be, since a name below would seem to be that of the next.
        places = [(share, side) for side in (1, -1) for share in (0.5, 0.4, 0.6, 0.3, 0.7)]
    for share, side in places:
        label = Annotation(edge.at(share)[0], edge.text, edge.colour)
        way = side * np.array([1.0, 0.0] if edge.hangs else [0.0, 1.0])
        yield label._replace(at=label.at + way * (gap + np.abs(way) @ label.reach))
