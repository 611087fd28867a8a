"""`read_data` on synthetic tables in many layouts, and on files saved by instruments."""

import datetime
import random
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
from numpy.testing import assert_allclose

from elements.core.errors import PowervarsError
from elements.core.units import read_unit
from powervars.formats.data import read_data

NAN = np.nan
ROWS = [[0.0, 2.5], [0.5, -3.25], [1.5, 1200.5]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_data(path, **options)

    return read


LAYOUTS = [
    "t,x\n0,2.5\n0.5,-3.25\n1.5,1200.5\n",
    "t,x\r\n0,2.5\r0.5,-3.25\n1.5,1200.5",
    "x,t\n2.5,0\n-3.25,0.5\n1200.5,1.5\n",
    "t\tx\n0\t2,5\n0,5\t-3,25\n1,5\t1200,5\n",
    "sep=;\nt;x;\n0;2,5;\n0,5;−3,25;\n1,5;1.200,5;\n;;\n",
    '"t","x"\n"0","2,5"\n"0,5","-3,25"\n"1,5","1200,5"\n',
    't, x\n0, 2.5\n  \n0.5, -3.25\n1.5, "1,200.5"\n',
    "t,\tx\n0,\t2.5\n0.5,\t-3.25\n1.5,\t1200.5\n",
    "# t x\n  0   2.5\n# paused\n0.5 \t-3.25 \n1.5  1.2005e3\n",
    "Time response of the meter\n\nt x\n--- ---\n0 2.5\n0.5 -3.25\n1.5 1200.5\n",
    "Run 3, bench 2\nDate,2025-03-04\nPoints,3\n\nt,x\n0,2.5\n0.5,-3.25\n1.5,1200.5\n",
    "2025-03-04\n3\nt,x\n# started\n0,2.5\n0.5,-3.25\n1.5,1200.5\n",
    "t,x,note\n0,2.5,heater is on\n0.5,-3.25\n1.5,1200.5,off\n",
    "t,x,,Gain,20\n0,2.5,,Range,5\n0.5,-3.25,,,\n1.5,1200.5,,,\n",
    ",,\n,t,x\n,0,2.5\n,0.5,-3.25\n,1.5,1200.5\n",
    "```\nt|x\n0|2.5\n0.5|-3.25\n1.5|1200.5\n```\n",
    "t,x\r\n0,2.5\r\n\r\n0.5,-3.25\r\n# paused\r\n1.5,1200.5\r\n,,,,,\r\n\r\n",
    "Run 3\rt,x\r0,2.5\r# paused\r0.5,-3.25\r\r1.5,1200.5\r# end",
    "Clock,Sensor\nt,x\n0,2.5\n0.5,-3.25\n1.5,1200.5\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_layouts_give_the_same_table(read, text):
    table = read(text)
    assert list(table) == ["t", "x"]
    assert table.to_numpy().tolist() == ROWS
    assert list(table.index) == [0, 1, 2]
    assert table.attrs["units"] == {"t": "s"}


@pytest.mark.parametrize("top", ["", "Run 3\n", "Points 3\n", "gain: 2.5\n", "% from the bench\n"])
def test_a_file_without_headings_gets_plain_names(read, top):
    table = read(top + "0 2.5\n0.5 -3.25\n1.5 1200.5\n", time=0 if top else None)
    assert list(table) == ["t", "y1"]
    assert table.to_numpy().tolist() == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    table = read("Zeit (µs);Kühler (°C)\n0;20,5\n250;21,5\n".encode(encoding))
    assert table.attrs["units"] == {"Zeit": "s", "Kühler": "degC"}
    assert table.to_numpy().tolist() == [[0, 20.5], [250e-6, 21.5]]


@pytest.mark.parametrize(
    "text",
    [
        "time (ms),angle (deg.)\n0,3\n20,4\n",
        "time [msec],angle [°]\n0,3\n20,4\n",
        "time(ms),angle(Degrees)\n0,3\n20,4\n",
        "time_ms,angle / deg\n0,3\n20,4\n",
        "time in ms;angle/°\n0;3\n20;4\n",
        "time,angle\nms,deg\n0,3\n20,4\n",
        "time,angle\nms,deg\n,Avg\n0,3\n20,4\n",
        "time angle\n(ms) (deg)\n0 3\n20 4\n",
        "time (ms) angle (deg)\n0 3\n20 4\n",
        "# time [ms], angle [deg]\n0 3\n20 4\n",
        "time,angle\n0 ms,3°\n20 ms,4°\n",
        '"time\n(ms)","angle\n(deg)"\n0,3\n20,4\n',
    ],
)
def test_units_wherever_they_are_written(read, text):
    table = read(text)
    assert table.attrs["units"] == {"time": "s", "angle": "deg"}
    assert table.to_numpy().tolist() == [[0, 3], [0.02, 4]]


@pytest.mark.parametrize(
    ("heading", "name", "unit"),
    [
        *[
            (name, name, None)
            for name in ["v(out)", "i(V1)", "v(a,b)", "V(in)", "v(m)", "I(C)", "x(t)", "dx/dt"]
        ],
        *[(name, name, None) for name in ["level (raw)", "probe (a)", "gain [2]", "h", "x (est)"]],
        ("v (m/s)", "v", "m/s"),
        ("V(mV)", "V", "mV"),
        ("v(a,b) [V]", "v(a,b)", "V"),
        ("K.torque [N*m]", "K.torque", "N*m"),
        ("Gain (DB)", "Gain", "dB"),
        ("G [S]", "G", "S"),
        ("U (Volt)", "U", "V"),
        ("Temp (C)", "Temp", "degC"),
        ("T1.charge [C]", "T1.charge", "C"),
        ("Acceleration (g)", "Acceleration", "standard_gravity"),
        ("b [N*m/(rad/s)]", "b", "N*m/(rad/s)"),
        ("ratio [-]", "ratio", None),
    ],
)
def test_a_heading_is_a_name_and_perhaps_a_unit(read, heading, name, unit):
    table = read(f't [s],"{heading}"\n0,3\n0.5,4\n')
    assert list(table) == ["t", name]
    assert table.attrs["units"].get(name) == unit
    assert read_unit(unit or "s").scale > 0


def test_numbers_read_back(read):
    rng = np.random.default_rng(3)
    rows = np.column_stack(
        [np.sort(rng.random(200)), rng.normal(size=200) * 10.0 ** rng.integers(-9, 9, 200)]
    )
    assert_allclose(read("".join(f"{t!r},{x!r}\n" for t, x in rows.tolist())), rows, rtol=1e-11)


def test_names_and_units_from_the_caller(read):
    table = read("Angle (deg),Time (ms),U\n3,0,5\n4,20,6\n", names=["theta", "when", "u"], units={"u": "mV"})
    assert list(table) == ["when", "theta", "u"]
    assert table.attrs["units"] == {"when": "s", "theta": "deg", "u": "mV"}
    assert_allclose(read("0,3\n2,4\n", units={"t": "min"})["t"], [0, 120])


def test_the_table_can_be_changed(read):
    table = read("t,x\n0,2\n0.5,4\n")
    table.loc[0, "x"] = 7
    table.loc[0, "t"] = -2
    assert table.to_numpy().tolist() == [[-2, 7], [0.5, 4]]


@pytest.mark.parametrize(
    "heading", ["millis", "timeMs", "uptime_ms", "Time (ms) Run #2", "TIME [MS]", "t/ms"]
)
def test_the_unit_of_time_is_never_overlooked(read, heading):
    assert_allclose(read(f"{heading},x\n0,3\n20,4\n").iloc[:, 0], [0, 0.02])


def test_flags_and_sparse_columns_are_kept(read):
    table = read("t,on,event,level\n0,True,kick,3\n0.5,False,,\n1.5,False,,\n")
    assert_allclose(table, [[0, 1, 3], [0.5, 0, NAN], [1.5, 0, NAN]])


def test_repeated_names_are_kept_apart(read):
    assert list(read("t,x,x\n0,2,3\n0.5,4,5\n")) == ["t", "x", "x_2"]


def test_gaps_become_nan_and_keep_their_rows(read):
    table = read("t,x,y\n0,,\n0.5,n/a,3\n\n1.5,2,-\n2,#N/A,4\n")
    assert_allclose(table, [[0, NAN, NAN], [0.5, NAN, 3], [1.5, 2, NAN], [2, NAN, 4]])
    assert_allclose(read("x\n3\nNaN\n5\n", dt=0.5), [[0, 3], [0.5, NAN], [1, 5]])


@pytest.mark.parametrize(
    ("times", "options", "seconds"),
    [
        (["23:59:58.5", "23:59:59", "00:00:01.25"], {}, [0, 0.5, 2.75]),
        (["23:59:58,5", "23:59:59", "00:00:00,25", "00:01:02"], {}, [0, 0.5, 1.75, 63.5]),
        (["11:59:58 AM", "12:00:01 PM", "1:00:00 PM"], {}, [0, 3, 3602]),
        (["2025-03-30T01:59:59+01:00", "2025-03-30T03:00:01+02:00"], {}, [0, 2]),
        (["31.12.2024 23:59:59,5", "01.01.2025 00:00:01"], {}, [0, 1.5]),
        (["3/4/2025 10:00", "3/4/2025 10:02"], {}, [0, 120]),
        (["3/4/2025 10:00", "4/4/2025 10:00"], {"dayfirst": True}, [0, 86400]),
        (["3/4/2025 10:00", "4/4/2025 10:00"], {"dayfirst": False}, [0, 31 * 86400]),
        (["28 Feb 2024 10:00:00", "1 Mar 2024 10:00:00"], {}, [0, 2 * 86400]),
        (["59:58.5", "60:01.0"], {}, [0, 2.5]),
        (["10:15", "10:45"], {"units": {"time": "min"}}, [0, 1800]),
        (["10:15", "10:45"], {"units": {"time": "s"}}, [0, 30]),
        (["1700000000.25", "1700000001.5"], {}, [0, 1.25]),
        (["45365.25", "45365.5"], {"units": {"time": "day"}}, [0, 21600]),
    ],
)
def test_clock_times_count_from_the_first_row(read, times, options, seconds):
    table = read("time;x\n" + "".join(f"{time};7\n" for time in times), **options)
    assert_allclose(table["time"], seconds)


def test_date_and_time_in_columns_of_their_own(read):
    table = read("Date Time x\n2025-01-31 23:59:00 3\n2025-02-01 00:01:00 4\n")
    assert table.to_dict("list") == {"Time": [0, 120], "x": [3, 4]}


@pytest.mark.parametrize(
    ("text", "options", "seconds"),
    [
        ("time,x\n0,5\n1,3\n2,4\n", {}, [0, 1, 2]),
        ("0,5\n1,3\n2,4\n", {"names": ["t", "x"]}, [0, 1, 2]),
        ("0,5\n1,3\n2,4\n", {"time": 0}, [0, 1, 2]),
        ("1,5\n2,3\n4,4\n5,4\n", {"dt": 0.5}, [0, 0.5, 1.5, 2]),
        ("x\n5\n3\n4\n", {"dt": 0.5}, [0, 0.5, 1]),
        ("# dt = 2 ms\nsample,x\n0,5\n1,3\n2,4\n", {"names": ["t", "x"]}, [0, 0.002, 0.004]),
        ("Sample interval,0.25\n\nx\n5\n3\n4\n", {}, [0, 0.25, 0.5]),
    ],
)
def test_time_from_a_count(read, text, options, seconds):
    table = read(text, **options)
    assert table.shape[1] == 2
    assert_allclose(table.iloc[:, 0], seconds)


LONG = "t,x\n" + "".join(f"{row / 2},3\n" for row in range(1500))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("0,5\n1,3\n2,4\n", {}, "counts the rows.*dt="),
        ("sample,x\n0,5\n10,3\n20,4\n", {"names": ["t", "x"]}, "counts the rows.*dt="),
        ("time (samples),x\n0,5\n1,3\n2,4\n", {}, "counts the rows.*dt="),
        ("u,x\n3,5\n2,3\n4,4\n", {}, "dt=.*time="),
        ("u (V),x\n0.5,5\n2,3\n4,4\n", {}, "dt=.*time="),
        ("t,x\n0,5\n0.5,3\n", {"dt": 2}, "Leave out dt="),
        ("time (jiffies_),x\n0,5\n3,3\n", {}, "units="),
        ("time,x\n1700000000000,5\n1700000000020,3\n", {}, "units="),
        ("time,x\n10:15,5\n10:45,3\n", {}, "hours and minutes.*units="),
        ("time,x\n3/4/2025,5\n4/4/2025,3\n", {}, "dayfirst="),
        ("t;x\n0;1,250\n2;1,375\n", {}, "decimal="),
        ("x\n0,5\n2,75\n", {"dt": 2}, "decimal=.*separator="),
        ("t,x\n0,5,2,25\n1,5,3,75\n", {}, "headings.*4 cells"),
        ("t,x\n0,5\n0.5,oops\n1.5,4\n", {}, "line 3 has 'oops' in the column 'x'"),
        ("t,x\noops,5\n0.5,3\n1.5,4\n", {}, "line 2 has 'oops'"),
        ("oops,5.5\n0.5,3\n1.5,4\n", {}, "line 1 has 'oops'"),
        ("t,x\n0,oops\n0.5,3\n1.5,4\n", {}, "line 2 has 'oops'"),
        ("t,x\n0,5\n0.5,3\nt,x\n1.5,4\n", {}, "line 4 has 't'"),
        ("t,x\n0,5\n\n0.5\n1.5,4\n", {}, "line 4 has 1 cell"),
        ("t,x\n0,5\n0.5,3,7\n1.5,4\n", {}, "line 3 has 3 cell"),
        ('t,x\n0,5\n0.5,"3\n1.5,4\n2,"5\n', {}, "line 3 opens a quotation"),
        ("t,x\n0,5\n,3\n1.5,4\n", {}, "line 3 has no time"),
        ("t,x\n0,5\n2,3\n1.5,4\n", {}, "backwards at line 4"),
        ("t,x,y\n0,5,\nRESET,,\n2,3,4\n3,4,5\n4,5,6\n", {}, "line 3 has 'RESET'"),
        ("0.1,5\nrestart\n0.5,3,4\n1.5,4,5\n", {}, "line 1 has 2 cell"),
        ("t,x\n0,5\n0.5,OVER\n1.5,OVER\n", {}, "line 3 has 'OVER'"),
        ("Voltage,x\n0.1,5\n0.2,3\n", {}, "dt=.*time="),
        ("Vc,Vr\n0.1,4.9\n1.9,3.1\n3.1,1.9\n3.8,1.2\n", {}, "no column is headed as time"),
        ("0,5\n1.9,3.1\n3.1,1.9\n3.8,1.2\n", {}, "no column is headed as time"),
        ("x,lag (ms)\n5,2\n3,4\n4,6\n", {}, "no column is headed as time"),
        ("0.5\n1.0\n1.5\n2.0\n", {}, "no column is headed as time"),
        ("0 2 0 3\n0.1 4 0.1 5\n0.2 6 0.2 7\n", {}, "axis=0"),
        ("time,x\n45365.25,5\n45365.5,3\n", {}, "spreadsheet's date.*units="),
        ("0," * 2000 + "\n" * 200_000 + "2,3", {}, "limit of 100,000,000 cells"),
        (LONG + "800,oops\n", {}, "line 1502 has 'oops'"),
        (LONG + "800\n", {}, "line 1502 has 1 cell"),
        (LONG + "800,3,4\n", {}, "line 1502 has 3 cell"),
        (LONG + "800,3,4,5\n", {}, "line 1502 has 4 cell"),
        ("t,x\n0,5\n", {"names": ["t"]}, "1 names.* 2 columns"),
        ("t,x\n0,5\n", {"time": "X"}, "Did you mean 'x'"),
        ("t,x\n0,5\n", {"units": {"x": "blobs_"}}, "not a unit"),
        ("t,x\n0,5\n", {"dt": -2}, "dt must be a positive"),
        ("t,x\n0,5\n", {"names": "tx"}, "names must be a list"),
        ("t,x\n", {}, "no row of numbers"),
        (" \n", {}, "empty"),
        ("", {}, "empty"),
        ("0," * 6000, {}, "limit of 5000 columns"),
        ("0" * 600_000, {}, "longer than the limit"),
        (b"\x00\x00\x02\xff", {}, "Save it as plain text"),
        (b"PK\x03\x04junk", {}, "not a sound xlsx"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_what_is_doubtful_gets_a_message(read, text, options, message):
    with pytest.raises(PowervarsError, match="(data.csv|read_data): .*" + message):
        read(text, **options)


def test_arguments_settle_what_is_doubtful(read):
    assert list(read("t;x\n0;1,250\n2;1,375\n", decimal=",")["x"]) == [1.25, 1.375]
    assert list(read("t;x\n0;1,250\n2;1,375\n", decimal=".")["x"]) == [1250, 1375]
    assert list(read("x\n0,5\n2,75\n", decimal=",", dt=2)["x"]) == [0.5, 2.75]
    assert list(read("100,20\nt,x\n0,5\n2,7\n", skip=1)["x"]) == [5, 7]
    with pytest.raises(PowervarsError, match="line 4 has 'oops'"):
        read("100,20\nt,x\n0,5\n2,oops\n3,7\n", skip=1)


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(PowervarsError, match="no such file"):
        read_data(tmp_path / "absent.csv")
    with pytest.raises(PowervarsError, match="folder"):
        read_data(tmp_path)


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "runs.xlsx"
    start = datetime.datetime(2025, 3, 4, 10)
    later = start + datetime.timedelta(seconds=2.5)
    for row in [["Cooling"], [], ["Time", "T\n(°C)", "u"], [start, 80.5, None], [later, 79.25, 3]]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Taken on bench 2"])
    book.save(path)
    table = read_data(path)
    assert_allclose(table, [[0, 80.5, NAN], [2.5, 79.25, 3]])
    assert table.attrs["units"] == {"Time": "s", "T": "degC"}

    second = book.create_sheet("Second")
    for row in ROWS:
        second.append(row)
    book.save(path)
    with pytest.raises(PowervarsError, match="sheet="):
        read_data(path)
    assert read_data(path, sheet="Second").to_numpy().tolist() == ROWS


def test_a_file_without_units_does_not_load_pint(tmp_path):
    (tmp_path / "plain.csv").write_text("A title,by me\nt,v(out)\n0,2\n0.5,3\n")
    code = (
        "import sys, powervars.formats.data as d; d.read_data('plain.csv'); sys.exit('pint' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def mutated(rng):
    seeds = [
        *LAYOUTS,
        "time (ms);T [°C]\n3/4/2025 10:00:01;2,5\n3/4/2025 10:00:02;3\n",
        "dt,2\nn,x\n0,2\n1,3\n",
    ]
    pieces = [
        *',;\t\n\r "#:-./()[]e0',
        "1e999",
        "NaN",
        "10:00",
        "2025-01-01",
        "°",
        "time",
        "٣",
        "\x0c",
        "9" * 30,
    ]
    content = bytearray(rng.choice(seeds).encode())
    for _ in range(rng.randint(1, 6)):
        at = rng.randrange(len(content) + 1)
        piece = rng.choice(pieces).encode() if rng.random() < 0.9 else rng.randbytes(2)
        content[at : at + rng.choice([0, 0, 1, 5])] = piece * rng.choice([0, 1, 1, 1, 3])
    return bytes(content)


def test_any_bytes_give_a_table_or_a_message(read):
    rng = random.Random(5)
    tables = 0
    for _ in range(400):
        try:
            table = read(mutated(rng), **rng.choice([{}, {}, {"dt": 0.5}, {"time": 0}]))
        except PowervarsError:
            continue
        tables += 1
        assert (table.dtypes == "float64").all()
        assert table.iloc[:, 0].is_monotonic_increasing
    assert tables > 20


@pytest.mark.parametrize(
    ("file", "rows", "first", "step", "unit"),
    [
        ("instruments/tektronix_tbs1052b_F0000CH1.CSV", 2500, [-0.0054, -6.0], 4e-6, "V"),
        ("instruments/keysight_scope_12.csv", 1000, [-0.23, -0.27135, -0.205875], 5e-4, "V"),
        ("instruments/rigol_2ch.csv", 3000, [-1.6e-6, -2.7e-4, 2.0], 2e-9, "V"),
        ("instruments/labview_rlc.csv", 800, [0, 4.422099, 0.01439159], 2e-6, None),
        ("instruments/phyphox_gyroscope.csv", 1170, [0, 0.01419502217, -0.2154017091], 9.969e-3, "rad/s"),
        ("fits/reading18data.txt", 7501, [0, 0.19051002], 1e-4, None),
        ("fits/capchargedata.txt", 1611, [0.001, 0], 2e-3, None),
        ("fits/tclab_sine_test_5min_period.csv", 901, [0, 22.2, 22.2, 50, 0], 1.0, None),
    ],
)
def test_reference_files(reference_data, file, rows, first, step, unit):
    table = read_data(reference_data / file)
    assert len(table) == rows
    assert_allclose(table.iloc[0, : len(first)], first)
    assert_allclose(table.iloc[:, 0].diff().median(), step, rtol=1e-3)
    assert table.attrs["units"].get(table.columns[1]) == unit


def test_the_cascaded_tanks_need_a_step(reference_data):
    path = reference_data / "fits/cascaded_tanks.csv"
    with pytest.raises(PowervarsError, match="dt="):
        read_data(path)
    table = read_data(path, dt=4)
    assert list(table) == ["t", "uEst", "uVal", "yEst", "yVal", "Ts"]
    assert_allclose(table["t"], 4 * np.arange(1024))


def long_log(late, encoding="utf-8"):
    """Over 2 MB of plain rows, with one more line near the end."""
    rows = [f"{k / 8},{k % 7}.25" for k in range(200_000)]
    return "\n".join(["t,x", *rows[:-2], late, *rows[-2:], ""]).encode(encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("late", ["", "# 20 °C", "// paused", "24999.7,–", '"24999.7", NaN'])
def test_what_comes_late_in_a_large_file_is_read_too(read, late, encoding):
    table = read(long_log(late, encoding)).dropna()
    assert_allclose(table["x"], np.arange(200_000) % 7 + 0.25)


@pytest.mark.parametrize(
    ("late", "message"),
    [
        ("24999.7,2,3", "line 200000 has 3 cell"),
        ("24999.7", "line 200000 has 1 cell"),
        ("24999.7,2°", "line 200000 has '2°'"),
        ('24999.7,"2', "line 200000 opens a quotation"),
        ('24999.7,"2\n"', "line 200000 opens a quotation"),
        ("24999.7\0\0\0,2", "line 200000 holds a NUL"),
    ],
)
def test_a_late_flaw_in_a_large_file_is_reported(read, late, message):
    with pytest.raises(PowervarsError, match=message):
        read(long_log(late, "cp1252"))
