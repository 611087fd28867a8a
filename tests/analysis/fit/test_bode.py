"""Frequency data, against transfer functions in closed form."""

import numpy as np
import pandas as pd
import pytest
from loudspeaker_fit import TRUE, build, fit as loudspeaker_fit, synthetic_sweep

import powervars as pv
from tests.analysis.fit.test_compare import T, charger, charging, labelled

F = np.geomspace(0.003, 30, 40)
S = 2j * np.pi * F
H = 1 / (1 + 2 * S)
Z = 4 + 2 / S
DB, RAD, DEG = 20 * np.log10(abs(H)), np.angle(H), np.degrees(np.angle(H))


@pytest.mark.parametrize(
    "data",
    [
        {"f": F, "out": H},
        {"omega": S.imag, "V(b)": H},
        {"Frequency (kHz)": F / 1e3, "Gain (dB)": DB, "Phase [°]": DEG},
        {"freq": F[::-1], "magnitude": abs(H)[::-1], "phase": RAD[::-1]},
        {"frequency": F, "gain": DB, "phase": DEG + 360},
        {"mag": abs(H), "phase_rad": RAD - 4 * np.pi, "f_Hz": F},
        {"f": F, "real": H.real, "imag": H.imag},
        {"f": F, "vdb(b)": DB, "vp(b)": RAD},
        {"f": F, "out_dB": DB, "out_deg": DEG},
        {"f": F, "V": 3 + F, "out": (3 + F) * abs(H), "phase": DEG},
        {"f": F, "out/V": H},
        {"f": F, "time": None, "out": H},
        {"f": F, "C.voltage/R.voltage": 1 / (2 * S)},
        {"f": F, "Z'": Z.real, "-Z''": -Z.imag},
        {"f": F, "Ampl": 0 * F + 0.01, "Z'(a)": Z.real, "Z''(b)": Z.imag},
        {"f": F, "Zre": Z.real, "Zimg": Z.imag},
        {"freq/Hz": F, "Re(Z)/Ohm": Z.real, "-Im(Z)/Ohm": -Z.imag},
        {"f": F, "R (ohm)": Z.real, "X (ohm)": Z.imag},
        {"f": F, "admittance": 1 / Z},
        {"f": F, "impedance(b)": 4 * H},
        labelled({"x": F, "Magnitude": abs(Z) / 1e3, "Angle": np.angle(Z)}, x="Hz", Magnitude="kohm"),
        labelled({"f": F, "out": 1e3 * H}, out="mV"),
    ],
)
def test_each_way_to_write_a_response(data):
    comparison = charger().compare(data)
    assert list(comparison.units.values()) == ["dB", "deg"] and set(comparison.ignored) <= {"time", "Ampl"}
    assert max(comparison.worst.values()) < 1e-9


def test_a_file_from_ltspice(tmp_path):
    rows = [f"{f:.15e}\t({db:.15e}dB,{deg:.15e}°)" for f, db, deg in zip(F, DB, DEG)]
    (tmp_path / "bode.txt").write_text("\n".join(["Freq.\tV(b)", *rows]), encoding="cp1252")
    assert charger(C=0.1).fit(tmp_path / "bode.txt", "C").params["C"] == pytest.approx(0.5)


def test_a_file_of_several_runs(tmp_path):
    lines = ["Freq.\tV(b)"]
    for run, R in enumerate((4, 9), 1):
        lines.append(f"Step Information: R={R}  (Run: {run}/2)")
        lines += [f"{f:.15e}\t{h.real:.15e},{h.imag:.15e}" for f, h in zip(F, 1 / (1 + R * S / 2))]
    (path := tmp_path / "steps.txt").write_text("\n".join(lines))
    for data in path, pv.read_runs(path):
        assert charger(R=2).fit(data, ["R@1", "R@2"]).params == pytest.approx({"R@1": 4, "R@2": 9})


def test_columns_say_what_the_headings_do_not():
    data, columns = {"f": F, "A": DB, "B": DEG}, {"A": "db(out)", "B": "phase(out)"}
    assert charger(C=3).fit(data, "C", columns=columns).params["C"] == pytest.approx(0.5)


