"""Figures of a run, such as "peak(R.current)", and expressions of them."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, UnknownName, listing
from elements.core.expressions import parse
from elements.core.switching import lowered
from elements.inputs.pieces import Array
from powervars.solve.result import Result

# The nodes and weights of Gauss's rule on (0, 1).
_NODES, _WEIGHTS = 0.5 + np.sqrt(0.15) * np.array([-1, 0, 1]), np.array([5, 8, 5]) / 18
_NEAR_THE_PEAK, _MOST_PEAKS, _SUBDIVISIONS = 0.99, 50, 65


def _greatest(result: Result, signal: str, measure: Callable[[Array], Array]) -> float:
    """Of a measure that is never negative. The run is solved again around the highest samples."""
    t, sizes = result.t, measure(result[signal])
    padded = np.pad(sizes, 1)
    tops = np.flatnonzero(
        (sizes >= padded[:-2]) & (sizes >= padded[2:]) & (sizes >= _NEAR_THE_PEAK * sizes.max())
    )
    tops = tops[sizes[tops].argsort()[-_MOST_PEAKS:]]
    times = np.linspace(t[np.maximum(tops - 1, 0)], t[np.minimum(tops + 1, len(t) - 1)], _SUBDIVISIONS)
    return float(max(sizes.max(), measure(result.at(np.unique(times))[signal]).max()))


def peak(result: Result, signal: str) -> float:
    """The greatest size."""
    return _greatest(result, signal, np.abs)


def _ripple(result: Result, signal: str) -> float:
    """From peak to peak. Each is sought from the furthest sample on the other side."""
    samples = result[signal]
    low, high = samples.min(), samples.max()
    rise = _greatest(result, signal, lambda values: values - low)
    return rise + _greatest(result, signal, lambda values: high - values) - float(high - low)


def _mean_power(result: Result, signal: str, power: int) -> float:
    t = np.unique(result.t)
    widths = np.diff(t)
    values = result.at(np.sort(t[:-1, None] + widths[:, None] * _NODES, axis=None))[signal]
    return float(widths @ (values.reshape(-1, 3) ** power @ _WEIGHTS) / widths.sum())


FIGURES: dict[str, Callable[[Result, str], float]] = {
    "peak": peak,
    "ripple": _ripple,
    "rms": lambda result, signal: _mean_power(result, signal, 2) ** 0.5,
    "mean": lambda result, signal: _mean_power(result, signal, 1),
    "final": lambda result, signal: float(result[signal][-1]),
}
_CALL = re.compile(rf"(?<![\w.])({'|'.join(FIGURES)})\s*\(")


@dataclass(frozen=True)
class Formula:
    """An expression of parameters, metrics and the names in `figures`, each a kind and a signal."""

    expression: sp.Expr
    figures: dict[str, tuple[str, str]]


def read_formula(text: str) -> Formula:
    figures, rest = dict[str, tuple[str, str]](), text
    while call := _CALL.search(rest):
        depths = np.cumsum([(each == "(") - (each == ")") for each in rest[call.end() - 1 :]])
        if depths.all():
            raise PowervarsError(f"{text[:60]!r} opens a bracket that it does not close. Close it.")
        end, name = call.end() + int((depths == 0).argmax()), f"_figure{len(figures)}"
        figures[name] = call[1], rest[call.end() : end - 1].strip()
        rest = f"{rest[: call.start()]}{name}{rest[end:]}"
    return Formula(lowered(parse(rest)), figures)


def not_a_number(name: str, text: str) -> UnknownName:
    return UnknownName(
        f"In {text!r}, {name} is no parameter, metric or figure of the run. A signal changes, so take one of "
        f"{listing(f'{kind}({name})' for kind in FIGURES)}."
    )
