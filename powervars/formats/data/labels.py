"""What a heading says: a name, a unit, and whether the column is time or a count of the rows."""

import re
from collections import Counter
from typing import NamedTuple

from powervars.analysis.fit.column_units import unit_marks
from powervars.analysis.fit.known_units import is_known_unit
from powervars.formats.data.suffixes import doubtful_suffix, rate_suffix, unit_suffix

# Each unit of time: its length in seconds, and its other spellings.
_TIME_UNITS = {
    "fs": (1e-15, "femtoseconds?"),
    "ps": (1e-12, "picoseconds?"),
    "ns": (1e-9, "nsecs?|nanos|nanoseconds?"),
    "us": (1e-6, "[uµμ]s|[uµμ]secs?|micros|microseconds?"),
    "ms": (1e-3, "msecs?|millis|milliseconds?"),
    "s": (1.0, r"secs?|sec\.ms|sek|seg|seconds?|mm:ss"),
    "min": (60.0, "mins|minutes?|hh:mm"),
    "h": (3600.0, "hrs?|hours?"),
    "day": (86400.0, "d|days"),
}
SECONDS = {unit: seconds for unit, (seconds, _) in _TIME_UNITS.items()}
_SPELLINGS = [
    (r"(?i)^volts?( [AD]C)?$", "V"),
    (r"^v$", "V"),
    (r"^Bar$", "bar"),
    (r"^([VA]) ?[AD]C$", r"\1"),
    (r"(?i)^d ?bv?$", "dB"),
    (r"(?i)^amp(ere)?s?( [AD]C)?$", "A"),
    (r"(?i)^(?:[°º]|deg(?:rees?)?\.?)[ _]?([CF])$", lambda match: "deg" + match[1].upper()),
    (r"(?i)^([AW])(?:mp(?:ere)?|att)[- ]?h(?:ou)?rs?$", lambda match: match[1].upper() + "h"),
    (r"(?i)^(celsius|℃)$", "degC"),
    (r"(?i)^(?:[°º]|deg(?:rees?)?\.?)(?=$|/)", "deg"),
    (r"(?i)^rad(ians?)?\.?$", "rad"),
    (r"(?i)/sec$", "/s"),
    (r"^/(?=s$|min$)", "1/"),
    (r"^([mµu]?g|mW|K|°C|%)(s|min)\^?-1$", lambda match: f"{match[1].replace('°', 'deg')}/{match[2]}"),
    (r"(?<=m)([23])$", r"^\1"),
    (r"^([Oo]hm|Ω|s|min|cm)-1$", r"1/\1"),
    (r"(?<=\w)[ .·*]([A-Za-z]{1,3})-([1-4])\b", lambda match: f"/{match[1]}^{match[2]}".removesuffix("^1")),
]
# These need no look-up, which spares most files the loading of pint.
_COMMON = {*SECONDS, "V", "mV", "kV", "A", "mA", "uA", "m", "mm", "cm", "m/s", "N", "N*m", "W", "J", "Hz"}
_COMMON |= {"rad", "deg", "rad/s", "rpm", "K", "degC", "degF", "Pa", "kPa", "bar", "%", "dB", "kHz"}
_COMMON |= {"MHz", "ohm", "Ohm", "Ω"}
_TRAILERS = _COMMON | {"°", "°C", "°F", "psi"}
_TRAILERS |= {prefix + unit for prefix in "pnuµμm" for unit in "FHAV"} - {"pH"}
# These are words or labels too, so within a heading they are units only where punctuation sets them off.
_ALSO_WORDS = {"min", "day", "us", "fs", "ps", "bar", "rad"}
# These are units wherever they stand in a name, as in Ah-Step or TargetRPM, unless they follow a number.
_UNIT_PARTS = re.compile(
    r"(?<!\d )(?:(?<![^\W_])(?:[mk]?[AW]h|pp[mbt]|dBm|(?i:rpm|torr|celsius|fahrenheit|kelvin"
    r"|(?:amp|watt)[-_ ]?h(?:ou)?rs?"
    r"|(?:milli|kilo)?(?:volt|amp|watt|ohm|newton|joule|gram|met(?:er|re))s))|RPM)(?:/\w++)*+(?![^\W_])"
)
_UNCONVERTED = re.compile(
    r"(?i)dB[ (]?[\wµμ/]{1,6}\)?|%?RH|pp[mbt]v?|counts?|lsb|[*'][CF]|(?-i:[mkuµ]?[VA])(?:p-?p|pk|rms)"
)
# The degree sign of DOS or UTF-8, read as Windows text.
_DEGREE = re.compile(r"(?:ø|Â°)(?=[CF]\b)")
_INVERSES = {"Ohm-1", "ohm-1", "Ω-1", "s-1", "min-1", "cm-1"}
# These are mostly subscripted symbols, such as a spring's force, or subscripts themselves.
_SUBSCRIPTED = {"fs", "Fs", "FS", "ps", "Ps", "Ns", "Us"}

