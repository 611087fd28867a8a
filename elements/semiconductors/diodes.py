"""SPICE's junction diode, and the ideal diode and thyristor of power electronics."""

from elements.base import Element, Leak, Parameter
from elements.domains import ELECTRICAL
from elements.semiconductors import formulas
from elements.semiconductors.device import FORWARD_BIAS, SATURATION, SHARED, Physics, _Device, amount
from elements.semiconductors.formulas import shockley

_ENDS = {"first": "The anode.", "second": "The cathode."}
_VALVE = {
    "Vf": amount("V", 0, "The knee: the forward voltage at which it starts to conduct"),
    "Ron": amount("ohm", 1e-3, "The resistance past the knee"),
    "Roff": Leak("ohm", 1e9, minimum=0, meaning="The resistance when it blocks"),
}


class IdealDiode(Element):
    """Two straight lines that meet at the knee: current = (voltage - Vf)/Ron above it, voltage/Roff below.

    It stores no energy.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = _VALVE
    _meanings = _ENDS
    law = "voltage - Vf = (Ron if voltage > Vf else Roff)*(current - Vf/Roff)"


class Thyristor(Element):
    """An ideal diode that conducts only once `gate` is above 0.5, and then until its current falls to Ih.

    The signal `on` is 1 while it conducts. It stores no energy.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {
        "gate": Parameter("", meaning="The signal that fires it above 0.5"),
        **_VALVE,
        "Ih": amount("A", 0, "The holding current"),
    }
    _meanings = _ENDS
    inputs = ("gate",)
    # The knee is told by the current. In the voltage, a small current's drop is lost beside Vf.
    modes = {"on": "current > Vf/Roff if gate > 0.5 else on*(current > Vf/Roff + Ih)"}
    law = "voltage - Vf = (Ron*on + Roff*(1 - on))*(current - Vf/Roff)"


class JunctionDiode(_Device):
    """SPICE's diode: current = IS (exp(junction/(N Vt)) - 1), behind the resistance RS, with Vt = k TEMP/q.

    The parameters are SPICE's, and a term is left out if its parameter is: breakdown (BV, IBV, NBV),
    recombination (ISR, NR), high injection (IKF), depletion charge (CJO, VJ, M, FC), transit time (TT) and
    temperature (TEMP or TNOM). It stores the energy of its depletion charge.
    """

    monotone = True
    ports = (ELECTRICAL,)
    parameters = {
        "IS": amount("A", 1e-14, "The saturation current"),
        "N": amount("", 1, "The emission coefficient"),
        "RS": amount("ohm", 0, "The series resistance"),
        "CJO": amount("F", 0, "The junction capacitance at zero bias"),
        "VJ": amount("V", 1, "The junction potential"),
        "M": amount("", 0.5, "The grading coefficient", 0.9),
        **FORWARD_BIAS,
        "TT": amount("s", 0, "The transit time"),
        "BV": amount("V", 0, "The reverse breakdown voltage"),
        "IBV": amount("A", 1e-3, "The current at breakdown"),
        "NBV": amount("", 1, "The emission coefficient in breakdown"),
        "ISR": amount("A", 0, "The recombination current"),
        "NR": amount("", 2, "The emission coefficient of recombination"),
        "IKF": amount("A", 0, "The high-injection knee current"),
        **SHARED,
        **SATURATION,
    }
    _meanings = _ENDS
    charged = {"junction": (0, 1)}

    def physics(self, used: set[str]) -> Physics:
        physics = Physics(["voltage = junction + RS*current"])
        physics.law.append(f"current = {add_junction(physics, used)}")
        return physics

    @classmethod
    def usage(cls) -> str:
        return "JunctionDiode(name, anode, cathode, IS=..., N=..., RS=...)"


def add_junction(physics: Physics, used: set[str]) -> str:
    """Add the variable `junction`, a diode's inner voltage, and return the formula for its current."""
    physics.variables["junction"] = "V"
    physics.heated["IS"] = f"IS*{formulas.saturation_growth('N')}"
    current, charges = shockley("IS", "junction", "N"), []
    if "ISR" in used:
        generation = "((1 - junction/VJ)**2 + 0.005)**(M/2)*(junction > -3*N*Vt)"
        current += f" + {shockley('ISR', 'junction', 'NR')}*{generation}"
        physics.heated["ISR"] = f"ISR*{formulas.saturation_growth('NR')}"
    if "IKF" in used:
        current = f"({current})/(1 + sqrt(max({current}, 1e-18)/IKF))"
    if "BV" in used:
        current += " - IS*exp(-(junction + knee)/(NBV*Vt))"
        # The knee lies where it makes the current IBV at BV, unless the saturation current is too large.
        physics.constants["knee"] = "V", "BV - NBV*Vt*log(max(IBV/IS + 1 - BV/Vt, 1))"
    physics.heated |= formulas.depletion_at_temperature("CJO", "VJ", "M")
    if "CJO" in used:
        charges.append(formulas.depletion_charge("junction", "CJO", "VJ", "M"))
        physics.energies.append(formulas.depletion_energy("junction", "CJO", "VJ", "M"))
    if "TT" in used:
        charges.append(f"TT*({current}) + {formulas.LEAST_CAPACITANCE}*junction")
        physics.energies.append(f"{formulas.LEAST_CAPACITANCE}*junction**2/2")
    # The state is the charge: an error that is small in the voltage can be vast in the charge.
    return f"{current} + GMIN*junction" + (f" + der({' + '.join(charges)})" if charges else "")
