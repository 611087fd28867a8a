"""Inputs are resolved or refused, and the default samples show every peak."""

import copy

import numpy as np
import pytest
from pytest import approx
from scipy.special import dawsn, ellipj

import powervars as pv


def charged(current):
    return pv.Model().add(pv.CurrentSource("I", "a", "0", current), pv.Capacitor("C", "a", "0", 2))


def test_a_function_that_sampling_cannot_resolve_is_refused():
    with pytest.raises(pv.PowervarsError, match=r"I: it has features too narrow to find by sampling"):
        charged(lambda t: 1.0 * (np.cos(2e4 * t) > 1 - 5e-6)).simulate(1)


@pytest.mark.parametrize(
    ("function", "area"),
    [
        (lambda t: np.exp(-(((3.217 - t) / 1e-7) ** 2)), 1e-7 * np.sqrt(np.pi)),
        (lambda t: 3 if np.float64(3.217) < t < 3.217001 else 0, 3e-6),
        (lambda t: np.where(abs(t / 2 - 1.3) < 1e-6, 3, 0), 12e-6),
        (lambda t: 3 * (0.3 < t % 0.7 < 0.300001), 14 * 3e-6),
        (lambda t: np.interp(t, [3.217, 3.217001, 3.217002], [0, 3, 0]), 3e-6),
    ],
)
def test_a_lone_pulse_in_a_function_is_found(function, area):
    assert charged(function).simulate(10)["C.voltage"][-1] == approx(area / 2, rel=1e-6)


def swung(short):
    """A pendulum that is thrown from the bottom, to stop `short` of the top."""
    return pv.Model().add(
        pv.Inertia("J", "a", 0.5, initial=6 * np.cos(short / 2)),
        pv.Law("G", "a", "0", "torque = 4.5*sin(angle)"),
    )


@pytest.mark.parametrize("short", [0.03, 1e-3])
def test_a_pendulum_that_nearly_reaches_the_top_keeps_time(short):
    result, k = swung(short).simulate(t_eval=[7, 19, 30]), np.cos(short / 2)
    assert result["G.angle"] == approx(2 * np.arcsin(k * ellipj(3 * result.t, k * k)[0]), abs=1e-5)


def test_a_motion_that_rounding_decides_is_refused():
    with pytest.raises(pv.SimulationError, match="rounding decides the motion"):
        swung(0).simulate(30)


def oscillators(count):
    masses = [pv.Mass(f"m{k}", f"b{k}", 2, initial=0.7) for k in range(count)]
    return masses + [pv.Spring(f"k{k}", f"b{k}", "0", 11) for k in range(count)]


NEIGHBOURS = {
    "oscillator": lambda: oscillators(1),
    "many oscillators": lambda: oscillators(25),
    "stiff": lambda: [
        pv.VoltageSource("V", "p", "0", "3*sin(2*t)"),
        pv.Resistor("R", "p", "q", 2),
        pv.Inductor("L", "q", "0", 1e-6),
    ],
    "diode": lambda: [
        pv.VoltageSource("V", "p", "0", 3),
        pv.Resistor("R", "p", "q", 200),
        pv.Diode("D", "q", "0"),
        pv.Capacitor("C", "q", "0", 1e-4),
    ],
}


@pytest.mark.parametrize("neighbour", NEIGHBOURS)
def test_no_other_part_hides_a_close_pass(neighbour):
    model, k = swung(2e-4).add(*NEIGHBOURS[neighbour]()), np.cos(1e-4)
    result = model.simulate(t_eval=np.linspace(0, 20, 41))
    assert result["G.angle"] == approx(2 * np.arcsin(k * ellipj(3 * result.t, k * k)[0]), abs=1e-4)
    with pytest.raises(pv.SimulationError, match="rounding decides the motion"):
        model.simulate(30, initial={"J.speed": 6})


def test_a_sweep_sees_a_close_pass_beside_an_oscillator():
    k, times = np.cos(np.geomspace(1e-3, 0.3, 16)), np.linspace(0, 20, 41)
    found = swung(1).add(*oscillators(1)).sweep({"J.speed": 6 * k}, t_eval=times, outputs="G.angle")
    k = k[:, None]
    assert found["G.angle"] == approx(2 * np.arcsin(k * ellipj(3 * times, k * k)[0]), abs=3e-5)


def test_a_stiff_relaxation_oscillator_is_not_repeated():
    model = pv.Model().add(pv.Capacitor("C", "a", "0", 2e-3, initial=2), pv.Inductor("L", "a", "0", 500))
    model.add(pv.Law("G", "a", "0", "current = voltage**3/3 - voltage"))
    assert model.simulate(4000).stats.steps < 2 * model.simulate(4000, rtol=1e-9).stats.steps


