"""The periodic state, by shooting: Newton's method on the map from the start of a period to its end.

See Aprille and Trick, Proc. IEEE 60, 1972. The unknowns are the states and the blocks' variables.
"""

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.solve.evaluator import Evaluator
from powervars.solve.initial.states import initial_state
from powervars.solve.options import Options
from powervars.solve.periodic.monodromy import CONSERVED, Monodromy
from powervars.solve.periodic.period_map import Cycle, NoPeriodicState, PeriodMap
from powervars.solve.problem import Problem

MOST_UNKNOWNS = 1000
# In shares of each unknown's size: the last Newton step, and a residual that is only noise.
CONVERGED, NOISE = 1e-8, 1e-10
# Likewise, how far a linearisation is trusted, and an error that leaves six digits right.
NEAR, UNSEEN = 1e-3, 1e-6
# A multiplier this far above 1 is unstable.
UNSTABLE = 1e-5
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
        if (np.abs(twice.end - cycle.end) > UNSEEN * cycle.scales + noise).any():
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
        affine = shoot.problem.system.affine
        for periods in RUNS_ON[:1] if affine else RUNS_ON:
            for _ in range(periods):
                reached = shoot(reached.end, reached.relations)
                if (escaped := reached.sizes > RUNAWAY * first.scales.max(initial=0)).any():
                    raise NoPeriodicState(f"{shoot.names[escaped.argmax()]} grows without bound.")
            try:
                cycle, monodromy = _newton(shoot, reached)
                if monodromy.conserves and not affine:
                    _require_reached(
                        shoot, reached, cycle, monodromy, np.inf if periods == RUNS_ON[-1] else NEAR
                    )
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


def _require_reached(
    shoot: PeriodMap, run: Cycle, cycle: Cycle, monodromy: Monodromy, furthest: float
) -> None:
    """A conserved quantity makes a family of cycles, and only the run tells which of them it reaches.

    Newton's steps keep that quantity only if it is linear, and a limiter may change it on the way. So the run
    is followed until it is near. To first order, it must then lie and move in the cycle's stable manifold.
    """
    away = (cycle.start - run.start) / monodromy.scales
    moved = (run.end - run.start - (cycle.end - cycle.start)) / monodromy.scales
    distance = monodromy.size(away)
    errors = abs(monodromy.lasting @ away)
    errors += abs(monodromy.lasting @ moved) * distance / (monodromy.size(moved) or np.inf)
    if distance > furthest or monodromy.size(errors) > UNSEEN:
        raise NoPeriodicState(
            f"There are many, and where {shoot.names[errors.argmax()]} settles depends on the way there. Run "
            "the model until it repeats, and go on with start=result."
        )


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


def _newton(shoot: PeriodMap, cycle: Cycle) -> tuple[Cycle, Monodromy]:
    """Damped by the natural monotonicity test (Deuflhard), which no slow mode misleads."""
    affine = shoot.problem.system.affine
    for _ in range(MOST_STEPS):
        monodromy = Monodromy(shoot, cycle)
        scales, inverse = monodromy.scales, monodromy.inverse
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
            following = inverse @ ((trial.end - trial.start) / scales)
            converged = (np.abs(following * scales) <= CONVERGED * trial.scales).all()
            # The multipliers change along a step, and the slowest must still hold at its end.
            if converged and (affine or monodromy.size(step) < NEAR * monodromy.slowest + 10 * CONVERGED):
                return _checked(shoot, trial, monodromy), monodromy
            if converged or following @ following < (1 - share / 4) ** 2 * (step @ step):
                break
        else:
            break
        cycle = trial
    worst = shoot.names[np.abs((cycle.end - cycle.start) / cycle.scales).argmax()]
    raise NoPeriodicState(f"{worst} does not return to where it began.")


def _drift(shoot: PeriodMap, cycle: Cycle, monodromy: Monodromy) -> Array:
    """The part of the residual that no step can remove.

    A sampled speed loop holds the mean speed at its ticks, which is not quite the true mean. So an angle may
    miss its whole turns by an unseen share, and carry along what depends on it.
    """
    lasting, scales = monodromy.lasting, monodromy.scales
    drift: Array = lasting @ ((cycle.end - cycle.start) / scales)
    angles = [k for k, turn in shoot.turns.items() if abs(drift[k]) * scales[k] < UNSEEN * turn]
    if angles := [k for k in angles if abs(lasting[k, k]) > NEAR]:
        drift -= lasting[:, angles] @ np.linalg.lstsq(lasting[np.ix_(angles, angles)], drift[angles], NEAR)[0]
    return drift * scales


def _checked(shoot: PeriodMap, cycle: Cycle, monodromy: Monodromy) -> Cycle:
    """The cycle, if it neither drifts nor repels."""
    # A very slow state barely moves in a period, but nearly all that it does move is drift.
    sizes, states = cycle.scales, len(shoot.problem.system.states)
    noise = np.minimum(NOISE * sizes, 1e-4 * np.ptp(cycle.path, axis=0) + 1e-14 * sizes)
    # A block's variable has no swing once it repeats, so only its size can measure it.
    noise[states:] = NOISE * sizes[states:]
    if ((drift := np.abs(_drift(shoot, cycle, monodromy)) / noise) > 1).any():
        raise NoPeriodicState(
            f"{shoot.names[drift.argmax()]} drifts further in each period. If it would settle after more "
            "than a hundred million of them, make its store smaller."
        )
    multipliers = np.linalg.eigvals(monodromy.matrix)
    # Where nothing is conserved, the differences have resolved each slow mode, and so its sign.
    creeps = not monodromy.conserves and (multipliers.real > 1 + CONSERVED).any()
    if creeps or (np.abs(multipliers) > 1 + UNSTABLE).any():
        multipliers, shapes = np.linalg.eig(monodromy.matrix)
        worst = np.abs(multipliers).argmax()
        raise _Unfit(
            f"There is an unstable one, which {shoot.names[np.abs(shapes[:, worst]).argmax()]} leaves by a "
            f"factor of {abs(multipliers[worst]):.9g} in each period."
        )
    if shoot.flags:
        after = shoot(cycle.end, cycle.relations).relations
        for name in (name for name in shoot.flags if not np.isclose(after[name], cycle.relations[name])):
            raise NoPeriodicState(f"{name} does not return to where it began.")
    return cycle
