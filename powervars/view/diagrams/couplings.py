"""The loops and bands that join the ports of one element in a linear graph."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from elements.inputs.pieces import Array
from powervars.network.bonds.kinds import kind_of
from powervars.network.bonds.letters import TWO_PORTS, effort_role
from powervars.view.diagrams.edges import HEIGHT, DrawnEdge
from powervars.view.diagrams.geometry import inked, on_line
from powervars.view.diagrams.sketch import GREY, Key, Mark, Sketch, Stroke

COLOUR, WIDTH = "#c9c9c9", 4
LOOP_SHARE, ARCH_SHARES = 0.2, (0.25, 0.33, 0.41, 0.59, 0.67, 0.75)
SIDESTEPS = (0.42, 0.7, -0.25)
# The cells on either side of a line that a band keeps off.
CLEARANCE = range(-2, 3)
# The points at which a band meets its edges, and all of its points.
Band = tuple[list[Array], Array]


def draw_couplings(sketch: Sketch, groups: list[list[DrawnEdge]], edges: list[DrawnEdge]) -> None:
    """Each band runs near the reference or over the top, clear of other bands and across few edges."""
    lines = [edge.points for edge in edges]
    curves, ink, taken = np.vstack(lines), _widened(inked(lines)), set[complex]()
    marked = _widened(_marked([edge.points[end] for edge in edges for end in (0, -1) if edge.points[end, 1]]))
    loops = [_loop(group, edges) for group in groups]
    sketch.strokes += [Stroke(loop, GREY, 1.1) for loop in loops if loop is not None]
    groups = [group for group, loop in zip(groups, loops) if loop is None]

    def cost(band: Band, cells: set[complex]) -> tuple[bool, float]:
        """Above all, no band may touch a node or another's mark, which it would seem to join."""
        fuses = bool(marked & cells or taken & _marked(band[0]))
        return fuses, len(ink & cells) + 3 * len(taken & cells) + 0.1 * len(cells)

    for group in groups:
        bands = ((band, on_line(band[1])) for band in _plainest(_bands(group, curves), group, edges))
        (anchors, points), cells = min(bands, key=lambda each: cost(*each))
        if taken & cells:
            # A white border shows that it passes over another band, and does not join it.
            sketch.strokes.append(Stroke(points, "white", 2.2 * WIDTH))
        taken |= _widened(cells)
        marked |= _widened(_marked(anchors))
        sketch.marks += [Mark(at, GREY, "s", filled=False) for at in anchors]
        sketch.strokes.append(Stroke(points, COLOUR, WIDTH))
    if groups:
        sketch.keys.append(Key("coupled ports", COLOUR, WIDTH))


def _marked(anchors: list[Array]) -> set[complex]:
    return inked([], (np.array([at, at]) for at in anchors), 0.05)


def _widened(cells: set[complex]) -> set[complex]:
    return {cell + way * steps for cell in cells for way in (1, 1j) for steps in CLEARANCE}


def _loop(group: list[DrawnEdge], edges: list[DrawnEdge]) -> Array | None:
    """Round two edges that hang side by side: an oval for a transformer, a figure of eight for a gyrator."""
    part, kind = group[0].part, kind_of(group[0].part)
    left, *_, right = sorted(edge.at(LOOP_SHARE)[0][0] for edge in group)
    between = any(edge.hangs and left < edge.at(LOOP_SHARE)[0][0] < right for edge in edges)
    if kind not in TWO_PORTS or between or not all(edge.hangs for edge in group):
        return None
    # A bond graph's TF that joins a force to a voltage is a gyrator here.
    is_gyrator = (kind == "TF") != (len(set(map(effort_role, part.domains))) == 1)
    turn = np.linspace(0, 2 * np.pi, 73)
    xs = (left + right) / 2 + ((right - left) / 2 + 0.16) * np.cos(turn)
    return np.column_stack([xs, LOOP_SHARE * HEIGHT + 0.14 * np.sin(turn * (1 + is_gyrator))])


def _plainest(bands: Iterable[Band], group: list[DrawnEdge], edges: list[DrawnEdge]) -> list[Band]:
    """Those whose marks touch no other edge, as they would where arches meet. All, if there are none."""
    others = np.vstack([[[np.inf, 0]], *(edge.points for edge in edges if edge not in group)])
    found = list(bands)
    return [band for band in found if all(np.hypot(*(others - at).T).min() > 0.1 for at in band[0])] or found


def _bands(group: list[DrawnEdge], curves: Array) -> Iterator[Band]:
    """The ways in which a band may run, the neatest first."""
    xs = [edge.at(0.5)[0][0] for edge in group]
    top = curves[(min(xs) <= curves[:, 0]) & (curves[:, 0] <= max(xs)), 1].max(initial=HEIGHT)
    hang = all(edge.hangs for edge in group)
    if not any(edge.hangs for edge in group):
        yield from _upright_bands(group)
    for along, level in product(ARCH_SHARES[: 1 if hang else None], range(4)):
        low = 0.1 + 0.08 * level
        yield _band(group, low, along, low * HEIGHT)
        for step in () if hang else SIDESTEPS:
            yield _band(group, 0.62, along, top + 0.45 + 0.16 * level, step)


def _upright_bands(group: list[DrawnEdge]) -> Iterator[Band]:
    """Straight across arches that lie one above another."""
    left = max(edge.points[:, 0].min() for edge in group)
    right = min(edge.points[:, 0].max() for edge in group)
    for share in (0.8, 0.2, 0.7, 0.3) if left < right - 0.1 else ():
        x = left + share * (right - left)
        anchors = [np.array([x, edge.points[np.abs(edge.points[:, 0] - x).argmin(), 1]]) for edge in group]
        yield anchors, np.array(sorted(anchors, key=lambda at: at[1]))


def _band(group: list[DrawnEdge], share: float, along: float, level: float, step: float = 0) -> Band:
    """From each edge up or down to the height `level`, and along that.

    A hanging edge is met at a `share` of its height, and an arch at a share `along` it from the nearer end.
    A band that rises from a hanging edge first takes a `step` towards the others.
    """
    middle, anchors, points = np.mean([edge.at(0.5)[0][0] for edge in group]), [], []
    for edge in sorted(group, key=lambda edge: edge.at(0.5)[0][0]):
        starts_near = abs(edge.points[0, 0] - middle) <= abs(edge.points[-1, 0] - middle)
        x, y = at = edge.at(share if edge.hangs else along if starts_near else 1 - along)[0]
        aside = x + step * np.copysign(1, middle - x) if edge.hangs else x
        anchors.append(at)
        points += [(aside, level), (aside, y), (x, y), (aside, y), (aside, level)]
    return anchors, np.array(points[2:-2])
