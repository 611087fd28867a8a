"""The explorer's figure. Each part is a subfigure, so that it can be repainted without the rest."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.widgets import Button, CheckButtons, Slider

from elements.inputs.pieces import Array
from powervars.plot.labels import literal, pretty_unit
from powervars.plot.traces import Trace, plot_traces
from powervars.view.explorer.knobs import Knob

FIT, LOG, ENDLESS = "fit axes", "log scale", "endless"
MOST_MARKERS = 1500
MOST_IN_LEGEND = 6
# In inches.
WIDTH, CONTROLS_WIDTH, ROW, PANEL, BUTTONS, HEAD, FOOT = 11.0, 3.3, 0.42, 1.5, 1.5, 0.95, 0.55


class Window:
    figure: Any

    def __init__(
        self, title: str, knobs: Sequence[Knob], traces: Sequence[Trace], pictured: bool, endless: bool
    ) -> None:
        rows = len({trace.unit for trace in traces}) + pictured
        height = min(max(5.2, ROW * len(knobs) + BUTTONS + 0.3, PANEL * rows + HEAD + FOOT), 10.2)
        self.figure = plt.figure(figsize=(WIDTH, height), layout="none")
        self.figure.canvas.manager.set_window_title(title)
        self.plots, controls = self.figure.subfigures(
            1, 2, width_ratios=[WIDTH - CONTROLS_WIDTH, CONTROLS_WIDTH], facecolor="white"
        )
        self._lay_out_plots(traces, rows, pictured, height)
        self.plots.text(0.02, 1 - 0.1 / height, literal(title), va="top", weight="bold")
        self._message = self.plots.text(0.02, 1 - 0.3 / height, "", va="top", size="small")
        heights = [0.15, *[ROW] * len(knobs), max(height - ROW * len(knobs) - BUTTONS - 0.15, 0.01), BUTTONS]
        _, *slots, _, foot = controls.subfigures(len(heights), height_ratios=heights, facecolor="0.96")
        self.sliders = {knob.name: _slider(row, knob) for row, knob in zip(slots, knobs)}
        self.switches = CheckButtons(
            foot.add_axes((0.06, 0.1, 0.45, 0.8), frameon=False),
            [FIT, LOG, ENDLESS],
            [True, False, endless],
            useblit=False,
            frame_props={"s": 110, "facecolor": "white"},
            check_props={"s": 50},
        )
        self.buttons = {
            word: Button(foot.add_axes((0.56, 0.68 - 0.28 * place, 0.38, 0.22)), word, useblit=False)
            for place, word in enumerate(("Play", "Restart", "Reset values"))
        }

    def _lay_out_plots(self, traces: Sequence[Trace], rows: int, pictured: bool, height: float) -> None:
        grid = self.plots.add_gridspec(
            rows, left=0.11, right=0.97, top=1 - HEAD / height, bottom=FOOT / height, hspace=0.3
        )
        self.picture = self.plots.add_subplot(grid[0]) if pictured else None
        self.panels: list[Any] = []
        for row in range(pictured, rows):
            panel = self.plots.add_subplot(grid[row], sharex=self.panels[0] if self.panels else None)
            panel.grid(alpha=0.3)
            panel.spines[["top", "right"]].set_visible(False)
            panel.tick_params(labelbottom=row == rows - 1)
            self.panels.append(panel)
        plot_traces(np.zeros(0), traces, ax=self.panels)
        units = list(dict.fromkeys(trace.unit for trace in traces))
        waiting = {unit: iter(list(panel.lines)) for unit, panel in zip(units, self.panels)}
        self.lines = {trace.name: next(waiting[trace.unit]) for trace in traces}
        self._cursors = [panel.axvline(math.nan, color="0.3", lw=0.8) for panel in self.panels]

    def overlay(self, measured: Mapping[str, tuple[Array, Array]]) -> None:
        """Add the data, and the legends."""
        for name in (name for name in measured if name in self.lines):
            line, (t, values) = self.lines[name], measured[name]
            stride = math.ceil(len(t) / MOST_MARKERS)
            alone = sum(other.axes is line.axes for other in self.lines.values()) == 1
            line.axes.plot(
                t[::stride], values[::stride], ".", markersize=3, alpha=0.6, zorder=1.9,
                color="0.35" if alone else line.get_color(), label=literal(f"{name}, data"),
            )  # fmt: skip
        for panel in self.panels:
            count = len(panel.get_legend_handles_labels()[0])
            if count > 1:
                legend = panel.legend(
                    loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, frameon=False,
                    fontsize="small", ncols=count, handlelength=1.2, columnspacing=1,
                )  # fmt: skip
                legend.set_visible(count <= MOST_IN_LEGEND)

    def is_on(self, switch: str) -> bool:
        return switch in self.switches.get_checked_labels()

    def plot(self, t: Array, values: Array, span: tuple[float, float] | None) -> None:
        """New traces. The time axis moves to `span`, if that is given."""
        # matplotlib cannot scale an axis to numbers near the largest that there are.
        for line, row in zip(self.lines.values(), np.where(np.abs(values) < 1e150, values, np.nan)):
            line.set_data(t, row)
        if span:
            self.panels[0].set_xlim(span)
        for panel in self.panels:
            logarithmic = self.is_on(LOG) and any(
                (np.asarray(line.get_ydata()) > 0).any() for line in panel.lines if line not in self._cursors
            )
            if (scale := "log" if logarithmic else "linear") != panel.get_yscale():
                panel.set_autoscaley_on(True)
                panel.relim()
                panel.set_yscale(scale)
                panel.autoscale_view(scalex=False)
                panel.set_autoscaley_on(self.is_on(FIT))
            elif len(t):
                panel.relim()
                panel.autoscale_view(scalex=False)

    def fit_axes(self) -> None:
        """Follow the switch. A zoom with the toolbar also holds the axes, until the switch is next used."""
        for panel in self.panels:
            panel.set_autoscaley_on(self.is_on(FIT))

    def mark(self, time: float) -> None:
        for cursor in self._cursors:
            cursor.set_xdata([time, time])

    def blank_picture(self) -> None:
        """Remove what was drawn, but keep the axes' settings. That is much quicker than clearing them."""
        ax: Any = self.picture
        for artist in [*ax.lines, *ax.patches, *ax.collections, *ax.texts, *ax.images, *ax.artists]:
            artist.remove()
        ax.set_prop_cycle(None)

    def say(self, text: str, fault: bool) -> None:
        lines = textwrap.wrap(text, 120, max_lines=3)
        self._message.set(text=literal("\n".join(lines)), color="firebrick" if fault else "0.25")

    def show_value(self, knob: Knob, value: float) -> None:
        slider = self.sliders[knob.name]
        slider.eventson = False
        slider.set_val(knob.share(value))
        slider.eventson = True
        slider.valtext.set_text(literal(f"{value:.4g} {pretty_unit(knob.unit) or ''}".strip()))
        self._paint(slider.ax.get_figure())

    def show_playing(self, playing: bool) -> None:
        self.buttons["Play"].label.set_text("Pause" if playing else "Play")
        self.figure.canvas.draw_idle()

    def repaint(self) -> None:
        self._paint(self.plots)

    def snapshot(self) -> Any:
        """The pixels of the plots and the picture, in RGBA."""
        width, height = map(int, self.figure.bbox.size)
        renderer = RendererAgg(width, height, self.figure.dpi)
        self.plots.draw(renderer)
        return np.array(renderer.buffer_rgba())[:, : int(self.plots.bbox.x1)]

    def _paint(self, part: Any) -> None:
        canvas = self.figure.canvas
        if canvas.supports_blit:
            self.figure.draw_artist(part)
            canvas.blit(part.bbox)
        else:
            canvas.draw_idle()


def _slider(row: Any, knob: Knob) -> Slider:
    ax = row.add_axes((0.07, 0.08, 0.86, 0.44))
    slider = Slider(ax, literal(knob.name), 0, 1, valinit=knob.share(knob.start), initcolor="0.3")
    slider.drawon = False
    slider.label.set(position=(0, 1), ha="left", va="bottom")
    slider.valtext.set(position=(1, 1), ha="right", va="bottom")
    return slider
