"""Inputs as the output of a second linear system, so that one exponential advances both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elements.inputs.pieces import Array, Pieces
from powervars.solve.linear.precise import decimals


class Forcing(NamedTuple):
    """B u = gain w, where w' = dynamics w, and w restarts from states[k] at the time starts[k].

    w holds each input's Taylor coefficients, and the real and imaginary parts of its exponential terms.
    starts[0] is the start of the run.
    """

    gain: Array
    dynamics: Array
    starts: Array
    states: Array

    @classmethod
    def of(cls, B: Array, inputs: Sequence[Pieces], t0: float, t1: float) -> "Forcing":
        """The forcing B u from t0 to t1."""
        gain, dynamics, starts, states = _inputs(inputs, t0, t1)
        return cls(B.dot(decimals(gain) if B.dtype == object else gain), dynamics, starts, states)

    def joined(self, A: Array) -> Array:
        """The matrix M of z' = M z, where z is x followed by w."""
        n, size = len(A), len(A) + len(self.dynamics)
        M = np.zeros((size, size), A.dtype)
        M[:n, :n], M[:n, n:] = A, self.gain
        if size > n + 1:
            M[n:, n:] = self.dynamics
        return M


def entries(pieces: Pieces) -> int:
    """How many entries of w an input takes."""
    return int(pieces.polynomial.shape[1]) + 2 * len(pieces.exponents)


def _inputs(inputs: Sequence[Pieces], t0: float, t1: float) -> Forcing:
    """The forcing for B = I. Constants share w's first entry."""
    varying = {row: pieces for row, pieces in enumerate(inputs) if not pieces.is_constant(t0)}
    inner = [p.starts[p.index(t0) + 1 : p.index(t1, before=True) + 1] for p in varying.values()]
    starts = np.concatenate([[float(t0)], *inner]) if inner else np.array([t0], float)
    if len(inner) > 1:
        starts = np.unique(starts)
    size = 1 + sum(map(entries, varying.values()))
    forcing = Forcing(
        np.zeros((len(inputs), size)), np.zeros((size, size)), starts, np.empty((len(starts), size))
    )
    forcing.states[:, 0] = free = 1
    for row, pieces in enumerate(inputs):
        if row in varying:
            free = _add(forcing, free, forcing.gain[row], pieces)
        else:
            forcing.gain[row, 0] = pieces.polynomial.item(-1)
    return forcing


def _add(forcing: Forcing, entry: int, gain: Array, pieces: Pieces) -> int:
    """Fill in one input, from some entry of w on. Returns the next free entry."""
    _, dynamics, starts, states = forcing
    piece = pieces.index(starts)
    tau = starts - pieces.starts[piece]
    degree: int = pieces.polynomial.shape[1] - 1
    taylor = states[:, entry : entry + degree + 1]
    taylor[:] = pieces.polynomial[piece]
    gain[entry] = 1
    moved = degree and tau.any()
    for done in range(degree):
        dynamics[entry + done, entry + done + 1] = done + 1
        for power in range(degree - 1, done - 1, -1) if moved else ():
            taylor[:, power] += tau * taylor[:, power + 1]
    entry += degree + 1
    if pieces.exponents.size:
        states[:, entry : entry + 2 * len(pieces.exponents)] = pieces.phasors(piece, tau).view(float)
    for rate in pieces.exponents.tolist():
        gain[entry] = 1
        dynamics[entry : entry + 2, entry : entry + 2] = [[rate.real, -rate.imag], [rate.imag, rate.real]]
        entry += 2
    return entry
