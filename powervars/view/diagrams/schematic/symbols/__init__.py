"""The table of symbols, by the name of an element's class."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import sympy as sp

from elements.domains import ELECTRICAL, FLUID, MAGNETIC, ROTATIONAL, THERMAL, TRANSLATIONAL, Domain
from elements.inputs.waveforms import Sine
from powervars.network.bonds.letters import LetterElement
from powervars.network.parts import Part
from powervars.view.diagrams.schematic.art import (
    DOWN,
    LEFT,
    MIRRORED,
    RIGHT,
    STEP,
    UP,
    Art,
    Glyph,
    Path,
    Pin,
    Rotation,
    Symbol,
    arc,
    rectangle,
    swapped,
    with_diamond,
)
from powervars.view.diagrams.schematic.symbols import electrical as e, fluid as f, mechanical as m
from powervars.view.diagrams.sketch import shortened, text_width

_TABLE = {
    "Resistor ThermalResistor Reluctance": e.RESISTOR,
    "Capacitor HeatCapacity": e.CAPACITOR,
    "Inductor FluidInertor": e.INDUCTOR,
    "Diode IdealDiode JunctionDiode": e.DIODE,
    "Thyristor": e.THYRISTOR,
    "Switch RelaySwitch": e.SWITCH,
    "Battery": e.BATTERY,
    "VoltageSource TemperatureSource": e.ACROSS_SOURCE,
    "CurrentSource CurrentSink HeatSource _Heating": e.THROUGH_SOURCE,
    "NPN": e.NPN,
    "PNP": e.PNP,
    "NVBIC": e.with_substrate(e.NPN),
    "PVBIC": e.with_substrate(e.PNP),
    "NJFET NMESFET NMESA NDeltaMESA NHFET": e.NJFET,
    "PJFET PMESFET": e.PJFET,
    "OpAmp": e.OPAMP,
    "TransmissionLine": e.LINE,
    "LossyLine": e.LINE,
    "Motor": e.MOTOR,
    "VoiceCoil": e.VOICE_COIL,
    "PMSM": e.THREE_PHASE,
    "Core": e.CORE,
    "PermanentMagnet": e.MAGNET,
    "Radiation": e.RADIATION,
    "Advection": e.ADVECTION,
    "Spring": m.SPRING,
    "TorsionSpring": m.TORSION_SPRING,
    "Damper RotaryDamper": m.DAMPER,
    "Drag": m.DRAG,
    "Friction": m.FRICTION,
    "Clutch": m.CLUTCH,
    "Freewheel": m.FREEWHEEL,
    "HardStop SoftStop": m.STOP,
    "Backlash": m.BACKLASH,
    "Cord": m.CORD,
    "ForceSource": m.source("F"),
    "TorqueSource": m.source("τ"),
    "VelocitySource": m.source("v"),
    "SpeedSource": m.source("ω"),
    "PositionSource": m.source("x"),
    "AngleSource": m.source("θ"),
    "LeadScrew": m.LEAD_SCREW,
    "Wheel": m.WHEEL,
    "Planetary": m.PLANETARY,
    "Differential": m.DIFFERENTIAL,
    "FluidResistor": f.THROTTLE,
    "Orifice": f.ORIFICE,
    "Pipe": f.PIPE,
    "CheckValve": f.CHECK_VALVE,
    "ReliefValve": f.RELIEF_VALVE,
    "FlowSource": f.FLOW_SOURCE,
    "PressureSource": f.PRESSURE_SOURCE,
    "Tank": f.TANK,
    "Accumulator": f.ACCUMULATOR,
    "Chamber FluidCapacitor": f.CHAMBER,
    "CentrifugalPump": f.PUMP,
    "Cylinder": f.CYLINDER,
    "SpoolValve": f.SPOOL_VALVE,
}
SYMBOLS = {name: symbol for names, symbol in _TABLE.items() for name in names.split()}
# For Se, Sf, R, C and I. A reluctance stores energy, and no symbol stands for a magnetic R or I.
_LETTERS = {
    ELECTRICAL: "VoltageSource CurrentSource Resistor Capacitor Inductor",
    TRANSLATIONAL: "ForceSource VelocitySource Damper Spring Mass",
    ROTATIONAL: "TorqueSource SpeedSource RotaryDamper TorsionSpring Inertia",
    FLUID: "PressureSource FlowSource FluidResistor FluidCapacitor FluidInertor",
    MAGNETIC: "VoltageSource CurrentSource Box Reluctance Box",
}
_TWO_PORT_LETTERS: dict[tuple[str | Domain, ...], str] = {
    ("TF", ELECTRICAL, ELECTRICAL): "Transformer",
    ("GY", ELECTRICAL, ROTATIONAL): "Motor",
    ("GY", ELECTRICAL, TRANSLATIONAL): "VoiceCoil",
    ("GY", ELECTRICAL, MAGNETIC): "Winding",
    ("TF", ROTATIONAL, TRANSLATIONAL): "Wheel",
    ("TF", ROTATIONAL, ROTATIONAL): "Gear",
    ("TF", TRANSLATIONAL, TRANSLATIONAL): "Lever",
    ("TF", ROTATIONAL, FLUID): "Pump",
    ("TF", TRANSLATIONAL, FLUID): "Piston",
}
# Their drawings have no frame for a port's second node to hold.
_FRAMELESS = ("Gear", "LeadScrew", "Wheel")
# Their drawings do not show which way a shaft or a rod counts.
_UNSIGNED = (*_FRAMELESS, "Motor", "VoiceCoil", "CentrifugalPump")
# What stands for "0". In the other domains it is a wall.
GROUNDS: dict[Domain, Art] = {ELECTRICAL: e.EARTH, THERMAL: e.EARTH, MAGNETIC: e.EARTH, FLUID: f.RESERVOIR}
MECHANICAL = (TRANSLATIONAL, ROTATIONAL)
_PIN_PITCH = 4
# Of common rectifiers, in volts.
LOWEST_RATING = 30


def stock_name(part: Part) -> str:
    """A user's class may change any law that it inherits, so it does not get its base's symbol."""
    element, kind = part.element, type(part.element)
    if isinstance(element, LetterElement):
        return "" if "law" in element.letter.stated else _standing_for(element.letter.kind, part)
    return kind.__name__ if kind.__module__.startswith("elements.") else ""


def _standing_for(letter: str, part: Part) -> str:
    """The stock element that has the law of a bond graph's letter."""
    if len(part.nodes) > 1:
        orders = part.domains, part.domains[::-1]
        return next(filter(None, (_TWO_PORT_LETTERS.get((letter, *each)) for each in orders)), "")
    names = _LETTERS.get(part.domains[0], _LETTERS[ELECTRICAL]).split()
    name = dict(zip(("Se", "Sf", "R", "C", "I"), names)).get(letter, "")
    return "Capacitor" if name == "FluidCapacitor" and part.nodes[0][1] != "0" else name


