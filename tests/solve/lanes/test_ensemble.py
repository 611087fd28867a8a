"""Runs in lanes agree with single runs, and any run that is out of the ordinary goes alone."""

import numpy as np
import pytest
from scipy.special import ellipj, ellipk

import powervars as pv
from powervars.analysis.sweep.sweep import Study

TIMES = np.linspace(0, 6, 41)
LAWS = (
    "k*position + 0.7*position**3",
    "k*sin(position)",
    "k*position + tanh(3*velocity) + 0.2*cos(position) + log(1 + exp(velocity))",
)


@pytest.fixture
def alone(monkeypatch):
    """The numbers of the runs that a sweep makes one by one."""
    rows, run = [], Study.run
    monkeypatch.setattr(Study, "run", lambda *each: rows.extend(each[-1].tolist()) or run(*each))
    return rows


def oscillators(law, drive):
    model = pv.Model().parameter("k", 2.3).parameter("A", 0.8).parameter("half", "k/2")
    return model.add(
        pv.ForceSource("F", "a", "0", drive),
        pv.Mass("m", "a", 0.7),
        pv.Mass("rider", "a", 0.2),
        pv.Law("s", "a", "0", f"through = {law}"),
        pv.Spring("link", "a", "b", "half"),
        pv.Mass("n", "b", 1.3),
        pv.Damper("d", "b", "0", 0.4),
    )


def assert_as_single_runs(model, found, runs, starts=(), tolerance=1e-7):
    for run in runs:
        values = {name: column[run] for name, column in found.values.items()}
        initial = {name: values.pop(name) for name in starts}
        single = model.simulate(t_eval=found.t, params=values, initial=initial)
        for name in found.signals:
            assert found[name][run] == pytest.approx(single[name], abs=tolerance * abs(single[name]).max())


@pytest.mark.parametrize(
    ("law", "drive"), list(zip(LAWS, ("A*sin(k*t)", pv.Pulse("A", width=0.7, period=2.1), 0.9)))
)
def test_random_runs_agree_with_single_runs(law, drive, alone):
    model, random = oscillators(law, drive), np.random.default_rng(len(law))
    names = "k", "m", "d", "F" if drive == 0.9 else "A"
    runs = [dict(zip(names, random.uniform(0.3, 3, 4))) for _ in range(21)]
    outputs = ["n.position", "s.force", "F.force", "2*k*m.velocity", "d.dissipated"]
    found = model.sweep(runs, t_eval=TIMES, outputs=outputs)
    assert not alone
    assert_as_single_runs(model, found, (0, 9, 20))


def test_a_long_record_is_collected_in_slices(alone):
    model = oscillators(LAWS[1], "A*sin(1.3*t)")
    times = np.sort(np.random.default_rng(2).uniform(0, 6, 20_000))
    found = model.sweep({"k": np.linspace(1.5, 3, 19)}, t_eval=times, outputs=["n.position", "s.force"])
    assert not alone
    assert_as_single_runs(model, found, (0, 18))


@pytest.mark.parametrize("times", [TIMES, TIMES**2 / 6])
def test_linear_runs_are_exact(times, alone):
    model = pv.Model().parameter("A", 3)
    model.add(
        pv.VoltageSource("V", "in", "0", pv.Sine("A", 0.8)),
        pv.CurrentSource("I", "c", "0", pv.Pulse(0.4, width=0.7, period=2.1)),
        *(pv.Resistor(f"R{a}{b}", a, b, 1.7) for a, b in [("in", "a"), ("in", "b"), "ab", "bc", "ac", "a0"]),
        pv.Capacitor("C", "c", "0", 0.3),
        pv.Inductor("L", "c", "0", 0.6),
    )
    values = {"Rab": np.geomspace(1e-3, 1e3, 10), "A": np.linspace(-2, 3, 5), "C.voltage": [-1, 0, 2, 7]}
    found = model.sweep(values, t_eval=times, outputs=["L.current", "Rab.current", "V.power"])
    assert not alone
    assert_as_single_runs(model, found, range(0, 200, 19), ["C.voltage"], 1e-9)


def test_a_tiny_run_beside_a_large_one_keeps_its_digits(alone):
    model = pv.Model().parameter("k", 2).add(
        pv.Mass("m", "a", 0.5), pv.Law("drag", "a", "0", "through = k*velocity + 1e-30*velocity**3")
    )  # fmt: skip
    values = {"k": [0.01, 2.5], "m.velocity": np.geomspace(1e-25, 1e5, 8)}
    found = model.sweep(values, t_eval=TIMES[:8], outputs="m.velocity")
    shares = found["m.velocity"] / found.values["m.velocity"][:, None]
    assert not alone
    assert shares == pytest.approx(np.exp(-2 * np.outer(found.values["k"], found.t)), rel=1e-7)


