"""The Jacobian J, and the factors of shift M - J that implicit methods solve with."""

from typing import TYPE_CHECKING, Any

import numpy as np

from powervars.codegen import lu
from powervars.codegen.jit import Pointer, internal, row
from powervars.solve.integrate.workspace import (
    EPS,
    FACTORS_FULL,
    ROUNDING,
    Run,
    copy,
    evaluate,
)

if TYPE_CHECKING:
    from powervars.codegen.instance import Instance

# The slot of the real factors, for a method that has one set of them.
# It is a numpy integer because numba compiles a function anew for each literal Python one.
REAL: Any = np.int64(0)
_LARGE_RESIDUAL = 300.0
# A loop leaves dust where a root's argument should be zero, so its infinite slope comes out only huge.
_INFINITE = 1e60


def pattern_fields(indptr: lu.Indices, indices: lu.Indices) -> dict[str, Any]:
    """The fields of `Run` that hold a Jacobian of this pattern."""
    columns = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    return {
        "indptr": indptr,
        "indices": indices,
        "diagonal": np.flatnonzero(indices == columns),
        "jacobian": np.zeros(len(indices)),
        "factored": np.zeros(2),
        "stale": 1,
    }


def factor_fields(plan: lu.Indices, entries: int, count: int) -> dict[str, Any]:
    """Those that hold `count` sets of its factors."""
    room = lu.numbers_needed(plan)
    return {
        "plan_size": len(plan),
        "factor_size": room,
        "matrix": np.zeros(entries),
        "cells": np.zeros(8 * (room + 1)),
        "plans": np.tile(plan, count),
        "factors": np.zeros(count * room),
    }


def attach_matrices(run: Run, instance: "Instance", count: int, slack: int) -> object:
    """Make room for `count` sets of factors. The caller keeps what is returned until the run ends."""
    indptr, indices = instance.pattern
    plan = instance.code.factor_plan(slack)
    fields = pattern_fields(indptr, indices) | factor_fields(plan, len(indices), count)
    for name, value in fields.items():
        setattr(run, name, value.ctypes.data if isinstance(value, np.ndarray) else value)
    run.cells = (run.cells + 63) & -64  # They begin on a cache line.
    run.jacobian_function = instance.address("jacobian")
    return fields


@internal
def update_jacobian(run: Run, t: float, y: Pointer) -> None:
    """dF/dy, with each junction linearised at `run.exponent`, and the size of each equation's terms.

    An infinite slope, as of a square root at zero, is left out: it only guides Newton's method.
    """
    jacobian, indptr, indices, sizes = run.jacobian, run.indptr, run.indices, run.term_sizes
    evaluate(run, run.jacobian_function, t, y, jacobian)
    for p in range(indptr[run.n]):
        if not abs(jacobian[p]) < _INFINITE:
            jacobian[p] = 0.0
        if indices[p] >= run.first_junction:
            jacobian[p] *= run.exponential[indices[p]]
    for i in range(run.first_junction, run.n):
        jacobian[run.diagonal[i]] -= 1
    copy(run.zero, sizes, run.n)
    for column in range(run.n):
        for p in range(indptr[column], indptr[column + 1]):
            sizes[indices[p]] += abs(jacobian[p] * y[column])


@internal
def factorize_real(run: Run, shift: float, slot: int) -> bool:
    matrix, jacobian, diagonal = run.matrix, run.jacobian, run.diagonal
    run.shift = shift
    for p in range(run.indptr[run.n]):
        matrix[p] = -jacobian[p]
    for i in range(run.states):
        matrix[diagonal[i]] += shift
    for i in range(run.first_junction, run.n):
        # Pivots are chosen by their share of a row, so each exponential is measured by its own size.
        for p in range(run.indptr[i], run.indptr[i + 1]):
            matrix[p] *= max(run.exponential[i], 1.0)
    outcome = lu.factor_into(
        row(run.plans, slot, run.plan_size), row(run.factors, slot, run.factor_size), matrix, 0.0
    )
    if outcome == lu.FULL:
        run.status = FACTORS_FULL
    return outcome == lu.REGULAR


@internal
def solve_real(run: Run, b: Pointer, slot: int) -> None:
    lu.solve_with(row(run.plans, slot, run.plan_size), row(run.factors, slot, run.factor_size), b)
    for i in range(run.first_junction, run.n):
        b[i] *= max(run.exponential[i], 1.0)


@internal
def _magnify_round_off(run: Run, first: int, end: int, out: Pointer) -> None:
    """Pass the round-off of these equations through the real factors, with random signs."""
    for i in range(run.n):
        sign = ((i + 3) * (run.evaluations % 997 + 5) * 40503 >> 7) % 2 * 2 - 1
        hidden = run.noise[i] if run.states <= i < run.first_junction else 0.0
        out[i] = sign * (ROUNDING * run.term_sizes[i] + hidden) if first <= i < end else 0.0
    solve_real(run, out, REAL)
    for i in range(run.n):
        out[i] = out[i] if abs(out[i]) < np.inf else 0.0


@internal
def estimate_round_off(run: Run) -> None:
    """Signs can cancel by chance, so part of the last estimate still counts, unless a switch has moved.

    A rate is often more exact than its terms suggest, so theirs counts only up to the largest state's own.
    """
    of_rates, of_loops = run.differences, row(run.differences, 1, run.n)
    kept = 0.0 if run.switched and run.states < run.n else 0.1
    _magnify_round_off(run, 0, run.states, of_rates)
    if run.states < run.n:
        _magnify_round_off(run, run.states, run.n, of_loops)
    for i in range(run.n):
        estimate = min(abs(of_rates[i]), ROUNDING * run.largest)
        estimate += abs(of_loops[i]) if run.states < run.n else 0.0
        run.round_off[i] = max(kept * run.round_off[i], estimate)
        run.passed_on[i] = 0.0
    for column in range(run.states, run.n):
        for p in range(run.indptr[column], run.indptr[column + 1]):
            run.passed_on[run.indices[p]] += run.jacobian[p] * of_loops[column]


@internal
def imbalance(run: Run, h: float, residual: Pointer) -> float:
    """Above 1 if the rates miss their equations by far more than the tolerance and round-off.

    A small correction alone proves nothing: a Jacobian from the steep part of a law shrinks any residual.
    """
    worst = 0.0
    for i in range(run.states):
        round_off = run.noise[i] + 4 * (EPS * run.term_sizes[i] + abs(run.passed_on[i]))
        worst = max(worst, abs(residual[i]) / (_LARGE_RESIDUAL / (h * run.weight[i]) + round_off))
    return worst
