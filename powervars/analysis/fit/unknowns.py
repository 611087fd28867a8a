"""What a fit may change: parameters, sources' levels, initial values and sensor offsets."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

import numpy as np

from elements.core.errors import PowervarsError, unknown
from elements.core.units import conversion
from elements.core.values import read_number, split_quantity
from powervars.analysis.fit.experiments import Experiment
from powervars.analysis.fit.matching import is_signal
from powervars.analysis.fit.transient import TimeSeries
from powervars.analysis.written import Written, written, written_parameter
from powervars.network.parameters import as_mapping
from powervars.solve.initial.conditions import read_initial_conditions

E = TypeVar("E", bound=Experiment)
MAX_UNKNOWNS = 500
_OFFSET = re.compile(r"offset\((.+)\)")
_IN_TABLE = re.compile(r"(.+)@(\d{1,6})")


class UnknownKind(StrEnum):
    """Each value is the field of an Experiment that holds that kind."""

    PARAMETER = "params"
    SOURCE = "inputs"
    INITIAL = "initial"
    OFFSET = "offsets"

    @property
    def in_model(self) -> bool:
        """Whether it is one of the model's `params`, which are in SI."""
        return self in (UnknownKind.PARAMETER, UnknownKind.SOURCE)


class Unknown(NamedTuple):
    """`name` is the caller's, and `target` the model's. `table` is None if all the tables share it."""

    name: str
    target: str
    kind: UnknownKind
    table: int | None
    unit: str | None
    guess: float = math.nan
    low: float = -math.inf
    high: float = math.inf
    written: Written = Written(None)
    # Whether it is a difference, for which a unit's zero, as in degC, does not count.
    relative: bool = False
    # Whether the guess is a bare number that seems to be meant in the written unit.
    misread: bool = False


def read_unknowns(experiments: Sequence[Experiment], vary: Any, bounds: Any = None) -> list[Unknown]:
    names = [vary] if isinstance(vary, str) else list(vary) if isinstance(vary, Iterable) else []
    if not 0 < len(names) <= MAX_UNKNOWNS or not all(isinstance(name, str) for name in names):
        raise PowervarsError(
            f"vary takes from 1 to {MAX_UNKNOWNS} names, as ['b'], or names with guesses, as {{'b': 2e-3}}."
        )
    guesses, limits = vary if isinstance(vary, Mapping) else {}, as_mapping(bounds, "bounds")
    for name in limits.keys() - set(names):
        raise unknown("varied value named", name, names, "bounds")
    found = [_bounded(_identify(experiments, name), limits.get(name)) for name in dict.fromkeys(names)]
    for place, each in enumerate(found):
        if guesses.get(each.name) is not None:
            found[place] = each = each._replace(guess=_number(each, guesses[each.name], "The guess for"))
            if not each.low <= each.guess <= each.high:
                raise PowervarsError(
                    f"The guess for {each.name}, {each.guess:g}, lies outside its range, {each.low:g} to "
                    f"{each.high:g}. Give one inside it."
                )
    # The model's initial values may depend on its parameters, so those are settled first.
    for place in sorted(range(len(found)), key=lambda place: found[place].kind is UnknownKind.INITIAL):
        if math.isnan((each := found[place]).guess):
            found[place] = each._replace(guess=_own_guess(experiments, each, found))
    found = [_as_written(experiments[each.table or 0], each, guesses.get(each.name)) for each in found]
    parts = experiments[0].derivation.parts
    return [_passive(each, limits.get(each.name)) if each.target in parts else each for each in found]


def _as_written(experiment: Experiment, each: Unknown, guess: Any) -> Unknown:
    derivation, name = experiment.derivation, each.target
    flat = experiment.compiled.flat
    if not each.kind.in_model:
        values = [guess]
        if each.kind is UnknownKind.INITIAL:
            values += [table.get(name) for table in (experiment.initial, flat.initial, flat.element_initial)]
            if store := derivation.by_shown_name.get(name):
                values.append(flat.element_initial.get(store.origin))
        found = written(values, each.unit)
        return each._replace(written=found._replace(zero=0.0) if each.relative else found)
    found = written_parameter(experiment.compiled, name, guess, _given(experiment, name))
    level, bare = flat.parameters.levels().get(name), split_quantity(guess) == (each.guess, None)
    if bare and level and each.guess / level > 0 and (shown := found.number(level)) / level > 0:
        each = each._replace(misread=abs(math.log(each.guess / shown)) < abs(math.log(each.guess / level)))
    return each._replace(written=found)


