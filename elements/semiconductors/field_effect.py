"""Field-effect transistors, by the square law of Shichman and Hodges (IEEE J. Solid-State Circuits 3, 1968).

One formula covers cutoff, the triode region and saturation, in both directions: the channel's current is in
proportion to the difference between the squares of the overdrives at its two ends.
"""

from collections.abc import Sequence
from typing import ClassVar

from elements.base import Parameter, Port
from elements.domains import ELECTRICAL, Domain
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
from elements.semiconductors.diodes import JunctionDiode, add_junction
from elements.semiconductors.formulas import magnitude, positive, power, shockley

_CHANNEL = {
    "LAMBDA": amount("1/V", 0, "The channel-length modulation"),
    "RD": amount("ohm", 0, "The drain resistance"),
    "RS": amount("ohm", 0, "The source resistance"),
}
_SLOPES = {
    "gm": Slope("S", "channel", "vgs", {"vgs": 1, "vgd": 1}),
    "ro": Slope("ohm", "channel", "vgs - vgd", {"vgd": -1}),
    "Cgs": Slope("F", "igs", "vgs"),
    "Cgd": Slope("F", "igd", "vgd"),
}


class _FieldEffect(_Transistor):
    terminals: ClassVar[Sequence[Port]] = (("drain", "source"), ("gate", "source"))
    ports: tuple[Domain, ...] = (ELECTRICAL, ELECTRICAL)
    signals = {"id": "current1", "ig": "current2"}
    units = {"id": "A", "ig": "A"}
    charged = {"vgs": (1, 2), "vgd": (1, 0), "vgb": (1, 3), "vbs": (3, 2), "vbd": (3, 0), "junction": (2, 0)}


def _square_law(physics: Physics, gain: str, threshold: str) -> None:
    physics.define("source_drive", "V", positive(f"vgs - {threshold}"))
    physics.define("drain_drive", "V", positive(f"vgd - {threshold}"))
    modulation = f"(1 + LAMBDA*{magnitude('vgs - vgd')})"
    physics.define("channel", "A", f"{gain}*(source_drive**2 - drain_drive**2)*{modulation}")


def _junction(physics: Physics, used: set[str], voltage: str, conduction: str, layers: dict[str, str]) -> str:
    """The current of a junction with the potential PB. `layers` has each capacitance with its grading."""
    current = f"{conduction} + GMIN*{voltage}"
    for key, grading in layers.items():
        if key in used:
            current += f" + {formulas.depletion_capacitance(voltage, key, 'PB', grading)}*der({voltage})"
            physics.energies.append(formulas.depletion_energy(voltage, key, "PB", grading))
            physics.heated |= formulas.depletion_at_temperature(key, "PB", grading)
    return current


class _DiodeGated(_FieldEffect):
    slopes = _SLOPES | {"rgs": Slope("ohm", "igs", "vgs"), "rgd": Slope("ohm", "igd", "vgd")}
    optional = tuple(slopes)

    def _terminal_laws(self) -> list[str]:
        vds, drain, vgs, gate = map(self.signed, ("voltage1", "current1", "voltage2", "current2"))
        return [
            f"{drain} = channel - igd",
            f"{gate} = igs + igd",
            f"{vgs} = vgs + RS*({drain} + {gate})",
            f"{vgs} - {vds} = vgd - RD*{drain}",
        ]


class _JFET(_DiodeGated):
    parameters = {
        "VTO": Parameter("V", -2, meaning="The pinch-off voltage, which is negative for both types"),
        "BETA": amount("A/V**2", 1e-4, "The transconductance coefficient"),
        **_CHANNEL,
        "IS": amount("A", 1e-14, "The gate's saturation current"),
        "N": amount("", 1, "The gate's emission coefficient"),
        "CGS": amount("F", 0, "The capacitance from gate to source at zero bias"),
        "CGD": amount("F", 0, "The capacitance from gate to drain at zero bias"),
        "PB": amount("V", 1, "The gate's junction potential"),
        "M": amount("", 0.5, "The gate's grading coefficient", 0.9),
        **FORWARD_BIAS,
        **SHARED,
        "EG": SATURATION["EG"],
        "XTI": Parameter("", 0, meaning=SATURATION["XTI"].meaning),
        "VTOTC": Parameter("V/K", 0, meaning="The change of VTO with temperature"),
        "BETATCE": Parameter("1/K", 0, meaning="The change of BETA with temperature, as a percentage"),
        **slope_parameters(_DiodeGated.slopes),
    }

    def physics(self, used: set[str]) -> Physics:
        physics = Physics(self._terminal_laws(), variables={"vgs": "V", "vgd": "V"})
        physics.heated["IS"] = f"IS*{formulas.saturation_growth('N')}"
        physics.heated["VTO"] = "VTO + VTOTC*(TEMP - TNOM)"
        physics.heated["BETA"] = "BETA*exp(log(1.01)*BETATCE*(TEMP - TNOM))"
        _square_law(physics, "BETA", "VTO")
        physics.define("igs", "A", _junction(physics, used, "vgs", shockley("IS", "vgs", "N"), {"CGS": "M"}))
        physics.define("igd", "A", _junction(physics, used, "vgd", shockley("IS", "vgd", "N"), {"CGD": "M"}))
        return physics


