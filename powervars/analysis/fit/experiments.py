"""Tables of data matched to a model: what each one measures, what it drives, and how to run it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from elements.core.errors import PowervarsError, listing, nearest, unknown
from elements.core.units import conversion
from elements.core.values import read_number
from elements.inputs.pieces import Array
from elements.inputs.sources import Input
from elements.inputs.tables import Table
from powervars.analysis.fit.records import Record, read_record
from powervars.analysis.prepared import prepare
from powervars.derive.derivation import Derivation
from powervars.derive.system import Variant
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel
from powervars.solve.options import Options, read_options
from powervars.solve.problem import bind
from powervars.solve.result import Result
from powervars.solve.simulate import simulate

Hold = bool | Collection[str]
_UNNAMED = re.compile(r"y1|\d")


class Scale(NamedTuple):
    """A number in `unit` is `gain` times what a result gives, plus `shift`."""

    unit: str | None
    gain: float = 1.0
    shift: float = 0.0


class Setup(NamedTuple):
    """The arguments of `Model.compare`, unchecked. Any but `hold` may be a list, with one for each table."""

    columns: Any = None
    hold: Hold = False
    offsets: Any = None
    t0: Any = None
    params: Any = None
    inputs: Any = None
    initial: Any = None
    start: Any = None
    method: Any = None
    dt: Any = None
    rtol: Any = None

    def for_tables(self, count: int) -> list["Setup"]:
        lists = {key: value for key, value in self._asdict().items() if isinstance(value, list)}
        lists.pop("hold", None)
        for key, value in lists.items():
            if len(value) != count:
                raise PowervarsError(
                    f"{key} has {len(value)} entries for {count} tables. Give one for each, or one for all."
                )
        return [self._replace(**{key: value[n] for key, value in lists.items()}) for n in range(count)]

    def options(self, t0: float, times: Array, defaults: Mapping[str, Any]) -> Options:
        """For a run that reports these times, and that no event of the model's stops."""
        span = t0, float(times[-1])
        return read_options(span, times, self.dt, self.method, self.start, (), self.rtol, defaults=defaults)


@dataclass(frozen=True)
class Experiment:
    """One table, and the run that predicts it.

    `rows` marks the table's rows that are simulated. `t` and `measured` hold only those.
    """

    compiled: CompiledModel
    derivation: Derivation
    rows: Any
    t: Array
    measured: dict[str, Array]
    scales: dict[str, Scale]
    params: dict[str, Any]
    inputs: dict[str, Any]
    initial: dict[str, Any]
    offsets: dict[str, float]
    options: Options
    driven: list[str]
    ignored: list[str]
    notes: list[str]
    prepared: Mapping[str, Input] = field(default_factory=dict)

    def prepare(self, varied: Collection[str] = ()) -> "Experiment":
        """A copy whose runs share the pieces of every input that does not depend on the `varied` names."""
        parameters = self.compiled.flat.parameters
        setting = parameters.setting(self.params, self.inputs)
        return replace(self, prepared=prepare(parameters, setting, self.options, varied, self.prepared))

    def run(self, times: Array | None = None) -> Result:
        """At the table's times, or at others within their span."""
        problem = bind(self.compiled, self.params, self.inputs, self.initial)
        problem.inputs = {**problem.inputs, **self.prepared}
        return simulate(problem, self.options if times is None else replace(self.options, t_eval=times))

    def predicted(self, result: Result) -> dict[str, Array]:
        """The model's value for each measurement, in the data's unit."""
        names = list(self.measured)
        return {
            name: values * self.scales[name].gain + (self.scales[name].shift + self.offsets.get(name, 0.0))
            for name, values in zip(names, result.values(names))
        }


