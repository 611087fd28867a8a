"""Time, names and units are taken only on evidence, and what is not understood is shown. All is synthetic."""

import numpy as np
import openpyxl
import pytest

import powervars as pv
from elements.core.errors import PowervarsError
from powervars.formats.data import read_data

ROWS = "".join(f"{3 + i / 2} {i * i} {7 - i}\n" for i in range(6))
CSV = ROWS.replace(" ", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, name="data", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return read_data(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("top", ["# wind speed against power and thrust", "Run 3"])
def test_text_that_is_not_understood_forbids_the_guess_of_time(read, top):
    with pytest.raises(PowervarsError, match="time=0 if that is in seconds"):
        read(f"{top}\n{ROWS}")
    assert read(f"{top}\n{ROWS}", time=0).attrs["preamble"] == top


def test_a_unit_of_time_chooses_its_column(read):
    assert read(f"stamp,a,b\n{CSV}", units={"stamp": "min"})["stamp"][1] == 210


@pytest.mark.parametrize(
    "top",
    [
        "# V [m/s] 1  P [kW] 2  Tip x [mm] 3",
        "# 1:V [m/s] 2:P [kW] 3:Tip x [mm]",
        "# name 0 = v0: V [m/s]\n# name 1 = p2: P [kW]\n# name 2 = x: Tip x [mm]\n*END*",
    ],
)
def test_numbered_headings(read, top):
    table = read(f"{top}\n{ROWS}")
    assert (table.attrs["axis"], table.attrs["units"]) == ("sweep", {"V": "m/s", "P": "kW", "Tip x": "mm"})


def test_a_stated_interval_and_mark_of_a_gap(read):
    table = read("# interval = seconds: 0.25\n# bad_flag = -9.9e-29\na,b\n2.5,3\n-9.9e-29,4\n2.25,3\n")
    np.testing.assert_array_equal(table[["t", "a"]], [[0, 2.5], [0.25, np.nan], [0.5, 2.25]])


def test_headings_of_settings_do_not_name_the_columns(read):
    top = "Site,Latitude,Height,Wind Units,Sun Units\nRoof,47.5,410,m/s,suns\nYear,Month,Day,Wind,Sun\n"
    table = read(top + "".join(f"2021,3,{day},2.5,0.5\n" for day in range(1, 7)))
    assert list(table) == ["t", "Wind", "Sun"] and table["t"][1] == 86400
    assert (table.attrs["units"]["Wind"], table.attrs["unread_units"]) == ("m/s", {"Sun": "suns"})


def test_headings_of_two_lines(read):
    table = read(f"Time,Sample,Sample\n,Weight,Temperature\n{CSV}")
    assert list(table) == ["Time", "Sample Weight", "Sample Temperature"]


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("(Q-Q0)/C", "C"),
        ("Flow smL/min", "smL/min"),
        ("Flow sccm", "sccm"),
        ("Sun (total) [kWhr/m^2]", "kWhr/m^2"),
        ("Height (Ft-AGL)", "Ft-AGL"),
        ("Pressure [db]", "db"),
        ("Time-Load (N)", None),
        ("X (MM)", "MM"),
        ("CURRENT (MA)", "MA"),
        ("der(x)", None),
        ("Re(Z)", None),
    ],
)
def test_what_stands_for_a_unit_is_never_lost(read, heading, text):
    table = read(f"t,{heading},Load (N)\n{CSV}", time="t")
    assert table.attrs["units"] == {"t": "s", "Load": "N"}
    assert [*table.attrs.get("unread_units", {}).values()] == ([text] if text else [])


def test_a_code_is_no_reading_with_a_unit(read):
    assert read("t,Sense\n0,2W\n0.5,2W\n").attrs["units"] == {"t": "s"}


@pytest.mark.parametrize("ending", ["6.0,3", "Closed on 3 May at 10:15\n\n", "END\nGood bye\n"])
def test_the_end_of_a_log_needs_no_argument(read, ending):
    with pytest.warns(match="ends above line 8"):
        table = read(f"t,a,b\n{CSV}{ending}")
    assert (len(table), table.attrs["skipped"][0]) == (6, 8)


def test_further_numbers_of_a_one_port_are_kept(read):
    table = read("# MHz S RI R 50\n100 0.5 0.25 7 8\n200 0.5 0.75 9 6\n", "probe.s1p")
    assert table.iloc[1].tolist() == [2e8, 0.5 + 0.75j, 9, 6]


def test_numbers_above_the_headings_are_settings(read):
    rows = "".join(f"Value,{line}\n" for line in CSV.split())
    table = read(f"Size,6,6,6\nDepth,1,1,1\nName,Vd,Id,Ig\n{rows}")
    assert (list(table), len(table), table.attrs["skipped"]) == (["Vd", "Id", "Ig"], 6, [1, 2])


