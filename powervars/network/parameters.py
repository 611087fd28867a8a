"""Every named value of a model, sorted into constants, inputs and values that signals modulate."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, NoReturn

import sympy as sp

from elements.base import Element, Leak, Parameter, as_expression
from elements.core.delays import delay
from elements.core.errors import PowervarsError, UnknownName, listing, nearest, unknown
from elements.core.expressions import FUNCTIONS, der, lookups_in, renamed, symbol_names, t
from elements.core.lookup import Lookup
from elements.core.lookup_table import LookupTable
from elements.core.rounding import with_nudged_floors
from elements.core.switching import lowered
from elements.core.units import TEMPERATURE_DIFFERENCE, read_unit, si_equivalent
from elements.core.values import evaluate, unit_of
from elements.inputs.shapes import Waveform
from elements.inputs.sources import Input, as_input, without_smooth_rates
from powervars.network.misreadings import check_prefix, check_sum, check_turns
from powervars.network.parts import Part, Scope

# What to write for the names that textbooks use without defining them.
_UNDEFINED = {
    "e": " For a power of e, write exp(...).",
    "s": " A value is a function of the time t, and not of s: for a step, give pv.Step.",
    "g": " For gravity, declare model.parameter('g', 9.81).",
}
_UNDEFINED_CALLS = {
    **dict.fromkeys(("u", "step", "heaviside"), "For a step, write (t >= 0), or give pv.Step."),
    **dict.fromkeys(("delta", "dirac", "impulse"), "For an impulse, give pv.Impulse(area)."),
}


class Setting(NamedTuple):
    """The values for one run. A constant or an input that has none is absent."""

    numbers: dict[str, float]
    inputs: dict[str, Input]
    zeros: frozenset[str]
    # The units that came with this run's values, for parameters that have none of their own.
    units: Mapping[str, str] = {}


class ReadOnlyValues(dict[str, float | None]):
    """A model's values. Writing to them would change nothing in the model, so it is refused."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise PowervarsError(
            "model.params cannot be changed. Use model = model.with_params({name: value}), or "
            "simulate(params={name: value}). For a dict of your own, use model.params.copy()."
        )

    __setitem__ = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Parameters:
    """`given` holds what each name was given as: a number in SI, an expression, an Input or None.

    - `definitions` are the constants given by an expression of others, each after those that it reads.
    - `inputs` are the sources' values, and any other values that vary with time alone.
    - `tables` are the constants that are called, as in "ocv(soc)". Each one's number is an `Interpolant`.
    - `modulated` are the values that read a signal.
    """

    def __init__(self, scopes: list[Scope], parts: Mapping[str, Part]) -> None:
        self.specs: dict[str, Parameter] = {}
        self.given: dict[str, Any] = {}
        self.sources: set[str] = set()
        self._signals = {scope.prefix + name for scope in scopes for name in scope.network.outputs}
        # The leaks that were given no value.
        self.default_leaks: set[str] = set()
        self._parts = parts
        # Values as they were typed, and where.
        self._typed: dict[str, tuple[Any, Scope]] = {}
        for part in parts.values():
            self._gather(part)
        for scope in scopes:
            for name, declared in scope.network.parameters.items():
                self.specs[scope.prefix + name], value = declared.spec()
                self._give(scope.prefix + name, value, scope)
        for part in parts.values():
            self._admit(map(part.scope.name, part.foreign_names()))
        for value in list(self.given.values()):
            self._admit(names_in(value))
        for scope in scopes:
            self._override(scope.network.overrides, scope, scope)
            if scope.subsystem and scope.outer:
                self._override(scope.subsystem.params, scope, scope.outer)
        self._classify()
        for name, value in self.given.items():
            check_turns(name, value, self.specs)
            if name not in self.tables and isinstance(value, sp.Expr):
                self.check_calls(value, name)
            self.check_temperatures(name, value, self.specs[name].unit)
        for name, (typed, scope) in self._typed.items():
            check_prefix(name, typed, scope, self.specs)
        self.checked = [part for part in parts.values() if type(part.element).check is not Element.check]
        self._numbers = {
            n: v for n, v in self.given.items() if isinstance(v, float) and n not in self.sources
        }
        self._inputs = {n: as_input(self.given[n], None, n) for n in self.inputs if self.given[n] is not None}
        self._fixed_tables = {
            name: table.interpolant(name, {})
            for name, table in self.given.items()
            if isinstance(table, LookupTable) and not table.formulas
        }
        self.nominal = self._completed({}, {})

    def _gather(self, part: Part) -> None:
        element = part.element
        borrowed = part.scope.borrowed(element)
        for key, spec in element.specs.items():
            if key in borrowed:
                continue
            name, value = part.parameters[key], element.values[key]
            between_nodes = (
                spec.unit == "K" and key in element.inputs and "0" not in (part.nodes or [("0",)])[0]
            )
            if between_nodes or "{" in (spec.unit or ""):
                spec = replace(spec, unit=TEMPERATURE_DIFFERENCE if between_nodes else part.unit(spec.unit))
                value = spec.read(element.given.get(key, spec.default), name)
            self.specs[name] = spec
            if isinstance(spec, Leak) and element.given.get(key) is None:
                self.default_leaks.add(name)
            if isinstance(typed := element.given.get(key), str):
                self._typed[name] = typed, part.scope
            self.given[name] = self._scoped(name, value, part.scope)
        for key, formula in element.derived.items():
            self.specs[part.parameters[key]] = Parameter(part.unit(element.units.get(key)))
            self.given[part.parameters[key]] = renamed(as_expression(formula), part.parameters)
        self.sources.update(part.parameters[key] for key in element.inputs)

    def _give(self, name: str, value: Any, scope: Scope) -> None:
        self._typed[name] = value, scope
        self.default_leaks.discard(name)
        self.given[name] = self._scoped(name, self.specs[name].read(value, name), scope)
        if self.specs[name].unit is None and (unit := _unit_in(value)):
            self.specs[name] = replace(self.specs[name], unit=unit)

    def _scoped(self, name: str, value: Any, scope: Scope) -> Any:
        if value is None or isinstance(value, float):
            return value
        if isinstance(value, LookupTable):
            return value.substituted(scope.renaming(value.parameters))
        if not isinstance(value, sp.Expr):
            made = as_input(value, self.specs[name].unit, name)
            return made.substituted(scope.renaming(made.parameters)) if scope.outer else made
        value = scope.expression(value)
        return None if value.is_Symbol and value.name == name else value

    def _admit(self, names: Iterable[str]) -> None:
        """A plain name that nothing defines is a parameter that has no value yet."""
        for name in names:
            if not (name in self.specs or name in self._signals or "." in name or "(" in name):
                if name in self._parts:
                    raise PowervarsError(
                        f"{name} is an element, not a value. Name a signal, such as '{name}.across'."
                    )
                self.specs[name], self.given[name] = Parameter(), None

    def _override(self, values: Mapping[str, Any], target: Scope, context: Scope) -> None:
        for local, value in values.items():
            name = target.prefix + local
            if name not in self.specs and target.outer and target.name(local) in self.specs:
                raise PowervarsError(
                    f"{target.prefix[:-1]} does not declare {local!r}, so it shares it with the model around "
                    "it. To give it a value of its own, declare it in the inner model with "
                    f"parameter({local!r})."
                )
            self.require(name)
            self._give(name, value, context)
            self._admit(names_in(self.given[name]))

    def _classify(self) -> None:
        reads = {
            name: names_in(value)
            for name, value in self.given.items()
            if isinstance(value, sp.Expr | Input | LookupTable)
        }
        try:
            order = [name for name in TopologicalSorter(reads).static_order() if name in reads]
        except CycleError as error:
            raise PowervarsError(
                f"The values of {listing(error.args[1])} are defined in a circle. Give one of them a number."
            ) from None
        self.definitions: dict[str, sp.Expr] = {}
        self.modulated: dict[str, sp.Expr] = {}
        self.tables: dict[str, LookupTable] = {}
        # The definitions and the tables, each after those that it reads, with their names.
        self.computed: dict[str, list[str]] = {}
        varying = set(self.sources)
        for name in order:
            value = self.given[name]
            moving = [other for other in reads[name] if other in varying or other not in self.specs]
            if isinstance(value, sp.Symbol):
                value = self.tables.get(value.name, value)
            if isinstance(value, LookupTable):
                if name in varying:
                    raise PowervarsError(f"{name} is given a table. Call one instead, as in 'profile(t)'.")
                if moving or "t" in reads[name]:
                    raise PowervarsError(
                        f"{name}: a table's entries must be constant. Use a table of two signals."
                    )
                self.tables[name], self.computed[name] = value, reads[name]
                continue
            if moving and isinstance(value, Input):
                raise PowervarsError(
                    f"{name}: a waveform's fields must be constant, but {moving[0]} is not. "
                    "Write the value as an expression in t instead."
                )
            if not moving and isinstance(value, sp.Expr) and value.has(der):
                value = self.given[name] = without_smooth_rates(value)
            if moving or (isinstance(value, sp.Expr) and _is_part_of_equations(value)):
                self.modulated[name] = value
            elif name not in varying and isinstance(value, sp.Expr) and not value.has(t):
                self.definitions[name], self.computed[name] = with_nudged_floors(lowered(value)), reads[name]
                continue
            varying.add(name)
        self.inputs = tuple(name for name in self.given if name in varying and name not in self.modulated)
        self.varying = frozenset(varying)

    def _cure_for_call(self, name: str, owner: str) -> str:
        declare = "Declare a table of a signal with model.table('curve', points, values), and give its name."
        if isinstance(self.given[name], Waveform | Input):
            return f"A waveform, such as a pv.Table, is a function of time. {declare}"
        return declare if name.startswith(f"{owner}.") else "Write products with '*'."

    def check_calls(self, expression: sp.Expr, owner: str) -> None:
        """Refuse a call of what is no table, and a table that is not called."""
        for call in lookups_in(expression):
            if (table := self.tables.get(name := call.table.name)) is None:
                if self.given.get(name) is not None:
                    raise PowervarsError(
                        f"{owner}: {name} is not a table. {self._cure_for_call(name, owner)}"
                    )
                if cure := _UNDEFINED_CALLS.get(name.lower()):
                    raise PowervarsError(f"{owner}: there is no function or table {name!r}. {cure}")
                raise unknown("function or table", name, [*self.tables, *FUNCTIONS], owner)
            if len(call.signals) != len(table.axes):
                needed = "one signal" if len(table.axes) == 1 else "two signals"
                raise PowervarsError(f"{owner}: the table {name} takes {needed}, not {len(call.signals)}.")
        if self.tables and not self.tables.keys().isdisjoint(symbol_names(expression)):
            bare = symbol_names(expression.replace(Lookup, lambda _, *rest: sp.Function("call")(*rest)))
            for name in sorted(bare & self.tables.keys()):
                raise PowervarsError(f"{owner}: {name} is a table, not a number. Call it, as in '{name}(x)'.")

    def check_temperatures(self, owner: str, value: Any, unit: str | None) -> None:
        """Refuse a value for a place in `unit` that adds up temperatures which were given in degC."""
        if isinstance(value, float) or unit not in ("K", None) or len(names := names_in(value)) < 2:
            return
        units = {name: unit_of(self._typed[name][0]) for name in names if name in self._typed}
        celsius = [name for name, own in units.items() if own and read_unit(own).offset]
        if len(celsius) > 1:
            kelvin = [name for name in names if name not in self.specs or self.specs[name].unit == "K"]
            formula = value.expression() if isinstance(value, Input) else value
            check_sum(formula, celsius, kelvin, unit == "K" and owner in self.sources, owner)

    def levels(self) -> dict[str, float | None]:
        """The value of each constant and of each source that is given as a number, or None if it has none."""
        return {
            name: self.nominal.numbers.get(name, given if isinstance(given, float) else None)
            for name, given in self.given.items()
            if name not in self.tables and (name not in self.varying or isinstance(given, float | None))
        }

    def is_constant(self, name: str) -> bool:
        return name in self.specs and name not in self.varying

    def setpoints(self) -> list[str]:
        """The constants that are only added to signals, as r is in "kp*(r - m.position)"."""
        values = self.modulated.values()
        taken = {name for part in self._parts.values() for name in part.parameters.values()}
        taken.update(self.definitions, self.tables, *self.computed.values())
        return [
            name
            for name in sorted({name for value in values for name in names_in(value)} - taken)
            if self.is_constant(name)
            and all(
                symbol.name != name and self.is_constant(symbol.name)
                for value in values
                for symbol in value.diff(sp.Symbol(name)).free_symbols
            )
            and any(self._is_compared(name, each) for value in values for each in value.atoms(sp.Add))
        ]

    def _is_compared(self, name: str, total: sp.Expr) -> bool:
        """Whether it is a term of a sum, alone or with a signal's own gain. In a weight m*g it is not."""
        gains = [term / sp.Symbol(name) for term in total.args if name in names_in(term)]
        shared = (term / gain for gain in gains for term in total.args if name not in names_in(term))
        return any(gain.is_number for gain in gains) or any(
            not any(map(self.is_constant, names_in(rest))) for rest in shared
        )

    def offsets(self) -> set[str]:
        """The setpoints that no controller reads. Each may as well be a free length or a bias."""
        read = (n for part in self._parts.values() if not part.nodes for n in part.parameters.values())
        return set(self.setpoints()).difference(*(names_in(self.modulated.get(n, 0.0)) for n in read))

    def affected_by(self, names: Iterable[str]) -> set[str]:
        """These names, and the constants that are computed from them."""
        affected = set(names)
        for name, reads in self.computed.items():  # In topological order.
            if affected.intersection(reads):
                affected.add(name)
        return affected

    def reads_signals(self, value: sp.Expr) -> bool:
        """Whether a value would be modulated, and so be part of the equations."""
        names = names_in(value)
        moving = any(
            n in self.varying or n in self._signals or "." in n or "(" in n
            for n in names
            if not self.is_constant(n)
        )
        return moving or _is_part_of_equations(value)

    def require(self, name: str) -> Parameter:
        if name not in self.specs:
            raise unknown("parameter", name, self.specs)
        return self.specs[name]

    def no_input(self, name: str, kind: str = "input") -> UnknownName:
        """The error for a name that is no input. It may be a controller that has no setpoint."""
        owner = str(name).removesuffix(".setpoint")
        values = self._parts[owner].parameters.values() if owner in self._parts else ()
        if owner not in self.specs and (key := next((n for n in values if n in self.modulated), None)):
            for target in sorted(set(self.setpoints()).intersection(names_in(self.given[key]))):
                return UnknownName(f"The setpoint of {owner} is {target!r}. Take that as the {kind}.")
            return UnknownName(
                f"{owner} has no {kind} of its own, since {key} reads signals. To give it a setpoint, write "
                f"'{sp.Symbol('target') + self.given[key]}' there, and take 'target' as the {kind}."
            )
        return unknown(kind, name, self.inputs)

    def setting(
        self, params: Mapping[str, Any] | None = None, inputs: Mapping[str, Any] | None = None
    ) -> Setting:
        """The model's values, with these overrides."""
        if not params and not inputs:
            return self.nominal
        numbers: dict[str, float] = {}
        signals: dict[str, Input] = {}
        units: dict[str, str] = {}
        params, inputs = as_mapping(params, "params"), as_mapping(inputs, "inputs")
        for name in inputs:
            if name not in self.inputs and name not in self.modulated:
                raise self.no_input(name)
        for name, given in (params | inputs).items():
            spec = self.require(name)
            value = spec.read(given, name)
            if spec.unit is None and not isinstance(given, float) and (unit := _unit_in(given)):
                units[name] = unit
            if name in self.tables or isinstance(value, LookupTable):
                numbers[name] = self._other_table(name, value)
            elif name not in self.varying and isinstance(value, float):
                numbers[name] = value
            elif name in self.varying and name not in self.modulated and value is not None:
                signals[name] = as_input(value, spec.unit, name)
                stated = signals[name] if isinstance(value, Waveform) else value
                check_turns(name, stated, self.specs)
                self.check_temperatures(name, stated, spec.unit)
            else:
                raise PowervarsError(
                    f"{name} cannot take {str(given)[:60]!r} for one run, "
                    "because that changes the equations. "
                    f"Use model.with_params({{{name!r}: ...}})."
                )
        return self._completed(numbers, signals, units)

    def _other_table(self, name: str, table: Any) -> Any:
        alike = name in self.tables and isinstance(table, LookupTable) and not table.formulas
        if not alike or len(table.axes) != len(self.tables[name].axes):
            raise PowervarsError(
                f"{name}: for one run, a table can be replaced only by a pv.LookupTable of numbers, with as "
                "many signals. To sweep or fit an entry, give it a parameter's name in the table."
            )
        return table.interpolant(name, {})

    def _completed(
        self, fixed: dict[str, float], signals: dict[str, Input], units: Mapping[str, str] = {}
    ) -> Setting:
        numbers = self._numbers | fixed
        for name, reads in self.computed.items():
            if name in fixed:
                continue
            if name in self.tables:
                if numbers.keys() >= set(reads):
                    numbers[name] = self._table(name, numbers)
                continue
            try:
                numbers[name] = number = evaluate(self.definitions[name], numbers)
            except KeyError:
                continue
            except PowervarsError as error:
                raise PowervarsError(f"{name} = {self.given[name]}: {error}") from None
            if not math.isfinite(number):
                raise PowervarsError(
                    f"{name} = {self.given[name]} has no finite value. Check the values in it."
                )
            self.specs[name].check(number, f"{name} = {self.given[name]}" if number < 0 else name)
        for part in self.checked:
            own = {
                key: numbers[name]
                for key, name in part.parameters.items()
                if name in numbers and name not in self.tables
            }
            part.element.check(own)
        zeros = frozenset([name for name, number in numbers.items() if number == 0.0])
        return Setting(numbers, self._inputs | signals, zeros, units)

    def _table(self, name: str, numbers: Mapping[str, float]) -> Any:
        if isinstance(given := self.given[name], sp.Symbol):
            return numbers[given.name]
        return self._fixed_tables.get(name) or given.interpolant(name, numbers)

    def missing(self, names: Iterable[str], setting: Setting) -> PowervarsError:
        """The error for those of `names` that have no value, traced to the names at fault."""
        absent = [name for name in names if name not in setting.numbers and name not in setting.inputs]
        for name in absent:
            reads = names_in(self.given.get(name))
            absent += [other for other in reads if other not in setting.numbers and other not in absent]
        roots = [name for name in absent if self.given.get(name) is None]
        near = nearest(roots[0], list(setting.numbers))
        return PowervarsError(
            f"No value is given for {listing(roots)}. Give one in the model, or for this call with "
            f"params={{{roots[0]!r}: ...}}."
            + (f" Or did you mean {near}?" if near else "")
            + _UNDEFINED.get(roots[0], "")
        )


def _is_part_of_equations(value: sp.Expr) -> bool:
    """A delay, or a table in time, is so even if it reads no signal."""
    return bool(value.has(delay) or (lookups_in(value) and value.has(t)))


def _unit_in(value: Any) -> str | None:
    if isinstance(value, LookupTable):
        return value.units[-1]
    if isinstance(value, Waveform):
        value = getattr(value, "height", getattr(value, "amplitude", None))
    unit = unit_of(value)
    return unit and si_equivalent(unit)


def names_in(value: Any) -> list[str]:
    """The parameters and signals that a given value reads."""
    if isinstance(value, sp.Expr):
        return sorted(symbol.name for symbol in value.free_symbols if symbol != t)
    return list(value.parameters) if isinstance(value, Input | LookupTable) else []


def as_mapping(values: Mapping[str, Any] | None, argument: str) -> dict[str, Any]:
    if values is None:
        return {}
    if not hasattr(values, "items"):
        raise PowervarsError(f"{argument} must be a dict by name, such as {argument}={{'name': 2}}.")
    return {str(name): value for name, value in values.items()}
