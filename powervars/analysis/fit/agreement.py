"""Whether the tables of a joint fit agree, by Cochran's test of homogeneity (Biometrics 10, 1954).

Each table gives the Gauss-Newton step that it would take alone, with a covariance from the noise that this
step would leave. They agree if one step comes near them all.
"""

from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.autocorrelation import FALSE_ALARMS
from powervars.analysis.fit.multistart import Solution
from powervars.analysis.fit.uncertainty import noise_along, timing_covariance


def disputed_value(solution: Solution, timings: list[Array]) -> str | None:
    """The shared value that best explains a disagreement, or None if the tables agree."""
    from scipy.special import fdtrc

    objective = solution.objective
    shared = [place for place, each in enumerate(objective.unknowns) if each.table is None]
    if len(objective.experiments) < 2 or not (shared and solution.converged):
        return None
    alone = [_own_step(solution, objective.table_of == n, timings) for n in range(len(objective.experiments))]
    if len(known := [each for each in alone if each is not None]) < 2:
        return None
    systems = [system for system, _ in known]
    misfit, count = _misfit(systems)
    if not (count and fdtrc(count, min(freedom for _, freedom in known), misfit / count) < FALSE_ALARMS):
        return None
    best = min(shared, key=lambda place: _misfit([_freed(each, place) for each in systems])[0])
    return objective.unknowns[best].name


def _own_step(solution: Solution, rows: Any, timings: list[Array]) -> tuple[Array, int] | None:
    """Equations for the step, with unit noise and the right side last, and the table's degrees of freedom."""
    svd = solution.svd
    left, sizes, right = np.linalg.svd(svd.left[rows] * svd.singular_values, full_matrices=False)
    seen = sizes > svd.floor
    left, jacobian = left[:, seen], (sizes[seen, None] * right[seen]) @ svd.right
    if not seen.any() or (freedom := len(left) - int(seen.sum())) < 3:
        return None
    pull = left.T @ solution.loss.influence(solution.residuals[rows])
    pull /= solution.loss.curvature(solution.residuals)
    covariance = noise_along(solution, rows, left, solution.residuals[rows] - left @ pull).covariance
    covariance += timing_covariance(left, [change[rows] for change in timings])
    rounding = len(left) * float(np.mean(solution.rounding[rows] ** 2))
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance))
    whitened = (axes / np.sqrt(variances.clip(0) + rounding)).T
    return whitened @ np.column_stack([jacobian, pull]), freedom


def _misfit(systems: list[Array]) -> tuple[float, int]:
    """The least sum of squares of all the equations together, and its degrees of freedom."""
    stacked = np.vstack(systems)
    matrix, pull = stacked[:, :-1], stacked[:, -1]
    step, _, rank, _ = np.linalg.lstsq(matrix, pull)
    return float(np.sum((matrix @ step - pull) ** 2)), len(pull) - int(rank)


def _freed(system: Array, place: int) -> Array:
    """What is left of a table's equations if it has this value to itself."""
    column = system[:, place] / (np.linalg.norm(system[:, place]) or 1.0)
    left: Array = system - np.outer(column, column @ system)
    left[:, place] = 0
    return left
