"""Elements as they sit in the whole model, with subsystems opened and every name made global."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

import sympy as sp

from elements.base import Element, Formula, Port, as_expression
from elements.core.errors import PowervarsError, listing
from elements.core.expressions import all_names, node_across, renamed, symbol_names
from elements.domains import (
    ANY,
    MAGNETIC,
    POSITION,
    ROLES,
    ROTATIONAL,
    THROUGH,
    THROUGH_INTEGRAL,
    Domain,
    unit_for,
)
from elements.liquid import Fluid
from powervars.network.network import Network, Subsystem


@dataclass(slots=True, eq=False)
class Scope:
    """One network's place in the whole. A name that it does not define is looked up further out."""

    network: Network
    prefix: str = ""
    outer: "Scope | None" = None
    subsystem: Subsystem | None = None
    # The name of the Fluid whose properties its parts share, or "".
    fluid: str = field(init=False)

    def __post_init__(self) -> None:
        own = [self.prefix + name for name, each in self.network.elements.items() if isinstance(each, Fluid)]
        if len(own) > 1:
            raise PowervarsError(
                f"{listing(own)} are fluids of one model. Put each in a subsystem with its circuit, "
                "or keep one and give the other's properties to its parts."
            )
        self.fluid = own[0] if own else self.outer.fluid if self.outer else ""

    def node(self, name: str) -> str:
        if self.outer is None or self.subsystem is None or name == "0":
            return name
        joined = self.subsystem.nodes.get(name)
        return self.prefix + name if joined is None else self.outer.node(joined)

    def name(self, local: str) -> str:
        if self.outer is None:
            return local
        if local.startswith("i("):
            return f"i({self.name(local[2:-1])})"
        if local.startswith("v("):
            return f"v({', '.join(self.node(node.strip()) for node in local[2:-1].split(','))})"
        head, network = local.partition(".")[0], self.network
        if head in network.elements or head in network.parameters or head in network.outputs:
            return self.prefix + local
        return self.outer.name(local)

    def renaming(self, names: Iterable[str]) -> dict[sp.Symbol, sp.Expr]:
        found = {local: self.name(local) for local in names}
        return {
            sp.Symbol(local): node_across("0") if name == "v(0)" else sp.Symbol(name)
            for local, name in found.items()
            if name != local
        }

    def expression(self, local: sp.Expr) -> sp.Expr:
        if self.outer is None:
            return local
        pairs = self.renaming(symbol_names(local)).items()
        return renamed(local, {old.name: new.name if new.is_Symbol else new for old, new in pairs})

    def nested(self) -> Iterator["Scope"]:
        """This scope and all inside it, the innermost first, so that outer values override inner ones."""
        for element in self.network.elements.values():
            if isinstance(element, Subsystem):
                yield from self.enter(element).nested()
        yield self

    def enter(self, subsystem: Subsystem) -> "Scope":
        return Scope(subsystem.network, f"{self.prefix}{subsystem.name}.", self, subsystem)

    def parts(self) -> Iterator["Part"]:
        for element in self.network.elements.values():
            if isinstance(element, Subsystem):
                yield from self.enter(element).parts()
                continue
            yield self._part(element)
            if element.heating:
                yield self._part(element.heating)

    def _part(self, element: Element) -> "Part":
        nodes = element.nodes
        if self.outer is not None:
            nodes = tuple((self.node(first), self.node(second)) for first, second in nodes)
        keys = [*element.specs, *element.derived]
        names = {key: self.prefix + element.parameter_name(key) for key in keys}
        if self.fluid and element.assumed:
            cure = ", ".join(f"{key}='{self.fluid.rpartition('.')[2]}.{key}'" for key in element.assumed)
            raise PowervarsError(
                f"{self.prefix}{element.name} was worked out for water, but the fluid is {self.fluid}. "
                f"Give from_geometry {cure}."
            )
        names |= {key: f"{self.fluid}.{key}" for key in self.borrowed(element)}
        return Part(self.prefix + element.name, element, nodes, element.ports, names, self)

    def borrowed(self, element: Element) -> list[str]:
        """The parameters that an element takes from the Fluid."""
        specs = element.specs.items() if self.fluid else ()
        return [key for key, spec in specs if spec.shared and key not in element.given]


@dataclass(slots=True, eq=False)
class Part:
    """`domains` are settled from the wiring. `parameters` maps the element's keys to the model's names."""

    name: str
    element: Element
    nodes: tuple[Port, ...]
    domains: tuple[Domain, ...]
    parameters: dict[str, str]
    scope: Scope

    @property
    def vocabulary(self) -> "Vocabulary":
        return _vocabulary(self.domains, (*self.parameters, *self.element.variables, *self.element.signals))

    @property
    def is_dry_contact(self) -> bool:
        """Whether its first port sticks and slips."""
        return "speed_scale" in self.element.derived

    def reads_through(self, port: int) -> bool:
        """Whether the law reads a port's through variable itself, and not only its integral."""
        read = all_names(self.element.equations())
        return (port, THROUGH) in map(self.vocabulary.meaning.get, read)

    def foreign_names(self) -> tuple[str, ...]:
        """The names that the element's formulas read from the model around it."""
        element = self.element
        formulas = (*element.equations(), *element.modes.values(), *element.signals.values())
        formulas += (*element.positions, element.energy or "0")
        formulas += tuple(formula for trigger in element.triggers for formula in trigger.formulas())
        return _foreign_names(formulas, self.vocabulary, tuple(element.modes))

    def unit(self, template: str | None) -> str | None:
        return unit_for(template, self.domains)


class Vocabulary:
    """The words for an element's port variables. `own` are its other names, which come first.

    `meaning` maps every accepted word to (port, role), and `word` maps that back to the preferred one.
    """

    def __init__(self, domains: tuple[Domain, ...], own: tuple[str, ...]) -> None:
        self.own = frozenset(own)
        self.meaning: dict[str, tuple[int, int]] = {}
        self.word: dict[tuple[int, int], str] = {}
        # The role that adds up to zero at a node, for each port. Flux does, and so not only its rate.
        self.balanced = [THROUGH_INTEGRAL if domain is MAGNETIC else THROUGH for domain in domains]
        for port, domain in enumerate(domains):
            for role, word in enumerate(domain.words):
                unique = sum(word in other.words for other in domains) == 1
                numbered = [f"{ROLES[role]}{port + 1}", f"{word}{port + 1}"]
                if role >= POSITION:
                    numbered.reverse()
                accepted = [word, *numbered] if unique else numbered
                if len(domains) == 1:
                    accepted.insert(1, ROLES[role])
                    if role == POSITION and domain in (ROTATIONAL, ANY):
                        accepted.append("position")
                accepted = [name for name in accepted if name not in self.own]
                self.meaning.update(dict.fromkeys(accepted, (port, role)))
                self.word[port, role] = accepted[0]


# Elements that are alike share one, by whose identity `read_law` knows their law again.
_vocabulary = lru_cache(maxsize=1024)(Vocabulary)


@lru_cache(maxsize=1024)
def _foreign_names(
    formulas: tuple[Formula, ...], vocabulary: Vocabulary, modes: tuple[str, ...]
) -> tuple[str, ...]:
    names = all_names(map(as_expression, formulas))
    return tuple(sorted(names - vocabulary.own - vocabulary.meaning.keys() - {"t", *modes}))
