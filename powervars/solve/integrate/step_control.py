"""What every adaptive method does around a step: breakpoints, events and samples."""

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.jit import brief, inlined, njit
from powervars.solve.integrate.accuracy import FIRST_STEP, measure_noise, take_new_state
from powervars.solve.integrate.dense_output import (
    fit_line,
    interpolate,
    record,
    sample_due,
    sample_here,
    sample_within,
)
from powervars.solve.integrate.event_iteration import (
    commit_relations,
    count_event,
    iterate_here,
    iterate_relations,
    search_relations,
    switch,
)
from powervars.solve.integrate.workspace import (
    BAND,
    BORN,
    CHATTER,
    EPS,
    FINISHED,
    HELD,
    NEW,
    RTOL,
    RUNNING,
    STAGES,
    STALLED,
    TRIAL,
    ZERO_CROSSINGS,
    Boxed,
    Run,
    X,
    copy,
    doubles,
    evaluate,
    finite,
    mark,
    vector,
)
from powervars.solve.integrate.zero_crossing import any_crossed, clearances, scan


@njit
def enter_segment(run: Run) -> None:
    """Move on to the stretch between the next two breakpoints."""
    run.segment_start = run.segment_end
    more = run.next_breakpoint < run.breakpoint_count
    run.segment_end = doubles(run.breakpoints)[run.next_breakpoint] if more else run.t1
    run.next_breakpoint += 1
    run.latest = np.nextafter(run.segment_end, -np.inf)
    run.fresh = True


@brief
def attach_output(boxed: Boxed, t: Array, x: Array, relations: Array, crossings: Array) -> None:
    run = boxed[0]
    run.sample_t, run.sample_x, run.sample_relations = t.ctypes.data, x.ctypes.data, relations.ctypes.data
    run.sample_room, run.crossings, run.crossing_room = len(t), crossings.ctypes.data, len(crossings)


@brief
def attach(
    boxed: Boxed,
    tables: tuple[Array, Array],
    inputs: tuple[Array, Array, Array],
    model: tuple[int, int, int, int, int],
    settings: tuple[float, float, float, float],
) -> None:
    """Fill in the record. This is far quicker here than field by field in Python."""
    run, (vectors, marks), (work, t_eval, breakpoints) = boxed[0], tables, inputs
    run.vectors, run.n = vectors.ctypes.data, vectors.shape[1]
    run.marks, run.relation_count = marks.ctypes.data, marks.shape[1]
    run.t_eval, run.eval_count = t_eval.ctypes.data, len(t_eval)
    run.breakpoints, run.breakpoint_count = breakpoints.ctypes.data, len(breakpoints)
    run.rates, run.zero_crossings, run.conditions, relations_at, clock_at = model
    run.work = work.ctypes.data
    run.relations, run.clock = run.work + 8 * relations_at, run.work + 8 * clock_at
    run.t0, run.t1, run.rtol, run.peak_share = settings


@brief
def begin(boxed: Boxed) -> None:
    """Settle the relations in HELD at the states in NEW, and take the first sample."""
    run = boxed[0]
    run.t = run.segment_end = run.last_event = run.t0
    run.h = run.stride = FIRST_STEP * (run.t1 - run.t0)
    enter_segment(run)
    for i in range(run.n):
        vector(run, BORN)[i], vector(run, RTOL)[i] = run.t0, run.rtol
    take_new_state(run)
    copy(mark(run, HELD), doubles(run.relations), run.relation_count)
    if run.relation_count and not iterate_here(run):
        run.status = CHATTER
    elif run.t0 == run.t1:
        run.status = FINISHED
    copy(doubles(run.relations), mark(run, HELD), run.relation_count)
    sample_here(run, 0.0)


@njit
def shortest_step(run: Run) -> float:
    return float(max(8 * EPS * abs(run.t), 1e-25 * (run.t1 - run.t0)))


@njit
def crawling(run: Run, h: float) -> bool:
    """Whether this step is tiny, beside the whole run or beside the recent steps."""
    return bool(h < max(1e-6 * (run.t1 - run.t0), 1e-3 * run.usual))


@njit
def suspect_noise(run: Run, h: float) -> None:
    """After a tiny step fails. A run that starts from rest soon outgrows the round-off that was measured."""
    if crawling(run, h) and run.t - run.t0 > 1.5 * (run.probed - run.t0):
        run.probe_at = run.steps


@njit
def stuck(run: Run) -> bool:
    """Whether the steps are close to the resolution of time."""
    return bool(run.h < 30 * shortest_step(run))


