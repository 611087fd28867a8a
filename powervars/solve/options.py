"""The options of a run, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from elements.core.errors import PowervarsError, unknown
from elements.core.units import conversion
from elements.core.values import read_number
from elements.inputs.pieces import Array
from powervars.solve.events import Event, read_events
from powervars.solve.integrate import FIXED, METHODS

if TYPE_CHECKING:
    from powervars.solve.result import Result

Start: TypeAlias = "str | Result | None"
PERIODIC = "periodic"
STARTS = ("rest", "steady", "conserve", PERIODIC)
# What stands for the start of a run that was periodic or went on from another: nothing jumps at it.
UNDER_WAY = "under way"
MAX_SAMPLES = 100_000_000
MAX_NUMBERS = 1_000_000_000
EXACT = "exact"
_METHODS = (EXACT, *METHODS)


@dataclass(frozen=True, slots=True)
class Options:
    """When and how to run, in SI. `simulate`, `sweep`, `compare` and `fit` all run by one of these."""

    t0: float
    t1: float
    t_eval: Array | None = None
    dt: float | None = None
    method: str | None = None
    start: str | None = None
    events: tuple[Event, ...] = ()
    rtol: float | None = None
    atol: float | None = None
    allow_unstable: bool = False
    # That of a periodic start, if it was given, and the run that this one goes on from.
    period: float | None = None
    earlier: "Result | None" = None
    # Whether an integration samples its steps as well as the chosen times.
    keep_steps: bool = False
    # Whether a long run with triggers keeps all that it finds, whatever memory that takes.
    keep_all: bool = False
    # The attempts at a step after which an integration stops where it is.
    most_steps: int | None = None
    # Whether an integration keeps its workspace, for `Samples.again`.
    repeats: bool = False
    # Whether the rtol is our own, for a run that magnifies its errors.
    tightened: bool = False


def read_options(
    t_span: Any = None,
    t_eval: Any = None,
    dt: Any = None,
    method: str | None = None,
    start: Start = None,
    events: Any = None,
    rtol: Any = None,
    atol: Any = None,
    allow_unstable: bool | None = None,
    period: Any = None,
    *,
    defaults: Mapping[str, Any] = {},
) -> Options:
    """Check the arguments of a call. Those that are None take the model's `defaults`."""
    if defaults:
        given = {
            "t_span": t_span, "t_eval": t_eval, "dt": dt, "method": method, "start": start, "events": events,
            "rtol": rtol, "atol": atol, "allow_unstable": allow_unstable, "period": period,
        }  # fmt: skip
        return read_options(**_with_defaults(given, defaults))
    times = None if t_eval is None else _read_times(t_eval)
    start, earlier = _read_start(start)
    t0, t1 = _read_span(t_span, times, None if earlier is None else float(earlier.t[-1]))
    if period is not None and start != PERIODIC:
        raise PowervarsError("period is that of a periodic start. Add start='periodic', or leave it out.")
    period = None if period is None else _positive(period, "s", "period")
    if method is not None and method not in _METHODS:
        raise unknown("method", method, _METHODS)
    if method in FIXED and dt is None:
        raise PowervarsError(
            f"The method {method!r} takes fixed steps. Give their size, such as dt={(t1 - t0) / 1000:.1g}."
        )
    step = None if dt is None else _positive(dt, "s", "dt")
    rtol = None if rtol is None else _positive(rtol, "", "rtol")
    atol = None if atol is None else _positive(atol, None, "atol")
    if step is not None and (times is None or method in FIXED):
        check_size((t1 - t0) / step / (1 if times is None else 100), 1, f"dt = {step:g} over {t1 - t0:g} s")
    if rtol is not None and not 1e-15 <= rtol < 1:
        raise PowervarsError(f"rtol = {rtol:g} cannot be met. Give a value from 1e-15 to 0.1.")
    events, unstable = read_events(events), bool(allow_unstable)
    return Options(t0, t1, times, step, method, start, events, rtol, atol, unstable, period, earlier)


def _read_start(start: Any) -> "tuple[str | None, Result | None]":
    if hasattr(start, "hand_over"):
        if not len(start.t):
            raise PowervarsError("start is a run with no samples, so it has no end to go on from.")
        return None, start
    if start is not None and not (isinstance(start, str) and start in STARTS):
        raise unknown("start", str(start)[:60], [*STARTS, "the result of an earlier run"])
    return start, None