def _passive(each: Unknown, pair: Any) -> Unknown:
    """An element's value, such as a friction, stays positive unless its guess or bounds say otherwise."""
    invited = each.guess < 0 or each.high <= 0 or (pair is not None and pair[0] is not None)
    stays_positive = each.kind is UnknownKind.PARAMETER and not invited
    return each._replace(low=max(each.low, 0.0)) if stays_positive else each


def _identify(experiments: Sequence[Experiment], name: str) -> Unknown:
    derivation = experiments[0].derivation
    parameters, target, table = derivation.parameters, name, None
    if name not in parameters.specs and (match := _IN_TABLE.fullmatch(name)):
        target, table = match[1], int(match[2]) - 1
        if not 0 <= table < len(experiments):
            raise PowervarsError(
                f"{name}: there is no table {table + 1}. They count from 1 to {len(experiments)}."
            )
    having = experiments if table is None else [experiments[table]]
    if match := _OFFSET.fullmatch(target):
        measured = [signal for experiment in having for signal in experiment.measured]
        signal, *others = {each.paired[match[1]] for each in having if match[1] in each.paired} or [match[1]]
        if others or signal not in measured:
            raise unknown("measured signal", match[1], measured, name)
        unit = experiments[0].scales[signal].unit
        return Unknown(name, signal, UnknownKind.OFFSET, table, unit, relative=True)
    if target in parameters.tables:
        raise PowervarsError(
            f"{target} is a table. To fit its entries, give them names in it, and vary those."
        )
    if target in parameters.specs:
        if any(target == each.axis.swept for each in having):
            raise PowervarsError(f"The data sweeps {target}, so it cannot be fitted. Leave it out of vary.")
        stepped = (each.derivation.parameters.affected_by(each.stepped) for each in having if each.stepped)
        if table is None and len(having) > 1 and any(target in names for names in stepped):
            raise PowervarsError(
                f"The data steps {target} from run to run, so no one value fits. Leave it out of vary, or "
                f"fit it for each run, as in '{target}@1'."
            )
        if target in parameters.varying and not all(_is_level(each, target) for each in having):
            raise PowervarsError(
                f"{target} is not constant, so it cannot be fitted. Vary a parameter inside its value, "
                "such as A in Sine('A', 50)."
            )
        spec = parameters.specs[target]
        kind = UnknownKind.SOURCE if target in parameters.varying else UnknownKind.PARAMETER
        low = -math.inf if spec.minimum is None else spec.minimum
        high = math.inf if spec.maximum is None else spec.maximum
        return Unknown(name, target, kind, table, spec.unit, low=low, high=high)
    if is_signal(derivation, target):
        if not any(isinstance(each, TimeSeries) for each in having):
            raise PowervarsError(
                f"Only data against time shows the initial value of {target}. Leave it out of vary."
            )
        unit, relative = derivation.unit(target)[0], derivation.is_difference(target)
        return Unknown(name, target, UnknownKind.INITIAL, table, unit, relative=relative)
    known = [*parameters.levels(), *(store.shown for store in derivation.states)]
    known += [f"offset({signal})" for signal in experiments[0].scales]
    raise unknown("parameter, initial value or offset", target, known, "vary")


def _given(experiment: Experiment, name: str) -> Any:
    parameters = experiment.derivation.parameters
    return (experiment.params | experiment.inputs).get(name, parameters.given[name])


def _is_level(experiment: Experiment, name: str) -> bool:
    given = _given(experiment, name)
    return name not in experiment.driven and (given is None or split_quantity(given) is not None)


