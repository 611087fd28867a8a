"""The limits on a fixed step, against those in textbooks."""

import re

import numpy as np
import pytest
from scipy import sparse

import powervars as pv
from elements.core.errors import PowervarsError
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.stability import check_step

DECAY = np.array([[-1000.0]])
SPRING = np.array([[0.0, 1.0], [-25.0, 0.0]])


def limit(*arguments):
    with pytest.raises(PowervarsError, match="allow_unstable=True") as refusal:
        check_step(*arguments)
    return float(re.search(r"below (\S+) s", str(refusal.value))[1])


@pytest.mark.parametrize(
    ("method", "jacobian", "kicked", "largest"),
    [
        ("euler", DECAY, [True], 2e-3),
        ("midpoint", DECAY, [True], 2e-3),
        ("rk4", DECAY, [True], 2.785e-3),
        ("symplectic_euler", DECAY, [True], 2e-3),
        ("rk4", SPRING, [False, True], 8**0.5 / 5),
        ("symplectic_euler", SPRING, [False, True], 0.4),
        ("leapfrog", SPRING, [False, True], 0.4),
    ],
)
def test_the_largest_step_is_named(method, jacobian, kicked, largest):
    assert limit(method, 1.7 * largest, jacobian, kicked) == pytest.approx(largest, rel=0.004)
    assert check_step(method, 0.99 * largest, jacobian, kicked) is None


def test_a_method_that_gains_energy_says_so():
    assert "1 + 0.0025 " in check_step("euler", 0.01, SPRING, [False, True])
    assert "1 + 1.56e-06 " in check_step("midpoint", 0.01, SPRING, [False, True])


@pytest.mark.parametrize("method", FIXED)
@pytest.mark.parametrize("jacobian", [abs(SPRING), np.array([[0.0, 1.0], [0.0, 0.0]])])
def test_real_growth_is_no_reason_to_refuse(method, jacobian):
    assert check_step(method, 0.03, jacobian, [False, True]) is None


@pytest.mark.parametrize(("method", "reach"), [("rk4", 8**0.5), ("leapfrog", 2), ("symplectic_euler", 2)])
def test_a_long_line_in_awkward_units(method, reach):
    kicked = np.arange(3000) % 2 == 0
    line = sparse.diags_array([1.0, -1.0], offsets=[-1, 1], shape=(3000, 3000))
    jacobian = sparse.diags_array(np.where(kicked, 1 / 4e-12, 1 / 1e-6)) @ line
    largest = reach * np.sqrt(4e-12 * 1e-6) / 2
    assert limit(method, 2 * largest, jacobian, kicked) == pytest.approx(largest, rel=0.02)
    assert check_step(method, 0.95 * largest, jacobian, kicked) is None


def test_euler_on_long_lines():
    lossless = sparse.diags_array([3.0, -3.0], offsets=[-1, 1], shape=(2000, 2000))
    assert "gains energy" in check_step("euler", 0.01, lossless, np.zeros(2000))
    rod = sparse.diags_array([50.0, -100.0, 50.0], offsets=[-1, 0, 1], shape=(2000, 2000))
    assert limit("euler", 0.02, rod, np.ones(2000)) == pytest.approx(0.01, rel=0.01)


@pytest.mark.parametrize("method", ["euler", "midpoint"])
def test_a_brief_instability_below_the_peak_is_refused(method):
    model = pv.Model().add(pv.Capacitor("C", "a", "0", 2, initial=3), pv.CurrentSource("I", "a", "0", 0.3))
    model.add(pv.Law("G", "a", "0", "current = voltage*(0.9 + 260*exp(-((t - 2)/0.15)**2))"))
    with pytest.raises(pv.PowervarsError, match="unstable"):
        model.simulate(4, method=method, dt=0.02)
