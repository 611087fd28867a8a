"""The VBIC bipolar transistor (McAndrew and others, IEEE J. Solid-State Circuits 31, 1996), at version 1.2.

The intrinsic transistor lies between the inner nodes ci, bi and ei. A parasitic one of the other type has
its emitter on the outer base bx, its base bp on the outer collector cx, and its collector on the substrate.
"""

from elements.base import Parameter
from elements.domains import ELECTRICAL
from elements.semiconductors import formulas
from elements.semiconductors.bipolar import lagged
from elements.semiconductors.device import SHARED, Physics, _Transistor, amount
from elements.semiconductors.formulas import LEAST_CAPACITANCE, power, shockley

# Each saturation current: its default, emission coefficient, activation energy and exponent of temperature.
_SATURATION = {
    "IS": (1e-16, "NF", "EA", "XIS", "transport"),
    "ISP": (0, "NFP", "EAP", "XIS", "the parasitic transistor's transport"),
    "IBEI": (1e-18, "NEI", "EAIE", "XII", "the emitter junction"),
    "IBEN": (0, "NEN", "EANE", "XIN", "the emitter junction's leak"),
    "IBCI": (1e-16, "NCI", "EAIC", "XII", "the collector junction"),
    "IBCN": (0, "NCN", "EANC", "XIN", "the collector junction's leak"),
    "IBCIP": (0, "NCIP", "EAIS", "XII", "the substrate junction"),
    "IBCNP": (0, "NCNP", "EANS", "XIN", "the substrate junction's leak"),
    "IBEIP": (0, "NCI", "EAIC", "XII", "the outer collector junction"),
    "IBENP": (0, "NCN", "EANC", "XIN", "the outer collector junction's leak"),
}
# Each depletion capacitance: its potential and grading coefficient, and that potential's activation energy.
_LAYERS = {
    "CJE": ("PE", "ME", "EAIE", "the emitter junction"),
    "CJC": ("PC", "MC", "EAIC", "the collector junction"),
    "CJCP": ("PS", "MS", "EAIS", "the substrate junction"),
    "CJEP": ("PC", "MC", "EAIC", "the outer collector junction"),
}
_RESISTANCES = {
    "RCX": (0, "the outer collector"),
    "RCI": (0.1, "the epitaxial layer"),
    "RBX": (0, "the outer base"),
    "RBI": (0.1, "the inner base"),
    "RE": (0, "the emitter"),
    "RS": (0, "the substrate"),
    "RBP": (0.1, "the parasitic transistor's base"),
}
# Each of these goes as a power of temperature, whose exponent has X before its name.
_POWERS = [*_RESISTANCES, "IKF", "VO"]


def _parameters() -> dict[str, Parameter]:
    found: dict[str, Parameter] = {}
    for key, (default, emission, energy, _, what) in _SATURATION.items():
        found[key] = amount("A", default, f"The saturation current of {what}")
        found.setdefault(emission, amount("", 1 + ("leak" in what), f"The emission coefficient of {what}"))
        found.setdefault(energy, amount("V", 1.12, f"The activation energy of {what}"))
    for key, (potential, grading, _, what) in _LAYERS.items():
        found[key] = amount("F", 0, f"The capacitance of {what} at zero bias")
        found.setdefault(potential, amount("V", 0.75, f"The potential of {what}"))
        found.setdefault(grading, amount("", 0.33, f"The grading coefficient of {what}", 0.999))
    found |= {
        key: amount("ohm", ohms, f"The resistance of {what}") for key, (ohms, what) in _RESISTANCES.items()
    }
    return found | {
        f"X{key}": Parameter("", 0, meaning=f"{key}'s exponent of temperature") for key in _POWERS
    }


