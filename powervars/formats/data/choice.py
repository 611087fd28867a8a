"""The column that becomes the axis, by the caller's arguments or else by the file."""

import re
from collections.abc import Sequence
from itertools import count

from elements.core.errors import PowervarsError, unknown
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.data.axis import (
    check_frequency_is_headed,
    find_axis,
    find_sweep,
)
from powervars.formats.data.block import Column, ColumnBlock, renamed
from powervars.formats.data.labels import (
    SECONDS,
    is_time_name,
    read_label,
    starts_with_time,
    time_unit,
)
from powervars.formats.data.options import Reading
from powervars.formats.data.period import start_in, step_in
from powervars.formats.data.rivals import finest_time, take_unit_from_clock
from powervars.formats.data.seconds import check_not_millis
from powervars.formats.data.timebase import (
    find_time,
    goes_up_by,
    is_index,
    is_unheaded_time,
    is_unix_time,
    rises,
    rising_times,
    stands_still,
    starts_as_time,
    whole_steps,
)

_WITHOUT_TIME = (
    "Give the seconds between rows in dt=, the column that holds the time in time=, or another that was "
    "varied in axis=."
)


def is_time_assumed(time: Column | None, block: ColumnBlock, options: Reading) -> bool:
    """Whether only custom says that this column is time."""
    names = options.names or ["t"]
    is_told = (
        options.gives_time or any(map(is_time_name, options.names or ())) or names[0] in (options.units or {})
    )
    is_bare = time and not (time.label.name or time.label.unit or time.is_clock)
    return bool(is_bare and not (is_told or step_in(block.settings)))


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
            known[unused_name(column.label.name, {*known})] = column
    known |= dict(zip(names or (), columns))
    if choice in known:
        return known[choice]
    # The heading as it is written, with its unit.
    label = read_label(choice)
    for column in columns:
        if label.unit and (column.label.name, column.label.unit) == (label.name, label.unit):
            return column
    raise unknown("column", choice, known)


def choose_axis(columns: list[Column], block: ColumnBlock, options: Reading) -> Column | None:
    """The column of frequency or of a swept source, or None if the data is against time."""
    if options.axis is not None:
        axis = _column("axis", options.axis, columns, options.names)
        if axis.is_clock:
            raise PowervarsError(f"{describe(axis)} holds clock times. Choose it with time=, not axis=.")
        return axis
    if options.gives_time or any(map(is_time_name, options.names or ())):
        return None
    if block.is_swept:
        return columns[0]
    named = renamed(columns, options.names or ())
    has_time = bool(find_time(columns) or step_in(block.settings))
    found = find_axis(named or columns, has_time) or find_sweep(named or columns, find_time(named or columns))
    if not (found or named):
        check_frequency_is_headed(columns, find_time(columns))
    return found and columns[(named or columns).index(found)]


def choose_time(
    columns: list[Column], block: ColumnBlock, options: Reading
) -> tuple[Column | None, tuple[float, float] | None]:
    """The column of time, or else any that counts the rows, with the start and the step that make it time."""
    named = next(filter(is_time_name, options.names or ()), None)
    choice = named if options.time is None else options.time
    base = find_time(columns) if choice is None else _column("time", choice, columns, options.names)
    if base and choice is not None and stands_still(base):
        raise PowervarsError(f"{describe(base)} never advances, so it is no time. {_WITHOUT_TIME}")
    if base is None and not options.dt:  # a unit of time from the caller is as good as one in the heading
        given = [c for c in columns if time_unit((options.units or {}).get(c.label.name, ""))]
        if len(given) == 1 and rises(given[0]):
            return given[0], None
    if base is None and len(columns) > 1 and is_index(columns[0]):
        base = columns[0]
    if options.dt is not None:
        is_count = options.time is not None or (base and base.label.names_index)
        if base and not goes_up_by(base, None if is_count else 1.0):
            raise PowervarsError(f"dt= is given, but {describe(base)} holds the time already. Leave out dt=.")
        dt = float(options.dt)
        # Where the file has a start, a count of the rows says how many steps after it they begin.
        start = start_in(block.settings)
        return base, (0.0 if start is None else start + dt * (base.values.iloc[0] if base else 0), dt)
    # A stated period never replaces a column that may hold the time.
    timed = rising_times(columns)
    step = None if timed and options.time is None else step_in(block.settings)
    # Text that was not understood may say what the first column is, so custom decides only without any.
    is_bare = not (block.preamble or any(column.label.name for column in columns))
    if base is None and is_unheaded_time(columns, step and step[1]):
        if not (step or options.units):
            check_not_millis(columns[0])
        if (
            (is_bare and starts_as_time(columns[0]))
            or is_unix_time(columns[0])
            or step
            or block.time_lines
            or time_unit((options.units or {}).get("t", ""))
        ):
            return columns[0], None
    if base and not (is_index(base) and (step or options.time is None)):
        take_unit_from_clock(base, columns, options.date_order)
    if base and not is_index(base):
        return finest_time(base, columns, options.date_order) if choice is None else base, None
    if step:
        return base, step
    if base is None:
        raise _no_time(columns)
    if options.time is not None or (named and not base.label.names_index):
        return base, None
    raise CurableError(
        f"{describe(base)} counts the rows, so it is not taken for time. {_WITHOUT_TIME}",
        Cure("time", timed[0].argument(columns), "for that column")
        if timed
        else Cure("time", columns.index(base), "if it is time"),
        Cure("axis", base.argument(columns), "for a static curve against it"),
    )


def _no_time(columns: list[Column]) -> PowervarsError:
    """The axis to suggest is the x of a table headed y, x, or else the first that rises, best in seconds."""
    rising = sorted(filter(rises, columns), key=lambda column: not column.label.is_in_time)
    names = [column.label.name for column in columns]
    best = columns[1] if [name.lower() for name in names[:2]] == ["y", "x"] else [*rising, *columns][0]
    choice = best.argument(columns)
    unit = "" if best.label.unit else "if that is in seconds (or else give its unit of time in units=)"
    is_timely = best in rising and best.label.unit in (None, *SECONDS)
    cures = [Cure("time", choice, unit)] * is_timely + [
        Cure("axis", choice, "for a static curve against that column")
    ]
    if best in rising and not best.label.unit and whole_steps(best).median() == 0:
        cures = []  # a counter that repeats, as a frame's number does over its samples
    # The likelier comes first: a name such as Vg or soc speaks against time.
    is_other = best.label.name and not (
        best.label.is_in_time or re.match(r"(?i)[xt]|.*time", best.label.name)
    )
    still = [
        c for c in columns if (c.label.names_time or c.label.is_in_time or c.is_clock) and stands_still(c)
    ]
    fault = "no column is headed as time"
    if still:
        fault = f"{describe(still[0])} never advances, so it is no time"
    elif timed := next(filter(starts_with_time, names), None):
        fault = f"the heading {timed!r} speaks of time, but its column may not be the record's clock"
    return CurableError(
        f"{fault}. {_WITHOUT_TIME} For a frequency response, name the frequency 'f' in names=.",
        *(cures[::-1] if is_other else cures),
    )


def describe(column: Column) -> str:
    return f"the column {column.label.name!r}" if column.label.name else "the first column"


def unused_name(name: str, taken: set[str]) -> str:
    options = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(option for option in options if option not in taken)
