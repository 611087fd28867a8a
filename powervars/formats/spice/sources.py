"""What follows the nodes of an independent source: its DC value, its AC value and its waveform."""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

from elements.core.errors import PowervarsError
from elements.inputs.shapes import Waveform
from elements.inputs.tables import Table
from elements.inputs.waveforms import Pulse, Sine
from powervars.formats.spice.formulas import Value, folded

MAX_PULSES = 10_000
PARASITICS = ("rser", "rpar", "cpar")
_IGNORED = ("distof1", "distof2")
_UNSUPPORTED = ("sffm", "am", "trnoise", "trrandom", "r", "repeat", "file", "wavefile", "load", "trigger")


class Timing(NamedTuple):
    """The step and the end of .tran, or zeros. Waveforms take their defaults from them."""

    step: float = 0.0
    stop: float = 0.0
    ltspice: bool = False


class TransientSpec(NamedTuple):
    """A source's value during a run, and at time 0."""

    value: Waveform | Value
    at_start: str


class SourceSpec(NamedTuple):
    """`dc` is its value at the operating point, where that is not simply `value`."""

    value: Waveform | Value
    dc: str | None
    ac: list[str]
    options: dict[str, str]


def read_source(words: list[str], translate: Callable[[str], str], timing: Timing) -> SourceSpec:
    groups = _grouped(words)
    named = {key: " ".join(groups.pop(key)) for key in (*PARASITICS, "m") if key in groups}
    shapes = [key for key in groups if key in _WAVEFORMS]
    values = {key: [translate(word) for word in group] for key, group in groups.items()}
    dc, ac = values.get("dc", []), values.get("ac")
    if len(shapes) > 1 or len(dc) > 1 or len(ac or ()) > 2 or ("td" in groups and shapes != ["pwl"]):
        raise PowervarsError("a source takes one DC value, one AC magnitude and phase, and one waveform.")
    ac = [] if ac is None else [*ac, *["1", "0"][len(ac) :]]
    if not shapes:
        return SourceSpec(folded(dc[0]) if dc else 0.0, None, ac, named)
    given = values[shapes[0]]
    if shapes == ["pwl"]:
        given[::2] = _times(groups["pwl"][::2], given[::2], values.get("td", []))
    shape = _WAVEFORMS[shapes[0]](given, timing)
    return SourceSpec(shape.value, dc[0] if dc and not timing.ltspice else shape.at_start, ac, named)


def _grouped(words: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {"dc": []}
    group = groups["dc"]
    for word in words:
        key = word.lower()
        if key in _UNSUPPORTED:
            raise PowervarsError(f"a source cannot take {word}. Use SIN, PULSE, PWL, EXP or a B source.")
        if key in ("dc", "ac", "td", "m", *PARASITICS, *_IGNORED, *_WAVEFORMS):
            group = groups.setdefault(key, [])
        else:
            group.append(word)
    return groups


def _padded(given: list[str], count: int, form: str) -> list[str]:
    if not 2 <= len(given) <= count:
        raise PowervarsError(f"write {form}, with at least the first two values.")
    return given + ["0"] * (count - len(given))


def _or_default(value: str, default: object) -> str:
    """SPICE reads a zero as "take the default"."""
    number = folded(value)
    if isinstance(number, str):
        return f"({value} if {value} else {default})" if default else value
    return value if number else str(default)


def _sine(given: list[str], timing: Timing) -> TransientSpec:
    form = "SIN(offset amplitude frequency delay decay phase cycles)"
    offset, amplitude, frequency, delay, decay, degrees, cycles = _padded(given, 7, form)
    if frequency == "0" and timing.stop:
        frequency = repr(1 / timing.stop)
    phase = f"{degrees}*pi/180"
    at_start = f"({offset} + {amplitude}*sin({phase}))"
    if cycles == "0":
        return TransientSpec(
            Sine(*map(folded, (amplitude, frequency, phase, offset, delay, decay))), at_start
        )
    since = f"clip(t - {delay}, 0, {cycles}/{frequency})"
    return TransientSpec(
        f"{offset} + {amplitude}*exp(-{decay}*{since})*sin(2*pi*{frequency}*{since} + {phase})", at_start
    )


def _pulse(given: list[str], timing: Timing) -> TransientSpec:
    low, high, delay, rise, fall, width, period, count = _padded(given, 8, "PULSE(v1 v2 td tr tf pw per np)")
    rise, fall = _or_default(rise, timing.step), _or_default(fall, timing.step)
    endless = width == "0" and not (timing.ltspice and len(given) > 5)
    if period != "0":
        width = period if endless else f"min({width}, {period})"
    if count != "0" and period != "0":
        return TransientSpec(_burst(low, high, delay, [rise, width, fall], period, count), low)
    pulse = Pulse(
        folded(f"{high} - {low}"),
        folded(delay),
        None if endless and period == "0" else folded(width),
        folded(period) or None,
        *map(folded, (rise, fall, low)),
    )
    return TransientSpec(pulse, low)


def _burst(low: str, high: str, delay: str, stages: list[str], period: str, count: str) -> Table:
    if not count.isdigit() or int(count) > MAX_PULSES:
        raise PowervarsError(f"the number of pulses must be a plain whole number, at most {MAX_PULSES:,}.")
    breakpoints, spacing = (
        [folded(" + ".join([delay, *stages[:place]])) for place in range(4)],
        folded(period),
    )
    if isinstance(spacing, str) or not all(isinstance(time, float) for time in breakpoints):
        raise PowervarsError("a counted PULSE needs plain numbers for its times. Write them out.")
    times = [
        float(f"{float(time) + cycle * spacing:.14g}") for cycle in range(int(count)) for time in breakpoints
    ]
    return Table(times, [folded(level) for level in (low, high, high, low)] * int(count))


def _exponential(given: list[str], timing: Timing) -> TransientSpec:
    low, high, start, rise, end, fall = _padded(given, 6, "EXP(v1 v2 td1 tau1 td2 tau2)")
    start, rise, fall = (_or_default(value, timing.step) for value in (start, rise, fall))
    end = _or_default(end, f"({start} + {timing.step})")
    if not folded(rise) or not folded(fall):
        raise PowervarsError(
            "EXP takes missing times from the step of .tran, and there is none. Give all six."
        )
    up, down = (
        f"(1 - exp(-(t - {at})/{tau}) if t > {at} else 0)" for at, tau in ((start, rise), (end, fall))
    )
    return TransientSpec(f"{low} + ({high} - {low})*({up} - {down})", low)


def _times(words: list[str], times: list[str], delay: list[str]) -> list[str]:
    """In LTspice, a time that starts with "+" counts from the one before."""
    steps = zip(words, times)
    absolute = accumulate(
        steps, lambda a, b: (b[0], f"({folded(f'{a[1]} + {b[1]}')})") if b[0][0] == "+" else b
    )
    return [" + ".join([time, *delay]) for _, time in absolute]


def _piecewise_linear(given: list[str], timing: Timing) -> TransientSpec:
    if not given or len(given) % 2:
        raise PowervarsError("PWL takes pairs of a time and a value. Complete the pairs.")
    times, values = ([folded(value) for value in given[first::2]] for first in (0, 1))
    if isinstance(times[0], float) and times[0] < 0:
        raise PowervarsError("PWL starts at a negative time. Start it at 0 or later.")
    return TransientSpec(Table(times, values), given[1])


_WAVEFORMS = {"sin": _sine, "sine": _sine, "pulse": _pulse, "exp": _exponential, "pwl": _piecewise_linear}
