"""The periodic state, by shooting: Newton's method on the map from the start of a period to its end.

See Aprille and Trick, Proc. IEEE 60, 1972. The unknowns are the states and the blocks' variables. The map's
Jacobian, the monodromy matrix, is found by differences, so it includes the shift of each switching instant.
"""

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.states import initial_state
from powervars.solve.options import Options
from powervars.solve.periodic.period_map import Cycle, NoPeriodicState, PeriodMap
from powervars.solve.problem import Problem

MOST_UNKNOWNS = 1000
# In shares of each unknown's size: a difference, the last Newton step, and a residual that is only noise.
DIFFERENCE, CONVERGED, NOISE = 1e-6, 1e-8, 1e-10
# A multiplier this near to 1 belongs to a conserved quantity, and one this far above 1 is unstable.
CONSERVED, UNSTABLE = 1e-8, 1e-5
# Entries of the monodromy matrix up to this size need no balancing.
UNBALANCED = 10.0
MOST_STEPS, MOST_HALVINGS = 30, 12
# Where Newton's method fails, the model runs on for so many periods, and it is tried again from there.
RUNS_ON = (0, 4, 16, 64, 256)
# A run that has grown by this factor is given up.
RUNAWAY = 1e9


def periodic_start(problem: Problem, options: Options) -> tuple[Evaluator, Array]:
    """The run's evaluator, and the states at the start of a stable cycle. Its relations go in the problem."""
    for delay in problem.system.delays:
        raise PowervarsError(
            f"start='periodic' cannot find what is on its way through the delay in {delay.origin}. Run the "
            "model until it repeats, and go on with start=result."
        )
    # A pulse that wraps past the end of its period is there at the start too.
    problem.inputs = problem.inputs | {
        name: problem.inputs[name].under_way(options.t0, problem.numbers) for name in problem.system.sources
    }
    evaluator = problem.evaluator(options.t0, options.t1)
    shoot = PeriodMap(problem, options, initial_state(problem, evaluator, options.t0, None), evaluator)
    if len(shoot.names) > MOST_UNKNOWNS:
        raise PowervarsError(
            f"start='periodic' takes up to {MOST_UNKNOWNS:,} states, but there are {len(shoot.names):,}. "
            "Run the model until it repeats, and go on with start=result."
        )
    cycle = _search(shoot)
    timed = [origin for origin, _ in shoot.structure.timed]
    if timed or shoot.turns:
        twice = shoot(cycle.start, cycle.relations, periods=2)
        # A block's variable may be a difference of larger ones, as an error is, and so be only their noise.
        noise = NOISE * cycle.sizes.max(initial=0) * np.isin(shoot.names, shoot.held)
        if (np.abs(twice.end - cycle.end) > 1e-6 * cycle.scales + noise).any():
            read = listing(["t"] if timed else [shoot.names[place] for place in shoot.turns])
            raise PowervarsError(
                f"What {listing(timed or ['the model'])} reads of {read} does not repeat after "
                f"{shoot.period:g} s. Give its period as period=, or put what varies in a source."
            )
    x, problem.relations = shoot.point(cycle.start, cycle.relations)
    return Evaluator(evaluator.compiled, problem.numbers, evaluator.inputs, problem.relations), x


def _search(shoot: PeriodMap) -> Cycle:
    """Newton's method, from points along the model's own run."""
    faults: list[NoPeriodicState] = []
    try:
        shoot.find_turns()
        reached = first = shoot(shoot.first, shoot.ticked)
        for periods in RUNS_ON[:1] if shoot.problem.system.affine else RUNS_ON:
            for _ in range(periods):
                reached = shoot(reached.end, reached.relations)
                if (escaped := reached.sizes > RUNAWAY * first.scales.max(initial=0)).any():
                    raise NoPeriodicState(f"{shoot.names[escaped.argmax()]} grows without bound.")
            try:
                cycle = _newton(shoot, reached)
            except NoPeriodicState as fault:
                faults.append(fault)
            else:
                cycle = _settled(shoot, cycle)
                if not cycle.outside:
                    return cycle
                faults.append(_Unfit(f"There is one outside a table. {cycle.outside}"))
    except NoPeriodicState as fault:
        faults.append(fault)
    reason = next((each for each in faults if isinstance(each, _Unfit)), faults[-1])
    error = NoPeriodicState(
        f"No stable state was found that repeats after {shoot.period:g} s. {reason} Check the signs and "
        "gains, give a multiple as period=, or simulate from rest to see what the model does."
    )
    error.span = RUNS_ON[1] * shoot.period
    raise error


def _settled(shoot: PeriodMap, cycle: Cycle) -> Cycle:
    """The cycle, run on until the variables that were not varied end as they began, too."""
    if not (shoot.flags or shoot.records):
        return cycle
    names = [*shoot.held, *shoot.flags, *shoot.records]
    for _ in range(RUNS_ON[-1]):
        began = cycle.relations
        shoot.unread |= {name: began[name] for name in shoot.records}
        cycle = shoot(cycle.end, began)
        noise = NOISE * cycle.scales.max(initial=0)
        moved = [name for name in names if not np.isclose(cycle.relations[name], began[name], 1e-7, noise)]
        if not moved:
            return cycle
    raise NoPeriodicState(f"{moved[-1]} does not return to where it began.")


