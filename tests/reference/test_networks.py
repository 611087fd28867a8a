"""Published networks, built from the elements of their own domains.

The transistor amplifier is from the Bari/CWI Test Set for IVP Solvers. The next five are examples of the
Modelica Standard Library 4.0, whose reference results are numerical. The matrices are from Rowell and
Wormley, System Dynamics, and from J. Garbini's course notes.
"""

import numpy as np
import pytest
import sympy as sp

import powervars as pv
from elements.core.expressions import parse


def transistor(name, base, emitter, collector):
    junction = f"1e-6*(exp(v({base}, {emitter})/0.026) - 1)"
    return (
        pv.Law(f"{name}b", base, emitter, f"current = 0.01*{junction}"),
        pv.Law(f"{name}c", collector, emitter, f"current = 0.99*{junction}"),
    )


def test_transistor_amplifier():
    resistors = [(2, 0), (2, "vb"), (3, 0), (4, "vb"), (5, 0), (5, "vb"), (6, 0), (7, "vb"), (8, 0)]
    capacitors = [(1, 2), (3, 0), (4, 5), (6, 0), (7, 8)]
    model = pv.Model().add(
        pv.VoltageSource("Ue", "in", "0", "0.1*sin(200*pi*t)"),
        pv.VoltageSource("Ub", "vb", "0", 6),
        pv.Resistor("R0", "in", 1, 1000),
        *(pv.Resistor(f"R{n}", *nodes, 9000) for n, nodes in enumerate(resistors, 1)),
        *(pv.Capacitor(f"C{n}", *nodes, n * 1e-6) for n, nodes in enumerate(capacitors, 1)),
        *transistor("Q1", 2, 3, 4),
        *transistor("Q2", 5, 6, 7),
    )
    nodes = [f"v({n})" for n in range(1, 9)]
    result = model.simulate(0.2, initial=dict(zip(nodes, [0, 3, 3, 6, 3, 3, 6, 0])) | {"v(vb)": 6})
    published = [-0.005562145012, 3.006522472, 2.849958789, 2.926422536]
    published += [2.704617865, 2.761837778, 4.770927632, 1.236995868]
    assert [result[node][-1] for node in nodes] == pytest.approx(published, abs=1e-6)


def assert_matches(model, times, published):
    result = model.simulate(times[-1], t_eval=times)
    for signal, values in published.items():
        assert result[signal] == pytest.approx(values, abs=2e-3 * np.abs(values).max()), signal


def test_chua_circuit():
    bend = "(abs(voltage + 1) - abs(voltage - 1))/2"
    model = pv.Model().add(
        pv.Inductor("L", "n2", "x", 18),
        pv.Resistor("Ro", "x", "0", 0.0125),
        pv.Capacitor("C2", "n2", "0", 100),
        pv.Resistor("G", "n2", "n1", 1 / 0.565),
        pv.Capacitor("C1", "n1", "0", 10, initial=4),
        pv.Law("Nr", "n1", "0", f"current = -0.409091*voltage + (-0.757576 + 0.409091)*{bend}"),
    )
    assert_matches(
        model, [3000], {"v(n1)": [2.290948829], "v(n2)": [0.4022885581], "L.current": [0.415316151]}
    )


def test_geared_drive_train():
    model = pv.Model().add(
        pv.TorqueSource("tau", "w1", "0", "10*sin(10*pi*t)"),
        pv.Inertia("J1", "w1", 0.1),
        pv.Gear("gear", ("w1", "0"), ("w2", "0"), 10),
        pv.Inertia("J2", "w2", 2),
        pv.RotaryDamper("d", "w2", "0", 10),
        pv.TorsionSpring("k", "w2", "w3", 1e4),
        pv.Inertia("J3", "w3", 2),
    )
    published = {
        "-v(w2)": [-0.4296179445, -0.1875817317, -0.3720168717, 0.1122186023],
        "v(w3)": [0.494672899, 0.2402010576, 0.4719307732, -0.1383323791],
    }
    assert_matches(model, [0.1, 0.25, 0.5, 1], published)


def test_oscillators_at_resonance():
    model = pv.Model().add(pv.Damper("d", "b", "0", 10))
    for node in "ab":
        model.add(
            pv.ForceSource(f"F{node}", node, "0", pv.Sine(1, 15.9155)),
            pv.Mass(f"m{node}", node, 1),
            pv.Spring(f"k{node}", node, "0", 1e4),
        )
    published = {
        "v(a)": [-0.02721308666, -0.01648708791, -0.0654657788, -0.2527638195],
        "-v(b)": [0.02201078262, 0.00852982952, 0.02356718609, 0.05019735152],
    }
    assert_matches(model, [0.1, 0.25, 0.5, 1], published)


def test_two_heat_capacities():
    model = pv.Model().add(
        pv.HeatCapacity("C1", "a", 15, initial=373.15),
        pv.HeatCapacity("C2", "b", 15, initial=273.15),
        pv.ThermalResistor("G", "a", "b", 0.1),
    )
    published = {
        "v(a)": [366.9079922, 358.9760912, 348.8203648, 336.329645],
        "v(b)": [279.3920078, 287.3239088, 297.4796352, 309.970355],
    }
    assert_matches(model, [0.1, 0.25, 0.5, 1], published)


