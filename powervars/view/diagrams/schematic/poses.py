"""The ways in which each group may lie, and what each costs by the conventions of drawing."""

from collections.abc import Iterator, Mapping

from elements.domains import TRANSLATIONAL
from powervars.view.diagrams.schematic.art import DOWN, LEFT, RIGHT, UP, Rotation
from powervars.view.diagrams.schematic.converters import converter
from powervars.view.diagrams.schematic.group_shapes import bridge, side_by_side
from powervars.view.diagrams.schematic.groups import Group
from powervars.view.diagrams.schematic.items import Item
from powervars.view.diagrams.schematic.order import FORCES, MOTIONS, Visit
from powervars.view.diagrams.schematic.shapes import Shape, disc, free_sides, mass, turned
from powervars.view.diagrams.schematic.symbols import MECHANICAL

# Costs, in steps of wire.
OFF_RAIL, ASKEW, OTHER_SIDE, NOT_FEEDING = 8, 5, 1.5, 60
# A force's arrow counts for less, so that it gives way to a line of springs and masses.
ARROW_WEIGHT = 0.3


def axis_of(items: list[Item]) -> complex:
    """The positive direction of motion. It is upright if there are weights, or a base that shakes a mass.

    Weights that pull both ways, as over a pulley, cannot all point down, so their line is drawn level.
    """
    if axes := {UP if (item.level or 0) < 0 else DOWN for item in items if item.kind == "Gravity"}:
        return axes.pop() if len(axes) == 1 else RIGHT
    if any(item.domain is not TRANSLATIONAL for item in items):
        return RIGHT
    masses = {node for item in items if item.kind == "Mass" for node in item.nodes}
    shaken = any(item.kind in MOTIONS and masses.isdisjoint(item.nodes) for item in items)
    return UP if masses and shaken else RIGHT


def axis_for(group: Group, axis: complex) -> complex:
    """Only what moves along the axis turns with it. Circuits and shafts are still read from the left."""
    return axis if any(domain is TRANSLATIONAL for _, domain in group.first.terminals) else RIGHT


def poses_of(steps: list[Visit], rails: Mapping[str, complex], axis: complex) -> list[list[Shape]]:
    """A mass is made wide enough for the groups that are fixed to it."""
    found = {s.group: list(_shapes(s.group, axis_for(s.group, axis))) for s in steps if s.group.first.symbol}
    bars = [bar for shapes in found.values() for bar in shapes[0].bars]
    for step in steps:
        if (item := step.group.first).kind == "Mass":
            half = max(
                [2, *(round(abs(box.high - box.low)) // 2 + 1 for node, box in bars if node in item.nodes)]
            )
            found[step.group] = [mass(item, way, half) for way in (-axis, axis)]
        elif item.kind == "Inertia":
            found[step.group] = [disc(item, way) for way in (LEFT, RIGHT)]
        for shape in found[step.group]:
            shape.cost += _unconventional(shape, step, rails, axis_for(step.group, axis))
    return [sorted(found[step.group], key=lambda shape: shape.cost)[:6] for step in steps]


def _shapes(group: Group, axis: complex) -> Iterator[Shape]:
    item = group.first
    assert item.symbol
    if group.corners:
        yield bridge(group)
    elif group.legs:
        yield converter(group)
    elif len(group.members) > 1:
        for way in (axis, -axis, *([UP, DOWN] if item.domain is not TRANSLATIONAL else [])):
            if _faces_rightly(group, way, axis):
                yield side_by_side(group, way, axis)
    else:
        for turn, cost in item.symbol.turns.items():
            if not item.ends:
                turn = Rotation(turn.by * axis, turn.flipped)
            elif item.domain is TRANSLATIONAL and (turn.by / axis).imag:
                continue
            if not _faces_rightly(group, turn.by, axis):
                continue
            for rank, side in enumerate(free_sides(item, turn)):
                shape = turned(item, turn, side, axis)
                shape.cost += cost + OTHER_SIDE * rank
                shape.weight = ARROW_WEIGHT if item.kind in FORCES and not item.ends else 1
                yield shape


def _faces_rightly(group: Group, way: complex, axis: complex) -> bool:
    """`way` leads from the first member's first node to its second."""
    start = group.first.terminals[0].node if group.ends else None
    return all(way == (axis if item.behind == start else -axis) for item in group.members if item.behind)


def _unconventional(shape: Shape, step: Visit, rails: Mapping[str, complex], axis: complex) -> float:
    """Rails lie above and below, branches to them stand upright, and all else is read along the axis."""
    group, cost = step.group, 0.0
    on_rail = any(node in rails for node in group.ends) and group.first.domain not in MECHANICAL
    for end in [*shape.ends, *shape.grounds]:
        node, domain = end.terminal
        if step.feeds:
            cost += NOT_FEEDING * (node == step.feeds and end.way != axis)
        elif node in rails and domain not in MECHANICAL:
            if group.ends or end.way == -rails[node]:
                cost += OFF_RAIL * abs(end.way - rails[node])
        elif on_rail:
            continue
        elif step.entry is None:
            wanted = UP if group.ends and domain not in MECHANICAL else axis
            cost += (
                ASKEW * (end is shape.ends[0] and end.way != wanted and len(group.nodes) <= 2)
                if shape.ends
                else 0
            )
        elif node != step.entry:
            continue
        elif step.closes or (step.hangs and domain in MECHANICAL):
            cost += 2 * bool(group.ends and (end.way / axis).imag) + (end.way == DOWN and axis == RIGHT)
        elif step.hangs and group.ends:
            cost += ASKEW * (end.way != UP)
        elif group.ends or len(shape.ends) == 1 and domain in MECHANICAL:
            cost += ASKEW * (end.way != -axis)
    return cost
