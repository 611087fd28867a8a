"""Round-off does not slow a start from rest, and packed sines and inputs' rates are right."""

import numpy as np
import pytest

import powervars as pv
from benchmarks.groups.ensembles import pendulums


@pytest.mark.parametrize("start", [0.0, 3e7])
def test_a_row_of_pendulums(start):
    """Far angles are differences of deflections, and so are all round-off until the wave reaches them."""
    work = pendulums(11, 0.2, 0.8, 1.5, 10, 21)
    work.start = [start, 0] * 11
    initial = {f"g{n}.angle": start for n in range(11)} if start else None
    result = work.model.simulate(t_eval=work.times, initial=initial, rtol=1e-8)
    exact = work.solve_ivp(work.params.values(), method="DOP853", rtol=1e-13, atol=1e-10)
    assert result[work.signal] - start == pytest.approx(exact - start, abs=1e-4 if start else 1e-7)
    assert start or result.stats.steps < 200


def test_the_rate_of_a_piecewise_constant_input_is_zero():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", pv.Table([0, 0.3, 0.7], [1.5, 4, -2], hold=True)),
        pv.Capacitor("C", "in", "0", 0.2),
        pv.Law("leak", "in", "0", "through = across**3"),
    )
    assert list(model.simulate(t_eval=[0.1, 0.5, 0.9])["C.current"]) == [0, 0, 0]


@pytest.mark.parametrize(("leak", "span"), [(1e25, 1e-10), (1e27, 1e-9), (1e27, 0.15)])
def test_a_tight_valve_opens_though_its_first_drop_rounds_to_zero(leak, span):
    """Once it is open, the flow is that of a series RLC circuit."""
    model = pv.Model().add(pv.PressureSource("P", "s", "0", 4e5), pv.FluidInertor("I", "s", "a", 2e7))
    model.add(pv.CheckValve("v", "a", "c", Ron=1e6, cracking=2e4, Roff=leak))
    result = model.add(pv.FluidCapacitor("C", "c", 2e-10)).simulate(span)
    decay = 1e6 / (2 * 2e7)
    omega = np.sqrt(1 / (2e7 * 2e-10) - decay**2)
    flow = 3.8e5 / (2e7 * omega) * np.exp(-decay * result.t) * np.sin(omega * result.t)
    np.testing.assert_allclose(result["v.flow"], flow, atol=1e-6 * flow.max())
