"""Instruments' and simulators' own formats, runs and axes. All the numbers are synthetic."""

import ast
import io
import random
import re
import shutil
import struct
import subprocess
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat

from elements.core.errors import PowervarsError
from powervars.formats.data import matlab, read_data, read_runs

T = np.array([0, 0.001, 0.002])


@pytest.fixture
def file(tmp_path):
    def file(content):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return file


def lvm(x_columns, *segments, step="0.001000\t0.001000"):
    lines = ["LabVIEW Measurement\t", "Separator\tTab", f"X_Columns\t{x_columns}", "***End_of_Header***\t"]
    for start, rows in segments:
        lines += ["\t", "Channels\t2", "Y_Unit_Label\tVolts\tVolts", "X_Dimension\tTime\tTime"]
        lines += [f"X0\t{start}\t{start}", f"Delta_X\t{step}", "***End_of_Header***"]
        lines += ["X_Value\tVc\tVr\tComment", *rows]
    return "\r\n".join(lines)


def mat(variables, **options):
    savemat(stream := io.BytesIO(), variables, **options)
    return stream.getvalue()


def ltspice(flags, points, body, offset=0.0):
    header = (
        f"Title: * rc.asc\nPlotname: Transient Analysis\nFlags: real forward {flags}\nNo. Variables: 2\n"
        f"No. Points: {points}\nOffset: {offset}\nCommand: Linear Technology Corporation LTspice XVII\n"
        "Variables:\n\t0\ttime\ttime\n\t1\tI(R1)\tdevice_current\nBinary:\n"
    )
    return header.encode("utf-16-le") + body


