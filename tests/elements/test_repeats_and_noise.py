"""Tables that repeat, and seeded noise."""

import numpy as np
import pytest
import sympy as sp
from numpy.testing import assert_allclose
from scipy import stats

import powervars as pv


def fed(source):
    return pv.Model().add(pv.CurrentSource("Is", "a", "0", source), pv.Resistor("R", "a", "0", 2))


def test_a_table_repeats(tmp_path):
    t, table = np.linspace(-3.01, 20, 200), pv.Table([0.5, 1, 2], [2, 8, 4], period="T")
    exact = np.interp(t, [0.5, 1, 2], [2, 8, 4], period=3)
    fed(table).parameter("T", 3).save(tmp_path / "model.toml")
    model = pv.load(tmp_path / "model.toml")
    assert_allclose(model.simulate((t[0], 20), t_eval=t)["Is"], exact)
    formula = model._compiled.flat.parameters.nominal.inputs["Is"].expression().subs("T", 3)
    assert_allclose(sp.lambdify("t", formula)(t), exact)
    assert model.linearize().simulate(t_eval=[1])["Is"] == pytest.approx(8 - (2.5 + 6 + 4.5) / 3)
    saw = fed(pv.Table([0, 0.1], [0, 4], period="100 ms")).simulate(t_eval=[0.25, 0.3, 700.075])
    assert_allclose(saw["Is"], [2, 0, 3], atol=1e-9)
    steps = fed(pv.Table([0, 2], [3, 5], hold=True, period=3)).simulate(t_eval=[1, 2.5, 3, 5])
    assert_allclose(steps["Is"], [3, 5, 3, 5])


def test_noise_is_white_gaussian_and_the_same_in_any_run(tmp_path):
    t = (np.arange(20_000) + 0.5) * 1e-3
    model = fed(pv.Noise("300 mA", "1 ms", seed="seed", offset=2)).parameter("seed", 7)
    values = model.simulate(t_eval=t)["Is"]
    assert stats.kstest(values, stats.norm(2, 0.3).cdf).pvalue > 0.01
    other = model.simulate(t_eval=t, params={"seed": 8})["Is"]
    for twin in np.roll(values, 1), np.roll(values, 4), other:
        assert abs(np.corrcoef(values, twin)[0, 1]) < 0.03
    model.save(tmp_path / "model.toml")
    for start in -0.0123, 0.0571:
        result = pv.load(tmp_path / "model.toml").simulate((start, 0.2), t_eval=t[100:150] + 4e-4)
        assert_allclose(result["Is"], values[100:150])
    assert_allclose(model.linearize().simulate(t_eval=t[:9])["Is"], values[:9] - 2)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: pv.Table([0, 4], [2, 3], period=3), "period is 3 s, but its rows span 4 s"),
        (lambda: fed(pv.Table([0, 4], [2, 3], period=5)).steady_state(), "does not settle"),
        (lambda: pv.Noise(2, 0), "period is 0"),
        (lambda: pv.Noise(-2, 3), "rms is -2"),
        (lambda: pv.Noise(2, 3, seed=0.5), "whole number"),
        (lambda: fed(pv.Noise(2, 1e-9)).simulate(3), "pieces"),
        (lambda: fed(pv.Noise(2, 0.1)).export("never.py"), "Is: noise has no formula"),
    ],
)
def test_faults(attempt, message):
    with pytest.raises(pv.PowervarsError, match=message):
        attempt()


def _sampled(noise, times):
    model = pv.Model("noise").add(pv.VoltageSource("V", "a", "0", noise), pv.Resistor("R", "a", "0", 3))
    return model.simulate(t_eval=times)["v(a)"]


def test_white_transient_noise_joins_its_values_by_lines():
    values = _sampled(pv.TransientNoise(0.3, 2e-3, seed=4, offset=5), np.arange(20_001) * 1e-3)
    assert values[0] == 5
    assert (values[::2].mean(), values[::2].std()) == pytest.approx((5, 0.3), rel=0.03)
    np.testing.assert_allclose(values[1::2], (values[:-1:2] + values[2::2]) / 2)


def test_flicker_noise_has_its_spectrum_whatever_the_span():
    from scipy.signal import welch

    noise, times = pv.TransientNoise(0, 0.5, seed=2, exponent=1.4, flicker=0.2), np.arange(2**15) / 2
    values = _sampled(noise, times)
    hertz, density = (each[4:-1] for each in welch(values, fs=2, nperseg=256))
    np.testing.assert_allclose(density, 2 * 0.2**2 * 0.5 / (2 * np.sin(np.pi * hertz / 2)) ** 1.4, rtol=0.3)
    np.testing.assert_allclose(_sampled(noise, times[:50]), values[:50], atol=1e-12)


def test_bursts_last_and_recur_as_long_as_they_should():
    noise = pv.TransientNoise(0, 2, seed=5, height=0.7, capture=0.3, emission=0.1)
    values = _sampled(noise, np.arange(400_000) * 2e-3)
    assert set(values) == {0, 0.7}
    assert (values.mean(), (np.diff(values) > 0).sum()) == pytest.approx((0.7 / 4, 800 / 0.4), rel=0.1)
