"""Which variables depend on which, and which columns of a Jacobian can be found together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from elements.collector import collector_paused
from powervars.derive.system import System

Indices = NDArray[np.int64]
_NOTHING: frozenset[int] = frozenset()


@collector_paused()
def pattern(
    system: System, names: Sequence[str], knowns: Sequence[str], *, diagonal: bool = False
) -> tuple[Indices, Indices]:
    """The structure of d names / d knowns, as the indptr and indices of a CSC matrix."""
    reads = {name: frozenset([column]) for column, name in enumerate(knowns)}
    for block in system.blocks_for(names):
        sources = [reads[name] for row in block.rows for name in row.names() if name in reads]
        found = sources[0] if len(sources) == 1 else _NOTHING.union(*sources)
        reads.update(dict.fromkeys(block.unknowns, found))
    columns: list[list[int]] = [[] for _ in knowns]
    for row, name in enumerate(names):
        found = reads.get(name, _NOTHING)
        for column in found | {row} if diagonal else found:
            columns[column].append(row)
    indptr = np.cumsum([0, *map(len, columns)], dtype=np.int64)
    return indptr, np.array([row for column in columns for row in column], dtype=np.int64)


def colours(indptr: Indices, indices: Indices) -> Indices:
    """A colour for each column, such that columns of one colour share no row."""
    rows, bounds = indices.tolist(), indptr.tolist()
    used_in_row = [0] * (max(rows, default=-1) + 1)
    chosen = []
    for start, stop in zip(bounds, bounds[1:]):
        taken = 0
        for row in rows[start:stop]:
            taken |= used_in_row[row]
        lowest_free = ~taken & (taken + 1)
        for row in rows[start:stop]:
            used_in_row[row] |= lowest_free
        chosen.append(lowest_free.bit_length() - 1)
    return np.array(chosen, dtype=np.int64)
