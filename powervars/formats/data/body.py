"""The rows of a text table as cells, which pandas parses."""

import io
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from elements.core.errors import PowervarsError
from powervars.formats.data.advice import SKIP_STRAY, CurableError
from powervars.formats.data.block import MAX_CELLS, check_shape
from powervars.formats.data.cells import (
    COMMENT,
    GAPS,
    is_value,
    split,
)
from powervars.formats.data.layout import TableLayout, line_offset

_COMMENT_MARKS = "#%`/"


class Body:
    """The lines from the first row on, with the comments blanked so that each keeps its number."""

    def __init__(self, text: str, layout: TableLayout) -> None:
        self.layout, self.width = layout, len(layout.labels)
        body = text[line_offset(text, layout.start) :].rstrip("\r\n")
        if any(mark in body for mark in _COMMENT_MARKS):
            body = COMMENT.sub(" ", body)
        self.content = body.encode(errors="replace")

    @cached_property
    def lines(self) -> list[bytes]:
        return self.content.splitlines()

    def cells(self, line: int) -> list[str]:
        return split(self.lines[line - self.layout.start - 1].decode(), self.layout.separator)

    def read(self) -> Any:
        """A DataFrame indexed by line number, without the empty rows."""
        if len(self.content) * self.width > MAX_CELLS:
            check_shape(self.content.count(b"\n"), self.width)
        table = self._parse()
        if b'"' in self.content and len(table) != len(self.lines):
            raise self._broken_line()
        table.index += self.layout.start + 1
        missing = table.isna().to_numpy()
        empty = [line for line in table.index[missing.all(axis=1)] if not any(self.cells(line))]
        self._check_widths(table, missing, set(empty))
        return table.drop(index=empty) if empty else table

    def _parse(self) -> Any:
        """The cells as floats or, if pandas refuses one, as text for `_from_text` to convert or report."""
        layout = self.layout
        undated = set(range(self.width + 1)) - layout.iso_columns
        kinds = {column: object if column in layout.text_columns else float for column in undated}
        with suppress(ValueError):
            return self._read_csv(self.content, kinds, sorted(layout.iso_columns))
        bare_separators = rb"(?<![^\r\n])[%s]++(?![^\r\n])" % re.escape(layout.separator.encode())
        try:
            return self._read_csv(re.sub(bare_separators, b" ", self.content), object, [])
        except pd.errors.ParserError as error:
            raise self._broken_line() from error

    def _read_csv(self, content: bytes, dtype: object, dates: list[int]) -> Any:
        return pd.read_csv(
            io.BytesIO(content),
            sep=r"\s+" if self.layout.separator == " " else self.layout.separator,
            decimal=self.layout.decimal,
            header=None,
            # A spare column absorbs a separator at the end of a row, and reveals a cell too many.
            names=range(self.width + 1),
            dtype=dtype,
            parse_dates=dates or None,
            date_format="ISO8601" if dates else None,
            na_values=GAPS,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=b" " in content,
        )

    def _broken_line(self) -> PowervarsError:
        for line, text in enumerate(self.lines, self.layout.start + 1):
            if text.count(b'"') % 2:
                return PowervarsError(
                    f"line {line} opens a quotation that it doesn't close. Remove the quote."
                )
            if len(self.cells(line)) > self.width + 1:
                return self._ragged(line)
        return PowervarsError("its rows can't be divided into cells. Check the quotes, or pass separator=.")

    def _check_widths(self, table: Any, missing: NDArray[np.bool_], empty: set[int]) -> None:
        """pandas pads a short row with gaps, and a long row would pass for one more column."""
        layout, lines = self.layout, table.index
        for column in range(layout.usual_width, self.width + 1):
            expected = column < self.width and (layout.labels[column].name or column in layout.ignored)
            is_note = column in layout.text_columns and not any(
                map(is_value, table[column].dropna().astype(str))
            )
            if not (expected or is_note or missing[:, column].all()):
                raise self._ragged(lines[missing[:, column].argmin()])
        filled = [i for i in range(layout.usual_width) if i not in layout.ignored and not missing[:, i].all()]
        last = max((i for i in filled if i not in layout.text_columns), default=0)
        for line in lines[missing[:, last]]:
            if line not in empty and len(self.cells(line)) <= last:
                raise self._ragged(line)

    def _ragged(self, line: int) -> PowervarsError:
        return CurableError(
            f"line {line} has {len(self.cells(line))} cell(s) where the other rows have "
            f"{self.layout.usual_width}. A missing value should be NaN.",
            SKIP_STRAY,
        )
