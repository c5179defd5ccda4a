"""Ops that only the passes for speed create."""

from tfgraph.dialect import Operand, TensorType, declare


@declare("FusionBarrier", signature="(input: T, *, T: type) -> {'output': T}")
def barrier(input: Operand) -> TensorType:
    """An identity across which XLA fuses nothing."""
    return input.type
