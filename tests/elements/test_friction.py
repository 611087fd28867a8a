"""Friction that truly sticks, against solutions worked by hand."""

from itertools import permutations

import numpy as np
import pytest
from pytest import approx

import powervars as pv


def block(force, *friction, initial=None):
    return pv.Model().add(
        pv.Mass("m", "a", 2, initial=initial),
        pv.ForceSource("F", "a", "0", force),
        pv.Friction("f", "a", "0", *friction),
    )


@pytest.mark.parametrize("force", [0, 3, 4.9, 5, -4.9])
def test_it_holds_any_load_up_to_breakaway(force):
    result = block(force, 4, 0.3, 5).simulate(100)
    assert not result["m.position"].any()
    assert result["f.force"] == approx(force)


@pytest.mark.parametrize("direction", [1, -1])
def test_it_slides_from_rest_above_breakaway(direction):
    result = block(7 * direction, 4, 0.5, 5).simulate(3)
    assert result["m.velocity"] == approx(direction * 6 * (1 - np.exp(-result.t / 4)), abs=1e-6)
    assert (result["f.mode"] == direction).all()


@pytest.mark.parametrize("method", [None, "Radau", "RK45", "LSODA"])
def test_a_sliding_start_stops_for_good(method):
    result = block(0, 4, 0, 5, initial=-3).simulate(50, method=method)
    assert result.events["f"].t == approx([1.5])
    assert result["m.position"][-1] == approx(-2.25)
    assert result.energy().dissipated[-1] == approx(9)


def test_the_faintest_friction_does_not_drive_a_body_back():
    result = block(0, 2e-10, initial=3e-6).simulate(9e4)
    assert result["m.velocity"] == approx(np.maximum(3e-6 - 1e-10 * result.t, 0), abs=3e-14)


def test_a_strong_force_reverses_the_sliding():
    result = block(-10, 4, 0, 5, initial=7).simulate(3)
    assert result["m.velocity"] == approx(np.maximum(7 - 7 * result.t, 3 - 3 * result.t), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_an_oscillator_loses_the_same_amplitude_each_swing(seed):
    position, coulomb = np.random.default_rng(seed).uniform([0.5, 1], [2, 6])
    model = block(0, coulomb).add(pv.Spring("k", "a", "0", 50, initial={"position": position}))
    while 50 * abs(position) > coulomb:
        position = 2 * np.sign(position) * coulomb / 50 - position
    assert model.simulate(60)["k.position"][-1] == approx(position, abs=1e-6)


def test_two_contacts_side_by_side_add_up():
    result = block("4*t", 4).add(pv.Friction("g", "a", "0", 2)).simulate(3)
    assert result["m.velocity"] == approx(np.maximum(result.t - 1.5, 0) ** 2, abs=1e-6)
    assert np.abs(result["f.force"]).max() <= 4 + 1e-6
    assert np.abs(result["g.force"]).max() <= 2 + 1e-6


def test_two_contacts_side_by_side_stop_together():
    result = block(5, 4, initial=3).add(pv.Friction("g", "0", "a", 2)).simulate(10)
    assert result["m.velocity"] == approx(np.maximum(3 - result.t / 2, 0), abs=1e-6)


def test_two_contacts_side_by_side_hold_the_sum_of_their_breakaways():
    result = block("4*t", 3, 0, 4).add(pv.Friction("g", "a", "0", 0.5, 0, 2)).simulate(1.49)
    assert result["m.velocity"] == approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_two_contacts_side_by_side_act_as_one_through_many_stops(seed):
    random = np.random.default_rng(seed)
    coulomb, viscous, extra = random.uniform(0.3, 3, (3, 2))
    force, times = pv.Sine(random.uniform(8, 14), 0.4, offset=1.5), np.linspace(0, 8, 50)
    first, second = zip(coulomb, viscous, coulomb + extra)
    pair = block(force, *first).add(pv.Friction("g", "0", "a", *second))
    one = block(force, *np.add(first, second))
    assert pair.simulate(t_eval=times)["v(a)"] == approx(one.simulate(t_eval=times)["v(a)"], abs=1e-6)


def test_stacked_blocks_move_together_and_then_part():
    model = block("5*t", 5).add(pv.Mass("top", "b", 3), pv.Friction("g", "a", "b", 6))
    result = model.simulate(4, t_eval=[1, 2, 3, 4])
    assert result["top.velocity"] == approx([0, 0.5, 2, 4], abs=1e-6)
    assert result["m.velocity"] == approx([0, 0.5, 2, 5.25], abs=1e-6)


def test_a_belt_brings_a_parcel_up_to_speed():
    model = pv.Model().add(
        pv.VelocitySource("belt", "b", "0", 3), pv.Friction("f", "b", "a", 4), pv.Mass("m", "a", 2)
    )
    result = model.simulate(4)
    assert result["m.velocity"] == approx(np.minimum(2 * result.t, 3), abs=1e-6)
    account = result.energy()
    assert (account.supplied[-1], account.dissipated[-1]) == approx((18, 9))


def test_a_belt_that_jerks_leaves_its_parcel_behind():
    model = pv.Model().add(
        pv.VelocitySource("belt", "b", "0", pv.Step(3, at=1)),
        pv.Friction("f", "b", "a", 4),
        pv.Mass("m", "a", 2),
    )
    result = model.simulate(4)
    assert result["m.velocity"] == approx(np.clip(2 * (result.t - 1), 0, 3), abs=1e-6)


def test_a_clutch_locks_and_conserves_momentum():
    model = pv.Model().add(
        pv.Inertia("engine", "a", 0.2, initial=300),
        pv.Friction("clutch", "a", "b", "40 Nm"),
        pv.Inertia("load", "b", 0.6),
    )
    result = model.simulate(3)
    assert result.events["clutch"].t == approx([1.125])
    assert (result["v(a)"][-1], result["v(b)"][-1]) == approx((75, 75))


def test_a_released_brake_lets_go():
    result = block(3, "max(6 - 2*t, 0)").simulate(3)
    assert result["m.velocity"] == approx(np.maximum(result.t - 1.5, 0) ** 2 / 2, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-4, 2, 1e5])
