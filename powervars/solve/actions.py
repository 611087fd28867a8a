"""What Python does when a trigger fires: call a user's function, work out an impact, or follow a jump."""

import math
from array import array
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import sympy as sp

from elements.core.errors import SimulationError, listing
from elements.core.triggers import Action, Trigger
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.jumps import across_discrete_jump
from powervars.solve.options import Options

if TYPE_CHECKING:
    from elements.discrete import Sampled
    from powervars.solve.problem import Problem

# Given the time, the states, the relations, and the trigger's values followed by its arguments. It may change
# the states and the values.
Host = Callable[[float, Array, Array, Array], None]
# A body rests once its rebound is under this share of its fastest impact, and so its height under the square.
_LEAST_REBOUND = 1e-4
# But its last flight lasts between these shares of the run. Events that come any faster count as chatter.
_LAST_FLIGHT = np.array([2e-10, 1e-8])
# A speed under this share of the fastest impact is none.
_STILL = 1e-9
# A force beside which all others are lost in round-off.
_BLOW = 2.0**100


@dataclass
class Recording:
    """A function's `state`, and for each tick what it returned and the model's states, for a replay."""

    state: dict[Any, Any] = field(default_factory=dict)
    rows: "array[float]" = field(default_factory=lambda: array("d"))


class Actions:
    """The hosts of one run's triggers, by their places. `jumps` has what they made of tied stores."""

    def __init__(self, problem: "Problem", options: Options, evaluator: Evaluator) -> None:
        self._made_from = problem, options, evaluator
        self.hosts: dict[int, Host] = {}
        self.recordings: dict[str, Recording] = {}
        self.jumps: list[tuple[float, Array, Array, Array, Array]] = []
        # The stepper's own instance holds its clock and its relations.
        self._apart = Evaluator(evaluator.compiled, evaluator.numbers, evaluator.inputs)
        system = evaluator.system
        tied = system.reads(system.switched_stores)
        for k, trigger in enumerate(system.triggers):
            block = problem.derivation.parts[trigger.origin].element
            if trigger.action is Action.IMPACT:
                self.hosts[k] = _Impact(trigger, self._apart, _LAST_FLIGHT * (options.t1 - options.t0))
            elif trigger.action is Action.FUNCTION:
                self.hosts[k] = self._function(trigger, cast("Sampled", block), problem)
            if tied.intersection(trigger.targets, system.discrete):
                self.hosts[k] = self._following_jumps(trigger, self.hosts.get(k))

    def anew(self) -> "Actions":
        """For a trial run, which must leave these as they are."""
        return Actions(*self._made_from)

    def _function(self, trigger: Trigger, block: "Sampled", problem: "Problem") -> Host:
        earlier = problem.recordings.get(trigger.origin, Recording())
        outputs, states = len(block.outputs), len(problem.system.states)
        if earlier.rows:
            self.recordings[trigger.origin] = earlier
            return _replay(earlier, outputs, states)
        recording = self.recordings[trigger.origin] = Recording(deepcopy(earlier.state))
        step: Any = block.statements
        first = len(trigger.targets)
        last = first + len(trigger.arguments)

        def call(t: float, x: Array, relations: Array, values: Array) -> None:
            try:
                returned = step(t, recording.state, *values[first:last].tolist())
            except Exception as error:
                raise SimulationError(
                    f"At t = {t:.6g} s, the function of {trigger.origin} raised {type(error).__name__}: "
                    f"{error}. It is called as step({', '.join(['t', 'state', *block.reads])})."
                ) from error
            values[:outputs] = numbers = _numbers(returned, block, trigger.origin, t)
            recording.rows.extend(numbers)
            recording.rows.frombytes(x[:states].tobytes())

        return call

    def _following_jumps(self, trigger: Trigger, first: Host | None) -> Host:
        """A store that a held value fixes, such as a capacitor on a source, jumps with it."""
        evaluator, names = self._apart, self._apart.system.relations
        problem, options, _ = self._made_from
        places = {k: names.index(name) for k, name in enumerate(trigger.targets) if name in names}

        def follow(t: float, x: Array, relations: Array, values: Array) -> None:
            if first:
                first(t, x, relations, values)
            before, after = relations.copy(), relations.copy()
            after[list(places.values())] = values[list(places)]
            if np.isfinite(after).all() and (after != before).any():
                moved = across_discrete_jump(evaluator, t, x, before, after)
                if t > options.t0:
                    self.jumps.append((t, x.copy(), moved, after, before))
                # As with an input, integrals begin after whatever jumps at the start.
                count = len(x) if t > options.t0 else len(problem.system.states)
                x[:count] = moved[:count]

        return follow


