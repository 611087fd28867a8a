"""A condition that flips without end is made a steep, smooth step, along which the solution can slide."""

from dataclasses import replace

import numpy as np

from elements.pieces import Array
from powervars.derive.derivation import derive
from powervars.solve.probe import Probe
from powervars.solve.problem import Problem
from powervars.solve.request import Request
from powervars.solve.running import Samples, run

MOST_SOFTENINGS = 64
# The width of the step, as a share of the range of its margin.
WIDTH = 1e-7


def run_through_chatter(
    problem: Problem, request: Request, probe: Probe, x0: Array, integrals: tuple[str, ...] = ()
) -> tuple[Problem, Probe, Samples]:
    """The run, with the problem and the probe that it took."""
    samples = run(problem, request, probe, x0, integrals)
    for _ in range(MOST_SOFTENINGS):
        if samples.chatter is None or (softer := _softened(problem, samples, samples.chatter)) is None:
            break
        problem, probe = softer, Probe(softer.system, softer.numbers, probe.inputs)
        samples = run(problem, request, probe, x0, integrals)
    return problem, probe, samples


def _softened(problem: Problem, samples: Samples, flag: int) -> Problem | None:
    system, derivation = problem.system, problem.derivation
    if flag >= len(system.conditions):
        return None
    culprit = system.conditions[flag]
    if any(mode.origin == culprit.origin for mode in system.modes):
        return None
    margins = samples.probe.signals([culprit.margin], samples.t, samples.x, samples.flags)
    width = WIDTH * float(np.abs(margins).max(initial=WIDTH / 10))
    mirrored = culprit.margin, -culprit.margin
    alike = [
        other.name
        for other in system.conditions
        if other.origin == culprit.origin and other.margin in mirrored
    ]
    variant = derivation.variant._replace(softened=derivation.variant.softened.union(alike))
    numbers = problem.numbers | {f"{name}.width": width for name in alike}
    return replace(problem, derivation=derive(derivation.flat, variant), numbers=numbers)


def softening_notes(problem: Problem) -> list[str]:
    origins = sorted(
        {name.rpartition(".")[0].removesuffix(".value") for name in problem.derivation.variant.softened}
    )
    return [
        f"{origin} slides along its switching point, so its switch was made a steep, smooth step."
        for origin in origins
    ]
