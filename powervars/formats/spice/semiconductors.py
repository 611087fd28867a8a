"""The D, Q, J, Z and M lines."""

from collections.abc import Callable, Iterable, Mapping

from elements.base import Element, as_parameters
from elements.core.errors import PowervarsError, listing
from elements.electrical import Capacitor, Inductor, Resistor, VoltageSource
from elements.semiconductors.bipolar import NPN, PNP
from elements.semiconductors.charge_control import NHFET, NMESA, NDeltaMESA
from elements.semiconductors.diodes import IdealDiode, JunctionDiode
from elements.semiconductors.field_effect import NJFET, NMESFET, NMOS, NVDMOS, PJFET, PMESFET, PMOS, PVDMOS
from elements.semiconductors.formulas import BOLTZMANN_OVER_CHARGE, band_gap
from elements.semiconductors.vbic import NVBIC, PVBIC
from elements.spice import CurrentSink, SubstrateLeak
from powervars.formats.spice.cards import fields, options
from powervars.formats.spice.formulas import folded
from powervars.formats.spice.models import DRIFTS, DeviceModel, read_model, require_honoured
from powervars.formats.spice.names import NOMINAL_TEMPERATURE, element_name
from powervars.formats.spice.parts import Branch, drift
from powervars.network.wiring import Groups

# Each with its power of length.
_SIZES = {"l": 1, "w": 1, "ad": 2, "as": 2, "pd": 1, "ps": 1, "nrd": 0, "nrs": 0}
_STRAIGHT = {"Vf", "Ron", "Roff"}
_OXIDE = "(3.9*8.854214871e-12/{TOX})"


class _Line:
    """A device's line: its further nodes, its model, and the factors that set several in parallel."""

    def __init__(self, branch: Branch, kinds: tuple[str, ...], most_nodes: int, *allowed: str) -> None:
        self.branch, names = branch, branch.names
        flags = {word for word in ("off", "thermal") if word not in names.definition.models}
        self.heats = "thermal" in flags.intersection(branch.rest.lower().split())
        text = " ".join(word for word in branch.rest.split() if word.lower() not in flags)
        head, named = options(text)
        words, models = fields(head), names.definition.models
        places = [k for k, word in enumerate(words) if word.lower() in models]
        place = places[-1] if places else min(len(words), most_nodes - 1) - 1
        if not words:
            raise PowervarsError("write its nodes, its model, and then an area if you like.")
        if not places and f"{words[place].lower()}.1" in models:
            raise PowervarsError(f"the model {words[place]} is binned by size. Name one model of level 1.")
        self.model = read_model(names, words[place], *kinds)
        require_honoured(named, ("area", "m", "temp", "dtemp", *allowed))
        if named.get("ts") != named.get("td"):
            raise PowervarsError("its source and drain must have one temperature. Give TS and TD alike.")
        if "ts" in named:
            named["temp"] = named.pop("ts")
        if self.heats and self.model.kind not in ("D", "VDMOS"):
            raise PowervarsError(
                "thermal cannot be honoured. Remove it and its nodes, or use heat= in Python."
            )
        if len(words) > place + 2 or place > most_nodes - 2 + self.heats:
            raise PowervarsError("write its nodes, its model, and then an area if you like.")
        self.nodes = [branch.first, branch.second, *map(names.node, words[:place])]
        branch.nodes = list(self.nodes)
        self.named = {key: branch.constant(value) for key, value in named.items()}
        self.factors = [*map(branch.constant, words[place + 1 :])]
        self.factors += [self.named[key] for key in ("area", "m") if key in named]
        self.values, self.temperatures = self.model.values, branch.temperatures(self.model.values, named)
        if (self.temperatures or self.heats) and self.model.thermal:
            raise self.model.card.error(
                f"{listing(self.model.thermal)} cannot be honoured, and {branch.card.name} is not at the "
                "nominal temperature. Remove one or the other."
            )

    def require_nodes(self, terminals: str, *counts: int) -> None:
        if len(self.nodes) not in counts:
            raise PowervarsError(f"give its {terminals}, and then its model.")

    def follow_temperature(self) -> None:
        values = self.values
        for key, stem in DRIFTS.items():
            first, second = (values.pop(stem + order, "0") for order in "12")
            if self.temperatures and key in values and (folded(first) or folded(second)):
                rise = "({TEMP} - {TNOM})".format(**self.temperatures)
                values[key] = f"({values[key]}*{drift(rise, first, second)})"

    def scale(self, kind: type[Element], growing: str, falling: str) -> None:
        defaults = as_parameters(kind.parameters)
        for keys, operator in (growing, "*"), (falling, "/"):
            for key in keys.split() if self.factors else ():
                if value := self.values.get(key, defaults[key].default if key in defaults else 0):
                    self.values[key] = f"({operator.join([str(value), *self.factors])})"

    def add(
        self, kind: Callable[..., Element], nodes: list[str], values: Mapping[str, str], suffix: str = ""
    ) -> None:
        given = {key: folded(value) for key, value in values.items() if key not in ("TEMP", "TNOM")}
        given |= {key: folded(f"{value} + 273.15") for key, value in self.temperatures.items()}
        if (gmin := self.branch.names.context.gmin) is not None:
            given["GMIN"] = gmin
        self.branch.elements.append(kind(element_name(self.branch.card) + suffix, *nodes, **given))


