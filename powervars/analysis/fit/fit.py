"""Find the values that bring a model closest to data, and say how far they can be trusted."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from elements.core.errors import PowervarsError, listing, unknown
from elements.core.values import read_number
from elements.inputs.pieces import Array
from powervars.analysis.fit.agreement import disputed_value
from powervars.analysis.fit.autocorrelation import has_structure
from powervars.analysis.fit.combinations import Estimate, combinations
from powervars.analysis.fit.compare import Comparison
from powervars.analysis.fit.experiments import Hold, Setup
from powervars.analysis.fit.multistart import FitOptions, Solution, minimise
from powervars.analysis.fit.objective import Objective
from powervars.analysis.fit.prediction import Prediction
from powervars.analysis.fit.prediction_setup import PredictionSetup
from powervars.analysis.fit.profile import intervals
from powervars.analysis.fit.reading import read_experiments
from powervars.analysis.fit.uncertainty import Uncertainty
from powervars.analysis.fit.unknowns import UnknownKind, other_initial, read_unknowns
from powervars.analysis.tables import aligned, amount
from powervars.network.network import Network
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel

M = TypeVar("M")
STRONG_CORRELATION = 0.9
DEFAULTS = FitOptions()


def fit(
    compiled: CompiledModel,
    data: Any,
    setup: Setup,
    vary: Any,
    wrap: Callable[[Network], M],
    options: FitOptions = DEFAULTS,
) -> "Fit[M]":
    """`wrap` makes the caller's kind of model from the fitted network."""
    experiments = read_experiments(compiled, data, setup, vary)
    objective = Objective(experiments, read_unknowns(experiments, vary, options.bounds))
    solution = minimise(objective, _read_sigma(objective, options.sigma), options)
    return Fit(solution, wrap(_fitted(compiled.network, solution, setup)), compiled, setup)


def _read_sigma(objective: Objective, sigma: Mapping[str, float] | None) -> Array | None:
    if not (given := as_mapping(sigma, "sigma")):
        return None
    for name in given.keys() - set(objective.signals):
        raise unknown("measured signal", name, objective.signals, "sigma")
    noise = np.array([read_number(given.get(name, 0), "", f"sigma of {name}") for name in objective.signals])
    if noise.min() <= 0:
        raise PowervarsError(
            f"sigma needs a positive number for {objective.signals[noise.argmin()]}, in its data's unit."
        )
    return np.asarray(noise / objective.spreads)


def _fitted(network: Network, solution: Solution, setup: Setup) -> Network:
    """The network with the values, given or fitted, that all tables share."""
    objective, fitted = solution.objective, network.copy()
    params, initial = (given if isinstance(given, Mapping) else {} for given in (setup.params, setup.initial))
    shared = [
        (each, each.written.value(value))
        for each, value in zip(objective.unknowns, solution.point.values.tolist())
        if each.table is None
    ]
    values = {each.target: value for each, value in shared if each.kind.in_model}
    starts = {each.target: value for each, value in shared if each.kind is UnknownKind.INITIAL}
    for layer in (initial, starts):
        fitted.initial = other_initial(objective.experiments[0], fitted.initial, list(layer)) | dict(layer)
    return fitted.with_values({**params, **values})


