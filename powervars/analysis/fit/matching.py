"""The columns of a table, paired with a model's signals and sources and brought to their units."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing, nearest, unknown
from elements.core.units import conversion
from elements.core.values import read_number
from elements.inputs.pieces import Array
from powervars.analysis.fit.column_units import converts, is_unit_text, settle_unit
from powervars.analysis.fit.experiments import Scale, Setup
from powervars.analysis.fit.fitted_columns import (
    FittedColumn,
    fitted_unit,
    headed_unit,
    kind_of_t,
    split_heading,
)
from powervars.analysis.fit.headings import SPICE_SWEEP
from powervars.analysis.fit.records import Record, is_table, read_record
from powervars.analysis.fit.steps import stepped_values
from powervars.derive.derivation import Derivation
from powervars.derive.system import Variant
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel

_UNNAMED = re.compile(r"y1|\d")
_SPICE_CURRENT = re.compile(r"(?i)(.+)#branch|(?:i\()?@(.+)\[i\]\)?")


class Matching:
    """One table against one model. `scales` is shared with the other tables, and gains this one's signals.

    With `wanted`, the table only drives the model, and those signals are to be predicted. A column that
    states no unit has that of the `fitted` columns for the same thing.
    """

    def __init__(
        self,
        compiled: CompiledModel,
        table: Any,
        setup: Setup,
        scales: dict[str, Scale],
        wanted: Sequence[str] | None = None,
        fitted: Sequence[FittedColumn] = (),
    ) -> None:
        self.fitted = fitted
        # What each column stands for, once its unit is settled.
        self.meanings: list[FittedColumn] = []
        self.setup, self.scales, self.wanted = setup, scales, wanted
        self.params, self.inputs, self.initial, self.columns, self.offsets = (
            as_mapping(getattr(setup, key), key)
            for key in ("params", "inputs", "initial", "columns", "offsets")
        )
        compiled, self.inputs = compiled.driven_by(self.inputs)
        self.compiled, self.derivation = compiled, _derived(compiled, self.params, {})
        self.dc = list(compiled.network.studies.get("dc_sweep", ()))
        example = [*self.dc[-1:], *self.derivation.parameters.inputs, "V"][0]
        self._headed = self._pair_headings(table) if is_table(table) else {}
        fewest = 2 if wanted is None else 1
        self.record: Record = read_record(
            table, self._is_signal, self._swept, fewest, self.columns, example, kind_of_t(fitted)
        )
        if not (self.record.axis.swept or self.record.axis.is_frequency):
            self.meanings.append(FittedColumn(self.record.axis.name, "t", None))
        for column in self.columns.keys() - {self.record.axis.name, *self.record.columns}:
            raise unknown("column of data named", column, self.record.columns)
        self.columns = {**self._spice_names(), **self.columns}
        attrs = getattr(table, "attrs", {})
        self._unread = attrs.get("unread_units", {})
        self._unread_text = attrs.get("unread_text", {})
        self.notes: list[str] = []
        self.stepped = stepped_values(compiled, self.record, attrs)
        # What tells this run from the simulator's others, and the names that the file gives its values.
        self.step = attrs.get("stepped") or attrs.get("step")
        self._stated = set(attrs.get("stepped", ()) if self.stepped else ())
        self.driven: dict[str, str] = {}
        self._take_steps()
        self.compiled = compiled.with_inputs(self._driving_names())
        self.derivation = _derived(self.compiled, self.params, self.inputs)
        self.sources = self.compiled.flat.parameters.inputs

    def _pair_headings(self, table: Any) -> dict[str, str]:
        """Pair headings such as "T (degC)" as a file's would be. Return what each says of its unit."""
        known = {name: name for name in self.derivation.parameters.specs}
        known |= {each.name: each.signal for each in self.fitted if each.signal != "t"}
        headed = {}
        for position, heading in enumerate(map(str, table)):
            name, text = split_heading(heading)
            signal = self.columns.get(heading, self.columns.get(name, known.get(name)))
            if text and heading not in self.columns and not self.fitted:
                is_set = name in self.derivation.parameters.inputs or (name in known and not position)
                signal = self.columns.get(name, name if is_set or self._is_signal(name) else None)
                is_taken = any(s == signal for c, s in self.columns.items() if c != name) or signal in table
                if is_taken or not is_unit_text(text):  # such as "v (filtered)"
                    continue
            elif not self.fitted:
                continue
            if not (text and signal) or name in table or heading in known or self._is_signal(heading):
                continue
            if not (name == "T" and converts(text, "s")):
                headed[heading] = text
                self.columns = {c: s for c, s in self.columns.items() if c != name} | {heading: signal}
        return headed

    def _driving_names(self) -> set[str]:
        """What the columns stand for, if they may drive the model."""
        if self.record.axis.is_frequency:
            return set()
        columns = self.record.columns.keys() - (self._stated - self.columns.keys())
        return {str(self.columns.get(name, name)) for name in columns} - self.params.keys()

    def _take_steps(self) -> None:
        """Give the run its stepped values, unless the caller does, or a column that drives the model."""
        if not self.stepped:
            return
        names = self._driving_names()
        sources, spellings = self.compiled.with_inputs(names).flat.parameters.inputs, {*map(_loosely, names)}
        for name, value in self.stepped.items():
            if name in self.params | self.inputs or (name in sources and _loosely(name) in spellings):
                continue
            if value is None:
                raise PowervarsError(
                    f"The netlist's .dc also steps {name}, and the data does not say which value that had. "
                    f"Give it in params=, or pair a column with {name} in columns=."
                )
            if np.ndim(value):
                self.record.columns[name] = value
            else:
                self.params[name] = value

    def _is_signal(self, name: str) -> bool:
        return is_signal(self.derivation, name)

    def _swept(self, column: str) -> str | None:
        """The source or parameter that a first column stands for."""
        parameters, name = self.derivation.parameters, str(self.columns.get(column, column))
        if name in parameters.specs:
            return name
        if SPICE_SWEEP.fullmatch(name) and self.dc:
            return str(self.dc[-1])
        alike = [source for source in parameters.inputs if _loosely(source) == _loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def _spice_names(self) -> dict[str, str]:
        """The signals of columns that are spelt as SPICE does: a node's name in volts, I(R1) or V1#branch."""
        derivation, units = self.derivation, self.record.units
        names = list(self.record.columns)
        known = [f"v({node})" for node in self.compiled.flat.attached]
        known += [f"i({name})" for name in derivation.parts]
        spellings: dict[str, list[str]] = {}
        for signal in known:
            spellings.setdefault(signal.lower(), []).append(signal)
        found: dict[str, str] = {}
        for name in names:
            if current := _SPICE_CURRENT.fullmatch(name):
                spelt = f"i({current[1] or current[2]})"
            else:
                spelt = f"v({name})" if units.get(name) in ("V", "volt") else name
            meant = spellings.get(spelt.lower(), [])
            if len(meant) == 1 and name not in self.columns and name not in derivation.parameters.specs:
                found[name] = meant[0]
        if not found:
            return {}
        taken = match(derivation, names, {}) | {str(s): column for column, s in self.columns.items()}
        used, signals = set(taken.values()), list(found.values())
        return {
            name: signal
            for name, signal in found.items()
            if name not in used
            and signal not in taken
            and signals.count(signal) == 1
            and self._is_signal(signal)
        }

    def pairs(self) -> tuple[dict[str, str], dict[str, str]]:
        """The column for each source that the data drives, and for each signal that it measures."""
        names = [name for name in self.record.columns if name in self.columns or name not in self._stated]
        matched = match(self.derivation, names, {n: self.columns[n] for n in names if n in self.columns})
        # A source that the caller sets is not driven by the data.
        driven = {
            n: c for n, c in matched.items() if n in self.sources and n not in self.inputs | self.params
        }
        compared = {n: c for n, c in matched.items() if n not in self.sources and self.wanted is None}
        if not compared and self.wanted is None:
            left = [name for name in names if name not in matched.values() and name not in self.columns]
            raise nothing_to_compare(self.derivation, left, self.record.units)
        self.driven = driven
        return driven, compared

    def measured(self, compared: Mapping[str, str]) -> dict[str, Array]:
        """Each signal's column. Those that are only `wanted` are blank."""
        if self.wanted is None:
            return {name: self._measured(column, name) for name, column in compared.items()}
        names = self.wanted or [name for name in self.scales if not is_polar(name)]
        for name in (names := names or self.derivation.main_signals()):
            self.derivation.reported(name)
            self.scales.setdefault(name, Scale(self.derivation.unit(name)[0]))
        return {name: np.full(len(self.record.x), np.nan) for name in names}

    def _measured(self, column: str, name: str) -> Array:
        """A column, in the unit of the first table that has this signal."""
        derivation, units = self.derivation, self.record.units
        self._settle_unit(column, name)
        own = Scale(derivation.unit(name)[0])
        if column in units and units[column] != own.unit:
            _, to_si, zero = derivation.unit(name)
            self._conversion(column, name, own.unit)
            scale, offset = self._to_si(column, name)
            own = Scale(units[column], to_si / scale, (zero - offset) / scale)
        first, values = self.scales.setdefault(name, own), self.record.numbers(column)
        return values if own == first else (values - own.shift) / own.gain * first.gain + first.shift

    def _settle_unit(self, column: str, name: str) -> None:
        units, si_unit = self.record.units, self.derivation.si_unit(name)
        alike = [each for each in self.fitted if each.name == column]
        if not alike and (column in self._headed or self.columns.get(column, column) == column):
            alike = [each for each in self.fitted if each.signal == name]
        unit = None
        if column in self._headed and column not in units:
            like = si_unit or next((each.unit for each in alike if each.unit), None)
            unit = headed_unit(column, self._headed[column], like)
        else:
            self._read_unit(column, name)
            if column not in units and column not in self._unread:
                unit = fitted_unit(column, alike, si_unit)
        if unit:
            units[column] = unit
        if column not in units and column in self._unread_text:
            note = (
                f"The column {column!r} is taken to be in {si_unit or 'SI units'}, but the file's text "
                f"{self._unread_text[column]!r} may say otherwise. Give its unit in read_data's units=."
            )
            self.notes += [note] * (note not in self.notes)
        self.meanings.append(FittedColumn(column, name, units.get(column)))

    def _read_unit(self, column: str, name: str) -> None:
        units, unread = self.record.units, self._unread.get(column)
        if column == name and column not in units and unread in (None, column):
            return  # its brackets are part of the signal's name
        if column in units and units[column] == self.derivation.unit(name)[0]:
            return
        if unit := self._noted_unit(column, self.derivation.si_unit(name)):
            units[column] = unit

    def unit_of_response(self, column: str) -> str | None:
        """What an unread bracket says. One that touches the name, as in Re(Z), is no unit."""
        is_marked = column in self._unread or re.search(r" [(\[]", column)
        return self._noted_unit(column, None) if is_marked else None

    def _noted_unit(self, column: str, si_unit: str | None) -> str | None:
        unit, note = settle_unit(column, self.record.units.get(column), self._unread.get(column), si_unit)
        if note and note not in self.notes:
            self.notes.append(note)
        return unit

    def _conversion(self, column: str, name: str, si_unit: str | None) -> tuple[float, float]:
        try:
            return conversion(self.record.units[column], si_unit)
        except PowervarsError as error:
            raise PowervarsError(f"The column {column!r} stands for {name}, but {error}") from None

    def _to_si(self, column: str, name: str) -> tuple[float, float]:
        scale, offset = self._conversion(column, name, self.derivation.si_unit(name))
        return scale, 0.0 if offset and self.derivation.is_difference(name) else offset

    def scale_of_input(self, column: str, name: str) -> tuple[float, float]:
        """The factor and the offset that take a column to the SI unit of the value that it sets."""
        self._settle_unit(column, name)
        return self._to_si(column, name) if column in self.record.units else (1.0, 0.0)

    def refuse_run_options(self, kind: str) -> None:
        for key in ("t0", "start", "method", "dt", "rtol"):
            if getattr(self.setup, key) is not None:
                raise PowervarsError(f"{key} is for data against time, and this is {kind}. Leave it out.")

    def fields(self, rows: Any, measured: Mapping[str, Array], used: Collection[str]) -> dict[str, Any]:
        """What every kind of Experiment holds. `used` names the columns that play a part."""
        paired = {c: name for c, name in self.columns.items() if name in measured and c not in measured}
        offsets = {paired.get(name, name): value for name, value in self.offsets.items()}
        for name in offsets.keys() - measured.keys():
            raise unknown("measured signal", name, measured, "offsets")
        for column in self.record.columns:
            if column in used and (overloads := self.record.overloads(column)):
                self.notes.append(
                    f"The column {column!r} has an instrument's mark of overload, 9.9E+37, in row "
                    f"{listing(map(str, overloads))} of the data. It is taken as a gap."
                )
        for name, values in measured.items():
            if not rows.any() or (self.wanted is None and np.isnan(values[rows]).all()):
                raise PowervarsError(f"The data has no numbers for {name}. Fill in its column, or drop it.")
        return {
            key: getattr(self, key)
            for key in ("compiled", "derivation", "scales", "params", "inputs", "initial")
        } | {
            "offsets": {
                name: read_number(value, "", f"The offset of {name}") for name, value in offsets.items()
            },
            "paired": paired,
            "columns": self.meanings,
            "axis": self.record.axis,
            "stepped": list(self.stepped or ()),
            "rows": rows,
            "x": self.record.x[rows],
            "measured": {name: values[rows] for name, values in measured.items()},
            "ignored": [name for name in self.record.columns if name not in {*used, *self._stated}],
        }


def is_polar(name: str) -> bool:
    """Whether it names the magnitude or the phase of a frequency response."""
    return name.startswith(("magnitude(", "phase("))


def _derived(compiled: CompiledModel, params: Mapping[str, Any], inputs: Mapping[str, Any]) -> Derivation:
    return compiled.variant(Variant(compiled.flat.parameters.setting(params, inputs).zeros)).derivation


def is_signal(derivation: Derivation, name: str) -> bool:
    if name == "t" or derivation.parameters.is_constant(name) or not derivation.is_name(name):
        return False
    try:
        derivation.reported(name)
    except PowervarsError:
        return False
    return True


def match(derivation: Derivation, names: list[str], columns: Mapping[str, Any]) -> dict[str, str]:
    """The column for each signal: as the caller says, then by name, then by a loose spelling of the name."""
    matched: dict[str, str] = {}
    for column, signal in columns.items():
        if signal is not None:
            derivation.reported(signal)
            if matched.setdefault(signal, column) != column:
                raise PowervarsError(
                    f"The columns {matched[signal]!r} and {column!r} are both {signal}. "
                    "Give repeated runs as a list of tables."
                )
    free = [name for name in names if name not in columns]
    matched |= {name: name for name in free if name not in matched and is_signal(derivation, name)}
    if left := [name for name in free if name not in matched]:
        spellings: dict[str, set[str]] = {}
        for signal in derivation.signal_names():
            spellings.setdefault(_loosely(signal), set()).add(signal)
        lowered = list(map(_loosely, left))
        for name in left:
            if len(meant := spellings.get(_loosely(name), set())) == 1 == lowered.count(_loosely(name)):
                matched.setdefault(min(meant), name)
    outputs = derivation.own_outputs
    if not matched and len(names) == len(free) == len(outputs) == 1 and _UNNAMED.fullmatch(names[0]):
        return {outputs[0]: names[0]}
    return matched


def _loosely(name: str) -> str:
    """In any letter case, and with spaces as underscores."""
    return "_".join(name.lower().split())


def _could_measure(derivation: Derivation, signal: str, unit: str | None) -> bool:
    try:
        return not unit or converts(unit, derivation.si_unit(signal))
    except PowervarsError:
        return False


def nothing_to_compare(derivation: Derivation, names: list[str], units: Mapping[str, str]) -> PowervarsError:
    if not names:
        return PowervarsError(
            "The data only drives sources. Add a column that is named like a signal or an output."
        )
    signals = [name for name in derivation.signal_names() if name not in derivation.parameters.inputs]
    best = next((name for name in names[:20] if nearest(name[:200], signals)), names[0])
    currents = [name for name in signals if name.endswith(".current") and re.match(r"(?i)i|cur", best)]
    likely = [*currents, *derivation.main_signals(), *signals]
    fitting = next((name for name in likely if _could_measure(derivation, name, units.get(best))), None)
    return PowervarsError(
        f"No column of the data ({listing(map(repr, names))}) is named like a signal or an output. "
        f"{unknown('signal', best, signals)} Rename the column, or pair them with columns="
        + (f"{{{best!r}: {fitting!r}}}." if fitting else f". No signal is in {units.get(best)}.")
    )
