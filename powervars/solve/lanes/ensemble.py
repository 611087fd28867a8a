"""Which runs can share lanes, and their signals. Whatever is out of the ordinary is left to a single run."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import all_names, t
from elements.core.switching import raised
from elements.inputs.pieces import Array, Pieces
from elements.inputs.sampling import sample, sampleable
from elements.inputs.sources import as_input
from powervars.derive.shapes import Shaped, shaped, shapes_in
from powervars.derive.system import Loop
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import jump_times
from powervars.solve.integrate import ADAPTIVE
from powervars.solve.lanes.binding import Binder, Binding, Bound, level_of
from powervars.solve.lanes.exact import MOST_ENTRIES, ExactLanes
from powervars.solve.model import CompiledSystem
from powervars.solve.options import EXACT, PERIODIC, Options
from powervars.solve.problem import Problem

if TYPE_CHECKING:
    from powervars.solve.lanes.stepped import SteppedLanes

# The lanes' code is not rolled into loops, so a larger model would be slow to compile.
_MOST_BLOCKS = 2000
# A batch that cannot be finished is halved, down to this many runs.
_FEWEST = 8


@dataclass(frozen=True)
class Ensemble:
    """Runs that differ only in numbers. `expressions` are the signals to give, at `times`."""

    binding: Binding
    method: "ExactLanes | SteppedLanes"
    times: Array
    expressions: list[sp.Expr]

    def batches(self, columns: Mapping[str, Array]) -> Iterator[tuple[Any, list[Array]]]:
        """The places of some runs, with each signal by run and time. Runs that are left out must go alone."""
        bound, size = self.binding(columns), self.method.batch
        usual = np.flatnonzero(bound.usual)
        bound = bound.part(usual)
        pending = [slice(first, first + size) for first in range(0, len(usual), size)]
        while pending:
            runs = usual[batch := pending.pop()]
            if (signals := self.together(bound.part(batch))) is not None:
                yield runs, signals
            elif len(runs) > _FEWEST:
                middle = batch.start + _FEWEST * -(-len(runs) // (2 * _FEWEST))
                pending += [slice(batch.start, middle), slice(middle, batch.stop)]

    @cached_property
    def _names(self) -> list[str]:
        return sorted(all_names(self.expressions) - {t.name})

    @np.errstate(all="ignore")
    def together(self, part: Bound) -> list[Array] | None:
        """Each signal by run and time, or None if a run fails. They last until the thread's next call."""
        count, names = len(part.usual), [name for name in self._names if name not in part.numbers]
        empty = -count % self.method.vector
        filled = part.part([*range(count), *[0] * empty]) if empty else part
        if (variables := self.method.variables(names, filled, count)) is None:
            return None
        shape = len(self.times), count
        signals = [
            variables[each.name].T
            if each.is_Symbol and each.name in variables
            else sample(each, np.broadcast_to(self.times[:, None], shape), part.numbers | variables).T
            for each in self.expressions
        ]
        return signals if all(math.isfinite(signal.sum()) for signal in signals) else None


def ensemble(
    bind: Binder,
    example: dict[str, float],
    options: Options,
    outputs: Sequence[str],
    overridden: Collection[str],
    initial: Collection[Any],
    exact: bool = True,
) -> Ensemble | None:
    """For the runs that are like the `example`, or None if those must go one by one.

    `bind` makes a run's problem from the varied values. In all runs it gives the parameters that are
    `overridden`, and the `initial` values. Unless `exact`, a linear model is not worth lanes.
    """
    try:
        problem = bind(example)
        expressions = list(map(problem.derivation.reported, outputs))
        compiled = problem.variant.extended(problem.derivation.integrals_in(expressions), options.events)
        linear = compiled.system.affine and options.method in (None, EXACT)
        if not _is_smooth(problem, compiled, options) or (linear and not exact):
            return None
        binding = Binding(bind, example, problem, options, compiled.system, overridden, initial)
        own = Evaluator(compiled, problem.numbers, problem.pieces(options.t0, options.t1))
        if (shared := _with_shared_inputs(problem, own, example, binding.affected, options)) is None:
            return None
    except PowervarsError:
        return None
    times, system = options.t_eval, shared.system
    assert times is not None
    if linear:
        if not (system.affine and binding.plain) or system.input_rates:
            return None
        method = ExactLanes(shared.as_linear().system, shared.as_linear().inputs, options, times)
        return Ensemble(binding, method, times, expressions) if method.size <= MOST_ENTRIES else None
    loops = [block for block in system.blocks if isinstance(block, Loop)]
    solved = any(not loop.linear or len(loop.unknowns) > 1 for loop in loops)
    if solved or compiled.has_junctions or len(system.blocks) > _MOST_BLOCKS or options.method == EXACT:
        return None
    from powervars.solve.lanes.stepped import SteppedLanes

    stepwise = all(pieces.is_stepwise for pieces in own.inputs)
    stepped = SteppedLanes(shared, options, times, problem.variant.kinds, stepwise)
    return Ensemble(binding, stepped, times, expressions)


def _is_smooth(problem: Problem, compiled: CompiledSystem, options: Options) -> bool:
    """Whether a run is only steps: nothing happens at an instant, and nothing is checked afterwards."""
    system, derivation = compiled.system, problem.derivation
    instants = system.relations or system.triggers or system.delays or system.gaps or system.feedback
    checked = derivation.radicands or derivation.vapour_margins or derivation.parameters.tables
    ordinary = options.method in (None, ADAPTIVE, EXACT) and options.start != PERIODIC and not options.earlier
    moves = system.states and options.t_eval is not None and options.t_eval[-1] > options.t0
    return bool(ordinary and moves and not (instants or checked))


def _with_shared_inputs(
    problem: Problem, single: Evaluator, example: dict[str, float], varied: set[str], options: Options
) -> Evaluator | None:
    """The system whose inputs are the same in every run, if there is one and no input makes a state jump."""
    system, t0, t1 = single.system, options.t0, options.t1
    own = dict(zip(system.inputs, single.inputs))
    if any(each.impulses for each in single.inputs) or jump_times(single, t0, t1):
        return None
    changing, rated = dict[str, Shaped](), {source for source, _ in system.input_rates.values()}
    for name in system.inputs:
        if name in example:
            changing[name] = ((sp.Symbol(level_of(name)), sp.S.One),)
        elif not varied.isdisjoint((source := problem.inputs[name]).parameters):
            if (terms := shaped(sampleable(source.expression()), varied)) is None:
                return None
            changing[name] = terms
    shapes: dict[sp.Expr, Pieces] = {
        shape: as_input(raised(shape), None, "").pieces(t0, t1, problem.numbers)
        for shape in shapes_in(changing)
    }
    # Round-off may put a formula's edge on the other side of a sample from its waveform's.
    times: Any = options.t_eval
    for name in changing.keys() - example.keys():
        levels = [
            sample(factor, times, problem.numbers) * (shapes[shape].at(times) if shape in shapes else 1)
            for factor, shape in changing[name]
        ]
        if not abs(sum(levels) - own[name].at(times)).max() <= 1e-11 * np.abs(levels).max(initial=0):
            return None
    left = [pieces for name, pieces in own.items() if name not in changing]
    shared = Evaluator(single.compiled.with_shapes(changing), problem.numbers, [*left, *shapes.values()])
    return shared if rated.isdisjoint(changing) else None
