"""What a stepper hands back."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elements.inputs.pieces import Array


class Point(NamedTuple):
    """All that a run needs in order to carry on."""

    time: float
    x: Array
    relations: Array


class Crossings(NamedTuple):
    """A row for each change of a relation after the start, with the states and all the relations there.

    A logged trigger adds a row before it fires (value 0) and one after, as relation -1 less its place.
    """

    time: Array
    relation: NDArray[np.intp]
    value: Array
    x: Array
    relations: Array

    def rows(self, chosen: NDArray[np.bool_]) -> "Crossings":
        return Crossings._make(column[chosen] for column in self)


@dataclass(slots=True)
class Trajectory:
    """Samples of a run, a row for each. A run that failed holds those from before the failure."""

    t: Array
    x: Array
    relations: Array
    crossings: Crossings
    end: Point
    stopped: bool
    steps: int
    rejections: int
    evaluations: int
    method: str
    failure: str | None = None
    # The relation that kept flipping, if that is why the run failed.
    chatter: int | None = None
    # Whether it failed for want of any step, or ended early for another method to go on.
    stalled: bool = False
    turned_stiff: bool = False
    # The exception behind the failure, if a user's function raised one.
    cause: BaseException | None = None
    # Whether samples were dropped to save memory, and how many instants were dropped from the log.
    thinned: bool = False
    unlogged: int = 0
    # The most that the motion quickened after a lull, between two events, and that one state did.
    magnification: float = 0.0
    escape: float = 0.0


def joined(legs: list[Trajectory], width: int | None) -> Trajectory:
    """The legs of a run, end to end. Each keeps so many of its unknowns."""
    tables = [(leg.t, leg.x[:, :width], leg.relations) for leg in legs]
    logs = [leg.crossings._replace(x=leg.crossings.x[:, :width]) for leg in legs]
    t, x, relations = map(np.concatenate, zip(*tables))
    return replace(
        legs[-1],
        t=t,
        x=x,
        relations=relations,
        crossings=Crossings(*map(np.concatenate, zip(*logs))),
        steps=sum(leg.steps for leg in legs),
        rejections=sum(leg.rejections for leg in legs),
        evaluations=sum(leg.evaluations for leg in legs),
        method=" and ".join(dict.fromkeys(name for leg in legs for name in leg.method.split(" and "))),
        thinned=any(leg.thinned for leg in legs),
        unlogged=sum(leg.unlogged for leg in legs),
        magnification=max(leg.magnification for leg in legs),
        escape=max(leg.escape for leg in legs),
    )
