"""What a symbol's orientation and proportions state, held against its element's law.

Each test reads the drawing as a person would, for every pose that the layout may choose, with each port's
nodes in both orders and with values of both signs.
"""

from itertools import product

import numpy as np
import pytest
import sympy as sp

import powervars as pv
from powervars.formats.catalogue import built_in_elements
from powervars.network.parts import Scope
from powervars.network.wiring import attachments, settle_domains
from powervars.view.diagrams import given_values
from powervars.view.diagrams.schematic.art import DOWN, RIGHT, UP, Glyph, Path, points_of
from powervars.view.diagrams.schematic.groups import grouped
from powervars.view.diagrams.schematic.items import part_item
from powervars.view.diagrams.schematic.painting import _outside
from powervars.view.diagrams.schematic.poses import _shapes
from powervars.view.diagrams.schematic.shapes import Box, ground_art
from powervars.view.diagrams.schematic.symbols import MECHANICAL
from powervars.view.diagrams.signals import evaluated
from tests.view.test_diagrams import texts
from tests.view.test_schematic import check, middle

A, B = [("a", "0"), ("0", "a")], [("b", "0"), ("0", "b")]
CASES = list(product(A, B, (3, -3)))


def items_of(*elements):
    top = Scope(pv.Model().add(*elements).network)
    parts = list(top.parts())
    settle_domains(parts, attachments(parts))
    given = given_values(top, parts)
    return [part_item(part, given, evaluated(given), parts) for part in parts]


class Pose:
    def __init__(self, shape):
        self.art = [each for art, _ in shape.art for each in art]
        self.ends = {end.terminal.node: end.at for end in [*shape.grounds, *shape.ends]}

    def paths(self, style, size=None):
        found = [each.points for each in self.art if isinstance(each, Path) and each.style == style]
        return [points for points in found if size in (None, len(points))]

    def glyph(self, text):
        return next(each.at for each in self.art if isinstance(each, Glyph) and each.text == text)

    def heads(self, style="solid"):
        """The direction of each triangle."""
        corners = [np.roll(points[:3], 0 if style == "solid" else -1) for points in self.paths(style, 4)]
        return [tip - (left + right) / 2 for tip, left, right in corners]

    def dots(self):
        return [points[:-1].mean() for points in self.paths("solid", 37)]


def poses(element, *others, axis=RIGHT):
    found = [Pose(shape) for shape in _shapes(grouped(items_of(element, *others))[0], axis)]
    assert found
    return found


def along(step, way):
    return np.sign(np.round((step / way).real, 6))


def order(port):
    return 1 if port[1] == "0" else -1


def by_law(element, unknown, **known):
    """Solve the element's own law for one variable, with the others as given."""
    values = {sp.Symbol(key): value for key, value in (element.values | known).items()}
    laws = [law.subs(values) for law in element.equations()]
    [law] = [law for law in laws if law.free_symbols == {sp.Symbol(unknown)}]
    return float(law.subs(unknown, 0) / (law.subs(unknown, 0) - law.subs(unknown, 1)))


@pytest.mark.parametrize("kind", [pv.HardStop, pv.SoftStop, pv.Cord])
def test_a_stop_acts_when_its_ends_approach_and_a_cord_when_they_part(kind):
    for ends, axis, spring in product(A, (RIGHT, UP, DOWN), (None, *A)):
        element = kind("X", *ends, 5)
        force = "force" if kind is pv.Cord else "through"
        acts_forward = by_law(element, force, position=2 * order(ends), across=0) != 0
        beside = [pv.Spring("k", *spring, 3)] if spring else []
        for pose in poses(*beside, element, *([] if beside else [pv.Mass("m", "a", 2)]), axis=axis):
            wall_is_ahead = along(pose.ends["a"], axis) < 0
            assert (wall_is_ahead == acts_forward) == (kind is not pv.Cord)


