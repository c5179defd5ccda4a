"""Turns SpaceToBatchND, a convolution and BatchToSpaceND back into the dilated convolution that they stand for."""

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, structure
from tfgraph.dialect.op import name_of
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import is_pinned, rewrite_program


def dilate_convolutions(program: Program) -> bool:
    return rewrite_program(program, _dilate)


def _dilate(op: ir.OpView) -> bool:
    back = (
        Symbol(op.result).match("BatchToSpaceND") if name_of(op) == "tfg.BatchToSpaceND" and not is_pinned(op) else None
    )
    conv = back and back["input"].has_one_use and back["input"].match("Conv2D", "DepthwiseConv2dNative")
    out = conv and conv["input"].match("SpaceToBatchND")
    if not (back and conv and out) or not Symbol(op.result).type.is_static:
        return False
    blocks, paddings, crops = out["block_shape"], out["paddings"], back["crops"]
    if any(isinstance(parameter, Symbol) for parameter in (blocks, paddings, crops, back["block_shape"])):
        return False
    is_plain = (conv["padding"], conv["data_format"]) == ("VALID", "NHWC") and {
        *conv["strides"],
        *conv["dilations"],
    } == {1}
    if (
        not is_plain
        or blocks.shape != (2,)
        or blocks.tolist() != back["block_shape"].tolist()
        or (crops > paddings).any()
    ):
        return False
    with builder.in_place_of(op):
        dilated = build(
            conv["op"],
            out["input"],
            conv["filter"],
            strides=[1] * 4,
            dilations=[1, *blocks.tolist(), 1],
            padding="EXPLICIT",
            explicit_paddings=[0, 0, *(paddings - crops).ravel().tolist(), 0, 0],
        )
    structure.replace(op, [dilated.ir])
    return True
