"""A file as one table, or as a table for each run, indexed by line."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError
from powervars.analysis.fit.headings import SPICE_SWEEP
from powervars.formats.data.advice import SKIP_STRAY, CurableError, Cure
from powervars.formats.data.axis import restarts
from powervars.formats.data.block import Column, ColumnBlock
from powervars.formats.data.labels import SECONDS, mentions_a_clock, read_label
from powervars.formats.data.options import Reading
from powervars.formats.data.sources import read_blocks
from powervars.formats.data.starts import lone_rows, measured_starts, simulated_starts
from powervars.formats.data.table import make_table
from powervars.formats.data.timebase import find_time, is_steady

# As in PASCO's "Angle (rad) Run #2" and Vernier's "Run 2: Angle (rad)".
_RUN = re.compile(r"(?i)[\s,]*\b(?:run|data set|latest)\b\s?#?\d*$|^(?:run|data set|latest)\b\s?#?\d*:\s*")


def one_table(path: Path, options: Reading) -> Any:
    if options.run is not None:
        count = 0
        for count, run in enumerate(_runs(path, options), 1):
            if count > options.run:
                return _checked(run)
        raise PowervarsError(f"run={options.run} is not one of its runs. They go from 0 to {count - 1}.")
    blocks = _blocks(path, options, wants_runs=False)
    if len(blocks) > 1:
        whole = _joined(blocks, options)
        if whole is None:
            runs = [*_runs(path, options)]
            if all(isinstance(run, PowervarsError) for run in runs):  # go on with the one that may be largest
                sizes = [np.inf if b.fault else sum(len(c.values) for c in b.columns) for b in blocks]
                raise CurableError(f"it holds {len(runs)} runs.", Cure("run", sizes.index(max(sizes)), ""))
            raise PowervarsError(_choice_of_runs(runs))
        if options.skip_stray:
            return whole
        raise CurableError(
            f"it holds {len(blocks)} tables that follow on, which pv.read_runs reads apart.",
            Cure("skip_stray", True, "to join them"),
        )
    table = _table(blocks[0], options)
    axis, is_time = table.iloc[:, 0], table.attrs["axis"] == "time"
    back = restarts(axis, is_time)
    if is_time and len(back):
        raise _backwards(table, back[0], path, options)
    # A sweep may start again within one record, but not just where lines were left out.
    if options.skip_stray and not options.sort and _follows_skipped(table, back):
        raise PowervarsError(_choice_of_runs([*_runs(path, options)]))
    return table


def all_runs(path: Path, options: Reading) -> list[Any]:
    return [_checked(run) for run in _runs(path, options)]


def _checked(run: Any) -> Any:
    if isinstance(run, PowervarsError):
        raise run
    return run


def _runs(path: Path, options: Reading) -> Iterator[Any]:
    """Each run, indexed by line. A table that can't be read counts as one run, and gives its error."""
    for block in _blocks(path, options, wants_runs=True):
        try:
            yield from _divided(block, options)
        except PowervarsError as error:
            yield error


def _divided(block: ColumnBlock, options: Reading) -> Iterator[Any]:
    table = _table(block, options)
    # A simulator starts a sweep again only for the next value of another source.
    is_nested = table.attrs["axis"] == "sweep" and (block.is_swept or SPICE_SWEEP.fullmatch(table.columns[0]))
    axis = table.iloc[:, 0]
    starts = simulated_starts(axis.to_numpy(), False) if is_nested and not options.sort else None
    starts = starts or measured_starts(axis, table.attrs["axis"] == "time")
    is_clock = any(column.is_clock and column.label.name == axis.name for column in block.columns)
    for number, (start, end) in enumerate(zip(starts, [*starts[1:], None]), 1):
        run = table.iloc[start:end].copy()
        if is_clock:
            run[axis.name] -= axis.iloc[start]
        if is_nested and len(starts) > 1:
            run.attrs = run.attrs | {"step": (number, len(starts))}
        yield run


