import math
import re

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import brentq, minimize_scalar
from scipy.signal import step

import powervars as pv

R, KT, J, B, K = 4, 0.175, 7.4e-4, 0.2e-3, 0.2
EVERY = ["R", "kt", "J", "b", "K"]


def ratio(R=R, kt=KT, J=J, b=B, K=K):
    return (b + kt**2 / R) / (2 * np.sqrt(J * K))


def friction_for(zeta):
    return 2 * zeta * np.sqrt(J * K) - KT**2 / R


def ratio_for(percent):
    return -np.log(percent / 100) / np.hypot(np.pi, np.log(percent / 100))


@pytest.mark.parametrize(
    ("b", "before", "inertia", "goal"),
    [(B, 34.24, 7.71508e-5, {"overshoot": 0}), (1.9857e-3, 25.77, 1.16209e-4, {"damping_ratio": 1})],
)
def test_one_parameter_removes_the_overshoot(galvo, b, before, inertia, goal):
    tuning = galvo.with_params({"b": b}).tune(EVERY, **goal, hold="steady_value", alone=True)
    assert tuning.before["overshoot"] == approx(before, abs=0.005)
    assert list(tuning.choices) == ["J", "b"]
    assert tuning.params == {"J": approx((b + KT**2 / R) ** 2 / (4 * K), rel=1e-8)}
    assert tuning.params["J"] == approx(inertia, rel=5e-6)
    assert f"{tuning.choices['b'].params['b']:.6g}" == "0.0166748"
    assert tuning.model.params["J"] == tuning.params["J"] and galvo.params["J"] == J
    assert list(tuning.refused) == ["R", "kt", "K"]
    assert repr(tuning).count("would change the scale") == 3


def test_the_cost_of_each_choice(galvo):
    settled = brentq(lambda x: (1 + x) * np.exp(-x) - 0.02, 2, 9)
    for choice in galvo.tune(["b", "J"], damping_ratio=1, alone=True).choices.values():
        omega = np.sqrt(K / choice.params.get("J", J))
        assert choice.metrics["settling_time"] == approx(settled / omega, rel=1e-5)


@pytest.mark.parametrize(
    ("goal", "zeta"),
    [
        ({"overshoot": 50}, None),
        ({"overshoot": "5%"}, ratio_for(5)),
        ({"overshoot": "<= 10 %"}, ratio_for(10)),
        ({"overshoot": "< 40"}, ratio()),
        ({"damping_ratio": (0.6, 0.8)}, 0.6),
        ({"damping_ratio": "> 2.5"}, 2.5),
        ({"damping_ratio": "> 0.5", "overshoot": (None, 3)}, ratio_for(3)),
    ],
)
def test_values_and_limits(galvo, goal, zeta):
    if zeta is None:
        with pytest.raises(pv.PowervarsError, match=r"the best is overshoot 35\.29"):
            galvo.tune("b", **goal)
    else:
        assert galvo.tune("b", **goal).params["b"] == approx(friction_for(zeta), rel=1e-6)


def test_a_narrow_window_of_settling_times(galvo):
    """The settling time drops where the first peak falls inside the band, and then climbs again."""
    tuning = galvo.tune("b", settling_time="< 221 ms")
    assert tuning.params["b"] == approx(friction_for(ratio_for(2)), rel=1e-5)


def test_steady_value_in_the_outputs_unit(galvo):
    for target in (90, f"{np.pi / 2} rad"):
        assert galvo.tune("R", steady_value=target).params["R"] == approx(5 * KT / (K * np.pi / 2))
    assert galvo.tune("Vs", steady_value=-90, bounds={"Vs": (-9, 9)}).params["Vs"] == approx(
        -np.pi / 2 * R * K / KT
    )


def test_a_value_that_starts_at_zero(galvo):
    assert galvo.with_params({"b": 0}).tune("b", damping_ratio=0.7).params["b"] == approx(friction_for(0.7))


def test_together_is_the_smallest_change(galvo):
    """With the scale held, kt and K move by one factor, which leaves one free."""

    def inertia(factor):
        return J * ratio(kt=KT * factor, K=K * factor) ** 2

    best = minimize_scalar(lambda u: 2 * u**2 + np.log(inertia(np.exp(u)) / J) ** 2, (0, 1))
    factor = np.exp(best.x)
    found = galvo.tune(["kt", "K", "J"], overshoot=0, hold="steady_value").params
    assert found == approx({"kt": KT * factor, "K": K * factor, "J": inertia(factor)}, rel=1e-3)
    assert ratio(**found) == approx(1, abs=1e-6)


def test_random_second_order_designs(galvo):
    for zeta, omega in np.random.default_rng(5).uniform([0.4, 5], [3, 60], (4, 2)):
        found = galvo.tune(["J", "R"], damping_ratio=zeta, natural_frequency=omega).params
        assert (ratio(**found), np.sqrt(K / found["J"])) == approx((zeta, omega), rel=1e-6)


