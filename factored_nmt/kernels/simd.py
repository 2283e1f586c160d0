"""The operations that numba lacks: bf16, a vectorisable `exp`, a cheap random bit, and vectors held in registers.

They emit plain LLVM IR, which LLVM fits to whatever processor it finds, so nothing here needs a particular one. No
index is checked.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

F32, I32, I16 = ir.FloatType(), ir.IntType(32), ir.IntType(16)


class Vector(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Vector({lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(F32, vector.lanes))


@cache
def lanes(count: int) -> np.ndarray:
    """An argument whose type holds a vector's length, so that a kernel is compiled and cached for each length.

    Its `itemsize` is that length. numba recognises a record type at once; a string type costs it 0.2 ms on every call.
    """
    return np.empty(0, [("lanes", np.uint8, (count,))])


def _lane_count(marker: Any) -> int:
    return marker.literal_value if isinstance(marker, types.IntegerLiteral) else marker.dtype.size


def _like(value: Any, element: Any) -> Any:
    return ir.VectorType(element, value.type.count) if isinstance(value.type, ir.VectorType) else element


def _constant(value: Any, element: Any, number: float) -> Any:
    """`number` as a scalar or in every lane, to match `value`."""
    kind = _like(value, element)
    return kind([number] * kind.count) if isinstance(kind, ir.VectorType) else kind(number)


def call(builder: Any, name: str, result: Any, arguments: list[Any], fastmath: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, fastmath=fastmath)


def splat(builder: Any, scalar: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, count)(None))


def _multiply_add(builder: Any, left: Any, right: Any, augend: Any) -> Any:
    kind = f"v{left.type.count}f32" if isinstance(left.type, ir.VectorType) else "f32"
    return call(builder, f"llvm.fmuladd.{kind}", left.type, [left, right, augend])


def _lanes_from(builder: Any, vector: Any, first: int, count: int) -> Any:
    """`count` lanes, with zeros beyond the vector's end."""
    picks = [min(lane, vector.type.count) for lane in range(first, first + count)]
    return builder.shuffle_vector(vector, vector.type(None), ir.VectorType(I32, count)(picks))


def _widen(builder: Any, stored: Any) -> Any:
    if stored.type != _like(stored, I16):
        return stored
    bits = builder.shl(builder.zext(stored, _like(stored, I32)), _constant(stored, I32, 16))
    return builder.bitcast(bits, _like(stored, F32))


