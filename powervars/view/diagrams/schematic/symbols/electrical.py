"""Circuit symbols, from schemdraw. Thermal and magnetic networks borrow them, as textbooks do."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import schemdraw.elements as stock
from schemdraw import segments

from powervars.view.diagrams.schematic.art import (
    DOWN,
    FLIPPED,
    LEFT,
    LEVEL,
    MIRRORED,
    REVERSED,
    RIGHT,
    SAME,
    STEP,
    UP,
    Art,
    Glyph,
    Path,
    Pin,
    Rotation,
    Symbol,
    arc,
    arrow,
    head,
    inline,
    line,
    moved,
    points_of,
    polygon,
    rectangle,
    swapped,
)
from powervars.view.diagrams.sketch import shortened, text_width

# Steps of our grid in one of schemdraw's units.
SCALE = 2.4


def _traced(element: Any) -> Art:
    """schemdraw marks a gap in a path with NaN."""
    art: Art = []
    for segment in element.segments:
        if isinstance(segment, segments.SegmentCircle):
            art.append(arc(complex(*segment.center), segment.radius))
        elif isinstance(segment, segments.SegmentArc):
            art.append(arc(complex(*segment.center), segment.width / 2, segment.theta1, segment.theta2))
        elif isinstance(segment, segments.SegmentPoly):
            art.append(polygon(*(complex(*corner) for corner in segment.verts), style="tinted"))
        else:
            points = np.array([complex(*point) for point in segment.path])
            runs = [run[~np.isnan(run)] for run in np.split(points, np.flatnonzero(np.isnan(points)))]
            art += [line(*run) for run in runs if len(set(run)) > 1]
            if segment.arrow:
                before, tip = points[-2:] if segment.arrow == "->" else points[1::-1]
                art.append(head(tip, tip - before, 0.22))
    return art


def _one_port(name: str, turn: Rotation = SAME) -> Symbol:
    art = moved(_traced(getattr(stock, name)()), turn=turn, scale=SCALE)
    xs = points_of(art).real
    return inline(*moved(art, -(xs.min() + xs.max()) / 2))


def _transistor(name: str, *terminals: str, turn: Rotation = SAME) -> Symbol:
    """The second terminal controls it, from the left. The others lie on one upright line."""
    element = getattr(stock, name)()
    ends = [SCALE * turn.of(complex(*element.anchors[terminal])) for terminal in terminals]
    shift = -complex(ends[0].real, ends[1].imag)
    first, control, common = (end + shift for end in ends)
    pins = Pin(first, np.sign(first.imag) * UP), Pin(control, LEFT), Pin(common, np.sign(common.imag) * UP)
    turns = {SAME: 0, MIRRORED: 3, FLIPPED: 12, REVERSED: 15}
    return Symbol(moved(_traced(element), shift, turn, SCALE), pins, turns)


def with_substrate(bipolar: Symbol) -> Symbol:
    """A plate beside the transistor stands for the substrate."""
    art = [*bipolar.art, line(0.2 - 0.5j, 0.2 + 0.5j), line(0.2, 0.6)]
    return Symbol(art, (*bipolar.pins, Pin(0.6, RIGHT)), bipolar.turns, (RIGHT + UP,))


def mosfet(is_n: bool, is_depletion: bool, has_bulk: bool) -> Symbol:
    """After IEC 60617. A solid channel conducts with no bias, and the arrow points in at an n channel.

    If its bulk has a node of its own, only a letter tells the source from the drain.
    """
    source = DOWN if is_n else UP
    spans = [(0, 1.2)] if is_depletion else [(y, 0.27) for y in (-0.9, 0, 0.9)]
    art: Art = [line(-1.2 + 1j * (y - half), -1.2 + 1j * (y + half)) for y, half in spans]
    art += [line(-1.2 + 0.9 * way, 0.9 * way, 1.4 * way) for way in (UP, DOWN)]
    art += [line(-1.6 - 0.9j, -1.6 + 0.9j), line(-1.2, 0)]
    art.append(head(-1.1, LEFT, 0.6) if is_n else head(-0.2, RIGHT, 0.6))
    pins = Pin(-1.4 * source, -source), Pin(-1.6, LEFT), Pin(1.4 * source, source)
    if has_bulk:
        art += [line(0, 0.6), Glyph(1.3 * source + 0.5, "s", 7)]
        return Symbol(art, (*pins, Pin(0.6, RIGHT)), NPN.turns, (RIGHT + UP,))
    return Symbol([*art, line(0, 0.9 * source)], pins, NPN.turns)


def _coil(x: float, bulge: complex) -> Art:
    """Upright, with leads that turn away from the core at the heights 2 and -2."""
    turns = moved(INDUCTOR.art, x, Rotation(DOWN, bulge == LEFT))
    return [*turns, line(x + 1.2j, x + 2j), line(x - 1.2j, x - 2j)]


def _dot(at: complex) -> Path:
    """It marks a port's first node."""
    return arc(at, 0.21, style="solid")


