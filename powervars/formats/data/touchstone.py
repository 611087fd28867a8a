"""Touchstone files of version 1 (.s1p, .s2p and so on): a network's parameters against frequency."""

import math
import re

import numpy as np

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import SKIP_STRAY, CurableError
from powervars.formats.data.block import Column, ColumnBlock, check_shape
from powervars.formats.data.cells import LINE_END
from powervars.formats.data.labels import ColumnLabel

_OPTIONS = re.compile(
    r"(?i)(?<![^\r\n])[ \t]*+#"
    r"((?:[ \t]*+(?:[kmg]?hz|[syzgh]|db|ma|ri|r[ \t]++\d++\.?\d*+(?:e[-+]?\d)?)\b){0,4})"
    r"[ \t]*+(?![^!\r\n])"
)
_HERTZ = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}
# The power of the reference resistance by which a parameter is normalised.
_POWERS = {"Z": 1, "Y": -1, "H11": 1, "H22": -1, "G11": -1, "G22": 1}


def option_words(text: str, suffix: str) -> list[str] | None:
    """The words of the option line, or None if this is no Touchstone file. "# Hz dB" may be headings."""
    if not (match := _OPTIONS.search(text[:100_000])):
        return None
    words = match[1].lower().split()
    is_plain = "r" in words or ("s" in words and len(words) > 2)
    return words if is_plain or re.fullmatch(r"(?i)\.[syzgh]\d+p", suffix) else None


def read_touchstone(text: str, words: list[str], suffix: str, skip_stray: bool) -> ColumnBlock:
    """A complex column for each parameter, such as S21. Further numbers in a one-port's rows are kept."""
    records = _records(text)
    width = len(next(iter(records.values()), []))
    ports = math.isqrt(width // 2)
    used = 1 + 2 * ports**2
    if not ports or (width != used and (ports, suffix[2:].lower()) != (1, "1p")):
        raise PowervarsError(
            f"it is a Touchstone file without a whole row of parameters: its first has {width} numbers, "
            "where one port takes 3, and two take 9. Save it again."
        )
    check_shape(len(records), width)
    strays = [line for line, numbers in records.items() if len(numbers) != width]
    if strays and not (skip_stray or (ports == 2 and _is_noise(records, strays))):
        count = len(records[strays[0]])
        raise CurableError(
            f"line {strays[0]} has {count} numbers where the first row has {width}.", SKIP_STRAY
        )
    rows = np.array([numbers for numbers in records.values() if len(numbers) == width])
    first, second = rows[:, 1:used:2], rows[:, 2:used:2]
    kind = next((word.upper() for word in words if word in "syzgh"), "S")
    resistance = float(words[words.index("r") + 1]) if "r" in words else 50.0
    hertz = next((_HERTZ[word] for word in words if word in _HERTZ), 1e9)
    with np.errstate(all="ignore"):
        size = 10 ** (first / 20) if "db" in words else first
        values = first + 1j * second if "ri" in words else size * np.exp(1j * np.radians(second))
        columns = [Column.of_array(ColumnLabel("f", "Hz"), rows[:, 0] * hertz)]
        for position, array in enumerate(values.T):
            row, column = divmod(position, ports)
            if ports == 2:  # only a two-port is written column by column
                row, column = column, row
            name = f"{kind}{row + 1}{'_' if ports > 9 else ''}{column + 1}"
            power = _POWERS.get(kind) or _POWERS.get(name, 0)
            label = ColumnLabel(name, {1: "ohm", -1: "S"}.get(power))
            columns.append(Column.of_array(label, array * np.float64(resistance) ** power))
    columns += [Column.of_array(ColumnLabel(""), array) for array in rows.T[used:]]
    return ColumnBlock(columns, is_swept=True, skipped=strays)


def _is_noise(records: dict[int, list[float]], lines: list[int]) -> bool:
    """A two-port's noise parameters come last, five to a line, and their frequencies begin again."""
    last = records[[*records][-len(lines) - 1]]
    is_last = lines == [*records][-len(lines) :]
    return is_last and all(len(records[line]) == 5 for line in lines) and records[lines[0]][0] <= last[0]


def _records(text: str) -> dict[int, list[float]]:
    """Each frequency's numbers, by their first line. A line of whole pairs goes on from the one above."""
    records: dict[int, list[float]] = {}
    record: list[float] = []
    for number, line in enumerate(LINE_END.split(text), 1):
        cells = re.split("[!#]", line, maxsplit=1)[0].replace(",", ".").split()
        if cells and cells[0].startswith("["):
            raise PowervarsError("it is a Touchstone file of version 2. Save it as version 1.")
        if len(cells) % 2:
            record = records[number] = []
        try:
            record += map(float, cells)
        except ValueError:
            raise PowervarsError(f"line {number} has text among its numbers. Put ! before it.") from None
    return records
