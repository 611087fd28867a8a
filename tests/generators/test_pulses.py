"""Seeded synthetic pulses and barriers, whose whole waveforms are held against closed forms.

`check(seed)` raises AssertionError for a wrong result, and PowervarsError for a refusal. So does
`check_switched(seed)`, whose models are linear between switches. scipy solves those in the pulse's own time.
"""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from scipy.special import erf, erfc

import powervars as pv

# A pulse of height 1 in {0}, with its values and an integral of them.
SHAPES = [
    ("exp(-{0}**2)", lambda u: np.exp(-u * u), lambda u: np.sqrt(np.pi) / 2 * erf(u)),
    ("1/cosh({0})**2", lambda u: 1 - np.tanh(u) ** 2, np.tanh),
    ("1/(1 + {0}**2)", lambda u: 1 / (1 + u * u), np.arctan),
    ("4/(1 + exp(-2*{0}))/(1 + exp(2*{0}))", lambda u: 1 - np.tanh(u) ** 2, np.tanh),
]
# A surge in {0}, which is zero where it begins, with its integral from there.
SURGES = [
    ("(exp(-{0}) - exp(-6*{0}))", lambda u: 5 / 6 - np.exp(-u) + np.exp(-6 * u) / 6),
    ("{0}*exp(-{0})", lambda u: 1 - (1 + u) * np.exp(-u)),
    ("{0}*exp(-{0}**2)", lambda u: (1 - np.exp(-u * u)) / 2),
    ("exp(-{0})*sin(2*{0})", lambda u: (2 - np.exp(-u) * (np.sin(2 * u) + 2 * np.cos(2 * u))) / 5),
    ("tanh({0})/cosh({0})**2", lambda u: np.tanh(u) ** 2 / 2),
]


def decades(random, low, high):
    return 10 ** random.uniform(low, high)


def shuffled(random, span, *elements):
    """The model in any order, perhaps beside a circuit that makes the run take a stiff method."""
    supply = pv.VoltageSource("supply", "p", "0", 3), pv.Resistor("feed", "p", "q", 200)
    cubic = pv.Law("cubic", "q", "0", "current = 0.01*voltage**3")
    beside = [
        [],
        [*supply, pv.Capacitor("quick", "q", "0", 1e-10 * span), cubic],
        [*supply, pv.Capacitor("slow", "q", "0", 1e-3 * span), pv.Diode("clamp", "q", "0")],
    ][random.integers(3)]
    elements = [*elements, *beside]
    return pv.Model().add(*(elements[k] for k in random.permutation(len(elements))))


def agree(found, expected, size=None, error=1e-6):
    assert np.abs(found - expected).max() <= error * (size or np.abs(expected).max())


def blow(random, span):
    """A Gaussian force rings a damped oscillator. Its response is a complementary error function."""
    at, width = span * random.uniform(0.1, 0.8), span * decades(random, -7, -2)
    height, mass, omega = decades(random, -2, 4), decades(random, -2, 2), random.uniform(10, 60) / span
    decay = random.choice([0, random.uniform(0.2, 3) / span])
    model = shuffled(
        random,
        span,
        pv.ForceSource("F", "a", "0", f"{height}*exp(-((t - {at})/{width})**2)"),
        pv.Mass("m", "a", mass),
        pv.Spring("k", "a", "0", mass * (omega**2 + decay**2)),
        pv.Damper("b", "a", "0", 2 * mass * decay),
    )
    result = model.simulate(span)
    pole, since = complex(-decay, omega), result.t - at
    ringing = np.exp(pole * since + (pole * width) ** 2 / 4) * erfc(-since / width - pole * width / 2)
    ringing *= height * width * np.sqrt(np.pi) / (2 * mass * omega)
    position, velocity = ringing.imag, (pole * ringing).imag
    agree(result["k.position"], position)
    agree(result["m.velocity"], velocity)
    agree(result["F"].max(), height, error=2e-3)
    stored = mass * (velocity**2 + (omega**2 + decay**2) * position**2) / 2
    agree(result["F.work"] - result["b.work"], stored, error=1e-5)
    shares = result.energy().elements
    agree(shares["supplied"]["F"] - shares["dissipated"]["b"], stored[-1], stored.max(), error=1e-5)


