"""A network, and the model that is made from its bond graph, behave alike."""

import random
from pathlib import Path

import numpy as np
import pytest

import powervars as pv

EXAMPLES = Path(__file__).parents[1] / "examples"
ONE_PORTS = {
    "electrical": (pv.Resistor, pv.Capacitor, pv.Inductor, pv.VoltageSource, pv.CurrentSource),
    "translational": (pv.Damper, pv.Mass, pv.Spring, pv.VelocitySource, pv.ForceSource),
    "rotational": (pv.RotaryDamper, pv.Inertia, pv.TorsionSpring, pv.SpeedSource, pv.TorqueSource),
    "fluid": (pv.FluidResistor, pv.FluidCapacitor, pv.FluidInertor, pv.PressureSource, pv.FlowSource),
}


def random_network(seed):
    """One or two domains, each a tree with some more edges, joined by a transformer or a gyrator."""
    rng, model, islands = random.Random(seed), pv.Model(f"random{seed}"), []
    model.network.loose_ends = True
    for prefix in "ab"[: rng.randint(1, 2)]:
        kinds = ONE_PORTS[rng.choice(list(ONE_PORTS))]
        nodes = ["0", *(f"{prefix}{i}" for i in range(rng.randint(1, 5)))]
        pairs = [rng.sample([node, rng.choice(nodes[:i])], 2) for i, node in enumerate(nodes) if i]
        pairs += [rng.sample(nodes, 2) for _ in range(rng.randint(1, 4))]
        for number, pair in enumerate(pairs):
            is_source = (prefix, number) in [("a", 0), ("b", 3)]
            kind = kinds[3] if number == 0 and is_source else kinds[4] if is_source else rng.choice(kinds[:3])
            if kind.grounded and "0" not in pair:
                kind = kinds[0]
            value = pv.Sine(rng.uniform(2, 3), 0.4) if is_source else rng.uniform(0.3, 3)
            ends = [max(pair)] if kind.grounded else pair
            model.add(kind(f"{kind.__name__[0]}{prefix}{number}", *ends, value))
        islands.append(nodes)
    if len(islands) == 2:
        kind = rng.choice([pv.Transformer, pv.Gyrator])
        model.add(kind("n", *(rng.sample(nodes, 2) for nodes in islands), rng.uniform(0.3, 3)))
    return model


def assert_same_response(model, t_span, signals=None, tolerance=1e-7, **options):
    again = pv.Model.from_bond_graph(model.bond_graph())
    times = np.linspace(0, t_span, 25)
    first, second = (m.simulate(t_span, t_eval=times, **options) for m in (model, again))
    for name in signals or [*model.outputs, *model.states]:
        scale = np.abs(first[name]).max()
        np.testing.assert_allclose(
            second[name], first[name], rtol=0, atol=tolerance * scale + 1e-9, err_msg=name
        )
    return again


def assert_lawful_causality(graph):
    kinds, sets = graph.kinds, {}
    for (pair, setter), bond in zip(graph.causality.items(), graph.structure().bonds):
        for end in bond.ends:
            sets.setdefault(end.name, []).append(setter == end.name)
    for name, kind in kinds.items():
        count, bonds = sum(sets.get(name, [])), len(sets.get(name, []))
        integral = name not in graph.derivative_causality
        expected = {"0": [bonds - 1], "1": [1], "TF": [1], "GY": [0, 2], "Se": [1], "Sf": [0]}
        assert count in (expected | {"C": [integral], "I": [not integral]}).get(kind, [count]), name


@pytest.mark.parametrize("seed", range(40))
def test_random_networks(seed):
    model = random_network(seed)
    try:
        states = model.states
    except pv.PowervarsError:
        pytest.skip("these sources contradict each other")
    ports = [
        f"{name}.{word}" for name in model.network.elements if name != "n" for word in ("across", "through")
    ]
    assert_same_response(model, 3, ports)
    graph = model.bond_graph()
    assert_lawful_causality(graph)
    stores = sum(kind in "CI" for kind in graph.kinds.values())
    assert stores - len(graph.derivative_causality) == len(states)
