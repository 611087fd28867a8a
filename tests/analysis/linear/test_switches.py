"""Linearising at kinks, contacts, holds and switches that a source works."""

import numpy as np
import pytest
import sympy as sp
from pytest import approx

import powervars as pv
from tests.analysis.models import model, oscillator


def with_law(law):
    return oscillator(force=0).add(pv.Law("n", "a", "0", f"force = {law}"))


def assert_coefficients(linear, damping, stiffness):
    """Those that are added to the oscillator's own."""
    assert np.poly(linear.poles()) == approx([1, (4 + damping) / 2, (10 + stiffness) / 2])


@pytest.mark.parametrize(
    ("law", "damping", "stiffness"),
    [
        ("sign(velocity)*(4*abs(velocity) + 2*velocity**2)", 4, 0),
        ("sign(position)*min(100*abs(position), 5)", 0, 100),
        ("3*max(velocity, 0) + 3*min(velocity, 0) + 7*velocity*abs(velocity)", 3, 0),
        ("6*sign(velocity)*(sqrt(4 + abs(velocity)) - 2)", 1.5, 0),
        ("900*max(position, 0)**1.5", 0, 0),
        ("5*position if position > 0 else 2*position if position == 0 else 5*sin(position)", 0, 5),
    ],
)
def test_sides_that_agree_give_their_slope(law, damping, stiffness):
    assert_coefficients(with_law(law).linearize(), damping, stiffness)


@pytest.mark.parametrize(
    ("law", "fault"),
    [
        ("4*max(velocity, 0) + 6*min(velocity, 0)", "kink"),
        ("max(3*velocity, 5*position)", "kink"),
        ("sqrt(4 + abs(velocity)) - 2", "kink"),
        ("8*position if position > 0 and velocity > 0 else 0", "kink"),
        ("4*sign(velocity)", "jump"),
        ("floor(30*position)", "jump"),
    ],
)
def test_sides_that_differ_are_refused(law, fault):
    with pytest.raises(pv.PowervarsError, match=f"law of n has a {fault}.*at="):
        with_law(law).linearize("start")


def test_a_point_to_one_side_chooses_it():
    damper = with_law("4*max(velocity, 0) + 6*min(velocity, 0)")
    assert_coefficients(damper.linearize({"m.velocity": 1e-9}), 4, 0)
    assert_coefficients(damper.linearize({"m.velocity": -1e-9}), 6, 0)
    with pytest.raises(pv.PowervarsError, match="kink"):
        damper.tune("b", damping_ratio=0.8)


def test_a_kink_away_from_zero_is_seen_through_round_off():
    stop = oscillator(force=3).add(pv.HardStop("h", "a", "0", 70, gap=0.1 * 3))
    with pytest.raises(pv.PowervarsError, match="law of h has a kink"):
        stop.linearize()
    assert_coefficients(stop.linearize(inputs={"F": 3.001}), 0, 70)


def test_sides_in_symbols():
    m, b, k, c = sp.symbols("m b k c")
    gain = with_law("c*sign(velocity)*abs(velocity)").linearize().transfer_function()
    assert sp.simplify(1 / gain - (m * pv.s**2 + (b + c) * pv.s + k)) == 0
    with pytest.raises(pv.PowervarsError, match="kink"):
        with_law("c*abs(velocity)").linearize()


def test_a_kink_that_is_multiplied_by_zero_is_none():
    drag = oscillator(force=0).add(pv.Damper("d", "a", "0", "3 + 2*abs(m.velocity)"))
    assert_coefficients(drag.linearize(), 3, 0)


def test_outputs_have_sides_too():
    linear = oscillator(force=0).linearize()
    assert linear.frequency_response("F", "sign(x)*abs(3*x)", [0]).response == approx([0.3])
    with pytest.raises(pv.PowervarsError, match="kink"):
        linear.frequency_response("F", "abs(x)")


def test_an_amplifier_at_its_rail():
    def follower(level):
        amplifier = pv.OpAmp("A", ("in", "out"), ("out", "0"), low=0, high=5)
        return model(pv.VoltageSource("V", "in", "0", level), amplifier, pv.Resistor("R", "out", "0", 900))

    assert follower(2).linearize().frequency_response("V", "v(out)", [3]).response == approx([1], rel=1e-5)
    with pytest.raises(pv.PowervarsError, match="law of A"):
        follower(0).linearize()


def test_a_locked_clutch_joins_two_inertias_whatever_its_engagement():
    drive = model(pv.TorqueSource("T", "a", "0", 20), pv.Inertia("J", "a", 0.1), pv.Clutch("K", "a", "b", 80))
    drive.add(pv.Inertia("load", "b", 2), pv.RotaryDamper("b", "b", "0", 0.2))
    found = drive.linearize(contacts={"K": "stuck"}).frequency_response("T", "load.speed", [0.3])
    assert found.response == approx([1 / (2.1 * 0.3j + 0.2)])
    with pytest.raises(pv.PowervarsError, match="kink"):
        drive.linearize({"J.speed": 5, "load.speed": 2})


@pytest.mark.parametrize("clutches", [["K"], ["K", "twin"]])
def test_a_locked_clutch_leaves_one_pole(clutches):
    drive = model(pv.TorqueSource("T", "a", "0", 80), pv.Inertia("J", "a", 0.25))
    drive.add(pv.Inertia("load", "b", 2.4), pv.RotaryDamper("b", "b", "0", 0.3))
    drive.add(*(pv.Clutch(name, "a", "b", 300) for name in clutches))
    assert drive.linearize(contacts=dict.fromkeys(clutches, "stuck")).poles() == approx([-0.3 / 2.65])


