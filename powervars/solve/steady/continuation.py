"""The point at which nothing changes any more, reached by implicit Euler steps that grow without limit.

Such steps keep every conserved quantity at its starting value, damp what would swing for ever, and end as
Newton's method. `pace` is the reciprocal of a step's length. A nonlinear model can have many such points,
so it is first run, to see which one it makes for.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array
from powervars.derive.variables import Store
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import conflict
from powervars.solve.linear.factors import DENSE_STATES
from powervars.solve.linear.fractions import exact_rest, in_fractions, is_small
from powervars.solve.problem import Problem
from powervars.solve.projection import ConstraintProjection
from powervars.solve.steady.transient import AT_REST_SLIDING, at_rest, fastest_rate, longer_runs, sliding

MAX_STEPS = 600
# Rates are zero below this share of the terms that they are made of.
SETTLED = 1e-11
# The slowest motion that is followed, as a share of the fastest.
SLOWEST = 1e-24
# A motion slower than this share of the fastest loses digits.
RESOLVED = 1e-6
# Keeps the pace off the round numbers at which an unstable pole is likely to lie.
_ASKEW = 1.2345

Held = Sequence[tuple[sp.Expr, float]]
Solver = Callable[[Array], Array]


class NoSteadyState(PowervarsError):
    """Some states never stop changing."""


class _Iterate(NamedTuple):
    x: Array
    relations: Array
    rates: Array
    jacobian: Any


def steady_point(
    problem: Problem, evaluator: Evaluator, t: float, x: Array, held: Held
) -> tuple[Array, Array]:
    """The states and relations at rest, for constant inputs. Conserved quantities keep their values at x.

    Each of `held` is an expression that is kept at a value, as if by a source that is then taken away.
    """
    relations = evaluator.event_iteration(t, x)
    if not len(x):
        return x, relations
    flow = _Flow(problem, evaluator, t, held)
    with np.errstate(all="ignore"):
        start = flow.at(x, relations)
        if evaluator.system.linear and not held and (rest := _in_fractions(flow, start)) is not None:
            return rest, relations
        end, moving = (
            _settle_linear(flow, start) if evaluator.system.linear else _settle_nonlinear(flow, start)
        )
    if moving.any():
        shown = {store.variable: store.shown for store in problem.derivation.states}
        names = [shown.get(name, name) for name, drifts in zip(evaluator.system.states, moving) if drifts]
        raise NoSteadyState(
            f"The model has no steady state: {listing(names)} would never stop changing. Add what holds it "
            "back (a damper, a spring, a leak), or balance the sources. To linearise it, use at='start'."
        )
    flow.require_held(end)
    return end.x, end.relations


def _in_fractions(flow: "_Flow", start: _Iterate) -> Array | None:
    """Where time constants lie far apart, round-off in the fast ones hides the slow ones."""
    system, problem = flow.evaluator.system, flow.problem
    if not is_small(system) or not np.isfinite(start.rates).all():
        return None
    sizes = np.abs(np.linalg.eigvals(start.jacobian))
    if sizes.min() > RESOLVED * sizes.max():
        return None
    rates = in_fractions(system, problem.numbers, problem.derivation.parameters.definitions, [])[0]
    return exact_rest(rates, start.x, flow.evaluator.levels(flow.t))


class _Flow:
    """The rates, with the impulses added that draw each held expression to its value."""

    def __init__(self, problem: Problem, evaluator: Evaluator, t: float, held: Held) -> None:
        self.problem, self.evaluator, self.t = problem, evaluator, t
        self.held, self.targets = [pair[0] for pair in held], np.array([pair[1] for pair in held])
        self._pull = 0.0

    def at(self, x: Array, relations: Array) -> _Iterate:
        evaluator, t = self.evaluator, self.t
        if evaluator.system.gaps:
            x = ConstraintProjection(evaluator).nearest(t, x, relations)
        relations = evaluator.event_iteration(t, x, relations)
        jacobian = evaluator.jacobian(t, x, relations)
        if evaluator.system.linear:
            rates = jacobian @ x + evaluator.matrices.B[0] @ evaluator.levels(t)
        else:
            rates = evaluator.instance.rates(t, x)
            jacobian.data[~np.isfinite(jacobian.data)] = 0.0
            jacobian = jacobian.toarray() if len(x) <= DENSE_STATES else jacobian
        point = _Iterate(x, relations, rates, jacobian)
        return self._holding(point) if self.held else point

    def _slopes(self, expressions: list[sp.Expr], point: _Iterate) -> Array:
        return self.evaluator.gradient(expressions, self.t, point.x, point.relations)[:, : len(point.x)]

    def _weights(self, stores: list[Store]) -> Array:
        return np.array([abs(evaluate(store.weight, self.problem.numbers)) or 1.0 for store in stores])

    def _holding(self, point: _Iterate) -> _Iterate:
        from scipy.sparse import csr_array, diags_array
        from scipy.sparse.linalg import splu

        derivation, slopes = self.problem.derivation, self._slopes(self.held, point)
        own = diags_array(self._weights(derivation.states))
        if derivation.dependent:
            ties = csr_array(self._slopes([sp.Symbol(s.variable) for s in derivation.dependent], point))
            own = own + ties.T @ diags_array(self._weights(derivation.dependent)) @ ties
        impulses = splu(own.tocsc()).solve(slopes.T)
        sizes = np.sqrt(np.einsum("ij,ji->i", slopes, impulses))
        sizes[sizes == 0] = 1.0
        square = np.outer(sizes, sizes)
        gains = impulses @ (np.linalg.pinv(slopes @ impulses / square, rcond=1e-12) / square)
        self._pull = self._pull or fastest_rate(point.jacobian)
        residuals = self.evaluator.at(self.held, self.t, point.x, point.relations) - self.targets
        free = point.rates - gains @ (slopes @ point.rates)
        # A held state's own rate cancels, and must leave no round-off to pull against.
        rates = np.where(np.abs(free) > 1e-13 * np.abs(point.rates), free, 0.0) - gains @ (
            self._pull * residuals
        )
        if not isinstance(point.jacobian, np.ndarray):
            gains, slopes = csr_array(gains), csr_array(slopes)
        jacobian = point.jacobian - gains @ (slopes @ point.jacobian + self._pull * slopes)
        return point._replace(rates=rates, jacobian=jacobian)

    def require_held(self, point: _Iterate) -> None:
        if self.held:
            residuals = self.evaluator.at(self.held, self.t, point.x, point.relations) - self.targets
            sizes = np.abs(self._slopes(self.held, point)) @ np.abs(point.x) + np.abs(self.targets)
            levels = np.append(point.x, self.evaluator.levels(self.t))
            wrong = np.abs(residuals) > 1e-7 * sizes + 1e-12 * np.abs(levels).max()
            if wrong.any():
                raise conflict([str(expression) for expression, bad in zip(self.held, wrong) if bad])


def _solver(jacobian: Any, pace: float) -> Solver | None:
    """Solves (pace I - jacobian) step = rates, unless that is singular."""
    try:
        if isinstance(jacobian, np.ndarray):
            return np.linalg.inv(pace * np.eye(len(jacobian)) - jacobian).dot
        from scipy.sparse import eye_array
        from scipy.sparse.linalg import splu

        solve: Solver = splu((pace * eye_array(jacobian.shape[0]) - jacobian).tocsc()).solve
        return solve
    except (np.linalg.LinAlgError, RuntimeError):
        return None


def _without_drift(solve: Solver, pace: float, rates: Array) -> Array:
    """The step, less its part along conserved quantities, where a long step would magnify round-off."""
    step = solve(rates)
    for _ in range(2):
        step = step - pace * solve(step)
    return step


def _moving(point: _Iterate, scales: Array) -> Any:
    return ~(np.abs(point.rates) <= SETTLED * (abs(point.jacobian) @ scales))


def _polished(flow: _Flow, point: _Iterate, pace: float, scales: Array) -> _Iterate:
    """Newton's steps down to round-off, after which a state that is mere round-off is zero."""
    floor = min(pace, 1e-12 * fastest_rate(point.jacobian))
    for _ in range(4):
        pace = max(pace / 100, floor)
        if (solve := _solver(point.jacobian, pace)) is None:
            break
        trial = flow.at(point.x + _without_drift(solve, pace, point.rates), point.relations)
        if _moving(trial, scales).any():
            break
        point = trial
    cleaned = flow.at(np.where(np.abs(point.x) <= 1e-10 * scales, 0.0, point.x), point.relations)
    allowed = np.abs(point.rates) + 1e-13 * (abs(point.jacobian) @ np.abs(point.x))
    return cleaned if (np.abs(cleaned.rates) <= allowed).all() else point


