"""What a design can be asked to achieve, and how far one set of values is from achieving it."""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, UnknownName
from elements.core.units import conversion
from elements.core.values import read_number, unit_of
from powervars.analysis.linear.operating_point import final_point
from powervars.analysis.linear.poles import Complex, poles
from powervars.analysis.linear.steady_state import SteadyState
from powervars.analysis.linear.step import step_metrics
from powervars.analysis.linear.switches import on_chosen_sides, require_no_holds
from powervars.analysis.linear.view import chosen_output
from powervars.analysis.tables import amount
from powervars.solve.model import CompiledModel
from powervars.solve.problem import Problem, bind

# The steady value is in the output's unit.
UNITS = {
    "overshoot": "%", "rise_time": "s", "settling_time": "s", "damping_ratio": "",
    "natural_frequency": "rad/s", "steady_value": None,
}  # fmt: skip
# How nearly a value must be met. A limit is met strictly.
TOLERANCE = 1e-5
# Above this damping ratio, a mode's overshoot can be too small to measure.
HEAVY_DAMPING = 0.9
_LIMIT = re.compile(r"\s*([<>])=?(.*)")


class StepTest(NamedTuple):
    """The step that is measured."""

    compiled: CompiledModel
    output: str | None
    source: str | None
    band: float

    def units(self, metric: str) -> tuple[str | None, str | None]:
        """The unit that a metric is given in, and the one that it is checked against."""
        if metric != "steady_value":
            return UNITS[metric], "" if metric == "overshoot" else UNITS[metric]
        derivation = bind(self.compiled, driven=False).derivation
        output = chosen_output(derivation, self.output)
        return derivation.unit(output)[0], derivation.si_unit(output)


class Trial:
    """The metrics at one set of values, each measured when first asked for. One that doesn't exist is NaN."""

    def __init__(self, test: StepTest, params: dict[str, float]) -> None:
        self.test, self.params = test, params
        self._faults: dict[str, str] = {}
        self._found: dict[str, Any] = {}

    def __getitem__(self, metric: str) -> float:
        return float(self._attempt(metric, math.nan))

    def fault(self, metric: str) -> str:
        """Why a metric is NaN."""
        return self._faults.get(metric, "The output returns to where it began. Choose another output.")

    def _attempt(self, name: str, otherwise: Any) -> Any:
        if name not in self._found and name not in self._faults:
            try:
                self._found[name] = self._measure(name)
            except UnknownName:
                raise
            except PowervarsError as error:
                self._faults[name] = str(error)
        return self._found.get(name, otherwise)

    def _measure(self, name: str) -> Any:
        compiled, output, source, band = self.test
        if name == "poles":
            return _final_poles(self.test, self.params)
        if name == "step":
            return step_metrics(compiled, output, source, band=band, params=self.params)
        if name in ("damping_ratio", "natural_frequency"):
            return _least_damped(self._required("poles"))[name == "natural_frequency"]
        if name == "steady_value" and source is None and (problem := self._problem()).system.linear:
            return SteadyState(problem)[chosen_output(problem.derivation, output)]
        return getattr(self._required("step"), name)

    def _required(self, name: str) -> Any:
        found = self._attempt(name, None)
        if name in self._faults:
            raise PowervarsError(self._faults[name])
        return found

    def _problem(self) -> Problem:
        return bind(self.test.compiled, self.params, driven=False)

    @property
    def unstable(self) -> bool:
        """A step response that was seen to settle is proof enough that it is not."""
        return "step" not in self._found and self.least_damping < 0

    @property
    def least_damping(self) -> float:
        """The least damping ratio of any one pole, which is 1 if none is known."""
        found = self._attempt("poles", np.zeros(0, complex))
        return float((-found.real / np.abs(found)).min(initial=1))

    def transformed(self, metric: str) -> float:
        """A metric as the search sees it. Overshoot fades out smoothly, so it goes by its damping ratio."""
        if metric != "overshoot" or self[metric] != 0:
            return _transformed(metric, self[metric])
        poles = self._attempt("poles", np.zeros(0, complex))
        slowest = poles[poles.real.argmax()] if len(poles) else 0j
        if slowest.imag and (ratio := -slowest.real / abs(slowest)) > HEAVY_DAMPING:
            return float(1 - ratio)
        return 1 - self["damping_ratio"] if self["damping_ratio"] > 1 else 0.0


