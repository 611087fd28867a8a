"""Small models that the analysis tests share."""

import powervars as pv


def model(*elements):
    return pv.Model().add(*elements)


def motor():
    return model(
        pv.VoltageSource("V", "a", "0", 12),
        pv.Resistor("R", "a", "b", 2),
        pv.Inductor("L", "b", "c", 0.01),
        pv.Motor("k", ("c", "0"), ("shaft", "0"), 0.1),
        pv.Inertia("J", "shaft", 0.002),
        pv.RotaryDamper("b", "shaft", "0", 0.001),
    )


def oscillator(damping=4, force=10, stretch=None):
    return model(
        pv.ForceSource("F", "a", "0", force),
        pv.Mass("m", "a", 2),
        pv.Spring("k", "a", "0", 10, initial=stretch),
        pv.Damper("b", "a", "0", damping),
    ).output("x", "k.position")


def divider():
    return model(
        pv.VoltageSource("V", "a", "0", 4),
        pv.Capacitor("C1", "a", "b", 2),
        pv.Capacitor("C2", "b", "0", 6),
        pv.Resistor("R", "b", "0", 0.25),
    ).output("y", "v(b)")


def ladder(sections, resistance=2, capacitance=0.5):
    chain = model(pv.VoltageSource("V", "n0", "0", 3))
    for k in range(1, sections + 1):
        chain.add(
            pv.Resistor(f"R{k}", f"n{k - 1}", f"n{k}", resistance),
            pv.Capacitor(f"C{k}", f"n{k}", "0", capacitance),
        )
    return chain.output("end", f"v(n{sections})")


def pendulum(angle=0.0, torque=0, damping=0):
    swing = model(
        pv.TorqueSource("T", "a", "0", torque),
        pv.Inertia("J", "a", 0.5),
        pv.Law("G", "a", "0", "through = w*sin(angle)"),
        pv.RotaryDamper("b", "a", "0", damping),
    )
    return swing.parameter("w", 3).output("theta", "G.angle").with_params(initial={"G.angle": angle})


def tank(inflow):
    return model(
        pv.FlowSource("Q", "a", "0", inflow),
        pv.FluidCapacitor("A", "a", 2),
        pv.Law("drain", "a", "0", "through = 0.5*sqrt(across)"),
    )
