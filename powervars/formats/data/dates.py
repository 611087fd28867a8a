"""Dates that are written as numbers, or whose parts stand in several columns."""

import re
from itertools import pairwise

import pandas as pd

from powervars.formats.data.block import Column
from powervars.formats.data.cells import COMPACT, DASHED
from powervars.formats.data.labels import ColumnLabel

# From the year 2000 to 2100.
UNIX_SECONDS = (946_684_800, 4_102_444_800)
SPREADSHEET_DAYS = (36_526, 73_051)
# The parts of a date: their headings, and their largest values.
_CALENDAR = {
    "year": ("year|yr|yy|yyyy", 2200),
    "month": ("month|mon?|mm", 12),
    "day": ("day|dy|dd", 31),
    "hour": ("hour|hr|hh", 24),
    "minute": ("minute|min|mn|mm|mi", 60),
    "second": ("seconds?|sec|ss", 61),
}


def join_date_and_time(columns: list[Column]) -> list[Column]:
    """Make one column of a date and the time of day."""
    columns = _join_calendar(columns)
    clocks = [column for column in columns if column.values.dtype.kind == "O"]
    dates = [
        column for column in clocks if not re.search(f":|{DASHED}|{COMPACT}", column.values.dropna().iloc[0])
    ]
    times = [column for column in clocks if re.match(r"\s*\d{1,6}:", column.values.dropna().iloc[0])]
    for column in columns:  # Keithley's meters give the fraction of a second apart
        if times and column.label.name == "Fractional Seconds" and column.values.dtype == float:
            times[0].values = times[0].values + column.values.map(
                lambda part: f"{part:.9f}"[1:], na_action="ignore"
            )
    for clock, column in pairwise(columns):
        if _holds_milliseconds(column, clock):
            clock.values = (
                clock.values + pd.to_timedelta(column.values, unit="ms")
                if clock.values.dtype.kind == "M"
                else clock.values + column.values.map(".{:03.0f}".format)
            )
    if not (dates and times):
        return columns
    times[0].values = dates[0].values.ffill() + " " + times[0].values
    return [column for column in columns if column is not dates[0]]


def _join_calendar(columns: list[Column]) -> list[Column]:
    """Make one column of a year, a month and a day, and of any hour, minute and second that follow them."""
    parts: dict[str, Column] = {}
    rest = [column for column in columns if column.values.dtype == float]
    is_bare = _is_bare_calendar(columns[:6])
    for part, (pattern, most) in _CALENDAR.items():
        found = next((c for c in rest if is_bare or re.fullmatch(pattern, c.label.name, re.IGNORECASE)), None)
        if not (found and found.values.dropna().between(0, most).all()):
            break
        parts[part] = found
        rest.remove(found)
    others = [column for column in columns if column not in parts.values()]
    times = [c for c in others if c.label.names_time and c.values.dtype == float]
    # A bare time may be the same date again, as a spreadsheet's count of days.
    if len(parts) < 3 or any(c.label.unit or not within(c.values.min(), SPREADSHEET_DAYS) for c in times):
        return columns
    fields = pd.DataFrame({part: column.values for part, column in parts.items()})
    fields["year"] += 2000 * (fields["year"] < 69) + 1900 * fields["year"].between(69, 99)
    moments = pd.to_datetime(fields, errors="coerce")
    if any(column.is_clock for column in others):  # the time of day
        moments = moments.dt.strftime("%Y-%m-%d").astype(object)
    return [Column(ColumnLabel("t"), moments), *others] if moments.count() else columns


def _is_bare_calendar(columns: list[Column]) -> bool:
    """Whether six columns without headings go from a year to a second, as their values alone show."""
    if len(columns) < 6 or any(c.label.name or c.values.dtype != float for c in columns):
        return False
    if not columns[0].values.between(1970, 2100).all() or any((c.values % 1).any() for c in columns[:5]):
        return False
    fields = {
        part: c.values for (part, (_, most)), c in zip(_CALENDAR.items(), columns) if c.values.max() <= most
    }
    if len(fields) < 6 or min(c.values.min() for c in columns) < 0:
        return False
    moments = pd.to_datetime(pd.DataFrame(fields), errors="coerce")
    return bool(moments.is_monotonic_increasing and moments.is_unique)


def _holds_milliseconds(column: Column, clock: Column) -> bool:
    """Whether a column "ms" completes the clock, as Graphtec's does, and is no reading such as a delay.

    It rises within each second, or, if no two rows share a second, it goes round at a steady pace.
    """
    if not (clock.is_clock and column.label.name in ("ms", "msec") and column.values.dtype == float):
        return False
    steps = column.values.diff()[clock.values == clock.values.shift()]
    is_whole = clock.values.astype(str).str.contains(r":\d\d:\d\d$").all()
    if not (is_whole and column.values.between(0, 999).all()):
        return False
    if len(steps):
        return bool((steps > 0).all())
    steps = column.values.diff().dropna() % 1000
    if len(steps) < 2:
        return False
    pace = steps.median()
    return bool(((steps - pace).abs() < 0.1 * min(pace, 1000 - pace)).mean() > 0.75)


def within(value: float, span: tuple[int, int]) -> bool:
    return span[0] <= value < span[1]
