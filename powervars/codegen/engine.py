"""LLVM text to machine code that lives as long as the object which holds it."""

from contextlib import suppress
from functools import cache

import llvmlite.binding as llvm


def _target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    features = ""
    # LLVM cannot list the features of every processor.
    with suppress(RuntimeError):
        features = llvm.get_host_cpu_features().flatten()
    return target.create_target_machine(features=features, opt=1, jit=True)


_compiler = cache(_target_machine)


class Code:
    def __init__(self, text: str) -> None:
        # A context never frees its constants, so each module has its own, which ends here.
        with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
            module.triple, module.data_layout = _compiler().triple, str(_compiler().target_data)
            compiled = _compiler().emit_object(module)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(compiled))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))
