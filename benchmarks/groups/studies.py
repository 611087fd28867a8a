"""Fits, sweeps and reading data, warm.

The data is synthetic.
Every fit starts from the same guess, works in logarithms, and must find the optimum to 1e-4.
Each tool is timed up to its values. Our note gives the time with the printed report and its standard errors.
The sweep's target error is 1e-7 at 101 points, and the loop's time is scaled up from 10 of the runs.
"""

import math
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

import powervars as pv
from benchmarks import peers
from benchmarks.table import Cases, Figure, Row
from benchmarks.timing import Run, best, fastest
from benchmarks.workloads import Workload, chain, galvanometer, oscillator, ringing_circuit

RUNS, SAMPLED = 10_000, 10


@dataclass
class Fitting:
    """Each way to fit gives the values that it finds, as shares of the true ones."""

    work: Workload
    truth: list[float]
    noise: float

    @cached_property
    def measured(self) -> Any:
        exact = self.work.solve_ivp(self.truth, **self.work.reference_options)
        return exact + np.random.default_rng(0).normal(0, self.noise, len(exact))

    @cached_property
    def guess(self) -> Any:
        return np.array(list(self.work.params.values()))

    def _least_squares(self, residuals: Any, **options: Any) -> Any:
        found = least_squares(residuals, np.zeros(len(self.guess)), **options)
        return self.guess * np.exp(found.x) / self.truth

    def by_scipy(self, method: str, rtol: float) -> Any:
        return self._least_squares(
            lambda z: self.work.solve_ivp(self.guess * np.exp(z), method=method, rtol=rtol) - self.measured
        )

    def by_casadi(self, plugin: str, options: dict[str, Any], rtol: float) -> Run:
        import casadi as ca

        z = ca.MX.sym("z", len(self.guess))
        residuals = (
            peers.casadi_integrator(self.work, plugin, options, rtol)(self.guess * ca.exp(z)) - self.measured
        )
        f, jacobian = (
            ca.Function("f", [z], [residuals]),
            ca.Function("jacobian", [z], [ca.jacobian(residuals, z)]),
        )
        return lambda: self._least_squares(lambda z: f(z).full().ravel(), jac=lambda z: jacobian(z).full())

    def fit(self, rtol: float | None = None) -> Any:
        data = {"t": self.work.times, self.work.signal: self.measured}
        return self.work.model.fit(data, list(self.work.params), rtol=rtol)

    def by_powervars(self, rtol: float | None = None) -> Any:
        found = self.fit(rtol)
        return np.array([found.params[name] for name in self.work.params]) / self.truth


def fittings() -> dict[str, Fitting]:
    return {
        "Fit the galvanometer's b, 7,501 rows": Fitting(galvanometer(7501), [2e-3], 0.0175),
        "Fit a ringing circuit's R, 7,501 rows": Fitting(ringing_circuit(7501), [8.2], 0.1),
        "Fit a linear oscillator, 2 values, 1,001 rows": Fitting(oscillator(False), [0.2, 8], 0.005),
        "Fit a hardening oscillator, 3 values, 1,001 rows": Fitting(oscillator(True), [0.2, 8, 12], 0.005),
    }


def _fit_rows(fitting: Fitting, title: str) -> Iterator[Row]:
    goal = fitting.by_scipy("DOP853", 1e-12), 1e-4
    ours = fastest({"": partial(partial, fitting.by_powervars)}, *goal)
    reported = Figure(best(lambda: str(fitting.fit(ours.tolerance))))
    ours = replace(ours, note=f"{ours.note}; {reported} with the report")
    methods = {name: partial(partial, fitting.by_scipy, name) for name in ("LSODA", "DOP853", "RK45")}
    yield Row(title, ours, "least_squares + solve_ivp", fastest(methods, *goal), faster=8)
    choices = peers.casadi_options(False, 2) if find_spec("casadi") else {}
    settings = {name: partial(fitting.by_casadi, *choice) for name, choice in choices.items()}
    yield Row(title, ours, "CasADi", fastest(settings, *goal), faster=2)


def swept(work: Workload, runs: int, rtol: float | None, executor: Any = None) -> Any:
    values = {"b1": np.linspace(0.05, 0.2, runs)}
    found = work.model.sweep(values, t_eval=work.times, outputs=[work.signal], rtol=rtol, executor=executor)
    return found[work.signal]


def looped(work: Workload, runs: int, method: str, rtol: float) -> Any:
    return np.array([work.solve_ivp([b], method=method, rtol=rtol) for b in np.linspace(0.05, 0.2, runs)])


def _plain_rates(t: float, x: Any, p: Any, functions: Any) -> Any:
    return [math.sin(t) - x[1], x[0] + 0.5 * x[0] ** 3 - p[0] * x[1]]


def short_chain() -> Workload:
    return replace(chain(2), times=np.linspace(0, 100, 101), rates=_plain_rates)


def _sweep_rows(title: str) -> Iterator[Row]:
    work = short_chain()
    goal = looped(work, SAMPLED, "DOP853", 1e-13), 1e-7
    loop = fastest(
        {name: partial(partial, looped, work, SAMPLED, name) for name in ("LSODA", "DOP853")}, *goal
    )
    loop = replace(loop, value=loop.value and loop.value * RUNS / SAMPLED)
    sample = fastest({"": partial(partial, swept, work, SAMPLED)}, *goal)
    run = partial(swept, work, RUNS, sample.tolerance)
    with ThreadPoolExecutor(1) as single, ThreadPoolExecutor(2) as pair:
        one, two = (replace(sample, value=best(partial(run, executor), 2)) for executor in (single, pair))
    yield Row(title, replace(sample, value=best(run, 2)), "a solve_ivp loop", loop, faster=100)
    yield Row("The same on two cores", two, "one core", one, faster=1.7)


def write_log(path: Path, count: int) -> Any:
    """A logger's file, with a title above its three columns. Returns the numbers."""
    numbers = np.column_stack(
        [np.arange(count) / 1000, np.random.default_rng(0).normal(size=(count, 2))]
    ).round(6)
    np.savetxt(
        path, numbers, "%.6f", ",", header="Synthetic log\ntime (s),voltage (V),current (A)", comments=""
    )
    return numbers


def _reading_rows(title: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder, "log.csv"), 10**6)
        ours = Figure(best(lambda: pv.read_data(path)))
        told = Figure(best(lambda: pd.read_csv(path, skiprows=1, dtype=float)))
    yield Row(title, ours, "`read_csv`, told the layout", told, within=3)


CASES: Cases = {
    **{title: partial(_fit_rows, fitting) for title, fitting in fittings().items()},
    f"Sweep of the 2-state chain, {RUNS:,} runs": _sweep_rows,
    "Read a million rows": _reading_rows,
}
