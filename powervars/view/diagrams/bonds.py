"""The bond graph, with half arrows and causal strokes."""

from collections import Counter
from collections.abc import Container, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import node_across
from elements.domains import ANY
from elements.inputs.pieces import Array
from powervars.derive.bonds import bond_graph
from powervars.derive.bonds.causality import Setters, assign_causality
from powervars.derive.bonds.moduli import modulus
from powervars.derive.symbolic import printing
from powervars.derive.symbolic.tree import Tree, normal_tree
from powervars.network.bonds.kinds import FIELD, has_resistance, written_out_laws
from powervars.network.bonds.letters import SOURCES, STORES, TWO_PORTS
from powervars.network.bonds.nodes import node_of
from powervars.network.bonds.structure import Structure, Vertex
from powervars.network.parts import Part
from powervars.solve.model import CompiledModel
from powervars.view.diagrams.bond_layout import STROKE, bond_line, place_labels, with_room
from powervars.view.diagrams.geometry import corners, in_box, inked, left_of, unit
from powervars.view.diagrams.notes import graph_notes
from powervars.view.diagrams.sketch import (
    GREY,
    INK,
    LONGEST_NAME,
    Annotation,
    Key,
    Sketch,
    Stroke,
    around,
    colour_of,
    shortened,
)

DERIVATIVE, IN_LOOP = Key("derivative causality", "#ffd0d0", 9), Key("algebraic loop", "#ffe9a0", 9)
BARB = 0.15
NUMBER_SLIDES = (0, 0.07, -0.07, 0.14, -0.14, 0.25, -0.25)
NUMBER_SIDES = (1, -1, 1.4, -1.8)
NAME_GAPS = (0.11, 0.15, 0.2, 0.25, 0.32)
PORT_SLIDES = (0.08, 0.14, 0.2, 0.02, 0.28, 0.36)
PORT_NOTE = "[2] marks an element's port 2."
SIGN_NOTE = "A minus in brackets marks a reversed port, which has its bond's effort and flow negated."


class _DrawnBond(NamedTuple):
    """A bond on the page. `side` is the way to the side that its half arrow leaves free."""

    tail: Array
    head: Array
    side: Array


def sketch_bond_graph(compiled: CompiledModel, marked: bool, given: Mapping[str, Any]) -> Sketch:
    structure = bond_graph(compiled.network).structure()
    modulated, parts = _modulated(compiled), compiled.flat.parts
    zeros = _zeros(compiled)
    sketch = Sketch(f"{compiled.network.name}: bond graph")
    tree, setters = Tree([], [], []), Setters()
    try:
        if marked:
            found = normal_tree(compiled.derivation)
            tree, setters = found, assign_causality(structure, found).setters
    except PowervarsError as error:
        sketch.notes.append(f"No causality is marked. {error}")
    labels, ports = {}, {}
    for name, vertex in structure.vertices.items():
        labels[name], ports[name] = _label(vertex, parts, name in modulated, zeros)
    placed = place_labels(structure, labels)
    sketch.labels += placed.values()
    lines = _draw_bonds(sketch, structure, placed, setters)
    for label in filter(lambda label: label.frame, placed.values()):
        sketch.strokes.append(Stroke(corners(label.box, closed=True), label.colour))
    junctions = [name for name, vertex in structure.vertices.items() if vertex.is_junction]
    shown = {name: node_of(name) or name for name in junctions if compiled.network.bonds or node_of(name)}
    sketch.anchors |= {name: label.box for name, label in placed.items()}
    sketch.anchors |= {f"v({node_of(name)})": placed[name].box for name in junctions if node_of(name)}
    ink = inked((stroke.points for stroke in sketch.strokes), (label.box for label in sketch.labels), -0.03)
    _mark_ports(sketch, structure, lines, ports, ink)
    _number_bonds(sketch, lines, ink)
    _name_junctions(sketch, shown, placed, ink)
    sketch.key_domains(bond.domain for bond in structure.bonds)
    sketch.notes += graph_notes(parts.values(), given, tree)
    for key, names in (DERIVATIVE, tree.dependent), (IN_LOOP, tree.in_loops):
        if names:
            sketch.keys.append(key)
        sketch.shapes += [Stroke(corners(placed[name].box), key.colour) for name in names]
    return sketch


def _modulated(compiled: CompiledModel) -> set[str]:
    """The elements with a value that follows a signal or, unless they are sources, the time, and those
    whose law reads a potential that their bonds do not carry.
    """
    flat = compiled.flat
    return {part.name for part in flat.parts.values() if _reads_potentials(part)} | {
        part.name
        for part in flat.parts.values()
        for name in map(part.parameters.__getitem__, part.element.specs)
        if name in (flat.parameters.modulated if part.element.source else flat.parameters.varying)
        and not isinstance(flat.parameters.given[name], float)
    }


def _reads_potentials(part: Part) -> bool:
    """Whether any node's potential is left in a law, once each port's difference has a symbol of its own."""
    if not any(map(node_of, part.foreign_names())):
        return False
    laws = sp.Tuple(*map(part.scope.expression, written_out_laws(part)))
    for port in part.nodes:
        first, second = sorted(port, key=lambda node: node == "0")
        pairs = {sp.Symbol(f"v({a}, {b})"): node_across(a) - node_across(b) for a, b in (port, port[::-1])}
        laws = laws.xreplace(pairs).xreplace({node_across(first): node_across(second) + sp.Dummy()})
    return any(node_of(symbol.name) for law in laws for symbol in law.expand().free_symbols)


