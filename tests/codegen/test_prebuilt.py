"""Compiled code never outlives its sources, and runs whatever the state of the cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from elements.core.files import cache_folder

ROOT = Path(__file__).parents[2]
COPIED = [
    *(f"powervars/codegen/{name}.py" for name in ("__init__", "engine", "jit", "prebuilt")),
    *(f"powervars/codegen/{name}.py" for name in ("translation", "optimisation")),
    *(f"elements/core/{name}.py" for name in ("errors", "files")),
]
CALLER = """
from elements.core.gain import GAIN
from powervars.codegen.jit import Doubles, entry_point

@entry_point
def scale(x: Doubles) -> None:
    x[0] *= GAIN
"""
RUN = """
import sys
import numpy as np
from powervars.codegen.caller import scale
scale(x := np.array([2.0]))
print(x[0], "numba" in sys.modules)
"""
SHIP = "from powervars.codegen import prebuilt; prebuilt.ship(prebuilt.SHIPPED)"


def start(package, cache, script=RUN):
    environment = os.environ | {"PYTHONPATH": str(package), "XDG_CACHE_HOME": str(cache)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-B", "-c", script], cwd=package, env=environment, **pipes)


def outcome(process):
    """What it printed, and whether it had to translate."""
    printed, errors = process.communicate()
    assert process.returncode == 0, errors
    return printed.strip(), "compiling" in errors


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    """A small copy, built as an installation is."""
    folder = tmp_path_factory.mktemp("package")
    for name in COPIED:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    for name in "powervars", "elements", "elements/core":
        (folder / name / "__init__.py").touch()
    (folder / "powervars/codegen/caller.py").write_text(CALLER)
    (folder / "elements/core/gain.py").write_text("GAIN = 3.0\n")
    assert outcome(start(folder, tmp_path_factory.mktemp("cache"), SHIP)) == ("", True)
    return folder


def test_two_first_runs_at_once_leave_the_installation_alone(package, tmp_path):
    before = sorted(package.rglob("*"))
    both = [start(package, tmp_path), start(package, tmp_path)]
    assert list(map(outcome, both)) == [("6.0 False", False)] * 2
    assert sorted(package.rglob("*")) == before
    (kept,) = (tmp_path / "powervars" / "steppers").iterdir()
    whole = kept.read_bytes()
    kept.write_bytes(whole[:-20])
    assert outcome(start(package, tmp_path)) == ("6.0 False", False)
    assert kept.read_bytes() == whole


def test_a_run_needs_no_cache(package, tmp_path):
    # Permissions alone would not stop root.
    (blocked := tmp_path / "file").touch()
    assert outcome(start(package, blocked)) == ("6.0 False", False)


def test_an_edit_to_what_compiled_code_imports_builds_it_again(package, tmp_path):
    edited, cache = shutil.copytree(package, tmp_path / "edited"), tmp_path / "cache"
    (edited / "elements/core/gain.py").write_text("GAIN = 4.0\n")
    assert outcome(start(edited, cache)) == ("8.0 False", True)
    assert outcome(start(edited, cache)) == ("8.0 False", False)


def test_the_cache_is_never_in_the_working_folder(monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", "cache")
    monkeypatch.delenv("LOCALAPPDATA", raising=False)
    monkeypatch.setattr(os.path, "expanduser", str)  # as for a user with no home
    assert cache_folder().parent == Path(os.devnull)
