"""Closed linkages, against closed forms, one-coordinate models in scipy, and published solutions.

Andrews' squeezer and the elastic slider-crank are from the Test Set for IVP Solvers (University of Bari).
"""

import itertools
import math

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq
from scipy.special import ellipj

import powervars as pv

CLOSURE = ["0.04*cos(a) + 0.12*cos(b) - 0.1 - 0.08*cos(c)", "0.04*sin(a) + 0.12*sin(b) - 0.08*sin(c)"]
KINETIC = "2e-3*der(a)**2/2 + 4e-4*der(b)**2/2 + 4e-4*der(c)**2/2"
ASSEMBLED = {"b": math.acos(29 / 36), "c": math.acos(11 / 24)}
ORDERS = list(itertools.permutations("abc"))


def four_bar(**changes):
    stated = {"coordinates": list("abc"), "kinetic": KINETIC, "constraints": CLOSURE, "initial": ASSEMBLED}
    return pv.Model().add(pv.Lagrangian("bar", **stated | changes))


def angles(a):
    """The coupler's and the rocker's, by the law of cosines."""
    diagonal = 0.1 - 0.04 * np.exp(1j * a)
    d, turn = abs(diagonal), np.angle(diagonal)
    return (
        turn + np.arccos((0.12**2 + d**2 - 0.08**2) / (0.24 * d)),
        turn + np.arccos((0.12**2 - d**2 - 0.08**2) / (0.16 * d)),
    )


def inertia(a):
    b, c = angles(a)
    ratios = np.array([np.sin(c - a) / 3, np.sin(b - a) / 2]) / np.sin(b - c)
    return 2e-3 + 4e-4 * ratios @ ratios


def coasted(time):
    """The crank's angle from 0 at 30 rad/s. Its energy is constant, which gives the time by quadrature."""

    def taken(a):
        return quad(lambda a: math.sqrt(inertia(a) / inertia(0)) / 30, 0, a, epsabs=1e-13, epsrel=1e-13)[0]

    turns, left = divmod(time, taken(math.tau))
    return turns * math.tau + brentq(lambda a: taken(a) - left, 0, math.tau, xtol=1e-13)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("by_sources", [False, True])
def test_a_four_bar_keeps_its_energy_in_every_order(order, by_sources):
    if by_sources:
        model = four_bar(coordinates=order, constraints=None, ports=dict(zip("xy", CLOSURE)))
        model.add(*(pv.VelocitySource(f"pin_{node}", node, "0", 0) for node in "xy"))
    else:
        model = four_bar(coordinates=order)
    result = model.simulate(1, initial={"bar.a_dot": 30})
    assert result["bar.a"][[0, -1]] == pytest.approx([0, coasted(1)], abs=1e-7)
    assert result["bar.energy"] == pytest.approx(inertia(0) * 30**2 / 2, rel=1e-7)


def test_a_four_bar_stays_closed_for_500_turns():
    result = four_bar().simulate(100, initial={"bar.a_dot": 30})
    assert result["bar.a"][-1] == pytest.approx(coasted(100), rel=1e-7)
    assert result["bar.c"] == pytest.approx(angles(result["bar.a"])[1], abs=1e-8)


@pytest.mark.parametrize("options", [{"method": "LSODA"}, {"method": "rk4", "dt": 2e-4}])
def test_other_methods_keep_it_closed_too(options):
    result = four_bar().simulate(0.4, initial={"bar.a_dot": 30}, **options)
    assert result["bar.a"][-1] == pytest.approx(coasted(0.4), abs=1e-6)


def test_friction_stops_a_four_bar_once_it_has_taken_its_energy():
    model = four_bar(ports={"shaft": "a"}).add(pv.Friction("brake", "shaft", "0", 0.05))
    result = model.simulate(3, initial={"bar.a_dot": 30})
    assert result["bar.a"][-1] == pytest.approx(inertia(0) * 30**2 / 2 / 0.05, abs=1e-6)


def test_a_prescribed_crank_leaves_no_freedom():
    result = four_bar(constraints=[*CLOSURE, "a = 30*t"]).simulate(0.5)
    assert result["bar.b"] == pytest.approx(angles(30 * result.t)[0], abs=1e-7)