def test_a_message_below_a_row_with_gaps_is_no_row_of_headings(read):
    with pytest.raises(PowervarsError, match="line 3 "):
        read(f"a,b,c\n2.5,,3\nsensor,not,ready\n{CSV}", time=0)


def test_a_count_of_days_beside_its_date_is_not_seconds(read):
    rows = "".join(f"{44256 + 365 * i},{2021 + i},3,1,2.5\n" for i in range(3))
    assert read(f"Time,Year,Month,Day,h\n{rows}").iloc[1, 0] == 365 * 86400


@pytest.mark.parametrize("word", ["Lambda", "gamma", "pica", "count", "mil", "ph", "Gs", "ct", "ue"])
def test_an_obscure_unit_is_not_taken_from_a_file(read, word):
    attrs = read(f"t,x ({word}),k (kN/mm)\n{CSV}").attrs
    assert (attrs["units"], [*attrs["unread_units"].values()]) == ({"t": "s", "k": "kN/mm"}, [word])


def test_the_caller_may_give_any_unit(read):
    assert read(f"t,x,y\n{CSV}", units={"x": "furlong"}).attrs["units"]["x"] == "furlong"


def test_coulombs_need_a_charge(read):
    attrs = read(f"t,dT/dt_1(C),Charge (C)\n{CSV}").attrs
    assert (attrs["units"], attrs["unread_units"]) == ({"t": "s", "Charge": "C"}, {"dT/dt_1": "C"})


@pytest.mark.parametrize(
    "top",
    [
        "Channel : Boost (kPa)\nID : 7\nType : Fast\nChannel : Oil (°C)\nID : 9\nType : Slow\nLog : 2",
        "##\tAxis\t0\tP(kPa)\n##\tAxis\t1\tT(°C)\n##\tSeries\t0\tBoost(kPa)\tred\n##\tSeries\t1\tOil(°C)\tblue",
        '"Channel : Boost (kPa)"\t\n"Channel : Oil (°C)"\t',
        "# Signal 1 = Boost\n# Unit 1 = kPa\n# Signal 2 = Oil\n# Unit 2 = °C",
    ],
)
def test_a_line_for_each_column(read, top):
    table = read(top + "".join(f"\n10:00:0{2 * i}\t{i * i}\t{7 - i}" for i in range(5)))
    assert table.attrs["units"] == {"t": "s", "Boost": "kPa", "Oil": "degC"}
    assert table.iloc[3].tolist() == [6, 9, 4]


def test_made_up_names_below_text_bring_a_warning(read):
    with pytest.warns(UserWarning, match=r"y1 and y2.*attrs\['preamble'\].*names= and units="):
        table = read(f"# Note: cold\n# Note: wet\n# Note: late\n{ROWS}", time=0)
    assert [*table.attrs["unread_text"]] == ["y1", "y2"]


def test_a_comparison_quotes_the_text_that_may_state_a_unit(read):
    model = pv.Model("m").add(pv.VoltageSource("V", "a", "0", 3), pv.Resistor("R", "a", "0", 50))
    table = read(f"# drop in mV\nt,drop,b\n{CSV}")
    assert table.attrs["unread_text"] == {"drop": "# drop in mV"}
    assert "drop in mV" in " ".join(str(model.compare(table, columns={"drop": "R.voltage"})).split())


def test_only_a_sheet_that_reads_is_suggested(tmp_path):
    book = openpyxl.Workbook()
    for row in ("Name", "Value"), ("Supply 12 V", "3 of 4 on"), ("Rig 2 left", "7 of 9 up"):
        book.active.append(row)
    sheet = book.create_sheet("Log")
    for row in ("t", "x"), (0, 2.5), (0.5, 3.5):
        sheet.append(row)
    book.save(tmp_path / "rig.xlsx")
    with pytest.raises(PowervarsError, match=r"Pass sheet='Log'\.$"):
        read_data(tmp_path / "rig.xlsx")


def test_rows_in_quotes(read):
    table = read('"t,""x (mm)"""\n"0,2.5"\n"0.5,3.5"\n')
    assert (table.to_numpy().tolist(), table.attrs["units"]["x"]) == ([[0, 2.5], [0.5, 3.5]], "mm")
    assert read('x\n"0,5"\n"1,25"\n"2,5"\n', dt=2)["x"].tolist() == [0.5, 1.25, 2.5]


def test_a_counter_keeps_its_numbers(read):
    assert read("358,2.5\n359,3.5\n360,2\n", dt=2).iloc[1].to_dict() == {"t": 2, "y1": 3.5, "count": 359}


def test_names_lose_their_debris_and_keep_their_labels(read):
    table = read('~Time[s],Flow(2)/(ml/min),"T, °C (LBL: top)","T, °C (LBL: low)"\n0,1,2,3\n2,4,5,6\n')
    assert [*table] == ["Time", "Flow(2)", "T top", "T low"]


