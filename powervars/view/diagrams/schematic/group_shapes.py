"""How a group lies on the page: a bridge as a diamond, and springs and dampers between two bars."""

import math
from dataclasses import replace

from elements.domains import ELECTRICAL
from powervars.view.diagrams.schematic.art import DOWN, LEFT, RIGHT, UP, Rotation, moved, wall
from powervars.view.diagrams.schematic.groups import Group
from powervars.view.diagrams.schematic.items import Item, Terminal
from powervars.view.diagrams.schematic.shapes import Box, LeadEnd, Shape, turned
from powervars.view.diagrams.sketch import colour_of

# From the middle of a bridge to a corner.
CORNER = 5


def bridge(group: Group) -> Shape:
    corner = CORNER + (len(group.members) > 4)
    shape, places = Shape(), {node: corner * way for node, way in zip(group.corners, (UP, RIGHT, DOWN, LEFT))}
    for item in group.members:
        assert item.symbol
        start, end = (places[node] for node, _ in item.terminals)
        middle, turn = (start + end) / 2, Rotation((end - start) / abs(end - start))
        box = shape.add_art(item, moved(item.symbol.art, middle, turn))
        for corner_at, pin in zip((start, end), item.symbol.pins):
            shape.leads.append((ELECTRICAL, middle + turn.of(pin.root), corner_at))
        outward = middle / abs(middle.real) if middle else UP
        shape.add_caption(item, middle + 0.45 * outward if middle else box.high.imag * UP, outward)
    shape.solids.append(Box((1 - corner) * (1 + 1j), (corner - 1) * (1 + 1j)))
    for node, at in places.items():
        way = at / corner
        lead = 2 * way if node == "0" and way != DOWN else 0
        shape.add_end(LeadEnd(Terminal(node, ELECTRICAL), at + lead, way), at)
    return shape


def side_by_side(group: Group, way: complex, axis: complex) -> Shape:
    """The members lie between two bars. `way` leads from the first one's first node to its second."""
    terminals, side = group.first.terminals, UP if way.real else RIGHT
    turns = [towards(way if item.terminals == terminals else -way) for item in group.members]
    alone = [turned(ungrounded(item), turn, side, axis) for item, turn in zip(group.members, turns)]
    reach = round(max(abs(end.at) for each in alone for end in each.ends))
    inner = [Box.round(c for box in each.solids[:2] for c in box) for each in alone]
    pitch = 2 * math.ceil(max(a.reach(-side) + b.reach(side) + 0.3 for a in inner for b in inner) / 2)
    shape, half = Shape(), pitch * (len(alone) - 1) // 2
    for number, (item, turn) in enumerate(zip(group.members, turns)):
        member = turned(ungrounded(item), turn, side, axis, reach)
        member.ends.clear()
        shape.add(member, side * (half - number * pitch))
    for terminal, outward in zip(terminals, (-way, way)):
        at = outward * reach
        if terminal.node == "0" and terminal.domain is not ELECTRICAL:
            surface = wall(at - side * (half + 1.3), at + side * (half + 1.3), outward)
            shape.art.append((list(surface), colour_of(terminal.domain)))
            shape.solids.append(Box.round([*surface[0].points, at + 0.5 * outward]))
        else:
            shape.leads.append((terminal.domain, at - side * half, at + side * half))
            bar = Box.round([at - side * half, at + side * half])
            if terminal.node == "0":
                shape.solids.append(bar)
                shape.add_end(LeadEnd(terminal, at + outward, outward), at)
            else:
                shape.bars.append((terminal.node, bar))
                shape.ends.append(LeadEnd(terminal, at, outward))
    return shape


def ungrounded(item: Item) -> Item:
    """With no symbol for the reference on its leads, since its group joins them."""
    return replace(item, terminals=[Terminal(f"{node} ", domain) for node, domain in item.terminals])


def towards(way: complex) -> Rotation:
    return Rotation(way, way == LEFT)
