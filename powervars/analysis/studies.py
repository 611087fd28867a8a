"""What a model's own file says about analyses, as SPICE's .op and .ac lines do."""

from typing import Any

from powervars.analysis.frequency import FrequencyResponse, frequency_response
from powervars.analysis.operating import linearize
from powervars.network.network import Network
from powervars.solve.problem import pose


def for_operating_point(network: Network) -> Network:
    """Where a file gives its sources separate levels for the operating point: the network at those, left free."""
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
    """A file that asks for a frequency response gives the defaults, and is linearised at its operating point."""
    study = network.studies.get("frequency_response", {})
    if study and not pose(network, driven=False).system.linear:
        network = linearize(for_operating_point(network), "steady", None)
    return frequency_response(
        network, source or study.get("source"), output, study.get("omega") if omega is None else omega
    )
