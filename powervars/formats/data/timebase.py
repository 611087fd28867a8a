"""The signs that a column holds time, or counts the rows."""

import re
from typing import Any

import numpy as np
import pandas as pd

from powervars.formats.data.block import Column
from powervars.formats.data.clocks import DAY
from powervars.formats.data.dates import UNIX_SECONDS
from powervars.formats.data.labels import is_time_name

_ELAPSED = re.compile(
    r"(?i)^t_|time|elapsed|clock|^(?:milli|micro)?s(?:ec(?:ond)?s?)?$|^[mu]s$|^(?:min|hour|day)"
)


def find_time(columns: list[Column]) -> Column | None:
    """The column that its heading or its clock times show to be time."""
    first = columns[0]
    leading = columns[: 1 + is_index(first)]
    for test in (
        lambda column: column.label.names_time and column.is_clock == first.is_clock,
        lambda column: column.label.names_time,
        lambda column: column.is_clock,
        lambda column: column.label.is_in_time and (column in leading or _ELAPSED.search(column.label.name)),
        lambda column: (
            column.label.is_in_time
            and is_time_name(re.split("[ _.]", column.label.name)[-1])
            and rises(column)
        ),
        # A period T does not start at zero.
        lambda column: (
            column.label.name == "T" and column in rising_times(columns) and starts_as_time(column)
        ),
    ):
        if found := next((c for c in columns if test(c) and c.values.count() and not stands_still(c)), None):
            return found
    return None


def stands_still(column: Column) -> bool:
    """Whether it has one value in all of several rows."""
    values = column.values
    if values.iloc[:: max(1, len(values) // 10)].nunique() > 1:  # a few rows settle it for most columns
        return False
    return bool(values.count() > 1 and values.nunique() == 1)


def rising_times(columns: list[Column]) -> list[Column]:
    """The columns that rise and have a unit of time."""
    return [column for column in columns if column.label.is_in_time and rises(column)]


def rises(column: Column) -> bool:
    values = column.values
    return bool(values.dtype == float and values.is_monotonic_increasing and values.max() > values.min())


def is_unheaded_time(columns: list[Column], step: float | None) -> bool:
    """Without headings, time comes first by custom. It must keep a clock's pace, as signals rise too."""
    values = columns[0].values.to_numpy()
    if columns[0].label.name or len(columns) == 1 or values.dtype != float:
        return False
    if step is None and any(column.values.equals(columns[0].values) for column in columns[2::2]):
        return False  # ngspice's wrdata repeats the axis, which may be a swept source
    values = values[np.isfinite(values)].clip(-1e300, 1e300)
    if len(values) < 2 or values[-1] <= values[0]:
        return False
    if step is not None:
        return bool(abs((values[-1] - values[0]) / (len(values) - 1) - step) < 0.05 * step)
    return is_steady(values) or (len(values) < 4 and values[0] == 0)  # too few rows to show a pace


def starts_as_time(column: Column) -> bool:
    """Whether it starts as a record does: within a step of zero, before a trigger, or at a Unix time."""
    values = column.numbers
    first = values.iloc[0]
    return bool((first <= 1.5 * values.diff().mean() and values.iloc[-1] > 0) or first >= UNIX_SECONDS[0])


def is_unix_time(column: Column) -> bool:
    """Whether it holds Unix times from 2010 to 2040, and spans too little to be a sweep of frequency."""
    low, high = column.values.min(), column.values.max()
    return bool(1.26e9 < low < high < 2.21e9 and high - low < 100 * DAY and low % 1000 and high % 1000)


def whole_steps(column: Column) -> Any:
    """The steps between its values if they are all whole numbers, and otherwise none."""
    values = column.values.to_numpy()
    parts = (values[:100], values)  # the first rows settle it for most columns
    is_whole = values.dtype == float and not any((np.floor(part) < part).any() for part in parts)
    return column.numbers.diff().dropna() if is_whole else pd.Series(dtype=float)


def is_steady(values: Any) -> bool:
    """Whether the values rise at one pace in each quarter of the rows, to 5% and their jitter."""
    stride = max(1, len(values) // 100)  # a coarse clock stands still for some rows
    steps = values[stride:] - values[:-stride]
    # Medians let a pause pass.
    paces = np.array([np.median(part) for part in np.array_split(steps, min(4, len(steps)))])
    jitter = np.median(np.abs(np.diff(steps))) if len(steps) >= 100 else 0.0
    is_one_way = np.mean(values[1:] < values[:-1]) < 0.05
    return bool(is_one_way and len(steps) > 1 and 0 < paces.max() < 1.05 * paces.min() + 2 * jitter)


def is_index(column: Column) -> bool:
    """Whether the column counts the rows: its heading says so, or it goes up by one and doesn't say time."""
    label = column.label
    if column.is_clock or label.unit or (label.names_time and not label.names_index):
        return False
    return goes_up_by(column, None if label.names_index else 1.0)


def goes_up_by(column: Column, step: float | None) -> bool:
    """Whether the values are whole numbers that rise, mostly by `step` if one is given."""
    steps = whole_steps(column)
    return bool(0 < (steps > 0).sum() == len(column.values) - 1 and (step is None or steps.median() == step))