class Fit(Generic[M]):
    """The values that match the data best, as `Model.fit` finds them.

    `params` and `stderr` are dicts by the names in `vary`, and `rms` and `residual` by signal.

    `undetermined` lists the values that the data cannot fix, whose standard errors are infinite. `rank` is
    the number of combinations that it does fix. `model` has the fitted values, and `comparison` sets them
    against the data.
    """

    def __init__(self, solution: Solution, model: M, compiled: CompiledModel, setup: Setup) -> None:
        self._compiled, self._setup = compiled, setup
        self._objective, self._solution = solution.objective, solution
        self._intervals: dict[float, Array] = {}
        unknowns = solution.objective.unknowns
        names, values = [each.name for each in unknowns], solution.point.values.tolist()
        self.model, self.converged, self.rank = model, solution.converged, solution.svd.rank
        self.params: dict[str, float] = dict(zip(names, values))
        self.units = {each.name: each.unit for each in unknowns}
        self.written = {each.name: each.written for each in unknowns}
        self.at_bounds = [name for name, active in zip(names, solution.active) if active]
        self.offsets = {
            u.target: v for u, v in zip(unknowns, values) if u.kind is UnknownKind.OFFSET and u.table is None
        }

    @cached_property
    def _uncertainty(self) -> Uncertainty:
        return Uncertainty(self._solution)

    @cached_property
    def stderr(self) -> dict[str, float]:
        return dict(zip(self.params, (self._uncertainty.errors * abs(self._solution.point.sizes)).tolist()))

    @cached_property
    def white_stderr(self) -> dict[str, float]:
        """The textbook's standard errors, which hold only if the noise is white."""
        errors = self._uncertainty.white_errors * abs(self._solution.point.sizes)
        return dict(zip(self.params, errors.tolist()))

    @cached_property
    def undetermined(self) -> list[str]:
        return [name for name, lost in zip(self.params, self._uncertainty.undetermined) if lost]

    @cached_property
    def comparison(self) -> Comparison:
        objective, values = self._objective, self._solution.point.values
        return Comparison([objective.experiment(n, values) for n in range(len(objective.experiments))])

    @property
    def rms(self) -> dict[str, float]:
        return self.comparison.rms

    @property
    def residual(self) -> dict[str, Array]:
        return self.comparison.residual

    @cached_property
    def combinations(self) -> dict[str, Estimate]:
        """The simple formulas in the undetermined values that the data does determine."""
        return combinations(self._solution, self._uncertainty)

    @cached_property
    def correlation(self) -> dict[str, dict[str, float]]:
        """The correlation of two values, as `correlation["R"]["C"]`. It is NaN if one is undetermined."""
        rows = self._uncertainty.correlation().tolist()
        return {name: dict(zip(self.params, row)) for name, row in zip(self.params, rows)}

    @cached_property
    def structured(self) -> list[str]:
        """The signals whose residuals are more than white noise or rounding."""
        objective, solution = self._objective, self._solution
        residuals = np.where(np.abs(solution.residuals) > solution.rounding, self._uncertainty.evened, 0)
        return [
            name
            for name, rows in zip(objective.signals, objective.rows_of)
            if has_structure(residuals[rows])
            or (name in self._uncertainty.correlated and residuals[rows].any())
        ]

    @cached_property
    def disputed(self) -> str | None:
        """If the tables disagree with each other, the value that they most want to differ in."""
        return disputed_value(self._solution, self._uncertainty.timings)

    def intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """The confidence interval of each value, within its bounds. A wide one follows the cost itself."""
        if (quantile := self._t_quantile(level)) not in self._intervals:
            self._intervals[quantile] = intervals(self._solution, self._uncertainty, quantile)
        ends = self._intervals[quantile]
        return {name: (first, last) for name, (first, last) in zip(self.params, ends.T.tolist())}

    def band(self, level: float = 0.95) -> dict[str, Array]:
        """The half-width of the confidence band around the model, for each entry of `residual`."""
        return self.comparison.by_row(self._bands(level))

    def predict(
        self,
        at: Any = None,
        *,
        signals: str | Sequence[str] = (),
        level: float = 0.95,
        t_eval: Any = None,
        columns: Mapping[str, str | None] | None = None,
        hold: Hold | None = None,
        params: Mapping[str, Any] | None = None,
        inputs: Mapping[str, Any] | None = None,
        initial: Mapping[str, Any] | None = None,
        t0: Any = None,
        experiment: int | None = None,
    ) -> Prediction:
        """The fitted model's response to new inputs, with its confidence band.

        It starts when the fit did, since that is when its initial values hold. A later slice of the fitted
        log is reached through the inputs that were measured before it.

        Args:
            at: A time span, as for `simulate`, or a table of times, frequencies or swept values, whose other
                columns may drive sources. A source's column is in the fitted data's unit, unless it gives
                its own, as "T (K)" does. By default, the first table's own rows.
            signals: What to predict. By default, what was measured.
            level: The band's level of confidence.
            t_eval: The times to report, within a time span.
            columns: As for `compare`. By default, the fit's pairs for the columns that the table has.
            hold: As for `compare`. By default, the fit's.
            params: Other values for parameters. A fitted value that is replaced adds nothing to the band.
            inputs: Other values for sources.
            initial: Other initial values.
            t0: Another time at which to start from the initial values.
            experiment: Which of several tables to take the values of, counted from 1.
        """
        self._t_quantile(level)
        hold = self._setup.hold if hold is None else hold
        new = Setup(columns, hold, t0=t0, params=params, inputs=inputs, initial=initial)
        wanted = [signals] if isinstance(signals, str) else list(signals)
        setup = PredictionSetup(self._objective, self._compiled, self._setup, new, wanted)
        predicted, kept = setup.read(at, t_eval, experiment)
        return Prediction(self._solution, self._uncertainty, predicted, kept, float(level))

    def _bands(self, level: float) -> list[dict[str, Array]]:
        widths = np.full(len(self._objective.known), np.nan)
        widths[self._objective.known] = self._t_quantile(level) * self._uncertainty.of_response()
        experiments = self._objective.experiments
        ends = np.cumsum([len(each.x) for each in experiments for _ in each.measured])
        pieces = iter(np.split(widths, ends))
        return [{name: next(pieces) for name in each.measured} for each in experiments]

    def _t_quantile(self, level: float) -> float:
        if not 0 < read_number(level, "", "level") < 1:
            raise PowervarsError(
                f"The level of confidence is {level}. Give one between 0 and 1, such as 0.95."
            )
        return self._uncertainty.t_quantile(float(level))

    def plot(self, ax: Any = None) -> Any:
        """The fitted model and its 95% band over the data, with the residuals below."""
        return self.comparison.overlay(ax, "fit", self._bands(0.95))

    def __repr__(self) -> str:
        title = f"Fit of {self._objective.experiments[0].compiled.network.name!r} to data"
        if not self.converged:
            title += ": NOT CONVERGED. Try better guesses, bounds, more starts or a higher max_steps."
        formulas = [
            [text, f"{value:.5g}", f"± {error:.2g}"] for text, (value, error) in self.combinations.items()
        ]
        lines = [*self.comparison.faults(), title, *self._table(), *self.cautions()]
        if formulas:
            lines += ["Determined, in SI:", *aligned(formulas)]
        return "\n".join([*lines, "", *self.comparison.lines(), self.verdict()])

    def _table(self) -> list[str]:
        rows = [["name", "value", "standard error", "95% interval", "guess"]]
        for each, ends in zip(self._objective.unknowns, self.intervals().values()):
            name, written = each.name, each.written
            value, guess, low, high = map(written.number, (self.params[name], each.guess, *ends))
            errors = (
                ["undetermined", ""]
                if name in self.undetermined
                else [f"{self.stderr[name] / written.scale:.2g}", f"{low:.5g} to {high:.5g}"]
            )
            label = f"initial {name}" if each.kind is UnknownKind.INITIAL else name
            rows.append([label, amount(value, written.unit), *errors, f"{guess:.5g}"])
        return aligned(rows)

    def cautions(self) -> list[str]:
        """What limits the trust in the values, as sentences."""
        lines = [
            f"The guess for {each.name} has no unit, so it was read in SI, far from the model's value. "
            f"If you meant {amount(each.guess, each.written.unit)}, write that."
            for each in self._objective.unknowns
            if each.misread
        ]
        lines += [self._undetermined()] if self.undetermined else []
        lines += self._one_sided()
        if self.disputed:
            lines.append(
                f"The tables disagree with each other, most of all on {self.disputed}, so the fit is a "
                f"compromise whose intervals do not hold. Vary '{self.disputed}@1', '{self.disputed}@2' "
                "and so on to see each table's own value."
            )
        if self.at_bounds:
            lines.append(
                f"Held back by a bound, so the standard error is only a guide: {listing(self.at_bounds)}."
            )
        if jumping := self._uncertainty.jumping:
            lines.append(
                f"The data does not say when, between two rows, {listing(jumping)} jumped, and the standard "
                "errors allow for that. If each value held until the next row, give hold=True."
            )
        if not self._uncertainty.freedom:
            lines.append("There are too few points to estimate the noise, and so the standard errors.")
        strong = [
            f"{first} with {second} ({self.correlation[first][second]:+.3f})"
            for first, second in itertools.combinations(self.params, 2)
            if abs(self.correlation[first][second]) > STRONG_CORRELATION
        ]
        if strong:
            lines.append(f"Strongly correlated: {listing(strong, 5)}.")
        return lines

    def _one_sided(self) -> list[str]:
        lines = []
        for each, (low, high) in zip(self._objective.unknowns, self.intervals().values()):
            sides = [
                side
                for side, is_open in (("lower", low in (0, -np.inf)), ("upper", high == np.inf))
                if is_open
            ]
            if sides and each.name not in (*self.undetermined, *self.at_bounds):
                lines.append(
                    f"The data sets no {' or '.join(sides)} limit on {each.name}, so go by its interval, and "
                    "not by its value or standard error."
                )
        return lines

    def _undetermined(self) -> str:
        names, count = listing(self.undetermined), self.rank - len(self.params) + len(self.undetermined)
        if count <= 0:
            return f"At these values the data says nothing of {names}. Try another guess, or measure more."
        amounts = "1 combination of them is" if count == 1 else f"{count} combinations of them are"
        nameless = count - len(self.combinations)
        aside = f", {nameless} with no simple formula" if 0 < nameless < count else ""
        return (
            f"The data cannot separate {names}: only {amounts} determined{aside}. "
            f"Leave {len(self.undetermined) - count} of them out of vary, or measure another signal."
        )

    def verdict(self) -> str:
        """Whether the residuals are noise alone, as a sentence."""
        if not self.structured:
            return "The residuals show no structure."
        return (
            f"The residuals of {listing(self.structured)} show structure: the model misses something, "
            "or the noise is not white. The standard errors allow only for the second; white_stderr "
            "holds those for white noise."
        )
