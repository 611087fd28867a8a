"""The bipolar transistor of Gummel and Poon (Bell System Technical Journal 49, 1970), as SPICE has it."""

from elements.base import Parameter
from elements.domains import ELECTRICAL
from elements.semiconductors import formulas
from elements.semiconductors.device import (
    FORWARD_BIAS,
    SATURATION,
    SHARED,
    Physics,
    Slope,
    _Transistor,
    amount,
    slope_parameters,
)
from elements.semiconductors.formulas import LEAST_CAPACITANCE, power, shockley


class _Bipolar(_Transistor):
    terminals = (("collector", "emitter"), ("base", "emitter"))
    # The hybrid-pi model.
    slopes = {
        "gm": Slope("S", "transfer", "vbe", {"vbe": 1, "vbc": 1}),
        "rpi": Slope("ohm", "ibe", "vbe"),
        "ro": Slope("ohm", "transfer", "vbe - vbc", {"vbc": -1}),
        "rmu": Slope("ohm", "ibc", "vbc"),
        "Cpi": Slope("F", "ibe", "vbe"),
        "Cmu": Slope("F", "ibc", "vbc"),
        "Cx": Slope("F", "ibe", "vbc"),
        "Cbx": Slope("F", "ibx", "vbx"),
    }
    optional = (*slopes, "td")
    ports = (ELECTRICAL, ELECTRICAL)
    parameters = {
        "IS": amount("A", 1e-16, "The saturation current"),
        "BF": amount("", 100, "The forward current gain"),
        "BR": amount("", 1, "The reverse current gain"),
        "NF": amount("", 1, "The forward emission coefficient"),
        "NR": amount("", 1, "The reverse emission coefficient"),
        "VAF": amount("V", 0, "The forward Early voltage"),
        "VAR": amount("V", 0, "The reverse Early voltage"),
        "IKF": amount("A", 0, "The knee current of forward high injection"),
        "IKR": amount("A", 0, "The knee current of reverse high injection"),
        "NK": amount("", 0.5, "The exponent of high injection"),
        "ISE": amount("A", 0, "The saturation current of the emitter's leak"),
        "NE": amount("", 1.5, "The emission coefficient of the emitter's leak"),
        "ISC": amount("A", 0, "The saturation current of the collector's leak"),
        "NC": amount("", 2, "The emission coefficient of the collector's leak"),
        "RB": amount("ohm", 0, "The base resistance"),
        "RBM": amount("ohm", None, "The base resistance at high current, if it is less than RB"),
        "IRB": amount("A", 0, "The base current at which that resistance is halfway to RBM"),
        "RE": amount("ohm", 0, "The emitter resistance"),
        "RC": amount("ohm", 0, "The collector resistance"),
        "CJE": amount("F", 0, "The emitter junction's capacitance at zero bias"),
        "VJE": amount("V", 0.75, "The emitter junction's potential"),
        "MJE": amount("", 0.33, "The emitter junction's grading coefficient", 0.999),
        "CJC": amount("F", 0, "The collector junction's capacitance at zero bias"),
        "VJC": amount("V", 0.75, "The collector junction's potential"),
        "MJC": amount("", 0.33, "The collector junction's grading coefficient", 0.999),
        "XCJC": amount("", 1, "The share of CJC that lies behind the base resistance", 1),
        **FORWARD_BIAS,
        "TF": amount("s", 0, "The forward transit time"),
        "XTF": amount("", 0, "The growth of TF with bias"),
        "VTF": amount("V", 0, "The collector voltage over which that growth falls"),
        "ITF": amount("A", 0, "The current at which that growth sets in"),
        "PTF": amount("", 0, "The excess phase at an angular frequency of 1/TF, in degrees"),
        "TR": amount("s", 0, "The reverse transit time"),
        **SHARED,
        **SATURATION,
        "XTB": Parameter("", 0, meaning="The current gains' exponent of temperature"),
        **slope_parameters(slopes),
        "td": amount("s", None, "A pure delay of the forward current, in place of PTF's lag"),
    }
    signals = {"ic": "current1", "ib": "current2"}
    units = {"ic": "A", "ib": "A"}
    charged = {"vbe": (1, 2), "vbc": (1, 0), "vbx": (1, 0)}

    def physics(self, used: set[str]) -> Physics:
        vce, ic, vbe, ib = map(self.signed, ("voltage1", "current1", "voltage2", "current2"))
        physics = Physics(variables={"vbe": "V", "vbc": "V"}, heated=_HEATED)
        physics.define("forward", "A", shockley("IS", "vbe", "NF"))
        physics.define("reverse", "A", shockley("IS", "vbc", "NR"))
        transport = _transport(physics, used)
        emitter, collector = "forward/BF + GMIN*vbe", "reverse/BR + GMIN*vbc"
        emitter += f" + {shockley('ISE', 'vbe', 'NE')}" if "ISE" in used else ""
        collector += f" + {shockley('ISC', 'vbc', 'NC')}" if "ISC" in used else ""
        resistance = self._base_resistance(physics, used, f"{emitter} + {collector}", transport)
        split = {"RB", "CJC"} <= used and self.values["XCJC"] != 1
        inner = "(XCJC*CJC)" if split else "CJC"
        diffusion = f"{formulas.transit_time(used, 'vbc')}*forward*{transport}"
        emitter += _charging(physics, used, "vbe", ("CJE", "VJE", "MJE"), {"TF": diffusion})
        collector += _charging(physics, used, "vbc", (inner, "VJC", "MJC"), {"TR": "TR*reverse"})
        # Beside a capacitor, the later charge gives up its state. The emitter's must, since it could not give
        # vbc in the collector's place: it hardly depends on it.
        physics.define("ibc", "A", collector)
        physics.define("ibe", "A", emitter)
        drop, outer = f"{resistance}*(ibe + ibc)", "0"
        if resistance != "RB":
            # As a variable it cancels from vbe - vbc, which shows when that ties the charges together.
            physics.define("base_drop", "V", drop)
            drop = "base_drop"
        if split or "Cbx" in used:
            physics.define("vbx", "V", f"vbc + {drop}")
            layer = "((1 - XCJC)*CJC)", "VJC", "MJC"
            physics.define(outer := "ibx", "A", "0" + _charging(physics, used, "vbx", layer, {}))
        physics.define("transfer", "A", f"(forward - reverse)*{transport}")
        excess = _excess_phase(physics, used, f"forward*{transport}")
        physics.law += [
            f"{ib} = ibe + ibc + {outer}",
            f"{ic} = transfer + {excess} + ibe - {ib}",
            f"{vbe} = vbe + {drop} + RE*({ic} + {ib})",
            f"{vbe} - {vce} = vbc + {drop} - RC*{ic}",
        ]
        return physics

    def _base_resistance(self, physics: Physics, used: set[str], current: str, transport: str) -> str:
        if "RB" not in used or self.values["RBM"] in (None, self.values["RB"]):
            return "RB"
        if "IRB" not in used:
            return f"(RBM + (RB - RBM)*{transport})"
        # The current crowds to the emitter's edge (Hauser, IEEE Trans. Electron Devices 11, 1964).
        physics.define("crowding", "", f"sqrt(sqrt((({current})/IRB)**2 + 1e-18))")
        z = "(14.59025/2.4317*crowding/(1 + sqrt(1 + 14.59025*crowding**2)))"
        return f"(RBM + 3*(RB - RBM)*(tan({z}) - {z})/({z}*tan({z})**2))"


