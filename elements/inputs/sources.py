"""A source's value, whatever form it was given in, ready to be turned into pieces."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, blaming
from elements.core.expressions import all_names, der, t
from elements.core.rounding import with_nudged_floors
from elements.core.switching import Above, Floor, lowered, raised
from elements.core.values import evaluate, read_value
from elements.inputs.closed_form import NotClosed, closed_final, closed_pieces
from elements.inputs.pieces import Pieces
from elements.inputs.sampling import function_sampler, sample, sampleable
from elements.inputs.shapes import Waveform, tidy_number
from elements.inputs.tracing import turning_points
from elements.inputs.waveforms import Pulse

Values = Mapping[str, float]
Found = TypeVar("Found")


class Input(ABC):
    """A source's value as a function of time, in SI. `parameters` names the parameters that it reads."""

    is_constant = False

    def __init__(self, owner: str, formulas: Iterable[sp.Expr] = ()) -> None:
        self.owner = owner
        names = all_names(formulas)
        self.parameters: tuple[str, ...] = tuple(sorted(names - {t.name}))

    def pieces(self, t0: float, t1: float, values: Values) -> Pieces:
        """Pieces that hold from t0 to t1. They are found afresh, since a function may have changed."""
        self._require_parameters(values)
        return self._blamed(self._pieces, float(t0), float(t1), values)

    def before(self, time: float, values: Values) -> float:
        """The level from which it sets out at a time, if it jumps there."""
        return float(self.pieces(time, time, values).at([time], before=True)[0])

    def expression(self) -> sp.Expr:
        """The value as an ordinary sympy expression in t and the parameters."""
        return self._blamed(self._expression)

    def final(self, values: Values) -> float | None:
        """The value at which it settles, or None if it is not known to settle."""
        self._require_parameters(values)
        return self._blamed(self._final, values)

    @abstractmethod
    def substituted(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> "Input":
        """The same input with its parameters renamed or replaced."""

    def under_way(self, time: float, values: Values) -> "Input":
        """The input with a pulse before its first, if it is a train that begins within a period of `time`."""
        return self

    def units_needed(self, si_unit: str | None) -> dict[str, str | None]:
        """The SI unit for each parameter whose place tells it."""
        return {}

    def _require_parameters(self, values: Values) -> None:
        for name in self.parameters:
            if name not in values:
                raise PowervarsError(
                    f"{self.owner} reads {name!r}, which has no value. "
                    "Give it one, as a parameter of the model."
                )

    def _blamed(self, work: Callable[..., Found], *arguments: Any) -> Found:
        try:
            return work(*arguments)
        except PowervarsError as error:
            raise PowervarsError(f"{self.owner}: {error}") from error.__cause__

    @abstractmethod
    def _pieces(self, t0: float, t1: float, values: Values) -> Pieces: ...

    @abstractmethod
    def _expression(self) -> sp.Expr: ...

    @abstractmethod
    def _final(self, values: Values) -> float | None: ...


class _ConstantInput(Input):
    is_constant = True

    def __init__(self, value: float | sp.Expr, owner: str) -> None:
        super().__init__(owner, [value] if isinstance(value, sp.Expr) else [])
        self.value = value
        self.lowered = with_nudged_floors(lowered(value)) if isinstance(value, sp.Expr) else value

    def substituted(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> Input:
        return as_input(_replaced(self.value, mapping), None, self.owner)

    def _pieces(self, t0: float, t1: float, values: Values) -> Pieces:
        return Pieces.constant(self._final(values))

    def _expression(self) -> sp.Expr:
        return tidy_number(self.value)

    def _final(self, values: Values) -> float:
        number = float(evaluate(self.lowered, values)) if self.parameters else self.lowered
        if not math.isfinite(number):
            raise PowervarsError(f"its value, {self.value}, is {number}. Check the parameters that it reads.")
        return number


class _WaveformInput(Input):
    def __init__(self, waveform: Waveform, owner: str) -> None:
        super().__init__(owner, waveform._formulas())
        self.waveform = waveform
        self.lowered = waveform._mapped(lambda value: value if isinstance(value, float) else lowered(value))

    def substituted(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> Input:
        return _WaveformInput(self.waveform._mapped(lambda value: _replaced(value, mapping)), self.owner)

    def units_needed(self, si_unit: str | None) -> dict[str, str | None]:
        return self.waveform.units_needed(si_unit)

    def under_way(self, time: float, values: Values) -> Input:
        train = self._blamed(self._numeric, values)
        if not isinstance(train, Pulse) or train.period is None or not 0 < train.at - time < train.period:
            return self
        earlier = vars(self.waveform)["at"] - vars(self.waveform)["period"]
        return _WaveformInput(self.waveform._with({"at": earlier}), self.owner)

    def _numeric(self, values: Values) -> Waveform:
        return self.lowered._numeric(
            lambda value: value if isinstance(value, float) else float(evaluate(value, values))
        )

    def _pieces(self, t0: float, t1: float, values: Values) -> Pieces:
        return self._numeric(values)._pieces(t0, t1)

    def _expression(self) -> sp.Expr:
        return self.waveform._mapped(tidy_number)._expression()

    def _final(self, values: Values) -> float | None:
        final: float | None = self._numeric(values)._final()
        return final


class _FormulaInput(Input):
    def __init__(self, formula: sp.Expr, owner: str) -> None:
        super().__init__(owner, [formula])
        self.formula, self._rates = formula, formula.atoms(der)
        self.lowered = self._blamed(lambda: sampleable(between_impulses(formula)))

    def substituted(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> Input:
        return as_input(_replaced(self.formula, mapping), None, self.owner)

    def _pieces(self, t0: float, t1: float, values: Values) -> Pieces:
        pieces = self._finite_part(t0, t1, values)
        impulses = sorted(each for rate in self._rates for each in self._impulses(rate, t0, t1, values))
        return replace(pieces, impulses=Pieces.staircase(*zip(*impulses))) if impulses else pieces

    def _impulses(self, rate: sp.Expr, t0: float, t1: float, values: Values) -> Iterable[tuple[float, float]]:
        """The time and area of each impulse that comes of a jump inside one der()."""
        earlier = t0 - 1e-9 * min(t1 - t0, 1.0)
        times, sizes = _FormulaInput(rate.args[0], self.owner)._pieces(earlier, t1, values).jumps(earlier, t1)
        if not len(times):
            return []
        unknown = sp.Dummy()
        weight = lowered(self.formula.xreplace({rate: unknown}))
        if weight.diff(unknown).has(unknown, der) or any(
            part.has(unknown) for part in weight.atoms(der, Above, Floor)
        ):
            raise PowervarsError(
                f"{rate} is an impulse at t = {times[0]:g} s, which can only be scaled and added. "
                "Let what is inside der() change gradually."
            )
        return zip(times, sizes * sample(weight.diff(unknown), times, values))

    def _finite_part(self, t0: float, t1: float, values: Values) -> Pieces:
        try:
            return closed_pieces(self.lowered, t0, t1, values)
        except NotClosed:
            from elements.inputs.approximation import approximate, near_zeros

            parts = self.lowered.atoms(sp.Add, sp.sin, sp.cos, sp.log) - {self.lowered} | {t}
            spots = [
                near_zeros(partial(sample, part, values=values), t0, t1) for part in parts if part.has(t)
            ]
            return approximate(partial(sample, self.lowered, values=values), t0, t1, np.concatenate(spots))

    def before(self, time: float, values: Values) -> float:
        return float(sample(self.lowered, np.array([time]), values)[0])

    def _expression(self) -> sp.Expr:
        return self.formula

    def _final(self, values: Values) -> float | None:
        try:
            return closed_final(self.lowered, values)
        except NotClosed:
            # Samples could miss a switch that keeps recurring.
            if self.lowered.has(Floor) or (
                self.lowered.has(Above) and self.lowered.has(sp.sin, sp.cos, sp.tan)
            ):
                return None
        late = sample(self.lowered, np.geomspace(1e30, 1e60, 256), values)
        settled = np.isfinite(late).all() and np.ptp(late) <= 1e-12 * max(1, abs(late[-1]))
        return float(late[-1]) if settled else None


class _FunctionInput(Input):
    def __init__(self, function: Callable[[Any], Any], si_unit: str | None, owner: str) -> None:
        super().__init__(owner)
        self.function = function
        self.si_unit = si_unit

    def substituted(self, mapping: Mapping[sp.Symbol, sp.Expr]) -> Input:
        return self

    def _pieces(self, t0: float, t1: float, values: Values) -> Pieces:
        from elements.inputs.approximation import approximate

        spots = turning_points(self.function, t0, t1)
        return approximate(function_sampler(self.function, self.si_unit), t0, t1, spots)

    def _expression(self) -> sp.Expr:
        raise PowervarsError(
            "a Python function has no formula. Give a waveform, or an expression in t such as '2*sin(3*t)'."
        )

    def _final(self, values: Values) -> None:
        return None


def between_impulses(formula: sp.Expr) -> sp.Expr:
    """A formula in t with each der() worked out, which leaves out the impulses that its jumps give."""
    return formula.replace(der, lambda inside: raised(lowered(inside).diff(t)))


def without_smooth_rates(formula: sp.Expr) -> sp.Expr:
    """A formula in t with each der() worked out, unless it holds a switch and so may give impulses."""
    return formula.replace(der, lambda x: der(x) if _switches(x) else between_impulses(der(x)))


def _switches(formula: sp.Expr) -> bool:
    return any(switch.has(t) for switch in lowered(formula).atoms(Above, Floor))


def _replaced(value: float | sp.Expr, mapping: Mapping[sp.Symbol, sp.Expr]) -> float | sp.Expr:
    replaced = value.xreplace(mapping) if isinstance(value, sp.Expr) else value
    return replaced if isinstance(replaced, sp.Expr) else float(replaced)


def as_input(value: object, si_unit: str | None, owner: str) -> Input:
    """Read a source's value: a number, a quantity, a waveform, an expression or a Python function of t.

    `si_unit` is the unit that the source needs (None for any), and `owner` is who to blame.
    """
    if isinstance(value, Input):
        return value
    if isinstance(value, Waveform):
        with blaming(owner):
            return _WaveformInput(value._in_si(si_unit), owner)
    if isinstance(value, type) and issubclass(value, Waveform):
        raise PowervarsError(f"{owner}: {value.__name__} needs its values, as in Step(5, at=0.1).")
    if callable(value) and not isinstance(value, sp.Expr):
        return _FunctionInput(value, si_unit, owner)
    read = read_value(value, si_unit, owner)
    if isinstance(read, sp.Expr) and read.has(der):
        read = read_value(without_smooth_rates(read), si_unit, owner)
    if isinstance(read, sp.Expr) and t in read.free_symbols:
        return _FormulaInput(read, owner)
    return _ConstantInput(read, owner)
