"""Each benchmark's workload, kept small, agrees with its reference. Nothing is timed."""

import math
import runpy
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import sympy as sp
from pytest import approx
from scipy.linalg import expm

import powervars as pv
from benchmarks import cases, circuits, peers, shapes, table, timing, workloads
from benchmarks.groups import converters, derive, lamprey, linear, start, studies
from benchmarks.groups.shapes import TIMES, simulated
from benchmarks.table import MISSING, Figure, Row
from benchmarks.timing import error

SMOOTH = {
    "galvanometer": workloads.galvanometer,
    "ringing": workloads.ringing_circuit,
    "oscillator": partial(workloads.oscillator, False),
    "hardening": partial(workloads.oscillator, True),
    "ladder": partial(workloads.ladder, 3),
    "chain": partial(workloads.chain, 6),
}
STIFF = {
    "amplifier": circuits.amplifier,
    "rectifier": circuits.rectifier,
    "diodes": partial(circuits.diode_ladder, 3),
}


def shortened(name):
    work = (SMOOTH | STIFF)[name]()
    return replace(work, times=work.times[:151])


@pytest.mark.parametrize("name", SMOOTH | STIFF)
def test_a_model_agrees_with_its_hand_written_equations(name):
    work = shortened(name)
    assert error(work.by_powervars()(), work.reference) < 1e-6


def test_the_amplifiers_reference_is_the_published_one():
    assert circuits.amplifier().reference[-1] == approx(1.236995868, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "tool", "tolerance", "allowed"),
    [
        ("ladder", linear.control, 1e-10, 1e-7),
        ("ladder", linear.scipy_by_hand, 1e-10, 1e-7),
        ("chain", peers.lambdified, 1e-10, 1e-7),
        ("chain", peers.casadi, 1e-10, 1e-7),
        ("chain", partial(peers.heyoka, compact=True), 1e-10, 1e-7),
        ("amplifier", partial(peers.casadi, stiff=True), 1e-9, 1e-4),
        *((name, peers.ngspice, 1e-6, 2e-2) for name in STIFF),
    ],
)
def test_a_peer_is_given_the_same_problem(name, tool, tolerance, allowed):
    work = shortened(name)
    if not (settings := tool(work)):
        pytest.skip("this peer is not installed")
    for setting, solver in settings.items():
        assert error(timing.timed(solver(tolerance)).values, work.reference) < allowed, setting


def test_new_times_differ_on_every_call_and_keep_the_reference():
    work = replace(shortened("galvanometer"), new_times=True)
    assert len({work.grid()[-1], work.grid()[-1], work.grid()[-1], work.times[-1]}) > 2
    assert error(work.by_powervars()(), work.reference) < 1e-7


def test_casadi_follows_a_stretched_grid_with_one_integrator():
    work = replace(shortened("chain"), new_times=True)
    if not peers.casadi(work):
        pytest.skip("this peer is not installed")
    signal = peers.casadi_integrator(work, "cvodes", {}, 1e-11)
    stretched = replace(work, times=1.3 * work.times)
    assert error(signal([*work.params.values(), 1.3]).full().ravel(), stretched.reference) < 1e-7


def test_euler_takes_the_steps_of_the_plain_loop():
    assert linear.euler(workloads.galvanometer(), 500) == approx(linear.euler_loop(500))


def test_the_floor_builds_the_ladders_equations():
    model = workloads.ladder_model(2)
    for equation, rate in zip(model.equations(), derive.right_hand_sides(2), strict=True):
        signals = dict(zip(["v0", "i1", "v1", "i2", "v2"], ["V", *model.states]))
        ours = {str(atom).removesuffix("(t)"): atom for atom in equation.rhs.atoms(sp.Symbol, sp.Function)}
        rate = rate.xreplace(
            {symbol: ours[signals.get(symbol.name, symbol.name)] for symbol in rate.free_symbols}
        )
        assert sp.expand(equation.rhs - rate) == 0


@pytest.mark.parametrize("name", start.SCRIPTS)
def test_each_script_agrees_with_the_one_by_hand(name, capsys):
    for module in name, f"{name}_by_hand":
        runpy.run_module(f"benchmarks.scripts.{module}")
    ours, theirs = map(float, capsys.readouterr().out.split())
    assert ours == pytest.approx(theirs, rel=2e-4)


def test_the_refusal_points_to_numbers():
    assert "numeric=True" in derive.refusal(20)


def step_response(A, b):
    M = np.vstack([np.column_stack([A, b]), np.zeros(len(b) + 1)])
    return [expm(M * t)[0, -1] for t in TIMES[::100]]


def test_linear_shapes():
    arms = 1 / (2 + np.arange(3) / 3)
    hub = arms / (arms.sum() + 1 / 3)
    expected = step_response((np.outer(arms, hub) - np.diag(arms)) / 0.5, 2 * hub / 0.5)
    assert simulated(shapes.star, 3)[::100] == approx(expected)
    assert simulated(shapes.series, 6)[::100] == approx(step_response([[0, 2], [-1 / 1.5, -1]], [0, 2 / 1.5]))
    assert simulated(shapes.gears, 4) == approx(2 * 1.25 / (0.2 * (1 + 1.25**2)) * (1 - np.exp(-TIMES / 5)))
    springs = 3 * np.array([[2, -1, -1, 0], [-1, 2, 0, -1], [-1, 0, 2, -1], [0, -1, -1, 3]])
    A = np.block([[np.zeros((4, 4)), -springs / 0.5], [np.eye(4), np.zeros((4, 4))]])
    assert simulated(shapes.mesh, 4)[::100] == approx(step_response(A, 4 * np.eye(8)[0]))


