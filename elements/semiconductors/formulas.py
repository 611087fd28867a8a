"""The formulas that semiconductors share, as text. Each argument is a name, or is in brackets.

They are SPICE's (Massobrio and Antognetti, Semiconductor Device Modeling with SPICE, 2nd edition, 1993).
Where SPICE joins two regions with a continuous value, these round the corner, so that it is no event.
"""

BOLTZMANN_OVER_CHARGE = 1.380649e-23 / 1.602176634e-19
ROOM_TEMPERATURE = 300.15
# In farads. It lets the charge tell the voltage of a junction that is off and has no depletion capacitance.
LEAST_CAPACITANCE = 1e-17


def magnitude(x: str) -> str:
    """abs(x), rounded over 1e-8."""
    return f"sqrt(({x})**2 + 1e-16)"


def positive(x: str) -> str:
    """max(x, 0), rounded over 1e-8."""
    return f"(({x} + {magnitude(x)})/2)"


def power(base: str, exponent: str) -> str:
    """A power of what is positive at any solution, in a form that Newton's trials cannot make complex."""
    # The small term keeps sympy from a long and fruitless attempt to merge the two powers.
    return f"(({base})**2 + 1e-30)**({exponent}/2)"


def shockley(saturation: str, voltage: str, emission: str = "1") -> str:
    return f"{saturation}*(exp({voltage}/({emission}*Vt)) - 1)"


def transit_time(used: set[str], collector: str) -> str:
    """A bipolar transistor's TF, which grows with `forward` and with the collector junction's voltage."""
    factors = {"VTF": f"exp({collector}/(1.44*VTF))", "ITF": "(forward/(forward + ITF))**2"}
    growth = "*".join(["XTF", *(factor for key, factor in factors.items() if key in used)])
    return f"TF*(1 + {growth})" if "XTF" in used else "TF"


def _past(voltage: str, potential: str) -> str:
    """How far a junction is past the share FC of its potential. There its capacitance follows its tangent."""
    return f"(({voltage}/{potential} - FC)*(1 + tanh(1000*({voltage}/{potential} - FC)))/2)"


def depletion_capacitance(voltage: str, zero_bias: str, potential: str, grading: str) -> str:
    """zero_bias/(1 - voltage/potential)**grading."""
    past = _past(voltage, potential)
    width = power(f"1 - {voltage}/{potential} + {past}", grading)
    return f"{zero_bias}*(1 + {grading}*{past}/(1 - FC))/{width}"


def depletion_charge(voltage: str, zero_bias: str, potential: str, grading: str) -> str:
    """The integral of the depletion capacitance over the voltage."""
    past, m = _past(voltage, potential), grading
    x = f"({voltage}/{potential} - {past})"
    # 1 - (1 - x)**(1 - m) is 2 T/(1 + T) for this T, a form that keeps its digits near x = 0.
    tanh = f"tanh((1 - {m})*atanh({x}/(2 - {x})))"
    beyond = f"{past}*(1 - FC + {m}*{past}/2)/(1 - FC)**(1 + {m})"
    return f"{zero_bias}*{potential}*(2*{tanh}/(1 + {tanh})/(1 - {m}) + {beyond})"


def depletion_energy(voltage: str, zero_bias: str, potential: str, grading: str) -> str:
    """The integral of the voltage over the depletion charge."""
    past, m = _past(voltage, potential), grading
    left = f"(1 - {voltage}/{potential} + {past})"
    below = f"(1 - {left}**(1 - {m}))/(1 - {m}) - (1 - {left}**(2 - {m}))/(2 - {m})"
    beyond = f"{past}*((1 - FC)*(FC + {past}/2) + {m}*{past}*(FC/2 + {past}/3))/(1 - FC)**(1 + {m})"
    return f"{zero_bias}*{potential}**2*({below} + {beyond})"


def band_gap(temperature: str) -> str:
    """Silicon's, in eV, by Varshni's formula."""
    return f"(1.16 - 7.02e-4*{temperature}**2/({temperature} + 1108))"


def saturation_growth(emission: str = "1", gap: str = "EG", exponent: str = "XTI") -> str:
    """The factor by which a saturation current grows from TNOM to TEMP."""
    return f"exp(((TEMP/TNOM - 1)*{gap}/Vt + {exponent}*log(TEMP/TNOM))/{emission})"


def potential_at(potential: str, temperature: str = "TEMP") -> str:
    """A built-in potential that was measured at TNOM, at another temperature."""
    ratio = f"{temperature}/TNOM"
    thermal = f"3*{BOLTZMANN_OVER_CHARGE!r}*{temperature}*log({ratio})"
    return f"({ratio}*({potential} - {band_gap('TNOM')}) + {band_gap(temperature)} - {thermal})"


def depletion_at_temperature(zero_bias: str, potential: str, grading: str) -> dict[str, str]:
    """The capacitance and the potential at TEMP, by name."""
    reference = potential_at(potential, repr(ROOM_TEMPERATURE))
    hot, nominal = (
        f"(1 + {grading}*(4e-4*({temperature} - {ROOM_TEMPERATURE}) + 1 - {there}/{reference}))"
        for temperature, there in (("TEMP", potential_at(potential)), ("TNOM", potential))
    )
    return {zero_bias: f"{zero_bias}*{hot}/{nominal}", potential: potential_at(potential)}
