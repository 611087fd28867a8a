"""The exact linear path, against closed forms, mpmath and scipy."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import fft, linalg, sparse
from scipy.integrate import solve_ivp

import powervars as pv
from elements.core.errors import PowervarsError
from elements.inputs.pieces import Pieces
from elements.inputs.sources import as_input
from elements.inputs.tables import Table
from elements.inputs.waveforms import Pulse, Ramp, Sine, Step
from powervars.solve.linear.exponential import exponential
from powervars.solve.linear.propagation import LinearRun, by_cost


def propagate(*arguments):
    run = LinearRun(*arguments)
    return next(x for _, method in by_cost(run) if (x := run.states(method)) is not None)


def respond(A, B, inputs, x0, times, t0=0.0):
    A = A if sparse.issparse(A) else np.array(A, float)
    times = np.asarray(times, float)
    drives = [as_input(value, None, "u").pieces(t0, times[-1], {}) for value in inputs]
    return propagate(A, [np.array(b, float) for b in B], drives, np.array(x0, float), t0, times)


def grids(end):
    """One grid for each dense method: even, uneven, and uneven enough to be compiled."""
    rng = np.random.default_rng(3)
    return [np.linspace(0, end, 301), np.sort(rng.uniform(0, end, 200)), np.sort(rng.uniform(0, end, 6000))]


def ladder(sections, R=0.1, L=1.0, C=1.0):
    inward = np.tile([1 / L, 1 / C], sections)
    A = sparse.diags_array([inward[1:], np.tile([-R / L, 0], sections), -inward[:-1]], offsets=[-1, 0, 1])
    return A.tocsr(), np.eye(2 * sections, 1) / L


def rod(cells):
    A = sparse.diags_array([1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(cells, cells)) * cells**2
    return A.tocsr(), np.eye(cells, 1) * cells**2


def rod_by_modes(cells, x0, end_temperature, times):
    rates = (2 * cells * np.sin(np.arange(1, cells + 1) * np.pi / (2 * cells + 2))) ** 2
    steady = end_temperature * np.arange(cells, 0, -1) / (cells + 1)
    return steady + fft.idst(fft.dst(x0 - steady, 1) * np.exp(-np.outer(times, rates)), 1)


@pytest.mark.parametrize("seed", range(10))
def test_exponential_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    M = rng.normal(size=(n := rng.integers(1, 50), n))
    step = 10 ** rng.uniform(-3, 0.5)
    expected = linalg.expm(M * step)
    assert_allclose(exponential(M, step), expected, atol=1e-12 * abs(expected).max())


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 17, 1024, 1025, 70_000])
@pytest.mark.parametrize("size", [2, 9, 14])
def test_even_samples_match_scipy(size, count):
    rng = np.random.default_rng(size + count)
    A, x0 = rng.normal(size=(size, size)) - 2 * np.eye(size), rng.normal(size=size)
    times = np.linspace(0.2, 3, count)
    x = respond(A, [np.zeros((size, 1))], [0], x0, times)
    for row in {0, count // 2, count - 1}:
        assert_allclose(x[row], linalg.expm(A * times[row]) @ x0, atol=1e-11 * abs(x).max())


def test_threads_do_not_share_scratch_memory():
    times, rates = np.linspace(0, 2, 500), np.linspace(0.5, 3, 2000)
    with ThreadPoolExecutor(4) as pool:
        ends = pool.map(lambda rate: respond([[-rate]], [[[0]]], [0], [3], times)[-1, 0], rates)
    assert_allclose(list(ends), 3 * np.exp(-2 * rates), rtol=1e-11)


def test_times_changed_in_place_are_read_afresh(galvo):
    times = np.linspace(0, 0.5, 11)
    even = galvo.simulate(t_eval=times)["theta"]
    times[1] = times[2]
    assert galvo.simulate(t_eval=times)["theta"][1] == pytest.approx(even[2])
    times[1] = 7
    with pytest.raises(PowervarsError, match="rising"):
        galvo.simulate(t_eval=times)


@pytest.mark.parametrize("times", grids(6))
def test_resonance_grows_in_proportion_to_time(times):
    x = respond([[0, 1], [-9, 0]], [[[0], [2]]], ["cos(3*t)"], [0, 0], times)
    assert_allclose(x[:, 0], times * np.sin(3 * times) / 3, rtol=0, atol=1e-12)


@pytest.mark.parametrize("times", grids(3))
def test_defective_and_singular_matrices(times):
    x = respond([[-2, 3], [0, -2]], [np.zeros((2, 0))], [], [0, 5], times)
    assert_allclose(x[:, 0], 15 * times * np.exp(-2 * times), rtol=0, atol=1e-12)
    x = respond([[0, 1], [0, 0]], [[[0], [2]]], ["t**3"], [0, 0], times)
    assert_allclose(x[:, 0], times**5 / 10, rtol=1e-12)


@pytest.mark.parametrize("times", grids(4))
def test_a_stiff_system_keeps_its_slow_digits(times):
    A = [[-3e12, 3e12, 0], [2, -5, 0.5], [0, 4e5, -7e5]]
    x = respond(A, [[[0], [2], [0]]], [3], [1, 0, 2], times)
    with mpmath.workdps(60):
        M = mpmath.matrix([[*row, b] for row, b in zip(A, [0, 6, 0])] + [[0] * 4])
        for k in (1, len(times) // 2, -1):
            expected = mpmath.expm(M * times[k]) * mpmath.matrix([1, 0, 2, 1])
            assert_allclose(x[k], [float(value) for value in expected[:3]], rtol=1e-12)


@pytest.mark.parametrize("times", grids(2e-8 * np.pi))
def test_a_picofarad_with_a_microhenry(times):
    x = respond([[0, -1e12], [1e6, 0]], [np.zeros((2, 0))], [], [2, 0], times)
    assert_allclose(x * [1, 1e3], 2 * np.column_stack([np.cos(1e9 * times), np.sin(1e9 * times)]), atol=1e-12)


@pytest.mark.parametrize("times", grids(1e12))
def test_a_huge_span(times):
    x = respond([[-4, 0], [1, 0]], [[[2], [0]]], [6], [0, 0], times)
    assert_allclose(x[1:], np.column_stack([3 + 0 * times, 3 * times - 0.75])[1:], rtol=1e-12)


@pytest.mark.skipif(np.finfo(np.longdouble).eps > 1e-18, reason="needs extended precision")
@pytest.mark.parametrize("times", grids(1e11))
def test_shared_charge_is_conserved_over_a_huge_span(times):
    x = respond([[-2.3, 2.3], [6.9, -6.9]], [np.zeros((2, 0))], [], [8, 0], times)
    assert_allclose(x[1:], 6, rtol=2e-7)


def test_a_million_samples_do_not_drift():
    times = np.linspace(0, 20, 1_000_001)
    x = respond([[0, 3], [-3, 0]], [np.zeros((2, 0))], [], [2, 0], times)
    assert abs(x[:, 0] - 2 * np.cos(3 * times)).max() < 2e-12


def test_a_short_pulse_is_not_stepped_over():
    x = respond([[-1]], [[[1]]], [Pulse(100, at=5, width=0.01)], [0], [6])
    assert x[0, 0] == pytest.approx(100 * (1 - np.exp(-0.01)) * np.exp(-0.99), rel=1e-12)


def test_an_input_derivative_makes_the_state_jump():
    x = respond([[-0.5]], [[[0]], [[0.25]]], [Step(4, at=2)], [0], [1, 2, 3])
    assert_allclose(x[:, 0], [0, 1, np.exp(-0.5)], atol=1e-15)
    x = respond([[-0.5]], [[[0]], [[0.25]]], [Step(4)], [3], [0, 2])
    assert_allclose(x[:, 0], [3, 3 / np.e])


def test_a_second_derivative_turns_a_kink_into_a_jump():
    x = respond([[-2]], [[[0]], [[0]], [[3]]], [Ramp(5, at=1)], [0], [0.5, 1, 2])
    assert_allclose(x[:, 0], [0, 15, 15 * np.exp(-2)], atol=1e-13)


def test_empty_and_instant_problems():
    assert respond(np.zeros((0, 0)), [np.zeros((0, 1))], [2], [], [0, 1, 2]).shape == (3, 0)
    assert respond([[-2]], [[[3]]], [2], [7], [4, 4], t0=4).tolist() == [[7], [7]]
    assert_allclose(respond([[-2]], [[[3]]], [0], [7], [5, 5], t0=4), 7 * np.exp(-2))


def test_overflow_is_quiet():
    assert not np.isfinite(respond([[50]], [[[1]]], [2], [1], np.linspace(0, 100, 11))[-1, 0])


@pytest.mark.parametrize("hold", [False, True])
def test_a_long_uneven_table_is_integrated_exactly(hold):
    rng = np.random.default_rng(5)
    knots, values = np.append(0, np.cumsum(rng.uniform(0.1, 1, 20_000))), rng.normal(size=20_001)
    heights = values[:-1] if hold else (values[:-1] + values[1:]) / 2
    x = respond([[0]], [[[3]]], [Table(knots, values, hold)], [0], knots[1::50])
    assert_allclose(x[:, 0], 3 * np.cumsum(heights * np.diff(knots))[::50], atol=1e-9)


@pytest.mark.parametrize("seed", range(12))
def test_random_systems_match_an_integrator(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(1, 7)
    A, B, x0 = rng.normal(size=(n, n)) - np.eye(n), rng.normal(size=(n, 4)), rng.normal(size=n)
    shapes = [
        Pulse(2, 0.4, 0.1, [0.9, 0.17][seed % 2], 0.03),
        Sine(3, 0.7, 1, 2, 0.8, 0.5),
        "t**2*(t < 1.5)",
        4,
    ]
    drives = [as_input(shape, None, "u").pieces(0.2, 2, {}) for shape in shapes]
    times = np.linspace(0.3, 2, 18) if seed % 3 else np.append(np.sort(rng.uniform(0.2, 2, 17)), 2)
    x = propagate(sparse.csr_array(A) if seed % 4 == 3 else A, [B], drives, x0, 0.2, times)
    stops = np.unique(np.concatenate([[0.2], times, *(each.breakpoints(0.2, 2) for each in drives)]))
    state, expected = x0, {}
    for start, end in zip(stops, stops[1:]):

        def slope(t, x, start=start, end=end):
            return A @ x + B @ [each.at(min(t, end), before=t > start) for each in drives]

        state = expected[end] = solve_ivp(slope, (start, end), state, "DOP853", rtol=1e-12, atol=1e-13).y[
            :, -1
        ]
    assert_allclose(x, [expected[time] for time in times], rtol=1e-9, atol=1e-10)


def test_an_approximated_input():
    times = np.linspace(0, 30, 61)
    x = respond([[0]], [[[2]]], ["t*sin(t)"], [0], times)
    assert_allclose(x[:, 0], 2 * (np.sin(times) - times * np.cos(times)), rtol=0, atol=1e-8)


@pytest.mark.parametrize(("L", "C"), [(2, 0.5), (1e-6, 1e-12)])
def test_a_long_ladder(L, C):
    impedance, delay = np.sqrt(L / C), np.sqrt(L * C)
    A, B = ladder(150, 0.1 * impedance, L, C)
    times = np.linspace(0, 200 * delay, 101)
    x = respond(A, [B], [Step(3, at=times[10])], np.zeros(300), times)
    unit_A, unit_B = ladder(150)
    M = np.block([[unit_A.toarray(), 3 * unit_B], [np.zeros((1, 301))]])
    assert_allclose(x[-1] * np.tile([impedance, 1], 150), linalg.expm(180 * M)[:-1, -1], rtol=0, atol=1e-11)


@pytest.mark.parametrize("cells", [80, 500, 5000])
@pytest.mark.parametrize("times", [np.linspace(0, 0.3, 101), np.geomspace(1e-8, 30, 40)])
def test_a_heat_rod(cells, times):
    A, B = rod(cells)
    x0 = np.random.default_rng(1).uniform(280, 300, cells)
    assert_allclose(respond(A, [B], [350], x0, times), rod_by_modes(cells, x0, 350, times), rtol=1e-8)


def test_a_rod_with_a_very_fast_sensor():
    cells, times = 3000, np.linspace(0, 0.3, 31)
    A, B = rod(cells)
    A = sparse.block_array([[A, None], [1e13 * np.eye(1, cells, 700), [[-1e13]]]], format="csr")
    x = respond(A, [np.vstack([B, [0]])], [350], np.zeros(cells + 1), times)
    assert_allclose(x[1:, -1], rod_by_modes(cells, np.zeros(cells), 350, times)[1:, 700], rtol=1e-8)


def test_a_large_system_at_rest_stays_there():
    A, B = rod(3000)
    assert not propagate(A, [B], [Pieces.constant(0)], np.zeros(3000), 0, np.linspace(0, 2, 5)).any()


def test_a_small_system_needs_neither_scipy_nor_numba():
    script = (
        "import sys, numpy as np; from powervars.solve.linear.propagation import LinearRun, by_exponential;"
        "from elements.inputs.sources import as_input;"
        "u = as_input('sin(t)*(t > 1)', 'V', 'u').pieces(0, 3, {});"
        "run = LinearRun(-np.eye(2), [np.ones((2, 1))], [u], np.ones(2), 0, np.linspace(0, 3, 99));"
        "run.states(by_exponential);"
        "assert not {'scipy', 'numba', 'pint'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(("ringing", "end"), [(False, 4e-3), (True, 4e-3), (True, 0.3)])
def test_a_star_around_a_bare_node_matches_its_dense_matrix(ringing, end):
    rng, arms = np.random.default_rng(5), 260
    R, C, L = rng.uniform(2, 9, arms), 10 ** rng.uniform(-6, -3, arms), rng.uniform(0.2, 3, arms)
    model = pv.Model().add(pv.CurrentSource("I", "hub", "0", "2*cos(900*t)"), pv.Resistor("R", "hub", "0", 3))
    for k in range(arms):
        model.add(pv.Resistor(f"R{k}", "hub", f"n{k}", R[k]), pv.Capacitor(f"C{k}", f"n{k}", "0", C[k]))
        if ringing:
            model.add(pv.Inductor(f"L{k}", f"n{k}", "0", L[k]))
    result = model.simulate(t_eval=np.linspace(0, end, 5), initial={"C7.voltage": 4})
    # The states are the voltages, the inductors' currents, and the source's cosine and sine.
    M, hub = np.zeros((2 * arms + 2,) * 2), np.append(1 / R, [0] * arms + [2, 0]) / (1 / 3 + (1 / R).sum())
    M[:arms] = (hub - np.eye(arms, len(M))) / (R * C)[:, None] - np.eye(arms, len(M), arms) / C[:, None]
    M[arms:-2, :arms], M[-2:, -2:] = np.diag(ringing / L), [[0, -900], [900, 0]]
    expected = linalg.expm(M * end) @ (4 * np.eye(len(M))[7] + np.eye(len(M))[-2])
    found = [values[-1] for values in result.values([f"C{k}.voltage" for k in range(arms)])]
    assert_allclose(found, expected[:arms], atol=1e-9)
