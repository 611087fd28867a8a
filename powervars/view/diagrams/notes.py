"""The notes that stand under both the linear graph and the bond graph."""

from collections.abc import Collection, Mapping
from typing import Any

from elements.core.errors import listing
from powervars.derive.symbolic.tree import Tree
from powervars.derive.symbolic.working import other_stores
from powervars.network.parts import Part
from powervars.view.diagrams.signals import controls_of, evaluated, is_controller
from powervars.view.diagrams.sketch import shortened


def graph_notes(parts: Collection[Part], given: Mapping[str, Any], tree: Tree) -> list[str]:
    """What a graph cannot show, since it has no values and does not mark its states."""
    notes = other_stores(tree)
    if negative := _negative_sources(parts, evaluated(given)):
        notes.append(f"Negative in value, and so acting against the sense shown: {listing(negative)}.")
    if controlled := _controlled_sources(parts, given):
        notes.append(f"Controlled sources: {listing(controlled)}.")
    return notes


def _negative_sources(parts: Collection[Part], known: Mapping[str, Any]) -> list[str]:
    """A weight with a negative g would otherwise seem to pull its node forward."""
    return [
        shortened(part.name)
        for part in parts
        if part.element.source and len(part.nodes) == len(part.element.inputs) == 1
        if isinstance(value := known.get(part.parameters[part.element.inputs[0]]), float) and value < 0
    ]


def _controlled_sources(parts: Collection[Part], given: Mapping[str, Any]) -> list[str]:
    """Each with what it follows, unless signal lines from controllers show all of that."""
    controllers = {part.name for part in parts if is_controller(part)}
    return [
        f"{shortened(part.name)} (by {', '.join(map(shortened, controls))})"
        for part in parts
        if (controls := controls_of(part, given))
        if any(name.rpartition(".")[0] not in controllers for name in controls)
    ]
