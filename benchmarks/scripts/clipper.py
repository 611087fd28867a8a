"""Two diodes clip a tone, and their 200 pF make the circuit stiff."""

import numpy as np

import powervars as pv

model = pv.Model("clipper").add(
    pv.VoltageSource("V", "in", "0", "3*sin(880*pi*t)"),
    pv.Capacitor("Cin", "in", "a", 4.7e-7),
    pv.Resistor("R", "a", "out", 2200),
    pv.Diode("Dup", "out", "0"),
    pv.Diode("Ddown", "0", "out"),
    pv.Capacitor("C", "out", "0", 2e-10),
)
print(model.simulate(t_eval=np.linspace(0, 0.02, 1001))["v(out)"][-1])