_BRACKETED = re.compile(r"(.*?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
_NOTE = re.compile(r", \S+ \((.+)\)$")
_TRAILING = re.compile(r"(.+?)(?:\s*/\s*|,\s*| in )(\S+)")
# In "Flow smL/min", the unit is not the minute.
_OTHER_RATE = re.compile(r" [^\W_]{1,3}/(?:s|min|h|day)$")
_TIME_WORD = (
    r"(?:time(?:[ _]?stamp)?|date ?[_/&]? ?time|elapsed|zeit|temps|tiempo|tempo|tijd|tid|czas"
    r"|время|时间|時間)"
)
_TIME_NAME = re.compile(
    rf"t|tout|(?i:(?:(?:elapsed|relative|rel|sample|run|test|sim|unix|flow)[ _.-]*)?{_TIME_WORD}"
    r"(?:[ _]?(?:domain|axis|vector))?)"
)
_TIME_AND_REST = re.compile(r"(.+?)(?:[ _/.,-]+(?:in )?|(?<=[a-z])(?=[A-Z]))([^\W_]+)")
_COUNT = re.compile(
    r"(?i)#|n|(?:s[/.] ?)?no\.?|nr\.?|id|idx"
    r"|(?:index|seq(?:uence)?|samples?|rows?|points?|frames?|scan|record|ticks?)"
    r"(?:[ _]?(?:#|no\.?|number|index))?"
)
_SIGNAL_WORDS = re.compile(
    r"(?i)[uvi]$|[vi]\(|volt|current|freq|pos|displacement|vel|speed|acc|force|torque|angle|theta|temp(?![os])"
    r"|pressure|flow|level|input|output|ch(annel)? ?\d"
)
MAX_HEADING = 200


class ColumnLabel(NamedTuple):
    name: str
    unit: str | None = None
    names_index: bool = False  # the heading calls the column an index
    unread: str = ""  # what may be its unit: an unknown cell in the row of units, or a symbol in the name
    further: tuple[str, ...] = ()  # its cells in the rows of headings that gave neither name nor unit

    @property
    def names_time(self) -> bool:
        bare = re.sub(r"\s*[(\[].*", "", self.name)
        return is_time_name(bare) and (bare != "t" or self.unit is None or self.unit in SECONDS)

    @property
    def is_in_time(self) -> bool:
        return self.unit in SECONDS

    @property
    def names_signal(self) -> bool:
        return self.unit not in (None, *SECONDS) or bool(_SIGNAL_WORDS.match(self.name))


def setting_key(text: str) -> str:
    """A setting's name in lower case, with only its letters and digits."""
    return re.sub(r"[\W_]", "", text.lower())


def is_time_name(name: str) -> bool:
    return bool(_TIME_NAME.fullmatch(name))


def mentions_a_clock(text: str) -> bool:
    return bool(re.search(rf"(?i){_TIME_WORD}|(?<![^\W_])t(?![^\W_])", text))


def starts_with_time(name: str) -> bool:
    return bool(re.match(rf"(?i){_TIME_WORD}(?![^\W\d_])", name))


def time_unit(text: str) -> str | None:
    """The key of SECONDS that the text spells, if any."""
    word = text.lower().strip("()[]. ")
    spelt = (unit for unit, (_, others) in _TIME_UNITS.items() if re.fullmatch(f"{unit}|{others}", word))
    return next(spelt, None)


def spell_unit(text: str, name: str = "") -> str | None:
    """The unit as `read_unit` takes it, or None if the text is no unit. The name settles C, F, S and g."""
    text = _DEGREE.sub("°", text.strip())
    if (unit := time_unit(text)) and (text.islower() or len(text) > 2 or is_time_name(name) or name == "T"):
        return unit
    if text in ("C", "F") and re.match(r"T(?![a-z]{4})|(?i:.*temp)|\d+$", name) and "charge" not in name:
        return "deg" + text
    if text in ("g", "gs", "Gs", "g's", "G's") and re.match(r"(?i)a[xyz]?$|.*acc", name):
        return "standard_gravity"
    if text == "db" and re.search("(?i)press|depth", name):  # an oceanographer's decibar, or a sound level
        return None
    if text in ("MM", "MA") or (re.fullmatch("M[A-Z]", text) and len(name) > 3 and name.isupper()):
        return None  # in capitals, M may be milli
    if text == "RPM" and name not in ("", text):  # by itself, it is a column's name
        return "rpm"
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)  # type: ignore[call-overload]
    if text in _COMMON:
        return text
    if not re.match(r"[^\W\d]|[(°]|1\s*/", text):
        return None
    spellings = [text, text.lower()] if len(text) > 3 else [text]
    return next(filter(is_known_unit, spellings), None)


