"""Simulate a network: pose the problem, find its start, run it, and see that the run can be trusted."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from elements.core.errors import SimulationError
from elements.inputs.pieces import Array
from powervars.network.network import Network
from powervars.solve import checks
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.states import initial_state
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.segments import Stepping
from powervars.solve.options import Options, read_options
from powervars.solve.problem import Overrides, Problem, bind_call
from powervars.solve.regularisation import softening_notes, through_chatter
from powervars.solve.result import Result
from powervars.solve.run import begin_run
from powervars.solve.samples import Samples


@dataclass(slots=True)
class Begun:
    """A run up to its steps. If it needs none, `run` holds the samples already."""

    problem: Problem
    request: Options
    probe: Evaluator
    x0: Array
    notes: list[str]
    run: Samples | Stepping


def simulate(
    network: Network,
    options: Mapping[str, Any],
    params: Overrides = None,
    inputs: Overrides = None,
    initial: Overrides = None,
    after: Result | None = None,
) -> Result:
    """With `after`, the run starts from the last sample of that result, whatever the parameters are now."""
    request = requested(network, options)
    return solve(bind_call(network, params, inputs, initial), request, after=after)


def requested(network: Network, options: Mapping[str, Any]) -> Options:
    """`options` are the arguments of `read_request`. Those that are None take the model's defaults."""
    return read_options(**(_with_defaults(options, network.defaults) if network.defaults else options))


def solve(problem: Problem, request: Options, warn: bool = True, after: Result | None = None) -> Result:
    """Without `warn`, a doubtful step size is only noted in the result."""
    return finish(begin(problem, request, warn, after))


def begin(problem: Problem, request: Options, warn: bool = True, after: Result | None = None) -> Begun:
    probe, notes = problem.probe(request.t0, request.t1), []
    x0 = after.hand_over(problem) if after else initial_state(problem, probe, request.t0, request.start)
    guarded = request.method in FIXED and not request.allow_unstable
    if guarded and (note := checks.step_note(request, probe, request.t0, x0, probe.settle(request.t0, x0))):
        notes.append(note)
        if warn:
            warnings.warn(note, stacklevel=5)
    return Begun(problem, request, probe, x0, notes, begin_run(problem, request, probe, x0))


def finish(begun: Begun) -> Result:
    request, x0, notes, run = begun.request, begun.x0, begun.notes, begun.run
    fixed, samples = request.method in FIXED, run if isinstance(run, Samples) else run.finish()
    problem, probe, samples = through_chatter(begun.problem, request, begun.probe, x0, (), samples)
    if problem.derivation.variant.softened:
        notes += softening_notes(problem)
    if problem.derivation.assembly.radicands and not fixed:
        checks.check_roots(problem, probe, request.t0, x0, samples)
    if fixed and not (request.allow_unstable or probe.system.linear):
        checks.check_later_steps(problem, request, samples)
    if probe.system.slips and samples.flags.size:
        checks.check_switches(samples)
    result = Result(problem, request, probe, x0, samples, notes)
    if samples.failure and not (fixed and request.allow_unstable and len(samples.t) > 1):
        raise _failure(samples.failure, result)
    if samples.failure:
        result.notes.append(samples.failure)
    return result


def _failure(reason: str, partial: Result) -> SimulationError:
    """Made apart from the frame that raises it, so that no cycle keeps the samples alive."""
    error = SimulationError(reason)
    error.partial = partial
    return error


def head_start(runs: Iterable[Begun]) -> None:
    """Take the first steps of several runs together, which suits threads."""
    if drivers := [begun.run.first for begun in runs if isinstance(begun.run, Stepping)]:
        from powervars.solve.integrate.driver import advance_together

        advance_together(drivers)


def _with_defaults(options: Mapping[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in options.items() if value is not None}
    # Times that the caller lists replace all that the model says about which times to report.
    replaced = {"t_span", "t_eval"} if given.keys() & {"t_span", "t_eval"} else set()
    if replaced and given.get("method", defaults.get("method")) not in FIXED:
        replaced.add("dt")
    return {key: value for key, value in defaults.items() if key not in replaced} | given
