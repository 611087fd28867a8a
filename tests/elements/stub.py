"""Make the stub that shows editors the elements' signatures. Run this file to rewrite it."""

import inspect
from pathlib import Path
from textwrap import indent

import powervars as pv
from elements.core.signatures import takes_anything

PATH = Path(pv.__file__).with_name("_elements.pyi")
HEAD = """# Made from the element classes by `python tests/elements/stub.py`. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any, overload

import {modules}

_Node = str | int
_Port = tuple[_Node, _Node] | list[_Node]
"""
MORE_COILS = "self, name: str, port1: _Port, port2: _Port, port3: _Port, *more: Any, **by_name: Any"


def public_elements():
    found = (getattr(pv, name) for name in pv.__all__)
    return [kind for kind in found if isinstance(kind, type) and pv.Element in kind.__mro__[1:]]


def constructor(kind):
    nodes = {key: "_Port" if key.startswith("port") else "_Node" for key in kind.node_names(len(kind.ports))}
    types, words = {"name": "str", **nodes}, ["self"]
    for key, argument in inspect.signature(kind).parameters.items():
        if argument.kind is argument.KEYWORD_ONLY and "*" not in words:
            words.append("*")
        default = "" if argument.default is argument.empty else f" = {argument.default!r}"
        words.append(f"{key}: {types.get(key, 'Any')}{default}")
    if kind is pv.CoupledInductors:
        return [f"@overload\ndef __init__({form}) -> None: ..." for form in (", ".join(words), MORE_COILS)]
    return [f"def __init__({', '.join(words)}) -> None: ..."]


def text():
    kinds = public_elements()
    classes = [HEAD.format(modules=", ".join(sorted({kind.__module__ for kind in kinds})))]
    for kind in kinds:
        # An editor finds a constructor that is written out in the class itself.
        body = [f'"""{kind.__doc__}\n"""', *(constructor(kind) if takes_anything(kind) else [])]
        heading = f"class {kind.__name__}({kind.__module__}.{kind.__name__}):"
        classes.append("\n".join([heading, indent("\n".join(body), "    "), ""]))
    return "\n".join(classes)


if __name__ == "__main__":
    PATH.write_text(text(), "utf-8")
