"""A circuit or a subcircuit as a Network. Each subcircuit is built once, however often it is used."""

from collections.abc import Callable, Iterator

from elements.base import Element
from elements.core.errors import PowervarsError, unknown
from powervars.formats.spice import devices, lines, parts, semiconductors, sources
from powervars.formats.spice.cards import Card, assignments, fields
from powervars.formats.spice.definitions import PARAMS, Definition
from powervars.formats.spice.formulas import folded, translate
from powervars.formats.spice.names import Namespace, NetlistContext, element_name
from powervars.formats.spice.parts import Branch
from powervars.network.network import MAX_NESTING, Network, Subsystem
from powervars.network.parts import Scope

MAX_SIZE = 200_000
Built = dict[Definition, "Circuit"]

_BRANCHES: dict[str, Callable[[Branch], None]] = {
    "r": parts.resistor,
    "b": parts.behavioural,
    "d": semiconductors.diode,
    "q": semiconductors.bipolar,
    "j": semiconductors.junction_fet,
    "z": semiconductors.mesfet,
    "t": lines.lossless,
    "u": lines.resistive,
    "p": lines.coupled,
    "m": semiconductors.mosfet,
    **dict.fromkeys("lc", parts.store),
    **dict.fromkeys("vi", sources.independent),
    **dict.fromkeys("efgh", parts.controlled),
    **dict.fromkeys("oy", lines.lossy),
    **dict.fromkeys("sw", devices.switch),
}
# The other letters of ngspice.
_REFUSED = {"a": "an XSPICE part", "n": "a Verilog-A device"}


