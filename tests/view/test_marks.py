"""Arrows, letters and captions, held against what the model does."""

import re
from dataclasses import fields
from itertools import combinations, product

import numpy as np
import pytest

import powervars as pv
from elements.domains import ACROSS, THROUGH
from powervars.network.parts import Scope
from powervars.network.wiring import attachments, settle_domains
from powervars.view.diagrams import couplings
from powervars.view.diagrams.bonds import DERIVATIVE
from powervars.view.diagrams.captions import wrapped
from powervars.view.diagrams.geometry import evenly
from powervars.view.diagrams.series import in_series
from tests.network.test_bond_conversion import random_network
from tests.view.test_diagrams import texts
from tests.view.test_schematic import check, middle
from tests.view.test_schematic_senses import A, items_of, poses


def words(model, kind="schematic"):
    return [label.text for label in model.draw(kind=kind).sketch.labels]


def rises(model, name):
    """1 if the arrow beside this name in the linear graph points up, and otherwise -1."""
    sketch = model.draw(kind="linear").sketch
    at = next(label.box[0] for label in sketch.labels if label.text == name and label.style == "normal")
    heads = [shape.points for shape in sketch.shapes if len(shape.points) == 3]
    tip, base, _ = min(heads, key=lambda head: np.abs(head[0] - at).sum())
    return np.sign(tip[1] - base[1])


@pytest.mark.parametrize("domain", ["fluid", "translational"])
def test_a_typed_through_source_points_the_way_that_it_drives(domain):
    source, junction, load = ("Sf", "zero", "flow") if domain == "fluid" else ("Se", "one", "effort")
    for end, inward in product(("S", "-S"), (False, True)):
        graph = getattr(pv.BondGraph(), source)("S", 3, domain=domain).R("R", 2)
        getattr(graph, junction)("n").bond("n", "R").bond(*(("n", end) if inward else (end, "n")))
        model = pv.Model.from_bond_graph(graph)
        assert rises(model, "S") == np.sign(model.steady_state()[f"R.{load}"])


def test_sinks_streams_and_amplifiers_point_as_their_laws_do():
    model = pv.Model().add(pv.CurrentSink("I", "a", "0", 2), pv.Resistor("R", "a", "0", 3))
    model.add(pv.OpAmp("A", ("a", "b"), ("b", "0")), pv.Advection("feed", "u", "w", 2))
    assert [rises(model, name) for name in ("I", "A.2", "feed.1", "feed.2")] == [-1, -1, -1, 1]


def test_bands_never_run_along_each_other():
    model = pv.Model().add(pv.SpeedSource("w", "s0", "0", 2), pv.FluidResistor("R", "hi", "lo", 3))
    for k in range(3):
        model.add(pv.Pump(f"P{k}", (f"s{k}", "0"), ("hi", "lo"), 2), pv.Inertia(f"J{k}", f"s{k}", 3))
    strokes = model.draw(tree=False).sketch.strokes
    bands = [evenly(stroke.points, 0.02) @ [1, 1j] for stroke in strokes if stroke.colour == couplings.COLOUR]
    assert len(bands) == 3
    for one, other in combinations(bands, 2):
        assert 0.02 * (np.abs(one[:, None] - other).min(axis=1) < 0.07).sum() < 0.35


def test_a_grounded_pin_has_the_domain_of_what_is_behind_it():
    motor = pv.Model("motor").add(pv.Motor("k", ("p", "n"), ("shaft", "case"), 0.08))
    outer = pv.Model("unit").add(pv.Subsystem("M", motor, {"p": "a", "n": "b", "shaft": "c", "case": "d"}))
    for inner, pins in (motor, ("p", "n", "shaft", "case")), (outer, "abcd"):
        model = pv.Model().add(pv.Subsystem("X", inner, dict(zip(pins, ("in", "0", "s", "0")))))
        sketch = model.draw(kind="schematic").sketch
        # An earth has a stem and three bars, and a wall has thin hatching.
        hatched = {stroke.colour for stroke in sketch.strokes if stroke.width < 1}
        electrical, rotational = (key.colour for key in sketch.keys)
        assert hatched == {rotational}
        assert sum(stroke.colour == electrical for stroke in sketch.strokes) == 2 + 4


