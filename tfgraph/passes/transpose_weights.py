"""Stores a large weight matrix by output, as [N, K], where it multiplies few rows.

XLA's CPU library repacks the weights on every call. With few rows that is much of the work, and it is quicker from this
layout. For a single row the opposite holds.
"""

import math

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes, structure
from tfgraph.dialect.op import is_static, name_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import rewrite_program

ROWS = range(16, 257)
MIN_ELEMENTS = 2**18


def transpose_weights(program: Program) -> bool:
    return rewrite_program(program, _rewrite)


def _rewrite(op: ir.OpView) -> bool:
    if name_of(op) not in ("tfg.MatMul", "tfg.Conv2D") or not is_static(op):
        return False
    result, (x, weights) = Symbol(op.result), map(Symbol, op.operands)
    found, (*window, depth, width), rows = (
        result.match("MatMul", "Conv2D"),
        weights.type.dims,
        math.prod(result.type.dims[:-1]),
    )
    if (
        not found
        or not weights.match("Global")
        or x.dtype is not dtypes.float32
        or found.get("transpose_a")
        or found.get("transpose_b")
    ):
        return False
    if rows not in ROWS or depth * width < MIN_ELEMENTS or math.prod(window) != 1 or x.type.dims[-1] != depth:
        return False
    if window and (
        found["data_format"] != "NHWC"
        or found["padding"] == "EXPLICIT"
        or set(found["strides"][::3] + found["dilations"]) != {1}
    ):
        return False
    with builder.in_place_of(op):
        if window:
            x = build("StridedSlice", x, [0] * 4, x.shape, found["strides"])
        by_output = build("Transpose", build("Reshape", weights, [depth, width]), [1, 0])
        product = build("MatMul", build("Reshape", x, [rows, depth]), by_output, transpose_b=True)
        structure.replace(op, [build("Reshape", product, result.shape).ir])
    return True
