"""Every public name."""

from elements.base import Element as Element, Parameter as Parameter
from elements.contact import (
    Backlash as Backlash,
    Cord as Cord,
    Drag as Drag,
    Friction as Friction,
    HardStop as HardStop,
)
from elements.control import PID as PID
from elements.core.errors import PowervarsError as PowervarsError, SimulationError as SimulationError
from elements.core.expressions import s as s, t as t
from elements.domains import (
    ANY as ANY,
    ELECTRICAL as ELECTRICAL,
    FLUID as FLUID,
    ROTATIONAL as ROTATIONAL,
    THERMAL as THERMAL,
    TRANSLATIONAL as TRANSLATIONAL,
)
from elements.electrical import (
    Capacitor as Capacitor,
    CoupledInductors as CoupledInductors,
    CurrentSource as CurrentSource,
    Diode as Diode,
    Inductor as Inductor,
    OpAmp as OpAmp,
    Resistor as Resistor,
    Switch as Switch,
    VoltageSource as VoltageSource,
)
from elements.fluid import (
    CheckValve as CheckValve,
    FlowSource as FlowSource,
    FluidCapacitor as FluidCapacitor,
    FluidInertor as FluidInertor,
    FluidResistor as FluidResistor,
    Orifice as Orifice,
    Pipe as Pipe,
    PressureSource as PressureSource,
    Tank as Tank,
)
from elements.inputs.tables import Table as Table
from elements.inputs.waveforms import Pulse as Pulse, Ramp as Ramp, Sine as Sine, Step as Step
from elements.law import Law as Law
from elements.mechanisms import Lagrangian as Lagrangian, RodChain as RodChain
from elements.rotational import (
    Inertia as Inertia,
    RotaryDamper as RotaryDamper,
    SpeedSource as SpeedSource,
    TorqueSource as TorqueSource,
    TorsionSpring as TorsionSpring,
)
from elements.spice import (
    CurrentSink as CurrentSink,
    JunctionDiode as JunctionDiode,
    RelaySwitch as RelaySwitch,
)
from elements.thermal import (
    HeatCapacity as HeatCapacity,
    HeatSource as HeatSource,
    Radiation as Radiation,
    TemperatureSource as TemperatureSource,
    ThermalResistor as ThermalResistor,
)
from elements.translational import (
    Damper as Damper,
    ForceSource as ForceSource,
    Gravity as Gravity,
    Mass as Mass,
    Spring as Spring,
    VelocitySource as VelocitySource,
)
from elements.two_ports import (
    Gear as Gear,
    Gyrator as Gyrator,
    Lever as Lever,
    Motor as Motor,
    Piston as Piston,
    Pump as Pump,
    Transformer as Transformer,
    VoiceCoil as VoiceCoil,
    Wheel as Wheel,
)
from powervars.formats.data import read_data as read_data
from powervars.model import Model as Model, load as load
from powervars.network.bonds import BondGraph as BondGraph
from powervars.network.network import Subsystem as Subsystem
from powervars.solve.events import Event as Event
from powervars.solve.result import Result as Result
