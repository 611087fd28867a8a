"""pint is loaded only when a unit needs it, and its cache is never needed."""

import os
import subprocess
import sys

CONVERT = "from elements.core.units import read_unit; assert read_unit('kohm').scale == 1000"


def start(program, cache):
    return subprocess.Popen([sys.executable, "-c", program], env=os.environ | {"XDG_CACHE_HOME": str(cache)})


def test_processes_may_fill_the_cache_at_once_and_it_may_be_damaged(tmp_path):
    assert [process.wait() for process in [start(CONVERT, tmp_path) for _ in range(2)]] == [0, 0]
    (folder,) = (tmp_path / "powervars").iterdir()
    assert (pickles := list(folder.glob("*.pickle")))
    for file in pickles:
        file.write_bytes(file.read_bytes()[:100])
    assert start(CONVERT, tmp_path).wait() == 0


def test_the_cache_folder_need_not_be_writable(tmp_path):
    (tmp_path / "file").touch()
    assert start(CONVERT, tmp_path / "file").wait() == 0


def test_a_model_with_nothing_to_convert_does_not_import_pint(tmp_path):
    program = """
import sys, powervars as pv
model = pv.Model().parameter("r", 4).output("power", "R.voltage*R.current").add(
    pv.VoltageSource("V", "a", "0", pv.Step(5, at=0.1)),
    pv.Resistor("R", "a", "b", "2*r"),
    pv.Motor("kt", ("b", "0"), ("c", "0"), 0.2),
    pv.Inertia("J", "c", 0.3, initial=2),
    pv.TorsionSpring("K", "c", "0", 7, initial={"angle": 0.1}),
    pv.Law("b", "c", "0", "torque = r*speed"),
)
model.simulate(2, params={"r": 3})["power"]
assert "pint" not in sys.modules
"""
    assert start(program, tmp_path).wait() == 0
