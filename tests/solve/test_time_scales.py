"""Models whose values lie so far apart that plain rounding would spoil them."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx

import powervars as pv


def wired_row(count, wire=1e-6):
    """Capacitors of 2 nF joined by wires, charged to 5 V, with a leak at the end."""
    model = pv.Model().add(pv.Resistor("leak", f"n{count - 1}", "0", 3e12))
    model.add(*(pv.Capacitor(f"C{k}", f"n{k}", "0", 2e-9, initial=5) for k in range(count)))
    return model.add(*(pv.Resistor(f"w{k}", f"n{k}", f"n{k + 1}", wire) for k in range(count - 1)))


@pytest.mark.parametrize(("count", "wire"), [(2, 1e-3), (2, 1e-6), (30, 1e-6), (50, 1e-3), (200, 1e-3)])
def test_a_leak_beside_wires_is_kept(count, wire):
    constant = 3e12 * 2e-9 * count
    result = wired_row(count, wire).simulate(constant)
    assert_allclose(result["v(n0)"], 5 * np.exp(-result.t / constant), rtol=1e-6)
    assert (result.method == "exact") == (count <= 40)


def test_exact_stepping_is_refused_where_it_would_lose_the_leak():
    with pytest.raises(pv.PowervarsError, match="too far apart"):
        wired_row(200).simulate(1e6, method="exact")


def test_a_leak_is_kept_beside_a_tank_that_rings_for_millions_of_cycles():
    model = wired_row(3).add(pv.Capacitor("C", "t", "0", 4e-6, initial=2), pv.Inductor("L", "t", "0", 0.25))
    result = model.simulate(t_eval=np.linspace(0, 18e3, 7))
    assert_allclose(result["v(n0)"], 5 * np.exp(-result.t / 18e3), rtol=1e-7)
    assert_allclose(result["v(t)"], 2 * np.cos(1000 * result.t), atol=1e-7)


def test_a_faint_drag_is_kept_beside_a_stiff_joint_that_rings():
    model = pv.Model().add(
        pv.Mass("m1", "a", 2, initial=7),
        pv.Mass("m2", "b", 5),
        pv.Spring("k", "a", "b", 3e18),
        pv.Damper("c", "a", "b", 4e7),
        pv.Damper("drag", "b", "0", 7e-9),
    )
    result = model.simulate(t_eval=np.linspace(1, 2e9, 9))
    assert_allclose(result["v(a)"], 2 * np.exp(-result.t / 1e9), rtol=1e-9)


def test_a_source_in_the_wire_adds_no_charge():
    model = pv.Model().add(
        pv.Capacitor("C1", "a", "0", 3e-9),
        pv.VoltageSource("V", "m", "a", pv.Step(7, at=100)),
        pv.Resistor("wire", "m", "b", 7e-6),
        pv.Capacitor("C2", "b", "0", 11e-9),
    )
    assert_allclose(model.simulate(t_eval=[50, 200, 1e6])["v(b)"], [0, 1.5, 1.5], atol=1e-9)


def test_a_large_stiff_model_that_rounding_does_not_hurt_stays_exact():
    model = pv.Model().add(pv.ForceSource("F", "n0", "0", 3), pv.Mass("m0", "n0", 0.025))
    for k in range(1, 60):
        ends = f"n{k - 1}", f"n{k}"
        model.add(
            pv.Mass(f"m{k}", f"n{k}", 0.025), pv.Spring(f"k{k}", *ends, 2e11), pv.Damper(f"b{k}", *ends, 2e5)
        )
    result = model.simulate(t_eval=[200])
    assert result.method == "exact"
    assert_allclose(result["v(n0)"], 3 / 1.5 * 200, rtol=1e-6)


def test_growing_currents_leave_a_fast_voltage_alone():
    model = pv.Model().add(
        pv.VoltageSource("V", "in", "0", 2),
        pv.Inductor("L1", "in", "a", 2e-9),
        pv.Inductor("L2", "a", "0", 6e-9),
        pv.Capacitor("C1", "a", "0", 3e-9),
        pv.Resistor("R", "a", "b", 0.22),
        pv.Capacitor("C2", "b", "0", 4e-3),
    )
    assert_allclose(model.simulate(1e5, dt=100)["v(a)"][1:], 1.5, rtol=1e-9)


@pytest.mark.parametrize("tiny", [2e-9, 2e-15])
def test_a_negligible_capacitor_in_a_loop_changes_nothing(tiny):
    def bridged(*more):
        model = pv.Model().add(
            pv.VoltageSource("V", "in", "0", 2),
            pv.Resistor("R1", "in", "c", 4e-4),
            pv.Resistor("R2", "a", "b", 1e-4),
            pv.Resistor("R3", "a", "0", 3.7),
            pv.Gyrator("G", ("a", "0"), ("c", "0"), 31),
            pv.Capacitor("C1", "b", "0", 1.4e-5),
            pv.Capacitor("C2", "b", "a", 0.13),
            pv.Capacitor("C3", "c", "0", 0.25),
            *more,
            pv.Capacitor("C5", "b", "0", 0.93),
        )
        return model.simulate(t_eval=[2, 50])["v(b)"]

    assert_allclose(bridged(pv.Capacitor("C4", "c", "b", tiny)), bridged(), rtol=1e-6)


def test_a_negligible_capacitor_changes_nothing_in_a_nonlinear_model_either():
    def filtered(*more):
        model = pv.Model().add(
            pv.VoltageSource("V", "in", "0", 5),
            pv.Resistor("R1", "in", "a", 100),
            pv.Resistor("R2", "a", "b", 330),
            pv.Law("load", "b", "0", "through = across/1e3 + 1e-4*across**3"),
            pv.Capacitor("C1", "a", "0", 1e-4),
            pv.Capacitor("C2", "b", "0", 4.7e-4),
            *more,
        )
        return model.simulate(t_eval=[0.01, 0.3])["v(b)"]

    assert_allclose(filtered(pv.Capacitor("stray", "a", "b", 2e-16)), filtered(), rtol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_match_sixty_digits(seed):
    random, nodes = np.random.default_rng(seed), 5
    capacities, start = 10 ** random.uniform(-11, -6, nodes), random.uniform(1, 5, nodes)
    links = [(k, random.integers(k), 10 ** random.uniform(-6, 9)) for k in range(1, nodes)]
    links += [(0, nodes - 1, 10 ** random.uniform(-6, 9)), (2, None, 10 ** random.uniform(9, 13))]
    model = pv.Model().add(pv.Inductor("L", "n1", "n3", inductance := 10 ** random.uniform(-6, 3)))
    model.add(*(pv.Capacitor(f"C{k}", f"n{k}", "0", capacities[k], initial=start[k]) for k in range(nodes)))
    times = links[-1][2] * capacities.sum() * np.array([1e-3, 0.3, 2])
    with mpmath.workdps(60):
        A = mpmath.zeros(nodes + 1)
        for number, (a, b, resistance) in enumerate(links):
            model.add(pv.Resistor(f"R{number}", f"n{a}", "0" if b is None else f"n{b}", resistance))
            for here, there in [(a, b), (b, a)][: 1 if b is None else 2]:
                rate = 1 / (mpmath.mpf(resistance) * capacities[here])
                A[here, here] -= rate
                if there is not None:
                    A[here, there] += rate
        for node, sign in (1, 1), (3, -1):
            A[node, nodes], A[nodes, node] = (
                -sign / mpmath.mpf(capacities[node]),
                sign / mpmath.mpf(inductance),
            )
        expected = [
            [float(x) for x in mpmath.expm(A * t) * mpmath.matrix([*start, 0])][:nodes] for t in times
        ]
    found = model.simulate(t_eval=times).values([f"v(n{k})" for k in range(nodes)])
    assert_allclose(np.transpose(found), expected, atol=1e-7)


def test_a_leak_beside_wires_is_kept_beside_a_diode_too():
    model = wired_row(30, 1e-3).add(pv.Resistor("feed", "n0", "a", 0.2), pv.Diode("D", "0", "a", Is=1e-20))
    constant = 2e-9 * 30 / (1 / 3e12 + 1e-12)
    result = model.simulate(constant)
    assert_allclose(result["v(n0)"], 5 * np.exp(-result.t / constant), rtol=1e-6)


def idle_ram(**leak):
    """Only the shut valve's leaks feed it, so its seals let it go in tiny jerks, hours apart."""
    return pv.Model().add(
        pv.FlowSource("pump", "P", "0", "15 L/min"),
        pv.ReliefValve("relief", "P", "0", "160 bar", "15 L/min", "170 bar"),
        pv.Chamber("line", "P", "1 L"),
        pv.SpoolValve("valve", "P", "0", "A", "B", 0, "25 L/min", "35 bar", overlap=0.05, **leak),
        pv.Cylinder(
            "ram",
            "A",
            "B",
            "x",
            "0",
            bore=0.063,
            rod=0.036,
            stroke=0.5,
            bulk_modulus=1.4e9,
            initial={"position": 0.1},
        ),
        pv.Mass("m", "x", 200),
        pv.Friction("seals", "x", "0", 400, viscous=2000, breakaway=600),
    )


