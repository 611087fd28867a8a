"""The response of a linear, time-invariant system to inputs in pieces, with no truncation error."""

from powervars.solve.exact.propagation import propagate, respond

__all__ = ["propagate", "respond"]
