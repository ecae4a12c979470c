"""SIMD vectors of float32 for Numba's kernels, which can then keep their sums in registers.

A vector's width is a multiple of `LANES`, and known when its kernel is compiled. LLVM divides it
among whatever registers the CPU has. Arrays are indexed as if flat, with no check of their bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16
_PART = ir.VectorType(ir.FloatType(), LANES)  # LLVM's code for one of 48 is many times slower
# Such a function is given its arguments' types, and returns a signature and what emits its code.
_instruction: Callable[[Any], Callable[..., Any]] = intrinsic(prefer_literal=True)


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"float32x{width}")
        self.parts = width // LANES


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.ArrayType(_PART, vector.parts))


@_instruction
def load(_: Any, array: Any, start: Any, width: Any) -> Any:
    """array[start : start + width]"""
    vector = _Vector(width.literal_value)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        addresses = _addresses(context, builder, array, vector, *args[:2])
        return cgutils.pack_array(builder, [builder.load(each, align=4) for each in addresses])

    return vector(array, types.intp, width), emit


@_instruction
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """array[start : start + width] = vector"""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        for index, address in enumerate(_addresses(context, builder, array, vector, *args[:2])):
            builder.store(builder.extract_value(args[2], index), address, align=4)

    return types.void(array, types.intp, vector), emit


@_instruction
def full(_: Any, value: Any, width: Any) -> Any:
    """The value in each lane."""
    vector = _Vector(width.literal_value)

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, [_spread(builder, args[0])] * vector.parts)

    return vector(types.float32, width), emit


@_instruction
def add_scaled(_: Any, total: Any, scale: Any, vector: Any) -> Any:
    """total + scale × vector"""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        factor, fused = _spread(builder, args[1]), ["contract"]

        def part(total: Any, term: Any) -> Any:
            return builder.fadd(total, builder.fmul(factor, term, flags=fused), flags=fused)

        return _by_part(builder, part, args[0], args[2])

    return vector(vector, types.float32, vector), emit


@_instruction
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """where(left > right, then, otherwise)"""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        def part(left: Any, right: Any, then: Any, otherwise: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

        return _by_part(builder, part, *args)

    return then(left, right, then, otherwise), emit


@_instruction
def differ(_: Any, left: Any, right: Any) -> Any:
    """any(left != right), for vectors of one part."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        lanes = builder.fcmp_unordered("!=", *(builder.extract_value(each, 0) for each in args))
        return cgutils.is_not_null(builder, builder.bitcast(lanes, ir.IntType(LANES)))

    return types.boolean(_Vector(LANES), _Vector(LANES)), emit


def _addresses(
    context: Any, builder: Any, kind: Any, vector: _Vector, array: Any, start: Any
) -> list[Any]:
    if (kind.dtype, kind.layout) != (types.float32, "C"):
        raise TypeError(f"a vector needs a contiguous array of float32, not {kind}")
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
    first = builder.bitcast(first, _PART.as_pointer())
    return [builder.gep(first, [cgutils.int32_t(index)]) for index in range(vector.parts)]


def _by_part(builder: Any, function: Callable[..., Any], *vectors: Any) -> Any:
    parts = (cgutils.unpack_tuple(builder, each) for each in vectors)
    return cgutils.pack_array(builder, list(map(function, *parts)))


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_PART(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