def test_a_spring_in_series_needs_no_mass(scale):
    model = pv.Model().add(
        pv.VelocitySource("V", "a", "0", "0.5 if t < 2 else -0.5"),
        pv.Spring("k", "a", "b", 20 * scale),
        pv.Friction("f", "b", "0", 4 * scale),
    )
    result = model.simulate(4, t_eval=[0.2, 1, 2.3, 3.5])
    assert result["k.force"] / scale == approx([2, 4, 1, -4], rel=1e-6)
    assert result["v(b)"] == approx([0, 0.5, 0, -0.5], abs=1e-5)


def test_a_prescribed_motion_meets_the_coulomb_force():
    model = pv.Model().add(pv.VelocitySource("V", "a", "0", pv.Sine(0.5, 2)), pv.Friction("f", "a", "0", 4))
    for coulomb in 10 ** np.random.default_rng(0).uniform(-3, 5, 30):
        result = model.simulate(2, params={"f.coulomb": coulomb})
        assert result["f.work"][-1] == approx(2 * coulomb / np.pi)


def test_two_contacts_at_the_end_of_a_spring_add_up():
    model = pv.Model().add(
        pv.VelocitySource("V", "a", "0", pv.Sine(0.5, 2)),
        pv.Spring("k", "a", "b", 300),
        pv.Friction("f", "b", "0", 3.3),
        pv.Friction("g", "b", "0", 1.9),
    )
    force = model.simulate(2)["k.force"]
    assert (force.min(), force.max()) == approx((-5.2, 5.2))


def test_a_breakaway_below_coulomb_is_refused():
    with pytest.raises(pv.PowervarsError, match="f: breakaway = 3 is below coulomb = 4"):
        block(0, 4, 0, 3).simulate(1)


@pytest.mark.parametrize("order", list(permutations(range(3)))[::2])
def test_a_stack_far_below_its_friction_is_exactly_still(order):
    model = pv.Model().add(pv.ForceSource("F", "n2", "0", pv.Sine(0.1, 0.6)), pv.Spring("k", "n0", "0", 19))
    for i in order:
        model.add(pv.Mass(f"m{i}", f"n{i}", (1.9, 0.8, 1.1)[i]))
        model.add(pv.Friction(f"f{i}", f"n{i}", f"n{i - 1}" if i else "0", (0.7, 1.1, 1.3)[i]))
    result = model.simulate(10)
    assert not result["m2.position"].any()
    assert result["f0.force"] == approx(result["F.force"])


@pytest.mark.parametrize("angle", [0, 1e-6])
def test_a_crank_starts_from_its_dead_centre(angle):
    crank = pv.Lagrangian(
        "c",
        coordinates={"th": "rad"},
        kinetic="0.05*der(th)**2/2 + der(0.1*cos(th))**2",
        ports={"s": "0.1*cos(th)"},
        initial={"th": angle, "th_dot": 20},
    )
    result = pv.Model().add(crank, pv.Friction("f", "s", "0", 4)).simulate(10)
    # 10 J last for 2.5 m, and the slider travels 0.2 m in each half turn.
    assert result["c.th"][-1] == approx(12.5 * np.pi)


