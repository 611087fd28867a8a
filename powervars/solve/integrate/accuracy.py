"""How much error each state may have, whatever its unit and size."""

import numpy as np

from powervars.codegen.jit import Pointer, add_in_any_order, internal, pointer, row
from powervars.solve.integrate.workspace import (
    EPS,
    ROUNDING,
    STALLED,
    Run,
    copy,
    evaluate,
)

# No error below DUST matters. A state below FLUSH becomes zero, well before its cube is a slow denormal.
DUST, FLUSH = 1e-40, 1e-60
# Beyond this a state has escaped: only tiny steps would keep their stages finite.
_ESCAPED = 1e290
# So has one whose e-folding takes under this share of the time.
_BLOW_UP = 2e3 * EPS
# The first step, and an instant, as shares of the run.
FIRST_STEP, _INSTANT = 1e-6, 5e-11
# The share of the largest state of its kind by which a state is measured while a wave is only reaching it.
_FRONT = 1e-5
# It may never grow that large, so that is at most this many times its size, which still leaves six digits.
_LOAN = 200.0
# A state that stays near its start is measured by its swing, but by at least this share of its size.
LEAST_SWING = 1e-3
# The bounds of the error that is negligible in any state, as a share of the largest state.
_FLOORS = 1e-25, 1e-19
# If every state is smaller than this, they may all be round-off.
_NO_SCALE = 1e-15
# An algebraic unknown is measured by its peak, and may have this many times the tolerance of a state.
_ALGEBRAIC = 3.0
# A flow is measured by at least this share of the largest, and any other algebraic unknown by this one.
_LEAST_FLOW, _LEAST_ALGEBRAIC = 1e-3, 1e-6
# However short the step, no tolerance widens past this share, or it would pass a diverged iteration.
_WIDEST = 1e-4
# The share of its size by which a state may be moved, between the points that measure round-off.
_FURTHEST = 3e-3
# In ulps, and as good as random.
_JITTER = np.arange(1013) ** 3 % 1013 % 5 - 2
# As wide, for strays of many ulps. Whole multiples of those would often cancel exactly, and show nothing.
_SCATTER = 2 * np.sin(np.arange(1013) ** 2)
# The error of a run grows with its length, so one of more than this many steps has a tighter tolerance.
_STEPS_AT_RTOL, _TIGHTEST = 256, 3e-4


@internal
def instant(run: Run, t: float) -> float:
    """A time too short to show: what happens within it counts as a jump."""
    return float(max(_INSTANT * (run.t1 - run.t0), 5e3 * EPS * abs(t), 1e-30))


