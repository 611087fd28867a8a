"""Valves and transistors against closed forms, with their energy accounts and small-signal models."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from scipy.optimize import brentq

import powervars as pv
from examples import amplifier

VT = 1.380649e-23 * 300.15 / 1.602176634e-19


def rectifier(valve):
    source = pv.VoltageSource("V", "a", "0", pv.Sine(30, 50))
    return pv.Model().add(source, valve, pv.Resistor("R", "o", "0", 8))


def test_an_ideal_diode_conducts_past_its_knee():
    run = rectifier(pv.IdealDiode("D", "a", "o", Vf=0.7, Ron=2)).simulate(0.04)
    current = np.maximum(30 * np.sin(100 * np.pi * run.t) - 0.7, 0) / 10
    np.testing.assert_allclose(run["D.current"], current, atol=1e-6)
    assert run.energy().dissipated[-1] == pytest.approx(
        np.trapezoid((0.7 + 10 * current) * current, run.t), 1e-4
    )


def test_a_thyristor_conducts_from_its_gate_pulse_until_its_current_ends():
    gate = pv.Pulse(1, 0.004, 1e-4, 0.02)
    run = rectifier(pv.Thyristor("T", "a", "o", gate, Vf=1.2, Ron=2, Ih=0.3)).simulate(0.04, dt=7e-5)
    current = (30 * np.sin(100 * np.pi * run.t) - 1.2) / 10
    np.testing.assert_allclose(
        run["T.current"], current * (run.t % 0.02 > 0.004) * (current > 0.3), atol=1e-6
    )
    # The source gives 30 sin(angle) times that current, from the firing angle until it is down to 0.3 A.
    given = quad(lambda a: 3 * math.sin(a) * (30 * math.sin(a) - 1.2), 0.4 * np.pi, np.pi - math.asin(0.14))
    assert run.energy().dissipated[-1] == pytest.approx(2 * given[0] / (100 * np.pi), 1e-5)


def stage(device, bias, supply=12):
    return pv.Model().add(
        pv.VoltageSource("Vcc", "p", "0", supply),
        pv.VoltageSource("Vin", "i", "0", bias),
        pv.Resistor("Rs", "i", "g", 2000),
        pv.Resistor("Rc", "p", "o", 3000),
        device,
    )


@pytest.mark.parametrize(
    ("device", "bias"),
    [
        (pv.NPN("Q", "o", "g", "0", CJE=40e-12, CJC=20e-12), 0.6),
        (pv.NMOS("Q", "o", "g", "0", "0", VTO=0.7, KP=2e-3, CGSO=3e-7, CGDO=2e-7, CBD=2e-11), 1.5),
        (pv.NJFET("Q", "o", "g", "0", BETA=6e-4, CGS=4e-11, CGD=2e-11), -0.8),
        (pv.NVDMOS("Q", "o", "g", "0", VTO=0.7, KP=2e-3, CGS=4e-11, CJO=2e-11), 1.5),
    ],
)
def test_what_a_transistor_stores_is_not_dissipated(device, bias):
    run = stage(device, pv.Sine(0.2, 1e6, offset=bias)).simulate(8e-7, start="steady")
    lost = {"NPN": "Q.transfer*(Q.vbe - Q.vbc) + Q.forward/100*Q.vbe"}.get(type(device).__name__)
    power = run[lost or "Q.channel*(Q.vgs - Q.vgd)"]
    stored = run["Q.energy"][-1] - run["Q.energy"][0]
    assert np.trapezoid(run["Q.power"] - power, run.t) == pytest.approx(stored, rel=1e-3, abs=0)
    resistors = np.trapezoid(power + run["Rs.power"] + run["Rc.power"], run.t)
    assert run.energy().dissipated[-1] == pytest.approx(resistors, rel=1e-4, abs=0)


def test_a_junction_heats_itself():
    diode = pv.JunctionDiode("D", "a", "0", IS=3e-14, TEMP="v(chip)", heat="chip")
    model = pv.Model().add(
        pv.CurrentSource("I", "a", "0", 2),
        diode,
        pv.ThermalResistor("case", "chip", "air", 40),
        pv.TemperatureSource("room", "air", "0", 300),
    )

    def drop(kelvin):
        ratio = kelvin / 300.15
        return VT * ratio * math.log(2 / (3e-14 * ratio**3)) - (ratio - 1) * 1.11

    kelvin = brentq(lambda kelvin: 300 + 80 * drop(kelvin) - kelvin, 300, 400)
    assert model.steady_state()["v(chip)"] == pytest.approx(kelvin)


def test_a_common_emitters_gain_is_a_formula():
    model = stage(pv.NPN("Q", "o", "g", "0", IS=2e-15, BF=120), 0.72)
    small, current = model.linearize(), model.steady_state()["Q.ic"]
    gm, rpi, rs, rc = map(sp.Symbol, ["Q.gm", "Q.rpi", "Rs", "Rc"])
    assert sp.cancel(small.transfer_function("Vin", "v(o)") + gm * rc * rpi / (rpi + rs)) == 0
    assert [small.params["Q.gm"], small.params["Q.rpi"]] == pytest.approx([current / VT, 120 * VT / current])


def test_each_use_of_a_subcircuit_has_its_own_slopes(tmp_path):
    inner = pv.Model().add(pv.PMOS("M", "d", "g", "0", "0", VTO=-0.7, KP=2e-4, LAMBDA=0.02))
    model = pv.Model().add(
        pv.VoltageSource("Vd", "d", "0", -5),
        pv.VoltageSource("Vg", "g", "0", -2.7),
        pv.Subsystem("a", inner, {"d": "d", "g": "g"}),
        pv.Subsystem("b", inner, {"d": "d", "g": "g"}, params={"M.KP": 6e-4}),
    )
    model.linearize().save(tmp_path / "small.toml")
    values = pv.load(tmp_path / "small.toml").params
    assert [values[name] for name in ("a.M.gm", "b.M.gm", "a.M.ro")] == pytest.approx(
        [4.4e-4, 13.2e-4, 125e3]
    )


def test_the_amplifier_example():
    share, base = 10 / 78, 68e3 * 10 / 78
    current = brentq(lambda i: 12 * share - i * (base + 151 * 470) / 150 - VT * math.log(i / 1e-14), 1e-6, 1)
    gain = amplifier.build().linearize().frequency_response("Vin", "v(out)", [1e4]).response
    assert abs(gain[0]) == pytest.approx(3300 / (VT / current + 470 * 151 / 150), 1e-4)


def biased(device, base):
    sources = pv.VoltageSource("Vc", "c", "0", 4), pv.VoltageSource("Vb", "b", "0", base)
    return pv.Model().add(*sources, device)


def test_a_vbic_follows_its_temperature():
    device = pv.NVBIC("Q", "c", "b", "0", "0", IS=3e-16, NF=1.1, XIS=2, EA=1.05, RBI=0, TEMP=360)
    ratio = 360 / 300.15
    saturation = 3e-16 * (ratio**2 * math.exp(1.05 * (ratio - 1) / (VT * ratio))) ** (1 / 1.1)
    expected = saturation * math.exp(0.7 / (1.1 * VT * ratio))
    assert biased(device, 0.7).steady_state()["Q.ic"] == pytest.approx(expected, rel=1e-5)


def test_a_vbic_delays_its_current_by_a_bessel_filter():
    linear = biased(pv.NVBIC("Q", "c", "b", "0", "0", IS=3e-16, RBI=0, TD=2e-9), 0.7).linearize()
    omega = np.array([1e6, 4e8, 2e9])
    s, gm = 2e-9j * omega, 3e-16 * math.exp(0.7 / VT) / VT
    response = linear.frequency_response("Vb", "Q.ic", omega=omega).response
    np.testing.assert_allclose(response, gm / (1 + s + s**2 / 3), rtol=1e-4)


def test_a_vbic_keeps_what_charges_its_junctions():
    device = pv.NVBIC("Q", "o", "g", "0", "0", CJE=4e-11, CJC=2e-11, CJCP=3e-11, RBI=30, RCI=20)
    run = stage(device, pv.Sine(0.2, 1e6, offset=0.6)).simulate(8e-7, start="steady")
    stored = run["Q.energy"][-1] - run["Q.energy"][0]
    assert np.trapezoid(run["Q.power"] - run["Q.heat_flow"], run.t) == pytest.approx(stored, rel=1e-3, abs=0)


@pytest.mark.parametrize(
    ("kind", "values"),
    [(pv.NMESFET, {"CGS": 2e-13, "CGD": 4e-14}), (pv.NMESA, {}), (pv.NVDMOS, {"CGDMAX": 3e-13})],
)
def test_a_channel_dissipates_beside_charges_that_have_no_energy(kind, values):
    model = pv.Model("stage").add(
        pv.VoltageSource("V", "d", "0", 2),
        pv.VoltageSource("G", "in", "0", 0.2),
        pv.Resistor("R", "in", "g", 200),
        kind("Z", "d", "g", "0", **values),
    )
    result = model.simulate(3e-9, start="steady")
    assert result.energy().dissipated[-1] == pytest.approx(2 * result["Z.id"][0] * 3e-9, rel=1e-2, abs=0)
