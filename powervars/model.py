"""The front door: a Model wraps a Network, and each method hands it to the layer that does the work."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, TypeVar, overload

from elements.base import Element
from elements.core.errors import blaming
from elements.core.lookup_table import LookupTable
from powervars.arguments import with_shared_arguments
from powervars.derive.chosen import States
from powervars.network.network import Network, Subsystem
from powervars.network.parameters import ReadOnlyValues, as_mapping
from powervars.solve.model import CompiledModel
from powervars.solve.options import Start, read_options
from powervars.solve.problem import Overrides, bind
from powervars.solve.result import Result
from powervars.solve.simulate import simulate
from powervars.solve.views import for_views, in_symbols

if TYPE_CHECKING:
    from concurrent.futures import Executor

    import networkx as nx
    import sympy as sp

    from powervars.analysis.fit.compare import Comparison
    from powervars.analysis.fit.fit import Fit
    from powervars.analysis.linear.frequency import FrequencyResponse
    from powervars.analysis.linear.pole_zero import PoleZeroMap
    from powervars.analysis.linear.poles import Complex, Modes
    from powervars.analysis.linear.root_locus import RootLocus
    from powervars.analysis.linear.state_space import StateSpace
    from powervars.analysis.linear.steady_state import SteadyState
    from powervars.analysis.linear.step import StepMetrics
    from powervars.analysis.linear.symbolic_modes import SymbolicModes
    from powervars.analysis.linear.symbolic_steady import SymbolicSteadyState
    from powervars.analysis.linear.terminals import Thevenin
    from powervars.analysis.loops.gain import LoopGain
    from powervars.analysis.marking.mark import Check
    from powervars.analysis.sweep.dc import DCSweep
    from powervars.analysis.sweep.result import Sweep
    from powervars.analysis.tune.tune import Tuning
    from powervars.derive.bonds import BondGraph
    from powervars.derive.symbolic.equations import Equations
    from powervars.derive.symbolic.explanation import Explanation
    from powervars.derive.symbolic.second_order import SecondOrder
    from powervars.view.diagrams import Diagram
    from powervars.view.explorer.explorer import Explorer

Name = str | None
Names = Sequence[str] | None
Path = str | PathLike[str]
T = TypeVar("T")
# One value for all the tables of data, or a list with one for each.
PerTable: TypeAlias = T | list[T | None] | None


@with_shared_arguments
class Model:
    """A network of elements, and all that can be asked of it."""

    def __init__(self, name: str = "model", *, loose_ends: bool = False) -> None:
        """An empty model, with a `name` for its plots and files. `loose_ends` lets parts hang free."""
        self.network = Network(str(name), loose_ends=loose_ends)

    @classmethod
    def from_network(cls, network: Network) -> Self:
        """A model that wraps this `network`, with no copy."""
        model = cls.__new__(cls)
        model.network = network
        return model

    @classmethod
    def from_graph(cls, graph: "nx.Graph", name: str | None = None) -> Self:
        """A model from a networkx `graph` whose edges carry an `element`. A `name` replaces the graph's."""
        from powervars.network.graph import from_graph

        return cls.from_network(from_graph(graph, name))

    def __repr__(self) -> str:
        return f"<Model {self.name!r} with {len(self.network.elements)} elements>"

    def _repr_svg_(self) -> str | None:
        from powervars.view.diagrams import preview

        return preview(self._compiled)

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
        """Add `elements` or subsystems. If any is refused, none is added."""
        self.network.add(elements)
        return self._changed()

    def remove(self, name: str) -> Self:
        """Remove the element, parameter or output that has this `name`."""
        self.network.remove(name)
        return self._changed()

    def parameter(self, name: str, value: Any = None, unit: str | None = None) -> Self:
        """Declare a parameter that values and laws can name.

        Args:
            name: What expressions call it.
            value: A number, a quantity such as "4.7 kohm", or an expression. None leaves it a symbol.
            unit: The unit of a bare number.
        """
        self.network.declare(name, value, unit)
        return self._changed()

    def table(
        self,
        name: str,
        points: Any,
        values: Any = None,
        *,
        unit: str | Sequence[str | None] | None = None,
        smooth: bool = False,
        outside: str = "error",
    ) -> Self:
        """Declare a table of one or two signals, which any expression can call, as in "ocv(soc)".

        Args:
            name: What expressions call it.
            points: The signal's values, rising, or a pair of such lists. Or a data file or a DataFrame, with
                a column for each signal and then one for the values.
            values: A value for each point, or a row for each point of the first signal. An entry may name
                parameters.
            unit: The unit of bare values, or a list with one for each signal and then one for the values.
            smooth: Whether to join the points by a monotone cubic, and not by straight lines.
            outside: Beyond the ends: "error", "hold" the last value, or "extend" the last slope.
        """
        with blaming(name):
            if values is None:
                from powervars.formats.data.curves import read_curve

                points, values, unit = read_curve(points, unit)
            table = LookupTable(points, values, unit, smooth, outside)
        self.network.table(name, table)
        return self._changed()

    def output(self, name: str, signal: str, unit: str | None = None) -> Self:
        """Name a signal.

        Args:
            name: What results call it.
            signal: A signal, or an expression of signals.
            unit: The unit that results give it in. By default, SI.
        """
        self.network.output(name, signal, unit)
        return self._changed()

    def with_params(self, params: Overrides = None, initial: Overrides = None) -> Self:
        """A copy of the model with other values.

        Args:
            params: Values of parameters and sources, by name.
            initial: Initial values, by signal.
        """
        network = self.network.with_values(as_mapping(params, "params"), as_mapping(initial, "initial"))
        model = self.from_network(network)
        model._compiled.flat.warn_of_unread(params)  # A wrong name or value is refused here too.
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
        """The signals whose values now, with the inputs, fix all that follows."""
        return [store.shown for store in in_symbols(self._compiled).derivation.states]

    @property
    def inputs(self) -> list[str]:
        """The names that a run's `inputs` may set, such as the sources'."""
        return list(self._compiled.flat.parameters.inputs)

    @property
    def outputs(self) -> list[str]:
        """The names that `output` has given."""
        return list(self.network.outputs)

    @property
    def signals(self) -> list[str]:
        """The name of everything that a result can give."""
        return list(self._compiled.derivation.signal_names())

    @property
    def params(self) -> dict[str, float | None]:
        """Each constant, and each constant source, in SI. One that has no value is None."""
        return ReadOnlyValues(self._compiled.flat.parameters.levels())

    # Equations

    def equations(self, *, states: States = None, numeric: bool = False) -> "Equations":
        """The state equations, in SI: a list of sympy Eq, one for each state."""
        from powervars.derive.symbolic.equations import state_equations

        return state_equations(*for_views(self._compiled.with_setpoints, numeric, states))

    def explain(self, *, states: States = None) -> "Explanation":
        """The derivation as a textbook sets it out, by the normal tree or by a bond graph's causality."""
        from powervars.derive.symbolic.explanation import explain

        return explain(for_views(self._compiled.with_setpoints, False)[0], self.network.bonds, states)

    def state_space(
        self, outputs: Names = None, *, states: States = None, numeric: bool = False
    ) -> "StateSpace":
        """x' = A x + B u + E u' and y = C x + D u + F u', as sympy matrices in SI."""
        from powervars.analysis.linear.state_space import state_space

        return state_space(self._compiled.with_setpoints, outputs, states=states, numeric=numeric)

    def second_order(self, *, numeric: bool = False) -> "SecondOrder":
        """M q'' + C q' + K q = f, in SI, where q has the position of each body and mechanism."""
        from powervars.derive.symbolic.second_order import second_order

        return second_order(*for_views(self._compiled.with_setpoints, numeric))

    def transfer_function(
        self, source: Name = None, output: Name = None, *, numeric: bool = False
    ) -> "sp.Expr":
        """output / source, as an expression in `pv.s`."""
        from powervars.analysis.linear.transfer import transfer_function

        return transfer_function(self._compiled.with_inputs([source]), source, output, numeric=numeric)

    def differential_equation(
        self, source: Name = None, output: Name = None, *, numeric: bool = False
    ) -> "sp.Eq":
        """The one equation that joins an output to the sources, with its constant terms.

        Args:
            source: The one source to keep. By default all are kept.
        """
        from powervars.analysis.linear.transfer import differential_equation

        model = self._compiled.with_inputs([source]) if source else self._compiled.with_setpoints
        return differential_equation(model, source, output, numeric=numeric)

    def response(self, output: Name = None, *, numeric: bool = False) -> "sp.Expr":
        """A small linear model's response to its sources and initial values, as an expression in `pv.t`.

        Args:
            output: A signal. It may be left out if the model has only one output.
        """
        from powervars.analysis.linear.response import response

        return response(self._compiled, output, numeric=numeric)

    def stored_energy(self, *, numeric: bool = False) -> "sp.Expr":
        """The energy in all the stores, as a formula in the states."""
        from powervars.analysis.stored_energy import stored_energy

        return stored_energy(self._compiled, numeric=numeric)

    def impedance(self, first: str, second: str = "0", *, numeric: bool = False) -> "sp.Expr":
        """Across over through between the nodes `first` and `second`, in `pv.s`, with the sources at zero."""
        from powervars.analysis.linear.terminals import impedance

        return impedance(self._compiled, first, second, numeric=numeric)

    def thevenin(self, first: str, second: str = "0", *, numeric: bool = False) -> "Thevenin":
        """The one source and one impedance that act as the model does, from node `first` to node `second`."""
        from powervars.analysis.linear.terminals import thevenin

        return thevenin(self._compiled, first, second, numeric=numeric)

    def check(
        self, answer: object, *, states: States = None, source: Name = None, output: Name = None
    ) -> "Check":
        """Mark a differential equation, state equations, a transfer function, an impedance or a solution.

        Args:
            answer: Text such as `"m*x'' + k*x = F"`, with a line for each equation. It is read, never run.
            states: The answer's own names for signals, such as {"x": "m.position"}, or "energy".
        """
        from powervars.analysis.marking.check import check

        return check(self._compiled.with_inputs([source]), answer, states, source, output)

    # Analysis

    def poles(self) -> "Complex":
        """The poles of a linear model, in rad/s."""
        from powervars.analysis.linear.poles import poles

        return poles(self._compiled)

    def zeros(self, source: Name = None, output: Name = None) -> "Complex":
        """The zeros of output / source, in rad/s."""
        from powervars.analysis.linear.poles import zeros

        return zeros(self._compiled.with_inputs([source]), source, output)

    @overload
    def modes(self, *, symbolic: Literal[False] = False) -> "Modes": ...
    @overload
    def modes(self, *, symbolic: Literal[True]) -> "SymbolicModes": ...
    def modes(self, *, symbolic: bool = False) -> "Modes | SymbolicModes":
        """Each pole or pair of poles, with its natural frequency and damping ratio."""
        from powervars.analysis.linear.poles import modes
        from powervars.analysis.linear.symbolic_modes import symbolic_modes

        return symbolic_modes(self._compiled) if symbolic else modes(self._compiled)

    def pole_zero_map(self, source: Name = None, output: Name = None) -> "PoleZeroMap":
        """The poles and zeros of output / source. Its `plot()` marks them in the complex plane."""
        from powervars.analysis.linear.pole_zero import pole_zero_map
        from powervars.analysis.linear.view import channel

        return pole_zero_map(*channel(self._compiled.with_inputs([source]), source, output, numeric=True))

    def root_locus(self, parameter: str, values: Any = None) -> "RootLocus":
        """The poles as a `parameter` takes these `values`, or by default runs from zero to infinity."""
        from powervars.analysis.linear.root_locus import root_locus

        self._compiled.flat.warn_of_unread({str(parameter): None})
        return root_locus(self._compiled, parameter, values)

    def frequency_response(
        self, source: Name = None, output: Name = None, omega: Any = None
    ) -> "FrequencyResponse":
        """output / source against frequency. Its `plot()` is the Bode plot.

        Args:
            omega: The frequencies, in rad/s. By default they span every pole and zero.
        """
        from powervars.analysis.linear.studies import small_signal_response

        self._compiled.flat.warn_of_unread({str(source): None})
        return small_signal_response(self._compiled.with_inputs([source]), source, output, omega)

    def loop_gain(
        self,
        signal: str,
        omega: Any = None,
        *,
        at: Overrides | str = "steady",
        inputs: Overrides = None,
        contacts: Overrides = None,
    ) -> "LoopGain":
        """The gain L round the loop through a signal, with its `margins()`. The closed loop is 1/(1 + L).

        Args:
            signal: Where to cut the loop: a signal that a controller, a source or a law reads.
            omega: The frequencies, in rad/s. By default they span every corner and crossover.
            at: The operating point of a nonlinear model, as for `linearize`.
            inputs: The sources' values at that point.
            contacts: For each Friction that is stuck at that point, "sliding" or "stuck", by name.
        """
        from powervars.analysis.loops.gain import loop_gain

        compiled, inputs = self._compiled.driven_by(as_mapping(inputs, "inputs"))
        return loop_gain(compiled, signal, omega, at, inputs, contacts)

    def step_metrics(
        self,
        output: Name = None,
        source: Name = None,
        *,
        band: float = 0.02,
        params: Overrides = None,
        inputs: Overrides = None,
        initial: Overrides = None,
    ) -> "StepMetrics":
        """Overshoot, rise time, settling time and steady value.

        Args:
            output: The signal to measure. It may be left out if the model has only one output.
            source: The source to step alone, from zero to its final value, or to 1 if that is zero. By
                default the model's own run is measured.
            inputs: Other values for sources. That of `source` sets the height of its step.
        """
        from powervars.analysis.linear.step import step_metrics

        self._compiled.flat.warn_of_unread(params, inputs, initial)
        return step_metrics(
            self._compiled.with_inputs([source]),
            output,
            source,
            band=band,
            params=params,
            inputs=inputs,
            initial=initial,
        )

    @overload
    def steady_state(self, *, symbolic: Literal[False] = False, **values: Overrides) -> "SteadyState": ...
    @overload
    def steady_state(self, *, symbolic: Literal[True], **values: Overrides) -> "SymbolicSteadyState": ...
    def steady_state(  # type: ignore[misc]
        self,
        *,
        params: Overrides = None,
        inputs: Overrides = None,
        initial: Overrides = None,
        symbolic: bool = False,
    ) -> "SteadyState | SymbolicSteadyState":
        """Every signal, by name, once nothing changes any more.

        Args:
            inputs: Other values for sources. Each source is taken at its final value.
            initial: Initial values, which matter where there are several steady states.
        """
        from powervars.analysis.linear.steady_state import steady_state
        from powervars.analysis.linear.symbolic_steady import SymbolicSteadyState

        self._compiled.flat.warn_of_unread(params, inputs, initial)
        solve = SymbolicSteadyState if symbolic else steady_state
        return solve(self._compiled.for_operating_point, params, inputs, initial)

    def linearize(
        self, at: Overrides | str = "steady", *, inputs: Overrides = None, contacts: Overrides = None
    ) -> Self:
        """The model of small deviations from an operating point.

        Args:
            at: "steady", "start", or a dict of signals' values, which replace those at the start.
            inputs: The sources' values at that point. A source that varies stays as the forcing, less that
                bias.
            contacts: For each Friction that is stuck at that point, "sliding" or "stuck", by name.
        """
        from powervars.analysis.linear.small_signal import with_named_slopes
        from powervars.analysis.linear.steady_state import linearize

        model = self._compiled.for_operating_point if at == "steady" else self._compiled
        return self.from_network(with_named_slopes(linearize(model, at, inputs, contacts), model.derivation))

    def dc_sweep(self, values: Overrides = None, *, params: Overrides = None) -> "DCSweep":
        """The operating point against sources or parameters. Each point is found from the one before.

        Args:
            values: A dict of lists, which form a grid with the last varying fastest. By default, a
                netlist's .dc line.
        """
        from powervars.analysis.sweep.dc import dc_sweep

        swept = dict.fromkeys(as_mapping(values, "values"))
        self._compiled.flat.warn_of_unread(swept | as_mapping(params, "params"))
        return dc_sweep(self._compiled.for_operating_point, values, params)

    def measure(self, *names: str) -> dict[str, float]:
        """The results of a netlist's .meas lines, by name.

        Args:
            names: The measurements to make. By default, all.
        """
        from powervars.analysis.measure import measure

        return measure(self._compiled, names)

    # Data and design

    def compare(
        self,
        data: Any,
        *,
        columns: PerTable[Mapping[str, str | None]] = None,
        hold: bool | Collection[str] = False,
        offsets: PerTable[Mapping[str, float]] = None,
        t0: Any = None,
        params: PerTable[Mapping[str, Any]] = None,
        inputs: PerTable[Mapping[str, Any]] = None,
        initial: PerTable[Mapping[str, Any]] = None,
        start: PerTable[str] = None,
        method: PerTable[str] = None,
        dt: Any = None,
        rtol: PerTable[float] = None,
    ) -> "Comparison":
        """Predict each row of the data, and measure the mismatch.

        With several tables, any argument but `hold` may be a list with an entry for each.
        """
        from powervars.analysis.fit.compare import Comparison
        from powervars.analysis.fit.experiments import Setup
        from powervars.analysis.fit.reading import read_experiments
        from powervars.formats import with_files_read

        setup = Setup(columns, hold, offsets, t0, params, inputs, initial, start, method, dt, rtol)
        return Comparison(read_experiments(self._compiled, with_files_read(data), setup))

    def fit(
        self,
        data: Any,
        vary: str | Sequence[str] | Mapping[str, Any],
        *,
        bounds: Overrides = None,
        sigma: Mapping[str, float] | None = None,
        loss: str = "linear",
        starts: int = 1,
        seed: int = 0,
        max_steps: int = 400,
        columns: PerTable[Mapping[str, str | None]] = None,
        hold: bool | Collection[str] = False,
        offsets: PerTable[Mapping[str, float]] = None,
        t0: Any = None,
        params: PerTable[Mapping[str, Any]] = None,
        inputs: PerTable[Mapping[str, Any]] = None,
        initial: PerTable[Mapping[str, Any]] = None,
        start: PerTable[str] = None,
        method: PerTable[str] = None,
        dt: Any = None,
        rtol: PerTable[float] = None,
    ) -> "Fit[Self]":
        """Find the values that match the data best, by least squares, with their standard errors.

        With several tables, any argument that `compare` takes as a list may be one here.

        Args:
            vary: Names, or a dict from names to guesses: parameters, constant sources, signals (for their
                initial values) and "offset(signal)". With "@2" after it, a name belongs to the second table
                alone.
            bounds: (low, high) for any of those names, with None for no bound.
            sigma: The noise of each signal, which weighs it. By default it is estimated from the residuals.
            loss: "linear", or "soft_l1", "huber" or "cauchy", which resist outliers.
            starts: The number of starting points.
            seed: The seed of the starting points that follow the guess.
            max_steps: The most trial steps from one start.
        """
        from powervars.analysis.fit.experiments import Setup
        from powervars.analysis.fit.fit import fit
        from powervars.analysis.fit.multistart import FitOptions
        from powervars.formats import with_files_read

        setup = Setup(columns, hold, offsets, t0, params, inputs, initial, start, method, dt, rtol)
        options = FitOptions(bounds, sigma, loss, starts, seed, max_steps)
        return fit(self._compiled, with_files_read(data), setup, vary, self.from_network, options)

    def tune(
        self,
        vary: str | Sequence[str],
        *,
        overshoot: Any = None,
        rise_time: Any = None,
        settling_time: Any = None,
        damping_ratio: Any = None,
        natural_frequency: Any = None,
        steady_value: Any = None,
        phase_margin: Any = None,
        gain_margin: Any = None,
        crossover: Any = None,
        limits: str | Sequence[str] = (),
        minimize: str | None = None,
        hold: str | Sequence[str] = (),
        alone: bool = False,
        bounds: Overrides = None,
        output: Name = None,
        source: Name = None,
        band: float = 0.02,
        loop: Name = None,
        t_span: Any = None,
        start: str | None = None,
    ) -> "Tuning[Self]":
        """Change parameters by the smallest ratios, or for the least cost, to meet a specification.

        `overshoot`, `rise_time`, `settling_time`, `damping_ratio`, `natural_frequency` and `steady_value`
        each take a value, a limit such as "< 5" or ">= 0.7", or a pair (least, most). They are in per cent,
        seconds, rad/s and the output's unit. So do `phase_margin`, `gain_margin` and `crossover`, which are
        in degrees, as a ratio or in "dB", and in rad/s.

        Args:
            vary: The parameters that may change.
            limits: Bounds on peak(), ripple(), rms(), mean() or final(), as "peak(R.current) < 10".
            minimize: An expression of those figures, the metrics and parameters, as "final(V.work)".
            loop: The signal at which margins are taken. By default, the worst at any controller's output.
            t_span: The run that `limits` and `minimize` read. By default, until the model settles.
            hold: The metrics that must stay as they are.
            alone: Whether to try each parameter by itself.
            bounds: (least, most) for any parameter in `vary`.
            source: The source to step alone, as for `step_metrics`. By default the model's own run.
        """
        from powervars.analysis.tune.trial import Bench
        from powervars.analysis.tune.tune import tune

        targets = {
            "overshoot": overshoot,
            "rise_time": rise_time,
            "settling_time": settling_time,
            "damping_ratio": damping_ratio,
            "natural_frequency": natural_frequency,
            "steady_value": steady_value,
            "phase_margin": phase_margin,
            "gain_margin": gain_margin,
            "crossover": crossover,
        }
        bench = Bench(self._compiled, output, source, band, loop, t_span, start)
        return tune(bench, vary, targets, limits, minimize, hold, alone, bounds, self.from_network)

    def sweep(
        self,
        values: Any = None,
        t_span: Any = None,
        *,
        outputs: str | Names = None,
        tolerances: Overrides = None,
        runs: int | None = None,
        seed: int = 0,
        distribution: str = "uniform",
        executor: "Executor | None" = None,
        t_eval: Any = None,
        dt: Any = None,
        method: str | None = None,
        params: Overrides = None,
        inputs: Overrides = None,
        initial: Overrides = None,
        start: Start = None,
        period: Any = None,
        events: Any = None,
        rtol: float | None = None,
        atol: float | None = None,
        allow_unstable: bool | None = None,
    ) -> "Sweep":
        """Simulate once for each of many sets of parameters, sources and initial values.

        Args:
            values: A dict of lists, which form a grid with the last varying fastest, or a list of dicts or a
                DataFrame, with a run for each entry.
            tolerances: How far to scatter values at random, as {"R": "5%"}.
            runs: The number of random draws. By default, 200.
            seed: The seed of those draws.
            distribution: "uniform", or "normal", for which a tolerance is three standard deviations.
            executor: A concurrent.futures executor to do the work. By default, a thread for each core.
        """
        from powervars.analysis.sweep.design import Design
        from powervars.analysis.sweep.sweep import sweep

        values = self.network.studies.get("sweep") if values is None else values
        design = Design(values, tolerances, runs, seed, distribution)
        defaults = self.network.defaults
        options = read_options(
            t_span, t_eval, dt, method, start, events, rtol, atol, allow_unstable, period, defaults=defaults
        )
        compiled, inputs = self._compiled.driven_by(as_mapping(inputs, "inputs"))
        common = as_mapping(params, "params") | inputs
        compiled.flat.warn_of_unread(dict.fromkeys(design.names) | common, initial)
        return sweep(compiled, design, options, common, as_mapping(initial, "initial"), outputs, executor)

    # Pictures

    def bond_graph(self) -> "BondGraph":
        """The simplified bond graph, with its causality."""
        from powervars.derive.bonds import bond_graph
        from powervars.solve.initial.positions import starting_positions

        return bond_graph(self.network, starting_positions(self._compiled))

    @classmethod
    def from_bond_graph(cls, graph: "BondGraph") -> Self:
        """The model that a bond `graph` describes."""
        return cls.from_network(graph.network())

    def draw(
        self,
        path: Path | None = None,
        *,
        kind: str | None = None,
        tree: bool = True,
        expand: bool | str | Sequence[str] = False,
    ) -> "Diagram":
        """A picture of the model.

        Args:
            path: A file to save it in, which ends in .svg, .png or .pdf.
            kind: "schematic" for the picture that a textbook would print, "linear" for the linear graph, or
                "bond" for the bond graph. The default is "linear", or "bond" if it was typed as one.
            tree: Whether to mark the normal tree, or a bond graph's causality.
            expand: The subsystems that a schematic opens, by name, or True for all. The others are boxes.
        """
        from powervars.view.diagrams import draw

        return draw(self._compiled, path, kind=kind, tree=tree, expand=expand)

    def explore(
        self,
        t_span: Any = None,
        *,
        vary: str | Names | Mapping[str, Any] = None,
        outputs: str | Names = None,
        data: Any = None,
        columns: Mapping[str, str | None] | None = None,
        linear: bool | str | Mapping[str, Any] = False,
        methods: Names = None,
        draw: Callable[[Any, Result, int], object] | None = None,
        endless: bool = False,
        speed: float | None = None,
        params: Overrides = None,
        initial: Overrides = None,
        method: str | None = None,
        dt: Any = None,
        show: bool = True,
    ) -> "Explorer":
        """Sliders for the parameters, with plots that follow.

        Args:
            vary: The parameters that get sliders: a list, or a dict of (low, high).
            outputs: The signals to plot.
            data: One table to plot as well, matched as for `compare`.
            linear: Lay the linearised model over the full one. True takes it about the steady state, and
                "start" or a dict about that point, as for `linearize`.
            methods: Methods of integration to choose among, with a slider for the step length.
            draw: A function draw(ax, result, index) that pictures one sample.
            endless: Whether the run keeps going, and shows the latest span.
            speed: The model's seconds for each second of play.
            show: Whether to show it now. On the desktop, that waits until the window is closed.
        """
        from powervars.analysis.fit.experiments import Setup
        from powervars.view.explorer.explorer import Explorer
        from powervars.view.explorer.runs import Runs

        setup = Setup(columns, params=params, initial=initial, method=method, dt=dt)
        runs = Runs(self._compiled, t_span, outputs, data, setup, linear, methods)
        explorer = Explorer(runs, vary, draw, endless, speed)
        if show and explorer.can_show:
            explorer.show()
        return explorer

    def report(
        self,
        path: Path,
        *,
        data: Any = None,
        fit: Names | Mapping[str, Any] = None,
        t_span: Any = None,
        columns: PerTable[Mapping[str, str | None]] = None,
        hold: bool | Collection[str] = False,
        t0: Any = None,
        states: States = None,
    ) -> None:
        """Write one HTML file with the diagrams, the derivation, the response and any comparison or fit.

        Args:
            path: The file, which ends in .html.
            fit: What to fit to the data, as `vary` of the method `fit`. The report is then of the fitted
                model.
            t_span: The span of the time response. By default it suits the data or the model.
        """
        from powervars.analysis.fit.experiments import Setup
        from powervars.formats import with_files_read
        from powervars.view.report import write_report

        write_report(
            self._compiled, path, with_files_read(data), Setup(columns, hold, t0=t0), fit, t_span, states
        )

    # Files and other tools

    def save(self, path: Path) -> None:
        """Write a model file at `path`, which `pv.load` reads."""
        from powervars.formats.model_writer import write_model

        write_model(self.network, path)

    def export(self, path: Path) -> None:
        """Write a standalone Python script, a Modelica model or an FMU: `path` ends in .py, .mo or .fmu."""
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
        start: Start = None,
        period: Any = None,
        events: Any = None,
        rtol: float | None = None,
        atol: float | None = None,
        allow_unstable: bool | None = None,
    ) -> Result:
        """Run the model. By default a linear one is stepped exactly, and any other to about six digits."""
        defaults = self.network.defaults
        options = read_options(
            t_span, t_eval, dt, method, start, events, rtol, atol, allow_unstable, period, defaults=defaults
        )
        problem = bind(self._compiled, params, inputs, initial)
        problem.model.flat.warn_of_unread(params, inputs, initial)
        return simulate(problem, options)


def load(path: Path) -> Model:
    """Read a model file (.toml) or a SPICE netlist."""
    from powervars.formats import read_network

    return Model.from_network(read_network(path))
