"""Waveforms, piecewise inputs and their approximation."""
