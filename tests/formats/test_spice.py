"""Netlists against closed forms and published values, and what the reader refuses."""

import math
import random
import re
import warnings

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import powervars as pv

RC = "V1 a 0 10\nR1 a b 1k\nC1 b 0 1m"


@pytest.fixture
def load(tmp_path):
    def read(body, title="title", encoding="utf-8"):
        (tmp_path / "test.cir").write_text(f"{title}\n{body}\n", encoding=encoding)
        return pv.load(tmp_path / "test.cir")

    return read


def at(model, signal, *times, **options):
    return model.simulate(t_eval=times, **options)[signal]


@pytest.mark.parametrize(("pick", "ohms"), [(1, 3), (2, 5), (3, 6), (4, 16)])
def test_if_selects_lines(load, pick, ohms):
    model = load(
        f".param Pick={pick} twice={{2*pick}}\nI1 0 a 2\n.if (pick == 1)\nR1 a 0 3\n.ELSEIF(twice < 7)\n"
        ".if (pick = 2)\nR1 a 0 5\n.else\nR1 a 0 6\n.endif\n.else\nR1 a 0 {pick*4}\n.endif"
    )
    assert model.steady_state()["v(a)"] == pytest.approx(2 * ohms)
    with pytest.raises(pv.PowervarsError, match="Pick"):
        model.steady_state(params={"Pick": 2})


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (".param k={k}\n.if (k)\n.endif", "no finite value"),
        (".param k=2\n.if (k)\n.endif\n.param k=0", "another value"),
        (".param k=2\n.if (k)\n.endif\n.step param k 0 2 1", "cannot be stepped"),
        (".if (1)\n.else\n.elseif (2)\n.endif", "out of place"),
        (".subckt s p\n.if (1)\n.endif\n.ends", "in a subcircuit"),
    ],
)
def test_an_if_that_cannot_be_settled_is_refused(load, lines, cause):
    with pytest.raises(pv.PowervarsError, match=f"test.cir, line .*{cause}"):
        load(f"{RC}\n{lines}")


def test_random_sources_are_gaussian_and_independent(load):
    model = load("V1 a 0 TRRANDOM(2 1m 0 0.3 5)\nV2 b 0 TRRANDOM(2 1m)\nR1 a b 4")
    result = model.simulate(t_eval=np.arange(0.5, 4000) * 1e-3)
    a, b = result["v(a)"], result["v(b)"]
    assert [a.mean(), a.std(), b.std()] == pytest.approx([5, 0.3, 1], rel=0.05)
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.06
    assert model.steady_state()["v(a)"] == 5


def test_random_sources_add_to_their_dc_values(load, tmp_path):
    model = load(
        "V1 a 0 DC 2 TRRANDOM(2 1m 0 0.3 5)\nX1 b hiss\nR1 a b 4\n"
        ".subckt hiss p\nV1 p 0 DC -3 TRNOISE(0.2 1m)\n.ends"
    )
    model.save(tmp_path / "noise.toml")
    result = pv.load(tmp_path / "noise.toml").simulate(t_eval=np.arange(4000) * 1e-3)
    a, b = result["v(a)"], result["v(b)"]
    assert [a.mean(), b.mean(), b.std()] == pytest.approx([7, -3, 0.2], rel=0.05)
    assert model.steady_state()["v(b)"] == -3
    with pytest.raises(pv.PowervarsError, match="the same random values. Move I1"):
        load("X1 a s\nX2 b s\n.subckt s p\nI1 p 0 TRNOISE(2 1m)\n.ends")


def test_reference_controlled_sources(reference_data):
    result = pv.load(reference_data / "spice/ngspice_cntrl-sources.cir").simulate()
    values = [np.interp(2e-3, result.t, result[f"v({node})"]) for node in ("g1", "e1", "f1", "h1")]
    assert values == pytest.approx([-0.003, 0.005, -0.00666, 0.00888], rel=1e-6)
    assert result.t[[1, -1]] == pytest.approx([2e-6, 5e-3])


