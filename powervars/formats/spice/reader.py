"""Read a netlist: its circuit, and the commands that say how it is to be run."""

import math
import re
from functools import partial
from os import PathLike
from pathlib import Path

from elements.core.errors import PowervarsError, unknown
from elements.core.expressions import parse
from elements.core.switching import lowered
from elements.core.values import evaluate
from powervars.formats.spice import analyses, start
from powervars.formats.spice.cards import Card, Deck, fields, options
from powervars.formats.spice.circuit import Circuit
from powervars.formats.spice.conditionals import Selection
from powervars.formats.spice.definitions import Definition, sort_cards
from powervars.formats.spice.formulas import literal, translate
from powervars.formats.spice.measurements import Measurement
from powervars.formats.spice.names import NOMINAL_TEMPERATURE, NetlistContext, element_name
from powervars.network.network import Network
from powervars.network.parameters import Parameters
from powervars.network.parts import Scope

_OPTIONS = ("option", "options", "opt")
_PRINTS = ("print", "plot", "probe", "save")
_HONOURED = {"tran", "ac", "dc", "op", "step", "ic", "nodeset", "temp", "global", *_OPTIONS, *_PRINTS}
# Other analyses, and ways to show results. None changes the circuit.
_IGNORED = {"title", "backanno", "width", "four", "meas", "measure", "csparam", "endl", "wave"}
_IGNORED |= {"tf", "noise", "pz", "sens", "disto", "pss", "sp", "net", "protect", "unprotect"}
_ALTERING_COMMANDS = {"alter", "altermod", "alterparam", "circbyline", "source"}
_ALTERING_OPTIONS = {
    "rshunt",
    "cshunt",
    "gshunt",
    "rseries",
    "scalm",
    "defl",
    "defw",
    "defad",
    "defas",
    "diode_cj0",
    "diode_rser",
}
_PRINTED = re.compile(r"\b(v|i)(?:db|m|p|r|i)?\(([^()]*+)\)", re.I)


def read_netlist(path: str | PathLike[str]) -> Network:
    """The circuit in a SPICE netlist, with its analyses as the model's defaults."""
    path = Path(path)
    deck = Deck(path)
    selection = Selection(deck.cards)
    definition = sort_cards(selection.cards, deck.title or path.stem)
    if not definition.elements:
        raise PowervarsError(
            f"{path.name} has no elements. A netlist is a title, and then lines such as R1 a 0 1k."
        )
    context = NetlistContext({element_name(card) for card in selection.cards})
    selection.fix(definition, context)
    network = _NetlistReader(definition, context).read()
    network.files = tuple(dict.fromkeys(deck.files))
    return network


