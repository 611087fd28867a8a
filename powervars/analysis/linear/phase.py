"""The phase as one continuous function of frequency: from exact roots, or followed on a grid of its own."""

from collections.abc import Callable

import numpy as np

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array
from powervars.analysis.linear.poles import Complex

# A transfer function, at many values of s.
Transfer = Callable[[Complex], Complex]
# The phase is followed along this ray, just right of the axis, so that it is smooth at an undamped pole.
RAY = np.exp(1j * (np.pi / 2 - 1e-6))
# A smaller response is lost to underflow.
TINY = 1e-300
# In the logarithm of the frequency.
DIFFERENCE, NARROWEST = 1e-8, 3e-7
DECADES_BELOW = 20


def phase_from_roots(transfer: Transfer, omega: Array, zeros: Complex, poles: Complex) -> Array:
    """Each root away from zero gives a factor 1 - s/root, whose angle starts at zero and never wraps."""

    def turned(omega: Array) -> Array:
        above, below = (np.angle(1 - omega[:, None] * RAY / r[r != 0]).sum(axis=1) for r in (zeros, poles))
        return np.asarray(above - below)

    corners = np.abs([root for root in (*zeros, *poles) if root] or [1.0])
    order = ((zeros == 0).sum() - (poles == 0).sum()) * np.pi / 2
    # The sign of the gain is read where the response is largest, and so has the most digits.
    probes = transfer(corners * RAY)
    negative = np.cos(np.angle(probes) - turned(corners) - order)[np.abs(probes).argmax()] < 0
    start = -np.pi if turned(corners.min(keepdims=True) / 1e3)[0] > 0 else np.pi
    return np.asarray(order + start * negative + turned(omega))


def followed_phase(transfer: Transfer, omega: Array, guides: Array, most: int) -> Array:
    """`guides` are sorted frequencies that do not depend on `omega`. About `most` more may be added."""
    anchor = _below_every_corner(transfer, guides[0])
    top = max(omega.max(), anchor)
    decades = np.geomspace(anchor, top, int(np.log10(top / anchor)) + 2)
    x = np.log(np.unique([*decades, *guides[guides < top], *omega[omega > 0]]))
    x, logs, slopes = _refined(transfer, x, len(x) + most)
    if not len(x):
        return np.full(len(omega), np.nan)
    turned = np.diff(x) * (slopes[1:] + slopes[:-1]).imag / 2
    phase = np.append(0, _nearest(np.diff(logs.imag), turned).cumsum())
    # At the anchor, each integrator lags by a quarter turn. The rest is within half a turn of zero.
    first = np.abs(x - np.log(anchor)).argmin()
    phase += _nearest(logs.imag[first], np.round(slopes[first].real) * np.angle(RAY) + 1e-12) - phase[first]
    found = np.full(len(omega), np.round(phase[first] / (np.pi / 2)) * np.pi / 2)
    found[omega > 0] = np.interp(np.log(omega[omega > 0]), x, phase)
    return found


def on_branch(omega: Array, response: Complex, phase: Array) -> Array:
    """The response's own angle, with the whole turns of a phase that was found beside the axis."""
    angles = np.where(np.abs(response) > TINY, _nearest(np.angle(response), phase), np.nan)
    return np.where(omega > 0, angles, phase)


def _nearest(angles: Array, targets: Array) -> Array:
    return angles + 2 * np.pi * np.round((targets - angles) / (2 * np.pi))


def _logarithms(transfer: Transfer, x: Array) -> tuple[Complex, Complex]:
    """log H and its slope at x = log omega, or NaN where H underflows."""
    here, beside = transfer(np.exp([*x, *(x + DIFFERENCE)]) * RAY).reshape(2, -1)
    with np.errstate(all="ignore"):
        here = np.where(np.abs(here) > TINY, here, np.nan)
        return np.log(here), np.asarray(np.log(beside / here) / DIFFERENCE, complex)


def _below_every_corner(transfer: Transfer, start: float) -> float:
    """The first decade down from `start` at which the response goes as a whole power of s."""
    for omega in start / 10.0 ** np.arange(DECADES_BELOW):
        slope = _logarithms(transfer, np.log([omega]))[1][0]
        if np.isfinite(slope) and abs(slope - np.round(slope.real)) < 0.05:
            return float(omega)
    raise PowervarsError(
        "The response is lost to round-off near zero frequency, so the whole turns of its phase cannot be "
        "counted. Use numpy.angle(response.response), or take an output after fewer stages."
    )


def _refined(transfer: Transfer, x: Array, most: int) -> tuple[Array, Complex, Complex]:
    """Halve each interval until the trapezoidal rule on the slopes predicts its change of log H."""
    logs, slopes = _logarithms(transfer, x)
    while len(x) < most:
        widths, known = np.diff(x), np.isfinite(slopes)
        error = np.diff(logs) - widths * (slopes[1:] + slopes[:-1]) / 2
        rough = (
            (np.abs(error.real) > 0.3) | (np.cos(error.imag) < 0.95) | (np.abs(np.diff(slopes)) * widths > 2)
        )
        places = np.flatnonzero((rough | (known[1:] != known[:-1])) & (widths > NARROWEST))
        if not len(places):
            break
        middles = x[places] + widths[places] / 2
        more_logs, more_slopes = _logarithms(transfer, middles)
        x, logs = np.insert(x, places + 1, middles), np.insert(logs, places + 1, more_logs)
        slopes = np.insert(slopes, places + 1, more_slopes)
    known = np.isfinite(slopes)
    return x[known], logs[known], slopes[known]
