"""Radau IIA collocation, for stiff models (Hairer and Wanner, Solving Ordinary Differential Equations II).

The unknowns are the mean slopes from the start of the step to each node. The error is judged by how far the
polynomial misses the equations between nodes, so samples are as accurate as the ends of steps.
"""

import numpy as np
from numpy.polynomial import Legendre, Polynomial

from elements.inputs.pieces import Array
from powervars.codegen.jit import Pointer, inlined, njit
from powervars.solve.integrate.accuracy import DUST, set_weights, square_norm
from powervars.solve.integrate.combination import combination
from powervars.solve.integrate.dense_output import fit_line, interpolate, ready, terms_from_values
from powervars.solve.integrate.jacobian import (
    REAL,
    factorize_real,
    imbalance,
    solve_real,
    update_jacobian,
    weigh_noise,
)
from powervars.solve.integrate.kinks import backward_step
from powervars.solve.integrate.shifted import LANES, factorize_shifted, shifts, solve_shifted
from powervars.solve.integrate.step_control import (
    accept_step,
    crawling,
    nudge,
    resize_step,
    restart,
    shortest_step,
    step_end,
    stuck,
    suspect_noise,
)
from powervars.solve.integrate.workspace import (
    BAND,
    EPS,
    ERROR,
    NEW,
    NODES,
    NOISE,
    POLYNOMIAL,
    QUIET,
    RUNNING,
    SPARE,
    STAGES,
    STALLED,
    SWAP,
    TRIAL,
    WEIGHT,
    ZERO,
    Boxed,
    Run,
    X,
    copy,
    doubles,
    evaluate,
    integers,
    mark,
    vector,
)

