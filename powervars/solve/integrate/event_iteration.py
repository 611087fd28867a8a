"""Settling the flags at one instant, and keeping account of their changes."""

import numpy as np

from powervars.codegen.jit import Pointer, njit
from powervars.solve.integrate.workspace import (
    CHATTER,
    EPS,
    FLIPPED,
    FLIPS,
    HELD,
    MARGINS,
    RUNNING,
    STOPPED,
    STOPS,
    STRICT,
    Run,
    X,
    copy,
    doubles,
    evaluate,
    mark,
    vector,
)

# Rounds in which all wrong conditions flip together. That is quick, but it can cycle.
_BOLD_ROUNDS = 6
_MOST_PAIRED = 40


@njit
def _correct_conditions(run: Run, every: bool) -> int:
    """Flip the first condition that its margin contradicts, or every one. Return the last flipped, or -1."""
    flags, margins, strict = doubles(run.flags), mark(run, MARGINS), mark(run, STRICT)
    flipped = -1
    for j in range(run.conditions):
        holds = 1.0 - strict[j] if margins[j] == 0 else 1.0 * (margins[j] > 0)
        if holds != flags[j] and not np.isnan(margins[j]):
            flags[j], flipped = holds, j
            if not every:
                break
    return flipped


@njit
def _update_mode(run: Run) -> int:
    flags, updates = doubles(run.flags), mark(run, MARGINS)
    for j in range(run.conditions, run.flag_count):
        if updates[j] != flags[j] and not np.isnan(updates[j]):
            flags[j] = updates[j]
            return j
    return -1


@njit
def _iterate(run: Run, t: float, x: Pointer, last: int, rounds: int) -> bool:
    """Iterate the flags before index `last` to a fixed point. If there is none, name a culprit.

    Flipping by least index is Murty's rule, which ends for any network of passive diodes.
    """
    bold = _BOLD_ROUNDS
    for _ in range(rounds):
        evaluate(run, run.margins, t, x, mark(run, MARGINS))
        changed = _correct_conditions(run, bold > 0)
        bold -= 1
        if changed < 0 and last > run.conditions:
            changed, bold = _update_mode(run), _BOLD_ROUNDS
        if changed < 0:
            return True
        run.culprit = changed
    return False


@njit
def settle_flags(run: Run, t: float, x: Pointer, last: int) -> bool:
    return _iterate(run, t, x, last, 64 + 16 * run.flag_count)


@njit
def search_flags(run: Run, t: float, x: Pointer) -> bool:
    """Once the flags have cycled, start again with the culprit and one or two others flipped.

    Under positive feedback the iteration is repelled: a Schmitt trigger must leap from rail to rail.
    """
    flags, count, culprit = doubles(run.flags), run.conditions, run.culprit
    for apart in range(count if count <= _MOST_PAIRED else 1):
        for j in range(count - apart):
            copy(mark(run, HELD), flags, run.flag_count)
            for k in range(count):
                if k in (culprit, j, j + apart):
                    flags[k] = 1 - flags[k]
            if _iterate(run, t, x, run.flag_count, 16 + min(run.flag_count, 32)):
                return True
    copy(mark(run, HELD), flags, run.flag_count)
    run.culprit = culprit
    return False


@njit
def settle_here(run: Run) -> bool:
    x = vector(run, X)
    return settle_flags(run, run.t, x, run.flag_count) or search_flags(run, run.t, x)


@njit
def commit_flags(run: Run) -> None:
    """Log each flag that differs from the one held so far, and stop if that was asked for."""
    flags, held, n, count = doubles(run.flags), mark(run, HELD), run.n, run.flag_count
    for j in range(count):
        if flags[j] != held[j]:
            held[j] = flags[j]
            row = run.crossings + 8 * run.crossing_count * (3 + n + count)
            run.crossing_count += 1
            head = doubles(row)
            head[0], head[1], head[2] = run.t, j, flags[j]
            copy(vector(run, X), doubles(row + 24), n)
            copy(flags, doubles(row + 24 + 8 * n), count)
            # Bit v of a stop is set if the run ends when the flag becomes v.
            if int(mark(run, STOPS)[j]) & (2 if flags[j] else 1):
                run.status = STOPPED


@njit
def switch(run: Run) -> None:
    """Settle and commit the flags at the present point."""
    if settle_here(run):
        commit_flags(run)
    else:
        run.status = CHATTER


@njit
def count_event(run: Run, flag: int) -> None:
    """End the run if one flag keeps causing events while time hardly advances."""
    flips = mark(run, FLIPS)
    if run.t - run.last_event > max(1e-10 * (run.t1 - run.t0), 1e3 * EPS * abs(run.t)):
        for j in range(run.flag_count):
            flips[j] = 0.0
    flips[flag] += 1
    # A flag that flips straight back may be following the polynomial's error, so take a closer look.
    if run.t - mark(run, FLIPPED)[flag] < 1e-3 * run.width:
        run.h = 1e-3 * run.width
    mark(run, FLIPPED)[flag] = run.t
    run.last_event, run.event_step, run.culprit = run.t, run.steps, flag
    run.events += 1
    if flips[flag] > 100 and run.status == RUNNING:
        run.status = CHATTER