def test_stops_that_face_both_ways_stand_on_both_sides():
    model = pv.Model().add(pv.Mass("m", "x", 2), pv.Spring("k", "x", "0", 3))
    model.add(pv.HardStop("ahead", "x", "0", 5, 0.2), pv.HardStop("behind", "0", "x", 5))
    diagram = check(model)
    assert (
        middle(diagram.sketch, "behind")[0]
        < middle(diagram.sketch, "m")[0]
        < middle(diagram.sketch, "ahead")[0]
    )
    assert "gap = 0.2 m" in texts(diagram) and diagram.sketch.notes == ["Motion is positive to the right."]


def test_a_spring_with_a_free_length_has_that_end_ahead():
    for ends, length in product(A, (2, -2)):
        for pose in poses(pv.Spring("k", *ends, 3, length)):
            assert along(pose.ends["a"] - pose.ends["0"], RIGHT) == order(ends) * np.sign(length)


@pytest.mark.parametrize("size", [0.25, 0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 6])
def test_a_levers_arms_are_as_its_velocities(size):
    for first, second, sign in product(A, B, (1, -1)):
        lever = pv.Lever("X", first, second, sign * size)
        ratio = order(first) * by_law(lever, "across1", across2=order(second))
        for pose in poses(lever):
            [pivot] = pose.dots()
            drawn = (pose.ends["a"] - pivot).imag / (pose.ends["b"] - pivot).imag
            assert drawn == pytest.approx(ratio)


def test_a_lever_follows_parameters_and_is_a_box_if_it_has_no_pivot():
    model = pv.Model().add(pv.Lever("X", A[0], B[0], "-long/short"))
    assert any(stroke.dashed for stroke in model.draw(kind="schematic").sketch.strokes)
    model.parameter("long", "3*short")
    model.parameter("short", 2)
    strokes = [
        [stroke.points - each.sketch.strokes[0].points[0] for stroke in each.sketch.strokes[:2]]
        for each in (check(model), check(pv.Model().add(pv.Lever("X", A[0], B[0], -3))))
    ]
    assert np.allclose(np.vstack(strokes[0]), np.vstack(strokes[1]))
    assert {"Lever", "n = −3"} <= set(texts(check(pv.Model().add(pv.Lever("X", ("a", "c"), B[0], -3)))))


def test_a_piston_that_moves_towards_its_port_drives_fluid_out():
    for rod, fluid, area in CASES:
        element = pv.Piston("X", rod, fluid, area)
        delivered = -order(fluid) * by_law(element, "flow", velocity=order(rod))
        for pose in poses(element):
            assert along(pose.ends["b"] - pose.paths("tinted")[0].mean(), RIGHT) == np.sign(delivered)


def test_a_cylinders_cap_end_is_behind_its_piston():
    for piston, body in A:
        for pose in poses(pv.Cylinder("X", "cap", "rod", piston, body, 0.1, 0.05, 0.3)):
            assert pose.ends["cap"].real < pose.paths("tinted")[0].mean().real < pose.ends["rod"].real
            assert pose.ends[piston].real > pose.ends["rod"].real


def test_an_air_gap_pulls_its_armature_towards_its_poles():
    for magnetic, moving in product(A, B):
        element = pv.AirGap("X", magnetic, moving, 0.002, 0.03)
        pull = -order(moving) * by_law(element, "force", flux=2 * order(magnetic), mu0=3, area=2)
        for pose in poses(element):
            pole, _, armature = (points.mean() for points in pose.paths("tinted"))
            assert along(pole - armature, RIGHT) == np.sign(pull) == along(armature - pose.ends["b"], RIGHT)


def test_a_pumps_triangle_is_its_flow_while_it_turns_forward():
    for shaft, fluid, displacement in CASES:
        element = pv.Pump("X", shaft, fluid, displacement)
        delivered = -order(fluid) * by_law(element, "flow", speed=order(shaft))
        for pose in poses(element):
            assert along(pose.heads()[0], pose.ends["b"]) == np.sign(delivered)


