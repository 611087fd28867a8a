"""A lookup table's points, values and units, from a data file or a DataFrame."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from elements.core.errors import PowervarsError, blaming
from powervars.analysis.fit.column_units import settle_unit
from powervars.formats.data.labels import ColumnLabel
from powervars.formats.data.options import Reading
from powervars.formats.data.sources import read_blocks


def read_curve(source: Any, unit: Any) -> tuple[Any, Any, Any]:
    """There is a column for each signal, and then one for the values. `unit` replaces the headings' units."""
    if isinstance(source, str | os.PathLike):
        with blaming(f"cannot read {os.fspath(source)}"):
            block, *others = read_blocks(Path(source), Reading(), wants_runs=False)
            if others:
                raise PowervarsError("it holds several runs. Choose one with pv.read_data(path, run=0).")
            if block.fault:
                raise block.fault
            found = block.columns
        columns, labels = [column.values for column in found], [column.label for column in found]
    elif isinstance(source, pd.DataFrame):
        stated, unread = source.attrs.get("units", {}), source.attrs.get("unread_units", {})
        columns = [source[name] for name in source]
        labels = [ColumnLabel(str(name), stated.get(name), unread=unread.get(name, "")) for name in source]
    else:
        raise PowervarsError("give the table's points and its values, or a data file that holds both.")
    if len(columns) not in (2, 3):
        raise PowervarsError(
            f"the data has {len(columns)} columns of numbers. Give one for each signal and the values."
        )
    units = unit
    if not isinstance(unit, tuple | list):
        units = [*map(_unit_of, labels[:-1]), unit or _unit_of(labels[-1])]
    if len(columns) == 2:
        return columns[0].to_numpy(), columns[1].to_numpy(), units
    values = pd.Series(columns[2].to_numpy(), pd.MultiIndex.from_arrays(columns[:2]))
    if values.index.has_duplicates or (grid := values.unstack()).size != len(values):
        raise PowervarsError(
            "the rows do not fill a grid. Give one row for each pair of the two signals' points."
        )
    return (grid.index.to_numpy(), grid.columns.to_numpy()), grid.to_numpy(), units


def _unit_of(label: ColumnLabel) -> str | None:
    unit, note = settle_unit(label.name, label.unit, label.unread, None)
    if note and not unit:
        warnings.warn(f"{note} If it is not, give the table's unit=.", stacklevel=4)
    return unit
