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
from elements.devices import (
    CoupledInductors as CoupledInductors,
    Diode as Diode,
    OpAmp as OpAmp,
    Switch as Switch,
)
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
    CurrentSource as CurrentSource,
    Inductor as Inductor,
    Resistor as Resistor,
    VoltageSource as VoltageSource,
)
from elements.errors import PowervarsError as PowervarsError, SimulationError as SimulationError
from elements.expressions import s as s, t as t
from elements.fluid import (
    FlowSource as FlowSource,
    FluidCapacitor as FluidCapacitor,
    FluidInertor as FluidInertor,
    FluidResistor as FluidResistor,
    PressureSource as PressureSource,
)
from elements.hydraulic import CheckValve as CheckValve, Orifice as Orifice, Pipe as Pipe, Tank as Tank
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
from elements.waveforms import Pulse as Pulse, Ramp as Ramp, Sine as Sine, Step as Step, Table as Table
from powervars.formats.data import read_data as read_data
from powervars.model import Model as Model, load as load
from powervars.network.bonds import BondGraph as BondGraph
from powervars.network.network import Subsystem as Subsystem
from powervars.solve.events import Event as Event
from powervars.solve.result import Result as Result
