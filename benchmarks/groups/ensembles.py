"""Sweeps of 10,000 runs, on one core, and single runs of long rows.

Two values are drawn evenly for each run, which starts from rest and is sampled 101 times. The target error is
1e-6 of the peak, over the first 64 runs. heyoka steps batches of two vectors or of one, whichever is quicker.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np

import powervars as pv
from benchmarks import peers
from benchmarks.processes import call_afresh
from benchmarks.table import Cases, Figure, Row
from benchmarks.timing import Run, best, fastest
from benchmarks.workloads import Workload, galvanometer
from powervars.codegen.vectors import vector_width

RUNS, JUDGED, TARGET = 10_000, 64, 1e-6


@dataclass
class Ensemble:
    """`ranges` follow the workload's `params`."""

    work: Workload
    ranges: list[tuple[float, float]]
    runs: int = RUNS

    @cached_property
    def values(self) -> Any:
        drawn = self.swept(None).values
        return np.column_stack([drawn[name] for name in self.work.params])

    @cached_property
    def reference(self) -> Any:
        return np.array([self.work.solve_ivp(p, **self.work.reference_options) for p in self.values[:JUDGED]])

    def swept(self, rtol: float | None) -> Any:
        work, ranges = self.work, dict(zip(self.work.params, self.ranges))
        middles = {name: (low + high) / 2 for name, (low, high) in ranges.items()}
        spreads = {name: f"{100 * (high - low) / (high + low)}%" for name, (low, high) in ranges.items()}
        options = {"t_eval": work.times, "outputs": [work.signal], "rtol": rtol, "params": middles}
        with ThreadPoolExecutor(1) as single:
            return work.model.sweep(tolerances=spreads, runs=self.runs, executor=single, **options)

    def by_powervars(self, rtol: float | None = None) -> Any:
        return self.swept(rtol)[self.work.signal][:JUDGED]

    def by_heyoka(self, vectors: int, tolerance: float) -> Run:
        work, lanes = self.work, vectors * import_module("heyoka").recommended_simd_size()
        batch = peers.heyoka_batch(work, lanes, tolerance)

        def run() -> Any:
            signals = np.empty((self.runs, len(work.times)))
            for first in range(0, self.runs, lanes):
                values = self.values[first : first + lanes]
                signals[first : first + lanes] = batch(values)[:, work.watched].T
            return signals[:JUDGED]

        return run


def pendulums(count: int, b: float, push: float, omega: float, end: float, samples: int) -> Workload:
    """Unit pendulums in a row, damped by b and joined by springs of stiffness k. The first is pushed."""
    model = pv.Model("pendulums").parameter("b", b).parameter("A", push).parameter("k", 1.0)
    model.add(pv.TorqueSource("push", "p0", "0", f"A*sin({omega}*t)"))
    for n in range(count):
        model.add(
            pv.Inertia(f"J{n}", f"p{n}", 1),
            pv.RotaryDamper(f"b{n}", f"p{n}", "0", "b"),
            pv.Law(f"g{n}", f"p{n}", "0", "through = sin(position)"),
        )
        if n:
            model.add(pv.TorsionSpring(f"k{n}", f"p{n - 1}", f"p{n}", "k"))

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        pulls = [p[1] * (x[2 * n] - x[2 * n + 2]) for n in range(count - 1)]
        pulls, out = [(push if count > 1 else p[1]) * functions.sin(omega * t), *pulls, 0.0], []
        for n in range(count):
            out += [x[2 * n + 1], pulls[n] - pulls[n + 1] - p[0] * x[2 * n + 1] - functions.sin(x[2 * n])]
        return out

    params = {"b": b} | ({"k": 1.0} if count > 1 else {"A": push})
    times = np.linspace(0, end, samples)
    return Workload(model, "g0.position", params, times, rates, [0] * 2 * count, 0)


