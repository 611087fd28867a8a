"""The states at which given values hold, by constrained least squares."""

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError
from elements.core.expressions import all_names
from elements.inputs.pieces import Array
from powervars.derive.sparsity import Indices
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import InitialValue, conflict
from powervars.solve.problem import Problem

# Values that are tied together may differ by this much. Any other is met to round-off.
AGREEMENT = 1e-8
ROUND_OFF = 1e-14
MAX_ITERATIONS = 60
# Where rest is singular, as for a gas with no mass, the search sets out from states of these sizes.
TRIAL_SIZES = (1e-3, 1.0, 1e-9, 1e3, 1e8, -1e-3, -1.0)


def nearest_states(
    problem: Problem, evaluator: Evaluator, t0: float, rest: Array, held: list[InitialValue]
) -> Array:
    """The states nearest to `rest` in energy at which the given values hold, by Gauss-Newton."""
    places, derivation = problem.system.state_places, problem.derivation
    direct = {
        places[g.expression.name]: g for g in held if g.expression.is_Symbol and g.expression.name in places
    }
    indirect = [
        given for given in held if not (given.expression.is_Symbol and given.expression.name in places)
    ]
    for given in indirect:
        if any(symbol.name in derivation.integrals for symbol in given.expression.free_symbols):
            raise PowervarsError(
                f"{given.name} cannot be an initial value. Give the signals that it is made of."
            )
    expressions = [given.expression for given in indirect] + [sp.Symbol(s.variable) for s in derivation.tied]
    targets, count = np.array([given.value for given in indirect]), len(indirect)
    x = rest.copy()
    x[list(direct)] = [given.value for given in direct.values()]
    rounding = ROUND_OFF * np.abs(targets).max(initial=0)
    # Each value has its own scale, since they differ in unit. Only a zero borrows the largest.
    precision = np.where(targets == 0, rounding, ROUND_OFF * np.abs(targets))

    def met(x: Array) -> Array:
        values = evaluator.at(expressions[:count], t0, x, evaluator.event_iteration(t0, x))
        within: Array = np.abs(targets - values) <= precision
        return within

    def exact(x: Array) -> Array:
        """A weak value yields to a firm one, however nearly they agree."""
        firm = np.array([not given.weak and given.value != 0 for given in indirect], bool)
        if not (firm.any() and any(given.weak for given in held)) or met(x)[firm].all():
            return x
        return nearest_states(problem, evaluator, t0, x, [given for given in held if not given.weak])

    if not derivation.dependent and met(x).all():
        return x
    roots = problem.energy_roots([*derivation.states, *derivation.tied])
    at_rest = evaluator.at(expressions, t0, rest, evaluator.event_iteration(t0, rest))[count:]
    reads = evaluator.system.reads(all_names(expressions[:count]))
    unset = [
        place for name, place in places.items() if name in reads and place not in direct and not x[place]
    ]

    def search(x: Array) -> tuple[Array, list[str]]:
        """Where the iteration ends, and the given values that are at fault there."""
        last, before = x, np.zeros((count, 1))
        for iteration in range(MAX_ITERATIONS):
            relations = evaluator.event_iteration(t0, x)
            values = evaluator.at(expressions, t0, x, relations)
            slopes = evaluator.gradient(expressions, t0, x, relations)[:, : len(x)]
            residuals = targets - values[:count]
            if not (np.isfinite(values).all() and np.isfinite(slopes).all()):
                break
            if (before.any(axis=1) & ~slopes[:count].any(axis=1) & (residuals != 0)).any():
                # The step has overshot onto a plateau, as of an empty accumulator, where no slope leads back.
                x = (x + last) / 2
                continue
            last, before = x, slopes[:count]
            free = np.setdiff1d(np.flatnonzero(slopes.any(axis=0) | (x != rest)), list(direct))
            scaled = slopes[:, free] / roots[free]
            energy = np.vstack([np.eye(len(free)), roots[len(x) :, None] * scaled[count:]])
            strain = np.concatenate(
                [roots[free] * (x - rest)[free], roots[len(x) :] * np.nan_to_num(values[count:] - at_rest)]
            )
            step = _constrained_step(scaled[:count], residuals, energy, strain) / roots[free]
            small = np.abs(step * roots[free]) <= 1e-13 * np.abs(x * roots[: len(x)]).max(initial=0)
            noise = precision + ROUND_OFF * np.abs(slopes[:count]) @ np.abs(x)
            if iteration:  # the solution of an algebraic loop is noisier
                noise += 1e-12 * np.abs(targets)
            if not step.any() or (small.all() and (np.abs(slopes[:count, free] @ step) <= noise).all()):
                break
            x = _damped(evaluator, t0, x, free, step, expressions[:count], targets, residuals)
        sizes = np.abs(targets) + np.nan_to_num(np.abs(slopes[:count]) @ np.abs(x), posinf=0)
        wrong = ~(np.abs(residuals) <= AGREEMENT * sizes + rounding)
        tied = [given.name for place, given in direct.items() if slopes[:count][wrong, place].any()]
        return x, tied + [given.name for given, bad in zip(indirect, wrong) if bad]

    with np.errstate(all="ignore"):
        found, unmet = search(x)
        if not unmet:
            return exact(found)
        for size in TRIAL_SIZES if unset and not evaluator.system.linear else ():
            x[unset] = size
            found, left = search(x)
            if not left:
                return exact(found)
    raise _unmet(unmet, evaluator.system.linear)


def _constrained_step(rows: Array, residuals: Array, energy: Array, strain: Array) -> Array:
    """Minimise |energy @ step + strain| among the steps that best meet rows @ step = residuals."""
    norms = np.linalg.norm(rows, axis=1)
    norms[norms == 0] = 1.0
    left, singular, right = np.linalg.svd(rows / norms[:, None])
    rank = int((singular > 1e-13).sum())
    step = right[:rank].T @ (left[:, :rank].T @ (residuals / norms) / singular[:rank])
    open_ways = right[rank:].T
    result: Array = step + open_ways @ np.linalg.lstsq(energy @ open_ways, -(energy @ step + strain))[0]
    return result


def _damped(
    evaluator: Evaluator,
    t0: float,
    x: Array,
    free: Indices,
    step: Array,
    expressions: list[sp.Expr],
    targets: Array,
    residuals: Array,
) -> Array:
    """Shorten a step until it does not overshoot wildly, as one up a diode's exponential would.

    Points on the way must pass too, or a huge step in an angle could land well by luck.
    """
    sizes = np.abs(targets) + np.abs(residuals)
    weights, whole = 1 / np.where(sizes > 0, sizes, np.inf), np.zeros_like(x)
    whole[free] = step

    def no_worse(share: float) -> bool:
        trial = x + share * whole
        after = targets - evaluator.at(expressions, t0, trial, evaluator.event_iteration(t0, trial))
        return bool(np.abs(after) @ weights <= np.abs(residuals) @ weights + 1e-9)

    for share in 0.5 ** np.arange(60):
        if evaluator.system.linear or all(no_worse(share * part) for part in (1.0, 0.62, 0.38, 0.15)):
            break
    damped: Array = x + share * whole
    return damped


def _unmet(names: list[str], linear: bool) -> PowervarsError:
    if linear or len(set(names)) > 1:
        return conflict(names)
    return PowervarsError(
        f"No start was found at which {names[0]} has its initial value. Check that the model can reach it, "
        "or give the initial values of the states themselves."
    )