def read_experiments(compiled: CompiledModel, data: Any, setup: Setup) -> list[Experiment]:
    """`data` is a table whose first column is time, or a list of them."""
    tables = list(data) if isinstance(data, list | tuple) else [data]
    if not tables:
        raise PowervarsError("The list of data is empty. Give at least one table.")
    scales: dict[str, Scale] = {}
    experiments = []
    for number, (table, own) in enumerate(zip(tables, setup.for_tables(len(tables))), 1):
        try:
            experiments.append(_experiment(compiled, table, own, scales))
        except PowervarsError as error:
            raise type(error)(f"Table {number}: {error}" if len(tables) > 1 else str(error)) from None
    driven = [name for experiment in experiments for name in experiment.driven]
    for name in _held(setup.hold, driven).difference(driven):
        raise unknown("measured input to hold named", name, driven)
    return experiments


def _experiment(compiled: CompiledModel, table: Any, setup: Setup, scales: dict[str, Scale]) -> Experiment:
    params, inputs, initial, columns, offsets = (
        as_mapping(getattr(setup, key), key) for key in ("params", "inputs", "initial", "columns", "offsets")
    )
    record = read_record(table, partial(is_signal, _derived(compiled, params, {})))
    compiled = compiled.with_inputs({str(columns.get(name, name)) for name in record.columns} - params.keys())
    derivation, sources = _derived(compiled, params, inputs), compiled.flat.parameters.inputs
    matched = _match(derivation, list(record.columns), columns)
    # A source that the caller sets is not driven by the data.
    driven = [name for name in matched if name in sources and name not in inputs | params]
    compared = [name for name in matched if name not in sources]
    if not compared:
        raise _nothing_to_compare(
            derivation, [name for name in record.columns if name not in matched.values()]
        )
    t0 = _start_time(compiled, record, setup.t0, 0 < len(driven) == len(sources))
    rows = record.t >= t0
    for name in driven:
        inputs[name] = _input(derivation, record, matched[name], name, name in _held(setup.hold, driven))
    measured = {name: _measured(derivation, record, matched[name], name, scales)[rows] for name in compared}
    for name, values in measured.items():
        if np.isnan(values).all():
            raise PowervarsError(
                f"The column {matched[name]!r} has no numbers from t = {t0:g} s on, when the model starts. "
                "Check the data, or give another start with t0=."
            )
    for name in offsets.keys() - measured.keys():
        raise unknown("measured signal", name, measured, "offsets")
    t, used = record.t[rows], {matched[name] for name in (*driven, *compared)}
    return Experiment(
        compiled,
        derivation,
        rows,
        t,
        measured,
        scales,
        params,
        inputs,
        initial,
        offsets={name: read_number(value, "", f"The offset of {name}") for name, value in offsets.items()},
        options=setup.options(t0, t, compiled.network.defaults),
        driven=driven,
        ignored=[name for name in record.columns if name not in used],
        notes=_notes(record, t, t0, {name: matched[name] for name in driven}),
    )


def _derived(compiled: CompiledModel, params: Mapping[str, Any], inputs: Mapping[str, Any]) -> Derivation:
    return compiled.variant(Variant(compiled.flat.parameters.setting(params, inputs).zeros)).derivation


def _held(hold: Hold, driven: list[str]) -> set[str]:
    if isinstance(hold, bool):
        return set(driven if hold else ())
    if not isinstance(hold, Collection):
        raise PowervarsError(f"hold is {hold!r}. Give True, False or a list of the sources to hold.")
    return {hold} if isinstance(hold, str) else set(hold)


def is_signal(derivation: Derivation, name: str) -> bool:
    if name == "t" or derivation.parameters.is_constant(name) or not derivation.is_name(name):
        return False
    try:
        derivation.reported(name)
    except PowervarsError:
        return False
    return True


def _match(derivation: Derivation, names: list[str], columns: Mapping[str, Any]) -> dict[str, str]:
    """The column for each signal: as the caller says, then by name, then by a loose spelling of the name."""
    matched: dict[str, str] = {}
    for column, signal in columns.items():
        if column not in names:
            raise unknown("column of data named", column, names)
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


