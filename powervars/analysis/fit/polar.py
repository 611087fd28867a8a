"""The columns of frequency data, grouped by their response and turned into magnitude and phase."""

import re

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.inputs.pieces import Array
from powervars.analysis.fit.headings import Heading, Part, read_heading
from powervars.analysis.fit.matching import Matching, is_signal
from powervars.analysis.fit.phase_unit import is_in_radians
from powervars.analysis.fit.records import Record, is_complex
from powervars.analysis.fit.responses import Response, name_of_response

# A phase with no unit that goes beyond this many radians is in degrees.
MOST_RADIANS = 20.0

_CHANNEL = re.compile(r"(?i)(?:ch|chan|channel|trace)[ _]?\d+")

Columns = dict[Part | None, tuple[str, Heading]]


def grouped(table: Matching) -> dict[str, Columns]:
    """The columns of each response, by their part. A complex column has the part None."""
    record, derivation = table.record, table.derivation
    named: list[tuple[str, str, Heading]] = []
    bare: list[tuple[str, Heading]] = []
    others: dict[str, Heading] = {}
    for column in record.columns:
        if (paired := table.columns.get(column, column)) is None:
            continue
        own = read_heading(column, record.units.get(column))
        if is_signal(derivation, column):
            # A shaft's angle is a signal, whatever its name and unit suggest.
            own = Heading(column, "magnitude" if own.unit == "dB" else None, own.unit)
        if column in table.columns:
            said = Heading(paired) if is_signal(derivation, str(paired)) else read_heading(str(paired))
            own = Heading(said.stem, said.part or own.part, said.unit or own.unit, own.sign * said.sign)
            named.append((name_of_response(derivation, own.stem) or own.stem, column, own))
        elif own.stem and (name := name_of_response(derivation, own.stem) or _node(table, column, own)):
            named.append((name, column, own))
        elif not own.stem:
            bare.append((column, own))
        elif own.part or _holds_readings(record, column):
            others[column] = own
    channels = {column: own for column, own in others.items() if own.part and _CHANNEL.fullmatch(own.stem)}
    if not (named or bare) and len({own.stem for own in channels.values()}) == 1:
        bare = list(channels.items())
    groups: dict[str, Columns] = {}
    for name, column, heading in [*named, *_adopted(table, named, bare)]:
        part = None if is_complex(record.columns[column]) else heading.part or "magnitude"
        if (first := groups.setdefault(name, {}).setdefault(part, (column, heading))[0]) != column:
            raise _twice(table, name, part, [first, column], [each for _, each, _ in named] + [*dict(bare)])
    if not groups:
        raise _unnamed(table, list(others or record.columns))
    for name, columns in groups.items():
        if list(columns) == ["magnitude"] and name not in table.sources:
            _check_magnitude(name, *columns["magnitude"], others)
    return groups


def _node(table: Matching, column: str, heading: Heading) -> str | None:
    """In SPICE, db(out) is of the node's voltage."""
    is_call = column.endswith(f"({heading.stem})")
    return name_of_response(table.derivation, f"v({heading.stem})") if is_call else None


def _holds_readings(record: Record, column: str) -> bool:
    """Whether it holds numbers that vary, and that are not the time, the frequency or a count of the rows."""
    values = np.asarray(record.columns[column])
    if values.dtype.kind not in "fic" or values.shape != record.x.shape or re.match(r"(?i)t$|time", column):
        return False
    steps = np.diff(values)
    return not ((steps == 0).all() or (steps == 1).all() or (values == record.x).all())


def _check_magnitude(name: str, column: str, heading: Heading, others: dict[str, Heading]) -> None:
    """A column that names no part is a magnitude, unless an unexplained one could be its other half."""
    halves = [
        other
        for other, own in others.items()
        if own.part in (None, "real", "imaginary") and own.unit in (None, heading.unit)
    ]
    if halves and not heading.part:
        raise PowervarsError(
            f"The column {column!r} does not say which part of {name} it holds, and {halves[0]!r} could hold "
            "another. For real and imaginary parts, "
            f"pass columns={_paired(name, real=column, imag=halves[0])}. "
            f"For magnitude and phase, pass columns={_paired(name, magnitude=column, phase=halves[0])}. "
            f"For a magnitude alone, pass columns={_paired(name, magnitude=column)}."
        )


