"""Delays, against the method of steps by hand, Lambert's W and lattice diagrams."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import erf, lambertw

import powervars as pv


def loop(gain=3, time=0.7, drive=0, initial=5):
    """2 dv/dt = drive - gain v(t - time)"""
    model = pv.Model().add(
        pv.CurrentSource("Is", "a", "0", drive),
        pv.Capacitor("C", "a", "0", 2, initial=initial),
        pv.Law("load", "a", "0", "current = gain*delay(voltage, T)"),
    )
    return model.parameter("gain", gain).parameter("T", time)


def by_steps(t, rate, time):
    """x' = -rate x(t - time), from a history of 1."""
    terms = range(int(t / time) + 2)
    return math.fsum((-rate * (t - (k - 1) * time)) ** k / math.factorial(k) for k in terms)


def late(source, expression):
    model = pv.Model().add(pv.VoltageSource("Vs", "a", "0", source), pv.Resistor("R", "a", "0", 2))
    return model.output("late", expression)


@pytest.mark.parametrize("seed", range(4))
def test_a_delayed_loop_keeps_its_digits(seed):
    gain, time = np.random.default_rng(seed).uniform([0.5, 0.2], [4, 0.9])
    result = loop().simulate(6, params={"gain": gain, "T": time})
    exact = [5 * by_steps(t, gain / 2, time) for t in result.t]
    assert_allclose(result["C.voltage"], exact, atol=2e-8)
    assert_allclose(result.at([4])["load.current"], 5 * gain * by_steps(4 - time, gain / 2, time), atol=1e-7)


def test_many_short_delays_decay_as_the_rightmost_root():
    volts = loop(time=1e-3).simulate(t_eval=[2, 6])["C.voltage"]
    assert np.log(volts[1] / volts[0]) / 4 == pytest.approx(lambertw(-1.5e-3).real / 1e-3, rel=1e-8)


def test_jumps_come_out_exactly_and_the_first_value_holds():
    model = late(pv.Pulse(3, at=0.1, width=0.05, offset=2), "delay(delay(v(a), 0.2), 0.4)")
    times = [0, 0.6999999, 0.7, 0.7499999, 0.75]
    assert_allclose(model.simulate(2, t_eval=times)["late"], [2, 2, 5, 5, 2])
    assert_allclose(late(4, "delay(v(a), 0.5, -3)").simulate(t_eval=[0.4, 0.5])["late"], [-3, 4])


def test_a_fast_signal_with_no_state_behind_it():
    result = late("cos(300*t)", "delay(v(a)**3, 0.8)").simulate(3)
    assert_allclose(result["late"], np.cos(300 * np.maximum(result.t - 0.8, 0)) ** 3, atol=1e-8)
    assert late(2, "delay(v(a), 0.8)").simulate(3).unit("late") == "V"


def test_a_narrow_smooth_pulse_is_not_stepped_over():
    model = late("exp(-((t - 3.3)/0.002)**2)", "delay(v(a), 20)")
    model.add(pv.CurrentSource("Is", "b", "0", "late"), pv.Capacitor("C", "b", "0", 0.5))
    result = model.simulate(t_eval=[23.301, 60])
    assert_allclose(result["v(b)"], 0.002 * np.sqrt(np.pi) * (1 + erf([0.5, 9])), rtol=1e-7)


def test_a_thermostat_with_dead_time_overshoots_by_its_slope():
    model = pv.Model().add(
        pv.CurrentSource("Is", "a", "0", "delay(3 if v(a) < 2 else -3, 0.4)"), pv.Capacitor("C", "a", "0", 2)
    )
    assert_allclose(model.simulate(t_eval=4 / 3 + 0.4 + 0.8 * np.arange(6))["v(a)"], [2.6, 1.4] * 3)


def test_a_sampled_block_reads_a_delayed_jump_on_its_tick():
    model = late(0, "v(a)").add(
        pv.Sampled("count", 0.1, "n += 1"), pv.Sampled("echo", 0.1, "n = delay(count.n, 0.3)")
    )
    result = model.simulate(t_eval=np.arange(3, 40) / 10 + 0.05)
    assert_allclose(result["echo.n"], result["count.n"] - 3)


def test_a_delay_of_zero_is_none():
    assert loop(time=0).poles() == pytest.approx([-1.5])
    assert loop().simulate(2, params={"T": 0})["v(a)"][-1] == pytest.approx(5 * np.exp(-3))


