# Made from the element classes by `python tests/elements/stub.py`. Do not edit.
# ruff: noqa
# fmt: off
from typing import Any, overload

import elements.any_domain, elements.blocks, elements.contact, elements.control, elements.discrete, elements.drives, elements.electrical, elements.fluid, elements.friction, elements.gears, elements.hydraulics, elements.lines, elements.liquid, elements.magnetic, elements.mechanisms.lagrangian, elements.mechanisms.rod_chain, elements.rotational, elements.semiconductors.bipolar, elements.semiconductors.charge_control, elements.semiconductors.diodes, elements.semiconductors.field_effect, elements.semiconductors.vbic, elements.spice, elements.thermal, elements.translational, elements.two_ports

_Node = str | int
_Port = tuple[_Node, _Node] | list[_Node]

class Law(elements.any_domain.Law):
    """A one-port whose law is any equation in `across` and `through`, explicit or implicit.

    The law may read the domain's words (`voltage`, `position`, `charge`), `t`, the model's parameters and
    any signal. `der(...)` makes it a store. It takes the domain of its nodes unless `domain` names one.
    `energy` is a formula for what it stores; without one, a store keeps all that it absorbs.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        law: An equation, such as 'through = 2*across**3', in SI.
        energy: A formula for the energy that it stores, in J.
        domain: The name of a domain, such as 'electrical'.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """

class Switch(elements.any_domain.Switch):
    """across = Ron through while `control` is above 0.5, and otherwise Roff through. It stores no energy.

    `control` is a waveform, an expression in t or a condition such as "v(a) > 5". It works in any domain,
    but the default resistances suit a circuit.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        control: The signal that closes it above 0.5.
        Ron: The resistance when closed, in across/through. Default 0.001.
        Roff: The resistance when open, in across/through. Default 1e+09.
        value: Another name for control.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, control: Any = None, Ron: Any = 0.001, Roff: Any = 1000000000.0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Block(elements.blocks.Block):
    """output = transfer * input, for a transfer function in s, or in z with a `period`.

    `input` is an expression such as "100 - J.speed", and a source reads the result as "NAME.output". The
    terms of `input` that name nothing but t are the `setpoint`, an input with the element's name. The
    coefficients may name parameters, and a factor exp(-T*s) is a dead time. It starts from rest, with the
    states x1, x2, ... of the observable canonical form. It has no ports and stores no energy.

    Args:
        name: Its name in the model.
        input: An expression or a waveform for what the block reads.
        transfer: Text such as '4*(s + 2)/(s + 20)', or a python-control or scipy system.
        period: The time between the ticks of a block in z, in s.
        initial: The starting value of its output, or a dict of its states.
    """

class Backlash(elements.contact.Backlash):
    """Play between two parts: a HardStop at position = gap/2, and another at -gap/2.

    `gap` is the whole play, and `initial` is the position, from its middle. In contact it stores
    k (|position| - gap/2)**2 / 2.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        k: The stiffness in contact, in through/across/s.
        gap: The whole play, in across*s.
        damping: The damping in contact, in through/across. Default 0.
        value: Another name for k.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, k: Any = None, gap: Any = None, damping: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Cord(elements.contact.Cord):
    """force = k (position - length) + damping velocity once it is taut. It never pushes.

    `position` is how far its first node has moved ahead of its second, and `initial` is that distance.
    It stores k stretch**2 / 2, where `stretch` is the part beyond `length`.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        k: The stiffness in contact, in N/(m/s)/s.
        length: The length at which it becomes taut, in m. Default 0.
        damping: The damping in contact, in N/(m/s). Default 0.
        value: Another name for k.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, k: Any = None, length: Any = 0, damping: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Drag(elements.contact.Drag):
    """through = c across |across|: the drag of air or water on a body or a fan. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        c: The coefficient of quadratic drag, in through/across**2.
        value: Another name for c.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, c: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class HardStop(elements.contact.HardStop):
    """Resists with k (position - gap) + damping across, once its first node has closed the gap on its second.

    It never pulls. Swap the nodes for a stop in the other direction. It stores k (position - gap)**2 / 2 in
    contact, and `initial` is its position. With a `restitution` in place of k it is rigid: in an instant, an
    impulse turns the speed of approach into that share of it the other way. After endless bounces it rests.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        k: The stiffness in contact, in through/across/s.
        gap: The position of first contact, in across*s. Default 0.
        damping: The damping in contact, in through/across. Default 0.
        restitution: The share of the speed that rebounds.
        value: Another name for k.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, k: Any = None, gap: Any = 0, damping: Any = 0, restitution: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class SoftStop(elements.contact.SoftStop):
    """A HardStop whose force starts from zero: its damping never adds or takes more than its spring gives.

    With the spring's force F = k max(position - gap, 0), through = F + clip(damping across, -F, F).
    It stores F**2 / (2 k), and `initial` is its position.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        k: The stiffness in contact, in through/across/s.
        gap: The position of first contact, in across*s. Default 0.
        damping: The damping in contact, in through/across. Default 0.
        value: Another name for k.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, k: Any = None, gap: Any = 0, damping: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PID(elements.control.PID):
    """output = kp error + ki integral + kd d(filtered)/dt, kept between `low` and `high` if they are given.

    `error` is an expression such as "100 - J.speed", and a source reads the result as "NAME.output".
    The terms of `error` that name nothing but t are the `setpoint`, an input with the element's name.
    `filtered` follows the error with the time constant kd / (N kp). With N=math.inf it is the error
    itself, as in the ideal kp + ki/s + kd s. Given a `measurement`, it follows minus that instead, so a
    step of the setpoint makes no kick. At a limit, the integral is wound back with the time constant
    `windback`, by default kp / ki. With a `period` it is sampled, by a forward difference for the integral
    and a backward one for the filter. A gain of zero adds no state. It has no ports and stores no energy.

    Args:
        name: Its name in the model.
        error: An expression for the setpoint less the measurement.
        kp: The proportional gain.
        ki: The integral gain. Default 0.
        kd: The derivative gain. Default 0.
        low: The lower limit of the output.
        high: The upper limit of the output.
        N: The derivative's filter coefficient. Default 10.
        period: The time between ticks, if it is sampled, in s.
        windback: The time constant of the wind-back at a limit, in s.
        measurement: The signal that the derivative acts on, in place of the error.
        value: Another name for error.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, error: Any = None, kp: Any = None, ki: Any = 0, kd: Any = 0, low: Any = None, high: Any = None, N: Any = 10, period: Any = None, windback: Any = None, measurement: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class PWM(elements.discrete.PWM):
    """Pulse-width modulation: `output` is 1 for the first share `duty` of each period, and then 0.

    As in a microcontroller, `duty` is read once, as each period begins, and counts from 0 to 1. The edges
    are exact. A Switch takes "NAME.output" as its control. It has no ports and stores no energy.

    Args:
        name: Its name in the model.
        duty: A number, a waveform or an expression for the share that is on.
        frequency: The switching frequency, in Hz.
        value: Another name for duty.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, duty: Any = None, frequency: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Sampled(elements.discrete.Sampled):
    """A digital controller: at the start, and then once in each `period`, it runs its statements in order.

    Each name that they assign is a signal, "NAME.u", which begins at 0 and is held between ticks. They may
    read `period`, `t`, and any signal or parameter. A function in their place is called as
    step(t, state, *reads), where `state` is a dict that is new for each run, and returns the `outputs`.
    It has no ports and stores no energy.

    Args:
        name: Its name in the model.
        period: The time between ticks, in s.
        statements: Lines such as 'u = 2*(100 - J.speed)', or a Python function.
        reads: The signals or expressions that a function is given.
        outputs: The names of what a function returns.
        delay: How many ticks late the rest of the model sees its variables.
        initial: The starting values of its variables, as a dict by name.
    """

class When(elements.discrete.When):
    """Runs its statements, in order, at each moment when `condition` becomes true.

    They may reset a state, as in "m.velocity = -0.8*m.velocity", set another block's variable, or set a
    plain name, which is then its own signal. A condition that holds at the start must first become false.
    The moments are in `result.events[NAME]`. It has no ports, and the energy of a reset counts as a jump.

    Args:
        name: Its name in the model.
        condition: A comparison, such as 'm.position > 2'.
        statements: Lines such as 'm.velocity = 0' or 'count = count + 1'.
        initial: The starting values of its own variables, as a dict by name.
    """

class PMSM(elements.drives.PMSM):
    """A three-phase permanent-magnet synchronous machine, in star with no neutral wire, by Park's equations.

    With w = pole_pairs speed: vd = R id + Ld id' - w Lq iq, and vq = R iq + Lq iq' + w (Ld id + linkage).
    It drives its shaft with 1.5 pole_pairs (linkage + (Ld - Lq) id) iq. The d and q parts are peak values,
    and at angle 0 the d axis is on phase a. It stores 0.75 (Ld id**2 + Lq iq**2).

    Args:
        name: Its name in the model.
        a: The first phase's node.
        b: The node of the phase that lags it.
        c: The last phase's node.
        shaft: The rotor's node.
        linkage: The magnets' peak flux linkage with one phase, in Wb.
        pole_pairs: Half the number of poles.
        R: The resistance of one phase, in ohm.
        Ld: The inductance along the magnets, in H.
        Lq: The inductance across them, if it is not Ld, in H.
        value: Another name for linkage.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, a: _Node, b: _Node, c: _Node, shaft: _Node, linkage: Any = None, pole_pairs: Any = None, R: Any = None, Ld: Any = None, Lq: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Battery(elements.drives.Battery):
    """voltage = ocv(soc) + R current, and capacity d(soc)/dt = current, which is positive while it charges.

    `ocv` is a table against the state of charge `soc`, or the name of one. `initial` is its soc, by default
    1. It stores what it absorbs less its loss R current**2, counted from the start.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        ocv: A table, against soc from 0 to 1, of the open-circuit voltage, in V.
        capacity: The charge from empty to full, such as '120 Ah', in C.
        R: The series resistance, in ohm. Default 0.
        value: Another name for ocv.
        initial: The state of charge at the start, from 0 to 1.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, ocv: Any = None, capacity: Any = None, R: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Capacitor(elements.electrical.Capacitor):
    """current = C d(voltage)/dt. It stores C voltage**2 / 2, and `initial` is its voltage.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        C: The capacitance, in F.
        value: Another name for C.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, C: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class CoupledInductors(elements.electrical.CoupledInductors):
    """Coils on one core: voltage_i = sum over j of M_ij d(current_j)/dt, with M_ij = k_ij sqrt(L_i L_j).

    Give a pair of nodes for each coil, dotted end first, then L1, L2, ... and the couplings. These are `k`
    for two coils, k12, k13, k23, ... for more, and k1_2, ... for ten or more. One that is left out is 0.
    It stores the sum of M_ij current_i current_j / 2. Coils with k = 1 share one state, `magnetising1`.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is electrical.
        L1: The inductance of the first coil, in H.
        L2: The inductance of the second coil, in H.
        k: The coefficient of coupling. Default 0.
        value: Another name for L1.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    @overload
    def __init__(self, name: str, port1: _Port, port2: _Port, L1: Any = None, L2: Any = None, k: Any = 0, *, value: Any = None, initial: Any = None) -> None: ...
    @overload
    def __init__(self, name: str, port1: _Port, port2: _Port, port3: _Port, *more: Any, **by_name: Any) -> None: ...