def test_a_stuck_contact_needs_a_choice():
    block = oscillator(force=0.5).add(pv.Friction("f", "a", "0", 1.5, viscous=3))
    with pytest.raises(pv.PowervarsError, match="f is stuck.*contacts="):
        block.linearize()
    assert_coefficients(block.linearize(contacts={"f": "sliding"}), 3, 0)
    assert_coefficients(block.linearize({"m.velocity": 2}), 3, 0)
    assert_coefficients(block.with_params({"f.coulomb": 0, "F": 0}).linearize(), 3, 0)
    assert not block.linearize(contacts={"f": "stuck"}).frequency_response(omega=[2]).magnitude.any()
    for contacts, message in ({"b": "stuck"}, "Friction"), ({"f": "slipping"}, "sliding"):
        with pytest.raises(pv.PowervarsError, match=message):
            block.linearize(contacts=contacts)


def test_a_contact_with_no_mass():
    slider = oscillator(force=0.5).add(
        pv.Spring("k2", "a", "c", 30), pv.Friction("f", "c", "0", 9, viscous=5)
    )
    with pytest.raises(pv.PowervarsError, match="f is stuck"):
        slider.linearize("start")
    for choice, stiffness in ("stuck", 30), ("sliding", 30 * 15j / (30 + 15j)):
        response = slider.linearize("start", contacts={"f": choice}).frequency_response(omega=[3]).response
        assert response == approx([1 / (-18 + 12j + 10 + stiffness)])


PULSES = pv.Pulse(1, period=1e-4, width=3e-5)
GATE = pv.VoltageSource("G", "g", "0", PULSES)
LAG = pv.Resistor("Rg", "g", "h", 20), pv.Capacitor("Cg", "h", "0", 2e-9)


@pytest.mark.parametrize(
    ("control", "gate", "source"),
    [(PULSES, [], "S"), ("v(g) > 0.5", [GATE, *LAG], "G"), ("v(h) > 0.5", [GATE, *LAG], "G")],
)
def test_a_converter_is_not_linearised_with_its_switch_open(control, gate, source):
    chopper = model(
        pv.VoltageSource("V", "in", "0", 12),
        pv.Switch("S", "in", "out", control, Ron=3),
        pv.Resistor("R", "out", "0", 5),
        *gate,
    )
    with pytest.raises(pv.PowervarsError, match=f"{source} never settles.*inputs="):
        chopper.linearize()
    closed = chopper.linearize(inputs={source: 1})
    assert closed.frequency_response("V", "v(out)", [2]).response == approx([5 / 8])


def test_a_hold_is_refused():
    class Hold(pv.Element):
        ports, law, parameters = (), (), {"u": "", "Ts": "s"}
        modes = {"y": "u if floor(t/Ts) > k else y", "k": "floor(t/Ts)"}

    loop = oscillator(force="z.y").add(Hold("z", u="3 - 2*m.velocity", Ts=1e-3))
    with pytest.raises(pv.PowervarsError, match="z.y holds samples of z.u"):
        loop.linearize("start")


def test_the_transfer_function_of_a_biased_diode():
    clamp = model(
        pv.VoltageSource("V", "a", "0", 5),
        pv.Resistor("R", "a", "b", 900),
        pv.Capacitor("C", "b", "0", 2e-6),
        pv.Diode("D", "b", "0"),
    )
    conductance = clamp.steady_state()["D.current"] / 0.025
    values = {sp.Symbol(name): value for name, value in clamp.params.items()} | {pv.s: 4e4}
    gain = clamp.linearize().transfer_function()
    assert float(gain.subs(values)) == approx(1 / (1 + 900 * (conductance + 0.08)))


def test_the_end_of_a_table_has_one_side():
    cell = pv.Model().add(pv.Battery("B", "b", "0", "ocv", "2.5 Ah", 0.03), pv.Resistor("R", "b", "0", 2))
    cell.table("ocv", [0, 0.2, 0.95, 1], [3, 3.6, 4.13, 4.21], unit="V")
    assert cell.linearize("start").poles() == approx([-0.08 / 0.05 / (9000 * 2.03)])


def test_an_overflowing_tank_holds_its_level():
    tanks = pv.Model().add(
        pv.FlowSource("q", "a", "0", 1e-4),
        pv.Tank("A", "a", 0.0154, 0.62),
        pv.Orifice("between", "a", "b", 5e-5),
        pv.Tank("B", "b", 0.0154, 0.62),
        pv.Orifice("drain", "b", "0", 3.5e-5),
    )
    level = 0.62 * 5**2 / (5**2 + 3.5**2)
    rate = 0.61 * (2 * 9.81) ** 0.5 / (2 * 0.0154) * (5e-5 / (0.62 - level) ** 0.5 + 3.5e-5 / level**0.5)
    assert sorted(tanks.linearize().poles().real) == approx([-rate, 0])


def test_a_name_with_no_value_takes_a_level():
    motor = pv.Model().add(
        pv.TorqueSource("M", "s", "0", "u**2*(157 - J.speed)"),
        pv.Inertia("J", "s", 0.6),
        pv.Drag("fan", "s", "0", 0.02),
    )
    speed = max(np.roots([0.02, 9, -9 * 157]))
    assert motor.linearize(inputs={"u": 3}).poles() == approx([-(9 + 0.04 * speed) / 0.6])


def test_a_linearised_contact_can_be_simulated():
    block = pv.Model().add(
        pv.Mass("m", "a", 2), pv.ForceSource("F", "a", "0", 9), pv.Friction("f", "a", "0", 3, viscous=4)
    )
    result = block.linearize().simulate(2, inputs={"F": 0.6})
    assert result["m.velocity"] == approx(0.15 * (1 - np.exp(-2 * result.t)), abs=1e-9)
