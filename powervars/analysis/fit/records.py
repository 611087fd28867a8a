"""A table of data, as plain arrays: its times in seconds, and its other columns with their units."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError
from elements.core.units import conversion
from elements.inputs.pieces import Array

_TIME_NAMES = ("t", "time")


class Record(NamedTuple):
    """`columns` are as the caller gave them, since those that match nothing need not hold numbers."""

    t: Array
    columns: dict[str, Any]
    units: dict[str, str]

    def numbers(self, name: str) -> Array:
        values = _numbers(name, self.columns[name])
        if len(values) != len(self.t):
            raise PowervarsError(
                f"The column {name!r} has {len(values)} values for {len(self.t)} times. "
                "Give one for each time, with NaN for a gap."
            )
        return values


def read_record(table: Any, is_signal: Callable[[str], bool]) -> Record:
    if not (isinstance(table, Mapping) or hasattr(table, "columns")):
        raise PowervarsError(
            f"The data is a {type(table).__name__}. Give a table whose first column is time: a DataFrame, "
            "such as pv.read_data(path) returns, a dict of arrays, or a list of them."
        )
    pairs = [(str(name), column) for name, column in table.items()]
    columns = dict(pairs)
    if len(columns) < len(pairs):
        names = [name for name, _ in pairs]
        raise PowervarsError(
            f"Two columns of the data are named {max(names, key=names.count)!r}. Rename one."
        )
    units = {str(name): unit for name, unit in getattr(table, "attrs", {}).get("units", {}).items() if unit}
    units |= {name: format(column.units, "D") for name, column in pairs if hasattr(column, "magnitude")}
    clock = _time_column(list(columns), is_signal)
    return Record(_seconds(clock, columns.pop(clock), units.get(clock)), columns, units)


def _time_column(names: list[str], is_signal: Callable[[str], bool]) -> str:
    """The first column, unless that is not called time and another is."""
    called_time = [name for name in names if name.lower() in _TIME_NAMES and not is_signal(name)]
    if len(names) < 2 or (is_signal(names[0]) and not called_time):
        raise PowervarsError(
            "The data needs time as its first column, and at least one more. If time is the index of a "
            "DataFrame, use data.reset_index()."
        )
    later_times = [name for name in called_time if name != "T"]
    return names[0] if names[0] in called_time else (later_times or names)[0]


def _seconds(name: str, column: Any, unit: str | None) -> Array:
    if (kind := getattr(getattr(column, "dtype", None), "kind", "")) in ("M", "m"):
        import pandas as pd

        times = pd.Series(column)
        column, unit = (times - times.min() if kind == "M" else times).dt.total_seconds(), None
    try:
        scale = conversion(unit or "s", "s")[0]
    except PowervarsError as error:
        raise PowervarsError(f"The first column of the data, {name!r}, is time, but {error}") from None
    t = _numbers(name, column)
    t *= scale
    if not (t[1:] >= t[:-1]).all() and (back := t < np.fmax.accumulate(t)).any():
        raise PowervarsError(
            f"Time ({name!r}) goes back to {t[back.argmax()]:g} s in row {back.argmax() + 1} of the data. "
            "Sort the rows by time, or give separate runs as a list of tables."
        )
    return t


def _numbers(name: str, column: Any) -> Array:
    column = getattr(column, "magnitude", column)
    try:
        masked = isinstance(column, np.ma.MaskedArray)
        values: Array = np.array(column.astype(float).filled(np.nan) if masked else column, float)
    except (TypeError, ValueError):
        raise PowervarsError(f"The column {name!r} holds more than numbers. Use NaN for a gap.") from None
    if values.ndim != 1:
        raise PowervarsError(
            f"The column {name!r} has the shape {values.shape}. Give a flat list of numbers."
        )
    if np.isinf(values).any():
        raise PowervarsError(
            f"The column {name!r} is infinite in row {np.isinf(values).argmax() + 1}. Use NaN for a gap."
        )
    return values
