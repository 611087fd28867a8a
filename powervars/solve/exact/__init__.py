"""The response of a linear, time-invariant system to inputs in pieces, with no truncation error."""

from powervars.solve.exact.propagation import propagate

__all__ = ["propagate"]
