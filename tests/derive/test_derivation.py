import numpy as np
import pytest
import sympy as sp

import powervars as pv


def model(*elements):
    return pv.Model().add(*elements)


def divider(source=4):
    return model(
        pv.VoltageSource("u", "a", "0", source),
        pv.Capacitor("C1", "a", "b", 1),
        pv.Capacitor("C2", "b", "0", 3),
        pv.Resistor("R", "b", "0", 0.5),
    )


def test_a_source_fixes_an_inductors_current():
    series = model(
        pv.CurrentSource("i", "a", "0", "sin(2*t)"),
        pv.Resistor("R", "a", "b", 3),
        pv.Inductor("L", "b", "c", 0.5),
        pv.Capacitor("C", "c", "0", 0.25),
    )
    result = series.simulate(1)
    assert series.states == ["C.voltage"]
    assert [result["v(c)"][-1], result["v(a)"][-1]] == pytest.approx([2.832294, 5.144039], abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"method": "RK45"}, {"method": "rk4", "dt": 0.01}])
@pytest.mark.parametrize("at", [0, 0.5])
def test_charge_is_shared_when_an_input_jumps(options, at):
    result = divider(pv.Step(4, at=at)).simulate(at + 1, t_eval=[at, at + 1], **options)
    assert result["v(b)"] == pytest.approx([1, np.exp(-0.5)])
    # The source steps 4 V on to 0.75 F, and half of what it gives is lost.
    assert result.energy().jumps[-1] == pytest.approx(6)


def test_parallel_capacitors_are_one_state():
    pair = model(
        pv.VoltageSource("V", "in", "0", 6),
        pv.Resistor("R", "in", "a", 2),
        pv.Capacitor("C1", "a", "0", 0.5),
        pv.Capacitor("C2", "a", "0", 1.5),
    )
    result = pair.simulate(4)
    assert pair.states == ["C1.voltage"]
    assert result["v(a)"][-1] == pytest.approx(6 * (1 - np.exp(-1)))
    assert result["C2.current"] == pytest.approx(3 * result["C1.current"])
    assert pair.simulate(4, initial={"C2.voltage": 5})["C1.voltage"][0] == pytest.approx(5)


@pytest.mark.parametrize(
    "store", [lambda name, *rest, **more: pv.Capacitor(name, rest[0], "0", *rest[1:], **more), pv.Mass]
)
def test_conflicting_values_are_refused_or_settled(store):
    joined = model(store("A", "a", 1, initial=8), store("B", "a", 3, initial=0))
    with pytest.raises(pv.PowervarsError, match=r"A\.v\w+ and B\.v\w+ conflict.*conserve"):
        joined.simulate(1)
    result = joined.simulate(1, start="conserve")
    account = result.energy()
    assert result["v(a)"][0] == pytest.approx(2)
    assert (account.initial, account.jumps[-1], account.supplied[-1]) == pytest.approx((32, 24, 0))


def test_a_numeric_source_and_an_initial_value_are_kept():
    circuit = model(
        pv.CurrentSource("I", "a", "0", 2),
        pv.Capacitor("C", "a", "0", 0.5, initial=6),
        pv.Resistor("R", "a", "b", 2),
        pv.VoltageSource("E", "b", "0", 6),
    )
    assert circuit.simulate(1)["v(a)"][-1] == pytest.approx(8.528482, abs=1e-6)


def test_a_motors_ports_carry_the_same_power():
    result = model(
        pv.VoltageSource("V", "in", "0", 12),
        pv.Resistor("R", "in", "x", 2),
        pv.Inductor("L", "x", "e", 0.01),
        pv.Motor("k", ("e", "0"), ("w", "0"), 0.1),
        pv.Inertia("J", "w", 0.002),
        pv.RotaryDamper("b", "w", "0", 0.001),
    ).simulate(20)
    finals = [
        result[name][-1]
        for name in ("L.current", "J.speed", "k.across1*k.through1", "k.speed*k.torque", "k.power")
    ]
    assert finals == pytest.approx([1, 100, 10, -10, 0], abs=1e-9)