def _with_defaults(arguments: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in arguments.items() if value is not None}
    # Times that the caller lists replace all that the model says about which times to report.
    replaced = {"t_span", "t_eval"} if given.keys() & {"t_span", "t_eval"} else set()
    if replaced and given.get("method", defaults.get("method")) not in FIXED:
        replaced.add("dt")
    return {key: value for key, value in defaults.items() if key not in replaced} | given


def _positive(value: Any, unit: str | None, name: str) -> float:
    if (number := read_number(value, unit, name)) <= 0:
        raise PowervarsError(f"{name} = {number:g} is not positive. Give a value above zero.")
    return number


def _read_times(t_eval: Any) -> Array:
    times = _in_seconds(t_eval)
    if times.ndim != 1 or not times.size:
        raise PowervarsError("t_eval must be a flat list of at least one time, such as [0, 0.1, 0.2].")
    rising = np.count_nonzero(times[1:] >= times[:-1]) == times.size - 1
    if not (rising and -np.inf < times.item(0) and times.item(-1) < np.inf):
        raise PowervarsError("t_eval must be finite and in rising order. Sort it, and drop any NaN.")
    return times


def _in_seconds(t_eval: Any) -> Array:
    if isinstance(t_eval, list | tuple) and t_eval and isinstance(t_eval[0], np.timedelta64):
        t_eval = np.array(t_eval)
    if getattr(getattr(t_eval, "dtype", None), "kind", "") == "m":
        t_eval = t_eval / np.timedelta64(1, "s")
    scale = conversion(format(t_eval.units, "D"), "s")[0] if hasattr(t_eval, "magnitude") else 1.0
    try:
        times: Array = np.array(getattr(t_eval, "magnitude", t_eval), dtype=float, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        raise PowervarsError("t_eval must hold times in seconds, such as [0, 0.1, 0.2].") from None
    return times if scale == 1 else times * scale


def _read_span(t_span: Any, times: Array | None, resumed: float | None) -> tuple[float, float]:
    """A run begins at 0, or where an earlier one is `resumed`, unless a pair gives another time."""
    if t_span is None and times is None:
        raise PowervarsError(
            "Say how long to simulate, as in simulate(0.75), or t_span under [simulate] in a file."
        )
    if t_span is None and times is not None:
        if resumed is None:
            return min(0.0, times.item(0)), times.item(-1)
        t_span = times.item(-1)
    pair = isinstance(t_span, tuple | list) or getattr(t_span, "ndim", 0) > 0
    if pair and len(t_span) != 2:
        raise PowervarsError("t_span is an end time or a pair (start, end). Give a list of times as t_eval.")
    t0 = read_number(t_span[0], "s", "t_span") if pair else resumed or 0.0
    t1 = read_number(t_span[1] if pair else t_span, "s", "t_span")
    if resumed is not None and not pair and (t1 <= t0 if times is None else times[0] < t0 * (1 - 1e-12)):
        raise PowervarsError(
            f"The earlier run ends at {t0:g} s, and time goes on from there. Give later times, such as "
            f"t_span={t0 + t1:g}, or set the clock back with t_span=(0, {t1:g})."
        )
    if not 0 < t1 - t0 < np.inf and not (t1 == t0 and times is not None):
        raise PowervarsError(f"t_span runs from {t0:g} to {t1:g} s. Its end must come after its start.")
    if times is None or t0 <= times.item(0) and times.item(-1) <= t1:
        return t0, t1
    rounding = 1e-12 * max(abs(t0), abs(t1))
    if times[0] < t0 - rounding or times[-1] > t1 + rounding:
        raise PowervarsError(
            f"t_eval runs from {times[0]:g} to {times[-1]:g} s, outside t_span ({t0:g} to {t1:g} s). "
            "Widen t_span."
        )
    return min(t0, float(times[0])), max(t1, float(times[-1]))


def check_size(samples: float, states: int, cause: str) -> None:
    if samples > MAX_SAMPLES or samples * states > MAX_NUMBERS:
        raise PowervarsError(
            f"{cause} asks for {samples:.3g} points, which is too many to hold. "
            "Take larger steps or a shorter span, or choose the times to keep with t_eval."
        )