def diode(branch: Branch) -> None:
    line = _Line(branch, ("D",), 2)
    line.require_nodes("anode and cathode (with thermal, its thermal node too)", 2 + line.heats)
    values = line.values
    resistance, capacity = values.pop("RTH0", "0"), values.pop("CTH0", "1e-5")
    if values.keys() & _STRAIGHT and not line.heats:
        _idealised(line)
        return
    if line.heats:
        if not folded(resistance) or line.nodes[2] == "0" or line.factors or values.keys() & _STRAIGHT:
            raise PowervarsError("thermal needs a junction with RTH0, a node other than 0, and no area or m.")
        _self_heating(line, "{0}.voltage*{0}.current", {"RTH0": resistance, "CTH0": capacity})
    line.follow_temperature()
    _breakdown_defaults(line.model)
    if "FC" in values:
        values["FC"] = f"min({values['FC']}, 0.95)"  # as SPICE limits it
    line.scale(JunctionDiode, "IS CJO ISR IKF", "RS")
    if "m" in line.named:
        values["IBV"] = f"{values.get('IBV', 1e-3)}*{line.named['m']}"
    line.add(JunctionDiode, line.nodes, values)


def _self_heating(line: _Line, power: str, values: Mapping[str, str]) -> None:
    """The thermal node's voltage is the rise in kelvins, and the current into it is the power in watts."""
    node, name = line.nodes.pop(), element_name(line.branch.card)
    line.temperatures = line.temperatures or dict.fromkeys(["TEMP", "TNOM"], NOMINAL_TEMPERATURE)
    line.temperatures["TEMP"] += f" + v({node})"
    line.branch.elements.append(CurrentSink(f"{name}_heat", "0", node, power.format(name)))
    for kind, (key, value) in zip((Resistor, Capacitor), values.items()):
        line.branch.elements.append(kind(f"{name}_{key}", node, "0", folded(value)))


def _breakdown_defaults(model: DeviceModel) -> None:
    if model.card.ltspice:
        model.values.setdefault("IBV", "1e-10")
    elif "N" in model.values:
        model.values.setdefault("NBV", model.values["N"])


def _idealised(line: _Line) -> None:
    """LTspice's diode of straight lines."""
    if others := sorted(line.values.keys() - _STRAIGHT):
        raise line.model.card.error(f"{listing(others)} cannot go with Vfwd, Ron or Roff. Remove one kind.")
    for key, default in ("Ron", 1), ("Roff", 1 / (line.branch.names.context.gmin or 1e-12)):
        line.values.setdefault(key, repr(default))
    line.scale(IdealDiode, "", "Ron Roff")
    line.branch.add(IdealDiode, **{key: folded(value) for key, value in line.values.items()})


