"""Mechanisms against sympy.physics.mechanics, closed forms and each other."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp
from scipy.special import ellipj
from sympy.physics import mechanics as me

import powervars as pv

TIMES = np.linspace(0, 2, 21)


def model_of(*elements, **values):
    model = pv.Model("mechanism")
    for name, value in values.items():
        model.parameter(name, value)
    return model.add(*elements)


def pendulum(**changes):
    stated = {
        "coordinates": {"theta": "rad"},
        "kinetic": "m*der(l*theta)**2/2",
        "potential": "-m*g*l*cos(theta)",
        "initial": {"theta": "100 deg"},
    }
    return pv.Lagrangian("arm", **stated | changes)


def solved(rates, start):
    return solve_ivp(rates, TIMES[[0, -1]], start, "DOP853", TIMES, rtol=1e-12, atol=1e-13).y


def test_pendulum_follows_the_elliptic_function():
    result = model_of(pendulum(), m=0.3, g=9.81, l=0.7).simulate(t_eval=TIMES)
    k = math.sin(math.radians(50))
    _, cn, dn, _ = ellipj(math.sqrt(9.81 / 0.7) * TIMES, k**2)
    assert result["arm.theta"] == pytest.approx(2 * np.arcsin(k * cn / dn), abs=1e-7)
    assert result["arm.energy"] == pytest.approx(-0.3 * 9.81 * 0.7 * math.cos(math.radians(100)), abs=1e-7)
    assert (result.unit("arm.theta"), result.unit("arm.theta_dot")) == ("rad", "rad/s")


def test_double_pendulum_agrees_with_kanes_method():
    m1, m2, l1, l2, g = 0.8, 0.35, 0.6, 0.45, 9.81
    q, u = me.dynamicsymbols("q1:3"), me.dynamicsymbols("u1:3")
    world, point, bodies = me.ReferenceFrame("N"), me.Point("O"), []
    point.set_vel(world, 0)
    for k, (mass, length) in enumerate([(m1, l1), (m2, l2)]):
        frame = world.orientnew(f"F{k}", "Axis", (q[k], world.z))
        frame.set_ang_vel(world, u[k] * world.z)
        previous, point = point, point.locatenew(f"P{k}", -length * frame.y)
        point.v2pt_theory(previous, world, frame)
        bodies.append(me.Particle(f"B{k}", point, mass))
    kane = me.KanesMethod(world, q, u, [a.diff() - b for a, b in zip(q, u)])
    kane.kanes_equations(bodies, [(body.point, -body.mass * g * world.y) for body in bodies])
    parts = sp.lambdify([q + u], [kane.mass_matrix_full, kane.forcing_full])
    expected = solved(lambda t, x: np.linalg.solve(*parts(x)).ravel(), [1.2, -0.4, 0, 0.9])

    double = pv.Lagrangian(
        "p",
        coordinates=["a", "b"],
        signals={"x1": "l1*sin(a)", "y1": "-l1*cos(a)", "x2": "x1 + l2*sin(b)", "y2": "y1 - l2*cos(b)"},
        kinetic="m1*(der(x1)**2 + der(y1)**2)/2 + m2*(der(x2)**2 + der(y2)**2)/2",
        potential="g*(m1*y1 + m2*y2)",
        initial={"a": 1.2, "b": -0.4, "b_dot": 0.9},
    )
    result = model_of(double, m1=m1, m2=m2, l1=l1, l2=l2, g=g).simulate(t_eval=TIMES, rtol=1e-11)
    assert np.array(result.values(["p.a", "p.b", "p.a_dot", "p.b_dot"])) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("inertia_on_ports", [False, True])
def test_motor_driven_slider_crank_agrees_with_constrained_lagrange(inertia_on_ports):
    r, rod, J, mass, b, k, volts, R, L, kt = 0.05, 0.17, 2e-3, 0.6, 3.0, 40.0, 6.0, 2.2, 0.03, 0.12
    theta, beta, current = me.dynamicsymbols("theta beta i")
    world, origin = me.ReferenceFrame("N"), me.Point("O")
    origin.set_vel(world, 0)
    crank, link = (world.orientnew(name, "Axis", (q, world.z)) for name, q in (("C", theta), ("K", beta)))
    slider = origin.locatenew("S", r * crank.x + rod * link.x)
    place = slider.pos_from(origin)
    slider.set_vel(world, place.dt(world))
    wheel = me.RigidBody("wheel", origin, crank, 0, (me.inertia(crank, 0, 0, J), origin))
    pull = -b * slider.vel(world) - k * (place.dot(world.x) - rod) * world.x
    method = me.LagrangesMethod(
        me.Lagrangian(world, wheel, me.Particle("slider", slider, mass)),
        [theta, beta],
        forcelist=[(crank, kt * current * world.z), (slider, pull)],
        hol_coneqs=[place.dot(world.y)],
        frame=world,
    )
    method.form_lagranges_equations()
    states = [theta, beta, theta.diff(), beta.diff(), current]
    parts = sp.lambdify([states], [method.mass_matrix_full, method.forcing_full])

    def rates(t, x):
        return [*np.linalg.solve(*parts(x)).ravel()[:4], (volts - R * x[4] - kt * x[2]) / L]

    expected = solved(rates, [0.4, -math.asin(r * math.sin(0.4) / rod), 0, 0, 0])

    travel = "r*cos(theta) + sqrt(rod**2 - (r*sin(theta))**2) - rod"
    model = model_of(
        pv.VoltageSource("V", "in", "0", volts),
        pv.Resistor("R", "in", "a", R),
        pv.Inductor("L", "a", "coil", L),
        pv.Motor("kt", ("coil", "0"), ("shaft", "0"), kt),
        pv.Lagrangian(
            "crank",
            coordinates="theta",
            signals={"travel": travel},
            kinetic=0 if inertia_on_ports else f"{J}*theta_dot**2/2 + {mass}*der(travel)**2/2",
            ports={"shaft": "theta", "slider": "travel"},
            initial={"theta": 0.4},
        ),
        pv.Damper("b", "slider", "0", b),
        pv.Spring("k", "slider", "0", k),
        r=r,
        rod=rod,
    )
    if inertia_on_ports:
        model.add(pv.Inertia("J", "shaft", J), pv.Mass("m", "slider", mass))
    assert len(model.states) == 3
    result = model.simulate(t_eval=TIMES, rtol=1e-11)
    found = np.array(result.values(["crank.theta", "crank.theta_dot", "L.current"]))
    assert found == pytest.approx(expected[[0, 2, 4]], abs=1e-6)
    assert result["k.position"] == pytest.approx(result["crank.travel"], abs=1e-14)
    account = result.energy()
    assert abs(account.error).max() < 1e-8 * account.supplied[-1]


def test_mass_on_a_port_shares_the_given_start():
    # A bob on the port doubles the inertia, and the given rate still holds.
    spinner = pv.Lagrangian(
        "s", coordinates="q", kinetic="0.3*der(q)**2/2", ports={"a": "2*q"}, initial={"q_dot": 1.5}
    )
    model = model_of(spinner, pv.Mass("m", "a", 0.075), pv.Damper("b", "a", "0", 0.45))
    assert model.simulate(t_eval=TIMES)["s.q_dot"] == pytest.approx(1.5 * np.exp(-3 * TIMES))


def test_linear_mechanism_has_a_transfer_function():
    lever = pv.Lagrangian(
        "lever", coordinates="q", kinetic="J*der(q)**2/2", potential="K*q**2/2", ports={"tip": "r*q"}
    )
    model = model_of(lever, pv.ForceSource("F", "tip", "0"))
    J, K, r = sp.symbols("J K r")
    assert sp.simplify(model.transfer_function("F", "lever.q") - r / (J * pv.s**2 + K)) == 0


def test_time_in_the_formulas():
    # A mass on a base that accelerates at 1.4, with a damper from the mass to the ground.
    cart = pv.Lagrangian(
        "c", coordinates="q", signals={"x": "q + 0.7*t**2"}, kinetic="2*der(x)**2/2", ports={"a": "x"},
        initial={"q_dot": 3},
    )  # fmt: skip
    result = model_of(cart, pv.Damper("b", "a", "0", 5)).simulate(t_eval=TIMES)
    assert result["c.q"] == pytest.approx(1.2 * (1 - np.exp(-2.5 * TIMES)) - 0.7 * TIMES**2, abs=1e-8)


def test_potential_may_switch():
    ball = pv.Lagrangian("b", coordinates="x", kinetic="der(x)**2", potential="8*abs(x)", initial={"x": 0.5})
    result = model_of(ball).simulate(t_eval=[0.25, 0.5, 1, 2])
    assert result["b.x"] == pytest.approx([0.375, 0, -0.5, 0.5], abs=1e-7)


def test_sympy_formulas_are_kept_as_text():
    theta, rate, length = sp.symbols("theta theta_dot l", real=True)
    arm = pendulum(kinetic=sp.E * length**2 * rate**2 / 2, potential=-sp.cos(theta))
    again = pv.Lagrangian("arm", *arm.node_arguments(), **arm.arguments())
    assert (
        again.equations()
        == pendulum(kinetic="exp(1)*(l*der(theta))**2/2", potential="-cos(theta)").equations()
    )


def written_out_chain(rods, pinned, ports, initial):
    """The same chain as a plain Lagrangian, in the coordinates of RodChain."""
    angles, signals = [f"theta{i}" for i in range(1, rods + 1)], {}
    for axis, along in ("x", "cos"), ("y", "sin"):
        reach = ["0", *(" + ".join(f"l*{along}({q})" for q in angles[:k]) for k in range(1, rods + 1))]
        centre = f"{rods}*l/2 + x" if axis == "x" else "y"
        head = "0" if pinned else f"{centre} - ({' + '.join(reach)})/{rods + 1}"
        signals |= {f"{axis}{k}": f"{head} + {offset}" for k, offset in enumerate(reach)}
    speeds = " + ".join(f"der({name})**2" for name in signals)
    return pv.Lagrangian(
        "c",
        coordinates=angles + ["x", "y"] * (not pinned),
        signals=signals | {f"phi{k}": f"theta{k + 1} - theta{k}" for k in range(1, rods)},
        kinetic=f"m*({speeds})/2",
        potential=f"m*g*({' + '.join(f'y{k}' for k in range(rods + 1))})",
        ports=ports,
        initial=initial,
    )


@pytest.mark.parametrize(("rods", "pinned"), [(1, True), (1, False), (2, False), (3, True)])
def test_chain_is_its_lagrangian(rods, pinned):
    random = np.random.default_rng(rods)
    m, l, g = random.uniform(0.3, 0.9, 3) * [1, 1, 10]
    start = {f"theta{i + 1}{end}": random.uniform(-1.5, 1.5) for i in range(rods) for end in ("", "_dot")}
    ports = {"joint": "phi1" if rods > 1 else "theta1", "tail": f"x{rods} + y{rods}/3"}
    attached = [
        pv.TorsionSpring("K", "joint", "0", 0.8),
        pv.Damper("b", "tail", "0", 0.4),
        pv.Mass("load", "tail", 0.2),
        pv.Spring("k", "tail", "bob", 6),
        pv.Mass("bob", "bob", 0.3),
    ]
    names = [f"c.{word}" for word in (*start, "x0", "y0", f"x{rods}", f"y{rods}", "energy")] + ["k.force"]
    chain = pv.RodChain("c", rods, m, l, g=g, pinned=pinned, ports=ports, initial=start)
    plain = written_out_chain(rods, pinned, ports, start)
    found, expected = (
        np.array(model.simulate(t_eval=TIMES, rtol=1e-11).values(names))
        for model in (model_of(chain, *attached), model_of(plain, *attached, m=m, l=l, g=g))
    )
    assert found == pytest.approx(expected, abs=1e-7)


def test_hanging_chain_carries_its_weight():
    hanging = {f"theta{i}": "-90 deg" for i in (1, 2, 3)}
    chain = pv.RodChain("c", 3, "200 g", "40 cm", g=9.81, pinned=True, initial=hanging)
    result = model_of(chain).simulate(t_eval=[0.5])
    assert [result[f"c.tension{i}"][0] for i in (1, 2, 3)] == pytest.approx(0.2 * 9.81 * np.array([3, 2, 1]))
    assert result["c.y3"] == pytest.approx(-1.2)


def test_model_files_hold_mechanisms(tmp_path):
    chain = pv.RodChain("c", 2, "m", 0.4, g=9.81, pinned=True, ports={"a": "phi1"}, initial={"theta2": 0.3})
    model = model_of(chain, pendulum(), pv.TorsionSpring("K", "a", "0", 0.7), m=0.3, g=9.81, l=0.7)
    model.save(tmp_path / "both.toml")
    names, start = ["c.theta2", "arm.theta"], {"K.angle": 0.3}
    first, second = (
        each.simulate(t_eval=TIMES, initial=start).values(names)
        for each in (model, pv.load(tmp_path / "both.toml"))
    )
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"coordinates": []}, "from 1 to 40 coordinates"),
        ({"coordinates": ["theta", "theta"]}, "two of its coordinates"),
        ({"coordinates": ["theta", "theta_dot"]}, "named theta_dot"),
        ({"coordinates": ["t"]}, "cannot name a coordinate"),
        ({"coordinates": ["theta", "psi"]}, "no energy and no port depends on psi"),
        ({"coordinates": {"theta": "radish"}}, "arm.theta"),
        ({"kinetic": "m*der(der(theta))"}, "kinetic energy holds an acceleration"),
        ({"kinetic": "m*("}, "arm's kinetic energy: Cannot read"),
        ({"potential": None}, "potential energy is None"),
        ({"ports": ["theta"]}, "ports as a dict"),
        ({"ports": {"0": "theta"}}, "reference"),
        ({"ports": {"a": "thetta"}}, "no coordinate moves"),
        ({"ports": {"a": "der(theta)"}}, "reads a rate"),
        ({"signals": {"a": "2*b", "b": "theta"}}, "a reads b"),
        ({"initial": 0.3}, "by coordinate"),
        ({"constraints": {"theta": 0}}, "constraints as a list"),
        ({"constraints": ["theta ="]}, "arm's constraint 'theta ='"),
        ({"constraints": ["l = 2"]}, "is no equation in theta"),
        ({"constraints": ["theta <= 2"]}, "HardStop"),
        ({"constraints": ["der(theta)**2 = 2"]}, "linear in the rates"),
        (
            {"signals": {"s0": "theta"} | {f"s{k + 1}": f"s{k}*sin(s{k})" for k in range(60)}},
            "over 20,000 terms",
        ),
    ],
)
def test_faulty_mechanisms_are_explained(changes, words):
    with pytest.raises(pv.PowervarsError, match=words):
        pendulum(**changes)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"rods": 0}, "whole number"),
        ({"rods": 2.5}, "whole number"),
        ({"rods": 10**9}, "from 1 to 1000"),
        ({"m": 0}, "c.m is 0"),
        ({"l": "2 kg"}, "c.l"),
        ({"pinned": "yes"}, "True or False"),
        ({"ports": {"a": "phi3"}}, "no coordinate moves"),
        ({"ports": {"a": "vx1"}}, "cannot read vx1"),
        ({"initial": {"theta4": 0.1}}, "no signal 'c.theta4'"),
    ],
)
def test_faulty_chains_are_explained(changes, words):
    with pytest.raises(pv.PowervarsError, match=words):
        model_of(pv.RodChain("c", **{"rods": 3, "m": 0.2, "l": 0.4} | changes)).simulate(0.1)


def test_parameter_that_varies_is_refused():
    with pytest.raises(pv.PowervarsError, match="arm reads l, which is not constant"):
        model_of(pendulum(), m=0.3, g=9.81, l="0.7 + t/10").simulate(0.1)
