"""Models that between them use all that an export must carry. Each has outputs and a span."""

import bungee
import galvanometer
import numpy as np

import powervars as pv

AWKWARD_TITLE = 'a "quoted" \'\'\' """ */ // name\nimport os \\ <&> $x \x00 é'
AWKWARD_NAMES = [
    "lambda",
    "in",
    "der",
    "time",
    "double",
    "θ",
    "theta",
    "a b",
    "a_b",
    '*/ "\\',
    "np",
    "電",
    "exp",
]


def timed(model, end):
    model.network.defaults = {"t_span": end}
    return model


def rectifier():
    model = pv.Model("bridge rectifier").add(
        pv.VoltageSource("Vs", "a", "n", pv.Sine(12, 50)),
        pv.Resistor("Rs", "a", "p", 2.2),
        pv.Diode("D1", "p", "out"),
        pv.Diode("D2", "n", "out"),
        pv.Diode("D3", "0", "p"),
        pv.Diode("D4", "0", "n"),
        pv.Capacitor("C", "out", "0", 220e-6),
        pv.Resistor("RL", "out", "0", 150),
    )
    return timed(model.output("ripple", "v(out)").output("supply", "Rs.current", unit="mA"), 0.025)


def tiny():
    """Microamps and nanoseconds, for which a tolerance in plain SI would be far too loose."""
    model = pv.Model("tiny").add(
        pv.VoltageSource("Vs", "a", "0", pv.Step(1e-3, at=1.1e-9)),
        pv.Resistor("R", "a", "b", 35),
        pv.Inductor("L", "b", "c", 1e-8),
        pv.Capacitor("C", "c", "0", 2e-12),
    )
    return timed(model.output("i", "L.current"), 3e-9)


def friction():
    """The belt drags the block along until the spring pulls it free, and so on."""
    model = pv.Model("stick and slip").add(
        pv.VelocitySource("belt", "belt", "0", 0.2),
        pv.Mass("m", "block", 1.5),
        pv.Spring("k", "block", "0", 40),
        pv.Friction("F", "block", "belt", 3, breakaway=5),
    )
    return timed(model.output("x", "k.position", unit="mm").output("u", "m.velocity"), 3)


def divider():
    """Each edge of the pulses makes both capacitors jump."""
    model = pv.Model("divider").add(
        pv.VoltageSource("Vs", "in", "0", pv.Pulse(4, at=0.0101, width=0.02, period=0.05, offset=1.5)),
        pv.Capacitor("C1", "in", "out", 2e-6),
        pv.Capacitor("C2", "out", "0", 3e-6),
        pv.Resistor("R", "out", "0", 4700),
    )
    return timed(model.output("out", "v(out)").output("charge", "R.charge", unit="uC"), 0.13)


def waveforms():
    times = np.linspace(0.013, 1.9, 30)
    sources = {
        "table": pv.Table(times, np.cos(5 * times)),
        "ramp": pv.Ramp(3, at=0.303, until=0.807),
        "blip": pv.Pulse(5e3, at=1.2345, width=1e-4),
        "formula": "2*min(t/0.7, 1)*abs(sin(omega*t))",
    }
    model = pv.Model("waveforms").parameter("omega", 7).add(pv.Mass("m", "body", 2.5))
    model.add(*(pv.ForceSource(name, "body", "0", value) for name, value in sources.items()))
    model.add(pv.VoltageSource("Vs", "a", "0", pv.Sine(3, 1.5, at=0.251)), pv.Capacitor("C", "a", "0", 0.02))
    return timed(model.output("x", "m.position").output("i", "C.current"), 2)


def nested():
    """A bridge of resistors, which is a linear loop, inside a subsystem whose values are formulas."""
    bridge = pv.Model("bridge").parameter("r", 100)
    ends = [("in", "a"), ("in", "b"), ("a", "b"), ("a", "out"), ("b", "out")]
    bridge.add(*(pv.Resistor(f"R{k}", *pair, f"r*{k + 2}/3") for k, pair in enumerate(ends)))
    model = pv.Model("nested").parameter("base", 150, "ohm")
    model.add(
        pv.VoltageSource("Vs", "top", "0", "base/30"),
        pv.Subsystem("left", bridge, {"in": "top", "out": "mid"}, params={"r": "2*base"}),
        pv.Switch("S", "mid", "low", pv.Step(1, at=0.0031), Ron=20, Roff=3e3),
        pv.Capacitor("C", "low", "0", 1e-5, initial=-0.5),
    )
    return timed(model.output("v", "v(low)").output("heat", "left.R2.power", unit="mW"), 0.02)


def tank():
    model = pv.Model("tank").add(
        pv.FluidCapacitor("C", "p", 2e-6, initial=9e3),
        pv.Law("hole", "p", "0", "through = 4e-4*sqrt(across)"),
        pv.HeatCapacity("water", "w", 30, initial="70 degC"),
        pv.TemperatureSource("room", "air", "0", "20 degC"),
        pv.ThermalResistor("wall", "w", "air", 0.02),
    )
    return timed(model.output("p", "C.pressure", unit="kPa").output("T", "v(w)", unit="degC"), 1.5)


def stateless():
    model = pv.Model("stateless").add(
        pv.VoltageSource("Vs", "a", "0", pv.Ramp(4, at=0.105)),
        pv.Resistor("R", "a", "b", 3),
        pv.Law("bulb", "b", "0", "across = 2*through**3 + asinh(through)"),
    )
    return timed(model.output("i", "R.current"), 1.2)


def awkward():
    model = pv.Model(AWKWARD_TITLE).add(pv.CurrentSource("model", 'a"b', "0", 0.3))
    model.add(*(pv.Resistor(name, 'a"b', "*/", 20 + k) for k, name in enumerate(AWKWARD_NAMES)))
    inner = pv.Model("inner").add(pv.Resistor("b", "p", "0", 7))
    model.add(pv.Subsystem("a", inner, {"p": "*/"}), pv.Capacitor("end", 'a"b', "0", 0.02))
    return timed(model.output("class", "end.voltage").output("output", "θ.current"), 0.5)


MODELS = {
    "galvanometer": lambda: timed(galvanometer.build(), 0.75),
    "bungee": lambda: timed(bungee.build(), 40),
    **{
        build.__name__: build
        for build in (rectifier, tiny, friction, divider, waveforms, nested, tank, stateless, awkward)
    },
}


def mismatch(model, times, found):
    """The worst error of any output, as a share of its range. `found` holds them in order."""
    ours = model.simulate(t_eval=times, rtol=1e-9)
    assert len(found) == len(model.outputs)
    return max(abs(ours[name] - y).max() / abs(ours[name]).max() for name, y in zip(model.outputs, found))