@internal
def set_weights(run: Run, h: float, old: Pointer, new: Pointer, noise: Pointer, lenience: float) -> None:
    """Weigh each unknown by the reciprocal of its tolerance, for a step from `old` to `new`.

    A state is measured by its own size and its peak so far, or by its swing if that is less, since a ripple
    on a large offset needs its digits too. One that is rising from zero faster than t**4 has no scale of its
    own yet, and borrows one from its kind. Round-off is never chased, whether in the rates or in the time at
    which a state left zero. The tolerance of an algebraic unknown grows as 1/h in very short steps, as for
    one of index 2 (Hairer and Wanner, section VII.4), since it may jump.

    An estimate may exceed its tolerance `lenience` times. That is for its low order, so it must not multiply
    what is borrowed or what round-off adds.
    """
    weight, peak, born, atol, round_off = run.weight, run.peak, run.born, run.atol, run.round_off
    t, rtol, share, largest, span = (
        run.t,
        run.rtol * run.tightening,
        run.peak_share,
        run.largest,
        run.t1 - run.t0,
    )
    short = h <= 2 * FIRST_STEP * span
    kind, peers, lanes = run.kind, run.peers, run.lanes
    if short:
        peers = run.new_peers
        copy(run.peers, peers, run.states)
        for i in range(run.states):
            largest = max(largest, abs(new[i]))
            peers[int(kind[i])] = max(peers[int(kind[i])], abs(new[i]))
    front = _FRONT if share else 0.0
    floor = run.floor * (run.least if lanes > 1 else largest) + DUST
    if largest < _NO_SCALE:
        # A model in balance moves by round-off alone, so if it crawls, the floor becomes absolute.
        floor += max(run.floor - _FLOORS[0], 0.0)
    first, swing, least_swing = run.first, run.swing, max(LEAST_SWING, 1e3 * EPS / rtol)
    loan, spared = _LOAN / lenience, min(2 / lenience, 1.0)
    blur = spared * 8 * EPS * min(abs(t), t - run.t0)
    # In a start from rest, round-off outgrows its last measurement. A state may have as much as if rising.
    aged = min((t + h - run.t0) / (run.noise_time - run.t0 + 1e-300), 100.0)
    outgrown = spared * 100 * h * (aged * aged * aged * aged - 1)
    # Looked up apart, so that the loop after it can work in vectors.
    for state in range(0, run.states, lanes):
        alike = pointer(peers, int(kind[state]))
        for lane in range(lanes):
            weight[state + lane] = front * alike[lane]
    for i in range(run.states):
        size, age = abs(new[i]), t - born[i]
        before, after = age * age, (age + h) * (age + h)
        rising = (size * before * before >= peak[i] * after * after) & (short | (peak[i] > 0))
        size = max(max(size, abs(old[i])), share * peak[i])
        moved = min(size, max(max(swing[i], abs(new[i] - first[i])), least_swing * size))
        borrowed = min(weight[i], loan * size) if rising else 0.0
        size = max(size, borrowed)
        tolerance = rtol * max(moved, borrowed) + atol[i] + spared * 4 * h * noise[i] + round_off[i] + floor
        tolerance += min(outgrown * noise[i], rtol * weight[i])
        weight[i] = 1 / (tolerance + min(blur / (age + h), _WIDEST) * size)
    if run.states == run.n:
        return
    least, flow = max(largest, run.largest_algebraic), run.largest_flow
    for i in range(run.states, run.first_junction):
        least = max(least, abs(new[i]))
    for i in range(run.first_junction, run.n):
        flow = max(flow, abs(new[i]) * run.flow_scale[i])
    tolerance = _ALGEBRAIC * rtol + min(_ALGEBRAIC * rtol * FIRST_STEP * span / h, _WIDEST)
    for i in range(run.states, run.n):
        borrowed = (
            _LEAST_ALGEBRAIC * least if i < run.first_junction else _LEAST_FLOW * flow / run.flow_scale[i]
        )
        weight[i] = 1 / (tolerance * max(abs(new[i]), peak[i], borrowed, 1e-12) + round_off[i])


@internal
def tighten(run: Run) -> None:
    """Control the error per unit step, where the recent steps foretell a long run."""
    if run.tightens and run.steps > 16:
        run.tightening = min(max(_STEPS_AT_RTOL * run.usual / (run.t1 - run.t0), _TIGHTEST), 1.0)


@internal
def square_norm(run: Run, values: Pointer) -> float:
    """The weighted mean square, but not diluted by more than a few idle states."""
    weight, total = run.weight, 0.0
    for i in range(run.n):
        scaled = values[i] * weight[i]
        total = add_in_any_order(total, scaled * scaled)
    return float(total / max(1, min(run.n, 8)))


