"""Dry friction that sticks, and the parts that work by it. Each acts along a line or about an axis."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from elements.base import Element, Parameter
from elements.core.errors import PowervarsError
from elements.domains import ANY


class StickSlip(NamedTuple):
    """The law and the modes of a dry contact, where a mass sets its acceleration and where none does."""

    law: str
    modes: dict[str, str]
    massless_law: str
    massless_modes: dict[str, str]


def stick_slip(
    slip: str,
    force: str,
    sliding: str,
    limit: str,
    viscous: str = "0",
    *,
    one_way: bool = False,
    load: str = "",
) -> StickSlip:
    """A `force` that holds `slip` at zero up to `limit`, and beyond that is `sliding` + `viscous` |slip|.

    If `one_way`, nothing resists a negative slip. If the limit depends on what is passed on, `load` is
    the whole through variable, of which `force` is a part, and a simulation may raise `load_scale`.
    """
    # The tolerances keep round-off from freeing a contact that has just stuck. They are shares of
    # `speed_scale`, which a simulation sets from the model's own speeds.
    # A comparison is multiplied by zero while it cannot matter, so that it makes no events.
    direction = f"(({slip} > 1e-9*speed_scale) - ({slip} < -1e-9*speed_scale))"
    slow = f"(1 - {direction}**2)"
    back_limit = "0" if one_way else limit
    # A stuck contact accelerates only where no force could hold it, as at the dead centre of a crank.
    forward, backward = (
        f"((1 - side**2)*({sign}{force} - {most}*(1 + 1e-12)) > 0"
        f" or {sign}(1 - side**2)*der({slip}) > 1e-10*speed_scale)"
        for sign, most in (("", limit), ("-", back_limit))
    )
    slides = f"(1 - {slow}*(side*mode <= 0))"
    # The same flag, free of comparisons: sympy would split a comparison that held one, and lose the zero.
    near = f"(1 - sign({slip} - 1e-9*speed_scale)*sign({slip} + 1e-9*speed_scale))/2"
    gaining = f"({near}*side*der({slip}) > 1e-12*speed_scale*(1 - mode**2/2))"
    braking = f"({near}*side*der({slip}) < -1e-9*speed_scale)"
    at_rest = f"(mode*{slip} <= 1e-12*speed_scale*mode**2*(1 - {braking}))"
    side, mode = (f"{word}*(1 + {word})/2" if one_way else word for word in ("side", "mode"))
    # Stuck with no mass, it creeps on a steep slope. One that followed a load would leave two solutions, or
    # none. And a load can grow with the force without end, so that limit is capped to bound the creep.
    steep, most = ("1e15", f"min({limit}, 1e9)") if load else (f"1e12*max({limit}, 1e-15)", limit)
    # Nor may the slight slope of sliding grow with the limit alone, or it would add a far solution.
    slight = f"min({limit}, abs({load}))" if load else back_limit
    # It must outlast the load, or round-off would set the speed while the load passes through zero.
    slightest = "1e-7*load_scale" if load else "1e-15"
    least = "0" if one_way else most
    return StickSlip(
        # Stuck, the first term holds the acceleration at zero. Otherwise the second gives the force.
        f"(1 - side**2)*der({slip})"
        f" = side**2*({force} - {viscous}*{slip}) - {side}*({slides}*{sliding} + (1 - {slides})*{limit})",
        # The contacts at rest pose a linear complementarity problem, which event iteration solves by
        # principal pivoting. `side` is the bound that the force is on: it is taken under overload, and left
        # if the contact accelerates against it. Only one that accelerates along it slides, since a neighbour
        # may still hold it.
        {
            "side": f"{direction}"
            f" + {slow}*((1 - side**2)*({forward} - {backward}) + side*(1 - {at_rest}*{braking}))",
            "mode": f"{direction} + {slow}*side*(1 - {at_rest}*(1 - {gaining}))",
        },
        # Slight slopes keep both the force and the motion determined, whichever of them the network sets.
        f"{force} = {mode}*{sliding}"
        f" + (mode**2*max({viscous}, 1e-7*{slight}/speed_scale, {slightest}/speed_scale)"
        f" + (1 - mode**2)*{steep}/speed_scale)*{slip}",
        {
            "mode": f"((1 - mode**2)*({force} - {most}) > 0) - ((1 - mode**2)*({force} + {least}) < 0)"
            f" + mode*(mode*{slip} >= 0)"
        },
    )


class _DryContact(Element):
    """Its law is a `stick_slip`, and its `limit` is the most that it holds at rest."""

    monotone = True
    ports = (ANY,)
    units = {"limit": "{through}", "speed_scale": "{across}", "mode": "", "side": ""}
    inner_modes = ("side",)


class Friction(_DryContact):
    """Dry friction that sticks. While it slides, through = coulomb sign(across) + viscous across.

    At rest it holds any load up to `breakaway`, or up to `coulomb` if that is not given. With `stribeck`,
    the excess over `coulomb` does not vanish at once, but fades as exp(-|across/stribeck|**exponent).
    Its `mode` is 0 while it is stuck, and otherwise the sign of the sliding. It stores no energy.
    """

    parameters = {
        "coulomb": Parameter("{through}", minimum=0, meaning="The sliding friction"),
        "viscous": Parameter("{through}/{across}", 0, minimum=0, meaning="The viscous coefficient"),
        "breakaway": Parameter("{through}", 0, minimum=0, meaning="The most that it holds at rest"),
        "stribeck": Parameter("{across}", minimum=0, meaning="The speed over which the breakaway fades"),
        "exponent": Parameter("", 2, minimum=1, meaning="The shape of the Stribeck curve"),
    }
    optional = ("stribeck", "exponent")
    derived = {"limit": "max(breakaway, coulomb)", "speed_scale": "1"}
    law, modes, massless_law, massless_modes = stick_slip("across", "through", "coulomb", "limit", "viscous")

    def __init__(self, name: str, *nodes_and_values: Any, initial: Any = None, **values: Any) -> None:
        super().__init__(name, *nodes_and_values, initial=initial, **values)
        if "stribeck" not in self.specs and "exponent" not in self.specs:
            return
        if "stribeck" not in self.specs or "breakaway" not in self.given:
            raise PowervarsError(
                f"{name}: a Stribeck curve falls from `breakaway` to `coulomb` over the speed `stribeck`. "
                "Give all three."
            )
        fading = (
            "((across/stribeck)**2 + 1e-30)**(exponent/2)"
            if "exponent" in self.specs
            else "(across/stribeck)**2"
        )
        sliding = f"(coulomb + (limit - coulomb)*exp(-{fading}))"
        self.law, self.modes, self.massless_law, self.massless_modes = stick_slip(
            "across", "through", sliding, "limit", "viscous"
        )

    def check(self, values: Mapping[str, float]) -> None:
        if 0 < values.get("breakaway", 0) < values.get("coulomb", 0):
            raise PowervarsError(
                f"{self.name}: breakaway = {values['breakaway']:g} is below coulomb = {values['coulomb']:g}. "
                "It takes at least as much to start sliding as to keep sliding: raise it, or leave it out."
            )


class Clutch(_DryContact):
    """A dry clutch: while it slips, through = capacity engagement sign(across). On node "0" it is a brake.

    `engagement` is an input, which counts from 0 (open) to 1 (closed). Once the speeds meet it locks, and
    holds `peak` times as much. Its `mode` is 0 while it is locked. It stores no energy.
    """

    parameters = {
        "capacity": Parameter("{through}", minimum=0, meaning="What it passes when closed and slipping"),
        "engagement": Parameter("", 1, meaning="How far it is closed"),
        "peak": Parameter("", 1, minimum=1, meaning="The ratio of static to sliding friction"),
    }
    inputs = ("engagement",)
    derived = {"coulomb": "capacity*clip(engagement, 0, 1)", "limit": "peak*coulomb", "speed_scale": "1"}
    units = {**_DryContact.units, "coulomb": "{through}"}
    law, modes, massless_law, massless_modes = stick_slip("across", "through", "coulomb", "limit")


class Freewheel(_DryContact):
    """A one-way clutch or ratchet: its first node drives its second forward, and the second may run ahead.

    So either across = 0 and through > 0, or across < 0 and through = 0. Its `mode` is 0 while it drives,
    and -1 while it overruns. Above `limit` it slips, as when it is started with its first node the faster.
    It stores no energy.
    """

    parameters = {"limit": Parameter("{through}", 1e9, minimum=0, meaning="The most that it passes")}
    derived = {"speed_scale": "1"}
    law, modes, massless_law, massless_modes = stick_slip("across", "through", "limit", "limit", one_way=True)
