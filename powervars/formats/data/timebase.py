"""Which column is time, and its values in seconds."""

import re
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from powervars.formats.data.clocks import DAY, clock_seconds
from powervars.formats.data.columns import Column
from powervars.formats.data.labels import SECONDS, time_unit

_STEP_KEYS = ("increment", "xincrement", "sampleinterval", "samplinginterval", "sampleperiod", "deltat", "dt")
_START_KEYS = ("start", "xstart", "xorigin", "t0")
# From the year 2000 to 2100.
_UNIX_SECONDS = (946_684_800, 4_102_444_800)
_SPREADSHEET_DAYS = (36_526, 73_051)


def join_date_and_time(columns: list[Column]) -> list[Column]:
    """Make one column of a date and the time of day next to it."""
    clocks = [column for column in columns if column.values.dtype.kind == "O"]
    dates = [column for column in clocks if ":" not in column.values.dropna().iloc[0]]
    times = [column for column in clocks if re.match(r"\s*\d+:", column.values.dropna().iloc[0])]
    if not (dates and times):
        return columns
    times[0].values = dates[0].values.ffill() + " " + times[0].values
    return [column for column in columns if column is not dates[0]]


def find_time(columns: list[Column], has_step: bool) -> Column | None:
    """The column that holds time or counts the rows. Given a step, a bare first column is a signal."""
    first = columns[0]
    for test in (
        lambda column: column.label.names_time and column.is_clock == first.is_clock,
        lambda column: column.label.names_time,
        lambda column: column.is_clock,
        lambda column: column.label.unit in SECONDS and (column is first or _rises(column)),
    ):
        if found := next(filter(test, columns), None):
            return found
    if is_index(first):
        return first
    return first if not has_step and not first.label.names_signal and _rises(first) else None


def _rises(column: Column) -> bool:
    """Whether the values could be times. Under another name, they must rise at every row."""
    values = column.values.dropna().to_numpy()
    if len(values) < 2 or 2 * len(values) <= len(column.values):
        return False
    up, down = values[1:] > values[:-1], values[1:] < values[:-1]
    return bool(up.all() or (not column.label.name and up.mean() >= 0.5 and down.mean() < 0.05))


def is_index(column: Column) -> bool:
    """Whether the column counts the rows: its heading says so, or it goes up by one and doesn't say time."""
    label = column.label
    if column.is_clock or label.unit or (label.names_time and not label.names_index):
        return False
    return goes_up_by(column, None if label.names_index else 1.0)


def goes_up_by(column: Column, step: float | None) -> bool:
    """Whether the values are whole numbers that rise, mostly by `step` if one is given."""
    if column.is_clock:
        return False
    values = column.values.to_numpy()
    if not all((part == np.round(part)).all() for part in (values[:100], values)):
        return False
    steps = np.diff(values.clip(-1e300, 1e300))
    return bool(len(steps) and (steps > 0).all() and (step is None or np.median(steps) == step))


def step_in(settings: dict[str, str]) -> tuple[float, float] | None:
    """The start and the step of time, in seconds, if the file's settings give a step."""

    def seconds(keys: tuple[str, ...]) -> float | None:
        for key in keys:
            match = re.fullmatch(r"([-+]?(?:\d*+[.,])?\d++(?:[eE][-+]?\d++)?)\s*(\w*)", settings.get(key, ""))
            if match and (unit := time_unit(match[2] or "s")):
                return float(match[1].replace(",", ".")) * SECONDS[unit]
        return None

    step = seconds(_STEP_KEYS)
    return (seconds(_START_KEYS) or 0.0, step) if step and step > 0 else None


def to_seconds(column: Column, dayfirst: bool | None) -> Any:
    """The column in seconds. Dates count from the first row, also when they are written as numbers."""
    name, unit, _ = column.label
    if column.is_clock:
        return clock_seconds(column.values, unit, dayfirst)
    first = column.values.iloc[0]
    doubt = _doubt_about_unit(column) if unit is None else None
    if doubt or (unit and unit not in SECONDS):
        raise PowervarsError(
            f"the time column {name!r} {doubt or f'is in {unit!r}, which is not a unit of time'}. "
            f"Give its unit, as in units={{{name!r}: 'ms'}}, or choose another column with time=."
        )
    scale = SECONDS[unit or "s"]
    is_date = _within(float(first) * scale, _UNIX_SECONDS) or (
        scale == DAY and _within(first, _SPREADSHEET_DAYS)
    )
    values = column.values - first if is_date else column.values
    return values if scale == 1 else values * scale if scale > 1 else values / round(1 / scale)


def _doubt_about_unit(column: Column) -> str | None:
    first, last = map(float, column.values.iloc[[0, -1]])
    if column.label.names_time and column.label.name.endswith((")", "]")):
        return "has a unit that is not known"
    if first > _UNIX_SECONDS[1]:
        return f"starts at {first:.0f}, which is too much for seconds, but could be a date in ms, us or ns"
    if _within(first, _SPREADSHEET_DAYS) and last - first < min(len(column.values), 366):
        return f"starts at {first}, which could be seconds ('s') or a spreadsheet's date ('day')"
    return None


def _within(value: float, span: tuple[int, int]) -> bool:
    return span[0] <= value < span[1]


def check_times(seconds: Any, name: str) -> None:
    """Each row needs a time, and none may be earlier than the row before."""
    known = np.isfinite(seconds)
    if not known.all():
        raise PowervarsError(
            f"line {known.idxmin()} has no time in the column {name!r}. Fill it in, or put # before the line."
        )
    times = seconds.to_numpy()
    backwards = times[1:] < times[:-1]
    if backwards.any():
        line = seconds.index[backwards.argmax() + 1]
        raise PowervarsError(
            f"the time in the column {name!r} runs backwards at line {line}. "
            "Sort the rows, keep one run to a file, or choose another column with time=."
        )