def polarised(symbol: Symbol, turned: Collection[int], marks: tuple[Art, Art] | None = None) -> Symbol:
    """With a mark for each of two upright ports, by default a dot. A `turned` port starts below."""
    for port, mark in enumerate(marks or DOTS):
        symbol = symbol._replace(art=[*symbol.art, *moved(mark, turn=FLIPPED if port in turned else SAME)])
        symbol = swapped(symbol, port) if port in turned else symbol
    return symbol


def many_coils(count: int) -> Symbol:
    """The first coil faces all the others."""
    places = [-1 + 0j, *(complex(1, 3 * (count - 2 - 2 * k)) for k in range(count - 1))]
    art: Art = [line(x - 1j * places[1].imag - 1.3j, x + 1j * places[1].imag + 1.3j) for x in (-0.15, 0.15)]
    for number, at in enumerate(places, 1):
        way = complex(at.real)
        art += moved([*_coil(0, -way), _dot(0.6 * way + 1.4j), Glyph(1.1 * way, f"L{number}", 7)], at)
    pins = tuple(Pin(at + end, complex(at.real)) for at in places for end in (2j, -2j))
    return Symbol(art, pins, sides=(UP, DOWN))


def with_coil_names(symbol: Symbol, names: Sequence[str]) -> Symbol:
    """In the place of L1, L2 and so on. A longer name grows away from the core."""
    renamed = {f"L{number}": shortened(name) for number, name in enumerate(names, 1)}
    art: Art = []
    for each in symbol.art:
        if isinstance(each, Glyph) and (name := renamed.get(each.text)):
            growth = (text_width(name, each.size) - text_width(each.text, each.size)) / STEP
            each = Glyph(each.at + np.sign(each.at.real) * growth / 2, name, each.size)
        art.append(each)
    return symbol._replace(art=art)


def with_arrow(symbol: Symbol, sign: int) -> Symbol:
    """A one-port with an arrowhead on its second lead, which points outward if `sign` is 1."""
    first, second = symbol.pins
    at = second.root + 0.7
    marks: Art = [line(second.root, at + 0.35), head(at + 0.3 * sign, sign, 0.6), Glyph(at - 0.65j, "i", 9)]
    return symbol._replace(art=[*symbol.art, *marks], pins=(first, Pin(at + 0.35, RIGHT)))


def with_thermal_pin(device: Symbol) -> Symbol:
    """Below a diode, or below a transistor's base."""
    is_diode = len(device.pins) == 2
    root = -1.5j if is_diode else -2 - 1.8j
    art = [*device.art, line(root + 1j, root, style="dashed"), Glyph(root - 0.5 + 0.2j, "T", 7)]
    turns, sides = (LEVEL, (UP,)) if is_diode else (device.turns, device.sides)
    return Symbol(art, (*device.pins, Pin(root, DOWN)), turns, sides)


