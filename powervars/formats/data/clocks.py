"""Dates and times of day as seconds from the first row."""

import re
from typing import Any

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError
from powervars.formats.data.cells import COMPACT, DASHED, is_clock

DAY = 86400.0
# By the code of a date's first field: its name, and the argument that chooses it.
_LEADS = {
    "d": ("day", "dayfirst=True"),
    "y": ("year", "yearfirst=True"),
    **dict.fromkeys("mbB", ("month", "dayfirst=False")),
}
_MINUTE = re.compile(r"^[^:]*:\d\d$")
_SECONDS = re.compile(r"[0-5]\d(?:[.,]\d+)?")
_PARTS = re.compile(
    r"(?P<date>.*?)[-T_, ]*(?:(?<!\d)(?P<hour>\d{1,6}):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?P<fraction>[.,]\d+|:\d{3})?\s?(?:(?P<half>[ap])(?:m|\.\s?m\.))?\s?"
    r"(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d))?)?$",
    re.IGNORECASE | re.ASCII | re.DOTALL,
)


def clock_seconds(cells: Any, unit: str | None, order: str | None, is_axis: bool = True) -> Any:
    """Seconds since the first of these clock times, with NaN for a gap. `unit` tells hh:mm from mm:ss.

    Beside the axis, a time without a date may be a duration, so each cell is converted on its own.
    """
    if cells.dtype.kind == "M":
        return (cells - cells.iloc[0]).dt.total_seconds()
    written = cells.dropna()
    if re.fullmatch(DASHED, written.iloc[0].strip()):
        written = written.str.replace(re.compile(DASHED), r"\1 \2:\3:\4", regex=True)
    if re.fullmatch(COMPACT, written.iloc[0].strip()):
        written = written.str.replace(re.compile(COMPACT), r"\1-\2-\3 \4:\5:\6", regex=True).str.rstrip(": ")
    if re.match(r"\d{4}-\d\d-\d\d", written.iloc[0]):
        moments = pd.to_datetime(written, format="ISO8601", utc=True, errors="coerce")
        if moments.notna().all():
            return clock_seconds(moments, unit, order).reindex(cells.index)
    is_duration = not is_axis and bool(re.match(r"\s*\d+:", written.iloc[0]))
    return _by_minutes(written.str.strip(), unit, order, is_duration).reindex(cells.index)


def _by_minutes(cells: Any, unit: str | None, order: str | None, is_duration: bool) -> Any:
    """A long log has many rows to a minute, so where it can, this parses each minute once."""
    texts = cells.tolist()
    minutes = np.array([text.rpartition(":")[0] for text in texts], object)
    seconds = [text.rpartition(":")[2] for text in texts]
    is_new = np.append(True, minutes[1:] != minutes[:-1])
    if not all(_MINUTE.search(minute) for minute in minutes[is_new]) or not all(
        map(_SECONDS.fullmatch, set(seconds))
    ):
        return _parse(cells, unit, order, is_duration)
    starts = _parse(pd.Series(minutes[is_new] + ":00", cells.index[is_new], object), unit, order, is_duration)
    within = np.array([float(text.replace(",", ".")) for text in seconds])
    return starts.reindex(cells.index).ffill() + (within if is_duration else within - within[0])


def _parse(written: Any, unit: str | None, order: str | None, is_duration: bool) -> Any:
    _require(written.map(is_clock), written)
    parts = written.str.extract(_PARTS)
    dated = parts["date"] != ""
    _require(dated == dated.iloc[0], written)
    seconds = _time_of_day(parts, written, unit)
    fraction = parts["fraction"].fillna(".0").str.replace("[,:]", ".", regex=True).astype(float)
    if is_duration:
        return seconds + fraction
    days = _days(parts["date"], seconds, written, order) if dated.iloc[0] else _midnights(seconds)
    return days * DAY + (seconds - seconds.iloc[0]) + (fraction - fraction.iloc[0])


def _midnights(seconds: Any) -> Any:
    """How many have passed. Midnight is passed within an hour, or within two of the usual steps."""
    steps = seconds.diff()
    reach = min(max(3600.0, 2 * steps[steps > 0].median()), DAY / 2)
    return (steps + DAY).between(0, reach).cumsum()


def _require(sound: Any, cells: Any) -> None:
    if not sound.all():
        line = sound.idxmin()
        raise PowervarsError(
            f"line {line} has {cells[line][:40]!r}, which is not a valid clock time like the others. "
            "Mend the cell, or put # before the line."
        )


