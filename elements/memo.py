"""Small answers that are slow to work out, remembered between runs in the user's cache folder."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from elements.errors import PowervarsError
from elements.files import write_text

MOST_ENTRIES = 2000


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
