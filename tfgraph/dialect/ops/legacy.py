"""Ops of early TensorFlow and of its graph tools, in terms of those that replaced them."""

from typing import Any

import numpy as np

from tfgraph.dialect import (
    OPS,
    DType,
    Node,
    Operand,
    Shape,
    Symbol,
    TensorType,
    build,
    constant,
    declare,
    dtypes,
    expands,
    shapes,
)
from tfgraph.dialect.ops import blocks, convolution, indexing, matmul, padding, resizing
from tfgraph.dialect.ops.variables import shaped_like


@declare("BatchNormWithGlobalNormalization")
def global_normalization(t: Operand, /, *statistics: Operand) -> Shape:
    dims = t.ranked(4, "t")
    shapes.same([dims[3:], *(vector.shape for vector in statistics)], "the channels of the input and the statistics")
    return dims


@expands("BatchNormWithGlobalNormalization")
def expand_global_normalization(
    t: Symbol,
    m: Symbol,
    v: Symbol,
    beta: Symbol,
    gamma: Symbol,
    variance_epsilon: float,
    scale_after_normalization: bool,
) -> Symbol:
    scale = build("Rsqrt", v + variance_epsilon)
    return (t - m) * (scale * gamma if scale_after_normalization else scale) + beta


@declare("SpaceToBatch", parameters="paddings")
@declare("BatchToSpace", parameters="crops")
def square_blocks(x: Operand, margins: Operand, /, block_size: int, node: Node) -> Shape:
    x.ranked(4, "input")
    infer = blocks.space_to_batch if node.name == "SpaceToBatch" else blocks.batch_to_space
    return infer(x, Operand.vector([block_size] * 2, margins.dtype), margins)


@expands("SpaceToBatch", "BatchToSpace")
def expand_square_blocks(x: Symbol, margins: Any, /, block_size: int, node: Node) -> Symbol:
    return build(f"{node.name}ND", build("EnsureShape", x, shape=(None,) * 4), [block_size] * 2, margins)


@declare("Reverse")
def reverse(tensor: Operand, dims: Operand) -> Shape:
    shapes.same_dim(dims.ranked(1, "dims")[0], tensor.rank, "the length of 'dims' and the rank")
    return tensor.shape


@expands("Reverse")
def expand_reverse(tensor: Symbol, dims: Symbol) -> Symbol:
    dims = shaped_like(dims, build("Shape", tensor), "the length of 'dims' and the rank")
    return build("ReverseV2", tensor, build("Reshape", build("Where", dims), [-1]))


@declare("FusedPadConv2D", parameters="paddings")
@declare("FusedResizeAndPadConv2D", parameters="size paddings")
def padded_convolution(
    input: Operand, paddings: Operand, filter: Operand, mode: str, node: Node, size: Operand | None = None
) -> Shape:
    resized = Operand(TensorType(input.dtype, resizing.resize(input, size))) if size else input
    padded = Operand(TensorType(input.dtype, padding.mirror_pad(resized, paddings, mode)))
    core = Node(OPS["Conv2D"], [input.dtype] * 2, {name: node.values[name] for name in ("strides", "padding")})
    return convolution.convolution(padded, filter, core, "NHWC")


@expands("FusedPadConv2D", "FusedResizeAndPadConv2D")
def expand_padded_convolution(
    input: Symbol,
    paddings: Any,
    filter: Symbol,
    mode: str,
    strides: tuple[int, ...],
    padding: str,
    size: Any = None,
    resize_align_corners: bool = False,
) -> Symbol:
    if size is not None:
        resized = build("ResizeBilinear", input, size, align_corners=resize_align_corners)
        input = build("Cast", resized, DstT=input.dtype)
    return build("Conv2D", build("MirrorPad", input, paddings, mode=mode), filter, strides=strides, padding=padding)


declare("SparseMatMul", ignores="a_is_sparse b_is_sparse")(matmul.matmul)


@expands("SparseMatMul")
def expand_sparse_matmul(a: Symbol, b: Symbol, transpose_a: bool, transpose_b: bool) -> Symbol:
    factors = [build("Cast", factor, DstT=dtypes.float32) for factor in (a, b)]
    return build("MatMul", *factors, transpose_a=transpose_a, transpose_b=transpose_b)


@declare("ScatterNdNonAliasingAdd")
def scatter_add(input: Operand, indices: Operand, updates: Operand, bad_indices_policy: str) -> Shape:
    return indexing.tensor_scatter(input, indices, updates, bad_indices_policy)


@expands("ScatterNdNonAliasingAdd")
def expand_scatter_add(*operands: Symbol, bad_indices_policy: str) -> Symbol:
    return build("TensorScatterAdd", *operands, bad_indices_policy=bad_indices_policy)


@declare("DeepCopy", "GuaranteeConst")
def copy(x: Operand, /) -> TensorType:
    return x.type


@expands("DeepCopy", "GuaranteeConst")
def expand_copy(x: Symbol, /) -> Symbol:
    return x


@declare("FakeParam")
def fake_parameter(shape: Shape) -> Shape:
    """What one branch of an If returns in place of a value that only the other computes."""
    return tuple(dim or 0 for dim in shape or ())


@expands("FakeParam")
def expand_fake_parameter(dtype: DType, result: TensorType, shape: Shape) -> Symbol:
    if dtype.kind == "handle":
        return build("Dead", dtype=dtype)
    blank = constant(b"" if dtype is dtypes.string else np.zeros((), dtype.numpy), dtype)
    return build("Fill", np.array(fake_parameter(shape), np.int32), blank)