def loudspeaker() -> Workload:
    """A moving coil with its inductance, driven by a tone near resonance."""
    model = pv.Model("loudspeaker").add(
        pv.VoltageSource("V", "in", "0", pv.Sine(4, 45)),
        pv.Resistor("R", "in", "a", 6),
        pv.Inductor("L", "a", "coil", 2e-3),
        pv.Transformer("Bl", ("coil", "0"), ("cone", "0"), 7),
        pv.Mass("m", "cone", 0.02),
        pv.Damper("b", "cone", "0", 1.5),
        pv.Spring("k", "cone", "0", 1200),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        volts = 4 * functions.sin(90 * np.pi * t) - p[0] * x[2] - 7 * x[1]
        return [x[1], (7 * x[2] - 1.5 * x[1] - p[1] * x[0]) / 0.02, volts / 2e-3]

    return Workload(model, "k.position", {"R": 6, "k": 1200}, np.linspace(0, 0.05, 101), rates, [0] * 3)


def softening(count: int, end: float, samples: int) -> Workload:
    """Masses in a row from a wall, on lopsided springs that soften. The last is pushed."""
    model = pv.Model("softening").parameter("b", 0.5).parameter("k", 5)
    model.add(pv.ForceSource("F", f"n{count}", "0", "0.9*sin(1.1*t)"))
    for n in range(1, count + 1):
        law = "through = k*tanh(position) + 0.3*position**2"
        model.add(
            pv.Law(f"s{n}", f"n{n}", f"n{n - 1}" if n > 1 else "0", law),
            pv.Mass(f"m{n}", f"n{n}", 1.6),
            pv.Damper(f"b{n}", f"n{n}", "0", "b"),
        )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        forces = [*(p[1] * functions.tanh(d) + 0.3 * d * d for d in x[::2]), 0.9 * functions.sin(1.1 * t)]
        out = []
        for n in range(count):
            out += [x[2 * n + 1] - (x[2 * n - 1] if n else 0.0)]
            out += [(forces[n + 1] - forces[n] - p[0] * x[2 * n + 1]) / 1.6]
        return out

    params, times = {"b": 0.5, "k": 5}, np.linspace(0, end, samples)
    return Workload(model, f"m{count}.velocity", params, times, rates, [0] * 2 * count, 2 * count - 1)


def quarter_car() -> Workload:
    """A body and a wheel, on a wavy road."""
    model = pv.Model("quarter car").add(
        pv.VelocitySource("road", "road", "0", pv.Sine(0.2, 2.5)),
        pv.Spring("tyre", "road", "wheel", 1.8e5),
        pv.Mass("wheel_mass", "wheel", 38),
        pv.Spring("k", "wheel", "body", 2.1e4),
        pv.Damper("b", "wheel", "body", 1500),
        pv.Mass("m", "body", 310),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        force, road = p[0] * x[2] + p[1] * (x[1] - x[3]), 0.2 * functions.sin(5 * np.pi * t)
        return [road - x[1], (1.8e5 * x[0] - force) / 38, x[1] - x[3], force / 310]

    return Workload(model, "m.velocity", {"k": 2.1e4, "b": 1500}, np.linspace(0, 1.5, 101), rates, [0] * 4, 3)


def generators(count: int) -> Workload:
    """Machines in a line from an infinite bus, by the swing equation. The last one's turbine surges."""
    model = pv.Model("generators").parameter("D", 0.35).parameter("P", 6.0)
    model.add(pv.TorqueSource("turbine", f"g{count}", "0", "1.8*sin(0.9*t)"))
    for n in range(1, count + 1):
        model.add(
            pv.Inertia(f"H{n}", f"g{n}", 1.3),
            pv.RotaryDamper(f"D{n}", f"g{n}", "0", "D"),
            pv.Law(f"line{n}", f"g{n}", f"g{n - 1}" if n > 1 else "0", "through = P*sin(position)"),
        )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        flows, out = [*(p[1] * functions.sin(angle) for angle in x[::2]), 1.8 * functions.sin(0.9 * t)], []
        for n in range(count):
            out += [x[2 * n + 1] - (x[2 * n - 1] if n else 0.0)]
            out += [(flows[n + 1] - flows[n] - p[0] * x[2 * n + 1]) / 1.3]
        return out

    params, times = {"D": 0.35, "P": 6.0}, np.linspace(0, 100, 1001)
    return Workload(model, f"H{count}.speed", params, times, rates, [0] * 2 * count, 2 * count - 1)


def _galvanometer_rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
    return [x[1], (0.175 * (5 - 0.175 * x[1]) / p[1] - p[0] * x[1] - 0.2 * x[0]) / 7.4e-4]


def ensembles() -> dict[str, tuple[Ensemble, float]]:
    """Each with its bar."""
    meter = replace(galvanometer(101), params={"b": 2e-4, "R": 4.0}, rates=_galvanometer_rates)
    return {
        "galvanometers": (Ensemble(meter, [(2e-4, 0.02), (3, 6)]), 4),
        "pendulums": (Ensemble(pendulums(1, 0.3, 0.2, 0.7, 50, 101), [(0.2, 0.5), (0.1, 0.35)]), 2),
        "chains of five": (Ensemble(pendulums(5, 0.3, 0.8, 0.7, 50, 101), [(0.2, 0.5), (0.5, 2)]), 1),
        "loudspeakers": (Ensemble(loudspeaker(), [(4, 8), (800, 1600)]), 4),
        "quarter cars": (Ensemble(quarter_car(), [(1.5e4, 3e4), (900, 2400)]), 4),
        "softening oscillators": (Ensemble(softening(1, 40, 101), [(0.7, 1.2), (4, 8)]), 2),
        "softening chains of four": (Ensemble(softening(4, 40, 101), [(0.7, 1.2), (4, 8)]), 1),
    }


def _without_avx512(name: str, rtol: float) -> Figure:
    """In a new process, which compiles everything as for a processor that has only AVX2."""
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features()
    features.update({each: False for each in features if each.startswith(("avx512", "avx10", "evex"))})
    with patch.object(llvm, "get_host_cpu_features", lambda: features):
        return Figure(best(partial(ensembles()[name][0].by_powervars, rtol)))


def _ensemble_rows(name: str, title: str) -> Iterator[Row]:
    ensemble, bar = ensembles()[name]
    goal = ensemble.reference, TARGET
    ours = fastest({"": partial(partial, ensemble.by_powervars)}, *goal)
    sizes = {"one vector": 1, "two vectors": 2} if find_spec("heyoka") else {}
    theirs = fastest({key: partial(ensemble.by_heyoka, size) for key, size in sizes.items()}, *goal)
    yield Row(title, ours, "heyoka's batch mode", theirs, faster=bar)
    if vector_width() == 8:
        narrow = call_afresh(_without_avx512, name, ours.tolerance).value
        yield Row("The same, with AVX2 alone", narrow, "heyoka, with all it has", theirs)


def _single_rows(work: Workload, title: str) -> Iterator[Row]:
    goal = work.reference, TARGET
    ours = fastest({"": work.by_powervars}, *goal)
    yield Row(title, ours, "heyoka", fastest(peers.heyoka(work, compact=False), *goal), faster=1)
    yield Row(title, ours, "CasADi", fastest(peers.casadi(work), *goal), faster=8)


CASES: Cases = {
    **{f"{RUNS:,} {name}": partial(_ensemble_rows, name) for name in ensembles()},
    "17 pendulums, warm": partial(_single_rows, pendulums(17, 0.1, 0.8, 1.5, 100, 1001)),
    "14 softening springs, warm": partial(_single_rows, softening(14, 120, 1001)),
    "18 generators, warm": partial(_single_rows, generators(18)),
}
