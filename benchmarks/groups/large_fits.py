"""Fits of many values, and fits to many rows. The data is synthetic.

Every tool starts from the same guess, works in logarithms, and must find the optimum to 1e-4 in each value.
The peers' Jacobians go to scipy's least_squares, and their compiling is not timed. heyoka takes differences
in lanes, diffrax forward derivatives of Tsit5, and CasADi those of one Runge-Kutta step for each row.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares

import powervars as pv
from benchmarks import peers
from benchmarks.table import Cases, Row
from benchmarks.timing import Run, fastest
from benchmarks.workloads import Workload

TARGET = 1e-4


def minimised(linearise: Any, guess: Any, tolerance: float) -> Any:
    """`linearise` gives the residuals and their Jacobian in the logarithms, from one run."""
    both = lru_cache(1)(lambda z: linearise(guess * np.exp(z)))
    limits = {"ftol": tolerance, "xtol": tolerance}
    found = least_squares(lambda z: both(tuple(z))[0], 0 * guess, lambda z: both(tuple(z))[1], **limits)
    return guess * np.exp(found.x)


def masses(count: int = 10) -> Workload:
    """Unit masses from a wall, with hardening springs between them and dampers to the ground."""
    model = pv.Model("masses")
    model.add(pv.ForceSource("F", f"n{count}", "0", "0.5*(sin(0.5*t) + sin(1.3*t) + sin(1.8*t))"))
    for n in range(1, count + 1):
        behind = f"n{n - 1}" if n > 1 else "0"
        model.parameter(f"k{n}", 1).add(
            pv.Law(f"s{n}", f"n{n}", behind, f"through = k{n}*position + 0.5*position**3"),
            pv.Mass(f"m{n}", f"n{n}", 1),
            pv.Damper(f"b{n}", f"n{n}", "0", 0.1),
        )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        push = 0.5 * (functions.sin(0.5 * t) + functions.sin(1.3 * t) + functions.sin(1.8 * t))
        forces = [*(p[n] * x[2 * n] + 0.5 * x[2 * n] * x[2 * n] * x[2 * n] for n in range(count)), push]
        out = []
        for n in range(count):
            out += [x[2 * n + 1] - (x[2 * n - 1] if n else 0.0)]
            out += [forces[n + 1] - forces[n] - p[count + n] * x[2 * n + 1]]
        return out

    params = {f"{name}{n + 1}": guess for name, guess in (("k", 1.0), ("b", 0.1)) for n in range(count)}
    return Workload(model, "m1.velocity", params, np.linspace(0, 50, 1001), rates, [0] * 2 * count)


def rotors(count: int = 10) -> Workload:
    """Pendulums on one shaft, each with its own weight and friction. The first is driven."""
    model = pv.Model("rotors").add(pv.TorqueSource("T", "w1", "0", "1.2*sin(1.6*t) + 0.9*sin(2.7*t)"))
    for n in range(1, count + 1):
        model.parameter(f"g{n}", 1.5).add(
            pv.Law(f"weight{n}", f"w{n}", "0", f"through = g{n}*sin(position)"),
            pv.Inertia(f"J{n}", f"w{n}", 0.8),
            pv.RotaryDamper(f"b{n}", f"w{n}", "0", 0.15),
        )
        if n > 1:
            model.add(pv.TorsionSpring(f"K{n}", f"w{n - 1}", f"w{n}", 2.5))

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        drive, out = 1.2 * functions.sin(1.6 * t) + 0.9 * functions.sin(2.7 * t), []
        torques = [drive, *(2.5 * (x[2 * n] - x[2 * n + 2]) for n in range(count - 1)), 0.0]
        for n in range(count):
            own = p[n] * functions.sin(x[2 * n]) + p[count + n] * x[2 * n + 1]
            out += [x[2 * n + 1], (torques[n] - torques[n + 1] - own) / 0.8]
        return out

    params = {f"{name}{n + 1}": guess for name, guess in (("g", 1.5), ("b", 0.15)) for n in range(count)}
    return Workload(model, "J1.speed", params, np.linspace(0, 40, 801), rates, [0] * 2 * count)


@dataclass
class ManyValues:
    """`watched` has the place among the states of each measured signal. Values are shares of the guess."""

    work: Workload
    watched: dict[str, int]

    @cached_property
    def guess(self) -> Any:
        return np.array(list(self.work.params.values()))

    @cached_property
    def places(self) -> list[int]:
        return list(self.watched.values())

    def exact(self, points: Any) -> Any:
        """By signal, run and time, for a column of values for each run. The runs share scipy's steps."""
        work, runs = self.work, points.shape[1]

        def rates(t: float, x: Any) -> Any:
            return np.ravel(work.rates(t, x.reshape(-1, runs), points, np))

        span, start = (0, work.times[-1]), np.repeat(work.start, runs)
        found = solve_ivp(rates, span, start, "DOP853", work.times, rtol=1e-11, atol=1e-13)
        return found.y.reshape(len(work.start), runs, -1)[self.places]

    @cached_property
    def measured(self) -> Any:
        random = np.random.default_rng(0)
        truth = self.guess * random.uniform(0.85, 1.15, len(self.guess))
        exact = self.exact(truth[:, None])[:, 0]
        return exact + random.normal(0, 1e-3, exact.shape)

    def _by_differences(self, solve: Any, tolerance: float) -> Any:
        def linearise(p: Any) -> Any:
            signals = solve(p[:, None] * (1 + 1e-7 * np.eye(len(p), len(p) + 1, 1)))
            slopes = (signals[:, 1:] - signals[:, :1]).transpose(1, 0, 2).reshape(len(p), -1).T * 1e7
            return (signals[:, 0] - self.measured).ravel(), slopes

        return minimised(linearise, self.guess, tolerance) / self.guess

    @cached_property
    def optimum(self) -> Any:
        return self._by_differences(self.exact, 1e-10)

    def by_powervars(self, rtol: float | None = None) -> Any:
        data = {"t": self.work.times, **dict(zip(self.watched, self.measured))}
        sigma = dict.fromkeys(self.watched, 1e-3)
        found = self.work.model.fit(data, list(self.work.params), sigma=sigma, rtol=rtol).params
        return np.array(list(found.values())) / self.guess

    def by_heyoka(self, tolerance: float) -> Run:
        lanes = import_module("heyoka").recommended_simd_size()
        batch = peers.heyoka_batch(self.work, lanes, tolerance)

        def solve(points: Any) -> Any:
            parts = [batch(points.T[k : k + lanes])[:, self.places] for k in range(0, points.shape[1], lanes)]
            return np.concatenate(parts, axis=2).transpose(1, 2, 0)

        return partial(self._by_differences, solve, TARGET)

    def by_diffrax(self, rtol: float) -> Run:
        jax, diffrax, work = import_module("jax"), import_module("diffrax"), self.work
        jax.config.update("jax_enable_x64", True)
        term = diffrax.ODETerm(lambda t, x, p: jax.numpy.stack(work.rates(t, x, p, jax.numpy)))
        options = {
            "saveat": diffrax.SaveAt(ts=work.times),
            "stepsize_controller": diffrax.PIDController(rtol=rtol, atol=rtol / 100),
            "adjoint": diffrax.ForwardMode(),
        }

        def residuals(z: Any) -> Any:
            problem = 0.0, work.times[-1], None, np.array(work.start, float), jax.numpy.exp(z)
            states = diffrax.diffeqsolve(term, diffrax.Tsit5(), *problem, **options).ys
            return (rows := (states[:, np.array(self.places)].T - self.measured).ravel()), rows

        both = jax.jit(jax.jacfwd(residuals, has_aux=True))
        both(np.log(self.guess))

        def linearise(p: Any) -> Any:
            return [np.asarray(each) for each in reversed(both(np.log(p)))]

        return lambda: minimised(linearise, self.guess, TARGET) / self.guess