def test_a_brief_slip_sets_the_speed_scale_of_a_long_run():
    result = idle_ram().simulate(5400)
    # It slips once, for half a swing on the oil: twice the 200 N that the seals give up, less the damping.
    stiffness = sum(
        1.4e9 * area**2 / (np.pi / 4 * 0.063**2 * 0.5 / 20 + area * length)
        for area, length in ((np.pi / 4 * 0.063**2, 0.1), (np.pi / 4 * (0.063**2 - 0.036**2), 0.4))
    )
    ratio = 2000 / (2 * np.sqrt(200 * stiffness))
    slip = 200 / stiffness * (1 + np.exp(-np.pi * ratio / np.sqrt(1 - ratio**2)))
    assert result["ram.position"][-1] - 0.1 == approx(slip, rel=1e-3)


def test_a_short_run_at_a_late_time_ends():
    result = idle_ram().simulate((1e9, 1e9 + 1))
    assert result["v(P)"][-1] == approx(170e5, rel=1e-5)


def test_a_ram_that_creeps_in_jerks_rests_on_its_stop():
    assert idle_ram().steady_state()["ram.position"] == approx(0.1)
    rest = idle_ram(Roff=1e18).steady_state()
    # Equal leaks halve the supply, and the larger area wins.
    assert [rest["v(P)"], rest["v(A)"], rest["v(B)"]] == approx([170e5, 85e5, 85e5], rel=1e-6)
    assert rest["ram.position"] == approx(0.5, abs=1e-4)


