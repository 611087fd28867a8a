"""The front door: a Model wraps a Network, and each method hands it to the layer that does the work."""

from collections.abc import Callable, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Self

from elements.base import Element
from elements.core.errors import unknown
from powervars.derive.symbolic.equations import Equations, state_equations
from powervars.network.network import Network, Subsystem
from powervars.network.parameters import as_mapping
from powervars.solve.model import CompiledModel
from powervars.solve.options import read_options
from powervars.solve.problem import Overrides, bind, for_views
from powervars.solve.result import Result
from powervars.solve.simulate import simulate

if TYPE_CHECKING:
    import networkx as nx
    import sympy as sp

    from powervars.analysis.fit.compare import Comparison
    from powervars.analysis.fit.fit import Fit
    from powervars.analysis.linear.frequency import FrequencyResponse
    from powervars.analysis.linear.poles import Complex, Modes
    from powervars.analysis.linear.state_space import StateSpace
    from powervars.analysis.linear.steady_state import SteadyState
    from powervars.analysis.linear.step import StepMetrics
    from powervars.analysis.sweep.sweep import Sweep
    from powervars.analysis.tune.tune import Tuning
    from powervars.derive.symbolic.explanation import Explanation
    from powervars.network.bonds import BondGraph
    from powervars.view.diagrams import Diagram
    from powervars.view.explorer import Explorer

Name = str | None
Names = Sequence[str] | None
Path = str | PathLike[str]