def _transformed(metric: str, value: float) -> float:
    if metric != "overshoot" or not 0 < value < math.inf:
        return value
    decrement = -math.log(value / 100)
    return 1 - decrement / math.hypot(math.pi, decrement)


def _final_poles(test: StepTest, params: dict[str, float]) -> Complex:
    """Those of small motions about the steady state, without any at zero."""
    compiled = test.compiled
    problem = bind(compiled, params, driven=False)
    if not problem.system.affine:
        require_no_holds(problem.system)
        network, values = compiled.network.copy(), final_point(problem).everything()
        network.update(overrides=params)
        network.operating_point = on_chosen_sides(problem.derivation, values, problem.numbers, {})
        network.initial = {}
        compiled, params = CompiledModel(network), {}
    found = poles(compiled, params)
    return np.extract(found != 0, found)


def _least_damped(poles: Complex) -> tuple[float, float]:
    """The damping ratio and frequency of a pair. Neighbouring real poles are a pair with a ratio above 1."""
    real, upper = np.sort(poles[poles.imag == 0].real), poles[poles.imag > 0]
    sums = np.append(2 * upper.real, real[1:] + real[:-1])
    products = np.append(np.abs(upper) ** 2, real[1:] * real[:-1])
    if not len(sums) or (products <= 0).any():
        raise PowervarsError(
            "The model has no pair of poles that could swing, so it has no damping ratio or natural "
            "frequency. Ask for a settling time instead."
        )
    ratios = -sums / (2 * np.sqrt(products))
    return float(ratios.min()) + 0.0, float(np.sqrt(products[ratios.argmin()]))


@dataclass(frozen=True)
class Requirement:
    """A metric that must equal `target` (sense 0), stay below it (1) or stay above it (-1)."""

    metric: str
    target: float
    sense: int
    unit: str | None
    # What a residual is measured against.
    scale: float
    held: bool = False

    def residual(self, trial: Trial) -> float:
        """Signed, and positive on the wrong side of a limit."""
        gap = (trial.transformed(self.metric) - _transformed(self.metric, self.target)) / self.scale
        return math.inf if math.isnan(gap) else gap * (self.sense or 1)

    def violation(self, trial: Trial) -> float:
        """Zero if it is met."""
        return max(0.0, self.residual(trial) if self.sense else abs(self.residual(trial)) - TOLERANCE)

    @property
    def words(self) -> str:
        return self.metric.replace("_", " ")

    def __str__(self) -> str:
        relation = "kept at" if self.held else ("=", "≤", "≥")[self.sense]
        return f"{self.words} {relation} {amount(self.target, self.unit, 6)}"


def read_requirements(metric: str, stated: Any, now: Trial) -> list[Requirement]:
    """From a value, a limit such as "< 5" or ">= 0.7", or a pair of limits (least, most)."""
    limits = [(stated, 0)]
    if isinstance(stated, str) and (match := _LIMIT.fullmatch(stated)):
        limits = [(match[2], 1 if match[1] == "<" else -1)]
    elif isinstance(stated, tuple | list) and len(stated) == 2:
        limits = [(value, sense) for value, sense in zip(stated, (-1, 1)) if value is not None]
    found = [requirement(metric, _read(metric, value, now.test), sense, now) for value, sense in limits]
    if len(found) == 2 and found[0].target > found[1].target:
        raise PowervarsError(
            f"{metric}: nothing lies from {stated[0]} up to {stated[1]}. Give (least, most)."
        )
    return found


def requirement(metric: str, target: float, sense: int, now: Trial, held: bool = False) -> Requirement:
    scale = 1.0 if metric == "overshoot" else abs(target) or abs(np.nan_to_num(now[metric])) or 1.0
    # No overshoot at all is a limit: any heavier damping gives that too.
    sense = sense or int(metric == "overshoot" and target == 0)
    return Requirement(metric, target, sense, now.test.units(metric)[0], scale, held)


def _read(metric: str, value: Any, test: StepTest) -> float:
    unit, si_unit = test.units(metric)
    if metric == "overshoot" and isinstance(value, str):
        value = value.strip().removesuffix("%")
    if unit_of(value) is None:
        number = read_number(value, None, metric)
    else:
        scale, offset = conversion(unit, si_unit) if unit else (1.0, 0.0)
        number = (read_number(value, si_unit, metric) - offset) / scale
    if number < 0 and metric != "steady_value":
        raise PowervarsError(f"{metric} = {number:g} is negative. Give zero or more.")
    return number
