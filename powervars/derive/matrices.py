"""A linear System as numbers. All its rows make one sparse matrix, which is factored and never inverted."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from elements.collector import collector_paused
from elements.errors import PowervarsError, listing
from elements.values import evaluate
from powervars.derive.sparsity import colours, pattern
from powervars.derive.system import Assignment, Loop, System

Array = NDArray[np.float64]
DENSE_VARIABLES = 160
DENSE_STATES = 64


class _Layout:
    """Where each coefficient stands in [M N], for M z + N knowns = 0.

    Blocks stand last to first. M is then block upper triangular, so no pivot is taken from outside a block.
    """

    @collector_paused()
    def __init__(self, system: System) -> None:
        blocks = system.blocks[::-1]
        unknowns = [name for block in blocks for name in block.unknowns]
        self.size, self.width = len(unknowns), len(unknowns) + len(system.knowns)
        self.index = {name: place for place, name in enumerate([*unknowns, *system.knowns])}
        self.loops = [block for block in blocks if isinstance(block, Loop)]
        self.origins = [row.origin for block in blocks for row in block.rows]
        slots: dict[sp.Expr, int] = {sp.S.NegativeOne: 0}
        entries = [
            (place, self.index[name], slots.setdefault(factor, len(slots)))
            for place, row in enumerate(row for block in blocks for row in block.rows)
            for name, factor in row.terms.items()
        ]
        entries += [
            (self.index[b.target], self.index[b.target], 0) for b in blocks if isinstance(b, Assignment)
        ]
        self.rows, self.columns, self.slots = np.array(entries, dtype=np.int64).T.copy()
        self.flat_places = self.rows * self.width + self.columns
        self.coefficients = list(slots)
        self.readers: dict[str, list[int]] = {}
        for slot, coefficient in enumerate(self.coefficients):
            for symbol in coefficient.free_symbols:
                self.readers.setdefault(symbol.name, []).append(slot)
        self.rates = np.array([self.index[name] for name in system.rates], dtype=np.int64)
        self.latest: LinearModel | None = None


class LinearModel:
    """x' = A x + B[0] u + B[1] u' + ..., at one set of values. A is sparse above DENSE_STATES."""

    def __init__(self, system: System, layout: _Layout, values: Mapping[str, float]) -> None:
        self.system, self._layout = system, layout
        self.key = [values[name] for name in system.parameters]
        self._coefficients = self._evaluated(values)
        entries = self._coefficients[layout.slots]
        if not np.isfinite(self._coefficients).all():
            raise _singular([layout.origins[row] for row in layout.rows[~np.isfinite(entries)]])
        if layout.loops:
            largest = np.zeros(layout.size)
            np.maximum.at(largest, layout.rows, np.abs(entries) * (layout.columns < layout.size))
            entries = np.ldexp(entries, -np.frexp(largest)[1][layout.rows])
        self._solution: Array | None = None
        self.A: Any
        try:
            self.A, self._driven = (
                self._dense(entries) if layout.size <= DENSE_VARIABLES else self._sparse(entries)
            )
        except (np.linalg.LinAlgError, RuntimeError):
            raise _singular([row.origin for loop in layout.loops for row in loop.rows]) from None

    def _evaluated(self, values: Mapping[str, float]) -> Array:
        """Only the coefficients whose parameters have changed since the last time are worked out again."""
        layout, latest = self._layout, self._layout.latest
        if latest is None:
            return np.array([evaluate(coefficient, values) for coefficient in layout.coefficients])
        numbers = latest._coefficients.copy()
        for name, new, old in zip(self.system.parameters, self.key, latest.key):
            if new != old:
                for slot in layout.readers.get(name, ()):
                    numbers[slot] = evaluate(layout.coefficients[slot], values)
        return numbers

    def _dense(self, entries: Array) -> tuple[Array, Array]:
        layout, states = self._layout, len(self.system.states)
        whole = np.zeros((layout.size, layout.width))
        whole.flat[layout.flat_places] = entries
        left, right = whole[:, : layout.size], -whole[:, layout.size :]
        solution: Any = np.linalg.solve(left, right)
        self._solution = solution
        if layout.loops:
            solution += np.linalg.solve(left, right - left @ solution)
        rates = solution[layout.rates]
        return rates[:, :states].copy(), rates[:, states:]

    def _sparse(self, entries: Array) -> tuple[Any, Array]:
        from scipy.sparse import csc_array
        from scipy.sparse.linalg import splu

        layout, system, states = self._layout, self.system, len(self.system.states)
        whole = csc_array((entries, (layout.rows, layout.columns)), shape=(layout.size, layout.width))
        self._left, self._right = whole[:, : layout.size], -whole[:, layout.size :]
        self._factors = splu(
            self._left, permc_spec="COLAMD" if layout.loops else "NATURAL", relax=1, panel_size=1
        )
        if "columns" not in system.cache:
            indptr, indices = pattern(
                system, system.rates, system.knowns[: len(system.knowns) - len(system.slips)]
            )
            system.cache["columns"] = indptr, indices, colours(indptr, indices)
        indptr, indices, colour = system.cache["columns"]
        seeds = csc_array(
            (np.ones(len(colour)), (np.arange(len(colour)), colour)),
            shape=(len(colour), max(colour, default=0) + 1),
        )
        packed = self._right[:, : len(colour)] @ seeds
        chunks = [packed[:, start : start + 64].toarray() for start in range(0, packed.shape[1], 64)]
        found = np.hstack([self._solve(chunk, "N")[layout.rates] for chunk in chunks])
        rates = csc_array(
            (found[indices, np.repeat(colour, np.diff(indptr))], indices, indptr), shape=(states, len(colour))
        )
        square = rates[:, :states]
        return square.tocsr() if states > DENSE_STATES else square.toarray(), rates[:, states:].toarray()

    def _solve(self, right: Array, transposed: str) -> Array:
        solution: Array = self._factors.solve(right, transposed)
        if self._layout.loops:
            matrix = self._left.T if transposed == "T" else self._left
            solution += self._factors.solve(right - matrix @ solution, transposed)
        return solution

    @cached_property
    def B(self) -> list[Array]:
        return by_order(self.system, self._driven)

    def gradient(self, names: Sequence[str]) -> Array:
        """For each variable, its coefficient on each of the system's knowns."""
        layout = self._layout
        places = [layout.index[name] for name in names]
        result = np.zeros((len(names), layout.width - layout.size))
        for row, place in enumerate(places):
            if place >= layout.size:
                result[row, place - layout.size] = 1.0
            elif self._solution is not None:
                result[row] = self._solution[place]
            else:
                chosen = np.zeros(layout.size)
                chosen[place] = 1.0
                result[row] = self._right.T @ self._solve(chosen, "T")
        return result

    def response(self, names: Sequence[str], knowns: Array) -> Array:
        """The variables' values, for each column of values of the system's knowns."""
        solved = self._solve(self._right @ knowns, "N") if self._solution is None else self._solution @ knowns
        return np.vstack([solved, knowns])[[self._layout.index[name] for name in names]]


def by_order(system: System, driven: Array) -> list[Array]:
    """Split the columns that follow the states into a matrix for each derivative of the inputs."""
    count = len(system.inputs)
    matrices = [driven[:, :count]]
    for column, (source, order) in enumerate(system.input_rates.values(), count):
        matrices += [np.zeros_like(matrices[0]) for _ in range(len(matrices), order + 1)]
        matrices[order][:, system.inputs.index(source)] = driven[:, column]
    return matrices


def linear_model(system: System, values: Mapping[str, float]) -> LinearModel:
    if "layout" not in system.cache:
        system.cache["layout"] = _Layout(system)
    layout: _Layout = system.cache["layout"]
    latest = layout.latest
    if latest is None or latest.key != [values[name] for name in system.parameters]:
        latest = layout.latest = LinearModel(system, layout, values)
    return latest


def _singular(origins: list[str]) -> PowervarsError:
    return PowervarsError(
        f"At these values, the equations of {listing(origins)} have no single solution: something cancels "
        "exactly, as a loop gain of 1 does. Change one of the values."
    )
