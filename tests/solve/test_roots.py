"""A root or a logarithm of a negative number is refused by every route, unless its branch is not taken."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp

import powervars as pv

ROUTES = [
    {},
    {"t_eval": [0, 6.3, 12.6]},
    {"dt": 6.3},
    {"method": "rk4", "dt": 0.05},
    {"method": "backward_euler", "dt": 0.05, "t_eval": [12.6]},
    {"method": "LSODA", "t_eval": [12.6]},
]


def oscillator(force):
    return pv.Model().add(
        pv.Mass("m", "a", 2, initial=1.5),
        pv.Spring("k", "a", "0", 2),
        pv.Law("d", "a", "0", f"force = {force}"),
    )


@pytest.mark.parametrize("route", ROUTES)
def test_every_run_reports_them(route):
    with pytest.raises(pv.SimulationError, match=r"t = 1\.[56]\d* s, d takes a root of d.velocity"):
        oscillator("0.1*velocity**1.8").simulate(12.6, **route)
    with pytest.raises(pv.SimulationError, match=r"logarithm of d.velocity \+ 0.5"):
        oscillator("0.01*velocity*sin(0.01*log(velocity + 0.5))").simulate(12.6, **route)


def test_a_logarithm_that_no_rate_reads_is_reported_too():
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", -3), pv.Law("Z", "a", "0", "current = log(voltage)")
    )
    for route in model.steady_state, lambda: model.simulate(2):
        with pytest.raises(pv.SimulationError, match=r"Z takes the logarithm of Z.voltage, which is -3"):
            route()


def test_a_steady_state_reports_one():
    model = pv.Model().add(
        pv.HeatCapacity("C", "a", 100, initial=280),
        pv.TemperatureSource("T", "b", "0", 300),
        pv.Law("h", "a", "b", "heat_flow = 2*temperature**1.25"),
    )
    with pytest.raises(pv.SimulationError, match=r"h takes a root of h.temperature, which is -20"):
        model.steady_state()
    assert model.steady_state(initial={"C.temperature": 320})["v(a)"] == approx(300)


@pytest.mark.parametrize("route", [*ROUTES, {"method": "euler", "dt": 0.05}])
def test_a_tank_may_run_empty(route):
    model = pv.Model().add(
        pv.FluidCapacitor("C", "a", 2, initial=9), pv.Law("hole", "a", "0", "flow = 1.5*sqrt(pressure)")
    )
    result = model.simulate(12.6, **route)
    error = 0.05 if "euler" in route.get("method", "") else 1e-3
    assert result["v(a)"] == approx((3 - 0.375 * result.t).clip(0) ** 2, abs=error)
    assert result.t.tolist() == route.get("t_eval", result.t.tolist())
    assert model.steady_state()["v(a)"] == approx(0, abs=1e-6)


def test_a_stopped_run_keeps_the_chosen_times_and_its_last():
    stop = pv.Event("m.velocity < 0.2", stop=True)
    result = oscillator("0.1*velocity**1.8").simulate(t_eval=[0, 0.5, 1.1, 4], events=stop)
    assert result.t[:-1].tolist() == [0, 0.5, 1.1]
    assert result["m.velocity"][-1] == approx(0.2)


@pytest.mark.parametrize(
    "force",
    [
        "0.1*velocity**1.8 if velocity > 0 else 0",
        "0 if velocity <= 0 else (0.1*velocity**1.8 if velocity < 5 else sqrt(velocity - 5))",
        "0.1*(velocity > 0)*velocity**1.8",
        "0.1*exp(1.8*log(velocity)) if velocity > 1e-9 else 0",
        "0.1*velocity**1.8 if velocity > 0 and sqrt(velocity) < 5 else 0",
    ],
)
def test_a_branch_that_is_not_taken_is_not_checked(force):
    times = np.linspace(0, 12, 9)
    expected = solve_ivp(
        lambda t, y: [y[1], -y[0] - 0.05 * max(y[1], 0) ** 1.8], (0, 12), [0, 1.5], "DOP853", times,
        rtol=1e-11, atol=1e-12,
    )  # fmt: skip
    assert oscillator(force).simulate(t_eval=times)["m.velocity"] == approx(expected.y[1], abs=1e-6)


def test_the_branch_that_is_taken_is_checked():
    with pytest.raises(pv.SimulationError, match="d takes a root"):
        oscillator("0.1*sqrt(velocity) if velocity > -0.5 else 0").simulate(12)


def test_a_steady_state_may_leave_round_off_under_a_root():
    ratio = "1e5/(pressure + 1e5)"
    law = f"flow = 2e-8*(pressure + 1e5)*(1 if {ratio} < 0.4 else sqrt(1 - (({ratio} - 0.4)/0.6)**2))"
    model = pv.Model().add(pv.FluidCapacitor("C", "t", 5e-7, initial=7e5), pv.Law("nozzle", "t", "0", law))
    assert model.steady_state()["v(t)"] == pytest.approx(0, abs=1e-3)