def as_stock(part: Part, values: Mapping[str, Any]) -> tuple[Part, Mapping[str, Any]]:
    """A bond graph's two-port, with the order of ports and the value of the element that it stands for."""
    element, name = part.element, stock_name(part)
    if not (isinstance(element, LetterElement) and name and len(part.nodes) == 2):
        return part, values
    value = values["value"]
    if (element.letter.kind, *part.domains) not in _TWO_PORT_LETTERS:
        # Only the sign is drawn. Fluid that drives the rod or the shaft runs against a pump's,
        # and power that enters a winding as flux runs against a coil's.
        backward = replace(part, nodes=part.nodes[::-1], domains=part.domains[::-1])
        return backward, {"value": -float(sign_of(value))}
    # A TF's value is a ratio of forces, and a lever's or a gear's one of velocities.
    is_inverse = name in ("Lever", "Gear") and isinstance(value, float) and value != 0
    return part, {"value": 1 / value if is_inverse else value}


def backward_ports(part: Part) -> list[int]:
    """The mechanical ports that count from the reference, where only the caption can say so."""
    ports = enumerate(zip(part.nodes, part.domains)) if stock_name(part) in _UNSIGNED else ()
    return [port for port, (nodes, domain) in ports if domain in MECHANICAL and nodes[0] == "0"]


