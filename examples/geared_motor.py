"""A geared DC motor turns an arm through a quarter turn under PID control. The values are made up.

The supply limits the voltage to 12 V either way, and after 1.5 s a load pushes the arm back.
"""

import matplotlib.pyplot as plt

import powervars as pv


def build_motor():
    """A motor with its gearbox, to be used between the nodes `supply` and `shaft`."""
    return pv.Model("gearmotor").add(
        pv.Resistor("R", "supply", "a", "2 ohm"),
        pv.Inductor("L", "a", "emf", "1.5 mH"),
        pv.Motor("kt", ("emf", "0"), ("rotor", "0"), "0.03 Nm/A"),
        pv.Inertia("J", "rotor", 8e-6),
        pv.RotaryDamper("b", "rotor", "0", 5e-6),
        pv.Gear("n", ("rotor", "0"), ("shaft", "0"), 50),
    )


def build(limit=12):
    """With `limit=None` the loop is linear."""
    model = pv.Model("geared motor under PID control").add(
        pv.PID("pid", "pi/2 - arm.angle", kp=40, ki=150, kd=1.2, low=limit and -limit, high=limit),
        pv.VoltageSource("drive", "in", "0", "pid.output"),
        pv.Subsystem("motor", build_motor(), {"supply": "in", "shaft": "hub"}),
        pv.Inertia("arm", "hub", 0.05),
        pv.TorqueSource("load", "hub", "0", pv.Step("-3 Nm", at=1.5)),
    )
    return model.output("angle", "arm.angle", unit="deg")


def main():
    print("Without the limit, the loop has these modes:")
    print(build(limit=None).modes())
    result = build().simulate(3)
    print(result.summary("angle", "drive.voltage", "motor.L.current"))
    print(result.energy())
    result.plot("angle", "drive.voltage", "motor.L.current")
    plt.savefig("geared_motor.png", dpi=130)


if __name__ == "__main__":
    main()
