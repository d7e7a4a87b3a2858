"""Explicit SIMD for Numba: float32 vectors as values, loaded from and stored to byte addresses.

A *wide* vector is the processor's widest, and sweeps table rows. A *narrow* one has eight lanes on any processor, and
holds one number for each of a few rows. Both take + - * /.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import codegen, config
from numba.extending import models, overload, register_model

from wvcore.kernels.jit import FAST_MATH
from wvcore.kernels.memory import call_llvm, primitive

Vector = Any

_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8
NARROW_LANES = 8
WIDE_BYTES, NARROW_BYTES = 4 * LANES, 4 * NARROW_LANES

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
# Ruling out infinities lets LLVM divide by a refined reciprocal. An infinity then gives NaN, which is noticed too.
_FLAGS = (*FAST_MATH, "ninf")


class _Floats(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(_Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, floats: _Floats) -> None:
        super().__init__(manager, floats, ir.VectorType(_FLOAT, floats.lanes))


def _shuffle(builder: Any, x: Any, y: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(x, y, ir.Constant(ir.VectorType(_INT, len(order)), order))


def _loader(lanes: int) -> Any:
    place = ir.VectorType(_FLOAT, lanes).as_pointer()

    @primitive
    def load(_: Any, at: Any) -> Any:
        return _Floats(lanes)(types.int64), lambda c, b, s, v: b.load(b.inttoptr(v[0], place), align=4)

    return load


def _splatter(lanes: int) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(ir.Constant(ir.VectorType(_FLOAT, lanes), None), values[0], _INT(0))
        return _shuffle(builder, first, first, [0] * lanes)

    @primitive
    def splat(_: Any, number: Any) -> Any:
        return _Floats(lanes)(types.float32), generate

    return splat


load, load_narrow = _loader(LANES), _loader(NARROW_LANES)
splat, splat_narrow = _splatter(LANES), _splatter(NARROW_LANES)


@primitive
def store(_: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], values[1].type.as_pointer()), align=4)

    return types.void(types.int64, vector), generate


@primitive
def from_bits(_: Any, bits: Any) -> Any:
    """A narrow vector of ones and zeros: lane i is bit i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.bitcast(values[0], ir.VectorType(ir.IntType(1), NARROW_LANES))
        ones, zeros = (ir.Constant(ir.VectorType(_FLOAT, NARROW_LANES), [x] * NARROW_LANES) for x in (1.0, 0.0))
        return builder.select(flags, ones, zeros)

    return _Floats(NARROW_LANES)(types.uint8), generate


@primitive
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""
    name = f"llvm.vector.reduce.fadd.v{vector.lanes}f32"
    return types.float32(vector), lambda c, b, s, v: call_llvm(b, name, _FLOAT, _FLOAT(-0.0), v[0], fastmath=_FLAGS)


@primitive
def totals(_: Any, vectors: Any) -> Any:
    """A narrow vector whose lane i is the sum of wide vector i, for a tuple of up to eight. Other lanes are zero."""

    def add_pairs(builder: Any, x: Any, y: Any) -> Any:
        # Staying inside 128-bit blocks makes each shuffle one cheap instruction.
        even = [block + side + lane for block in range(0, LANES, 4) for side in (0, LANES) for lane in (0, 2)]
        return builder.fadd(_shuffle(builder, x, y, even), _shuffle(builder, x, y, [lane + 1 for lane in even]))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [builder.extract_value(values[0], index) for index in range(len(vectors))]
        for count in (8, 4):
            parts += [ir.Constant(parts[0].type, None)] * (len(parts) % 2 if count == 8 else count - len(parts))
            parts = [add_pairs(builder, x, y) for x, y in zip(parts[::2], parts[1::2], strict=True)]
        # Each block of parts[0] now holds partial sums of vectors 0 to 3, and each of parts[1] of 4 to 7.
        low = [block + side + lane for block in range(0, LANES // 2, 4) for side in (0, LANES) for lane in range(4)]
        x, y = parts
        sums = builder.fadd(_shuffle(builder, x, y, low), _shuffle(builder, x, y, [lane + LANES // 2 for lane in low]))
        if LANES == NARROW_LANES:
            return sums
        return builder.fadd(*(_shuffle(builder, sums, sums, list(range(half, half + 8))) for half in (0, 8)))

    return _Floats(NARROW_LANES)(vectors), generate


def _unary(name: str) -> Any:
    @primitive
    def apply(_: Any, x: Any) -> Any:
        function = f"llvm.{name}.v{x.lanes}f32"
        return x(x), lambda c, b, s, v: call_llvm(b, function, v[0].type, v[0], fastmath=_FLAGS)

    return apply


def _binary(generate: Callable[[Any, Any, Any], Any]) -> Any:
    @primitive
    def apply(_: Any, x: Any, y: Any) -> Any:
        return (x(x, y), lambda c, b, s, v: generate(b, *v)) if x == y else None

    return apply


sqrt, absolute = _unary("sqrt"), _unary("fabs")
# Where x is NaN, both give y.
maximum = _binary(lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), x, y))
minimum = _binary(lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    apply = _binary(lambda b, x, y: getattr(b, instruction)(x, y, flags=_FLAGS))

    @overload(symbol, jit_options={"forceinline": True, "_nrt": False})
    def choose(x, y):  # type: ignore[no-untyped-def]  # Numba compares this signature with the lambda's.
        return (lambda x, y: apply(x, y)) if isinstance(x, _Floats) and x == y else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