def test_reference_lowpass(reference_data):
    response = pv.load(reference_data / "spice/ngspice_lowpass.cir").frequency_response()
    assert response.omega[[0, 20, 30]] / math.tau == pytest.approx([1e3, 1e5, 1e6])
    assert abs(response.response[[0, 20]]) == pytest.approx([0.499753, 0.151657], abs=1e-6)


def test_reference_transients(reference_data):
    simple = pv.load(reference_data / "spice/ngspice_simple-tran.cir")
    assert at(simple, "v(2)", 1e-6) == pytest.approx(0.81606, abs=1e-5)
    oscillator = pv.load(reference_data / "spice/ngspice_vdp_osc_pss.cir")
    assert at(oscillator, "v(gib)", 1e-6, 2e-6) == pytest.approx([0.569896, -0.292813], abs=5e-5)
    with pytest.warns(UserWarning, match="line 5 .* Add uic"):
        series = pv.load(reference_data / "spice/spicepy_tran_network4.net")
    assert at(series, "v(3)", 1e-4, 1e-3) == pytest.approx(10)
    assert at(series, "v(3)", 1e-4, 1e-3, start="rest") == pytest.approx([22.0913, 9.87178], rel=1e-4)


def test_sources_keep_spices_signs(load):
    result = load("I1 a 0 2\nR1 a 0 3\nV1 b 0 6\nR2 b 0 3").simulate(0.5)
    signals = ["v(a)", "i(I1)", "i(V1)", "i(R2)", "I1.power", "V1.power", "R1.power"]
    assert [result[name][-1] for name in signals] == pytest.approx([-6, 2, -2, 2, 12, 12, 12])


@pytest.mark.parametrize(
    ("text", "value", "doubtful"),
    [
        *((text, 3e-3, "M" in text) for text in ("3M", "3m", "3Mohm", "3d-3")),
        *((text, 3e-6, False) for text in ("3uF", "3µ", "3μ", "3e3n")),
        *[("3MEG", 3e6, False), ("3mil", 7.62e-5, False), ("3kOhm", 3e3, False), ("3fF", 3e-15, False)],
        *[("3F", 3e-15, True), ("3A", 3e-18, True), ("3k3", 3e3, True), ("{2*1.5k}", 3e3, False)],
    ],
)
def test_suffixes(load, text, value, doubtful):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = load(f"V1 a 0 6\nR1 a 0 {text}")
    assert model.params["R1"] == pytest.approx(value, rel=1e-14, abs=0)
    assert ["line 3" in str(warning.message) for warning in caught] == [True] * doubtful


def test_a_current_may_be_in_amperes(load):
    with pytest.warns(UserWarning, match="3A is read as 3\\."):
        assert load("I1 a 0 3A\nR1 a 0 2").params["I1"] == 3


@pytest.mark.filterwarnings("ignore:.*IC= has no effect")
@pytest.mark.parametrize(
    ("rest", "value"),
    [
        (" IC=2\n.tran 1m 1", 10),
        (" IC=2\n.tran 1m 1 UIC", 7.056964),
        ("\n.tran 1m 1 uic", 6.321206),
        ("\n.ic v(b)=2\n.tran 1m 1", 7.056964),
        (" IC=2\nC2 b 0 3m IC=6\n.tran 1m 1 uic", 10 - 5 * math.exp(-1 / 4)),
    ],
)
def test_where_a_run_starts(load, rest, value):
    assert load(RC + rest).simulate()["v(b)"][-1] == pytest.approx(value, abs=1e-6)


