"""Model Exchange under an importer's own solver and inputs, against independent solutions."""

import fmpy
import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.signal import lsim

import powervars as pv
from tests.formats.exports.test_exports import exported, needs_compiler

pytestmark = needs_compiler


def run(path, end, **options):
    return fmpy.simulate_fmu(path, stop_time=end, fmi_type="ModelExchange", record_events=False, **options)


def test_an_event_right_at_the_knee_of_a_diode(tmp_path):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", pv.Sine(17, 50)),
        pv.Resistor("Rs", "a", "b", 0.8),
        pv.IdealDiode("D", "b", "c", Vf="knee", Ron=0.05),
        pv.Capacitor("C", "c", "0", 1e-3),
        pv.Resistor("R", "c", "0", 47),
    )
    path = exported(model.parameter("knee", 0.5).output("y", "v(c)"), tmp_path, ".fmu")

    def rate(t, x, knee):
        return (max(17 * np.sin(100 * np.pi * t) - knee - x[0], 0) / 0.85 - x / 47) / 1e-3

    for knee in 0.6, 0.7, 0.8:
        right = solve_ivp(rate, (0, 0.03), [0], args=[knee], rtol=1e-8, max_step=2e-4).y[0, -1]
        assert run(path, 0.03, start_values={"knee": knee})["y"][-1] == pytest.approx(right, rel=1e-4)

    # Where the importer finds the first turn-on, to the last digit, depends on the length of the run.
    early = solve_ivp(rate, (0, 0.01), [0], args=[0.7], rtol=1e-8, max_step=1e-4, dense_output=True).sol
    for end, interval in (0.2, 4e-4), (1, 1e-3), (10, 0.01):
        options = {"output_interval": interval, "step_finished": lambda t, _: t < 0.015}
        found = run(path, end, start_values={"knee": 0.7}, **options)
        assert found["y"][1] == pytest.approx(early(interval)[0], rel=1e-3)


def test_inputs_of_any_size_that_are_set_between_steps(tmp_path):
    model = pv.Model().add(
        pv.ForceSource("F", "m", "0", 0),
        pv.Mass("M", "m", 0.2),
        pv.Spring("K", "m", "0", 3),
        pv.Damper("B", "m", "0", 0.1),
    )
    path, t = exported(model.output("y", "K.force"), tmp_path, ".fmu"), np.linspace(0, 8, 81)
    for size in 2e-6, 4e3:
        for force in np.full(81, size), size * t / 8:
            table = np.array([*zip(t, force)], [("time", float), ("F", float)])
            # This importer holds each input until the next output.
            right = lsim(([3], [0.2, 0.1, 3]), force, t, interp=False)[1]
            assert run(path, 8, input=table, output_interval=0.1)["y"] == pytest.approx(
                right, abs=1e-5 * size
            )


def test_an_interpolated_constant_is_no_change_to_a_unit_that_steps_itself(tmp_path):
    model = pv.Model().add(
        pv.Sampled("ctl", "10 ms", "u = -0.4*J.speed"),
        pv.TorqueSource("T", "s", "0", "ctl.u"),
        pv.TorqueSource("load", "s", "0", 0),
        pv.Inertia("J", "s", 0.2),
    )
    table = np.array([(0, -1.7), (2, -1.7)], [("time", float), ("load", float)])
    found = run(
        exported(model.output("y", "J.speed"), tmp_path, ".fmu"), 2, input=table, output_interval=0.01
    )
    assert found["y"][-1] == pytest.approx(-1.7 / 0.4 * (1 - 0.98**200))
