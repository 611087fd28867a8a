"""A schematic shows what the user wrote, and not what was made of it."""

import numpy as np
import pytest

import powervars as pv
from powervars.network.parts import Scope
from powervars.view.diagrams.schematic.art import Path
from powervars.view.diagrams.schematic.items import with_current
from powervars.view.diagrams.signals import currents_read, given_values
from tests.view.test_diagrams import collisions, texts
from tests.view.test_schematic_senses import items_of
from tests.view.tracing import traced


def loaded(tmp_path, lines):
    path = tmp_path / "circuit.cir"
    path.write_text(f"title\nV1 a 0 5\nRL b 0 75\n{lines}\n.end\n")
    return pv.load(path)


def symbols(diagram):
    return {name for name in diagram.sketch.anchors if not name.startswith("v(")}


@pytest.mark.parametrize(
    ("lines", "caption"),
    [
        ("L1 a b 3m Rser=.2 Rpar=4k Cpar=2p", "3m Rser=.2 Rpar=4k Cpar=2p"),
        ("C1 a b Q=3u*tanh(x)", "Q=3u*tanh(x)"),
        ("B1 a b I=2*(v(a)+3)", "I=2·(v(a)+3)"),
        ("S1 a b a 0 soft\n.model soft VSWITCH(VON=3 VOFF=2)", "v(a)"),
        ("D1 a b th hot thermal\n.model hot D(RTH0=20)", "hot thermal"),
        ("Q1 b a 0 small\n.model small NPN(RC=5 CJS=2p MJS=.3)", "small"),
        ("T1 a b 0 0 Z0=50 TD=2n", "Z0=50 TD=2n"),
        ("O1 a 0 b 0 long\n.model long LTRA(R=20 L=250n C=100p LEN=10)", "long"),
        ("U1 a b 0 strip L=2m\n.model strip URC(RPERL=2meg CPERL=3n)", "strip L=2m"),
        ("P1 a 0 b 0 pair\n.model pair CPL(L=250n C=100p LENGTH=2)", "pair"),
    ],
)
def test_a_line_is_one_symbol_on_its_own_nodes(tmp_path, lines, caption):
    diagram, name = loaded(tmp_path, lines).draw(kind="schematic"), lines.split()[0]
    assert symbols(diagram) == {"V1", "RL", name}
    conductors = [each for each in traced(diagram.sketch)[0] if len(each) > 1]
    assert conductors == sorted([sorted([name, "V1"]), sorted([name, "RL"])])
    assert caption in texts(diagram) and not any("#" in text for text in texts(diagram))
    assert not collisions(diagram)


def test_coils_have_the_names_of_their_own_lines(tmp_path):
    diagram = loaded(tmp_path, "L1 a 0 10\nL2 b 0 25m Rser=3\nK1 L2 L1 0.99").draw(kind="schematic")
    assert traced(diagram.sketch)[0] == [["K1", "RL"], ["K1", "V1"]]
    assert {"L1 = 10 H", "L2 = 25m Rser=3", "k = 0.99"} <= set(texts(diagram))
    x = {label.text: label.at[0] for label in diagram.sketch.labels}
    assert x["V1"] < x["L1"] < x["L2"] < x["RL"]


def test_a_core_is_named_after_all_of_its_k_lines(tmp_path):
    coils = "L1 a 0 10\nL2 b 0 2\nL3 0 b 3\nL4 a 0 4\nL5 b 0 5"
    model = loaded(tmp_path, f"{coils}\nK1 L1 L2 0.9\nK4 L4 L5 0.6\nK2 L1 L3 0.8\nK3 L2 L3 0.7")
    assert {"K1, K2, K3", "K4", "k(L1, L3) = 0.8"} <= set(texts(model.draw(kind="schematic")))


def test_a_controlled_source_is_a_diamond_and_a_note_says_what_it_follows(tmp_path):
    model = loaded(tmp_path, "E1 c 0 a 0 2\nF1 c b V1 3\nG1 b 0 c 0 4m\nH1 d 0 V1 5\nR1 d b 6\nI1 0 b 7m")
    diagram = model.draw(kind="linear")
    outlines = [s.points for s in diagram.sketch.shapes if len(s.points) > 30 and s.colour != "white"]
    radii = [np.hypot(*(each - (each.min(0) + each.max(0)) / 2).T) for each in outlines]
    assert sorted(each.min() / each.max() for each in radii) == pytest.approx(4 * [0.5**0.5] + [1, 1], 0.04)
    note = "Controlled sources: E1 (by v(a)), F1 (by i(V1)), G1 (by v(c)) and H1 (by i(V1))."
    assert diagram.sketch.notes == [note] and note in model.draw(kind="bond").sketch.notes
    assert not collisions(diagram)


def test_a_linear_graph_has_one_edge_for_each_coil(tmp_path):
    diagram = loaded(tmp_path, "R1 a p 2\nL1 p 0 10\nL2 b 0 25m\nK1 L2 L1 0.99").draw(kind="linear")
    names = [label.text for label in diagram.sketch.labels]
    assert sorted(names) == ["0", "L1", "L2", "R1", "RL", "V1", "a", "b", "p"]


def test_a_line_is_not_quoted_once_its_values_have_changed(tmp_path):
    diagram = loaded(tmp_path, "L1 a b 3m Rser=2").with_params({"L1_Rser": 7}).draw(kind="schematic")
    assert {"L1_Rser", "7 Ω", "3 mH"} <= set(texts(diagram))


@pytest.mark.parametrize(
    ("signal", "read"), [("R.current", {"R": 1}), ("V.current", {"V": -1}), ("i(V)", {"V": 1})]
)
def test_a_reference_arrow_points_the_way_that_the_current_counts(signal, read):
    elements = pv.VoltageSource("V", "a", "0", 6), pv.Resistor("R", "a", "0", 3)
    top = Scope(pv.Model().add(*elements, pv.CurrentSource("F", "a", "0", f"2*{signal}")).network)
    parts = list(top.parts())
    assert currents_read(parts, given_values(top, parts)) == read
    [(name, sign)] = read.items()
    art = with_current(items_of(*elements)["VR".index(name)], sign).symbol.art
    tip, *base, _ = [each.points for each in art if isinstance(each, Path) and each.style == "solid"][-1]
    assert np.sign((tip - np.mean(base)).real) == sign


def test_a_caption_keeps_a_formula_as_it_was_typed():
    [resistor, _] = items_of(pv.Resistor("R", "a", "0", "4*(1 + 0.004*(v(j) - 293))", heat="j"))
    assert resistor.caption == ["4·(1 + 0.004·(v(j) − 293))", "heat to j"]
    assert items_of(pv.Orifice("O", "a", "0", "30 cm^2"))[0].caption == ["30 cm²"]


def test_the_inputs_of_a_summing_amplifier_lie_level_before_it():
    model = pv.Model().add(pv.Resistor("Rf", "n", "o", 4e4), pv.OpAmp("U", ("0", "n"), ("o", "0")))
    for k in "123":
        model.add(pv.VoltageSource(f"V{k}", k, "0", 2), pv.Resistor(f"R{k}", k, "n", 2e4))
    anchors = model.draw(kind="schematic").sketch.anchors
    for k in "123":
        assert anchors[f"V{k}"][:, 0].mean() < anchors[f"R{k}"][0, 0] < anchors["U"][0, 0]
