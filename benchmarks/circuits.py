"""The stiff workloads, each also as a netlist whose node `out` is the signal."""

import math
from typing import Any

import numpy as np

import powervars as pv
from benchmarks.workloads import Workload, ladder_model

# SPICE's thermal voltage at 27 degC is 25.8649 mV, and pv.Diode's is 25 mV.
DIODE_CARD = f".model junction D(IS=1e-12 N={0.025 / 0.025864917:.9f})"


def _diode(voltage: Any, functions: Any) -> Any:
    return 1e-12 * (functions.exp(voltage / 0.025) - 1 + voltage)


def rectifier() -> Workload:
    """Ten cycles of a half-wave rectifier, with its reservoir and load."""
    model = pv.Model("rectifier").add(
        pv.VoltageSource("V", "in", "0", "10*sin(100*pi*t)"),
        pv.Diode("D", "in", "out"),
        pv.Capacitor("C", "out", "0", 1e-4),
        pv.Resistor("R", "out", "0", 1000),
    )

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        return [(_diode(10 * functions.sin(100 * math.pi * t) - x[0], functions) - x[0] / p[0]) / 1e-4]

    netlist = f"V1 in 0 SIN(0 10 50)\nD1 in out junction\nC1 out 0 100u\nR1 out 0 1k\n{DIODE_CARD}"
    options = {"method": "LSODA", "rtol": 1e-12, "max_step": 2e-5}
    times = np.linspace(0, 0.2, 1001)
    return Workload(model, "v(out)", {"R": 1000}, times, rates, [0], 0, None, options, netlist=netlist)


def bridge() -> Workload:
    """Ten cycles of a three-phase bridge. It has no state equations by hand, so ngspice is its reference."""
    model = pv.Model("bridge").add(pv.Inductor("Ld", "p", "q", 0.1), pv.Resistor("R", "q", "n", 10))
    lines = ["Ld p q 0.1", "R q n 10", "E out 0 q n 1", DIODE_CARD, ".options method=gear"]
    for k, phase in enumerate("abc"):
        model.add(
            pv.VoltageSource(f"V{phase}", f"s{phase}", "0", pv.Sine(325, 50, phase=-2 * math.pi * k / 3)),
            pv.Inductor(f"L{phase}", f"s{phase}", phase, 1e-3),
            pv.Diode(f"Du{phase}", phase, "p"),
            pv.Diode(f"Dl{phase}", "n", phase),
        )
        lines += [
            f"V{phase} s{phase} 0 SIN(0 325 50 0 0 {-120 * k})",
            f"L{phase} s{phase} {phase} 1m",
            f"Du{phase} {phase} p junction",
            f"Dl{phase} n {phase} junction",
        ]
    return Workload(model, "R.voltage", {"R": 10}, np.linspace(0, 0.2, 1001), netlist="\n".join(lines))


def multiplier(stages: int) -> Workload:
    """Ten cycles of a Cockcroft-Walton multiplier."""
    model = pv.Model("multiplier").add(
        pv.VoltageSource("V", "a0", "0", pv.Sine(100, 50)), pv.Resistor("R", f"b{stages}", "0", 1e8)
    )
    for k in range(stages):
        below = f"b{k}" if k else "0"
        model.add(
            pv.Capacitor(f"Ca{k}", f"a{k}", f"a{k + 1}", 1e-6),
            pv.Capacitor(f"Cb{k}", below, f"b{k + 1}", 1e-6),
            pv.Diode(f"Da{k}", below, f"a{k + 1}"),
            pv.Diode(f"Db{k}", f"a{k + 1}", f"b{k + 1}"),
        )
    return Workload(model, "R.voltage", {"R": 1e8}, np.linspace(0, 0.2, 1001))


def diode_ladder(sections: int) -> Workload:
    """A ladder with a diode across each capacitor, driven by ten cycles of a sine."""
    model = ladder_model(sections, "5*sin(2000*pi*t)", 2, 1e-3, 1e-6)
    lines = ["V1 n0 0 SIN(0 5 1k)", DIODE_CARD]
    for k in range(1, sections + 1):
        model.add(pv.Diode(f"D{k}", f"n{k}", "0"))
        node = "out" if k == sections else f"n{k}"
        lines += [
            f"R{k} n{k - 1} m{k} 2",
            f"L{k} m{k} {node} 1m",
            f"C{k} {node} 0 1u",
            f"D{k} {node} 0 junction",
        ]

    def rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
        padded, out = [5 * functions.sin(2000 * math.pi * t), *x, 0], []
        for k in range(sections):
            behind, current, voltage, ahead = padded[2 * k : 2 * k + 4]
            out.append((behind - (2 if k else p[0]) * current - voltage) / 1e-3)
            out.append((current - ahead - _diode(voltage, functions)) / 1e-6)
        return out

    options = {"method": "LSODA", "rtol": 1e-10, "lband": 1, "uband": 1}
    times, start, netlist = np.linspace(0, 0.01, 1001), [0] * 2 * sections, "\n".join(lines)
    return Workload(
        model, f"v(n{sections})", {"R1": 2}, times, rates, start, -1, None, options, netlist=netlist
    )


