"""What a model's own file says about analyses, as SPICE's .op and .ac lines do."""

import cmath
import math
from dataclasses import replace
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError
from powervars.analysis.linear.frequency import FrequencyResponse, frequency_response
from powervars.analysis.linear.steady_state import linearize
from powervars.network.network import Network
from powervars.solve.problem import bind_call


def for_operating_point(network: Network) -> Network:
    """The network, left free, at any levels that its file gives the sources for the operating point."""
    if "steady_state" not in network.studies:
        return network
    if "operating" not in network.cache:
        held = network.copy()
        held.initial = {}
        held.update(overrides=held.studies.pop("steady_state").get("inputs", {}))
        network.cache["operating"] = held
    operating: Network = network.cache["operating"]
    return operating


def small_signal_response(
    network: Network, source: str | None, output: str | None, omega: Any
) -> FrequencyResponse:
    """A file that asks for this study gives the defaults, and is linearised at its operating point."""
    study = network.studies.get("frequency_response", {})
    if study and not bind_call(network, driven=False).system.linear:
        network = linearize(for_operating_point(network), "steady", None)
    omega = study.get("omega") if omega is None else omega
    if source is None and "phasors" in study:
        return _driven_by(study["phasors"], network, output, omega)
    return frequency_response(network, source or study.get("source"), output, omega)


def _driven_by(phasors: Any, network: Network, output: str | None, omega: Any) -> FrequencyResponse:
    """The output's own phasor, when each source has a magnitude and a phase in degrees."""
    try:
        (first, weight), *others = [
            (name, cmath.rect(size, math.radians(turn))) for name, (size, turn) in phasors.items()
        ]
    except (AttributeError, TypeError, ValueError):
        raise PowervarsError(
            "phasors must give each source a magnitude and a phase in degrees: V1 = [2, 90]."
        ) from None
    one = frequency_response(network, first, output, omega)
    total = weight * one.response + sum(
        w * frequency_response(network, n, output, one.omega).response for n, w in others
    )
    return replace(one, response=total, phase=np.unwrap(np.angle(total)), source="AC 1")
