"""A symbol as it may lie on the page: turned, with its leads, its caption and the cells that it takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NamedTuple

from elements.domains import Domain
from powervars.view.diagrams.captions import wrapped
from powervars.view.diagrams.schematic.art import (
    DOWN,
    LEFT,
    RIGHT,
    STEP,
    UP,
    Art,
    Glyph,
    Path,
    Pin,
    Rotation,
    moved,
    points_of,
    rectangle,
    wall,
)
from powervars.view.diagrams.schematic.items import Item, Terminal
from powervars.view.diagrams.schematic.symbols import GROUNDS, MECHANICAL
from powervars.view.diagrams.sketch import GREY, INK, colour_of, shortened, text_width

# How far a pin is from its symbol's middle, at least. A line of text is this high.
REACH, LINE = 3, 0.82
# The room at each end of a lever.
CLEAR = 2
NAME_SIZE, VALUE_SIZE = 9.5, 8
# Costs, in steps of wire: of starting one from the side of a mass, and of a lead that rises to an earth.
FROM_SIDE, BENT_OVER = 2, 16


class Box(NamedTuple):
    low: complex
    high: complex

    @classmethod
    def round(cls, points: Iterable[complex]) -> "Box":
        xs, ys = zip(*((point.real, point.imag) for point in points))
        return cls(complex(min(xs), min(ys)), complex(max(xs), max(ys)))

    @property
    def middle(self) -> complex:
        return (self.low + self.high) / 2

    def reach(self, way: complex) -> float:
        """How far it extends from the origin in a direction."""
        return max((corner / way).real for corner in self)

    def within(self, way: complex, reach: float) -> "Box":
        return Box.round(corner - way * max((corner / way).real - reach, 0) for corner in self)

    def holds(self, point: complex) -> bool:
        return self.low.real <= point.real <= self.high.real and self.low.imag <= point.imag <= self.high.imag

    def meets(self, other: "Box") -> bool:
        """Whether they have a cell in common."""
        (left, bottom, right, top), (x0, y0, x1, y1) = self.cells(), other.cells()
        return left <= x1 and x0 <= right and bottom <= y1 and y0 <= top

    def shifted(self, by: complex) -> "Box":
        return Box(self.low + by, self.high + by)

    def cells(self) -> tuple[int, int, int, int]:
        """The left, bottom, right and top of the points of the grid that are too near it for a wire."""
        low, high = self.low + 0.3 + 0.3j, self.high - 0.3 - 0.3j
        return math.floor(low.real), math.floor(low.imag), math.ceil(high.real), math.ceil(high.imag)


class LeadEnd(NamedTuple):
    """The outer end of a lead, on a point of the grid."""

    terminal: Terminal
    at: complex
    way: complex


@dataclass
class Shape:
    # Each drawing, with its colour.
    art: list[tuple[Art, str]] = field(default_factory=list)
    leads: list[tuple[Domain, complex, complex]] = field(default_factory=list)
    # The ends that need a wire, and those that have a symbol for the reference.
    ends: list[LeadEnd] = field(default_factory=list)
    grounds: list[LeadEnd] = field(default_factory=list)
    solids: list[Box] = field(default_factory=list)
    # The cells of leads, which a wire may cross.
    stems: list[tuple[Box, complex]] = field(default_factory=list)
    # Lines that belong to a node, so that its wires may start anywhere on them.
    bars: list[tuple[str, Box]] = field(default_factory=list)
    # Points of those lines at which a wire starts at a cost of its own.
    exits: list[tuple[str, complex, float]] = field(default_factory=list)
    anchors: dict[str, Box] = field(default_factory=dict)
    inlets: dict[str, Box] = field(default_factory=dict)
    masses: list[Box] = field(default_factory=list)
    cost: float = 0.0
    # How much its place and its wires count against those of other shapes.
    weight: float = 1.0

    @property
    def bounds(self) -> Box:
        boxes = [*self.solids, *(box for box, _ in self.stems), *(box for _, box in self.bars)]
        return Box.round([*(corner for box in boxes for corner in box), *(end.at for end in self.ends)])

    def add(self, other: "Shape", at: complex = 0) -> None:
        self.art += [(moved(art, at), colour) for art, colour in other.art]
        self.leads += [(domain, start + at, end + at) for domain, start, end in other.leads]
        self.ends += [end._replace(at=end.at + at) for end in other.ends]
        self.grounds += [end._replace(at=end.at + at) for end in other.grounds]
        self.solids += [box.shifted(at) for box in other.solids]
        self.solids += [box.shifted(at) for box, _ in other.stems]
        self.bars += [(node, box.shifted(at)) for node, box in other.bars]
        self.masses += [box.shifted(at) for box in other.masses]
        self.anchors |= {name: box.shifted(at) for name, box in other.anchors.items()}
        self.inlets |= {name: box.shifted(at) for name, box in other.inlets.items()}

    def add_art(self, item: Item, art: Art) -> Box:
        box = self.anchors[item.name] = Box.round([*points_of(art), *_word_ends(art)])
        self.art.append((art, colour_of(item.domain)))
        self.solids.append(box)
        return box

    def add_caption(self, item: Item, beside: complex, side: complex) -> Box:
        """The name with the values under it, on one side of a point."""
        rows, size = _caption_rows(item), _caption_size(item)
        middle = beside + complex(side.real * (size.real / 2 + 0.35), side.imag * (size.imag / 2 + 0.25))
        for number, (text, points) in enumerate(rows):
            flush = side.real * (text_width(text, points) / STEP - size.real) / 2
            at = middle + complex(flush, LINE * ((len(rows) - 1) / 2 - number))
            self.art.append(([Glyph(at, text, points)], GREY if number else INK))
        # A source's formula has room beyond it, so that it does not run on into its neighbour's value.
        beyond = middle + side.real * (size.real / 2 + (0.5 if item.is_source else 0))
        self.solids.append(Box.round([middle - size / 2, middle + size / 2, beyond]))
        return self.solids[-1]

    def add_faces(self, end: LeadEnd) -> None:
        """A body is joined on one face, and offers the opposite one to what comes next."""
        self.ends.append(end)
        self.exits.append((end.terminal.node, -end.at, 0))

    def add_end(self, end: LeadEnd, root: complex) -> None:
        """A lead, which ends in a symbol for the reference if that is its node."""
        if root != end.at:
            self.leads.append((end.terminal.domain, root, end.at))
        if (length := math.floor(abs(end.at - root) - 0.7)) > 0:
            self.stems.append((Box.round([end.at - length * end.way, end.at - end.way]), end.way))
        if end.terminal.node != "0":
            self.ends.append(end)
            return
        self.grounds.append(end)
        self.solids.append(ground_box(end))


def _word_ends(art: Art) -> list[complex]:
    """A word, such as a coil's name, takes room. A single letter or sign fits between the lines."""
    words = [each for each in art if isinstance(each, Glyph) and len(each.text) > 1]
    return [at + side * text_width(text, size) / STEP / 2 for at, text, size in words for side in (-1, 1)]


