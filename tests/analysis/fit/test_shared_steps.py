"""A fit's slopes are true at any tolerance. The data is synthetic."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import powervars as pv
from benchmarks.groups.large_fits import ROTORS
from powervars.analysis.fit.shared_steps import SharedSteps

TIMES, TRUTH = np.linspace(0, 12, 121), np.array([0.3, 2.6, 0.4, 0.05])


def velocity(values, drag):
    b, k, start, offset = values

    def rates(t, x):
        return x[1], (np.sin(1.4 * t) - b * x[1] * drag(x[1]) - k * x[0] - 0.5 * x[0] ** 3) / 0.7

    return solve_ivp(rates, (0, 12), [0, start], "DOP853", TIMES, rtol=1e-11, atol=1e-13).y[1] + offset


@pytest.mark.parametrize(("law", "drag"), [("velocity", np.ones_like), ("velocity*abs(velocity)", abs)])
def test_values_and_errors_hold_at_a_loose_tolerance(law, drag):
    """The smooth model's runs share their steps. The other has events, so its runs are separate."""
    model = pv.Model().parameter("b", 0.4).parameter("k", 2.4).add(
        pv.ForceSource("F", "a", "0", "sin(1.4*t)"),
        pv.Mass("m", "a", 0.7),
        pv.Law("s", "a", "0", f"through = b*{law} + k*position + 0.5*position**3"),
    )  # fmt: skip
    exact = velocity(TRUTH, drag)
    slopes = np.array([(velocity(TRUTH + step, drag) - exact) / 1e-5 for step in 1e-5 * np.eye(4)]).T
    # Noise with no part along the slopes leaves the optimum at the truth.
    noise = np.random.default_rng(0).normal(0, 0.01, len(TIMES))
    noise -= slopes @ np.linalg.lstsq(slopes, noise)[0]
    errors = np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes)) * (noise @ noise) / (len(TIMES) - 4))
    vary = {"b": 0.4, "k": 2.4, "m.velocity": 0.3, "offset(m.velocity)": 0}
    fit = model.fit({"t": TIMES, "m.velocity": exact + noise}, vary, rtol=1e-4)
    assert fit.converged
    assert list(fit.params.values()) == pytest.approx(TRUTH, abs=1e-3)
    assert list(fit.stderr.values()) == pytest.approx(errors, rel=0.01)


def test_a_loose_tolerance_takes_no_more_runs(monkeypatch):
    """The runs' own error is no reason to go on."""
    run, runs, counts = SharedSteps.run, [], []
    monkeypatch.setattr(SharedSteps, "run", lambda *arguments: runs.append(1) or run(*arguments))
    truth = np.random.default_rng(0).uniform(0.85, 1.15, 20)
    for rtol in (None, 1e-2, 3e-3, 3e-4):
        runs.clear()
        assert ROTORS.by_powervars(rtol) == pytest.approx(truth, rel=0.1)
        counts.append(len(runs))
    assert max(counts) <= counts[0] + 1


def test_steps_that_span_several_rows_see_a_brief_input():
    """A band-limited blow in a long, quiet record."""
    times = np.arange(4000) * 0.01

    def blow(t):
        return 30 * np.exp(-(((t - 27.04) / 0.03) ** 2))

    def rates(t, x):
        return x[1], (blow(t) - 0.3 * x[1] - 2.6 * x[0] - 0.5 * x[0] ** 3) / 0.7

    moving = solve_ivp(rates, (26, 40), [0, 0], "DOP853", times[2600:], rtol=1e-10, atol=1e-12, max_step=0.05)
    model = pv.Model().parameter("k", 2.4).add(
        pv.ForceSource("F", "a", "0", 0),
        pv.Mass("m", "a", 0.7),
        pv.Law("s", "a", "0", "through = 0.3*velocity + k*position + 0.5*position**3"),
    )  # fmt: skip
    force = blow(times) + 1e-5 * np.sin(20 * times)
    fit = model.fit({"t": times, "F": force, "m.velocity": np.append(np.zeros(2600), moving.y[1])}, ["k"])
    assert "band-limited" in str(fit)
    assert fit.params["k"] == pytest.approx(2.6, rel=1e-5)
