"""Elements that follow SPICE's own conventions and device models."""

from typing import Any

from elements.base import Element, Parameter
from elements.domains import ELECTRICAL

# k T / q at SPICE's nominal temperature of 27 degC.
THERMAL_VOLTAGE = 1.380649e-23 * 300.15 / 1.602176634e-19


class CurrentSink(Element):
    """Draws the current `value` out of its first node, as SPICE's current sources do. It stores no energy."""

    ports = (ELECTRICAL,)
    parameters = {"value": Parameter("A", meaning="The current")}
    law = "current = -value"
    inputs = ("value",)
    source = True


class RelaySwitch(Element):
    """SPICE's switch: it closes when `control` rises above Vt + Vh, and opens when it falls below Vt - Vh.

    Its resistance is Ron when closed and Roff when open. Between the thresholds it starts open, unless
    `on` is 1. It stores no energy.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {
        "control": Parameter(meaning="The signal that works it"),
        "Vt": Parameter(None, 0, meaning="The threshold"),
        "Vh": Parameter(None, 0, minimum=0, meaning="The hysteresis to each side"),
        "Ron": Parameter("ohm", 1, minimum=0, meaning="The resistance when closed"),
        "Roff": Parameter("ohm", 1e12, minimum=0, meaning="The resistance when open"),
        "on": Parameter("", 0, minimum=0, maximum=1, meaning="1 if it starts closed"),
    }
    inputs = ("control",)
    modes = {"flipped": "1 - on if control > Vt + Vh else on if control < Vt - Vh else flipped"}
    law = "voltage = (Ron*(on + (1 - 2*on)*flipped) + Roff*(1 - on - (1 - 2*on)*flipped))*current"


class JunctionDiode(Element):
    """SPICE's diode at 27 degC: current = IS (exp(junction/(N kT/q)) - 1), behind the resistance RS.

    The parameters are SPICE's, and a term is left out if its parameter is: breakdown (BV, IBV, NBV),
    recombination (ISR, NR), high injection (IKF), depletion charge (CJO, VJ, M, FC) and transit time (TT).
    The account counts the little energy in those charges as dissipated.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {
        "IS": Parameter("A", 1e-14, minimum=0, meaning="The saturation current"),
        "N": Parameter("", 1, minimum=0, meaning="The emission coefficient"),
        "RS": Parameter("ohm", 0, minimum=0, meaning="The series resistance"),
        "CJO": Parameter("F", 0, minimum=0, meaning="The junction capacitance at zero bias"),
        "VJ": Parameter("V", 1, minimum=0, meaning="The junction potential"),
        "M": Parameter("", 0.5, minimum=0, maximum=0.9, meaning="The grading coefficient"),
        "FC": Parameter("", 0.5, minimum=0, maximum=0.95, meaning="The forward-bias coefficient"),
        "TT": Parameter("s", 0, minimum=0, meaning="The transit time"),
        "BV": Parameter("V", 0, minimum=0, meaning="The reverse breakdown voltage"),
        "IBV": Parameter("A", 1e-3, minimum=0, meaning="The current at breakdown"),
        "NBV": Parameter("", 1, minimum=0, meaning="The emission coefficient in breakdown"),
        "ISR": Parameter("A", 0, minimum=0, meaning="The recombination current"),
        "NR": Parameter("", 2, minimum=0, meaning="The emission coefficient of recombination"),
        "IKF": Parameter("A", 0, minimum=0, meaning="The high-injection knee current"),
        "GMIN": Parameter("S", 1e-12, minimum=0, meaning="The conductance across the junction"),
    }
    _meanings = {"first": "The anode.", "second": "The cathode."}
    variables = ("junction",)
    units = {"junction": "V", "knee": "V"}

    def __init__(self, name: str, *nodes_and_values: Any, initial: Any = None, **values: Any) -> None:
        super().__init__(name, *nodes_and_values, initial=initial, **values)
        used = {key for key, value in self.values.items() if value != 0}
        absent = [word for key, group in _TERMS.items() if key not in used for word in (key, *group)]
        absent += [] if used & {"CJO", "ISR"} else ["VJ", "M"]
        # Setting the parameter of a term that is left out must be an error, and not do nothing.
        self.specs = {key: spec for key, spec in self.specs.items() if key not in absent}
        conduction = _conduction(used)
        stored = {"CJO": _DEPLETION, "TT": f"TT*({conduction}) + {_FLOOR}*junction"}
        charges = [charge for key, charge in stored.items() if key in used]
        # The state is the charge: an error that is small in the voltage can be vast in the charge.
        charging = f" + der({' + '.join(charges)})" if charges else ""
        self.law = ("voltage = junction + RS*current", f"current = {conduction} + GMIN*junction{charging}")
        self.derived = {"knee": _KNEE} if "BV" in used else {}

    @classmethod
    def usage(cls) -> str:
        return "JunctionDiode(name, anode, cathode, IS=..., N=..., RS=...)"


_TERMS = {"CJO": ["FC"], "TT": [], "BV": ["IBV", "NBV"], "ISR": ["NR"], "IKF": []}
_VT = repr(THERMAL_VOLTAGE)
# In farads. It lets the charge tell the voltage of a junction that is off and has no CJO.
_FLOOR = 1e-17
# Past FC VJ, the depletion capacitance goes on along its tangent. The join is smooth, so it is no event.
_PAST = "((junction/VJ - FC)*(1 + tanh(1000*(junction/VJ - FC)))/2)"
# 1 - (1 - x)**(1 - M) is 2 T/(1 + T) for this T, a form that keeps its digits near x = 0.
_T = f"tanh((1 - M)*atanh((junction/VJ - {_PAST})/(2 - junction/VJ + {_PAST})))"
_DEPLETION = f"CJO*VJ*(2*{_T}/(1 + {_T})/(1 - M) + {_PAST}*(1 - FC + M*{_PAST}/2)/(1 - FC)**(1 + M))"
# The knee lies where it makes the current IBV at BV, unless the saturation current is too large for that.
_KNEE = f"BV - NBV*{_VT}*log(max(IBV/IS + 1 - BV/{_VT}, 1))"


def _conduction(used: set[str]) -> str:
    current = f"IS*(exp(junction/(N*{_VT})) - 1)"
    if "ISR" in used:
        generation = f"((1 - junction/VJ)**2 + 0.005)**(M/2)*(junction > -3*N*{_VT})"
        current += f" + ISR*(exp(junction/(NR*{_VT})) - 1)*{generation}"
    if "IKF" in used:
        current = f"({current})/(1 + sqrt(max({current}, 1e-18)/IKF))"
    if "BV" in used:
        current += f" - IS*exp(-(junction + knee)/(NBV*{_VT}))"
    return current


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
