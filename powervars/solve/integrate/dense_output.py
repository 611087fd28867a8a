"""The polynomial that spans a step, and the samples that are read from it.

With s running from 0 to 1 over the step, it is p0 + s (p1 + (1 - s) (p2 + s (p3 + (1 - s) (p4 + ...)))).
"""

import numpy as np

from elements.inputs.pieces import Array
from powervars.codegen.jit import Pointer, njit
from powervars.solve.integrate.workspace import (
    HELD,
    NEW,
    OUTPUT_FULL,
    POLYNOMIAL,
    RUNNING,
    STOPPED,
    Run,
    X,
    copy,
    doubles,
    mark,
    vector,
)


def terms_from_values(nodes: Array) -> Array:
    """The matrix that gives p1, p2, ... from the polynomial's rise above p0 at these values of s."""
    factors = [1 - nodes if k % 2 else nodes for k in range(len(nodes))]
    return np.linalg.inv(np.cumprod(factors, axis=0).T)


@njit
def fit_line(run: Run, h: float) -> None:
    """Join the states at the two ends of the step."""
    x, new, p, n = vector(run, X), vector(run, NEW), vector(run, POLYNOMIAL), run.n
    for i in range(n):
        p[i], p[n + i] = x[i], new[i] - x[i]
    run.origin, run.width, run.terms = run.t, h, 1


@njit
def fit_cubic(run: Run, h: float, first_rate: Pointer, last_rate: Pointer) -> None:
    """Match the rates at the two ends as well."""
    fit_line(run, h)
    rise, second, third = (
        vector(run, POLYNOMIAL + 1),
        vector(run, POLYNOMIAL + 2),
        vector(run, POLYNOMIAL + 3),
    )
    for i in range(run.n):
        second[i] = h * first_rate[i] - rise[i]
        third[i] = 2 * rise[i] - h * (first_rate[i] + last_rate[i])
    run.terms = 3


@njit
def interpolate(run: Run, t: float, out: Pointer) -> None:
    s = (t - run.origin) / run.width
    r, p, n = 1 - s, vector(run, POLYNOMIAL), run.n
    # Every polynomial has an odd number of terms after p0, and the higher ones go in pairs.
    top = vector(run, POLYNOMIAL + run.terms)
    for i in range(n):
        out[i] = top[i]
    for k in range(run.terms - 1, 0, -2):
        even, odd = vector(run, POLYNOMIAL + k), vector(run, POLYNOMIAL + k - 1)
        for i in range(n):
            out[i] = odd[i] + r * (even[i] + s * out[i])
    for i in range(n):
        out[i] = p[i] + s * out[i]


@njit
def _new_sample(run: Run, t: float) -> Pointer:
    """Record the time and the relations, and return the place for the states."""
    k = run.samples
    run.samples = k + 1
    doubles(run.sample_t)[k] = t
    copy(mark(run, HELD), doubles(run.sample_relations + 8 * k * run.relation_count), run.relation_count)
    return doubles(run.sample_x + 8 * k * run.n)


@njit
def record(run: Run) -> None:
    copy(vector(run, X), _new_sample(run, run.t), run.n)


@njit
def sample_due(run: Run, before: float) -> bool:
    return bool(run.next_eval < run.eval_count and doubles(run.t_eval)[run.next_eval] < before)


@njit
def sample_within(run: Run, before: float) -> None:
    while sample_due(run, before):
        t = doubles(run.t_eval)[run.next_eval]
        interpolate(run, t, _new_sample(run, t))
        run.next_eval += 1


@njit
def sample_here(run: Run, slack: float) -> None:
    """Take the samples that fall on the present time, or else keep this point if it is wanted."""
    wanted = run.keep_steps or run.status == STOPPED
    while run.next_eval < run.eval_count and doubles(run.t_eval)[run.next_eval] <= run.t + slack:
        copy(vector(run, X), _new_sample(run, doubles(run.t_eval)[run.next_eval]), run.n)
        run.next_eval += 1
        wanted = False
    if wanted:
        record(run)


@njit
def ready(run: Run) -> bool:
    """Whether to take another step without returning to Python."""
    if run.status != RUNNING or run.budget <= 0:
        return False
    promised = run.samples + run.eval_count - run.next_eval
    if promised + 2 > run.sample_room or run.crossing_count + 2 * run.relation_count > run.crossing_room:
        run.status = OUTPUT_FULL
        return False
    run.budget -= 1
    return True
