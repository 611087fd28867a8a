"""Linear elements that turn about an axis."""

from elements.base import Element, Parameter, _AcrossSource, _Store, _ThroughSource
from elements.domains import ROTATIONAL


class Inertia(_Store):
    """torque = J d(speed)/dt. It stores J speed**2 / 2, and `initial` is its speed."""

    ports = (ROTATIONAL,)
    grounded = True
    parameters = {"J": Parameter("kg*m**2", minimum=0)}
    law = "torque = der(J*speed)"
    energy = "J*speed**2/2"
    signals = {"acceleration": "der(speed)"}
    units = {"acceleration": "rad/s**2"}


class TorsionSpring(_Store):
    """torque = K angle, where angle is its twist. It stores K angle**2 / 2.

    `initial` is its torque. Give a twist as initial={"angle": 0.1}, or with a unit: initial="5 deg".
    """

    ports = (ROTATIONAL,)
    parameters = {"K": "N*m/rad"}
    law = "torque = K*angle"
    energy = "K*angle**2/2"


class RotaryDamper(Element):
    """torque = b speed. It stores no energy."""

    ports = (ROTATIONAL,)
    parameters = {"b": "N*m*s/rad"}
    law = "torque = b*speed"


class SpeedSource(_AcrossSource):
    """Turns its first node at the speed `value`, relative to its second."""

    ports = (ROTATIONAL,)
    parameters = {"value": "rad/s"}


class TorqueSource(_ThroughSource):
    """Turns its first node forward with the torque `value`."""

    ports = (ROTATIONAL,)
    parameters = {"value": "N*m"}
