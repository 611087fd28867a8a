"""How the project uses numba: one decorator, and the pointer operations that numba lacks."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import types
from numba.core import caching, ccallback, event
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer = Any


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the one long wait. Numba sends this event only after its disk cache has missed."""

    given = False

    def on_start(self, compiling: Any) -> None:
        if not self.given and compiling.data["dispatcher"].py_func.__module__.startswith("powervars."):
            self.given = True
            print("powervars: compiling the solver, once for this installation...", file=sys.stderr)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def _digest_of_sources() -> str:
    """Of every module that holds compiled code, or a constant that such code reads."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for folder in ("codegen", "solve/integrate", "solve/linear"):
        for path in sorted((package / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


_SOURCES = _digest_of_sources()


class _KeyedCache(caching.FunctionCache):  # type: ignore[misc]
    """numba stamps an entry with its own file's date, and so misses a change in a function that it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, self._impl.filename_base, _SOURCES)


def _cached(compiled: Any, function: Callable[..., Any]) -> Any:
    # Numba caches beside the source, or else in the user's folder, and raises if it can write to neither.
    with suppress(RuntimeError):
        compiled._cache = _KeyedCache(function)
    return compiled


def njit(function: Function, **options: bool) -> Function:
    """Compile on first use, release the GIL, and let a division by zero give inf or NaN."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    return cast(Function, _cached(compiled, function))


def internal(function: Function) -> Function:
    """For a function that only compiled code calls."""
    return njit(function, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """For a one-line helper, which `njit` would compile anew for each constant that it is given.

    Also for a function with one caller: at each level of calls, `njit` compiles again all that lies below.
    """
    return cast(Function, numba.njit(inline="always")(function))


def c_function(function: Callable[..., None], signature: Any) -> Any:
    """Compile now, for model code to call at `.address`."""
    types_of = signature.args, signature.return_type
    compiled = _cached(ccallback.CFunc(function, types_of, {}, {"error_model": "numpy"}), function)
    compiled.compile()
    return compiled


def _first(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.CPointer):
        return value
    return context.make_array(kind)(context, builder, value).data


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing: Any, memory: Any, offset: Any) -> Any:
    """pointer(memory, offset) points into a contiguous array or past a pointer. It keeps nothing alive."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(_first(context, builder, signature.args[0], arguments[0]), [arguments[1]])

    return types.CPointer(memory.dtype)(memory, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def row(typing: Any, table: Any, index: Any, width: Any) -> Any:
    """row(table, index, width) points at one row of a table whose rows lie end to end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(arguments[0], [builder.mul(arguments[1], arguments[2])])

    return table(table, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def add_in_any_order(typing: Any, total: Any, term: Any) -> Any:
    """add_in_any_order(total, term) lets a loop gather its sum in the lanes of a vector."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments, flags=("reassoc", "nsz"))

    return types.float64(types.float64, types.float64), generate


@intrinsic  # type: ignore[untyped-decorator]
def call(typing: Any, address: Any, t: Any, x: Any, out: Any, work: Any) -> Any:
    """call(address, t, x, out, work) runs a model function on contiguous float64 arrays or pointers."""
    for memory in (x, out, work):
        if memory.dtype != types.float64 or getattr(memory, "layout", "C") != "C":
            return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        memory = [_first(context, builder, *pair) for pair in zip(signature.args[2:], arguments[2:])]
        kind = ir.FunctionType(ir.VoidType(), [ir.DoubleType(), *(each.type for each in memory)])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [arguments[1], *memory])
        return context.get_dummy_value()

    return types.void(types.int64, types.float64, x, out, work), generate


@internal
def finite(values: Pointer, count: int) -> bool:
    total = 0.0
    for i in range(count):
        total = add_in_any_order(total, 0.0 * values[i])
    return total == 0.0
