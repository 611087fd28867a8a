"""A value that changes what a part does shows in its symbol or its caption."""

import numpy as np
import pytest

import powervars as pv
from powervars.view.diagrams import controllers
from powervars.view.diagrams.captions import pretty_formula, wrapped
from powervars.view.diagrams.geometry import evenly
from powervars.view.diagrams.schematic.art import RIGHT, UP
from powervars.view.diagrams.schematic.symbols import electrical, fluid
from tests.view.test_schematic_senses import along, items_of, poses


def valve(overlap, command=0):
    return pv.SpoolValve("V", "P", "0", "A", "B", command, "30 L/min", "10 bar", overlap=overlap)


@pytest.mark.parametrize(
    ("element", "last"),
    [
        (valve(-0.3), "overlap = −0.3"),
        (pv.CheckValve("X", "a", "0", 2e6, "3 bar", 4e15), "Roff = 4e15 Pa·s/m³"),
        (pv.OpAmp("X", ("a", "b"), ("b", "0"), gain=200, low=-4, high=5), "high = 5 V"),
        (pv.OpAmp("X", ("a", "b"), ("b", "0"), gain=np.inf), "gain = ∞"),
        (pv.Gear("X", ("a", "c"), ("b", "c"), 3, efficiency=0.8), "efficiency = 0.8"),
        (pv.NPN("X", "c", "b", "0", IS=2e-15, BF=80, BR=2, VAF=50, RB=9, RE=2, RC=3), "and 4 more"),
        (pv.Resistor("X", "a", "0", "2 + sin(3*t)**2 + cos(5*t)**2 + exp(-7*t) + t**2"), "R = …"),
        (pv.Pump("X", ("a", "0"), ("b", "0"), -0.2), "|D| = 0.2 m³/rad"),
        (pv.Lever("X", ("a", "0"), ("b", "0"), -3), "|n| = 3"),
    ],
)
def test_a_caption_gives_each_value_or_shows_that_it_is_cut_short(element, last):
    assert items_of(element)[0].caption[-1] == last


def test_values_choose_the_standard_symbol():
    for element, symbol in [
        (valve(0.1), fluid.SPOOL_VALVE),
        (valve(-0.1), fluid.UNDERLAPPED_VALVE),
        (pv.CheckValve("X", "a", "b"), fluid.CHECK_VALVE),
        (pv.CheckValve("X", "a", "b", cracking=2e5), fluid.SPRUNG_CHECK_VALVE),
        (pv.JunctionDiode("X", "a", "b", BV=0), electrical.DIODE),
        (pv.RelaySwitch("X", "a", "b", 5, Vt=2), electrical.CLOSED_SWITCH),
        (pv.RelaySwitch("X", "a", "b", 3, Vt=2, Vh=2), electrical.SWITCH),
        (pv.RelaySwitch("X", "a", "b", 3, Vt=2, Vh=2, on=1), electrical.CLOSED_SWITCH),
    ]:
        assert items_of(element)[0].symbol is symbol


@pytest.mark.parametrize("bulk", ["s", "b"])
def test_a_mosfet_shows_its_channel_and_whether_it_conducts_with_no_bias(bulk):
    for kind, sign in (pv.NMOS, 1), (pv.PMOS, -1):
        for threshold, pieces in (2, 3), (0, 3), (-2, 1):
            pose = poses(kind("X", "d", "g", "s", bulk, VTO=sign * threshold))[0]
            upright = [a.real for a, b in pose.paths("line", 2) if a.real == b.real < 0]
            assert upright.count(max(upright)) == pieces
            assert along(pose.heads()[0], pose.ends["g"]) == sign


@pytest.mark.parametrize("turns", [200, -200])
@pytest.mark.parametrize("is_backward", [False, True])
def test_a_typed_magnetic_circuit_has_a_networks_symbols(turns, is_backward):
    graph = pv.BondGraph().Se("V", "12 V").one("i").R("R", 4).GY("N", turns).one("phi", domain="magnetic")
    graph.C("core", 2e-6).R("eddy", 30).bond("V", "i", "R").bond("phi", ["core", "eddy"])
    model = pv.Model.from_bond_graph(graph.bond(*("i", "N", "phi")[:: -1 if is_backward else 1]))
    sketch = model.draw(kind="schematic").sketch

    def inside(name, strokes):
        low, high = sketch.anchors[name] + [[-1e-6], [1e-6]]
        return [s.points for s in strokes if ((low <= s.points) & (s.points <= high)).all()]

    resistor, core, eddy = (max(map(len, inside(name, sketch.strokes))) for name in ("R", "core", "eddy"))
    assert resistor == core > eddy == 5
    # The current enters from above, and the core's mmf is that of the upper magnetic node.
    [(tip, base, *_)] = [points for points in inside("N", sketch.shapes) if len(points) == 4]
    [dot] = [points for points in inside("N", sketch.shapes) if len(points) > 4]
    drawn = np.sign((tip - base)[1] * (dot[0] - sketch.anchors["N"].mean(axis=0))[1])
    assert drawn == np.sign(turns) * (-1 if is_backward else 1)