def test_a_motors_triangle_points_in_and_a_pumps_out():
    drive, supply = pv.TorqueSource("T", "a", "0", 2), pv.PressureSource("p", "b", "0", 3)
    for shaft, fluid, displacement in CASES:
        element = pv.Pump("X", shaft, fluid, displacement)
        drains = order(fluid) * by_law(element, "flow", speed=order(shaft)) > 0
        for sources, is_motor in ([drive], False), ([supply], True), ([drive, supply], drains):
            for pose in poses(element, *sources):
                [(tip, base, *_)], [circle] = pose.paths("solid", 4), pose.paths("line", 37)
                assert (abs(tip - circle.mean()) < abs(base - circle.mean())) == is_motor
                assert along(pose.heads()[0], pose.ends["b"]) == (-1 if drains else 1)


@pytest.mark.parametrize(
    "kind", [pv.Wheel, pv.LeadScrew, pv.Gear, pv.Motor, pv.VoiceCoil, pv.CentrifugalPump]
)
def test_a_reversed_port_holds_nothing_still_and_says_so(kind):
    plain = poses(kind("X", A[0], B[0]))[0]
    for ports in product(A, B):
        [item] = items_of(kind("X", *ports))
        moving = [k for k, domain in enumerate(kind.ports) if domain in MECHANICAL]
        assert ("sense reversed" in item.caption) == (np.prod([order(ports[k]) for k in moving]) < 0)
        shape = next(_shapes(grouped([item])[0], RIGHT))
        assert not any(end.terminal.domain in MECHANICAL for end in shape.grounds)
        assert all(along(Pose(shape).ends["ab"[k]], plain.ends["ab"[k]]) == 1 for k in moving)


def test_a_transmission_on_a_moving_frame_is_a_box():
    for kind, ports in product([pv.Wheel, pv.LeadScrew, pv.Gear], [(("a", "c"), B[0]), (A[0], ("b", "c"))]):
        assert items_of(kind("X", *ports, 3))[0].caption[0] == kind.__name__


def typed(first, second, value):
    graph = pv.BondGraph().Se("E", 2, domain=first).TF("X", value).R("R", 3, domain=second)
    top = Scope(graph.bond("E", "X", "R").network())
    parts = list(top.parts())
    given = given_values(top, parts)
    [part] = [part for part in parts if part.name == "X"]
    item = part_item(part, given, evaluated(given), parts)
    return [node for node, _ in part.nodes], Pose(next(_shapes(grouped([item])[0], RIGHT)))


@pytest.mark.parametrize("value", [3, -3])
def test_a_typed_transformer_is_drawn_by_its_law(value):
    """The flow out of port 2 is the value times the flow into port 1."""
    (first, second), lever = typed("translational", "translational", value)
    [pivot] = lever.dots()
    assert (lever.ends[second] - pivot).imag / (lever.ends[first] - pivot).imag == pytest.approx(value, 0.35)
    for way in 1, -1:
        delivered = way * np.sign(value)
        nodes, pump = typed(*("rotational", "fluid")[::way], value)
        assert along(pump.heads()[0], pump.ends[nodes[::way][1]]) == delivered
        nodes, piston = typed(*("translational", "fluid")[::way], value)
        assert along(piston.ends[nodes[::way][1]] - piston.paths("tinted")[0].mean(), RIGHT) == delivered


def test_a_switch_shows_its_condition():
    for condition in "t < 5", "t < 0.5", "v(a) > 15", "t > 2 and t < 5":
        assert items_of(pv.Switch("S", "a", "0", condition))[0].caption == [condition]


def test_diodes_across_switches_make_an_h_and_no_diamond():
    arms = [("a", "p"), ("0", "a"), ("b", "p"), ("0", "b")]
    diodes = [pv.IdealDiode(f"D{k}", *ends) for k, ends in enumerate(arms)]
    switches = [pv.Switch(f"S{k}", *ends, "t < 5") for k, ends in enumerate(arms)]
    assert grouped(items_of(*diodes))[0].corners
    load = pv.Resistor("R", "a", "b", 3)
    sketch = check(pv.Model().add(pv.VoltageSource("V", "p", "0", 24), *diodes, *switches, load)).sketch
    (left, high), (below, low), (right, level), _ = (middle(sketch, f"S{k}") for k in range(4))
    x, y = middle(sketch, "R")
    assert max(left, below) < x < right and low < y < min(high, level)


