"""LLVM text to machine code that lives as long as the object which holds it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import llvmlite
import llvmlite.binding as llvm


def native_target() -> llvm.Target:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple())


@cache
def features() -> str:
    """What this processor can do. LLVM cannot list that for every one."""
    with suppress(RuntimeError):
        return str(llvm.get_host_cpu_features().flatten())
    return ""


def description() -> str:
    """All that machine code depends on, besides its text."""
    return f"{llvmlite.__version__} {llvm.get_process_triple()} {features()}"


def _target_machine(effort: int = 1) -> llvm.TargetMachine:
    return native_target().create_target_machine(features=features(), opt=effort, jit=True)


_compiler = cache(_target_machine)


@contextmanager
def parsed(text: str, machine: llvm.TargetMachine) -> Iterator[llvm.ModuleRef]:
    # A context never frees its constants, so each module has its own, which ends here.
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        yield module


def is_valid(text: str) -> bool:
    """Whether this version of LLVM can read the text."""
    with suppress(RuntimeError), parsed(text, _compiler(1)) as module:
        module.verify()
        return True
    return False


def object_file(text: str, effort: int = 1) -> bytes:
    """Machine code for this processor."""
    with parsed(text, _compiler(effort)) as module:
        return bytes(_compiler(effort).emit_object(module))


class Code:
    """From LLVM text, or from what `object_file` made of it."""

    def __init__(self, source: str | bytes) -> None:
        compiled = object_file(source) if isinstance(source, str) else source
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(compiled))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))
