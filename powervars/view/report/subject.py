"""The model that a report is about, and what several of its sections share."""

from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.domains import THROUGH
from powervars.analysis.fit.compare import Comparison
from powervars.analysis.linear.poles import Complex, poles
from powervars.analysis.linear.steady_state import linearize
from powervars.analysis.linear.step import StepMetrics, step_metrics
from powervars.analysis.linear.view import nonlinear_parts
from powervars.analysis.span import natural_span
from powervars.solve.model import CompiledModel
from powervars.solve.options import read_options
from powervars.solve.problem import bind
from powervars.solve.result import Result
from powervars.solve.simulate import simulate
from powervars.solve.steady.approach import NoSteadyState
from powervars.view.report.markup import cause

MOST_SIGNALS = 6
MOST_CHANNELS = 3


class Subject:
    """Making one raises any fault in the wiring or in `t_span`. Sections add their `highlights`."""

    def __init__(
        self, compiled: CompiledModel, t_span: Any, fitted: list[str], comparison: Comparison | None
    ) -> None:
        self.compiled, self.fitted = compiled, fitted
        self.derivation = compiled.derivation
        self.nonlinear = nonlinear_parts(self.derivation)
        self.qualifier = ", linearised" if self.nonlinear else ""
        self.states = [store.shown for store in self.derivation.states]
        self.sources = list(self.derivation.system.sources)
        self.highlights: dict[str, str] = {}
        self.span_is_given = t_span is not None or bool(
            compiled.network.defaults.keys() & {"t_span", "t_eval"}
        )
        driven = (
            comparison.experiments[0].driven
            if comparison and isinstance(comparison.results[0], Result)
            else []
        )
        # The sources that have no values but the data's. The run is then the comparison's.
        self.data_driven = [name for name in driven if self.derivation.parameters.given.get(name) is None]
        self._asked: Result | None = None
        if comparison and self.data_driven:
            if t_span is not None:
                raise PowervarsError(
                    f"Only the data gives {listing(self.data_driven)}, so the run covers the data's times. "
                    "Leave out the time span."
                )
            self._asked, self.span_is_given = comparison.results[0], True
        elif t_span is not None:
            self._asked = self._simulate(t_span)

    @cached_property
    def signals(self) -> list[str]:
        """The outputs, or else the states, or else what passes through the loads."""
        loads = (p for p in self.derivation.parts.values() if len(p.nodes) == 1 and not p.element.source)
        passing = [f"{part.name}.{part.domains[0].words[THROUGH]}" for part in loads]
        return self.derivation.main_signals() or passing or self.sources

    @cached_property
    def shown_signals(self) -> list[str]:
        """Spread from the first to the last, so that a long chain is seen from end to end."""
        last, most = len(self.signals) - 1, MOST_SIGNALS - 1
        if last <= most or self.derivation.own_outputs:
            return self.signals[:MOST_SIGNALS]
        return [self.signals[last * place // most] for place in range(MOST_SIGNALS)]

    def channels(self) -> list[tuple[str, str]]:
        """Pairs of a source and an output. With no outputs the last state serves: a chain's far end."""
        if not self.sources:
            raise PowervarsError("The model has no source to respond to.")
        study = self.compiled.network.studies.get("frequency_response", {})
        sources = [study["source"]] if "source" in study else self.sources
        outputs = self.derivation.own_outputs or self.signals[-1:]
        return list(islice(((source, output) for output in outputs for source in sources), MOST_CHANNELS))

    def linear(self) -> CompiledModel:
        """The model itself if it is linear, and otherwise its tangent at the steady state."""
        if isinstance(self._tangent, str):
            raise PowervarsError(self._tangent)
        return self._tangent

    @cached_property
    def poles(self) -> Complex:
        """Those of `linear()`, which most sections need."""
        return poles(self.linear())

    def known_poles(self) -> Complex | None:
        """For the analyses that can do without, as they must where a delay makes the poles endless."""
        return None if self.derivation.system.delays else self.poles

    @cached_property
    def _tangent(self) -> CompiledModel | str:
        if not self.nonlinear:
            return self.compiled
        try:
            return CompiledModel(linearize(self.compiled.for_operating_point))
        except NoSteadyState:
            culprits = listing(self.nonlinear, 4)
            return f"The model is nonlinear (in {culprits}), and no steady state was found to linearise at."
        except PowervarsError as error:
            return cause(error)

    @cached_property
    def unsettled(self) -> list[str]:
        """The sources that have no final value."""
        values = self.derivation.parameters.nominal
        endless = [name for name, each in values.inputs.items() if each.final(values.numbers) is None]
        return endless + [name for name in self.sources if name not in values.inputs]

    @cached_property
    def stepped(self) -> str | None:
        """The source to step, or None if the model's own run is a step."""
        if self.unsettled:
            return self.unsettled[0]
        at_rest = self.sources and self.compiled.network.defaults.get("start") == "steady"
        return self.channels()[0][0] if at_rest else None

    @cached_property
    def metrics(self) -> dict[str, StepMetrics | str]:
        """Each output's step metrics in the full model, or why it has none."""
        found: dict[str, StepMetrics | str] = {}
        for output in self.derivation.own_outputs[:MOST_CHANNELS] or self.signals[-1:]:
            try:
                known = self.known_poles() if self.derivation.system.linear else None
                found[output] = step_metrics(self.compiled, output, self.stepped, known_poles=known)
            except PowervarsError as error:
                found[output] = cause(error)
        return found

    @cached_property
    def result(self) -> Result:
        if self._asked is not None:
            return self._asked
        if self.span_is_given:
            return self._simulate(None)
        # The poles at a nonlinear model's steady state do not say how long it takes to get there.
        measured = self.metrics.values() if self.nonlinear and not self.stepped else []
        settling = max((each.settling_time for each in measured if not isinstance(each, str)), default=0)
        return self._simulate(natural_span(bind(self.compiled), self._poles_for_span(), settling))

    def _poles_for_span(self) -> Complex:
        """With no steady state, those at the start serve. Failing that, the inputs alone decide."""
        try:
            if isinstance(self._tangent, str):
                return poles(
                    CompiledModel(linearize(self.compiled, "start", dict.fromkeys(self.unsettled, 0)))
                )
            return self.poles
        except PowervarsError:
            return np.zeros(0, complex)

    def _simulate(self, t_span: Any) -> Result:
        options = read_options(t_span, defaults=self.compiled.network.defaults)
        return simulate(bind(self.compiled), options)
