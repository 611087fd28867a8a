"""The numbers of a System at any point: by matrices if it is linear, and by machine code if not."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from elements.core.errors import SimulationError
from elements.core.expressions import all_names
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sampling import sample
from powervars.solve.linear.matrices import LinearModel
from powervars.solve.model import CompiledSystem

if TYPE_CHECKING:
    from powervars.codegen.instance import Instance

# Signals of a large linear model are found a few at a time, to bound the memory.
_BATCH = 256
# Beyond this, and with fewer points than signals, it is quicker to solve at each point.
_FEW = 8


class Evaluator:
    """A system with its values and its inputs.

    `t`, `x` and `relations` are one point, or a row for each of many. `start` has the relations that are
    not 0 before any event iteration.
    """

    def __init__(
        self,
        compiled: CompiledSystem,
        numbers: Mapping[str, float],
        inputs: Sequence[Pieces],
        start: Mapping[str, float] = {},
    ) -> None:
        self.start = start
        self.compiled, self.system, self.numbers, self.inputs = compiled, compiled.system, numbers, inputs
        self._matrices: LinearModel | None = None
        self._instance: Instance | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Evaluator, (self.compiled, self.numbers, self.inputs, self.start)

    @property
    def matrices(self) -> LinearModel:
        if self._matrices is None:
            self._matrices = LinearModel(self.compiled.layout, self.numbers)
        return self._matrices

    @property
    def instance(self) -> "Instance":
        if self._instance is None:
            self._instance = self.compiled.code.bind(self.numbers, self.inputs)
        return self._instance

    def as_linear(self) -> "Evaluator":
        """An affine system as a linear one, whose constant terms are the gains of one more input."""
        if self.system.linear:
            return self
        return Evaluator(self.compiled.with_unit_input, self.numbers, [*self.inputs, Pieces.constant(1.0)])

    def with_inputs(self, levels: Sequence[float] | Array) -> "Evaluator":
        """The same system, with its inputs held at these levels."""
        held = Evaluator(
            self.compiled, self.numbers, [Pieces.constant(float(level)) for level in levels], self.start
        )
        held._matrices = self._matrices
        return held

    def set_numbers(self, changes: Mapping[str, float]) -> None:
        self.numbers, self._matrices, self._instance = {**self.numbers, **changes}, None, None

    def levels(self, t: float, before: bool = False) -> Array:
        return np.array([pieces.at([t], before=before)[0] for pieces in self.inputs])

    def event_iteration(self, t: float, x: Array, relations: Array | None = None) -> Array:
        """The relations that agree with a point."""
        if not self.system.relations:
            return np.zeros(0)
        from powervars.solve.integrate.driver import event_iteration

        if relations is None:
            relations = np.array([self.start.get(name, 0.0) for name in self.system.relations])
        return event_iteration(self.instance, t, x, relations)

    def variables(self, names: Sequence[str], t: Array, x: Array, relations: Array) -> dict[str, Array]:
        places = self.system.state_places
        found = {name: x[:, places[name]] for name in names if name in places}
        others = [name for name in names if name not in places]
        if others and not self.system.linear:
            return found | dict(zip(others, self.instance.observe(others, t, x, relations).T))
        if len(others) > max(len(t), _FEW):
            knowns = np.vstack(
                [x.T, *(self._input(column, t) for column in range(len(self.system.knowns) - x.shape[1]))]
            )
            return found | dict(zip(others, self.matrices.response(others, knowns)))
        for start in range(0, len(others), _BATCH):
            batch = others[start : start + _BATCH]
            found.update(zip(batch, self._combined(self.matrices.gradient(batch), t, x)))
        return found

    def _input(self, column: int, t: Array) -> Array:
        """One of the knowns that follow the states: an input, a rate of one, or a slip."""
        system = self.system
        if column < len(self.inputs):
            return self.inputs[column].at(t)
        source, order = system.input_rates.get(system.knowns[len(system.states) + column], ("", 0))
        return self.inputs[system.inputs.index(source)].at(t, order) if source else np.zeros(len(t))

    def _combined(self, rows: Array, t: Array, x: Array) -> Array:
        states, driven = x.shape[1], len(self.inputs) + len(self.system.input_rates)
        values: Array = rows[:, :states] @ x.T
        for column in np.flatnonzero(rows[:, states : states + driven].any(axis=0)).tolist():
            values += np.outer(rows[:, states + column], self._input(column, t))
        return values

    def _moving(self, names: set[str]) -> list[str]:
        return sorted([name for name in names if name not in self.numbers and name != "t"])

    def signals(self, expressions: Sequence[sp.Expr], t: Array, x: Array, relations: Array) -> list[Array]:
        """The values of expressions of variables and parameters, at many points."""
        names = all_names(expressions)
        found = self.variables(self._moving(names), t, x, relations)
        values: dict[str, Any] = {name: self.numbers[name] for name in names if name in self.numbers} | found
        return [
            found[each.name].copy() if each.is_Symbol and each.name in found else sample(each, t, values)
            for each in expressions
        ]

    def check_defined(self, values: Sequence[Array] | Array, t: Array, x: Array, relations: Array) -> None:
        """Blame the law behind a NaN. One that no rate depends on can fail without stopping a run."""
        for undefined in map(np.isnan, () if self.system.linear else values):
            row = undefined.argmax() if undefined.any() else None
            if row is not None and (found := self.instance.blame(t[row], x[row], relations[row])):
                raise SimulationError(f"At t = {t[row]:.6g} s, the law of {found[0]} fails: {found[1]}.")

    def at(self, expressions: Sequence[sp.Expr], t: float, x: Array, relations: Array) -> Array:
        """The values of expressions at one point."""
        return np.array(self.signals(expressions, np.array([t]), x[None], relations[None])).reshape(-1)

    def response(self, names: Sequence[str], t: float, x: Array, relations: Array, seeds: Array) -> Array:
        """How the variables change along each column of `seeds`, whose rows are the system's knowns."""
        if self.system.linear:
            return self.matrices.response(names, seeds)
        return self.instance.tangents(names, t, x, relations, seeds)

    def gradient(self, expressions: Sequence[sp.Expr], t: float, x: Array, relations: Array) -> Array:
        """The derivative of each expression with respect to each of the system's knowns."""
        names = self._moving(all_names(expressions))
        if self.system.linear or not names:
            rows = self.matrices.gradient(names) if names else np.zeros((0, len(self.system.knowns)))
        else:
            rows = self.response(names, t, x, relations, np.eye(len(self.system.knowns)))
        places = {name: place for place, name in enumerate(names)}
        pairs = [(k, s) for k, e in enumerate(expressions) for s in e.free_symbols if s.name in places]
        slopes = [
            sp.S.One if expressions[k].is_Symbol else expressions[k].diff(symbol) for k, symbol in pairs
        ]
        result = np.zeros((len(expressions), len(self.system.knowns)))
        for (row, symbol), slope in zip(pairs, self.at(slopes, t, x, relations)):
            result[row] += slope * rows[places[symbol.name]]
        return result

    def jacobian(self, t: float, x: Array, relations: Array, dense: bool = False) -> Any:
        """The derivative of the rates with respect to the states, dense or sparse.

        A nonlinear system's is `dense` on request, which is far quicker if it is small.
        """
        if self.system.linear:
            return self.matrices.A
        from scipy.sparse import csc_array

        instance = self.instance
        instance.hold(t, relations)
        indptr, indices = instance.pattern
        if dense:
            matrix = np.zeros((len(x), len(x)))
            matrix[indices, np.repeat(np.arange(len(x)), np.diff(indptr))] = instance.jacobian(t, x)
            return matrix
        return csc_array((instance.jacobian(t, x), indices, indptr), shape=(len(x), len(x)))