def rotor_pin(part: Part) -> int | None:
    """Of a round machine whose housing turns too. Its two shafts would look alike."""
    if stock_name(part) not in ("Motor", "Pump", "CentrifugalPump"):
        return None
    port = part.domains.index(ROTATIONAL)
    return None if "0" in part.nodes[port] else 2 * port


def symbol_of(
    part: Part, values: Mapping[str, Any], controlled: bool, powered: Collection[Domain]
) -> Symbol | None:
    """A few symbols also depend on an element's `values` or nodes, or on whether a signal controls it.

    A value is a float wherever the model's parameters make it one. `powered` are the domains in which a
    source reaches a pump.
    """
    symbol = _plain_symbol(part, values, powered)
    symbol = symbol and reduce(swapped, backward_ports(part), symbol)
    if symbol and (rotor := rotor_pin(part)) is not None:
        root, way, _ = symbol.pins[rotor]
        symbol = symbol._replace(art=[*symbol.art, arc(root + way * (0.35 - 0.55j), 0.17, style="solid")])
    is_driven = controlled and part.element.source and len(part.nodes) == 1
    return with_diamond(symbol) if symbol and is_driven else symbol


def _is_zener(breakdown: Any) -> bool:
    """A rectifier breaks down too, but only at its rating. A breakdown of zero stands for none."""
    return 0 < breakdown < LOWEST_RATING if isinstance(breakdown, float) else breakdown is not None


def _is_held_closed(values: Mapping[str, Any]) -> bool:
    """Of a RelaySwitch with a constant control. Between its thresholds it stays as it starts."""
    control, threshold, hysteresis, on = (values[key] for key in ("control", "Vt", "Vh", "on"))
    if not all(isinstance(value, float) for value in (control, threshold, hysteresis, on)):
        return False
    return bool(control > threshold if abs(control - threshold) > abs(hysteresis) else on)


def _pump(part: Part, displacement: Any, powered: Collection[Domain]) -> Symbol:
    """It is a motor if only its fluid has a source. Where that does not decide, a motor drains its line."""
    (shaft, _), (first, _) = part.nodes
    fills_first = (sign_of(displacement) > 0) == (shaft != "0")
    is_motor = FLUID in powered if len(powered) == 1 else fills_first == (first == "0")
    symbol = f.machine(UP if fills_first else DOWN, is_motor)
    return (swapped(symbol, 0) if shaft == "0" else symbol)._replace(shows_sign="D")


