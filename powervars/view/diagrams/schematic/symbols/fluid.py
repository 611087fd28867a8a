"""Fluid symbols, after ISO 1219-1."""

import numpy as np

from powervars.view.diagrams.schematic.art import (
    DOWN,
    FLIPPED,
    LEFT,
    MIRRORED,
    RIGHT,
    SAME,
    UP,
    Art,
    Glyph,
    Path,
    Pin,
    Symbol,
    arc,
    arrow,
    inline,
    line,
    moved,
    polygon,
    rectangle,
    zigzag,
)


def _energy(tip: complex) -> Path:
    """The solid triangle that shows which way a liquid is driven."""
    return polygon(tip, tip * (0.4 + 0.36j), tip * (0.4 - 0.36j), style="solid")


def machine(flow: complex, is_motor: bool) -> Symbol:
    """A pump's triangle points out at its outlet, and a motor's points in from its inlet."""
    triangle = moved([_energy(1.4 * flow)], -1.87 * flow if is_motor else 0)
    pins = Pin(-1.4, LEFT), Pin(1.4, RIGHT, True), Pin(1.4j, UP), Pin(-1.4j, DOWN)
    return Symbol([arc(0, 1.4), *triangle], pins, sides=(RIGHT,))


def _closed(x: float, y: float) -> list[Path]:
    end = complex(x, 0.55 * y)
    return [line(complex(x, y), end), line(end - 0.3, end + 0.3)]


RESERVOIR: Art = [line(0, 0.9), line(0.2 + 0.85j, 0.9 + 0.85j, 0.9 - 0.85j, 0.2 - 0.85j)]
THROTTLE = inline(line(-1.2, 1.2), arc(2.25j, 2, 238, 302), arc(-2.25j, 2, 58, 122))
ORIFICE = inline(line(-1, 1), *(line(-0.6 + 0.8j * way, 0.22j * way, 0.6 + 0.8j * way) for way in (1, -1)))
PIPE = inline(rectangle(-2 - 0.35j, 2 + 0.35j, "tinted"))
CHECK_VALVE = inline(line(0.2 + 0.8j, -0.7, 0.2 - 0.8j), arc(0.14, 0.52), half=0.66)
SPRUNG_CHECK_VALVE = inline(*CHECK_VALVE.art, zigzag(0.64, 1.9, 5, 0.45, "thin"))
FLOW_SOURCE = inline(arc(0, 1.3), _energy(-1.3))
PRESSURE_SOURCE = inline(arc(0, 1.2), Glyph(0.2, "p", 11), Glyph(-0.7, "+", 8))
RELIEF_VALVE = inline(
    rectangle(-1.1 - 1.1j, 1.1 + 1.1j),
    *arrow(-1 + 0.5j, 1 + 0.5j),
    zigzag(1.1j, 2.3j, 4, 0.4, "thin"),
    line(-1.7, -1.7 - 1.7j, -1.7j, -1.1j, style="dashed"),
    half=1.1,
)
_BELOW = {SAME: 0.0, FLIPPED: 25.0}
TANK = Symbol(
    [rectangle(-1.5 - 1.6j, 1.5 + 0.7j, "tinted"), line(-1.5 + 1.7j, -1.5 - 1.6j, 1.5 - 1.6j, 1.5 + 1.7j)],
    (Pin(-1.6j, DOWN),),
    {SAME: 0},
    (RIGHT, UP),
)
SPILLING_TANK = TANK._replace(
    art=[*TANK.art, line(1.5 + 0.7j, 3 + 0.7j), *arrow(1.5 + 0.7j, 2.7 + 0.7j)],
    pins=(*TANK.pins, Pin(0, DOWN, True), Pin(3 + 0.7j, DOWN)),
    sides=(LEFT, UP),
)
ACCUMULATOR = Symbol(
    [
        polygon(*np.concatenate([arc(0.9j, 1, 0, 180).points, arc(-0.9j, 1, 180, 360).points])),
        line(-1, 1),
        polygon(0.4j, 0.4 + 1.1j, -0.4 + 1.1j),
    ],
    (Pin(-1.9j, DOWN),),
    _BELOW,
    (RIGHT, UP),
)
CHAMBER = ACCUMULATOR._replace(art=[arc(0, 1.2, style="tinted")], pins=(Pin(-1.2j, DOWN),))
PUMP = machine(UP, is_motor=False)
_BARREL: Art = [
    rectangle(-3 - 1.2j, 3 + 1.2j),
    rectangle(-1 - 1.2j, -0.4 + 1.2j, "tinted"),
    rectangle(-0.4 - 0.25j, 4.4 + 0.25j, "tinted"),
]
# A ram's rod points in the positive direction, so that pressure behind the piston drives it forward.
CYLINDER = Symbol(
    _BARREL, (Pin(-2 - 1.2j, DOWN), Pin(2 - 1.2j, DOWN), Pin(4.4, RIGHT), Pin(-3, LEFT, True)), {SAME: 0}
)
RAM = CYLINDER._replace(
    pins=(*CYLINDER.pins[2:], Pin(-2 - 1.2j, DOWN), Pin(2 - 1.2j, DOWN, True)), shows_sign="A"
)
SYRINGE = RAM._replace(turns={MIRRORED: 0})
# Four ways and three positions, without the centre's paths. The ports are P, T, A and B.
_SPOOL = Symbol(
    [
        *(rectangle(x - 1.8 - 1.5j, x + 1.8 + 1.5j) for x in (-3.6, 0, 3.6)),
        *arrow(-4.6 - 1.5j, -4.6 + 1.5j),
        *arrow(-2.6 + 1.5j, -2.6 - 1.5j),
        *arrow(2.6 - 1.5j, 4.6 + 1.5j),
        *arrow(2.6 + 1.5j, 4.6 - 1.5j),
        *(zigzag(side * 5.4 + 0.6j, side * 6.6 + 0.6j, 4, 0.4, "thin") for side in (-1, 1)),
        rectangle(-6.6 - 1.5j, -5.4 - 0.4j),
        line(-6.3 - 1.5j, -5.7 - 0.4j, style="thin"),
    ],
    (Pin(-1 - 1.5j, DOWN), Pin(1 - 1.5j, DOWN), Pin(-1 + 1.5j, UP), Pin(1 + 1.5j, UP)),
    {SAME: 0, MIRRORED: 8},
    (RIGHT, LEFT),
    inlet=(-6.6 - 1.5j, -5.4 - 0.4j),
)
SPOOL_VALVE = _SPOOL._replace(
    art=[*_SPOOL.art, *(path for x in (-1, 1) for y in (-1.5, 1.5) for path in _closed(x, y))]
)
# At its centre, every port is joined to the others through a throttle.
UNDERLAPPED_VALVE = _SPOOL._replace(
    art=[
        *_SPOOL.art,
        line(-1, 1),
        *(line(x - 1.5j, x + 1.5j) for x in (-1, 1)),
        *(
            path
            for at in (-1 - 0.8j, -1 + 0.8j, 1 - 0.8j, 1 + 0.8j)
            for path in (arc(at + 0.9, 0.7, 145, 215, "thin"), arc(at - 0.9, 0.7, -35, 35, "thin"))
        ),
    ]
)
