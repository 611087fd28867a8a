"""Slow poles and zeros beside very fast ones, in models too large for exact fractions."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv
from tests.analysis.models import ladder, model


def ladder_poles(sections, time_constant):
    return -4 * np.sin((2 * np.arange(1, sections + 1) - 1) * np.pi / (4 * sections + 2)) ** 2 / time_constant


@pytest.mark.parametrize("stray", [2e-9, 2e-15, 2e-21])
def test_a_stray_capacitance_hides_nothing(stray):
    chain = ladder(45, 30, 0.7).add(pv.Resistor("r", "n9", "s", 3), pv.Capacitor("c", "s", "0", stray))
    assert chain.poles() == approx([*ladder_poles(45, 21), -1 / (3 * stray)], rel=1e-6, abs=0)
    assert chain.zeros("V", "v(n5)")[:40] == approx(ladder_poles(40, 21), rel=1e-6, abs=0)


@pytest.mark.parametrize("leak", [None, 3e9, 3e14])
def test_a_leak_beside_wires(leak):
    rng = np.random.default_rng(5)
    sizes = rng.uniform(2e-6, 9e-6, 40)
    island = model(*(pv.Capacitor(f"C{k}", f"n{k}", "0", size) for k, size in enumerate(sizes)))
    island.add(
        *(pv.Resistor(f"R{k}", f"n{rng.integers(k)}", f"n{k}", rng.uniform(2e-4, 9e-3)) for k in range(1, 40))
    )
    if leak:
        island.add(pv.Resistor("leak", "n7", "0", leak))
    assert island.poles()[0] == approx(-1 / (leak * sizes.sum()) if leak else 0, rel=1e-6, abs=0)


def test_repeated_slow_poles_beside_a_fast_one():
    chain = model(pv.Resistor("r", "s", "0", 3), pv.Capacitor("c", "s", "0", 2e-13))
    for k in range(30):
        chain.add(
            pv.VoltageSource(f"E{k}", f"a{k}", "0", f"v(b{k - 1})" if k else "v(s)"),
            pv.Resistor(f"R{k}", f"a{k}", f"b{k}", 5e3),
            pv.Capacitor(f"C{k}", f"b{k}", "0", 4),
        )
    assert chain.poles()[:30] == approx([-5e-5] * 30, rel=1e-6)
