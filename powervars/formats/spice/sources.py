"""What follows the nodes of an independent source: its DC value, its AC value and its waveform."""

import re
import zlib

from elements.core.errors import PowervarsError
from elements.electrical import VoltageSource
from elements.inputs.noise import Noise, TransientNoise
from elements.inputs.shapes import Waveform
from elements.inputs.tables import Table
from elements.inputs.waveforms import Pulse, Sine
from elements.spice import CurrentSink
from powervars.formats.spice.analyses import Transient
from powervars.formats.spice.cards import fields
from powervars.formats.spice.formulas import Value, folded
from powervars.formats.spice.models import require_honoured
from powervars.formats.spice.parts import PARASITICS, Branch

MAX_PULSES = 10_000
FOR_EVER = 1e12
_IGNORED = ("distof1", "distof2")
_UNSUPPORTED = ("repeat", "file", "wavefile", "load", "trigger")

# A source's value during a run, and at time 0.
Shape = tuple[Waveform | Value, str]


def independent(branch: Branch) -> None:
    groups = _grouped(fields(branch.rest))
    tran = branch.names.context.tran
    named = {key: " ".join(groups.pop(key)) for key in (*PARASITICS, "m") if key in groups}
    shapes = [key for key in groups if key in _WAVEFORMS]
    values = {key: list(map(branch.constant, group)) for key, group in groups.items()}
    dc, ac = values.get("dc", []), values.get("ac")
    if (
        len(shapes) > 1
        or len(dc) > 1
        or len(ac or ()) > 2
        or (groups.keys() & {"td", "r"} and shapes != ["pwl"])
    ):
        raise PowervarsError("a source takes one DC value, one AC magnitude and phase, and one waveform.")
    branch.ac = [] if ac is None else [*ac, *["1", "0"][len(ac) :]]
    if shapes == ["pwl"]:
        values["pwl"][::2] = _times(groups["pwl"][::2], values["pwl"][::2], values.get("td", []))
    if shapes in (["trrandom"], ["trnoise"]):
        home = branch.names.definition
        seed = zlib.crc32((branch.card.word + (home.name if home.pins else "")).encode())
        branch.is_random = True
        # These add to the DC value, where other waveforms take its place.
        values[shapes[0]][:0] = [str(seed), *(dc or ["0"])]
    if shapes:
        value, at_start = _WAVEFORMS[shapes[0]](values[shapes[0]], tran)
        branch.dc = dc[0] if dc and not tran.ltspice else at_start
        if isinstance(value, Table) and "r" in values:
            value = _repeated(value, values["r"])
    else:
        value = folded(dc[0]) if dc else 0.0
    is_voltage = branch.card.word[0] == "v"
    require_honoured(named, PARASITICS if is_voltage else ())
    branch.add_parasitics(named)
    branch.add(VoltageSource if is_voltage else CurrentSink, value)


