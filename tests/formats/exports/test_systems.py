import control
import numpy as np
import pytest
from scipy import signal

import powervars as pv
from tests.formats.exports.models import MODELS, divider


def galvanometer_gain(s):
    return 0.175 / 4 / (7.4e-4 * s**2 + (0.2e-3 + 0.175**2 / 4) * s + 0.2)


def test_a_linear_model_is_a_labelled_state_space(galvo):
    system = galvo.to_control()
    assert isinstance(system, control.StateSpace)
    assert (system.name, system.input_labels, system.output_labels) == ("galvanometer", ["Vs"], ["theta"])
    assert system.state_labels == ["J_speed", "K_torque"]
    assert system(9j) == pytest.approx(galvanometer_gain(9j))


def test_labels_can_be_interconnected(galvo):
    gain = control.ss([], [], [], -7, inputs="K_angle", outputs="Vs")
    loop = control.interconnect([galvo.to_control(["K.angle"]), gain], inplist="Vs", outlist="K_angle")
    assert loop(9j) == pytest.approx(galvanometer_gain(9j) / (1 + 7 * galvanometer_gain(9j)))


def test_scipy_gets_the_same_system(galvo):
    _, response = signal.step(galvo.to_scipy(), T=np.linspace(0, 5, 200))
    assert response[-1] == pytest.approx(galvanometer_gain(0))


def test_an_input_derivative_is_taken_into_the_states():
    s = 30j
    assert divider().to_control(["out"])(s) == pytest.approx(4700 * 2e-6 * s / (1 + 4700 * 5e-6 * s))


@pytest.mark.parametrize("method", ["to_control", "to_scipy"])
def test_an_improper_system_is_refused(method):
    with pytest.raises(pv.PowervarsError, match="C1.current follows the rate of change of Vs"):
        getattr(divider(), method)(["C1.current"])


def falling():
    model = pv.Model("fall").add(
        pv.ForceSource("F", "a", "0"), pv.Mass("m", "a", 3), pv.Drag("c", "a", "0", 0.4)
    )
    return model.output("u", "m.velocity").output("x", "m.position")


@pytest.mark.parametrize(("params", "c"), [(None, 0.4), ({"c": 0.9}, 0.9)])
def test_a_nonlinear_model_is_a_nonlinear_system_with_params(params, c):
    system, times = falling().to_control(), np.linspace(0, 2, 5)
    assert system.params == {"m": 3, "c": 0.4}
    assert system.state_labels == ["m_velocity", "m_position"]
    response = control.input_output_response(
        system, times, -12, params=params, solve_ivp_kwargs={"rtol": 1e-8}
    )
    phase = np.sqrt(12 * c) / 3 * times
    expected = -np.sqrt(12 / c) * np.tanh(phase), -3 / c * np.log(np.cosh(phase))
    np.testing.assert_allclose(response.outputs, expected, rtol=1e-5)


def test_a_nonlinear_output_keeps_the_states_as_shown(galvo):
    system = galvo.to_control(["K.energy"])
    assert system.output(0, [0, 0.6], [0]) == pytest.approx([0.6**2 / (2 * 0.2)])
    assert system.dynamics(0, [2, 0.6], [0])[1] == pytest.approx(0.2 * 2)


def test_what_python_control_cannot_hold_is_refused():
    with pytest.raises(pv.PowervarsError, match="F keeps a discrete state"):
        MODELS["friction"]().to_control()
    with pytest.raises(pv.PowervarsError, match="rate of change of Vs"):
        divider().add(pv.Diode("D", "out", "0")).to_control()
    with pytest.raises(pv.PowervarsError, match="law of c is nonlinear"):
        falling().to_scipy()