def may_be_unit(text: str) -> bool:
    """Whether it is a unit that is not converted, such as a level against a reference."""
    return bool(_UNCONVERTED.fullmatch(text))


def is_units_row(cells: list[str]) -> bool:
    """Whether these cells, which stand under other headings, are units rather than names."""
    words = [cell for cell in cells if cell.strip("-")]
    if not words or (read_label(words[0]).names_time and not time_unit(words[0])):
        return False
    bare = [*map(_unbracketed, words)]
    if {"month", "day"} <= {word.lower() for word in words}:  # the parts of a date
        return False
    if all(word[0] in "([{<" for word in words) or any(time_unit(word) for word in bare if word != "d"):
        return not any(map(is_time_name, words))
    return 2 * sum(bool(_COUNT.fullmatch(word) or spell_unit(word)) for word in bare) > len(words)


def count_units(cells: list[str]) -> int:
    """The number of cells that are surely units. Min may be a minimum."""
    return sum(bool(spell_unit(cell)) for cell in map(_unbracketed, cells) if cell != "Min")


def read_label(heading: str, below: str = "") -> ColumnLabel:
    """The label of a column, from its heading and its cell in the row of units."""
    heading = _DEGREE.sub("°", heading[:MAX_HEADING]).translate(str.maketrans("（）［］", "()[]"))
    name, unit = _name_and_unit(" ".join(heading.split()))
    name = re.sub(r"^[~#]+(?=[^\W\d])|\s*/$", "", name) if unit else name
    below = _unbracketed(" ".join(below[:MAX_HEADING].split()))
    is_count = any(_COUNT.fullmatch(word) for word in (name, *re.findall(r"\((.*)\)", name)))
    label = ColumnLabel(name, unit, is_count)
    if unit and (note := _NOTE.search(heading)) and note[1] not in name:
        label = label._replace(further=(note[1],))
    if not below.strip("-") or (below.isalpha() and is_time_name(name + below)):  # as TIME over STAMP
        doubts = (_symbols_in(name), *(mark.text for mark in unit_marks(name) if not is_time_name(name)))
        unread = next(filter(None, doubts), "") or doubtful_suffix(name)
        return label if unit or is_count else label._replace(unread=unread)
    # N is a count only under a heading that says so, and else the newton.
    if _COUNT.fullmatch(below) and (is_count or below.lower() != "n"):
        return label._replace(names_index=True, further=(below,))
    if lower := spell_unit(below, name) or (_name_and_unit(below)[1] if below[-1] in ")]" else None):
        # The row of units is surer than the heading, which stays whole if it says otherwise.
        return label._replace(name=name if unit in (None, lower) else heading, unit=lower)
    if unit:
        return label._replace(further=(below,))
    return label._replace(unread=below)


