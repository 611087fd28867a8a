"""Files of several tables, and the advice that an error gives. All the numbers are synthetic."""

import numpy as np
import pytest

from elements.core.errors import PowervarsError
from powervars.formats.data import read_data, read_runs


@pytest.fixture
def read(tmp_path):
    def read(text, reader=read_data, **options):
        (tmp_path / "data").write_text(text, encoding="utf-8", newline="")
        return reader(tmp_path / "data", **options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(text, **options):
        with pytest.raises(PowervarsError) as error:
            read(text, **options)
        return str(error.value)

    return refusal


def lines(rows, mark=","):
    return "".join(mark.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("seed", range(12))
def test_each_table_keeps_its_units_width_and_rows(read, refusal, seed):
    random = np.random.default_rng(seed)
    mark, end = ",;\t "[seed % 4], ["\n", "\r\n", "\r"][seed % 3]
    text, expected = "", []
    for unit in random.permutation(["mg", "mW", "kN", "V"])[:3]:
        names = ["t", *"abc"[: random.integers(1, 4)]]
        rows = [[i / 2, *random.integers(2, 90, len(names) - 1) / 4] for i in range(random.integers(2, 9))]
        units = ["[s]", *[f"[{unit}]"] * (len(names) - 1)]
        text += random.choice(["", "\n", "Curve values:\n"]) + lines([names, units, *rows], mark)
        expected.append((rows, unit))
    text = text.replace("\n", end)
    for options in {}, {"skip_stray": True}:
        assert "3 runs" in refusal(text, **options)
        runs = read(text, read_runs, **options)
        assert [(run.to_numpy().tolist(), run.attrs["units"]["a"]) for run in runs] == expected


@pytest.mark.parametrize("second", ["Format,Phase", "Format,Log Mag"])
def test_traces_are_not_joined(refusal, second):
    trace = "Frequency,Data\n" + lines((100 * i, 2.5) for i in range(1, 7))
    assert "2 runs" in refusal(f"Format,Log Mag\n{trace}{second}\n{trace}", skip_stray=True)


def test_tables_that_follow_on_are_joined_when_asked(read, refusal):
    text = "".join(f"Page {n}\nt,x\ns,mm\n" + lines((3 * n + i / 2, 2.5) for i in range(6)) for n in (0, 1))
    assert "skip_stray=True to join" in refusal(text)
    table = read(text, skip_stray=True)
    assert (table["t"].tolist(), table.attrs["skipped"]) == ([i / 2 for i in range(12)], [10, 11, 12])


def test_a_flawed_last_row_spoils_only_its_own_table(read, refusal):
    rows = lines((i / 2, 2.5, 3.5) for i in range(6))
    text = f"t,x,y\n{rows}lost,2.5,3.5\nt,u,v\n{rows}"
    assert "line 8 " in refusal(text, run=0)
    assert list(read(text, run=1)) == ["t", "u", "v"]


def test_advice_for_a_clock_that_wraps_within_a_sweep(read, refusal):
    text = "Vd,Id,time_s\n" + lines((5 - i / 2, 2.5 + i % 3, 1.5 + i - 60 * (i > 7)) for i in range(20))
    message = refusal(text)
    assert "axis='Vd'" in message and "run=" not in message and "sort=" not in message
    assert len(read(text, axis="Vd")) == 20


def test_advice_for_a_lone_row_out_of_order(read, refusal):
    text = "t,x\n" + lines((-9 if i == 12 else i / 2, 2.5) for i in range(30))
    message = refusal(text)
    assert "skip_stray=True" in message and "run=" not in message and "sort=" not in message
    assert read(text, skip_stray=True).attrs["skipped"] == [14]


def test_advice_that_loses_most_rows_is_not_given(refusal):
    assert "skip_stray" not in refusal(
        "t,x,y\n" + lines((i / 2, 2.5, "ERR" if 20 < i < 140 else i) for i in range(200))
    )


def test_advice_names_a_second_argument(refusal):
    message = refusal("t,x\n0.5,3\nreset\n0,2\n1.5,4\n")
    assert "With skip_stray=True" in message and "Pass sort=True" in message


def test_event_markers_are_no_rows(read):
    rows = [("-3.000", 1), (0.5, 2.5), ("-3.000", 2), (1.5, 3.5), ("-1.000", 3.5)]
    table = read("Sig1\tTime (min)\nSig2\tWeight (mg)\nStartOfData\n" + lines(rows, "\t"))
    assert (table.to_numpy().tolist(), table.attrs["skipped"]) == ([[30, 2.5], [90, 3.5]], [4, 6, 8])


@pytest.mark.parametrize(
    ("headings", "mark", "unit"),
    [
        ("\tPt\tTime\tx\n\t#\ts\tohm\n\t", "\t", "ohm"),
        ("Pt,Time,x mBar\n", ",", "mbar"),
        ("Pt,Time,x [W](Hourly)\n", ",", "W"),
        ("Pt    Time     x value\n       [s]    [mgs^-1]\n", "   ", "mg/s"),
    ],
)
def test_units(read, headings, mark, unit):
    lead = headings.rpartition("\n")[2]
    table = read(headings + lead.join(lines([(i, i / 2, 2.5)], mark) for i in range(4)))
    assert table.attrs["units"][table.columns[-1]] == unit


@pytest.mark.parametrize(
    ("headings", "last"),
    [("forces(p v)", "forces_v_z"), ("(a_x a_y a_z)\t(b_x b_y b_z)", "b_z"), ("", "y6")],
)
def test_bracketed_vectors(read, headings, last):
    table = read(f"# Forces\n# Time {headings}\n0\t((2 3 4) (5 6 -7e-1))\n0.5\t((3 4 5) (6 7 8))\n")
    assert (table.shape, table[last].tolist()) == ((2, 7), [-0.7, 8])


@pytest.mark.parametrize(
    "text",
    [
        "Date/Time,x\n 12/31  23:00:00,2\n 12/31  24:00:00,3\n 01/01  02:00:00,4\n",
        "Date/Time,x\n 02/28  23:00:00,2\n 02/28  24:00:00,3\n 02/29  02:00:00,4\n",
        "Year,Month,Day,Hour,x\n2024,2,29,23,2\n2024,3,1,0,3\n2024,3,1,2,4\n",
        "year,month,day,time,x\n2023,2,28,23:00:00,2\n2023,3,1,00:00:00,3\n2023,3,1,02:00:00,4\n",
        "#YY MM DD hh mm x\n#yr mo dy hr mn m\n99 12 31 23 30 2\n00 01 01 00 30 3\n00 01 01 02 30 4\n",
    ],
)
def test_dates_in_parts(read, text):
    assert read(text).to_numpy().tolist() == [[0, 2], [3600, 3], [10800, 4]]
