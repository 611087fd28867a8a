"""The rows of a table as columns of numbers. pandas parses them, and this finds the faults it passes over."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import SKIP_STRAY, CurableError, Cure
from powervars.formats.data.block import Column
from powervars.formats.data.body import Body
from powervars.formats.data.cells import (
    COMPLEX,
    GAPS,
    RECTANGULAR,
    SEPARATORS,
    UNIT_SUFFIX,
    is_clock,
    is_complex,
    is_number,
    is_value,
    split,
)
from powervars.formats.data.labels import ColumnLabel, may_be_unit, read_label, spell_unit, time_unit
from powervars.formats.data.layout import TableLayout
from powervars.formats.data.suffixes import unit_suffix

_NUMBER_LIKE = re.compile(r"[(\[<>~$]?[-+−]?\s*+[.,]?\d")
_PREFIX = re.compile(r"([^\W\d]\w{0,40}+)\s?[:=]\s?")
_FLAGS = {"true": 1.0, "false": 0.0}
_INFINITIES = {"∞": np.inf, "+∞": np.inf, "-∞": -np.inf}


def read_columns(
    text: str,
    layout: TableLayout,
    decimal_is_given: bool,
    strays: dict[int, str] | None = None,
    dropped: list[str] | None = None,
) -> list[Column]:
    """The columns of numbers and of clock times, but not of words.

    A line with text among the numbers is an error, unless there is a dict of `strays` to move it to.
    The first few words of each column that is left out are added to `dropped`.
    """
    table = Body(text, layout).read()
    columns = []
    # Where a unit opens the row, each may stand before its number.
    units_lead = table[0].dtype == object and _with_unit_from(
        table[0], layout.labels[0].name, ColumnLabel("")
    )
    for position, label in enumerate(layout.labels):
        cells = table[position]
        if position in layout.ignored or not (label.name or cells.notna().any()):
            continue
        if cells.dtype.kind in "fM":
            columns.append(Column(label, cells))
        elif columns and (stated := _with_unit_from(cells, label.name, columns[-1].label)):
            if columns[-1].label == layout.labels[position - 1] and (label.name or not units_lead):
                columns[-1].label = stated
            elif dropped is not None:
                dropped += _words(cells)
        elif _is_spare_clock(label, cells, columns) or _is_position(label, cells):
            _warn_of_digits(label.name, cells.dropna())
        elif column := _from_text(label, cells, layout.decimal, decimal_is_given, strays):
            # A complex array is saved with its axis as complex numbers too.
            if not columns and column.values.dtype == complex and not column.values.to_numpy().imag.any():
                column.values = column.values.map(np.real).astype(float)
            columns.append(column)
        else:
            _warn_of_digits(label.name or position, cells.dropna())
            if dropped is not None and len(words := _words(cells)) < 5:
                dropped += [f"{label.name}: {word}" if label.name else word for word in words]
    if strays:
        return [Column(c.label, c.values.drop([*strays], errors="ignore")) for c in columns]
    return columns


def _words(cells: Any) -> list[str]:
    words = dict.fromkeys(" ".join(str(cell).split()) for cell in cells.dropna().unique()[:100])
    return [word for word in words if word not in GAPS]


def _with_unit_from(cells: Any, heading: str, own: ColumnLabel) -> ColumnLabel | None:
    """The label of a reading whose unit a meter writes in the next cell, or None if these are no such cells.

    Their column is headed "Unit", or "Force Unit" for a force, or else has no heading and only units.
    """
    key = re.fullmatch(r"(.*?)[ _]?units?", heading.lower())
    if heading and not (key and own.name.lower().startswith(key[1])):
        return None
    words = _words(cells)
    known = [bool(spell_unit(word) or may_be_unit(word)) and not is_value(word) for word in words]
    if not (words and ((key[1] or any(known)) if key else all(known) and len(cells) > 1)):
        return None
    stated = " or ".join(words)
    if own.unit or own.names_index or (own.names_time and (key or not time_unit(stated))):
        return own
    unit = spell_unit(stated, own.name)
    if not key and len(stated) == 1 and stated != "s":  # N may be north, and A a flag, unless the name agrees
        unit = unit_suffix(f"{own.name}_{stated}")
    return own._replace(unit=unit, unread="" if unit else stated)


def _is_spare_clock(label: ColumnLabel, cells: Any, earlier: list[Column]) -> bool:
    """Whether it is a second time, in a form that is not read, such as "0h 3m 5s"."""
    is_second = label.names_time and any(column.label.names_time for column in earlier)
    return is_second and all(re.match(r"\s*+\d++ ?[dhm] ?\d", cell) for cell in cells.dropna().iloc[:100])


def _is_position(label: ColumnLabel, cells: Any) -> bool:
    """Whether it is a latitude or a longitude such as 5517.52N, whose letter is no newton or watt."""
    is_named = re.match(r"(?i)(?:lat(?:itude)?|lon(?:g(?:itude)?)?)\b", label.name)
    return bool(is_named) and all(re.search(r"\d ?[NSEW]\s*$", cell) for cell in cells.dropna().iloc[:100])


def _warn_of_digits(column: str | int, cells: Any) -> None:
    """A column of words is passed over in silence, but one of mostly digits may be a measurement."""
    sample = [cell for cell in cells.iloc[:100].str.strip() if cell not in GAPS]
    text = re.sub(r"[\s.,+-]", "", "".join(sample))
    if 2 * sum(map(str.isdigit, text)) > len(text) or (sample and all(map(_NUMBER_LIKE.match, sample))):
        warnings.warn(
            f"The column {column!r} is left out, as cells such as {sample[0][:40]!r} are not numbers. "
            "If it is a measurement, write it as plain numbers.",
            stacklevel=2,
        )


def _from_text(
    label: ColumnLabel, cells: Any, decimal: str, decimal_is_given: bool, strays: dict[int, str] | None
) -> Column | None:
    """The column that these cells hold, or None if they are words. Among mostly words, words are gaps."""
    distinct = [cell.strip() for cell in cells.unique() if isinstance(cell, str)]
    if 2 * sum(map(is_clock, distinct[:100])) > len(distinct[:100]):
        return Column(label, cells)
    if any(map(is_complex, distinct)) and 2 * sum(map(is_value, distinct[:100])) >= len(distinct[:100]):
        return Column(label, _to_complex(cells, label))
    prefix = _PREFIX.match(distinct[0]) if distinct else None
    if prefix and all(cell.startswith(prefix[0]) and is_number(cell[prefix.end() :]) for cell in distinct):
        cells = cells.str.strip().str.removeprefix(prefix[0])
        return Column(label._replace(name=label.name or prefix[1]), _to_floats(cells, decimal))
    if not (label.names_time or any(_NUMBER_LIKE.match(cell) or cell.lower() in _FLAGS for cell in distinct)):
        return None if set(distinct) - GAPS else Column(label, pd.Series(np.nan, cells.index))
    cells = cells.map(str.strip, na_action="ignore").astype(object)
    cells = cells.where(~cells.isin(GAPS))
    numbers = _to_floats(cells, decimal)
    odd = cells[numbers.isna()].dropna()
    numeric = numbers.count() + sum(bool(_NUMBER_LIKE.match(cell)) for cell in odd)
    starts_with_text = len(odd) and odd.index[0] == cells.first_valid_index()
    is_margin = not label.name and 4 * cells.count() < len(cells)  # notes beside the table
    if starts_with_text and (is_margin or 2 * numeric < cells.count()) and not label.names_time:
        return Column(label, numbers) if numbers.count() else None
    if len(odd):
        bare, label = _without_unit(odd, label) if len(odd) == cells.count() else (odd, label)
        numbers[odd.index] = _to_floats(_without_grouping(bare, decimal, decimal_is_given), decimal)
        if not decimal_is_given:
            _check_points_kept(numbers[odd.index[odd.str.count(r"\.") > 1]].dropna(), cells)
    stray = odd[numbers[odd.index].isna()]
    is_whole_column = len(stray) == cells.count() >= min(2, len(cells)) > 0
    if is_whole_column and not label.names_time and _is_label(stray):
        return None
    if is_whole_column and not re.fullmatch(r"[-+]?\d[\d.,]*\d", stray.iloc[0]):
        raise _unreadable(stray.index[0], stray.iloc[0], label)
    if strays is not None and not any(map(is_number, stray)):  # numbers may only have another decimal mark
        strays.update(stray.items())
    elif len(stray):
        line = next((line for line, cell in stray.items() if strays is None or is_number(cell)))
        raise _stray_text(line, stray[line], label)
    return Column(label, numbers)


def _check_points_kept(grouped: Any, cells: Any) -> None:
    """A spreadsheet that takes points for thousands saves 50.0261 and 50.02618 a factor of ten apart."""
    sizes = np.log10(grouped[grouped % 1000 > 0]).diff().abs()
    leaps = sizes[(sizes > 0.5) & ((sizes - sizes.round()).abs() < 0.002)]
    if len(leaps) > max(1, len(sizes) / 50):
        raise CurableError(
            f"numbers such as {cells[leaps.index[0]]!r} in line {leaps.index[0]} leap by powers of ten, as "
            "if a spreadsheet had taken their decimal points for thousands. Export the file again.",
            Cure("decimal", ",", "only if they are whole numbers"),
        )


def _is_label(cells: Any) -> bool:
    """Whether it is a code in groups, as "47 32.8 N" is, or one word in each row, such as a serial number."""
    if re.fullmatch(r"(?:[\w.]++ ){2,}+[\w.]++", cells.iloc[0]) and re.search("[A-DF-Z]", cells.iloc[0]):
        return True
    return cells.nunique() == 1 < len(cells) and bool(
        re.fullmatch(r"(?=.*[^\W\d])[\w .#/+-]+", cells.iloc[0])
    )


def _to_complex(cells: Any, label: ColumnLabel) -> Any:
    parts = cells.str.strip().str.extract(f"^(?:{COMPLEX.pattern})$")
    size, degrees, real, imaginary = (_to_floats(parts[group], ".") for group in (0, 2, 3, 4))
    with np.errstate(all="ignore"):
        polar = size.where(parts[1].isna(), 10 ** (size / 20)) * np.exp(1j * np.radians(degrees))
    numbers = polar.where(real.isna(), real + 1j * imaginary)
    numbers = numbers.where(numbers.notna(), cells.map(_from_sum, na_action="ignore").astype(complex))
    stray = cells[numbers.isna() & ~cells.str.strip().isin(GAPS)].dropna()
    if len(stray):
        raise _stray_text(stray.index[0], stray.iloc[0], label)
    return numbers


def _from_sum(cell: str) -> complex:
    """A number such as 3-4i, or a real one among such."""
    found = RECTANGULAR.fullmatch(cell.strip())
    real, imaginary = found.groups("0") if found else (cell, "0")
    spelling = str.maketrans("−,", "-.", " *ijI" if found else "")
    return complex(*(_to_float(part.translate(spelling).replace("+-", "-")) for part in (real, imaginary)))


def _to_floats(cells: Any, decimal: str) -> Any:
    spelling = str.maketrans("−．,.", "-..," if decimal == "," else "-.,.")
    return cells.map(lambda cell: _to_float(cell.translate(spelling)), na_action="ignore").astype(float)


def _to_float(cell: str) -> float:
    try:
        return float(cell) if "_" not in cell else np.nan
    except ValueError:
        if cell.startswith(("+ ", "- ")):  # some loggers keep the sign in a column of its own
            return _to_float(cell[0] + cell[1:].lstrip())
        return _FLAGS.get(cell.lower(), _INFINITIES.get(cell, np.nan))


def _without_unit(cells: Any, label: ColumnLabel) -> tuple[Any, ColumnLabel]:
    """Move a unit that is typed after each number into the label."""
    match = re.fullmatch(rf"[-+−\d.,]++(?:[eE][-+]?\d++)?\s?({UNIT_SUFFIX})", cells.iloc[0])
    unit = spell_unit(match[1], label.name) if match else None
    if not match or not unit or label.unit not in (None, unit):
        return cells, label
    # One whole number in every row may be a code, as a meter's 2W is for two wires.
    is_code = not label.unit and cells.nunique() == 1 < len(cells) and re.fullmatch(r"\d[A-Z]", match[0])
    label = label._replace(unread=match[1]) if is_code else label._replace(unit=unit)
    return cells.map(lambda cell: cell.removesuffix(match[1])), label


def _without_grouping(cells: Any, decimal: str, decimal_is_given: bool) -> Any:
    """Drop the marks between thousands, where they can't be another language's decimal mark."""
    other = "," if decimal == "." else "."
    grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}'’\s]\d{{3}})++(?:[{decimal}]\d*+)?")

    def plain(cell: str) -> str:
        cell = cell.replace("−", "-").strip()
        certain = decimal_is_given or decimal in cell or cell.count(other) != 1
        return re.sub(rf"[{other}'’\s]", "", cell) if certain and grouped.fullmatch(cell) else cell

    return cells.map(plain)


def _unreadable(line: int, cell: str, label: ColumnLabel) -> PowervarsError:
    """No argument that leaves out lines can mend a whole column."""
    fault = (
        f"every cell of {f'the column {label.name!r}' if label.name else 'a column'} is like {cell[:40]!r}"
    )
    marks = [mark for mark in SEPARATORS if sum(map(is_number, split(cell, mark))) > 1]
    cure = "Write it as plain numbers, or remove the column."
    if label.names_time and not marks:
        cure = "Write the times as numbers, or as in 2025-03-04 14:02:11.5."
    return CurableError(
        f"{fault} in line {line}, which is not one number. {cure}",
        *(Cure("separator", mark, "if the cells are divided wrongly") for mark in marks[:1]),
    )


def _stray_text(line: int, cell: str, label: ColumnLabel) -> PowervarsError:
    where = f" in the column {label.name!r}" if label.name else ""
    fault = f"line {line} has {cell[:40]!r}{where}, which is not a number."
    if re.fullmatch(r"[-+]?[\d.,]+", cell):
        return CurableError(
            f"{fault} The file must keep to one decimal mark, and to one separator.",
            *(Cure("decimal", mark, "if that is the decimal mark") for mark in ".,"),
        )
    if label.name and read_label(cell).name == label.name:
        first = Cure("run", 0, "(or use pv.read_runs) if the headings start another run")
        return CurableError(fault, SKIP_STRAY, first)
    return CurableError(f"{fault} A missing value should be NaN.", SKIP_STRAY)
