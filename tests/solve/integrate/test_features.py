"""No step is taken on trust: narrow pulses and barriers are seen, and long runs stay accurate."""

import numpy as np
import pytest
from pytest import approx
from scipy.special import ellipj, ellipk

import powervars as pv
from powervars.solve.integrate.checks import CHECKS


@pytest.mark.parametrize("seed", range(6))
def test_a_smooth_blow_rings_an_oscillator_by_its_fourier_transform(seed):
    random = np.random.default_rng(seed)
    at, width = random.uniform(2, 8), 10 ** random.uniform(-2.7, -1.2)
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", f"100*exp(-((t - {at})/{width})**2)"),
        pv.Mass("m", "a", 2),
        pv.Spring("k", "a", "0", 80),
    )
    impulse = 100 * width * np.sqrt(np.pi) * np.exp(-10 * width**2)
    result = model.simulate(10, method="adaptive")
    assert result["m.velocity"][-1] == approx(impulse / 2 * np.cos(40**0.5 * (10 - at)), abs=1e-6 * impulse)
    assert model.simulate(10).energy().supplied[-1] == approx(impulse**2 / 4, rel=1e-6)


@pytest.mark.parametrize("stiff", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_cart_returns_from_a_smooth_barrier_that_it_cannot_climb(seed, stiff):
    random = np.random.default_rng(seed)
    place, width = random.uniform(20, 120), random.uniform(0.2, 1)
    model = pv.Model().add(
        pv.Mass("m", "a", 2, initial=1.5),
        pv.Law("magnet", "a", "0", f"force = 40*exp(-((position - {place})/{width})**2)"),
    )
    if stiff:
        model.add(pv.Damper("b", "a", "rider", 3e3), pv.Mass("rider", "rider", 1e-6, initial=1.5))
    result = model.simulate(100, t_eval=[100])
    assert result["m.velocity"] == approx(-1.5, rel=1e-6)


def test_a_valve_that_opens_briefly_drains_its_share():
    model = pv.Model().add(
        pv.Tank("T", "a", 3, initial=2), pv.Orifice("o", "a", "0", "0.01*exp(-((t - 53.7)/0.3)**2)")
    )
    drop = 0.61 * 0.01 * 0.3 * np.sqrt(np.pi * 2 * 9.81) / (2 * 3)
    assert model.simulate(100)["T.level"][-1] == approx((2**0.5 - drop) ** 2, rel=1e-7)


@pytest.mark.parametrize(("cycles", "error"), [(100, 1e-6), (1000, 1e-5), (10_000, 1e-4)])
def test_a_long_run_tightens_its_tolerance(cycles, error):
    model = pv.Model().add(pv.Inertia("J", "a", 3), pv.Law("G", "a", "0", "torque = 3*sin(angle)"))
    k = np.sin(1.0)
    quarter = ellipk(k * k)
    times = np.linspace(0, 4 * quarter * cycles, 2003)
    exact = 2 * np.arcsin(k * ellipj((quarter - times) % (4 * quarter), k * k)[0])
    assert model.simulate(t_eval=times, initial={"G.angle": 2})["G.angle"] == approx(exact, abs=2 * error)


def test_default_samples_show_the_peaks_of_a_brief_ringing():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 3),
        pv.Resistor("R", "in", "a", 10),
        pv.Inductor("L", "a", "b", 1e-3),
        pv.Capacitor("C", "b", "0", 1e-6),
    )
    zeta = 5 * np.sqrt(1e-3)
    peak = 3 * (1 + np.exp(-np.pi * zeta / np.sqrt(1 - zeta**2)))
    assert model.simulate(2, method="adaptive")["C.voltage"].max() == approx(peak, rel=1e-3)


@pytest.mark.parametrize("span", [5, 100])
def test_each_of_a_row_of_narrow_bumps_is_felt(span):
    strips = pv.Law("strips", "a", "0", "force = 300*exp(-(cos(pi*position/14)/4e-4)**2)")
    result = pv.Model().add(pv.Mass("m", "a", 2, initial=30), strips).simulate(t_eval=[0, span])
    passed, work = (result["m.position"][-1] + 7) // 14, 300 * 4e-4 * 14 / np.sqrt(np.pi)
    assert 900 - result["m.velocity"][-1] ** 2 == pytest.approx(passed * work, rel=1e-5)


@pytest.mark.parametrize(
    "law", ["tanh(position)", "atan(position)", "position/sqrt(1 + position**2)", "exp(position) - 1"]
)
def test_a_law_that_is_smooth_over_each_step_needs_no_checks(law):
    model = pv.Model().add(pv.Mass("m", "a", 2, initial=0.1), pv.Law("k", "a", "0", f"force = 3*({law})"))
    result = model.simulate(t_eval=[0, 5])
    assert result.stats.evaluations < CHECKS


@pytest.mark.parametrize(
    ("law", "area"),
    [("1/(1 + u**2)**2", np.pi / 2), ("1 - tanh(u)**2", 2), ("atan(u + 1) - atan(u - 1)", 2 * np.pi)],
)
def test_a_narrow_patch_of_drag_is_felt_after_a_smooth_stretch(law, area):
    """The tails that lie beyond the run take less than a part in 10,000 of the work."""
    drag = pv.Law("patch", "a", "0", "force = 300*(" + law.replace("u", "((position - 611)/0.01)") + ")")
    model = pv.Model().add(pv.Mass("m", "a", 2, initial=30), drag)
    assert 900 - model.simulate(t_eval=[0, 40])["m.velocity"][-1] ** 2 == approx(3 * area, rel=1e-3)
