"""Very many fixed steps of a small linear model with constant inputs: each is the same affine map."""

import numpy as np

from elements.inputs.pieces import Array
from powervars.solve import grid
from powervars.solve.evaluator import Evaluator
from powervars.solve.linear.even import repeated
from powervars.solve.options import Options

FEWEST_STEPS = 50_000
MOST_STATES = 12


def repeated_steps(probe: Evaluator, request: Options, x0: Array) -> tuple[Array, Array] | None:
    """The times and the states at every step, or None if the run is not of that kind, or overflows."""
    t0, t1, dt = request.t0, request.t1, request.dt or np.inf
    steps = round((t1 - t0) / dt)
    if steps < FEWEST_STEPS or abs(steps * dt - (t1 - t0)) > 1e-9 * dt or not 0 < len(x0) <= MOST_STATES:
        return None
    if (
        request.t_eval is not None
        or not probe.system.linear
        or not all(p.is_constant(t0) for p in probe.inputs)
    ):
        return None
    idle = probe.with_inputs(np.zeros(len(probe.inputs)))
    step = np.eye(len(x0) + 1)
    step[:-1, :-1] = np.column_stack([_one_step(idle, request, start) for start in np.eye(len(x0))])
    step[:-1, -1] = _one_step(probe, request, np.zeros(len(x0)))
    with np.errstate(all="ignore"):
        x = repeated(step, np.append(x0, 1.0), steps + 1, len(x0))
    return (grid.shared(t0, t1, steps + 1), x) if np.isfinite(x[-1]).all() else None


def _one_step(probe: Evaluator, request: Options, x: Array) -> Array:
    from powervars.solve.integrate.driver import prepare

    nothing, method, dt = np.zeros(0), request.method, request.dt or 0.0
    held = probe.with_inputs(probe.levels(request.t0)).instance
    step = prepare(held, x, nothing, 0.0, dt, t_eval=nothing, corners=nothing, method=method, dt=dt)
    return step.finish().end.x
