"""`read_data` and `read_runs`: from a file to tables whose first column is time, or another axis."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import with_advice
from powervars.formats.data.options import Reading

if TYPE_CHECKING:
    import pandas as pd


def read_data(
    path: str | os.PathLike[str],
    *,
    names: Sequence[str] | None = None,
    time: str | int | None = None,
    dt: float | None = None,
    axis: str | int | None = None,
    units: Mapping[str, str] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    sheet: str | None = None,
    skip: int = 0,
    skip_stray: bool = False,
    sort: bool = False,
    run: int | None = None,
) -> pd.DataFrame:
    """Read a text table, a serial log, or an xlsx, .lvm, .mat, .raw or Touchstone file as a DataFrame.

    The first column is time in seconds, frequency in Hz or a swept source, and `attrs["axis"]` is "time",
    "frequency" or "sweep". The other columns keep their numbers, and `attrs["units"]` gives their units.
    Gaps are NaN. Where the file is ambiguous, the error names the argument to pass.

    Args:
        names: New names for the columns of numbers, in the file's order.
        time: The column that holds time, by name or by position from 0.
        dt: The seconds between rows, for a file with no time column or only an index.
        axis: The column that holds frequency or a swept source, for data that is not against time.
        units: Units by column name, which replace those of the file.
        separator: The character between cells. A space stands for any run of spaces and tabs.
        decimal: The decimal mark, "." or ",".
        dayfirst: Whether 03/04/2025 is the third of April.
        yearfirst: Read 21.04.08 as the eighth of April 2021.
        sheet: The name of a workbook's sheet.
        skip: The number of lines to pass over at the top.
        skip_stray: Pass over lines that are not rows of the table. `attrs["skipped"]` lists them.
        sort: Put the rows in the order of the first column.
        run: Which run to read, from 0, in a file that holds several.
    """
    from powervars.formats.data.runs import one_table

    options = Reading(
        names, time, dt, axis, units, separator, decimal, dayfirst, sheet, skip, skip_stray, sort, run,
        yearfirst,
    )  # fmt: skip
    with _naming(path):
        (table,) = with_advice(lambda tried: [one_table(Path(path), tried)], options)
    return _delivered([table])[0]


def read_runs(
    path: str | os.PathLike[str],
    *,
    names: Sequence[str] | None = None,
    time: str | int | None = None,
    dt: float | None = None,
    axis: str | int | None = None,
    units: Mapping[str, str] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    yearfirst: bool = False,
    sheet: str | None = None,
    skip: int = 0,
    skip_stray: bool = False,
    sort: bool = False,
) -> list[pd.DataFrame]:
    """Read a file that holds several runs as a list of tables, which `fit` takes as several experiments.

    The runs may stand side by side or one below another. `attrs["run"]` holds the title that the file gives
    a run. The arguments are those of `read_data`, and apply to each run.
    """
    from powervars.formats.data.runs import all_runs

    options = Reading(
        names, time, dt, axis, units, separator, decimal, dayfirst, sheet, skip, skip_stray, sort,
        yearfirst=yearfirst,
    )  # fmt: skip
    with _naming(path):
        runs = with_advice(lambda tried: all_runs(Path(path), tried), options)
    return _delivered(runs)


def _delivered(tables: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """Only the tables that are returned give their warnings, and each warning comes once."""
    for doubt in dict.fromkeys(doubt for table in tables for doubt in table.attrs.get("warnings", ())):
        warnings.warn(doubt, stacklevel=3)
    return [table.reset_index(drop=True) for table in tables]


@contextmanager
def _naming(path: object) -> Iterator[None]:
    """Put the file's name before any error."""
    if not isinstance(path, str | os.PathLike):
        raise PowervarsError(f"read_data: path must be a file's name, not {path!r:.80}.")
    try:
        yield
    except PowervarsError as error:
        message = str(error)
        raise PowervarsError(f"Can't read {os.fspath(path)}: {message[0].lower()}{message[1:]}") from None
