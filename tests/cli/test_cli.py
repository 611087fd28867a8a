import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import powervars as pv
from powervars.cli import app

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLES / "galvanometer.toml", "g.toml")
    shutil.copy(EXAMPLES / "galvanometer_synthetic.csv", "data.csv")


def run(*words):
    outcome = CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def test_derive():
    assert "d(K.torque)/dt = K*J.speed" in run("derive", "g.toml")
    assert "Continuity" in run("derive", "g.toml", "--explain")
    assert r"\begin{aligned}" in run("derive", "g.toml", "--latex", "--state-space")
    assert "theta/Vs = kt/" in run("derive", "g.toml", "--transfer", "Vs", "theta")


def test_simulate_writes_a_table_that_reads_back_and_a_plot():
    run("simulate", "g.toml", "--t-span", "20 s", "--set", "R=5", "--csv", "out.csv", "--plot", "out.svg")
    table = pv.read_data("out.csv")
    assert table["theta"].iloc[-1] == pytest.approx(62.667259 * 4 / 5)
    assert table.attrs["units"]["theta"] == "deg"
    assert "<svg" in Path("out.svg").read_text()


def test_simulate_against_the_reference_data(reference_data):
    assert "2.8282" in run("simulate", "g.toml", "--data", reference_data / "fits" / "reading18data.txt")


@pytest.mark.parametrize("output", ["data.csv", "./g.toml"])
def test_no_command_overwrites_its_input(output):
    before = Path(output).read_text()
    with pytest.raises(pv.PowervarsError, match="is an input"):
        run("simulate", "g.toml", "--data", "data.csv", "--csv", output)
    assert Path(output).read_text() == before


def test_elements():
    assert "FluidInertor" in run("elements")
    assert "C voltage**2 / 2" in run("elements", "capacitor")


def test_a_fault_is_one_line_and_a_failing_exit():
    command = [sys.executable, "-m", "powervars", "simulate", "g.toml", "--set", "r=5"]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    assert process.stderr == "Error: There is no parameter 'r'. Did you mean 'R'?\n"


def test_heavy_libraries_wait_until_they_are_used():
    libraries = {"sympy", "pandas", "numba", "llvmlite", "scipy", "matplotlib", "networkx", "pint"}
    libraries |= {"scipy.linalg", "scipy.integrate"}
    heavy = f"print(*sorted({libraries} & set(sys.modules)))"
    code = f"import sys, powervars.cli; {heavy}; powervars.load('g.toml').simulate()['theta']; {heavy}"
    # The file has units, and pint imports the bare package scipy.
    assert subprocess.check_output([sys.executable, "-c", code], text=True).splitlines() == [
        "",
        "pint scipy sympy",
    ]


def test_fit_diagnoses_and_saves():
    assert run("fit", "g.toml", "--data", "data.csv").split("best value")[1].split()[0] == "b"
    run("fit", "g.toml", "--data", "data.csv", "--vary", "b", "--bounds", "b=0:", "--save", "f.toml")
    assert pv.load("f.toml").params["b"] == pytest.approx(2e-3, rel=0.05)


def test_sweep_takes_lists_and_ranges():
    run(
        "sweep",
        "g.toml",
        "--vary",
        "R=2 ohm:8 ohm:4",
        "--vary",
        "Vs=5,10",
        "--t-span",
        "20",
        "--dt",
        "20",
        "--csv",
        "s.csv",
    )
    finals = np.loadtxt("s.csv", delimiter=",", skiprows=1)[1::2, -1]
    assert finals == pytest.approx([62.667259 * 4 / R * V / 5 for R in (2, 4, 6, 8) for V in (5, 10)])


def test_explore_needs_a_display():
    with pytest.raises(pv.PowervarsError, match="no display"):
        run("explore", "g.toml")


def test_the_examples_go_only_into_a_new_folder():
    run("examples", "copy")
    assert Path("copy/galvanometer.toml").read_text() == Path("g.toml").read_text()
    with pytest.raises(pv.PowervarsError, match="Name a new one"):
        run("examples", "copy")


def refusal(*words):
    with pytest.raises(pv.PowervarsError) as caught:
        run(*words)
    return str(caught.value)


def test_cures_name_options():
    Path("scope.csv").write_text("t,CH 1,CH 2\n5,0,0\n5.1,1,1\n")
    Path("bare.csv").write_text("theta\n3\n1\n2\n")
    assert "pair them with --column 'CH 1=theta'." in refusal("simulate", "g.toml", "--data", "scope.csv")
    assert "--t0 moves the start" in run(
        "simulate", "g.toml", "--data", "scope.csv", "--column", "CH 1=theta"
    )
    assert "rows in --read dt=" in refusal("simulate", "g.toml", "--data", "bare.csv")
    assert refusal("simulate", "g.toml", "--data", "bare.csv", "--read", "dt=1,5").startswith(
        "--read dt=1,5:"
    )
    assert "such as --dt " in refusal("simulate", "g.toml", "--method", "rk4")
    assert "--set x=..." in refusal("simulate", "g.toml", "--set", "R=2*x")


def test_t0_moves_the_start():
    run("simulate", "g.toml", "--csv", "run.csv", "-s", "theta")
    t, theta = np.loadtxt("run.csv", delimiter=",", skiprows=1).T
    np.savetxt("late.csv", np.c_[t + 3, theta], delimiter=",", header="t,CH1", comments="")
    pairing = "g.toml", "--data", "late.csv", "--column", "CH1=theta"
    assert "does not match" in run("simulate", *pairing)
    assert "does not match" not in run("simulate", *pairing, "--t0", "3 s")
    run("report", *pairing, "--t0", "3")
    assert "RMS error of theta" in Path("g.html").read_text(encoding="utf-8")


def test_derive_linearises():
    parts = pv.ForceSource("F", "a", "0", 12), pv.Mass("m", "a", 5)
    pv.Model().add(*parts, pv.Law("drag", "a", "0", "force = 3*velocity*abs(velocity)")).save("drag.toml")
    assert "Use --linearize," in refusal("derive", "drag.toml", "--poles")
    printed = run("derive", "drag.toml", "--linearize", "--transfer", "F", "m.velocity", "--numeric")
    assert "0.2/(s + 2.4)" in printed and "\n-2.4 " in printed
    assert "\n-6 " in run("derive", "drag.toml", "--at", "start", "--initial", "m.velocity=5")


def test_a_sweeps_table_has_units():
    heads = run("sweep", "g.toml", "--vary", "R=2,4").splitlines()[1]
    assert heads.split() == ["run", "R", "[ohm]", "final", "theta", "[deg]"]
