"""The built-in elements, and their reference, made from the classes themselves."""

import html
import re
from importlib import import_module

from elements.base import ELEMENTS, Element, as_parameters
from elements.domains import DOMAINS

# In the order in which the reference lists their elements.
_MODULES = (
    *DOMAINS,
    "liquid",
    "hydraulics",
    "drives",
    *("diodes", "bipolar", "vbic", "field_effect", "charge_control"),
    "two_ports",
    "gears",
    "any_domain",
    "contact",
    "friction",
    "control",
    "discrete",
    "lines",
    "blocks",
    *("lagrangian", "rod_chain"),
    "spice",
)
# The modules whose elements are listed together, whatever their ports are.
_GROUPS = {
    **dict.fromkeys(("two_ports", "gears"), "two-ports"),
    **dict.fromkeys(("liquid", "hydraulics"), "fluid"),
    "magnetic": "magnetic",
    "drives": "electrical",
}
# The arguments that mean the same in every element.
_COMMON = re.compile(r"name|first|second|(node|port)\d*|value|initial|heat")


def built_in_elements() -> dict[str, type[Element]]:
    for module in ("powervars._elements", "elements.spice"):
        import_module(module)
    return ELEMENTS


def parameters(kind: type[Element]) -> list[str]:
    """Each parameter in brief, with its SI unit and its default."""
    listed = []
    for key, spec in as_parameters(kind.parameters).items():
        text = f"{key} [{unit}]" if (unit := spec.shown_unit(kind.ports)) else key
        listed.append(text if spec.default is None else f"{text} = {spec.default:g}")
    return listed


def by_domain() -> dict[str, list[type[Element]]]:
    groups: dict[str, list[type[Element]]] = {}
    # Within a module, the sort keeps the order of definition.
    for kind in sorted(
        built_in_elements().values(), key=lambda k: _MODULES.index(k.__module__.split(".")[-1])
    ):
        domains = " to ".join(dict.fromkeys(domain.name for domain in kind.ports))
        group = _GROUPS.get(kind.__module__.split(".")[1], domains)
        groups.setdefault("any domain" if group in ("any", "") else group, []).append(kind)
    order = [*DOMAINS, "two-ports", "any domain"]
    return {group: groups[group] for group in dict.fromkeys([*order, *groups]) if group in groups}


def _explanation(kind: type[Element]) -> str:
    return str(kind.__doc__).rpartition("\n\nArgs:")[0]


def _ports(kind: type[Element]) -> str:
    return (
        f"Ports: {', then '.join(domain.name for domain in kind.ports)}" if len(set(kind.ports)) > 1 else ""
    )


def _own_arguments(kind: type[Element]) -> dict[str, str]:
    return {
        key: text
        for key, text in kind.meanings().items()
        if key in kind.parameters or not _COMMON.fullmatch(key)
    }


def describe(kind: type[Element]) -> str:
    arguments = "\n".join(f"{key}: {text}" for key, text in _own_arguments(kind).items())
    return "\n\n".join(filter(None, [kind.usage(), _explanation(kind), _ports(kind), arguments]))


def _as_markdown(text: str) -> str:
    """Powers are raised, and other marks stay as they are. Code in backticks, or indented, is left alone."""
    pieces = re.split(r"(`[^`]*`|^    .*)", text, flags=re.M)
    for index in range(0, len(pieces), 2):
        plain = html.escape(pieces[index], quote=False)
        raised = re.sub(r"\*\*(\w+(?:\.\d+)?)", r"<sup>\1</sup>", plain)
        pieces[index] = re.sub(r"[*\[]", r"\\\g<0>", raised)
    return "".join(pieces)


def _entry(kind: type[Element]) -> str:
    specs = as_parameters(kind.parameters)
    rows = []
    for key, text in _own_arguments(kind).items():
        cells = [text, "", ""]
        if (spec := specs.get(key)) and text == spec.describe(kind.ports):
            default = "" if spec.default is None else f"{spec.default:g}"
            default += ", or the Fluid's" if spec.shared else ""
            unit = re.sub(r"\b\*\b", "·", spec.shown_unit(kind.ports))
            cells = [spec.meaning or "", unit, default]
        rows.append(
            " | ".join([f"| `{key}`", *(_as_markdown(cell).replace("|", "&#124;") for cell in cells)]) + " |"
        )
    table = ["| Argument | Meaning | Unit | Default |", "|---|---|---|---|", *rows] if rows else []
    blocks = [
        f"### {kind.__name__}",
        f"```py\n{kind.usage()}\n```",
        _as_markdown(_explanation(kind)),
        _ports(kind),
        "\n".join(table),
    ]
    return "\n\n".join(filter(None, blocks))


def reference() -> str:
    """The element reference, as Markdown."""
    blocks = [
        "# Elements",
        "Each entry gives the call that makes an element, its law and its arguments. A bare number is in SI.",
        "`help(pv.Resistor)` says the same, and `powervars elements --markdown` makes this page.",
    ]
    for group, kinds in by_domain().items():
        blocks.append(f"## {group.capitalize()} elements" if group in DOMAINS else f"## {group.capitalize()}")
        blocks.append(", ".join(f"[{kind.__name__}](#{kind.__name__.lower()})" for kind in kinds))
        blocks += map(_entry, kinds)
    return "\n\n".join(blocks)
