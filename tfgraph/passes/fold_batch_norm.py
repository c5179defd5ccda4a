"""Turns batch normalisation with stored statistics into one multiplication and one addition.

The two vectors are then weights that can be precomputed. They are not multiplied into the filter of a convolution: XLA
makes a pass over its output for the bias and the activation anyway, and the filter would need a second copy.
"""

from jaxlib.mlir import ir

from tfgraph.dialect import Symbol, build, builder, dtypes
from tfgraph.dialect.op import is_used, name_of
from tfgraph.dialect.ops.normalization import BATCH_NORMS, channel_axis
from tfgraph.dialect.program import Program
from tfgraph.passes.driver import rewrite_program


def fold_batch_norm(program: Program) -> bool:
    return rewrite_program(program, _fold)


def _fold(op: ir.OpView) -> bool:
    norm = Symbol(op.results[0]).match(*BATCH_NORMS) if name_of(op)[4:] in BATCH_NORMS else None
    if not norm or norm["is_training"] or any(map(is_used, op.results[1:])):
        return False
    x = norm["x"]
    if x.rank is None or not x.dtype is norm["scale"].dtype is dtypes.float32:
        return False
    with builder.in_place_of(op):
        scale = norm["scale"] * build("Rsqrt", norm["variance"] + norm["epsilon"])
        shift = norm["offset"] - norm["mean"] * scale
        if channel_axis(norm["data_format"]) == 1:
            scale, shift = (build("Reshape", vector, [-1] + [1] * (x.rank - 2)) for vector in (scale, shift))
        op.results[0].replace_all_uses_with((x * scale + shift).ir)
    op.erase()
    return True