def _settle_linear(flow: _Flow, start: _Iterate) -> tuple[_Iterate, Any]:
    """The point, and which states still move there. The shorter steps find how large each state gets."""
    point, scales = start, np.abs(start.x)
    for pace in _ASKEW * fastest_rate(start.jacobian) * np.geomspace(1, SLOWEST, 17):
        if (solve := _solver(point.jacobian, pace)) is None:
            continue
        step = _without_drift(solve, pace, point.rates)
        point = flow.at(point.x + step, point.relations)
        scales = np.maximum(scales, np.abs(point.x))
        if not (moving := _moving(point, scales)).any() and (np.abs(step) <= 1e-4 * scales).all():
            return _polished(flow, point, pace, scales), moving
    return point, _drifting(start)


def _drifting(point: _Iterate) -> Any:
    """The states of a linear model whose rates outlast several long steps."""
    fastest = fastest_rate(point.jacobian)
    pace, earlier, rates = _ASKEW * 1e-10 * fastest, point.rates, point.rates
    if solve := _solver(point.jacobian, pace):
        for _ in range(3):
            earlier, rates = rates, pace * solve(rates)
    noise = 1e-7 * (abs(point.jacobian) @ np.abs(rates)) / fastest
    lasting = np.abs(rates) > np.maximum(np.abs(earlier) / 2, noise)
    return lasting if lasting.any() else np.ones_like(lasting)


