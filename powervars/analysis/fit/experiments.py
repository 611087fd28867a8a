"""An experiment: a table of data matched to a model, with the means to predict it."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from elements.core.errors import PowervarsError
from elements.inputs.pieces import Array
from powervars.analysis.fit.fitted_columns import FittedColumn
from powervars.analysis.fit.records import DataAxis
from powervars.derive.derivation import Derivation
from powervars.solve.model import CompiledModel
from powervars.solve.options import Options, read_options

Hold = bool | Collection[str]
# The relative noise of a run that is exact.
EXACT_NOISE = 1e-13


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


class Evaluation(NamedTuple):
    """`values` are by signal, and `precision` is their relative noise. `result` is for the user."""

    values: dict[str, Array]
    result: Any
    precision: float = EXACT_NOISE
    # For each signal whose noise may differ from row to row: what a part of that noise is proportional to.
    growth: Mapping[str, Array] = {}


@dataclass(frozen=True)
class Experiment(ABC):
    """`rows` marks the rows that are predicted. `x`, along the axis, and `measured` hold only those."""

    compiled: CompiledModel
    derivation: Derivation
    scales: dict[str, Scale]
    params: dict[str, Any]
    inputs: dict[str, Any]
    initial: dict[str, Any]
    offsets: dict[str, float]
    axis: DataAxis
    rows: Any
    x: Array
    measured: dict[str, Array]
    # The signal that each column stands for, where `columns` pairs them.
    paired: dict[str, str]
    columns: list[FittedColumn]
    driven: list[str]
    # The values that a simulator changed from this run to the next.
    stepped: list[str]
    ignored: list[str]
    notes: list[str]
    # Whether its runs give a `growth`.
    uneven_noise: ClassVar[bool] = True

    def prepare(self, varied: Collection[str] = ()) -> Self:
        """A copy whose runs share whatever does not depend on the `varied` names."""
        return self

    def run(self, x: Array | None = None) -> Evaluation:
        """The model's value for each measurement, in the data's unit, at the table's rows or at `x`."""
        run = self._solve(self.x if x is None else x)
        for name, values in run.values.items():
            run.values[name] = self.as_measured(name, values)
        return run

    def as_measured(self, name: str, values: Array, out: Array | None = None) -> Array:
        """A signal as a result gives it, in the data's unit and with the sensor's offset."""
        scale = self.scales[name]
        scaled: Array = np.multiply(values, scale.gain, out=out)
        scaled += scale.shift + self.offsets.get(name, 0.0)
        return scaled

    def precise(self) -> Self:
        """A copy whose separate runs are precise enough for their differences to be slopes."""
        return self

    def retimed(self) -> dict[str, list[Self]]:
        """For each measured input that jumps between samples, copies with the extreme times of its jumps."""
        return {}

    @abstractmethod
    def _solve(self, x: Array) -> Evaluation:
        """With values in the units that results have."""

    def curve_points(self) -> Array | None:
        """Points to draw the model at, since sparse data would cut its corners. None if the rows serve."""
        return (
            np.union1d(self.x, np.linspace(self.x.min(), self.x.max(), 1000)) if len(self.x) < 1000 else None
        )