def test_start_of_a_dc_motor():
    model = pv.Model().add(
        pv.VoltageSource("Va", "in", "0", "100*max(0, min((t - 0.2)/0.8, 1))"),
        pv.Resistor("Ra", "in", "x", 0.05),
        pv.Inductor("La", "x", "e", 0.0015),
        pv.Motor("emf", ("e", "0"), ("w", "0"), "95/(1425*2*pi/60)"),
        pv.Inertia("Jr", "w", 0.15),
        pv.Inertia("JL", "w", 0.15),
        pv.TorqueSource("TL", "w", "0", "-63.66 if t > 1.5 else 0"),
    )
    published = {
        "La.current": [91.91525482, 92.5273821, 107.4658576, 99.97434664],
        "v(w)": [51.63636961, 149.8125375, 147.67049, 149.2278453],
    }
    assert_matches(model, [0.5, 1, 1.59995, 2], published)


# Each case: the elements, then each state with its row of A, its entry of B and its entry of E.
SYMBOLIC = {
    "quarter car": (
        [
            pv.VelocitySource("vS", "r", "0"),
            pv.Spring("KT", "r", "w"),
            pv.Damper("BT", "r", "w"),
            pv.Mass("MW", "w"),
            pv.Spring("KS", "w", "b"),
            pv.Damper("BS", "w", "b"),
            pv.Mass("MB", "b"),
        ],
        {
            "MB.velocity": "-BS/MB, BS/MB, 1/MB, 0, 0, 0",
            "MW.velocity": "BS/MW, (-BS-BT)/MW, -1/MW, 1/MW, BT/MW, 0",
            "KS.force": "-KS, KS, 0, 0, 0, 0",
            "KT.force": "0, -KT, 0, 0, KT, 0",
        },
    ),
    "galvanometer": (
        [
            pv.VoltageSource("vs", "in", "0"),
            pv.Resistor("R", "in", "e"),
            pv.Motor("Km", ("e", "0"), ("w", "0")),
            pv.Inertia("J", "w"),
            pv.TorsionSpring("K", "w", "0"),
        ],
        {"J.speed": "-Km**2/(J*R), -1/J, Km/(J*R), 0", "K.torque": "K, 0, 0, 0"},
    ),
    "Rowell and Wormley 5.1": (
        [
            pv.VoltageSource("Vs", "in", "0"),
            pv.Resistor("R", "in", "a"),
            pv.Capacitor("C", "a", "0"),
            pv.Inductor("L", "a", "0"),
        ],
        {"C.voltage": "-1/(R*C), -1/C, 1/(R*C), 0", "L.current": "1/L, 0, 0, 0"},
    ),
    "Rowell and Wormley 5.3": (
        [
            pv.ForceSource("Fs", "a", "0"),
            pv.Mass("m", "a"),
            pv.Spring("K", "a", "0"),
            pv.Damper("B", "a", "0"),
        ],
        {"m.velocity": "-B/m, -1/m, 1/m, 0", "K.force": "K, 0, 0, 0"},
    ),
    "Rowell and Wormley 5.6": (
        [
            pv.PressureSource("Ps", "in", "0"),
            pv.FluidResistor("Rp", "in", "a"),
            pv.FluidInertor("Ip", "a", "b"),
            pv.FluidCapacitor("C", "b"),
            pv.FluidResistor("R1", "b", "0"),
        ],
        {"C.pressure": "-1/(R1*C), 1/C, 0, 0", "Ip.flow": "-1/Ip, -Rp/Ip, 1/Ip, 0"},
    ),
    "Rowell and Wormley 5.7": (
        [
            pv.HeatSource("Qs", "a", "0"),
            pv.ThermalResistor("R2", "a", "0"),
            pv.ThermalResistor("R1", "a", "b"),
            pv.HeatCapacity("C", "b"),
        ],
        {"C.temperature": "-1/(C*(R1+R2)), R2/(C*(R1+R2)), 0"},
    ),
    "Rowell and Wormley 5.9": (
        [
            pv.ForceSource("Fs", "a", "0"),
            pv.Spring("K2", "a", "c"),
            pv.Spring("K1", "a", "b"),
            pv.Damper("B1", "b", "c"),
            pv.Mass("m", "c"),
            pv.Damper("B2", "c", "0"),
        ],
        {"m.velocity": "-B2/m, 0, 1/m, 0", "K1.force": "0, -K1*K2/(B1*(K1+K2)), 0, K1/(K1+K2)"},
    ),
}


@pytest.mark.parametrize("case", SYMBOLIC)
def test_symbolic_matrices(case):
    elements, rows = SYMBOLIC[case]
    model = pv.Model().add(*elements)
    assert sorted(model.states) == sorted(rows)
    order, form = [model.states.index(state) for state in rows], model.state_space()
    derived = sp.Matrix.hstack(form.A[order, order], form.B[order, :], form.E[order, :])
    published = sp.Matrix([[parse(entry.strip()) for entry in row.split(",")] for row in rows.values()])
    assert (derived - published).applyfunc(sp.cancel).is_zero_matrix
