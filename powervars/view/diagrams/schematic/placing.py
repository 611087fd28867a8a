"""Adding one shape to a page: every place is costed at once, and the best are then wired."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array
from powervars.view.diagrams.routing import BLOCKED
from powervars.view.diagrams.schematic.art import Points
from powervars.view.diagrams.schematic.order import FORCES, Visit
from powervars.view.diagrams.schematic.page import (
    SOLID,
    Cells,
    Claim,
    Page,
    Region,
    Wire,
    arrivals,
    cell_at,
    extent,
    stem_claims,
    wire_claims,
)
from powervars.view.diagrams.schematic.poses import axis_for
from powervars.view.diagrams.schematic.shapes import LeadEnd, Shape

# Costs, in steps of wire. A wire that would cost more than LABELLED gives way to a label at each end.
LABELLED, CROWDING, OFF_CENTRE, BACKWARD, BEYOND = 70, 0.08, 4, 0.6, 3
# How far from a node's wires a new shape is tried.
NEAR = 9


class Candidate(NamedTuple):
    """`estimate` is of the whole page's cost, and `cost` is what the place adds besides its wires."""

    estimate: float
    cost: float
    page: Page
    shape: Shape
    at: complex


class _Field:
    """The costs of a shape at each of the `points` that are at least `size` inside a window.

    `numbers` are those of its nodes, and `owners` those on the page. Cells are counted by summed-area tables.
    """

    def __init__(self, window: Region, size: int, numbers: Mapping[str, int], owners: set[int]) -> None:
        width, height = np.array(window.owners.shape[1:]) - 2 * size
        self.size = size
        self.points = window.origin + size * (1 + 1j) + np.add.outer(np.arange(width), 1j * np.arange(height))
        self.foreign = {node: _summed(window.foreign(number).any(0)) for node, number in numbers.items()}
        self.taken, self.solid = _summed(window.owners.any(0)), _summed(window.owners[0] == SOLID)
        self.routes = {node: window.routes(number) for node, number in numbers.items() if number in owners}

    def _shifted(self, values: Array, x: int, y: int) -> Array:
        width, height = self.points.shape
        return values[self.size + x : self.size + x + width, self.size + y : self.size + y + height]

    def _count(self, sums: Array, cells: Cells, margin: int = 0) -> Array:
        left, bottom, right, top = (
            cells[0] - 1 - margin,
            cells[1] - 1 - margin,
            cells[2] + margin,
            cells[3] + margin,
        )
        above = self._shifted(sums, right, top) - self._shifted(sums, left, top)
        return above - self._shifted(sums, right, bottom) + self._shifted(sums, left, bottom)

    def clashes(self, shape: Shape) -> Array:
        counts = [
            self._count(self.taken, box.cells()) for box in [*shape.solids, *(b for b, _ in shape.stems)]
        ]
        counts += [self._count(self.foreign[node], box.cells()) for node, box in shape.bars]
        counts += [self._count(self.foreign[end.terminal.node], cell_at(end.at)) for end in shape.ends]
        return np.asarray(sum(counts))

    def crowding(self, shape: Shape) -> Array:
        return np.asarray(sum(self._count(self.solid, box.cells(), 2) for box in shape.solids[:2]))

    def wiring(self, end: LeadEnd) -> Array | float:
        """As if the shape itself were not in the way."""
        if (routes := self.routes.get(end.terminal.node)) is None:
            return 0.0
        return np.minimum(self._shifted(arrivals(routes, end.way).min(0), *cell_at(end.at)[:2]), LABELLED)


def _summed(cells: object) -> Array:
    return np.asarray(cells).cumsum(0, dtype=np.int32).cumsum(1, dtype=np.int32)


def _drift(ahead: Points, step: Visit) -> Array:
    """A drawing advances from the shape before, but for forces and for stops whose wall must stand behind.

    A bridge stands level and clear of it.
    """
    costs: Array = 0.004 * np.abs(ahead - 3) - 0.002 * ahead.imag
    if step.feeds and step.hangs:
        costs += BACKWARD * np.clip(ahead.imag, 0, 10)
    elif any(item.behind == "0" for item in step.group.members):
        costs += BEYOND * np.clip(ahead.real, 0, 10)
    elif not step.closes and step.group.first.kind not in FORCES:
        costs += BACKWARD * np.clip(-ahead.real, 0, 10)
    if step.group.corners:
        costs += 1.5 * (np.abs(ahead.imag) + np.clip(11 - ahead.real, 0, 4))
    return costs


