"""A file as one table, or as a table for each run."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from powervars.analysis.fit.headings import SPICE_SWEEP
from powervars.formats.data.axis import restarts
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.labels import read_label
from powervars.formats.data.options import Reading
from powervars.formats.data.sources import read_blocks
from powervars.formats.data.starts import measured_starts, simulated_starts
from powervars.formats.data.table import make_table

# As in PASCO's "Angle (rad) Run #2" and Vernier's "Run 2: Angle (rad)".
_RUN = re.compile(r"(?i)[\s,]*\b(?:run|data set|latest)\b\s?#?\d*$|^(?:run|data set|latest)\b\s?#?\d*:\s*")
_TOTAL = re.compile(r"(?i)(?:total|test|cumulative|overall|elapsed)[ _.]*time")
_CHOOSE = "Pass run=0 for the first, or read them all with pv.read_runs."


def one_table(path: Path, options: Reading) -> Any:
    if options.run is not None:
        count = 0
        for count, table in enumerate(each_run(path, options), 1):
            if count > options.run:
                return table
        raise PowervarsError(f"run={options.run} is not one of its runs. They go from 0 to {count - 1}.")
    blocks = _blocks(path, options, wants_runs=False)
    if len(blocks) > 1:
        titles = listing(repr(block.title[:60]) for block in blocks if block.title)
        raise PowervarsError(f"it holds {len(blocks)} runs{f' ({titles})' if titles else ''}. {_CHOOSE}")
    table = _table(blocks[0], options)
    if table.attrs["axis"] == "time" and len(back := restarts(table.iloc[:, 0], is_time=True)):
        times, line = table.iloc[:, 0], back[0]
        fault = f"the time in the column {times.name!r} runs backwards at line {line}"
        if times[line] <= times.iloc[0] < times.loc[:line].max():
            raise PowervarsError(f"{fault}, where another run begins. {_CHOOSE}")
        raise PowervarsError(
            f"{fault}. Pass sort=True to put the rows in order, run=0 if another run begins there, "
            "or time= to choose another column."
        )
    return table.reset_index(drop=True)


def each_run(path: Path, options: Reading) -> Iterator[Any]:
    for block in _blocks(path, options, wants_runs=True):
        table = _table(block, options)
        # A simulator starts a sweep again only for the next value of another source.
        is_nested = table.attrs["axis"] == "sweep" and (
            block.is_swept or SPICE_SWEEP.fullmatch(table.columns[0])
        )
        axis = table.iloc[:, 0]
        starts = simulated_starts(axis.to_numpy(), False) if is_nested and not options.sort else None
        starts = starts or measured_starts(axis, table.attrs["axis"] == "time")
        for number, (start, end) in enumerate(zip(starts, [*starts[1:], None]), 1):
            run = table.iloc[start:end].reset_index(drop=True)
            if is_nested and len(starts) > 1:
                run.attrs = run.attrs | {"step": (number, len(starts))}
            yield run


def _table(block: ColumnBlock, options: Reading) -> Any:
    """A battery cycler's time starts again at each step of one test, beside a total that goes on."""
    table = make_table(block, options)
    if table.attrs["axis"] != "time" or options.gives_time:
        return table
    for name in filter(_TOTAL.search, table.columns[1:]):
        if table[name].is_monotonic_increasing and len(back := restarts(table.iloc[:, 0], is_time=True)):
            own = table.columns[0]
            raise PowervarsError(
                f"the time in the column {own!r} starts again at line {back[0]}, while {name!r} goes on. "
                f"Pass time={name!r} for one record, or time={own!r} to pv.read_runs for separate runs."
            )
    return table


def _blocks(path: Path, options: Reading, wants_runs: bool) -> list[ColumnBlock]:
    blocks = read_blocks(path, options, wants_runs)
    if options.gives_time and not wants_runs:
        return blocks
    return [run for block in blocks for run in _side_by_side(block, wants_runs)]


def _side_by_side(block: ColumnBlock, wants_runs: bool) -> list[ColumnBlock]:
    """Divide the columns where the run in their headings changes, or where the time's heading comes again."""
    titles = [match[0].strip(" ,:") if (match := _RUN.search(c.label.name)) else "" for c in block.columns]
    columns = [_without_run(column) for column in block.columns]
    names = [column.label.name for column in columns]
    times = [column for column in columns if column.label.names_time]
    times = [column for column in times if column.label.name == times[0].label.name]
    if len(times) < 2:
        if not (wants_runs and any(titles)):
            return [block]
        return [  # the runs share the columns that name none
            replace(block, columns=[c for c, own in zip(columns, titles) if own in ("", title)], title=title)
            for title in dict.fromkeys(filter(None, titles))
        ]
    is_repeated = len(set(names)) * len(times) == len(names)  # or else they are channels of one run
    if len(set(titles) - {""}) > 1:
        starts = sorted({0, *sorted(titles.index(title) for title in set(titles) - {""})[1:]})
    elif (wants_runs and is_repeated) or not all(column.values.equals(times[0].values) for column in times):
        lead = names[0] if names.count(names[0]) == len(times) else times[0].label.name
        starts = [0, *[i for i, name in enumerate(names) if name == lead][1:]]
    else:
        return [block]
    runs = []
    for start, end in zip(starts, [*starts[1:], len(columns)]):
        filled = np.any([column.values.notna() for column in columns[start:end]], axis=0)
        own = [Column(column.label, column.values[filled]) for column in columns[start:end]]
        if filled.any():
            runs.append(replace(block, columns=own, title=titles[start] or block.title))
    return runs or [block]


def _without_run(column: Column) -> Column:
    name, unit = column.label.name, column.label.unit
    if not _RUN.search(name):
        return column
    label = read_label(_RUN.sub("", name) or name)
    return Column(column.label._replace(name=label.name, unit=unit or label.unit), column.values)
