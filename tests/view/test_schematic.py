"""Schematics, held against the networks that they show."""

import random
from itertools import pairwise

import numpy as np
import pytest

import powervars as pv
from powervars.network.parts import Scope
from powervars.network.wiring import attachments
from tests.view.test_diagrams import collisions, ladder, signal_lines, texts
from tests.view.textbook import systems
from tests.view.tracing import blemishes, traced

ONE_PORTS = {
    "e": [pv.Resistor, pv.Resistor, pv.Capacitor, pv.Inductor, pv.Diode, pv.VoltageSource, pv.CurrentSource],
    "x": [pv.Spring, pv.Spring, pv.Damper, pv.Friction, pv.ForceSource, pv.VelocitySource],
    "w": [pv.TorsionSpring, pv.RotaryDamper, pv.TorqueSource, pv.Clutch],
    "p": [pv.FluidResistor, pv.FluidInertor, pv.FlowSource, pv.Orifice],
}
STORES = {"x": pv.Mass, "w": pv.Inertia, "p": pv.Tank}
TWO_PORTS = {"ee": pv.Transformer, "ew": pv.Motor, "ww": pv.Gear, "wx": pv.LeadScrew, "xp": pv.Piston}


def random_wiring(seed, size=12):
    """It need not make sense: a picture is most wanted where the wiring is wrong."""
    rng, model = random.Random(seed), pv.Model(f"seed {seed}")
    domains = rng.choice(["e", "e", "e", "x", "w", "p", "ew", "wx", "xp"])

    def nodes(domain, count=2):
        return rng.sample(["0", *(f"{domain}{k}" for k in range(2 + size // 3 // len(domains)))], count)

    for number in range(size):
        domain, name, luck = rng.choice(domains), f"P{number}", rng.random()
        pairs = [pair for pair in TWO_PORTS if set(pair) <= set(domains)]
        if luck < 0.1 and pairs:
            pair = rng.choice(pairs)
            model.add(TWO_PORTS[pair](name, *map(nodes, pair), 3))
        elif luck < 0.25 and domain == "e":
            a, b, c = nodes("e", 3)
            amplifier = pv.OpAmp(name, (a, b), ("e0" if c == "0" else c, "0"))
            model.add(rng.choice([pv.NPN(name, a, b, c), pv.PMOS(name, a, b, c, c), amplifier]))
        elif luck < 0.3 and domain in STORES:
            model.add(STORES[domain](name, max(nodes(domain)), 2))
        else:
            model.add(rng.choice(ONE_PORTS[domain])(name, *nodes(domain), rng.choice([2, 4700, 3.3e-6])))
    return model


def check(model, **options):
    diagram, parts = model.draw(kind="schematic", **options), list(Scope(model.network).parts())
    bodies = [part.name for part in parts if isinstance(part.element, pv.Mass | pv.Inertia)]
    conductors, grounded = traced(diagram.sketch, bodies)
    nodes = [sorted({part.name for part in on}) for on in attachments(parts).values()]
    assert conductors == sorted(nodes), model.name
    on_reference = [part for part in parts if any("0" in port for port in part.nodes)]
    assert grounded <= {part.name for part in on_reference}, model.name
    plain = pv.Resistor | pv.Capacitor | pv.VoltageSource | pv.NPN | pv.Spring | pv.Damper | pv.Orifice
    assert grounded >= {part.name for part in on_reference if isinstance(part.element, plain)}, model.name
    assert not collisions(diagram), model.name
    masses = [part.name for part in parts if isinstance(part.element, pv.Mass)]
    assert not blemishes(diagram.sketch, masses), model.name
    return diagram


@pytest.fixture(scope="module")
def textbook():
    return {model.name: check(model).sketch for model in systems()}


def middle(sketch, name):
    return sketch.anchors[name].mean(axis=0)


def rising(sketch, axis, names):
    return (np.diff([middle(sketch, name)[axis] for name in names.split()]) > 0.1).all()


def test_textbook_systems_take_their_usual_shapes_with_no_wire_cut(textbook):
    assert not any(sketch.marks for sketch in textbook.values())
    assert rising(textbook["quarter car"], 1, "road kt wheel ks body")
    assert rising(textbook["two masses"], 0, "k1 m1 k2 m2 k3")
    assert rising(textbook["gear train"], 0, "T J1 N1 J2 N2 K J3 B")
    assert rising(textbook["buck converter"], 0, "Vin S D L C R")
    assert rising(textbook["common emitter"], 1, "Re Q Rc")
    assert rising(textbook["valve and cylinder"], 1, "pump valve ram")
    assert rising(textbook["inverting amplifier"], 0, "Vin R1 U RL")
    for name, arms in ("Wheatstone bridge", "R1 R3 Rx R2"), ("bridge rectifier", "D3 D1 D2 D4"):
        places = np.array([middle(textbook[name], arm) for arm in arms.split()])
        assert np.sign(places - places.mean(axis=0)).tolist() == [[-1, 1], [1, 1], [1, -1], [-1, -1]]


@pytest.mark.parametrize("seed", range(5))
def test_drawn_connections_are_those_of_the_network(seed):
    check(random_wiring(seed))


def random_converter(seed):
    """Legs of any valves between any rails, with a star, a delta or nothing on them."""
    rng, model = random.Random(seed), pv.Model(f"converter {seed}")
    top, bottom, star = rng.choice([("p", "0", "s"), ("p", "n", "0"), ("0", "n", "s"), ("p", "n", "s")])
    valves, load, nodes = rng.choice(["S", "D", "SD"]), rng.choice("YYΔ-"), "abcd"[: rng.choice([2, 3, 3, 4])]
    model.add(rng.choice([pv.VoltageSource, pv.Resistor])("X", top, bottom, 24))
    for node, before in zip(nodes, np.roll(list(nodes), 1).tolist()):
        for k, (high, low) in enumerate([(top, node), (node, bottom)]):
            if "S" in valves:
                model.add(pv.Switch(f"S{node}{k}", *rng.sample([high, low], 2), "t < 2"))
            if "D" in valves:
                model.add(pv.IdealDiode(f"D{node}{k}", low, high))
        chain = {"Y": [node, *[f"{node}1"] * rng.randrange(2), star], "Δ": [node, before], "-": []}[load]
        for k, ends in enumerate(pairwise(chain)):
            model.add(
                rng.choice(ONE_PORTS["e"][:4] + [pv.VoltageSource])(f"P{node}{k}", *rng.sample(ends, 2), 3)
            )
    return model


@pytest.mark.parametrize("seed", range(6))
def test_a_converters_legs_stand_side_by_side(seed):
    sketch = check(random_converter(seed)).sketch
    kind = "S" if "Sa0" in sketch.anchors else "D"
    legs = np.array(
        [[middle(sketch, f"{kind}{n}{k}") for k in (0, 1)] for n in "abcd" if f"{kind}{n}0" in sketch.anchors]
    )
    if len(legs) > 2:
        assert np.ptp(legs[..., 1], axis=0).max() < 0.05 and np.ptp(legs[..., 0], axis=1).max() < 0.15


def test_a_stop_with_a_long_caption_ends_at_its_wall_and_an_earth_above_a_part_hangs_down():
    stop = pv.HardStop("stop", "0", "x", k=1e5, gap=0.02, damping=300)
    check(pv.Model().add(pv.Mass("m", "x", 4), pv.Spring("k", "x", "0", 3000), stop))
    check(pv.Model().add(pv.VoltageSource("V", "n", "0", -9), pv.PNP("Q", "n", "b", "0")))


@pytest.mark.parametrize("ends", [("a", "0"), ("0", "a")])
def test_a_diode_points_from_its_anode_and_a_source_has_its_plus_on_its_first_node(ends):
    model = pv.Model().add(pv.CurrentSource("I", *ends, 2), pv.Diode("D", *ends))
    sketch, up = model.draw(kind="schematic").sketch, 1 if ends[0] == "a" else -1
    for [triangle], way in (sketch.tints, -up), ([s for s in sketch.shapes if len(s.points) == 4], up):
        heights = triangle.points[:3, 1]
        assert np.sign(heights.mean() - np.median(heights)) == way


def test_sixty_elements_fold_into_rows():
    diagram = check(ladder(30))
    assert "C29" in texts(diagram) and np.ptp(diagram.sketch.bounds()[:, 0]) < 16


def test_values_are_those_of_the_model_as_it_stands():
    model = ladder(1).add(pv.Inductor("L", "n1", "0", "82 uH"), pv.Resistor("load", "n1", "0", "2*r"))
    model = model.with_params({"R0": 4700, "Vs": pv.Sine(0.02, 50)})
    assert {"4.7 kΩ", "3 F", "82 µH", "2·r", "20 mV sine"} <= set(texts(model.draw(kind="schematic")))


def test_subsystems_are_boxes_that_open():
    stage = pv.Model("stage").add(pv.Resistor("R", "in", "out", 2), pv.Capacitor("C", "out", "0", 3))
    pair = pv.Model("pair").add(
        pv.Subsystem("one", stage, {"in": "a", "out": "b"}),
        pv.Subsystem("two", stage, {"in": "b", "out": "c"}),
    )
    model = pv.Model().add(
        pv.VoltageSource("V", "x", "0", "pid.output"),
        pv.Subsystem("filter", pair, {"a": "x"}),
        pv.Resistor("tap", "filter.c", "0", 5),
        pv.PID("pid", "2 - filter.two.C.voltage", 3),
    )
    closed = model.draw(kind="schematic")
    assert traced(closed.sketch)[0] == [["V", "filter"], ["filter", "tap"]]
    assert signal_lines(closed) == {("filter", "pid"), ("pid", "V")}
    shown = model.draw(kind="schematic", expand="filter.one").sketch.anchors
    assert {"filter.one.R", "filter.two"} <= shown.keys() and "filter.two.R" not in shown
    check(model, expand=True)
    with pytest.raises(pv.PowervarsError, match="Did you mean 'filter'"):
        model.draw(kind="schematic", expand="filtre")


def test_an_element_of_the_users_own_is_a_labelled_box():
    class Lamp(pv.Resistor):
        law = "across = R*through**3"

    assert {"bulb", "Lamp", "7 Ω"} <= set(texts(check(ladder(1).add(Lamp("bulb", "n1", "0", 7)))))


def test_a_mechanism_shows_its_coordinates_and_its_ports_positions():
    rig = pv.Lagrangian(
        "rig", coordinates={"x": "m", "lean": "deg"}, kinetic="der(x + sin(lean))**2", ports={"a": "2*x"}
    )
    model = pv.Model().add(rig, pv.Damper("b", "a", "0", 3))
    assert {"x", "lean", "2·x"} <= set(texts(check(model)))


@pytest.mark.parametrize(("rods", "masses", "dashed"), [(3, 4, 0), (40, 7, 1)])
def test_a_chain_of_rods_is_drawn_as_one_and_needs_no_port(rods, masses, dashed):
    sketch = pv.Model().add(pv.RodChain("rope", rods, 2, 3)).draw(kind="schematic").sketch
    assert (len(sketch.shapes), sum(stroke.dashed for stroke in sketch.strokes)) == (masses, dashed)


def test_forces_give_way_to_a_line_of_masses_and_an_actuator_stands_beside_its_spring():
    model = pv.Model().add(pv.Spring("k1", "x", "0", 30), pv.Mass("m1", "x", 2), pv.Mass("m2", "y", 3))
    model.add(pv.Spring("k2", "x", "y", 20), pv.Gravity("g1", "x", mass=2), pv.Gravity("g2", "y", mass=3))
    sketch = check(model).sketch
    assert np.ptp([middle(sketch, name)[0] for name in ("k1", "m1", "k2", "m2")]) < 1e-9
    sketch = check(model.add(pv.ForceSource("F", "x", "y", 4))).sketch
    assert middle(sketch, "m1")[0] == pytest.approx(middle(sketch, "m2")[0])


def test_springs_meet_a_mass_with_no_dot():
    springs = (pv.Spring(f"k{n}", "x", "0", 3) for n in range(3))
    assert not check(pv.Model().add(pv.Mass("m", "x", 2), *springs)).sketch.shapes


def test_subsystems_with_no_pins_or_with_parts_tied_to_the_reference_draw():
    inner = pv.Model("inner").add(
        pv.Mass("m", "x", 2), pv.Spring("k", "x", "y", 3), pv.ForceSource("F", "x", "0", 4)
    )
    for nodes in {}, {"x": "0"}, {"x": "0", "y": "0"}, {"x": "a", "y": "a"}:
        model = pv.Model().add(pv.Subsystem("part", inner, nodes))
        assert "part" in texts(model.draw(kind="schematic"))
        assert {"part.m", "part.k", "part.F"} <= set(texts(model.draw(kind="schematic", expand=True)))


def test_a_notebook_shows_an_unfinished_model_without_deriving_it():
    assert pv.Model()._repr_svg_() is None
    assert ladder(100)._repr_svg_() is None
    model = ladder(1).add(pv.Mass("m", "n1", "heavy"), pv.Resistor("stray", "x", "y", "nothing.current"))
    assert "stray" in model.add(pv.PID("pid", "2 - v(nowhere)", "R0.gain"))._repr_svg_()
    assert "derivation" not in vars(model._compiled)
