"""What every format is read into, before the axis is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError
from powervars.formats.data.labels import ColumnLabel

MAX_COLUMNS = 5000
MAX_CELLS = 100_000_000
MAX_RUNS = 2000


@dataclass(eq=False)
class Column:
    """Floats, complex numbers, or clock times as dates or as text, indexed by line number."""

    label: ColumnLabel
    values: Any

    @classmethod
    def of_array(cls, label: ColumnLabel, array: Any) -> Self:
        values = array.astype(complex if np.iscomplexobj(array) else float)
        return cls(label, pd.Series(values, pd.RangeIndex(1, len(values) + 1)))

    @property
    def is_clock(self) -> bool:
        return self.values.dtype.kind not in "fc"

    @property
    def numbers(self) -> Any:
        """The values without gaps, and bounded so that their differences are finite."""
        return self.values.dropna().clip(-1e300, 1e300)

    def argument(self, columns: Sequence[Self]) -> str | int:
        """What chooses it in time= or axis=: its name if that is its alone, or else its position."""
        name = self.label.name
        return name if name and [c.label.name for c in columns].count(name) == 1 else columns.index(self)


@dataclass(frozen=True)
class ColumnBlock:
    """Columns that share their rows."""

    columns: list[Column]
    settings: Mapping[str, str] = field(default_factory=dict)  # by `setting_key`
    title: str = ""
    is_swept: bool = False  # the format says that the first column is an axis other than time
    skipped: Sequence[int] = ()  # stray lines
    time_lines: Sequence[str] = ()  # the lines above the table that name a unit of time
    step: Mapping[str, Any] = field(default_factory=dict)  # the attrs of a simulator's step
    preamble: str = ""  # the lines above the table that gave no headings
    dropped: Sequence[str] = ()  # other text that may state a unit, such as the words in a column
    misfit: str = ""  # why its headings were left out
    fault: PowervarsError | None = None  # why it has no columns, in a file whose other tables may be sound

    @property
    def headings(self) -> list[tuple[str, str | None]]:
        return [(column.label.name, column.label.unit or column.label.unread) for column in self.columns]

    def cut(self, titles: Mapping[int, str]) -> list[Self]:
        """A block from each of these lines on, with its title. Those without rows are left out."""
        if not (titles and self.columns):
            return [self]
        check_runs(len(titles))
        edges = self.columns[0].values.index.searchsorted([0, *titles, np.inf])
        return [
            replace(
                self, columns=[Column(c.label, c.values.iloc[start:end]) for c in self.columns], title=title
            )
            for start, end, title in zip(edges, edges[1:], [self.title, *titles.values()])
            if end > start
        ]


def renamed(columns: list[Column], names: Sequence[str]) -> list[Column]:
    return [Column(column.label._replace(name=name), column.values) for column, name in zip(columns, names)]


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise PowervarsError(f"it has more than the limit of {MAX_COLUMNS} columns. Save fewer.")
    if rows * columns > MAX_CELLS:
        raise PowervarsError(f"it has more than the limit of {MAX_CELLS:,} cells. Split it.")


def check_runs(count: int) -> None:
    if count > MAX_RUNS:
        raise PowervarsError(
            f"it has more than the limit of {MAX_RUNS} runs. Split it, or pass sort=True if it is one run."
        )
