"""A mass on a spring, by four methods: where each puts it, and what each does to its energy."""

import warnings

import matplotlib.pyplot as plt
import pandas as pd

import powervars as pv

METHODS = ("euler", "midpoint", "leapfrog", "exact")


def build():
    oscillator = pv.Model("hanging mass")
    oscillator.add(
        pv.Mass("m", "bob", "0.2 kg"),
        pv.Spring("k", "bob", "0", "10 N/m", initial="0.4962 m"),
        pv.Gravity("weight", "bob", "m"),
    )
    oscillator.output("stretch", "k.position")
    oscillator.output("energy", "m.energy + k.energy - weight*k.position", unit="J")
    return oscillator


def table(dt=0.01):
    """One tidy table, with a row for each method and time."""
    oscillator = build()
    with warnings.catch_warnings(
        action="ignore"
    ):  # That some methods gain energy is what we are here to see.
        runs = [oscillator.simulate(5, method=method, dt=dt) for method in METHODS]
    return pd.concat(run.to_pandas("stretch", "energy").assign(method=run.method) for run in runs)


def main():
    rows = table()
    print(rows.groupby("method", sort=False).last())
    figure, axes = plt.subplots(2, len(METHODS), sharex=True, figsize=(11, 5), layout="constrained")
    exact = rows[rows.method == "exact"]
    for column, (method, run) in zip(axes.T, rows.groupby("method", sort=False)):
        column[0].set_title(method)
        for panel, signal in zip(column, ["stretch", "energy"]):
            panel.plot(exact.t, exact[signal], color="0.75")
            panel.plot(run.t, run[signal])
            panel.grid(alpha=0.3)
        column[0].set_ylim(-0.9, 1.2)
        column[1].set_ylim((0, 5.5) if method == "euler" else (0.256, 0.26))
        column[1].set_xlabel("time [s]")
    axes[0, 0].set_ylabel("stretch [m]")
    axes[1, 0].set_ylabel("total energy [J]")
    figure.suptitle("A mass on a spring with steps of 0.01 s, over the exact answer in grey")
    figure.savefig("oscillator.png", dpi=130)


if __name__ == "__main__":
    main()
