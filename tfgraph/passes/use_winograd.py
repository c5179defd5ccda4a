"""Computes wide 3x3 convolutions by Winograd's F(2x2, 3x3), with 16 multiplications for each 36.

Its rounding error is that of the direct form. F(4x4, 3x3) would be faster still, but errs ten times as much.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes, structure
from tfgraph.dialect.op import is_static, name_of, node_of
from tfgraph.dialect.ops.convolution import window_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import rewrite_program

MIN_CHANNELS = 128
MIN_PIXELS = 196  # With fewer, reading the larger filter costs more than the multiplications that it saves.


def use_winograd(program: Program) -> bool:
    return rewrite_program(program, _rewrite)


def _rewrite(op: ir.OpView) -> bool:
    conv = Symbol(op.result).match("Conv2D") if name_of(op) == "tfg.Conv2D" and is_static(op) else None
    if not conv or not conv["filter"].match("Global") or (conv["T"], conv["data_format"]) != (dtypes.float32, "NHWC"):
        return False
    (*window, depth, filters), (batch, height, width, _) = conv["filter"].shape, Symbol(op.result).type.dims
    if window != [3, 3] or {*conv["strides"], *conv["dilations"]} != {1} or depth != conv["input"].shape[-1]:
        return False
    if min(depth, filters) < MIN_CHANNELS or batch * height * width < MIN_PIXELS:
        return False
    node = node_of(op)
    assert node
    (top, bottom), (left, right) = window_of(node, conv["filter"].shape).pads(conv["input"].shape[1:3])
    with builder.in_place_of(op):
        tiles = build("Pad", conv["input"], [[0, 0], [top, bottom + height % 2], [left, right + width % 2], [0, 0]])
        y = build("WinogradConv2D", tiles, build("WinogradFilter", conv["filter"]))
        structure.replace(op, [build("Slice", y, [0] * 4, [batch, height, width, filters]).ir])
    return True