class _Unfit(NoPeriodicState):
    """There is a cycle, but the model leaves it, or it leaves a table."""


def _newton(shoot: PeriodMap, cycle: Cycle) -> Cycle:
    """Damped by the natural monotonicity test (Deuflhard), which no slow mode misleads."""
    affine = shoot.problem.system.affine
    for _ in range(MOST_STEPS):
        scales = cycle.scales
        monodromy = _monodromy(shoot, cycle, scales, 1.0 if affine else DIFFERENCE)
        inverse = _group_inverse(np.eye(len(scales)) - monodromy, 1e-13 if affine else CONSERVED)
        step = inverse @ ((cycle.end - cycle.start) / scales)
        for share in (0.5**k for k in range(MOST_HALVINGS)):
            if shoot.leaps(cycle, start := cycle.start + share * step * scales):
                continue
            try:
                trial = shoot(start, cycle.relations)
            except NoPeriodicState:
                continue
            if trial.outside and not cycle.outside:
                continue
            residual = (trial.end - trial.start) / scales
            following = inverse @ residual
            if (np.abs(following * scales) <= CONVERGED * trial.scales).all():
                return _checked(shoot, trial, monodromy, residual - following + monodromy @ following, scales)
            if following @ following < (1 - share / 4) ** 2 * (step @ step):
                break
        else:
            break
        cycle = trial
    worst = shoot.names[np.abs((cycle.end - cycle.start) / cycle.scales).argmax()]
    raise NoPeriodicState(f"{worst} does not return to where it began.")


def _monodromy(shoot: PeriodMap, cycle: Cycle, scales: Array, share: float) -> Array:
    """In shares of the scales. The base run is repeated if its relations have changed since."""
    base = shoot(cycle.start, cycle.relations).end if shoot.flags else cycle.end
    ends = [shoot(cycle.start + change, cycle.relations).end for change in np.diag(share * scales)]
    return (np.reshape(ends, (len(scales), len(scales))) - base).T / (share * scales[:, None])


def _balancing(matrix: Array) -> Array:
    """Factors on the scales that shrink each large row, by Osborne's iteration. No eigenvalue changes.

    An error that an integrator removes has next to no size, although it is a difference of large values.
    Measured by that size, it would make a slow mode seem conserved.
    """
    factors, coupling = np.ones(len(matrix)), abs(matrix)
    np.fill_diagonal(coupling, 0.0)
    while coupling.max(initial=0) > UNBALANCED:
        rows, columns = coupling.max(axis=1), coupling.max(axis=0)
        gains = np.minimum(rows, np.sqrt(rows / np.maximum(columns, 1e-30)))
        if not (gain := gains[k := gains.argmax()]) > 2:
            break
        coupling[k] /= gain
        coupling[:, k] *= gain
        factors[k] *= gain
    return factors


def _group_inverse(matrix: Array, least: float) -> Array:
    """Its steps lie in the matrix's range, so a conserved charge or momentum keeps its first value."""
    factors = _balancing(matrix)
    ratios = factors / factors[:, None]
    left, singular, right = np.linalg.svd(balanced := matrix * ratios)
    if (kept := singular > least).all():
        return np.asarray(right.T / singular @ left.T / ratios)
    basis = left[:, kept]
    return np.asarray(basis @ np.linalg.pinv(basis.T @ balanced @ basis, 1e-14) @ basis.T / ratios)


def _checked(shoot: PeriodMap, cycle: Cycle, monodromy: Array, drift: Array, scales: Array) -> Cycle:
    """`drift` is the part of the residual that no step can remove."""
    # A very slow state barely moves in a period, but nearly all that it does move is drift.
    sizes, states = cycle.scales, len(shoot.problem.system.states)
    noise = np.minimum(NOISE * sizes, 1e-4 * np.ptp(cycle.path, axis=0) + 1e-14 * sizes)
    # A block's variable has no swing once it repeats, so only its size can measure it.
    noise[states:] = NOISE * sizes[states:]
    if ((drift := np.abs(drift * scales) / noise) > 1).any():
        raise NoPeriodicState(
            f"{shoot.names[drift.argmax()]} drifts further in each period. If it would settle after more "
            "than a hundred million of them, make its store smaller."
        )
    if (np.abs(np.linalg.eigvals(monodromy)) > 1 + UNSTABLE).any():
        multipliers, shapes = np.linalg.eig(monodromy)
        worst = np.abs(multipliers).argmax()
        raise _Unfit(
            f"There is an unstable one, which {shoot.names[np.abs(shapes[:, worst]).argmax()]} leaves by a "
            f"factor of {abs(multipliers[worst]):.6g} in each period."
        )
    if shoot.flags:
        after = shoot(cycle.end, cycle.relations).relations
        for name in (name for name in shoot.flags if not np.isclose(after[name], cycle.relations[name])):
            raise NoPeriodicState(f"{name} does not return to where it began.")
    return cycle