class CurrentSource(elements.electrical.CurrentSource):
    """Drives the current `value` into its first node.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The current, in A.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Diode(elements.electrical.Diode):
    """Shockley's law from anode to cathode: current = Is (exp(voltage/Vt) - 1). It stores no energy.

    As in SPICE, a leak of 1e-12 S keeps the voltages of a blocked bridge determined.

    Args:
        name: Its name in the model.
        first: The anode.
        second: The cathode.
        Is: The saturation current, in A. Default 1e-12.
        Vt: The thermal voltage times the ideality factor, in V. Default 0.025.
        value: Another name for Is.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, Is: Any = 1e-12, Vt: Any = 0.025, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Inductor(elements.electrical.Inductor):
    """voltage = L d(current)/dt. It stores L current**2 / 2, and `initial` is its current.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        L: The inductance, in H.
        value: Another name for L.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, L: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class OpAmp(elements.electrical.OpAmp):
    """voltage2 = gain voltage1, kept between the rails `low` and `high` if they are given.

    The first port is (plus, minus) and draws no current. The second is (output, reference), and current2
    flows out of it. It stores no energy, and the account counts what it delivers as supplied.
    With gain=math.inf it is ideal: given feedback, it holds voltage1 at zero.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is electrical.
        gain: The open-loop gain. Default 1e+06.
        low: The lower rail, in V.
        high: The upper rail, in V.
        value: Another name for gain.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, gain: Any = 1000000.0, low: Any = None, high: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Resistor(elements.electrical.Resistor):
    """voltage = R current. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        R: The resistance, in ohm.
        value: Another name for R.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, R: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class VoltageSource(elements.electrical.VoltageSource):
    """Holds its first node at `value` above its second.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The voltage, in V.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class CheckValve(elements.fluid.CheckValve):
    """Passes (pressure - cracking) / Ron from its first node to its second, while that is positive.

    It also leaks pressure / Roff in either direction. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        Ron: The resistance when open, in Pa*s/m**3. Default 1e+06.
        cracking: The pressure at which it opens, in Pa. Default 0.
        Roff: The resistance of the leak, in Pa*s/m**3. Default 1e+18.
        value: Another name for Ron.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, Ron: Any = 1000000.0, cracking: Any = 0, Roff: Any = 1e+18, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class FlowSource(elements.fluid.FlowSource):
    """Drives the flow `value` into its first node.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The volume flow, in m**3/s.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class FluidCapacitor(elements.fluid.FluidCapacitor):
    """flow = C d(pressure)/dt. It stores C pressure**2 / 2, and `initial` is its pressure.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        C: The fluid capacitance, in m**3/Pa.
        value: Another name for C.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, C: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class FluidInertor(elements.fluid.FluidInertor):
    """pressure = I d(flow)/dt. It stores I flow**2 / 2, and `initial` is its flow.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        I: The inertance, in kg/m**4.
        value: Another name for I.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, I: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class FluidResistor(elements.fluid.FluidResistor):
    """pressure = R flow. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        R: The fluid resistance, in Pa*s/m**3.
        value: Another name for R.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, R: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Orifice(elements.fluid.Orifice):
    """flow = Cd area sqrt(2 pressure / density), in either direction. It stores no energy.

    The root's slope is infinite at zero, so below about `transition` the flow is proportional instead.
    For a valve, let `area` be a waveform or an expression of signals. A leak of pressure / Roff keeps the
    pressure determined while it is shut.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        area: The open area, in m**2.
        Cd: The discharge coefficient. Default 0.61.
        density: The density of the fluid, in kg/m**3. Default 1000, unless a Fluid sets it.
        transition: Where the flow becomes laminar, in Pa. Default 1e-06.
        Roff: The resistance of the leak, in Pa*s/m**3. Default 1e+18.
        value: Another name for area.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, area: Any = None, Cd: Any = 0.61, density: Any = 1000, transition: Any = 1e-06, Roff: Any = 1e+18, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Pipe(elements.fluid.Pipe):
    """A full round pipe: pressure = I d(flow)/dt + f (length/diameter) density speed |speed| / 2.

    It stores I flow**2 / 2, with I = density length / area, and `initial` is its flow. Darcy's factor f is
    64/Re in laminar flow, and follows Churchill (Chemical Engineering 84(24), 1977) into turbulence.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        length: The length, in m.
        diameter: The inner diameter, in m.
        roughness: The height of the wall's bumps, in m. Default 0.
        density: The density of the fluid, in kg/m**3. Default 1000, unless a Fluid sets it.
        viscosity: The dynamic viscosity, in Pa*s. Default 0.001, unless a Fluid sets it.
        value: Another name for length.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, length: Any = None, diameter: Any = None, roughness: Any = 0, density: Any = 1000, viscosity: Any = 0.001, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PressureSource(elements.fluid.PressureSource):
    """Holds its first node at the pressure `value` above its second.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The pressure, in Pa.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Tank(elements.fluid.Tank):
    """An open tank with upright walls: area d(level)/dt = flow - overflow, and pressure = density g level.

    Once the level reaches `height`, all that comes in is `overflow`, which falls into the node `spill`.
    Without a height it never overflows. It stores density g area level**2 / 2, and `initial` is its level.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        area: The area of its floor, in m**2.
        height: The level at which it overflows, in m.
        spill: The node into which it overflows. Default '0'.
        density: The density of the fluid, in kg/m**3. Default 1000, unless a Fluid sets it.
        g: The acceleration of gravity, in m/s**2. Default 9.81, unless a Fluid sets it.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """

class Clutch(elements.friction.Clutch):
    """A dry clutch: while it slips, through = capacity engagement sign(across). On node "0" it is a brake.

    `engagement` is an input, which counts from 0 (open) to 1 (closed). Once the speeds meet it locks, and
    holds `peak` times as much. Its `mode` is 0 while it is locked. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        capacity: What it passes when closed and slipping, in through.
        engagement: How far it is closed. Default 1.
        peak: The ratio of static to sliding friction. Default 1.
        value: Another name for capacity.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, capacity: Any = None, engagement: Any = 1, peak: Any = 1, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Freewheel(elements.friction.Freewheel):
    """A one-way clutch or ratchet: its first node drives its second forward, and the second may run ahead.

    So either across = 0 and through > 0, or across < 0 and through = 0. Its `mode` is 0 while it drives,
    and -1 while it overruns. Above `limit` it slips, as when it is started with its first node the faster.
    It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        limit: The most that it passes, in through. Default 1e+09.
        value: Another name for limit.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, limit: Any = 1000000000.0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Friction(elements.friction.Friction):
    """Dry friction that sticks. While it slides, through = coulomb sign(across) + viscous across.

    At rest it holds any load up to `breakaway`, or up to `coulomb` if that is not given. With `stribeck`,
    the excess over `coulomb` does not vanish at once, but fades as exp(-|across/stribeck|**exponent).
    Its `mode` is 0 while it is stuck, and otherwise the sign of the sliding. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        coulomb: The sliding friction, in through.
        viscous: The viscous coefficient, in through/across. Default 0.
        breakaway: The most that it holds at rest, in through. Default 0.
        stribeck: The speed over which the breakaway fades, in across.
        exponent: The shape of the Stribeck curve. Default 2.
        value: Another name for coulomb.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, coulomb: Any = None, viscous: Any = 0, breakaway: Any = 0, stribeck: Any = None, exponent: Any = 2, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Differential(elements.gears.Differential):
    """left + right = 2 carrier, in their speeds, and each side gets half of the carrier's torque.

    Its ports are the two sides, each against the carrier. With an `efficiency` it limits slip: the sides
    turn together until one bears less than that share of the other's torque. It stores no energy.

    Args:
        name: Its name in the model.
        left: One side's node.
        carrier: The driven node.
        right: The other side's node.
        efficiency: The share of port 1's power that gets to 2.
        back_efficiency: The same from port 2. At 0 or less it self-locks.
        value: Another name for efficiency.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, left: _Node, carrier: _Node, right: _Node, efficiency: Any = None, back_efficiency: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Gear(elements.gears.Gear):
    """speed1 = n speed2 and torque2 = -n torque1. It stores no energy.

    With an `efficiency`, only that share of the power gets through, and `back_efficiency` (by default the
    same) when port 2 drives. At rest it sticks until one side overcomes that loss, and its `mode` is then 0.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is rotational.
        port2: The pair of nodes of port 2, which is rotational.
        n: The ratio of the speeds.
        efficiency: The share of port 1's power that gets to 2.
        back_efficiency: The same from port 2. At 0 or less it self-locks.
        value: Another name for n.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, n: Any = None, efficiency: Any = None, back_efficiency: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class LeadScrew(elements.gears.LeadScrew):
    """velocity = lead speed / (2 pi), and torque = -lead force / (2 pi). It stores no energy.

    An `efficiency` acts as for a Gear. By default `back_efficiency` is 2 - 1/efficiency, as for a fine
    thread, so a screw of 50 % or less holds its load unaided.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is rotational.
        port2: The pair of nodes of port 2, which is translational.
        lead: The travel in one turn, in m.
        efficiency: The share of port 1's power that gets to 2.
        back_efficiency: The same from port 2. At 0 or less it self-locks.
        value: Another name for lead.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, lead: Any = None, efficiency: Any = None, back_efficiency: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Planetary(elements.gears.Planetary):
    """An epicyclic set, by Willis's equation: sun + ratio ring = (1 + ratio) carrier, in their speeds.

    Its ports are the sun and the ring, each against the carrier. An `efficiency` is that with the carrier
    held, as for a Gear, so nothing is lost while it turns as one block. It stores no energy.

    Args:
        name: Its name in the model.
        sun: The sun's node.
        carrier: The carrier's node.
        ring: The ring's node.
        ratio: The ring's teeth over the sun's.
        efficiency: The share of port 1's power that gets to 2.
        back_efficiency: The same from port 2. At 0 or less it self-locks.
        value: Another name for ratio.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, sun: _Node, carrier: _Node, ring: _Node, ratio: Any = None, efficiency: Any = None, back_efficiency: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Accumulator(elements.hydraulics.Accumulator):
    """Gas behind a bladder: its absolute pressure times gas**exponent is constant, and flow = -d(gas)/dt.

    Below `precharge` the gas fills its whole `size`, and it holds no `liquid`. A ten-thousandth of that size
    is liquid in its neck, which keeps the pressure determined. It stores the work done on the gas against
    the atmosphere, and `initial` is its pressure.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        size: The volume of the shell, in m**3.
        precharge: The gas's gauge pressure with no liquid in, in Pa.
        exponent: The polytropic exponent: 1 if slow, 1.4 if fast. Default 1.4.
        bulk_modulus: The bulk modulus of the fluid, in Pa. Default 2.2e+09, unless a Fluid sets it.
        atmosphere: The absolute pressure of node '0', in Pa. Default 101325, unless a Fluid sets it.
        value: Another name for size.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, size: Any = None, precharge: Any = None, exponent: Any = 1.4, bulk_modulus: Any = 2200000000.0, atmosphere: Any = 101325, *, value: Any = None, initial: Any = None) -> None: ...

class CentrifugalPump(elements.hydraulics.CentrifugalPump):
    """head = shutoff_head n**2 - (shutoff_head - rated_head) q |q|, by the affinity laws.

    Here n and q are its speed and its `delivery`, as shares of their ratings. Its fluid port is (outlet,
    inlet). The torque is a straight line in q, which gives its best `efficiency` at the rating. It may not
    turn backward. It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is rotational.
        port2: The pair of nodes of port 2, which is fluid.
        rated_speed: The speed of its curve, in rad/s.
        rated_flow: The flow at its best efficiency, in m**3/s.
        rated_head: The head at that flow, in m.
        shutoff_head: The head at no flow, in m.
        efficiency: Its best efficiency.
        density: The density of the fluid, in kg/m**3. Default 1000, unless a Fluid sets it.
        g: The acceleration of gravity, in m/s**2. Default 9.81, unless a Fluid sets it.
        value: Another name for rated_speed.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, rated_speed: Any = None, rated_flow: Any = None, rated_head: Any = None, shutoff_head: Any = None, efficiency: Any = None, density: Any = 1000, g: Any = 9.81, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Chamber(elements.hydraulics.Chamber):
    """A rigid volume of liquid, such as a line: flow = volume / bulk_modulus d(pressure)/dt.

    At the vapour pressure a `void` opens instead, and must be refilled before the pressure rises. It stores
    volume pressure**2 / (2 bulk_modulus) - vapour_pressure void, and `initial` is its pressure.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        volume: The volume, in m**3.
        bulk_modulus: The bulk modulus of the fluid, in Pa. Default 2.2e+09, unless a Fluid sets it.
        vapour_pressure: The gauge pressure at which the fluid boils, in Pa. Default -98986, unless a Fluid sets it.
        value: Another name for volume.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, volume: Any = None, bulk_modulus: Any = 2200000000.0, vapour_pressure: Any = -98986, *, value: Any = None, initial: Any = None) -> None: ...