RESISTOR, CAPACITOR = _one_port("Resistor"), _one_port("Capacitor")
INDUCTOR, DIODE, SWITCH = _one_port("Inductor"), _one_port("Diode"), _one_port("Switch")
THYRISTOR = DIODE._replace(art=[*DIODE.art, line(0.42, 1 - 0.6j, 1 - 1j)])
CLOSED_SWITCH = inline(arc(-0.9, 0.29), arc(0.9, 0.29), line(-0.7 + 0.2j, 1.1 + 0.35j))
_CATHODE = DIODE.pins[1].root
_WINGS = [line(_CATHODE + 0.6 * way, _CATHODE + (0.85 + 0.3j) * way) for way in (UP, DOWN)]
ZENER = DIODE._replace(art=[*DIODE.art, *_WINGS])
RC_LINE = Symbol([*RESISTOR.art, line(-1.2 - 1j, 1.2 - 1j)], (*RESISTOR.pins, Pin(-1j, DOWN)), sides=(UP,))
BATTERY = _one_port("Battery")
ACROSS_SOURCE = inline(arc(0, 1.2), Glyph(-0.55, "+", 11), Glyph(0.55, "−", 11))
THROUGH_SOURCE = _one_port("SourceI", REVERSED)
_WAVE = line(*(complex(0.7 * x, -0.4 * np.sin(np.pi * x)) for x in np.linspace(-1, 1, 25)))
ALTERNATING = inline(arc(0, 1.2), _WAVE._replace(fixed=True), Glyph(-1.6 + 0.6j, "+", 8))
MAGNET = inline(
    rectangle(-1.4 - 0.6j, 1.4 + 0.6j), line(-0.6j, 0.6j), Glyph(-0.7, "N", 8), Glyph(0.7, "S", 8)
)
BLOCK = inline(rectangle(-1.3 - 0.55j, 1.3 + 0.55j), Glyph(-0.85, "+", 8))
CORE = inline(*RESISTOR.art, line(-1.3 - 0.95j, -0.8 - 0.95j, 0.8 + 0.95j, 1.3 + 0.95j), half=1.2)
RADIATION = inline(
    rectangle(-1.4 - 0.7j, 1.4 + 0.7j),
    line(*(complex(x, 0.3 * np.sin(7 * x)) for x in np.linspace(-0.9, 0.9, 30)), style="thin"),
)
ADVECTION = inline(rectangle(-1.4 - 0.7j, 1.4 + 0.7j), *arrow(-0.9, 0.9))
ADVECTION = ADVECTION._replace(pins=(ADVECTION.pins[0], Pin(0, DOWN, True), ADVECTION.pins[1]))
EARTH: Art = [
    line(0, 0.5),
    *(line(0.5 + x - 1j * y, 0.5 + x + 1j * y) for x, y in [(0, 0.6), (0.25, 0.38), (0.5, 0.15)]),
]

NPN = _transistor("BjtNpn", "collector", "base", "emitter")
PNP = _transistor("BjtPnp", "collector", "base", "emitter")
# The arrow of an n channel points in, which is the one that schemdraw calls P.
NJFET = _transistor("JFetP", "drain", "gate", "source", turn=MIRRORED)
PJFET = _transistor("JFetN", "drain", "gate", "source", turn=REVERSED)
OPAMP = Symbol(
    [polygon(-2 + 2.2j, 2, -2 - 2.2j), Glyph(-1.45 + 1j, "−"), Glyph(-1.45 - 1j, "+")],
    (Pin(-2 - 1j, LEFT), Pin(-2 + 1j, LEFT), Pin(2, RIGHT), Pin(-1.1j, DOWN, True)),
    {SAME: 0, FLIPPED: 0.5, MIRRORED: 12},
    (DOWN, UP),
)

