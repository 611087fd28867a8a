"""Radau IIA collocation, for stiff models (Hairer and Wanner, Solving Ordinary Differential Equations II).

It solves M y' = F(t, y), for the mean slopes of the states from the start of the step to each node, and for
the algebraic unknowns at the nodes. The error is judged by how far the polynomial misses the equations
between nodes, so samples are as accurate as the ends of steps. An algebraic unknown may jump, so after an
event or a rejection its polynomial is that through the nodes alone. Where no step of this method passes, a
short backward Euler step crosses the jump, or `edges` follows it if it drives an unbounded flow.
"""

import numpy as np
from numpy.polynomial import Polynomial

from elements.inputs.pieces import Array
from powervars.codegen.jit import entry_point, inlined, internal, pointer, row
from powervars.solve.integrate.accuracy import set_weights, square_norm
from powervars.solve.integrate.backward_euler import backward_step, crosses_pole, is_impulsive
from powervars.solve.integrate.checks import find_bumps, next_check
from powervars.solve.integrate.combination import combination
from powervars.solve.integrate.commutation import ACROSS, COUNT, NODES, crest_error, until_commutation
from powervars.solve.integrate.dense_output import (
    defect,
    fit_line,
    interpolate,
    ready,
    sample_due,
    terms_from_values,
)
from powervars.solve.integrate.edges import follow_edge
from powervars.solve.integrate.escapes import watch_escapes
from powervars.solve.integrate.jacobian import (
    REAL,
    estimate_round_off,
    factorize_real,
    imbalance,
    solve_real,
    update_jacobian,
)
from powervars.solve.integrate.junctions import (
    junctions_converge,
    limit_exponents,
    measure_compliance,
    right_side,
    take_logarithms,
)
from powervars.solve.integrate.shifted import LANES, factorize_shifted, shifts, solve_shifted
from powervars.solve.integrate.step_control import (
    accept_step,
    crawling,
    resize_step,
    restart,
    shortest_step,
    step_end,
    step_to_event,
    stuck,
    suspect_noise,
)
from powervars.solve.integrate.workspace import (
    EPS,
    RUNNING,
    STALLED,
    SWAP,
    Run,
    copy,
    evaluate,
)
from powervars.solve.integrate.zero_crossing import crossing_error

