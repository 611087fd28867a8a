"""Headings, blocks and time stamps in the manner of particular instruments. All the numbers are synthetic."""

import re
import struct
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.io import savemat
from scipy.sparse import csc_array

from elements.core.errors import PowervarsError
from powervars.analysis.fit.column_units import settle_unit
from powervars.formats.data import read_data, read_runs


@pytest.fixture
def read(tmp_path):
    def read(text, reader=read_data, **options):
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return reader(tmp_path / "data", **options)

    return read


def rows(pattern, count=6):
    return "".join(pattern(i) + "\n" for i in range(count))


def units(table):
    return [table.attrs["units"].get(name) for name in table][1:]


@pytest.mark.parametrize(
    ("headings", "expected"),
    [
        ("i_mA;v_mv;C / uF", ["mA", "mV", "uF"]),
        ("v_mm/s;a_mps2;speed_mph", ["mm/s", "m/s^2", "mph"]),
        ("temp_C;angle_rad;torque_nm", ["degC", "rad", "N*m"]),
        ("I_MA;Ip_MA;P_MW", ["mA", "MA", "MW"]),
        ("v_C;Q_rad;x_bar", [None, None, None]),
        ("T_H;T_C;V_cm", [None, None, None]),
        ("Temp, °F (S/N: 7);RH, % (S/N: 7);102 (VDC)", ["degF", "%", "V"]),
    ],
)
def test_units_within_headings(read, headings, expected):
    assert units(read(f"t;{headings}\n0;2;3;4\n0.5;5;6;7\n")) == expected


@pytest.mark.parametrize(
    "headings", ["Time,Temperature,\n(min),Cup (°C),Room (°C)", "Time (min),Temperature (°C),\n,Cup,Room"]
)
def test_a_heading_that_spans_columns(read, headings):
    table = read(f"{headings}\n0,80,21\n0.5,78,22\n")
    assert table.to_dict("list") == {"Time": [0, 30], "Cup": [80, 78], "Room": [21, 22]}
    assert units(table) == ["degC", "degC"]


@pytest.mark.parametrize(
    ("text", "hertz", "expected"),
    [
        ("# MHz S MA R 50\n10 0.3 90\n20 0.3 0", 1e7, {"S11": 0.3j}),
        ("! note\n# khz s db\n!freq a b\n10 -20 180 ! note\n20 0 0", 1e4, {"S11": -0.1}),
        ("!\r# Z RI R 75\r2 2 -4\r3 0 0", 2e9, {"Z11": 150 - 300j}),
        ("# Hz S RI R 50\n5 2 0 3 0 4 0 5 0", 5, {"S11": 2, "S21": 3, "S12": 4, "S22": 5}),
        ("# Hz S RI R 50\n5 2 0 3 0 4 0\n5 0 6 0 7 0\n8 0 9 0 0 2", 5, {"S12": 3, "S21": 5, "S33": 2j}),
    ],
)
def test_touchstone(read, text, hertz, expected):
    table = read(text)
    assert (table.attrs["axis"], table["f"][0]) == ("frequency", hertz)
    assert_allclose(table.loc[0, list(expected)], list(expected.values()), atol=1e-12)


def test_channels_in_blocks_side_by_side(read):
    def block(i, name, unit, step):
        settings = [f"Sample Interval,{step}", f"Source,{name}", f"Vertical Units,{unit}", *[","] * 3]
        return f"{settings[i]},,{(i - 2) * step},{i * i + 0.5},"

    table = read(rows(lambda i: f"{block(i, 'CH1', 'V', 0.25)},{block(i, 'CH2', 'A', 0.25)}"))
    assert table["t"][0] == -0.5
    assert table.attrs["units"] == {"t": "s", "CH1": "V", "t_2": "s", "CH2": "A"}
    runs = read(rows(lambda i: f"{block(i, 'CH1', 'V', 0.25)},{block(i, 'REF', 'V', 0.5)}"), read_runs)
    assert [run["t"][0] for run in runs] == [-0.5, -1]


