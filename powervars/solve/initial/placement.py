"""Where the mechanical nodes are at the start, from the positions and deflections that were given.

Gears, levers and wheels carry them on. If a body's position is given, the other bodies start at zero.
Otherwise the other springs start relaxed, or as nearly so as the given ones allow.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from elements.core.expressions import symbol_names
from elements.core.values import evaluate
from elements.domains import ACROSS
from elements.inputs.pieces import Array
from elements.inputs.sources import Input
from elements.translational import PositionSource
from powervars.derive.derivation import Derivation
from powervars.derive.variables import MECHANICAL, Priority, port_variable
from powervars.network.parts import Part
from powervars.solve.initial.conditions import InitialConditions, conflict

# A spring's two nodes, and a sum of nodes' positions with a factor each. A node is a leader and a distance.
Ends = tuple[tuple[str, float], tuple[str, float]]
Form = list[tuple[float, str, float]]


class Places:
    """Nodes in groups, each node at a known distance from its group's leader. The reference leads its own."""

    def __init__(self) -> None:
        self._from_leader: dict[str, tuple[str, float]] = {}

    def find(self, node: str) -> tuple[str, float]:
        path = []
        while node in self._from_leader:
            path.append(node)
            node = self._from_leader[node][0]
        distance = 0.0
        for passed in reversed(path):
            distance += self._from_leader[passed][1]
            self._from_leader[passed] = node, distance
        return node, distance

    def joined(self, first: str, second: str) -> bool:
        return self.find(first)[0] == self.find(second)[0]

    def difference(self, first: str, second: str) -> float:
        return self.find(first)[1] - self.find(second)[1]

    def place(self, first: str, second: str, difference: float) -> float:
        """Set first - second, if it is still free. Return by how much it differs from what is set already."""
        (leader, distance), (other, other_distance) = self.find(first), self.find(second)
        gap = difference - distance + other_distance
        if leader == other:
            return gap if abs(gap) > 1e-12 * (abs(distance) + abs(other_distance)) else 0.0
        self._from_leader.update({other: (leader, -gap)} if leader == "0" else {leader: (other, gap)})
        return 0.0


@dataclass
class Placement:
    places: Places = field(default_factory=Places)
    # The starting value of each deflection that is a store, and the constant that shifts it, if any.
    deflections: dict[str, float] = field(default_factory=dict)
    offsets: dict[str, float] = field(default_factory=dict)
    lengths: dict[str, float] = field(default_factory=dict)
    # Whether any node was left for the springs to place.
    by_springs: bool = False

    def shift(self, deflection: str) -> float:
        """By how much a deflection exceeds the difference of its nodes' positions."""
        return self.offsets.get(deflection, 0.0) - self.lengths.get(deflection, 0.0)


def place_nodes(
    derivation: Derivation,
    numbers: Mapping[str, float],
    inputs: Mapping[str, Input],
    conditions: InitialConditions,
) -> Placement:
    """Also moves each given position to the table of `conditions` in which it will be upheld."""
    lengths = {name: numbers.get(length, 0.0) for name, length in derivation.free_lengths.items()}
    placement = Placement(lengths=lengths)
    if not (conditions.positions or derivation.geometry or lengths):
        return placement
    places, springs = placement.places, derivation.deflections
    nodes = {name: found.nodes for name in conditions.positions if (found := derivation.position_of(name))}
    _place_mechanisms(derivation, numbers, conditions, places)
    bodies = [name for name in conditions.positions if name not in springs or _is_body(derivation, name)]
    for name in bodies:
        if places.place(*nodes[name], conditions.positions[name].value):
            raise conflict(
                [conditions.positions[other].name for other in bodies if set(nodes[other]) & set(nodes[name])]
            )
    for name, given in conditions.positions.items():
        if name not in bodies and (gap := places.place(*nodes[name], given.value + lengths.get(name, 0.0))):
            placement.offsets[name] = gap
    driven = [name for name in springs if derivation.parts[_owner(derivation, name)].element.source]
    for name in driven:
        source = derivation.parts[_owner(derivation, name)]
        places.place(*springs[name], _wall(source, numbers, inputs) if lengths else 0.0)
    _follow_gears(derivation, numbers, places)
    _place_the_rest(derivation, numbers, placement, bodies_at_zero=bool(bodies))
    for name, ends in springs.items():
        if name in derivation.stores:
            placement.deflections[name] = places.difference(*ends) + placement.shift(name)
    for name, given in conditions.positions.items():
        if name in derivation.stores:
            conditions.stores[name] = given
        elif name in derivation.integrals:
            conditions.integrals[name] = given.value
        elif not symbol_names(given.expression).isdisjoint(driven):
            # The source's first jump must not carry it along.
            if placement.offsets:
                raise conflict([*placement.offsets, name])
            conditions.others[given.expression] = given
    return placement


