"""Which single value could be to blame for a mismatch."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError
from elements.core.values import split_quantity
from powervars.analysis.fit.experiments import Experiment
from powervars.analysis.fit.least_squares import descend
from powervars.analysis.fit.residuals import Mismatch
from powervars.analysis.fit.transforms import Point, first_point
from powervars.analysis.fit.unknowns import MAX_UNKNOWNS, Unknown, read_unknowns
from powervars.analysis.tables import aligned, amount
from powervars.analysis.written import Written

MOST_REFITTED = 12
STEPS = 30


class Cause(NamedTuple):
    """Changing `name` from `was` to `value` removes `share` of the squared mismatch."""

    name: str
    share: float
    value: float
    was: float
    unit: str | None
    # If not, the share and the value come from the slope alone.
    refitted: bool
    written: Written


class Diagnosis(list[Cause]):
    """The causes, from the likeliest down."""

    @property
    def shares(self) -> dict[str, float]:
        return {cause.name: cause.share for cause in self}

    def plot(self, ax: Any = None) -> Any:
        """A bar for each of the likeliest causes. Returns the Axes."""
        from powervars.plot.fits import plot_shares

        return plot_shares({cause.name: cause.share for cause in self[:MOST_REFITTED]}, ax)

    def __repr__(self) -> str:
        rows = [["name", "explains", "now", "best value"]]
        rows += [
            [
                c.name,
                f"{c.share:.1%}",
                f"{c.written.number(c.was):.5g}",
                amount(c.written.number(c.value), c.written.unit),
            ]
            for c in self[:MOST_REFITTED]
        ]
        rest = [f"  and {len(self) - MOST_REFITTED} more"] * (len(self) > MOST_REFITTED)
        return "\n".join(
            ["The share of the squared mismatch that each value alone could explain", *aligned(rows), *rest]
        )


def diagnose(experiments: Sequence[Experiment], vary: Sequence[str] | None) -> Diagnosis:
    """Every candidate is judged by its slope, and the most promising are then refitted one at a time."""
    unknowns = read_unknowns(experiments, _candidates(experiments) if vary is None else vary)
    ranked = []
    for each in unknowns:
        try:
            ranked.append((_judged(experiments, each, refit=len(unknowns) <= MOST_REFITTED), each))
        except PowervarsError:
            # Some values cannot move alone, such as a zero that keeps initial values from conflicting.
            if vary is not None:
                raise
    ranked.sort(key=lambda pair: -pair[0].share)
    causes = [
        cause if cause.refitted or place >= MOST_REFITTED else _judged(experiments, each, refit=True)
        for place, (cause, each) in enumerate(ranked)
    ]
    return Diagnosis(sorted(causes, key=lambda cause: (not cause.refitted, -cause.share)))


def _candidates(experiments: Sequence[Experiment]) -> list[str]:
    """The parameters and sources that are given as numbers, and are the same for every table."""
    parameters = experiments[0].derivation.parameters
    given = [parameters.given | experiment.params | experiment.inputs for experiment in experiments]
    names = [
        name
        for name, value in given[0].items()
        if all(split_quantity(other[name]) and other[name] == value for other in given)
    ]
    if not 0 < len(names) <= MAX_UNKNOWNS:
        raise PowervarsError(
            f"The model has {len(names)} values that could be to blame. Name from 1 to {MAX_UNKNOWNS}, "
            "as diagnose(['R', 'C'])."
        )
    return names


def _judged(experiments: Sequence[Experiment], each: Unknown, refit: bool) -> Cause:
    mismatch = Mismatch(experiments, [each])
    before, point = mismatch.at(np.array([each.guess])), first_point(mismatch, thorough=refit)
    value, cost = _refitted(mismatch, point) if refit else _extrapolated(mismatch, point)
    total = float(before @ before)
    if cost >= total * (1 - 1e-9) or total <= (1e3 * mismatch.precision) ** 2 * (
        mismatch.data @ mismatch.data
    ):
        return Cause(each.name, 0.0, each.guess, each.guess, each.unit, refit, each.written)
    return Cause(each.name, 1 - cost / total, value, each.guess, each.unit, refit, each.written)


def _refitted(mismatch: Mismatch, point: Point) -> tuple[float, float]:
    best = descend(mismatch, point, None, STEPS)
    return float(best.point.values[0]), 2 * float(best.cost)


def _extrapolated(mismatch: Mismatch, point: Point) -> tuple[float, float]:
    misses, slopes = (
        mismatch.at(point.values),
        mismatch.slopes(point.values, point.sizes, accurate=False).matrix,
    )
    value = np.clip(
        point.values - np.linalg.lstsq(slopes, misses)[0] * point.sizes, mismatch.low, mismatch.high
    )
    left = misses + slopes @ ((value - point.values) / point.sizes)
    return float(value[0]), float(left @ left)
