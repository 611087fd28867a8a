"""Solves a linear loop of contacts, in which each one that sticks holds its acceleration at zero.

Event iteration may try a set of stuck and sliding contacts for which the loop has no solution. The solution
of a neighbouring problem then shows it which contact must change.
"""

from powervars.codegen import lu, newton
from powervars.codegen.jit import Doubles, Integers, Pointer, entry_point, inlined, internal, pointer

# A linear loop leaves these vectors free. In the row of a contact's law, the first two give the places of its
# force and its acceleration in the matrix, and in other rows they hold -1.
FORCES, ACCELERATIONS, _TERMS = newton.STEP, newton.ORIGIN, newton.SIZES
# A trace of inertia, for each unit of a contact's sliding force.
_INERTIA = 1e-6
# A coefficient so large that its row says only that the force is zero.
_RELEASED = 1e100


@inlined
def _vector(memory: Pointer, plan: Pointer, which: int) -> Pointer:
    return pointer(memory, newton.WORKSPACE + which * plan[lu.SIZE])


@internal
def _solved(memory: Pointer, plan: Pointer) -> bool:
    newton.linear(memory, plan)
    return bool(memory[newton.OUTCOME] == newton.SOLVED)


@inlined
def _add_inertia(memory: Pointer, plan: Pointer) -> None:
    """Sliding contacts in series contradict each other. With a trace of inertia, the stronger soon sticks."""
    places, matrix = _vector(memory, plan, ACCELERATIONS), _vector(memory, plan, newton.VECTORS)
    for k in range(plan[lu.SIZE]):
        if places[k] >= 0 and matrix[int(places[k])] == 0:
            matrix[int(places[k])] = _INERTIA * abs(_vector(memory, plan, newton.RESIDUALS)[k])


@inlined
def _release(memory: Pointer, plan: Pointer) -> None:
    """Stuck contacts can contradict a prescribed motion. The fewest possible bear nothing, and accelerate."""
    places, matrix = _vector(memory, plan, FORCES), _vector(memory, plan, newton.VECTORS)
    accelerations = _vector(memory, plan, ACCELERATIONS)
    for k in range(plan[lu.SIZE]):
        if places[k] >= 0 and matrix[int(places[k])] == 0:
            # The trace of force goes with the acceleration, so that both free a contact in one direction.
            matrix[int(places[k])] = -_RELEASED if matrix[int(accelerations[k])] > 0 else _RELEASED
    for k in range(plan[lu.SIZE]):
        if places[k] >= 0 and abs(matrix[int(places[k])]) == _RELEASED:
            released, matrix[int(places[k])] = matrix[int(places[k])], 0.0
            # Pivots are chosen afresh, so that round-off gives the same verdict when the matrix comes again.
            plan[lu.REUSABLE] = 0
            if not _solved(memory, plan):
                matrix[int(places[k])], plan[lu.REUSABLE] = released, 0


@inlined
def _clear_round_off(memory: Pointer, plan: Pointer) -> None:
    """A term that is alone in its row must be zero. So what is held stays exactly still."""
    size, matrix = plan[lu.SIZE], _vector(memory, plan, newton.VECTORS)
    indptr, indices = pointer(plan, lu.HEADER), pointer(plan, lu.HEADER + size + 1)
    z, terms, cleared = _vector(memory, plan, newton.UNKNOWNS), _vector(memory, plan, _TERMS), True
    while cleared:
        for k in range(size):
            terms[k] = 2.0 if _vector(memory, plan, newton.RESIDUALS)[k] else 0.0
        for column in range(size):
            for p in range(indptr[column], indptr[column + 1]):
                terms[indices[p]] += matrix[p] * z[column] != 0
        cleared, lone = False, False
        for k in range(size):
            lone |= terms[k] == 1
        for column in range(size if lone else 0):
            for p in range(indptr[column], indptr[column + 1]):
                if terms[indices[p]] == 1 and matrix[p] * z[column] != 0:
                    z[column], cleared = 0.0, True


@entry_point
def solve(memory: Doubles, plan: Integers) -> None:
    if not _solved(memory, plan):
        _add_inertia(memory, plan)
        if not _solved(memory, plan):
            _release(memory, plan)
            if not _solved(memory, plan):
                return
    _clear_round_off(memory, plan)
