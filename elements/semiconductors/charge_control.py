"""Gallium arsenide transistors, by the charge control models of Ytterdal, Lee, Shur and Fjeldly.

The gate sets the density of carriers in the channel, by one formula from below the threshold to above it.
That gives a conductance and a saturation current, and the drain current bends from the one to the other.
"""

import math

from elements.base import Parameter
from elements.semiconductors.device import SHARED, Physics, amount
from elements.semiconductors.field_effect import _FieldEffect
from elements.semiconductors.formulas import BOLTZMANN_OVER_CHARGE, magnitude, positive, power, shockley

_CHARGE, _PERMITTIVITY = 1.602176634e-19, 12.244 * 8.85418e-12


def _common(vto: float, **defaults: float) -> dict[str, Parameter]:
    differing = {
        "LAMBDA": ("1/V", "The channel-length modulation"),
        "MU": ("m**2/(V*s)", "The mobility"),
        "ETA": ("", "The ideality factor below the threshold"),
        "M": ("", "How sharply the current saturates"),
        "DELTA": ("", "The width of the threshold, in thermal voltages"),
        "SIGMA0": ("", "The fall of the threshold for each volt on the drain"),
        "VSIGMAT": ("V", "The overdrive at which that fall has halved"),
    }
    return {
        "VTO": Parameter("V", vto, meaning="The threshold voltage"),
        "W": amount("m", 20e-6, "The gate's width"),
        "L": amount("m", 1e-6, "The gate's length"),
        **{key: amount(unit, defaults[key], meaning) for key, (unit, meaning) in differing.items()},
        "VSIGMA": amount("V", 0.1, "The voltage over which that fall fades"),
        "MC": amount("", 3, "How sharply the capacitances saturate"),
        "RD": amount("ohm", 0, "The drain resistance"),
        "RS": amount("ohm", 0, "The source resistance"),
        "RG": amount("ohm", 0, "The gate resistance"),
        "RDI": amount("ohm", 0, "The drain resistance that the channel's formula includes"),
        "RSI": amount("ohm", 0, "The source resistance that the channel's formula includes"),
        "RI": amount("ohm", 0, "The resistance in series with the capacitance from gate to source"),
        "RF": amount("ohm", 0, "The resistance in series with the capacitance from gate to drain"),
        "GGR": amount("S/m**2", 40, "The gate's reverse conductance"),
        "DEL": amount("", 0.04, "The growth of that conductance with reverse bias"),
        "TVTO": Parameter("V/K", 0, meaning="The fall of VTO with temperature"),
        **SHARED,
    }


def _exp(exponent: str) -> str:
    """It levels off at exp(-60) and exp(60), far outside where it counts, so that it cannot overflow."""
    return f"exp({positive(f'{exponent} + 60')} - {positive(f'{exponent} - 60')} - 60)"


def _limiting(ratio: str, sharpness: str) -> str:
    """The divisor that bends a quantity towards its limit, given the ratio of the two."""
    return f"(1 + {power(ratio, sharpness)})**(1/{sharpness})"


def _in_series(first: str, second: str) -> str:
    return f"({first})*({second})/({first} + {second})"