def test_steady_states_know_whether_the_delay_destabilises():
    limit = np.pi / 2 / 1.5
    assert dict(loop(time=0.999 * limit, drive=6).steady_state()) == pytest.approx({"C.voltage": 2, "Is": 6})
    with pytest.raises(pv.PowervarsError, match="unstable"):
        loop(time=1.001 * limit, drive=6).steady_state()
    result = loop(drive=pv.Step(3, at=2, offset=6), initial=None).simulate(t_eval=[1.5, 2.5], start="steady")
    assert_allclose(result["v(a)"], [2, 2.75])
    assert_allclose(loop().dc_sweep({"Is": [3, 12]})["v(a)"], [1, 4])


def test_a_steady_state_is_the_one_that_the_true_delay_leads_to():
    """The whole pulse arrives late, and tips the latch. A lag would smear it out."""
    model = late(pv.Pulse(30, at=0.1, width=0.6), "v(a)").add(
        pv.CurrentSource("I", "b", "0", "delay(v(a), 20)"),
        pv.Capacitor("C", "b", "0", 2, initial=-3),
        pv.Law("G", "b", "0", "current = voltage**3 - 9*voltage"),
    )
    assert model.steady_state()["C.voltage"] == pytest.approx(3)


def test_a_steady_integral_follows_the_true_delay():
    model = late(pv.Pulse(3, at=0.1, width=0.6), "v(a)").add(
        pv.Law("I", "0", "b", "current = delay(v(a), 2)**2"),
        pv.Capacitor("C", "b", "0", 0.2),
        pv.Resistor("load", "b", "0", 4),
    )
    assert model.steady_state()["load.charge"] == pytest.approx(5.4)


@pytest.mark.parametrize("omega", [70, 400, 3e4])
def test_a_delay_destabilises_a_resonance_however_fast(omega):
    """The gain around the delay peaks at `gain`, over a band that holds many turns of its phase."""
    model = pv.Model().parameter("gain", 1.1)
    model.add(
        pv.VoltageSource("V", "a", "0", "4 + gain*delay(R.voltage, 3)"),
        pv.Resistor("R", "a", "b", 2),
        pv.Inductor("L", "b", "c", 10 / omega),
        pv.Capacitor("C", "c", "0", 0.1 / omega),
    )
    assert model.steady_state(params={"gain": 0.95})["C.voltage"] == pytest.approx(4)
    with pytest.raises(pv.PowervarsError, match="unstable"):
        model.steady_state()


def test_a_resistance_that_reads_a_delay_still_dissipates():
    model = late(6, "v(a)").add(pv.Resistor("slow", "a", "0", "delay(v(a), 0.5, 3)"))
    assert model.simulate(2).energy().elements["dissipated"]["slow"] == pytest.approx(6 + 9)


def test_the_frequency_response_is_true():
    s = 1j * np.geomspace(0.01, 300, 40)
    model = loop(drive=12).remove("load").add(pv.Law("load", "a", "0", "current = 3*delay(voltage, T)**2"))
    response = model.with_params({"T": 0.1}).linearize().frequency_response("Is", "v(a)", s.imag)
    assert_allclose(response.response, 1 / (2 * s + 12 * np.exp(-0.1 * s)), rtol=1e-9)
    response = late(2, "delay(v(a), 0.8)").frequency_response("Vs", "late", s.imag)
    assert_allclose(response.phase, -0.8 * s.imag, rtol=1e-9)


@pytest.mark.parametrize("source", [None, "G"])
def test_step_metrics_wait_for_the_dead_time(source):
    metrics = (
        pv.Model().add(pv.Block("G", 2, "3*exp(-40*s)/(0.5*s + 1)")).step_metrics("G.output", source=source)
    )
    assert (metrics.steady_value, metrics.settling_time) == pytest.approx((6, 40 + 0.5 * np.log(50)))


