"""Fits to other people's records. The expected values were found with plain scipy."""

import re

import numpy as np
import pytest
from galvanometer import build as galvanometer

import powervars as pv
from tests.analysis.fit.test_compare import charger

ESTIMATION, VALIDATION = {"uEst": "u", "yEst": "y"}, {"uVal": "u", "yVal": "y"}


def test_the_galvanometer(reference_data):
    data = pv.read_data(reference_data / "fits/reading18data.txt", names=["t", "theta"])
    fit = galvanometer().fit(data, vary=["b"])
    assert fit.params["b"] == pytest.approx(1.9857e-3, abs=5e-8)
    assert fit.stderr["b"] == pytest.approx(8.8e-6, abs=5e-8)
    assert fit.rms["theta"] == pytest.approx(1.0062, abs=5e-5) and not fit.structured
    every = galvanometer().fit(data, vary=["R", "kt", "J", "K", "b"])
    assert len(every.undetermined) == 5 and every.rank == len(every.combinations) == 3
    assert "only 3 combinations" in repr(every)


def test_a_charging_capacitor(reference_data):
    fit = charger(5e3, 1e-4, 5).fit(pv.read_data(reference_data / "fits/capchargedata.txt"), ["V", "R", "C"])
    assert fit.params["V"] == pytest.approx(5.0318, abs=5e-5)
    assert fit.combinations["R*C"].value == pytest.approx(0.52692, abs=1e-5)
    assert fit.rms["out"] == pytest.approx(0.01317, abs=5e-6)
    assert fit.undetermined == ["R", "C"] and fit.structured == ["out"]


def test_a_heater_and_its_sensor(reference_data):
    model = pv.Model().add(
        pv.TemperatureSource("room", "air", "0", "22.2 degC"),
        pv.HeatSource("heater", "h", "0", "0.032*Q1"),
        pv.HeatCapacity("CpH", "h", 5, initial="22.2 degC"),
        pv.HeatCapacity("CpS", "s", 0.5, initial="22.2 degC"),
        pv.ThermalResistor("Ra", "h", "air", "1/Ua"),
        pv.ThermalResistor("Rb", "h", "s", "1/Ub"),
    )
    model.output("T1", "CpS.temperature", unit="degC")
    data = pv.read_data(reference_data / "fits/tclab_sine_test_5min_period.csv")
    fit = model.fit(data, {"Ua": 0.05, "Ub": 0.05, "CpH": 5, "CpS": 0.5}, hold=True)
    assert np.sum(fit.residual["T1"] ** 2) == pytest.approx(60.833, abs=5e-4)
    assert fit.params["Ua"] == pytest.approx(0.041672, abs=5e-7)
    assert sorted(-1 / np.real(fit.model.poles())) == pytest.approx([16.24, 151.7], rel=4e-4)
    assert fit.undetermined == ["Ub", "CpH", "CpS"]


def test_a_ring_down(reference_data):
    model = pv.Model().add(
        pv.Resistor("R", "a", "0", 100), pv.Inductor("L", "a", "b", 0.01), pv.Capacitor("C", "b", "0", 33e-9)
    )
    model.output("V_C", "C.voltage")
    data = pv.read_data(reference_data / "instruments/labview_rlc.csv")
    # The pulse that set it ringing is over by the time t0.
    fit = model.fit(data, ["R", "C", "V_C", "L.current", "offset(V_C)"], t0="10 us")
    assert (0.01 * fit.params["C"]) ** -0.5 == pytest.approx(57054.5, rel=1e-4)
    assert fit.params["R"] / 0.01 == pytest.approx(13518.6, rel=5e-4)


def test_the_cascaded_tanks(reference_data):
    model = pv.Model().add(
        pv.FlowSource("pump", "a", "0", "k4*u"),
        pv.FluidCapacitor("upper", "a", 1),
        pv.FluidCapacitor("lower", "b", 1),
        pv.Law("fall", "a", "b", "through = k1*sqrt(v(a))"),
        pv.Law("drain", "b", "0", "through = k3*sqrt(across)"),
    )
    model.output("y", "v(b)")
    data = pv.read_data(reference_data / "fits/cascaded_tanks.csv", dt=4)
    fit = model.fit(
        data, {"k1": 0.05, "k3": 0.05, "k4": 0.05, "v(a)": 5, "v(b)": 5}, columns=ESTIMATION, hold=True
    )
    assert fit.rms["y"] == pytest.approx(0.6031, abs=5e-5)
    assert fit.model.compare(data, columns=VALIDATION, hold=True).rms["y"] == pytest.approx(0.6690, abs=2e-4)