def test_stiff_escaping_refused_and_zero_runs_go_alone(alone):
    model = oscillators(LAWS[0].replace("0.7", "c"), "A*sin(t)").parameter("c", 0.7)
    runs = [{"d": 0.3 + k / 100} for k in range(64)]
    runs[3], runs[30], runs[50], runs[60] = {"d": 1e7}, {"c": -40.0}, {"m": -2.0}, {"d": 0.0}
    with pytest.warns(UserWarning, match="2 of 64 runs failed"):
        found = model.sweep(runs, t_eval=TIMES, outputs=["m.velocity"])
    assert {3, 30, 50, 60} <= set(alone) and len(alone) <= 18
    assert list(found.failures) == [30, 50] and "negative" in found.failures[50]
    assert_as_single_runs(model, found, (2, 3, 31, 60, 63))


def test_a_narrow_feature_is_seen_in_its_own_lane(alone):
    """A bump of force adds its integral to the kinetic energy, wherever it lies."""
    model = pv.Model().parameter("at", 3).add(
        pv.Mass("m", "a", 0.5, initial=2),
        pv.Law("bump", "a", "0", "through = -4000*exp(-((position - at)/1e-4)**2)"),
    )  # fmt: skip
    found = model.sweep({"at": np.linspace(1.1, 9.3, 16)}, t_eval=[6], outputs="m.velocity", rtol=1e-9)
    assert not alone
    assert found["m.velocity"] == pytest.approx(np.sqrt(4 + 1.6 * np.sqrt(np.pi)), rel=1e-6)


def test_the_lanes_sine_is_the_librarys(alone):
    model = pv.Model().parameter("w", 2).add(
        pv.Mass("m", "a", 0.5), pv.Law("push", "a", "0", "through = -sin(w) - 3*cos(w) + 1e-300*velocity**2")
    )  # fmt: skip
    angles = np.append(np.random.default_rng(0).normal(size=63) * np.geomspace(1e-9, 2e5, 63), 3e12)
    found = model.sweep({"w": angles}, t_eval=[0.5], outputs="m.velocity")
    assert 63 in alone and len(alone) <= 8
    assert found["m.velocity"][:, 0] == pytest.approx(np.sin(angles) + 3 * np.cos(angles), abs=1e-13)


def test_pendulums_that_linger_near_the_top_keep_their_digits(alone):
    """The exact motion is an elliptic sine."""
    model = pv.Model().add(pv.Inertia("J", "a", 0.5), pv.Law("g", "a", "0", "through = 2*sin(position)"))
    gaps = np.geomspace(5e-3, 0.5, 16)
    found = model.sweep({"g.angle": np.pi - gaps}, t_eval=[20], outputs="g.angle")
    modulus = np.cos(gaps / 2)
    sine = ellipj(ellipk(modulus**2) - 40, modulus**2)[0]
    assert not alone
    assert found["g.angle"][:, 0] == pytest.approx(2 * np.arcsin(modulus * sine), abs=3e-6)


def test_free_oscillations_from_one_position(alone):
    model = pv.Model().add(pv.Mass("m", "a", 0.5), pv.Spring("k", "a", "0", 3))
    found = model.sweep(
        {"k": np.linspace(1, 9, 200)}, t_eval=TIMES, initial={"m.position": 0.3}, outputs="k.force"
    )
    k = found.values["k"][:, None]
    assert not alone
    assert found["k.force"] == pytest.approx(0.3 * k * np.cos(np.sqrt(2 * k) * TIMES), abs=1e-11)


@pytest.mark.parametrize(
    ("end", "initial"), [("0", {"k.force": 0.4}), ("b", {"m.position": 0.3})], ids=["force", "in series"]
)
def test_a_start_that_depends_on_a_varied_stiffness_follows_it(end, initial):
    model = pv.Model().add(
        pv.Mass("m", "a", 0.5),
        pv.Spring("k", "a", end, 3),
        pv.Spring("wall", "b", "0", 2),
        pv.Damper("d", "b", "0", 0.7),
    )
    k = np.linspace(1, 9, 200)
    found = model.sweep({"k": k}, t_eval=TIMES[:2], initial=initial, outputs="k.force")
    assert found["k.force"][:, 0] == pytest.approx(0.4 if end == "0" else 0.3 * 2 * k / (2 + k))


def test_an_initial_value_may_be_text_that_names_nothing():
    drags = np.linspace(0.02, 0.09, 16)
    model = pv.Model().add(pv.Mass("m", "a", 2), pv.Drag("d", "a", "0", 0.02))
    found = model.sweep({"d": drags}, t_eval=TIMES, initial={"m.velocity": "36 km/h"}, outputs="m.velocity")
    assert found["m.velocity"] == pytest.approx(10 / (1 + 5 * np.outer(drags, TIMES)), rel=1e-5)