def _settle_nonlinear(flow: _Flow, start: _Iterate) -> tuple[_Iterate, Any]:
    system = flow.evaluator.system
    worth_running = not flow.held and (system.modes or len(start.x) <= DENSE_STATES) and start.rates.any()
    if worth_running and (ran := _run_to_rest(flow, start.x)):
        end, moving = _continued(flow, *ran, stable=True)
        # Friction that sticks leaves speeds of round-off, which no step can remove.
        return (ran[0], np.zeros_like(moving)) if system.modes and moving.any() else (end, moving)
    end, moving = _continued(flow, start, np.abs(start.x), stable=True)
    if moving.any() and not (unstable := _continued(flow, start, np.abs(start.x), stable=False))[1].any():
        return unstable
    return end, moving


def _run_to_rest(flow: _Flow, x: Array) -> tuple[_Iterate, Array] | None:
    """Where a true run ends up, and how large each state gets on the way."""
    for samples in longer_runs(flow.problem, flow.evaluator, x, flow.t, flow.t):
        states = samples.x[:, : len(x)]
        if not samples.failure and at_rest(flow.problem, samples, states).all():
            scales = np.abs(states).max(axis=0)
            if culprits := sliding(flow.problem, samples):
                return _on_the_jump(flow, states[-1], scales, culprits), scales
            end = np.where(np.abs(states[-1]) > 1e-9 * scales, states[-1], 0.0)
            relations = dict(zip(samples.evaluator.system.relations, samples.relations[-1]))
            return flow.at(
                end, np.array([relations[name] for name in flow.evaluator.system.relations])
            ), scales
    return None


def _on_the_jump(flow: _Flow, x: Array, scales: Array, culprits: list[str]) -> _Iterate:
    """The rest of a regularised run, which counts only if the true laws hold the states there too."""
    x = np.where(np.abs(x) > AT_REST_SLIDING * scales, x, 0.0)
    point = flow.at(x, flow.evaluator.event_iteration(flow.t, x))
    if _moving(point, scales).any():
        raise NoSteadyState(
            f"The model comes to rest on a jump in the law of {listing(culprits)}, where that law gives no "
            "value that holds it. Use a Friction, which sticks, or a steep slope in place of the jump."
        )
    return point


def _continued(flow: _Flow, point: _Iterate, scales: Array, stable: bool) -> tuple[_Iterate, Any]:
    """If `stable`, steps are kept short enough to fall away from a point of unstable balance."""
    pace = _ASKEW * fastest_rate(point.jacobian)
    slowest, drifting = SLOWEST * pace, point.rates != 0
    for _ in range(MAX_STEPS):
        moving = _moving(point, scales)
        long = pace < 1e-3 * fastest_rate(point.jacobian) or not point.rates.any()
        if long and not moving.any() and _stays(point, pace, scales):
            return _polished(flow, point, pace, scales), moving
        drifting = moving if moving.any() else drifting
        if stable:
            pace = max(pace, 1.5 * _divergence(point.jacobian))
        if pace < slowest or not (scales < 1e60).all():
            break
        if (trial := _stepped(flow, point, pace, scales)) is None:
            pace *= 2.3
        else:
            point, pace, scales = trial, pace / 4, np.maximum(scales, np.abs(trial.x))
    return point, drifting


def _stays(point: _Iterate, pace: float, scales: Array) -> bool:
    """Whether a step leaves the states where they are. A drift can hide in rates made of huge terms."""
    solve = _solver(point.jacobian, pace)
    return solve is None or bool((np.abs(solve(point.rates)) <= 1e-4 * scales).all())


def _divergence(jacobian: Any) -> float:
    """The fastest growth that is not an oscillation. It is not sought in a large model."""
    if not isinstance(jacobian, np.ndarray):
        return 0.0
    values = np.linalg.eigvals(jacobian)
    growing = (values.real > np.abs(values.imag)) & (values.real > 1e-7 * np.abs(values).max())
    return float(values.real[growing].max(initial=0))


def _stepped(flow: _Flow, point: _Iterate, pace: float, scales: Array) -> _Iterate | None:
    """A step over which the model stays near its tangent. Half a step lands on the cusp of a square root."""
    if (solve := _solver(point.jacobian, pace)) is None:
        return None
    step = solve(point.rates)
    sizes = np.maximum(scales, np.abs(step)) + 1e-300
    for share in (1.0, 0.5):
        trial = flow.at(point.x + share * step, point.relations)
        error = np.abs(solve(trial.rates - point.rates - share * (point.jacobian @ step))) / sizes
        error[(scales == 0) & (step == 0)] = 0.0
        slack = 1e-4 if (trial.relations != point.relations).any() and share < 1 else SETTLED
        if (
            np.isfinite(trial.rates).all()
            and error.max() <= 0.55 * (np.abs(step) / sizes).max() * share + slack
        ):
            return trial
    return None
