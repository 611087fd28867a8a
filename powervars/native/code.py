"""LLVM text to machine code that lives as long as the object which holds it."""

import ctypes
import platform
from functools import cache

import llvmlite.binding as llvm


def _target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(opt=1, jit=True)


_compiler = cache(_target_machine)
_GLIBC = ctypes.CDLL("libm.so.6") if platform.libc_ver()[0] == "glibc" else None


def _prefer_plain_exp() -> None:
    """Numba offers LLVM an old entry to glibc's exp, whose checks take as long as the function."""
    if _GLIBC:
        llvm.add_symbol("exp", ctypes.cast(_GLIBC.exp, ctypes.c_void_p).value)


class Code:
    def __init__(self, text: str) -> None:
        # A context never frees its constants, so each module has its own, which ends here.
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = _compiler().triple, str(_compiler().target_data)
            compiled = _compiler().emit_object(module)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(compiled))
        _prefer_plain_exp()
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))
