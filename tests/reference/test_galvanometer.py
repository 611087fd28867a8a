import importlib
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import sympy as sp

import powervars as pv

R, kt, J, b, K, Vs = sp.symbols("R kt J b K Vs")
speed, torque = sp.symbols("J.speed K.torque")


def test_states_and_equations(galvo):
    assert galvo.states == ["J.speed", "K.torque"]
    first, second = galvo.equations()
    assert sp.simplify(first.rhs - (kt * (Vs - kt * speed) / R - b * speed - torque) / J) == 0
    assert second.rhs == K * speed
    assert str(galvo.equations()).splitlines()[1] == "d(K.torque)/dt = K*J.speed"
    assert r"\frac{d {\tau_{K}}}{dt} &= K \, {\omega_{J}}" in galvo.equations()._repr_latex_()


def test_transfer_function(galvo):
    expected = kt / (J * R * pv.s**2 + (R * b + kt**2) * pv.s + R * K)
    assert sp.simplify(galvo.transfer_function("Vs", "theta") - expected) == 0


def test_published_readings(galvo):
    assert galvo.simulate(20)["theta"][-1] == pytest.approx(62.667259, abs=1e-6)
    assert galvo.simulate(0.2)["theta"][-1] == pytest.approx(84.113399, abs=1e-6)
    assert galvo.simulate(0.2, method="euler", dt=1e-4)["theta"][-1] == pytest.approx(84.172638, abs=1e-6)
    assert galvo.simulate(20, inputs={"Vs": "10 V"})["theta"][-1] == pytest.approx(125.33, abs=5e-3)


@pytest.mark.parametrize("method", ["RK45", "DOP853", "Radau", "BDF", "LSODA"])
def test_scipy_methods(galvo, method):
    assert galvo.simulate(0.2, method=method)["theta"][-1] == pytest.approx(84.113399, rel=1e-6)


def test_a_coil_inductance_adds_a_state_unless_it_is_zero(galvo):
    two_states = galvo.equations()
    galvo.remove("R").add(pv.Resistor("R", "in", "mid", 4), pv.Inductor("L", "mid", "coil", "20 mH"))
    assert galvo.states == ["J.speed", "K.torque", "L.current"]
    assert galvo.simulate(0.2, params={"L": 0})["theta"][-1] == pytest.approx(84.113399, abs=1e-6)
    assert galvo.with_params({"L": 0}).equations() == two_states


def test_with_no_spring_the_angle_is_integrated(galvo):
    decay = (0.2e-3 + 0.175**2 / 4) / 7.4e-4
    final_speed = 0.175 * 5 / 4 / 7.4e-4 / decay
    result = galvo.simulate(0.3, params={"K": 0})
    assert result["K.angle"] == pytest.approx(final_speed * (result.t + np.expm1(-decay * result.t) / decay))


def test_the_working_is_the_textbook_one(galvo):
    working = str(galvo.explain())
    for line in (
        "Branches: Vs, kt.1 and J.",
        "J.torque = -K.torque - b.torque - kt.torque",
        "R.voltage = Vs.voltage - kt.voltage",
    ):
        assert line in working
    assert r"\paragraph{Continuity equations}" in galvo.explain().latex()


def test_the_graph_is_read_only_and_makes_the_same_model(galvo):
    graph = galvo.graph
    assert isinstance(graph, nx.MultiDiGraph)
    assert len(graph.edges) == 7
    with pytest.raises(nx.NetworkXError):
        graph.add_edge("a", "b")
    assert pv.Model.from_graph(graph).equations() == galvo.equations()


def test_a_graph_of_the_users_own():
    graph = nx.MultiGraph()
    graph.add_edge(1, 0, element=pv.Capacitor("C", 1, 0, 0.5, initial=5))
    graph.add_edge(1, 0, element=pv.Resistor("R", 1, 0, 4))
    assert pv.Model.from_graph(graph).simulate(2)["v(1)"][-1] == pytest.approx(5 / np.e)
    graph.add_edge(1, 2, element=pv.Resistor("R2", 1, 0, 4))
    with pytest.raises(pv.PowervarsError, match="R2 is on the edge"):
        pv.Model.from_graph(graph)


def test_the_error_against_the_reference_data(galvo, reference_data):
    data = pv.read_data(reference_data / "fits" / "reading18data.txt", names=["t", "theta"])
    assert galvo.compare(data).rms["theta"] == pytest.approx(2.8282, abs=5e-5)


def test_the_example_and_its_data(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    example = importlib.import_module("galvanometer")
    example.main()
    assert "d(J.speed)/dt" in capsys.readouterr().out
    assert Path("galvanometer.png").stat().st_size > 10_000
    importlib.import_module("make_galvanometer_data").main("again.csv")
    assert Path("again.csv").read_text() == example.DATA.read_text()


def test_the_oscillator_by_four_methods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = importlib.import_module("oscillator")
    expected = {
        "euler": -0.5753018489,
        "midpoint": -0.0071908702,
        "leapfrog": -0.0116923417,
        "exact": -0.0132806946,
    }
    assert example.table().groupby("method").stretch.last().to_dict() == pytest.approx(expected, abs=1e-10)
    example.main()
    assert Path("oscillator.png").exists()
