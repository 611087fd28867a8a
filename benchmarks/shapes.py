"""Networks of other shapes, each of about n parts, with the signal to ask for."""

import math
from typing import NamedTuple

import numpy as np

import powervars as pv


class Shape(NamedTuple):
    model: pv.Model
    signal: str


def _neighbours(side: int) -> list[tuple[str, str]]:
    pairs = [(i, j) for i in range(side) for j in range(side - 1)]
    return [
        link for i, j in pairs for link in ((f"n{i}_{j}", f"n{i}_{j + 1}"), (f"n{j}_{i}", f"n{j + 1}_{i}"))
    ]


def grid(side: int) -> Shape:
    """A square of resistors, with a capacitor at each corner and a current into one."""
    model = pv.Model().add(pv.CurrentSource("I", "n0_0", "0", 2))
    model.add(*(pv.Resistor(f"R{k}", a, b, 2 + k % 7 / 10) for k, (a, b) in enumerate(_neighbours(side))))
    corners = [f"n{i}_{j}" for i in (0, side - 1) for j in (0, side - 1)]
    return Shape(
        model.add(*(pv.Capacitor(f"C{k}", node, "0", 3) for k, node in enumerate(corners))), "C0.voltage"
    )


def star(n: int) -> Shape:
    """RC arms from a hub that stores nothing, so that every state drives every other."""
    model = pv.Model().add(pv.CurrentSource("I", "hub", "0", 2), pv.Resistor("R", "hub", "0", 3))
    for k in range(n):
        model.add(pv.Resistor(f"R{k}", "hub", f"n{k}", 2 + k / n), pv.Capacitor(f"C{k}", f"n{k}", "0", 0.5))
    return Shape(model, "C0.voltage")


def series(n: int) -> Shape:
    """Inductors and resistors by turns in one loop, so that all inductors but one are dependent."""
    model = pv.Model().add(pv.VoltageSource("V", "n0", "0", 2), pv.Capacitor("C", f"n{n}", "0", 0.5))
    for k in range(n):
        model.add((pv.Resistor if k % 2 else pv.Inductor)(f"X{k}", f"n{k}", f"n{k + 1}", 3 / n))
    return Shape(model, "C.voltage")


def mesh(n: int) -> Shape:
    """A square of masses joined by springs, pushed at one corner and held at the other."""
    side = math.isqrt(n)
    model = pv.Model().add(
        pv.ForceSource("F", "n0_0", "0", 2), pv.Spring("k", f"n{side - 1}_{side - 1}", "0", 3)
    )
    model.add(*(pv.Mass(f"m{i}_{j}", f"n{i}_{j}", 0.5) for i in range(side) for j in range(side)))
    model.add(*(pv.Spring(f"k{k}", a, b, 3) for k, (a, b) in enumerate(_neighbours(side))))
    return Shape(model, "m0_0.velocity")


def gears(n: int) -> Shape:
    """A train that gears down and up by turns, with an inertia and a damper on each shaft."""
    model = pv.Model().add(pv.TorqueSource("T", "s0", "0", 2))
    for k in range(n):
        model.add(
            pv.Gear(f"g{k}", (f"s{k}", "0"), (f"s{k + 1}", "0"), 0.8 if k % 2 else 1.25),
            pv.Inertia(f"J{k}", f"s{k + 1}", 0.5),
            pv.RotaryDamper(f"b{k}", f"s{k + 1}", "0", 0.1),
        )
    return Shape(model, "J0.speed")


def switches(n: int) -> Shape:
    """Capacitors in a row, joined by switches that each close at a time of their own, every 2 s."""
    model = pv.Model().add(pv.VoltageSource("V", "n0", "0", 2))
    for k in range(n):
        model.add(
            pv.Switch(f"S{k}", f"n{k}", f"n{k + 1}", pv.Pulse(1, at=k / n, period=2), 3),
            pv.Capacitor(f"C{k}", f"n{k + 1}", "0", 0.1),
        )
    return Shape(model, "C0.voltage")


def table(n: int) -> Shape:
    """An RC filter whose source is sin(3 t), tabulated at uneven times."""
    times = 10 * np.linspace(0, 1, n) ** 1.1
    source = pv.VoltageSource("V", "in", "0", pv.Table(times, np.sin(3 * times)))
    model = pv.Model().add(source, pv.Resistor("R", "in", "out", 4), pv.Capacitor("C", "out", "0", 0.5))
    return Shape(model, "C.voltage")