def test_a_four_bar_on_a_spring_rests_and_swings_within_its_constraints():
    model = four_bar(ports={"shaft": "a"}).add(
        pv.TorsionSpring("K", "shaft", "0", 0.6), pv.TorqueSource("T", "shaft", "0", 0.9)
    )
    steady = model.steady_state()
    assert [steady[f"bar.{q}"] for q in "abc"] == pytest.approx([1.5, *angles(1.5)])
    assert np.abs(model.linearize().poles()) == pytest.approx([math.sqrt(0.6 / inertia(1.5))] * 2)


def test_a_motor_drives_a_four_bar_of_heavy_rods():
    """The values are from a separate model in scipy."""
    signals = {"x": "0.04*cos(a) + 0.06*cos(b)", "y": "0.04*sin(a) + 0.06*sin(b)"}
    kinetic = "2e-3*der(a)**2/2 + 0.3*(der(x)**2 + der(y)**2 + der(0.12*b)**2/12)/2 + 0.2*der(0.08*c)**2/6"
    potential = "9.81*(0.3*y + 0.2*0.04*sin(c))"
    model = four_bar(
        signals=signals, kinetic=kinetic, potential=potential, ports={"in": "a", "out": "c"}
    ).add(
        pv.VoltageSource("V", "supply", "0", 12),
        pv.Resistor("R", "supply", "emf", 2),
        pv.Motor("kt", ("emf", "0"), ("in", "0"), 0.25),
        pv.RotaryDamper("load", "out", "0", 0.05),
    )
    result = model.simulate(1)
    assert [result["bar.a"][-1], result["bar.a_dot"][-1]] == pytest.approx([33.554314, 33.337179], abs=2e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_elements_values_are_guesses_for_those_of_the_run(seed):
    random = np.random.default_rng(seed)
    a = random.uniform(-3, 3)
    rough = dict(zip("bc", angles(a) + random.uniform(-0.15, 0.15, 2)))
    result = four_bar(initial=rough).simulate(1e-3, initial={"bar.a": a, "bar.a_dot": 7})
    assert [result[f"bar.{q}"][0] for q in "abc"] == pytest.approx([a, *angles(a)])
    assert result["bar.energy"][0] == pytest.approx(inertia(a) * 7**2 / 2)


def test_a_position_that_is_left_out_does_not_move_to_suit_a_velocity():
    crank = pv.Lagrangian("c", coordinates="a", kinetic="0.3*der(a)**2/2", ports={"x": "sin(a + 0.7)"})
    result = pv.Model().add(crank, pv.Mass("m", "x", 2)).simulate(0.1, initial={"c.a_dot": 5})
    assert [result["c.a"][0], result["m.velocity"][0]] == pytest.approx([0, 5 * math.cos(0.7)])


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"initial": {"a": 0, "b": 0.6, "c": 1.1}}, "bar.a, bar.b and bar.c conflict"),
        ({"initial": ASSEMBLED | {"a_dot": 3, "b_dot": 3}}, "a_dot and bar.b_dot conflict"),
        ({"constraints": [f"{CLOSURE[0]} = 0.5", CLOSURE[1]]}, "no positions near"),
        ({"constraints": [*CLOSURE, " + ".join(CLOSURE)]}, "repeat each other"),
        ({"constraints": [CLOSURE[0], f"{CLOSURE[1]} = (1e-3 if t > 0.05 else 0)"]}, "come apart"),
    ],
)
def test_a_linkage_that_cannot_close_is_refused(changes, words):
    with pytest.raises(pv.PowervarsError, match=words):
        four_bar(**changes).simulate(0.1)


def test_a_spring_is_not_placed_by_a_mere_guess():
    model = four_bar(initial={"b": 0.6, "c": 1.1}, ports={"tip": "0.08*cos(c)"})
    model.add(pv.Spring("k", "tip", "x", 50), pv.Mass("m", "x", 2))
    with pytest.raises(pv.PowervarsError, match=r"k\.position depends on .* bar\.b = 0\.63418384"):
        model.simulate(0.1, initial={"bar.a": 0, "m.position": 0.1})