def test_a_positive_force_gives_a_positive_velocity():
    result = model(
        pv.ForceSource("F", "a", "0", 10),
        pv.Mass("m", "a", 2),
        pv.Spring("k", "a", "0", 10),
        pv.Damper("b", "a", "0", 4),
    ).simulate(1)
    assert [result["v(a)"][-1], result["m.position"][-1]] == pytest.approx([0.836280, 0.985836], abs=1e-6)
    assert result["F.power"] == pytest.approx(10 * result["m.velocity"])
    assert result["m.momentum"] == pytest.approx(2 * result["m.velocity"])


def test_sympys_special_names_are_ordinary():
    shaft = model(
        pv.Inertia("I", "a", 2, initial=3),
        pv.RotaryDamper("gamma", "a", "0", "lambda"),
        pv.TorsionSpring("e", "a", "0", "E*S/N"),
    )
    for name, value in {"E": 10, "S": 3, "N": 3, "lambda": 4}.items():
        shaft.parameter(name, value)
    result = shaft.simulate(2)
    assert result["I.angle"] == pytest.approx(1.5 * np.exp(-result.t) * np.sin(2 * result.t), abs=1e-12)
    assert {"E", "S", "N"} <= {symbol.name for symbol in shaft.equations()[1].rhs.free_symbols}


def test_constant_signals_are_whole_arrays():
    result = model(pv.CurrentSource("i", "a", "0", 2), pv.Capacitor("C", "a", "0", 0.5)).simulate(1, dt=0.25)
    assert result["i"].tolist() == [2] * 5
    assert result["C"].tolist() == [0.5] * 5
    assert result["v(a)"] == pytest.approx([0, 1, 2, 3, 4])


def test_a_geared_pair_shows_its_reflected_inertia():
    [equation] = model(
        pv.TorqueSource("T", "a", "0"),
        pv.Inertia("J1", "a"),
        pv.Gear("n", ("a", "0"), ("b", "0")),
        pv.Inertia("J2", "b"),
    ).equations()
    T, J1, J2, n = sp.symbols("T J1 J2 n")
    assert equation.rhs == T / (J1 + J2 / n**2)


@pytest.mark.parametrize(
    ("two_port", "source", "load", "across", "through"),
    [
        (pv.Transformer, pv.VoltageSource, pv.Resistor, 6 / 3, 6 / 3 / 5 / 3),
        (pv.Gyrator, pv.VoltageSource, pv.Resistor, -5 * 6 / 3, 5 * 6 / 3 / 3),
        (pv.Gear, pv.SpeedSource, pv.RotaryDamper, 6 / 3, 5 * 6 / 3 / 3),
        (pv.Lever, pv.VelocitySource, pv.Damper, 6 / 3, 5 * 6 / 3 / 3),
        (pv.Motor, pv.VoltageSource, pv.RotaryDamper, 6 / 3, 5 * 6 / 3 / 3),
        (pv.VoiceCoil, pv.VoltageSource, pv.Damper, 6 / 3, 5 * 6 / 3 / 3),
        (pv.Wheel, pv.SpeedSource, pv.Damper, 6 * 3, 5 * 6 * 3 * 3),
        (pv.Piston, pv.VelocitySource, pv.FluidResistor, 5 * 6 * 3, 5 * 6 * 3 * 3),
        (pv.Pump, pv.SpeedSource, pv.FluidResistor, 5 * 6 * 3, 5 * 6 * 3 * 3),
    ],
)
def test_each_two_port_follows_its_law(two_port, source, load, across, through):
    result = model(
        source("S", "a", "0", 6), two_port("X", ("a", "0"), ("b", "0"), 3), load("load", "b", "0", 5)
    ).simulate(1)
    assert [result["v(b)"][-1], result["S.through"][-1]] == pytest.approx([across, through])


def test_fluid_elements_from_geometry():
    column = model(
        pv.FluidCapacitor.from_geometry("tank", "a", area="200 cm2", initial=981),
        pv.FluidInertor.from_geometry("pipe", "a", "0", length="3 m", area="5 cm**2"),
    )
    result = column.simulate(20)
    assert result["tank.volume"] == pytest.approx(
        0.002 * np.cos(np.sqrt(9.81 * 5e-4 / (3 * 0.02)) * result.t), abs=1e-12
    )