class _NetlistReader:
    def __init__(self, definition: Definition, context: NetlistContext) -> None:
        self.definition, self.context = definition, context
        self._declare_stepped()
        self._declare_temperature()
        self.top = Circuit(definition, context)
        self.network = self.top.network
        self._require_defined()
        self.numbers = Parameters([Scope(self.network)], {}).nominal.numbers

    def read(self) -> Network:
        self._read_settings()
        self._read_transient()
        built: dict[Definition, Circuit] = {}
        self.top.build(built)
        self.network.initial = start.initial_values(self.top)
        self._check_commands(built)
        self._require_defined()
        stated = {"nodeset": start.guesses(self.top), "unstable": bool(self.commands("op"))}
        study = {key: value for key, value in stated.items() if value}
        self.network.studies["steady_state"] = {"inputs": start.dc_values(self.top), **study}
        self._read_ac()
        self._read_steps()
        self._read_dc()
        self._read_measurements()
        self._read_outputs()
        if "temp" in self.definition.parameters.keys() - self.context.read:
            # It would pass for the circuit's temperature, which is `temper`.
            del self.network.parameters[self.context.spelling("temp")]
        return self.network

    def commands(self, *words: str) -> list[Card]:
        return [card for card in self.definition.commands if card.word[1:] in words]

    def number(self, text: str, card: Card) -> float:
        translation = translate(text, card, self.top.names)
        self._require_defined()
        number = evaluate(lowered(parse(translation)), self.numbers)
        if not math.isfinite(number):
            raise PowervarsError(f"{text[:40]} has no finite value. Check its parameters.")
        return number

    def _require_defined(self) -> None:
        for name, card in self.top.names.undefined.items():
            raise card.error(unknown(".param named", self.context.spelling(name), self.network.parameters))

    def _check_commands(self, built: dict[Definition, Circuit]) -> None:
        for card in self.definition.commands:
            word = card.word[1:]
            if word in _ALTERING_COMMANDS or (card.word[0] == "." and word not in _HONOURED | _IGNORED):
                raise card.error(
                    "this command cannot be honoured. Remove it, or write its effect into the circuit."
                )
        for definition in built:
            for card in definition.commands:
                if card.word[1:] not in {"ic", "nodeset", *_PRINTS, *_IGNORED}:
                    raise card.error(
                        "this command cannot be honoured in a subcircuit. Move it out, or remove it."
                    )

    def _read_settings(self) -> None:
        for card in self.commands("global"):
            self.context.global_nodes |= {node.lower(): node for node in fields(card.rest)}
        for card in self.commands("set", *_OPTIONS):
            named = options(card.rest)[1]
            firsts = {key: (fields(value) or [""])[0] for key, value in named.items()}
            with card.locating_errors():
                if refused := sorted(named.keys() & _ALTERING_OPTIONS):
                    raise PowervarsError(
                        f"{refused[0]} cannot be honoured. Remove it, or write its effect into the circuit."
                    )
                if "gmin" in named:
                    self.context.gmin = self.number(firsts["gmin"], card)
                if "scale" in named:
                    self.context.scale = literal(self.number(firsts["scale"], card))
                if "tnom" in named:
                    self.context.nominal = literal(self.number(firsts["tnom"], card))

    def _declare_temperature(self) -> None:
        """The parameter `temper` is the circuit's temperature in degC, unless that is always 27."""
        parameters = self.definition.parameters
        for card in self.commands("step", "dc"):
            if "temp" in fields(card.rest.lower()):
                parameters.setdefault("temper", ("temper", NOMINAL_TEMPERATURE, card))
        for card in [*self.commands("set", *_OPTIONS), *self.commands("temp")]:
            named = options(card.rest)[1]
            words = fields(card.rest if card.word == ".temp" else named.get("temp", ""))
            if card.word == ".temp" and len(words) != 1:
                raise card.error("give one temperature. For several, write .step temp list 0 27 85.")
            if words and (words[0] != NOMINAL_TEMPERATURE or "temper" in parameters):
                parameters["temper"] = "temper", words[0], card

    def _read_transient(self) -> None:
        for card in self.commands("tran")[:1]:
            with card.locating_errors():
                self.context.tran = analyses.transient(card, self.number)
            self.network.defaults |= self.context.tran.defaults()
        self.network.defaults["start"] = "conserve" if self.context.tran.uic else "steady"

    def _read_ac(self) -> None:
        places = list(self.top.flattened())
        driven = {scope.prefix + name: ac for circuit, scope in places for name, ac in circuit.ac.items()}
        study: dict[str, object] = {"source": next(iter(driven))} if len(driven) == 1 else {}
        if small := {
            scope.prefix + name: start.in_model(text, scope)
            for circuit, scope in places
            for name, text in circuit.small.items()
        }:
            study["params"] = small
        for card in self.commands("ac")[:1]:
            with card.locating_errors():
                study["omega"] = [math.tau * hertz for hertz in analyses.frequencies(card, self.number)]
                if driven and list(driven.values()) != [["1", "0"]]:
                    study["phasors"] = {
                        name: [self.number(word, card) for word in ac] for name, ac in driven.items()
                    }
            if not driven:
                card.warn(
                    "no source has an AC value, so SPICE's answer is zero, and frequency_response() gives "
                    "the ratio to a source instead. Add AC 1 to the source that you mean."
                )
        if study:
            self.network.studies["frequency_response"] = study

    def _declare_stepped(self) -> None:
        """A stepped parameter needs no .param line. Without one, it has its first value."""
        for card in self.commands("step"):
            with card.locating_errors():
                name, is_parameter, _, words = analyses.stepped(card)
            if name.lower() in self.context.constants:
                raise card.error(f"an .if reads {name}, so it cannot be stepped. Use a file for each value.")
            if is_parameter:
                self.definition.parameters.setdefault(name.lower(), (name, words[0], card))

    def _read_steps(self) -> None:
        sweep: dict[str, list[float]] = {}
        # SPICE varies the first one fastest, and a sweep the last.
        for card in reversed(self.commands("step")):
            with card.locating_errors():
                name, is_parameter, kind, words = analyses.stepped(card)
                name = self.context.spelling(name) if is_parameter else self._varied(name)
                sweep[name] = analyses.steps(kind, [self.number(word, card) for word in words])
                if math.prod(map(len, sweep.values())) > analyses.MAX_POINTS:
                    raise PowervarsError(
                        f"the steps come to over {analyses.MAX_POINTS:,} runs. Ask for fewer."
                    )
        if sweep:
            self.network.studies["sweep"] = sweep

    def _varied(self, name: str) -> str:
        key, element = name.lower(), self.top.names.cards.get(name.lower())
        if element and element.word[0] in "rlcvi":
            return element_name(element)
        if key == "temp" or key in self.definition.parameters:
            return self.context.spelling("temper" if key == "temp" else name)
        raise PowervarsError("only a .param, temp, or an R, L, C, V or I, can be stepped. Name one.")

    def _read_dc(self) -> None:
        for card in self.commands("dc")[:1]:
            # One that cannot be read does not stop the other analyses.
            try:
                ranges = analyses.swept(card, self.number)
                self.network.studies["dc_sweep"] = {self._varied(name): each for name, each in ranges.items()}
            except PowervarsError as error:
                self.top.names.undefined.clear()
                card.warn(f"this is skipped: {error}")

    def _read_measurements(self) -> None:
        """One that cannot be honoured changes no other result, so it is refused only when it is asked for."""
        tables: dict[str, dict[str, object]] = {}
        names = self.top.names
        for card in self.commands("meas", "measure"):
            earlier = {name.lower(): name for name in tables}
            signal = partial(translate, card=card, names=names, varying=True)
            formula = partial(translate, card=card, names=names, bound=earlier)
            line = Measurement(card, self.number, signal, formula)
            try:
                with card.locating_errors():
                    tables[line.name] = line.table()
                    self._require_defined()
            except PowervarsError as error:
                tables[line.name] = {"refused": str(error)}
                names.undefined.clear()
        if tables:
            self.network.studies["measure"] = tables

    def _read_outputs(self) -> None:
        """A printed voltage or current becomes an output, such as v_out. The rest is only for display."""
        for card in self.commands(*_PRINTS):
            for kind, inside in _PRINTED.findall(card.rest):
                words = fields(inside)
                if kind in "vV":
                    found = [self.top.find_node(word) for word in words if len(words) <= 2]
                else:
                    branch = self.top.names.cards.get(inside.strip().lower())
                    found = [element_name(branch) if branch and branch.word[0] not in "xkqjmz" else None]
                spelt = [name for name in found if name]
                name = re.sub(r"\W", "_", "_".join([kind.lower(), *spelt]))
                if spelt and spelt == found and name not in self.context.taken and len(name) < 200:
                    self.network.output(name, f"{kind.lower()}({', '.join(spelt)})", None)