def _paired(name: str, **columns: str) -> dict[str, str]:
    return {column: f"{part}({name})" for part, column in columns.items()}


def _twice(table: Matching, name: str, part: Part | None, pair: list[str], used: list[str]) -> PowervarsError:
    """The cure is for the column that says less of itself. It may be the phase only if no other is."""
    parts = {column: read_heading(column, table.record.units.get(column)).part for column in used}
    doubtful = min(pair[::-1], key=lambda column: (column in table.columns, parts[column] is not None))
    could_be_phase = parts[doubtful] is None and "phase" not in parts.values()
    return PowervarsError(
        f"The columns {pair[0]!r} and {pair[1]!r} both read as the {part or 'value'} of {name}. Leave one "
        f"out, as in columns={{{doubtful!r}: None}}, or pair it with what it measures"
        + (f", such as 'phase({name})'." if could_be_phase else ".")
    )


def _adopted(
    table: Matching, named: list[tuple[str, str, Heading]], bare: list[tuple[str, Heading]]
) -> list[tuple[str, str, Heading]]:
    """Columns such as "Phase" are of the one response that is named, or else of the model's lone output."""
    names = {name for name, _, _ in named if name not in table.sources}
    in_ohms = any((heading.unit or "").endswith("ohm") for _, heading in bare)
    lone = name_of_response(table.derivation, "Z" if in_ohms else "")
    if bare and (len(names) > 1 or not (names or lone)):
        raise _unnamed(table, [column for column, _ in bare])
    return [(min(names, default=str(lone)), column, heading) for column, heading in bare]


def _unnamed(table: Matching, columns: list[str]) -> PowervarsError:
    """The cure pairs the response of which the headings say most, and leaves the other columns out."""
    record = table.record
    headings = {column: read_heading(column, record.units.get(column)) for column in columns}
    stems = [heading.stem for heading in headings.values() if heading.part]
    in_ohms = any((heading.unit or "").endswith("ohm") for heading in headings.values())
    signal = "Z" if in_ohms else next(iter(table.derivation.main_signals()), "v(out)")
    if whole := [column for column in columns if is_complex(record.columns[column])]:
        chosen = {"S21" if "S21" in whole else whole[0]: signal}
    elif stems:
        best = max(stems, key=stems.count)
        # Of two columns for one part, as of a drive's amplitude and a gain, one in dB is the response.
        ranked = sorted(headings.items(), key=lambda pair: pair[1].unit == "dB")
        chosen = _paired(signal, **{own.part: c for c, own in ranked if own.part and own.stem == best})
    else:
        chosen = _paired(signal, **dict(zip(("magnitude", "phase"), columns)))
    paired = {column: chosen.get(column) for column in columns if column in chosen or headings[column].part}
    other = (
        ""
        if stems or whole or len(columns) < 2
        else f" For parts, write 'real({signal})' and 'imag({signal})'."
    )
    return PowervarsError(
        f"The data is against frequency, but does not say what {listing(map(repr, columns))} measure. Pair "
        f"them with a signal, a ratio of two, or 'impedance(a, b)', as in columns={paired}.{other}"
    )