def test_an_impedance_with_a_current_source_and_with_none():
    parts = pv.Resistor("R", "a", "0", 4), pv.Capacitor("C", "a", "0", 0.5)
    driven = pv.Model().add(*parts, pv.CurrentSource("I", "a", "0", 2))
    assert max(driven.compare({"f": F, "Z": 4 * H}).worst.values()) < 1e-9
    fit = pv.Model().add(*parts).fit({"f": F, "Z": 7 * H}, ["R", "C"], columns={"Z": "impedance(a, 0)"})
    assert fit.params == pytest.approx({"R": 7, "C": 2 / 7})


def test_f_is_frequency_although_the_model_has_such_names():
    model = pv.Model().add(pv.ForceSource("F", "a", "0", pv.Sine(2, "f")), pv.Mass("m", "a", 3))
    assert (
        model.parameter("f", 5).compare({"f": F, "m.velocity": 1 / (3 * S)}).worst["phase(m.velocity)"] < 1e-9
    )


def test_a_delay_is_fitted_through_many_wraps():
    model = charger().parameter("lag", 0.098).add(pv.VoltageSource("late", "d", "0", "delay(v(b), lag)"))
    fit = model.add(pv.Resistor("load", "d", "0", 5)).fit({"f": F, "v(d)": H * np.exp(-0.1 * S)}, "lag")
    assert fit.params["lag"] == pytest.approx(0.1)


def test_a_nonlinear_model_is_linearised_where_the_values_put_it():
    model = charger(V=6).add(pv.Law("leak", "b", "0", "through = k*across**2")).parameter("k", 0.4)
    # With k = 1/4 it rests at 2 V, where the leak conducts 1 S.
    fit = model.fit({"f": F, "out": 1 / (5 + 2 * S)}, "k")
    assert fit.params["k"] == pytest.approx(0.25) and "linearised" in repr(fit)


def test_time_and_frequency_in_one_fit():
    fit = charger(R=3, V=2).fit(
        [{"f": F, "out": H}, {"t": T, "out": charging(T, first=1)}], ["R", "V", "out"]
    )
    assert fit.params == pytest.approx({"R": 4, "V": 3, "out": 1})
    assert [panel.get_xscale() for panel in fit.plot()] == 4 * ["log"] + 2 * ["linear"]


@pytest.mark.parametrize("size", [0.02 * abs(H), 2e-4 + 0 * F], ids=["proportional", "added"])
def test_the_standard_error_is_near_the_cramer_rao_bound(size):
    noisy = H + size * (np.random.default_rng(4).normal(size=(len(F), 2)) @ [1, 1j])
    fit, bound = charger().fit({"f": F, "out": noisy}, "C"), 1 / np.linalg.norm(4 * S * H**2 / size)
    assert fit.stderr["C"] == pytest.approx(bound, rel=0.3) and abs(fit.params["C"] - 0.5) < 3 * bound


def test_the_loudspeaker():
    fit = loudspeaker_fit()
    assert fit.params == pytest.approx(TRUE, rel=0.02) and fit.converged and not fit.structured
    assert all(abs(fit.params[name] - value) < 3.5 * fit.stderr[name] for name, value in TRUE.items())
    alone = build().fit(synthetic_sweep(0, 0), list(TRUE), params={"putty": 0})
    assert alone.undetermined == ["Bl", "Mms", "Kms", "Rms"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"f": F, "a": DB, "b": DEG}, {}, "does not say what"),
        ({"f": F, "real": H.real}, {}, "both a real and an imaginary"),
        ({"f": F, "phase": DEG / 9}, {}, "_deg or _rad"),
        ({"f": F, "gain": DB + 45}, {}, "_dB"),
        ({"f": -F, "out": H}, {}, "negative in row 1"),
        ({"f": F, "out": H}, {"t0": 2}, "t0 is for data against time"),
        ({"f": F, "impedance(a)": Z}, {}, "short circuit"),
        ({"t": F, "out": H}, {}, "is complex"),
        (pd.DataFrame({"gain": abs(H), "out": H.real}, pd.Index(F, name="freq")), {}, "reset_index"),
    ],
)
def test_faults_are_named(data, options, message):
    with pytest.raises(pv.PowervarsError, match=message):
        charger().compare(data, **options)