class _VBIC(_Transistor):
    terminals = (("collector", "emitter"), ("base", "emitter"), ("substrate", "emitter"))
    ports = (ELECTRICAL,) * 3
    parameters = {
        **_parameters(),
        "ISRR": amount("", 1, "The reverse transport's saturation current, over IS"),
        "NR": amount("", 1, "The emission coefficient of reverse transport"),
        "VEF": amount("V", 0, "The forward Early voltage"),
        "VER": amount("V", 0, "The reverse Early voltage"),
        "IKF": amount("A", 0, "The knee current of forward high injection"),
        "IKR": amount("A", 0, "The knee current of reverse high injection"),
        "IKP": amount("A", 0, "The parasitic transistor's knee current"),
        "NKF": amount("", 0.5, "The exponent of high injection"),
        "QBM": amount("", 0, "1 for the base charge of SPICE's Gummel-Poon model", 1),
        "WBE": amount("", 1, "The share of the emitter junction that lies behind RBI", 1),
        "WSP": amount("", 1, "The share of the parasitic transport that the outer junction drives", 1),
        "GAMM": amount("", 0, "The epitaxial layer's doping factor"),
        "VO": amount("V", 0, "The voltage at which drift saturates in that layer"),
        "HRCF": amount("", 1, "The factor of that saturation at high current"),
        "QCO": amount("C", 0, "That layer's charge"),
        "AVC1": amount("1/V", 0, "The factor of the collector's weak avalanche"),
        "AVC2": amount("", 0, "The exponent of that avalanche, for voltages in volts"),
        "VBBE": amount("V", 0, "The emitter's breakdown voltage"),
        "IBBE": amount("A", 1e-6, "The current at that breakdown"),
        "NBBE": amount("", 1, "The emission coefficient of that breakdown"),
        "CCSO": amount("F", 0, "The substrate junction's fixed capacitance"),
        "FC": amount("", 0.9, "The forward-bias coefficient", 0.9999),
        "TF": amount("s", 0, "The forward transit time"),
        "QTF": amount("", 0, "The growth of TF with the base's width"),
        "XTF": amount("", 0, "The growth of TF with bias"),
        "VTF": amount("V", 0, "The collector voltage over which that growth falls"),
        "ITF": amount("A", 0, "The current at which that growth sets in"),
        "TR": amount("s", 0, "The reverse transit time"),
        "TD": amount("s", 0, "The delay of the forward transport"),
        **SHARED,
        "XIS": Parameter("", 3, meaning="The exponent of temperature of IS, ISP and GAMM"),
        "XII": Parameter("", 3, meaning="The junctions' exponent of temperature"),
        "XIN": Parameter("", 3, meaning="Their leaks' exponent of temperature"),
        "XISR": Parameter("", 0, meaning="ISRR's exponent of temperature"),
        "DEAR": Parameter("V", 0, meaning="ISRR's activation energy"),
        "TNF": Parameter("1/K", 0, meaning="The temperature coefficient of NF and NR"),
        "TAVC": Parameter("1/K", 0, meaning="The temperature coefficient of AVC2"),
        "TNBBE": Parameter("1/K", 0, meaning="The temperature coefficient of NBBE"),
        "TVBBE1": Parameter("1/K", 0, meaning="The temperature coefficient of VBBE"),
        "TVBBE2": Parameter("1/K**2", 0, meaning="The quadratic temperature coefficient of VBBE"),
    }
    signals = {"ic": "current1", "ib": "current2"}
    units = {"ic": "A", "ib": "A"}
    charged = {"vbei": (1, 2), "vbex": (1, 2), "vbci": (1, 0), "vbcx": (1, 0), "vbep": (1, 0), "vbcp": (3, 0)}

    def physics(self, used: set[str]) -> Physics:
        words = ("voltage1", "current1", "voltage2", "current2", "voltage3", "current3")
        vce, ic, vbe, ib, vse, substrate = map(self.signed, words)
        physics = Physics(variables=dict.fromkeys(self.charged, "V"), heated=_heated())
        _transport(physics, used, gummel_poon=self.values["QBM"] == 1)
        _junctions(physics, used, is_split=self.values["WBE"] != 1)
        # The currents through RCI, RBI and RBP, and the voltages across the last two.
        epitaxial, inner, parasitic = "(transfer - ibci)", "(ibei + ibci + ibcx)", "(ibep + ibcp)"
        base_drop, parasitic_drop = "(vbex - vbei)", "(vbex - vbei + vbcx - vbep)"
        physics.law += [
            f"RCI*{epitaxial} = {_kull(used)}",
            f"RBI*{inner}/qb = {base_drop}",
            f"RBP*{parasitic}/qbp = {parasitic_drop}",
            f"{ic} = {epitaxial} - ibcx - {parasitic}",
            f"{ib} = {inner} + ibex + ibep + iccp",
            f"{substrate} = ibcp - iccp",
            f"{vbe} = RBX*{ib} + vbex + RE*({ic} + {ib} + {substrate})",
            f"{vbe} - {vce} = RBX*{ib} + {base_drop} + vbcx - RCX*{ic}",
            f"{vbe} - {vse} = RBX*{ib} + vbep - vbcp - RS*{substrate}",
        ]
        charging = " + ".join(f"{voltage}*j{voltage[1:]}" for voltage in self.charged)
        physics.define("heat_flow", "W", f"{vce}*{ic} + {vbe}*{ib} + {vse}*{substrate} - ({charging})")
        return physics


