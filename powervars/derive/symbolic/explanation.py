"""The derivation of the state equations, step by step, as a textbook sets it out."""

from collections.abc import Container
from dataclasses import dataclass, field

import sympy as sp

from elements.core.errors import listing
from elements.core.expressions import node_across
from elements.core.switching import Above, AtLeast, raised
from powervars.derive.derivation import Derivation
from powervars.derive.positions import Forest, Span
from powervars.derive.rows import ZERO, isolated
from powervars.derive.symbolic import printing
from powervars.derive.symbolic.equations import SignalNames, equation, state_equations, with_derivatives
from powervars.derive.symbolic.tree import Edge, edges, normal_tree
from powervars.derive.system import Row
from powervars.derive.variables import ACROSS, THROUGH, port_variable, rate

MOST_SHOWN = 40
# A loop longer than this is closed through its nodes' across variables, so that the working stays small.
LONGEST_LOOP = 12


@dataclass
class Section:
    """Each equation comes with a note that says where it is from."""

    title: str
    sentences: list[str]
    equations: list[tuple[str, sp.Eq]] = field(default_factory=list)


@dataclass
class Explanation:
    steps: list[Section]
    signals: Container[str]

    def _text(self, most: int | None) -> str:
        lines = []
        for number, step in enumerate(self.steps, 1):
            shown = step.equations[:most]
            width = max((len(note) + 3 for note, _ in shown if note), default=0)
            lines += [f"{number}. {step.title}", *(f"   {sentence}" for sentence in step.sentences)]
            lines += [f"     {note:<{width}}{printing.text(each, self.signals)}" for note, each in shown]
            if hidden := len(step.equations) - len(shown):
                lines.append(f"     ... and {hidden} more")
            lines.append("")
        return "\n".join(lines).rstrip()

    def __str__(self) -> str:
        return self._text(None)

    def __repr__(self) -> str:
        return self._text(MOST_SHOWN)

    def _aligned(self, step: Section, most: int | None) -> str:
        notes, relations = zip(*step.equations[:most])
        return printing.latex_lines(relations, self.signals, notes)

    def latex(self) -> str:
        """Paragraphs for a LaTeX document that loads amsmath."""
        parts = []
        for step in self.steps:
            parts.append(rf"\paragraph{{{step.title}}} {printing.latex_prose(' '.join(step.sentences))}")
            parts += [f"\\[\n{self._aligned(step, None)}\n\\]"] if step.equations else []
        return "\n".join(parts)

    def _repr_markdown_(self) -> str:
        parts = []
        for number, step in enumerate(self.steps, 1):
            prose = "".join(
                c if c.isalnum() or c in " ,.:;" else f"&#{ord(c)};" for c in " ".join(step.sentences)
            )
            parts.append(f"**{number}. {step.title}.** {prose}")
            parts += [f"$${self._aligned(step, MOST_SHOWN)}$$"] if step.equations else []
        return "\n\n".join(parts)


def explain(derivation: Derivation) -> Explanation:
    branches, links = normal_tree(derivation)
    result = state_equations(derivation, brief=True)
    steps = [
        _tree(derivation, branches, links),
        Section(
            "Elemental equations",
            ["Each element relates its own variables."],
            _elemental(derivation, branches),
        ),
        Section(
            "Continuity equations",
            ["The through variables at a node balance. Each node gives the through variable of one branch."],
            _continuity(derivation, branches),
        ),
        Section(
            "Compatibility equations",
            ["The across variables around a loop balance. Each link closes one loop in the tree."],
            _compatibility(branches, links),
        ),
        Section(
            "State equations",
            ["Substitution leaves the states and the inputs." if result else "The model has no states."],
            [("", relation) for relation in result]
            + [("where", relation) for relation in result.constraints],
        ),
    ]
    return Explanation(steps, SignalNames(derivation))