def test_layout_and_letter_case(load):
    model = load(
        "* comment\n  vIn In GND dc 12 ; twelve\nR1 IN\n* between\n\n+ Out {RTOP} $ top\n"
        "r2\tOUT 0 r = 2k // bottom\n"
        "Ropen out loose 5\nRshort out OUT 7\n.PARAM Rtop = 2 * (1k + half), half=500\n"
        ".END\nQ1 after the end",
        title="* Divider",
    )
    assert (model.name, list(model.network.elements)) == ("Divider", ["vIn", "R1", "r2", "Ropen"])
    assert model.network.node_names() == ["In", "0", "Out", "loose"]
    assert at(model, "v(loose)", 0.5) == pytest.approx(4.8)
    assert at(model, "v(out)", 0.5, params={"half": 2000}) == pytest.approx(3)


def test_a_forgotten_title_is_noticed(load):
    with pytest.warns(UserWarning, match="first line is the title"):
        assert list(load("R1 a 0 2", title="V1 a 0 5").network.elements) == ["R1"]


def test_parameters_may_share_names(load):
    model = load(".param R1=6 t=3 lambda=4\nV1 a 0 {t*lambda}\nR1 a 0 {r1}")
    assert at(model, "i(V1)", 0.5, params={"R1_": 24}) == pytest.approx(-0.5)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16", "cp1252", "utf-8-sig"])
def test_ltspice(load, encoding):
    body = (
        "V1 N001 0 PULSE(0 6 0 0 0 9 20) Rser=300\nR1 N002 N001 2k2\nC1 N002 0 4µ V=16 Rpar=5k\n.model D D\n"
        ".lib C:\\Users\\me\\Documents\\LTspiceXVII\\lib\\cmp\\standard.dio\n.tran 20m uic\n.backanno\n.end"
    )
    result = load(body, "* C:\\Users\\me\\Draft1.asc", encoding).simulate()
    assert result["v(n002)"] == pytest.approx(4 * (1 - np.exp(-result.t / (4e-6 * 5000 / 3))))


def test_counted_and_relative_waveforms(load):
    model = load(
        "V1 a 0 PULSE(2 5 1 0.5 0.5 1 3 2)\nV2 b 0 SINE(2 3 0.25 1 0 0 0.25)\nV3 c 0 PWL(1 2 +2 6 +1 0)"
    )
    assert at(model, "v(a)", 0.5, 2, 4.25, 8) == pytest.approx([2, 5, 3.5, 2])
    assert at(model, "v(b)", 0.5, 4 / 3, 9) == pytest.approx([2, 3.5, 5])
    assert at(model, "v(c)", 2, 3.5) == pytest.approx([4, 3])


@pytest.mark.parametrize("state", ["", "ON"])
def test_a_switch_keeps_both_resistances_exactly(load, state):
    model = load(f"V1 a 0 3\nV2 c 0 PWL(0 -2 2 2)\nS1 a 0 c 0 s {state}\n.model s SW(vh=0.5 ron=0.7m)")
    assert at(model, "i(S1)", 1.2, 1.3) == pytest.approx([3e-12, 3 / 0.7e-3], rel=1e-12, abs=0)


def test_tables_level_off(load):
    model = load(
        "V1 a 0 PWL(0 -4 8 4)\nE1 b 0 TABLE {v(a)} = (-2, 3) (0, 5) (2, -1)\nB1 c 0 V=limit(v(a), 2, -3)"
    )
    assert at(model, "v(b)", 0.5, 3, 5, 7.5) == pytest.approx([3, 4, 2, -1])
    assert at(model, "v(c)", 0.5, 3, 7.5) == pytest.approx([-3, -1, 2])