def _wall(source: Part, numbers: Mapping[str, float], inputs: Mapping[str, Input]) -> float:
    """Among free lengths, a constant position is a wall that is there already. Any other sets out from 0."""
    drive = inputs.get(source.parameters["value"]) if isinstance(source.element, PositionSource) else None
    return (drive.final(numbers) or 0.0) if drive and drive.is_constant else 0.0


def _owner(derivation: Derivation, deflection: str) -> str:
    return derivation.system.variables[deflection].owner


def _is_body(derivation: Derivation, deflection: str) -> bool:
    """A source that moves a node from the frame counts as one."""
    element = derivation.parts[_owner(derivation, deflection)].element
    return element.grounded or (element.source and "0" in derivation.deflections[deflection])


def _place_mechanisms(
    derivation: Derivation, numbers: Mapping[str, float], conditions: InitialConditions, places: Places
) -> None:
    """Ports are placed by their coordinates. A position that depends on a coordinate left open sets that."""
    known = {name: given.value for name, given in conditions.stores.items()}
    for first, second, difference in derivation.geometry:
        values = {s.name: numbers.get(s.name, known.get(s.name, 0.0)) for s in difference.free_symbols}
        places.place(first, second, evaluate(difference, values))
    for name, given in list(conditions.positions.items()):
        if name not in derivation.stores and derivation.geometry:
            reads = derivation.system.reads(symbol.name for symbol in given.expression.free_symbols)
            coordinates = [s for s in derivation.states if s.variable in reads]
            if all(s.priority is Priority.INTERNAL for s in coordinates) and any(
                s.variable not in known for s in coordinates
            ):
                conditions.others[given.expression] = conditions.positions.pop(name)


def _follow_gears(derivation: Derivation, numbers: Mapping[str, float], places: Places) -> None:
    """Where one side of a gear, a lever or a wheel has been placed, the other follows by its ratio."""
    pairs = (gear.ports for gear in derivation.gears if len(gear.ports) == 2)
    gears = [[(nodes, evaluate(factor, numbers)) for nodes, factor in pair] for pair in pairs]
    ways = [*gears, *(gear[::-1] for gear in reversed(gears))]
    moved = True
    while moved:
        moved = False
        for (near, factor), (far, other) in ways:
            if other and places.joined(*near) and not places.joined(*far):
                places.place(*far, -factor / other * places.difference(*near))
                moved = True


def gear_offsets(derivation: Derivation, numbers: Mapping[str, float], places: Places) -> dict[str, float]:
    """By how much the positions at the start miss each gear's ratio, where they do."""
    found = {}
    for gear in derivation.gears:
        terms = [evaluate(factor, numbers) * places.difference(*nodes) for nodes, factor in gear.ports]
        if abs(sum(terms)) > 1e-12 * max(map(abs, terms)):
            found[gear.name] = sum(terms)
    return found


def after_start(
    derivation: Derivation,
    placement: Placement,
    conditions: InitialConditions,
    deflections: Mapping[str, float],
) -> Places:
    """The places once the springs have these deflections, which a jump or a steady start gave them.

    Given positions stay, and then the bodies and the dampers' ends, as far as the springs allow.
    """
    places, springs = Places(), derivation.deflections
    for name, deflection in deflections.items():
        places.place(*springs[name], deflection - placement.shift(name))
    given = [found.nodes for name in conditions.positions if (found := derivation.position_of(name))]
    parts = sorted(
        derivation.parts.values(),
        key=lambda part: (not part.element.grounded, part.element.source or part.element.lossless),
    )
    for ends in [*given, *((node, "0") for part in parts for port in part.nodes for node in port)]:
        places.place(*ends, placement.places.difference(*ends))
    return places


def _place_the_rest(
    derivation: Derivation, numbers: Mapping[str, float], placement: Placement, bodies_at_zero: bool
) -> None:
    places, springs = placement.places, derivation.deflections
    moving = [part for part in derivation.parts.values() if part.nodes and part.domains[0] in MECHANICAL]
    for part in moving:
        if bodies_at_zero and part.element.grounded and not part.element.positions:
            places.place(*part.nodes[0], 0.0)
    _relax(derivation, numbers, placement)
    for part in moving:
        if part.element.source and port_variable(part, 0, ACROSS) in derivation.names_in_law(part):
            places.place(*part.nodes[0], 0.0)
    for _, second in springs.values():
        places.place(second, "0", 0.0)


