"""Model physical systems by their power variables: derive, simulate and check against data.

`_public.py` and `_elements.py` list the public names. Each is imported on first use, for a quick start.
"""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"


@cache
def _homes() -> dict[str, str]:
    texts = [Path(__file__).with_name(name).read_text("utf-8") for name in ("_public.py", "_elements.py")]
    imports = [line for text in texts for line in ast.parse(text).body if isinstance(line, ast.ImportFrom)]
    return {entry.name: str(line.module) for line in imports for entry in line.names if entry.name != "*"}


if TYPE_CHECKING:
    from powervars._public import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return list(_homes())
        if name not in _homes():
            raise AttributeError(f"module 'powervars' has no attribute {name!r}")
        if not hasattr(own := import_module("elements"), "__path__"):
            raise ImportError(
                f"{own.__file__} hides the package `elements`, which is part of powervars. Rename it."
            )
        from elements.core.collector import importing

        with importing():
            globals()[name] = getattr(import_module(_homes()[name]), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*_homes(), "__version__"]
