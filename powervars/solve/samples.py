"""What a run finds, and the times at which it is asked to."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sympy as sp

from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.actions import Recording
from powervars.solve.evaluator import Evaluator
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.trajectory import Crossings
from powervars.solve.options import Options, check_size


@dataclass(frozen=True, slots=True)
class Stats:
    """What ran, and how much work it took.

    `steps` counts accepted steps, `rejections` those that were tried again shorter (None for scipy's solvers,
    which do not say), `evaluations` the calls of the state equations, and `events` the instants at which a
    condition changed. An exact method steps from sample to sample, and needs none of the others.
    """

    algorithm: str
    steps: int
    rejections: int | None = 0
    evaluations: int = 0
    events: int = 0


class Jump(NamedTuple):
    time: float
    before: Array
    after: Array
    relations: Array
    relations_before: Array


@dataclass(slots=True)
class Samples:
    """A row of unknowns and relations for each time. A run that failed holds those from before the failure.

    The unknowns `y` are the states, followed by the algebraic unknowns if the equations were `unreduced`.
    """

    evaluator: Evaluator
    t: Array
    y: Array
    relations: Array
    # The argument `method` that makes this run.
    method: str
    stats: Stats
    crossings: Crossings | None = None
    jumps: list[Jump] = field(default_factory=list)
    stopped: bool = False
    failure: str | None = None
    chatter: int | None = None
    unreduced: Evaluator | None = None
    # The rows that triggers logged, what each block's function returned, and what one of them raised.
    firings: Crossings | None = None
    recordings: dict[str, Recording] = field(default_factory=dict)
    cause: BaseException | None = None
    # A long run with triggers may keep only the envelope of its steps, and drop its elements' crossings.
    thinned: bool = False
    whole_log: bool = True
    # The most that the motion quickened after a lull, between two events, and that one state did.
    magnification: float = 0.0
    escape: float = 0.0
    # The same run from other states and relations, at far less cost. It overwrites these samples.
    again: Callable[[Array, Mapping[str, float]], "Samples"] | None = None

    @property
    def x(self) -> Array:
        return self.y[:, : len(self.evaluator.system.states)]

    def signals(self, expressions: Sequence[sp.Expr]) -> list[Array]:
        """The values of expressions. A blocked diode's voltage cannot be had from the states alone."""
        return (self.unreduced or self.evaluator).signals(expressions, self.t, self.y, self.relations)

    def last_relations(self) -> dict[str, float]:
        return dict(zip(self.evaluator.system.relations, self.relations[-1].tolist()))

    def keep_only(self, times: Array) -> None:
        """Drop the samples between these times. A run that was stopped keeps its last."""
        rows = self.t.searchsorted(times[times <= self.t.max(initial=-np.inf)], "right") - 1
        if self.stopped and len(self.t) - 1 not in rows:
            rows = np.append(rows, len(self.t) - 1)
        self.t, self.y, self.relations = self.t[rows], self.y[rows], self.relations[rows]

    def fail(self, row: int, reason: str) -> None:
        """Keep only the samples before this row."""
        self.t, self.y, self.relations = self.t[:row], self.y[:row], self.relations[:row]
        self.failure = reason


def chosen_times(options: Options, states: int) -> Array | None:
    times = options.t_eval
    if times is None and options.dt is not None:
        check_size((options.t1 - options.t0) / options.dt, states, f"dt = {options.dt:g}")
        times = None if options.method in FIXED else grid.spaced(options.t0, options.t1, options.dt)
    elif times is not None:
        check_size(len(times), states, "t_eval")
    return times
