"""Errors, units, values, expressions and the table of functions."""
