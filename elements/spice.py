"""Elements that follow SPICE's own conventions."""

from typing import Any

from elements.base import Element, Leak, Parameter
from elements.domains import ELECTRICAL


class CurrentSink(Element):
    """Draws the current `value` out of its first node, as SPICE's current sources do. It stores no energy."""

    ports = (ELECTRICAL,)
    parameters = {"value": Parameter("A", meaning="The current")}
    law = "current = -value"
    inputs = ("value",)
    source = True


class SubstrateLeak(Element):
    """SPICE's conductance from a bipolar transistor to its substrate. It stores no energy."""

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {"GMIN": Parameter("S", 1e-12, minimum=0, meaning="The conductance")}
    law = "current = GMIN*voltage"


class RelaySwitch(Element):
    """SPICE's switch: it closes when `control` rises above Vt + Vh, and opens when it falls below Vt - Vh.

    Its resistance is Ron when closed and Roff when open. Between the thresholds it starts open, unless
    `on` is 1. As in ngspice, if Vh is zero or negative it changes over as soon as `control` reaches the
    nearer threshold. It stores no energy.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {
        "control": Parameter(meaning="The signal that works it"),
        "Vt": Parameter(None, 0, meaning="The threshold"),
        "Vh": Parameter(None, 0, meaning="The hysteresis to each side"),
        "Ron": Parameter("ohm", 1, minimum=0, meaning="The resistance when closed"),
        "Roff": Leak("ohm", 1e12, minimum=0, meaning="The resistance when open"),
        "on": Parameter("", 0, minimum=0, maximum=1, meaning="1 if it starts closed"),
    }
    inputs = ("control",)
    # `side` is where `control` last was, outside the thresholds. A margin keeps round-off from setting it.
    modes = {
        "side": "1 if control > Vt + margin else -1 if control < Vt - margin else side",
        "flipped": "1 - on if control > Vt + abs(Vh) else on if control < Vt - abs(Vh)"
        " else flipped if Vh > 0 else side**2*(1 - side*(1 - 2*on))/2",
    }
    inner_modes = ("side",)
    derived = {"margin": "max(abs(Vh), 1e-6)"}
    law = "voltage = (Ron*(on + (1 - 2*on)*flipped) + Roff*(1 - on - (1 - 2*on)*flipped))*current"


class WindingLead(Element):
    """A wire into one coil of CoupledInductors, which gives that coil a name of its own, as in a netlist.

    It carries the coil's current, lends its name to the coil's inductance `L`, and reports as its `voltage`
    the signal `coil`. It stores no energy.
    """

    ports = (ELECTRICAL,)
    parameters = {"L": Parameter("H", minimum=0, meaning="The inductance of the coil")}
    _meanings = {"coil": "The signal that is the coil's voltage."}
    law = "across = 0"
    units = {"voltage": "V"}

    def __init__(self, name: str, first: str, second: str, L: Any, coil: str) -> None:
        super().__init__(name, first, second, L)
        self.signals = {"voltage": str(coil)}

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"coil": self.signals["voltage"]}