@pytest.mark.parametrize(("clutch", "brake", "speed"), [(7, 3, "2*t**2"), (3, 7, "0*t")])
def test_the_stronger_of_a_clutch_and_a_brake_holds_when_the_drive_starts(clutch, brake, speed):
    model = pv.Model().add(
        pv.SpeedSource("drive", "a", "0", "2*t**2"),
        pv.Friction("clutch", "a", "b", clutch),
        pv.Inertia("J", "b", 0.2),
        pv.Friction("brake", "b", "0", brake),
    )
    result = model.simulate(3)
    assert result["J.speed"] == approx(result[speed], abs=1e-7)


@pytest.mark.parametrize(("first", "second"), [(3, 5), (5, 3)])
def test_the_weaker_of_two_contacts_in_series_slips(first, second):
    model = pv.Model().add(
        pv.Mass("m", "a", 2, initial=6), pv.Friction("f", "a", "b", first), pv.Friction("g", "b", "0", second)
    )
    result = model.simulate(5, t_eval=[0, 1, 3, 5])
    assert result["m.velocity"] == approx([6, 4.5, 1.5, 0], rel=1e-8, abs=1e-11)
    assert result["f.velocity" if first > second else "g.velocity"] == approx(0, abs=1e-8)
    assert result["f.force"][:3] == approx(3)


@pytest.mark.parametrize("order", list(permutations([3, 5, 8]))[::2])
def test_the_weakest_of_three_contacts_in_series_has_the_slip_from_the_start(order):
    model = pv.Model().add(pv.Mass("m", "a", 2, initial=6))
    model.add(*(pv.Friction(f"f{force}", a, b, force) for force, a, b in zip(order, "abc", "bc0")))
    result = model.simulate(t_eval=[0, 2])
    assert result["f3.velocity"] == approx([6, 3])
    assert result["f8.force"] == approx(3)


def test_viscous_contacts_in_series_share_the_slip_from_the_start():
    model = pv.Model().add(
        pv.Mass("m", "a", 2, initial=6), pv.Friction("f", "a", "b", 3, 2), pv.Friction("g", "b", "0", 5, 3)
    )
    result = model.simulate(t_eval=[0, 0.5])
    start = [result[name][0] for name in ("f.velocity", "g.velocity", "g.force")]
    # The node between them has a trace of inertia.
    assert start == approx([4, 2, 11], rel=2e-5)


@pytest.mark.parametrize("speed", [4e-14, 6e-10, 2e-7])
def test_a_slow_block_slides_to_a_stop(speed):
    result = block(0, 4 * speed, initial=3 * speed).simulate(t_eval=[0, 0.5, 4])
    assert result["m.position"] / speed == approx([0, 1.25, 2.25])


@pytest.mark.parametrize(("speed", "time"), [(2e-13, 5e12), (1.3e-9, 3e9), (4e-9, 0.2), (700, 3e-3)])
def test_a_spring_loads_a_contact_at_any_speed(speed, time):
    model = pv.Model().add(
        pv.VelocitySource("V", "a", "0", speed),
        pv.Spring("k", "a", "b", 4 / (speed * time)),
        pv.Friction("f", "b", "0", 6),
    )
    result = model.simulate(t_eval=time * np.array([0, 0.5, 1.4, 3]))
    assert result["k.force"] == approx([0, 2, 5.6, 6])


def test_a_slow_stage_sticks_and_slips():
    model = block(0, 4e-9, 0, 6e-9).add(pv.VelocitySource("V", "d", "0", 5e-11), pv.Spring("k", "d", "a", 50))
    # The slip is a swing at 5 rad/s about the sliding force, and ends as far below it as it began above.
    lasts = 2 * (np.pi - np.arctan(5 * 2e-9 / (50 * 5e-11))) / 5
    assert model.simulate(4).events["f"].t == approx([2.4, 2.4 + lasts])


def test_a_contact_with_no_mass_holds_a_spring_up_to_breakaway():
    model = pv.Model().add(
        pv.VelocitySource("V", "a", "0", 0.5),
        pv.Spring("k", "a", "b", 20),
        pv.Friction("f", "b", "0", 4, 0, 6),
    )
    result = model.simulate(1, t_eval=[0.3, 0.59, 0.61, 1])
    assert result["k.force"] == approx([3, 5.9, 4, 4])
    assert result.events["f"].t == approx([0.6])


def test_a_contact_that_its_neighbour_holds_does_not_slide():
    result = block("4*t", 4).add(pv.Friction("g", "a", "0", 2)).simulate(3)
    for name in "fg":
        assert result.events[name].t == approx([1.5])


def test_a_parcel_rides_a_belt_that_starts_as_a_raised_cosine():
    model = pv.Model().add(
        pv.VelocitySource("belt", "a", "0", "3*(1 - cos(5*t))"),
        pv.Friction("f", "a", "b", 400),
        pv.Spring("k", "a", "b", 30),
        pv.Mass("m", "b", 2),
    )
    result = model.simulate(4)
    assert result["f.force"] == approx(30 * np.sin(5 * result.t), abs=1e-5)
