"""Many runs of one signal against time: as curves, or as their envelope."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.plot.figures import panels
from powervars.plot.labels import axis_label, literal
from powervars.plot.traces import Trace


def plot_families(
    t: Array, traces: Sequence[Trace], labels: Sequence[str], envelope: bool, ax: Any, title: str
) -> Any:
    """Each trace has a row for each run. Without `labels`, the curves are all alike and have no legend."""
    axes = panels(len(traces), title, ax)
    for panel, (name, unit, rows, _) in zip(axes, traces):
        if envelope:
            _envelope(panel, t, rows)
        elif labels:
            for row, label in zip(rows, labels):
                panel.plot(t, row, label=literal(label), marker="o" * (len(t) == 1))
        else:
            panel.plot(t, rows.T, color="C0", linewidth=0.7, alpha=max(0.05, min(1, 3 / len(rows) ** 0.5)))
        panel.set_ylabel(axis_label(name, unit))
    if envelope or labels:
        axes[0].legend(fontsize="small", loc="best" if len(t) < 20_000 else "upper right")
    axes[-1].set_xlabel("time [s]")
    return axes[0] if len(axes) == 1 else axes


def _envelope(panel: Any, t: Array, rows: Array) -> None:
    """At each time, of the runs that have not stopped."""
    running = ~np.isnan(rows).all(axis=0)
    t, (least, low, middle, high, most) = (
        t[running],
        np.nanpercentile(rows[:, running], [0, 5, 50, 95, 100], 0),
    )
    (line,) = panel.plot(t, middle, label="median")
    shade = {"color": line.get_color(), "linewidth": 0}
    panel.fill_between(t, low, high, alpha=0.3, label="90% of runs", **shade)
    panel.fill_between(t, least, most, alpha=0.15, label=f"all {len(rows):,} runs", **shade)
