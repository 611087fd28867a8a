"""Circuits whose start or DC sweep is hard to find, against closed forms."""

import numpy as np
import pytest
from scipy.optimize import brentq

import powervars as pv
from powervars.solve.steady import nonlinear
from tests.formats.test_spice import load

__all__ = ["load"]

THERMAL = 1.380649e-23 * 300.15 / 1.602176634e-19


def test_an_oscillator_starts_at_the_balance_that_its_trigger_flees(load, monkeypatch):
    """An integrator and a Schmitt trigger. The other searches are made to fail, as on large ones."""
    monkeypatch.setattr(
        nonlinear, "relax", lambda flow, point, *_, **__: (point, np.ones(len(point.x), bool))
    )
    monkeypatch.setattr(nonlinear, "run_towards_rest", lambda *_: None)
    monkeypatch.setattr(nonlinear, "balances", lambda *_: [])
    model = load(
        ".subckt amp p n out\nG1 0 x p n 0.2\nR1 x 0 400k\nC1 x 0 3n\nD1 x hi d\nD2 lo x d\nV1 hi 0 7\n"
        "V2 lo 0 -5\nE1 out 0 x 0 1\n.ends\n.model d D\nV1 in 0 SIN(0.4 0.1 20)\nR1 in sum 8k\n"
        "R2 square sum 12k\nC1 sum ramp 20n\nX1 0 sum ramp amp\nR3 ramp mid 5k\nR4 mid square 15k\n"
        "X2 mid 0 square amp\n.tran 1n 1n"
    )
    start = model.simulate(t_eval=[0, 1e-12])
    assert [start[f"v({node})"][0] for node in ("square", "ramp")] == pytest.approx([-0.6, 0.2], rel=1e-3)


def test_uic_shares_charge_with_a_junction_that_the_supply_would_overwhelm(load):
    model = load(
        "V1 a 0 30\nC1 a b 4n IC=3\nC2 b 0 2n\nD1 b 0 d\n.model d D(is=2f tt=5n cjo=1e-18)\n.tran 1n 1n uic"
    )
    volts = brentq(lambda v: 4e-9 * (27 - v) - 2e-9 * v - 5e-9 * 2e-15 * np.expm1(v / THERMAL), 0, 2)
    assert model.simulate(t_eval=[0, 1e-12])["v(b)"][0] == pytest.approx(volts, rel=1e-4)


def test_a_dc_sweep_follows_a_transistor_into_saturation(load, monkeypatch):
    """Newton's steps must be halved there. If relaxation takes that for a drift, the slow searches run."""
    for search in ("run_towards_rest", "by_limited_newton"):
        monkeypatch.setattr(nonlinear, search, lambda *_: pytest.fail("Relaxation stalled."))
    model = load(
        "V1 s 0 6\nV2 in 0 0\nR1 in b 12k\nR2 s c 1.5k\nQ1 c b 0 q\n"
        ".model q NPN(is=3f bf=60 br=2 rb=80 rc=30 cje=0.8p cjc=1.4p tf=0.2n tr=12n cjs=2p)\n.dc V2 0 4 0.05"
    )
    sweep = model.dc_sweep()
    base, collector = (sweep.values["V2"] - sweep["v(b)"]) / 12e3, (6 - sweep["v(c)"]) / 1.5e3
    vbe = sweep["v(b)"] - 80 * base
    forward, reverse = 3e-15 * np.expm1(np.array([vbe, vbe - sweep["v(c)"] + 30 * collector]) / THERMAL)
    np.testing.assert_allclose(base, forward / 60 + reverse / 2, rtol=1e-4, atol=1e-10)
    np.testing.assert_allclose(collector, forward - 1.5 * reverse, rtol=1e-4, atol=1e-10)
    assert sweep["v(c)"][-1] < 0.3


@pytest.mark.parametrize("lag", ["", "\nC1 p 0 3n"])
def test_a_fine_dc_sweep_leaves_each_branch_at_its_fold(load, lag):
    model = load("V1 a 0 0\nR1 a p 2k\nR2 p o 4k\nB1 o 0 V=6*tanh(5*v(p))" + lag)
    fold = 3 * np.sqrt(0.9) - 0.3 * np.arctanh(np.sqrt(0.9))
    up = np.linspace(-4, 4, 161)
    output = model.dc_sweep({"V1": [*up, *-up]})["v(o)"]
    np.testing.assert_array_equal(output > 0, [*(up > fold), *(up < fold)])


def test_a_dc_sweep_keeps_a_floating_charge(load):
    sweep = load("V1 a 0 0\nR1 a b 3k\nC1 b m 2u\nC2 m 0 6u\nR2 b 0 6k\n.dc V1 0 4 0.2").dc_sweep()
    np.testing.assert_allclose(sweep["v(m)"], sweep.values["V1"] / 6, atol=1e-9)