_FOUR = (Pin(-1 + 2j, UP), Pin(-1 - 2j, DOWN), Pin(1 + 2j, UP), Pin(1 - 2j, DOWN))
DOTS: tuple[Art, Art] = [_dot(-1.6 + 1.55j)], [_dot(1.6 + 1.55j)]
OPPOSED_DOTS = DOTS[0], moved(DOTS[1], turn=FLIPPED)
# The arrow is the flux that a current into the dot drives.
DOT_AND_FLUX: tuple[Art, Art] = DOTS[0], [*arrow(1.8 - 0.9j, 1.8 + 1.1j)]
DOT_AND_OPPOSED_FLUX = DOTS[0], moved(DOT_AND_FLUX[1], turn=FLIPPED)
_CORE: Art = [line(x - 1.3j, x + 1.3j) for x in (-0.15, 0.15)]
_COILS = Symbol([*_coil(-1, RIGHT), *_coil(1, LEFT)], _FOUR, sides=(UP, RIGHT))
COUPLED = _COILS._replace(art=[*_COILS.art, Glyph(-1.9, "L1", 7), Glyph(1.9, "L2", 7)], shows_sign="k")
TRANSFORMER = _COILS._replace(art=[*_COILS.art, *_CORE, Glyph(-1.7, "n", 8), Glyph(1.7, "1", 8)])
WINDING = _COILS._replace(
    art=[*_coil(-1, RIGHT), *_CORE, line(1 - 2j, 1 + 2j), rectangle(0.7 - 1.3j, 1.3 + 1.3j, "tinted")],
    shows_sign="turns",
)
# The voltage at the arrow's head is r times the current at its tail.
GYRATOR = _COILS._replace(
    art=[
        *(line(x - 2j, x + 2j) for x in (-1, 1)),
        arc(-1, 0.8, -90, 90),
        arc(1, 0.8, 90, 270),
        *arrow(0.65 + 1.4j, -0.65 + 1.4j, 0.45),
    ]
)
LINE = Symbol(
    [rectangle(-2 + 0.6j, 2 + 1.4j), rectangle(-2 - 1.4j, 2 - 0.6j)],
    (Pin(-2 + 1j, LEFT), Pin(-2 - 1j, LEFT), Pin(2 + 1j, RIGHT), Pin(2 - 1j, RIGHT)),
)
# A machine has its winding upright, its shaft to the right, and its housing to the left.
_MACHINE = (Pin(1.4j, UP), Pin(-1.4j, DOWN), Pin(1.4, RIGHT), Pin(-1.4, LEFT, True))
_PLUS = Glyph(0.55 + 1.8j, "+", 8)
MOTOR = Symbol([arc(0, 1.4), Glyph(0, "M", 13), _PLUS], _MACHINE, sides=(LEFT, UP))
VOICE_COIL = MOTOR._replace(
    art=[
        *moved(INDUCTOR.art, turn=Rotation(DOWN)),
        *(line(1.2 * way, 1.4 * way) for way in (UP, DOWN)),
        line(-0.5 - 1.4j, -1.4 - 1.4j, -1.4 + 1.4j, -0.5 + 1.4j),
        polygon(0.6 + 0.5j, 1.4 + 1.3j, 1.4 - 1.3j, 0.6 - 0.5j, style="tinted"),
        _PLUS,
    ]
)
# Its armature closes on the poles by moving backward, unless it is mirrored.
AIR_GAP = MOTOR._replace(
    art=[
        rectangle(-1.4 + 0.3j, 0.6 + 1.4j, "tinted"),
        rectangle(-1.4 - 1.4j, 0.6 - 0.3j, "tinted"),
        rectangle(0.9 - 1.4j, 1.4 + 1.4j, "tinted"),
    ],
    pins=(*_MACHINE[:3], Pin(-1.4 + 1j, LEFT, True)),
    turns={SAME: 0},
)
_PHASES = Glyph(-1.15 + 1.45j, "a", 7), Glyph(-1.9, "b", 7), Glyph(-1.15 - 1.45j, "c", 7)
THREE_PHASE = Symbol(
    [arc(0, 2.4), Glyph(0.55j, "M", 13), Glyph(-0.8j, "3∼", 10), *_PHASES],
    (Pin(-1.33 + 2j, LEFT), Pin(-2.4, LEFT), Pin(-1.33 - 2j, LEFT), Pin(2.4, RIGHT)),
)
