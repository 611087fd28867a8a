"""Where a netlist starts, what its names mean, and where its dialects part, against closed forms."""

import math

import numpy as np
import pytest

import powervars as pv
from tests.formats.test_spice import at, load

__all__ = ["load"]

VT = 1.380649e-23 * 300.15 / 1.602176634e-19
LAG = "R1 a o 2k\nC1 o 0 1u\n.tran 1u 2m"


@pytest.mark.parametrize("source", ["V1 a 0 PWL(0 2 0 5)", "B1 a 0 V=time>0?5:2"])
def test_a_jump_at_the_start_comes_after_the_operating_point(load, source):
    assert at(load(f"{source}\n{LAG}"), "v(o)", 0, 2e-3) == pytest.approx([2, 5 - 3 / math.e])
    divided = load(f"{source}\nC2 a o 3u\n{LAG}")
    assert at(divided, "v(o)", 0, 8e-3) == pytest.approx([2 + 3 * 3 / 4, 5 - 3 / 4 / math.e])


def test_a_source_holds_a_node_and_lets_go(load):
    model = load("V1 a 0 12\nR1 a o 3k\nR2 o x 1k\nC1 x 0 1u\n.ic v(o)=4\n.tran 1u 4m")
    assert at(model, "v(x)", 0, 4e-3) == pytest.approx([4, 12 - 8 / math.e])
    assert at(model, "v(o)", 0, params={"R2": 3000}) == pytest.approx(8)
    assert model.steady_state()["v(o)"] == pytest.approx(12)
    coil = load("L1 o b 0.3\nR1 b 0 200\nR2 o 0 4k\n.ic v(o)=12\n.tran 1u 1m")
    assert at(coil, "v(o)", 0, 1e-4) == pytest.approx([-240, -240 * math.exp(-1.4)])
    with pytest.raises(pv.PowervarsError, match="node o held.*uic"):
        load("L1 o 0 0.3\nC1 o 0 2u\n.ic v(o)=12\n.tran 1u 1m").simulate()


@pytest.mark.parametrize("store", ["", "C1 o 0 2u"])
@pytest.mark.parametrize("guess", [-0.4, 3])
def test_nodeset_picks_a_state_of_a_latch(load, tmp_path, store, guess):
    model = load(
        f"B1 x 0 V=2*tanh(9*v(o))\nR1 x o 2k\nR2 o 0 6k\n{store}\n.nodeset v(o)={guess}\n.tran 1u 1m"
    )
    model.save(tmp_path / "latch.toml")
    level = math.copysign(1.5, guess)
    assert at(model, "v(o)", 0, 1e-3) == pytest.approx(level)
    assert pv.load(tmp_path / "latch.toml").steady_state()["v(o)"] == pytest.approx(level)