class NJFET(_JFET):
    """A junction field-effect transistor: id = BETA (vgs - VTO)**2 in saturation, and its gate is a diode.

    The parameters are SPICE's, and a term is left out if its parameter is. `id` and `ig` flow into the drain
    and the gate. It stores the energy of its depletion charges.
    """


class PJFET(_JFET):
    """The mirror image of an NJFET. Its `vgs` and `vgd` are measured to the gate, and `id` is negative."""

    polarity = -1


class _MESFET(_DiodeGated):
    parameters = {
        "VTO": _JFET.parameters["VTO"],
        "BETA": amount("A/V**2", 2.5e-3, "The transconductance coefficient"),
        "B": amount("1/V", 0.3, "The fall of that coefficient with gate voltage"),
        "ALPHA": amount("1/V", 2, "The channel saturates at a drain voltage of 3/ALPHA"),
        **_CHANNEL,
        **{key: _JFET.parameters[key] for key in ("IS", "CGS", "CGD", "PB", "GMIN")},
        **slope_parameters(_DiodeGated.slopes),
    }

    def physics(self, used: set[str]) -> Physics:
        physics = Physics(self._terminal_laws(), variables={"vgs": "V", "vgd": "V"})
        physics.define("drive", "V", positive(f"vgs + {positive('vgd - vgs')} - VTO"))
        forward, backward = (positive(f"1 - ALPHA*{positive(v)}/3") for v in ("vgs - vgd", "vgd - vgs"))
        gain = f"BETA*(1 + LAMBDA*{magnitude('vgs - vgd')})/(1 + B*drive)"
        physics.define("channel", "A", f"{gain}*drive**2*({backward}**3 - {forward}**3)")
        charging = {"vgs": "", "vgd": ""}
        if used & {"CGS", "CGD"}:
            # CGS belongs to the end that acts as the source, and vanishes at pinch-off.
            physics.define("spread", "V", "sqrt((vgs - vgd)**2 + 1/ALPHA**2)")
            physics.define("above", "V", "(vgs + vgd + spread)/2 - VTO")
            physics.define("opening", "", "(1 + above/sqrt(above**2 + 0.04))/2")
            level = f"0.5 - {positive('0.5 - VTO - (above + sqrt(above**2 + 0.04))/2')}"
            physics.define("depletion", "F", f"CGS*opening/sqrt(1 - ({level})/PB)")
            for voltage, sign in ("vgs", "+"), ("vgd", "-"):
                mean = f"(depletion + CGD {sign} (depletion - CGD)*(vgs - vgd)/spread)/2"
                charging[voltage] = f" + ({mean} + {formulas.LEAST_CAPACITANCE})*der({voltage})"
        for voltage, term in charging.items():
            physics.define(f"i{voltage[1:]}", "A", f"{shockley('IS', voltage)} + GMIN*{voltage}{term}")
        return physics


class NMESFET(_MESFET):
    """A gallium arsenide transistor at 27 degC: id = BETA (vgs - VTO)**2/(1 + B (vgs - VTO)) in saturation.

    The law is that of Statz and others (IEEE Trans. Electron Devices 34, 1987), with SPICE's parameters. Its
    capacitances have no energy of their own, so what they absorb counts as dissipated.
    """


class PMESFET(_MESFET):
    """The mirror image of an NMESFET. Its `vgs` and `vgd` are measured to the gate, and `id` is negative."""

    polarity = -1