@internal
def measure_pace(run: Run, h: float) -> None:
    """Note how much the motion has quickened, by the step to `run.new`, for `solve.magnification`."""
    lanes, moved, lull = run.lanes, run.residual, run.lull
    # With more states a measure costs more, and a lull of them all is longer.
    if run.steps % min(1 + run.states // (16 * lanes), 8):
        return
    x, new, swing, peak, kind, peers = run.x, run.new, run.swing, run.peak, run.kind, run.peers
    copy(run.zero, moved, lanes)
    for first in range(0, run.states, lanes):
        alike = pointer(peers, int(kind[first]))
        for lane in range(lanes):
            i = first + lane
            reach = max(max(swing[i], LEAST_SWING * peak[i]), _FRONT * alike[lane])
            change = abs(new[i] - x[i])
            moved[lane] = max(moved[lane], change / (max(reach, change) + DUST))
    for lane in range(lanes):
        # A state that has come to rest still wavers within its tolerance.
        pace = moved[lane] / h
        if lull[lane] and moved[lane] > LEAST_SWING:
            run.magnification = max(run.magnification, pace / lull[lane])
        # A lull lasts two steps, since a state that turns back may end one where it began.
        lull[lane] = min(max(pace, run.pace[lane]), lull[lane] or np.inf) if lull[lane] else pace
        run.pace[lane] = pace


@internal
def _blows_up(run: Run, h: float) -> bool:
    """Whether the largest state of a kind grows too fast for time to resolve, with no event to set it off.

    An implicit step would damp that growth, and come out on the far side of the singularity.
    """
    brief, t = _BLOW_UP * abs(run.t), run.t
    if (
        not 0 < h < brief
        or t - max(run.last_event, run.segment_start) < 1e4 * brief
        or run.largest < _NO_SCALE
    ):
        return False
    found = False
    for i in range(run.states if run.lanes == 1 else 0):
        size = abs(run.new[i])
        found |= size > run.peers[int(run.kind[i])] and (size - abs(run.x[i])) * brief > size * h
    return found


@internal
def take_new_state(run: Run, h: float) -> None:
    """Move `run.new` to `run.x`, and keep track of the peaks and of when each state was last at rest."""
    x, new, peak, born = run.x, run.new, run.peak, run.born
    t, first, swing, kind, peers = run.t, run.first, run.swing, run.kind, run.peers
    if _blows_up(run, h):
        run.status = STALLED
    for i in range(run.states):
        x[i] = value = 0.0 if abs(new[i]) < FLUSH else new[i]
        peak[i] = top = max(peak[i], abs(value))
        swing[i] = max(swing[i], abs(value - first[i]))
        born[i] = t if top == 0 else born[i]
    lanes, tops = run.lanes, run.tops
    for state in range(0, run.states, lanes):
        alike = pointer(peers, int(kind[state]))
        for lane in range(lanes):
            # Few steps set a record, and the others then need not wait on a store.
            if peak[state + lane] > alike[lane]:
                alike[lane], tops[lane] = peak[state + lane], max(tops[lane], peak[state + lane])
    largest, least = run.largest, np.inf
    for lane in range(min(lanes, run.states)):
        largest, least = max(largest, tops[lane]), min(least, tops[lane] or np.inf)
    run.largest, run.least = largest, min(least, largest)
    if run.largest > _ESCAPED:
        run.status = STALLED
    for i in range(run.states, run.n):
        x[i] = new[i]
        # An impulse, as when a diode charges a capacitor, is no measure for the rest of the run.
        if h > FIRST_STEP * (run.t1 - run.t0):
            peak[i] = max(peak[i], abs(x[i]))
            if i < run.first_junction:
                run.largest_algebraic = max(run.largest_algebraic, peak[i])
            else:
                run.largest_flow = max(run.largest_flow, peak[i] * run.flow_scale[i])


@internal
def _add_multiple(total: Pointer, weight: float, values: Pointer, count: int) -> None:
    for i in range(count):
        total[i] += weight * values[i]


@internal
def _roughness(
    run: Run, function: int, count: int, out: Pointer, noise: Pointer, kept: float, h: float
) -> None:
    """Update `noise` from fourth differences of a function, over points too close to show anything else.

    The smaller of two is taken, since a true jump can spoil one (after More and Wild, SIAM J. Sci.
    Comput. 33, 2011). `out` has three rows, and the share `kept` of the last measurement still counts.
    The points also stray by what the rates' round-off does to them in a time h, up to the round-off in the
    largest state of their kind.
    """
    x, trial, round_off, stirred, lanes = run.x, run.trial, run.round_off, run.noise, run.lanes
    blur = _FLOORS[0] * run.largest + DUST if function == run.crossings_function else 0.0
    # Points far apart show more kinds of round-off, but would take a fast input for it too.
    near = run.longest or np.inf
    if function == run.rates_function:
        # An event may start a surge of any brevity, which no step has resolved yet.
        near = min(run.noise_step, run.t - max(run.last_event, run.segment_start))
    # The inputs keep this segment's polynomials, which mean nothing far beyond it.
    near = 1e-3 * min(near, run.segment_end - run.segment_start)
    gap = (run.t + max(min(2e-9 * (run.t1 - run.t0), near), 4 * EPS * abs(run.t))) - run.t
    # The stages' times are rounded, so the last point of each difference is late by as much.
    late = 0.0 if blur else EPS * abs(run.t)
    # A tiny unknown that is added to a large one is rounded in stairs, which show only if it moves that far.
    stair = ROUNDING * run.largest if lanes == 1 and 4 * run.rejections > run.steps > _STEPS_AT_RTOL else 0.0
    for i in range(count, 3 * count):
        out[i] = 0.0
    for k in range(10):
        stride = (k + 5 + run.steps + (run.rejections if h else 0)) % 1013
        seed = 2 * stride % 1013
        for state in range(run.n // lanes):
            seed = seed + stride if seed + stride < 1013 else seed + stride - 1013
            jitter = _SCATTER[seed] if h else _JITTER[seed]
            if blur and k >= 5:
                # Just after an event the point may lie on a jump, so the second difference stands aside.
                jitter += 64 + (state + 3) ** 3 % 1013
            climb = k % 5 * (1 + k // 5 / 3) if state * lanes < run.first_junction else 0.0
            alike = pointer(run.peers, int(run.kind[state * lanes]))
            for lane in range(lanes):
                i = state * lanes + lane
                stray = blur + round_off[i] if blur else min(h * stirred[i], 4 * EPS * alike[lane])
                trial[i] = x[i] + jitter * (EPS * x[i] + stray) + climb * min(stair, _FURTHEST * abs(x[i]))
        evaluate(run, function, run.t + k * gap + k % 5 // 4 * late, trial, out)
        _add_multiple(row(out, 1 + k // 5, count), (1.0, -4.0, 6.0, -4.0, 1.0)[k % 5], out, count)
    for i in range(count):
        first, second = abs(out[count + i]), abs(out[2 * count + i])
        # Round-off that has clearly fallen, as across a switch that has closed, is forgotten at once.
        old = min(kept * noise[i], 1e3 * (first + second) or np.inf)
        noise[i] = max(old, min(first, second) if first + second < 1e300 else 0.0)


@internal
def measure_bands(run: Run) -> None:
    """The round-off in the zero-crossing functions holds only for the relations that it was measured with."""
    _roughness(run, run.crossings_function, run.relation_count, run.nodes, run.band, 0.75, 0.0)
    run.switched = False


@internal
def _measure_rates(run: Run, h: float, kept: float) -> None:
    """Their round-off, as a step of h meets it."""
    run.noise_step = h
    _roughness(run, run.rates_function, run.n, run.differences, run.noise, kept, 0.0)
    for i in range(run.states, run.n):
        # The Jacobian's terms are always up to date, so only what they do not explain is kept.
        run.noise[i] *= run.noise[i] > 100 * ROUNDING * run.term_sizes[i]


@internal
def rescale_noise(run: Run, h: float) -> None:
    """Round-off widens the tolerance of a brief step only if it was measured for one of about that length.

    Points that were spaced for a long step take a brief surge for round-off.
    """
    shorter, longer = min(h, run.noise_step), max(h, run.noise_step)
    if shorter < min(longer / 4, 10 * FIRST_STEP * (run.t1 - run.t0)):
        for i in range(run.states):
            if h * run.noise[i] > 0.1 * run.rtol * run.swing[i]:
                _measure_rates(run, h, 0.0)
                return


@internal
def measure_noise(run: Run, h: float) -> None:
    """Measure the round-off in the rates and the zero-crossing functions, ever less often."""
    # What was measured in a violent transient says nothing of the long steps after it.
    _measure_rates(run, h, 0.75 if h < 30 * run.noise_step else 0.0)
    for i in range(run.n):
        run.most_noise[i] = max(run.most_noise[i], h * run.noise[i])
    if run.conditions:
        measure_bands(run)
    # Some round-off hides from that, like the steps in exp(v) - 1 for tiny v. It shows by making a run crawl.
    crawling = run.steps > 64 and run.t - run.noise_time < 1e-4 * (run.t1 - run.t0)
    run.floor = min(max(run.floor * (100 if crawling else 0.1), _FLOORS[0]), _FLOORS[1])
    run.noise_time = run.t
    run.noise_due = run.steps + min(3 * run.steps + 1, 64)


@internal
def renew_noise(run: Run) -> None:
    """After a switch, if round-off has ever mattered: that of a blocked diode is gone once it conducts."""
    for i in range(run.n if run.states == run.n else 0):
        if run.most_noise[i] > 0.01 * run.rtol * run.peers[int(run.kind[i])] > 0:
            _roughness(run, run.rates_function, run.n, run.differences, run.noise, 0.75, 0.0)
            return


@internal
def spread_noise(run: Run, h: float) -> None:
    """A state that is mostly round-off passes it on, in an explicit step, to the rates that read it."""
    for i in range(run.n):
        if h * run.noise[i] > run.rtol * run.peak[i]:
            _roughness(run, run.rates_function, run.n, run.differences, run.noise, 1.0, h)
            return


@internal
def doubt_noise(run: Run, h: float) -> None:
    """After an explicit step fails, in a tolerance below one ulp of the largest state of its kind.

    Round-off comes in whole ulps, so its differences may have been zero by chance when it was measured.
    """
    for i in range(run.n):
        if EPS * run.peers[int(run.kind[i])] * run.weight[i] > 1:
            _roughness(run, run.rates_function, run.n, run.differences, run.noise, 1.0, h)
            return
