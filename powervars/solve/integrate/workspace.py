"""The workspace of a run: one C structure, which is all that compiled code passes around.

The equations are M y' = F(t, y). The unknowns y are the states, then any algebraic unknowns, of which the
last are the junctions' exponentials. M is 1 for a state and 0 for the rest. Python allocates all the memory.
"""

import ctypes
from typing import Annotated, NamedTuple

import numpy as np

from powervars.codegen.jit import Doubles, Integers, Pointer, call, internal
from powervars.codegen.structures import laid_out

EPS = float(np.finfo(float).eps)
# The round-off in an equation, as a share of the size of its terms.
ROUNDING = 16 * EPS
RUNNING, FINISHED, STOPPED, OUTPUT_FULL, FACTORS_FULL, SWAP, STALLED, CHATTER, PAUSED, STUCK = range(10)
HISTORY_FULL, NO_JACOBIAN = 10, 11


class Rows(NamedTuple):
    """A field's room: some rows with an entry for each unknown, or for each relation."""

    per_unknown: int = 0
    per_relation: int = 0


Vector = Annotated[Doubles, Rows(1)]
Collocated = Annotated[Doubles, Rows(5)]
PerRelation = Annotated[Doubles, Rows(0, 1)]


@laid_out
class Run(ctypes.Structure):
    # The vectors come first, so that one assignment points them all into one block of memory, in this order.
    x: Vector  # The unknowns at t,
    new: Vector  # and at the end of the step.
    trial: Vector
    zero: Vector
    error: Vector
    spare: Vector  # It must follow the error.
    polynomial: Annotated[Doubles, Rows(8)]  # The dense output.
    stages: Annotated[Doubles, Rows(16)]  # Of an explicit method. The first holds the rates at t.
    # Error control.
    weight: Vector  # The reciprocal of each tolerance.
    atol: Vector
    peak: Vector
    kind: Vector  # The place of the first state with the same unit,
    peers: Vector  # and at that place, the largest peak among them,
    new_peers: Vector  # also with the step's end.
    first: Vector  # The states at the start,
    swing: Vector  # and the furthest that each has been from there.
    born: Vector  # When each state last was at rest.
    tops: Vector  # The largest peak in each lane.
    pace: Vector  # Of each lane's states in the last step,
    lull: Vector  # and the slowest since the last event.
    seen: Vector  # The states when they were last watched for an escape,
    own_pace: Vector  # the pace of each, as a share of its swing,
    own_lull: Vector  # and that in its last lull,
    since_lull: Vector  # with the time
    travel: Vector  # and the distance since,
    verdict: Vector  # and whether it feeds itself.
    noise: Vector  # The round-off in each rate.
    most_noise: Vector  # The most that it has been, times the step.
    gathered: Vector  # The share of the noise that a state gathers in a step.
    round_off: Vector  # In each unknown, from that in the equations,
    passed_on: Vector  # and what that of the algebraic unknowns makes of each rate.
    differences: Annotated[Doubles, Rows(3)]
    # Newton's method.
    base: Vector
    rate: Vector
    residual: Vector
    correction: Vector
    previous: Vector
    term_sizes: Vector  # Of each equation, which sets its round-off.
    balance: Vector  # The equations' values before an event.
    before: Vector  # The algebraic unknowns before it, with each junction's argument. At the start, zero.
    jump: Vector  # What it changed in their equations,
    offset: Vector  # and the part of that which an edge has yet to bring.
    exponent: Vector  # The argument at which each junction's exponential is linearised,
    exponential: Vector  # its value there,
    flow_scale: Vector  # and the coefficient that makes a flow of it.
    compliance: Vector  # The share of a junction's residual that its flow takes up, and not its argument.
    # Radau's stages. The slopes must follow the rates.
    stage_rates: Collocated
    stage_slopes: Collocated
    stage_points: Collocated
    stage_exponents: Collocated
    stage_corrections: Collocated
    decoupled: Collocated
    decoupled_steps: Collocated
    kicked: Vector  # 1 for the states that a symplectic method kicks.
    recorded_point: Vector  # Where the delayed signals are evaluated.
    # Events.
    held: PerRelation  # The relations during the step.
    strict: PerRelation
    stops: PerRelation  # Bit v is set if the run ends when the relation becomes v.
    flips: PerRelation  # How often each has flipped while time hardly advanced,
    flipped: PerRelation  # and when it last did.
    band: PerRelation  # The round-off in each zero-crossing function.
    slack: PerRelation
    low: PerRelation
    high: PerRelation
    crossing_values: PerRelation
    nodes: Annotated[Doubles, Rows(0, 5)]

    # The model.
    n: int  # The number of unknowns,
    states: int  # of states,
    first_junction: int  # and of unknowns that are not junctions.
    lanes: int  # The runs that share the explicit steps. Each state has an entry for each, side by side.
    conditions: int
    inner: int  # The number of conditions and inner modes.
    relation_count: int  # Conditions, then modes, then guesses.
    guess_count: int
    rates_function: int
    crossings_function: int
    guesses_function: int
    jacobian_function: int
    reconcile_function: int
    work: Doubles
    relations: Doubles  # As the model's functions read them.
    clock: Doubles  # The time that chooses the inputs' pieces.

    # Time. The current segment lies between two breakpoints, and `latest` is just before its end.
    t: float
    t0: float
    t1: float
    breakpoints: Doubles
    breakpoint_count: int
    next_breakpoint: int
    segment_start: float
    segment_end: float
    latest: float

    # Output.
    t_eval: Doubles
    eval_count: int
    next_eval: int
    keep_steps: bool
    sample_t: Doubles
    sample_x: Doubles
    sample_relations: Doubles
    samples: int
    sample_room: int
    crossings: Doubles
    crossing_count: int
    crossing_room: int
    origin: float  # The dense output spans `width` from here, with so many `terms`.
    width: float
    terms: int

    # Progress.
    status: int
    budget: int  # Steps until Python has a turn.
    steps: int
    rejections: int
    evaluations: int
    events: int

    # Step control.
    h: float
    fresh: bool  # Whether the method must start anew at t.
    longest: float
    usual: float  # The longest of the recent steps.
    last_error: float
    rtol: float
    tightens: bool  # Whether a long run may tighten rtol,
    tightening: float  # and by how much it has.
    peak_share: float
    largest: float  # Of all the states so far,
    largest_algebraic: float  # of the algebraic unknowns,
    largest_flow: float  # and of the junctions' flows.
    least: float  # The least of the lanes' largest states, if not 0, so that no run loosens another.
    floor: float
    magnification: float  # The most that a pace has grown from a lull,
    unpaced: bool  # unless that is not wanted.
    watched: bool  # Whether each state is watched for an escape,
    seen_at: float  # when they last were,
    escape: float  # the most that a pace has grown in one,
    trials_paid: int  # and the step that pays off the trials of suspects so far.
    hides_features: bool  # Whether a law can hide a narrow feature between the stages.
    bump_count: int
    bump_cuts: int  # Each step is searched in one more piece than this.
    bumps_function: int
    bumps: Doubles  # Their centres and arguments, at both ends of the step and inside it.
    bump_times: Doubles
    bumps_found: bool  # Whether any of those times is in this step.
    gauge_count: int
    gauges_function: int
    gauges: Doubles  # Their values and the squares of their distances, at the step's start and later in it.
    resolved: bool  # Whether they show that this step can hide no feature.
    noise_time: float  # When round-off was last measured, with what step, and when it next will be.
    noise_step: float
    switched: bool  # Whether a relation has changed since the bands were measured.
    noise_due: int
    stiffness_count: int
    patience: int
    untested: int  # The steps in a row that passed no error test.
    scheme: int  # Of a fixed-step method,
    tick: int  # with its place on the grid.

    # Events.
    stride: float
    last_event: float
    event_step: int
    culprit: int
    noted: float  # The time of `before`.

    # Triggers.
    trigger_count: int
    triggers: Integers
    targets: Integers  # Places among the unknowns and then the relations, or -1 for a passing value.
    values: Doubles  # Of the trigger that is
    firing: int  # at this place, unless it is -1.
    firings: int  # At this instant so far.
    due_function: int
    next_tick: float
    before_tick: float  # Samples from here on are at the tick that ends the segment, if one does.
    closes: bool  # Whether triggers fire at t1, as they do not just before a jump.
    paused_status: int

    # Delays.
    delay_count: int
    delays: Doubles
    delayed_function: int
    record_function: int
    recorded: float  # The time up to which the delayed signals are recorded.
    may_break: bool  # Whether they may jump or kink there.
    next_echo: float  # When the next such break comes out of a delay.
    longest_delayed: float
    history_full: bool

    # Exact steps between switches.
    size: int  # Of the augmented state.
    reads_time: int
    pattern_count: int  # The relations whose values are the pattern,
    pattern_places: Integers
    held_count: int  # and those that only add to an input.
    held_places: Integers
    channel_count: int  # The inputs that vary.
    channels: Integers
    augmented: Doubles
    pool: Doubles  # Holds each pattern's matrices.
    pool_size: int
    pool_used: int
    last_pattern: int
    patterns: int  # How many have been made,
    products: int  # and by how many products of matrices.

    # The Jacobian in CSC form, and up to two sets of LU factors of shift M - J.
    indptr: Integers
    indices: Integers
    diagonal: Integers
    jacobian: Doubles
    stale: bool
    contraction: float
    orientation: float  # The sign of the determinant that followed loops keep, or 0.
    matrix: Doubles
    shift: float  # Of the last real factors.
    cells: Doubles
    plans: Integers
    plan_size: int
    factors: Doubles
    factor_size: int
    factored: Doubles  # The step for which each set was made, or 0.


ROWS: dict[str, Rows] = {
    name: room
    for name, hint in Run.__annotations__.items()
    for room in getattr(hint, "__metadata__", ())
    if isinstance(room, Rows)
}


@internal
def copy(source: Pointer, target: Pointer, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@internal
def evaluate(run: Run, function: int, t: float, x: Pointer, out: Pointer) -> None:
    """Call one of the model's functions, with the inputs of the current segment."""
    run.clock[0] = max(run.segment_start, min(t, run.latest))
    run.evaluations += function == run.rates_function
    call(function, t, x, out, run.work)
