"""SPICE netlists, as ngspice, LTspice and KiCad write them."""
