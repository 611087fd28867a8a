"""Why a run could not go on, in the user's words."""

import numpy as np
import sympy as sp

from elements.core.lookup import Beyond
from elements.core.switching import raised
from powervars.solve.integrate import FIXED
from powervars.solve.integrate.job import Job

# No junction survives an exponent beyond this.
_ABSURD_EXPONENT = 100


def chatter(job: Job) -> str:
    system = job.instance.system
    origin = system.origins[job.run.culprit]
    if any(system.variables[force].owner == origin for force in system.contacts):
        return (
            f"At t = {job.run.t:.6g} s, the solver cannot settle whether {origin} sticks or slides. "
            "A stiff spring in series with it would let each contact be decided alone."
        )
    return (
        f"At t = {job.run.t:.6g} s, {origin} switches back and forth without end. "
        "Give its law some hysteresis, or a steep slope in place of the jump."
    )


def stuck(job: Job) -> str:
    trigger, when = job.instance.system.triggers[job.run.firing], f"At t = {job.run.t:.6g} s"
    for name, value in zip(trigger.targets, job.values):
        if not np.isfinite(value):
            if ranges := dict(trigger.statements)[sp.Symbol(name)].atoms(Beyond):
                table, _, signal = ranges.pop().args
                return (
                    f"{when}, {trigger.origin} reads the table {table} at {raised(signal)}, which is outside "
                    "its range. Extend the table, or give it outside='hold' or outside='extend'."
                )
            return (
                f"{when}, {trigger.origin} works out {name} as {value}. Look in its statements for a "
                "division by zero, a root or logarithm of a negative number, or a value that keeps growing."
            )
    cure = "Check that its period is positive" if trigger.time is not None else "Add some hysteresis"
    return f"{when}, {trigger.origin} fires again and again while no time passes. {cure}."


def too_long(job: Job, steps: float, method: str) -> str:
    cure = "Use a larger dt" if method in FIXED else "Look for a very fast oscillation or a mistyped value"
    return (
        f"At t = {job.run.t:.6g} s, the run would need about {steps:.0e} more steps to reach "
        f"{job.run.t1:.6g} s. {cure}, or simulate a shorter time."
    )


def stall(job: Job, method: str) -> str:
    """Look for a state that escapes, then for a law that fails here or just ahead."""
    instance, run, (t, x, relations) = job.instance, job.run, job.point()
    when, span, fixed = f"At t = {t:.6g} s", run.t1 - run.t0, method in FIXED
    instance.hold(t, relations)
    rates = instance.rates(t, x)
    with np.errstate(all="ignore"):
        pace = np.nan_to_num(rates / x * span, nan=0.0) * (abs(x) >= job.vector("peak")) * (x != 0)
        escaping = (abs(x) > 1e100) | (pace > 1e11) & np.isfinite(rates)
        reach = np.linspace(0, run.h, 3) if fixed else [0.0, *np.geomspace(1e-16, 1e-6, 11) * span]
        ahead = [(t + h, x + h * np.nan_to_num(rates)) for h in reach]
    if escaping.any():
        name = instance.system.states[np.argmax(abs(x) * escaping)]
        cure = "Use a smaller dt, or check" if fixed else "Check"
        return (
            f"{when}, {name} grows without bound. {cure} the signs in the laws that drive it. If one "
            "divides by a gap, add a HardStop before that closes."
        )
    for time, point in ahead:
        if found := instance.blame(time, point, relations):
            return f"{when}, the law of {found[0]} fails: {found[1].rstrip('.')}."
    if fixed:
        return (
            f"{when}, {method} finds no solution for its next step. Use a smaller dt or the default method."
        )
    if (exponents := rates[run.first_junction :]).max(initial=0) > _ABSURD_EXPONENT:
        name = instance.system.residuals[run.first_junction - run.states + exponents.argmax()]
        origin = next(block for block in instance.system.blocks if name in block.unknowns).rows[0].origin
        return (
            f"{when}, {origin} is held so far forward that its flow is exp({exponents.max():.0f}) times its "
            "leak. Check which way round it is, or put a resistance in series."
        )
    with np.errstate(all="ignore"):
        # Algebraic unknowns follow the states, and have no rates of their own.
        pace = (abs(rates) / (job.vector("peak") + 1e-300))[: run.states or None]
    name = instance.system.states[np.argmax(pace)]
    return (
        f"{when}, {name} changes too abruptly for any step. "
        "Look for a law that divides by zero or has no solution beyond this point."
    )
