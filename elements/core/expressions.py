"""Text to sympy, by a walk over Python's syntax tree that admits only mathematics."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cmp_to_key, lru_cache
from typing import Any

import sympy as sp

from elements.core.delays import delay
from elements.core.errors import PowervarsError, unknown
from elements.core.functions import CONSTRUCTORS
from elements.core.grouping import contains, power
from elements.core.lookup import Lookup

MAX_LENGTH = 20_000
MAX_DEPTH = 40
MAX_EXPONENT = 1000
MAX_WRITTEN_OUT = 20_000
MAX_WRITTEN_DEPTH = 130

t = sp.Symbol("t")
s = sp.Symbol("s")
der = sp.Function("der")
# The order in which sympy keeps the parts of a sum or a product.
_CANONICAL = cmp_to_key(sp.Basic.compare)


def node_across(node: str) -> sp.Expr:
    """The across variable of a node, measured from the reference."""
    return sp.S.Zero if node == "0" else sp.Symbol(f"v({node})")


@lru_cache(maxsize=4096)
def symbol_names(expression: sp.Expr) -> frozenset[str]:
    """The names in an expression. sympy's `free_symbols` walks all of it on each call."""
    if expression.is_Symbol:
        return frozenset([expression.name])
    return frozenset().union(*map(symbol_names, expression.args))


@lru_cache(maxsize=4096)
def parts_of_kind(expression: sp.Expr, kinds: type | tuple[type, ...]) -> tuple[Any, ...]:
    """From the innermost. sympy's `atoms` walks a shared subexpression once for each use of it."""
    inner = (call for part in expression.args for call in parts_of_kind(part, kinds))
    return tuple(dict.fromkeys([*inner, expression] if isinstance(expression, kinds) else inner))


def lookups_in(expression: sp.Expr) -> tuple[Lookup, ...]:
    """The calls of tables in an expression, from the innermost."""
    return parts_of_kind(expression, Lookup)


def all_names(expressions: Iterable[sp.Expr]) -> set[str]:
    return set[str]().union(*map(symbol_names, expressions))


def negated(expression: sp.Expr) -> sp.Expr:
    """-expression. Large models change many signs, and sympy's general product is ten times slower."""
    if expression.is_Symbol or expression.is_Pow and expression.base.is_Symbol:
        return sp.Mul._from_args((sp.S.NegativeOne, expression), True)
    if expression.is_Mul and expression.args[0] is sp.S.NegativeOne:
        return sp.Mul._from_args(expression.args[1:], True)
    return -expression


def renamed(expression: sp.Expr, names: Mapping[str, str | sp.Expr]) -> sp.Expr:
    """An expression with its symbols renamed, or replaced by what they stand for."""
    meanings = {name: names.get(name, name) for name in symbol_names(expression)}
    # While the symbols stay distinct, nothing can combine or cancel, and only the order of parts changes.
    distinct = len({each for each in meanings.values() if isinstance(each, str)}) == len(meanings)
    return _renamed(expression, names, distinct, {})


def _renamed(
    part: sp.Expr, names: Mapping[str, str | sp.Expr], distinct: bool, done: dict[sp.Expr, sp.Expr]
) -> sp.Expr:
    """As a recursive closure, it would leave a cycle for the collector at each law of a large model."""
    if part.is_Symbol:
        meaning = names.get(part.name, part)
        return sp.Symbol(meaning) if isinstance(meaning, str) else meaning
    if part not in done:
        parts = tuple([_renamed(each, names, distinct, done) for each in part.args])
        done[part] = _rebuilt(part, parts, distinct)
    return done[part]


def _rebuilt(expression: sp.Expr, parts: tuple[sp.Expr, ...], distinct: bool) -> sp.Expr:
    if parts == expression.args:
        return expression
    if not isinstance(expression, sp.Expr):
        return expression.func(*parts)
    if distinct and (expression.is_Add or expression.is_Mul):
        first = int(parts[0].is_Number)
        return expression._from_args((*parts[:first], *sorted(parts[first:], key=_CANONICAL)), True)
    if expression.is_Mul and len(parts) == 2 and parts[0] is sp.S.NegativeOne:
        return negated(parts[1])
    # New names give a function nothing to simplify, and sympy is slow to find that out.
    return expression.func(*parts, evaluate=not (expression.is_Function or (distinct and expression.is_Pow)))


