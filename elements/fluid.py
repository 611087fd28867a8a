"""Linear fluid elements. Pressures are measured from the reference, which is usually the atmosphere."""

from typing import Any, Self

from elements.base import Element, Parameter, from_geometry
from elements.domains import FLUID
from elements.kinds import _AcrossSource, _Store, _ThroughSource


class FluidCapacitor(_Store):
    """flow = C d(pressure)/dt. It stores C pressure**2 / 2, and `initial` is its pressure."""

    ports = (FLUID,)
    grounded = True
    parameters = {"C": Parameter("m**3/Pa", minimum=0)}
    law = "flow = der(C*pressure)"
    energy = "C*pressure**2/2"

    @classmethod
    def from_geometry(
        cls, name: str, node: str, *, area: Any, density: Any = 1000, g: Any = 9.81, initial: Any = None
    ) -> Self:
        """An open tank with upright walls: C = area / (density g)."""
        sizes = {"area": (area, "m**2"), "density": (density, "kg/m**3"), "g": (g, "m/s**2")}
        return cls(name, node, from_geometry(name, "area/(density*g)", **sizes), initial=initial)


class FluidInertor(_Store):
    """pressure = I d(flow)/dt. It stores I flow**2 / 2, and `initial` is its flow."""

    ports = (FLUID,)
    parameters = {"I": Parameter("kg/m**4", minimum=0)}
    law = "pressure = der(I*flow)"
    energy = "I*flow**2/2"

    @classmethod
    def from_geometry(
        cls,
        name: str,
        first: str,
        second: str,
        *,
        length: Any,
        area: Any,
        density: Any = 1000,
        initial: Any = None,
    ) -> Self:
        """The fluid in a pipe: I = density length / area."""
        sizes = {"length": (length, "m"), "area": (area, "m**2"), "density": (density, "kg/m**3")}
        return cls(name, first, second, from_geometry(name, "density*length/area", **sizes), initial=initial)


class FluidResistor(Element):
    """pressure = R flow. It stores no energy."""

    ports = (FLUID,)
    parameters = {"R": "Pa*s/m**3"}
    law = "pressure = R*flow"


class PressureSource(_AcrossSource):
    """Holds its first node at the pressure `value` above its second."""

    ports = (FLUID,)
    parameters = {"value": "Pa"}


class FlowSource(_ThroughSource):
    """Drives the flow `value` into its first node."""

    ports = (FLUID,)
    parameters = {"value": "m**3/s"}
