"""The built-in elements, and their reference, made from the classes themselves."""

import inspect
import pkgutil
from functools import cache
from importlib import import_module

import elements
from elements.base import ELEMENTS, Element, Parameter, usage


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
    return [
        key
        + (f" [{spec.unit.replace('{', '').replace('}', '')}]" if spec.unit else "")
        + ("" if spec.default is None else f" = {spec.default}")
        for key, spec in specs.items()
    ]


def by_domain() -> dict[str, list[type[Element]]]:
    groups: dict[str, list[type[Element]]] = {}
    for kind in built_in_elements().values():
        two_port = len(kind.ports) == 2 and kind.lossless and not kind.energy
        group = "two-ports" if two_port else domains(kind)
        groups.setdefault("any domain" if group in ("any", "signals") else group, []).append(kind)
    order = ["electrical", "translational", "rotational", "fluid", "thermal", "two-ports", "any domain"]
    return {group: groups[group] for group in dict.fromkeys([*order, *groups]) if group in groups}


def describe(kind: type[Element]) -> str:
    listed = ", ".join(parameters(kind))
    return "\n\n".join(filter(None, [usage(kind), inspect.getdoc(kind), listed and f"Parameters: {listed}"]))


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
