"""What an instant does to the states, where stores are tied together: charge and momentum are conserved."""

from collections.abc import Callable

import numpy as np
import sympy as sp

from elements.pieces import Array
from powervars.solve.probe import Probe

NONLINEAR_STEPS = 32


def jump_times(probe: Probe, t0: float, t1: float) -> list[float]:
    """The times after t0 at which a jump of an input makes the states jump."""
    system = probe.system
    if not system.input_rates:
        return []
    read = system.reads(system.rates)
    felt = [
        (system.inputs.index(source), order)
        for name, (source, order) in system.input_rates.items()
        if name in read
    ]
    return sorted(
        {float(time) for place, order in felt for time in probe.inputs[place].jumps(t0, t1, order - 1)[0]}
    )


def across_input_jump(probe: Probe, t: float, x: Array, flags: Array) -> Array:
    """The states just after the inputs jump at time t, from those just before."""
    system = probe.system
    seeds = np.zeros(len(system.knowns))
    for name, (source, order) in system.input_rates.items():
        pieces = probe.inputs[system.inputs.index(source)]
        seeds[system.knowns.index(name)] = (
            pieces.at([t], order - 1) - pieces.at([t], order - 1, before=True)
        )[0]
    before, after = probe.levels(t, before=True), probe.levels(t)
    return _along(lambda share: probe.with_inputs(before + share * (after - before)), t, x, flags, seeds)


def onto_constraints(probe: Probe, t: float, x: Array, flags: Array, dependent: dict[str, float]) -> Array:
    """The states once the dependent stores, which hold these values, have been brought into line."""
    system = probe.system
    stores = list(system.slips)
    gaps = probe.at(list(map(sp.Symbol, stores)), t, x, flags) - [dependent.get(name, 0.0) for name in stores]
    seeds = np.zeros(len(system.knowns))
    seeds[len(seeds) - len(stores) :] = gaps
    return _along(lambda share: probe, t, x, flags, seeds) if gaps.any() else x


def _along(probe_at: Callable[[float], Probe], t: float, x: Array, flags: Array, seeds: Array) -> Array:
    """Follow the impulse that `seeds` gives, in shares from 0 to 1, by Runge-Kutta steps."""
    system = probe_at(0.0).system
    # No contact holds against an impulse, and friction is released by any mode but 0.
    released = flags.copy()
    released[len(system.conditions) :] += released[len(system.conditions) :] == 0

    def slope(share: float, point: Array) -> Array:
        return probe_at(share).response(system.rates, t, point, released, seeds[:, None])[:, 0]

    first = slope(0.0, x)
    if system.linear:
        return x + first
    middle = slope(0.5, x + first / 2)
    if np.allclose(first + slope(1.0, x + middle), 2 * middle, rtol=1e-12, atol=0):
        return x + middle
    h = 1 / NONLINEAR_STEPS
    for share in np.arange(NONLINEAR_STEPS) * h:
        k1 = slope(share, x)
        k2 = slope(share + h / 2, x + h / 2 * k1)
        k3 = slope(share + h / 2, x + h / 2 * k2)
        x = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(share + h, x + h * k3))
    return x