class _MOSFET(_FieldEffect):
    terminals = (*_FieldEffect.terminals, ("bulk", "source"))
    slopes = _SLOPES | {
        "gmb": Slope("S", "channel", "vbs"),
        "rbs": Slope("ohm", "ibs", "vbs"),
        "rbd": Slope("ohm", "ibd", "vbd"),
        "Cgb": Slope("F", "igb", "vgb"),
        "Cbs": Slope("F", "ibs", "vbs"),
        "Cbd": Slope("F", "ibd", "vbd"),
    }
    optional = tuple(slopes)
    ports = (ELECTRICAL,) * 3
    parameters = {
        "VTO": Parameter("V", 0, meaning="The threshold voltage at zero bulk bias"),
        "KP": amount("A/V**2", 2e-5, "The transconductance coefficient"),
        "W": amount("m", 1e-4, "The channel's width"),
        "L": amount("m", 1e-4, "The channel's effective length"),
        **_CHANNEL,
        "GAMMA": amount("V**0.5", 0, "The body-effect coefficient"),
        "PHI": amount("V", 0.6, "The surface potential"),
        "TOX": amount("m", 0, "The oxide's thickness, which gives Meyer's capacitances"),
        "CGSO": amount("F/m", 0, "The overlap capacitance from gate to source, for each unit of W"),
        "CGDO": amount("F/m", 0, "The overlap capacitance from gate to drain, for each unit of W"),
        "CGBO": amount("F/m", 0, "The overlap capacitance from gate to bulk, for each unit of L"),
        "ISD": amount("A", 1e-14, "The saturation current from bulk to drain"),
        "ISS": amount("A", 1e-14, "The saturation current from bulk to source"),
        "CBD": amount("F", 0, "The capacitance from bulk to drain at zero bias"),
        "CBS": amount("F", 0, "The capacitance from bulk to source at zero bias"),
        "MJ": amount("", 0.5, "Their grading coefficient", 0.999),
        "CBDSW": amount("F", 0, "The further capacitance of the drain's side wall"),
        "CBSSW": amount("F", 0, "The further capacitance of the source's side wall"),
        "MJSW": amount("", 0.5, "The side walls' grading coefficient", 0.999),
        "PB": amount("V", 0.8, "The bulk's junction potential"),
        **FORWARD_BIAS,
        **SHARED,
        **slope_parameters(slopes),
    }

    def physics(self, used: set[str]) -> Physics:
        vds, drain, vgs, gate = map(self.signed, ("voltage1", "current1", "voltage2", "current2"))
        vbs, bulk = self.signed("voltage3"), self.signed("current3")
        physics = Physics(variables={"vgs": "V", "vgd": "V"}, heated=self._heated())
        physics.define("vbs", "V", f"{vbs} - {vgs} + vgs")
        physics.define("vbd", "V", "vbs - vgs + vgd")
        threshold = self.signed("VTO")
        if "GAMMA" in used:
            # The bulk's bias is from whichever end acts as the source. Forward, the root is its tangent.
            physics.define("bias", "V", f"vbs + {positive('vgd - vgs')}")
            root = f"{power('PHI + ' + positive('-bias'), '0.5')} - {positive('bias')}/(2*sqrt(PHI))"
            physics.define("threshold", "V", f"{threshold} + GAMMA*({positive(root)} - sqrt(PHI))")
            threshold = "threshold"
        _square_law(physics, "KP*W/(2*L)", threshold)
        for end, key in ("s", "S"), ("d", "D"):
            layers = {f"CB{key}": "MJ", f"CB{key}SW": "MJSW"}
            current = _junction(physics, used, f"vb{end}", shockley(f"IS{key}", f"vb{end}"), layers)
            physics.define(f"ib{end}", "A", current)
        _gate_currents(physics, used, threshold)
        physics.law += [
            f"{drain} = channel - ibd - igd",
            f"{gate} = igs + igd + igb",
            f"{bulk} = ibs + ibd - igb",
            f"{vgs} = vgs + RS*({drain} + {gate} + {bulk})",
            f"{vgs} - {vds} = vgd - RD*{drain}",
        ]
        return physics

    def _heated(self) -> dict[str, str]:
        gap, nominal_gap, phi = (
            formulas.band_gap("TEMP"),
            formulas.band_gap("TNOM"),
            formulas.potential_at("PHI"),
        )
        growth = f"exp(({nominal_gap}*TEMP/TNOM - {gap})/Vt)"
        shift = self.signed(f"(({phi} - PHI)/2 + GAMMA*(sqrt({phi}) - sqrt(PHI)))")
        return {
            "VTO": f"VTO + ({nominal_gap} - {gap})/2 + {shift}",
            "KP": "KP/(TEMP/TNOM)**1.5",
            "PHI": phi,
            "ISD": f"ISD*{growth}",
            "ISS": f"ISS*{growth}",
        }


