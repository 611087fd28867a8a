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
