"""One corner of a car drives over a bump. Up is positive, and the values are made up.

The linear model gives the modes. The other has weight, and a tyre that can leave the road.
"""

import matplotlib.pyplot as plt

import powervars as pv

# The road's vertical velocity under the wheel, on a smooth bump that starts at 0.2 s.
BUMP = "height*pi*speed/span*sin(2*pi*speed*(t - 0.2)/span) if 0.2 < t < 0.2 + span/speed else 0"


def corner(*tyre):
    model = pv.Model("quarter car")
    model.parameter("height", "8 cm").parameter("span", "1 m").parameter("speed", "36 km/h")
    model.add(
        pv.VelocitySource("road", "patch", "0", BUMP),
        pv.Mass("wheel", "hub", "40 kg"),
        pv.Spring("spring", "hub", "seat", "20 kN/m"),
        pv.Damper("shock", "hub", "seat", "1.5 kN*s/m"),
        pv.Mass("body", "seat", "300 kg"),
        *tyre,
    )
    return model.output("grip", "tyre.force", unit="kN")


def build():
    """Motion about the position of rest, with the tyre as a spring."""
    return corner(pv.Spring("tyre", "patch", "hub", "180 kN/m"))


def build_with_lift_off():
    """The tyre can only push. Both springs start compressed by the weight that they carry."""
    model = corner(
        pv.HardStop("tyre", "patch", "hub", "180 kN/m", initial="9.81*(body + wheel)/tyre.k"),
        pv.Gravity("body_weight", "seat", "body", -9.81),
        pv.Gravity("wheel_weight", "hub", "wheel", -9.81),
    )
    return model.with_params(initial={"spring.force": "9.81*body"})


def main():
    print(build().state_space())
    print(build().modes())
    result = build_with_lift_off().simulate(1.5)
    leaves, lands = result.events["tyre"].t[:2]
    print(f"The tyre leaves the road at {leaves:.3f} s, and lands at {lands:.3f} s.")

    _, (top, bottom) = plt.subplots(2, sharex=True, figsize=(7, 5.5), layout="constrained")
    for name in "road", "wheel", "body":
        position = result[f"{name}.position"]
        top.plot(result.t, 100 * (position - position[0]), label=name)
    top.set(ylabel="rise [cm]", title="quarter car on a bump")
    top.legend()
    bottom.plot(result.t, result["grip"], "C3")
    bottom.set(xlabel="time [s]", ylabel="force on the tyre [kN]")
    for ax in top, bottom:
        ax.grid(alpha=0.3)
    plt.savefig("quarter_car.png", dpi=130)


if __name__ == "__main__":
    main()
