"""The options that commands share, and how they are read."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import powervars as pv
from elements.core.collector import collector_paused
from elements.core.errors import PowervarsError, unknown
from powervars.cli.wording import respelt

if TYPE_CHECKING:
    from powervars.model import Model

# The values of an option that may be given several times.
Repeated = list[str] | None

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file (.toml) or a SPICE netlist.")]
Settings = Annotated[Repeated, Option("--set", metavar="NAME=VALUE", help="Override a value: R=5.")]
Initial = Annotated[Repeated, Option(metavar="SIGNAL=VALUE", help="An initial value: K.angle=0.1.")]
Span = Annotated[str | None, Option(metavar="TIME", help="The end time, or START,END.")]
_SIGNALS = "A signal to report, in place of the outputs and states. Repeat it, or use commas."
Signals = Annotated[Repeated, Option("--signal", "-s", metavar="SIGNAL", help=_SIGNALS)]
DataFile = Annotated[Path | None, Option(metavar="FILE", help="A table whose first column is time.")]
Names = Annotated[str | None, Option(metavar="t,A,B", help="Names for the data's columns, in order.")]
Reading = Annotated[
    Repeated, Option("--read", metavar="KEY=VALUE", help="An argument of read_data: dt=4, decimal=,")
]
Columns = Annotated[
    Repeated,
    Option("--column", metavar="COLUMN=SIGNAL", help="What a column of the data holds: CH1=v(out)."),
]
Varied = Annotated[Repeated, Option(metavar="NAME", help="A value to vary. Repeat it, or use commas.")]
Hold = Annotated[
    bool, Option("--hold", help="Hold each measured input until the next, rather than interpolating.")
]
Origin = Annotated[
    str | None, Option(metavar="TIME", help="When the model starts, on the data's clock. Default: 0.")
]
Method = Annotated[str | None, Option(metavar="NAME", help="Such as euler, leapfrog, rk4 or Radau.")]
Step = Annotated[str | None, Option(metavar="TIME", help="The fixed step, or the spacing of samples.")]
States = Annotated[
    Repeated,
    Option("--states", metavar="STATES", help="motion, energy, or signals as in x=m.position,v=m.velocity."),
]
Start = Annotated[str | None, Option(metavar="HOW", help="How to start: rest, steady, conserve or periodic.")]
PlotFile = Annotated[Path | None, Option(metavar="FILE", help="Save a plot: .png, .svg or .pdf.")]
CsvFile = Annotated[Path | None, Option(metavar="FILE", help="Save the signals as a table.")]


def _column(text: str) -> str | int:
    return int(text) if text.isdigit() else text


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError(text)
    return text.lower() == "true"


_READING: dict[str, Callable[[str], Any]] = {
    "time": _column,
    "axis": _column,
    "dt": float,
    "units": lambda text: dict(entry.split(":") for entry in text.split(",")),
    "separator": lambda text: text.replace("\\t", "\t"),
    "decimal": str,
    "dayfirst": _flag,
    "yearfirst": _flag,
    "sheet": str,
    "skip": int,
    "skip_stray": _flag,
    "sort": _flag,
    "run": int,
}


def pairs(entries: Iterable[str] | None, option: str) -> dict[str, str]:
    found = {}
    for entry in entries or ():
        name, equals, value = entry.partition("=")
        if not (name.strip() and equals and value):
            raise PowervarsError(f"{option} {entry}: write it as NAME=VALUE, such as R=5.")
        found[name.strip()] = value
    return found


def listed(entries: Iterable[str] | None) -> list[str]:
    """Entries may be repeated or joined by commas, except for those inside v(a, b)."""
    return [
        name.strip() for entry in entries or () for name in re.split(r",(?![^(]*\))", entry) if name.strip()
    ]


def states(entries: Repeated) -> str | dict[str, str] | None:
    """A set of states by its name, or signals, each of which may have a name of its own."""
    found = listed(entries)
    if found in ([], ["motion"], ["energy"]):
        return found[0] if found else None
    names = [entry.partition("=")[0].strip() for entry in found]
    if len(set(names)) < len(names):
        raise PowervarsError(f"--states has {max(names, key=names.count)} twice. Remove one.")
    return {name: entry.split("=", 1)[-1].strip() for name, entry in zip(names, found)}


@contextmanager
def _lasting() -> Iterator[None]:
    """What is made here, libraries above all, lasts until the exit. So the collector need never search it."""
    with collector_paused():
        yield
        gc.freeze()


@_lasting()
def load(path: Path, settings: Repeated, initial: Repeated = None) -> "Model":
    model = pv.load(path)
    if settings or initial:
        return model.with_params(pairs(settings, "--set"), pairs(initial, "--initial"))
    return model


def span(text: str | None) -> Any:
    return text.split(",") if text and "," in text else text


def read(path: Path, names: str | None, reading: Repeated, every_run: bool = False) -> Any:
    """A table, or with `every_run` a list of the file's runs, unless --read chooses one."""
    options: dict[str, Any] = {}
    for key, text in pairs(reading, "--read").items():
        if key not in _READING:
            raise unknown("argument of read_data named", key, _READING)
        try:
            options[key] = _READING[key](text)
        except ValueError:
            raise PowervarsError(
                f"--read {key}={text}: that value does not fit. See the help on reading data."
            ) from None
    try:
        options["names"] = listed([names]) if names else None
        if not every_run:
            return pv.read_data(path, **options)
        return [pv.read_data(path, **options)] if "run" in options else pv.read_runs(path, **options)
    except PowervarsError as error:
        spellings = {key: f"--read {key}=" for key in _READING} | {"names": "--names"}
        raise PowervarsError(respelt(error, spellings)) from None


def comparing(columns: Repeated, hold: bool, t0: str | None) -> dict[str, Any]:
    """The keywords that say how data is matched with the model."""
    return {"columns": pairs(columns, "--column"), "hold": hold, "t0": t0}


def protect(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """No command writes over a file that it reads, or writes two things to one file."""
    read = [path for path in inputs if path and path.exists()]
    written = [path for path in outputs if path]
    for number, target in enumerate(written):
        if target.exists() and any(map(target.samefile, read)):
            raise PowervarsError(f"{target} is an input of this command. Choose another name for the output.")
        if target.resolve() in [other.resolve() for other in written[:number]]:
            raise PowervarsError(f"{target} is named for two outputs. Give each its own name.")


@_lasting()
def save_plot(draw: Any, path: Path | None) -> None:
    if path:
        from powervars.plot.figures import off_screen, save_figure

        with off_screen():
            save_figure(draw(), path)
        print(f"Wrote {path}")


def swept(name: str, text: str) -> Any:
    """The values of a sweep, from a list or from LOW:HIGH:COUNT."""
    import numpy as np

    from elements.core.values import split_quantity

    if ":" not in text:
        return listed([text])
    *ends, count = text.split(":")
    read = [quantity for end in ends if (quantity := split_quantity(end))]
    if not (
        len(ends) == len(read) == 2 and read[0][1] == read[1][1] and count.isdecimal() and len(count) < 8
    ):
        raise PowervarsError(
            f"--vary {name}={text}: write a range as LOW:HIGH:COUNT in one unit, such as 2:8:4."
        )
    numbers = np.linspace(read[0][0], read[1][0], int(count))
    return [f"{number!r} {read[0][1]}" for number in numbers.tolist()] if read[0][1] else numbers
