"""Event iteration: finding the relations that agree at one instant, and keeping account of their changes."""

import numpy as np

from powervars.codegen.jit import Pointer, internal, pointer, row
from powervars.codegen.structures import call_entry
from powervars.solve.integrate.accuracy import DUST
from powervars.solve.integrate.workspace import (
    CHATTER,
    EPS,
    RUNNING,
    STOPPED,
    Run,
    copy,
    evaluate,
)

# Rounds in which all wrong relations change together. That is quick, but it can cycle.
_BOLD_ROUNDS = 6
_MOST_PAIRED = 40
# Cubes modulo this prime serve as random numbers.
_SCRAMBLE = 1013


@internal
def note_balance(run: Run, t: float, x: Pointer) -> None:
    """Before an event, note what the algebraic equations come to, so that `reconcile` sees any change."""
    if run.states < run.n:
        evaluate(run, run.rates_function, t, x, run.balance)
        if t != run.noted:
            for i in range(run.states, run.n):
                run.before[i] = x[i] if i < run.first_junction else run.balance[i]
            run.noted = t


@internal
def reconcile(run: Run, t: float, x: Pointer) -> None:
    if run.states < run.n:
        call_entry(run.reconcile_function, run, t, x)


@internal
def _correct_conditions(run: Run, every: bool, lenient: bool) -> int:
    """Flip the first condition that is wrong, or every one. Return the last flipped, or -1."""
    relations, zero_crossings, strict = run.relations, run.crossing_values, run.strict
    flipped = -1
    for j in range(run.conditions):
        holds = 1.0 - strict[j] if zero_crossings[j] == 0 else 1.0 * (zero_crossings[j] > 0)
        undecided = lenient and abs(zero_crossings[j]) < run.band[j]
        if holds != relations[j] and not np.isnan(zero_crossings[j]) and not undecided:
            relations[j], flipped = holds, j
            if not every:
                break
    return flipped


@internal
def _update_modes(run: Run, first: int, last: int, rounds: int) -> int:
    """Update the modes in this range, or after many rounds only one that is due. Return one, or -1."""
    relations, updates = run.relations, run.crossing_values
    updated, count = -1, last - first
    for k in range(count):
        j = first + (k + rounds**3 % _SCRAMBLE) % count
        if updates[j] != relations[j] and not np.isnan(updates[j]):
            relations[j], updated = updates[j], j
            if rounds >= _BOLD_ROUNDS + count:
                break
    return updated


@internal
def _iterate(run: Run, t: float, x: Pointer, last: int, rounds: int, lenient: bool) -> bool:
    """Iterate the relations before index `last` to a fixed point. If there is none, name a culprit.

    Conditions settle first, then inner modes, and then the other modes. Each kind changes together, from its
    old values. Where that cycles, conditions change by least index: Murty's rule, which ends for any network
    of passive diodes. Redundant contacts are singular and can cycle under it, so modes change in a scrambled
    order. If `lenient`, a condition within its round-off stays as it is.
    """
    condition_rounds = inner_rounds = mode_rounds = 0
    for _ in range(rounds):
        reconcile(run, t, x)
        evaluate(run, run.crossings_function, t, x, run.crossing_values)
        bold = condition_rounds < _BOLD_ROUNDS
        changed = _correct_conditions(run, bold, lenient and not bold)
        condition_rounds += 1
        if changed < 0:
            changed = _update_modes(run, run.conditions, min(run.inner, last), inner_rounds)
            condition_rounds, inner_rounds = 0, inner_rounds + 1
        if changed < 0:
            changed = _update_modes(run, run.inner, last, mode_rounds)
            inner_rounds, mode_rounds = 0, mode_rounds + 1
        if changed < 0:
            return True
        run.culprit = changed
    return False


@internal
def iterate_relations(run: Run, t: float, x: Pointer, last: int) -> bool:
    return _iterate(run, t, x, last, 64 + 16 * run.relation_count, False)


@internal
def search_relations(run: Run, t: float, x: Pointer) -> bool:
    """Once the relations have cycled, start again with one or two flipped, with the culprit or without.

    Under positive feedback the iteration is repelled: a Schmitt trigger must leap from rail to rail. Failing
    that, the cycle may be round-off, since a switch that has just closed has next to nothing across it.
    """
    relations, count, culprit = run.relations, run.conditions, run.culprit
    for also in (culprit, -1):
        for apart in range(count if count <= _MOST_PAIRED else 1):
            for j in range(count - apart):
                copy(run.held, relations, run.relation_count)
                for k in range(count):
                    if k in (also, j, j + apart):
                        relations[k] = 1 - relations[k]
                if _iterate(run, t, x, run.relation_count, 16 + min(run.relation_count, 32), False):
                    return True
    copy(run.held, relations, run.relation_count)
    if _iterate(run, t, x, run.relation_count, 64 + 16 * run.relation_count, True):
        return True
    copy(run.held, relations, run.relation_count)
    run.culprit = culprit
    return False


@internal
def iterate_here(run: Run) -> bool:
    x = run.x
    return iterate_relations(run, run.t, x, run.relation_count) or search_relations(run, run.t, x)


@internal
def any_changed(run: Run) -> bool:
    changed = False
    for j in range(run.relation_count):
        changed |= run.relations[j] != run.held[j]
    return changed


@internal
def commit_relations(run: Run) -> None:
    """Log each relation that differs from the one held so far, and stop if that was asked for."""
    relations, held, n, count = run.relations, run.held, run.n, run.relation_count
    for j in range(count):
        if relations[j] != held[j]:
            held[j], run.switched = relations[j], True
            # The round-off across a closed valve would hide a large backward flow through the open one.
            run.band[j] = min(run.band[j], DUST)
            head = row(run.crossings, run.crossing_count, 3 + n + count)
            run.crossing_count += 1
            head[0], head[1], head[2] = run.t, j, relations[j]
            copy(run.x, pointer(head, 3), n)
            copy(relations, pointer(head, 3 + n), count)
            if int(run.stops[j]) & (2 if relations[j] else 1):
                run.status = STOPPED


@internal
def switch(run: Run) -> None:
    """Iterate and commit the relations at the present point."""
    if iterate_here(run):
        commit_relations(run)
    else:
        run.status = CHATTER


@internal
def count_event(run: Run, relation: int) -> None:
    """End the run if one relation keeps causing events while time hardly advances."""
    flips = run.flips
    if run.t - run.last_event > max(1e-10 * (run.t1 - run.t0), 1e3 * EPS * abs(run.t)):
        for j in range(run.relation_count):
            flips[j] = 0.0
    flips[relation] += 1
    # A relation that flips straight back may be following the polynomial's error, so take a closer look.
    if run.t - run.flipped[relation] < 1e-3 * run.width:
        run.h = 1e-3 * run.width
    run.flipped[relation] = run.t
    run.last_event, run.event_step, run.culprit = run.t, run.steps, relation
    run.events += 1
    if flips[relation] > 100 and run.status == RUNNING:
        run.status = CHATTER
