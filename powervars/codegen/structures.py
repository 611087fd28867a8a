"""C structures that Python and compiled code both use by field name, and C entry points that take them."""

import ctypes
import threading
from collections.abc import Callable
from typing import Annotated, Any, get_args

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.datamodel import models
from numba.extending import intrinsic, register_model

from powervars.codegen.jit import c_function

# Python sets these fields to addresses, and compiled code indexes them.
Doubles = Annotated[Any, types.CPointer(types.float64)]
Integers = Annotated[Any, types.CPointer(types.int64)]
_SCALARS = {
    int: (ctypes.c_int64, types.int64),
    float: (ctypes.c_double, types.float64),
    bool: (ctypes.c_bool, types.boolean),
}
_compiling = threading.RLock()


class StructureType(types.Record):  # type: ignore[misc]
    """numba's record, which it passes by address. Its own cannot hold pointers, since numpy has none."""

    def __init__(self, name: str, fields: list[tuple[str, dict[str, Any]]], size: int) -> None:
        super().__init__(fields, size, True)
        self.name = name

    @property
    def dtype(self) -> Any:
        return np.dtype((np.void, self.size))


register_model(StructureType)(models.RecordModel)


def lay_out_structure(structure: type[ctypes.Structure]) -> StructureType:
    """Give a structure the fields that its annotations state, and return its type for compiled code."""
    kinds: dict[str, tuple[Any, Any]] = {
        name: _SCALARS[hint] if hint in _SCALARS else (ctypes.c_void_p, get_args(hint)[1])
        for name, hint in structure.__annotations__.items()
    }
    structure._fields_ = [(name, in_c) for name, (in_c, _) in kinds.items()]
    fields = [
        (name, {"type": in_numba, "offset": getattr(structure, name).offset})
        for name, (_, in_numba) in kinds.items()
    ]
    return StructureType(structure.__name__, fields, ctypes.sizeof(structure))


class EntryPoint:
    """`void function(structure *, ...)`, compiled on first use. A `brief` one keeps the GIL while it runs."""

    def __init__(self, function: Callable[..., None], *arguments: Any, brief: bool = False) -> None:
        self._function, self._arguments = function, arguments
        self._prototype = (ctypes.PYFUNCTYPE if brief else ctypes.CFUNCTYPE)(None, ctypes.c_void_p)
        self._call: Any = None

    def load(self) -> int:
        """Compile it or fetch it from the cache, and return its address."""
        with _compiling:
            if self._call is None:
                self._compiled = c_function(self._function, types.void(*self._arguments))
                self._call = self._prototype(self._compiled.address)
        return int(self._compiled.address)

    def __call__(self, structure: ctypes.Structure) -> None:
        if self._call is None:
            self.load()
        self._call(ctypes.addressof(structure))


@intrinsic  # type: ignore[untyped-decorator]
def call_entry(typing: Any, address: Any, structure: Any, t: Any, x: Any) -> Any:
    """call_entry(address, structure, t, x) runs an entry point that is compiled apart from its caller."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments[1:]])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), arguments[1:])
        return context.get_dummy_value()

    return types.void(types.int64, structure, types.float64, x), generate


@intrinsic  # type: ignore[untyped-decorator]
def structure_at(typing: Any, address: Any, like: Any) -> Any:
    """structure_at(address, like) is the structure at an address, of the same type as another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], arguments[1].type)

    return like(types.int64, like), generate
