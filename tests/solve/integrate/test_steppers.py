"""The steppers, on systems that are written by hand and have known solutions."""

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import solve_ivp

from elements.core.errors import PowervarsError
from elements.core.switching import Floor, Select
from elements.inputs.pieces import Pieces
from powervars.derive.system import Assignment, Condition, Mode, Row, System
from powervars.derive.variables import rate
from powervars.solve.integrate import FIXED, SCIPY
from powervars.solve.integrate.driver import event_iteration, prepare
from tests.codegen.systems import bind

t, u, x, v, y, z, on, off, latch = sp.symbols("t u x v y z on off latch")
ADAPTIVE = [None, *SCIPY]


def model(rates, conditions=None, modes=None, kicked=(), levels=None, strict=True):
    """`levels` is the times and values of a stepwise input u."""
    system = System(
        states=tuple(state.name for state in rates),
        inputs=("u",) if levels else (),
        parameters=(),
        blocks=tuple(Assignment(rate(s.name), Row({}, sp.S(law), "E1")) for s, law in rates.items()),
        conditions=tuple(Condition(c.name, sp.S(m), strict, "S1") for c, m in (conditions or {}).items()),
        modes=tuple(Mode(m.name, update, "S2") for m, update in (modes or {}).items()),
        kicked=frozenset(state.name for state in kicked),
    )
    drives = []
    if levels:
        starts, values = (np.array(part, float) for part in levels)
        none = np.zeros((len(starts), 0), complex)
        drives = [Pieces(starts, values[:, None], none[0], none, np.ones(len(starts), bool))]
    return bind(system, {}, drives)


def run(instance, x0, t1, t_eval=None, breakpoints=(), t0=0.0, **options):
    flags = np.zeros(len(instance.system.relations))
    times = np.array([t1] if t_eval is None else t_eval, float)
    return prepare(
        instance,
        np.array(x0, float),
        flags,
        t0,
        t1,
        t_eval=times,
        breakpoints=np.array(breakpoints, float),
        **options,
    ).finish()


def solved(*arguments, **options):
    trajectory = run(*arguments, **options)
    assert trajectory.failure is None
    return trajectory


@pytest.fixture(scope="module")
def oscillator():
    return model({x: v, v: -9 * x}, kicked=[v])


@pytest.fixture(scope="module")
def charging():
    return model({x: (10 - x) / 2}, {on: x - 5})


class TestAccuracy:
    def test_six_digits_after_200_periods(self, oscillator):
        times = np.linspace(0, 400 * np.pi / 3, 5003)
        result = solved(oscillator, [2, 0], times[-1], times)
        assert np.array_equal(result.t, times)
        assert result.x[:, 0] == pytest.approx(2 * np.cos(3 * times), abs=2e-6)
        assert result.method == "DOP853"

    def test_rtol_scales_the_error(self, oscillator):
        for rtol in (1e-5, 1e-8, 1e-11):
            error = abs(solved(oscillator, [2, 0], 20.0, rtol=rtol).x[0, 0] - 2 * np.cos(60))
            assert 0.1 * rtol < error < 100 * rtol

    @pytest.mark.parametrize("method", ADAPTIVE)
    def test_picocoulombs_beside_tonnes(self, method):
        instance = model({x: v / 1e-6, v: -x / 1e-12, y: 3e9})
        times = np.linspace(0, 2e-8 * np.pi, 41)
        result = solved(instance, [1e-12, 0, 4e5], times[-1], times, method=method)
        assert result.x[:, 0] * 1e12 == pytest.approx(np.cos(1e9 * times), abs=1e-6)

    @pytest.mark.parametrize("power", [0.5, 1.5, 9])
    def test_a_state_that_starts_as_a_power_of_time(self, power):
        result = solved(model({x: t**power}), [0], 3.0)
        assert result.x[0, 0] == pytest.approx(3 ** (power + 1) / (power + 1), rel=1e-7)

    @pytest.mark.parametrize("method", [None, "RK45"])
    def test_round_off_is_not_chased(self, method):
        noise = sp.sin(3 * t) ** 2 + sp.cos(3 * t) ** 2 - 1
        result = solved(model({x: noise - 2 * x}, {on: noise}), [0], 20.0, method=method)
        assert abs(result.x[0, 0]) < 1e-12
        assert result.steps < 2000

    def test_a_wave_down_a_chain(self):
        states = sp.symbols("c0:60")
        instance = model({c: 3 * (before - c) for before, c in zip([2, *states], states)})
        result = solved(instance, np.zeros(60), 5.0)
        arrivals = np.cumprod([np.exp(-15), *(15 / np.arange(1, 60))])
        assert result.x[0] == pytest.approx(2 * (1 - np.cumsum(arrivals)), abs=1e-7)
        assert result.steps < 120