@lru_cache(maxsize=4096)
def _extent(expression: Any) -> tuple[int, int]:
    """An expression's terms and levels once it is written out, with each switch as its branches."""
    if not expression.args:
        return 1, 0
    sizes, depths = zip(*map(_extent, expression.args))
    size = 1 + sum(sizes)
    if isinstance(expression, sp.Abs | sp.sign | sp.Max | sp.Min):
        size *= max(len(sizes), 2 + isinstance(expression, sp.Abs))
    elif expression.is_Pow and expression.exp.is_Integer:
        size += abs(int(expression.exp))
    return size, 1 + max(depths)


def require_modest(expression: Any, most: int = MAX_WRITTEN_OUT) -> None:
    size, depth = _extent(expression)
    if size > most or depth > MAX_WRITTEN_DEPTH:
        raise PowervarsError("written out, it is too long or too deep. Name its parts as parameters.")


FUNCTIONS = {**CONSTRUCTORS, "der": lambda x: der(x), "delay": delay}
_COMPARISONS = {ast.Lt: sp.Lt, ast.LtE: sp.Le, ast.Gt: sp.Gt, ast.GtE: sp.Ge, ast.Eq: sp.Eq, ast.NotEq: sp.Ne}
_NAME = re.compile(r"(?<![\w.])(?:[vV]\s*\(([^()]*)\)|[iI]\s*\(\s*([^(),]+?)\s*\)|[^\W\d]\w*(?:\.\w+)*)")
_KEYWORD_AFTER_NUMBER = re.compile(
    r"(\b[vViI]\s*\([^()]*\))|(\b\d[\d.]*(?:[eE]\d+)?)(?=if|else|and|or|not|in|is|for)"
)
# An equals sign that is no part of a comparison.
EQUALS = re.compile(r"(?<![<>=!])=(?!=)")
_NOT_REAL = tuple(map(type, (sp.zoo, sp.nan, sp.I)))
_GRAMMAR = {"if", "else", "and", "or", "not"}


