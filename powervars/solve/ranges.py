"""See that no signal leaves a table."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import sympy as sp

from elements.core.errors import SimulationError
from elements.core.expressions import lookups_in
from elements.core.switching import Select, raised
from elements.inputs.pieces import Array
from powervars.derive.lookups import ranges, reading_tables
from powervars.solve.evaluator import Evaluator
from powervars.solve.samples import Samples


def _complaint(limit: sp.Expr, evaluator: Evaluator, value: Callable[[sp.Expr], float]) -> str:
    name, axis, signal = (limit.args[1] if isinstance(limit, Select) else limit).args
    table: Any = evaluator.numbers[name.name]
    return str(table.complaint(int(axis), raised(signal), value(signal)))


def _at_row(samples: Samples, limit: sp.Expr, row: int) -> str:
    complaint = _complaint(limit, samples.evaluator, lambda signal: samples.signals([signal])[0][row])
    return f"At t = {samples.t[row]:.6g} s, {complaint}"


def require_in_range(evaluator: Evaluator, t: float, x: Array, relations: Array, when: str) -> None:
    """The laws' tables at one point."""

    def value(expression: sp.Expr) -> float:
        return float(evaluator.at([expression], t, x, relations)[0])

    limits = [limit for formula, _ in reading_tables(evaluator.system) for limit in ranges(formula)]
    for limit, excess in zip(limits, evaluator.at(limits, t, x, relations)):
        if excess > 0:
            raise SimulationError(f"{when}, {_complaint(limit, evaluator, value)}")


def check_limits(samples: Samples) -> Samples:
    """A run that a table's range has stopped is a failure."""
    system = samples.evaluator.system
    if not system.limits:
        return samples
    for row, column in np.argwhere(samples.relations[:, system.limits])[:1].tolist():
        limit = system.conditions[system.limits[column]].zero_crossing
        samples.fail(row + 1, _at_row(samples, limit, row))
        samples.stopped = False
    return samples


def check_signals(samples: Samples, expressions: Iterable[sp.Expr]) -> None:
    """The tables that only an output reads."""
    for limit in chain.from_iterable(map(ranges, filter(lookups_in, expressions))):
        if (outside := samples.signals([limit])[0] > 0).any():
            raise SimulationError(_at_row(samples, limit, int(outside.argmax())))
