"""The compiled loops. z is the state followed by the forcing's own state, and each kernel fills `rows`."""

import ctypes
import math
from typing import Annotated, Any

import numpy as np

from elements.inputs.pieces import EPSILON, Array
from powervars.codegen.jit import Doubles, Pointer, entry_point, internal, intrinsic, pointer, row
from powervars.codegen.structures import laid_out
from powervars.solve.linear.thresholds import NEGLIGIBLE, TERMS, VECTOR

Pattern = Annotated[Any, np.int32]
_FUSED = ("contract",)


@laid_out
class Sampling(ctypes.Structure):
    """Where the forcing's pieces start and with what states, and the times that `rows` are wanted at."""

    starts: Doubles
    states: Doubles
    times: Doubles
    rows: Doubles
    pieces: int
    samples: int
    n: int  # The length of the state,
    size: int  # and of z.
    lanes: int  # If `rows` has a third axis, each entry of z and M is there once for each run, side by side.

    def __init__(self, starts: Array, states: Array, times: Array, rows: Array) -> None:
        self._arrays = *(np.ascontiguousarray(each, float) for each in (starts, states, times)), rows
        addresses, n = (each.ctypes.data for each in self._arrays), rows.shape[1]
        super().__init__(
            *addresses, len(starts), len(times), n, n + states.shape[1], math.prod(rows.shape[2:])
        )


@intrinsic
def _dot_in_lanes(builder: Any, z: Pointer, column: Pointer, out: Pointer, size: int, lanes: int) -> None:
    """One entry of z M, for a vector of lanes. The sum stays in a register, and is zero if negligible."""
    from llvmlite import ir

    kind, integer = ir.VectorType(ir.DoubleType(), VECTOR), ir.IntType(64)

    def at(memory: Pointer, offset: Any) -> Any:
        return builder.bitcast(builder.gep(memory, [offset]), kind.as_pointer())

    entry, body, done = builder.block, builder.append_basic_block(), builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    offset, before = builder.phi(integer), builder.phi(kind)
    weight = builder.load(at(z, offset), align=8)
    term = builder.fmul(weight, builder.load(at(column, builder.mul(offset, size)), align=8), flags=_FUSED)
    following, total = builder.add(offset, lanes), builder.fadd(before, term, flags=_FUSED)
    for value, first, then in (offset, integer(0), following), (before, kind(None), total):
        value.add_incoming(first, entry)
        value.add_incoming(then, body)
    builder.cbranch(builder.icmp_signed("<", following, builder.mul(size, lanes)), body, done)
    builder.position_at_end(done)
    below, above = (
        builder.fcmp_ordered(test, total, kind([bound] * VECTOR))
        for test, bound in (("<", NEGLIGIBLE), (">", -NEGLIGIBLE))
    )
    builder.store(builder.select(builder.and_(below, above), kind(None), total), at(out, integer(0)), align=8)


@internal
def _times_matrix(z: Pointer, M: Pointer, out: Pointer, size: int, lanes: int) -> None:
    if lanes > 1:
        for k in range(0, lanes, VECTOR):
            for j in range(k, size * lanes, lanes):
                _dot_in_lanes(pointer(z, k), pointer(M, j), pointer(out, j), size, lanes)
        return
    for j in range(size):
        out[j] = 0.0
    for i in range(size):
        if not abs(z[i]) < NEGLIGIBLE:
            weight = z[i]
            for j in range(size):
                out[j] += weight * M[i * size + j]


@internal
def _multiply_vectors(first: Pointer, second: Pointer, out: Pointer, size: int) -> None:
    """Matrices whose entries are one vector each."""
    for i in range(0, size * size, size):
        for j in range(size):
            left, right = row(first, i, VECTOR), row(second, j, VECTOR)
            _dot_in_lanes(left, right, row(out, i + j, VECTOR), size, VECTOR)


@entry_point
def increments_in_lanes(
    M: Doubles, step: float, series: Doubles, out: Doubles, levels: int, spare: Doubles, size: int, lanes: int
) -> None:
    """`exponential.increments`, a vector of lanes at a time, so that all the work is in the first cache.

    `spare` has room for six matrices of vectors.
    """
    entries, width = size * size, size * size * VECTOR
    E, product, fourth = row(spare, 4, width), row(spare, 5, width), row(spare, 3, width)
    for first in range(0, lanes, VECTOR):
        for i in range(entries):
            for k in range(VECTOR):
                spare[i * VECTOR + k] = step * M[i * lanes + first + k]
        for power in range(1, 4):
            _multiply_vectors(row(spare, power - 1, width), spare, row(spare, power, width), size)
        for term in range(TERMS - 4, -1, -4):
            a, b, c, d = series[term], series[term + 1], series[term + 2], series[term + 3]
            for i in range(width):
                group = a * spare[i] + b * spare[width + i] + (c * spare[2 * width + i] + d * fourth[i])
                E[i] = group + product[i] if term < TERMS - 4 else group
            if term:
                _multiply_vectors(fourth, E, product, size)
        for level in range(levels):
            if level:
                _multiply_vectors(E, E, product, size)
                for i in range(width):
                    E[i] = product[i] + (E[i] + E[i])
            for i in range(entries):
                for k in range(VECTOR):
                    out[(level * entries + i) * lanes + first + k] = E[i * VECTOR + k]


