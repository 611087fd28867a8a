"""A column of time in seconds, and the checks on one that has no unit."""

from itertools import product
from typing import Any

from elements.core.errors import PowervarsError
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.clocks import DAY, clock_seconds
from powervars.formats.data.dates import (
    SPREADSHEET_DAYS,
    UNIX_SECONDS,
    within,
)
from powervars.formats.data.labels import SECONDS, starts_with_time
from powervars.formats.data.period import (
    step_in,
)
from powervars.formats.data.timebase import whole_steps

# In seconds, over a hundred days.
_MOST_UPTIME = 1e7


def millis_doubt(column: Column) -> str:
    """A microcontroller's millis() prints whole numbers that go up by several. Empty if these do not."""
    pace = 0 if column.label.unit else whole_steps(column).median()
    if pace >= 5 and column.values.min() < UNIX_SECONDS[0]:
        return f"goes up by about {pace:g} in whole numbers, as a count of milliseconds does"
    return ""


def check_not_millis(column: Column) -> None:
    """With jitter and no heading, milliseconds are likelier than seconds."""
    if (doubt := millis_doubt(column)) and whole_steps(column).nunique() > 2:
        raise PowervarsError(
            f"the first column has no heading, and {doubt}. If it is one, pass units={{'t': 'ms'}}, or "
            "time=0 for seconds."
        )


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
    is_date = within(float(first) * scale, UNIX_SECONDS) or (scale == DAY and within(first, SPREADSHEET_DAYS))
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
    steps = column.numbers.diff()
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
    if first > UNIX_SECONDS[1]:
        dated = [unit for unit in ("ms", "us", "ns") if within(first * SECONDS[unit], UNIX_SECONDS)]
        aside = (
            f", but could be a date in {dated[0]}"
            if dated
            else ". If it is a frequency, name it 'f' in names="
        )
        raise _needs_unit(column, f"starts at {first:.0f}, which is too much for seconds{aside}", *dated)
    if _MOST_UPTIME < first < UNIX_SECONDS[0] and not (column.values.dropna() % 1).any():
        doubt = f"starts at {first:.0f}, which could be seconds, but looks like a count of ms or us"
        raise _needs_unit(column, doubt)
    if within(first, SPREADSHEET_DAYS) and last - first < min(len(column.values), 366):
        doubt = f"starts at {first}, which could be seconds ('s') or a spreadsheet's date ('day')"
        raise _needs_unit(column, doubt, "day")