def test_a_ramp_through_a_pitchfork_keeps_its_digits_or_is_refused():
    """x' = k ((t - 1) x - x**3) dies away until t = 1, and returns after t = 2. It is linear in 1/x**2."""
    model = pv.Model().parameter("k", 30)
    model.add(pv.VoltageSource("P", "p", "0", "t - 1"), pv.Resistor("R", "p", "0", 5))
    model.add(pv.Capacitor("C", "a", "0", 2, initial=0.3))
    model.add(pv.Law("G", "a", "0", "current = 2*k*(voltage**3 - v(p)*voltage)"))
    result = model.simulate(3)
    u, root = result.t - 1, np.sqrt(30)
    inverse = np.exp(30 * (1 - u * u)) * (1 / 0.09 + 2 * root * dawsn(root)) + 2 * root * dawsn(root * u)
    assert result["C.voltage"] == approx(inverse**-0.5, abs=1e-7)
    with pytest.raises(pv.SimulationError, match="rounding decides the motion"):
        model.simulate(3, params={"k": 100})


@pytest.mark.parametrize("start", [None, "steady"])
def test_bodies_that_radiate_to_nothing_end_at_zero(start):
    model = pv.Model().add(
        pv.HeatCapacity("C", "a", 500, initial=300),
        pv.HeatCapacity("D", "b", 20, initial=400),
        pv.Law("G", "a", "b", "through = 3*across"),
        pv.Radiation("glow", "a", "0", 0.3, 0.8),
    )
    found = model.simulate(1, start=start) if start else model.steady_state()
    assert np.max(np.abs(found["C.temperature"])) < 1e-6


def test_a_creeping_belt_carries_its_load_in_the_steady_state():
    model = pv.Model().add(
        pv.VelocitySource("belt", "b", "0", 3e-10),
        pv.Friction("f", "b", "a", 4),
        pv.Mass("m", "a", 2),
        pv.Damper("d", "a", "0", 3),
    )
    assert model.steady_state()["m.velocity"] / 3e-10 == approx(1)


@pytest.mark.parametrize("rate", [700, 5003])
def test_no_train_of_pulses_hides_between_the_samples(rate):
    result = charged(lambda t: 3.0 * ((t * rate + 0.25) % 1 < 0.02)).simulate(t_eval=[0, 1])
    assert result["C.voltage"][-1] == approx(0.03, rel=1e-8)


def test_a_train_of_smooth_pulses_is_found_whole():
    def train(t):
        return np.exp(-((((t * 37) % 1 - 0.5) / 3e-4) ** 2))

    result = charged(lambda t: 1e-3 + train(t)).simulate(t_eval=[0, 1])
    assert result["C.voltage"][-1] == approx((1e-3 + 3e-4 * np.sqrt(np.pi)) / 2, rel=1e-7)


@pytest.mark.parametrize(
    ("current", "charge"),
    [
        ("1e6*exp(-(sin(3*t + 1)/1e-6)**2)", 9 * np.sqrt(np.pi) / 3),
        ("1e6*exp(-((t**2 - 30)/1e-6)**2)", np.sqrt(np.pi / 30) / 2),
        ("1e6*(30 < t**2 < 30.000001)", 1 / np.sqrt(30) / 2),
        ("1e7/cosh(1e7*(t - 4.4))**2", 2),
    ],
)
def test_a_formula_shows_where_its_narrow_features_are(current, charge):
    assert charged(f"0.3 + {current}").simulate(10)["C.voltage"][-1] == approx((3 + charge) / 2, rel=1e-7)


def test_a_function_is_read_afresh_for_each_run():
    height = [0]
    model = charged(lambda t: 3 + (height[0] if 4 < t < 4.15 else 0))
    assert model.simulate(10)["C.voltage"][-1] == approx(15)
    height[0] = 100
    assert model.simulate(10)["C.voltage"][-1] == approx(22.5)


def test_sweeps_and_fits_see_a_narrow_pulse():
    law = pv.Law("leak", "a", "0", "current = 1e-12*voltage**3")
    model = charged("q*1e4*exp(-((t - at)/1e-4)**2)").parameter("q", 3).parameter("at", 5.2)
    step = 3 * np.sqrt(np.pi) / 2
    for each in model, copy.deepcopy(model).add(law):
        swept = each.sweep({"at": [1.37, 5.2, 8.81]}, t_span=10, outputs=["C.voltage"])
        assert swept["C.voltage"][:, -1] == approx(step, rel=1e-7)
        times = np.linspace(0, 10, 21)
        data = {"t": times, "C.voltage": 1.4 * step * (times > 5.2)}
        assert each.fit(data, ["q"]).params["q"] == approx(4.2, rel=1e-6)


def ringing(source, resistance):
    return pv.Model().add(
        pv.VoltageSource("V", "in", "0", source),
        pv.Resistor("R", "in", "a", resistance),
        pv.Inductor("L", "a", "b", 1e-3),
        pv.Capacitor("C", "b", "0", 1e-6),
    )


