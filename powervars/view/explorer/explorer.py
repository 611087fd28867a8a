"""What the sliders, switches and buttons do."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from elements.core.errors import PowervarsError, unknown
from elements.core.files import replacing
from elements.core.values import read_number
from powervars.network.parameters import as_mapping
from powervars.plot.traces import Trace
from powervars.solve.result import Result
from powervars.view.explorer.knobs import Vary, choose_knobs
from powervars.view.explorer.runs import Runs
from powervars.view.explorer.window import ENDLESS, FIT, Window

Draw = Callable[[Any, Result, int], object]

FRAME = 0.05
# The seconds that it takes to play one span, unless a speed is given.
SWEEP = 10.0
MOST_FRAMES = 1000


class Explorer:
    """An open explorer. Whatever the mouse can do, these methods can.

    `params` holds the sliders' values in SI, `result` the latest simulation, `message` the line above the
    plots, and `time` the moment that the picture shows.
    """

    def __init__(self, runs: Runs, vary: Vary, draw: Draw | None, endless: bool, speed: float | None) -> None:
        if not (draw is None or callable(draw)):
            raise PowervarsError("draw must be a function such as draw(ax, result, index).")
        if speed is not None and (speed := read_number(speed, "", "speed")) <= 0:
            raise PowervarsError(f"speed is {speed:g}. Give a value above zero, such as 1 for real time.")
        driven = runs.experiment.driven if runs.experiment else ()
        knobs = choose_knobs(runs.compiled.flat.parameters, vary, runs.params, driven)
        self._runs, self._draw, self.speed = runs, draw, speed or runs.span / SWEEP
        self._knobs = {knob.name: knob for knob in knobs}
        self.params: dict[str, float] = {}
        self.time, self.playing, self.message = runs.start, False, ""
        traces = [Trace(name, runs.first.unit(name), np.zeros(0)) for name in runs.names]
        self.window = Window(runs.compiled.network.name, knobs, traces, draw is not None, bool(endless))
        self.window.overlay(runs.measured())
        self.figure = self.window.figure
        self._timer = self.figure.canvas.new_timer(interval=round(1000 * FRAME))
        self._timer.add_callback(self._tick)
        self._connect()
        self._take({knob.name: knob.start for knob in knobs})
        self.restart()
        if endless or draw:
            self.play()

    def _connect(self) -> None:
        window, canvas = self.window, self.figure.canvas
        for name, slider in window.sliders.items():
            slider.on_changed(partial(self._slide, name))
        window.buttons["Play"].on_clicked(lambda _: self.pause() if self.playing else self.play())
        window.buttons["Restart"].on_clicked(lambda _: self.restart())
        window.buttons["Reset values"].on_clicked(lambda _: self.reset())
        window.switches.on_clicked(self._switched)
        # matplotlib holds a method weakly but a lambda firmly, so these keep the explorer alive.
        canvas.mpl_connect("button_press_event", lambda event: self._pointed(event))
        canvas.mpl_connect("close_event", lambda _: self._timer.stop())

    @property
    def result(self) -> Result | None:
        return self._runs.result

    @property
    def endless(self) -> bool:
        return self.window.is_on(ENDLESS)

    @property
    def on_desktop(self) -> bool:
        """Whether the figure has a window of its own."""
        return self.figure.canvas.required_interactive_framework is not None

    def set(self, params: Mapping[str, Any]) -> None:
        """Move sliders. An endless run carries on with the new values, and any other is made again."""
        values = as_mapping(params, "params")
        for name in values.keys() - self._knobs.keys():
            raise unknown("slider", name, self._knobs)
        self._take({name: read_number(value, self._knobs[name].unit, name) for name, value in values.items()})
        if not self.endless:
            self._run_whole()
            self._refresh()

    def reset(self) -> None:
        """Return the sliders to where they began."""
        self.set({name: knob.start for name, knob in self._knobs.items()})

    def restart(self) -> None:
        """Go back to the start, with the sliders as they are."""
        self.time, self.message = self._runs.start, ""
        if self.endless:
            self._runs.clear()
        else:
            self._run_whole()
        self._refresh(rewind=True)

    def play(self) -> None:
        self.playing = True
        self._timer.start()
        self.window.show_playing(True)

    def pause(self) -> None:
        self.playing = False
        self._timer.stop()
        self.window.show_playing(False)

    def step(self) -> None:
        """Advance by one frame, as playing does."""
        runs = self._runs
        if self.endless:
            runs.run_on(self.params, self.speed * FRAME)
            self.time, self.message = float(runs.t[-1]) if len(runs.t) else runs.start, runs.fault
            if runs.fault:
                self.pause()
        else:
            self.time = runs.start + (self.time - runs.start + self.speed * FRAME) % runs.span
        self._refresh()

    def show(self) -> None:
        """Show the window, and wait until it is closed."""
        plt.show()

    def close(self) -> None:
        self._timer.stop()
        plt.close(self.figure)

    def record(self, path: str | PathLike[str]) -> None:
        """Play one span from the start, and write the plots and the picture as a GIF."""
        frames = math.ceil(self._runs.span / (self.speed * FRAME) * (1 - 1e-12))
        if Path(path).suffix.lower() != ".gif":
            raise PowervarsError(f"Cannot record to {path}. End its name with .gif.")
        if frames > MOST_FRAMES:
            raise PowervarsError(
                f"A recording would take {frames:,} frames, and the most is {MOST_FRAMES:,}. "
                "Raise the speed or shorten the span."
            )
        self.restart()
        pictures = self._frames(frames)
        with replacing(path) as scratch:
            next(pictures).save(scratch, save_all=True, append_images=pictures, duration=1000 * FRAME, loop=0)

    def _frames(self, count: int) -> Iterator[Image.Image]:
        for _ in range(count):
            picture = Image.fromarray(self.window.snapshot()).convert("RGB")
            yield picture.quantize(64, Image.Quantize.FASTOCTREE)
            self.step()

    def __repr__(self) -> str:
        return f"<Explorer of {self._runs.compiled.network.name!r} with {len(self._knobs)} sliders>"

    def _tick(self) -> None:
        """The wait for the next frame allows for this one's work, but always leaves the mouse a turn."""
        began = time.perf_counter()
        self.step()
        self._timer.interval = round(1000 * max(FRAME - (time.perf_counter() - began), FRAME / 5))

    def _take(self, values: Mapping[str, float]) -> None:
        self.params.update(values)
        for name, value in values.items():
            self.window.show_value(self._knobs[name], value)

    def _slide(self, name: str, share: float) -> None:
        self.set({name: self._knobs[name].value(share)})

    def _switched(self, switch: str | None) -> None:
        if switch == ENDLESS:
            self.restart()
            (self.play if self.endless else self.pause)()
            return
        if switch == FIT:
            self.window.fit_axes()
        self._refresh(rewind=switch == FIT and self.window.is_on(FIT))

    def _pointed(self, event: Any) -> None:
        """A click on a plot moves the picture to that time."""
        zooming = self.figure.canvas.widgetlock.locked()
        if event.inaxes in self.window.panels and not (self.endless or zooming):
            self.time = float(event.xdata)
            self._refresh()

    def _run_whole(self) -> None:
        runs = self._runs
        runs.run_whole(self.params)
        errors = "" if runs.fault else runs.rms_errors(self.params)
        self.message = runs.fault or (errors and f"RMS error against the data: {errors}")

    def _refresh(self, rewind: bool = False) -> None:
        runs, window = self._runs, self.window
        left = max(runs.start, self.time - runs.span) if self.endless else runs.start
        window.plot(runs.t, runs.values, (left, left + runs.span) if rewind or self.endless else None)
        window.mark(self.time if not self.endless and (self._draw or self.time > runs.start) else math.nan)
        window.say(self.message, bool(runs.fault))
        if self._draw:
            window.blank_picture()
            if (result := runs.result) is not None:
                self._draw(window.picture, result, int(np.abs(result.t - self.time).argmin()))
        window.repaint()