def _choice_of_runs(runs: list[Any]) -> str:
    choices, faults = [], []
    for number, run in enumerate(runs[:8]):
        if isinstance(run, PowervarsError):
            faults.append(f" With run={number}, another fault remains: {run}")
        else:
            names = ", ".join(run.columns[:6])
            content = run.attrs.get("run") or f"lines {run.index.min()} to {run.index.max()}: {names}"
            choices.append(f"run={number} ({shorten(content, 70, placeholder=' ...')})")
    advice = f" Pass {' or '.join(choices)}{' and so on' if len(runs) > 8 else ''}" if choices else ""
    if choices:
        is_sound = not any(isinstance(run, PowervarsError) for run in runs)
        advice += ", or read them all with pv.read_runs." if is_sound else "."
    return f"it holds {len(runs)} runs.{advice}{''.join(faults[:1])}"


def _joined(blocks: list[ColumnBlock], options: Reading) -> Any:
    """One table, if the blocks stand one below another with the same headings, and the axis goes on."""
    first = blocks[0]
    if any(block.fault or block.title or block.headings != first.headings for block in blocks):
        return None
    if not find_time(first.columns) and any(block.settings != first.settings for block in blocks):
        return None
    parts = zip(*(block.columns for block in blocks))
    columns = [Column(part[0].label, pd.concat([column.values for column in part])) for part in parts]
    lines = columns[0].values.index
    if not lines.is_unique:
        return None
    between = {*range(lines[0], lines[-1])}.difference(lines)
    whole = replace(first, columns=columns, skipped=[*between.union(*(block.skipped for block in blocks))])
    try:
        table = make_table(whole, replace(options, sort=False))
    except PowervarsError:
        return None
    return table if table.iloc[:, 0].is_monotonic_increasing else None


def _follows_skipped(table: Any, lines: Any) -> bool:
    skipped = np.array(table.attrs.get("skipped", []))
    above = table.index[table.index.get_indexer(lines) - 1]
    return bool(len(lines) and (skipped.searchsorted(lines) > skipped.searchsorted(above)).all())


def _backwards(table: Any, line: int, path: Path, options: Reading) -> PowervarsError:
    """Each explanation is offered only if the rest of the table bears it out."""
    times = table.iloc[:, 0]
    fault = f"the time in the column {times.name!r} runs backwards at line {line}"
    sort = Cure("sort", True, "to put the rows in order")
    if times.is_monotonic_decreasing:
        return CurableError(f"{fault}.", sort)
    cures = [
        Cure("time", name, "to take that column")
        if mentions_a_clock(name) or table.attrs["units"].get(name) in SECONDS
        else Cure("axis", name, "if it is one sweep of that column")
        for name in table.columns[1:]
        if _goes_on(table[name]) and not options.gives_time
    ][:2]
    # Rows that another column shows to be in order, or that share their times, are not to be sorted.
    if not cures and times.nunique() > np.count_nonzero(np.diff(times)):
        cures.append(sort)
    if len(lone := lone_rows(times)):
        is_within = times[lone].between(*times.drop(lone).iloc[[0, -1]]).all()
        return CurableError(f"{fault}.", SKIP_STRAY, *(cures if is_within else []))
    runs = [*_runs(path, options)]
    is_restart = times[line] <= times.iloc[0] < times.loc[line:].max()
    if len(runs) > 1 and (is_restart or not cures):
        cures = [cure for cure in cures if cure.argument == "time"]
        return CurableError(f"{fault}, so {_choice_of_runs(runs)}", *cures)
    return CurableError(f"{fault}.", *(cures or [sort]))


def _goes_on(column: Any) -> bool:
    """Whether the values go one way in even steps, and are more than a count of the rows."""
    if column.dtype != float or len(column) < 10 or not (column.abs() < 1e300).all():
        return False
    rising = column.to_numpy() * np.sign(column.iloc[-1] - column.iloc[0])
    steps = np.diff(rising)
    return bool((steps > 0).all() and (steps != 1).any() and is_steady(rising))


def _table(block: ColumnBlock, options: Reading) -> Any:
    table = make_table(block, options)
    if table.attrs["axis"] == "time" and options.skip_stray and len(lone := lone_rows(table.iloc[:, 0])):
        table = table.drop(index=lone)
        table.attrs["skipped"] = sorted([*table.attrs["skipped"], *lone.tolist()])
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
    times = [column for column in columns if column.label.names_time and column.values.count()]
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