def _transport(physics: Physics, used: set[str], gummel_poon: bool) -> None:
    """The currents through the two bases, and their charges qb and qbp as shares of those at zero bias."""
    physics.define("forward", "A", shockley("IS", "vbei", "NF"))
    physics.define("reverse", "A", shockley("IS*ISRR", "vbci", "NR"))
    widening = {
        "VER": f"{formulas.depletion_charge('vbei', '1', 'PE', 'ME')}/VER",
        "VEF": f"{formulas.depletion_charge('vbci', '1', 'PC', 'MC')}/VEF",
    }
    physics.define("early", "", "1 - 1e-4" + _terms(used, widening))
    physics.define("q1", "", "1e-4 + (early + sqrt(early**2 + 1e-8))/2")
    injected = "0" + _terms(used, {"IKF": "forward/IKF", "IKR": "reverse/IKR"})
    if gummel_poon:
        physics.define("qb", "", f"q1*(1 + {power(f'1 + 4*({injected})', 'NKF')})/2")
    else:
        crowded = f"{power('q1', '1/NKF')} + 4*({injected})"
        physics.define("qb", "", f"(q1 + {power(crowded, 'NKF')})/2")
    ahead = lagged(physics, "forward/qb", "TD") if "TD" in used else "forward/qb"
    physics.define("transfer", "A", f"{ahead} - reverse/qb")
    driven = f"{shockley('WSP*ISP', 'vbep', 'NFP')} + {shockley('(1 - WSP)*ISP', 'vbci', 'NFP')}"
    physics.define("stray", "A", driven if "ISP" in used else "0")
    physics.define("qbp", "", f"(1 + {power('1 + 4*stray/IKP', '0.5')})/2" if "IKP" in used else "1")
    physics.define("iccp", "A", f"(stray - {shockley('ISP', 'vbcp', 'NFP')})/qbp" if "ISP" in used else "0")


def _junctions(physics: Physics, used: set[str], is_split: bool) -> None:
    """For each voltage vxxx, the current ixxx that it drives, and the part jxxx of it that charges."""

    def conduction(voltage: str, *keys: str) -> str:
        return "0" + _terms(used, {key: shockley(key, voltage, _SATURATION[key][1]) for key in keys})

    def junction(
        voltage: str, current: str, charges: dict[str, str], layer: str = "", share: str = "1"
    ) -> None:
        held = _terms(used, charges)
        if held:
            held += f" + {LEAST_CAPACITANCE}*{voltage}"
            physics.energies.append(f"{LEAST_CAPACITANCE}*{voltage}**2/2")
        if layer in used:
            shape = voltage, f"({share}*{layer})", *_LAYERS[layer][:2]
            held += f" + {formulas.depletion_charge(*shape)}"
            physics.energies.append(formulas.depletion_energy(*shape))
        physics.define(f"j{voltage[1:]}", "A", f"der(0{held})" if held else "0")
        physics.define(f"i{voltage[1:]}", "A", f"{current} + j{voltage[1:]}")

    def emitter(voltage: str, share: str) -> str:
        breakdown = f"-IBBE*(exp(-({voltage} + VBBE)/(NBBE*Vt)) - exp(-VBBE/(NBBE*Vt)))"
        whole = conduction(voltage, "IBEI", "IBEN") + _terms(used, {"VBBE": breakdown})
        return f"{share}*({whole}) + GMIN*{voltage}"

    for end in "ix":
        physics.define(f"holes_{end}", "", f"GAMM*exp(vbc{end}/Vt)" if "GAMM" in used else "0")
    # Kull's factor less one, in a form that keeps its digits in reverse bias.
    flooding = {end: f"QCO*holes_{end}/(1 + {_kull_factor(end)})" for end in "ix"}
    transit = f"{formulas.transit_time(used, 'vbci')}*(1 + QTF*q1)"
    collector = conduction("vbci", "IBCI", "IBCN")
    if "AVC1" in used:
        physics.define("field", "V", "(PC - vbci + sqrt((PC - vbci)**2 + 0.01))/2")
        gain = f"AVC1*field*exp(-AVC2*{power('field', '(MC - 1)')})"
        collector = f"{collector} - ((forward - reverse)/qb - ({collector}))*{gain}"
    inner = "WBE" if is_split else "1"
    junction(
        "vbei", emitter("vbei", inner), {"TF": f"{transit}*forward/qb"}, "CJE" if "WBE" in used else "", inner
    )
    junction("vbex", emitter("vbex", f"(1 - {inner})"), {}, "CJE" if is_split else "", "(1 - WBE)")
    junction("vbci", f"{collector} + GMIN*vbci", {"TR": "TR*reverse", "QCO": flooding["i"]}, "CJC")
    junction("vbcx", "0", {"QCO": flooding["x"]})
    junction("vbep", f"{conduction('vbep', 'IBEIP', 'IBENP')} + GMIN*vbep", {"TR": "TR*stray"}, "CJEP")
    junction("vbcp", f"{conduction('vbcp', 'IBCIP', 'IBCNP')} + GMIN*vbcp", {"CCSO": "CCSO*vbcp"}, "CJCP")
    if "CCSO" in used:
        physics.energies.append("CCSO*vbcp**2/2")


