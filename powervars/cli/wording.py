"""Messages name Python's keywords. On the command line they name the command's options instead."""

import inspect
import re
import shlex
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from elements.core.errors import PowervarsError

Command = Callable[..., None]

# The keywords that are also arguments of a command, and whose options are spelt alike.
_ALIKE = ("allow_unstable", "at", "dt", "numeric", "start", "t0", "t_span")
# For each keyword: the argument of a command that stands for it, and that argument's option.
_OPTIONS = {
    **{keyword: (keyword, "--" + keyword.replace("_", "-")) for keyword in _ALIKE},
    # A guess, in `vary`, is the model's own value.
    **dict.fromkeys(["inputs", "params", "vary", "model.with_params"], ("settings", "--set")),
    "columns": ("columns", "--column"),
    "model.linearize()": ("linearize", "--linearize"),
    "outputs": ("signals", "--signal"),
    "tolerances": ("tolerances", "--tolerance"),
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