def _nothing_to_compare(derivation: Derivation, names: list[str]) -> PowervarsError:
    if not names:
        return PowervarsError(
            "The data only drives sources. Add a column that is named like a signal or an output."
        )
    signals = [name for name in derivation.signal_names() if name not in derivation.parameters.inputs]
    best = next((name for name in names[:20] if nearest(name[:200], signals)), names[0])
    return PowervarsError(
        f"No column of the data ({listing(map(repr, names))}) is named like a signal or an output. "
        f"{unknown('signal', best, signals)} Rename the column, or pair them with "
        f"columns={{{best!r}: {signals[0]!r}}}."
    )


def _start_time(compiled: CompiledModel, record: Record, t0: Any, all_measured: bool) -> float:
    """The model's own start. If the data drives every source, none steps then, so earlier rows count too."""
    if t0 is not None:
        return read_number(t0, "s", "t0")
    span = compiled.network.defaults.get("t_span")
    start = read_number(span[0], "s", "t_span") if isinstance(span, list | tuple) else 0.0
    return float(np.nanmin(record.t, initial=start)) if all_measured else start


def _to_si(record: Record, column: str, name: str, si_unit: str | None) -> tuple[float, float]:
    try:
        return conversion(record.units[column], si_unit)
    except PowervarsError as error:
        raise PowervarsError(f"The column {column!r} stands for {name}, but {error}") from None


def _column_to_si(derivation: Derivation, record: Record, column: str, name: str) -> tuple[float, float]:
    scale, offset = _to_si(record, column, name, derivation.si_unit(name))
    return scale, 0.0 if offset and derivation.is_difference(name) else offset


def _input(derivation: Derivation, record: Record, column: str, name: str, hold: bool) -> Table:
    values = record.numbers(column)
    if column in record.units:
        scale, offset = _column_to_si(derivation, record, column, name)
        values = values * scale + offset
    known = ~np.isnan(values + record.t)
    if not known.any():
        raise PowervarsError(
            f"The column {column!r} drives {name}, but has no numbers. Fill it in or drop it."
        )
    return Table(record.t[known], values[known], hold)


def _measured(
    derivation: Derivation, record: Record, column: str, name: str, scales: dict[str, Scale]
) -> Array:
    """A column, in the unit of the first table that has this signal."""
    own = Scale(derivation.unit(name)[0])
    if column in record.units and record.units[column] != own.unit:
        _, to_si, zero = derivation.unit(name)
        _to_si(record, column, name, own.unit)
        scale, offset = _column_to_si(derivation, record, column, name)
        own = Scale(record.units[column], to_si / scale, (zero - offset) / scale)
    first, values = scales.setdefault(name, own), record.numbers(column)
    return values if own == first else (values - own.shift) / own.gain * first.gain + first.shift


def _notes(record: Record, times: Array, t0: float, driving: Mapping[str, str]) -> list[str]:
    """`times` are those that are simulated."""
    notes = []
    if timeless := np.count_nonzero(np.isnan(record.t)):
        notes.append(f"Rows with no time are left out: {timeless}.")
    if early := len(record.t) - len(times) - timeless:
        notes.append(
            f"Rows before the model starts, at t = {t0:g} s, are left out: {early}. t0= moves the start."
        )
    elif times[0] > t0 and (driving or times[0] - t0 > 2 * np.diff(times).max(initial=0)):
        held = f", and takes the first value of {listing(driving)} until then" if driving else ""
        notes.append(
            f"The data begins at {times[0]:g} s. The model starts at {t0:g} s{held}. t0= moves the start."
        )
    elif t0 < 0:
        notes.append(f"The model starts at t = {t0:g} s.")
    for name, column in driving.items():
        if gaps := int(np.isnan(record.numbers(column)).sum()):
            notes.append(f"Gaps in the input {name} are bridged: {gaps}.")
    return notes
