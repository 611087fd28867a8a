"""Sliders for a model's parameters, with plots that follow."""

from powervars.view.explorer.explorer import Explorer, explore

__all__ = ["Explorer", "explore"]