# The nodes give one real and two complex systems to solve. Only the real one is pivoted.
SYSTEMS = 1
_BETWEEN = (NODES[COUNT // 2 - 1] + NODES[COUNT // 2]) / 2
_SHAPES = [Polynomial.fromroots([0, *np.delete(NODES, k)]) for k in range(COUNT)]
_SHAPES = [shape / shape(node) for shape, node in zip(_SHAPES, NODES)]


def _slopes_at(s: float) -> Array:
    return np.array([shape.deriv()(s) for shape in _SHAPES])


def _decouple() -> tuple[Array, Array, Array]:
    """The eigenvalues of the differentiation matrix, and real maps to and from its eigenvectors."""
    derivative = np.array([_slopes_at(node) for node in NODES])
    values, vectors = np.linalg.eig(derivative)
    real, *pairs = np.argsort(values.imag)[COUNT // 2 :]
    parts = [part for k in pairs for part in (vectors[:, k].real, -vectors[:, k].imag)]
    back = np.column_stack([vectors[:, real].real, *parts])
    return values[[real, *pairs]], np.linalg.solve(back, np.hstack([np.eye(COUNT), -derivative])), back


_SHIFTS, _FORTH, _BACK = _decouple()
_SHIFT_CELL = np.concatenate([np.resize(part, LANES) for part in (_SHIFTS.real, _SHIFTS.imag)])
_residual = combination("radau_residual", _FORTH)
_correction = combination("radau_correction", _BACK)
_term = combination("radau_term", terms_from_values(NODES))
# The defect is taken here: at the start, and twice between nodes, since it passes through zero.
_PROBED = np.array([0.0, (NODES[2] + NODES[3]) / 2, _BETWEEN])
_value_at = combination("radau_value", [[shape(s) for shape in _SHAPES] for s in _PROBED])
_slope_at = combination("radau_slope", [_slopes_at(s) for s in _PROBED])
# The error estimate is of order 5 and the method of order 9, so the estimate may exceed the tolerance.
_LENIENCE = 30.0
_NEWTON_TOLERANCE = 0.1
_CROSSING_TOLERANCE = 1e-4
_MOST_ITERATIONS = 20
_MOST_UNTESTED = 20
# The length of an edge, in shortest steps.
_EDGE = 500


@inlined
def _refresh_jacobian(run: Run, h: float) -> None:
    """The middle of the step suits Newton's method best, where the last step can be trusted to predict it."""
    t, point = run.t, run.x
    if run.terms == COUNT and run.last_error <= 1 and h < 2 * run.width:
        t, point = run.t + _BETWEEN * h, run.trial
        interpolate(run, t, point)
    if run.first_junction < run.n:
        evaluate(run, run.rates_function, t, point, run.rate)
        for i in range(run.first_junction, run.n):
            run.exponent[i] = np.log(max(run.x[i], 1.0))
        limit_exponents(run, run.rate)
    update_jacobian(run, t, point)
    run.stale, run.factored[0] = False, 0.0


@inlined
def _prepare(run: Run, h: float) -> bool:
    """Factor for this step, unless the last factors will do."""
    if abs(run.factored[0] - h) < 1e-3 * h:
        return True
    run.factored[0] = 0.0
    if not factorize_real(run, _SHIFT_CELL[0] / h, REAL):
        return False
    for k in range(2 * LANES):
        shifts(run)[k] = _SHIFT_CELL[k] / h
    factorize_shifted(run)
    estimate_round_off(run)
    if run.first_junction < run.n:
        measure_compliance(run)
    for i in range(run.states):
        # A state that relaxes within the step gathers little of its rate's round-off.
        run.gathered[i] = 1 / (1 + h * abs(run.jacobian[run.diagonal[i]]))
    run.factored[0] = h
    return True


@inlined
def _predict(run: Run, h: float) -> None:
    """Extend the last step's polynomial, if it is one of ours and reaches far enough."""
    x, n, usable = run.x, run.n, run.terms == COUNT and h < 4 * run.width
    for k in range(COUNT):
        point, slope = row(run.stage_points, k, n), row(run.stage_slopes, k, n)
        if usable:
            interpolate(run, run.t + NODES[k] * h, point)
        else:
            copy(x, point, n)
        for i in range(n):
            slope[i] = (point[i] - x[i]) * (1 / h) if i < run.states else 0.0


@inlined
def _residuals_are_small(run: Run, h: float) -> bool:
    """At every node, since a Jacobian from the steep part of a law makes any correction small."""
    small, n = True, run.n
    for k in range(COUNT):
        _correction(k, run.trial, run.zero, 1.0, run.decoupled, n)
        small &= imbalance(run, h, run.trial) < 1
        point, rate, change = (
            row(run.stage_points, k, n),
            row(run.stage_rates, k, n),
            row(run.stage_corrections, k, n),
        )
        small &= junctions_converge(run, point, rate, change)
    return small


@internal
def _weigh(run: Run, h: float, lenience: float) -> None:
    """Set the weights, with the round-off that the states gather."""
    noise, measured, gathered = run.trial, run.noise, run.gathered
    for i in range(run.states):
        noise[i] = measured[i] * gathered[i]
    set_weights(run, h, run.x, run.new, noise, lenience)


@inlined
def _iterate(run: Run, h: float) -> float:
    """Take one simplified Newton step, and return its size."""
    x, n, states = run.x, run.n, run.states
    for k in range(COUNT):
        point, rate = row(run.stage_points, k, n), row(run.stage_rates, k, n)
        right_side(run, run.t + NODES[k] * h, point, rate, row(run.stage_exponents, k, n))
        take_logarithms(run, point, rate, row(run.stage_exponents, k, n))
    for k in range(COUNT):
        _residual(k, row(run.decoupled, k, n), run.zero, 1.0, run.stage_rates, n)
    solve_shifted(run, run.decoupled, run.decoupled_steps)
    for k in range(COUNT):
        change, slope, point = (
            row(run.stage_corrections, k, n),
            row(run.stage_slopes, k, n),
            row(run.stage_points, k, n),
        )
        _correction(k, change, run.zero, 1.0, run.decoupled_steps, n)
        for i in range(states):
            slope[i] += change[i] * (1 / h)
            point[i] = x[i] + h * slope[i]
        for i in range(states, n):
            point[i] += change[i]
    copy(row(run.stage_points, COUNT - 1, n), run.new, n)
    _weigh(run, h, 1.0)
    total = 0.0
    for k in range(COUNT):
        total += square_norm(run, row(run.stage_corrections, k, n))
    return float(np.sqrt(total / COUNT))


@inlined
def _only_round_off(run: Run) -> bool:
    """Whether each correction is negligible or round-off, which no further iteration can remove."""
    only, n = True, run.n
    for k in range(COUNT):
        for i in range(n):
            beyond = abs(run.stage_corrections[k * n + i]) - run.round_off[i] / 4
            only &= beyond * run.weight[i] < 0.1 * _NEWTON_TOLERANCE
    return only


@inlined
def _collocate(run: Run, h: float) -> int:
    """Solve for the stages. Return the number of iterations, or 0 if they do not converge."""
    previous = np.inf
    for iteration in range(1, _MOST_ITERATIONS + 1):
        size = _iterate(run, h)
        run.contraction = ratio = size / previous
        small = size < 0.1 * _NEWTON_TOLERANCE or (
            iteration > 1 and ratio * size < _NEWTON_TOLERANCE * (1 - ratio)
        )
        stalled = ratio > 0.9 and _only_round_off(run)
        if (small or stalled) and _residuals_are_small(run, h):
            return iteration
        hopeless = iteration > 2 and size * ratio ** (_MOST_ITERATIONS + 1 - iteration) > _NEWTON_TOLERANCE
        if hopeless or not ratio < 10:
            break
        previous = size
    return 0


@inlined
def _join_algebraic(run: Run, h: float) -> None:
    """Put the start of each polynomial in `run.base`, and give the algebraic unknowns slopes from it."""
    base, points, n = run.base, run.stage_points, run.n
    copy(run.x, base, n)
    continuous = run.terms == COUNT and run.last_error <= 1
    for i in range(run.states, n):
        if not continuous:
            base[i] = last = points[(COUNT - 1) * n + i]
            for k in range(COUNT - 1):
                base[i] += ACROSS[0, k] * (points[k * n + i] - last)
        for k in range(COUNT):
            run.stage_slopes[k * n + i] = (points[k * n + i] - base[i]) / h


@internal
def _error(run: Run, h: float) -> float:
    """The defect, turned into an error by the real factors."""
    slopes, rate, n, states, total = run.stage_slopes, run.stage_rates, run.n, run.states, 0.0
    _weigh(run, h, _LENIENCE)
    _join_algebraic(run, h)
    for k in range(len(_PROBED)):
        _value_at(k, run.trial, run.base, h, slopes, n)
        right_side(run, run.t + _PROBED[k] * h, run.trial, rate, run.rate)
        _slope_at(k, run.error, rate, -1.0, slopes, n)
        copy(pointer(rate, states), pointer(run.error, states), n - states)
        solve_real(run, run.error, REAL)
        total += square_norm(run, run.error) * (1.0 if k else 0.04)
    error = float(np.sqrt(total) / _LENIENCE)
    if not error <= 1:
        return error if error < np.inf else np.inf
    if run.conditions:
        blur = crossing_error(run, run.t + _BETWEEN * h, run.t + h, _CROSSING_TOLERANCE)
        error = max(error, min(blur, error * run.rtol / (4 * EPS)))
    return max(error, crest_error(run) / _LENIENCE)


@inlined
def _fit_polynomial(run: Run, h: float) -> None:
    copy(run.base, run.polynomial, run.n)
    for k in range(COUNT):
        _term(k, row(run.polynomial, 1 + k, run.n), run.zero, h, run.stage_slopes, run.n)
    run.origin, run.width, run.terms = run.t, h, COUNT


@internal
def _error_within(run: Run, end: float) -> float:
    """The error that the defect shows at the checks."""
    if find_bumps(run, end):
        # The round-off on a steep flank says nothing of the rest of the step.
        set_weights(run, end - run.t, run.x, run.new, run.zero, _LENIENCE)
    worst, t = 0.0, next_check(run, run.t)
    while t < end:
        defect(run, t, run.error)
        solve_real(run, run.error, REAL)
        error = square_norm(run, run.error)
        worst, t = max(worst, error) if error < np.inf else np.inf, next_check(run, t)
    return float(np.sqrt(worst) / (4 * _LENIENCE))


@inlined
def _detect_stiffness(run: Run, h: float) -> None:
    """Count towards the explicit method if a power iteration finds no mode that is fast for this step."""
    v, product, weight = run.error, run.spare, run.weight
    indptr, indices, jacobian = run.indptr, run.indices, run.jacobian
    for i in range(run.n):
        v[i] = (i * 40503 % 17 - 8.5) / weight[i]
    halfway = 0.0
    for power in range(8):
        copy(run.zero, product, run.n)
        for column in range(run.n):
            for p in range(indptr[column], indptr[column + 1]):
                product[indices[p]] += h * jacobian[p] * v[column]
        v, product = product, v
        if power == 3:
            halfway = square_norm(run, v)
    mild = square_norm(run, v) <= 1.5**8 * halfway < np.inf
    run.stiffness_count = run.stiffness_count + 8 if mild and not stuck(run) else 0


@inlined
def _growth(run: Run, h: float, error: float, iterations: int) -> float:
    """The factor for the next step after a success."""
    factor = 0.9 * max(error, 1e-10) ** (-1 / (COUNT + 1)) * min(1.0, 1.3 - 0.06 * iterations)
    if 0 < run.last_error <= 1 and run.terms == COUNT:
        # Gustafsson's rule: expect the trend of the error to go on.
        trend = h / run.width * (max(run.last_error, 0.01) / max(error, 0.01)) ** (1 / (COUNT + 1))
        factor *= min(trend, 1.0) if h > 0.9 * run.h else 1.0
    return float(
        min(
            max(factor, 0.2),
            1.0 if run.last_error > 1 else 8.0 if iterations < 3 else 1.4,
        )
    )


@inlined
def _step_over_jump(run: Run, end: float, shortest: bool) -> bool:
    """Only a transient too quick for the resolution of time is stepped over with no error test."""
    jolted = run.t == run.noted and run.first_junction < run.n and not run.guess_count
    edge = shortest and jolted
    if edge:
        end = min(run.t + _EDGE * shortest_step(run), run.segment_end)
    following = 2 * (end - run.t)
    # No line can stand for the algebraic unknowns across a jump, so no sample lies inside this step.
    if sample_due(run, end):
        end = run.t_eval[run.next_eval]
    h = end - run.t
    error = backward_step(run, h)
    # Junctions share an impulse by its path, and the error test sees only whether they have settled.
    if jolted and error <= 1 and is_impulsive(run, h):
        error = 2.0
    if edge and 1 < error < np.inf:
        error = 0.0 if follow_edge(run, h) else np.inf
    if not (error <= 1 or (shortest and error < np.inf and run.untested < _MOST_UNTESTED)):
        return False
    # The search would move a loop from the solution that it follows.
    if error > 1 and not run.guess_count and crosses_pole(run, h):
        return False
    fit_line(run, h)
    if find_bumps(run, end) and not shortest:
        return False
    copy(run.x, run.base, run.n)
    copy(pointer(run.new, run.states), pointer(run.x, run.states), run.n - run.states)
    fit_line(run, h)
    if not shortest and _error_within(run, end) > 1:
        copy(run.base, run.x, run.n)
        return False
    run.untested = 0 if error <= 1 else run.untested + 1
    run.h, run.last_error = following, 0.0
    accept_step(run, end, False)
    run.fresh = True
    return True


@inlined
def _attempt(run: Run) -> None:
    end = step_end(run)
    h, exact = end - run.t, run.stale
    if exact:
        _refresh_jacobian(run, h)
    _predict(run, h)
    iterations = _collocate(run, h) if _prepare(run, h) else 0
    if run.status != RUNNING:
        return
    error = _error(run, h) if iterations else np.inf
    factor = 1.0
    if error <= 1:
        factor = _growth(run, h, error, iterations)
        _fit_polynomial(run, h)
        error = max(error, _error_within(run, end))
    if error <= 1:
        # Only a fast contraction shows that the Jacobian is still good, and one iteration shows none.
        good = iterations > 1 and run.contraction <= 0.003 and run.states == run.n
        # New factors get a new Jacobian: one from a bygone surge would pass round-off into the states.
        run.stale = not (good and 0.95 < factor < 1.2)
        resize_step(run, h, factor if run.stale else 1.0)
        run.h = min(run.h, until_commutation(run, h))
        run.last_error, run.untested = error, 0
        if run.steps % 8 == 0 and run.states == run.n:
            _detect_stiffness(run, run.h)
        accept_step(run, end, True)
        return
    shortest = run.h <= 16 * shortest_step(run)
    if (shortest or crawling(run, h)) and _step_over_jump(run, end, shortest):
        return
    run.rejections += 1
    run.last_error = np.inf
    suspect_noise(run, h)
    if run.h > shortest_step(run):
        converged = error < np.inf
        run.h = h * (max(0.1, 0.85 * error ** (-1 / (COUNT + 1))) if converged else 0.4 if exact else 0.7)
        run.stale |= not converged
    elif run.status == RUNNING and not (restart(run) and step_to_event(run)):
        run.status = STALLED


@entry_point
def advance(run: Run) -> None:
    run.tightening = 1.0
    while ready(run):
        if run.fresh:
            run.stale, run.terms = True, 1
            if not restart(run):
                return
        _attempt(run)
        watch_escapes(run, False)
        if run.stiffness_count > 15 << run.patience and run.status == RUNNING:
            run.status = SWAP
