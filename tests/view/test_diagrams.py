"""The linear graph and the bond graph, as pictures."""

import os
import random
import subprocess
import sys
from itertools import pairwise, permutations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import powervars as pv
from powervars.network.parts import Scope
from powervars.view.diagrams import controllers, couplings
from powervars.view.diagrams.geometry import evenly, unit
from powervars.view.diagrams.sketch import COLOURS, GREY
from tests.network.test_bond_conversion import BUILDERS, EXAMPLES, example, random_network

KINDS = pytest.mark.parametrize("kind", ["linear", "bond"])


def galvanometer():
    return pv.load(EXAMPLES / "galvanometer.toml")


def ladder(stages):
    model = pv.Model("ladder").add(pv.VoltageSource("Vs", "n0", "0", 5))
    for i in range(stages):
        model.add(pv.Resistor(f"R{i}", f"n{i}", f"n{i + 1}", 2), pv.Capacitor(f"C{i}", f"n{i + 1}", "0", 3))
    return model


def texts(diagram):
    return [node.text for node in ElementTree.fromstring(diagram.svg()).iter() if node.tag.endswith("text")]


def collisions(diagram):
    """The labels that overlap another label, or that a line runs through."""
    labels = diagram.sketch.labels
    ink = np.vstack([evenly(stroke.points, 0.02) for stroke in diagram.sketch.strokes])
    hits = [
        label.text for label in labels if (np.abs(ink - label.at) < label.reach - 0.015).all(axis=1).any()
    ]
    at, reach = np.array([[label.at, label.reach] for label in labels]).swapaxes(0, 1)
    overlaps = np.triu((np.abs(at - at[:, None]) < reach + reach[:, None] - 0.03).all(axis=-1), 1)
    return hits + [(labels[a].text, labels[b].text) for a, b in np.argwhere(overlaps)]


@pytest.fixture(scope="module")
def models():
    models = [example(name)[build]() for name, build in BUILDERS]
    models += [example("lamprey")["lamprey"](5, m=2, l=1.5, w=0.3, mu=20, gamma=3, A=3, omega=6, kappa=1.1)]
    return [*models, ladder(12), *map(random_network, range(12))]


@KINDS
def test_nothing_collides(kind, models):
    for model in models:
        assert not collisions(model.draw(kind=kind)), model.name


def test_linear_graph_marks_the_normal_tree():
    diagram = galvanometer().draw()
    edges = [stroke for stroke in diagram.sketch.strokes if len(stroke.points) > 10 and stroke.colour != GREY]
    names = ["Vs", "R", "kt.1", "kt.2", "J", "b", "K"]
    assert [name for name, edge in zip(names, edges, strict=True) if not edge.dashed] == ["Vs", "kt.1", "J"]
    assert {*names, "in", "coil", "shaft", "electrical", "rotational"} <= set(texts(diagram))


def test_linear_graph_has_the_books_arrows_and_couplings_and_can_hide_its_tree():
    model = pv.Model().add(
        pv.VelocitySource("V", "x", "0", 2),
        pv.Piston("ram", ("x", "0"), ("p", "0"), 3),
        pv.FlowSource("Q", "p", "0", 4),
        pv.Tank("tank", "p", 5),
    )
    diagram = model.draw(tree=False)
    heads = [shape.points for shape in diagram.sketch.shapes if len(shape.points) == 3]
    assert [np.sign(tip[1] - base[1]) for tip, base, _ in heads] == [-1, -1, -1, 1, -1]
    assert sum(stroke.dashed for stroke in diagram.sketch.strokes) == 1 and "link" not in texts(diagram)
    for each, crossings in (diagram, 4), (galvanometer().draw(), 2):
        [loop] = [s.points for s in each.sketch.strokes if s.colour == GREY and len(s.points) > 2]
        assert np.count_nonzero(np.diff(np.sign(np.diff(loop[:, 1])))) == crossings


@KINDS
def test_thirty_elements_fit_across_a_screen(kind):
    assert ladder(15).draw(kind=kind).figure.get_figwidth() < 14


def test_causal_strokes_stand_where_effort_comes_in():
    graph = pv.BondGraph().Se("F", 3).one("body").I("m", 2).C("k", 4).bond("F", "body", ["m", "k"])
    sketch = pv.Model.from_bond_graph(graph).draw().sketch
    letters = [label for label in sketch.labels if label.size > 10]

    def nearest(point):
        return min(letters, key=lambda label: np.hypot(*(label.at - point))).text

    assert [nearest(line.points.mean(axis=0)) for line in sketch.strokes[1::2]] == ["1", "I:m", "1"]
    assert [nearest(line.points[1]) for line in sketch.strokes[::2]] == ["1", "I:m", "C:k"]


def test_bond_graph_points_out_derivative_causality_and_loops():
    assert {"Se:Vs", "GY:kt", "I:J", "R:b", "C:1/K"} <= set(texts(galvanometer().draw(kind="bond")))
    model = ladder(1).add(pv.Capacitor("C", "n1", "0", 2), pv.Resistor("Ra", "n0", "x", 2))
    model.add(pv.Resistor("Rb", "x", "0", "2 + C.voltage"))
    assert {"derivative causality", "algebraic loop", "MR:Rb"} <= set(texts(model.draw(kind="bond")))