def test_a_parallelogram_stays_one_or_is_refused():
    closure = ["0.04*cos(a) + 0.1*cos(b) = 0.1 + 0.04*cos(c)", "0.04*sin(a) + 0.1*sin(b) = 0.04*sin(c)"]
    model = four_bar(constraints=closure, potential="0.1*sin(a) + 0.02*sin(b)", initial={"b": 0})
    for a, speed in np.random.default_rng(0).uniform((0.3, 20), (2.8, 40), (20, 2)):
        try:
            result = model.simulate(0.3, initial={"bar.a": a, "bar.c": a, "bar.a_dot": speed})
        except pv.SimulationError as error:
            assert "singular position" in str(error)
        else:
            assert np.abs(result["bar.b"]).max() < 1e-6


def test_model_files_hold_constraints(tmp_path):
    four_bar(constraints=[sp.Eq(sp.sympify(CLOSURE[0]), 0), f"{CLOSURE[1]} = 0"]).save(tmp_path / "bar.toml")
    result = pv.load(tmp_path / "bar.toml").simulate(0.3, initial={"bar.a_dot": 30})
    assert result["bar.a"][-1] == pytest.approx(coasted(0.3), abs=1e-7)


class Bob(pv.Element):
    ports = ()
    variables = ("x", "y", "u", "w", "pull")
    law = ("der(x) = u", "der(y) = w", "der(u) = pull*x", "der(w) = pull*y - 9.81", "x**2 + y**2 = 0.25")


BODIES = pv.Mass("mx", "x", 0.7), pv.Mass("my", "y", 0.7), pv.ForceSource("weight", "y", "0", -0.7 * 9.81)
CARTESIAN = {"coordinates": ["x", "y"], "constraints": "x**2 + y**2 = 0.5**2", "initial": {"y": -0.5}}
ENERGIES = {"kinetic": "0.7*(der(x)**2 + der(y)**2)/2", "potential": "0.7*9.81*y"}
# The elements, the signal x, and the start.
PENDULUMS = {
    "constraint": ([pv.Lagrangian("p", **CARTESIAN, **ENERGIES)], "p.x", {"p.x_dot": 5}),
    "masses on ports": (
        [pv.Lagrangian("p", **CARTESIAN, ports={"x": "x", "y": "y"}), *BODIES],
        "p.x",
        {"mx.velocity": 5},
    ),
    "masses on a crank": (
        [pv.Lagrangian("p", coordinates="a", ports={"x": "0.5*sin(a)", "y": "-0.5*cos(a)"}), *BODIES],
        "mx.position",
        {"mx.velocity": 5},
    ),
    "laws": (
        [
            pv.Law("length", "x", "0", "mx.position**2 + my.position**2 = 0.25"),
            pv.Law("along", "y", "0", "force*mx.position = length.force*my.position"),
            *BODIES,
        ],
        "mx.position",
        {"my.position": -0.5, "mx.velocity": 5},
    ),
    "class": ([Bob("p")], "p.x", {"p.y": -0.5, "p.u": 5}),
}


@pytest.mark.parametrize("way", PENDULUMS)
def test_a_cartesian_pendulum_goes_over_the_top(way):
    elements, x, initial = PENDULUMS[way]
    result = pv.Model().add(*elements).simulate(3, initial=initial)
    half_angle = ellipj(5 * result.t, 4 * 9.81 * 0.5 / 5**2)[3]
    assert result[x] == pytest.approx(0.5 * np.sin(2 * half_angle), abs=5e-7)


def test_a_multiplier_is_the_constraints_force():
    model = pv.Model().add(*PENDULUMS["constraint"][0])
    tension = 0.7 * (9.81 + 5**2 / 0.5)
    assert model.simulate(0.1, initial={"p.x_dot": 5})["p.multiplier1"][0] == pytest.approx(
        -tension / (2 * 0.5)
    )
    assert np.abs(model.linearize().poles()) == pytest.approx([math.sqrt(9.81 / 0.5)] * 2)
    with pytest.raises(pv.PowervarsError, match="unstable"):
        model.steady_state(initial={"p.y": 0.5})
    assert "0 = p.x**2 + p.y**2 - 0.25" in str(model.equations())


