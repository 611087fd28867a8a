"""States that jump with an input are traded for states that do not.

Where x' = f + E u' with E constant, z = x - E u has z' = f. Charge and momentum are then conserved by any
solver, however the input jumps, and nobody has to supply u'.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from elements.core.expressions import all_names
from powervars.derive.rows import ONE, ZERO
from powervars.derive.system import Assignment, Block, Loop, Row, System
from powervars.derive.variables import rate


def shifted(state: str) -> str:
    return f"{state}, shifted"


def _fed_by_input_rates(system: System) -> tuple[list[Block], set[str]]:
    """The blocks that lead from the inputs' rates to the states' rates, and the variables on the way."""
    blocks, names = [], set(system.input_rates)
    for block in system.blocks_for(system.rates) if names else ():
        if any(not names.isdisjoint(row.names()) for row in block.rows):
            blocks.append(block)
            names.update(block.unknowns)
    return blocks, names


def _copies(blocks: list[Block], names: Mapping[str, str | None], alone: bool) -> Iterator[Block]:
    """The blocks with variables renamed, or dropped if their name is None. If `alone`, all else goes."""
    for block in blocks:
        rows = []
        for row in block.rows:
            terms = {
                new: c for old, c in row.terms.items() if (new := names.get(old, None if alone else old))
            }
            rows.append(Row(terms, ZERO if alone else row.rest, row.origin))
        unknowns = [str(names[name]) for name in block.unknowns]
        yield Loop(unknowns, rows, True) if isinstance(block, Loop) else Assignment(unknowns[0], rows[0])


def without_jumps(system: System) -> System | None:
    """The system in states that never jump, or None if E is not constant or u'' is read."""
    blocks, names = _fed_by_input_rates(system)
    rows = [row for block in blocks for row in block.rows]
    steep = {name for name, (_, order) in system.input_rates.items() if order > 1}
    if names & all_names(row.rest for row in rows) or any(steep & row.terms.keys() for row in rows):
        return None
    jumping = [state for state in system.states if rate(state) in names]
    if not jumping:
        return system
    jumps = {name: f"{name}, jump" for name in names}
    jumps |= {name: source for name, (source, _) in system.input_rates.items()}
    held: dict[str, str | None] = {name: f"{name}, held" for name in names}
    held |= {rate(state): rate(shifted(state)) for state in jumping} | dict.fromkeys(system.input_rates)
    restored = [Assignment(x, Row({shifted(x): ONE, jumps[rate(x)]: ONE}, ZERO, x)) for x in jumping]
    return replace(
        system,
        states=tuple(shifted(state) if rate(state) in names else state for state in system.states),
        blocks=(*_copies(blocks, jumps, True), *restored, *system.blocks, *_copies(blocks, held, False)),
    )
