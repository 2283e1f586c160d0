"""Matrix products in 8-bit integers, callable from other kernels.

A decoding step multiplies a few rows by some twenty small matrices, so a library's cost for each call exceeds the
work. Here the weights are laid out once, in the order in which the processor reads them. Each row of inputs and each
output has a scale of its own, so a sentence's result does not depend on its batch.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from factored_nmt.kernels.compiling import kernel
from factored_nmt.kernels.simd import I16, I32, call, larger, read, splat, write

Array = np.ndarray
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
SUPPORTED = "+avx2" in _FEATURES
_VNNI = "+avx512vnni" in _FEATURES
# A tile of sums must fit into the registers: 32 of 16 lanes with AVX-512, 16 of 8 lanes with AVX2.
_LANES, _TILE_ROWS, PANEL = (16, 6, 64) if _VNNI else (8, 4, 16)
_OFFSET = 128 if _VNNI else 0  # VNNI multiplies unsigned by signed bytes
_I8 = ir.IntType(8)


class Matrices(NamedTuple):
    """The same matrix of every layer."""

    panels: Array  # [layer, outputs / PANEL, inputs / 4 × PANEL × 4]
    scales: Array  # [layer, outputs]
    biases: Array


class Rows(NamedTuple):
    values: Array  # [row, inputs]
    scales: Array
    excess: Array
    """What the weights' offset adds to each of a row's sums."""


def quantize_matrices(weights: list[Array], biases: list[Array] | None = None) -> Matrices:
    """Outputs are padded to whole panels, and inputs to a multiple of four."""
    outputs, inputs = weights[0].shape
    padded = outputs + -outputs % PANEL
    panels = np.full((len(weights), padded // PANEL, -(-inputs // 4) * PANEL * 4), _OFFSET, np.uint8)
    scales, all_biases = np.zeros((2, len(weights), padded), np.float32)
    for layer, weight in enumerate(weights):
        _pack(quantize(np.array(weight, np.float32), inputs, False), panels[layer], scales[layer])
    if biases:
        all_biases[:, :outputs] = biases
    return Matrices(panels, scales, all_biases)


@kernel
def _pack(rows: Rows, panels: Array, scales: Array) -> None:
    for output in range(len(rows.values)):
        scales[output] = rows.scales[output]
        panel, first = panels[output // PANEL], output % PANEL * 4
        for column in range(rows.values.shape[1]):
            panel[first + column // 4 * PANEL * 4 + column % 4] = rows.values[output, column] + _OFFSET


@kernel
def quantize(inputs: Array, width: int, relu: bool) -> Rows:
    count = len(inputs)
    values = np.empty((count, width + -width % 4), np.int8)
    scales, excess = np.empty(count, np.float32), np.empty(count, np.int32)
    floor = np.float32(0 if relu else -np.inf)
    for row in range(count):
        largest, total = np.float32(1e-20), np.int32(0)
        for column in range(width):
            largest = larger(largest, abs(larger(read(inputs, row, column), floor)))
        factor, target = np.float32(127) / largest, values[row]
        for column in range(width):
            level = np.int32(np.rint(larger(read(inputs, row, column), floor) * factor))
            target[column] = level
            total = np.int32(total + level)
        target[width:] = 0
        scales[row], excess[row] = largest / np.float32(127), total * _OFFSET
    return Rows(values, scales, excess)


@kernel
def multiply_into(rows: Rows, matrices: Matrices, layer: int, output: Array) -> None:
    sums = np.empty((_TILE_ROWS, PANEL), np.int32)
    panels, count = matrices.panels[layer], len(rows.values)
    for panel in range(len(panels)):
        first = panel * PANEL
        scales, biases = matrices.scales[layer, first:], matrices.biases[layer, first:]
        for top in range(0, count, _TILE_ROWS):
            height = min(_TILE_ROWS, count - top)
            _tile(rows.values, top, height, panels, panel, sums)
            for row in range(height):
                scale, excess = rows.scales[top + row], rows.excess[top + row]
                for column in range(PANEL):
                    exact = np.float32(np.int32(sums[row, column] - excess))
                    write(output, top + row, first + column, exact * scale * scales[column] + biases[column])


@kernel
def multiply(rows: Rows, matrices: Matrices, layer: int) -> Array:
    output = np.empty((len(rows.values), matrices.scales.shape[1]), np.float32)
    multiply_into(rows, matrices, layer, output)
    return output


def _add_products(builder: Any, sums: Any, weights: Any, inputs: Any) -> Any:
    """Add the products of each lane's four pairs of bytes to that lane."""
    if _VNNI:
        return call(builder, "llvm.x86.avx512.vpdpbusd.512", sums.type, [sums, weights, inputs])
    byte_vector, word_vector = ir.VectorType(_I8, 32), ir.VectorType(I16, 16)
    weights, inputs = builder.bitcast(weights, byte_vector), builder.bitcast(inputs, byte_vector)
    # With the weights' signs moved to the inputs, two products cannot overflow 16 bits.
    signed = [call(builder, "llvm.x86.avx2.psign.b", byte_vector, [part, weights]) for part in (weights, inputs)]
    pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", word_vector, signed)
    return builder.add(sums, call(builder, "llvm.x86.avx2.pmadd.wd", sums.type, [pairs, word_vector([1] * 16)]))


@intrinsic
def _tile(_: Any, values: Any, top: Any, height: Any, panels: Any, panel: Any, sums: Any) -> Any:
    """`sums[:height] = values[top : top + height] @ panels[panel]`, with a loop unrolled for each height."""
    vector, across = ir.VectorType(I32, _LANES), PANEL // _LANES

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        inputs, weights, result = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 3, 5)
        )
        index = arguments[1].type
        depth = builder.udiv(builder.extract_value(inputs.shape, 1), index(4))
        first_input = builder.gep(builder.bitcast(inputs.data, I32.as_pointer()), [builder.mul(arguments[1], depth)])
        first_weight = builder.gep(weights.data, [builder.mul(arguments[4], builder.extract_value(weights.shape, 1))])
        first_weight, first_sum = (builder.bitcast(start, vector.as_pointer()) for start in (first_weight, result.data))
        for rows in range(1, _TILE_ROWS + 1):
            with builder.if_then(builder.icmp_signed("==", arguments[2], index(rows))):
                totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(rows * across)]
                with cgutils.for_range(builder, depth) as loop:
                    step = builder.gep(first_weight, [builder.mul(loop.index, index(across))])
                    columns = [builder.load(builder.gep(step, [index(n)]), align=1) for n in range(across)]
                    for row in range(rows):
                        place = builder.gep(first_input, [builder.add(builder.mul(depth, index(row)), loop.index)])
                        four = splat(builder, builder.load(place, align=1), _LANES)
                        for column, total in zip(columns, totals[row * across :], strict=False):
                            builder.store(_add_products(builder, builder.load(total), column, four), total)
                for number, total in enumerate(totals):
                    builder.store(builder.load(total), builder.gep(first_sum, [index(number)]), align=1)

    return types.void(values, types.intp, types.intp, panels, types.intp, sums), generate