class Cylinder(elements.hydraulics.Cylinder):
    """A double-acting cylinder, which pushes `piston` forward with cap_area pressure1 - annulus pressure2.

    Feeding the cap end extends it. Each end is a Chamber whose volume follows `position`, which runs between
    a HardStop at 0 and another at `stroke`. It stores their energies. Oil that enters is compressed already,
    and the account counts that energy as supplied. Give its start by signal, as in
    initial={"position": 0.05, "pressure2": "100 bar"}.

    Args:
        name: Its name in the model.
        cap_end: The node that extends it.
        rod_end: The node that retracts it, or '0' if that end is vented.
        piston: The node of its piston and rod.
        body: The node of its body, usually '0'.
        bore: The piston's diameter, in m.
        rod: The rod's diameter, in m.
        stroke: The travel, in m.
        dead_volume: What each end holds at its stop, if not 5 %, in m**3.
        leak: The conductance past the piston, in m**3/s/Pa. Default 0.
        k: The stops' stiffness, if not 100 times the full oil's, in N/m.
        damping: The stops' damping, if not k times 1 ms, in N*s/m.
        viscous: The seals' drag, if not a trace: k times 1 ps, in N*s/m.
        bulk_modulus: The bulk modulus of the fluid, in Pa. Default 2.2e+09, unless a Fluid sets it.
        vapour_pressure: The gauge pressure at which the fluid boils, in Pa. Default -98986, unless a Fluid sets it.
        value: Another name for bore.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, cap_end: _Node, rod_end: _Node, piston: _Node, body: _Node, bore: Any = None, rod: Any = None, stroke: Any = None, dead_volume: Any = None, leak: Any = 0, k: Any = None, damping: Any = None, viscous: Any = None, bulk_modulus: Any = 2200000000.0, vapour_pressure: Any = -98986, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class ReliefValve(elements.hydraulics.ReliefValve):
    """Opens at `cracking`, and its flow then rises in a straight line through its rating.

    It also leaks pressure / Roff in either direction. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        cracking: The pressure at which it opens, in Pa.
        rated_flow: A flow from its data sheet, in m**3/s.
        rated_pressure: The pressure at that flow, in Pa.
        Roff: The resistance of the leak, in Pa*s/m**3. Default 1e+18.
        value: Another name for cracking.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, cracking: Any = None, rated_flow: Any = None, rated_pressure: Any = None, Roff: Any = 1e+18, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class SpoolValve(elements.hydraulics.SpoolValve):
    """A four-way valve, shut at its centre. An open edge passes rated_flow opening sqrt(drop / rated_drop).

    A positive `spool` opens P to A and B to T, and a negative one P to B and A to T. Those are its ports.
    The spool follows `command`, an input that counts from -1 to 1, with the time constant `lag`. The opening
    is its travel beyond `overlap`, as a share of the most. It stores no energy.

    Args:
        name: Its name in the model.
        P: The supply's node.
        T: The return's node, usually '0'.
        A: The node that a positive command feeds.
        B: The node that a negative command feeds.
        command: The spool's place, from -1 to 1.
        rated_flow: The flow when fully open, in m**3/s.
        rated_drop: The drop across one edge at that flow, in Pa.
        lag: The spool's time constant, in s. Default 0.
        overlap: The travel at which edges open. Negative underlaps. Default 0.
        Roff: The resistance of the leak, in Pa*s/m**3. Default 1e+18.
        value: Another name for command.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, P: _Node, T: _Node, A: _Node, B: _Node, command: Any = None, rated_flow: Any = None, rated_drop: Any = None, lag: Any = 0, overlap: Any = 0, Roff: Any = 1e+18, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class LossyLine(elements.lines.LossyLine):
    """A uniform line, by the telegrapher's equations. R, L, C and G are those of its whole length.

    Both currents are counted inward. It starts uncharged, unless the start is steady, and an end may be left
    open. R/Z0 and G Z0, with Z0 = sqrt(L/C), may differ by 2 at most: join several to make a longer line.
    The energy that is on its way counts as dissipated.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is electrical.
        R: The series resistance, in ohm.
        L: The series inductance, in H.
        C: The shunt capacitance, in F.
        G: The shunt conductance, in S. Default 0.
        value: Another name for R.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, R: Any = None, L: Any = None, C: Any = None, G: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class TransmissionLine(elements.lines.TransmissionLine):
    """A lossless line: at each end, v - Z0 i equals the other end's v + Z0 i of `delay` ago.

    Both currents are counted inward. It starts uncharged, unless the start is steady, and an end may be left
    open. It stores the energy that is on its way.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is electrical.
        Z0: The characteristic impedance, in ohm.
        delay: The time that a wave takes from end to end, in s.
        value: Another name for Z0.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, Z0: Any = None, delay: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Fluid(elements.liquid.Fluid):
    """The liquid in a model and its subsystems. Each part takes from it the properties that it is not given.

    A run then stops if any node falls below `vapour_pressure`. A subsystem may have a Fluid of its own.
    The defaults are those of water. It has no ports and stores no energy.

    Args:
        name: Its name in the model.
        density: The density of the fluid, in kg/m**3. Default 1000.
        viscosity: The dynamic viscosity, in Pa*s. Default 0.001.
        bulk_modulus: The bulk modulus of the fluid, in Pa. Default 2.2e+09.
        vapour_pressure: The gauge pressure at which the fluid boils, in Pa. Default -98986.
        c: The specific heat of the fluid, in J/kg/K. Default 4186.
        g: The acceleration of gravity, in m/s**2. Default 9.81.
        atmosphere: The absolute pressure of node '0', in Pa. Default 101325.
        value: Another name for density.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, density: Any = 1000, viscosity: Any = 0.001, bulk_modulus: Any = 2200000000.0, vapour_pressure: Any = -98986, c: Any = 4186, g: Any = 9.81, atmosphere: Any = 101325, *, value: Any = None, initial: Any = None) -> None: ...

