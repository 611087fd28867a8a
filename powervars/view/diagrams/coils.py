"""A netlist's coupled inductors. The lead that gives each coil its name is only a wire, and is not drawn."""

from dataclasses import replace
from itertools import chain

from elements.electrical import CoupledInductors
from elements.spice import WindingLead
from powervars.network.parts import Part


def cores_of(parts: list[Part]) -> dict[Part, list[Part]]:
    """Each K line's element, with the lead of each of its coils."""
    leads = {part.nodes[0][1]: part for part in parts if isinstance(part.element, WindingLead)}
    return {
        part: [leads[first] for first, _ in part.nodes]
        for part in parts
        if isinstance(part.element, CoupledInductors) and all(first in leads for first, _ in part.nodes)
    }


def without_leads(parts: list[Part], kept: set[str]) -> list[Part]:
    """A lead is a branch of the normal tree, so to contract it leaves a tree. Those in `kept` stay."""
    cores = {core: leads for core, leads in cores_of(parts).items() if all(x.name not in kept for x in leads)}
    outer = {lead.nodes[0][1]: lead.nodes[0][0] for lead in chain(*cores.values())}
    return [
        replace(part, nodes=tuple((outer.get(a, a), outer.get(b, b)) for a, b in part.nodes))
        for part in parts
        if not any(part in leads for leads in cores.values())
    ]


def coil_name(part: Part, port: int) -> str | None:
    """That of the lead which a port has taken the place of, if any."""
    inner = part.element.nodes[port][0]
    is_contracted = isinstance(part.element, CoupledInductors) and part.nodes[port][0] != part.scope.node(
        inner
    )
    return (
        part.scope.prefix + inner.removesuffix("#coil") if is_contracted and inner.endswith("#coil") else None
    )
