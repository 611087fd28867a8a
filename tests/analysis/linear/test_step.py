"""Step metrics against closed forms and dense, independent simulations."""

import numpy as np
import pytest
from pytest import approx
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import gammaincinv

import powervars as pv
from powervars.solve.linear.factors import DENSE_STATES
from tests.analysis.models import model, oscillator


def measured(y, slope, times, final, band=0.02):
    """The peak, its time, and the rise and settling times, of a response that was zero before the start."""
    signs = np.sign(slope(times))
    turns = [brentq(slope, *times[k : k + 2], xtol=1e-14) for k in np.flatnonzero(signs[1:] * signs[:-1] < 0)]
    times = np.array([0, *turns, times[-1]])
    shares = y(times) / final

    def crossing(k, level):
        return brentq(lambda t: y(t) / final - level, times[k], times[k + 1], xtol=1e-14) if k >= 0 else 0

    low, high = (crossing((shares >= level).argmax() - 1, level) for level in (0.1, 0.9))
    last = np.flatnonzero(abs(shares - 1) > band).max(initial=-1)
    settling = crossing(last, 1 + band * np.sign(shares[last] - 1))
    peak = (shares.max() * final, times[shares.argmax()]) if shares.max() > 1 + 1e-7 else (final, np.inf)
    return [*peak, high - low, settling]


def found(metrics):
    return [metrics.peak, metrics.peak_time, metrics.rise_time, metrics.settling_time]


@pytest.mark.parametrize("seed", range(12))
def test_random_sums_of_modes(seed):
    """Lightly damped, beating, inverse and jumping responses."""
    rng = np.random.default_rng(seed)
    count, direct = rng.integers(1, 4), float(rng.choice([0, rng.normal()]))
    omega, zeta, gains = (
        10 ** rng.uniform(0, 1, count),
        10 ** rng.uniform(-2.7, 0.3, count),
        rng.normal(size=count),
    )
    bank = model(pv.VoltageSource("V", "in", "0", 3))
    for k in range(count):
        bank.add(
            pv.Resistor(f"R{k}", "in", f"a{k}", 4 * zeta[k] * omega[k]),
            pv.Inductor(f"L{k}", f"a{k}", f"b{k}", 2),
            pv.Capacitor(f"C{k}", f"b{k}", "0", 0.5 / omega[k] ** 2),
        )
    bank.output("y", " + ".join([f"{direct}*V", *(f"{gains[k]}*v(b{k})" for k in range(count))]))
    one, other = (omega * (-zeta + sign * np.sqrt(zeta**2 - 1 + 0j)) for sign in (1, -1))
    poles, residues = np.append(one, other), np.append(other, -one) * np.tile(3 * gains / (one - other), 2)
    final = 3 * (direct + gains.sum())
    expected = measured(
        lambda t: final + (np.exp(np.multiply.outer(t, poles)) @ residues).real,
        lambda t: (np.exp(np.multiply.outer(t, poles)) @ (residues * poles)).real,
        np.arange(1e-6, 18 / -poles.real.max(), 0.1 / omega.max()),
        final,
    )
    for source in None, "V":
        assert found(bank.step_metrics("y", source)) == approx(expected, rel=1e-5, abs=1e-7)


