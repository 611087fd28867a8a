"""A file's bytes as text."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from elements.core.errors import PowervarsError

MAX_MODEL_BYTES = 100_000_000


@contextmanager
def reading(path: Path, most: int) -> Iterator[BinaryIO]:
    try:
        if path.is_dir():
            raise PowervarsError("it is a folder. Name one of the files in it.")
        if not path.is_file():
            raise PowervarsError("there is no such file. Check the name and the working folder.")
        check_size(path.stat().st_size, most)
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise PowervarsError(f"it can't be opened ({error.strerror}).") from error


def check_size(size: int, most: int) -> None:
    if size > most:
        raise PowervarsError(f"it holds more than the limit of {most // 10**6} MB. Split it.")


def as_utf8(content: bytes) -> bytes:
    """Text stays bytes here, because on a large table each copy costs nearly as much as the parsing."""
    from charset_normalizer import from_bytes

    # LTspice writes UTF-16 with no byte order mark, which would also pass for UTF-8.
    encodings = ["utf_16", "utf_16_le"] if b"\0" in content[:4] else ["utf_8", "utf_16", "cp1252"]
    # Numbers are no language, so the scores for prose are set aside: what is valid UTF-8 is UTF-8.
    matches = from_bytes(content, cp_isolation=encodings, threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match and (match.encoding != "utf_8" or match.bom):
        content = str(match).encode()
    if match is None or b"\0" in content:
        raise PowervarsError("it is not UTF-8, UTF-16 or Windows text. Save it as plain text.")
    return content


def read_text(path: Path) -> str:
    """The text of a model file or a netlist, with plain line ends."""
    try:
        with reading(path, MAX_MODEL_BYTES) as file:
            text = as_utf8(file.read()).decode()
    except PowervarsError as error:
        raise PowervarsError(f"Cannot read {path}: {error}") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")
