"""Loops with several solutions: the stable one, the one that is given, and the jump where one folds away."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import powervars as pv
from tests.analysis.models import model

METHODS = [{}, {"method": "rk4", "dt": 2e-4}, {"method": "BDF"}]
AMPLIFIERS = {
    "rails": lambda: pv.OpAmp("A", ("p", "in"), ("out", "0"), low=-10, high=10),
    "clip": lambda: pv.VoltageSource("A", "out", "0", "clip(2e4*v(p, in), -10, 10)"),
    "tanh": lambda: pv.VoltageSource("A", "out", "0", "10*tanh(2e6*v(p, in))"),
    "comparator": lambda: pv.VoltageSource("A", "out", "0", "10 if v(p) >= v(in) else -10"),
}


def battery(law, volts=400, ohms=0.1):
    return model(
        pv.VoltageSource("E", "o", "0", volts),
        pv.Resistor("R", "o", "bus", ohms),
        pv.Law("load", "bus", "0", law),
    )


def trigger(kind, *source):
    """Its thresholds are at 2.5 V either way."""
    return model(
        *source, AMPLIFIERS[kind](), pv.Resistor("R1", "out", "p", 3e3), pv.Resistor("R2", "p", "0", 1e3)
    )


def driven(kind, value):
    return trigger(kind, pv.VoltageSource("V", "in", "0", value))


@pytest.mark.parametrize("law", ["voltage*current = P", "current = P/voltage", "voltage = P/current"])
def test_a_constant_power_load_takes_the_upper_root(law):
    random = np.random.default_rng(3)
    circuit = battery(law)
    for volts, ohms, share in zip(
        10 ** random.uniform(0, 3, 8), 10 ** random.uniform(-3, 4, 8), random.random(8)
    ):
        values = {"E": volts, "R": ohms, "P": share * volts**2 / (4 * ohms)}
        upper = volts * (1 + np.sqrt(1 - share)) / 2
        assert circuit.simulate(2, params=values)["v(bus)"] == approx(upper)
        assert circuit.steady_state(params=values)["v(bus)"] == approx(upper)


@pytest.mark.parametrize(
    ("initial", "sign"), [({"v(bus)": 397.4842}, 1), ({"v(bus)": 2.5}, -1), ({"load.current": 4000}, -1)]
)
def test_an_initial_value_picks_a_root(initial, sign):
    circuit, root = battery("voltage*current = 10e3"), 200 + sign * np.sqrt(39_000)
    assert circuit.simulate(2, initial=initial)["v(bus)"] == approx(root)
    assert circuit.simulate(2, initial=initial, start="steady")["v(bus)"] == approx(root)
    assert circuit.steady_state(initial=initial)["v(bus)"] == approx(root)


def test_a_value_far_from_every_root_is_refused():
    with pytest.raises(pv.PowervarsError, match=r"v\(bus\)"):
        battery("voltage*current = 10e3").simulate(2, initial={"v(bus)": 900})


def test_the_upper_root_is_linearised():
    slope = (1 + 200 / np.sqrt(39_000)) / 2
    linear = battery("current = 10e3/voltage").linearize()
    assert linear.simulate(2, inputs={"E": 3})["v(bus)"][-1] == approx(3 * slope)


@pytest.mark.parametrize("kind", ["rails", "clip", "tanh"])
def test_a_schmitt_trigger_rests_on_a_rail(kind):
    for level, rail in (0.7, -10), (-0.7, 10), (0, 10):
        assert driven(kind, level).simulate(0.2)["v(out)"] == approx(rail)


@pytest.mark.parametrize("kind", AMPLIFIERS)
def test_an_initial_value_picks_a_rail(kind):
    circuit = driven(kind, pv.Sine(2, 10))
    for rail in -10, 10:
        assert circuit.simulate(0.2, initial={"v(out)": rail})["v(out)"] == approx(rail)
        assert circuit.steady_state(inputs={"V": 0.7}, initial={"v(out)": rail})["v(out)"] == approx(rail)


@pytest.mark.parametrize("how", METHODS)
@pytest.mark.parametrize("kind", AMPLIFIERS)
def test_hysteresis_between_the_samples(kind, how):
    """Every sample has an input of zero, so only the swing before it tells the rail."""
    result = driven(kind, pv.Sine(4, 10)).simulate(t_eval=[0, 0.05, 0.1, 0.15, 0.2], **how)
    assert result["v(out)"][1:] == approx([-10, 10, -10, 10])


@pytest.mark.parametrize("kind", AMPLIFIERS)
def test_a_steady_state_remembers_a_pulse(kind):
    for height in -4, 4:
        state = driven(kind, pv.Pulse(height, at=2, width=3)).steady_state()
        assert state["v(out)"] == approx(-2.5 * height)


@pytest.mark.parametrize("kind", ["rails", "tanh"])
def test_an_astable_from_its_lower_rail(kind):
    """Each half period, the capacitor goes between the thresholds on its way to a rail."""
    circuit = trigger(
        kind, pv.Resistor("R", "out", "in", 2e3), pv.Capacitor("C", "in", "0", 5e-6, initial=1.5)
    )
    first, half = 0.01 * np.log(11.5 / 7.5), 0.01 * np.log(12.5 / 7.5)
    result = circuit.simulate(t_eval=[0, 0.002, first + 4 * half + 0.002], initial={"v(out)": -10})
    assert result["v(in)"] == approx([1.5, -10 + 11.5 * np.exp(-0.2), 10 - 12.5 * np.exp(-0.2)], rel=2e-3)


def test_a_load_that_comes_on_late_and_one_that_grows_too_large():
    late = battery("voltage*current = (10e3 if t > 0.5 else 0)")
    assert late.simulate(t_eval=[0, 0.4, 2])["v(bus)"] == approx([400, 400, 200 + np.sqrt(39_000)])
    with pytest.raises(pv.SimulationError, match=r"t = 0\.4\d* s, the law of load fails"):
        battery("current = 1e6*t/voltage").simulate(2)


def test_feedback_that_is_switched_on_is_refused():
    latch = model(
        pv.VoltageSource("V", "in", "0", 0.7),
        pv.OpAmp("A", ("p", "in"), ("out", "0"), gain=3, low=-10, high=10),
        pv.Switch("S", "out", "p", pv.Step(2, at=0.5), Ron=2e3),
        pv.Resistor("R", "p", "0", 2e3),
    )
    with pytest.raises(pv.SimulationError, match="positive feedback.*for A unstable"):
        latch.simulate(2)
    assert latch.add(pv.Capacitor("C", "p", "0", 3e-12)).simulate(2)["v(out)"][-1] == approx(-10)


def test_a_steady_start_of_an_oscillator_with_no_rest():
    circuit = trigger("rails", pv.Resistor("R", "out", "in", 2e3), pv.Capacitor("C", "in", "0", 5e-6))
    with pytest.warns(UserWarning, match="no operating point. The run starts with C.voltage as given"):
        volts = circuit.simulate(0.1, start="steady")["v(in)"]
    assert (volts[0], volts.min(), volts.max()) == approx((0, -2.5, 2.5), rel=1e-4)


def test_a_loop_with_one_solution_keeps_it():
    follower = model(
        pv.VoltageSource("V", "in", "0", 2),
        pv.VoltageSource("A", "out", "0", "3*v(out) + v(out)**3 - 7*v(in)"),
        pv.Resistor("R", "out", "0", 50),
    )
    assert follower.simulate(2)["v(out)"] == approx(brentq(lambda v: 2 * v + v**3 - 14, 0, 3))


def test_a_latch_of_transistors_leaves_its_balance():
    def inverter(name, gate, out):
        def channel(drive, drop):
            return f"current = 2e-4*log(1 + exp(5*({drive} - 0.8)))**2*tanh({drop})"

        yield pv.Law(f"N{name}", out, "0", channel(f"v({gate})", "voltage"))
        yield pv.Law(f"P{name}", "dd", out, channel(f"3 - v({gate})", "voltage"))

    latch = model(pv.VoltageSource("V", "dd", "0", 3), *inverter(1, "a", "b"), *inverter(2, "b", "a"))
    result = latch.simulate(2)
    assert sorted([result["v(a)"][-1], result["v(b)"][-1]]) == approx([0, 3], abs=1e-4)
    for high, low in "ab", "ba":
        result = latch.simulate(2, initial={f"v({high})": 3, f"v({low})": 0})
        assert result[f"v({high}, {low})"] == approx(3, abs=1e-4)


TUNNEL = {
    "cubic": ("0.02*voltage*(1 - 5*voltage + 7*voltage**2)", lambda v: 0.02 * v * (1 - 5 * v + 7 * v**2)),
    "exponential": (
        "0.03*voltage*exp(-voltage/0.1) + 1e-8*(exp(voltage/0.04) - 1)",
        lambda v: 0.03 * v * np.exp(-v / 0.1) + 1e-8 * np.expm1(v / 0.04),
    ),
}


@pytest.mark.parametrize("how", METHODS[:2])
@pytest.mark.parametrize("kind", TUNNEL)
def test_a_tunnel_diode_jumps_at_each_fold(kind, how):
    """The reference has a real capacitance across the diode, which is too small to matter."""
    law, current = TUNNEL[kind]
    circuit = model(
        pv.VoltageSource("V", "a", "0", pv.Sine(4, 5)),
        pv.Resistor("R1", "a", "b", 300),
        pv.Capacitor("C", "b", "0", 2e-5),
        pv.Resistor("R2", "b", "d", 1500),
        pv.Law("D", "d", "0", f"current = {law}"),
    )

    def rates(t, y):
        through = (y[0] - y[1]) / 1500
        return ((4 * np.sin(10 * np.pi * t) - y[0]) / 300 - through) / 2e-5, (through - current(y[1])) / 1e-13

    times = np.linspace(0, 0.3, 61)
    expected = solve_ivp(rates, (0, 0.3), [0, 0], "LSODA", times, rtol=1e-9, atol=1e-12).y[1]
    assert circuit.simulate(t_eval=times, **how)["v(d)"] == approx(expected, abs=2e-3 if how else 2e-5)


def test_a_tunnel_diode_behind_a_coil_oscillates():
    """On its two outer branches, L i' = 0.25 - v gives the period of the relaxation."""
    circuit = model(
        pv.VoltageSource("V", "a", "0", 0.25),
        pv.Inductor("L", "a", "d", 2),
        pv.Law("D", "d", "0", "current = 0.1*((voltage - 0.25)**3 - 0.03*(voltage - 0.25))"),
    )
    period = 2 * 2 * 0.1 * (1.5 * (0.04 - 0.01) - 0.03 * np.log(2))
    volts = circuit.simulate(t_eval=0.02 + np.array([0, period, 1.5 * period, 5 * period]))["v(d)"] - 0.25
    assert volts == approx(volts[0] * np.array([1, 1, -1, 1]), rel=1e-4) and abs(volts[0]) > 0.1


