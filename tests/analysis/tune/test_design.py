"""Tuning for margins, for limits on a run, and for the least cost."""

import math

import pytest

import powervars as pv


def servo(*blocks, torque="c.output"):
    plant = pv.Inertia("J", "w", 0.5), pv.RotaryDamper("b", "w", "0", 2)
    return pv.Model().add(pv.TorqueSource("T", "w", "0", torque), *plant, *blocks)


def charger(source=12):
    return pv.Model().add(
        pv.VoltageSource("V", "a", "0", source),
        pv.Resistor("R", "a", "b", 0.5),
        pv.Capacitor("C", "b", "0", 0.02),
    )


def test_a_phase_margin_needs_no_signal_named():
    tuning = servo(pv.PID("c", "3 - J.angle", "kp")).parameter("kp", 80).tune("kp", phase_margin="> 45")
    assert tuning.params["kp"] == pytest.approx(8 * math.sqrt(2))
    assert tuning.metrics["crossover"] == pytest.approx(4)


def test_a_gain_margin_steadies_a_sampled_loop():
    model = servo(pv.Sampled("c", 0.05, "output = kp*(3 - J.speed)")).parameter("kp", 60)
    critical = 2 / math.tanh(0.1)
    assert model.tune("kp", gain_margin="> 6 dB").params["kp"] == pytest.approx(critical / 10**0.3)


def test_the_least_work_within_a_limit_on_the_current():
    tuning = charger().tune("R", limits="peak(R.current) < 4000 mA", minimize="-final(C.voltage)", t_span=0.1)
    assert tuning.params["R"] == pytest.approx(3)
    assert tuning.metrics["-final(C.voltage)"] == pytest.approx(12 * math.expm1(-0.1 / 0.06))


def test_a_peak_between_samples_with_no_span_given():
    model = charger().remove("R").add(pv.Resistor("R", "a", "m", 0.5), pv.Inductor("L", "m", "b", 0.08))
    tuning = model.tune("R", limits=["peak(C.voltage) < 15"])
    decrement = math.log(4)
    assert tuning.params["R"] == pytest.approx(4 * decrement / math.hypot(math.pi, decrement), rel=1e-5)
    assert "Give t_span" in tuning.report


def test_an_rms_in_the_periodic_state():
    tuning = charger(pv.Sine(12, 5)).tune("R", limits="rms(R.current) < 2", t_span=0.2, start="periodic")
    assert tuning.params["R"] == pytest.approx(math.sqrt(18 - (0.2 * math.pi) ** -2))


def test_a_ripple_is_from_peak_to_peak():
    model = charger(pv.Sine(12, 5, offset=-7))
    tuning = model.tune("R", limits="ripple(C.voltage) < 3 V", t_span=0.2, start="periodic")
    assert tuning.params["R"] == pytest.approx(math.sqrt(8**2 - 1) / (0.2 * math.pi), rel=1e-5)


def test_a_matched_load_takes_the_most_power():
    model = charger().remove("C").add(pv.Resistor("load", "b", "0", 7))
    assert model.tune("load", minimize="-mean(load.power)", t_span=2).params["load"] == pytest.approx(
        0.5, rel=1e-3
    )


def test_two_parameters_share_a_cost():
    tuning = charger().tune(["R", "C"], minimize="R + 200*C", limits="R*C > 0.08")
    assert tuning.params == pytest.approx({"R": 4, "C": 0.02}, rel=1e-3)


@pytest.mark.parametrize(
    ("asked", "complaint"),
    [
        ({"limits": "R.current < 3"}, r"peak\(R.current\)"),
        ({"limits": "peak(R.curent) < 3"}, "R.current"),
        ({"limits": "peak(R.current)"}, "not one limit"),
        ({"limits": "2 < peak(R.current) < 3"}, "not one limit"),
        ({"limits": "peak(R.current) < 3 V"}, "V"),
        ({"minimize": "peak(R.current"}, "bracket"),
        ({"phase_margin": "> 45"}, "no feedback"),
    ],
)
def test_refusals(asked, complaint):
    with pytest.raises(pv.PowervarsError, match=complaint):
        charger().tune("R", **asked)


def test_the_least_inductance_for_a_ripple():
    model = pv.Model().add(
        pv.Sampled(
            "c", "100 us", "e = 2.5 - L.current; I += 40*period*e; d = clip(0.05*e + I, 0, 1)", delay=1
        ),
        pv.PWM("g", "c.d", "10 kHz"),
        pv.VoltageSource("V", "a", "0", "36*g.output"),
        pv.Resistor("R", "a", "b", 3.3),
        pv.Inductor("L", "b", "0", "6 mH"),
    )
    # The current rises from 2.5 A to 2.6 A, and falls back, in one period.
    time_constants = math.log((36 / 3.3 - 2.5) / (36 / 3.3 - 2.6)) + math.log(2.6 / 2.5)
    tuning = model.tune("L", limits="peak(L.current) < 2.6 A", start="periodic", t_span=2e-4)
    assert tuning.params["L"] == pytest.approx(3.3e-4 / time_constants)
    assert "cannot be measured" not in tuning.report


def test_the_report_says_where_a_fault_ends_the_search():
    model = charger().add(pv.Law("load", "b", "0", "current = leak(voltage)")).table("leak", [0, 6], [0, 3])
    tuning = model.tune("R", limits="peak(R.current) < 20", t_span=2)
    assert tuning.params["R"] == pytest.approx(2)
    assert "cannot be measured" in tuning.report and "leaves the table leak" in tuning.report


@pytest.mark.parametrize("name", ["step", "run"])
def test_a_parameter_of_any_name_can_be_the_cost(name):
    model = pv.Model().parameter(name, 3)
    model.add(pv.Mass("m", "a", 2), pv.Spring("k", "a", "0", 8), pv.Damper("b", "a", "0", name))
    tuning = model.add(pv.ForceSource("F", "a", "0", 5)).tune(name, damping_ratio="> 0.7", minimize=name)
    assert tuning.params[name] == pytest.approx(2 * 0.7 * math.sqrt(2 * 8))
