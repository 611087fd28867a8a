"""Time keeps its resolution, and no heading or row vanishes. All the numbers are synthetic."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from elements.core.errors import PowervarsError
from powervars.formats.data import read_data
from powervars.formats.data.header import find_headings
from powervars.formats.data.labels import read_labels

SYMBOLS = """N kN mN V mV A mA W kW J K Pa kPa MPa bar psi m mm um in g kg s ms min h Hz rad deg rpm ohm F uF
    H mH T S C L mL % N*m m/s L/min degC lbf dB""".split()  # noqa: SIM905


@pytest.fixture
def read(tmp_path):
    def read(headings, rows=(), **options):
        lines = [headings, *(",".join(map(str, row)) for row in rows)]
        (tmp_path / "data").write_text("\n".join(lines), encoding="utf-8")
        return read_data(tmp_path / "data", **options)

    return read


def clock(seconds):
    return f"2024-03-05 10:{int(seconds) // 60:02}:{int(seconds) % 60:02}"


@pytest.mark.parametrize("period", [0.04, 2.5])
def test_the_finest_of_the_times_that_agree_is_taken(read, period):
    times = period * np.arange(60)
    for order in itertools.permutations(range(3)):
        headings = ",".join(np.array(["Stamp", "Test (ms)", "v"])[[*order]])
        table = read(headings, [np.array([clock(t), round(1000 * t), 2.5])[[*order]] for t in times])
        assert_allclose(table.iloc[:, 0], times)


@pytest.mark.parametrize(
    ("heading", "cell", "fault"),
    [
        ("Time", lambda t: round(700 * t), "disagrees with the column 'Stamp'"),
        ("Time (s)", lambda t: 3 * t, "disagrees with the column 'Stamp'"),
        ("Step (s)", lambda t: t % 5, "stands still where the column 'Step' goes on"),
    ],
)
def test_times_that_disagree_need_a_choice(read, heading, cell, fault):
    rows = [(2.5, clock(t), cell(t)) for t in np.arange(60) / 4]
    with pytest.raises(PowervarsError, match=f"{fault}.*time='Stamp'"):
        read(f"v,Stamp,{heading}", rows)
    assert read(f"v,Stamp,{heading}", rows, time="Stamp")["Stamp"].iloc[-1] == 14


def test_other_durations_are_signals(read):
    rows = [(t, t**2 / 9, 0.3 + t % 2) for t in range(0, 60, 3)]
    assert list(read("Time (s),CPU time (s),delay (ms)", rows)) == ["Time", "CPU time", "delay"]


@pytest.mark.parametrize("choice", ["Step (Min)", "Step_2"])
def test_a_column_is_chosen_by_its_heading_as_written(read, choice):
    table = read("Step,Step (Min),v", [(4, 0.5, 2), (4, 1.5, 3)], time=choice)
    assert table.iloc[:, 0].tolist() == [30, 90]


@pytest.mark.parametrize("form", ["{}", "({})", "[{}]", "<{}>"])
def test_every_unit_is_read_in_every_place(form):
    for symbol, place, other in itertools.product(SYMBOLS, range(3), ["mm", ""]):
        names, units = ["Time", "left"], ["s", other]
        names.insert(place, "reading"), units.insert(place, symbol)
        lines = [",".join(names), ",".join(unit and form.format(unit) for unit in units)]
        found = find_headings(lines, ",", [0, 1, 2], 3)
        label = read_labels(found.names, found.units)[place]
        assert (label.name, label.unit, label.names_index) == ("reading", symbol, False), lines


def test_no_cell_of_the_headings_vanishes(read):
    random = np.random.default_rng(5)
    words = ["N", "kN", "V", "Min", "Max", "Avg", "furl", "raw", "#", "n", "RH", "mm", ""]
    for _ in range(60):
        lower = [
            [first, *random.choice(words, 3)]
            for first in random.permutation(["s", ""])[: random.integers(1, 3)]
        ]
        names = ["Time", "left", "Load (kN)", "right"]
        table = read(",".join(names), [*lower, (0, 2, 3, 4), (0.5, 3, 4, 5)])
        for name, heading, *cells in zip(table, names, *lower, strict=True):
            kept = [name, *(table.attrs.get(key, {}).get(name) for key in table.attrs if key != "axis")]
            assert all(cell.lower() in str(kept).lower() for cell in [*heading.split(" (")[:1], *cells]), (
                lower
            )


def test_the_units_lie_between_the_names_and_the_processing(read):
    headings = "TIMESTAMP,RECORD,Supply,Low,High\nTS,RN,Volts,Deg C,Deg C\n,,Avg,Min,Max"
    table = read(headings, [(clock(t), t, 12.5, 20.5, 22.5) for t in range(4)])
    assert table.attrs["units"] == {"TIMESTAMP": "s", "Supply": "V", "Low": "degC", "High": "degC"}
    assert table.attrs["other_headings"]["Low"] == ["Min"]
    assert read("t,x (Min),x (Max)", [(0, 2, 3), (0.5, 3, 4)]).attrs["units"] == {"t": "s"}
    assert read("t,Temp (Min),Test (Min)", [(0, 2, 3), (0.5, 3, 4)]).attrs["units"] == {
        "t": "s",
        "Test": "min",
    }


@pytest.mark.parametrize("headings", ["t,a,b,c,note", "Bench 2\nt,a,b,c,note\ns,V,V,V,", ""])
def test_no_row_vanishes(read, headings):
    flaws = ["{},2.5,3.5,4.5,cut (a=1, b=2),7", "{},,3.5,4.5,x,y,7", "{},2.5,3.5", "{},err,3.5,4.5,,,8"]
    for flaw, place in itertools.product(flaws, (0, 1, 7)):
        rows = [[flaw.format(i / 2)] if i == place else [i / 2, 2.5, 3.5, 4.5, ""] for i in range(8)]
        line = headings.count("\n") + 2 + place
        is_cut = (flaw, place) == (flaws[2], 7)  # as a logger that is switched off leaves it
        with (
            pytest.warns(match=f"line {line} ")
            if is_cut
            else pytest.raises(PowervarsError, match=f"line {line} ")
        ):
            read(headings, rows, time=0)
        table = read(headings, rows, time=0, skip_stray=True)
        assert (len(table), table.attrs["skipped"]) == (7, [line])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("in s,C1 in V\n0,2\n0.5,3", {"t": "s", "C1": "V"}),
        ("Source,CH1\nSecond,Volt\n0,2\n0.5,3", {"t": "s", "CH1": "V"}),
        ("time/s,Y/Ohm-1,q (W m-2)\n0,2,4\n0.5,3,5", {"time": "s", "Y": "1/Ohm", "q": "W/m^2"}),
        ("12/25/2023 16:36:31 2.5V, 3.5A\n12/25/2023 16:36:33 2.6V, 3.6A", {"t": "s", "y1": "V", "y2": "A"}),
    ],
)
def test_spellings(read, text, expected):
    assert read(text).attrs["units"] == expected


def test_noise_parameters_are_counted_and_left_out(read):
    network = "# MHz S RI R 50\n" + "".join(f"{f} 2 0 3 0 4 0 5 0\n" for f in (100, 200))
    table = read(network + "100 0.9 0.1 130 0.2")
    assert (table["S21"].tolist(), table.attrs["skipped"]) == ([3, 3], [4])
    with pytest.raises(PowervarsError, match="line 4 has 5 numbers"):
        read(network + "300 2 0 3 0")


@pytest.mark.parametrize(
    ("headings", "mark"),
    [
        ("min,kN,mm\nTime,F,x", ","),
        ("# Column 1: Time (min)\n# Column 2: F (kN)\n# Column 3: x (mm)", ","),
        (";Headers,Time (min),F (kN),x (mm)", ","),
        ("  Time     F     x     n\n [min]  [kN]  [mm]", "   "),
    ],
)
def test_headings_in_other_places(read, headings, mark):
    width = 3 if mark == "," else 4
    table = read(headings, [[mark.join(map(str, [t, 2.5, 3.5, 7][:width]))] for t in (0.5, 1.5, 2.5)])
    assert table.attrs["units"] == {"Time": "s", "F": "kN", "x": "mm"}
    assert table["Time"].tolist() == [30, 90, 150]


def test_headings_that_do_not_fit_are_counted(read):
    assert read("heat,load", [(t / 2, 2.5, 3.5) for t in range(5)], time=0).attrs["skipped"] == [1]
    with pytest.raises(PowervarsError, match="2 headings stand over 3 columns"):
        read("T (C),p (kPa)", [(t / 2, 2.5, 3.5) for t in range(5)])


def test_two_time_bases_in_one_table_need_a_choice(read):
    with pytest.raises(PowervarsError, match="disagrees with the column 'Time-Accel'"):
        read("Time-Accel (Gs),Accel (Gs),Time (s),h (m)", [(t / 400, 2.5, t / 20, 3.5) for t in range(30)])


def test_unheaded_whole_numbers_with_jitter_may_be_milliseconds(read):
    rows = [(700 + 100 * i + i % 4 % 3, 2.5) for i in range(40)]
    with pytest.raises(PowervarsError, match="milliseconds"):
        read("", rows)
    assert read("", rows, units={"t": "ms"})["t"][0] == 0.7
    assert read("", rows, time=0)["t"][0] == 700


@pytest.mark.parametrize("gap", [0, 9])
def test_a_gap_in_the_fine_time_is_reported(read, gap):
    rows = [(clock(i / 4), "" if i == gap else i / 4, 2.5) for i in range(20)]
    with pytest.raises(PowervarsError, match=f"line {gap + 2} has no time in the column 'Test'"):
        read("Stamp,Test (s),v", rows)