@entry_point
def step_by_squarings(
    M: Doubles, norm: float, steps: Doubles, increments: Doubles, levels: int, z: Doubles, sampling: Sampling
) -> None:
    """Solve z' = z M, crossing each gap by the squarings that fit, and the rest by a Taylor series.

    z is followed by room for two more like it.
    """
    starts, states, times, rows = sampling.starts, sampling.states, sampling.times, sampling.rows
    n, size, pieces, samples = sampling.n, sampling.size, sampling.pieces, sampling.samples
    lanes = sampling.lanes
    width = size * lanes
    term, product = row(z, 1, width), row(z, 2, width)
    now, left, piece, sample = starts[0], 0.0, 1, 0
    while sample < samples:
        restart = piece < pieces and starts[piece] < times[sample]
        target = starts[piece] if restart else times[sample]
        # What is only round-off in the times is carried into the next gap.
        blur = 2 * EPSILON * max(abs(now), abs(target))
        left += target - now
        now = target
        for level in range(levels - 1, -1, -1):
            while left > blur and left >= steps[level] - blur:
                _times_matrix(z, row(increments, level, size * width), product, size, lanes)
                for j in range(width):
                    z[j] += product[j]
                left -= steps[level]
        if left > blur:
            for j in range(width):
                term[j] = z[j]
            bound, spare = 1.0, size - n
            for k in range(1, TERMS + 1):
                _times_matrix(term, M, product, size, lanes)
                for j in range(width):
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
                for k in range(lanes):
                    z[j * lanes + k] = row(states, piece, size - n)[j - n]
            piece += 1
        else:
            for j in range(n * lanes):
                rows[sample * n * lanes + j] = z[j]
            sample += 1


@entry_point
def taylor_steps(
    pointers: Pattern,
    columns: Pattern,
    entries: Doubles,
    rate: float,
    reach: float,
    terms: Doubles,
    most_terms: int,
    sampling: Sampling,
) -> None:
    """Solve z' = M z for sparse M, by Taylor steps that also give the samples inside them.

    z is the first row of `terms`.
    """
    starts, states, times, rows = sampling.starts, sampling.states, sampling.times, sampling.rows
    n, size, pieces, samples = sampling.n, sampling.size, sampling.pieces, sampling.samples
    z, sample = terms, 0
    for piece in range(pieces):
        start = starts[piece]
        end = starts[piece + 1] if piece + 1 < pieces else times[samples - 1]
        count = int(rate * (end - start) / reach) + 1
        step = (end - start) / count
        order, bound = 0, 1.0
        while bound > EPSILON / 4:
            order += 1
            bound *= rate * step / order
        order = min((order + size - n + 4) // 4 * 4, most_terms)
        for j in range(n, size):
            z[j] = row(states, piece, size - n)[j - n]
        for done in range(count):
            for k in range(1, order + 1):
                last, term = row(terms, k - 1, size), row(terms, k, size)
                _multiply(pointers, columns, entries, step / k, last, term, size)
            stop = end if done == count - 1 else start + (done + 1) * step
            while sample < samples and times[sample] <= stop:
                fraction = (times[sample] - start) / step - done
                _sum_series(terms, size, order, fraction, row(rows, sample, n), n)
                sample += 1
            for k in range(1, order + 1):
                for j in range(size):
                    z[j] += terms[k * size + j]


@internal
def _multiply(
    pointers: Pointer, columns: Pointer, entries: Pointer, scale: float, z: Pointer, out: Pointer, size: int
) -> None:
    for i in range(size):
        total = 0.0
        for entry in range(pointers[i], pointers[i + 1]):
            total += entries[entry] * z[columns[entry]]
        total *= scale
        out[i] = 0.0 if abs(total) < NEGLIGIBLE else total


@internal
def _sum_series(terms: Pointer, size: int, order: int, fraction: float, out: Pointer, n: int) -> None:
    """Sum the terms four at a time, which is why the order is a multiple of four."""
    for j in range(n):
        out[j] = terms[j]
    a = fraction
    for k in range(1, order - 2, 4):
        b, c, d = a * fraction, a * fraction**2, a * fraction**3
        four = row(terms, k, size)
        for j in range(n):
            out[j] += a * four[j] + b * four[size + j] + (c * four[2 * size + j] + d * four[3 * size + j])
        a = d * fraction
