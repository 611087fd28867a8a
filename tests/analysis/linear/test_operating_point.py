"""Steady states and linearisation."""

import numpy as np
import pytest
import sympy as sp
from galvanometer import build as galvanometer
from pytest import approx
from scipy.integrate import solve_ivp

import powervars as pv
from tests.analysis.models import ladder, model, motor, oscillator, pendulum, tank


def test_any_signal_by_name():
    state = motor().steady_state()
    assert dict(state) == approx({"L.current": 1, "J.speed": 100, "V": 12})
    assert (state["b.power"], state["L.voltage"]) == (approx(10), 0)
    assert motor().steady_state(params={"V": 6})["J.speed"] == approx(50)
    assert "62.667259  deg" in repr(galvanometer().steady_state())
    with pytest.raises(pv.PowervarsError, match="J.angle has no steady value"):
        state["J.angle"]


def test_integrals_that_come_to_rest():
    coasting = model(pv.Mass("m", "a", 2, initial=3), pv.Damper("b", "a", "0", 4)).steady_state()
    assert (coasting["m.position"], coasting["b.work"]) == approx((1.5, 9))


def test_conserved_quantities_keep_their_values():
    def blocks(first, second):
        return model(
            pv.HeatCapacity("A", "a", 2, initial=first),
            pv.HeatCapacity("B", "b", 6, initial=second),
            pv.ThermalResistor("R", "a", "b", 3),
        )

    assert blocks(300, 400).steady_state()["v(a)"] == approx(375, rel=1e-12)
    with pytest.raises(pv.PowervarsError, match="initial temperature"):
        blocks(None, None).steady_state()
    assert blocks(None, None).add(
        pv.TemperatureSource("T", "c", "0", 280), pv.ThermalResistor("S", "b", "c", 2)
    ).steady_state()["v(a)"] == approx(280)
    assert oscillator().add(pv.Spring("k2", "a", "0", 30)).steady_state()["k.force"] == approx(2.5)
    pulsed = model(pv.ForceSource("F", "a", "0", pv.Pulse(2, at=5, width=3)), pv.Mass("m", "a", 4))
    assert pulsed.steady_state()["m.velocity"] == approx(1.5)


@pytest.mark.parametrize(("seed", "count"), [(0, 3), (1, 6), (2, 12), (3, 12), (4, 150)])
def test_charge_is_shared_whatever_the_scales(seed, count):
    rng = np.random.default_rng(seed)
    sizes, volts = 10 ** rng.uniform(-12, -7, count), rng.uniform(0, 9, count)
    island = model(*(pv.Capacitor(f"C{k}", f"n{k}", "0", sizes[k], initial=volts[k]) for k in range(count)))
    for k in range(1, count):
        island.add(pv.Resistor(f"R{k}", f"n{rng.integers(k)}", f"n{k}", 10 ** rng.uniform(1, 5)))
    assert list(island.steady_state().values()) == approx([sizes @ volts / sizes.sum()] * count, rel=1e-7)


def test_no_steady_state_is_explained():
    pushed = model(pv.ForceSource("F", "a", "0", 2), pv.Mass("m", "a", 3), pv.Mass("n", "b", 4))
    with pytest.raises(pv.PowervarsError, match="m.velocity and n.velocity would never stop"):
        pushed.add(pv.Spring("k", "a", "b", 7)).steady_state()
    with pytest.raises(pv.PowervarsError, match="G.angle"):
        pendulum(torque=4, damping=0.3).steady_state()
    with pytest.raises(pv.PowervarsError, match="inputs="):
        oscillator(force="sin(t)").steady_state()
    assert oscillator(force="sin(t)").steady_state(inputs={"F": 5})["x"] == approx(0.5)


@pytest.mark.parametrize(("sections", "held"), [(3, 0.5), (3, 0), (90, 0.5)])
def test_a_held_value_acts_as_a_source(sections, held):
    start = ladder(sections, 700, 3e-6).simulate(t_eval=[0, 1], start="steady", initial={"v(n2)": held})
    assert [start[name][0] for name in ("v(n1)", "v(n2)", "end")] == approx([(3 + held) / 2, held, held])


def test_nonlinear_steady_states():
    diode = model(
        pv.VoltageSource("V", "a", "0", 50),
        pv.Resistor("R", "a", "b", 1000),
        pv.Law("D", "b", "0", "through = 1e-12*(exp(across/0.025) - 1)"),
        pv.Capacitor("C", "b", "0", 1e-9),
    )
    assert diode.steady_state()["v(b)"] == approx(0.615573, abs=1e-6)
    bungee = model(
        pv.ForceSource("W", "a", "0", 80 * 9.81), pv.Mass("m", "a", 80), pv.Cord("c", "a", "0", 6, 30)
    )
    assert bungee.steady_state()["c.position"] == approx(160.8)
    assert pendulum(3.14).steady_state()["theta"] == 0
    assert pendulum(0.2, torque=1.5).steady_state()["theta"] == approx(np.pi / 6)
    assert tank(3).steady_state()["A.pressure"] == approx(36)
    assert tank(0).steady_state(initial={"A.pressure": 4})["A.pressure"] == 0


