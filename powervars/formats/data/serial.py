"""A serial monitor's log as a tab-separated table, line for line.

Such a log has a time stamp before each line, or a name before each number, or both:
`14:02:11.120 -> 512,87`, `[2024-01-02 10:00:00.100] 1.5 20` or `T: 21.5 C, level=3`.
"""

import re
from collections import Counter

from elements.core.errors import PowervarsError
from powervars.formats.data.block import check_shape
from powervars.formats.data.cells import LINE_END, UNIT_SUFFIX, Row, find_separator, is_value, split
from powervars.formats.data.header import mentions_time
from powervars.formats.data.labels import spell_unit
from powervars.formats.data.layout import head_lines
from powervars.formats.data.options import Reading
from powervars.formats.data.ranges import Ranges

_CLOCK = r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T])?\d\d?:\d\d:\d\d(?:[.:]\d++)?"
_MARKED = re.compile(
    rf"\[(?:[A-Z][a-z]{{2}} [A-Z][a-z]{{2}} +\d\d? )?({_CLOCK})(?: \d{{4}})?\]:?|({_CLOCK}) ?(?:->|>|: )"
    r"|[IWEDV] \((?P<ms>\d++)\) [\w.-]++:"  # ESP-IDF: a level, the milliseconds since the start, and a tag
)
_BARE = re.compile(rf"({_CLOCK})[ \t](?=-?[\d.]++(?: ?{UNIT_SUFFIX})?,[^\t;]*+$)")
_AMOUNT = r"\s*+([-+]?\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?|nan\b)"
_READING = re.compile(
    rf"[\s,;|]*+([^\W\d][^:=,;|\t]{{0,40}}+)[:=]{_AMOUNT}"
    r"(?: ?([^\s\d,;|:=.-][^\s,;|:=]{0,15}+)(?!\s*[:=]))?[\s,;|]*+"
)
# The reading before, in another unit: the 68.0°F of "Temperature: 20.0°C 68.0°F".
_CONVERTED = re.compile(rf"(){_AMOUNT} ?([^\s\d,;|:=.-][^\s,;|:=]{{0,15}}+)(?!\s*[:=])[\s,;|]*+")
_SPACED_READING = re.compile(rf"[\s,;|]*+([^\W\d]\w{{0,40}}+)\s{_AMOUNT}()(?:[\s,;|]++|$)")


def log_as_table(text: str, options: Reading) -> tuple[str, Row] | None:
    """The table and its headings, or None if the text is no such log.

    A stray line stays as one cell, to be reported or skipped.
    """
    head = [line for line in head_lines(text, options.skip) if line.strip()]
    is_bare = _has_bare_stamps(head) and options.decimal != "," and options.separator in (None, ",")
    stamp = _BARE if is_bare else _MARKED
    stamps, messages = zip(*[_unstamp(line, stamp) for line in head[-50:] or [""]])
    is_stamped = 2 * sum(map(bool, stamps)) > len(stamps)
    ranges = Ranges()
    sample = [ranges.unified(_readings(message, is_stamped)) for message in messages]
    counts = Counter(name for readings in sample for name in readings)
    names = [name for name, count in counts.items() if count > 1]
    if 2 * sum(bool(readings.keys() & names) for readings in sample) <= len(sample):
        names = []
    if not (is_stamped or names):
        return None
    if is_bare and not (options.separator or options.decimal):
        _check_commas_separate([message for time, message in zip(stamps, messages) if time])
    separator = options.separator or find_separator(list(messages), options.decimal or ".")
    lines = LINE_END.split(text)
    check_shape(len(lines), len(names))
    rows: list[Row] = [[] for _ in lines[: options.skip]]
    for line in lines[options.skip :]:
        time, message = _unstamp(line, stamp)
        if not names:
            cells = split(message, separator)
        elif (readings := ranges.unified(_readings(message, is_stamped))) and readings.keys() <= {*names}:
            cells = [readings.get(name, "") for name in names]
        else:
            cells = [repr(message).replace('"', "'")]
        rows.append([time, *cells] if message else [])
    first, headings = _greeting(rows)
    if not is_stamped:
        _join_lines(rows[first:])
    start = 0 if is_stamped else 1
    body = "\n".join("\t".join(row[start:]) for row in rows[first:])
    return "\n" * first + body, ["t", *(names or headings)][start:]


def _has_bare_stamps(lines: list[str]) -> bool:
    """Whether a space follows the stamps and commas the numbers, with no headings to tell the cells apart."""
    others = [line for line in lines if not _BARE.match(line)]
    if 2 * len(others) >= len(lines):
        return False
    return not any("\t" in line or mentions_time(line.split()) for line in others)


def _join_lines(rows: list[Row]) -> None:
    """Without stamps, the readings on several lines are one row, until a name comes again."""
    current: Row = []
    for row in filter(None, rows):
        if len(row) == len(current) and not any(old and new for old, new in zip(current, row)):
            current[:] = [old or new for old, new in zip(current, row)]
            row.clear()
        else:
            current = row


def _unstamp(line: str, stamp: re.Pattern[str]) -> tuple[str, str]:
    if not (match := stamp.match(line)):
        return "", line.strip()
    if match.lastgroup == "ms":
        return f"{match['ms']} ms", line[match.end() :].strip()
    time = re.sub(r"(:\d\d:\d\d):", r"\1.", match[match.lastindex or 0])
    return time, line[match.end() :].strip()


def _readings(message: str, is_stamped: bool) -> dict[str, str]:
    """The numbers by their headings, if the message holds nothing but named readings."""
    pattern = _SPACED_READING if is_stamped and not re.search("[:=]", message) else _READING
    found: list[Row] = []
    position = 0
    while match := pattern.match(message, position) or (found and _CONVERTED.match(message, position)):
        name, unit = match[1].strip() or found[-1][0], match[3]
        unit = unit if unit and spell_unit(unit, name) else ""
        if found and (name, found[-1][0][-2:]) in (("Y", " X"), ("Z", " Y")):
            name = found[-1][0][:-1] + name  # as in "Gyro X: 1, Y: 2, Z: 3 rad/s", which has one unit
            for component in found[-2 if name[-1] == "Z" else -1 :]:
                component[1] = component[1] or unit
        found.append([name, unit, match[2]])
        position = match.end()
    readings = {f"{name} [{unit}]" if unit else name: amount for name, unit, amount in found}
    return readings if position == len(message) and len(readings) == len(found) else {}


def _check_commas_separate(messages: list[str]) -> None:
    if all(re.fullmatch(r"(?:-?\d++(?:,\d++)?(?: ++|$))++", message) for message in messages):
        raise PowervarsError(
            f"{messages[-1][:40]!r} could have a decimal comma, or a comma between two numbers. "
            "Pass decimal=',' for the first, or separator=',' for the second."
        )


def _greeting(rows: list[Row]) -> tuple[int, Row]:
    """The number of lines above the first numbers, and the headings among them."""
    first = next((i for i, row in enumerate(rows) if any(map(is_value, row[1:]))), None)
    if first is None:
        raise PowervarsError(
            "its lines have time stamps, but no numbers in a fixed pattern. Print the readings with commas "
            "between them, or each as name=value."
        )
    above = [row[1:] for row in rows[:first] if len(row) == len(rows[first]) > 2]
    return first, above[-1] if above else []
