"""SPICE's operating point, which a model that was read from a netlist starts from.

A voltage source holds each node that has an initial value, and is then taken away, so that only the stores
keep what it gave them. The nodes of .nodeset are held too for a first solution, which leads to the true one.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.switching import lowered
from elements.core.values import evaluate, read_value
from elements.inputs.pieces import Array, Pieces
from powervars.derive.variables import Role
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.branches import stable_solution
from powervars.solve.initial.conditions import InitialValue
from powervars.solve.initial.jumps import across_input_jump
from powervars.solve.problem import Problem, bind
from powervars.solve.steady.approach import NoSteadyState
from powervars.solve.steady.dynamics import Held
from powervars.solve.steady.search import steady_point
from powervars.solve.steady.stability import growing_modes

# The share by which the states of an oscillator are disturbed. It is well above the solver's tolerance.
NOISE = 1e-4
# SPICE steps over a mode that has this many time constants in the run.
_HIDDEN = 1e5


class _Bias(NamedTuple):
    evaluator: Evaluator
    x: Array
    relations: Array

    def carried_to(self, evaluator: Evaluator, t: float) -> "_Bias":
        """The same stores, switches and branches of loops, in a system that has other sources."""
        own, system = self.evaluator.system, evaluator.system
        guesses = {guess: name for guess, name in system.guesses.items() if name in own.variables}
        names = [*system.states, *guesses.values()]
        values = self.evaluator.at(list(map(sp.Symbol, names)), t, self.x, self.relations)
        known = dict(zip(own.relations[: len(own.origins)], self.relations))
        known |= dict(zip(guesses, values[len(system.states) :]))
        x, relations = values[: len(system.states)], np.array([known.get(n, 0.0) for n in system.relations])
        return _Bias(evaluator, x, evaluator.event_iteration(t, x, relations))


def netlist_start(
    problem: Problem, evaluator: Evaluator, t0: float, x: Array, given: list[InitialValue]
) -> Array:
    """The states just after the start. A source that jumps there has its earlier level until then."""
    variables = problem.system.variables
    owners = {sp.Symbol(name): each.owner for name, each in variables.items() if each.role is Role.NODE}
    nodes = {owners[each.expression]: each.value for each in given if each.expression in owners}
    # A capacitor between two such nodes has a value under one's name, which adds nothing.
    names = {each.name for each in given if each.expression in owners}
    others = [(each.expression, each.value) for each in given if each.name not in names]
    before = np.array([problem.inputs[name].before(t0, problem.numbers) for name in problem.system.inputs])
    x = operating_point(problem, evaluator.with_inputs(before), t0, x, nodes, others)
    after = evaluator.levels(t0)
    if not given and np.array_equal(before, after) and all(each.is_constant(t0) for each in evaluator.inputs):
        return _disturbed(evaluator, t0, x)
    if not problem.system.input_rates or np.allclose(before, after, rtol=1e-12, atol=0):
        return x
    jumps = [Pieces.through(np.array([t0, t0]), np.array(levels)) for levels in zip(before, after)]
    jumping = Evaluator(evaluator.compiled, evaluator.numbers, jumps, problem.relations)
    return across_input_jump(jumping, t0, x, evaluator.event_iteration(t0, x))


def _disturbed(evaluator: Evaluator, t: float, x: Array) -> Array:
    """Off an unstable rest, along its fastest growing mode. Noise starts a real oscillator so."""
    if evaluator.system.affine or not len(x):
        return x
    rates, shapes = growing_modes(evaluator.jacobian(t, x, evaluator.event_iteration(t, x)))
    if not rates.size:
        return x
    shape = shapes[:, rates.real.argmax()]
    # Each kind of store has its own unit, and a state of zero gives no measure.
    shares = np.divide(shape, x, out=np.zeros_like(shape), where=x != 0)
    largest = shares[np.abs(shares).argmax()]
    return x + NOISE * (shape / largest).real if largest else x


def runaway_advice(problem: Problem, evaluator: Evaluator, t: float, x: Array, span: float) -> str:
    """For a run that failed. SPICE's long steps damp a mode that grows in picoseconds, and so hide it."""
    jacobian = evaluator.jacobian(t, x, evaluator.event_iteration(t, x))
    (rates, right), (same, left) = growing_modes(jacobian), growing_modes(jacobian.T)
    if not (rates.size and same.size) or rates.real.max() * span < _HIDDEN:
        return ""
    # Participation factors do not depend on the states' units.
    shares = np.abs(right[:, rates.real.argmax()] * left[:, same.real.argmax()])
    name = problem.system.states[shares.argmax()]
    return (
        f" The circuit is unstable at the start: {name} grows with a time constant of "
        f"{1 / rates.real.max():.2g} s, which SPICE's longer steps can hide. If that is an artefact, as in "
        "some makers' op-amps, put a resistor of about 100Meg across each inductor that a G line feeds."
    )


def operating_point(
    problem: Problem, evaluator: Evaluator, t: float, x: Array, nodes: Mapping[str, float], others: Held
) -> Array:
    """The states at rest under the evaluator's constant inputs. Their relations are put in the problem."""
    start = _Bias(evaluator, x, evaluator.event_iteration(t, x))
    if guesses := _nodeset(problem):
        # A guess that cannot be held, as that of a node which a coil shorts, is no fault.
        with suppress(PowervarsError):
            start = _holding(problem, start, t, guesses | dict(nodes), others)
    try:
        end = _holding(problem, start, t, nodes, others)
    except NoSteadyState as error:
        if not nodes:
            raise
        raise NoSteadyState(
            f"{error} That is with node {listing(nodes)} held, as .ic asks. "
            "To set only the start, add uic to .tran."
        ) from None
    problem.relations.update(zip(evaluator.system.relations, end.relations))
    return end.x


def _nodeset(problem: Problem) -> dict[str, float]:
    stated = problem.model.network.studies["steady_state"].get("nodeset", {})
    values = {node: read_value(value, "V", f"The nodeset of {node}") for node, value in stated.items()}
    return {
        n: v if isinstance(v, float) else evaluate(lowered(v), problem.numbers) for n, v in values.items()
    }


def _holding(problem: Problem, start: _Bias, t: float, nodes: Mapping[str, float], others: Held) -> _Bias:
    own, point = start.evaluator, start
    if nodes:
        model, sources = problem.model.holding(tuple(nodes))
        constants = {n: v for n, v in problem.numbers.items() if model.flat.parameters.is_constant(n)}
        levels = dict(zip(own.system.inputs, own.levels(t).tolist())) | dict(zip(sources, nodes.values()))
        problem = bind(model, constants, levels)
        point = start.carried_to(problem.evaluator(t, t + 1), t)
        point.evaluator.start = dict(zip(problem.system.relations, point.relations))
        point = point._replace(relations=stable_solution(point.evaluator, t, point.x))
    evaluator = point.evaluator.with_inputs(point.evaluator.levels(t))
    evaluator.start = dict(zip(problem.system.relations, point.relations))
    end = _Bias(evaluator, *steady_point(problem, evaluator, t, point.x, others, any_point=True))
    return end.carried_to(own, t) if nodes else end