class _ChargeControl(_FieldEffect):
    charged = {"vcs": (1, 2), "vcd": (1, 0)}

    def physics(self, used: set[str]) -> Physics:
        physics = Physics(variables=dict.fromkeys(["vgs", "vgd", "vcs", "vcd"], "V"))
        physics.heated["VTO"] = "VTO - TVTO*(TEMP - TNOM)"
        physics.define("drop", "V", magnitude("vgs - vgd"))
        physics.define("overdrive", "V", "(vgs + vgd + drop)/2 - VTO")
        physics.define("fading", "", "(1 - tanh((overdrive - VSIGMAT)/(2*VSIGMA)))/2")
        physics.define("vgt", "V", "overdrive + SIGMA0*fading*drop")
        physics.define("weak", "", _exp("vgt/(ETA*Vt)"))
        sharpness, permittivity = self._channel(physics)
        physics.define("conductance", "S", "intrinsic/(1 + intrinsic*(RSI + RDI))")
        physics.define("vsat", "V", "isat/conductance")
        ohmic = "conductance*(vgs - vgd)*(1 + LAMBDA*drop)"
        physics.define("channel", "A", f"{ohmic}/{_limiting('drop/vsat', sharpness)}")
        # Meyer's shares of the gate's capacitance, beside that of its fringes.
        physics.define("vdse", "V", f"(vgs - vgd)/{_limiting('drop/vsat', 'MC')}")
        for end, sign in ("s", ""), ("d", "-"):
            share = f"2/3*(1 - ((vsat - {positive(f'{sign}vdse')})/(2*vsat - {magnitude('vdse')}))**2)"
            physics.define(f"ic{end}", "A", f"({permittivity}*W/2 + W*L*gate_layer*{share})*der(vc{end})")
            reverse = f"vg{end}*{_exp(f'-DEL*vg{end}/Vt')}"
            physics.define(f"ig{end}", "A", f"ic{end} + {self._gate(physics, used, end, reverse)}")
        physics.law += [
            "current1 = channel - igd",
            "current2 = igs + igd",
            "vgs = vcs + RI*ics",
            "vgd = vcd + RF*icd",
            "voltage2 = vgs + RG*current2 + RS*(current1 + current2)",
            "voltage2 - voltage1 = vgd + RG*current2 - RD*current1",
        ]
        return physics

    def _channel(self, physics: Physics) -> tuple[str, str]:
        """Define the conductance `intrinsic`, the current `isat`, and `gate_layer` in F/m**2.

        Returns the sharpness of saturation, and the permittivity.
        """
        raise NotImplementedError

    def _gate(self, physics: Physics, used: set[str], end: str, reverse: str) -> str:
        """The current that the gate conducts to one end. `reverse` is the voltage that drives GGR."""
        raise NotImplementedError


class _Schottky(_ChargeControl):
    parameters = {
        **_common(-1.26, LAMBDA=0.045, MU=0.23, ETA=1.73, M=2.5, DELTA=5, SIGMA0=0.081, VSIGMAT=1.01),
        "TC": amount("1/V", 0, "The fall of the transconductance with overdrive"),
        "PHIB": amount("V", 0.5, "The gate's barrier"),
        "ASTAR": amount("A/(m*K)**2", 4e4, "Richardson's constant"),
        "N": amount("", 1, "The gate's emission coefficient"),
        "XCHI": Parameter("1/K", 0.033, meaning="The growth of GGR with temperature"),
    }

    def _drive(self, physics: Physics) -> None:
        """The overdrive, which levels off at Vt below the threshold."""
        physics.define("drive", "V", "(Vt + vgt + sqrt((DELTA*Vt)**2 + (vgt - Vt)**2))/2")

    def _saturation(self, physics: Physics, gain: str, mobility: str, depth: str) -> None:
        """The square law and the current of diffusion limit each other."""
        feedback = f"2*{gain}*drive*RSI"
        drift = f"2*{gain}*drive**2/((1 + {feedback} + {power(f'1 + 2*{feedback}', '0.5')})*(1 + TC*drive))"
        diffusion = f"{_PERMITTIVITY}*ETA*Vt**2*W/(L*{depth})*{mobility}*weak"
        physics.define("isat", "A", _in_series(drift, diffusion))

    def _gate(self, physics: Physics, used: set[str], end: str, reverse: str) -> str:
        physics.heated["GGR"] = "GGR*exp(XCHI*(TEMP - TNOM))"
        physics.constants["IS"] = "A", f"W*L/2*ASTAR*(Vt/{BOLTZMANN_OVER_CHARGE!r})**2*exp(-PHIB/Vt)"
        return f"{shockley('IS', f'vg{end}', 'N')} + W*L*GGR*{reverse} + GMIN*vg{end}"


