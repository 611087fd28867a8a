"""A linear System as numbers: its matrices, and the value of any variable."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array
from powervars.derive.system import System
from powervars.solve.linear.factors import DENSE_STATES, Factors, MatrixLayout, refined
from powervars.solve.linear.precise import precise_rates

# A is not worth forming if its columns hold this many entries on average.
_DENSE_COLUMN = 120
_MOST_RESCALINGS = 24
# Each column has room for all the variables, so few are solved for at a time.
_COLUMNS = 16


class LinearModel:
    """x' = A x + B[0] u + B[1] u' + ..., at one set of values. A is sparse above DENSE_STATES.

    If the model is `matrix_free`, A is far larger than the equations, and is formed only if it is asked for.
    """

    matrix_free = False

    def __init__(self, layout: MatrixLayout, values: Mapping[str, float]) -> None:
        self.system, self._layout, self._values = (system := layout.system), layout, values
        self._coefficients = [evaluate(coefficient, values) for coefficient in layout.coefficients]
        if not all(map(math.isfinite, self._coefficients)):
            entries = np.array(self._coefficients)[layout.slots]
            raise _singular([layout.incidence.rows[row].origin for row in layout.rows[~np.isfinite(entries)]])
        try:
            self._factors = Factors(layout, self._coefficients)
            if self._factors.dense:
                # Every variable's coefficient on every known, and then the knowns' own.
                self._solution = np.concatenate([self._factors.solve(self._factors.right), layout.identity])
                rates, states = self._solution.take(layout.rates, 0), len(system.states)
                self.A, self.B = rates[:, :states], by_order(system, rates[:, states:])
            else:
                self.matrix_free = self._has_dense_columns()
        except (np.linalg.LinAlgError, RuntimeError):
            raise _singular([row.origin for loop in layout.loops for row in loop.rows]) from None

    @cached_property
    def A(self) -> Any:
        return self._sparse[0]

    @cached_property
    def B(self) -> list[Array]:
        return by_order(self.system, self._sparse[1])

    def _has_dense_columns(self) -> bool:
        """Judged by a few of the columns."""
        if (states := len(self.system.states)) < 2 * _DENSE_COLUMN:
            return False
        seeds = np.zeros((len(self.system.knowns), 8))
        seeds[np.random.default_rng(0).integers(states, size=8), range(8)] = 1
        return bool(np.count_nonzero(self.rates_at(seeds)) >= 8 * _DENSE_COLUMN)

    @cached_property
    def _sparse(self) -> tuple[Any, Array]:
        from scipy.sparse import csc_array

        layout, states = self._layout, len(self.system.states)
        indptr, indices, colour = layout.coloured_pattern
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
        if self._factors.dense:
            return self._solution.take(places, 0)
        result = np.zeros((len(names), layout.width - layout.size))
        for row, place in enumerate(places):
            if place >= layout.size:
                result[row, place - layout.size] = 1.0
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

        size, whole = self._layout.size, self._pencil[0] + shift * self._pencil[1]
        # A hub's long row would fill the factors if it were taken as a pivot early, so it is made small.
        scales = 1 / (abs(whole).sum(axis=1) * np.diff(whole.tocsr().indptr))
        whole = (sparse.diags_array(scales) @ whole).tocsc()
        solve = splu(whole).solve

        def solved(columns: Array) -> Array:
            right = np.vstack([np.zeros((size, columns.shape[1])), columns]) * scales[:, None]
            return refined(solve, whole, right)[size:]

        return solved

    def phasors(self, s: complex, driven: Any) -> Any:
        """The variables, states and inputs at a complex frequency, given the knowns that follow the states.

        The rows are solved as they stand, and refined until each holds to its own round-off, so that a
        small signal is no difference of large states (Skeel, Math. Comp. 35, 1980). It is NaN if that fails.
        """
        from scipy.sparse.linalg import splu

        constant, moving = self._pencil
        whole, count = constant + s * moving, len(self.system.states)
        right = np.append(self._factors.right[:, count:] @ driven, np.zeros(count))
        scales = np.ones(len(right))
        for _ in range(_MOST_RESCALINGS):
            scaled = (whole * scales[:, None]).tocsc()
            found = refined(splu(scaled).solve, scaled, right * scales)
            sizes = abs(whole) @ abs(found) + abs(right) + 1e-300
            if (abs(whole @ found - right) <= 1e-14 * sizes + 1e-300).all():
                return np.append(found, driven)
            scales = 1 / np.maximum(sizes, 1e-290)
        return np.full(len(found) + len(driven), np.nan)

    @cached_property
    def _pencil(self) -> tuple[Any, Any]:
        """The rows and the states' equations as one sparse matrix: its constant part, and its part in s."""
        from scipy import sparse

        factors, size, states = self._factors, self._layout.size, len(self.system.states)
        rates = sparse.eye_array(size, format="csr")[self._layout.rates]
        blocks = [[sparse.csc_array(factors.left), -factors.right[:, :states]], [-rates, None]]
        moving = sparse.diags_array(np.append(np.zeros(size), np.ones(states)), format="csc")
        return sparse.block_array(blocks, format="csc"), moving

    def precise(self) -> tuple[Array, list[Array]]:
        """A and B as Decimals."""
        system, states = self.system, len(self.system.states)
        knowns = len(system.knowns) - len(system.slips)
        rates = precise_rates(self._layout, self._factors, self._values, knowns)
        return rates[:, :states], by_order(system, rates[:, states:])

    def response(self, names: Sequence[str], knowns: Array) -> Array:
        """The variables' values, for each column of values of the system's knowns."""
        places = [self._layout.index[name] for name in names]
        if self._factors.dense:
            return self._solution[places] @ knowns
        found, rows = np.empty((len(places), knowns.shape[1])), np.array(places, np.intp)
        for first in range(0, knowns.shape[1], _COLUMNS):
            some = knowns[:, first : first + _COLUMNS]
            found[:, first : first + _COLUMNS] = np.vstack([self._factors.variables(some), some])[rows]
        return found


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


def _singular(origins: list[str]) -> PowervarsError:
    return PowervarsError(
        f"At these values, the equations of {listing(origins)} have no single solution: something cancels "
        "exactly, as a loop gain of 1 does. Change one of the values."
    )
