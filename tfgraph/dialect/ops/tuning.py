"""Ops that only the passes for speed create."""

from tfgraph.dialect import Operand, Shape, TensorType, declare


@declare("FusionBarrier", signature="(input: T, *, T: type) -> {'output': T}")
def barrier(input: Operand) -> TensorType:
    """An identity across which XLA fuses nothing."""
    return input.type


@declare(
    "NativeProduct", signature="(inputs: N * float32, *, N: int >= 2, kernel: str, shape: shape) -> {'output': float32}"
)
def native_product(kernel: str, shape: Shape) -> Shape:
    """A convolution or a matrix product, with the elementwise ops after it, for which this process has machine code."""
    return shape