class TestStiffness:
    @pytest.mark.parametrize("speed", [3e3, 3e6, 3e12])
    def test_samples_between_stiff_steps(self, speed):
        times = np.linspace(0, 30, 701)
        result = solved(model({x: speed * (sp.sin(2 * t) - x) + 2 * sp.cos(2 * t)}), [3], 30.0, times)
        assert result.x[:, 0] == pytest.approx(np.sin(2 * times) + 3 * np.exp(-speed * times), abs=1e-6)
        assert "Radau" in result.method
        assert result.steps < 600

    @pytest.mark.parametrize("method", [None, "BDF", "LSODA"])
    def test_robertson(self, method):
        """The values at t = 40 are those of Hairer and Wanner."""
        laws = {x: -0.04 * x + 1e4 * y * z, y: 0.04 * x - 1e4 * y * z - 3e7 * y**2, z: 3e7 * y**2}
        result = solved(model(laws), [1, 0, 0], 40.0, method=method)
        assert result.x[0] == pytest.approx([0.7158270687, 9.185534765e-6, 0.2841637457], rel=1e-6)

    def test_van_der_pol(self):
        """From the Bari test set for initial value problems."""
        result = solved(model({x: v, v: 1e6 * ((1 - x**2) * v - x)}), [2, 0], 2.0)
        assert result.x[0] == pytest.approx([1.706167732170483, -0.8928097010247975], rel=1e-6)
        assert result.steps < 1500

    def test_stiffness_that_passes(self):
        instance = model({x: v, v: -9 * x, y: 1e6 * sp.exp(-4 * t) * (x - y)})
        result = solved(instance, [2, 0, 0], 300.0)
        assert result.x[0, 0] == pytest.approx(2 * np.cos(900), abs=2e-6)
        assert result.steps < 3500

    def test_a_transient_below_the_resolution_of_time(self):
        instance = model({x: 1e20 * (u - x)}, levels=([0, 2], [3, 7]))
        assert solved(instance, [0], 4.0, [1, 3], [2]).x[:, 0] == pytest.approx([3, 7])


class TestCorners:
    @pytest.mark.parametrize("method", [*ADAPTIVE, "rk4"])
    def test_a_short_pulse(self, method):
        instance = model({x: u - x}, {on: u - 50}, levels=([0, 5, 5.01], [0, 100, 0]))
        result = solved(instance, [0], 6.0, [5, 5.01, 6], [5, 5.01], method=method, dt=0.03)
        assert result.x[-1, 0] == pytest.approx(100 * (1 - np.exp(-0.01)) * np.exp(-0.99), rel=1e-6)
        assert result.relations[:, 0].tolist() == [1, 0, 0]
        assert result.crossings.time.tolist() == [5, 5.01]

    def test_many_corners_cost_a_step_each(self):
        starts, values = np.arange(100_000) * 0.01, np.random.default_rng(3).uniform(size=100_000)
        result = solved(model({x: u}, levels=(starts, values)), [0], 1000.0, breakpoints=starts[1:])
        assert result.x[0, 0] == pytest.approx(values.sum() * 0.01, rel=1e-10)
        assert result.steps < 100_020


