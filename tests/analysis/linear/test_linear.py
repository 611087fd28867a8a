"""State space, transfer functions, poles, zeros and frequency responses."""

import numpy as np
import pytest
import sympy as sp
from galvanometer import build as galvanometer
from pytest import approx

import powervars as pv
from powervars.analysis.linear.view import matrices
from tests.analysis.models import divider, ladder, model, motor, oscillator, pendulum

s = pv.s


def at(expression, values, point):
    return complex(expression.subs({sp.Symbol(name): value for name, value in values.items()}).subs(s, point))


def ladder_poles(sections):
    return -4 * np.sin((2 * np.arange(1, sections + 1) - 1) * np.pi / (4 * sections + 2)) ** 2


def test_the_galvanometer_in_symbols():
    J, R, b, kt, K = sp.symbols("J R b kt K")
    galvo = galvanometer()
    assert galvo.transfer_function() == kt / (J * R * s**2 + (R * b + kt**2) * s + K * R)
    space = galvo.state_space()
    assert (space.states, space.inputs, space.outputs) == (["J.speed", "K.torque"], ["Vs"], ["theta"])
    assert sp.simplify(space.A - sp.Matrix([[-(b + kt**2 / R) / J, -1 / J], [K, 0]])).is_zero_matrix
    assert (space.B.tolist(), space.C.tolist()) == ([[kt / (J * R)], [0]], [[0, 1 / K]])
    assert space.E.shape == (2, 1) and space.E.is_zero_matrix and space.F.is_zero_matrix
    assert "K.torque" in repr(space) and r"\frac{1}{K}" in space._repr_latex_()
    theta, Vs = sp.Function("theta")(pv.t), sp.Function("Vs")(pv.t)
    left = J * R * theta.diff(pv.t, 2) + (R * b + kt**2) * theta.diff(pv.t) + K * R * theta
    assert galvo.differential_equation() == sp.Eq(left, kt * Vs)


def test_numeric_matrices_are_in_the_shown_states():
    space = oscillator().state_space(["1 + k.position", "b.force"], numeric=True)
    assert np.array(space.A, float) == approx(np.array([[-2, -0.5], [10, 0]]))
    assert np.array(space.C, float) == approx(np.array([[0, 0.1], [4, 0]]))


def test_a_free_angle_is_a_state_only_when_it_is_named():
    drive = motor().output("angle", "J.angle")
    assert drive.state_space().states == ["L.current", "J.speed"]
    assert drive.state_space(["angle"]).states == ["L.current", "J.speed", "J.angle"]
    assert drive.poles() == approx([-3.038568, -197.461432], abs=1e-6)
    above, below = sp.fraction(drive.transfer_function(numeric=True))
    assert float(above) == 5000 and sp.Poly(below, s).all_coeffs() == approx([1, 200.5, 600, 0])
    assert len(drive.zeros()) == 0
    assert drive.frequency_response(omega=[3]).response == approx([5000 / (3j * (591 + 601.5j))])


def test_input_derivatives_count():
    circuit = model(
        pv.CurrentSource("i", "a", "0", "sin(2*t)"),
        pv.Resistor("R", "a", "b", 3),
        pv.Inductor("L", "b", "c", 0.5),
        pv.Capacitor("C", "c", "0", 0.25),
    )
    R, L, C, C1, C2 = sp.symbols("R L C C1 C2")
    assert circuit.state_space(["v(a)"]).F.tolist() == [[L]]
    assert circuit.transfer_function("i", "v(a)") == (C * L * s**2 + C * R * s + 1) / (C * s)
    assert circuit.zeros("i", "v(a)") == approx([-2, -4])
    assert divider().transfer_function() == C1 * R * s / (R * (C1 + C2) * s + 1)
    assert divider().zeros() == [0]


