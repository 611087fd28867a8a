"""A model's rates and their Jacobian, as the search for a steady state sees them."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.derive.variables import Store
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.conditions import conflict
from powervars.solve.linear.factors import DENSE_STATES
from powervars.solve.problem import Problem
from powervars.solve.projection import ConstraintProjection
from powervars.solve.steady.relaxation import Iterate
from powervars.solve.steady.transient import fastest_rate

# With this share of a source as a state's size, the test for rest allows just the source's round-off.
LEAST_SHARE = 1e-4
# Loops are solved only so far, which leaves a trace in a circuit that has no supply to measure it by.
# A junction's charge has no stated unit.
_LEAST_SIZES: dict[str | None, float] = {"V": 1e-7, "A": 1e-12, None: 1e-18}
Held = Sequence[tuple[sp.Expr, float]]


class HeldDynamics:
    """The rates, with the impulses added that draw each held expression to its value."""

    def __init__(self, problem: Problem, evaluator: Evaluator, t: float, held: Held) -> None:
        self.problem, self.evaluator, self.t = problem, evaluator, t
        self.held, self.targets = [pair[0] for pair in held], np.array([pair[1] for pair in held])
        self._pull, self.frozen = 0.0, False

    def at(self, x: Array, relations: Array) -> Iterate:
        evaluator, t = self.evaluator, self.t
        if evaluator.system.gaps:
            x = ConstraintProjection(evaluator).nearest(t, x, relations)
        relations = (
            self._in_modes(x, relations) if self.frozen else evaluator.event_iteration(t, x, relations)
        )
        jacobian = evaluator.jacobian(t, x, relations, dense := len(x) <= DENSE_STATES)
        if evaluator.system.linear:
            # The rows take differences first, and so keep a leak that the sums in A would round away.
            knowns = np.zeros(len(evaluator.system.knowns))
            knowns[: len(x) + len(evaluator.inputs)] = np.append(x, evaluator.levels(t))
            rates = evaluator.matrices.rates_at(knowns)
        else:
            rates = evaluator.instance.rates(t, x)
            entries = jacobian if dense else jacobian.data
            entries[~np.isfinite(entries)] = 0.0
        point = Iterate(x, relations, rates, jacobian)
        return self._holding(point) if self.held else point

    def _in_modes(self, x: Array, relations: Array) -> Array:
        """The conditions that agree with a point while the modes are kept: a relief valve still opens."""
        instance, conditions = self.evaluator.instance, self.evaluator.system.conditions
        relations, strict = relations.copy(), np.array([each.strict for each in conditions], bool)
        for _ in range(4 * len(conditions) + 1):
            instance.hold(self.t, relations)
            values = instance.zero_crossings(self.t, x)[: len(conditions)]
            holds = np.where(strict, values > 0, values >= 0)
            if not (wrong := np.flatnonzero((holds != relations[: len(holds)]) & ~np.isnan(values))).size:
                break
            # Murty's rule of the least index, as in event iteration.
            relations[wrong[0]] = holds[wrong[0]]
        return relations

    def pole_between(self, first: Iterate, second: Iterate) -> bool:
        """Whether a divisor of the rates differs in sign, so that no motion leads from one to the other."""
        # A netlist's operating point is any solution, as in SPICE.
        if self.problem.is_netlist or not (divisors := self.evaluator.system.divisors):
            return False
        before, after = (self.evaluator.at(divisors, self.t, p.x, p.relations) for p in (first, second))
        return bool((before * after < 0).any())

    def least_sizes(self) -> Array:
        """A state that rests at zero between two equal sources has their round-off, and not its own."""
        system, unit = self.evaluator.system, self.problem.derivation.si_unit
        largest: dict[str | None, float] = {}
        for kind, level in zip(map(unit, system.inputs), self.evaluator.levels(self.t)):
            largest[kind] = max(largest.get(kind, 0.0), abs(level) if kind else 0.0)
        floors = {} if system.affine else _LEAST_SIZES
        kinds = map(unit, system.states)
        return np.array([max(LEAST_SHARE * largest.get(kind, 0.0), floors.get(kind, 0.0)) for kind in kinds])

    def _slopes(self, expressions: list[sp.Expr], point: Iterate) -> Array:
        return self.evaluator.gradient(expressions, self.t, point.x, point.relations)[:, : len(point.x)]

    def _weights(self, stores: list[Store]) -> Array:
        return np.array([store.size(self.problem.numbers) for store in stores])

    def _holding(self, point: Iterate) -> Iterate:
        from scipy.sparse import csr_array, diags_array
        from scipy.sparse.linalg import splu

        derivation, slopes = self.problem.derivation, self._slopes(self.held, point)
        own = diags_array(self._weights(derivation.states))
        if derivation.tied:
            ties = csr_array(self._slopes([sp.Symbol(s.variable) for s in derivation.tied], point))
            own = own + ties.T @ diags_array(self._weights(derivation.tied)) @ ties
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

    def require_held(self, point: Iterate) -> None:
        if self.held:
            residuals = self.evaluator.at(self.held, self.t, point.x, point.relations) - self.targets
            sizes = np.abs(self._slopes(self.held, point)) @ np.abs(point.x) + np.abs(self.targets)
            levels = np.append(point.x, self.evaluator.levels(self.t))
            wrong = np.abs(residuals) > 1e-7 * sizes + 1e-12 * np.abs(levels).max()
            if wrong.any():
                raise conflict([str(expression) for expression, bad in zip(self.held, wrong) if bad])
