import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sympy as sp
from scipy import sparse

from elements.core.expressions import parse
from elements.core.switching import Select, lowered
from elements.inputs.pieces import Pieces
from powervars.codegen.kernels import MachineCode
from powervars.derive.system import Assignment, Condition, Mode, Row, System
from tests.codegen.systems import bind

x, y, on = sp.symbols("x y on")


def formula(expression, parameters=(), **more):
    """x' = expression, y' = 0"""
    rest = lowered(parse(expression)) if isinstance(expression, str) else expression
    blocks = (Assignment("x'", Row({}, rest, "law")), Assignment("y'", Row({})))
    return System(("x", "y"), (), parameters, blocks, **more)


def dense(instance, t, state):
    indptr, indices = instance.pattern
    return sparse.csc_array((instance.jacobian(t, state), indices, indptr)).toarray()


def chain(masses):
    blocks = []
    for k in range(masses):
        stretch = sp.Symbol(f"x{k}")
        blocks.append(Assignment(f"f{k}", Row({f"x{k}": sp.Symbol(f"k{k}")}, 0.5 * stretch**3)))
        blocks.append(Assignment(f"x{k}'", Row({f"v{k - 1}" if k else "u": sp.S.One, f"v{k}": -sp.S.One})))
    for k in range(masses):
        m = sp.Symbol(f"m{k}")
        pull = {f"f{k + 1}": -1 / m} if k + 1 < masses else {}
        blocks.append(Assignment(f"v{k}'", Row({f"f{k}": 1 / m, f"v{k}": -0.1 / m, **pull})))
    states, parameters = (tuple(f"{c}{k}" for c in pair for k in range(masses)) for pair in ("xv", "km"))
    return System(states, ("u",), parameters, tuple(blocks))


def pieces(starts, polynomial, exponents=(), amplitudes=()):
    amplitudes = np.array(amplitudes, complex).reshape(len(starts), len(exponents))
    arrays = np.array(starts, float), np.array(polynomial, float), np.array(exponents, complex)
    return Pieces(*arrays, amplitudes, np.ones(len(starts), bool))


@pytest.mark.parametrize(
    "text",
    [
        "sin(x*y) + cos(x)*tan(y) - tan(x + pi/2)",
        "asin(x) + acos(x*y)*atan(y) + atan2(x, y)",
        "sinh(x)*cosh(y) - tanh(x*y) + asinh(x) + acosh(y) + atanh(x)",
        "exp(-x)*log(y) + log10(x) + erf(x*y) + sqrt(x + y)",
        "x**7 - y**-3 + x**1.5 + y**-0.25 + x**0.37 + y**x + 2**x",
        "x/(3 + y)/y - 2*t*x/y**2",
    ],
)
def test_functions_and_their_slopes_agree_with_sympy(text):
    expression, point = parse(text), {x: 0.3, y: 1.7, sp.Symbol("t"): 2.5}
    instance = bind(formula(text), {}, [])
    expected = [float(expression.diff(name).subs(point)) for name in (x, y)]
    assert instance.rates(2.5, [0.3, 1.7])[0] == pytest.approx(float(expression.subs(point)), rel=1e-13)
    assert dense(instance, 2.5, [0.3, 1.7])[0] == pytest.approx(expected, rel=1e-13)
    assert instance.tangents(["x'"], 2.5, [0.3, 1.7], [], np.eye(2))[0] == pytest.approx(expected, rel=1e-13)


@pytest.mark.parametrize(
    ("text", "at", "value", "slope"),
    [
        ("log(x) if x > 0 else 3*x", -2, -6, 3),
        ("sqrt(x)", -2, 0, 0),
        ("sqrt(x)", 0, 0, 0),
        ("x**p", -2, 0, 0),
        ("x**(2*p)", -2, -8, 12),
        ("x*floor(x)", -2.5, 7.5, -3),
        ("(x >= 2) + 4*(x > 2)", 2, 1, 0),
    ],
)
def test_corners(text, at, value, slope):
    instance = bind(formula(text, ("p",)), {"p": 1.5}, [])
    assert (instance.rates(0, [at, 0])[0], dense(instance, 0, [at, 0])[0, 0]) == (value, slope)


