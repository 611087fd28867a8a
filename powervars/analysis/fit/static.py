"""A static curve, such as a diode's or a DC sweep: each row is a steady state."""

from dataclasses import dataclass

import numpy as np

from elements.core.errors import PowervarsError, blaming
from elements.inputs.pieces import Array
from powervars.analysis.fit.experiments import Evaluation, Experiment
from powervars.analysis.fit.matching import Matching
from powervars.analysis.linear.steady_state import steady_state

# The relative noise that Newton's method leaves.
STEADY_NOISE = 1e-11
CURVE_POINTS = 150


@dataclass(frozen=True)
class Static(Experiment):
    """`to_si` is the factor and offset for `x`. `levels` has any other source's value in each row, in SI."""

    to_si: tuple[float, float]
    levels: dict[str, Array]

    def _solve(self, x: Array) -> Evaluation:
        levels = {str(self.axis.swept): x * self.to_si[0] + self.to_si[1], **self.levels}
        inputs = {name: value for name, value in self.inputs.items() if name not in levels}
        states = []
        for place, row in enumerate(zip(*(column.tolist() for column in levels.values()))):
            with blaming(f"At {self.axis.swept} = {x[place]:g}", keep_type=True):
                states.append(
                    steady_state(self.compiled, self.params | dict(zip(levels, row)), inputs, self.initial)
                )
        values = {name: np.array([state[name] for state in states]) for name in self.measured}
        return Evaluation(
            values, states, STEADY_NOISE, {name: np.abs(column) for name, column in values.items()}
        )

    def curve_points(self) -> Array | None:
        if self.levels or len(self.x) >= CURVE_POINTS:
            return None
        return np.union1d(self.x, np.linspace(self.x.min(), self.x.max(), CURVE_POINTS))


def read_static(table: Matching) -> Static:
    table.refuse_run_options("a static curve")
    record, (driven, compared) = table.record, table.pairs()
    column, swept = record.axis.name, str(record.axis.swept)
    if swept in table.params | table.inputs | driven:
        raise PowervarsError(f"The first column, {column!r}, sweeps {swept}. Give it no other value.")
    levels = {}
    for name, other in driven.items():
        scale, offset = table.scale_of_input(other, name)
        levels[name] = record.numbers(other) * scale + offset
    rows = ~np.isnan(sum(levels.values(), record.x))
    to_si = table.scale_of_input(column, swept)
    fields = table.fields(rows, table.measured(compared), {*driven.values(), *compared.values()})
    fields["axis"] = record.axis._replace(unit=record.units.get(column) or table.derivation.si_unit(swept))
    notes = [f"Each row is a steady state, at its own value of {swept}."]
    if not rows.all():
        notes.append(f"Rows that lack the value of a source are left out: {np.sum(~rows)}.")
    return Static(
        **fields,
        driven=[swept, *driven],
        notes=notes,
        to_si=to_si,
        levels={name: values[rows] for name, values in levels.items()},
    )
