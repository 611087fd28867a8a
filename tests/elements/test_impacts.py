"""Rigid stops, against Newton's law of restitution."""

import math

import numpy as np
import pytest
from pytest import approx

import powervars as pv


def ball(restitution, *parts, force=16):
    stop = pv.HardStop("floor", "a", "0", gap=4, restitution=restitution)
    return pv.Model().add(pv.Mass("m", "a", 2), pv.ForceSource("F", "a", "0", force), stop, *parts)


@pytest.mark.parametrize("restitution", [0, 0.5, 0.9])
def test_a_ball_rests_after_endless_bounces(restitution):
    result = ball(restitution).simulate(25)
    impacts = result.events["floor"].t
    assert impacts[0] == approx(1)
    assert impacts[-1] == approx((1 + restitution) / (1 - restitution), rel=1e-6)
    assert result["m.position"].max() == approx(4, rel=1e-9)
    assert [result[name][-1] for name in ("m.position", "m.velocity", "floor.force")] == approx([4, 0, 16])
    account = result.energy()
    assert account.elements["dissipated"]["floor"] == approx(64)
    assert abs(account.error).max() < 1e-7


def test_a_long_run_keeps_its_small_bounces():
    # The tenth flight lasts 2/1024 s, and is 4/1024**2 m high.
    top = 3 - 3 / 1024
    assert 4 - ball(0.5).simulate(t_eval=[top, 1e6])["m.position"][0] == approx(4 / 1024**2, rel=1e-6)


def test_a_body_at_rest_leaves_when_the_load_turns():
    result = ball(0.5, force="16 if t < 5 else -6").simulate(t_eval=[4.9, 7])
    assert result["m.position"] == approx([4, 4 - 6])


@pytest.mark.parametrize("seed", range(3))
def test_a_collision_through_a_lever_conserves_momentum(seed):
    m1, m2, m3, n, speed, e = np.random.default_rng(seed).uniform(0.2, [5, 5, 5, 3, 4, 1])
    model = pv.Model().add(
        pv.Mass("m1", "a", m1, initial=speed),
        pv.HardStop("hit", "a", "b", gap=0.1, restitution=e),
        pv.Mass("m2", "b", m2),
        pv.Lever("lever", ("c", "0"), ("b", "0"), n),
        pv.Mass("m3", "c", m3),
    )
    result, m2 = model.simulate(2), m2 + n**2 * m3
    assert result["v(a)"][-1] == approx(speed * (m1 - e * m2) / (m1 + m2))
    assert result["v(b)"][-1] == approx(speed * m1 * (1 + e) / (m1 + m2))
    assert result["hit.work"][-1] == approx((1 - e**2) * m1 * m2 / (m1 + m2) * speed**2 / 2)


def test_an_impact_runs_down_a_row_of_balls():
    balls = [pv.Mass(f"m{k}", f"n{k}", 0.3, initial=2 * (k == 0)) for k in range(4)]
    stops = [pv.HardStop(f"s{k}", f"n{k}", f"n{k + 1}", gap=0.5 * (k == 0), restitution=1) for k in range(3)]
    result = pv.Model().add(*balls, *stops).simulate(1)
    assert [result[f"v(n{k})"][-1] for k in range(4)] == approx([0, 0, 0, 2], abs=1e-9)


def test_a_stack_comes_to_rest_and_does_not_creep():
    upper = pv.Mass("n", "b", 30), pv.ForceSource("G", "b", "0", 240)
    model = ball(0.5, *upper, pv.HardStop("between", "b", "a", gap=0.5, restitution=0.3))
    result = model.simulate(t_eval=[1000])
    assert np.ravel(result.values(["m.position", "n.position", "floor.force"])) == approx([4, 4.5, 256])


def test_an_impact_frees_a_block_that_friction_holds():
    model = pv.Model().add(
        pv.Mass("hammer", "a", 2, initial=3),
        pv.HardStop("hit", "a", "b", gap=0.3, restitution=0),
        pv.Mass("block", "b", 4),
        pv.Friction("ground", "b", "0", 12),
    )
    assert model.simulate(2)["block.position"][-1] == approx(6 * 1**2 / 2 / 12)


def test_a_spring_swings_a_mass_against_a_wall():
    model = pv.Model().add(
        pv.Mass("m", "a", 2, initial=-3),
        pv.Spring("k", "a", "0", 8),
        pv.HardStop("wall", "a", "0", restitution=0.5),
    )
    impacts = model.simulate(5).events["wall"]
    assert impacts.t[-3:] == approx(math.pi / 2 * np.arange(1, 4))
    assert impacts["m.velocity"][-3:] == approx([-1.5, -0.75, -0.375])


def test_what_cannot_be_an_impact_is_refused():
    with pytest.raises(pv.PowervarsError, match="rigid or springy"):
        pv.HardStop("stop", "a", "0", 1e4, restitution=0.5)
    stop = pv.HardStop("stop", "a", "0", gap=2, restitution=0.5)
    with pytest.raises(pv.PowervarsError, match="stop.*stiffness"):
        pv.Model().add(pv.ForceSource("F", "a", "0", 3), pv.Damper("b", "a", "0", 2), stop).simulate(5)


def test_a_resting_body_falls_once_it_no_longer_touches():
    """It falls at 8 m/s^2, for 0.2 s."""
    model = ball(0.5)
    rested = model.simulate(9)
    assert model.simulate(9.2, start=rested, params={"floor.gap": 5})["m.position"][-1] == approx(4.16)
    with pytest.raises(pv.PowervarsError, match=r"floor.position starts at 4, above floor.gap = 3"):
        model.simulate(9.2, start=rested, params={"floor.gap": 3})
    lifted = ball(0.5, pv.When("lift", "t > 9", "m.position = 2"))
    assert lifted.simulate(9.2)["m.position"][-1] == approx(2.16)


def test_a_rigid_stop_moves_by_a_source_and_not_by_its_gap():
    model = pv.Model().add(pv.Mass("m", "a", 2), pv.HardStop("f", "a", "0", gap="3 - 2*t", restitution=0.5))
    with pytest.raises(pv.PowervarsError, match=r"f is rigid, so its gap must be constant.*PositionSource"):
        model.simulate(4)


@pytest.mark.parametrize("dt", [None, 0.3])
@pytest.mark.parametrize("force", [3, 16, 29, 41])
def test_an_impact_that_stops_the_run_counts_its_loss(force, dt):
    model = ball(0.75, force=force)
    stopped = model.simulate(5, dt=dt, events=pv.Event("m.velocity < 0", stop=True))
    assert stopped["floor.work"][-1] == approx((1 - 0.75**2) * 4 * force)
    assert stopped.energy().stored[-1] == approx(0.75**2 * 4 * force)
    assert model.simulate(30, start=stopped)["floor.work"][-1] == approx(4 * force)