def _numbers(returned: Any, block: "Sampled", origin: str, t: float) -> list[float]:
    try:
        if isinstance(returned, float | int):
            numbers = [float(returned)]
        else:
            listed = [returned[name] for name in block.outputs] if isinstance(returned, dict) else returned
            numbers = np.ravel(listed).astype(float, casting="same_kind").tolist()
    except (TypeError, ValueError, KeyError):
        numbers = []
    if len(numbers) != len(block.outputs) or not all(map(math.isfinite, numbers)):
        raise SimulationError(
            f"At t = {t:.6g} s, the function of {origin} returned {str(returned)[:60]}. "
            f"It must return a finite number for {listing(block.outputs)}."
        )
    return numbers


def _replay(recording: Recording, outputs: int, states: int) -> Host:
    """A replay has no feedback, so the states are put back at each tick, lest an unstable plant stray."""
    rows = iter(np.frombuffer(recording.rows).reshape(-1, outputs + states))

    def replay(t: float, x: Array, relations: Array, values: Array) -> None:
        if (row := next(rows, None)) is not None:
            values[:outputs], x[:states] = row[:outputs], row[outputs:]

    return replay


class _Impact:
    """Newton's law of restitution. The states' response to an impulse is that of their rates to a force.

    It is taken midway through the impact, which makes each element's work exact.
    """

    def __init__(self, trigger: Trigger, evaluator: Evaluator, flights: Array) -> None:
        system, place = evaluator.system, evaluator.system.relations.index
        self.origin, self.evaluator, self.flights = trigger.origin, evaluator, flights
        _, _, acceleration, blow, _ = trigger.arguments
        others = [each for each in system.triggers if each.action is Action.IMPACT and each is not trigger]
        self.watched: list[str | sp.Expr] = [acceleration, *(each.arguments[-1] for each in others)]
        self.first_rate = len(self.watched)
        self.watched += system.rates
        self.blow, self.apart = place(blow.name), place(trigger.targets[0])
        self.stops = np.array([place(each.targets[0]) for each in others], int)
        self.contacts = system.contact_modes

    def _responses(self, t: float, x: Array, relations: Array, blows: Array) -> Array:
        rows = np.tile(relations, (len(blows), 1))
        rows[:, self.apart], rows[:, self.blow] = 1, blows
        return self.evaluator.instance.observe(self.watched, [t] * len(rows), [x] * len(rows), rows)

    def _per_impulse(self, t: float, x: Array, relations: Array) -> Array:
        unforced, forced, doubled = self._responses(t, x, relations, np.array([0, _BLOW, 2 * _BLOW])) / _BLOW
        response: Array = forced - unforced
        return response if np.allclose(doubled - unforced, 2 * response, 1e-6, 1e-9) else response * np.nan

    def _during(self, t: float, x: Array, relations: Array, settling: bool) -> Array:
        """The relations during the impact, in which every contact gives way, and is then struck in its turn.

        A body that comes to rest leans on the closed stops behind it, lest a stack take endless turns.
        """
        free = relations.copy()
        free[self.contacts] += relations[self.contacts] == 0
        holding = (relations[self.stops] == 0) & settling
        while holding.any():
            trial = free.copy()
            trial[self.stops[holding]] = 0
            response = self._per_impulse(t, x, trial)
            pushing = holding & (response[1 : self.first_rate] >= 0) & (response[0] < 0)
            if (pushing == holding).all():
                return trial
            holding = pushing
        return free

    def __call__(self, t: float, x: Array, relations: Array, values: Array) -> None:
        _, slow, restitution, speed = values[:4]
        low, high = self.flights * self._responses(t, x, relations, np.zeros(1))[0, 0]
        least = min(max(_LEAST_REBOUND * max(speed, slow / _STILL), low), high)
        slow = max(slow, _STILL * speed, 1e-5 * least)
        rebound = restitution * speed if restitution * speed > max(least, 10 * slow) else 0.0
        during = self._during(t, x, relations, settling=not rebound)
        response = self._per_impulse(t, x, during)
        if not response[0] < 0:
            raise SimulationError(
                f"At t = {t:.6g} s, {self.origin} is struck, but no impulse can stop the motion, or a law is "
                "not linear in its force. Give it a stiffness k in place of the restitution."
            )
        impulse = -(speed + rebound) / response[0]
        midway = x + impulse / 2 * response[self.first_rate :]
        x += impulse * self._per_impulse(t, midway, during)[self.first_rate :]
        values[:2] = rebound > 0, slow
