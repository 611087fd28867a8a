"""Which solution a run starts on, where the states leave several: a stable one, or the one that was given."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialValue
from powervars.solve.samples import Samples
from powervars.solve.steady.relaxation import Iterate, relax
from powervars.solve.steady.stability import growing_modes

# A given value within this share of a solution names that solution.
_NEAR = 0.05
_NUDGE = 1e-6
_MOST_ITERATIONS = 30


class _Lagged:
    """The loops with their traces of lag, whose states alone move (see `powervars.derive.feedback`)."""

    def __init__(self, evaluator: Evaluator, t: float, x: Array, relations: Array) -> None:
        compiled, names = evaluator.compiled.lagged
        self.own, self.t, self.x, self.relations = evaluator, t, x, relations
        self.evaluator = Evaluator(compiled, evaluator.numbers, evaluator.inputs)
        self.start = evaluator.at(list(map(sp.Symbol, names)), t, x, relations)

    def at(self, lags: Array, relations: Array | None = None) -> Iterate:
        """Each point starts from the same relations, so that nothing latches on the way."""
        evaluator, t, y, first = self.evaluator, self.t, np.append(self.x, lags), len(self.x)
        relations = evaluator.event_iteration(t, y, self.relations)
        jacobian = np.nan_to_num(
            evaluator.jacobian(t, y, relations)[first:, first:].toarray(), posinf=0, neginf=0
        )
        return Iterate(lags, relations, evaluator.instance.rates(t, y)[first:], jacobian)

    def solution_near(self, point: Iterate) -> Array:
        """The relations and guesses of the true loops, solved from here."""
        system, relations = self.own.system, point.relations.copy()
        guesses = [sp.Symbol(name) if name else sp.S.Zero for name in system.guesses.values()]
        y = np.append(self.x, point.x)
        relations[len(relations) - len(guesses) :] = self.evaluator.at(guesses, self.t, y, point.relations)
        return self.own.event_iteration(self.t, self.x, np.nan_to_num(relations))

    def holding(self, expressions: list[sp.Expr], values: Array) -> Iterate:
        """The lags that come nearest to giving these values, by Gauss-Newton."""
        point = self.at(np.nan_to_num(self.start))
        for _ in range(_MOST_ITERATIONS):
            where = expressions, self.t, np.append(self.x, point.x), point.relations
            slopes = self.evaluator.gradient(*where)[:, len(self.x) : len(self.x) + len(point.x)]
            residuals = values - self.evaluator.at(*where)
            if (
                np.allclose(values - residuals, values, 1e-9, 0)
                or not np.isfinite([*slopes.T, residuals]).all()
            ):
                break
            point = self.at(point.x + np.linalg.lstsq(slopes, residuals)[0])
        return point


def stable_solution(evaluator: Evaluator, t: float, x: Array) -> Array:
    """The relations of a solution that lasts, if there is one. It is sought from the loads switched off."""
    relations = evaluator.event_iteration(t, x)
    if not evaluator.system.feedback or not evaluator.compiled.lagged[1]:
        return relations
    flow = _Lagged(evaluator, t, x, relations)
    with np.errstate(all="ignore"):
        point = flow.at(flow.start)
        # A root such as voltage = 0 of voltage*current = 0 is no rest of the lags at all.
        resting = np.abs(point.rates) <= _NUDGE * np.abs(point.jacobian) @ np.abs(point.x)
        if resting.all() and not _escape(point).any():
            return relations
        for lags in np.zeros_like(flow.start), flow.start:
            if rest := _stable_rest(flow, lags):
                return flow.solution_near(rest)
    return relations


def is_bistable(evaluator: Evaluator, t: float, x: Array, relations: Array, starts: Array) -> bool:
    """Whether the loops come to rest in different places, with each row of `starts` as their lags."""
    flow = _Lagged(evaluator, t, x, relations)
    with np.errstate(all="ignore"):
        rests = [rest.x for lags in starts if (rest := _stable_rest(flow, lags))]
    return any(np.abs(rest - rests[0]).max() > _NEAR * np.abs(rests).max() + _NUDGE for rest in rests)


def first_abandoned(samples: Samples, rows: list[int]) -> int | None:
    """The first of these rows whose solution would give way to a stable one. The start must be stable."""
    for row in [0, *rows] if samples.evaluator.compiled.lagged[1] else ():
        flow = _Lagged(samples.evaluator, samples.t[row], samples.x[row], samples.relations[row])
        with np.errstate(all="ignore"):
            move = _escape(flow.at(flow.start))
            if move.any() and row == 0:
                break
            if move.any() and _stable_rest(flow, flow.start + move):
                return row
    return None


def _escape(point: Iterate) -> Array:
    """A small move along each mode that grows without swinging, on the side where its first lag rises."""
    rates, shapes = growing_modes(point.jacobian)
    move = np.zeros(len(point.x))
    for shape in shapes.T[rates.real > np.abs(rates.imag)]:
        first = shape[np.abs(shape) > 1e-12 * np.abs(shape).max()][0]
        move += (shape * abs(first) / first).real / np.abs(shape).max()
    return move * _NUDGE * (np.abs(point.x).max(initial=0) or 1.0)


def _stable_rest(flow: _Lagged, lags: Array) -> Iterate | None:
    for _ in range(len(lags) + 1):
        point = flow.at(lags)
        if not np.isfinite(point.rates).all():
            break
        point, moving = relax(flow, point, np.abs(lags), stable=True)
        if moving.any():
            break
        if not (move := _escape(point)).any():
            return point
        lags = point.x + move
    return None


def given_solution(
    evaluator: Evaluator, t: float, x: Array, relations: Array, given: Sequence[InitialValue]
) -> tuple[Array, list[InitialValue]]:
    """The relations of the solution nearest to the given values, and those values that name it."""
    expressions, values = [each.expression for each in given], np.array([each.value for each in given])

    def distances(trial: Array) -> Array:
        found = evaluator.at(expressions, t, x, trial)
        return np.where(np.isnan(found), np.inf, np.abs(found - values) / scales)

    def others() -> Iterator[Array]:
        system = evaluator.system
        if system.feedback and evaluator.compiled.lagged[1]:
            flow = _Lagged(evaluator, t, x, relations)
            yield flow.solution_near(flow.holding(expressions, values))
        elif guesses := [system.relations.index(guess) for guess, name in system.guesses.items() if name]:
            # With no lags to hold, the loops set out from their solution scaled to each given value.
            for ratio in values / evaluator.at(expressions, t, x, relations):
                trial = relations.copy()
                trial[guesses] *= ratio if np.isfinite(ratio) else 1.0
                yield evaluator.event_iteration(t, x, trial)
        for index, name in enumerate(system.relations[: len(system.origins)]):
            if name in system.discrete:
                continue
            trial = best.copy()
            trial[index] = not trial[index]
            yield evaluator.event_iteration(t, x, trial)

    with np.errstate(all="ignore"):
        # A value of zero is measured by the largest of the loops' unknowns.
        largest = np.abs(relations[len(evaluator.system.origins) :]).max(initial=1e-300)
        sizes = np.where(values == 0, largest, np.abs(values))
        scales = np.fmax(sizes, np.abs(evaluator.at(expressions, t, x, relations)))
        best, before = relations, distances(relations)
        nearest = before
        for trial in others():
            if (found := distances(trial)).sum() < nearest.sum() - 1e-6:
                best, nearest = trial, found
    looped = {name for feedback in evaluator.system.feedback for name in feedback.unknowns}
    near = [
        distance < _NEAR and not looped.isdisjoint(evaluator.system.reads(map(str, e.free_symbols)))
        for e, distance in zip(expressions, nearest)
    ]
    return best, [each for each, names in zip(given, (nearest < before - 1e-6) | near) if names]
