"""Diagrams, the report and the explorer."""