@pytest.mark.parametrize(("threshold", "levels"), [(0, "0 2"), (2, "0 2"), (0, "-2 0")])
def test_a_switch_changes_over_when_its_control_reaches_the_threshold(load, threshold, levels):
    model = load(
        f"V1 a 0 6\nV2 c 0 PULSE({levels} 0 1n 1n 5m 10m)\nS1 a 0 c 0 s\n.model s SW(vt={threshold} ron=2)"
    )
    assert at(model, "i(S1)", *np.arange(2e-3, 0.1, 5e-3)) == pytest.approx([3, 6e-12] * 10)


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("I1 0 o 2m\nD1 o 0 d\n.model d D(is=3f)\n.model d D(is=3n)", VT * math.log(2e-3 / 3e-15)),
        ("I1 0 o 2m\nD1 o 0 d\n.model d D(\n+ is=3f\n)", VT * math.log(2e-3 / 3e-15)),
        (
            ".param sat=3f\n.model d D(is={sat})\n.subckt s a sat=3n\nD1 a 0 d\n.ends\nI1 0 o 2m\nX1 o s",
            VT * math.log(2e-3 / 3e-15),
        ),
        (".param a=7\n.subckt s n a=3 b=2\nR1 n 0 {b}\n.ends\nI1 0 o 2\nX1 o s b={a*4} a={a - 2}", 40),
        ("V1 a 0 3\nE1 o 0 POLY(1) a 0 2", 2),
        (".param n=1.5 k=3\nV1 a 0 -4\nB1 o 0 V=v(a)**n + v(a)**k + v(a)**-0.5", 8 - 64 + 0.5),
        ("V1 o 0 SIN(0 3 1k -0.25m)", 3),
        ("V1 o 0 PULSE(2 6 -11m 4m 2m 2m 10m)", 3),
        (".options gmin=1e-6\nV1 a 0 8\nS1 a o 0 0 s\nR1 o 0 3meg\n.model s SW(vt=2)", 6),
        ("I1 0 o 2\nR1 o 0 r 3\n.model r R(tc1=0.01 t_abs=-23)", 3),
        ("I1 0 o 2\nR1 o 0 5 r\n.model r RES(r=3 tc1=0.01)\n.temp 37", 33),
        ("B1 o 0 V=2+3 tc1=0.01 tc2=2m dtemp=4\n.temp 33\n.options tnom=20", 6.5),
        ("I1 0 o 2\nR1 o 0 r 3\n.model r R(tc1=0.01+ t_abs=-23)", 3),
        ("I1 0 o 2\nR1 o 0 5 r\n.model r RES(tce=3)\n.temp 37", 10 * 1.01**30),
        ("V1 o 0 {nint(2.6) + 10*nint(2.5) + 100*nint(-1.5)}", 3 + 20 - 200),
        ("I1 0 o 2\nV1 c 0 3\nS1 o 0 c 0 s\n.model s VSWITCH(von=4 voff=2 ron=4 roff=100)", 40),
        ("I1 0 o 2\nD1 o 0 d\n.model d D(vfwd=0.7 ron=3)", 6.7),
    ],
)
def test_operating_points(load, body, value):
    assert load(body).steady_state()["v(o)"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("V1 a 0 2\nB1 o 0 V=((v(a) > 0) ^ (v(a) > 1)) + 3*(v(a) ^ 0.3)", 3),
        ("V1 a 0 0.3\nB1 o 0 V=3*!v(a) + 5*(v(a) & 2) + 7*(v(a) | 0.6)", 10),
        ("I1 0 o 5m\nD1 0 o d\n.model d D(bv=5.1)", 5.1 + VT * math.log(5e-3 / 1e-10 / (1 - 0.0196))),
        ("V1 a 0 3\nE1 o 0 POLY(1) a 0 2", 6),
    ],
)
def test_ltspices_own_meanings(load, body, value):
    assert load(body, "* circuit.asc").steady_state()["v(o)"] == pytest.approx(value, rel=1e-5)


def test_a_width_of_zero_is_the_same_by_name(load):
    model = load(".param w=0\nV1 a 0 PULSE(0 4 0 2m 2m 0 4m)\nV2 b 0 PULSE(0 4 0 2m 2m {w} 4m)")
    assert [at(model, signal, 3e-3)[0] for signal in ("v(a)", "v(b)")] == pytest.approx([4, 4])


@pytest.mark.parametrize("value", ["C='2u + 6u*v(o)'", "Q=2u*x + 3u*x**2", "Q={2u*v(o) + 3u*v(o)**2}"])
def test_a_nonlinear_capacitor(load, value):
    model = load(f"I1 0 o 4m\nC1 o 0 {value}\n.ic v(o)=2\n.tran 1u 10m uic")
    assert at(model, "v(o)", 0, 10e-3) == pytest.approx([2, 4])


def test_temperature_is_a_parameter(load):
    model = load("I1 0 o 2\nR1 o 0 5 tc=0.01,1e-4\n.step temp list 27 127\n.tran 1 2\n.print tran v(o)")
    assert model.sweep()["v_o"][:, -1] == pytest.approx([10, 30])


