"""Extreme values, zeros, odd names, threads, copies and malformed input, through the public interface."""

import copy
import gc
import math
import os
import pickle
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
import sympy as sp
from scipy.linalg import expm

import powervars as pv
from tests.reference import nodal

CHARGED = 5 * (1 - math.exp(-0.5))


def charger(resistor="R", node="b", initial=None):
    return pv.Model().add(
        pv.VoltageSource("V", "a", "0", 5),
        pv.Resistor(resistor, "a", node, 4),
        pv.Capacitor("C", node, "0", 0.5, initial=initial),
    )


def reloaded(model, folder):
    model.save(folder / "model.toml")
    return pv.load(folder / "model.toml")


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def calm_networks(seeds):
    """Those whose oscillations are slow enough for the reference's inversion."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        branches = nodal.random_network(rng)
        if nodal.well_posed(branches) and max(abs(nodal.as_model(branches).poles()), default=0) < 6:
            yield rng, branches


def test_scaling_impedance_and_time_leaves_the_voltages_alone():
    networks = list(calm_networks(range(40)))
    for rng, branches in networks:
        ohm, second = 10 ** rng.uniform(-3, 9), 10 ** rng.uniform(-9, 3)
        scales = {"R": ohm, "G": ohm, "L": ohm * second, "C": second / ohm, "I": 1 / ohm, "V": 1, "T": 1}
        scaled = [(name, ports, value * scales[name[0]]) for name, ports, value in branches]
        result = nodal.as_model(scaled).simulate(t_eval=[0.7 * second])
        for name, expected in nodal.step_response(branches, 0.7).items():
            if name.startswith("v("):
                assert result[name][0] == pytest.approx(expected, rel=1e-5, abs=1e-5), scaled
    assert len(networks) > 15


def test_a_zero_is_a_short_or_an_open_circuit():
    count = 0
    for rng, branches in calm_networks(range(60)):
        zeros = {name: 0 for name, _, _ in branches if name[0] in "RLC" and rng.random() < 0.3}
        plain = [
            ("VI"[name[0] == "C"] + name, ports, 0) if name in zeros else (name, ports, value)
            for name, ports, value in branches
        ]
        model = nodal.as_model(branches)
        if not nodal.well_posed(plain):
            with pytest.raises(pv.PowervarsError):
                model.simulate(0.7, params=zeros)
        elif zeros and max(abs(model.with_params(zeros).poles()), default=0) < 6:
            count += 1
            expected = {n: v for n, v in nodal.step_response(plain, 0.7).items() if n.startswith("v(")}
            result = model.simulate(0.7, params=zeros)
            swept = model.sweep({name: [0] for name in zeros}, outputs=list(expected), t_eval=[0.7])
            for name, value in expected.items():
                assert [result[name][-1], swept[name].item()] == pytest.approx([value] * 2, abs=1e-5)
    assert count > 8


@pytest.mark.parametrize("seed", range(15))
def test_masses_released_from_given_positions(seed):
    rng = np.random.default_rng(seed)
    count = int(rng.integers(2, 6))
    masses, extra = rng.uniform(1.1, 3, (2, count))
    model, stiffness, damping = pv.Model(), *np.zeros((2, count + 1, count + 1))
    for k in range(count):
        model.add(pv.Mass(f"m{k}", k + 1, masses[k]), pv.Mass(f"rider{k}", k + 1, extra[k]))
    for k in range(2 * count):
        ends, value = rng.choice(count + 1, 2, replace=False), rng.uniform(1.1, 3)
        kind, matrix = (pv.Spring, stiffness) if rng.random() < 0.6 else (pv.Damper, damping)
        model.add(kind(f"link{k}", *ends, value))
        matrix[np.ix_(ends, ends)] += value * np.array([[1, -1], [-1, 1]])
    given = rng.uniform(-1, 1, count) * (np.arange(count) % 2 == 0)
    forces = -np.hstack([stiffness[1:, 1:], damping[1:, 1:]]) / (masses + extra)[:, None]
    expected = expm(2 * np.vstack([np.eye(count, 2 * count, count), forces]))[:count, :count] @ given
    result = model.simulate(2, initial={f"m{k}.position": x for k, x in enumerate(given) if x})
    assert [result[f"rider{k}.position"][-1] for k in range(count)] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "name", ["R 1", "λ", "lambda", "if", "a-b", "1e3", "s", "der", "when1", 'a"b', "a\\b"]
)
def test_odd_names_survive_a_file(name, tmp_path):
    result = reloaded(charger(name, name), tmp_path).simulate(1)
    assert result[f"v({name})"][-1] == pytest.approx(CHARGED)
    assert result[f"{name}.current"][0] == pytest.approx(1.25)


@pytest.mark.parametrize("span", [0, -1, (2, 2), (2, 1), [], math.nan, (-1e308, 1e308), "3 m"])
def test_impossible_spans_are_refused(span):
    with pytest.raises(pv.PowervarsError, match="t_span"):
        charger().simulate(span)


@pytest.mark.parametrize(("span", "end"), [((-2, -1), CHARGED), ((1e9, 1e9 + 1), CHARGED), (1e300, 5)])
def test_far_spans(span, end):
    assert charger().simulate(span)["C.voltage"][-1] == pytest.approx(end)


def test_too_many_points_are_refused():
    with pytest.raises(pv.PowervarsError, match="too many"):
        charger().simulate(1, dt=1e-12)


def test_a_result_outlives_edits_to_its_model_and_its_arrays():
    model = charger()
    result = model.simulate(1)
    result["C.voltage"][:] = 0
    model.remove("R").add(pv.Resistor("R", "a", "b", 9)).simulate(1)
    assert result["C.voltage"][-1] == pytest.approx(CHARGED)
    assert result["R.charge"][-1] == pytest.approx(CHARGED / 2)


@pytest.mark.parametrize("duplicate", [pickled, copy.deepcopy])
def test_copies_of_models_results_and_errors(duplicate):
    model = charger().remove("R").add(pv.Law("R", "a", "b", "through = abs(across)/4"))
    result = model.simulate(1)
    for twin in duplicate(result), duplicate(model).simulate(1):
        assert twin["R.charge"][-1] == pytest.approx(CHARGED / 2, rel=1e-5)
    with pytest.raises(pv.SimulationError) as caught:
        charger().simulate(1e4, params={"R": -4})
    error = duplicate(caught.value)
    assert str(error) == str(caught.value) and error.partial.t[-1] == caught.value.partial.t[-1]


@pytest.mark.parametrize("law", ["through = across/r", "through = abs(across)/r"])
def test_threads_share_a_model_from_its_first_call(law):
    model = charger().remove("R").add(pv.Law("R", "a", "b", law)).parameter("r", 4)
    resistances, together = np.arange(2.0, 8), threading.Barrier(6)

    def charge(resistance):
        together.wait()
        return model.simulate(1, params={"r": resistance})["R.charge"][-1]

    with ThreadPoolExecutor(6) as pool:
        charges = list(pool.map(charge, resistances))
    assert charges == pytest.approx(2.5 * (1 - np.exp(-2 / resistances)), rel=1e-5)


def test_nothing_keeps_a_finished_model_alive():
    references = []
    for k in range(100):
        model = charger(f"R{k}")
        model.simulate(1)["C.energy"]
        references.append(weakref.ref(model.network))
    del model
    gc.collect()
    assert not any(reference() for reference in references)


def test_an_interrupted_save_leaves_the_old_file(tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    path = tmp_path / "model.toml"
    charger().save(path)
    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        charger("other").save(path)
    assert list(tmp_path.iterdir()) == [path] and pv.load(path).params["R"] == 4


def test_a_long_chain_of_parameters():
    model = charger().parameter("p0", 4 - 1999)
    for k in range(1, 2000):
        model.parameter(f"p{k}", f"p{k - 1} + 1")
    assert model.with_params({"R": "p1999"}).simulate(1)["C.voltage"][-1] == pytest.approx(CHARGED)


def test_random_text_is_a_value_or_is_refused():
    rng, accepted = random.Random(0), 0
    words = "2 0 1e308 .5 R pi + - * / ** % ( ) ( ) , < == if else not sin( sqrt( max( floor( log( ohm"
    for _ in range(3000):
        with suppress(pv.PowervarsError):
            pv.Resistor("X", "a", "b", " ".join(rng.choices(words.split(), k=rng.randint(1, 6))))
            accepted += 1
    assert 50 < accepted < 1500


def divider(source, *lower):
    return pv.Model().add(pv.VoltageSource("V", "a", "0", source), pv.Capacitor("C", "a", "b", 2), *lower)


@pytest.mark.parametrize("source", [5, pv.Step(5, at=0.5)])
@pytest.mark.parametrize(
    ("current", "charge"),
    [
        ("der(1e-3*(exp(10*across) - 1) + 0.1*across)", lambda v: 1e-3 * math.expm1(10 * v) + 0.1 * v),
        ("der(across + 9*max(across - 1, 0))", lambda v: v + 9 * max(v - 1, 0)),
        ("(1 + 3*across**2)*der(across)", lambda v: v + v**3),
    ],
)
def test_a_step_conserves_charge_on_a_nonlinear_capacitor(source, current, charge):
    voltage = divider(source, pv.Law("D", "b", "0", f"through = {current}")).simulate(1)["v(b)"][-1]
    assert charge(voltage) == pytest.approx(2 * (5 - voltage), rel=1e-6)


@pytest.mark.parametrize("level", [5, pv.Step(5, at=0.5)])
@pytest.mark.parametrize(("source", "top"), [("min(u, 2)", 2), ("u if u > 1 else 0", 5)])
def test_a_step_passes_through_a_switching_source(level, source, top):
    model = divider(source, pv.Capacitor("D", "b", "0", 3))
    model.add(pv.VoltageSource("u", "c", "0", level), pv.Resistor("R", "c", "0", 4))
    assert model.simulate(1)["v(b)"][-1] == pytest.approx(0.4 * top, rel=1e-6)


def test_a_switch_that_forces_a_jump_is_refused():
    model = divider("5 if H.voltage > 2 else 0", pv.Capacitor("D", "b", "0", 3))
    model.add(pv.CurrentSource("I", "c", "0", 8), pv.Capacitor("H", "c", "0", 2))
    with pytest.raises(pv.SimulationError, match=r"t = 0.5 s, V switches"):
        model.simulate(1)


@pytest.mark.parametrize("initial", [{"J.angle": 0.3}, {"K.angle": 0.1}, {"scaled": 30}])
def test_positions_pass_through_a_gear(initial):
    model = pv.Model().add(
        pv.Inertia("J", "a", 2),
        pv.Gear("g", ("a", "0"), ("b", "0"), 3),
        pv.Inertia("load", "b", 5),
        pv.TorsionSpring("K", "b", "0", 7),
    )
    result = model.output("scaled", "100*J.angle").simulate(1, initial=initial)
    assert result["J.angle"] == pytest.approx(0.3 * np.cos(math.sqrt(7 / 23) * result.t))


def test_free_positions_agree_with_a_spring_that_jumps():
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", 6), pv.Spring("k", "a", "b", 3), pv.Mass("m", "b", 4)
    )
    result = model.simulate(1)
    assert result["m.position"] == pytest.approx(0.75 * result.t**2)
    assert result["F.position"] == pytest.approx(0.75 * result.t**2 + 2)


@pytest.mark.parametrize("initial", [{"C.charge": 1}, {"R.current": 0.75}])
def test_any_signal_overrides_an_elements_initial_value(initial):
    assert charger(initial=3).simulate(1, initial=initial)["C.voltage"][0] == pytest.approx(2)


def test_a_temperature_difference_has_no_offset():
    model = pv.Model().add(
        pv.HeatCapacity("H", "a", 20),
        pv.ThermalResistor("R", "a", "b", 2),
        pv.TemperatureSource("T", "b", "0", "20 degC"),
    )
    expected = {"v(a, b)": 60, "R.temperature": 60, "H.temperature - T": 60, "v(a)": 80, "v(a, b) + T": 80}
    for k, signal in enumerate(expected):
        model.output(f"out{k}", signal, unit="degC")
    result = model.simulate(1, initial={"v(a, b)": "60 degC"})
    assert [result[name][0] for name in model.outputs] == pytest.approx(list(expected.values()))
    assert model.linearize().simulate(1, initial={"out3": 2})["H.temperature"][0] == pytest.approx(2)


def test_a_parameter_in_turns_is_not_read_as_radians():
    with pytest.raises(pv.PowervarsError, match=r"f/\(2\*pi\)"):
        charger().parameter("f", "60 rpm").simulate(1, inputs={"V": pv.Sine(2, "f")})
    model = pv.Model().add(pv.SpeedSource("w", "a", "0", "f"), pv.RotaryDamper("b", "a", "0", 2))
    with pytest.raises(pv.PowervarsError, match=r"2\*pi\*f"):
        model.parameter("f", "5 kHz").simulate(1)


def test_arithmetic_is_in_its_parameters_unit(tmp_path):
    model = charger().parameter("gap", "2*3", unit="mm")
    assert model.params["gap"] == pytest.approx(0.006)
    assert reloaded(model.with_params({"gap": "1/4"}), tmp_path).params["gap"] == 0.25


def test_times_as_timedeltas_and_times_that_are_edited():
    result = charger().simulate(t_eval=np.array([0, 500], "timedelta64[ms]"), inputs={"V": "3*t"})
    result.t *= 1000
    assert result["V"] == pytest.approx([0, 1.5])


def test_a_subsystems_initial_values_stay_inside_it():
    inner = charger(initial=sp.Symbol("x")).remove("V").parameter("x", 3)
    outer = charger().parameter("x", 7)
    result = copy.copy(outer).add(pv.Subsystem("s", inner, {"a": "a"})).simulate(1)
    assert result["s.C.voltage"][0] == 3
    with pytest.raises(pv.PowervarsError, match="no element or output 'V'"):
        outer.add(pv.Subsystem("s", inner, {"a": "a"}, initial={"V.current": 2})).simulate(1)
    with pytest.raises(pv.PowervarsError, match="linearised"):
        pv.Subsystem("s", charger().linearize(), {"a": "a"})


@pytest.mark.parametrize(
    "text",
    [
        "9**9**9**9",
        "exp(10**9*log(2))",
        "abs(" * 35 + "t" + ")" * 35,
        "t" + "%0.3" * 30,
        "(" * 999 + "t" + ")" * 999,
    ],
    ids=range(5),
)
def test_expressions_that_explode_are_refused(text):
    with pytest.raises(pv.PowervarsError, match="Cannot read"):
        charger().simulate(1, inputs={"V": text})


def test_the_largest_of_many_terms():
    tangents = ", ".join(f"{2 * k}*t - {k * k}" for k in range(30))
    times = np.arange(30.0)
    assert charger().simulate(t_eval=times, inputs={"V": f"max({tangents})"})["V"] == pytest.approx(times**2)


@pytest.mark.parametrize("formula", ["sin(@) + cos(@)", "(2*@)**1000", "sin(sin(sin(sin(sin(sin(@))))))"])
def test_outputs_that_explode_are_refused(formula):
    model = charger().output("y0", "C.voltage")
    for k in range(1, 90):
        model.output(f"y{k}", formula.replace("@", f"y{k - 1}"))
    with pytest.raises(pv.PowervarsError, match="too long or too deep"):
        model.simulate(1)


def test_a_fixed_step_that_a_hardening_spring_outgrows_is_refused():
    spring = pv.Law("k", "a", "0", "force = 2*position + 50*position**3")
    pushed = pv.Model().add(
        pv.ForceSource("F", "a", "0", "40*t"), pv.Mass("m", "a", 0.5), pv.Damper("b", "a", "0", 3), spring
    )
    with pytest.raises(pv.PowervarsError, match="allow_unstable"):
        pushed.simulate(3, method="euler", dt=0.02)


@pytest.mark.parametrize("method", ["euler", "rk4", "leapfrog", "backward_euler"])
def test_very_many_fixed_steps_agree_with_taking_them_one_by_one(galvo, method):
    options = {"method": method, "dt": 1e-5, "initial": {"J.speed": 3}}
    every = galvo.simulate((1, 1.6), **options)
    some = galvo.simulate((1, 1.6), t_eval=every.t[::20_000], **options)
    assert len(every.t) == 60_001
    assert every["theta"][::20_000] == pytest.approx(some["theta"], rel=1e-9)


def test_a_temperature_source_between_two_nodes_is_a_difference():
    lifted = pv.Model().add(
        pv.TemperatureSource("air", "a", "0", "20 degC"),
        pv.TemperatureSource("lift", "b", "a", "10 degC"),
        pv.ThermalResistor("R", "b", "a", 4),
    )
    assert lifted.simulate(2)["v(b)"][0] == pytest.approx(303.15)
    assert lifted.simulate(2, inputs={"lift": "15 degC"})["R.heat_flow"][0] == pytest.approx(3.75)


def test_parameters_that_double_in_length_keep_their_names():
    decay = (
        pv.Model().add(pv.Capacitor("C", "a", "0", 2), pv.Resistor("R", "a", "0", "p40")).parameter("p0", 0.3)
    )
    for n in range(40):
        decay.parameter(f"p{n + 1}", f"sin(p{n}) + cos(p{n})")
    assert len(str(decay.equations())) < 2000