def charge(random, span):
    """A pulse of any shape, on top of a steady current, charges a capacitor."""
    text, shape, area = SHAPES[random.integers(len(SHAPES))]
    at, width = span * random.uniform(0.1, 0.9), span * decades(random, -7, -2)
    height, capacitance = decades(random, -3, 3), decades(random, -6, 0)
    steady = height * width / span * random.uniform(-2, 2)
    current = f"{steady} + {height}*" + text.format(f"((t - {at})/{width})")
    model = shuffled(
        random, span, pv.CurrentSource("I", "a", "0", current), pv.Capacitor("C", "a", "0", capacitance)
    )
    result = model.simulate(span)
    u = (result.t - at) / width
    voltage = (steady * result.t + height * width * (area(u) - area(u[0]))) / capacitance
    agree(result["C.voltage"], voltage)
    agree(result["C.current"], steady + height * shape(u))
    agree(result["C.current"].max(), steady + height, error=2e-3)
    agree(result["I.work"], capacitance * voltage**2 / 2, error=1e-5)


def leak(random, span):
    """A law that conducts only briefly discharges a capacitor."""
    text, shape, area = SHAPES[random.integers(len(SHAPES))]
    at, width = span * random.uniform(0.1, 0.9), span * decades(random, -6, -1.5)
    start, capacitance, strength = decades(random, -1, 3), decades(random, -6, 0), decades(random, -2, 0.5)
    height = strength * capacitance / width
    law = f"current = voltage*{height}*" + text.format(f"((t - {at})/{width})")
    model = shuffled(
        random, span, pv.Capacitor("C", "a", "0", capacitance, initial=start), pv.Law("G", "a", "0", law)
    )
    result = model.simulate(span) if random.integers(2) else model.simulate(t_eval=np.linspace(0, span, 7))
    u = (result.t - at) / width
    voltage = start * np.exp(-strength * (area(u) - area(u[0])))
    agree(result["C.voltage"], voltage)
    agree(result["G.current"], voltage * height * shape(u), start * height)
    agree(result["G.work"], capacitance * (start**2 - voltage**2) / 2, error=1e-5)


def barrier(random, span):
    """A cart meets the potential U/cosh(y)**2. Then sinh(y) is a cosh of time if it returns, or a sinh."""
    mass, speed = decades(random, -2, 2), decades(random, -1, 2)
    place, width = speed * span * random.uniform(0.3, 0.8), speed * span * decades(random, -6, -1.7)
    ratio = random.choice([random.uniform(-3, 0.8), random.uniform(1.2, 20)])
    y = f"((position - {place})/{width})"
    law = f"force = {-ratio * mass * speed**2 / width}*tanh({y})/cosh({y})**2"
    model = shuffled(random, span, pv.Mass("m", "a", mass, initial=speed), pv.Law("hill", "a", "0", law))
    result = model.simulate(span)
    size = np.sqrt(abs(ratio - 1))
    phase = (speed * result.t - place) / width + np.log(size)
    # Beyond this phase, the cart moves uniformly to within rounding.
    near = phase.clip(-30, 30)
    value, slope = (-np.cosh(near), -np.sinh(near)) if ratio > 1 else (np.sinh(near), np.cosh(near))
    velocity = speed * size * slope / np.hypot(1, size * value)
    position = place + width * (np.arcsinh(size * value) + (phase - near) * velocity / speed)
    agree(result["hill.position"], position)
    agree(result["m.velocity"], velocity, error=1e-5)


def surge(random, span):
    """A brief current that rises from zero at a switch, a kink or the start, or falls to zero at one."""
    text, area = SURGES[random.integers(len(SURGES))]
    at, width = span * random.choice([0, *random.uniform(0.1, 0.9, 5)]), span * decades(random, -6.5, -2.5)
    capacitance, rise = decades(random, -6, 0), decades(random, -1, 2)
    side = random.choice([1, 1, -1]) if at else 1
    # A source, a law of time, or a law of a cart's position, which switches at an event.
    clock = ("t", "t", "track.position/3")[kind := random.integers(3)]
    since = f"({side}*({clock} - {at})/{width})"
    shape = [
        f"({text.format(since)} if {since} > 0 else 0)",
        f"({text.format(since)} if {clock} {'>=' if side > 0 else '<='} {at} else 0)",
        text.format(f"max({since}, 0)"),
    ][random.integers(3)]
    current = f"{rise * capacitance / width}*{shape}"
    model = shuffled(
        random,
        span,
        pv.Law("I", "0", "a", f"current = {current}") if kind else pv.CurrentSource("I", "a", "0", current),
        pv.Capacitor("C", "a", "0", capacitance),
        pv.Mass("cart", "x", 2, initial=3),
        pv.Law("track", "x", "0", "force = 1e-60*position**3"),
    )
    result = model.simulate(span) if random.integers(2) else model.simulate(t_eval=np.linspace(0, span, 7))
    passed = area((side * (result.t - at) / width).clip(0))
    voltage = side * rise * (passed - passed[0])
    agree(result["C.voltage"], voltage)
    agree(abs(result["I.work"]), capacitance * voltage**2 / 2, error=1e-5)
    agree(result.energy().elements["stored"]["C"], capacitance * voltage[-1] ** 2 / 2, error=1e-5)