def _gate_currents(physics: Physics, used: set[str], threshold: str) -> None:
    """The currents from the gate to the source, the drain and the bulk."""
    overlaps = {"s": ("CGSO", "W"), "d": ("CGDO", "W"), "b": ("CGBO", "L")}
    shares = _meyer(physics, threshold) if "TOX" in used else {}
    physics.define("vgb", "V", "vgs - vbs")
    for end, (key, size) in overlaps.items():
        if not shares and key not in used:
            physics.define(f"ig{end}", "A", "0")
            continue
        # A millionth of Cox is left where Meyer has none, so that the voltage stays a state.
        oxide = f" + Cox*({shares[end]} + 1e-6)" if shares else ""
        physics.define(f"ig{end}", "A", f"({key}*{size}{oxide})*der(vg{end})")
        physics.energies.append(f"{key}*{size}*vg{end}**2/2")


def _meyer(physics: Physics, threshold: str) -> dict[str, str]:
    """The share of the oxide's capacitance that reaches each terminal (Meyer, RCA Review 32, 1971)."""
    physics.constants["Cox"] = "F", "3.9*8.854214871e-12*W*L/TOX"
    physics.define("overdrive", "V", f"vgs + {positive('vgd - vgs')} - {threshold}")
    # As in ngspice, the channel saturates at no less than 25 mV, which keeps the shares continuous.
    saturation = f"0.025 + {positive('overdrive - 0.025')}"
    physics.define("near", "V", positive(f"{saturation} - {positive('vgd - vgs')}"))
    physics.define("far", "V", positive(f"{saturation} - {positive('vgs - vgd')}"))
    below = positive("-overdrive/PHI")
    physics.define("inversion", "", f"2/3*{positive(f'1 - 2*{below}')}")
    return {
        "s": "inversion*(1 - (far/(near + far))**2)",
        "d": "inversion*(1 - (near/(near + far))**2)",
        "b": f"{below} - {positive('-overdrive/PHI - 1')}",
    }


class NMOS(_MOSFET):
    """A MOSFET at SPICE's level 1: id = KP W/(2 L) (vgs - VTO)**2 in saturation, with diodes to the bulk.

    A term is left out if its parameter is. `id` and `ig` flow into the drain and the gate. It stores the
    energy of its overlap and depletion capacitances. Meyer's have no energy of their own, so what they
    absorb counts as dissipated.
    """


class PMOS(_MOSFET):
    """The mirror image of an NMOS. VTO and `id` are negative, and `vgs` is measured to the gate."""

    polarity = -1


