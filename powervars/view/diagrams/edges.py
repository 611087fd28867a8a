"""An edge of a linear graph, as it lies on the page."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from elements.domains import FLUID, ROTATIONAL, THERMAL, TRANSLATIONAL
from elements.inputs.pieces import Array
from powervars.network.bonds.kinds import drive
from powervars.network.bonds.letters import LetterElement
from powervars.network.parts import Part
from powervars.view.diagrams.coils import coil_name
from powervars.view.diagrams.geometry import evenly, unit
from powervars.view.diagrams.sketch import colour_of, shortened, text_width

# The height of the row of nodes above the reference.
HEIGHT = 1.9
CIRCLE_RADIUS, DIAMOND_RADIUS = 0.15, 0.2
_REFERRED_LETTERS = {TRANSLATIONAL: "I", ROTATIONAL: "I", FLUID: "C", THERMAL: "C"}


@dataclass(eq=False)
class DrawnEdge:
    """`points` run from the port's first node to its second."""

    part: Part
    port: int
    is_controlled: bool = False
    points: Array = field(default_factory=lambda: np.empty((0, 2)))

    @property
    def nodes(self) -> tuple[str, str]:
        return self.part.nodes[self.port]

    @property
    def hangs(self) -> bool:
        """Whether it runs down to the reference. Any other edge is an arch."""
        return "0" in self.nodes

    @property
    def is_shorted(self) -> bool:
        """Whether both ends are on one node, as when a bulk is tied to its source."""
        return self.nodes[0] == self.nodes[1]

    @property
    def is_only_referred(self) -> bool:
        """Whether it is measured from the reference with nothing to join the two, as a mass or a tank is."""
        element = self.part.element
        if isinstance(element, LetterElement):
            return self.hangs and element.letter.kind == _REFERRED_LETTERS.get(self.part.domains[self.port])
        return element.grounded and not element.source

    @property
    def ends(self) -> list[str]:
        """Its nodes, without the reference."""
        return [node for node in self.nodes if node != "0"]

    @cached_property
    def drive(self) -> tuple[int, int] | None:
        return drive(self.part, self.port)

    @property
    def radius(self) -> float:
        """That of a source's circle, or of a controlled source's diamond. Any other edge has neither."""
        if not self.drive:
            return 0.0
        return DIAMOND_RADIUS if self.is_controlled else CIRCLE_RADIUS

    @property
    def text(self) -> str:
        if coil := coil_name(self.part, self.port):
            return shortened(coil)
        name = shortened(self.part.name)
        return f"{name}.{self.port + 1}" if len(self.part.nodes) > 1 else name

    @property
    def colour(self) -> str:
        return colour_of(self.part.domains[self.port])

    @property
    def width(self) -> float:
        """The room that it needs beside its neighbours."""
        return max(0.62, text_width(self.text, 11) + 0.36 + self.radius)

    @property
    def middle(self) -> tuple[Array, Array]:
        """The place and the direction of its arrow."""
        return self.at(0.45 if self.hangs else 0.5)

    @property
    def tap(self) -> Array:
        """A flat box along a nearly straight stretch, which is above the name of an edge that hangs."""
        reach = [np.inf, 0.1] if self.hangs else [0.42, 0.06]
        centre = self.at(0.6)[0] if self.hangs else self.middle[0]
        near = self.points[(np.abs(self.points - centre) <= reach).all(axis=1)]
        box, axis = np.array([near.min(axis=0), near.max(axis=0)]), int(not self.hangs)
        box[:, axis] = box[:, axis].mean()
        return box

    def run_along(self, points: Array, start: str) -> None:
        self.points = evenly(points if start == self.nodes[0] else points[::-1])

    def at(self, share: float) -> tuple[Array, Array]:
        """The point and the direction at a share of an arch's length, or of a hanging edge's height."""
        hangs, last = self.hangs, len(self.points) - 1
        index = np.abs(self.points[:, 1] - share * HEIGHT).argmin() if hangs else round(share * last)
        x, y = self.points[index]
        way = unit(self.points[index + 1] - self.points[index - 1])
        return np.array([x, share * HEIGHT if hangs else y]), way
