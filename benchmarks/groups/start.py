"""Starting up.

Each row times whole processes. A first run starts with what an installation leaves: the steppers as LLVM IR,
and no machine code. Its row gives the time that it takes beyond a later run.
"""

import compileall
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import powervars as pv
from benchmarks.processes import ROOT, call_afresh, run_python
from benchmarks.table import Cases, Figure, Row
from benchmarks.workloads import Workload, chain, ladder
from powervars.codegen import prebuilt

SCRIPTS = {
    "pendulum": "a driven pendulum",
    "rectifier": "a stiff circuit with a diode",
    "tanks": "two draining tanks",
    "furnace": "a stiff thermocouple in a furnace",
    "boat": "a boat that tows another",
    "clipper": "a stiff clipper with two diodes",
}


def _processes(*commands: list[str]) -> list[Figure]:
    """They take turns, so that a busy moment falls on all alike."""
    rounds = [[run_python(*command, limit=60) for command in commands] for _ in range(5)]
    return [Figure(min(times)) for times in zip(*rounds)]


def _command_rows(_: str) -> Iterator[Row]:
    # An installed package comes with its bytecode, as the peers do, but a checkout may have none.
    for package in "powervars", "elements":
        compileall.compile_dir(ROOT / package, quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        plot = str(Path(folder, "plot.png"))
        bare, used, both, usage, sympy, command, script = _processes(
            ["-c", "import powervars"],
            ["-c", "from powervars import Model, Resistor"],
            ["-c", "import sympy, networkx"],
            ["-m", "powervars", "--help"],
            ["-c", "import sympy"],
            ["-m", "powervars", "simulate", "examples/galvanometer.toml", "--plot", plot],
            ["-m", "benchmarks.scripts.galvanometer_by_hand", plot],
        )
    yield Row("`import powervars`, which is lazy", bare, "sympy and networkx", both, within=1.5)
    yield Row("`from powervars import Model, Resistor`", used, "sympy and networkx", both, within=1.5)
    yield Row("`powervars --help`", usage, "importing sympy", sympy, faster=1)
    yield Row("The galvanometer command, with its plot", command, "a script by hand", script, faster=1)


def _first_run_row(title: str, run: Callable[..., float]) -> Row:
    with tempfile.TemporaryDirectory() as cache:
        # A checkout may have no IR among its sources, so it goes into the empty cache.
        prebuilt.ship(Path(cache, "powervars", "steppers"))
        first, later = (run(environment={"XDG_CACHE_HOME": cache}) for _ in range(2))
    return Row(f"A first run takes longer: {title}", Figure(max(first - later, 0.0)), under=2)


def _script_rows(name: str, title: str) -> Iterator[Row]:
    command = ["-m", f"benchmarks.scripts.{name}"]
    ours, theirs = _processes(command, ["-m", f"benchmarks.scripts.{name}_by_hand"])
    yield Row(f"A script: {title}", ours, "scipy by hand", theirs, within=1.5)
    yield _first_run_row(title, partial(run_python, *command, limit=60))


def _answer(model: pv.Model, times: Any, signal: str, options: dict[str, Any]) -> Any:
    return model.simulate(t_eval=times, **options)[signal]


def _seconds(*arguments: Any, environment: dict[str, str]) -> float:
    return call_afresh(_answer, *arguments, limit=60, environment=environment).seconds


def _method_rows(work: Workload, options: dict[str, Any], title: str) -> Iterator[Row]:
    yield _first_run_row(title, partial(_seconds, work.model, work.times, work.signal, options))


def _build_rows(title: str) -> Iterator[Row]:
    modules = [unit.module for unit in prebuilt.all_units()]
    with tempfile.TemporaryDirectory() as folder:
        command = ["-m", "powervars.codegen.translation", folder, *modules]
        yield Row(title, Figure(run_python(*command, environment={"NUMBA_OPT": "0"})), under=40)


CASES: Cases = {
    "Imports and commands": _command_rows,
    **{title: partial(_script_rows, name) for name, title in SCRIPTS.items()},
    "a large linear model": partial(_method_rows, ladder(100), {}),
    "explicit fixed steps": partial(_method_rows, chain(2), {"method": "rk4", "dt": 0.01}),
    "implicit fixed steps": partial(_method_rows, chain(2), {"method": "leapfrog", "dt": 0.01}),
    "Building the steppers, in an install from source": _build_rows,
}
