"""Clocks that are reset, and units outside their usual places. All the numbers are synthetic."""

from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose

from elements.core.errors import PowervarsError
from powervars.formats.data import read_data

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "data").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_data(tmp_path / "data", **options)

    return read


@pytest.mark.parametrize("fraction", ["", ".5"])
def test_a_duration_beside_the_axis_is_converted_cell_by_cell(read, fraction):
    steps = ["13:00:05", "23:59:50", "00:00:10", "30:00:00", "00:00:00"]
    table = read("t,Step length", *(f"{2.5 * i},{step}{fraction}" for i, step in enumerate(steps)))
    assert_allclose(table["Step length"], np.array([46805, 86390, 10, 108000, 0]) + float(fraction or 0))


def test_the_axis_passes_midnight_only_from_near_it(read):
    assert_allclose(read("Time,v", "23:59:40,2", "23:59:50,3", "00:05:00,4")["Time"], [0, 10, 320])
    assert_allclose(read("Time,v", "12:00:00,2", "18:00:00,3", "00:00:00,4")["Time"], [0, 21600, 43200])
    with pytest.raises(PowervarsError, match="backwards at line 4"):
        read("Time,v", "13:59:40,2", "13:59:50,3", "00:00:00,4", "00:00:10,5")


@pytest.mark.parametrize("change", [-3600, 3600])
def test_an_elapsed_time_outlasts_a_change_of_the_wall_clock(read, change):
    times = 30.0 * np.arange(40)
    wall = [datetime(2024, 3, 5, 2) + timedelta(seconds=t + change * (t > 500)) for t in times]
    table = read("Test (Sec),v,Stamp", *(f"{t},2.5,{moment}" for t, moment in zip(times, wall)))
    assert table.columns[0] == "Test"
    assert_allclose(table["Test"], times)


@pytest.mark.parametrize("names", [None, "t v", "year month day hour minute second v"])
def test_a_date_in_six_columns_without_headings(read, names):
    rows = ["2024,2,28,23,59,50,2.5", "2024,2,29,0,0,20,2.7", "2024,3,1,0,0,20,2.9"]
    assert_allclose(read(*rows, names=names and names.split()), [[0, 2.5], [30, 2.7], [86430, 2.9]])


def test_names_can_make_a_date(read):
    table = read("28,2,24,2.5", "1,3,24,2.7", names=["day", "month", "year", "v"])
    assert_allclose(table, [[0, 2.5], [2 * 86400, 2.7]])


@pytest.mark.parametrize(
    "stamps",
    [
        ("20240305:1130", "20240305:1330"),
        ("20240305T113005", "20240305T133005"),
        ("11:30:05 a. m.", "1:30:05 p. m."),
        ("25/03/2024 11:30:05 a.m.", "25/03/2024 01:30:05 p.m."),
    ],
)
def test_further_forms_of_clock(read, stamps):
    assert_allclose(read("time,v", *(f"{stamp},2.5" for stamp in stamps))["time"], [0, 7200])


def test_a_unix_time_needs_no_heading(read):
    assert_allclose(
        read(",a,b", *(f"{1700000003 + 10 * i},2.5,3.5" for i in range(6)))["t"], range(0, 60, 10)
    )


def test_a_column_of_one_unit_belongs_to_the_numbers_before_it(read):
    table = read("Freq,,Amp,,Force,,y,,z,", *(f"{f},kHz,-3.5,dBm,2.5,N,4.5,N,5.5,OK" for f in (2, 3, 5)))
    assert_allclose(table["Freq"], [2000, 3000, 5000])
    assert table.attrs["units"] == {"Freq": "Hz", "Amp": "dBm", "Force": "N"}
    assert table.attrs["unread_units"] == {"y": "N"}  # it may be north


def test_a_unit_in_any_column_of_text_is_reported(read):
    assert read("t,Scale,p", "0,kPa,2.5", "0.5,kPa,2.7").attrs["unread_text"] == {"p": "Scale: kPa"}


def test_units_in_the_parts_of_headings(read):
    table = read("t,Amp-hr,Watt-hr,Ah-Step,CO2_ppm,TargetRPM,On (hh:mm:ss)", "0.5,2,3,4,5,6,00:02:03")
    assert table.attrs["units"] == {"t": "s", "Amp-hr": "Ah", "Watt-hr": "Wh", "On (hh:mm:ss)": "s"}
    assert table.attrs["unread_units"] == {"Ah-Step": "Ah", "CO2_ppm": "ppm", "TargetRPM": "RPM"}


def test_a_unit_in_a_heading_keeps_its_denominator(read):
    assert read("t,mAh/g", "0.5,2").attrs["unread_units"] == {"mAh/g": "mAh/g"}


def test_units_in_an_outline(read):
    outline = ["LEVEL", "\tUnit", "\t\tcm", "TEMPERATURE", "\tUnit", "\t\tDeg C"]
    table = read(*outline, "t,LEVEL,TEMPERATURE", "0,2.5,8.5", "0.5,2.7,8.6")
    assert table.attrs["units"] == {"t": "s", "LEVEL": "cm", "TEMPERATURE": "degC"}


def test_a_terminals_few_messages_are_left_out_with_a_warning(read):
    rows = [f"{2.5 + i % 3},V,0.25,A" for i in range(30)]
    with pytest.warns(UserWarning, match=r"2 line\(s\) from line 2"):
        table = read("=~=~= PuTTY log 2024.03.05 =~=~=", "25,A", *rows[:9], "Probe found.", *rows[9:], dt=0.5)
    assert_allclose(table["y1"], 2.5 + np.arange(30) % 3)
    assert table.attrs["skipped"] == [2, 12]
    with pytest.raises(PowervarsError, match="line 11"):
        read("=~=~= PuTTY log =~=~=", *rows[:9], "2.5,V,0.22.5,V,0.25,A", *rows[9:], dt=0.5)


def test_decimal_points_that_a_spreadsheet_lost_are_refused(read):
    with pytest.raises(PowervarsError, match="leap by powers of ten"):
        read("t;T", "0,2;30.126.184", "0,4;3.012.491", "0,6;30.122.881")
    assert_allclose(read("t;n", "0,2;30.126.184", "0,4;4.012.491")["n"], [30126184, 4012491])


def test_units_before_their_numbers_are_not_given_to_the_wrong_ones(read):
    table = read(",a,,b", "mV,2.5,mA,3.5", "mV,2.7,mA,3.1", dt=0.5)
    assert table.attrs["units"] == {"t": "s"} and {*table.attrs["unread_text"]} == {"a", "b"}


def test_a_total_without_a_unit_must_keep_the_pace_of_seconds(read):
    lines = ["Time (s),Total Time,v", *(f"{90 * (i % 4)},{90 * i},2.5" for i in range(8))]
    assert_allclose(read(*lines).iloc[:, 0], 90 * np.arange(8))
    with pytest.raises(PowervarsError, match="backwards"):
        read(lines[0], *(f"{90 * (i % 4)},{1.5 * i},2.5" for i in range(8)))
