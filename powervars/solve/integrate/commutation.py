"""Foresee a junction's turning on or off, from its values at the nodes of a Radau step.

An exponential gives no warning in the error estimate: a step that meets one fails, and is cut blindly. So
steps aim at the knee where a junction starts to conduct, and close in on the time at which its flow ends.
"""

import numpy as np
from numpy.polynomial import Legendre

from powervars.codegen.jit import Pointer, inlined, internal, pointer
from powervars.solve.integrate.junctions import HOLDS_FLOW
from powervars.solve.integrate.step_control import crawling
from powervars.solve.integrate.workspace import Run

# Five nodes give order 9.
COUNT = 5
NODES = (1 + (Legendre.basis(COUNT) - Legendre.basis(COUNT - 1)).roots().real) / 2
NODES[-1] = 1.0
_COEFFICIENTS = np.linalg.inv(np.vander(NODES))
# The polynomial through the nodes alone: on a grid across the step, and its Taylor terms at the end.
ACROSS = np.vander(np.linspace(0, 1, 17), COUNT) @ _COEFFICIENTS
_SLOPE, _BEND = (np.array([np.polyval(np.polyder(p, k), 1) / k for p in _COEFFICIENTS.T]) for k in (1, 2))
# A junction's argument may crest this far above its polynomial, as a share of its swing in the step.
_CREST_MARGIN = 1e-3
# The knee lies this far below the argument at which the flow reaches its tolerance.
_KNEE = 7.0
# Near the knee and above it, the argument may rise this far in a step.
_RISE = 12.0
# The Jacobian of a flow that has died away hides errors in its voltage. So an argument may fall only this far
# in a step, until it is within that of where leaks carry more than the junction.
_FALL, _LEAKS = 7.0, -4.0
# As shares of the time until a flow ends: a step that stops short of it, and a tiny one that spans it.
_SHORT, _PAST = 0.68, 1.2


@inlined
def _crest(values: Pointer, stride: int) -> float:
    """The highest point inside the step of the polynomial through `values`, by parabolas on a grid."""
    crest, left, middle = -np.inf, 0.0, 0.0
    for place in range(len(ACROSS)):
        right = 0.0
        for k in range(COUNT):
            right += ACROSS[place, k] * values[k * stride]
        slope, bend = (right - left) / 2, 2 * middle - left - right
        if place > 1 and abs(slope) < bend:
            crest = max(crest, middle + slope * slope / (2 * bend))
        left, middle = middle, right
    return crest


@inlined
def crest_error(run: Run) -> float:
    """The flow through a junction whose argument crests between the nodes, relative to its tolerance."""
    exponents, n, worst = run.stage_exponents, run.n, 0.0
    for i in range(run.first_junction, n):
        low, high = np.inf, -np.inf
        for k in range(COUNT):
            low, high = min(low, exponents[k * n + i]), max(high, exponents[k * n + i])
        if high - low < 2 or 2 * high - low < -np.log(run.weight[i]):
            continue
        crest = _crest(pointer(exponents, i), n) + _CREST_MARGIN * (high - low)
        if crest > high + 0.5:
            worst = max(worst, np.exp(min(crest, 300.0)) * run.weight[i])
    return min(worst, 3e4)


@internal
def _steps_to(change: float, values: Pointer, stride: int) -> float:
    """How many more steps like the last would change `values` by this much, along their parabola."""
    slope = bend = 0.0
    for k in range(COUNT):
        slope += _SLOPE[k] * values[k * stride]
        bend += _BEND[k] * values[k * stride]
    steps = 2 * change / (slope + np.sign(change) * np.sqrt(slope * slope + 4 * bend * change))
    return float(steps) if steps > 0 else np.inf


@inlined
def until_commutation(run: Run, h: float) -> float:
    """The longest step that may follow this one of h."""
    exponents, n, longest = run.stage_exponents, run.n, np.inf
    for i in range(run.first_junction, n):
        below = -np.log(run.weight[i]) - _KNEE - exponents[(COUNT - 1) * n + i]
        longest = min(longest, h * _steps_to(max(below, _RISE), pointer(exponents, i), n))
        if exponents[(COUNT - 1) * n + i] > _LEAKS + _FALL:
            longest = min(longest, h * _steps_to(-_FALL, pointer(exponents, i), n))
        # Only a flow that the network holds, as a coil does, ends at an instant. Any other dies away.
        if run.compliance[i] < HOLDS_FLOW:
            left = h * _steps_to(-run.new[i], pointer(run.stage_points, i), n)
            longest = min(longest, left * (_PAST if crawling(run, _PAST * left) else _SHORT))
    return longest