class TestEvents:
    @pytest.mark.parametrize("method", ADAPTIVE)
    def test_a_stop_is_the_last_sample(self, charging, method):
        result = solved(charging, [0], 4.0, [0, 1, 2, 3], stops=[(0, 1)], method=method)
        assert result.stopped
        assert result.t == pytest.approx([0, 1, 2 * np.log(2)], abs=1e-7)
        assert result.x[-1, 0] == pytest.approx(5, abs=1e-13)

    def test_kept_steps_hold_both_sides_of_an_event(self, charging):
        result = solved(charging, [0], 4.0, [0, 0.7, 4], keep_steps=True, stops=[(0, 0)])
        (twice,) = np.flatnonzero(np.diff(result.t) <= 0)
        assert result.relations[twice : twice + 2, 0].tolist() == [0, 1]
        assert result.t[twice] == result.crossings.time[0]
        assert 0.7 in result.t and result.t[-1] == 4 and not result.stopped

    @pytest.mark.parametrize("rates", [{}, {x: 0}])
    def test_conditions_on_time_alone(self, rates):
        result = solved(model(rates, {on: sp.sin(1000 * t) - 0.9}), [0] * len(rates), 100 * np.pi)
        edges = np.add.outer(2 * np.pi * np.arange(50_000), [np.arcsin(0.9), np.pi - np.arcsin(0.9)])
        np.testing.assert_allclose(result.crossings.time, edges.ravel() / 1000, rtol=1e-13)

    def test_a_window_in_time(self):
        instance = model({x: 100 * on * (1 - off)}, {on: t - 5, off: t - 5.01}, strict=False)
        result = solved(instance, [0], 60.0, [5, 60])
        assert result.crossings.time.tolist() == [5, 5.01]
        assert result.relations[0].tolist() == [1, 0]
        assert result.x[-1, 0] == pytest.approx(1)

    def test_a_sawtooth(self):
        result = solved(model({x: on}, {on: 0.03 - (7 * t - Floor(7 * t))}), [0], 29.99)
        assert result.x[0, 0] == pytest.approx(210 * 0.03 / 7, rel=1e-9)

    @pytest.mark.parametrize("depth", [1e-2, 1e-4, 1e-6])
    def test_two_crossings_in_one_step(self, depth):
        result = solved(model({x: v, v: -9 * x}, {on: x - 2 + depth}), [0, 6], 40 * np.pi / 3)
        widths = np.diff(result.crossings.time)[::2]
        assert widths == pytest.approx([2 * np.arccos(1 - depth / 2) / 3] * 20, rel=2e-8 / depth)

    def test_grazing_and_resting_margins(self):
        result = solved(model({x: 0}, {on: x, off: sp.sin(3 * t) - 1}), [0], 50.0)
        assert not len(result.crossings.time)

    @pytest.mark.parametrize("method", [None, "DOP853", "Radau"])
    def test_a_thermostat(self, method):
        laws = {x: Select(latch, -3, 2)}
        instance = model(laws, {on: x - 7, off: 1 - x}, {latch: Select(on, 1, Select(off, 0, latch))})
        result = solved(instance, [1], 21.5, method=method)
        assert result.crossings.time[result.crossings.relation == 2] == pytest.approx(
            [3, 5, 8, 10, 13, 15, 18, 20]
        )
        assert result.end.x == pytest.approx([4])

    def test_a_wave_through_switching_springs(self):
        stretches, speeds, taut = (sp.symbols(f"{name}0:12") for name in "xvc")
        forces = [*(Select(c, 2 * s, 3 * s) for c, s in zip(taut, stretches)), 0]
        ends = [sp.sin(t), *speeds]
        laws = {s: ends[i] - ends[i + 1] for i, s in enumerate(stretches)}
        laws |= {s: forces[i] - forces[i + 1] for i, s in enumerate(speeds)}

        def rates(t, s):
            force = np.maximum(s[:12], 0) * 2 + np.minimum(s[:12], 0) * 3
            return -np.concatenate([np.diff(s[12:], prepend=np.sin(t)), np.diff(force, append=0)])

        exact = solve_ivp(rates, (0, 12), np.zeros(24), "RK45", rtol=1e-10, atol=1e-12).y[:, -1]
        result = solved(model(laws, dict(zip(taut, stretches))), np.zeros(24), 12.0)
        assert result.x[0] == pytest.approx(exact, abs=1e-6)

    def test_a_nearly_ideal_rectifier(self):
        """The capacitor follows the source until the diode's current is zero, and then decays."""
        drop = 10 * sp.sin(314 * t) - x
        instance = model({x: (Select(on, 1e6, 0) * drop - x / 1e3) / 1e-4}, {on: drop})
        release = (np.pi - np.arctan(31.4)) / 314
        for rtol in (1e-6, None):
            voltage = solved(instance, [0], 0.1, rtol=rtol).x[0, 0]
            decay = np.exp(-(0.1 - release - 8 * np.pi / 314) / 0.1)
            assert voltage == pytest.approx(10 * np.sin(314 * release) * decay, rel=1e-6)

    def test_a_tank_runs_dry(self):
        result = solved(model({x: Select(on, -sp.sqrt(x), 0)}, {on: x}), [4], 6.0, [3, 6])
        assert result.x[:, 0] == pytest.approx([0.25, 0], abs=1e-7)

    @pytest.mark.parametrize("method", [None, "RK45"])
    def test_sliding_is_chatter(self, method):
        result = run(model({x: Select(on, -2, 3)}, {off: t - 9, on: x}), [5], 8.0, method=method)
        assert result.chatter == 1 and "S1" in result.failure
        assert result.end.time == pytest.approx(2.5)
        assert result.steps < 500

    def test_no_fixed_point_is_chatter(self):
        result = run(model({x: 2}, {on: x - 3 - 4 * on}), [0], 8.0)
        assert result.chatter == 0
        assert result.end.time == pytest.approx(1.5)

    @pytest.mark.parametrize("seed", range(4))
    def test_diode_networks_settle(self, seed):
        """A complementarity problem with a positive definite matrix has exactly one solution."""
        rng, flags = np.random.default_rng(seed), sp.symbols("d0:3")
        root, offset = rng.normal(size=(3, 3)), rng.normal(size=3)
        matrix = root @ root.T + 0.1 * np.eye(3) + 3 * (root - root.T)
        pencil = sp.Matrix(3, 3, lambda i, j: Select(flags[j], matrix[i, j], int(i == j)))
        margins = pencil.adjugate(method="laplace") @ sp.Matrix(-offset)
        conducting = event_iteration(model({}, dict(zip(flags, margins))), 0.0, np.zeros(0), np.zeros(3)) > 0
        currents = np.linalg.solve(np.where(conducting, matrix, np.eye(3)), -offset)
        assert np.array_equal(currents > 0, conducting)


