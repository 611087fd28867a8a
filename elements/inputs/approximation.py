"""Piecewise polynomials that follow any function of time to about 1e-11 of its peak.

An interval that one polynomial cannot follow is cut at a jump or a kink if it has one, and otherwise near
its middle. All the intervals that are still open are worked on together.
"""

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev
from numpy.typing import ArrayLike, NDArray

from elements.core.errors import PowervarsError
from elements.inputs.breakpoints import find_breakpoints
from elements.inputs.pieces import EPSILON, MAX_PIECES, Array, Pieces, check_count
from elements.inputs.sampling import Sampler

Mask = NDArray[np.bool_]

DEGREE = 7
TOLERANCE = 1e-11
_FEWEST_CHECKS, _MOST_CHECKS = 10_007, 1_000_003
_BATCH = 20_000
# The narrowest feature is a share of the span, or of this many seconds: a steady state looks years ahead.
_NARROWEST, _LONG = 1e-11, 10.0
# Off centre, so that a cut does not fall on a breakpoint at a round time and hide it.
_CUT = 0.4871593
_GOLDEN = 0.6180339887498949

# A polynomial passes through the even nodes, and the odd ones test it.
_NODES = (1 - np.cos(np.linspace(0, np.pi, 2 * DEGREE + 1))) / 2
_AT_NODES = chebyshev.chebvander(2 * _NODES - 1, DEGREE).T
_TO_SERIES = np.linalg.inv(_AT_NODES[:, ::2])
_TO_POWERS = np.array(
    [
        np.pad(Chebyshev.basis(k, [0, 1]).convert(kind=Polynomial).coef, (0, DEGREE - k))
        for k in range(DEGREE + 1)
    ]
)


def approximate(sampler: Sampler, t0: float, t1: float, spots: ArrayLike = ()) -> Pieces:
    """Pieces that follow a function from t0 to t1, with its jumps and kinks marked as breakpoints.

    They count only once they agree with samples that had no part in making them. Near each of the `spots`
    it may have a feature of any width, as exp(-((t - c)/w)**2) has at t = c.
    """
    span = t1 - t0
    if span <= 1024 * EPSILON * abs(t1):
        return Pieces.constant(_Approximation(sampler, t0, t1, np.array([t0])).last)
    offsets = _closing_in(span, 4.0)[1:]
    marks = np.add.outer(spots, np.append(offsets, -offsets))
    count, marks, extra = _FEWEST_CHECKS, np.extract((t0 < marks) & (marks < t1), marks), np.zeros(0)
    while True:
        attempt = _Approximation(sampler, t0, t1, np.union1d(np.linspace(t0, t1, count), extra))
        pieces = attempt.pieces()
        # A formula may lose digits near the spots, so only a plain miss counts there.
        if not len(extra) and len(attempt.missed(pieces, marks, 1e-4)):
            extra = marks
            continue
        # Where one narrow pulse was found, others like it may lie between the samples.
        needed = 2 * span / np.diff(pieces.breakpoints(t0, t1)).min(initial=np.inf)
        # Multiples of the golden ratio fall in step with no period.
        shares = np.sort(np.arange(1, np.clip(needed, count, _MOST_CHECKS)) * _GOLDEN % 1)
        if not len(missed := attempt.missed(pieces, t0 + span * shares, 1e-6)):
            return pieces
        if count == _MOST_CHECKS:
            raise PowervarsError(
                f"it has features too narrow to find by sampling, as near t = {missed.min():.9g}. "
                "Shorten the run, or give it as a Pulse, a Table or an expression in t."
            )
        count, extra = int(min(max(needed, 10 * count + 1), _MOST_CHECKS)), np.append(extra, missed)


def _closing_in(span: float, ratio: float) -> Array:
    """Distances that fall by a ratio, from the spacing of the checks to the narrowest feature."""
    spacing, fall = span / _FEWEST_CHECKS, max(span / _LONG, 1.0) / (_FEWEST_CHECKS * _NARROWEST)
    return np.asarray(spacing / ratio ** np.arange(np.log(fall) / np.log(ratio) + 1))


def near_zeros(part: Sampler, t0: float, t1: float) -> Array:
    """The times at which a function comes nearest to zero."""
    times: Array = np.linspace(t0, t1, _FEWEST_CHECKS)
    sizes = np.pad(abs(part(times)), 1, constant_values=np.inf)
    spots = times[(sizes[1:-1] < sizes[:-2]) & (sizes[1:-1] <= sizes[2:])]
    for reach in _closing_in(t1 - t0, 8.0):
        trials = (spots[:, None] + reach * np.linspace(-1, 1, 17)).clip(t0, t1)
        spots = trials[np.arange(len(spots)), abs(part(trials)).argmin(axis=1)]
    return spots


