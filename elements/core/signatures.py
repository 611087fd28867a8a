"""Give a constructor that takes any arguments the signature that `help` and `inspect` should show."""

import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any

_Argument = inspect.Parameter


def takes_anything(kind: type[Any]) -> bool:
    """Whether a class is made as (name, *arguments, **keywords), and so leaves them to its base to read."""
    arguments = inspect.signature(inspect.unwrap(kind.__init__)).parameters.values()
    named = [each.name for each in arguments if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    return len(arguments) == len(named) + 2 and {*named[1:]} <= {"name", "initial"}


def show_signature(
    kind: type[Any], required: Iterable[str], optional: Mapping[str, Any], keywords: Iterable[str]
) -> None:
    """Put a constructor with these arguments in front of the class's own. `optional` holds defaults."""
    own = vars(kind).get("__init__")

    @wraps(inspect.unwrap(kind.__init__))
    def constructor(self: Any, /, *arguments: Any, **named: Any) -> None:
        if own:
            own(self, *arguments, **named)
        else:
            super(kind, self).__init__(*arguments, **named)

    # A name such as "lambda" cannot be in a signature, and then the general one shows.
    with suppress(ValueError):
        vars(constructor)["__signature__"] = inspect.Signature(
            [_Argument(name, _Argument.POSITIONAL_OR_KEYWORD) for name in ("self", *required)]
            + [_Argument(name, _Argument.POSITIONAL_OR_KEYWORD, default=x) for name, x in optional.items()]
            + [_Argument(name, _Argument.KEYWORD_ONLY, default=None) for name in keywords]
        )
    kind.__init__ = constructor
