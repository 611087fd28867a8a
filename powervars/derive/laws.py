"""An element's law as rows, in the element's own words. Elements that are alike share the work."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import sympy as sp

from elements.base import Formula, as_expression
from elements.core.delays import delay
from elements.core.errors import PowervarsError
from elements.core.expressions import all_names, der, renamed, symbol_names, t
from elements.core.grouping import Grouped
from elements.core.rounding import nudged, snapped, with_nudged_floors
from elements.core.switching import Above, AtLeast, Floor, Select, guards, lowered, raised
from elements.core.triggers import Trigger
from elements.domains import POSITION, ROLES
from powervars.derive.rows import ONE, ZERO, as_row
from powervars.derive.system import Condition, Delay, Mode, Radicand, Row, relation_names
from powervars.derive.variables import rate, width
from powervars.network.parts import Vocabulary

Names = frozenset[str]


class StatedLaw(NamedTuple):
    """A law as its element states it."""

    equations: tuple[sp.Expr, ...]
    vocabulary: Vocabulary
    variables: tuple[str, ...]
    modes: tuple[tuple[str, Formula], ...] = ()
    signals: tuple[tuple[str, Formula], ...] = ()
    inner_modes: tuple[str, ...] = ()
    triggers: tuple[Trigger, ...] = ()


@dataclass
class ParsedLaw:
    rows: list[Row] = field(default_factory=list)
    # The variables whose rate the rows read. `contents` are those that stand for what a der() holds.
    stores: list[str] = field(default_factory=list)
    contents: list[str] = field(default_factory=list)
    # By (port, role): the integrals of port variables that the rows read, and those that the law gives.
    integrated: list[tuple[int, int]] = field(default_factory=list)
    integrals: dict[tuple[int, int], sp.Expr] = field(default_factory=dict)
    conditions: list[Condition] = field(default_factory=list)
    modes: list[Mode] = field(default_factory=list)
    triggers: list[Trigger] = field(default_factory=list)
    delays: list[Delay] = field(default_factory=list)
    radicands: list[Radicand] = field(default_factory=list)
    # The constants that regularised conditions add.
    widths: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


def in_preferred_words(formula: Formula, vocabulary: Vocabulary) -> sp.Expr:
    expression = lowered(as_expression(formula))
    known = [symbol for symbol in expression.free_symbols if symbol.name in vocabulary.meaning]
    return renamed(expression, {s.name: vocabulary.word[vocabulary.meaning[s.name]] for s in known})


def _is_root(expression: sp.Expr) -> bool:
    return bool(expression.is_Pow and expression.exp.is_Number and not expression.exp.is_Integer)


def _is_even(exponent: sp.Expr) -> bool:
    return bool(exponent.is_Integer and exponent.p % 2 == 0)


def _strict_root(root: sp.Expr) -> sp.Expr:
    """Compiled code takes the root of a negative number as zero, which in a statement would hide a fault."""
    return Select(AtLeast(root.base), root, sp.nan)


class _LawReader:
    def __init__(self, statement: StatedLaw, constants: Names, zeros: Names, regularised: Names) -> None:
        self.constants, self.zeros, self.regularised = constants, zeros, regularised
        self.statement, self.vocabulary = statement, statement.vocabulary
        self.law = ParsedLaw()
        self.relations: dict[sp.Expr, sp.Expr] = {}
        self.held: dict[sp.Expr, sp.Symbol] = {}
        self.delayed: dict[tuple[sp.Expr, ...], Delay] = {}
        self.signals = {sp.Symbol(name): as_expression(formula) for name, formula in statement.signals}

    def read(self) -> ParsedLaw:
        law, statement = self.law, self.statement
        needed = len(self.vocabulary.word) // len(ROLES) + len(statement.variables)
        if len(statement.equations) != needed:
            raise PowervarsError(
                f"its law has {len(statement.equations)} equations, but needs {needed}: "
                "one for each port and one for each internal variable."
            )
        equations = [self.prepared(equation) for equation in statement.equations]
        law.modes += [
            Mode(name, self.prepared(update), "", name in statement.inner_modes)
            for name, update in statement.modes
        ]
        law.triggers += map(self.trigger, statement.triggers)
        equations += [content - inside for inside, content in self.held.items()]
        equations += [sp.Symbol(each.signal) - call[0] for call, each in self.delayed.items()]
        law.delays += self.delayed.values()
        relations = relation_names(law.conditions, law.modes)
        law.rows = [as_row(equation, self.is_constant, relations, "") for equation in equations]
        switching = [*(c.zero_crossing for c in law.conditions), *(m.update for m in law.modes)]
        discrete = [formula for trigger in law.triggers for formula in trigger.formulas()]
        constants = [part for call in self.delayed for part in call[1:]]
        names = [sp.Symbol(each.name) for each in law.delays]
        self.find_integrals([*equations, *switching, *discrete, *constants, *names])
        return law

    def trigger(self, stated: Trigger) -> Trigger:
        """Only its condition makes events. Statements are worked out at an instant, just as they stand."""

        def instant(formula: sp.Expr) -> sp.Expr:
            expression = in_preferred_words(formula.xreplace(self.signals), self.vocabulary)
            return snapped(self.with_memory(expression)).replace(_is_root, _strict_root)

        rest = replace(stated, condition=ONE).mapped(instant)
        return replace(rest, condition=self.prepared(stated.condition))

    def is_constant(self, name: str) -> bool:
        return name in self.constants or name in self.law.widths

    def moves(self, expression: sp.Expr) -> bool:
        return not all(map(self.is_constant, symbol_names(expression)))

    def prepared(self, formula: Formula) -> sp.Expr:
        expression = in_preferred_words(as_expression(formula).xreplace(self.signals), self.vocabulary)
        zeros = {sp.Symbol(name): ZERO for name in self.zeros}
        without_zeros = expression.xreplace(zeros)
        if without_zeros.has(sp.zoo, sp.nan, sp.oo):
            culprits = [s.name for s in zeros if expression.xreplace({s: ZERO}).has(sp.zoo, sp.nan, sp.oo)]
            raise PowervarsError(
                f"its law divides by {' or '.join(culprits) or 'zero'}. Give a value other than 0."
            )
        return self.frozen(self.with_memory(without_zeros))

    def with_memory(self, expression: sp.Expr) -> sp.Expr:
        """Replace each der() and delay() by variables, from the innermost."""
        result: sp.Expr = expression.replace(
            lambda call: call.func in (der, delay),
            lambda call: (self.derivative if call.func == der else self.earlier)(*call.args),
        )
        return result

    def earlier(self, signal: sp.Expr, time: sp.Expr, *before: sp.Expr) -> sp.Symbol:
        for constant in (time, *before):
            if self.moves(constant):
                raise PowervarsError(
                    f"a delay, and the value before the start, must be constant, but {raised(constant)} "
                    "varies. Give a number or a parameter."
                )
        call, number = (self.frozen(signal), time, *before), len(self.delayed) + 1
        new = Delay(f"delayed{number}", f"undelayed{number}", time, next(iter(before), None))
        return sp.Symbol(self.delayed.setdefault(call, new).name)

    def derivative(self, inside: sp.Expr) -> sp.Expr:
        """der() of a multiple of a variable makes it a store. Anything else inside becomes a new store."""
        row = as_row(inside, self.is_constant, (), "")
        if all(self.is_constant(symbol.name) or symbol == t for symbol in inside.free_symbols):
            return inside.diff(t)
        name, factor = next(iter(row.terms.items()), ("", ONE))
        own = name in self.vocabulary.meaning or name in self.statement.variables
        if not own or len(row.terms) > 1 or self.moves(row.rest):
            inside = self.frozen(inside)
            name, factor = self.held.setdefault(inside, sp.Symbol(f"content{len(self.held) + 1}")).name, ONE
            if name not in self.law.contents:
                self.law.contents.append(name)
        if name not in self.law.stores:
            self.law.stores.append(name)
        return factor * sp.Symbol(rate(name))

    def frozen(self, expression: sp.Expr, live: bool = False, guard: sp.Expr = ONE) -> sp.Expr:
        """Replace comparisons by relations.

        Under a root they stay `live`, so that abs(x) cannot turn negative. The expression counts only
        where the flag `guard` is 1.
        """
        if not expression.args or not self.moves(expression):
            return with_nudged_floors(expression)
        root = expression.is_Pow and not expression.exp.is_Integer and self.moves(expression.base)
        logarithm = isinstance(expression, sp.log)
        parts = [
            self.frozen(part, live or root or logarithm, guard * flag)
            for part, flag in zip(expression.args, guards(expression))
        ]
        if isinstance(expression, Above):
            relation = self.relation(expression.func(*parts))
            return expression.func(*parts) if live else relation
        if isinstance(expression, Floor):
            return self.counter(nudged(parts[0]))
        if isinstance(expression, sp.atan2) and self.moves(parts[0]):
            self.relation(AtLeast(parts[0]))  # It may jump there, and every jump must be an event.
        if isinstance(expression, Select) and parts[0].has(sp.tanh):
            return parts[0] * parts[1] + (1 - parts[0]) * parts[2]
        if (root or logarithm) and not self.never_negative(expression.args[0]):
            self.law.radicands.append(Radicand(expression.args[0], guard, logarithm, ""))
        return expression if tuple(parts) == expression.args else expression.func(*parts)

    def never_negative(self, expression: sp.Expr) -> bool:
        """Parameters count as positive. sympy is slow on a long formula, so it gets only the calls."""
        if expression.is_Symbol:
            return self.is_constant(expression.name)
        if expression.is_Pow:
            return _is_root(expression) or _is_even(expression.exp) or self.never_negative(expression.base)
        if isinstance(expression, sp.Add | sp.Mul | Grouped):
            return all(map(self.never_negative, expression.args))
        typed = {
            s: sp.Dummy(real=True, positive=self.is_constant(s.name) or None) for s in expression.free_symbols
        }
        return bool(raised(expression).xreplace(typed).is_nonnegative)

    def relation(self, comparison: sp.Expr) -> sp.Expr:
        if comparison not in self.relations:
            name, zero_crossing = f"when{len(self.relations) + 1}", comparison.args[0]
            if name in self.regularised:
                self.law.widths.append(width(name))
                self.relations[comparison] = (1 + sp.tanh(zero_crossing / sp.Symbol(width(name)))) / 2
            else:
                self.relations[comparison] = sp.Symbol(name)
                self.law.conditions.append(
                    Condition(name, zero_crossing, not isinstance(comparison, AtLeast), "")
                )
        return self.relations[comparison]

    def counter(self, value: sp.Expr) -> sp.Symbol:
        """floor(value) as a discrete state, with a condition on either side of it.

        Each subtracts a whole number from the value as a whole, so its sign is exact. If it could change
        while the floor had not, by round-off, nothing would watch that side any more.
        """
        if known := [mode.name for mode in self.law.modes if mode.update == Floor(value)]:
            return sp.Symbol(known[0])
        count = sp.Symbol(f"count{len(self.law.modes) + 1}")
        self.law.modes.append(Mode(count.name, Floor(value), "", inner=True))
        self.relation(AtLeast(Grouped(value) - Grouped(count + 1)))
        self.relation(AtLeast(Grouped(value) - count))
        return count

    def find_integrals(self, expressions: list[sp.Expr]) -> None:
        """In `through = der(x)`, x is the integral of through. Any other integral that is read is a store."""
        law, vocabulary = self.law, self.vocabulary
        for row in law.rows:
            ports = [name for name in row.terms if vocabulary.meaning.get(name, (0, POSITION))[1] < POSITION]
            stores = [name for name in law.stores if rate(name) in row.terms]
            if row.rest is ZERO and len(row.terms) == 2 and len(ports) == len(stores) == 1:
                port, role = vocabulary.meaning[ports[0]]
                if stores[0] != vocabulary.word[port, role + 2]:
                    factor = -row.terms[rate(stores[0])] / row.terms[ports[0]]
                    law.integrals[port, role + 2] = factor * sp.Symbol(stores[0])
        names = all_names(expressions)
        names.update(vocabulary.word[key] for key in enumerate(vocabulary.balanced) if key[1] > POSITION)
        for (port, role), word in vocabulary.word.items():
            if role < POSITION or not names.intersection([word, rate(word)]):
                continue
            names.update([word, rate(word), vocabulary.word[port, role - 2]])
            if word in law.stores:
                law.stores.remove(word)
            if (port, role) in law.integrals:
                law.rows.append(
                    as_row(sp.Symbol(word) - law.integrals.pop((port, role)), self.is_constant, (), "")
                )
            else:
                law.integrated.append((port, role))
        law.names = sorted(names.union(law.stores) - {"t"})


@lru_cache(maxsize=1024)
def read_law(statement: StatedLaw, constants: Names, zeros: Names, regularised: Names) -> ParsedLaw:
    """The rows of a law, given which names are constants or zero, and which relations are regularised."""
    return _LawReader(statement, constants, zeros, regularised).read()
