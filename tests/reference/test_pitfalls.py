"""Small models on which simulators commonly go wrong, each run on default settings."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv


def three_coils(**couplings):
    coils = pv.CoupledInductors("T", ("a", "0"), ("b", "0"), ("c", "0"), 1, 1, 1, **couplings)
    loads = [pv.Resistor(f"R{node}", node, "0", 2) for node in "abc"]
    return pv.Model().add(coils, *loads)


def test_impossible_couplings_are_refused():
    with pytest.raises(pv.PowervarsError, match=r"T: .*L1, L2 and L3.*-0\.272792"):
        three_coils(k12=0.9, k13=0.9).simulate(1)
    with pytest.raises(pv.PowervarsError, match="positive definite"):
        three_coils(k12=0.9, k13=0.9, k23=0.9).simulate(1, params={"T.k23": 0.1})


def test_possible_couplings_decay_with_their_eigenvalues():
    result = three_coils(k12=0.9, k13=0.9, k23=0.9).simulate(0.2, initial={"T.current1": 3})
    assert result["T.current1"] == approx(np.exp(-2 * result.t / 2.8) + 2 * np.exp(-2 * result.t / 0.1))


@pytest.mark.parametrize(("supply", "drop"), [(5, 0.555374), (50, 0.615573)])
def test_diode_in_an_algebraic_loop(supply, drop):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", supply),
        pv.Resistor("R", "a", "b", 1000),
        pv.Diode("D", "b", "0", 1e-12, 0.025),
    )
    result = model.simulate(1)
    assert result["v(b)"] == approx(drop, abs=1e-6)
    assert result["D.current"] == approx((supply - drop) / 1000, abs=1e-9)


def lag(source, capacitance=1):
    return pv.Model().add(
        pv.VoltageSource("V", "a", "0", source),
        pv.Resistor("R", "a", "b", 1),
        pv.Capacitor("C", "b", "0", capacitance),
    )


def tuned_circuit(inductance, capacitance):
    return pv.Model().add(
        pv.Inductor("L", "a", "0", inductance), pv.Capacitor("C", "a", "0", capacitance, initial=1)
    )


@pytest.mark.parametrize("method", [None, "DOP853", "Radau", "RK45", "BDF", "LSODA"])
@pytest.mark.parametrize("pulse", [pv.Pulse(100, at=5, width=0.01), "100 if 5 <= t < 5.01 else 0"])
def test_a_short_pulse_is_not_stepped_over(pulse, method):
    assert lag(pulse).simulate(6, method=method)["v(b)"][-1] == approx(0.369725, abs=1e-6)


@pytest.mark.parametrize("method", [None, "DOP853"])
@pytest.mark.parametrize(("inductance", "capacitance", "periods"), [(1, 1, 200), (1e-6, 1e-12, 10)])
def test_default_tolerances_suit_states_of_any_size(inductance, capacitance, periods, method):
    end = periods * 2 * np.pi * np.sqrt(inductance * capacitance)
    result = tuned_circuit(inductance, capacitance).simulate(end, method=method)
    assert result["v(a)"][-1] == approx(1, abs=2e-6)


def test_charge_and_flux_as_tiny_states():
    model = pv.Model().add(
        pv.Law("L", "a", "0", "current = flux/1e-6"),
        pv.Law("C", "a", "0", "voltage = charge/1e-12", initial={"charge": 1e-12}),
    )
    assert model.simulate(20 * np.pi * 1e-9, method="DOP853")["v(a)"][-1] == approx(1, abs=1e-6)


@pytest.mark.parametrize("times", [np.arange(0, 2.1, 0.5), [2]])
def test_a_stopping_event_is_the_last_sample(times):
    result = lag(10).simulate(2, t_eval=times, events=pv.Event("v(b) >= 5", stop=True))
    assert (result.t[-1], result["v(b)"][-1]) == approx((np.log(2), 5))


def test_rounding_neither_adds_nor_loses_a_step():
    result = lag(10).simulate(1, method="euler", dt=0.1)
    assert len(result.t) == 11
    assert result["v(b)"][-1] == approx(6.513216, abs=1e-6)
    assert len(lag(10).simulate(0.3, method="euler", dt=0.1).t) == 4
    assert len(lag(10).simulate(0.3, t_eval=[0.1, 3 * 0.1]).t) == 2


ROOT_LAWS = {
    "orifice": lambda to: pv.Orifice("out", "a", to, 1, Cd=1, density=2),
    "law": lambda to: pv.Law("out", "a", to, "flow = sign(pressure)*sqrt(abs(pressure))"),
}


@pytest.mark.parametrize("outlet", ROOT_LAWS)
def test_a_tank_empties(outlet):
    model = pv.Model().add(pv.FluidCapacitor("A", "a", 1, initial=4), ROOT_LAWS[outlet]("0"))
    assert model.simulate(10, t_eval=[3, 4, 5, 10])["v(a)"] == approx([0.25, 0, 0, 0], abs=1e-6)


@pytest.mark.parametrize("outlet", ROOT_LAWS)
def test_two_tanks_level_out(outlet):
    model = pv.Model().add(
        pv.FluidCapacitor("A", "a", 1, initial=4), pv.FluidCapacitor("B", "b", 1), ROOT_LAWS[outlet]("b")
    )
    result = model.simulate(10, t_eval=[1, 2, 3, 10])
    assert result["v(a)"] == approx([2.5, 2, 2, 2], abs=1e-6)
    assert result["v(b)"] == approx([1.5, 2, 2, 2], abs=1e-6)


def test_an_unstable_step_is_refused_with_the_stable_one():
    model = lag(1, 1e-3)
    with pytest.raises(pv.PowervarsError, match=r"0\.002"):
        model.simulate(0.06, method="euler", dt=3e-3)
    assert model.simulate(0.06, method="euler", dt=3e-3, allow_unstable=True)["v(b)"][-1] == approx(
        -1_048_575
    )
    assert model.simulate(0.06)["v(b)"][-1] == approx(1)


def test_euler_pumps_energy_into_an_oscillator():
    result = tuned_circuit(1, 1).simulate(10, method="euler", dt=0.01, allow_unstable=True)
    energy = result["L.energy + C.energy"]
    assert energy[-1] / energy[0] == approx(1.105165, abs=1e-6)