def test_fits_subsystems_and_files(tmp_path):
    t = np.linspace(0, 4, 30)
    data = {"t": t, "C.voltage": [5 * by_steps(each, 1.5, 0.7) for each in t]}
    assert loop().fit(data, {"T": 0.55}).params["T"] == pytest.approx(0.7, rel=1e-6)
    model = pv.Model().add(pv.Subsystem("one", loop(), {}), pv.Subsystem("two", loop(time=0.3), {}))
    model.save(tmp_path / "model.toml")
    result = pickle.loads(pickle.dumps(pv.load(tmp_path / "model.toml").simulate(t_eval=[3])))
    for name, time in ("one", 0.7), ("two", 0.3):
        assert result[f"{name}.load.current"] == pytest.approx(15 * by_steps(3 - time, 1.5, time))
    assert "delay(C.voltage, T)" in str(loop().equations())


def line(source, inner, *load):
    return pv.Model().add(
        pv.VoltageSource("Vs", "in", "0", source),
        pv.Resistor("Rs", "in", "near", inner),
        pv.TransmissionLine("line", ("near", "0"), ("far", "0"), 50, "5 ns"),
        *load,
    )


@pytest.mark.parametrize(("ohms", "far", "near"), [(None, 10, 5), (50, 5, 0), (0, 0, -5)])
def test_lossless_lines(ohms, far, near):
    """Lines.CompareLosslessLines of the Modelica Standard Library."""
    load = [] if ohms is None else [pv.Resistor("load", "far", "0", ohms)]
    result = line(pv.Pulse(10, 2.5e-9, 2.5e-9), 50, *load).simulate(20e-9, t_eval=[8.75e-9, 13.75e-9])
    assert [result["v(far)"][0], result["v(near)"][1]] == pytest.approx([far, near], abs=1e-12)


def test_a_mismatched_line_rings_and_stores_its_energy():
    model = line(6, 2, pv.Resistor("load", "far", "0", 950))
    trips, echo = np.arange(1, 60), 0.9 * -48 / 52
    result = model.simulate(t_eval=trips * 1e-8)
    assert_allclose(result["v(far)"], 6 * 950 / 952 * (1 - echo**trips), rtol=1e-9)
    volts = 6 * 950 / 952
    account = model.simulate(2e-6).energy()
    assert account.stored[-1] == pytest.approx(5e-9 / 2 * (volts**2 / 50 + 50 * (volts / 950) ** 2))
    assert_allclose(model.simulate(3e-8, start="steady")["v(far)"], volts)


def test_a_line_into_a_capacitor_and_into_a_diode():
    result = line(4, 50, pv.Capacitor("C", "far", "0", 3e-11)).simulate(3e-8)
    assert_allclose(result["v(far)"], -4 * np.expm1(-np.maximum(result.t - 5e-9, 0) / 1.5e-9), atol=1e-8)
    load = pv.Diode("D", "far", "b"), pv.Capacitor("C", "b", "0", 3e-11), pv.Resistor("R", "b", "0", 300)
    lumped = pv.Model().add(
        pv.VoltageSource("Vs", "in", "0", pv.Sine(4, 2e8)), pv.Resistor("Rs", "in", "far", 50), *load
    )
    t = np.linspace(1e-9, 2e-8, 30)
    found = line(pv.Sine(4, 2e8), 50, *load).simulate(t_eval=t + 5e-9)["v(far)"]
    assert_allclose(found, lumped.simulate(t_eval=t)["v(far)"], atol=1e-6)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: loop().poles(), "load has a delay"),
        (lambda: loop().linearize().transfer_function("Is", "v(a)"), "load has a delay"),
        (lambda: loop().steady_state(symbolic=True), "load has a delay"),
        (lambda: loop().export("never.py"), "load has a delay"),
        (lambda: loop(time=-2).simulate(3), "load: its delay is -2 s"),
        (lambda: loop(time=1e-9).simulate(3), "load: .*over a million"),
        (lambda: loop(time="v(a)").simulate(3), "load: .*must be constant"),
        (lambda: loop().simulate(3, method="rk4", dt=0.1), "cannot follow the delay in load"),
        (lambda: loop().simulate(3)["delay(v(a), 2)"], "model.output"),
        (lambda: late(pv.Impulse(2, 0.5), "delay(v(a), 2)").simulate(3), "impulse of Vs"),
        (lambda: late("2 + delay(v(a), 0.5)", "v(a)").simulate(3), "no such value"),
        (lambda: late("delay(sin(t), 2)", "v(a)").add(pv.Capacitor("C", "a", "0", 2)).states, "rate of"),
    ],
)
def test_faults(attempt, message):
    with pytest.raises(pv.PowervarsError, match=message):
        attempt()