ROWS = ["\t0.1\t4.9\tswitch on", "\t1.9\t3.1", "\t3.1\t1.9"]
TIMED = [f"{t:.6f}{row}" for t, row in zip(T, ROWS)]
CHANNELS = np.array([[0.1, 4.9], [1.9, 3.1], [3.1, 1.9]])
SAME_TABLE = {
    "lvm": lvm("One", (0, TIMED)),
    "lvm without X": lvm("No", (0, ROWS)),
    "lvm in segments": lvm("No", (0, ROWS[:2]), (0.002, ROWS[2:])),
    "lvm with decimal commas": lvm("No", (0, ROWS)).replace(".", ","),
    "mat vectors": mat({"Vc": CHANNELS[:, 0], "t": T, "Vr": CHANNELS[:, 1], "gain": 7, "note": "rc"}),
    "mat matrix": mat({"data": np.column_stack([T, CHANNELS])}, do_compression=True),
    "mat struct": mat({"scope": {"time": T, "signals": {"values": CHANNELS}}}),
    "mat with a rate": mat({"y": CHANNELS, "Fs": 1000}),
    "Arduino": "9:00:00.5 -> ready\n9:00:00.999 -> 0.1,4.9\n9:00:01.000 -> 1.9,3.1\n9:00:01.001 -> 3.1,1.9",
    "Tera Term": "".join(f"[2024-01-02 10:00:0{t:.3f}] {a} {b}\n" for t, (a, b) in zip(T, CHANNELS)),
    "bare stamps": "".join(f"10:00:0{t:.3f} {a},{b}\n" for t, (a, b) in zip(T, CHANNELS)),
    "named": "".join(f"10:00:0{t:.3f} -> Vc: {a} V, Vr={b}\n" for t, (a, b) in zip(T, CHANNELS)),
    "named without stamps": "".join(f"millis:{t * 1000},a:{a},b:{b}\n" for t, (a, b) in zip(T, CHANNELS)),
    "named on lines of their own": "".join(f"a = {a}\nb = {b}\n" for a, b in CHANNELS),
    "named in cells": "".join(f"{t},a:{a},b:{b}\n" for t, (a, b) in zip(T, CHANNELS)),
    "period": "Sampling period (ms): 1\na,b\n0.1,4.9\n1.9,3.1\n3.1,1.9\n",
    "rate": "# Sample rate: 1 kHz\n0.1,4.9\n1.9,3.1\n3.1,1.9\n",
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_formats_give_the_same_table(file, name):
    options = {"dt": 0.001} if name.endswith("own") else {"time": 0} if name == "named in cells" else {}
    table = read_data(file(SAME_TABLE[name]), **options)
    assert_allclose(table, np.column_stack([T, CHANNELS]), atol=1e-12)
    assert table.attrs["axis"] == "time"


def test_names_and_units_come_through(file):
    assert read_data(file(SAME_TABLE["lvm"])).attrs["units"] == {"t": "s", "Vc": "V", "Vr": "V"}
    assert read_data(file(SAME_TABLE["named"])).attrs["units"] == {"t": "s", "Vc": "V"}
    table = read_data(file("10:00:00.0 -> a,b\n10:00:00.1 -> 512,87\n10:00:00.6 -> 515,102\n"))
    assert table.to_dict("list") == {"t": [0, 0.5], "a": [512, 515], "b": [87, 102]}


def test_readings_that_take_turns_stay_apart(file):
    table = read_data(file("".join(f"9:00:0{k} -> {'TH'[k % 2]} {k + 2}\n" for k in range(4))))
    assert_allclose(table[["T", "H"]].T, [[2, np.nan, 4, np.nan], [np.nan, 3, np.nan, 5]])


def test_numbers_among_words_are_kept(file):
    table = read_data(file("t,x,y\n0,init,2\n1,init,3\n2,init,3\n3,5.5,4\n"))
    assert_allclose(table["x"], [np.nan, np.nan, np.nan, 5.5])


def test_runs_may_share_their_time_and_channels_are_no_runs(file):
    runs = read_runs(file("Time (s),x (m) Run #1,x (m) Run #2\n0,2,4\n0.5,3,5\n"))
    assert [list(run["x"]) for run in runs] == [[2, 3], [4, 5]]
    assert len(read_runs(file("t,u,t,y\n0,2,0,4\n0.5,3,0.5,5\n"))) == 1


def test_an_oscilloscopes_counts_get_its_period_but_not_its_volts(file):
    top = "Vertical Units,V,\nVertical Scale,2.0E+00,\nSampling Period,1.0E-05,\nTime, ,\nMode,Fast,\n"
    table = read_data(file(top + "Waveform Data,\n-20,\n21,\n22,\n"))
    assert_allclose(table, [[0, -20], [1e-5, 21], [2e-5, 22]])
    assert table.attrs["units"] == {"t": "s"}


@pytest.mark.parametrize(
    ("content", "kind", "axis"),
    [
        ("Frequency (kHz),Gain (dB)\n2,-3\n0.5,-1\n", "frequency", [2000, 500]),
        ("f_kHz,gain\n2,-3\n4,-1\n", "frequency", [2000, 4000]),
        ("freq_mHz,gain\n2,-3\n4,-1\n", "frequency", [0.002, 0.004]),
        ("radio_freq,gain\n2,-3\n4,-1\n", "frequency", [2, 4]),
        ("FreqRadPerSec,gain\n2,-3\n4,-1\n", "frequency", [1 / np.pi, 2 / np.pi]),
        ("omega (rad/s),gain\n2,-3\n4,-1\n", "frequency", [1 / np.pi, 2 / np.pi]),
        ("Index,Frequency (Hz),gain\n1,20,-3\n2,40,-1\n", "frequency", [20, 40]),
        ("freq/Hz,Re(Z)/Ohm,time/s\n20,3,0.5\n10,4,0.9\n", "frequency", [20, 10]),
        ("v1\tI(D1)\n0\t0\n0.1\t1e-12\n0.2\t4e-11\n", "sweep", [0, 0.1, 0.2]),
        ("Voltage (V),Current (mA)\n-2,0\n0,0\n2,3\n4,7\n", "sweep", [-2, 0, 2, 4]),
        ("f,t\n2,0\n4,0.5\n", "time", [0, 0.5]),
        ("V1,t\n2,0\n4,0.5\n", "time", [0, 0.5]),
        ("omega (rad/s),t\n2,0\n4,0.5\n", "time", [0, 0.5]),
        ("Source,CH1\nSecond,Volt\n0,2\n0.5,3\n", "time", [0, 0.5]),
    ],
)
def test_the_first_column_says_what_the_data_is(file, content, kind, axis):
    table = read_data(file(content))
    assert table.attrs["axis"] == kind
    assert_allclose(table.iloc[:, 0], axis)


@pytest.mark.parametrize("cells", [("(20dB,90°)", "(0dB,-180°)"), ("0.0e+00,1.0e+01", "-1.0e+00,0.0e+00")])
def test_complex_cells(file, cells):
    table = read_data(file("Freq.\tV(out)\n1.0e+01\t{}\n1.0e+02\t{}\n".format(*cells).encode("cp1252")))
    assert_allclose(table["V(out)"], [10j, -1], atol=1e-12)


TWO_RUNS = {
    "PASCO": "Time (s) Run #1,x (m) Run #1,Time (s) Run #2,x (m) Run #2\n0,2,0,4\n0.5,3,0.25,5\n,,0.5,6\n",
    "side by side": "t,x,t,x\n0,2,0,4\n0.5,3,0.25,5\n,,0.5,6\n",
    ".step": "time\tx\nStep Information: R=1K  (Run: 1/2)\n0\t2\n0.5\t3\n"
    "Step Information: R=2K  (Run: 2/2)\n0\t4\n0.25\t5\n0.5\t6\n",
    "headings again": "t,x\n0,2\n0.5,3\n\nt,x\n0,4\n0.25,5\n0.5,6\n",
    "time again": "t,x\n0,2\n0.5,3\n0,4\n0.25,5\n0.5,6\n",
    "mat": mat({"a": {"t": [0, 0.5], "x": [2, 3]}, "b": {"t": [0, 0.25, 0.5], "x": [4, 5, 6]}}),
    "raw": ltspice("stepped", 5, struct.pack("<" + "df" * 5, 0, 2, 0.5, 3, 0, 4, -0.25, 5, 0.5, 6)),
}


@pytest.mark.parametrize("name", TWO_RUNS)
def test_runs(file, name):
    path = file(TWO_RUNS[name])
    first, second = read_runs(path)
    assert first.to_numpy().tolist() == [[0, 2], [0.5, 3]]
    assert second.to_numpy().tolist() == [[0, 4], [0.25, 5], [0.5, 6]]
    assert list(first) == list(second)
    assert read_data(path, run=1).equals(second)
    with pytest.raises(PowervarsError, match="run=0.*read_runs"):
        read_data(path)


def test_runs_keep_their_titles(file):
    assert [run.attrs["run"] for run in read_runs(file(TWO_RUNS[".step"]))] == ["R=1K", "R=2K"]


@pytest.mark.parametrize(
    ("flags", "body"),
    [("fastaccess", struct.pack("<ddff", 0, 0.5, 2, 3)), ("double", struct.pack("<4d", 0, 2, 0.5, 3))],
)
def test_ltspices_other_orders(file, flags, body):
    table = read_data(file(ltspice(flags, 2, body, offset=4.0)))
    assert table.to_numpy().tolist() == [[4, 2], [4.5, 3]]
    assert table.attrs["units"] == {"time": "s", "I(R1)": "A"}


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
@pytest.mark.parametrize("form", ["binary", "ascii"])
def test_what_ngspice_writes(tmp_path, form):
    (tmp_path / "rc.cir").write_text(
        f"rc\nV1 in 0 dc 5 ac 2\nR1 in out 2k\nC1 out 0 3u ic=0\n.options filetype={form}\n"
        ".ac dec 3 1 1k\n.dc V1 0 3 0.5\n.tran 20u 10m uic\n.op\n.end\n"
    )
    subprocess.run(["ngspice", "-b", "-r", "rc.raw", "rc.cir"], cwd=tmp_path, capture_output=True, check=True)
    runs = {run.attrs["axis"]: run for run in read_runs(tmp_path / "rc.raw")}
    ac, dc, step = runs["frequency"], runs["sweep"], runs["time"]
    assert_allclose(ac["v(out)"], 2 / (1 + 2j * np.pi * ac["frequency"] * 6e-3))
    assert_allclose(dc["v(out)"], np.arange(7) / 2)
    assert_allclose(step["v(out)"], 5 * (1 - np.exp(-step["time"] / 6e-3)), atol=1e-3)


@pytest.mark.parametrize(
    ("content", "argument"),
    [
        ("t,x\n0.5,3\n0,2\n1.5,4\n", "sort=True"),
        ("t,x\n1.5,4\n0.5,3\n0,2\n", "sort=True"),
        ("t,x\n0,2\nwatchdog reset\n0.5,3\n0.7\n0.8,9,9\n,6\n1.5,4\n1.7,ovf\n", "skip_stray=True"),
        ("10:00:00.0 -> x=2\n10:00:00.2 -> lost\n10:00:00.5 -> x=3\n10:00:01.5 -> x=4\n", "skip_stray=True"),
        ("2,0\n41\nt,x\n0,2\n0.5,3\n1.5,4\n", "skip=2"),
        ("n,a,b,c\n" + "7,off,8,9\n" * 6 + "t,x\n0,2\n0.5,3\n1.5,4\n", "run=1"),
        ("when,x\n0,2\n0.5,3\n1.5,4\n", "time='when'"),
        ("load,x\n0,2\n0.5,3\n1.5,4\n", "axis='load'"),
        ("boot\n10:00:00.0 2,0\n10:00:00.5 3,0\n10:00:01.5 4,0\n", "decimal=','"),
    ],
)
def test_the_argument_that_a_message_suggests_works(file, content, argument):
    with pytest.raises(PowervarsError, match=re.escape(argument)):
        read_data(file(content))
    name, value = argument.split("=")
    table = read_data(file(content), **{name: ast.literal_eval(value)})
    assert table.to_numpy().tolist() == [[0, 2], [0.5, 3], [1.5, 4]]


def test_skipped_lines_are_listed(file):
    assert read_data(file("t,x\n0,2\nreset\n,7\n0.5,3\n"), skip_stray=True).attrs["skipped"] == [3, 4]


def huge_cell():
    content = bytearray(mat({"c": np.array([[2.0], "a"], object)}))
    content[160:168] = struct.pack("<ii", 2**30, 2**10)
    return bytes(content)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lvm("No", (0, ROWS), step="0.001\t0.002"), "no common Delta_X"),
        ("Sample rate: 1,000 Hz\nx,y\n5.5,2\n3,2\n4,3\n", "dt="),
        ("t,x\n0,[2 3]\n0.5,[4 5]\n", "every cell of the column 'x'"),
        (lvm("One", (0, [])), "no rows"),
        (lvm("One", (0, [*TIMED, "0.003\t4\tlost"])), "line 16 has 'lost'"),
        (ltspice("", 3, bytes(24)), "damaged or unfinished"),
        (ltspice("", 10**12, bytes(24)), "limit of 100,000,000 cells"),
        (mat({"note": "rc"}), "no array of numbers"),
        (mat({"t": T, "y": T})[:-9], "not a sound MAT-file"),
        (huge_cell(), "not a sound MAT-file"),
        (mat({"t": T, "x": T, "y": T[:2]}), "2 runs.*run=0.*With run=1"),
        (b"MATLAB 7.3".ljust(124) + b"\0\2IM", "-v7"),
        ("t,x\n" + "0,2\n0.5,3\n" * 2100, "limit of 2000 runs"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals(file, content, message):
    with pytest.raises(PowervarsError, match=message):
        read_data(file(content), run=0 if "limit" in message else None)


def test_a_mat_file_is_measured_unpacked(file, monkeypatch):
    monkeypatch.setattr(matlab, "MAX_BYTES", 10**6)
    packed = zlib.compress(bytes(2 * 10**6))
    with pytest.raises(PowervarsError, match="limit of 1 MB"):
        read_data(file(mat({}) + struct.pack("<II", 15, len(packed)) + packed))


def damaged(rng):
    content = rng.choice([*SAME_TABLE.values(), *TWO_RUNS.values()])
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content))
        content[at : at + 1] = rng.choice(
            [rng.randbytes(1), rng.randbytes(1), b"", b"\n", b"\t", b"9", b"\0"]
        )
    return bytes(content)


