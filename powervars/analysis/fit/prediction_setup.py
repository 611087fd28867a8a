"""The experiment that a prediction runs: what it takes over from the fit, and when it starts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from elements.core.errors import PowervarsError, listing
from elements.core.values import read_number
from elements.inputs.pieces import Array
from powervars.analysis.fit.experiments import Experiment, Setup
from powervars.analysis.fit.fitted_columns import split_heading
from powervars.analysis.fit.interpolation import measured_input
from powervars.analysis.fit.matching import Matching
from powervars.analysis.fit.objective import Objective
from powervars.analysis.fit.reading import read_experiment
from powervars.analysis.fit.records import is_table
from powervars.analysis.fit.static import Static
from powervars.analysis.fit.transient import TimeSeries, held
from powervars.analysis.fit.unknowns import Unknown, UnknownKind, other_initial
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel
from powervars.solve.options import read_options

POINTS = 1001
# A table follows on from a log if it begins within this many of the log's longest steps.
NEXT_ROW = 1.5


class PredictionSetup:
    """`old` holds the fit's arguments, and `new` the prediction's.

    A prediction takes over from one of the fit's tables, its `base`, or else from what they all share.
    """

    def __init__(
        self, objective: Objective, compiled: CompiledModel, old: Setup, new: Setup, wanted: list[str]
    ) -> None:
        self.fitted, self.unknowns = objective.experiments, objective.unknowns
        self.compiled, self.old, self.wanted = compiled, old, wanted
        self.new = new._replace(
            t0=None if new.t0 is None else read_number(new.t0, "s", "t0"),
            **{key: as_mapping(getattr(new, key), key) for key in ("params", "inputs", "initial")},
        )

    def read(self, at: Any, t_eval: Any, number: int | None) -> tuple[Experiment, Any]:
        """The experiment, and a mask of the fitted values that hold in it."""
        own_rows, new = at is None and t_eval is None, self.new
        records = self._recognised(at)
        if number is None and (own_rows or len(self.fitted) == 1):
            number = 1
        elif number is None and records.count(True) == 1:
            number = records.index(True) + 1
        place = self._choose(number)
        table = _rows_of(self.bases[0]) if own_rows else self._table(at, t_eval)
        new = new._replace(columns=self._columns(self.old, at) if table is at else new.columns)
        # The other tables speak only of what the bases lack. Our own rows are in SI, but for the axis.
        self.meanings = [column for each in self.bases for column in each.columns]
        said = {column.signal for column in self.meanings}
        self.meanings += [c for each in self.fitted for c in each.columns if c.signal not in said]
        if own_rows:
            self.meanings = [c for c in self.meanings if c.signal == self.bases[0].axis.swept]
        matching = self._matching(table, new)
        timed = not (matching.record.axis.swept or matching.record.axis.is_frequency)
        if timed:
            # Until the start is settled, no row is left out.
            matching.setup = new._replace(t0=np.nanmin(matching.record.x, initial=np.finfo(float).max))
        probe = read_experiment(matching)
        replaced = {*new.params, *new.inputs, *probe.driven}
        self._require_swept(matching, probe, replaced)
        kept = self._kept(place, replaced, timed)
        params, inputs, initial = (
            as_mapping(getattr(self.old, key), key) for key in ("params", "inputs", "initial")
        )
        if place is not None:  # a simulator's step holds, unless the table is another step
            base = self.fitted[place]
            steps = (base.params.keys() & base.stepped) - {*probe.stepped}
            params = {name: base.params[name] for name in steps} | params
        inputs |= self._measured_inputs(probe, replaced)
        new = new._replace(
            params={name: value for name, value in params.items() if name not in replaced} | new.params,
            inputs={name: value for name, value in inputs.items() if name not in replaced} | new.inputs,
            initial=other_initial(self.bases[0], initial, list(new.initial)) | new.initial,
        )
        if not isinstance(probe, TimeSeries):
            return read_experiment(self._matching(table, new)), kept
        starts = [u.name for u, keep in zip(self.unknowns, kept) if keep and u.kind is UnknownKind.INITIAL]
        if starts and new.t0 is None and place is not None and records[place] is False:
            raise PowervarsError(
                f"This table holds other measurements than the fitted one, whose initial {listing(starts)} "
                f"need not hold for it. Give its own in initial=, or keep them with t0={float(probe.x[0])!r}."
            )
        t0, samples = self._start(probe, starts, _is_span(at))
        new = new._replace(
            t0=t0, **{key: getattr(self.old, key) for key in ("start", "method", "dt", "rtol")}
        )
        found, holds = read_experiment(self._matching(table, new)), held(new.hold, probe.driven)
        joined = {name: measured_input(*pair, name in holds) for name, pair in samples.items()}
        return replace(found, inputs=found.inputs | joined), kept

    def _require_swept(self, table: Matching, probe: Experiment, replaced: set[str]) -> None:
        """A column for the parameter that the fit swept must not be passed over."""
        swept = {each.axis.swept for each in self.fitted} - replaced
        for column in probe.ignored:
            if (name := table.columns.get(column, column)) and name in swept:
                raise PowervarsError(
                    f"The column {column!r} sets {name} only as the first column of a static curve. Put it "
                    f"first and leave out time, or give one value, as in params={{{name!r}: ...}}."
                )

    def _columns(self, old: Setup, table: Any) -> Any:
        if self.new.columns is not None or not old.columns:
            return self.new.columns
        names = {name for heading in table for name in (heading, split_heading(str(heading))[0])}
        return {name: pair for name, pair in old.columns.items() if name in names}

    def _recognised(self, at: Any) -> list[bool | None]:
        """For each fitted table, whether `at` repeats its measurements. None if they share none."""
        found: list[bool | None] = [None] * len(self.fitted)
        for place, (base, old) in enumerate(zip(self.fitted, self.old.for_tables(len(self.fitted)))):
            if not (is_table(at) and isinstance(base, TimeSeries)):
                continue
            # Raised by a table that measures nothing. Any other fault is raised again later.
            with suppress(PowervarsError):
                table = Matching(
                    self.compiled, at, Setup(self._columns(old, at)), dict(base.scales), None, base.columns
                )
                times, measured = _on_clock(table, base).record.x, table.measured(table.pairs()[1])
                _, here, there = np.intersect1d(times.round(9), base.x.round(9), return_indices=True)
                names = measured.keys() & base.measured.keys()
                if names and len(here) and table.record.axis.unit == "s":
                    found[place] = all(
                        np.allclose(measured[n][here], base.measured[n][there], 1e-6, 0, True) for n in names
                    )
        return found

    def _choose(self, number: int | None) -> int | None:
        """Settle the `bases`, the arguments that they share, and their `origin` if they share a start."""
        count = len(self.fitted)
        if number is not None and number not in range(1, count + 1):
            raise PowervarsError(f"experiment is {number!r}. The fit's tables count from 1 to {count}.")
        place = None if number is None else int(number) - 1
        if place is None:
            differing: dict[str, Any] = {
                key: None for key, value in self.old._asdict().items() if isinstance(value, list)
            }
            self.bases, self.old = list(self.fitted), self.old._replace(**differing)
        else:
            self.bases, self.old = [self.fitted[place]], self.old.for_tables(count)[place]
        self.logs = [each for each in self.bases if isinstance(each, TimeSeries)]
        origins = {each.options.t0 for each in self.logs}
        self.origin = origins.pop() if len(origins) == 1 else None
        return place

    def _matching(self, table: Any, setup: Setup) -> Matching:
        matching = Matching(
            self.compiled, table, setup, dict(self.fitted[0].scales), self.wanted, self.meanings
        )
        return _on_clock(matching, self.logs[0]) if len(self.logs) == 1 else matching

    def _table(self, at: Any, t_eval: Any) -> Any:
        if is_table(at):
            if t_eval is not None:
                raise PowervarsError("The table gives the rows to predict. Leave out t_eval.")
            return at
        t0 = self.origin if self.new.t0 is None else self.new.t0
        if t0 is not None and at is not None and not _is_span(at):
            if (end := read_number(at, "s", "The end of the prediction")) <= t0:
                raise _too_early(end, t0)
            at = t0, end
        options = read_options(at, t_eval, events=(), defaults=self.compiled.network.defaults)
        self.span_start = options.t0
        times = np.linspace(options.t0, options.t1, POINTS) if options.t_eval is None else options.t_eval
        return {"time": times}

    def _kept(self, place: int | None, replaced: set[str], timed: bool) -> Any:
        def applies(each: Unknown) -> bool:
            if each.kind is UnknownKind.INITIAL:
                stated = list(self.new.initial)
                free = other_initial(self.bases[0], {each.target: None}, stated)
                return timed and bool(free) and each.target not in stated
            return each.kind.in_model and each.target not in replaced

        needed = [each for each in self.unknowns if applies(each)]
        shared = {each.target for each in needed if each.table is None}
        counts = [each.target for each in needed if each.target not in shared]
        if place is None and (own := [name for name in counts if counts.count(name) == len(self.fitted)]):
            raise PowervarsError(
                f"Each table has its own fitted {listing(dict.fromkeys(own))}. Choose one, as with "
                "experiment=1, or give new values in params=, inputs= or initial=."
            )
        # A table's own value wins over one that all share.
        chosen = {each.target: each for table in (None, place) for each in needed if each.table == table}
        return np.array([each in chosen.values() for each in self.unknowns])

    def _measured_inputs(self, probe: Experiment, replaced: set[str]) -> dict[str, Any]:
        """For the sources that the fitted data drove, whose values in the model are only placeholders."""
        alike = [each for each in self.bases if type(each) is type(probe)]
        if not alike or probe.axis.is_frequency:
            return {}
        base = alike[0]
        names = [n for n in base.driven if n not in replaced and all(n in each.driven for each in alike)]
        if not names:
            return {}
        if len(alike) == 1 and isinstance(base, TimeSeries):
            first = probe.x[0] if self.new.t0 is None else self.new.t0
            if (first >= base.options.t0 or not base.rows.all()) and probe.x[-1] <= base.x[-1]:
                return {name: base.inputs[name] for name in names}
        raise PowervarsError(
            f"The fitted data drove {listing(names)}, and does not say what that does in this prediction. "
            f"Give it in a column of the table, or as in inputs={{{names[0]!r}: ...}}."
        )

    def _start(
        self, probe: TimeSeries, starts: list[str], is_span: bool
    ) -> tuple[float | None, Mapping[str, tuple[Array, Array]]]:
        """The starting time, or None for that of `compare`, and the inputs that reach further back for it.

        `starts` names the fitted initial values, which hold at the `origin` alone.
        """
        origin, begin = self.origin, self.span_start if is_span else float(probe.x[0])
        if self.new.t0 is not None:
            # As in `compare`, an input that cannot be joined takes its first value until it begins.
            with suppress(PowervarsError):
                return self.new.t0, {name: self._joined(name, probe) for name in probe.driven}
            return self.new.t0, {}
        is_whole = is_span or 0 < len(probe.driven) == len(probe.compiled.flat.parameters.inputs)
        if origin is None:
            if self.logs and not is_whole:
                raise PowervarsError(
                    "The fit's tables start at different times. Choose one with experiment=, or give t0=."
                )
            return (begin if is_span else None), {}
        first_row = max(each.x[0] for each in self.logs)
        drops_rows = not is_span and not all(each.rows.all() for each in self.logs)
        if origin <= begin <= (origin if is_span else first_row) or (begin < origin and drops_rows):
            return origin, {}
        if self.new.initial and is_whole and not starts:
            return begin, {}
        if begin < origin:
            if starts or self.old.t0 is not None or self.old.initial:
                raise _too_early(begin, origin)
            return (begin if is_span else None), {}
        if self.new.initial and (is_span or probe.driven):
            raise PowervarsError(
                f"The fit started at t = {origin:g} s and this begins at {begin:g} s. Say with t0= when "
                "the initial values hold" + (f", the fitted {listing(starts)} among them." if starts else ".")
            )
        return origin, {name: self._joined(name, probe) for name in probe.driven}

    def _joined(self, name: str, probe: TimeSeries) -> tuple[Array, Array]:
        """An input's fitted samples and then its new ones, if they are of one log with nothing missing."""
        times, values = probe.samples[name]
        if len(self.logs) == 1 and name in self.logs[0].samples:
            old_times, old_values = self.logs[0].samples[name]
            both = times <= old_times[-1]
            agree = np.allclose(np.interp(times[both], old_times, old_values), values[both], 1e-6, 0)
            if agree and times[0] - old_times[-1] <= NEXT_ROW * np.diff(old_times).max(initial=0):
                before = old_times < times[0]
                return np.append(old_times[before], times), np.append(old_values[before], values)
        raise PowervarsError(
            f"The fit started at t = {self.origin:g} s, and this table begins at {probe.x[0]:g} s without "
            f"following on from the fitted {name}, so the state there is not known. Give the rows from the "
            f"fit's start on, or start anew with t0={float(probe.x[0])!r} and initial=."
        )


def _is_span(at: Any) -> bool:
    return isinstance(at, tuple | list | np.ndarray)


def _on_clock(table: Matching, log: TimeSeries) -> Matching:
    """Dates count from the fitted log's first row, where they would count from the table's own."""
    record = table.record
    if record.epoch is not None and log.epoch is not None:
        table.record = record._replace(x=record.x + (record.epoch - log.epoch) / np.timedelta64(1, "s"))
    return table


def _too_early(time: float, origin: float) -> PowervarsError:
    return PowervarsError(
        f"The initial values hold at t = {origin:g} s, so nothing is known at {time:g} s. Predict later "
        "times, or start from those values at another time with t0=."
    )


def _rows_of(experiment: Experiment) -> dict[Any, Any]:
    """A table with the experiment's own rows."""
    if isinstance(experiment, Static):
        return {experiment.axis.swept: experiment.x, **experiment.levels}
    return {"time" if isinstance(experiment, TimeSeries) else "frequency": experiment.x}
