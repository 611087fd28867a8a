"""The built-in elements, and their reference, made from the classes themselves."""

import inspect
import pkgutil
import re
from functools import cache
from importlib import import_module

import elements
from elements.base import ELEMENTS, Element, Parameter
from elements.domains import DOMAINS, unit_for


@cache
def built_in_elements() -> dict[str, type[Element]]:
    for module in pkgutil.iter_modules(elements.__path__):
        import_module(f"elements.{module.name}")
    return ELEMENTS


def domains(kind: type[Element]) -> str:
    return " to ".join(dict.fromkeys(domain.name for domain in kind.ports)) or "signals"


def parameters(kind: type[Element]) -> list[str]:
    """Each parameter with its SI unit and its default."""
    specs = {
        key: spec if isinstance(spec, Parameter) else Parameter(spec) for key, spec in kind.parameters.items()
    }
    units = {
        key: unit_for(spec.unit, kind.ports) or re.sub("[{}]", "", spec.unit or "")
        for key, spec in specs.items()
    }
    defaults = {
        key: f"{spec.default:g}" if isinstance(spec.default, float) else spec.default
        for key, spec in specs.items()
    }
    return [
        key + f" [{units[key]}]" * bool(units[key]) + f" = {defaults[key]}" * (defaults[key] is not None)
        for key in specs
    ]


def _place(kind: type[Element]) -> tuple[bool, bool, str]:
    """The linear elements first, and SPICE's last.

    Within a module, the sort keeps the order of definition.
    """
    module = kind.__module__.removeprefix("elements.")
    return module == "spice", module not in (*DOMAINS, "two_ports"), module


def by_domain() -> dict[str, list[type[Element]]]:
    groups: dict[str, list[type[Element]]] = {}
    for kind in sorted(built_in_elements().values(), key=_place):
        two_port = kind.__module__ == "elements.two_ports"
        group = "two-ports" if two_port else domains(kind)
        groups.setdefault("any domain" if group in ("any", "signals") else group, []).append(kind)
    order = ["electrical", "translational", "rotational", "fluid", "thermal", "two-ports", "any domain"]
    return {group: groups[group] for group in dict.fromkeys([*order, *groups]) if group in groups}


def describe(kind: type[Element]) -> str:
    ports = ", then ".join(domain.name for domain in kind.ports) if len(set(kind.ports)) > 1 else ""
    listed = ", ".join(parameters(kind))
    facts = [
        kind.usage(),
        inspect.getdoc(kind),
        ports and f"Ports: {ports}",
        listed and f"Parameters: {listed}",
    ]
    return "\n\n".join(filter(None, facts))


def reference() -> str:
    """The element reference, as Markdown."""
    lines = [
        "# Elements",
        "",
        "`powervars elements --markdown` makes this page from the classes. Units are SI.",
    ]
    for group, kinds in by_domain().items():
        lines += ["", f"## {group.capitalize()}"]
        for kind in kinds:
            lines += ["", f"### {kind.__name__}", "", "```text", describe(kind), "```"]
    return "\n".join(lines)