def _relax(derivation: Derivation, numbers: Mapping[str, float], placement: Placement) -> None:
    """Place the nodes that springs join so that the springs hold the least energy."""
    springs = [
        (derivation.stores[name], ends)
        for name, ends in derivation.deflections.items()
        if name in derivation.stores
    ]
    places, ends = placement.places, []
    for store, (first, second) in springs:
        leader, distance = places.find(first)
        ends.append(((leader, distance - placement.lengths.get(store.variable, 0.0)), places.find(second)))
    trial = Places()
    gaps = [trial.place(a, b, db - da) for (a, da), (b, db) in ends if a != b]
    placement.by_springs = bool(gaps)
    leaders = list(dict.fromkeys(leader for pair in ends for leader, _ in pair))
    shifts = {leader: trial.find(leader)[1] for leader in leaders}
    geared = _open_gears(derivation, numbers, places) if placement.lengths else []
    weights = [
        abs(evaluate(s.weight, numbers)) if s.priority is Priority.THROUGH else 0.0
        for s, _ in (springs if geared or any(gaps) else [])
    ]
    if any(gaps):
        free = [leader for leader in leaders if trial.find(leader)[0] != leader]
        shifts = dict.fromkeys(leaders, 0.0) | dict(zip(free, _least_energy(ends, weights, free)))
    meshed = _meshed(ends, weights, geared, shifts) if geared else {}
    for leader, shift in (meshed or shifts).items():
        places.place(leader, "0" if meshed else trial.find(leader)[0], shift)


def _open_gears(derivation: Derivation, numbers: Mapping[str, float], places: Places) -> list[Form]:
    """The misfit of each gear that still has a side to place."""
    return [
        [
            (sign * evaluate(factor, numbers), *places.find(node))
            for nodes, factor in gear.ports
            for sign, node in zip((1, -1), nodes)
        ]
        for gear in derivation.gears
        if not all(places.joined(*nodes) for nodes, _ in gear.ports)
    ]


def _meshed(
    ends: list[Ends], weights: list[float], gears: list[Form], shifts: Mapping[str, float]
) -> dict[str, float]:
    """The shifts of least energy that keep the gears' ratios, if these do not. By the null-space method."""
    from scipy.linalg import null_space

    forms = [*gears, *([(1.0, *first), (-1.0, *second)] for first, second in ends)]
    free = list(dict.fromkeys(leader for form in forms for _, leader, _ in form if leader != "0"))
    columns = {leader: column for column, leader in enumerate(free)}
    slopes, values = np.zeros((len(forms), len(free))), np.zeros(len(forms))
    for row, form in enumerate(forms):
        for factor, leader, distance in form:
            values[row] += factor * (distance + shifts.get(leader, 0.0))
            if leader in columns:
                slopes[row, columns[leader]] += factor
    (ties, stretch), (misfits, stretches) = (np.split(each, [len(gears)]) for each in (slopes, values))
    if not misfits.any():
        return {}
    move, basis, roots = np.linalg.lstsq(ties, -misfits, None)[0], null_space(ties), _roots(weights)
    move += (
        basis
        @ np.linalg.lstsq(roots[:, None] * stretch @ basis, -roots * (stretches + stretch @ move), None)[0]
    )
    return {leader: shifts.get(leader, 0.0) + float(change) for leader, change in zip(free, move)}


def _roots(weights: list[float]) -> Array:
    """A cord or a stop has no one stiffness, and gives way to any spring."""
    return np.sqrt(np.maximum(weights, 1e-12 * min(filter(None, weights), default=1.0)))


def _least_energy(ends: list[Ends], weights: list[float], free: list[str]) -> list[float]:
    from scipy.sparse import coo_array
    from scipy.sparse.linalg import spsolve

    roots = _roots(weights)
    columns = {leader: column for column, leader in enumerate(free)}
    entries = [
        (sign * roots[row], row, columns[leader])
        for row, pair in enumerate(ends)
        for sign, (leader, _) in zip((1, -1), pair)
        if leader in columns
    ]
    values, rows, places = zip(*entries)
    incidence = coo_array((values, (rows, places)), shape=(len(ends), len(free))).tocsc()
    stretches = roots * [first - second for (_, first), (_, second) in ends]
    return list(np.atleast_1d(spsolve((incidence.T @ incidence).tocsc(), -(incidence.T @ stretches))))