def test_friction_sticks_where_the_motion_leaves_it():
    """Each half swing loses 2 * 1.5 / 10 m: 1.1, -0.8, 0.5, -0.2, and then -0.1."""
    block = oscillator(0, 0, "1.1 m").add(pv.Friction("f", "a", "0", 1.5))
    assert block.steady_state()["x"] == approx(-0.1)


@pytest.mark.parametrize(("wanted", "reached"), [(5, 5), (50, 20)])
def test_a_controller_with_limits(wanted, reached):
    loop = model(
        pv.PID("c", f"{wanted} - J.speed", 2, 3, low=-2, high=2),
        pv.TorqueSource("T", "a", "0", "c.output"),
        pv.Inertia("J", "a", 0.3),
        pv.RotaryDamper("b", "a", "0", 0.1),
    )
    assert loop.steady_state()["J.speed"] == approx(reached)


def test_a_pendulum_linearised_at_several_points():
    J, w, theta0 = sp.symbols("J w theta0")
    swing = pendulum(2)
    points = {
        "steady": "steady",
        "up": {"theta": np.pi},
        "level": {"theta": "90 deg"},
        "any": {"theta": "theta0"},
    }
    found = {name: swing.linearize(at).state_space().A[0, 1] for name, at in points.items()}
    assert found == {"steady": -w / J, "up": w / J, "level": 0, "any": -w * sp.cos(theta0) / J}
    assert swing.linearize("start").poles().real.max() == approx(np.sqrt(-6 * np.cos(2)))
    anywhere = swing.linearize({"theta": "theta0"})
    assert anywhere.with_params({"theta0": 0.5}).poles()[0] == approx(1j * np.sqrt(6 * np.cos(0.5)))
    assert not swing.linearize().simulate(2)["theta"].any()


def test_a_model_with_no_values_is_linearised_in_symbols():
    J, w, b, level = sp.symbols("J w b T_0")
    gain = pendulum(torque=None, damping=None).linearize().transfer_function()
    expected = 1 / (J * pv.s**2 + b * pv.s + w * sp.sqrt(1 - level**2 / w**2))
    values = {J: 2, w: 5, b: 7, level: 3, pv.s: 0.4}
    assert float(gain.subs(values)) == approx(float(expected.subs(values)))


@pytest.mark.parametrize(
    ("inflow", "forcing"),
    [
        (3, 0),
        (pv.Sine(0.2, 0.125, offset=3), 0.2 * np.sin(np.pi / 8)),
        ("3 + 0.2*sin(t)", 0.2 * np.sin(0.5)),
        (pv.Pulse(12, width=1, period=4), 9),
        (pv.Step(2, at=4, offset=1), -2),
        (pv.Table([0, 1], [2, 3]), -0.5),
    ],
)
def test_sources_become_deviations_from_their_levels(inflow, forcing, tmp_path):
    tank(inflow).linearize().save(tmp_path / "linear.toml")
    linear = pv.load(tmp_path / "linear.toml")
    assert linear.poles() == approx([-1 / 48])
    assert linear.simulate(t_eval=[0.5])["Q"] == approx([forcing])


def test_a_level_can_be_chosen():
    linear = tank(lambda t: 6 + np.sin(t)).linearize(inputs={"Q": 6})
    assert linear.poles() == approx([-1 / 96])
    assert linear.simulate(t_eval=[0.5])["Q"] == approx([np.sin(0.5)])
    with pytest.raises(pv.PowervarsError, match="steady"):
        tank(3).linearize("stedy")


@pytest.mark.parametrize("leak", [2e9, 2e15, 2e21])
def test_time_constants_far_apart(leak):
    slow = model(
        pv.VoltageSource("V", "a", "0", 5),
        pv.Resistor("R1", "a", "b", leak),
        pv.Resistor("R2", "b", "0", 4 * leak),
        pv.Capacitor("C1", "b", "0", 3e-9),
        pv.Resistor("r", "b", "c", 2),
        pv.Capacitor("C2", "c", "d", 3e-9),
        pv.Resistor("q", "d", "e", 7),
        pv.Capacitor("C3", "e", "0", 9e-9),
    )
    state = slow.steady_state()
    assert [state[f"C{n}.voltage"] for n in "123"] == approx([4, 3, 1], rel=1e-12)


def coasting(law, *others):
    return model(pv.Mass("m", "a", 2, initial=3), pv.Law("n", "a", "0", f"force = {law}"), *others)