def test_an_inertia_hides_its_shaft():
    assert _outside(5 + 0j, -4 + 0j, [Box(-1 - 2j, 1 + 2j)]) == [(-4, -1), (1, 5)]


def test_a_typed_mass_has_fine_dashes_at_its_foot():
    for domain, count in ("translational", 1), ("electrical", 0):
        graph = (
            pv.BondGraph().Se("F", 10, domain=domain).one("v").I("m", 2).R("b", 4).bond("F", "v", ["m", "b"])
        )
        strokes = pv.Model.from_bond_graph(graph).draw(kind="linear").sketch.strokes
        assert sum(stroke.dashed and stroke.width < 1 for stroke in strokes) == count


def test_the_faster_gear_is_the_smaller():
    for n in 3, -3, 0.25, -0.25:
        for pose in poses(pv.Gear("X", A[0], B[0], n)):
            first, second = (np.ptp(points.imag) for points in pose.paths("tinted"))
            assert (first < second) == (abs(n) > 1)


@pytest.mark.parametrize(
    ("g", "caption"), [(9.7, "g = 9.7 m/s²"), (-9.7, "|g| = 9.7 m/s²"), ("-g0", "|g| = g0")]
)
def test_a_weights_sign_is_shown_once(g, caption):
    element = pv.Gravity("X", "a", 2, g)
    assert caption in items_of(element)[0].caption
    for axis in RIGHT, UP, DOWN:
        assert {along(pose.heads()[0], axis) for pose in poses(element, axis=axis)} == {1 if g == 9.7 else -1}


def test_a_forces_arrow_times_its_caption_is_its_push():
    for ends, value in product(A, (3, -3)):
        element = pv.ForceSource("X", *ends, value)
        assert items_of(element)[0].caption == [f"{value} N".replace("-", "−")]
        assert {along(pose.heads()[0], RIGHT) for pose in poses(element)} == {order(ends)}


def test_dots_mark_the_ends_that_rise_together():
    load = [pv.Resistor("R1", "a", "0", 2), pv.Resistor("R2", "b", "0", 2)]
    for first, second, value in CASES:
        for kind in pv.Transformer, pv.Gyrator, pv.CoupledInductors, pv.Winding:
            values = (2, 3, value / 4) if kind is pv.CoupledInductors else (value,)
            elements = kind("X", first, second, *values), *load[: 1 if kind is pv.Winding else 2]
            for pose in poses(*elements):
                marks = [*pose.dots(), *pose.heads()][:2]
                signs = [along(mark.imag * UP, pose.ends[node].imag * UP) for mark, node in zip(marks, "ab")]
                # The captions of the others give their signs.
                moved = np.sign(value) if kind in (pv.CoupledInductors, pv.Winding) else 1
                assert signs == [order(first), order(second) * moved]


def stock(name, turned=False):
    """With a node of its own for each terminal, and no values."""
    kind = built_in_elements()[name]
    names = kind.node_names(len(kind.ports))
    nodes = [(f"{name}+", f"{name}-") if name.startswith("port") else name for name in names]
    if turned:
        nodes = [nodes[0][::-1], *nodes[1:]] if names[0] == "port1" else nodes[::-1]
    return kind("X", *nodes)


def positive_end(pose):
    """A plus, a north pole, a battery's long plate or a check valve's seat."""
    for text in "+", "N":
        if any(isinstance(each, Glyph) and each.text == text for each in pose.art):
            return pose.glyph(text)
    if seats := pose.paths("line", 3):
        return seats[0][1]
    return sum(points.mean() * abs(np.diff(points)[0]) for points in pose.paths("line", 2))


MARKED = [
    "VoltageSource",
    "TemperatureSource",
    "PressureSource",
    "VelocitySource",
    "PositionSource",
    "SpeedSource",
    "AngleSource",
    "TorqueSource",
    "Motor",
    "VoiceCoil",
    "PermanentMagnet",
    "Battery",
    "CheckValve",
]
# Their arrows point into the first node, and away from it.
DRIVING = ["CurrentSource", "HeatSource", "FlowSource"]
PASSING = [
    "CurrentSink",
    "Diode",
    "IdealDiode",
    "JunctionDiode",
    "Thyristor",
    "Freewheel",
    "ReliefValve",
    "Advection",
]