@pytest.mark.parametrize("masses", [1, 3, 150])
def test_chain(masses):
    random = np.random.default_rng(masses)
    system = chain(masses)
    for _ in range(2):
        k, m, stretch, v = random.uniform(2, 3, (4, masses))
        drive = pieces([0], [[0]], [2j], [-3j])
        instance = bind(system, dict(zip(system.parameters, [*k, *m])), [drive])
        force = np.append(k * stretch + 0.5 * stretch**3, 0)
        expected = [*-np.diff([3 * np.sin(1.4), *v]), *(-np.diff(force) - 0.1 * v) / m]
        assert instance.rates(0.7, [*stretch, *v]) == pytest.approx(expected)
        difference = np.eye(masses, k=-1) - np.eye(masses)
        springs = -difference.T * (k + 1.5 * stretch**2) / m[:, None]
        expected = np.block([[0 * difference, difference], [springs, np.diag(-0.1 / m)]])
        np.testing.assert_allclose(dense(instance, 0.7, [*stretch, *v]), expected, rtol=1e-13)


def test_many_alike_laws_wired_at_random():
    random = np.random.default_rng(4)
    count, gains = 300, random.uniform(2, 3, 300)
    partners = (np.arange(count) + random.integers(1, count, count)) % count
    names, symbols = [f"x{k}" for k in range(count)], sp.symbols(f"x:{count}")
    laws = [sp.Symbol(f"g{k}") * sp.tanh(symbols[other]) * symbols[k] for k, other in enumerate(partners)]
    blocks = tuple(Assignment(f"{name}'", Row({}, law)) for name, law in zip(names, laws))
    system = System(tuple(names), (), tuple(f"g{k}" for k in range(count)), blocks)
    instance, state = bind(system, dict(zip(system.parameters, gains)), []), random.normal(size=count)
    assert instance.rates(0, state) == pytest.approx(gains * np.tanh(state[partners]) * state)
    expected = np.diag(gains * np.tanh(state[partners]))
    expected[range(count), partners] = gains * state / np.cosh(state[partners]) ** 2
    np.testing.assert_allclose(dense(instance, 0, state), expected, rtol=1e-11)


def test_functions_that_share_vectors():
    names, state = [f"x{k}" for k in range(11)], np.random.default_rng(6).normal(0, 2, 11) ** 3
    blocks = [Assignment(f"{x}'", Row({}, parse(f"tanh(2*cos({x})) - 3*tanh({x})*sin({x})"))) for x in names]
    expected = np.tanh(2 * np.cos(state)) - 3 * np.tanh(state) * np.sin(state)
    found = bind(System(tuple(names), (), (), tuple(blocks)), {}, []).rates(0, state)
    assert found == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("count", [4, 7, 9, 17, 41])
def test_rows_of_alike_laws(count):
    """Some laws differ from the rest, and one angle is too large for the quick sine."""
    random = np.random.default_rng(count)
    states, gains = sp.symbols(f"x:{count}"), sp.symbols(f"g:{count}")
    laws = [
        gains[k] * sp.sin(states[k]) - (0.3 + k % 3) * gap / (2 + gap**2) + sp.sqrt(1 + gap**4) * states[0]
        for k, gap in enumerate(np.subtract(states, np.roll(states, 1)))
    ]
    laws[random.integers(count)], laws[-1] = sp.cos(states[1]), sp.Float(2.5)
    blocks = tuple(Assignment(f"{state}'", Row({}, law)) for state, law in zip(states, laws))
    system = System(tuple(map(str, states)), (), tuple(map(str, gains)), blocks)
    values, state = random.uniform(2, 3, count), random.normal(size=count)
    instance = bind(system, dict(zip(system.parameters, values)), [])
    by_numpy = sp.lambdify([states, gains], laws, docstring_limit=0)
    for state[2] in (0.4, 3e7):
        assert instance.rates(0, state) == pytest.approx(by_numpy(state, values), rel=1e-12, abs=1e-12)


def test_dense_jacobian():
    names = [f"x{k}" for k in range(20)]
    blocks = [Assignment("sum", Row(dict.fromkeys(names, sp.Integer(2))))]
    blocks += [Assignment(f"{name}'", Row({}, parse(f"{name}*sin(sum)"))) for name in names]
    state = np.linspace(0.1, 0.9, 20)
    expected = np.eye(20) * np.sin(20) + 2 * np.cos(20) * state[:, None]
    assert dense(bind(System(tuple(names), (), (), tuple(blocks)), {}, []), 0, state) == pytest.approx(
        expected
    )


def test_inputs_and_their_rates_follow_the_clock():
    system = System(
        ("x",), ("u",), (), (Assignment("x'", Row({"u": sp.S.One})),), input_rates={"a": ("u", 2)}
    )
    drive = pieces([1, 3], [[2, 3, 0, 0], [5, 0, 0, 2]], [-0.5 + 2j, 3j], [[0, 0], [4, -2j]])
    instance = bind(system, {}, [drive])
    late = parse("5 + 2*x**3 + 4*exp(-x/2)*cos(2*x) + 2*sin(3*x)")
    expected = [[-1, 0], [float(late.subs(x, 0.5)), float(late.diff(x, 2).subs(x, 0.5))], [5, 0]]
    found = instance.observe(["u", "a"], [0, 3.5, 2], np.zeros((3, 1)), np.zeros((3, 0)))
    assert found == pytest.approx(np.array(expected))
    assert instance.rates(3, [0]) == [9]
    instance.work[instance.clock_at] = 1
    assert instance.rates(3, [0]) == [8]