def test_a_miswired_model_still_has_a_linear_graph():
    model = ladder(1).add(pv.Mass("m", "n1", 2), pv.Resistor("stray", "x", "y", 2))
    words = texts(model.draw())
    assert {"m", "stray"} <= set(words)
    assert "mixes domains" in " ".join(words)


@pytest.mark.parametrize("kind", ["linear", "bond", "schematic"])
def test_names_stay_text(kind):
    name = r"<b>$\oops$&"
    model = pv.Model(name).add(pv.VoltageSource("V", name, "0", 2), pv.Resistor(name, name, "0", 3))
    with matplotlib.rc_context({"text.usetex": True}):
        assert sum(name in text for text in texts(model.draw(kind=kind))) >= 2


def test_pictures_are_the_same_in_another_process(tmp_path):
    model = random_network(5)
    model.save(tmp_path / "model.toml")
    code = (
        "import sys, powervars as pv; model = pv.load('model.toml')\n"
        "for kind in 'linear', 'bond': model.draw(kind + '.svg', kind=kind)\n"
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "model.draw('schematic.svg', kind='schematic')"
    )
    subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    for kind in "linear", "bond", "schematic":
        assert (tmp_path / f"{kind}.svg").read_text(encoding="utf-8") == model.draw(kind=kind)._repr_svg_()


def test_files_and_refusals(tmp_path):
    galvanometer().draw(tmp_path / "graph.png")
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    for attempt, message in [
        (lambda: galvanometer().draw(tmp_path / "graph.doc"), "End its name with .svg"),
        (lambda: galvanometer().draw(kind="bonds"), "Did you mean 'bond'"),
        (lambda: ladder(300).draw(), "at most 600 ports"),
        (lambda: pv.Model().draw(), "no graph to draw"),
    ]:
        with pytest.raises(pv.PowervarsError, match=message):
            attempt()


def signal_lines(diagram):
    """The names of what each signal line starts from and ends at."""
    anchors = [*diagram.sketch.anchors.items(), *diagram.sketch.inlets.items()]

    def met(point):
        gap, name = min((np.abs(np.clip(point, *box) - point).max(), name) for name, box in anchors)
        assert gap < 0.06
        return name

    lines = [stroke.points for stroke in diagram.sketch.strokes if stroke.colour == controllers.COLOUR]
    return {(met(points[0]), met(points[-1])) for points in lines}


@KINDS
def test_signal_lines_join_controllers_to_what_they_read_and_drive(kind):
    model = ladder(2).remove("Vs").output("sensed", "2*C1.voltage").parameter("drive", "12*gate.output")
    model.add(
        pv.VoltageSource("Vs", "n0", "0", "drive"),
        pv.Block("filter", "sensed", "3/(s + 3)"),
        pv.PID("pid", "5 - filter.output", 2, 3),
        pv.Sampled("ctl", 0.1, "u = pid.output - i(R0)"),
        pv.PWM("gate", "ctl.u", 50),
        pv.When("dump", "R1.current > 4", "C0.voltage = 0"),
    )
    diagram = model.draw(kind=kind)
    chain = pairwise(["C1", "filter", "pid", "ctl", "gate", "Vs"])
    assert signal_lines(diagram) == {*chain, ("R0", "ctl"), ("R1", "dump"), ("dump", "C0")}
    assert not collisions(diagram)


@pytest.mark.parametrize(
    ("element", "word", "anchor"),
    [
        (pv.Motor("X", ("a", "0"), ("b", "0"), 3), "speed", "X.2"),
        (pv.Motor("X", ("a", "0"), ("b", "0"), 3), "current", "X"),
        (pv.Piston("X", ("a", "0"), ("b", "0"), 3), "pressure", "X.2"),
        (pv.Cylinder("X", "a", "b", "x", "0", 0.05, 0.02, 0.3), "position", "X.3"),
        (pv.Cylinder("X", "a", "b", "x", "0", 0.05, 0.02, 0.3), "rod_void", "X.2"),
    ],
)
def test_a_signal_line_leaves_the_port_that_is_read(element, word, anchor):
    model = pv.Model().add(element, pv.PID("c", f"2 - X.{word}", 3))
    assert signal_lines(model.draw(tree=False)) == {(anchor, "c")}


@pytest.mark.parametrize(
    ("element", "label"),
    [
        (pv.Radiation("X", "a", "b", 2), "MR:X"),
        (pv.Radiation("X", "a", "0", 2), "R:X"),
        (pv.Radiation("X", "0", "a", 2), "R:X"),
        (pv.Law("X", "a", "b", "through = 2*(v(a) - v(b))**3"), "R:X"),
        (pv.Law("X", "a", "b", "through = 2*v(b, a)**3"), "R:X"),
        (pv.Law("X", "a", "b", "through = 2*v(a)*across"), "MR:X"),
    ],
)
def test_a_law_that_reads_more_than_the_difference_is_modulated(element, label):
    model = pv.Model().add(element, pv.HeatCapacity("C", "a", 3), pv.ThermalResistor("R", "a", "b", 4))
    model.add(pv.TemperatureSource("T", "b", "0", 300))
    assert label in [each.text for each in model.draw(kind="bond", tree=False).sketch.labels]


