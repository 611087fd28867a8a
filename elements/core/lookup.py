"""A table in an expression. The expression holds only its name, and the entries are data, as a parameter is.

Each axis is cut into cells, within which the table is smooth. A run holds the cell during a step and changes
it at an event, so that no step straddles a kink or passes over a narrow feature.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from numpy.typing import NDArray

from elements.core.errors import PowervarsError

Array = NDArray[np.float64]
# Every piece is stored as a cubic, so that one compiled model serves straight and smooth tables.
TERMS = 4
# For each axis, `Interpolant.memory` begins with these addresses and counts. Then comes the coefficients'.
ORIGINS, PIECES, EDGES, CELLS, FIRSTS, HEADER = range(6)
# How far a signal may stray outside a table, as a share of its range.
SLACK = 1e-7
# In a dense table, a bend smaller than this share of the value needs no cell of its own.
_SLIGHT, _FEWEST_CELLS = 1e-7, 256
# The outer cells end here. A power of two leaves no round-off for a run to take as that of the next edge.
_FAR = 2.0**332


class Lookup(sp.Function):  # type: ignore[misc]
    """Lookup(table, m, n, x, y) is a table's value, differentiated m times by x and n times by y.

    A table of one signal has no y.
    """

    @classmethod
    def eval(cls, table: sp.Expr, *rest: sp.Expr) -> sp.Expr | None:
        if max(rest[:2]) >= TERMS:
            return sp.S.Zero
        known = isinstance(table, Interpolant) and all(part.is_number for part in rest)
        return sp.Float(looked_up(table, *map(float, rest))) if known else None

    @property
    def table(self) -> sp.Expr:
        return self.args[0]

    @property
    def signals(self) -> tuple[sp.Expr, ...]:
        return tuple(self.args[3:])

    @property
    def cells(self) -> list[sp.Expr]:
        return [Cell(self.table, axis, signal) for axis, signal in enumerate(self.signals)]

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        table, m, n, *signals = self.args
        slopes = Lookup(table, m + 1, n, *signals), Lookup(table, m, n + 1, *signals)
        return sp.Add(*(slope * signal.diff(symbol) for slope, signal in zip(slopes, signals)))

    def _mark(self) -> str:
        _, m, n, *signals = self.args
        return "'" * int(m) if len(signals) == 1 else f"_{'1' * int(m)}{'2' * int(n)}".rstrip("_")

    def _sympystr(self, printer: Any) -> str:
        return f"{self.table.name}{self._mark()}({printer.stringify(self.signals, ', ')})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        name = printer._print(sp.Symbol(self.table.name + self._mark()))
        call = rf"{name}\left({', '.join(map(printer._print, self.signals))}\right)"
        return call if exp is None else f"{call}^{{{exp}}}"


class Cell(sp.Function):  # type: ignore[misc]
    """Cell(table, axis, x) is the number of the cell that holds x."""

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero


class CellEdge(Cell):
    """CellEdge(table, axis, cell) is where a cell begins."""


class Beyond(Cell):
    """Beyond(table, axis, x) is positive where x is outside a table that may not be left."""


class Interpolant(sp.Dummy):  # type: ignore[misc]
    """A table as polynomial pieces, with one more beyond each end. It is the value of the table's name.

    Smooth pieces are the monotone cubics of Fritsch and Butland (SIAM J. Sci. Stat. Comput. 5, 1984).
    """

    def __new__(cls, name: str, *_: Any) -> Any:
        return super().__new__(cls, name)

    def __init__(self, name: str, axes: Sequence[Array], values: Array, smooth: bool, outside: str) -> None:
        self._arguments = name, axes, values, smooth, outside
        self.axes = axes
        self.origins = [np.append(points[0], points) for points in axes]
        bends = [_bends(points, np.moveaxis(values, axis, 0)) for axis, points in enumerate(axes)]
        self.edges = [np.concatenate([[-_FAR], points[at], [_FAR]]) for points, at in zip(axes, bends)]
        firsts = [np.concatenate([[0], at + 1, [len(points) + 1]]) for points, at in zip(axes, bends)]
        self.limits = np.array([(points[0], points[-1]) for points in axes])
        self.limits += np.diff(self.limits) * [-1, 1] * (SLACK if outside == "error" else _FAR)
        coefficients = _coefficients(axes, values, smooth, outside == "hold")
        # Compiled code counts addresses in doubles. It finds the limits just before the origins.
        columns = [part for parts in zip(self.limits, self.origins, self.edges, firsts) for part in parts]
        head = HEADER * len(axes) + 1
        self.memory = np.concatenate([np.zeros(head), *columns, coefficients], axis=None)
        self.address = self.memory.ctypes.data // 8
        places = self.address + np.cumsum([head, *map(len, columns)])
        for axis, (origins, edges) in enumerate(zip(self.origins, self.edges)):
            at = places[4 * axis :]
            self.memory[HEADER * axis :][:HEADER] = at[1], len(origins), at[2], len(edges) - 1, at[3]
        self.memory[head - 1] = places[-1]
        self.coefficients = self.memory[-coefficients.size :].reshape(coefficients.shape)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Interpolant, self._arguments

    def _sympystr(self, printer: Any) -> str:
        return str(self.name)

    def unbounded(self) -> "Interpolant":
        """The same table, but extended if it may not be left."""
        name, axes, values, smooth, outside = self._arguments
        return Interpolant(name, axes, values, smooth, "extend") if outside == "error" else self

    def at(self, m: float, n: float, *signals: Any) -> Any:
        """As `Lookup`, for numbers or arrays. The range is not checked."""
        points = np.broadcast_arrays(*signals)
        pieces = [axis.searchsorted(x, "right") for axis, x in zip(self.axes, points)]
        total = self.coefficients[tuple(pieces)]
        for order, origins, piece, x in reversed(list(zip((m, n), self.origins, pieces, points))):
            slopes = np.polynomial.polynomial.polyder(np.moveaxis(total, -1, 0), int(order))
            offset = (x - origins[piece]).reshape(x.shape + (1,) * (slopes.ndim - 1 - x.ndim))
            total = np.polynomial.polynomial.polyval(offset, slopes, tensor=False)
        return total

    def cell(self, axis: float, x: Any) -> Any:
        return self.edges[int(axis)][1:-1].searchsorted(x, "right").astype(float)

    def beyond(self, axis: float, x: Any) -> Any:
        low, high = self.limits[int(axis)]
        return np.maximum(low - x, x - high)

    def complaint(self, axis: int, signal: object, value: float) -> str:
        points = self.axes[axis]
        return (
            f"{signal} leaves the table {self.name}, which runs from {points[0]:g} to {points[-1]:g}: it is "
            f"{value:.9g}. Lengthen the table, or give it outside='hold' or outside='extend'."
        )


def looked_up(table: Any, m: float, n: float, *signals: float) -> float:
    """One value, which must be within the table's range."""
    for axis, value in enumerate(signals):
        if table.beyond(axis, value) > 0:
            raise PowervarsError(table.complaint(axis, "A value", value))
    return float(table.at(m, n, *signals))


