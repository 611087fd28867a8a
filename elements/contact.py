"""Slack, contact and friction. All but the cord work along a line or about an axis."""

from collections.abc import Mapping
from typing import Any, Self

from elements.base import Element, Parameter, from_geometry
from elements.core.errors import PowervarsError
from elements.domains import ANY, TRANSLATIONAL

_STIFFNESS = Parameter("{through}/{across}/s", minimum=0, meaning="The stiffness in contact")
_DAMPING = Parameter("{through}/{across}", 0, minimum=0, meaning="The damping in contact")
_GAP = "{across}*s"

# The parts of Friction's modes. The tolerances keep round-off from freeing a contact that has just stuck.
# They are shares of `speed_scale`, which a simulation sets from the model's own speeds.
# A comparison is multiplied by zero while it cannot matter, so that it makes no events.
_DIRECTION = "((across > 1e-9*speed_scale) - (across < -1e-9*speed_scale))"
_SLOW = f"(1 - {_DIRECTION}**2)"
# A stuck contact accelerates only where no force could hold it, as at the dead centre of a crank.
_OVERLOADED = (
    "((1 - side**2)*({0}through - limit*(1 + 1e-9)) > 0 or {0}(1 - side**2)*der(across) > 1e-10*speed_scale)"
)
_OVERLOAD = f"({_OVERLOADED.format('')} - {_OVERLOADED.format('-')})"
_SLIDING = f"(1 - {_SLOW}*(side*mode <= 0))"
_GAINING = f"({_SLOW}*side*der(across) > 1e-9*speed_scale*(1 - mode**2/2))"
_BRAKING = f"({_SLOW}*side*der(across) < -1e-9*speed_scale)"
_AT_REST = f"(mode*across <= 1e-12*speed_scale*mode**2*(1 - {_BRAKING}))"


def _contact(depth: str, rate: str = "across") -> str:
    """The force of a spring and a damper that act while `depth` is positive, and never reverse."""
    return f"(k*({depth}) + damping*{rate} if {depth} > 0 and {depth} + damping*{rate}/k > 0 else 0)"


class Cord(Element):
    """force = k (position - length) + damping velocity once it is taut. It never pushes.

    `position` is how far its first node has moved ahead of its second, and `initial` is that distance.
    It stores k stretch**2 / 2, where `stretch` is the part beyond `length`.
    """

    monotone = True
    ports = (TRANSLATIONAL,)
    parameters = {
        "k": _STIFFNESS,
        "length": Parameter("m", 0, minimum=0, meaning="The length at which it becomes taut"),
        "damping": _DAMPING,
    }
    law = f"force = {_contact('position - length')}"
    signals = {"stretch": "max(position - length, 0)"}
    units = {"stretch": "m"}
    energy = "k*max(position - length, 0)**2/2"


class HardStop(Element):
    """Resists with k (position - gap) + damping across, once its first node has closed the gap on its second.

    It never pulls. Swap the nodes for a stop in the other direction. It stores k (position - gap)**2 / 2 in
    contact, and `initial` is its position.
    """

    monotone = True
    ports = (ANY,)
    parameters = {
        "k": _STIFFNESS,
        "gap": Parameter(_GAP, 0, meaning="The position of first contact"),
        "damping": _DAMPING,
    }
    law = f"through = {_contact('position - gap')}"
    energy = "k*max(position - gap, 0)**2/2"


class Backlash(Element):
    """Play between two parts: a HardStop at position = gap/2, and another at -gap/2.

    `gap` is the whole play, and `initial` is the position, from its middle. In contact it stores
    k (|position| - gap/2)**2 / 2.
    """

    monotone = True
    ports = (ANY,)
    parameters = {
        "k": _STIFFNESS,
        "gap": Parameter(_GAP, minimum=0, meaning="The whole play"),
        "damping": _DAMPING,
    }
    law = f"through = {_contact('position - gap/2')} - {_contact('-position - gap/2', '(-across)')}"
    energy = "k*max(abs(position) - gap/2, 0)**2/2"


class Drag(Element):
    """through = c across |across|: the drag of air or water on a body or a fan. It stores no energy."""

    monotone = True
    ports = (ANY,)
    parameters = {
        "c": Parameter("{through}/{across}**2", minimum=0, meaning="The coefficient of quadratic drag")
    }
    law = "through = c*across*abs(across)"

    @classmethod
    def from_geometry(
        cls, name: str, first: str, second: str, *, area: Any, Cd: Any, density: Any = 1.225
    ) -> Self:
        """A body with this frontal area and drag coefficient, by default in air: c = density Cd area / 2."""
        sizes = {"area": (area, "m**2"), "Cd": (Cd, ""), "density": (density, "kg/m**3")}
        return cls(name, first, second, from_geometry(name, "density*Cd*area/2", **sizes))


class Friction(Element):
    """Dry friction that sticks. While it slides, through = coulomb sign(across) + viscous across.

    At rest it holds any load up to `breakaway`, or up to `coulomb` if that is not given. Its `mode` is 0
    while it is stuck, and otherwise the sign of the sliding. It stores no energy.
    """

    monotone = True
    ports = (ANY,)
    parameters = {
        "coulomb": Parameter("{through}", minimum=0, meaning="The sliding friction"),
        "viscous": Parameter("{through}/{across}", 0, minimum=0, meaning="The viscous coefficient"),
        "breakaway": Parameter("{through}", 0, minimum=0, meaning="The most that it holds at rest"),
    }
    derived = {"limit": "max(breakaway, coulomb)", "speed_scale": "1"}
    units = {"limit": "{through}", "speed_scale": "{across}", "mode": "", "side": ""}
    # Stuck, the first term holds the acceleration at zero. Otherwise the second gives the force.
    law = (
        "(1 - side**2)*der(across)"
        f" = side**2*(through - viscous*across) - side*({_SLIDING}*coulomb + (1 - {_SLIDING})*limit)"
    )
    # The contacts at rest pose a linear complementarity problem, which event iteration solves by principal
    # pivoting. `side` is the bound that the force is on: it is taken under overload, and left if the contact
    # accelerates against it. Only one that accelerates along it slides, since a neighbour may still hold it.
    modes = {
        "side": f"{_DIRECTION} + {_SLOW}*((1 - side**2)*{_OVERLOAD} + side*(1 - {_AT_REST}*{_BRAKING}))",
        "mode": f"{_DIRECTION} + {_SLOW}*side*(1 - {_AT_REST}*(1 - {_GAINING}))",
    }
    inner_modes = ("side",)
    # Slight slopes keep both the force and the motion determined, whichever of them the network sets.
    massless_law = (
        "through = mode*coulomb + (mode**2*max(viscous, 1e-7*limit/speed_scale, 1e-15/speed_scale)"
        " + (1 - mode**2)*1e12*max(limit, 1e-15)/speed_scale)*across"
    )
    massless_modes = {
        "mode": "((1 - mode**2)*(through - limit) > 0) - ((1 - mode**2)*(through + limit) < 0)"
        " + mode*(mode*across >= 0)"
    }

    def check(self, values: Mapping[str, float]) -> None:
        if 0 < values.get("breakaway", 0) < values.get("coulomb", 0):
            raise PowervarsError(
                f"{self.name}: breakaway = {values['breakaway']:g} is below coulomb = {values['coulomb']:g}. "
                "It takes at least as much to start sliding as to keep sliding: raise it, or leave it out."
            )