class Circuit:
    """`dc` and `ac` are by source, and `small` by resistor. `size` counts all, with subcircuits flattened."""

    def __init__(self, definition: Definition, context: NetlistContext) -> None:
        self.definition, self.context = definition, context
        self.names = Namespace(definition, context)
        self.network = Network(definition.name, loose_ends=True)
        # Each X line, by its name in lower case.
        self.instances: dict[str, tuple[Subsystem, Circuit]] = {}
        self.dc: dict[str, str] = {}
        self.ac: dict[str, list[str]] = {}
        self.small: dict[str, str] = {}
        self._leaks: dict[str, tuple[str, str]] = {}
        # A random source, here or in a subcircuit.
        self._random: Card | None = None
        self.connected = {"0", *definition.pins}
        self.size = len(definition.parameters) + len(definition.elements) + len(definition.commands) + 1
        for name, text, card in definition.parameters.values():
            with card.locating_errors():
                self.network.declare(context.spelling(name), folded(translate(text, card, self.names)), None)

    def build(self, built: Built, within: tuple[Definition, ...] = ()) -> None:
        elements: dict[str, Element] = {}
        couplings = []
        for card in self.definition.elements:
            with card.locating_errors():
                self._check_size()
                if card.word[0] == "x":
                    self.instances[card.word] = self._instance(card, built, (*within, self.definition))
                elif card.word[0] == "k":
                    couplings.append(card)
                else:
                    self._branch(card, elements)
        for name, text in self.names.exported.items():
            self.network.declare(name, text, None)
        leaks = semiconductors.substrate_leaks(self._leaks, elements.values(), self.context.gmin)
        self.network.lines |= devices.couple(couplings, self.names, elements)
        for name, line in self.network.lines.items():
            # A coupled inductor has given way to its lead.
            self.network.lines[name] = line._replace(elements=tuple(elements[x.name] for x in line.elements))
        self.network.add(
            [*elements.values(), *leaks, *(subsystem for subsystem, _ in self.instances.values())]
        )
        for node, card in self.names.nodes_read.items():
            if node not in self.connected and node.lower() not in self.context.global_nodes:
                raise card.error(unknown("node", node, sorted(self.connected)))

    def _check_size(self) -> None:
        if self.size > MAX_SIZE:
            raise PowervarsError(
                f"with subcircuits opened, there are over {MAX_SIZE:,} elements, pins and parameters. "
                "Shrink it."
            )

    def _branch(self, card: Card, elements: dict[str, Element]) -> None:
        letter = card.word[0]
        if letter in _REFUSED:
            raise PowervarsError(
                f"{letter.upper()} starts {_REFUSED[letter]}, which is not supported. Use B sources instead."
            )
        if letter not in _BRANCHES:
            raise PowervarsError(
                f"elements that start with {letter.upper()!r} are not supported. "
                f"Use {', '.join(sorted([*_BRANCHES, 'k'])).upper()} or X, or start a comment with '*'."
            )
        branch = Branch(card, self.names)
        self.connected.update(branch.nodes)
        if branch.first == branch.second and letter in "rcd":
            return  # No current flows in it.
        _BRANCHES[letter](branch)
        self.connected.update(branch.nodes)
        for element in branch.elements:
            if elements.setdefault(element.name, element) is not element:
                raise PowervarsError(f"two elements would be named {element.name}. Rename one.")
        self.network.lines[element_name(card)] = branch.line()
        if branch.dc is not None:
            self.dc[element_name(card)] = branch.dc
        if branch.is_random:
            self._random = card
        if branch.leak:
            self._leaks[f"{element_name(card)}_leak"] = branch.leak
        if branch.small is not None:
            self.small[element_name(card)] = branch.small
        if branch.ac and folded(branch.ac[0]):
            self.ac[element_name(card)] = branch.ac

    def _instance(
        self, card: Card, built: Built, within: tuple[Definition, ...]
    ) -> tuple[Subsystem, "Circuit"]:
        head, named = assignments(PARAMS.sub(" ", card.rest))
        *nodes, kind = fields(head) or [""]
        inner = self._subcircuit(kind, built, within)
        pins = inner.definition.pins
        if len(nodes) != len(pins):
            raise PowervarsError(
                f"{kind} has {len(pins)} pins, but this line has {len(nodes)}. Give a node for each."
            )
        self.size += inner.size + len(pins)
        self._check_size()
        # A pin that is named as the ground is the ground, whatever it is joined to.
        joined = {
            pin: self.names.node(node) for pin, node in zip(pins, nodes) if inner.names.node(pin) != "0"
        }
        for key, node in inner.names.nodes.items():
            if key in self.context.global_nodes and node not in pins:
                joined[node] = self.names.node(node)
        self.connected.update(joined.values())
        params = {}
        for name, text in named.items():
            if name.lower() not in inner.definition.parameters:
                raise unknown("parameter", name, inner.network.parameters, kind)
            # As in ngspice, the subcircuit's other parameters hide the caller's.
            others = () if card.ltspice else inner.definition.parameters.keys() - {name.lower()}
            siblings = {key: f"{element_name(card)}.{self.context.spelling(key)}" for key in others}
            params[self.context.spelling(name)] = folded(translate(text, card, self.names, bound=siblings))
        for name, reader in inner.names.undefined.items():
            self.names.parameter(name, reader)
        return Subsystem(element_name(card), inner.network, joined, params), inner

    def _subcircuit(self, name: str, built: Built, within: tuple[Definition, ...]) -> "Circuit":
        visible = self.definition.subcircuits
        if not (definition := visible.get(name.lower())):
            raise unknown(".subckt named", name, [known.name for known in visible.values()])
        if definition in within:
            raise PowervarsError(f"the subcircuit {name} contains itself. Remove this line.")
        if len(within) > MAX_NESTING:
            raise PowervarsError(f"subcircuits nest deeper than {MAX_NESTING}. Flatten some of them.")
        if definition not in built:
            built[definition] = Circuit(definition, self.context)
            built[definition].build(built, within)
        elif source := built[definition]._random:
            raise PowervarsError(
                f"each use of {name} would draw the same random values. Move {source.name} out of it."
            )
        self._random = self._random or built[definition]._random
        return built[definition]

    def find_node(self, name: str) -> str | None:
        """The spelling of a node, which may lie inside a subcircuit: "x1.n" or "x1:n"."""
        key = name.lower()
        if key in ("0", "gnd") or key in self.names.nodes:
            return self.names.node(name)
        head, _, tail = key.replace(":", ".").partition(".")
        if head not in self.instances:
            return None
        subsystem, inner = self.instances[head]
        inside = inner.find_node(tail)
        return inside and subsystem.nodes.get(inside, f"{subsystem.name}.{inside}")

    def flattened(self, scope: Scope | None = None) -> Iterator[tuple["Circuit", Scope]]:
        """Every use of a subcircuit, and then the circuit itself."""
        scope = scope or Scope(self.network)
        for subsystem, inner in self.instances.values():
            yield from inner.flattened(scope.enter(subsystem))
        yield self, scope