def check(seed):
    random = np.random.default_rng(seed)
    (surge if seed % 5 == 2 else (blow, charge, leak, barrier)[seed % 4])(random, decades(random, -3, 3))


@pytest.mark.parametrize("seed", [*range(20), 94, 342, 347, 378, 782, 2296, 100487, 101462, 300672, 803081])
def test_a_pulse_or_a_barrier_matches_its_closed_form(seed):
    check(seed)


@pytest.mark.parametrize("onset", [0, 0.7])
@pytest.mark.parametrize(("text", "area"), SURGES[:3])
def test_a_surge_of_nanoseconds_is_not_taken_for_round_off(text, area, onset):
    current = f"3e5*({text.format(f'((t - {onset})/6e-9)')} if t > {onset} else 0)"
    model = pv.Model().add(pv.Law("I", "0", "a", f"current = {current}"), pv.Capacitor("C", "a", "0", 2e-4))
    model.add(pv.Mass("cart", "x", 2, initial=3), pv.Law("track", "x", "0", "force = 0.1*position**3"))
    agree(model.simulate(1.3)["C.voltage"][-1], 9 * area(100), error=1e-5)


@pytest.mark.parametrize("seed", [0, 1])
def test_a_pulse_of_picovolts_keeps_its_digits_beside_volts(seed):
    law = pv.Law("I", "0", "a", "current = 4e-8*exp(-((t - 0.4)/1e-4)**2)")
    result = shuffled(np.random.default_rng(seed), 1.3, law, pv.Capacitor("C", "a", "0", 2)).simulate(1.3)
    agree(result["C.voltage"], 1e-12 * np.sqrt(np.pi) * erfc((0.4 - result.t) / 1e-4), error=2e-6)


def test_a_surge_of_a_picosecond_has_the_digits_that_time_leaves():
    law = "current = 6e12*((t - 0.7)/1e-12*exp(-(t - 0.7)/1e-12) if t > 0.7 else 0)"
    model = pv.Model().add(pv.Law("I", "0", "a", law), pv.Capacitor("C", "a", "0", 2))
    agree(model.simulate(1.3)["C.voltage"][-1], 3, error=2e-2)


def brief_input(random, at, width):
    """A maker of sources of a given height, and their shape in widths since `at`."""
    kind = random.integers(5)
    if kind < 2:
        text, shape, _ = SHAPES[kind]
        return lambda height: f"{height}*" + text.format(f"((t - {at})/{width})"), shape
    if kind == 2:
        return lambda height: lambda t: height * math.exp(-(((t - at) / width) ** 2)), SHAPES[0][1]
    rows = np.array([-1.5, 0, 2]) if kind == 3 else np.linspace(-3, 3, 13)
    times, values = at + width * rows, np.pad(np.exp(-(rows[1:-1] ** 2)), 1)
    return lambda height: pv.Table(times, height * values), lambda u: np.interp(u, rows, values)


def through_pulse(rates, start):
    """The states 20 widths after the pulse's middle."""
    return solve_ivp(rates, (-20, 20), start, "DOP853", rtol=1e-11, atol=1e-12, max_step=0.5).y[:, -1]


def slide(random, source, shape, width, after):
    """A blow sets a block sliding, and friction stops it."""
    mass, friction, ratio = decades(random, -2, 2), decades(random, -1, 3), decades(random, 1.5, 3.5)
    x, v = through_pulse(lambda u, y: [y[1], max(shape(u) - 1 / ratio, 0 if u < 0 else -1)], [0, 0])
    distance = ratio * friction * width**2 / mass * (x + ratio * v * v / 2)
    parts = [
        pv.ForceSource("F", "a", "0", source(ratio * friction)),
        pv.Mass("m", "a", mass),
        pv.Friction("f", "a", "0", friction),
    ]
    return parts, "m.position", distance, ("dissipated", "f", friction * distance)


