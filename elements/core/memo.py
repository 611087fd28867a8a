"""Small answers that are slow to work out, remembered between calls."""

from collections.abc import Callable
from typing import Any, TypeVar

from elements.inputs.pieces import Array

Answer = TypeVar("Answer")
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