@pytest.mark.parametrize("turned", [False, True])
def test_marks_and_arrows_follow_the_first_node(turned):
    for name in MARKED + DRIVING + PASSING:
        element = stock(name, turned)
        for pose in poses(element):
            [way] = [positive_end(pose)] if name in MARKED else pose.heads() or pose.heads("tinted")
            assert along(way, pose.ends[element.nodes[0][0]]) == (-1 if name in PASSING else 1), name


def test_a_transistors_arrow_points_from_p_to_n():
    # 1 is towards the controlling terminal. An MOS arrow runs between the body and the channel.
    for name, sign in {"NPN": -1, "PNP": 1, "NJFET": -1, "PJFET": 1, "NVDMOS": 1, "PVDMOS": -1}.items():
        for pose in poses(stock(name)):
            assert along(pose.heads()[0], (pose.ends.get("base") or pose.ends["gate"]).real) == sign, name


def test_two_ports_that_may_be_mirrored_say_which_port_is_which():
    load = pv.Resistor("R1", "a", "0", 2), pv.Resistor("R2", "b", "0", 2)
    for pose in poses(pv.Transformer("X", A[0], B[0], 3), *load):
        assert along(pose.glyph("n"), pose.ends["a"].real) == 1
    gyrator = pv.Gyrator("X", A[0], B[0], 3)
    assert by_law(gyrator, "across1", through2=2) == 3 * 2
    for pose in poses(gyrator, *load):
        assert along(pose.heads()[0], pose.ends["a"].real) == 1
    for pose in poses(pv.OpAmp("X", ("a", "b"), ("c", "0"))):
        assert (pose.glyph("+").imag, pose.glyph("−").imag) == (pose.ends["a"].imag, pose.ends["b"].imag)


def test_no_terminal_is_left_out():
    special = {
        "Law": pv.Law("X", "a", "b", "through = across"),
        "WindingLead": built_in_elements()["WindingLead"]("X", "a", "b", 2, "v(a)"),
        "Tank": pv.Tank("X", "a", 2, 3, spill="b"),
        "CoupledInductors": pv.CoupledInductors("X", ("a", "b"), ("c", "d"), ("e", "f"), 2, 3, 4),
        "Lagrangian": pv.Lagrangian("X", coordinates=["q"], kinetic="der(q)**2", ports={"a": "q"}),
        "RodChain": pv.RodChain("X", 2, 3, 4),
    }
    for name, kind in built_in_elements().items():
        if name in special or kind.ports and name not in ("Mass", "Inertia", "SubstrateLeak"):
            element = special.get(name) or stock(name)
            for pose in poses(element):
                assert pose.ends.keys() >= {node for port in element.nodes for node in port} - {"0"}, name


def test_captions_keep_clear_of_grounds():
    for name in ["Gear", "LeadScrew", "Wheel", "Planetary", "AirGap", "Motor"]:
        kind = built_in_elements()[name]
        nodes = ("a", "b", "0") if kind.terminals else (A[1], B[1])
        for shape in _shapes(grouped(items_of(kind("X", *nodes)))[0], RIGHT):
            caption = shape.solids[1]
            assert not any(caption.holds(at) for end in shape.grounds for at in points_of(ground_art(end))), (
                name
            )


@pytest.mark.parametrize("kind", ["schematic", "linear", "bond"])
def test_a_long_title_is_whole_and_within_the_figure(kind):
    title = "A moving-coil loudspeaker in a sealed box, driven by an amplifier through ten metres of cable"
    figure = (
        pv.Model(title)
        .add(pv.Resistor("R", "a", "0", 2), pv.Capacitor("C", "a", "0", 3))
        .draw(kind=kind)
        .figure
    )
    lines = [text for text in figure.axes[0].texts if text.get_fontsize() == 12 and len(text.get_text()) > 9]
    assert " ".join(text.get_text() for text in lines[::-1]).startswith(title)
    assert all(figure.bbox.contains(*at) for text in lines for at in text.get_window_extent().corners())