def test_a_torque_turns_the_same_way_at_either_end_of_a_shaft():
    found = poses(pv.TorqueSource("X", "a", "0", 2))
    assert {along(pose.ends["a"], RIGHT) for pose in found} == {1, -1}
    assert len({(along(pose.heads()[0], RIGHT), along(pose.heads()[0], UP)) for pose in found}) == 1


def test_a_statement_is_not_broken_inside_a_comparison():
    assert wrapped(["e = 294 − v(room); u = 1 if e > 0 else 0"]) == [
        "e = 294 − v(room)",
        "u = 1 if e > 0 else 0",
    ]
    assert wrapped(["heating = 1000·loop_gain if error > 0 else 0"])[1] == "error > 0 else 0"


def test_a_signal_ends_on_ink_and_at_a_valves_solenoid():
    model = pv.Model().add(
        valve(0, "c.output"), pv.Switch("S", "A", "0", "c.output"), pv.PID("c", "2 - t", 3)
    )
    sketch = model.draw(kind="schematic").sketch
    tips = np.array([s.points[-1] for s in sketch.strokes if s.colour == controllers.COLOUR])
    ink = np.vstack([evenly(s.points) for s in sketch.strokes if s.colour != controllers.COLOUR])
    for tip in tips:
        on_label = any(np.allclose(np.clip(tip, *label.box), tip, atol=0.03) for label in sketch.labels)
        assert on_label or np.abs(ink - tip).max(axis=1).min() < 0.05
    assert len(tips) == 2 and any(np.allclose(np.clip(tip, *sketch.inlets["V"]), tip) for tip in tips)


def test_no_wall_stands_between_a_mass_and_its_stop():
    model = pv.Model().add(pv.CurrentSource("I", "c", "0", 2), pv.VoiceCoil("K", ("c", "0"), ("x", "0"), 3))
    model.add(pv.Mass("m", "x", 2), pv.Spring("k", "x", "0", 50), pv.HardStop("stop", "0", "x", 900, 0.2))
    anchors = model.draw(kind="schematic").sketch.anchors
    assert anchors["stop"][0, 0] < anchors["m"][1, 0]


def test_a_plain_number_has_a_slope_per_second_and_an_area_in_seconds():
    assert "2/s ramp" in " ".join(items_of(pv.Clutch("X", "a", "b", 80, pv.Ramp(2, until=0.5)))[0].caption)
    assert "2 m/s² ramp" in items_of(pv.VelocitySource("X", "a", "0", pv.Ramp(2)))[0].caption
    assert "2 s impulse" in " ".join(items_of(pv.Clutch("X", "a", "b", 80, pv.Impulse(2)))[0].caption)


def test_a_spill_points_away_from_its_tank():
    (way,) = poses(pv.Tank("X", "a", 2, height=3, spill="b"))[0].heads()
    assert along(way, RIGHT) == 1


@pytest.mark.parametrize("housing", ["0", "body"])
def test_a_dot_marks_the_rotor_where_the_housing_turns(housing):
    shaft, line = ("rotor", housing), ("a", "b")
    for element in pv.Motor("X", line, shaft, 2), pv.Pump("X", shaft, line, -2):
        item = items_of(element)[0]
        assert ("• rotor" in item.caption) == (housing != "0")
        if housing != "0":
            dot = item.symbol.art[-1].points.mean()
            gaps = [abs(pin.root - dot) for pin in item.symbol.pins]
            assert item.terminals[np.argmin(gaps)].node == "rotor"


def test_a_long_formula_keeps_its_names_and_numbers_whole():
    text = pretty_formula("u = 2*pi/2000*floor(rotor.angle/(2*pi/2000)+11.558907448867272*rig.theta_dot)")
    lines = wrapped([text])
    assert len(lines) > 1 and "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(any(word in line for line in lines) for word in ("rotor.angle", "11.559", "rig.theta_dot"))


def test_a_typed_ratio_says_what_it_is():
    graph = pv.BondGraph().Se("T", 4, domain="rotational").TF("G", 0.2).R("b", 3, domain="rotational")
    sketch = pv.Model.from_bond_graph(graph.bond("T", "G", "b")).draw(kind="schematic").sketch
    assert "TF = 0.2" in [label.text for label in sketch.labels]
