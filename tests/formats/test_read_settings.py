"""Settings above a table never override what its columns say. All is synthetic."""

import pytest

from elements.core.errors import PowervarsError
from powervars.formats.data import read_data


@pytest.fixture
def read(tmp_path):
    def read(top, row, **options):
        (tmp_path / "data").write_text(f"{top}\n" + "".join(f"{row(i)}\n" for i in range(12)))
        return read_data(tmp_path / "data", **options)

    return read


def test_a_stated_rate_does_not_replace_a_column_of_time(read):
    top = "Sample rate: 20\nE(Volts),T(Seconds)"
    assert read(top, lambda i: f"{i % 5 / 4},{i / 4}")["T"][8] == 2
    with pytest.raises(PowervarsError, match="time='lag'"):
        read(top.replace("T(", "lag("), lambda i: f"{i % 5 / 4},{3 + i / 4}")


@pytest.mark.parametrize("line", ["Scan Rate: 20", "fstart: 10 Hz", "Tsettle: 5 s", "Ts: 25", "FS: 10"])
def test_other_settings_give_no_period(read, line):
    with pytest.raises(PowervarsError, match="no column is headed as time"):
        read(f"{line}\na,b,c", lambda i: f"{i % 5 / 4},{i % 3},7")


@pytest.mark.parametrize("line", ["Ts: 250 ms", "Fs: 4 Hz", "Sample rate in Hz: 4"])
def test_sure_settings_give_the_period(read, line):
    assert read(f"{line}\na,b,c", lambda i: f"{i % 5 / 4},{i % 3},7")["t"][8] == 2


def test_settings_are_no_headings_and_keep_their_units(read):
    top, row = "#timebase=8000(ps)\n,#voltbase=500(uV)", lambda i: f"{i / 4},{i * i}"
    with pytest.raises(PowervarsError, match="time=0 if that is in seconds"):
        read(top, row)
    with pytest.warns(UserWarning, match="No heading"):
        data = read(top, row, time=0)
    assert (data["t"][8], data.attrs["units"], data.attrs["preamble"]) == (2, {"t": "s"}, top)


def test_stepped_values_are_headings(read):
    assert list(read(",R=2k,R=3k", lambda i: f"{i / 4},{i * i},7", time=0)) == ["t", "R=2k", "R=3k"]


def test_whole_steps_of_a_bare_time_bring_a_warning(read):
    def row(i):
        return f"{398020 + 10 * i + i % 2},{i * i}"

    with pytest.warns(UserWarning, match="count of milliseconds"):
        assert read("Time,x", row)["Time"][2] == 398040
    for unit, value in ("ms", 398.04), ("s", 398040):
        data = read("Time,x", row, units={"Time": unit})
        assert data["Time"][2] == pytest.approx(value)
        assert "warnings" not in data.attrs


def test_units_in_a_row_of_values(read):
    top = "DataRate\tNumMarkers\tUnits\n4\t2\tmm\nFrame#\tTime\tHip\t\t\tKnee\t\t\n\t\tX1\tY1\tZ1\tX2\tY2\tZ2"

    def row(i):
        return f"{i + 1}\t{i / 4}" + f"\t{i * i / 8}" * 6

    data = read(f"PathFileType\t4\n{top}", row)
    assert data.attrs["units"]["Z2"] == "mm"
    assert "Knee" in data.attrs["preamble"]
    with pytest.warns(UserWarning, match="Units: mm"):
        read(top, row)


def test_numbered_channels_beside_a_counter_that_repeats(read):
    top, row = "Frame,Sub Frame,1,2,EMG\n,,V,V,mV", lambda i: f"{1 + i // 3},{i % 3},0.5,{i / 8},0.25"
    with pytest.raises(PowervarsError, match="dt=") as error:
        read(top, row)
    assert "Pass" not in str(error.value)
    assert read(top, row, dt=0.25).attrs["units"] == {"t": "s", "1": "V", "2": "V", "EMG": "mV"}


def test_headings_in_brackets(read):
    data = read("Data: (Time, Temperature (F), Amplitude in Vpp)", lambda i: f"{i / 4}, 70.5, 2.5")
    assert data.attrs["units"] == {"Time": "s", "Temperature": "degF"}
    assert data.attrs["unread_units"] == {"Amplitude in Vpp": "Vpp"}


def test_a_dash_between_date_and_time(read):
    assert read("date;x", lambda i: f"20/10/2024-01:18:{10 + 3 * i};2.5")["date"][4] == 12


def test_each_run_is_held_against_the_top_of_the_file(read):
    first = "".join(f"{10 * 2**i},{i / 8}\n" for i in range(8))
    top = f"MEASURE: PHASE (DEG)\nTRACE: A\nFrequency,Real\n{first}TRACE: B\nFrequency,Real"
    with pytest.warns(UserWarning, match="DEG"):
        assert len(read(top, lambda i: f"{10 * 2**i},{i / 4}", run=1)) == 12


def test_milliamperes_in_capitals_are_not_megaamperes(read):
    attrs = read("TIME (S),I (MA)", lambda i: f"{i / 4},2.5").attrs
    assert (attrs["units"], attrs["unread_units"]) == ({"TIME": "s"}, {"I (MA)": "MA"})
