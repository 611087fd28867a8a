"""Starting up.

The first four rows time whole processes. Each of the others is the whole wait for a new installation's first
answer: the run starts with an empty cache, and imports and compiles everything that it needs.
"""

import compileall
import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np

import powervars as pv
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


def filtered_rectifier() -> pv.Model:
    """The diode and its resistor form an algebraic loop, and the filter's 10 ns make the circuit stiff."""
    return pv.Model("filtered rectifier").add(
        pv.VoltageSource("V", "in", "0", "10*sin(100*pi*t)"),
        pv.Resistor("Rs", "in", "anode", 2),
        pv.Diode("D", "anode", "tank"),
        pv.Capacitor("C", "tank", "0", 1e-4),
        pv.Resistor("Rf", "tank", "out", 10),
        pv.Capacitor("Cf", "out", "0", 1e-9),
        pv.Resistor("R", "out", "0", 1000),
    )


def _first_answer(model: pv.Model, times: Any, signal: str, options: dict[str, Any]) -> Figure:
    with redirect_stderr(io.StringIO()) as said:
        seconds = timed(lambda: model.simulate(t_eval=times, **options)[signal]).seconds
    return Figure(seconds, "announced") if "compiling" in said.getvalue() else Figure(None, "not announced")


def _compile_row(title: str, cache: Path, model: pv.Model, times: Any, signal: str, **options: Any) -> Row:
    environment = {"NUMBA_CACHE_DIR": str(cache)}
    outcome = call_afresh(_first_answer, model, times, signal, options, environment=environment)
    return Row(f"First use: {title}", outcome.value, under=10)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from _process_rows(str(folder / "plot.png"))
        times = np.linspace(0, 0.2, 1001)
        yield _compile_row(
            "a stiff circuit with a diode", folder / "stiff", filtered_rectifier(), times, "v(out)"
        )
        for title, work, options in [
            ("a large linear model", ladder(100), {}),
            ("explicit fixed steps", chain(2), {"method": "rk4", "dt": 0.01}),
            ("implicit fixed steps", chain(2), {"method": "leapfrog", "dt": 0.01}),
        ]:
            yield _compile_row(title, folder / title, work.model, work.times, work.signal, **options)
