"""The arguments that `read_data` and `read_runs` share."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from elements.core.errors import PowervarsError


@dataclass(frozen=True)
class Reading:
    names: Sequence[str] | None = None
    time: str | int | None = None
    dt: float | None = None
    axis: str | int | None = None
    units: Mapping[str, str] | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    sheet: str | None = None
    skip: int = 0
    skip_stray: bool = False
    sort: bool = False
    run: int | None = None
    yearfirst: bool = False

    def __post_init__(self) -> None:
        for name, (expected, accepts) in _EXPECTED.items():
            value = getattr(self, name)
            if (value is not None or name == "skip") and not accepts(value):
                raise PowervarsError(f"read_data: {name} must be {expected}, not {value!r:.80}.")
        if self.axis is not None and self.gives_time:
            raise PowervarsError("read_data: axis= is for data without time. Leave out time= and dt=.")
        if self.dayfirst and self.yearfirst:
            raise PowervarsError("read_data: dayfirst= and yearfirst= can't both be True. Leave out one.")

    @property
    def date_order(self) -> str | None:
        """The order of day, month and year, if it is given."""
        return "ymd" if self.yearfirst else {True: "dmy", False: "mdy", None: None}[self.dayfirst]

    @property
    def gives_time(self) -> bool:
        return self.time is not None or self.dt is not None


def _are_texts(items: object) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, str) and item for item in items)


def _is_count(count: object) -> bool:
    return isinstance(count, int) and 0 <= count < 2**31


_COLUMN = ("a column's name or position", lambda column: type(column) in (str, int))
_FLAG = ("True or False", lambda flag: isinstance(flag, bool))
_EXPECTED: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "names": ("a list of different names", lambda names: _are_texts(names) and len(set(names)) == len(names)),
    "time": _COLUMN,
    "dt": ("a positive number of seconds", lambda dt: isinstance(dt, Real) and 0 < float(dt) < math.inf),
    "axis": _COLUMN,
    "units": (
        "a dict such as {'theta': 'deg'}",
        lambda units: isinstance(units, Mapping) and _are_texts([*units, *units.values()]),
    ),
    "separator": (
        "one character such as ',', ';', '\\t' or ' '",
        lambda mark: mark in list("\t ,;|:/~!&^@$*="),
    ),
    "decimal": ("'.' or ','", lambda mark: mark in (".", ",")),
    "dayfirst": _FLAG,
    "yearfirst": _FLAG,
    "sheet": ("a sheet's name", lambda name: isinstance(name, str)),
    "skip": ("a number of lines", _is_count),
    "skip_stray": _FLAG,
    "sort": _FLAG,
    "run": ("a run's position from 0", _is_count),
}