def amplifier() -> Workload:
    """The two-stage transistor amplifier of the Test Set for IVP Solvers (Mazzia and Magherini)."""
    resistors = [(2, 0), (2, "vb"), (3, 0), (4, "vb"), (5, 0), (5, "vb"), (6, 0), (7, "vb"), ("out", 0)]
    capacitors = [(1, 2), (3, 0), (4, 5), (6, 0), (7, "out")]
    voltages = {f"v({node})": v for node, v in zip([*range(1, 8), "out", "vb"], [0, 3, 3, 6, 3, 3, 6, 0, 6])}
    model = pv.Model("amplifier").add(
        pv.VoltageSource("Ue", "in", "0", "0.1*sin(200*pi*t)"),
        pv.VoltageSource("Ub", "vb", "0", 6),
        pv.Resistor("R0", "in", 1, 1000),
    )
    lines = ["Ve in 0 SIN(0 0.1 100)", "Vb vb 0 6", "R0 in 1 1k"]
    lines.append(".ic " + " ".join(f"{name}={value}" for name, value in voltages.items()))
    for k, (a, b) in enumerate(resistors, 1):
        model.add(pv.Resistor(f"R{k}", a, b, 9000))
        lines.append(f"R{k} {a} {b} 9k")
    for k, (a, b) in enumerate(capacitors, 1):
        model.add(pv.Capacitor(f"C{k}", a, b, k * 1e-6))
        lines.append(f"C{k} {a} {b} {k}u")
    for base, emitter, collector in ("2", "3", "4"), ("5", "6", "7"):
        for node, share in (base, 0.01), (collector, 0.99):
            current = f"{share}*1e-6*(exp(v({base},{emitter})/0.026) - 1)"
            model.add(pv.Law(f"Q{node}", node, emitter, f"current = {current}"))
            lines.append(f"B{node} {node} {emitter} I={current}")
    return Workload(
        model,
        "v(out)",
        {"R0": 1000},
        np.linspace(0, 0.2, 1001),
        _amplifier_rates,
        start=[-3, 3, 3, 3, 6, 3, 3, 0],
        watched=-1,
        initial=voltages,
        reference_options={"method": "LSODA", "rtol": 1e-12},
        balance=_amplifier_balance,
        algebraic=3,
        netlist="\n".join(lines),
    )


def _amplifier_balance(t: Any, x: Any, p: Any, functions: Any) -> Any:
    """The five capacitors' voltages, and the nodes 2, 5 and out."""
    c1, v3, c3, v6, c5, v2, v5, out = x
    first, second = (1e-6 * (functions.exp(v / 0.026) - 1) for v in (v2 - v3, v5 - v6))
    i1 = (0.1 * functions.sin(200 * math.pi * t) - v2 - c1) / p[0]
    i3, i5 = (6 - v5 - c3) / 9000 - 0.99 * first, (6 - out - c5) / 9000 - 0.99 * second
    currents = [i1, first - v3 / 9000, i3, second - v6 / 9000, i5]
    return [
        *(current / (k * 1e-6) for k, current in enumerate(currents, 1)),
        i1 - (2 * v2 - 6) / 9000 - 0.01 * first,
        i3 - (2 * v5 - 6) / 9000 - 0.01 * second,
        i5 - out / 9000,
    ]


def _amplifier_rates(t: Any, x: Any, p: Any, functions: Any) -> Any:
    """The three constraints are differentiated, which leaves an ODE."""
    c1, v3, c3, v6, c5 = rates = _amplifier_balance(t, x, p, functions)[:5]
    first, second = (1e-6 / 0.026 * functions.exp(v / 0.026) for v in (x[5] - x[1], x[6] - x[3]))
    drive = 20 * math.pi * functions.cos(200 * math.pi * t)
    v2 = ((drive - c1) / p[0] + 0.01 * first * v3) / (1 / p[0] + 2 / 9000 + 0.01 * first)
    v5 = (0.01 * second * v6 - c3 / 9000 - 0.99 * first * (v2 - v3)) / (3 / 9000 + 0.01 * second)
    return [*rates, v2, v5, -(c5 + 9000 * 0.99 * second * (v5 - v6)) / 2]