class Model:
    """A network of elements, and all that can be asked of it."""

    def __init__(self, name: str = "model") -> None:
        self.network = Network(str(name))

    @classmethod
    def from_network(cls, network: Network) -> Self:
        model = cls.__new__(cls)
        model.network = network
        return model

    @classmethod
    def from_graph(cls, graph: "nx.Graph", name: str | None = None) -> Self:
        """A model from a networkx graph whose edges carry an `element`."""
        from powervars.network.graph import from_graph

        return cls.from_network(from_graph(graph, name))

    def __repr__(self) -> str:
        return f"<Model {self.name!r} with {len(self.network.elements)} elements>"

    def __copy__(self) -> Self:
        return self.from_network(self.network.copy())

    @cached_property
    def _compiled(self) -> CompiledModel:
        return CompiledModel(self.network)

    def _changed(self) -> Self:
        vars(self).pop("_compiled", None)
        return self

    # Building

    def add(self, *elements: Element | Subsystem) -> Self:
        """Add elements or subsystems. If any is refused, none is added."""
        self.network.add(elements)
        return self._changed()

    def remove(self, name: str) -> Self:
        """Remove an element, a parameter or an output."""
        self.network.remove(name)
        return self._changed()

    def parameter(self, name: str, value: Any = None, unit: str | None = None) -> Self:
        """Declare a parameter that values and laws can name. A bare number is in `unit`, if that is given."""
        self.network.declare(name, value, unit)
        return self._changed()

    def output(self, name: str, signal: str, unit: str | None = None) -> Self:
        """Name a signal, or an expression of signals. Results give it in `unit`."""
        self.network.output(name, signal, unit)
        return self._changed()

    def with_params(self, params: Overrides = None, initial: Overrides = None) -> Self:
        """A copy with other values for these parameters and sources, and other initial values."""
        network = self.network.copy()
        network.update(overrides=as_mapping(params, "params"), initial=as_mapping(initial, "initial"))
        model = self.from_network(network)
        _ = model._compiled.flat  # Refuses a wrong name or value now.
        return model

    # What it is made of

    @property
    def name(self) -> str:
        return self.network.name

    @property
    def graph(self) -> "nx.MultiDiGraph":
        """A read-only networkx graph, with an edge for each port, keyed by its element's name."""
        from powervars.network.graph import to_graph

        return to_graph(self.network)

    @property
    def states(self) -> list[str]:
        return [store.shown for store in self._compiled.derivation.states]

    @property
    def inputs(self) -> list[str]:
        return list(self._compiled.flat.parameters.inputs)

    @property
    def outputs(self) -> list[str]:
        return list(self.network.outputs)

    @property
    def signals(self) -> list[str]:
        """The name of everything that a result can give."""
        return list(self._compiled.derivation.signal_names())

    @property
    def params(self) -> dict[str, float | None]:
        """Each constant, and each constant source, in SI. One that has no value is None."""
        return self._compiled.flat.parameters.levels()

    # Equations

    def equations(self, *, numeric: bool = False) -> Equations:
        """The state equations, in SI: a list of sympy Eq, one for each state."""
        return state_equations(*for_views(self._compiled, numeric))

    def explain(self) -> "Explanation":
        """The derivation as a textbook sets it out: tree, elements, continuity and compatibility."""
        from powervars.derive.symbolic.explanation import explain

        return explain(self._compiled.derivation)

    def state_space(self, outputs: Names = None, *, numeric: bool = False) -> "StateSpace":
        """x' = A x + B u + E u' and y = C x + D u + F u', as sympy matrices in SI."""
        from powervars.analysis.linear.state_space import state_space

        return state_space(self._compiled, outputs, numeric=numeric)

    def transfer_function(
        self, source: Name = None, output: Name = None, *, numeric: bool = False
    ) -> "sp.Expr":
        """output / source, as an expression in `pv.s`. Either may be left out if there is only one."""
        from powervars.analysis.linear.transfer import transfer_function

        return transfer_function(self._compiled.with_inputs([source]), source, output, numeric=numeric)

    def differential_equation(
        self, source: Name = None, output: Name = None, *, numeric: bool = False
    ) -> "sp.Eq":
        """The one equation that joins an output to a source."""
        from powervars.analysis.linear.transfer import differential_equation

        return differential_equation(self._compiled.with_inputs([source]), source, output, numeric=numeric)

    def response(self, output: Name = None, *, numeric: bool = False) -> "sp.Expr":
        """A small linear model's response to its sources and initial values, as an expression in `pv.t`."""
        from powervars.analysis.linear.response import response

        return response(self._compiled, output, numeric=numeric)

    # Analysis

    def poles(self) -> "Complex":
        from powervars.analysis.linear.poles import poles

        return poles(self._compiled)

    def zeros(self, source: Name = None, output: Name = None) -> "Complex":
        from powervars.analysis.linear.poles import zeros

        return zeros(self._compiled.with_inputs([source]), source, output)

    def modes(self) -> "Modes":
        """Each pole or pair of poles, with its natural frequency and damping ratio."""
        from powervars.analysis.linear.poles import modes

        return modes(self._compiled)

    def frequency_response(
        self, source: Name = None, output: Name = None, omega: Any = None
    ) -> "FrequencyResponse":
        """output / source at the frequencies `omega`, in rad/s. Its `plot()` is the Bode plot."""
        from powervars.analysis.linear.studies import small_signal_response

        return small_signal_response(self._compiled.with_inputs([source]), source, output, omega)

    def step_metrics(self, output: Name = None, source: Name = None, *, band: float = 0.02) -> "StepMetrics":
        """Overshoot, rise time, settling time and steady value."""
        from powervars.analysis.linear.step import step_metrics

        return step_metrics(self._compiled, output, source, band=band)

    def steady_state(
        self, *, params: Overrides = None, inputs: Overrides = None, initial: Overrides = None
    ) -> "SteadyState":
        """Every signal, by name, once nothing changes any more."""
        from powervars.analysis.linear.steady_state import steady_state
        from powervars.analysis.linear.studies import for_operating_point

        return steady_state(for_operating_point(self._compiled), params, inputs, initial)

    def linearize(self, at: Overrides | str = "steady", *, inputs: Overrides = None) -> Self:
        """The model of small deviations from the steady state, the "start", or these values of signals."""
        from powervars.analysis.linear.steady_state import linearize
        from powervars.analysis.linear.studies import for_operating_point

        model = for_operating_point(self._compiled) if at == "steady" else self._compiled
        return self.from_network(linearize(model, at, inputs))

    # Data and design

    def compare(self, data: Any, **options: Any) -> "Comparison":
        """Simulate at the data's times, and measure the mismatch.

        Options: columns, hold, offsets, t0 and those of `simulate`.
        """
        from powervars.analysis.fit.compare import compare

        return compare(self._compiled, _tables(data), **_known(options, compare))

    def fit(self, data: Any, vary: Any, **options: Any) -> "Fit[Self]":
        """Find the values of `vary` that match the data best.

        Options: bounds, sigma, loss, starts and those of `compare`.
        """
        from powervars.analysis.fit.fit import fit

        return fit(self._compiled, _tables(data), vary, self.from_network, **_known(options, fit))

    def tune(self, vary: Any, **options: Any) -> "Tuning[Self]":
        """Choose values that meet a specification. Options: overshoot, rise_time, settling_time,
        damping_ratio, natural_frequency, steady_value, hold, alone, bounds, output, source and band.
        """
        from powervars.analysis.tune.tune import tune

        return tune(self._compiled, vary, self.from_network, **_known(options, tune))

    def sweep(self, values: Any = None, t_span: Any = None, **options: Any) -> "Sweep":
        """Simulate for each of many sets of values. Options: outputs, tolerances, runs, seed, distribution,
        executor and those of `simulate`.
        """
        from powervars.analysis.sweep.sweep import sweep

        return sweep(self._compiled, values, t_span, **_known(options, sweep))

    # Pictures

    def bond_graph(self) -> "BondGraph":
        """The simplified bond graph, with its causality."""
        from powervars.network.bonds import bond_graph
        from powervars.solve.initial.positions import starting_positions

        return bond_graph(self.network, starting_positions(self._compiled))

    @classmethod
    def from_bond_graph(cls, graph: "BondGraph") -> Self:
        return cls.from_network(graph.network())

    def draw(self, path: Path | None = None, *, kind: str = "linear") -> "Diagram":
        """The "linear" graph with its normal tree, or the "bond" graph. A `path` ends in .svg or .png."""
        from powervars.view.diagrams import draw

        return draw(self._compiled, path, kind=kind)

    def explore(self, t_span: Any = None, **options: Any) -> "Explorer":
        """Sliders for the parameters, with plots that follow.

        Options: vary, outputs, data, draw, endless and speed.
        """
        from powervars.view.explorer import explore

        return explore(self._compiled, t_span, **_known(options, explore))

    def report(self, path: Path, *, data: Any = None, fit: Names = None, **options: Any) -> None:
        """Write one HTML file with the diagrams, the derivation, the response and any comparison or fit.

        Options: t_span, and columns, hold and t0 as for `compare`.
        """
        from powervars.view.report import write_report

        write_report(self._compiled, path, data=_tables(data), vary=fit, **_known(options, write_report))

    # Files and other tools

    def save(self, path: Path) -> None:
        """Write a model file, which `pv.load` reads."""
        from powervars.formats.model_writer import write_model

        write_model(self.network, path)

    def export(self, path: Path) -> None:
        """Write a standalone Python script (.py), a Modelica model (.mo) or an FMU (.fmu)."""
        from powervars.formats.exports import export

        export(self._compiled, path)

    def to_control(self, outputs: Names = None) -> Any:
        """A labelled python-control system: linear if the model is, and otherwise nonlinear."""
        from powervars.formats.exports.systems import to_control

        return to_control(self._compiled, outputs)

    def to_scipy(self, outputs: Names = None) -> Any:
        """A scipy.signal.StateSpace."""
        from powervars.formats.exports.systems import to_scipy

        return to_scipy(self._compiled, outputs)

    # Simulation

    def simulate(
        self,
        t_span: Any = None,
        *,
        t_eval: Any = None,
        dt: Any = None,
        method: str | None = None,
        params: Overrides = None,
        inputs: Overrides = None,
        initial: Overrides = None,
        start: str | None = None,
        events: Any = None,
        rtol: float | None = None,
        atol: float | None = None,
        allow_unstable: bool | None = None,
    ) -> Result:
        """Run the model until the time `t_span`, or over a pair of times.

        By default a linear model is stepped exactly, and any other to about six right digits. `t_eval` lists
        the times to report. `dt` is the step of a fixed-step `method`, and otherwise the spacing of the
        samples. `params`, `inputs` and `initial` override the model by name, for this call. `start` is
        "rest", "steady" or "conserve". `events` are conditions such as "v(b) > 5", or `Event`s.
        """
        defaults = self.network.defaults
        options = read_options(
            t_span, t_eval, dt, method, start, events, rtol, atol, allow_unstable, defaults=defaults
        )
        return simulate(bind(self._compiled, params, inputs, initial), options)


def load(path: Path) -> Model:
    """Read a model file (.toml) or a SPICE netlist."""
    from powervars.formats import read_network

    return Model.from_network(read_network(path))


def _known(options: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    known = list(function.__kwdefaults__ or ())
    for key in options.keys() - known:
        raise unknown("argument", key, known, function.__name__)
    return options


def _tables(data: Any) -> Any:
    """A path stands for the table in that file."""
    if isinstance(data, list):
        return [_tables(entry) for entry in data]
    if not isinstance(data, str | PathLike):
        return data
    from powervars.formats.data import read_data

    return read_data(data)