def test_a_law_of_dry_friction_that_comes_to_rest():
    block = coasting("4*sign(velocity) + 5*velocity")
    assert block.steady_state()["m.velocity"] == 0
    assert block.step_metrics().settling_time == approx(0.4 * np.log(3.8 / 0.86), rel=1e-5)
    assert block.linearize("start").poles() == approx([-2.5])


def test_a_law_of_dry_friction_under_load_has_metrics_but_no_known_force():
    pushed = coasting("4*sign(velocity)", pv.ForceSource("F", "a", "0", 1.5))
    assert pushed.step_metrics().steady_value == 0
    assert pushed.step_metrics().rise_time == approx(0.8 * 3 / 1.25, rel=1e-5)
    sprung = coasting("4*sign(velocity)", pv.Spring("k", "a", "0", 30))
    # The first swing reaches sqrt(4**2 + 2*30*9) - 4, and each of the next two ends 8 nearer.
    assert sprung.step_metrics("k.force").steady_value == approx(np.sqrt(556) - 20, rel=1e-4)
    for stuck in pushed, sprung:
        with pytest.raises(pv.PowervarsError, match="jump in the law of n.*Use a Friction"):
            stuck.steady_state()


def test_a_large_model_rests_where_its_run_does():
    """Each mass swings over the hump and back a few times, as one alone does."""
    alone = solve_ivp(
        lambda t, y: [y[1], 0.3 + y[0] - y[0] ** 3 - 0.1 * y[1]], (0, 400), [-1.2, 0], rtol=1e-9
    )
    chain = model()
    for k in range(33):
        chain.add(
            pv.Mass(f"m{k}", f"n{k}", 2),
            pv.Damper(f"b{k}", f"n{k}", "0", 0.2),
            pv.Law(f"k{k}", f"n{k}", "0", "force = 2*(position**3 - position) - 0.6"),
            pv.Damper(f"c{k}", f"n{k}", f"n{(k + 1) % 33}", 0.2),
        )
    state = chain.steady_state(initial={f"m{k}.position": -1.2 for k in range(33)})
    assert state["m0.position"] == approx(alone.y[0, -1], rel=1e-5)


@pytest.mark.parametrize("sections", [3, 700])
def test_an_unstable_balance_is_refused(sections):
    """Three sections swing under a gain above 29, and a long line under one above cosh(pi)."""
    line = model(pv.VoltageSource("V", "n0", "0", f"gain*(2 - v(n{sections}))"))
    for k in range(sections):
        line.add(pv.Resistor(f"R{k}", f"n{k}", f"n{k + 1}", 3), pv.Capacitor(f"C{k}", f"n{k + 1}", "0", 0.02))
    assert line.steady_state(params={"gain": 9})[f"v(n{sections})"] == approx(1.8)
    with pytest.raises(pv.PowervarsError, match="unstable"):
        line.steady_state(params={"gain": 39})
    start = line.simulate(t_eval=[0, 1e-3], start="steady", params={"gain": 39})
    assert start[f"v(n{sections})"] == approx(1.95)


@pytest.mark.parametrize("how", [{"start": "steady"}, {"initial": {"v(a)": -2.5}}])
def test_a_start_on_the_far_side_of_a_charge_law(how):
    charge = "voltage*(0.24/sqrt(1 - min(voltage, 0)/0.87) if voltage <= 0 else 0.24*(1 + voltage/1.74))"
    junction = model(
        pv.VoltageSource("V", "in", "0", -2.5),
        pv.Resistor("R", "in", "a", 2e-3),
        pv.Law("J", "a", "0", f"current = der({charge})"),
    )
    assert junction.simulate(2, **how)["v(a)"] == approx(-2.5)


@pytest.mark.parametrize("law", ["current = 900/voltage", "voltage*current = 900"])
def test_a_constant_power_load_has_a_steady_state_though_rest_is_singular(law):
    model = pv.Model().add(
        pv.VoltageSource("E", "s", "0", 48),
        pv.Resistor("R", "s", "a", 0.08),
        pv.Inductor("L", "a", "b", 5e-5),
        pv.Capacitor("C", "b", "0", 2e-3),
        pv.Law("load", "b", "0", law),
    )
    assert model.steady_state()["v(b)"] == pytest.approx(24 + (24**2 - 0.08 * 900) ** 0.5)


def test_a_body_rests_on_a_stop_after_a_late_step():
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", pv.Step(100, at=2)),
        pv.Mass("m", "a", 0.8),
        pv.Damper("b", "a", "0", 100),
        pv.HardStop("stop", "a", "0", 1e5, gap=0.04),
    )
    assert model.steady_state()["m.position"] == pytest.approx(0.04 + 100 / 1e5)
