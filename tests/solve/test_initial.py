"""Starts from signals that are not states."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv
from tests.analysis.models import model


class Gas(pv.Element):
    ports = (pv.FLUID, pv.THERMAL)
    grounded = True
    parameters = {"V": "m**3"}
    law = ("flow = der(pressure*V/(287*temperature))", "heat_flow = der(2.5*pressure*V)")


@pytest.mark.parametrize(("volume", "pressure"), [(1e-3, 7e5), (2e-9, 40), (3e3, 2e7)])
def test_a_gas_starts_from_its_pressure_and_temperature(volume, pressure):
    """A sealed vessel cools with the time constant R m cv."""
    wall = 2 / (2.5 * pressure * volume / 350)
    vessel = model(
        Gas("g", "p", "T", volume),
        pv.FlowSource("seal", "p", "0", 0),
        pv.ThermalResistor("wall", "T", "air", wall),
        pv.TemperatureSource("air", "air", "0", 290),
    )
    temperatures = 290 + 60 * np.exp([0, -1.5])
    for initial in {"v(p)": pressure, "v(T)": 350}, {"v(p)": pressure, "wall.heat_flow": 60 / wall}:
        result = vessel.simulate(t_eval=[0, 3], initial=initial)
        assert result["v(T)"] == approx(temperatures)
        assert result["v(p)"] == approx(pressure * temperatures / 350)


def test_a_signal_with_no_slope_at_rest():
    discharge = model(
        pv.Capacitor("C", "a", "0", 4),
        pv.Resistor("R", "a", "0", 3),
        pv.Mass("m", "b", 2),
        pv.Damper("b", "b", "0", 5),
    )
    result = discharge.add(pv.Drag("air", "b", "0", 0.5)).simulate(2, initial={"air.force": 8, "R.power": 12})
    assert (result["m.velocity"][0], result["v(a)"][0]) == approx((4, 6))


class Electromagnet(pv.Element):
    ports = (pv.ELECTRICAL, pv.TRANSLATIONAL)
    law = (
        "voltage = der((0.12 + 4e-4/(0.01 + position))*current)",
        "force = 2e-4*current**2/(0.01 + position)**2",
    )


def levitator(*more, gap=0.014, R=7, mass=0.05):
    """The coil's pull equals the ball's weight at this gap, which is 10 mm more than the position."""
    return model(
        pv.VoltageSource("V", "in", "0", R * gap * (mass * 9.81 / 2e-4) ** 0.5),
        pv.Resistor("R", "in", "a", R),
        Electromagnet("M", ("a", "0"), ("x", "0")),
        pv.Mass("m", "x", mass),
        pv.Gravity("g", "x", "m"),
        *more,
    )


@pytest.mark.parametrize("more", [(), (pv.Spring("k", "x", "0", 200),)])
def test_a_position_does_not_move_to_suit_a_current(more):
    ball = levitator(*more)
    for start in "rest", "conserve":
        for given in {"m.position": 0.004}, {"M.position": 0.003}, {}:
            result = ball.simulate(1e-3, initial=given | {"M.current": 0.6}, start=start)
            assert result["m.position"][0] == approx(sum(given.values()), abs=1e-12)
            assert result["M.current"][0] == approx(0.6)


def test_a_steady_start_keeps_a_given_position():
    hung = model(
        pv.Mass("m", "x", 2),
        pv.Spring("k", "x", "0", 50),
        pv.Damper("c", "x", "0", 4),
        pv.ForceSource("F", "x", "0", 3),
    )
    assert hung.simulate(0.1, start="steady", initial={"m.position": 0.2})["m.position"][0] == approx(0.2)


def test_a_position_and_a_force_that_disagree_are_refused():
    sprung = model(pv.Mass("m", "x", 2), pv.Spring("k", "x", "0", 50))
    with pytest.raises(pv.PowervarsError, match="m.position"):
        sprung.simulate(0.1, initial={"m.position": 0.2, "m.acceleration": 3})


def test_a_start_that_misses_a_given_value_is_refused(monkeypatch):
    monkeypatch.setattr("powervars.solve.initial.states.balance_contacts", lambda *given: 2 * given[-1])
    sprung = model(pv.Mass("m", "x", 2), pv.Spring("k", "x", "0", 50))
    for name in "m.position", "m.velocity", "k.force", "m.acceleration":
        with pytest.raises(pv.PowervarsError, match="initial value of"):
            sprung.simulate(0.1, initial={name: 0.2})


@pytest.mark.parametrize(("gap", "R", "mass"), [(0.014, 7, 0.05), (0.0101, 0.5, 2), (0.002, 7, 0.05)])
def test_a_balance_that_the_motion_runs_away_from_is_found(gap, R, mass):
    ball = levitator(gap=gap, R=R, mass=mass)
    assert ball.simulate(1e-4, start="steady")["m.position"][0] == approx(gap - 0.01)
    # (L s + R)(m s**2 - 2 m g/gap) + (2 m g/i)**2 s = 0
    L, pull = 0.12 + 4e-4 / gap, 2 * mass * 9.81
    current = gap * (mass * 9.81 / 2e-4) ** 0.5
    poles = np.roots(np.polymul([L, R], [mass, 0, -pull / gap]) + [0, 0, (pull / current) ** 2, 0])
    assert np.sort_complex(ball.linearize().poles()) == approx(np.sort_complex(poles))
    with pytest.raises(pv.PowervarsError, match="unstable"):
        ball.steady_state()


def test_a_failed_search_does_not_claim_that_there_is_no_balance():
    with pytest.raises(pv.PowervarsError, match="No steady state was found"):
        levitator(gap=0).linearize()


@pytest.mark.parametrize("ratio", [0.4, -2.5])
def test_a_wall_preloads_a_spring_through_a_lever(ratio):
    model = pv.Model().add(
        pv.PositionSource("wall", "a", "0", 0.08),
        pv.Spring("push", "a", "b", 5e3, length=0.1),
        pv.Lever("L", ("b", "0"), ("c", "0"), ratio),
        pv.Mass("m", "c", 1.5),
        pv.Spring("k", "c", "0", 2e3),
    )
    force = ratio * 5e3 * -0.02 / (1 + ratio**2 * 5e3 / 2e3)
    result = model.simulate(0.3)
    assert result["k.force"] == pytest.approx(force, rel=1e-9)
    assert result["m.position"] == pytest.approx(force / 2e3, rel=1e-9)


def test_a_sources_given_position_moves_no_other_body():
    model = pv.Model().add(
        pv.Mass("m", "a", 0.02),
        pv.Gravity("g", "a", "m"),
        pv.PositionSource("p", "b", "0", 0.02),
        pv.HardStop("floor", "a", "b", gap=0.05, restitution=0.5),
    )
    result = model.simulate(0.15, initial={"p.position": 0.02})
    assert result.events["floor"].t[0] == pytest.approx((2 * 0.07 / 9.81) ** 0.5)


@pytest.mark.parametrize("change", [1e-11, 3e-9, 1e-6])
@pytest.mark.parametrize(("name", "value"), [("out", 2.7), ("square", 2.7**2), ("R.current", 2.7 / 2e4)])
def test_a_given_value_is_met_however_near_an_elements_own(name, value, change):
    leaky = pv.Model().add(pv.Capacitor("C", "a", "0", 10, initial=2.7), pv.Resistor("R", "a", "0", 2e4))
    leaky.output("out", "v(a)").output("square", "v(a)**2")
    given = value * (1 + change)
    assert leaky.simulate(1, initial={name: given})[name][0] == approx(given, rel=1e-13, abs=0)


def test_a_tiny_given_value_is_met_beside_a_large_one():
    pair = pv.Model().add(pv.Capacitor("C", "a", "0", 2), pv.Resistor("R", "a", "0", 3))
    pair.add(pv.Capacitor("D", "b", "0", 5, initial=4e5), pv.Resistor("S", "b", "0", 2))
    result = pair.simulate(1, initial={"R.current": 1e-12, "S.current": 2e5})
    assert result["R.current"][0] == approx(1e-12, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("own", "voltage", "start"), [(None, 4.05, None), (0.15, 3.6, None), (None, 4.1, "steady")]
)
def test_a_value_close_to_the_usual_start_is_met_exactly(own, voltage, start):
    charges, volts = [0, 0.1, 0.3, 0.7, 0.9, 1], [3, 3.45, 3.62, 3.88, 4.06, 4.22]
    charger = pv.Model().table("ocv", charges, volts)
    charger.add(
        pv.Battery("B", "a", "0", "ocv", "2.6 Ah", 0.045, initial=own),
        pv.CurrentSource("I", "a", "0", "min(1.3, 50*(4.2 - v(a)))"),
    )
    result = charger.simulate(10, initial={"v(a)": voltage}, start=start)
    assert result["B.soc"][0] == pytest.approx(np.interp(voltage - 1.3 * 0.045, volts, charges))


def test_an_accumulator_starts_from_its_fill():
    model = pv.Model().add(pv.Accumulator("A", "a", "4 L", "60 bar"), pv.Orifice("o", "a", "0", 2e-6))
    pressure = (60e5 + 101325) * (4 / 3) ** 1.4 - 101325
    assert model.simulate(0.1, initial={"A.liquid": "1 L"})["v(a)"][0] == pytest.approx(pressure)


@pytest.mark.parametrize("volts", [7, 7.5, 8])
def test_a_steady_start_stays_on_its_side_of_a_magnet(volts):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", volts),
        pv.Resistor("R", "a", "b", 10),
        pv.Inductor("L", "b", "0", 0.41),
        pv.Mass("m", "x", 0.068),
        pv.Gravity("W", "x", "m"),
        pv.ForceSource("F", "x", "0", "-6.5e-5*L.current**2/(2*(0.006 + m.position)**2)"),
    )
    gap = volts / 10 * np.sqrt(6.5e-5 / (2 * 0.068 * 9.81))
    assert model.simulate(0.01, start="steady")["m.position"][0] == pytest.approx(gap - 0.006)
