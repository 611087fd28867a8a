"""A netlist as it was written: one symbol for each line, whatever elements the reader made of it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from elements.domains import ELECTRICAL
from elements.electrical import CoupledInductors
from powervars.network.network import NetlistLine
from powervars.network.parts import Part
from powervars.network.wiring import attachments
from powervars.view.diagrams.captions import caption_of, is_as_given, pretty_formula
from powervars.view.diagrams.coils import cores_of
from powervars.view.diagrams.schematic.items import Item, Terminal, part_item
from powervars.view.diagrams.schematic.symbols import SYMBOLS, box, electrical as e

# By a line's letter, the stock element whose symbol it takes, whatever law it was given.
_KINDS = {"c": "Capacitor", "l": "Inductor", "s": "RelaySwitch", "w": "RelaySwitch"}
# The lines that name a .model, which says more than the first few of its values would.
_MODELLED = "djmopqsuwyz"


def items_as_written(
    parts: list[Part], given: Mapping[str, Any], known: Mapping[str, Any]
) -> Iterator[tuple[list[str], Item]]:
    """Each item, with the names of the parts that it stands for."""
    lines = dict(_intact_lines(parts, given))
    pieces = {part.scope.prefix + each.name: part for part, line in lines.items() for each in line.elements}
    cores = {
        part: leads
        for part, leads in cores_of(parts).items()
        if all(is_as_given(part, f"L{k}", given) for k in range(1, len(leads) + 1))
    }
    wound = set(chain(*cores.values()))
    for part in parts:
        if part in wound or pieces.get(part.name, part) is not part:
            continue
        if part in cores:
            item = _core_item(part, cores[part], lines, given, known)
        elif part in lines:
            item = _line_item(part, lines[part], given, known)
        else:
            item = part_item(part, given, known, parts)
        owners = [part, *cores.get(part, ())]
        inner = [each.scope.prefix + x.name for each in owners if each in lines for x in lines[each].elements]
        yield [*(each.name for each in owners), *inner], item


def _intact_lines(parts: list[Part], given: Mapping[str, Any]) -> Iterator[tuple[Part, NetlistLine]]:
    """Each with its main part. A line whose elements have been changed or tapped no longer describes them."""
    named, attached = {part.name: part for part in parts}, attachments(parts)
    for scope in dict.fromkeys(part.scope for part in parts):
        for line in scope.network.lines.values():
            if not line.nodes or any(scope.network.elements.get(x.name) is not x for x in line.elements):
                continue
            own = [named[scope.prefix + each.name] for each in line.elements]
            main = (
                named.get(scope.prefix + line.name) if line.name in (x.name for x in line.elements) else None
            )
            inner = {node for part in own for node in chain(*part.nodes)} - {"0", *_nodes(own[0], line)}
            others = {other.element for node in inner for other in attached[node]} - set(line.elements)
            if all(isinstance(other, CoupledInductors) for other in others) and all(
                is_as_given(part, key, given) for part in own for key in part.element.specs
            ):
                yield main or own[0], line


def _nodes(part: Part, line: NetlistLine) -> list[str]:
    return list(map(part.scope.node, line.nodes))


def _line_item(part: Part, line: NetlistLine, given: Mapping[str, Any], known: Mapping[str, Any]) -> Item:
    letter, nodes = line.name[0].lower(), _nodes(part, line)
    item = part_item(part, given, known, [])
    item.name = part.scope.prefix + line.name
    # A name or a plain gain reads well as the reader gives it, and other formulas do not.
    formulas = [value for value in part.element.given.values() if isinstance(value, str)]
    is_gain = letter in "efgh" and not re.search("[({=']", line.text)
    is_reworded = not is_gain and not all(map(str.isidentifier, formulas))
    if letter in "sw":
        # Its control, and the name of its model.
        first, second, *rest = re.findall(r"[^\s(),]+", line.text)
        voltage = f"v({first})" if second == "0" else f"v({first}, {second})"
        control, model = (voltage, rest) if letter == "s" else (f"i({first})", [second, *rest])
        item.caption = [part.scope.name(control), " ".join(model)]
    elif len(line.elements) > 1 or letter in _MODELLED or is_reworded or item.symbol is e.BLOCK:
        item.caption = [pretty_formula(line.text) if letter in "befgh" else line.text]
    if item.kind != (kind := _KINDS.get(letter, item.kind)):
        item.kind, item.symbol = kind, SYMBOLS[kind]
    if letter == "u":
        item.kind, item.symbol = "Line", e.RC_LINE
    elif letter == "p":
        words = [*map(str, range(1, len(nodes) // 2)), "0"]
        item.kind, item.symbol, item.is_source = "Line", box(2 * words), False
    assert item.symbol
    if item.kind in ("NPN", "PNP") and nodes[3:] not in ([], ["0"]):
        item.symbol = e.with_substrate(item.symbol)
    if letter in "dq" and nodes[2 if letter == "d" else 4 :] not in ([], ["0"]):
        item.symbol = e.with_thermal_pin(item.symbol)
    if len(line.elements) > 1 or letter == "q":
        item.terminals = [Terminal(node, ELECTRICAL) for node in [*nodes, "0"][: len(item.symbol.pins)]]
    return item


def _core_item(
    core: Part,
    leads: list[Part],
    lines: Mapping[Part, NetlistLine],
    given: Mapping[str, Any],
    known: Mapping[str, Any],
) -> Item:
    """Coupled inductors, with each coil under the name of its L line, and the whole under its K lines'."""
    assert isinstance(core.element, CoupledInductors)
    ports, caption, names = [], [], [lead.element.name for lead in leads]
    for lead, name, (_, second) in zip(leads, names, core.nodes):
        line = lines.get(lead)
        ports.append((lead.nodes[0][0], _nodes(lead, line)[1] if line else second))
        value = line.text if line and len(line.elements) > 1 else caption_of(lead, given)[0]
        caption.append(f"{name} = {value.removeprefix('L = ')}")
    caption.sort()
    item = part_item(replace(core, nodes=tuple(ports)), given, known, [])
    if len(leads) == 2:
        caption += item.caption[2:]
    else:
        couplings = {
            f"k({names[i - 1]}, {names[j - 1]})": pretty_formula(f"{given[core.parameters[key]]}")
            for (i, j), key in core.element.couplings.items()
        }
        values = set(couplings.values())
        caption += [f"k = {values.pop()}"] if len(values) == 1 else map(" = ".join, couplings.items())
    item.caption = caption
    joined = [line.name for line in core.scope.network.lines.values() if core.element in line.elements]
    item.title = ", ".join(core.scope.prefix + name for name in joined)
    item.symbol = item.symbol and e.with_coil_names(item.symbol, names)
    return item