@pytest.mark.parametrize("method", ["exact", "adaptive"])
@pytest.mark.parametrize("seed", range(8))
def test_the_default_samples_show_an_overshoot_however_long_the_run(seed, method):
    random = np.random.default_rng(seed)
    zeta, span = random.uniform(0.02, 0.7), 10 ** random.uniform(-2, 2)
    source = pv.Step(3, at=random.choice([0, random.uniform(0.1, 0.8) * span]))
    result = ringing(source, 2 * zeta * np.sqrt(1e3)).simulate(span, method=method)
    peak = 3 * (1 + np.exp(-np.pi * zeta / np.sqrt(1 - zeta**2)))
    assert result["C.voltage"].max() == approx(peak, rel=3e-4 if method == "exact" else 1e-3)


def test_they_show_a_peak_that_no_state_has():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 3),
        *(pv.Resistor(f"R{b}", a, b, 200) for a, b in [("in", "a"), ("a", "b")]),
        *(pv.Capacitor(f"C{node}", node, "0", 1e-9) for node in "ab"),
    )
    slow, fast = (3 - 5**0.5) / 2, (3 + 5**0.5) / 2
    peak = 3 * (fast / slow) ** (-slow / 5**0.5) / fast
    assert model.simulate(2)["Rb.voltage"].max() == approx(peak, rel=3e-4)


def test_they_show_the_overshoot_of_a_large_model():
    model = ringing(3, 10)
    for k in range(80):
        model.add(pv.Resistor(f"R{k}", "in", f"n{k}", 50 + k), pv.Capacitor(f"C{k}", f"n{k}", "0", 1e-3))
    zeta = 5 * np.sqrt(1e-3)
    peak = 3 * (1 + np.exp(-np.pi * zeta / np.sqrt(1 - zeta**2)))
    assert model.simulate(2)["C.voltage"].max() == approx(peak, rel=1e-3)


def test_a_run_with_nothing_brief_keeps_its_even_samples():
    assert ringing(pv.Step(3, at=2e-4), 10).simulate(2e-3).t == approx(np.linspace(0, 2e-3, 1001))


def test_a_surge_that_begins_at_zero_is_not_missed_beside_a_diode():
    surge = "3000*(exp(-(t - 0.02)/25e-6) - exp(-(t - 0.02)/4e-6)) if t > 0.02 else 0"
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", surge), pv.Capacitor("C", "a", "0", 1e-3), pv.Diode("D", "0", "a")
    )
    assert model.simulate(0.1)["C.voltage"][-1] == approx(63, rel=1e-7)


@pytest.mark.parametrize("others", [[], [pv.Diode("D", "0", "a")]])
def test_a_surge_at_each_tick_is_not_missed(others):
    u = "((t - clock.last)/2e-6)"
    model = pv.Model().add(
        pv.Sampled("clock", 0.04, "last = t"),
        pv.Law("I", "0", "a", f"current = 3000*{u}**3/(1 + {u}**4)**4"),
        pv.Capacitor("C", "a", "0", 1e-3),
        *others,
    )
    assert model.simulate(0.1)["C.voltage"][-1] == approx(3 * 6 / 12, rel=1e-6)


def test_the_round_off_of_a_blocked_diode_is_forgotten_once_it_conducts():
    model = pv.Model().add(
        pv.SpeedSource("W", "shaft", "0", 60),
        pv.PMSM("M", "a", "b", "c", "shaft", 0.08, 8, 0.2, 1.5e-3),
        pv.VoltageSource("B", "p", "0", 48),
        *(pv.IdealDiode(f"U{node}", node, "p", Vf=0.8, Ron=0.01) for node in "abc"),
        *(pv.IdealDiode(f"L{node}", "0", node, Vf=0.8, Ron=0.01) for node in "abc"),
    )
    times = np.linspace(0, 0.04, 500)
    # With eight pole pairs, these two angles are alike.
    first, second = (
        model.simulate(t_eval=times, initial={"M.angle": angle}, rtol=1e-11)["M.iq"]
        for angle in (0, np.pi / 4)
    )
    assert first == approx(second, abs=1e-6)


def test_a_tank_behind_a_check_valve_rests_where_its_run_does():
    model = pv.Model().add(
        pv.SpeedSource("W", "shaft", "0", 150),
        pv.CentrifugalPump("P", ("shaft", "0"), ("out", "0"), 150, 0.02, 30, 40, 0.7),
        pv.Pipe("pipe", "out", "b", length=30, diameter=0.1),
        pv.CheckValve("valve", "b", "top"),
        pv.Tank("T", "top", 2),
    )
    # The pipe and the valve damp the last of the flow, so the level stops at the shut-off head.
    assert model.steady_state()["T.level"] == approx(40, rel=1e-7)
    assert model.step_metrics("T.level").steady_value == approx(40, rel=1e-7)
