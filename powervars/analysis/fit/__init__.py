"""Comparison with data, and parameter estimation."""
