"""Every public name."""

from elements.base import Element as Element, Parameter as Parameter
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
from elements.inputs.tables import Table as Table
from elements.inputs.waveforms import Pulse as Pulse, Ramp as Ramp, Sine as Sine, Step as Step
from powervars._elements import *  # noqa: F403
from powervars.formats.data import read_data as read_data
from powervars.model import Model as Model, load as load
from powervars.network.bonds import BondGraph as BondGraph
from powervars.network.network import Subsystem as Subsystem
from powervars.solve.events import Event as Event
from powervars.solve.result import Result as Result
