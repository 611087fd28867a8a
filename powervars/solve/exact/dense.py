"""Propagation by dense exponentials: in numpy where a few calls do it, and otherwise in compiled loops."""

import numpy as np

from elements.pieces import EPSILON, Array
from powervars.solve.exact.exponential import TERMS, exponential, ladder, norm
from powervars.solve.exact.forcing import Forcing

# Within these, numpy takes a few milliseconds at most, which would not repay the import of numba.
_FEW_PIECES = 32
_FEW_STATES = 96
_FEW_UNEVEN_SAMPLES = 5000


def propagate_dense(A: Array, forcing: Forcing, x0: Array, times: Array) -> Array:
    """The states at `times`, from x0 at the forcing's first start."""
    # States are rows from here on, so the matrix is transposed.
    M = forcing.joined(A).T.copy()
    step = even_step(times)
    starts = forcing.starts
    if len(starts) > _FEW_PIECES or len(M) > _FEW_STATES or (not step and len(times) > _FEW_UNEVEN_SAMPLES):
        return _compiled(M, forcing, x0, times)
    n = len(x0)
    rows = np.empty((len(times), len(M)))
    z = np.concatenate((x0, forcing.states[0]))
    first = 0
    for piece, start in enumerate(starts.tolist(), 1):
        last = times.searchsorted(starts[piece]) if piece < len(starts) else len(times)
        if last > first and step:
            rows[first] = z if times[first] == start else z.dot(exponential(M, times[first] - start))
            _fill_evenly(M, step, rows[first:last])
        elif last > first:
            rows[first:last] = _scattered(M, z, times[first:last] - start)
        if piece < len(starts):
            z = z.dot(exponential(M, starts[piece] - start))
            z[n:], first = forcing.states[piece], last
    return rows[:, :n]


def even_step(times: Array) -> float:
    """The spacing of times that are even to round-off, and otherwise 0."""
    first, last = float(times[0]), float(times[-1])
    if len(times) == 1:
        return 1.0  # Any spacing describes one time.
    step = (last - first) / (len(times) - 1)
    errors = np.arange(len(times), dtype=float)
    errors *= step
    errors -= times
    if first:
        errors += first
    np.abs(errors, errors)
    return step if errors[errors.argmax()] <= 2 * EPSILON * max(-first, last) else 0.0


def _fill_evenly(M: Array, step: float, rows: Array) -> None:
    """Fill rows from the first, doubling their number with each product."""
    done, count = 1, len(rows)
    while done < count:
        leap = exponential(M, step * done)
        # Each squaring doubles the error, so a fresh exponential is taken after ten.
        for _ in range(10):
            if 2 * done >= count:
                rows[: count - done].dot(leap, rows[done:])
                return
            rows[:done].dot(leap, rows[done : 2 * done])
            leap, done = leap.dot(leap), 2 * done


def _scattered(M: Array, z: Array, delays: Array) -> Array:
    """The state after each of some sorted delays: their binary digits pick exponentials from a ladder."""
    if not delays[-1]:
        return np.tile(z, (len(delays), 1))
    steps, increments = ladder(M, delays[-1], delays[-1])
    counts = np.floor(delays / steps[:, None])
    terms = np.empty((TERMS + 1, len(z)))
    terms[0] = z
    for k in range(1, TERMS + 1):
        terms[k] = terms[k - 1].dot(M) * (steps[0] / k)
    rows: Array = np.vander(delays / steps[0] - counts[0], TERMS + 1, increasing=True).dot(terms)
    counts[:-1] -= 2 * counts[1:]
    for digits, E in zip(counts, increments):
        np.add(rows, rows.dot(E), rows, where=digits[:, None] > 0)
    return rows


def _compiled(M: Array, forcing: Forcing, x0: Array, times: Array) -> Array:
    from powervars.solve.exact.kernels import climb

    # The usual gap gets a rung of its own, so that an even grid costs one product for each step.
    denser = max(times, forcing.starts, key=len)
    span = float(times[-1] - forcing.starts[0])
    usual = even_step(denser) if len(denser) > 2 else span
    steps, increments = ladder(M, usual or span / len(denser), min(span, 16 * span / len(denser)))
    rows = np.empty((len(times), len(x0)))
    z = np.concatenate((x0, forcing.states[0]))
    climb(M, norm(M), steps, increments, forcing.starts, forcing.states, z, times, rows)
    return rows