_HEATED = {
    "IS": f"IS*{formulas.saturation_growth()}",
    "BF": "BF*(TEMP/TNOM)**XTB",
    "BR": "BR*(TEMP/TNOM)**XTB",
    "ISE": f"ISE*{formulas.saturation_growth('NE')}/(TEMP/TNOM)**XTB",
    "ISC": f"ISC*{formulas.saturation_growth('NC')}/(TEMP/TNOM)**XTB",
    **formulas.depletion_at_temperature("CJE", "VJE", "MJE"),
    **formulas.depletion_at_temperature("CJC", "VJC", "MJC"),
}


def _transport(physics: Physics, used: set[str]) -> str:
    """1/qb, the factor by which the Early effect and high injection change the collector's current."""
    early = [term for key, term in (("VAF", "vbc/VAF"), ("VAR", "vbe/VAR")) if key in used]
    injected = [term for key, term in (("IKF", "forward/IKF"), ("IKR", "reverse/IKR")) if key in used]
    factor = f"({' - '.join(['1', *early])})"
    if not injected:
        return factor
    crowded = power(f"1 + 4*({' + '.join(injected)})", "NK")
    physics.define("transport", "", f"2*{factor}/(1 + {crowded})")
    return "transport"


def _excess_phase(physics: Physics, used: set[str], forward: str) -> str:
    """What the delay of the forward current adds to it."""
    if "gm" in used:
        forward = "(gm + 1/ro)*vbe" if "ro" in used else "gm*vbe"
    if "td" in used:
        return f"delay({forward}, td) - {forward}"
    physics.constants["tau"] = "s", "PTF*TF*pi/180"
    return f"{lagged(physics, forward, 'tau')} - {forward}" if {"PTF", "TF"} <= used else "0"


def lagged(physics: Physics, current: str, time: str) -> str:
    """A current, delayed by a Bessel filter (Weil and McNamee, Int. J. Circuit Theory Appl. 6, 1978)."""
    physics.variables |= {"sooner": "A", "later": "A"}
    physics.law += [f"{time}*der(sooner) = {current} - later", f"{time}/3*der(later) = sooner - later"]
    return "later"


def _charging(
    physics: Physics, used: set[str], voltage: str, layer: tuple[str, str, str], diffusion: dict[str, str]
) -> str:
    """The further term of a junction's current. `layer` has its capacitance, potential and grading."""
    charges = [f"{q} + {LEAST_CAPACITANCE}*{voltage}" for key, q in diffusion.items() if key in used]
    if charges:
        physics.energies.append(f"{LEAST_CAPACITANCE}*{voltage}**2/2")
    if ("CJE" if voltage == "vbe" else "CJC") in used:
        charges.append(formulas.depletion_charge(voltage, *layer))
        physics.energies.append(formulas.depletion_energy(voltage, *layer))
    return f" + der({' + '.join(charges)})" if charges else ""


class NPN(_Bipolar):
    """A bipolar transistor: ic = IS exp(vbe/Vt) and ib = ic/BF while it amplifies, with Vt = k TEMP/q.

    The law is Gummel and Poon's, with SPICE's parameters, and a term is left out if its parameter is. With
    none but IS, BF and BR it is Ebers and Moll's. `ic` and `ib` flow into the collector and the base, and
    `vbe` and `vbc` are the junctions' forward voltages. It stores the energy of its depletion charges.
    With `gm` it is the hybrid-pi model of small signals, as `linearize` makes it.
    """


class PNP(_Bipolar):
    """The mirror image of an NPN. While it amplifies, `ic` and `ib` are negative and `vbe` is positive."""

    polarity = -1
