"""start="periodic", against closed forms, published values and runs that are left to settle."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import fsolve

import powervars as pv
from benchmarks.groups.converters import buck
from powervars.solve.options import Options
from powervars.solve.problem import bind
from powervars.solve.run import run


def lag(source):
    return pv.Model().add(
        pv.VoltageSource("V", "in", "0", source),
        pv.Resistor("R", "in", "out", 2000),
        pv.Capacitor("C", "out", "0", 5e-4),
    )


def sampled(gain, **options):
    return pv.Model().add(
        pv.Sampled(
            "ctl", 0.01, f"e = 3*sin(10*pi*t) - J.speed; I += 4*period*e; u = {gain}*e + I", **options
        ),
        pv.TorqueSource("T", "w", "0", "ctl.u"),
        pv.Inertia("J", "w", 0.02),
        pv.RotaryDamper("b", "w", "0", 0.05),
    )


@pytest.mark.parametrize(("load", "current", "voltage"), [(20, 0.19176711, 9.5951587), (100, 0, 13.913715)])
def test_buck_converters_in_both_kinds_of_conduction(load, current, voltage):
    result = buck(load, farads=2200e-6).model().simulate(t_eval=[0, 1e-5, 5e-4], start="periodic")
    assert result["L.current"] == pytest.approx(current, abs=1e-6)
    assert result["C.voltage"] == pytest.approx(voltage, abs=2e-6)


@pytest.mark.parametrize(
    ("source", "period"),
    [
        ("3*sin(2*pi*50*t) + 2*cos(2*pi*60*t)", None),
        (lambda t: 3 * np.sin(100 * np.pi * t) + 2 * np.cos(120 * np.pi * t), "100 ms"),
    ],
)
def test_two_tones_give_their_phasors(source, period):
    result = lag(source).simulate((0.013, 0.2), start="periodic", period=period)
    tones = (-3j, 100 * np.pi), (2, 120 * np.pi)
    expected = sum((size / (1 + 1j * w) * np.exp(1j * w * result.t)).real for size, w in tones)
    assert result["v(out)"] == pytest.approx(expected, abs=1e-8)
    assert not result.energy().jumps.any()


def test_a_later_step_acts_on_the_periodic_state():
    model = lag(pv.Pulse(6, width=0.3, period=0.8)).add(
        pv.CurrentSource("I", "out", "0", pv.Step(2e-3, at=0.4))
    )
    trough = 6 * np.expm1(0.3) / np.expm1(0.8)
    result = model.simulate(t_eval=[0, 0.8], start="periodic")
    assert result["v(out)"] == pytest.approx([trough, trough - 4 * np.expm1(-0.4)])


def test_a_train_of_impulses():
    model = lag(0).add(pv.CurrentSource("I", "out", "0", "-1e-3*der(floor(t/0.5))"))
    assert model.simulate(0.3, start="periodic")["v(out)"][0] == pytest.approx(2 / np.expm1(-0.5))


def test_a_trapped_charge_is_kept():
    model = lag(pv.Sine(3, 2)).remove("C")
    model.add(pv.Capacitor("A", "out", "m", 3e-4, initial=5), pv.Capacitor("B", "m", "0", 2e-4))
    result = model.simulate(1, start="periodic")
    assert result["3e-4*A.voltage - 2e-4*B.voltage"] == pytest.approx(15e-4)
    assert result["v(out)"][0] == pytest.approx((3 / (1 + 4j * np.pi * 0.24)).imag)


def test_a_hardening_spring_agrees_with_scipy():
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", "0.7*cos(1.2*t) - 0.4*k.position**3"),
        pv.Mass("m", "a", 1.5),
        pv.Spring("k", "a", "0", 0.8),
        pv.Damper("b", "a", "0", 0.9),
    )

    def rates(t, y):
        return y[1], (0.7 * np.cos(1.2 * t) - 0.4 * y[0] ** 3 - 0.8 * y[0] - 0.9 * y[1]) / 1.5

    settled = solve_ivp(rates, (0, 15 * 2 * np.pi / 1.2), [0, 0], "DOP853", rtol=1e-10, atol=1e-12).y[:, -1]
    result = model.simulate(1, start="periodic")
    assert [result["k.position"][0], result["m.velocity"][0]] == pytest.approx(settled, abs=1e-7)


@pytest.mark.parametrize("delay", [0, 2])
def test_a_sampled_loop_gives_its_response_in_z(delay):
    z, pole = np.exp(0.1j * np.pi), np.exp(-0.025)
    loop = (0.4 + 0.04 * z / (z - 1)) * 20 * (1 - pole) / (z - pole) / z**delay
    result = sampled(0.4, delay=delay).simulate(0.3, dt=0.01, start="periodic")
    assert result["J.speed"] == pytest.approx((3 * loop / (1 + loop) * z ** np.arange(31)).imag, abs=1e-7)


def test_a_regulated_converter_holds_its_setpoint_at_each_tick():
    model = pv.Model().add(
        pv.Sampled("ctl", "100 us", "duty = clip(duty + 20*period*(5 - v(out)), 0, 1)"),
        pv.PWM("gate", "ctl.duty", "20 kHz"),
        pv.VoltageSource("bridge", "x", "0", "12*gate.output"),
        pv.Inductor("L", "x", "out", "1 mH"),
        pv.Capacitor("C", "out", "0", "10 uF"),
        pv.Resistor("R", "out", "0", 5),
    )
    assert model.simulate(1e-3, dt=1e-4, start="periodic")["v(out)"] == pytest.approx(5, abs=1e-6)


def test_sweeps_start_each_run_in_its_own_cycle():
    swept = lag(pv.Sine(3, 2)).sweep({"R": [500, 4000]}, t_eval=[0, 0.1], start="periodic", outputs="v(out)")
    assert swept["v(out)"][:, 0] == pytest.approx((3 / (1 + 4j * np.pi * np.array([0.25, 2]))).imag)


def test_an_unstable_loop_is_an_error_with_its_first_periods():
    with pytest.raises(pv.SimulationError, match="unstable one") as caught:
        sampled(4.2).simulate(1, start="periodic")
    assert abs(caught.value.partial["J.speed"]).max() > 100


def test_a_very_slow_state_is_found_or_refused():
    def heated(capacity):
        return (
            buck(20, farads=2200e-6)
            .model()
            .remove("R")
            .add(
                pv.Resistor("R", "out", "0", 20, heat="h"),
                pv.HeatCapacity("H", "h", capacity, initial=300),
                pv.ThermalResistor("G", "h", "air", 10),
                pv.TemperatureSource("A", "air", "0", 300),
            )
        )

    assert heated(20).simulate(1e-5, start="periodic")["v(h)"][0] == pytest.approx(
        300 + 9.5952**2 / 2, abs=1e-3
    )
    with pytest.raises(pv.SimulationError, match="H.temperature drifts"):
        heated(1e6).simulate(1e-5, start="periodic")


def test_a_drift_is_an_error():
    model = pv.Model().add(pv.ForceSource("F", "a", "0", pv.Sine(3, 2, offset=0.01)), pv.Mass("m", "a", 4))
    with pytest.raises(pv.SimulationError, match="m.velocity drifts"):
        model.simulate(1, start="periodic")


@pytest.mark.parametrize(
    ("source", "options", "complaint"),
    [
        (5, {}, "no source or clock states one"),
        ("sin(t) + sin(pi*t)", {}, "no common multiple"),
        (pv.Sine(3, 2), {"period": 0.7}, "V does not repeat"),
        (pv.Noise(2, 0.01), {}, "V does not repeat"),
        (pv.Sine(3, 2), {"period": 0}, "not positive"),
        ("sin(t) - delay(v(out), 0.3)", {}, "delay in V"),
        ("sin(t) - t*v(out)", {}, "What V reads of t"),
        (pv.Sine(3, 2), {"period": 0.5, "start": "rest"}, "Add start='periodic'"),
    ],
)
def test_refusals(source, options, complaint):
    with pytest.raises(pv.PowervarsError, match=complaint):
        lag(source).simulate(1, **{"start": "periodic"} | options)


def test_a_pulse_that_wraps_past_its_period():
    result = lag(pv.Pulse(6, at=0.7, width=0.3, period=0.8)).simulate(t_eval=[0.2, 0.7, 1], start="periodic")
    trough = 6 * np.expm1(0.3) / np.expm1(0.8)
    assert result["v(out)"] == pytest.approx(trough * np.exp([0.5, 0, 0.5]))


def test_a_rotor_may_gain_whole_turns():
    model = pv.Model().add(
        pv.SpeedSource("drive", "shaft", "0", 150),
        pv.PMSM("M", "a", "b", "c", "shaft", linkage=0.04, pole_pairs=3, R=0.3, Ld=2e-3),
        *(pv.Resistor(f"R{phase}", phase, "0", 1.7) for phase in "abc"),
    )
    result = model.simulate(0.01, start="periodic", period=2 * np.pi / 450)
    assert result["M.iq"] == pytest.approx(-450 * 0.04 * 2 / (2**2 + 0.9**2), rel=1e-5)


def test_an_angle_that_more_than_sines_read_must_return():
    model = pv.Model().add(
        pv.SpeedSource("drive", "a", "0", 4 * np.pi),
        pv.Law("cam", "a", "0", "torque = sin(angle)"),
        pv.VoltageSource("V", "in", "0", "sin(cam.angle) + leak*cam.angle"),
        pv.Resistor("R", "in", "out", 2000),
        pv.Capacitor("C", "out", "0", 5e-4),
    )
    result = model.simulate(0.5, start="periodic", period=0.5, params={"leak": 0})
    assert result["v(out)"][0] == pytest.approx(-4 * np.pi / (1 + 16 * np.pi**2))
    with pytest.raises(pv.SimulationError, match="No stable state"):
        model.simulate(0.5, start="periodic", period=0.5, params={"leak": 0.01})


@pytest.mark.parametrize("law", ["k = (k + 1) % 6", "k = k + 1 if k < 5 else 0"])
def test_a_counter_stays_whole(law):
    model = lag("0.3*c.k").add(pv.Sampled("c", 0.01, law))
    result = model.simulate(0.06, t_eval=np.arange(12) / 200, start="periodic", period=0.06)
    counts, keep = np.array([1, 2, 3, 4, 5, 0]), np.exp(-0.01)
    assert result["c.k"][1::2].tolist() == counts.tolist()
    first = 0.3 * (1 - keep) * counts @ keep ** np.arange(5, -1, -1) / (1 - keep**6)
    assert result["v(out)"][0] == pytest.approx(first, rel=1e-6)


def test_what_a_when_sets_repeats_or_is_refused():
    def watched(statements):
        model = lag("4*c.output").add(pv.PWM("c", 0.3, 5), pv.When("adc", "c.output > 0.5", statements))
        return model.simulate(0.4, t_eval=[0.1, 0.3], start="periodic")

    assert watched("y = v(out)")["adc.y"] == pytest.approx(4 * np.expm1(0.06) / np.expm1(0.2), rel=1e-6)
    with pytest.raises(pv.SimulationError, match=r"adc\.n does not return"):
        watched("n += 1")


def test_the_search_does_not_leap_over_a_current_limit():
    chopper = pv.Model().add(
        pv.Sampled("clk", "20 us", "q = 1"),
        pv.When("off", "L.current >= 2.5", "clk.q = 0"),
        pv.VoltageSource("V", "a", "0", "36*clk.q - 9"),
        pv.Inductor("L", "a", "b", 4e-4),
        pv.Resistor("R", "b", "0", 0.8),
    )
    # It rises towards 33.75 A and falls towards -11.25 A, with a time constant of 25 periods.
    ratio = np.exp(0.04) * (33.75 - 2.5) / (2.5 + 11.25)
    least = (33.75 - 11.25 * ratio) / (1 + ratio)
    assert chopper.simulate(6e-5, start="periodic")["L.current"][0] == pytest.approx(least, rel=1e-6)


def test_a_delayed_integrator_holds_a_converter_at_its_setpoint():
    buck = pv.Model().add(
        pv.Sampled("c", "40 us", "e = 7.5 - v(o); I += ki*period*e; d = I + 0.002*e", delay=1),
        pv.PWM("gate", "c.d", "25 kHz"),
        pv.VoltageSource("V", "x", "0", "19*gate.output"),
        pv.Inductor("L", "x", "o", 3e-4),
        pv.Capacitor("C", "o", "0", 2.2e-5),
        pv.Resistor("R", "o", "0", 3.3),
    )
    # The integrator leaves no error at its ticks, however slow it is.
    rng = np.random.default_rng(5)
    for load, gain in zip(rng.uniform(2, 30, 12), np.geomspace(0.005, 12, 12)):
        result = buck.simulate(t_eval=[0, 4e-5], start="periodic", params={"R": load, "ki": gain})
        assert result["v(o)"] == pytest.approx([7.5, 7.5], rel=1e-7)


@pytest.mark.parametrize(
    ("model", "span"),
    [
        (buck(100).model(), 5e-5),
        (sampled(0.4, delay=2), 0.1),
        (lag("4*sin(9*t) - v(out)**3"), 0.7),
        (lag(pv.Table([0, 0.2, 0.5], [0, 9, -4])).add(pv.IdealDiode("D", "out", "0", Ron=900)), 0.7),
        (lag("-1e-2*der(floor(t/0.2)) - v(out)**3"), 0.7),
    ],
)
def test_a_restarted_run_is_the_same_as_a_new_one(model, span):
    problem, options = bind(model._compiled), Options(0, span, repeats=True)
    starts = np.random.default_rng(2).uniform(-3, 3, (4, len(problem.system.states)))
    again = run(problem, options, problem.evaluator(0, span), starts[0]).again
    for x in starts[1:]:
        restarted, new = again(x, problem.relations), run(problem, options, problem.evaluator(0, span), x)
        assert restarted.t == pytest.approx(new.t, rel=1e-12)
        assert restarted.x == pytest.approx(new.x, rel=1e-12)


@pytest.mark.parametrize(
    ("clock", "elapsed"),
    [("begun = t", "t - clk.begun"), ("now = t; due = now + period", "t - clk.due + 4e-6")],
)
def test_a_noted_time_gains_a_period(clock, elapsed):
    """A buck under peak-current control, whose compensating ramp counts from the last tick."""
    model = pv.Model().add(
        pv.Sampled("clk", 4e-6, f"q = 1; {clock}"),
        pv.When("off", f"L.current > 3 - 4e5*({elapsed})", "clk.q = 0"),
        pv.VoltageSource("V", "x", "0", "12*clk.q"),
        pv.Inductor("L", "x", "out", 1e-5),
        pv.Capacitor("C", "out", "0", 4.7e-5),
        pv.Resistor("R", "out", "0", 3.5),
    )

    def run(volts, span, start, **options):
        def rates(t, x):
            return [(volts - x[1]) / 1e-5, (x[0] - x[1] / 3.5) / 4.7e-5]

        return solve_ivp(rates, span, start, "DOP853", rtol=1e-12, atol=1e-12, **options)

    def peak(t, x):
        return x[0] - 3 + 4e5 * t

    def drift(start):
        on = run(12, (0, 4e-6), start, events=peak)
        return run(0, (on.t_events[0][0], 4e-6), on.y_events[0][0]).y[:, -1] - start

    result = model.simulate(t_eval=[0, 4e-6, 4e-5], start="periodic")
    current, voltage = fsolve(drift, [1.1, 5.7], xtol=1e-10)
    assert result["L.current"] == pytest.approx(current, rel=1e-5)
    assert result["C.voltage"] == pytest.approx(voltage, rel=1e-5)


def test_only_the_inrush_leaves_a_table():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", pv.Sine(325, 50)),
        pv.Resistor("R", "in", "a", 2),
        pv.Winding("W", ("a", "0"), ("m", "0"), 600),
        pv.Core("c", "m", "0", "bh", 0.3, 1.3e-3),
    )
    model.table("bh", [0, 100, 300, 2000, 1e5], [0, 1.1, 1.45, 1.7, 1.83])
    flux_density = 325 / (100 * np.pi * 600 * 1.3e-3)
    assert model.simulate(0.02, start="periodic")["c.B"].max() == pytest.approx(flux_density, rel=1e-3)


@pytest.mark.parametrize("reader", ["law", "statement"])
def test_only_the_cycle_must_keep_within_a_table(reader):
    """The table is a line, so the cycle is that of a lag with half the resistance. Rest lies outside."""
    model = lag(pv.Sine(3, 2, offset=20))
    model.table("drain", [8, 12], [4e-3, 6e-3])
    if reader == "law":
        model.add(pv.CurrentSource("I", "0", "out", "drain(v(out))"))
    else:
        model.add(pv.Resistor("S", "out", "0", 2000), pv.Sampled("c", 0.1, "y = drain(v(out))"))
    expected = 10 + (1.5 / (1 + 2j * np.pi)).imag
    assert model.simulate(0.5, start="periodic")["v(out)"][0] == pytest.approx(expected, rel=1e-6)
    # This cycle is inside at the start, and leaves the table after the end of the run.
    with pytest.raises(pv.SimulationError, match="outside a table.* table drain"):
        model.simulate(1e-3, start="periodic", inputs={"V": pv.Sine(8, 2, offset=23.5)})


@pytest.mark.parametrize("limit", [6, 90])
def test_a_speed_loop_keeps_the_phase_that_its_run_reaches(limit):
    """Integral plus angle is all but conserved, except while the torque is limited."""
    model = pv.Model().add(
        pv.PID("c", "20*pi - J.speed", kp=0.3, ki=8, period=1e-3, low=-limit, high=limit),
        pv.TorqueSource("M", "w", "0", "c.output"),
        pv.Inertia("J", "w", 2e-3),
        pv.TorqueSource("T", "w", "0", "-2 + sin(20*pi*t) + 0.2*sin(6*J.angle)"),
    )
    settled = model.simulate(t_eval=[0, 2])["J.speed"][-1]
    assert model.simulate(0.1, start="periodic")["J.speed"][0] == pytest.approx(settled, rel=1e-6)


def test_a_charge_that_is_not_linear_in_the_states_is_kept_or_refused():
    model = lag(pv.Sine(3, 2, offset=2)).remove("C")
    model.add(
        pv.Capacitor("A", "out", "m", 3e-4),
        pv.Law("B", "m", "0", "current = 2e-4*(1 + 0.3*voltage**2)*der(voltage)"),
    )
    for ohms in 200, 2000, 9000:
        result = model.simulate(0.5, start="periodic", params={"R": ohms})
        assert result["1.5*A.voltage"] == pytest.approx(result["v(m) + 0.1*v(m)**3"], abs=1e-5)
    with pytest.raises(pv.SimulationError, match="depends on the way there"):
        model.simulate(0.5, start="periodic", params={"R": 2e6})


def test_a_rotor_may_miss_its_turn_by_what_sampling_hides():
    """The mean of the speed at the ticks is the setpoint. Its true mean is about 1e-8 away."""
    model = pv.Model().add(
        pv.PID("c", "20*pi - J.speed", kp=0.3, ki=8, period=1e-3),
        pv.TorqueSource("M", "w", "0", "c.output"),
        pv.Inertia("J", "w", 2e-3),
        pv.TorqueSource("T", "w", "0", "-2 + sin(20*pi*t) + 2e-5*sin(2000*pi*t)"),
        pv.VoltageSource("resolver", "a", "0", "sin(J.angle)"),
        pv.Resistor("R", "a", "b", 2000),
        pv.Capacitor("C", "b", "0", 5e-6),
    )
    settled, result = model.simulate(t_eval=[0, 2]), model.simulate(0.1, start="periodic")
    for name in "J.speed", "v(b)":
        assert result[name][0] == pytest.approx(settled[name][-1], abs=1e-4)
