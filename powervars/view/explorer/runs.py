"""The simulations behind an explorer: a whole run, or the latest stretch of an endless one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, SimulationError
from elements.inputs.pieces import Array
from powervars.analysis.fit.experiments import Experiment
from powervars.solve.integrate import FIXED
from powervars.solve.model import CompiledModel
from powervars.solve.options import read_options
from powervars.solve.problem import bind
from powervars.solve.result import Result
from powervars.solve.simulate import simulate

# The most samples that an endless run holds, unless fixed steps make more.
MOST_KEPT = 4000


class Runs:
    """`t` and `values` are for plotting. `result` is the latest simulation, and `fault` why it failed."""

    def __init__(
        self,
        compiled: CompiledModel,
        names: Sequence[str],
        options: Mapping[str, Any],
        experiment: Experiment | None,
        params: Mapping[str, Any],
    ) -> None:
        self.compiled, self.names, self.experiment = compiled, names, experiment
        self.options = dict(options)
        self._initial = self.options.pop("initial")
        self.inputs = experiment.inputs if experiment else None
        try:
            self._first = self._simulate(params, self.options, None)
        except SimulationError as error:
            if error.partial is None:
                raise
            self._first = error.partial
        self.units = [self._first.unit(name) for name in names]
        self.clear()
        self.start, self.span, self._fixed_step = _timing(compiled.network.defaults, options)

    def _simulate(
        self, params: Mapping[str, Any], options: Mapping[str, Any], after: Result | None
    ) -> Result:
        checked = read_options(**options, defaults=self.compiled.network.defaults)
        return simulate(bind(self.compiled, params, self.inputs, self._initial), checked, after)

    def clear(self) -> None:
        self.result: Result | None = None
        self.fault = ""
        self.t, self.values = np.zeros(0), np.zeros((len(self.names), 0))

    def run_whole(self, params: Mapping[str, Any]) -> None:
        self.clear()
        self._append(params, self.options)

    def run_on(self, params: Mapping[str, Any], duration: float) -> None:
        """Go on for about this long, and forget what is more than a span old."""
        now = float(self.t[-1]) if len(self.t) else self.start
        if step := self._fixed_step:
            end, times = now + step * max(round(duration / step), 1), None
        else:
            count = min(max(len(self._first.t), MOST_KEPT // 4), MOST_KEPT) * min(duration / self.span, 1)
            end = now + duration
            times = np.linspace(now, end, math.ceil(count) + 1)
        self._append(params, {**self.options, "t_span": (now, end), "t_eval": times, "events": ()})
        if len(self.t):
            first = self.t.searchsorted(self.t[-1] - self.span)
            self.t, self.values = self.t[first:], self.values[:, first:]

    def _append(self, params: Mapping[str, Any], options: Mapping[str, Any]) -> None:
        try:
            result = self._simulate(params, options, self.result)
            self.fault = ""
        except PowervarsError as error:
            result, self.fault = getattr(error, "partial", None), str(error)  # type: ignore[assignment]
        if result is None or not len(result.t):
            return
        try:
            values = result.values(self.names)
        except PowervarsError as error:
            self.fault = self.fault or str(error)
            return
        # A stretch begins at the time where the one before it ended.
        kept = max(len(self.t) - 1, 0)
        self.t, self.values = np.append(self.t[:kept], result.t), np.hstack([self.values[:, :kept], values])
        self.result = result

    def measured(self) -> dict[str, tuple[Array, Array]]:
        """The times and values of each column of data, in the unit that results give."""
        if (experiment := self.experiment) is None:
            return {}
        return {
            name: (experiment.t, (experiment.measured[name] - scale.shift) / scale.gain)
            for name, scale in experiment.scales.items()
        }

    def rms_errors(self, params: Mapping[str, Any]) -> dict[str, tuple[float, str | None]]:
        """The RMS error against each column of data, with its unit."""
        if self.experiment is None:
            return {}
        experiment = replace(self.experiment, params=dict(params))
        try:
            predicted = experiment.predicted(experiment.run())
        except SimulationError as error:  # The data may go on for longer than the plot.
            self.fault = str(error)
            return {}
        with np.errstate(over="ignore"):
            squares = {name: (values - experiment.measured[name]) ** 2 for name, values in predicted.items()}
            return {
                name: (math.sqrt(np.nanmean(square)), experiment.scales[name].unit)
                for name, square in squares.items()
            }


def _timing(defaults: Mapping[str, Any], options: Mapping[str, Any]) -> tuple[float, float, float | None]:
    """The start and the length of a whole run, and the step if it is fixed."""
    settings = {**defaults, **{key: value for key, value in options.items() if value is not None}}
    run_options = read_options(
        settings.get("t_span"),
        settings.get("t_eval") if options["t_span"] is None else None,
        settings.get("dt") if settings.get("method") in FIXED else None,
    )
    return run_options.t0, run_options.t1 - run_options.t0, run_options.dt
