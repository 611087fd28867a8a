"""Mechanisms: bodies described by generalised coordinates, with ports for ordinary elements."""

from elements.mechanisms.lagrangian import Lagrangian
from elements.mechanisms.rod_chain import RodChain

__all__ = ["Lagrangian", "RodChain"]
