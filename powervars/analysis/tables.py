"""Aligned text for the reprs of results."""

from collections.abc import Sequence

MOST_ROWS = 40


def table(rows: Sequence[Sequence[str]]) -> str:
    shown = rows[:MOST_ROWS]
    widths = [max(map(len, column)) for column in zip(*shown)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    return "\n".join(lines + [f"... and {len(rows) - MOST_ROWS} more"] * (len(rows) > MOST_ROWS))
