"""Wire a galvanometer, derive its equations, simulate it and check it against (synthetic) data."""

from pathlib import Path

import powervars as pv

DATA = Path(__file__).with_name("galvanometer_synthetic.csv")


def build():
    galvo = pv.Model("galvanometer")
    galvo.add(
        pv.VoltageSource("Vs", "in", "0", 5),
        pv.Resistor("R", "in", "coil", "4 ohm"),
        pv.Motor("kt", ("coil", "0"), ("shaft", "0"), 0.175),
        pv.Inertia("J", "shaft", 7.4e-4),
        pv.RotaryDamper("b", "shaft", "0", 0.2e-3),
        pv.TorsionSpring("K", "shaft", "0", 0.2),
    )
    galvo.output("theta", "K.angle", unit="deg")
    return galvo


def main():
    galvo = build()
    print(galvo.equations())
    print("theta/Vs =", galvo.transfer_function("Vs", "theta"), end="\n\n")
    comparison = galvo.compare(pv.read_data(DATA))
    print(comparison)
    comparison.plot()[0].figure.savefig("galvanometer.png", dpi=130)
    print("Wrote galvanometer.png")


if __name__ == "__main__":
    main()
