"""A model's schematic, its linear graph and its bond graph, as pictures."""

from collections.abc import Sequence
from itertools import islice
from os import PathLike

from elements.core.errors import PowervarsError, unknown
from powervars.network.parts import Part, Scope
from powervars.solve.model import CompiledModel
from powervars.view.diagrams.bonds import sketch_bond_graph
from powervars.view.diagrams.captions import action_of, caption_of, wrapped
from powervars.view.diagrams.controllers import draw_controllers
from powervars.view.diagrams.diagram import Diagram
from powervars.view.diagrams.linear import sketch_linear_graph
from powervars.view.diagrams.signals import given_values, has_symbol, is_controller, signals_of
from powervars.view.diagrams.subsystems import closed_subsystems, from_outside

__all__ = ["Diagram", "draw", "preview"]

MAX_PORTS, PREVIEW_PORTS = 600, 80
KINDS = ("schematic", "linear", "bond")


def draw(
    compiled: CompiledModel,
    path: str | PathLike[str] | None = None,
    *,
    kind: str | None = None,
    tree: bool = True,
    expand: bool | str | Sequence[str] = False,
    most_ports: int = MAX_PORTS,
) -> Diagram:
    """The picture of one of the KINDS, which is also saved if a path is given."""
    if kind is None:
        kind = "bond" if compiled.network.bonds else "linear"
    if kind not in KINDS:
        raise unknown("kind of diagram", kind, KINDS)
    top = Scope(compiled.network)
    parts = _parts(top, kind, most_ports)
    given, closed = given_values(top, parts), closed_subsystems(top, expand)
    closed = closed if kind == "schematic" else []
    signals = from_outside(signals_of(top, parts, given), closed)
    signalled = {end for signal in signals for end in signal[:2]}
    if kind == "schematic":
        # schemdraw is slow to import.
        from powervars.view.diagrams.schematic import sketch_schematic

        sketch = sketch_schematic(top, parts, given, closed, signalled)
    elif kind == "linear":
        sketch = sketch_linear_graph(compiled, tree, given, signalled)
    else:
        sketch = sketch_bond_graph(compiled, tree, given)
    describe = caption_of if kind == "schematic" else action_of
    captions = {
        part.name: [type(part.element).__name__, *wrapped(describe(part, given))]
        for part in parts
        if is_controller(part)
        and part.name not in sketch.anchors
        and not part.name.startswith(tuple(scope.prefix for scope in closed))
    }
    captions |= {s.prefix[:-1]: [s.network.name] for s in closed if s.prefix[:-1] not in sketch.anchors}
    draw_controllers(sketch, captions, signals)
    diagram = Diagram(sketch)
    if path is not None:
        diagram.save(path)
    return diagram


def preview(compiled: CompiledModel) -> str | None:
    """The schematic as SVG, if it is quick to draw. A typed bond graph has none."""
    try:
        return (
            None
            if compiled.network.bonds
            else draw(compiled, kind="schematic", most_ports=PREVIEW_PORTS).svg()
        )
    except PowervarsError:
        return None


def _parts(top: Scope, kind: str, most_ports: int) -> list[Part]:
    name, parts = top.network.name, list(islice(top.parts(), most_ports + 1))
    if not any(has_symbol(part) if kind == "schematic" else part.nodes for part in parts):
        raise PowervarsError(
            f"The model {name!r} has no element with a port, so it has no graph to draw. Add one."
        )
    if sum(len(part.nodes) or 1 for part in parts) > most_ports:
        raise PowervarsError(
            f"The model {name!r} is too large to draw: a diagram holds at most {most_ports} ports. "
            "Draw a smaller version of it, or one of its subsystems."
        )
    return parts
