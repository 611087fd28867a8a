"""Every public name."""

from elements.contact import Backlash, Cord, Drag, Friction, HardStop
from elements.control import PID
from elements.devices import CoupledInductors, Diode, OpAmp, Switch
from elements.hydraulic import CheckValve, Orifice, Pipe, Tank
from elements.mechanisms import Lagrangian, RodChain

from elements.base import Element, Parameter
from elements.domains import ANY, ELECTRICAL, FLUID, ROTATIONAL, THERMAL, TRANSLATIONAL
from elements.electrical import Capacitor, CurrentSource, Inductor, Resistor, VoltageSource
from elements.errors import PowervarsError, SimulationError
from elements.expressions import s, t
from elements.fluid import FlowSource, FluidCapacitor, FluidInertor, FluidResistor, PressureSource
from elements.law import Law
from elements.rotational import Inertia, RotaryDamper, SpeedSource, TorqueSource, TorsionSpring
from elements.thermal import HeatCapacity, HeatSource, Radiation, TemperatureSource, ThermalResistor
from elements.translational import Damper, ForceSource, Gravity, Mass, Spring, VelocitySource
from elements.two_ports import Gear, Gyrator, Lever, Motor, Piston, Pump, Transformer, VoiceCoil, Wheel
from elements.waveforms import Pulse, Ramp, Sine, Step, Table
from powervars.formats.data import read_data
from powervars.model import Model, load
from powervars.network.bonds import BondGraph
from powervars.network.network import Subsystem
from powervars.solve.events import Event
from powervars.solve.result import Result