class _Parser:
    """Reads one text. Names are masked first, so that `lambda` and `v(in)` get past Python's parser."""

    def __init__(self, text: str) -> None:
        self.names: list[re.Match[str]] = []
        spaced = _KEYWORD_AFTER_NUMBER.sub(lambda match: match[1] or match[2] + " ", text)
        self.source = " ".join(_NAME.sub(self.mask, spaced).replace("^", "**").split())

    def mask(self, match: re.Match[str]) -> str:
        if match[0] in _GRAMMAR:
            return match[0]
        self.names.append(match)
        return f"_{len(self.names) - 1}"

    def name(self, node: ast.Name) -> re.Match[str]:
        return self.names[int(node.id[1:])]

    def number(self, node: ast.expr, depth: int) -> sp.Expr:
        value = self.read(node, depth)
        return value if isinstance(value, sp.Expr) else sp.Piecewise((1, value), (0, True))

    def truth(self, node: ast.expr, depth: int) -> Any:
        value = self.read(node, depth)
        return _compared(sp.Ne, value, sp.S.Zero) if isinstance(value, sp.Expr) else value

    def read(self, node: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise PowervarsError(f"it nests deeper than {MAX_DEPTH} levels. Name its parts as parameters.")
        value = self.build(node, depth + 1)
        require_modest(value)
        if isinstance(value, sp.Expr):
            constant = value if value.is_number else value.as_coeff_Mul()[0]
            if contains(value, _NOT_REAL) or not math.isfinite(float(constant)):
                raise OverflowError
            if constant.is_Rational and constant.q.bit_length() > 1024:
                raise OverflowError
        return value

    def build(self, node: ast.expr, depth: int) -> Any:
        match node:
            case ast.Constant(value=int(value)):
                return sp.Integer(value)
            case ast.Constant(value=float(value)):
                return sp.Float(value) if value else sp.S.Zero
            case ast.Name():
                return self.symbol(self.name(node))
            case ast.UnaryOp(op=ast.USub()):
                return -self.number(node.operand, depth)
            case ast.UnaryOp(op=ast.UAdd()):
                return self.number(node.operand, depth)
            case ast.UnaryOp(op=ast.Not()):
                return sp.Not(self.truth(node.operand, depth))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self.sum(node, depth)
            case ast.BinOp(op=ast.Mult() | ast.Div() | ast.Mod() | ast.Pow()):
                left, right = self.number(node.left, depth), self.number(node.right, depth)
                return _BINARY[type(node.op)](left, right)
            case ast.BoolOp():
                join = sp.And if isinstance(node.op, ast.And) else sp.Or
                return join(*(self.truth(value, depth) for value in node.values))
            case ast.Compare() if all(type(op) in _COMPARISONS for op in node.ops):
                sides = [self.number(side, depth) for side in [node.left, *node.comparators]]
                pairs = zip(node.ops, sides, sides[1:])
                return sp.And(*(_compared(_COMPARISONS[type(op)], a, b) for op, a, b in pairs))
            case ast.IfExp():
                chosen, otherwise = self.number(node.body, depth), self.number(node.orelse, depth)
                return sp.Piecewise((chosen, self.truth(node.test, depth)), (otherwise, True))
            case ast.Call(func=ast.Name() as function, keywords=[]):
                return self.call(self.name(function)[0], [self.number(arg, depth) for arg in node.args])
        raise PowervarsError("only arithmetic, comparisons, 'a if c else b' and functions are allowed.")

    def sum(self, node: ast.expr, depth: int) -> sp.Expr:
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            term = self.number(node.right, depth)
            terms.append(term if isinstance(node.op, ast.Add) else -term)
            node = node.left
        return sp.Add(self.number(node, depth), *terms)

    @staticmethod
    def symbol(match: re.Match[str]) -> sp.Expr:
        if match[2] is not None:
            return sp.Symbol(f"i({match[2]})")
        if match[1] is None:
            return sp.pi if match[0] == "pi" else sp.Symbol(match[0])
        nodes = [node.strip().strip("'\"") for node in match[1].split(",")]
        if len(nodes) > 2 or not all(nodes):
            raise PowervarsError("v takes one node or two, as in v(a) or v(a, b).")
        return node_across(nodes[0]) - node_across(nodes[1] if nodes[1:] else "0")

    @staticmethod
    def call(name: str, arguments: list[sp.Expr]) -> sp.Expr:
        if name.lower() not in FUNCTIONS:
            if len(arguments) not in (1, 2):
                raise unknown("function", name, FUNCTIONS)
            # Whether there is such a table shows only in the whole model.
            return Lookup(sp.Symbol(name), 0, 0, *arguments)
        try:
            return FUNCTIONS[name.lower()](*arguments)
        except TypeError:
            raise PowervarsError(f"{name} does not take {len(arguments)} arguments.") from None


def _compared(relation: Callable[..., Any], *sides: sp.Expr) -> Any:
    """A side that switches is taken case by case. sympy would solve its inequalities to do that."""
    for k, side in enumerate(sides):
        if isinstance(side, sp.Piecewise):
            truth = sp.false
            for value, condition in reversed(side.args):
                truth = sp.ITE(condition, _compared(relation, *sides[:k], value, *sides[k + 1 :]), truth)
            return truth
    return relation(*sides)


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    if exponent.is_number and abs(exponent) > MAX_EXPONENT:
        raise OverflowError
    if exponent.is_Float and float(2 * exponent).is_integer():
        exponent = sp.Rational(int(2 * exponent), 2)
    return power(base, exponent)


_BINARY: dict[type, Callable[[sp.Expr, sp.Expr], sp.Expr]] = {
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: CONSTRUCTORS["mod"],
    ast.Pow: _power,
}


@lru_cache(maxsize=4096)
def parse(text: str) -> sp.Expr:
    """Read an expression. Every name but `pi` is a plain symbol, and a comparison is worth 1 or 0."""
    try:
        if len(text) > MAX_LENGTH:
            raise PowervarsError(f"it is longer than {MAX_LENGTH} characters. Name its parts as parameters.")
        parser = _Parser(text)
        return parser.number(ast.parse(parser.source, mode="eval").body, 0)
    except PowervarsError as error:
        cause = str(error)
    except (SyntaxError, ValueError, IndexError):
        cause = "it is not a valid expression. Write products as in '2*sin(3*t)', and quantities as '1e-4 F'."
    except (ArithmeticError, TypeError):
        cause = "part of it is not a finite real number. Check its powers, roots and divisions."
    except (RecursionError, MemoryError):
        cause = "it is too long or too deeply nested. Name its parts as parameters."
    raise PowervarsError(f"Cannot read {text[:80]!r}: {cause}")


def parse_equation(text: str) -> tuple[sp.Expr, sp.Expr]:
    """Read "left = right" as its two sides."""
    sides = EQUALS.split(text)
    if len(sides) != 2:
        raise PowervarsError(f"Cannot read {text[:80]!r}: a law has one '=', as in 'through = 2*across'.")
    return parse(sides[0].strip()), parse(sides[1].strip())
