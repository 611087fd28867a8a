"""A linear System as numbers. All its rows make one sparse matrix, which is factored and never inverted."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from operator import ne
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from elements.collector import collector_paused
from elements.errors import PowervarsError, listing
from elements.expressions import symbol_names
from elements.values import evaluate
from powervars.derive.sparsity import Incidence, colours
from powervars.derive.system import Assignment, Loop, System
from powervars.derive.tape import record

Array = NDArray[np.float64]
DENSE_VARIABLES = 160
DENSE_STATES = 64


class _Layout:
    """Where each coefficient stands in [M N], for M z + N knowns = 0.

    Blocks stand last to first. M is then block upper triangular, so no pivot is taken from outside a block.
    """

    @collector_paused()
    def __init__(self, system: System) -> None:
        self.incidence = incidence = Incidence(system)
        self.index, self.size, self.width = incidence.index, len(incidence.rows), len(incidence.index)
        blocks = system.blocks[::-1]
        self.loops = [block for block in blocks if isinstance(block, Loop)]
        assigned = [place for place, block in zip(incidence.bounds, blocks) if isinstance(block, Assignment)]
        slots: dict[sp.Expr, int] = {sp.S.NegativeOne: 0}
        used = [
            slots.setdefault(factor, len(slots)) for row in incidence.rows for factor in row.terms.values()
        ]
        self.slots = np.array(used + [0] * len(assigned), np.int64)
        self.columns = np.array(incidence.reads + assigned, np.int64)
        counts = np.diff(incidence.starts)
        self.rows = np.concatenate([np.arange(self.size).repeat(counts), np.array(assigned, np.int64)])
        self.coefficients = list(slots)
        readers: dict[str, list[int]] = {}
        for slot, coefficient in enumerate(self.coefficients):
            for name in symbol_names(coefficient):
                readers.setdefault(name, []).append(slot)
        self.readers = [readers.get(name, ()) for name in system.parameters]
        self.tape = record(system, slots) if len(system.states) <= DENSE_STATES else None
        self.rates = np.array([self.index[name] for name in system.rates], dtype=np.int64)
        self.latest: LinearModel | None = None


class _Factors:
    """M z = right knowns, ready to be solved for z. A large M is sparse."""

    def __init__(self, layout: _Layout, coefficients: list[float]) -> None:
        entries, size, self._refined = np.array(coefficients)[layout.slots], layout.size, bool(layout.loops)
        if layout.loops:
            largest = np.zeros(size)
            np.maximum.at(largest, layout.rows, np.abs(entries) * (layout.columns < size))
            entries = np.ldexp(entries, -np.frexp(largest)[1][layout.rows])
        self.dense = size <= DENSE_VARIABLES
        whole: Any
        if self.dense:
            whole = np.zeros((size, layout.width))
            whole[layout.rows, layout.columns] = entries
        else:
            from scipy.sparse import csc_array

            whole = csc_array((entries, (layout.rows, layout.columns)), shape=(size, layout.width))
        self.left, self.right = whole[:, :size], -whole[:, size:]
        if not self.dense:
            from scipy.sparse.linalg import splu

            order = "COLAMD" if layout.loops else "NATURAL"
            self._sparse = splu(self.left, permc_spec=order, relax=1, panel_size=1)

    def solve(self, right: Array, transposed: bool = False) -> Array:
        solution: Array = self._solved(right, transposed)
        if self._refined:
            solution += self._solved(
                right - (self.left.T if transposed else self.left) @ solution, transposed
            )
        return solution

    def _solved(self, right: Array, transposed: bool) -> Any:
        if not self.dense:
            return self._sparse.solve(right, "T" if transposed else "N")
        if transposed:
            # In reverse order, the transpose is block upper triangular again.
            return np.linalg.solve(self.left.T[::-1, ::-1], right[::-1])[::-1]
        return np.linalg.solve(self.left, right)


class LinearModel:
    """x' = A x + B[0] u + B[1] u' + ..., at one set of values. A is sparse above DENSE_STATES."""

    def __init__(
        self, system: System, layout: _Layout, values: Mapping[str, float], key: list[float]
    ) -> None:
        self.system, self._layout, self.key = system, layout, key
        self._coefficients = self._evaluated(values)
        if not all(map(math.isfinite, self._coefficients)):
            entries = np.array(self._coefficients)[layout.slots]
            raise _singular([layout.incidence.rows[row].origin for row in layout.rows[~np.isfinite(entries)]])
        self.A: Any
        if layout.tape:
            rates, states = layout.tape.rates(self._coefficients), len(system.states)
            self.A, driven = rates[:, :states], rates[:, states:]
        else:
            try:
                self.A, driven = self._dense() if self._factors.dense else self._sparse()
            except (np.linalg.LinAlgError, RuntimeError):
                raise _singular([row.origin for loop in layout.loops for row in loop.rows]) from None
        self.B = by_order(system, driven)

    def _evaluated(self, values: Mapping[str, float]) -> list[float]:
        """Only the coefficients whose parameters have changed since the last time are worked out again."""
        layout, latest = self._layout, self._layout.latest
        if latest is None:
            return [evaluate(coefficient, values) for coefficient in layout.coefficients]
        numbers = latest._coefficients.copy()
        for slots in compress(layout.readers, map(ne, self.key, latest.key)):
            for slot in slots:
                numbers[slot] = evaluate(layout.coefficients[slot], values)
        return numbers

    @cached_property
    def _factors(self) -> _Factors:
        return _Factors(self._layout, self._coefficients)

    @cached_property
    def _solution(self) -> Array:
        """Of a small system, every variable's coefficient on every known."""
        return self._factors.solve(self._factors.right)

    def _dense(self) -> tuple[Array, Array]:
        rates, states = self._solution[self._layout.rates], len(self.system.states)
        return rates[:, :states], rates[:, states:]

    def _sparse(self) -> tuple[Any, Array]:
        from scipy.sparse import csc_array

        layout, system, states = self._layout, self.system, len(self.system.states)
        if "columns" not in system.cache:
            indptr, indices = layout.incidence.pattern(system.rates, len(system.knowns) - len(system.slips))
            system.cache["columns"] = indptr, indices, colours(indptr, indices)
        indptr, indices, colour = system.cache["columns"]
        seeds = csc_array(
            (np.ones(len(colour)), (np.arange(len(colour)), colour)),
            shape=(len(colour), max(colour, default=0) + 1),
        )
        packed = self._factors.right[:, : len(colour)] @ seeds
        chunks = [packed[:, start : start + 64].toarray() for start in range(0, packed.shape[1], 64)]
        found = np.hstack([self._factors.solve(chunk)[layout.rates] for chunk in chunks])
        rates = csc_array(
            (found[indices, np.repeat(colour, np.diff(indptr))], indices, indptr), shape=(states, len(colour))
        )
        square = rates[:, :states]
        return square.tocsr() if states > DENSE_STATES else square.toarray(), rates[:, states:].toarray()

    def gradient(self, names: Sequence[str]) -> Array:
        """For each variable, its coefficient on each of the system's knowns."""
        layout = self._layout
        places = [layout.index[name] for name in names]
        result = np.zeros((len(names), layout.width - layout.size))
        for row, place in enumerate(places):
            if place >= layout.size:
                result[row, place - layout.size] = 1.0
            elif self._factors.dense:
                result[row] = self._solution[place]
            else:
                result[row] = self._summed(np.ones((1, 1)), [place])[0]
        return result

    def sums_of_rates(self, weights: Array) -> Array:
        """weights @ [A B], found through the rows, so that a flow between two states cancels exactly."""
        return self._summed(weights, self._layout.rates)

    def _summed(self, weights: Array, places: Any) -> Array:
        chosen = np.zeros((self._layout.size, len(weights)))
        chosen[places] = weights.T
        sums: Array = self._factors.right.T @ self._factors.solve(chosen, transposed=True)
        return sums.T

    def response(self, names: Sequence[str], knowns: Array) -> Array:
        """The variables' values, for each column of values of the system's knowns."""
        factors = self._factors
        solved = self._solution @ knowns if factors.dense else factors.solve(factors.right @ knowns)
        return np.vstack([solved, knowns])[[self._layout.index[name] for name in names]]


def by_order(system: System, driven: Array) -> list[Array]:
    """Split the columns that follow the states into a matrix for each derivative of the inputs."""
    count = len(system.inputs)
    if driven.shape[1] == count:
        return [driven]
    matrices = [driven[:, :count]]
    for column, (source, order) in enumerate(system.input_rates.values(), count):
        matrices += [np.zeros_like(matrices[0]) for _ in range(len(matrices), order + 1)]
        matrices[order][:, system.inputs.index(source)] = driven[:, column]
    return matrices


def linear_model(system: System, values: Mapping[str, float]) -> LinearModel:
    if "layout" not in system.cache:
        system.cache["layout"] = _Layout(system)
    layout: _Layout = system.cache["layout"]
    latest, key = layout.latest, [values[name] for name in system.parameters]
    if latest is None or latest.key != key:
        latest = layout.latest = LinearModel(system, layout, values, key)
    return latest


def _singular(origins: list[str]) -> PowervarsError:
    return PowervarsError(
        f"At these values, the equations of {listing(origins)} have no single solution: something cancels "
        "exactly, as a loop gain of 1 does. Change one of the values."
    )
