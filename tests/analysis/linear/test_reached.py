"""The steady state is the one that a run reaches: not beyond a limit cycle, nor after years of leaking."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv
from powervars.solve.steady import transient


def slide(viscous):
    return pv.Model().add(
        pv.VelocitySource("V", "d", "0", 0.002),
        pv.Spring("k", "d", "a", 4e5),
        pv.Mass("m", "a", 120),
        pv.Friction("f", "a", "0", 180, breakaway=260, viscous=viscous),
    )


def test_stick_slip_is_no_steady_state():
    with pytest.raises(pv.PowervarsError, match=r"limit cycle: k.force swings.* f keeps.*'k.force': 180.8,"):
        slide(400).steady_state()
    assert slide(400).steady_state(initial={"k.force": 181, "m.velocity": 0.002})["k.force"] == approx(180.8)
    assert slide(2e4).steady_state()["k.force"] == approx(220)


def test_a_cycle_that_keeps_switching_is_no_free_swing(monkeypatch):
    """The force swings about 30 N by hypot(15, v sqrt(k m)) = 15.08 N."""
    monkeypatch.setattr(transient, "MOST_STEPS", 5000)
    model = pv.Model().add(
        pv.VelocitySource("V", "b", "0", 0.002), pv.Friction("f", "b", "a", 30, breakaway=45)
    )
    model.add(pv.Mass("m", "a", 12), pv.Spring("k", "a", "0", 5e4))
    with pytest.raises(pv.PowervarsError, match=r"k.force swings from 14.9\d* to 45.0.* f keeps switching"):
        model.steady_state()


def test_a_hysteretic_driver_is_refused_for_its_cycle(monkeypatch):
    monkeypatch.setattr(transient, "MOST_STEPS", 5000)
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 24),
        pv.RelaySwitch("S", "in", "x", "0.7 - L.current", 0, 0.07, Ron=0.2),
        pv.IdealDiode("D", "0", "x", Vf=0.4, Ron=0.05),
        pv.Inductor("L", "x", "o", 220e-6),
        pv.Resistor("R", "o", "0", 14),
    )
    with pytest.raises(pv.PowervarsError, match="from 0.63 to 0.77, as . and . keep switching") as refusal:
        model.steady_state()
    assert "periodic" not in str(refusal.value)


def test_a_run_is_cut_short_and_a_slow_drift_hides_no_cycle(monkeypatch):
    """The capacitor makes the first run last for years, which would take a billion slips."""
    monkeypatch.setattr(transient, "MOST_STEPS", 5000)
    model = slide(400).add(pv.CurrentSource("I", "0", "e", 2e-3), pv.Resistor("R", "e", "0", 1e4))
    with pytest.raises(pv.PowervarsError, match="limit cycle"):
        model.add(pv.Capacitor("C", "e", "0", 300)).steady_state()


def test_a_subcritical_oscillator_rests_only_from_a_small_start():
    model = pv.Model().add(pv.Mass("m", "a", 2), pv.Spring("k", "a", "0", 30))
    model.add(pv.Law("L", "a", "0", "force = (0.3 - 2*velocity**2 + 0.5*velocity**4)*velocity"))
    assert model.steady_state(initial={"m.velocity": 0.2})["k.force"] == 0
    with pytest.raises(pv.PowervarsError, match="limit cycle"):
        model.steady_state(initial={"m.velocity": 2})
    assert model.linearize().poles().real == approx([-0.075, -0.075])


def test_a_check_valve_traps_an_overshoot_unless_it_is_given_a_leak():
    model = pv.Model().add(
        pv.PressureSource("P", "s", "0", 4e5),
        pv.FluidInertor("I", "s", "a", 2e7),
        pv.FluidResistor("R", "a", "b", 5e7),
        pv.CheckValve("v", "b", "c", cracking=2e4),
        pv.FluidCapacitor("C", "c", 2e-10),
    )
    ratio = 5.1e7 / 2 * np.sqrt(2e-10 / 2e7)
    trapped = 3.8e5 * (1 + np.exp(-np.pi * ratio / np.sqrt(1 - ratio**2)))
    assert model.steady_state()["v(c)"] == approx(trapped)
    assert model.step_metrics("v(c)").steady_value == approx(trapped)
    assert model.with_params({"v.Roff": 1e18}).steady_state()["v(c)"] == approx(4e5)
    leaking = model.step_metrics("v(c)", params={"v.Roff": 1e18})
    assert leaking.settling_time == approx(2e8 * np.log((trapped - 4e5) / 8e3), rel=1e-4)


def test_a_shut_valve_holds_a_ram():
    model = pv.Model().add(
        pv.Fluid("oil", density=870, bulk_modulus=1.4e9),
        pv.PressureSource("P", "P", "0", 14e6),
        pv.SpoolValve("v", "P", "0", "A", "B", pv.Pulse(1, width=0.5), "40 L/min", "35 bar"),
        pv.Cylinder("c", "A", "B", "x", "0", bore=0.063, rod=0.036, stroke=0.4, dead_volume=1e-4),
        pv.Mass("m", "x", 250),
        pv.Damper("b", "x", "0", 2e4),
        pv.ForceSource("F", "x", "0", -3000),
    )
    start = {"c.position": 0.05, "c.pressure1": 5e6, "c.pressure2": 5e6}
    # From scipy's DOP853, on the equations of a ram with a tight valve.
    assert model.steady_state(initial=start)["c.position"] == approx(0.21495843)
    assert model.step_metrics("c.position", initial=start).steady_value == approx(0.21495843)


def test_an_open_switch_holds_a_sample_that_only_a_given_resistor_drains():
    model = pv.Model().add(
        pv.VoltageSource("V", "s", "0", 5),
        pv.Resistor("R", "s", "a", 200),
        pv.Switch("S", "a", "c", pv.Pulse(1, width=4e-4)),
        pv.Capacitor("C", "c", "0", 2e-6),
    )
    share = 1 - np.exp(-200 / 200.001)
    assert model.steady_state()["v(c)"] == approx(5 * share)
    assert model.step_metrics("v(c)", inputs={"V": 3}).steady_value == approx(3 * share)
    assert model.steady_state(inputs={"S": 0}, initial={"v(c)": 2})["v(c)"] == approx(2)
    assert model.steady_state(inputs={"S": 0})["v(c)"] == approx(0, abs=1e-9)
    assert model.add(pv.Resistor("B", "c", "0", 3e6)).steady_state()["v(c)"] < 5 * 3e6 / 1e9


def both_rests(model, signal, params=None):
    started = model.simulate(1e-3, start="steady", params=params)
    return [model.steady_state(params=params)[signal], started[signal][0]]


@pytest.mark.parametrize("seed", range(3))
def test_a_charger_stops_at_the_edge_of_its_dead_zone(seed):
    """No current flows from the voltage at which the battery's curve reaches the charger's."""
    model = pv.Model().parameter("gain", 100).parameter("top", 4.15)
    model.table("ocv", [0, 0.1, 0.9, 1], [3, 3.5, 4.05, 4.2]).add(
        pv.Battery("B", "a", "0", "ocv", "2.5 Ah", 0.05, initial=0.2),
        pv.CurrentSource("I", "a", "0", "clip(gain*(top - v(a)), 0, 1.25)"),
    )
    for exponent, top in np.random.default_rng(seed).uniform([1, 4.06], [4, 4.19], (3, 2)):
        found = both_rests(model, "B.soc", {"gain": 10**exponent, "top": top})
        assert found == approx([0.9 + (top - 4.05) / 1.5] * 2)


def test_a_steady_start_takes_the_first_of_many_rests():
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", "0.7*cos(90*v(a)) + 0.14"), pv.Capacitor("C", "a", "0", 0.3)
    )
    assert both_rests(model, "v(a)") == approx([np.arccos(-0.2) / 90] * 2)


@pytest.mark.parametrize("other, inputs", [(0, {"G": 0}), (pv.Sine(0.01, 3), None)])
def test_linearising_keeps_the_well_that_a_pulse_chose(other, inputs):
    """In the well at 11 mm the stiffness is 2e7 * 0.011 * 0.006."""
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", pv.Pulse(12, at=0.5, width=0.02)),
        pv.ForceSource("G", "a", "0", other),
        pv.Mass("m", "a", 0.05),
        pv.Damper("b", "a", "0", 2),
        pv.Law("k", "a", "0", "force = 2e7*position*(position - 0.005)*(position - 0.011)"),
    )
    assert abs(model.linearize(inputs=inputs).poles()) == approx([(1320 / 0.05) ** 0.5] * 2)


@pytest.mark.parametrize("in_a_law", [False, True])
@pytest.mark.parametrize("at, width", [(2, 2e-4), (3e-7, 2e-10), (370, 0.2)])
def test_a_late_pulse_in_a_formula_leaves_its_charge(at, width, in_a_law):
    pulse = f"{3 / width / np.pi**0.5}*exp(-((t - {at})/{width})**2)"
    feed = (
        pv.Law("I", "a", "0", f"current = -{pulse}") if in_a_law else pv.CurrentSource("I", "a", "0", pulse)
    )
    assert pv.Model().add(feed, pv.Capacitor("C", "a", "0", 2)).steady_state()["v(a)"] == approx(3 / 2)


@pytest.mark.parametrize("seed", range(6))
def test_a_coil_behind_a_blocked_diode_hides_no_slow_motion(seed):
    L, C, R, other, start = 10 ** np.random.default_rng(seed).uniform([-6, -8, 0, -8, 1], [0, 0, 5, 0, 2.5])
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 5),
        pv.IdealDiode("D", "a", "b", Ron=2e-3),
        pv.Inductor("L", "b", "c", L),
        pv.Capacitor("C", "c", "0", C, initial=start),
    )
    if seed % 2:
        model.add(pv.Resistor("R", "c", "0", R))
        rest = 5 * R / (R + 2e-3)
    else:
        model.add(pv.Resistor("R", "c", "d", R), pv.Capacitor("other", "d", "0", other, initial=400))
        rest = (C * start + other * 400) / (C + other)
    assert model.steady_state()["v(c)"] == pytest.approx(rest, rel=1e-5)