def test_a_long_table_read_in_any_order():
    random = np.random.default_rng(0)
    knots, heights = np.cumsum(random.uniform(0.1, 2, 100_000)), random.normal(size=100_000)
    table = pieces(knots[:-1], np.column_stack([heights[:-1], np.diff(heights) / np.diff(knots)]))
    times = np.concatenate([random.uniform(knots[0], knots[-1], 500), np.linspace(5, 50, 500), knots[-3:]])
    instance = bind(System((), ("u",), (), ()), {}, [table])
    found = instance.observe(["u"], times, np.zeros((1003, 0)), np.zeros((1003, 0)))
    assert found[:, 0] == pytest.approx(np.interp(times, knots, heights))


@pytest.mark.parametrize("knots", [0.3 * np.arange(40), 1.1 ** np.arange(40), np.array([0.4, 0.9])])
def test_pieces_of_any_degree_and_spacing(knots):
    random, code = np.random.default_rng(1), MachineCode(System((), ("u",), (), ()))
    times = random.permutation([*knots, *random.uniform(-0.5, knots[-1] + 0.5, 100)])
    places, none = (knots.searchsorted(times, "right") - 1).clip(0), np.zeros((len(times), 0))
    for terms in range(1, 10):
        rows = random.normal(size=(len(knots), terms))
        expected = np.polyval(rows[places].T[::-1], times - knots[places])
        found = code.bind({}, [pieces(knots, rows)]).observe(["u"], times, none, none)
        assert found[:, 0] == pytest.approx(expected, rel=1e-10)


def test_flags_are_read_from_work_and_survive_observing():
    switches = {"conditions": (Condition("on", x - 2, True, "S"),), "modes": (Mode("m", 3 * on + y, "S"),)}
    instance = bind(formula(Select(on, 2 * x, y), **switches), {}, [])
    assert instance.rates(0, [5, 7])[0] == 7
    instance.work[instance.relations_at] = 1
    assert instance.observe(["x'", "m"], [0], [[5, 7]], [[0, 4]]).tolist() == [[7, 4]]
    assert instance.rates(0, [5, 7])[0] == 10
    assert instance.zero_crossings(0, [5, 7]).tolist() == [3, 10]


def test_slopes_by_inputs_their_rates_and_slips():
    block = Assignment("x'", Row({"slip": sp.Integer(7)}, parse("x*u**2 + 3*du + x*slip")))
    system = System(("x",), ("u",), (), (block,), input_rates={"du": ("u", 1)}, slips={"C": "slip"})
    instance = bind(system, {}, [pieces([0], [[2, 4]])])
    assert instance.tangents(["x'", "u"], 0.5, [3], [], np.eye(4)).tolist() == [[16, 24, 3, 10], [0, 1, 0, 0]]
    assert instance.rates(0.5, [3]) == [60]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y + 2/(x + 2)", "divides by x + 2"),
        ("1/(x + 2) if y < 0 else log(x)", "logarithm of x"),
        ("asin(y)", "y is 3"),
        ("1/sqrt(x)", "root of x"),
        ("exp(400*y)", "too large"),
    ],
)
def test_blame(text, words):
    instance = bind(formula(text), {}, [])
    origin, reason = instance.blame(0, [-2, 3], [])
    assert origin == "law" and words in reason
    assert instance.blame(0, [2, 0.5], []) is None


def test_threads_share_code_but_not_memory():
    code = MachineCode(formula("x/p", ("p",)))
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda p: code.bind({"p": p}, []).rates(0, [6, 0])[0], range(2, 40)))
    assert found == pytest.approx(6 / np.arange(2, 40))


def test_code_is_freed_with_its_last_instance():
    instance = bind(formula("x*y"), {}, [])
    instance.rates(0, [2, 3])
    code = weakref.ref(instance.code)
    del instance
    assert code() is None


def test_a_model_without_loops_needs_neither_numba_nor_scipy():
    script = """
import sys, sympy
from powervars.derive.system import Assignment, Row, System
from powervars.codegen.kernels import MachineCode
system = System(("x",), (), (), (Assignment("x'", Row({}, sympy.Symbol("x")**3)),))
assert MachineCode(system).bind({}, []).jacobian(0, [2]) == [12]
assert not {"numba", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
