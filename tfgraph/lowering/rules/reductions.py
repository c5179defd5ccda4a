"""Reductions over axes, and running ones along an axis."""

import math
from collections.abc import Callable

import numpy as np

from tfgraph.dialect import DType, Ints, dtypes
from tfgraph.dialect.ops.reductions import worst_candidates
from tfgraph.lowering import Value, hlo, lowers


@lowers("Sum")
def sum_(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    return hlo.widened(x).sum(axis, keep_dims).astype(x.dtype)


@lowers("Prod")
def product(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    return hlo.widened(x).prod(axis, keep_dims).astype(x.dtype)


@lowers("Mean")
def mean(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    count = math.prod(x.shape[index] for index in axis)
    if not x.dtype.is_integer:
        return (hlo.widened(x).sum(axis, keep_dims) / count).astype(x.dtype)
    wide = x.astype(dtypes.uint64 if x.dtype.is_unsigned else dtypes.int64)
    return (wide.sum(axis, keep_dims) / max(count, 1)).astype(x.dtype)


@lowers("EuclideanNorm")
def euclidean_norm(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    wide = hlo.widened(x)
    squares = (wide * hlo.conj(wide)).sum(axis, keep_dims)
    return hlo.sqrt(squares.astype(dtypes.float64) if x.dtype.is_integer else squares).astype(x.dtype)


@lowers("L2Loss")
def l2_loss(x: Value, /) -> Value:
    wide = hlo.widened(x)
    return ((wide * wide).sum() / 2).astype(x.dtype)


@lowers("All")
def all_(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    return x.all(axis, keep_dims)


@lowers("Any")
def any_(x: Value, /, axis: Ints, keep_dims: bool) -> Value:
    return x.any(axis, keep_dims)


for name, reduce in {"Max": Value.max, "Min": Value.min}.items():

    @lowers(name)
    def extremum(x: Value, /, axis: Ints, keep_dims: bool, reduce: Callable[..., Value] = reduce) -> Value:
        return reduce(x, axis, keep_dims)

    @lowers(name, on="cpu")
    def extremum_or_nan(
        x: Value, /, axis: Ints, keep_dims: bool, reduce: Callable[..., Value] = reduce
    ) -> Value | None:
        """The library to which XLA's CPU back end hands large reductions can lose a NaN."""
        if not x.dtype.is_float:
            return None
        return hlo.where(hlo.isnan(x).any(axis, keep_dims), np.nan, reduce(x, axis, keep_dims))


@lowers("ArgMax")
def arg_max(x: Value, /, dimension: int, output_type: DType) -> Value:
    worst = worst_candidates(x.dtype)[0]
    candidates = hlo.where(x > worst, x, worst)
    return _first(candidates == candidates.max(dimension, keepdims=True), dimension).astype(output_type)


@lowers("ArgMin")
def arg_min(x: Value, /, dimension: int, output_type: DType) -> Value:
    worst = worst_candidates(x.dtype)[1]
    candidates = hlo.where(x < worst, x, worst)
    return _first(candidates == candidates.min(dimension, keepdims=True), dimension).astype(output_type)


def _first(found: Value, axis: int) -> Value:
    size = found.shape[axis]
    return hlo.where(found, hlo.iota(found.shape, axis, dtypes.int32 if size < 2**31 else dtypes.int64), size).min(axis)