@dataclass
class ManyRows:
    """The last parameter of the workload's `rates` is a measured input, filtered noise. Values are shares."""

    work: Workload
    truth: list[float]
    source: str

    @cached_property
    def guess(self) -> Any:
        return np.array(list(self.work.params.values()))

    @cached_property
    def drive(self) -> Any:
        """At the rows and halfway between them. It has nothing above a twentieth of the Nyquist frequency."""
        rows, random = len(self.work.times), np.random.default_rng(0)
        drive = np.fft.irfft(random.normal(size=(rows // 40, 2)).view(complex).ravel(), 2 * rows)
        return drive[:-1] / drive.std()

    def _by_steps(self, options: dict[str, Any]) -> Any:
        """A function from the values to the signal and its Jacobian in their logarithms."""
        import casadi as ca

        work, h, size = self.work, self.work.times[1], len(self.work.start)
        x, u, p = ca.SX.sym("x", size), ca.SX.sym("u", 3), ca.SX.sym("p", len(self.guess))
        slopes, stages = ca.SX.sym("slopes", size, len(self.guess)), [0 * x]
        for share, place in ((0, 0), (0.5, 1), (0.5, 1), (1, 2)):
            point = ca.vertsplit(x + share * h * stages[-1])
            stages.append(ca.vertcat(*work.rates(0, point, [*ca.vertsplit(p), u[place]], ca)))
        new = x + h / 6 * (stages[1] + 2 * stages[2] + 2 * stages[3] + stages[4])
        moved = ca.jacobian(new, x) @ slopes + ca.jacobian(new, p) @ ca.diag(p)
        before, after = ca.vec(ca.horzcat(x, slopes)), ca.vec(ca.horzcat(new, moved))
        step = ca.Function("step", [before, u, p], [ca.cse(after)])
        values, start = ca.MX.sym("values", len(self.guess)), np.zeros(before.numel())
        start[:size], inputs = work.start, np.array([self.drive[:-1:2], self.drive[1::2], self.drive[2::2]])
        drive = ca.MX.sym("drive", *inputs.shape)
        rows = ca.horzcat(start, step.mapaccum("steps", inputs.shape[1])(start, drive, values))
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            function = ca.Function("signal", [values, drive], [rows], options)
        buffer, call = function.buffer()
        held = np.zeros(len(self.guess)), inputs.ravel("F"), np.zeros((len(work.times), len(start)))
        buffer.set_arg(0, memoryview(held[0]))
        buffer.set_arg(1, memoryview(held[1]))
        buffer.set_res(0, memoryview(held[2]))

        def run(numbers: Any, alive: Any = (function, buffer)) -> Any:
            held[0][:] = numbers
            call()
            return held[2][:, work.watched].copy(), held[2][:, size + work.watched :: size].copy()

        return run

    @cached_property
    def measured(self) -> Any:
        exact = self._by_steps({})(self.truth)[0]
        return exact + np.random.default_rng(1).normal(0, 0.01 * exact.std(), len(exact))

    def by_casadi(self, compiled: bool, tolerance: float = TARGET) -> Run:
        gcc = {
            "jit": True,
            "compiler": "shell",
            "jit_options": {"flags": ["-O3", "-march=native"], "cleanup": False},
        }
        run = self._by_steps(gcc | {"jit_cleanup": False} if compiled else {})

        def linearise(p: Any) -> Any:
            signal, slopes = run(p)
            return signal - self.measured, slopes

        return lambda: minimised(linearise, self.guess, tolerance) / self.truth

    def by_powervars(self, rtol: float | None = None) -> Any:
        data = {"t": self.work.times, self.source: self.drive[::2], self.work.signal: self.measured}
        found = self.work.model.fit(data, list(self.work.params), rtol=rtol).params
        return np.array(list(found.values())) / self.truth


def shaken(rows: int = 100_000) -> ManyRows:
    params = {"m": 1.2, "b": 0.3, "k": 1.8, "c": 0.6}
    model = pv.Model("shaken").parameter("k", 1.8).parameter("c", 0.6)
    model.add(
        pv.ForceSource("u", "a", "0", 0),
        pv.Mass("m", "a", 1.2),
        pv.Damper("b", "a", "0", 0.3),
        pv.Law("spring", "a", "0", "through = k*position + c*position**3"),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [x[1], (p[4] - p[1] * x[1] - p[2] * x[0] - p[3] * x[0] ** 3) / p[0]]

    work = Workload(model, "m.velocity", params, 0.02 * np.arange(rows), rates, [0, 0], 1)
    return ManyRows(work, [1, 0.4, 2, 0.5], "u")


def driven_arm(rows: int = 100_000) -> ManyRows:
    """A motor with a coil swings an arm against its weight."""
    params = {"R": 2.4, "J": 0.25, "b": 0.12, "weight": 1.7}
    model = pv.Model("arm").parameter("weight", 1.7)
    model.add(
        pv.VoltageSource("u", "in", "0", 0),
        pv.Resistor("R", "in", "a", 2.4),
        pv.Inductor("L", "a", "coil", 0.5),
        pv.Motor("kt", ("coil", "0"), ("shaft", "0"), 0.9),
        pv.Inertia("J", "shaft", 0.25),
        pv.RotaryDamper("b", "shaft", "0", 0.12),
        pv.Law("arm", "shaft", "0", "through = weight*sin(position)"),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        torque = 0.9 * x[2] - p[2] * x[1] - p[3] * functions.sin(x[0])
        return [x[1], torque / p[1], (p[4] - p[0] * x[2] - 0.9 * x[1]) / 0.5]

    work = Workload(model, "J.speed", params, 0.01 * np.arange(rows), rates, [0] * 3, 1)
    return ManyRows(work, [2, 0.3, 0.15, 2], "u")


def rolling_ship(rows: int = 100_000) -> ManyRows:
    """Waves roll a hull, whose bilge keels drag more the faster it rolls."""
    params = {"J": 2.6, "b": 0.5, "keels": 0.9, "righting": 5.2}
    model = pv.Model("ship").parameter("keels", 0.9).parameter("righting", 5.2)
    model.add(
        pv.TorqueSource("u", "hull", "0", 0),
        pv.Inertia("J", "hull", 2.6),
        pv.RotaryDamper("b", "hull", "0", 0.5),
        pv.Law("water", "hull", "0", "through = righting*tanh(position) + keels*across**3"),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [x[1], (p[4] - p[1] * x[1] - p[2] * x[1] ** 3 - p[3] * functions.tanh(x[0])) / p[0]]

    work = Workload(model, "J.speed", params, 0.025 * np.arange(rows), rates, [0, 0], 1)
    return ManyRows(work, [2.3, 0.6, 1.1, 4.8], "u")


def _many_values_rows(fit: ManyValues, title: str) -> Iterator[Row]:
    goal = fit.optimum, TARGET
    ours = fastest({"": partial(partial, fit.by_powervars)}, *goal)
    for peer, solver, bar in (("heyoka", fit.by_heyoka, 1), ("diffrax", fit.by_diffrax, 3)):
        yield Row(title, ours, peer, fastest({"": solver} if find_spec(peer) else {}, *goal), faster=bar)


def _many_rows_rows(fit: ManyRows, title: str) -> Iterator[Row]:
    if find_spec("casadi"):
        goal = fit.by_casadi(False, 1e-10)(), TARGET
        ours = fastest({"": partial(partial, fit.by_powervars)}, *goal)
        compiled = {"": lambda _: fit.by_casadi(True)} if shutil.which("gcc") else {}
        yield Row(title, ours, "CasADi, compiled by gcc", fastest(compiled, *goal), faster=1)


MASSES = ManyValues(masses(), {f"m{n}.velocity": 2 * n - 1 for n in (2, 6, 10)})
ROTORS = ManyValues(rotors(), {f"J{n}.speed": 2 * n - 1 for n in (1, 4, 7, 10)})
CASES: Cases = {
    "Fit of 20 values: masses": partial(_many_values_rows, MASSES),
    "Fit of 20 values: rotors": partial(_many_values_rows, ROTORS),
    "Fit to 100,000 rows: shaken mass": partial(_many_rows_rows, shaken()),
    "Fit to 100,000 rows: driven arm": partial(_many_rows_rows, driven_arm()),
    "Fit to 100,000 rows: rolling ship": partial(_many_rows_rows, rolling_ship()),
}
