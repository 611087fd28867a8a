"""Round-off does not slow a start from rest, and packed sines and inputs' rates are right."""

from functools import partial

import numpy as np
import pytest

import powervars as pv
from benchmarks.groups.ensembles import pendulums
from benchmarks.groups.large_fits import rotors


@pytest.mark.parametrize("start", [0.0, 3e7])
def test_a_row_of_pendulums(start):
    """Far angles are differences of deflections, and so are all round-off until the wave reaches them."""
    work = pendulums(11, 0.2, 0.8, 1.5, 10, 21)
    work.start = [start, 0] * 11
    initial = {f"g{n}.angle": start for n in range(11)} if start else None
    result = work.model.simulate(t_eval=work.times, initial=initial, rtol=1e-8)
    exact = work.solve_ivp(work.params.values(), method="DOP853", rtol=1e-13, atol=1e-10)
    assert result[work.signal] - start == pytest.approx(exact - start, abs=1e-4 if start else 1e-7)
    assert start or result.stats.steps < 200


def test_round_off_is_not_taken_for_stiffness():
    """The fastest mode is near 4 rad/s, so 40 s take a few hundred steps."""
    work, rng = rotors(), np.random.default_rng(0)
    for rtol in [None, 1e-4, 1e-7] * 30:
        params = {name: value * rng.uniform(0.5, 1.5) for name, value in work.params.items()}
        stats = work.model.simulate(t_eval=[0, 40], params=params, rtol=rtol).stats
        assert stats.algorithm == "DOP853"
        assert stats.rejections < 40


def test_the_rate_of_a_piecewise_constant_input_is_zero():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", pv.Table([0, 0.3, 0.7], [1.5, 4, -2], hold=True)),
        pv.Capacitor("C", "in", "0", 0.2),
        pv.Law("leak", "in", "0", "through = across**3"),
    )
    assert list(model.simulate(t_eval=[0.1, 0.5, 0.9])["C.current"]) == [0, 0, 0]


@pytest.mark.parametrize(("leak", "span"), [(1e25, 1e-10), (1e27, 1e-9), (1e27, 0.15)])
def test_a_tight_valve_opens_though_its_first_drop_rounds_to_zero(leak, span):
    """Once it is open, the flow is that of a series RLC circuit."""
    model = pv.Model().add(pv.PressureSource("P", "s", "0", 4e5), pv.FluidInertor("I", "s", "a", 2e7))
    model.add(pv.CheckValve("v", "a", "c", Ron=1e6, cracking=2e4, Roff=leak))
    result = model.add(pv.FluidCapacitor("C", "c", 2e-10)).simulate(span)
    decay = 1e6 / (2 * 2e7)
    omega = np.sqrt(1 / (2e7 * 2e-10) - decay**2)
    flow = 3.8e5 / (2e7 * omega) * np.exp(-decay * result.t) * np.sin(omega * result.t)
    np.testing.assert_allclose(result["v.flow"], flow, atol=1e-6 * flow.max())


def isolated_rectifier(bridge, Vf=0.5, Ron=0.01, ratio=8, load=3, diode=pv.IdealDiode, **leak):
    """An LLC converter, with a bridge or a centre tap."""
    windings, diodes = (["pq"], ["po", "qo", "0p", "0q"]) if bridge else (["p0", "0q"], ["po", "qo"])
    return pv.Model().add(
        pv.VoltageSource("V", "x", "0", pv.Pulse(400, period=1.25e-5)),
        pv.Capacitor("Cr", "x", "a", 33e-9),
        pv.Inductor("Lr", "a", "b", 70e-6),
        pv.Inductor("Lm", "b", "0", 350e-6),
        *(pv.Transformer(f"T{k}", ("b", "0"), tuple(ends), ratio) for k, ends in enumerate(windings)),
        *(diode(f"D{k}", *ends, Vf=Vf, Ron=Ron, **leak) for k, ends in enumerate(diodes)),
        pv.Capacitor("C", "o", "0", 470e-6),
        pv.Resistor("R", "o", "0", load),
    )


@pytest.mark.parametrize("diode", [pv.IdealDiode, partial(pv.Thyristor, gate=1)])
def test_diodes_in_series_open_together(diode):
    """The value is from scipy, on the equations of the converter's three modes."""
    result = isolated_rectifier(True, diode=diode).simulate(1.25e-3)
    assert result["C.voltage"][-1] == pytest.approx(28.452486, rel=1e-6)
    assert not result.notes


@pytest.mark.parametrize("bridge", [True, False])
def test_isolated_rectifiers_do_not_depend_on_their_leaks(bridge):
    tight, leaky = (isolated_rectifier(bridge, "Vf", "Ron", "n", "load", **k) for k in ({}, {"Roff": 1e6}))
    rng = np.random.default_rng(3)
    for periods in 1, 2, 3, 5, 10, 20, 30, 60:
        params = dict(zip(["Vf", "Ron", "n", "load"], rng.uniform([0.2, 1e-3, 2, 2], [1.2, 0.05, 10, 30])))
        times = np.linspace(0, periods * 1.25e-5, 9)
        result, expected = (model.simulate(t_eval=times, params=params) for model in (tight, leaky))
        assert result["C.voltage"] == pytest.approx(expected["C.voltage"], rel=1e-3)
        assert not result.notes


@pytest.mark.parametrize("bridge", [True, False])
def test_no_round_off_lets_a_diode_conduct_backwards(bridge):
    model, rng = isolated_rectifier(bridge, "Vf", "Ron", "n", "load"), np.random.default_rng(4)
    for _ in range(8):
        params = dict(zip(["Vf", "Ron", "n", "load"], rng.uniform([0.2, 1e-6, 1, 20], [1.2, 4e-6, 4, 90])))
        result = model.simulate(1e-3, params=params | {"C": 5e-6})
        assert min(result["D0.current"].min(), result["D1.current"].min()) > -1e-4
        assert not result.notes


@pytest.mark.parametrize("esr", [0, 0.005])
@pytest.mark.parametrize("diode", [pv.Diode, pv.IdealDiode])
def test_a_floating_bridge_stays_symmetric_through_each_commutation(diode, esr):
    """Like diodes put the middle of the load at half of the input, whether they conduct or only leak."""
    model = pv.Model().add(
        pv.VoltageSource("V", "s", "0", pv.Sine(325, 50)), pv.Resistor("Rs", "s", "a", 0.03)
    )
    model.add(*(diode(f"D{k}", *ends) for k, ends in enumerate(["ap", "0p", "ma", "m0"])))
    model.add(
        pv.Capacitor("C", "p", "x", 0.01), pv.Resistor("esr", "x", "m", esr), pv.Resistor("R", "p", "m", 5)
    )
    result = model.add(pv.Resistor("Rl", "p", "l", 300), pv.Diode("lamp", "l", "m")).simulate(0.1)
    assert abs(result["v(p) + v(m) - v(a)"]).max() / 2 < 3e-6 * 325
    assert not any("smooth" in note for note in result.notes)