class AirGap(elements.magnetic.AirGap):
    """mmf = flux gap / (mu0 area), and its faces attract with flux**2 / (2 mu0 area).

    The gap is length - position, so it pulls its first mechanical node forward, as far as a HardStop lets
    it. The flux does not fringe. It stores mmf flux / 2.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is magnetic.
        port2: The pair of nodes of port 2, which is translational.
        length: The gap at position 0, in m.
        area: The area across the flux, in m**2.
        value: Another name for length.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, length: Any = None, area: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Core(elements.magnetic.Core):
    """Iron that saturates: flux = area B, where B = curve(H) and H = mmf / length.

    `curve` is a table of B against H, or the name of one. It rises from (0, 0), and is mirrored for a
    negative H. There is no hysteresis, so it stores all that it absorbs.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        curve: A table, against H in A/m, of the flux density, in T.
        length: The length along the flux, in m.
        area: The area across the flux, in m**2.
        value: Another name for curve.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, curve: Any = None, length: Any = None, area: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class PermanentMagnet(elements.magnetic.PermanentMagnet):
    """B = remanence + mu0 permeability H, with B = -flux / area and H = -mmf / length.

    Its first node is its north pole, out of which it drives flux. It never demagnetises. It stores
    mmf**2 / (2 R), where R is its own reluctance.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        remanence: The flux density with its poles joined by iron, in T.
        length: The length along the flux, in m.
        area: The area across the flux, in m**2.
        permeability: The relative recoil permeability. Default 1.05.
        value: Another name for remanence.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, remanence: Any = None, length: Any = None, area: Any = None, permeability: Any = 1.05, *, value: Any = None, initial: Any = None) -> None: ...

class Reluctance(elements.magnetic.Reluctance):
    """mmf = R flux, which is Hopkinson's law. It stores R flux**2 / 2.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        R: The reluctance, in A/Wb.
        value: Another name for R.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, R: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Winding(elements.magnetic.Winding):
    """voltage = turns d(flux)/dt and mmf = turns current, by the laws of Faraday and Ampere.

    A current into its first electrical node drives `flux` out of its first magnetic node. It stores no
    energy, and `initial` is its current. At rest it has the flux that any magnets give it.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is magnetic.
        turns: The number of turns.
        value: Another name for turns.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, turns: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Lagrangian(elements.mechanisms.lagrangian.Lagrangian):
    """A mechanism, from its kinetic and potential energy: d/dt (dL/dq') - dL/dq = Q, where L = T - V.

        Lagrangian("arm", coordinates={"theta": "rad"}, kinetic="m*der(l*theta)**2/2",
                   potential="-m*g*l*cos(theta)", ports={"shaft": "theta"}, initial={"theta": "30 deg"})

    `coordinates` lists names, or maps them to units. The rate of `theta` is the signal `theta_dot`.
    `ports` maps a node to its position, and whatever acts on that node adds to the generalised forces Q.
    `signals` names further formulas, each of which may use those before it. Formulas may hold the model's
    constant parameters and `t`, and der(...) of anything.
    `constraints` tie the coordinates together, as in a closed linkage. Each is an equation, or a formula g
    that is zero. The first adds `multiplier1` dg/dq to Q, or `multiplier1` dg/dq' if it reads rates.

    Args:
        name: Its name in the model.
        coordinates: The names of the generalised coordinates, or a dict of their units.
        kinetic: A formula for the kinetic energy, in J.
        potential: A formula for the potential energy, in J.
        ports: For each node, a formula for its position.
        signals: Further formulas, by name.
        constraints: Equations that tie the coordinates together, or formulas that are zero.
        initial: The starting values of coordinates and rates, by name.
    """

class RodChain(elements.mechanisms.rod_chain.RodChain):
    """A planar chain of light rods of length `l`, with a mass `m` at each end and each joint.

    The coordinates are the rods' angles from the x axis, theta1 to thetaN. Pivot k is at (xk, yk), from the
    head (x0, y0) to the tail, and joint k is bent by phik = theta(k+1) - thetak. Gravity `g` acts along -y.
    A `pinned` chain has its head fixed at the origin. A free one also has the coordinates x and y: how far
    its centre of mass is from that of a straight chain with its head at the origin.

    `ports` maps a node to its position, as a formula in any of these: {"knee": "phi1", "foot": "x2"}.
    The motion is that of Lagrange's equations, but is found from the forces in the rods, at a cost in
    proportion to their number.

    Args:
        name: Its name in the model.
        rods: The number of rods.
        m: The mass at each pivot, in kg.
        l: The length of each rod, in m.
        g: The acceleration of gravity, in m/s**2. Default 0.
        pinned: Whether its head is fixed at the origin. Default False.
        ports: For each node, a formula for its position.
        initial: The starting values of coordinates and rates, by name.
    """

class AngleSource(elements.rotational.AngleSource):
    """Holds its first node at the angle `value`, relative to its second. A step is allowed.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The angle, in rad.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Inertia(elements.rotational.Inertia):
    """torque = J d(speed)/dt. It stores J speed**2 / 2, and `initial` is its speed.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        J: The moment of inertia, in kg*m**2.
        value: Another name for J.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, J: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class RotaryDamper(elements.rotational.RotaryDamper):
    """torque = b speed. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        b: The damping coefficient, in N*m*s/rad.
        value: Another name for b.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, b: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class SpeedSource(elements.rotational.SpeedSource):
    """Turns its first node at the speed `value`, relative to its second.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The angular speed, in rad/s.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class TorqueSource(elements.rotational.TorqueSource):
    """Turns its first node forward with the torque `value`.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The torque, in N*m.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class TorsionSpring(elements.rotational.TorsionSpring):
    """torque = K angle, where angle is its twist. It stores K angle**2 / 2.

    `initial` is its torque. Give a twist as initial={"angle": 0.1}, or with a unit: initial="5 deg".

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        K: The torsional stiffness, in N*m/rad.
        value: Another name for K.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, K: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class NPN(elements.semiconductors.bipolar.NPN):
    """A bipolar transistor: ic = IS exp(vbe/Vt) and ib = ic/BF while it amplifies, with Vt = k TEMP/q.

    The law is Gummel and Poon's, with SPICE's parameters, and a term is left out if its parameter is. With
    none but IS, BF and BR it is Ebers and Moll's. `ic` and `ib` flow into the collector and the base, and
    `vbe` and `vbc` are the junctions' forward voltages. It stores the energy of its depletion charges.
    With `gm` it is the hybrid-pi model of small signals, as `linearize` makes it.

    Args:
        name: Its name in the model.
        collector: The node of its collector.
        base: The node of its base.
        emitter: The node of its emitter.
        IS: The saturation current, in A. Default 1e-16.
        BF: The forward current gain. Default 100.
        BR: The reverse current gain. Default 1.
        NF: The forward emission coefficient. Default 1.
        NR: The reverse emission coefficient. Default 1.
        VAF: The forward Early voltage, in V. Default 0.
        VAR: The reverse Early voltage, in V. Default 0.
        IKF: The knee current of forward high injection, in A. Default 0.
        IKR: The knee current of reverse high injection, in A. Default 0.
        NK: The exponent of high injection. Default 0.5.
        ISE: The saturation current of the emitter's leak, in A. Default 0.
        NE: The emission coefficient of the emitter's leak. Default 1.5.
        ISC: The saturation current of the collector's leak, in A. Default 0.
        NC: The emission coefficient of the collector's leak. Default 2.
        RB: The base resistance, in ohm. Default 0.
        RBM: The base resistance at high current, if it is less than RB, in ohm.
        IRB: The base current at which that resistance is halfway to RBM, in A. Default 0.
        RE: The emitter resistance, in ohm. Default 0.
        RC: The collector resistance, in ohm. Default 0.
        CJE: The emitter junction's capacitance at zero bias, in F. Default 0.
        VJE: The emitter junction's potential, in V. Default 0.75.
        MJE: The emitter junction's grading coefficient. Default 0.33.
        CJC: The collector junction's capacitance at zero bias, in F. Default 0.
        VJC: The collector junction's potential, in V. Default 0.75.
        MJC: The collector junction's grading coefficient. Default 0.33.
        XCJC: The share of CJC that lies behind the base resistance. Default 1.
        FC: The forward-bias coefficient. Default 0.5.
        TF: The forward transit time, in s. Default 0.
        XTF: The growth of TF with bias. Default 0.
        VTF: The collector voltage over which that growth falls, in V. Default 0.
        ITF: The current at which that growth sets in, in A. Default 0.
        PTF: The excess phase at an angular frequency of 1/TF, in degrees. Default 0.
        TR: The reverse transit time, in s. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 3.
        XTB: The current gains' exponent of temperature. Default 0.
        gm: The small-signal transconductance on vbe, in S.
        rpi: The small-signal resistance on vbe, in ohm.
        ro: The small-signal resistance on vbe - vbc, in ohm.
        rmu: The small-signal resistance on vbc, in ohm.
        Cpi: The small-signal capacitance on vbe, in F.
        Cmu: The small-signal capacitance on vbc, in F.
        Cx: The small-signal capacitance on vbc, in F.
        Cbx: The small-signal capacitance on vbx, in F.
        td: A pure delay of the forward current, in place of PTF's lag, in s.
        value: Another name for IS.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, collector: _Node, base: _Node, emitter: _Node, IS: Any = 1e-16, BF: Any = 100, BR: Any = 1, NF: Any = 1, NR: Any = 1, VAF: Any = 0, VAR: Any = 0, IKF: Any = 0, IKR: Any = 0, NK: Any = 0.5, ISE: Any = 0, NE: Any = 1.5, ISC: Any = 0, NC: Any = 2, RB: Any = 0, RBM: Any = None, IRB: Any = 0, RE: Any = 0, RC: Any = 0, CJE: Any = 0, VJE: Any = 0.75, MJE: Any = 0.33, CJC: Any = 0, VJC: Any = 0.75, MJC: Any = 0.33, XCJC: Any = 1, FC: Any = 0.5, TF: Any = 0, XTF: Any = 0, VTF: Any = 0, ITF: Any = 0, PTF: Any = 0, TR: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 3, XTB: Any = 0, gm: Any = None, rpi: Any = None, ro: Any = None, rmu: Any = None, Cpi: Any = None, Cmu: Any = None, Cx: Any = None, Cbx: Any = None, td: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PNP(elements.semiconductors.bipolar.PNP):
    """The mirror image of an NPN. While it amplifies, `ic` and `ib` are negative and `vbe` is positive.

    Args:
        name: Its name in the model.
        collector: The node of its collector.
        base: The node of its base.
        emitter: The node of its emitter.
        IS: The saturation current, in A. Default 1e-16.
        BF: The forward current gain. Default 100.
        BR: The reverse current gain. Default 1.
        NF: The forward emission coefficient. Default 1.
        NR: The reverse emission coefficient. Default 1.
        VAF: The forward Early voltage, in V. Default 0.
        VAR: The reverse Early voltage, in V. Default 0.
        IKF: The knee current of forward high injection, in A. Default 0.
        IKR: The knee current of reverse high injection, in A. Default 0.
        NK: The exponent of high injection. Default 0.5.
        ISE: The saturation current of the emitter's leak, in A. Default 0.
        NE: The emission coefficient of the emitter's leak. Default 1.5.
        ISC: The saturation current of the collector's leak, in A. Default 0.
        NC: The emission coefficient of the collector's leak. Default 2.
        RB: The base resistance, in ohm. Default 0.
        RBM: The base resistance at high current, if it is less than RB, in ohm.
        IRB: The base current at which that resistance is halfway to RBM, in A. Default 0.
        RE: The emitter resistance, in ohm. Default 0.
        RC: The collector resistance, in ohm. Default 0.
        CJE: The emitter junction's capacitance at zero bias, in F. Default 0.
        VJE: The emitter junction's potential, in V. Default 0.75.
        MJE: The emitter junction's grading coefficient. Default 0.33.
        CJC: The collector junction's capacitance at zero bias, in F. Default 0.
        VJC: The collector junction's potential, in V. Default 0.75.
        MJC: The collector junction's grading coefficient. Default 0.33.
        XCJC: The share of CJC that lies behind the base resistance. Default 1.
        FC: The forward-bias coefficient. Default 0.5.
        TF: The forward transit time, in s. Default 0.
        XTF: The growth of TF with bias. Default 0.
        VTF: The collector voltage over which that growth falls, in V. Default 0.
        ITF: The current at which that growth sets in, in A. Default 0.
        PTF: The excess phase at an angular frequency of 1/TF, in degrees. Default 0.
        TR: The reverse transit time, in s. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 3.
        XTB: The current gains' exponent of temperature. Default 0.
        gm: The small-signal transconductance on vbe, in S.
        rpi: The small-signal resistance on vbe, in ohm.
        ro: The small-signal resistance on vbe - vbc, in ohm.
        rmu: The small-signal resistance on vbc, in ohm.
        Cpi: The small-signal capacitance on vbe, in F.
        Cmu: The small-signal capacitance on vbc, in F.
        Cx: The small-signal capacitance on vbc, in F.
        Cbx: The small-signal capacitance on vbx, in F.
        td: A pure delay of the forward current, in place of PTF's lag, in s.
        value: Another name for IS.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, collector: _Node, base: _Node, emitter: _Node, IS: Any = 1e-16, BF: Any = 100, BR: Any = 1, NF: Any = 1, NR: Any = 1, VAF: Any = 0, VAR: Any = 0, IKF: Any = 0, IKR: Any = 0, NK: Any = 0.5, ISE: Any = 0, NE: Any = 1.5, ISC: Any = 0, NC: Any = 2, RB: Any = 0, RBM: Any = None, IRB: Any = 0, RE: Any = 0, RC: Any = 0, CJE: Any = 0, VJE: Any = 0.75, MJE: Any = 0.33, CJC: Any = 0, VJC: Any = 0.75, MJC: Any = 0.33, XCJC: Any = 1, FC: Any = 0.5, TF: Any = 0, XTF: Any = 0, VTF: Any = 0, ITF: Any = 0, PTF: Any = 0, TR: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 3, XTB: Any = 0, gm: Any = None, rpi: Any = None, ro: Any = None, rmu: Any = None, Cpi: Any = None, Cmu: Any = None, Cx: Any = None, Cbx: Any = None, td: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NHFET(elements.semiconductors.charge_control.NHFET):
    """A heterostructure transistor, or HEMT, as ngspice's level 5. Its gate is two diodes in series.

    `id` and `ig` flow into the drain and the gate. Its capacitances have no energy of their own, so what they
    absorb counts as dissipated.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The threshold voltage, in V. Default 0.15.
        W: The gate's width, in m. Default 2e-05.
        L: The gate's length, in m. Default 1e-06.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.15.
        MU: The mobility, in m**2/(V*s). Default 0.4.
        ETA: The ideality factor below the threshold. Default 1.28.
        M: How sharply the current saturates. Default 3.
        DELTA: The width of the threshold, in thermal voltages. Default 3.
        SIGMA0: The fall of the threshold for each volt on the drain. Default 0.057.
        VSIGMAT: The overdrive at which that fall has halved, in V. Default 0.3.
        VSIGMA: The voltage over which that fall fades, in V. Default 0.1.
        MC: How sharply the capacitances saturate. Default 3.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        RG: The gate resistance, in ohm. Default 0.
        RDI: The drain resistance that the channel's formula includes, in ohm. Default 0.
        RSI: The source resistance that the channel's formula includes, in ohm. Default 0.
        RI: The resistance in series with the capacitance from gate to source, in ohm. Default 0.
        RF: The resistance in series with the capacitance from gate to drain, in ohm. Default 0.
        GGR: The gate's reverse conductance, in S/m**2. Default 40.
        DEL: The growth of that conductance with reverse bias. Default 0.04.
        TVTO: The fall of VTO with temperature, in V/K. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        VS: The saturation velocity, in m/s. Default 150000.
        DI: The depth of the interface, in m. Default 4e-08.
        DELTAD: The further depth of the carriers, in m. Default 4.5e-09.
        EPSI: The barrier's permittivity, in F/m. Default 1.08411e-10.
        NMAX: The greatest density of carriers, in 1/m**2. Default 2e+16.
        GAMMA: How sharply the density reaches NMAX. Default 3.
        D1: The depth of the carriers that gather in the barrier beyond that, in m. Default 3e-08.
        ETA1: Their ideality factor. Default 2.
        JS1S: The saturation current of the first diode from gate to source, in A/m**2. Default 1.
        JS2S: The saturation current of the second diode from gate to source, in A/m**2. Default 1.15e+06.
        M1S: The emission coefficient of the first diode from gate to source. Default 1.32.
        M2S: The emission coefficient of the second diode from gate to source. Default 6.9.
        RGS: The resistance of the diodes from gate to source, in ohm. Default 90.
        JS1D: The saturation current of the first diode from gate to drain, in A/m**2. Default 1.
        JS2D: The saturation current of the second diode from gate to drain, in A/m**2. Default 1.15e+06.
        M1D: The emission coefficient of the first diode from gate to drain. Default 1.32.
        M2D: The emission coefficient of the second diode from gate to drain. Default 6.9.
        RGD: The resistance of the diodes from gate to drain, in ohm. Default 90.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = 0.15, W: Any = 2e-05, L: Any = 1e-06, LAMBDA: Any = 0.15, MU: Any = 0.4, ETA: Any = 1.28, M: Any = 3, DELTA: Any = 3, SIGMA0: Any = 0.057, VSIGMAT: Any = 0.3, VSIGMA: Any = 0.1, MC: Any = 3, RD: Any = 0, RS: Any = 0, RG: Any = 0, RDI: Any = 0, RSI: Any = 0, RI: Any = 0, RF: Any = 0, GGR: Any = 40, DEL: Any = 0.04, TVTO: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, VS: Any = 150000.0, DI: Any = 4e-08, DELTAD: Any = 4.5e-09, EPSI: Any = 1.0841057991999999e-10, NMAX: Any = 2e+16, GAMMA: Any = 3, D1: Any = 3e-08, ETA1: Any = 2, JS1S: Any = 1, JS2S: Any = 1150000.0, M1S: Any = 1.32, M2S: Any = 6.9, RGS: Any = 90, JS1D: Any = 1, JS2D: Any = 1150000.0, M1D: Any = 1.32, M2D: Any = 6.9, RGD: Any = 90, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NMESA(elements.semiconductors.charge_control.NMESA):
    """A MESFET with an evenly doped channel, as ngspice's level 2: it holds below the threshold too.

    `id` and `ig` flow into the drain and the gate. Its capacitances have no energy of their own, so what they
    absorb counts as dissipated.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The threshold voltage, in V. Default -1.26.
        W: The gate's width, in m. Default 2e-05.
        L: The gate's length, in m. Default 1e-06.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.045.
        MU: The mobility, in m**2/(V*s). Default 0.23.
        ETA: The ideality factor below the threshold. Default 1.73.
        M: How sharply the current saturates. Default 2.5.
        DELTA: The width of the threshold, in thermal voltages. Default 5.
        SIGMA0: The fall of the threshold for each volt on the drain. Default 0.081.
        VSIGMAT: The overdrive at which that fall has halved, in V. Default 1.01.
        VSIGMA: The voltage over which that fall fades, in V. Default 0.1.
        MC: How sharply the capacitances saturate. Default 3.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        RG: The gate resistance, in ohm. Default 0.
        RDI: The drain resistance that the channel's formula includes, in ohm. Default 0.
        RSI: The source resistance that the channel's formula includes, in ohm. Default 0.
        RI: The resistance in series with the capacitance from gate to source, in ohm. Default 0.
        RF: The resistance in series with the capacitance from gate to drain, in ohm. Default 0.
        GGR: The gate's reverse conductance, in S/m**2. Default 40.
        DEL: The growth of that conductance with reverse bias. Default 0.04.
        TVTO: The fall of VTO with temperature, in V/K. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        TC: The fall of the transconductance with overdrive, in 1/V. Default 0.
        PHIB: The gate's barrier, in V. Default 0.5.
        ASTAR: Richardson's constant, in A/(m*K)**2. Default 40000.
        N: The gate's emission coefficient. Default 1.
        XCHI: The growth of GGR with temperature, in 1/K. Default 0.033.
        D: The channel's depth, in m. Default 1.2e-07.
        ND: The channel's doping, in 1/m**3. Default 2e+23.
        VS: The saturation velocity, in m/s. Default 150000.
        ZETA: A factor on the transconductance. Default 1.
        THETA: The growth of the mobility with overdrive, in m**2/(V**2*s). Default 0.
        ALPHA: The growth of M with overdrive, in 1/V. Default 0.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -1.26, W: Any = 2e-05, L: Any = 1e-06, LAMBDA: Any = 0.045, MU: Any = 0.23, ETA: Any = 1.73, M: Any = 2.5, DELTA: Any = 5, SIGMA0: Any = 0.081, VSIGMAT: Any = 1.01, VSIGMA: Any = 0.1, MC: Any = 3, RD: Any = 0, RS: Any = 0, RG: Any = 0, RDI: Any = 0, RSI: Any = 0, RI: Any = 0, RF: Any = 0, GGR: Any = 40, DEL: Any = 0.04, TVTO: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, TC: Any = 0, PHIB: Any = 0.5, ASTAR: Any = 40000.0, N: Any = 1, XCHI: Any = 0.033, D: Any = 1.2e-07, ND: Any = 2e+23, VS: Any = 150000.0, ZETA: Any = 1, THETA: Any = 0, ALPHA: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NDeltaMESA(elements.semiconductors.charge_control.NDeltaMESA):
    """A MESFET with a thin, heavily doped layer beneath a lightly doped one, as ngspice's level 3.

    Otherwise it is like an NMESA.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The threshold voltage, in V. Default -1.26.
        W: The gate's width, in m. Default 2e-05.
        L: The gate's length, in m. Default 1e-06.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.045.
        MU: The mobility, in m**2/(V*s). Default 0.23.
        ETA: The ideality factor below the threshold. Default 1.73.
        M: How sharply the current saturates. Default 2.5.
        DELTA: The width of the threshold, in thermal voltages. Default 5.
        SIGMA0: The fall of the threshold for each volt on the drain. Default 0.081.
        VSIGMAT: The overdrive at which that fall has halved, in V. Default 1.01.
        VSIGMA: The voltage over which that fall fades, in V. Default 0.1.
        MC: How sharply the capacitances saturate. Default 3.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        RG: The gate resistance, in ohm. Default 0.
        RDI: The drain resistance that the channel's formula includes, in ohm. Default 0.
        RSI: The source resistance that the channel's formula includes, in ohm. Default 0.
        RI: The resistance in series with the capacitance from gate to source, in ohm. Default 0.
        RF: The resistance in series with the capacitance from gate to drain, in ohm. Default 0.
        GGR: The gate's reverse conductance, in S/m**2. Default 40.
        DEL: The growth of that conductance with reverse bias. Default 0.04.
        TVTO: The fall of VTO with temperature, in V/K. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        TC: The fall of the transconductance with overdrive, in 1/V. Default 0.
        PHIB: The gate's barrier, in V. Default 0.5.
        ASTAR: Richardson's constant, in A/(m*K)**2. Default 40000.
        N: The gate's emission coefficient. Default 1.
        XCHI: The growth of GGR with temperature, in 1/K. Default 0.033.
        BETA: The transconductance coefficient, in A/V**2. Default 0.0085.
        DU: The upper layer's depth, in m. Default 3.5e-08.
        NDU: The upper layer's doping, in 1/m**3. Default 1e+22.
        TH: The lower layer's thickness, in m. Default 1e-08.
        NDELTA: The lower layer's doping, in 1/m**3. Default 6e+24.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -1.26, W: Any = 2e-05, L: Any = 1e-06, LAMBDA: Any = 0.045, MU: Any = 0.23, ETA: Any = 1.73, M: Any = 2.5, DELTA: Any = 5, SIGMA0: Any = 0.081, VSIGMAT: Any = 1.01, VSIGMA: Any = 0.1, MC: Any = 3, RD: Any = 0, RS: Any = 0, RG: Any = 0, RDI: Any = 0, RSI: Any = 0, RI: Any = 0, RF: Any = 0, GGR: Any = 40, DEL: Any = 0.04, TVTO: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, TC: Any = 0, PHIB: Any = 0.5, ASTAR: Any = 40000.0, N: Any = 1, XCHI: Any = 0.033, BETA: Any = 0.0085, DU: Any = 3.5e-08, NDU: Any = 1e+22, TH: Any = 1e-08, NDELTA: Any = 6e+24, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class IdealDiode(elements.semiconductors.diodes.IdealDiode):
    """Two straight lines that meet at the knee: current = (voltage - Vf)/Ron above it, voltage/Roff below.

    It stores no energy.

    Args:
        name: Its name in the model.
        first: The anode.
        second: The cathode.
        Vf: The knee: the forward voltage at which it starts to conduct, in V. Default 0.
        Ron: The resistance past the knee, in ohm. Default 0.001.
        Roff: The resistance when it blocks, in ohm. Default 1e+09.
        value: Another name for Vf.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, Vf: Any = 0, Ron: Any = 0.001, Roff: Any = 1000000000.0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class JunctionDiode(elements.semiconductors.diodes.JunctionDiode):
    """SPICE's diode: current = IS (exp(junction/(N Vt)) - 1), behind the resistance RS, with Vt = k TEMP/q.

    The parameters are SPICE's, and a term is left out if its parameter is: breakdown (BV, IBV, NBV),
    recombination (ISR, NR), high injection (IKF), depletion charge (CJO, VJ, M, FC), transit time (TT) and
    temperature (TEMP or TNOM). It stores the energy of its depletion charge.

    Args:
        name: Its name in the model.
        first: The anode.
        second: The cathode.
        IS: The saturation current, in A. Default 1e-14.
        N: The emission coefficient. Default 1.
        RS: The series resistance, in ohm. Default 0.
        CJO: The junction capacitance at zero bias, in F. Default 0.
        VJ: The junction potential, in V. Default 1.
        M: The grading coefficient. Default 0.5.
        FC: The forward-bias coefficient. Default 0.5.
        TT: The transit time, in s. Default 0.
        BV: The reverse breakdown voltage, in V. Default 0.
        IBV: The current at breakdown, in A. Default 0.001.
        NBV: The emission coefficient in breakdown. Default 1.
        ISR: The recombination current, in A. Default 0.
        NR: The emission coefficient of recombination. Default 2.
        IKF: The high-injection knee current, in A. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 3.
        value: Another name for IS.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, IS: Any = 1e-14, N: Any = 1, RS: Any = 0, CJO: Any = 0, VJ: Any = 1, M: Any = 0.5, FC: Any = 0.5, TT: Any = 0, BV: Any = 0, IBV: Any = 0.001, NBV: Any = 1, ISR: Any = 0, NR: Any = 2, IKF: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 3, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Thyristor(elements.semiconductors.diodes.Thyristor):
    """An ideal diode that conducts only once `gate` is above 0.5, and then until its current falls to Ih.

    The signal `on` is 1 while it conducts. It stores no energy.

    Args:
        name: Its name in the model.
        first: The anode.
        second: The cathode.
        gate: The signal that fires it above 0.5.
        Vf: The knee: the forward voltage at which it starts to conduct, in V. Default 0.
        Ron: The resistance past the knee, in ohm. Default 0.001.
        Roff: The resistance when it blocks, in ohm. Default 1e+09.
        Ih: The holding current, in A. Default 0.
        value: Another name for gate.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, gate: Any = None, Vf: Any = 0, Ron: Any = 0.001, Roff: Any = 1000000000.0, Ih: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NJFET(elements.semiconductors.field_effect.NJFET):
    """A junction field-effect transistor: id = BETA (vgs - VTO)**2 in saturation, and its gate is a diode.

    The parameters are SPICE's, and a term is left out if its parameter is. `id` and `ig` flow into the drain
    and the gate. It stores the energy of its depletion charges.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The pinch-off voltage, which is negative for both types, in V. Default -2.
        BETA: The transconductance coefficient, in A/V**2. Default 0.0001.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        IS: The gate's saturation current, in A. Default 1e-14.
        N: The gate's emission coefficient. Default 1.
        CGS: The capacitance from gate to source at zero bias, in F. Default 0.
        CGD: The capacitance from gate to drain at zero bias, in F. Default 0.
        PB: The gate's junction potential, in V. Default 1.
        M: The gate's grading coefficient. Default 0.5.
        FC: The forward-bias coefficient. Default 0.5.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 0.
        VTOTC: The change of VTO with temperature, in V/K. Default 0.
        BETATCE: The change of BETA with temperature, as a percentage, in 1/K. Default 0.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rgs: The small-signal resistance on vgs, in ohm.
        rgd: The small-signal resistance on vgd, in ohm.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -2, BETA: Any = 0.0001, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, IS: Any = 1e-14, N: Any = 1, CGS: Any = 0, CGD: Any = 0, PB: Any = 1, M: Any = 0.5, FC: Any = 0.5, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 0, VTOTC: Any = 0, BETATCE: Any = 0, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rgs: Any = None, rgd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NMESFET(elements.semiconductors.field_effect.NMESFET):
    """A gallium arsenide transistor at 27 degC: id = BETA (vgs - VTO)**2/(1 + B (vgs - VTO)) in saturation.

    The law is that of Statz and others (IEEE Trans. Electron Devices 34, 1987), with SPICE's parameters. Its
    capacitances have no energy of their own, so what they absorb counts as dissipated.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The pinch-off voltage, which is negative for both types, in V. Default -2.
        BETA: The transconductance coefficient, in A/V**2. Default 0.0025.
        B: The fall of that coefficient with gate voltage, in 1/V. Default 0.3.
        ALPHA: The channel saturates at a drain voltage of 3/ALPHA, in 1/V. Default 2.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        IS: The gate's saturation current, in A. Default 1e-14.
        CGS: The capacitance from gate to source at zero bias, in F. Default 0.
        CGD: The capacitance from gate to drain at zero bias, in F. Default 0.
        PB: The gate's junction potential, in V. Default 1.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rgs: The small-signal resistance on vgs, in ohm.
        rgd: The small-signal resistance on vgd, in ohm.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -2, BETA: Any = 0.0025, B: Any = 0.3, ALPHA: Any = 2, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, IS: Any = 1e-14, CGS: Any = 0, CGD: Any = 0, PB: Any = 1, GMIN: Any = 1e-12, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rgs: Any = None, rgd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NMOS(elements.semiconductors.field_effect.NMOS):
    """A MOSFET at SPICE's level 1: id = KP W/(2 L) (vgs - VTO)**2 in saturation, with diodes to the bulk.

    A term is left out if its parameter is. `id` and `ig` flow into the drain and the gate. It stores the
    energy of its overlap and depletion capacitances. Meyer's have no energy of their own, so what they
    absorb counts as dissipated.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        bulk: The node of its bulk.
        VTO: The threshold voltage at zero bulk bias, in V. Default 0.
        KP: The transconductance coefficient, in A/V**2. Default 2e-05.
        W: The channel's width, in m. Default 0.0001.
        L: The channel's effective length, in m. Default 0.0001.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        GAMMA: The body-effect coefficient, in V**0.5. Default 0.
        PHI: The surface potential, in V. Default 0.6.
        TOX: The oxide's thickness, which gives Meyer's capacitances, in m. Default 0.
        CGSO: The overlap capacitance from gate to source, for each unit of W, in F/m. Default 0.
        CGDO: The overlap capacitance from gate to drain, for each unit of W, in F/m. Default 0.
        CGBO: The overlap capacitance from gate to bulk, for each unit of L, in F/m. Default 0.
        ISD: The saturation current from bulk to drain, in A. Default 1e-14.
        ISS: The saturation current from bulk to source, in A. Default 1e-14.
        CBD: The capacitance from bulk to drain at zero bias, in F. Default 0.
        CBS: The capacitance from bulk to source at zero bias, in F. Default 0.
        MJ: Their grading coefficient. Default 0.5.
        CBDSW: The further capacitance of the drain's side wall, in F. Default 0.
        CBSSW: The further capacitance of the source's side wall, in F. Default 0.
        MJSW: The side walls' grading coefficient. Default 0.5.
        PB: The bulk's junction potential, in V. Default 0.8.
        FC: The forward-bias coefficient. Default 0.5.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        gmb: The small-signal transconductance on vbs, in S.
        rbs: The small-signal resistance on vbs, in ohm.
        rbd: The small-signal resistance on vbd, in ohm.
        Cgb: The small-signal capacitance on vgb, in F.
        Cbs: The small-signal capacitance on vbs, in F.
        Cbd: The small-signal capacitance on vbd, in F.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, bulk: _Node, VTO: Any = 0, KP: Any = 2e-05, W: Any = 0.0001, L: Any = 0.0001, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, GAMMA: Any = 0, PHI: Any = 0.6, TOX: Any = 0, CGSO: Any = 0, CGDO: Any = 0, CGBO: Any = 0, ISD: Any = 1e-14, ISS: Any = 1e-14, CBD: Any = 0, CBS: Any = 0, MJ: Any = 0.5, CBDSW: Any = 0, CBSSW: Any = 0, MJSW: Any = 0.5, PB: Any = 0.8, FC: Any = 0.5, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, gmb: Any = None, rbs: Any = None, rbd: Any = None, Cgb: Any = None, Cbs: Any = None, Cbd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NVDMOS(elements.semiconductors.field_effect.NVDMOS):
    """A power MOSFET, as the VDMOS of LTspice and ngspice: id = KP/2 (vgs - VTO)**2 in saturation.

    It has a body diode from source to drain, with a JunctionDiode's parameters, and a capacitance from gate
    to drain that falls as the drain rises. A term is left out if its parameter is. It stores the energy of
    CGS and of the diode's depletion charge.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The threshold voltage, in V. Default 0.
        KP: The transconductance coefficient, in A/V**2. Default 1.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        RG: The gate resistance, in ohm. Default 0.
        RDS: The resistance from drain to source, if it leaks, in ohm. Default 0.
        RQ: The further drain resistance in quasi-saturation, in ohm. Default 0.
        VQ: The drain voltage at which half of RQ is added, in V. Default 0.
        THETA: The fall of mobility with gate voltage, in 1/V. Default 0.
        MTRIODE: The factor on the conductance in the triode region. Default 1.
        KSUBTHRES: The voltage over which it turns on at the threshold, in V. Default 0.1.
        SUBSHIFT: A shift of the threshold, in V. Default 0.
        CGS: The capacitance from gate to source, in F. Default 0.
        CGDMIN: The least capacitance from gate to drain, in F. Default 0.
        CGDMAX: The greatest capacitance from gate to drain, in F. Default 0.
        A: How sharply that capacitance changes, in 1/V. Default 1.
        RB: The body diode's resistance, in ohm. Default 0.
        IS: The saturation current, in A. Default 1e-14.
        N: The emission coefficient. Default 1.
        CJO: The junction capacitance at zero bias, in F. Default 0.
        M: The grading coefficient. Default 0.5.
        FC: The forward-bias coefficient. Default 0.5.
        TT: The transit time, in s. Default 0.
        BV: The reverse breakdown voltage, in V. Default 0.
        NBV: The emission coefficient in breakdown. Default 1.
        VJ: The junction potential, in V. Default 0.8.
        IBV: The current at breakdown, in A. Default 1e-10.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 3.
        TCVTH: The change of VTO with temperature, in V/K. Default 0.
        BEX: KP's exponent of temperature. Default -1.5.
        TEXP0: RD's exponent of temperature. Default 0.
        TEXP1: RQ's exponent of temperature. Default 0.3.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rj: The small-signal resistance on junction, in ohm.
        Cj: The small-signal capacitance on junction, in F.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = 0, KP: Any = 1, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, RG: Any = 0, RDS: Any = 0, RQ: Any = 0, VQ: Any = 0, THETA: Any = 0, MTRIODE: Any = 1, KSUBTHRES: Any = 0.1, SUBSHIFT: Any = 0, CGS: Any = 0, CGDMIN: Any = 0, CGDMAX: Any = 0, A: Any = 1, RB: Any = 0, IS: Any = 1e-14, N: Any = 1, CJO: Any = 0, M: Any = 0.5, FC: Any = 0.5, TT: Any = 0, BV: Any = 0, NBV: Any = 1, VJ: Any = 0.8, IBV: Any = 1e-10, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 3, TCVTH: Any = 0, BEX: Any = -1.5, TEXP0: Any = 0, TEXP1: Any = 0.3, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rj: Any = None, Cj: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PJFET(elements.semiconductors.field_effect.PJFET):
    """The mirror image of an NJFET. Its `vgs` and `vgd` are measured to the gate, and `id` is negative.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The pinch-off voltage, which is negative for both types, in V. Default -2.
        BETA: The transconductance coefficient, in A/V**2. Default 0.0001.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        IS: The gate's saturation current, in A. Default 1e-14.
        N: The gate's emission coefficient. Default 1.
        CGS: The capacitance from gate to source at zero bias, in F. Default 0.
        CGD: The capacitance from gate to drain at zero bias, in F. Default 0.
        PB: The gate's junction potential, in V. Default 1.
        M: The gate's grading coefficient. Default 0.5.
        FC: The forward-bias coefficient. Default 0.5.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 0.
        VTOTC: The change of VTO with temperature, in V/K. Default 0.
        BETATCE: The change of BETA with temperature, as a percentage, in 1/K. Default 0.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rgs: The small-signal resistance on vgs, in ohm.
        rgd: The small-signal resistance on vgd, in ohm.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -2, BETA: Any = 0.0001, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, IS: Any = 1e-14, N: Any = 1, CGS: Any = 0, CGD: Any = 0, PB: Any = 1, M: Any = 0.5, FC: Any = 0.5, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 0, VTOTC: Any = 0, BETATCE: Any = 0, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rgs: Any = None, rgd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PMESFET(elements.semiconductors.field_effect.PMESFET):
    """The mirror image of an NMESFET. Its `vgs` and `vgd` are measured to the gate, and `id` is negative.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The pinch-off voltage, which is negative for both types, in V. Default -2.
        BETA: The transconductance coefficient, in A/V**2. Default 0.0025.
        B: The fall of that coefficient with gate voltage, in 1/V. Default 0.3.
        ALPHA: The channel saturates at a drain voltage of 3/ALPHA, in 1/V. Default 2.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        IS: The gate's saturation current, in A. Default 1e-14.
        CGS: The capacitance from gate to source at zero bias, in F. Default 0.
        CGD: The capacitance from gate to drain at zero bias, in F. Default 0.
        PB: The gate's junction potential, in V. Default 1.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rgs: The small-signal resistance on vgs, in ohm.
        rgd: The small-signal resistance on vgd, in ohm.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = -2, BETA: Any = 0.0025, B: Any = 0.3, ALPHA: Any = 2, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, IS: Any = 1e-14, CGS: Any = 0, CGD: Any = 0, PB: Any = 1, GMIN: Any = 1e-12, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rgs: Any = None, rgd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PMOS(elements.semiconductors.field_effect.PMOS):
    """The mirror image of an NMOS. VTO and `id` are negative, and `vgs` is measured to the gate.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        bulk: The node of its bulk.
        VTO: The threshold voltage at zero bulk bias, in V. Default 0.
        KP: The transconductance coefficient, in A/V**2. Default 2e-05.
        W: The channel's width, in m. Default 0.0001.
        L: The channel's effective length, in m. Default 0.0001.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        GAMMA: The body-effect coefficient, in V**0.5. Default 0.
        PHI: The surface potential, in V. Default 0.6.
        TOX: The oxide's thickness, which gives Meyer's capacitances, in m. Default 0.
        CGSO: The overlap capacitance from gate to source, for each unit of W, in F/m. Default 0.
        CGDO: The overlap capacitance from gate to drain, for each unit of W, in F/m. Default 0.
        CGBO: The overlap capacitance from gate to bulk, for each unit of L, in F/m. Default 0.
        ISD: The saturation current from bulk to drain, in A. Default 1e-14.
        ISS: The saturation current from bulk to source, in A. Default 1e-14.
        CBD: The capacitance from bulk to drain at zero bias, in F. Default 0.
        CBS: The capacitance from bulk to source at zero bias, in F. Default 0.
        MJ: Their grading coefficient. Default 0.5.
        CBDSW: The further capacitance of the drain's side wall, in F. Default 0.
        CBSSW: The further capacitance of the source's side wall, in F. Default 0.
        MJSW: The side walls' grading coefficient. Default 0.5.
        PB: The bulk's junction potential, in V. Default 0.8.
        FC: The forward-bias coefficient. Default 0.5.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        gmb: The small-signal transconductance on vbs, in S.
        rbs: The small-signal resistance on vbs, in ohm.
        rbd: The small-signal resistance on vbd, in ohm.
        Cgb: The small-signal capacitance on vgb, in F.
        Cbs: The small-signal capacitance on vbs, in F.
        Cbd: The small-signal capacitance on vbd, in F.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, bulk: _Node, VTO: Any = 0, KP: Any = 2e-05, W: Any = 0.0001, L: Any = 0.0001, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, GAMMA: Any = 0, PHI: Any = 0.6, TOX: Any = 0, CGSO: Any = 0, CGDO: Any = 0, CGBO: Any = 0, ISD: Any = 1e-14, ISS: Any = 1e-14, CBD: Any = 0, CBS: Any = 0, MJ: Any = 0.5, CBDSW: Any = 0, CBSSW: Any = 0, MJSW: Any = 0.5, PB: Any = 0.8, FC: Any = 0.5, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, gmb: Any = None, rbs: Any = None, rbd: Any = None, Cgb: Any = None, Cbs: Any = None, Cbd: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PVDMOS(elements.semiconductors.field_effect.PVDMOS):
    """The mirror image of an NVDMOS. VTO and `id` are negative, and `vgs` is measured to the gate.

    Args:
        name: Its name in the model.
        drain: The node of its drain.
        gate: The node of its gate.
        source: The node of its source.
        VTO: The threshold voltage, in V. Default 0.
        KP: The transconductance coefficient, in A/V**2. Default 1.
        LAMBDA: The channel-length modulation, in 1/V. Default 0.
        RD: The drain resistance, in ohm. Default 0.
        RS: The source resistance, in ohm. Default 0.
        RG: The gate resistance, in ohm. Default 0.
        RDS: The resistance from drain to source, if it leaks, in ohm. Default 0.
        RQ: The further drain resistance in quasi-saturation, in ohm. Default 0.
        VQ: The drain voltage at which half of RQ is added, in V. Default 0.
        THETA: The fall of mobility with gate voltage, in 1/V. Default 0.
        MTRIODE: The factor on the conductance in the triode region. Default 1.
        KSUBTHRES: The voltage over which it turns on at the threshold, in V. Default 0.1.
        SUBSHIFT: A shift of the threshold, in V. Default 0.
        CGS: The capacitance from gate to source, in F. Default 0.
        CGDMIN: The least capacitance from gate to drain, in F. Default 0.
        CGDMAX: The greatest capacitance from gate to drain, in F. Default 0.
        A: How sharply that capacitance changes, in 1/V. Default 1.
        RB: The body diode's resistance, in ohm. Default 0.
        IS: The saturation current, in A. Default 1e-14.
        N: The emission coefficient. Default 1.
        CJO: The junction capacitance at zero bias, in F. Default 0.
        M: The grading coefficient. Default 0.5.
        FC: The forward-bias coefficient. Default 0.5.
        TT: The transit time, in s. Default 0.
        BV: The reverse breakdown voltage, in V. Default 0.
        NBV: The emission coefficient in breakdown. Default 1.
        VJ: The junction potential, in V. Default 0.8.
        IBV: The current at breakdown, in A. Default 1e-10.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        EG: The band gap over the electron's charge, in V. Default 1.11.
        XTI: The saturation current's exponent of temperature. Default 3.
        TCVTH: The change of VTO with temperature, in V/K. Default 0.
        BEX: KP's exponent of temperature. Default -1.5.
        TEXP0: RD's exponent of temperature. Default 0.
        TEXP1: RQ's exponent of temperature. Default 0.3.
        gm: The small-signal transconductance on vgs, in S.
        ro: The small-signal resistance on vgs - vgd, in ohm.
        Cgs: The small-signal capacitance on vgs, in F.
        Cgd: The small-signal capacitance on vgd, in F.
        rj: The small-signal resistance on junction, in ohm.
        Cj: The small-signal capacitance on junction, in F.
        value: Another name for VTO.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, drain: _Node, gate: _Node, source: _Node, VTO: Any = 0, KP: Any = 1, LAMBDA: Any = 0, RD: Any = 0, RS: Any = 0, RG: Any = 0, RDS: Any = 0, RQ: Any = 0, VQ: Any = 0, THETA: Any = 0, MTRIODE: Any = 1, KSUBTHRES: Any = 0.1, SUBSHIFT: Any = 0, CGS: Any = 0, CGDMIN: Any = 0, CGDMAX: Any = 0, A: Any = 1, RB: Any = 0, IS: Any = 1e-14, N: Any = 1, CJO: Any = 0, M: Any = 0.5, FC: Any = 0.5, TT: Any = 0, BV: Any = 0, NBV: Any = 1, VJ: Any = 0.8, IBV: Any = 1e-10, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, EG: Any = 1.11, XTI: Any = 3, TCVTH: Any = 0, BEX: Any = -1.5, TEXP0: Any = 0, TEXP1: Any = 0.3, gm: Any = None, ro: Any = None, Cgs: Any = None, Cgd: Any = None, rj: Any = None, Cj: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class NVBIC(elements.semiconductors.vbic.NVBIC):
    """An NPN by the VBIC model, with quasi-saturation, weak avalanche and a parasitic PNP to the substrate.

    The parameters are VBIC's, with ngspice's defaults, and a term is left out if its parameter is. `ic` and
    `ib` flow into the collector and the base, and `vbei` and `vbci` are the inner junctions' voltages.
    It stores the energy of its depletion charges.

    Args:
        name: Its name in the model.
        collector: The node of its collector.
        base: The node of its base.
        emitter: The node of its emitter.
        substrate: The node of its substrate.
        IS: The saturation current of transport, in A. Default 1e-16.
        NF: The emission coefficient of transport. Default 1.
        EA: The activation energy of transport, in V. Default 1.12.
        ISP: The saturation current of the parasitic transistor's transport, in A. Default 0.
        NFP: The emission coefficient of the parasitic transistor's transport. Default 1.
        EAP: The activation energy of the parasitic transistor's transport, in V. Default 1.12.
        IBEI: The saturation current of the emitter junction, in A. Default 1e-18.
        NEI: The emission coefficient of the emitter junction. Default 1.
        EAIE: The activation energy of the emitter junction, in V. Default 1.12.
        IBEN: The saturation current of the emitter junction's leak, in A. Default 0.
        NEN: The emission coefficient of the emitter junction's leak. Default 2.
        EANE: The activation energy of the emitter junction's leak, in V. Default 1.12.
        IBCI: The saturation current of the collector junction, in A. Default 1e-16.
        NCI: The emission coefficient of the collector junction. Default 1.
        EAIC: The activation energy of the collector junction, in V. Default 1.12.
        IBCN: The saturation current of the collector junction's leak, in A. Default 0.
        NCN: The emission coefficient of the collector junction's leak. Default 2.
        EANC: The activation energy of the collector junction's leak, in V. Default 1.12.
        IBCIP: The saturation current of the substrate junction, in A. Default 0.
        NCIP: The emission coefficient of the substrate junction. Default 1.
        EAIS: The activation energy of the substrate junction, in V. Default 1.12.
        IBCNP: The saturation current of the substrate junction's leak, in A. Default 0.
        NCNP: The emission coefficient of the substrate junction's leak. Default 2.
        EANS: The activation energy of the substrate junction's leak, in V. Default 1.12.
        IBEIP: The saturation current of the outer collector junction, in A. Default 0.
        IBENP: The saturation current of the outer collector junction's leak, in A. Default 0.
        CJE: The capacitance of the emitter junction at zero bias, in F. Default 0.
        PE: The potential of the emitter junction, in V. Default 0.75.
        ME: The grading coefficient of the emitter junction. Default 0.33.
        CJC: The capacitance of the collector junction at zero bias, in F. Default 0.
        PC: The potential of the collector junction, in V. Default 0.75.
        MC: The grading coefficient of the collector junction. Default 0.33.
        CJCP: The capacitance of the substrate junction at zero bias, in F. Default 0.
        PS: The potential of the substrate junction, in V. Default 0.75.
        MS: The grading coefficient of the substrate junction. Default 0.33.
        CJEP: The capacitance of the outer collector junction at zero bias, in F. Default 0.
        RCX: The resistance of the outer collector, in ohm. Default 0.
        RCI: The resistance of the epitaxial layer, in ohm. Default 0.1.
        RBX: The resistance of the outer base, in ohm. Default 0.
        RBI: The resistance of the inner base, in ohm. Default 0.1.
        RE: The resistance of the emitter, in ohm. Default 0.
        RS: The resistance of the substrate, in ohm. Default 0.
        RBP: The resistance of the parasitic transistor's base, in ohm. Default 0.1.
        XRCX: RCX's exponent of temperature. Default 0.
        XRCI: RCI's exponent of temperature. Default 0.
        XRBX: RBX's exponent of temperature. Default 0.
        XRBI: RBI's exponent of temperature. Default 0.
        XRE: RE's exponent of temperature. Default 0.
        XRS: RS's exponent of temperature. Default 0.
        XRBP: RBP's exponent of temperature. Default 0.
        XIKF: IKF's exponent of temperature. Default 0.
        XVO: VO's exponent of temperature. Default 0.
        ISRR: The reverse transport's saturation current, over IS. Default 1.
        NR: The emission coefficient of reverse transport. Default 1.
        VEF: The forward Early voltage, in V. Default 0.
        VER: The reverse Early voltage, in V. Default 0.
        IKF: The knee current of forward high injection, in A. Default 0.
        IKR: The knee current of reverse high injection, in A. Default 0.
        IKP: The parasitic transistor's knee current, in A. Default 0.
        NKF: The exponent of high injection. Default 0.5.
        QBM: 1 for the base charge of SPICE's Gummel-Poon model. Default 0.
        WBE: The share of the emitter junction that lies behind RBI. Default 1.
        WSP: The share of the parasitic transport that the outer junction drives. Default 1.
        GAMM: The epitaxial layer's doping factor. Default 0.
        VO: The voltage at which drift saturates in that layer, in V. Default 0.
        HRCF: The factor of that saturation at high current. Default 1.
        QCO: That layer's charge, in C. Default 0.
        AVC1: The factor of the collector's weak avalanche, in 1/V. Default 0.
        AVC2: The exponent of that avalanche, for voltages in volts. Default 0.
        VBBE: The emitter's breakdown voltage, in V. Default 0.
        IBBE: The current at that breakdown, in A. Default 1e-06.
        NBBE: The emission coefficient of that breakdown. Default 1.
        CCSO: The substrate junction's fixed capacitance, in F. Default 0.
        FC: The forward-bias coefficient. Default 0.9.
        TF: The forward transit time, in s. Default 0.
        QTF: The growth of TF with the base's width. Default 0.
        XTF: The growth of TF with bias. Default 0.
        VTF: The collector voltage over which that growth falls, in V. Default 0.
        ITF: The current at which that growth sets in, in A. Default 0.
        TR: The reverse transit time, in s. Default 0.
        TD: The delay of the forward transport, in s. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        XIS: The exponent of temperature of IS, ISP and GAMM. Default 3.
        XII: The junctions' exponent of temperature. Default 3.
        XIN: Their leaks' exponent of temperature. Default 3.
        XISR: ISRR's exponent of temperature. Default 0.
        DEAR: ISRR's activation energy, in V. Default 0.
        TNF: The temperature coefficient of NF and NR, in 1/K. Default 0.
        TAVC: The temperature coefficient of AVC2, in 1/K. Default 0.
        TNBBE: The temperature coefficient of NBBE, in 1/K. Default 0.
        TVBBE1: The temperature coefficient of VBBE, in 1/K. Default 0.
        TVBBE2: The quadratic temperature coefficient of VBBE, in 1/K**2. Default 0.
        value: Another name for IS.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, collector: _Node, base: _Node, emitter: _Node, substrate: _Node, IS: Any = 1e-16, NF: Any = 1, EA: Any = 1.12, ISP: Any = 0, NFP: Any = 1, EAP: Any = 1.12, IBEI: Any = 1e-18, NEI: Any = 1, EAIE: Any = 1.12, IBEN: Any = 0, NEN: Any = 2, EANE: Any = 1.12, IBCI: Any = 1e-16, NCI: Any = 1, EAIC: Any = 1.12, IBCN: Any = 0, NCN: Any = 2, EANC: Any = 1.12, IBCIP: Any = 0, NCIP: Any = 1, EAIS: Any = 1.12, IBCNP: Any = 0, NCNP: Any = 2, EANS: Any = 1.12, IBEIP: Any = 0, IBENP: Any = 0, CJE: Any = 0, PE: Any = 0.75, ME: Any = 0.33, CJC: Any = 0, PC: Any = 0.75, MC: Any = 0.33, CJCP: Any = 0, PS: Any = 0.75, MS: Any = 0.33, CJEP: Any = 0, RCX: Any = 0, RCI: Any = 0.1, RBX: Any = 0, RBI: Any = 0.1, RE: Any = 0, RS: Any = 0, RBP: Any = 0.1, XRCX: Any = 0, XRCI: Any = 0, XRBX: Any = 0, XRBI: Any = 0, XRE: Any = 0, XRS: Any = 0, XRBP: Any = 0, XIKF: Any = 0, XVO: Any = 0, ISRR: Any = 1, NR: Any = 1, VEF: Any = 0, VER: Any = 0, IKF: Any = 0, IKR: Any = 0, IKP: Any = 0, NKF: Any = 0.5, QBM: Any = 0, WBE: Any = 1, WSP: Any = 1, GAMM: Any = 0, VO: Any = 0, HRCF: Any = 1, QCO: Any = 0, AVC1: Any = 0, AVC2: Any = 0, VBBE: Any = 0, IBBE: Any = 1e-06, NBBE: Any = 1, CCSO: Any = 0, FC: Any = 0.9, TF: Any = 0, QTF: Any = 0, XTF: Any = 0, VTF: Any = 0, ITF: Any = 0, TR: Any = 0, TD: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, XIS: Any = 3, XII: Any = 3, XIN: Any = 3, XISR: Any = 0, DEAR: Any = 0, TNF: Any = 0, TAVC: Any = 0, TNBBE: Any = 0, TVBBE1: Any = 0, TVBBE2: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class PVBIC(elements.semiconductors.vbic.PVBIC):
    """The mirror image of an NVBIC. While it amplifies, `ic` and `ib` are negative and `vbei` is positive.

    Args:
        name: Its name in the model.
        collector: The node of its collector.
        base: The node of its base.
        emitter: The node of its emitter.
        substrate: The node of its substrate.
        IS: The saturation current of transport, in A. Default 1e-16.
        NF: The emission coefficient of transport. Default 1.
        EA: The activation energy of transport, in V. Default 1.12.
        ISP: The saturation current of the parasitic transistor's transport, in A. Default 0.
        NFP: The emission coefficient of the parasitic transistor's transport. Default 1.
        EAP: The activation energy of the parasitic transistor's transport, in V. Default 1.12.
        IBEI: The saturation current of the emitter junction, in A. Default 1e-18.
        NEI: The emission coefficient of the emitter junction. Default 1.
        EAIE: The activation energy of the emitter junction, in V. Default 1.12.
        IBEN: The saturation current of the emitter junction's leak, in A. Default 0.
        NEN: The emission coefficient of the emitter junction's leak. Default 2.
        EANE: The activation energy of the emitter junction's leak, in V. Default 1.12.
        IBCI: The saturation current of the collector junction, in A. Default 1e-16.
        NCI: The emission coefficient of the collector junction. Default 1.
        EAIC: The activation energy of the collector junction, in V. Default 1.12.
        IBCN: The saturation current of the collector junction's leak, in A. Default 0.
        NCN: The emission coefficient of the collector junction's leak. Default 2.
        EANC: The activation energy of the collector junction's leak, in V. Default 1.12.
        IBCIP: The saturation current of the substrate junction, in A. Default 0.
        NCIP: The emission coefficient of the substrate junction. Default 1.
        EAIS: The activation energy of the substrate junction, in V. Default 1.12.
        IBCNP: The saturation current of the substrate junction's leak, in A. Default 0.
        NCNP: The emission coefficient of the substrate junction's leak. Default 2.
        EANS: The activation energy of the substrate junction's leak, in V. Default 1.12.
        IBEIP: The saturation current of the outer collector junction, in A. Default 0.
        IBENP: The saturation current of the outer collector junction's leak, in A. Default 0.
        CJE: The capacitance of the emitter junction at zero bias, in F. Default 0.
        PE: The potential of the emitter junction, in V. Default 0.75.
        ME: The grading coefficient of the emitter junction. Default 0.33.
        CJC: The capacitance of the collector junction at zero bias, in F. Default 0.
        PC: The potential of the collector junction, in V. Default 0.75.
        MC: The grading coefficient of the collector junction. Default 0.33.
        CJCP: The capacitance of the substrate junction at zero bias, in F. Default 0.
        PS: The potential of the substrate junction, in V. Default 0.75.
        MS: The grading coefficient of the substrate junction. Default 0.33.
        CJEP: The capacitance of the outer collector junction at zero bias, in F. Default 0.
        RCX: The resistance of the outer collector, in ohm. Default 0.
        RCI: The resistance of the epitaxial layer, in ohm. Default 0.1.
        RBX: The resistance of the outer base, in ohm. Default 0.
        RBI: The resistance of the inner base, in ohm. Default 0.1.
        RE: The resistance of the emitter, in ohm. Default 0.
        RS: The resistance of the substrate, in ohm. Default 0.
        RBP: The resistance of the parasitic transistor's base, in ohm. Default 0.1.
        XRCX: RCX's exponent of temperature. Default 0.
        XRCI: RCI's exponent of temperature. Default 0.
        XRBX: RBX's exponent of temperature. Default 0.
        XRBI: RBI's exponent of temperature. Default 0.
        XRE: RE's exponent of temperature. Default 0.
        XRS: RS's exponent of temperature. Default 0.
        XRBP: RBP's exponent of temperature. Default 0.
        XIKF: IKF's exponent of temperature. Default 0.
        XVO: VO's exponent of temperature. Default 0.
        ISRR: The reverse transport's saturation current, over IS. Default 1.
        NR: The emission coefficient of reverse transport. Default 1.
        VEF: The forward Early voltage, in V. Default 0.
        VER: The reverse Early voltage, in V. Default 0.
        IKF: The knee current of forward high injection, in A. Default 0.
        IKR: The knee current of reverse high injection, in A. Default 0.
        IKP: The parasitic transistor's knee current, in A. Default 0.
        NKF: The exponent of high injection. Default 0.5.
        QBM: 1 for the base charge of SPICE's Gummel-Poon model. Default 0.
        WBE: The share of the emitter junction that lies behind RBI. Default 1.
        WSP: The share of the parasitic transport that the outer junction drives. Default 1.
        GAMM: The epitaxial layer's doping factor. Default 0.
        VO: The voltage at which drift saturates in that layer, in V. Default 0.
        HRCF: The factor of that saturation at high current. Default 1.
        QCO: That layer's charge, in C. Default 0.
        AVC1: The factor of the collector's weak avalanche, in 1/V. Default 0.
        AVC2: The exponent of that avalanche, for voltages in volts. Default 0.
        VBBE: The emitter's breakdown voltage, in V. Default 0.
        IBBE: The current at that breakdown, in A. Default 1e-06.
        NBBE: The emission coefficient of that breakdown. Default 1.
        CCSO: The substrate junction's fixed capacitance, in F. Default 0.
        FC: The forward-bias coefficient. Default 0.9.
        TF: The forward transit time, in s. Default 0.
        QTF: The growth of TF with the base's width. Default 0.
        XTF: The growth of TF with bias. Default 0.
        VTF: The collector voltage over which that growth falls, in V. Default 0.
        ITF: The current at which that growth sets in, in A. Default 0.
        TR: The reverse transit time, in s. Default 0.
        TD: The delay of the forward transport, in s. Default 0.
        GMIN: The conductance across each junction, in S. Default 1e-12.
        TEMP: The temperature, which may be a signal, in K. Default 300.15.
        TNOM: The temperature at which the other values were measured, in K. Default 300.15.
        XIS: The exponent of temperature of IS, ISP and GAMM. Default 3.
        XII: The junctions' exponent of temperature. Default 3.
        XIN: Their leaks' exponent of temperature. Default 3.
        XISR: ISRR's exponent of temperature. Default 0.
        DEAR: ISRR's activation energy, in V. Default 0.
        TNF: The temperature coefficient of NF and NR, in 1/K. Default 0.
        TAVC: The temperature coefficient of AVC2, in 1/K. Default 0.
        TNBBE: The temperature coefficient of NBBE, in 1/K. Default 0.
        TVBBE1: The temperature coefficient of VBBE, in 1/K. Default 0.
        TVBBE2: The quadratic temperature coefficient of VBBE, in 1/K**2. Default 0.
        value: Another name for IS.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, collector: _Node, base: _Node, emitter: _Node, substrate: _Node, IS: Any = 1e-16, NF: Any = 1, EA: Any = 1.12, ISP: Any = 0, NFP: Any = 1, EAP: Any = 1.12, IBEI: Any = 1e-18, NEI: Any = 1, EAIE: Any = 1.12, IBEN: Any = 0, NEN: Any = 2, EANE: Any = 1.12, IBCI: Any = 1e-16, NCI: Any = 1, EAIC: Any = 1.12, IBCN: Any = 0, NCN: Any = 2, EANC: Any = 1.12, IBCIP: Any = 0, NCIP: Any = 1, EAIS: Any = 1.12, IBCNP: Any = 0, NCNP: Any = 2, EANS: Any = 1.12, IBEIP: Any = 0, IBENP: Any = 0, CJE: Any = 0, PE: Any = 0.75, ME: Any = 0.33, CJC: Any = 0, PC: Any = 0.75, MC: Any = 0.33, CJCP: Any = 0, PS: Any = 0.75, MS: Any = 0.33, CJEP: Any = 0, RCX: Any = 0, RCI: Any = 0.1, RBX: Any = 0, RBI: Any = 0.1, RE: Any = 0, RS: Any = 0, RBP: Any = 0.1, XRCX: Any = 0, XRCI: Any = 0, XRBX: Any = 0, XRBI: Any = 0, XRE: Any = 0, XRS: Any = 0, XRBP: Any = 0, XIKF: Any = 0, XVO: Any = 0, ISRR: Any = 1, NR: Any = 1, VEF: Any = 0, VER: Any = 0, IKF: Any = 0, IKR: Any = 0, IKP: Any = 0, NKF: Any = 0.5, QBM: Any = 0, WBE: Any = 1, WSP: Any = 1, GAMM: Any = 0, VO: Any = 0, HRCF: Any = 1, QCO: Any = 0, AVC1: Any = 0, AVC2: Any = 0, VBBE: Any = 0, IBBE: Any = 1e-06, NBBE: Any = 1, CCSO: Any = 0, FC: Any = 0.9, TF: Any = 0, QTF: Any = 0, XTF: Any = 0, VTF: Any = 0, ITF: Any = 0, TR: Any = 0, TD: Any = 0, GMIN: Any = 1e-12, TEMP: Any = 300.15, TNOM: Any = 300.15, XIS: Any = 3, XII: Any = 3, XIN: Any = 3, XISR: Any = 0, DEAR: Any = 0, TNF: Any = 0, TAVC: Any = 0, TNBBE: Any = 0, TVBBE1: Any = 0, TVBBE2: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class CurrentSink(elements.spice.CurrentSink):
    """Draws the current `value` out of its first node, as SPICE's current sources do. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The current, in A.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class RelaySwitch(elements.spice.RelaySwitch):
    """SPICE's switch: it closes when `control` rises above Vt + Vh, and opens when it falls below Vt - Vh.

    Its resistance is Ron when closed and Roff when open. Between the thresholds it starts open, unless
    `on` is 1. As in ngspice, if Vh is zero or negative it changes over as soon as `control` reaches the
    nearer threshold. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        control: The signal that works it.
        Vt: The threshold. Default 0.
        Vh: The hysteresis to each side. Default 0.
        Ron: The resistance when closed, in ohm. Default 1.
        Roff: The resistance when open, in ohm. Default 1e+12.
        on: 1 if it starts closed. Default 0.
        value: Another name for control.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, control: Any = None, Vt: Any = 0, Vh: Any = 0, Ron: Any = 1, Roff: Any = 1000000000000.0, on: Any = 0, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class Advection(elements.thermal.Advection):
    """Heat carried by a flow: node 2 gains density c flow (T1 - T2), as fluid at T1 displaces its own.

    If the flow reverses, node 1 gains instead. Each node is well mixed, and loses as much fluid as it gains,
    so an outlet needs no element. `flow` may read a signal, such as "pipe.flow". It stores no energy, and
    the account counts what the stream brings, less what it takes away, as supplied.

    Args:
        name: Its name in the model.
        node1: The node of port 1, which is thermal.
        node2: The node of port 2, which is thermal.
        flow: The volume flow from node 1 to node 2, in m**3/s.
        density: The density of the fluid, in kg/m**3. Default 1000, unless a Fluid sets it.
        c: The specific heat of the fluid, in J/kg/K. Default 4186, unless a Fluid sets it.
        value: Another name for flow.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node1: _Node, node2: _Node, flow: Any = None, density: Any = 1000, c: Any = 4186, *, value: Any = None, initial: Any = None) -> None: ...