def test_a_pwl_repeats(load):
    model = load("V1 o 0 PWL(0 2 1m 6 4m 3) r=0\n.tran 10u 10m")
    assert at(model, "v(o)", 0, 3e-3, 4.5e-3, 10e-3) == pytest.approx([2, 4, 4, 5])


def test_an_oscillator_leaves_its_operating_point(load):
    # Van der Pol's, about a bias of 3 V. Its swing is 2 sqrt(0.3m/(3*0.4m)).
    tank = "V1 b 0 3\nL1 o b 2m\nC1 o 0 20n\nB1 o b I=0.4m*v(o,b)^3-0.3m*v(o,b)"
    swing = load(f"{tank}\n.tran 0.2u 3m").simulate()["v(o)"] - 3
    assert np.abs(swing[:100]).max() < 1e-3
    assert swing[-1000:].max() == pytest.approx(1, rel=0.01)


def test_a_varying_base_resistance_leaves_the_charges_tied(load):
    device = "Q1 c b 0 q\n.model q NPN(bf=120 rb=90 rbm=40 var=9 cje=2p cjc=3p)"
    assert load(f"V1 c 0 5\nI1 0 b 20u\n{device}").steady_state()["Q1.ib"] == pytest.approx(20e-6)


def test_a_stored_charge_is_no_feedback(load):
    device = "Q1 c b 0 q\n.model q NPN(rb=90 rc=4 tf=1n tr=8n cje=2p cjc=3p)"
    assert not load(f"V1 c 0 5\nI1 0 b 20u\n{device}")._compiled.derivation.system.feedback


def test_a_charge_rests_at_zero_between_equal_sources(load):
    device = "M1 d g 0 p\n.model p VDMOS(pchan vto=-4 rs=10m rd=20m cgdmax=6n cgdmin=0.1n cgs=5n cjo=9n"
    model = load(f"V1 d 0 1.1\nV2 g 0 1.1\n{device} is=2u rb=20m tt=260n kp=10 rq=0.5 vq=100)")
    point = model.steady_state()
    amperes = -point["i(V1)"]
    assert 0.02 * amperes + VT * math.log1p(amperes / 2e-6) == pytest.approx(1.1)


def test_the_argument_of_a_function_is_no_node(load):
    model = load("V1 p 0 3\nV2 7 0 5\n.func f(p) {p*v(p)}\nB1 o 0 V=f(7)")
    assert model.steady_state()["v(o)"] == pytest.approx(21)


def test_ac_without_an_ac_source_brings_a_warning(load):
    with pytest.warns(UserWarning, match="no source has an AC value"):
        load("V1 a 0 3\nR1 a 0 2k\n.ac dec 2 10 1k")


def test_a_resistors_ac_value_leaves_the_bias_alone(load, tmp_path):
    model = load(
        "V1 a 0 5 AC 1\nX1 a o half\nB1 o 0 I=1m*v(o)^2\n"
        ".subckt half p q\nR1 p q 750 ac={3*k}\n.ends\n.param k=200"
    )
    model.save(tmp_path / "saved.toml")
    assert model.steady_state()["v(o)"] == pytest.approx(2)
    for each in model, pv.load(tmp_path / "saved.toml"):
        assert each.frequency_response(output="v(o)", omega=[3]).response == pytest.approx(250 / 850)


def test_an_astable_says_that_it_has_no_operating_point(load):
    model = load("V1 a 0 6\nR1 a o 2k\nC1 o 0 1u\nS1 o 0 o 0 s\n.model s SW(vt=3 vh=1 ron=20)\n.tran 1u 2m")
    with pytest.warns(UserWarning, match="no operating point"):
        model.simulate()


