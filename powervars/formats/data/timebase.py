"""Which column is time, and its values in seconds."""

import re
from collections.abc import Mapping
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.cells import COMPACT, DASHED
from powervars.formats.data.clocks import DAY, clock_seconds
from powervars.formats.data.labels import SECONDS, ColumnLabel, is_time_name, starts_with_time, time_unit

# The names of settings, which may end in a unit.
_STEP = (
    r"x?increment|(?:sampl(?:e|ing)|time|log(?:ging)?)(?:interval|period|step)|sampl(?:e|ing)time"
    r"|deltat|dt|ts|tstep|tinterval|tinc|hresolution"
)
_RATE = r"(?:sampl(?:e|ing)|acquisition)(?:rate|freq(?:uency)?)|fs"
_START = r"[xt]?start|xorigin|t0|hoffset"
# 1,000 could be either number, so it is not used.
_AMOUNT = re.compile(r"(?![1-9]\d{0,2},\d{3}(?!\d))([-+]?(?:\d*+[.,])?\d++(?:[eE][-+]?\d++)?)\s*(\S*)")
_ELAPSED = re.compile(
    r"(?i)^t_|time|elapsed|clock|^(?:milli|micro)?s(?:ec(?:ond)?s?)?$|^[mu]s$|^(?:min|hour|day)"
)
_PER_SECOND = re.compile(r"(?!m[A-Z])(?i:([kmg]?)(?:hz|sps|s(?:a|amples)?/?s(?:ec(?:ond)?)?))|")
# From the year 2000 to 2100.
_UNIX_SECONDS = (946_684_800, 4_102_444_800)
# In seconds, over a hundred days.
_MOST_UPTIME = 1e7
_SPREADSHEET_DAYS = (36_526, 73_051)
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
    if len(parts) < 3 or any(c.label.unit or not _within(c.values.min(), _SPREADSHEET_DAYS) for c in times):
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
        lambda column: column.label.name == "T" and column in timed(columns) and starts_as_time(column),
    ):
        if found := next((c for c in columns if test(c) and c.values.count()), None):
            return found
    return None


def timed(columns: list[Column]) -> list[Column]:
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
    values = column.values.dropna().clip(-1e300, 1e300)
    first = values.iloc[0]
    return bool((first <= 1.5 * values.diff().mean() and values.iloc[-1] > 0) or first >= _UNIX_SECONDS[0])


def is_unix_time(column: Column) -> bool:
    """Whether it holds Unix times from 2010 to 2040, and spans too little to be a sweep of frequency."""
    low, high = column.values.min(), column.values.max()
    return bool(1.26e9 < low < high < 2.21e9 and high - low < 100 * DAY and low % 1000 and high % 1000)


def whole_steps(column: Column) -> Any:
    """The steps between its values if they are all whole numbers, and otherwise none."""
    values = column.values.dropna().clip(-1e300, 1e300)
    is_whole = values.dtype == float and not any((part % 1).any() for part in (values.iloc[:100], values))
    return values.diff().dropna() if is_whole else pd.Series(dtype=float)


def millis_doubt(column: Column) -> str:
    """A microcontroller's millis() prints whole numbers that go up by several. Empty if these do not."""
    if column.label.unit or column.is_clock or column.values.min() >= _UNIX_SECONDS[0]:
        return ""
    pace = whole_steps(column).median()
    return f"goes up by about {pace:g} in whole numbers, as a count of milliseconds does" if pace >= 5 else ""


def check_not_millis(column: Column) -> None:
    """With jitter and no heading, milliseconds are likelier than seconds."""
    if (doubt := millis_doubt(column)) and whole_steps(column).nunique() > 2:
        raise PowervarsError(
            f"the first column has no heading, and {doubt}. If it is one, pass units={{'t': 'ms'}}, or "
            "time=0 for seconds."
        )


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
    if column.values.dtype != float:
        return False
    values = column.values.to_numpy()
    if not all((part == np.round(part)).all() for part in (values[:100], values)):
        return False
    steps = np.diff(values.clip(-1e300, 1e300))
    return bool(len(steps) and (steps > 0).all() and (step is None or np.median(steps) == step))


def _amounts(settings: Mapping[str, str], names: str) -> list[tuple[float, str]]:
    """The number and the unit of each setting with one of these names. Only a unit may follow the name."""
    amounts = []
    for key, text in settings.items():
        name, amount = re.fullmatch(f"(?:{names})(?:in)?(.*)", key), _AMOUNT.fullmatch(text)
        if name and amount and (time_unit(name[1]) or _PER_SECOND.fullmatch(name[1])):
            unit = amount[2] or name[1]
            if unit or key not in ("ts", "fs"):  # these may be a temperature and a full scale
                amounts.append((float(amount[1].replace(",", ".")), unit))
    return amounts


def _seconds(settings: Mapping[str, str], names: str) -> list[float]:
    amounts = _amounts(settings, names)
    return [value * SECONDS[unit] for value, text in amounts if (unit := time_unit(text or "s"))]


def start_in(settings: Mapping[str, str]) -> float | None:
    """The time of the first row in seconds, if the file's settings give it."""
    return next(iter(_seconds(settings, _START)), None)


