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
from powervars.formats.data.advice import SKIP_STRAY, CurableError
from powervars.formats.data.axis import (
    is_frequency,
    to_hertz,
)
from powervars.formats.data.block import Column, ColumnBlock, renamed
from powervars.formats.data.choice import (
    choose_axis,
    choose_time,
    describe,
    is_time_assumed,
    unused_name,
)
from powervars.formats.data.dates import join_date_and_time
from powervars.formats.data.labels import (
    ColumnLabel,
    spell_unit,
    time_unit,
)
from powervars.formats.data.leftovers import unread_text
from powervars.formats.data.options import Reading
from powervars.formats.data.seconds import check_seconds, millis_doubt, to_seconds
from powervars.formats.data.settings import holds_counts
from powervars.formats.data.timebase import (
    is_index,
)

# These head the row of names, as in "Source,CH1", and not the column below them.
_ROW_TITLES = ("source", "channel", "name", "signal", "trace", "label")
# Under any other name, C and F are more likely degrees than coulombs and farads.
_ELECTRIC = re.compile(r"(?i)charge|capac|coulomb|^\W*d?[qc](?![a-z]{2})")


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
    axis = choose_axis(columns, block, options)
    base, step = (axis, None) if axis else choose_time(columns, block, options)
    is_assumed = not (axis or step) and is_time_assumed(base, block, options)
    unheaded = [column for column in columns if not column.label.name and column is not base]
    if unheaded[:1] == columns[:1] and is_index(columns[0]):
        del unheaded[0]  # a count of the rows has no unit
    if base and step and not (names or base.label.names_index) and base.values.iloc[0] > 1:
        # It may be a reading that happens to go up by one, so its numbers are kept.
        columns.append(Column(ColumnLabel(base.label.name or "count"), base.values))
    # For a column with no heading, time= says that it is in seconds.
    is_seconds = bool(axis or step or (base and not base.label.name and options.time is not None))
    _name_columns(columns, base, names, is_time=not axis)
    if base is None:
        lines = columns[0].values.index
        name = unused_name("t", {column.label.name for column in columns})
        base = Column(ColumnLabel(name), pd.Series(range(len(lines)), lines, float))
    if base.values.dtype == complex or not base.values.count():
        raise PowervarsError(f"{describe(base)} holds no real numbers. Choose another with time= or axis=.")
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
        check_seconds(base, block)
        unit, values = "s", to_seconds(base, options.date_order)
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
    elif not is_seconds and (doubt := millis_doubt(base)):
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
        columns = join_date_and_time(renamed(parts, options.names))
        if len(columns) < len(parts):
            return columns, replace(options, names=[column.label.name for column in columns])
    return join_date_and_time([replace(column) for column in parts]), options


def _check_names(names: Sequence[str] | None, columns: list[Column]) -> None:
    if names is not None and len(names) != len(columns):
        headings = listing(repr(column.label.name) for column in columns if column.label.name)
        raise PowervarsError(
            f"names= has {len(names)} names, but there are {len(columns)} columns of numbers"
            f"{f' ({headings})' if headings else ''}. Give one name for each."
        )


def _name_columns(
    columns: list[Column], base: Column | None, names: Sequence[str] | None, is_time: bool
) -> None:
    """Give each column a name of its own: the caller's, the file's, or t, y1, y2 and so on."""
    defaults = (f"y{number}" for number in count(1))
    taken: set[str] = set()
    for column, name in zip(columns, names or [column.label.name for column in columns]):
        is_misnamed = is_time and column is base and (is_index(column) or name.lower() in _ROW_TITLES)
        if column is base and not names and (not name or is_misnamed):
            name = "t" if is_time else "x"
        name = unused_name(name or next(defaults), taken)
        taken.add(name)
        column.label = column.label._replace(name=name)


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
            seconds = to_seconds(c, options.date_order, is_axis=False) if c.is_clock else None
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
