"""Transistors at an operating point as the textbook's small-signal models, with gm, rpi and their kin."""

from copy import copy
from functools import cache

import sympy as sp

from elements.base import Element, as_expression
from elements.core.expressions import all_names, der
from elements.semiconductors.device import _Transistor
from powervars.derive.derivation import Derivation
from powervars.network.network import Network, Subsystem
from powervars.network.parts import Part

# In siemens. Beside a working transistor's gm, a conductance this small is only SPICE's GMIN.
NEGLIGIBLE, WORKING = 2e-12, 1e-6
_DIGITS = 60
_STEP = sp.Float("1e-20", _DIGITS)

Values = dict[sp.Symbol, sp.Expr]


def with_named_slopes(linear: Network, derivation: Derivation, as_spice: bool = False) -> Network:
    """A transistor whose law reads a signal, as its temperature may be, keeps its plain tangent.

    SPICE neglects no slope, and takes the excess phase as a pure delay.
    """
    point, numbers = linear.operating_point or {}, derivation.parameters.nominal.numbers
    devices: dict[str, Element] = {}
    dropped: set[str] = set()
    for name, part in derivation.parts.items():
        device = part.element
        if not (isinstance(device, _Transistor) and device.slopes) or "gm" in device.specs or device.heating:
            continue
        values = {key: numbers.get(whole) for key, whole in part.parameters.items()}
        values |= {key: point.get(f"{name}.{key}", 0.0) for key in device.variables}  # type: ignore[misc]
        if all(isinstance(value, float | int) for value in values.values()):
            precise = {sp.Symbol(k): sp.Float(v, _DIGITS) for k, v in values.items()}
            slopes = _slopes(device, precise, 0 if as_spice else NEGLIGIBLE)
            if as_spice and "tau" in values:
                slopes["td"] = numbers[part.parameters["tau"]]
            devices[name] = type(device)(device.name, *device.node_arguments(), **device.given, **slopes)
            dropped |= _parameters_left_out(part, devices[name])
    return _replaced(linear, "", devices, dropped) if devices else linear


def _parameters_left_out(part: Part, successor: Element) -> set[str]:
    return {whole for key, whole in part.parameters.items() if key not in successor.specs}


def _slopes(device: _Transistor, values: Values, negligible: float) -> dict[str, float]:
    """By differences in many digits, which is far quicker than sympy's derivatives of these laws."""
    voltages = all_names(as_expression(slope.voltage) for slope in device.slopes.values())
    formulas = {sp.Symbol(k): as_expression(v) for k, v in device.definitions.items() if k not in voltages}

    @cache
    def at(*direction: tuple[str, int]) -> Values:
        found = values | {sp.Symbol(k): values[sp.Symbol(k)] + sign * _STEP for k, sign in direction}
        for symbol, formula in formulas.items():
            found[symbol] = formula.xreplace(dict.fromkeys(formula.atoms(der), sp.S.Zero) | found)
        return found

    base, slopes = at(), {}
    for name, slope in device.slopes.items():
        if (current := sp.Symbol(slope.current)) in formulas:
            moved, formula = at(*(slope.direction or {slope.voltage: 1}).items()), formulas[current]
            if slope.unit == "F":
                rates = {d: d.args[0].xreplace(moved) - d.args[0].xreplace(base) for d in formula.atoms(der)}
                slopes[name] = float((formula.xreplace(rates | moved) - moved[current]) / _STEP)
            else:
                slopes[name] = float((moved[current] - base[current]) / _STEP)
    least = {"F": 1e-24} | dict.fromkeys(
        ["S", "ohm"], max(negligible if abs(slopes["gm"]) > WORKING else 0, 1e-24)
    )
    return {
        name: 1 / value if unit == "ohm" else value
        for name, value in slopes.items()
        if abs(value) > least[unit := device.slopes[name].unit] or name == "gm"
    }


def _replaced(network: Network, prefix: str, devices: dict[str, Element], dropped: set[str]) -> Network:
    """Each use of a subcircuit has a bias of its own, and so becomes a copy."""
    network = network.copy()
    network.overrides = {k: v for k, v in network.overrides.items() if prefix + k not in dropped}
    for name, element in network.elements.items():
        if isinstance(element, Subsystem):
            network.elements[name] = inner = copy(element)
            inner.network = _replaced(element.network, f"{prefix}{name}.", devices, dropped)
            inner.params = {k: v for k, v in element.params.items() if f"{prefix}{name}.{k}" not in dropped}
        else:
            network.elements[name] = devices.get(prefix + name, element)
    return network