def bipolar(branch: Branch) -> None:
    line = _Line(branch, ("NPN", "PNP"), 5)
    if line.model.level != 1:
        _vbic(line)
        return
    line.require_nodes("collector, base and emitter", 3, 4)
    values, is_npn = line.values, line.model.kind == "NPN"
    if line.temperatures and "RB" in values and values.keys() & {"TRB1", "TRB2", "TRM1", "TRM2"}:
        values.setdefault("RBM", values["RB"])
    line.follow_temperature()
    line.scale(NPN, "IS ISE ISC IKF IKR IRB ITF CJE CJC CJS", "RB RBM RE RC")
    layer = {"CJO": values.pop("CJS", "0"), "VJ": values.pop("VJS", "0.75"), "M": values.pop("MJS", "0")}
    vertical = folded(values.pop("SUBS", "1" if is_npn or branch.card.ltspice else "-1")) == 1
    # The substrate meets the collector, or a lateral transistor's base, behind its resistance.
    nodes, substrate, (place, key) = (
        line.nodes[:3],
        [*line.nodes, "0"][3],
        (0, "RC") if vertical else (1, "RB"),
    )
    if nodes[place] != substrate and not (folded(layer["CJO"]) and folded(layer["M"])):
        branch.leak = nodes[place], substrate
    if folded(layer["CJO"]):
        if resistance := folded(values.pop(key, "0")):
            if not vertical and values.keys() & {"RBM", "XCJC"}:
                raise line.model.card.error("CJS on the base cannot go with RBM or XCJC. Remove one.")
            name = element_name(branch.card)
            branch.elements.append(Resistor(f"{name}_{key}", nodes[place], f"{name}#inner", resistance))
            nodes[place] = f"{name}#inner"
        ends = [substrate, nodes[place]]
        if ends[0] != ends[1] and not folded(layer["M"]):
            branch.elements.append(
                Capacitor(f"{element_name(branch.card)}_substrate", *ends, folded(layer["CJO"]))
            )
        elif ends[0] != ends[1]:
            ends = ends if is_npn == vertical else ends[::-1]
            line.add(JunctionDiode, ends, layer | {"IS": "0", "FC": "0"}, "_substrate")
    line.add(NPN if is_npn else PNP, nodes, values)


def substrate_leaks(
    leaks: Mapping[str, tuple[str, str]], elements: Iterable[Element], gmin: float | None
) -> list[Element]:
    """Those that can set a voltage, since no resistors, coils and voltage sources join their ends."""
    groups = Groups()
    for element in elements if leaks else ():
        if isinstance(element, Resistor | Inductor | VoltageSource):
            groups.join(*element.nodes[0])
    given = [] if gmin is None else [gmin]
    return [
        SubstrateLeak(name, *ends, *given)
        for name, ends in leaks.items()
        if len(set(map(groups.find, ends))) > 1
    ]


def _vbic(line: _Line) -> None:
    line.require_nodes("collector, base and emitter, and any substrate and thermal node", 3, 4, 5)
    values, name = line.values, element_name(line.branch.card)
    for key in ("AJE", "AJC", "AJS"):
        if folded(f"{values.pop(key, 0)} > 0"):
            raise line.model.card.error(f"{key} above 0 cannot be honoured. Remove it.")
    values["CTH"] = f"max({values.get('CTH', 0)}, 1e-12)"  # as ngspice limits it
    sized = (key for key, spec in NVBIC.parameters.items() if spec.unit in ("A", "F", "C"))
    line.scale(NVBIC, " ".join([*sized, "CBEO CBCO CTH"]), "RCX RCI RBX RBI RE RS RBP RTH")
    thermal = {key: values.pop(key, "0") for key in ("RTH", "CTH")}
    if line.nodes[4:] not in ([], ["0"]):
        if not folded(thermal["RTH"]):
            raise PowervarsError("a thermal node needs a model with RTH. Remove the node, or give RTH.")
        _self_heating(line, "{0}.heat_flow", thermal)
    collector, base, emitter, substrate = [*line.nodes, "0"][:4]
    for key, end in ("CBEO", emitter), ("CBCO", collector):
        if (overlap := folded(values.pop(key, "0"))) and end != base:
            line.branch.elements.append(Capacitor(f"{name}_{key}", base, end, overlap))
    line.add(NVBIC if line.model.kind == "NPN" else PVBIC, [collector, base, emitter, substrate], values)


