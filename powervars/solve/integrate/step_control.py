"""Step control, and what every adaptive method does around a step: breakpoints, events and samples."""

import numpy as np

from powervars.codegen.jit import brief_entry_point, finite, inlined, internal, pointer
from powervars.codegen.structures import call_entry
from powervars.solve.integrate.accuracy import (
    DUST,
    FIRST_STEP,
    measure_bands,
    measure_noise,
    measure_pace,
    renew_noise,
    rescale_noise,
    take_new_state,
)
from powervars.solve.integrate.checks import next_check
from powervars.solve.integrate.dense_output import (
    fit_line,
    interpolate,
    sample_at,
    sample_before_edge,
    sample_due,
    sample_here,
    sample_step_in_parts,
)
from powervars.solve.integrate.event_iteration import (
    any_changed,
    commit_relations,
    count_event,
    iterate_here,
    iterate_relations,
    note_balance,
    reconcile,
    search_relations,
    switch,
)
from powervars.solve.integrate.firing import end_segment, fire_triggers
from powervars.solve.integrate.workspace import (
    CHATTER,
    EPS,
    FINISHED,
    PAUSED,
    RUNNING,
    STALLED,
    Run,
    copy,
    evaluate,
)
from powervars.solve.integrate.zero_crossing import any_crossed, clearances, scan, stretch_to


@inlined
def _record_delayed(run: Run, end: float) -> None:
    """Record the delayed signals from the present time, and end the segment at the next break in them."""
    run.recorded = run.t
    call_entry(run.record_function, run, end, run.x)


# A step to an event has no error estimate, so it may move a state by only this share of its kind's peak.
_NEGLIGIBLE = 1e-6
# After a step of less than this share of the time, what the rounding of time adds to the states may show.
_COARSE = 1e-4
# An event within this share of a step is sought again in a shorter one.
EARLY = 1e-4


@internal
def enter_segment(run: Run) -> None:
    """Move on to the stretch between the next two breakpoints or ticks."""
    run.segment_start = run.segment_end
    end_segment(run)
    if run.delay_count:
        _record_delayed(run, run.t)
    run.fresh = True


@internal
def follow_loops(run: Run) -> None:
    """Keep the loops' solutions at the present point. The next step, and its samples, set out from them."""
    if run.guess_count:
        first, found = run.relation_count - run.guess_count, run.crossing_values
        evaluate(run, run.guesses_function, run.t, run.x, pointer(found, first))
        for j in range(first, run.relation_count):
            if np.isfinite(found[j]):
                run.relations[j] = run.held[j] = found[j]
            else:
                run.status = STALLED


@internal
def finish_instant(run: Run, slack: float) -> None:
    """Fire what is due, and take the samples at the present time. After a pause, `resume` does the rest."""
    run.may_break = True
    if run.trigger_count:
        if run.status == FINISHED and run.closes and run.segment_start < run.t:
            # The last tick too reads the inputs after their jumps.
            run.segment_start = run.t
            switch(run)
        fire_triggers(run)
    if run.status != PAUSED:
        follow_loops(run)
        sample_here(run, slack)


@brief_entry_point
def resume(run: Run) -> None:
    run.status = run.paused_status
    finish_instant(run, 0.0)


@brief_entry_point
def begin(run: Run) -> None:
    """Start from the unknowns in `run.new` and the relations in `run.held`, and take the first sample."""
    run.t = run.segment_end = run.last_event = run.noted = run.seen_at = run.t0
    run.h = run.stride = FIRST_STEP * (run.t1 - run.t0)
    enter_segment(run)
    for i in range(run.n):
        run.born[i], run.first[i], run.balance[i] = run.t0, run.new[i], np.nan
    take_new_state(run, 0.0)
    copy(run.x, run.seen, run.states)
    copy(run.held, run.relations, run.relation_count)
    reconcile(run, run.t, run.x)
    if run.relation_count and not iterate_here(run):
        run.status = CHATTER
    elif run.t0 == run.t1:
        run.status = FINISHED
    copy(run.relations, run.held, run.relation_count)
    finish_instant(run, 0.0)