def with_further(label: ColumnLabel, cells: list[str]) -> ColumnLabel:
    """Keep the cells from the other rows of headings. One of them may hold the unit that is missing."""
    cells = [cell for cell in cells if cell and cell != label.name]
    units = [cell for cell in cells if count_units([cell]) and (label.names_time or cell != "A")]
    if len(units) == 1 and not label.unit:
        cells = [cell for cell in (label.unread, *cells) if cell and cell not in units]
        label = label._replace(unit=read_label(label.name, units[0]).unit, unread="")
    return label._replace(further=(*label.further, *cells))


def _unbracketed(cell: str) -> str:
    return cell[1:-1].strip() if cell[:1] + cell[-1:] in ("()", "[]", "{}", "<>", "（）") else cell


def read_labels(names: list[str], units: list[str]) -> list[ColumnLabel]:
    """The labels of a row of headings. Beside T_H, the C of T_C is a subscript too."""
    labels = [read_label(name, unit) for name, unit in zip(names, units)]
    # Beside Max, or of a temperature or the like, Min is a minimum.
    has_max = any(re.search(r"(?i)(?:^|[(\[])(?:max|avg|mean)[)\]]?$", cell) for cell in (*names, *units))
    for i, (name, unit) in enumerate(zip(names, units)):
        is_min = labels[i].unit == "min" and re.search(r"M(?:in|IN)\b", unit or name)
        if is_min and (has_max or _SIGNAL_WORDS.match(name)) and not mentions_a_clock(name):
            labels[i] = read_label(name)._replace(further=(unit,)) if unit else ColumnLabel(name)
    # Beside x [2], the 1 of x [1] is an index, and not the unit of a plain number.
    indexed = {found[1] for name in names if (found := re.fullmatch(r"(.+) [(\[][02][)\]]", name))}
    labels = [
        label._replace(name=name) if label.name in indexed and name[-3:] in ("[1]", "(1)") else label
        for name, label in zip(names, labels)
    ]
    # Beside "Load (N)", "Time-Load (N)" is the time of those readings, and the unit is not its own.
    for i, name in enumerate(names):
        rest = re.fullmatch(rf"(?i){_TIME_WORD}[ _:-]+(.+)", name)
        if rest and rest[1] in names and labels[i].unit not in (None, *SECONDS):
            labels[i] = labels[i]._replace(unit=None, further=(rest[1],))
    # Names that repeat are told apart by the last words of their notes, such as a probe's label.
    tagged = [f"{label.name} {''.join(label.further).rpartition(' ')[2]}" for label in labels]
    plain, apart = Counter(label.name for label in labels), Counter(tagged)
    labels = [
        label._replace(name=tag) if _NOTE.search(name) and plain[label.name] > apart[tag] == 1 else label
        for name, label, tag in zip(names, labels, tagged)
    ]
    stems = [
        name[:-1] if re.search("[_ ][A-Z]$", name) and not unit else "" for name, unit in zip(names, units)
    ]
    lettered = {stem for stem, label in zip(stems, labels) if stem and not label.unit}
    return [label._replace(unit=None) if stem in lettered else label for stem, label in zip(stems, labels)]


