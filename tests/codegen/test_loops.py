import numpy as np
import pytest
import sympy as sp
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import wrightomega

from elements.core.expressions import parse
from elements.core.switching import lowered
from powervars.derive.system import Assignment, Condition, Loop, Row, System
from tests.codegen.systems import bind


def looped(states, unknowns, rows, linear=False, **more):
    """The states are the loop's knowns, and their rates are its first unknowns."""
    states, unknowns = states.split(), unknowns.split()
    loop = Loop(unknowns, [Row({}, lowered(parse(row)), f"E{k}") for k, row in enumerate(rows)], linear)
    rates = [Assignment(f"{a}'", Row({b: sp.S.One})) for a, b in zip(states, unknowns * len(states))]
    return System(tuple(states), (), (), (loop, *rates), **more)


def solve(instance, *state, flags=()):
    return instance.observe(instance.system.blocks[0].unknowns, [0], [state], [flags])[0]


def cold_and_warm(system, points):
    """Solve at each point from zero, and from the solution at the point before."""
    warm = bind(system, {}, [])
    for point in points:
        yield point, solve(bind(system, {}, []), *point)
        yield point, solve(warm, *point)


def spread(seed, low, high, count=60):
    random = np.random.default_rng(seed)
    return random.choice([-1, 1], count) * 10 ** random.uniform(low, high, count)


def diode(v):
    return f"1e-12*(exp(({v})/0.025) - 1)"


def diode_voltage(source, resistance):
    drop = 1e-12 * resistance / 0.025
    omega = wrightomega(np.log(drop) + drop + source / 0.025)
    return 0.025 * np.log(omega / drop) if source > 0 else source + 0.025 * (drop - omega)


DIODE_FORMS = [
    ("v", [f"(u - v)/R - {diode('v')}"]),
    ("v i w", ["u - v - w", "w - R*i", f"i - {diode('v')}"]),
    ("v i", ["u - v - R*i*1e-12", f"i - 1e12*{diode('v')}"]),
]


@pytest.mark.parametrize(("unknowns", "rows"), DIODE_FORMS)
def test_diode_behind_a_resistor(unknowns, rows):
    system = looped("u R", unknowns, rows)
    assert solve(bind(system, {}, []), 5, 1000)[0] == pytest.approx(0.555374, abs=1e-6)
    points = [(50, 1e3), (5e3, 1e3), (0, 1e3), (5, 1e3)]
    points += zip(spread(1, -3, 5), abs(spread(2, -3, 9)))
    for (source, resistance), found in cold_and_warm(system, points):
        assert found[0] == pytest.approx(diode_voltage(source, resistance), rel=1e-11, abs=1e-14)


def test_starting_far_up_the_exponential():
    instance = bind(looped("u c", "v i", ["u - v - 1000*i", f"i - {diode('v - c')}"]), {}, [])
    for offset in (15, 50, 3):
        solve(instance, offset + 5, offset)
        assert solve(instance, 5, 0) == pytest.approx([0.555374, 4.444626e-3], rel=1e-6)


def test_slopes_through_a_diode():
    instance = bind(looped("u R", *DIODE_FORMS[1]), {}, [])
    v = diode_voltage(5, 1000)
    g, i = 4e-11 * np.exp(v / 0.025), (5 - v) / 1000
    expected = np.array([[1, -i], [g, -g * i]]) / (1 + 1000 * g)
    assert instance.jacobian(0, [5, 1000]) == pytest.approx(expected.T.ravel(), rel=1e-11)
    assert instance.tangents(["v", "i"], 0, [5, 1000], [], np.eye(2)) == pytest.approx(expected, rel=1e-11)


def test_diode_whose_current_is_given():
    system = looped("i", "v", [f"{diode('v')} + 1e-12*v - i"])
    for (i,), (v,) in cold_and_warm(system, spread(3, -14, 4)[:, None]):
        assert 1e-12 * (np.expm1(v / 0.025) + v) == pytest.approx(i, rel=1e-11, abs=0)


