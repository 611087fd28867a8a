"""Slack, contact and drag. All but the cord work along a line or about an axis."""

from collections.abc import Mapping
from typing import Any, Self

from elements.base import Element, Parameter, from_geometry
from elements.core.errors import PowervarsError
from elements.core.expressions import parse
from elements.core.triggers import Action, Trigger, read_statements
from elements.domains import ANY, TRANSLATIONAL

_STIFFNESS = Parameter("{through}/{across}/s", minimum=0, meaning="The stiffness in contact")
_DAMPING = Parameter("{through}/{across}", 0, minimum=0, meaning="The damping in contact")
_GAP = Parameter("{across}*s", 0, meaning="The position of first contact")
_SPRING = "k*(position - gap)"


# A rigid stop stays closed while it pushes, is not opening and touches. Any speed below `_slow`, which is 0
# until its first impact, counts as rest, and any distance that this covers in 1000 s as touching.
# A comparison is multiplied by zero while it cannot matter, to spare events.
_CLOSED = "through", "across + _slow", "position - gap + 1000*_slow"
_APART = "1 - (1 - apart)*" + "*".join(f"((1 - apart)*({each}) >= 0)" for each in _CLOSED)
_IMPACT = Trigger(
    read_statements("apart = 1; _slow = _slow"),
    parse("across > _slow and (position >= gap or apart < 1)"),
    logged=True,
    action=Action.IMPACT,
    arguments=tuple(map(parse, ["restitution", "across", "der(across)", "_blow", "through"])),
)


def contact_force(depth: str, rate: str = "across") -> str:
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
    law = f"force = {contact_force('position - length')}"
    signals = {"stretch": "max(position - length, 0)"}
    units = {"stretch": "m"}
    energy = "k*max(position - length, 0)**2/2"


class HardStop(Element):
    """Resists with k (position - gap) + damping across, once its first node has closed the gap on its second.

    It never pulls. Swap the nodes for a stop in the other direction. It stores k (position - gap)**2 / 2 in
    contact, and `initial` is its position. With a `restitution` in place of k it is rigid: in an instant, an
    impulse turns the speed of approach into that share of it the other way. After endless bounces it rests.
    """

    monotone = True
    ports = (ANY,)
    parameters = {
        "k": _STIFFNESS,
        "gap": _GAP,
        "damping": _DAMPING,
        "restitution": Parameter("", minimum=0, maximum=1, meaning="The share of the speed that rebounds"),
    }
    optional = ("restitution",)
    law = f"through = {contact_force('position - gap')}"
    energy = "k*max(position - gap, 0)**2/2"

    def __init__(self, name: str, *nodes_and_values: Any, initial: Any = None, **values: Any) -> None:
        super().__init__(name, *nodes_and_values, initial=initial, **values)
        if "restitution" not in self.specs:
            return
        if self.given.get("k") is not None or self.given.get("damping"):
            raise PowervarsError(f"{name} is rigid or springy. Give a restitution, or else k and damping.")
        self.specs = {key: self.specs[key] for key in ("gap", "restitution")}
        # Closed, it holds the acceleration at zero, as friction does. `_blow` is 0 but to find an impulse.
        self.law, self.energy = "(1 - apart)*der(across) = apart*(through - _blow)", "0"
        self.modes = self.massless_modes = {"apart": _APART, "_slow": "_slow", "_blow": "_blow"}
        self.massless_law, self.triggers, self.units = "through = _blow", (_IMPACT,), {"apart": ""}
        self.ceilings = {"position": "gap"}
        if initial is not None and not isinstance(initial, Mapping):
            self.initial = {"position": initial}


class Backlash(Element):
    """Play between two parts: a HardStop at position = gap/2, and another at -gap/2.

    `gap` is the whole play, and `initial` is the position, from its middle. In contact it stores
    k (|position| - gap/2)**2 / 2.
    """

    monotone = True
    ports = (ANY,)
    parameters = {
        "k": _STIFFNESS,
        "gap": Parameter("{across}*s", minimum=0, meaning="The whole play"),
        "damping": _DAMPING,
    }
    law = f"through = {contact_force('position - gap/2')} - {contact_force('-position - gap/2', '(-across)')}"
    energy = "k*max(abs(position) - gap/2, 0)**2/2"


class SoftStop(Element):
    """A HardStop whose force starts from zero: its damping never adds or takes more than its spring gives.

    With the spring's force F = k max(position - gap, 0), through = F + clip(damping across, -F, F).
    It stores F**2 / (2 k), and `initial` is its position.
    """

    monotone = True
    ports = (ANY,)
    parameters = {"k": _STIFFNESS, "gap": _GAP, "damping": _DAMPING}
    law = f"through = {_SPRING} + clip(damping*across, -{_SPRING}, {_SPRING}) if position > gap else 0"
    energy = "k*max(position - gap, 0)**2/2"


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
