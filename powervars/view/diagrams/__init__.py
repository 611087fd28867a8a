"""A model's linear graph and its bond graph, as pictures."""

from os import PathLike

from elements.errors import PowervarsError, unknown
from powervars.network.network import Network
from powervars.network.parts import Scope
from powervars.view.diagrams.diagram import Diagram
from powervars.view.diagrams.linear import sketch_linear_graph

__all__ = ["Diagram", "draw"]

MAX_PORTS = 600
_SKETCHERS = {"linear": sketch_linear_graph}


def draw(network: Network, path: str | PathLike[str] | None = None, *, kind: str = "linear") -> Diagram:
    """The "linear" graph or the "bond" graph, which is also saved if a path is given."""
    if kind not in list(_SKETCHERS):
        raise unknown("kind of diagram", kind, _SKETCHERS)
    if not network.elements:
        raise PowervarsError(f"The model {network.name!r} has no elements to draw. Add some with model.add.")
    if network.size() > MAX_PORTS or sum(len(part.nodes) for part in Scope(network).parts()) > MAX_PORTS:
        raise PowervarsError(
            f"The model {network.name!r} is too large to draw: a diagram holds at most {MAX_PORTS} ports. "
            "Draw a smaller version of it, or one of its subsystems."
        )
    diagram = Diagram(_SKETCHERS[kind](network))
    if path is not None:
        diagram.save(path)
    return diagram