def test_the_first_of_many_nearly_equal_peaks():
    metrics = oscillator(damping=0.002).step_metrics()
    half = np.pi / np.sqrt(5 - 0.0005**2)
    assert (metrics.peak_time, metrics.overshoot) == approx((half, 100 * np.exp(-0.0005 * half)))
    assert metrics.settling_time == approx(half * (np.log(50) / 0.0005 // half), abs=0.05 * half)


@pytest.mark.parametrize("source", [6, pv.Step(6), pv.Step(6, at=2)])
def test_a_jump_at_the_start_is_part_of_the_step(source):
    lead = model(
        pv.VoltageSource("V", "a", "0", source),
        pv.Resistor("R1", "a", "b", 8),
        pv.Capacitor("C", "a", "b", 0.3),
        pv.Resistor("R2", "b", "0", 4),
    )
    metrics = lead.step_metrics("v(b)")
    assert (metrics.peak, metrics.overshoot, metrics.steady_value) == approx((6, 200, 2))
    assert metrics.settling_time == approx(getattr(source, "at", 0) + 0.8 * np.log(100))


def test_a_temperature_does_not_step_from_absolute_zero():
    wall = model(
        pv.TemperatureSource("T", "air", "0", 280),
        pv.ThermalResistor("R1", "air", "face", 2),
        pv.ThermalResistor("R2", "face", "core", 3),
        pv.HeatCapacity("C", "core", 40, initial=350),
    )
    metrics = wall.step_metrics("v(face)")
    assert (metrics.overshoot, metrics.settling_time) == approx((0, 200 * np.log(50)))


@pytest.mark.parametrize("inductance", [2e-3, 2e-8])
def test_a_slow_mode_behind_a_fast_one_is_waited_for(inductance):
    coil = model(
        pv.VoltageSource("V", "in", "0", 3),
        pv.Inductor("L", "in", "a", inductance),
        pv.Resistor("R", "a", "0", "0.8*(1 + 0.004*(v(w) - 293))"),
        pv.HeatSource("Q", "w", "0", "R.power"),
        pv.HeatCapacity("C", "w", 3000, initial=293),
        pv.ThermalResistor("Rt", "w", "air", 5),
        pv.TemperatureSource("T", "air", "0", 293),
    )

    def current(rise):
        return 3 / (0.8 * (1 + 0.004 * rise))

    final = current(brentq(lambda rise: 15 * current(rise) - rise, 0, 100))
    run = solve_ivp(
        lambda t, x: (3 * current(x) - x / 5) / 3000,
        (0, 1e5),
        [0],
        events=lambda t, x: current(x[0]) - 1.02 * final,
        rtol=1e-11,
        atol=1e-11,
    )
    metrics = coil.step_metrics("L.current")
    expected = final, 3.75, run.t_events[0][0]
    assert (metrics.steady_value, metrics.peak, metrics.settling_time) == approx(expected, rel=1e-5)


def test_a_drift_that_trips_a_switch_much_later():
    timed = oscillator().add(
        pv.CurrentSource("I", "c", "0", 2e-3),
        pv.Capacitor("C", "c", "0", 7),
        pv.Law("load", "a", "0", "force = 3 if v(c) > 5 else 0"),
    )
    assert timed.step_metrics().steady_value == approx(0.7)


def test_an_ideal_pid_reaches_a_set_point_that_is_a_parameter():
    loop = pv.Model().parameter("r", 0.2).add(pv.PID("c", "r - m.position", kp=60, ki=90, kd=8, N=np.inf))
    loop.add(pv.ForceSource("F", "a", "0", "c.output"), pv.Mass("m", "a", 2))
    loop.add(pv.Damper("b", "a", "0", 3), pv.Spring("k", "a", "0", 10))
    assert loop.step_metrics("m.position").steady_value == approx(0.2)


def test_a_large_model_is_measured_in_batches(monkeypatch):
    """Many equal lags side by side rise as one does."""
    monkeypatch.setattr("powervars.analysis.linear.step.BATCH", 20_000)
    model = pv.Model().add(pv.VoltageSource("V", "in", "0", pv.Step(5, at=0.3)))
    for k in range(DENSE_STATES + 1):
        model.add(pv.Resistor(f"R{k}", "in", f"n{k}", 3), pv.Capacitor(f"C{k}", f"n{k}", "0", 0.2))
    metrics = model.step_metrics("C7.voltage")
    assert [metrics.rise_time, metrics.settling_time - 0.3] == approx(0.6 * np.log([9, 50]), rel=1e-5)


def chain(masses, damping, force=3):
    line = pv.Model().add(pv.ForceSource("F", f"x{masses}", "0", force))
    for k in range(1, masses + 1):
        ends = f"x{k}", f"x{k - 1}" if k > 1 else "0"
        line.add(pv.Mass(f"m{k}", ends[0], 2), pv.Spring(f"k{k}", *ends, 30))
        line.add(pv.Damper(f"b{k}", *ends, damping))
    return line


@pytest.mark.parametrize(("masses", "source"), [(40, None), (150, "F")])
def test_a_ringing_chain_follows_its_normal_modes(masses, source):
    """The short chain needs all its modes, and the long one a few."""
    angles = np.pi * (2 * np.arange(masses) + 1) / (2 * masses + 1)
    squares = 4 * 30 / 2 * np.sin(angles / 2) ** 2
    decays, shares = squares * 4 / 60, np.sin(masses * angles) ** 2 * 4 / (2 * masses + 1) * 3 / 2 / squares
    speeds, final = np.sqrt(squares - decays**2), 3 * masses / 30

    def error(t):
        swings = np.cos(np.outer(t, speeds)) + decays / speeds * np.sin(np.outer(t, speeds))
        return -(np.exp(-np.outer(t, decays)) * swings) @ shares / final

    metrics = chain(masses, 4).step_metrics(f"m{masses}.position", source)
    assert metrics.steady_value == approx(final)
    assert metrics.overshoot == approx(100 * error(np.linspace(0, 4 / speeds[0], 4001)).max(), rel=1e-5)
    later = abs(error(metrics.settling_time + np.linspace(0, 7 / speeds[0], 500)))
    assert later[0] == approx(0.02, rel=1e-5) and later.argmax() == 0


def test_a_long_cascade_of_equal_lags_has_no_modes_to_sum():
    count, cascade = DENSE_STATES + 1, pv.Model()
    for k in range(count):
        cascade.add(pv.VoltageSource(f"E{k}", f"m{k}", "0", f"v(n{k - 1})" if k else 5))
        cascade.add(pv.Resistor(f"R{k}", f"m{k}", f"n{k}", 3), pv.Capacitor(f"C{k}", f"n{k}", "0", 0.2))
    settling = cascade.step_metrics(f"C{count - 1}.voltage").settling_time
    assert settling == approx(0.6 * gammaincinv(count, 0.98), rel=1e-5)


def test_a_large_model_that_never_settles_or_never_moves_is_refused():
    with pytest.raises(pv.PowervarsError, match="does not settle"):
        chain(33, 0).step_metrics("k1.force")
    with pytest.raises(pv.PowervarsError, match="never moves"):
        chain(33, 40, force=0).step_metrics("k1.force")


def test_a_growing_mode_that_starts_small_is_not_overlooked():
    """The step hardly stirs a fast oscillator at the far end, which has negative damping."""
    model = chain(33, 40).add(
        pv.CurrentSource("G", "u", "0", "1e-3*m1.velocity + 0.002*v(u)"),
        pv.Capacitor("C", "u", "0", 1e-3),
        pv.Inductor("L", "u", "0", 2e-3),
    )
    with pytest.raises(pv.PowervarsError, match="unstable"):
        model.step_metrics("m33.position + C.voltage")


@pytest.mark.parametrize(
    "bystander",
    [
        [pv.HeatCapacity("H", "h", 0.9, initial=310), pv.HeatSource("Q", "h", "0", "N.power")],
        [pv.Capacitor("idle", "z", "0", 2e-3, initial=7)],
    ],
    ids=["a temperature", "a state that stays put"],
)
def test_a_run_is_from_rest_in_spite_of_such_initial_values(bystander):
    circuit = pv.Model().add(
        pv.VoltageSource("V", "s", "0", 48),
        pv.Resistor("N", "s", "o", 10),
        pv.Capacitor("C", "o", "0", 4.7e-3),
        pv.Resistor("R", "o", "0", 16),
        *bystander,
    )
    metrics = circuit.step_metrics("N.current")
    assert [metrics.peak, metrics.overshoot] == approx([4.8, 100 * 16 / 10])


def test_a_peak_on_the_corner_of_a_table_has_its_exact_time():
    circuit = pv.Model().table("hump", [0, 3, 5], [0, 7, 4])
    circuit.add(
        pv.CurrentSource("I", "a", "0", 2), pv.Resistor("R", "a", "0", 2.4), pv.Capacitor("C", "a", "0", 3)
    )
    metrics = circuit.output("y", "hump(v(a))").step_metrics("y")
    assert [metrics.peak_time, metrics.peak] == approx([7.2 * np.log(4.8 / 1.8), 7], rel=2e-7)


def test_a_source_that_cannot_be_off_says_so():
    bus = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 270),
        pv.Resistor("R", "in", "a", 0.4),
        pv.Capacitor("C", "a", "0", 2e-3, initial=270),
        pv.Law("load", "a", "0", "voltage*current = 3000"),
    )
    with pytest.raises(pv.PowervarsError, match="from rest with V at zero. Leave out the source"):
        bus.step_metrics("v(a)", "V")
