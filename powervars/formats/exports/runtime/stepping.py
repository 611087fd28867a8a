"""Time stepping, for an exported script. Everything below the imports is copied into it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import Radau


def settle(model: Callable[..., Any], t: float, x: Any, flags: list[float], conditions: int) -> list[float]:
    """The flags that agree with this point. Conditions come before modes, and go one by one if they must."""
    flags = list(flags)
    for attempt in range(64 + 16 * len(flags)):
        wanted = model(t, x, flags)[1]
        wrong = [k for k in range(len(flags)) if flags[k] != wanted[k]]
        if not wrong:
            return flags
        for k in [k for k in wrong if k < conditions and attempt < 6] or wrong[:1]:
            flags[k] = wanted[k]
    raise RuntimeError(f"At t = {t:g} s, no setting of the switches agrees with the equations.")


def first_event(model: Callable[..., Any], path: Any, flags: list[float], samples: Any) -> Any:
    """The first time in a step at which a flag should change, found by bisection, or None."""
    before = path.t_min
    for after in np.union1d(np.linspace(before, path.t_max, 4)[1:], samples) if flags else ():
        if model(after, path(after), flags)[1] != flags:
            for _ in range(64):
                middle = (before + after) / 2
                unchanged = model(middle, path(middle), flags)[1] == flags
                before, after = (middle, after) if unchanged else (before, middle)
            return after
        before = after
    return None


def integrate(
    model: Callable[..., Any],
    start: tuple[float, Any, list[float]],
    conditions: int,
    times: Any,
    max_step: float,
    rtol: float,
    atol: Any,
) -> tuple[Any, Any]:
    """The outputs at these times, and the greatest size of each state. The solver restarts at each event."""
    t, x, flags = start
    rows: list[Any] = []
    peaks, hurried, span = np.abs(x), 0, times[-1] - t
    while True:
        flags = settle(model, t, x, flags, conditions)
        if t >= times[-1]:
            return np.array(rows + [model(t, x, flags)[2]] * (len(times) - len(rows)), float), peaks

        def rates(t: float, x: Any, flags: list[float] = flags) -> Any:
            return model(t, x, flags)[0]

        solver = Radau(rates, t, x, times[-1], max_step=min(max_step, span / 100), rtol=rtol, atol=atol)
        restarted, event = t, None
        while event is None and solver.status == "running":
            if failure := solver.step():
                raise RuntimeError(f"The solver stopped at t = {solver.t:g} s. {failure}")
            path = solver.dense_output()
            samples = times[len(rows) : np.searchsorted(times, solver.t)]
            event = first_event(model, path, flags, samples)
            t = solver.t if event is None else event
            rows += [model(time, path(time), flags)[2] for time in samples[samples < t]]
            x = path(t)
            peaks = np.maximum(peaks, abs(x))
        hurried = hurried + 1 if t - restarted < 1e-9 * span else 0
        if hurried > 100:
            raise RuntimeError(f"At t = {t:g} s a switch chatters. Smooth it, with tanh for example.")
