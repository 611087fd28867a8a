"""A loudspeaker in three domains: a coil drives a cone, which presses on the air in a sealed box.

The values are made up, and typical of a 17 cm woofer.
"""

import matplotlib.pyplot as plt
import numpy as np

import powervars as pv


def build():
    """The driver in free air."""
    return pv.Model("loudspeaker").add(
        pv.VoltageSource("amplifier", "in", "0", pv.Sine("2.83 V", 50)),
        pv.Resistor("Re", "in", "a", "6 ohm"),
        pv.Inductor("Le", "a", "coil", "0.5 mH"),
        pv.VoiceCoil("Bl", ("coil", "0"), ("cone", "0"), "7 N/A"),
        pv.Mass("Mms", "cone", "15 g"),
        pv.Spring("Kms", "cone", "0", "900 N/m"),
        pv.Damper("Rms", "cone", "0", "1.2 N*s/m"),
    )


def build_boxed():
    """The air in the box is a fluid capacitor: its volume over its bulk modulus."""
    model = build().parameter("volume", "12 L").parameter("bulk", "142 kPa")
    return model.add(
        pv.Piston("Sd", ("cone", "0"), ("box", "0"), "135 cm**2"),
        pv.FluidCapacitor("air", "box", "volume/bulk"),
    )


def main():
    hertz = np.geomspace(10, 5000, 2000)
    omega = 2 * np.pi * hertz
    _, (top, bottom) = plt.subplots(2, sharex=True, figsize=(7, 5.5), layout="constrained")
    for label, model in {"free air": build(), "12 litre box": build_boxed()}.items():
        impedance = 1 / model.frequency_response("amplifier", "Le.current", omega).magnitude
        velocity = model.frequency_response("amplifier", "Mms.velocity", omega).magnitude
        # A small piston in a wall makes the pressure density * area * acceleration / (2 pi) at 1 m.
        pressure = 1.2 * 135e-4 * omega * 2.83 * velocity / (2 * np.pi)
        peak = impedance[hertz < 500].argmax()
        print(f"{label}: the impedance peaks at {hertz[peak]:.1f} Hz, with {impedance[peak]:.1f} ohm.")
        top.semilogx(hertz, impedance, label=label)
        bottom.semilogx(hertz, 20 * np.log10(pressure / 20e-6))
    top.set(title="loudspeaker", ylabel="impedance [Ω]", ylim=0)
    bottom.set(xlabel="frequency [Hz]", ylabel="level at 1 m, for 2.83 V [dB]")
    top.legend()
    for ax in top, bottom:
        ax.grid(alpha=0.3, which="both")
    plt.savefig("loudspeaker.png", dpi=130)


if __name__ == "__main__":
    main()
