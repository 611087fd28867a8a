"""The Jacobian J, and the factors of shift * I - J that implicit methods solve with."""

from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen import lu
from powervars.codegen.instance import Instance
from powervars.codegen.jit import Pointer, njit
from powervars.solve.integrate.workspace import (
    EPS,
    FACTORS_FULL,
    NEW,
    NOISE,
    QUIET,
    STEEPNESS,
    TRIAL,
    WEIGHT,
    Row,
    Run,
    doubles,
    evaluate,
    integers,
    vector,
)

# The slot of the real factors, for a method that has one set of them.
REAL = np.int64(0)
_LARGE_RESIDUAL = 300.0


def attach_matrices(run: Run, instance: Instance, count: int, slack: int) -> object:
    """Make room for `count` sets of factors. The caller keeps what is returned until the run ends."""
    indptr, indices = instance.pattern
    columns = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
    pattern, layout = (indptr, indices, np.flatnonzero(indices == columns)), instance.code.factor_plan(slack)
    numbers = lu.numbers_needed(layout)
    entries = len(pattern[1])
    room = (
        layout[None].repeat(count, 0),
        np.zeros((count, numbers)),
        np.zeros(entries),
        np.zeros((numbers + 1, 8)),
    )
    slopes = np.zeros(entries)
    _attach(run, instance.address("jacobian"), pattern, room, slopes)
    return pattern, room, slopes


@njit
def _attach(run: Run, jacobian: int, pattern: tuple[Any, ...], room: tuple[Any, ...], slopes: Array) -> None:
    layouts, factors, matrix, cells = room
    run.jacobian, run.slopes = jacobian, slopes.ctypes.data
    run.indptr, run.indices = pattern[0].ctypes.data, pattern[1].ctypes.data
    run.diagonal = pattern[2].ctypes.data
    run.layouts, run.layout_size = layouts.ctypes.data, layouts.strides[0]
    run.factors, run.factor_size = factors.ctypes.data, factors.strides[0]
    # The cells of `shifted` begin on a cache line.
    run.matrix, run.cells = matrix.ctypes.data, (np.int64(cells.ctypes.data) + 63) & -64
    run.stale, run.factored[0], run.factored[1] = True, 0.0, 0.0


@njit
def update_jacobian(run: Run, t: float, x: Pointer) -> None:
    """An infinite slope, as of a square root at zero, is left out: it only guides Newton's method."""
    slopes = doubles(run.slopes)
    evaluate(run, run.jacobian, t, x, slopes)
    for p in range(integers(run.indptr)[run.n]):
        if not abs(slopes[p]) < np.inf:
            slopes[p] = 0.0


@njit
def factorize_real(run: Run, shift: float, slot: Row) -> bool:
    matrix, factors = doubles(run.matrix), doubles(run.factors + slot * run.factor_size)
    slopes, diagonal = doubles(run.slopes), integers(run.diagonal)
    for p in range(integers(run.indptr)[run.n]):
        matrix[p] = -slopes[p]
    for i in range(run.n):
        matrix[diagonal[i]] += shift
    layout = integers(run.layouts + slot * run.layout_size)
    outcome = lu.factor_into(layout, factors, matrix, 0.0)
    if outcome == lu.FULL:
        run.status = FACTORS_FULL
    return outcome == lu.REGULAR


@njit
def solve_real(run: Run, b: Pointer, slot: Row) -> None:
    layout = integers(run.layouts + slot * run.layout_size)
    lu.solve_with(layout, doubles(run.factors + slot * run.factor_size), b)


@njit
def weigh_noise(run: Run, h: float) -> None:
    """Set the share of each rate's round-off that its state gathers: little, if it relaxes within the step.

    Round-off that came of a steep slope, as in a blocked diode, is forgotten as the slope eases.
    """
    noise, quiet, steepness = vector(run, NOISE), vector(run, QUIET), vector(run, STEEPNESS)
    for i in range(run.n):
        slope = abs(doubles(run.slopes)[integers(run.diagonal)[i]])
        if steepness[i] > 2 * (slope + 1 / h):
            noise[i] *= (slope + 1 / h) / steepness[i]
        quiet[i], steepness[i] = 1 / (1 + h * slope), slope


@njit
def imbalance(run: Run, h: float, residual: Pointer) -> float:
    """Above 1 if the rates near NEW miss their equations by far more than the tolerance and round-off.

    A small correction alone proves nothing: the Jacobian of a blocked diode shrinks any residual to
    nothing, even once the diode should conduct.
    """
    weight, large = vector(run, WEIGHT), 0
    for i in range(run.n):
        large += h * abs(residual[i]) * weight[i] > _LARGE_RESIDUAL
    if not large:
        return 0.0
    new, allowed, indptr, worst = vector(run, NEW), vector(run, TRIAL), integers(run.indptr), 0.0
    for i in range(run.n):
        allowed[i] = _LARGE_RESIDUAL / (h * weight[i]) + vector(run, NOISE)[i]
    for column in range(run.n):
        for p in range(indptr[column], indptr[column + 1]):
            allowed[integers(run.indices)[p]] += 4 * EPS * abs(doubles(run.slopes)[p] * new[column])
    for i in range(run.n):
        worst = max(worst, abs(residual[i]) / allowed[i])
    return worst
