"""Read a model file: TOML that holds what `Model` was told, and nothing derived."""

import inspect
import re
import tomllib
from collections import ChainMap
from collections.abc import Callable
from operator import countOf
from pathlib import Path
from typing import Any

from elements.base import Element
from elements.core.errors import PowervarsError, blaming, unknown
from elements.core.signatures import takes_anything
from elements.electrical import CoupledInductors
from powervars.derive.bonds import BondGraph
from powervars.formats.catalogue import built_in_elements
from powervars.formats.element_types import read_type
from powervars.formats.entries import by_dotted_name, chosen, read_entry, table
from powervars.formats.text import read_text
from powervars.network.network import MAX_NESTING, Network, Subsystem
from powervars.solve.events import Event
from powervars.solve.options import read_options

FORMAT = 1
STUDIES = {
    "sweep": None,
    "dc_sweep": None,
    "measure": None,
    "frequency_response": ("source", "omega", "phasors", "params"),
    "steady_state": ("inputs", "nodeset", "unstable"),
}
_MODEL_KEYS = (
    "name", "loose_ends", "parameters", "elements", "bonds", "outputs", "values", "initial", "simulate",
    "operating_point", *STUDIES,
)  # fmt: skip
_LETTERS = {kind.lower(): kind for kind in ("Se", "Sf", "R", "C", "I", "TF", "GY")} | {
    "0": "zero",
    "1": "one",
}
# The models read so far, by file and by name within it. One that is still being read is None.
Models = dict[tuple[Path, str], Network | None]


def read_model(path: Path) -> Network:
    models: Models = {}
    network = _once(models, path, "", lambda: _File(path, models).top())
    network.files = tuple(dict.fromkeys(file for file, _ in models))
    return network


def _once(models: Models, path: Path, name: str, read: Callable[[], Network]) -> Network:
    """Read a file, or a named model in it, once, however often it is used."""
    key = path.resolve(), name
    if network := models.get(key):
        return network
    if key in models:
        raise PowervarsError(f"{name or path.name} contains itself. Use another model for that subsystem.")
    if countOf(models.values(), None) > MAX_NESTING:
        raise PowervarsError(f"Subsystems are nested more than {MAX_NESTING} deep. Flatten some of them.")
    models[key] = None
    models[key] = network = read()
    return network


class _File:
    def __init__(self, path: Path, models: Models) -> None:
        self.path, self.models = path, models
        text = read_text(path)
        try:
            self.content = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            fault = _explain_toml_error(str(error)[:200], text)
            raise PowervarsError(f"{path} is not valid TOML: {fault}") from None

    def top(self) -> Network:
        with blaming(self.path, keep_type=True):
            content = table(self.content, "The file", ["format", "models", "types", *_MODEL_KEYS])
            if str(content.get("format", FORMAT)) != str(FORMAT):
                raise PowervarsError(
                    f"its format is {content['format']!r}, and this powervars reads format {FORMAT}. "
                    "Upgrade powervars."
                )
            if not content.keys() & {"elements", "bonds"}:
                raise PowervarsError("it has no [elements] table. Add one, with a line for each element.")
            own = {name: read_type(name, stated) for name, stated in _section(content, "types").items()}
            self.types = ChainMap[str, Any](own, built_in_elements(), {"Subsystem": Subsystem})
            return self.network(content, self.path.stem)

    def network(self, content: dict[str, Any], name: str) -> Network:
        if "bonds" in content:
            network = self.bond_graph(content).network()
        else:
            network = Network()
            network.add([self.element(*entry) for entry in _section(content, "elements").items()])
        network.name = str(content.get("name", name))
        network.loose_ends |= content.get("loose_ends") is True
        for key, entry in _section(content, "parameters").items():
            is_table = isinstance(entry, dict) and "type" not in entry
            stated = table(entry, key, ["value", "unit"]) if is_table else {"value": entry}
            network.declare(key, read_entry(stated.get("value"), key), stated.get("unit"))
        for key, entry in _section(content, "outputs").items():
            stated = {"signal": entry} if isinstance(entry, str) else table(entry, key, ["signal", "unit"])
            network.output(key, stated.get("signal"), stated.get("unit"))  # type: ignore[arg-type]
        network.overrides = by_dotted_name(content.get("values", {}), "values")
        network.initial = by_dotted_name(content.get("initial", {}), "initial")
        network.defaults = _defaults(content.get("simulate", {}))
        network.studies = {key: _study(key, content[key]) for key in STUDIES if key in content}
        if "operating_point" in content:
            network.operating_point = _operating_point(content["operating_point"])
        return network

    def bond_graph(self, content: dict[str, Any]) -> BondGraph:
        graph = BondGraph()
        graph.settings.loose_ends = content.get("loose_ends") is True
        for name, entry in _section(content, "elements").items():
            if method := _LETTERS.get(str(table(entry, name).get("type")).lower()):
                add = getattr(graph, method)
                table(entry, name, ["type", *list(inspect.signature(add).parameters)[1:]])
                add(name, **{key: read_entry(entry[key], name) for key in entry if key != "type"})
            else:
                graph.add(self.element(name, entry))
        chains = content["bonds"]
        if not isinstance(chains, list) or not all(isinstance(chain, list) for chain in chains):
            raise PowervarsError(
                'bonds must be a list of lists of names, such as [["Vs", "loop"], ["loop", "R"]].'
            )
        for chain in chains:
            graph.bond(*chain)
        return graph

    def element(self, name: str, entry: Any) -> Element | Subsystem:
        stated = dict(table(entry, name))
        for key in stated:
            if key.lower() in ("type", "nodes", "node") and key not in ("type", "nodes"):
                raise unknown("key", key, ["type", "nodes"], name)
        if "type" not in stated:
            raise PowervarsError(f'{name} has no type. Give it one, such as type = "Resistor".')
        kind = chosen(stated.pop("type"), self.types, "element type", name)
        if kind is Subsystem:
            return self.subsystem(name, table(stated, name, ["model", "nodes", "params", "initial"]))
        return _construct(kind, name, stated)

    def subsystem(self, name: str, stated: dict[str, Any]) -> Subsystem:
        models, source = _section(self.content, "models"), str(stated.get("model", ""))
        if source in models:
            inner = table(models[source], f"models.{source}", _MODEL_KEYS)
            network = _once(self.models, self.path, source, lambda: self.network(inner, source))
        elif source.lower().endswith(".toml") and "\0" not in source:
            path = self.path.parent / source
            network = _once(self.models, path, "", lambda: _File(path, self.models).top())
        else:
            raise unknown("model", source, [*models, "FILE.toml"], name)
        params, initial = (
            by_dotted_name(stated.get(key, {}), f"{name}.{key}") for key in ("params", "initial")
        )
        return Subsystem(name, network, table(stated.get("nodes", {}), f"{name}.nodes"), params, initial)