def test_what_cancels_is_cancelled():
    springs = oscillator().add(pv.Spring("k2", "a", "0", 6))
    m, b, k, k2 = sp.symbols("m b k k2")
    assert springs.transfer_function() == 1 / (m * s**2 + b * s + k + k2)
    assert springs.frequency_response(omega=[0]).response == approx([1 / 16])
    twins = model(pv.VoltageSource("V", "in", "0", 2)).parameter("r", 0.3).parameter("c", 0.7)
    for node in "ab":
        twins.add(pv.Resistor(f"R{node}", "in", node, "r"), pv.Capacitor(f"C{node}", node, "0", "c"))
    r, c = sp.symbols("r c")
    assert twins.transfer_function("V", "V.current") == 2 * c * s / (r * c * s + 1)
    assert twins.transfer_function("V", "v(a, b)", numeric=True) == 0
    assert twins.zeros("V", "V.current") == [0]


def test_awkward_parameter_names():
    spin = model(
        pv.TorqueSource("s", "a", "0", 3),
        pv.Inertia("I", "a", 2),
        pv.RotaryDamper("gamma", "a", "0", 4),
        pv.TorsionSpring("k", "a", "0", "E*S/N"),
    )
    spin.parameter("E", 10).parameter("S", 3).parameter("N", 3)
    assert spin.poles() == approx([-1 + 2j, -1 - 2j])
    assert at(spin.transfer_function("s", "k.angle"), spin.params | {"s": 3j}, 3j) == approx(1 / (-8 + 12j))
    lag = model(pv.ForceSource("F", "a", "0"), pv.Mass("m", "a"), pv.Damper("s", "a", "0"))
    assert lag.transfer_function() == 1 / (sp.Symbol("m") * s + sp.Symbol("s_"))


def test_models_with_no_states_or_no_inputs():
    static = model(pv.CurrentSource("i", "a", "0", 2), pv.Resistor("R", "a", "0", 3)).output("y", "v(a)")
    for numeric in (False, True):
        assert static.state_space(numeric=numeric).A.shape == (0, 0)
    assert static.transfer_function() == sp.Symbol("R") and static.transfer_function(numeric=True) == 3.0
    assert len(static.poles()) == len(static.zeros()) == len(static.modes()) == 0
    assert static.frequency_response().magnitude == approx(3)
    assert static.steady_state()["y"] == static.step_metrics(source="i").steady_value == approx(6)
    free = model(pv.Resistor("R", "a", "0", 2), pv.Capacitor("C", "a", "0", 3))
    assert free.state_space().B.shape == (1, 0) and "x' = A x\n" in repr(free.state_space(numeric=True))
    with pytest.raises(pv.PowervarsError, match="no source"):
        free.transfer_function()


def test_constant_terms_are_fine_and_nonlinear_ones_are_named():
    loaded = oscillator().add(pv.Law("preload", "a", "0", "through = 2*across - 7"))
    assert loaded.poles() == approx([-1.5 + 2.75**0.5 * 1j, -1.5 - 2.75**0.5 * 1j])
    assert loaded.state_space().B.tolist() == [[1 / sp.Symbol("m")], [0]]
    with pytest.raises(pv.PowervarsError, match="law of G .*linearize"):
        pendulum().poles()
    with pytest.raises(pv.PowervarsError, match="b.power is not linear.*linearize"):
        oscillator().state_space(["b.power"])


def test_a_long_ladder_is_refused_in_symbols_and_given_in_numbers():
    chain = ladder(20)
    assert len(chain.state_space().A.todok()) == 58
    assert chain.poles() == approx(ladder_poles(20), rel=1e-11)
    with pytest.raises(pv.PowervarsError, match="numeric=True"):
        chain.transfer_function()
    assert len(sp.expand(sp.denom(ladder(4).transfer_function())).args) == 34


