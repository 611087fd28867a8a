"""Every public name."""

from elements.base import Element as Element, Parameter as Parameter
from elements.core.errors import PowervarsError as PowervarsError, SimulationError as SimulationError
from elements.core.expressions import s as s, t as t
from elements.core.lookup_table import LookupTable as LookupTable
from elements.domains import (
    ANY as ANY,
    ELECTRICAL as ELECTRICAL,
    FLUID as FLUID,
    MAGNETIC as MAGNETIC,
    ROTATIONAL as ROTATIONAL,
    THERMAL as THERMAL,
    TRANSLATIONAL as TRANSLATIONAL,
)
from elements.inputs.noise import Noise as Noise, TransientNoise as TransientNoise
from elements.inputs.tables import Table as Table
from elements.inputs.waveforms import (
    Impulse as Impulse,
    Pulse as Pulse,
    Ramp as Ramp,
    Sine as Sine,
    Step as Step,
)
from powervars._elements import *  # noqa: F403
from powervars.analysis.fit.combinations import Estimate as Estimate
from powervars.analysis.fit.compare import Comparison as Comparison
from powervars.analysis.fit.diagnosis import Cause as Cause, Diagnosis as Diagnosis
from powervars.analysis.fit.fit import Fit as Fit
from powervars.analysis.fit.prediction import Prediction as Prediction
from powervars.analysis.linear.frequency import FrequencyResponse as FrequencyResponse
from powervars.analysis.linear.nyquist import Nyquist as Nyquist
from powervars.analysis.linear.pole_zero import PoleZeroMap as PoleZeroMap
from powervars.analysis.linear.poles import Modes as Modes
from powervars.analysis.linear.root_locus import RootLocus as RootLocus
from powervars.analysis.linear.state_space import StateSpace as StateSpace
from powervars.analysis.linear.steady_state import SteadyState as SteadyState
from powervars.analysis.linear.step import StepMetrics as StepMetrics
from powervars.analysis.linear.symbolic_modes import SymbolicModes as SymbolicModes
from powervars.analysis.linear.symbolic_steady import SymbolicSteadyState as SymbolicSteadyState
from powervars.analysis.linear.terminals import Thevenin as Thevenin
from powervars.analysis.loops.gain import LoopGain as LoopGain
from powervars.analysis.loops.margins import Margins as Margins
from powervars.analysis.marking.mark import Check as Check
from powervars.analysis.sweep.result import Sweep as Sweep
from powervars.analysis.tune.tune import Choice as Choice, Tuning as Tuning
from powervars.derive.bonds import BondGraph as BondGraph
from powervars.derive.symbolic.equations import Equations as Equations
from powervars.derive.symbolic.explanation import Explanation as Explanation
from powervars.derive.symbolic.second_order import SecondOrder as SecondOrder
from powervars.formats.data import read_data as read_data, read_runs as read_runs
from powervars.model import Model as Model, load as load
from powervars.network.network import Subsystem as Subsystem
from powervars.solve.energy import EnergyAccount as EnergyAccount
from powervars.solve.events import Event as Event
from powervars.solve.result import Result as Result
from powervars.solve.samples import Stats as Stats
from powervars.view.diagrams import Diagram as Diagram
from powervars.view.explorer.explorer import Explorer as Explorer
