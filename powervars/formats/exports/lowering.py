"""A model as an `ExportProgram`, with only what its outputs and its rates need."""

import math
from typing import cast

import sympy as sp

from elements.core.expressions import all_names, symbol_names
from elements.core.lookup import Beyond, Interpolant
from elements.core.switching import Above
from elements.core.values import evaluate
from powervars.derive.derivation import Derivation
from powervars.derive.lookups import watching_tables
from powervars.derive.system import Loop, System
from powervars.derive.unreduced import has_junctions, unreduced
from powervars.derive.variables import Role
from powervars.formats.exports.constants import definitions_of, dropped_zeros
from powervars.formats.exports.discrete import Firing, firings
from powervars.formats.exports.jumps import without_jumps
from powervars.formats.exports.program import ExportProgram
from powervars.formats.exports.refusals import refuse_unsupported, require_no_jumps
from powervars.formats.exports.sources import Waveforms, read_sources, stops_of
from powervars.formats.exports.start import start_of
from powervars.formats.exports.steps import Let, Solve, Step, Walk, reached
from powervars.formats.exports.tables import flattened
from powervars.formats.exports.trial import (
    check_loops,
    first_solution,
    nominal_sizes,
    trial_run,
)
from powervars.solve.grid import STEPS_A_CYCLE
from powervars.solve.model import CompiledModel
from powervars.solve.options import read_options
from powervars.solve.periodic.periods import periods_in
from powervars.solve.problem import Problem, bind

DEFAULT_END = 1.0
STEPS_IN_A_PERIOD = 40


def program_of(compiled: CompiledModel, stepped: bool) -> ExportProgram:
    """If `stepped`, it is for our own stepper, and otherwise for another tool's."""
    bound, defaults = bind(compiled), compiled.network.defaults
    refuse_unsupported(bound.derivation, stepped)
    timed = {key: defaults[key] for key in ("t_span", "t_eval") if defaults.get(key) is not None}
    run_options = read_options(**timed or {"t_span": DEFAULT_END}, start=defaults.get("start"))
    span = run_options.t0, run_options.t1
    constants, waveforms = read_sources(bound, span, stepped)
    problem, samples = trial_run(bound, run_options, bool(timed))
    derivation, original = problem.derivation, problem.variant.extended().system
    if (smooth := without_jumps(original)) is None:
        require_no_jumps(problem, span[0], max(span[1], 2 * waveforms.last_breakpoint(problem.numbers)))
    reduced = watching_tables(smooth or original, cells=True)
    opened = unreduced(reduced, derivation.laws) if stepped and has_junctions(reduced) else None
    system, algebraic = opened or (reduced, [])
    outputs = _outputs(derivation)
    steps, conditions, modes, triggers, bumps = _walk(derivation, system, waveforms, outputs, stepped)

    roots = {
        *outputs,
        *all_names(bumps),
        *system.rates,
        *all_names(e for firing in triggers for e in firing.expressions),
    }
    if stepped:
        # The stepper finds a mode's change by its conditions, so all are kept.
        roots.update(relation.name for relation in conditions + modes)
    read = reached(roots, [*steps, *conditions, *modes])
    # A source whose rate is read cannot be left for another simulator to vary, since that gives no rate.
    fixed = {source for name, (source, _) in system.input_rates.items() if name in read}
    steps = [step for step in steps if step.unknowns[0] in read]
    conditions, modes = ([s for s in relations if s.name in read] for relations in (conditions, modes))

    numbers = {name: float(value) for name, value in constants.items() if value.is_number}
    formulas = {name: value for name, value in constants.items() if name not in numbers}
    read |= reached(read, definitions_of(derivation, formulas, read))
    dropped, parameters = dropped_zeros(derivation), derivation.parameters
    given = parameters.specs.keys() - {*parameters.definitions, *parameters.tables, *dropped}
    free = {name: number for name, number in bound.numbers.items() if name in given} | numbers
    start = start_of(bound, reduced, span, free, {*read, *numbers})
    starts = [Let(name, v, name) for name, v in start.formulas.items() if name in {*read, *system.states}]
    read |= all_names(each.value for each in starts)
    definitions = definitions_of(derivation, formulas, read)
    read |= reached(read, definitions)
    tables = {
        name: flattened(cast(Interpolant, problem.numbers[name]))
        for name in parameters.tables
        if name in read
    }
    stops, horizon, built_in = stops_of(problem, *span) if stepped else ([], math.inf, set())
    built_in.update(*(parameters.computed.get(name, ()) for name in tables))
    built_in |= reached(built_in, definitions_of(derivation, {}, built_in))
    structural = start.structural | dropped | {name: free[name] for name in sorted(built_in & free.keys())}
    constant = read - {*tables, *(definition.name for definition in definitions)}

    check_loops(problem, span, defaults.get("start"))
    looped = {n: sp.Symbol(n) for s in steps if isinstance(s, Solve) and not s.linear for n in s.unknowns}
    extra = dict(zip(system.states[len(reduced.states) :], algebraic))
    guesses, first_modes = first_solution(problem, looped | extra, span, defaults.get("start"))
    limits = {system.conditions[place].name for place in system.limits}
    physical = {*original.parameters, *original.inputs, *original.relations, *_variables(original), *outputs}
    physical = {*system.states, *constants, *read} & (physical | parameters.specs.keys())
    riding = any("0" not in part.nodes[0] or fixed - constants.keys() for part in derivation.dry_contacts)
    kinds = problem.variant.kinds.tolist()
    return ExportProgram(
        name=compiled.network.name,
        span=span,
        inputs={name: number for name, number in numbers.items() if name not in fixed},
        parameters={name: float(number) for name, number in problem.numbers.items() if name in constant}
        | {name: number for name, number in numbers.items() if name in fixed},
        definitions=definitions,
        states={name: start.values[name] for name in reduced.states},
        algebraic={name: guesses[name] for name in extra},
        flow_scales=[abs(evaluate(scale, problem.numbers)) or 1.0 for scale in system.junctions],
        rates=list(system.rates),
        kinds=kinds + [len(kinds)] * (len(reduced.states) - len(kinds)),
        starts=starts,
        structural={name: number for name, number in structural.items() if name in {*read, *numbers}},
        ranges=_ranges(derivation, {*numbers, *read & problem.numbers.keys()} - {*tables, *structural}),
        guesses={name: guesses[name] for name in looped},
        first_modes=first_modes | {name: x for name, x in start.values.items() if name in system.discrete},
        steps=steps,
        conditions=conditions,
        modes=modes,
        inner=len(conditions + modes) - sum(mode.name in read for mode in system.modes if not mode.inner),
        firings=triggers,
        bumps=bumps,
        bump_cuts=system.bump_cuts,
        tables=tables,
        limits=[place for place, condition in enumerate(conditions) if condition.name in limits],
        breakpoints=[time for time in waveforms.breakpoints if symbol_names(time) <= read],
        stops=stops,
        horizon=horizon,
        hides_features=bool(reduced.hides_features or reduced.conditions),
        steps_itself=bool(extra or triggers or riding),
        outputs=list(outputs),
        units={name: derivation.unit(name)[0] for name in physical - {*tables} if not original.is_rate(name)},
        longest_step=_shortest_period(problem, [*steps, *conditions])
        / (STEPS_A_CYCLE if stepped else STEPS_IN_A_PERIOD),
        nominals=nominal_sizes(reduced, samples) if samples else {},
    )


