"""Conversions between element types."""

from tfgraph.dialect import DType
from tfgraph.lowering import Value, hlo, lowers


@lowers("Cast")
def cast(x: Value, /, DstT: DType) -> Value:
    return (x if DstT.is_complex else hlo.real(x)).astype(DstT)