def ground_box(end: LeadEnd) -> Box:
    """With room below it, so that it does not seem to touch a wire."""
    art = ground_art(end._replace(at=0j))
    return Box.round([0j, *points_of(art), 1.5 * DOWN if end.way == DOWN else 0j]).shifted(end.at)


def ground_art(end: LeadEnd) -> Art:
    """A wall faces its lead. Any other symbol hangs down."""
    if end.terminal.domain in MECHANICAL:
        return list(wall(end.at - 1.3j * end.way, end.at + 1.3j * end.way, end.way))
    art = GROUNDS.get(end.terminal.domain, next(iter(GROUNDS.values())))
    return moved(art, end.at, Rotation(DOWN))


def _caption_rows(item: Item) -> list[tuple[str, float]]:
    return [
        (shortened(item.title or item.name), NAME_SIZE),
        *((shortened(text), VALUE_SIZE) for text in wrapped(item.caption)),
    ]


def _caption_size(item: Item) -> complex:
    rows = _caption_rows(item)
    return complex(max(text_width(*row) for row in rows) / STEP, LINE * len(rows))


def _drawn_pins(item: Item, turn: Rotation) -> list[tuple[Terminal, Pin]]:
    assert item.symbol
    return [
        (terminal, Pin(turn.of(complex(pin.root)), turn.of(pin.way)))
        for terminal, pin in zip(item.terminals, item.symbol.pins)
        if terminal.node != "0" or not pin.implied
    ]


def turned(item: Item, turn: Rotation, side: complex, axis: complex = RIGHT, reach: int = REACH) -> Shape:
    """Its caption stands on one side. `axis` is the positive direction of motion."""
    assert item.symbol
    shape, pins = Shape(), _drawn_pins(item, turn)
    art: Art = []
    for each in item.symbol.art:
        art += moved([each], turn=Rotation(axis) if isinstance(each, Path) and each.fixed else turn)
    body = shape.add_art(item, art)
    if item.kind == "Lever":
        # Two beams end to end would read as one.
        shape.solids[0] = Box.round(
            [*body, *(at + turn.of(way) * CLEAR for at in body for way in (UP, DOWN))]
        )
    if item.symbol.inlet:
        shape.inlets[item.name] = Box.round(map(turn.of, item.symbol.inlet))
    reaches = [
        max(reach, math.ceil((pin.root / pin.way).real + item.symbol.lead), math.ceil(body.reach(pin.way)))
        for _, pin in pins
    ]
    for far, (_, pin) in zip(reaches, pins):
        # However near the symbol comes to a pin, that cell stays free for the wire.
        shape.solids[0] = shape.solids[0].within(pin.way, far - 1)
    # The caption stands clear of the symbol, and of the wires that may start from its pins.
    places = [
        pin.way * complex(far, round((pin.root / pin.way).imag)) for far, (_, pin) in zip(reaches, pins)
    ]
    grounds = [
        point
        for at, (terminal, pin) in zip(places, pins)
        if terminal.node == "0" and (len(pins) > 2 or pin.way == side)
        for point in points_of(ground_art(LeadEnd(terminal, at, pin.way)))
    ]
    clear = max(
        Box.round([*body, *grounds]).reach(side),
        Box.round([0j, *places]).reach(side) + 0.6 * (len(pins) > 2 or side in [pin.way for _, pin in pins]),
    )
    beside = side * complex(clear, (body.middle / side).imag)
    if side.real and side.imag:
        # In the corner between two leads, and above any ground that hangs from the level one.
        side = side.real + UP
        beside = side.real * 0.7 + 0.6j
    caption = shape.add_caption(item, beside, side)
    if side in (UP, DOWN) and len(pins) == 2:
        # A signal may end at the caption, but not on the leads that it overhangs.
        shape.anchors[item.name] = Box.round([*body, *(complex(body.middle.real, at.imag) for at in caption)])
    for at, (terminal, pin) in zip(places, pins):
        if len(pins) <= 2 and pin.way != side:
            at += pin.way * max(math.ceil(caption.reach(pin.way) + 0.7) - (at / pin.way).real, 0)
        shape.add_end(LeadEnd(terminal, at, pin.way), pin.root)
    for end in list(shape.grounds):
        if end.way == UP and end.terminal.domain not in MECHANICAL:
            _bend_over(shape, end)
    return shape


