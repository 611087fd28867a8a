"""A sketch as a matplotlib figure, and as SVG or PNG."""

import textwrap
from contextlib import AbstractContextManager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from elements.core.errors import PowervarsError
from elements.core.files import replacing, write_text
from powervars.plot.figures import SVG_STYLE, svg_of
from powervars.view.diagrams.sketch import FONT, GREY, INK, Annotation, Sketch, Stroke, text_width

MARGIN, LINE, SMALL, SAMPLE = 0.25, 0.22, 9, 0.3
NARROWEST, TITLE_LINE, TITLE_LINES = 4.6, 80, 3
DPI, MOST_PIXELS, LONGEST_SIDE = 150, 30e6, 30_000


def _own_style() -> AbstractContextManager[None]:
    """The same picture, whatever the caller's settings are."""
    return matplotlib.style.context(["default", {**SVG_STYLE, "font.family": [FONT, "sans-serif"]}])


class Diagram:
    """A picture of a model. A notebook shows it inline."""

    def __init__(self, sketch: Sketch) -> None:
        self.sketch = sketch

    def __repr__(self) -> str:
        return f"<Diagram of {self.sketch.title}>"

    @cached_property
    def figure(self) -> Figure:
        """A matplotlib figure that pyplot knows nothing of."""
        with _own_style():
            return _figure(self.sketch)

    def svg(self) -> str:
        """One self-contained <svg> element, which may stand in a file or inside a page."""
        with _own_style():
            return svg_of(self.figure)

    def _repr_svg_(self) -> str:
        return self.svg()

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .svg, .png or .pdf file."""
        ending = Path(path).suffix.lower()
        if ending == ".svg":
            write_text(path, self.svg())
            return
        if ending not in (".png", ".pdf"):
            raise PowervarsError(
                f"Cannot tell the picture format of {path}. End its name with .svg, .png or .pdf."
            )
        size = self.figure.get_size_inches()
        dpi = min(DPI, np.sqrt(MOST_PIXELS / size.prod()), LONGEST_SIDE / size.max())
        metadata = {"CreationDate": None} if ending == ".pdf" else None
        with replacing(path) as scratch, _own_style():
            self.figure.savefig(scratch, dpi=dpi, metadata=metadata)


def _figure(sketch: Sketch) -> Figure:
    (left, bottom), (right, top) = sketch.bounds()
    title = textwrap.wrap(sketch.title, TITLE_LINE, max_lines=TITLE_LINES, placeholder="…")
    spare = max([NARROWEST, *(text_width(line, 12) for line in title)]) - (right - left)
    left, right = left - max(spare, 0) / 2, right + max(spare, 0) / 2
    samples, words, bottom = _legend(sketch, left, right, bottom - 1.8 * LINE)
    words += [_starting_at(left, top + (1.6 + k) * LINE, line, INK, 12) for k, line in enumerate(title[::-1])]
    top += (1 + len(title)) * LINE
    left, right, bottom, top = left - MARGIN, right + MARGIN, bottom - MARGIN, top + MARGIN
    figure = Figure(figsize=(right - left, top - bottom))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, right), ylim=(bottom, top))
    axes.set_axis_off()
    _paint(axes, sketch, samples, words)
    return figure


def _starting_at(x: float, y: float, text: str, colour: str, size: float) -> Annotation:
    return Annotation(np.array([x, y]), text, colour, size)


def _legend(
    sketch: Sketch, left: float, right: float, y: float
) -> tuple[list[Stroke], list[Annotation], float]:
    """The keys and the notes, in lines from `y` down, with the height of the last line."""
    samples, words, x = [], [], left
    for key in sketch.keys:
        width = SAMPLE + 0.08 + text_width(key.text, SMALL)
        if x + width > right:
            x, y = left, y - LINE
        cap = key.width / 144
        samples.append(
            Stroke(np.array([[x + cap, y], [x + SAMPLE - cap, y]]), key.colour, key.width, key.dashed)
        )
        words.append(_starting_at(x + SAMPLE + 0.08, y, key.text, INK, SMALL))
        x += width + 0.25
    for note in sketch.notes:
        for line in textwrap.wrap(note, int(min(right - left, 9) * 13.5)):
            y -= LINE
            words.append(_starting_at(left, y, line, GREY, SMALL))
    return samples, words, y


def _paint(axes: Axes, sketch: Sketch, samples: list[Stroke], words: list[Annotation]) -> None:
    strokes = [*sketch.strokes, *samples]
    dashes: list[Any] = [(0, (3.5, 2.5)) if stroke.dashed else "solid" for stroke in strokes]
    lines = LineCollection(
        [stroke.points for stroke in strokes],
        colors=[stroke.colour for stroke in strokes],
        linewidths=[stroke.width for stroke in strokes],
        linestyles=dashes,
        capstyle="round",
        clip_on=False,
    )
    axes.add_collection(lines, autolim=False)
    for layer, shapes in (1, sketch.tints), (3, sketch.shapes):
        outlines, fills = [shape.points for shape in shapes], [shape.colour for shape in shapes]
        axes.add_collection(PolyCollection(outlines, facecolors=fills, zorder=layer, clip_on=False), False)
    for at, colour, marker, filled in sketch.marks:
        face = colour if filled else "white"
        axes.plot(
            *at, marker=marker, markersize=7, color=colour, markerfacecolor=face, zorder=4, clip_on=False
        )
    for side, labels in ("center", sketch.labels), ("left", words):
        for (x, y), text, colour, size, style, *_ in labels:
            baseline = y - size / 72 * 0.35
            axes.text(x, baseline, text, color=colour, size=size, style=style, ha=side, parse_math=False)
