"""SPICE's own search: Newton's method on the unreduced equations, with each junction's rise limited.

In the states alone, an op-amp's clamps are near jumps, and an oscillator's balance repels every run. Neither
hinders this method (Nagel, SPICE2, 1975). Where it fails, the sources rise from zero by pseudo-arclength
continuation (Keller, 1977), which goes round the folds of a Schmitt trigger.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.steady.dynamics import HeldDynamics
from powervars.solve.steady.relaxation import Iterate, relax

_MOST_ITERATIONS, _MOST_CORRECTIONS, _MOST_STAGES = 60, 12, 400
# An exponent may rise this far in one iteration. Beyond that, only its logarithm counts.
_FREE_RISE = 2.0
# In S or ohms, beside the largest store. It keeps the matrix regular where a charge is conserved, and moves
# no rest. A smaller store has less, in proportion.
_LEAK, _LEAST_STORE = 1e-12, 1e-6
_FIRST_SHARE = 0.01


class _OnPath(NamedTuple):
    """The unknowns, followed by the share of their levels that the sources have."""

    y: Array
    relations: Array


def by_limited_newton(flow: HeldDynamics, start: Iterate) -> Iterate | None:
    """A rest, stable or not, of a model that has junctions."""
    own, t = flow.evaluator, flow.t
    if flow.held or not (opened := own.compiled.unreduced) or not opened[0].system.junctions:
        return None
    evaluator = Evaluator(opened[0], own.numbers, own.inputs)
    sizes = [store.size(own.numbers) for store in flow.problem.derivation.states if store.weight != 1]
    pace, empty = _LEAK / max([_LEAST_STORE, *sizes]), np.zeros(len(start.x))
    # Not every unknown is zero with the power off: a law may divide by one.
    off = own.with_inputs(0 * own.levels(t))
    y = np.nan_to_num(
        [*empty, *off.at(opened[1], t, empty, off.event_iteration(t, empty))], posinf=0, neginf=0
    )
    search = _LimitedNewton(evaluator, t, pace)
    if not (found := search.at_share(y, 1.0) or search.by_source_stepping(y)):
        return None
    # The reduced system's loops must set out from this solution.
    guesses = {guess: sp.Symbol(name) for guess, name in own.system.guesses.items() if name}
    known = dict(zip(evaluator.system.relations, found.relations[: len(evaluator.system.origins)]))
    known |= dict(zip(guesses, evaluator.at(list(guesses.values()), t, found.y[:-1], found.relations)))
    point = flow.at(found.y[: len(start.x)], np.array([known.get(n, 0.0) for n in own.system.relations]))
    end, moving = relax(flow, point, np.maximum(np.abs(point.x), flow.least_sizes()), stable=False, near=True)
    return None if moving.any() else end


@dataclass
class _LimitedNewton:
    evaluator: Evaluator
    t: float
    pace: float

    def at_share(self, y: Array, share: float) -> _OnPath | None:
        return self._newton(np.append(y, share), np.append(0 * y, 1.0))

    def by_source_stepping(self, y: Array) -> _OnPath | None:
        """Lengths along the path leave out the exponentials, and count the share as the greatest source."""
        evaluator, t, whole = self.evaluator, self.t, np.append(0 * y, 1.0)
        weights = np.ones(len(whole))
        weights[-1 - len(evaluator.system.junctions) :] = 0.0
        weights[-1] = np.abs(evaluator.levels(t)).max(initial=0) ** 2
        if not weights[-1] or not (unpowered := self.at_share(y, 0.0)):
            return None
        y, stride = unpowered.y, _FIRST_SHARE * whole
        for _ in range(_MOST_STAGES):
            last = y[-1] + stride[-1] >= 1
            guess = y + (weights > 0) * stride * ((1 - y[-1]) / stride[-1] if last else 1)
            found = self._newton(guess, whole if last else weights * stride, _MOST_CORRECTIONS)
            # A long correction may have leapt to another part of the path.
            if not found or (y[-1] and weights @ (found.y - guess) ** 2 > weights @ stride**2):
                stride = stride / 3
            elif last:
                return found
            else:
                y, stride = found.y, 1.5 * (found.y - y)
        return None

    def _newton(self, y: Array, normal: Array, most: int = _MOST_ITERATIONS) -> _OnPath | None:
        """Steps are square to `normal`. A junction's unknown is its exponential, its row the exponent."""
        from scipy.sparse import diags_array
        from scipy.sparse.linalg import splu

        evaluator, t = self.evaluator, self.t
        system, levels, (y, share) = evaluator.system, evaluator.levels(t), (y[:-1], y[-1])
        first, states = len(y) - len(system.junctions), len(y) - len(system.residuals)
        diagonal = diags_array(np.repeat([self.pace, 0.0, 1.0], [states, first - states, len(y) - first]))
        exponents, relations = np.log(np.maximum(y[first:], 1.0)), np.zeros(len(system.relations))
        for _ in range(most):
            here, beside = (evaluator.with_inputs(each * levels) for each in (share, share + 1e-6))
            here.instance.hold(t, relations)
            relations[: len(system.conditions)] = (
                here.instance.zero_crossings(t, y)[: len(system.conditions)] > 0
            )
            here.instance.hold(t, relations)
            beside.instance.hold(t, relations)
            wanted, base = here.instance.rates(t, y)[first:], np.maximum(exponents, 0.0)
            limited = wanted > base + _FREE_RISE
            exponents = np.where(limited, base + np.log1p(wanted - base), wanted)
            slopes = np.append(np.ones(first), np.exp(exponents))
            y = np.append(y[:first], slopes[first:])
            jacobian, rows = here.jacobian(t, y, relations), here.instance.rates(t, y)
            drive = slopes * (beside.instance.rates(t, y) - rows) / 1e-6
            rows[first:] = slopes[first:] * (wanted - exponents)
            matrix = (diagonal - diags_array(slopes) @ jacobian).tocsc()
            scales = np.zeros(len(y))
            np.maximum.at(scales, matrix.indices, np.abs(matrix.data))
            matrix.data /= scales[matrix.indices]
            if not np.isfinite(matrix.data).all():
                return None
            try:
                step, tangent = splu(matrix).solve(np.transpose([rows, drive] / scales)).T
            except RuntimeError:
                return None
            rise = -(normal[:-1] @ step) / (normal[:-1] @ tangent + normal[-1])
            step = step + rise * tangent
            y, share = y + step, share + rise
            if not np.isfinite(y).all():
                return None
            moved = np.abs(step[:first]).max(initial=0) > 1e-6 * np.abs(y[:first]).max(initial=0)
            if not (moved or limited.any()) and np.abs((jacobian @ step)[first:]).max() < 1e-5:
                return _OnPath(np.append(y, share), relations)
        return None