def test_bridge_with_tiny_leakage():
    across = {"i1": "a - p", "i2": "-p", "i3": "p - c - a", "i4": "p - c"}
    rows = [f"{diode(v)} + 1e-12*({v}) - {i}" for i, v in across.items()]
    rows += ["(u - a)/10 - i1 + i3", "i1 + i2 - i3 - i4"]
    points = [(10 * np.sin(k / 5), 7.5) for k in range(40)] + [(0, 0)]
    points += zip(spread(4, -2, 3), abs(spread(5, -2, 3)))
    for (u, c), (a, p, *_) in cold_and_warm(looped("u c", "a p i1 i2 i3 i4", rows), points):

        def imbalance(a, u=u, c=c):
            v = np.minimum([(a - c) / 2, (-a - c) / 2], 5)
            return (u - a) / 10 - 1e-12 * (np.expm1(v / 0.025) + v) @ [1, -1]

        assert a == pytest.approx(brentq(imbalance, -2e3, 2e3, xtol=1e-14), rel=1e-10, abs=1e-12)
        assert p == pytest.approx((a + c) / 2, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("law", ["sign({0})*sqrt(abs({0}))", "({0})/(({0})**2 + 1e-12)**(1/4)"])
@pytest.mark.parametrize("form", ["nodal", "tableau"])
def test_orifices_in_series(law, form):
    first, second = "2e-6*" + law.format("a - p"), "6e-6*" + law.format("p - b")
    unknowns, rows = ("p", [f"{first} - {second}"])
    if form == "tableau":
        unknowns, rows = "p q", [f"q - {first}", f"q - {second}"]
    points = [(0, 0), (3e5, 0), (2e5, 2e5), (3e5, 2e5), (0, 0), (4e5, 4e5 + 1e-10)]
    points += zip(spread(6, 1, 8), spread(7, 1, 8))
    for (a, b), found in cold_and_warm(looped("a b", unknowns, rows), points):
        assert found[0] == pytest.approx(0.1 * a + 0.9 * b, rel=1e-10, abs=1e-30)


def test_cube_root():
    for (y,), (x,) in cold_and_warm(
        looped("y", "x", ["x**3 - y"]), [[0], [8], [0], *spread(8, -30, 30)[:, None]]
    ):
        assert x == pytest.approx(np.cbrt(y), rel=1e-14, abs=1e-60)


@pytest.mark.parametrize("rows", [["y - 12*tanh(1e6*(u - y/4))"], ["y - 12*tanh(1e6*e)", "e - u + y/4"]])
def test_saturating_amplifier_in_feedback(rows):
    system = looped("u", "y e"[: 2 * len(rows)], rows)
    for (u,), found in cold_and_warm(system, spread(9, -3, 1.5)[:, None]):
        expected = brentq(lambda y, u=u: y - 12 * np.tanh(1e6 * (u - y / 4)), -13, 13, xtol=1e-15)
        assert found[0] == pytest.approx(expected, rel=1e-11)


def test_transistor_stage():
    emitter = "1e-6*(exp((b - e)/0.026) - 1)"
    rows = [f"(u - b)/1000 + (6 - 2*b)/9000 - 0.01*{emitter}", f"{emitter} - e/9000"]
    rows.append(f"(6 - c)/9000 - 0.99*{emitter}")
    for (u,), (b, e, c) in cold_and_warm(looped("u", "b e c", rows), spread(10, -2, 2)[:, None]):
        current = 1e-6 * np.expm1((b - e) / 0.026)
        flows = [e / 9000, (6 - c) / 8910, (u - b) / 10 + (6 - 2 * b) / 90]
        assert flows == pytest.approx([current] * 3, rel=1e-8)


def test_a_root_beyond_a_fold():
    for (y,), (x,) in cold_and_warm(looped("y", "x", ["x**3 - 2*x - y"]), np.linspace(3, -3, 40)[:, None]):
        assert x**3 - 2 * x == pytest.approx(y)


def test_no_solution_gives_nan_and_is_blamed():
    instance = bind(looped("i", "v", [f"{diode('v')} - i"]), {}, [])
    assert np.isnan(instance.rates(0, [-2])) and np.isnan(instance.jacobian(0, [-2]))
    origin, reason = instance.blame(0, [-2], [])
    assert origin == "E0" and "no solution for v" in reason
    assert instance.rates(0, [2]) == pytest.approx(0.025 * np.log1p(2e12))


@pytest.mark.parametrize(("unknowns", "rows"), [("a", ["x*a - 6"]), ("a b", ["x*a + b - 9", "b - 3"])])
def test_linear_loops(unknowns, rows):
    instance = bind(looped("x", unknowns, rows, linear=True), {}, [])
    assert (instance.rates(0, [4]), instance.jacobian(0, [4])) == ([1.5], [-0.375])
    assert not np.isfinite(instance.rates(0, [0]))
    assert "no single solution" in instance.blame(0, [0], [])[1]


def test_two_stuck_contacts_share_a_load():
    rows = [
        "3*a - F + f + g",
        "stuck*a*0.7 + (1 - stuck)*(f - 2)",
        "stuck*(a*0.3 - gap) + (1 - stuck)*(g - 4)",
    ]
    conditions = (Condition("stuck", sp.Symbol("F"), True, "E1"),)
    instance = bind(looped("F gap", "a f g", rows, linear=True, conditions=conditions), {}, [])
    for _ in range(2):
        a, f, g = solve(instance, 5, 0, flags=[1])
        assert (a, f + g, f * g) == pytest.approx((0, 5, 0))
        assert solve(instance, 12, 0, flags=[0]) == pytest.approx([2, 2, 4])
        assert np.isnan(solve(instance, 5, 0.1, flags=[1])).all()


def test_a_large_loop_with_a_varying_matrix_and_shuffled_rows():
    size, random = 60, np.random.default_rng(11)
    near = [" - ".join(f"z{j}" for j in (k - 1, k + 1) if 0 <= j < size) for k in range(size)]
    rows = [f"(3 + x{k}**2)*z{k} - {near[k]} - 2" for k in random.permutation(size)]
    names = (" ".join(f"{letter}{k}" for k in range(size)) for letter in "xz")
    instance = bind(looped(*names, rows, linear=True), {}, [])
    for x in random.normal(size=(2, size)):
        inverse = np.linalg.inv(np.diag(3 + x**2) - np.eye(size, k=1) - np.eye(size, k=-1))
        z = 2 * inverse.sum(axis=1)
        jacobian = sparse.csc_array((instance.jacobian(0, x), *instance.pattern[::-1])).toarray()
        assert instance.rates(0, x) == pytest.approx(z)
        np.testing.assert_allclose(jacobian, -inverse * 2 * x * z, atol=1e-14)
