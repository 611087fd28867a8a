"""Where several columns could be time, the chosen one is held against the others."""

import re
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.data.block import Column
from powervars.formats.data.clocks import DAY, clock_seconds
from powervars.formats.data.labels import SECONDS, mentions_a_clock, starts_with_time
from powervars.formats.data.timebase import is_index

_TICKS = (DAY, 3600.0, 60.0, *10.0 ** -np.arange(7))
_TOTAL = re.compile(r"(?i)(?:total|test|cumulative|overall|elapsed)[ _.]*time")
_DRIFT = 0.01  # between two clocks, as a share of the record's length


def finest_time(chosen: Column, columns: list[Column], order: str | None) -> Column:
    """The finest column that tells the same time as the chosen one.

    It is an error if a column with as good a claim tells another time, or if the result stands still where a
    column that can't replace it goes on.
    """
    others = [c for c in columns if c is not chosen and (c.is_clock or c.label.is_in_time or _is_named(c))]
    own = _elapsed(chosen, order) if others else None
    if own is None:
        return chosen
    rivals = {}
    for column in others:
        times = _elapsed(column, order)
        if (
            times is not None
            and times.index.isin(own.index).sum() > len(own) / 2
            and _runs(times, column.is_clock)
        ):
            rivals[column] = times
    for column, times in rivals.items():
        if times.is_monotonic_increasing and _outlasts(column, times, chosen, own):
            return column
    if not own.is_monotonic_increasing:
        return chosen
    best, finest = chosen, own
    for column, times in rivals.items():
        is_better = _stalls(finest, times) or (_is_whole(best, finest) and _tick(times) < 1)
        if is_better and times.is_monotonic_increasing and _agree(own, times):
            best, finest = column, times
    for column, times in rivals.items():
        scales = [1.0] if column.label.is_in_time or column.is_clock else SECONDS.values()
        if _stalls(finest, times):
            fault = "stands still where {} goes on"
        elif _has_claim(column, chosen) and times.is_monotonic_increasing:
            if any(_agree(own, times * scale) for scale in scales):
                continue
            fault = f"spans {own.iloc[-1]:g} s, and disagrees with {{}}"
        else:
            continue
        mine, other = (c.argument(columns) for c in (best, column))
        bare = any(not (c.label.is_in_time or c.is_clock) for c in (best, column))
        units = ", and give its unit in units= if that is not seconds" if bare else ""
        raise CurableError(
            f"the time in the column {mine!r} {fault.format(f'the column {other!r}')}. Choose one with "
            f"time={units}.",
            *(Cure("time", choice, "") for choice in (mine, other)),
        )
    return best


def _outlasts(rival: Column, times: Any, chosen: Column, own: Any) -> bool:
    """Whether the rival goes on where the chosen time is reset.

    A battery cycler's time starts again at each step, beside a total. A wall clock is put back, or an hour
    forward, beside an elapsed time that otherwise keeps its pace.
    """
    goes_back = not own.is_monotonic_increasing
    if len(times) < len(own):
        return False
    if goes_back and _TOTAL.search(rival.label.name):
        has_unit = rival.is_clock or rival.label.is_in_time  # or else its pace must show that it is seconds
        return bool(has_unit or (own - times).diff().abs().median() <= _DRIFT * times.diff().median())
    if not chosen.is_clock or rival.is_clock or not rival.label.is_in_time:
        return False
    slips, slack = (own - times).diff().dropna(), 2 * max(_tick(own), _tick(times), 1.0)
    jumps = slips[slips.abs() > slack]
    is_summer = len(jumps) > 0 and ((jumps - 3600).abs() <= slack).all()
    return bool((goes_back or is_summer) and len(jumps) <= max(1, len(slips) / 10))


def take_unit_from_clock(chosen: Column, columns: list[Column], order: str | None) -> None:
    """A time with no unit takes the only one in which it keeps pace with a clock, or with another time."""
    clocks = [c for c in columns if c.is_clock or (c.label.is_in_time and mentions_a_clock(c.label.name))]
    own = _elapsed(chosen, order) if clocks and not (chosen.label.unit or chosen.is_clock) else None
    if own is None or not own.is_monotonic_increasing:
        return
    units = set()
    for times in (_elapsed(clock, order) for clock in clocks):
        if times is None or (times := times[times.index.isin(own.index)]).empty:
            continue
        if np.ptp(times) <= 10 * _tick(times):  # too short for the clock to show a pace
            continue
        slack = 2 * _tick(times) + _DRIFT * np.ptp(times)
        shared = own[times.index]
        units |= {unit for unit, seconds in SECONDS.items() if np.ptp(shared * seconds - times) <= slack}
    if len(units) == 1:
        chosen.label = chosen.label._replace(unit=units.pop())


def _is_named(column: Column) -> bool:
    """Whether its name speaks of time. A "Time step" that counts the rows does not."""
    name = column.label.name
    is_named = starts_with_time(name) or (column.label.unit is None and mentions_a_clock(name))
    return is_named and not is_index(column)


def _has_claim(rival: Column, chosen: Column) -> bool:
    """Beside "Time", a "CPU time" may go at its own pace. A clock or a second "Time" may not."""
    if rival.is_clock or rival.label.names_time or starts_with_time(rival.label.name):
        return True
    return not chosen.label.names_time and rival.label.is_in_time and mentions_a_clock(rival.label.name)


def _elapsed(column: Column, order: str | None) -> Any:
    """Seconds from the first row, without the gaps, or None if the column can't be read so."""
    values = column.values
    if column.is_clock:
        try:
            values = clock_seconds(values, column.label.unit, order)
        except PowervarsError:
            return None  # reported when the table is put together
    elif values.dtype == float:
        values = values.where(values.abs() < 1e100) * SECONDS.get(column.label.unit or "s", 1.0)
    else:
        return None
    values = values.dropna()
    return values - values.iloc[0] if len(values) > 2 else None


def _runs(times: Any, is_clock: bool) -> bool:
    """Whether it goes on as time does, but for a restart now and then. A delay or a period does not."""
    steps = np.diff(times)
    return bool((steps < 0).mean() < 0.1 and (steps > 0).mean() > (0 if is_clock else 0.5))


def _tick(times: Any) -> float:
    """The resolution with which the times are written."""
    fits = (tick for tick in _TICKS if np.allclose(times / tick, np.round(times / tick), rtol=0, atol=1e-3))
    return next((tick for tick in fits if tick <= times.max() or not times.any()), 0.0)


def _is_whole(column: Column, times: Any) -> bool:
    """Whether it is a clock that drops the fractions of a second."""
    return (column.is_clock or column.values.min() > 1e8) and _tick(times) >= 1


def _agree(first: Any, second: Any) -> bool:
    slack = 2 * max(_tick(first), _tick(second)) + _DRIFT * first.iloc[-1]
    return bool(np.ptp((first - second).dropna()) <= slack)


def _stalls(times: Any, rival: Any) -> bool:
    """Whether it repeats a value in over a tenth of the rows, and the rival does not."""
    stands = (times.diff() == 0) & (rival.diff().reindex(times.index) > 0)
    return bool(stands.mean() > 0.1)