class HeatCapacity(elements.thermal.HeatCapacity):
    """heat_flow = C d(temperature)/dt. It stores C temperature, and needs an `initial` temperature.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        C: The heat capacity, in J/K.
        value: Another name for C.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, C: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class HeatSource(elements.thermal.HeatSource):
    """Drives the heat flow `value` into its first node.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The heat flow, in W.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Radiation(elements.thermal.Radiation):
    """heat_flow = emissivity sigma area (T1**4 - T2**4), for its nodes' absolute temperatures.

    `emissivity` is the effective one, with any view factor. Node "0" is at 0 K. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        area: The radiating area, in m**2.
        emissivity: The effective emissivity. Default 1.
        value: Another name for area.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, area: Any = None, emissivity: Any = 1, *, value: Any = None, initial: Any = None) -> None: ...

class TemperatureSource(elements.thermal.TemperatureSource):
    """Holds its first node at the temperature `value` above its second.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The temperature, in K.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class ThermalResistor(elements.thermal.ThermalResistor):
    """temperature = R heat_flow. It stores no energy, and passes on all the heat that it takes in.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        R: The thermal resistance, in K/W.
        value: Another name for R.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, R: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Damper(elements.translational.Damper):
    """force = b velocity. It stores no energy.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        b: The damping coefficient, in N*s/m.
        value: Another name for b.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
        heat: A thermal node that takes its loss.
    """
    def __init__(self, name: str, first: _Node, second: _Node, b: Any = None, *, value: Any = None, initial: Any = None, heat: Any = None) -> None: ...

class ForceSource(elements.translational.ForceSource):
    """Pushes its first node forward with the force `value`.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The force, in N.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Gravity(elements.translational.Gravity):
    """The weight mass * g, pulling its node in the positive direction. Make g negative if positive is up.

    `mass` may be the name of the Mass that it acts on. The energy account counts its work as supplied.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        mass: The mass that is pulled, in kg.
        g: The acceleration of gravity, in m/s**2. Default 9.81.
        value: Another name for mass.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, mass: Any = None, g: Any = 9.81, *, value: Any = None, initial: Any = None) -> None: ...

class Mass(elements.translational.Mass):
    """force = m d(velocity)/dt. It stores m velocity**2 / 2, and `initial` is its velocity.

    Args:
        name: Its name in the model.
        node: Its node. The other end is on the reference, '0'.
        m: The mass, in kg.
        value: Another name for m.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, node: _Node, m: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class PositionSource(elements.translational.PositionSource):
    """Holds its first node at the position `value`, relative to its second. A step is allowed.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The position, in m.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Spring(elements.translational.Spring):
    """force = k position, where position is its stretch. It stores k position**2 / 2.

    With a free `length`, it is relaxed when its first node is that far ahead of its second.
    `initial` is its force. Give a stretch as initial={"position": 0.1}, or with a unit: initial="0.1 m".

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        k: The stiffness, in N/m.
        length: The free length, if it has one, in m.
        value: Another name for k.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, k: Any = None, length: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class VelocitySource(elements.translational.VelocitySource):
    """Moves its first node at the velocity `value`, relative to its second.

    Args:
        name: Its name in the model.
        first: Its positive node.
        second: Its negative node, from which its across variable is measured.
        value: The velocity, in m/s.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, first: _Node, second: _Node, value: Any = None, *, initial: Any = None) -> None: ...

class Gyrator(elements.two_ports.Gyrator):
    """across1 = r through2 and across2 = -r through1, between any domains. It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, in any domain.
        port2: The pair of nodes of port 2, in any domain.
        r: The modulus, in across1/through2.
        value: Another name for r.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, r: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Lever(elements.two_ports.Lever):
    """velocity1 = n velocity2 and force2 = -n force1, for small movements. It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is translational.
        port2: The pair of nodes of port 2, which is translational.
        n: The ratio of the arms.
        value: Another name for n.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, n: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Motor(elements.two_ports.Motor):
    """voltage = kt speed, and the shaft is driven by kt current: torque = -kt current.

    It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is rotational.
        kt: The torque constant, in V*s/rad.
        value: Another name for kt.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, kt: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Piston(elements.two_ports.Piston):
    """force = A pressure and flow = -A velocity. It stores no energy.

    As in a syringe, moving the rod forward drives fluid into the fluid port's first node, whose pressure
    pushes back. For a ram, which pressure drives forward, swap the rod's nodes: ("0", "rod"), ("bore", "0").

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is translational.
        port2: The pair of nodes of port 2, which is fluid.
        A: The area, in m**2.
        value: Another name for A.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, A: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Pump(elements.two_ports.Pump):
    """torque = D pressure and flow = -D speed, for a displacement D a radian. It stores no energy.

    Turning the shaft forward drives fluid into the fluid port's first node.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is rotational.
        port2: The pair of nodes of port 2, which is fluid.
        D: The displacement, in m**3/rad.
        value: Another name for D.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, D: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Transformer(elements.two_ports.Transformer):
    """across1 = n across2 and through2 = -n through1, between any domains. It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, in any domain.
        port2: The pair of nodes of port 2, in any domain.
        n: The ratio, in across1/across2.
        value: Another name for n.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, n: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class VoiceCoil(elements.two_ports.VoiceCoil):
    """voltage = Bl velocity, and the coil is driven by Bl current: force = -Bl current.

    It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is electrical.
        port2: The pair of nodes of port 2, which is translational.
        Bl: The force factor, in N/A.
        value: Another name for Bl.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, Bl: Any = None, *, value: Any = None, initial: Any = None) -> None: ...

class Wheel(elements.two_ports.Wheel):
    """velocity = r speed and torque = -r force: a wheel, drum or rack and pinion. It stores no energy.

    Args:
        name: Its name in the model.
        port1: The pair of nodes of port 1, which is rotational.
        port2: The pair of nodes of port 2, which is translational.
        r: The radius, in m.
        value: Another name for r.
        initial: The starting value of its state, if it has one, or a dict of them by signal.
    """
    def __init__(self, name: str, port1: _Port, port2: _Port, r: Any = None, *, value: Any = None, initial: Any = None) -> None: ...
