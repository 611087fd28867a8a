"""Write down a network's equations: every element's law, compatibility and continuity."""

import re
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import sympy as sp

from elements.base import Formula, residuals
from elements.core.errors import PowervarsError, listing
from elements.core.expressions import renamed
from elements.domains import ANY, ROTATIONAL, TRANSLATIONAL
from powervars.derive.laws import ACROSS, POSITION, THROUGH, Law, Statement, in_preferred_words, read_law
from powervars.derive.positions import Forest, Span
from powervars.derive.rows import MINUS_ONE, ONE, ZERO, add_to, as_row, times
from powervars.derive.system import Condition, Mode, Row, rate
from powervars.network.flat import Flat
from powervars.network.parts import Part, Vocabulary

MECHANICAL = (TRANSLATIONAL, ROTATIONAL, ANY)
_RESERVED = re.compile(r"(when|count|content)[1-9]\d*")
_NO_PORTS = Vocabulary((), ())


class Variant(NamedTuple):
    """What a model's structure depends on, besides its wiring."""

    zeros: frozenset[str] = frozenset()
    # The deflections that differ from their nodes' positions by a constant.
    shifted: frozenset[str] = frozenset()
    # The conditions that are replaced by a steep, smooth step.
    softened: frozenset[str] = frozenset()
    # The parts that follow their massless law.
    massless: frozenset[str] = frozenset()


class Kind(IntEnum):
    """Of stores that are tied together, the one of the lowest kind stops being a state."""

    WEIGHTLESS, CONTENT, THROUGH, ACROSS, INTEGRAL, INTERNAL = range(6)


@dataclass(slots=True)
class Store:
    """Solvers carry `variable`. Equations show `shown`, which is `scale` times that: a spring's force.

    `weight` is its capacitance, mass, inductance or stiffness, where it has one.
    """

    variable: str
    origin: str
    kind: Kind
    shown: str
    scale: sp.Expr = ONE
    weight: sp.Expr = ONE
    kicked: bool = False


def offset(deflection: str) -> str:
    """The name of the constant by which a deflection differs from its nodes' positions."""
    return f"{deflection}.offset"


def port_variable(part: Part, port: int, role: int) -> str:
    return f"{part.name}.{part.vocabulary.word[port, role]}"