def test_kicad_with_a_library(load, tmp_path):
    (tmp_path / "my parts").mkdir()
    (tmp_path / "my parts/amp.lib").write_text(
        ".lib gains.lib high\n.subckt amp + - nc out\nE1 out 0 + - {gain}\n.ends\n"
        ".subckt unused a\nQ1 a a 0 npn\n.ends"
    )
    (tmp_path / "my parts/gains.lib").write_text(
        ".lib low\n.param gain=9\n.endl\n.lib high\n.param gain=95\n.endl"
    )
    model = load(
        '.include "my parts/amp.lib"\n.save all\n.probe alli\n.op\n'
        "V1 /in GND DC 2 SIN( 0 3 1k 0 0 0 ) AC 1\n"
        "XU1 /in Net-_U1--_ unconnected-_U1-Pad3_ /out amp\n"
        "R1 /out Net-_U1--_ 4k\nR2 Net-_U1--_ GND 1k\n.end",
        title=".title KiCad schematic",
    )
    assert model.steady_state()["v(/out)"] == pytest.approx(2 * 95 / (1 + 95 / 5))
    assert [path.name for path in model.network.files] == ["test.cir", "amp.lib", "gains.lib"]


def test_steps(load):
    model = load(
        "V1 a 0 2\nR1 a 0 {R}\n.step v1 list 3 6\n.step param r 2 7 2\n.step dec param x 2 200 2\n.tran 1 2"
    )
    steps = model.network.studies["sweep"]
    assert list(steps) == ["x", "r", "V1"]
    assert steps["x"] == pytest.approx(2 * 10 ** np.arange(0, 2.1, 0.5))
    assert (steps["r"], steps["V1"]) == ([2, 4, 6, 7], [3, 6])
    sweep = load("V1 a 0 6\nR1 a 0 {R}\n.step param R list 2 3\n.tran 1 2\n.print tran i(R1)").sweep()
    assert sweep["i_R1"][:, -1] == pytest.approx([3, 2])


def test_ac_sources_add_as_phasors(load):
    model = load("V1 a 0 AC 2 90\nV2 c 0 AC 4\nR1 a b 5\nR2 b c 15\n.ac dec 2 1 10")
    assert model.frequency_response(output="v(b)").response == pytest.approx(1 + 1.5j)
    assert model.frequency_response("V1", "v(b)").response == pytest.approx(0.75)


def test_a_netlist_is_an_ordinary_model(load):
    model = load(RC + "\n.tran 10m 2 uic\n.plot tran v(B)")
    r, c = sp.symbols("R1 C1")
    assert sp.simplify(model.transfer_function() - 1 / (1 + r * c * pv.s)) == 0
    times = np.linspace(0, 2, 30)
    data = pd.DataFrame({"t": times, "v_b": 10 * (1 - np.exp(-times / 0.7))})
    assert model.fit(data, vary=["R1"]).params["R1"] == pytest.approx(700, rel=1e-5)
    model.add(pv.Motor("kt", ("b", "0"), ("shaft", "0"), 0.2), pv.RotaryDamper("d", "shaft", "0", 1e-5))
    assert model.steady_state()["v(shaft)"] == pytest.approx(8 / 0.2)


EVERYTHING = """.param k=0.8 f=500
.func half(x) {x/2}
.subckt clamp p params: limit=3
V1 n 0 DC {limit} PWL(0 2 1m {limit})
D1 p n d
.ends
V1 a 0 SIN(0 9 {f}) AC 1
R1 a p 20
L1 p 0 8m
L2 b 0 30m
K1 L1 L2 {k}
R2 b c 150
C1 c 0 2u
X1 c clamp limit=4
S1 c 0 a 0 sw
I1 c 0 EXP(0 2m 1m 0.2m 2m 0.3m)
B1 e 0 V=half(v(c))^2 + i(L1)
.model d D(is=2p rs=3 cjo=2n bv=40)
.model sw SW(vt=2 vh=0.5 ron=700)
.ic v(c)=0.5
.ac dec 2 10 1k
.step param k 0.2 0.6 0.2
.tran 2u 3m"""


