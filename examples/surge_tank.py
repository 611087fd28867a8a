"""A hydroelectric plant shuts its turbine, and the water in the tunnel runs up into a surge tank.

The values are made up. Levels are measured from the foot of the tank.
"""

import matplotlib.pyplot as plt

import powervars as pv


def build():
    model = pv.Model("surge tank").parameter("head", "40 m")
    return model.add(
        pv.PressureSource("reservoir", "intake", "0", "1000*9.81*head"),
        pv.Pipe("tunnel", "intake", "foot", length="2 km", diameter="3 m", roughness="2 mm"),
        pv.Tank("tank", "foot", area="60 m**2", height="60 m"),
        # The turbine draws 18 m**3/s, and shuts between 50 s and 60 s.
        pv.FlowSource("turbine", "0", "foot", "18*clip((60 - t)/10, 0, 1)"),
    )


def main():
    model = build()
    result = model.simulate(1000, start="steady", events={"peak": "tunnel.flow < turbine.flow - 1e-6"})
    peaks = result.events["peak"]
    print(f"In steady running, the level is {result['tank.level'][0]:.2f} m.")
    print(f"It peaks at {peaks['tank.level'][0]:.2f} m, at {peaks.t[0]:.0f} s.")
    print(f"The surges are {peaks.t[1] - peaks.t[0]:.0f} s apart.")
    axes = result.plot("tank.level", "tunnel.flow", label="rim at 60 m")

    low = model.simulate(1000, start="steady", params={"tank.height": "45 m"})
    print(f"With its rim at 45 m, the tank spills up to {low['tank.overflow'].max():.1f} m**3/s.")
    low.plot("tank.level", "tunnel.flow", ax=axes, label="rim at 45 m")
    plt.savefig("surge_tank.png", dpi=130)


if __name__ == "__main__":
    main()
