"""Laws as SPICE reads them at its operating point, where the time is 0."""

import re
from copy import copy
from dataclasses import replace

from elements.any_domain import Law
from elements.base import Element
from powervars.network.network import Network, Subsystem

# A node or an element may be named t, so signals are matched whole, and kept.
_TIME = re.compile(r"(\b[vi]\([^()]*\))|(?<![\w.])t(?![\w.])")


def laws_at_time_zero(network: Network) -> Network:
    """The network itself, if no `Law` in it reads the time."""
    elements = {name: _at_time_zero(each) for name, each in network.elements.items()}
    unchanged = all(each is network.elements[name] for name, each in elements.items())
    return network if unchanged else replace(network, elements=elements)


def _at_time_zero(element: Element | Subsystem) -> Element | Subsystem:
    if isinstance(element, Subsystem):
        if (inner := laws_at_time_zero(element.network)) is not element.network:
            element = copy(element)
            element.network = inner
    elif isinstance(element, Law) and isinstance(element.law, str) and _zeroed(element.law) != element.law:
        first, second = element.nodes[0]
        return Law(element.name, first, second, **element.arguments() | {"law": _zeroed(element.law)})
    return element


def _zeroed(law: str) -> str:
    return _TIME.sub(lambda match: match[1] or "0", law)