class _Approximation:
    """One pass over a span. Check points catch what falls between an interval's own nodes."""

    def __init__(self, sampler: Sampler, t0: float, t1: float, checks: Array) -> None:
        self.sampler, self.t0, self.t1 = sampler, t0, t1
        self.times = checks
        self.values = self.sample(self.times)
        self.last = float(self.values[-1])
        self.peak = float(abs(self.values).max())

    def sample(self, times: Array) -> Array:
        values = self.sampler(times.ravel())
        if not (finite := np.isfinite(values)).all():
            raise PowervarsError(
                f"its value is {values[finite.argmin()]} at t = {times.flat[finite.argmin()]:.9g}. "
                "It has to be a finite number throughout the run."
            )
        return values.reshape(times.shape)

    def resolution(self, times: Array) -> Array:
        """The smallest difference of times that matters."""
        return EPSILON * np.maximum(abs(times), 1e-6 * min(self.t1 - self.t0, _LONG))

    def pieces(self) -> Pieces:
        waiting = np.array([[self.t0, self.t1]])
        starts: list[Array] = []
        rows, breakpoints = [], []
        while len(waiting):
            check_count(len(waiting) + sum(len(each) for each in starts))
            if len(waiting) > 256:
                self.refuse_noise(*waiting.T)
            batch, waiting = waiting[:_BATCH], waiting[_BATCH:]
            low, high = batch[batch[:, 0].argsort()].T
            polynomial, allowed, good = self.fit(low, high)
            good[good] = self.verified(low[good], high[good], polynomial[good], allowed[good])
            starts.append(low[good])
            rows.append(polynomial[good])
            low, high = low[~good], high[~good]
            found = find_breakpoints(self.sample, self.resolution, low, high, self.peak)
            breakpoints.append(found)
            cuts = np.where(np.isnan(found), low + _CUT * (high - low), found)
            waiting = np.vstack([waiting, np.column_stack([low, cuts]), np.column_stack([cuts, high])])
        return self.assembled(np.concatenate(starts), np.vstack(rows), np.concatenate(breakpoints))

    def fit(self, low: Array, high: Array) -> tuple[Array, Array, Mask]:
        """For each interval: a polynomial, the error that is allowed, and whether it keeps within that."""
        width = high - low
        resolution = self.resolution(np.maximum(abs(low), abs(high)))
        times = low[:, None] + width[:, None] * _NODES
        # The ends are sampled from just inside, because a breakpoint is known only to round-off.
        inset = np.minimum(64 * resolution, width / 128)
        times[:, 0] += inset
        times[:, -1] -= inset
        values = self.sample(times)
        self.peak = max(self.peak, float(abs(values).max()))
        slopes = np.diff(values) / np.maximum(np.diff(times), resolution[:, None])
        values = values.copy()
        values[:, 0] -= slopes[:, 0] * inset
        values[:, -1] += slopes[:, -1] * inset
        blur = 4 * resolution * np.median(abs(slopes), axis=1)
        rises = values - values[:, :1]
        series = rises[:, ::2] @ _TO_SERIES
        allowed = TOLERANCE * self.peak + 4 * blur
        good = abs(series @ _AT_NODES - rises).max(axis=1) <= allowed
        series[abs(series) < (blur + 4 * EPSILON * abs(values).max(axis=1))[:, None]] = 0
        polynomial = series @ _TO_POWERS
        polynomial[:, 0] = values[:, 0]
        tiny = width < 1024 * resolution
        polynomial[tiny] = 0
        polynomial[tiny, 0], allowed[tiny] = values[tiny, DEGREE], np.inf
        return polynomial / width[:, None] ** np.arange(DEGREE + 1), allowed, good | tiny

    def verified(self, low: Array, high: Array, polynomial: Array, allowed: Array) -> Mask:
        """Which of some sorted intervals agree with the check points inside them. Those are then let go."""
        agreed = np.ones(len(low), bool)
        if not len(low):
            return agreed
        piece = low[1:].searchsorted(self.times)
        first, last = low + 64 * self.resolution(low), high - 64 * self.resolution(high)
        inside = np.flatnonzero((self.times > first[piece]) & (self.times < last[piece]))
        piece = piece[inside]
        errors = Pieces.polynomials(low, polynomial, agreed).at(self.times[inside]) - self.values[inside]
        agreed[piece[abs(errors) > 4 * allowed[piece]]] = False
        done = inside[agreed[piece]]
        self.times, self.values = np.delete(self.times, done), np.delete(self.values, done)
        return agreed

    def missed(self, pieces: Pieces, times: Array, share: float) -> Array:
        """The times at which the pieces are wrong by more than a share of the peak."""
        blur = 1024 * self.resolution(times)
        times = times[pieces.index(times - blur) == pieces.index(times + blur)]
        return np.extract(abs(pieces.at(times) - self.sample(times)) > share * self.peak, times)

    def refuse_noise(self, low: Array, high: Array) -> None:
        """Try a few intervals as short as the limit on pieces allows, to avoid a long and hopeless search."""
        ends = np.cumsum(high - low)
        spots = ends[-1] * (np.arange(1, 65) * _GOLDEN % 1)
        chosen = ends.searchsorted(spots)
        stop = high[chosen] - (ends[chosen] - spots)
        width = np.maximum(2 * ends[-1] / MAX_PIECES, 2048 * self.resolution(stop))
        good = self.fit(np.maximum(stop - width, self.t0), stop)[2]
        if good.mean() < 0.5:
            raise PowervarsError(
                f"its value is noisy, or changes too fast to follow, near t = {stop[~good].min():.6g}. "
                "Shorten the run, or sample the signal yourself and give it as a Table."
            )

    def assembled(self, starts: Array, polynomial: Array, breakpoints: Array) -> Pieces:
        order = starts.argsort()
        degree = np.flatnonzero(polynomial.any(axis=0)).max(initial=0)
        starts, polynomial = starts[order], np.ascontiguousarray(polynomial[order, : degree + 1])
        pieces = Pieces.polynomials(starts, polynomial, np.isin(starts, breakpoints))
        if abs(pieces.at(self.t1) - self.last) <= 1e-6 * self.peak:
            return pieces
        final = np.pad([self.last], (0, degree))
        return Pieces.polynomials(
            np.append(starts, self.t1), np.vstack([polynomial, final]), np.append(pieces.breaks, True)
        )
