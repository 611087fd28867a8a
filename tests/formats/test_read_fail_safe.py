"""No unit is lost in silence, no message invents one, and the best fit wins. The numbers are synthetic."""

import warnings

import openpyxl
import pytest
from numpy.testing import assert_allclose

from elements.core.errors import PowervarsError
from powervars.formats.data import read_data

ROWS = "0,4.1,2.2\n0.5,4.3,2.6\n1,4.8,2.7\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "data").write_text(text, encoding="utf-8")
        return read_data(tmp_path / "data", **options)

    with warnings.catch_warnings(action="error", category=UserWarning):
        yield read


@pytest.mark.parametrize(
    "line", ["[Scan (Pressures in mbar)]", "Both gauges [kPa]", "Output units = psi", "Scale\tmV", "# in mm."]
)
def test_a_unit_in_unused_text_is_quoted(read, line):
    text = f"{line}\nRig 4\nt,inlet,outlet\n{ROWS}"
    with pytest.warns(UserWarning, match="inlet and outlet.*units=") as caught:
        read(text)
    assert " ".join(line.split()) in str(caught[0].message)
    assert "warnings" not in read(text, units={"inlet": "bar", "outlet": "bar"}).attrs


@pytest.mark.parametrize("line", ["Gauge length (mm): 50", "Operator: N/A", "CHANNEL(S) removed", "Bay, A"])
def test_other_text_brings_no_warning(read, line):
    assert "unread_text" not in read(f"# {line}\nt,inlet,outlet\n{ROWS}").attrs


def test_only_the_run_that_is_read_warns(read):
    rows = ROWS + "1.5,5.1,3.3\n2,5.2,3.4\n"
    text = f"Both in mbar\nt,a,b\n{rows}\nt,u (V),i (A)\n{rows}"
    assert read(text, run=1).attrs["units"] == {"t": "s", "u": "V", "i": "A"}


def test_whole_volts_on_a_coarse_scale_are_no_counts(read):
    top = "Vertical Units,V,A\nVertical Scale,200,2\nTIME,CH1,CH2\n"
    table = read(top + "0,64,2.5\n0.5,-128,2.75\n")
    assert table.attrs["units"] == {"TIME": "s", "CH1": "V", "CH2": "A"}


@pytest.mark.parametrize("seconds", [1e-3, 1, 60, 3600])
@pytest.mark.parametrize("options", [{}, {"time": "TestTime"}])
def test_a_clock_settles_the_unit_of_time(read, seconds, options):
    rows = "".join(f"{90 * i / seconds},2.5,10:{90 * i // 60:02}:{90 * i % 60:02}\n" for i in range(20))
    rows = rows.replace("10:03:00", "")
    assert_allclose(read("TestTime,v,Clock\n" + rows, **options)["TestTime"], range(0, 1800, 90))


def test_a_stated_rate_settles_seconds(read):
    assert read(f"Logged with: 2 samples/second\nTime (ticks),a,b\n{ROWS}").iloc[-1, 0] == 1


@pytest.mark.parametrize("text", [f"Time (ticks),a,b\n{ROWS}", "time,x\n112571708,2\n112571718,5\n"])
def test_no_unit_is_suggested_without_evidence(read, text):
    with pytest.raises(PowervarsError, match=r"you must supply it in units=\{'[^']+': \.\.\.\}"):
        read(text)


def test_days_since(read):
    assert read(f"Days since start,a,b\n{ROWS}").iloc[:, 0].tolist() == [0, 43200, 86400]


def test_an_unheaded_column_is_time_only_from_zero_and_says_so(read):
    with pytest.warns(UserWarning, match="assumed to be time in seconds"):
        read(ROWS)
    assert read(ROWS, time=0)["t"].tolist() == [0, 0.5, 1]
    with pytest.raises(PowervarsError, match="axis=0"):
        read("".join(f"{70 + 2 * i},{i * i / 8}\n" for i in range(9)))


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("Data: Frequency\tData: Re\tData: Im\nBias=2, Gain=3\tModel: none\t\n", ["Frequency", "Re", "Im"]),
        ("\tSpeed\tLoad\nTIME\t\t\ns\t/min\t%\n", ["TIME", "Speed", "Load"]),
    ],
)
def test_the_headings_are_those_that_fill_the_columns(read, top, names):
    assert list(read(top + ROWS.replace(",", "\t"))) == names


def test_keys_of_settings_are_no_headings(read):
    with pytest.warns(UserWarning, match="No heading"):
        table = read("Sample,Channel,Set,Method\n14,left,first,slow\n0,2.5\n0.5,3.5\n1,4.5\n", time=0)
    assert list(table) == ["t", "y1"]


def test_a_row_with_some_units_is_the_row_of_units(read):
    table = read("p,T,S,O\ndbar,ITS-90,PSS-78,umol/kg\n2.5,3,4,5\n3.5,4,5,7\n", axis="p")
    assert table.attrs["unread_units"] == {"T": "ITS-90", "S": "PSS-78"}


def test_a_table_of_the_columns(read):
    top = "! No Name Units Min\n  1 Time s 0\n  2 Heat 'deg C' 4.1\n  3 Drop mV 2.2\n*END OF HEADER\n"
    assert read(top + ROWS.replace(",", " ")).attrs["units"] == {"Time": "s", "Heat": "degC", "Drop": "mV"}


def test_the_one_large_sheet_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(("Gain", 2.5))
    sheet = book.create_sheet("Log")
    for row in [("t", "x"), *((i / 4, i * i) for i in range(30))]:
        sheet.append(row)
    book.save(tmp_path / "rig.xlsx")
    with pytest.warns(UserWarning, match="'Log' is read.*'Sheet'"):
        assert len(read_data(tmp_path / "rig.xlsx")) == 30


def test_numbers_that_await_a_multiplier_are_not_in_the_stated_unit(read):
    with pytest.warns(UserWarning, match=r"0.001 times \[mV\]"):
        table = read(f"a Units,mV\na Multiplier,0.001\nb Units,V\nb Multiplier,1\nt,a,b\n{ROWS}")
    assert table.attrs["units"] == {"t": "s", "b": "V"}


def test_settings_at_the_left_of_the_headings(read):
    lines = ["Age,45,,t,flow", "Time,179,,s,L/min", "Mass,67,,0,2.5", "Room,18,,0.5,n.a.", "Damp,60,,1,4.5"]
    table = read("\n".join(lines))
    assert table.attrs["units"] == {"t": "s", "flow": "L/min"}
    assert_allclose(table["flow"], [2.5, float("nan"), 4.5])


def test_north_is_no_newton(read):
    with pytest.warns(UserWarning, match="is left out"):
        assert list(read("t,Lat,Long,x\n0,4810.25N,1130.5E,2\n0.5,4810.75N,1130.25E,3\n")) == ["t", "x"]


def test_a_column_of_units_that_is_named_after_its_reading(read):
    table = read("t,Pressure,Pressure Unit,x,Test Unit\n0,990,hPa,2,A\n0.5,992,hPa,3,A\n")
    assert table.attrs["units"] == {"t": "s", "Pressure": "hPa"}
