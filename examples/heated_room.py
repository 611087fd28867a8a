"""A thermostat keeps a room near 20 degC through a winter's day. The values are made up.

The heater warms a panel, which passes its heat to the air by convection and to the walls by radiation.
"""

import matplotlib.pyplot as plt

import powervars as pv

DAY = 86_400


class Thermostat(pv.Element):
    """A heater that comes on below `target - band/2`, and stays on until `target + band/2`."""

    ports = (pv.THERMAL,)
    source = True
    parameters = {"rating": "W", "sensed": "K", "target": "K", "band": "K"}
    modes = {"on": "sensed < target + (band/2 if on > 0 else -band/2)"}
    law = "heat_flow = on*rating"


def build():
    model = pv.Model("heated room").add(
        pv.TemperatureSource("weather", "outside", "0", f"275.15 - 5*cos(2*pi*t/{DAY})"),
        Thermostat("heater", "panel", "0", "2 kW", "v(room)", "20 degC", "2 K"),
        pv.HeatCapacity("radiator", "panel", "40 kJ/K", initial="14 degC"),
        pv.ThermalResistor("convection", "panel", "room", "0.04 K/W"),
        pv.Radiation("glow", "panel", "wall", "2 m**2", emissivity=0.9),
        pv.HeatCapacity("air", "room", "150 kJ/K", initial="14 degC"),
        pv.ThermalResistor("window", "room", "outside", "0.06 K/W"),
        pv.ThermalResistor("surface", "room", "wall", "0.006 K/W"),
        pv.HeatCapacity("masonry", "wall", "2 MJ/K", initial="14 degC"),
        pv.ThermalResistor("insulation", "wall", "outside", "0.04 K/W"),
    )
    for name, node in {"indoors": "room", "walls": "wall", "outdoors": "outside"}.items():
        model.output(name, f"v({node})", unit="degC")
    return model


def main():
    result = build().simulate(DAY)
    print(f"The thermostat switches {len(result.events['heater'].t)} times in the day.")
    print(f"The heater uses {result['heater.heat'][-1] / 3.6e6:.1f} kWh.")

    hours = result.t / 3600
    _, (top, bottom) = plt.subplots(
        2, sharex=True, figsize=(7, 5), height_ratios=[3, 1], layout="constrained"
    )
    for name in "indoors", "walls", "outdoors":
        top.plot(hours, result[name], label=name)
    top.set(ylabel="temperature [°C]", title="heated room")
    top.legend()
    top.grid(alpha=0.3)
    bottom.fill_between(hours, result["heater.heat_flow"] / 1000, color="C3", linewidth=0)
    bottom.set(xlabel="time [h]", ylabel="heater [kW]", xlim=(0, 24), xticks=range(0, 25, 3))
    plt.savefig("heated_room.png", dpi=130)


if __name__ == "__main__":
    main()
