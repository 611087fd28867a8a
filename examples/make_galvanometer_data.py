"""Make galvanometer_synthetic.csv: the needle of a meter with ten times its stated friction, plus noise.

It uses the closed-form step response, so the data owes nothing to powervars.
"""

from pathlib import Path

import numpy as np


def needle(t, volts=5.0, R=4.0, kt=0.175, J=7.4e-4, b=2e-3, K=0.2):
    """The angle in degrees."""
    decay = (b + kt**2 / R) / (2 * J)
    frequency = np.sqrt(K / J - decay**2)
    ringing = np.exp(-decay * t) * (np.cos(frequency * t) + decay / frequency * np.sin(frequency * t))
    return np.degrees(kt * volts / (R * K) * (1 - ringing))


def main(path=None):
    t = np.linspace(0, 0.75, 751)
    theta = needle(t) + np.random.default_rng(18).normal(0, 1.0, t.size)
    header = "# Synthetic data, made by make_galvanometer_data.py\nt [s],theta [deg]"
    path = path or Path(__file__).with_name("galvanometer_synthetic.csv")
    np.savetxt(path, np.c_[t, theta], fmt="%.3f", delimiter=",", header=header, comments="")


if __name__ == "__main__":
    main()
