"""Read a schematic as a person would, from its lines alone."""

from itertools import combinations

import networkx as nx
import numpy as np

from powervars.view.diagrams import controllers
from powervars.view.diagrams.geometry import corners
from powervars.view.diagrams.schematic.art import STEP

EPSILON = 1e-6


def within(points, box):
    return ((box[0] - EPSILON <= points) & (points <= box[1] + EPSILON)).all(axis=-1)


def touching(points, segments):
    """Whether each point lies on each segment."""
    start, step = segments[:, 0], segments[:, 1] - segments[:, 0]
    offset = points[:, None] - start
    share = np.clip((offset * step).sum(-1) / np.maximum((step**2).sum(-1), 1e-12), 0, 1)
    return np.hypot(*(offset - share[..., None] * step).T).T < EPSILON


def traced(sketch, bodies=()):
    """The parts that each conductor touches, and those that touch a ground or a wall.

    Lines join where one ends on another, or where there is a dot. Rings with the same name are joined, and a
    mass or an inertia among the `bodies` conducts.
    """
    parts = {name: box for name, box in sketch.anchors.items() if not name.startswith("v(")}
    dots = np.array([(s.points.min(0) + s.points.max(0)) / 2 for s in sketch.shapes if len(s.points) > 30])
    lines = [
        stroke.points
        for stroke in sketch.strokes
        if stroke.colour != controllers.COLOUR
        and len(stroke.points) < 30
        and not any(within(stroke.points, box).all() for box in parts.values())
    ]
    segments = np.array([pair for points in lines for pair in zip(points, points[1:])])
    ends, graph = segments.reshape(-1, 2), nx.empty_graph(len(segments))
    graph.add_edges_from((end // 2, other) for end, other in np.argwhere(touching(ends, segments)).tolist())
    for row in touching(dots.reshape(-1, 2), segments):
        nx.add_path(graph, np.flatnonzero(row).tolist())
    attached = {name: set((np.flatnonzero(within(ends, box)) // 2).tolist()) for name, box in parts.items()}
    # Only a ground or a wall has lines that end off the grid and away from every part.
    astray = np.abs(ends / STEP - np.rint(ends / STEP)).max(axis=1) > 0.01
    astray &= ~np.any([within(ends, box) for box in parts.values()], axis=0)
    graph.add_edges_from(("0", end // 2) for end in np.flatnonzero(astray).tolist())
    for name in bodies:
        attached[name] |= set(np.flatnonzero(touching(corners(parts[name]), segments).any(0)).tolist())
        graph.add_edges_from((("body", name), segment) for segment in attached[name])
        attached[name].add(("body", name))
        graph.add_node(("body", name))
    for first, second in combinations(bodies, 2):
        if (parts[first][0] <= parts[second][1] + EPSILON).all() and (
            parts[second][0] <= parts[first][1] + EPSILON
        ).all():
            graph.add_edge(("body", first), ("body", second))
    names = [label for label in sketch.labels if label.style == "italic" and label.colour != "#777777"]
    for mark in sketch.marks:
        label = min(
            names, key=lambda label: np.hypot(*np.maximum(np.abs(label.at - mark.at) - label.reach, 0))
        )
        on = np.flatnonzero(touching(mark.at[None], segments)[0]).tolist()
        on += [("body", name) for name in bodies if within(mark.at, parts[name])]
        graph.add_edges_from((("ring", label.text), each) for each in on)
    conductors, grounded = [], set()
    for piece in nx.connected_components(graph):
        touched = {name for name, own in attached.items() if own & piece}
        if "0" in piece:
            grounded = touched
        elif touched:
            conductors.append(sorted(touched))
    return sorted(conductors), grounded


def blemishes(sketch, masses):
    """Links that carry on from a mass's side, lines that pierce a wall, and earths that point up."""
    lines = [s for s in sketch.strokes if s.colour != controllers.COLOUR and len(s.points) == 2]
    segments, found = np.array([line.points for line in lines]), []
    lengths, middles = np.hypot(*np.ptp(segments, axis=1).T) / STEP, segments.mean(axis=1)
    for name in masses:
        found += [f"a link at a corner of {name}"] * touching(
            corners(sketch.anchors[name]), segments
        ).any().item()
    thin = np.array([line.width < 1 for line in lines])
    hatches = segments[thin & np.isclose(lengths, abs(0.45 + 0.35j))]
    for start, end in segments[touching(hatches[:, 0], segments).sum(axis=0) > 4]:
        axis = int(np.abs(end - start).argmin())
        low, high = np.sort(segments[~thin], axis=1).swapaxes(0, 1)
        across = (low[:, axis] < start[axis] - 0.01) & (high[:, axis] > start[axis] + 0.01)
        places = middles[~thin, 1 - axis]
        found += ["a line through a wall"] * (
            across & ((places - start[1 - axis]) * (places - end[1 - axis]) < 0)
        ).sum()
    # An earth's three bars are drawn from the widest to the narrowest.
    for k in range(len(lines) - 2):
        if np.allclose(lengths[k : k + 3], [1.2, 0.76, 0.3]) and middles[k + 2, 1] > middles[k, 1]:
            found.append("an earth that points up")
    return found