def test_a_zone_after_utc(read):
    table = read("time,x\n2021-07-01 09:00:00 UTC-0700,2\n2021-07-01 09:00:30 UTC-0800,3\n")
    assert table["time"].tolist() == [0, 3630]


@pytest.mark.parametrize("top", ["TIME\tP\tT\ntime\tkPa\t°C", '"Titles:"\t"P"\t"T"\n"Units:"\t"kPa"\t"°C"'])
def test_other_words_above_a_clock(read, top):
    table = read(f"{top}\n10:00:00\t2.5\t7\n10:00:04\t3.5\t8\n")
    assert (table.attrs["units"]["P"], table.attrs["units"]["T"], table.iloc[1, 0]) == ("kPa", "degC", 4)


def test_bins_of_size_are_names(read):
    rows = "".join(f"{i + 1},10:00:0{2 * i},2.5,3,4,5,6,7\n" for i in range(4))
    table = read(f"Sample,Start Time,0.3-0.5 µm,0.7,1.5,2.5,5.5,9.5\n{rows}")
    assert ([*table][2:4], table.attrs["units"]) == (["0.3-0.5 µm", "0.7"], {"Start Time": "s"})


def test_a_code_in_groups_is_left_out(read):
    with pytest.warns(UserWarning, match="'lat' is left out"):
        assert [*read("t;lat;x\n0;47 32.8 N;2\n2;47 32.9 N;3\n", separator=";")] == ["t", "x"]


def test_a_clock_without_colons_is_not_seconds(read):
    with pytest.raises(PowervarsError, match="hhmmss"):
        read("Time,x\n" + "".join(f"14{i // 60:02}{i % 60:02},2.5\n" for i in range(150)))


@pytest.mark.parametrize(
    ("name", "unit", "unread"),
    [
        ("altitude_ft", "ft", None),
        ("altitude_m", "m", None),
        ("wind_mph", "mph", None),
        ("mass amu", "amu", None),
        ("Speed (RPM)", "rpm", None),
        ("apogee_ft", None, "ft"),
        ("apogee_m", None, "m"),
        ("stroke_in", None, "in"),
        ("payload_oz", None, "oz"),
        ("height_per_m", None, "m"),
        ("v_in", None, None),
        ("flow_in", None, None),
    ],
)
def test_a_last_word_that_may_be_a_unit_is_read_or_reported(read, name, unit, unread):
    data = read(f"t,{name},b\n{CSV}")
    assert data.attrs["units"].get(data.columns[1]) == unit
    assert data.attrs.get("unread_units", {}).get(name) == unread


@pytest.mark.parametrize("stamp", ["00:00:01", "7.5"])
def test_a_time_that_never_advances_is_no_axis(read, stamp):
    text = "Time,mass amu,signal\n" + "".join(f"{stamp},{row}\n" for row in ("10.5,3", "11,9", "11.5,4"))
    with pytest.raises(PowervarsError, match=r"'Time' never advances.*axis='mass amu'"):
        read(text)
    with pytest.raises(PowervarsError, match="never advances"):
        read(text, time="Time")
    assert read(text, dt=0.25)["t"].tolist() == [0, 0.25, 0.5]


def test_the_full_headings_just_above_the_data_win_and_side_notes_cost_no_row(read):
    rows = [f"{i / 2},{800 + i},{20 + i * i},{i / 4}," for i in range(12)]
    rows[1] += "ambient"
    rows[2] += "1013"
    data = read("\n".join([",Engine,Sensor,,", "TIME,,,,", "STAMP,revs,intake,ratio,", *rows]))
    assert list(data)[:4] == ["TIME STAMP", "revs", "intake", "ratio"]
    assert len(data) == 12


def test_a_section_title_names_no_column(read):
    text = "[Channel 1]\n Identification =HEAD\n[Channel 2]\n Identification =WATER\n"
    text += "[Channel 1 as logged]\n Identification =HEAD\n Unit =cm\n"
    text += "[Channel 2 as logged]\n Identification =WATER\n Unit =°C\n[Data]\n"
    data = read(text + "".join(f"2020/03/25 10:0{i}:00.0   {i}.5   7.{i}\n" for i in range(6)))
    assert data.attrs["units"] == {"t": "s", "HEAD": "cm", "WATER": "degC"}


def test_a_last_line_that_was_cut_may_end_in_a_newline(read):
    rows = "".join(f"{i / 2}{',2.5' * 7}\n" for i in range(4))
    with pytest.warns(UserWarning, match="ends above line 6"):
        assert len(read(f"t,a,b,c,d,e,f,g\n{rows}2.0,2\n")) == 4
