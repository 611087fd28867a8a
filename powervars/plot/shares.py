"""A ranking as bars."""

from collections.abc import Mapping
from typing import Any

from powervars.plot.figures import panels
from powervars.plot.labels import literal


def plot_shares(shares: Mapping[str, float], ax: Any = None) -> Any:
    (panel,) = panels(1, "What each value alone could explain", ax)
    bars = panel.barh(list(map(literal, shares)), [100 * share for share in shares.values()], zorder=2)
    panel.bar_label(bars, fmt="%.0f%%", padding=3)
    panel.set(xlim=(0, 100), ylim=(len(shares) - 0.4, -0.6), xlabel="share of the squared mismatch [%]")
    panel.grid(False, axis="y")
    return panel
