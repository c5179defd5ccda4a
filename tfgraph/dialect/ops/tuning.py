"""Ops that only the passes for speed create."""

import numpy as np

from tfgraph.dialect import Array, Dims, Operand, TensorType, declare, evaluates, shapes
from tfgraph.errors import require


@declare("Barrier", signature="(input: T, *, T: type) -> {'output': T}")
def barrier(input: Operand) -> TensorType:
    """An identity across which XLA fuses nothing."""
    return input.type


@declare("WinogradFilter", signature="(filter: float32) -> {'output': float32}")
def winograd_filter(filter: Operand) -> Dims:
    height, width, *channels = filter.ranked(4, "filter")
    require((height, width) == (3, 3), "the filter must be 3x3")
    return (16, *channels)


@evaluates("WinogradFilter")
def evaluate_winograd_filter(filter: Array, result: TensorType) -> Array:
    transform = np.array([[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]], np.float32)
    return (np.kron(transform, transform) @ filter.reshape(9, -1)).reshape(result.dims)


@declare("WinogradConv2D", signature="(input: float32, filter: float32) -> {'output': float32}")
def winograd_convolution(input: Operand, filter: Operand) -> Dims:
    """A VALID convolution of an input with an even height and width."""
    (batch, *space, channels), (points, depth, filters) = input.ranked(4, "input"), filter.ranked(3, "filter")
    shapes.same([(points, depth), (16, channels)], "the filter's first dimensions and [16, channels]")
    require(all(size is None or (size >= 4 and size % 2 == 0) for size in space), "the input must hold whole tiles")
    return (batch, *(size and size - 2 for size in space), filters)
