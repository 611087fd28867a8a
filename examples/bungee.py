"""A bungee jump: 80 kg on a 30 m cord of 6 N/m, from rest at the platform. Down is positive."""

import matplotlib.pyplot as plt

import powervars as pv


def jumper(name, *attached):
    model = pv.Model(name).add(pv.Mass("m", "body", "80 kg"), pv.Gravity("weight", "body", "m"), *attached)
    return model.output("drop", "m.position")


def build():
    """The cord pulls only beyond its free length."""
    return jumper("bungee jump", pv.Cord("cord", "body", "0", "6 N/m", "30 m"))


def build_spring():
    """A plain spring of the same length starts compressed, and so throws the jumper down."""
    return jumper("plain spring", pv.Spring("spring", "body", "0", "6 N/m", initial="-30 m")).with_params(
        initial={"m.position": 0}
    )


def build_with_drag():
    return build().add(pv.Drag.from_geometry("air", "body", "0", area="0.5 m**2", Cd=0.9))


def main():
    model = build()
    print(model.equations())
    jump = model.simulate(60, events={"lowest": "m.velocity < 0"})
    print(f"The cord goes taut at {jump.events['cord'].t[0]:.7f} s.")
    print(f"The lowest point is {jump.events['lowest']['drop'][0]:.6f} m down.")
    marks = model.simulate(60, t_eval=[20, 60])
    for time, drop in zip(marks.t, marks["drop"]):
        print(f"At {time:g} s the drop is {drop:.6f} m.")
    leapfrog = model.simulate(60, method="leapfrog", dt=0.01)
    print(f"Leapfrog with dt = 0.01 s gives {leapfrog['drop'][-1]:.6f} m at 60 s.")

    ax = jump.plot("drop", label="cord")
    build_spring().simulate(60).plot("drop", ax=ax, label="plain spring")
    build_with_drag().simulate(60).plot("drop", ax=ax, label="cord and air drag")
    ax.plot(leapfrog.t[::100], leapfrog["drop"][::100], "k.", markersize=4, label="cord, by leapfrog")
    ax.invert_yaxis()
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=4, frameon=False)
    plt.savefig("bungee.png", dpi=130)


if __name__ == "__main__":
    main()
