"""Linear thermal elements. Temperatures are absolute, and the power is the heat flow itself."""

from elements.base import Element, Parameter
from elements.domains import THERMAL
from elements.kinds import _AcrossSource, _Store, _ThroughSource


class HeatCapacity(_Store):
    """heat_flow = C d(temperature)/dt. It stores C temperature, and needs an `initial` temperature."""

    ports = (THERMAL,)
    grounded = True
    needs_initial = True
    parameters = {"C": Parameter("J/K", minimum=0)}
    law = "heat_flow = der(C*temperature)"
    energy = "C*temperature"


class ThermalResistor(Element):
    """temperature = R heat_flow. It stores no energy, and passes on all the heat that it takes in."""

    ports = (THERMAL,)
    parameters = {"R": "K/W"}
    law = "temperature = R*heat_flow"


class TemperatureSource(_AcrossSource):
    """Holds its first node at the temperature `value` above its second."""

    ports = (THERMAL,)
    parameters = {"value": "K"}


class HeatSource(_ThroughSource):
    """Drives the heat flow `value` into its first node."""

    ports = (THERMAL,)
    parameters = {"value": "W"}
