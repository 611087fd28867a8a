"""Synthetic noise whose size differs between tables, or along one."""

import numpy as np
import pytest
from scipy.linalg import cholesky, toeplitz
from scipy.optimize import curve_fit

from tests.analysis.fit.test_compare import charger, charging

T = np.linspace(0, 6, 200)
# Of the charging curve against R, at R = 4.
SLOPE = 3 * T / 8 * np.exp(-T / 2)


def tables(sizes, resistances=(4, 4)):
    random = np.random.default_rng(0)
    curves = [3 * (1 - np.exp(-2 * T / R)) for R in resistances]
    return [{"t": T, "out": curve + random.normal(0, size, 200)} for curve, size in zip(curves, sizes)]


@pytest.mark.parametrize("loss", ["linear", "huber"])
def test_each_table_is_weighed_by_its_own_noise(loss):
    data, sigma = tables([0.1, 0.002]), np.repeat([0.1, 0.002], 200)
    fit, out = charger(R=3.5).fit(data, "R", loss=loss), np.concatenate([each["out"] for each in data])
    (best,), _ = curve_fit(lambda t, R: 3 * (1 - np.exp(-2 * t / R)), np.tile(T, 2), out, [4], sigma)
    error = 1 / np.linalg.norm(np.tile(SLOPE, 2) / sigma)
    assert fit.params["R"] == pytest.approx(best, abs=0.5 * error)
    assert fit.stderr["R"] == pytest.approx(error, rel=0.2) and fit.disputed is None


def test_tables_with_equal_noise_weigh_alike_even_if_they_disagree():
    data = tables([0.01] * 3, [4, 4, 5])
    fit, out = charger(R=3.5).fit(data, "R"), np.concatenate([each["out"] for each in data])
    (best,), _ = curve_fit(lambda t, R: 3 * (1 - np.exp(-2 * t / R)), np.tile(T, 3), out, [4])
    assert fit.params["R"] == pytest.approx(best, rel=1e-3) and fit.disputed == "R"


def test_an_exact_table_beside_a_noisy_one_fixes_the_value():
    fit = charger(R=3.5).fit(tables([0, 0.01]), "R", loss="huber")
    assert fit.params["R"] == pytest.approx(4, abs=1e-4) and fit.stderr["R"] < 1e-4


def test_a_noisy_table_that_disagrees_is_flagged():
    assert charger(R=3.5).fit(tables([0.05, 0.002], [4.4, 4]), "R").disputed == "R"


@pytest.mark.parametrize("link", [0, 0.8])
@pytest.mark.parametrize("size", [0.002 + 0.05 * SLOPE**4, np.where(T < 4.5, 0.005, 0.05)])
def test_standard_errors_follow_noise_of_any_shape(size, link):
    root, model = size[:, None] * cholesky(toeplitz(link ** np.arange(200)), lower=True), charger(R=3.5)
    noises = np.random.default_rng(0).normal(size=(9, 200)) @ root.T
    errors = [model.fit({"t": T, "out": charging(T) + noise}, "R").stderr["R"] for noise in noises]
    assert 0.8 < np.median(errors) / (np.linalg.norm(SLOPE @ root) / (SLOPE @ SLOPE)) < 1.35
