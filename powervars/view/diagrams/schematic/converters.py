"""A converter's legs, upright between two rails, with the phases of a star in rows beside them."""

import math

from elements.domains import ELECTRICAL
from powervars.view.diagrams.schematic.art import DOWN, LEFT, RIGHT, UP
from powervars.view.diagrams.schematic.group_shapes import towards, ungrounded
from powervars.view.diagrams.schematic.groups import DIODES, Group, Leg
from powervars.view.diagrams.schematic.items import Item, Terminal
from powervars.view.diagrams.schematic.shapes import Box, LeadEnd, Shape, turned

# From a switch to the diode beside it.
BESIDE = 3


def converter(group: Group) -> Shape:
    """A rectifier has its phases on the left, and an inverter on the right."""
    shape, legs, (top, bottom) = Shape(), group.legs, group.rails
    side = LEFT if group.first.kind in DIODES else RIGHT
    cells = [(_valves(leg.upper), _valves(leg.lower)) for leg in legs]
    room = Box.round(corner for pair in cells for cell in pair for corner in cell.bounds)
    pitch, rows = math.ceil(room.reach(LEFT) + room.reach(RIGHT) + 1.5), _row_pitch(legs, side)
    tap, last = rows * (len(legs) - 1) // 2, pitch * (len(legs) - 1)
    middle = tap + 2 + round(room.reach(UP))
    rail = middle + round(room.reach(UP)) + 1
    edge = side * math.ceil(room.reach(side)) + last * (side == RIGHT)
    tips = list[LeadEnd]()
    for number, (leg, pair) in enumerate(zip(legs, cells)):
        x, y = number * pitch, UP * (tap - number * rows)
        for cell, way in zip(pair, (UP, DOWN)):
            near, far = (x + way * (middle + k * cell.ends[0].at.imag) for k in (-1, 1))
            shape.leads += [(ELECTRICAL, x + y, near), (ELECTRICAL, far, x + rail * way)]
            shape.solids += [Box.round([near, x + y + way]), Box.round([far, x + (rail - 1) * way])]
            cell.ends.clear()
            shape.add(cell, x + middle * way)
        if len(legs) == 1:
            shape.ends.append(LeadEnd(Terminal(leg.node, ELECTRICAL), 0j, side))
        else:
            tips.append(_add_phase(shape, leg, x + y, edge + y, side))
    if legs[0].phase:
        _add_star(shape, tips)
    for node, way in (top, UP), (bottom, DOWN):
        start, stop = (0, last) if side == LEFT else (last, 0)
        _add_bar(shape, node, start + rail * way, stop + rail * way, way)
    return shape


def _valves(items: list[Item]) -> Shape:
    """In parallel, with the first on the leg's own line. Its ends are at the top and the bottom."""
    shape, x = Shape(), 0
    for item in items:
        way = UP if item.kind in DIODES else DOWN
        side = LEFT if item is items[0] and len(items) > 1 else RIGHT
        valve = turned(ungrounded(item), towards(way), side)
        valve.ends.sort(key=lambda end: -end.at.imag)
        shape.add(valve, x)
        for own, first in zip(valve.ends, shape.ends) if x else ():
            corner = first.at + x
            shape.leads += [(ELECTRICAL, first.at, corner), (ELECTRICAL, corner, own.at + x)]
            shape.solids.append(Box.round([first.at, corner]))
        x += BESIDE if side == LEFT else math.ceil(valve.bounds.reach(RIGHT)) + 2
    return shape


def _level(leg: Leg, side: complex) -> list[tuple[Shape, str]]:
    """A phase's parts as they lie from the leg outward, each with its farther node."""
    found, node = [], leg.node
    for item in leg.phase:
        way = side if item.terminals[0].node == node else -side
        [node] = item.ends - {node}
        found.append((turned(ungrounded(item), towards(way), UP), node))
    return found


def _row_pitch(legs: tuple[Leg, ...], side: complex) -> int:
    boxes = [part.bounds for leg in legs for part, _ in _level(leg, side)]
    return 2 * math.ceil(max((box.reach(UP) + box.reach(DOWN) + 0.6 for box in boxes), default=2) / 2)


def _add_phase(shape: Shape, leg: Leg, root: complex, at: complex, side: complex) -> LeadEnd:
    """A line across the other legs, and then the phase's parts. Returns where they end."""
    shape.leads.append((ELECTRICAL, root, at))
    shape.solids.append(Box.round([root, at - side]))
    end = LeadEnd(Terminal(leg.node, ELECTRICAL), at, side)
    shape.ends.append(end)
    for part, node in _level(leg, side):
        near, far = sorted((each.at for each in part.ends), key=lambda point: (point / side).real)
        part.ends.clear()
        shape.add(part, end.at - near)
        if end not in shape.ends:
            shape.ends.append(end)
        end = LeadEnd(Terminal(node, ELECTRICAL), end.at - near + far, side)
    return end


def _add_star(shape: Shape, tips: list[LeadEnd]) -> None:
    x = max((tip.at.real for tip in tips), key=abs)
    points = [complex(x, tip.at.imag) for tip in tips]
    for tip, point in zip(tips, points):
        if point != tip.at:
            shape.leads.append((ELECTRICAL, tip.at, point))
            shape.solids.append(Box.round([tip.at, point - tip.way]))
    _add_bar(shape, tips[0].terminal.node, points[0], points[-1], DOWN)


def _add_bar(shape: Shape, node: str, start: complex, stop: complex, way: complex) -> None:
    """A line that is a node, and is joined to the rest at its `stop`."""
    bar, end = Box.round([start, stop]), LeadEnd(Terminal(node, ELECTRICAL), stop, way)
    shape.leads += [(ELECTRICAL, start, stop)] if start != stop else []
    if node != "0":
        shape.bars.append((node, bar))
        shape.ends.append(end)
    else:
        shape.solids.append(bar)
        shape.add_end(
            end._replace(at=stop + way) if way == DOWN else LeadEnd(end.terminal, stop + 4, RIGHT), stop
        )