@pytest.mark.parametrize("sections", [20, 70])
def test_numeric_ladders(sections):
    chain, poles = ladder(sections), ladder_poles(sections)
    expected = np.prod(poles / (poles - 0.3j))
    assert at(chain.transfer_function(numeric=True), {}, sp.Rational(3, 10) * sp.I) == approx(
        expected, rel=1e-4
    )
    assert chain.frequency_response(omega=[0.3]).response == approx([expected], rel=1e-9, abs=0)
    assert len(chain.zeros()) == 0
    assert chain.zeros("V", f"v(n{sections - 3})") == approx(ladder_poles(3))


def test_badly_scaled_and_repeated_poles_are_exact():
    stiff = model(
        pv.Resistor("R", "a", "b", 1e6), pv.Inductor("L", "b", "0", 1e-9), pv.Capacitor("C", "a", "0", 4)
    )
    assert stiff.poles() == approx([-2.5e-7, -1e15], rel=1e-12, abs=0)
    critical = oscillator(damping=12).with_params({"k": 18})
    assert critical.poles().tolist() == [-3, -3]


def test_modes():
    modes = oscillator().modes()
    assert (modes.natural_frequency, modes.damping_ratio) == (approx([5**0.5]), approx([5**-0.5]))
    assert "-1 ± 2j" in repr(modes)
    assert oscillator(damping=40).modes().second_order == approx((5**0.5, 2 * 5**0.5))
    assert modes.plot().lines[-1].get_ydata() == approx([2, -2])


def test_default_frequencies_resolve_a_sharp_resonance():
    response = oscillator(damping=0.002).frequency_response()
    assert response.magnitude.max() == approx(1 / (0.002 * 5**0.5), rel=1e-4)
    assert response.phase[[0, -1]] == approx([0, -np.pi], abs=1e-3)
    assert oscillator(damping=0).frequency_response().phase[-1] == approx(-np.pi)
    upper, lower = response.plot()
    assert upper.lines[0].get_ydata()[0] == approx(-20, abs=0.1) and lower.get_ylabel() == "phase [deg]"


@pytest.mark.parametrize("omega", [[], [-2], [np.nan], "fast", [[2, 3]], [2j]])
def test_bad_frequencies_are_refused(omega):
    with pytest.raises(pv.PowervarsError, match="omega"):
        oscillator().frequency_response(omega=omega)


def random_circuit(seed, decades):
    """A circuit fed by a current, and its impedance to the last node by nodal analysis."""
    rng = np.random.default_rng(seed)
    pairs = [(1, 0), (2, 1), (3, 2), (3, 0)] + [rng.choice(4, 2, replace=False) for _ in range(2)]
    branches = [
        (rng.integers(3), a, b, float(f"{10 ** rng.uniform(-decades, decades):.3g}")) for a, b in pairs
    ]
    circuit = model(pv.CurrentSource("i", "1", "0", 2)).output("y", "v(3)")
    for n, (kind, a, b, value) in enumerate(branches):
        circuit.add([pv.Resistor, pv.Capacitor, pv.Inductor][kind](f"p{n}", str(a), str(b), value))

    def impedance(point):
        admittances = np.zeros((4, 4), complex)
        for kind, a, b, value in branches:
            y = [1 / value, point * value, 1 / (point * value)][kind]
            admittances[np.ix_([a, b], [a, b])] += [[y, -y], [-y, y]]
        return np.linalg.solve(admittances[1:, 1:], [1, 0, 0])[2]

    return circuit, impedance


@pytest.mark.parametrize("seed", range(8))
def test_every_view_of_a_random_circuit_agrees_with_nodal_analysis(seed):
    circuit, impedance = random_circuit(seed, 1.5)
    point, values = 0.7j, circuit.params
    expected = approx(impedance(point), rel=1e-7)
    numeric = circuit.transfer_function(numeric=True)
    assert at(circuit.transfer_function(), values, point) == expected
    assert at(numeric, {}, point) == expected
    assert circuit.frequency_response(omega=[0.7]).response[0] == expected
    space, arrays = circuit.state_space(), matrices(circuit._compiled)
    numbers = {sp.Symbol(name): value for name, value in values.items()}
    A, B, C, D, E, F = (
        np.array(getattr(space, name).subs(numbers), float).reshape(getattr(space, name).shape)
        for name in "ABCDEF"
    )
    assert (C @ np.linalg.solve(point * np.eye(len(A)) - A, B + point * E) + D + point * F).item() == expected
    assert arrays.dense_A == approx(A, abs=1e-9)
    zeros = circuit.zeros()
    assert len(zeros) == sp.degree(sp.numer(numeric), s)
    assert all(
        abs(impedance(z + 1e-7 * abs(z))) < 0.01 * abs(impedance(z + 1e-4 * abs(z))) for z in zeros if z
    )