class NMESA(_Schottky):
    """A MESFET with an evenly doped channel, as ngspice's level 2: it holds below the threshold too.

    `id` and `ig` flow into the drain and the gate. Its capacitances have no energy of their own, so what they
    absorb counts as dissipated.
    """

    parameters = {
        **_Schottky.parameters,
        "D": amount("m", 0.12e-6, "The channel's depth"),
        "ND": amount("1/m**3", 2e23, "The channel's doping"),
        "VS": amount("m/s", 1.5e5, "The saturation velocity"),
        "ZETA": amount("", 1, "A factor on the transconductance"),
        "THETA": Parameter("m**2/(V**2*s)", 0, meaning="The growth of the mobility with overdrive"),
        "ALPHA": Parameter("1/V", 0, meaning="The growth of M with overdrive"),
    }

    def _channel(self, physics: Physics) -> tuple[str, str]:
        physics.constants["Vpo"] = "V", f"{_CHARGE / (2 * _PERMITTIVITY)!r}*ND*D**2"
        self._drive(physics)
        depleted, layer = (power(positive(f"1 - {voltage}/Vpo"), "0.5") for voltage in ("drive", "vgt"))
        mobility = "(MU + THETA*vgt)"
        carriers = _in_series(f"{_CHARGE}*ND*D*(1 - {depleted})", f"{_PERMITTIVITY}*ETA*Vt/D*weak")
        physics.define("intrinsic", "S", f"W/L*{mobility}*{carriers}")
        gain = f"({2 * _PERMITTIVITY}*VS*ZETA*W/(D*(Vpo + 3*VS*L/{mobility})))"
        self._saturation(physics, gain, mobility, "D")
        physics.define("gate_layer", "F/m**2", f"{_PERMITTIVITY}/(D*({layer} + 1/weak))")
        return "(M + ALPHA*drive)", repr(_PERMITTIVITY)


class NDeltaMESA(_Schottky):
    """A MESFET with a thin, heavily doped layer beneath a lightly doped one, as ngspice's level 3.

    Otherwise it is like an NMESA.
    """

    parameters = {
        **_Schottky.parameters,
        "BETA": amount("A/V**2", 0.0085, "The transconductance coefficient"),
        "DU": amount("m", 0.035e-6, "The upper layer's depth"),
        "NDU": amount("1/m**3", 1e22, "The upper layer's doping"),
        "TH": amount("m", 0.01e-6, "The lower layer's thickness"),
        "NDELTA": amount("1/m**3", 6e24, "The lower layer's doping"),
    }

    def _channel(self, physics: Physics) -> tuple[str, str]:
        # The overdrive opens the lower layer by Vlower, and then the upper one by Vupper more.
        physics.constants["Vlower"] = "V", f"{_CHARGE / (2 * _PERMITTIVITY)!r}*NDELTA*TH*(2*DU + TH)"
        physics.constants["Vupper"] = "V", f"{_CHARGE / (2 * _PERMITTIVITY)!r}*NDU*DU**2"
        self._drive(physics)
        # The depth that is depleted, over DU, is the product of these.
        physics.define("lower", "", power(f"1 + NDU/NDELTA*{positive('Vlower - drive')}/Vupper", "0.5"))
        physics.define("upper", "", power(positive(f"1 - {positive('drive - Vlower')}/Vupper"), "0.5"))
        doped = f"{_CHARGE}*(NDELTA*(TH - DU*(lower - 1)) + NDU*DU*(1 - upper))"
        carriers = _in_series(doped, f"{_PERMITTIVITY}*ETA*Vt/(DU + TH)*weak")
        physics.define("intrinsic", "S", f"W/L*MU*{carriers}")
        # As in ngspice, this current of diffusion takes a mobility of 1.
        self._saturation(physics, "BETA", "1", "DU")
        opened = "(1 + tanh(10*(drive - Vlower - Vupper)/Vupper))/2"
        physics.define(
            "gate_layer", "F/m**2", f"{_PERMITTIVITY}/(DU*lower*(upper + {opened}) + (DU + TH)/weak)"
        )
        return "M", repr(_PERMITTIVITY)


