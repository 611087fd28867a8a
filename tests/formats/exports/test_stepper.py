"""What scripts and FMUs owe to carrying our own stepper: brief events, triggers and tables."""

import runpy

import numpy as np
import pytest

import powervars as pv
from powervars.formats.exports.sources import Waveforms
from tests.formats.exports.models import timed
from tests.formats.exports.test_exports import exported, needs_compiler, run_fmu

every_way = pytest.mark.parametrize(
    "way",
    ["script", *(pytest.param(kind, marks=needs_compiler) for kind in ("CoSimulation", "ModelExchange"))],
)


def run(model, way, folder, end, intervals):
    """The outputs at even times."""
    if way == "script":
        return runpy.run_path(exported(model, folder, ".py"))["simulate"](np.linspace(0, end, intervals + 1))
    return run_fmu(exported(model, folder, ".fmu"), way, stop_time=end, output_interval=end / intervals)


def sampled(target):
    return pv.Model().add(
        pv.VoltageSource("r", "r", "0", target),
        pv.Resistor("R", "r", "0", 50),
        pv.Sampled("ctl", 0.1, "e = v(r) - C.voltage; u = 6*e"),
        pv.CurrentSource("I", "a", "0", "ctl.u"),
        pv.Capacitor("C", "a", "0", 2),
    ).output("y", "C.voltage").output("u", "ctl.u")  # fmt: skip


@every_way
def test_a_sampled_loop_and_a_pwm_tick_exactly(way, tmp_path):
    model = sampled(pv.Step(5, at=0.3)).output("charge", "Q.voltage")
    model.add(
        pv.PWM("gate", 0.35, 20),
        pv.CurrentSource("J", "b", "0", "gate.output"),
        pv.Capacitor("Q", "b", "0", 4),
    )
    found, ticks = run(model, way, tmp_path, 1.2, 12), np.arange(13)
    np.testing.assert_allclose(found["y"], 5 - 5 * 0.7 ** (ticks - 3).clip(0), atol=1e-9)
    np.testing.assert_allclose(found["u"], 30 * 0.7 ** (ticks - 3) * (ticks >= 3), atol=1e-8)
    np.testing.assert_allclose(found["charge"], 0.35 * 0.1 * ticks / 4, atol=1e-9)


@needs_compiler
def test_a_tick_reads_the_input_that_is_set_at_its_time(tmp_path):
    signal = np.array([(0, 0), (0.5, 0), (0.5, 5), (1, 5)], [("time", float), ("r", float)])
    path = exported(sampled(0), tmp_path, ".fmu")
    for kind in "CoSimulation", "ModelExchange":
        table = run_fmu(path, kind, input=signal, stop_time=1, output_interval=0.25)
        assert table["y"].iloc[-1] == pytest.approx(5 - 5 * 0.7**5)
    with pytest.raises(Exception, match="failed with status 3"):
        run_fmu(path, "ModelExchange", input=signal[[0, 3]])


@pytest.mark.parametrize("way", ["script", pytest.param("CoSimulation", marks=needs_compiler)])
def test_a_ball_bounces_until_it_would_fall_through(way, tmp_path, capfd):
    model = pv.Model().add(pv.Mass("m", "a", 3), pv.ForceSource("F", "a", "0", 12))
    model.add(pv.When("bounce", "m.position > 0.5", "m.velocity = -0.6*m.velocity")).output("u", "m.velocity")
    assert np.array(run(model, way, tmp_path, 0.7, 2)["u"])[-1] == pytest.approx(-1.2 + 4 * 0.2)
    with pytest.raises(Exception, match="more quickly.*bounce|status 3"):
        run(model, way, tmp_path, 5, 2)


