"""Tables of text, for the reprs of results."""

from collections.abc import Sequence

MOST_ROWS = 40


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """The lines of a table, with its columns lined up."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def table(rows: Sequence[Sequence[str]]) -> str:
    rest = [f"... and {len(rows) - MOST_ROWS} more"] if len(rows) > MOST_ROWS else []
    return "\n".join(aligned(rows[:MOST_ROWS], "") + rest)


def amount(number: float, unit: str | None, digits: int = 5) -> str:
    return f"{number:.{digits}g} {unit or ''}".rstrip()