class TestFailures:
    @pytest.mark.parametrize("method", [None, "RK45", "LSODA"])
    def test_escape_to_infinity(self, method):
        result = run(model({y: -y, x: x**2}), [3, 0.5], 5.0, [1, 3], method=method)
        assert "x grows without bound" in result.failure and "t = 2 s" in result.failure
        assert result.x[:, 1] == pytest.approx([1])

    def test_a_law_that_fails_is_named(self):
        result = run(model({x: -2, y: sp.asin(x / 2 - 1)}), [3, 0], 5.0)
        assert "E1" in result.failure and "t = 1.5 s" in result.failure

    @pytest.mark.parametrize("method", [None, "euler"])
    def test_an_endless_run_is_given_up(self, oscillator, method):
        assert "more steps" in run(oscillator, [2, 0], 1e11, method=method, dt=0.1).failure

    def test_bad_requests(self, oscillator):
        with pytest.raises(PowervarsError, match="rk4"):
            run(oscillator, [2, 0], 3.0, method="RK4")
        with pytest.raises(PowervarsError, match="dt="):
            run(oscillator, [2, 0], 3.0, method="rk4")


class TestFixedSteps:
    @pytest.mark.parametrize(("method", "order"), list(zip(FIXED, [1, 2, 4, 1, 1, 2])))
    def test_order_at_and_between_steps(self, method, order):
        def pendulum(t, s, sin=np.sin):
            return [s[1] - 0.2 * s[0], -4 * sin(s[0]) - 0.3 * s[1] ** 3 + sin(2 * t)]

        instance = model(dict(zip([x, v], pendulum(t, [x, v], sp.sin))), kicked=[v])
        times = np.sort([*np.random.default_rng(1).uniform(0, 3, 3000), 3])
        exact = solve_ivp(pendulum, (0, 3), [0.7, 0.2], "DOP853", times, rtol=1e-13, atol=1e-14).y.T
        steps = np.array([2, 1]) * (0.005 if order == 4 else 0.001)
        errors = [solved(instance, [0.7, 0.2], 3.0, times, method=method, dt=dt).x - exact for dt in steps]
        coarse, fine = map(np.linalg.norm, errors)
        assert np.log2(coarse / fine) == pytest.approx(order, abs=0.02)

    @pytest.mark.parametrize(
        ("method", "stretch"),
        [("euler", -0.5753018489), ("midpoint", -0.0071908702), ("leapfrog", -0.0116923417)],
    )
    def test_a_hanging_mass(self, method, stretch):
        result = solved(model({x: v, v: 9.81 - 50 * x}, kicked=[v]), [0.4962, 0], 5.0, method=method, dt=0.01)
        assert result.x[0, 0] == pytest.approx(stretch, abs=1e-10)

    @pytest.mark.parametrize(("end", "steps"), [(0.3, 3), (0.7, 7), (1.0, 10), (1.05, 11), (3 * 0.1, 3)])
    def test_no_step_is_gained_or_lost(self, charging, end, steps):
        result = solved(charging, [0], end, [], method="euler", dt=0.1, keep_steps=True)
        assert result.t.tolist() == [*(0.1 * np.arange(steps)), end]
        assert result.x[3, 0] == pytest.approx(10 * (1 - 0.95**3))

    def test_corners_do_not_shift_the_grid(self):
        instance = model({x: u}, levels=([0, 0.3, 0.45, 0.7], [0, 2, 5, 0]))
        result = solved(instance, [0], 0.8, [], [0.3, 0.45, 0.7], method="euler", dt=0.1, keep_steps=True)
        assert result.t == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8])
        assert result.x[-1, 0] == pytest.approx(2 * 0.15 + 5 * 0.25)

    def test_stops_are_checked_at_steps(self, charging):
        result = solved(charging, [0], 4.0, method="rk4", dt=0.25, stops=[(0, -1)])
        assert result.stopped and result.t.tolist() == [1.5]

    def test_backward_euler_takes_long_steps_through_a_diode(self):
        instance = model({x: 1e3 * (5 - x) - 1e-6 * sp.exp(x / 0.025)})
        voltage = solved(instance, [0], 2.0, method="backward_euler", dt=0.1).x[0, 0]
        assert 1e3 * (5 - voltage) == pytest.approx(1e-6 * np.exp(voltage / 0.025))

    def test_divergence_is_reported(self, charging):
        assert "x grows without bound" in run(charging, [0], 9e3, method="euler", dt=6.0).failure