def with_controllers(model, seed):
    """Two controllers, each of which reads a part and drives a source of its own between two nodes."""
    rng, parts = random.Random(seed), list(Scope(model.network).parts())
    for k in range(2):
        read, beside = rng.choice(parts), rng.choice([part for part in parts if len(part.nodes) == 1])
        word = read.vocabulary.word[rng.randrange(len(read.nodes)), 0]
        source = {"electrical": pv.CurrentSource, "translational": pv.ForceSource, "fluid": pv.FlowSource}
        source = source.get(beside.domains[0].name, pv.TorqueSource)
        model.add(
            pv.PID(f"c{k}", f"2 - {read.name}.{word}", 3), source(f"u{k}", *beside.nodes[0], f"c{k}.output")
        )
    return model


@pytest.mark.parametrize("seed", range(6))
def test_a_signal_leaves_an_edge_and_points_into_its_sources_diamond(seed):
    diagram = with_controllers(random_network(seed), seed).draw(tree=False)
    sketch = diagram.sketch
    rings = [shape.points for shape in sketch.shapes if len(shape.points) > 30 and shape.colour != "white"]
    centres = np.array([(ring.min(axis=0) + ring.max(axis=0)) / 2 for ring in rings])
    edges = np.vstack(
        [s.points for s in sketch.strokes if len(s.points) > 20 and s.colour in COLOURS.values()]
    )
    entered = []
    for points in (stroke.points for stroke in sketch.strokes if stroke.colour == controllers.COLOUR):
        assert np.hypot(*(evenly(points, 0.02)[:, None] - centres).T).min() > 0.14
        if np.hypot(*(edges - points[0]).T).min() > 0.03:
            ahead = points[-1] + 0.2 * unit(points[-1] - points[-2])
            assert np.hypot(*(centres - ahead).T).min() < 0.07
            entered.append(min(sketch.inlets, key=lambda name: np.abs(sketch.inlets[name] - ahead).sum()))
    assert sorted(entered) == ["u0", "u1"] and not collisions(diagram)


@pytest.mark.parametrize("kind", ["linear", "bond", "schematic"])
@pytest.mark.parametrize("seed", range(6, 8))
def test_signal_lines_never_merge_or_pass_through_a_part(kind, seed):
    diagram = with_controllers(random_network(seed), seed).draw(kind=kind, tree=False)
    assert {("c0", "u0"), ("c1", "u1")} < signal_lines(diagram) and not collisions(diagram)
    lines = [evenly(s.points, 0.02) for s in diagram.sketch.strokes if s.colour == controllers.COLOUR]
    for first, second in permutations(lines, 2):
        near = np.hypot(*(first[:, None] - second).T).min(axis=0) < 0.03
        # Two that read one part may start from one point.
        assert not near[-1] and np.convolve(near, np.ones(6)).max() < 6
    for name, (low, high) in diagram.sketch.anchors.items() if kind != "linear" else ():
        for points in lines:
            inside = ((low <= points) & (points <= high)).all(axis=1)
            assert inside[[0, 1, -2, -1]].any() or not inside.any(), name


@pytest.mark.parametrize("g", [9.7, -9.7])
@KINDS
def test_a_graph_names_the_sources_that_act_against_the_sense_shown(g, kind):
    model = pv.Model().add(
        pv.Mass("m", "x", 2), pv.Gravity("w", "x", "m", g), pv.ForceSource("F", "x", "0", -g)
    )
    [note] = model.draw(kind=kind).sketch.notes
    assert note.endswith("the sense shown: w." if g < 0 else "the sense shown: F.")


def test_no_band_touches_the_marks_of_another():
    model = pv.Model().add(
        pv.SpeedSource("eng", "e", "0", 150),
        pv.Pump("pump", ("e", "0"), ("A", "B"), 5e-6),
        pv.Pump("mot", ("0", "w"), ("A", "B"), 2e-5),
        *(pv.Chamber(f"V{node}", node, 1e-3) for node in "AB"),
        pv.FluidResistor("leak", "A", "B", 2e11),
        pv.PressureSource("charge", "ch", "0", 15e5),
        pv.CheckValve("ca", "ch", "A", 1e9),
        pv.CheckValve("cb", "ch", "B", 1e9),
        pv.ReliefValve("ra", "A", "B", 3e7, 1e-3, 3.2e7),
        pv.ReliefValve("rb", "B", "A", 3e7, 1e-3, 3.2e7),
        pv.Inertia("J", "w", 0.8),
        pv.RotaryDamper("b", "w", "0", 4),
    )
    sketch = model.draw(tree=False).sketch
    bands = [evenly(stroke.points, 0.02) for stroke in sketch.strokes if stroke.colour == couplings.COLOUR]
    marks = [mark.at for mark in sketch.marks if mark.colour == GREY]
    assert [sum(np.hypot(*(band - at).T).min() < 0.1 for at in marks) for band in bands] == [2, 2]
