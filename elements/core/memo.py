"""Small answers that are slow to work out, remembered between calls, or in the user's cache folder."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from elements.core.errors import PowervarsError
from elements.core.files import write_text
from elements.inputs.pieces import Array

Answer = TypeVar("Answer")
MOST_ENTRIES = 2000
LONGEST_REMEMBERED = 100_000


def remembering_last(function: Callable[[Array], Answer]) -> Callable[[Array], Answer]:
    """For a function of a flat array that is often given the same numbers again, as the times of a run."""
    last: list[Any] = [(None, None)]

    def remembering(values: Array) -> Answer:
        if len(values) > LONGEST_REMEMBERED:
            return function(values)
        key, answer = last[0]
        if key != (content := values.tobytes()):
            last[0] = _, answer = content, function(values)
        return answer  # type: ignore[no-any-return]

    return remembering


def cache_folder() -> Path:
    home = (
        os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    )
    return Path(home, "powervars")


class Memo:
    """Entries made under another `edition` are forgotten.

    Losing the file, or failing to write it, costs only time.
    """

    def __init__(self, name: str, edition: object) -> None:
        self._path, self._edition = cache_folder() / f"{name}.json", edition
        self.entries: dict[str, Any] = {}
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self._path.read_bytes())
            if stored["edition"] == edition:
                self.entries = dict(stored["entries"])

    def remember(self, key: str, value: Any) -> None:
        if len(self.entries) < MOST_ENTRIES:
            self.entries[key] = value
            with suppress(OSError, PowervarsError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_text(self._path, json.dumps({"edition": self._edition, "entries": dict(self.entries)}))
