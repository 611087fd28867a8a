"""The matrices of a small linear System with no loops, as a list of multiplications in plain floats."""

from collections.abc import Mapping

import numpy as np
import sympy as sp

from elements.pieces import Array
from powervars.derive.system import Assignment, System

# Beyond this, factoring the rows is quicker.
MOST_STEPS = 1000


class Tape:
    """Each step adds the product of two cells to a third. The first cells hold the coefficients."""

    def __init__(
        self, steps: list[tuple[int, int, int]], blanks: int, places: list[int], shape: tuple[int, int]
    ) -> None:
        self._steps, self._spare, self._places, self._shape = steps, [0.0] * blanks + [1.0], places, shape

    def rates(self, coefficients: list[float]) -> Array:
        """The coefficient of each known in each rate."""
        cells = coefficients + self._spare
        for total, factor, source in self._steps:
            cells[total] += cells[factor] * cells[source]
        return np.array([cells[place] for place in self._places]).reshape(self._shape)


def record(system: System, slots: Mapping[sp.Expr, int]) -> Tape | None:
    """`slots` gives the cell of each coefficient. None if there is a loop, or too much to do."""
    one, zero, free = -1, len(slots), len(slots) + 1
    cells = {name: {column: one} for column, name in enumerate(system.knowns)}
    steps: list[tuple[int, int, int]] = []
    for block in system.blocks:
        if not isinstance(block, Assignment) or len(steps) > MOST_STEPS:
            return None
        products: dict[int, list[tuple[int, int]]] = {}
        for name, factor in block.row.terms.items():
            for column, cell in cells[name].items():
                products.setdefault(column, []).append((one if factor is sp.S.One else slots[factor], cell))
        cells[block.target] = found = {}
        for column, pairs in products.items():
            if len(pairs) == 1 and one in pairs[0]:
                found[column] = max(pairs[0])
            else:
                steps += [(free, *pair) for pair in pairs]
                found[column], free = free, free + 1
    places = [cells[name].get(column, zero) for name in system.rates for column in range(len(system.knowns))]
    return Tape(steps, free - zero, places, (len(system.states), len(system.knowns)))
