"""Marked Python to LLVM IR, by numba. Only this module imports numba, and it runs as a process of its own.

numba does not optimise here, since it would do so again at each level of calls, and for this processor.
"""

import ctypes
import gc
import inspect
import re
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any, get_args

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.datamodel import models
from numba.extending import intrinsic, register_model

from powervars.codegen.jit import EntryPoint
from powervars.codegen.optimisation import start_optimising
from powervars.codegen.prebuilt import unit_of

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
# No array overlaps the fields of `run`. Unless told so, LLVM reads them anew after each store.
_WORKSPACE = re.compile(r"(?m)^(define .*)(%arg\.run\b)")


class StructureType(types.Record):  # type: ignore[misc]
    """numba's record, which it passes by address. Its own cannot hold pointers, since numpy has none."""

    def __init__(self, structure: type[ctypes.Structure]) -> None:
        fields = [
            (name, {"type": _type_of(hint), "offset": getattr(structure, name).offset})
            for name, hint in structure.__annotations__.items()
        ]
        super().__init__(fields, ctypes.sizeof(structure), True)
        self.name = structure.__name__

    @property
    def dtype(self) -> Any:
        return np.dtype((np.void, self.size))


register_model(StructureType)(models.RecordModel)


def _type_of(hint: Any) -> Any:
    if get_args(hint):
        return types.CPointer(numba.from_dtype(get_args(hint)[1]))
    return _SCALARS.get(hint) or StructureType(hint)


def _intrinsic(emit: Callable[..., Any]) -> Any:
    signature = inspect.signature(emit)
    hints, result = (
        [each.annotation for each in signature.parameters.values()][1:],
        signature.return_annotation,
    )

    def generate(context: Any, builder: Any, typed: Any, arguments: Any) -> Any:
        value = emit(builder, *arguments)
        return context.get_dummy_value() if result is None else value

    def choose_types(context: Any, *given: Any) -> Any:
        kinds = [_SCALARS.get(hint, kind) for hint, kind in zip(hints, given)]
        returned = types.void if result is None else _SCALARS.get(result) or kinds[hints.index(result)]
        return returned(*kinds), generate

    vars(choose_types)["__signature__"], choose_types.__name__ = signature, emit.__name__
    return intrinsic(choose_types)


@cache
def _for_numba(function: Callable[..., Any]) -> Any:
    mark = getattr(function, "compiled_as", "internal")
    if mark == "intrinsic":
        return _intrinsic(function)
    return numba.njit(function, inline="always" if mark == "inlined" else "never", **_OPTIONS)


def _replace_marked(names: dict[str, Any]) -> None:
    for name, value in names.items():
        if isinstance(value, EntryPoint):
            names[name] = _for_numba(value.function)
        elif isinstance(value, FunctionType) and hasattr(value, "compiled_as"):
            names[name] = _for_numba(value)


def _with_c_signature(entry: EntryPoint) -> llvm.ModuleRef:
    """The entry point as a C function, which returns whether it raised an exception."""
    kinds, compiled = tuple(map(_type_of, entry.hints)), _for_numba(entry.function)
    compiled.compile(kinds)
    result, module = compiled.overloads[kinds], ir.Module()
    context = result.target_context
    signature = ir.FunctionType(ir.IntType(32), [context.get_value_type(kind) for kind in kinds])
    wrapper = ir.Function(module, signature, entry.symbol)
    builder = ir.IRBuilder(wrapper.append_basic_block())
    inner = context.declare_function(module, result.fndesc)
    status, _ = context.call_conv.call_function(builder, inner, types.void, kinds, wrapper.args)
    builder.ret(builder.zext(status.is_error, ir.IntType(32)))
    text = result.library.get_llvm_str().replace("@numba_nextafter(", "@nextafter(")
    linked = llvm.parse_assembly(_WORKSPACE.sub(r"\1noalias \2", text))
    linked.link_in(llvm.parse_assembly(str(module)))
    return linked


def translate(entries: list[EntryPoint]) -> str:
    module, *others = map(_with_c_signature, entries)
    for other in others:
        module.link_in(other)
    symbols = {entry.symbol for entry in entries}
    for value in [*module.functions, *module.global_variables]:
        if not value.is_declaration and value.name not in symbols:
            value.linkage = "internal"
    return str(module)


def main(folder: str, *modules: str) -> None:
    entries = {
        name: [
            value
            for value in vars(import_module(name)).values()
            if isinstance(value, EntryPoint) and value.function.__module__ == name
        ]
        for name in modules
    }
    for name, module in list(sys.modules.items()):
        if name.startswith("powervars.") or name in modules:
            _replace_marked(vars(module))
    with ExitStack() as running:
        optimisers = []
        for name in modules:
            (path := Path(folder, unit_of(name).stem)).write_text(translate(entries[name]), "utf-8")
            optimisers.append(running.enter_context(start_optimising(path)))
    sys.exit(any(each.returncode for each in optimisers))


if __name__ == "__main__":
    gc.disable()
    main(*sys.argv[1:])
