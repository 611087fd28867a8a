"""Ten times the size.

Each is compared with itself at a tenth of the size, at the default tolerance.
Memory is the whole process's peak.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import powervars as pv
from benchmarks.circuits import multiplier
from benchmarks.processes import call_afresh
from benchmarks.table import Case, Cases, Figure, Row
from benchmarks.timing import best, first_call, load_libraries, timed
from benchmarks.workloads import Workload, chain, ladder, ladder_model


def first_and_warm(build: Callable[[int], Workload], size: int) -> tuple[float, float]:
    load_libraries()
    work, building = timed(lambda: build(size))
    run = work.by_powervars()
    return building + timed(run).seconds, best(run, 2)


def pipeline(lengths: int) -> Workload:
    """A pump fills a row of tanks, through a restriction before each."""
    model = pv.Model("pipeline").add(pv.PressureSource("pump", "p0", "0", 3e4))
    for k in range(1, lengths + 1):
        model.add(pv.FluidResistor(f"R{k}", f"p{k - 1}", f"p{k}", 4e5), pv.Tank(f"T{k}", f"p{k}", area=0.06))
    return Workload(model, "T5.pressure", {"R1": 4e5}, np.linspace(0, 300, 1001))


def lossy_ladder(sections: int) -> pv.Model:
    return ladder_model(sections, 5, 3, 0.02, 4e-3)


def sprung_masses(masses: int) -> pv.Model:
    model = pv.Model("masses").add(pv.ForceSource("F", f"x{masses}", "0", 3))
    for k in range(1, masses + 1):
        ends = f"x{k}", f"x{k - 1}" if k > 1 else "0"
        model.add(pv.Mass(f"m{k}", ends[0], 2), pv.Spring(f"k{k}", *ends, 30), pv.Damper(f"b{k}", *ends, 4))
    return model


def ringing_ladder(sections: int) -> pv.Model:
    """Every mode is damped as lightly as the slowest, so none can be left out."""
    return ladder_model(sections, 5, 0.002, 0.02, 4e-3)


def drive_shaft(discs: int) -> pv.Model:
    """It tapers, and each disc drags on its bearing."""
    model = pv.Model("shaft").add(pv.TorqueSource("T", "w1", "0", 40))
    for k in range(1, discs + 1):
        taper, ends = 1.5 - k / discs, (f"w{k}", f"w{k + 1}" if k < discs else "0")
        model.add(
            pv.Inertia(f"J{k}", ends[0], 0.03 * taper),
            pv.TorsionSpring(f"K{k}", *ends, 9e4 * taper**2),
            pv.RotaryDamper(f"b{k}", *ends, 6 * taper),
            pv.RotaryDamper(f"bearing{k}", ends[0], "0", 0.01),
        )
    return model


def hardening_masses(masses: int) -> pv.Model:
    model = sprung_masses(masses)
    for k in range(1, masses + 1):
        model.add(pv.Law(f"h{k}", f"x{k}", f"x{k - 1}" if k > 1 else "0", "through = 500*position**3"))
    return model


def radiating_fin(cells: int) -> pv.Model:
    model = pv.Model("fin").add(pv.TemperatureSource("root", "n0", "0", 600))
    for k in range(1, cells + 1):
        model.add(
            pv.ThermalResistor(f"R{k}", f"n{k - 1}", f"n{k}", 4 / cells),
            pv.HeatCapacity(f"C{k}", f"n{k}", 90 / cells, initial=300),
            pv.Law(f"glow{k}", f"n{k}", "0", f"through = {2e-9 / cells}*(across**4 - 280**4)"),
        )
    return model


def step_metrics(output: str, build: Callable[[int], pv.Model], size: int) -> None:
    build(size).step_metrics(output.format(size))


def steady_state(output: str, build: Callable[[int], pv.Model], size: int) -> None:
    build(size).steady_state()[output.format(size)]


def report(build: Callable[[int], pv.Model], size: int) -> None:
    with TemporaryDirectory() as folder:
        build(size).report(Path(folder, "report.html"))


def diagram(kind: str, build: Callable[[int], pv.Model], size: int) -> None:
    build(size).draw(kind=kind).svg()


def _run_rows(build: Callable[[int], Workload], size: int, title: str) -> Iterator[Row]:
    small, large = ([call_afresh(first_and_warm, build, n) for _ in range(2)] for n in (size // 10, size))
    for k, kind in enumerate(("new model to first answer", "warm")):
        tenth, whole = (Figure(min(run.value[k] for run in runs)) for runs in (small, large))
        yield Row(f"{title}, {kind}", whole, "a tenth of it", tenth, within=13)
    yield Row(f"{title}, memory", Figure(max(run.megabytes for run in large), unit="MB"), under=1000)


def _scaling(work: Callable[..., None], *arguments: Any, size: int = 500, first: int = 40) -> Case:
    """It is done on a model of size `first` beforehand, so that imports do not flatter the ratio."""

    def rows(title: str) -> Iterator[Row]:
        warm = partial(work, *arguments, first)
        tenth, whole = (first_call(work, *arguments, n, prepare=warm, repeats=2) for n in (size // 10, size))
        yield Row(title, whole, "a tenth of it", tenth, within=15)

    return rows


def _schematic_rows(build: Callable[[int], pv.Model], title: str) -> Iterator[Row]:
    yield Row(title, first_call(diagram, "schematic", build, 20, repeats=2), under=2)


CASES: Cases = {
    "Ladder of 10,000": partial(_run_rows, ladder, 10_000),
    "Pipeline of 10,000": partial(_run_rows, pipeline, 10_000),
    "Chain of 2,000 states": partial(_run_rows, chain, 2000),
    "Multiplier of 50 stages": partial(_run_rows, multiplier, 50),
    "Step metrics of 500 ladder sections": _scaling(step_metrics, "C{}.voltage", lossy_ladder),
    "Step metrics of 500 ringing sections": _scaling(step_metrics, "C{}.voltage", ringing_ladder),
    "Step metrics of 500 masses": _scaling(step_metrics, "m{}.velocity", sprung_masses),
    "Step metrics of a shaft of 500 discs": _scaling(step_metrics, "K{}.torque", drive_shaft),
    "Steady state of 500 ladder sections": _scaling(steady_state, "C{}.voltage", lossy_ladder),
    "Steady state of 500 hardening springs": _scaling(steady_state, "k{}.force", hardening_masses),
    "Steady state of a radiating fin of 500 cells": _scaling(steady_state, "C{}.temperature", radiating_fin),
    "Report of 500 ladder sections": _scaling(report, lossy_ladder, first=2),
    "Report of 500 masses": _scaling(report, sprung_masses, first=2),
    "Bond diagram of 190 ladder sections": _scaling(diagram, "bond", lossy_ladder, size=190, first=2),
    "Bond diagram of 190 masses": _scaling(diagram, "bond", sprung_masses, size=190, first=2),
    "Schematic of 20 ladder sections, 61 elements": partial(_schematic_rows, lossy_ladder),
    "Schematic of 20 masses, 61 elements": partial(_schematic_rows, sprung_masses),
}