def test_damaged_files_give_tables_or_a_message(file, seed=0, count=150):
    rng = random.Random(seed)
    for _ in range(count):
        try:
            runs = read_runs(file(damaged(rng)), skip_stray=rng.random() < 0.3)
        except PowervarsError:
            continue
        assert all(np.isfinite(run.iloc[:, 0]).all() for run in runs)


@pytest.mark.parametrize("rows", ["a,b\n2.5,7\n3.5,9\n", "index,a\n0,2.5\n1,3.5\n"])
def test_dt_keeps_the_start_that_the_file_gives(file, rows):
    assert_allclose(read_data(file("Start: -3 ms\n" + rows), dt=0.002)["t"], [-0.003, -0.001])


@pytest.mark.parametrize("mark", "-_ T")
def test_stamps_with_dashes(file, mark):
    table = read_data(file(f"stamp,x\n2024-02-28{mark}23-59-35,2.5\n2024-03-01{mark}00-00-05,3.5\n"))
    assert table.to_numpy().tolist() == [[0, 2.5], [86430, 3.5]]


def test_each_channel_has_its_vertical_unit(file):
    head = "Model,MSO\nVertical Units,V,A,V\nVertical Scale,2,0.5,2\n,,,\nTIME,CH1,CH2,CH3\n"
    table = read_data(file(head + "0,0.25,0.5,12\n0.001,0.75,0.25,-7\n"))
    assert table.attrs["units"] == {"TIME": "s", "CH1": "V", "CH2": "A"}  # CH3 holds counts


