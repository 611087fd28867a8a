"""An xlsx worksheet as tab-separated text, with a line for each of its rows."""

import io
import re
import warnings
import zipfile
from datetime import timedelta
from typing import Any

from elements.core.errors import PowervarsError, listing, unknown
from powervars.formats.data.advice import CurableError, Cure
from powervars.formats.text import check_size

MAX_BYTES = 500_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_SHEET_ROWS = 1_048_576
ZIP_SIGNATURE = b"PK\x03\x04"
_NUMBERS = re.compile(r"(?m)(?:^|\t)-?\d.*")  # once in each row that has a number


def read_sheet(content: bytes, wanted: str | None) -> str:
    """The sheet of this name, or else the one that holds nearly all the rows of numbers."""
    sheets = _read_sheets(content, wanted)
    if wanted is not None:
        if wanted not in sheets:
            raise unknown("sheet", wanted, sheets)
        return sheets[wanted]
    tables = [name for name, text in sheets.items() if "\t" in text and any(map(str.isdigit, text))]
    rows = {name: len(_NUMBERS.findall(sheets[name])) for name in tables}
    # A sheet with a small share of the rows holds settings or results, and not the measurement.
    large = sorted((name for name in tables if 20 * rows[name] >= max(rows.values())), key=lambda n: -rows[n])
    if len(large) > 1:
        raise CurableError(
            f"the sheets {listing(map(repr, tables))} hold numbers, and sheet= must choose one.",
            *(Cure("sheet", name, "") for name in large[:6]),
        )
    if others := [repr(name) for name in tables if name not in large]:
        warnings.warn(
            f"The sheet {large[0]!r} is read, as it has by far the most rows of numbers. For "
            f"{listing(others)}, pass sheet=.",
            stacklevel=2,
        )
    return sheets[large[0]] if large else max(sheets.values(), key=len, default="")


def _read_sheets(content: bytes, wanted: str | None) -> dict[str, str]:
    """The text of each sheet by its name. If one is wanted, the others are left empty."""
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), MAX_BYTES)
        with warnings.catch_warnings(action="ignore"):  # they concern styles and extensions, never values
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return {
                sheet.title: _sheet_text(sheet) if wanted in (None, sheet.title) else ""
                for sheet in book.worksheets
            }
    except PowervarsError:
        raise
    except Exception as error:  # openpyxl lets zip, XML, key and type errors through
        raise PowervarsError("it is not a sound xlsx workbook. Save it again as xlsx or CSV.") from error


def _sheet_text(sheet: Any) -> str:
    sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
    rows: list[list[str]] = []
    width = characters = 0
    for row in sheet.iter_rows(values_only=True):
        rows.append([_cell_text(value) for value in row])
        width = max(width, len(row))
        characters += sum(map(len, rows[-1]))
        check_size(characters, MAX_BYTES)
        if len(rows) * width > MAX_WORKBOOK_CELLS or len(rows) > MAX_SHEET_ROWS:
            raise PowervarsError(
                f"a sheet is past the limit of {MAX_WORKBOOK_CELLS:,} cells. Save it as CSV."
            )
    return "\n".join("\t".join(row + [""] * (width - len(row))) for row in rows)


def _cell_text(value: object) -> str:
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, str):
        return re.sub(r'[\t\r\n"]', " ", value).strip()
    return "" if value is None else str(value)
