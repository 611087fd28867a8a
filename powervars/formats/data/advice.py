"""A fault that an argument may cure. The argument is suggested only after it has been tried on the file."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from elements.core.errors import PowervarsError
from powervars.formats.data.options import Reading


class Cure(NamedTuple):
    argument: str
    value: Any
    purpose: str
    is_last_resort: bool = False  # named, with its cost, even if it leaves out most lines

    def __str__(self) -> str:
        return f"{self.argument}={self.value!r} {self.purpose}".rstrip()


SKIP_STRAY = Cure("skip_stray", True, "to leave out such lines")


class CurableError(PowervarsError):
    """The message gives the fault, and how to mend the file."""

    def __init__(self, message: str, *cures: Cure) -> None:
        super().__init__(message)
        self.cures = cures


def with_advice(read: Callable[[Reading], list[Any]], options: Reading, depth: int = 2) -> list[Any]:
    """The tables that `read` gives, indexed by line, or its error with the cures that work.

    If none works alone, the message goes on with what the first leaves, up to `depth` arguments in all.
    """
    try:
        return read(options)
    except CurableError as error:
        fault = error
    working, unfinished = [], []
    for cure in fault.cures:
        if not depth or getattr(options, cure.argument) == cure.value:
            continue
        try:
            with warnings.catch_warnings(action="ignore"):  # they concern a table that is not returned
                tables = with_advice(read, replace(options, **{cure.argument: cure.value}), depth - 1)
        except PowervarsError as error:
            if not str(error).startswith(str(fault)):  # or else the argument changed nothing
                unfinished.append(f" With {cure.argument}={cure.value!r}, another fault remains: {error}")
        else:
            if cure.argument != "skip_stray" or all(map(_is_whole, tables)):
                working.append(str(cure))
            elif cure.is_last_resort:
                rows, left = sum(map(len, tables)), sum(len(t.attrs.get("skipped", ())) for t in tables)
                unfinished.append(f" With skip_stray=True, {rows} rows are read and {left} lines left out.")
    advice = f" Pass {', or '.join(working)}." if working else "".join(unfinished[:1])
    raise PowervarsError(f"{fault}{advice}")


def _is_whole(table: Any) -> bool:
    """Whether the rows outnumber the lines left out, but for a few, and for some pages of closing notes."""
    skipped, last = table.attrs.get("skipped", ()), table.index.max()
    return sum(line < last for line in skipped) <= len(table) + 5 and len(skipped) <= len(table) + 2000
