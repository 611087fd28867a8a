"""What a model's own file says about analyses, as SPICE's .op and .ac lines do."""

import cmath
import math
from typing import Any

from elements.core.errors import PowervarsError
from powervars.analysis.linear.frequency import FrequencyResponse, frequency_response
from powervars.analysis.linear.poles import Complex
from powervars.analysis.linear.small_signal import with_named_slopes
from powervars.analysis.linear.steady_state import linearize
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel
from powervars.solve.problem import bind


def for_small_signals(compiled: CompiledModel) -> CompiledModel:
    """The model at its operating point, if its file asks for a frequency response and it is not linear.

    The file may give some parameters other values for small signals, which leave that point where it is.
    """
    study = compiled.network.studies.get("frequency_response", {})
    if study and not bind(compiled, driven=False).system.linear:
        if not compiled.at_bias:
            held = compiled.for_operating_point
            linear = with_named_slopes(linearize(held, "steady", None), held.derivation, as_spice=True)
            compiled.at_bias = CompiledModel(linear)
        compiled = compiled.at_bias
    if "params" in study:
        return CompiledModel(compiled.network.with_values(as_mapping(study["params"], "params")))
    return compiled


def small_signal_response(
    compiled: CompiledModel,
    source: str | None,
    output: str | None,
    omega: Any,
    known_poles: Complex | None = None,
) -> FrequencyResponse:
    """A file that asks for this study gives the defaults, and is linearised at its operating point."""
    study = compiled.network.studies.get("frequency_response", {})
    compiled = for_small_signals(compiled)
    omega = study.get("omega") if omega is None else omega
    return frequency_response(compiled, source or stated_source(compiled), output, omega, known_poles)


def stated_source(compiled: CompiledModel) -> str | dict[str, complex] | None:
    """What the model's file says drives its frequency response."""
    study = compiled.network.studies.get("frequency_response", {})
    return _phasors(study["phasors"]) if "phasors" in study else study.get("source")


def _phasors(stated: Any) -> dict[str, complex]:
    """From a magnitude and a phase in degrees for each source."""
    try:
        phasors = {name: cmath.rect(size, math.radians(turn)) for name, (size, turn) in stated.items()}
    except (AttributeError, TypeError, ValueError):
        phasors = {}
    if not phasors:
        raise PowervarsError(
            "phasors must give each source a magnitude and a phase in degrees: V1 = [2, 90]."
        )
    return phasors