def _bend_over(shape: Shape, end: LeadEnd) -> None:
    """An earth or a reservoir on a lead that rises is moved aside, to the nearest place where it can hang."""
    shape.grounds.remove(end)
    shape.solids.remove(ground_box(end))
    taken = [*shape.solids, *(Box.round([start, stop + UP]) for _, start, stop in shape.leads)]
    for rise, steps, way in product(range(12), range(2, 6), (LEFT, RIGHT)):
        corner = end.at + rise * UP
        hung = LeadEnd(end.terminal, corner + steps * way, DOWN)
        needed = Box.round([corner + way, hung.at]), ground_box(hung)
        if not any(box.meets(other) for box in needed for other in taken):
            break
    legs = [(start, stop) for start, stop in pairwise([end.at, corner, hung.at]) if start != stop]
    shape.leads += [(end.terminal.domain, *leg) for leg in legs]
    shape.solids += map(Box.round, legs)
    shape.add_end(hung, hung.at)
    shape.cost += BENT_OVER


def mass(item: Item, way: complex, half: int) -> Shape:
    """A block, at least `half` wide on each side of its axis. Its outline is its node."""
    shape, size, [terminal] = Shape(), _caption_size(item), item.terminals
    length, width = (size.real, size.imag) if way.real else (size.imag, size.real)
    corner = way * complex(max(2, math.ceil(length / 2 + 0.4)), max(half, math.ceil(width / 2 + 0.4)))
    outline = rectangle(-corner, corner, "tinted")
    box = shape.add_art(item, [outline])
    shape.add_caption(item, 0j, 0j)
    # Its corners are solid, so that no link or bar leaves it in line with a side.
    shape.solids = [Box(box.low + 1 + 1j, box.high - 1 - 1j), *(Box(at, at) for at in outline.points[:4])]
    for start, end in pairwise(outline.points):
        step = (end - start) / abs(end - start)
        shape.bars.append((terminal.node, Box.round([start + step, end - step])))
    shape.masses.append(box)
    shape.add_faces(LeadEnd(terminal, way * box.reach(way), way))
    shape.exits += [(terminal.node, side * box.reach(side), FROM_SIDE) for side in (1j * way, -1j * way)]
    return shape


def disc(item: Item, way: complex) -> Shape:
    """An inertia, with the shaft that is its node running through it."""
    shape, [terminal] = Shape(), item.terminals
    box = shape.add_art(item, [rectangle(-0.7 - 2j, 0.7 + 2j, "tinted")])
    shape.solids = [box.within(UP, -1), box.within(DOWN, -1)]
    shape.masses.append(box)
    reach = max(2, math.ceil(shape.add_caption(item, 2j, UP).reach(RIGHT) - 0.3))
    shape.leads += [(terminal.domain, 0.7 * side, reach * side) for side in (LEFT, RIGHT)]
    shape.bars.append((terminal.node, Box(reach * LEFT, reach * RIGHT)))
    shape.add_faces(LeadEnd(terminal, way * reach, way))
    return shape


def free_sides(item: Item, turn: Rotation) -> list[complex]:
    """The sides for a caption, the best first."""
    assert item.symbol
    if item.symbol.sides:
        return [turn.of(side) for side in item.symbol.sides]
    taken = {pin.way for _, pin in _drawn_pins(item, turn)}
    if len(taken) == 1:
        taken |= {-way for way in taken}
    order = (UP, LEFT, RIGHT, DOWN) if item.is_source else (UP, RIGHT, LEFT, DOWN)
    return [side for side in order if side not in taken][:2] or [UP]