@pytest.mark.parametrize(
    ("kind", "value", "caption"),
    [
        (pv.Resistor, "4R7", "4.7 Ω"),
        (pv.Resistor, "2k2", "2.2 kΩ"),
        (pv.Resistor, "2K2", "2.2 kΩ"),
        (pv.Resistor, "1M5", "1.5 MΩ"),
        (pv.Resistor, "47 k", "47 kΩ"),
        (pv.Capacitor, "4n7", "4.7 nF"),
        (pv.Capacitor, "22uF", "22 µF"),
        (pv.Inductor, "3m", "3 mH"),
        (pv.Damper, 8e4, "80\u202f000 N·s/m"),
        (pv.Damper, 2e6, "2\u202f000\u202f000 N·s/m"),
        (pv.Damper, 3e7, "3e7 N·s/m"),
        (pv.VoltageSource, pv.Step("3m"), "3 mV step"),
        (pv.VoltageSource, pv.Sine("1k5", "2k2", -2 * np.pi / 3), "1.5 kV sine\n2.2 kHz, −120°"),
        (pv.VoltageSource, pv.Sine(2, 50, "90 deg", 3), "2 V sine\n50 Hz, 90°, offset 3 V"),
        (pv.VoltageSource, pv.Sine(5, 50, at=0.1, decay=20), "5 V sine\n50 Hz, at 0.1 s\ndecay 20/s"),
        (pv.VoltageSource, pv.Ramp(3, until="T"), "3 V/s ramp\nuntil T"),
        (pv.VelocitySource, pv.Ramp(3), "3 m/s² ramp"),
        (pv.ForceSource, pv.Impulse(3, "2 ms"), "3 N·s impulse\nat 2 ms"),
        (pv.VoltageSource, pv.Table([0, 2], [3, 4], True, 5), "2-row table, held\nperiod 5 s"),
    ],
)
def test_a_caption_is_the_value_that_was_read(kind, value, caption):
    assert items_of(kind("X", "a", "0", value))[0].caption == [caption]


def test_a_waveforms_caption_has_every_field():
    for kind in pv.Step, pv.Impulse, pv.Ramp, pv.Sine, pv.Pulse, pv.Noise:
        numbers = [str(21 + k) for k in range(len(fields(kind)))]
        values = [f"{n} deg" if each.name == "phase" else int(n) for n, each in zip(numbers, fields(kind))]
        [item] = items_of(pv.VoltageSource("X", "a", "0", kind(*values)))
        assert re.findall(r"\d+", " ".join(wrapped(item.caption))) == numbers


@pytest.mark.parametrize(
    ("reader", "shown"),
    [
        (pv.Block("c", "100 - J.speed", "4/(s+2)"), "100 − J.speed"),
        (pv.PID("c", "100 - J.speed - 0.25*J.angle - 0.125*b.torque", 2), "− 0.25·J.angle − 0.125·b.torque"),
        (pv.Sampled("c", 0.1, "u = 3 - J.speed"), "u = 3 − J.speed"),
        (pv.Sampled("c", 0.1, max, reads=["-J.speed"], outputs=["u"]), "max(−J.speed)"),
        (pv.When("c", "J.speed > 2", "J.speed = -J.speed"), "J.speed > 2 J.speed = −J.speed"),
        (pv.PWM("c", "0.5 - 0.125*J.speed", 50), "duty = 0.5 − 0.125·J.speed"),
        (pv.TorqueSource("c", "s", "0", "-0.25*J.angle - 0.125*J.speed"), "−0.25·J.angle − 0.125·J.speed"),
        (pv.Law("c", "s", "0", "torque = -3*J.angle"), "torque = −3·J.angle"),
    ],
)
def test_whatever_reads_a_signal_shows_how(reader, shown):
    model = pv.Model().add(pv.Inertia("J", "s", 2), pv.RotaryDamper("b", "s", "0", 3), reader)
    assert shown in " ".join(words(model))


def test_a_controller_shows_its_present_setpoint_in_every_picture():
    model = pv.Model().add(pv.Inertia("J", "s", 2), pv.TorqueSource("T", "s", "0", "c.output"))
    model.add(pv.Block("c", "100 - J.speed", "4/(s+2)"))
    for kind in "schematic", "linear", "bond":
        assert "70 − (J.speed)" in words(model.with_params({"c": 70}), kind)


