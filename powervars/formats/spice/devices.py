"""The elements that take a .model, and inductors that K lines couple."""

import re

from elements.base import Element
from elements.core.errors import PowervarsError, listing, unknown
from elements.electrical import CoupledInductors, Inductor
from elements.spice import JunctionDiode, RelaySwitch, WindingLead
from powervars.formats.spice.cards import Card, fields, options
from powervars.formats.spice.formulas import Value, folded, translate
from powervars.formats.spice.names import NOMINAL_TEMPERATURE, Namespace, element_name
from powervars.formats.spice.parts import NOTES, Branch
from powervars.network.wiring import Groups

MAX_COILS = 16

_MODEL = re.compile(r"\S+ ([a-z]\w*+)\s*(.*)", re.I)
_DIODE = {key.lower(): key for key in JunctionDiode.parameters if key != "GMIN"}
_DIODE |= {"js": "IS", "cj0": "CJO", "cj": "CJO", "pb": "VJ", "mj": "M", "ik": "IKF", "ib": "IBV"}
# Ratings, noise, and coefficients that do nothing at the nominal temperature.
_DIODE_IGNORED = fields("eg xti kf af trs trs1 trs2 tbv1 tbv2 tcv tikf ttt1 ttt2 tm1 tm2 iave vpk ipk diss")
_DIODE_NEUTRAL = {"tnom": NOMINAL_TEMPERATURE, "level": 1.0, "ikr": 0.0, "cjsw": 0.0, "cjp": 0.0, "jsw": 0.0}
_SWITCH = {"vt": "Vt", "vh": "Vh", "it": "Vt", "ih": "Vh", "ron": "Ron", "roff": "Roff"}


def _model(branch: Branch, name: str, kind: str) -> dict[str, str]:
    """A model's values, under the element's own keys."""
    models = branch.names.definition.models
    if not (card := models.get(name.lower())):
        raise unknown(".model named", name, models)
    match = _MODEL.fullmatch(card.rest)
    body = match[2] if match else ""
    stray, stated = options(body[1:].removesuffix(")") if body.startswith("(") else body)
    if not match or fields(stray):
        raise card.error("write .model name type(parameter=value ...).")
    if (found := match[1].upper()) != kind:
        raise PowervarsError(f"{name} is a model of type {found}. Name one of type {kind}.")
    keys, ignored, neutral = (_DIODE, _DIODE_IGNORED, _DIODE_NEUTRAL) if kind == "D" else (_SWITCH, [], {})
    with card.locating_errors():
        read = [key for key in stated if key not in ignored and key not in NOTES]
        values = {key: translate(stated[key], card, branch.names) for key in read}
        branch.allow([key for key in read if key not in neutral or folded(values[key]) != neutral[key]], keys)
    return {keys[key]: value for key, value in values.items() if key in keys}


def diode(branch: Branch) -> None:
    branch.require_nominal_temperature()
    head, named = branch.split(branch.rest.removesuffix(" off").removesuffix(" OFF"), ("area", "m"))
    words = [word for word in fields(head) if word.lower() != "off"]
    if len(words) not in (1, 2):
        raise PowervarsError("write D1 anode cathode model, and then an area if you like.")
    values = _model(branch, words[0], "D")
    if "N" in values:
        values.setdefault("NBV", values["N"])
    if branch.names.context.gmin is not None:
        values["GMIN"] = repr(branch.names.context.gmin)
    for area in [*words[1:], *named.values()]:
        for key in ("IS", "CJO", "ISR", "IKF", "RS"):
            _scale(values, key, "/" if key == "RS" else "*", branch.constant(area))
    if "m" in named:
        _scale(values, "IBV", "*", branch.constant(named["m"]))
    branch.add(JunctionDiode, **{key: folded(value) for key, value in values.items()})


def _scale(values: dict[str, str], key: str, operator: str, factor: str) -> None:
    if value := values.get(key, JunctionDiode.parameters[key].default):
        values[key] = f"{value}{operator}{factor}"


def switch(branch: Branch) -> None:
    words, by_voltage = fields(branch.rest), branch.card.word[0] == "s"
    state = words.pop().lower() if words and words[-1].lower() in ("on", "off") else "off"
    if len(words) != 2 + by_voltage:
        raise PowervarsError(
            "write S1 a b plus minus model, or W1 a b Vname model, and then ON or OFF if you like."
        )
    control = branch.names.voltage(words[:2], branch.card) if by_voltage else branch.names.current(words[0])
    values = _model(branch, words[-1], "SW" if by_voltage else "CSW")
    values |= {"on": "1"} if state == "on" else {}
    branch.add(RelaySwitch, folded(control), **{key: folded(value) for key, value in values.items()})


def couple(cards: list[Card], names: Namespace, elements: dict[str, Element]) -> None:
    """Make each group of coupled inductors one element, named after its first K line."""
    groups, lines = Groups(), []
    for card in cards:
        with card.locating_errors():
            coils, coupling = _coupling(card, names, elements)
        lines.append((card, coils, coupling))
        for coil in coils[1:]:
            groups.join(coil, coils[0])
    cores: dict[str, list[tuple[Card, list[str], Value]]] = {}
    for line in lines:
        cores.setdefault(groups.find(line[1][0]), []).append(line)
    for core in cores.values():
        with core[0][0].locating_errors():
            _join_coils(core, elements)


def _coupling(card: Card, names: Namespace, elements: dict[str, Element]) -> tuple[list[str], Value]:
    words = fields(card.rest)
    coils = list(dict.fromkeys(word.lower() for word in words[:-1]))
    if len(coils) < 2:
        raise PowervarsError("write K1 L1 L2 coupling, with two or more inductors.")
    coils = [element_name(names.cards[coil]) if coil in names.cards else coil for coil in coils]
    if wrong := [c for c in coils if not isinstance(elements.get(c), Inductor) or not c.isidentifier()]:
        raise PowervarsError(
            f"{listing(wrong)} must be an inductor, named with letters and digits. Check the name."
        )
    return coils, folded(translate(words[-1], card, names))


def _join_coils(lines: list[tuple[Card, list[str], Value]], elements: dict[str, Element]) -> None:
    name = element_name(lines[0][0])
    coils = list(dict.fromkeys(coil for _, group, _ in lines for coil in group))
    if len(coils) > MAX_COILS:
        raise PowervarsError(
            f"this couples {len(coils)} inductors, past the limit of {MAX_COILS}. Couple fewer."
        )
    inductors = [elements[coil] for coil in coils]
    ports = [(f"{coil.name}#coil", coil.nodes[0][1]) for coil in inductors]
    couplings = {}
    for (i, j), key in CoupledInductors(name, *ports).couplings.items():
        for card, group, coupling in lines:
            if coils[i - 1] in group and coils[j - 1] in group:
                if key in couplings:
                    raise card.error(
                        f"{coils[i - 1]} and {coils[j - 1]} are coupled already. Remove one line."
                    )
                couplings[key] = coupling
    initial = {f"current{n}": coil.initial for n, coil in enumerate(inductors, 1) if coil.initial is not None}
    elements[name] = CoupledInductors(name, *ports, *coils, initial=initial or None, **couplings)
    for number, (coil, port) in enumerate(zip(inductors, ports), 1):
        lead = WindingLead(coil.name, coil.nodes[0][0], port[0], coil.given["L"], f"{name}.voltage{number}")
        elements[coil.name] = lead
