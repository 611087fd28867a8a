"""The rail along the bottom of a circuit, which takes the place of its neighbouring ground symbols."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from elements.domains import ELECTRICAL, MAGNETIC, THERMAL
from powervars.view.diagrams.schematic.art import DOWN
from powervars.view.diagrams.schematic.shapes import Box, LeadEnd, Shape, ground_box

Leg = tuple[complex, complex]
LONGEST_SPAN, LONGEST_DROP = 24, 12


def shared_grounds(whole: Shape, lines: Sequence[Sequence[complex]]) -> Iterator[tuple[LeadEnd, list[Leg]]]:
    """Where each symbol goes, with the lines that join others to it."""
    symbols = {ground_box(end).cells(): end for end in whole.grounds}
    # Each cell that a rail must keep off, with the ground that it belongs to if it does.
    taken = {cell: symbols.get(box.cells()) for box in whole.solids for cell in _cells(box)}
    square = [(start, end) for start, end in lines if start.real == end.real or start.imag == end.imag]
    taken |= dict.fromkeys(cell for leg in square for cell in _cells(Box.round(leg)))
    taken |= dict.fromkeys(end.at for end in whole.ends) | {end.at: end for end in whole.grounds}
    rows: list[list[LeadEnd]] = []
    for end in sorted(whole.grounds, key=lambda end: (end.at.real, end.at.imag)):
        for row in rows:
            if _match(row[-1], end) and all(
                taken.get(cell, end) in [*row, end] for cell in _room([*row, end])
            ):
                row.append(end)
                taken |= dict.fromkeys(_room(row), end)
                break
        else:
            rows.append([end])
    for row in rows:
        end = _foot(row)
        yield end, [*_rail(row), (end.at, end.at + 0.5 * DOWN)] if len(row) > 1 else []


def _match(first: LeadEnd, second: LeadEnd) -> bool:
    step = second.at - first.at
    wired = first.terminal == second.terminal and first.terminal.domain in (ELECTRICAL, THERMAL, MAGNETIC)
    near = 0 < step.real <= LONGEST_SPAN and abs(step.imag) <= LONGEST_DROP
    return wired and near and first.way == second.way == DOWN


def _foot(row: list[LeadEnd]) -> LeadEnd:
    middle = row[(len(row) - 1) // 2]
    return middle._replace(at=complex(middle.at.real, min(end.at.imag for end in row)))


def _rail(row: list[LeadEnd]) -> list[Leg]:
    feet = [complex(end.at.real, _foot(row).at.imag) for end in row]
    return [*pairwise(feet), *((end.at, foot) for end, foot in zip(row, feet) if end.at != foot)]


def _room(row: list[LeadEnd]) -> list[complex]:
    return [cell for box in [*map(Box.round, _rail(row)), ground_box(_foot(row))] for cell in _cells(box)]


def _cells(box: Box) -> list[complex]:
    left, bottom, right, top = box.cells()
    return [complex(x, y) for x in range(left, right + 1) for y in range(bottom, top + 1)]