def _zeros(compiled: CompiledModel) -> set[str]:
    return {name for name, value in compiled.flat.parameters.given.items() if value == 0}


def _label(
    vertex: Vertex, parts: dict[str, Part], modulated: bool, zeros: Container[str] = ()
) -> tuple[Annotation, list[str]]:
    """With a mark for each port, which gives the number and the sign that the label does not."""
    domains = {bond.domain for bond in vertex.bonds}
    colour = colour_of(domains.pop() if len(domains) == 1 else ANY)
    if vertex.is_junction:
        return Annotation(np.zeros(2), vertex.kind, colour, 14), []
    part = parts[vertex.name]
    kind = "M" + vertex.kind if modulated else vertex.kind
    if vertex.kind in STORES and has_resistance(part, zeros):
        kind += "R"
    if vertex.kind == FIELD:
        kind = shortened(type(part.element).__name__.lstrip("_"))
    value = modulus(vertex, part)
    text = "" if value is None else printing.text(value).replace("-", "−")
    if value is not None and value.is_number:
        text = f"{text} ({vertex.name})"
    fits = 0 < len(text) <= LONGEST_NAME
    is_signed = bool(text) if vertex.kind in SOURCES else fits and vertex.kind in TWO_PORTS
    if not fits:
        opposed = vertex.kind in SOURCES and text.startswith("−")
        text = f"−{vertex.name}" if opposed else vertex.name
    marks = [
        ("−" if end.negated else "") + (str(end.port + 1) if vertex.ports > 1 else "")
        for end in map(vertex.end, vertex.bonds)
    ]
    return Annotation(np.zeros(2), f"{kind}:{shortened(text)}", colour, 12), [] if is_signed else marks


def _draw_bonds(
    sketch: Sketch, structure: Structure, placed: dict[str, Annotation], setters: Setters
) -> list[_DrawnBond]:
    lines = []
    pairs = [frozenset(end.name for end in bond.ends) for bond in structure.bonds]
    total, drawn = Counter(pairs), Counter[frozenset[str]]()
    for bond, pair in zip(structure.bonds, pairs):
        names = bond.tail.name, bond.head.name
        labels = (with_room(structure.vertices[name], other, placed) for name, other in (names, names[::-1]))
        line, colour = bond_line(*labels), colour_of(bond.domain)
        way = unit(line[1] - line[0])
        # The half arrow lies below a level bond, and to the right of an upright one.
        side = left_of(way) * (1 if left_of(way) @ [0.01, -1] > 0 else -1)
        tail, head = line + side * 0.24 * (drawn[pair] - (total[pair] - 1) / 2)
        drawn[pair] += 1
        sketch.strokes.append(Stroke(np.array([tail, head, head - BARB * (way - 0.55 * side)]), colour))
        lines.append(_DrawnBond(tail, head, -side))
        if setters:
            at = head if setters[bond] == bond.tail.name else tail
            sketch.strokes.append(Stroke(at + np.outer([STROKE, -STROKE], side), colour, 1.9))
    return lines


def _mark_ports(
    sketch: Sketch,
    structure: Structure,
    lines: list[_DrawnBond],
    ports: dict[str, list[str]],
    ink: set[complex],
) -> None:
    """Each mark stands beside its bond, at the element's end."""
    for bond, (tail, head, side) in zip(structure.bonds, lines):
        for end, at, other in zip(bond.ends, (tail, head), (head, tail)):
            if ports[end.name] and (text := ports[end.name][end.port]):
                label, way = Annotation(at, f"[{text}]", colour_of(bond.domain), 7), unit(other - at)
                start, beside = (
                    at + way * (np.abs(way) @ label.reach),
                    side * (np.abs(side) @ label.reach + 0.03),
                )
                places = (start + slide * way + k * beside for slide, k in product(PORT_SLIDES, (1, -1)))
                sketch.label((label._replace(at=place) for place in places), ink)
    texts = [text for marks in ports.values() for text in marks]
    if any(text.lstrip("−") for text in texts):
        sketch.notes.append(PORT_NOTE)
    if any("−" in text for text in texts):
        sketch.notes.append(SIGN_NOTE)


def _number_bonds(sketch: Sketch, lines: list[_DrawnBond], ink: set[complex]) -> None:
    """The numbers are those of the working."""
    for number, (tail, head, side) in enumerate(lines, 1):
        middle = (tail + head) / 2
        label = Annotation(middle, str(number), INK, 8)
        beside = side * (np.abs(side) @ label.reach + 0.045)
        places = (way * beside + slide * left_of(side) for slide, way in product(NUMBER_SLIDES, NUMBER_SIDES))
        sketch.label((label._replace(at=middle + place) for place in places), ink)


def _name_junctions(
    sketch: Sketch, names: dict[str, str], placed: dict[str, Annotation], ink: set[complex]
) -> None:
    """A name is left out where it has no room. A signal line leaves from the name, clear of bonds."""
    for name, text in names.items():
        choices = around(Annotation(placed[name].at, shortened(text), GREY, 8, "italic"), NAME_GAPS)
        if free := next((label for label in choices if ink.isdisjoint(in_box(label.box))), None):
            sketch.label([free], ink)
            if node_of(name):
                sketch.anchors[name] = free.box
