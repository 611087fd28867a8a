"""Simulate a network: pose the problem, find its start, run it, and see that the run can be trusted."""

import warnings
from typing import Any

import numpy as np
import sympy as sp

from elements.errors import SimulationError
from elements.pieces import Array
from elements.switching import raised
from powervars.network.network import Network
from powervars.solve.initial import initial_state
from powervars.solve.probe import Probe
from powervars.solve.problem import Overrides, Problem, pose
from powervars.solve.request import Request, read_request
from powervars.solve.result import Result
from powervars.solve.running import Samples
from powervars.solve.softening import run_through_chatter, softening_notes
from powervars.solve.steppers import FIXED

# How far a root's argument may stray below zero, as a share of its range.
ROOT_SLACK = 1e-6
MOST_MODES_CHECKED = 8
# A store that changes by more than this share of its range, as a flag changes, has jumped.
GAP = 1e-4


def simulate(
    network: Network,
    params: Overrides = None,
    inputs: Overrides = None,
    initial: Overrides = None,
    after: Result | None = None,
    **options: Any,
) -> Result:
    """`options` are the arguments of `read_request`. Those that are None take the model's defaults.

    With `after`, the run starts from the last sample of that result, whatever the parameters are now.
    """
    request = requested(network, **options)
    return solve(pose(network, params, inputs, initial), request, after=after)


def requested(network: Network, **options: Any) -> Request:
    return read_request(**(_with_defaults(options, network.defaults) if network.defaults else options))


def solve(problem: Problem, request: Request, warn: bool = True, after: Result | None = None) -> Result:
    """Without `warn`, a doubtful step size is only noted in the result."""
    probe, notes = problem.probe(request.t0, request.t1), []
    x0 = after.hand_over(problem) if after else initial_state(problem, probe, request.t0, request.start)
    if request.method in FIXED and not request.allow_unstable:
        notes += _check_step(request, probe, request.t0, x0, probe.settle(request.t0, x0), warn)
    problem, probe, samples = run_through_chatter(problem, request, probe, x0)
    if problem.derivation.variant.softened:
        notes += softening_notes(problem)
    if problem.derivation.assembly.radicands:
        _check_roots(problem, probe, request.t0, x0, samples)
    if request.method in FIXED and not request.allow_unstable and samples.flags.size:
        _check_step_in_each_mode(request, samples)
    if problem.system.slips and samples.flags.size and request.method not in FIXED:
        _check_switches(samples)
    result = Result(problem, request, probe, x0, samples, notes)
    if samples.failure and not (request.allow_unstable and request.method in FIXED and len(samples.t) > 1):
        error = SimulationError(samples.failure)
        error.partial = result
        raise error
    result.notes += [samples.failure] if samples.failure else []
    return result


def _with_defaults(options: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value is not None}
    # Times that the caller lists replace all that the model says about which times to report.
    replaced = {"t_span", "t_eval"} if given.keys() & {"t_span", "t_eval"} else set()
    if replaced and given.get("method", defaults.get("method")) not in FIXED:
        replaced.add("dt")
    return {key: value for key, value in defaults.items() if key not in replaced} | given


def _check_step(
    request: Request, probe: Probe, t: float, x: Array, flags: Array, warn: bool = True
) -> list[str]:
    from powervars.solve.steppers.stability import check_step

    system = probe.system
    kicked = np.array([name in system.kicked for name in system.states])
    note = (
        check_step(str(request.method), request.dt or 0.0, probe.jacobian(t, x, flags), kicked)
        if len(x)
        else None
    )
    if note and warn:
        warnings.warn(note, stacklevel=5)
    return [note] if note else []


def _check_step_in_each_mode(request: Request, samples: Samples) -> None:
    """A contact or a diode can make a model stiffer than it was at the start."""
    changes = np.flatnonzero((samples.flags[1:] != samples.flags[:-1]).any(axis=1)) + 1
    _, firsts = np.unique(samples.flags[changes], axis=0, return_index=True)
    for row in np.sort(changes[firsts])[:MOST_MODES_CHECKED]:
        if np.isfinite(samples.x[row]).all():
            _check_step(
                request, samples.probe, samples.t[row], samples.x[row], samples.flags[row], warn=False
            )


def _check_roots(problem: Problem, probe: Probe, t0: float, x0: Array, samples: Samples) -> None:
    """A root of a negative number is taken as zero, so that a tank can run empty. Beyond rounding, it is a fault."""
    origins, radicands = zip(*problem.derivation.assembly.radicands)
    at_start = probe.at(radicands, t0, x0, probe.settle(t0, x0))
    history = samples.probe.signals(radicands, samples.t, samples.x, samples.flags)
    for origin, radicand, first, values in zip(origins, radicands, at_start, history):
        wrong = values < -ROOT_SLACK * np.abs(values).max(initial=abs(first))
        if wrong.any() and samples.method not in FIXED:
            keep = int(wrong.argmax())
            samples.failure = (
                f"By t = {samples.t[keep]:.6g} s, {origin} takes a root of {raised(radicand)}, which has become "
                f"negative ({values[keep]:.3g}). Write sign(x)*sqrt(abs(x)) for a flow both ways, or sqrt(max(x, 0))."
            )
            samples.t, samples.x, samples.flags = samples.t[:keep], samples.x[:keep], samples.flags[:keep]
            return


def _check_switches(samples: Samples) -> None:
    """If a switch makes a dependent store jump, the states should jump too, and no stepper does that."""
    probe, crossings = samples.probe, samples.crossings
    read = probe.system.reads(probe.system.rates)
    stores = [sp.Symbol(name) for name, slip in probe.system.slips.items() if slip in read]
    if not stores or crossings is None or not len(crossings.time):
        return
    undone = crossings.flags.copy()
    undone[np.arange(len(undone)), crossings.flag] = crossings.value == 0
    after, before = (
        np.array(probe.signals(stores, crossings.time, crossings.x, flags))
        for flags in (crossings.flags, undone)
    )
    sizes = np.abs(
        np.hstack([after, before, probe.signals(stores, samples.t, samples.x, samples.flags)])
    ).max(axis=1)
    if (sudden := (np.abs(after - before) > GAP * sizes[:, None]).any(axis=0)).any():
        time, flag = crossings.time[sudden][0], probe.system.flags[crossings.flag[sudden][0]]
        origin = flag.rpartition(".")[0].removesuffix(".value")
        samples.failure = (
            f"At t = {time:.6g} s, {origin} switches and forces stores that are tied to it to jump. "
            "Put a small resistance or a damper between them."
        )
        keep = int(samples.t.searchsorted(time))
        samples.t, samples.x, samples.flags = samples.t[:keep], samples.x[:keep], samples.flags[:keep]