@pytest.mark.parametrize("kind", AMPLIFIERS)
def test_a_trigger_runs_whole_cycles_on_the_default_times(kind):
    model = driven(kind, pv.Sine(4, 10))
    assert model.simulate(0.2)["v(out)"][-1] == pytest.approx(model.simulate(t_eval=[0.2])["v(out)"][-1])


def test_a_solar_panel_rests_on_the_stable_side_of_its_peak_power():
    panel = pv.Model().add(
        pv.CurrentSource("sun", "a", "0", 8),
        pv.Diode("D", "a", "0", Is=2e-9, Vt=1.7),
        pv.Law("load", "a", "0", "voltage*current = 150"),
        pv.Capacitor("C", "a", "0", 470e-6),
    )
    voltage = brentq(lambda v: 8 - 2e-9 * np.expm1(v / 1.7) - 150 / v, 30, 45)
    assert panel.steady_state()["v(a)"] == approx(voltage)
    assert panel.simulate(0.01, start="steady")["v(a)"] == approx(voltage)


def test_a_flow_picks_the_working_side_of_a_fans_stall():
    model = pv.Model().table("fan", [0, 1, 2, 2.5, 3.5], [620, 500, 580, 500, 0], outside="extend")
    model.add(
        pv.Law("F", "0", "a", "pressure = -fan(flow)"),
        pv.Law("duct", "a", "b", "pressure = 10*flow*abs(flow)"),
        pv.PressureSource("back", "b", "0", 520),
    )
    flow = max(np.roots([10, 160, 520 - 900]))
    assert model.steady_state(initial={"duct.flow": 2.1})["duct.flow"] == approx(flow)
