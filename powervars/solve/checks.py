"""See that a run can be trusted. A fault that is found afterwards cuts the samples short there."""

from itertools import pairwise

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import require_finite_start
from powervars.solve.initial.states import stores_before
from powervars.solve.integrate import FIXED
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.ranges import require_in_range
from powervars.solve.roots import ROOT_SLACK
from powervars.solve.samples import Samples

MOST_MODES_CHECKED = 8
# A store has jumped if a switch changes it by more than this share of its range. Fixed steps overshoot.
GAP, FIXED_GAP = 1e-4, 0.1
MOST_PATTERNS = 32


def step_note(options: Options, evaluator: Evaluator, t: float, x: Array, relations: Array) -> str | None:
    """Refuse a fixed step that is unstable at this point. If no step would be stable, say so."""
    from powervars.solve.integrate.stability import check_step

    if not len(x):
        return None
    kicked = np.array([name in evaluator.system.kicked for name in evaluator.system.states])
    return check_step(str(options.method), options.dt or 0.0, evaluator.jacobian(t, x, relations), kicked)


def check_start(problem: Problem, evaluator: Evaluator, t: float, x: Array, start: str | None) -> None:
    """A jump must be finite. A tank has no law for what is above its rim, nor a table past its end."""
    if start != "steady":
        require_finite_start(problem.derivation, evaluator, t, x, stores_before(problem))
    if problem.derivation.parameters.tables:
        require_in_range(evaluator, t, x, evaluator.event_iteration(t, x), "At the start")
    for pair in problem.derivation.ceilings:
        check_ceiling(pair, evaluator, t, x)


def check_ceiling(pair: tuple[sp.Expr, sp.Expr], evaluator: Evaluator, t: float, x: Array) -> None:
    value, most = evaluator.at(pair, t, x, evaluator.event_iteration(t, x))
    if value > most + ROOT_SLACK * abs(most):
        raise PowervarsError(f"{pair[0]} starts at {value:g}, above {pair[1]} = {most:g}. Lower it.")


def check_later_steps(problem: Problem, options: Options, samples: Samples) -> None:
    """A contact, a diode or a hardening spring can make a model stiffer than it was at the start."""
    changes = np.flatnonzero((samples.relations[1:] != samples.relations[:-1]).any(axis=1)) + 1
    _, firsts = np.unique(samples.relations[changes], axis=0, return_index=True)
    rows = np.sort(changes[firsts])[:MOST_MODES_CHECKED].tolist()
    # Near zero, a root's slope is as steep as you like, and the steps there do no harm.
    if samples.x.size and not problem.derivation.radicands:
        # An error that has grown is largest where the steps turn stable again. The fourth difference that
        # shows it begins a few steps earlier.
        x = np.nan_to_num(samples.x).clip(-1e30, 1e30)
        for values in (x, np.diff(x, min(4, len(x) - 1), axis=0)):
            rows += sorted(set(np.abs(values).argmax(axis=0).tolist()))[:MOST_MODES_CHECKED]
    for row in rows:
        if np.abs(samples.x[row]).max(initial=0) < 1e30:
            step_note(options, samples.evaluator, samples.t[row], samples.x[row], samples.relations[row])


def check_switches(samples: Samples) -> None:
    """If a switch makes a dependent store jump, the states should jump too, and no stepper does that."""
    evaluator, crossings = samples.evaluator, samples.crossings
    stores = list(map(sp.Symbol, evaluator.system.switched_stores))
    if crossings is None or not len(crossings.time):
        return
    undone, x = crossings.relations.copy(), crossings.x[:, : len(evaluator.system.states)]
    undone[np.arange(len(undone)), crossings.relation] = crossings.value == 0
    after = np.array(evaluator.signals(stores, crossings.time, x, crossings.relations))
    before = np.array(evaluator.signals(stores, crossings.time, x, undone))
    history = samples.signals(stores)
    sizes = np.abs(np.hstack([after, before, history])).max(axis=1, keepdims=True)
    sudden = (np.abs(after - before) > (FIXED_GAP if samples.method in FIXED else GAP) * sizes).any(axis=0)
    if sudden.any():
        time, origin = crossings.time[sudden][0], evaluator.system.origins[crossings.relation[sudden][0]]
        reason = (
            f"At t = {time:.6g} s, {origin} switches and forces stores that are tied to it to jump. "
            "Put a small resistance or a damper between them."
        )
        samples.fail(int(samples.t.searchsorted(time)), reason)


def check_feedback(samples: Samples) -> None:
    """A switch can leave a loop on a solution that is still exact but no longer stable, unseen by a stepper.

    Each pattern of conditions is tried amid its longest stretch. A run may start unstable by choice.
    """
    from powervars.solve.initial.branches import first_abandoned

    system = samples.evaluator.system
    patterns = np.unique(samples.relations[:, : len(system.origins)], axis=0, return_inverse=True)[1].ravel()
    edges = [0, *np.flatnonzero(np.diff(patterns)) + 1, len(patterns)]
    # A leap from rail to rail may pass through an unstable pattern, for an instant.
    instant = 1e-9 * np.ptp(samples.t)
    stretches = sorted((samples.t[end - 1] - samples.t[first], first, end) for first, end in pairwise(edges))
    middles = {patterns[first]: int(first + end - 1) // 2 for time, first, end in stretches if time > instant}
    rows = sorted({len(patterns) - 1, *list(middles.values())[:MOST_PATTERNS]})
    if (row := first_abandoned(samples, rows)) is not None:
        origins = listing(dict.fromkeys(law.origin for each in system.feedback for law in each.lags))
        samples.fail(
            row,
            f"By t = {samples.t[row]:.6g} s, positive feedback has made the solution for {origins} unstable, "
            "and the solver cannot tell when it leaves. Add a small store to that loop, such as a capacitor.",
        )


def check_resets(samples: Samples, options: Options) -> None:
    """Resets that come ever faster (Zeno behaviour) stop only when one is missed. The rest is wrong."""
    if (log := samples.firings) is None:
        return
    for place, trigger in enumerate(samples.evaluator.system.triggers):
        times = np.unique(log.time[log.relation == -1 - place])
        if trigger.action or len(times) < 3:
            continue
        gaps, last = np.diff(times), times[-1]
        finest = 10 * (options.dt or 0) if samples.method in FIXED else 1e-5 * (last - options.t0)
        if gaps[-1] < min(finest, gaps.max() / 10, (samples.t.max(initial=last) - last) / 20):
            samples.fail(
                int(samples.t.searchsorted(last, "right")),
                f"By t = {last:.6g} s, {trigger.origin} fires ever more quickly, too quickly to follow. For "
                "a body that bounces to rest, use a HardStop with a restitution, or a statement to end it. "
                "To count a HardStop's bounces, read its events, or give the condition a least speed.",
            )
