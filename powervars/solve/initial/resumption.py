"""The start of a run that goes on from the last sample of an earlier one."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from elements.core.errors import PowervarsError, UnknownName
from elements.core.expressions import symbol_names
from elements.inputs.pieces import Array
from powervars.derive.variables import offset
from powervars.solve.actions import Recording
from powervars.solve.checks import check_ceiling
from powervars.solve.initial.histories import carry_histories
from powervars.solve.initial.jumps import onto_constraints
from powervars.solve.problem import Problem
from powervars.solve.samples import Samples


def hand_over(
    ends: Callable[[Sequence[str]], list[Array]],
    earlier: Problem,
    samples: Samples,
    problem: Problem,
    t0: float,
) -> Array:
    """The states at t0. `ends` gives signals at the earlier run's last sample.

    The problem is given the preloads, the relations, the integrals and what is on its way through each delay.
    """
    _carry_preloads(earlier, problem)
    system, end = problem.system, samples.t[-1]
    # Integrals that can be asked for later need no repeat of the run now.
    integrals = [] if problem.earlier else list(problem.derivation.integrals)
    names = [*system.states, *system.slips, *integrals]
    try:
        last = {name: float(values[-1]) for name, values in zip(names, ends(names))}
    except UnknownName as error:
        raise PowervarsError(
            f"The earlier run lacks a state of this model, so this one cannot go on from it. {error}"
        ) from None
    problem.conditions = replace(problem.conditions, integrals={name: last[name] for name in integrals})
    problem.relations.update(samples.last_relations())
    for origin in {each.origin for each in earlier.system.triggers if each.time is not None}:
        problem.relations[f"{origin}._start"] += t0 - end
    problem.recordings = {name: Recording(each.state) for name, each in samples.recordings.items()}
    carry_histories(problem, t0, earlier, samples)
    x = np.array([last[name] for name in system.states])
    if system.slips and not (system.gaps or problem.derivation.geometry):
        # A source that now has another value shares out charge or momentum among the stores tied to it.
        x = onto_constraints(problem.evaluator(t0, t0), t0, x, last, ())
    for pair in problem.derivation.ceilings:
        if any(earlier.numbers.get(name) != problem.numbers.get(name) for name in symbol_names(pair[1])):
            check_ceiling(pair, problem.evaluator(t0, t0), t0, x)
    return x


def _carry_preloads(earlier: Problem, problem: Problem) -> None:
    """Initial values can leave a loop of springs with a preload, which is a constant and no state."""
    before, now = earlier.derivation.variant, problem.derivation.variant
    offsets = {
        name: gap for name, gap in earlier.placement.offsets.items() if name in problem.derivation.stores
    }
    variant = now._replace(shifted=frozenset(offsets), open_loops=before.open_loops)
    problem.variant = problem.model.variant(variant)
    problem.numbers = problem.numbers | {offset(name): gap for name, gap in offsets.items()}
    problem.placement = replace(problem.placement, offsets=offsets)
