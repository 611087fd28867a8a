"""Time stepping, for an exported script. Everything below the imports is copied into it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import Radau


def event_iteration(
    model: Callable[..., Any], t: float, x: Any, relations: list[float], inner: int
) -> list[float]:
    """The relations that agree with this point: inner ones first, then the rest, and singly if they cycle."""
    relations = list(relations)
    bold, together = 6, 6 + len(relations) - inner
    for _ in range(64 + 16 * len(relations)):
        updated = model(t, x, relations)[1]
        wrong = [k for k in range(len(relations)) if relations[k] != updated[k]]
        if not wrong:
            return relations
        if wrong[0] < inner:
            wrong, bold = [k for k in wrong if k < inner] if bold > 0 else wrong[:1], bold - 1
        else:
            wrong, bold, together = wrong if together > 0 else wrong[:1], 6, together - 1
        for k in wrong:
            relations[k] = updated[k]
    raise RuntimeError(f"At t = {t:g} s, no setting of the switches agrees with the equations.")


def first_event(model: Callable[..., Any], path: Any, relations: list[float], samples: Any) -> Any:
    """The first time in a step at which a relation should change, found by bisection, or None."""
    before = path.t_min
    for after in np.union1d(np.linspace(before, path.t_max, 4)[1:], samples) if relations else ():
        if model(after, path(after), relations)[1] != relations:
            for _ in range(64):
                middle = (before + after) / 2
                unchanged = model(middle, path(middle), relations)[1] == relations
                before, after = (middle, after) if unchanged else (before, middle)
            return after
        before = after
    return None


def integrate(
    model: Callable[..., Any],
    start: tuple[float, Any, list[float]],
    inner: int,
    times: Any,
    max_step: float,
    rtol: float,
    atol: Any,
) -> tuple[Any, Any]:
    """The outputs at these times, and the greatest size of each state. The solver restarts at each event."""
    t, x, relations = start
    rows: list[Any] = []
    peaks, rapid_events, span = np.abs(x), 0, times[-1] - t
    while True:
        relations = event_iteration(model, t, x, relations, inner)
        if t >= times[-1]:
            return np.array(rows + [model(t, x, relations)[2]] * (len(times) - len(rows)), float), peaks

        def rates(t: float, x: Any, relations: list[float] = relations) -> Any:
            return model(t, x, relations)[0]

        solver = Radau(rates, t, x, times[-1], max_step=min(max_step, span / 100), rtol=rtol, atol=atol)
        restarted, event = t, None
        while event is None and solver.status == "running":
            if failure := solver.step():
                raise RuntimeError(f"The solver stopped at t = {solver.t:g} s. {failure}")
            path = solver.dense_output()
            samples = times[len(rows) : np.searchsorted(times, solver.t)]
            event = first_event(model, path, relations, samples)
            t = solver.t if event is None else event
            rows += [model(time, path(time), relations)[2] for time in samples[samples < t]]
            x = path(t)
            peaks = np.maximum(peaks, abs(x))
        rapid_events = rapid_events + 1 if t - restarted < 1e-9 * span else 0
        if rapid_events > 100:
            raise RuntimeError(f"At t = {t:g} s a switch chatters. Smooth it, with tanh for example.")