def test_settings_among_the_headings(read):
    table = read("CH4V,t0 =-2.0e+00, tInc = 2.5e-01,\n3.5,,\n4.5,,\n")
    assert table.to_dict("list") == {"t": [-2, -1.75], "CH4V": [3.5, 4.5]}


SWEEP = "Pt,Time,Freq,Zreal,Zimag\n" + rows(lambda i: f"{i},{3 * i},{10 ** (5 - i)},{i + 2},-7")


def test_a_swept_frequency_is_the_axis_only_beside_a_response(read):
    assert read(SWEEP).attrs["axis"] == "frequency"
    assert read(SWEEP.replace("Zreal,Zimag", "speed,load")).attrs["axis"] == "time"
    with pytest.raises(PowervarsError, match=r"axis='Freq'.*time=1"):
        read(SWEEP + "6,20,500,2,3\n")


def test_each_of_several_tables_is_offered(read):
    first, last = rows(lambda i: f"{i / 2},3"), rows(lambda i: f"{i / 4},4,5", 7)
    text = f"Cell 2\nt,V\n{first}SWEEP\n{SWEEP}Stopped\nt,V,I\n{last}" + "<end>\n" * 5
    with pytest.raises(PowervarsError, match="3 runs") as error:
        read(text)
    tables = [read(text, run=int(run)) for run in re.findall(r"run=(\d+)", str(error.value))]
    assert [table.shape for table in tables] == [(6, 2), (6, 5), (7, 3)]
    assert tables[2].attrs["skipped"] == [26, 27, 28, 29, 30]


@pytest.mark.parametrize(
    "text",
    [
        "Time,x\n" + rows(lambda i: f"03/13/2024 11:58:{i // 5:02}:{i % 5 * 200:03},{-i}"),
        "No,Date&Time,ms,x\nNO.,Time,ms,V\n"
        + rows(lambda i: f"{i},2024/03/13 11:58:{i // 5:02},{i % 5 * 200},- {i}.0"),
        "Time,ms,x\n" + rows(lambda i: f"2024-03-13 11:58:{i // 5:02},{i % 5 * 200},{-i}"),
        rows(lambda i: f"I ({200 * i}) adc: x: {-i} V"),
    ],
)
def test_milliseconds(read, text):
    table = read(text)
    assert_allclose(table.iloc[:, 0], 0.2 * np.arange(6))
    assert list(table["x"]) == [0, -1, -2, -3, -4, -5]


def test_readings_that_share_a_name(read):
    table = read(
        rows(lambda i: f"t={i} s, T: 20.0°C 68.0°F, Acc X: 2, Y: 3 m/s^2, Gyro X: 4, Y: 5, Z: 6 deg/s")
    )
    assert list(table) == ["t", "T", "T_2", "Acc X", "Acc Y", "Gyro X", "Gyro Y", "Gyro Z"]
    assert units(table) == ["degC", "degF", "m/s^2", "m/s^2", "deg/s", "deg/s", "deg/s"]


@pytest.mark.parametrize("cells", ["11h58m0{0},3", "{0},({0})"])
def test_no_argument_is_suggested_that_cannot_help(read, cells):
    with pytest.raises(PowervarsError, match="every cell") as error:
        read("Time,x\n" + rows(cells.format))
    assert "=" not in str(error.value).rpartition("data:")[2]


def test_stray_text_in_a_column_of_few_numbers_can_be_skipped(read):
    text = "t,x,dose\n0,2,\n0.5,3,7\n1,4,\n1.5,5,oops\n2,6,\n2.5,7,\n"
    with pytest.raises(PowervarsError, match="skip_stray=True"):
        read(text)
    table = read(text, skip_stray=True)
    assert (list(table["x"]), table.attrs["skipped"]) == ([2, 3, 4, 6, 7], [5])


