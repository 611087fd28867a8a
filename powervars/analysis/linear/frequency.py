"""The frequency response: one linear solve at each frequency, and no polynomials."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from elements.core.units import conversion
from elements.core.values import read_number
from elements.inputs.pieces import Array
from powervars.analysis.linear.poles import Complex, eigenvalues, poles, zeros
from powervars.analysis.linear.view import Matrices, channel
from powervars.solve.model import CompiledModel

MAX_FREQUENCIES = 1_000_000
PER_DECADE = 50
MOST_IN_RESONANCES = 3000
# An undamped resonance is drawn as finely as one with this damping ratio.
SHARPEST = 1e-4
# Frequencies lie this far right of the axis, so that the phase turns the right way at an undamped pole.
NUDGE = 1e-14
# A smaller response is lost to underflow.
TINY = 1e-300
# Up to this many states, the zeros are found too, and the phase cannot turn far between points.
FEW_STATES = 24


@dataclass(frozen=True, repr=False, eq=False)
class FrequencyResponse:
    """output / source in SI, at each `omega` in rad/s.

    `phase` is in radians and unwrapped. It is NaN where the response underflows.
    """

    omega: Array
    response: Complex
    phase: Array
    source: str
    output: str

    @property
    def frequency(self) -> Array:
        """`omega` in Hz."""
        return self.omega / (2 * np.pi)

    @property
    def magnitude(self) -> Array:
        return np.abs(self.response)

    def plot(self, ax: Any = None) -> Any:
        """The Bode plot. Returns its two Axes, which `ax` takes to draw another response over it."""
        from powervars.plot.linear import plot_bode

        return plot_bode(self.omega, self.magnitude, self.phase, f"{self.output} / {self.source}", ax)

    def __repr__(self) -> str:
        return (
            f"<FrequencyResponse of {self.output} / {self.source}: {len(self.omega)} points "
            f"from {self.omega.min():.4g} to {self.omega.max():.4g} rad/s>"
        )


def frequency_response(
    compiled: CompiledModel,
    source: str | None = None,
    output: str | None = None,
    omega: Any = None,
    known_poles: Complex | None = None,
) -> FrequencyResponse:
    view, source = channel(compiled, source, output, numeric=True)
    model = view.matrices()
    small = len(model.states) <= FEW_STATES
    if omega is None:
        every = poles(compiled) if known_poles is None else known_poles
        points = _covering(np.append(every, zeros(compiled, source, output) if small else []))
    else:
        points = _read_frequencies(omega)
    column, response = model.inputs.index(source), np.zeros(len(points), complex)
    response[points > 0] = _evaluated(model, column, points[points > 0] * np.complex128(NUDGE, 1))
    if not points.all():
        response[points == 0] = _at_zero(model, column)
    phase, order = np.zeros(len(points)), points.argsort()
    phase[order] = np.unwrap(np.angle(response[order]))
    if not small and response.any():
        known = order[(points[order] > 0) & (np.abs(response[order]) > TINY)]
        phase[known[1:]] += _missed_turns(model, column, points[known], phase[known]).cumsum()
        phase[(points > 0) & (np.abs(response) <= TINY)] = np.nan
    if omega is None and (np.abs(response[:2]) > TINY).all():
        # Below every corner frequency, each integrator lags by a quarter turn.
        slope = np.log(abs(response[1] / response[0])) / np.log(points[1] / points[0])
        phase += 2 * np.pi * np.round((slope * np.pi / 2 - phase[0]) / (2 * np.pi) + 0.1)
    return FrequencyResponse(points, response, phase, source, view.outputs[0])


def _missed_turns(model: Matrices, column: int, omega: Array, phase: Array) -> Array:
    """What unwrapping loses in each interval, along a long chain whose phase falls fast but evenly."""

    def at(points: Array) -> Complex:
        return _evaluated(model, column, points * np.complex128(NUDGE, 1))

    def slopes(points: Array) -> Array:
        return np.asarray(np.angle(at(points * (1 + 1e-6)) * np.exp(-1j * np.angle(at(points)))) / 1e-6)

    ends, missed = slopes(omega), np.zeros_like(omega[1:])
    widths = np.diff(np.log(omega))
    steep = np.flatnonzero(np.minimum(np.abs(ends[:-1]), np.abs(ends[1:])) * widths > 2)
    first, middle, last = ends[steep], slopes(np.sqrt(omega[steep] * omega[steep + 1])), ends[steep + 1]
    turned = (first + 4 * middle + last) / 6 * widths[steep]
    # A resonance is steep too, but only at one point.
    even = np.abs(first - 2 * middle + last) < 0.3 * np.abs(middle)
    missed[steep] = even * 2 * np.pi * np.round((turned - np.diff(phase)[steep]) / (2 * np.pi))
    return missed


def _read_frequencies(omega: Any) -> Array:
    if isinstance(omega, list | tuple) and any(isinstance(entry, str) for entry in omega):
        omega = [read_number(entry, "rad/s", "omega") for entry in omega]
    scale = conversion(format(omega.units, "D"), "rad/s")[0] if hasattr(omega, "magnitude") else 1.0
    advice = f"omega must list up to {MAX_FREQUENCIES:,} frequencies in rad/s, finite and not negative."
    try:
        points = np.array(getattr(omega, "magnitude", omega), ndmin=1).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise PowervarsError(advice) from None
    if (
        points.ndim != 1
        or not 0 < len(points) <= MAX_FREQUENCIES
        or not ((points >= 0) & (points < np.inf)).all()
    ):
        raise PowervarsError(advice)
    return np.asarray(points * scale)


def _covering(roots: Complex) -> Array:
    """Whole decades beyond every corner frequency, with more points at each sharp resonance."""
    roots = roots[roots != 0]
    sizes = np.log10(np.abs(roots)) if len(roots) else np.zeros(1)
    low, high = int(np.floor(sizes.min() - 1)), int(np.ceil(sizes.max() + 1))
    sharp = roots[np.abs(roots.real) < 0.1 * roots.imag]
    count = int(np.clip(MOST_IN_RESONANCES // max(len(sharp), 1) // 2, 1, 25))
    widths = np.maximum(np.abs(sharp.real), SHARPEST * sharp.imag)
    # Offsets grow from a fraction of each resonance's width to a fifth of its frequency.
    reach = np.arcsinh(0.2 * sharp.imag / widths) * min(count / 5, 1)
    offsets = widths * np.sinh(np.linspace(-reach, reach, 2 * count + 1))
    offsets[count, np.abs(sharp.real) < 1e-9 * sharp.imag] = np.nan
    extra = (sharp.imag + offsets)[np.isfinite(offsets)]
    return np.union1d(np.logspace(low, high, (high - low) * PER_DECADE + 1), extra)


def _evaluated(model: Matrices, column: int, s: Complex) -> Complex:
    """C (sI - A)^-1 B(s) + D(s)"""
    count, powers = len(model.states), np.vander(s, len(model.B), increasing=True)
    B = np.array([matrix[:, column] for matrix in model.B])
    result: Complex = powers @ np.array([matrix[0, column] for matrix in model.D])
    if isinstance(model.A, np.ndarray):
        for start in range(0, len(s), 256):
            part = slice(start, start + 256)
            pencils = s[part, None, None] * np.eye(count) - model.A
            result[part] += np.linalg.solve(pencils, (powers[part] @ B)[..., None])[..., 0] @ model.C[0]
        return result
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    identity, A = eye_array(count, format="csc"), model.A.tocsc()
    result += [model.C[0] @ splu(point * identity - A).solve(row @ B) for point, row in zip(s, powers)]
    return result


def _at_zero(model: Matrices, column: int) -> complex:
    """The gain for a constant input. With a pole at zero, which may cancel, it is a limit."""
    sizes = np.abs(eigenvalues(model.A))
    if sizes.all():
        return complex(_evaluated(model, column, np.zeros(1, complex))[0])
    slowest = sizes[sizes > 0].min() if sizes.any() else 1.0
    near, far = _evaluated(model, column, slowest * np.array([1e-6, 2e-6], complex)).real
    return complex(np.copysign(np.inf, near) if abs(near) > 1.5 * abs(far) else 2 * near - far)
