"""A table of data, as plain arrays: its axis, which is time, frequency or a swept value, and its columns."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError
from elements.core.units import conversion
from elements.inputs.pieces import Array
from powervars.analysis.fit.column_units import converts, settle_unit
from powervars.analysis.fit.headings import hertz_per_unit, is_frequency, is_quantity, read_heading

_TIME_NAMES = ("t", "time")
# SCPI instruments write 9.9E+37 for an overload and 9.91E+37 for no reading. Some round those up to 1E+38.
_OVERLOAD = (9.89e37, 1.001e38)


class DataAxis(NamedTuple):
    """What the other columns are measured against. `swept` is the source or parameter that it sets."""

    name: str
    unit: str | None
    swept: str | None = None

    @property
    def is_frequency(self) -> bool:
        return not self.swept and self.unit == "Hz"

    @property
    def plotted(self) -> tuple[str, str | None, bool]:
        """Its name and unit in a plot, and whether its scale is logarithmic."""
        return self.swept or ("frequency" if self.is_frequency else "time"), self.unit, self.is_frequency


class Record(NamedTuple):
    """`columns` are as the caller gave them, since those that match nothing need not hold numbers."""

    axis: DataAxis
    x: Array
    columns: dict[str, Any]
    units: dict[str, str]
    # The date from which `x` counts, if the table's times are dates.
    epoch: Any = None

    def numbers(self, name: str, kind: type = float) -> Array:
        """The column, with a gap for each overload."""
        values = _numbers(name, self.columns[name], kind)
        values[_is_overload(values)] = np.nan
        if len(values) != len(self.x):
            raise PowervarsError(
                f"The column {name!r} has {len(values)} values for {len(self.x)} rows. "
                "Give one for each row, with NaN for a gap."
            )
        return values

    def overloads(self, name: str) -> list[int]:
        """The rows, counted from 1, in which the instrument marks an overload."""
        column = self.columns[name]
        is_plain = _dtype_kind(column) in ("f", "c") and not np.ma.isMaskedArray(column)
        rows = np.flatnonzero(
            _is_overload(np.asarray(column) if is_plain else _numbers(name, column, complex))
        )
        return [int(row) + 1 for row in rows]


def _is_overload(values: Array) -> Any:
    size = np.abs(values.real)
    return (size > _OVERLOAD[0]) & (size < _OVERLOAD[1])


def read_record(
    table: Any,
    is_signal: Callable[[str], bool],
    swept: Callable[[str], str | None],
    fewest: int,
    paired: Collection[str],
    source: str,
    known_t: str | None = None,
) -> Record:
    """`swept` gives the source or parameter that a column stands for. `fewest` columns are needed.

    The caller has `paired` some columns, and `source` is one to suggest as what was swept. `known_t` is
    the kind of axis that a column T with no unit is known to be.
    """
    if not is_table(table):
        raise PowervarsError(
            f"The data is a {type(table).__name__}. Give a table: a DataFrame, "
            "such as pv.read_data(path) returns, a dict of arrays, or a list of them."
        )
    pairs = [(str(name), column) for name, column in table.items()]
    columns = {name: getattr(column, "magnitude", column) for name, column in pairs}
    if len(columns) < len(pairs):
        names = [name for name, _ in pairs]
        raise PowervarsError(
            f"Two columns of the data are named {max(names, key=names.count)!r}. Rename one."
        )
    units = {str(name): unit for name, unit in getattr(table, "attrs", {}).get("units", {}).items() if unit}
    units |= {name: format(column.units, "D") for name, column in pairs if hasattr(column, "magnitude")}
    if len(columns) < fewest:
        raise _no_axis()
    stated, first = getattr(table, "attrs", {}).get("axis"), next(iter(columns))
    if (
        first == "T"
        and not stated
        and swept(first)
        and not any(n.lower() in _TIME_NAMES for n in [*columns][1:])
    ):
        stated = "sweep" if first in paired else _kind_of_t(columns[first], units.get(first), known_t)
    axis = _axis(columns, units, stated, is_signal, swept, source)
    if hasattr(table, "index") and _hides_axis(table.index, axis, swept):
        raise _no_axis()
    column, unit = columns.pop(axis.name), units.get(axis.name)
    if axis.swept:
        return Record(axis, _numbers(axis.name, column), columns, units)
    x = _hertz(axis.name, column, unit) if axis.is_frequency else _seconds(axis.name, column, unit)
    is_date = _dtype_kind(column) == "M" and not np.isnan(x).all()
    return Record(axis, x, columns, units, np.asarray(column, "M8[ns]")[np.nanargmin(x)] if is_date else None)


def _axis(
    columns: Mapping[str, Any],
    units: Mapping[str, str],
    stated: str | None,
    is_signal: Callable[[str], bool],
    swept: Callable[[str], str | None],
    source: str,
) -> DataAxis:
    """`stated` is the kind that a file's reader found."""
    first, *others = names = list(columns)
    parts = [
        name
        for name in names
        if is_complex(columns[name]) or (read_heading(name, units.get(name)).part and not is_signal(name))
    ]
    times = [name for name in names if name.lower() in _TIME_NAMES and not is_signal(name)]
    # T is a temperature, unless it comes first, is not swept, and nothing else is time.
    times = [name for name in times if name != "T" or (times == [first] and stated != "sweep")]
    # An analyser may log the time too, and omega may be a shaft's speed.
    doubtful = is_signal(first) or (times and stated != "frequency")
    if is_frequency(first, units.get(first)) and (parts or not doubtful):
        return DataAxis(first, "Hz")
    # The reader puts the time that was chosen first, whatever another column is named.
    if stated == "time" and units.get(first) == "s":
        return DataAxis(first, "s")
    if times and (stated in (None, "time") or first in times):
        return DataAxis(times[0], "s")
    if target := swept(first):
        if stated == "time":
            raise _no_axis()
        return DataAxis(first, units.get(first), target)
    if stated == "frequency":
        return DataAxis(first, "Hz")
    if stated == "sweep" or (is_quantity(first) and not is_signal(first)):
        raise PowervarsError(
            f"The data is a curve against {first!r}, which is no source or parameter of the model. Say which "
            f"it is, as in columns={{{first!r}: {source!r}}}. If it is time, name it t."
        )
    if is_signal(first) or first in parts:
        if name := next((n for n in others if is_frequency(n, units.get(n)) and not is_signal(n)), None):
            return DataAxis(name, "Hz")
        raise _no_axis()
    return DataAxis(first, "s")