class Placer:
    """`numbers` are the nodes', from 1. `weights` say how much each node's wires count, if not fully."""

    def __init__(self, numbers: Mapping[str, int], weights: Mapping[str, float], axis: complex) -> None:
        self.numbers, self.weights, self.axis = numbers, weights, axis

    def places(self, page: Page, step: Visit, poses: list[Shape]) -> list[Candidate]:
        """The best few for each pose: near the nodes that it joins, or else wherever there is room."""
        if not page.claims:
            return [Candidate(shape.cost, shape.cost, page, shape, 0j) for shape in poses]
        owners = {claim.owner for claim in page.claims}
        joined = [claim for claim in page.claims if claim.owner in map(self.numbers.get, step.group.nodes)]
        size = max(abs(side) for shape in poses for side in shape.bounds.cells()) + 3
        for near in joined or page.claims, page.claims:
            window = Region(page.claims, extent(near), NEAR + 2 * size)
            field = _Field(window, size, {node: self.numbers[node] for node in step.group.nodes}, owners)
            drift = _drift((field.points - page.shapes[-1][1]) / axis_for(step.group, self.axis), step)
            places = [place for shape in poses for place in self._best(page, shape, field, drift)]
            if places:
                break
        return places

    def _best(self, page: Page, shape: Shape, field: _Field, drift: Array) -> Iterator[Candidate]:
        own = shape.weight * (shape.cost + drift + CROWDING * field.crowding(shape))
        costs = own + BLOCKED * field.clashes(shape)
        for end in shape.ends:
            costs += shape.weight * self.weights.get(end.terminal.node, 1) * field.wiring(end)
        for _ in range(3):
            x, y = np.unravel_index(costs.argmin(), costs.shape)
            if costs[x, y] < BLOCKED / 2:
                yield Candidate(page.cost + costs[x, y], own[x, y], page, shape, complex(field.points[x, y]))
            costs[max(x - 2, 0) : x + 3, max(y - 2, 0) : y + 3] = BLOCKED

    def placed(self, place: Candidate) -> Page:
        """With each end wired to its node, if that is on the page and within reach."""
        _, cost, page, shape, at = place
        claims = (*page.claims, *(Claim(box.shifted(at).cells(), SOLID) for box in shape.solids))
        claims += tuple(stem_claims(shape, at))
        wires, ends = page.wires, [end._replace(at=end.at + at) for end in shape.ends]
        bars = [(node, box.shifted(at).cells()) for node, box in shape.bars]
        for index, end in enumerate(ends):
            node = end.terminal.node
            number = self.numbers[node]
            if any(claim.owner == number for claim in claims):
                # The ends that are still to be wired are in the way.
                waiting = [cell_at(other.at) for other in ends[index + 1 :] if other.terminal.node != node]
                waiting += [cells for other, cells in bars if other != node]
                length, points = self._wire((*claims, *(Claim(cells, SOLID) for cells in waiting)), end)
                cost += shape.weight * self.weights.get(node, 1) * length
                if len(points) > 1:
                    wires += (Wire(node, points),)
                    claims += tuple(wire_claims(points, number))
            claims += tuple(Claim(cells, number, start=OFF_CENTRE) for other, cells in bars if other == node)
            claims += (Claim(cell_at(end.at), number),)
        claims += tuple(
            Claim(cell_at(at + point), self.numbers[node], start=start) for node, point, start in shape.exits
        )
        return Page(page.cost + cost, (*page.shapes, (shape, at)), wires, claims, self.axis)

    def _wire(self, claims: tuple[Claim, ...], end: LeadEnd) -> tuple[float, tuple[complex, ...]]:
        number, target = self.numbers[end.terminal.node], cell_at(end.at)
        own = [claim for claim in claims if claim.owner == number]
        if touched := [claim for claim in own if claim.cells == target]:
            return touched[-1].start, ()
        window = Region(claims, extent([*own, Claim(target, number)]), NEAR + 3)
        routes, (x, y) = window.routes(number), window.cell(end.at)
        costs = arrivals(routes, end.way)[:, x, y]
        if costs.min() > LABELLED:
            return LABELLED, ()
        path = routes.path((x, y), int(costs.argmin()))
        return float(costs.min()), tuple(window.origin + complex(*cell) for cell in path)
