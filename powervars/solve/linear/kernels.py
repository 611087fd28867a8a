"""The compiled loops. z is the state followed by the forcing's own state, and each kernel fills `rows`.

Give them writable arrays, since numba would compile again for a read-only one.
"""

import numpy as np
from numpy.typing import NDArray

from elements.inputs.pieces import EPSILON, Array
from powervars.codegen.jit import njit
from powervars.solve.linear.exponential import NEGLIGIBLE, TERMS


@njit
def _times_matrix(z: Array, M: Array, out: Array) -> None:
    for j in range(len(z)):
        out[j] = 0.0
    for i in range(len(z)):
        weight = z[i]
        if abs(weight) < NEGLIGIBLE:
            continue
        for j in range(len(z)):
            out[j] += weight * M[i, j]


@njit
def step_by_squarings(
    M: Array,
    norm: float,
    steps: Array,
    increments: Array,
    starts: Array,
    states: Array,
    z: Array,
    times: Array,
    rows: Array,
) -> None:
    """Solve z' = z M, crossing each gap by the squarings that fit, and the rest by a Taylor series."""
    n, size = rows.shape[1], len(z)
    term, product = np.empty(size), np.empty(size)
    now, left, piece, sample = starts[0], 0.0, 1, 0
    while sample < len(times):
        restart = piece < len(starts) and starts[piece] < times[sample]
        target = starts[piece] if restart else times[sample]
        # What is only round-off in the times is carried into the next gap.
        blur = 2 * EPSILON * max(abs(now), abs(target))
        left += target - now
        now = target
        for level in range(len(steps) - 1, -1, -1):
            while left > blur and left >= steps[level] - blur:
                _times_matrix(z, increments[level], product)
                for j in range(size):
                    z[j] += product[j]
                left -= steps[level]
        if left > blur:
            for j in range(size):
                term[j] = z[j]
            bound, spare = 1.0, size - n
            for k in range(1, TERMS + 1):
                _times_matrix(term, M, product)
                for j in range(size):
                    term[j] = product[j] * (left / k)
                    z[j] += term[j]
                # An input's high derivatives take a term each to reach the state, however small the norm.
                if k > spare:
                    bound *= norm * left / k
                    if bound < EPSILON:
                        break
            left = 0.0
        if restart:
            for j in range(n, size):
                z[j] = states[piece, j - n]
            piece += 1
        else:
            for j in range(n):
                rows[sample, j] = z[j]
            sample += 1


@njit
def taylor_steps(
    pointers: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    entries: Array,
    rate: float,
    reach: float,
    terms: Array,
    starts: Array,
    states: Array,
    times: Array,
    rows: Array,
) -> None:
    """Solve z' = M z from terms[0], for sparse M, by Taylor steps that also give the samples inside them."""
    n, size = rows.shape[1], terms.shape[1]
    z = terms[0]
    sample = 0
    for piece in range(len(starts)):
        start = starts[piece]
        end = starts[piece + 1] if piece + 1 < len(starts) else times[-1]
        count = int(rate * (end - start) / reach) + 1
        step = (end - start) / count
        order, bound = 0, 1.0
        while bound > EPSILON / 4:
            order += 1
            bound *= rate * step / order
        order = min((order + size - n + 4) // 4 * 4, len(terms) - 1)
        for j in range(n, size):
            z[j] = states[piece, j - n]
        for done in range(count):
            for k in range(1, order + 1):
                _multiply(pointers, columns, entries, step / k, terms[k - 1], terms[k])
            stop = end if done == count - 1 else start + (done + 1) * step
            while sample < len(times) and times[sample] <= stop:
                _sum_series(terms, order, (times[sample] - start) / step - done, rows[sample])
                sample += 1
            for k in range(1, order + 1):
                for j in range(size):
                    z[j] += terms[k, j]


@njit
def _multiply(
    pointers: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    entries: Array,
    scale: float,
    z: Array,
    out: Array,
) -> None:
    for i in range(len(out)):
        total = 0.0
        for entry in range(pointers[i], pointers[i + 1]):
            total += entries[entry] * z[columns[entry]]
        total *= scale
        out[i] = 0.0 if abs(total) < NEGLIGIBLE else total


@njit
def _sum_series(terms: Array, order: int, fraction: float, out: Array) -> None:
    """Sum the terms four at a time, which is why the order is a multiple of four."""
    for j in range(len(out)):
        out[j] = terms[0, j]
    a = fraction
    for k in range(1, order - 2, 4):
        b, c, d = a * fraction, a * fraction**2, a * fraction**3
        for j in range(len(out)):
            out[j] += a * terms[k, j] + b * terms[k + 1, j] + (c * terms[k + 2, j] + d * terms[k + 3, j])
        a = d * fraction
