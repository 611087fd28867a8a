"""Starting up.

The first four rows time whole processes. Each of the others is the first run of a model,
imports included, with an empty cache of compiled code. That wait comes once for each installation.
"""

import compileall
import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.circuits import amplifier
from benchmarks.processes import ROOT, call_afresh, run_python
from benchmarks.table import Figure, Row
from benchmarks.timing import timed
from benchmarks.workloads import chain, ladder


def _processes(*commands: list[str]) -> list[Figure]:
    """They take turns, so that a busy moment falls on all alike."""
    rounds = [[run_python(*command, limit=60) for command in commands] for _ in range(5)]
    return [Figure(min(times)) for times in zip(*rounds)]


def _process_rows(plot: str) -> Iterator[Row]:
    # An installed package comes with its bytecode, as the peers do, but a checkout may have none.
    for package in "powervars", "elements":
        compileall.compile_dir(ROOT / package, quiet=2)
    bare, used, both, usage, sympy, command, script = _processes(
        ["-c", "import powervars"],
        ["-c", "from powervars import Model, Resistor"],
        ["-c", "import sympy, networkx"],
        ["-m", "powervars", "--help"],
        ["-c", "import sympy"],
        ["-m", "powervars", "simulate", "examples/galvanometer.toml", "--plot", plot],
        ["-m", "benchmarks.galvanometer_by_hand", plot],
    )
    yield Row("`import powervars`, which is lazy", bare, "sympy and networkx", both, within=1.5)
    yield Row("`from powervars import Model, Resistor`", used, "sympy and networkx", both, within=1.5)
    yield Row("`powervars --help`", usage, "importing sympy", sympy, faster=1)
    yield Row("The galvanometer command, with its plot", command, "a script by hand", script, faster=1)


def _compiling(build: Any, options: dict[str, Any]) -> Figure:
    work = build()
    with redirect_stderr(io.StringIO()) as said:
        seconds = timed(
            lambda: work.model.simulate(t_eval=work.times, initial=work.initial, **options)
        ).seconds
    return Figure(seconds, "announced") if "compiling" in said.getvalue() else Figure(None, "not announced")


def _compile_row(title: str, cache: Path, build: Any, **options: Any) -> Row:
    outcome = call_afresh(_compiling, build, options, environment={"NUMBA_CACHE_DIR": str(cache)})
    return Row(f"Compiling {title}", outcome.value, under=10)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, small = Path(name), partial(chain, 2)
        yield from _process_rows(str(folder / "plot.png"))
        yield _compile_row("the exact stepper of large models", folder / "exact", partial(ladder, 100))
        yield _compile_row("the adaptive stepper", folder / "adaptive", small)
        yield _compile_row("the stiff stepper, after the adaptive one", folder / "adaptive", amplifier)
        yield _compile_row("the explicit fixed steps", folder / "explicit", small, method="rk4", dt=0.01)
        yield _compile_row("the implicit fixed steps", folder / "implicit", small, method="leapfrog", dt=0.01)