def test_every_source_that_follows_a_signal_has_a_diamond():
    def diamonds(element):
        [pose, *_] = poses(element, pv.Resistor("R", "y", "z", 2))
        corners = [*pose.paths("line", 5), *pose.paths("solid", 5)]
        return sum(np.allclose(points.real * points.imag, 0) for points in corners)

    for name in (name for name in dir(pv) if name.endswith(("Source", "Sink"))):
        for ends in ("a", "b"), *A:
            kind = getattr(pv, name)
            assert [diamonds(kind("X", *ends, value)) for value in ("2*t", "R.current")] == [0, 1], name


def test_a_sine_stays_level_and_a_zener_has_wings():
    for pose in poses(pv.VoltageSource("X", "a", "b", pv.Sine(2, 50))):
        [wave] = pose.paths("line", 25)
        assert wave[0].imag == pytest.approx(wave[-1].imag)
    plain, rectifier, zener = (
        sum(map(len, poses(pv.JunctionDiode("X", "a", "b", **values))[0].paths("line")))
        for values in ({}, {"BV": 400}, {"BV": 5.1})
    )
    assert plain == rectifier < zener


@pytest.mark.parametrize("g", [9.7, -9.7])
def test_a_weight_hangs_down_from_a_machine(g):
    model = pv.Model().add(pv.SpeedSource("w", "s", "0", 2), pv.Wheel("drum", ("s", "0"), ("y", "0"), 0.2))
    sketch = check(model.add(pv.Mass("m", "y", 3), pv.Gravity("W", "y", "m", g))).sketch
    tip, base, *_ = max((shape.points for shape in sketch.shapes), key=lambda points: np.ptp(points[:, 1]))
    assert tip[1] < base[1] and tip[0] == pytest.approx(middle(sketch, "m")[0], abs=0.4)
    assert sketch.notes == [f"Motion is positive {'downward' if g > 0 else 'upward'}."]


@pytest.mark.parametrize(
    ("element", "label"),
    [
        (pv.Cord("X", "a", "0", 5), "C:X"),
        (pv.Cord("X", "a", "0", 5, damping=2), "CR:X"),
        (pv.HardStop("X", "0", "a", 5), "C:X"),
        (pv.SoftStop("X", "a", "0", 5), "C:X"),
        (pv.Backlash("X", "a", "0", 5, 0.2, 3), "CR:X"),
        (pv.Accumulator("X", "p", 0.002, 3e5), "C:X"),
        (pv.Clutch("X", "a", "0", 5), "R:X"),
        (pv.Clutch("X", "a", "0", 5, pv.Step(0.5)), "MR:X"),
        (pv.Drag("X", "a", "0", 5), "R:X"),
        (pv.Law("X", "a", "0", "force = 2*position"), "C:1/2 (X)"),
        (pv.Law("X", "a", "0", "force = (2 + position**2)*velocity"), "R:X"),
        (pv.PositionSource("X", "a", "0", "2*t"), "Sf:der(X)"),
        (pv.PositionSource("X", "0", "a", "2*t"), "Sf:−der(X)"),
        (pv.Pipe("X", "p", "0", 20, 0.05), "IR:X"),
        (pv.Differential("X", "l", "0", "r"), "TF:−1 (X)"),
        (pv.Winding("X", ("v", "0"), ("m", "0"), 30), "GY:X"),
    ],
)
def test_a_letter_says_what_is_stored_and_lost(element, label):
    model = pv.Model().add(element, pv.Damper("b", "a", "0", 2), pv.Mass("m", "a", 3))
    for node in {node for port in element.nodes for node in port} - {"a", "0"}:
        law = "mmf = 2*flux" if node == "m" else "across = 2*through"
        model.add(pv.Law(f"load_{node}", node, "0", law))
    assert label in words(model, "bond")


def test_only_a_damped_cord_makes_an_algebraic_loop_with_a_damper():
    for damping, loop in (0, []), (3, ["X", "b"]):
        model = pv.Model().add(pv.Cord("X", "a", "0", 5, damping=damping), pv.Damper("b", "a", "0", 2))
        assert model.bond_graph().algebraic_loops == loop


