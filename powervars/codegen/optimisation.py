"""Optimises a unit's LLVM IR, in a process of its own so that numba can go on to the next unit meanwhile."""

import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm

from powervars.codegen.engine import native_target

# What only Python's process, or numba's library in it, could supply.
_RUNTIME = re.compile(r"_?Py|NRT_|numba[_.]")


def start_optimising(path: Path) -> "subprocess.Popen[bytes]":
    """The file is rewritten."""
    return subprocess.Popen([sys.executable, "-P", "-m", __name__, str(path)])


def _optimise(module: llvm.ModuleRef) -> None:
    """Loops are vectorised as for AVX2 where LLVM knows it. Other processors split the vectors to fit."""
    target = native_target()
    machine = target.create_target_machine(cpu="x86-64-v3" if target.name == "x86-64" else "", opt=3)
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_interleaving = False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)


def main(path: Path) -> None:
    _optimise(module := llvm.parse_assembly(path.read_text("utf-8")))
    names = [value.name for value in [*module.functions, *module.global_variables] if value.is_declaration]
    if needed := list(filter(_RUNTIME.match, names)):
        raise TypeError(f"{path.name} would need Python or numba to run: {', '.join(needed)}")
    path.write_text(re.sub(r"(?m)^target (triple|datalayout) .*\n", "", str(module)), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