@internal
def shortest_step(run: Run) -> float:
    return float(max(8 * EPS * abs(run.t), 1e-25 * (run.t1 - run.t0)))


@internal
def crawling(run: Run, h: float) -> bool:
    """Whether this step is tiny, beside the whole run or beside the recent steps."""
    return bool(h < max(1e-6 * (run.t1 - run.t0), 1e-3 * run.usual))


@internal
def suspect_noise(run: Run, h: float) -> None:
    """After a tiny step fails. A run that starts from rest soon outgrows the round-off that was measured."""
    if crawling(run, h) and run.t - run.t0 > 1.5 * (run.noise_time - run.t0):
        run.noise_due = run.steps


@internal
def stuck(run: Run) -> bool:
    """Whether the steps are close to the resolution of time."""
    return bool(run.h < 30 * shortest_step(run))


@internal
def step_end(run: Run) -> float:
    """Where the next step should end: a step of h, cut or slightly stretched to meet a breakpoint."""
    run.h = min(run.h, run.longest or np.inf)
    h = max(run.h, shortest_step(run))
    rescale_noise(run, h)
    return float(run.segment_end if run.t + 1.02 * h >= run.segment_end else run.t + h)


@internal
def resize_step(run: Run, taken: float, factor: float) -> None:
    """Set the next step after a success. A step that a breakpoint cut short is no reason to slow down."""
    run.h = max(run.h, taken * factor) if taken < 0.9 * run.h and factor > 1 else taken * factor


@internal
def needs_polynomial(run: Run, end: float) -> bool:
    checked = not run.resolved and (run.bump_count > 0 or next_check(run, run.t) < end)
    return bool(checked or run.conditions or run.keep_steps or run.delay_count or sample_due(run, end))


@internal
def _measure_both_sides(run: Run) -> None:
    """The round-off in a diode's voltage is far greater once it blocks, and may seem to turn it on again."""
    if run.switched:
        measure_bands(run)
    if run.culprit < run.conditions:
        run.relations[run.culprit] = 1 - run.held[run.culprit]
        measure_bands(run)
        run.relations[run.culprit], run.switched = run.held[run.culprit], True
    # The drop across valves that have just opened may round to exactly zero, which shows no roughness.
    for j in range(run.conditions):
        run.band[j] += DUST


@inlined
def _land(run: Run, t: float, end: float) -> float:
    """Iterate the relations at t, or a little later if round-off leaves them no fixed point."""
    first, gap, point = t, max(EPS * abs(t), EPS * run.width), run.trial
    while True:
        interpolate(run, t, point)
        note_balance(run, t, point)
        # Later on, round-off may hide the crossing again, which is no way past it.
        if iterate_relations(run, t, point, run.relation_count) and (t == first or any_changed(run)):
            return t
        copy(run.held, run.relations, run.relation_count)
        if t == end or gap > max(1e-7 * run.width, 1e3 * EPS * abs(t)):
            break
        t, gap = min(t + gap, end), 8 * gap
    _measure_both_sides(run)
    for time in (first, t):
        interpolate(run, time, point)
        note_balance(run, time, point)
        if search_relations(run, time, point):
            return time
    # A crossing that is still within round-off is left to a later step, which finds it beyond that.
    clearances(run, t, run.crossing_values)
    if any_crossed(run, run.crossing_values, run.band):
        run.status = CHATTER
    return t


@internal
def retry_shorter(run: Run, event: float, share: float) -> bool:
    """Whether to, for an event within this share of a step. A polynomial errs by a share of its far end."""
    early = max(1e3 * shortest_step(run), 1e-13 * run.width) < event - run.t < share * run.width
    if early:
        run.h, run.fresh = max(2 * share, 10 * EARLY) * run.width, True
    return bool(early)