@every_way
def test_tables_are_read_and_may_not_be_left(way, tmp_path):
    model = pv.Model().add(pv.CurrentSource("I", "a", "0", 3), pv.Capacitor("C", "a", "0", 2))
    model.add(pv.CurrentSource("J", "b", "0", "spike(v(a))"), pv.Capacitor("Q", "b", "0", 4))
    model.table("spike", [0, 0.7, 0.7001, 0.7002, 2], [0, 0, 6e4, 0, 0])
    model.table("plane", ([0, 1, 2], [-1, 3]), [[-2, 6], [-2, 10], [-2, 14]], smooth=True)
    model.output("q", "v(b)").output("z", "plane(v(a), v(b))")
    found = run(timed(model, 1.2), way, tmp_path, 1.2, 2)
    assert np.array(found["q"])[-1] == pytest.approx(6 / 1.5 / 4, rel=1e-5)
    assert np.array(found["z"])[-1] == pytest.approx(1.8 * 2 + 2, rel=1e-5)
    with pytest.raises(Exception, match="leaves a table|status 3"):
        run(model, way, tmp_path, 2, 2)


@pytest.mark.parametrize("way", ["script", pytest.param("CoSimulation", marks=needs_compiler)])
def test_a_brief_event_between_outputs_is_found(way, tmp_path):
    model = pv.Model().add(pv.Mass("m", "a", 2, initial=3), pv.Spring("k", "a", "0", 18))
    model.add(pv.CurrentSource("I", "c", "0", "50*(k.position > 0.99999)"), pv.Capacitor("C", "c", "0", 4))
    found = run(model.output("y", "v(c)"), way, tmp_path, 10, 2)
    assert np.array(found["y"])[-1] == pytest.approx(5 * 50 / 4 * 2 * np.arccos(0.99999) / 3, rel=1e-4)


def test_python_functions_and_impacts_are_refused_by_name(tmp_path):
    body = pv.Mass("m", "a", 2, initial=3), pv.Damper("b", "a", "0", 4)
    block = pv.Sampled("ctl", 0.1, lambda t, state: 2, reads=[], outputs=["u"])
    with pytest.raises(pv.PowervarsError, match="ctl calls a Python function"):
        exported(pv.Model().add(*body, block), tmp_path, ".py")
    with pytest.raises(pv.PowervarsError, match="wall has instant impacts"):
        exported(
            pv.Model().add(*body, pv.HardStop("wall", "a", "0", gap=0.2, restitution=0.5)), tmp_path, ".fmu"
        )


def test_remainders_are_exact(tmp_path):
    law = "k = (k + 1) % 6; n = floor(t/period); u = 2 if t % 0.1 < 0.05 else 0"
    model = pv.Model().add(
        pv.Sampled("c", 0.01, law),
        pv.CurrentSource("I", "a", "0", "(c.n + 1) % 49"),
        pv.Capacitor("C", "a", "0", 2),
    )
    for name, signal in {"k": "c.k", "n": "c.n", "u": "c.u", "y": "I.current"}.items():
        model.output(name, signal)
    found, n = run(model, "script", tmp_path, 0.6, 60), np.arange(61)
    for name, right in {"k": (n + 1) % 6, "n": n, "u": 2 * (n % 10 < 5), "y": (n + 1) % 49}.items():
        np.testing.assert_array_equal(found[name], right)


def pulsed_charger(at, width, period):
    return pv.Model().add(
        pv.VoltageSource("V", "a", "0", pv.Pulse(3, at=at, width=width, period=period)),
        pv.Resistor("R", "a", "b", 50),
        pv.Capacitor("C", "b", "0", period / 150),
    ).output("y", "v(b)")  # fmt: skip


@pytest.mark.parametrize(
    ("way", "at", "width", "period"),
    [
        ("script", 61, 300, 900),
        pytest.param("CoSimulation", 0.02 * 61 / 900, 0.003, 0.02, marks=needs_compiler),
    ],
)
def test_a_delayed_train_loses_no_pulse(way, at, width, period, tmp_path):
    found = run(pulsed_charger(at, width, period), way, tmp_path, 12 * period, 29)
    since = np.linspace(0, 12 * period, 30)[:, None] - at - period * np.arange(12)
    on, off = (np.exp(-3 * (since - delay).clip(0) / period) for delay in (0, width))
    np.testing.assert_allclose(found["y"], 3 * (off - on).sum(axis=1), atol=1e-5)


