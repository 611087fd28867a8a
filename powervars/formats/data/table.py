"""A block into the finished table: named columns with their units, and the axis first."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError, listing, unknown
from elements.core.units import is_unit
from powervars.formats.data import timebase
from powervars.formats.data.advice import SKIP_STRAY, CurableError, Cure
from powervars.formats.data.axis import (
    check_frequency_is_headed,
    find_axis,
    find_sweep,
    is_frequency,
    to_hertz,
)
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.labels import (
    SECONDS,
    ColumnLabel,
    is_time_name,
    read_label,
    spell_unit,
    time_unit,
)
from powervars.formats.data.leftovers import unread_text
from powervars.formats.data.options import Reading
from powervars.formats.data.rivals import finest_time, take_unit_from_clock
from powervars.formats.data.settings import holds_counts

# These head the row of names, as in "Source,CH1", and not the column below them.
_ROW_TITLES = ("source", "channel", "name", "signal", "trace", "label")
# Under any other name, C and F are more likely degrees than coulombs and farads.
_ELECTRIC = re.compile(r"(?i)charge|capac|coulomb|^\W*d?[qc](?![a-z]{2})")
_WITHOUT_TIME = (
    "Give the seconds between rows in dt=, the column that holds the time in time=, or another that was "
    "varied in axis=."
)


def make_table(block: ColumnBlock, options: Reading) -> Any:
    """The DataFrame that `read_data` returns, but indexed by line number."""
    if block.fault:
        raise block.fault
    columns, options = _with_whole_dates(block, options)
    if not columns or columns[0].values.empty:
        raise PowervarsError("no column holds numbers. If the cells are divided wrongly, pass separator=.")
    names = options.names
    _check_names(names, columns)
    is_told = names or options.gives_time or options.axis is not None
    if block.misfit and not (is_told or columns[0].is_clock):
        raise PowervarsError(
            f"{block.misfit} Name the {len(columns)} columns of numbers in names=, give their units "
            "in units=, and choose the time with time=, or a frequency or another sweep with axis=."
        )
    if block.misfit and not options.units:
        warnings.warn(f"In this file, {block.misfit} Give the columns' units in units=.", stacklevel=2)
    axis = _choose_axis(columns, block, options)
    base, step = (axis, None) if axis else _choose_time(columns, block, options)
    is_assumed = not (axis or step) and _is_assumed(base, block, options)
    unheaded = [column for column in columns if not column.label.name and column is not base]
    if unheaded[:1] == columns[:1] and timebase.is_index(columns[0]):
        del unheaded[0]  # a count of the rows has no unit
    if base and step and not (names or base.label.names_index) and base.values.iloc[0] > 1:
        # It may be a reading that happens to go up by one, so its numbers are kept.
        columns.append(Column(ColumnLabel(base.label.name or "count"), base.values))
    # For a column with no heading, time= says that it is in seconds.
    is_seconds = bool(axis or step or (base and not base.label.name and options.time is not None))
    _name_columns(columns, base, names, is_time=not axis)
    if base is None:
        lines = columns[0].values.index
        name = _unused("t", {column.label.name for column in columns})
        base = Column(ColumnLabel(name), pd.Series(range(len(lines)), lines, float))
    if base.values.dtype == complex or not base.values.count():
        raise PowervarsError(f"{_describe(base)} holds no real numbers. Choose another with time= or axis=.")
    signals = [column for column in columns if column is not base]
    _give_units(base, signals, {} if axis else block.settings, options.units or {})

    kind, unit = "time", base.label.unit
    if axis and is_frequency(axis):
        kind, unit, values = "frequency", "Hz", to_hertz(axis)
    elif axis:
        kind, values = "sweep", axis.values
    elif step:
        # Counted in steps, so that the row at a scope's trigger is at zero exactly.
        first_step = np.round(step[0] / step[1], 9) - (base.values.iloc[0] if options.dt else 0)
        unit, values = "s", step[1] * (base.values + first_step)
    else:
        timebase.check_seconds(base, block)
        unit, values = "s", timebase.to_seconds(base, options.date_order)
    first = Column(base.label._replace(unit=unit), values)
    table = _assemble(kind, [first, *signals], block, options)
    unread, doubts = unread_text(signals, unheaded, block, is_named=bool(names))
    if unread:
        table.attrs["unread_text"] = unread
    if is_assumed:
        doubts.append(
            "The file has no headings, so its first column is assumed to be time in seconds. Pass time=0 if "
            "it is, or axis=0 if it is a swept value."
        )
    elif not is_seconds and (doubt := timebase.millis_doubt(base)):
        doubts.append(
            f"The time column {base.label.name!r} has no unit, so it is taken to be in seconds. But it "
            f"{doubt}. Pass units={{{base.label.name!r}: 'ms'}} if it is one, or 's' to confirm seconds."
        )
    if doubts:
        table.attrs["warnings"] = doubts
    if base.is_clock and options.sort:
        table[base.label.name] -= table.iloc[0, 0]  # clock times count from the earliest
    return table


def _with_whole_dates(block: ColumnBlock, options: Reading) -> tuple[list[Column], Reading]:
    """The columns, with the parts of a date joined. `names=` may name each part, or the whole."""
    parts = [c for c in block.columns if not c.is_clock or c.values.count()]
    if options.names and len(options.names) == len(parts):
        named = [Column(c.label._replace(name=name), c.values) for c, name in zip(parts, options.names)]
        if len(columns := timebase.join_date_and_time(named)) < len(parts):
            return columns, replace(options, names=[column.label.name for column in columns])
    return timebase.join_date_and_time([replace(column) for column in parts]), options


def _is_assumed(time: Column | None, block: ColumnBlock, options: Reading) -> bool:
    """Whether only custom says that this column is time."""
    names = options.names or ["t"]
    is_told = (
        options.gives_time or any(map(is_time_name, options.names or ())) or names[0] in (options.units or {})
    )
    is_bare = time and not (time.label.name or time.label.unit or time.is_clock)
    return bool(is_bare and not (is_told or timebase.step_in(block.settings)))


def _check_names(names: Sequence[str] | None, columns: list[Column]) -> None:
    if names is not None and len(names) != len(columns):
        headings = listing(repr(column.label.name) for column in columns if column.label.name)
        raise PowervarsError(
            f"names= has {len(names)} names, but there are {len(columns)} columns of numbers"
            f"{f' ({headings})' if headings else ''}. Give one name for each."
        )


def _column(argument: str, choice: str | int, columns: list[Column], names: Sequence[str] | None) -> Column:
    if isinstance(choice, int):
        if not 0 <= choice < len(columns):
            raise PowervarsError(
                f"{argument}={choice} is not a column's position. They run from 0 to {len(columns) - 1}."
            )
        return columns[choice]
    known: dict[str, Column] = {}
    for column in columns:
        if column.label.name:
            known[_unused(column.label.name, {*known})] = column
    known |= dict(zip(names or (), columns))
    if choice in known:
        return known[choice]
    # The heading as it is written, with its unit.
    label = read_label(choice)
    for column in columns:
        if label.unit and (column.label.name, column.label.unit) == (label.name, label.unit):
            return column
    raise unknown("column", choice, known)


def _choose_axis(columns: list[Column], block: ColumnBlock, options: Reading) -> Column | None:
    """The column of frequency or of a swept source, or None if the data is against time."""
    if options.axis is not None:
        axis = _column("axis", options.axis, columns, options.names)
        if axis.is_clock:
            raise PowervarsError(f"{_describe(axis)} holds clock times. Choose it with time=, not axis=.")
        return axis
    if options.gives_time or any(map(is_time_name, options.names or ())):
        return None
    if block.is_swept:
        return columns[0]
    named = [Column(c.label._replace(name=name), c.values) for c, name in zip(columns, options.names or ())]
    has_time = bool(timebase.find_time(columns) or timebase.step_in(block.settings))
    found = find_axis(named or columns, has_time) or find_sweep(
        named or columns, timebase.find_time(named or columns)
    )
    if not (found or named):
        check_frequency_is_headed(columns, timebase.find_time(columns))
    return found and columns[(named or columns).index(found)]


def _choose_time(
    columns: list[Column], block: ColumnBlock, options: Reading
) -> tuple[Column | None, tuple[float, float] | None]:
    """The column of time, or else any that counts the rows, with the start and the step that make it time."""
    named = next(filter(is_time_name, options.names or ()), None)
    choice = named if options.time is None else options.time
    base = timebase.find_time(columns) if choice is None else _column("time", choice, columns, options.names)
    if base is None and not options.dt:  # a unit of time from the caller is as good as one in the heading
        given = [c for c in columns if time_unit((options.units or {}).get(c.label.name, ""))]
        if len(given) == 1 and timebase.rises(given[0]):
            return given[0], None
    if base is None and len(columns) > 1 and timebase.is_index(columns[0]):
        base = columns[0]
    if options.dt is not None:
        is_count = options.time is not None or (base and base.label.names_index)
        if base and not timebase.goes_up_by(base, None if is_count else 1.0):
            raise PowervarsError(
                f"dt= is given, but {_describe(base)} holds the time already. Leave out dt=."
            )
        dt = float(options.dt)
        # Where the file has a start, a count of the rows says how many steps after it they begin.
        start = timebase.start_in(block.settings)
        return base, (0.0 if start is None else start + dt * (base.values.iloc[0] if base else 0), dt)
    # A stated period never replaces a column that may hold the time.
    timed = timebase.timed(columns)
    step = None if timed and options.time is None else timebase.step_in(block.settings)
    # Text that was not understood may say what the first column is, so custom decides only without any.
    is_bare = not (block.preamble or any(column.label.name for column in columns))
    if base is None and timebase.is_unheaded_time(columns, step and step[1]):
        if not (step or options.units):
            timebase.check_not_millis(columns[0])
        if (
            (is_bare and timebase.starts_as_time(columns[0]))
            or timebase.is_unix_time(columns[0])
            or step
            or block.time_lines
            or time_unit((options.units or {}).get("t", ""))
        ):
            return columns[0], None
    if base and not (timebase.is_index(base) and (step or options.time is None)):
        take_unit_from_clock(base, columns, options.date_order)
    if base and not timebase.is_index(base):
        return finest_time(base, columns, options.date_order) if choice is None else base, None
    if step:
        return base, step
    if base is None:
        raise _no_time(columns)
    if options.time is not None or (named and not base.label.names_index):
        return base, None
    raise CurableError(
        f"{_describe(base)} counts the rows, so it is not taken for time. {_WITHOUT_TIME}",
        Cure("time", timed[0].label.name or columns.index(timed[0]), "for that column")
        if timed
        else Cure("time", columns.index(base), "if it is time"),
        Cure("axis", base.label.name or columns.index(base), "for a static curve against it"),
    )


def _no_time(columns: list[Column]) -> PowervarsError:
    """The axis to suggest is the x of a table headed y, x, or else the first that rises, best in seconds."""
    rising = sorted(filter(timebase.rises, columns), key=lambda column: not column.label.is_in_time)
    names = [column.label.name for column in columns]
    best = columns[1] if [name.lower() for name in names[:2]] == ["y", "x"] else [*rising, *columns][0]
    choice = best.label.name if best.label.name and names.count(best.label.name) == 1 else columns.index(best)
    unit = "" if best.label.unit else "if that is in seconds (or else give its unit of time in units=)"
    is_timely = best in rising and best.label.unit in (None, *SECONDS)
    cures = [Cure("time", choice, unit)] * is_timely + [
        Cure("axis", choice, "for a static curve against that column")
    ]
    if best in rising and not best.label.unit and timebase.whole_steps(best).median() == 0:
        cures = []  # a counter that repeats, as a frame's number does over its samples
    # The likelier comes first: a name such as Vg or soc speaks against time.
    is_other = best.label.name and not (
        best.label.is_in_time or re.match(r"(?i)[xt]|.*time", best.label.name)
    )
    return CurableError(
        f"no column is headed as time. {_WITHOUT_TIME} For a frequency response, name the frequency 'f' in "
        "names=.",
        *(cures[::-1] if is_other else cures),
    )


def _describe(column: Column) -> str:
    return f"the column {column.label.name!r}" if column.label.name else "the first column"


def _name_columns(
    columns: list[Column], base: Column | None, names: Sequence[str] | None, is_time: bool
) -> None:
    """Give each column a name of its own: the caller's, the file's, or t, y1, y2 and so on."""
    defaults = (f"y{number}" for number in count(1))
    taken: set[str] = set()
    for column, name in zip(columns, names or [column.label.name for column in columns]):
        is_misnamed = (
            is_time and column is base and (timebase.is_index(column) or name.lower() in _ROW_TITLES)
        )
        if column is base and not names and (not name or is_misnamed):
            name = "t" if is_time else "x"
        name = _unused(name or next(defaults), taken)
        taken.add(name)
        column.label = column.label._replace(name=name)


def _unused(name: str, taken: set[str]) -> str:
    options = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(option for option in options if option not in taken)


def _give_units(
    base: Column, signals: list[Column], settings: Mapping[str, str], units: Mapping[str, str]
) -> None:
    """The caller's units come first, then the headings', then those that the settings give for an axis."""
    known = [column.label.name for column in (base, *signals)]
    for name in units:
        if name not in known:
            raise unknown("column", name, known)
    for column in (base, *signals):
        name, unit = column.label.name, column.label.unit
        if name in units:
            unit = (column is base and time_unit(units[name])) or spell_unit(units[name], name)
            if not (unit := unit or (units[name] if is_unit(units[name]) else None)):
                raise PowervarsError(
                    f"{units[name]!r} in units= is not a unit. Write one such as 'ms' or 'deg'."
                )
        elif unit is None and (
            column is base or (len(signals) == 1 and not holds_counts(column.values, settings))
        ):
            axes = ("horizontal", "x", "time") if column is base else ("vertical", "y")
            keys = [axis + word for axis in axes for word in ("units", "unit")]
            unit = next((spell_unit(settings[key], name) for key in keys if key in settings), None)
        if name not in units and re.match(r"[CF](?:/|$)", unit or "") and not _ELECTRIC.search(name):
            column.label, unit = column.label._replace(unread=unit or ""), None
        column.label = column.label._replace(unit=unit)


def _assemble(kind: str, columns: list[Column], block: ColumnBlock, options: Reading) -> Any:
    values = {}
    for c in columns:
        # A clock beside the axis is not needed, so one that is ambiguous is passed over, as words are.
        try:
            seconds = timebase.to_seconds(c, options.date_order, is_axis=False) if c.is_clock else None
            values[c.label.name] = c.values if seconds is None else seconds
        except PowervarsError as error:
            warnings.warn(f"The column {c.label.name!r} is left out: {error}", stacklevel=2)
    columns = [c for c in columns if c.label.name in values]
    table = pd.DataFrame(values, copy=False)
    axis = columns[0].label.name
    missing = table.index[~np.isfinite(table[axis])]
    if len(missing):
        if not options.skip_stray or len(missing) == len(table):
            what = "value" if kind == "sweep" else kind
            raise CurableError(f"line {missing[0]} has no {what} in the column {axis!r}.", SKIP_STRAY)
        table = table.drop(index=missing)
    if options.sort:
        table = table.sort_values(axis, kind="stable")
    units = {c.label.name: "s" if c.is_clock else c.label.unit for c in columns if c.is_clock or c.label.unit}
    table.attrs = {"axis": kind, "units": units}
    if unread := {
        c.label.name: c.label.unread for c in columns if c.label.unread and c.label.name not in units
    }:
        table.attrs["unread_units"] = unread
    others = {c.label.name: [*c.label.further] for c in columns}
    for label in (c.label for c in columns if c.label.unread and c.label.unit):
        others[label.name].insert(0, label.unread)
    if others := {name: cells for name, cells in others.items() if cells}:
        table.attrs["other_headings"] = others
    if block.preamble:
        table.attrs["preamble"] = block.preamble
    if block.title:
        table.attrs["run"] = block.title
    table.attrs |= block.step
    if options.skip_stray or block.skipped:
        table.attrs["skipped"] = sorted([*block.skipped, *missing.tolist()])
    return table
