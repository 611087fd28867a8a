"""Signals against time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from elements.inputs.pieces import Array
from powervars.plot.figures import panels
from powervars.plot.labels import axis_label, literal, pretty_unit

_QUANTITIES = {
    "V": "voltage", "A": "current", "m/s": "velocity", "N": "force", "m": "position", "rad/s": "speed",
    "N·m": "torque", "rad": "angle", "deg": "angle", "Pa": "pressure", "m³/s": "flow", "K": "temperature",
    "°C": "temperature", "W": "power", "J": "energy",
}  # fmt: skip


class Trace(NamedTuple):
    name: str
    unit: str | None
    values: Array
    label: str | None = None


def plot_traces(t: Array, traces: Sequence[Trace], ax: Any = None, title: str | None = None) -> Any:
    """One panel for each unit. Returns the Axes, or a list of them if there are several."""
    groups: dict[str | None, list[Trace]] = {}
    for trace in traces:
        groups.setdefault(pretty_unit(trace.unit), []).append(trace)
    axes = panels(len(groups), title, ax)
    shared = len(set(map(id, axes))) < len(axes)
    for panel, (unit, members) in zip(axes, groups.items()):
        for name, _, values, label in members:
            words = (
                label if label and len(members) == 1 and not shared else " ".join(filter(None, [name, label]))
            )
            panel.plot(t, values, label=axis_label(words, unit) if shared else literal(words))
        if len(members) == 1 and not shared:
            panel.set_ylabel(axis_label(members[0].name, unit))
        elif not shared:
            quantity = _QUANTITIES.get(unit or "")
            panel.set_ylabel(axis_label(quantity, unit) if quantity else literal(unit or ""))
        if len(panel.get_legend_handles_labels()[0]) > 1 or members[0].label:
            panel.legend(loc="best" if len(t) < 20_000 else "upper right")
    axes[-1].set_xlabel("time [s]")
    return axes[0] if shared or len(axes) == 1 else axes
