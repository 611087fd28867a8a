"""Transmission lines: T without loss, O and Y with it, U with no inductance, and P with coupling."""

import math
from itertools import pairwise

import numpy as np

from elements.base import Port
from elements.core.errors import PowervarsError
from elements.electrical import Capacitor, Resistor, VoltageSource
from elements.inputs.pieces import Array
from elements.lines import LossyLine, TransmissionLine, distortion
from elements.spice import CurrentSink
from powervars.formats.spice.cards import fields, options
from powervars.formats.spice.formulas import folded
from powervars.formats.spice.models import read_model, require_honoured
from powervars.formats.spice.names import element_name
from powervars.formats.spice.parts import Branch

MAX_SECTIONS, MAX_CONDUCTORS = 50, 16
_RC_DEFAULTS = {"K": "1.5", "FMAX": "1e9", "RPERL": "1000", "CPERL": "1e-12"}


def _ports(branch: Branch, far_end: list[str]) -> list[Port]:
    far, name = list(map(branch.names.node, far_end)), element_name(branch.card)
    branch.nodes += far
    ports = [(branch.first, branch.second), (far[0], far[1])]
    for k, (first, second) in enumerate(ports):
        if first == second:
            # A shorted end. A port needs two nodes.
            ports[k] = f"{name}#end{k + 1}", second
            branch.elements.append(Resistor(f"{name}_short{k + 1}", *ports[k], 0))
    return ports


def lossless(branch: Branch) -> None:
    """Its length is a delay, or NL wavelengths at the frequency F."""
    head, named = branch.split(branch.rest, ("z0", "zo", "td", "f", "nl"))
    values = {key.replace("zo", "z0"): branch.constant(text) for key, text in named.items()}
    if len(fields(head)) != 2 or values.keys() - {"nl"} not in ({"z0", "td"}, {"z0", "f"}):
        raise PowervarsError("write T1 a b c d Z0=50 TD=10n, or give F and NL in the place of TD.")
    time = values.get("td") or f"({values.get('nl', 0.25)})/({values['f']})"
    near, far = _ports(branch, fields(head))
    branch.elements.append(
        TransmissionLine(element_name(branch.card), near, far, folded(values["z0"]), folded(time))
    )


def lossy(branch: Branch) -> None:
    """The model's values are for each unit of length."""
    is_txl, name = branch.card.word[0] == "y", element_name(branch.card)
    head, named = branch.split(branch.rest, ("len", "length") if is_txl else ())
    if len(words := fields(head)) != 3:
        raise PowervarsError("give the two nodes of each end, and then its model.")
    values = read_model(branch.names, words[2], "TXL" if is_txl else "LTRA").values
    for text in named.values():
        values["LEN"] = branch.constant(text)
    near, far = _ports(branch, words[:2])
    if is_txl and (near[1], far[1]) != ("0", "0"):
        raise PowervarsError("a Y line returns through node 0. For another return, use an O line.")
    _add_line(
        branch, name, near, far, {key: f"{values.get(key, 0)}*{values.get('LEN', 0)}" for key in "RLCG"}
    )


def _add_line(branch: Branch, name: str, near: Port, far: Port, totals: dict[str, str]) -> None:
    """A line that loses much is cut into sections."""
    if not folded(totals["L"]) or not folded(totals["C"]):
        raise PowervarsError("its model needs L, C and LEN. Give them, or use sections of R and C.")
    if not folded(totals["R"]) and not folded(totals["G"]):
        impedance, time = (folded(f"sqrt({totals['L']}{sign}({totals['C']}))") for sign in "/*")
        branch.elements.append(TransmissionLine(name, near, far, impedance, time))
        return
    numbers = [value for value in map(folded, totals.values()) if isinstance(value, float) and value >= 0]
    size = abs(distortion(*numbers)) if len(numbers) == 4 else 0.0
    if not size < MAX_SECTIONS:
        raise PowervarsError("this line loses too much to carry a wave. Model it with sections of R and C.")
    count = int(size) + 1
    ports = [near, *((f"{name}#{k}", near[1]) for k in range(1, count)), far]
    shares = {key: folded(f"{total}/{count}") for key, total in totals.items()}
    for k, ends in enumerate(pairwise(ports), 1):
        branch.elements.append(LossyLine(name if count == 1 else f"{name}_{k}", *ends, **shares))