def test_a_netlist_survives_a_model_file(load, tmp_path):
    model = load(EVERYTHING)
    model.save(tmp_path / "saved.toml")
    again = pv.load(tmp_path / "saved.toml")
    assert again.network.studies == model.network.studies
    before, after = model.simulate(), again.simulate()
    for signal in ("v(e)", "i(L2)", "i(X1.D1)"):
        assert after[signal] == pytest.approx(before[signal], abs=1e-9)
    assert after["L2.voltage"] == pytest.approx(before["v(b)"], abs=1e-9)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("O1 a 0 b 0 m\n.model m LTRA(r=2 c=3p len=4)", "needs L, C and LEN"),
        ("O1 a 0 b 0 m\n.model m LTRA(r=2meg l=5n c=3p len=4)", "loses too much"),
        ("Y1 a b b 0 m\n.model m TXL(r=2 l=5n c=3p length=4)", "returns through node 0"),
        ("#1 a b 0", "'#' are not supported"),
        (".if (k)\n.endif\n.param k=2", "no .param line above"),
        ("Z1 a b 0 z temp=60\n.model z NMF", "only at 27 degC"),
        (".model q NPN(iss=2f)\nQ1 a b 0 q", "iss cannot be honoured"),
        (".model q NPN(level=4 vrt=3)\nQ1 a b 0 q", "vrt cannot be honoured"),
        (".model q NPN(level=9 aje=0.1)\nQ1 a b 0 q", "AJE above 0 cannot be honoured"),
        ("Q1 a b 0 0 h q\n.model q NPN(level=4)", "a thermal node needs a model with RTH"),
        ("C2 a b c = (v(a) > 2) ? 3u : 4u", "only as far as its first space"),
        ("R2 a b r=2k + 3k", "Put it in braces"),
        (".model n NMOS(level=8 vth0=0.5)\nM1 a b 0 0 n", "level 8 of NMOS"),
        ("M1 a b 0 n\n.model n NMOS", "drain, gate, source and bulk"),
        ("B2 c 0 V=pwl(v(a), 2,20, 1,10)", "must rise"),
        ("r1 a 0 5", "line 3 already has"),
        ("R2 a", "two nodes"),
        ("R2 a 0", "one value"),
        ("R2 a 0 4,7k", "needs an operator"),
        ("R2 a 0 {absent}", "no .param named 'absent'"),
        ("R2 a 0 {5 + v(a)} ac=80", "ac cannot go with"),
        ("U1 inv vp 0 a b gate io", "Digital parts are not supported"),
        ("U1 a b 0 u L=2 N=900\n.model u URC", "Lower N"),
        ("D1 a 0 hot d thermal\n.model d D", "thermal needs a junction with RTH0"),
        ("V2 c 0 {v(b)}", "is a constant"),
        ("C2 a 0 -3u", "negative"),
        ("V2 c 0 TRRANDOM(3 1m)", "only if it is Gaussian"),
        ("V2 c 0 TRNOISE(2 1m 0 0 3)", "bursts need times"),
        ("M1 a b 0 j c m thermal\n.model m VDMOS(rthjc=2)", "needs a model with RTHJC and RTHCA"),
        (".model m VDMOS(tcvth=5m)\nM1 a b 0 m temp=60", "a positive TCVTH"),
        (".model z NMF(level=4)\nZ1 a b 0 z", "level 1 or 2 or 3"),
        (".model z NMF(level=2 lambdahf=3)\nZ1 a b 0 z", "lambdahf cannot be honoured"),
        ("Z1 a b 0 z ts=50 td=70\n.model z NMF(level=2)", "one temperature"),
        ("V2 c 0 SFFM(0 1 2)", "write SFFM"),
        ("V2 c 0 SFFM(0 2 300 4 9k)", "the carrier must be above the signal"),
        ("V2 c 0 AM(2 3 400 9k)", "Give all eight"),
        ("V2 c 0 PWL(0 0 1 2 3 0) r=1", "only a whole PWL"),
        ("V2 c 0 PWL(0 0 1)", "pairs"),
        ("B2 c 0 V=v(nowhere)", "no node 'nowhere'"),
        ("B2 c 0 V=white(time)", "no function 'white'"),
        ("E2 c 0 a 0 Laplace=1/s", "laplace cannot be honoured"),
        ("F2 c 0 V9 2", "no branch named 'V9'"),
        ("K1 R1 C1 0.5", "must be an inductor"),
        ("D1 a 0 absent", "no .model named"),
        (".model d D(ron=2 vrev=7)\nD1 a 0 d", "vrev cannot be honoured"),
        (".model d D(tbv1=2m)\n.temp 80\nD1 a 0 d", "tbv1 cannot be honoured"),
        (".options rshunt=1meg", "rshunt"),
        (".if (1)", "never closed"),
        (".ic v(nowhere)=2", "no node"),
        (".tran 1m startup", "startup"),
        (".subckt open a", "never closed"),
        (".include absent.lib", "no such file"),
        (".step heat 0 50 10", "can be stepped"),
        ("X1 a s\n.subckt s p q\n.ends", "2 pins"),
        ("X1 a s r=2\n.subckt s p\n.ends", "no parameter 'r'"),
        (".include test.cir", "includes itself"),
        ("R2 a 0 {9**(9**(9**9))}", "finite"),
        ("R2 a 0 {9**9**9**9}", "finite"),
        ("R2 a 0 1e999", "too large"),
        ("R2 a 0 {" + "(" * 5000 + "2" + ")" * 5000 + "}", "deeper"),
        ("R2 a 0 {f(2)}\n.func f(x) {f(x)}", "calls itself"),
        ("R2 a 0 {f(f(f(f(f(f(f(f(f(2)))))))))}\n.func f(x) {x*x + x*x}", "longer than"),
        (".step param x 0 1 1e-12", "1e+12 points"),
        (".ac dec 1e12 1 10", "1e+12 points"),
        (".tran 1p 1", "1e+12 points"),
    ],
    ids=lambda text: text[:24],
)
def test_refusals_give_the_line(load, line, cause):
    with pytest.raises(pv.PowervarsError, match=f"test.cir, line 5 .*{re.escape(cause)}"):
        load(f"{RC}\n{line}")