def test_together_from_an_undamped_start():
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", 3),
        pv.Mass("m", "a", 2),
        pv.Spring("k", "a", "0", 50),
        pv.Damper("b", "a", "0", 0),
    )
    found = model.tune(["b", "m"], overshoot="< 5", settling_time="< 0.5", output="k.position").params
    t, y = step(([50], [found["m"], found["b"], 50]), T=np.linspace(0, 2, 2001))
    assert y.max() < 1.05 and np.abs(y[t > 0.5] - 1).max() < 0.02001
    assert 0.5 < found["m"] < 2


def test_three_poles(galvo):
    galvo.remove("R").add(pv.Resistor("R", "in", "x", R), pv.Inductor("L", "x", "coil", 0.02))

    def discriminant(b):
        poles = np.roots(np.polyadd(np.polymul([0.02, R], [J, b, K]), [KT**2, 0]))
        return ((poles[1] - poles[2]) ** 2).real

    assert galvo.tune("b", overshoot=0).params["b"] == approx(brentq(discriminant, 0.01, 0.03), rel=1e-6)


def test_a_nonlinear_spring(galvo):
    galvo.remove("K").add(pv.Law("K", "shaft", "0", "torque = 0.2*angle + 0.1*angle**3"))
    angle = brentq(lambda x: 0.2 * x + 0.1 * x**3 - 5 * KT / R, 0, 2)
    tuning = galvo.tune("b", overshoot=0, hold="steady_value")
    assert ratio(K=0.2 + 0.3 * angle**2, **tuning.params) == approx(1)
    assert tuning.metrics["steady_value"] == approx(np.degrees(angle))


def test_first_order():
    rc = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 5), pv.Resistor("R", "in", "a", 4), pv.Capacitor("C", "a", "0", 0.3)
    )
    assert rc.tune("C", settling_time=2, band=0.05).params["C"] == approx(2 / (4 * np.log(20)), rel=1e-6)
    with pytest.raises(pv.PowervarsError, match="no pair of poles"):
        rc.tune("C", damping_ratio=0.7)


@pytest.mark.parametrize(
    ("vary", "options", "message"),
    [
        ("R", {"overshoot": 0, "hold": "steady_value"}, r"R = 1\.26911 ohm would reach the goal.*the scale"),
        ("b", {"steady_value": 90}, "steady value does not change"),
        (
            "b",
            {"damping_ratio": 1, "bounds": {"b": (0, 0.005)}},
            f"damping ratio {ratio(b=0.005):.5g}, at b = 0.005",
        ),
        ("b", {"overshoot": "< 1", "rise_time": "< 0.1"}, "the best is"),
        ("B", {"overshoot": 0}, "Did you mean 'b'"),
        ("b", {}, "Say what to aim for"),
        ("b", {"overshoot": -2}, "negative"),
        ("b", {"settling_time": "< 2 kg"}, "wrong dimension"),
        ("b", {"overshoot": 0, "hold": "steady"}, "steady_value"),
        ("b", {"overshoot": 0, "hold": "overshoot"}, "both held"),
        ("b", {"overshoot": 0, "output": "thta"}, "theta"),
        ("b", {"overshoot": 0, "bounds": {"b": (3, 2)}}, "no room"),
        ("b", {"overshoot": 0, "bounds": {"J": (2, 3)}}, "no varied parameter"),
    ],
)
def test_what_cannot_be_done(galvo, vary, options, message):
    with pytest.raises(pv.PowervarsError, match=message):
        galvo.tune(vary, **options)


def test_a_value_keeps_the_unit_that_it_was_written_in():
    parts = pv.Resistor("R", "a", "b", "3 kohm"), pv.Capacitor("C", "b", "0", "20 uF")
    lag = (
        pv.Model()
        .add(pv.VoltageSource("V", "a", "0", 5), *parts)
        .output("out", "v(b)")
        .output("i", "R.current")
    )
    tuned = lag.tune("R", rise_time=0.04 * math.log(9), output="out")
    assert tuned.params["R"] == pytest.approx(2000, rel=1e-4)
    assert re.search(r"R = (2|2\.0000\d|1\.9999\d) kohm", repr(tuned))
    assert tuned.model.network.overrides["R"].endswith(" kohm")
    with pytest.raises(pv.PowervarsError, match="^Name the output.*output='out'"):
        lag.tune("R", rise_time=0.1)


def test_a_design_far_from_the_start_is_found():
    """No gain reaches it alone, and the way there is no steady descent."""
    loop = pv.Model().add(
        pv.PID("pid", "2 - m.position", kp=20, ki=2, kd=4),
        pv.ForceSource("F", "a", "0", "pid.output"),
        pv.Mass("m", "a", 2),
        pv.Damper("b", "a", "0", 2),
        pv.Spring("k", "a", "0", 2),
    )
    tuned = loop.tune(["pid.kp", "pid.kd"], output="m.position", settling_time="< 0.1").model
    late = tuned.simulate(t_eval=np.geomspace(0.1, 1e3, 2000))["m.position"]
    assert np.abs(late - 2).max() <= 0.04 * (1 + 1e-6)