def junction_fet(branch: Branch) -> None:
    line = _Line(branch, ("NJF", "PJF"), 3)
    line.require_nodes("drain, gate and source", 3)
    line.scale(NJFET, "BETA IS CGS CGD", "RD RS")
    line.add(NJFET if line.model.kind == "NJF" else PJFET, line.nodes, line.values)


def mesfet(branch: Branch) -> None:
    line = _Line(branch, ("NMF", "PMF", "NHFET"), 3, "l", "w", "ts", "td")
    line.require_nodes("drain, gate and source", 3)
    if line.model.level != 1:
        _charge_control(line)
        return
    require_honoured(line.named, ("area", "m", "temp", "dtemp"))
    if line.temperatures:
        raise PowervarsError("a MESFET's law holds only at 27 degC. Remove the other temperature.")
    line.scale(NMESFET, "BETA IS CGS CGD", "RD RS")
    line.add(NMESFET if line.model.kind == "NMF" else PMESFET, line.nodes, line.values)


def _charge_control(line: _Line) -> None:
    if len(line.factors) > ("m" in line.named):
        raise PowervarsError("this model takes no area. Give L and W, or m.")
    kind = {2: NMESA, 3: NDeltaMESA, 5: NHFET}[int(line.model.level)]
    line.values |= {key.upper(): line.named[key] for key in "lw" if key in line.named}
    line.scale(kind, "W BETA", "RD RS RG RDI RSI RI RF RGS RGD")
    line.add(kind, line.nodes, line.values)


def mosfet(branch: Branch) -> None:
    line = _Line(branch, ("NMOS", "PMOS", "VDMOS"), 4, *_SIZES)
    if line.model.kind == "VDMOS":
        _power_mosfet(line)
        return
    line.require_nodes("drain, gate, source and bulk", 4)
    values = line.values
    sizes = {"l": values.get("L", "1e-4"), "w": values.get("W", "1e-4"), "nrd": "1", "nrs": "1"}
    scale = branch.names.context.scale
    sizes |= {key: f"({size}*{scale}**{_SIZES[key]})" for key, size in line.named.items() if key in _SIZES}
    values["W"], values["L"] = (
        sizes["w"],
        f"({sizes['l']} - 2*{values['LD']})" if "LD" in values else sizes["l"],
    )
    if folded(values.get("TOX", "0")):
        _from_process(line)
    areas = {end: sizes.get(f"a{end}", "0") for end in "ds"}
    by_area = all(map(folded, [values.get("JS", "0"), *areas.values()]))
    for end, key in ("d", "D"), ("s", "S"):
        values[f"IS{key}"] = f"({values['JS']}*{areas[end]})" if by_area else values.get("IS", "1e-14")
        values.setdefault(f"CB{key}", f"({values.get('CJ', 0)}*{areas[end]})")
        values[f"CB{key}SW"] = f"({values.get('CJSW', 0)}*{sizes.get(f'p{end}', 0)})"
        values.setdefault(f"R{key}", f"({values.get('RSH', 0)}*{sizes[f'nr{end}']})")
    line.scale(NMOS, "W ISD ISS CBD CBS CBDSW CBSSW CGBO", "RD RS")
    own = {key: value for key, value in values.items() if key in NMOS.parameters}
    line.add(NMOS if line.model.kind == "NMOS" else PMOS, line.nodes, own)


