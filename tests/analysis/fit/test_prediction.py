"""Predictions and their bands, against the delta method in closed form."""

import numpy as np
import pandas as pd
import pytest

import powervars as pv
from tests.analysis.fit.test_compare import T, charger, charging

DATA = {"t": T, "out": charging(T) + np.random.default_rng(1).normal(0, 0.02, 61)}
STUDENT = 2.0003


def test_the_band_for_a_new_input():
    fit = charger(R=3).fit(DATA, "R")
    new, tau = fit.predict(9, inputs={"V": pv.Step(7, at=2)}), fit.params["R"] / 2
    late = np.maximum(new.t - 2, 0)
    assert new["out"] == pytest.approx(charging(late, tau, 7), abs=1e-9)
    slope = 3.5 * late / tau**2 * np.exp(-late / tau)
    assert new.high["out"] - new["out"] == pytest.approx(
        STUDENT * slope * fit.stderr["R"], rel=1e-4, abs=1e-9
    )
    assert fit.predict().band["out"] == pytest.approx(fit.band()["out"], abs=1e-9)
    assert fit.predict({"t": T, "V": 0 * T + 6})["out"] == pytest.approx(charging(T, tau, 6))


def test_a_frequency_response_and_a_curve_from_a_fit_in_time():
    fit = charger(R=3).fit(DATA, "R")
    corner = fit.predict({"omega": [2 / fit.params["R"]]})
    assert corner["phase(out)"] == pytest.approx(-45)
    assert corner.band["phase(out)"] == pytest.approx(
        np.degrees(STUDENT * fit.stderr["R"] / fit.params["R"] / 2), rel=1e-4
    )
    assert fit.predict({"V": [2, 5]})["out"] == pytest.approx([2, 5])


def test_what_the_data_leaves_free_has_no_finite_band():
    new = charger(R=3).fit(DATA, ["R", "C"]).predict(4, signals=["out", "R.current"])
    assert new.band["out"].max() < 0.02 and np.isinf(new.band["R.current"]).all()


def test_new_values_replace_fitted_ones():
    fit = charger(R=3).fit(DATA, ["R", "V", "out"])
    new = fit.predict(5, params={"R": 8}, inputs={"V": 2}, initial={"C.voltage": -1})
    assert new["out"] == pytest.approx(charging(new.t, 4, 2, -1)) and not new.band["out"].any()


def test_a_table_is_read_as_the_fit_read_its_own():
    late = np.maximum(T - T[10], 0)
    data = {"t": T, "CH1": 7.0 * (T[10] <= T), "out": charging(late, 2, 7)}
    fit = charger(R=3).fit(data, "R", columns={"CH1": "V"}, hold=True)
    assert fit.predict(data)["out"] == pytest.approx(data["out"], abs=1e-6)
    assert fit.predict(data, hold=False)["out"][10] > 0.01


def test_a_prediction_starts_when_the_fit_did():
    data = {"t": T + 500, "out": charging(T, 2, 7, 3)}
    fit = charger(R=3).fit(data, ["R", "out"], t0=500, inputs={"V": 7})
    for at in data, 504, (503, 504), {"t": [503, 504]}:
        new = fit.predict(at)
        assert new["out"] == pytest.approx(charging(new.t - 500, 2, 7, 3), abs=1e-5)
    assert fit.predict(t_eval=[503])["out"] == pytest.approx(charging(3, 2, 7, 3), abs=1e-5)
    assert fit.predict(4, t0=0)["out"][-1] == pytest.approx(charging(4, 2, 7, 3), abs=1e-5)
    assert fit.predict((1, 4), initial={"out": 5})["out"][-1] == pytest.approx(charging(3, 2, 7, 5), abs=1e-5)
    for at in 4, (0, 504), {"t": [499, 504]}:
        with pytest.raises(pv.PowervarsError, match="hold at t = 500 s.*t0="):
            fit.predict(at)


def test_tables_that_start_at_different_times():
    fit = charger(R=3).fit([{"t": T + t0, "out": charging(T)} for t0 in (5, 20)], "R", t0=[5, 20])
    assert fit.predict(24, experiment=2)["out"][-1] == pytest.approx(charging(4), abs=1e-5)
    with pytest.raises(pv.PowervarsError, match="start at different times"):
        fit.predict(24)


def ramp(first, last):
    """Rows of a log in which V = 3t drives a lag of 2 s."""
    t = np.arange(first, last) / 4
    return {"t": t, "V": 3 * t, "out": 3 * (t - 2) + 11 * np.exp(-t / 2)}


def test_a_later_slice_of_the_log_goes_on_from_the_fitted_one():
    fit = charger(R=3).fit(ramp(4, 20), ["R", "out"])
    for later in ramp(20, 30), ramp(10, 30), ramp(4, 30):
        assert fit.predict(later)["out"] == pytest.approx(later["out"], abs=1e-4)
    assert fit.predict({"t": ramp(8, 12)["t"]})["out"] == pytest.approx(ramp(8, 12)["out"], abs=1e-4)
    for later in ramp(20, 30), ramp(25, 30), ramp(0, 9):
        new = fit.predict(later, initial={"out": later["out"][0]})
        assert new["out"] == pytest.approx(later["out"], abs=1e-4)
    for at, cause in [
        (ramp(25, 30), "without following on"),
        (ramp(10, 30) | {"V": np.full(20, 4)}, "without following on"),
        (ramp(0, 30), "nothing is known at 0 s"),
        (9, "drove V"),
        (ramp(4, 20) | {"out": np.full(16, 4)}, "other measurements"),
    ]:
        with pytest.raises(pv.PowervarsError, match=cause):
            fit.predict(at)