@pytest.mark.parametrize("order", ["abx", "xba", "bxa"])
def test_a_slider_crank_passes_its_dead_centres(order):
    crank = pv.Lagrangian(
        "c",
        coordinates=list(order),
        kinetic="2e-3*der(a)**2/2 + 0.6*der(x)**2/2",
        constraints=["x = 0.05*cos(a) + 0.17*cos(b)", "0.05*sin(a) = 0.17*sin(b)"],
        ports={"slider": "x"},
        initial={"a": 0, "a_dot": 30},
    )
    result = pv.Model().add(crank, pv.Damper("load", "slider", "0", 1.2)).simulate(1)

    def rates(t, state):
        """Of the angle and the kinetic energy."""
        sin, cos = 0.05 * math.sin(state[0]), 0.05 * math.cos(state[0])
        lever = sin + sin * cos / math.sqrt(0.17**2 - sin**2)
        speed = math.sqrt(2 * state[1] / (2e-3 + 0.6 * lever**2))
        return speed, -1.2 * (lever * speed) ** 2

    expected = solve_ivp(rates, (0, 1), [0, 0.9], "DOP853", result.t, rtol=1e-12, atol=1e-14).y[0]
    assert result["c.a"] == pytest.approx(expected, abs=1e-6)


def test_a_spinning_skate_on_a_slope_traces_a_cycloid():
    skate = pv.Lagrangian(
        "s",
        coordinates=["x", "y", "a"],
        kinetic="2*(der(x)**2 + der(y)**2)/2 + 0.3*der(a)**2/2",
        potential="-2*3*x",
        constraints="der(x)*sin(a) = der(y)*cos(a)",
        initial={"a_dot": 2},
    )
    result = pv.Model().add(skate).simulate(4)
    assert result["s.x"] == pytest.approx(3 / 16 * (1 - np.cos(4 * result.t)), abs=1e-7)
    assert result["s.y"] == pytest.approx(3 / 16 * (4 * result.t - np.sin(4 * result.t)), abs=1e-7)


def test_andrews_squeezer():
    m = 0.04325, 0.00365, 0.02373, 0.00706, 0.0705, 0.00706, 0.05498
    inertias = 2.194e-6, 4.41e-7, 5.255e-6, 5.667e-7, 1.169e-5, 5.667e-7, 1.912e-5
    # Each body's angle, and its centre of mass as x and y or as a distance from its pivot.
    turns = "b", "b + th", "g", "ph + de", "de", "om + ep", "ep"
    centres = (
        ["0.00092*b"],
        ["0.007*cos(b) - 0.0115*cos(b + th)", "0.007*sin(b) - 0.0115*sin(b + th)"],
        [f"{math.hypot(0.01874, 0.01043)}*g"],
        ["0.04*cos(de) + 0.00579*sin(ph + de)", "0.04*sin(de) - 0.00579*cos(ph + de)"],
        [f"{math.hypot(0.02308, 0.00916)}*de"],
        ["0.04*sin(ep) + 0.00579*cos(om + ep)", "-0.04*cos(ep) + 0.00579*sin(om + ep)"],
        [f"{math.hypot(0.01228, 0.00449)}*ep"],
    )
    terms = [f"{inertia}*der({turn})**2/2" for inertia, turn in zip(inertias, turns)]
    terms += [f"{mass}*der({along})**2/2" for mass, centre in zip(m, centres) for along in centre]
    start = {"b": -0.0617138900142764, "th": 0, "g": 0.455279819163070, "ph": 0.222668390165886}
    start |= {"de": 0.487364979543843, "om": -0.222668390165886, "ep": 1.23054744454982}
    squeezer = pv.Lagrangian(
        "s",
        coordinates=list(start),
        signals={
            "x": "0.007*cos(b) - 0.028*cos(b + th)",
            "y": "0.007*sin(b) - 0.028*sin(b + th)",
            "dx": "-0.03635 + 0.02*cos(g) + 0.018*sin(g) - 0.014",
            "dy": "0.03273 + 0.02*sin(g) - 0.018*cos(g) - 0.072",
        },
        kinetic=" + ".join(terms),
        constraints=[
            "x = -0.03635 + 0.035*sin(g)",
            "y = 0.03273 - 0.035*cos(g)",
            "x = -0.06934 + 0.02*sin(ph + de) + 0.04*cos(de)",
            "y = -0.00227 - 0.02*cos(ph + de) + 0.04*sin(de)",
            "x = -0.06934 + 0.02*cos(om + ep) + 0.04*sin(ep)",
            "y = -0.00227 + 0.02*sin(om + ep) - 0.04*cos(ep)",
        ],
        ports={"shaft": "b", "spring": "sqrt(dx**2 + dy**2) - 0.07785"},
        initial=start,
    )
    model = pv.Model().add(
        squeezer, pv.TorqueSource("T", "shaft", "0", 0.033), pv.Spring("k", "spring", "0", 4530)
    )
    result = model.simulate(0.03)
    published = {
        "b": 15.8107712,
        "th": -15.75637106,
        "g": 0.04082224013,
        "ph": -0.5347301163,
        "ep": 1.048080741,
    }
    assert {q: result[f"s.{q}"][-1] for q in published} == pytest.approx(published, rel=1e-6)


