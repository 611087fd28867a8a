"""Models used as elements of other models."""

import numpy as np
import pytest
from pytest import approx

import powervars as pv


def section():
    model = pv.Model("section").parameter("tau", "2 s")
    model.add(pv.Resistor("R", "in", "out", 4), pv.Capacitor("C", "out", "0", "tau/R"))
    return model.output("level", "v(out)", unit="mV")


def driven(*parts):
    return pv.Model().add(pv.VoltageSource("V", "a", "0", 6), *parts)


def charging(t, tau, start=0):
    return 6 + (start - 6) * np.exp(-t / tau)


def test_inner_names_are_dotted():
    model = driven(pv.Subsystem("lag", section(), {"in": "a"}))
    assert model.states == ["lag.C.voltage"]
    result = model.simulate(3)
    assert result["v(lag.out)"] == approx(charging(result.t, 2))
    assert result["lag.level"] == approx(1000 * charging(result.t, 2))
    assert result["lag.R.current"] == approx(1.5 * np.exp(-result.t / 2))


def test_each_copy_has_its_own_values():
    model = driven(
        pv.Subsystem("slow", section(), {"in": "a"}, params={"tau": "3*base"}, initial={"C.voltage": 2}),
        pv.Subsystem("fast", section(), {"in": "a"}, params={"tau": "500 ms"}),
    ).parameter("base", 2.5)
    result = model.simulate(3)
    assert result["slow.C.voltage"] == approx(charging(result.t, 7.5, 2))
    assert result["fast.C.voltage"] == approx(charging(result.t, 0.5))
    result = model.simulate(3, params={"base": 4, "fast.tau": 0.7}, initial={"slow.C.voltage": -3})
    assert result["slow.C.voltage"] == approx(charging(result.t, 12, -3))
    assert result["fast.C.voltage"] == approx(charging(result.t, 0.7))


def test_a_subsystem_is_a_copy():
    inner = section()
    model = driven(pv.Subsystem("lag", inner, {"in": "a"}))
    inner.parameter("tau", 50)
    assert model.poles() == approx([-0.5])


def doubled(inner):
    return pv.Model("pair").add(
        pv.Subsystem("left", inner, {"in": "in", "out": "middle"}),
        pv.Subsystem("right", inner, {"in": "middle", "out": "out"}),
    )


def test_nested_sections_have_the_poles_of_a_ladder():
    model = driven(pv.Subsystem("line", doubled(doubled(doubled(section()))), {"in": "a"}))
    assert model.states[1] == "line.left.left.right.C.voltage"
    expected = -2 * np.sin((2 * np.arange(1, 9) - 1) * np.pi / 34) ** 2
    assert np.sort(model.poles().real) == approx(np.sort(expected))


def test_nested_subsystems_survive_a_model_file(tmp_path):
    model = driven(pv.Subsystem("line", doubled(section()), {"in": "a"}, params={"right.tau": 5}))
    model.save(tmp_path / "line.toml")
    again = pv.load(tmp_path / "line.toml")
    assert again.states == model.states
    assert np.sort(again.poles().real) == approx(np.sort(np.roots([10, 12, 1])))


def test_laws_read_their_own_copy():
    body = pv.Model().add(
        pv.HeatCapacity("C", "skin", 90, initial=900), pv.Radiation("glow", "skin", "sky", 0.2, 0.7)
    )
    model = pv.Model().add(
        pv.Subsystem("hot", body, {"sky": "0"}),
        pv.Subsystem("warm", body, {"sky": "0"}, initial={"C.temperature": 500}),
    )
    result = model.simulate(600)
    for name, start in ("hot", 900.0), ("warm", 500.0):
        expected = (start**-3 + 3 * 5.670374419e-8 * 0.14 * result.t / 90) ** (-1 / 3)
        assert result[f"{name}.C.temperature"] == approx(expected)


def test_controllers_and_friction_work_inside():
    drive = pv.Model().add(
        pv.PID("pid", "5 - J.speed", 2),
        pv.TorqueSource("T", "shaft", "0", "pid.output"),
        pv.Inertia("J", "shaft", 0.5),
        pv.Friction("f", "shaft", "0", 3),
    )
    model = pv.Model().add(
        pv.Subsystem("free", drive, {}), pv.Subsystem("stuck", drive, {}, params={"f.coulomb": 11})
    )
    result = model.simulate(2)
    assert result["free.J.speed"] == approx(3.5 * (1 - np.exp(-4 * result.t)), abs=1e-6)
    assert not result["stuck.J.speed"].any()


@pytest.mark.parametrize(
    ("nodes", "params", "message"),
    [({"inn": "a"}, {}, "lag: .*'inn'.*'in'"), ({"in": "a"}, {"tua": 3}, "lag.tua.*lag.tau")],
)
def test_misspelt_names_get_a_suggestion(nodes, params, message):
    with pytest.raises(pv.PowervarsError, match=message):
        driven(pv.Subsystem("lag", section(), nodes, params)).simulate(1)