def _from_process(line: _Line) -> None:
    """The values that SPICE works out from the oxide, the mobility and the doping, which are in cm."""
    values, sign = line.values, 1 if line.model.kind == "NMOS" else -1
    oxide, charge = _OXIDE.format(**values), 1.602176634e-19
    values.setdefault("KP", f"({values.get('U0', 600)}*1e-4*{oxide})")
    if "NSUB" not in values:
        return
    nominal = f"({line.temperatures.get('TNOM', 27)} + 273.15)"
    phi = f"max(0.1, {2 * BOLTZMANN_OVER_CHARGE}*{nominal}*log({values['NSUB']}/1.45e10))"
    phi = values.setdefault("PHI", phi)
    gamma = values.setdefault(
        "GAMMA", f"(sqrt({2 * 11.7 * 8.854214871e-6 * charge}*{values['NSUB']})/{oxide})"
    )
    gate, half_gap = values.get("TPG", "1"), f"{band_gap(nominal)}/2"
    work = f"({-sign}*{gate}*{half_gap} if {gate} else -0.05 - {half_gap})"
    flat_band = f"{work} - {sign}*{phi}/2 - {values.get('NSS', 0)}*{1e4 * charge}/{oxide}"
    values.setdefault("VTO", f"({flat_band} + {sign}*({gamma}*sqrt({phi}) + {phi}))")


def _power_mosfet(line: _Line) -> None:
    values, is_p = line.values, "pchan" in fields(line.model.card.rest.lower())[1:]
    values.setdefault("CTHJ", "1e-5")
    line.scale(NVDMOS, "KP IS CJO CGS CGDMIN CGDMAX CTHJ", "RD RS RG RB RDS RQ RTHJC RTHCA")
    package = {key: values.pop(key) for key in fields("RTHJC RTHCA CTHJ") if key in values}
    if line.heats:
        _heated_package(line, package)
    if line.nodes[3:] not in ([], line.nodes[2:3]) or len(line.nodes) < 3 or line.named.keys() & set(_SIZES):
        raise PowervarsError("a VDMOS takes a drain, a gate and a source, and no sizes. Remove the rest.")
    if line.temperatures and not is_p and folded(f"{values.get('TCVTH', 0)} > 0") == 1:
        raise line.model.card.error(
            "a positive TCVTH lowers an n-channel threshold in ngspice 39, and raises it in ngspice 46. "
            "For a threshold that falls as the device warms, make it negative."
        )
    if "TEXP0" in values:
        values["TRD1"] = values["TRD2"] = "0"
    line.follow_temperature()
    if "BV" in values:
        values["BV"] = f"abs({values['BV']})"
    line.add(PVDMOS if is_p else NVDMOS, line.nodes[:3], values)


def _heated_package(line: _Line, package: Mapping[str, str]) -> None:
    """The voltages of the junction's and the case's nodes are their temperatures in degC."""
    line.require_nodes("drain, gate and source, and the nodes of its junction and its case", 5)
    *line.nodes, junction, case = line.nodes
    if not package.keys() >= {"RTHJC", "RTHCA"} or junction in ("0", case):
        raise PowervarsError("thermal needs a model with RTHJC and RTHCA, and a node for the junction alone.")
    name, usual = element_name(line.branch.card), dict.fromkeys(["TEMP", "TNOM"], NOMINAL_TEMPERATURE)
    around = line.temperatures or usual
    line.temperatures = around | {"TEMP": f"v({junction})"}
    loss = "{0}.voltage1*{0}.id + {0}.voltage2*{0}.ig - {0}.vgs*{0}.igs - {0}.vgd*{0}.igd"
    line.branch.elements += [
        CurrentSink(f"{name}_heat", "0", junction, loss.format(name)),
        Capacitor(f"{name}_CTHJ", junction, "0", folded(package["CTHJ"])),
        Resistor(f"{name}_RTHJC", junction, case, folded(package["RTHJC"])),
        Resistor(f"{name}_RTHCA", case, f"{name}#ambient", folded(package["RTHCA"])),
        VoltageSource(f"{name}_ambient", f"{name}#ambient", "0", folded(around["TEMP"])),
    ]