def _tree(derivation: Derivation, branches: list[Edge], links: list[Edge]) -> Section:
    sentences = [
        "The tree takes across sources, then across stores, two-ports, dissipators and through stores, "
        "as long as they close no loop.",
        f"Branches: {listing((edge.name for edge in branches), 40) or 'none'}.",
        f"Links: {listing((edge.name for edge in links), 40) or 'none'}.",
        f"States: {listing((store.shown for store in derivation.states), 40) or 'none'}.",
    ]
    if derivation.dependent:
        names = listing((store.shown for store in derivation.dependent), 40)
        sentences.append(f"Dependent, being fixed by the states and the sources: {names}.")
    return Section("Normal tree", sentences)


def _elemental(derivation: Derivation, branches: list[Edge]) -> list[tuple[str, sp.Eq]]:
    """Each law is solved for a state's rate, a branch's across variable or a link's through variable."""
    assembly, flat = derivation.assembly, derivation.flat
    in_tree = {edge.variable(ACROSS) for edge in branches}
    springs = {s.variable: s for s in derivation.stores.values() if s.shown != s.variable}
    preferred = [set(derivation.system.rates), in_tree]
    preferred.append({e.variable(THROUGH) for e in edges(derivation) if e.variable(ACROSS) not in in_tree})
    relations = {
        sp.Symbol(c.name): (Above if c.strict else AtLeast)(c.zero_crossing) for c in assembly.conditions
    }
    found, used, spring_rates = [], set[str](), set(map(rate, springs))
    for row in assembly.laws:
        own = (springs[name] for name in row.terms if name in springs and springs[name].origin == row.origin)
        spring = next(own, None)
        if spring and spring.shown in row.terms:
            across = sp.Symbol(port_variable(flat.parts[row.origin], 0, ACROSS))
            found.append((row.origin, equation(printing.derivative(spring.shown), spring.scale * across)))
        elif spring_rates.isdisjoint(row.terms):
            solved = _solved_for(row, [*preferred, set(row.terms)], used, relations)
            sides = (with_derivatives(side, derivation.system) for side in solved)
            found.append((row.origin, equation(*sides)))
    return found


def _solved_for(
    row: Row, preferred: list[set[str]], used: set[str], relations: dict[sp.Symbol, sp.Expr]
) -> tuple[sp.Expr, sp.Expr]:
    explicit = [name for name in row.terms if name not in used and not row.rest.has(sp.Symbol(name))]
    target = next((name for group in preferred for name in explicit if name in group), None)
    used.add(target or "")
    value = (row if target is None else isolated(row, target)).expression()
    while value.free_symbols & relations.keys():
        value = value.xreplace(relations)
    return ZERO if target is None else sp.Symbol(target), raised(value)


def _continuity(derivation: Derivation, branches: list[Edge]) -> list[tuple[str, sp.Eq]]:
    forest = Forest(Span(*edge.nodes, sp.Symbol(edge.variable(THROUGH))) for edge in branches)
    found = []
    for row in derivation.assembly.continuity:
        through = forest.toward_root(row.origin).difference
        found.append((f"node {row.origin}", equation(through, isolated(row, through.name).expression())))
    return found


def _compatibility(branches: list[Edge], links: list[Edge]) -> list[tuple[str, sp.Eq]]:
    forest = Forest(Span(*edge.nodes, sp.Symbol(edge.variable(ACROSS))) for edge in branches)
    found, long_loops = [], False
    for link in links:
        value = forest.difference(*link.nodes, most=LONGEST_LOOP)
        if value is None:
            value, long_loops = node_across(link.nodes[0]) - node_across(link.nodes[1]), True
        found.append((f"link {link.name}", equation(sp.Symbol(link.variable(ACROSS)), value)))
    for edge in branches if long_loops else ():
        value = node_across(edge.nodes[0]) - node_across(edge.nodes[1])
        found.append((f"branch {edge.name}", equation(sp.Symbol(edge.variable(ACROSS)), value)))
    return found
