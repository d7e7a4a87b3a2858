"""Raw memory access for kernels: no bounds check, and no wrap-around of negative indices."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

CACHE_LINE_BYTES = 64


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **options)


def primitive(definition: Any) -> Any:
    """Numba's `intrinsic`, typed so that checkers accept calls without the typing context."""
    return intrinsic(definition)


@primitive
def pointer(_: Any, array: Any) -> Any:
    """A contiguous array's data, indexed like a C pointer."""
    if array.layout != "C":
        return None
    return types.CPointer(array.dtype)(array), lambda c, b, s, v: c.make_array(array)(c, b, v[0]).data


@primitive
def address(_: Any, array: Any) -> Any:
    """A contiguous array's first byte, as an integer."""
    if array.layout != "C":
        return None
    return types.int64(array), lambda c, b, s, v: b.ptrtoint(c.make_array(array)(c, b, v[0]).data, ir.IntType(64))


@primitive
def load_uint64(_: Any, at: Any) -> Any:
    """The eight bytes at any address, aligned or not."""
    word = ir.IntType(64).as_pointer()
    return types.uint64(types.int64), lambda c, b, s, v: b.load(b.inttoptr(v[0], word), align=1)


@primitive
def prefetch(_: Any, at: Any) -> Any:
    """Ask for the cache line at an address, to be written soon. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        line = builder.inttoptr(values[0], ir.IntType(8).as_pointer())
        for_writing, every_level, data_cache = (ir.IntType(32)(flag) for flag in (1, 3, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), line, for_writing, every_level, data_cache)

    return types.void(types.int64), generate