class Assembly:
    def __init__(self, flat: Flat, variant: Variant) -> None:
        self.flat, self.variant = flat, variant
        self.laws: list[Row] = []
        self.compatibility: list[Row] = []
        self.conditions: list[Condition] = []
        self.modes: list[Mode] = []
        self.radicands: list[tuple[str, sp.Expr]] = []
        self.stores: dict[str, Store] = {}
        self.constants: dict[str, None] = dict.fromkeys(map(offset, sorted(variant.shifted)))
        self.variables = {f"v({node})" for node in flat.attached}
        # Each part's law, with the model's name for each name in it.
        self.placed: dict[str, tuple[Law, dict[str, str]]] = {}
        # The signals that laws read, and who reads them.
        self.wanted: dict[str, str] = {}
        # The positions that laws read, with their nodes, and those that mechanisms give.
        self.deflections: dict[str, tuple[str, str]] = {}
        self.geometry: list[Span] = []
        self._balances = {node: Row({}, ZERO, node) for node in flat.attached}
        self.continuity = list(self._balances.values())
        for part in flat.parts.values():
            self._connect(part)
            self._place(part)
        for name, value in flat.parameters.modulated.items():
            self.define(name, value, name)
        self._tie_deflections()

    def is_constant(self, name: str) -> bool:
        return name in self.constants or self.flat.parameters.is_constant(name)

    def formula(self, part: Part, formula: Formula) -> sp.Expr:
        """One of a part's formulas in the model's names."""
        names, expression = self.placed[part.name][1], in_preferred_words(formula, part.vocabulary)
        found = {
            s.name: names.get(s.name, f"{part.name}.{s.name}")
            for s in expression.free_symbols
            if s.name != "t"
        }
        zeros = {sp.Symbol(name): ZERO for name in self.variant.zeros.intersection(found.values())}
        return renamed(expression, found).xreplace(zeros)

    def define(self, name: str, value: sp.Expr, origin: str) -> None:
        """Make `name` a variable that equals an expression of the model's names."""
        names = {symbol.name: symbol.name for symbol in value.free_symbols if symbol.name != "t"}
        names |= {name: name, rate(name): rate(name)}
        law = self._add(
            Statement((sp.Symbol(name) - value,), _NO_PORTS, (name,)), names, f"{name}.value", origin
        )
        self.variables.add(name)
        for local in law.stores:
            kind = Kind.CONTENT if local in law.contents else Kind.INTERNAL
            self.stores[names[local]] = Store(names[local], origin, kind, names[local])

    def integrate(self, name: str, integrand: sp.Expr, origin: str) -> None:
        """Make `name` a state, the integral of an expression."""
        self.laws.append(as_row(sp.Symbol(rate(name)) - integrand, self.is_constant, (), origin))
        self.variables.add(name)
        self.stores[name] = Store(name, origin, Kind.INTEGRAL, name)

    def span(self, deflection: str) -> Span:
        shift = sp.Symbol(offset(deflection)) if deflection in self.variant.shifted else ZERO
        return Span(*self.deflections[deflection], sp.Symbol(deflection) - shift)

    def _connect(self, part: Part) -> None:
        word = part.vocabulary.word
        for port, (first, second) in enumerate(part.nodes):
            across, through = f"{part.name}.{word[port, ACROSS]}", f"{part.name}.{word[port, THROUGH]}"
            self.variables.update((across, through))
            terms = {across: ONE}
            for node, sign, opposite in (first, ONE, MINUS_ONE), (second, MINUS_ONE, ONE):
                if node != "0":
                    add_to(terms, f"v({node})", opposite)
                    add_to(self._balances[node].terms, through, opposite if part.element.source else sign)
            self.compatibility.append(Row(terms, ZERO, part.name))

    def _place(self, part: Part) -> None:
        element, massless = part.element, part.name in self.variant.massless
        statement = Statement(
            residuals(element.massless_law, part.name) if massless else element.equations(),
            part.vocabulary,
            tuple(element.variables),
            () if massless else tuple(element.modes.items()),
            tuple(element.signals.items()),
        )
        names, first_row = _outer_names(part), len(self.laws)
        if element.constants_only and (moving := [n for n in names.values() if not self.is_constant(n)]):
            raise PowervarsError(
                f"{part.name} reads {listing(moving)}, which is not constant. A mechanism's formulas take "
                "constants and t: write the change with t in the formula itself, or act through a port."
            )
        law = self._add(statement, names, part.name, part.name)
        self.placed[part.name] = law, names
        self.variables.update(f"{part.name}.{mode.name}" for mode in law.modes)
        self.variables.update(names[local] for local in (*element.variables, *law.contents) if local in names)
        if not element.parameters:
            self._require_plain_words(part)
        rows = self.laws[first_row:]
        for local in law.stores:
            self.stores[names[local]] = _store(part, law, local, names[local], rows)
        for port, role in law.integrated:
            self._add_integral(part, port, role, rows)
        self.variables.update(names[word] for word in law.names if word in part.vocabulary.meaning)
        for nodes, formula in zip(part.nodes, element.positions):
            self.geometry.append(Span(*nodes, self.formula(part, formula)))

    def _require_plain_words(self, part: Part) -> None:
        for symbol in (symbol for equation in part.element.equations() for symbol in equation.free_symbols):
            if symbol.name in part.vocabulary.meaning and symbol.name in part.scope.network.parameters:
                raise PowervarsError(
                    f"{part.name}: in a law, {symbol.name!r} is the element's own signal, but the model also "
                    "has a parameter of that name. Rename the parameter."
                )

    def _add_integral(self, part: Part, port: int, role: int, rows: list[Row]) -> None:
        name, through = port_variable(part, port, role), port_variable(part, port, THROUGH)
        store = self.stores[name] = Store(name, part.name, Kind.INTEGRAL, name, kicked=role != POSITION)
        for row in rows:
            if role == POSITION and row.rest is ZERO and row.terms.keys() == {name, through}:
                store.kind, store.shown = Kind.THROUGH, through
                store.scale = store.weight = times(MINUS_ONE, times(row.terms[name], 1 / row.terms[through]))
        if role == POSITION and part.domains[port] in MECHANICAL:
            self.deflections[name] = part.nodes[port]
        else:
            self.laws.append(
                Row({rate(name): ONE, port_variable(part, port, role - 2): MINUS_ONE}, ZERO, part.name)
            )

    def _tie_deflections(self) -> None:
        """A deflection is a state, unless a mechanism's coordinates or a spring beside it already give it."""
        geometry = Forest(self.geometry)
        beside = {
            frozenset(n): name
            for name, n in self.deflections.items()
            if self.stores[name].kind is Kind.THROUGH
        }
        differentiated = {name for row in self.laws for name in row.names() if name.endswith("'")}
        for name, (first, second) in self.deflections.items():
            store, neighbour = self.stores[name], beside.setdefault(frozenset((first, second)), name)
            difference = geometry.difference(first, second)
            if difference is None and store.kind is not Kind.THROUGH and neighbour != name:
                difference = Forest([self.span(neighbour)]).difference(first, second)
            if difference is not None:
                del self.stores[name]
                self.define(name, difference + sp.Symbol(name) - self.span(name).difference, store.origin)
            if difference is None or rate(name) in differentiated:
                ends = {
                    f"v({node})": sign for node, sign in ((first, MINUS_ONE), (second, ONE)) if node != "0"
                }
                self.laws.append(Row({rate(name): ONE, **ends}, ZERO, store.origin))

    def _add(self, statement: Statement, names: dict[str, str], prefix: str, origin: str) -> Law:
        """Add a law's rows under the model's names. `names` gains those of the law's own variables."""
        variant, outer = self.variant, set(names)
        if taken := sorted(filter(_RESERVED.fullmatch, outer)):
            raise PowervarsError(
                f"{origin} reads {taken[0]}, a name that laws keep for their own use. Rename it."
            )
        constants = frozenset(local for local, name in names.items() if self.is_constant(name))
        zeros = frozenset(local for local, name in names.items() if name in variant.zeros)
        soft = frozenset(
            name.rpartition(".")[2] for name in variant.softened if name.rpartition(".")[0] == prefix
        )
        try:
            law = read_law(statement, constants, zeros, soft)
        except PowervarsError as error:
            raise PowervarsError(f"{origin}: {error}") from None
        for (port, role), content in law.integrals.items():
            if content.is_Symbol and content.name in law.contents:
                names[content.name] = f"{prefix}.{statement.vocabulary.word[port, role]}"
                names[rate(content.name)] = rate(names[content.name])
        for local in law.names:
            name = names.setdefault(local, f"{prefix}.{local}")
            if local in constants or local.endswith(".width"):
                self.constants[name] = None
            elif local in outer and not local.endswith("'"):
                self.wanted.setdefault(name, origin)
        for row in law.rows:
            terms: dict[str, sp.Expr] = {}
            for local, factor in row.terms.items():
                add_to(terms, names[local], renamed(factor, names))
            self.laws.append(Row(terms, renamed(row.rest, names), origin))
        for condition in law.conditions:
            margin = renamed(condition.margin, names)
            self.conditions.append(Condition(f"{prefix}.{condition.name}", margin, condition.strict, origin))
        self.modes += [
            Mode(f"{prefix}.{mode.name}", renamed(mode.update, names), origin) for mode in law.modes
        ]
        self.radicands += [(origin, renamed(radicand, names)) for radicand in law.radicands]
        return law


def _outer_names(part: Part) -> dict[str, str]:
    """The model's names for the parameters and foreign names in a part's formulas."""
    return part.parameters | {name: part.scope.name(name) for name in part.foreign_names()}


def _store(part: Part, law: Law, local: str, name: str, rows: list[Row]) -> Store:
    element = part.element
    role = part.vocabulary.meaning.get(local, (0, None))[1]
    if local in law.contents:
        kicked = any(
            role != POSITION and content.has(sp.Symbol(local)) for (_, role), content in law.integrals.items()
        )
        return Store(name, part.name, Kind.CONTENT, name, kicked=kicked)
    if role is None:
        return Store(name, part.name, Kind.INTERNAL, name, kicked=local in element.kicked)
    kind = Kind.WEIGHTLESS if element.massless_law else Kind.ACROSS if role == ACROSS else Kind.THROUGH
    weight = next((row.terms[rate(name)] for row in rows if rate(name) in row.terms), ONE)
    return Store(name, part.name, kind, name, weight=weight, kicked=role == ACROSS)
