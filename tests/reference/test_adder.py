"""The two-bit adder of the Test Set for IVP Solvers (University of Bari), from its operating point."""

from pytest import approx

import powervars as pv

# Each gate's branches to ground. A branch lists the gates of its transistors, from the top.
GATES = {
    "x5": ["a0", "b0"],
    "x18": ["x5", "b0 a0"],
    "x36": ["x18", "cin"],
    "S0": ["x36", "cin x18"],
    "x67": ["x5", "cin x18"],
    "x85": ["a1", "b1"],
    "x98": ["x85", "b1 a1"],
    "x116": ["x67 x98"],
    "S1": ["x116 x67", "x116 x98"],
    "Co": ["x85", "x5 x98", "x98 x18 cin"],
}
INPUTS = {
    "a0": (0, 5, 20),
    "b0": (10, 15, 40),
    "a1": (30, 35, 80),
    "b1": (70, 75, 160),
    "cin": (150, 155, 320),
}
LOAD, DRIVER = (-2.43, 0.2, 1.28), (0.2, 0.035, 1.01)
JUNCTION = (
    "current = 5e-11*(exp(min(voltage, 0)/25.85) - 1)"
    " + der(voltage*(0.24/sqrt(1 - voltage/0.87) if voltage <= 0 else 0.24*(1 + voltage/1.74)))"
)


def transistor(name, drain, gate, source, gain, kind):
    threshold, body, potential = kind

    def forward(high, low, junction):
        shift = f"{body}*(sqrt({potential} - {junction}.voltage) - sqrt({potential}))"
        drive, drop = f"max(v({gate}, {low}) - {threshold} - {shift}, 0)", f"v({high}, {low})"
        return f"{gain}*({drive}**2 - max({drive} - {drop}, 0)**2)*(1 + 0.02*{drop})"

    d, s = f"{name}d", f"{name}s"
    law = f"current = {forward(d, s, 'J' + s)} if voltage > 0 else -{forward(s, d, 'J' + d)}"
    yield pv.Law(name, d, s, law)
    for inner, outer in (d, drain), (s, source):
        yield pv.Resistor(f"R{inner}", outer, inner, 8e-4)
        yield pv.Capacitor(f"C{inner}", inner, gate, 0.6)
        yield pv.Resistor(f"Rb{inner}", f"{inner}b", "bulk", 2e-3)
        yield pv.Law(f"J{inner}", f"{inner}b", outer, JUNCTION)


def adder():
    model = pv.Model().add(pv.VoltageSource("Vdd", "dd", "0", 5), pv.VoltageSource("Vbb", "bulk", "0", -2.5))
    for node, (wait, hold, period) in INPUTS.items():
        corners = [(wait + k * period + dt, v) for k in range(320 // period + 1)
                   for dt, v in ((0, 0), (5, 5), (5 + hold, 5), (10 + hold, 0))]  # fmt: skip
        model.add(pv.VoltageSource(f"V{node}", node, "0", pv.Table(*zip(*corners))))
    for out, branches in GATES.items():
        model.add(*transistor(f"L{out}", "dd", out, out, 2.675, LOAD))
        placed = set()
        for branch in map(str.split, branches):
            nodes = [out, *("_".join([out, *branch[: k + 1]]) for k in range(len(branch) - 1)), "0"]
            for top, gate, bottom in zip(nodes, branch, nodes[1:]):
                if (name := f"M{top}_{gate}") not in placed:
                    placed.add(name)
                    model.add(*transistor(name, top, gate, bottom, 8.74 * len(branch), DRIVER))
    return model.add(*(pv.Capacitor(f"C{out}", out, "0", 2) for out in ("S0", "S1", "Co")))


def test_the_adder_reaches_its_published_values():
    result = adder().simulate(t_eval=[0, 320], start="steady")
    found = [result[f"v({out})"][-1] for out in ("S0", "S1", "Co")]
    assert found == approx([0.2040419147, 4.997238456, 0.2038985905], rel=1e-4)