def _bends(points: Array, values: Array) -> NDArray[np.intp]:
    """The points that end a cell: all of them, unless the table is dense and nearly straight there."""
    rows, widths = values.reshape(len(points), -1), np.diff(points)[:, None]
    bend = abs(np.diff(np.diff(rows, axis=0) / widths, axis=0)) * np.maximum(widths[1:], widths[:-1])
    sharp = np.pad((bend > _SLIGHT * np.maximum(abs(rows[1:-1]), 1e-3 * np.ptp(rows))).any(axis=1), 2)
    chosen = sharp[:-2] | sharp[1:-1] | sharp[2:]
    chosen[:: max(1, len(points) // _FEWEST_CELLS)] = chosen[-1] = True
    return np.flatnonzero(chosen)


def _coefficients(axes: Sequence[Array], values: Array, smooth: bool, hold: bool) -> Array:
    """By piece along each axis, and then by power along each."""

    def slopes(points: Array, heights: Array, axis: int) -> Array | None:
        if not smooth:
            return None
        from scipy.interpolate import PchipInterpolator

        return np.asarray(PchipInterpolator(points, heights, axis)(points, 1))

    rises = slopes(axes[0], values, 0)
    first = _pieces(axes[0], values, rises, hold)
    if len(axes) == 1:
        return first
    across = slopes(axes[1], values, 1)
    if across is not None:
        across = _pieces(axes[0], across, slopes(axes[0], across, 0), hold).swapaxes(0, 1)
    return _pieces(axes[1], first.swapaxes(0, 1), across, hold).swapaxes(0, 1)


def _pieces(points: Array, values: Array, slopes: Array | None, hold: bool) -> Array:
    """Hermite cubics along the first axis, or straight lines if there are no slopes. Powers come last."""
    widths = np.diff(points).reshape(-1, *[1] * (values.ndim - 1))
    secants = np.diff(values, axis=0) / widths
    left, right = (secants, secants) if slopes is None else (slopes[:-1], slopes[1:])
    pieces = np.zeros((len(points) + 1, *values.shape[1:], TERMS))
    pieces[0, ..., 0], pieces[1:, ..., 0], pieces[1:-1, ..., 1] = values[0], values, left
    if slopes is not None:
        pieces[1:-1, ..., 2] = (3 * secants - 2 * left - right) / widths
        pieces[1:-1, ..., 3] = (left + right - 2 * secants) / widths**2
    if not hold:
        pieces[0, ..., 1], pieces[-1, ..., 1] = left[0], right[-1]
    return pieces
