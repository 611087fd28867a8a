"""A table's runs for nearby values, made in lanes that share their steps.

Their differences are then the slopes of one discrete solution, with no noise from step control, whatever the
tolerance. This is internal numerical differentiation (Hairer, Norsett and Wanner, section I.14).
"""

from collections.abc import Sequence

import numpy as np

from elements.inputs.pieces import Array
from powervars.analysis.fit.transient import TimeSeries
from powervars.analysis.fit.unknowns import Unknown, UnknownKind, applied
from powervars.solve.lanes.ensemble import Ensemble, ensemble
from powervars.solve.problem import Problem

# The most states that one call may sample, over all its times and lanes.
_MOST_SAMPLED = 50_000_000


class SharedSteps:
    """`own` are the places of the unknowns that this table depends on."""

    def __init__(self, experiment: TimeSeries, table: int, unknowns: Sequence[Unknown]) -> None:
        self.own = [place for place, each in enumerate(unknowns) if each.table in (None, table)]
        self._experiment, self._table, self._unknowns = experiment, table, [unknowns[k] for k in self.own]
        self.rtol = experiment.options.rtol or 0.0
        # Failures less successes. A stiff model fails every time, and should not keep trying.
        self._failures = 0
        self._ensemble: Ensemble | None = None

    @property
    def serves(self) -> bool:
        """Whether lanes are still worth trying."""
        return self._failures <= 1

    def _problem(self, values: dict[str, float]) -> Problem:
        numbers = [values.get(each.target, 0.0) for each in self._unknowns]
        return applied(self._experiment, self._table, self._unknowns, numbers).problem()

    def _like(self, columns: dict[str, Array]) -> Ensemble | None:
        example = {name: float(column[np.argmax(column != 0)]) for name, column in columns.items()}
        experiment, outputs = self._experiment, list(self._experiment.measured)
        size = len(experiment.x) * len(experiment.derivation.system.states) * (len(self.own) + 1)
        if size > _MOST_SAMPLED or not example:
            return None
        shared = experiment.params, experiment.initial.values()
        return ensemble(self._problem, example, experiment.options, outputs, *shared, exact=False)

    def run(self, points: Array) -> dict[str, Array] | None:
        """Each signal in its data's unit, by column of `points` and by row, or None if lanes do not serve."""
        varied = applied(self._experiment, self._table, self._unknowns, list(points))
        given = varied.params | varied.inputs | varied.initial
        names = (each.target for each in self._unknowns if each.kind is not UnknownKind.OFFSET)
        columns = {name: given[name] for name in names}
        lanes = self._ensemble = self._ensemble or self._like(columns)
        signals = lanes.together(bound) if lanes and (bound := lanes.binding(columns)).usual.all() else None
        self._failures += -1 if signals else 1 if lanes else 2
        if not signals:
            return None
        by_row = zip(varied.measured, (each.T for each in signals))
        return {name: varied.as_measured(name, each, out=each).T for name, each in by_row}
