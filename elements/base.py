"""What every element has: a name, ports on nodes, parameters with units, and a law."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar, TypeAlias

import sympy as sp

from elements.core.errors import PowervarsError, listing, unknown
from elements.core.expressions import parse, parse_equation
from elements.core.values import plain, read_value
from elements.domains import ANY, Domain
from elements.inputs.shapes import Waveform

Port = tuple[str, str]
Formula: TypeAlias = str | sp.Expr

ELEMENTS: dict[str, type["Element"]] = {}
_NAME = re.compile(r"[^\s.'(),][^.'(),\x00-\x1f]{0,199}")
_NODE = re.compile(r"[^\s(),'][^(),'\x00-\x1f]{0,199}")


@dataclass(frozen=True)
class Parameter:
    """A parameter's SI unit (None for any), its default, and the values that it may take.

    The unit may be written in terms of the ports' units: "{across1}/{across2}".
    """

    unit: str | None = None
    default: Any = None
    minimum: float | None = None
    maximum: float | None = None

    def read(self, value: Any, owner: str) -> Any:
        """A value as a checked number in SI or as an expression. None and waveforms pass unchanged."""
        if not isinstance(value, float | sp.Expr) and (
            value is None or callable(value) or isinstance(value, Waveform)
        ):
            return value
        result = read_value(value, None if "{" in (self.unit or "") else self.unit, owner)
        if isinstance(result, float):
            self.check(result, owner)
        return result

    def check(self, number: float, owner: str) -> None:
        if self.minimum is not None and number < self.minimum:
            fault = "is negative" if self.minimum == 0 else "is too small"
            raise PowervarsError(f"{owner}: the value {number:g} {fault}. Give {self.minimum:g} or more.")
        if self.maximum is not None and number > self.maximum:
            raise PowervarsError(
                f"{owner}: the value {number:g} is too large. Give {self.maximum:g} or less."
            )


def checked_name(name: object) -> str:
    """The name of an element, a parameter or an output."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise PowervarsError(
            f"{str(name)[:60]!r} cannot be a name. Use text such as 'R1', with no dots, commas, "
            "quotes or brackets."
        )
    if name in ("t", "pi"):
        raise PowervarsError(
            f"The name {name!r} is taken: 't' is time and 'pi' is the number. Choose another."
        )
    return name


def checked_node(node: object, owner: str) -> str:
    if isinstance(node, str) and _NODE.fullmatch(node):
        return node
    if isinstance(node, Integral):
        return str(node)
    raise PowervarsError(
        f"{owner}: {str(node)[:60]!r} cannot be a node. Name it with text such as 'a' or '0', "
        "with no commas, quotes or brackets."
    )


