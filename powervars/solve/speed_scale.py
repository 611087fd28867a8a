"""Friction tells rest from sliding by shares of a speed. A model far from it runs again at its own.

A gear with no inertia also has a scale of load, which is tiny unless a run fails at that.
"""

from dataclasses import replace

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.network.parts import Part
from powervars.solve.evaluator import Evaluator
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.run import run
from powervars.solve.samples import Samples

# The top speeds that a scale of 1 serves. Only a contact with no mass has an upper bound.
SLOWEST, FASTEST = 1e-3, 10.0
# A run that escapes says nothing of its scale.
LARGEST_SCALE = 1e4
MOST_RUNS = 4
# A scale of this many times the slip costs the force as many digits, eight, as round-off costs the slip.
STEADY_MARGIN = 10
# In shares of a scale: a slip that a stuck contact ignores, one that it resolves well, and round-off.
IGNORED, RESOLVED, ROUND_OFF = 1e-9, 1e-5, 1e-14


def _speeds(contacts: list[Part]) -> list[sp.Expr]:
    return [end for part in contacts for end in _ends(part)]


def _ends(part: Part) -> list[sp.Expr]:
    return [sp.S.Zero if node == "0" else sp.Symbol(f"v({node})") for node in part.nodes[0]]


def steady_scales(
    problem: Problem, evaluator: Evaluator, t: float, x: Array, relations: Array
) -> dict[str, float]:
    """The scales that do not suit a steady state: where sources creep, or a contact with no mass is fast."""
    derivation, scales = problem.derivation, {}
    contacts = derivation.dry_contacts
    if contacts and not derivation.variant.massless:
        # With the states at zero, only what a source drives has a speed, and so that is no round-off.
        driven, top = (np.abs(evaluator.at(_speeds(contacts), t, at, relations)).max() for at in (0 * x, x))
        if driven > 0 and 0 < top < SLOWEST:
            return {part.parameters["speed_scale"]: float(top) for part in contacts}
    for part in (derivation.parts[name] for name in derivation.variant.massless):
        if part.is_dry_contact:
            first, second = _ends(part)
            [slip], name = (
                np.abs(evaluator.at([first - second], t, x, relations)),
                part.parameters["speed_scale"],
            )
            if slip > evaluator.numbers.get(name, 1.0) * 2 / STEADY_MARGIN:
                scales[name] = STEADY_MARGIN * float(slip)
    return scales


def _load_scales(problem: Problem, samples: Samples) -> dict[str, float]:
    """The greatest load of each gear with no inertia, where a failed run has far exceeded its scale."""
    derivation, scales = problem.derivation, {}
    for part in (derivation.parts[name] for name in derivation.variant.massless if samples.failure):
        if name := part.parameters.get("load_scale"):
            [loads] = np.abs(np.nan_to_num(samples.signals([derivation.formula(part, "through1")])))
            # The last instants, in which the run failed, can hold a spike.
            top = loads[samples.t < samples.t[-1:] - 1e-3 * np.ptp(samples.t)].max(initial=0)
            if top > 10 * problem.numbers[name]:
                scales[name] = float(top)
    return scales


def _creep_scales(problem: Problem, t0: float, samples: Samples, top: float) -> dict[str, float]:
    """Finer scales for contacts that kept a slip too slow to see, for over a millionth of their travel."""
    relations, scales = samples.evaluator.system.relations, {}
    # A contact has no side if it has no mass, or is linearised.
    contacts = [part for part in problem.derivation.dry_contacts if f"{part.name}.side" in relations]
    durations = np.diff(samples.t, prepend=t0)
    ends = np.nan_to_num(samples.signals(_speeds(contacts))) if contacts else np.empty((0, 0))
    for part, first, second in zip(contacts, ends[::2], ends[1::2]):
        name, slip = part.parameters["speed_scale"], np.abs(first - second)
        # Unlike the drift of the integration, a true slip is constant, or has the force on its bound.
        side = samples.relations[:, relations.index(f"{part.name}.side")]
        kept = np.isclose(slip, np.roll(slip, 1), rtol=1e-3, atol=0) | (side != 0)
        kept &= (slip > ROUND_OFF * top) & (slip <= IGNORED * problem.numbers.get(name, 1.0))
        if slip[kept] @ durations[kept] > 1e-6 * np.maximum(abs(first), abs(second)) @ durations:
            scales[name] = float(slip[kept].max()) / RESOLVED
    return scales