def _name_and_unit(heading: str) -> tuple[str, str | None]:
    if _is_signal(heading):
        return heading, None
    if match := _BRACKETED.fullmatch(heading):
        name, inside = match[1], match[2] or match[3] or ""
        # A scale may come before the unit, as in "[ITS-90, deg C]".
        unit = spell_unit(re.sub(r"^I\w+-\d\d, ", "", inside), name)
        if not inside.strip():
            return _name_and_unit(name)
        if unit or inside == "-" or heading[-4:] in (" [1]", " (1)"):
            return name, unit
        # A note may follow the unit, as in "Temp, °F (sensor 2)".
        bare, unit = _name_and_unit(name) if not is_time_name(name) and " (" in heading else (name, None)
        return (bare if unit and "," in name and bare != name else heading), unit or _unit_within(heading)
    if heading.startswith("in ") and heading[3:] in _TRAILERS:
        return "", spell_unit(heading[3:])
    if re.fullmatch(r"(?i)(?:amp(?:ere)?|watt)[- ]?h(?:ou)?rs?", heading):
        return heading, spell_unit(heading)
    if unit := rate_suffix(heading):
        return heading, unit
    if (match := _TIME_AND_REST.fullmatch(heading)) and is_time_name(match[1]) and time_unit(match[2]):
        return match[1], time_unit(match[2])
    if _OTHER_RATE.search(heading) and not mentions_a_clock(heading):
        return heading, None
    if (match := _TRAILING.fullmatch(heading)) and match[2] in _TRAILERS | _INVERSES and len(heading) > 2:
        return (heading, None) if heading in _COMMON else (match[1], spell_unit(match[2]))
    return heading, _unit_within(heading) or unit_suffix(heading.replace(", ", " "))


def _unit_within(heading: str) -> str | None:
    """The unit that "Force (N) run 2", "uptime_ms" or "millis" gives, where it can't be cut from the name."""
    if brackets := re.findall(r"\s[(\[]([^()\[\]]+)[)\]](?=[\s,;:_(])", heading):
        return next(filter(None, (spell_unit(text, heading) for text in brackets)), None)
    if (since := re.match(r"(?i)(\w{3,}) (?:fraction|since|elapsed)\b", heading)) and time_unit(since[1]):
        return time_unit(since[1])
    last = re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", heading)[-1]
    if len(last) < 2 or (last.lower() == "min" and last != heading):
        return None
    if last in _SUBSCRIPTED and "time" not in heading.lower():
        return None
    return time_unit(last) if last == heading or re.search("(?i)^t_|time|elapsed", heading) else None


def _symbols_in(name: str) -> str:
    """The symbols of units anywhere in a name, but for that of a quantity, as in "gain at 5 kHz"."""
    found = []
    name = re.sub(r"hh:mm|mm:ss", "", name)
    for match in re.finditer(r"(?:[-+]?\d[\d.]*+ )?[^\s,;:()\[\]]++", "" if _is_signal(name) else name):
        word, before = match[0], name[: match.start()]
        is_plain = len(word) > 1 and word not in _ALSO_WORDS
        is_set_off = before.endswith((", ", " (", " [")) and not re.match(r" \w", name[match.end() :])
        is_symbol = word in _TRAILERS | {"lux", "Lux"} and (is_plain or is_set_off or word == "%")
        if is_symbol or (before.endswith(" in ") and may_be_unit(word)):
            found.append(word)
        elif symbol := re.fullmatch(r"\D*?([°º][CF](?:/\w+)?)(?![^\W_]).*", word):
            found.append(symbol[1])
        else:  # as in shunt_mV_raw, but cm may be the centre of mass
            inner = _TRAILERS.intersection(word.split("_")[1:-1]) - _ALSO_WORDS - {"cm"}
            found += sorted(part for part in inner if len(part) > 1)
    return ", ".join(dict.fromkeys(found or _UNIT_PARTS.findall("" if _is_signal(name) else name)))


def _is_signal(heading: str) -> bool:
    """Whether this is v(node) or i(element). V(mV), I(A) and v(m/s) are names with units."""
    return bool(re.fullmatch(r"[vViI]\([^()/]*\)", heading)) and not re.fullmatch(
        r"V\([mk]?V\)|I\([muµ]?A\)|v\(mV\)|i\(mA\)", heading
    )
