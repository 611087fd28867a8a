"""SPICE's expressions, translated into ours. A translation is text that is safe to use as an operand."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from elements.core.errors import PowervarsError
from elements.core.expressions import MAX_DEPTH, MAX_LENGTH
from elements.core.values import read_value
from powervars.formats.spice import functions
from powervars.formats.spice.cards import Card, fields
from powervars.formats.spice.suffixes import NUMBER, read_number

_TOKEN = re.compile(rf"[vViI]\s*\([^()]*+\)|{NUMBER}|\w+|\*\*|[<>=!]=|<>|&&|\|\||\S")
# From the loosest binding to the tightest, each with its spelling in our language.
_LEVELS = (
    {"||": "or", "|": "or"},
    {"&&": "and", "&": "and"},
    {"==": "==", "!=": "!=", "<>": "!="},
    {"<": "<", ">": ">", "<=": "<=", ">=": ">="},
    {"+": "+", "-": "-"},
    {"*": "*", "/": "/"},
)
_COMPARING = (2, 3)
_CLOSERS = {"(": ")", "{": "}", "'": "'", '"': '"'}

Value = float | str


class Function(NamedTuple):
    arguments: list[str]
    body: str


class Names(Protocol):
    """What the names in an expression mean."""

    def parameter(self, name: str, card: Card) -> str: ...
    def voltage(self, nodes: list[str], card: Card) -> str: ...
    def current(self, element: str) -> str: ...
    def function(self, name: str) -> Function | None: ...


def translate(text: str, card: Card, names: Names, live: bool = False) -> str:
    """Only a `live` expression may read time, voltages and currents."""
    if (number := read_number(text, card)) is not None:
        return literal(number)
    return _Translator(text, card, names, live, {}, 0).whole()


def literal(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) < 1e15 else repr(number)


def folded(text: str) -> Value:
    """A translation as a number, if it names nothing."""
    value = read_value(text, None, "its value")
    return value if isinstance(value, float) else text


class _Translator:
    def __init__(self, text: str, card: Card, names: Names, live: bool, bound: Mapping[str, str], depth: int):
        self.card, self.names, self.live, self.bound, self.depth = card, names, live, bound, depth
        self.tokens = ["", *reversed([match[0] for match in _TOKEN.finditer(_short(text))])]

    def whole(self) -> str:
        result = self.choice()
        self.expect("")
        return result

    def accept(self, *tokens: str) -> bool:
        if found := self.tokens[-1] in tokens:
            self.tokens.pop()
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.surprise(repr(token) if token else "an operator")

    def surprise(self, wanted: str) -> PowervarsError:
        found = f"has {self.tokens[-1][:40]!r}" if self.tokens[-1] else "ends"
        return PowervarsError(f"an expression {found} where it needs {wanted}. Correct it.")

    def deeper(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PowervarsError(
                f"an expression nests deeper than {MAX_DEPTH} levels, or a .func calls itself. "
                "Name its parts with .param."
            )

    def choice(self) -> str:
        self.deeper()
        result = self.chain(0)
        if self.accept("?"):
            chosen = self.choice()
            self.expect(":")
            result = f"({chosen} if {result} else {self.choice()})"
        self.depth -= 1
        return _short(result)

    def chain(self, level: int) -> str:
        if level == len(_LEVELS):
            return self.signed()
        result = first = self.chain(level + 1)
        while self.tokens[-1] in _LEVELS[level]:
            result = _short(f"{result} {_LEVELS[level][self.tokens.pop()]} {self.chain(level + 1)}")
            if level in _COMPARING:  # a < b < c compares the first truth value with c
                result = first = f"({result})"
        return result if result is first else f"({result})"

    def signed(self, powers: bool = True) -> str:
        """Powers bind more tightly than signs and, as in ngspice, group from the left."""
        signs = []
        while self.tokens[-1] in ("-", "+", "!"):
            signs.append(self.tokens.pop())
        result = self.operand()
        while powers and self.accept("^", "**"):
            result = _short(functions.power(result, self.signed(powers=False)))
        for sign in reversed(signs):
            result = {"-": f"(-{result})", "!": f"(not {result})", "+": result}[sign]
        return result

    def operand(self) -> str:
        token = self.tokens[-1]
        if token in _CLOSERS:
            self.tokens.pop()
            inside = self.choice()
            self.expect(_CLOSERS[token])
            return inside
        if (number := read_number(token, self.card)) is not None:
            self.tokens.pop()
            return literal(number)
        if token.endswith(")") and len(token) > 1:
            return self.signal(self.tokens.pop())
        if not token.isidentifier():
            raise self.surprise("a value")
        self.tokens.pop()
        if self.accept("("):
            return self.call(token.lower())
        if token.lower() in self.bound:
            return self.bound[token.lower()]
        return self.signal("time") if token.lower() == "time" else self.names.parameter(token, self.card)

    def signal(self, token: str) -> str:
        if not self.live:
            raise PowervarsError(
                f"{token[:40]} changes with time, but this value is a constant. Use a B source."
            )
        if token == "time":
            return "t"
        inside = [self.bound.get(name.lower(), name) for name in fields(token[1:])]
        if token[0] in "vV" and len(inside) in (1, 2):
            return self.names.voltage(inside, self.card)
        if len(inside) != 1:
            raise PowervarsError(f"{token[:40]} is no signal. Write v(a), v(a, b) or i(Vname).")
        return self.names.current(inside[0])

    def call(self, name: str) -> str:
        arguments = []
        if not self.accept(")"):
            arguments.append(self.choice())
            while self.accept(","):
                arguments.append(self.choice())
            self.expect(")")
        if (function := self.names.function(name)) is None:
            signed = name == "pwr" and self.live and not self.card.ltspice
            return functions.call("pwrs" if signed else name, arguments)
        if len(arguments) != len(function.arguments):
            raise PowervarsError(f"{name} takes {len(function.arguments)} arguments. Check its commas.")
        bound = dict(zip(function.arguments, arguments))
        return _Translator(function.body, self.card, self.names, self.live, bound, self.depth).whole()


def _short(text: str) -> str:
    if len(text) > MAX_LENGTH:
        raise PowervarsError(
            f"an expression is longer than {MAX_LENGTH:,} characters. Name its parts with .param."
        )
    return text