@pytest.mark.parametrize("omega", [None, np.geomspace(1e-7, 1, 120)])
def test_the_phase_of_a_long_ladder_keeps_falling(omega):
    bode = ladder(300).frequency_response(omega=omega)
    k = np.arange(1, 301)
    expected = -np.arctan(bode.omega[:, None] / (4 * np.sin((2 * k - 1) * np.pi / 1202) ** 2)).sum(axis=1)
    known = ~np.isnan(bode.phase)
    assert bode.phase[known] == approx(expected[known], abs=1e-6)
    assert bode.phase[known][-1] < -150 and (bode.magnitude[~known] < 1e-299).all()


def test_a_large_mesh_of_resistors_is_not_solved_in_fractions():
    size, rng = 20, np.random.default_rng(3)
    mesh = model(pv.CurrentSource("I", "0_0", "0", 2), pv.Resistor("R", "0_0", "0", 7))
    for i, j in np.ndindex(size, size - 1):
        mesh.add(pv.Resistor(f"a{i}_{j}", f"{i}_{j}", f"{i}_{j + 1}", rng.uniform(5, 9)))
        mesh.add(pv.Resistor(f"b{i}_{j}", f"{j}_{i}", f"{j + 1}_{i}", rng.uniform(5, 9)))
    mesh.add(pv.Capacitor("C1", "19_19", "0", 0.2), pv.Capacitor("C2", "3_19", "0", 0.3))
    (zero,), (slow, fast) = mesh.zeros("I", "C1.voltage"), mesh.poles()
    expected = 7 * (1 - 2j / zero) / (1 - 2j / slow) / (1 - 2j / fast)
    assert mesh.frequency_response("I", "C1.voltage", [2]).response[0] == approx(expected)


def test_a_free_chain_has_no_poles_of_round_off():
    from powervars.examples.lamprey import STUDY, lamprey

    swimmer = lamprey(11, **STUDY).linearize()
    # It can move and turn without a force in each of its three directions.
    assert (swimmer.poles() == 0).sum() == 6
    assert swimmer.frequency_response("muscle1.drive", "theta1").omega[0] >= 0.01


def test_an_undamped_notch_runs_off_a_bode_plot():
    model = pv.Model().add(
        pv.ForceSource("F", "x", "0", 5), pv.Mass("m", "x", 2), pv.Spring("k", "x", "0", 200)
    )
    model.add(pv.Damper("b", "x", "0", 3), pv.Spring("k2", "x", "y", 50), pv.Mass("m2", "y", 0.5))
    upper, _ = model.frequency_response("F", "m.position").plot()
    # Far above the modes the gain is 1/(m w**2).
    floor = -20 * np.log10(2 * upper.lines[0].get_xdata()[-1] ** 2)
    assert floor - 40 < upper.get_ylim()[0] < floor


def test_overlaid_bode_plots_are_told_apart():
    model = pv.Model().add(pv.CurrentSource("I", "a", "0", 2), pv.Capacitor("C", "a", "0", 0.2))
    response = model.frequency_response("I", "C.voltage")
    upper, _ = response.plot(response.plot(response.plot()), label="$5")
    names = [text.get_text() for text in upper.get_legend().get_texts()]
    assert names == ["C.voltage / I", "C.voltage / I (2)", r"\$5"]
