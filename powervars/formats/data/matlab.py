"""MATLAB's .mat files up to version 7, through scipy. Arrays of one length make a table."""

import io
import math
import re
import struct
import warnings
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from powervars.formats.data.block import Column, ColumnBlock, check_runs, check_shape
from powervars.formats.data.labels import ColumnLabel, read_label, setting_key
from powervars.formats.data.workbook import MAX_BYTES
from powervars.formats.text import check_size

SIGNATURE = re.compile(rb"MATLAB.{118}(?:\x00[\x01\x02]IM|[\x01\x02]\x00MI)", re.DOTALL)
MAX_DEPTH = 20
MAX_ELEMENTS = 200_000
# Data types and array classes, from MathWorks' "MAT-File Format".
_MATRIX, _COMPRESSED, _PLAIN = 14, 15, {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CHARACTERS, _SPARSE, _NUMERIC, _OPAQUE = 4, 5, range(6, 16), 17

_CURE = "Save a table, a timeseries or a sparse matrix as plain arrays, such as t and y."

Place = tuple[str, ...]


def read_mat(content: bytes) -> list[ColumnBlock]:
    """A block for each length of array, and for each struct with a time of its own. Scalars are settings."""
    arrays = dict(_arrays((), _load(content)))
    unread = listing(repr(".".join(place)) for place, array in arrays.items() if array is None)
    note = f"objects and sparse arrays are not read, which leaves out {unread}. " if unread else ""
    arrays = {place: array for place, array in arrays.items() if array is not None}
    settings = {
        setting_key(place[-1]): repr(array.item()) for place, array in arrays.items() if array.size == 1
    }
    # By MATLAB's custom, Fs is in hertz and Ts in seconds.
    settings |= {key: settings[key] + unit for key, unit in (("fs", " Hz"), ("ts", " s")) if key in settings}
    arrays = {place: array for place, array in arrays.items() if array.size > 1}
    if not arrays:
        raise PowervarsError(f"it holds no array of numbers{f': {note}' if note else '. '}{_CURE}")
    if note:
        warnings.warn(f"In a MAT-file, {note}{_CURE}", stacklevel=2)
    check_shape(0, sum(array.shape[1] for array in arrays.values()))
    check_shape(sum(array.size for array in arrays.values()), 1)
    timed = {(place[:-1], len(array)) for place, array in arrays.items() if read_label(place[-1]).names_time}
    groups: dict[tuple[Place, int], list[Column]] = {key: [] for key in sorted(timed)}
    for place, array in arrays.items():
        owner = next((place[:i] for i in range(len(place))[::-1] if (place[:i], len(array)) in timed), ())
        name = ".".join(place[len(owner) :])
        for number, values in enumerate(array.T, 1):
            heading = name if array.shape[1] == 1 else f"{name}_{number}" if len(arrays) > 1 else ""
            label = read_label(heading) if heading else ColumnLabel("")
            groups.setdefault((owner, len(array)), []).append(Column.of_array(label, values))
    check_runs(len(groups))
    return [
        ColumnBlock(
            columns, settings, ".".join(owner) or f"{rows} rows of {', '.join(c.label.name for c in columns)}"
        )
        for (owner, rows), columns in groups.items()
    ]


def _load(content: bytes) -> dict[str, Any]:
    from scipy.io import loadmat

    order = "<" if content[126:128] == b"IM" else ">"
    if struct.unpack_from(order + "H", content, 124)[0] == 0x200:
        raise PowervarsError("it is a MAT-file of version 7.3. Save it in MATLAB with save(..., '-v7').")
    try:
        _SizeCheck(order).elements(memoryview(content)[128:], 0)
        with warnings.catch_warnings(action="ignore"):  # they concern objects, which are not read
            variables = loadmat(io.BytesIO(content), simplify_cells=True)
    except PowervarsError:
        raise
    except Exception as error:  # scipy lets zlib, type, index and stream errors through
        raise PowervarsError("it is not a sound MAT-file. Save it again.") from error
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _arrays(place: Place, value: Any) -> Iterator[tuple[Place, Any]]:
    """The numeric arrays within structs and cells, as matrices with their longer side down.

    An object or a sparse array gives None.
    """
    from scipy.io.matlab import MatlabFunction, MatlabObject, MatlabOpaque
    from scipy.sparse import issparse

    if isinstance(value, MatlabOpaque) and place == ("None",):  # scipy leaves its name in the first field
        yield (bytes(value.flat[0][0]).decode(errors="replace"),), None
    elif isinstance(value, MatlabFunction | MatlabObject | MatlabOpaque) or issparse(value):
        yield place, None
    elif isinstance(value, dict):
        for name, item in value.items():
            yield from _arrays((*place, name), item)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for number, item in enumerate(value if isinstance(value, list) else value.flat, 1):
            yield from _arrays((*place[:-1], f"{place[-1]}_{number}"), item)
    elif (array := np.asarray(value)).dtype.kind in "biufc" and array.size:
        array = np.moveaxis(array, np.argmax(array.shape), 0) if array.ndim else array.reshape(1)
        yield place, array.reshape(len(array), -1)


class _SizeCheck:
    """scipy trusts the sizes and types that a file states, so they are held against its bytes first."""

    def __init__(self, order: str) -> None:
        self.order, self.unpacked, self.count = order, 0, 0

    def elements(self, data: memoryview, depth: int) -> list[tuple[int, memoryview]]:
        found, position = [], 0
        while position + 8 <= len(data):
            self.count += 1
            if self.count > MAX_ELEMENTS or depth > MAX_DEPTH:
                raise PowervarsError(
                    f"it is past the limit of {MAX_ELEMENTS:,} parts or {MAX_DEPTH} levels. Save less in it."
                )
            kind, size = struct.unpack_from(self.order + "II", data, position)
            # An element of up to four bytes shares a word between its size and its type.
            kind, size, start = (
                (kind & 0xFFFF, kind >> 16, position + 4) if kind >> 16 else (kind, size, position + 8)
            )
            body = data[start : start + size]
            if len(body) < size or kind not in (*_PLAIN, _MATRIX, _COMPRESSED):
                raise ValueError("an element is cut short, or of no known type")
            if kind == _COMPRESSED:
                unpacked = zlib.decompressobj().decompress(body, MAX_BYTES - self.unpacked + 1)
                self.unpacked += len(unpacked)
                check_size(self.unpacked, MAX_BYTES)
                self.elements(memoryview(unpacked), depth + 1)
            elif kind == _MATRIX and size:
                self._matrix(self.elements(body, depth + 1), size)
            found.append((kind, body))
            position = (
                start + size if kind == _COMPRESSED else position + (start - position + size + 7) // 8 * 8
            )
        return found

    def _matrix(self, parts: list[tuple[int, memoryview]], size: int) -> None:
        flags = struct.unpack_from(self.order + "I", parts[0][1])[0]
        kind, is_complex = flags & 0xFF, bool(flags & 0x800)
        if kind == _OPAQUE:
            return
        entries = math.prod(np.frombuffer(parts[1][1], self.order + "u4")[:64].tolist())
        if kind in (_CHARACTERS, _SPARSE, *_NUMERIC):
            needed = (6 if kind == _SPARSE else 4) + is_complex
            if len(parts) < needed or any(part not in _PLAIN for part, _ in parts):
                raise ValueError("an array lacks its values")
        if kind != _SPARSE and entries > size:
            raise ValueError("an array is larger than its bytes")
        check_shape(0 if kind == _SPARSE else entries, 1)