def test_another_spelling_of_a_response_counts_once():
    measured = Z * (1 + np.random.default_rng(0).normal(0, 0.01, (40, 2)) @ [1, 1j])
    once = charger(R=3).fit({"f": F, "Z": measured}, "R")
    for other in {"Phase(Y)/deg": -np.angle(measured, deg=True)}, {"Y": 1 / measured}:
        twice = charger(R=3).fit({"f": F, "Z": measured, **other}, "R")
        assert list(twice.rms) == ["magnitude(Z)", "phase(Z)"] and twice.stderr == pytest.approx(once.stderr)
    assert len(charger().compare({"f": F, "out": H, "V/out": 1 / H, "C.voltage": H}).rms) == 2
    assert len(charger().compare({"f": F, "|Z|": abs(Z), "Y_deg": -np.angle(Z, deg=True)}).rms) == 2


def test_the_cure_for_two_magnitudes_drops_the_nameless_one():
    with pytest.raises(
        pv.PowervarsError, match=r"columns=\{'y1': None\}, or pair it with what it measures\.$"
    ):
        charger().compare({"f": F, "y1": np.arange(40), "Gain (dB)": DB, "Phase (deg)": DEG})


def test_a_small_phase_with_no_unit_is_read_rightly_or_refused():
    for top, scale in (0.008, 180 / np.pi), (0.002, 1), (3, 1):
        f = np.geomspace(top / 100, top, 20)
        h = 1 / (1 + 4j * np.pi * f)
        data = {"f": f, "phase": scale * np.angle(h)}
        for unclear in [data] if top > 1 else [data, data | {"magnitude": abs(h)}]:
            with pytest.raises(pv.PowervarsError, match="degrees or in radians"):
                charger(C=0.3).fit(unclear, "C")
    assert charger(C=0.3).fit(data | {"magnitude": abs(h)}, "C").params["C"] == pytest.approx(0.5)
    data = {"f": f / 400, "phase": -np.degrees(np.arctan(np.pi * f / 100))}
    fit = charger(C=0.05).fit(data, "C", columns={"phase": "phase(out) [deg]"})
    assert fit.params["C"] == pytest.approx(0.5)


@pytest.mark.parametrize(
    "rail",
    [{"v(r)": 0 * H}, {"real(v(r))": 0 * F, "imag(v(r))": 0 * F}, {"mag(v(r))": 0 * F, "phase(v(r))": 0 * F}],
)
def test_a_supply_rail_is_left_out(rail):
    model = charger(C=3).add(pv.VoltageSource("Vcc", "r", "0", 12), pv.Resistor("Rr", "r", "0", 7))
    fit = model.fit({"f": F, "out/V": H} | rail, "C")
    assert fit.params["C"] == pytest.approx(0.5) and "v(r) is zero" in str(fit)
    with pytest.raises(pv.PowervarsError, match="zero at every frequency"):
        model.compare({"f": F} | rail)


def test_a_sharp_resonance_has_the_errors_of_the_analytic_jacobian():
    """A quartz crystal with a Q of 80,000, and synthetic noise of 1%."""
    names, true = ["C0", "R", "L", "C"], np.array([4.6e-12, 11, 0.0141, 1.7968e-14])
    f = np.linspace(9.99e6, 10.03e6, 801)
    s = 2j * np.pi * f
    arm = [true[1] + 0 * s, s * true[2], 1 / (s * true[3])]
    z = 1 / (s * true[0] + 1 / sum(arm))
    slopes = np.transpose([-z * s * true[0], *(z / sum(arm) ** 2 * k * x for k, x in zip((1, 1, -1), arm))])
    errors = 0.01 * true * np.linalg.norm(np.linalg.pinv(np.vstack([slopes.real, slopes.imag])), axis=1)
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 0),
        pv.Capacitor("C0", "a", "0", true[0]),
        pv.Resistor("R", "a", "b", true[1]),
        pv.Inductor("L", "b", "c", true[2]),
        pv.Capacitor("C", "c", "0", true[3]),
    )
    noise = np.random.default_rng(2).normal(0, 0.01, (801, 2)) @ [1, 1j]
    fit = model.fit({"f": f, "Z": z * (1 + noise)}, names)
    assert [fit.stderr[name] for name in names] / errors == pytest.approx(1, rel=0.15)
