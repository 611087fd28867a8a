"""The matrices of a small linear System with no loops, as a list of multiplications in plain floats."""

from collections.abc import Mapping
from functools import lru_cache, partial

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.derive.system import Assignment, System

# Beyond this, factoring the rows is quicker.
MOST_STEPS = 1000
# The last two cells.
_ZERO, _ONE = -2, -1

# Adds the product of two cells to a third, which it names first.
Step = tuple[int, int, int]
# For each variable, the cell of its coefficient on each known that it depends on.
Cells = dict[str, dict[int, int]]


class Tape:
    """The first cells hold the rows' coefficients, and the steps fill the `blanks` after them."""

    def __init__(self, steps: list[Step], blanks: int, cells: Cells, knowns: int) -> None:
        self._steps, self._spare, self._knowns = steps, [0.0] * blanks + [0.0, 1.0], knowns
        self._places = lru_cache(maxsize=16)(partial(_places, cells, knowns))

    def run(self, coefficients: list[float]) -> list[float]:
        numbers = coefficients + self._spare
        for total, factor, source in self._steps:
            numbers[total] += numbers[factor] * numbers[source]
        return numbers

    def read(self, numbers: list[float], names: tuple[str, ...]) -> Array:
        """The coefficient of each known in each of some variables."""
        return np.array([numbers[place] for place in self._places(names)]).reshape(len(names), self._knowns)


def _places(cells: Cells, knowns: int, names: tuple[str, ...]) -> list[int]:
    return [cells[name].get(column, _ZERO) for name in names for column in range(knowns)]


def record(system: System, slots: Mapping[sp.Expr, int]) -> Tape | None:
    """`slots` gives the cell of each coefficient. None if there is a loop, or too much to do."""
    cells, free = {name: {column: _ONE} for column, name in enumerate(system.knowns)}, len(slots)
    steps: list[Step] = []
    for block in system.blocks:
        if not isinstance(block, Assignment) or len(steps) > MOST_STEPS:
            return None
        products: dict[int, list[tuple[int, int]]] = {}
        for name, factor in block.row.terms.items():
            for column, cell in cells[name].items():
                products.setdefault(column, []).append((_ONE if factor is sp.S.One else slots[factor], cell))
        cells[block.target] = found = {}
        for column, pairs in products.items():
            if len(pairs) == 1 and _ONE in pairs[0]:
                factor_cell, cell = pairs[0]
                found[column] = cell if factor_cell == _ONE else factor_cell
            else:
                steps += [(free, *pair) for pair in pairs]
                found[column], free = free, free + 1
    return Tape(steps, free - len(slots), cells, len(system.knowns))