def test_a_diode_across_a_supply_is_named(load):
    with pytest.raises(pv.SimulationError, match="D1.*forward"):
        load(
            "V1 a 0 15\nD1 a b d\nC1 b 0 2n\nD2 b c d\nV2 c 0 -15\nR1 b 0 90\n.model d D\n.tran 1m 2m"
        ).simulate()


def test_a_mode_that_spice_steps_over_is_named_with_its_cure(load):
    """The coil's voltage is g L v(a)', of which the share R1/R2 comes back: a time constant of 3e-11 s."""
    text = (
        "V1 in 0 SIN(0 0.2 50)\nR1 in a 300\nD1 0 a d\nE1 c 0 b 0 1\nR2 c a 100Meg\nG1 0 b a 0 20u\n"
        "L1 b 0 0.5\n.model d D\n{}.tran 1u 5m"
    )
    with pytest.raises(pv.SimulationError, match=r"L1.current grows with a time constant of 3e-11 s.*100Meg"):
        load(text.format("")).simulate()
    result = load(text.format("R3 b 0 100Meg\n")).simulate(t_eval=[0, 2e-3])
    assert result["v(b)"][-1] == pytest.approx(1e-5 * 0.2 * 100 * np.pi * np.cos(0.2 * np.pi), rel=1e-4)


def test_an_operating_point_does_not_wait_for_a_vast_store(load, monkeypatch):
    """A test bench biases the base through 1 GH and 1 GF, so that the collector takes nearly 10 mA."""
    monkeypatch.setattr(nonlinear, "by_limited_newton", lambda *_: pytest.fail("Relaxation gave up."))
    point = load(
        "V1 s 0 3\nV2 s c 0\nF1 0 a V2 -900\nL1 a b 2g\nC1 a 0 3g\nI1 0 c 10m\nR1 c x 0.02\nC2 x 0 4f\n"
        "Q1 x b 0 q\n.model q NPN(is=2f bf=80 rb=3 cje=1p)"
    ).steady_state()
    collector = 10e-3 / (1 + 1 / (900 * 80))
    assert point["i(R1)"] == pytest.approx(collector, rel=1e-8)
    assert point["v(b)"] == pytest.approx(THERMAL * np.log(collector / 2e-15) + 3 * collector / 80, rel=1e-7)


@pytest.mark.parametrize("farads", ["3n", "3g"])
def test_newton_starts_where_a_law_divides_by_an_unknown(load, monkeypatch, farads):
    """VBIC divides by its base charge."""
    monkeypatch.setattr(nonlinear, "_relax_from", lambda flow, point, *_, **__: (point, np.ones(1, bool)))
    monkeypatch.setattr(nonlinear, "run_towards_rest", lambda *_: None)
    point = load(
        f"V1 s 0 5\nR1 s b 400k\nC1 b 0 {farads}\nR2 s c 900\nQ1 c b 0 q\n"
        ".model q NPN(level=4 is=2f ibei=0.02f ibci=1f)"
    ).steady_state()
    base = brentq(lambda v: (5 - v) / 400e3 - 2e-17 * np.expm1(v / THERMAL), 0, 2)
    assert point["v(b)"] == pytest.approx(base, rel=1e-4)


def test_op_gives_an_oscillator_its_bias_with_a_warning(load):
    """The negative resistance outweighs the load, and the coil shorts both at rest."""
    text = "V1 a 0 4\nR1 a b 200\nL1 b c 2m\nR3 c 0 5\nC1 b 0 3n\nB1 b 0 I=-9m*tanh(v(b, c))\n"
    with pytest.raises(pv.PowervarsError, match="unstable"):
        load(text).steady_state()
    with pytest.warns(UserWarning, match="This operating point is unstable"):
        assert load(text + ".op").steady_state()["v(b)"] == pytest.approx(4 * 5 / 205)


def test_a_law_given_for_the_operating_point_is_not_that_of_the_run(tmp_path):
    model = pv.Model("divider").add(
        pv.VoltageSource("V", "a", "0", 3),
        pv.VoltageSource("E", "b", "0", "2*v(a)**2"),
        pv.Resistor("Ra", "a", "0", 7),
        pv.Resistor("Rb", "b", "0", 5),
    )
    model.save(path := tmp_path / "divider.toml")
    path.write_text(path.read_text() + '\n[steady_state]\ninputs = { E = "4*v(a)**2" }\n')
    model = pv.load(path)
    assert (model.simulate(0.2)["v(b)"][-1], model.steady_state()["v(b)"]) == pytest.approx((18, 36))
