"""Each stock element's causality, held against the states and the algebraic loops of the derivation."""

import math

import pytest
import sympy as sp

import powervars as pv
from powervars.derive.symbolic.tree import Turn, normal_tree
from powervars.derive.system import Loop
from powervars.formats.catalogue import built_in_elements
from tests.view.test_diagrams import texts


def tree_of(model):
    return normal_tree(model._compiled.derivation)


def branches(model):
    return {edge.name for edge in tree_of(model).branches}


def loaded(element, **laws):
    """A resistor on each node, so that a port with a resistance of its own closes an algebraic loop."""
    model = pv.Model(type(element).__name__).add(element)
    model.network.loose_ends = True
    for node in sorted({node for port in element.nodes for node in port} - {"0"}):
        model.add(pv.Law(f"R{node}", node, "0", laws.get(f"R{node}", "through = 3*across")))
    return model


def solves_for_a_load(element, tree):
    """Each load is made nonlinear, and explicit in the tree's causality. Only a loop needs Newton."""
    ways = "across = 3*through + atan(through)", "through = 3*across + atan(across)"
    model = loaded(element, **{edge.name: ways[edge.sets] for edge in tree.edges})
    loops = [block for block in model._compiled.derivation.system.blocks if isinstance(block, Loop)]
    return any(row.rest.has(sp.atan) for loop in loops if not loop.linear for row in loop.rows)


def stock(name, **values):
    kind = built_in_elements()[name]
    names = kind.node_names(len(kind.ports))
    nodes = [(each, "0") if each.startswith("port") else each for each in names]
    return kind(
        "X", *(nodes if kind.terminals or len(nodes) != 2 or kind.ports[1:] else ["a", "0"]), **values
    )


class Leaky(pv.Element):
    """A store behind a variable of its own, whose filling reads both of the port's variables."""

    ports, variables = pv.Resistor.ports, ("held",)
    law = ("voltage = 2*held", "der(held) = current - voltage/3")


def every_element():
    table, junctions = pv.LookupTable([0, 1], [0, 2]), {"CJE": 2e-12, "CJC": 3e-12}
    special = {
        "Law": [pv.Law("X", "a", "0", f"through = der(2*{x}) + {x}/3") for x in ("across", "v(a)")],
        "Battery": [stock("Battery", ocv=table, R=R) for R in (0, 2)],
        "Core": [stock("Core", curve=table)],
        "Lagrangian": [pv.Lagrangian("X", coordinates=["q"], kinetic="der(q)**2", ports={"a": "q"})],
        "RodChain": [],
        "WindingLead": [],
    }
    for name, kind in built_in_elements().items():
        yield from special[name] if name in special else [stock(name)] if kind.ports else []
    yield from (stock("NPN", **junctions), stock("NPN", **junctions, RB=3, RC=2), Leaky("X", "a", "0"))
    yield from (stock("JunctionDiode", CJO=2e-12, RS=RS) for RS in (0, 2))
    yield from (stock("NJFET", CGS=2e-12, CGD=3e-12), stock("NMOS", CGSO=2e-10, CGDO=3e-10))


def test_loops_and_states_are_the_derivations():
    for element in every_element():
        model = loaded(element)
        tree, case = tree_of(model), repr(element)
        assert bool(tree.in_loops) == solves_for_a_load(element, tree), case
        assert not tree.dependent, case
        if any(edge.turn is Turn.STATE for edge in tree.edges):
            assert model.states, case
        elif model.states and not any(domain.name == "magnetic" for domain in element.ports):
            # Only a resistance in front of them hides an element's states from its ports.
            assert "X" in tree.in_loops or element.positions or element.source, case


def test_a_cylinder_sets_its_pressures():
    model = pv.Model().add(
        pv.PressureSource("Ps", "P", "0", 2e7),
        pv.SpoolValve("valve", "P", "0", "A", "B", 0.2, 6e-4, 4e6),
        pv.Cylinder("ram", "A", "B", "x", "0", 0.05, 0.03, 0.3),
        pv.Mass("m", "x", 80),
    )
    assert branches(model) == {"Ps", "ram.1", "ram.2", "m"}
    assert model.bond_graph().algebraic_loops == []


@pytest.mark.parametrize("gain", [math.inf, 1e6])
def test_an_op_amps_output_is_a_branch(gain):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 2),
        pv.Resistor("R1", "a", "n", 3),
        pv.Resistor("R2", "n", "o", 5),
        pv.OpAmp("U", ("0", "n"), ("o", "0"), gain),
        pv.Capacitor("C", "o", "0", 7),
    )
    assert branches(model) == {"V", "R1", "U.2"}
    assert tree_of(model).dependent == ["C"]


def test_a_windings_flux_is_the_state_of_its_core():
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 12),
        pv.Resistor("R", "a", "b", 6),
        pv.Winding("N", ("b", "0"), ("t", "u"), 300),
        pv.Reluctance("core", "t", "0", 8e5),
        pv.Reluctance("gap", "0", "u", 2e5),
    )
    assert [edge.name for edge in tree_of(model).edges if edge.turn is Turn.STATE] == ["core"]
    for kind in "linear", "bond":
        assert "No state for gap, whose flux follows from the states." in texts(model.draw(kind=kind))
    assert not model.draw(tree=False).sketch.notes


@pytest.mark.parametrize(("source", "forced"), [(pv.CurrentSource, ["gap"]), (pv.VoltageSource, [])])
def test_an_air_gap_is_in_derivative_causality_if_a_source_fixes_its_mmf(source, forced):
    model = pv.Model().add(
        source("S", "a", "0", 1.5),
        pv.Winding("N", ("a", "0"), ("m", "0"), 500),
        pv.AirGap("gap", ("m", "0"), ("x", "0"), 5e-3, 2e-4),
        pv.Mass("M", "x", 0.1),
    )
    assert tree_of(model).dependent == forced


@pytest.mark.parametrize(
    ("k", "load", "loop"), [(1, pv.Resistor, ["Rp", "load"]), (1, pv.Capacitor, []), (0.9, pv.Resistor, [])]
)
def test_perfectly_coupled_coils_pass_causality_on_as_a_transformer_does(k, load, loop):
    model = pv.Model().add(
        pv.VoltageSource("V", "a", "0", 3),
        pv.Resistor("Rp", "a", "p", 5),
        pv.CoupledInductors("T", ("p", "0"), ("s", "0"), 10, 0.1, k),
        load("load", "s", "0", 100),
    )
    assert tree_of(model).in_loops == loop
