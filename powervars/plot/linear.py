"""Bode plots."""

from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array
from powervars.plot.figures import name_curves, panels
from powervars.plot.labels import literal

# In decibels: a spike that reaches this far beyond the rest of a curve is unbounded, and this much is shown.
UNBOUNDED, SHOWN = 120, 30


def plot_bode(
    omega: Array, magnitude: Array, phase: Array, name: str, ax: Any = None, label: str | None = None
) -> list[Any]:
    """Decibels above degrees. Drawn over another response, each gets a line in a legend."""
    from matplotlib.ticker import MultipleLocator

    if ax is not None and np.size(ax) != 2:
        raise PowervarsError("A Bode plot has two panels. Give ax a pair of Axes, or leave it out.")
    upper, lower = panels(2, name, ax)
    shown = np.flatnonzero((omega > 0) & (magnitude > 0))
    shown = shown[omega[shown].argsort()]
    upper.semilogx(omega[shown], 20 * np.log10(magnitude[shown]), label=literal(label or name))
    lower.semilogx(omega[shown], np.degrees(phase[shown]))
    _cut_off_spikes(upper)
    upper.set_ylabel("magnitude [dB]")
    lower.set(ylabel="phase [deg]", xlabel="frequency [rad/s]")
    if (span := np.ptp(lower.get_ylim())) >= 90:
        lower.yaxis.set_major_locator(MultipleLocator(45 * 2 ** max(np.ceil(np.log2(span / 300)), 0)))
    for panel in upper, lower:
        panel.grid(which="minor", axis="x", alpha=0.12)
    name_curves(upper)
    return [upper, lower]


def _cut_off_spikes(panel: Any) -> None:
    """A pole or a zero on the imaginary axis runs off the panel, so that it does not flatten the rest."""
    curves = [xy for line in panel.lines if len(xy := line.get_xydata()) > 2 and xy[:, 0].min() > 0]
    if not curves:
        return
    levels = np.concatenate([curve[:, 1] for curve in curves])
    evenly = [np.interp(np.geomspace(w[0], w[-1], 200), w, level) for w, level in map(np.transpose, curves)]
    low, high = np.quantile(evenly, [0.005, 0.995], axis=1, method="nearest")
    if levels.min() < low.min() - UNBOUNDED or levels.max() > high.max() + UNBOUNDED:
        panel.set_ylim(low.min() - SHOWN, high.max() + SHOWN, auto=None)


def mark_margin(panel: Any, omega: float, level: float, reached: float, label: str) -> None:
    """A bar from the critical level, which is 0 dB or an odd half turn, to the curve."""
    colour = panel.lines[-1].get_color()
    panel.axhline(level, color="0.45", linewidth=0.8, zorder=1)
    panel.vlines(omega, level, reached, color=colour, linewidth=3, alpha=0.6)
    above = 1 if reached < level else -1
    low, high = panel.get_xlim()
    crowded = omega > low**0.25 * high**0.75
    panel.annotate(
        label, (omega, level), xytext=(0, 4 * above), textcoords="offset points", color=colour,
        ha="right" if above < 0 else "center" if crowded else "left", va="bottom" if above > 0 else "top",
        bbox={"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1},
    )  # fmt: skip
