"""Closed forms, and how they are printed. They are views of a System, and no run waits on them."""
