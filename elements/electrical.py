"""Linear electrical elements."""

from elements.base import Element, Parameter
from elements.domains import ELECTRICAL
from elements.kinds import _AcrossSource, _Store, _ThroughSource


class Resistor(Element):
    """voltage = R current. It stores no energy."""

    ports = (ELECTRICAL,)
    parameters = {"R": "ohm"}
    law = "voltage = R*current"


class Capacitor(_Store):
    """current = C d(voltage)/dt. It stores C voltage**2 / 2, and `initial` is its voltage."""

    ports = (ELECTRICAL,)
    parameters = {"C": Parameter("F", minimum=0)}
    law = "current = der(C*voltage)"
    energy = "C*voltage**2/2"


class Inductor(_Store):
    """voltage = L d(current)/dt. It stores L current**2 / 2, and `initial` is its current."""

    ports = (ELECTRICAL,)
    parameters = {"L": Parameter("H", minimum=0)}
    law = "voltage = der(L*current)"
    energy = "L*current**2/2"


class VoltageSource(_AcrossSource):
    """Holds its first node at `value` above its second."""

    ports = (ELECTRICAL,)
    parameters = {"value": "V"}


class CurrentSource(_ThroughSource):
    """Drives the current `value` into its first node."""

    ports = (ELECTRICAL,)
    parameters = {"value": "A"}