def test_runaway_structures_are_refused(load):
    doubling = "".join(f".subckt s{n + 1} p\nXa p s{n}\nXb p s{n}\n.ends\n" for n in range(45))
    chain = "".join(f".subckt s{n + 1} p\nXa p s{n}\n.ends\n" for n in range(500))
    calls = "".join(f".func f{n + 1}(x) {{f0({f'f{n}(x) + ' * 9}2)}}\n" for n in range(12))
    for body, cause in [
        (".subckt s p\nX1 p s\n.ends\nX1 a s", "contains itself"),
        (f".subckt s0 p\n.ends\n{doubling}X1 a s45", "over 200,000"),
        (f".subckt s0 p\n.ends\n{chain}X1 a s500", "nest deeper"),
        (f".func f0(x) {{2}}\n{calls}R2 a 0 {{f12(2)}}", "uses of .func"),
        (".param x={y} y={x}", "in a circle"),
        (".control\nalter R1=5\n.endc", "cannot be honoured"),
    ]:
        with pytest.raises(pv.PowervarsError, match=cause):
            load(f"{RC}\n{body}")


def mangled(rng):
    pieces = re.findall(r"\w+|\W", EVERYTHING)
    junk = [*"(){}'\"=,+-*/^?:;$.!\n 0", "1e308", "1e-320", "gnd", "time", "uic", "poly(2)", "²", "\n.ends\n"]
    for _ in range(rng.randint(1, 3)):
        place = rng.randrange(len(pieces))
        pieces[place : place + rng.randint(0, 3)] = [rng.choice(rng.choice([junk, pieces]))]
    return "".join(pieces)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_text_gives_a_model_or_our_error(load):
    rng, outcomes = random.Random(7), set()
    for _ in range(300):
        try:
            outcomes.add(type(load(mangled(rng))))
        except pv.PowervarsError:
            outcomes.add(pv.PowervarsError)
    assert outcomes == {pv.Model, pv.PowervarsError}