class NHFET(_ChargeControl):
    """A heterostructure transistor, or HEMT, as ngspice's level 5. Its gate is two diodes in series.

    `id` and `ig` flow into the drain and the gate. Its capacitances have no energy of their own, so what they
    absorb counts as dissipated.
    """

    parameters = {
        **_common(0.15, LAMBDA=0.15, MU=0.4, ETA=1.28, M=3, DELTA=3, SIGMA0=0.057, VSIGMAT=0.3),
        "VS": NMESA.parameters["VS"],
        "DI": amount("m", 0.04e-6, "The depth of the interface"),
        "DELTAD": amount("m", 4.5e-9, "The further depth of the carriers"),
        "EPSI": amount("F/m", _PERMITTIVITY, "The barrier's permittivity"),
        "NMAX": amount("1/m**2", 2e16, "The greatest density of carriers"),
        "GAMMA": amount("", 3, "How sharply the density reaches NMAX"),
        "D1": amount("m", 0.03e-6, "The depth of the carriers that gather in the barrier beyond that"),
        "ETA1": amount("", 2, "Their ideality factor"),
        **{
            key.format(end[0].upper()): amount(unit, default, f"{meaning} from gate to {end}")
            for end in ("source", "drain")
            for key, unit, default, meaning in (
                ("JS1{}", "A/m**2", 1, "The saturation current of the first diode"),
                ("JS2{}", "A/m**2", 1.15e6, "The saturation current of the second diode"),
                ("M1{}", "", 1.32, "The emission coefficient of the first diode"),
                ("M2{}", "", 6.9, "The emission coefficient of the second diode"),
                ("RG{}", "ohm", 90, "The resistance of the diodes"),
            )
        },
    }

    def _channel(self, physics: Physics) -> tuple[str, str]:
        physics.constants["Ci"] = "F/m**2", "EPSI/(DI + DELTAD)"
        physics.constants["Qmax"] = "C/m**2", f"{_CHARGE}*NMAX"
        physics.define("drive", "V", "Vt + vgt/2 + sqrt((DELTA*Vt)**2 + (vgt/2 - Vt)**2)")
        # log(1 + weak/2), in a form that keeps its digits below the threshold and goes on rising above it.
        bent = f"(vgt/(ETA*Vt) - {math.log(2)!r})"
        softplus = f"{positive(bent)} + 2*atanh(1/(1 + 2*{_exp(magnitude(bent))}))"
        physics.define("carriers", "", f"Ci*ETA*Vt*({softplus})/Qmax")
        physics.define("crowding", "", _limiting("carriers", "GAMMA"))
        unlimited = "W/L*MU*Qmax*carriers"
        physics.define("intrinsic", "S", f"{unlimited}/crowding")
        slowing = power(f"1 + 2*{unlimited}*RSI + (drive*MU/(VS*L))**2", "0.5")
        physics.define("drift", "A", f"{unlimited}*drive/(1 + {unlimited}*RSI + {slowing})")
        physics.define("isat", "A", f"drift/{_limiting('drift/(Qmax*VS*W)', 'GAMMA')}")
        lowering = "(1 - drop*SIGMA0/VSIGMA*fading*(1 - fading))"
        in_channel = f"Ci/2*weak/(1 + weak/2)*{lowering}/{power('crowding', '(1 + GAMMA)')}"
        in_barrier = f"1/(D1/EPSI + ETA1*Vt*{_exp('(Qmax*DI/EPSI - overdrive)/(ETA1*Vt)')})"
        physics.define("gate_layer", "F/m**2", f"{in_channel} + {in_barrier}")
        return "M", "EPSI"

    def _gate(self, physics: Physics, used: set[str], end: str, reverse: str) -> str:
        key, leak = end.upper(), f"W*L/2*GGR*{reverse} + GMIN*vg{end}"
        if not {f"JS1{key}", f"JS2{key}"} <= used:
            return leak
        physics.variables |= {f"v1{end}": "V", f"v2{end}": "V"}
        first, second = (shockley(f"W*L/2*JS{k}{key}", f"v{k}{end}", f"M{k}{key}") for k in "12")
        physics.law += [
            f"{first} = {second} + GMIN*v2{end}",
            f"vg{end} = v1{end} + v2{end} + RG{key}*{first}",
        ]
        return f"{first} + {leak}"
