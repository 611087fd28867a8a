"""The public elements. Editors read their signatures from `_elements.pyi`."""

from elements.any_domain import Law as Law, Switch as Switch
from elements.blocks import Block as Block
from elements.contact import (
    Backlash as Backlash,
    Cord as Cord,
    Drag as Drag,
    HardStop as HardStop,
    SoftStop as SoftStop,
)
from elements.control import PID as PID
from elements.discrete import PWM as PWM, Sampled as Sampled, When as When
from elements.drives import PMSM as PMSM, Battery as Battery
from elements.electrical import (
    Capacitor as Capacitor,
    CoupledInductors as CoupledInductors,
    CurrentSource as CurrentSource,
    Diode as Diode,
    Inductor as Inductor,
    OpAmp as OpAmp,
    Resistor as Resistor,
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
from elements.friction import Clutch as Clutch, Freewheel as Freewheel, Friction as Friction
from elements.gears import (
    Differential as Differential,
    Gear as Gear,
    LeadScrew as LeadScrew,
    Planetary as Planetary,
)
from elements.hydraulics import (
    Accumulator as Accumulator,
    CentrifugalPump as CentrifugalPump,
    Chamber as Chamber,
    Cylinder as Cylinder,
    ReliefValve as ReliefValve,
    SpoolValve as SpoolValve,
)
from elements.lines import LossyLine as LossyLine, TransmissionLine as TransmissionLine
from elements.liquid import Fluid as Fluid
from elements.magnetic import (
    AirGap as AirGap,
    Core as Core,
    PermanentMagnet as PermanentMagnet,
    Reluctance as Reluctance,
    Winding as Winding,
)
from elements.mechanisms import Lagrangian as Lagrangian, RodChain as RodChain
from elements.rotational import (
    AngleSource as AngleSource,
    Inertia as Inertia,
    RotaryDamper as RotaryDamper,
    SpeedSource as SpeedSource,
    TorqueSource as TorqueSource,
    TorsionSpring as TorsionSpring,
)
from elements.semiconductors.bipolar import NPN as NPN, PNP as PNP
from elements.semiconductors.charge_control import NHFET as NHFET, NMESA as NMESA, NDeltaMESA as NDeltaMESA
from elements.semiconductors.diodes import (
    IdealDiode as IdealDiode,
    JunctionDiode as JunctionDiode,
    Thyristor as Thyristor,
)
from elements.semiconductors.field_effect import (
    NJFET as NJFET,
    NMESFET as NMESFET,
    NMOS as NMOS,
    NVDMOS as NVDMOS,
    PJFET as PJFET,
    PMESFET as PMESFET,
    PMOS as PMOS,
    PVDMOS as PVDMOS,
)
from elements.semiconductors.vbic import NVBIC as NVBIC, PVBIC as PVBIC
from elements.spice import (
    CurrentSink as CurrentSink,
    RelaySwitch as RelaySwitch,
)
from elements.thermal import (
    Advection as Advection,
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
    PositionSource as PositionSource,
    Spring as Spring,
    VelocitySource as VelocitySource,
)
from elements.two_ports import (
    Gyrator as Gyrator,
    Lever as Lever,
    Motor as Motor,
    Piston as Piston,
    Pump as Pump,
    Transformer as Transformer,
    VoiceCoil as VoiceCoil,
    Wheel as Wheel,
)