def test_heat_flows_are_the_power():
    wall = model(
        pv.HeatSource("Q", "a", "0", 40),
        pv.HeatCapacity("C", "a", 500, initial="20 degC"),
        pv.ThermalResistor("R", "a", "out", "0.2 degC/W"),
        pv.TemperatureSource("air", "out", "0", "20 degC"),
    ).output("room", "C.temperature", unit="degC")
    result = wall.simulate(100)
    assert result["room"][-1] == pytest.approx(20 + 8 * (1 - np.exp(-1)))
    assert not result["R.power"].any()
    assert result.energy().stored[-1] == pytest.approx(result.energy().supplied[-1])
    assert result.energy().stored[-1] == pytest.approx(4000 * (1 - np.exp(-1)))


def test_controlled_sources_and_modulated_values():
    result = model(
        pv.VoltageSource("u", "in", "0", "3*t"),
        pv.VoltageSource("copy", "b", "0", "2*v(in)"),
        pv.Capacitor("C", "b", "0", 0.25),
        pv.Resistor("R", "b", "0", "2 + u.voltage"),
    ).simulate(2)
    assert result["copy.current"] == pytest.approx(1.5 + 6 * result.t / (2 + 3 * result.t))
    assert result["i(copy)"] == pytest.approx(-result["copy.current"])


@pytest.mark.parametrize("zero", ["R", "L", "C", "R2"])
def test_a_zero_value_is_the_limit_of_small_ones(zero):
    circuit = model(
        pv.VoltageSource("V", "in", "0", pv.Sine(2, 0.3)),
        pv.Resistor("R", "in", "a", 3),
        pv.Inductor("L", "a", "b", 0.5),
        pv.Capacitor("C", "b", "0", 0.25),
        pv.Resistor("R2", "b", "0", 7),
    )
    at_zero, small = (circuit.simulate(2, params={zero: value})["L.current"][-1] for value in (0, 1e-8))
    assert at_zero == pytest.approx(small, rel=1e-5)


def two_masses():
    return model(
        pv.Spring("k1", "a", "0", 30),
        pv.Mass("m1", "a", 2),
        pv.Spring("k2", "b", "a", 10),
        pv.Mass("m2", "b", 3),
    )


@pytest.mark.parametrize(
    ("initial", "expected"),
    [
        ({"m1.position": 0.1}, [0.1, 0, 0.1, -0.1]),
        ({"k1.position": 0.1}, [0.1, 0.1, 0.1, 0]),
        ({"k2.force": 2}, [0, 0.2, 0, 0.2]),
        ({"m1.position": 0.1, "m2.position": 0.5, "k2.position": 0.3}, [0.1, 0.5, 0.1, 0.3]),
    ],
)
def test_each_node_has_one_position(initial, expected):
    result = two_masses().simulate(1, initial=initial)
    assert [result[f"{name}.position"][0] for name in ("m1", "m2", "k1", "k2")] == pytest.approx(expected)
    assert np.ptp(result["m2.position - m1.position - k2.position"]) < 1e-12


def test_springs_around_a_loop_share_a_given_deflection():
    result = two_masses().add(pv.Spring("k3", "b", "0", 40)).simulate(1, initial={"k1.position": 0.1})
    assert result["m2.position"][0] == pytest.approx(0.1 * 10 / 50)


def test_a_free_mass_keeps_its_position_out_of_the_states():
    pushed = model(pv.ForceSource("F", "a", "0", 6), pv.Mass("m", "a", 2, initial=0.5))
    result = pushed.simulate(3, initial={"m.position": 4})
    assert pushed.states == ["m.velocity"]
    assert result["m.position"] == pytest.approx(4 + 0.5 * result.t + 1.5 * result.t**2)


def test_a_long_ladder_has_short_equations():
    ladder = model(pv.VoltageSource("V", "n0", "0"))
    for k in range(300):
        ladder.add(
            pv.Resistor(f"R{k}", f"n{k}", f"m{k}"),
            pv.Inductor(f"L{k}", f"m{k}", f"n{k + 1}"),
            pv.Capacitor(f"C{k}", f"n{k + 1}", "0"),
        )
    before, after, current, R, L = sp.symbols("C6.voltage C7.voltage L7.current R7 L7")
    assert ladder.equations()[14].rhs == (before - after - R * current) / L


