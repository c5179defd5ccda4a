"""Ops that only the passes for speed create."""

from tfgraph.lowering import Value, hlo, lowers


@lowers("FusionBarrier")
def barrier(input: Value) -> Value:
    return hlo.barrier(input)