def detect(random, source, shape, width, after):
    """A peak detector, which then leaks through its diode."""
    height, resistance, lag = random.uniform(2, 40), decades(random, 0, 3), decades(random, -1.5, 1)
    capacitance, leak = lag * width / resistance, resistance * after / width / lag * decades(random, 0, 4)

    def rates(u, y):
        across = height * shape(u) - y[0]
        return [(max(across - 0.6, 0) + min(across, 0.6) * resistance / leak) / lag]

    voltage = through_pulse(rates, [0])[0] * np.exp(-after / leak / capacitance)
    parts = [
        pv.VoltageSource("V", "a", "0", source(height)),
        pv.IdealDiode("D", "a", "c", Vf=0.6, Ron=resistance, Roff=leak),
        pv.Capacitor("C", "c", "0", capacitance),
    ]
    return parts, "C.voltage", voltage, ("stored", "C", capacitance * voltage**2 / 2)


def rebound(random, source, shape, width, after):
    """A blow drives a mass into a stop, which throws it back."""
    mass, height, omega, gap = decades(random, -2, 2), decades(random, 0, 4), *random.uniform(0.4, 1.5, 2)
    _, v = through_pulse(lambda u, y: [y[1], shape(u) - omega**2 * max(y[0] - gap, 0)], [0, 0])
    speed = height * width / mass
    parts = [
        pv.ForceSource("F", "a", "0", source(height)),
        pv.Mass("m", "a", mass),
        pv.HardStop("s", "a", "0", k=mass * (omega / width) ** 2, gap=gap * speed * width, damping=0),
    ]
    return parts, "m.velocity", speed * v, ("stored", "m", mass * (speed * v) ** 2 / 2)


def gate(random, source, shape, width, after):
    """A pulse closes a switch, through which a capacitor discharges."""
    start, resistance, lag = decades(random, 0, 2), decades(random, 0, 3), decades(random, 0, 1)
    level, capacitance = random.uniform(0.1, 0.9), lag * width / resistance
    closed = brentq(lambda u: shape(u) - level, 0, 5) - brentq(lambda u: shape(u) - level, -5, 0)
    voltage = start * np.exp(-closed / lag)
    parts = [
        pv.VoltageSource("V", "g", "0", source(5)),
        pv.Resistor("R", "g", "0", 1e30),
        pv.RelaySwitch("S", "c", "0", "V.voltage", 5 * level, Ron=resistance, Roff=1e30),
        pv.Capacitor("C", "c", "0", capacitance, initial=start),
    ]
    return parts, "C.voltage", voltage, ("dissipated", "S", capacitance * (start**2 - voltage**2) / 2)


def switched_case(seed):
    random = np.random.default_rng(seed)
    span = decades(random, -2, 4)
    at, width = span * random.choice([random.uniform(0.1, 0.8), 1e-3]), span * decades(random, -10, -5)
    source, shape = brief_input(random, at, width)
    case = (slide, detect, rebound, gate)[seed % 4]
    parts, *expected = case(random, source, shape, width, span - at - 20 * width)
    # Time itself is rounded, to this share of the width.
    return pv.Model().add(*parts), span, *expected, 1e-6 + 30 * np.spacing(at) / width


def check_switched(seed):
    model, span, name, value, (account, element, energy), error = switched_case(seed)
    result = model.simulate(span)
    agree(result[name][-1], value, error=error)
    agree(result.energy().elements[account][element], energy, error=10 * error)


@pytest.mark.parametrize("seed", [0, 5, 6, 15, 39, 52, 224, 397])
def test_a_brief_pulse_in_a_long_run_of_a_switched_model(seed):
    check_switched(seed)


@pytest.mark.parametrize("span", [1.5, 900])
def test_an_event_at_the_very_start_of_a_long_step(span):
    """A steep ramp moves a mass by jerk t**3/6, which closes the gap in a microsecond."""
    jerk = 6 * 0.003 / 1e-6**3
    model = pv.Model().add(
        pv.ForceSource("F", "a", "0", f"{2 * jerk}*max(t - 0.25, 0)"), pv.Mass("m", "a", 2)
    )
    model.add(pv.HardStop("s", "a", "0", k=2e12, gap=0.003, damping=0))
    result = model.simulate(span, events=[pv.Event("s.position > 0.003", stop=True)])
    agree(result["m.velocity"][-1], 9000)
    agree(result.energy().elements["stored"]["m"], 9000**2, error=1e-5)