# Five nodes give order 9, with one real and two complex systems to solve. Only the real one is pivoted.
COUNT, SYSTEMS = 5, 1
_NODES = (1 + (Legendre.basis(COUNT) - Legendre.basis(COUNT - 1)).roots().real) / 2
_NODES[-1] = 1.0
_BETWEEN = (_NODES[COUNT // 2 - 1] + _NODES[COUNT // 2]) / 2
_SHAPES = [Polynomial.fromroots([0, *np.delete(_NODES, k)]) for k in range(COUNT)]
_SHAPES = [shape / shape(node) for shape, node in zip(_SHAPES, _NODES)]


def _slopes_at(s: float) -> Array:
    return np.array([shape.deriv()(s) for shape in _SHAPES])


def _decouple() -> tuple[Array, Array, Array]:
    """The eigenvalues of the differentiation matrix, and real maps to and from its eigenvectors."""
    derivative = np.array([_slopes_at(node) for node in _NODES])
    values, vectors = np.linalg.eig(derivative)
    real, *pairs = np.argsort(values.imag)[COUNT // 2 :]
    parts = [part for k in pairs for part in (vectors[:, k].real, -vectors[:, k].imag)]
    back = np.column_stack([vectors[:, real].real, *parts])
    return values[[real, *pairs]], np.linalg.solve(back, np.hstack([np.eye(COUNT), -derivative])), back


_SHIFTS, _FORTH, _BACK = _decouple()
_SHIFT_CELL = np.concatenate([np.resize(part, LANES) for part in (_SHIFTS.real, _SHIFTS.imag)])
_residual = combination("radau_residual", _FORTH)
_correction = combination("radau_correction", _BACK)
_term = combination("radau_term", terms_from_values(_NODES))
_probe = combination(
    "radau_probe", [[shape(_BETWEEN) for shape in _SHAPES], _slopes_at(_BETWEEN), _slopes_at(0.0)]
)
_RATES, _SLOPES, _MODES, _MOVES = STAGES + 1 + COUNT * np.arange(4)
# The error estimate is of order 5 and the method of order 9, so the estimate may exceed the tolerance.
_LENIENCE = 100.0
_NEWTON_TOLERANCE = 0.1
_MARGIN_TOLERANCE = 1e-4
_MOST_ITERATIONS = 20


@njit
def _refresh_jacobian(run: Run, h: float) -> None:
    """The middle of the step suits Newton's method best, where the last step can be trusted to predict it."""
    t, point = run.t, vector(run, X)
    if run.terms == COUNT and run.last_error <= 1 and h < 2 * run.width:
        t, point = run.t + _BETWEEN * h, vector(run, TRIAL)
        interpolate(run, t, point)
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
    weigh_noise(run, h)
    run.factored[0] = h
    return True


@njit
def _predict(run: Run, h: float) -> None:
    """Extend the last step's polynomial, if it is one of ours and reaches far enough."""
    x, usable = vector(run, X), run.terms == COUNT and h < 4 * run.width
    for k in range(COUNT):
        slope = vector(run, _SLOPES + k)
        if usable:
            interpolate(run, run.t + _NODES[k] * h, slope)
        for i in range(run.n):
            slope[i] = (slope[i] - x[i]) * (1 / h) if usable else 0.0


@inlined
def _worst_residual(run: Run) -> Pointer:
    """How far each state missed its equation, at the node where that was most."""
    worst, residual = vector(run, ERROR), vector(run, TRIAL)
    for k in range(COUNT):
        _correction(k, residual, vector(run, ZERO), 1.0, vector(run, _MODES), run.n)
        for i in range(run.n):
            worst[i] = max(worst[i] if k else 0.0, abs(residual[i]))
    return worst


@inlined
def _iterate(run: Run, h: float) -> float:
    """Take one simplified Newton step, and return its size."""
    x, trial, zero, n = vector(run, X), vector(run, TRIAL), vector(run, ZERO), run.n
    for k in range(COUNT):
        slope = vector(run, _SLOPES + k)
        for i in range(n):
            trial[i] = x[i] + h * slope[i]
        evaluate(run, run.rates, run.t + _NODES[k] * h, trial, vector(run, _RATES + k))
    for k in range(COUNT):
        _residual(k, vector(run, _MODES + k), zero, 1.0, vector(run, _RATES), n)
    solve_shifted(run, vector(run, _MODES), vector(run, _MOVES))
    for k in range(COUNT):
        change, slope = vector(run, _RATES + k), vector(run, _SLOPES + k)
        _correction(k, change, zero, 1.0, vector(run, _MOVES), n)
        for i in range(n):
            slope[i] += change[i] * (1 / h)
    new, noise, quiet, last = (
        vector(run, NEW),
        vector(run, NOISE),
        vector(run, QUIET),
        vector(run, _MODES - 1),
    )
    for i in range(n):
        new[i], trial[i] = x[i] + h * last[i], noise[i] * quiet[i]
    set_weights(run, h, trial)
    total = 0.0
    for k in range(COUNT):
        total += square_norm(run, vector(run, _RATES + k))
    return float(np.sqrt(total / COUNT))


@inlined
def _collocate(run: Run, h: float) -> int:
    """Solve for the slopes. Return the number of iterations, or 0 if they do not converge."""
    previous = np.inf
    for iteration in range(1, _MOST_ITERATIONS + 1):
        size = _iterate(run, h)
        run.contraction = ratio = size / previous
        small = size < 0.1 * _NEWTON_TOLERANCE or (
            iteration > 1 and ratio * size < _NEWTON_TOLERANCE * (1 - ratio)
        )
        if small and imbalance(run, h, _worst_residual(run)) < 1:
            return iteration
        hopeless = iteration > 2 and size * ratio ** (_MOST_ITERATIONS + 1 - iteration) > _NEWTON_TOLERANCE
        if hopeless or not ratio < 10:
            break
        previous = size
    return 0


@njit
def _margin_error(run: Run, h: float) -> float:
    """How much the ERROR at the TRIAL point blurs any zero-crossing function, relative to what is allowed.

    That of a closed switch is a tiny difference of states, so it can need more digits than they do.
    """
    trial, t, count = vector(run, TRIAL), run.t + _BETWEEN * h, run.relation_count
    g, band, worst = mark(run, NODES), mark(run, BAND), 0.0
    evaluate(run, run.zero_crossings, t, trial, g)
    for i in range(run.n):
        trial[i] += vector(run, ERROR)[i]
    evaluate(run, run.zero_crossings, t, trial, mark(run, NODES + 1))
    evaluate(run, run.zero_crossings, run.t + h, vector(run, NEW), mark(run, NODES + 2))
    for j in range(run.conditions):
        allowed = _MARGIN_TOLERANCE * max(abs(g[j]), abs(g[2 * count + j])) + 4 * band[j] + DUST
        worst = max(worst, abs(g[count + j] - g[j]) / allowed)
    return worst


@njit
def _error(run: Run, h: float) -> float:
    """The defect at the start and between two nodes, turned into an error by the real factors."""
    slopes, rate, n = vector(run, _SLOPES), vector(run, _RATES), run.n
    inside, at_start = vector(run, ERROR), vector(run, SPARE)
    _probe(0, vector(run, TRIAL), vector(run, X), h, slopes, n)
    evaluate(run, run.rates, run.t + _BETWEEN * h, vector(run, TRIAL), rate)
    _probe(1, inside, rate, -1.0, slopes, n)
    _probe(2, at_start, vector(run, STAGES), -1.0, slopes, n)
    solve_real(run, inside, REAL)
    solve_real(run, at_start, REAL)
    error = float(np.sqrt(square_norm(run, inside) + 0.04 * square_norm(run, at_start)) / _LENIENCE)
    if run.conditions > run.lookouts and error <= 1:
        return max(error, min(_margin_error(run, h), error * run.rtol / (4 * EPS)))
    return error


@njit
def _detect_stiffness(run: Run, h: float) -> None:
    """Vote to go back if a power iteration finds no mode that is fast for this step."""
    v, product, weight = vector(run, ERROR), vector(run, SPARE), vector(run, WEIGHT)
    indptr, indices, slopes = integers(run.indptr), integers(run.indices), doubles(run.slopes)
    for i in range(run.n):
        v[i] = (i * 40503 % 17 - 8.5) / weight[i]
    halfway = 0.0
    for power in range(8):
        copy(vector(run, ZERO), product, run.n)
        for column in range(run.n):
            for p in range(indptr[column], indptr[column + 1]):
                product[indices[p]] += h * slopes[p] * v[column]
        v, product = product, v
        if power == 3:
            halfway = square_norm(run, v)
    mild = square_norm(run, v) <= 1.5**8 * halfway < np.inf
    run.stiffness_count = run.stiffness_count + 8 if mild and not stuck(run) else 0


@inlined
def _accept(run: Run, end: float, error: float, iterations: int) -> None:
    h = end - run.t
    factor = 0.9 * max(error, 1e-10) ** (-1 / (COUNT + 1)) * min(1.0, 1.3 - 0.06 * iterations)
    if 0 < run.last_error <= 1 and run.terms == COUNT:
        # Gustafsson's rule: expect the trend of the error to go on.
        trend = h / run.width * (max(run.last_error, 0.01) / max(error, 0.01)) ** (1 / (COUNT + 1))
        factor *= min(trend, 1.0) if h > 0.9 * run.h else 1.0
    factor = min(max(factor, 0.2), 1.0 if run.last_error > 1 else 8.0 if iterations < 3 else 1.2)
    # Only a fast contraction shows that the Jacobian is still good, and one iteration shows none.
    run.stale = iterations == 1 or run.contraction > 0.003
    resize_step(run, h, 1.0 if 0.95 < factor < 1.2 and not run.stale else factor)
    run.last_error = min(error, 1.0)
    copy(vector(run, X), vector(run, POLYNOMIAL), run.n)
    for k in range(COUNT):
        _term(k, vector(run, POLYNOMIAL + 1 + k), vector(run, ZERO), h, vector(run, _SLOPES), run.n)
    run.origin, run.width, run.terms = run.t, h, COUNT
    if run.steps % 8 == 0:
        _detect_stiffness(run, run.h)
    accept_step(run, end)


@inlined
def _cross_kink(run: Run, end: float, shortest: bool) -> bool:
    h = end - run.t
    error = backward_step(run, h)
    if not (error <= 1 or (shortest and error < np.inf and run.forced < 20)):
        return False
    run.forced = 0 if error <= 1 else run.forced + 1
    run.h, run.last_error = 4 * h, 0.0
    fit_line(run, h)
    accept_step(run, end)
    run.fresh = True
    return True


@inlined
def _attempt(run: Run) -> None:
    if run.longest:
        run.h = min(run.h, run.longest)
    end = step_end(run)
    h = end - run.t
    exact = run.stale
    if exact:
        _refresh_jacobian(run, h)
    _predict(run, h)
    iterations = _collocate(run, h) if _prepare(run, h) else 0
    if run.status != RUNNING:
        return
    error = _error(run, h) if iterations else np.inf
    shortest = run.h <= shortest_step(run)
    # A transient too quick for the resolution of time is stepped over, which this method does stably.
    if error <= 1 or (shortest and error < np.inf and run.forced < 20):
        run.forced = 0 if error <= 1 else run.forced + 1
        _accept(run, end, error, iterations)
        if run.status == RUNNING and not run.fresh:
            restart(run)
        return
    if (shortest or crawling(run, h)) and _cross_kink(run, end, shortest):
        return
    run.rejections += 1
    run.last_error = np.inf
    suspect_noise(run, h)
    if error < np.inf and not shortest:
        run.h = h * max(0.1, 0.85 * error ** (-1 / (COUNT + 1)))
    elif not shortest:
        run.h, run.stale = h * (0.4 if exact else 0.7), True
    elif not exact:
        run.stale = True
    elif run.status == RUNNING and not nudge(run):
        run.status = STALLED


@njit
def advance(boxed: Boxed) -> None:
    run = boxed[0]
    while ready(run):
        if run.fresh:
            run.stale, run.terms = True, 1
            if not restart(run):
                return
        _attempt(run)
        if run.stiffness_count > 15 << run.patience and run.status == RUNNING:
            run.status = SWAP
