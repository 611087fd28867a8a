"""Keep the states on the constraints that remove none of them, such as those of a closed linkage."""

import numpy as np

from elements.core.errors import SimulationError, listing
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator

MAX_ITERATIONS = 20
# Newton's method converges quadratically, so it stops after a step that closed gaps this small.
_SMALL = 1e-7
# Constraints are taken to lose rank once their least singular value is this share of the most it has been.
_SINGULAR = 2e-3


class ConstraintProjection:
    """Onto the constraints, along one run. `slack` is the widest relative gap that drift explains."""

    def __init__(self, evaluator: Evaluator, slack: float = np.inf) -> None:
        self.evaluator, self.slack = evaluator, slack
        self.system = system = evaluator.system
        slips = [system.knowns.index(system.slips[name]) for name in system.gaps]
        self._seeds = np.eye(len(system.knowns))[:, [*range(len(system.states)), *slips]]
        self._impelled = np.array([name in system.impelled for name in system.states])
        on_velocities = (not system.impelled.isdisjoint(system.reads([name])) for name in system.gaps)
        self._on_velocities = np.fromiter(on_velocities, bool)
        self._peaks, self._firmest = np.zeros(len(system.states)), 0.0

    def _linearised(self, t: float, x: Array, relations: Array) -> tuple[Array, Array, Array]:
        """The gaps, their gradient, and the change of the states under an impulse in each constraint."""
        system, count = self.system, len(self.system.gaps)
        gaps = self.evaluator.instance.observe(system.gaps, t, x, relations)[0]
        slopes = self.evaluator.response([*system.gaps, *system.rates], t, x, relations, self._seeds)
        return gaps, slopes[:count, : len(x)], slopes[count:, len(x) :]

    def nearest(self, t: float, x: Array, relations: Array) -> Array:
        return self._closed(t, x, relations, *self._linearised(t, x, relations))

    def _closed(
        self, t: float, x: Array, relations: Array, gaps: Array, gradient: Array, impulses: Array
    ) -> Array:
        """Velocities change as an impulse would change them, which projects in the metric of the masses.

        No impulse moves a position, so positions go along the gradient.
        """
        for _ in range(MAX_ITERATIONS):
            directions = np.where(self._on_velocities, impulses, gradient.T)
            try:
                step = directions @ np.linalg.solve(gradient @ directions, gaps)
            except np.linalg.LinAlgError:
                break
            if not np.isfinite(step).all():
                break
            x = x - step
            if (np.abs(gaps) <= _SMALL * np.abs(gradient) @ np.abs(x)).all():
                break
            gaps, gradient, impulses = self._linearised(t, x, relations)
        return x

    def singular_values(self, gradient: Array) -> Array:
        """Of the constraints on the velocities."""
        return np.linalg.svd(
            np.nan_to_num(gradient[self._on_velocities][:, self._impelled]), compute_uv=False
        )

    def __call__(self, t: float, x: Array, relations: Array) -> Array:
        """The nearest states, unless the run cannot be trusted from here on."""
        gaps, gradient, impulses = self._linearised(t, x, relations)
        least = self.singular_values(gradient).min(initial=np.inf)
        self._peaks, self._firmest = np.maximum(self._peaks, np.abs(x)), max(self._firmest, least)
        if least < _SINGULAR * self._firmest:
            raise self._failure(
                t,
                "reach a singular position, as a parallelogram does when it lies flat, and more than one "
                "motion leads on. State the one that you mean with simpler constraints, such as equal angles",
            )
        if (np.abs(gaps) / self.slack > np.abs(gradient) @ self._peaks + 1e-9).any():
            raise self._failure(t, "have come apart. Let what moves them change without a jump")
        return self._closed(t, x, relations, gaps, gradient, impulses)

    def _failure(self, t: float, reason: str) -> SimulationError:
        owners = dict.fromkeys(self.system.variables[name].owner for name in self.system.gaps)
        return SimulationError(f"By t = {t:.6g} s, the constraints of {listing(owners)} {reason}.")
