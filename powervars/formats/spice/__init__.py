"""SPICE netlists, as ngspice, LTspice and KiCad write them."""

from powervars.formats.spice.reader import read_netlist

__all__ = ["read_netlist"]
