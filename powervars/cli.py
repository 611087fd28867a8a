"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import powervars as pv
from elements.errors import PowervarsError, unknown

if TYPE_CHECKING:
    import pandas as pd

    from powervars.model import Model

app = typer.Typer(
    help="Model physical systems by their power variables.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file (.toml) or a SPICE netlist.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Override a value: R=5.")]
Initial = Annotated[list[str] | None, Option(metavar="SIGNAL=VALUE", help="An initial value: K.angle=0.1.")]
Span = Annotated[str | None, Option("--t-span", metavar="TIME", help="The end time, or START,END.")]
Signals = Annotated[
    list[str] | None, Option("--signal", "-s", help="A signal to report. Default: the outputs.")
]
DataFile = Annotated[
    Path | None, Option("--data", metavar="FILE", help="A table whose first column is time.")
]
Names = Annotated[str | None, Option(metavar="t,A,B", help="Names for the data's columns, in order.")]
Reading = Annotated[
    list[str] | None, Option("--read", metavar="KEY=VALUE", help="An argument of read_data: dt=4, decimal=,")
]
PlotFile = Annotated[Path | None, Option("--plot", metavar="FILE", help="Save a plot: .png, .svg or .pdf.")]
CsvFile = Annotated[Path | None, Option("--csv", metavar="FILE", help="Save the signals as a table.")]

_READING: dict[str, Callable[[str], Any]] = {
    "time": lambda text: int(text) if text.isdigit() else text,
    "dt": float,
    "units": lambda text: dict(entry.split(":") for entry in text.split(",")),
    "separator": lambda text: text.replace("\\t", "\t"),
    "decimal": str,
    "dayfirst": lambda text: bool(["false", "true"].index(text.lower())),
    "sheet": str,
    "skip": int,
}


def _pairs(entries: Iterable[str] | None, option: str) -> dict[str, str]:
    pairs = {}
    for entry in entries or ():
        name, equals, value = entry.partition("=")
        if not (name.strip() and equals and value):
            raise PowervarsError(f"{option} {entry}: write it as NAME=VALUE, such as R=5.")
        pairs[name.strip()] = value
    return pairs


def _listed(entries: Iterable[str] | None) -> list[str]:
    return [name.strip() for entry in entries or () for name in entry.split(",") if name.strip()]


def _load(path: Path, settings: list[str] | None, initial: list[str] | None = None) -> "Model":
    model = pv.load(path)
    return (
        model.with_params(_pairs(settings, "--set"), _pairs(initial, "--initial"))
        if settings or initial
        else model
    )


def _span(text: str | None) -> Any:
    return text.split(",") if text and "," in text else text


def _read(path: Path, names: str | None, reading: list[str] | None) -> "pd.DataFrame":
    options: dict[str, Any] = {}
    for key, text in _pairs(reading, "--read").items():
        if key not in _READING:
            raise unknown("argument of read_data named", key, _READING)
        try:
            options[key] = _READING[key](text)
        except ValueError:
            raise PowervarsError(
                f"--read {key}={text}: that value does not fit. See the help on reading data."
            ) from None
    return pv.read_data(path, names=_listed([names]) if names else None, **options)


