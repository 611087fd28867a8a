"""The unit that a value was written in, which is the one to show it and to save it in."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from elements.core.units import conversion
from elements.core.values import unit_of
from powervars.network.parts import Scope
from powervars.solve.model import CompiledModel


class Written(NamedTuple):
    """The model's own number is `scale` times the number in `unit`, plus `zero`."""

    unit: str | None
    scale: float = 1.0
    zero: float = 0.0
    # Whether the user wrote this unit.
    stated: bool = False

    def number(self, own: float) -> float:
        return (own - self.zero) / self.scale

    def value(self, own: float) -> float | str:
        """As a model takes it."""
        return f"{float(self.number(own))!r} {self.unit}" if self.stated else own


def written(values: Iterable[Any], own_unit: str | None) -> Written:
    """The unit of the first of `values` that has one, or else the model's own."""
    units = (unit for value in values if (unit := unit_of(value)))
    if (unit := next(units, None)) in (None, own_unit):
        return Written(own_unit, stated=unit is not None)
    scale, zero = conversion(str(unit), own_unit)
    own_scale, own_zero = conversion(own_unit, None) if own_unit else (1.0, 0.0)
    return Written(unit, scale / own_scale, (zero - own_zero) / own_scale, True)


def written_parameter(compiled: CompiledModel, name: str, *newer: Any) -> Written:
    """`newer` are values that the caller has given it since."""
    return written([*newer, *_statements(compiled, name)], compiled.flat.parameters.specs[name].unit)


def _statements(compiled: CompiledModel, name: str) -> Iterator[Any]:
    """All that a parameter was given as, from the outermost override in."""
    for scope in Scope(compiled.network).nested():
        if name.startswith(scope.prefix):
            local = name.removeprefix(scope.prefix)
            yield scope.subsystem and scope.subsystem.params.get(local)
            yield scope.network.overrides.get(local)
            if local in scope.network.parameters:
                yield scope.network.parameters[local].spec()[1]
    for part in compiled.flat.parts.values():
        yield from (part.element.given.get(key) for key, own in part.parameters.items() if own == name)
