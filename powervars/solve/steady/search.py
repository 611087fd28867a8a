"""The point at which nothing changes any more, or the reason that there is none."""

import warnings

import numpy as np
import sympy as sp

from elements.core.errors import listing
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.linear.fractions import is_small
from powervars.solve.periodic.periods import periods_in, state_turns
from powervars.solve.problem import Problem
from powervars.solve.speed_scale import steady_scales
from powervars.solve.steady.affine import is_stiff, rest_in_fractions, settle_linear
from powervars.solve.steady.approach import (
    Approach,
    NoSteadyState,
    cycling,
    refuse_switching_cycle,
    require_reached,
)
from powervars.solve.steady.dynamics import Held, HeldDynamics
from powervars.solve.steady.nonlinear import by_creeping, settle_nonlinear
from powervars.solve.steady.relaxation import Iterate, relax

# A share of the states that is clear of round-off, and too small to show.
ASIDE = 1e-12


def steady_point(
    problem: Problem,
    evaluator: Evaluator,
    t: float,
    x: Array,
    held: Held,
    any_point: bool = False,
    near: bool = False,
    reached: bool = False,
) -> tuple[Array, Array]:
    """The states and relations at rest, for constant inputs. Conserved quantities keep their values at x.

    Each of `held` is an expression that is kept at a value, as if by a source that is then taken away.
    If `any_point` will do, one is taken that no run reaches, should there be no other. x is `near` if it is
    the rest under slightly different values. If the rest must be `reached`, a run that keeps to a limit cycle
    is refused. The evaluator is left with the speed scales that suit the point.
    """
    evaluator.system.refuse_triggers("The search for a steady state")
    flow = HeldDynamics(problem, evaluator, t, held)
    x, relations = _rest(flow, x, evaluator.event_iteration(t, x), any_point, near, reached)
    if flow.frozen:
        return x, relations
    if scales := steady_scales(problem, evaluator, t, x, relations):
        evaluator.set_numbers(scales)
        x, relations = _rest(flow, x, evaluator.event_iteration(t, x, relations), any_point, True, False)
    return _agreeing(evaluator, t, x, relations)


def _agreeing(evaluator: Evaluator, t: float, x: Array, relations: Array) -> tuple[Array, Array]:
    """Event iteration gives its last try where it finds no fixed point.

    At a rest on a kink, as of a full battery's charger, round-off alone can cause that. It is then gone a few
    digits to one side.
    """
    if not len(relations):
        return x, relations
    from powervars.solve.integrate.driver import chattering_relation

    if (culprit := chattering_relation(evaluator.instance, t, x, relations)) is None:
        return x, relations
    for aside in x * (1 + ASIDE * np.random.default_rng(0).uniform(-1, 1, (8, len(x)))):
        if chattering_relation(evaluator.instance, t, aside, relations) is None:
            return aside, evaluator.event_iteration(t, aside, relations)
    raise NoSteadyState(
        f"The model has no steady state: {evaluator.system.origins[culprit]} switches back and forth "
        "without end. Give its law some hysteresis, or a steep slope in place of the jump."
    )


def _rest(
    flow: HeldDynamics, x: Array, relations: Array, any_point: bool, near: bool, reached: bool
) -> tuple[Array, Array]:
    if not len(x):
        return x, relations
    problem, evaluator = flow.problem, flow.evaluator
    with np.errstate(all="ignore"):
        start = flow.at(x, relations)
        exact = evaluator.system.linear and not flow.held and is_small(evaluator.system)
        exact = exact and bool(np.isfinite(start.rates).all())
        if exact and is_stiff(start) and (rest := rest_in_fractions(flow, start)) is not None:
            return rest, relations
        end, moving, run = (
            (*settle_linear(flow, start), None)
            if evaluator.system.affine
            else settle_nonlinear(flow, start, any_point, near)
        )
        # A state that rests at zero, as across a balanced bridge, is all round-off and seems to move.
        if exact and moving.any() and (rest := rest_in_fractions(flow, start)) is not None:
            return rest, relations
        if moving.any() and (crept := by_creeping(flow, start, any_point)):
            end, moving = crept, np.zeros_like(moving)
        if reached and run and not run.rested and not moving.any():
            require_reached(flow, run.samples, end)
        if any_point and not near and moving.any() and run and (around := _around_cycle(flow, start, run)):
            flow.frozen = True
            return around.x, around.relations
    if moving.any():
        if run:
            refuse_switching_cycle(flow, run.samples)
        shown = {store.variable: store.shown for store in problem.derivation.states}
        names = [shown.get(name, name) for name, drifts in zip(evaluator.system.states, moving) if drifts]
        # Only of a linear model does a failed search prove that there is none.
        verdict = (
            f"The model has no steady state: {listing(names)} would never stop changing. Add"
            if evaluator.system.affine
            else f"No steady state was found: from this start, {listing(names)} did not stop changing. If "
            "the model has one, give initial values near it. If not, add"
        )
        raise NoSteadyState(
            f"{verdict} what holds it back (a damper, a spring, a leak), or balance the sources. "
            f"To linearise it, use at='start'.{_periodic_advice(flow, x)}"
        )
    flow.require_held(end)
    return end.x, end.relations


def _around_cycle(flow: HeldDynamics, start: Iterate, run: Approach) -> Iterate | None:
    """A relaxation oscillator has no rest. What it swings stays as it begins, and all else settles."""
    problem, system = flow.problem, flow.evaluator.system
    if not system.modes or not (places := np.flatnonzero(cycling(flow, run.samples))).size:
        return None
    held = [(sp.Symbol(system.states[k]), start.x[k]) for k in places]
    around = HeldDynamics(problem, flow.evaluator, flow.t, held)
    around.frozen = True
    sizes = np.maximum(np.abs(start.x), run.scales)
    end, moving = relax(around, around.at(start.x, start.relations), sizes, stable=True)
    if moving.any():
        return None
    cure = "Add uic to .tran, with .ic," if problem.is_netlist else "Use start='rest', or an earlier result,"
    warnings.warn(
        "The model's switches never come to rest, so it has no operating point. The run starts with "
        f"{listing([problem.derivation.states[k].shown for k in places])} as given, or at zero, and all else "
        f"settled. {cure} to choose the start.",
        stacklevel=2,
    )
    return end


def _periodic_advice(flow: HeldDynamics, x: Array) -> str:
    """A periodic start needs a period, from the laws or from an angle that they read."""
    problem = flow.problem
    if any(periods_in((formula for _, formula in problem.variant.own.periodic.timed), problem.numbers)):
        return " If it settles into a cycle, simulate it with start='periodic'."
    if state_turns(problem, flow.evaluator, flow.t, x):
        return " If it is turned at a set speed, simulate it with start='periodic' and the period of a turn."
    return ""
