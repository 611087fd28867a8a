"""What all waveforms share: fields that may be numbers, quantities or expressions of parameters."""

import copy
import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import t
from elements.core.shorthand import split_joined
from elements.core.units import conversion
from elements.core.values import read_value, split_quantity
from elements.inputs.pieces import Pieces

_UNITS = {
    **dict.fromkeys(["at", "until", "width", "period", "rise", "fall", "times", "capture", "emission"], "s"),
    "frequency": "Hz",
    "phase": "rad",
    "decay": "1/s",
    "seed": "",
    "exponent": "",
}
_DIFFERENCES = {"height", "amplitude", "rms", "flicker", "slope", "area"}
_WITH_TIME = {"slope": "({})/s", "area": "({})*s"}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Waveform(ABC):
    """A shape in time for a source's value.

    A field may be a number in SI, a quantity ("5 V", "10 ms") or an expression of the model's parameters
    ("2*f"). A height or an amplitude is a difference, so "20 degC" there is 20 K above the offset. At a
    jump, the value is the one after it.
    """

    def __post_init__(self) -> None:
        known = {}
        for name, value in self._given().items():
            quantity = split_quantity(value)
            if quantity and name not in _UNITS:
                value = quantity[0]  # Its unit can be checked only against its source's.
            elif split_joined(value) and name not in _UNITS:
                continue  # Only the source's unit tells what "2m" means.
            if isinstance(number := self._read(name, value, None), float):
                known[name] = number
        self._check(known)

    def fields(self) -> dict[str, Any]:
        """The fields that differ from their defaults, as plain data from which the class rebuilds it."""
        return {name: as_data(value) for name, value in self._chosen().items()}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.fields().items())
        return f"{type(self).__name__}({shown})"

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.fields() == self.fields()

    def __hash__(self) -> int:
        return hash((type(self), *self._chosen()))

    def _chosen(self) -> dict[str, Any]:
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if not (
                isinstance(value := getattr(self, field.name), int | float | None) and value == field.default
            )
        }

    def _given(self) -> dict[str, Any]:
        """The fields, without the optional ones that are absent."""
        return {
            field.name: value
            for field in dataclasses.fields(self)
            if (value := getattr(self, field.name)) is not None or field.default is not None
        }

    def _with(self, changes: dict[str, Any]) -> Self:
        twin = copy.copy(self)
        vars(twin).update(changes)
        return twin

    def unit_of(self, name: str, si_unit: str | None) -> str | None:
        """A field's unit, for a source that is measured in `si_unit`."""
        unit = _UNITS.get(name, si_unit)
        return _WITH_TIME[name].format(unit or "s/s") if name in _WITH_TIME and unit is not None else unit

    def _read(self, name: str, value: object, si_unit: str | None) -> float | sp.Expr:
        """One field in SI, for a source that is measured in `si_unit`."""
        owner, unit = f"{type(self).__name__}'s {name}", self.unit_of(name, si_unit)
        result = read_value(value, unit, owner)
        if name in _DIFFERENCES and (quantity := split_quantity(value)) and quantity[1] is not None:
            scale, zero = conversion(quantity[1], unit)
            if zero and getattr(self, "offset", None) == 0:
                raise PowervarsError(
                    f"{owner} of {value} is a change, which would start from absolute zero. Say where it "
                    "starts, as in offset='20 degC', or give a difference in K."
                )
            return quantity[0] * scale
        if isinstance(result, sp.Expr) and t in result.free_symbols:
            raise PowervarsError(
                f"{owner} depends on t. Give a constant, or write the whole input as an expression in t."
            )
        return result

    def _in_si(self, si_unit: str | None) -> Self:
        """A copy whose fields are floats in SI, or sympy expressions."""
        return self._with({name: self._read(name, value, si_unit) for name, value in self._given().items()})

    def units_needed(self, si_unit: str | None) -> dict[str, str | None]:
        """For a waveform in SI, the unit of each parameter that stands alone in a field."""
        return {
            str(value): _UNITS.get(name, si_unit)
            for name, value in vars(self).items()
            if isinstance(value, sp.Symbol) and name not in _WITH_TIME
        }

    def _formulas(self) -> list[sp.Expr]:
        """The expressions among the fields."""
        return [value for value in vars(self).values() if isinstance(value, sp.Expr)]

    def _mapped(self, change: Callable[[Any], Any]) -> Self:
        """A copy of a waveform in SI, with `change` applied to each value."""
        return self._with({name: change(value) for name, value in vars(self).items() if value is not None})

    def _numeric(self, number: Callable[[Any], float]) -> Self:
        """A checked copy of a waveform in SI, with each expression replaced by its `number`."""
        twin = self._mapped(number)
        known = {name: value for name, value in vars(twin).items() if value is not None}
        for name, value in known.items():
            if not math.isfinite(value):
                raise PowervarsError(
                    f"{type(self).__name__}'s {name} is {value}. Check the parameters that it reads."
                )
        twin._check(known)
        return twin

    def _check(self, known: dict[str, float]) -> None:  # noqa: B027
        """Refuse impossible values among the fields that are known so far."""

    @abstractmethod
    def _pieces(self, t0: float, t1: float) -> Pieces:
        """Pieces that hold from t0 to t1, given fields that are all floats."""

    @abstractmethod
    def _expression(self) -> sp.Expr:
        """The value as an expression in t, given fields that are all sympy expressions."""

    @abstractmethod
    def _final(self) -> Any:
        """The value at which it settles, or None."""


def as_data(value: Any) -> int | float | str:
    """A value as a number or as text that reads back as the same value."""
    if isinstance(value, int | str):
        return value
    quantity = None if isinstance(value, sp.Expr) and not value.is_Float else split_quantity(value)
    if quantity is None:
        return str(value.xreplace({sp.E: sp.Symbol("exp(1)")}))
    number, unit = quantity
    return f"{number!r} {unit}" if unit else number


def joined_lines(tau: sp.Expr, times: list[Any], levels: list[Any], hold: bool = False) -> list[Any]:
    """The branches of a Piecewise in `tau` that joins points by straight lines, or holds each level."""
    return [
        (low if hold else low + (high - low) * (tau - begin) / (end - begin), tau < end)
        for begin, end, low, high in zip(times, times[1:], levels, levels[1:])
        if end != begin
    ]


def tidy_number(value: float | sp.Expr) -> sp.Expr:
    """A value for a formula, in which a whole number has no decimal point."""
    if isinstance(value, sp.Expr):
        return value
    return sp.Integer(int(value)) if value.is_integer() and abs(value) < 1e15 else sp.Float(value)