def _grouped(words: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {"dc": []}
    group = groups["dc"]
    for word in words:
        key = word.lower()
        if key in _UNSUPPORTED:
            raise PowervarsError(f"a source cannot take {word}. Use SIN, PULSE, PWL, EXP or a B source.")
        if key in ("dc", "ac", "td", "r", "m", *PARASITICS, *_IGNORED, *_WAVEFORMS):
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


def _sine(given: list[str], tran: Transient) -> Shape:
    form = "SIN(offset amplitude frequency delay decay phase cycles)"
    offset, amplitude, frequency, delay, decay, degrees, cycles = _padded(given, 7, form)
    if frequency == "0" and tran.stop:
        frequency = repr(1 / tran.stop)
    phase = f"{degrees}*pi/180"
    since = f"clip(t - {delay}, 0, {cycles}/{frequency})" if cycles != "0" else f"max(t - {delay}, 0)"
    formula = f"{offset} + {amplitude}*exp(-{decay}*{since})*sin(2*pi*{frequency}*{since} + {phase})"
    at_start = _at_zero(formula) if _may_be_negative(delay) else f"({offset} + {amplitude}*sin({phase}))"
    if cycles == "0":
        return Sine(*map(folded, (amplitude, frequency, phase, offset, delay, decay))), at_start
    return formula, at_start


def _may_be_negative(delay: str) -> bool:
    number = folded(delay)
    return isinstance(number, str) or number < 0


def _at_zero(formula: str) -> str:
    return re.sub(r"\bt\b", "0", formula)


def _pulse(given: list[str], tran: Transient) -> Shape:
    low, high, delay, rise, fall, width, period, count = _padded(given, 8, "PULSE(v1 v2 td tr tf pw per np)")
    rise, fall = _or_default(rise, tran.step), _or_default(fall, tran.step)
    endless = width == "0" and not (tran.ltspice and len(given) > 5)
    if isinstance(folded(width), str) and not tran.ltspice:
        width = _or_default(width, FOR_EVER)
    if period != "0":
        width = period if endless else f"min({width}, {period})"
    at_start = low
    if _may_be_negative(delay):
        since = f"max(-{delay}, 0)" if period == "0" else f"mod(max(-{delay}, 0), {period})"
        down = "0" if endless else _edge(f"{since} - {rise} - {width}", fall)
        at_start = f"({low} + ({high} - {low})*({_edge(since, rise)} - {down}))"
    if count != "0" and period != "0":
        return _burst(low, high, delay, [rise, width, fall], period, count), at_start
    pulse = Pulse(
        folded(f"{high} - {low}"),
        folded(delay),
        None if endless and period == "0" else folded(width),
        folded(period) or None,
        *map(folded, (rise, fall, low)),
    )
    return pulse, at_start


def _edge(since: str, length: str) -> str:
    """The share of an edge that has passed."""
    return (
        f"({since} > 0)"
        if length == "0"
        else f"(clip(({since})/{length}, 0, 1) if {length} else {since} > 0)"
    )


def _burst(low: str, high: str, delay: str, stages: list[str], period: str, count: str) -> Table:
    if not count.isdigit() or int(count) > MAX_PULSES:
        raise PowervarsError(f"the number of pulses must be a plain whole number, at most {MAX_PULSES:,}.")
    breakpoints = [folded(" + ".join([delay, *stages[:place]])) for place in range(4)]
    spacing = folded(period)
    if isinstance(spacing, str) or not all(isinstance(time, float) for time in breakpoints):
        raise PowervarsError("a counted PULSE needs plain numbers for its times. Write them out.")
    times = [
        float(f"{float(time) + cycle * spacing:.14g}") for cycle in range(int(count)) for time in breakpoints
    ]
    return Table(times, [folded(level) for level in (low, high, high, low)] * int(count))


def _exponential(given: list[str], tran: Transient) -> Shape:
    low, high, start, rise, end, fall = _padded(given, 6, "EXP(v1 v2 td1 tau1 td2 tau2)")
    start, rise, fall = (_or_default(value, tran.step) for value in (start, rise, fall))
    end = _or_default(end, f"({start} + {tran.step})")
    if not folded(rise) or not folded(fall):
        raise PowervarsError(
            "EXP takes missing times from the step of .tran, and there is none. Give all six."
        )
    up, down = (
        f"(1 - exp(-(t - {at})/{tau}) if t > {at} else 0)" for at, tau in ((start, rise), (end, fall))
    )
    formula = f"{low} + ({high} - {low})*({up} - {down})"
    return formula, _at_zero(formula) if _may_be_negative(start) else low


def _swing(frequency: str, degrees: str, delay: str) -> str:
    return f"sin(2*pi*{frequency}*(t - {delay}) + {degrees}*pi/180)"


def _amplitude_modulated(given: list[str], tran: Transient) -> Shape:
    if len(given) != 8:
        raise PowervarsError(
            "the values of a short AM changed their order in ngspice 43. Give all eight: "
            "AM(offset amplitude depth signal_hz carrier_hz delay signal_phase carrier_phase)."
        )
    offset, amplitude, depth, signal, carrier, delay, signal_phase, carrier_phase = given
    envelope = f"{amplitude} + {depth}*{_swing(signal, signal_phase, delay)}"
    formula = f"({offset} + ({envelope})*{_swing(carrier, carrier_phase, delay)} if t > {delay} else 0)"
    return formula, _at_zero(formula)


def _frequency_modulated(given: list[str], tran: Transient) -> Shape:
    form = "SFFM(offset amplitude carrier_hz index signal_hz), or that with delay signal_phase carrier_phase"
    if len(given) not in (5, 8):
        raise PowervarsError(f"write {form}.")
    offset, amplitude, carrier, index, signal, delay, signal_phase, carrier_phase = _padded(given, 8, form)
    # ngspice 43 to 45 swap the two frequencies, and from 43 on it limits the index.
    if folded(f"{signal} <= 0 or {index} < 0 or {signal}*max({index}, 1) > {carrier}") == 1:
        raise PowervarsError(f"the carrier must be above the signal, and above its swing. Write {form}.")
    phase = f"{carrier_phase}*pi/180 + {index}*{_swing(signal, signal_phase, delay)}"
    formula = f"{offset} + {amplitude}*sin(2*pi*{carrier}*(t - {delay}) + {phase})"
    formula = f"({formula} if t > {delay} else 0)" if given[5:] else formula
    return formula, _at_zero(formula)


def _times(words: list[str], times: list[str], delay: list[str]) -> list[str]:
    """In LTspice, a time that starts with "+" counts from the one before."""
    for place in range(1, len(times)):
        if words[place].startswith("+"):
            times[place] = f"({folded(f'{times[place - 1]} + {times[place]}')})"
    return [" + ".join([time, *delay]) for time in times]


def _piecewise_linear(given: list[str], tran: Transient) -> Shape:
    if not given or len(given) % 2:
        raise PowervarsError("PWL takes pairs of a time and a value. Complete the pairs.")
    times, values = ([folded(value) for value in given[first::2]] for first in (0, 1))
    if isinstance(times[0], float) and times[0] < 0:
        raise PowervarsError("PWL starts at a negative time. Start it at 0 or later.")
    return Table(times, values), given[1]


def _repeated(table: Table, since: list[str]) -> Table:
    if since not in ([], ["0"]) or table.times[0] != 0:
        raise PowervarsError("r can repeat only a whole PWL that starts at time 0. Write r=0, with no td.")
    return Table(table.times, table.values, period=table.times[-1])


def _random(given: list[str], tran: Transient) -> Shape:
    """A seed and the DC value come before its own values."""
    seed, level, *own = given
    kind, period, delay, deviation, mean = _padded(own, 5, "TRRANDOM(type ts td deviation mean)")
    if kind != "2" or delay != "0":
        raise PowervarsError("TRRANDOM is honoured only if it is Gaussian and starts at once: type 2, td 0.")
    return Noise(
        folded(deviation) if own[3:] else 1, folded(period), int(seed), folded(f"{level} + {mean}")
    ), mean


def _noise(given: list[str], tran: Transient) -> Shape:
    """A seed and the DC value come before its own values."""
    seed, level, *own = given
    form = "TRNOISE(rms period exponent flicker height capture emission)"
    rms, period, exponent, flicker, *burst = map(folded, _padded(own, 7, form))
    # As in ngspice, a period of zero leaves only the bursts, and an exponent of zero no flicker.
    rms, flicker = rms if period else 0, flicker if period and exponent else 0
    return TransientNoise(rms, period or 1, int(seed), folded(level), exponent, flicker, *burst), level


_WAVEFORMS = {
    "sin": _sine,
    "sine": _sine,
    "pulse": _pulse,
    "exp": _exponential,
    "am": _amplitude_modulated,
    "sffm": _frequency_modulated,
    "pwl": _piecewise_linear,
    "trrandom": _random,
    "trnoise": _noise,
}
