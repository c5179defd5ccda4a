"""Conversions between element types."""

import numpy as np

from tfgraph.dialect import Array, DType, Operand, Shape, Symbol, declare, evaluates, shapes, simplifies
from tfgraph.errors import require


@declare("Cast", kind="elementwise")
def cast(x: Operand, /, DstT: DType) -> Shape:
    require(x.dtype is DstT or not (x.dtype.on_host or DstT.on_host), f"cannot cast {x.dtype} to {DstT}")
    return x.shape


@evaluates("Cast")
def evaluate_cast(x: Array, /, DstT: DType) -> Array:
    return (x if DstT.is_complex else x.real).astype(DstT.numpy)


@simplifies("Cast")
def same_type(x: Symbol, /, DstT: DType) -> Symbol | None:
    return x if x.dtype is DstT else None