def test_a_grid_is_solved_in_numbers_and_left_as_constraints_in_symbols():
    size = 9
    grid = model(
        pv.CurrentSource("I", "0_0", "0", 3),
        pv.Capacitor("C", "0_0", "0", 0.5),
        pv.Resistor("out", "8_8", "0", 7),
    )
    laplacian = np.zeros((size * size, size * size))
    for k, (i, j) in enumerate(np.ndindex(size, size)):
        for other, (m, n) in (k + size, (i + 1, j)), (k + 1, (i, j + 1)):
            if max(m, n) < size:
                grid.add(pv.Resistor(f"R{k}_{other}", f"{i}_{j}", f"{m}_{n}", 2))
                laplacian[[k, other, k, other], [k, other, other, k]] += [0.5, 0.5, -0.5, -0.5]
    laplacian[-1, -1] += 1 / 7
    resistance = np.linalg.inv(laplacian)[0, 0]
    assert grid.simulate(2)["C.voltage"][-1] == pytest.approx(
        3 * resistance * -np.expm1(-2 / (0.5 * resistance))
    )
    assert grid.equations().constraints
    assert float(grid.equations(numeric=True)[0].rhs.coeff(sp.Symbol("C.voltage"))) == pytest.approx(
        -2 / resistance
    )


def test_a_speed_step_on_a_mechanism_loses_as_much_as_it_stores():
    chain = pv.RodChain("c", 2, 0.3, 0.4, pinned=True, ports={"a": "theta1"})
    account = model(chain, pv.SpeedSource("w", "a", "0", 2)).simulate(1).energy()
    assert account.jumps[-1] == pytest.approx(0.3 * (0.4 * 2) ** 2 / 2)


def test_an_accelerometer():
    sensor = model(
        pv.ForceSource("F", "a", "0", "-m*shake"),
        pv.Mass("m", "a", 2),
        pv.Spring("k", "a", "0", 10),
        pv.Damper("b", "a", "0", 4),
    )
    assert sensor.transfer_function("shake", "k.position", numeric=True).subs(pv.s, 0) == pytest.approx(-0.2)
    result = sensor.simulate(2, inputs={"shake": pv.Step(3)})
    assert result["m.acceleration"] == pytest.approx(
        -3 * np.exp(-result.t) * (np.cos(2 * result.t) - np.sin(2 * result.t) / 2)
    )
    assert result["der(k.energy)"] == pytest.approx(result["k.force"] * result["m.velocity"])
    with pytest.raises(pv.PowervarsError, match="wrong dimension"):
        sensor.simulate(2, params={"shake": "10 g"})
    with pytest.raises(pv.PowervarsError, match="wrong dimension"):
        sensor.simulate(2, inputs={"shake": pv.Sine("10 g", 3)})
    with pytest.raises(pv.PowervarsError, match="b.force is not one"):
        result["der(b.force)"]


def test_a_position_can_drive_a_node():
    result = model(
        pv.VelocitySource("u", "a", "0", "der(0.3*sin(4*t))"), pv.Spring("k", "a", "0", 10)
    ).simulate(2)
    assert result.method == "exact"
    assert result["k.force"] == pytest.approx(3 * np.sin(4 * result.t))


def test_squeezing_a_charged_store_supplies_energy():
    plates = model(pv.Capacitor("C", "a", "0", "2/(1 + t)", initial=3))
    result = plates.simulate(4)
    assert result.at([1.5])["v(a)"] == pytest.approx([7.5])
    account = result.energy()
    assert (account.supplied[-1], account.error[-1]) == pytest.approx((36, 0), abs=1e-6)


def test_a_long_law_prints_on_a_line_of_its_own():
    drain = model(pv.FluidCapacitor("C", "a", 2), pv.Orifice("valve", "a", "0", 0.1))
    assert str(drain.equations()).splitlines()[:2] == ["d(C.pressure)/dt = -valve.flow/C", "where"]
    assert not drain.equations().constraints