def _time_of_day(parts: Any, cells: Any, unit: str | None) -> Any:
    """Whole seconds since midnight."""
    fields = parts[["hour", "minute", "second", "zone", "zone_minute"]].astype(float).fillna(0.0)
    hour = fields["hour"]
    if parts["half"].notna().any():
        hour = hour.where(parts["half"].isna(), hour % 12 + 12 * parts["half"].str.lower().eq("p"))
    zone = 3600 * fields["zone"] + np.copysign(60 * fields["zone_minute"], fields["zone"])
    seconds = 3600 * hour + 60 * fields["minute"] + fields["second"] - zone
    short = parts["second"].isna() & parts["half"].isna() & (parts["date"] == "")
    if not short.any() or unit in ("min", "h"):
        return seconds
    if unit == "s" or parts["fraction"].notna().any() or not short.all():
        return seconds.where(~short, seconds / 60)
    raise PowervarsError(
        f"{cells.iloc[-1]!r} could be hours and minutes, or minutes and seconds. "
        "Give the time column's unit in units=: 'min' for hh:mm, or 's' for mm:ss."
    )


def _days(dates: Any, seconds: Any, cells: Any, order: str | None) -> Any:
    """Days since the first date. The order of the fields matters only if it changes them."""
    first = dates.iloc[0]
    codes, distinct = pd.factorize(dates)
    distinct = distinct.str.replace(r"[-/., ]+", " ", regex=True)
    has_year = len(distinct[0].split()) > 2
    if not has_year:  # as EnergyPlus writes them
        distinct += " 2000" if distinct.isin(["02 29", "29 02"]).any() else " 2001"
    readings = {}
    for form in _date_forms(first if has_year else distinct[0], order):
        moments = pd.to_datetime(distinct, format=form, errors="coerce")
        days = pd.Series((moments - moments[0]).days.to_numpy(float)[codes], dates.index)
        if not has_year:  # New Year's Day follows the last of December
            days += (1 - days.diff()).where(days.diff() <= -364, 0).cumsum()
        readings[form] = days
    _require(max(readings.values(), key=pd.Series.count).notna(), cells)
    sound = {form: days for form, days in readings.items() if days.notna().all()}
    if not order and all(form.startswith("%y") and days.any() for form, days in sound.items()):
        # One impossible date, such as 31.04.21, is no proof that the year comes first.
        usual = max((days for form, days in readings.items() if form not in sound), key=pd.Series.count)
        line = usual.isna().idxmax() if usual.count() else dates.index[0]
        raise PowervarsError(
            f"{dates[line].strip()!r} in line {line} is a date only if the year comes first. "
            "Correct it, or pass yearfirst=True."
        )
    paced = [days for days in sound.values() if _keeps_pace(days, seconds)]
    best, *others = paced or sound.values()
    if not all(map(best.equals, others)):
        leads = dict.fromkeys(_LEADS[form[1]] for form in sound)
        raise PowervarsError(
            f"dates such as {first!r} could have the {' or the '.join(part for part, _ in leads)} first. "
            f"Pass {' or '.join(argument for _, argument in leads)}."
        )
    return best


def _keeps_pace(days: Any, seconds: Any) -> bool:
    """Whether nine changes of date in ten take the rows' usual step, or at most an hour."""
    steps = (days * DAY + seconds).diff()
    changes, pace = steps[days.diff().fillna(0) != 0], steps.median() if len(steps) > 4 else 0
    return bool((changes.between(0, 3600) | ((changes - pace).abs() < 0.15 * abs(pace))).mean() >= 0.9)


def _date_forms(example: str, order: str | None) -> list[str]:
    if re.match(r"\d{4}", example):
        return ["%Y %m %d"]
    year = "%Y" if re.search(r"\d{4}", example) else "%y"
    months = ["%b", "%B"] if re.search("[A-Za-z]", example) else ["%m"]
    if months != ["%m"] and order != "ymd":  # a name shows where the month is
        orders = ["dmy", "mdy"] if order else ["dmy", "mdy", "ymd"]
    else:
        orders = [order] if order else ["dmy", "ymd"] if "." in example else ["dmy", "mdy", "ymd"]
    fields = [{"d": "%d", "m": month, "y": year} for month in months]
    return [" ".join(codes[part] for part in parts) for parts in orders for codes in fields]