def _nearby_speeds(problem: Problem, contact: Part) -> list[sp.Expr]:
    """Those of a contact's nodes, and of the far ends of the ports that meet them."""
    own = set(contact.nodes[0]) - {"0"}
    ports = (
        port for part in problem.derivation.parts.values() for port in part.nodes if own.intersection(port)
    )
    return [sp.Symbol(f"v({node})") for node in sorted({node for port in ports for node in port} - {"0"})]


def at_own_speed(
    problem: Problem, options: Options, evaluator: Evaluator, x0: Array, first: Samples
) -> tuple[Problem, Evaluator, Samples]:
    """The run that counts, after a first attempt, with the problem and the evaluator that it took."""
    derivation = problem.derivation
    contacts = derivation.dry_contacts
    if not contacts:
        return problem, evaluator, first
    massless = [part for part in contacts if part.name in derivation.variant.massless]
    instant = 1e-7 * (options.t1 - options.t0) if derivation.variant.massless else 0.0

    def kept_up(samples: Samples, speeds: list[sp.Expr]) -> float:
        """The most that is kept up for over an instant in all. With no mass, a wrong scale makes spikes."""
        tops = np.abs(np.nan_to_num(samples.signals(speeds))).max(axis=0, initial=0)
        durations = np.diff(samples.t, append=samples.t[-1:] if samples.failure else np.inf)
        order = np.argsort(-tops)
        return float(tops[order][np.cumsum(durations[order]) > instant].max(initial=0))

    def top_speed(speeds: list[sp.Expr], scale: float) -> float:
        """In the latest run. If that is far below the scale, the chosen times may have missed the motion."""
        top = kept_up(samples, speeds)
        if top < SLOWEST * scale and not options.keep_steps and (log := samples.crossings):
            top = max(top, kept_up(replace(samples, t=log.time, y=log.x, relations=log.relations), speeds))
        if top < SLOWEST * scale and not options.keep_steps and (options.t_eval is not None or options.dt):
            top = kept_up(run(problem, replace(options, keep_steps=True), evaluator, x0), speeds)
        return top

    names = [part.parameters["speed_scale"] for part in contacts]
    # A steady start holds only at the scales that found it.
    steady = {name: problem.numbers[name] for name in names if problem.numbers.get(name, 1.0) > 1}
    samples, scale = first, 1.0
    # A run at the wrong scale can misjudge its speeds, so each is held against the scale that it used.
    for _ in range(MOST_RUNS):
        top = top_speed(_speeds(contacts), scale)
        too_fast = top > FASTEST * scale and derivation.variant.massless and scale < LARGEST_SCALE
        scales = _load_scales(problem, samples) | _creep_scales(problem, options.t0, samples, top)
        if 0 < top < SLOWEST * scale or too_fast:
            scale = min(10 ** np.floor(np.log10(top)), LARGEST_SCALE)
            scales |= {name: max(scale, steady.get(name, 0.0)) for name in names}
        elif samples.failure and scale < SLOWEST * min(top, 1):
            # A creep has let go, as a geological fault does, and the fast slip's round-off looks like motion.
            scale = SLOWEST * top
            scales |= dict.fromkeys(names, scale)
        elif len(contacts) > 1 and not samples.failure:
            # With no mass, a stuck contact creeps by a share of its scale. That shows in a slow corner.
            for part in massless:
                own = problem.numbers.get(name := part.parameters["speed_scale"], 1.0)
                if ROUND_OFF * top < (near := top_speed(_nearby_speeds(problem, part), own)) < SLOWEST * own:
                    scales[name] = 10 ** np.floor(np.log10(near))
        if not scales:
            break
        problem = replace(problem, numbers=problem.numbers | scales)
        evaluator = Evaluator(problem.variant.own, problem.numbers, evaluator.inputs, problem.relations)
        samples = run(problem, options, evaluator, x0)
    return problem, evaluator, samples