def _narrow(builder: Any, value: Any, element: Any) -> Any:
    if element != I16:
        return value
    rounded = builder.add(builder.bitcast(value, _like(value, I32)), _constant(value, I32, 0x8000))
    return builder.trunc(builder.lshr(rounded, _constant(value, I32, 16)), _like(value, I16))


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[row, column]`, which are the first three arguments. Rows must be contiguous."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = (context.cast(builder, arguments[n], signature.args[n], types.intp) for n in (1, 2))
    offset = builder.mul(row, builder.extract_value(array.strides, 0))
    start = builder.gep(builder.bitcast(array.data, ir.IntType(8).as_pointer()), [offset], inbounds=True)
    return builder.gep(builder.bitcast(start, array.data.type), [column], inbounds=True)


def _operation(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Code generation for an operation that needs only its arguments' values."""
    return lambda context, builder, signature, arguments: emit(builder, *arguments)


@intrinsic
def read(_: Any, array: Any, row: Any, column: Any) -> Any:
    """`array[row, column]` as float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _widen(builder, builder.load(address(context, builder, signature, arguments)))

    return types.float32(array, row, column), generate


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, row: Any, column: Any, count: Any) -> Any:
    """A vector from `array[row, column:]`. `count` is a constant or comes from `lanes`."""
    vector = Vector(_lane_count(count))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = address(context, builder, signature, arguments)
        stored = ir.VectorType(context.get_data_type(array.dtype), vector.lanes)
        return _widen(builder, builder.load(builder.bitcast(pointer, stored.as_pointer()), align=1))

    return vector(array, row, column, count), generate


@intrinsic
def write(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """Store a number or a vector at `array[row, column]`, in the array's precision."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        stored = _narrow(builder, arguments[3], context.get_data_type(array.dtype))
        pointer = address(context, builder, signature, arguments)
        builder.store(stored, builder.bitcast(pointer, stored.type.as_pointer()), align=1)

    return types.void(array, row, column, value if isinstance(value, Vector) else types.float32), generate


@intrinsic(prefer_literal=True)
def filled(_: Any, number: Any, count: Any) -> Any:
    size = _lane_count(count)
    return Vector(size)(types.float32, count), _operation(lambda builder, scalar, _: splat(builder, scalar, size))


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector` for a scalar factor."""

    def emit(builder: Any, augend: Any, scalar: Any, values: Any) -> Any:
        return _multiply_add(builder, splat(builder, scalar, total.lanes), values, augend)

    return total(total, types.float32, vector), _operation(emit)


@intrinsic
def dot(_: Any, one: Any, other: Any) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        count = min(16, 1 << (one.lanes - 1).bit_length())
        sums = builder.fmul(*(_lanes_from(builder, side, 0, count) for side in (left, right)))
        for first in range(count, one.lanes, count):
            factors = [_lanes_from(builder, side, first, count) for side in (left, right)]
            sums = _multiply_add(builder, factors[0], factors[1], sums)
        while count := count // 2:
            sums = builder.fadd(_lanes_from(builder, sums, 0, count), _lanes_from(builder, sums, count, count))
        return builder.extract_element(sums, I32(0))

    return types.float32(one, other), _operation(emit)


@intrinsic
def larger(_: Any, one: Any, other: Any) -> Any:
    """`max` in the form that LLVM turns into a vector reduction."""

    def emit(builder: Any, left: Any, right: Any) -> Any:
        return call(builder, "llvm.maxnum.f32", F32, [left, right], ("nnan", "nsz"))

    return types.float32(types.float32, types.float32), _operation(emit)


@intrinsic
def exp(_: Any, power: Any) -> Any:
    """`exp` of a number or vector that is at most 0, to a relative error of 1e-6.

    Powers below -60 count as -60, so that products with the result stay clear of the slow denormal range.
    """
    kind = power if isinstance(power, Vector) else types.float32

    def emit(builder: Any, value: Any) -> Any:
        def number(constant: float) -> Any:
            return _constant(value, F32, constant)

        value = builder.select(builder.fcmp_ordered("<", value, number(-60)), number(-60), value)
        twos = builder.fmul(value, number(math.log2(math.e)))
        whole = builder.fptosi(builder.fsub(twos, number(0.5)), _like(value, I32))
        rest = builder.fsub(twos, builder.sitofp(whole, value.type))
        series = number(0)
        for order in range(6, -1, -1):  # Taylor series of 2 ** rest, with rest within ±0.5
            term = number(math.log(2) ** order / math.factorial(order))
            series = _multiply_add(builder, series, rest, term)
        exponent = builder.shl(builder.add(whole, _constant(value, I32, 127)), _constant(value, I32, 23))
        return builder.fmul(series, builder.bitcast(exponent, value.type))

    return kind(kind), _operation(emit)


@intrinsic
def dropout_factor(_: Any, counter: Any, threshold: Any, scale: Any) -> Any:
    """`scale`, or 0 with probability `threshold / 2**32`. A pure function, so the backward pass needs no mask."""

    def emit(builder: Any, bits: Any, limit: Any, factor: Any) -> Any:
        for multiplier in (0x85EBCA6B, 0xC2B2AE35):  # MurmurHash3's mixing constants
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, I32(15))), I32(multiplier - 2**32))
        return builder.select(builder.icmp_unsigned(">=", bits, limit), factor, F32(0))

    return types.float32(types.uint32, types.uint32, types.float32), _operation(emit)