def test_slices_of_a_log_with_dates_share_one_clock():
    log = pd.DataFrame(ramp(0, 40))
    log["t"] = pd.Timestamp("2025-03-04", tz="Europe/Oslo") + pd.to_timedelta(log["t"], unit="s")
    fit = charger(R=3).fit(log[4:20], ["R", "out"])
    for t0 in None, 0:
        assert fit.predict(log[20:], t0=t0)["out"] == pytest.approx(log["out"][20:].tolist(), abs=1e-4)


def test_tables_with_values_of_their_own_must_be_chosen_from():
    runs = [{"t": T, "out": charging(T, 2, 7, 3)}, {"t": T, "out": charging(T, 2, 4, -2)}]
    fit = charger(R=3).fit(runs, ["R", "out@1", "out@2"], inputs=[{"V": 7}, {"V": 4}])
    for at in None, runs[1]:
        assert fit.predict(at, experiment=2)["out"] == pytest.approx(runs[1]["out"], abs=1e-5)
    assert fit.predict(runs[1])["out"] == pytest.approx(runs[1]["out"], abs=1e-5)
    with pytest.raises(pv.PowervarsError, match="own fitted out.*experiment=1"):
        fit.predict({"t": T})
    with pytest.raises(pv.PowervarsError, match="from 1 to 2"):
        fit.predict(experiment=3)


def heated():
    model = pv.Model().parameter("T", 298.15).add(pv.VoltageSource("V", "a", "0", 3))
    return model.add(pv.Resistor("R", "a", "b", 200), pv.Resistor("N", "b", "0", "T")).output("out", "v(b)")


def divided(kelvin, volts=3):
    return volts * np.array(kelvin) / (np.array(kelvin) + 250)


def curve(name="T", unit="degC", zero=273.15):
    kelvin, volts = np.array([263, 290, 320, 350]), np.array([2, 3, 4, 5])
    table = pd.DataFrame({name: kelvin - zero, "V": 1e3 * volts, "out": divided(kelvin, volts)})
    table.attrs["units"] = {name: unit, "V": "mV"}
    return table


@pytest.mark.parametrize("name", ["T", "oven"])
def test_columns_mean_what_they_did_in_the_fit(name):
    fit = heated().fit(curve(name), "R", columns=None if name == "T" else {name: "T"})
    for heading, values in [
        (name, [25, 50]),
        ("T", [25, 50]),
        (f"{name} (degC)", [25, 50]),
        ("T [K]", [298.15, 323.15]),
        ("T (°F)", [77, 122]),
    ]:
        for source in {"V": [2000, 2000]}, {"V (V)": [2, 2]}:
            assert fit.predict({heading: values} | source)["out"] == pytest.approx(
                divided([298.15, 323.15], 2)
            )
    own = fit.predict()
    assert own.x == pytest.approx(curve()["T"].tolist())
    assert own["out"] == pytest.approx(curve()["out"].tolist())
    with pytest.raises(pv.PowervarsError, match="same kind as degC"):
        fit.predict({"T (kg)": [25], "V": [2]})
    with pytest.raises(pv.PowervarsError, match="only as the first column"):
        fit.predict({"t": [0, 1], name: [25, 50], "V": [2, 2]})


def test_a_column_t_that_was_time():
    log = pd.DataFrame({"T": [0, 1, 2], "out": divided([298.15] * 3)})
    log.attrs["units"] = {"T": "s"}
    fit = heated().fit(log, "R")
    assert fit.predict({"T": [300, 400]})["out"] == pytest.approx(divided([298.15] * 2))
    assert fit.predict({"T (K)": [300, 400]})["out"] == pytest.approx(divided([300, 400]))


def test_tables_that_differ_in_a_unit():
    fit, at = heated().fit([curve(), curve(unit="K", zero=0)], "R"), {"T": [300], "V": [3000]}
    assert fit.predict(at, experiment=2)["out"] == pytest.approx(divided([300]))
    with pytest.raises(pv.PowervarsError, match="'T' in degC and K"):
        fit.predict(at)


def test_a_log_keeps_its_units():
    log = pd.DataFrame({"t": T, "V": 0 * T + 7000, "out": 1e3 * charging(T, 2, 7, 3)})
    log.attrs["units"] = {"V": "mV", "out": "mV"}
    fit = charger(R=3).fit(log, {"R": 3, "out": 1})
    assert fit.predict(log.to_dict("list"))["out"] == pytest.approx(log["out"].tolist(), rel=1e-5)
    assert fit.predict({"t (ms)": 1e3 * T, "V": log["V"]})["out"] == pytest.approx(
        log["out"].tolist(), rel=1e-5
    )
