import math

import pytest

import powervars as pv

V, R, C = pv.VoltageSource("V", "a", "0", 5), pv.Resistor("R", "a", "b", 2), pv.Capacitor("C", "b", "0", 3)


def run(*elements, **options):
    return pv.Model().add(*elements).simulate(**{"t_span": 2} | options)


FAULTS = {
    "floating part": (
        lambda: run(pv.Resistor("R", "a", "b", 2), pv.Capacitor("C", "a", "b", 3)),
        "R and C is floating.*'a' and 'b'.*Connect",
    ),
    "loose end": (
        lambda: run(V, R, C, pv.Resistor("R2", "b", "bb", 2)),
        "'bb' is a loose end: only R2.*Connect",
    ),
    "across loop": (
        lambda: run(V, pv.VoltageSource("W", "a", "0", 3)),
        "loop of across sources.*V and W.*Remove one",
    ),
    "short circuit": (lambda: run(V, pv.Resistor("R", "a", "0", 0)), "R at zero.*V and R"),
    "cut set": (
        lambda: run(pv.ForceSource("F", "a", "0", 2), pv.ForceSource("G", "a", "0", 3)),
        "cut set.*F and G.*'a'.*Remove one",
    ),
    "mixed domains": (
        lambda: run(V, pv.Mass("m", "a", 2)),
        "'a' mixes domains: V is electrical and m is translational.*two-port",
    ),
    "repeated name": (lambda: run(V, R, pv.Capacitor("R", "b", "0", 3)), "named 'R'. Rename"),
    "wrong unit": (lambda: pv.Resistor("R", "a", "b", "4 kg"), "R: .*'kg'.*ohm"),
    "no such unit": (lambda: pv.Resistor("R", "a", "b", "4 omh"), "R: 'omh' is not a unit"),
    "wrong ratio": (lambda: run(V, pv.Transformer("n", ("a", "0"), ("b", "0"), "2 m"), C), "n: .*'m'"),
    "negative mass": (lambda: pv.Mass("m", "a", -2), "m: .*negative. Give 0 or more"),
    "negative override": (lambda: run(V, R, C, params={"C": -3}), "C: .*negative"),
    "nan": (lambda: pv.Resistor("R", "a", "b", math.nan), "R: .*nan. Give a finite"),
    "missing value": (lambda: run(V, pv.Resistor("R", "a", "b"), C), "No value is given for R.*params="),
    "missing source": (lambda: run(pv.VoltageSource("V", "a", "0"), R, C), "No value is given for V"),
    "missing name": (lambda: run(V, pv.Resistor("R", "a", "b", "2*rho"), C), "No value is given for rho"),
    "circle": (
        lambda: run(V, pv.Resistor("R", "a", "b", "2*C"), pv.Capacitor("C", "b", "0", "3*R")),
        "circle",
    ),
    "fixed by a source": (
        lambda: run(V, pv.Capacitor("C", "a", "0", 3, initial=2)),
        "C.voltage conflicts.*Leave it out",
    ),
    "no temperature": (
        lambda: run(pv.HeatSource("Q", "a", "0", 2), pv.HeatCapacity("C", "a", 3)),
        "C .*initial temperature",
    ),
    "stateless initial": (lambda: run(V, pv.Resistor("R", "a", "b", 2, initial=3), C), "R has no states"),
    "misspelt parameter": (lambda: run(V, R, C, params={"r": 2}), "no parameter 'r'. Did you mean 'R'"),
    "misspelt input": (lambda: run(V, R, C, inputs={"v": 2}), "no input 'v'. Did you mean 'V'"),
    "misspelt initial": (lambda: run(V, R, C, initial={"C.voltge": 2}), "'C.voltage'"),
    "misspelt signal": (lambda: run(V, R, C)["R.curent"], "Did you mean 'R.current'"),
    "misspelt node": (lambda: run(V, R, C)["v(c)"], "no node 'c'"),
    "misspelt keyword": (lambda: pv.Capacitor("C", "a", "0", 2, intial=3), "C: .*Did you mean 'initial'"),
    "misspelt method": (lambda: run(V, R, C, method="eular"), "Did you mean 'euler'"),
    "misspelt in a law": (
        lambda: run(V, pv.Law("X", "a", "0", "through = V.curent")),
        "X reads V.curent.*'V.current'",
    ),
    "too few nodes": (lambda: pv.Resistor("R", "a"), r"Resistor\(name, node, node, R\)"),
    "value for a node": (lambda: pv.Resistor("R", "a", 4.5), "4.5' cannot be a node"),
    "both ends": (lambda: pv.Resistor("R", "a", "a", 2), "both ends"),
    "no step": (lambda: run(V, R, C, method="euler"), "dt="),
    "unstable step": (lambda: run(V, R, C, method="euler", dt=13, t_span=100), r"(12|11\.9).*allow_unstable"),
    "reversed span": (lambda: run(V, R, C, t_span=(2, 1)), "end must come after"),
    "empty span": (lambda: run(V, R, C, t_span=0), "end must come after"),
    "too many points": (lambda: run(V, R, C, dt=1e-12), "too many"),
    "times out of order": (lambda: run(V, R, C, t_eval=[1, 0.5]), "rising order"),
    "times outside": (lambda: run(V, R, C, t_eval=[3]), "outside t_span"),
    "no elements": (lambda: run(), "no elements"),
    "cancelling gain": (lambda: run(V, R, pv.Resistor("N", "b", "0", -2)), "no single solution"),
    "wrong output unit": (
        lambda: pv.Model().add(V, R, C).output("y", "C.voltage", "m").states,
        "Output y: .*'m'",
    ),
    "wrong expression": (
        lambda: (
            pv.Model()
            .add(V, pv.Resistor("R", "a", "0", "L/A"))
            .parameter("L", "2 m")
            .parameter("A", "3 m**2")
            .states
        ),
        "R: L/A has the wrong dimension",
    ),
    "wrong law": (
        lambda: pv.Model().add(V, pv.Law("X", "a", "0", "through = k*across")).parameter("k", "2 kg").states,
        "X: .*different dimensions",
    ),
    "root of a negative": (
        lambda: run(
            pv.VoltageSource("V", "a", "0", "1 - t"), pv.Law("X", "a", "0", "through = sqrt(across)")
        ),
        "X takes a root",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_names_its_culprit_and_cure(fault):
    action, message = FAULTS[fault]
    with pytest.raises(pv.PowervarsError, match=message):
        action()


def test_a_node_that_is_read_is_no_loose_end():
    evaluator = pv.Model().add(V, R).output("open", "v(b)")
    assert evaluator.simulate(1)["open"][-1] == 5


def test_a_refused_addition_changes_nothing_and_a_repeated_cell_is_harmless():
    model = pv.Model().add(V, R)
    with pytest.raises(pv.PowervarsError):
        model.add(C, pv.Resistor("R", "b", "0", 7))
    assert list(model.network.elements) == ["V", "R"]
    assert model.add(V, pv.Resistor("R", "a", "b", 2), C).states == ["C.voltage"]


def test_a_run_that_overflows_carries_what_it_had():
    with pytest.raises(pv.SimulationError, match="C.voltage has grown") as caught:
        run(V, pv.Resistor("R", "a", "b", -2), C, t_span=1e4)
    partial = caught.value.partial
    assert partial["C.voltage"][1] == pytest.approx(5 * -math.expm1(partial.t[1] / 6))


def test_an_unstable_sampled_loop_stops_before_it_overflows():
    model = pv.Model().add(
        pv.Sampled("ctl", 0.05, "u = 60*(3 - J.speed)"),
        pv.TorqueSource("T", "a", "0", "ctl.u"),
        pv.Inertia("J", "a", 0.5),
        pv.RotaryDamper("b", "a", "0", 2),
    )
    with pytest.raises(pv.SimulationError, match="J.speed grows without bound"):
        model.simulate(40)


@pytest.mark.parametrize(
    ("power", "fall"),
    [(1, math.sqrt(math.pi * 2 * 0.7**2 / 6)), (2, math.pi / 2 * math.sqrt(2 * 0.7**3 / 6))],
)
def test_a_run_does_not_pass_through_a_pole_of_its_law(power, fall):
    """A body falls from rest onto a centre that attracts it, in a time that energy gives."""
    model = pv.Model().add(pv.Mass("m", "a", 2), pv.Law("pull", "a", "0", f"force = 3/position**{power}"))
    with pytest.raises(pv.SimulationError, match=r"m\.velocity grows without bound.*HardStop") as caught:
        model.simulate(5, initial={"pull.position": 0.7})
    assert float(str(caught.value).split()[3]) == pytest.approx(fall, rel=1e-5)


def test_a_collapse_beside_a_diode_names_a_state():
    panel = pv.Model().add(
        pv.CurrentSource("I", "a", "0", 2.2),
        pv.Diode("D", "a", "0", 3e-8, 1.15),
        pv.Resistor("Rs", "a", "o", 0.3),
        pv.Capacitor("C", "o", "0", 470e-6, initial=20),
        pv.Law("load", "o", "0", "voltage*current = 70"),
    )
    with pytest.raises(pv.SimulationError, match=r"C\.voltage changes too abruptly"):
        panel.simulate(0.1)


@pytest.mark.parametrize("span", [3e-3, 1e-2])
def test_no_run_comes_out_beyond_a_blow_up(span):
    """A plate passes through its gap and too soft a stop. scipy's steps end at 1.00571222 ms too."""
    switch = pv.Model().add(
        pv.VoltageSource("V", "in", "0", pv.Table([0, 1e-3, 2e-3], [0, 14, 8])),
        pv.Resistor("R", "in", "a", 1e6),
        pv.Law("gap", "a", "0", "current = der(8.854e-20/(3e-6 - k.position)*voltage)"),
        pv.ForceSource("pull", "x", "0", "8.854e-20*v(a)**2/(2*(3e-6 - k.position)**2)"),
        pv.Mass("m", "x", 5e-11),
        pv.Spring("k", "x", "0", 2),
        pv.Damper("b", "x", "0", 2e-6),
        pv.HardStop("stop", "x", "0", 2e3, gap=2.7e-6, damping=1e-4),
    )
    with pytest.raises(pv.SimulationError, match=r"At t = 0\.00100571 s, .* grows without bound"):
        switch.simulate(span)


def test_a_stopped_run_is_not_repeated_into_the_blow_up_beyond():
    """v' = v**2 from 2 V reaches 4 V at 0.25 s, and blows up at 0.5 s."""
    model = pv.Model().add(
        pv.Capacitor("C", "a", "0", 3, initial=2), pv.Law("feed", "a", "0", "current = -3*voltage**2")
    )
    stopped = model.simulate(7, events=pv.Event("v(a) > 10", stop=True))
    assert stopped.at(0.25)["feed.work"] == pytest.approx([-3 * (4**2 - 2**2) / 2])