def _number(each: Unknown, value: Any, role: str) -> float:
    """A bare number is in the unknown's own unit."""
    owner, (number, unit) = f"{role} {each.name}", split_quantity(value) or (None, None)
    checked = read_number(value, each.unit, owner)
    if number is None or unit is None or each.unit is None or each.kind.in_model:
        return checked
    (scale, zero), (own_scale, own_zero) = conversion(unit, None), conversion(each.unit, None)
    return (number * scale + (0.0 if each.relative else zero - own_zero)) / own_scale


def _bounded(each: Unknown, pair: Any) -> Unknown:
    if pair is None:
        return each
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise PowervarsError(f"The bounds of {each.name} must be a pair (low, high). Either may be None.")
    low, high = (
        end
        if given is None or (isinstance(given, float) and given == end)
        else _number(each, given, "A bound of")
        for given, end in zip(pair, (-math.inf, math.inf))
    )
    low, high = max(low, each.low), min(high, each.high)
    if low >= high:
        raise PowervarsError(
            f"The bounds of {each.name} leave it no room: from {low:g} to {high:g}. "
            "Widen them, or leave it out of vary."
        )
    return each._replace(low=low, high=high)


def _own_guess(experiments: Sequence[Experiment], each: Unknown, unknowns: list[Unknown]) -> float:
    """The model's value, brought within the bounds, or else the middle of the bounds."""
    table = each.table or 0
    experiment, value = experiments[table], None
    if each.kind is UnknownKind.OFFSET:
        value = experiment.offsets.get(each.target, 0.0)
    elif each.kind is UnknownKind.INITIAL:
        known = [other for other in unknowns if not math.isnan(other.guess)]
        table, timed = next(
            (n, e) for n, e in enumerate(experiments) if n >= table and isinstance(e, TimeSeries)
        )
        settled = applied(cleared(timed, table, known), table, known, [other.guess for other in known])
        # The guesses may reach the inputs, so those that they affect are not the prepared ones.
        value = settled.prepare([other.target for other in known]).starting_value(each.target)
    elif each.kind is UnknownKind.PARAMETER:
        value = experiment.derivation.parameters.setting(experiment.params).numbers.get(each.target)
    elif (given := _given(experiment, each.target)) is not None:
        value = _number(each, given, "The value of")
    if value is not None:
        return min(max(value, each.low), each.high)
    if math.isinf(each.high - each.low):
        raise PowervarsError(
            f"{each.name} has no value for the fit to start from. Give a rough guess, as "
            f"vary={{{each.name!r}: ...}}, or both its bounds."
        )
    return math.sqrt(each.low * each.high) if each.low > 0 else (each.low + each.high) / 2


def cleared(experiment: E, table: int, unknowns: Sequence[Unknown]) -> E:
    """An experiment without the initial values that the unknowns replace."""
    own = [
        each.target for each in unknowns if each.kind is UnknownKind.INITIAL and each.table in (None, table)
    ]
    return replace(experiment, initial=other_initial(experiment, experiment.initial, own))


def other_initial(experiment: Experiment, initial: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Those of `initial` that are not one of `names` in other words, as K.torque is K.angle."""
    derivation = experiment.derivation
    numbers = dict.fromkeys(derivation.parameters.specs, 1.0)
    numbers |= {n: x for n, x in derivation.parameters.nominal.numbers.items() if not isinstance(x, float)}

    def independent(old: str, new: str) -> bool:
        try:
            read_initial_conditions(experiment.compiled.flat, derivation, numbers, {old: 0.0, new: 1.0})
        except PowervarsError as error:
            return isinstance(error, KeyError)
        return True

    return {old: value for old, value in initial.items() if all(independent(old, new) for new in names)}


def applied(experiment: E, table: int, unknowns: Iterable[Unknown], values: Iterable[Any]) -> E:
    """An experiment with these values. One that is a table's own wins over one that all share."""
    homes: dict[str, Any] = {}
    for each, value in zip(unknowns, values):
        home = homes.setdefault(each.kind, {})
        if each.table == table or (each.table is None and each.target not in home):
            home[each.target] = value
    for kind, home in homes.items():
        homes[kind] = getattr(experiment, kind) | home
    return replace(experiment, **homes)
