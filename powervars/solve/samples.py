"""What a run finds, and the times at which it is asked to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.trajectory import Crossings
from powervars.solve.options import Options, check_size


class Jump(NamedTuple):
    time: float
    before: Array
    after: Array
    flags: Array


@dataclass(slots=True)
class Samples:
    """A row of states and flags for each time. A run that failed holds those from before the failure."""

    probe: Evaluator
    t: Array
    x: Array
    flags: Array
    method: str
    crossings: Crossings | None = None
    jumps: list[Jump] = field(default_factory=list)
    stopped: bool = False
    failure: str | None = None
    chatter: int | None = None


def chosen_times(request: Options, states: int) -> Array | None:
    times = request.t_eval
    if times is None and request.dt is not None:
        check_size((request.t1 - request.t0) / request.dt, states, f"dt = {request.dt:g}")
        times = None if request.method in FIXED else grid.spaced(request.t0, request.t1, request.dt)
    elif times is not None:
        check_size(len(times), states, "t_eval")
    return times
