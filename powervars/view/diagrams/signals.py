"""Who reads which signal: what a diagram's signal lines stand for."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import networkx as nx
import sympy as sp

from elements.base import as_expression
from elements.core.errors import PowervarsError
from elements.core.expressions import all_names
from elements.inputs.shapes import Waveform
from elements.liquid import Fluid
from elements.mechanisms.lagrangian import Lagrangian
from elements.spice import SubstrateLeak
from powervars.network.flat import output_formula
from powervars.network.parameters import Parameters, names_in
from powervars.network.parts import Part, Scope


class Signal(NamedTuple):
    """`origin` is a part's name, or "v(node)". `word` names the signal within it."""

    origin: str
    target: str
    word: str


def is_controller(part: Part) -> bool:
    return not part.nodes and not isinstance(part.element, Fluid)


def has_symbol(part: Part) -> bool:
    """In a schematic. A mechanism needs no port for that."""
    return not isinstance(part.element, SubstrateLeak) if part.nodes else isinstance(part.element, Lagrangian)


def given_values(top: Scope, parts: Iterable[Part]) -> dict[str, Any]:
    """Each named value, as far as an unfinished model lets it be known. Waveforms stay as they were typed."""
    named = {part.name: part for part in parts}
    scopes = list(top.nested())
    typed = {
        name: part.scope.expression(value) if isinstance(value, sp.Expr) else value
        for part in named.values()
        for key, name in part.parameters.items()
        if (value := part.element.values.get(key)) is not None
    }
    try:
        given = Parameters(scopes, named).given
    except PowervarsError:
        return typed
    for scope in scopes:
        changes = scope.network.overrides | (scope.subsystem.params if scope.subsystem else {})
        typed |= {scope.prefix + name: value for name, value in changes.items()}
    return given | {name: value for name, value in typed.items() if isinstance(value, Waveform)}


def evaluated(given: Mapping[str, Any]) -> dict[str, Any]:
    """With the numbers of parameters put into the formulas that read them. A cycle stays a formula."""
    known = dict(given)
    formulas = {name: value for name, value in given.items() if isinstance(value, sp.Expr)}
    graph = nx.DiGraph([(read, name) for name, value in formulas.items() for read in names_in(value)])
    for name in nx.dfs_postorder_nodes(graph.reverse()):
        if name in formulas:
            reads = {symbol: known.get(symbol.name) for symbol in formulas[name].free_symbols}
            value = formulas[name].xreplace(
                {k: sp.Float(v) for k, v in reads.items() if isinstance(v, float)}
            )
            known[name] = float(value) if value.is_number and value.is_real else value
    return known


def signals_of(top: Scope, parts: list[Part], given: dict[str, Any]) -> list[Signal]:
    """What controllers read, drive and reset."""
    named = {part.name: part for part in parts}
    formulas = given | {
        scope.prefix + name: output_formula(output.signal, scope)
        for scope in top.nested()
        for name, output in scope.network.outputs.items()
    }
    found = []
    for part in parts:
        reset = [name for trigger in part.element.triggers for name in trigger.targets if "." in name]
        for owner, word in map(_split, map(part.scope.name, reset)):
            found.append(Signal(part.name, owner, word))
        only_set = set(reset) - all_names(read for each in part.element.triggers for read in each.reads())
        names = [part.scope.name(name) for name in part.foreign_names() if name not in only_set]
        names += part.parameters.values()
        for owner, word in map(_split, _signals_behind(names, formulas)):
            found.append(Signal(owner, part.name, word))
    controllers = {name for name, part in named.items() if is_controller(part)}
    return [
        signal
        for signal in dict.fromkeys(found)
        if signal.origin != signal.target and controllers & {signal.origin, signal.target}
    ]


def currents_read(parts: Iterable[Part], given: Mapping[str, Any]) -> dict[str, int]:
    """The parts whose current another's value follows: 1 if that counts from the first node to the second.

    A source's `current` is what it delivers, and so counts the other way from `i(name)`.
    """
    named, found = {part.name: part for part in parts}, dict[str, int]()
    for part in named.values():
        names = [*map(part.scope.name, part.foreign_names()), *part.parameters.values()]
        for owner, word in map(_split, _signals_behind(names, given)):
            if owner == part.name or owner not in named:
                continue
            if word == "i":
                found[owner] = 1
            elif word in ("current", "through"):
                found.setdefault(owner, -1 if named[owner].element.source else 1)
    return found


def controls_of(part: Part, given: Mapping[str, Any]) -> list[str]:
    """The signals that a one-port source's value follows. An independent source has none."""
    if not part.element.source or len(part.nodes) != 1:
        return []
    return sorted(_signals_behind([name for name in part.parameters.values() if name in given], given))


def _signals_behind(names: list[str], formulas: Mapping[str, Any]) -> Iterator[str]:
    """Parameters and outputs are followed to the signals that they read."""
    queue = list(dict.fromkeys(names))
    for name in queue:
        if name in formulas:
            queue += [other for other in names_in(formulas[name]) if other not in queue]
        elif "." in name or "(" in name:
            yield name


def reads_signals(value: Any, given: Mapping[str, Any]) -> bool:
    """Whether a value follows a signal, directly or through parameters."""
    queue = names_in(value)
    for name in queue:
        queue += [other for other in names_in(given.get(name)) if other not in queue]
    return any(name not in given for name in queue)


def words_at(part: Part, port: int) -> list[str]:
    """The signals of one port: its variables, and those of the element's own that follow from it alone."""
    element = part.element
    ports = {word: at for word, (at, _) in part.vocabulary.meaning.items()}
    laws = [all_names([law]) for law in element.equations()] if element.variables else []
    ties = [(word, names) for word in element.variables for names in laws if word in names]
    ties += [(word, all_names([as_expression(formula)])) for word, formula in element.signals.items()]
    # The plainest law decides, as der(position) = velocity does.
    for word, names in sorted(ties, key=lambda tie: (tie[0] in element.signals, len(tie[1]))):
        if len(read := {ports[name] for name in names if name in ports}) == 1:
            ports.setdefault(word, read.pop())
    return [word for word, at in ports.items() if at == port]


def _split(signal: str) -> tuple[str, str]:
    if signal.startswith("v("):
        return signal, signal
    if signal.startswith("i("):
        return signal[2:-1], "i"
    owner, _, word = signal.rpartition(".")
    return owner, word