def test_modulated_sources(load):
    run = load(
        "V1 a 0 AM(0.5 2 1.5 200 3k 2m 20 50)\nV2 b 0 SFFM(0.3 2 4k 3 200)\n"
        "V3 c 0 SFFM(0.3 2 4k 3 200 2m 20 50)\nR1 a b 2k\nR2 c 0 2k"
    ).simulate(t_eval=np.linspace(0, 0.007, 60))
    turn, late = 2 * np.pi * (run.t - 2e-3), run.t > 2e-3
    signal = np.sin(200 * turn + np.radians(20))
    carriers = np.sin(3e3 * turn + np.radians(50)), np.sin(4e3 * turn + np.radians(50) + 3 * signal)
    assert run["v(a)"] == pytest.approx(late * (0.5 + (2 + 1.5 * signal) * carriers[0]), abs=1e-5)
    assert run["v(c)"] == pytest.approx(late * (0.3 + 2 * carriers[1]), abs=1e-5)
    plain = 0.3 + 2 * np.sin(8e3 * np.pi * run.t + 3 * np.sin(400 * np.pi * run.t))
    assert run["v(b)"] == pytest.approx(plain, abs=1e-5)


def test_a_vbic_heats_its_fifth_node(load):
    point = load("V1 c 0 4\nI1 0 b 20u\nQ1 c b 0 0 h q area=2\n.model q NPN(level=4 rth=900)").steady_state()
    assert point["v(h)"] == pytest.approx(450 * (-4 * point["i(V1)"] + 20e-6 * point["v(b)"]), rel=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "B2 o 0 I=time>1m ? v(o)/330 : v(o)/10k",
        "B2 o 0 I=v(o)/10k + v(o)*(1 - exp(-time/1m))/330",
        "R2 o 0 R={time>1m ? 330 : 10k}",
        "X1 o s\n.subckt s p r=10k\nR1 p q 4k\nG1 q 0 VALUE={v(q)*cos(900*time)/(r - 4k)}\n.ends",
    ],
)
def test_time_is_zero_at_the_operating_point(load, line):
    model = load(f"V1 a 0 DC 0.9 AC 1\nR1 a o 470\nC1 o 0 100n\n{line}\n.dc V1 0 3 0.5\n.ac lin 1 2k 2k")
    share = 10e3 / 10470
    assert model.steady_state()["v(o)"] == pytest.approx(0.9 * share)
    assert model.dc_sweep()["v(o)"] == pytest.approx(np.arange(7) / 2 * share)
    phasor = share / (1 + 4e3j * math.pi * 470 * share * 100e-9)
    assert model.frequency_response(output="v(o)").response == pytest.approx([phasor])


@pytest.mark.parametrize("value", ["C={time>1m ? 1u : 100n}", "Q={v(t)*100n*(1 + time/1m)}"])
def test_a_store_has_its_value_at_time_zero_for_small_signals(load, value):
    model = load(f"V1 a 0 DC 2 AC 1\nX1 a s\n.subckt s p\nR1 p t 470\nC1 t 0 {value}\n.ends\n.ac lin 1 2k 2k")
    phasor = 1 / (1 + 4e3j * math.pi * 470 * 100e-9)
    assert model.frequency_response(output="v(X1.t)").response == pytest.approx([phasor])


def test_a_transistor_with_no_supply_rests_at_zero(load):
    model = load(
        "V1 s 0 0\nR1 s b 22k\nR2 b 0 8.2k\nR3 s c 1.5k\nR4 e 0 390\nC1 e 0 200p\nQ1 c b e 0 q\n"
        ".model q npn level=4 rcx=10 rci=60 rbx=10 rbi=40 re=2 rs=20 rbp=40 ver=4 ikf=2m\n"
        "+ cje=0.1p cjc=20f cjep=0.1p cjcp=0.4p gamm=2e-11 tf=10p tr=100p"
    )
    assert model.dc_sweep({"V1": [0, 1e-15, 0.02]})["v(c)"] == pytest.approx([0, 0, 0.02], abs=1e-8)
