"""Each workload twice over: as a model for powervars, and as hand-written equations for the peers."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

import powervars as pv
from benchmarks.timing import Run

# rates(t, x, p, functions), where `functions` is whichever library's sin, cos and exp suit x.
Rates = Callable[[Any, Any, Any, Any], Any]


def nearly_one() -> float:
    return 1 + 1e-11 * random.random()


@dataclass
class Workload:
    """`signal` is the state number `watched` of `rates`, whose p holds the values of `params`."""

    model: pv.Model
    signal: str
    params: dict[str, float]
    times: Any
    rates: Rates | None = None
    start: Sequence[float] = ()
    watched: int = 0
    initial: Mapping[str, float] | None = None
    reference_options: dict[str, Any] = field(default_factory=lambda: {"method": "DOP853", "rtol": 1e-13})
    # The same equations as a DAE: the rates, then one residual for each of the last `algebraic` states.
    balance: Rates | None = None
    algebraic: int = 0
    netlist: str = ""
    # Whether each call asks for times that no earlier call did.
    new_times: bool = False

    def nudged(self) -> list[float]:
        """Values that no cache has seen, yet so close to `params` that the reference holds."""
        return [value * nearly_one() for value in self.params.values()]

    def grid(self) -> Any:
        """The times of one call. With `new_times`, an even grid whose end is nudged as the values are."""
        if self.new_times:
            return np.linspace(0, self.times[-1] * nearly_one(), len(self.times))
        return self.times

    def solve_ivp(self, p: Any, **options: Any) -> Any:
        from scipy.integrate import solve_ivp

        options.setdefault("atol", options["rtol"] / 100)
        span, p = (0, self.times[-1]), [float(value) for value in p]
        found = solve_ivp(
            lambda t, x: self.rates(t, x.tolist(), p, math), span, self.start, t_eval=self.times, **options
        )
        return found.y[self.watched]

    @cached_property
    def reference(self) -> Any:
        return self.solve_ivp(self.params.values(), **self.reference_options)

    def by_powervars(self, rtol: float | None = None) -> Run:
        def run() -> Any:
            params = dict(zip(self.params, self.nudged()))
            result = self.model.simulate(t_eval=self.grid(), params=params, initial=self.initial, rtol=rtol)
            return result[self.signal]

        return run


def galvanometer(samples: int = 1001) -> Workload:
    model = pv.Model("galvanometer").add(
        pv.VoltageSource("Vs", "in", "0", 5),
        pv.Resistor("R", "in", "coil", 4),
        pv.Motor("kt", ("coil", "0"), ("shaft", "0"), 0.175),
        pv.Inertia("J", "shaft", 7.4e-4),
        pv.RotaryDamper("b", "shaft", "0", 2e-4),
        pv.TorsionSpring("K", "shaft", "0", 0.2),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [x[1], (0.175 * (5 - 0.175 * x[1]) / 4 - p[0] * x[1] - 0.2 * x[0]) / 7.4e-4]

    return Workload(model, "K.angle", {"b": 2e-4}, np.linspace(0, 0.75, samples), rates, [0, 0], 0)


def ringing_circuit(samples: int = 1001) -> Workload:
    """A step into a coil, which charges a capacitor with a load across it."""
    model = pv.Model("ringing circuit").add(
        pv.VoltageSource("V", "in", "0", 12),
        pv.Resistor("R", "in", "a", 3.3),
        pv.Inductor("L", "a", "out", 0.015),
        pv.Capacitor("C", "out", "0", 4.7e-5),
        pv.Resistor("load", "out", "0", 220),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [(12 - p[0] * x[0] - x[1]) / 0.015, (x[0] - x[1] / 220) / 4.7e-5]

    return Workload(model, "C.voltage", {"R": 3.3}, np.linspace(0, 0.03, samples), rates, [0, 0], 1)


def oscillator(hardening: bool) -> Workload:
    """A lightly damped mass on a spring, which may harden as in Duffing's equation."""
    params = {"b": 0.3, "k": 7.0} | ({"k3": 9.0} if hardening else {})
    model = pv.Model("oscillator").add(
        pv.ForceSource("F", "a", "0", 3),
        pv.Mass("m", "a", 0.5),
        pv.Damper("b", "a", "0", 0.3),
        pv.Spring("k", "a", "0", 7),
    )
    if hardening:
        model.parameter("k3", 9).add(pv.Law("hardening", "a", "0", "through = k3*k.position**3"))

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [x[1], (3 - p[0] * x[1] - p[1] * x[0] - (p[2] * x[0] ** 3 if hardening else 0)) / 0.5]

    return Workload(model, "k.position", params, np.linspace(0, 10, 1001), rates, [0, 0], 0)


def ladder_model(sections: int, source: Any = None, R: Any = None, L: Any = None, C: Any = None) -> pv.Model:
    """Sections of series R, series L and shunt C. Values that are left out stay symbolic."""
    model = pv.Model("ladder").add(pv.VoltageSource("V", "n0", "0", source))
    for k in range(1, sections + 1):
        model.add(
            pv.Resistor(f"R{k}", f"n{k - 1}", f"m{k}", R),
            pv.Inductor(f"L{k}", f"m{k}", f"n{k}", L),
            pv.Capacitor(f"C{k}", f"n{k}", "0", C),
        )
    return model


def ladder(sections: int) -> Workload:
    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        padded, out = [1, *x, 0], []
        for k in range(sections):
            behind, current, voltage, ahead = padded[2 * k : 2 * k + 4]
            out += [behind - (0.1 if k else p[0]) * current - voltage, current - ahead]
        return out

    model, times = ladder_model(sections, 1, 0.1, 1, 1), np.linspace(0, 200, 1001)
    watched = min(sections, 10)
    return Workload(
        model, f"C{watched}.voltage", {"R1": 0.1}, times, rates, [0] * 2 * sections, 2 * watched - 1
    )


def chain(states: int) -> Workload:
    """Unit masses, damped to the ground and joined by hardening springs. The first spring's end is shaken."""
    masses, model = states // 2, pv.Model("chain").add(pv.VelocitySource("u", "n0", "0", "sin(t)"))
    for k in range(1, masses + 1):
        model.add(
            pv.Law(f"k{k}", f"n{k - 1}", f"n{k}", "through = position + 0.5*position**3"),
            pv.Mass(f"m{k}", f"n{k}", 1),
            pv.Damper(f"b{k}", f"n{k}", "0", 0.1),
        )
    return Workload(model, "m1.velocity", {"b1": 0.1}, CHAIN_TIMES, chain_rates, [0] * states, 1)


CHAIN_TIMES = np.linspace(0, 100, 1001)


def chain_rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
    """The cube is a product, because heyoka cannot expand a power about zero."""
    forces, speeds, out = [*(s + 0.5 * s * s * s for s in x[::2]), 0.0], [functions.sin(t), *x[1::2]], []
    for k in range(len(x) // 2):
        out += [speeds[k] - speeds[k + 1], forces[k] - forces[k + 1] - (0.1 if k else p[0]) * speeds[k + 1]]
    return out
