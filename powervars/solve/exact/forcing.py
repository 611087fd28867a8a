"""Inputs as the output of a second linear system, so that one exponential advances both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from elements.pieces import Array, Pieces

_STILL, _ONE = np.zeros((1, 1)), np.ones((1, 1))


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
    def of(cls, B: Array, drives: Sequence[Pieces], t0: float, t1: float) -> "Forcing":
        """The forcing B u from t0 to t1. All the inputs that are constant share the first entry of w."""
        levels, varying = np.zeros((len(drives), 1)), {}
        for column, pieces in enumerate(drives):
            if pieces.is_constant(t0):
                levels[column, 0] = pieces.polynomial.item(-1)
            else:
                varying[column] = pieces
        steady = B.dot(levels)
        if not varying:
            return cls(steady, _STILL, np.array([t0], float), _ONE)
        inner = [p.starts[p.index(t0) + 1 : p.index(t1, before=True) + 1] for p in varying.values()]
        starts = np.concatenate([[t0], *inner])
        if len(inner) > 1:
            starts = np.unique(starts)
        size = 1 + sum(p.polynomial.shape[1] + 2 * len(p.exponents) for p in varying.values())
        forcing = cls(np.zeros((len(B), size)), np.zeros((size, size)), starts, np.ones((len(starts), size)))
        forcing.gain[:, :1] = steady
        row = 1
        for column, pieces in varying.items():
            row = forcing._add(row, B[:, column], pieces)
        return forcing

    def _add(self, row: int, gain: Array, pieces: Pieces) -> int:
        """Fill in one input, from some row of w on. Returns the next free row."""
        piece = pieces.index(self.starts)
        tau = self.starts - pieces.starts[piece]
        degree: int = pieces.polynomial.shape[1] - 1
        taylor = self.states[:, row : row + degree + 1]
        taylor[:] = pieces.polynomial[piece]
        self.gain[:, row] = gain
        moved = degree and tau.any()
        for done in range(degree):
            self.dynamics[row + done, row + done + 1] = done + 1
            for power in range(degree - 1, done - 1, -1) if moved else ():
                taylor[:, power] += tau * taylor[:, power + 1]
        row += degree + 1
        if pieces.exponents.size:
            self.states[:, row : row + 2 * len(pieces.exponents)] = pieces.phasors(piece, tau).view(float)
        for rate in pieces.exponents.tolist():
            self.gain[:, row] = gain
            self.dynamics[row : row + 2, row : row + 2] = [[rate.real, -rate.imag], [rate.imag, rate.real]]
            row += 2
        return row

    def joined(self, A: Array) -> Array:
        """The matrix M of z' = M z, where z is x followed by w."""
        n = len(A)
        M = np.zeros((n + len(self.dynamics),) * 2)
        M[:n, :n], M[:n, n:] = A, self.gain
        if self.dynamics is not _STILL:
            M[n:, n:] = self.dynamics
        return M
