"""The operators whose choice of op depends on their operands' dtypes or ranks."""

from __future__ import annotations

import operator
from typing import Any

from tfgraph.dialect import dtypes, shapes
from tfgraph.errors import Error, also
from tfgraph.frontend import sites
from tfgraph.frontend.dispatch import apply, as_tensor, as_tensors
from tfgraph.frontend.tensor import Tensor, type_of_tensor


def is_single(value: Any) -> bool:
    """Whether this is one number, be it Python's, NumPy's, a tensor or a run-time value, rather than several."""
    return not isinstance(value, list | tuple | range) and getattr(value, "shape", ()) == ()


def vector(value: Any) -> Any:
    """A shape or a list of axes, for which one number stands too."""
    if isinstance(value, list | tuple | range):
        return tuple(value)
    return (value,) if is_single(value) else value


def all_axes(x: Tensor) -> Any:
    return apply("Range", 0, apply("Rank", x), 1) if x.shape is None else tuple(range(len(x.shape)))


def along(name: str, x: Tensor, axis: int | None) -> Tensor:
    return apply(name, x.flatten(), 0) if axis is None else apply(name, x, axis)


def _dtype(x: Any, y: Any) -> dtypes.DType:
    return type_of_tensor(x if isinstance(x, Tensor) else y).dtype


def add(x: Any, y: Any) -> Tensor:
    return apply("Add" if _dtype(x, y) is dtypes.string else "AddV2", x, y)


@sites.blamed
def divide(x: Any, y: Any) -> Tensor:
    """As in TensorFlow, integers of up to 16 bits are divided as float32, and wider ones as float64."""
    dtype = _dtype(x, y)
    if dtype.is_integer:
        x, y = as_tensors(x, y)
        if x.dtype == y.dtype:
            x, y = (operand.astype(dtypes.float32 if dtype.bits <= 16 else dtypes.float64) for operand in (x, y))
    return apply("RealDiv", x, y)


def power(x: Any, y: Any) -> Tensor:
    """A lazy scalar is a run-time value, so XLA could not find out that this is a product."""
    return apply("Square", x) if type(y) in (int, float) and y == 2 else apply("Pow", x, y)


@sites.blamed
def matmul(x: Any, y: Any) -> Tensor:
    """The matrix product. As in NumPy, a vector is a row on the left and a column on the right."""
    if not isinstance(x, Tensor) or not isinstance(y, Tensor):
        x, y = as_tensors(x, y)
    left, right = x.ndim, y.ndim
    if left == 1:
        return matmul(apply("ExpandDims", x, 0), y).squeeze(-1 if right == 1 else -2)
    if right == 1:
        return matmul(x, apply("ExpandDims", y, 1)).squeeze(-1)
    return apply("MatMul" if left == right == 2 else "BatchMatMulV2", x, y)


@sites.blamed
def transpose(x: Any, axes: Any = None) -> Tensor:
    """Permutes the axes, by default into the opposite order."""
    x = as_tensor(x)
    if axes is None:
        axes = all_axes(x)[::-1]
    elif not isinstance(axes, Tensor):
        axes = integers(axes, "axes")
        axes = tuple(shapes.axis(axis, len(axes)) for axis in axes)
    return apply("Transpose", x, axes)


def integers(values: Any, name: str) -> tuple[int, ...]:
    try:
        return tuple(map(operator.index, vector(values)))
    except TypeError:
        raise also(TypeError)(f"'{name}' must hold integers, found {values!r}") from None


def require_rank(x: Tensor, what: str) -> int:
    if x.shape is None:
        raise Error(f"{what} needs a tensor whose rank is known; give the spec a shape such as [None, None]")
    return len(x.shape)
