"""Closed responses and step metrics."""

import numpy as np
import pytest
import sympy as sp
from galvanometer import build as galvanometer
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import powervars as pv
from tests.analysis.models import divider, ladder, model, motor, oscillator, pendulum

TIMES = [0.3, 1.7, 3.4, 6.1]


def sampled(formula, system):
    values = {sp.Symbol(name): value for name, value in system.params.items()}
    return [float(formula.subs(values).subs(pv.t, time)) for time in TIMES]


def test_a_first_order_response_is_the_textbook_one():
    V, R, C = sp.symbols("V R1 C1")
    assert ladder(1).response() == V - V * sp.exp(-pv.t / (R * C))
    start = ladder(1).parameter("v0")
    start = start.with_params(initial={"end": "v0"})
    assert sp.expand(start.response() - V - (sp.Symbol("v0") - V) * sp.exp(-pv.t / (R * C))) == 0


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize(
    ("damping", "force", "function"),
    [
        (4, 10, lambda t: 10),
        (40, "3*t*exp(-t)", lambda t: 3 * t * np.exp(-t)),
        (4, pv.Ramp(3, at=1, until=2), lambda t: 3 * np.clip(t - 1, 0, 1)),
        (0, "2*cos(3*t)", lambda t: 2 * np.cos(3 * t)),
    ],
)
def test_second_order_responses_agree_with_scipy(damping, force, function, numeric):
    system = oscillator(damping, force, "0.3 m")

    def rates(t, y):
        return y[1], (function(t) - damping * y[1] - 10 * y[0]) / 2

    expected = solve_ivp(rates, (0, TIMES[-1]), [0.3, 0], "DOP853", TIMES, rtol=1e-11, atol=1e-12).y[0]
    assert sampled(system.response(numeric=numeric), system) == approx(expected, abs=1e-8)


def test_repeated_poles_resonance_jumps_and_constants():
    t = np.array(TIMES)
    critical = oscillator(damping=12).with_params({"k": 18})
    resonant = oscillator(0, "4*sin(3*t)").with_params({"k": 18})
    loaded = oscillator(force=0).add(pv.Law("weight", "a", "0", "through = -10"))
    for numeric in (False, True):
        assert sampled(critical.response(numeric=numeric), critical) == approx(
            (1 - (1 + 3 * t) * np.exp(-3 * t)) / 1.8
        )
        assert sampled(divider().response(numeric=numeric), divider()) == approx(np.exp(-t / 2))
        falling = 2 - np.exp(-t) * (np.cos(2 * t) + np.sin(2 * t) / 2)
        assert sampled(loaded.response("1 + x", numeric=numeric), loaded) == approx(falling)
    growing = (np.sin(3 * t) - 3 * t * np.cos(3 * t)) / 9
    assert sampled(resonant.response(numeric=True), resonant) == approx(growing)
    with pytest.raises(pv.PowervarsError, match="resonance"):
        resonant.response()


def test_a_higher_order_response_is_numeric():
    chain = ladder(5)
    assert sampled(chain.response(numeric=True), chain) == approx(
        chain.simulate(t_eval=TIMES)["end"], abs=1e-12
    )
    with pytest.raises(pv.PowervarsError, match="numeric=True"):
        chain.response()


@pytest.mark.parametrize("force", ["sqrt(t)", "sin(t**2)", pv.Pulse(2, period=3), np.sin])
def test_a_source_with_no_closed_response_is_refused(force):
    with pytest.raises(pv.PowervarsError, match="F"):
        oscillator(force=force).response(numeric=True)


def test_the_galvanometers_step():
    for metrics in galvanometer().step_metrics(), galvanometer().step_metrics("theta", "Vs"):
        assert (metrics.overshoot, metrics.steady_value) == (approx(34.24, abs=0.005), approx(62.667259))
        assert "62.6673" in repr(metrics) and metrics.unit == "deg"


