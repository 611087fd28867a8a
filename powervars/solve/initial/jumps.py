"""What an impulse, or a jump of tied stores, does to the states. Charge and momentum are conserved."""

from collections.abc import Callable, Collection, Container

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, listing
from elements.core.expressions import symbol_names
from elements.inputs.pieces import Array, Pieces
from powervars.derive.derivation import Derivation
from powervars.derive.rows import linear_parts
from powervars.derive.system import System
from powervars.derive.variables import rate
from powervars.solve.evaluator import Evaluator

RTOL = 1e-10
# For a mere first guess. Runge-Kutta steps of any length conserve a sum of charges exactly.
ROUGH = 1e-2


def _impulsive(evaluator: Evaluator) -> dict[str, tuple[Pieces, int]]:
    """The knowns that can carry an impulse, each with the input and the order whose jump that is."""
    system = evaluator.system
    found = {name: (pieces, -1) for name, pieces in zip(system.inputs, evaluator.inputs) if pieces.impulses}
    for name, (source, order) in system.input_rates.items():
        pieces = evaluator.inputs[system.inputs.index(source)]
        found[name] = pieces, order - 1
    return found


def jump_times(evaluator: Evaluator, t0: float, t1: float) -> list[float]:
    """The times after t0 at which a jump of an input makes the states jump."""
    system = evaluator.system
    if not (impulsive := _impulsive(evaluator)):
        return []
    read = system.reads(system.rates)
    felt = [each for name, each in impulsive.items() if name in read or rate(name) in read]
    return sorted({float(time) for pieces, order in felt for time in pieces.jumps(t0, t1, order)[0]})


def across_input_jump(evaluator: Evaluator, t: float, x: Array, relations: Array) -> Array:
    """The states just after the inputs jump at time t, from those just before."""
    system = evaluator.system
    seeds = np.zeros(len(system.knowns))
    for name, (pieces, order) in _impulsive(evaluator).items():
        seeds[system.knowns.index(name)] = pieces.jumps(float(np.nextafter(t, -np.inf)), t, order)[1].sum()
    require_finite_jump(system, [name for name, seed in zip(system.knowns, seeds) if seed], t)
    before, after = evaluator.levels(t, before=True), evaluator.levels(t)
    return _following(evaluator, before, after, t, x, relations, seeds)


def across_first_impulses(evaluator: Evaluator, t: float, x: Array, relations: Array) -> Array:
    """The states after any impulses at the start of a run, whose other jumps x already holds."""
    system, areas = evaluator.system, [pieces.impulse_at(t) for pieces in evaluator.inputs]
    require_finite_jump(system, [name for name, area in zip(system.inputs, areas) if area], t)
    seeds = np.zeros(len(system.knowns))
    seeds[len(x) : len(x) + len(areas)] = areas
    return _along(lambda share: evaluator, t, x, relations, seeds)


def differentiated(derivation: Derivation) -> set[str]:
    """The dependent stores that hold no energy: a law only takes their rate, as of a source's position."""
    passive = {name for name, part in derivation.parts.items() if part.nodes and not part.element.source}
    return {store.variable for store in derivation.dependent if store.origin not in passive}


def require_finite_start(
    derivation: Derivation, evaluator: Evaluator, t: float, x: Array, before: dict[str, float]
) -> None:
    """The same check for the positions and other signals that jump at the start, from `before`."""
    system = evaluator.system
    if not system.slips:
        return
    if watched := system.slips.keys() & {*differentiated(derivation), *derivation.deflections}:
        gaps = dict(zip(system.slips, _gaps(evaluator, t, x, before)))
        moved = [name for name in watched if abs(gaps[name]) > 1e-9 * abs(before.get(name, 1e-6))]
        sources = system.reads(moved).intersection(system.inputs)
        ways = [
            f"a value for {name} in initial=" for name in moved if system.variables[name].owner in sources
        ]
        ways += [] if system.triggers else ["start='steady'"]
        cure = f" Or start the source at its first value, with {' or '.join(ways)}." if ways else ""
        require_finite_jump(system, sorted(system.input_rates.keys() & map(rate, sources)), t, cure)


def require_finite_jump(system: System, impulses: Collection[str], t: float, cure: str = "") -> None:
    """Only its area tells what an impulse in these knowns does, if the laws on its way are linear in it."""
    if not impulses:
        return
    needed, reached = system.blocks_for(system.rates), system.downstream(impulses)
    switched = {c.name for c in system.conditions if not reached.isdisjoint(symbol_names(c.zero_crossing))}
    doublets = set(map(rate, impulses))
    # What takes the impulse is named, rather than the source that pays for it.
    for row in sorted(
        (row for block in needed for row in block.rows), key=lambda row: row.origin in system.inputs
    ):
        names = set(row.names())
        if names & doublets or (
            names & reached and (names & switched or linear_parts(row.rest, reached) is None)
        ):
            sources = listing(system.input_rates.get(name, [name])[0] for name in impulses)
            raise PowervarsError(
                f"At t = {t:.6g} s, {sources} sends an impulse through {row.origin}, and what that does, or "
                "the energy that it takes, depends on how short it is. Give it a duration: a Ramp for a "
                f"step, or a Pulse for an impulse.{cure}"
            )


def across_discrete_jump(evaluator: Evaluator, t: float, x: Array, before: Array, after: Array) -> Array:
    """The states once the discrete variables, and the stores that they fix, have jumped."""
    stores = list(map(sp.Symbol, evaluator.system.slips))
    new = evaluator.at(stores, t, x, evaluator.event_iteration(t, x, after))
    return _closing(evaluator, t, x, after, new - evaluator.at(stores, t, x, before))


