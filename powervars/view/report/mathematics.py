"""Equations as MathML, in pieces that a narrow page can break between."""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element, fromstring, tostring

import sympy as sp
from latex2mathml.converter import convert

from powervars.derive.symbolic import printing
from powervars.view.report.markup import Blocks, Html, cut, tag

MOST_EQUATIONS = 30
MOST_OPERATIONS = 150
# In ems: an average character, the widest term that fits on a phone, and the widest that is kept whole.
CHARACTER, NARROW, LINE = 0.6, 12, 28


def equations(notes_and_equations: Sequence[tuple[str, sp.Eq]], signals: Container[str]) -> Blocks:
    shown = notes_and_equations[:MOST_EQUATIONS]
    if shown:
        yield aligned((note, typeset(e.lhs, signals), typeset(e.rhs, signals)) for note, e in shown)
    yield from cut(len(shown), len(notes_and_equations), "equations")


def aligned(rows: Iterable[tuple[str, Html, Html]]) -> Html:
    """Each row is a note, a left side and a right side. The equals signs line up."""
    lines = (
        tag(
            "div",
            tag("span", left, css="left"),
            formula("="),
            tag("span", tag("span", right), tag("small", note), css="right"),
        )
        for note, left, right in rows
    )
    return tag("div", *lines, css="equations")


def typeset(expression: sp.Expr, signals: Container[str] = ()) -> Html:
    if (operations := sp.count_ops(expression)) > MOST_OPERATIONS:
        return tag("em", f"a formula of {operations:,} operations, too long to print")
    return formula(printing.latex(expression, signals))


def formula(latex: str) -> Html:
    """Browsers do not break a formula into lines, so each term of a sum is a formula of its own."""
    terms: list[Element] = []
    for item in _unfolded(_parsed(latex)):
        before = terms[-1][-1].text if terms else None
        joins = bool(terms) and item.text in ("+", "−") and before not in ("(", "[", ",")
        if item.text in ("+", "−"):
            item.set("form", "infix" if joins else "prefix")
        if joins or not terms or before in (",", "/"):
            terms.append(Element("math", displaystyle="true"))
        terms[-1].append(item)
    for term in terms:
        if (ems := _width(term)) > NARROW:
            term.set("style", f"--ems:{ems:.0f}")
    return Html("<wbr>".join(tostring(term, "unicode", method="html") for term in terms))


def _unfolded(items: Iterable[Element]) -> Iterator[Element]:
    """The items, with any bracket or fraction that is wider than a line opened into its parts."""
    for item in items:
        if _width(item) <= LINE or item.tag not in ("mrow", "mfrac") or item.find("mtable") is not None:
            yield item
        elif item.tag == "mrow":
            for bracket in item.findall("mo[@fence]"):
                bracket.set("stretchy", "false")
            yield from _unfolded(item)
        else:
            above, below = item
            if _width(below) <= NARROW:
                reciprocal = fromstring("<mfrac><mn>1</mn></mfrac>")
                reciprocal.append(below)
                yield from _unfolded([reciprocal, *_signs("["), above, *_signs("]")])
            else:
                yield from _unfolded([*_signs("["), above, *_signs("]/["), below, *_signs("]")])


def _signs(characters: str) -> list[Element]:
    return [fromstring(f'<mo stretchy="false">{character}</mo>') for character in characters]


def width(expression: sp.Expr) -> float:
    """Roughly, in ems."""
    return _width(_parsed(printing.latex(expression)))


def _parsed(latex: str) -> Element:
    root = fromstring(convert(latex))
    for item in root.iter():
        item.tag = item.tag.rpartition("}")[2]
        if item.tag == "mo" and item.text in (".", "?"):
            item.tag = "mtext"  # Part of a name.
        if item.tag == "mo" and item.text and item.text[0].isalpha():
            item.attrib |= {"lspace": "0.17em", "rspace": "0"}  # A function's name, such as max.
        for before, sign in pairwise(item):
            if sign.text == "−" and before.text in ("(", ","):
                sign.set("form", "prefix")
    return root[0]


def _width(item: Element) -> float:
    parts = [_width(child) for child in item]
    if item.tag in ("mfrac", "mtable"):
        return max(parts, default=0) + CHARACTER
    if item.tag in ("msub", "msup", "msubsup"):
        return parts[0] + 0.7 * max(parts[1:])
    return sum(parts) + CHARACTER * (len(item.text or "") + (item.tag == "mo"))
