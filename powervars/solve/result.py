"""What a simulation gives: the states, and from them any signal that is asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np
import sympy as sp

from elements.core.errors import PowervarsError, SimulationError
from elements.core.files import write_table
from elements.inputs.pieces import Array
from powervars.plot.labels import heading
from powervars.solve.evaluator import Evaluator
from powervars.solve.events import EITHER, element_events, with_firings
from powervars.solve.initial.resumption import hand_over
from powervars.solve.options import EXACT, Options, read_options
from powervars.solve.problem import Earlier, Problem
from powervars.solve.ranges import check_signals
from powervars.solve.regularisation import run_through_chatter
from powervars.solve.roots import with_roots_checked
from powervars.solve.samples import Samples

if TYPE_CHECKING:
    import pandas as pd

    from powervars.solve.energy import EnergyAccount

MOST_PLOTTED = 12
MOST_LISTED = 30


class _Unquoted(str):
    """Text that a notebook shows without quotes."""

    __repr__ = str.__str__


class Result:
    """One run, as `Model.simulate` gives it.

    `result.t` holds the times, and `result["R.current"]` any signal, output or expression of them.

    Signals are in SI, and outputs in their own units. `notes` holds what there is to know about the run.
    `stats` says what ran and counts its steps, and `method` is the argument that runs it again.
    """

    def __init__(
        self,
        problem: Problem,
        options: Options,
        evaluator: Evaluator,
        x0: Array,
        samples: Samples,
        notes: list[str],
    ) -> None:
        self.method, self.stats, self.stopped, self.notes = (
            samples.method,
            samples.stats,
            samples.stopped,
            notes,
        )
        self._problem, self._options, self._evaluator, self._x0, self._samples = (
            problem,
            options,
            evaluator,
            x0,
            samples,
        )

    @cached_property
    def t(self) -> Array:
        """The times, in seconds. They are the caller's own copy."""
        return self._samples.t.copy()

    def __getitem__(self, name: str) -> Array:
        return self.values([name])[0]

    def values(self, names: Sequence[str]) -> list[Array]:
        """Several signals at once, which is quicker than one by one."""
        derivation, samples = self._problem.derivation, self._samples
        expressions = [derivation.reported(name) for name in names]
        if derivation.integrals:
            needed = derivation.integrals_in(expressions)
            if not samples.evaluator.system.state_places.keys() >= set(needed):
                return self._with_integrals(names, expressions, needed)
        return _signals(samples, names, expressions)

    def _with_integrals(
        self, names: Sequence[str], expressions: list[sp.Expr], needed: tuple[str, ...]
    ) -> list[Array]:
        again, own = self._again(needed, self._samples.t), self._samples
        late = [bool(self._problem.derivation.integrals_in([expression])) for expression in expressions]
        return [
            _signals(again if is_late else own, [name], [expression])[0]
            for name, expression, is_late in zip(names, expressions, late)
        ]

    def _again(self, integrals: tuple[str, ...], times: Any) -> Samples:
        """The same run at these times, with these integrals carried along."""
        options = self._options
        method = None if options.method == EXACT else options.method
        end = float(times[-1]) if len(times) else options.t0
        # Over the same span it takes the same steps, and so follows even a chaotic run.
        t1 = end if self.stopped or self._samples.failure else options.t1
        repeat = replace(
            options, t1=t1, t_eval=times if len(times) else np.array([end]), events=(), method=method
        )
        if self.stopped and self._problem.system.triggers and end == self._samples.t[-1]:
            # An impact that stopped the run may come a round-off later this time, so the same events end it.
            late = min(end + 1e-7 * (end - options.t0), options.t1)
            repeat = replace(repeat, t1=late, t_eval=np.append(times[:-1], late), events=options.events)
        *_, samples = run_through_chatter(self._replay, repeat, self._evaluator, self._x0, integrals)
        if samples.failure:
            raise SimulationError(f"The run could not be repeated. {samples.failure}")
        rows = np.arange(len(times)).clip(max=len(samples.t) - 1)
        return replace(samples, t=np.array(times), y=samples.y[rows], relations=samples.relations[rows])

    def hand_over(self, problem: Problem, t0: float) -> Array:
        """The states with which `problem` carries on from the last sample."""
        return hand_over(self._end.values, self._problem, self._samples, problem, t0)

    def bequeath(self, problem: Problem) -> None:
        """Let `problem` ask later where an integral ended, since each takes a repeat of this run."""
        if problem.initial:
            raise PowervarsError(
                f"The run goes on from an earlier one, so {problem.initial[0]} cannot have an initial value "
                "too. Leave out initial or start."
            )
        problem.earlier = Earlier(self._problem, self._end._last)

    @cached_property
    def _end(self) -> "Result":
        """The last sample alone, so that a chain of runs does not hold all their samples."""
        own = self._samples
        last = replace(own, t=own.t[-1:].copy(), y=own.y[-1:].copy(), relations=own.relations[-1:].copy())
        last.crossings = last.firings = None
        return Result(self._problem, self._options, self._evaluator, self._x0, last, [])

    def _last(self, name: str) -> float | None:
        return float(self[name][-1]) if name in self else None

    def at(self, times: Any) -> "Result":
        """The same run at other times within its span, solved again rather than interpolated."""
        end = float(self._samples.t[-1]) if self.stopped else self._options.t1
        samples = self._again((), read_options((self._options.t0, end), times).t_eval)
        # Its own repeats must not go on past where this run stopped or failed.
        cut_short = self.stopped or self._samples.failure
        options = replace(self._options, t1=float(samples.t[-1])) if cut_short else self._options
        return Result(self._problem, options, self._evaluator, self._x0, samples, self.notes)

    def __contains__(self, name: str) -> bool:
        try:
            self._problem.derivation.reported(name)
        except PowervarsError:
            return False
        return True

    def __iter__(self) -> Iterator[str]:
        """The name of every signal."""
        return self._problem.derivation.signal_names()

    def unit(self, name: str) -> str | None:
        """The unit that a signal is given in, where that is known."""
        self._problem.derivation.reported(name)
        return self._problem.derivation.unit(name)[0]

    @cached_property
    def _logged(self) -> Samples:
        """A run too long to log every event of its elements is repeated when they are asked for."""
        if self._samples.whole_log:
            return self._samples
        options = replace(self._options, t_eval=np.array([self._options.t1]), keep_all=True)
        return run_through_chatter(self._replay, options, self._evaluator, self._x0)[2]

    @property
    def _replay(self) -> Problem:
        return replace(self._problem, recordings=self._samples.recordings)

    @property
    def events(self) -> dict[str, "Result"]:
        """The moments of each event, as a result of their own.

        An element that switches is listed by its name.
        """
        system, own = self._samples.evaluator.system, self._problem.system
        crossings, first = self._logged.crossings, len(own.conditions)
        if crossings is None:
            return {}
        chosen = element_events(self._problem.derivation, system, crossings)
        for n, event in enumerate(self._options.events):
            value, name = event.trigger()[1], str(event.name)
            hits = (crossings.relation == first + n) & ((crossings.value == value) | (value == EITHER))
            chosen[name] = chosen.get(name, False) | hits
        logs = {name: crossings.rows(hits) for name, hits in chosen.items()}
        if self._logged.firings:
            logs = with_firings(logs, system, self._logged.firings)
        found = {}
        for name, log in logs.items():
            times, rows = np.unique(log.time, return_index=True)
            moments = replace(self._samples, t=times, y=log.x[rows], relations=log.relations[rows])
            found[name] = Result(self._problem, self._options, self._evaluator, self._x0, moments, [])
        return found

    def energy(self) -> "EnergyAccount":
        """Where the energy has gone: supplied = stored + dissipated + lost in jumps + the solver's error."""
        from powervars.solve.energy import account

        times = np.append(self._options.t0, self._samples.t)
        return account(
            self._problem, self._options, self._evaluator, lambda integrals: self._again(integrals, times)
        )

    def _main_signals(self) -> list[str]:
        """The outputs and the states, or else the inputs."""
        derivation = self._problem.derivation
        names = [*derivation.own_outputs, *(store.shown for store in derivation.states)]
        return list(dict.fromkeys(names or derivation.system.sources))

    def to_pandas(self, *names: str) -> "pd.DataFrame":
        """A table whose first column is `t`. By default it holds the outputs and the states."""
        import pandas as pd

        chosen = _flattened(names) or self._main_signals()
        table = pd.DataFrame({"t": self._samples.t, **dict(zip(chosen, self.values(chosen)))})
        table.attrs["units"] = {"t": "s"} | {name: unit for name in chosen if (unit := self.unit(name))}
        return table

    def to_csv(self, path: str | PathLike[str], *names: str) -> None:
        """Write the same table, with units in its header, so that `read_data` reads it back."""
        chosen = ["t", *(_flattened(names) or self._main_signals())]
        write_table(path, [heading(name, self.unit(name)) for name in chosen], self.values(chosen))

    def plot(self, *names: str, x: str | None = None, ax: Any = None, label: str | None = None) -> Any:
        """Plot signals, a panel for each unit: by default the outputs, or else the states.

        They are drawn against time, or against the signal `x`. Returns the Axes, or a list of them for
        several panels, and does not show the figure.
        """
        from powervars.plot.traces import Trace, plot_traces

        chosen = (
            _flattened(names) or self._problem.derivation.own_outputs or self._main_signals()[:MOST_PLOTTED]
        )
        traces = [
            Trace(name, self.unit(name), values, label) for name, values in zip(chosen, self.values(chosen))
        ]
        along = None if x is None else Trace(x, self.unit(x), self[x])
        return plot_traces(self._samples.t, traces, ax, self._problem.model.network.name, along)

    def summary(self, *names: str) -> str:
        """The first, last, least and greatest value of the outputs and states, as a table."""
        chosen = _flattened(names) or self._main_signals()[:MOST_LISTED]
        labels = [heading(name, self.unit(name)) for name in chosen]
        width = max(map(len, labels), default=0)
        titles = (
            (f"at {self._samples.t[0]:g} s", f"at {self._samples.t[-1]:g} s", "least", "greatest")
            if len(self._samples.t)
            else ()
        )
        lines = [" " * width + "".join(f"{title:>15}" for title in titles)]
        for label, values in zip(labels, self.values(chosen) if titles else ()):
            figures = values[0], values[-1], values.min(), values.max()
            lines.append(label.ljust(width) + "".join(f"{figure + 0.0:>15.8g}" for figure in figures))
        return _Unquoted("\n".join(lines))

    def __repr__(self) -> str:
        t = self._samples.t
        span = f" from {t[0]:g} to {t[-1]:g} s" if len(t) else ""
        return f"<Result of {self._problem.model.network.name!r}: {len(t)} points{span}, {self.method}>"


def _signals(samples: Samples, names: Sequence[str], expressions: list[sp.Expr]) -> list[Array]:
    check_signals(samples, expressions)
    values = samples.signals(expressions)
    if not any(map(np.count_nonzero, map(np.isnan, values))):
        return values
    samples.evaluator.check_defined(values, samples.t, samples.x, samples.relations)
    return [with_roots_checked(*each, samples) for each in zip(names, expressions, values)]


def _flattened(names: Sequence[Any]) -> list[str]:
    return [name for entry in names for name in (entry if isinstance(entry, list | tuple) else [entry])]
