"""The map from the start of a period to its end (a Poincare map), on the states and the blocks' variables."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from elements.core.errors import PowervarsError
from elements.core.lookup import Interpolant
from elements.inputs.pieces import Array, as_typed
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.options import Options
from powervars.solve.periodic.periods import common_period, repeating_inputs, state_turns
from powervars.solve.problem import Problem
from powervars.solve.regularisation import through_chatter
from powervars.solve.run import run
from powervars.solve.samples import Samples

RTOL = 1e-11


class NoPeriodicState(PowervarsError):
    """`span` is how long the model was run in the search."""

    span = 0.0


class Cycle(NamedTuple):
    """One period: the unknowns along its `path` and at its ends, and the relations at the end.

    If it leaves a table, it has gone on along the last slope, and `outside` has the complaint.
    """

    start: Array
    end: Array
    path: Array
    relations: dict[str, float]
    outside: str | None

    @property
    def sizes(self) -> Array:
        sizes: Array = abs(self.path).max(axis=0)
        return sizes

    @property
    def scales(self) -> Array:
        """An unknown that stays at zero, or at round-off, borrows a size from the others."""
        sizes = self.sizes
        return np.maximum(sizes, 1e-6 * max(sizes.tolist(), default=0.0) or 1.0)


class _Shots:
    """Of one problem over one span, from many starts."""

    def __init__(self, problem: Problem, options: Options, evaluator: Evaluator) -> None:
        self._problem, self._options, self._evaluator = problem, options, evaluator
        self._last: Samples | None = None

    @cached_property
    def _unbounded(self) -> "_Shots | None":
        """The same runs, with the tables extended."""
        numbers = self._problem.numbers
        tables = {name: each.unbounded() for name, each in numbers.items() if isinstance(each, Interpolant)}
        if (extended := numbers | tables) == numbers:
            return None
        evaluator = Evaluator(self._evaluator.compiled, extended, self._evaluator.inputs)
        return _Shots(replace(self._problem, numbers=extended), self._options, evaluator)

    def _from(self, relations: dict[str, float]) -> tuple[Problem, Options, Evaluator]:
        return replace(self._problem, relations=dict(relations)), self._options, self._evaluator

    def _attempt(self, x: Array, relations: dict[str, float]) -> Samples:
        again = self._last and self._last.again
        self._last = samples = again(x, relations) if again else run(*self._from(relations), x)
        if samples.chatter is None:
            return samples
        return through_chatter(*self._from(relations), x, (), samples)[2]

    def __call__(self, x: Array, relations: dict[str, float]) -> tuple[Samples, str | None]:
        """With the complaint if it leaves a table. An inrush may do that, although the cycle does not."""
        samples = self._attempt(x, relations)
        if (failure := samples.failure) and self._unbounded:
            samples = self._unbounded._attempt(x, relations)
        if samples.failure:
            raise NoPeriodicState(failure)
        for name in (name for name, each in samples.recordings.items() if each.state):
            raise PowervarsError(
                f"start='periodic' cannot vary what the function of {name} keeps in its state. Write the "
                "block as statements, or run the model until it repeats and go on with start=result."
            )
        return samples, failure


class PeriodMap:
    """A period begins just after the clocks have ticked, and ends just after they tick again."""

    def __init__(self, problem: Problem, options: Options, x: Array, evaluator: Evaluator) -> None:
        self.problem, self.t0, self.ticked = problem, (t0 := options.t0), problem.relations
        self.structure = structure = problem.variant.own.periodic
        if problem.system.triggers:
            instant = Options(t0, t0, np.array([t0]), rtol=RTOL)
            first = _Shots(problem, instant, evaluator)(x, problem.relations)[0]
            x, self.ticked = first.x[-1, : len(x)], first.last_relations()
        self.clocks = {name: self.ticked[name] for name in structure.clocks}
        periods = {origin: 1 / self.clocks[f"{origin}._rate"] for origin in structure.clocked}
        self.period = common_period(problem, periods, options.period)
        inputs = repeating_inputs(problem, t0, self.period)
        self.evaluator = Evaluator(evaluator.compiled, evaluator.numbers, inputs)
        self._runs: dict[int, _Shots] = {}
        self.held, self.flags, self.records = structure.held, structure.flags, structure.records
        self.unread = {name: self.ticked[name] for name in structure.unread}
        self.names = [*(store.shown for store in problem.derivation.states), *self.held]
        self.first = np.concatenate([x, [self.ticked[name] for name in self.held]])
        self.turns: dict[int, float] = {}

    def _over(self, periods: int) -> _Shots:
        if periods not in self._runs:
            end = float(as_typed(self.t0 + periods * self.period))
            options = Options(self.t0, end, grid.even(self.t0, end, 8), rtol=RTOL, repeats=True)
            self._runs[periods] = _Shots(self.problem, options, self.evaluator)
        return self._runs[periods]

    def find_turns(self) -> None:
        """An angle that only sines read repeats if it gains whole turns."""
        x = self.point(self.first, self.ticked)[0]
        if turns := state_turns(self.problem, self.evaluator, self.t0, x):
            cycle = self(self.first, self.ticked)
            self.turns = {k: turn for k, turn in turns.items() if self._is_symmetry(cycle, k, turn)}

    def _is_symmetry(self, cycle: Cycle, place: int, turn: float) -> bool:
        """Whether a start that is one turn on ends one turn on, and otherwise alike."""
        shift = turn * (np.arange(len(self.first)) == place)
        try:
            end = self(self.first + shift, self.ticked).end - shift
        except NoPeriodicState:
            return False
        return bool((np.abs(end - cycle.end) <= 1e-7 * (cycle.scales + shift)).all())

    def point(self, unknowns: Array, relations: dict[str, float]) -> tuple[Array, dict[str, float]]:
        """The states and the relations at t0."""
        count = len(self.problem.system.states)
        held = dict(zip(self.held, unknowns[count:].tolist()))
        return unknowns[:count], {**relations, **self.clocks, **self.unread, **held}

    def leaps(self, cycle: Cycle, start: Array) -> bool:
        """Whether a new start is past the condition of a When, which would then miss its firing for good."""
        thresholds = self.structure.thresholds

        def sides(unknowns: Array) -> list[float]:
            x, relations = self.point(unknowns, cycle.relations)
            held = np.array([relations.get(name, 0.0) for name in self.problem.system.relations])
            return list(self.evaluator.event_iteration(self.t0, x, held)[thresholds])

        return bool(thresholds) and sides(start) not in (sides(cycle.start), sides(cycle.end))

    def __call__(self, start: Array, relations: dict[str, float], periods: int = 1) -> Cycle:
        """Over one period or two."""
        x, relations = self.point(start, relations)
        samples, outside = self._over(periods)(x, relations)
        path, last = samples.y[:, : len(x)].copy(), samples.last_relations()
        # The next period begins at t0 again, so the times that were noted in this one move back with it.
        for name in self.structure.stamps:
            last[name] -= periods * self.period if last[name] != relations[name] else 0.0
        end = path[-1].copy()
        if self.held:
            places = [samples.evaluator.system.relations.index(name) for name in self.held]
            path = np.concatenate([path, samples.relations[:, places]], axis=1)
            end = np.concatenate([end, [last[name] for name in self.held]])
        for place, turn in self.turns.items():
            end[place] -= turn * round((end[place] - start[place]) / turn)
        return Cycle(start, end, path, last, outside)
