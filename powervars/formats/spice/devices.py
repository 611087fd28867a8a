"""Switches, and inductors that K lines couple."""

from elements.base import Element
from elements.core.errors import PowervarsError, listing
from elements.electrical import CoupledInductors, Inductor, Resistor
from elements.spice import RelaySwitch, WindingLead
from powervars.formats.spice.cards import Card, fields
from powervars.formats.spice.formulas import Value, folded, translate
from powervars.formats.spice.models import read_model
from powervars.formats.spice.names import Namespace, element_name
from powervars.formats.spice.parts import Branch
from powervars.network.network import NetlistLine
from powervars.network.wiring import Groups

MAX_COILS = 16


def switch(branch: Branch) -> None:
    words, by_voltage = fields(branch.rest), branch.card.word[0] == "s"
    state = words.pop().lower() if words and words[-1].lower() in ("on", "off") else "off"
    if len(words) != 2 + by_voltage:
        raise PowervarsError(
            "write S1 a b plus minus model, or W1 a b Vname model, and then ON or OFF if you like."
        )
    control = branch.names.voltage(words[:2], branch.card) if by_voltage else branch.names.current(words[0])
    kind, values, *_ = read_model(
        branch.names, words[-1], *(("SW", "VSWITCH") if by_voltage else ("CSW", "ISWITCH"))
    )
    is_pspice = kind.endswith("SWITCH")
    values.setdefault("Roff", "1e6" if is_pspice else repr(1 / (branch.names.context.gmin or 1e-12)))
    hysteresis = folded(values.get("Vh", "0"))
    if is_pspice and not values.keys() & {"Vt", "Vh"}:
        ends = values.get("off", "0"), values.get("on", "1" if by_voltage else "1e-3")
        _smooth_switch(branch, control, *ends, values)
    elif branch.card.ltspice and isinstance(hysteresis, float) and hysteresis < 0:
        middle = values.get("Vt", "0")
        _smooth_switch(branch, control, f"({middle} + {hysteresis})", f"({middle} - {hysteresis})", values)
    elif values.keys() & {"on", "off"}:
        raise PowervarsError("its model has both kinds of threshold. Give VT and VH, or VON and VOFF.")
    else:
        values |= {"on": "1"} if state == "on" else {}
        branch.add(RelaySwitch, folded(control), **{key: folded(value) for key, value in values.items()})


def _smooth_switch(branch: Branch, control: str, off: str, on: str, values: dict[str, str]) -> None:
    """PSpice's switch. Between the two levels, the logarithm of its resistance follows a cubic."""
    share = f"clip(({control} - {off})/({on} - {off}), 0, 1)"
    ratio = f"log({values.get('Ron', 1)}/{values['Roff']})"
    branch.add(Resistor, folded(f"{values['Roff']}*exp({ratio}*{share}**2*(3 - 2*{share}))"))


def couple(cards: list[Card], names: Namespace, elements: dict[str, Element]) -> dict[str, NetlistLine]:
    """Make each group of coupled inductors one element, named after its first K line. Returns the K lines."""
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
    written = {}
    for core in cores.values():
        with core[0][0].locating_errors():
            element = _join_coils(core, elements)
        for card, _, _ in core:
            written[element_name(card)] = NetlistLine(element_name(card), (), card.rest, (element,))
    return written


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


def _join_coils(lines: list[tuple[Card, list[str], Value]], elements: dict[str, Element]) -> Element:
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
    return elements[name]
