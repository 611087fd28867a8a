"""The phase is one function of frequency, whichever frequencies are asked for."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv
from tests.analysis.models import ladder, model, motor, oscillator


def cascade(seed, count, choices):
    """Buffered sections, each a low-pass, a notch, a high-pass or an all-pass, with their whole phase."""
    rng = np.random.default_rng(seed)
    omega, zeta, kinds = (
        10 ** rng.uniform(-1, 2, count),
        10 ** rng.uniform(-2.5, 0, count),
        rng.choice(choices, count),
    )
    chain, feed = model(), 3
    for k in range(count):
        chain.add(
            pv.VoltageSource(f"E{k}", f"n{k}", "0", feed),
            pv.Resistor(f"R{k}", f"n{k}", f"a{k}", 4 * zeta[k] * omega[k]),
            pv.Inductor(f"L{k}", f"a{k}", f"b{k}", 2),
            pv.Capacitor(f"C{k}", f"b{k}", "0", 0.5 / omega[k] ** 2),
        )
        feed = [f"v(b{k})", f"v(a{k})", f"L{k}.voltage", f"v(a{k}) - R{k}.voltage"][kinds[k]]

    def phase(w):
        w = np.asarray(w)[:, None]
        lag = np.arctan2(2 * zeta * omega * w, omega**2 - w**2)
        return (np.choose(kinds, [0 * lag, np.pi * (w > omega), np.pi + 0 * lag, -lag]) - lag).sum(axis=1)

    return chain.output("y", feed), phase


@pytest.mark.parametrize(
    ("seed", "count", "choices"), [(0, 2, 4), (1, 3, 4), (2, 6, 4), (3, 5, [2]), (4, 14, [0, 1, 3])]
)
def test_any_frequencies_give_the_same_phase(seed, count, choices):
    chain, phase = cascade(seed, count, choices)
    for omega in [400], [90, 0.05], [3], None:
        bode = chain.frequency_response("E0", "y", omega)
        clear = bode.magnitude > 1e-11
        assert bode.phase[clear] == approx(phase(bode.omega)[clear], abs=1e-3)


def test_one_frequency_far_along_a_ladder():
    corners = 4 * np.sin((2 * np.arange(1, 101) - 1) * np.pi / 402) ** 2
    assert ladder(100).frequency_response(omega=[2]).phase == approx([-np.arctan(2 / corners).sum()])


def test_where_the_phase_starts():
    def degrees(system, output):
        return np.degrees(system.frequency_response(None, output, [0, 1e6]).phase)

    assert degrees(motor(), "J.angle") == approx([-90, -270], abs=0.1)
    assert degrees(oscillator(), "-x") == approx([180, 0], abs=0.1)
    assert degrees(oscillator(force=0), "b.force") == approx([90, -90], abs=0.1)
    unstable = model(
        pv.ForceSource("F", "a", "0", 2), pv.Mass("m", "a", 3), pv.Law("n", "a", "0", "force = -5*velocity")
    )
    assert degrees(unstable, "m.velocity") == approx([-180, -90], abs=0.1)
