"""Pages as a sketch, with dots where wires join, one line for the ground, and the names of nodes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise, product

import networkx as nx
import numpy as np
from matplotlib.colors import to_hex, to_rgb

from elements.domains import TRANSLATIONAL, Domain
from elements.inputs.pieces import Array
from powervars.network.network import Network
from powervars.view.diagrams.geometry import in_box, inked
from powervars.view.diagrams.schematic.art import DOWN, RIGHT, STEP, UP, Art, Glyph, arc, line
from powervars.view.diagrams.schematic.grounds import shared_grounds
from powervars.view.diagrams.schematic.layout import LONGEST
from powervars.view.diagrams.schematic.page import Page, Wire, extent
from powervars.view.diagrams.schematic.shapes import Box, Shape, ground_art
from powervars.view.diagrams.series import is_made_up
from powervars.view.diagrams.sketch import (
    GREY,
    Annotation,
    Mark,
    Sketch,
    Stroke,
    around,
    colour_of,
    shortened,
)

WIDTH, THIN = 1.3, 0.7
GAP, DOT = 4, 0.19
HEADROOM = np.array([[0, 0.1], [0, 0.7]])
DIRECTIONS = {RIGHT: "to the right", UP: "upward", DOWN: "downward"}


def paint(sketch: Sketch, pages: list[Page], signalled: set[str], network: Network) -> None:
    whole, wires = _gathered(pages)
    domains = {end.terminal.node: end.terminal.domain for end in whole.ends}
    lines = [*whole.leads, *((domains[node], *leg) for node, points in wires for leg in pairwise(points))]
    for end, rail in shared_grounds(whole, [ends for _, *ends in lines]):
        _draw(sketch, ground_art(end), colour_of(end.terminal.domain))
        lines += [(end.terminal.domain, *leg) for leg in rail]
    for art, colour in whole.art:
        _draw(sketch, art, colour)
    for domain, start, stop in lines:
        _draw(sketch, [line(*leg) for leg in _outside(start, stop, whole.masses)], colour_of(domain))
    _draw_dots(sketch, lines, whole.masses)
    sketch.anchors |= {name: _inches(box) for name, box in whole.anchors.items()}
    sketch.inlets |= {name: _inches(box) for name, box in whole.inlets.items()}
    nets = {
        node: pieces
        for node, pieces in _nets(whole, wires).items()
        if len(pieces) > 1 or f"v({node})" in signalled or not is_made_up(node, network)
    }
    _name_nodes(sketch, nets, domains, signalled)
    if len(set(domains.values())) > 1:
        sketch.key_domains(domains.values())
    sketch.notes += _directions(pages)


def _outside(start: complex, end: complex, bodies: list[Box]) -> list[tuple[complex, complex]]:
    """The pieces of a line that show. A shaft is hidden where it runs through an inertia."""
    left, right = sorted((start, end), key=lambda point: point.real)
    for low, high in bodies if start.imag == end.imag else ():
        if (
            low.imag < start.imag < high.imag
            and left.real < high.real - 1e-6
            and low.real + 1e-6 < right.real
        ):
            pieces = (left, complex(low.real, start.imag)), (complex(high.real, start.imag), right)
            return [leg for a, b in pieces if a.real < b.real for leg in _outside(a, b, bodies)]
    return [(start, end)]


def _directions(pages: list[Page]) -> list[str]:
    """Which way is positive. Where pages differ, each is known by one of its nodes."""
    axes = {}
    for page in pages:
        ends = (end.terminal for shape, _ in page.shapes for end in shape.ends)
        if node := next((node for node, domain in ends if domain is TRANSLATIONAL), None):
            axes[shortened(node)] = DIRECTIONS[page.axis]
    if len(set(axes.values())) > 1:
        return [f"Motion is positive {', '.join(f'{way} at {node}' for node, way in axes.items())}."]
    return [f"Motion is positive {way}." for way in set(axes.values())]


def _inches(points: Iterable[complex]) -> Array:
    return np.array([[point.real * STEP, point.imag * STEP] for point in points])


def _gathered(pages: Iterable[Page]) -> tuple[Shape, list[Wire]]:
    """The pages follow each other like words, in rows."""
    whole, wires, x, top, bottom = Shape(), [], 0, 0, 0
    for page in pages:
        left, low, right, high = extent(page.claims)
        if x and x + right - left > LONGEST:
            x, top = 0, bottom - GAP
        shift = complex(x - left, top - high)
        for shape, at in page.shapes:
            whole.add(shape, at + shift)
        wires += [Wire(node, tuple(point + shift for point in points)) for node, points in page.wires]
        x, bottom = x + right - left + GAP, min(bottom, top - high + low)
    return whole, wires


def _draw(sketch: Sketch, art: Art, colour: str) -> None:
    for each in art:
        if isinstance(each, Glyph):
            sketch.labels.append(Annotation(_inches([each.at])[0], each.text, colour, each.size))
            continue
        points, style = _inches(each.points), each.style
        if style in ("solid", "tinted"):
            tint = to_hex(0.88 + 0.12 * np.array(to_rgb(colour)))
            (sketch.shapes if style == "solid" else sketch.tints).append(
                Stroke(points, colour if style == "solid" else tint)
            )
        sketch.strokes.append(
            Stroke(points, colour, WIDTH if style in ("line", "tinted") else THIN, style == "dashed")
        )


def _along(start: complex, end: complex) -> list[complex]:
    """The points of the grid on a level or upright line."""
    steps = round(abs(end - start))
    return [start + (end - start) / steps * k for k in range(steps + 1)] if steps else [start]


def _draw_dots(sketch: Sketch, lines: list[tuple[Domain, complex, complex]], masses: list[Box]) -> None:
    """Where three or more lines meet, but not on a mass. Lines that only cross have no end there."""
    arms = {(domain, end): set[complex]() for domain, *ends in lines for end in ends}
    for domain, start, end in lines:
        is_square = all(point == complex(round(point.real), round(point.imag)) for point in (start, end))
        for first, second in pairwise(_along(start, end) if is_square else (start, end)):
            for at, other in (first, second), (second, first):
                if (domain, at) in arms and other != at:
                    arms[domain, at].add(complex(np.round((other - at) / abs(other - at), 3)))
    for (domain, at), ways in arms.items():
        if len(ways) > 2 and not any(box.holds(at) for box in masses):
            _draw(sketch, [arc(at, DOT, style="solid")], colour_of(domain))


def _nets(whole: Shape, wires: list[Wire]) -> dict[str, list[list[complex]]]:
    """For each node, the points of each piece that is joined up, with the best places for a name first."""
    graphs = defaultdict[str, nx.Graph](nx.Graph)
    for end in whole.ends:
        graphs[end.terminal.node].add_node(end.at)
    for node, points in [*wires, *whole.bars]:
        for leg in pairwise(points):
            nx.add_path(graphs[node], _along(*leg))
    for graph, body in product(graphs.values(), whole.masses):
        nx.add_path(graph, list(filter(body.holds, graph)))
    return {
        node: [[at for at in graph if at in piece] for piece in nx.connected_components(graph)]
        for node, graph in graphs.items()
    }


def _name_nodes(
    sketch: Sketch, nets: dict[str, list[list[complex]]], domains: dict[str, Domain], signalled: set[str]
) -> None:
    """Each piece of a node that is in pieces gets a ring and its name. Other names need room to appear."""
    boxes = [*(label.box for label in sketch.labels), *sketch.anchors.values()]
    ink = inked((stroke.points for stroke in sketch.strokes), boxes)
    for node, pieces in sorted(nets.items(), key=lambda entry: len(entry[1]) == 1):
        for piece in pieces:
            colour = colour_of(domains[node]) if len(pieces) > 1 else GREY
            label = Annotation(np.zeros(2), shortened(node), colour, 8, "italic")
            choices = list(_beside(piece, label))
            if f"v({node})" in signalled:
                # A signal line leaves from the name, for the controllers above.
                choices.sort(key=lambda choice: not ink.isdisjoint(in_box(choice[1].box + HEADROOM)))
            free = next((choice for choice in choices if ink.isdisjoint(in_box(choice[1].box))), None)
            at, label = free or min(choices, key=lambda choice: len(ink & in_box(choice[1].box)))
            dot = _inches([at - 0.35 - 0.35j, at + 0.35 + 0.35j])
            sketch.anchors.setdefault(f"v({node})", label.box if free else dot)
            if free or len(pieces) > 1:
                sketch.label([label], ink)
            if len(pieces) > 1:
                sketch.marks.append(Mark(_inches([at])[0], colour, filled=False))


def _beside(piece: list[complex], label: Annotation) -> Iterator[tuple[complex, Annotation]]:
    for gap, ways in (0.06, slice(4)), (0.05, slice(4, 8)), (0.12, slice(8)):
        for at in piece[:24]:
            for choice in list(around(label._replace(at=_inches([at])[0]), [gap]))[ways]:
                yield at, choice