class Element:
    """The base of all elements. A subclass states its ports, its parameters with units, and its law:

        class Capacitor(Element):
            ports = (ELECTRICAL,)
            parameters = {"C": "F"}
            law = "through = der(C*across)"

    It is then made as Capacitor(name, node, node, C). With several ports, each takes a pair of nodes, and
    the law reads across1, through2 and so on. A law may also use the domain's words and any signal.
    """

    ports: tuple[Domain, ...] = (ANY,)
    parameters: Mapping[str, Parameter | str | None] = {}
    # One equation for each port and for each internal variable.
    law: str | Sequence[str] = ()
    # Internal variables, and further signals by formula. Both give their SI units in `units`.
    variables: Sequence[str] = ()
    signals: Mapping[str, Formula] = {}
    units: Mapping[str, str | None] = {}
    # Discrete states. Each starts at 0, and at an event takes the value of its formula.
    modes: Mapping[str, Formula] = {}
    # The stored energy. Unless the element is `lossless`, whatever else it absorbs counts as dissipated.
    energy: Formula | None = None
    lossless: bool = False
    # A source's through variable is what it drives into its first node.
    source: bool = False
    # The parameters that are inputs of the model, and parameters that follow from the others.
    inputs: Sequence[str] = ()
    derived: Mapping[str, Formula] = {}
    # Each port has one node, and the reference as its other.
    grounded: ClassVar[bool] = False
    # Whether a port may be left open.
    open_ports: ClassVar[bool] = False
    # Whether all that its formulas read from the model must be constant.
    constants_only: ClassVar[bool] = False
    # Whether there is no rest for it to start from.
    needs_initial: ClassVar[bool] = False
    # For a law that reads der(across) but stores nothing: the law to use where no mass sets that rate.
    massless_law: str | Sequence[str] = ()
    # The states, besides across variables, that a symplectic method kicks.
    kicked: Sequence[str] = ()
    # For a mechanism: each port's position, as a formula in its internal variables.
    positions: Sequence[Formula] = ()

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith(("elements.", "powervars.")) and not cls.__name__.startswith("_"):
            ELEMENTS[cls.__name__] = cls

    def __init__(self, name: str, *nodes_and_values: Any, initial: Any = None, **values: Any) -> None:
        self.name = checked_name(name)
        count = self.node_count(len(self.ports))
        nodes, positional = nodes_and_values[:count], nodes_and_values[count:]
        if len(nodes) < count or len(positional) > len(self.parameters):
            raise PowervarsError(f"{name}: the arguments do not fit. Write {self.usage()}.")
        self.nodes = self._ports(nodes)
        self.initial = initial
        self.specs = self._specs(tuple(self.parameters.items()))
        self.given = self._given(positional, values)
        self.values = {
            key: spec.read(self.given.get(key, spec.default), self.parameter_name(key))
            for key, spec in self.specs.items()
        }

    @classmethod
    def node_count(cls, ports: int | None = None) -> int:
        """How many nodes, or pairs of nodes, the constructor takes."""
        count = len(cls.ports) if ports is None else ports
        return count if cls.grounded or count != 1 else 2

    @staticmethod
    @lru_cache(maxsize=1024)
    def _specs(declared: tuple[tuple[str, Parameter | str | None], ...]) -> dict[str, Parameter]:
        return {key: spec if isinstance(spec, Parameter) else Parameter(spec) for key, spec in declared}

    def _ports(self, nodes: Sequence[Any]) -> tuple[Port, ...]:
        pairs = (
            [(node, "0") for node in nodes] if self.grounded else [nodes] if len(self.ports) == 1 else nodes
        )
        ports = []
        for pair in pairs:
            if not isinstance(pair, tuple | list) or len(pair) != 2:
                raise PowervarsError(f"{self.name}: {pair!r} is not a pair of nodes. Write {self.usage()}.")
            first, second = checked_node(pair[0], self.name), checked_node(pair[1], self.name)
            if first == second:
                raise PowervarsError(
                    f"{self.name} has both ends on node {first!r}. Move one to another node."
                )
            ports.append((first, second))
        return tuple(ports)

    def _given(self, positional: Sequence[Any], named: dict[str, Any]) -> dict[str, Any]:
        given = dict(zip(self.parameters, positional))
        for keyword, value in named.items():
            key = next(iter(self.parameters)) if keyword == "value" and self.parameters else keyword
            if key not in self.parameters:
                raise unknown("key", keyword, [*self.parameters, "value", "initial"], self.name)
            if key in given:
                raise PowervarsError(f"{self.name}: {key} is given twice. Write {self.usage()}.")
            given[key] = value
        return given

    @classmethod
    def usage(cls) -> str:
        """The call that makes an element of this kind."""
        arguments = inspect.signature(cls).parameters.values()
        if any(argument.kind is argument.VAR_KEYWORD for argument in arguments):
            nodes = ["node"] if cls.grounded or len(cls.ports) == 1 else ["(node, node)"]
            words = ["name", *nodes * cls.node_count(), *cls.parameters]
        else:
            words = [_argument(argument) for argument in arguments if argument.name != "initial"]
        return f"{cls.__name__}({', '.join(words)})"

    def parameter_name(self, key: str) -> str:
        """A parameter's name in the model. An only parameter, or an only input, takes the element's name."""
        if [key] == list(self.inputs or self.parameters):
            return self.name
        return f"{self.name}.{key}"

    def equations(self) -> tuple[sp.Expr, ...]:
        """The law, as expressions that equal zero."""
        return residuals(self.law, self.name)

    def check(self, values: Mapping[str, float]) -> None:
        """Refuse values, by the element's own keys, that are each in range but impossible together.

        A value that is symbolic, or that varies, is absent.
        """

    def arguments(self) -> dict[str, Any]:
        """The keywords that make this element again, after its name and nodes."""
        return {**self.given, **({} if self.initial is None else {"initial": self.initial})}

    def node_arguments(self) -> list[Any]:
        """The nodes, as the constructor takes them."""
        if self.grounded:
            return [first for first, _ in self.nodes]
        return list(self.nodes[0]) if len(self.nodes) == 1 else list(self.nodes)

    def __repr__(self) -> str:
        parts = [repr(part) for part in (self.name, *self.node_arguments())]
        parts += [f"{key}={value!r}" for key, value in self.arguments().items()]
        return f"{type(self).__name__}({', '.join(parts)})"


def residuals(law: str | Sequence[str], owner: str) -> tuple[sp.Expr, ...]:
    """Equations in text, as expressions that equal zero."""
    texts = [law] if isinstance(law, str) else law
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise PowervarsError(f"{owner}: a law is text, such as 'through = 2*across'.")
    try:
        return tuple(map(_residual, texts))
    except PowervarsError as error:
        raise PowervarsError(f"{owner}: {error}") from None


@lru_cache(maxsize=1024)
def _residual(text: str) -> sp.Expr:
    left, right = parse_equation(text)
    return left - right


def as_expression(formula: Formula) -> sp.Expr:
    return parse(formula) if isinstance(formula, str) else plain(sp.S(formula))


def _argument(argument: inspect.Parameter) -> str:
    if argument.name in ("first", "second"):
        return "node"
    return argument.name + "=..." * (argument.kind is argument.KEYWORD_ONLY)


def from_geometry(owner: str, formula: str, **sizes: tuple[Any, str]) -> float | sp.Expr:
    """A value worked out from sizes, each given with its SI unit."""
    values = {
        key: Parameter(unit, minimum=0).read(size, f"{owner} {key}") for key, (size, unit) in sizes.items()
    }
    if zeros := [key for key, value in values.items() if not value]:
        raise PowervarsError(f"{owner}: give a positive value for {listing(zeros)}.")
    result = parse(formula).xreplace({sp.Symbol(key): sp.S(value) for key, value in values.items()})
    return result if result.free_symbols else float(result)


class _AcrossSource(Element):
    law = "across = value"
    inputs = ("value",)
    source = True


class _ThroughSource(Element):
    law = "through = value"
    inputs = ("value",)
    source = True


class _Store(Element):
    lossless = True


class _TwoPort(Element):
    lossless = True
