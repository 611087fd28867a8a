"""The memory of a run: one record of numbers and addresses, which is all that compiled code passes around."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from powervars.codegen.jit import Pointer, add_in_any_order, call, njit

Run = Any
# An array of one Run. Python hands it to compiled code much faster than it does the record itself.
Boxed = Any
Row = Any
EPS = float(np.finfo(float).eps)

_FIELDS: dict[Any, list[str]] = {
    np.int64: [
        "n conditions relation_count",
        # Addresses: the model, the two tables of rows below, the request and the output.
        "rates zero_crossings jacobian work relations clock vectors marks",
        "t_eval breakpoints sample_t sample_x sample_relations crossings",
        "eval_count next_eval breakpoint_count next_breakpoint keep_steps",
        "samples sample_room crossing_count crossing_room",
        # `fresh`: the rates at t have yet to be computed. `budget`: steps until Python has a turn.
        "status fresh budget steps rejections evaluations events event_step",
        "lookouts retaken culprit probe_at terms",
        # Step control, the choice between explicit and implicit, and the place on a fixed grid.
        "forced stiffness_count patience stale scheme tick",
        # The Jacobian and the factors of the matrices made from it.
        "indptr indices diagonal slopes matrix cells layouts layout_size factors factor_size",
    ],
    np.float64: [
        # The current segment lies between two breakpoints. `latest` is just before its end.
        "t t0 t1 h segment_start segment_end latest",
        "rtol peak_share largest floor probed",
        "longest usual origin width stride last_event last_error contraction",
    ],
    # The steps for which the factors were made, or 0.
    "2f8": ["factored"],
}
RECORD = np.dtype([(name, kind) for kind, lines in _FIELDS.items() for name in " ".join(lines).split()])

RUNNING, FINISHED, STOPPED, OUTPUT_FULL, FACTORS_FULL, SWAP, STALLED, CHATTER = range(8)

# Row numbers are numpy integers because numba compiles a function anew for each literal Python one.
# Rows with an entry for each state. The step's polynomial and the stages take several.
X, NEW, TRIAL, ZERO, ERROR, SPARE, WEIGHT, ATOL, PEAK, BORN, NOISE, QUIET, KICKED = np.arange(13)
STEEPNESS, RTOL, POLYNOMIAL = np.arange(13, 16)
STAGES = POLYNOMIAL + 8
VECTORS = int(STAGES) + 22
# Rows with an entry for each relation. HELD has the relations of the current step, and NODES takes five rows.
STRICT, STOPS, HELD, FLIPS, FLIPPED, BAND, SLACK, LOW, HIGH, ZERO_CROSSINGS, NODES = np.arange(11)
MARKS = int(NODES) + 5


def _caster(kind: Any) -> Any:
    def cast(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return types.CPointer(kind)(types.int64), generate

    return intrinsic(cast)


doubles, integers = map(_caster, (types.float64, types.int64))


@njit
def vector(run: Run, row: Row) -> Pointer:
    return doubles(run.vectors + 8 * row * run.n)


@njit
def mark(run: Run, row: Row) -> Pointer:
    return doubles(run.marks + 8 * row * run.relation_count)


@njit
def copy(source: Pointer, target: Pointer, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@njit
def finite(values: Pointer, count: int) -> bool:
    total = 0.0
    for i in range(count):
        total = add_in_any_order(total, 0.0 * values[i])
    return total == 0.0


@njit
def evaluate(run: Run, function: int, t: float, x: Pointer, out: Pointer) -> None:
    """Call one of the model's functions, with the inputs of the current segment."""
    doubles(run.clock)[0] = max(run.segment_start, min(t, run.latest))
    run.evaluations += function == run.rates
    call(function, t, x, out, doubles(run.work))
