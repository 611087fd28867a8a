"""Synthetic models from the other generators, exported and held against `simulate`.

To tally many: python -m tests.generators.test_exports FIRST LAST [script] [CoSimulation] [ModelExchange]
"""

import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import fmpy
import numpy as np
import pytest

import powervars as pv
from tests.generators import test_pulses
from tests.generators.circuits import Circuit
from tests.generators.test_friction import ALIKE, SPAN, Stack
from tests.generators.test_passive import network

WAYS = "script", "CoSimulation", "ModelExchange"
INTERVALS, TOLERANCE = 97, 1e-4


def circuit(seed):
    drawn = Circuit(seed)
    sizes = dict.fromkeys(drawn.voltages, drawn.volts) | dict.fromkeys(
        drawn.currents, drawn.volts / drawn.ohms
    )
    return drawn.model(), drawn.start + drawn.span, sizes


def passive(seed):
    edges, _, volts, amperes, seconds = network(seed)
    sizes = {
        f"{e.name}.{word}": size
        for e, _, _ in edges
        for word, size in (("voltage", volts), ("current", amperes))
    }
    return pv.Model(loose_ends=True).add(*(element for element, _, _ in edges)), 20 * seconds, sizes


def friction(seed):
    stack, model = Stack(seed * ALIKE), pv.Model()
    for name, value in stack.values.items():
        model.parameter(name, value)
    masses = [element.name for element in stack.elements if isinstance(element, pv.Mass)]
    sizes = {f"{name}.{word}": stack.speed for name in masses for word in ("velocity", "position")}
    return model.add(*stack.elements), SPAN, sizes


def pulse(seed):
    """That generator runs the model that it makes, so it is stopped there."""
    with patch.object(pv.Model, "simulate", autospec=True, side_effect=InterruptedError) as simulate:
        pytest.raises(InterruptedError, test_pulses.check, seed)
    span = test_pulses.decades(np.random.default_rng(seed), -3, 3)
    signal = (
        "C.voltage" if seed % 5 == 2 else ("k.position", "C.voltage", "C.voltage", "m.velocity")[seed % 4]
    )
    return simulate.call_args.args[0], span, {signal: 0}


def drawn_model(number):
    """With the size of each output."""
    model, end, sizes = (circuit, passive, friction, pulse)[number % 4](number // 4)
    model.network.defaults = {"t_span": end}
    names = [f"y{k}" for k in range(len(sizes))]
    for name, signal in zip(names, sizes):
        model.output(name, signal)
    return model, dict(zip(names, sizes.values()))


def error(model, sizes, way, folder):
    """The worst miss of any output, as a share of its peak or of a thousandth of its size."""
    end, path = (
        model.network.defaults["t_span"],
        str(Path(folder, "model.py" if way == "script" else "model.fmu")),
    )
    if not Path(path).exists():
        model.export(path)
    if way == "script":
        found = runpy.run_path(path)["simulate"](times := np.linspace(0, end, INTERVALS + 1))
    else:
        found = fmpy.simulate_fmu(path, fmi_type=way, output_interval=end / INTERVALS, record_events=False)
        times = found["time"].clip(max=end)
        assert times[-1] == pytest.approx(end)
    # At the very start, a diode before a capacitor takes an impulse that has no size of its own.
    ours, later = model.simulate(end, t_eval=times[times > 0]), times > 0
    return max(
        abs(found[name][later] - ours[name]).max() / max(abs(ours[name]).max(), 1e-3 * size)
        for name, size in sizes.items()
    )


@pytest.mark.skipif(not any(map(shutil.which, ["cc", "gcc", "clang"])), reason="no C compiler is installed")
@pytest.mark.parametrize(
    ("number", "way"), [(0, WAYS[1]), (1, WAYS[0]), (2, WAYS[2]), (3, WAYS[1]), (4, WAYS[2])]
)
def test_an_export_agrees_with_simulate(number, way, tmp_path):
    assert error(*drawn_model(number), way, tmp_path) < TOLERANCE


if __name__ == "__main__":
    for number in range(int(sys.argv[1]), int(sys.argv[2])):
        model, sizes = drawn_model(number)
        with tempfile.TemporaryDirectory() as folder:
            for way in sys.argv[3:] or WAYS:
                try:
                    miss = error(model, sizes, way, folder)
                    print(number, way, "agrees" if miss < TOLERANCE else "wrong", f"{miss:.1e}", flush=True)
                except Exception as fault:
                    print(
                        number,
                        way,
                        "refused" if isinstance(fault, pv.PowervarsError) else "failed",
                        fault,
                        flush=True,
                    )
