"""Models at the edges of floating point, and of what default times and exports can follow."""

import runpy

import numpy as np
import pytest
from pytest import approx

import powervars as pv


@pytest.mark.parametrize("law", ["exp({0})/sqrt(1 + exp(2*{0}))", "exp({0})/(1 + exp(3*{0}))**(1/3)"])
@pytest.mark.parametrize("argument", ["voltage", "(voltage - 2.5)/0.3"])
def test_an_exponential_over_a_root_levels_off(law, argument):
    law = law.format(argument)
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", pv.Ramp(1800, offset=-900)),
        pv.Law("Z", "a", "0", f"current = 3*{law}"),
    )
    result = model.simulate(t_eval=[0, 0.3, 0.75, 1])
    assert result["Z.current"] == approx([0, 0, 3, 3])
    assert result[law.replace("voltage", "v(a)")] == approx([0, 0, 1, 1])


def test_an_output_holds_its_roots_to_the_rule_for_laws():
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", pv.Ramp(-8, offset=4)), pv.Resistor("R", "a", "0", 2)
    )
    result = model.output("root", "sqrt(v(a))").simulate(t_eval=[0, 0.5 + 1e-12, 1])
    with pytest.raises(pv.PowervarsError, match=r"t = 1 s, root takes a root of v\(a\), which is -4"):
        result["root"]
    with pytest.raises(pv.PowervarsError, match="takes the logarithm"):
        result["log(v(a) + 3)"]
    assert result["sqrt(v(a)) if v(a) > 0 else -3"] == approx([2, -3, -3])
    with pytest.raises(pv.PowervarsError, match="steady state, root takes a root"):
        model.steady_state(inputs={"V": -3})["root"]
    assert result.at([0, 0.5 + 1e-12])["root"] == approx([2, 0])


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1), (2, 1, 0)])
def test_a_large_store_between_two_small_ones_keeps_their_digits(order):
    stores = [
        pv.Capacitor("left", "a", "0", 2e-13),
        pv.Capacitor("large", "a", "b", 7),
        pv.Capacitor("right", "b", "0", 3e-13),
    ]
    model = pv.Model().add(*(stores[k] for k in order), pv.CurrentSource("I", "a", "0", 4e-12))
    result = model.add(pv.Law("Z", "b", "0", "current = 1e-12*voltage**2")).simulate(0.5)
    assert result["v(b)"] == approx(2 * np.tanh(4 * result.t), abs=1e-6)
    assert result["large.voltage"][-1] == approx((4e-12 * 0.5 - 2e-13 * 2 * np.tanh(2)) / 7, rel=1e-6, abs=0)


@pytest.mark.parametrize("sections", [10, 30, 70])
def test_a_steep_high_pass_keeps_its_digits_and_its_turns(sections):
    model = pv.Model().add(pv.VoltageSource("V", "n0", "0", 2))
    for k in range(sections):
        model.add(
            pv.Capacitor(f"C{k}", f"n{k}", f"n{k + 1}", 2e-6), pv.Resistor(f"R{k}", f"n{k + 1}", "0", 500)
        )
    omega = np.array([30, 1e3, 1e6])
    response = model.frequency_response("V", f"v(n{sections})", omega=omega)
    # A uniform ladder is a product of first-order high-passes.
    corners = 1e3 / (2 * np.sin((2 * np.arange(sections) + 1) * np.pi / (4 * sections + 2))) ** 2
    stages = 1j * omega[:, None] / (1j * omega[:, None] + corners)
    assert response.response == approx(stages.prod(axis=1), rel=1e-9, abs=0)
    assert response.phase == approx(np.angle(stages).sum(axis=1))


def ringing():
    return pv.Model().add(
        pv.VoltageSource("V", "n0", "0", 5),
        pv.Resistor("R", "n0", "a", 20),
        pv.Inductor("L", "a", "b", 0.01),
        pv.Capacitor("C", "b", "0", 2.2e-6),
    )


def overshoot(R):
    ratio = R / 2 * np.sqrt(2.2e-6 / 0.01)
    return 5 * (1 + np.exp(-np.pi * ratio / np.sqrt(1 - ratio**2)))


def test_a_nonlinear_sweep_shows_a_brief_peak():
    model = ringing().add(pv.Law("Z", "n0", "0", "current = voltage**3"))
    resistances = np.array([20, 30, 40, 50, 60])
    swept = model.sweep({"R": resistances}, 10, outputs=["v(b)"])
    assert swept["v(b)"].max(axis=1) == approx(overshoot(resistances), rel=3e-3)


