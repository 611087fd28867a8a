"""Where a true run ends up: at rest, swinging about a rest, or in a cycle that keeps it from one."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.core.values import evaluate
from elements.inputs.pieces import Array
from powervars.solve.samples import Samples
from powervars.solve.steady.dynamics import HeldDynamics
from powervars.solve.steady.relaxation import Iterate, still_moving
from powervars.solve.steady.stability import growing_modes
from powervars.solve.steady.transient import (
    AT_REST_SLIDING,
    at_rest,
    dies_away,
    fades,
    longer_runs,
    quarters,
    sliding,
)

# A state swings if it turns back more often than this.
TURNS = 20
# It drifts if its range moves, from one quarter of a run to the next, by this share of the range.
DRIFT = 0.25
MOST_DENSE, MOST_NAMED = 600, 12


class NoSteadyState(PowervarsError):
    """Some states never stop changing."""


class Approach(NamedTuple):
    """The end of a run, how large each state gets on the way, and whether it has come to rest."""

    point: Iterate
    scales: Array
    rested: bool
    samples: Samples


def run_towards_rest(flow: HeldDynamics, start: Iterate, most_steps: int | None = None) -> Approach | None:
    """There is none if the run fails, if values are held, or if nothing moves."""
    if flow.held or not start.rates.any():
        return None
    names = flow.evaluator.system.relations
    problem = replace(flow.problem, relations=dict(zip(names, start.relations)))
    for samples in longer_runs(problem, flow.evaluator, start.x, flow.t, flow.t, most_steps=most_steps):
        if samples.failure:
            return None
        if at_rest(problem, samples, samples.x[:, : len(start.x)]).all():
            break
    return approach_of(flow, samples)


def approach_of(flow: HeldDynamics, samples: Samples) -> Approach:
    system, t = flow.evaluator.system, samples.t
    states = samples.x[:, : len(system.states)]
    scales, rested = np.abs(states).max(axis=0), bool(at_rest(flow.problem, samples, states).all())
    if rested and (culprits := sliding(flow.problem, samples)):
        return Approach(_on_the_jump(flow, states[-1], scales, culprits), scales, True, samples)
    times = t[0] + (t[-1] - t[0]) / np.array([16, 4, 1])
    dying = dies_away(*np.transpose([np.interp(times, t, state) for state in states.T]))
    end = np.where((np.abs(states[-1]) > 1e-9 * scales) & ~dying, states[-1], 0.0)
    if not rested:
        # A state that still swings is taken at its mean, not wherever the run happened to end.
        end = np.where(swings(states), states[len(states) // 2 :].mean(axis=0), end)
    return Approach(flow.at(end, _last_relations(flow, samples)), scales, rested, samples)


def swings(values: Array) -> Any:
    return (np.diff(np.sign(np.diff(values, axis=0)), axis=0) != 0).sum(axis=0) > TURNS


def _last_relations(flow: HeldDynamics, samples: Samples) -> Array:
    relations = samples.last_relations()
    return np.array([relations.get(name, 0.0) for name in flow.evaluator.system.relations])


def _on_the_jump(flow: HeldDynamics, x: Array, scales: Array, culprits: list[str]) -> Iterate:
    """The rest of a regularised run, which counts only if the true laws hold the states there too."""
    x = np.where(np.abs(x) > AT_REST_SLIDING * scales, x, 0.0)
    point = flow.at(x, flow.evaluator.event_iteration(flow.t, x))
    if still_moving(point, scales).any():
        raise NoSteadyState(
            f"The model comes to rest on a jump in the law of {listing(culprits)}, where that law gives no "
            "value that holds it. Use a Friction, which sticks, or a steep slope in place of the jump."
        )
    return point


def require_reached(flow: HeldDynamics, samples: Samples, rest: Iterate) -> None:
    """Refuse a stable rest if the run keeps to a limit cycle instead.

    A slow drift may yet end a cycle, as when a ram creeps to its stop in jerks. So the states that drift are
    put at their rest, and the run goes on from there.
    """
    if not cycling(flow, samples).any() or _swings_freely(flow, samples, rest):
        return
    states = samples.x[:, : len(rest.x)]
    earlier, late = quarters(samples.t, states)
    shift = np.abs(late.max(axis=0) + late.min(axis=0) - earlier.max(axis=0) - earlier.min(axis=0)) / 2
    if (drifting := shift > DRIFT * np.ptp(late, axis=0)).any():
        start = flow.at(np.where(drifting, rest.x, states[-1]), _last_relations(flow, samples))
        if (later := run_towards_rest(flow, start)) is None:
            return
        samples = later.samples
    if cycling(flow, samples).any():
        near = [
            f"{store.shown!r}: {evaluate(store.scale, flow.problem.numbers) * x + 0.0:.12g}"
            for store, x in zip(flow.problem.derivation.states, rest.x)
        ]
        near = [*near[:MOST_NAMED], "..."] if near[MOST_NAMED:] else near
        raise NoSteadyState(
            f"{_cycle(flow, samples)} The model also has a rest, which this run never reaches. To get that, "
            f"start there, with initial={{{', '.join(near)}}}. linearize() takes it as it is."
        )


def refuse_switching_cycle(flow: HeldDynamics, samples: Samples) -> None:
    """Where no rest was found, say so if the run keeps to a cycle such as a thermostat's."""
    if _switching(samples) and cycling(flow, samples).any():
        raise NoSteadyState(f"{_cycle(flow, samples)} To linearise it, use at='start'.")