def _protect(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """No command writes over a file that it reads, or writes two things to one file."""
    written = [path for path in outputs if path]
    for number, target in enumerate(written):
        if target.exists() and any(
            source and source.exists() and target.samefile(source) for source in inputs
        ):
            raise PowervarsError(f"{target} is an input of this command. Choose another name for the output.")
        if target.resolve() in [other.resolve() for other in written[:number]]:
            raise PowervarsError(f"{target} is named for two outputs. Give each its own name.")


def _save_plot(draw: Any, path: Path | None) -> None:
    if path:
        from powervars.plot.figures import off_screen, save_figure

        with off_screen():
            save_figure(draw(), path)
        print(f"Wrote {path}")


@app.command()
def derive(
    model: ModelFile,
    settings: Settings = None,
    explain: Annotated[bool, Option("--explain", help="Show the working, step by step.")] = False,
    state_space: Annotated[bool, Option("--state-space", help="Show the matrices.")] = False,
    transfer: Annotated[
        tuple[str, str] | None, Option(metavar="SOURCE OUTPUT", help="Show a transfer function.")
    ] = None,
    numeric: Annotated[bool, Option("--numeric", help="Put in the values.")] = False,
    latex: Annotated[bool, Option("--latex", help="Print LaTeX.")] = False,
) -> None:
    """Print the state equations."""
    from powervars.derive import printing

    loaded = _load(model, settings)
    views: list[Any] = [loaded.explain() if explain else loaded.equations(numeric=numeric)]
    views += [loaded.state_space(numeric=numeric)] if state_space else []
    print("\n\n".join(view.latex() if latex else str(view) for view in views))
    if transfer:
        ratio = loaded.transfer_function(*transfer, numeric=numeric)
        print(
            "\n"
            + (printing.latex(ratio) if latex else f"{transfer[1]}/{transfer[0]} = {printing.text(ratio)}")
        )


@app.command()
def simulate(
    model: ModelFile,
    t_span: Span = None,
    settings: Settings = None,
    initial: Initial = None,
    signals: Signals = None,
    method: Annotated[str | None, Option(help="Such as euler, leapfrog, rk4 or Radau.")] = None,
    dt: Annotated[
        str | None, Option(metavar="TIME", help="The fixed step, or the spacing of samples.")
    ] = None,
    start: Annotated[str | None, Option(help="rest, steady or conserve.")] = None,
    allow_unstable: Annotated[bool, Option("--allow-unstable", help="Let a fixed step diverge.")] = False,
    data: DataFile = None,
    names: Names = None,
    reading: Reading = None,
    plot: PlotFile = None,
    csv: CsvFile = None,
    energy: Annotated[bool, Option("--energy", help="Print the energy account.")] = False,
) -> None:
    """Simulate a model, and compare it with data if you give any."""
    loaded = _load(model, settings, initial)
    _protect([model, *loaded.network.files, data], [plot, csv])
    how: dict[str, Any] = {"method": method, "dt": dt, "start": start}
    if data:
        if t_span or allow_unstable:
            raise PowervarsError(
                "With --data, the run covers the data's times and must be stable. Leave out --t-span and --allow-unstable."
            )
        comparison = loaded.compare(_read(data, names, reading), **how)
        result, draw = comparison.result, comparison.plot
        print(comparison)
    else:
        result = loaded.simulate(_span(t_span), allow_unstable=allow_unstable or None, **how)
        draw = lambda: result.plot(*signals or ())  # noqa: E731
    if signals or not data:
        print(result.summary(*signals or ()))
    if energy:
        print(result.energy())
    if csv:
        result.to_csv(csv, *signals or ())
        print(f"Wrote {csv}")
    _save_plot(draw, plot)


@app.command()
def elements(
    name: Annotated[str | None, Argument(help="An element to describe in full.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole reference.")] = False,
) -> None:
    """List the elements, or describe one."""
    from rich.console import Console
    from rich.table import Table

    from powervars.formats import catalogue
    from powervars.formats.entries import chosen

    if markdown or name:
        known = catalogue.built_in_elements()
        print(catalogue.reference() if markdown else catalogue.describe(chosen(name, known, "element", "")))
        return
    table = Table("Element", "Parameters", "Law", box=None)
    for group, kinds in catalogue.by_domain().items():
        table.add_row(group.upper(), style="bold")
        for kind in kinds:
            law = " ".join((kind.__doc__ or "").split("\n\n")[0].split()).split(". ")[0].rstrip(".")
            table.add_row(f"  {kind.__name__}", ", ".join(catalogue.parameters(kind)), law)
    table.columns[0].no_wrap = True
    Console(markup=False, highlight=False).print(table)


def main() -> None:
    """A fault of the user's is one message and a non-zero exit, with no traceback."""
    warnings.showwarning = lambda message, *_, **__: print(f"Note: {message}", file=sys.stderr)
    try:
        app(prog_name="powervars")
    except PowervarsError as error:
        sys.exit(f"Error: {error}")