@njit
def step_end(run: Run) -> float:
    """Where the next step should end: a step of h, cut or slightly stretched to meet a breakpoint."""
    h = max(run.h, shortest_step(run))
    return float(run.segment_end if run.t + 1.02 * h >= run.segment_end else run.t + h)


@njit
def resize_step(run: Run, taken: float, factor: float) -> None:
    """Set the next step after a success. A step that a breakpoint cut short is no reason to slow down."""
    run.h = max(run.h, taken * factor) if taken < 0.9 * run.h and factor > 1 else taken * factor


@njit
def needs_polynomial(run: Run, end: float) -> bool:
    return bool(run.conditions or sample_due(run, end))


@inlined
def _land(run: Run, t: float, end: float) -> float:
    """Iterate the relations at t, or a little later if round-off leaves them no fixed point."""
    first, gap, point = t, max(EPS * abs(t), EPS * run.width), vector(run, TRIAL)
    while True:
        interpolate(run, t, point)
        if iterate_relations(run, t, point, run.relation_count):
            return t
        copy(mark(run, HELD), doubles(run.relations), run.relation_count)
        if t == end or gap > max(1e-7 * run.width, 1e3 * EPS * abs(t)):
            break
        t, gap = min(t + gap, end), 8 * gap
    for time in (first, t):
        interpolate(run, time, point)
        if search_relations(run, time, point):
            return time
    run.status = CHATTER
    return t


@njit
def _overran_lookout(run: Run, event: float, end: float) -> bool:
    """A step that runs far past a lookout may have missed a pulse, or met one only in its dense output."""
    if run.culprit < run.conditions - run.lookouts or run.steps == run.retaken + 1 > 1:
        return False
    return bool(max(1e-6 * (end - run.t), 1e3 * shortest_step(run)) < event - run.t < 0.98 * (end - run.t))


@njit
def accept_step(run: Run, end: float) -> None:
    """Accept the step to NEW at time `end`, or the part of it before the first event."""
    run.usual = max(end - run.t, 0.9 * run.usual)
    if run.steps >= run.probe_at:
        measure_noise(run)
    run.steps += 1
    reached, crossed = scan(run, end) if run.conditions else (end, False)
    cause = run.culprit
    if crossed and _overran_lookout(run, reached, end):
        run.retaken, run.h, run.fresh = run.steps, 1.001 * (reached - run.t), True
        return
    if crossed:
        reached = _land(run, reached, end)
    sample_within(run, reached)
    run.fresh = crossed or reached < end
    if run.fresh:
        interpolate(run, reached, vector(run, NEW))
        run.h = min(run.h, run.width)
    run.t = reached
    take_new_state(run)
    if crossed and run.status == RUNNING:
        if run.keep_steps:
            record(run)
        commit_relations(run)
        count_event(run, cause)
    if reached == run.t1 and run.status == RUNNING:
        run.status = FINISHED
    while reached == run.segment_end and run.status == RUNNING:
        enter_segment(run)
        if run.relation_count:
            switch(run)
    sample_here(run, 0.0)


@njit
def nudge(run: Run) -> bool:
    """When no step succeeds, try a tiny Euler step to an event: a law may be undefined beyond it."""
    x, new, rate = vector(run, X), vector(run, NEW), vector(run, STAGES)
    h = shortest_step(run)
    # The zero-crossing function may have shrunk by many decades since its round-off was measured.
    for j in range(run.conditions):
        mark(run, BAND)[j] = 0.0
    while run.conditions and h < max(1e-8 * (run.t1 - run.t0), 1e3 * EPS * abs(run.t)):
        end = min(run.t + h, run.segment_end)
        for i in range(run.n):
            new[i] = x[i] + (end - run.t) * rate[i]
        fit_line(run, end - run.t)
        clearances(run, end, mark(run, ZERO_CROSSINGS))
        if any_crossed(run, mark(run, ZERO_CROSSINGS), mark(run, BAND)):
            accept_step(run, end)
            run.fresh, run.h = True, FIRST_STEP * (run.t1 - run.t0)
            return True
        h *= 4
    return False


@njit
def restart(run: Run) -> bool:
    """Put the rates at the present point in the first stage. The run stalls if there are none."""
    evaluate(run, run.rates, run.t, vector(run, X), vector(run, STAGES))
    run.fresh = False
    if not finite(vector(run, STAGES), run.n):
        run.status = STALLED
    return bool(run.status == RUNNING)