def test_a_table_of_sensitivities_is_passed_over(file):
    text = (
        "Title: rc\nPlotname: Transient Analysis\nFlags: real\nNo. Variables: 2\nNo. Points: 2\nVariables:\n"
        "\t0\ttime\ttime\n\t1\tOUT\tvoltage\nValues:\n0\t0.0\n\t2.5\n\n1\t0.5\n\t3.5\n\n"
    )
    table = "TIME,{V(OUT)},d_{V(OUT)}/d_R1:R_adj\n0.25,3.0,0.125\n"
    assert read_data(file(text + table)).to_numpy().tolist() == [[0, 2.5], [0.5, 3.5]]
    with pytest.raises(PowervarsError, match="damaged"):
        read_data(file(text.replace("\t3.5\n", "") + table))


@pytest.mark.parametrize("heading", ["freq_mhz", "Frequency (mhz)"])
def test_megahertz_in_lower_case_is_not_taken_for_millihertz(file, heading):
    path = file(f"{heading},gain\n2,-3\n4,-1\n")
    with pytest.raises(PowervarsError, match="MHz or in mHz"):
        read_data(path)
    assert_allclose(read_data(path, units={heading: "MHz"}).iloc[:, 0], [2e6, 4e6])


def swept(form, axis):
    if form == "text":
        return "v1,y\n" + "".join(f"{x},{row}\n" for row, x in enumerate(axis))
    body = b"".join(struct.pack("<df", x, row) for row, x in enumerate(axis))
    raw = ltspice("" if form == "nested" else "stepped", len(axis), body)
    names = ("time\ttime", "time\ttime" if form == "tran" else "v1\tvoltage")
    return raw.replace(*(name.encode("utf-16-le") for name in names))


