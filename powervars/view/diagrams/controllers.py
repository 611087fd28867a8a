"""Controllers as boxes above any diagram, with dashed lines from what they read and to what they drive."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise, product

import networkx as nx
import numpy as np

from elements.inputs.pieces import Array
from powervars.view.diagrams.geometry import arrowhead, corners, evenly, in_box, inked, left_of, unit
from powervars.view.diagrams.routing import BLOCKED, FAR, Routes
from powervars.view.diagrams.signals import Signal
from powervars.view.diagrams.sketch import GREY, INK, Annotation, Key, Sketch, Stroke, around, shortened

COLOUR, WIDTH = "#555555", 1.0
# The grid's pitch, and the room round the boxes, in inches.
PITCH, GAP, LINE, SMALL = 0.1, 0.8, 0.17, 0.7
TURN, CROSSING, OFF_CENTRE = 4, 10, 20
# The cost of a cell beside a line, by its distance in cells, and of one next to a line's end.
BESIDE, AT_END = {1: 3.0, 2: 1.0}, 6
# A line stops this far short of a label.
PADDING = np.array([[-0.03, -0.055], [0.03, 0.055]])
_DOT = 0.035 * np.array([[np.cos(turn), np.sin(turn)] for turn in np.linspace(0, 2 * np.pi, 16)])


def draw_controllers(sketch: Sketch, captions: Mapping[str, list[str]], signals: list[Signal]) -> None:
    """`captions` hold the lines of text under each controller's name."""
    words = defaultdict[tuple[str, str], list[str]](list)
    for origin, target, word in signals:
        if all(end in sketch.anchors or end in captions for end in (origin, target)):
            start, end = (sketch.ports.get((name, word), name) for name in (origin, target))
            words[start, end].append(word)
    _draw_boxes(sketch, captions, nx.DiGraph(list(words)))
    if not words:
        return
    page, anchors = _RoutingCosts(sketch), sketch.anchors
    nearest_first = sorted(words, key=lambda ends: np.abs(anchors[ends[0]] - anchors[ends[1]]).sum())
    inlets = anchors | sketch.inlets
    lines = {ends: page.route(anchors[ends[0]], inlets[ends[1]]) for ends in nearest_first}
    for (origin, _), points in lines.items():
        if not np.ptp(anchors[origin], axis=0).all():
            # On a line, a dot tells a reading from a crossing.
            sketch.shapes.append(Stroke(points[0] + _DOT, COLOUR))
        way = unit(points[-1] - points[-2])
        sketch.strokes.append(Stroke(points, COLOUR, WIDTH, dashed=True))
        sketch.shapes.append(Stroke(arrowhead(points[-1] - 0.07 * way, 0.75 * way), COLOUR))
    boxes = [*(label.box for label in sketch.labels), *anchors.values()]
    ink = inked((each.points for each in [*sketch.strokes, *sketch.shapes]), boxes)
    for ends, points in lines.items():
        if words[ends] not in (["output"], [ends[0]]):
            places = _beside(points[:: -1 if ends[1] in captions else 1], shortened(", ".join(words[ends])))
            # A name between two lines would belong to either.
            others = inked(each for each in lines.values() if each is not points)
            sketch.label(sorted(places, key=lambda label: not others.isdisjoint(in_box(label.box, 0.2))), ink)
    sketch.keys.append(Key("signal", COLOUR, WIDTH, dashed=True))


def _draw_boxes(sketch: Sketch, captions: Mapping[str, list[str]], graph: nx.DiGraph) -> None:
    """In one row, each above the middle of what it is joined to, or as near as there is room."""
    (free, _), (_, top) = sketch.bounds() if sketch.strokes else np.zeros((2, 2))
    graph.add_nodes_from(captions)
    wishes = {}
    for name in captions:
        # Signals run from left to right where they can, so a box stands before what it drives.
        joined = [n for n in nx.all_neighbors(graph, name) if n not in captions] or nx.descendants(
            graph, name
        )
        xs = [sketch.anchors[other][:, 0].mean() for other in joined if other not in captions]
        wishes[name] = float(np.mean(sorted(xs))) if xs else free
    inner = graph.subgraph(captions)
    for name in sorted(captions, key=lambda name: (round(wishes[name], 6), len(nx.ancestors(inner, name)))):
        lines = [Annotation(np.zeros(2), shortened(name), INK, 10)]
        lines += [Annotation(np.zeros(2), text, GREY, 8) for text in captions[name]]
        reach = np.array([max(0.3, *(line.reach[0] + 0.08 for line in lines)), LINE * len(lines) / 2 + 0.08])
        middle = np.array([max(wishes[name], free + reach[0]), top + 0.65 * GAP + reach[1]])
        for row, line in enumerate(lines):
            sketch.labels.append(line._replace(at=middle + [0, LINE * ((len(lines) - 1) / 2 - row)]))
        box = sketch.anchors[name] = np.array([middle - reach, middle + reach])
        sketch.strokes.append(Stroke(corners(box, closed=True), INK, 1.3))
        free = box[1, 0] + GAP


