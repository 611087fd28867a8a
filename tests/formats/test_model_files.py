import pickle
import random
import tomllib
from pathlib import Path

import numpy as np
import pytest
import sympy as sp
import tomli_w

import powervars as pv

EXAMPLE = Path(__file__).parents[2] / "examples" / "galvanometer.toml"
TEXT = EXAMPLE.read_text()


class Hardening(pv.Element):
    ports = (pv.TRANSLATIONAL,)
    parameters = {"k": "N/m", "k3": pv.Parameter("N/m**3", default=0.5, minimum=0)}
    law = "force = k*position + k3*position**3"
    energy = "k*position**2/2 + k3*position**4/4"


def loaded(tmp_path, text, encoding="utf-8"):
    (tmp_path / "m.toml").write_text(text, encoding=encoding)
    return pv.load(tmp_path / "m.toml")


def again(model, tmp_path):
    model.save(tmp_path / "saved.toml")
    return pv.load(tmp_path / "saved.toml")


def test_the_example_is_the_galvanometer(galvo):
    model = pv.load(EXAMPLE)
    assert model.equations() == galvo.equations()
    assert model.simulate().t[-1] == 0.75
    assert model.simulate(0.2)["theta"][-1] == pytest.approx(84.113399)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_save_them(tmp_path, encoding):
    text = TEXT.replace("\n", "\r\n").replace('"Resistor"', '"resistor"').replace("7.4e-4", '"740 kg*mm²"')
    assert loaded(tmp_path, text, encoding).simulate(0.2)["theta"][-1] == pytest.approx(84.113399)


def test_everything_survives_a_round_trip(tmp_path):
    mount = pv.Model("mount").parameter("c", 3, "N*s/m")
    mount.add(Hardening("k", "top", "0", "12 N/m"), pv.Damper("b", "top", "0", "c")).output(
        "squeeze", "k.position", "mm"
    )
    model = pv.Model('rig "one"').parameter("gap", 3, unit="mm").parameter("scale", sp.Rational(3, 2))
    model.add(
        pv.ForceSource("F", "a", "0", pv.Table([0, 0.5, 1], [0, 4, 2])),
        pv.ForceSource("shake", "a", "0", pv.Sine("scale", "3 Hz", phase="30 deg")),
        pv.Mass("m", "a", np.float64(2), initial="0.1 m/s"),
        pv.Subsystem("left", mount, {"top": "a"}, params={"c": "2*scale"}),
        pv.Subsystem("right", mount, {"top": "a"}),
        pv.Law("stop", "a", "0", "through = 50*max(position - gap, 0)"),
    )
    model = model.output("x", "m.position", "cm").with_params(
        {"m": 2.5, "gap": 0.004, "right.k.k3": 7}, {"m.position": 0.02}
    )
    copy = again(model, tmp_path)
    assert copy.name == model.name
    assert copy.params == pytest.approx(model.params)
    for name in "x", "left.squeeze":
        assert copy.simulate(2, dt=0.5)[name] == pytest.approx(model.simulate(2, dt=0.5)[name])
    first = (tmp_path / "saved.toml").read_text()
    assert again(pickle.loads(pickle.dumps(copy)), tmp_path).states == model.states
    assert (tmp_path / "saved.toml").read_text() == first


def test_dotted_keys_and_a_subsystem_in_another_file(tmp_path):
    (tmp_path / "meter.toml").write_text(TEXT)
    text = '[elements]\ng = { type = "Subsystem", model = "meter.toml" }\n'
    text += '[values]\ng.Vs = 0\n[initial]\ng.K.angle = "30 deg"'
    assert loaded(tmp_path, text).simulate(1)["g.theta"][[0, -1]] == pytest.approx([30, 0], abs=0.2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[outputs]", "[output]", "Did you mean 'outputs'"),
        ('value = "4 ohm"', 'vlaue = "4 ohm"', "R: there is no key 'vlaue'. Did you mean 'value'"),
        ('"Resistor"', '"Resister"', "R: .*Did you mean 'Resistor'"),
        ("t_span", "tspan", "Did you mean 't_span'"),
        ('["in", "coil"]', '["in"]', "R has 1 entries under nodes, but needs 2"),
        ('"4 ohm"', "4 ohm", "line 7.*quotes"),
        ("b  =", "R  =", "line 10.*repeated"),
        ("format = 1", "format = 2", "Upgrade"),
        ("7.4e-4", "nan", "J: .*finite"),
        ('"5 V"', "\"__import__('os').getcwd()\"", "Vs: Cannot read"),
        ("[outputs]", 'me = { type = "Subsystem", model = "m.toml" }\n[outputs]', "contains itself"),
    ],
)
def test_a_fault_in_a_file_is_named(tmp_path, old, new, message):
    with pytest.raises(pv.PowervarsError, match=message):
        loaded(tmp_path, TEXT.replace(old, new))


def test_subsystems_that_multiply_are_refused(tmp_path):
    models = {"m0": {"elements": {"R": {"type": "Resistor", "nodes": ["a", "0"], "value": 2}}}}
    for level in range(1, 40):
        models[f"m{level}"] = {
            "elements": {side: {"type": "Subsystem", "model": f"m{level - 1}"} for side in "ab"}
        }
    with pytest.raises(pv.PowervarsError, match="too large"):
        loaded(tmp_path, tomli_w.dumps({"models": models, **models["m39"]}))


def test_a_failed_save_leaves_the_old_file(galvo, tmp_path, monkeypatch):
    path = tmp_path / "m.toml"
    path.write_text(TEXT)
    with pytest.raises(pv.PowervarsError, match="Vs cannot be saved|Vs.value cannot be saved"):
        galvo.with_params({"Vs": lambda t: 5}).save(path)

    def interrupted(self, text, encoding):
        self.write_bytes(text[:20].encode())
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "write_text", interrupted)
    with pytest.raises(KeyboardInterrupt):
        galvo.save(path)
    assert path.read_text() == TEXT
    assert list(tmp_path.iterdir()) == [path]


def test_any_file_gives_a_result_or_a_message(tmp_path):
    rng = random.Random(8)
    junk = [
        0,
        -1,
        2.5,
        1e308,
        float("inf"),
        True,
        "",
        "x",
        "0",
        "t",
        "K.angle",
        "3 V",
        "v(in)",
        "der(t)",
        [],
        [1, 2],
        [[]],
        ["in", "0"],
        {},
        {"type": "Step"},
        {"type": "Sine", "amplitude": 2, "frequency": "b"},
        {"a": {"b": 1}},
    ]
    keys = [
        "initial",
        "value",
        "parameters",
        "values",
        "types",
        "models",
        "operating_point",
        "dt",
        "method",
        "start",
        "events",
        "t_eval",
        "unit",
        "law",
    ]
    simulated = 0
    for _ in range(400):
        content = place = tomllib.loads(TEXT)
        while (
            isinstance(place.get(key := rng.choice([*place, *place, *place, rng.choice(keys)])), dict)
            and rng.random() < 0.9
        ):
            place = place[key]
        place[key] = rng.choice(junk)
        try:
            loaded(tmp_path, tomli_w.dumps(content)).simulate().summary()
            simulated += 1
        except pv.PowervarsError:
            pass
    assert simulated > 30