def test_an_export_that_would_lose_pulses_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(Waveforms, "_watched", lambda self, floor, count, source: floor)
    with pytest.raises(pv.PowervarsError, match="would give V = 0 at .* has 3"):
        exported(pulsed_charger(61, 300, 900), tmp_path, ".py")
    assert not list(tmp_path.iterdir())


@needs_compiler
def test_an_importer_ramps_the_input_of_a_switched_model(tmp_path):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 0),
        pv.Law("D", "a", "b", "through = max(across - 0.7, 0)/50"),
        pv.Capacitor("C", "b", "0", 2e-3),
    )
    ramp = np.array([(0, 0), (1, 5)], [("time", float), ("V", float)])
    path = exported(model.output("y", "v(b)"), tmp_path, ".fmu")
    table = run_fmu(path, "ModelExchange", input=ramp, stop_time=1, output_interval=0.1)
    # The input is a staircase of a thousand steps, so it lags by half of one.
    since = (table["time"] - 0.14 - 0.0005).clip(0)
    np.testing.assert_allclose(table["y"], 5 * (since + 0.1 * np.expm1(-since / 0.1)), atol=1e-3)


@needs_compiler
def test_model_exchange_meets_a_narrow_bump_in_a_law(tmp_path):
    leak = pv.Law("G", "a", "0", "current = voltage*300*exp(-((t - 0.6373)/2e-6)**2)")
    model = pv.Model().add(pv.Capacitor("C", "a", "0", 2e-3, initial=5), leak).output("y", "v(a)")
    found = run(model, "ModelExchange", tmp_path, 1, 2)
    assert found["y"].iloc[-1] == pytest.approx(5 * np.exp(-0.3 * np.sqrt(np.pi)), rel=1e-5)


@needs_compiler
@pytest.mark.parametrize(
    ("shape", "area"), [("exp(-{}**2)", np.sqrt(np.pi)), ("max(0, 1 - {}**2)", 4 / 3)], ids=["smooth", "cut"]
)
def test_model_exchange_meets_a_bump_that_only_another_input_reaches(shape, area, tmp_path):
    model = pv.Model().add(
        pv.CurrentSource("I", "ramp", "0", 0.2),
        pv.Capacitor("C1", "ramp", "0", 0.5),
        pv.Capacitor("C", "a", "0", 2e-3, initial=5),
        pv.Law("G", "a", "0", "current = voltage*300*" + shape.format("((v(ramp) - 1.2373)/4e-6)")),
    )
    path = exported(model.output("y", "v(a)"), tmp_path, ".fmu")
    for amps in 0.7, 3:
        found = run_fmu(path, "ModelExchange", stop_time=1, start_values={"I": amps})
        assert found["y"].iloc[-1] == pytest.approx(5 * np.exp(-0.3 * area / amps), rel=1e-4)


@needs_compiler
def test_an_export_meets_a_surge_that_begins_at_zero(tmp_path):
    surge = "3000*(exp(-(t - 0.2)/25e-6) - exp(-(t - 0.2)/4e-6)) if t > 0.2 else 0"
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", surge), pv.Capacitor("C", "a", "0", 1e-3), pv.Diode("D", "0", "a")
    )
    found = run(model.output("y", "v(a)"), "CoSimulation", tmp_path, 1, 2)
    assert found["y"].iloc[-1] == pytest.approx(63, rel=1e-5)


def test_a_script_meets_a_lone_pulse_beyond_the_models_span(tmp_path):
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", "300*exp(-((t - 61.37)/2e-6)**2)"), pv.Capacitor("C", "a", "0", 4e-4)
    )
    found = run(model.output("y", "C.voltage"), "script", tmp_path, 90, 3)["y"]
    assert found == pytest.approx([0, 0, 0, 1.5 * np.sqrt(np.pi)], abs=1e-5)