@np.errstate(all="ignore")
def polar(
    table: Matching, name: str, response: Response, columns: Columns, notes: list[str]
) -> dict[str, Array]:
    """The magnitude in dB and the phase in degrees, as far as the columns give them."""

    def linear(part: Part | None) -> Array:
        column, heading = columns[part]
        values = table.record.numbers(column, float if part else complex) * heading.sign
        try:
            unit = None if heading.unit == "dB" else heading.unit or table.unit_of_response(column)
            return values * (response.gain(unit) / response.gain(None))
        except PowervarsError as error:
            raise PowervarsError(f"The column {column!r} stands for {name}, but {error}") from None

    if not columns:
        return dict.fromkeys(["magnitude", "phase"], table.record.x * np.nan)
    if None in columns or {"real", "imaginary"} <= columns.keys():
        ratio = linear(None) if None in columns else linear("real") + 1j * linear("imaginary")
        ratio[ratio == 0] = np.nan
        return {"magnitude": 20 * np.log10(abs(ratio)), "phase": np.degrees(np.angle(ratio))}
    if columns.keys() & {"real", "imaginary"} and len(columns) < 3:
        raise PowervarsError(
            f"{name} needs both a real and an imaginary part, or else a magnitude or a phase."
        )
    parts = {}
    if "magnitude" in columns:
        parts["magnitude"] = _decibels(linear("magnitude"), *columns["magnitude"], notes)
    if "phase" in columns:
        column, heading = columns["phase"]
        phase = table.record.numbers(column) * heading.sign
        decibels = parts.get("magnitude", phase * np.nan)
        unit = heading.unit or _unit_of_phase(table.record.x, column, phase, decibels, notes)
        if unit not in ("deg", "rad"):
            raise PowervarsError(
                f"The column {column!r} is a phase, in degrees or in radians. End its name with _deg or "
                f"_rad, or pass columns={{{column!r}: 'phase({name}) [deg]'}}, or the same with [rad]."
            )
        parts["phase"] = phase if unit == "deg" else np.degrees(phase)
    return parts


def _decibels(values: Array, column: str, heading: Heading, notes: list[str]) -> Array:
    if heading.unit == "dB":
        return values
    # Noise may take a small magnitude just below zero.
    lowest, highest = np.nanmin(values, initial=0), np.nanmax(values, initial=0)
    if heading.unit is None and lowest < -0.5 * highest:
        notes.append(f"The column {column!r} is negative and has no unit, so it is taken to be in dB.")
        return values
    if lowest < 0:
        raise PowervarsError(
            f"The column {column!r} is a magnitude, but is negative in row {(values < 0).argmax() + 1}. "
            "If it is in decibels, end its name with _dB. Otherwise drop those rows."
        )
    if heading.unit is None and heading.part and not heading.stem:
        notes.append(
            f"The column {column!r} has no unit and is not negative, so it is taken not to be in dB."
        )
    return np.where(values > 0, 20 * np.log10(values), np.nan)


def _unit_of_phase(f: Array, column: str, phase: Array, decibels: Array, notes: list[str]) -> str | None:
    """For a column that gives none."""
    widest, found = np.nanmax(np.abs(phase), initial=0), None
    if widest >= MOST_RADIANS or not widest:
        found = "deg", "its range"
    elif widest <= 2 * np.pi and is_in_radians(f, phase, decibels):
        found = "rad", "the magnitude's slope"
    if found:
        notes.append(f"The column {column!r} has no unit. From {found[1]}, it is taken to be in {found[0]}.")
    return found[0] if found else None


def is_zero(table: Matching, columns: Columns) -> bool:
    """Whether the response is exactly zero throughout, as that of a supply rail is."""
    sizes = [
        table.record.numbers(columns[part][0], complex)
        for part in _parts_read(columns)
        if part != "phase" and columns[part][1].unit != "dB"
    ]
    known = np.ravel(sizes)[~np.isnan(np.ravel(sizes))]
    return bool(known.size and not known.any())


def columns_read(columns: Columns) -> list[str]:
    """A complex column comes first, then real and imaginary parts, and then magnitude and phase."""
    return [columns[part][0] for part in _parts_read(columns)]


def _parts_read(columns: Columns) -> list[Part | None]:
    if None in columns:
        return [None]
    if {"real", "imaginary"} <= columns.keys():
        return ["real", "imaginary"]
    return [part for part in columns if part in ("magnitude", "phase")]
