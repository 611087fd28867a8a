"""The picture that a textbook would print. It reads only the network, so it needs no derivation."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from elements.core.errors import PowervarsError
from powervars.network.parts import Part, Scope
from powervars.network.wiring import attachments, settle_domains
from powervars.view.diagrams.schematic.items import subsystem_item, with_current
from powervars.view.diagrams.schematic.layout import pages_of
from powervars.view.diagrams.schematic.netlists import items_as_written
from powervars.view.diagrams.schematic.painting import paint
from powervars.view.diagrams.series import in_series
from powervars.view.diagrams.signals import currents_read, evaluated, has_symbol
from powervars.view.diagrams.sketch import Sketch


def sketch_schematic(
    top: Scope, parts: list[Part], given: Mapping[str, Any], closed: list[Scope], signalled: set[str]
) -> Sketch:
    """`closed` are the subsystems that stand as boxes."""
    sketch = Sketch(top.network.name)
    with suppress(PowervarsError):
        settle_domains(parts, attachments(parts))
    parts = in_series(parts)
    items, hosts = {}, dict[str, str]()
    read = currents_read(parts, given)
    for names, item in items_as_written(list(filter(has_symbol, parts)), given, evaluated(given)):
        scope = next((scope for scope in closed if item.name.startswith(scope.prefix)), None)
        if scope is None:
            items[item.name] = with_current(item, read[item.name]) if item.name in read else item
            hosts |= dict.fromkeys(signalled.intersection(names), item.name)
        elif scope.prefix not in items:
            items[scope.prefix] = subsystem_item(scope, parts)
    paint(sketch, list(pages_of(list(items.values()), signalled)), signalled, top.network)
    sketch.anchors |= {name: sketch.anchors[host] for name, host in hosts.items()}
    return sketch