def _section(content: dict[str, Any], title: str) -> dict[str, Any]:
    return table(content.get(title, {}), title)


def _construct(kind: type[Element], name: str, stated: dict[str, Any]) -> Element:
    # A constructor that takes any keyword names the unknown ones itself.
    if not (general := takes_anything(kind)):
        table(stated, name, ["nodes", *list(inspect.signature(kind).parameters)[1:]])
    nodes = stated.pop("nodes", [])
    nodes = nodes if isinstance(nodes, list) else [nodes]
    if kind.grounded and len(kind.ports) == 1 and nodes[1:] in (["0"], [0]):
        nodes = nodes[:1]
    needed = len(kind.node_names(len(kind.ports)))
    if general and len(nodes) != needed and kind is not CoupledInductors:
        raise PowervarsError(
            f"{name} has {len(nodes)} entries under nodes, but needs {needed}: {kind.usage()}."
        )
    try:
        return kind(name, *nodes, **{key: read_entry(value, name) for key, value in stated.items()})
    except (TypeError, AttributeError, ValueError):
        raise PowervarsError(f"{name}: its nodes and keys do not fit {kind.usage()}.") from None


def _defaults(stated: Any) -> dict[str, Any]:
    defaults = dict(table(stated, "simulate", list(inspect.signature(read_options).parameters)))
    if isinstance(events := defaults.get("events"), list):
        defaults["events"] = [_event(event) for event in events]
    return defaults


def _study(kind: str, stated: Any) -> dict[str, Any]:
    if kind in ("sweep", "dc_sweep"):
        return by_dotted_name(stated, kind)
    entries = table(stated, kind, STUDIES[kind]).items()
    return {
        key: by_dotted_name(value, key) if key in ("inputs", "nodeset") else value for key, value in entries
    }


def _event(stated: Any) -> Any:
    if not isinstance(stated, dict):
        return stated
    table(stated, "An event", ["when", "stop", "name"])
    return Event(stated.get("when", ""), bool(stated.get("stop")), str(stated.get("name", "")) or None)


def _operating_point(stated: Any) -> dict[str, float | str]:
    point = by_dotted_name(stated, "operating_point")
    for name, value in point.items():
        if not isinstance(value, str) and not (isinstance(value, int | float) and abs(value) < 1e300):
            raise PowervarsError(f"operating_point: {name} must be a finite number or an expression.")
    return point


def _explain_toml_error(complaint: str, text: str) -> str:
    place = re.search(r"at line (\d+)", complaint)
    line = f" The line reads {text.split(chr(10))[int(place[1]) - 1][:120]!r}." if place else ""
    if re.search("overwrite|twice|immutable", complaint):
        return f"{complaint}.{line} A name is repeated there: rename one of the two."
    return f'{complaint}.{line} Put text and quantities in plain quotes, as in value = "4 ohm".'