def test_slider_crank_with_an_elastic_rod():
    pi, length, t, (p, p_dot, x_dot) = 3.1415927, 0.3, sp.Symbol("t"), sp.symbols("p p_dot x_dot")
    q, rate = sp.Matrix(sp.symbols("q1:5")), sp.Matrix(sp.symbols("q1:5_dot"))
    m, k, r = 7870 * 0.008**2 * length, 2e11 * 0.008**2 / length, (0.008 / length) ** 2
    mass = m * sp.diag(0.5, 0.5, sp.Matrix([[8, 1], [1, 2]]))
    stiffness = k * sp.diag(pi**4 * r / 24, 2 * pi**4 * r / 3, sp.Matrix([[16, -8], [-8, 7]]) / 3)
    upper = sp.Matrix([[0, 0, -16 / pi**3, 8 / pi**3 - 1 / pi], [0, 0, 0, 1 / (2 * pi)], [0] * 4, [0] * 4])
    c1, c2 = m * sp.Matrix([0, 0, 2 / 3, 1 / 6]), m * sp.Matrix([2 / pi, 0, 0, 0])
    c3, c4 = (
        m * length * sp.Matrix([0, 0, 1 / 3, 1 / 6]),
        m * length * sp.Matrix([1 / pi, -1 / (2 * pi), 0, 0]),
    )
    sin, cos, pin_speed = sp.sin(150 * t - p), sp.cos(150 * t - p), 150 * 0.15
    kinetic = (
        pin_speed * p_dot * (length * 0.151104 * cos / 2 + (sin * c2 + cos * c1).dot(q))
        + (0.0045339259 + q.dot(mass * q) + 2 * c3.dot(q)) * p_dot**2 / 2
        + pin_speed * (cos * c2 - sin * c1).dot(rate)
        + p_dot * (c4.dot(rate) + m * q.dot((upper - upper.T) * rate))
        + rate.dot(mass * rate) / 2
        + 0.075552 * x_dot**2 / 2
    )
    start = zip(map(str, rate), [0.444896105, 4.63434311e-3, -1.78591076e-6, -2.68938672e-6])
    rod = pv.Lagrangian(
        "rod",
        coordinates=["p", "x", *map(str, q)],
        kinetic=kinetic,
        potential=q.dot(stiffness * q) / 2,
        constraints=["x = 0.15*cos(150*t) + (0.3 + q4)*cos(p)", "0.15*sin(150*t) + (0.3 + q4)*sin(p)"],
        initial={"q3": 1.03339863e-5, "q4": 1.69327969e-5, **dict(start)},
    )
    result = pv.Model().add(rod).simulate(0.1)
    published = {
        "p": -0.3311734988,
        "x": 0.1697373328,
        "q1": 1.8931929e-4,
        "q2": 2.37575125e-5,
        "q4": -8.363313279e-6,
    }
    assert {name: result[f"rod.{name}"][-1] for name in published} == pytest.approx(published, rel=1e-5)


@pytest.mark.parametrize(("coupler", "rocker"), [(0.5, 1.3), (0.6, 1.05), (0.8, 1.4)])
def test_angles_that_no_crank_angle_can_meet_are_refused(coupler, rocker):
    linkage = pv.Lagrangian(
        "k",
        coordinates=["a", "b", "c"],
        kinetic="0.01*der(a)**2/2 + 0.03*der(b)**2/2 + 0.06*der(c)**2/2",
        constraints=[
            "0.1*cos(a) + 0.35*cos(b) = 0.3 + 0.25*cos(c)",
            "0.1*sin(a) + 0.35*sin(b) = 0.25*sin(c)",
        ],
        initial={"b": coupler, "c": rocker},
    )
    with pytest.raises(pv.PowervarsError, match="conflict with the constraints"):
        pv.Model().add(linkage).simulate(2)