def _kind_of_t(column: Any, unit: str | None, known: str | None) -> str:
    """Whether a first column T is time, in a model that also has a source or a parameter T."""
    if unit:
        return "time" if converts(unit, "s") else "sweep"
    if _dtype_kind(column) in ("m", "M"):
        return "time"
    if known:
        return known
    values = _numbers("T", column)
    steps = np.diff(values := values[~np.isnan(values)])
    if len(steps) and steps.min() >= 0 and values[0] < 2 * steps.max():
        raise PowervarsError(
            "The column 'T' rises from near zero, so it could be time or the model's T. If it is time, name "
            "it t. If the data is a curve against T, give columns={'T': 'T'}."
        )
    return "sweep"


def _hides_axis(index: Any, axis: DataAxis, swept: Callable[[str], str | None]) -> bool:
    """Whether a DataFrame's index holds what its first column should."""
    name = str(index.name)
    if axis.is_frequency or axis.name.lower() in _TIME_NAMES or name == axis.name:
        return False
    is_clock = index.dtype.kind in "fmM" or name.lower() in _TIME_NAMES
    return bool((is_clock and axis.swept) or is_frequency(name, None) or swept(name))


def _no_axis() -> PowervarsError:
    return PowervarsError(
        "The data needs time, frequency or a swept source as its first column, and at least one more. If "
        "that is the index of a DataFrame, use data.reset_index()."
    )


def _hertz(name: str, column: Any, unit: str | None) -> Array:
    frequencies = _numbers(name, column) * hertz_per_unit(name, unit)
    if (negative := frequencies < 0).any():
        raise PowervarsError(
            f"The frequency {name!r} is negative in row {negative.argmax() + 1}. Drop that row."
        )
    return frequencies


def _seconds(name: str, column: Any, unit: str | None) -> Array:
    if (kind := _dtype_kind(column)) in ("M", "m"):
        import pandas as pd

        times = pd.Series(column)
        column, unit = (times - times.min() if kind == "M" else times).dt.total_seconds(), None
    elif not unit:
        unit = settle_unit(name, None, None, "s").unit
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


def _dtype_kind(column: Any) -> str:
    """numpy's letter for it, or "" for a plain list."""
    return getattr(getattr(column, "dtype", None), "kind", "")


def is_complex(column: Any) -> bool:
    if isinstance(column, list | tuple):
        return any(isinstance(entry, complex) for entry in column)
    return _dtype_kind(column) == "c"


def _numbers(name: str, column: Any, kind: type = float) -> Array:
    if kind is float and is_complex(column):
        raise PowervarsError(
            f"The column {name!r} is complex, as only a frequency response may be. "
            "Make frequency the first column, and name it f or omega."
        )
    try:
        masked = isinstance(column, np.ma.MaskedArray)
        values: Array = np.array(column.astype(kind).filled(np.nan) if masked else column, kind)
    except (TypeError, ValueError):
        raise PowervarsError(f"The column {name!r} holds more than numbers. Use NaN for a gap.") from None
    if values.ndim != 1:
        raise PowervarsError(
            f"The column {name!r} has the shape {values.shape}. Give a flat list of numbers."
        )
    if np.isinf(values).any():
        raise PowervarsError(
            f"The column {name!r} is infinite in row {np.isinf(values).argmax() + 1}. Use NaN for a gap. "
            "If it marks an overload, pass data.replace([np.inf, -np.inf], np.nan)."
        )
    return values


def is_table(data: Any) -> bool:
    return isinstance(data, Mapping) or hasattr(data, "columns")
