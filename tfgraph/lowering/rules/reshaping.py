"""Ops that read or change a tensor's shape."""

from tfgraph.dialect import TensorType
from tfgraph.lowering import Value, hlo, lowers


@lowers("Shape")
def shape_of(x: Value, /, result: TensorType) -> Value:
    return hlo.constant(x.shape, result.dtype)


@lowers("Reshape")
def reshape(x: Value, /, result: TensorType) -> Value:
    return x.reshape(result.dims)