def _plain_symbol(part: Part, values: Mapping[str, Any], powered: Collection[Domain]) -> Symbol | None:
    first, (node, other) = next(iter(values.values()), None), part.nodes[0]
    turned = [port for port, nodes in enumerate(part.nodes) if nodes[0] == "0"]
    match stock_name(part):
        case name if name in _FRAMELESS and not all("0" in nodes for nodes in part.nodes):
            return None
        case "VoltageSource" if isinstance(first, Sine):
            return e.ALTERNATING
        case "Switch" if isinstance(first, float) and first > 0.5:
            return e.CLOSED_SWITCH
        case "JunctionDiode" if _is_zener(values.get("BV")):
            return e.ZENER
        case "RelaySwitch" if _is_held_closed(values):
            return e.CLOSED_SWITCH
        case "CheckValve" if values["cracking"]:
            return f.SPRUNG_CHECK_VALVE
        case "SpoolValve" if sign_of(values["overlap"]) < 0:
            return f.UNDERLAPPED_VALVE
        case "ForceSource" | "TorqueSource" as name if "0" in (node, other):
            return (m.pushing if name == "ForceSource" else m.twisting)(1 if other == "0" else -1)
        case "Motor" if "0" not in (node, other):
            # In a bridge it lies level, between the legs.
            return e.MOTOR._replace(turns={**e.MOTOR.turns, Rotation(DOWN): 2, Rotation(DOWN, True): 2})
        case "Gravity":
            return m.pushing(sign_of(values["g"]))._replace(shows_sign="g")
        case "Spring" if values.get("length"):
            return m.SPRING._replace(sense=-sign_of(values["length"]))
        case "Tank" if len(part.nodes) > 1:
            return f.SPILLING_TANK
        case "CoupledInductors" if len(part.nodes) == 2:
            return e.polarised(e.COUPLED, turned, e.OPPOSED_DOTS if sign_of(values["k"]) < 0 else e.DOTS)
        case "CoupledInductors" if all(sign_of(value) > 0 for value in values.values()):
            return e.many_coils(len(part.nodes))
        case "Winding":
            marks = e.DOT_AND_FLUX if sign_of(first) > 0 else e.DOT_AND_OPPOSED_FLUX
            return e.polarised(e.WINDING, turned, marks)
        case "NMOS" | "PMOS" | "NVDMOS" | "PVDMOS" as name:
            is_n, threshold = name[0] == "N", values.get("VTO")
            is_depletion = isinstance(threshold, float) and (threshold < 0 if is_n else threshold > 0)
            return e.mosfet(is_n, is_depletion, "VD" not in name and len(set(part.nodes[2])) > 1)
        case "Transformer" | "Gyrator" as name if set(part.domains) == {ELECTRICAL}:
            return e.polarised(e.TRANSFORMER if name == "Transformer" else e.GYRATOR, turned)
        case "Piston":
            symbol = f.SYRINGE if sign_of(first) * (-1) ** len(turned) > 0 else f.RAM
            return reduce(swapped, turned, symbol)
        case "AirGap":
            return swapped(e.AIR_GAP, 1) if 1 in turned else e.AIR_GAP._replace(turns={MIRRORED: 0})
        case "Pump":
            return _pump(part, first, powered)
        case "Lever":
            return _lever(part, first)
        case "Gear":
            return m.gears(abs(first) if isinstance(first, float) else 1)
        case name:
            return SYMBOLS.get(name)


def sign_of(value: Any) -> int:
    """Symbols with no value count as positive."""
    if isinstance(value, sp.Expr):
        return -1 if value.could_extract_minus_sign() else 1
    return -1 if isinstance(value, float) and value < 0 else 1


def _lever(part: Part, n: Any) -> Symbol | None:
    """Its pivot is the node that its ports share. With no such node, no beam obeys its law."""
    first, second = part.nodes
    shared = sorted(set(first) & set(second), key=lambda node: (node != "0", node != first[1]))
    if not shared or n == 0:
        return None
    turned = [port for port, nodes in enumerate(part.nodes) if nodes[0] == shared[0]]
    to_scale = isinstance(n, float)
    ratio = (abs(n) if to_scale else 2) * sign_of(n) * (-1) ** len(turned)
    return reduce(swapped, turned, m.lever(ratio, to_scale, fixed=shared[0] == "0"))


def box(words: Sequence[str], inside: Art | None = None) -> Symbol:
    """For what has no symbol: a pin for each of the words, the first half of them on the left."""
    words, left = list(map(shortened, words)), (len(words) + 1) // 2
    widths = [text_width(word, 7) / STEP for word in words]
    room = _reach(inside) + 0.3j if inside else 0j
    half = complex(
        max(2, room.real + max(widths, default=0) + 0.6),
        max(room.imag, max(left - 1, 0) * _PIN_PITCH / 2 + 1.6),
    )
    art: Art = [rectangle(-half, half, "tinted"), *(inside or [])]
    pins = []
    for number, (word, width) in enumerate(zip(words, widths)):
        way, row, rows = (LEFT, number, left) if number < left else (RIGHT, number - left, len(words) - left)
        pins.append(Pin(way * half.real + 1j * _PIN_PITCH * ((rows - 1) / 2 - row), way))
        art.append(Glyph(pins[-1].root - way * (0.3 + width / 2), word, 7))
    return Symbol(art, tuple(pins), lead=3)


def _reach(art: Art) -> complex:
    """How far it extends from the origin along each axis, with its text."""
    points = [point for each in art if isinstance(each, Path) for point in each.points]
    for at, text, size in (each for each in art if isinstance(each, Glyph)):
        points.append(complex(abs(at.real) + text_width(text, size) / STEP / 2, abs(at.imag) + 0.4))
    return complex(max(abs(point.real) for point in points), max(abs(point.imag) for point in points))
