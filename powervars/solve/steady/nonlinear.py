"""The rest of a nonlinear model. It can have many, so the model is run, to see which one it makes for."""

from dataclasses import replace
from typing import Any

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.steady.approach import (
    Approach,
    run_towards_rest,
)
from powervars.solve.steady.balance import balances
from powervars.solve.steady.dynamics import HeldDynamics
from powervars.solve.steady.limiting import by_limited_newton
from powervars.solve.steady.relaxation import (
    ASKEW,
    Iterate,
    divergence,
    relax,
    shifted_solver,
)
from powervars.solve.steady.stability import growing_modes
from powervars.solve.steady.transient import fastest_rate

# Steps times states. Where any rest will do, a run gets this long to choose among them.
BRIEF_WORK = 20_000
_LATCHING_STEPS = 2000


def _relax_from(
    flow: HeldDynamics, start: Iterate, sizes: Array, stable: bool, near: bool = False
) -> tuple[Iterate, Any]:
    """A long step can leap over a pole, as to a levitated ball's rest beyond its magnet."""
    end, moving = relax(flow, start, sizes, stable, near)
    slight = (np.abs(end.x) <= 1e-10 * sizes) & (end.x != 0)
    if flow.problem.derivation.dry_contacts and slight.any() and not moving.any():
        # A contact keeps the trace of speed with which it stuck, and the other states would balance that.
        end, moving = relax(flow, flow.at(np.where(slight, 0.0, end.x), end.relations), sizes, stable, True)
    return end, (end.x != start.x) if not moving.any() and flow.pole_between(start, end) else moving


def _powered(flow: HeldDynamics, rest: Iterate, singular: Any) -> Iterate:
    """No run leaves a rest at which a rate is infinite, as a constant-power load's is at 0 V.

    So those states start at the supply's level. If they collapse from there, as they may if the supply is a
    current, they start at the highest level from which they still rise.
    """
    supply = max(flow.evaluator.levels(flow.t), key=abs, default=0.0) or 1.0

    def at(level: float) -> Iterate:
        return flow.at(np.where(singular, level, rest.x), rest.relations)

    start = at(supply)
    if not _relax_from(flow, start, np.maximum(np.abs(start.x), flow.least_sizes()), True)[1].any():
        return start
    levels = map(at, supply * np.geomspace(1e5, 1e-3, 400))
    return next((point for point in levels if (point.rates * point.x > 0)[singular].all()), start)


def settle_nonlinear(
    flow: HeldDynamics, start: Iterate, any_point: bool, near: bool
) -> tuple[Iterate, Any, Approach | None]:
    """From where a true run ends, or else from the start. A point that repels is the last resort."""
    if (singular := ~np.isfinite(start.rates) & (start.x == 0)).any():
        start = _powered(flow, start, singular)
    sizes = np.maximum(np.abs(start.x), flow.least_sizes())
    any_point &= not flow.evaluator.system.modes
    # A sweep keeps to its branch, and a netlist's operating point is any solution, as in SPICE.
    brief = any_point and not (near or flow.problem.is_netlist)
    run = run_towards_rest(flow, start, BRIEF_WORK // len(sizes) + 1) if brief else None
    if any_point and not (run and run.rested):
        found = _any_rest(flow, start, sizes, near)
        if found and not _depends_on_path(flow, start, found):
            return found, np.zeros(len(sizes), bool), None
    run = run if run and run.rested else run_towards_rest(flow, start)
    return *_settle_after(flow, start, sizes, run, any_point), run


def _any_rest(flow: HeldDynamics, start: Iterate, sizes: Array, near: bool) -> Iterate | None:
    """If it can be had, one that nothing runs away from, other than by swinging."""
    if near:
        # A point on the way may seem to repel, so only the end is tested.
        end, moving = _relax_from(flow, start, sizes, stable=False, near=True)
        if not moving.any() and not divergence(end.jacobian):
            return end
    end, moving = _relax_from(flow, start, sizes, stable=True, near=near)
    if not moving.any():
        return end
    if found := by_limited_newton(flow, start):
        # A latch comes to rest somewhere else, and an oscillator never does.
        if divergence(found.jacobian) and (run := run_towards_rest(flow, start, _LATCHING_STEPS)):
            end, moving = _relax_from(flow, run.point, run.scales, stable=True)
            return found if moving.any() else end
        return found
    # A ring oscillator swings away from its only rest. A latch's middle has a mode that does not swing.
    end, moving = _relax_from(flow, start, sizes, stable=False)
    swings = not moving.any() and (rates := growing_modes(end.jacobian)[0]).size and rates.imag.all()
    return end if swings else None


def _depends_on_path(flow: HeldDynamics, start: Iterate, end: Iterate) -> bool:
    """Whether the states have moved along a line of rests, as a long step into a dead zone does.

    Only a run tells where they stop on it.
    """
    pace = ASKEW * 1e-14 * fastest_rate(end.jacobian)
    if flow.problem.is_netlist or (solve := shifted_solver(end.jacobian, pace)) is None:
        return False
    moved = end.x - start.x
    return bool(np.abs(pace * solve(pace * solve(moved))).max() > 1e-6 * np.abs(moved).max())


def _settle_after(
    flow: HeldDynamics, start: Iterate, sizes: Array, run: Approach | None, any_point: bool
) -> tuple[Iterate, Any]:
    attempts = [(start, sizes, stable) for stable in (True, False)]
    if run:
        point, scales, rested, _ = run
        if rested:
            end, moving = relax(flow, point, scales, stable=True)
            # Friction that sticks leaves speeds of round-off, which no step can remove.
            stuck = flow.evaluator.system.modes and moving.any()
            # So does a start that was at rest already. A true drift goes far in steps this long.
            drifted = ~(np.abs(end.x - point.x) <= 1e-9 * scales)
            return (point, np.zeros_like(moving)) if stuck else (end, moving & drifted)
        attempts.insert(0, (point, scales, True))
    failures = []
    for attempt in attempts:
        end, moving = _relax_from(flow, *attempt)
        if not moving.any():
            return end, moving
        failures.append((end, moving))
    # A stable point that the run does not reach is not its steady state. An unstable one is refused later.
    for end in balances(flow, start):
        if (any_point or growing_modes(end.jacobian)[0].size) and not flow.pole_between(start, end):
            return end, np.zeros_like(moving)
    return failures[-2]


def by_creeping(flow: HeldDynamics, start: Iterate, any_point: bool) -> Iterate | None:
    """A slow drive moves a contact in more jerks than a run can follow. With no breakaway it creeps instead.

    What sliding friction holds at the end, the greater static friction holds too.
    """
    problem, evaluator = flow.problem, flow.evaluator
    lowered = {
        own["limit"]: evaluator.numbers[own["coulomb"]]
        for own in (part.parameters for part in problem.derivation.dry_contacts)
        if {own.get("limit"), own.get("coulomb")} <= evaluator.numbers.keys()
    }
    if lowered.items() <= evaluator.numbers.items():
        return None
    smooth = Evaluator(
        evaluator.compiled, {**evaluator.numbers, **lowered}, evaluator.inputs, evaluator.start
    )
    held = list(zip(flow.held, flow.targets))
    creep = HeldDynamics(replace(problem, numbers=problem.numbers | lowered), smooth, flow.t, held)
    end, moving, _ = settle_nonlinear(creep, creep.at(start.x, start.relations), any_point, False)
    return None if moving.any() else flow.at(end.x, end.relations)
