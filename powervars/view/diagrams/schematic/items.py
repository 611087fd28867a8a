"""What a schematic shows: each part or closed subsystem, with its terminals, its symbol and its caption."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, NamedTuple

from elements.base import Element
from elements.domains import ANY, ELECTRICAL, THROUGH, Domain
from elements.mechanisms.lagrangian import Lagrangian
from powervars.network.bonds.kinds import drive
from powervars.network.bonds.letters import JunctionElement, LetterElement
from powervars.network.parts import Part, Scope
from powervars.network.wiring import Groups, attachments
from powervars.view.diagrams.captions import caption_of
from powervars.view.diagrams.schematic.art import Symbol
from powervars.view.diagrams.schematic.symbols import (
    MECHANICAL,
    as_stock,
    backward_ports,
    box,
    rotor_pin,
    sign_of,
    stock_name,
    symbol_of,
)
from powervars.view.diagrams.schematic.symbols.electrical import BLOCK, with_arrow
from powervars.view.diagrams.schematic.symbols.mechanisms import port_words, skeleton
from powervars.view.diagrams.signals import reads_signals

BODIES = ("Mass", "Inertia")


class Terminal(NamedTuple):
    node: str
    domain: Domain


@dataclass(eq=False)
class Item:
    """A mass or an inertia has no `symbol`, since its size follows from what is fixed to it."""

    name: str
    kind: str
    terminals: list[Terminal]
    symbol: Symbol | None
    caption: list[str]
    is_source: bool = False
    # A source's value if it is a constant, or the sign of gravity.
    level: float | None = None
    # What stands over the caption, if not its name.
    title: str = ""

    @property
    def nodes(self) -> list[str]:
        """Without the reference."""
        return list(dict.fromkeys(node for node, _ in self.terminals if node != "0"))

    @property
    def ends(self) -> frozenset[str]:
        """Its two nodes, if it is a plain one-port. Otherwise none."""
        is_plain = self.symbol and len(self.symbol.turns) == 4 and len(self.terminals) == 2
        return frozenset(node for node, _ in self.terminals if is_plain)

    @property
    def behind(self) -> str | None:
        """The node that must be drawn behind the other along the direction of motion, if its law says so."""
        sense = self.symbol.sense if self.symbol and self.domain in MECHANICAL else 0
        return self.terminals[sense < 0].node if sense else None

    @property
    def domain(self) -> Domain:
        domains = {domain for _, domain in self.terminals}
        return domains.pop() if len(domains) == 1 else ANY


def part_item(part: Part, given: Mapping[str, Any], known: Mapping[str, Any], parts: Sequence[Part]) -> Item:
    """`given` has the values as they were typed, and `known` has them `evaluated`."""
    element, kind = part.element, stock_name(part)
    if isinstance(element, Lagrangian):
        return _mechanism_item(part, element, given)
    typed: dict[str, Any] = {key: given.get(name) for key, name in part.parameters.items()}
    values = {key: known.get(name) for key, name in part.parameters.items()}
    controlled = any(reads_signals(value, given) for value in typed.values())
    if drive(part, 0) == (THROUGH, -1):
        # A symbol drives into its first pin.
        part = replace(part, nodes=(part.nodes[0][::-1],))
    drawn, drawn_values = as_stock(part, values)
    powered = _powered(part, parts) if kind == "Pump" else set()
    symbol = symbol_of(drawn, drawn_values, controlled, powered) if _is_as_made(part) else None
    terminals = _terminals(drawn if symbol else part)
    key = symbol.shows_sign if symbol else ""
    key = "value" if key and isinstance(element, LetterElement) else key
    caption = caption_of(part, given, key if key and sign_of(values[key]) < 0 else "")
    if element.heating:
        caption.append(f"heat to {part.scope.node(element.heating.nodes[0][0])}")
    if symbol and len(backward_ports(part)) % 2:
        caption.append("sense reversed")
    if symbol and rotor_pin(drawn) is not None:
        caption.append("• rotor")
    if all(end.node == "0" for end in terminals.values()):
        symbol, kind = None, ""  # A subsystem has tied all of it to the reference.
    if kind in BODIES or (symbol and len(symbol.pins) == 1):
        terminals = {word: end for word, end in terminals.items() if end.node != "0"}
    if symbol is None and kind not in BODIES:
        caption = [_box_title(element), *caption]
        if len(part.nodes) == 1 and not element.grounded:
            symbol = BLOCK
        else:
            terminals = {word: end for word, end in terminals.items() if not _is_implied(word, end, part)}
            symbol = box(
                [word if f"{word[:-1]}−" in terminals else word.removesuffix("+") for word in terminals]
            )
    shown = list(terminals.values())[: len(symbol.pins) if symbol else 1]
    main = float(sign_of(values["g"])) if kind == "Gravity" else typed.get("value")
    level = main if isinstance(main, float) else None
    item = Item(part.name, kind, shown, symbol, caption, _is_source(part), level)
    if kind == "_Heating":
        item.title, item.caption = f"loss of {part.name.removesuffix('.heating')}", []
    return item


def with_current(item: Item, sign: int) -> Item:
    """With a reference arrow for its current, if it is a branch of a circuit."""
    if item.symbol and item.ends and item.domain is ELECTRICAL:
        return replace(item, symbol=with_arrow(item.symbol, sign))
    return item


def _is_source(part: Part) -> bool:
    return part.element.source or stock_name(part) == "Battery"


def _powered(part: Part, parts: Sequence[Part]) -> set[Domain]:
    """The domains of the ports that a source reaches, other than through the part itself."""
    groups, sources = Groups(), []
    for other in parts:
        nodes = [node for node in chain(*other.nodes) if node != "0"]
        if other.name != part.name:
            for pair in pairwise(nodes):
                groups.join(*pair)
            sources += nodes if _is_source(other) else []
    reached = set(map(groups.find, sources))
    return {d for port, d in zip(part.nodes, part.domains) if not reached.isdisjoint(map(groups.find, port))}


def _box_title(element: Element) -> str:
    if isinstance(element, JunctionElement):
        # Its pins do not show which way each bond points.
        terms = " ".join(f"{'+' if sign > 0 else '−'} v{k}" for k, sign in enumerate(element.signs, 1))
        return f"{element.letter.kind}-junction\n{terms.removeprefix('+ ')} = 0"
    return element.letter.kind if isinstance(element, LetterElement) else type(element).__name__.lstrip("_")


def _mechanism_item(part: Part, element: Lagrangian, given: Mapping[str, Any]) -> Item:
    terminals = [Terminal(node, domain) for (node, _), domain in zip(part.nodes, part.domains)]
    symbol = box(port_words(element), skeleton(element))
    return Item(part.name, "Mechanism", terminals, symbol, [type(element).__name__, *caption_of(part, given)])


def _is_as_made(part: Part) -> bool:
    """Whether its ports still share the nodes that its symbol assumes. Bonds join each port by itself."""
    element, nodes = part.element, {"0": "0"}
    if element.grounded and element.source:
        return all(second == "0" for _, second in part.nodes)
    ends = zip(chain(*element.terminals), chain(*part.nodes))
    return all(nodes.setdefault(word, node) == node for word, node in ends)


def _terminals(part: Part) -> dict[str, Terminal]:
    """By a short word for each, in the order of the constructor's arguments."""
    element = part.element
    named = element.terminals if _is_as_made(part) else ()
    words = named or [(f"{k}+", f"{k}−") for k in range(1, len(part.nodes) + 1)]
    found = {
        word: Terminal(node, domain)
        for pair, port, domain in zip(words, part.nodes, part.domains)
        for word, node in zip(pair, port)
    }
    return {word: found[word] for word in element.node_names(0)} if named else found


