"""Messages name Python's keywords. On the command line they name the command's options instead."""

import inspect
import re
import shlex
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from elements.core.errors import PowervarsError

Command = Callable[..., None]

# For each keyword: the argument of a command that stands for it, and that argument's option.
_OPTIONS = {
    "allow_unstable": ("allow_unstable", "--allow-unstable"),
    "at": ("at", "--at"),
    "columns": ("columns", "--column"),
    "dt": ("dt", "--dt"),
    "inputs": ("settings", "--set"),
    "model.linearize()": ("linearize", "--linearize"),
    "model.with_params": ("settings", "--set"),
    "numeric": ("numeric", "--numeric"),
    "outputs": ("signals", "--signal"),
    "params": ("settings", "--set"),
    "start": ("start", "--start"),
    "t0": ("t0", "--t0"),
    "t_span": ("t_span", "--t-span"),
    "tolerances": ("tolerances", "--tolerance"),
    # A guess is the model's own value.
    "vary": ("settings", "--set"),
}
_VALUE = r"'[^']*'|\.\.\.|True|False|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_ARGUMENT = re.compile(
    rf"(?<= )(?:(?P<method>model\.\w+(?:\(\))?)(?![\w(])"
    rf"|(?P<key>\w+)=(?:\{{'(?P<name>[^']*)': (?P<entry>{_VALUE})\}}|\[?(?P<value>{_VALUE})\]?|(?![^\s.,])))"
)


def reworded(message: object, command: Command) -> str:
    offered = inspect.signature(command).parameters
    return respelt(message, {key: option for key, (name, option) in _OPTIONS.items() if name in offered})


def respelt(message: object, options: Mapping[str, str]) -> str:
    """`options` gives what to write for each keyword. One that ends in = is joined to its value."""

    def spell(match: re.Match[str]) -> str:
        option = options.get(match["method"] or match["key"])
        if option is None or re.search(r"--\w+ $", match.string[: match.start()]):
            return match[0]
        value = (match["entry"] or match["value"] or "").strip("'")
        if option.endswith("="):
            return option + (f"{match['name']}:{value}" if match["name"] else value)
        if match["name"]:
            value = f"{match['name']}={value}"
        return option if value in ("", "True") else f"{option} {shlex.quote(value)}"

    return _ARGUMENT.sub(spell, str(message))


def with_reworded_errors(command: Command) -> Command:
    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            command(**arguments)
        except PowervarsError as error:
            raise type(error)(reworded(error, command)) from None

    return run