def resistive(branch: Branch) -> None:
    """SPICE's RC line is a ladder, whose sections grow by the factor K from each end to the middle."""
    head, named = options(branch.rest)
    if len(words := fields(head)) != 2 or "l" not in named:
        raise PowervarsError(
            "write U1 a b common model L=length for an RC line. Digital parts are not supported."
        )
    require_honoured(named, ("l", "n"))
    values = _RC_DEFAULTS | read_model(branch.names, words[1], "URC").values
    values |= {key.upper(): branch.constant(text) for key, text in named.items()}
    numbers = {key: n for key, text in values.items() if isinstance(n := folded(text), float) and n > 0}
    if numbers.keys() != values.keys() or (k := numbers["K"]) <= 1:
        raise PowervarsError("its values fix its sections. Give plain positive numbers, with K above 1.")
    resistance, capacitance = (numbers["L"] * numbers[key] for key in ("RPERL", "CPERL"))
    reach = math.tau * numbers["FMAX"] * resistance * capacitance
    count = numbers.get("N", 3 if reach < 35 else max(3, math.log(reach * (1 - 1 / k) ** 2, k)))
    if not 1 <= count <= MAX_SECTIONS or count * math.log10(k) > 100:
        raise PowervarsError(f"this takes {count:.3g} sections that grow by {k:g}. Lower N, FMAX or K.")
    rising = k ** np.arange(int(count))
    series, shunt = np.r_[rising, rising[::-1]], np.r_[rising, rising[-2::-1]]
    name, common = element_name(branch.card), branch.names.node(words[0])
    branch.nodes.append(common)
    nodes = [branch.first, *(f"{name}#{j}" for j in range(1, len(series))), branch.second]
    for j, (ends, share) in enumerate(zip(pairwise(nodes), series / series.sum()), 1):
        branch.elements.append(Resistor(f"{name}_R{j}", *ends, float(share * resistance)))
    for j, share in enumerate(shunt / shunt.sum(), 1):
        branch.elements.append(Capacitor(f"{name}_C{j}", nodes[j], common, float(share * capacitance)))


def coupled(branch: Branch) -> None:
    """Each mode is a line of its own, and controlled sources join the modes to the conductors.

    See Paul, Analysis of Multiconductor Transmission Lines, 2nd edition, 2008.
    """
    head, named = branch.split(branch.rest, ("len", "length"))
    *words, model = fields(head) or [""]
    nodes, name = [branch.first, branch.second, *map(branch.names.node, words)], element_name(branch.card)
    branch.nodes = nodes
    count, odd = divmod(len(nodes) - 2, 2)
    if odd or not 1 <= count <= MAX_CONDUCTORS:
        raise PowervarsError(f"give 1 to {MAX_CONDUCTORS} nodes and then 0 for each end, and then its model.")
    values = read_model(branch.names, model, "CPL").values
    for text in named.values():
        values["LEN"] = branch.constant(text)
    shapes, modal = _modes(*(_matrix(key, values.get(key), count) for key in "RLCG"))
    modes = [f"{name}_mode{j}" for j in range(1, count + 1)]
    for end, (*conductors, common) in ("near", nodes[: count + 1]), ("far", nodes[count + 1 :]):
        if common != "0":
            raise PowervarsError("coupled lines return through node 0. Put 0 after each end's conductors.")
        for mode, shape in zip(modes, shapes.T):
            voltage = _weighted(shape, [f"v({node})" for node in conductors])
            branch.elements.append(VoltageSource(f"{mode}_{end}", f"{mode}#{end}", "0", voltage))
        for k, (node, shares) in enumerate(zip(conductors, shapes), 1):
            if node != "0":
                current = _weighted(-shares, [f"i({mode}_{end})" for mode in modes])
                branch.elements.append(CurrentSink(f"{name}_{end}{k}", node, "0", current))
    for mode, own in zip(modes, modal.T.tolist()):
        totals = {key: f"{value!r}*{values.get('LEN', 0)}" for key, value in zip("RLCG", own)}
        _add_line(branch, mode, (f"{mode}#near", "0"), (f"{mode}#far", "0"), totals)


def _weighted(weights: Array, signals: list[str]) -> str:
    return " + ".join(f"{w!r}*{signal}" for w, signal in zip(weights.tolist(), signals) if abs(w) > 1e-12)


def _matrix(key: str, text: str | None, count: int) -> Array:
    """A symmetric one, from the rows of its upper triangle."""
    matrix, (rows, columns) = np.zeros((count, count)), np.triu_indices(count)
    if text is not None:
        if len(entries := text.split()) != len(rows):
            raise PowervarsError(
                f"{key} has {len(entries)} entries in its model. Give the {len(rows)} of its upper triangle."
            )
        matrix[rows, columns] = matrix[columns, rows] = list(map(float, entries))
    return matrix


def _modes(R: Array, L: Array, C: Array, G: Array) -> tuple[Array, Array]:
    """Each mode's currents as a column, and the modes' R, L, C and G as rows."""
    from scipy.linalg import eigh

    for key, matrix in zip("RLCG", (R, L, C, G)):
        least, *_ = values = np.linalg.eigvalsh(matrix)
        if least < -1e-12 * values.max() or (key in "LC" and least <= 0):
            raise PowervarsError(f"{key} in its model is not positive definite. Check its entries.")
    elastance = np.linalg.inv(C)
    forms = np.array([R, L, elastance, elastance @ G @ elastance])
    # Modes of one speed are told apart by their losses.
    blend = sum(weight * form / (np.abs(form).max() or 1) for weight, form in zip((0.37, 1, 0, 0.61), forms))
    shapes = eigh(blend, elastance)[1]
    shapes /= np.linalg.norm(shapes, axis=0)
    modal = shapes.T @ forms @ shapes
    diagonal = np.einsum("kii->ki", modal)
    if (np.abs(np.triu(modal, 1)).max(axis=(1, 2)) > 1e-7 * diagonal.max(axis=1)).any():
        raise PowervarsError(
            "R or G couples the modes of these lines, which cannot be honoured. "
            "Model them with sections of R, L, C and K."
        )
    resistance, inductance, stiffness, leak = diagonal.clip(0)
    return shapes, np.array([resistance, inductance, 1 / stiffness, leak / stiffness**2])
