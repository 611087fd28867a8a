"""A boat gathers way against its drag, and tows a dinghy on a rope that stiffens."""

import numpy as np

import powervars as pv

model = pv.Model("tow").add(
    pv.ForceSource("screw", "boat", "0", "900*(1 - exp(-t/8))"),
    pv.Mass("hull", "boat", 1400),
    pv.Law("drag", "boat", "0", "through = 35*across*abs(across)"),
    pv.Law("rope", "boat", "dinghy", "through = 150*position + 60*position**3"),
    pv.Mass("load", "dinghy", 220),
    pv.Law("wake", "dinghy", "0", "through = 12*across*abs(across)"),
)
print(model.simulate(t_eval=np.linspace(0, 60, 1001))["v(dinghy)"][-1])
