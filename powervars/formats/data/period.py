"""The start and the step of time that a file's settings state."""

import re
from collections.abc import Mapping

import numpy as np

from powervars.formats.data.labels import SECONDS, time_unit

# The names of settings, which may end in a unit.
_STEP = (
    r"x?increment|(?:sampl(?:e|ing)|time|log(?:ging)?)(?:interval|period|step)|sampl(?:e|ing)time"
    r"|deltat|dt|ts|tstep|tinterval|tinc|hresolution"
)
_RATE = r"(?:sampl(?:e|ing)|acquisition)(?:rate|freq(?:uency)?)|fs"
_START = r"[xt]?start|xorigin|t0|hoffset"
# 1,000 could be either number, so it is not used.
_AMOUNT = re.compile(r"(?![1-9]\d{0,2},\d{3}(?!\d))([-+]?(?:\d*+[.,])?\d++(?:[eE][-+]?\d++)?)\s*(\S*)")
_PER_SECOND = re.compile(r"(?!m[A-Z])(?i:([kmg]?)(?:hz|sps|s(?:a|amples)?/?s(?:ec(?:ond)?)?))|")


def _amounts(settings: Mapping[str, str], names: str) -> list[tuple[float, str]]:
    """The number and the unit of each setting with one of these names. Only a unit may follow the name."""
    amounts = []
    for key, text in settings.items():
        name, amount = re.fullmatch(f"(?:{names})(?:in)?(.*)", key), _AMOUNT.fullmatch(text)
        if name and amount and (time_unit(name[1]) or _PER_SECOND.fullmatch(name[1])):
            unit = amount[2] or name[1]
            if unit or key not in ("ts", "fs"):  # these may be a temperature and a full scale
                amounts.append((float(amount[1].replace(",", ".")), unit))
    return amounts


def _seconds(settings: Mapping[str, str], names: str) -> list[float]:
    amounts = _amounts(settings, names)
    return [value * SECONDS[unit] for value, text in amounts if (unit := time_unit(text or "s"))]


def start_in(settings: Mapping[str, str]) -> float | None:
    """The time of the first row in seconds, if the file's settings give it."""
    return next(iter(_seconds(settings, _START)), None)


def step_in(settings: Mapping[str, str]) -> tuple[float, float] | None:
    """The start and the step of time, in seconds, if the file's settings give a step or a rate."""
    if not time_unit(settings.get("hunit", "s")):  # a spectrum
        return None
    steps = _seconds(settings, _STEP)
    # Samples per second are a rate under any key.
    counted = [(rate, text) for rate, text in _amounts(settings, ".*") if text.lower().startswith("samples/")]
    for rate, text in _amounts(settings, _RATE) + counted:
        if rate > 0 and (unit := _PER_SECOND.fullmatch(text)):
            steps.append(1 / (rate * 1000 ** ["", "k", "m", "g"].index((unit[1] or "").lower())))
    return (start_in(settings) or 0.0, steps[0]) if steps and 0 < steps[0] < np.inf else None
