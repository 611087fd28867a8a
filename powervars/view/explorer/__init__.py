"""Sliders for a model's parameters, with plots that follow."""