@pytest.mark.parametrize(
    ("form", "runs"),
    [
        ("dc", [[2], [2, 9], [2, 9]]),
        ("dc", [[2, 9], [2, 9], [2, 9]]),
        ("dc", [[9, 5, 2], [9], [9, 5], [9, 5, 2], [9, 5]]),
        ("dc", [[2, 9, 5], [2, 9, 5]]),
        ("nested", [[2, 9], [2, 9]]),
        ("nested", [[2, 5, 9, 5, 2]]),
        ("tran", [[0], [0, 2, 2, 3], [0, 3]]),
        ("text", [[9, 7, 5, 2], [9, 7, 5]]),
        ("text", [[2, 2, 5, 5, 9, 9, 5, 5, 2, 2]]),
        ("text", [[2, 2, 5, 5, 9, 9], [2, 2, 5, 5, 9, 9]]),
        ("text", [[2, 5, 9], [2.5, 5, 7, 9]]),
    ],
)
def test_the_axis_divides_runs(file, form, runs):
    found = read_runs(file(swept(form, sum(runs, []))), axis=0 if form == "text" else None)
    assert [list(run.iloc[:, 0]) for run in found] == runs
    if form != "text" and len(runs) > 1:
        assert [run.attrs["step"] for run in found] == [(k + 1, len(runs)) for k in range(len(runs))]


@pytest.mark.parametrize(
    ("form", "axis", "message"),
    [
        ("dc", [2, 9, 2, 2, 9, 2], "told apart"),
        ("dc", [2, 5, 9, 3, 5, 9], "told apart"),
        ("text", [2, 2, 5, 9, 2, 5, 9], "again in line 3"),
        ("text", [2, 9, 2, 9], "again in line 4"),
        ("text", [2, 5, 9, 2], "whole runs"),
    ],
)
def test_doubtful_runs_are_refused(file, form, axis, message):
    with pytest.raises(PowervarsError, match=message):
        read_runs(file(swept(form, axis)), axis=0)


@pytest.mark.parametrize("separator", [",", "\t", ";", "   "])
@pytest.mark.parametrize("form", ["{}{}{}i", "({}{}{}j)", "{} {} {}i", "[ {} {} {}j ]", "{}{}{}*I"])
def test_complex_cells_as_sums(file, separator, form):
    cells = ["3", form.format("0.996", "-", "6.26e-2"), form.format("-2E+1", "+", "4"), "-0.5j", "NaN"]
    text = f"f{separator}out\n" + "".join(f"{10 * k}{separator}{c}\n" for k, c in enumerate(cells, 1))
    table = read_data(file(text.replace(".", ",") if separator == ";" else text), skip_stray=True)
    assert_allclose(table["out"], [3, 0.996 - 0.0626j, -20 + 4j, -0.5j, np.nan])


def test_a_complex_array_from_numpy(file):
    np.savetxt(stream := io.BytesIO(), rows := [[20, 2 - 3j], [40, -5j], [80, 7]], header="f out")
    assert_allclose(read_data(file(stream.getvalue())), rows)


def test_what_is_not_complex(file):
    assert read_data(file("t,E\n0,5J\n2,7J\n")).attrs["units"]["E"] == "J"
    with pytest.raises(PowervarsError, match="line 4 has '2-3'"):
        read_data(file("f,out\n10,2+3i\n20,2+4i\n30,2-3\n"))