def step_in(settings: Mapping[str, str]) -> tuple[float, float] | None:
    """The start and the step of time, in seconds, if the file's settings give a step or a rate."""
    if not time_unit(settings.get("hunit", "s")):  # a spectrum
        return None
    steps = _seconds(settings, _STEP)
    # Samples per second are a rate under any key.
    counted = [(rate, text) for rate, text in _amounts(settings, ".*") if text.lower().startswith("samples/")]
    for rate, text in _amounts(settings, _RATE) + counted:
        if rate > 0 and (unit := _PER_SECOND.fullmatch(text)):
            steps.append(1 / (rate * 1000 ** ["", "k", "m", "g"].index((unit[1] or "").lower())))
    return (start_in(settings) or 0.0, steps[0]) if steps and 0 < steps[0] < np.inf else None


def to_seconds(column: Column, order: str | None, is_axis: bool = True) -> Any:
    """The column in seconds. Dates count from the first row, also when they are written as numbers."""
    unit = column.label.unit
    if column.is_clock:
        return clock_seconds(column.values, unit, order, is_axis)
    first = column.values.dropna().iloc[0]
    if unit is None:
        _check_bare_times(column)
    elif unit not in SECONDS:
        raise _needs_unit(column, f"is in {unit!r}, which is not a unit of time")
    scale = SECONDS[unit or "s"]
    is_date = _within(float(first) * scale, _UNIX_SECONDS) or (
        scale == DAY and _within(first, _SPREADSHEET_DAYS)
    )
    values = column.values - first if is_date else column.values
    return values if scale == 1 else values * scale if scale > 1 else values / round(1 / scale)


def _needs_unit(column: Column, doubt: str, likely: str | None = None) -> PowervarsError:
    """`likely` is a unit that the file gives evidence for. Without any, no value is shown."""
    name = column.label.name
    cure = (
        f"If that is its unit, pass units={{{name!r}: {likely!r}}}"
        if likely
        else f"The file does not settle its unit, so you must supply it in units={{{name!r}: ...}}"
    )
    return PowervarsError(f"the time column {name!r} {doubt}. {cure}, or choose another column with time=.")


def check_seconds(column: Column, block: ColumnBlock) -> None:
    """Time with no unit is in seconds only if nothing in the header speaks for another unit."""
    if column.label.unit or column.is_clock:
        return
    steps = column.values.dropna().clip(-1e300, 1e300).diff()
    if (stated := step_in(block.settings)) and (pace := steps[steps > 0].median()) > 0:
        for unit, seconds in SECONDS.items():
            if abs(pace * seconds - stated[1]) < 0.05 * stated[1]:
                if unit == "s":
                    column.label = column.label._replace(unit=unit)
                    return
                doubt = f"has no unit, and goes up by {pace:g} where the file's period is {stated[1]:g} s"
                raise _needs_unit(column, doubt, unit)
    for line in block.time_lines:
        raise _needs_unit(column, f"has no unit, but the line {line[:80]!r} names one")
    if not stated and starts_with_time(column.label.name):  # a computed grid, headed t, has any step
        _check_sixtieths(column, steps[steps > 0])


def _check_sixtieths(column: Column, steps: Any) -> None:
    """A step such as 1/60 is a round number of seconds in minutes or hours, but also a video's frame."""
    usual = steps[steps.between(0.4 * steps.median(), 1.6 * steps.median())]  # rounded, and without pauses
    for unit, seconds in product(("min", "h"), (0.1, 0.2, 0.25, 0.5, 1, 2, 4, 5, 10, 20)):
        if len(usual) > 3 and abs(usual.mean() * SECONDS[unit] / seconds - 1) < 5e-4:
            doubt = (
                f"has no unit, and goes up by 1/{SECONDS[unit] / seconds:g}, which is {seconds:g} s if it "
                f"is in {unit!r}, though it could be in 's'"
            )
            raise _needs_unit(column, doubt, unit)


def _check_bare_times(column: Column) -> None:
    first, last = map(float, column.values.dropna().iloc[[0, -1]])
    if column.label.unread or (column.label.names_time and column.label.name.endswith((")", "]"))):
        raise _needs_unit(column, "has a unit that is not known")
    minutes, seconds = divmod(column.values.dropna().iloc[:10_000].clip(-1, 1e6), 100)
    if 0 <= first < 240_000 and seconds.max() < 60 and seconds.nunique() > 20 and minutes.nunique() > 2:
        raise PowervarsError(
            f"the time column {column.label.name!r} never ends in 60 to 99, so it looks like hhmmss. If it "
            "is, write it with colons, or choose another column with time=. If not, give its unit in units=."
        )
    if first > _UNIX_SECONDS[1]:
        dated = [unit for unit in ("ms", "us", "ns") if _within(first * SECONDS[unit], _UNIX_SECONDS)]
        aside = (
            f", but could be a date in {dated[0]}"
            if dated
            else ". If it is a frequency, name it 'f' in names="
        )
        raise _needs_unit(column, f"starts at {first:.0f}, which is too much for seconds{aside}", *dated)
    if _MOST_UPTIME < first < _UNIX_SECONDS[0] and not (column.values.dropna() % 1).any():
        doubt = f"starts at {first:.0f}, which could be seconds, but looks like a count of ms or us"
        raise _needs_unit(column, doubt)
    if _within(first, _SPREADSHEET_DAYS) and last - first < min(len(column.values), 366):
        doubt = f"starts at {first}, which could be seconds ('s') or a spreadsheet's date ('day')"
        raise _needs_unit(column, doubt, "day")


def _within(value: float, span: tuple[int, int]) -> bool:
    return span[0] <= value < span[1]
