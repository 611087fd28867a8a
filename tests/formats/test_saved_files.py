"""Model files that release 0.1.0 saved still load, and give the runs that it gave.

The expected samples are that release's own output, since sameness is the promise under test.
"""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import powervars as pv

SAVED = Path(__file__).parent / "saved"
FILES = {path.stem: path for path in sorted((SAVED / "format_1").glob("*.toml"))}
SAMPLES = tomllib.loads((SAVED / "format_1_samples.toml").read_text("utf-8"))

# All that format 1 could hold in that release.
ELEMENTS = """
    Backlash Capacitor CheckValve Cord CoupledInductors CurrentSink CurrentSource Damper Diode Drag FlowSource
    FluidCapacitor FluidInertor FluidResistor ForceSource Friction Gear Gravity Gyrator HardStop HeatCapacity
    HeatSource Inductor Inertia JunctionDiode Lagrangian Law Lever Mass Motor OpAmp Orifice PID Pipe Piston
    PressureSource Pump Radiation RelaySwitch Resistor RodChain RotaryDamper SpeedSource Spring Switch Tank
    TemperatureSource ThermalResistor TorqueSource TorsionSpring Transformer VelocitySource VoiceCoil
    VoltageSource Wheel WindingLead Subsystem
"""
WAVEFORMS = "Step Ramp Sine Pulse Table"
BOND_LETTERS = "Se Sf R C I TF GY 0 1"
TOP_LEVEL_KEYS = """
    format name loose_ends parameters elements bonds outputs values initial simulate operating_point sweep
    frequency_response steady_state models types
"""
DEFAULTS = "t_span t_eval dt method start events rtol atol allow_unstable"


@pytest.fixture(params=["as released", "saved again"])
def load(request, tmp_path):
    def saved_again(name):
        pv.load(FILES[name]).save(tmp_path / "again.toml")
        return pv.load(tmp_path / "again.toml")

    return saved_again if request.param == "saved again" else lambda name: pv.load(FILES[name])


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_released_run(load, name):
    released, result = SAMPLES[name], load(name).simulate()
    assert result.t[[0, -1]] == approx(released["span"], rel=1e-5)
    samples = result.at(released["times"])
    for signal, values in released["signals"].items():
        assert samples[signal] == approx(values, abs=1e-5 * np.abs(values).max()), signal


def test_the_studies_keep_their_defaults(load):
    """The file holds an RC filter, whose answers have closed forms."""
    model = load("studies")
    omega = 2 * np.pi * np.array([10, 100, 1000])
    assert model.steady_state()["v_out"] == approx(3)
    assert model.frequency_response().response == approx(2 * np.exp(1j * np.pi / 6) / (1 + 2e-3j * omega))
    ends = 5 - 4.5 * np.exp(-(9e-3 - 2.5e-6) / np.array([1.5e-3, 3e-3]))
    assert model.sweep()["v_out"][:, -1] == approx(ends)


def test_the_times_and_the_events_are_the_defaults(load):
    assert list(load("given_times").simulate().t) == [0, 0.3, 0.35, 0.9, 1.4, 2]
    assert load("events").simulate().events["passing"]["m.position"] == approx([0.2])


def test_the_files_cover_the_format():
    assert FILES.keys() == SAMPLES.keys()
    texts = [path.read_text("utf-8") for path in FILES.values()]
    tables = [tomllib.loads(text) for text in texts]
    kinds = f"{ELEMENTS} {WAVEFORMS} {BOND_LETTERS}".split()
    assert [kind for kind in kinds if not any(f'type = "{kind}"' in text for text in texts)] == []
    assert {key for table in tables for key in table} == set(TOP_LEVEL_KEYS.split())
    assert {key for table in tables for key in table["simulate"]} == set(DEFAULTS.split())
