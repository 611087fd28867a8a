"""Whole waveforms of synthetic power circuits against ngspice, on default settings."""

import re
import shutil
import subprocess
import tempfile
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from tests.generators.circuits import Circuit, bridge, multiplier

# What ngspice can vouch for, as a share of a waveform's peak.
TOLERANCE = 5e-4
# The conductance beside each junction, in both programs.
GMIN = 1e-12
# The ground and the leak with which ngspice tries a floating bridge, in turn.
WAYS = [("m", 1e8), ("m", 1e7), ("m", 0), ("0", 0)]
# How closely its iterations must agree, as shares of the load's current and the source's voltage, in turn.
SLACKS = [(1e-6, 1e-5), (1e-4, 1e-5), (1e-3, 1e-4)]


class NoReference(Exception):
    """ngspice gave up."""


def run_ngspice(circuit, steps, slack, ground, leak):
    """The saved vectors, with potentials measured from `ground`, and `leak` times the load from m to 0.

    The longest step sets the accuracy, since ngspice gives up on many of these at tighter tolerances. An idle
    source's corners make it follow the first edge, where a multiplier with no line shares out its charge.
    """
    swap = {"0": "earth", ground: "0"} if ground != "0" else {}
    nodes = sorted({swap.get(node, node) for pair in circuit.voltages.values() for node in pair} - {"0"})
    currents = [key if "@" in key else f"i({key})" for key in circuit.currents.values()]
    vectors = " ".join([*(f"v({node})" for node in nodes), *currents])
    step, amperes = circuit.period / steps, circuit.volts / circuit.ohms
    cards = [*circuit.netlist().splitlines(), *([f"Rleak m 0 {leak * circuit.ohms}"] if leak else [])]
    cards = [" ".join(swap.get(word, word) for word in card.split()) for card in cards]
    if circuit.kind is multiplier and "sa0" not in nodes:
        corners = circuit.ramp * np.geomspace(1e-4, 1e4, 1 + steps // 50)
        cards += ["Vidle idle 0 PWL(0 0", *(f"+ {time} 0" for time in corners), "+ )"]
    netlist = "\n".join(cards)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.cir").write_text(
            f"title\n{netlist}\n.save {vectors}\n.tran {step} {circuit.span} 0 {step} uic\n"
            f".options method=gear reltol=1e-4 abstol={slack[0] * amperes} vntol={slack[1] * circuit.volts}"
            f" chgtol={amperes * circuit.period} pivrel=0.1 itl4=100\n.end\n"
        )
        try:
            command = ["ngspice", "-n", "-b", "-r", "out.raw", "in.cir"]
            subprocess.run(
                command, cwd=folder, capture_output=True, timeout=max(10, steps / 4000), check=True
            )
        except subprocess.SubprocessError as error:
            raise NoReference(error) from None
        header, _, data = Path(folder, "out.raw").read_bytes().partition(b"Binary:\n")
    names = re.findall(r"(?m)^\t\d+\t(\S+)", header.decode())
    saved = dict(zip(names, np.frombuffer(data).reshape(-1, len(names)).T)) | {"v(0)": 0}
    if saved["time"][-1] < 0.999 * circuit.span:
        raise NoReference("ngspice stopped early")
    return saved | {f"v({node})": saved[f"v({renamed})"] for node, renamed in swap.items()}


def ngspice(circuit, steps, times):
    """Each element's voltage and each coil's and diode's current.

    ngspice often gives up on a floating bridge. It may not with the other side as its ground, or with a leak
    that is too slight to show once `balance_leaks` has undone its pull.
    """
    floats = circuit.kind is bridge and not circuit.snubbed
    for slack, way in product(SLACKS, WAYS if floats else [("0", 0)]):
        with suppress(NoReference):
            saved = run_ngspice(circuit, steps, slack, *way)
            break
    else:
        raise NoReference("ngspice gave up")
    signals = {name: saved[f"v({a})"] - saved[f"v({b})"] for name, (a, b) in circuit.voltages.items()}
    signals |= {name: saved[f"i({key.lower()})"] for name, key in circuit.currents.items()}
    signals = {name: np.interp(times, saved["time"], values) for name, values in signals.items()}
    return signals | balance_leaks(circuit, signals) if floats else signals


def balance_leaks(circuit, signals):
    """The diodes' voltages, once the load's potential is such that as much current leaves it as enters.

    While all block, ngspice's potential is round-off, since it takes any current below `abstol` for none.
    """
    saturation, thermal = circuit.junction
    names = [name for name, ends in circuit.voltages.items() if name.startswith("D") and ends != ("m", "p")]
    inward = np.array([[1 if circuit.voltages[name][1] == "p" else -1] for name in names])
    voltages = np.array([signals[name] for name in names])
    shift, reach = 0, 2 * abs(voltages).max()
    for _ in range(60):
        shifted, reach = voltages - inward * shift, reach / 2
        # As many diodes point out as in, so the -1 of their law cancels.
        currents = saturation * np.exp(np.minimum(shifted / thermal, 600)) + GMIN * shifted
        shift = shift + reach * np.sign((inward * currents).sum(axis=0))
    return dict(zip(names, shifted))


def check_diodes(circuit, result):
    """The default samples crowd round each commutation, where no diode may show a spike."""
    saturation, thermal = circuit.junction
    # At the very instant that a source jumps, a diode before a capacitor takes all of it.
    later = result.t > circuit.start + 1e-9 * circuit.span
    for name in (element.name for element in circuit.elements if element.name.startswith("D")):
        peak = max(result[f"{name}.current"].max(), 1e-3 * circuit.volts / circuit.ohms)
        assert result[f"{name}.voltage"][later].max() < thermal * np.log1p(peak / saturation) + 1e-3, name


def check(seed):
    circuit = Circuit(seed)
    times = circuit.span * np.linspace(0.0037, 0.9973, 397)
    model, names = circuit.model(), [*circuit.voltages, *circuit.currents]
    result, tight = (model.simulate(t_eval=circuit.start + times, rtol=rtol) for rtol in (None, 1e-11))
    assert result.stats.steps < 30_000, "it crawls"
    check_diodes(circuit, model.simulate(circuit.start + circuit.span))
    ours = np.array([result[name] for name in names])
    least = [[1e-3 * circuit.volts / (circuit.ohms if name in circuit.currents else 1)] for name in names]
    size = np.maximum(abs(ours).max(axis=1, keepdims=True), least)
    # ngspice blurs each commutation, so it vouches for nearly all samples, and a tighter run for the rest.
    np.testing.assert_array_less(abs(ours - [tight[name] for name in names]) / size, 1e-4)
    coarser = None
    for steps in 2_000, 9_000, 40_000, 180_000:
        try:
            signals = ngspice(circuit, steps, times)
        except NoReference:
            # The finest run can only explain a miss. If it gives up, the miss stands.
            if steps > 40_000:
                break
            raise
        expected = np.array([signals[name] for name in names])
        doubt = 0 if coarser is None else abs(expected - coarser)
        misses, coarser = (~(abs(ours - expected) < TOLERANCE * size + doubt)).mean(axis=1), expected
        if misses.max() < 0.02:
            return
    pytest.fail(f"{names[misses.argmax()]} is wrong at {misses.max():.0%} of the samples")


@pytest.mark.skipif(not shutil.which("ngspice"), reason="ngspice is not installed")
@pytest.mark.parametrize("seed", [*range(10), 10099, 10437, 30092, 32278, 101794, 700845, 910156])
def test_a_power_circuit_agrees_with_ngspice(seed):
    check(seed)