def test_a_large_stiff_model_shows_a_brief_peak():
    model = ringing()
    for k in range(600):
        model.add(
            pv.Resistor(f"R{k}", f"n{k}", f"n{k + 1}", 500), pv.Capacitor(f"C{k}", f"n{k + 1}", "0", 2e-6)
        )
    assert model.simulate(20)["v(b)"].max() == approx(overshoot(20), rel=2e-3)


def test_a_large_star_shows_a_brief_peak():
    model = ringing().add(pv.Resistor("feed", "n0", "hub", 2))
    for k in range(1, 300):
        model.add(pv.Resistor(f"R{k}", "hub", f"n{k}", 500 + k), pv.Capacitor(f"C{k}", f"n{k}", "0", 2e-6))
    assert model.simulate(10)["v(b)"].max() == approx(overshoot(20), rel=2e-3)


@pytest.mark.parametrize("sections", [30, 100])
def test_a_large_steady_state_keeps_a_slow_leak(sections):
    model = pv.Model().add(
        pv.CurrentSource("I", "n0", "0", 4e-9), pv.Resistor("leak", f"n{sections}", "0", 2e9)
    )
    for k in range(sections):
        model.add(
            pv.Resistor(f"R{k}", f"n{k}", f"n{k + 1}", 3e-3), pv.Capacitor(f"C{k}", f"n{k + 1}", "0", 2e-6)
        )
    assert model.steady_state()["v(n0)"] == approx(8, rel=1e-7)


@pytest.mark.parametrize("change", [{"initial": {"T.level": 3}}, {"params": {"T.height": 0.8}}])
def test_a_tank_may_not_start_above_its_rim(change):
    model = pv.Model().add(pv.Tank("T", "a", 2, 1.5, initial=1.5), pv.FlowSource("q", "a", "0", 0.03))
    assert model.simulate(5)["T.overflow"][-1] == approx(0.03)
    with pytest.raises(pv.PowervarsError, match=r"T\.level starts at .* above T\.height"):
        model.simulate(5, **change)


def amplifier(stage, source):
    return pv.Model().add(
        pv.VoltageSource("V", "in", "0", source),
        stage,
        pv.Resistor("R1", "out", "p", 3e3),
        pv.Resistor("R2", "p", "0", 1e3),
    )


def smooth_trigger(source):
    return amplifier(pv.VoltageSource("U", "out", "0", "12*tanh(5*(v(p) - v(in)))"), source)


@pytest.mark.parametrize("source", [pv.Sine(8, 2), 7])
def test_a_trigger_with_no_memory_is_not_exported(source, tmp_path):
    for ending in ".py", ".fmu", ".mo":
        with pytest.raises(pv.PowervarsError, match="loop of U more than one stable solution"):
            smooth_trigger(source).export(tmp_path / f"trigger{ending}")


@pytest.mark.parametrize("cure", ["capacitor", "op-amp"])
def test_a_trigger_is_exported_with_either_cure(cure, tmp_path):
    model = amplifier(pv.OpAmp("U", ("p", "in"), ("out", "0"), low=-12, high=12), pv.Sine(8, 0.7))
    if cure == "capacitor":
        model = smooth_trigger(pv.Sine(8, 0.7)).add(pv.Capacitor("C", "p", "0", 1e-7, initial=3))
    model.output("y", "v(out)").export(tmp_path / "cured.py")
    found = runpy.run_path(tmp_path / "cured.py")["simulate"]([0.02, 0.3, 0.75, 0.9], rtol=1e-5)
    assert found["y"] == approx([12, -12, -12, 12])


def test_python_control_gets_the_stable_solution_or_a_refusal():
    pytest.importorskip("control")
    bus = pv.Model().add(
        pv.VoltageSource("E", "cell", "0", 400),
        pv.Resistor("R", "cell", "bus", 0.1),
        pv.Law("load", "bus", "0", "voltage*current = 10e3"),
    )
    assert bus.to_control(["v(bus)"]).output(0, [], [400]) == approx([200 + np.sqrt(39000)])
    with pytest.raises(pv.PowervarsError, match="more than one stable solution"):
        smooth_trigger(2).to_control(["v(out)"])
