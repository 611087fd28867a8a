"""A linear System as numbers: its matrices, and the value of any variable."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from itertools import compress
from operator import ne
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array
from powervars.derive.sparsity import colours
from powervars.derive.system import System
from powervars.solve.linear.factors import DENSE_STATES, Factors, Layout, refined
from powervars.solve.linear.precise import precise_rates

# A is crowded if its columns hold this many entries on average.
_CROWD = 120


class LinearModel:
    """x' = A x + B[0] u + B[1] u' + ..., at one set of values. A is sparse above DENSE_STATES.

    If A is `crowded`, it is far larger than the equations, and is formed only when it is asked for.
    """

    crowded = False

    def __init__(
        self, system: System, values: Mapping[str, float], key: list[float], latest: "LinearModel | None"
    ) -> None:
        self.system, self.key = system, key
        self._layout: Layout = latest._layout if latest else Layout(system)
        layout, self._coefficients = self._layout, self._evaluated(values, latest)
        if not all(map(math.isfinite, self._coefficients)):
            entries = np.array(self._coefficients)[layout.slots]
            raise _singular([layout.incidence.rows[row].origin for row in layout.rows[~np.isfinite(entries)]])
        try:
            if layout.tape or self._factors.dense:
                self._cells = layout.tape.run(self._coefficients) if layout.tape else []
                rates, states = self.gradient(system.rates), len(system.states)
                self.A, self.B = rates[:, :states], by_order(system, rates[:, states:])
            else:
                self.crowded = latest.crowded if latest else self._is_crowded()
        except (np.linalg.LinAlgError, RuntimeError):
            raise _singular([row.origin for loop in layout.loops for row in loop.rows]) from None

    @cached_property
    def A(self) -> Any:
        return self._sparse[0]

    @cached_property
    def B(self) -> list[Array]:
        return by_order(self.system, self._sparse[1])

    def _is_crowded(self) -> bool:
        """Judged by a few of the columns."""
        if (states := len(self.system.states)) < 2 * _CROWD:
            return False
        seeds = np.zeros((len(self.system.knowns), 8))
        seeds[np.random.default_rng(0).integers(states, size=8), range(8)] = 1
        return bool(np.count_nonzero(self.rates_at(seeds)) >= 8 * _CROWD)

    def _evaluated(self, values: Mapping[str, float], latest: "LinearModel | None") -> list[float]:
        """Only the coefficients whose parameters have changed since the last time are worked out again."""
        layout = self._layout
        if latest is None:
            return [evaluate(coefficient, values) for coefficient in layout.coefficients]
        numbers = latest._coefficients.copy()
        for slots in compress(layout.readers, map(ne, self.key, latest.key)):
            for slot in slots:
                numbers[slot] = evaluate(layout.coefficients[slot], values)
        return numbers

    @cached_property
    def _factors(self) -> Factors:
        return Factors(self._layout, self._coefficients)

    @cached_property
    def _solution(self) -> Array:
        """Of a small system, every variable's coefficient on every known."""
        return self._factors.solve(self._factors.right)

    @cached_property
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
        if layout.tape:
            return layout.tape.read(self._cells, tuple(names))
        result = np.zeros((len(names), layout.width - layout.size))
        for row, place in enumerate(layout.index[name] for name in names):
            if place >= layout.size:
                result[row, place - layout.size] = 1.0
            elif self._factors.dense:
                result[row] = self._solution[place]
            else:
                result[row] = self._factors.coefficients(place)
        return result

    def rates_at(self, knowns: Array) -> Array:
        """[A B] @ knowns, found through the rows."""
        return self._factors.variables(knowns)[self._layout.rates]

    def resolvent(self, shift: float) -> Callable[[Array], Array]:
        """Solves (shift I - A) x = columns, with the rows and the states together in one sparse matrix."""
        from scipy import sparse
        from scipy.sparse.linalg import splu

        factors, size, states = self._factors, self._layout.size, len(self.system.states)
        rates = sparse.eye_array(size, format="csr")[self._layout.rates]
        blocks = [[factors.left, -factors.right[:, :states]], [-rates, shift * sparse.eye_array(states)]]
        whole = sparse.block_array(blocks, format="csc")
        # A hub's long row would fill the factors if it were taken as a pivot early, so it is made small.
        scales = 1 / (abs(whole).sum(axis=1) * np.diff(whole.tocsr().indptr))
        whole = (sparse.diags_array(scales) @ whole).tocsc()
        solve = splu(whole).solve

        def solved(columns: Array) -> Array:
            right = np.vstack([np.zeros((size, columns.shape[1])), columns]) * scales[:, None]
            return refined(solve, whole, right)[size:]

        return solved

    def precise(self) -> tuple[Array, list[Array]]:
        """A and B as Decimals."""
        system, states = self.system, len(self.system.states)
        values, knowns = dict(zip(system.parameters, self.key)), len(system.knowns) - len(system.slips)
        rates = precise_rates(self._layout, self._factors, values, knowns)
        return rates[:, :states], by_order(system, rates[:, states:])

    def response(self, names: Sequence[str], knowns: Array) -> Array:
        """The variables' values, for each column of values of the system's knowns."""
        factors = self._factors
        solved = self._solution @ knowns if factors.dense else factors.variables(knowns)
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
    latest: LinearModel | None = system.cache.get("linear model")
    key = [values[name] for name in system.parameters]
    if latest is None or latest.key != key:
        latest = system.cache["linear model"] = LinearModel(system, values, key, latest)
    return latest


def _singular(origins: list[str]) -> PowervarsError:
    return PowervarsError(
        f"At these values, the equations of {listing(origins)} have no single solution: something cancels "
        "exactly, as a loop gain of 1 does. Change one of the values."
    )