def test_the_grid_keeps_its_charge():
    result = shapes.grid(4).model.simulate(10)
    assert sum(3 * result[f"C{k}.voltage"] for k in range(4)) == approx(2 * result.t)


def test_driven_shapes():
    closed = TIMES // 2 + np.minimum(TIMES % 2, 1)
    assert simulated(shapes.switches, 1) == approx(2 * (1 - np.exp(-closed / 0.3)), abs=1e-6)
    filtered = (np.sin(3 * TIMES) - 6 * np.cos(3 * TIMES) + 6 * np.exp(-TIMES / 2)) / 37
    assert simulated(shapes.table, 5000) == approx(filtered, abs=1e-5)


def test_fits_find_one_optimum():
    for fitting in studies.fittings().values():
        assert fitting.by_powervars() == approx(fitting.by_scipy("LSODA", 1e-11), rel=1e-4)
        assert fitting.by_powervars() == approx(1, rel=0.02)


def test_the_sweep_agrees_with_the_loop():
    work = studies.short_chain()
    assert error(studies.swept(work, 3, None), studies.looped(work, 3, "DOP853", 1e-11)) < 1e-6


def test_the_log_is_read(tmp_path):
    numbers = studies.write_log(tmp_path / "log.csv", 50)
    assert pv.read_data(tmp_path / "log.csv").to_numpy() == approx(numbers)


def test_three_lampreys_agree():
    reference = lamprey.from_nothing(lamprey.by_numpy, 3, 1e-8)
    for tool in lamprey.by_powervars, lamprey.by_kane:
        assert error(lamprey.from_nothing(tool, 3, 1e-8), reference) < 1e-5


def test_the_quickest_setting_runs_at_its_loosest_sufficient_tolerance(monkeypatch):
    def solver(seconds, excess, tolerance):
        return lambda: timing.SelfTimed(np.array([2 + 2 * excess * tolerance]), seconds)

    monkeypatch.setattr(timing, "PATIENCE", 0)
    settings = {
        "slow": partial(solver, 5, 0.1),
        "quick": partial(solver, 3, 50),
        "wrong": partial(solver, 2, math.inf),
    }
    found = timing.fastest(settings, np.array([2]), 1e-6)
    assert (found.value, found.tolerance, found.note) == (3, approx(1e-8), "quick, error 5e-07")
    assert timing.fastest({}, np.array([2]), 1e-6) == MISSING


@pytest.mark.parametrize(
    ("theirs", "bar", "ratio", "verdict"),
    [
        (Figure(6), {"faster": 2}, "3x faster", "met"),
        (Figure(6), {"faster": 4}, "3x faster", "missed"),
        (Figure(0.5), {"within": 5}, "4x slower", "met"),
        (Figure(0.5), {"within": 3}, "4x slower", "missed"),
        (Figure(6, stopped=True), {"faster": 2}, "over 3x faster", "met"),
        (Figure(6, stopped=True), {"faster": 4}, "over 3x faster", "not judged"),
        (MISSING, {"faster": 2}, "", "not judged"),
        (None, {"under": 1.5}, "", "missed"),
    ],
)
def test_verdicts(theirs, bar, ratio, verdict):
    row = Row("work", Figure(2), "peer", theirs, **bar)
    assert (row.ratio, row.verdict) == (ratio, verdict)


def test_a_case_that_fails_loses_only_its_own_rows(tmp_path, monkeypatch):
    (tmp_path / "faulty_group.py").write_text(
        "import os\nfrom benchmarks.table import Figure, Row\n"
        "def sound(title): yield Row(title, Figure(2), under=3)\n"
        "def raises(title): yield from sound(title); raise ValueError\n"
        "CASES = {'a': sound, 'b': raises, 'c': lambda _: os._exit(9), 'd': sound}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    rows = cases.measure("faulty_group", {"PYTHONPATH": str(tmp_path)})
    assert [f"{row.work} {row.verdict}" for row in rows] == [
        "a met",
        "b met",
        "b failed",
        "c failed",
        "d met",
    ]
    assert table.tally(rows) == "Of 5 bars: 3 met, 2 failed."


def test_only_the_table_is_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"before\n{table.BEGIN}\nold\n{table.END}\nafter\n")
    table.rewrite(page, "new")
    assert page.read_text() == f"before\n{table.BEGIN}\n\nnew\n\n{table.END}\nafter\n"


@pytest.mark.parametrize("name", converters.EXACT)
def test_a_converter_agrees_with_pulsim(name):
    pytest.importorskip("pulsim")
    converter = converters.EXACT[name]()
    converter = replace(converter, span=converter.span / 100, samples=201)
    assert converters.scaled_error(converter.by_powervars()(), converter.by_pulsim()().values) < 1e-5
