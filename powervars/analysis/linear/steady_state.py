"""The steady state, and the linear model about an operating point."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import sympy as sp

from elements.base import as_expression
from elements.core.errors import PowervarsError, unknown
from powervars.analysis.linear.bias import deviation, source_biases
from powervars.analysis.linear.held_point import held_in_states
from powervars.analysis.linear.operating_point import (
    OperatingPoint,
    final_point,
    require_stable,
    starting_states,
    steady_from,
)
from powervars.analysis.linear.switches import on_chosen_sides, require_no_holds, require_unswitched
from powervars.analysis.linear.symbolic_point import needs_symbols, symbolic_point
from powervars.analysis.tables import table
from powervars.network.network import Network
from powervars.network.parameters import as_mapping, names_in
from powervars.solve.initial.histories import consistent_start
from powervars.solve.model import CompiledModel
from powervars.solve.problem import Overrides, Problem, bind
from powervars.solve.roots import check_steady_output
from powervars.solve.steady.approach import NoSteadyState
from powervars.solve.steady.delayed import runs_from_start
from powervars.solve.steady.transient import at_rest

Value = TypeVar("Value")


class SignalValues(Mapping[str, Value]):
    """It lists the main signals, and holds any signal that it can work out."""

    @cached_property
    @abstractmethod
    def _names(self) -> list[str]: ...

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: object) -> bool:
        try:
            self[name]  # type: ignore[index]
        except PowervarsError:
            return False
        return True


class SteadyState(SignalValues[float]):
    """Where a model comes to rest.

    `state["R.current"]` gives any signal, output or expression of them. Outputs are in their own units.

    Its keys are the outputs, the states and the inputs.
    """

    def __init__(self, problem: Problem, reached: bool = False) -> None:
        self.point = final_point(problem, reached)
        # A model that is held has its point with tight leaks, and its integrals must agree with that.
        leaks = {name: self.point.evaluator.numbers[name] for name in problem.leaks}
        self._delayed = replace(problem, numbers=problem.numbers | leaks)
        self._problem = self._delayed.lagged()

    def __getitem__(self, name: str) -> float:
        return self._value(name, self._problem.derivation.reported(name))

    def in_si(self, name: str) -> float:
        """A signal, with any output in SI rather than in its own unit."""
        return self._value(name, self._problem.derivation.expression(name))

    def _value(self, name: str, expression: sp.Expr) -> float:
        derivation = self._problem.derivation
        # Each derivation learns of an integral when a signal names it.
        self._delayed.derivation.expression(name)
        integrals = {each: self._integral(each) for each in derivation.integrals_in([expression])}
        if math.isnan(value := self.point.value(expression, integrals)):
            check_steady_output(name, expression, lambda part: self.point.value(part, integrals))
        return value + 0.0

    def _drifts(self, integral: str) -> bool:
        return bool(self.point.value(self._problem.derivation.integrals[integral].integrand))

    def _integral(self, name: str) -> float:
        problem = self._problem
        if self._drifts(name):
            raise NoSteadyState(
                f"{name} has no steady value: it goes on changing at a constant rate. "
                "Ask for that rate, or simulate to the time that you need."
            )
        x0, system = starting_states(problem), problem.variant.extended((name,)).system
        if system.linear and len(system.states) == len(x0) + 1:
            return float(steady_from(problem, x0, (name,)).x[system.state_places[name]])
        for samples in runs_from_start(self._delayed, (name,)):
            place = samples.evaluator.system.state_places[name]
            states = samples.x[:, [*range(len(self._delayed.system.states)), place]]
            if not samples.failure and at_rest(problem, samples, states).all():
                return float(samples.x[-1, place])
        raise NoSteadyState(
            f"{name} does not come to rest in a run. Add damping, or simulate to a chosen time."
        )

    @cached_property
    def _names(self) -> list[str]:
        derivation = self._problem.derivation
        outputs = [
            name
            for name in derivation.own_outputs
            if not any(map(self._drifts, derivation.integrals_in([derivation.reported(name)])))
        ]
        lags = {lag.name for lag in derivation.system.lags}
        states = [store.shown for store in derivation.states if store.variable not in lags]
        return list(dict.fromkeys([*outputs, *states, *derivation.system.inputs]))

    def unit(self, name: str) -> str | None:
        """The unit that a signal is given in, where that is known."""
        self._problem.derivation.reported(name)
        return self._problem.derivation.unit(name)[0]

    def __repr__(self) -> str:
        return table([[name, f"{self[name]:.8g}", self.unit(name) or ""] for name in self if name in self])


def steady_state(
    compiled: CompiledModel, params: Overrides = None, inputs: Overrides = None, initial: Overrides = None
) -> SteadyState:
    """Each input is at its final value. Initial values matter where there are many steady states."""
    problem = bind(compiled, params, inputs, initial)
    state = SteadyState(problem, reached=True)
    # A file may ask for its operating point, stable or not, as SPICE's .op does of an oscillator.
    asked = compiled.network.studies.get("steady_state", {}).get("unstable") is True
    require_stable(problem.lagged(), state.point, only_warn=asked)
    return state


def linearize(
    compiled: CompiledModel,
    at: Overrides | str = "steady",
    inputs: Overrides = None,
    contacts: Overrides = None,
) -> Network:
    """The same network, in which every signal stands for its deviation from the operating point.

    `at` is "steady", "start" or values of signals, which replace those at the start. `inputs` sets the
    sources' biases. A source that varies stays as the forcing, less its bias.
    """
    if not isinstance(at, Mapping) and not (isinstance(at, str) and at in ("steady", "start")):
        raise unknown("operating point", at, ["steady", "start", "a dict such as {'J.angle': 0.5}"])
    if compiled.network.operating_point is not None:
        return compiled.network.copy()
    compiled = compiled.with_inputs(as_mapping(inputs, "inputs"))
    parameters, given = compiled.flat.parameters, as_mapping(at if isinstance(at, Mapping) else None, "at")
    chosen = {name: given.pop(name) for name in parameters.inputs if name in given} | as_mapping(
        inputs, "inputs"
    )
    biases = source_biases(parameters, chosen, at_start=at == "start")
    derivation, sources, numbers = compiled.derivation, parameters.nominal.inputs, parameters.nominal.numbers
    derivation.system.refuse_triggers("linearize")
    require_no_holds(derivation.system)
    require_unswitched(
        derivation,
        [
            name
            for name, source in sources.items()
            if name not in chosen
            and numbers.keys() >= set(source.parameters)
            and source.final(numbers) is None
        ],
    )
    if needs_symbols(compiled, given, biases):
        derivation.system.refuse_delays("An operating point in symbols")
        point = symbolic_point(compiled, given, biases, steady=at == "steady")
    else:
        point = _numeric_point(compiled, given, biases, at == "steady", chosen)
        point = held_in_states(derivation, point, given)
    linear = compiled.network.copy()
    linear.operating_point = on_chosen_sides(derivation, point, numbers, as_mapping(contacts, "contacts"))
    for value in linear.operating_point.values():
        for name in names_in(as_expression(value)) if isinstance(value, str) else ():
            if name not in parameters.specs:
                linear.declare(name, None, None)
    linear.initial = {}
    linear.defaults = {key: value for key, value in linear.defaults.items() if key not in ("start", "events")}
    linear.studies.pop("steady_state", None)
    linear.overrides |= {name: deviation(sources.get(name), bias) for name, bias in biases.items()}
    return linear


def _numeric_point(
    compiled: CompiledModel,
    given: Overrides,
    biases: Mapping[str, float | sp.Expr],
    steady: bool,
    chosen: Mapping[str, object],
) -> dict[str, float | str]:
    parameters = compiled.flat.parameters
    numbers, sources = parameters.nominal.numbers, parameters.nominal.inputs
    # Sources that settle by themselves take the model along the path of its own run.
    own = {name for name, each in sources.items() if steady and each.final(numbers) is not None} - {*chosen}
    problem = bind(compiled, None, {name: biases[name] for name in biases if name not in own}, given)
    if steady:
        state = SteadyState(problem)
        point = state.point
    else:
        evaluator, x = consistent_start(
            problem, 0.0, 1.0, None if given else compiled.network.defaults.get("start")
        )
        point = OperatingPoint(evaluator, 0.0, x, evaluator.event_iteration(0.0, x))
    derivation, values = problem.derivation, point.everything()
    outputs = [derivation.expression(name) for name in derivation.outputs]
    for name in derivation.integrals_in([output for output in outputs if not output.is_Symbol]):
        values[name] = state[name] if steady and name in state else problem.integral_start(name)
    if lost := [name for name, value in values.items() if not math.isfinite(value)]:
        raise PowervarsError(f"{lost[0]} has no finite value at this operating point. Choose another point.")
    return {name: _tidied(value) for name, value in values.items() if value}


def _tidied(value: float) -> float | str:
    """Without its round-off. A simple angle is kept exact, so that its sine or cosine can be zero."""
    twelfths = round(12 * value / math.pi)
    if 0 < abs(twelfths) <= 240 and math.isclose(value, twelfths * math.pi / 12, rel_tol=1e-13):
        return str(twelfths * sp.pi / 12)
    short = float(f"{value:.9g}")
    return short if math.isclose(short, value, rel_tol=1e-13) else value