@internal
def accept_step(run: Run, end: float, may_retry: bool) -> None:
    """Accept the step to `run.new` at time `end`, or the part of it before the first event."""
    h = end - run.t
    run.usual = max(h, 0.9 * run.usual)
    if run.steps >= run.noise_due or h > 30 * run.noise_step:
        measure_noise(run, h)
    elif run.switched and run.conditions:
        measure_bands(run)
    reached, crossed = scan(run, end) if run.conditions else (end, False)
    if not (crossed and may_retry and retry_shorter(run, reached, EARLY)):
        accept_until(run, end, reached, crossed)


@internal
def accept_until(run: Run, end: float, reached: float, crossed: bool) -> None:
    """Accept that step as far as it is known to be free of events. If `crossed`, there is one there."""
    h, cause = end - run.t, run.culprit
    run.steps += 1
    if run.delay_count:
        _record_delayed(run, reached)
        reached, crossed = run.recorded, crossed and run.recorded == reached
    sample_step_in_parts(run, min(reached, run.before_tick))
    if crossed:
        if 0 < reached - run.origin < _COARSE * abs(reached):
            stretch_to(run, reached)
        if run.keep_steps:
            sample_at(run, reached)
        reached = _land(run, reached, end)
    run.fresh = crossed or reached < end
    if run.fresh:
        interpolate(run, reached, run.new)
        run.h = min(run.h, run.width)
    if run.fresh or reached == run.segment_end:
        copy(run.zero, run.lull, min(run.lanes, run.n))
    elif run.states == run.n > 0 and not run.unpaced:
        measure_pace(run, h)
    run.t = reached
    take_new_state(run, h)
    if crossed and run.status == RUNNING:
        # Event iteration left the algebraic unknowns of the far side in `run.trial`.
        copy(pointer(run.trial, run.states), pointer(run.x, run.states), run.n - run.states)
        commit_relations(run)
        count_event(run, cause)
    if reached == run.t1 and run.status == RUNNING:
        run.status = FINISHED
    at_edge = reached == run.segment_end
    if at_edge and run.status == RUNNING and not crossed:
        sample_before_edge(run)
    while reached == run.segment_end and run.status == RUNNING:
        follow_loops(run)
        note_balance(run, reached, run.x)
        enter_segment(run)
        reconcile(run, reached, run.x)
        if run.relation_count:
            switch(run)
    if crossed or at_edge:
        finish_instant(run, 0.0)
        return
    follow_loops(run)
    sample_here(run, 0.0)


@internal
def step_to_event(run: Run) -> bool:
    """When no step succeeds, try a tiny Euler step to an event: a law may be undefined beyond it."""
    x, new, rate = run.x, run.new, run.stages
    h = shortest_step(run)
    # The zero-crossing function may have shrunk by many decades since its round-off was measured.
    for j in range(run.conditions):
        run.band[j] = 0.0
    while run.conditions and h < max(1e-8 * (run.t1 - run.t0), 1e3 * EPS * abs(run.t)):
        end = min(run.t + h, run.segment_end)
        for i in range(run.n):
            new[i] = x[i] + (end - run.t) * rate[i] if i < run.states else x[i]
            if run.peak[i] and abs(new[i] - x[i]) > _NEGLIGIBLE * run.peers[int(run.kind[i])]:
                return False
        fit_line(run, end - run.t)
        clearances(run, end, run.crossing_values)
        if any_crossed(run, run.crossing_values, run.band):
            accept_step(run, end, False)
            run.fresh, run.h = True, FIRST_STEP * (run.t1 - run.t0)
            return True
        h *= 4
    return False


@internal
def restart(run: Run) -> bool:
    """Put the rates at the present point in the first stage. The run stalls if there are none."""
    if run.switched:
        renew_noise(run)
    evaluate(run, run.rates_function, run.t, run.x, run.stages)
    run.fresh = False
    if not finite(run.stages, run.n):
        run.status = STALLED
    return bool(run.status == RUNNING)
