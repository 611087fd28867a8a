"""Units that only the paired signal settles, and overloads. The data is synthetic, from closed forms."""

import numpy as np
import pytest

import powervars as pv
from powervars.analysis.fit.column_units import settle_unit
from powervars.formats.data.curves import read_curve

T = np.linspace(0, 10, 12)
DECAY = np.exp(-T / 2)
SIGNALS = {"x": 20 * (T - 2 * (1 - DECAY)), "a": 10 * DECAY, "f": 30 * (1 - DECAY)}


@pytest.fixture(scope="module")
def model():
    parts = pv.ForceSource("F", "n", "0", 30), pv.Mass("m", "n", 3), pv.Damper("b", "n", "0", 1.5)
    return (
        pv.Model().add(*parts).output("x", "m.position").output("a", "m.acceleration").output("f", "b.force")
    )


def table(tmp_path, headings, values):
    (tmp_path / "data").write_text(headings + "\n" + "".join(f"{t};{y}\n" for t, y in zip(T, values)))
    return pv.read_data(tmp_path / "data")


@pytest.mark.parametrize(
    ("headings", "signal", "size"),
    [
        ("t;x (mil)", "x", 25.4e-6),
        ("t;Displacement, X component (mm), Probe 1", "x", 1e-3),
        ("t;Accel (mg)", "a", 9.80665e-3),
        ("t;CH1 (g)", "a", 9.80665),
        ("t;Accel (G)", "a", 9.80665),
        ("t;CH1\ns;KN", "f", 1e3),
    ],
)
def test_the_signal_settles_the_unit(model, tmp_path, headings, signal, size):
    data = table(tmp_path, headings, SIGNALS[signal] / size)
    assert model.compare(data, columns={list(data)[1]: signal}).r2[signal] == pytest.approx(1)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [("p (PSI)", "psi"), ("p_psig", "psi"), ("p [bar(g)]", "bar"), ("p(KPa)", "kPa"), ("p (Mpa)", "MPa")],
)
def test_spellings_of_pressure(heading, unit):
    assert settle_unit(heading, None, None, "Pa").unit == unit


def test_an_unread_bracket_is_not_passed_over(model):
    with pytest.raises(pv.PowervarsError, match="mPa or MPa"):
        settle_unit("p (mpa)", None, None, "Pa")
    with pytest.raises(pv.PowervarsError, match=r"'counts' is not known.*units="):
        model.compare({"t": T, "x (counts)": T}, columns={"x (counts)": "x"})
    found = model.compare({"t (ms)": 1e3 * T, "x (left cart)": SIGNALS["x"]}, columns={"x (left cart)": "x"})
    assert found.r2["x"] == pytest.approx(1) and "taken to be in m" in found.notes[0]
    assert settle_unit("x[2]", None, None, "m") == settle_unit("I(R1)", None, None, "A") == (None, None)


def test_an_overload_is_a_gap_and_its_row_is_named(model):
    x = SIGNALS["x"].copy()
    x[[3, 7]] = 9.9e37, -9.9e37
    found = model.compare({"t": T, "x": x})
    assert found.r2["x"] == pytest.approx(1) and found.gaps["x"] == 2
    assert "row 4" in found.notes[0] and "8" in found.notes[0] and x[3] == 9.9e37


def test_a_response_a_sweep_and_a_lookup_table_read_it_too(model, tmp_path):
    f = np.array([0.05, 0.2, 0.7])
    data = {"freq": f, "Mag (MILS)": 1 / abs(2j * np.pi * f * (1.5 + 6j * np.pi * f)) / 25.4e-6}
    assert max(model.compare(data, columns={"Mag (MILS)": "mag(x)"}).worst.values()) < 1e-6
    spring = pv.Model().add(
        pv.ForceSource("F", "n", "0", 3), pv.Spring("k", "n", "0", 400), pv.Damper("b", "n", "0", 2)
    )
    data = {"F (KN)": f, "x": 1e3 * f / 400}
    found = spring.output("x", "k.force/k").compare(data, columns={"F (KN)": "F"})
    assert found.r2["x"] == pytest.approx(1) and found.experiments[0].axis.unit == "kN"
    (tmp_path / "pump").write_text("Q (GPM),p (PSI)\n0,30\n2,25\n4,10\n")
    assert read_curve(tmp_path / "pump", None)[2] == ["gpm", "psi"]


def test_a_unit_after_a_slash_is_read_or_refused(tmp_path):
    for heading, si_unit, unit in (
        ("(Q-Qo)/mA.h", "C", "mA*h"),
        ("P/psig", "Pa", "psi"),
        ("a/g", "m/s^2", "g0"),
    ):
        assert settle_unit(heading, None, None, si_unit).unit == unit
    assert settle_unit("dV/dt", None, None, "V/s").unit is None
    assert table(tmp_path, "t;Flow smL/min", T).attrs["units"] == {"t": "s"}
    with pytest.raises(pv.PowervarsError, match="'smL/min' is not known"):
        settle_unit("Flow smL/min", None, None, "m^3/s")


@pytest.mark.parametrize("heading", ["x (mm)", "x [mm]", "m.position (mm)"])
def test_a_key_with_a_unit_needs_no_pairing(model, heading):
    data = {"t (ms)": 1000 * T, heading: 1000 * SIGNALS["x"], "f (filtered)": T}
    assert [*model.compare(data).r2.values()] == [pytest.approx(1)]


@pytest.mark.parametrize("heading", ["q (sccm)", "q_sccm", "q SLPM"])
def test_a_standard_flow_is_no_flow_of_volume(heading):
    with pytest.raises(pv.PowervarsError, match="Give its unit"):
        settle_unit(heading, None, None, "m^3/s")


def test_a_short_suffix_is_read_only_where_it_can_be_nothing_else():
    assert settle_unit("apogee_ft", None, "ft", "m").unit == "ft"
    assert settle_unit("supply_in", None, "in", "V") == (None, None)
    unit, note = settle_unit("stroke_in", None, "in", "m")
    assert unit is None
    assert "may mean inches" in note