class _VDMOS(_FieldEffect):
    slopes = _SLOPES | {"rj": Slope("ohm", "body", "junction"), "Cj": Slope("F", "body", "junction")}
    optional = tuple(slopes)
    parameters = {
        "VTO": Parameter("V", 0, meaning="The threshold voltage"),
        "KP": amount("A/V**2", 1, "The transconductance coefficient"),
        **_CHANNEL,
        "RG": amount("ohm", 0, "The gate resistance"),
        "RDS": amount("ohm", 0, "The resistance from drain to source, if it leaks"),
        "RQ": amount("ohm", 0, "The further drain resistance in quasi-saturation"),
        "VQ": amount("V", 0, "The drain voltage at which half of RQ is added"),
        "THETA": amount("1/V", 0, "The fall of mobility with gate voltage"),
        "MTRIODE": amount("", 1, "The factor on the conductance in the triode region"),
        "KSUBTHRES": amount("V", 0.1, "The voltage over which it turns on at the threshold"),
        "SUBSHIFT": Parameter("V", 0, meaning="A shift of the threshold"),
        "CGS": amount("F", 0, "The capacitance from gate to source"),
        "CGDMIN": amount("F", 0, "The least capacitance from gate to drain"),
        "CGDMAX": amount("F", 0, "The greatest capacitance from gate to drain"),
        "A": amount("1/V", 1, "How sharply that capacitance changes"),
        "RB": amount("ohm", 0, "The body diode's resistance"),
        **{key: JunctionDiode.parameters[key] for key in ("IS", "N", "CJO", "M", "FC", "TT", "BV", "NBV")},
        "VJ": amount("V", 0.8, "The junction potential"),
        "IBV": amount("A", 1e-10, "The current at breakdown"),
        **SHARED,
        **SATURATION,
        "TCVTH": Parameter("V/K", 0, meaning="The change of VTO with temperature"),
        "BEX": Parameter("", -1.5, meaning="KP's exponent of temperature"),
        "TEXP0": Parameter("", 0, meaning="RD's exponent of temperature"),
        "TEXP1": Parameter("", 0.3, meaning="RQ's exponent of temperature"),
        **slope_parameters(slopes),
    }

    def physics(self, used: set[str]) -> Physics:
        vds, drain, vgs, gate = map(self.signed, ("voltage1", "current1", "voltage2", "current2"))
        physics = Physics(variables={"vgs": "V", "vgd": "V"}, heated={"VTO": "VTO + TCVTH*(TEMP - TNOM)"})
        for key, exponent in ("KP", "BEX"), ("RD", "TEXP0"), ("RQ", "TEXP1"):
            physics.heated[key] = f"{key}*(TEMP/TNOM)**{exponent}"
        physics.define("overdrive", "V", f"vgs + {positive('vgd - vgs')} - {self.signed('VTO')} - SUBSHIFT")
        # KSUBTHRES log(1 + exp(overdrive/KSUBTHRES)), in a form that cannot overflow.
        weak = f"KSUBTHRES*log(1 + exp(-{magnitude('overdrive')}/KSUBTHRES))"
        physics.define("drive", "V", f"{positive('overdrive')} + {weak}")
        physics.define("source_drive", "V", positive(f"drive - MTRIODE*{positive('vgd - vgs')}"))
        physics.define("drain_drive", "V", positive(f"drive - MTRIODE*{positive('vgs - vgd')}"))
        gain = "KP/2*(1 + LAMBDA*(vgs - vgd))/(1 + THETA*vgs)"
        physics.define("channel", "A", f"{gain}*(source_drive**2 - drain_drive**2)")
        physics.define("body", "A", add_junction(physics, used))
        physics.define("igs", "A", "CGS*der(vgs)" if "CGS" in used else "0")
        if "CGS" in used:
            physics.energies.append("CGS*vgs**2/2")
        # This is tanh(A vgd) - 1 for a positive vgd, in a form that sympy is far quicker with.
        bend = f"2/(1 + exp(-2*A*{positive('vgd')})) - 2 - atan(A*{positive('-vgd')})"
        charging = f"(CGDMAX + (CGDMAX - CGDMIN)*({bend})/(1 + pi/2))*der(vgd)"
        physics.define("igd", "A", charging if used & {"CGDMIN", "CGDMAX"} else "0")
        leak = f"{vds}/RDS" if "RDS" in used else "0"
        resistance = f"(RD + RQ*{positive(vds)}/({positive(vds)} + VQ))" if {"RQ", "VQ"} <= used else "RD"
        physics.define("inner", "A", "channel - igd")
        physics.law += [
            f"{drain} = inner - body + {leak}",
            f"{gate} = igs + igd",
            f"{vgs} = vgs + RG*{gate} + RS*(inner + {gate})",
            f"{vgs} - {vds} = vgd + RG*{gate} - {resistance}*inner",
            f"-{vds} = junction + RB*body",
        ]
        return physics


class NVDMOS(_VDMOS):
    """A power MOSFET, as the VDMOS of LTspice and ngspice: id = KP/2 (vgs - VTO)**2 in saturation.

    It has a body diode from source to drain, with a JunctionDiode's parameters, and a capacitance from gate
    to drain that falls as the drain rises. A term is left out if its parameter is. It stores the energy of
    CGS and of the diode's depletion charge.
    """


class PVDMOS(_VDMOS):
    """The mirror image of an NVDMOS. VTO and `id` are negative, and `vgs` is measured to the gate."""

    polarity = -1