@pytest.mark.parametrize("damping", np.random.default_rng(3).uniform(0.05, 6.5, 8))
def test_second_order_metrics_match_their_closed_forms(damping):
    decay = damping / 4
    omega = np.sqrt(5 - decay**2)
    half, excess = np.pi / omega, np.exp(-decay * np.pi / omega)

    def error(t):
        return np.exp(-decay * t) * (np.cos(omega * t) + decay / omega * np.sin(omega * t))

    low, high = (brentq(lambda t, level=level: error(t) - level, 0, half) for level in (0.9, 0.1))
    last = int(np.log(0.02) / np.log(excess))
    settling = brentq(lambda t: (-1) ** last * error(t) - 0.02, last * half, (last + 1) * half)
    metrics = oscillator(damping, 30).step_metrics()
    found = [metrics.overshoot, metrics.peak, metrics.peak_time, metrics.rise_time, metrics.settling_time]
    assert found == approx([100 * excess, 3 + 3 * excess, half, high - low, settling], rel=1e-6)


def test_a_decay_from_an_initial_value_and_a_late_step():
    decay = ladder(1, 4).with_params({"V": 0}, initial={"end": 7}).step_metrics(band=0.05)
    assert (decay.overshoot, decay.steady_value, decay.peak_time) == (0, 0, np.inf)
    assert (decay.rise_time, decay.settling_time) == approx((2 * np.log(9), 2 * np.log(20)))
    late = ladder(1, 4).with_params({"V": pv.Step(-2, at=500)}).step_metrics()
    assert (late.settling_time, late.steady_value) == approx((500 + 2 * np.log(50), -2))


def test_a_law_that_switches_late_is_waited_for():
    loaded = oscillator().add(pv.Law("load", "a", "0", "through = 3 if t > 200 else 0"))
    assert loaded.step_metrics().steady_value == approx(0.7)
    assert loaded.steady_state()["x"] == approx(0.7)


def test_an_output_that_returns_has_a_peak_but_no_overshoot():
    metrics = divider().step_metrics(source="V")
    assert np.isnan(metrics.overshoot)
    assert (metrics.peak, metrics.settling_time, metrics.steady_value) == approx((1, 2 * np.log(50), 0))


def test_a_step_to_a_free_position():
    coasting = model(pv.Mass("m", "a", 2, initial=3), pv.Damper("b", "a", "0", 4))
    metrics = coasting.step_metrics("m.position")
    assert (metrics.steady_value, metrics.rise_time) == approx((1.5, np.log(9) / 2))


def test_a_nonlinear_step_agrees_with_scipy():
    def rates(t, y):
        return y[1], (1.5 - 0.4 * y[1] - 3 * np.sin(y[0])) / 0.5

    run = solve_ivp(
        rates, (0, 2), [0, 0], "DOP853", events=lambda t, y: y[1] + (t < 0.1), rtol=1e-12, atol=1e-13
    )
    for source in (None, "T"):
        metrics = pendulum(torque=1.5, damping=0.4).step_metrics(source=source)
        found = metrics.peak_time, metrics.peak, metrics.steady_value
        assert found == approx((run.t_events[0][0], run.y_events[0][0, 0], np.pi / 6))


def test_what_has_no_step_metrics_is_refused():
    for system, output in (oscillator(damping=0), "x"), (motor(), "J.angle"), (pendulum(2), "theta"):
        with pytest.raises(pv.PowervarsError, match="does not settle"):
            system.step_metrics(output)
    with pytest.raises(pv.PowervarsError, match="source='F'"):
        oscillator(force="sin(t)").step_metrics()
    with pytest.raises(pv.PowervarsError, match="never moves"):
        oscillator(force=0).step_metrics()
    with pytest.raises(pv.PowervarsError, match="band"):
        oscillator().step_metrics(band=2)


def test_a_long_decimal_stays_a_decimal():
    formula = model(pv.ForceSource("F", "a", "0", pv.Ramp(98.0665)), pv.Mass("m", "a", 2)).response(
        "m.velocity"
    )
    assert str(formula) == "49.03325*t**2/m"


def test_step_metrics_start_as_the_model_does():
    source = pv.VoltageSource("V", "a", "0", pv.Step(3, at=0.5, offset=4))
    lag = model(source, pv.Resistor("R", "a", "b", 2), pv.Capacitor("C", "b", "0", 0.3))
    lag.network.defaults["start"] = "steady"
    metrics = lag.step_metrics()
    assert (metrics.rise_time, metrics.settling_time) == approx((0.6 * np.log(9), 0.5 + 0.6 * np.log(50)))
