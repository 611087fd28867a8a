"""Tables of text for the reports of comparisons and fits."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table, with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def amount(number: float, unit: str | None, digits: int = 5) -> str:
    return f"{number:.{digits}g} {unit or ''}".rstrip()