def _is_implied(word: str, terminal: Terminal, part: Part) -> bool:
    grounded = part.element.grounded or terminal.domain in MECHANICAL
    return grounded and terminal.node == "0" and word.endswith("−")


def subsystem_item(scope: Scope, parts: Sequence[Part]) -> Item:
    """It has a pin for each node that it joins, and for each inner node that a part outside names."""
    assert scope.subsystem
    inside = [part for part in parts if part.name.startswith(scope.prefix)]
    outside = attachments(part for part in parts if not part.name.startswith(scope.prefix))
    nodes = {word: scope.node(word) for word in scope.subsystem.nodes if word != "0"}
    nodes |= {node.removeprefix(scope.prefix): node for node in outside if node.startswith(scope.prefix)}
    # The reference is in every domain, so a pin's domain is that of the ports behind it.
    behind = {
        _within(scope, part.scope, node): domain
        for part in inside
        for port, domain in zip(part.element.nodes, part.domains)
        for node in port
    }
    wired = {node: d for p in parts for port, d in zip(p.nodes, p.domains) for node in port if node != "0"}
    terminals = [Terminal(node, wired.get(node) or behind.get(word, ANY)) for word, node in nodes.items()]
    return Item(scope.prefix[:-1], "Subsystem", terminals, box(list(nodes)), [scope.network.name])


def _within(outer: Scope, inner: Scope, node: str) -> str | None:
    """What a subsystem calls a node of one that it holds, if that is joined to it."""
    if inner.prefix == outer.prefix:
        return node
    assert inner.outer and inner.subsystem
    joined = inner.subsystem.nodes.get(node)
    return joined and _within(outer, inner.outer, joined)
