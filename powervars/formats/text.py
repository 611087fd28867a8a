"""A file's bytes, and those bytes as text, for every reader."""

import math
from pathlib import Path

from elements.core.errors import PowervarsError

MAX_MODEL_BYTES = 100_000_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.is_dir():
            raise PowervarsError("it is a folder. Name one of the files in it.")
        if not path.is_file():
            raise PowervarsError("there is no such file. Check the name and the working folder.")
        check_size(path.stat().st_size, limit)
        return path.read_bytes()
    except OSError as error:
        raise PowervarsError(f"it can't be opened ({error.strerror}).") from error


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise PowervarsError(f"it holds more than the limit of {limit // 10**6} MB. Split it.")


def decode(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # LTspice writes UTF-16 with no byte order mark, which would also pass for UTF-8.
    encodings = ["utf_16", "utf_16_le"] if b"\0" in content[:4] else ["utf_8", "utf_16", "cp1252"]
    # Numbers are no language, so the scores for prose are set aside: what is valid UTF-8 is UTF-8.
    matches = from_bytes(content, cp_isolation=encodings, threshold=math.inf)
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise PowervarsError("it is not UTF-8, UTF-16 or Windows text. Save it as plain text.")
    return str(match)


def read_text(path: Path) -> str:
    """The text of a model file or a netlist, with plain line ends."""
    try:
        return decode(read_bytes(path, MAX_MODEL_BYTES)).replace("\r\n", "\n").replace("\r", "\n")
    except PowervarsError as error:
        raise PowervarsError(f"Cannot read {path}: {error}") from None