class _RoutingCosts:
    """What it costs a signal line to pass each point of the sketch."""

    def __init__(self, sketch: Sketch) -> None:
        low, high = sketch.bounds()
        self.origin = np.floor(low / PITCH - 6) * PITCH
        self.costs = np.ones(self._cells(high) + 7)
        # By axis, the cells that signal lines run along. Another may cross there, but never join in.
        self.used = np.zeros((2, *self.costs.shape))
        outlines = [stroke.points for stroke in sketch.strokes]
        self.outlines = outlines + [corners(label.box + PADDING, closed=True) for label in sketch.labels]
        for stroke in sketch.strokes:
            self._avoid(stroke.points)
        for label in sketch.labels:
            self.costs[self._within(label.box, 1)] += BESIDE[2]
        filled = [np.array([shape.points.min(0), shape.points.max(0)]) for shape in sketch.shapes]
        for box in [*(label.box for label in sketch.labels), *sketch.anchors.values(), *filled]:
            self.costs[self._within(box)] = BLOCKED

    def _cells(self, points: Array) -> np.ndarray:
        return np.asarray(np.rint((points - self.origin) / PITCH), int)

    def _within(self, box: Array, margin: int = 0) -> tuple[slice, slice]:
        (left, bottom), (right, top) = self._cells(box)
        return slice(left - margin, right + margin + 1), slice(bottom - margin, top + margin + 1)

    def _avoid(self, points: Array) -> None:
        cells = self._cells(evenly(points, PITCH / 2))
        self._add(cells, 0, CROSSING)
        for reach, cost in BESIDE.items():
            self._add(cells, reach, cost)
        self._add(cells[[0, -1]], 1, AT_END)

    def _add(self, cells: np.ndarray, reach: int, cost: float) -> None:
        """Once to each cell within `reach` of these."""
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1).T
        x, y = np.clip(cells[:, None] + steps, 0, np.array(self.costs.shape) - 1).T
        self.costs[x, y] += cost

    def _doors(self, box: Array) -> Array:
        """The cost of meeting a box from two cells away, along each axis. Its middle is cheapest.

        A flat box holds a line, and is not met from its ends.
        """
        doors, (xs, ys) = np.full((2, *self.costs.shape), FAR), self._within(box)
        for axis, (ends, side) in enumerate([(xs, ys), (ys, xs)]):
            places = np.arange(side.start, side.stop)
            off_centre = np.abs(places * PITCH + self.origin[1 - axis] - box[:, 1 - axis].mean())
            width = np.ptp(box[:, 1 - axis])
            inside = off_centre < np.clip(PITCH, width / 2 - 0.08, width / 2)
            # Near a small symbol's corner a line would only graze it, or meet one of its leads.
            slope = OFF_CENTRE * (3 if np.ptp(box, axis=0).max() < SMALL else 1)
            costs = np.where(inside, slope * off_centre, FAR)
            for door, porch in (ends.start - 2, ends.start - 1), (ends.stop + 1, ends.stop):
                np.moveaxis(doors[axis], axis, 0)[door, side] = (
                    costs + np.moveaxis(self.costs, axis, 0)[porch, side]
                )
        return np.asarray(doors + self.costs + self.used.max(0))

    def route(self, origin: Array, target: Array) -> Array:
        costs = self.costs.copy()
        costs[self._within(origin, 1)] = costs[self._within(target, 1)] = BLOCKED
        routes = Routes(costs + self.used, TURN * costs + self.used.max(0), self._doors(origin), legs=5)
        totals = routes.costs + self._doors(target)
        axis, x, y = map(int, np.unravel_index(totals.argmin(), totals.shape))
        points = np.array(routes.path((x, y), axis)) * PITCH + self.origin
        points = np.vstack([self._met(points[0], origin), points, self._met(points[-1], target)])
        self._avoid(points)
        for leg in map(np.array, pairwise(points)):
            self.used[int(np.ptp(leg, axis=0).argmax())][self._within(np.sort(leg, axis=0))] = BLOCKED
        return points

    def _met(self, door: Array, box: Array) -> Array:
        """Where a line from a door meets ink, which may lie deep in a box or overhang it."""
        edge = np.clip(door, *box)
        way = unit(edge - door)
        near = [each for each in self.outlines if ((each.max(0) >= box[0]) & (each.min(0) <= box[1])).all()]
        ink = np.vstack([np.empty((0, 2)), *(evenly(each, 0.02) for each in near)]) - edge
        depths = ink[np.abs(ink @ left_of(way)) < 0.02] @ way
        depths = depths[(depths > -PITCH) & (depths < max(np.ptp(box @ way), PITCH / 2))]
        return np.asarray(edge + way * min(depths, default=0))


def _beside(points: Array, text: str) -> Iterator[Annotation]:
    """Places for a line's name, from the end that is at a controller. Tighter ones come last."""
    for (step, gap), (start, end) in product([(0.2, 0.09), (0.07, 0.06)], pairwise(points)):
        for at in evenly(np.array([start, end]), step)[1:-1]:
            yield from list(around(Annotation(at, text, COLOUR, 8, "italic"), [gap]))[:4]
    yield from around(Annotation(points[0], text, COLOUR, 8, "italic"), [0.1, 0.25])
