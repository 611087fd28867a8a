"""Synthetic files in the layouts of ngspice, LTspice and instruments, and the cures that errors suggest."""

import ast
import re

import numpy as np
import pytest

import powervars as pv
from tests.analysis.fit.test_bode import DB, DEG, RAD, F, H
from tests.analysis.fit.test_compare import charger, labelled


@pytest.fixture
def saved(tmp_path):
    def saved(text, name="data.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return saved


def wrdata(headings, *columns):
    top = " " + "".join(f"{name:16}" for name in headings.split()) + "\n" if headings else ""
    return top + "".join("".join(f"{x: .8e} " for x in row) + "\n" for row in zip(*columns))


def printed(name, values):
    page = f"Index   frequency       {name}\n{80 * '-'}\n"
    rows = [f"{i}\t{f:e}\t{x.real:e},\t{x.imag:e}\t\n" for i, (f, x) in enumerate(zip(F, values))]
    return f"  rc\n  AC Analysis\n{80 * '-'}\n{page}{''.join(rows[:25])}\f\n{page}{''.join(rows[25:])}"


def csv(headings, *columns):
    return headings + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns))


LAYOUTS = {
    "complex": wrdata("frequency v(b) v(b)", F, H.real, H.imag),
    "two axes": wrdata(
        "frequency v(b) v(b) frequency i(R) i(R)", F, H.real, H.imag, F, (1 - H.real) / 4, -H.imag / 4
    ),
    "one axis": wrdata("frequency i(R) i(R) v(b) v(b)", F, (1 - H.real) / 4, -H.imag / 4, H.real, H.imag),
    "edited": wrdata("frequency v(b) v(b)", F, H.real, H.imag).replace("\n", "  \r"),
    "polar": wrdata("frequency db(b) frequency cph(b)", F, DB, F, RAD),
    "pages": printed("v(b)", H) + "\f\n" + printed("i(R)", (1 - H) / 4),
    "channel": csv("Frequency(Hz),CH2 Amplitude(dB),CH2 Phase(Deg)", F, DB, DEG),
    "analyser": "!note\n\nBEGIN CH1_DATA\n"
    + csv("Freq(Hz),out(REAL),out(IMAG)", F, H.real, H.imag)
    + "END\n\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_whole_response(layout, saved):
    comparison = charger().compare(saved(LAYOUTS[layout]))
    assert not comparison.ignored and len(comparison.worst) == (4 if "i(R)" in LAYOUTS[layout] else 2)
    assert max(comparison.worst.values()) < 1e-3


def test_a_repeated_time_is_one_column(saved):
    table = pv.read_data(saved(wrdata("time v(a) time v(b)", F, DB, F, RAD)))
    assert list(table) == ["time", "v(a)", "v(b)"]
    np.testing.assert_allclose(table["v(b)"], RAD, rtol=1e-7)


def suggestions(call, *arguments):
    """Each argument with a value in the error of this call."""
    with pytest.raises(pv.PowervarsError) as error:
        call(*arguments)
    found = re.findall(r"\b(\w+)=(\{.*?\}|\[.*?\]|'.*?'|\d+|True)", str(error.value))
    assert found
    return [{key: ast.literal_eval(value)} for key, value in found]


@pytest.mark.parametrize(
    ("text", "axis"),
    [
        ("y x\n3.5 0.1\n2.5 0.3\n2.25 0.7\n", [0.1, 0.3, 0.7]),
        ("y x\n1.5 0.1\n2.5 0.3\n2.75 0.7\n", [0.1, 0.3, 0.7]),
        ("a,b\n3.5,0.1\n2.5,0.3\n4.5,0.7\n", [0.1, 0.3, 0.7]),
        ("t,a\n0.1,3\n\f\nreset\n0.3,4\n0.7,5\n", [0.1, 0.3, 0.7]),
        ("3,7,2\n5\nt,a,b\n0.1,3,2\n0.3,4,2\n0.7,5,2\n", [0.1, 0.3, 0.7]),
        (wrdata("", F, H.real, H.imag), F),
        (wrdata("", [0, 0.5, 1, 1.5], [3, 4, 4, 5]), [0, 0.5, 1, 1.5]),
    ],
)
def test_every_argument_that_the_reader_suggests_works(text, axis, saved):
    for cure in suggestions(pv.read_data, path := saved(text)):
        np.testing.assert_allclose(pv.read_data(path, **cure).iloc[:, 0], axis, rtol=1e-7)


@pytest.mark.parametrize(
    "data",
    [
        {"f": F, "out": H.real, "out_2": H.imag},
        {"f": F, "out": abs(H), "lag": DEG},
        {
            "f": F,
            "Channel 1 Magnitude (dB)": 0 * F,
            "Channel 2 Magnitude (dB)": DB,
            "Channel 2 Phase (deg)": DEG,
        },
        {"f": F, "Amplitude (Vpp)": 0.2 + 0 * F, "probe gain (dB)": DB, "probe phase (deg)": DEG},
        {"f": F, "S21": H},
        {"f": F, "A": DB, "B": DEG},
        labelled({"t": [0, 2], "probe": [0, 3e3 * (1 - np.exp(-1))]}, probe="mV"),
        labelled({"t": [0, 2], "probe": [750, 750 * np.exp(-1)]}, probe="mA"),
    ],
)
def test_every_pairing_that_is_suggested_is_taken_and_one_is_right(data):
    model, errors = charger(), []
    for cure in suggestions(model.compare, data):
        try:
            errors.append(max(model.compare(data, **cure).worst.values()))
        except pv.PowervarsError as error:
            # A part that is no phase at all fits neither unit.
            assert "is a phase, in degrees or in radians" in str(error), cure
    assert min(errors) < 1e-6


def test_the_ratio_that_is_suggested_for_two_sources_works():
    model = charger().add(pv.CurrentSource("I", "b", "0", 0))
    (cure,) = suggestions(model.compare, data := {"f": F, "out_dB": DB, "out_deg": DEG})
    assert max(model.compare(data, **cure).worst.values()) < 1e-9


NETLIST = "sum\nVa a 0 0\nVb b 0 0\nR1 a out 30\nR2 b out 50\n"


def nested_sweep():
    a, b = np.tile([0, 1, 2, 3], 3), np.repeat([-2, 1, 4], 4)
    rows = "".join(f"{i}\t{x}\n\t{0.4 * x + 0.6 * y}\n" for i, (x, y) in enumerate(zip(a, b)))
    return (
        "Title: sum\nPlotname: DC transfer characteristic\nFlags: real\nNo. Variables: 2\nNo. Points: 12\n"
        f"Variables:\n\t0\tv(v-sweep)\tvoltage\n\t1\tv(out)\tvoltage\nValues:\n{rows}"
    )


def test_each_curve_of_a_nested_sweep_has_its_second_source(saved):
    path, model = saved(nested_sweep()), pv.load(saved(NETLIST + ".dc Va 0 3 1 Vb -2 4 3\n", "sum.cir"))
    for data in path, pv.read_data(path), pv.read_data(path, run=2):
        assert model.fit(data, "R2").params["R2"] == pytest.approx(20)
    fit = model.fit(path, "R2")
    for prediction in fit.predict(experiment=3), fit.predict(pv.read_data(path, run=2)):
        np.testing.assert_allclose(prediction["v(out)"], [2.4, 2.8, 3.2, 3.6], rtol=1e-6)
    with pytest.raises(pv.PowervarsError, match="steps Vb from run to run"):
        model.fit(path, "Vb")
    plain, columns = pv.load(saved(NETLIST, "plain.cir")), {"v(v-sweep)": "Va"}
    with pytest.raises(pv.PowervarsError, match="stepped a value between these 3 runs"):
        plain.fit(path, "R2", columns=columns)
    fit = plain.fit(path, "R2", columns=columns, params=[{"Vb": b} for b in (-2, 1, 4)])
    assert fit.params["R2"] == pytest.approx(20)


def test_each_step_has_the_value_in_its_title(saved):
    lines = ["Freq.\tV(b)"]
    for run, (word, R) in enumerate({"400m": 0.4, "1.5K": 1500}.items(), 1):
        lines.append(f"Step Information: R={word}  (Run: {run}/2)")
        lines += [f"{f:.15e}\t{h.real:.15e},{h.imag:.15e}" for f, h in zip(F, 1 / (1 + 1j * np.pi * R * F))]
    assert charger(C=0.3).fit(saved("\n".join(lines)), "C").params["C"] == pytest.approx(0.5)
    with pytest.raises(pv.PowervarsError, match="stepped a value"):
        charger().fit(saved("\n".join(lines).replace("R=", "Rx=")), "C")


def test_a_header_with_a_setting_for_each_trace(saved):
    top = (
        '"Model","DLM"\n"BlockNumber",1,1\n"TraceName","CH1","CH2"\n"BlockSize",3,3\n"VUnit","V","A"\n'
        '"HResolution",2E-06,2E-06\n"HOffset",-4E-06,-4E-06\n"HUnit","s","s"\n"Time","10:11:12","10:11:12"\n\n'
    )
    for times in ("", "", ""), ("-4E-06", "-2E-06", "0"):
        table = pv.read_data(saved(top + "".join(f"{t},{i}.5,0.25\n" for i, t in enumerate(times))))
        assert table.attrs["units"] == {"t": "s", "CH1": "V", "CH2": "A"}
        np.testing.assert_allclose(table, [[-4e-6, 0.5, 0.25], [-2e-6, 1.5, 0.25], [0, 2.5, 0.25]])


def test_doubtful_dates_beside_the_time_are_passed_over(saved):
    text = "Date_Time,Test_Time(s),x\n03/04/2021 10:00:00,0,2.5\n04/04/2021 10:00:03,3,3.5\n"
    with pytest.warns(UserWarning, match="'Date_Time' is left out"):
        np.testing.assert_allclose(pv.read_data(saved(text), time="Test_Time"), [[0, 2.5], [3, 3.5]])


def test_an_impedance_below_a_line_of_settings(saved):
    top = '"Data File"\n0,2,0.1,30\n40\n"  Freq (Hz)    Ampl   Time(Sec)   Z\'(a)    Z\'\'(b)"\n'
    rows = "".join(f"{f},0.01,{np.cos(f)},4,{-1 / (np.pi * f)}\n" for f in F)
    fit = charger(C=0.3).fit(saved(top + rows), "C")
    assert fit.params["C"] == pytest.approx(0.5) and fit.comparison.ignored == ["Ampl", "Time"]
    with pytest.raises(pv.PowervarsError, match="no column is headed as frequency"):
        pv.read_data(saved("Ampl,time/s,Re(Z),Im(Z),\n" + rows), sort=True)


def test_colour_codes_are_passed_over(saved):
    log = "".join(f"\x1b[0;32mI ({ms}) adc: level={ms / 8}\x1b[0m\n" for ms in (100, 300, 500))
    np.testing.assert_allclose(pv.read_data(saved(log)), [[0.1, 12.5], [0.3, 37.5], [0.5, 62.5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,level\n0,2.5\n1,\x003.5\n", "line 3 holds a NUL"),
        ("Model,MSO\n,0.001,\n,V,A\n,2,0.5\n,CH1,CH2\n,0.25,0.5\n,0.75,0.25\n", "first column is empty"),
        (printed("v(b)", H).replace("\n3\t", "\n7\t"), "line 9 is not the next row"),
    ],
    ids=["NUL", "empty column", "lost row"],
)
def test_the_cause_is_named(text, message, saved):
    with pytest.raises(pv.PowervarsError, match=message):
        pv.read_data(saved(text))


def test_steps_that_the_model_cannot_tell_apart_are_never_fitted(saved):
    """A synthetic file in QSPICE's layout, which has a column for each stepped parameter, in capitals."""
    rows = [
        (t, level, level * -np.expm1(-t / (0.5 * R)), level, R)
        for level in (3, 10)
        for R in (2, 7)
        for t in np.linspace(0, 6, 10 + R)
    ]
    kinds = ["Time\ttime", "V(in)\tvoltage", "V(out)\tvoltage", "VIN\tparameter", "R1\tparameter"]
    path = saved(
        "Title: rc\nPlotname: Transient Analysis\nFlags: real stepped\nNo. Variables: 5\n"
        f"No. Points: {len(rows)}\nVariables:\n"
        + "".join(f"\t{i}\t{kind}\n" for i, kind in enumerate(kinds))
        + "Values:\n"
        + "".join(f"{i} {' '.join(map(str, row))}\n" for i, row in enumerate(rows))
    )
    netlist = "rc\nV1 in 0 {Vin}\nR1 in out {R1}\nC1 out 0 0.8\n.param R1=4 Vin=2\n.tran 0.1 6 uic\n"
    steps = ".step param Vin list 3 10\n.step param R1 list 2 7\n"
    for text in netlist, netlist + steps:
        model = pv.load(saved(text, "rc.cir"))
        fit = model.fit(path, "C1")
        assert fit.params["C1"] == pytest.approx(0.5) and not fit.comparison.ignored
    with pytest.raises(pv.PowervarsError, match="same in tables 1 and 3"):
        model.fit(path, "C1", params={"Vin": 3})
    with pytest.raises(pv.PowervarsError, match="steps R1 from run to run"):
        model.fit(path, "R1")
    other = pv.load(saved("rc\nV1 in 0 2\nRa in out 4\nC1 out 0 0.8\n.tran 0.1 6 uic\n", "other.cir"))
    with pytest.raises(pv.PowervarsError, match="same in tables 1 and 2"):
        other.fit(path, "C1", columns={"V(in)": "V1"})


def test_a_value_that_nothing_reads_does_not_pass_in_silence(saved, recwarn):
    text = "rc\nV1 a 0 3\nR1 a b {2*r}\nR2 b 0 4\n.param temp=0 spare=2 r=4 level=3\n.temp 50\n"
    model = pv.load(saved(text, "rc.cir"))
    result = model.simulate(2, params={"r": 6, "level": 8}, inputs={"V1": "level"})
    assert result["v(b)"] == pytest.approx(2) and not recwarn
    with pytest.raises(pv.PowervarsError, match="temper"):
        model.simulate(2, params={"temp": 100})
    for call in (
        lambda: model.simulate(2, params={"spare": 5}),
        lambda: model.compare({"t": [0, 2], "v(b)": [3, 3]}, params={"spare": 5}),
        lambda: model.steady_state(params={"spare": 5}),
        lambda: model.sweep({"spare": [4, 5]}, 2, outputs="v(b)"),
        lambda: model.dc_sweep({"spare": [4, 5]}),
        lambda: model.with_params({"spare": 5}),
    ):
        with pytest.warns(UserWarning, match="Nothing in the model reads spare"):
            call()
    assert pv.load(saved(text.replace("2*r", "2+temp"), "rc.cir")).params["temp"] == 0


@pytest.mark.parametrize(("chosen", "other"), [("Sim time", "Time"), ("Time", "t")])
def test_a_fit_keeps_the_time_column_that_was_chosen(chosen, other, tmp_path):
    rows = (f"{1.25 * t},{t},{5 * (1 - np.exp(-t / 0.564))}" for t in np.linspace(0, 3, 31))
    (path := tmp_path / "log.csv").write_text("\n".join([f"{other} (s),{chosen} (s),out (V)", *rows]))
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 5),
        pv.Resistor("R", "a", "b", 4700),
        pv.Capacitor("C", "b", "0", 1e-4),
    )
    fit = model.output("out", "v(b)").fit(pv.read_data(path, time=chosen), ["C"])
    assert fit.params["C"] == pytest.approx(1.2e-4, rel=1e-5)