def test_valves_open_in_the_steady_start_of_a_model_that_switches_for_ever():
    class Relay(pv.Element):
        ports = (pv.ELECTRICAL,)
        law = "current = (voltage - 5*(1 - high))/2"
        modes = {"high": "voltage > 3 - high"}

    model = pv.Model().add(
        pv.FlowSource("pump", "P", "0", "15 L/min"),
        pv.ReliefValve("relief", "P", "0", "160 bar", "15 L/min", "170 bar"),
        pv.Chamber("line", "P", "1 L"),
        Relay("relay", "a", "0"),
        pv.Capacitor("C", "a", "0", 3e-3),
    )
    with pytest.warns(UserWarning, match="starts with C.voltage as given"):
        result = model.simulate(1e-4, start="steady")
    assert (result["v(P)"][0], result["v(a)"][0]) == approx((170e5, 0), rel=1e-6)


def spring_slider(speed, k, m, static, kinetic):
    return pv.Model().add(
        pv.VelocitySource("V", "a", "0", speed),
        pv.Spring("k", "a", "b", k),
        pv.Mass("m", "b", m),
        pv.Friction("f", "b", "0", kinetic, breakaway=static),
    )


@pytest.mark.parametrize(
    ("speed", "k", "m", "static", "kinetic", "cycles"),
    [(0.01, 5000, 20, 45, 30, 200), (1.1e-9, 3e6, 2e6, 5e6, 3e6, 10), (1.1e-9, 1e16, 3e14, 33e16, 31e16, 18)],
    ids=["a slide", "a fault", "a large fault"],
)
def test_stick_slip_keeps_its_period(speed, k, m, static, kinetic, cycles):
    omega, drop = np.sqrt(k / m), (static - kinetic) / (k * speed)
    slip = 2 * (np.pi - np.arctan(drop * omega)) / omega
    # Halfway through each stick, the spring bears the kinetic friction.
    end = static / (k * speed) + cycles * (slip + 2 * drop) - drop
    result = spring_slider(speed, k, m, static, kinetic).simulate(end)
    assert result["k.force"][-1] == approx(kinetic, rel=1e-7)
    assert result["f.work"][-1] == approx(kinetic * (speed * end - kinetic / k), rel=5e-5)


def test_a_run_is_solved_again_through_the_same_brief_slip():
    result = spring_slider(1e-10, 5e7, 100, 4e5, 3e5).simulate(3e8)
    fastest = result.t[result["m.velocity"].argmax()]
    assert result.at(fastest)["m.velocity"] == approx([1e5 / np.sqrt(5e7 * 100)], rel=1e-2)


def test_a_slider_with_no_mass_does_not_creep_at_the_pace_of_a_distant_sled():
    model = pv.Model().add(
        pv.VelocitySource("V", "d", "0", 1e-8),
        pv.Spring("k", "d", "a", 1e6),
        pv.Friction("f", "a", "0", 2),
        pv.Mass("sled", "z", 1000, initial=30),
        pv.Friction("runners", "z", "0", 10),
    )
    assert model.simulate(t_eval=[190, 300])["k.force"] == approx([1.9, 2], rel=1e-6)


def test_a_block_on_a_creeping_belt_slips_fast():
    model = pv.Model().add(
        pv.VelocitySource("V", "belt", "0", 8e-10),
        pv.Spring("k", "b", "0", 5000),
        pv.Mass("m", "b", 20),
        pv.Friction("f", "b", "belt", 30, breakaway=45),
    )
    # The spring takes up 45 N, drops to 15 N, and takes up 20 N more.
    assert model.simulate(65 / (5000 * 8e-10))["k.force"][-1] == approx(35, rel=1e-6)


@pytest.mark.parametrize("pushed", [False, True])
def test_a_nanometre_slide_stops_beside_a_fast_one(pushed):
    pace = 5e-10
    model = pv.Model().add(
        pv.Mass("fast", "a", 2, initial=3),
        pv.Friction("brake", "a", "0", 4),
        pv.Mass("slow", "b", 5, initial=0 if pushed else 1.2 * pace),
        pv.ForceSource("F", "b", "0", f"{15 * pace * pushed}*(t < 0.4)"),
        pv.Friction("guide", "b", "0", 5 * pace),
    )
    result = model.simulate(2)
    speed = np.clip(1.2 - result.t, 0, 2 * result.t if pushed else None)
    assert_allclose(result["slow.velocity"] / pace, speed, atol=1e-6)