def test_what_a_mat_file_loses_is_named(tmp_path):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    flags, texts = element(6, struct.pack("<II", 17, 0)), (b"speed", b"MCOS", b"timeseries")
    timeseries = element(14, flags + b"".join(element(1, text) for text in texts) + element(14, b""))
    path, sparse = tmp_path / "data.mat", csc_array(np.eye(3))
    savemat(path, {"t": [0, 0.5], "y": [2, 3], "K": sparse})
    path.write_bytes(path.read_bytes() + timeseries)
    with pytest.warns(UserWarning, match="'K' and 'speed'"):
        assert list(read_data(path)) == ["t", "y"]
    savemat(path, {"K": sparse})
    with pytest.raises(PowervarsError, match="'K'"):
        read_data(path)


@pytest.mark.parametrize("period", [1250, 2500])
def test_milliseconds_of_rows_over_a_second_apart(read, period):
    def log(ms):
        return "Time,ms,x\n" + "".join(f"11:58:{i * period // 1000:02},{ms[i]},{i}\n" for i in range(6))

    times = period * np.arange(6)
    assert_allclose(read(log(times % 1000)).iloc[:, 0], times / 1000)
    assert_allclose(read(log([12, 31, 14, 14, 55, 9])).iloc[:, 0], times // 1000)


def test_a_meter_that_changes_its_range(read):
    data = read("t=0ms I=120mA\nt=500ms I=1.237A\nt=750ms I=915mA\nt=1.5s I=40uA\n")
    assert_allclose(data, [[0, 120], [0.5, 1237], [0.75, 915], [1.5, 0.04]])


@pytest.mark.parametrize("mark", [", ", ";", "\t"])
def test_a_hash_heads_the_count_of_the_rows(read, mark):
    lines = ["#,Frequency (Hz),Gain (dB)", "1,10,-0.5", "2,30,-2.5", "3,90,-8.5"]
    table = read("\n".join(lines).replace(",", mark))
    assert list(table) == ["Frequency", "#", "Gain"] and table["Gain"].tolist() == [-0.5, -2.5, -8.5]


def test_headings_may_follow_a_label(read):
    table = read("Data:  3 Observations\n\nData:   y     x\n  7.5   2\n  9.5   5\n  9.75  6\n", time="x")
    assert table.to_dict("list") == {"x": [2, 5, 6], "y": [7.5, 9.5, 9.75]}


def test_the_row_at_the_trigger_is_at_zero(read):
    head = "X,CH1,Start,Increment,\nSequence,Volt,-2.000000e-04,1.000000e-06\n"
    table = read(head + "".join(f"{n},0.5,\n" for n in range(210)))
    assert table["t"][200] == 0 and table["t"][0] == pytest.approx(-2e-4)


def test_a_sweep_after_rows_without_excitation(read):
    hertz = [0] * 12 + [900, 300, 100, 30, 10]
    body = "".join(f"{10 * n}\t{f}\t{f and 2.5}\t{f and -40 / f}\n" for n, f in enumerate(hertz))
    table = read("Elapsed Time (s)\tFrequency (Hz)\tZre (ohms)\tZim (ohms)\n" + body)
    assert table.attrs["axis"] == "frequency" and table.iloc[:, 0].tolist() == hertz


def test_a_byte_order_mark_on_every_line(read):
    lines = ['"Time","Flow"', '"2025-03-04 11:26:14.5",2.5', '"2025-03-04 11:27:15.0",3.5']
    table = read("".join(f"\ufeff{line}\n" for line in lines))
    assert table.to_dict("list") == {"Time": [0, 60.5], "Flow": [2.5, 3.5]}


@pytest.mark.parametrize("form", ["x[{}]", "x({})", "x [{}]", "A[1][{}]"])
def test_an_index_stays_in_the_name(read, form):
    names = ["time", *map(form.format, range(3))]
    assert list(read(",".join(names) + "\n" + rows(lambda i: f"{i / 10},2,3,4"))) == names


def test_a_unit_before_a_probes_position(read):
    names = ["t", "u (mm), Point: (0.1, 0)", "u (mm), Point: (0.2, 0)"]
    table = read(";".join(names) + "\n" + rows(lambda i: f"{i / 10};2;3"))
    assert list(table) == names and units(table) == ["mm", "mm"]


def test_spaces_after_every_sign(read):
    table = read("t,a,b\n" + rows(lambda i: f"{i / 10},+{20 + i:7.2f},-{i:7.2f}"))
    assert table["a"].tolist() == [*range(20, 26)] and table["b"].tolist() == [*range(0, -6, -1)]


def test_a_column_of_digits_is_not_dropped_in_silence(read):
    with pytest.warns(UserWarning, match=r"'b' is left out.*'\*20.5'"):
        assert list(read("t,a,b\n" + rows(lambda i: f"{i / 10},2,*{20.5 + i}"))) == ["t", "a"]


def test_the_labels_of_a_grace_plot_head_its_columns(read):
    head = (
        '# gmx\n@ xaxis  label "{}"\n@ yaxis  label "(K), (bar)"\n@ s0 legend "T"\n@ s1 legend "Pressure"\n'
    )
    body = rows(lambda i: f"{0.2 * i:.1f} {300 + i * i} 1.{i}")
    table = read(head.format("Time (ps)") + body)
    assert list(table) == ["Time", "T", "Pressure"] and units(table) == ["K", "bar"]
    assert_allclose(table["Time"], 0.2e-12 * np.arange(6))
    assert read(head.format("r (nm)") + body).attrs["axis"] == "sweep"


@pytest.mark.parametrize("headings", ["", "t,x\n"])
@pytest.mark.parametrize(
    ("line", "unit"),
    [
        ("# All times are in minutes", "min"),
        ("# We list the time (fs) first", "fs"),
        ("Units: ms and V", "ms"),
        ("% time/h against level", "h"),
        ("# t_us then x", "us"),
        ("Time base: hours", "h"),
        ("# Exposure time (ms): 20", None),
        ("# Settling time was 5 ms", None),
        ("# Contact us any time; min and max are in L/min and ms^-2", None),
    ],
)
def test_a_unit_of_time_in_the_header_does_not_pass_in_silence(read, headings, line, unit):
    text = f"{line}\n{headings}" + rows(lambda i: f"{0.5 * i},{i * i}")
    if unit:
        with pytest.raises(PowervarsError, match=re.escape(repr(line)) + r".*units=\{'t': \.\.\.\}"):
            read(text)
    assert read(text, units=unit and {"t": "s"}, time=None if unit or headings else 0)["t"][5] == 2.5


@pytest.mark.parametrize(
    ("head", "first", "unit"),
    [("Sample rate: 100 Hz\n", 0, "ms"), ("", 1_700_000_000 * 10**9, "ns")],
)
def test_bare_times_that_cannot_be_seconds_are_given_their_likely_unit(read, head, first, unit):
    with pytest.raises(PowervarsError, match=f"'time': '{unit}'"):
        read(head + "time,x\n" + rows(lambda i: f"{first + (10**7 if first else 10) * i},{i * i}"))


def test_a_cycler_whose_time_starts_again_at_each_step(read):
    text = "Time,Total Time,V\n" + rows(lambda i: f"00:00:0{i % 3},00:00:0{i},3.{i}")
    assert read(text).to_numpy()[:, :2].tolist() == [[i, i % 3] for i in range(6)]
    assert len(read(text, read_runs, time="Time")) == 2


def test_a_row_of_units_is_surer_than_a_suffix(read):
    table = read("t,T_hr,T_fs\ns,degC,\n" + rows(lambda i: f"{i / 2},{i * i},2"))
    assert units(table) == ["degC", None]


def test_fluent_picoscope_and_ec_lab(read):
    table = read('"a-rfile"\n("Time Step" "out" "flow-time")\n' + rows(lambda i: f"{i} {i * i} {i / 4}"))
    assert list(table) == ["flow-time", "Time Step", "out"] and table["flow-time"][4] == 1
    table = read("Time,Cs/µF,Fs\n0,2.5,1\n0.5,∞,2\n1,-∞,3\n1.5,3,4\n")
    assert table["Cs"].tolist() == [2.5, np.inf, -np.inf, 3] and units(table) == ["µF", None]


def test_a_second_time_that_is_not_read_is_left_out_with_a_warning(read):
    with pytest.warns(UserWarning, match="'elapsed' is left out"):
        table = read("time;elapsed;x\n" + rows(lambda i: f"{i / 2};0h 0m1{i}s;{i * i}"))
    assert list(table) == ["time", "x"]


@pytest.mark.parametrize(
    "head",
    [
        "Time - Load  /  Change in Length\n   s          °C\n",
        "            Time      Sample temperature\n",
    ],
)
def test_headings_whose_count_fits_by_chance_are_refused(read, head):
    text = head + rows(lambda i: f"  {70 + i}     {3 + i / 4:.2f}     {600 + 2 * i:.2f}")
    with pytest.raises(PowervarsError, match=r"do not line up with the 3 columns.*line 1.*names="):
        read(text)
    table = read(text, names=["n", "t", "T"], units={"T": "degC"})
    assert table.iloc[-1].tolist() == [4.25, 75, 610]
    with pytest.warns(UserWarning, match="units="):
        assert read(text, time=1).iloc[0, 0] == 3


def test_too_many_headings_are_counted_and_listed(read):
    text = "Freq\tG\tTemp\tStrain\nrad/s\tPa\t°C\t%\n" + rows(lambda i: f"  {2.5 * 2**i}   {40 + i}   0.5")
    with pytest.raises(PowervarsError, match=r"4 headings stand over 3 columns.*line 1.*line 2 \('rad/s"):
        read(text)
    table = read(text, names=["w", "G", "T"], axis="w", units={"w": "rad/s"})
    assert_allclose(table["w"][0], 2.5 / (2 * np.pi))
    assert table.attrs["skipped"] == [1, 2]


@pytest.mark.parametrize(
    ("heading", "unit", "unread"),
    [
        ("Temp, °C()", "degC", None),
        ("RH, %()", "%", None),
        ("Temp, °F (LGR S/N: 123)", "degF", None),
        ("Temp, °F (LGR S/N: 123, SEN S/N: 123, LBL: air)", "degF", None),
        ("Temperature (øC)", "degC", None),
        ("Temp °C inlet", None, "°C"),
        ("Temp°F_2", None, "°F"),
        ("shunt mV filtered", None, "mV"),
        ("shunt_mV_raw", None, "mV"),
        ("x_cm_dot", None, None),
        ("probe (left, kPa)", None, "kPa"),
        ("gain at 5 kHz left", None, None),
        ("torsion bar angle", None, None),
    ],
)
def test_a_symbol_anywhere_in_a_heading_is_read_or_listed(read, heading, unit, unread):
    table = read(f't,"{heading}"\n' + rows(lambda i: f"{i / 2},{20 + i}"))
    assert units(table) == [unit]
    assert table.attrs.get("unread_units", {}).get(heading) == unread


def test_a_listed_symbol_is_used_or_refused_but_never_taken_as_si():
    assert settle_unit("Temp °C inlet", None, "°C", "K").unit == "degC"
    for unread in ("mV", "mV, °C"):
        with pytest.raises(PowervarsError, match="Give its unit"):
            settle_unit("probe", None, unread, "K")


def test_numbered_headings_come_before_a_setting_as_wide_as_the_table(read):
    head = (
        "Pan\tAluminium\topen\nSig1\tTime (min)\nSig2\tTemperature (øC)\nSig3\tHeat Flow (mW)\nStartOfData\n"
    )
    table = read(head + rows(lambda i: f"{i / 2}\t{20 + i}\t0.25"))
    assert (units(table), table["Time"][1]) == (["degC", "mW"], 30)


def test_a_column_of_units_serves_the_readings_before_it(read):
    head = "t,Reading,Unit,Value,Unit\n"
    table = read(head + rows(lambda i: f"{i / 2},0.25,Volt DC,3.5,{'mA' if i else 'A'}"))
    assert (units(table), table.attrs["unread_units"]) == (["V", None], {"Value": "A or mA"})


@pytest.mark.parametrize("form", ["%y.%m.%d", "%d.%m.%y", "%m/%d/%y", "%y/%m/%d", "%y-%b-%d", "%d-%b-%y"])
def test_the_pace_settles_the_order_of_a_date(read, form):
    start = datetime(2021, 4, 8, 10)
    text = rows(lambda i: f"{start + timedelta(hours=6 * i):{form} %H:%M:%S},{i / 4}", 12)
    assert_allclose(read("Time,x\n" + text)["Time"], 21600 * np.arange(12))


def test_days_or_years_must_be_told_apart(read):
    text = "Time,x\n" + rows(lambda i: f"21.04.{13 + i} 10:00:00,{i / 4}", 3)
    with pytest.raises(PowervarsError, match="Pass dayfirst=True or yearfirst=True"):
        read(text)
    assert read(text, yearfirst=True)["Time"][1] == 86400
    assert read(text, dayfirst=True)["Time"][1] == 365 * 86400


@pytest.mark.parametrize("form", ["{}.04.21", "{}/04/21", "{}-Apr-21"])
def test_an_impossible_date_does_not_put_the_year_first(read, form):
    text = "Time,x\n" + rows(lambda i: f"{form.format(26 + i)} 10:00:00,{i / 4}")
    with pytest.raises(PowervarsError, match=r"'31.*line 7.*yearfirst=True"):
        read(text)
    assert read(text, yearfirst=True)["Time"][1] == 365 * 86400


@pytest.mark.parametrize("pad", ["", ",,"])
def test_units_below_the_names_in_the_settings(read, pad):
    top = ["LEVEL", "UNIT: m", "Offset: 0.0 m", "TEMPERATURE", "UNIT: °C", "SALT", "UNIT: PSS78"]
    body = rows(lambda i: f"{i / 2},13.5,9.25,0.75")
    table = read("".join(f"{line}{pad}\n" for line in top) + "Time,Level,TEMPERATURE,SALT\n" + body)
    assert (units(table), table.attrs["unread_units"]) == (["m", "degC", None], {"SALT": "PSS78"})


def test_a_cure_that_leaves_out_most_lines_says_so(read):
    body = rows(lambda i: f"{i / 2},3.5" + "\nPower loss" * 20 * (i == 7), 10) + "Power loss\n" * 8
    with pytest.raises(PowervarsError, match="skip_stray=True, 10 rows are read and 28 lines left out"):
        read("t,x\n" + body)


@pytest.mark.parametrize("counter", ["S/No", "Pt"])
def test_a_column_in_seconds_comes_before_a_counter(read, counter):
    body = rows(lambda i: f"{1 + 10 * i};{i % 2};{i / 4}")
    assert read(f"{counter};F[kN];C_1_Temps[s]\n" + body).iloc[-1, 0] == 1.25
    with pytest.raises(PowervarsError, match="time='Dauer'"):
        read(f"{counter};F[kN];Dauer[s]\n" + body)


def test_a_constant_label_is_left_out(read):
    with pytest.warns(UserWarning, match="'name' is left out"):
        assert list(read("t,h,name\n" + rows(lambda i: f"{i / 4},{i % 3},20_well_b"))) == ["t", "h"]


@pytest.mark.parametrize(
    ("step", "unit", "seconds"), [(1 / 60, "min", 1), (1 / 12, "min", 5), (1 / 1800, "h", 2)]
)
def test_a_step_in_sixtieths_needs_a_unit(read, step, unit, seconds):
    text = "Time,m\n" + rows(lambda i: f"{i * step:.6f},{i % 3}", 31)
    with pytest.raises(PowervarsError, match=f"'Time': '{unit}'"):
        read(text)
    assert_allclose(read(text, units={"Time": unit})["Time"][30], 30 * seconds, rtol=1e-3)
    assert_allclose(read(text, units={"Time": "s"})["Time"][30], 30 * step, rtol=1e-3)
