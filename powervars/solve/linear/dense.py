"""Propagation by dense exponentials: in numpy where a few calls do it, and otherwise in compiled loops."""

from itertools import pairwise

import numpy as np

from elements.inputs.pieces import EPSILON, Array
from powervars.solve.linear.exponential import SERIES, exponential, norm, squarings_of
from powervars.solve.linear.forcing import Forcing
from powervars.solve.linear.thresholds import TERMS

# Within these, numpy takes a few milliseconds at most, which would not repay loading LLVM.
_FEW_PIECES = 32
_FEW_STATES = 96
_FEW_UNEVEN_SAMPLES = 5000
# Each doubling doubles the error, so a fresh exponential is taken after this many.
_DOUBLINGS = 10


def even_step(times: Array) -> float:
    """The spacing of times that are even to round-off, and otherwise 0."""
    first, last = times.item(0), times.item(-1)
    if len(times) == 1:
        return 1.0  # Any spacing describes one time.
    step = (last - first) / (len(times) - 1)
    errors = np.arange(len(times), dtype=float)
    errors *= step
    errors -= times
    errors += first
    return step if errors.item(np.abs(errors, errors).argmax()) <= 2 * EPSILON * max(-first, last) else 0.0


def by_exponential(A: Array, forcing: Forcing, x0: Array, times: Array) -> Array:
    """The states at `times`, from x0 at the forcing's first start."""
    M, starts, n, precise = forcing.joined(A), forcing.starts, len(x0), A.dtype == object
    # Decimals are slow, so they make one sequence of squarings and no more.
    step, few_pieces = (0.0, 1) if precise else (even_step(times), _FEW_PIECES)
    if len(starts) > few_pieces or len(M) > _FEW_STATES or (not step and len(times) > _FEW_UNEVEN_SAMPLES):
        return in_compiled_loop(M.T.copy(), forcing, x0, times)
    z = np.concatenate((x0, forcing.states[0]))
    if len(starts) == 1:
        return _within(M, z, starts.item(), times, step, n)
    rows, cuts = np.empty((len(times), n)), [*times.searchsorted(starts).tolist(), len(times)]
    for piece, (first, last) in enumerate(pairwise(cuts)):
        if piece:
            z = exponential(M, starts[piece] - starts[piece - 1]).dot(z)
            z[n:] = forcing.states[piece]
        if last > first:
            rows[first:last] = _within(M, z, starts[piece], times[first:last], step, n)
    return rows


def _within(M: Array, z: Array, start: float, times: Array, step: float, n: int) -> Array:
    """The n states over one piece, which has the state z at its start."""
    if not step:
        return _scattered(M, z, times - start)[:, :n]
    delay = times.item(0) - start
    return _evenly(M, exponential(M, delay).dot(z) if delay else z, step, len(times))[:, :n]


def _evenly(M: Array, z: Array, step: float, count: int) -> Array:
    """exp(M k step) z for each k below `count`. Each product doubles the number of rows that are known."""
    rows, done = np.empty((count, len(z))), 1
    rows[0] = z
    while done < count:
        leap = exponential(M.T, step * done)
        for _ in range(_DOUBLINGS):
            if 2 * done >= count:
                rows[: count - done].dot(leap, rows[done:])
                return rows
            rows[:done].dot(leap, rows[done : 2 * done])
            leap, done = leap.dot(leap), 2 * done
    return rows


def _scattered(M: Array, z: Array, delays: Array) -> Array:
    """exp(M delay) z for each of some sorted delays. Their binary digits pick among the squarings."""
    if not delays[-1]:
        return np.tile(z, (len(delays), 1))
    steps, increments = squarings_of(M, delays[-1], delays[-1])
    M, counts = M.astype(float, copy=False), np.floor(delays / steps[:, None])
    small, terms, powers = M * steps[0], [z], np.empty((TERMS, len(delays)))
    for _ in range(TERMS):
        terms.append(small.dot(terms[-1]))
    powers[0] = delays / steps[0] - counts[0]
    for done in (1 << level for level in range(TERMS.bit_length() - 1)):
        np.multiply(powers[:done], powers[done - 1], powers[done : 2 * done])
    columns: Array = (np.array(terms[1:]).T * SERIES).dot(powers) + z[:, None]
    counts[:-1] -= 2 * counts[1:]
    for digits, E in zip(counts > 0, increments):
        columns += np.where(digits, E.dot(columns), 0.0)
    return columns.T


def in_compiled_loop(M: Array, forcing: Forcing, x0: Array, times: Array) -> Array:
    """Of z' = z M. With one more axis, M, x0 and the answer hold a run in each lane."""
    from powervars.solve.linear.kernels import Sampling, step_by_squarings

    # The usual gap gets a squaring of its own, so that an even grid costs one product for each step.
    denser = max(times, forcing.starts, key=len)
    span = float(times[-1] - forcing.starts[0])
    usual = even_step(denser) if len(denser) > 2 else span
    widest = max(denser[0] - forcing.starts[0], usual or span, times[-1] - denser[-1])
    steps, increments = squarings_of(M, usual or span / len(denser), min(widest, 16 * span / len(denser)))
    rows, z = np.empty((len(times), *x0.shape)), np.empty((3, *M.shape[1:]))
    z[0, : len(x0)], z[0, len(x0) :].T[:] = x0, forcing.states[0]
    M = M.astype(float, copy=False)
    sampling = Sampling(forcing.starts, forcing.states, times, rows)
    step_by_squarings(M, norm(M), steps, increments, len(steps), z, sampling)
    return rows