def test_the_cascaded_tanks_with_overflow(reference_data):
    model = pv.Model().add(
        pv.FlowSource("pump", "a", "0", "k4*u"),
        pv.Tank("upper", "a", 2, height=10),
        pv.Tank("lower", "b", 1, height="10 - zero"),
        pv.FlowSource("spill", "b", "0", "share*upper.overflow"),
        pv.Law("fall", "a", "b", "through = k1*upper.level"),
        pv.Law("drain", "b", "0", "through = k3*sqrt(lower.level) + k2*lower.level"),
    )
    model.parameter("zero", 0).output("y", "lower.level + zero")
    data = pv.read_data(reference_data / "fits/cascaded_tanks.csv", dt=4)
    guesses = {"k1": 0.02, "k2": 0, "k3": 0.05, "k4": 0.05, "share": 0.5, "upper.area": 2, "zero": 0}
    fit = model.fit(data, guesses | {"upper.level": 5, "lower.level": 5}, columns=ESTIMATION, hold=True)
    assert fit.converged and fit.rms["y"] < 0.262
    assert fit.model.compare(data, columns=VALIDATION, hold=True).rms["y"] < 0.357


def windkessel():
    return (
        pv.Model("artery")
        .add(
            pv.FlowSource("Q", "a", "0", "90 mL/s"),
            pv.FluidResistor("R", "a", "0", "1.1 mmHg*s/mL"),
            pv.FluidCapacitor("C", "a", "size", initial="70 mmHg"),
        )
        .parameter("size", 1.5, unit="mL/mmHg")
        .output("p_aorta", "C.pressure", unit="mmHg")
    )


def pressures(gain=1):
    t = np.linspace(0, 6, 61)
    return {"t": t, "P aorta": gain * (90 * 1.3 + (80 - 90 * 1.3) * np.exp(-t / (1.3 * 1.2)))}


def test_values_are_shown_and_saved_in_the_units_that_they_were_written_in(tmp_path):
    fit = windkessel().fit(pressures(), vary=["R", "size", "C.pressure"])
    assert fit.params["R"] == pytest.approx(1.3 * 133.322387e6)
    assert all(text in repr(fit) for text in ("1.3 mmHg*s/mL", "1.2 mL/mmHg", "80 mmHg"))
    fit.model.save(tmp_path / "fitted.toml")
    assert all(unit in (tmp_path / "fitted.toml").read_text() for unit in ("mmHg*s/mL", "mL/mmHg"))
    assert pv.load(tmp_path / "fitted.toml").compare(pressures()).rms["p_aorta"] < 1e-5
    assert re.search(r"R .* 1\.1 +1\.\d+ mmHg\*s/mL", repr(windkessel().compare(pressures()).diagnose()))


def test_a_guess_brings_its_own_unit_and_a_bare_one_is_pointed_out():
    model = windkessel().with_params({"size": "1.2 mL/mmHg"}, {"C.pressure": "80 mmHg"})
    assert "173.32 kPa*s/L" in repr(model.fit(pressures(), vary={"R": "150 kPa*s/L"}))
    assert "If you meant 2 mmHg*s/mL" in repr(model.fit(pressures(), vary={"R": 2}, max_steps=2))
    assert "If you meant" not in repr(model.fit(pressures(), vary={"R": 2e8}))


@pytest.mark.parametrize(("gain", "cure"), [(-1, "check the sign"), (100, "check the scale")])
def test_a_model_that_is_worse_than_a_constant_says_so_first(gain, cure):
    data = pressures(gain)
    for outcome in (
        windkessel().compare(data),
        windkessel().fit(data, ["size"], bounds={"size": (1e-8, 2e-8)}),
    ):
        first = repr(outcome).splitlines()[0]
        assert first.startswith("The model does not match the data for p_aorta") and cure in first


@pytest.mark.parametrize(
    ("name", "guess", "shown"), [("v(a, b)", "50 degC", "60"), ("C.temperature", "70 degC", "80")]
)
def test_a_fitted_temperature_or_difference_in_celsius(name, guess, shown):
    parts = pv.HeatCapacity("C", "a", 3, initial="75 degC"), pv.ThermalResistor("R", "a", "b", 2)
    cup = pv.Model().add(*parts, pv.TemperatureSource("room", "b", "0", "20 degC"))
    t = np.linspace(0, 9, 30)
    data = {"t": t, "R.heat_flow": 30 * np.exp(-t / 6)}
    fit = cup.fit(data, vary={name: guess})
    assert re.search(rf" {shown} degC .* {guess[:2]}\n", repr(fit))
    assert fit.model.compare(data).rms["R.heat_flow"] < 1e-6
