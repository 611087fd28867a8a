"""Regularisation: a condition that flips without end becomes a steep, smooth step that can be slid along."""

from dataclasses import replace

import numpy as np

from elements.inputs.pieces import Array
from powervars.derive.variables import width
from powervars.solve.evaluator import Evaluator
from powervars.solve.integrate import FIXED
from powervars.solve.options import Options
from powervars.solve.problem import Problem
from powervars.solve.run import run
from powervars.solve.samples import Samples

MOST_REGULARISATIONS = 64
# The width of the step, as a share of the range of its zero-crossing function.
WIDTH = 1e-7
NARROWING, MOST_NARROWINGS, TOLERANCE = 10.0, 12, 1e-6
UNSETTLED = (
    "A law switches back and forth without end, and the result depends on how sharp the switch is. "
    "Give it some hysteresis, or a steep slope in place of the jump."
)


def run_through_chatter(
    problem: Problem, options: Options, evaluator: Evaluator, x0: Array, integrals: tuple[str, ...] = ()
) -> tuple[Problem, Evaluator, Samples]:
    """The run, with the problem and the evaluator that it took."""
    return through_chatter(
        problem, options, evaluator, x0, integrals, run(problem, options, evaluator, x0, integrals)
    )


def through_chatter(
    problem: Problem,
    options: Options,
    evaluator: Evaluator,
    x0: Array,
    integrals: tuple[str, ...],
    first: Samples,
) -> tuple[Problem, Evaluator, Samples]:
    """The same, after a first attempt."""
    found = problem, evaluator, (samples := first)
    if samples.chatter is None and not problem.derivation.variant.regularised:
        return found

    def attempt(bound: Problem) -> tuple[Problem, Evaluator, Samples]:
        fresh = Evaluator(bound.variant.own, bound.numbers, evaluator.inputs, bound.relations)
        if fresh.system.followed:
            from powervars.solve.initial.branches import stable_solution

            bound.relations.update(zip(fresh.system.relations, stable_solution(fresh, options.t0, x0)))
        return bound, fresh, run(bound, options, fresh, x0, integrals)

    for _ in range(MOST_REGULARISATIONS):
        if samples.chatter is None or (softer := _regularised(found[0], samples, samples.chatter)) is None:
            break
        found = attempt(softer)
        samples = found[2]
    if samples.failure or options.method in FIXED or not found[0].derivation.variant.regularised:
        return found
    # A regularised run counts only if the width no longer matters.
    wide = attempt(_scaled(found[0], NARROWING))[2]
    for _ in range(MOST_NARROWINGS):
        if found[2].failure:
            break
        if not wide.failure and _agree(wide, found[2]):
            return found
        wide, found = found[2], attempt(_scaled(found[0], 1 / NARROWING))
    first.failure = first.failure or UNSETTLED
    return problem, evaluator, first


def _scaled(problem: Problem, factor: float) -> Problem:
    names = problem.derivation.widths
    return replace(
        problem, numbers=problem.numbers | {name: factor * problem.numbers[name] for name in names}
    )


def _agree(wide: Samples, narrow: Samples) -> bool:
    """The error is in proportion to the width. A state that is nothing but that error shrinks with it."""
    _, rows, others = np.intersect1d(wide.t, narrow.t, return_indices=True)
    before, after = wide.x[rows], narrow.x[others]
    gap, size = (np.abs(values).max(axis=0, initial=0) for values in (before - after, after))
    return bool(((gap <= NARROWING * TOLERANCE * size) | (gap >= NARROWING / 2 * size)).all())


def _regularised(problem: Problem, samples: Samples, relation: int) -> Problem | None:
    system, derivation = problem.system, problem.derivation
    if relation >= len(system.conditions):
        return None
    culprit = system.conditions[relation]
    if any(mode.origin == culprit.origin for mode in system.modes):
        return None
    zero_crossings = samples.signals([culprit.zero_crossing])
    # A condition that chatters from the start has shown no range. Too wide a step is narrowed later.
    seen = float(np.abs(zero_crossings).max(initial=0))
    size = WIDTH * (seen if seen > 1e-12 else 1.0)
    mirrored = culprit.zero_crossing, -culprit.zero_crossing
    alike = [
        other.name
        for other in system.conditions
        if other.origin == culprit.origin and other.zero_crossing in mirrored
    ]
    variant = derivation.variant._replace(regularised=derivation.variant.regularised.union(alike))
    numbers = problem.numbers | {width(name): size for name in alike}
    return replace(problem, variant=problem.model.variant(variant), numbers=numbers)


def regularisation_notes(problem: Problem) -> list[str]:
    origins = sorted(set(problem.derivation.widths.values()))
    return [
        f"{origin} slides along its switching point, so its switch was made a steep, smooth step."
        for origin in origins
    ]
