"""Compiled code that is cached on disk never outlives its sources."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import powervars

CALLER = """
from powervars.codegen.callee import gain
from powervars.codegen.jit import njit

@njit
def doubled():
    return 2 * gain()
"""
CALLEE = "from powervars.codegen.jit import njit\n\n@njit\ndef gain():\n    return {}\n"


def test_a_change_in_a_called_function_compiles_its_caller_again(tmp_path):
    folder = tmp_path / "powervars" / "codegen"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    shutil.copy(Path(powervars.__file__).parent / "codegen" / "jit.py", folder)
    (folder / "caller.py").write_text(CALLER)

    def run():
        script = "from powervars.codegen.caller import doubled; print(doubled())"
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, "-B", "-c", script],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        return done.stdout.strip(), "compiling" in done.stderr

    (folder / "callee.py").write_text(CALLEE.format(3))
    assert [run(), run()] == [("6", True), ("6", False)]
    (folder / "callee.py").write_text(CALLEE.format(4))
    assert run() == ("8", True)
