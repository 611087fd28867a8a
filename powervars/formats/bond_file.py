"""The elements and bonds of a model file that holds a bond graph."""

import inspect
from collections.abc import Callable
from typing import Any

from elements.base import Element
from elements.core.errors import PowervarsError
from powervars.formats.entries import read_entry, table, write_entry
from powervars.network.bonds import BondGraph
from powervars.network.bonds.letters import Letter, _Bonded
from powervars.network.network import Network, Subsystem

_BUILDERS: dict[str, Callable[..., BondGraph]] = {
    "se": BondGraph.Se,
    "sf": BondGraph.Sf,
    "r": BondGraph.R,
    "c": BondGraph.C,
    "i": BondGraph.I,
    "tf": BondGraph.TF,
    "gy": BondGraph.GY,
    "0": BondGraph.zero,
    "1": BondGraph.one,
}


def read_bonds(content: dict[str, Any], read_element: Callable[[str, Any], Element | Subsystem]) -> Network:
    """An entry whose type is no letter is a library element or a subsystem, which `read_element` makes."""
    graph = BondGraph()
    graph.settings.loose_ends = content.get("loose_ends") is True
    for name, entry in table(content.get("elements", {}), "elements").items():
        if build := _BUILDERS.get(str(table(entry, name).get("type")).lower()):
            stated = table(entry, name, ["type", *list(inspect.signature(build).parameters)[2:]])
            build(graph, name, **{key: read_entry(stated[key], name) for key in stated if key != "type"})
        else:
            graph.add(read_element(name, entry))
    chains = content["bonds"]
    if not isinstance(chains, list) or not all(isinstance(chain, list) for chain in chains):
        raise PowervarsError(
            'bonds must be a list of lists of names, such as [["Vs", "loop"], ["loop", "R"]].'
        )
    for chain in chains:
        graph.bond(*chain)
    return graph.network()


def bond_table(
    network: Network, write_element: Callable[[Element | Subsystem], Any]
) -> dict[str, Any] | None:
    """The `bonds` and `elements` of a network that was made from a bond graph, and None for any other."""
    if network.bonds is None:
        if any(isinstance(element, _Bonded) for element in network.elements.values()):
            raise PowervarsError(
                f"The model {network.name!r} cannot be saved: it was made from a bond graph, and then had "
                "elements added or removed. Make that change in the BondGraph, and make the model again."
            )
        return None
    elements = {
        name: {"type": member.kind, **write_entry(member.stated, name)}
        if isinstance(member, Letter)
        else write_element(member)
        for name, member in network.bonds.members.items()
    }
    return {"bonds": network.bonds.bonds, "elements": elements}
