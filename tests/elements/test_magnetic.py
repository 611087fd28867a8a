"""Magnetic circuits, against closed forms."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv

MU0 = 4e-7 * np.pi
STEEL = pv.LookupTable([0, 200, 1000, 20000], [0, 1.0, 1.4, 1.8])


def coil(*paths, drive=6):
    return pv.Model().add(
        pv.VoltageSource("V", "in", "0", drive),
        pv.Resistor("R", "in", "a", 3),
        pv.Winding("N", ("a", "0"), ("m", "0"), 200),
        *paths,
    )


def assert_closes(result):
    account = result.energy()
    assert account.error == approx(0, abs=2e-5 * max(abs(account.supplied).max(), abs(account.stored).max()))


@pytest.mark.parametrize("seed", range(3))
def test_a_ladder_of_reluctances_is_one_inductance(seed):
    series, shunts = np.random.default_rng(seed).uniform(1e5, 9e5, (2, 2 + seed))
    model, total = coil(), np.inf
    for k, (along, across) in reversed(list(enumerate(zip(series, shunts)))):
        model.add(pv.Reluctance(f"S{k}", f"m{k or ''}", f"m{k + 1}", along))
        model.add(pv.Reluctance(f"P{k}", f"m{k + 1}", "0", across))
        total = along + 1 / (1 / across + 1 / total)
    assert model.linearize().poles() == approx([-3 * total / 200**2])
    result = model.simulate(0.05)
    current = 2 * (1 - np.exp(-3 * total / 200**2 * result.t))
    assert result["S0.flux"] == approx(200 * current / total)
    assert result.energy().stored[-1] == approx(200**2 / total * current[-1] ** 2 / 2)


def test_a_transformer_with_leakage():
    model = coil(
        pv.Reluctance("leak", "m", "0", 8e6),
        pv.Reluctance.from_geometry("iron", "m", "n", length=0.3, area="4 cm**2", permeability=2000),
        pv.Winding("N2", ("b", "0"), ("0", "n"), 50),
        pv.Resistor("load", "b", "0", 2),
    )
    iron, s = 0.3 / (MU0 * 2000 * 4e-4), 300j
    inductance = np.array([[200**2 * (1 / iron + 1 / 8e6), 1e4 / iron], [1e4 / iron, 50**2 / iron]])
    currents = np.linalg.solve(s * inductance + np.diag([3, 2]), [1, 0])
    result = model.simulate(3, t_eval=[3], inputs={"V": "cos(300*t)"})
    assert result["N2.current"] == approx((currents[1] * np.exp(3 * s)).real)


def test_a_core_saturates_both_ways():
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", "200*4e-4*1.6*50*cos(50*t)"),
        pv.Winding("N", ("a", "0"), ("m", "0"), 200),
        pv.Core("iron", "m", "n", STEEL, 0.25, 4e-4),
        pv.Reluctance("gap", "n", "0", 2e5),
    )
    result = model.simulate(0.2)
    density = 1.6 * np.sin(50 * result.t)
    field = np.sign(density) * np.interp(abs(density), STEEL.values, STEEL.axes[0])
    assert result["N.current"] == approx((0.25 * field + 2e5 * 4e-4 * density) / 200, abs=2e-3)
    assert_closes(result)


def test_a_current_saturates_a_core_at_once():
    model = pv.Model().table("steel", STEEL.axes[0], STEEL.values)
    model.add(
        pv.CurrentSource("I", "a", "0", 0.75),
        pv.Winding("N", ("a", "0"), ("m", "0"), 200),
        pv.Core("iron", "m", "0", "steel", 0.25, 4e-4),
    )
    assert model.simulate(1)["iron.B"] == approx(1.2)


def magnet_and_gap():
    return (
        pv.PermanentMagnet("magnet", "n", "m", 1.2, "3 mm", "2 cm**2"),
        pv.AirGap("gap", ("n", "0"), ("x", "0"), "1 mm", "2 cm**2"),
    )


def test_a_magnet_starts_on_its_load_line_and_induces_a_voltage():
    model = coil(*magnet_and_gap(), pv.VelocitySource("move", "x", "0", pv.Step(-0.02, at=0.01)), drive=0)
    result = model.simulate(0.06, params={"R": 1e5})
    gap = 1e-3 + 0.02 * np.maximum(result.t - 0.01, 0)
    density = 1.2 / (1 + 1.05 * gap / 3e-3)
    assert result["gap.B"] == approx(density, rel=1e-5)
    assert result["move.force"] == approx(-(density**2) * 2e-4 / (2 * MU0), rel=1e-5)
    assert result["N.voltage"][-1] == approx(
        -200 * 2e-4 * density[-1] ** 2 / 1.2 * 1.05 * 0.02 / 3e-3, rel=1e-3
    )
    assert_closes(result)


def test_an_air_gap_pulls_against_a_spring(tmp_path):
    model = coil(
        pv.AirGap("gap", ("m", "0"), ("x", "0"), "2 mm", "3 cm**2"),
        pv.Mass("m", "x", 0.05),
        pv.Spring("k", "x", "0", 4e4),
        pv.Damper("b", "x", "0", 40),
    )
    model.save(tmp_path / "relay.toml")
    result = pv.load(tmp_path / "relay.toml").simulate(0.1)
    x = result["m.position"][-1]
    assert 4e4 * x == approx(MU0 * 3e-4 * (400 / (2e-3 - x)) ** 2 / 2, rel=1e-5)
    assert_closes(result)
    with pytest.raises(pv.SimulationError, match="gap: its faces pass through each other"):
        model.simulate(0.01, params={"V": 20})


def test_a_current_leaves_an_air_gap_two_states():
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", 2),
        pv.Winding("N", ("a", "0"), ("m", "0"), 200),
        pv.AirGap("gap", ("m", "0"), ("x", "0"), 2e-3, 3e-4),
        pv.Mass("m", "x", 0.05),
        pv.Spring("k", "x", "0", 4e4),
        pv.Damper("b", "x", "0", 40),
    )
    x = min(np.roots([4e4, -160, 0.16, -MU0 * 3e-4 * 400**2 / 2]))
    softened = 4e4 * (1 - 2 * x / (2e-3 - x))
    assert np.poly(model.linearize().poles()) == approx([1, 40 / 0.05, softened / 0.05])


def test_a_curve_must_start_from_the_origin():
    with pytest.raises(pv.PowervarsError, match="must start from B = 0"):
        coil(pv.Core("iron", "m", "0", pv.LookupTable([0, 9e3], [0.2, 1.5]), 0.25, 4e-4)).simulate(
            1e-3, initial={"N.flux": 2e-4}
        )


def test_a_relay_whose_gap_closes_has_no_steady_state_or_step_metrics():
    """The pull exceeds the spring and the stop by at least 7.9 N all along the gap."""
    relay = pv.Model().add(
        pv.VoltageSource("V", "s", "0", 24),
        pv.Resistor("R", "s", "a", 60),
        pv.Winding("W", ("a", "0"), ("n", "0"), 1500),
        pv.Reluctance("Fe", "n", "g", 1.5e6),
        pv.AirGap("G", ("g", "0"), ("x", "0"), 1.5e-3, 1e-4),
        pv.Mass("m", "x", 0.015),
        pv.Spring("k", "x", "0", 900),
        pv.Damper("b", "x", "0", 1.5),
        pv.HardStop("s", "x", "0", 2e6, 1.3e-3, 150),
    )
    with pytest.raises(pv.PowervarsError, match="No steady state was found"):
        relay.steady_state()
    with pytest.raises(pv.PowervarsError, match="faces pass through each other"):
        relay.step_metrics("m.position")
