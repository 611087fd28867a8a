"""Synthetic networks of passive nonlinear parts, kicked and left to run down. None may gain energy."""

import random
from math import exp, log

import numpy as np
import pytest

import powervars as pv

RESISTIVE = (
    "current = ({u} + {u}**3)*{I}",
    "current = {I}*(tanh(5*{u}) + {u}/100)",
    "current = {I}*sinh(3*{u})",
    "current = {I}*({u} if voltage > 0 else {u}/1000)",
    "voltage = {V}*({j}*abs({j}) + {j}/100)",
)


def network(seed):
    """The edges (element, first node, second node), each store's energy from a result, and the scales."""
    chance = random.Random(seed)

    def between(low, high):
        return exp(chance.uniform(log(low), log(high)))

    volts, ohms, seconds = between(0.5, 2e3), between(0.1, 1e5), between(1e-6, 10)
    amperes, nodes = volts / ohms, ["0", *(f"n{k}" for k in range(chance.randint(2, 6)))]
    # A ring leaves no node dangling, and chords cross it.
    pairs = [*zip(nodes, [*nodes[1:], "0"]), *(chance.sample(nodes, 2) for _ in range(chance.randint(1, 6)))]
    edges, energies = [], []
    for k, (a, b) in enumerate(pairs):
        a, b = chance.sample([a, b], 2)
        kind, name, size = "C" if k == 0 else chance.choice("CQLLRDDN"), f"e{k}", between(0.1, 10)
        farads, henries = size * seconds / ohms, size * seconds * ohms
        if kind == "C":
            element = pv.Capacitor(name, a, b, farads)
            energies.append(lambda r, name=name, c=farads: c * r[f"{name}.voltage"] ** 2 / 2)
        elif kind == "Q":
            element = pv.Law(name, a, b, f"current = der({farads}*(voltage + voltage**3/{volts**2}))")
            energies.append(
                lambda r, name=name, c=farads: (
                    c * r[f"{name}.voltage**2*(1/2 + 3/4*({name}.voltage/{volts})**2)"]
                )
            )
        elif kind == "L":
            element = pv.Inductor(name, a, b, henries)
            energies.append(
                lambda r, name=name, inductance=henries: inductance * r[f"{name}.current"] ** 2 / 2
            )
        elif kind == "R":
            element = pv.Resistor(name, a, b, ohms * between(1e-3, 1e3))
        elif kind == "D":
            element = pv.Diode(name, a, b, between(1e-15, 1e-8), chance.uniform(0.025, 0.05))
        else:
            scaled = {"u": f"(voltage/{volts})", "j": f"(current/{amperes})"}
            law = chance.choice(RESISTIVE).format(V=volts * size, I=amperes * size, **scaled)
            element = pv.Law(name, a, b, law)
        edges.append((element, a, b))
    kick = pv.Pulse(amperes, at=seconds * chance.uniform(0, 0.5), width=seconds * between(1e-3, 1.4))
    edges.append((pv.CurrentSource("kick", *edges[0][1:], kick), *edges[0][:0:-1]))
    return edges, energies, volts, amperes, seconds


def check(seed):
    edges, energies, volts, amperes, seconds = network(seed)
    elements = [element for element, _, _ in edges]
    times = seconds * np.linspace(0.01, 20, 300)
    result = pv.Model(loose_ends=True).add(*elements).simulate(t_eval=times)
    assert result.stats.steps < 30_000, "it crawls"
    stored = sum(energy(result) for energy in energies)
    after = stored[times > 2 * seconds]
    np.testing.assert_array_less(after, np.minimum.accumulate(after) + 1e-6 * stored.max() + 1e-300)

    # Kirchhoff's laws hold at every sample, and the order of declaration makes no difference.
    random.Random(seed).shuffle(elements)
    shuffled = pv.Model(loose_ends=True).add(*elements).simulate(t_eval=times)
    outflow = {node: 0 for _, *ends in edges for node in ends}
    largest = max(amperes, *(abs(result[f"{element.name}.current"]).max() for element in elements))
    for element, a, b in edges:
        voltage, current = f"{element.name}.voltage", f"{element.name}.current"
        sign = (
            -1 if element.name == "kick" else 1
        )  # A source's current and voltage give the power it delivers.
        np.testing.assert_allclose(shuffled[current], result[current], atol=1e-4 * largest, err_msg=current)
        np.testing.assert_allclose(shuffled[voltage], result[voltage], atol=1e-4 * volts, err_msg=voltage)
        np.testing.assert_allclose(result[voltage], sign * result[f"v({a}, {b})"], atol=1e-5 * volts)
        outflow[a], outflow[b] = outflow[a] + result[current], outflow[b] - result[current]
    np.testing.assert_allclose(list(outflow.values()), 0, atol=1e-5 * largest)


@pytest.mark.parametrize("seed", [*range(23), 624, 895, 10962, 11578, 101387, 701935, 801160])
def test_a_passive_network_never_gains_energy(seed):
    check(seed)