def _switching(samples: Samples) -> list[str]:
    """The elements that switch again and again in the second half of a run."""
    late = samples.relations[samples.t >= (samples.t[0] + samples.t[-1]) / 2]
    changes = np.count_nonzero(np.diff(late, axis=0), axis=0)
    origins = samples.evaluator.system.origins
    return list(dict.fromkeys(origin for origin, count in zip(origins, changes) if count > 2))


def cycling(flow: HeldDynamics, samples: Samples) -> Any:
    """The states that still swing as widely as before, and by more than the solver's noise."""
    states = samples.x[:, : len(flow.evaluator.system.states)]
    late = states[samples.t >= (samples.t[0] + samples.t[-1]) / 2]
    sizes = np.maximum(np.abs(states).max(axis=0), flow.least_sizes())
    wide = np.ptp(late, axis=0) > AT_REST_SLIDING * sizes
    # A speed that is all round-off swings widely for its size, but holds none of the energy.
    roots = flow.problem.energy_roots(flow.problem.derivation.states)
    if len(roots) == len(sizes):
        wide &= roots * np.ptp(late, axis=0) > 1e-9 * (roots * sizes).max()
    return wide & swings(late) & ~fades(samples.t, states)


def _rates_jump(samples: Samples, rest: Iterate) -> bool:
    """Whether they do at the last few switches. At a mere kink, as of a springy contact, they do not."""
    instance, states = samples.evaluator.instance, samples.x[:, : len(rest.x)]
    sizes = abs(rest.jacobian) @ np.ptp(quarters(samples.t, states)[1], axis=0)
    for k in np.flatnonzero(np.diff(samples.relations, axis=0).any(axis=1))[-TURNS:] + 1:
        sides = []
        for relations in samples.relations[k - 1 : k + 1]:
            instance.hold(samples.t[k], relations)
            sides.append(instance.rates(samples.t[k], states[k]).copy())
        if (np.ptp(sides, axis=0) > AT_REST_SLIDING * sizes).any():
            return True
    return False


def _swings_freely(flow: HeldDynamics, samples: Samples, rest: Iterate) -> bool:
    """Whether the rest repels, or has too little damping to show in a run this long.

    The rest's modes say nothing of a motion that switches keep kicking.
    """
    if _switching(samples) and _rates_jump(samples, rest):
        return bool(growing_modes(rest.jacobian)[0].size)
    if len(rest.x) > MOST_DENSE:
        return not flow.evaluator.system.modes
    dense = rest.jacobian if isinstance(rest.jacobian, np.ndarray) else rest.jacobian.toarray()
    rates = np.linalg.eigvals(np.nan_to_num(dense)) * np.ptp(samples.t)
    lasting = rates.real > -1
    return bool(
        (lasting & (np.abs(rates) > TURNS)).any() or (lasting.all() and not flow.evaluator.system.modes)
    )


def _cycle(flow: HeldDynamics, samples: Samples) -> str:
    stores = flow.problem.derivation.states
    factors = [evaluate(store.scale, flow.problem.numbers) for store in stores]
    values = factors * samples.x[samples.t >= (samples.t[0] + samples.t[-1]) / 2, : len(stores)]
    ranges = [
        f"{store.shown} swings from {column.min():.6g} to {column.max():.6g}"
        for store, column, chosen in zip(stores, values.T, cycling(flow, samples))
        if chosen
    ]
    names = _switching(samples)
    cause = f", as {listing(names)} {'keep' if names[1:] else 'keeps'} switching" if names else ""
    return (
        f"From this start, the model settles into a limit cycle: {listing(ranges, 4)}{cause}. "
        "Simulate it to see the cycle."
    )
