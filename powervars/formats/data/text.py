"""A file as lines of text. A worksheet becomes tab-separated lines, one for each of its rows."""

import io
import mmap
import os
import re
import warnings
import zipfile
from collections import deque
from datetime import timedelta
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from elements.core.errors import PowervarsError, listing, unknown
from powervars.formats.text import as_utf8, check_size, reading

MAX_BYTES = 500_000_000
HEAD_BYTES = 500_000
MAX_CELLS = 100_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_SHEET_ROWS = 1_048_576


class Text:
    """A file as UTF-8. Of a large one only `head` is read at first, since pandas may need no more from us.

    `is_stored` says whether all that has been read so far is just what the file holds.
    """

    def __init__(self, path: Path, sheet: str | None, skip: int) -> None:
        self.path, self._sheet, self.is_stored = path, sheet, True
        with reading(path, MAX_BYTES) as file:
            size = os.fstat(file.fileno()).st_size
            head = _first_lines(file) if size > 4 * HEAD_BYTES and not skip else b""
        self.head = self._converted(head) if head else self.whole
        self.size = max(size, len(self.head))

    @cached_property
    def whole(self) -> bytes:
        with reading(self.path, MAX_BYTES) as file:
            return self._converted(file.read())

    def _converted(self, stored: bytes) -> bytes:
        if stored.startswith(b"PK\x03\x04"):
            content = _choose_sheet(_read_sheets(stored, self._sheet), self._sheet).encode(errors="replace")
        elif self._sheet is not None:
            raise PowervarsError("it is not an xlsx workbook, so it has no sheets. Leave out sheet=.")
        else:
            content = as_utf8(stored)
            if re.search(rb"\r(?!\n)", content[:HEAD_BYTES]):  # pandas takes both other line ends as they are
                content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.is_stored &= content is stored
        return content


def _first_lines(file: BinaryIO) -> bytes:
    """Nothing if the file has a zero byte or a late quote, at which pandas could go wrong without a word."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        end = mapped.find(b"\n", 2 * HEAD_BYTES) + 1
        return b"" if mapped.find(b"\0") >= 0 or mapped.find(b'"', end) >= 0 else mapped[:end]


def after_lines(content: bytes, count: int) -> io.BytesIO:
    """The content as a stream that stands after its first lines."""
    stream = io.BytesIO(content)
    deque(islice(stream, count), maxlen=0)
    return stream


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


def _choose_sheet(sheets: dict[str, str], wanted: str | None) -> str:
    if wanted is not None:
        if wanted not in sheets:
            raise unknown("sheet", wanted, sheets)
        return sheets[wanted]
    tables = [name for name, text in sheets.items() if "\t" in text and any(map(str.isdigit, text))]
    if len(tables) > 1:
        raise PowervarsError(
            f"the sheets {listing(map(repr, tables))} hold numbers. Choose one, as in sheet={tables[0]!r}."
        )
    return sheets[tables[0]] if tables else max(sheets.values(), key=len, default="")