def test_of_two_reluctances_that_share_an_mmf_one_is_in_derivative_causality():
    model = pv.Model().add(pv.VoltageSource("V", "a", "0", 6), pv.Resistor("R", "a", "b", 3))
    model.add(pv.Winding("N", ("b", "0"), ("m", "0"), 200))
    model.add(pv.Reluctance("left", "m", "0", 2e5), pv.Reluctance("right", "m", "0", 3e5))
    assert model.bond_graph().derivative_causality == ["right"]
    sketch = model.draw(kind="bond").sketch
    [red] = [shape.points for shape in sketch.shapes if shape.colour == DERIVATIVE.colour]
    assert red.mean(axis=0) == pytest.approx(middle(sketch, "right"))


@pytest.mark.parametrize("seed", range(6))
def test_a_typed_graphs_wiring_obeys_kirchhoffs_laws_with_its_own_results(seed):
    model = pv.Model.from_bond_graph(random_network(seed).bond_graph())
    parts, result = list(Scope(model.network).parts()), model.simulate(0.3)
    settle_domains(parts, attachments(parts))
    ports = [(part, port) for part in in_series(parts) for port in range(len(part.nodes))]
    nodes = sorted({node for part, port in ports for node in part.nodes[port]} - {"0"})
    incidence = np.array(
        [[np.subtract(*(1.0 * (n == end) for end in p.nodes[k])) for p, k in ports] for n in nodes]
    )
    across, through = (
        np.array([result[f"{part.name}.{part.vocabulary.word[port, role]}"][-1] for part, port in ports])
        for role in (ACROSS, THROUGH)
    )
    through *= [-1 if part.element.source else 1 for part, _ in ports]
    assert incidence @ through == pytest.approx(0, abs=1e-8)
    assert incidence.T @ np.linalg.lstsq(incidence.T, across)[0] == pytest.approx(across, abs=1e-8)


def test_a_typed_graph_is_drawn_with_its_domains_symbols():
    graph = pv.BondGraph().Se("E", "4 V").one("i").R("R", 6).I("L", 0.002).GY("k", 0.3)
    graph.one("w", domain="rotational").I("J", 0.02).bond("E", "i", "k", "w", "J").bond("i", ["R", "L"])
    model = pv.Model.from_bond_graph(graph)
    assert {"+", "−", "M", "6 Ω", "2 mH", "0.02 kg·m²"} <= set(words(model))
    assert not any("junction" in word or "Element" in word for word in words(model))
    assert "tree branch" in texts(model.draw(kind="linear"))


def test_a_symbol_is_not_used_where_bonds_have_rewired_it():
    graph = pv.BondGraph().add(pv.Gravity("W", "a", 2)).one("v").I("m", 2).bond("-W", "v", "m")
    assert "Gravity" in words(pv.Model.from_bond_graph(graph))
    graph = pv.BondGraph().add(pv.Planetary("P", "a", "b", "c", 3)).I("J", 2).Sf("w", 3)
    assert {"Planetary", "1", "2+"} <= set(
        words(pv.Model.from_bond_graph(graph.bond("w", "P.1").bond("-P.2", "J")))
    )


def test_weights_that_pull_both_ways_lie_level():
    model = pv.Model().add(pv.Mass("cab", "a", 3), pv.Mass("counter", "b", 2), pv.Cord("rope", "b", "a", 50))
    model.add(pv.Gravity("w1", "a", "cab", -9.7), pv.Gravity("w2", "b", "counter"))
    assert model.draw(kind="schematic").sketch.notes == ["Motion is positive to the right."]


def test_a_typed_bond_gives_its_node_no_name():
    graph = pv.BondGraph().Se("V", "2 V").one("i").R("R", 3).zero("u").C("C", 4).R("G", 5)
    model = pv.Model.from_bond_graph(graph.bond("V", "i", ["R", "u"]).bond("u", ["C", "G"]))
    for kind in "schematic", "linear":
        shown = words(model, kind)
        assert "u" in shown and not any(word.startswith("bond") for word in shown)