def _terms(used: set[str], terms: dict[str, str]) -> str:
    """The further terms of a sum, of those whose parameters are in use."""
    return "".join(f" + {term}" for key, term in terms.items() if key in used)


def _kull_factor(end: str) -> str:
    return power(f"1 + holes_{end}", "0.5")


def _kull(used: set[str]) -> str:
    """RCI times the epitaxial layer's current (Kull and others, IEEE Trans. Electron Devices 32, 1985)."""
    inner, outer = map(_kull_factor, "ix")
    drive = "vbci - vbcx" + _terms(
        used, {"GAMM": f"Vt*({inner} - {outer} - log((1 + {inner})/(1 + {outer})))"}
    )
    if "VO" not in used:
        return drive
    saturation = "VO" + _terms(used, {"HRCF": "sqrt((vbci - vbcx)**2 + 0.01)/(2*HRCF)"})
    return f"({drive})/sqrt(1 + (({drive})/({saturation}))**2)"


def _heated() -> dict[str, str]:
    growth, rise = formulas.saturation_growth, "(TEMP - TNOM)"
    heated = {key: f"{key}*{growth(*row[1:4])}" for key, row in _SATURATION.items()}
    heated |= {key: f"{key}*(TEMP/TNOM)**X{key}" for key in _POWERS}
    heated |= {"ISRR": f"ISRR*{growth('NR', 'DEAR', 'XISR')}", "GAMM": f"GAMM*{growth('1', 'EA', 'XIS')}"}
    slopes = {"NF": "TNF", "NR": "TNF", "AVC2": "TAVC", "NBBE": "TNBBE", "VBBE": f"(TVBBE1 + TVBBE2*{rise})"}
    heated |= {key: f"{key}*(1 + {slope}*{rise})" for key, slope in slopes.items()}
    for key, (potential, grading, energy, _) in _LAYERS.items():
        # The plain estimate would turn negative at a high temperature, so it is bent towards zero.
        plain = (
            f"(Vt*(2*log(2*sinh({potential}*TEMP/(2*Vt*TNOM))) - 3*log(TEMP/TNOM)) - {energy}*{rise}/TNOM)"
        )
        heated[potential] = f"({plain} + 2*Vt*log((1 + sqrt(1 + 4*exp(-{plain}/Vt)))/2))"
        heated[key] = f"{key}*({potential}/{heated[potential]})**{grading}"
    return heated


class NVBIC(_VBIC):
    """An NPN by the VBIC model, with quasi-saturation, weak avalanche and a parasitic PNP to the substrate.

    The parameters are VBIC's, with ngspice's defaults, and a term is left out if its parameter is. `ic` and
    `ib` flow into the collector and the base, and `vbei` and `vbci` are the inner junctions' voltages.
    It stores the energy of its depletion charges.
    """


class PVBIC(_VBIC):
    """The mirror image of an NVBIC. While it amplifies, `ic` and `ib` are negative and `vbei` is positive."""

    polarity = -1