def _following(
    evaluator: Evaluator,
    before: Array,
    after: Array,
    t: float,
    x: Array,
    relations: Array,
    seeds: Array,
    rtol: float = RTOL,
) -> Array:
    """The states once the inputs have gone, in an instant, between these levels."""

    def evaluator_at(share: float) -> Evaluator:
        return evaluator.with_inputs(before + share * (after - before))

    system = evaluator.system
    if system.linear or not system.relations or not system.slips:
        return _along(evaluator_at, t, x, relations, seeds, rtol)
    # A switch on the way may move a dependent store further than its rate tells. That gap is closed last.
    start = _gaps(evaluator_at(0.0), t, x, {})
    end = _along(evaluator_at, t, np.append(x, start), relations, seeds, rtol)
    x, reached = end[: len(x)], end[len(x) :]
    gaps = _gaps(evaluator_at(1.0), t, x, {}) - reached
    gaps[np.abs(gaps) <= 1e-6 * (np.abs(start) + np.abs(reached))] = 0.0
    return _closing(evaluator_at(1.0), t, x, relations, gaps, rtol)


def _closing(
    evaluator: Evaluator, t: float, x: Array, relations: Array, gaps: Array, rtol: float = RTOL
) -> Array:
    seeds = np.append(np.zeros(len(evaluator.system.knowns) - len(gaps)), gaps)
    return _along(lambda share: evaluator, t, x, relations, seeds, rtol) if gaps.any() else x


def onto_constraints(
    evaluator: Evaluator,
    t: float,
    x: Array,
    dependent: dict[str, float],
    sources: Container[str],
    rtol: float = RTOL,
) -> Array:
    """The states once the dependent stores, which hold these values, have been brought into line."""
    system, levels, relations = evaluator.system, evaluator.levels(t), evaluator.event_iteration(t, x)
    seeds = np.zeros(len(system.knowns))
    if not system.linear and all(order == 1 for _, order in system.input_rates.values()):
        # A nonlinear law must be followed all the way up, so the sources rise from zero where they can.
        rise = levels * [name in sources for name in system.inputs]
        idle = evaluator.with_inputs(levels - rise)
        # Gaps are closed where they are least: a junction that takes a whole supply holds 1e200 C.
        gaps = _gaps(idle, t, x, dependent)
        if not gaps.any() or (np.isfinite(gaps).all() and not _nearer(evaluator, t, x, dependent, gaps)):
            x = _closing(idle, t, x, relations, gaps, rtol)
            for name, (source, _) in system.input_rates.items():
                seeds[system.knowns.index(name)] = rise[system.inputs.index(source)]
            return _following(evaluator, levels - rise, levels, t, x, relations, seeds, rtol)
    return _closing(evaluator, t, x, relations, _gaps(evaluator, t, x, dependent), rtol)


def _nearer(evaluator: Evaluator, t: float, x: Array, dependent: dict[str, float], gaps: Array) -> bool:
    return bool(np.abs(_gaps(evaluator, t, x, dependent)).max() <= np.abs(gaps).max())


def _gaps(evaluator: Evaluator, t: float, x: Array, dependent: dict[str, float]) -> Array:
    stores = list(evaluator.system.slips)
    tied = evaluator.at(list(map(sp.Symbol, stores)), t, x, evaluator.event_iteration(t, x))
    gaps: Array = tied - [dependent.get(name, 0.0) for name in stores]
    return gaps


def _along(
    evaluator_at: Callable[[float], Evaluator],
    t: float,
    x: Array,
    relations: Array,
    seeds: Array,
    rtol: float = RTOL,
) -> Array:
    """Follow the impulse that `seeds` gives, from share 0 to 1. x may end with the dependent stores."""
    system = evaluator_at(0.0).system
    rates = [*system.rates, *map(rate, system.slips)][: len(x)]
    first_mode, contacts, branches = len(system.conditions), system.contact_modes, set()

    def slope(share: float, point: Array) -> Array:
        evaluator, point = evaluator_at(share), point[: len(system.states)]
        now = evaluator.event_iteration(t, point, relations).copy()
        # No contact holds against an impulse, and friction is released by any mode but 0.
        now[first_mode:] = relations[first_mode:]
        now[contacts] += relations[contacts] == 0
        branches.add(now.tobytes())
        return evaluator.response(rates, t, point, now, seeds[:, None])[:, 0]

    first = slope(0.0, x)
    if system.linear:
        return x + first
    later = np.array([slope(share, x + share * first) for share in (0.4, 1.0)])
    if len(branches) == 1 and np.allclose(later, first, rtol=1e-12, atol=0):
        return x + first
    from scipy.integrate import solve_ivp

    sizes = np.abs(x) + np.fmax.reduce(np.abs([first, *later]))
    # A state that the impulse does not reach has a slope of round-off, which no step can follow.
    atol = rtol / 1000 * np.where(sizes > 0, sizes + 1e-10 * sizes.max(), sizes.max() or 1.0)
    path = (
        solve_ivp(slope, (0, 1), x, rtol=rtol, atol=atol, max_step=1 / 16)
        if np.isfinite(first).all()
        else None
    )
    if path is None or not path.success:
        raise PowervarsError(
            f"At t = {t:.6g} s, {listing(system.slips)} must jump, and the laws give no way to. "
            "Add a small resistance or damper, or let the source rise gradually."
        )
    end: Array = path.y[:, -1]
    return end