def _ranges(derivation: Derivation, names: set[str]) -> dict[str, dict[str, float]]:
    """Values that are given as numbers come first, so that a complaint names the one that was set."""
    parameters, ranges = derivation.parameters, {}
    for name in sorted(names & parameters.specs.keys(), key=lambda n: (n in parameters.definitions, n)):
        sides = {"min": parameters.specs[name].minimum, "max": parameters.specs[name].maximum}
        if bounds := {side: float(bound) for side, bound in sides.items() if bound is not None}:
            ranges[name] = bounds
    return ranges


def _outputs(derivation: Derivation) -> dict[str, sp.Expr]:
    """The model's outputs, or else its states as it shows them, or else its nodes."""
    if derivation.outputs:
        return {name: derivation.reported(name) for name in derivation.outputs}
    states = {store.shown: store.scale * sp.Symbol(store.variable) for store in derivation.states}
    variables = derivation.system.variables
    return states or {name: sp.Symbol(name) for name in variables if variables[name].role is Role.NODE}


def _walk(
    derivation: Derivation, system: System, waveforms: Waveforms, outputs: dict[str, sp.Expr], stepped: bool
) -> tuple[list[Step], list[Let], list[Let], list[Firing], list[sp.Expr]]:
    modes = [*waveforms.modes, *(Let(mode.name, mode.update, mode.origin) for mode in system.modes)]
    in_laws = all_names(row.rest for row in system.rows())
    for condition in reversed(system.conditions):
        if condition.name in in_laws:
            in_laws |= symbol_names(condition.zero_crossing)
    # A comparison that reads only modes needs no event of its own. Nor, in Modelica, does one in a mode.
    known = dict.fromkeys(system.slips.values(), sp.S.Zero)
    discrete = {*system.parameters, *(mode.name for mode in modes)}
    # Nor can sign(x)*sqrt(abs(x)) be solved for x near zero, unless both factors switch together.
    loops = [block for block in system.blocks if isinstance(block, Loop) and not block.linear]
    rooted = {relation.args[0] for loop in loops for row in loop.rows for relation in row.rest.atoms(Above)}
    for condition in system.conditions:
        crossing = condition.zero_crossing
        is_discrete = symbol_names(crossing) <= discrete and not crossing.has(Beyond)
        if is_discrete or crossing in rooted or -crossing in rooted:
            known[condition.name] = condition.flag
    radicands = {radicand.value for radicand in derivation.radicands}
    walk = Walk(known, {*outputs, *system.rates}, radicands)
    walk.steps += waveforms.steps
    walk.over(system.blocks, system.contacts)
    variables = {*_variables(system), *system.relations}
    for name, expression in outputs.items():
        if name not in variables:
            walk.let(name, expression, name)
    conditions = list(waveforms.conditions)
    for condition in system.conditions:
        value = walk.read(condition.flag)
        if (stepped or condition.name in in_laws) and condition.name not in known:
            conditions.append(Let(condition.name, value, condition.origin))
        else:
            walk.replaced[sp.Symbol(condition.name)] = value
    modes = [mode._replace(value=walk.read(mode.value)) for mode in modes]
    bumps = [walk.read(part) for bump in system.bumps for part in bump if stepped]
    return walk.steps, conditions, modes, list(firings(system, walk.read)), bumps


def _variables(system: System) -> set[str]:
    return {*system.states, *(name for block in system.blocks for name in block.unknowns)}


def _shortest_period(problem: Problem, steps: list[Step]) -> float:
    expressions = (expression for step in steps for expression in step.expressions)
    return min(periods_in(expressions, problem.numbers, (sp.sin, sp.cos)), default=math.inf)
