"""The best of several runs, at the loosest tolerance that meets a target error."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import import_module
from subprocess import TimeoutExpired
from typing import Any, NamedTuple

import numpy as np

import powervars as pv
from benchmarks.processes import call_afresh
from benchmarks.table import MISSING, Figure

Run = Callable[[], Any]
# Given a tolerance, it does what need be done only once, and returns the run to time.
Solver = Callable[[float], Run]

TOLERANCES = [10 ** (-half / 2) for half in range(4, 27)]
# Short runs are repeated until they have taken this many seconds together.
PATIENCE = 0.25


class SelfTimed(NamedTuple):
    """The answer of a run that reports its own time."""

    values: Any
    seconds: float


def timed(run: Run) -> SelfTimed:
    began = time.perf_counter()
    values = run()
    return values if isinstance(values, SelfTimed) else SelfTimed(values, time.perf_counter() - began)


def best(run: Run, repeats: int = 3) -> float:
    times, end = list[float](), time.perf_counter() + PATIENCE
    while len(times) < repeats or time.perf_counter() < end:
        times.append(timed(run).seconds)
    return min(times)


def error(values: Any, reference: Any) -> float:
    """The largest difference, as a share of the reference's peak. It is infinite if a run ended early."""
    if np.shape(values) != np.shape(reference):
        return math.inf
    return float(np.abs(values - reference).max() / np.abs(reference).max())


def fastest(solvers: Mapping[str, Solver], reference: Any, target: float) -> Figure:
    """The best time of any of a tool's settings that meets the target error."""
    if not solvers:
        return MISSING
    winner = Figure(None, f"never reached an error of {target:.0e}")
    for name, solver in solvers.items():
        found = _matched(solver, reference, target, winner.value or math.inf)
        if found and found.value and found.value < (winner.value or math.inf):
            winner = replace(found, note=f"{name}, {found.note}".removeprefix(", "))
    return winner


def _matched(solver: Solver, reference: Any, target: float, to_beat: float) -> Figure | None:
    for tolerance in (each for each in TOLERANCES if each < 2000 * target):
        try:
            run = solver(tolerance)
            with np.errstate(all="ignore"):
                values, seconds = timed(run)
                if (reached := error(values, reference)) <= target:
                    seconds = min(seconds, best(run, 3 if seconds < 1 else 1))
                    return Figure(seconds, f"error {reached:.0e}", tolerance=tolerance)
        except (RuntimeError, OverflowError, pv.SimulationError):
            continue
        # A tighter tolerance will be no quicker.
        if seconds > 3 * to_beat:
            break
    return None


def load_libraries() -> None:
    """Import, and load the steppers, by way of models that share no element or law with any workload."""
    from sympy.core.cache import clear_cache

    for module in ("scipy.linalg", "scipy.sparse.linalg", "scipy.sparse.csgraph"):
        import_module(module)
    for leak in ("3*pressure", "1e7*tanh(pressure)"):
        model = pv.Model().add(
            pv.FlowSource("pump", "vat", "0", 2),
            pv.Law("vat", "vat", "0", f"flow = 7*der(pressure) + {leak}"),
        )
        model.equations()
        model.simulate(2)["vat.pressure"]
    clear_cache()


def _first_call(prepare: Run, work: Callable[..., Any], arguments: tuple[Any, ...]) -> SelfTimed:
    prepare()
    return timed(lambda: work(*arguments))


def first_call(
    work: Callable[..., Any],
    *arguments: Any,
    prepare: Run = load_libraries,
    reference: Any = None,
    repeats: int = 3,
    limit: float = 60,
) -> Figure:
    """The best time of `work`, done once in each of several new processes, after `prepare`."""
    try:
        calls = [
            call_afresh(_first_call, prepare, work, arguments, limit=limit).value for _ in range(repeats)
        ]
    except TimeoutExpired:
        return Figure(limit, "whole process, stopped", stopped=True)
    note = "" if reference is None else f"error {error(calls[0].values, reference):.0e}"
    return Figure(min(call.seconds for call in calls), note)
